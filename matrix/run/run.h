/* Running a plan. Hold the lock: it is let go while the CPU computes. */
#ifndef LMI_RUN_H
#define LMI_RUN_H

#include "matrix/plan/plan.h"

/* Checks the plan's matrices and generators, keeps them from being freed, and takes its streams.
 * After success, call lmi_close_plan with the outcome, which it returns. */
lm_status lmi_open_plan(lmi_plan *plan);
lm_status lmi_close_plan(lmi_plan *plan, lm_status status);

/* Runs an open plan, one step at a time. */
lm_status lmi_run_steps(lmi_plan *plan, lm_device device);

/* One step on matrices that are current on the host alone has nothing to hold, fetch or mark. */
bool lmi_is_settled_on_host(const lmi_plan *plan);

/* Runs such a step at once and with the lock held, if it is brief and was bound for the last run.
 * The plan is not open, but its matrices are known to exist. False if it has done nothing. */
bool lmi_run_if_brief(lmi_plan *plan, lm_status *status);

/* With a task to spare for each generator. */
static inline bool lmi_make_room_to_bind(lmi_plan *plan)
{
    return LMI_MAKE_ROOM(plan->tasks, plan->steps.count + plan->generators.count) &&
           LMI_MAKE_ROOM(plan->inputs, plan->operands.count) &&
           LMI_MAKE_ROOM(plan->layerings, plan->operands.count);
}

void lmi_release_temporaries(const lmi_plan *plan);

#endif
