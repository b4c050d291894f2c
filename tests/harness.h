/* Runs cmocka tests on each back end: the CPU, a fake GPU with poisoned memory of its own, and a
 * real GPU, whose tests are skipped where there is none.
 *
 *   LAZYMAT_TEST_BACKEND=cpu|fake|gpu   only that one; a missing GPU is then a failure
 *   LAZYMAT_TEST_REQUIRE_GPU=1          a missing GPU is a failure in any case
 *   LAZYMAT_TEST_FILTER='pattern*'      only the tests whose names match */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <lazymat.h>

typedef enum { BACKEND_CPU, BACKEND_FAKE, BACKEND_GPU } test_backend;

/* The whole of main(). Each back end gets a process of its own, in which lm_get_device() is LM_GPU
 * for the fake GPU as for a real one. Errors are counted, and printed only by assert_ok. */
int harness_run(char **argv, const struct CMUnitTest *tests, size_t count);
#define HARNESS_RUN(argv, tests) harness_run(argv, tests, sizeof(tests) / sizeof((tests)[0]))

/* The same for tests that no device has a part in: one run, on the CPU. */
int harness_run_once(const struct CMUnitTest *tests, size_t count);
#define HARNESS_RUN_ONCE(tests) harness_run_once(tests, sizeof(tests) / sizeof((tests)[0]))

test_backend harness_backend(void);

/* How many errors have reached the handler, and a way to put the counting handler back. */
int harness_error_count(void);
void harness_count_errors(void);

#define assert_ok(call) harness_check(call, LM_OK, "", #call, __FILE__, __LINE__)

/* The call returns `status`, and lm_last_error() contains `text`. */
#define assert_fails(call, status, text) \
    harness_check(call, status, text, #call, __FILE__, __LINE__)

void harness_check(lm_status got, lm_status wanted, const char *text, const char *call,
                   const char *file, int line);

#endif
