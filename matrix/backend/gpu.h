/* A GPU back end, as the core sees it. All work goes into one queue, and the core holds its lock
 * during each call. A function that fails has recorded why, with lmi_fail. */
#ifndef LMI_GPU_H
#define LMI_GPU_H

#include "matrix/backend/task.h"
#include "memmgr/buffer.h"

typedef struct lmi_gpu_graph lmi_gpu_graph;

/* How the GPUs of a cluster's members reach each other. Once they are connected, exchanges are
 * tasks like any other. The first member makes the name, which has room as a header's text does. */
typedef struct {
    lm_status (*make_name)(char *name);
    lm_status (*connect)(const char *name);
    void (*disconnect)(void);
    void (*cut)(void); /* from any thread, without the lock: work that waits for others ends */
} lmi_links;

typedef struct {
    lmi_allocator allocator;
    lmi_link link;

    /* What a factorisation or an own kernel wants. This comes before its operands have memory.
     * A call's own workspace_bytes is then the most that it should want for the sake of speed. */
    lm_status (*workspace_bytes)(const lmi_task *task, int64_t *bytes);

    /* Whether the task, which is of a kind that may take an epilogue, must be given one. */
    bool (*takes_epilogue)(const lmi_task *task);

    /* Does all that can fail for want of memory or of a kernel, so that `run` need not. While
     * kernels compile, this and `workspace_bytes` let go of the lock, except in a flush. */
    lm_status (*prepare)(const lmi_task *tasks, int count);
    lm_status (*run)(const lmi_task *task);

    /* Whether other threads might wait for the compiler if a flush prepared the tasks now. If so,
     * their kernels are on their way. It may be NULL. */
    bool (*would_stall)(const lmi_task *tasks, int count);

    /* Returns an error that queued work met. Unless `always_wait`, it waits for that work only if
     * some of it checks its data. */
    lm_status (*finish)(bool always_wait);

    /* A graph keeps what it needs of the tasks, which are prepared. None is a factorisation. */
    lm_status (*build_graph)(const lmi_task *tasks, int count, lmi_gpu_graph **graph);
    /* Puts a task in the place of the graph's task `index`, for later runs. False if their kernels
     * differ too much, or are a library's, and the graph must then be freed. */
    bool (*patch_graph)(lmi_gpu_graph *graph, int index, lmi_task *task);
    lm_status (*run_graph)(lmi_gpu_graph *graph);
    void (*free_graph)(lmi_gpu_graph *graph);

    /* LM_ERR_ARGUMENT unless kernels can reach the address. */
    lm_status (*check_address)(const void *gpu);
    const lmi_links *(*links)(void); /* NULL if it has none */
    void *(*stream)(void);
    const char *(*name)(void);
} lmi_gpu;

/* Starts the CUDA back end, or records why there is none and gives NULL. */
const lmi_gpu *lmi_cuda_open(void);
const char *lmi_cuda_version(void);

/* Takes the place of CUDA, if it comes before any other call. For tests. */
void lmi_use_gpu(const lmi_gpu *gpu);

/* A back end may run a product at its padded sizes, once it has zeroed this part of operand 0 (a)
 * and of operand 1 (b): what lies past k, which could otherwise turn every sum into NaN. */
static inline lmi_runs lmi_product_fringe(const lmi_task *task, int operand)
{
    const lmi_product *p = &task->product;
    const size_t size = lmi_type_size(lmi_factor_type(task)), k = (size_t)p->k;
    const size_t extra = (size_t)p->padded_k - k, outer = (size_t)(operand ? p->n : p->m);
    const size_t pitch = (size_t)(operand ? p->ldb : p->lda) * size;
    char *data = (char *)(operand ? p->b : p->a);
    if (operand ? !p->transpose_b : p->transpose_a) /* k runs down the columns */
        return (lmi_runs){NULL, data + k * size, extra * size, outer, pitch};
    return (lmi_runs){NULL, data + k * pitch, outer * size, extra, pitch};
}

#endif
