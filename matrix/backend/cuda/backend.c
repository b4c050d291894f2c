/* The CUDA back end's table of functions. */
#include "matrix/backend/cuda/backlog.h"
#include "matrix/backend/cuda/driver.h"
#include "matrix/backend/cuda/jobs.h"

static lm_status workspace_bytes(const lmi_task *task, int64_t *bytes)
{
    const lmi_call *call = &task->call;
    const lm_status status = lmi_cuda_enter();
    if (task->kind == LMI_GENERAL)
        *bytes = lmi_own_workspace_bytes(lmi_cuda.card, task);
    if (status || task->kind == LMI_GENERAL ||
        lmi_layer_workspace_bytes(lmi_cuda.card, task, bytes))
        return status;
    return lmi_is_system(call->how.kind) ? lmi_system_workspace_bytes(call, bytes)
                                         : lmi_factorisation_workspace_bytes(call, bytes);
}

static bool takes_epilogue(const lmi_task *task)
{
    return lmi_card_takes_epilogue(lmi_cuda.card, task);
}

/* Preparing the task made the context current. */
static lm_status run(const lmi_task *task)
{
    lmi_cuda.may_fault |= lmi_cuda_may_fault(task);
    return lmi_launch_task(task, lmi_cuda.stream);
}

static lm_status finish(bool always_wait)
{
    lm_status status;
    if (!always_wait && !lmi_cuda.may_fault)
        return LM_OK;
    if ((status = lmi_cuda_enter()) || (status = LMI_CUDA(cuStreamSynchronize, lmi_cuda.stream)))
        return status;
    if ((status = lmi_check_links()))
        return status;
    const lmi_faults faults = *lmi_cuda.faults;
    *lmi_cuda.faults = (lmi_faults){0};
    lmi_cuda.may_fault = false;
    for (int kind = 0; kind < LMI_FAULTS; kind++)
        if (faults.limits[kind])
            return lmi_fail_data((lmi_fault)kind, faults.limits[kind]);
    return LM_OK;
}

static size_t free_bytes(void)
{
    size_t unused, all;
    return lmi_cuda_enter() || LMI_CUDA(cuMemGetInfo, &unused, &all) ? 0 : unused;
}

static void *stream(void) { return lmi_cuda.stream; }
static const char *name(void) { return lmi_cuda.name; }

const lmi_gpu *lmi_cuda_open(void)
{
    static lmi_gpu gpu = {.workspace_bytes = workspace_bytes,
                          .takes_epilogue = takes_epilogue,
                          .prepare = lmi_cuda_prepare,
                          .run = run,
                          .finish = finish,
                          .build_graph = lmi_cuda_build_graph,
                          .patch_graph = lmi_cuda_patch_graph,
                          .run_graph = lmi_cuda_run_graph,
                          .free_graph = lmi_cuda_free_graph,
                          .check_address = lmi_cuda_check_address,
                          .links = lmi_cuda_links,
                          .stream = stream,
                          .name = name};
    if (lmi_driver_open())
        return NULL;
    gpu.allocator = lmi_cuda_allocator;
    gpu.allocator.capacity = lmi_cuda.memory;
    gpu.link = lmi_cuda_link;
    return lmi_with_backlog(&gpu,
                            (lmi_backlog_needs){lmi_cuda_begin, lmi_is_compiling, free_bytes});
}

const char *lmi_cuda_version(void)
{
    static _Thread_local char version[24];
    snprintf(version, sizeof version, "%d.%d", CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
    return version;
}
