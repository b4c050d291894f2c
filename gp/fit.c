/* Fitting the hyperparameters, and any inducing points, with libLBFGS.
 *
 * The search moves u, where hyp = first + steps * u, and minimises the likelihood per point. So its
 * first step and its tolerances mean the same for any units and any amount of data. */
#include "model.h"

#include <lbfgs.h>
#include <limits.h>

enum { HISTORY = 30, TRIALS = 12, PATIENCE = 3 };

#define FARTHEST 40 /* that u may go */

static const lm_gp_fit_options defaults = {
    .size = sizeof defaults, .iterations = 200, .restarts = 2};

void lm_gp_fit_options_init(lm_gp_fit_options *options, size_t size)
{
    lmc_give_options(options, size, &defaults);
}

typedef struct {
    lm_gp *gp; /* the model, or one of its subset */
    lm_gp_fit_options options;
    lm_gp_progress progress;
    int64_t count; /* of the values that move */
    double *first, *steps, *trial, *best, *gradient;
    double reached;    /* at this start's latest iteration; NaN before it is evaluated */
    int64_t earlier;   /* iterations of this start before the search was last resumed */
    int stalled;       /* iterations in a row that gained next to nothing */
    bool holds_points; /* for now, only the hyperparameters move */
    bool is_stopped;
    lm_status status;
} search;

/* libLBFGS can neither be stopped from here nor be told that a point is impossible, and takes NaN
 * for success. A high plateau turns it back, or ends it at once if it starts there. */
static double evaluate(void *context, const double *u, double *gradient, int count, double step)
{
    (void)step;
    search *s = context;
    const double n = (double)lmg_count(s->gp);
    lm_status status = s->status;
    for (int h = 0; h < count; h++) {
        s->trial[h] = s->first[h] + s->steps[h] * u[h];
        if (!status && !(fabs(u[h]) <= FARTHEST))
            status = LM_ERR_NOT_FINITE;
    }
    if (!status) {
        lmg_set_hyp(s->gp, s->trial, count);
        status = lmg_gradient(s->gp, s->gradient);
    }
    const int64_t moving = s->holds_points ? s->gp->hyp_count : count;
    for (int h = 0; h < count; h++)
        gradient[h] = status || h >= moving ? 0 : s->gradient[h] * s->steps[h] / n;
    if (status) {
        s->status = lmg_blames_hyp(status) ? LM_OK : status;
        return isnan(s->reached) ? 0 : s->reached + 1 + fabs(s->reached);
    }
    if (s->gp->nll < s->progress.best_nll) {
        s->progress.best_nll = s->gp->nll;
        memcpy(s->best, s->trial, (size_t)count * sizeof *s->best);
    }
    if (isnan(s->reached))
        s->reached = s->gp->nll / n;
    return s->gp->nll / n;
}

static int after_iteration(void *context, const double *u, const double *gradient, double value,
                           double u_norm, double gradient_norm, double step, int count,
                           int iteration, int trials)
{
    (void)u, (void)u_norm, (void)gradient_norm, (void)step, (void)trials;
    search *s = context;
    const double n = (double)lmg_count(s->gp),
                 tolerance = s->gp->kernel.type == LM_F32 ? 1e-6 : 1e-8;
    s->stalled = s->reached - value < tolerance ? s->stalled + 1 : 0;
    s->reached = value;
    s->progress.iteration = s->earlier + iteration;
    s->progress.nll = value * n;
    s->progress.gradient_norm = 0;
    for (int h = 0; h < count; h++)
        s->progress.gradient_norm = hypot(s->progress.gradient_norm, gradient[h] * n / s->steps[h]);
    if (!s->status) {
        double stops =
            s->options.progress && !s->options.progress(&s->progress, s->options.context);
        s->status = lmc_add_up(&stops, 1);
        s->is_stopped = stops > 0;
    }
    return s->status || s->is_stopped || s->stalled == PATIENCE;
}

/* A normal step in each hyperparameter. The likelihood's worst trap takes all detail for noise, so
 * each restart also shortens the lengths more, the last down to the spacing of the points. */
static lm_status scatter(const search *s, lm_rng *rng, double *u)
{
    const lm_gp *gp = s->gp;
    const double share = (double)(s->progress.start - 1) / (double)s->options.restarts;
    memset(u, 0, (size_t)s->count * sizeof *u);
    LMC_TRY(lmg_read(lm_mul(0.5, lm_normal(rng, gp->hyp_count, 1)), u));
    for (int t = 0; t < gp->kernel.formula.term_count; t++) {
        const lmg_term *term = &gp->kernel.terms[t];
        const double spacing = log((double)lmg_count(gp)) / (double)term->count;
        for (int64_t d = 0; d < lmg_lengths(term) && term->length_at >= 0; d++)
            u[term->length_at + d] -= term->length_role == LMG_PERIOD ? 0 : 0.7 * share * spacing;
    }
    return LM_OK;
}

static bool has_corner(const lmg_kernel *kernel)
{
    for (int t = 0; t < kernel->formula.term_count; t++)
        if (kernel->terms[t].kind->has_corner)
            return true;
    return false;
}

/* However the line search ends, the best point so far stands. The bound of a sparse model has walls
 * so steep that one can end it early, and the search then resumes with no history.
 *
 * A covariance with a corner gives the bound a kink wherever an inducing point meets a sample, as
 * all do at first. That can end a search far from the best hyperparameters. So searches of all
 * values take turns with those of the hyperparameters alone, until a later turn gains nothing. */
static lm_status descend(search *s, double *u)
{
    const bool takes_turns = s->count > s->gp->hyp_count && has_corner(&s->gp->kernel);
    lbfgs_parameter_t parameters;
    lbfgs_parameter_init(&parameters);
    parameters.m = HISTORY;
    parameters.epsilon = 1e-7;
    parameters.max_linesearch = TRIALS;
    s->reached = NAN;
    s->stalled = 0;
    s->progress.iteration = 0;
    s->holds_points = false;
    for (bool resumes = true, is_first = true; resumes && !s->status; is_first = false) {
        s->earlier = s->progress.iteration;
        parameters.max_iterations = (int)lmc_least(s->options.iterations - s->earlier, INT_MAX - 1);
        const int result = lbfgs((int)s->count, u, NULL, evaluate, after_iteration, s, &parameters);
        if (result == LBFGSERR_OUTOFMEMORY)
            return lm_raise(LM_ERR_MEMORY, "lm_gp_fit: out of memory for the search");
        const bool has_gained = s->progress.iteration - s->earlier > s->stalled;
        resumes = takes_turns ? !s->is_stopped && (has_gained || is_first)
                              : s->gp->inducing && result < 0 && !s->stalled && has_gained;
        resumes &= s->progress.iteration < s->options.iterations;
        s->holds_points = takes_turns && !s->holds_points;
        s->stalled = 0;
    }
    return s->status;
}

static lm_status copy_rest(lm_gp *subset, const lm_gp *gp, lm_mat chosen)
{
    if (lm_valid(gp->known_noise))
        LMC_TRY(lmc_made(subset->known_noise = lm_eval(lm_take_rows(gp->known_noise, chosen))));
    if (!gp->inducing)
        return LM_OK;
    LMC_LET(Z, lmg_inducing_points(gp));
    return lmg_set_inducing_points(subset, lm_operand(Z));
}

/* A model of `count` of the points, in the same units. */
static lm_gp *subset_of(const lm_gp *gp, int64_t count, lm_rng *rng)
{
    const lm_gp_options options = lmg_options_of(gp);
    LM_AUTO const lm_mat order = lm_eval(lm_permutation(rng, lmg_count(gp)));
    const lm_mat chosen = lmc_row_range(order, 0, count);
    const lm_mat data = lm_eval(lm_take_rows(gp->data, chosen));
    lm_gp *subset = lmg_assemble("lm_gp_fit", data, &options, &gp->units);
    if (!subset || !copy_rest(subset, gp, chosen))
        return subset;
    lm_gp_free(subset);
    return NULL;
}

static lm_status search_from_each_start(search *s, lm_gp *whole, lm_rng *rng, double *u)
{
    const int64_t subset = s->options.subset;
    LMC_TRY(lmg_natural_steps(whole, s->steps));
    s->gp = subset && subset < lmg_count(whole) ? subset_of(whole, subset, rng) : whole;
    if (!s->gp)
        return lm_last_status();
    s->progress = (lm_gp_progress){.starts = s->options.restarts + 1,
                                   .iterations = s->options.iterations,
                                   .points = lmg_count(s->gp),
                                   .best_nll = INFINITY};
    while (!s->is_stopped && s->progress.start < s->progress.starts) {
        if (s->progress.start++ > 0)
            LMC_TRY(scatter(s, rng, u));
        LMC_TRY(descend(s, u));
    }
    if (isinf(s->progress.best_nll))
        return lm_raise(LM_ERR_DIVERGED, "lm_gp_fit: no start could be evaluated: %s",
                        s->gp->trouble);
    return LM_OK;
}

lm_status lm_gp_fit(lm_gp *gp, const lm_gp_fit_options *options)
{
    search s = {.options = defaults};
    LMC_TRY(lmc_require(gp, __func__, "model"));
    LMC_TRY(lmc_take_options(&s.options, options, "lm_gp_fit_defaults"));
    if (s.options.iterations < 0 || s.options.subset < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: %s must not be negative", __func__,
                        s.options.iterations < 0 ? "iterations" : "subset");
    if (s.options.restarts < 0 || s.options.restarts > 1000000)
        return lm_raise(LM_ERR_ARGUMENT, "%s: restarts must be from 0 to 1000000", __func__);
    if (s.options.iterations == 0)
        return LM_OK;

    const int64_t count = lmg_learned_count(gp);
    s.count = s.options.fix_inducing ? gp->hyp_count : count;
    double *lists = lmc_allocate(5 * count, sizeof *lists), *u = lbfgs_malloc((int)count);
    lm_rng *rng = lm_rng_new(s.options.seed);
    lm_status status = LM_ERR_MEMORY;
    if (!u) {
        lm_raise(status, "%s: out of memory for the search", __func__);
    } else if (lists && rng) {
        s.first = memcpy(lists, gp->hyp, (size_t)count * sizeof *lists);
        s.steps = lists + count;
        s.trial = lists + 2 * count;
        s.best = lists + 3 * count;
        s.gradient = lists + 4 * count;
        status = search_from_each_start(&s, gp, rng, memset(u, 0, (size_t)count * sizeof *u));
        lmg_set_hyp(gp, status ? s.first : s.best, s.count);
    }
    if (s.gp != gp)
        lm_gp_free(s.gp);
    lm_rng_free(rng);
    lbfgs_free(u);
    free(lists);
    return status;
}
