/* Reductions over all elements, over each column and over each row. */
#include "tests/conformance/support/statement.h"

static lm_expr reduced(operation op, lm_mat x) { return operations[op].unary(lm_operand(x)); }

TEST(small_known_answers)
{
    const lm_mat a = MATRIX(2, 3, 1, -2, 4, 3, -5, 3);
    assert_exactly(lm_value(lm_sum(a)), 4);
    assert_exactly(lm_value(lm_min(a)), -5);
    assert_exactly(lm_value(lm_max(a)), 4);
    assert_exactly(lm_value(lm_norm(a)), 8);
    assert_exactly(lm_value(lm_trace(a)), -4);
    assert_exactly(lm_value(lm_dot(a, a)), 64);
    assert_matrix(EVAL(lm_colwise_mean(a)), 2, -3.5, 3.5);
    assert_matrix(EVAL(lm_rowwise_sum(a)), 3, 1);
    assert_matrix(EVAL(lm_colwise_argmin(a)), 0, 1, 1);
    assert_matrix(EVAL(lm_rowwise_argmax(a)), 2, 0);
}

TEST(every_reduction_at_awkward_shapes)
{
    const int64_t shapes[][2] = {{67, 35},   {68, 36},   {20012, 4}, {4, 20012}, {8, 12},
                                 {1, 1},     {1, 300},   {300, 1},   {3, 1025},  {1025, 3},
                                 {2, 20011}, {20011, 2}, {257, 255}};
    for (int s = 0; s < COUNT(shapes); s++) {
        node *x = any(shapes[s][0], shapes[s][1]);
        for (operation op = SUM; op <= TRACE; op++)
            if (s < 2 || sampled(s + (int)op, 8))
                check(unary(op, x));
        release_kept();
    }
}

/* Whole numbers make the sums exact, so one element missed or met twice shows. */
TEST(every_length_around_the_tile_edges)
{
    const int64_t edges[] = {4, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096};
    for (int e = 0; e < COUNT(edges); e++) {
        for (int64_t n = edges[e] - 1; n <= edges[e] + 1; n++) {
            for (int wide = 0; wide < 2; wide++) {
                node *x = leaf(with_integers(sample(wide ? 5 : n, wide ? n : 5), 1, 9));
                check(unary(SUM, x));
                check(unary(COLWISE_SUM, x));
                check(unary(ROWWISE_SUM, x));
                check(unary(wide ? ROWWISE_ARGMAX : COLWISE_ARGMAX, x));
            }
            release_kept();
        }
    }
}

TEST(every_reduction_of_and_into_every_view)
{
    for (layout how = BLOCK; how < LAYOUT_COUNT; how++) {
        node *x = any_in(how, 67, 35), *vector = any_in(how, 67, 1);
        for (operation op = SUM; op <= TRACE; op++) {
            if (!sampled((int)op * 7 + (int)how, 15))
                continue;
            check_into((how + op) % LAYOUT_COUNT, unary(op, x));
            check(unary(op, vector));
        }
    }
}

TEST(a_map_fuses_into_its_reduction)
{
    node *error = unary(SQUARE, binary(SUB, any(33, 17), any(33, 1)));
    const operation ops[] = {MEAN, COLWISE_SUM, ROWWISE_MAX};
    for (int k = 0; k < COUNT(ops); k++) {
        lm_reset_stats();
        check(unary(ops[k], error));
        assert_int_equal(lm_get_stats().kernels, 1);
    }
}

TEST(reductions_are_operands)
{
    node *x = any(10, 70);
    check(unary(EXP, binary(SUB, x, unary(COLWISE_LOGSUMEXP, x))));
    node *centred = binary(SUB, x, unary(ROWWISE_MEAN, x));
    check(binary(DIV, centred, unary(SQRT, unary(ROWWISE_MEAN, unary(SQUARE, centred)))));
    check(unary(MAX, unary(COLWISE_MIN, x)));
    check(unary(MEAN,
                binary(EQ, unary(COLWISE_ARGMAX, x), leaf(with_integers(sample(1, 70), 0, 9)))));
    check_update(sample(10, 70), SUB, unary(NORM, x));
    check_assign(sample(10, 70), unary(COLWISE_SUM, x));
}

TEST(broadcast_operands_count_every_copy)
{
    check(unary(SUM, resized(BROADCAST, any(7, 1), 7, 300)));
    check(unary(COLWISE_LOGSUMEXP, resized(BROADCAST, any(1, 7), 300, 7)));
    check(unary(ROWWISE_ARGMAX, resized(BROADCAST, any(7, 1), 7, 300)));
    check(unary(TRACE, binary(ADD, any(9, 9), any(1, 9))));
    assert_exactly(lm_value(lm_sum(lm_ones(65, 3))), 195);
    assert_exactly(lm_value(lm_trace(lm_identity(65))), 65);
}

TEST(dot_takes_equal_shapes_or_two_vectors)
{
    check(binary(DOT, any(67, 35), any_in(TRANSPOSED, 67, 35)));
    check(binary(DOT, any(1025, 1), any_in(STEPPED, 1, 1025)));
    check(binary(DOT, any(1, 65), any_in(DIAGONAL, 65, 1)));
    assert_bad(lm_dot(zeros(2, 3), zeros(3, 2)), LM_ERR_SHAPE, "lm_dot");
    assert_bad(lm_dot(zeros(2, 3), zeros(6, 1)), LM_ERR_SHAPE, "6 x 1");
    assert_bad(lm_dot(zeros(2, 3), zeros(2, 1)), LM_ERR_SHAPE, "2 x 3");
    assert_bad(lm_dot(zeros(3, 1), 2), LM_ERR_SHAPE, "lm_dot");
}

TEST(arg_reductions_take_the_type_that_they_meet)
{
    const lm_mat x = MATRIX(2, 2, 1, 4, 3, 2), other = kept(lm_new(other_type(precision), 1, 2));
    assert_int_equal(lm_type_of(EVAL(lm_colwise_argmax(x))), LM_F64);
    assert_ok(lm_assign(other, lm_colwise_argmax(x)));
    assert_matrix(other, 1, 0);
}

TEST_IN(LM_F64, an_f32_index_is_still_found_among_f64_values)
{
    const lm_mat index = kept(lm_new(LM_F32, 1, 1));
    assert_ok(lm_assign(index, lm_colwise_argmax(MATRIX(3, 1, 1, 1 + 1e-12, 1))));
    assert_matrix(index, 1);
}

/* ---- NaN, infinities and ties --------------------------------------------------------------- */

/* Both directions, and min as the mirror image of max. */
static void assert_best(lm_mat row, double value, double index)
{
    const lm_mat col = EVAL(lm_transpose(row));
    assert_exactly(lm_value(lm_max(row)), value);
    assert_exactly(lm_value(lm_rowwise_max(row)), value);
    assert_exactly(lm_value(lm_colwise_max(col)), value);
    assert_exactly(lm_value(lm_rowwise_argmax(row)), index);
    assert_exactly(lm_value(lm_colwise_argmax(col)), index);
    assert_ok(lm_mul_assign(row, -1));
    assert_ok(lm_mul_assign(col, -1));
    assert_exactly(lm_value(lm_min(col)), -value);
    assert_exactly(lm_value(lm_rowwise_argmin(row)), index);
    assert_exactly(lm_value(lm_colwise_argmin(col)), index);
}

TEST(nan_propagates_and_the_first_wins)
{
    assert_best(MATRIX(1, 3, NAN, 4, -2), NAN, 0);
    assert_best(MATRIX(1, 3, 4, NAN, -2), NAN, 1);
    assert_best(MATRIX(1, 3, 4, -2, NAN), NAN, 2);
    assert_best(MATRIX(1, 2, NAN, NAN), NAN, 0);
    assert_best(MATRIX(1, 3, INFINITY, NAN, NAN), NAN, 1);
    assert_best(MATRIX(1, 3, -3, -1, -2), -1, 1);
    assert_best(MATRIX(1, 2, -INFINITY, -INFINITY), -INFINITY, 0);
    assert_best(MATRIX(1, 3, -1, -0.0, 0), 0, 1);
    assert_best(filled(1, 1025, -INFINITY), -INFINITY, 0);
    const lm_mat long_row = filled(1, 1025, -1);
    assert_ok(lm_set(long_row, 0, 1024, NAN));
    assert_best(long_row, NAN, 1024);
}

TEST(the_first_wins_across_tiles_and_threads)
{
    enum { N = 300007 };
    const int64_t firsts[] = {0, 31, 257, 4095, 150001, N - 1};
    for (int k = 0; k < 2 * COUNT(firsts); k++) {
        const int64_t first = firsts[k / 2];
        const double best = k % 2 ? NAN : -3;
        const lm_mat row = filled(1, N, -5);
        assert_ok(lm_assign(lm_block(row, 0, first, 1, N - first), best));
        assert_best(row, best, (double)first);
        release_kept();
    }
}

static void check_special_values(int64_t rows)
{
    const double special[] = {NAN, INFINITY, -INFINITY};
    const mirror x = sample(rows, 35);
    double *values = values_of(x.m);
    for (int k = 0; k < 45; k++)
        values[random_below(rows * 35)] = special[k % 3];
    for (int k = 0; k < rows; k++)
        values[k] = values[rows * (k % 35)] = -INFINITY;
    with_values(x, values);
    for (operation op = SUM; op <= TRACE; op++)
        check(unary(op, leaf(x)));
}

TEST(special_values_stay_in_their_own_row_and_column)
{
    check_special_values(67);
    check_special_values(68);
}

TEST(logsumexp_neither_overflows_nor_underflows)
{
    const lm_mat x = MATRIX(2, 6, 1000, -1000, -INFINITY, -INFINITY, INFINITY, INFINITY, /**/
                            1000, -1000, 3, -INFINITY, 1, INFINITY);
    const double wanted[] = {1000 + M_LN2, -1000 + M_LN2, 3, -INFINITY, INFINITY, INFINITY};
    const double *got = values_of(EVAL(lm_colwise_logsumexp(x)));
    for (int k = 0; k < COUNT(wanted); k++)
        assert_near(got[k], wanted[k], 1000 * epsilon_of(precision));
    node *spread_out = leaf(with_range(sample(67, 35), -2000, 2000));
    check(unary(COLWISE_LOGSUMEXP, spread_out));
    check(unary(ROWWISE_LOGSUMEXP, spread_out));
}

TEST(reductions_of_no_elements)
{
    const lm_mat none = zeros(0, 3);
    assert_exactly(lm_value(lm_sum(none)), 0);
    assert_exactly(lm_value(lm_norm(none)), 0);
    assert_exactly(lm_value(lm_trace(none)), 0);
    assert_exactly(lm_value(lm_dot(none, none)), 0);
    assert_exactly(lm_value(lm_mean(none)), NAN);
    assert_matrix(EVAL(lm_colwise_sum(none)), 0, 0, 0);
    assert_matrix(EVAL(lm_rowwise_mean(lm_transpose(none))), NAN, NAN, NAN);
    assert_matrix(EVAL(lm_colwise_logsumexp(none)), -INFINITY, -INFINITY, -INFINITY);
    const operation refused[] = {MIN,           MAX, COLWISE_MIN, COLWISE_MAX, COLWISE_ARGMIN,
                                 COLWISE_ARGMAX};
    for (int k = 0; k < COUNT(refused); k++)
        assert_bad(reduced(refused[k], none), LM_ERR_SHAPE, operations[refused[k]].name);
    for (operation op = ROWWISE_MIN; op <= ROWWISE_ARGMAX; op++)
        assert_bad(reduced(op, lm_transpose(none)), LM_ERR_SHAPE, "3 x 0");
    for (operation op = ROWWISE_SUM; op <= ROWWISE_LOGSUMEXP; op++)
        assert_shape(EVAL(reduced(op, none)), 0, 1);
}

/* ---- Accuracy ------------------------------------------------------------------------------- */

TEST_IN(LM_F32, long_sums_do_not_stick_at_two_to_the_24)
{
    enum { N = 20000000 };
    const lm_mat ones = filled(2, N, 1);
    assert_matrix(EVAL(lm_rowwise_sum(ones)), N, N);
    assert_matrix(EVAL(lm_colwise_sum(lm_transpose(ones))), N, N);
    const lm_mat tall = EVAL(lm_transpose(ones));
    assert_ok(lm_free(ones));
    assert_matrix(EVAL(lm_colwise_sum(tall)), N, N);
    const lm_mat tenths = lm_block(tall, 0, 0, N / 2, 1);
    assert_ok(lm_assign(tenths, 0.1));
    assert_near(lm_value(lm_sum(tenths)), 1000000.015, 1);
}

/* Equal terms make a running sum's rounding errors add up instead of cancelling. */
TEST(sums_are_as_accurate_as_pairwise_ones)
{
    const int64_t shapes[][2] = {{100003, 3}, {3, 100003}, {70, 4099}, {4099, 70}, {255, 255}};
    for (int s = 0; s < COUNT(shapes); s++) {
        node *x = leaf(with_range(sample(shapes[s][0], shapes[s][1]), 0.1, 0.1));
        check(unary(SUM, x));
        check(unary(COLWISE_SUM, x));
        check(unary(ROWWISE_SUM, x));
        release_kept();
    }
}

TEST(sums_run_in_a_fixed_order)
{
    const lm_mat x = sample(1001, 301).m;
    const operation sums[] = {SUM, COLWISE_SUM, ROWWISE_SUM};
    for (int k = 0; k < COUNT(sums); k++) {
        const lm_mat first = EVAL(reduced(sums[k], x));
        for (int again = 0; again < 5; again++)
            assert_same(EVAL(reduced(sums[k], EVAL(x))), first);
    }
}

TEST_IN(LM_F32, the_norm_squares_in_f64)
{
    assert_exactly(lm_value(lm_norm(MATRIX(2, 1, 3 * 0x1p100, 4 * 0x1p100))), 5 * 0x1p100);
    assert_exactly(lm_value(lm_norm(MATRIX(2, 1, 3 * 0x1p-100, 4 * 0x1p-100))), 5 * 0x1p-100);
    const lm_expr norm = lm_norm(zeros(2, 1));
    assert_int_equal(lm_type_of(norm), LM_F32);
    lm_discard(norm);
}
