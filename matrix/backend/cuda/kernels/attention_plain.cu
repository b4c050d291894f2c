/* Does a pass again for each layer with an alarm, in the plain order of the operations, so that NaN
 * and infinities go where those would take them. A warp takes one token at a time. */
#include "matrix/backend/cuda/kernels/attention.cuh"

const int SHARE = LMI_LARGEST_HEAD / LMI_WARP;

LMI_INLINE Real cleaned(Real x, bool cleans) { return cleans && !isfinite(x) ? 0 : x; }

/* A lane's elements of a token. */
struct Vector {
    Real at[SHARE];

    LMI_INLINE Real dot(const Vector &x) const
    {
        Real sum = 0;
        EACH (e, SHARE)
            sum = fma(at[e], x.at[e], sum);
        return sum_of_lanes<LMI_WARP>(sum);
    }

    LMI_INLINE void add(Real weight, const Vector &x)
    {
        EACH (e, SHARE)
            at[e] = fma(weight, x.at[e], at[e]);
    }

    LMI_INLINE void store(const Tokens<Real> &to, int token) const
    {
        EACH (e, SHARE)
            to.put<1>(lane() + e * LMI_WARP, token, {{at[e]}});
    }
};

struct Layer {
    const lmi_attention_launch &a;
    int index;

    template <class T> LMI_INLINE Vector read(int which, int token, bool cleans = false) const
    {
        const Tokens<T> from(a.in[which], index);
        Vector x;
        EACH (e, SHARE)
            x.at[e] = cleaned(widened(from.at(lane() + e * LMI_WARP, token)), cleans);
        return x;
    }

    __device__ __noinline__ Real score(int i, int j, bool &is_cut) const
    {
        const Real product = read<In0>(LMI_QUERIES, j).dot(read<In1>(LMI_KEYS, i));
        return Scoring(a, index).of(product, i, j, is_cut);
    }

    LMI_INLINE Real weight(int i, int j, const Real *summary, bool &is_cut) const
    {
        return exp(score(i, j, is_cut) - summary[LMI_TOP]) * summary[LMI_SHARE];
    }

    LMI_INLINE Real slope(int i, int j) const
    {
        return read<Real>(LMI_SLOPES, j).dot(read<In2>(LMI_VALUES, i, a.how.cleans_mixing));
    }

    LMI_INLINE Real guarded(Real slope, Real scaled) const
    {
        return a.how.guards && slope == 0 && isnan(scaled) ? 0 : scaled;
    }

    /* Of the product, before it is scaled. */
    LMI_INLINE Real slope_of_score(Real p, Real slope, const Real *summary, bool is_cut) const
    {
        return is_cut ? 0
                      : guarded(slope, p * (slope - summary[LMI_MEAN_SLOPE])) * (Real)a.how.scale;
    }

    LMI_INLINE void do_query(int j) const
    {
        const int keys = a.in[LMI_KEYS].cols;
        Run<Real, LMI_SUMMARY> summary = {{MINUS_INFINITY, 1}};
        Real total = 0;
        Vector sum = {};
        bool is_cut;
        LMI_ROLLED
        for (int i = 0; i < keys; i++)
            summary.at[LMI_TOP] = fmax(summary.at[LMI_TOP], score(i, j, is_cut));
        LMI_ROLLED
        for (int i = 0; i < keys; i++)
            total += weight(i, j, summary.at, is_cut);
        summary.at[LMI_SHARE] = 1 / total;
        LMI_ROLLED
        for (int i = 0; a.pass == LMI_FOR_QUERIES && i < keys; i++) {
            const Real g = slope(i, j);
            summary.at[LMI_MEAN_SLOPE] += guarded(g, g * weight(i, j, summary.at, is_cut));
        }
        LMI_ROLLED
        for (int i = 0; i < keys; i++) {
            const Real p = weight(i, j, summary.at, is_cut);
            if (a.pass == LMI_FOR_MIXED)
                sum.add(rounded(p), read<In2>(LMI_VALUES, i));
            else
                sum.add(slope_of_score(p, slope(i, j), summary.at, is_cut),
                        read<In1>(LMI_KEYS, i, a.how.cleans_pairing));
        }
        sum.store({a.out[0], index}, j);
        if (a.pass == LMI_FOR_QUERIES && lane() == 0)
            summaries_of(a, index).put(0, j, summary);
    }

    LMI_INLINE void do_key(int i) const
    {
        const Tokens<Real> summaries = summaries_of(a, index);
        Vector of_key = {}, of_value = {};
        bool is_cut;
        LMI_ROLLED
        for (int j = 0; j < summaries.count; j++) {
            const Real *summary = summaries.address(0, j);
            const Real p = weight(i, j, summary, is_cut);
            of_value.add(cleaned(rounded(p), a.how.cleans_mixing), read<Real>(LMI_SLOPES, j));
            of_key.add(slope_of_score(p, slope(i, j), summary, is_cut),
                       read<In0>(LMI_QUERIES, j, a.how.cleans_pairing));
        }
        of_key.store({a.out[0], index}, i);
        of_value.store({a.out[1], index}, i);
    }
};

extern "C" __global__ void __launch_bounds__(LMI_BLOCK)
    lazymat(const __grid_constant__ lmi_attention_launch a)
{
    const int WARPS = LMI_BLOCK / LMI_WARP;
    const Layer layer = {a, int(blockIdx.x / a.blocks)};
    int alarm = 0;
    await_inputs();
    for (int n = threadIdx.x; n < a.alarms_per_layer; n += LMI_BLOCK)
        alarm |= a.alarms[(int64_t)layer.index * a.alarms_per_layer + n];
    if (!__syncthreads_or(alarm))
        return;
    LMI_ROLLED
    for (int token = blockIdx.x % a.blocks * WARPS + warp(); token < a.out[0].cols;
         token += a.blocks * WARPS) {
        if (a.pass == LMI_FOR_KEYS)
            layer.do_key(token);
        else
            layer.do_query(token);
    }
}
