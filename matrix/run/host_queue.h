/* On the CPU, large maps wait for the statements after them, and all then go through the cache
 * together, band by band. They run with the lock held, so only a program with one thread does this.
 */
#ifndef LMI_HOST_QUEUE_H
#define LMI_HOST_QUEUE_H

#include "matrix/base/runtime.h"
#include "matrix/run/bands.h"

/* Whether lmi_queue_on_host could do anything but run the plan. */
static inline bool lmi_concerns_host_queue(const lmi_plan *plan)
{
    return lmi_runtime.flush || (plan->steps.count == 1 && lmi_may_start_bands(plan->steps.items));
}

/* Runs an open plan on the CPU, now or later. After an error it has not run, and never will. */
lm_status lmi_queue_on_host(lmi_plan *plan);

#endif
