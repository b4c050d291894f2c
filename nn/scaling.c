#include "scaling.h"

#include "part.h"

/* Rounding can take the mean of equal values off them, and would give a constant feature a tiny
 * deviation to divide by. Clamping keeps it exact. */
static lm_expr feature_means(lm_mat data)
{
    const lm_expr mean = lm_cast(lm_rowwise_mean(lm_cast(data, LM_F64)), lm_type_of(data));
    return lm_minimum(lm_maximum(mean, lm_rowwise_min(data)), lm_rowwise_max(data));
}

/* Three deviations put most values in -1..1, where tanh units are not saturated. With one, MNIST's
 * error after three epochs is three times as large. */
static lm_status fit_scale(lm_mat scale, lm_mat variance, bool each_feature)
{
    const lm_expr mean = lm_mean(variance);
    lm_expr chosen = lm_where(lm_eq(mean, 0), 1, mean);
    if (each_feature)
        chosen = lm_where(lm_eq(variance, 0), chosen, variance);
    LMN_TRY(lm_assign(scale, lm_cast(lm_mul(3, lm_sqrt(chosen)), lm_type_of(scale))));

    double probe;
    LMN_TRY(lmn_value(lm_add(lmn_nan_unless_finite(scale), lm_min(scale)), &probe));
    return probe > 0
               ? LM_OK
               : lm_raise(LM_ERR_ARGUMENT, "the data's values are too large or too small to scale");
}

lm_status lmn_scaling_fit(lmn_scaling *scaling, lm_mat data, bool each_feature)
{
    scaling->mean = lm_eval(feature_means(data));
    LMN_TRY(lmn_made(scaling->mean));
    scaling->scale = lm_new(lm_type_of(data), lm_rows(data), 1);
    LMN_TRY(lmn_made(scaling->scale));
    const lm_mat variance =
        lm_eval(lm_rowwise_mean(lm_square(lm_cast(lm_sub(data, scaling->mean), LM_F64))));
    LMN_TRY(lmn_made(variance));
    const lm_status status = fit_scale(scaling->scale, variance, each_feature);
    lm_free(variance);
    return status;
}

lm_status lmn_scaling_get(const lm_model_file *file, const char *prefix, lmn_scaling *scaling,
                          lm_type type, int64_t features)
{
    scaling->mean = lmn_get_matrix(file, prefix, "input.mean", type, features, 1);
    LMN_TRY(lmn_made(scaling->mean));
    scaling->scale = lmn_get_positive(file, prefix, "input.scale", type, features);
    return lmn_made(scaling->scale);
}

lm_status lmn_scaling_put(lm_model_file *file, const char *prefix, const lmn_scaling *scaling)
{
    LMN_TRY(lmn_put_matrix(file, prefix, "input.mean", scaling->mean));
    return lmn_put_matrix(file, prefix, "input.scale", scaling->scale);
}

void lmn_scaling_free(lmn_scaling *scaling)
{
    lm_free(scaling->mean);
    lm_free(scaling->scale);
}
