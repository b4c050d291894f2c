/* The least and the greatest value of a matrix. Checks of the data all ask in this one form, so
 * that a GPU compiles for them once. This header is not installed. */
#ifndef LAZYMAT_PRIVATE_RANGE_H
#define LAZYMAT_PRIVATE_RANGE_H

#include <lazymat.h>
#include <math.h>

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

#endif
