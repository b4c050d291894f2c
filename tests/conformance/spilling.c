/* When the GPU is full, the matrices unused for longest move to the host and come back on demand.
 */
#include "tests/conformance/support/philox.h"
#include "tests/conformance/support/suite.h"

/* A unit is a square matrix of 4 MiB in f32 and 8 MiB in f64. */
enum { SIDE = 1024 };

static int64_t unit_bytes(void) { return SIDE * SIDE * size_of(precision); }
static lm_mat unit(double value) { return filled(SIDE, SIDE, value); }

/* Leaves room for small matrices too, but not for one more unit. */
static void leave_room_for(int units)
{
    skip_without_gpu();
    assert_ok(lm_release_memory());
    assert_ok(lm_set_memory_limit((size_t)(units * unit_bytes() + 3 * MIB)));
    lm_reset_stats();
}

/* How many units went each way since the last such check. */
static void assert_moved(int up, int down)
{
    const lm_stats stats = lm_get_stats();
    assert_int_equal(stats.upload_bytes / (uint64_t)unit_bytes(), up);
    assert_int_equal(stats.download_bytes / (uint64_t)unit_bytes(), down);
    lm_reset_stats();
}

TEST(more_matrices_than_fit_keep_their_values)
{
    enum { N = 7 };
    leave_room_for(3);
    lm_mat all[N];
    for (int k = 0; k < N; k++)
        all[k] = unit(k);
    for (int k = 0; k < N; k++)
        assert_ok(lm_add_assign(lm_row(all[k], 1), lm_row(all[(k + 3) % N], 0)));
    assert_in_range(lm_get_stats().peak_bytes, 0, 3 * unit_bytes() + 3 * MIB);
    for (int k = 0; k < N; k++)
        assert_elements(all[k], k + (i == 1 ? (k + 3) % N : 0));
}

TEST(the_matrix_unused_for_longest_goes_first)
{
    leave_room_for(3);
    const lm_mat a = unit(1), b = unit(2), c = unit(3);
    assert_exactly(lm_value(lm_max(a)), 1);
    assert_moved(0, 0);
    const lm_mat d = unit(4);
    assert_moved(0, 1);
    assert_filled(b, 2);
    assert_exactly(lm_value(lm_max(lm_add(lm_add(a, c), d))), 8);
    assert_moved(0, 0);
    assert_exactly(lm_value(lm_max(b)), 2);
    assert_moved(1, 1);
}

TEST(what_the_host_already_holds_is_not_downloaded_again)
{
    leave_room_for(1);
    const lm_mat a = unit(1), b = unit(2);
    assert_exactly(lm_value(lm_max(a)), 1);
    assert_moved(1, 2);
    assert_exactly(lm_value(lm_max(b)), 2);
    assert_moved(1, 0);
    const lm_mat blank = zeros(SIDE, SIDE);
    assert_ok(lm_assign(a, 5));
    assert_moved(0, 0);
    assert_exactly(lm_value(lm_max(lm_abs(blank))), 0);
    assert_filled(a, 5);
}

TEST(only_the_operands_of_one_step_have_to_fit)
{
    leave_room_for(2);
    const lm_mat a = unit(1), b = unit(2), c = unit(3), thin = filled(SIDE, 2, 1);
    assert_exactly(lm_value(lm_add(lm_add(lm_max(a), lm_max(b)), lm_max(c))), 6);

    /* Three temporaries of a unit each are alive at once, and so must take turns too. */
    lm_expr outers[3], total = lm_operand(0);
    for (int k = 0; k < 3; k++) {
        outers[k] = lm_matmul(lm_mul(k + 1, thin), lm_transpose(thin));
        total = lm_add(total, lm_max(outers[k]));
    }
    for (int k = 0; k < 3; k++)
        total = lm_add(total, lm_max(lm_mul(10, outers[k])));
    assert_exactly(lm_value(total), 132);
}

TEST(a_step_that_cannot_fit_moves_and_changes_nothing)
{
    leave_room_for(2);
    const lm_mat a = unit(1), b = unit(2), c = unit(3);
    lm_reset_stats();
    assert_fails(lm_add_assign(a, lm_add(b, c)), LM_ERR_MEMORY, "limit");
    assert_invalid(lm_new(precision, SIDE, 3 * SIDE), LM_ERR_MEMORY, "limit");
    assert_moved(0, 0);
    assert_filled(a, 1);
}

TEST(mapped_and_wrapped_memory_stays_where_it_is)
{
    leave_room_for(2);
    const lm_mat pinned = unit(7);
    lm_mapping lent;
    assert_ok(lm_map(pinned, LM_GPU, LM_READ_WRITE, &lent));
    const lm_mat wrapped = kept(lm_wrap(precision, SIDE, SIDE, lent.data, lent.col_stride, LM_GPU));
    const lm_mat a = unit(1), b = unit(2);
    assert_ok(lm_add_assign(wrapped, a));
    assert_fails(lm_add_assign(a, b), LM_ERR_MEMORY, "lm_add_assign");
    assert_ok(lm_add_assign(wrapped, b));
    assert_ok(lm_free(wrapped));
    assert_ok(lm_unmap(pinned));
    assert_ok(lm_add_assign(a, b));
    assert_filled(a, 3);
    assert_filled(pinned, 10);
}

TEST(a_mapping_on_the_host_does_not_pin_the_gpu)
{
    leave_room_for(1);
    const lm_mat a = unit(7);
    lm_mapping lent;
    assert_ok(lm_map(a, LM_CPU, LM_READ, &lent));
    const lm_mat b = lm_new(precision, SIDE, SIDE);
    assert_exactly(load(precision, lent.data, 0), 7);
    assert_ok(lm_unmap(a));
    assert_filled(kept(b), 0);
}

TEST(a_replay_follows_matrices_that_moved)
{
    leave_room_for(2);
    const lm_mat a = unit(1), drawn = zeros(1, 1);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(a, lm_add(lm_transpose(a), 1)));
    assert_ok(lm_assign(drawn, lm_uniform(kept_rng(1), 1, 1)));
    lm_program *program = end_recording();
    for (int round = 0; round < 3; round++) {
        assert_ok(lm_replay(program));
        const lm_mat first = unit(-1), second = unit(-2);
        assert_filled(drawn, expected_uniform(precision, 1, (uint64_t)round, 0));
        assert_ok(lm_free(round % 2 ? first : second));
    }
    assert_filled(a, 4);
}

TEST(a_program_larger_than_the_gpu_still_replays)
{
    leave_room_for(2);
    const lm_mat all[] = {unit(1), unit(2), unit(3), unit(4)};
    assert_ok(lm_record_begin());
    for (int k = 1; k < COUNT(all); k++)
        assert_ok(lm_add_assign(all[k], all[k - 1]));
    lm_program *program = end_recording();
    assert_ok(lm_replay(program));
    assert_ok(lm_replay(program));
    assert_ok(lm_set_memory_limit(0));
    assert_ok(lm_replay(program));
    assert_filled(all[3], 35);
}

/* Small matrices share pages, so operands whose bytes fit under the limit may still find no room.
 */
TEST(a_later_step_that_finds_no_room_leaves_the_target_unchanged)
{
    skip_without_gpu();
    for (int64_t limit = 4096; limit < 65536; limit += 256) {
        set_context("a limit of %d bytes", (int)limit);
        assert_ok(lm_release_memory());
        assert_ok(lm_set_memory_limit(0));
        assert_ok(lm_set_device(LM_CPU));
        const lm_mat c = filled(19, 19, 1), a = filled(19, 24, 1), b = filled(24, 19, 1);
        assert_ok(lm_set_device(LM_GPU));
        assert_ok(lm_set_memory_limit((size_t)limit));
        const lm_status status = lm_add_assign(c, lm_add(lm_matmul(a, b), lm_ones(19, 19)));
        assert_true(status == LM_OK || status == LM_ERR_MEMORY);
        assert_filled(c, status == LM_OK ? 26 : 1);
        release_kept();
    }
}
