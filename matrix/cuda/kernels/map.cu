/* out(i, j) = formula(i, j). */

LMI_INLINE void compute_at(PARAMETERS, const Site &site)
{
    const Pack<Out> values = formula(ARGUMENTS, site);
    Out *column = (Out *)launch.out + site.j * launch.dj;
    if (PACKED) {
        *(Pack<Out> *)(column + site.i[0]) = values;
    } else {
        EACH (k)
            if (k < site.count)
                column[site.i[k] * launch.di] = values.at[k];
    }
}

#if TILED
/* A block takes a tile at a time, so that inputs which run along j are read along j. */
extern "C" __global__ void __launch_bounds__(LMI_BLOCK)
    lazymat(const lmi_launch launch, const Inputs inputs, const Numbers numbers)
{
    const int LANES = TILE / N, COLS_AT_ONCE = LMI_BLOCK / LANES;
    const int64_t i0 = (int64_t)blockIdx.x * TILE, i = i0 + first_row(threadIdx.x % LANES);
    for (int64_t j0 = (int64_t)blockIdx.y * TILE; j0 < launch.cols; j0 += gridDim.y * TILE) {
        stage_tiles(ARGUMENTS, i0, j0);
        __syncthreads();
        const int64_t end = i < launch.rows ? min(j0 + TILE, launch.cols) : 0;
#pragma unroll 1
        for (int64_t j = j0 + threadIdx.x / LANES; j < end; j += COLS_AT_ONCE)
            compute_at(ARGUMENTS, site_at(i, j, row_step(LANES), launch.rows));
        __syncthreads();
    }
}
#else
extern "C" __global__ void __launch_bounds__(LMI_BLOCK)
    lazymat(const lmi_launch launch, const Inputs inputs, const Numbers numbers)
{
    const int64_t i = (int64_t)blockIdx.x * (blockDim.x * N) + first_row(threadIdx.x);
    if (i >= launch.rows)
        return;
#pragma unroll 1
    for (int64_t j = blockIdx.y * blockDim.y + threadIdx.y; j < launch.cols;
         j += gridDim.y * blockDim.y)
        compute_at(ARGUMENTS, site_at(i, j, row_step(blockDim.x), launch.rows));
}
#endif
