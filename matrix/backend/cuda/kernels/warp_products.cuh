/* Products within a warp, of 16 tokens of its own and tiles of others in shared memory.
 *
 * Tensor cores take 11 bits of an f32 number. So it is split into a high part and the rest, and a b
 * is the three largest of the four products, whose error is about that of one rounding. Halves need
 * no split, and f64 has instructions of its own. Tensor cores truncate as they add, so the small
 * products are summed apart, and ordinary additions sum the tiles. What is too large to split gives
 * NaN. With IS_TF32, the high parts are all that is used. Before compute capability 8.0, shuffles
 * and ordinary arithmetic do the same work.
 *
 * With g = lane / 4 and t = lane % 4, a thread has of each 16 x 8 block the elements (g, 2 t),
 * (g, 2 t + 1), (g + 8, 2 t) and (g + 8, 2 t + 1). A sum may take its terms in any order, so a
 * thread reads whichever four lie together in memory. */
#include "matrix/backend/cuda/kernels/attention.cuh"

#if __CUDA_ARCH__ >= 800
const bool HAS_TENSOR_CORES = true;
#else
const bool HAS_TENSOR_CORES = false;
#endif

template <class T> const bool IS_CUT = HAS_TENSOR_CORES &&IS_SAME<T, float>;
template <class T> const bool IS_SPLIT = IS_CUT<T> && !IS_TF32;
template <class A, class B>
const bool ARE_HALVES = HAS_TENSOR_CORES &&IS_SAME<A, B> && sizeof(A) == 2;

typedef Real Block[4];

LMI_INLINE int group() { return lane() / 4; }
LMI_INLINE int member() { return lane() % 4; }

/* ---- Tiles ---------------------------------------------------------------------------------- */

template <class T> LMI_INLINE void copy_or_clear(T *to, const T *from, bool clears)
{
    asm volatile("{ .reg .pred clears; setp.ne.b32 clears, %2, 0;"
                 "cp.async.cg.shared.global [%0], [%1], 16, clears; }" ::"r"(
                     (unsigned)__cvta_generic_to_shared(to)),
                 "l"(from), "r"((int)clears)
                 : "memory");
}

/* A row is a token. Its padding keeps the lanes of a load in different banks. */
template <class T, int SIZE, int COUNT> struct alignas(16) Tile {
    static const int PIECE = 16 / sizeof(T), PIECES = SIZE / PIECE;
    T at[COUNT][SIZE + PIECE];

    /* Starts to fill it, with zeros past the last element and the last token. */
    template <int THREADS> LMI_INLINE void fetch(const Tokens<T> &from, int first)
    {
        if constexpr (HAS_TENSOR_CORES && IS_ALIGNED) {
            EACH (n, (COUNT * PIECES + THREADS - 1) / THREADS) {
                const bool IS_EVEN = THREADS % PIECES == 0;
                const unsigned piece = IS_EVEN ? threadIdx.x : n * THREADS + threadIdx.x;
                const int row = piece / PIECES + (IS_EVEN ? n * THREADS / PIECES : 0);
                const int d = piece % PIECES * PIECE;
                if (COUNT * PIECES % THREADS == 0 || row < COUNT)
                    copy_or_clear(&at[row][d], from.address(d, first + row),
                                  !from.has(d, first + row));
            }
        } else {
#pragma unroll 4
            for (int e = threadIdx.x; e < COUNT * SIZE; e += THREADS)
                at[e / SIZE][e % SIZE] = from.at(e % SIZE, first + e / SIZE);
        }
    }
};

LMI_INLINE void await_tiles()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

/* ---- Instructions --------------------------------------------------------------------------- */

/* c += a b, where a has (g, t), (g + 8, t), (g, t + 4) and (g + 8, t + 4), and b has (t, g) and
 * (t + 4, g). */
template <class T> LMI_INLINE void multiply(T (&c)[4], const T (&a)[4], T b0, T b1)
{
    if constexpr (!HAS_TENSOR_CORES) {
#pragma unroll 1
        for (int t = 0; t < 4; t++) {
            T row[4];
            EACH (e, 4)
                row[e] = __shfl_sync(~0U, a[e], 4 * group() + t);
            EACH (n, 2) {
                const T x = __shfl_sync(~0U, b0, 8 * member() + 4 * n + t);
                const T y = __shfl_sync(~0U, b1, 8 * member() + 4 * n + t);
                EACH (h, 2)
                    c[2 * h + n] = fma(row[2 + h], y, fma(row[h], x, c[2 * h + n]));
            }
        }
    } else if constexpr (IS_SAME<T, double>) {
        EACH (e, 4)
            asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                : "+d"(c[e % 2 * 2]), "+d"(c[e % 2 * 2 + 1])
                : "d"(a[e]), "d"(e < 2 ? b0 : b1));
    } else {
        asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
            " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
            : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[1])), "r"(__float_as_uint(a[2])),
              "r"(__float_as_uint(a[3])), "r"(__float_as_uint(b0)), "r"(__float_as_uint(b1)));
    }
}

#define MULTIPLY_HALVES(type)                                              \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32"      \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

template <class Half, class T>
LMI_INLINE void multiply_halves(T (&c)[4], const unsigned (&a)[4], const unsigned *b)
{
    if constexpr (IS_SAME<Half, lmi_f16>)
        MULTIPLY_HALVES("f16");
    else
        MULTIPLY_HALVES("bf16");
}

/* Four blocks of 8 x 8 halves. Lanes 8 b to 8 b + 7 give the rows of block b. */
template <bool TURNS> LMI_INLINE void load_halves(unsigned (&v)[4], const void *row)
{
    const unsigned address = __cvta_generic_to_shared(row);
    if constexpr (TURNS)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(v[0]), "=r"(v[1]), "=r"(v[2]), "=r"(v[3])
                     : "r"(address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(v[0]), "=r"(v[1]), "=r"(v[2]), "=r"(v[3])
                     : "r"(address)
                     : "memory");
}

template <class Half> LMI_INLINE unsigned rounded_pair(float first, float second)
{
    unsigned both;
    if constexpr (IS_SAME<Half, lmi_f16>)
        asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(first), "f"(second));
    else
        asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(both) : "f"(first), "f"(second));
    return both;
}

/* ---- Splitting ------------------------------------------------------------------------------ */

/* Four numbers that were stored as T. Veltkamp's method rounds each to 11 bits. */
template <class T> struct Parts {
    Real high[4], low[4];

    LMI_INLINE Parts(Real x0, Real x1, Real x2, Real x3)
    {
        const Real x[] = {x0, x1, x2, x3}, SHIFT = 8192;
        EACH (e, 4) {
            high[e] = IS_CUT<T> ? fma(x[e], -SHIFT, fma(x[e], SHIFT, x[e])) : x[e];
            low[e] = x[e] - high[e];
        }
    }
};

template <class T> LMI_INLINE Run<Real, 4> four_at(const T &first)
{
    const Run<T, 4> x = *(const Run<T, 4> *)&first;
    return {{widened(x.at[0]), widened(x.at[1]), widened(x.at[2]), widened(x.at[3])}};
}

/* b gives the elements `k` and `l`. With SWAPS, the bits are those of the transposed product. */
template <bool SWAPS, class A, class B>
LMI_INLINE void multiply(Block &large, Block &small, const Parts<A> &a, const Parts<B> &b, int k,
                         int l)
{
    if (IS_SPLIT<B> && SWAPS)
        multiply(small, a.high, b.low[k], b.low[l]);
    if (IS_SPLIT<A>)
        multiply(small, a.low, b.high[k], b.high[l]);
    multiply(large, a.high, b.high[k], b.high[l]);
    if (IS_SPLIT<B> && !SWAPS)
        multiply(small, a.high, b.low[k], b.low[l]);
}

/* ---- The two products ----------------------------------------------------------------------- */

/* The inner products of the warp's tokens with the others, eight of which make a block. */
template <bool SWAPS, class A, class B, int SIZE, int OWN, int COUNT>
LMI_INLINE void pair(Block (&out)[COUNT / 8], const Tile<A, SIZE, OWN> &own,
                     const Tile<B, SIZE, COUNT> &others)
{
    const int first = threadIdx.x / LMI_WARP * LMI_WARP_TOKENS;
    Block small[COUNT / 8] = {};
    EACH (e, COUNT / 2)
        out[e / 4][e % 4] = 0;
    EACH (h, SIZE / 16) {
        if constexpr (ARE_HALVES<A, B>) {
            unsigned a[4], b[4];
            load_halves<false>(a, &own.at[first + lane() % 16][16 * h + lane() / 16 * 8]);
            EACH (n, COUNT / 16) {
                load_halves<false>(
                    b,
                    &others.at[16 * n + lane() / 16 * 8 + lane() % 8][16 * h + lane() / 8 % 2 * 8]);
                multiply_halves<A>(out[2 * n], a, b);
                multiply_halves<A>(out[2 * n + 1], a, b + 2);
            }
        } else {
            const int d = h / 2 * 32 + 8 * member() + h % 2 * 4;
            const auto x = four_at(own.at[first + group()][d]);
            const auto y = four_at(own.at[first + group() + 8][d]);
            EACH (k, 2) {
                const Parts<A> a(x.at[2 * k], y.at[2 * k], x.at[2 * k + 1], y.at[2 * k + 1]);
                EACH (n, COUNT / 8) {
                    const auto z = four_at(others.at[8 * n + group()][d]);
                    const Parts<B> b(z.at[0], z.at[1], z.at[2], z.at[3]);
                    multiply<SWAPS>(out[n], small[n], a, b, 2 * k, 2 * k + 1);
                }
            }
        }
    }
    if (IS_SPLIT<A> || IS_SPLIT<B>)
        EACH (e, COUNT / 2)
            out[e / 4][e % 4] += small[e / 4][e % 4];
}

/* For each of the warp's tokens, a weighted sum of tokens of the type T. The weights are rounded to
 * the type Weight. */
template <class Weight, class T, int SIZE> struct Mixture {
    Block sums[SIZE / 8] = {};

    /* A thread's two tokens keep so much of what they have. */
    template <int COUNT>
    LMI_INLINE void add(const Real (&kept)[2], const Block (&weights)[COUNT / 8],
                        const Tile<T, SIZE, COUNT> &others)
    {
        if constexpr (ARE_HALVES<Weight, T>) {
            EACH (e, SIZE / 2)
                sums[e / 4][e % 4] *= kept[e % 4 / 2];
            EACH (n, COUNT / 16) {
                unsigned a[4], b[4];
                EACH (e, 4)
                    a[e] = rounded_pair<T>(weights[2 * n + e / 2][e % 2 * 2],
                                           weights[2 * n + e / 2][e % 2 * 2 + 1]);
                EACH (h, SIZE / 16) {
                    load_halves<true>(b,
                                      &others.at[16 * n + lane() % 16][16 * h + lane() / 16 * 8]);
                    multiply_halves<T>(sums[2 * h], a, b);
                    multiply_halves<T>(sums[2 * h + 1], a, b + 2);
                }
            }
        } else {
            EACH (h, SIZE / 32)
                add_slab(h, kept, weights, others);
        }
    }

    /* Column c of block 4 h + e is element 32 h + 4 c + e. */
    template <int COUNT>
    LMI_INLINE void add_slab(int h, const Real (&kept)[2], const Block (&weights)[COUNT / 8],
                             const Tile<T, SIZE, COUNT> &others)
    {
        Block large[4] = {}, small[4] = {};
        EACH (n, COUNT / 8) {
            const Block &w = weights[n];
            const Parts<Weight> a(as_weight(w[0]), as_weight(w[2]), as_weight(w[1]),
                                  as_weight(w[3]));
            const auto x = four_at(others.at[8 * n + 2 * member()][32 * h + 4 * group()]);
            const auto y = four_at(others.at[8 * n + 2 * member() + 1][32 * h + 4 * group()]);
            EACH (e, 4)
                multiply<false>(large[e], small[e], a, Parts<T>(x.at[e], y.at[e], 0, 0), 0, 1);
        }
        EACH (e, 16) {
            Real &sum = sums[4 * h + e / 4][e % 4], more = large[e / 4][e % 4];
            if (IS_SPLIT<Weight> || IS_SPLIT<T>)
                more += small[e / 4][e % 4];
            sum = fma(sum, kept[e % 4 / 2], more);
        }
    }

    static LMI_INLINE Real as_weight(Real w)
    {
        if constexpr (HAS_TENSOR_CORES && sizeof(Weight) == 2)
            return widened(Weight{(unsigned short)rounded_pair<Weight>(w, 0)});
        return sizeof(Weight) == 2 ? rounded(w) : w;
    }

    /* Stores the sums times the factors of the thread's two tokens. False if a sum is not finite.
     */
    LMI_INLINE bool store(const Tokens<Real> &to, int first, const Real (&factors)[2]) const
    {
        const bool IS_PAIRED = ARE_HALVES<Weight, T>;
        const int RUN = IS_PAIRED ? 2 : 4;
        bool is_finite = true;
        EACH (row, 2) {
            EACH (r, SIZE / 4 / RUN) {
                const int token = first + group() + 8 * row;
                Run<Real, RUN> run;
                EACH (e, RUN) {
                    const Real sum =
                        IS_PAIRED ? sums[r][2 * row + e % 2] : sums[r / 2 * 4 + e][2 * row + r % 2];
                    is_finite &= isfinite(sum) || token >= to.count;
                    run.at[e] = sum * factors[row];
                }
                to.put(IS_PAIRED ? 8 * r + 2 * member() : r / 2 * 32 + 8 * member() + r % 2 * 4,
                       token, run);
            }
        }
        return is_finite;
    }
};
