/* Statements on a GPU wait in one queue, so that those of a loop can be fused and launched
 * together. Until it is flushed, their matrices are as they were before them. Hold the lock. */
#ifndef LMI_QUEUE_H
#define LMI_QUEUE_H

#include "matrix/plan/plan.h"

/* Runs an open plan on the GPU, now or later. After an error it has not run, and never will. */
lm_status lmi_queue(lmi_plan *plan);

/* Flushes the queue, and gives back all that is kept for later statements. */
lm_status lmi_release_queue(void);

#endif
