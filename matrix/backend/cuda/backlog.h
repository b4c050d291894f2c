/* Work for a GPU waits in a backlog while its kernels compile, so that the caller can go on and all
 * the kernels that it needs before its next read compile side by side. The same kernels run in the
 * same order as they would have. */
#ifndef LMI_BACKLOG_H
#define LMI_BACKLOG_H

#include "matrix/backend/gpu.h"

typedef struct {
    /* As `prepare`, but it may set *is_pending rather than wait for a kernel. */
    lm_status (*begin)(const lmi_task *tasks, int count, bool *is_pending);

    /* Whether any kernel that was begun is still to come. */
    bool (*is_compiling)(void);

    size_t (*free_bytes)(void);
} lmi_backlog_needs;

/* Gives the back end that stands in front of `gpu`. A process has one. */
const lmi_gpu *lmi_with_backlog(const lmi_gpu *gpu, lmi_backlog_needs needs);

#endif
