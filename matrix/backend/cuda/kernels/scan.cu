/* Running totals of columns that run down memory, by a warp for each, or by tiles.
 *
 * Tiles take one pass. Each posts its own total on a board, and the last of a group posts the
 * group's. A tile then adds up the earlier tiles of its group and the earlier groups, in a fixed
 * order. It waits only for blocks that started before it. */
#include "matrix/backend/cuda/kernels/running_totals.cuh"

LMI_INLINE void scan_by_warp(const lmi_scan_launch &scan, int64_t column)
{
    const Column<Out> in(scan.in, column), out(scan.out, column);
    const int rows = scan.in.rows;
    Total before = Total::nothing();
    Out next = lane() < rows ? in[lane()] : 0;
    for (int i = lane(); i - lane() < rows; i += LMI_WARP) {
        const Total own = Total::of(next);
        next = i + LMI_WARP < rows ? in[i + LMI_WARP] : 0;
        const Total total = before + sum_so_far(own);
        if (i < rows)
            out[i] = total.result();
        before = from_lane(total, LMI_WARP - 1);
    }
}

/* Each word of a notice has 32 bits of the total, and a mark that it is there. */
const int WORDS = sizeof(Total) / sizeof(unsigned);
static_assert(WORDS <= LMI_SCAN_WORDS, "the board has room");

LMI_INLINE void post(uint64_t *board, int64_t notice, Total total)
{
    unsigned words[WORDS];
    memcpy(words, &total, sizeof total);
    UNROLLED
    for (int w = 0; w < WORDS; w++)
        asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(board + notice * WORDS + w),
                     "l"(1ULL << 32 | words[w]));
}

LMI_INLINE Total await_notice(const uint64_t *board, int64_t notice)
{
    unsigned words[WORDS];
    for (bool is_there = false; !is_there;) {
        is_there = true;
        UNROLLED
        for (int w = 0; w < WORDS; w++) {
            uint64_t marked;
            asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
                         : "=l"(marked)
                         : "l"(board + notice * WORDS + w));
            words[w] = (unsigned)marked;
            is_there &= marked >> 32 != 0;
        }
    }
    Total total;
    memcpy(&total, words, sizeof total);
    return total;
}

LMI_INLINE Total total_before(const lmi_scan_launch &scan, int64_t column, int64_t tile, Total own)
{
    uint64_t *board = scan.board + column * (scan.tiles + scan.groups) * LMI_SCAN_WORDS;
    const int64_t group = tile / LMI_BLOCK, place = tile % LMI_BLOCK;
    Total share = Total::nothing(), all;
    if (threadIdx.x == 0)
        post(board, tile, own);
    if (threadIdx.x < place)
        share = await_notice(board, group * LMI_BLOCK + threadIdx.x);
    if (place == LMI_BLOCK - 1) {
        sum_before(share, Total::nothing(), all);
        if (threadIdx.x == 0)
            post(board, scan.tiles + group, all + own);
    }
    for (int64_t g = LMI_BLOCK - 1 - threadIdx.x; g < group; g += LMI_BLOCK)
        share = await_notice(board, scan.tiles + g) + share;
    sum_before(share, Total::nothing(), all);
    return all;
}

const int PER_QUAD = 16 / sizeof(Out), QUADS = LMI_SCAN_TILE_BYTES / 16 / LMI_BLOCK;
const int STRETCH = LMI_WARP * QUADS * PER_QUAD;

struct alignas(16) Quad {
    Out at[PER_QUAD];
};

/* A warp moves its stretch of the tile through shared memory, where each lane then has a run. The
 * gaps keep its accesses in different banks, either way round. */
struct Stretch {
    Quad (&quads)[LMI_WARP][QUADS + 1];
    int64_t first;
    int size;

    LMI_INLINE Quad &quad(unsigned q) const { return quads[q / QUADS][q % QUADS]; }
    LMI_INLINE Out &element(unsigned e) const { return quad(e / PER_QUAD).at[e % PER_QUAD]; }
    LMI_INLINE bool moves_in_quads(const Column<Out> &column) const
    {
        return IS_DENSE && size == STRETCH && (uint64_t)&column[first] % sizeof(Quad) == 0;
    }

    LMI_INLINE void load(const Column<Out> &in) const
    {
        if (moves_in_quads(in)) {
            Quad loaded[QUADS];
            UNROLLED
            for (int k = 0; k < QUADS; k++)
                loaded[k] = ((const Quad *)&in[first])[k * LMI_WARP + lane()];
            UNROLLED
            for (int k = 0; k < QUADS; k++)
                quad(k * LMI_WARP + lane()) = loaded[k];
        } else {
#pragma unroll 16
            for (int e = lane(); e < STRETCH; e += LMI_WARP)
                element(e) = e < size ? in[first + e] : 0;
        }
        __syncwarp();
    }

    LMI_INLINE void store(const Column<Out> &out) const
    {
        __syncwarp();
        if (moves_in_quads(out)) {
            UNROLLED
            for (int k = 0; k < QUADS; k++)
                ((Quad *)&out[first])[k * LMI_WARP + lane()] = quad(k * LMI_WARP + lane());
        } else {
            for (int e = lane(); e < size; e += LMI_WARP)
                out[first + e] = element(e);
        }
    }
};

LMI_INLINE void scan_tile(const lmi_scan_launch &scan)
{
    __shared__ Quad tile[WARPS][LMI_WARP][QUADS + 1];
    const unsigned column = blockIdx.x / (unsigned)scan.tiles,
                   number = blockIdx.x % (unsigned)scan.tiles;
    const int64_t first = ((int64_t)number * WARPS + warp()) * STRETCH;
    const Stretch own = {tile[warp()], first, (int)min(scan.in.rows - first, (int64_t)STRETCH)};
    Quad *run = own.quads[lane()];
    own.load(Column<Out>(scan.in, column));
    Total total = Total::nothing(), of_tile;
    UNROLLED
    for (int k = 0; k < QUADS; k++) {
        const Quad quad = run[k];
        Total of_quad = Total::of(quad.at[0]);
        UNROLLED
        for (int e = 1; e < PER_QUAD; e++)
            of_quad = of_quad + Total::of(quad.at[e]);
        total = total + of_quad;
    }
    total = sum_before(total, Total::nothing(), of_tile);
    if (scan.tiles > 1)
        total = total_before(scan, column, number, of_tile) + total;
    UNROLLED
    for (int k = 0; k < QUADS; k++) {
        Quad quad = run[k];
        UNROLLED
        for (int e = 0; e < PER_QUAD; e++)
            quad.at[e] = (total = total + Total::of(quad.at[e])).result();
        run[k] = quad;
    }
    own.store(Column<Out>(scan.out, column));
}

extern "C" __global__ void __launch_bounds__(LMI_BLOCK) lazymat(const lmi_scan_launch scan)
{
    await_inputs();
    if constexpr (PASS == LMI_SCAN_BY_TILES)
        scan_tile(scan);
    else if (warp_index() < scan.columns)
        scan_by_warp(scan, warp_index());
}
