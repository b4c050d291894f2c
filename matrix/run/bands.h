/* On the CPU, large steps that would be one task on a GPU run band by band. Hold the lock. */
#ifndef LMI_RUN_BANDS_H
#define LMI_RUN_BANDS_H

#include "matrix/backend/cpu/cpu.h"
#include "matrix/plan/plan.h"

/* A smaller domain stays in the caches anyway. */
static inline bool lmi_may_start_bands(const lmi_step *step)
{
    return step->rows * step->cols * step->count >= 1 << 19 && lmi_has_formula(step->kind);
}

/* The first few of some steps, if they can run that way, and otherwise a group with none. */
lmi_group lmi_group_for_bands(const lmi_plan *plan, lmi_span steps);

/* Binds such a group, which has memory. False if the back end will not take it. */
bool lmi_bind_bands(lmi_plan *plan, const lmi_group *group, lmi_bands *bands);

#endif
