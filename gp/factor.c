/* Keeping a model's factor up to date, and what rounding asks for: jitter, and refinement in f32.
 */
#include "model.h"

#include <float.h>

#define MOST_JITTER 1e-2     /* of the diagonal's mean */
#define MOST_CORRECTION 1e-2 /* of r' K^-1 r */

static double first_jitter(lm_type type) { return type == LM_F32 ? 1e-5 : 1e-10; }

lm_status lmg_report(const char *caller, const lm_gp *gp, lm_status status)
{
    return lmg_blames_hyp(status) ? lm_raise(status, "%s: %s", caller, gp->trouble) : status;
}

lm_status lmg_overflowed(lm_gp *gp, const char *what)
{
    snprintf(gp->trouble, sizeof gp->trouble,
             "%s is not finite: the hyperparameters or the data are too large or too small for %s",
             what, lm_type_name(gp->kernel.type));
    return LM_ERR_NOT_FINITE;
}

lm_status lmg_indefinite(lm_gp *gp, const char *detail)
{
    snprintf(gp->trouble, sizeof gp->trouble,
             "the kernel matrix is not positive definite with a noise variance of %.3g and a "
             "jitter of %.3g: %.200s",
             lmg_noise(gp), gp->jitter, detail);
    return LM_ERR_INDEFINITE;
}

/* ---- Factoring ------------------------------------------------------------------------------ */

static lm_expr prior_variances(const lm_gp *gp)
{
    return lmg_kernel_value(&gp->kernel, lmg_diagonal(gp->features));
}

static lm_expr diagonal_of_K(const lm_gp *gp)
{
    return lm_add(prior_variances(gp), lmg_noise_at(gp, 0, lmg_count(gp)));
}

/* If the features and K's diagonal are in range, so is all of K. The diagonal's
 * mean leaves out the known noise, or one worthless point would raise the jitter of all. */
lm_status lmg_prepare_points(lm_gp *gp, lm_mat x, double *diagonal)
{
    LMC_TRY(lmg_replace(&gp->features, lm_eval(lmg_features(&gp->kernel, x))));
    const lm_expr sizes = lm_rowwise_sum(lm_square(lm_mul(10, gp->features)));
    const lm_expr rounded =
        gp->inducing ? prior_variances(gp) : lmg_wide(lm_cast(diagonal_of_K(gp), gp->type));
    const lm_expr zero_or_nan = lm_mul(0, lm_add(sizes, rounded));
    LMC_TRY(lmg_read_agreed(lm_mean(lm_add(prior_variances(gp), lmg_noise(gp), zero_or_nan)),
                            diagonal));
    return isfinite(*diagonal) ? LM_OK : lmg_overflowed(gp, "the kernel matrix");
}

/* alpha += L'^-1 w, which spends w. */
static lm_status add_to_alpha(lm_gp *gp, lm_mat w)
{
    LMC_TRY(lmg_panels_solve_upper(&gp->L, w));
    return lm_add_assign(gp->alpha, lmg_wide(w));
}

static lm_status solve_for_alpha(lm_gp *gp, lmg_scratch *scratch)
{
    LMC_TRY(lmg_replace(&gp->alpha, lm_new(LM_F64, lmg_count(gp), 1)));
    return add_to_alpha(gp, lmg_keep(scratch, lm_eval(gp->v)));
}

/* Just rounding K to f32 costs alpha digits. One step of refinement, with e = r - K alpha taken in
 * f64, wins them back in O(n^2); and r' K^-1 r is alpha . (r + e) + e' K^-1 e. */
static lm_status refine(lm_gp *gp, double *misfit, lmg_scratch *scratch)
{
    LMC_TRY(solve_for_alpha(gp, scratch));
    const lm_mat alpha = gp->alpha, e = lmg_keep(scratch, lm_new(LM_F64, lmg_count(gp), 1));
    for (int64_t j = 0; j < gp->L.count; j++) {
        if (!lmg_owns(&gp->L, j))
            continue;
        const lmg_pairs pairs =
            lmg_between(gp->features, lmg_rows_of_panel(&gp->L, j, gp->features));
        const lm_expr sums = lm_colwise_sum(lm_mul(lmg_kernel_value(&gp->kernel, pairs), alpha));
        LMC_TRY(lm_assign(lmg_rows_of_panel(&gp->L, j, e), lm_transpose(sums)));
    }
    LMC_TRY(lm_cluster_sum(e));
    const lm_expr noise = lm_mul(lmg_noise_at(gp, 0, lmg_count(gp)), alpha);
    LMC_TRY(lm_assign(e, lm_sub(lm_sub(lmg_residuals(gp), noise), e)));
    const lm_mat w = lmg_keep(scratch, lm_eval(lm_cast(e, LM_F32)));
    double correction;
    LMC_TRY(lmg_panels_solve_lower(&gp->L, w));
    LMC_TRY(lmg_read_agreed(lm_sum(lm_square(lmg_wide(w))), &correction));
    if (!(correction <= MOST_CORRECTION * *misfit))
        return lmg_indefinite(gp, "its factor is too inexact in f32");
    LMC_TRY(
        lmg_read_agreed(lm_add(lm_dot(alpha, lm_add(lmg_residuals(gp), e)), correction), misfit));
    LMC_TRY(add_to_alpha(gp, w));
    gp->has_alpha = true;
    return LM_OK;
}

/* A pivot that is lost in the rounding of its diagonal element might as well be negative, and
 * counts as that. One read brings all the results. */
static lm_status read_likelihood(lm_gp *gp, lmg_scratch *scratch)
{
    enum { MISFIT, NLL, FIRST_LOST, RESULTS };
    const int64_t n = lmg_count(gp);
    const lm_mat pivots = lmg_keep(scratch, lm_new(LM_F64, n, 1));
    const lm_mat results = lmg_keep(scratch, lm_new(LM_F64, RESULTS, 1));
    LMC_TRY(lmg_panels_diagonal(&gp->L, pivots));
    LMC_TRY(lmg_likelihood(gp, pivots, lm_row(results, MISFIT), lm_row(results, NLL)));

    const double rounding = 8 * (gp->type == LM_F32 ? FLT_EPSILON : DBL_EPSILON);
    const lm_expr is_lost = lm_lt(lm_square(pivots), lm_mul(rounding, diagonal_of_K(gp)));
    const lm_expr lost_rows = lm_where(is_lost, lm_row_index(n, 1), n);
    LMC_TRY(lm_assign(lm_row(results, FIRST_LOST), lm_min(lost_rows)));
    double read[RESULTS];
    LMC_TRY(lm_to_col_major(results, read));
    LMC_TRY(lmg_agree(read, RESULTS));
    if (read[FIRST_LOST] < (double)n) {
        char detail[64];
        snprintf(detail, sizeof detail, "pivot %.0f is only rounding error", read[FIRST_LOST] + 1);
        return lmg_indefinite(gp, detail);
    }
    double misfit = read[MISFIT];
    if (gp->type == LM_F32 && isfinite(misfit))
        LMC_TRY(refine(gp, &misfit, scratch));
    gp->nll = read[NLL] + (misfit - read[MISFIT]) / 2;
    return isfinite(gp->nll) ? LM_OK : lmg_overflowed(gp, "the likelihood");
}

static lm_status factor_from(lm_gp *gp, int64_t first)
{
    lm_status status = lmg_panels_factor(&gp->L, first, lmg_fill_with_K, gp);
    if (status == LM_ERR_INDEFINITE) {
        char detail[200];
        snprintf(detail, sizeof detail, "in the block from point %" PRId64 ", %s",
                 gp->L.failed_at + 1,
                 lmg_is_dealt(&gp->L) ? "a pivot is not positive" : lm_last_error());
        return lmg_indefinite(gp, detail);
    }
    if (status)
        return status == LM_ERR_NOT_FINITE ? lmg_overflowed(gp, "the factor") : status;
    lmg_scratch scratch = {0};
    status = lmg_finish(&scratch, read_likelihood(gp, &scratch));
    gp->has_factor = status == LM_OK;
    return status;
}

static lmg_layout layout_of(const lm_gp *gp)
{
    return gp->block ? (lmg_layout){gp->type, gp->block, false, lm_cluster_size()}
                     : lmg_suitable_layout(gp->type, lmg_count(gp));
}

/* The system would grant each panel, and then kill the process as it filled them. What does not fit
 * on a GPU can wait on the host. */
lm_status lm_gp_check_memory(const lm_gp *gp)
{
    enum { SPARSE_SQUARES = 8 };
    LMC_TRY(lmc_require(gp, __func__, "model"));
    const lm_stats memory = lm_get_stats();
    const double room = fmax((double)memory.host_bytes_limit, (double)memory.bytes_limit);
    const double n = (double)lmg_count(gp), M = (double)gp->inducing;
    const double bytes = gp->inducing ? SPARSE_SQUARES * M * M * sizeof(double)
                                      : (double)lm_type_size(gp->type) * n *
                                            (n + fmin((double)layout_of(gp).width, n)) / 2 /
                                            lm_cluster_size();
    if (bytes <= room)
        return LM_OK;
    return lm_raise(
        LM_ERR_MEMORY,
        "too little memory: the kernel matrix of %.0f %spoints needs %.1f GB%s, and there are %.1f "
        "GB: %s",
        gp->inducing ? M : n, gp->inducing ? "inducing " : "", 1e-9 * bytes,
        lm_cluster_size() > 1 ? " in each member" : "", 1e-9 * room,
        gp->inducing
            ? "take fewer"
            : "make the process sparse, as with --inducing 1024 (in C, the option inducing)");
}

/* Members that were each given a share of the data would compute nonsense. */
static lm_status check_members(const lm_gp *gp)
{
    enum { POINTS, INDUCING, HYP, DATA, NOISE, SUMS };
    if (lm_cluster_size() == 1)
        return LM_OK;
    double sums[SUMS] = {[POINTS] = (double)lmg_count(gp), [INDUCING] = (double)gp->inducing};
    for (int64_t h = 0; h < lmg_learned_count(gp); h++)
        sums[HYP] += (2 + sin((double)h)) * (1 + fabs(gp->hyp[h] + M_PI));
    const lm_expr weights = lm_add(1, lm_row_index(lmg_count(gp), 1));
    LMC_TRY(lmg_read(lm_sum(lm_mul(weights, lm_abs(lmg_wide(gp->data)))), &sums[DATA]));
    if (lm_valid(gp->known_noise))
        LMC_TRY(lmg_read(lm_sum(lmg_wide(gp->known_noise)), &sums[NOISE]));
    return lmg_check_alike(sums, SUMS);
}

lm_status lmg_need_factor(lm_gp *gp)
{
    /* A member that has left has only its share of an exact factor. */
    if (gp->has_factor && (gp->inducing || gp->L.layout.members == lm_cluster_size()))
        return LM_OK;
    const int64_t n = lmg_count(gp);
    double diagonal;
    gp->has_factor = gp->has_alpha = false;
    gp->jitter = 0;
    LMC_TRY(check_members(gp));
    LMC_TRY(lm_gp_check_memory(gp));
    LMC_TRY(lmg_apply_hyp(gp));
    if (gp->inducing)
        return lmg_sparse_factor(gp);
    lmg_layout layout = layout_of(gp);
    double width = (double)lmc_least(layout.width, INT32_MAX);
    LMC_TRY(lmg_agree(&width, 1));
    layout.width = (int64_t)width;
    LMC_TRY(lmg_panels_resize(&gp->L, layout, n));
    LMC_TRY(lmg_prepare_points(gp, lmg_x(gp), &diagonal));
    lm_status status = factor_from(gp, 0);
    double share = first_jitter(gp->type);
    while (status == LM_ERR_INDEFINITE && gp->may_jitter && share < 2 * MOST_JITTER) {
        gp->jitter = share * diagonal;
        share *= 10;
        status = factor_from(gp, 0);
    }
    return status;
}

lm_status lmg_extend_factor(lm_gp *gp, int64_t known)
{
    double diagonal;
    gp->has_factor = false;
    if (gp->inducing || lmg_is_dealt(&gp->L)) {
        lmg_panels_free(&gp->L);
        return LM_OK;
    }
    LMC_TRY(lm_gp_check_memory(gp));
    LMC_TRY(lmg_prepare_points(gp, lmg_x(gp), &diagonal));
    LMC_TRY(lmg_panels_resize(&gp->L, gp->L.layout, lmg_count(gp)));
    return factor_from(gp, known);
}

lm_status lmg_need_alpha(lm_gp *gp)
{
    lmg_scratch scratch = {0};
    if (!gp->has_alpha)
        LMC_TRY(lmg_need_factor(gp));
    if (!gp->has_alpha)
        LMC_TRY(lmg_finish(&scratch, solve_for_alpha(gp, &scratch)));
    gp->has_alpha = true;
    return LM_OK;
}

/* ---- The gradient --------------------------------------------------------------------------- */

/* Replaces L by its inverse. */
static lm_status invert_factor(lm_gp *gp)
{
    gp->has_factor = false;
    LMC_TRY(lmg_panels_invert(&gp->L));
    if (!gp->has_alpha) { /* only in f64; now it takes no solve */
        LMC_TRY(lmg_replace(&gp->alpha, lm_new(LM_F64, lmg_count(gp), 1)));
        LMC_TRY(lmg_panels_apply_transposed(&gp->L, gp->v, gp->alpha));
        gp->has_alpha = true;
    }
    return LM_OK;
}

lm_status lmg_gradient(lm_gp *gp, double *gradient)
{
    LMC_TRY(lmg_need_factor(gp));
    if (!gp->inducing)
        LMC_TRY(invert_factor(gp));
    LMC_TRY(gp->inducing ? lmg_sparse_gradient(gp, gradient)
                         : lmg_likelihood_gradient(gp, gradient));
    lmg_chain_to_hyp(gp, gradient);
    for (int64_t h = 0; h < lmg_learned_count(gp); h++)
        if (!isfinite(gradient[h]))
            return lmg_overflowed(gp, "the gradient");
    return LM_OK;
}

lm_status lm_gp_nll(lm_gp *gp, double *nll, double *gradient, int64_t count)
{
    LMC_TRY(lmc_require(nll, __func__, "result"));
    *nll = NAN;
    LMC_TRY(lmc_require(gp, __func__, "model"));
    LMC_AUTO double *all = NULL;
    if (gradient) {
        LMC_TRY(lmg_check_hyp_list(__func__, gp, gradient, count));
        LMC_NEED(all = lmc_allocate(lmg_learned_count(gp), sizeof *all));
    }
    LMC_TRY(lmg_report(__func__, gp, all ? lmg_gradient(gp, all) : lmg_need_factor(gp)));
    if (all)
        memcpy(gradient, all, (size_t)count * sizeof *all);
    *nll = gp->nll;
    return LM_OK;
}
