/* A statement that looks like an earlier one may share its plan, but never its matrices. */
#include "tests/conformance/support/suite.h"

static lm_mat ramp(int64_t rows, int64_t cols)
{
    const lm_mat a = zeros(rows, cols);
    assert_ok(
        lm_assign(a, lm_add(lm_row_index(rows, cols), lm_mul(100, lm_col_index(rows, cols)))));
    return a;
}

TEST(a_loop_over_columns_and_over_fresh_matrices)
{
    const lm_mat a = ramp(40, 9), b = zeros(40, 9);
    for (int64_t j = 0; j < 9; j++) {
        assert_ok(lm_assign(lm_col(b, j), lm_add(lm_col(a, 8 - j), 1)));
        assert_exactly(lm_value(lm_sum(filled(3, 2, (double)j))), 6.0 * (double)j);
    }
    assert_elements(b, i + 100 * (8 - j) + 1);
}

TEST(the_same_statement_with_other_numbers)
{
    const lm_mat a = filled(2, 2, 1), c = zeros(2, 2);
    for (int k = 0; k < 6; k++) {
        assert_ok(lm_assign(c, lm_mul(k / 2, lm_matmul(a, a))));
        assert_filled(c, k - k % 2);
    }
}

TEST(the_same_shapes_with_another_overlap)
{
    enum { N = 3000 };
    const lm_mat other = ramp(2 * N, 1);
    assert_ok(
        lm_assign(lm_block(zeros(2 * N, 1), 1, 0, N, 1), lm_neg(lm_block(other, 0, 0, N, 1))));
    static const int shifts[] = {N, 0, 1, N, 1};
    for (int s = 0; s < COUNT(shifts); s++) {
        const lm_mat a = ramp(2 * N, 1), to = lm_block(a, shifts[s], 0, N, 1);
        assert_ok(lm_assign(to, lm_neg(lm_block(a, 0, 0, N, 1))));
        assert_elements(to, -i);
    }
}

TEST(the_same_shapes_with_other_sharing)
{
    const lm_mat a = filled(5, 5, 2), b = filled(5, 5, 3), c = zeros(5, 5);
    for (int round = 0; round < 2; round++) {
        assert_ok(lm_assign(c, lm_mul(a, a)));
        assert_filled(c, 4);
        assert_ok(lm_assign(c, lm_mul(a, b)));
        assert_filled(c, 6);
        assert_ok(lm_assign(c, lm_matmul(a, b)));
        assert_ok(lm_assign(c, lm_matmul(c, b)));
        assert_filled(c, 450);
    }
}

TEST(a_repeat_follows_its_matrices_from_one_device_to_the_other)
{
    const lm_mat a = zeros(3, 3);
    for (int k = 0; k < 12; k++) {
        assert_ok(lm_set_device(k % 4 == 3 ? tested_device() : LM_CPU));
        assert_ok(lm_add_assign(a, 1));
    }
    assert_filled(a, 12);
}

TEST(a_repeat_still_finds_a_freed_matrix)
{
    const lm_mat a = filled(2, 2, 1), c = zeros(2, 2);
    for (int k = 0; k < 3; k++)
        assert_ok(lm_add_assign(c, a));
    assert_ok(lm_free(a));
    assert_fails(lm_add_assign(c, a), LM_ERR_STALE, "freed");
    assert_filled(c, 3);
}
