/* Starting values for the hyperparameters, from the spread of the data and from its spectrum. */
#include "model.h"

enum { OVERSAMPLING = 4, FEWEST_CYCLES = 2, TREND_DEGREE = 2, MOST_WORK = 1 << 28 };

#define NOISE_SHARE 0.1 /* of the residuals' size */
#define PROMINENCE 10   /* how far a spectral peak must stand above its surroundings */

static double size_or_1(double size) { return size > 0 && isfinite(size) ? size : 1; }

/* For each input and then the target, as the process sees them: its deviation and its mean. */
typedef struct {
    double *deviation, *mean;
} summary;

static lm_status summarise(const lm_gp *gp, summary *s)
{
    const int64_t columns = gp->inputs + 1;
    if (!(s->deviation = lmc_allocate(2 * columns, sizeof(double))))
        return LM_ERR_MEMORY;
    s->mean = s->deviation + columns;
    const lm_status status = lmg_measure(gp, s->mean, s->deviation);
    for (int64_t d = 0; d < columns; d++) {
        s->deviation[d] /= gp->units.scale[d];
        s->mean[d] = (s->mean[d] - lmg_origin(&gp->units, d)) / gp->units.scale[d];
    }
    return status;
}

/* ---- The period ----------------------------------------------------------------------------- */

/* The strongest frequency that stands out from the octave on either side of it, as seasons do from
 * what is left of a trend; or else just the strongest. */
static int64_t best_peak(const double *power, int64_t first, int64_t count)
{
    int64_t strongest = first, prominent = 0;
    for (int64_t f = first; f < count; f++) {
        if (power[f] > power[strongest])
            strongest = f;
        if (power[f] < power[f - 1] || power[f] < power[lmc_least(f + 1, count - 1)] ||
            (prominent && power[f] < power[prominent]))
            continue;
        int64_t far_below = 0, end = lmc_least(2 * f, count);
        for (int64_t g = f / 2; g < end; g++)
            far_below += PROMINENCE * power[g] < power[f];
        if (10 * far_below > 7 * (end - f / 2))
            prominent = f;
    }
    return prominent ? prominent : strongest;
}

/* The targets less their best parabola in t, by Gram and Schmidt; `basis` is n x 3. */
static lm_status detrend(lm_mat t, lm_mat basis, lm_mat y)
{
    for (int k = 0; k <= TREND_DEGREE; k++) {
        const lm_mat q = lm_col(basis, k);
        LMC_TRY(lm_assign(q, lm_pow(t, k)));
        for (int j = 0; j < k; j++)
            LMC_TRY(lm_sub_assign(q, lm_mul(lm_col(basis, j), lm_dot(lm_col(basis, j), q))));
        LMC_TRY(lm_div_assign(q, lm_maximum(lm_norm(q), 1e-9)));
        LMC_TRY(lm_sub_assign(y, lm_mul(q, lm_dot(q, y))));
    }
    return LM_OK;
}

/* A periodogram with Hann's taper, which needs no even spacing. */
static lm_status find_period(const lm_gp *gp, int64_t input, double *period, lmg_scratch *scratch)
{
    const int64_t n = lmg_count(gp), first = OVERSAMPLING * FEWEST_CYCLES;
    const int64_t count = OVERSAMPLING * lmc_least(lmc_least(n / 2, 512 + n / 8), MOST_WORK / n);
    const lm_mat x = lm_col(gp->data, input);
    double low, high;
    LMC_TRY(lmg_read(lm_min(x), &low));
    LMC_TRY(lmg_read(lm_max(x), &high));
    const double span = size_or_1(high - low);
    *period = span / gp->units.scale[input];
    if (count <= first)
        return LM_OK;

    const lm_mat t = lmg_keep(scratch, lm_eval(lm_div(lm_sub(lmg_wide(x), low), span)));
    const lm_mat y = lmg_keep(scratch, lm_eval(lmg_wide(lmg_y(gp))));
    LMC_TRY(detrend(t, lmg_keep(scratch, lm_new(LM_F64, n, TREND_DEGREE + 1)), y));
    LMC_TRY(lm_mul_assign(y, lm_square(lm_sin(lm_mul(M_PI, t)))));
    const lm_expr phase = lm_mul(lm_mul(2 * M_PI / OVERSAMPLING, t), lm_col_index(n, count));
    const lm_expr real = lm_colwise_sum(lm_mul(y, lm_cos(phase)));
    const lm_expr imaginary = lm_colwise_sum(lm_mul(y, lm_sin(phase)));
    const lm_mat power = lmg_keep(scratch, lm_eval(lm_add(lm_square(real), lm_square(imaginary))));
    lm_mapping host;
    LMC_TRY(lm_map(power, LM_CPU, LM_READ, &host));
    *period *= OVERSAMPLING / (double)best_peak(host.data, first, count);
    return lm_unmap(power);
}

/* ---- All of them ---------------------------------------------------------------------------- */

typedef struct {
    lm_gp *gp;
    summary data;
    double period[LMG_MAX_TERMS];
} guesser;

/* Lengths that put typical pairs of points about one length apart, times `reach`. */
static void guess_term(const guesser *g, int t, double signal, double reach)
{
    const lmg_term *term = &g->gp->kernel.terms[t];
    double *hyp = g->gp->hyp, radius = 0;
    for (int64_t k = 0; k < term->count; k++) {
        const int64_t d = g->gp->kernel.input_of[term->first + k];
        radius = hypot(radius, g->data.deviation[d]);
        const double spread =
            g->data.deviation[d] > 0 ? g->data.deviation[d] : fmax(1, fabs(g->data.mean[d]));
        if (term->length_role == LMG_LENGTHS)
            hyp[term->length_at + k] = log(size_or_1(spread) * sqrt((double)term->count) * reach);
    }
    if (term->length_at >= 0 && term->length_role != LMG_LENGTHS)
        hyp[term->length_at] =
            log(term->length_role == LMG_PERIOD ? g->period[t] : size_or_1(radius) * reach);
    if (term->signal_at >= 0)
        hyp[term->signal_at] = log(signal);
}

static bool sees(const lmg_kernel *kernel, int at, int64_t input)
{
    const lmg_node *node = &kernel->formula.nodes[at];
    if (node->op)
        return sees(kernel, node->left, input) || sees(kernel, node->right, input);
    const lmg_term *term = &kernel->terms[node->term];
    for (int64_t f = term->first; f < term->first + term->count; f++)
        if (kernel->input_of[f] == input)
            return true;
    return false;
}

/* How many summands of the node `at` share an input with the node `other`. */
static int rivals(const lmg_kernel *kernel, int at, int other)
{
    const lmg_node *node = &kernel->formula.nodes[at];
    if (node->op == '+')
        return rivals(kernel, node->left, other) + rivals(kernel, node->right, other);
    for (int64_t f = 0; f < kernel->features; f++)
        if (sees(kernel, at, kernel->input_of[f]) && sees(kernel, other, kernel->input_of[f]))
            return 1;
    return 0;
}

/* Later terms of a sum on the same inputs start smaller and shorter, so that equal kinds can take
 * different parts. One factor of a product carries its size, and the others start as slow
 * envelopes. */
static void guess_node(const guesser *g, int at, double signal, double reach)
{
    const lmg_kernel *kernel = &g->gp->kernel;
    const lmg_node *node = &kernel->formula.nodes[at];
    if (node->op == '+') {
        const double less = pow(3, -(double)lmc_least(rivals(kernel, node->left, node->right), 4));
        guess_node(g, node->left, signal, reach);
        guess_node(g, node->right, signal * less, reach * less);
    } else if (node->op == '*') {
        guess_node(g, node->left, signal, 1);
        guess_node(g, node->right, 1, 1);
    } else {
        guess_term(g, node->term, signal, reach);
    }
}

static lm_status guess(guesser *g)
{
    lm_gp *gp = g->gp;
    double signal;
    LMC_TRY(summarise(gp, &g->data));
    for (int t = 0; t < gp->mean.formula.term_count; t++) {
        if (gp->mean.formula.kind_of[t] == LMG_CONST) {
            gp->hyp[gp->mean.hyp_at[t]] = g->data.mean[gp->inputs];
            break;
        }
    }
    LMC_TRY(lmg_apply_hyp(gp));
    LMC_TRY(lmg_read(lm_sqrt(lm_mean(lm_square(lmg_residuals(gp)))), &signal));
    for (int t = 0; t < gp->kernel.formula.term_count; t++) {
        const int64_t input = gp->kernel.input_of[gp->kernel.terms[t].first];
        lmg_scratch scratch = {0};
        if (gp->kernel.terms[t].length_role == LMG_PERIOD)
            LMC_TRY(lmg_finish(&scratch, find_period(gp, input, &g->period[t], &scratch)));
    }

    signal = size_or_1(signal);
    guess_node(g, gp->kernel.formula.root, signal, 1);
    const double deviation = g->data.deviation[gp->inputs];
    gp->hyp[gp->hyp_count - 1] = log(NOISE_SHARE * (deviation > 0 ? size_or_1(deviation) : signal));
    return LM_OK;
}

lm_status lmg_guess(lm_gp *gp)
{
    guesser g = {.gp = gp};
    const lm_status status = guess(&g);
    free(g.data.deviation);
    return status;
}

lm_status lmg_natural_steps(const lm_gp *gp, double *steps)
{
    summary data = {0};
    const lm_status status = summarise(gp, &data);
    for (int64_t h = 0; h < gp->hyp_count; h++)
        steps[h] = 1;
    for (int t = 0; t < gp->mean.formula.term_count && !status; t++) {
        const int kind = gp->mean.formula.kind_of[t];
        const double size = size_or_1(hypot(data.deviation[gp->inputs], data.mean[gp->inputs]));
        double *step = &steps[gp->mean.hyp_at[t]];
        if (kind == LMG_CONST)
            *step = size;
        for (int64_t d = 0; kind == LMG_LINEAR && d < gp->inputs; d++)
            step[d] = size / size_or_1(hypot(data.deviation[d], data.mean[d]));
    }
    /* Over many cycles, a small change in the period puts the ends out of phase. */
    for (int t = 0; t < gp->kernel.formula.term_count && !status; t++) {
        const int64_t at = gp->kernel.terms[t].length_at;
        const double spread = data.deviation[gp->kernel.input_of[gp->kernel.terms[t].first]];
        if (gp->kernel.terms[t].length_role == LMG_PERIOD)
            steps[at] = 0.1 * fmin(1, fmax(1e-6, exp(gp->hyp[at]) / size_or_1(spread)));
    }
    /* An inducing point bears on about one in M of the points, so its curvature is that much less.
     */
    for (int64_t k = 0; k < gp->inducing * gp->inputs && !status; k++) {
        const int64_t d = k / gp->inducing;
        steps[gp->hyp_count + k] =
            gp->units.scale[d] * size_or_1(data.deviation[d]) * sqrt((double)gp->inducing) / 2;
    }
    free(data.deviation);
    return status;
}
