/* A statement acts as if its right side were computed in full first, yet spares what it can. */
#include "tests/conformance/support/statement.h"

static lm_mat ramp(int64_t n)
{
    const lm_mat a = zeros(n, n);
    assert_ok(lm_assign(a, lm_add(lm_row_index(n, n), lm_mul(2, lm_col_index(n, n)))));
    return a;
}

TEST(adding_a_matrix_to_its_own_transpose)
{
    const lm_mat small = MATRIX(2, 2, 1, 2, 3, 4), large = ramp(1024);
    assert_ok(lm_add_assign(small, lm_transpose(small)));
    assert_matrix(small, 2, 5, 5, 8);
    assert_ok(lm_add_assign(large, lm_transpose(large)));
    assert_elements(large, 3 * (i + j));
}

TEST(a_product_written_over_its_operand)
{
    const lm_mat a = MATRIX(2, 2, 1, 2, 3, 4), again = EVAL(a);
    assert_ok(lm_assign(a, lm_matmul(a, a)));
    assert_matrix(a, 7, 10, 15, 22);
    assert_ok(
        lm_assign(again, lm_sub(filled(2, 2, 10), lm_matmul(MATRIX(2, 2, 0, 1, 1, 0), again))));
    assert_matrix(again, 7, 6, 9, 8);
}

TEST(shifting_a_small_block)
{
    const lm_mat a = MATRIX(3, 4, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12), b = EVAL(a);
    assert_ok(lm_assign(lm_block(a, 0, 1, 3, 3), lm_block(a, 0, 0, 3, 3)));
    assert_matrix(a, 1, 1, 2, 3, 5, 5, 6, 7, 9, 9, 10, 11);
    assert_ok(lm_assign(lm_block(b, 1, 0, 2, 4), lm_block(b, 0, 0, 2, 4)));
    assert_matrix(b, 1, 2, 3, 4, 1, 2, 3, 4, 5, 6, 7, 8);
}

TEST(shifting_a_large_block_in_each_direction)
{
    enum { N = 2048 };
    for (int direction = 0; direction < 4; direction++) {
        const int64_t down = direction % 2, right = 1 - down;
        const bool forwards = direction < 2;
        const lm_mat a = ramp(N), early = lm_block(a, 0, 0, N - down, N - right);
        const lm_mat late = lm_block(a, down, right, N - down, N - right);
        assert_ok(forwards ? lm_assign(late, early) : lm_assign(early, late));
        const int64_t step = (forwards ? -1 : 1) * (down + 2 * right), edge = forwards ? 0 : N - 1;
        assert_elements(a, i + 2 * j + ((down ? i : j) == edge ? 0 : step));
        release_kept();
    }
}

/* Hundreds of pairs of windows on a small matrix: a test of overlap that misses one shows here. */
TEST(any_two_windows_of_one_matrix)
{
    const mirror a = sample(9, 9);
    for (int trial = 0; trial < 1500; trial++) {
        const int64_t rows = 1 + random_below(4), cols = 1 + random_below(4);
        mirror pair[2];
        for (int k = 0; k < 2; k++) {
            const mirror base = random_below(2) ? a : transpose_of(a);
            const int64_t steps[] = {1, 1, 2, -1, -2};
            const int64_t di = steps[random_below(5)], dj = steps[random_below(5)];
            const int64_t i =
                random_below(9 - (rows - 1) * llabs(di)) - (di < 0 ? (rows - 1) * di : 0);
            const int64_t j =
                random_below(9 - (cols - 1) * llabs(dj)) - (dj < 0 ? (cols - 1) * dj : 0);
            pair[k] = cols == 1 && trial % 3 == k
                          ? slice_of(diagonal_of(base), i, 0, rows, 1, di, 1)
                          : slice_of(base, i, j, rows, cols, di, dj);
        }
        check_update(pair[0], SUB, leaf(pair[1]));
        if (trial % 50 == 0)
            with_range(a, -2, 2);
    }
}

TEST(maps_that_read_their_target_elsewhere)
{
    enum { N = 131 };
    const mirror a = sample(N, N);
    check_assign(a, leaf(transpose_of(a)));
    check_assign(a, leaf(slice_of(a, N - 1, N - 1, N, N, -1, -1)));
    check_update(a, SUB, leaf(block_of(a, 0, 0, N, 1)));
    check_update(with_range(a, -2, 2), SUB, leaf(block_of(a, 1, 0, 1, N)));
    check_update(with_range(a, 1, 2), DIV, leaf(block_of(a, 0, 0, 1, 1)));
    check_update(a, DIV, leaf(diagonal_of(a)));
    check_assign(diagonal_of(a), leaf(transpose_of(block_of(a, 2, 0, 1, N))));
    check_assign(a, binary(SUB, leaf(a), unary(TRANSPOSE, unary(TANH, leaf(a)))));
    check_assign(a, leaf(a));
}

TEST(reductions_and_arrangements_of_the_target)
{
    enum { N = 70 };
    const mirror a = sample(N, N), order = with_integers(sample(1, N), 0, N - 1);
    node *self = leaf(a);
    check_update(a, SUB, unary(COLWISE_MEAN, self));
    check_update(a, DIV, unary(NORM, self));
    check_assign(block_of(a, 0, 3, N, 1), unary(ROWWISE_SUM, self));
    check_assign(block_of(a, 0, N - 1, N, 1), unary(TRANSPOSE, unary(COLWISE_SUM, self)));
    check_assign(a, binary(TAKE_COLS, self, leaf(order)));
    check_assign(a, sum_cols_by(self, leaf(order), N));
    check_assign(a, binary(SQDIST, self, self));
    check_assign(block_of(a, 0, 0, 35, 20),
                 resized(RESHAPE, leaf(block_of(a, 0, 0, N, 10)), 35, 20));
    check_assign(order, binary(TAKE_COLS, leaf(order), leaf(order)));
    with_integers(a, 0, N - 1);
    check_assign(a, binary(TAKE_COLS, any(N, N), leaf(block_of(a, 0, 0, N, 1))));
    with_integers(a, 0, N - 1);
    check_assign(a, sum_cols_by(any(N, N), leaf(block_of(a, 0, 0, N, 1)), N));
}

TEST(products_that_read_their_target)
{
    enum { N = 70 };
    const mirror a = sample(N, N);
    node *self = leaf(a), *b = any(N, N), *bb = binary(MATMUL, b, b);
    node *const values[] = {
        binary(MATMUL, self, b),
        binary(MATMUL, b, leaf(transpose_of(a))),
        binary(ADD, bb, binary(MATMUL, self, b)),
        binary(ADD, bb, leaf(transpose_of(a))),
        binary(ADD, bb, leaf(block_of(a, 0, 0, N, 1))),
        binary(MUL, bb, self),
        binary(ADD, binary(ADD, self, bb), self),
        binary(SUB, bb, unary(TRANSPOSE, bb)),
        binary(DIV, bb, unary(NORM, self)),
    };
    for (int k = 0; k < COUNT(values); k++) {
        check_assign(with_range(a, -2, 2), values[k]);
        if (sampled(k, 2))
            check_update(with_range(a, -2, 2), SUB, values[k]);
    }
    const mirror first = block_of(with_range(a, -2, 2), 0, 0, N, 1);
    check_assign(first, binary(MATMUL, self, leaf(first)));
    check_update(block_of(a, 5, 5, 30, 30), ADD,
                 binary(MATMUL, leaf(block_of(a, 0, 0, 30, 9)), leaf(block_of(a, 30, 30, 9, 30))));
}

TEST(a_statement_too_long_for_one_kernel_still_reads_first)
{
    const mirror a = sample(5, 5);
    node *sum = leaf(a);
    for (int k = 0; k < 150; k++)
        sum = binary(ADD, sum, binary(MUL, any(5, 5), leaf(k % 2 ? a : transpose_of(a))));
    check_assign(a, sum);
}

TEST(two_wraps_of_one_buffer_alias)
{
    enum { N = 3000 };
    char *buffer = scratch(N + 1, sizeof(double));
    for (int k = 0; k <= N; k++)
        store(precision, buffer, k, k);
    const lm_mat early = kept(lm_wrap(precision, N, 1, buffer, N, LM_CPU));
    const lm_mat late = kept(lm_wrap(precision, N, 1, buffer + size_of(precision), N, LM_CPU));
    assert_ok(lm_assign(late, lm_mul(early, 2)));
    assert_elements(late, 2 * i);
}

/* ---- What takes no full-size temporary ------------------------------------------------------ */

enum { SIDE = 600, HALF = SIDE / 2 };

/* The statement takes less than a tenth of a HALF x HALF block, or of `share` such blocks. */
#define assert_spares_memory(share, statement)                            \
    do {                                                                  \
        lm_reset_stats();                                                 \
        const uint64_t before_ = lm_get_stats().bytes_in_use;             \
        assert_ok(statement);                                             \
        assert_in_range(lm_get_stats().peak_bytes - before_, 0,           \
                        HALF * HALF * size_of(precision) * (share) / 10); \
    } while (0)

TEST(a_map_in_place_takes_no_temporary)
{
    const lm_mat a = filled(SIDE, SIDE, 3), b = filled(SIDE, SIDE, 1), turned = lm_transpose(a);
    assert_spares_memory(1, lm_assign(a, lm_add(lm_mul(a, a), lm_transpose(b))));
    assert_spares_memory(1, lm_mul_assign(turned, turned));
    assert_spares_memory(1, lm_assign(a, lm_transpose(lm_add(turned, 1))));
    assert_spares_memory(1, lm_sub_assign(a, lm_colwise_max(a)));
    const lm_mat odd = lm_slice(a, SIDE - 1, 1, HALF, HALF, -2, 2);
    assert_spares_memory(1, lm_assign(odd, lm_add(odd, 1)));
    assert_elements(a, i % 2 && j % 2);
}

TEST(disjoint_blocks_take_no_temporary)
{
    const lm_mat a = ramp(SIDE), top_left = lm_block(a, 0, 0, HALF, HALF);
    const lm_mat below = lm_block(a, HALF, 0, HALF, HALF),
                 beside = lm_block(a, 0, HALF, HALF, HALF);
    const lm_mat opposite = lm_block(a, HALF, HALF, HALF, HALF);
    assert_spares_memory(1, lm_sub_assign(below, top_left));
    assert_spares_memory(1, lm_assign(beside, lm_transpose(below)));
    assert_spares_memory(1, lm_assign(opposite, lm_matmul(below, lm_transpose(below))));
    assert_filled(beside, HALF);
    assert_near(lm_get(opposite, 7, 9), HALF * HALF * HALF, HALF * HALF * HALF * 1e-5);
}

TEST(adding_a_product_takes_no_temporary)
{
    const lm_mat c = filled(SIDE, SIDE, 1), a = filled(SIDE, 8, 2);
    assert_spares_memory(1, lm_add_assign(c, lm_matmul(a, lm_transpose(a))));
    assert_spares_memory(1, lm_sub_assign(c, lm_mul(0.5, lm_matmul(a, lm_transpose(a)))));
    assert_spares_memory(1, lm_add_assign(lm_transpose(c), lm_matmul(a, lm_transpose(a))));
    assert_filled(c, 49);
}

TEST(sqdist_inside_a_map_or_a_reduction_takes_no_temporary)
{
    const lm_mat a = filled(3, SIDE, 1), b = filled(3, SIDE, 3), c = filled(SIDE, SIDE, 1);
    const lm_mat nearest = filled(1, SIDE, -1), total = filled(1, 1, 0);
    assert_spares_memory(1, lm_add_assign(c, lm_mul(0.5, lm_sqdist(a, b))));
    assert_spares_memory(4, lm_assign(nearest, lm_colwise_argmin(lm_sqdist(a, b))));
    assert_spares_memory(4, lm_assign(total, lm_sum(lm_mul(c, lm_lt(lm_sqdist(a, b), 13)))));
    assert_filled(nearest, 0);
    assert_filled(total, 7 * SIDE * SIDE);
}
