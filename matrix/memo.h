/* A thread keeps the plans of its recent statements, since a loop issues the same ones again and
 * planning takes longer than a small statement's arithmetic. Hold the lock. */
#ifndef LMI_MEMO_H
#define LMI_MEMO_H

#include "matrix/node.h"
#include "matrix/plan.h"

typedef struct lmi_memo lmi_memo;

/* Gives the plan that lmi_plan_statement would make: from the memo, which this makes if it is NULL,
 * or else in `spare`. It is valid until the next call. */
lm_status lmi_recall_plan(lmi_memo **memo, lmi_plan *spare, const lmi_window *target,
                          lmi_node *first, lmi_node *root, lmi_plan **plan);

void lmi_memo_free(lmi_memo *memo);

#endif
