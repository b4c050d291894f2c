/* The negative log marginal likelihood and its gradient, from Rasmussen and Williams, "Gaussian
 * Processes for Machine Learning": algorithm 2.1 and equation 5.9.
 *
 *   r = y - m(X)                  n x 1        v = L^-1 r,  alpha = K^-1 r      n x 1
 *   K = k(X, X) + diag(noise)     n x n        L L' = K, kept as panels         n x n
 *
 *   nll = (v'v + log det K + n log 2 pi) / 2
 *   d nll = d(alpha . r) + d sum(W * K) / 2,  with alpha and W = K^-1 - alpha alpha' held still */
#include "model.h"

lm_status lmg_likelihood(lm_gp *gp, lm_mat pivots, lm_mat misfit, lm_mat nll)
{
    LMC_TRY(lmg_replace(&gp->v, lm_eval(lm_cast(lmg_residuals(gp), gp->type))));
    LMC_TRY(lmg_panels_solve_lower(&gp->L, gp->v));
    LMC_TRY(lm_assign(misfit, lm_sum(lm_square(lmg_wide(gp->v)))));
    const lm_expr log_det = lm_mul(2, lm_sum(lm_log(pivots)));
    const double n = (double)lmg_count(gp);
    return lm_assign(nll, lm_div(lm_add(misfit, log_det, n * log(2 * M_PI)), 2));
}

/* One panel's share of sum(W * K) / 2, given the panel of K^-1 that starts at (first, first). What
 * lies below its top block also stands for the mirror image, and so is not halved. */
static lm_expr weighted_K(const lm_gp *gp, lm_mat inverse, int64_t first, const lmg_term *varied,
                          bool varies_all)
{
    const int64_t rows = lm_rows(inverse), cols = lm_cols(inverse);
    const lm_mat z = lmg_rows_from(gp->features, first), a = lmg_rows_from(gp->alpha, first);
    const lm_expr outer =
        lm_mul(lm_broadcast(a, rows, cols), lm_transpose(lmc_row_range(a, 0, cols)));
    const lm_expr half =
        rows == cols ? lm_operand(0.5) : lm_where(lm_lt(lm_row_index(rows, 1), cols), 0.5, 1);
    const lm_expr W = lm_mul(half, lm_sub(lmg_wide(inverse), outer));
    const lm_expr k =
        lmg_kernel_value(&gp->kernel, (lmg_pairs){z, lmc_row_range(z, 0, cols), .varied = varied,
                                                  .varies_all = varies_all});
    return lm_add(lm_dot(W, k), lm_dot(lm_diagonal(W), lmg_noise_at(gp, first, cols)));
}

typedef struct {
    const lm_gp *gp;
    lm_mat shares; /* a row for each panel */
} gradient_sum;

/* A term's lengths are one target, and each other parameter is another. A statement keeps a panel
 * for each value that its targets share, so only a small model has all of them in one. */
static lm_status panel_gradient(const void *context, lm_mat inverse, int64_t j)
{
    enum { SMALL_PANEL = 1 << 18, MOST_TARGETS = 16 };
    const gradient_sum *all = context;
    const lm_gp *gp = all->gp;
    const lm_mat gradient = lm_row(all->shares, j);
    const bool together = gp->L.count == 1 && lm_rows(inverse) * lm_cols(inverse) <= SMALL_PANEL;
    for (int64_t h = gp->mean.hyp_count; h < gp->hyp_count;) {
        const lm_expr sum =
            weighted_K(gp, inverse, j * gp->L.layout.width, gp->labels[h].length_of, together);
        lm_mat targets[MOST_TARGETS];
        lm_expr values[MOST_TARGETS];
        int count = 0;
        for (; h < gp->hyp_count && count < (together ? MOST_TARGETS : 1); count++) {
            const int64_t size = gp->labels[h].length_of ? lmg_lengths(gp->labels[h].length_of) : 1;
            targets[count] = lmc_col_range(gradient, h, size);
            values[count] = lm_grad(sum, lmc_col_range(gp->parameters, h, size));
            h += size;
        }
        LMC_TRY(lm_assign_all(count, targets, values));
    }
    return LM_OK;
}

lm_status lmg_likelihood_gradient(const lm_gp *gp, double *gradient)
{
    LM_AUTO const lm_mat shares = lm_new(LM_F64, gp->L.count, gp->hyp_count);
    LMC_TRY(lmc_made(shares));
    const lm_mat of_mean = lmc_col_range(gp->parameters, 0, gp->mean.hyp_count);
    if (gp->mean.hyp_count > 0 && lmg_owns(&gp->L, 0))
        LMC_TRY(lm_assign(lm_block(shares, 0, 0, 1, gp->mean.hyp_count),
                          lm_grad(lm_dot(gp->alpha, lmg_residuals(gp)), of_mean)));
    LMC_TRY(lmg_panels_gram(&gp->L, panel_gradient, &(gradient_sum){gp, shares}));
    LMC_TRY(lm_cluster_sum(shares));
    return lmg_read(lm_colwise_sum(shares), gradient);
}

/* ---- r and K, as the process sees them ------------------------------------------------------ */

lm_expr lmg_residuals_at(const lm_gp *gp, int64_t first, int64_t count)
{
    const lm_mat x = lmc_row_range(lmg_x(gp), first, count),
                 y = lmc_row_range(lmg_y(gp), first, count);
    const lm_expr centred = lm_sub(lmg_wide(y), lmg_origin(&gp->units, gp->inputs));
    return lm_sub(lm_div(centred, gp->units.scale[gp->inputs]), lmg_mean_value(&gp->mean, x));
}

/* sn^2, the jitter, and what is known. */
lm_expr lmg_noise_at(const lm_gp *gp, int64_t first, int64_t count)
{
    const lm_expr learned = lm_broadcast(lm_col(gp->parameters, gp->hyp_count - 1), count, 1);
    const lm_expr shared = lm_add(learned, gp->jitter);
    if (!lm_valid(gp->known_noise))
        return shared;
    const lm_expr known = lmg_wide(lmc_row_range(gp->known_noise, first, count));
    return lm_add(shared, lm_div(known, pow(gp->units.scale[gp->inputs], 2)));
}

lm_status lmg_fill_with_K(const void *model, lm_mat block, int64_t row, int64_t col)
{
    const lm_gp *gp = model;
    const lmg_pairs pairs = lmg_between(lmc_row_range(gp->features, row, lm_rows(block)),
                                        lmc_row_range(gp->features, col, lm_cols(block)));
    LMC_TRY(lmg_store(block, lmg_kernel_value(&gp->kernel, pairs)));
    if (row != col)
        return LM_OK;
    return lm_add_assign(lm_diagonal(block),
                         lm_cast(lmg_noise_at(gp, col, lm_cols(block)), gp->type));
}
