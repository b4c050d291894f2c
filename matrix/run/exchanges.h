/* Running the steps by which a cluster's members exchange matrices. Hold the lock. */
#ifndef LMI_EXCHANGES_H
#define LMI_EXCHANGES_H

#include "matrix/backend/cluster/exchange.h"
#include "matrix/plan/plan.h"

static inline bool lmi_is_exchange(const lmi_step *step)
{
    return step->kind == LMI_GENERAL && step->kernel->on_cpu == lmi_cpu_exchange;
}

/* Before each statement of a cluster of several. The first links the members' GPUs, if it can. */
lm_status lmi_prepare_exchanges(void);
void lmi_end_exchanges(bool is_orderly);

/* Whether exchanges on a GPU are its own tasks, and so can be part of a graph. */
bool lmi_gpus_are_linked(void);

/* Runs a task that is bound on the GPU: there, or else through the host. */
lm_status lmi_exchange_from_gpu(const lmi_task *task);

/* Between linked GPUs, compares the headers of all the plan's exchanges with the other members'
 * before any of them runs. So it does not matter if only some members run the plan as a graph. */
lm_status lmi_agree_on_exchanges(const lmi_plan *plan);

/* On the CPU, an exchange starts as soon as its matrix is ready, and is waited for only when that
 * is needed again. The second of these comes before each run of steps, even if they are exchanges,
 * and the last returns the status of it all. On either device, that gives the cluster up if the run
 * has failed while the others still count on one of its exchanges. */
lm_status lmi_begin_overlap(lmi_plan *plan);
lm_status lmi_reach_steps(const lmi_plan *plan, lmi_span steps);
lm_status lmi_end_overlap(lmi_plan *plan, lm_status status);

#endif
