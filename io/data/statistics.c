/* The mean and deviation of features, for every model that standardises. Values are first brought
 * to -1..1 in f64, so that no square overflows or vanishes. */
#include <float.h>

#include "common.h"

/* Whether each row's values, from `low` to `high`, differ only by rounding. Whole numbers that the
 * type holds exactly were not rounded, however large they are beside their range. */
static lm_expr is_constant(lm_mat samples, lm_mat low, lm_mat high)
{
    const bool narrow = lmc_real_type(samples) == LM_F32;
    const double epsilon = narrow ? FLT_EPSILON : DBL_EPSILON;
    const lm_expr size = lm_maximum(high, lm_neg(low)), range = lm_sub(high, low);
    const lm_expr noise = lm_mul((narrow ? 4 : 16) * epsilon, size);
    const lm_expr last_bits =
        lm_mul(lm_le(range, noise), lm_maximum(lm_lt(range, 1), lm_gt(size, 2 / epsilon)));
    if (narrow)
        return last_bits;

    /* A value that was kept in f32 for some samples and in f64 for the rest. Larger ones, such as
     * Julian dates, can differ by that little in earnest. */
    const lm_expr rounded = lm_cast(lm_cast(low, LM_F32), LM_F64);
    const lm_expr are_twins = lm_mul(lm_eq(lm_cast(lm_cast(high, LM_F32), LM_F64), rounded),
                                     lm_maximum(lm_eq(low, rounded), lm_eq(high, rounded)));
    const lm_expr x = lm_cast(samples, LM_F64);
    const lm_expr inside = lm_rowwise_max(lm_minimum(lm_sub(x, low), lm_sub(high, x)));
    return lm_maximum(last_bits, lm_mul(lm_mul(are_twins, lm_le(inside, noise)), lm_lt(size, 1e5)));
}

static lm_status measure(lm_mat samples, lm_mat mean, lm_mat deviation)
{
    LMC_LET(work, lm_new(LM_F64, lm_rows(samples), 4));
    const lm_mat low = lm_col(work, 0), high = lm_col(work, 1);
    const lm_mat unit = lm_col(work, 2), shift = lm_col(work, 3);
    LMC_TRY(lm_assign(low, lm_cast(lm_rowwise_min(samples), LM_F64)));
    LMC_TRY(lm_assign(high, lm_cast(lm_rowwise_max(samples), LM_F64)));
    LMC_TRY(lm_assign(high, lm_where(is_constant(samples, low, high), low, high)));
    LMC_TRY(lm_assign(unit, lm_sub(lm_mul(0.5, high), lm_mul(0.5, low))));
    LMC_TRY(lm_assign(mean, lm_add(low, unit)));

    lm_expr z = lm_div(lm_sub(lm_cast(samples, LM_F64), mean), unit);
    LMC_TRY(lm_assign(shift, lm_where(unit, lm_rowwise_mean(z), 0)));
    z = lm_sub(lm_div(lm_sub(lm_cast(samples, LM_F64), mean), unit), shift);
    const lm_expr spread = lm_mul(unit, lm_sqrt(lm_rowwise_mean(lm_square(z))));
    LMC_TRY(lm_assign(deviation, lm_where(unit, spread, 0)));
    return lm_add_assign(mean, lm_mul(unit, shift));
}

lm_mat lm_feature_statistics(lm_mat samples)
{
    if (lmc_check_matrix(__func__, "samples", samples))
        return lm_invalid();
    if (lm_rows(samples) == 0 || lm_cols(samples) == 0)
        return LMIO_FAIL_MATRIX(LM_ERR_SHAPE, __func__,
                                "there is no data in a %" PRId64 " x %" PRId64 " matrix",
                                lm_rows(samples), lm_cols(samples));
    const lm_mat both = lm_new(LM_F64, lm_rows(samples), 2);
    return lm_valid(both) ? lmc_result(both, measure(samples, lm_col(both, 0), lm_col(both, 1)))
                          : both;
}
