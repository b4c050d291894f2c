/* Factorisations, through cuSOLVER. They run on the one queue, and never in a graph. */
#include <cusolverDn.h>
#include <stdlib.h>

#include "matrix/cuda/compiler.h"
#include "matrix/cuda/driver.h"
#include "matrix/runtime.h"

#define WITH_QUERY(X, name) X(name) X(name##_bufferSize)
#define FUNCTIONS(X)                \
    X(cusolverDnCreate)             \
    X(cusolverDnCreateParams)       \
    X(cusolverDnSetStream)          \
    WITH_QUERY(X, cusolverDnXpotrf) \
    WITH_QUERY(X, cusolverDnXgetrf) \
    WITH_QUERY(X, cusolverDnXgeqrf) \
    WITH_QUERY(X, cusolverDnSorgqr) \
    WITH_QUERY(X, cusolverDnDorgqr) \
    WITH_QUERY(X, cusolverDnXsyevd) \
    WITH_QUERY(X, cusolverDnXgesvd)

static struct {
    FUNCTIONS(LMI_FUNCTION_POINTER)
} cusolver;

enum { SCREENING_ROWS_OF_BLOCKS = 512 };

static cusolverDnHandle_t handle;
static cusolverDnParams_t params;
static CUfunction screen, finish;

/* Each factorisation is waited for, so they can all share this. */
static void *host_workspace;
static size_t host_bytes;

/* Even the 64-bit functions count some things in int, and refuse what does not fit. */
static lm_status fail_size(const char *function)
{
    return lmi_fail(LM_ERR_SHAPE,
                    "%s refused its arguments: the matrix may be too large for cuSOLVER", function);
}

static lm_status check(cusolverStatus_t result, const char *function)
{
    if (result == CUSOLVER_STATUS_SUCCESS)
        return LM_OK;
    if (result == CUSOLVER_STATUS_INVALID_VALUE)
        return fail_size(function);
    return lmi_fail(result == CUSOLVER_STATUS_ALLOC_FAILED ? LM_ERR_MEMORY : LM_ERR_DEVICE,
                    "%s failed with cuSOLVER's status %d", function, (int)result);
}

#define CUSOLVER(function, ...) check(cusolver.function(__VA_ARGS__), #function)

static lm_status load_checks(void)
{
    char *code = NULL;
    size_t size;
    CUmodule module;
    lm_status status = lmi_compile("#include \"matrix/cuda/kernels/verdict.cu\"\n", &code, &size);
    if (!status && !(status = LMI_CUDA(cuModuleLoadData, &module, code)) &&
        !(status = LMI_CUDA(cuModuleGetFunction, &screen, module, "screen")))
        status = LMI_CUDA(cuModuleGetFunction, &finish, module, "finish");
    free(code);
    lmi_runtime.compiles += !status;
    return status;
}

/* After a failure, it goes on from where it stopped. */
static lm_status open_cusolver(void)
{
    static const char *const names[] = {FUNCTIONS(LMI_FUNCTION_NAME)};
    lm_status status = LM_OK;
    if (!handle) {
        cusolverDnHandle_t made = NULL;
        status =
            lmi_open_library("cusolver", CUSOLVER_VER_MAJOR, names, &cusolver, sizeof cusolver);
        if (!status && !(status = CUSOLVER(cusolverDnCreate, &made)) &&
            !(status = CUSOLVER(cusolverDnSetStream, made, lmi_cuda.stream)) &&
            !(status = CUSOLVER(cusolverDnCreateParams, &params)))
            handle = made;
    }
    return status || finish ? status : load_checks();
}

typedef struct {
    size_t gpu, host;
} workspace_sizes;

/* A query takes its function's arguments, and then the sizes in place of the workspaces. */
#define QUERY_OR_RUN(function, ...)                                                             \
    (sizes ? CUSOLVER(function##_bufferSize, handle, params, __VA_ARGS__, type, &sizes->gpu,    \
                      &sizes->host)                                                             \
           : CUSOLVER(function, handle, params, __VA_ARGS__, type, work, bytes, host_workspace, \
                      host_bytes, info))

/* Given `sizes`, it only asks for them. */
static lm_status factorise(const lmi_call *call, workspace_sizes *sizes)
{
    const lmi_dense x = call->x, *out = call->others;
    const cudaDataType type = call->is_f32 ? CUDA_R_32F : CUDA_R_64F;
    const cublasFillMode_t uplo =
        call->how.is_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    const bool vectors = call->how.wants_vectors;
    const signed char job = vectors ? 'S' : 'N';
    const size_t bytes = (size_t)call->workspace_bytes;
    void *list = sizes ? NULL : lmi_list_of(call);
    void *work = sizes ? NULL : call->scratch + lmi_workspace_offset(call);
    int *info = sizes ? NULL : &lmi_verdict_of(call)->info;
    switch (call->how.kind) {
    case LMI_CHOLESKY:
        return QUERY_OR_RUN(cusolverDnXpotrf, uplo, x.rows, type, x.data, x.ld);
    case LMI_LU:
        return sizes ? CUSOLVER(cusolverDnXgetrf_bufferSize, handle, params, x.rows, x.cols, type,
                                x.data, x.ld, type, &sizes->gpu, &sizes->host)
                     : CUSOLVER(cusolverDnXgetrf, handle, params, x.rows, x.cols, type, x.data,
                                x.ld, list, type, work, bytes, host_workspace, host_bytes, info);
    case LMI_QR:
        return QUERY_OR_RUN(cusolverDnXgeqrf, x.rows, x.cols, type, x.data, x.ld, type, list);
    case LMI_EIGH:
        return QUERY_OR_RUN(cusolverDnXsyevd,
                            vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR, uplo,
                            x.rows, type, x.data, x.ld, type, out[0].data);
    default:
        return QUERY_OR_RUN(cusolverDnXgesvd, job, job, x.rows, x.cols, type, x.data, x.ld, type,
                            out[0].data, type, out[1].data, vectors ? out[1].ld : x.rows, type,
                            out[2].data, vectors ? out[2].ld : x.cols);
    }
}

static bool forms_q(const lmi_call *call)
{
    return call->how.kind == LMI_QR && call->how.wants_vectors;
}

static lm_status length_to_form_q(const lmi_call *call, int *length)
{
    const lmi_dense x = call->x;
    const int k = lmi_shorter_side(call);
    return call->is_f32 ? CUSOLVER(cusolverDnSorgqr_bufferSize, handle, x.rows, k, k, x.data, x.ld,
                                   NULL, length)
                        : CUSOLVER(cusolverDnDorgqr_bufferSize, handle, x.rows, k, k, x.data, x.ld,
                                   NULL, length);
}

static lm_status form_q(const lmi_call *call)
{
    const lmi_dense x = call->x;
    void *tau = lmi_list_of(call), *work = call->scratch + lmi_workspace_offset(call);
    int k = lmi_shorter_side(call), length = 0, *info = &lmi_verdict_of(call)->info;
    const lm_status status = length_to_form_q(call, &length);
    if (status)
        return status;
    return call->is_f32 ? CUSOLVER(cusolverDnSorgqr, handle, x.rows, k, k, x.data, x.ld, tau, work,
                                   length, info)
                        : CUSOLVER(cusolverDnDorgqr, handle, x.rows, k, k, x.data, x.ld, tau, work,
                                   length, info);
}

lm_status lmi_cuda_workspace_bytes(const lmi_call *call, int64_t *bytes)
{
    workspace_sizes sizes = {0};
    int length = 0;
    lm_status status;
    if ((status = lmi_cuda_enter()) || (status = open_cusolver()) ||
        (status = factorise(call, &sizes)) ||
        (forms_q(call) && (status = length_to_form_q(call, &length))))
        return status;
    if (length < 0)
        return fail_size("orgqr");
    if (sizes.host > host_bytes) {
        void *larger = realloc(host_workspace, sizes.host);
        if (!larger)
            return lmi_out_of_host_memory();
        host_workspace = larger;
        host_bytes = sizes.host;
    }
    const int64_t for_q = (int64_t)length * (call->is_f32 ? 4 : 8);
    *bytes = for_q > (int64_t)sizes.gpu ? for_q : (int64_t)sizes.gpu;
    return LM_OK;
}

static lm_status launch(CUfunction kernel, const lmi_call *call, int threads, int rows_of_blocks)
{
    return LMI_CUDA(cuLaunchKernel, kernel, ((unsigned)threads + LMI_BLOCK - 1) / LMI_BLOCK,
                    (unsigned)rows_of_blocks, 1, LMI_BLOCK, 1, 1, 0, lmi_cuda.stream,
                    (void *[]){(void *)call}, NULL);
}

/* Asking for the workspace opened the library. */
lm_status lmi_launch_factorisation(const lmi_call *call)
{
    const int cols = call->x.cols;
    lm_status status;
    if ((status = LMI_CUDA(cuMemsetD8Async, lmi_address(call->scratch), 0, sizeof(lmi_verdict),
                           lmi_cuda.stream)) ||
        (status = launch(screen, call, call->x.rows,
                         cols < SCREENING_ROWS_OF_BLOCKS ? cols : SCREENING_ROWS_OF_BLOCKS)) ||
        (status = factorise(call, NULL)) || (status = launch(finish, call, cols, 1)))
        return status;
    return forms_q(call) ? form_q(call) : LM_OK;
}
