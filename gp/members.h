/* What keeps the members of a cluster in step. Each has the whole model and makes the same calls,
 * but their rounding may differ, so whatever decides a branch is taken from member 0. For one
 * member, none of this costs anything. */
#ifndef LMG_MEMBERS_H
#define LMG_MEMBERS_H

#include <lazymat/cluster.h>

#include "support.h"

/* Replaces the values by member 0's. */
lm_status lmg_agree(double *values, int64_t count);

/* lmg_read, and then that. */
lm_status lmg_read_agreed(lm_expr x, double *values);

/* After each member has tried to factor its own m: member 0's outcome, and its factor. */
lm_status lmg_agree_on_factor(lm_mat m, lm_status outcome);

/* An error in all members, unless each has member 0's numbers to within rounding. */
lm_status lmg_check_alike(const double *numbers, int count);

/* Likewise for test points. */
lm_status lmg_check_same_points(const char *caller, lm_mat xs);

#endif
