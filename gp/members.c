#include "members.h"

lm_status lmg_agree(double *values, int64_t count)
{
    if (lm_cluster_size() == 1)
        return LM_OK;
    LMC_LET(m, lm_from_col_major(LM_F64, count, 1, values));
    LMC_TRY(lm_cluster_share(m, 0));
    return lm_to_col_major(m, values);
}

lm_status lmg_read_agreed(lm_expr x, double *values)
{
    const int64_t count = lm_rows(x) * lm_cols(x);
    LMC_TRY(lmg_read(x, values));
    return lmg_agree(values, count);
}

lm_status lmg_agree_on_factor(lm_mat m, lm_status outcome)
{
    if (outcome && outcome != LM_ERR_INDEFINITE)
        return outcome;
    double has_failed = outcome != LM_OK;
    LMC_TRY(lmg_agree(&has_failed, 1));
    return has_failed ? LM_ERR_INDEFINITE : lm_cluster_share(m, 0);
}

/* How many members' matrices, which have one shape, are not member 0's to within rounding. */
static lm_status count_differing(lm_mat own, double *differing)
{
    LMC_LET(first, lm_eval(own));
    LMC_TRY(lm_cluster_share(first, 0));
    LMC_LET(differs, lm_eval(lmg_wide(
                         lm_max(lm_gt(lm_abs(lm_sub(own, first)), lm_mul(1e-10, lm_abs(first)))))));
    LMC_TRY(lm_cluster_sum(differs));
    return lm_to_col_major(differs, differing);
}

lm_status lmg_check_alike(const double *numbers, int count)
{
    double differing;
    LMC_LET(own, lm_from_col_major(LM_F64, count, 1, numbers));
    LMC_TRY(count_differing(own, &differing));
    if (differing == 0)
        return LM_OK;
    return lm_raise(LM_ERR_ARGUMENT,
                    "a Gaussian process must have the same data, options and hyperparameters in "
                    "every member, but %.0f of the %d differ from member 0",
                    differing, lm_cluster_size());
}

lm_status lmg_check_same_points(const char *caller, lm_mat xs)
{
    const double count = (double)lm_cols(xs);
    double differing;
    LMC_LET(own_count, lm_from_col_major(LM_F64, 1, 1, &count));
    LMC_TRY(count_differing(own_count, &differing));
    if (differing == 0 && count > 0)
        LMC_TRY(count_differing(xs, &differing));
    if (differing == 0)
        return LM_OK;
    return lm_raise(LM_ERR_ARGUMENT,
                    "%s: the members compute an exact model's variances together, so xs must have "
                    "the same points in each, but %.0f of the %d differ from member 0",
                    caller, differing, lm_cluster_size());
}
