/* A sparse model's inducing points. They follow its hyperparameters in one list, input by input. */
#include "model.h"

enum { CANDIDATES_EACH = 8 };

lm_mat lmg_inducing_points(const lm_gp *gp)
{
    return lm_from_col_major(LM_F64, gp->inducing, gp->inputs, gp->hyp + gp->hyp_count);
}

lm_status lmg_set_inducing_points(lm_gp *gp, lm_expr Z)
{
    const int64_t count = lm_rows(Z);
    LMC_LET(points, lm_eval(lmg_wide(Z)));
    double *list = lmc_allocate(gp->hyp_count + count * gp->inputs, sizeof *list);
    LMC_NEED(list);
    const lm_status status = lm_to_col_major(points, list + gp->hyp_count);
    memcpy(list, gp->hyp, (size_t)gp->hyp_count * sizeof *list);
    free(status ? list : gp->hyp);
    LMC_TRY(status);
    gp->hyp = list;
    gp->inducing = count;
    gp->kernel.type = LM_F64;
    gp->has_factor = gp->has_alpha = false;
    return LM_OK;
}

/* As k-means++ does, each is drawn with odds that are its squared distance from those so far. So
 * they follow the data's density, and none repeats while there is another to take. */
lm_status lmg_choose_inducing_points(lm_gp *gp, int64_t count)
{
    const int64_t n = lmg_count(gp), M = lmc_least(count, n);
    const int64_t candidates = lmc_least(CANDIDATES_EACH * M, n);
    gp->inducing = M; /* choosing too many would take long, and then fail */
    const lm_status status = lm_gp_check_memory(gp);
    gp->inducing = 0;
    LMC_TRY(status);
    if (M == n)
        return lmg_set_inducing_points(gp, lm_operand(lmg_x(gp)));
    LMC_AUTO_RNG lm_rng *rng = lm_rng_new(0);
    LMC_NEED(rng);
    LMC_TRY(lmg_apply_hyp(gp));
    LMC_LET(order, lm_eval(lm_permutation(rng, n)));
    LMC_LET(x, lm_eval(lm_take_rows(lmg_x(gp), lmc_row_range(order, 0, candidates))));
    LMC_LET(z, lm_eval(lmg_features(&gp->kernel, x)));
    LMC_LET(gaps, lm_eval(lm_constant(candidates, 1, INFINITY)));
    LMC_LET(chosen, lm_new(LM_F64, M, 1));
    for (int64_t m = 1; m < M; m++) {
        const lm_expr to_last = lm_sub(z, lm_take_rows(z, lm_row(chosen, m - 1)));
        LMC_TRY(lm_assign(gaps, lm_minimum(gaps, lm_rowwise_sum(lm_square(to_last)))));
        const lm_expr waits = lm_neg(lm_log(lm_uniform(rng, candidates, 1)));
        LMC_TRY(lm_assign(lm_row(chosen, m), lm_colwise_argmax(lm_div(gaps, waits))));
    }
    return lmg_set_inducing_points(gp, lm_take_rows(x, chosen));
}

/* ---- For the caller ------------------------------------------------------------------------- */

int64_t lm_gp_inducing(const lm_gp *gp) { return LMG_IS_MISSING(gp) ? 0 : gp->inducing; }

static lm_status check_sparse(const char *caller, const lm_gp *gp)
{
    LMC_TRY(lmc_require(gp, caller, "model"));
    if (gp->inducing)
        return LM_OK;
    return LMC_FAIL(LM_ERR_ARGUMENT, "%s: the model is exact, and has no inducing points", caller);
}

static lm_mat as_points(const lm_gp *gp, const double *list)
{
    LM_AUTO const lm_mat points = lm_from_row_major(LM_F64, gp->inputs, gp->inducing, list);
    return lm_valid(points) ? lm_eval(lm_cast(points, gp->type)) : lm_invalid();
}

lm_mat lm_gp_inducing_points(const lm_gp *gp)
{
    return check_sparse(__func__, gp) ? lm_invalid() : as_points(gp, gp->hyp + gp->hyp_count);
}

lm_status lm_gp_set_inducing_points(lm_gp *gp, lm_mat z)
{
    LMC_TRY(lmc_require(gp, __func__, "model"));
    LMC_TRY(lmg_check_points(__func__, "z", z, gp->type, gp->inputs));
    if (lm_cols(z) == 0)
        return lm_raise(LM_ERR_SHAPE, "%s: z has no points", __func__);
    return lmg_set_inducing_points(gp, lm_operand(lm_transpose(z)));
}

lm_mat lm_gp_inducing_gradient(lm_gp *gp)
{
    if (check_sparse(__func__, gp))
        return lm_invalid();
    LMC_AUTO double *gradient = lmc_allocate(lmg_learned_count(gp), sizeof *gradient);
    if (!gradient || lmg_report(__func__, gp, lmg_gradient(gp, gradient)))
        return lm_invalid();
    return as_points(gp, gradient + gp->hyp_count);
}
