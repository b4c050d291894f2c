/* The state that all threads share, and the one lock that guards it, memmgr/ and the handles. */
#ifndef LMI_RUNTIME_H
#define LMI_RUNTIME_H

#include "matrix/backend/gpu.h"
#include "matrix/base/lock.h"

typedef struct {
    const lmi_gpu *gpu; /* NULL until a GPU is in use */
    int gpu_turn,
        gpu_count; /* it is the one at that place among so many, counted round and round */
    lm_matmul_mode matmul_mode;
    uint64_t kernels, compiles, graph_builds, plans;
    uint64_t host_moves;    /* of matrices, which tasks that are bound on the CPU point into */
    uint64_t scratch_moves; /* of the back end's own memory and links, which graphs point into */

    /* Of the statements that wait in run/queue.c. */
    lm_status (*flush)(void); /* runs them; NULL while there are none */
    bool is_flushing, queue_checks_data;
    size_t freed_in_queue; /* bytes of freed matrices that they still use */
} lmi_runtime_state;

extern lmi_runtime_state lmi_runtime;

void lmi_lock(void);

/* Hands the waiting statements to the GPU. Those that lack memory or a kernel go on waiting. */
static inline lm_status lmi_flush(void) { return lmi_runtime.flush ? lmi_runtime.flush() : LM_OK; }

/* Unlocks, and then reports the error if status is one. */
lm_status lmi_leave(const char *operation, lm_status status);

/* Takes what CPU tasks and transfers would take at their first use. Work that writes in several
 * steps calls this first, so that it cannot run out of memory between them. */
lm_status lmi_reserve_working_memory(void);

/* Whether the GPU could take that many more bytes and still be far from full. */
static inline bool lmi_has_ample_room(size_t bytes)
{
    const lmi_pool *pool = &lmi_memory.pools[LM_GPU];
    return pool->in_use + bytes <= lmi_pool_ceiling(pool) / 4 * 3;
}

/* The error of a buffer that found no room on `device`, with the figures. */
lm_status lmi_no_room(const lmi_buffer *buffer, lm_device device);

static inline lm_status lmi_reserve(lmi_buffer *buffer, lm_device device)
{
    return lmi_buffer_reserve(buffer, device) ? LM_OK : lmi_no_room(buffer, device);
}

/* Whether a call to the GPU back end failed for want of room that has now been made. */
static inline bool lmi_may_retry(lm_status status)
{
    return status == LM_ERR_MEMORY && lmi_make_way_for_driver();
}

#endif
