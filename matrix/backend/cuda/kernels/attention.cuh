/* What the kernels of attention share. In0, In1 and In2 are the types of Q, K and V. */
#include "matrix/backend/cuda/kernels/attention.h"

#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)

typedef Out Real;
#define MINUS_INFINITY ((Real)-LMI_INFINITY)

template <class A, class B> const bool IS_SAME = false;
template <class A> const bool IS_SAME<A, A> = true;

LMI_INLINE int lane() { return threadIdx.x % LMI_WARP; }

/* The shuffle tells the compiler that no branch on it can split a warp. */
LMI_INLINE int warp() { return __shfl_sync(~0U, threadIdx.x / LMI_WARP, 0); }

/* Over each run of COUNT lanes. All of them get the same bits. */
template <int COUNT> LMI_INLINE Real sum_of_lanes(Real x)
{
#pragma unroll
    for (int gap = 1; gap < COUNT; gap *= 2)
        x += __shfl_xor_sync(~0U, x, gap);
    return x;
}

template <int COUNT> LMI_INLINE Real max_of_lanes(Real x)
{
#pragma unroll
    for (int gap = 1; gap < COUNT; gap *= 2)
        x = fmax(x, __shfl_xor_sync(~0U, x, gap));
    return x;
}

/* ---- Numbers -------------------------------------------------------------------------------- */

LMI_INLINE float widened(float x) { return x; }
LMI_INLINE double widened(double x) { return x; }
LMI_INLINE float widened(lmi_bf16 x) { return lmi_single_of((uint32_t)x.bits << 16); }

LMI_INLINE float widened(lmi_f16 x)
{
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

/* A weight in the type of P: ROUNDS is 1 for f16, and 2 for bf16. */
LMI_INLINE Real rounded(Real p)
{
    return ROUNDS == 1   ? widened(lmi_f16_of_real(p))
           : ROUNDS == 2 ? widened(lmi_bf16_of_real(p))
                         : p;
}

/* Of a score less a greater one. Where the error of the product matters, the weight does not. */
LMI_INLINE double weight_of(double gap) { return exp(gap); }

LMI_INLINE float weight_of(float gap)
{
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(gap * 1.44269504f));
    return power;
}

/* While all scores so far are hidden, their weights must be 0 and not NaN. */
LMI_INLINE Real base_for(Real top) { return top == MINUS_INFINITY ? 0 : top; }

/* ---- Memory --------------------------------------------------------------------------------- */

template <class T, int COUNT> struct alignas(COUNT * sizeof(T) < 16 ? COUNT * sizeof(T) : 16) Run {
    T at[COUNT];
};

/* One layer of a matrix that runs down. What lies outside reads as 0, and is not written.
 * IS_ALIGNED says that every token starts and ends at a multiple of 16 bytes. */
template <class T> struct Tokens {
    T *data;
    int dj, size, count;

    LMI_INLINE Tokens(T *data, int dj, int size, int count)
        : data(data), dj(dj), size(size), count(count)
    {
    }
    LMI_INLINE Tokens(const lmi_matrix &m, int layer)
        : Tokens((T *)lmi_in_layer(m.data, &m.layers, layer), m.dj, m.rows, m.cols)
    {
    }

    LMI_INLINE bool has(int d, int token) const { return d < size & token < count; }
    LMI_INLINE T *address(int d, int token) const { return data + (int64_t)token * dj + d; }
    LMI_INLINE T at(int d, int token) const { return has(d, token) ? *address(d, token) : T{}; }

    template <int COUNT> LMI_INLINE Run<T, COUNT> run_at(int d, int token) const
    {
        const int WHOLE = IS_ALIGNED ? sizeof(Run<T, COUNT>) > 16 ? COUNT / 2 : COUNT : 1;
        Run<T, COUNT> run = {};
        EACH (n, COUNT / WHOLE)
            if (has(d + n * WHOLE, token))
                ((Run<T, WHOLE> *)&run)[n] = ((const Run<T, WHOLE> *)address(d, token))[n];
        return run;
    }

    template <int COUNT, int TOKENS>
    LMI_INLINE void runs_at(Run<T, COUNT> (&runs)[TOKENS], int d, int first, int step) const
    {
        Tokens rest(address(d, first), 0, size - d, count - first);
        EACH (n, TOKENS) {
            runs[n] = rest.run_at<COUNT>(0, n * step);
            rest.data += (int64_t)step * dj;
        }
    }

    template <int COUNT> LMI_INLINE void put(int d, int token, const Run<T, COUNT> &run) const
    {
        const int WHOLE = IS_ALIGNED ? sizeof(Run<T, COUNT>) > 16 ? COUNT / 2 : COUNT : 1;
        EACH (n, COUNT / WHOLE)
            if (has(d + n * WHOLE, token))
                ((Run<T, WHOLE> *)address(d, token))[n] = ((const Run<T, WHOLE> *)&run)[n];
    }
};

LMI_INLINE Tokens<Real> summaries_of(const lmi_attention_launch &a, int layer)
{
    const int queries = a.in[LMI_QUERIES].cols;
    return {(Real *)a.summaries + (int64_t)layer * queries * LMI_SUMMARY, LMI_SUMMARY, LMI_SUMMARY,
            queries};
}

/* Elements `first` to `first + size - 1` of each token's partial result. */
LMI_INLINE Tokens<Real> partial_of(const lmi_attention_launch &a, int layer, int part, int first,
                                   int size)
{
    const int whole = lmi_partial_size(a.pass, a.out), tokens = a.out[0].cols;
    return {(Real *)a.partials + ((int64_t)layer * a.parts + part) * tokens * whole + first, whole,
            size, tokens};
}

/* ---- Scores --------------------------------------------------------------------------------- */

/* HAS_MASKS says that there may be a bias or a choice. */
struct Scoring {
    const lmi_attention_launch &a;
    const Real *bias, *choice;
    Real scale, fill;

    LMI_INLINE Scoring(const lmi_attention_launch &a, int layer)
        : a(a), bias(Tokens<Real>(a.in[LMI_BIAS], layer).data),
          choice(Tokens<Real>(a.in[LMI_CHOICE], layer).data), scale(a.how.scale), fill(a.how.fill)
    {
    }

    /* `is_cut` says that the score has no gradient. A key or a query past the last has no weight.
     */
    LMI_INLINE Real of(Real product, int i, int j, bool &is_cut) const
    {
        const lmi_matrix &b = a.in[LMI_BIAS], &c = a.in[LMI_CHOICE];
        const bool exists = i < (int)a.in[LMI_KEYS].cols && j < (int)a.in[LMI_QUERIES].cols;
        bool is_seen = i - j >= a.low && i - j <= a.high;
        Real score = scale * product;
        if (HAS_MASKS && a.how.has_bias && exists)
            score += bias[i * b.di + j * b.dj];
        if (HAS_MASKS && a.how.has_choice && exists)
            is_seen &= (choice[i * c.di + j * c.dj] != 0) != a.how.hides_chosen;
        is_cut = !is_seen && !a.how.adds_fill;
        return !exists ? MINUS_INFINITY : is_seen ? score : is_cut ? fill : score + fill;
    }
};
