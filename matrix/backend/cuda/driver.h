/* The CUDA driver, and what the back end's files share. It uses the primary context of its device,
 * as the CUDA runtime does, so the caller's own CUDA code can use the same memory. */
#ifndef LMI_DRIVER_H
#define LMI_DRIVER_H

#include <cuda.h>

#include "matrix/backend/cluster/exchange.h"
#include "matrix/backend/cuda/launcher.h"
#include "matrix/backend/cuda/library.h"
#include "matrix/backend/gpu.h"
#include "matrix/base/error.h"

#define LMI_DRIVER_FUNCTIONS(X)       \
    X(cuInit)                         \
    X(cuGetErrorString)               \
    X(cuDriverGetVersion)             \
    X(cuDeviceGet)                    \
    X(cuDeviceGetCount)               \
    X(cuDeviceGetName)                \
    X(cuDeviceGetAttribute)           \
    X(cuDeviceTotalMem)               \
    X(cuDevicePrimaryCtxRetain)       \
    X(cuCtxGetCurrent)                \
    X(cuCtxSetCurrent)                \
    X(cuMemAlloc)                     \
    X(cuMemGetInfo)                   \
    X(cuMemFree)                      \
    X(cuMemHostAlloc)                 \
    X(cuPointerGetAttribute)          \
    X(cuMemcpyHtoDAsync)              \
    X(cuMemcpyDtoHAsync)              \
    X(cuMemcpy2DAsync)                \
    X(cuMemsetD8Async)                \
    X(cuMemsetD2D8Async)              \
    X(cuStreamCreate)                 \
    X(cuStreamSynchronize)            \
    X(cuStreamWaitEvent)              \
    X(cuStreamBeginCapture)           \
    X(cuStreamGetCaptureInfo)         \
    X(cuStreamEndCapture)             \
    X(cuEventCreate)                  \
    X(cuEventDestroy)                 \
    X(cuEventRecord)                  \
    X(cuEventSynchronize)             \
    X(cuModuleLoadData)               \
    X(cuModuleGetFunction)            \
    X(cuFuncSetAttribute)             \
    X(cuLaunchKernel)                 \
    X(cuLaunchKernelEx)               \
    X(cuGraphInstantiate)             \
    X(cuTensorMapEncodeTiled)         \
    X(cuGraphExecKernelNodeSetParams) \
    X(cuGraphLaunch)                  \
    X(cuGraphDestroy)                 \
    X(cuGraphExecDestroy)

typedef struct {
    struct {
        LMI_DRIVER_FUNCTIONS(LMI_FUNCTION_POINTER)
    } call;
    CUcontext context;
    CUstream stream; /* the one queue; it also waits for the caller's default stream */
    lmi_card card;
    size_t memory;
    bool starts_early;  /* a kernel may start before the last has ended; see await_inputs */
    bool is_lowered[2]; /* the environment tells cuBLAS to cut f64, or f32, short */
    char name[320];
    volatile lmi_faults *faults; /* in pinned memory, which kernels write to directly */
    bool may_fault;              /* something queued checks its data */
} lmi_cuda_state;

extern lmi_cuda_state lmi_cuda;

lm_status lmi_cuda_fail(CUresult result, const char *function);

static inline lm_status lmi_cuda_check(CUresult result, const char *function)
{
    return result == CUDA_SUCCESS ? LM_OK : lmi_cuda_fail(result, function);
}

#define LMI_CUDA(function, ...) lmi_cuda_check(lmi_cuda.call.function(__VA_ARGS__), #function)

static inline CUdeviceptr lmi_address(const void *gpu) { return (CUdeviceptr)(uintptr_t)gpu; }

static inline bool lmi_cuda_may_fault(const lmi_task *task)
{
    return lmi_checks_data(task) || lmi_is_exchange_task(task);
}

/* driver.c */
lm_status lmi_driver_open(void);
lm_status lmi_cuda_enter(void); /* makes the context current on this thread */
lm_status lmi_cuda_allocate(size_t bytes, void **gpu);

/* memory.c */
extern const lmi_allocator lmi_cuda_allocator;
extern const lmi_link lmi_cuda_link;
lm_status lmi_cuda_fill(lmi_runs runs, uint8_t byte, CUstream stream);
lm_status lmi_cuda_check_address(const void *gpu);

/* blas.c. These need the context to be current, as does lmi_launch_task. */
lm_status lmi_prepare_blas(int lane);
size_t lmi_product_scratch_bytes(const lmi_task *task);
lm_status lmi_launch_product(const lmi_task *task, CUstream stream, void *scratch);
lm_status lmi_launch_blas_call(const lmi_call *call, CUstream stream, int lane);

/* solver.c. The first two are cuSOLVER's part of a factorisation, without the checks. */
typedef struct {
    void *list;
    char *memory;
    int64_t bytes;
    int *info;
} lmi_solver_work;

lm_status lmi_solver_workspace_bytes(const lmi_call *call, int64_t *bytes);
lm_status lmi_run_solver(const lmi_call *call, const lmi_solver_work *work);
lm_status lmi_factorisation_workspace_bytes(const lmi_call *call, int64_t *bytes);
lm_status lmi_launch_factorisation(const lmi_call *call);
lm_status lmi_read_outcome(const lmi_outcome *on_gpu, lmi_outcome *outcome); /* it waits */

/* systems.c */
lm_status lmi_system_workspace_bytes(const lmi_call *call, int64_t *bytes);
lm_status lmi_launch_system(const lmi_call *call);

/* links.c. The second is an error for good once the links have been cut. */
const lmi_links *lmi_cuda_links(void);
lm_status lmi_check_links(void);
lm_status lmi_launch_exchange(const lmi_task *task, CUstream stream);

/* launch.c */
lm_status lmi_cuda_prepare(const lmi_task *tasks, int count);
lm_status lmi_cuda_begin(const lmi_task *tasks, int count, bool *is_pending);
lm_status lmi_launch_task(const lmi_task *task, CUstream stream);

/* What receives the launches of a task, in place of the driver. */
typedef lm_status lmi_outlet(void *context, const CUlaunchConfig *config, CUfunction function,
                             void **parameters);

/* False, with nothing done, if the task is a library's. Otherwise it sets *status, which is an
 * error too if the task needs a kernel or scratch that has not been prepared. */
bool lmi_launch_through(lmi_outlet *outlet, void *context, const lmi_task *task, CUstream stream,
                        lm_status *status);

/* capture.c */
lm_status lmi_cuda_build_graph(const lmi_task *tasks, int count, lmi_gpu_graph **graph);
bool lmi_cuda_patch_graph(lmi_gpu_graph *graph, int index, lmi_task *task);
lm_status lmi_cuda_run_graph(lmi_gpu_graph *graph);
void lmi_cuda_free_graph(lmi_gpu_graph *graph);

#endif
