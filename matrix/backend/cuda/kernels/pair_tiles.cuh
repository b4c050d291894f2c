/* The sums over k for a tile of pairs, as a matrix product finds them. Slabs of both sets of points
 * take turns in shared memory, and each thread keeps SIDE x SIDE sums in registers. THREADS_K
 * threads share each pair. */

const int WIDE = 16 / sizeof(Term); /* elements that move at once */
const int TILE_ROWS = THREADS_I * SIDE, TILE_COLS = THREADS_J * SIDE;
const int OWN_DEPTH = LMI_SLAB_BYTES / sizeof(Term), DEPTH = THREADS_K * OWN_DEPTH;

struct alignas(16) Piece {
    Term at[WIDE];
};

typedef Piece Point[(THREADS_K * LMI_SLAB_BYTES + LMI_SLAB_GAP) / sizeof(Piece)];

struct Slab {
    Point down[TILE_ROWS], across[TILE_COLS];
};

typedef Term Sums[LMI_SPREAD(TILE_COLS)][LMI_PAIRS_PITCH(TILE_ROWS)];

struct Shared {
    Slab slabs[LMI_SLABS];
    Sums sums[THREADS_K];
};

/* Copies `count` elements, and zeros for the rest of WIDTH. */
template <int WIDTH> LMI_INLINE void start_copy(Term *to, const Term *from, int count)
{
#if __CUDA_ARCH__ >= 800
    const unsigned place = __cvta_generic_to_shared(to), bytes = count * sizeof(Term);
    if (WIDTH == WIDE)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(place), "l"(from),
                     "r"(bytes));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %3, %2;" ::"r"(place), "l"(from),
                     "r"(bytes), "n"(sizeof(Term)));
#else
    EACH_OF (e, WIDTH)
        to[e] = e < count ? from[e] : 0;
#endif
}

LMI_INLINE void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

/* Coordinates past the last are 0, and points past the last are left as they were. Neighbouring
 * threads follow the way in which memory runs. */
template <int POINTS, int PATTERN>
LMI_INLINE void copy_slab(Point (&to)[POINTS], const Points &from, int64_t k0, int depth)
{
    const bool ALONG_K = PATTERN != LMI_TILED;
    const int WIDTH = PATTERN == LMI_VECTOR ? WIDE : 1, PER_POINT = DEPTH / WIDTH;
    const int RUN = ALONG_K ? PER_POINT : POINTS, RUNS = ALONG_K ? POINTS : PER_POINT;
    const int AT_ONCE = LMI_BLOCK / RUN;
    const int place = threadIdx.x % RUN, run = threadIdx.x / RUN;
    const int point = ALONG_K ? run : place, k = (ALONG_K ? place : run) * WIDTH;
    const Term *next = from.data + point * from.step + (k0 + k) * (WIDTH > 1 ? 1 : from.dk);
    EACH_OF (c, (RUNS + AT_ONCE - 1) / AT_ONCE) {
        const int p = point + (ALONG_K ? c * AT_ONCE : 0), d = k + (ALONG_K ? 0 : c * AT_ONCE);
        if (p < from.count && (AT_ONCE <= RUNS || run < RUNS))
            start_copy<WIDTH>(to[p][0].at + d, next, max(0, min(WIDTH, depth - d)));
        next += AT_ONCE * (ALONG_K ? from.step : from.dk);
    }
}

struct Pairs {
    Shared &shared;

    static LMI_INLINE int lanes() { return min(TILE_ROWS / N, LMI_BLOCK); }
    static LMI_INLINE int tile_cols(const lmi_pairs &) { return TILE_COLS; }

    static LMI_INLINE int own_i() { return threadIdx.x % THREADS_I; }
    static LMI_INLINE int own_j() { return threadIdx.x / THREADS_I % THREADS_J; }
    static LMI_INLINE int own_k()
    {
        return THREADS_K > 1 ? threadIdx.x / (THREADS_I * THREADS_J) : 0;
    }

    static LMI_INLINE void add_slab(const Slab &slab, int depth, Term (&sums)[SIDE][SIDE])
    {
        const int pieces = min((depth + WIDE - 1) / WIDE, DEPTH / WIDE);
#pragma unroll 1
        for (int piece = own_k(); piece < pieces; piece += THREADS_K) {
            Piece a[SIDE];
            EACH_OF (r, SIDE)
                a[r] = slab.down[own_i() + r * THREADS_I][piece];
            EACH_OF (c, SIDE) {
                const Piece b = slab.across[own_j() + c * THREADS_J][piece];
                EACH_OF (e, WIDE)
                    EACH_OF (r, SIDE)
                        sums[r][c] = with_term(sums[r][c], a[r].at[e], b.at[e]);
            }
        }
    }

    /* With CARRIES, what a total cannot hold starts the next run, which is Kahan's method. */
    template <bool ADDS, bool CARRIES> LMI_INLINE void end_run(Term (&sums)[SIDE][SIDE]) const
    {
        Sums &totals = shared.sums[own_k()];
        EACH_OF (c, SIDE) {
            EACH_OF (r, SIDE) {
                const int i = r * THREADS_I, j = c * THREADS_J;
                Term &total = totals[own_j() + j + (THREADS_J > 32 ? own_j() + j : j) / 32]
                                    [own_i() + i + (THREADS_I > 32 ? own_i() + i : i) / 32];
                const Term old = ADDS ? total : 0, grown = old + sums[r][c];
                total = ADDS ? grown : sums[r][c];
                sums[r][c] = CARRIES && grown < (Term)LMI_INFINITY ? sums[r][c] - (grown - old) : 0;
            }
        }
    }

    LMI_INLINE void begin(const Points &, const int (&)[N]) const {}

    /* Leaves the tile in shared memory. False if that falls to another block. */
    LMI_INLINE bool find(const lmi_pairs &p, const Points &down, const Points &across,
                         int64_t tile) const
    {
        const int RUN = (IS_LONG ? 32 : 64) / OWN_DEPTH; /* slabs that are added in registers */
        const int64_t step = (int64_t)gridDim.z * DEPTH;
        Term sums[SIDE][SIDE] = {};
        int depth = 0;
        __syncthreads();
#pragma unroll 1
        for (int64_t k = blockIdx.z * DEPTH, slab = -1; slab < 0 || depth > 0; k += step, slab++) {
            const int next_depth = max(min(down.extent - k, (int64_t)DEPTH), (int64_t)0);
            if (slab >= 0)
                await_copies();
            if (next_depth) {
                copy_slab<TILE_ROWS, DOWN_PATTERN>(shared.slabs[~slab & 1].down, down, k,
                                                   next_depth);
                copy_slab<TILE_COLS, ACROSS_PATTERN>(shared.slabs[~slab & 1].across, across, k,
                                                     next_depth);
            }
            add_slab(shared.slabs[slab & 1], depth, sums);
            depth = next_depth;
            if (slab < 0 || (depth && (~slab & (RUN - 1))))
                continue;
            if (slab < RUN)
                end_run<false, false>(sums);
            else
                end_run<true, IS_LONG && !IS_PRODUCT>(sums);
        }
        __syncthreads();
        return (THREADS_K == 1 && !SHARES_K) || add_parts(p, tile);
    }

    LMI_INLINE bool add_parts(const lmi_pairs &p, int64_t tile) const
    {
        const int AREA = TILE_ROWS * TILE_COLS, AT_ONCE = 16;
        Term *parts = (Term *)p.parts + tile * gridDim.z * AREA;
        const auto sum_at = [&](int part, int e) -> Term & {
            return shared.sums[part][LMI_SPREAD(e / TILE_ROWS)][LMI_SPREAD(e % TILE_ROWS)];
        };
#pragma unroll 1
        for (int e = threadIdx.x; e < AREA; e += LMI_BLOCK) {
            Total total;
            EACH_OF (part, THREADS_K)
                total.add(sum_at(part, e));
            (SHARES_K ? parts[blockIdx.z * AREA + e] : sum_at(0, e)) = total.value();
        }
        if (SHARES_K && !arrives_last(p.part_arrivals + tile, gridDim.z))
            return false;
#pragma unroll 1
        for (int e = threadIdx.x; SHARES_K && e < AREA; e += LMI_BLOCK) {
            Total total;
#pragma unroll 1
            for (int first = 0; first < gridDim.z; first += AT_ONCE) {
                Term some[AT_ONCE];
                EACH_OF (z, AT_ONCE)
                    some[z] = first + z < gridDim.z ? __ldcg(parts + (first + z) * AREA + e) : 0;
                EACH_OF (z, AT_ONCE)
                    total.add(some[z]);
            }
            sum_at(0, e) = total.value();
        }
        __syncthreads();
        return true;
    }

    /* At the tile's rows `rows`, and its column j; or the other way round. */
    LMI_INLINE Pack<In0> at(const int (&rows)[N], unsigned j, bool is_mirrored) const
    {
        const int PITCH = LMI_PAIRS_PITCH(TILE_ROWS);
        const Term *column = shared.sums[0][0] + LMI_SPREAD(j) * (is_mirrored ? 1 : PITCH);
        Pack<In0> pack;
        EACH (k)
            pack.at[k] = column[LMI_SPREAD((unsigned)rows[k]) * (is_mirrored ? PITCH : 1)];
        return pack;
    }
};
