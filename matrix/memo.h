/* A thread keeps the plans of its recent statements, since a loop issues the same ones again and
 * planning takes longer than a small statement's arithmetic. Hold the lock. */
#ifndef LMI_MEMO_H
#define LMI_MEMO_H

#include "matrix/node.h"
#include "matrix/plan.h"

/* Gives the plan that lmi_plan_statement would make. It is valid until the thread's next statement.
 */
lm_status lmi_recall_plan(const lmi_window *target, lmi_node *first, lmi_node *root,
                          lmi_plan **plan);

/* An empty plan that lasts as long, for a statement that is not kept. */
lmi_plan *lmi_spare_plan(void);

#endif
