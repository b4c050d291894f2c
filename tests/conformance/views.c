/* Views: what they show, that they can be written to, and that nothing around them is touched. */
#include "tests/conformance/support/statement.h"

static lm_mat counted(void) { return MATRIX(3, 4, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12); }

TEST(each_view_shows_its_window)
{
    const lm_mat a = counted();
    assert_matrix(lm_block(a, 1, 2, 2, 2), 7, 8, 11, 12);
    assert_shape(lm_row(a, 2), 1, 4);
    assert_matrix(lm_row(a, 2), 9, 10, 11, 12);
    assert_shape(lm_col(a, 1), 3, 1);
    assert_matrix(lm_col(a, 1), 2, 6, 10);
    assert_shape(lm_diagonal(a), 3, 1);
    assert_matrix(lm_diagonal(a), 1, 6, 11);
    assert_matrix(lm_transpose(a), 1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12);
    assert_matrix(lm_slice(a, 0, 1, 2, 2, 2, 2), 2, 4, 10, 12);
    assert_matrix(lm_slice(a, 2, 3, 3, 2, -1, -3), 12, 9, 8, 5, 4, 1);
}

TEST(views_of_views)
{
    const lm_mat a = counted(), mirrored = lm_slice(a, 0, 3, 3, 4, 1, -1);
    assert_matrix(lm_diagonal(mirrored), 4, 7, 10);
    assert_matrix(lm_diagonal(lm_transpose(a)), 1, 6, 11);
    assert_matrix(lm_diagonal(lm_row(a, 1)), 5);
    assert_matrix(lm_diagonal(lm_diagonal(a)), 1);
    assert_matrix(lm_slice(lm_diagonal(mirrored), 2, 0, 2, 1, -2, 1), 10, 4);
    assert_matrix(lm_row(lm_transpose(lm_block(mirrored, 1, 1, 2, 3)), 2), 5, 9);
    assert_same(lm_transpose(lm_transpose(a)), a);
    assert_same(lm_slice(mirrored, 0, 3, 3, 4, 1, -1), a);
}

TEST(views_cost_nothing_and_stay_live)
{
    const lm_mat a = EVAL(counted());
    lm_reset_stats();
    const lm_stats before = lm_get_stats();
    const lm_mat view = lm_diagonal(lm_transpose(lm_slice(a, 2, 0, 3, 2, -1, 2)));
    const lm_stats after = lm_get_stats();
    assert_memory_equal(&before, &after, sizeof before);
    assert_ok(lm_mul_assign(a, 2));
    assert_matrix(view, 18, 14);
    assert_ok(lm_set(view, 1, 0, -1));
    assert_exactly(lm_get(a, 1, 2), -1);
}

TEST(every_layout_copies_to_every_layout)
{
    const int64_t shapes[][2] = {{67, 35}, {64, 4}, {67, 1}, {1, 67}, {1, 1}};
    for (int s = 0; s < COUNT(shapes); s++) {
        for (layout from = WHOLE; from < LAYOUT_COUNT; from++)
            for (layout to = WHOLE; to < LAYOUT_COUNT; to++)
                check_into(to, any_in(from, shapes[s][0], shapes[s][1]));
        release_kept();
    }
}

TEST(fills_and_updates_stay_inside_the_view)
{
    for (layout how = BLOCK; how < LAYOUT_COUNT; how++) {
        check_assign(sample_in(how, 65, 33), number(7));
        check_assign(sample_in(how, 65, 1), number(7));
        for (operation op = ADD; op <= DIV; op++)
            if (sampled((int)(how + op), 4))
                check_update(sample_in(how, 65, 33), op, any(65, 33));
    }
}

/* Vector loads and stores meet every misalignment, at both ends of a column. */
TEST(blocks_at_every_small_offset)
{
    const int64_t heights[] = {1, 3, 4, 8, 17, 64};
    const mirror source = sample(72, 5), target = sample(72, 5);
    for (int h = 0; h < COUNT(heights); h++) {
        for (int64_t from = 0; from < 5; from++) {
            for (int64_t to = 0; to < 5; to++) {
                const int64_t cols = 1 + (from + to) % 3;
                node *read = leaf(block_of(source, from, 1, heights[h], cols));
                check_update(block_of(target, to, 2, heights[h], cols), SUB, read);
            }
        }
    }
    assert_mirrored(source);
}

/* Such views look contiguous in one direction or the other, and only some of them are. */
TEST(views_that_span_a_whole_dimension)
{
    const int64_t heights[] = {8, 64, 65, 128};
    for (int h = 0; h < COUNT(heights); h++) {
        const int64_t n = heights[h];
        const mirror a = sample(n, 6), b = sample(n, 6);
        check_update(block_of(a, 0, 1, n, 4), ADD, leaf(block_of(b, 0, 2, n, 4)));
        check_update(block_of(a, 0, 0, n - 1, 6), ADD, leaf(block_of(b, 1, 0, n - 1, 6)));
        check_update(a, ADD, leaf(slice_of(b, n - 1, 5, n, 6, -1, -1)));
        check_update(slice_of(a, 0, 5, n, 6, 1, -1), ADD, leaf(b));
        check_update(slice_of(a, 0, 0, n / 2, 6, 2, 1), ADD,
                     leaf(slice_of(b, 1, 0, n / 2, 6, 2, 1)));
    }
}

TEST(the_transpose_of_an_expression)
{
    check(unary(TRANSPOSE, binary(SUB, any(35, 67), any(1, 67))));
    check(unary(TRANSPOSE, binary(SUB, unary(TRANSPOSE, any(35, 67)), any_in(BLOCK, 67, 35))));
    check(unary(TRANSPOSE, unary(ROWWISE_MAX, any(35, 67))));
    check(unary(TRANSPOSE, generated(ROW_INDEX, 5, 3)));
    node *shared = unary(EXP, any(33, 33));
    check(binary(SUB, shared, unary(TRANSPOSE, shared)));
}

TEST(empty_views_may_sit_on_the_edge)
{
    const lm_mat a = counted();
    assert_shape(lm_block(a, 3, 0, 0, 4), 0, 4);
    assert_ok(lm_assign(lm_block(a, 3, 0, 0, 4), 99));
    assert_ok(lm_assign(lm_block(a, 0, 4, 3, 0), 99));
    assert_ok(lm_assign(lm_block(a, 3, 4, 0, 0), 99));
    assert_shape(lm_diagonal(zeros(0, 5)), 0, 1);
    assert_shape(lm_col(zeros(0, 5), 4), 0, 1);
    assert_same(a, counted());
}

TEST(a_window_outside_its_matrix_is_an_error)
{
    const lm_mat a = counted(), inner = lm_block(a, 0, 0, 2, 2);
    assert_invalid(lm_block(a, 2, 0, 2, 1), LM_ERR_INDEX, "3 x 4");
    assert_invalid(lm_block(a, 0, 4, 1, 1), LM_ERR_INDEX, "lm_block");
    assert_invalid(lm_block(a, -1, 0, 1, 1), LM_ERR_INDEX, "lm_block");
    assert_invalid(lm_block(a, 0, 0, -1, 1), LM_ERR_SHAPE, "lm_block");
    assert_invalid(lm_block(a, 4, 0, 0, 1), LM_ERR_INDEX, "lm_block");
    assert_invalid(lm_row(a, 3), LM_ERR_INDEX, "lm_row");
    assert_invalid(lm_col(a, -1), LM_ERR_INDEX, "lm_col");
    assert_invalid(lm_row(inner, 2), LM_ERR_INDEX, "2 x 2");
    assert_invalid(lm_slice(a, 0, 0, 2, 1, 3, 1), LM_ERR_INDEX, "lm_slice");
    assert_invalid(lm_slice(a, 0, 1, 1, 3, 1, -1), LM_ERR_INDEX, "lm_slice");
    assert_invalid(lm_slice(a, 0, 0, 2, 2, 0, 1), LM_ERR_ARGUMENT, "lm_slice");
    assert_invalid(lm_slice(a, 0, 0, 2, 2, 1, 0), LM_ERR_ARGUMENT, "lm_slice");
    assert_fails(lm_assign(lm_row(a, 3), 0), LM_ERR_INDEX, "lm_row");
    assert_same(a, counted());
}

TEST(window_arithmetic_does_not_wrap)
{
    const lm_mat a = counted();
    assert_invalid(lm_block(a, INT64_MAX, 0, 2, 1), LM_ERR_INDEX, "lm_block");
    assert_invalid(lm_block(a, 2, 0, INT64_MAX, 1), LM_ERR_INDEX, "lm_block");
    assert_invalid(lm_slice(a, 0, 0, 3, 1, INT64_MIN, 1), LM_ERR_INDEX, "lm_slice");
    assert_invalid(lm_slice(a, 0, 0, 1, 5, 1, INT64_C(1) << 62), LM_ERR_INDEX, "lm_slice");
    const lm_mat one = lm_slice(a, 1, 2, 1, 1, INT64_MAX, INT64_MIN); /* steps never taken */
    assert_matrix(EVAL(lm_diagonal(lm_slice(one, 0, 0, 1, 1, INT64_MAX, INT64_MAX))), 7);
}
