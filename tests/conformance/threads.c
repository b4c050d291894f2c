/* Calls from many threads, and from a forked child. cmocka's assertions belong to the main thread,
 * so the others only return whether all went well. */
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/conformance/support/philox.h"
#include "tests/conformance/support/suite.h"

enum { THREADS = 4 };

typedef struct {
    bool (*work)(int thread, void *shared);
    void *shared;
    int thread;
    bool succeeded;
} worker;

static void *run_worker(void *argument)
{
    worker *self = argument;
    self->succeeded = self->work(self->thread, self->shared);
    if (!self->succeeded)
        fprintf(stderr, "thread %d failed; its last error: %s\n", self->thread, lm_last_error());
    return NULL;
}

static void assert_threads_succeed(int count, bool (*work)(int, void *), void *shared)
{
    pthread_t ids[THREADS];
    worker workers[THREADS];
    for (int t = 0; t < count; t++) {
        workers[t] = (worker){work, shared, t + 1, false};
        assert_int_equal(pthread_create(&ids[t], NULL, run_worker, &workers[t]), 0);
    }
    for (int t = 0; t < count; t++)
        pthread_join(ids[t], NULL);
    for (int t = 0; t < count; t++)
        assert_true(workers[t].succeeded);
}

static bool holds_only(lm_mat m, double value)
{
    return lm_value(lm_min(m)) == value && lm_value(lm_max(m)) == value;
}

/* Its truth starts on the host, so that on a GPU the threads race to upload it. */
static lm_mat ones_on_host(int64_t n)
{
    void *data = scratch(n * n, sizeof(double));
    for (int64_t k = 0; k < n * n; k++)
        store(precision, data, k, 1);
    return kept(lm_from_col_major(precision, n, n, data));
}

static bool multiply_shared(int t, void *shared)
{
    const lm_mat ones = *(lm_mat *)shared;
    bool right = true;
    for (int round = 0; round < 200 && right; round++) {
        const lm_mat result = lm_eval(lm_add(lm_matmul(lm_mul(t, ones), ones), 1));
        right = holds_only(result, 128 * t + 1) && lm_get(ones, t, round % 128) == 1;
        right &= lm_free(result) == LM_OK;
    }
    return right;
}

TEST(threads_share_what_nobody_writes)
{
    lm_mat ones = ones_on_host(128);
    assert_threads_succeed(THREADS, multiply_shared, &ones);
}

TEST(calls_from_inside_an_openmp_region)
{
    lm_mat ones = ones_on_host(128);
    int succeeded = 0;
#pragma omp parallel for num_threads(THREADS) reduction(+ : succeeded)
    for (int t = 1; t <= THREADS; t++)
        succeeded += multiply_shared(t, &ones);
    assert_int_equal(succeeded, THREADS);
}

static bool read_shared(int t, void *shared)
{
    const lm_mat m = *(lm_mat *)shared;
    lm_mapping lent;
    if (lm_map(m, LM_CPU, LM_READ, &lent) != LM_OK)
        return false;
    const bool right = load(precision, lent.data, 299 * lent.row_stride + t * lent.col_stride) == 3;
    return holds_only(m, 3) && lm_unmap(m) == LM_OK && right;
}

TEST(threads_race_to_read_a_result)
{
    for (int round = 0; round < 20; round++) {
        lm_mat m = filled(300, 300, 3);
        assert_threads_succeed(THREADS, read_shared, &m);
        assert_ok(lm_free(m));
    }
}

static bool record_and_replay(int t, void *shared)
{
    (void)shared;
    bool right = true;
    for (int round = 0; round < 10 && right; round++) {
        const lm_mat count = lm_new(precision, 65 + t, 65 + t), drawn = lm_new(precision, 1, 1);
        lm_rng *rng = lm_rng_new((uint64_t)t);
        lm_record_begin();
        lm_assign(count, lm_add(lm_transpose(count), t));
        lm_assign(drawn, lm_uniform(rng, 1, 1));
        lm_program *program = lm_record_end();
        for (int k = 0; k < 10; k++)
            right &= lm_replay(program) == LM_OK;
        right &= holds_only(count, 10 * t) &&
                 lm_value(drawn) == expected_uniform(precision, (uint64_t)t, 9, 0);
        lm_program_free(program);
        lm_rng_free(rng);
        lm_free(drawn);
        lm_free(count);
    }
    return right;
}

TEST(threads_record_and_replay_at_once)
{
    assert_threads_succeed(THREADS, record_and_replay, NULL);
}

static bool compute_then_fail(int t, void *shared)
{
    const lm_mat m = *(lm_mat *)shared;
    const bool starts_clean = lm_last_status() == LM_OK && lm_last_error()[0] == '\0';
    return starts_clean && lm_assign(m, t) == LM_OK && holds_only(m, t) &&
           lm_raise(LM_ERR_FILE, "on another thread") == LM_ERR_FILE;
}

TEST(recording_and_the_last_error_belong_to_a_thread)
{
    lm_mat theirs = zeros(2, 2);
    const lm_mat ours = zeros(2, 2);
    lm_raise(LM_ERR_FORMAT, "on the main thread");
    assert_ok(lm_record_begin());
    const lm_expr waiting = lm_add(ours, 5);
    assert_threads_succeed(1, compute_then_fail, &theirs);
    assert_ok(lm_assign(ours, waiting));
    assert_kernels(1, lm_replay(end_recording()));
    assert_filled(ours, 5);
    assert_fails(lm_last_status(), LM_ERR_FORMAT, "on the main thread");
}

static bool use_foreign_expression(int t, void *shared)
{
    const lm_expr own = lm_add(t, 1);
    return isnan(lm_value(*(lm_expr *)shared)) && lm_value(own) == t + 1;
}

TEST_IN(LM_F64, an_expression_of_another_thread_is_refused)
{
    lm_expr ours = lm_add(40, 2);
    assert_threads_succeed(1, use_foreign_expression, &ours);
    assert_exactly(lm_value(ours), 42);
}

static bool replay_and_make(int t, void *shared)
{
    void **both = shared;
    *(lm_mat *)both[1] = lm_eval(lm_constant(2, 2, t));
    return lm_replay(both[0]) == LM_OK;
}

TEST(matrices_and_programs_outlive_and_cross_threads)
{
    const lm_mat count = zeros(2, 2);
    lm_mat made = {0};
    assert_ok(lm_record_begin());
    assert_ok(lm_add_assign(count, 1));
    void *both[] = {end_recording(), &made};
    assert_threads_succeed(1, replay_and_make, both);
    assert_filled(count, 1);
    assert_filled(kept(made), 1);
}

TEST(results_do_not_depend_on_the_thread_count)
{
    const int usual = omp_get_max_threads();
    lm_mat results[2][4];
    for (int k = 0; k < 2; k++) {
        omp_set_num_threads(k ? 3 : 1);
        const lm_mat x = EVAL(lm_cast(lm_normal(kept_rng(1), 1001, 703), precision));
        results[k][0] = x;
        results[k][1] = EVAL(lm_sum(x));
        results[k][2] = EVAL(lm_colwise_sum(x));
        results[k][3] = EVAL(lm_rowwise_sum(x));
    }
    omp_set_num_threads(usual);
    for (int r = 0; r < 4; r++)
        assert_same(results[0][r], results[1][r]);
}

/* ---- Fork ----------------------------------------------------------------------------------- */

/* A child that hangs is ended by its alarm. */
static void assert_child_succeeds(bool (*work)(int, void *), void *shared)
{
    fflush(NULL);
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        alarm(120);
        worker only = {work, shared, 1, false};
        run_worker(&only);
        _exit(!only.succeeded);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

enum { THREADED_SIZE = 512 };

static bool square_and_sum(lm_mat ones)
{
    const lm_mat square = lm_eval(lm_add(lm_matmul(ones, ones), ones));
    return holds_only(square, THREADED_SIZE + 1) && lm_free(square) == LM_OK;
}

static bool compute_on_cpu(int t, void *shared)
{
    return (void)t, lm_get_device() == LM_CPU && square_and_sum(*(lm_mat *)shared);
}

TEST(a_forked_child_computes_on_the_cpu)
{
    const int usual = omp_get_max_threads();
    omp_set_num_threads(
        2); /* the child inherits none of these threads, and must not wait for them */
    lm_mat ones = ones_on_host(THREADED_SIZE);
    assert_ok(lm_set_device(LM_CPU));
    assert_true(square_and_sum(ones));
    assert_ok(lm_set_device(tested_device()));
    assert_true(square_and_sum(ones));
    assert_child_succeeds(compute_on_cpu, &ones);
    assert_int_equal(lm_get_device(), tested_device());
    assert_true(square_and_sum(ones));
    omp_set_num_threads(usual);
}

static bool miss_the_gpu(int t, void *shared)
{
    const lm_mat left_behind = *(lm_mat *)shared;
    return isnan(lm_get(left_behind, 0, 0)) && lm_last_status() == LM_ERR_DEVICE &&
           lm_set_device(LM_GPU) == LM_ERR_DEVICE && lm_free(left_behind) == LM_OK &&
           lm_value(lm_add(t, 1)) == t + 1;
}

TEST(a_forked_child_is_told_that_the_gpu_is_out_of_reach)
{
    skip_without_gpu();
    lm_mat on_gpu = filled(70, 70, 3);
    assert_child_succeeds(miss_the_gpu, &on_gpu);
    assert_filled(on_gpu, 3);
}

static bool compute_afresh(int t, void *shared)
{
    (void)shared;
    const lm_mat m = lm_new(precision, 70, 70);
    return lm_assign(m, t) == LM_OK && lm_assign(m, lm_matmul(m, m)) == LM_OK &&
           holds_only(m, 70 * t * t) && lm_free(m) == LM_OK;
}

TEST(forking_while_another_thread_computes)
{
#ifdef __SANITIZE_ADDRESS__
    skip(); /* the sanitizer's malloc can stay locked in a child */
#endif
    lm_mat ones = ones_on_host(128);
    static worker busy;
    busy = (worker){multiply_shared, &ones, 1, false};
    pthread_t id;
    assert_int_equal(pthread_create(&id, NULL, run_worker, &busy), 0);
    for (int k = 0; k < 10; k++)
        assert_child_succeeds(compute_afresh, NULL);
    pthread_join(id, NULL);
    assert_true(busy.succeeded);
}
