/* Gaussian processes in f64: seard with unit lengths and signal, on normal points and
 * targets. Each step starts from the hyperparameters, so it includes the factorisation. The job's
 * matrices are the points a, the targets b and the test points c. */
#include "../workload.h"

#include <lazymat/gp.h>
#include <math.h>
#include <stdlib.h>

enum { INPUTS = 8, HYP = INPUTS + 2, TEST_POINTS = 10000, CHECKED_ROWS = 8 };

#define NOISE 0.01

typedef struct {
    lm_gp *gp;
    double hyp[HYP], nll, gradient[HYP];
    lm_mat mean, variance;
} process;

static void prepare_with(job *run, int64_t inducing)
{
    process *p = run->state = allocate(1, sizeof *p);
    if (!p)
        return;
    lm_gp_options options = lm_gp_defaults();
    options.standardize = false;
    options.inducing = inducing;
    run->a = lm_eval(lm_normal(run->rng, INPUTS, run->numbers[0]));
    run->b = lm_eval(lm_normal(run->rng, 1, run->numbers[0]));
    run->unit = "peak MB";
    p->hyp[HYP - 1] = 0.5 * log(NOISE);
    if (!failure())
        p->gp = lm_gp_new(run->a, run->b, &options);
}

static void prepare(job *run) { prepare_with(run, 0); }
static void prepare_sparse(job *run) { prepare_with(run, run->numbers[1]); }

static void prepare_limited(job *run)
{
    lm_set_memory_limit((size_t)run->numbers[1] * 1000000);
    prepare(run);
}

static void prepare_prediction(job *run)
{
    prepare(run);
    run->c = lm_eval(lm_normal(run->rng, INPUTS, run->numbers[1] ? run->numbers[1] : TEST_POINTS));
}

static void release(job *run)
{
    process *p = run->state;
    lm_set_memory_limit(0);
    if (!p)
        return;
    lm_gp_free(p->gp);
    lm_free(p->mean);
    lm_free(p->variance);
    free(p);
}

/* ---- Steps ---------------------------------------------------------------------------------- */

static double nll_at(const process *p, const double *hyp, double *gradient)
{
    double nll;
    lm_gp_set_hyp(p->gp, hyp, HYP);
    lm_gp_nll(p->gp, &nll, gradient, HYP);
    return nll;
}

static void likelihood(job *run)
{
    process *p = run->state;
    p->nll = nll_at(p, p->hyp, NULL);
}

static void gradient(job *run)
{
    process *p = run->state;
    p->nll = nll_at(p, p->hyp, p->gradient);
}

static void predict(job *run)
{
    process *p = run->state;
    lm_free(p->mean);
    lm_free(p->variance);
    lm_gp_set_hyp(p->gp, p->hyp, HYP);
    lm_gp_predict(p->gp, run->c, LM_GP_NOISY, &p->mean, &p->variance);
}

/* ---- Checks --------------------------------------------------------------------------------- */

static void expect_near(const char *what, double got, double wanted, double tolerance)
{
    if (!(fabs(got - wanted) <= tolerance * fmax(1, fabs(wanted))))
        note_failure("wrong result: %s is %.15g, not %.15g", what, got, wanted);
}

/* The sum over j of k(x_j, z) alpha_j, by a plain loop. */
static double plain_mean(const double *x, const double *alpha, int64_t n, const double *z)
{
    double sum = 0;
    for (int64_t j = 0; j < n; j++) {
        double r2 = 0;
        for (int d = 0; d < INPUTS; d++)
            r2 += pow(x[j * INPUTS + d] - z[d], 2);
        sum += exp(-r2 / 2) * alpha[j];
    }
    return sum;
}

/* At the training points the mean is y - noise alpha, which gives alpha; and only the right alpha
 * gives those means back. */
static void check_means(job *run)
{
    const process *p = run->state;
    const int64_t n = run->numbers[0];
    run->value = 1e-6 * (double)lm_get_stats().peak_bytes;
    double *x = allocate(n * (INPUTS + 1), sizeof *x), z[INPUTS];
    lm_mat fitted;
    if (x && lm_gp_predict(p->gp, run->a, LM_GP_NOISY, &fitted, NULL) == LM_OK) {
        double *alpha = x + n * INPUTS;
        const lm_mat weights = lm_eval(lm_div(lm_sub(run->b, fitted), NOISE));
        lm_to_col_major(weights, alpha);
        lm_to_col_major(run->a, x);
        for (int64_t k = 0; k < CHECKED_ROWS && !failure(); k++) {
            const int64_t i = (n - 1) * k / (CHECKED_ROWS - 1);
            const int64_t j = (lm_cols(run->c) - 1) * k / (CHECKED_ROWS - 1);
            expect_near("a fitted value", lm_get(fitted, 0, i),
                        plain_mean(x, alpha, n, &x[i * INPUTS]), 1e-6);
            if (lm_valid(p->mean) && lm_to_col_major(lm_col(run->c, j), z) == LM_OK)
                expect_near("a mean", lm_get(p->mean, 0, j), plain_mean(x, alpha, n, z), 1e-6);
        }
        lm_free(weights);
        lm_free(fitted);
    }
    free(x);
    expect_near("the jitter", lm_gp_jitter(p->gp), 0, 0);
}

static void check_limited(job *run)
{
    const process *p = run->state;
    check_means(run);
    lm_set_memory_limit(0);
    expect_near("the likelihood under the limit", p->nll, nll_at(p, p->hyp, NULL), 1e-10);
}

/* Along one direction that moves every hyperparameter, against central differences. */
static void check_slope(const process *p)
{
    const double step = 1e-5;
    double up[HYP], down[HYP], slope = 0;
    for (int h = 0; h < HYP; h++) {
        const double direction = 1 + sin(h);
        up[h] = p->hyp[h] + step * direction;
        down[h] = p->hyp[h] - step * direction;
        slope += p->gradient[h] * direction;
    }
    expect_near("the gradient", slope, (nll_at(p, up, NULL) - nll_at(p, down, NULL)) / (2 * step),
                1e-6);
}

static void check_gradient(job *run)
{
    check_means(run);
    check_slope(run->state);
}

static double nll_with(const process *p, lm_expr inducing_points)
{
    LM_AUTO const lm_mat z = lm_eval(inducing_points);
    lm_gp_set_inducing_points(p->gp, z);
    return nll_at(p, p->hyp, NULL);
}

/* The same along the gradient by the inducing points, which each step has computed too. */
static void check_sparse(job *run)
{
    const process *p = run->state;
    run->value = 1e-6 * (double)lm_get_stats().peak_bytes;
    LM_AUTO const lm_mat z = lm_gp_inducing_points(p->gp), by_z = lm_gp_inducing_gradient(p->gp);
    check_slope(p);
    const double step = 1e-3, slope = lm_value(lm_norm(by_z));
    const double up = nll_with(p, lm_add(z, lm_mul(step / slope, by_z)));
    const double down = nll_with(p, lm_sub(z, lm_mul(step / slope, by_z)));
    expect_near("the inducing points' gradient", slope, (up - down) / (2 * step), 1e-4);
}

/* A new point whose target is its predicted mean adds log(2 pi variance) / 2 to the likelihood. */
static void check_prediction(job *run)
{
    const process *p = run->state;
    const int64_t last = lm_cols(run->c) - 1;
    double before, after;
    check_means(run);
    lm_gp_nll(p->gp, &before, NULL, 0);
    lm_gp_add_points(p->gp, lm_col(run->c, last), lm_col(p->mean, last));
    lm_gp_nll(p->gp, &after, NULL, 0);
    expect_near("a variance", lm_get(p->variance, 0, last), exp(2 * (after - before)) / (2 * M_PI),
                1e-7);
}

const workload gp_workloads[] = {
    {"gp_nll_N", "a Gaussian process's likelihood: N points, 8 inputs, f64", NO_LIMIT, prepare,
     likelihood, check_means, release},
    {"gp_nll_N_mbM", "the same under a memory limit of M MB", NO_LIMIT, prepare_limited, likelihood,
     check_limited, release},
    {"gp_nll_grad_N", "the likelihood and its gradient", NO_LIMIT, prepare, gradient,
     check_gradient, release},
    {"gp_sparse_grad_N_mM", "the bound with M inducing points, and its gradient by those too",
     NO_LIMIT, prepare_sparse, gradient, check_sparse, release},
    {"gp_predict_N", "the factor, then 10000 means and variances", NO_LIMIT, prepare_prediction,
     predict, check_prediction, release},
    {"gp_predict_N_mM", "the same for M test points", NO_LIMIT, prepare_prediction, predict,
     check_prediction, release},
    {0},
};
