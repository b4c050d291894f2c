/* Work that waits for its kernels keeps its order, and is never lost in silence. The backlog stands
 * in front of the fake GPU, with a compiler that is as slow as each test wants. */
#include "matrix/backend/cuda/backlog.h"

#include <pthread.h>

#include "matrix/base/error.h"
#include "matrix/base/runtime.h"
#include "tests/fake_gpu.h"
#include "tests/harness.h"

static const lmi_gpu *fake;
static bool is_slow;
static lm_status next_failure;
static size_t room;
static int launches;

static lm_status prepare(const lmi_task *tasks, int count)
{
    return next_failure ? lmi_fail(next_failure, "the compiler gave up")
                        : fake->prepare(tasks, count);
}

static lm_status begin(const lmi_task *tasks, int count, bool *is_pending)
{
    return (*is_pending = is_slow) ? LM_OK : prepare(tasks, count);
}

static lm_status run(const lmi_task *task) { return launches++, fake->run(task); }
static lm_status run_graph(lmi_gpu_graph *graph) { return launches++, fake->run_graph(graph); }
static bool is_compiling(void) { return is_slow; }
static size_t free_bytes(void) { return room; }

static int install(void **state)
{
    static lmi_gpu counting;
    (void)state;
    if (!fake) {
        fake_gpu_install();
        counting = *(fake = lmi_runtime.gpu);
        counting.prepare = prepare;
        counting.run = run;
        counting.run_graph = run_graph;
    }
    lmi_use_gpu(lmi_with_backlog(&counting, (lmi_backlog_needs){begin, is_compiling, free_bytes}));
    if (lm_set_device(LM_GPU) || lm_release_memory())
        return 1;
    is_slow = true;
    next_failure = LM_OK;
    room = SIZE_MAX / 2;
    launches = 0;
    return 0;
}

static void statements_uploads_and_replays_keep_their_order(void **state)
{
    (void)state;
    LM_AUTO lm_mat x = LM_MATRIX(LM_F64, 1, 8, 1, 2, 3, 4, 5, 6, 7, 8), y = lm_new(LM_F64, 1, 8);
    assert_ok(lm_assign(y, lm_mul(x, 10)));
    assert_ok(lm_set(y, 0, 1, 5));
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(y, lm_add(y, x)));
    assert_ok(lm_assign(x, lm_mul(x, 2)));
    lm_program *program = lm_record_end();
    assert_ok(lm_replay(program));
    assert_ok(lm_set(y, 0, 2, -1));
    assert_ok(lm_replay(program));
    if (!lmi_memory.pools[LM_GPU].unshared) /* without the pool, giving memory back waits */
        assert_int_equal(launches, 0);
    lm_program_free(program);
    LM_AUTO lm_mat z = lm_eval(lm_sub(y, lm_sum(x)));

    const double wanted[] = {13, 11, 5, 52, 65, 78, 91, 104};
    for (int j = 0; j < 8; j++)
        assert_true(lm_get(z, 0, j) == wanted[j] - 4 * 36);
}

static void the_next_statement_catches_up_once_the_kernels_are_there(void **state)
{
    (void)state;
    LM_AUTO lm_mat x = lm_eval(lm_ones(3, 5));
    assert_int_equal(launches, 0);
    is_slow = false;
    assert_ok(lm_assign(x, lm_neg(x)));
    assert_int_equal(launches, 2);
}

static void a_long_backlog_is_worked_off(void **state)
{
    enum { ROUNDS = 9000 };
    (void)state;
    LM_AUTO lm_mat x = lm_new(LM_F64, 1, 1);
    assert_ok(lm_record_begin());
    assert_ok(lm_add_assign(x, 1));
    lm_program *program = lm_record_end();
    for (int round = 0; round < ROUNDS; round++)
        assert_ok(lm_replay(program));
    assert_true(launches > 0);
    assert_true(lm_value(x) == ROUNDS);
    lm_program_free(program);
}

static void bad_data_is_reported_by_the_next_read(void **state)
{
    (void)state;
    LM_AUTO lm_mat x = LM_MATRIX(LM_F64, 1, 2, 1, 7), y = lm_eval(lm_take_cols(x, x));
    double values[2];
    assert_int_equal(launches, 0);
    assert_int_equal(lm_to_col_major(y, values), LM_ERR_INDEX);
}

static void a_factorisation_does_not_wait(void **state)
{
    (void)state;
    LM_AUTO lm_mat a = lm_eval(lm_neg(lm_identity(3)));
    assert_int_equal(lm_cholesky(a), LM_ERR_INDEFINITE);
}

static void nothing_waits_on_a_gpu_that_is_nearly_full(void **state)
{
    (void)state;
    room = 1 << 20;
    LM_AUTO lm_mat x = lm_eval(lm_ones(3, 7));
    assert_int_equal(launches, 1);
}

static void it_is_tried_again_after_memory_ran_out(void **state)
{
    (void)state;
    LM_AUTO lm_mat x = lm_eval(lm_mul(lm_ones(1, 1), 3));
    lm_mat large = lm_eval(lm_mul(lm_ones(600, 600), x));
    assert_ok(lm_assign(x, lm_sum(large)));
    next_failure = LM_ERR_MEMORY;
    assert_fails(lm_sync(), LM_ERR_MEMORY, "gave up");
    assert_ok(lm_free(large));
    lm_release_memory();
    next_failure = LM_OK;
    assert_true(lm_value(x) == 3 * 600 * 600);
}

static void *use_library(void *nothing) { return lm_get_device(), nothing; }

static void nothing_waits_once_a_second_thread_has_come(void **state)
{
    pthread_t thread;
    (void)state;
    LM_AUTO lm_mat x = lm_eval(lm_ones(3, 11));
    assert_int_equal(pthread_create(&thread, NULL, use_library, NULL), 0);
    pthread_join(thread, NULL);
    assert_ok(lm_assign(x, lm_abs(x)));
    assert_int_equal(launches, 2);
}

static void nothing_waits_once_the_stream_is_lent(void **state)
{
    lm_mapping mapping;
    (void)state;
    LM_AUTO lm_mat x = lm_eval(lm_ones(3, 9));
    assert_ok(lm_map(x, LM_GPU, LM_READ, &mapping));
    assert_ok(lm_unmap(x));
    assert_ok(lm_assign(x, lm_sqrt(x)));
    assert_int_equal(launches, 2);
}

static void any_other_failure_stays_an_error(void **state)
{
    double value;
    (void)state;
    LM_AUTO lm_mat x = lm_eval(lm_mul(lm_cast(lm_ones(1, 1), LM_F64), 5));
    next_failure = LM_ERR_COMPILE;
    assert_fails(lm_sync(), LM_ERR_DEVICE,
                 "an earlier statement did not run: the compiler gave up");
    next_failure = LM_OK;
    assert_fails(lm_to_col_major(x, &value), LM_ERR_DEVICE, "did not run");
}

int main(void)
{
#define AFRESH(test) cmocka_unit_test_setup(test, install)
    const struct CMUnitTest tests[] = {
        AFRESH(statements_uploads_and_replays_keep_their_order),
        AFRESH(the_next_statement_catches_up_once_the_kernels_are_there),
        AFRESH(a_long_backlog_is_worked_off),
        AFRESH(bad_data_is_reported_by_the_next_read),
        AFRESH(a_factorisation_does_not_wait),
        AFRESH(nothing_waits_on_a_gpu_that_is_nearly_full),
        AFRESH(it_is_tried_again_after_memory_ran_out),
        AFRESH(nothing_waits_once_the_stream_is_lent),
        AFRESH(any_other_failure_stays_an_error),
        AFRESH(nothing_waits_once_a_second_thread_has_come), /* which lasts, so it is last */
    };
    return HARNESS_RUN_ONCE(tests);
}
