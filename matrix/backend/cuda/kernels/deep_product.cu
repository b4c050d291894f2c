/* Products with a few rows, a few columns and very long sums, such as the covariance of points in
 * space. Each thread adds all the results over its own values of k. The last block to arrive adds
 * up those of all, in a fixed order. */
#include "matrix/backend/cuda/kernels/narrow_product.h"

#define PIECE 1
#define IS_RAGGED 0
#include "matrix/backend/cuda/kernels/pieces.cuh"

const int SIDE = LMI_DEEP_SIDE, RESULTS = SIDE * SIDE, AT_ONCE = 16 / sizeof(Out);

LMI_INLINE void load(Out (&to)[SIDE], const lmi_narrow_factor &f, int64_t k, bool is_inside)
{
    const Out *from = (const Out *)f.data + k * f.k_step;
    EACH_OF (n, SIDE)
        to[n] = is_inside && n < f.count ? from[(int64_t)n * f.step] : 0;
}

/* Of the parts that the block has left for the thread's result. */
LMI_INLINE Out total_of(const Out *parts, int count)
{
    Out total = 0;
    __syncthreads();
    for (int part = 0; threadIdx.x < RESULTS && part < count; part++)
        total += parts[part * RESULTS + threadIdx.x];
    return total;
}

extern "C" __global__ void __launch_bounds__(LMI_BLOCK, 2)
    lazymat(const __grid_constant__ lmi_narrow_product p, const __grid_constant__ Epilogue epilogue)
{
    __shared__ Out parts[LMI_BLOCK];
    const int TEAMS = LMI_BLOCK / RESULTS, step = gridDim.x * LMI_BLOCK;
    Out sums[RESULTS] = {};
    await_inputs();
#pragma unroll 1
    for (int64_t k = blockIdx.x * LMI_BLOCK + threadIdx.x; k < p.k; k += AT_ONCE * step) {
        Out a[AT_ONCE][SIDE], b[AT_ONCE][SIDE];
        EACH_OF (n, AT_ONCE) {
            load(a[n], p.a, k + n * step, k + n * step < p.k);
            load(b[n], p.b, k + n * step, k + n * step < p.k);
        }
        EACH_OF (r, RESULTS) {
            Out sum = 0;
            EACH_OF (n, AT_ONCE)
                sum = fma(a[n][r % SIDE], b[n][r / SIDE], sum);
            sums[r] += sum;
        }
    }
    EACH_OF (r, RESULTS) {
#pragma unroll
        for (int gap = 1; gap < LMI_WARP; gap *= 2)
            sums[r] += __shfl_xor_sync(~0U, sums[r], gap);
        if (threadIdx.x % LMI_WARP == 0)
            parts[threadIdx.x / LMI_WARP * RESULTS + r] = sums[r];
    }
    const Out own = total_of(parts, LMI_BLOCK / LMI_WARP);
    if (threadIdx.x < RESULTS)
        ((Out *)p.partials)[blockIdx.x * RESULTS + threadIdx.x] = own;
    if (!arrives_last(p.arrivals, gridDim.x, threadIdx.x == 0))
        return;
    parts[threadIdx.x] = sum_of_partials((Out *)p.partials + threadIdx.x, LMI_BLOCK,
                                         (gridDim.x + TEAMS - 1 - threadIdx.x / RESULTS) / TEAMS);
    const Out total = total_of(parts, TEAMS);
    if (threadIdx.x < RESULTS)
        epilogue.finish(threadIdx.x % SIDE, threadIdx.x / SIDE, total);
}
