/* The least and the greatest value of a matrix. Checks of the data all ask in this one form, so
 * that a GPU compiles for them once. This header is not installed. */
#ifndef LAZYMAT_PRIVATE_RANGE_H
#define LAZYMAT_PRIVATE_RANGE_H

#include "checks.h"

typedef struct {
    double low, high;
} lmc_range;

/* Both are NaN if a value is, or if there is none. */
static inline lm_status lmc_range_of(lm_mat m, lmc_range *range)
{
    *range = (lmc_range){NAN, NAN};
    if (lm_valid(m) && (lm_rows(m) == 0 || lm_cols(m) == 0))
        return LM_OK;
    LM_AUTO const lm_mat both = lm_eval(lm_cast(lm_vcat(lm_min(m), lm_max(m)), LM_F64));
    return lm_valid(both) ? lm_to_col_major(both, range) : lm_last_status();
}

static inline lm_expr lmc_is_not_finite(lm_mat m)
{
    return lm_cast(lm_ne(lm_sub(m, m), 0), LM_F64);
}

/* The same for samples, with an error that names any value that is not finite. `first` is the
 * number of the first sample. */
static inline lm_status lmc_finite_range(lm_mat m, const char *name, int64_t first,
                                         lmc_range *range)
{
    LMC_TRY(lmc_range_of(m, range));
    if ((isfinite(range->low) && isfinite(range->high)) || !lm_rows(m) || !lm_cols(m))
        return LM_OK;
    const double col = lm_value(lm_rowwise_argmax(lm_colwise_max(lmc_is_not_finite(m))));
    const double row =
        isnan(col) ? col : lm_value(lm_colwise_argmax(lmc_is_not_finite(lm_col(m, (int64_t)col))));
    if (isnan(row))
        return lm_last_status();
    return lm_raise(LM_ERR_NOT_FINITE, "%s: value %.0f of sample %.0f is %s (counting from 0)",
                    name, row, col + (double)first,
                    isnan(lm_get(m, (int64_t)row, (int64_t)col)) ? "NaN" : "infinite");
}

#endif
