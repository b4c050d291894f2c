#include "kernel.h"

#include <math.h>
#include <stdlib.h>

bool wants_call(job *run) { return lm_sync() == LM_OK && wants_repeat(run); }

known uniform(int64_t rows, int64_t cols, int seed)
{
    return known_between(0, 1, rows, cols, seed);
}

known noise(int64_t rows, int64_t cols, int seed)
{
    return known_between(-sqrt(3), sqrt(3), rows, cols, seed);
}

lm_mat in_f32(known values) { return lm_eval(known_stack(&values, 1, LM_F32)); }
lm_mat in_f64(known values) { return lm_eval(known_stack(&values, 1, LM_F64)); }

void set_checksum(job *run, lm_expr x)
{
    enum { SEED = 50 };
    const known weights = known_between(-1, 1, lm_rows(x), lm_cols(x), SEED);
    const lm_expr sums = lm_dot(lm_cast(x, LM_F64), known_stack(&weights, lm_count(x), LM_F64));
    run->value = fabs(lm_value(lm_layerwise_sum(sums)));
    run->unit = "checksum";
}

plain plain_zeros(int64_t rows, int64_t cols)
{
    return (plain){rows, cols, failure() ? NULL : allocate(rows * cols, sizeof(double))};
}

plain plain_of(lm_mat m)
{
    const plain all = plain_zeros(lm_rows(m), lm_cols(m) * lm_count(m));
    for (int64_t k = 0; k < lm_count(m) && !failure(); k++) {
        const lm_mat layer = lm_layer(m, k);
        const readable r = readable_of(&layer);
        r.read(r.matrix, (window){0, 0, r.rows, r.cols}, &AT(all, 0, k * r.cols));
    }
    return all;
}

plain plain_known(known m)
{
    const plain all = plain_zeros(m.rows, m.cols);
    for (int64_t j = 0; all.values && j < m.cols; j++)
        for (int64_t i = 0; i < m.rows; i++)
            AT(all, i, j) = element_at(&m, i, j);
    return all;
}

void plain_free(const plain *m) { free(m->values); }

plain known_times(known a, plain x)
{
    const plain y = plain_zeros(a.rows, 1);
    if (!x.values || !y.values)
        return y;
#pragma omp parallel for
    for (int64_t i = 0; i < a.rows; i++) {
        double sum = 0;
        for (int64_t j = 0; j < a.cols; j++)
            sum += element_at(&a, i, j) * x.values[j];
        y.values[i] = sum;
    }
    return y;
}

plain plain_times(plain a, plain x)
{
    const plain y = plain_zeros(a.rows, 1);
    for (int64_t j = 0; a.values && x.values && y.values && j < a.cols; j++)
        for (int64_t i = 0; i < a.rows; i++)
            y.values[i] += AT(a, i, j) * x.values[j];
    return y;
}

plain plain_transpose_times(plain a, plain x)
{
    const plain y = plain_zeros(a.cols, 1);
    for (int64_t j = 0; a.values && x.values && y.values && j < a.cols; j++)
        for (int64_t i = 0; i < a.rows; i++)
            y.values[j] += AT(a, i, j) * x.values[i];
    return y;
}

void combine(double a, plain x, double b, plain y)
{
    const int64_t count = failure() ? 0 : y.rows * y.cols;
    for (int64_t k = 0; k < count; k++)
        y.values[k] = a * x.values[k] + b * y.values[k];
}

void expect_close(plain got, plain wanted, double tolerance)
{
    const int64_t count = failure() || !got.values ? 0 : wanted.rows * wanted.cols;
    double largest = 0;
    for (int64_t k = 0; k < count; k++)
        largest = fmax(largest, fabs(wanted.values[k]));
    for (int64_t k = 0; k < count; k++)
        if (!(fabs(got.values[k] - wanted.values[k]) <= tolerance * largest && isfinite(largest))) {
            note_failure("wrong result: element %lld is %.9g, but plain loops give %.9g",
                         (long long)k, got.values[k], wanted.values[k]);
            return;
        }
}

void expect_matrix(lm_mat got, plain wanted, double tolerance)
{
    PLAIN values = plain_of(got);
    expect_close(values, wanted, tolerance);
}

void expect_product(lm_mat got, plain x, plain wanted, double tolerance)
{
    PLAIN values = plain_of(got), product = plain_times(values, x);
    expect_close(product, wanted, tolerance);
}
