/* Making one task of the steps that fuse.c has grouped. */
#ifndef LMI_MERGE_H
#define LMI_MERGE_H

#include "matrix/plan/plan.h"

/* Makes the task of a group from those of its steps. */
lmi_task lmi_merge(lmi_plan *plan, const lmi_group *group, const lm_rng_state *draws);

/* The cascade that does a bound reduction and nothing else. */
lmi_task lmi_lone_cascade(lmi_plan *plan, lmi_task reduction);

/* Gives a task the epilogue that only stores its result. */
void lmi_add_plain_epilogue(lmi_plan *plan, lmi_task *task, const lmi_window *out);

/* Whether a temporary that the group stores is read by no step after or among the group's. */
bool lmi_stays_inside(const lmi_plan *plan, const lmi_group *group, const lmi_operand *stored);

#endif
