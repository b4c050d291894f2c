/* Statements with several targets, and the reuse of plans. */
#include "tests/conformance/support/statement.h"

#define ASSIGN_TWO(a, x, b, y) \
    lm_assign_all(2, (const lm_mat[]){a, b}, (const lm_expr[]){lm_operand(x), lm_operand(y)})

TEST(all_right_sides_see_the_old_values)
{
    const lm_mat a = MATRIX(1, 2, 1, 2), b = MATRIX(1, 2, 3, 4);
    assert_ok(ASSIGN_TWO(a, b, b, a));
    assert_matrix(a, 3, 4);
    assert_matrix(b, 1, 2);
    assert_ok(ASSIGN_TWO(lm_col(a, 0), lm_sum(a), lm_col(a, 1), lm_dot(a, b)));
    assert_matrix(a, 7, 11);
    assert_ok(lm_assign_all(0, NULL, NULL));
}

TEST(what_is_shared_is_computed_once)
{
    const lm_mat w = filled(50, 50, 1), a = zeros(50, 50), b = zeros(50, 50), total = zeros(1, 1);
    const lm_expr product = lm_matmul(w, w), draw = lm_uniform(kept_rng(1), 50, 50);
    lm_reset_stats();
    assert_ok(ASSIGN_TWO(a, lm_neg(product), total, lm_sum(product)));
    assert_in_range(lm_get_stats().kernels, 2, 3);
    assert_filled(a, -50);
    assert_filled(total, 125000);
    assert_ok(ASSIGN_TWO(a, draw, b, lm_transpose(draw)));
    assert_same(a, lm_transpose(b));
}

TEST(an_error_changes_no_target)
{
    const lm_mat a = filled(4, 4, 1), b = filled(4, 4, 2);
    assert_fails(ASSIGN_TWO(a, 5, lm_row(a, 3), 6), LM_ERR_ARGUMENT, "targets 0 and 1 overlap");
    assert_fails(ASSIGN_TWO(lm_diagonal(a), 5, lm_col(a, 2), 6), LM_ERR_ARGUMENT, "overlap");
    assert_fails(ASSIGN_TWO(a, 5, b, lm_ones(3, 3)), LM_ERR_SHAPE, "3 x 3");
    assert_fails(ASSIGN_TWO(a, 5, b, lm_inverse(b)), LM_ERR_SINGULAR, "singular");
    assert_fails(lm_assign_all(1, &a, NULL), LM_ERR_ARGUMENT, "lm_assign_all");
    assert_fails(lm_assign_all(-1, &a, NULL), LM_ERR_ARGUMENT, "lm_assign_all");
    assert_filled(a, 1);
    assert_filled(b, 2);
    assert_ok(ASSIGN_TWO(lm_slice(a, 0, 0, 2, 4, 2, 1), 5, lm_slice(a, 1, 0, 2, 4, 2, 1), 6));
    assert_ok(ASSIGN_TWO(lm_diagonal(a), 0, lm_diagonal(lm_block(a, 1, 0, 3, 3)), 1));
    assert_elements(a, i == j ? 0 : i == j + 1 ? 1 : 5 + i % 2);
}

TEST(hundreds_of_targets)
{
    enum { TARGETS = 300 };
    const lm_mat m = EVAL(lm_cast(lm_col_index(3, TARGETS), precision));
    lm_mat targets[TARGETS];
    lm_expr values[TARGETS];
    for (int t = 0; t < TARGETS; t++) {
        targets[t] = lm_col(m, t);
        values[t] = lm_mul(2, lm_col(m, (t + 1) % TARGETS));
    }
    assert_ok(lm_assign_all(TARGETS, targets, values));
    assert_elements(m, 2 * ((j + 1) % TARGETS));
}

/* Matrices, offsets, numbers and generators all change from one round to the next. */
static void issue_every_kind(int round)
{
    const lm_image_layout layout = {4, 4, 1, false};
    const lm_sliding_window window = {.height = 2, .width = 2};
    const double rate = 1.5 + round;
    const mirror x = block_of(sample(30, 30), round, 2 * round, 16, 5), y = sample(16, 5);
    const lm_mat stack = kept(lm_new_stack(precision, 5, 5, 3)), maps = zeros(9, 5);
    check_update(y, SUB, binary(MUL, number(rate), binary(MATMUL, leaf(x), any(5, 5))));
    check_assign(y, binary(LT, uniform(mirror_rng_new((uint64_t)round), 16, 5), leaf(x)));
    check_assign(block_of(y, round, 0, 1, 5),
                 unary(COLWISE_SUM, binary(DIV, leaf(x), number(rate))));
    assert_ok(lm_assign(maps, lm_add(lm_conv(x.m, zeros(4, 1), layout, window), rate)));
    assert_filled(maps, rate);
    assert_ok(lm_assign(maps, lm_max_pool(lm_constant(16, 5, -rate), layout, window)));
    assert_filled(maps, -rate);
    assert_ok(ASSIGN_TWO(stack, lm_mul(rate * rate, lm_identity(5)), maps, round + 2));
    assert_ok(lm_cholesky(stack));
    assert_filled(lm_diagonal(stack), rate);
    assert_filled(maps, round + 2);
}

TEST(every_kind_of_statement_reuses_its_plan)
{
    lm_reset_stats();
    issue_every_kind(1);
    assert_true(lm_get_stats().plans >= 7);
    lm_reset_stats();
    for (int round = 2; round < 7; round++)
        issue_every_kind(round);
    assert_int_equal(lm_get_stats().plans, 0);
}

TEST(plans_of_a_long_loop_do_not_displace_each_other)
{
    const lm_mat m = zeros(2000, 1);
    for (int rows = 2000; rows > 200; rows--)
        assert_ok(lm_add_assign(lm_block(m, 0, 0, rows, 1), 1));
    for (int round = 0; round < 2; round++) {
        lm_reset_stats();
        for (int rows = 1; rows <= 200; rows++)
            assert_ok(lm_add_assign(lm_block(m, 0, 0, rows, 1), 0.5));
    }
    assert_int_equal(lm_get_stats().plans, 0);
    assert_elements(m, 2000 - i);
}

TEST(a_kept_plan_never_hides_an_overlap)
{
    const mirror m = sample(40, 3);
    for (int64_t from = 30; from >= 0; from -= 5)
        for (int64_t to = 0; to <= 30; to += 6)
            check_update(block_of(m, to, 0, 10, 3), ADD, leaf(block_of(m, from, 0, 10, 3)));
}

TEST(a_recording_keeps_its_own_numbers_and_offsets)
{
    const lm_mat m = zeros(2, 4);
    assert_ok(lm_record_begin());
    for (int j = 0; j < 4; j++)
        assert_ok(lm_add_assign(lm_col(m, j), j + 2));
    lm_program *program = end_recording();
    assert_ok(lm_add_assign(lm_col(m, 0), 100));
    assert_ok(lm_replay(program));
    assert_elements(m, j + 2 + 100 * (j == 0));
}

/* ---- Statements that come again ------------------------------------------------------------- */

enum { ROUNDS = 6 }; /* after which a statement is expected */

#define AGAIN_AND_AGAIN(statement)               \
    for (int round = 0; round < ROUNDS; round++) \
    assert_ok(statement)

TEST(a_statement_that_differs_from_the_expected_one_is_its_own)
{
    const lm_mat a = MATRIX(2, 2, 1, 2, 3, 4), b = filled(2, 2, 10), c = zeros(2, 2),
                 d = zeros(2, 2);
#define AFTER_A_LOOP(statement, m, ...)                                    \
    AGAIN_AND_AGAIN(lm_assign(c, lm_add(lm_mul(2, a), lm_roll(a, 1, 0)))); \
    assert_matrix(c, 5, 8, 7, 10);                                         \
    assert_ok(statement);                                                  \
    assert_matrix(m, __VA_ARGS__)
    AFTER_A_LOOP(lm_assign(c, lm_add(lm_mul(3, a), lm_roll(a, 1, 0))), c, 6, 10, 10, 14);
    AFTER_A_LOOP(lm_assign(c, lm_add(lm_mul(2, b), lm_roll(a, 1, 0))), c, 23, 24, 21, 22);
    AFTER_A_LOOP(lm_assign(c, lm_sub(lm_mul(2, a), lm_roll(a, 1, 0))), c, -1, 0, 5, 6);
    AFTER_A_LOOP(lm_assign(c, lm_add(lm_mul(2, a), lm_roll(a, 0, 1))), c, 4, 5, 10, 11);
    AFTER_A_LOOP(lm_assign(c, lm_add(lm_mul(2, lm_transpose(a)), lm_roll(a, 1, 0))), c, 5, 10, 5,
                 10);
    AFTER_A_LOOP(lm_assign(d, lm_add(lm_mul(2, a), lm_roll(a, 1, 0))), d, 5, 8, 7, 10);
    AFTER_A_LOOP(lm_add_assign(c, lm_add(lm_mul(2, a), lm_roll(a, 1, 0))), c, 10, 16, 14, 20);
    const lm_expr shared = lm_operand(a);
    AFTER_A_LOOP(lm_assign(c, lm_add(lm_mul(2, shared), lm_roll(shared, 1, 0))), c, 5, 8, 7, 10);
    assert_fails(lm_assign(c, shared), LM_ERR_STALE, "spent");
}

TEST(statements_that_share_a_plan_keep_their_own_arguments)
{
    const lm_mat a = zeros(2, 3);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        assert_ok(lm_add_assign(lm_col(a, 0), 1));
        assert_ok(lm_add_assign(lm_col(a, 1), 2));
        assert_ok(lm_add_assign(lm_col(a, 2), round));
    }
    assert_matrix(a, 12, 24, 66, 12, 24, 66);
}

TEST(an_expected_statement_still_has_its_errors)
{
    const lm_mat a = filled(2, 2, 1), b = filled(2, 2, 2), c = zeros(2, 2);
    const lm_expr spent = lm_operand(b);
    const lm_expr built_in_time = lm_add(a, spent);
    lm_mapping mapping;
    lm_discard(spent);
    AGAIN_AND_AGAIN(lm_assign(c, lm_add(a, b)));
    assert_fails(lm_assign(c, built_in_time), LM_ERR_STALE, "spent");
    AGAIN_AND_AGAIN(lm_assign(c, lm_add(a, b)));
    assert_ok(lm_map(c, LM_CPU, LM_READ, &mapping));
    assert_fails(lm_assign(c, lm_add(a, b)), LM_ERR_BUSY, "mapped");
    assert_ok(lm_unmap(c));
    AGAIN_AND_AGAIN(lm_assign(c, lm_add(a, b)));
    assert_ok(lm_assign(c, 7) || lm_record_begin());
    AGAIN_AND_AGAIN(lm_assign(c, lm_add(a, b)));
    end_recording();
    assert_filled(c, 7);
    AGAIN_AND_AGAIN(lm_assign(c, lm_add(a, b)));
    assert_ok(lm_free(b));
    assert_fails(lm_assign(c, lm_add(a, b)), LM_ERR_STALE, "freed");
    assert_filled(c, 3);
}
