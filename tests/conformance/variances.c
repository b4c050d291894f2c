/* Variances at the edges of the types. The random trees try the rest. */
#include "tests/conformance/support/statement.h"

static double largest(void) { return precision == LM_F32 ? FLT_MAX : DBL_MAX; }

/* Of a column, by the function for columns and that for rows. */
static void assert_variance(lm_mat x, double wanted, double tolerance)
{
    assert_near(lm_value(lm_colwise_variance(x)), wanted, tolerance);
    assert_near(lm_value(lm_rowwise_variance(lm_transpose(x))), wanted, tolerance);
}

TEST(it_divides_by_the_count)
{
    const lm_mat x = MATRIX(2, 4, 1, 2, 3, 6, 5, 2, -3, 0);
    assert_matrix(EVAL(lm_colwise_variance(x)), 4, 0, 9, 9);
    assert_matrix(EVAL(lm_rowwise_variance(x)), 3.5, 8.5);
    assert_exactly(lm_value(lm_colwise_variance(lm_row_index(4, 1))), 1.25);
    assert_matrix(EVAL(lm_colwise_variance(EVAL(lm_cast(x, LM_BF16)))), 4, 0, 9, 9);
}

/* Draws in f32 lie up to 2^-24 away, which shows in the variance of two that are close. */
TEST(a_bare_draw_is_made_in_f64)
{
    mirror_rng *rng = mirror_rng_new(1);
    check(unary(COLWISE_VARIANCE, uniform(rng, 2, 500)));
    check(unary(ROWWISE_VARIANCE, uniform(rng, 500, 2)));
}

TEST(an_offset_costs_no_digits)
{
    const double steps[] = {2, 20, 1e3, 1e6};
    const int64_t lengths[] = {3, 1000, 70001};
    for (int s = 0; s < COUNT(steps); s++) {
        for (int n = 0; n < COUNT(lengths); n++) {
            const double offset = -0.1, width = steps[s] * epsilon_of(precision) / 16;
            const mirror x = with_range(sample(lengths[n], 3), offset, offset + width);
            check(unary(COLWISE_VARIANCE, leaf(x)));
            check(unary(ROWWISE_VARIANCE, leaf(transpose_of(x))));
        }
    }
}

TEST(a_constant_gives_exactly_0)
{
    const double values[] = {0.1, -1e8 / 3, largest(), -largest(), least_normal(precision) / 3};
    for (int v = 0; v < COUNT(values); v++)
        for (int64_t n = 1; n < 200000; n *= 7)
            assert_variance(filled(n, 1, values[v]), 0, 0);
}

TEST(it_neither_overflows_nor_underflows_if_the_result_fits)
{
    const double epsilon = epsilon_of(precision);
    enum { N = 1 << 14 };
    const lm_mat x = zeros(N, 1);
    for (int side = -1; side <= 1; side += 2) { /* one outlier, whose square is out of range */
        const double outlier = rounded(precision, 64 * sqrt(largest()));
        const double wanted = outlier / N * (outlier / N) * (N - 1);
        assert_ok(lm_set(x, 5, 0, side * outlier));
        assert_variance(x, wanted, 16 * epsilon * wanted);
    }
    const double sizes[] = {0.99 * sqrt(largest()), 1.7 * sqrt(least_normal(precision))};
    for (int s = 0; s < COUNT(sizes); s++) {
        const double size = rounded(precision, sizes[s]);
        assert_ok(lm_assign(x, lm_where(lm_lt(lm_row_index(N, 1), N / 2), size, -size)));
        assert_variance(x, size * size, 16 * epsilon * size * size);
    }
    const double root = sqrt(least_normal(precision)) / 64;
    assert_variance(MATRIX(2, 1, root, -root), root * root, 0);
}

TEST(special_values_and_bad_operands)
{
    assert_variance(MATRIX(3, 1, largest(), -largest(), 0), INFINITY, 0);
    assert_variance(MATRIX(2, 1, -largest(), -largest() / 2), INFINITY, 0);
    assert_variance(MATRIX(2, 1, 1, INFINITY), NAN, 0);
    assert_variance(MATRIX(2, 1, 1, -INFINITY), NAN, 0);
    assert_variance(MATRIX(2, 1, NAN, 1), NAN, 0);
    assert_variance(zeros(0, 1), NAN, 0);
    assert_shape(EVAL(lm_colwise_variance(zeros(3, 0))), 1, 0);
    assert_bad(lm_rowwise_variance(kept(lm_new(LM_I32, 2, 2))), LM_ERR_TYPE, "lm_rowwise_variance");
    assert_bad(lm_colwise_variance(lm_add(zeros(2, 2), zeros(3, 3))), LM_ERR_SHAPE, "lm_add");
}
