#include "layers/net.h"

lm_expr lmn_root_mean_square(lm_mat deviations)
{
    const lm_expr top = lm_rowwise_max(deviations);
    return lm_where(top, lm_mul(top, lm_sqrt(lm_rowwise_mean(lm_square(lm_div(deviations, top))))),
                    0);
}

lm_status lmn_scaling_set(lmn_scaling *scaling, lm_type type, lm_mat mean, lm_expr scale)
{
    LMC_TRY(lmc_made(scaling->scale = lm_eval(lm_cast(scale, type))));
    LMC_TRY(lmc_made(scaling->mean = lm_eval(lm_cast(mean, type))));
    double probe;
    LMC_TRY(
        lmn_value(lm_add(lmn_nan_unless_finite(scaling->scale), lm_min(scaling->scale)), &probe));
    return probe > 0
               ? LM_OK
               : lm_raise(LM_ERR_ARGUMENT, "the data's values are too large or too small to scale");
}

/* Three deviations put most values in -1..1, where tanh units are not saturated. With one, MNIST's
 * error after three epochs is three times as large. */
lm_status lmn_scaling_fit(lmn_scaling *scaling, lm_mat data, bool each_feature, lm_cluster_use use)
{
    LMC_LET(statistics, lmn_statistics(data, use));
    LM_AUTO lm_mat ends = LM_NONE;
    if (lmn_is_part(use))
        LMC_TRY(
            lmc_made(ends = lmn_from_each(lm_hcat(lm_rowwise_min(data), lm_rowwise_max(data)))));
    const lm_mat all = lmn_is_part(use) ? ends : data;
    const lm_mat deviation = lm_col(statistics, 1);
    const lm_expr usual = lmn_root_mean_square(lm_transpose(deviation));
    const lm_expr shared = lm_where(usual, usual, 1);
    /* The rounding of a large constant must not outweigh small features that do vary. */
    const lm_expr noise = lm_cast(lm_sub(lm_rowwise_max(all), lm_rowwise_min(all)), LM_F64);
    const lm_expr chosen = lm_where(deviation, each_feature ? lm_operand(deviation) : shared,
                                    lm_maximum(shared, lm_mul(1e4, noise)));
    return lmn_scaling_set(scaling, lmc_real_type(data), lm_col(statistics, 0), lm_mul(3, chosen));
}
