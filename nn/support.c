#include "support.h"

#include <private/range.h>

lm_status lmn_value(lm_expr x, double *value)
{
    *value = NAN;
    LM_AUTO const lm_mat m = lm_eval(lm_cast(x, LM_F64));
    return lm_valid(m) ? lm_to_col_major(m, value) : lm_last_status();
}

double *lmn_values_of(lm_mat m)
{
    const bool is_f64 = lm_type_of(m) == LM_F64;
    LM_AUTO const lm_mat widened = is_f64 ? LM_NONE : lm_eval(lm_cast(m, LM_F64));
    double *values =
        is_f64 || lm_valid(widened) ? lmc_allocate(lm_rows(m) * lm_cols(m), sizeof *values) : NULL;
    if (!values || lm_to_col_major(is_f64 ? m : widened, values) == LM_OK)
        return values;
    free(values);
    return NULL;
}

lm_expr lmn_nan_unless_finite(lm_mat m) { return lm_sum(lm_sub(m, m)); }

lm_rng *lmn_rng_at(lm_rng_state state)
{
    lm_rng *rng = lm_rng_new(state.seed);
    if (!rng || lm_rng_set_state(rng, state) == LM_OK)
        return rng;
    lm_rng_free(rng);
    return NULL;
}

/* ---- Samples -------------------------------------------------------------------------------- */

lm_status lmn_check_samples(const char *caller, const char *name, lm_mat samples, lm_type type,
                            int64_t rows)
{
    LMC_TRY(lmc_check_reals(caller, name, samples));
    if (lmc_real_type(samples) != type)
        return lm_raise(LM_ERR_TYPE, "%s: the %s are %s but the model is %s (lm_cast converts)",
                        caller, name, lm_type_name(lm_type_of(samples)), lm_type_name(type));
    if (lm_rows(samples) != rows)
        return lm_raise(LM_ERR_SHAPE,
                        "%s: the %s are %" PRId64 " x %" PRId64 " but the model takes %" PRId64
                        " rows, with a column for each sample",
                        caller, name, lm_rows(samples), lm_cols(samples), rows);
    return LM_OK;
}

lm_status lmn_check_not_empty(const char *caller, lm_mat samples)
{
    if (lm_rows(samples) > 0 && lm_cols(samples) > 0)
        return LM_OK;
    return lm_raise(LM_ERR_SHAPE, "%s: there is no data in a %" PRId64 " x %" PRId64 " matrix",
                    caller, lm_rows(samples), lm_cols(samples));
}

lm_status lmn_check_paired(const char *caller, lm_mat inputs, lm_mat targets)
{
    if (lm_cols(inputs) == lm_cols(targets))
        return LM_OK;
    return lm_raise(LM_ERR_SHAPE, "%s: there are %" PRId64 " inputs but %" PRId64 " targets",
                    caller, lm_cols(inputs), lm_cols(targets));
}

lm_status lmn_check_learnable(const char *caller, const char *name, lm_mat samples)
{
    char subject[128];
    snprintf(subject, sizeof subject, "%s: the %s", caller, name);
    LMC_TRY(lmc_check_reals(caller, name, samples));
    LMC_TRY(lmn_check_not_empty(caller, samples));
    return lm_check_finite(samples, subject);
}

lm_status lmn_check_classes(const char *caller, int64_t classes)
{
    if (classes >= 1)
        return LM_OK;
    return lm_raise(LM_ERR_ARGUMENT, "%s: there must be at least 1 class, not %" PRId64, caller,
                    classes);
}

lm_status lm_check_finite(lm_mat samples, const char *name)
{
    LMC_TRY(lmc_require(name, __func__, "name"));
    LMC_TRY(lmc_check_matrix(name, "samples", samples));
    return lmc_finite_range(samples, name, 0, &(lmc_range){0});
}

lm_mat lmn_cols_from(lm_mat m, int64_t first, int64_t most)
{
    return lmc_col_range(m, first, lmc_least(lm_cols(m) - first, most));
}

lm_mat lmn_apply_by(int64_t size, lmn_function function, const void *model, lm_mat samples,
                    int64_t rows)
{
    const lm_mat result = lm_new(lmc_real_type(samples), rows, lm_cols(samples));
    lm_status status = lmc_made(result);
    for (int64_t j = 0; j < lm_cols(samples) && status == LM_OK; j += size)
        status = lm_assign(lmn_cols_from(result, j, size),
                           function(model, lm_operand(lmn_cols_from(samples, j, size))));
    return lmc_result(result, status);
}
