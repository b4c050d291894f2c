/* The pool, the memory limit and the counters. */
#include "tests/conformance/support/suite.h"

static uint64_t in_use(void) { return lm_get_stats().bytes_in_use; }

/* Memory may be taken as late as the first use, so this returns the status of that. */
static lm_status try_filling(lm_mat *m, int64_t bytes, double value)
{
    *m = lm_new(precision, 1024, bytes / 1024 / size_of(precision));
    if (lm_valid(*m))
        kept(*m);
    return lm_assign(*m, value);
}

static lm_mat occupying(int64_t bytes, double value)
{
    lm_mat m;
    assert_ok(try_filling(&m, bytes, value));
    return m;
}

TEST(freed_memory_counts_against_no_limit)
{
    assert_ok(lm_set_memory_limit(64 * MIB));
    assert_ok(lm_free(occupying(40 * MIB, 1)));
    assert_ok(lm_free(occupying(56 * MIB, 1)));
    lm_mat refused;
    assert_fails(try_filling(&refused, 65 * MIB, 1), LM_ERR_MEMORY, "limit");
    assert_filled(occupying(MIB, 1), 1);
    assert_in_range(lm_get_stats().bytes_reserved, MIB, 64 * MIB);
    assert_ok(lm_set_memory_limit(0));
    assert_exactly(lm_value(lm_min(occupying(65 * MIB, 2))), 2);
}

TEST(a_small_matrix_does_not_pin_a_large_block)
{
    assert_ok(lm_set_memory_limit(64 * MIB));
    assert_ok(lm_free(occupying(48 * MIB, 1)));
    const lm_mat sevens = occupying(MIB, 7);
    assert_exactly(lm_value(lm_min(occupying(56 * MIB, 2))), 2);
    assert_filled(sevens, 7);
}

TEST(running_out_of_memory_leaves_the_target_and_leaks_nothing)
{
    enum { N = 3000 };
    const lm_mat target = filled(4, 4, 7), small = filled(4, 4, 1), thin = filled(N, 4, 1);
    lm_rng *rng = kept_rng(1);
    const uint64_t before = in_use();
    assert_ok(lm_set_memory_limit(16 * MIB));
    const lm_expr large = lm_exp(lm_matmul(thin, lm_transpose(thin)));
    const lm_expr second = lm_matmul(lm_transpose(thin), lm_matmul(large, lm_uniform(rng, N, 4)));
    assert_fails(lm_add_assign(target, lm_add(lm_matmul(small, small), second)), LM_ERR_MEMORY,
                 "lm_add_assign");
    assert_bad(lm_cast(lm_ones(N, N), precision), LM_ERR_MEMORY, "lm_eval");
    assert_int_equal(in_use(), before);
    assert_filled(target, 7);
    assert_ok(lm_add_assign(target, lm_matmul(small, small)));
    assert_filled(target, 11);
}

TEST(a_failed_overwrite_keeps_the_values_on_the_other_side)
{
    skip_without_gpu();
    assert_ok(lm_set_device(LM_CPU));
    const lm_mat target = filled(1024, 1024, 7), thin = filled(4096, 2, 1);
    assert_ok(lm_set_device(LM_GPU));
    assert_ok(lm_set_memory_limit(16 * MIB));
    const lm_expr large = lm_exp(lm_matmul(thin, lm_transpose(thin)));
    assert_fails(lm_assign(target, lm_sum(lm_matmul(large, thin))), LM_ERR_MEMORY, "lm_assign");
    assert_filled(target, 7);
    assert_exactly(lm_value(lm_min(target)), 7);
}

TEST(the_counters_follow_matrices_and_temporaries)
{
    const uint64_t before = in_use();
    const lm_mat a = filled(512, 512, 1);
    const uint64_t bytes = (uint64_t)(512 * 512 * size_of(precision));
    assert_int_equal(in_use() - before, bytes);
    lm_reset_stats();
    assert_int_equal(lm_get_stats().peak_bytes, in_use());
    assert_ok(lm_assign(a, lm_matmul(a, a)));
    assert_int_equal(in_use() - before, bytes);
    assert_true(lm_get_stats().peak_bytes >= before + 2 * bytes);
    assert_true(lm_get_stats().bytes_reserved >= in_use());
    assert_ok(lm_free(a));
    assert_int_equal(in_use(), before);

    lm_reset_stats();
    const lm_stats now = lm_get_stats();
    const lm_stats wanted = {.bytes_in_use = before,
                             .peak_bytes = before,
                             .bytes_reserved = now.bytes_reserved,
                             .bytes_limit = now.bytes_limit,
                             .host_bytes_limit = now.host_bytes_limit,
                             .expression_bytes = now.expression_bytes};
    assert_memory_equal(&now, &wanted, sizeof now);
}

TEST(unused_memory_goes_back_on_request)
{
    skip_without_pool();
    const lm_mat survivor = filled(9, 9, 3);
    assert_ok(lm_free(occupying(32 * MIB, 1)));
    const uint64_t reserved = lm_get_stats().bytes_reserved;
    assert_ok(lm_release_memory());
    assert_true(lm_get_stats().bytes_reserved + 32 * MIB <= reserved);
    assert_filled(survivor, 3);
}

TEST(small_matrices_share_pages)
{
    skip_without_pool();
    enum { N = 20000, BYTES = 4096 };
    assert_ok(lm_release_memory());
    lm_reset_stats();
    const uint64_t reserved = lm_get_stats().bytes_reserved;
    lm_mat *all = scratch(N, sizeof *all);
    for (int k = 0; k < N; k++)
        all[k] = filled(32, BYTES / 32 / size_of(precision), k);
    assert_in_range(lm_get_stats().bytes_reserved - reserved, 0, N * BYTES / 10 * 11);
    assert_in_range(lm_get_stats().system_allocations, 1, N / 100);
    for (int k = 0; k < N; k += 97)
        assert_filled(all[k], k);
}

TEST(matrices_made_and_freed_at_random_keep_their_values)
{
    enum { LIVE = 64 };
    lm_mat all[LIVE] = {0};
    double values[LIVE];
    const uint64_t before = in_use();
    for (int step = 0; step < 2000; step++) {
        const int64_t k = random_below(LIVE);
        if (lm_valid(all[k])) {
            assert_exactly(lm_value(lm_min(all[k])), values[k]);
            assert_exactly(lm_value(lm_max(all[k])), values[k]);
            assert_ok(lm_free(all[k]));
        }
        const int64_t rows = 1 + random_below(INT64_C(1) << random_below(11));
        all[k] = filled(rows, 1 + random_below(INT64_C(1) << random_below(10)), values[k] = step);
    }
    release_kept();
    assert_int_equal(in_use(), before);
}

TEST(a_warm_training_step_asks_for_nothing)
{
    skip_without_pool();
    enum { VISIBLE = 100, HIDDEN = 70, BATCH = 33 };
    const lm_mat w = filled(HIDDEN, VISIBLE, 0.01), v = filled(VISIBLE, BATCH, 1);
    const lm_mat h = zeros(HIDDEN, BATCH), b = zeros(HIDDEN, 1), error = zeros(1, 1);
    lm_rng *rng = kept_rng(1);
    for (int step = 0; step < 4; step++) {
        if (step == 2)
            lm_reset_stats();
        const lm_expr chance = lm_sigmoid(lm_add(lm_matmul(w, v), b));
        assert_ok(lm_assign(h, lm_lt(lm_uniform(rng, HIDDEN, BATCH), chance)));
        const lm_mat gap = lm_eval(lm_sub(v, lm_matmul(lm_transpose(w), h)));
        assert_ok(lm_add_assign(w, lm_mul(1e-4 * step, lm_matmul(h, lm_transpose(gap)))));
        assert_ok(lm_assign(error, lm_mean(lm_square(gap))));
        assert_ok(lm_free(gap));
    }
    const lm_stats stats = lm_get_stats();
    assert_int_equal(stats.system_allocations, 0);
    assert_int_equal(stats.compiles, 0);
    assert_int_equal(stats.uploads + stats.downloads, 0);
    assert_true(lm_value(error) < 0.5);
}

TEST(a_lack_of_memory_does_not_hide_a_bad_index)
{
    const lm_mat data = zeros(1, 2);
    assert_ok(lm_set_memory_limit(16 * MIB));
    const lm_status taking = lm_assign(data, lm_take_cols(data, 2));
    lm_mat refused;
    const lm_status filling = try_filling(&refused, 32 * MIB, 1);
    const lm_status syncing = lm_sync();
    assert_true(filling == LM_ERR_MEMORY || filling == LM_ERR_INDEX);
    assert_true(taking == LM_ERR_INDEX || filling == LM_ERR_INDEX || syncing == LM_ERR_INDEX);
}

TEST_IN(LM_F32, the_pool_keeps_no_more_than_the_program_has_used)
{
    assert_ok(lm_release_memory());
    lm_reset_stats();
    for (int cols = 30; cols <= 3000; cols += 30) {
        LM_AUTO lm_mat grown = lm_new(LM_F32, 1000, cols);
        assert_ok(lm_assign(grown, 1));
    }
    const lm_stats stats = lm_get_stats();
    assert_in_range(stats.bytes_reserved, 0, 3 * stats.peak_bytes + 20 * MIB);
}

TEST_IN(LM_F32, expressions_that_reach_no_statement_are_counted)
{
    enum { NODES = 10000 };
    const uint64_t before = lm_get_stats().expression_bytes;
    lm_expr x = lm_operand(1);
    for (int n = 0; n < NODES; n++)
        x = lm_exp(x);
    assert_ok(lm_release_memory());
    const uint64_t grown = lm_get_stats().expression_bytes;
    assert_true(grown > before + NODES * sizeof x);
    lm_discard(x);
    assert_ok(lm_release_memory());
    assert_true(lm_get_stats().expression_bytes <= before);
    assert_no_value(lm_value(x), LM_ERR_STALE, "spent");
}
