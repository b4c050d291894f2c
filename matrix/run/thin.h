/* What a GPU's product of a matrix and a vector gains from knowing the steps around it. */
#ifndef LMI_RUN_THIN_H
#define LMI_RUN_THIN_H

#include "matrix/plan/plan.h"

/* A x and A' y of one large matrix are twins, and share a task that reads it once. The first heads
 * the group as usual. The second is its last member, and has no epilogue. */
bool lmi_is_twin(const lmi_plan *plan, const lmi_group *group, const lmi_group *lone);
bool lmi_has_twin(const lmi_plan *plan, const lmi_group *group);

/* lmi_merge for a group that a product heads. If the plan is a graph that never writes the matrix,
 * as with a model's weights, the task may read it before the one ahead has ended. */
lmi_task lmi_merge_product(lmi_plan *plan, const lmi_group *group, const lm_rng_state *draws);

#endif
