#include "tests/harness.h"

#include <fnmatch.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/fake_gpu.h"

static const char *const backend_names[] = {"cpu", "fake", "gpu"};
static test_backend backend;
static atomic_int errors;

static void count_error(lm_status status, const char *message, void *context)
{
    (void)status, (void)message, (void)context;
    errors++;
}

void harness_count_errors(void) { lm_on_error(count_error, NULL); }
int harness_error_count(void) { return errors; }
test_backend harness_backend(void) { return backend; }

void harness_check(lm_status got, lm_status wanted, const char *text, const char *call,
                   const char *file, int line)
{
    if (got == wanted && strstr(lm_last_error(), text))
        return;
    print_error("%.300s\n  gave %s: \"%s\"\n  wanted %s with \"%s\"\n", call, lm_status_name(got),
                got ? lm_last_error() : "", lm_status_name(wanted), text);
    _fail(file, line);
}

static void skip_test(void **state)
{
    (void)state;
    skip();
}

static int run_group(const struct CMUnitTest *tests, size_t count, bool skip_all)
{
    const char *filter = getenv("LAZYMAT_TEST_FILTER");
    struct CMUnitTest *chosen = calloc(count, sizeof *chosen);
    size_t used = 0;
    for (size_t t = 0; t < count; t++) {
        const struct CMUnitTest skipped = {.name = tests[t].name, .test_func = skip_test};
        if (!filter || fnmatch(filter, tests[t].name, FNM_EXTMATCH) == 0)
            chosen[used++] = skip_all ? skipped : tests[t];
    }
    printf("back end: %s\n", backend_names[backend]);
    const int failed = _cmocka_run_group_tests(backend_names[backend], chosen, used, NULL, NULL);
    free(chosen);
    return failed != 0;
}

static int run_backend(const struct CMUnitTest *tests, size_t count)
{
    harness_count_errors();
    if (backend == BACKEND_FAKE)
        fake_gpu_install();
    if (lm_set_device(backend == BACKEND_CPU ? LM_CPU : LM_GPU) == LM_OK)
        return run_group(tests, count, false);
    printf("%s\n", lm_last_error());
    if (!getenv("LAZYMAT_TEST_GPU_IS_OPTIONAL") || getenv("LAZYMAT_TEST_REQUIRE_GPU"))
        return 1;
    return run_group(tests, count, true);
}

int harness_run_once(const struct CMUnitTest *tests, size_t count)
{
    return run_backend(tests, count);
}

int harness_run(char **argv, const struct CMUnitTest *tests, size_t count)
{
    const char *wanted = getenv("LAZYMAT_TEST_BACKEND");
    if (wanted) {
        for (backend = BACKEND_CPU; backend <= BACKEND_GPU; backend++)
            if (strcmp(wanted, backend_names[backend]) == 0)
                return run_backend(tests, count);
        printf("LAZYMAT_TEST_BACKEND is '%s', not cpu, fake or gpu\n", wanted);
        return 1;
    }
    int failed = 0;
    setenv("LAZYMAT_TEST_GPU_IS_OPTIONAL", "1", 1);
    for (backend = BACKEND_CPU; backend <= BACKEND_GPU; backend++) {
        pid_t child;
        int status = 1;
        setenv("LAZYMAT_TEST_BACKEND", backend_names[backend], 1);
        if (posix_spawn(&child, argv[0], NULL, NULL, argv, environ) == 0)
            waitpid(child, &status, 0);
        failed |= status != 0;
    }
    return failed;
}
