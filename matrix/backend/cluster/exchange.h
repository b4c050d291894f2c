/* The step by which members sum or share a matrix in place. It is an own kernel with no inputs, and
 * its output is one matrix of whole columns: a run of memory, with any padding. */
#ifndef LMI_EXCHANGE_H
#define LMI_EXCHANGE_H

#include "matrix/backend/cluster/errands.h"
#include "matrix/backend/task.h"

/* The kernel's parameters. */
enum { LMI_EXCHANGE_KIND, LMI_EXCHANGE_FROM };

/* It waits until the exchange is over. */
lmi_cpu_kernel lmi_cpu_exchange;

static inline bool lmi_is_exchange_task(const lmi_task *task)
{
    return task->kind == LMI_GENERAL && task->kernel->on_cpu == lmi_cpu_exchange;
}

/* Its data is that of the task, on whichever device that is. */
lmi_errand lmi_errand_of(const lmi_general *exchange);

#endif
