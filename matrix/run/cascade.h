/* Which steps make up a cascade: see backend/cascade.h. */
#ifndef LMI_RUN_CASCADE_H
#define LMI_RUN_CASCADE_H

#include "matrix/plan/plan.h"

/* The group of one reduction, which is bound as `task`. */
lmi_group lmi_cascade_of(const lmi_plan *plan, int step, const lmi_task *task);

/* Adds a lone step to a group, if one of them is a cascade and the other is that or has only maps.
 */
bool lmi_join_cascade(const lmi_plan *plan, lmi_group *group, const lmi_group *lone);

/* Whether a member is a map with one element for each of the cascade's lines. */
bool lmi_is_once_a_line(const lmi_plan *plan, const lmi_group *cascade, lmi_member member);

#endif
