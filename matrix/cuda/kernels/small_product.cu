/* Products too small or too thin to fill a GPU with large tiles.
 *
 * A block computes a TILE_M x TILE_N tile. It copies slabs of TILE_K values of k into a ring of
 * STAGES buffers, and each warp multiplies a part of the tile over a part of each
 * slab. The gridDim.z blocks of a tile take its slabs in turn. All parts are added in a fixed order.
 *
 * With F64_CORES, both types are multiplied and added in f64. Where tensor cores do that as fast as
 * other cores do f32, it is exact for each term and needs no care for Inf, NaN or subnormals. */
#include "matrix/cuda/kernels/small_product.h"

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

#if F64_CORES
typedef double Sum;
#else
typedef Out Sum;
#endif

const int THREADS = LMI_WARP * WARPS_M * WARPS_N * WARPS_K;
const int WARP_M = TILE_M / WARPS_M, WARP_N = TILE_N / WARPS_N, WARP_K = TILE_K / WARPS_K;

/* ---- Loading -------------------------------------------------------------------------------- */

/* Copies `count` elements, and zeros for the rest of WIDTH. */
template <int WIDTH> LMI_INLINE void start_copy(Out *to, const Out *from, int count)
{
#if __CUDA_ARCH__ >= 800
    const unsigned place = __cvta_generic_to_shared(to), bytes = count * sizeof(Out);
    if (WIDTH == PACK)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(place), "l"(from),
                     "r"(bytes));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(place), "l"(from),
                     "r"(bytes), "n"(sizeof(Out)));
#else
    UNROLLED for (int e = 0; e < WIDTH; e++)
        to[e] = e < count ? __ldg(from + e) : 0;
#endif
}

LMI_INLINE void end_slab()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;");
#endif
}

/* Waits for this thread's share of the oldest slab. */
LMI_INLINE void await_slab()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
#endif
}

/* ROWS rows of a, or columns of b, lying as they do in memory. It holds 0 past the edges. */
template <int ROWS, bool ALONG_K> struct Slab {
    static const int RUN = ALONG_K ? TILE_K : ROWS, RUNS = ALONG_K ? ROWS : TILE_K;
    Out values[RUNS][LMI_TILE_PITCH(RUN, ALONG_K, sizeof(Out))];

    LMI_INLINE Sum at(int row, int k) const { return ALONG_K ? values[row][k] : values[k][row]; }

    template <int WIDTH> LMI_INLINE void copy(const Out *corner, int64_t ld, int length, int runs)
    {
        const int LANES = RUN / WIDTH, AT_ONCE = THREADS / LANES;
        static_assert(AT_ONCE * LANES == THREADS, "the threads copy whole runs");
        const int first = threadIdx.x / LANES, e = threadIdx.x % LANES * WIDTH;
        const int count = max(0, min(WIDTH, length - e));
        const Out *from = corner + first * ld + e;
#pragma unroll(WIDTH == PACK ? 8 : 2)
        for (int r = 0; r < RUNS; r += AT_ONCE, from += AT_ONCE * ld)
            if (AT_ONCE <= RUNS || first < RUNS)
                start_copy<WIDTH>(&values[first + r][e], from, first + r < runs ? count : 0);
    }

    LMI_INLINE void load(lmi_small_factor factor, int row, int rows, int k, int depth)
    {
        const Out *corner =
            (const Out *)factor.data + (int64_t)(ALONG_K ? row : k) * factor.ld + (ALONG_K ? k : row);
        const int length = ALONG_K ? depth - k : rows - row, runs = ALONG_K ? rows - row : depth - k;
        if (factor.is_aligned)
            copy<PACK>(corner, factor.ld, length, runs);
        else
            copy<1>(corner, factor.ld, length, runs);
    }
};

struct alignas(16) Stage {
    Slab<TILE_M, A_ALONG_K> a;
    Slab<TILE_N, B_ALONG_K> b;
};

/* ---- Multiplying ---------------------------------------------------------------------------- */

#define EACH_SUM(r, c, e)                             \
    UNROLLED for (int r = 0; r < WARP_M / 8; r++)     \
        UNROLLED for (int c = 0; c < WARP_N / 8; c++) \
            UNROLLED for (int e = 0; e < 2; e++)

/* A thread's sums, laid out as tensor cores want them. */
struct Worker {
    Sum sums[WARP_M / 8][WARP_N / 8][2];
    int i, j, part; /* where the warp starts in the tile, and its part of a slab */
    int group, lane;

    LMI_INLINE Worker(unsigned warp)
        : sums{}, i(warp % WARPS_M * WARP_M), j(warp / WARPS_M % WARPS_N * WARP_N),
          part(warp / (WARPS_M * WARPS_N)), group(threadIdx.x % LMI_WARP / 4), lane(threadIdx.x % 4)
    {
    }

    LMI_INLINE int row(int r) const { return i + 8 * r + group; }
    LMI_INLINE int col(int c, int e) const { return j + 8 * c + 2 * lane + e; }

    LMI_INLINE void add_four_terms(const Stage &from, int k)
    {
#if F64_CORES
        UNROLLED for (int r = 0; r < WARP_M / 8; r += 2) {
            UNROLLED for (int c = 0; c < WARP_N / 8; c++)
                asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
                    "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                    : "+d"(sums[r][c][0]), "+d"(sums[r][c][1]), "+d"(sums[r + 1][c][0]),
                      "+d"(sums[r + 1][c][1])
                    : "d"(from.a.at(row(r), k + lane)), "d"(from.a.at(row(r + 1), k + lane)),
                      "d"(from.b.at(j + 8 * c + group, k + lane)));
        }
#else
        UNROLLED for (int d = 0; d < 4; d++) {
            EACH_SUM (r, c, e)
                sums[r][c][e] =
                    fma(from.a.at(row(r), k + d), from.b.at(col(c, e), k + d), sums[r][c][e]);
        }
#endif
    }

    LMI_INLINE void add(const Stage &from)
    {
#pragma unroll(F64_CORES ? 4 : 1)
        for (int k = 0; k < WARP_K; k += 4)
            add_four_terms(from, part * WARP_K + k);
    }
};

/* Takes the block's slabs, of the first term and then of the second. A difference x - y is found as
 * -(-x + y), so this returns the sign that the sums still lack. */
LMI_INLINE int multiply(const lmi_small_product &p, Stage *ring, Worker &worker)
{
    const int first_slabs = (p.first.k - 1) / TILE_K + 1, step = gridDim.z;
    const int slabs = first_slabs + (p.second.k + (TILE_K - 1U)) / TILE_K;
    const int lead = (STAGES - 1) * step;
    int sign = 1;
    ROLLED for (int slab = blockIdx.z - lead, spare = 0; slab < slabs; slab += step) {
        const int ready = spare == STAGES - 1 ? 0 : spare + 1;
        if (slab >= 0) {
            await_slab();
            __syncthreads();
        }
        if (slab + lead < slabs) {
            const bool is_second = slab + lead >= first_slabs;
            const lmi_small_term &term = is_second ? p.second : p.first;
            const int k = (slab + lead - (is_second ? first_slabs : 0)) * TILE_K;
            ring[spare].a.load(term.a, blockIdx.x * TILE_M, p.m, k, term.k);
            ring[spare].b.load(term.b, blockIdx.y * TILE_N, p.n, k, term.k);
        }
        end_slab();
        const bool is_second = slab >= first_slabs;
        if (is_second && p.subtracts && sign > 0) {
            sign = -1;
            EACH_SUM (r, c, e)
                worker.sums[r][c][e] = -worker.sums[r][c][e];
        }
        const int left = is_second ? p.second.k - (slab - first_slabs) * TILE_K : p.first.k - slab * TILE_K;
        if (slab >= 0 && worker.part * WARP_K < left)
            worker.add(ring[ready]);
        spare = ready;
    }
    __syncthreads();
    return sign;
}

/* ---- Adding up ------------------------------------------------------------------------------ */

struct alignas(16) Run {
    Out at[PACK];

    LMI_INLINE void operator+=(Run other)
    {
        UNROLLED for (int e = 0; e < PACK; e++)
            at[e] += other.at[e];
    }
};

const int RUNS_DOWN = TILE_M / PACK, TILE_RUNS = RUNS_DOWN * TILE_N;
typedef Run Part[TILE_N][RUNS_DOWN + 1];

LMI_INLINE Run sum_of_warps(const Part *parts, unsigned run)
{
    Run sum = parts[0][run / RUNS_DOWN][run % RUNS_DOWN];
    UNROLLED for (int part = 1; part < WARPS_K; part++)
        sum += parts[part][run / RUNS_DOWN][run % RUNS_DOWN];
    return sum;
}

LMI_INLINE Run sum_of_blocks(const Run *partials, unsigned run)
{
    const int AT_ONCE = 8;
    Run sum = {};
    ROLLED for (int first = 0; first < gridDim.z; first += AT_ONCE) {
        Run some[AT_ONCE];
        UNROLLED for (int b = 0; b < AT_ONCE; b++)
            some[b] = first + b < gridDim.z ? partials[(first + b) * TILE_RUNS + run] : Run{};
        UNROLLED for (int b = 0; b < AT_ONCE; b++)
            sum += some[b];
    }
    return sum;
}

/* Publishes what the block has written. The last to arrive sees it all, and leaves the count at 0. */
LMI_INLINE bool arrives_last(unsigned *arrivals)
{
    unsigned before = 0;
    __syncthreads();
    if (threadIdx.x == 0)
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(before)
                     : "l"(arrivals), "r"(gridDim.z - 1)
                     : "memory");
    return __syncthreads_or(before == gridDim.z - 1);
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    lazymat(const __grid_constant__ lmi_small_product p, const __grid_constant__ Epilogue epilogue)
{
    extern __shared__ Stage ring[];
    Part *parts = (Part *)ring;
    const auto i_of = [](unsigned run) { return blockIdx.x * TILE_M + run % RUNS_DOWN * PACK; };
    const auto j_of = [](unsigned run) { return blockIdx.y * TILE_N + run / RUNS_DOWN; };
    Worker worker(threadIdx.x / LMI_WARP);
    await_inputs();
    Epilogue::Fetched next;
    if (threadIdx.x < TILE_RUNS)
        next = epilogue.fetch(i_of(threadIdx.x), j_of(threadIdx.x));
    const Sum alpha = (Sum)p.alpha * multiply(p, ring, worker);
    EACH_SUM (r, c, e)
        ((Out *)parts[worker.part][worker.col(c, e)])[worker.row(r)] = worker.sums[r][c][e] * alpha;
    __syncthreads();

    const unsigned tile = blockIdx.y * gridDim.x + blockIdx.x;
    Run *partials = (Run *)p.partials + tile * gridDim.z * TILE_RUNS;
    if (gridDim.z > 1) {
        ROLLED for (unsigned run = threadIdx.x; run < TILE_RUNS; run += THREADS)
            partials[blockIdx.z * TILE_RUNS + run] = sum_of_warps(parts, run);
        if (!arrives_last(p.arrivals + tile))
            return;
    }
    ROLLED for (unsigned run = threadIdx.x; run < TILE_RUNS; run += THREADS) {
        const Epilogue::Fetched fetched = next;
        if (TILE_RUNS > THREADS && run + THREADS < TILE_RUNS)
            next = epilogue.fetch(i_of(run + THREADS), j_of(run + THREADS));
        const Run sum = gridDim.z > 1 ? sum_of_blocks(partials, run) : sum_of_warps(parts, run);
        epilogue.finish(i_of(run), j_of(run), sum.at, fetched);
    }
}
