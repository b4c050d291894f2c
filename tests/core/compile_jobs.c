/* Kernels compile on other threads, outside the lock, and safely at fork and exit. NVRTC is real,
 * and the driver is a few functions that do nothing. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "matrix/backend/cuda/compiler.h"
#include "matrix/backend/cuda/modules.h"
#include "matrix/base/runtime.h"
#include "tests/harness.h"

static char good[] = "extern \"C\" __global__ void lazymat(double *x) { *x = lgamma(*x); }";

static void on_signal(int number, siginfo_t *about, void *context)
{
    (void)number, (void)about, (void)context;
}

/* One handler is set before the compile starts, and one while it is under way. */
static void the_first_compile_leaves_handlers_as_they_are(void **state)
{
    static lmi_job job = {.source = good};
    const struct sigaction own = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO};
    const int numbers[] = {SIGINT, SIGTERM};
    struct sigaction before[2], after;
    (void)state;
    sigaction(SIGINT, &own, &before[0]);
    lmi_start_job(&job, false);
    sigaction(SIGTERM, &own, &before[1]);
    assert_ok(lmi_finish_job(&job));
    for (int n = 0; n < 2; n++) {
        sigaction(numbers[n], &before[n], &after);
        assert_true(after.sa_sigaction == on_signal && after.sa_flags & SA_SIGINFO);
    }
}

static void jobs_give_the_code_of_a_plain_compile(void **state)
{
    static lmi_job jobs[] = {{.source = good}, {.source = good}, {.source = good}};
    char *code;
    size_t size;
    (void)state;
    for (int j = 0; j < 3; j++)
        lmi_start_job(&jobs[j], j == 1);
    assert_ok(lmi_compile(good, &code, &size));
    for (int j = 0; j < 3; j++) {
        assert_ok(lmi_finish_job(&jobs[j]));
        assert_int_equal(jobs[j].size, size);
        assert_memory_equal(jobs[j].code, code, size);
    }
    free(code);
}

static void the_error_reaches_the_thread_that_asks(void **state)
{
    static char bad[] = "int x = no_such_name;";
    static lmi_job job = {.source = bad};
    (void)state;
    lmi_start_job(&job, false);
    lmi_await_job(&job);
    assert_false(lmi_job_is_pending(&job));
    assert_int_equal(lmi_finish_job(&job), LM_ERR_COMPILE);
    assert_non_null(strstr(lmi_recorded_message(), "no_such_name"));
}

/* ---- The lock ------------------------------------------------------------------------------- */

static char token;
static atomic_bool has_had_lock;

static CUresult get_context(CUcontext *context) { return *context = NULL, CUDA_SUCCESS; }

static CUresult load_module(CUmodule *module, const void *code)
{
    return *module = (CUmodule)&token, code ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

static CUresult get_function(CUfunction *function, CUmodule module, const char *name)
{
    return (void)name, *function = (CUfunction)module, CUDA_SUCCESS;
}

static void *take_lock(void *nothing)
{
    lmi_lock();
    has_had_lock = true;
    lmi_unlock();
    return nothing;
}

/* Whether a thread that was waiting for the lock got it while the kernel compiled. */
static bool lets_another_in(int constant, bool is_flushing)
{
    const lmi_kernel kernel = {.file = "set_draws.cu", .constants = {{"UNUSED", constant}}};
    lmi_launcher launcher = {.task = &(lmi_task){0}};
    pthread_t other;
    has_had_lock = false;
    lmi_lock();
    lmi_runtime.is_flushing = is_flushing;
    assert_int_equal(pthread_create(&other, NULL, take_lock, NULL), 0);
    while (!lmi_lock_is_shared())
        sched_yield();
    assert_ok(lmi_order_module(&launcher, &kernel));
    assert_ok(lmi_load_modules());
    assert_non_null(lmi_find_module(launcher.task, &kernel));
    const bool answer = has_had_lock;
    lmi_runtime.is_flushing = false;
    lmi_unlock();
    pthread_join(other, NULL);
    return answer;
}

static void other_threads_go_on_during_a_compile(void **state)
{
    enum { TRIES = 20 }; /* the other thread may not be given a core in time */
    int tried = 0;
    (void)state;
    lmi_cuda.call.cuCtxGetCurrent = get_context;
    lmi_cuda.call.cuModuleLoadData = load_module;
    lmi_cuda.call.cuModuleGetFunction = get_function;
    while (!lets_another_in(tried, false))
        assert_true(++tried < TRIES);
    assert_false(lets_another_in(-1, true));
}

/* ---- The process ---------------------------------------------------------------------------- */

static void start_many(void)
{
    static lmi_job jobs[4];
    for (int j = 0; j < 4; j++) {
        jobs[j].source = good;
        lmi_start_job(&jobs[j], false);
    }
}

static int status_of(pid_t child)
{
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void a_process_may_end_during_a_compile(void **state)
{
    (void)state;
    for (unsigned delay = 0; delay <= 40000; delay += 20000) {
        fflush(NULL);
        const pid_t child = fork();
        if (!child) {
            start_many();
            usleep(delay);
            exit(3);
        }
        assert_int_equal(status_of(child), 3);
    }
}

static void a_process_may_fork_during_a_compile(void **state)
{
    static lmi_job job = {.source = good};
    (void)state;
    lmi_start_job(&job, false);
    usleep(5000);
    fflush(NULL);
    const pid_t child = fork();
    if (!child)
        exit(lmi_finish_job(&job) ? 1 : 3);
    assert_int_equal(status_of(child), 3);
    assert_ok(lmi_finish_job(&job));
}

static void the_threads_take_no_signals(void **state)
{
    static lmi_job job = {.source = good};
    sigset_t wanted;
    int number = 0;
    (void)state;
    if (strcmp(lm_info("blas_threading"), "pthreads") == 0)
        skip(); /* that OpenBLAS starts threads of its own as it is loaded */
    lmi_start_job(&job, false);
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGTERM);
    assert_int_equal(pthread_sigmask(SIG_BLOCK, &wanted, NULL), 0);
    assert_int_equal(kill(getpid(), SIGTERM), 0);
    assert_ok(lmi_finish_job(&job));
    assert_int_equal(sigwait(&wanted, &number), 0);
    assert_int_equal(number, SIGTERM);
}

static int open_compiler(void **state)
{
    (void)state;
    lmi_lock();
    const lm_status status = lmi_compiler_open(90);
    lmi_unlock();
    return status || setenv("LAZYMAT_CACHE_DIR", "", 1);
}

int main(void)
{
#define WITH_NVRTC(test) cmocka_unit_test_setup(test, open_compiler)
    const struct CMUnitTest tests[] = {
        WITH_NVRTC(the_first_compile_leaves_handlers_as_they_are),
        WITH_NVRTC(jobs_give_the_code_of_a_plain_compile),
        WITH_NVRTC(the_error_reaches_the_thread_that_asks),
        WITH_NVRTC(other_threads_go_on_during_a_compile),
        WITH_NVRTC(a_process_may_end_during_a_compile),
        WITH_NVRTC(a_process_may_fork_during_a_compile),
        WITH_NVRTC(the_threads_take_no_signals),
    };
    return HARNESS_RUN_ONCE(tests);
}
