/* Merging steps into fewer tasks for a GPU. The plan stays as it is, so its steps can always run
 * one by one instead, and with the same result to the last bit. Hold the lock. */
#ifndef LMI_FUSE_H
#define LMI_FUSE_H

#include "matrix/plan/plan.h"

/* Whether one writes what the other reads or writes. */
bool lmi_groups_conflict(const lmi_plan *plan, const lmi_group *a, const lmi_group *b);

/* Adds the group of one step to that of some earlier ones, if they can share a task. */
bool lmi_join(const lmi_plan *plan, lmi_group *group, const lmi_group *lone);

/* Whether the step after these could share a task with some, and should be made ready with them. */
bool lmi_may_fuse(const lmi_plan *plan, lmi_span steps);

/* Binds steps that are held on the GPU, as lmi_bind does, and fills the plan's groups, in an order
 * in which they can run. */
lm_status lmi_group_steps(lmi_plan *plan, lmi_span steps, const lm_rng_state *draws);

/* The task of a group whose steps are bound. Its formulas take room until lmi_forget_merged. */
lmi_task lmi_task_of_group(lmi_plan *plan, const lmi_group *group, const lm_rng_state *draws);

static inline void lmi_forget_merged(lmi_plan *plan)
{
    plan->merged_code.count = plan->merged_inputs.count = plan->merged_numbers.count = 0;
}

/* Turns the tasks of the bound steps into those of the groups: task g is then that of group g. */
void lmi_make_tasks(lmi_plan *plan, const lm_rng_state *draws);

#endif
