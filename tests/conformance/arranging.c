/* lm_broadcast, lm_reshape, lm_take_cols and lm_sum_cols_by. */
#include "tests/conformance/support/statement.h"

static node *indices_in(lm_type type, layout how, int64_t rows, int64_t cols, int64_t limit)
{
    return leaf(with_integers(sample_of(type, how, rows, cols), 0, limit - 1));
}

static node *indices(int64_t count, int64_t limit)
{
    return indices_in(precision, WHOLE, count, 1, limit);
}

TEST(small_known_answers)
{
    const lm_mat a = MATRIX(2, 3, 1, 2, 3, 4, 5, 6);
    assert_matrix(EVAL(lm_broadcast(lm_row(a, 1), 2, 3)), 4, 5, 6, 4, 5, 6);
    assert_matrix(EVAL(lm_reshape(a, 3, 2)), 1, 5, 4, 3, 2, 6);
    assert_matrix(EVAL(lm_take_cols(a, MATRIX(1, 4, 2, 0, 2, 1))), 3, 1, 3, 2, 6, 4, 6, 5);
    assert_matrix(EVAL(lm_take_cols(a, 1)), 2, 5);
    assert_matrix(EVAL(lm_sum_cols_by(a, MATRIX(3, 1, 2, 0, 2), 4)), 2, 0, 4, 0, 5, 0, 10, 0);
}

TEST(broadcast_repeats_dimensions_of_one)
{
    check(resized(BROADCAST, any_in(STEPPED, 67, 1), 67, 5));
    check(resized(BROADCAST, any_in(REVERSED, 1, 5), 67, 5));
    check(resized(BROADCAST, any(67, 5), 67, 5));
    check(unary(TRANSPOSE, resized(BROADCAST, unary(EXP, any(1, 5)), 67, 5)));
    assert_matrix(EVAL(lm_broadcast(7, 1, 2)), 7, 7);
    assert_shape(EVAL(lm_broadcast(zeros(1, 3), 0, 3)), 0, 3);
    assert_bad(lm_broadcast(zeros(2, 3), 4, 3), LM_ERR_SHAPE, "lm_broadcast");
    assert_bad(lm_broadcast(zeros(2, 3), 1, 3), LM_ERR_SHAPE, "2 x 3");
    assert_bad(lm_broadcast(zeros(1, 3), -1, 3), LM_ERR_SHAPE, "lm_broadcast");
}

TEST(reshape_keeps_column_major_order)
{
    const int64_t shapes[][2] = {{66, 35}, {35, 66}, {2310, 1}, {1, 2310}, {2, 1155}, {330, 7}};
    for (int from = 0; from < COUNT(shapes); from++) {
        for (int to = 0; to < COUNT(shapes); to++) {
            for (layout how = WHOLE; how < LAYOUT_COUNT; how++) {
                node *x = any_in(how, shapes[from][0], shapes[from][1]);
                check_into((how + to) % LAYOUT_COUNT,
                           resized(RESHAPE, x, shapes[to][0], shapes[to][1]));
            }
            release_kept();
        }
    }
}

TEST(reshape_takes_and_gives_expressions)
{
    check(resized(RESHAPE, binary(SUB, any(66, 5), any(1, 5)), 10, 33));
    check(resized(RESHAPE, unary(TRANSPOSE, resized(RESHAPE, any(66, 5), 10, 33)), 3, 110));
    check(resized(RESHAPE, generated(COL_INDEX, 6, 4), 3, 8));
    check(unary(ROWWISE_SUM, resized(RESHAPE, any(66, 5), 10, 33)));
    check(binary(ADD, any(4, 6), resized(RESHAPE, any(2, 3), 1, 6)));
    check(binary(MATMUL, resized(RESHAPE, any(66, 5), 10, 33), any(33, 2)));
    assert_shape(EVAL(lm_reshape(zeros(0, 3), 5, 0)), 5, 0);
    assert_bad(lm_reshape(zeros(2, 3), 4, 2), LM_ERR_SHAPE, "lm_reshape");
    assert_bad(lm_reshape(zeros(2, 3), -2, -3), LM_ERR_SHAPE, "lm_reshape");
    assert_bad(lm_reshape(zeros(0, 3), INT64_C(1) << 32, INT64_C(1) << 32), LM_ERR_SHAPE,
               "reshape");
}

TEST(take_cols_and_sum_cols_by_of_every_view)
{
    for (layout how = WHOLE; how < LAYOUT_COUNT; how++) {
        for (layout index_how = WHOLE; index_how < LAYOUT_COUNT; index_how++) {
            if (!sampled((int)(how + index_how), 8))
                continue;
            const lm_type index_type = how % 2 ? LM_F32 : LM_F64;
            const int64_t rows = index_how % 2 ? 1 : 70, cols = 70 / rows;
            const layout into = (how + 3 * index_how) % LAYOUT_COUNT;
            node *chosen = indices_in(index_type, index_how, rows, cols, 9);
            check_into(into, binary(TAKE_COLS, any_in(how, 67, 9), chosen));
            check_into(into, sum_cols_by(any_in(how, 67, 70), chosen, 11));
            release_kept();
        }
    }
}

TEST(take_cols_and_sum_cols_by_at_awkward_sizes)
{
    const int64_t sizes[][3] = {{1, 1, 1},    {1, 4097, 3},   {784, 33, 65}, {3, 1025, 1023},
                                {1025, 5, 2}, {2, 257, 5000}, {64, 256, 32}};
    for (int s = 0; s < COUNT(sizes); s++) {
        const int64_t rows = sizes[s][0], count = sizes[s][1], limit = sizes[s][2];
        check(binary(TAKE_COLS, any(rows, limit), indices(count, limit)));
        check(sum_cols_by(any(rows, count), indices(count, limit), limit));
        release_kept();
    }
}

TEST(operands_and_indices_may_be_expressions)
{
    node *x = any(5, 40), *centres = any(5, 7);
    node *nearest = unary(COLWISE_ARGMIN, any(7, 40));
    check(unary(MEAN, unary(SQUARE, binary(SUB, x, binary(TAKE_COLS, centres, nearest)))));
    check(binary(DIV, sum_cols_by(x, nearest, 7),
                 binary(ADD, sum_cols_by(constant(1, 40, 1), nearest, 7), number(1))));
    check(binary(TAKE_COLS, unary(EXP, x), binary(SUB, number(39), generated(COL_INDEX, 1, 40))));
    check(binary(TAKE_COLS, binary(TAKE_COLS, x, indices(9, 40)), indices(13, 9)));
    check(unary(TRANSPOSE, binary(TAKE_COLS, generated(IDENTITY, 10, 10), indices(33, 10))));
    check(binary(ADD, x, binary(TAKE_COLS, centres, indices(1, 7))));
    check(binary(ADD, x, binary(TAKE_COLS, any(1, 7), indices(40, 7))));
}

TEST(a_permutation_shuffles_columns)
{
    const lm_mat x = EVAL(lm_cast(lm_col_index(2, 100), precision));
    const lm_mat shuffled = EVAL(lm_take_cols(x, lm_permutation(kept_rng(3), 100)));
    const double *order = values_of(EVAL(lm_permutation(kept_rng(3), 100)));
    assert_elements(shuffled, order[j]);
}

TEST(columns_not_chosen_do_no_harm)
{
    const lm_mat x = MATRIX(1, 3, NAN, 2, INFINITY), sums = filled(1, 4, NAN);
    assert_matrix(EVAL(lm_take_cols(x, MATRIX(1, 2, 1, 1))), 2, 2);
    assert_ok(lm_assign(sums, lm_sum_cols_by(x, MATRIX(1, 3, 3, 0, 1), 4)));
    assert_matrix(sums, 2, INFINITY, 0, NAN);
}

TEST(grouped_sums_are_accurate_and_repeatable)
{
    enum { N = 100003 };
    node *labels = indices(N, 2);
    check(sum_cols_by(leaf(with_range(sample(2, N), 0.1, 0.1)), labels, 2));
    const lm_mat x = sample(3, N).m, first = EVAL(lm_sum_cols_by(x, labels->matrix.m, 2));
    for (int again = 0; again < 5; again++)
        assert_same(EVAL(lm_sum_cols_by(x, labels->matrix.m, 2)), first);
}

TEST(no_indices_and_no_rows)
{
    assert_shape(EVAL(lm_take_cols(zeros(3, 4), zeros(0, 1))), 3, 0);
    assert_shape(EVAL(lm_take_cols(zeros(3, 0), zeros(1, 0))), 3, 0);
    assert_shape(EVAL(lm_take_cols(zeros(0, 4), zeros(1, 2))), 0, 2);
    assert_shape(EVAL(lm_sum_cols_by(zeros(0, 4), zeros(1, 4), 2)), 0, 2);
    const lm_mat sums = filled(3, 2, NAN);
    assert_ok(lm_assign(sums, lm_sum_cols_by(zeros(3, 0), zeros(0, 1), 2)));
    assert_filled(sums, 0);
}

TEST(indices_must_be_a_vector_of_the_right_length)
{
    assert_bad(lm_take_cols(zeros(3, 4), zeros(2, 2)), LM_ERR_SHAPE, "lm_take_cols");
    assert_bad(lm_sum_cols_by(zeros(3, 4), zeros(2, 2), 1), LM_ERR_SHAPE, "lm_sum_cols_by");
    assert_bad(lm_sum_cols_by(zeros(3, 4), zeros(3, 1), 1), LM_ERR_SHAPE, "3 x 4");
    assert_bad(lm_sum_cols_by(zeros(3, 4), zeros(4, 1), -1), LM_ERR_SHAPE, "lm_sum_cols_by");
}

TEST(a_bad_index_is_an_error_and_harms_nothing_else)
{
    const double bad[] = {-1, 4, 0.5, -0.5, NAN, INFINITY, 4294967296, -1e30};
    const mirror x = sample(3, 4), around = sample(5, 6);
    const lm_mat target = lm_block(around.m, 1, 1, 3, 4), chosen = MATRIX(4, 1, 0, 1, 2, 3);
    for (int k = 0; k < COUNT(bad); k++) {
        set_context("index %g", bad[k]);
        assert_ok(lm_set(chosen, 2, 0, bad[k]));
        assert_fails(synced(lm_assign(target, lm_take_cols(x.m, chosen))), LM_ERR_INDEX,
                     "lm_take_cols");
        assert_ok(lm_sync());
        assert_fails(synced(lm_assign(target, lm_sum_cols_by(x.m, chosen, 4))), LM_ERR_INDEX,
                     "lm_sum_cols_by");
        assert_ok(lm_sync());
    }
    check_assign(block_of(around, 1, 1, 3, 4), leaf(x));
}

TEST(any_index_into_no_columns_is_an_error)
{
    assert_fails(synced(lm_assign(zeros(3, 2), lm_take_cols(zeros(3, 0), zeros(2, 1)))),
                 LM_ERR_INDEX, "lm_take_cols");
}

TEST(a_bad_index_surfaces_by_the_next_host_read)
{
    const lm_mat x = zeros(3, 4), chosen = MATRIX(1, 2, 0, 4), target = zeros(3, 2);
    assert_no_value(lm_value(lm_sum(lm_take_cols(x, chosen))), LM_ERR_INDEX, "lm_take_cols");
    if (lm_assign(target, lm_take_cols(x, chosen)) == LM_OK)
        assert_no_value(lm_get(target, 0, 0), LM_ERR_INDEX, "lm_take_cols");
    if (lm_assign(target, lm_take_cols(x, chosen)) == LM_OK)
        assert_fails(lm_to_col_major(target, scratch(6, sizeof(double))), LM_ERR_INDEX,
                     "take_cols");
    assert_ok(lm_sync());
}
