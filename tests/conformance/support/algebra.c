#include "tests/conformance/support/algebra.h"

static plain plain_zeros(int64_t rows, int64_t cols)
{
    return (plain){rows, cols, scratch(rows * cols, sizeof(double))};
}

#define RETURN_PLAIN(rows_, cols_, formula)       \
    const plain made = plain_zeros(rows_, cols_); \
    for (int64_t j = 0; j < made.cols; j++)       \
        for (int64_t i = 0; i < made.rows; i++)   \
            *at(made, i, j) = (formula);          \
    return made

plain plain_of(lm_mat m) { return (plain){lm_rows(m), lm_cols(m), values_of(m)}; }
plain plain_identity(int64_t n) { RETURN_PLAIN(n, n, i == j); }
plain plain_transpose(plain a) { RETURN_PLAIN(a.cols, a.rows, *at(a, j, i)); }
plain plain_lower(plain a) { RETURN_PLAIN(a.rows, a.cols, i >= j ? *at(a, i, j) : 0); }
plain plain_upper(plain a) { RETURN_PLAIN(a.rows, a.cols, i <= j ? *at(a, i, j) : 0); }

plain plain_scaled_columns(plain a, plain factors)
{
    RETURN_PLAIN(a.rows, a.cols, *at(a, i, j) * factors.values[j]);
}

plain plain_product(plain a, plain b)
{
    const plain c = plain_zeros(a.rows, b.cols);
    assert_int_equal(a.cols, b.rows);
    for (int64_t j = 0; j < b.cols; j++)
        for (int64_t k = 0; k < a.cols; k++)
            for (int64_t i = 0; i < a.rows; i++)
                *at(c, i, j) += *at(a, i, k) * *at(b, k, j);
    return c;
}

plain dominant(int64_t n)
{
    RETURN_PLAIN(n, n, rounded(precision, random_between(-1, 1) / sqrt((double)n) + 3 * (i == j)));
}

plain definite(int64_t n)
{
    const plain a = dominant(n);
    RETURN_PLAIN(n, n, i >= j ? *at(a, i, j) : *at(a, j, i));
}

static plain with_nan_above(plain a) { RETURN_PLAIN(a.rows, a.cols, i >= j ? *at(a, i, j) : NAN); }

mirror holding(layout how, plain a)
{
    return with_values(sample_in(how, a.rows, a.cols), a.values);
}
mirror holding_lower(layout how, plain a) { return holding(how, with_nan_above(a)); }

plain written(mirror x)
{
    const plain values = plain_of(x.m);
    for (int64_t j = 0; j < x.cols; j++)
        for (int64_t i = 0; i < x.rows; i++)
            *element_of(x, i, j) = (estimate){*at(values, i, j), 0};
    assert_mirrored(x);
    return values;
}

void check_close(plain got, plain wanted, int64_t terms, const char *file, int line)
{
    double largest = 1;
    assert_int_equal(got.rows, wanted.rows);
    assert_int_equal(got.cols, wanted.cols);
    for (int64_t k = 0; k < got.rows * got.cols; k++)
        largest = fmax(largest, fabs(wanted.values[k]));
    for (int64_t k = 0; k < got.rows * got.cols; k++) {
        assert_true(isfinite(got.values[k]));
        check_near(got.values[k], wanted.values[k],
                   (double)(32 + 2 * terms) * epsilon_of(precision) * largest, file, line);
    }
}

/* Each size meets every layout in either place. 70 has padding on a GPU. */
void for_layouts_and_sizes(void (*trial)(layout first, layout second, int64_t n))
{
    const int64_t sizes[] = {0, 1, 2, 5, 9, 14, 33, 70};
    _Static_assert(COUNT(sizes) == LAYOUT_COUNT, "the sizes make a Latin square");
    for (int first = 0; first < LAYOUT_COUNT; first++) {
        for (int second = 0; second < LAYOUT_COUNT; second++) {
            const int64_t n =
                sizes[(first + second + (precision == LM_F64 ? 7 : 3)) % COUNT(sizes)];
            if ((first > TRANSPOSED || second > TRANSPOSED) && !sampled(3 * first + second, 5))
                continue;
            set_context("layouts %d and %d, size %d", first, second, (int)n);
            trial((layout)first, (layout)second, n);
            release_kept();
        }
    }
}
