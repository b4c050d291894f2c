/* The checks before a factorisation and after it. */
#include "matrix/backend/cuda/kernels/polar.h"
#include "matrix/backend/shared/cholesky.h"

extern "C" __global__ void screen(const lmi_call call)
{
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    for (int64_t j = blockIdx.y; i < call.x.rows && j < call.x.cols; j += gridDim.y)
        if (!lmi_screen(&call, i, j))
            lmi_outcome_of(&call)->is_not_finite = true;
}

extern "C" __global__ void finish(const lmi_call call)
{
    const int64_t j = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (j < call.x.cols && !lmi_finish_column(&call, (int)j))
        atomicMax(&lmi_outcome_of(&call)->first_bad_pivot, call.x.cols - (int)j);
    if (j < call.x.cols && call.how.kind == LMI_CHOLESKY && lmi_doubt_in_column(&call, (int)j))
        atomicMax(&lmi_outcome_of(&call)->doubt, lmi_doubt_in_column(&call, (int)j));
}

extern "C" __global__ void close_cholesky(const lmi_call call)
{
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    const bool has_failed = lmi_has_failed(lmi_outcome_of(&call));
    if (!has_failed && lmi_outcome_of(&call)->doubt)
        return;
    for (int64_t j = blockIdx.y; i < call.x.rows && j < call.x.cols; j += gridDim.y)
        lmi_close_cholesky(&call, has_failed, i, j);
}

extern "C" __global__ void mark_suspect(const lmi_call call)
{
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < call.x.rows)
        lmi_mark_suspect(&call, (int)i);
}

extern "C" __global__ void find_terms(const lmi_call call)
{
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < call.x.rows)
        lmi_find_term(&call, (int)i);
}

extern "C" __global__ void judge_suspect(const lmi_call call)
{
    if (threadIdx.x == 0)
        lmi_judge_suspect(&call);
}

/* ---- Around the polar SVD; see solver.c ----------------------------------------------------- */

/* Lists the raised exponent of each column's largest element, and then that of each row's. */
extern "C" __global__ void measure_lines(const lmi_call call)
{
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    int *exponents = (int *)lmi_list_of(&call), of_row = 0;
    for (int64_t j = blockIdx.y; i < call.x.rows && j < call.x.cols; j += gridDim.y) {
        const double value = lmi_dense_get(call.is_f32, call.x, i, j);
        const int exponent = value == 0 ? 0 : ilogb(value) + LMI_EXPONENT_RAISE;
        if (exponent > __ldcg(&exponents[j]))
            atomicMax(&exponents[j], exponent);
        of_row = max(of_row, exponent);
    }
    if (i < lmi_measured_rows(&call) && of_row > __ldcg(&exponents[call.x.cols + i]))
        atomicMax(&exponents[call.x.cols + i], of_row);
}

extern "C" __global__ void convert(const lmi_conversion c)
{
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    for (int64_t j = blockIdx.y; i < c.to.rows && j < c.to.cols; j += gridDim.y) {
        const double value =
            lmi_dense_get(c.is_from_f32, c.from, c.transposes ? j : i, c.transposes ? i : j);
        lmi_dense_set(c.is_to_f32, c.to, i, j, ldexp(value, c.exponent));
    }
}
