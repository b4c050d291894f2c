/* Eight threads use all that they may share, at once. It checks their results by itself, and is
 * meant for ThreadSanitizer as well. LAZYMAT_TEST_ROUNDS makes it longer. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include <lazymat/nn.h>

#include "tests/conformance/support/philox.h"
#include "tests/conformance/support/suite.h"

enum { THREADS = 8, USUAL_ROUNDS = 6, N = 66, LARGE = 400, FEATURES = 6, SAMPLES = 20 };

/* cmocka's assertions belong to the main thread. The yield lets others run between two calls: a
 * race shows only if this thread has not taken the library's lock since. */
#define CHECK(condition)                                                               \
    do {                                                                               \
        sched_yield();                                                                 \
        if (!(condition)) {                                                            \
            fprintf(stderr, "line %d: not %s; last error: %s\n", __LINE__, #condition, \
                    lm_last_error());                                                  \
            failures++;                                                                \
        }                                                                              \
    } while (0)

/* LLVM's OpenMP runtime tells the sanitizer how its threads order our work, but not its own. */
LM_API const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void) { return "called_from_lib:libomp.so\n"; }

static atomic_int failures;
static pthread_barrier_t barrier;
static int rounds;

static struct {
    void (*const *jobs)(int thread);
    int job_count;
    lm_mat ones, large, samples, reconstructed;
    lm_autoencoder *model;
    lm_rng *rng;
    char path[64];
} shared;

/* The threads take the jobs in turn from different starts, so that every two meet. */
static void *work(void *argument)
{
    const int t = *(int *)argument;
    pthread_barrier_wait(&barrier);
    for (int k = 0; k < rounds * shared.job_count; k++)
        shared.jobs[(k + t / 2) % shared.job_count](t + 1);
    return NULL;
}

static void run_jobs(void (*const *jobs)(int), int count)
{
    const char *asked = getenv("LAZYMAT_TEST_ROUNDS");
    pthread_t ids[THREADS];
    int numbers[THREADS];
    rounds = asked ? (int)strtol(asked, NULL, 10) : USUAL_ROUNDS;
    shared.jobs = jobs;
    shared.job_count = count;
    failures = 0;
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int t = 0; t < THREADS; t++) {
        numbers[t] = t;
        assert_int_equal(pthread_create(&ids[t], NULL, work, &numbers[t]), 0);
    }
    for (int t = 0; t < THREADS; t++)
        pthread_join(ids[t], NULL);
    pthread_barrier_destroy(&barrier);
    assert_int_equal(failures, 0);
}

static bool holds_only(lm_mat m, double value)
{
    return lm_value(lm_max(lm_abs(lm_sub(m, value)))) == 0;
}

static bool agree(lm_mat a, lm_mat b) { return lm_value(lm_max(lm_abs(lm_sub(a, b)))) == 0; }

/* ---- The core ------------------------------------------------------------------------------- */

static void multiply(int t)
{
    const lm_mat m = lm_eval(lm_add(lm_matmul(lm_mul(t, shared.ones), shared.ones), 1));
    CHECK(holds_only(m, N * t + 1));
    CHECK(lm_assign(m, lm_mul(t * t, lm_identity(N))) == LM_OK && lm_cholesky(m) == LM_OK);
    /* cuSOLVER does not promise that the root of a square is exact. */
    CHECK(lm_value(lm_max(lm_abs(lm_sub(lm_diagonal(m), t)))) < 1e-5);
    CHECK(lm_free(m) == LM_OK);
}

/* It is large enough for each caller to start a team of OpenMP's threads. */
static void reduce(int t)
{
    CHECK(lm_value(lm_sum(lm_gt(lm_exp(shared.large), t % 2))) == LARGE * LARGE);
}

static void read_on_host(int t)
{
    lm_mapping lent;
    const bool is_mapped = lm_map(shared.ones, LM_CPU, LM_READ, &lent) == LM_OK;
    CHECK(is_mapped && load(precision, lent.data, t * lent.col_stride) == 1);
    CHECK(lm_get(shared.large, t, LARGE - t) == 1);
    CHECK(lm_unmap(shared.ones) == LM_OK);
    CHECK(lm_get_stats().bytes_in_use < 64 * MIB);
    CHECK(lm_info("threads"));
    CHECK(lm_release_memory() == LM_OK);
}

static void record_and_replay(int t)
{
    const lm_mat sum = lm_new(precision, N, N), drawn = lm_new(precision, 1, 1);
    lm_rng *rng = lm_rng_new((uint64_t)t);
    lm_record_begin();
    lm_assign(sum, lm_add(lm_transpose(sum), shared.ones));
    lm_assign(drawn, lm_uniform(rng, 1, 1));
    lm_program *program = lm_record_end();
    for (int k = 0; k < t; k++)
        CHECK(lm_replay(program) == LM_OK);
    CHECK(holds_only(sum, t));
    CHECK(lm_value(drawn) == expected_uniform(precision, (uint64_t)t, (uint64_t)t - 1, 0));
    lm_program_free(program);
    lm_rng_free(rng);
    CHECK(lm_free(sum) == LM_OK && lm_free(drawn) == LM_OK);
}

static void draw_from_shared(int t)
{
    const double drawn = lm_value(lm_mean(lm_uniform(shared.rng, N, N + t)));
    CHECK(fabs(drawn - 0.5) < 0.05);
}

static void fail_in_turn(int t)
{
    char wanted[32];
    const lm_mat m = lm_new(precision, N, 1);
    snprintf(wanted, sizeof wanted, "%d x 2", 100 + t);
    CHECK(lm_assign(m, lm_ones(100 + t, 2)) == LM_ERR_SHAPE && strstr(lm_last_error(), wanted));

    /* On a GPU it surfaces late, when others have read and synchronised. */
    const lm_mat few = lm_block(shared.ones, 0, 0, N, t + 1);
    snprintf(wanted, sizeof wanted, "from 0 to %d", t);
    CHECK(lm_assign(m, lm_take_cols(few, t)) == LM_OK && holds_only(m, 1));
    const lm_status status = lm_assign(m, lm_take_cols(few, t + 1));
    CHECK(synced(status) == LM_ERR_INDEX && strstr(lm_last_error(), wanted));
    harness_count_errors();
    CHECK(lm_free(m) == LM_OK);
}

static lm_mat ones_on_host(int64_t n)
{
    void *data = scratch(n * n, sizeof(double));
    for (int64_t k = 0; k < n * n; k++)
        store(precision, data, k, 1);
    return kept(lm_from_col_major(precision, n, n, data));
}

static void use_the_core(void)
{
    static void (*const jobs[])(int) = {multiply,          reduce,           read_on_host,
                                        record_and_replay, draw_from_shared, fail_in_turn};
    const int errors = harness_error_count();
    lm_rng_state state;
    shared.ones = ones_on_host(N);
    shared.large = ones_on_host(LARGE);
    shared.rng = kept_rng(1);
    run_jobs(jobs, COUNT(jobs));
    assert_ok(lm_rng_get_state(shared.rng, &state));
    assert_int_equal(state.stream, THREADS * rounds);
    assert_int_equal(harness_error_count() - errors, 2 * THREADS * rounds);
}

TEST_IN(LM_F32, statements_programs_generators_and_errors) { use_the_core(); }

/* The large matrix fits, but then little else does. */
TEST_IN(LM_F32, the_same_while_matrices_spill)
{
    skip_without_gpu();
    assert_ok(lm_set_memory_limit(MIB));
    lm_reset_stats();
    use_the_core();
    assert_true(lm_get_stats().uploads > 2);
}

/* ---- Models --------------------------------------------------------------------------------- */

static lm_autoencoder *trained(void)
{
    lm_train_options options = lm_train_defaults();
    options.epochs = 2;
    options.batch = SAMPLES / 2;
    lm_autoencoder *model = lm_autoencoder_new(shared.samples, (const int64_t[]){3}, 1, NULL);
    CHECK(lm_autoencoder_train(model, shared.samples, &options) == LM_OK);
    return model;
}

static void check_model(const lm_autoencoder *model)
{
    const lm_mat output = lm_autoencoder_reconstruct(model, shared.samples);
    CHECK(agree(output, shared.reconstructed));
    lm_free(output);
}

static void predict(int t) { (void)t, check_model(shared.model); }

static void train_another(int t)
{
    lm_autoencoder *model = trained();
    (void)t, check_model(model);
    lm_autoencoder_free(model);
}

/* All write one file, and so each reader also sees that it is replaced in one piece. */
static void save_and_load(int t)
{
    CHECK(lm_autoencoder_save(shared.model, shared.path) == LM_OK);
    lm_autoencoder *model = lm_autoencoder_load(shared.path);
    (void)t, check_model(model);
    lm_autoencoder_free(model);
}

TEST_IN(LM_F32, models_are_shared_trained_and_saved)
{
    static void (*const jobs[])(int) = {predict, train_another, save_and_load};
    snprintf(shared.path, sizeof shared.path, "%s/lazymat-threads-XXXXXX", P_tmpdir);
    assert_int_equal(close(mkstemp(shared.path)), 0);
    shared.samples = EVAL(lm_cast(lm_normal(kept_rng(1), FEATURES, SAMPLES), precision));
    shared.model = trained();
    shared.reconstructed = kept(lm_autoencoder_reconstruct(shared.model, shared.samples));
    assert_ok(lm_autoencoder_save(shared.model, shared.path));
    run_jobs(jobs, COUNT(jobs));
    lm_autoencoder_free(shared.model);
    assert_int_equal(unlink(shared.path), 0);
}
