/* What the maths needs around it: passing errors on, short-lived matrices, checking arguments. */
#ifndef LMG_SUPPORT_H
#define LMG_SUPPORT_H

#include <lazymat/gp.h>
#include <private/checks.h>

static inline lm_mat lmg_rows_from(lm_mat m, int64_t first)
{
    return lmc_row_range(m, first, lm_rows(m) - first);
}

static inline lm_mat lmg_as_column(lm_mat v) { return lm_cols(v) == 1 ? v : lm_transpose(v); }

#define lmg_wide(x) lm_cast(x, LM_F64)

/* m = x, in m's type. */
static inline lm_status lmg_store(lm_mat m, lm_expr x)
{
    return lm_assign(m, lm_cast(x, lm_valid(m) ? lm_type_of(m) : LM_F64));
}

/* Frees *kept, and keeps m in its place. */
lm_status lmg_replace(lm_mat *kept, lm_mat m);

/* The elements of x, column by column. */
lm_status lmg_read(lm_expr x, double *values);

/* NULL with the error reported. */
char *lmg_copy_text(const char *text);

/* ---- Scratch -------------------------------------------------------------------------------- */

/* The few matrices that a function frees as it returns. All zero is empty. One that could not be
 * made passes its error on when it is used. */
typedef struct {
    lm_mat matrices[12];
    int count;
} lmg_scratch;

static inline lm_mat lmg_keep(lmg_scratch *scratch, lm_mat m)
{
    return scratch->matrices[scratch->count++] = m;
}

/* Frees them all, and passes `status` on. */
lm_status lmg_finish(lmg_scratch *scratch, lm_status status);

/* ---- Arguments ------------------------------------------------------------------------------ */

/* Whether x holds finite points of the type, with `inputs` rows. */
lm_status lmg_check_points(const char *caller, const char *name, lm_mat x, lm_type type,
                           int64_t inputs);

/* Whether y is a row or a column of finite targets, one for each point of x. */
lm_status lmg_check_targets(const char *caller, const char *name, lm_mat y, lm_mat x);

/* Whether `noise` is likewise a variance for each point. */
lm_status lmg_check_noise(const char *caller, lm_mat noise, lm_mat x);

#endif
