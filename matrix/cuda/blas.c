/* Products, through cuBLAS. */
#include <cublas_v2.h>

#include "matrix/cuda/driver.h"

#define FUNCTIONS(X)         \
    X(cublasCreate)          \
    X(cublasGetStatusString) \
    X(cublasSetStream)       \
    X(cublasSetWorkspace)    \
    X(cublasGemmEx)

static struct {
    FUNCTIONS(LMI_FUNCTION_POINTER)
} cublas;

/* With a workspace of ours, cuBLAS allocates nothing while it runs or is captured. */
enum { WORKSPACE_BYTES = 32 << 20 };

static cublasHandle_t handle;
static CUstream handles_stream;
static void *workspaces[LMI_LANES];

static lm_status check(cublasStatus_t result, const char *function)
{
    if (result == CUBLAS_STATUS_SUCCESS)
        return LM_OK;
    return lmi_fail(result == CUBLAS_STATUS_ALLOC_FAILED ? LM_ERR_MEMORY : LM_ERR_DEVICE, "%s: %s",
                    function, cublas.cublasGetStatusString(result));
}

#define CUBLAS(function, ...) check(cublas.function(__VA_ARGS__), #function)

static lm_status open_cublas(void)
{
    static const char *const names[] = {FUNCTIONS(LMI_FUNCTION_NAME)};
    cublasHandle_t made = NULL;
    lm_status status = lmi_open_library("cublas", CUBLAS_VER_MAJOR, names, &cublas, sizeof cublas);
    if (!status && !(status = CUBLAS(cublasCreate, &made)))
        handle = made;
    return status;
}

lm_status lmi_prepare_product(const lmi_task *task)
{
    const lm_status status = handle ? LM_OK : open_cublas();
    if (status || workspaces[task->lane])
        return status;
    return lmi_cuda_allocate(WORKSPACE_BYTES, &workspaces[task->lane]);
}

/* Tensor cores, which run TF32 and f64, are much faster on sizes that are multiples of 16 bytes.
 * Plain f32 gains nothing, and small products lose more to zeroing the fringe than they gain. */
static bool gains_from_padding(const lmi_task *task)
{
    const lmi_product *p = &task->product;
    const int per_16_bytes = task->out.type == LM_F32 ? 4 : 2;
    const double volume = (double)p->m * p->n * p->k;
    const double padded = (double)p->padded_m * p->padded_n * p->padded_k;
    if ((p->m | p->n | p->k) % per_16_bytes == 0 || (task->out.type == LM_F32 && !p->tf32))
        return false;
    return p->tf32 ? volume > 5e8 && padded < 1.5 * volume : volume > 4e9 && padded < 1.1 * volume;
}

static lm_status use_stream(CUstream stream, int lane)
{
    lm_status status;
    if (stream == handles_stream)
        return LM_OK;
    handles_stream = NULL;
    if ((status = CUBLAS(cublasSetStream, handle, stream)) || /* which drops the workspace */
        (status = CUBLAS(cublasSetWorkspace, handle, workspaces[lane], WORKSPACE_BYTES)))
        return status;
    handles_stream = stream;
    return LM_OK;
}

lm_status lmi_launch_product(const lmi_task *task, CUstream stream)
{
    const lmi_product *p = &task->product;
    const bool pads = gains_from_padding(task), is_f32 = task->out.type == LM_F32;
    const lmi_number alpha = lmi_number_of(p->alpha, task->out.type);
    const lmi_number beta = lmi_number_of(p->beta, task->out.type);
    const cudaDataType type = is_f32 ? CUDA_R_32F : CUDA_R_64F;
    const cublasComputeType_t precision = !is_f32   ? CUBLAS_COMPUTE_64F
                                          : p->tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                    : CUBLAS_COMPUTE_32F;
    lm_status status = use_stream(stream, task->lane);
    for (int operand = 0; operand < 2 && !status && pads && p->padded_k > p->k; operand++)
        status = lmi_cuda_fill(lmi_product_fringe(task, operand), 0, stream);
    if (status)
        return status;
    return CUBLAS(cublasGemmEx, handle, p->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N,
                  p->transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N, pads ? p->padded_m : p->m,
                  pads ? p->padded_n : p->n, pads ? p->padded_k : p->k, &alpha, p->a, type, p->lda,
                  p->b, type, p->ldb, &beta, task->out.data, type, (int)task->out.dj, precision,
                  CUBLAS_GEMM_DEFAULT);
}
