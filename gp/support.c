#include "support.h"

lm_status lmg_replace(lm_mat *kept, lm_mat m)
{
    const lm_status status = lmc_made(m);
    lm_free(*kept);
    *kept = m;
    return status;
}

lm_status lmg_read(lm_expr x, double *values)
{
    const lm_mat m = lm_eval(lmg_wide(x));
    const lm_status status = lm_valid(m) ? lm_to_col_major(m, values) : lm_last_status();
    lm_free(m);
    return status;
}

char *lmg_copy_text(const char *text)
{
    const size_t size = strlen(text) + 1;
    char *copy = lmc_allocate((int64_t)size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

lm_status lmg_finish(lmg_scratch *scratch, lm_status status)
{
    while (scratch->count > 0)
        lm_free(scratch->matrices[--scratch->count]);
    return status;
}

/* ---- Arguments ------------------------------------------------------------------------------ */

static lm_status check_type(const char *caller, const char *name, lm_mat m, lm_type type)
{
    char values[32];
    snprintf(values, sizeof values, "values of %s", name);
    LMC_TRY(lmc_check_reals(caller, values, m));
    if (lmc_real_type(m) == type)
        return LM_OK;
    return lm_raise(LM_ERR_TYPE, "%s: %s is %s but the model is %s (lm_cast converts)", caller,
                    name, lm_type_name(lm_type_of(m)), lm_type_name(type));
}

static lm_expr is_not_finite(lm_mat m) { return lmg_wide(lm_ne(lm_mul(0, m), 0)); }

static lm_status check_finite(const char *caller, const char *name, lm_mat points)
{
    double count = 0, point = 0, input = 0;
    LMC_TRY(lmg_read(lm_sum(is_not_finite(points)), &count));
    if (count == 0)
        return LM_OK;
    LMC_TRY(lmg_read(lm_rowwise_argmax(lm_colwise_max(is_not_finite(points))), &point));
    LMC_TRY(lmg_read(lm_colwise_argmax(is_not_finite(lm_col(points, (int64_t)point))), &input));
    const double value = lm_get(points, (int64_t)input, (int64_t)point);
    return lm_raise(LM_ERR_NOT_FINITE, "%s: %s holds %s, at point %.0f of %" PRId64 " (from 1)",
                    caller, name, isnan(value) ? "NaN" : "Inf", point + 1, lm_cols(points));
}

lm_status lmg_check_points(const char *caller, const char *name, lm_mat x, lm_type type,
                           int64_t inputs)
{
    LMC_TRY(check_type(caller, name, x, type));
    if (lm_rows(x) != inputs)
        return lm_raise(LM_ERR_SHAPE,
                        "%s: the points of %s have %" PRId64
                        " inputs but the model's have %" PRId64,
                        caller, name, lm_rows(x), inputs);
    return check_finite(caller, name, x);
}

lm_status lmg_check_targets(const char *caller, const char *name, lm_mat y, lm_mat x)
{
    LMC_TRY(check_type(caller, name, y, lmc_real_type(x)));
    if ((lm_rows(y) != 1 && lm_cols(y) != 1) || lm_rows(y) * lm_cols(y) != lm_cols(x))
        return lm_raise(LM_ERR_SHAPE,
                        "%s: %s is %" PRId64 " x %" PRId64 ", but must be a row or a column with a "
                        "value for each of the %" PRId64 " points",
                        caller, name, lm_rows(y), lm_cols(y), lm_cols(x));
    return check_finite(caller, name, lm_transpose(lmg_as_column(y)));
}

lm_status lmg_check_noise(const char *caller, lm_mat noise, lm_mat x)
{
    LMC_TRY(lmg_check_targets(caller, "known_noise", noise, x));
    const lm_mat column = lmg_as_column(noise);
    double point = 0;
    if (lm_rows(column) == 0)
        return LM_OK;
    LMC_TRY(lmg_read(lm_colwise_argmin(column), &point));
    const double least = lm_get(column, (int64_t)point, 0);
    if (least >= 0)
        return LM_OK;
    if (isnan(least))
        return lm_last_status();
    return lm_raise(LM_ERR_ARGUMENT,
                    "%s: known_noise holds variances, but is %g at point %.0f of %" PRId64
                    " (from 1)",
                    caller, least, point + 1, lm_rows(column));
}
