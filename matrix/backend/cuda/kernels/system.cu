/* The passes over a square system; see shared/system.h. A block is LANES x LANES threads. In passes
 * by rows it takes LANES rows, in passes by columns each of its warps takes a column, and the other
 * passes have one block. */
#include "matrix/backend/shared/system.h"

const int LANES = 32;

#define PASS(name) \
    extern "C" __global__ void __launch_bounds__(LANES *LANES) name(const lmi_system s)
#define ALL_ROWS(i) \
    for (int i = threadIdx.y * LANES + threadIdx.x; i < s.a.rows; i += LANES * LANES)
#define DOWN_COLUMN(i) for (int i = threadIdx.x; i < s.a.rows; i += LANES)

LMI_INLINE double given(const lmi_system &s, int i, int j)
{
    return lmi_dense_get(s.is_f32, s.is_scaled ? s.a : s.lu, i, j);
}

template <class T> LMI_INLINE T largest_in_warp(T x)
{
    for (int gap = LANES / 2; gap > 0; gap /= 2)
        x = max(x, __shfl_xor_sync(~0U, x, gap));
    return x;
}

/* Hands the value of thread (x, y) to thread (y, x). */
template <class T> LMI_INLINE T turned(T x)
{
    __shared__ T tile[LANES][LANES + 1];
    __syncthreads();
    tile[threadIdx.y][threadIdx.x] = x;
    __syncthreads();
    return tile[threadIdx.x][threadIdx.y];
}

template <class T> LMI_INLINE T largest_in_block(T x)
{
    return largest_in_warp(turned(largest_in_warp(x)));
}

PASS(measure_columns)
{
    const int j = blockIdx.x * LANES + threadIdx.y;
    int highest = LMI_NO_EXPONENT;
    if (j >= s.a.cols)
        return;
    DOWN_COLUMN (i)
        highest = max(highest, lmi_exponent_of(given(s, i, j)));
    highest = largest_in_warp(highest);
    if (threadIdx.x == 0)
        s.col_exponents[j] = highest;
}

PASS(measure_rows)
{
    const int i = blockIdx.x * LANES + threadIdx.x, own = blockIdx.x * LANES + threadIdx.y;
    int highest = LMI_NO_EXPONENT, relative = LMI_NO_EXPONENT;
    for (int j = threadIdx.y; i < s.a.rows && j < s.a.cols; j += LANES) {
        highest = max(highest, lmi_exponent_of(given(s, i, j)));
        relative = max(relative, lmi_relative_exponent(given(s, i, j), s.col_exponents[j]));
    }
    highest = largest_in_warp(turned(highest));
    relative = largest_in_warp(turned(relative));
    if (threadIdx.x == 0 && own < s.a.rows)
        s.row_exponents[own] = highest, s.places[own] = relative;
}

LMI_INLINE int spread_of(const lmi_system &s, const int *exponents, int &highest)
{
    int deepest = highest = LMI_NO_EXPONENT;
    ALL_ROWS (i) {
        highest = max(highest, exponents[i]);
        deepest = max(deepest, -exponents[i]);
    }
    highest = largest_in_block(highest);
    return highest + largest_in_block(deepest);
}

PASS(settle_rows)
{
    int highest;
    const int after_columns = spread_of(s, s.places, highest);
    if (!lmi_scales_rows(spread_of(s, s.row_exponents, highest), after_columns))
        ALL_ROWS (i)
            s.row_exponents[i] = highest;
    if (threadIdx.x + threadIdx.y == 0) {
        s.outcome->highest_row = highest;
        s.outcome->is_not_finite = highest == lmi_exponent_of(LMI_INFINITY);
    }
}

/* The optimiser of CUDA 12 may never end if it can see this within `gather`. */
#if __CUDACC_VER_MAJOR__ < 13
#define OUTLINED_BEFORE_13 __device__ __noinline__
#else
#define OUTLINED_BEFORE_13 LMI_INLINE
#endif

OUTLINED_BEFORE_13 int highest_exponent(const lmi_system &s, lmi_dense m, int j)
{
    int highest = LMI_NO_EXPONENT;
    DOWN_COLUMN (i)
        highest = max(highest,
                      lmi_relative_exponent(lmi_dense_get(s.is_f32, m, i, j), s.row_exponents[i]));
    return largest_in_warp(highest);
}

PASS(copy_columns)
{
    const int j = blockIdx.x * LANES + threadIdx.y;
    if (j >= s.a.cols)
        return;
    const int own = highest_exponent(s, s.is_scaled ? s.a : s.lu, j);
    if (threadIdx.x == 0)
        s.col_exponents[j] = own;
    bool has_upper = false;
    DOWN_COLUMN (i) {
        const double value = given(s, i, j);
        has_upper |= i < j && value != 0;
        lmi_dense_set(s.is_f32, s.copy, i, j,
                      lmi_shifted(value, s.is_scaled ? -s.row_exponents[i] - own : 0));
    }
    for (int i = s.copy.rows + threadIdx.x; i < s.copy.ld; i += blockDim.x)
        lmi_dense_set(s.is_f32, s.copy, i, j, 0); /* cuBLAS reads the padding, to no effect */
    if (has_upper)
        s.outcome->has_upper = true;
}

PASS(mend_triangle)
{
    const int j = blockIdx.x * LANES + threadIdx.y;
    if (j < s.a.cols && !s.outcome->has_upper)
        DOWN_COLUMN (i)
            lmi_factorise_triangle(&s, i, j);
}

/* Each thread follows one row of L U back through the swaps, which count from 1. */
PASS(read_pivots)
{
    __shared__ int swaps[LANES * LANES];
    const int thread = threadIdx.y * LANES + threadIdx.x, i = blockIdx.x * LANES * LANES + thread;
    int origin = i;
    for (int first = blockIdx.x * LANES * LANES; first >= 0; first -= LANES * LANES) {
        const int own = first + thread;
        const int64_t other = own < s.a.rows ? s.swaps[own] - 1 : own;
        __syncthreads();
        swaps[thread] = other >= own && other < s.a.rows ? other : own; /* NaN leaves anything */
        __syncthreads();
        for (int k = min(i, first + LANES * LANES - 1); i < s.a.rows && k >= first; k--)
            origin = origin == k ? swaps[k - first] : origin == swaps[k - first] ? k : origin;
    }
    if (i < s.a.rows && !lmi_read_pivot(&s, i, origin))
        atomicMax(&s.outcome->first_bad_pivot, s.a.rows - i);
}

PASS(gather)
{
    const int64_t j = (int64_t)blockIdx.x * LANES + threadIdx.y;
    if (j >= s.b.cols)
        return;
    const int own = lmi_shift_of_b(s.is_f32, highest_exponent(s, s.b, j));
    if (threadIdx.x == 0)
        s.b_exponents[j] = own;
    DOWN_COLUMN (i)
        lmi_dense_set(s.is_f32, s.x, s.places[i], j,
                      lmi_shifted(lmi_dense_get(s.is_f32, s.b, i, j), -s.row_exponents[i] - own));
}

PASS(unscale)
{
    const int64_t j = (int64_t)blockIdx.x * LANES + threadIdx.y;
    if (j >= s.b.cols)
        return;
    DOWN_COLUMN (i)
        lmi_dense_set(
            s.is_f32, s.x, i, j,
            lmi_shifted(lmi_dense_get(s.is_f32, s.x, i, j), s.b_exponents[j] - s.col_exponents[i]));
}

PASS(find_residual)
{
    const int i = blockIdx.x * LANES + threadIdx.x, own = blockIdx.x * LANES + threadIdx.y;
    double sum = 0, lost = 0;
    if (i < s.a.rows) {
        const int of_row = s.row_exponents[i];
        sum = threadIdx.y ? 0 : lmi_dense_get(s.is_f32, s.residual, s.places[i], 0);
#pragma unroll 4
        for (int j = threadIdx.y; j < s.a.cols; j += LANES)
            lmi_subtract_product(s.is_f32, &sum, &lost,
                                 lmi_shifted(lmi_dense_get(s.is_f32, s.a, i, j),
                                             s.is_scaled ? -of_row - s.col_exponents[j] : 0),
                                 lmi_dense_get(s.is_f32, s.last, j, 0));
    }
    sum = turned(sum), lost = turned(lost);
    for (int gap = LANES / 2; gap > 0; gap /= 2) {
        lost += __shfl_down_sync(~0U, lost, gap);
        lmi_subtract_product(false, &sum, &lost, -1, __shfl_down_sync(~0U, sum, gap));
    }
    if (threadIdx.x == 0 && own < s.a.rows) {
        lmi_dense_set(s.is_f32, s.residual, s.places[own], 0, sum + lost);
        lmi_dense_set(s.is_f32, s.next, s.places[own], 0, lmi_dithered(s.is_f32, sum + lost, own));
    }
}

PASS(compare)
{
    lmi_sizes sizes = {};
    ALL_ROWS (j)
        sizes = lmi_grown_sizes(&s, sizes, j);
    sizes = {largest_in_block(sizes.last), largest_in_block(sizes.next),
             largest_in_block(sizes.change)};
    if (threadIdx.x + threadIdx.y == 0)
        lmi_judge_sizes(s.outcome, s.tests_b, sizes);
}

PASS(multiply_pivots)
{
    if (threadIdx.x + threadIdx.y == 0)
        lmi_multiply_pivots(&s);
}
