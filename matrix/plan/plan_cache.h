/* A thread keeps the plans of its recent statements, since a loop issues the same ones again and
 * planning takes longer than a small statement's arithmetic. Hold the lock. */
#ifndef LMI_PLAN_CACHE_H
#define LMI_PLAN_CACHE_H

#include "matrix/expr/graph.h"
#include "matrix/plan/plan.h"

/* Gives the plan that lmi_plan_statement would make, unless the statement's targets overlap. It is
 * valid until the thread's next statement. */
lm_status lmi_recall_plan(const lmi_graph *graph, lmi_plan **plan);

/* Frees those of this thread. */
void lmi_forget_plans(void);

#endif
