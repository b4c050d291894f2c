/* Waiting for the GPU, and handing the errors that it met to their threads. Hold the lock. */
#ifndef LMI_SYNC_H
#define LMI_SYNC_H

#include <lazymat.h>

/* Comes before queueing work that checks its data. If another thread's may still be in the queue,
 * it waits for that. */
lm_status lmi_claim_faults(void);

/* lmi_flush for a caller that cannot fail. If statements are lost, lmi_finish tells of it. */
void lmi_flush_quietly(void);

/* Returns a fault of the GPU, or an error of the data that is this thread's; see lmi_gpu.finish. */
lm_status lmi_finish(bool always_wait);

#endif
