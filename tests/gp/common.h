/* Small problems for the tests of Gaussian processes, and ways to compare results. */
#ifndef TESTS_GP_COMMON_H
#define TESTS_GP_COMMON_H

#include <lazymat/gp.h>
#include <math.h>
#include <string.h>

#include "tests/harness.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define TEST(name) static void name(void **state __attribute__((unused)))

enum { MOST_HYP = 32 };

/* A matrix that tidy_up frees. */
lm_mat kept(lm_mat m);
lm_gp *kept_model(lm_gp *gp);

/* The teardown of every test. It fails if the test left any other matrix behind. */
int tidy_up(void **state);
#define TIDY_TEST(name) cmocka_unit_test_teardown(name, tidy_up)

/* Uniform points in (-2, 2), and a smooth function of them with noise of deviation 0.1. */
typedef struct {
    lm_mat x, y;
} data_set;

data_set wavy_data(lm_type type, int64_t inputs, int64_t points, uint64_t seed);
lm_mat columns(lm_mat m, int64_t first, int64_t count);

/* GPML's conventions: no standardisation. */
lm_gp_options plain_options(const char *mean, const char *covariance, int64_t block);

/* A kept model, with these hyperparameters unless they are NULL. */
lm_gp *model_of(data_set data, lm_gp_options options, const double *hyp);

double nll_of(lm_gp *gp, double *gradient);

typedef struct {
    lm_mat mean, variance;
} prediction;

prediction predicted(lm_gp *gp, lm_mat xs, lm_gp_output output);

/* |got - wanted| <= tolerance max(1, |wanted|), for numbers and for matrices of one shape. */
#define assert_near(got, wanted, tolerance) \
    check_near(got, wanted, tolerance, #got, __FILE__, __LINE__)
#define assert_all_near(got, wanted, tolerance) \
    check_all_near(lm_operand(got), lm_operand(wanted), tolerance, #got, __FILE__, __LINE__)

void check_near(double got, double wanted, double tolerance, const char *what, const char *file,
                int line);
void check_all_near(lm_expr got, lm_expr wanted, double tolerance, const char *what,
                    const char *file, int line);

/* A path under tests/gp in the sources, until the next call. */
const char *source_path(const char *name);

#endif
