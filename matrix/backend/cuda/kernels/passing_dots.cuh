/* The dot products of the lines, found while a block goes across them. Each warp adds its part of a
 * line. After every LMI_BLOCK lines the block adds those, and the last of the gridDim.x blocks that
 * lie along these lines adds what they all found. */

static_assert(LINES == 8, "a warp halves its sums three times");

LMI_INLINE void finish_twin(const lmi_thin_product &p, int64_t index, Sum total)
{
    Sum &out = ((Sum *)p.twin_out)[index * p.twin_step];
    out = p.beta == 0 ? (Sum)p.alpha * total : (Sum)p.alpha * total + (Sum)p.beta * out;
}

/* Each lane ends with the warp's sum for line lane % LINES, since at each of the first steps it
 * hands half of what it has to its partner. */
LMI_INLINE Sum sum_over_warp(Sum (&dots)[LINES])
{
#pragma unroll
    for (int half = LINES / 2; half > 0; half /= 2) {
        const bool is_upper = threadIdx.x & half;
        EACH_OF (n, half)
            dots[n] = (is_upper ? dots[n + half] : dots[n]) +
                      __shfl_xor_sync(~0U, is_upper ? dots[n] : dots[n + half], half);
    }
#pragma unroll
    for (int gap = LINES; gap < LMI_WARP; gap *= 2)
        dots[0] += __shfl_xor_sync(~0U, dots[0], gap);
    return dots[0];
}

__shared__ Sum of_warps[LMI_BLOCK / LMI_WARP][LMI_BLOCK];

LMI_INLINE void finish_dots(const lmi_thin_product &p, const Epilogue &epilogue, int batch)
{
    const unsigned thread = thread_in_block(), lot = batch * gridDim.y + blockIdx.y;
    const int64_t turn = (int64_t)batch * blockDim.x + thread / blockDim.y;
    const int64_t line = (turn * gridDim.y + blockIdx.y) * blockDim.y + thread % blockDim.y;
    Sum *partials = (Sum *)p.dot_partials + (int64_t)lot * gridDim.x * LMI_BLOCK + thread;
    Sum total = 0;
    __syncthreads();
#pragma unroll 1
    for (int warp = 0; warp < blockDim.x / LMI_WARP; warp++)
        total += of_warps[warp][thread];
    if (gridDim.x > 1) {
        if (line < p.lines)
            partials[blockIdx.x * LMI_BLOCK] = total;
        if (!arrives_last(p.dot_arrivals + lot, gridDim.x, thread == 0))
            return;
        total = sum_of_partials(partials, LMI_BLOCK, line < p.lines ? gridDim.x : 0);
    } else {
        __syncthreads();
    }
    if (DOTS_LEAD)
        epilogue.finish(p.gives_row ? 0 : line, p.gives_row ? line : 0, total);
    else if (line < p.lines)
        finish_twin(p, line, total);
}

LMI_INLINE void add_lines_and_dots(const lmi_thin_product &p, const Epilogue &epilogue, Walk &walk,
                                   const Place &own, Sum (&sums)[UNIT])
{
    const int in_batch = blockDim.x / LINES; /* rounds */
    Piece<In1> weights;
    weights.load<false, false>((const In1 *)p.dot_vector + (int64_t)own.index * p.dot_vector_step,
                               p.dot_vector_step, own.count);
#pragma unroll 1
    for (int batch = 0; batch * in_batch < p.rounds; batch++) {
#pragma unroll 1
        for (int round = 0; round < min(in_batch, p.rounds - batch * in_batch); round++) {
            Round rows;
            Sum dots[LINES] = {};
            walk.load(p, own.count, rows);
            add_lines(p, walk, rows, sums);
            EACH_OF (n, LINES)
                EACH_OF (e, PIECE)
                    dots[n] = fma(rows[n][0].at(e), weights.at(e), dots[n]);
            const Sum dot = sum_over_warp(dots);
            const int lane = threadIdx.x % LMI_WARP;
            if (lane < LINES)
                of_warps[threadIdx.x / LMI_WARP]
                        [(round * LINES + lane) * blockDim.y + threadIdx.y] = dot;
        }
        finish_dots(p, epilogue, batch);
    }
}
