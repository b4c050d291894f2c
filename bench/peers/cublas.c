/* The workloads that CUDA's own libraries do in one call, on tight column-major buffers. */
#include "peer.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    char *data;
    int n;
    size_t element; /* bytes: of a float or a double */
} square;

typedef struct {
    square a, b, c;
    cublasHandle_t blas;
} operands;

static bool cuda_ok(cudaError_t status)
{
    if (status != cudaSuccess)
        note_failure("CUDA: %s", cudaGetErrorString(status));
    return status == cudaSuccess;
}

static bool blas_ok(cublasStatus_t status)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        note_failure("cuBLAS: %s", cublasGetStatusString(status));
    return status == CUBLAS_STATUS_SUCCESS;
}

static void sync_device(void) { cuda_ok(cudaDeviceSynchronize()); }

static size_t bytes_of(square m) { return (size_t)m.n * (size_t)m.n * m.element; }

static square new_square(int64_t n, size_t element)
{
    square m = {NULL, (int)n, element};
    if (cuda_ok(cudaMalloc((void **)&m.data, bytes_of(m))))
        cuda_ok(cudaMemset(m.data, 0, bytes_of(m)));
    return m;
}

static square random_square(int64_t n, size_t element)
{
    square m = new_square(n, element);
    void *host = failure() ? NULL : allocate(n * n, element);
    if (!host)
        return m;
    for (int64_t k = 0; k < n * n; k++) {
        if (element == sizeof(float))
            ((float *)host)[k] = (float)next_normal();
        else
            ((double *)host)[k] = next_normal();
    }
    cuda_ok(cudaMemcpy(m.data, host, bytes_of(m), cudaMemcpyHostToDevice));
    free(host);
    return m;
}

static void read_square(const void *matrix, window part, double *values)
{
    const square *m = matrix;
    size_t pitch = (size_t)m->n * m->element, width = (size_t)part.rows * m->element;
    const char *corner = m->data + (size_t)part.col * pitch + (size_t)part.row * m->element;
    void *host = allocate(part.rows * part.cols, m->element);
    if (host && cuda_ok(cudaMemcpy2D(host, width, corner, pitch, width, (size_t)part.cols,
                                     cudaMemcpyDeviceToHost)))
        for (int64_t k = 0; k < part.rows * part.cols; k++)
            values[k] = m->element == sizeof(float) ? ((float *)host)[k] : ((double *)host)[k];
    free(host);
}

static readable readable_of(const square *m) { return (readable){m, m->n, m->n, read_square}; }

static double seconds_of(void (*step)(void *), void *context)
{
    timed_work work = {step, sync_device, context};
    if (!failure())
        warm_up(&work);
    return failure() ? NAN : time_step(&work);
}

/* Times, checks and frees. */
static double run(operands *x, void (*step)(void *), void (*check)(outcome), double epsilon)
{
    double seconds = seconds_of(step, x);
    if (!failure())
        check((outcome){readable_of(&x->a), readable_of(&x->b), readable_of(&x->c), epsilon});
    cudaFree(x->a.data);
    cudaFree(x->b.data);
    cudaFree(x->c.data);
    return seconds;
}

static void gemm_step(void *context)
{
    const operands *x = context;
    const void *a = x->a.data, *b = x->b.data;
    void *c = x->c.data;
    int n = x->c.n;
    if (x->c.element == sizeof(float))
        blas_ok(cublasSgemm(x->blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &(float){1}, a, n, b, n,
                            &(float){0}, c, n));
    else
        blas_ok(cublasDgemm(x->blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &(double){1}, a, n, b, n,
                            &(double){0}, c, n));
}

static double gemm(int64_t n, size_t element, cublasMath_t mode, double epsilon)
{
    operands x = {.a = random_square(n, element),
                  .b = random_square(n, element),
                  .c = new_square(n, element)};
    if (!failure() && blas_ok(cublasCreate(&x.blas)))
        blas_ok(cublasSetMathMode(x.blas, mode));
    double seconds = run(&x, gemm_step, check_gemm, epsilon);
    if (x.blas)
        cublasDestroy(x.blas);
    return seconds;
}

static double gemm_f32(const int64_t *n)
{
    return gemm(*n, sizeof(float), CUBLAS_DEFAULT_MATH, FLT_EPSILON);
}

static double gemm_tf32(const int64_t *n)
{
    return gemm(*n, sizeof(float), CUBLAS_TF32_TENSOR_OP_MATH, tf32_epsilon(*n));
}

static double gemm_f64(const int64_t *n)
{
    return gemm(*n, sizeof(double), CUBLAS_DEFAULT_MATH, DBL_EPSILON);
}

static void copy_step(void *context)
{
    const operands *x = context;
    cuda_ok(cudaMemcpyAsync(x->c.data, x->a.data, bytes_of(x->a), cudaMemcpyDeviceToDevice, NULL));
}

static double copy(const int64_t *n)
{
    operands x = {.a = random_square(*n, sizeof(float)), .c = new_square(*n, sizeof(float))};
    return run(&x, copy_step, check_copy, 0);
}

static void alloc_step(void *bytes)
{
    void *memory = NULL;
    if (cuda_ok(cudaMalloc(&memory, *(size_t *)bytes)))
        cuda_ok(cudaFree(memory));
}

/* One block stays allocated, as in any real program. Without it the driver would map and unmap a
 * whole page for each pair of calls. */
static double alloc(const int64_t *n)
{
    size_t bytes = (size_t)*n;
    void *neighbour = NULL;
    cuda_ok(cudaMalloc(&neighbour, bytes));
    double seconds = seconds_of(alloc_step, &bytes);
    cudaFree(neighbour);
    return seconds;
}

int main(int argc, char **argv)
{
    static const peer_workload workloads[] = {
        {"gemm_f32_N", gemm_f32}, {"gemm_tf32_N", gemm_tf32}, {"gemm_f64_N", gemm_f64},
        {"copy_N", copy},         {"alloc_N", alloc},
    };
    (void)argc;
    int major = 0, minor = 0, patch = 0;
    cublasGetProperty(MAJOR_VERSION, &major);
    cublasGetProperty(MINOR_VERSION, &minor);
    cublasGetProperty(PATCH_LEVEL, &patch);
    printf("# cuBLAS: %d.%d.%d\n", major, minor, patch);
    return run_peer("CUDA C", workloads, COUNT_OF(workloads), argv);
}
