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
/* A block takes one tile, so that inputs which run along j are read along j. With a loop over
 * tiles, the compiler keeps every address in registers, and too few blocks fit at once. */
extern "C" __global__ void __launch_bounds__(LMI_BLOCK)
    lazymat(const lmi_launch launch, const Inputs inputs, const Numbers numbers)
{
    const int LANES = TILE / N, COLS_AT_ONCE = LMI_BLOCK / LANES;
    const unsigned tiles_down = (launch.rows + TILE - 1) / TILE;
    const int64_t i0 = (int64_t)(blockIdx.x % tiles_down) * TILE;
    const int64_t j0 = (int64_t)(blockIdx.x / tiles_down) * TILE;
    const int64_t i = i0 + first_row(threadIdx.x % LANES), j = j0 + threadIdx.x / LANES;
    const int cols = i < launch.rows ? min(launch.cols - j, (int64_t)TILE) : 0;
    Site site = site_at(i, j, row_step(LANES), launch.rows);
    stage_tiles(ARGUMENTS, i0, j0);
    __syncthreads();
#pragma unroll 1
    for (int r = 0; r < TILE / COLS_AT_ONCE && r * COLS_AT_ONCE < cols; r++, site.j += COLS_AT_ONCE)
        compute_at(ARGUMENTS, site);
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
