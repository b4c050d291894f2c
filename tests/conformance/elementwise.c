/* Elementwise operations, broadcasting, types and fusion. */
#include "tests/conformance/support/statement.h"

/* Both operands lie in the operation's domain. */
static node *applied(operation op, layout how, int64_t rows, int64_t cols)
{
    const mirror a = sample_in(how, rows, cols);
    if (op == POW || op == SQRT || op == LOG || op == LOG1P || op == LOG2 || op == LGAMMA)
        with_range(a, 0.01, 4);
    if (op == ASIN || op == ACOS)
        with_range(a, -1, 1);
    if (!is_binary(op))
        return unary(op, leaf(a));
    const mirror b = sample_in(how, rows, cols);
    if (op >= MINIMUM) {
        with_integers(a, -2, 2);
        with_integers(b, -2, 2);
    }
    return binary(op, leaf(a), leaf(b));
}

TEST(every_operation)
{
    for (operation op = ADD; op <= FLOOR; op++) {
        check(applied(op, WHOLE, 37, 29));
        check(applied(op, WHOLE, 68, 3)); /* whole, aligned vectors */
    }
}

TEST(every_operation_on_every_view)
{
    for (operation op = ADD; op <= FLOOR; op++)
        for (layout how = BLOCK; how < LAYOUT_COUNT; how++)
            if (sampled((int)op * 7 + (int)how, 23))
                check_into((how + op) % LAYOUT_COUNT, applied(op, how, 67, 5));
}

/* As IEEE arithmetic has it, give or take the allowed error and an underflow. */
static void assert_plain_results(operation op, lm_mat a, lm_mat b)
{
    const lm_mat result = EVAL(is_binary(op) ? operations[op].binary(lm_operand(a), lm_operand(b))
                                             : operations[op].unary(lm_operand(a)));
    const double *x = values_of(a), *y = values_of(b), *got = values_of(result);
    const double underflow = allowed_epsilons(op) <= 1 ? 0
                             : precision == LM_F32     ? FLT_MIN
                                                       : DBL_MIN;
    for (int64_t k = 0; k < lm_rows(a) * lm_cols(a); k++) {
        if (op == LGAMMA && x[k] < -2 && x[k] > -24) /* functions.c has these */
            continue;
        const double wanted = rounded(precision, plain_result(op, x[k], y[k]));
        const double tolerance = allowed_epsilons(op) * epsilon_of(precision) * fabs(wanted);
        if (!is_near(got[k], wanted, tolerance + underflow))
            FAIL("lm_%s(%.17g, %.17g) is %.17g, wanted %.17g", operations[op].name, x[k], y[k],
                 got[k], wanted);
    }
}

TEST(every_operation_at_special_values)
{
    const double huge = precision == LM_F32 ? FLT_MAX : DBL_MAX;
    const double tiny = precision == LM_F32 ? FLT_MIN : DBL_MIN;
    const double special[] = {0,    -0.0,     1,         -1,         2,         -2,   3,
                              -3,   0.5,      -0.5,      1e-9,       -1e-9,     20,   -20,
                              88,   -88,      100,       -100,       709,       -709, 800,
                              -800, 1e5,      8388607.5, -8388607.5, 1e18,      huge, -huge,
                              tiny, tiny / 8, -tiny / 8, INFINITY,   -INFINITY, NAN};
    enum { N = COUNT(special) };
    double first[N * N], second[N * N];
    for (int k = 0; k < N * N; k++) {
        first[k] = special[k % N];
        second[k] = special[k / N];
    }
    const lm_mat a = with_values(sample(N, N), first).m, b = with_values(sample(N, N), second).m;
    for (operation op = ADD; op <= FLOOR; op++)
        assert_plain_results(op, a, b);
}

TEST(functions_keep_their_digits_over_many_magnitudes)
{
    enum { N = 20000 };
    double *values = scratch(N, sizeof *values);
    for (int k = 0; k < N; k++)
        values[k] = (k % 2 ? 1 : -1) * exp2(random_between(k % 3 ? -3 : -40, k % 5 ? 7 : 24));
    const lm_mat a = with_values(sample(N, 1), values).m, b = sample(N, 1).m;
    for (operation op = SQRT; op <= FLOOR; op++)
        assert_plain_results(op, a, b);
    assert_plain_results(POW, a, b);
}

TEST(sizes_around_the_tile_edges)
{
    const int64_t edges[] = {2, 4, 8, 16, 32, 64, 256, 1024, 4096};
    for (int e = 0; e < COUNT(edges); e++) {
        for (int64_t n = edges[e] - 1; n <= edges[e] + 1; n++) {
            check(binary(SUB, any(n, 1), any(n, 1)));
            check(binary(SUB, any(1, n), any(1, n)));
            check(binary(SUB, any(n, 3), any_in(BLOCK, n, 3)));
            check(binary(SUB, any(3, n), any(1, n)));
            check(binary(SUB, any(n, 5), any_in(TRANSPOSED, n, 5)));
            check(binary(SUB, any(5, n), any_in(TRANSPOSED, 5, n)));
            release_kept();
        }
    }
}

TEST(transposed_reads_around_the_tile_edges)
{
    const int64_t sizes[] = {16, 31, 32, 33, 63, 64, 65, 132, 257};
    for (int r = 0; r < COUNT(sizes); r++)
        for (int c = 0; c < COUNT(sizes); c++)
            check(binary(SUB, any(sizes[r], sizes[c]), any_in(TRANSPOSED, sizes[r], sizes[c])));
}

TEST(more_columns_than_a_grid_has_rows)
{
    check(binary(SUB, any(2, 70001), any(1, 70001)));
    check(binary(SUB, any(70001, 2), any_in(TRANSPOSED, 70001, 2)));
}

TEST(where_takes_one_branch)
{
    const lm_mat condition = MATRIX(1, 6, 0, 1, -2, NAN, -0.0, 1e-30);
    const lm_mat a = MATRIX(1, 6, NAN, 1, 2, 3, INFINITY, 5);
    const lm_mat b = MATRIX(1, 6, 10, NAN, INFINITY, NAN, 14, NAN);
    assert_matrix(EVAL(lm_where(condition, a, b)), 10, 1, 2, 3, 14, 5);

    node *x = any(65, 3);
    check(where(binary(GT, x, number(0)), unary(LOG, x), number(-1)));
    check(where(leaf(with_integers(sample(1, 3), 0, 1)), any(65, 1), x));
}

/* ---- Broadcasting --------------------------------------------------------------------------- */

TEST(a_dimension_of_one_broadcasts_on_either_side)
{
    const int64_t shapes[][2] = {{66, 1}, {1, 35}, {1, 1}};
    for (int s = 0; s < COUNT(shapes); s++) {
        for (layout how = WHOLE; how < LAYOUT_COUNT; how++) {
            if (!sampled(s * 3 + (int)how, 8))
                continue;
            node *small = any_in(how, shapes[s][0], shapes[s][1]);
            check(binary(SUB, any(66, 35), small));
            check(binary(SUB, small, any(66, 35)));
            check_assign(sample(66, 35), small);
        }
        check(binary(SUB, any(68, 36), any(s == 0 ? 68 : 1, s == 1 ? 36 : 1)));
    }
}

TEST(a_row_with_a_column_needs_lm_broadcast)
{
    const lm_mat row = MATRIX(1, 3, 1, 2, 3), col = MATRIX(2, 1, 10, 20), both = zeros(2, 3);
    assert_fails(lm_assign(both, lm_add(row, col)), LM_ERR_SHAPE, "lm_add");
    assert_fails(lm_assign(both, lm_where(row, col, 0)), LM_ERR_SHAPE, "lm_where");
    assert_ok(lm_assign(both, lm_add(lm_broadcast(row, 2, 3), col)));
    assert_matrix(both, 11, 12, 13, 21, 22, 23);
    assert_matrix(EVAL(lm_where(lm_gt(row, 1), col, both)), 11, 10, 10, 21, 20, 20);
}

TEST(assignment_never_resizes)
{
    const lm_mat row = MATRIX(1, 3, 1, 2, 3);
    assert_fails(lm_assign(row, zeros(2, 3)), LM_ERR_SHAPE, "2 x 3");
    assert_fails(lm_add_assign(row, zeros(2, 3)), LM_ERR_SHAPE, "2 x 3");
    assert_fails(lm_assign(row, zeros(3, 1)), LM_ERR_SHAPE, "3 x 1");
    assert_fails(lm_assign(row, zeros(0, 3)), LM_ERR_SHAPE, "0 x 3");
    assert_shape(row, 1, 3);
    assert_matrix(row, 1, 2, 3);
}

TEST(updates)
{
    for (operation op = ADD; op <= DIV; op++) {
        check_update(sample(33, 7), op, any(33, 7));
        check_update(sample_in(BLOCK, 33, 7), op, op % 2 ? any(1, 7) : number(0.3));
    }
}

TEST(empty_operands_broadcast)
{
    assert_shape(EVAL(lm_add(zeros(0, 3), zeros(1, 3))), 0, 3);
    assert_shape(EVAL(lm_exp(lm_mul(2, zeros(4, 0)))), 4, 0);
    assert_ok(lm_assign(zeros(0, 3), 1));
    assert_ok(lm_div_assign(zeros(0, 3), zeros(1, 3)));
    assert_bad(lm_add(zeros(0, 3), zeros(2, 3)), LM_ERR_SHAPE, "0 x 3");
}

/* ---- Types ---------------------------------------------------------------------------------- */

TEST(types_do_not_mix)
{
    const lm_mat ours = filled(2, 2, 1), theirs = kept(lm_new(other_type(precision), 2, 2));
    for (operation op = ADD; op < TAKE_COLS; op++)
        if (operations[op].binary)
            assert_bad(operations[op].binary(lm_operand(ours), lm_operand(theirs)), LM_ERR_TYPE,
                       operations[op].name);
    assert_bad(lm_where(ours, ours, theirs), LM_ERR_TYPE, "lm_where");
    assert_fails(lm_assign(ours, theirs), LM_ERR_TYPE, "f32");
    assert_fails(lm_add_assign(ours, lm_sum(theirs)), LM_ERR_TYPE, "f64");
    assert_filled(ours, 1);
}

TEST(cast_converts)
{
    const lm_type other = other_type(precision);
    check(cast(any(67, 3), other));
    check(cast(any(68, 3), other));
    check(cast(any(67, 3), precision));
    check_into(BLOCK, binary(ADD, cast(any_in(TRANSPOSED, 67, 35), other),
                             leaf(sample_of(other, WHOLE, 67, 35))));
    check(cast(cast(any(5, 5), other), precision));
    check(cast(unary(SUM, any(5, 5)), other));
    assert_bad(lm_cast(zeros(1, 1), LM_UNTYPED), LM_ERR_ARGUMENT, "lm_cast");
}

TEST_IN(LM_F64, cast_rounds_to_nearest_and_overflows)
{
    const lm_mat x = MATRIX(1, 5, 0.1, 16777219, 1e300, -1e-300, NAN);
    assert_matrix(EVAL(lm_cast(x, LM_F32)), 0.1F, 16777220, INFINITY, 0, NAN);
}

TEST(numbers_take_the_type_that_they_meet)
{
    const lm_mat tenth = MATRIX(1, 1, 0.1);
    assert_int_equal(lm_type_of(EVAL(lm_mul(2, tenth))), precision);
    assert_exactly(lm_value(lm_eq(tenth, 0.1)), 1);
    assert_exactly(lm_value(lm_sub(tenth, lm_constant(1, 1, 0.1))), 0);
    assert_filled(filled(2, 2, 0.1), rounded(precision, 0.1));
}

TEST_IN(LM_F64, numbers_that_meet_nothing_are_f64)
{
    const lm_expr sum = lm_add(0.1, lm_constant(1, 1, 0.2));
    assert_int_equal(lm_type_of(sum), LM_UNTYPED);
    const lm_mat result = EVAL(sum);
    assert_int_equal(lm_type_of(result), LM_F64);
    assert_matrix(result, 0.1 + 0.2);
    assert_exactly(lm_value(0.1), 0.1);
}

TEST_IN(LM_F64, any_c_number_is_an_operand_and_is_evaluated_once)
{
    const lm_mat x = MATRIX(1, 1, 1);
    assert_exactly(lm_value(lm_add(x, 0.5F)), 1.5);
    assert_exactly(lm_value(lm_add(x, (char)2)), 3);
    assert_exactly(lm_value(lm_add(x, true)), 2);
    assert_exactly(lm_value(lm_add(x, 4000000000U)), 4000000001);
    assert_exactly(lm_value(lm_add(x, INT64_C(-1099511627776))), -1099511627775);
    assert_exactly(lm_value(lm_add(x, (size_t)7)), 8);
    int calls = 0;
    assert_exactly(lm_value(lm_add(x, lm_transpose(++calls))), 2);
    assert_int_equal(calls, 1);
}

/* ---- Fusion --------------------------------------------------------------------------------- */

TEST(a_statement_of_maps_is_one_kernel)
{
    const mirror a = sample(70, 70), c = sample(70, 70);
    node *scaled = binary(MUL, unary(TANH, leaf(transpose_of(a))), number(0.5));
    node *value = where(binary(LT, leaf(a), any(70, 1)), scaled, unary(EXP, scaled));
    lm_reset_stats();
    check_update(c, ADD, binary(SUB, value, generated(COL_INDEX, 70, 70)));
    assert_int_equal(lm_get_stats().kernels, 1);
}

TEST(numbers_and_sizes_need_no_new_kernel)
{
    const lm_mat a = filled(64, 8, 1), b = filled(128, 12, 1);
    assert_ok(lm_assign(a, lm_add(lm_mul(a, 3), 4)));
    lm_reset_stats();
    assert_ok(lm_assign(b, lm_add(lm_mul(b, 5), 6)));
    assert_int_equal(lm_get_stats().compiles, 0);
    assert_filled(a, 7);
    assert_filled(b, 11);
}

TEST(statements_of_one_form_keep_their_own_operands)
{
    const lm_mat a = filled(3, 3, 5), b = filled(3, 3, 2), c = zeros(3, 3);
    assert_ok(lm_assign(c, lm_sub(lm_mul(a, 2), lm_mul(a, 2))));
    assert_filled(c, 0);
    assert_ok(lm_assign(c, lm_sub(lm_mul(a, 2), lm_mul(b, 3))));
    assert_filled(c, 4);
    assert_ok(lm_assign(c, lm_sub(lm_mul(b, 1), lm_mul(c, 0))));
    assert_filled(c, 2);
}

TEST(a_sum_of_5000_views)
{
    enum { N = 5000 };
    const lm_mat all = zeros(3, 3 * N);
    assert_ok(lm_assign(all, lm_add(lm_floor(lm_div(lm_col_index(3, 3 * N), 3)), 1)));
    lm_expr sum = lm_operand(lm_block(all, 0, 0, 3, 3));
    for (int64_t k = 1; k < N; k++)
        sum = lm_add(sum, lm_block(all, 0, 3 * k, 3, 3));
    assert_filled(EVAL(sum), 12502500);
}

TEST(a_chain_of_100000_additions)
{
    lm_expr left = lm_operand(zeros(1, 1)), right = lm_operand(zeros(1, 1));
    for (int k = 0; k < 100000; k++) {
        left = lm_add(left, 1);
        right = lm_add(1, right);
    }
    assert_exactly(lm_value(left), 100000);
    assert_exactly(lm_value(right), 100000);
}

TEST(a_shared_node_is_not_expanded_into_a_tree)
{
    lm_expr x = lm_operand(MATRIX(2, 2, 1, 2, 2, 3));
    for (int k = 0; k < 60; k++)
        x = lm_add(x, k % 2 ? lm_transpose(x) : x);
    assert_matrix(EVAL(x), 0x1p60, 0x1p61, 0x1p61, 3 * 0x1p60);
}
