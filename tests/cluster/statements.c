/* The statements of a cluster, in every member at once: exchanges.sh starts this under mpirun, and
 * by itself it is a cluster of one. Member r's values follow from r, so each knows every answer. */
#include <lazymat/cluster.h>

#include "tests/conformance/support/suite.h"
#include "tests/fake_gpu.h"

static int rank, size;

__attribute__((constructor)) static void join(void)
{
    /* With no back end named, this process only starts one for each. */
    if (!getenv("LAZYMAT_TEST_BACKEND"))
        return;
    fake_gpu_set_links(getenv("LAZYMAT_TEST_LINKS") != NULL);
    if (lm_cluster_join() != LM_OK)
        exit(1);
    rank = lm_cluster_rank();
    size = lm_cluster_size();
}

static void leave(void) { assert_ok(lm_cluster_leave()); }

/* Element (i, j) is i + 100 j + 10000 member. */
static lm_expr marked(int64_t rows, int64_t cols, int member)
{
    return lm_add(lm_row_index(rows, cols), lm_mul(100, lm_col_index(rows, cols)), 10000 * member);
}

static lm_mat own_matrix(int64_t rows, int64_t cols)
{
    const lm_mat m = zeros(rows, cols);
    assert_ok(lm_assign(m, marked(rows, cols, rank)));
    return m;
}

static double sum_at(int64_t i, int64_t j)
{
    return (double)(size * (i + 100 * j) + 5000 * (int64_t)size * (size - 1));
}

TEST(sums_reach_every_member)
{
    static const int64_t shapes[][2] = {{1, 1}, {1, 9}, {67, 1}, {67, 5}, {0, 3}, {700, 900}};
    for (int s = 0; s < COUNT(shapes); s++) {
        const lm_mat m = own_matrix(shapes[s][0], shapes[s][1]);
        assert_ok(lm_cluster_sum(m));
        assert_elements(m, sum_at(i, j));
    }
}

TEST(a_view_changes_and_the_rest_does_not)
{
    const lm_mat m = own_matrix(67, 9);
    assert_ok(lm_cluster_sum(lm_block(m, 0, 1, 67, 2)));
    assert_ok(lm_cluster_sum(lm_transpose(lm_block(m, 2, 4, 3, 2))));
    assert_ok(lm_cluster_share(lm_slice(m, 66, 8, 34, 1, -2, 1), size - 1));
    assert_elements(m, j == 1 || j == 2 || (i >= 2 && i < 5 && (j == 4 || j == 5))
                           ? sum_at(i, j)
                           : i + 100 * j + 10000 * (j == 8 && i % 2 == 0 ? size - 1 : rank));
}

TEST(members_may_hold_the_same_shape_in_different_ways)
{
    const lm_mat whole = own_matrix(70, 6), larger = own_matrix(75, 8);
    const lm_mat m = rank % 2 ? lm_block(larger, 0, 0, 70, 6) : whole;
    assert_ok(lm_cluster_sum(lm_tiles(m, 70, 2)));
    assert_ok(lm_cluster_share(lm_tiles(m, 35, 3), 0));
    assert_elements(m, sum_at(i, j));
}

TEST(rounded_sums_have_the_same_bits_in_all)
{
    const lm_mat m = EVAL(lm_cast(lm_normal(kept_rng((uint64_t)rank), 300, 70), precision));
    assert_ok(lm_cluster_sum(m));
    const lm_mat first = EVAL(m);
    assert_ok(lm_cluster_share(first, 0));
    assert_same(m, first);
}

TEST_IN(LM_F32, integers_are_exact_and_halves_add_in_f32)
{
    const int64_t large = ((int64_t)1 << 60) + 1;
    const lm_mat whole = kept(lm_new(LM_I64, 2, 1)), half = kept(lm_new(LM_BF16, 70, 2));
    assert_ok(lm_set_integer(whole, 1, 0, rank % 2 ? -large : large));
    assert_ok(lm_cluster_sum(whole));
    assert_true(lm_get_integer(whole, 1, 0) == size % 2 * large);
    assert_ok(lm_assign(half, rank ? 1 : 256));
    assert_ok(lm_cluster_sum(half));
    assert_filled(half, size == 3 ? 258 : 256);
    assert_ok(lm_assign(half, rank));
    assert_ok(lm_cluster_share(half, size - 1));
    assert_filled(half, size - 1);
}

/* Members 0, 1 and 2 have 3, 0 and 4 columns. */
static int64_t columns_of(int member) { return member == 1 ? 0 : 3 + member / 2; }

static int64_t all_columns(void)
{
    int64_t count = 0;
    for (int m = 0; m < size; m++)
        count += columns_of(m);
    return count;
}

static double gathered_at(int64_t i, int64_t j)
{
    int member = 0;
    while (j >= columns_of(member))
        j -= columns_of(member++);
    return (double)(i + 100 * j + 10000 * (int64_t)member);
}

TEST(columns_are_gathered_in_the_order_of_ranks)
{
    const lm_mat all = zeros(67, all_columns());
    assert_ok(lm_cluster_gather_cols(all, own_matrix(67, columns_of(rank))));
    assert_elements(all, gathered_at(i, j));
}

/* Member 2 takes nothing. */
TEST(columns_are_taken_from_whoever_has_them)
{
    const int64_t count = rank == 2 ? 0 : 4 + rank, total = all_columns();
    const lm_mat mine = own_matrix(67, columns_of(rank)), to = zeros(67, count);
    const lm_mat indices = kept(lm_new(LM_I32, count, 1));
    assert_ok(lm_record_begin());
    assert_ok(lm_cluster_take_cols(to, mine, indices));
    lm_program *program = end_recording();
    for (int round = 0; round < 3; round++) {
        assert_ok(lm_assign(
            indices, lm_mod(lm_add(lm_mul(5, lm_row_index(count, 1)), round + rank), total)));
        assert_ok(lm_replay(program));
        assert_elements(to, gathered_at(i, (5 * j + round + rank) % total));
    }
}

TEST(taking_keeps_every_value_and_stores_no_whole_width)
{
    enum { WIDE = 1 << 20 };
    const lm_mat mine = zeros(1, WIDE), to = zeros(1, 3);
    assert_ok(lm_assign(lm_block(mine, 0, 0, 1, 3), MATRIX(1, 3, -0.0, NAN, -INFINITY)));
    lm_reset_stats();
    assert_ok(lm_cluster_take_cols(to, mine, lm_add(lm_col_index(1, 3), (rank + 1) % size * WIDE)));
    assert_matrix(to, 0, NAN, -INFINITY);
    assert_true(signbit(lm_get(to, 0, 0)));
    assert_in_range(lm_get_stats().peak_bytes - lm_get_stats().bytes_in_use, 0, 1 << 16);
}

/* The sums start before the steps ahead of them have ended, and must still see the right values. */
TEST(a_replay_keeps_the_order_of_what_it_exchanges)
{
    const lm_mat a = zeros(300, 300), b = zeros(70, 3), c = zeros(70, 3), before = zeros(70, 3);
    assert_ok(lm_record_begin());
    assert_ok(lm_add_assign(a, rank + 1));
    assert_ok(lm_assign(b, marked(70, 3, rank)));
    assert_ok(lm_assign(c, rank));
    assert_ok(lm_assign(before, b));
    assert_ok(lm_cluster_sum(a));
    assert_ok(lm_cluster_sum(b));
    assert_ok(lm_cluster_share(c, size - 1));
    assert_ok(lm_add_assign(c, b));
    assert_ok(lm_cluster_sum(lm_row(c, 0)));
    lm_program *program = end_recording();
    double total = 0;
    for (int round = 0; round < 3; round++) {
        assert_ok(lm_replay(program));
        total = size * (total + (size + 1) / 2.0);
    }
    assert_filled(a, total);
    assert_elements(before, i + 100 * j + 10000 * rank);
    assert_elements(c, (i ? 1 : size) * (size - 1 + sum_at(i, j)));
}

/* Member 0 works on its own memory, and so cannot launch a graph as the others do. */
TEST(members_may_replay_in_different_ways)
{
    const lm_mat a = own_matrix(3, 2), b = zeros(3, 2);
    if (rank == 0)
        assert_ok(lm_keep_on_host(b));
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(b, a));
    assert_ok(lm_cluster_sum(b));
    assert_ok(lm_cluster_share(lm_col(b, 0), 0));
    assert_ok(lm_replay(end_recording()));
    assert_elements(b, sum_at(i, j));
}

TEST_IN(LM_F32, a_member_joins_once_and_may_leave)
{
    assert_fails(lm_cluster_join(), LM_ERR_ARGUMENT, "already");
    leave();
    assert_int_equal(lm_cluster_size(), 1);
    assert_ok(lm_cluster_sum(filled(2, 2, 1)));
}
