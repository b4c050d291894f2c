/* What panels.c does in another order when the panels are dealt out, and the views that both use.
 */
#ifndef LMG_DEALT_H
#define LMG_DEALT_H

#include "panels.h"

lm_status lmg_dealt_factor(lmg_panels *p, lmg_fill fill, const void *context);
lm_status lmg_dealt_solve_lower(const lmg_panels *p, lm_mat B);
lm_status lmg_dealt_solve_upper(const lmg_panels *p, lm_mat B);
lm_status lmg_dealt_invert(const lmg_panels *p);

/* Replaces X by X' X. */
lm_status lmg_dealt_gram(const lmg_panels *p);

static inline lm_mat lmg_top(lm_mat panel) { return lmc_row_range(panel, 0, lm_cols(panel)); }
static inline lm_mat lmg_below(lm_mat panel) { return lmg_rows_from(panel, lm_cols(panel)); }

#endif
