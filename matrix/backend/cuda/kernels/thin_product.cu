/* A matrix of In0 times a vector of In1, at the speed of memory. If ALONG, each result is the dot
 * product of a line with the vector. Otherwise the results are a sum of the lines, each weighed by
 * one of its elements.
 *
 * A kernel that goes across the lines HAS_SUMS, HAS_DOTS or both, and the epilogue is for the dots
 * if DOTS_LEAD.
 *
 * A block's x runs along the lines, with PIECE elements to a thread. A thread has STEPS pieces of
 * each of LINES lines under way. The gridDim.y blocks that share results add them in a fixed order,
 * through shared memory if they are a CLUSTER. */
#include "matrix/backend/cuda/kernels/thin_product.h"

#include "matrix/backend/cuda/kernels/pieces.cuh"

const int UNIT = ALONG ? LINES : PIECE;
const int TURNS = ALONG ? STEPS : LINES; /* the steps along the vector in a round of loads */

typedef Piece<In0> Round[TURNS][LINES * STEPS / TURNS];

__shared__ Sum parts[LMI_BLOCK * UNIT];

LMI_INLINE unsigned thread_in_block() { return threadIdx.y * blockDim.x + threadIdx.x; }
LMI_INLINE unsigned units_in_block() { return ALONG ? blockDim.y : blockDim.x; }

struct Place {
    unsigned layer;
    int index, count; /* of a unit's first result, and how many results there are from it on */

    LMI_INLINE Place(const lmi_thin_product &p, unsigned unit, int result = 0)
    {
        unit += blockIdx.x * units_in_block();
        layer = lmi_quotient(unit, p.units);
        index = (unit - layer * p.units.value) * UNIT + result;
        count = layer < p.layers ? (ALONG ? p.lines : p.length) - index : 0;
    }
};

/* Where the epilogue has a block's result r, which is past its edge if there is no such result. */
struct Output {
    int64_t i, j;

    LMI_INLINE Output(const lmi_thin_product &p, unsigned r)
    {
        const Place at(p, r / UNIT, r % UNIT);
        const bool is_inside = r < units_in_block() * UNIT && at.count > 0;
        i = !is_inside ? 1LL << 31 : p.gives_row ? 0 : at.index;
        j = p.gives_row ? (int64_t)at.layer * (ALONG ? p.lines : p.length) + at.index : at.layer;
    }
};

/* How a thread goes along the lines, or from line to line. */
struct Walk {
    const In0 *matrix;
    const In1 *vector;
    int64_t matrix_step, vector_step;
    int left, step; /* elements of the vector */

    LMI_INLINE Walk(const lmi_thin_product &p, const Place &own)
    {
        const int first = ALONG ? (blockIdx.y * blockDim.x + threadIdx.x) * PIECE
                                : blockIdx.y * blockDim.y + threadIdx.y;
        const int64_t along_k = ALONG ? 1 : p.ld, apart = VECTOR_IS_ALIGNED ? 1 : p.vector_step;
        step = gridDim.y * (ALONG ? blockDim.x * PIECE : blockDim.y);
        left = own.count > 0 ? (ALONG ? p.length : p.lines) - first : 0;
        matrix = (const In0 *)p.matrix + own.layer * p.matrix_layer_step +
                 (int64_t)own.index * (ALONG ? p.ld : 1) + first * along_k;
        vector = (const In1 *)p.vector + own.layer * p.vector_layer_step + first * apart;
        matrix_step = step * along_k;
        vector_step = step * apart;
    }

    /* The pieces of a round. `count` is that of the thread's results. */
    LMI_INLINE void load(const lmi_thin_product &p, int count, Round &rows)
    {
        EACH_OF (t, TURNS) {
            const int there = left - t * step;
            EACH_OF (c, LINES * STEPS / TURNS)
                rows[t][c].load<true>(matrix + (int64_t)c * p.ld, 1,
                                      ALONG        ? (c == 0 || c < count ? there : 0)
                                      : there <= 0 ? 0
                                      : IS_RAGGED  ? count
                                                   : PIECE);
            matrix += matrix_step;
        }
    }

    LMI_INLINE void advance()
    {
        vector += vector_step;
        left -= step;
    }
};

LMI_INLINE void add_dots(const lmi_thin_product &p, Walk &walk, const Round &rows,
                         Sum (&sums)[UNIT])
{
    Piece<In1> weights[TURNS];
    EACH_OF (t, TURNS) {
        weights[t].load<false, VECTOR_IS_ALIGNED>(walk.vector,
                                                  VECTOR_IS_ALIGNED ? 1 : p.vector_step, walk.left);
        walk.advance();
    }
    EACH_OF (c, UNIT) {
        Sum sum = 0;
        EACH_OF (t, TURNS)
            EACH_OF (e, PIECE)
                sum = fma(rows[t][c].at(e), weights[t].at(e), sum);
        sums[c] += sum;
    }
}

LMI_INLINE void add_lines(const lmi_thin_product &, Walk &walk, const Round &rows,
                          Sum (&sums)[UNIT])
{
    Sum weights[TURNS];
    EACH_OF (t, TURNS) {
        weights[t] = HAS_SUMS && walk.left > 0 ? widened(*walk.vector) : 0;
        walk.advance();
    }
    EACH_OF (e, UNIT) {
        Sum sum = 0;
        EACH_OF (t, TURNS)
            sum = fma(rows[t][0].at(e), weights[t], sum);
        sums[e] += sum;
    }
}

#if HAS_DOTS
#include "matrix/backend/cuda/kernels/passing_dots.cuh"
#endif

/* Adds within each warp, and leaves the rest in `parts`. Returns how many there are of a result. */
LMI_INLINE int hand_over(Sum (&sums)[UNIT], int results)
{
    const int width = blockDim.x, lane = thread_in_block() % LMI_WARP;
    const int first_gap = ALONG ? 1 : width, last_gap = ALONG ? min(width, LMI_WARP) : LMI_WARP;
#pragma unroll 1
    for (int gap = first_gap; gap < last_gap; gap *= 2)
        EACH_OF (e, UNIT)
            sums[e] += __shfl_xor_sync(~0U, sums[e], gap);
    const int shift = 31 - __clz(max(width, LMI_WARP));
    const int part = ALONG ? threadIdx.x / LMI_WARP : thread_in_block() >> shift;
    if (ALONG ? threadIdx.x % LMI_WARP == 0 : lane < width)
        EACH_OF (e, UNIT)
            parts[part * results + (ALONG ? threadIdx.y : threadIdx.x) * UNIT + e] = sums[e];
    __syncthreads();
    return ALONG ? max(width / LMI_WARP, 1) : LMI_BLOCK >> shift;
}

LMI_INLINE Sum total_of(const Sum *from, int count, int results, int r)
{
    Sum total = from[r];
#pragma unroll
    for (int part = 1; part < 8; part++)
        total += part < count ? from[part * results + r] : 0;
#pragma unroll 1
    for (int part = 8; part < count; part++)
        total += from[part * results + r];
    return total;
}

#if CLUSTER > 1
#define SHAPE __cluster_dims__(1, CLUSTER, 1)

__shared__ Sum handed[CLUSTER * LMI_BLOCK];

/* A block's memory may be written only once it has started. */
LMI_INLINE void announce() { asm volatile("barrier.cluster.arrive.relaxed;"); }

LMI_INLINE const Sum *add_blocks(const lmi_thin_product &, int &count, int results)
{
    asm volatile("barrier.cluster.wait;" ::: "memory");
    if (thread_in_block() < results) {
        Sum *to = (Sum *)__cluster_map_shared_rank(handed, 0);
        to[blockIdx.y * results + thread_in_block()] =
            total_of(parts, count, results, thread_in_block());
    }
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    count = CLUSTER;
    return blockIdx.y == 0 ? handed : nullptr;
}
#else
#define SHAPE

LMI_INLINE void announce() {}

/* Returns the parts of the results, or null if another block has them. */
LMI_INLINE const Sum *add_blocks(const lmi_thin_product &p, int &count, int results)
{
    if (gridDim.y == 1)
        return parts;
    Sum *partials = (Sum *)p.partials + (int64_t)blockIdx.x * gridDim.y * results;
#pragma unroll 1
    for (int r = thread_in_block(); r < results; r += LMI_BLOCK)
        partials[blockIdx.y * results + r] = total_of(parts, count, results, r);
    if (!arrives_last(p.arrivals + blockIdx.x, gridDim.y, thread_in_block() == 0))
        return nullptr;
    count = min(max(LMI_BLOCK / results, 1), LMI_WARP);
#pragma unroll 1
    for (int place = thread_in_block(); place < count * results; place += LMI_BLOCK)
        parts[place] = sum_of_partials(partials + place, count * results,
                                       (gridDim.y - place / results + count - 1) / count);
    __syncthreads();
    return parts;
}
#endif

extern "C" __global__ void SHAPE __launch_bounds__(LMI_BLOCK, RESIDENT)
    lazymat(const __grid_constant__ lmi_thin_product p, const __grid_constant__ Epilogue epilogue)
{
    const int results = units_in_block() * UNIT;
    const Place own(p, ALONG ? threadIdx.y : threadIdx.x);
    Walk walk(p, own);
    Output next(p, thread_in_block());
    Epilogue::Fetched early = {};
    Sum sums[UNIT] = {};
    announce();
    if (HAS_DOTS || !p.is_settled)
        await_inputs();
#if HAS_DOTS
    add_lines_and_dots(p, epilogue, walk, own, sums);
    if (!HAS_SUMS)
        return;
    if (!DOTS_LEAD)
        early = epilogue.fetch(next.i, next.j);
#else
#pragma unroll 1
    for (bool is_first = true; is_first || walk.left > 0; is_first = false) {
        Round rows;
        walk.load(p, own.count, rows);
        if (is_first) {
            await_inputs();
            if (p.is_light)
                let_next_start();
            early = epilogue.fetch(next.i, next.j);
        }
        (ALONG ? add_dots : add_lines)(p, walk, rows, sums);
    }
#endif
    int count = hand_over(sums, results);
    const Sum *all = add_blocks(p, count, results);
#pragma unroll 1
    for (int r = thread_in_block(); all && r < results; r += LMI_BLOCK) {
        const Sum total = total_of(all, count, results, r);
#if DOTS_LEAD
        if (blockIdx.x * results + r < p.length)
            finish_twin(p, blockIdx.x * results + r, total);
#else
        const Out values[] = {narrowed(p.negates ? -total : total)};
        epilogue.finish(next.i, next.j, values, early);
        if (results <= LMI_BLOCK)
            break;
        next = Output(p, r + LMI_BLOCK);
        early = epilogue.fetch(next.i, next.j);
#endif
    }
}
