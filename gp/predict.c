/* The posterior at test points: GPML's equations 2.25 and 2.26, with Ks = k(x, xs).
 *
 * Variances come from V = L^-1 Ks. Through K^-1 they would lose twice the digits. A sparse
 * model has its inducing points for x, and adds back what is still unknown there: U = C^-1 V. */
#include "model.h"

enum { BATCH_PER_WIDTH = 2 };

static double target_scale(const lm_gp *gp) { return gp->units.scale[gp->inputs]; }

static lm_status check_request(const char *caller, const lm_gp *gp, lm_mat xs, lm_gp_output output)
{
    LMC_TRY(lmc_require(gp, caller, "model"));
    if (output != LM_GP_LATENT && output != LM_GP_NOISY)
        return lm_raise(LM_ERR_ARGUMENT, "%s: %d is not an lm_gp_output", caller, (int)output);
    return lmg_check_points(caller, "xs", xs, gp->type, gp->inputs);
}

/* Some test points, as rows, and what is wanted of them. */
typedef struct {
    lm_gp *gp;
    lm_gp_output output;
    lm_mat xs, zs;        /* the points and their features */
    lm_mat mean, spread;  /* a column for each point; invalid if not wanted */
    lmg_scratch *scratch; /* which lasts for one batch */
} batch;

static lm_expr cross_covariance(const batch *b)
{
    return lmg_kernel_value(&b->gp->kernel, lmg_between(b->gp->features, b->zs));
}

static lm_status solve_for_V(const batch *b, lm_mat *V)
{
    LMC_TRY(lmc_made(*V = lmg_keep(b->scratch,
                                   lm_eval(lm_cast(cross_covariance(b), b->gp->kernel.type)))));
    return lmg_panels_solve_lower(&b->gp->L, *V);
}

/* A latent variance of the process, as the caller wants it. Only rounding can make it negative. */
static lm_expr finished_variance(const batch *b, lm_expr latent)
{
    const double noise = b->output == LM_GP_NOISY ? lmg_noise(b->gp) : 0;
    return lm_mul(pow(target_scale(b->gp), 2), lm_add(lm_maximum(latent, 0), noise));
}

static lm_expr U_from(const batch *b, lm_mat V) { return lm_solve_lower(b->gp->C, V); }

/* k(xs, xs) - sum V^2 + sum U^2, as a row. */
static lm_expr variance_from(const batch *b, lm_mat V)
{
    const lm_expr prior = lm_transpose(lmg_kernel_value(&b->gp->kernel, lmg_diagonal(b->zs)));
    const lm_expr latent = lm_sub(prior, lm_colwise_sum(lm_square(lmg_wide(V))));
    return finished_variance(
        b, b->gp->inducing ? lm_add(latent, lm_colwise_sum(lm_square(U_from(b, V)))) : latent);
}

/* m(xs) + alpha' Ks, as a row. */
static lm_expr mean_of(const batch *b)
{
    const lm_gp *gp = b->gp;
    const lm_expr update = lm_colwise_sum(lm_mul(cross_covariance(b), gp->alpha));
    const lm_expr mean = lm_add(lm_transpose(lmg_mean_value(&gp->mean, b->xs)), update);
    return lm_add(lmg_origin(&gp->units, gp->inputs), lm_mul(target_scale(gp), mean));
}

static lm_status predict_values(const batch *b)
{
    lm_mat V;
    if (lm_valid(b->mean))
        LMC_TRY(lmg_store(b->mean, mean_of(b)));
    if (!lm_valid(b->spread))
        return LM_OK;
    LMC_TRY(solve_for_V(b, &V));
    return lmg_store(b->spread, variance_from(b, V));
}

/* Sums over the batch, which change with each point as its prediction does. With w = alpha, w' Ks
 * gives the mean less m(xs). With w = K^-1 Ks held still, k(xs, xs) - 2 w' Ks gives the variance.
 */
typedef lm_expr (*batch_sum)(const batch *b, lm_mat w, const lmg_term *varied);

static lm_expr mean_sum(const batch *b, lm_mat w, const lmg_term *varied)
{
    const lmg_pairs pairs = {b->gp->features, b->zs, .varied = varied};
    return lm_sum(lm_mul(lmg_kernel_value(&b->gp->kernel, pairs), lmg_wide(w)));
}

static lm_expr variance_sum(const batch *b, lm_mat w, const lmg_term *varied)
{
    const lm_expr prior = lmg_kernel_value(&b->gp->kernel, lmg_diagonal(b->zs));
    return lm_sub(lm_sum(prior), lm_mul(2, mean_sum(b, w, varied)));
}

/* Differentiates such a sum by the features, a term at a time, so that one panel's memory serves
 * for all. *linear then has the same gradient by the points as the sum. */
static lm_status linearise(const batch *b, batch_sum sum, lm_mat w, lm_expr *linear)
{
    const lmg_kernel *kernel = &b->gp->kernel;
    const lm_mat slopes = lmg_keep(b->scratch, lm_new(LM_F64, lm_rows(b->zs), lm_cols(b->zs)));
    LMC_TRY(lmc_made(slopes));
    for (int t = 0; t < kernel->formula.term_count; t++) {
        const lmg_term *term = &kernel->terms[t];
        const lm_mat z = lmg_share(term, b->zs), slope = lmg_share(term, slopes);
        LMC_TRY(lm_assign(slope, lm_grad(sum(b, w, term), z)));
    }
    *linear = lm_dot(slopes, lmg_features(kernel, b->xs));
    return LM_OK;
}

static lm_status predict_gradients(const batch *b)
{
    const lm_gp *gp = b->gp;
    const double scale = target_scale(gp);
    lm_expr linear;
    if (lm_valid(b->mean)) {
        LMC_TRY(linearise(b, mean_sum, gp->alpha, &linear));
        const lm_expr means =
            lm_mul(scale, lm_add(lm_sum(lmg_mean_value(&gp->mean, b->xs)), linear));
        LMC_TRY(lm_assign(lm_transpose(b->mean), lm_grad(means, b->xs)));
    }
    if (!lm_valid(b->spread))
        return LM_OK;
    lm_mat V;
    LMC_TRY(solve_for_V(b, &V));
    if (gp->inducing)
        LMC_TRY(lm_sub_assign(V, lm_cholesky_solve(gp->C, V)));
    LMC_TRY(lmg_panels_solve_upper(&gp->L, V));
    LMC_TRY(linearise(b, variance_sum, V, &linear));
    return lm_assign(lm_transpose(b->spread), lm_grad(lm_mul(scale * scale, linear), b->xs));
}

/* ---- In batches ----------------------------------------------------------------------------- */

/* Only the solves with a dealt factor mix one member's points with another's. */
static lm_status make_ready(const char *caller, lm_gp *gp, lm_mat xs, bool wants_mean,
                            bool wants_spread)
{
    if (gp->inducing)
        return lmg_report(caller, gp, lmg_need_alpha(gp));
    if (wants_spread && lm_cluster_size() > 1)
        LMC_TRY(lmg_check_same_points(caller, xs));
    if (wants_spread)
        LMC_TRY(lmg_report(caller, gp, lmg_need_factor(gp)));
    return wants_mean ? lmg_report(caller, gp, lmg_need_alpha(gp)) : LM_OK;
}

/* `all` has the points and the results; each batch is given a share of them. */
static lm_status in_batches(const batch *all, lm_status (*predict)(const batch *))
{
    const int64_t m = lm_rows(all->xs);
    const int64_t size = all->gp->inducing
                             ? lmg_sparse_batch(all->gp)
                             : BATCH_PER_WIDTH * lmc_least(all->gp->L.layout.width, m);
    for (int64_t first = 0; first < m; first += size) {
        const int64_t count = lmc_least(size, m - first);
        lmg_scratch scratch = {0};
        batch b = *all;
        b.scratch = &scratch;
        b.xs = lmc_row_range(all->xs, first, count);
        LMC_TRY(lmc_made(b.zs = lmg_keep(&scratch, lm_eval(lmg_features(&b.gp->kernel, b.xs)))));
        b.mean = lm_valid(all->mean) ? lmc_col_range(all->mean, first, count) : LM_NONE;
        b.spread = lm_valid(all->spread) ? lmc_col_range(all->spread, first, count) : LM_NONE;
        LMC_TRY(lmg_finish(&scratch, predict(&b)));
    }
    return LM_OK;
}

static void hand_over(lm_mat m, lm_status status, lm_mat *result)
{
    if (status)
        lm_free(m);
    if (result)
        *result = status ? lm_invalid() : m;
}

/* Makes the results that are wanted, and fills them. */
static lm_status predict_all(const char *caller, batch all, lm_mat xs,
                             lm_status (*predict)(const batch *), lm_mat *mean, lm_mat *spread)
{
    lm_status status = check_request(caller, all.gp, xs, all.output);
    const int64_t rows = predict == predict_gradients ? lm_rows(xs) : 1;
    if (!status)
        status = make_ready(caller, all.gp, xs, mean, spread);
    if (!status && mean)
        status = lmc_made(all.mean = lm_new(all.gp->type, rows, lm_cols(xs)));
    if (!status && spread)
        status = lmc_made(all.spread = lm_new(all.gp->type, rows, lm_cols(xs)));
    if (!status && (mean || spread)) {
        all.xs = lm_transpose(xs);
        status = in_batches(&all, predict);
    }
    hand_over(all.mean, status, mean);
    hand_over(all.spread, status, spread);
    return status;
}

lm_status lm_gp_predict(lm_gp *gp, lm_mat xs, lm_gp_output output, lm_mat *mean, lm_mat *variance)
{
    const batch all = {.gp = gp, .output = output};
    return predict_all(__func__, all, xs, predict_values, mean, variance);
}

lm_status lm_gp_predict_gradients(lm_gp *gp, lm_mat xs, lm_mat *mean_gradient,
                                  lm_mat *variance_gradient)
{
    const batch all = {.gp = gp};
    return predict_all(__func__, all, xs, predict_gradients, mean_gradient, variance_gradient);
}

static lm_status score(const char *caller, lm_gp *gp, lm_mat xs, lm_mat ys, const lm_mat *noise,
                       double *rmse, double *nlpd, lmg_scratch *scratch)
{
    if (rmse)
        *rmse = NAN;
    if (nlpd)
        *nlpd = NAN;
    lm_mat mean, variance = LM_NONE;
    LMC_TRY(check_request(caller, gp, xs, LM_GP_NOISY));
    LMC_TRY(lmg_check_targets(caller, "ys", ys, xs));
    if (noise)
        LMC_TRY(lmg_check_noise(caller, *noise, xs));
    if (lm_cols(xs) == 0)
        return lm_raise(LM_ERR_SHAPE, "%s: there is no data: xs has no points", caller);
    const batch all = {.gp = gp, .output = LM_GP_NOISY};
    LMC_TRY(predict_all(caller, all, xs, predict_values, &mean, nlpd ? &variance : NULL));
    lmg_keep(scratch, mean);
    lmg_keep(scratch, variance);
    const lm_expr errors = lm_sub(lmg_wide(mean), lmg_wide(lm_transpose(lmg_as_column(ys))));
    const lm_mat squares = lmg_keep(scratch, lm_eval(lm_square(errors)));
    if (rmse)
        LMC_TRY(lmg_read(lm_sqrt(lm_mean(squares)), rmse));
    if (!nlpd)
        return LM_OK;
    if (noise)
        LMC_TRY(lm_add_assign(variance, lm_transpose(lmg_as_column(*noise))));
    const lm_expr s2 = lmg_wide(variance);
    const lm_expr twice = lm_add(lm_div(squares, s2), lm_log(lm_mul(2 * M_PI, s2)));
    return lmg_read(lm_mean(lm_mul(0.5, twice)), nlpd);
}

lm_status lm_gp_score(lm_gp *gp, lm_mat xs, lm_mat ys, double *rmse, double *nlpd)
{
    lmg_scratch scratch = {0};
    return lmg_finish(&scratch, score(__func__, gp, xs, ys, NULL, rmse, nlpd, &scratch));
}

lm_status lm_gp_score_noisy(lm_gp *gp, lm_mat xs, lm_mat ys, lm_mat known_noise, double *rmse,
                            double *nlpd)
{
    lmg_scratch scratch = {0};
    return lmg_finish(&scratch, score(__func__, gp, xs, ys, &known_noise, rmse, nlpd, &scratch));
}

/* ---- All at once ---------------------------------------------------------------------------- */

/* Makes all of xs one batch. */
static lm_status take_whole(const char *caller, batch *b, lm_mat xs, bool wants_mean)
{
    LMC_TRY(check_request(caller, b->gp, xs, b->output));
    LMC_TRY(make_ready(caller, b->gp, xs, wants_mean, true));
    b->xs = lm_transpose(xs);
    return lmc_made(b->zs = lmg_keep(b->scratch, lm_eval(lmg_features(&b->gp->kernel, b->xs))));
}

/* k(xs, xs) - V'V + U'U, with the diagonal that lm_gp_predict gives. */
static lm_status joint_covariance(const batch *b, lm_mat *C)
{
    lm_mat V;
    LMC_TRY(solve_for_V(b, &V));
    const lm_expr prior = lmg_kernel_value(&b->gp->kernel, lmg_between(b->zs, b->zs));
    lm_expr latent = lm_sub(prior, lmg_wide(lm_gram(V)));
    if (b->gp->inducing)
        latent = lm_add(latent, lm_gram(U_from(b, V)));
    const lm_expr scaled = lm_mul(pow(target_scale(b->gp), 2), latent);
    LMC_TRY(lmc_made(*C = lm_eval(lm_cast(scaled, b->gp->type))));
    return lmg_store(lm_transpose(lm_diagonal(*C)), variance_from(b, V));
}

lm_mat lm_gp_predict_covariance(lm_gp *gp, lm_mat xs, lm_gp_output output)
{
    lmg_scratch scratch = {0};
    batch b = {.gp = gp, .output = output, .scratch = &scratch};
    lm_mat C = LM_NONE;
    lm_status status = take_whole(__func__, &b, xs, false);
    if (!status)
        status = joint_covariance(&b, &C);
    hand_over(C, lmg_finish(&scratch, status), &C);
    return C;
}

/* R, with R R' = C. The covariance of a smooth function at close points is singular as rounded;
 * its eigenvectors then give a root with no jitter, which would roughen the draws. */
static lm_status root_of(lm_mat C, lm_mat *R, lmg_scratch *scratch)
{
    LMC_TRY(lmc_made(*R = lmg_keep(scratch, lm_eval(C))));
    const lm_status status = lm_cholesky(*R);
    if (status != LM_ERR_INDEFINITE)
        return status;
    const lm_mat values = lmg_keep(scratch, lm_new(lm_type_of(C), lm_rows(C), 1));
    LMC_TRY(lm_eigh(C, values, C));
    const lm_expr roots = lm_transpose(lm_sqrt(lm_maximum(values, 0)));
    return lm_assign(*R, lm_matmul(lm_mul(C, roots), lm_transpose(C)));
}

static lm_status draw(const char *caller, batch *b, lm_mat xs, int64_t count, lm_rng *rng,
                      lm_mat *draws)
{
    lm_mat C = LM_NONE, R;
    LMC_TRY(lmc_require(rng, caller, "generator"));
    if (count < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the count must not be negative", caller);
    LMC_TRY(take_whole(caller, b, xs, true));
    const lm_status status = joint_covariance(b, &C);
    lmg_keep(b->scratch, C);
    LMC_TRY(status);
    LMC_TRY(root_of(C, &R, b->scratch));
    const lm_expr deviations = lm_matmul(lm_normal(rng, count, lm_rows(R)), lm_transpose(R));
    return lmc_made(*draws = lm_eval(lm_add(deviations, lm_cast(mean_of(b), b->gp->type))));
}

lm_mat lm_gp_sample(lm_gp *gp, lm_mat xs, lm_gp_output output, int64_t count, lm_rng *rng)
{
    lmg_scratch scratch = {0};
    batch b = {.gp = gp, .output = output, .scratch = &scratch};
    lm_mat draws = LM_NONE;
    const lm_status status = lmg_finish(&scratch, draw(__func__, &b, xs, count, rng, &draws));
    return status ? lm_invalid() : draws;
}
