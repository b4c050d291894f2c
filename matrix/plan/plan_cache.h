/* A thread keeps the plans of its recent statements, since a loop issues the same ones again and
 * planning takes longer than a small statement's arithmetic. Hold the lock. */
#ifndef LMI_PLAN_CACHE_H
#define LMI_PLAN_CACHE_H

#include "matrix/plan/plan.h"
#include "matrix/plan/repeats.h"

/* Gives the plan that lmi_plan_statement would make, unless the statement's targets overlap. It is
 * valid until the thread's next statement. */
lm_status lmi_recall_plan(const lmi_graph *graph, lmi_plan **plan);

/* The same for an assignment that has not been gathered, if it is just the one that was expected.
 * This alone is called without the lock. It gives NULL, or else the plan with the lock taken and
 * the nodes in *list, for lmi_spend_list. */
lmi_plan *lmi_recall_repeat(const lmi_assignment *assignment, lmi_slot **list);

/* Frees those of this thread. */
void lmi_forget_plans(void);

#endif
