/* Recording statements, and replaying them. */
#include "tests/conformance/support/philox.h"
#include "tests/conformance/support/statement.h"

static lm_program *incrementing(lm_mat m)
{
    assert_ok(lm_record_begin());
    assert_ok(lm_add_assign(m, 1));
    return end_recording();
}

TEST(statements_are_recorded_and_not_run)
{
    const lm_mat a = filled(3, 3, 1);
    lm_reset_stats();
    lm_program *program = incrementing(a);
    assert_int_equal(lm_get_stats().kernels, 0);
    assert_filled(a, 1);
    for (int k = 0; k < 3; k++)
        assert_kernels(1, lm_replay(program));
    assert_filled(a, 4);
    assert_ok(lm_record_begin());
    assert_kernels(0, lm_replay(end_recording()));
}

TEST(numbers_and_offsets_are_fixed_and_contents_are_live)
{
    const lm_mat data = MATRIX(1, 4, 1, 2, 3, 4), rate = MATRIX(1, 1, 1), batch = MATRIX(1, 1, 0);
    const lm_mat totals = zeros(1, 3);
    assert_ok(lm_record_begin());
    for (int k = 0; k < 2; k++)
        assert_ok(lm_add_assign(lm_col(totals, k),
                                lm_mul(k + 1, lm_mul(rate, lm_take_cols(data, batch)))));
    lm_program *program = end_recording();
    assert_ok(lm_replay(program));
    assert_ok(lm_set(rate, 0, 0, 10));
    assert_ok(lm_add_assign(batch, 3));
    assert_ok(lm_replay(program));
    assert_matrix(totals, 41, 82, 0);

    lm_mapping lent;
    assert_ok(lm_map(data, LM_CPU, LM_WRITE, &lent));
    for (int k = 0; k < 4; k++)
        store(precision, lent.data, k * lent.col_stride, 100);
    assert_ok(lm_unmap(data));
    assert_ok(lm_set_row_major(totals, scratch(3, sizeof(double))));
    assert_ok(lm_replay(program));
    assert_matrix(totals, 1000, 2000, 0);
}

TEST(random_draws_move_on)
{
    mirror_rng *a = mirror_rng_new(1), *b = mirror_rng_new(2);
    const statement statements[] = {
        {sample(67, 3), ADD, binary(SUB, uniform(a, 67, 3), uniform(b, 67, 3))},
        {sample(67, 3), ASSIGN, uniform(a, 67, 3)},
    };
    lm_program *program = recorded(statements, 2), *other = recorded(statements + 1, 1);
    check_replays(program, 3, statements, 2);
    check(uniform(a, 67, 3));
    check_replays(program, 1, statements, 2);
    check_replays(other, 2, statements + 1, 1);
    check_replays(program, 40, statements, 2);

    lm_rng_state state;
    assert_ok(lm_rng_get_state(a->rng, &state));
    assert_int_equal(state.stream, 91);
    a->state = (lm_rng_state){99, UINT32_MAX};
    assert_ok(lm_rng_set_state(a->rng, a->state));
    check_replays(program, 2, statements, 2);
}

TEST(a_replay_draws_what_the_statements_would)
{
    const lm_mat replayed = zeros(100, 2), issued = zeros(100, 2);
    lm_rng *rngs[] = {kept_rng(8), kept_rng(8)};
    lm_program *program = NULL;
    assert_ok(lm_record_begin());
    for (int round = 0; round < 4; round++) {
        const lm_mat target = round ? issued : replayed;
        assert_ok(lm_assign(lm_col(target, 0), lm_normal(rngs[round > 0], 100, 1)));
        assert_ok(lm_assign(lm_col(target, 1), lm_permutation(rngs[round > 0], 100)));
        if (round == 0) {
            program = end_recording();
        } else {
            assert_ok(lm_replay(program));
            assert_same(replayed, issued);
        }
    }
}

/* A slow statement comes first in each pair, so a missing edge lets the quick one overtake it. */
TEST(later_statements_wait_for_earlier_reads_and_writes)
{
    enum { N = 300 };
    const lm_mat ones = filled(N, N, 1), x = filled(N, N, 1), y = zeros(N, N), z = zeros(N, N);
    const lm_mat seen = zeros(1, 1), corner = lm_block(y, N - 1, N - 1, 1, 1);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(y, lm_matmul(ones, x)));
    assert_ok(lm_add_assign(seen, corner)); /* a read after a write */
    assert_ok(lm_assign(z, lm_matmul(x, ones)));
    assert_ok(lm_add_assign(x, 1)); /* a write after two reads */
    assert_ok(lm_assign(y, lm_matmul(z, ones)));
    assert_ok(lm_assign(lm_diagonal(y), -1)); /* a write after a write */
    lm_program *program = end_recording();
    for (int round = 0; round < 5; round++)
        assert_ok(lm_replay(program));
    assert_filled(seen, N * (1 + 2 + 3 + 4 + 5));
    assert_elements(y, i == j ? -1 : 5 * N * N);
}

TEST(independent_statements_do_not_share_temporaries)
{
    enum { BRANCHES = 12 };
    statement statements[BRANCHES];
    for (int k = 0; k < BRANCHES; k++) {
        node *product = binary(MATMUL, any(65, 9), any(9, 130));
        statements[k] = (statement){
            sample(65, 1), ADD,
            binary(ADD, unary(ROWWISE_SUM, unary(TANH, product)), unary(SUM, any(4099, 3)))};
    }
    check_replays(recorded(statements, BRANCHES), 2, statements, BRANCHES);
}

/* Whole numbers stay exact, however long the program and however its statements depend. */
TEST(a_long_program_with_distant_dependencies)
{
    enum { COLS = 150, LENGTH = 600 };
    const mirror a = with_integers(sample(3, COLS), -9, 9);
    statement *statements = scratch(LENGTH, sizeof *statements);
    for (int k = 0; k < LENGTH; k++) {
        const int64_t width = 1 + random_below(2);
        const mirror from = block_of(a, 0, random_below(COLS - 1), 3, width);
        statements[k] = (statement){block_of(a, 0, random_below(COLS - 1), 3, width), ASSIGN,
                                    binary(ADD, leaf(from), number(k % 7))};
    }
    check_replays(recorded(statements, LENGTH), 2, statements, LENGTH);
}

TEST(a_replay_keeps_its_temporaries_from_other_matrices)
{
    const mirror a = sample(70, 70);
    const statement turn = {a, SUB, binary(MUL, leaf(transpose_of(a)), number(0.5))};
    lm_program *program = recorded(&turn, 1);
    for (int round = 0; round < 4; round++) {
        const lm_mat newcomer = filled(70, 70, round);
        check_replays(program, 1, &turn, 1);
        assert_filled(newcomer, round);
        if (round == 1)
            assert_ok(lm_release_memory());
    }
}

TEST(a_warm_replay_asks_for_nothing)
{
    skip_without_pool();
    const mirror w = sample(70, 70);
    const statement step = {
        w, ASSIGN, unary(TANH, binary(MATMUL, leaf(w), uniform(mirror_rng_new(1), 70, 70)))};
    const uint64_t before = lm_get_stats().graph_builds;
    lm_program *program = recorded(&step, 1);
    assert_ok(lm_replay(program));
    assert_int_equal(lm_get_stats().graph_builds - before, tested_device() == LM_GPU);
    lm_reset_stats();
    for (int round = 0; round < 5; round++)
        assert_ok(lm_replay(program));
    const lm_stats stats = lm_get_stats();
    assert_int_equal(stats.graph_builds + stats.compiles + stats.system_allocations, 0);
    assert_int_equal(stats.uploads + stats.downloads, 0);
}

TEST(freeing_a_program_frees_its_memory)
{
    const lm_mat a = filled(100, 100, 1);
    const uint64_t before = lm_get_stats().bytes_in_use;
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(a, lm_matmul(a, a)));
    lm_program *program = lm_record_end();
    assert_ok(lm_replay(program));
    lm_program_free(program); /* perhaps while it is still running */
    assert_int_equal(lm_get_stats().bytes_in_use, before);
    assert_filled(filled(100, 100, 5), 5);
    assert_filled(a, 100);
}

TEST(a_replay_runs_on_the_current_device)
{
    skip_without_gpu();
    const mirror a = sample(67, 3);
    const statement statements[] = {
        {a, ADD, uniform(mirror_rng_new(5), 67, 3)},
        {sample(3, 3), ASSIGN, binary(MATMUL, leaf(transpose_of(a)), leaf(a))},
    };
    assert_ok(lm_set_device(LM_CPU));
    lm_program *program = recorded(statements, 2);
    for (int round = 0; round < 5; round++) {
        assert_ok(lm_set_device(round % 2 ? LM_CPU : LM_GPU));
        lm_reset_stats();
        check_replays(program, 2, statements, 2);
        assert_int_equal(lm_get_stats().uploads > 0, round % 2 == 0);
    }
}

TEST(a_replay_reads_and_writes_wrapped_buffers)
{
    void *buffer = scratch(3, sizeof(double));
    lm_program *program = incrementing(kept(lm_wrap(precision, 3, 1, buffer, 3, LM_CPU)));
    for (int round = 0; round < 3; round++) {
        store(precision, buffer, 2, 10 * round);
        assert_ok(lm_replay(program));
        assert_exactly(load(precision, buffer, 0), round + 1);
        assert_exactly(load(precision, buffer, 2), 10 * round + 1);
    }
}

TEST_IN(LM_F32, a_replay_follows_the_current_matmul_mode)
{
    enum { N = 256 };
    const lm_mat a = filled(N, N, 1 + 0x1p-13), ones = filled(N, N, 1), c = zeros(N, N);
    assert_ok(lm_set_matmul_mode(LM_MATMUL_TF32));
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(c, lm_matmul(a, ones)));
    lm_program *program = end_recording();
    assert_ok(lm_replay(program));
    assert_near(lm_get(c, 0, 0), N, N * 1e-3);
    assert_ok(lm_set_matmul_mode(LM_MATMUL_DEFAULT));
    assert_ok(lm_replay(program));
    assert_filled(c, N * (1 + 0x1p-13));
}

TEST(a_replay_while_recording_adds_its_statements)
{
    const lm_mat a = zeros(1, 1), drawn = zeros(1, 1);
    lm_rng *rng = kept_rng(3);
    assert_ok(lm_record_begin());
    assert_ok(lm_add_assign(a, 1));
    assert_ok(lm_assign(drawn, lm_uniform(rng, 1, 1)));
    lm_program *inner = lm_record_end();
    assert_ok(lm_record_begin());
    assert_ok(lm_replay(inner));
    assert_ok(lm_mul_assign(a, 10));
    assert_ok(lm_replay(inner));
    lm_program *outer = end_recording();
    lm_program_free(inner);
    assert_filled(a, 0);
    assert_ok(lm_replay(outer));
    assert_ok(lm_replay(outer));
    assert_filled(a, 121);
    assert_filled(drawn, expected_uniform(precision, 3, 3, 0));
}

TEST(matrices_can_be_made_while_recording)
{
    assert_ok(lm_record_begin());
    const lm_mat total = zeros(1, 2), step = MATRIX(1, 2, 1, 2);
    assert_ok(lm_add_assign(total, step));
    lm_program *program = end_recording();
    assert_ok(lm_replay(program));
    assert_ok(lm_replay(program));
    assert_matrix(total, 2, 4);
}

/* ---- Errors --------------------------------------------------------------------------------- */

static lm_status status_if(bool failed) { return failed ? lm_last_status() : LM_OK; }

enum { FORBIDDEN_CALLS = 15 };

static lm_status forbidden_call(int which, lm_mat a, lm_rng *rng)
{
    double data = 0;
    lm_mapping lent;
    lm_rng_state state = {0};
    /* clang-format off */
    switch (which) {
    case 0: return status_if(!lm_valid(lm_eval(a)));
    case 1: return status_if(isnan(lm_value(a)));
    case 2: return status_if(isnan(lm_get(a, 0, 0)));
    case 3: return lm_free(a);
    case 4: return lm_set(a, 0, 0, 5);
    case 5: return lm_to_row_major(a, (void *)&data);
    case 6: return lm_set_col_major(a, (void *)&data);
    case 7: return lm_map(a, LM_CPU, LM_READ, &lent);
    case 8: return lm_print(stdout, a);
    case 9: return lm_rng_get_state(rng, &state);
    case 10: return lm_rng_set_state(rng, state);
    case 11: return lm_sync();
    case 12: return lm_set_device(LM_CPU);
    case 13: return lm_set_matmul_mode(LM_MATMUL_TF32);
    default: return lm_record_begin();
    }
    /* clang-format on */
}

TEST(what_cannot_be_recorded_spoils_the_recording)
{
    const lm_mat a = filled(1, 1, 1);
    lm_rng *rng = kept_rng(1);
    for (int which = 0; which < FORBIDDEN_CALLS; which++) {
        set_context("call %d", which);
        assert_ok(lm_record_begin());
        assert_ok(lm_add_assign(a, 1));
        assert_fails(forbidden_call(which, a, rng), LM_ERR_RECORDING, "record");
        assert_null(lm_record_end());
        assert_filled(a, 1);
        assert_int_equal(lm_get_device(), tested_device());
        assert_int_equal(lm_get_matmul_mode(), LM_MATMUL_DEFAULT);
    }
}

TEST(any_error_spoils_the_recording_and_only_that_one)
{
    const lm_mat a = zeros(2, 2);
    assert_reports(!lm_record_end(), LM_ERR_RECORDING, "lm_record_end");
    assert_ok(lm_record_begin());
    assert_fails(lm_assign(a, zeros(3, 3)), LM_ERR_SHAPE, "3 x 3");
    assert_null(lm_record_end());
    assert_ok(lm_record_begin());
    lm_raise(LM_ERR_FILE, "from other code");
    assert_null(lm_record_end());
    assert_fails(lm_replay(NULL), LM_ERR_ARGUMENT, "lm_replay");

    assert_ok(lm_record_begin());
    const lm_expr next = lm_add(a, 1);
    assert_ok(lm_assign(a, next));
    lm_discard(lm_matmul(a, zeros(3, 3)));
    assert_ok(lm_replay(end_recording()));
    assert_filled(a, 1);
    assert_bad(next, LM_ERR_STALE, "spent");
}

TEST(nothing_runs_if_a_matrix_or_generator_was_freed)
{
    for (int variant = 0; variant < 6; variant++) {
        const lm_mat first = zeros(2, 2), read = zeros(2, 2), written = zeros(2, 2);
        const int warm_ups = variant / 3;
        lm_rng *rng = lm_rng_new(1);
        assert_ok(lm_record_begin());
        assert_ok(lm_add_assign(first, 1));
        assert_ok(lm_assign(written, lm_add(read, lm_uniform(rng, 2, 2))));
        lm_program *program = end_recording();
        if (warm_ups)
            assert_ok(lm_replay(program));
        if (variant % 3 == 0)
            lm_rng_free(rng);
        else
            assert_ok(lm_free(variant % 3 == 1 ? read : written));
        const lm_mat successor = filled(2, 2, 5);
        kept_rng(2);
        assert_fails(lm_replay(program), LM_ERR_STALE, "freed");
        assert_filled(first, warm_ups);
        assert_filled(successor, 5);
        if (variant % 3 != 0)
            lm_rng_free(rng);
    }
}

TEST(a_replay_respects_mappings)
{
    const lm_mat a = zeros(2, 2);
    lm_program *program = incrementing(a);
    assert_ok(lm_replay(program));
    lm_mapping lent;
    assert_ok(lm_map(a, LM_CPU, LM_READ, &lent));
    assert_fails(lm_replay(program), LM_ERR_BUSY, "mapped");
    assert_ok(lm_unmap(a));
    assert_ok(lm_replay(program));
    assert_filled(a, 2);
}

TEST(a_replay_reports_bad_indices_and_recovers)
{
    const lm_mat data = MATRIX(1, 2, 5, 6), batch = MATRIX(1, 1, 2), taken = zeros(1, 1);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(taken, lm_take_cols(data, batch)));
    lm_program *program = end_recording();
    assert_fails(synced(lm_replay(program)), LM_ERR_INDEX, "lm_take_cols");
    assert_ok(lm_set(batch, 0, 0, 1));
    assert_ok(synced(lm_replay(program)));
    assert_filled(taken, 6);
}

/* A square of ones that needs a temporary, from four columns of halves. */
static lm_expr stored_ones(lm_mat factor)
{
    return lm_abs(lm_matmul(factor, lm_transpose(factor)));
}

TEST(a_replay_recovers_from_a_lack_of_memory)
{
    const lm_mat thin = filled(2500, 1, 1), total = filled(2500, 1, 7),
                 factor = filled(2500, 4, 0.5);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(total, lm_matmul(stored_ones(factor), thin)));
    lm_program *program = end_recording();
    assert_ok(lm_set_memory_limit(16 * MIB));
    assert_fails(lm_replay(program), LM_ERR_MEMORY, "");
    assert_filled(total, 7);
    assert_ok(lm_set_memory_limit(0));
    assert_ok(lm_replay(program));
    assert_filled(total, 2500);
}

/* Each statement sets an element of `totals` to n * n, through a temporary of about 8 MiB. */
static lm_program *large_statements(lm_mat totals, int64_t *n)
{
    *n = precision == LM_F32 ? 1472 : 1024;
    const lm_mat factor = filled(*n, 4, 0.5);
    assert_ok(lm_set_memory_limit(24 * MIB));
    assert_ok(lm_record_begin());
    for (int k = 0; k < lm_rows(totals); k++)
        assert_ok(lm_assign(lm_row(totals, k), lm_sum(stored_ones(factor))));
    return end_recording();
}

TEST(a_replay_needs_room_for_one_statement_at_a_time)
{
    int64_t n;
    const lm_mat totals = zeros(6, 1);
    assert_ok(lm_replay(large_statements(totals, &n)));
    assert_filled(totals, (double)(n * n));
}

TEST(a_replay_short_of_room_does_not_lose_a_bad_index)
{
    int64_t n;
    const lm_mat totals = zeros(6, 1);
    lm_program *program = large_statements(totals, &n);
    lm_status status = lm_assign(totals, lm_take_cols(totals, 1));
    if (status == LM_OK)
        status = synced(lm_replay(program));
    assert_fails(status, LM_ERR_INDEX, "lm_take_cols");
}

TEST(an_idle_program_gives_up_its_temporaries_before_memory_runs_out)
{
    int64_t n;
    const lm_mat totals = zeros(2, 1);
    lm_program *program = large_statements(totals, &n);
    assert_ok(lm_replay(program));
    assert_ok(lm_free(filled(n, 2 * n, 1)));
    assert_ok(lm_assign(totals, 0));
    assert_ok(lm_replay(program));
    assert_filled(totals, (double)(n * n));
}

TEST(a_replay_that_fails_halfway_never_repeats_its_draws)
{
    const lm_mat thin = filled(2500, 1, 1), drawn = zeros(1, 1), factor = filled(2500, 4, 0.5);
    lm_rng *rng = kept_rng(1);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(drawn, lm_uniform(rng, 1, 1)));
    assert_ok(lm_assign(thin, lm_matmul(stored_ones(factor), thin)));
    lm_program *program = end_recording();
    assert_ok(lm_set_memory_limit(16 * MIB));
    assert_fails(lm_replay(program), LM_ERR_MEMORY, "lm_replay");
    lm_rng_state state;
    assert_ok(lm_rng_get_state(rng, &state));
    assert_int_equal(state.stream, lm_value(drawn) != 0);
}
