/* Which tasks of a GPU graph may run side by side. */
#ifndef LMI_LANES_H
#define LMI_LANES_H

#include "matrix/plan/plan.h"

/* Spreads the plan's first `count` tasks over lanes, with an edge wherever one writes what another
 * reads or writes. They are those of its groups, and then perhaps one for each generator. It may
 * reorder the groups with their tasks. */
void lmi_schedule(const lmi_plan *plan, int count);

#endif
