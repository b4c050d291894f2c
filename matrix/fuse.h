/* Merging steps into fewer tasks for a GPU. The plan stays as it is, so its steps can always run
 * one by one instead, and with the same result to the last bit. Hold the lock. */
#ifndef LMI_FUSE_H
#define LMI_FUSE_H

#include "matrix/plan.h"

/* Whether one writes what the other reads or writes. */
bool lmi_groups_conflict(const lmi_plan *plan, const lmi_group *a, const lmi_group *b);

/* Whether a step and the next could be one task, if the back end agrees. */
bool lmi_may_fuse(const lmi_plan *plan, int step);

/* Binds steps that are held on the GPU, as lmi_bind does, and fills the plan's groups, in an order
 * in which they can run. Task g of the plan is then that of group g. */
lm_status lmi_fuse(lmi_plan *plan, lmi_span steps, const lm_rng_state *draws);

/* ---- Between fuse.c and merge.c ----------------------------------------------------------- */

/* A bit for each operand that the step reaches only at (i, j). */
uint64_t lmi_pointwise_operands(const lmi_plan *plan, const lmi_step *step);

/* Makes the task of a group from those of its steps. */
lmi_task lmi_merge(lmi_plan *plan, const lmi_group *group, const lm_rng_state *draws);

/* What a step adds to a merged formula, beyond its own code and operands. */
enum { LMI_MERGE_CODE = 6, LMI_MERGE_INPUTS = 1, LMI_MERGE_NUMBERS = 1 };

/* An operand's window as the group sees it. */
static inline lmi_window lmi_seen_by_group(const lmi_operand *operand, bool is_turned)
{
    lmi_window seen = operand->window;
    seen.frame = lmi_frame_within(
        seen.frame, is_turned ? lmi_frame_within(operand->frame, LMI_TURNED) : operand->frame);
    return seen;
}

#endif
