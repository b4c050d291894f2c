/* The peer of first_step.c: a bare program that makes one call of cuBLAS, and waits for it. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 500, N = 128, K = 784 };

int main(void)
{
    const size_t bytes = sizeof(float) * (M * K + K * N + M * N);
    cublasHandle_t blas;
    float *a;
    if (cudaMalloc((void **)&a, bytes) || cudaMemset(a, 0, bytes) || cublasCreate(&blas))
        return EXIT_FAILURE;
    float *b = a + (size_t)M * K, *c = b + (size_t)K * N;
    if (cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, M, N, K, &(float){1}, a, M, b, K, &(float){0},
                    c, M) ||
        cudaDeviceSynchronize())
        return EXIT_FAILURE;
    puts("done");
    return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
