/* Attention for a few queries, as in decoding, where the time goes on waiting for memory. A block
 * has one query. A group of LANES threads takes a key and its value, four elements each, and has
 * several such loads in flight. Where several blocks share a query's keys, the last to finish
 * merges their results in a fixed order. Hidden keys are read too, so NaN spreads as it would. */
#include "matrix/backend/cuda/kernels/attention.cuh"

const int GROUPS = THREADS / LANES, SIZE = 4 * LANES, DEPTH = LMI_KEYS_IN_FLIGHT;

/* Of some keys: the greatest score, the sum of weights, and the weighted mean of the values. A mean
 * cannot overflow where the whole result does not. */
struct alignas(16) Partial {
    Real mean[SIZE], top, total, unused[2];
};

LMI_INLINE Real share_of(Real total) { return total == 0 ? 0 : 1 / total; }

/* Element d of the mean of them all. Whole warps call it. */
template <class Source>
LMI_INLINE Real merged(Source *parts, int count, int d, Real &top, Real &total)
{
    top = MINUS_INFINITY;
    total = 0;
    for (int n = lane(); n < count; n += LMI_WARP)
        top = fmax(top, (Real)parts[n].top);
    top = max_of_lanes<LMI_WARP>(top);
    for (int n = lane(); n < count; n += LMI_WARP)
        total += parts[n].total * weight_of(parts[n].top - base_for(top));
    total = sum_of_lanes<LMI_WARP>(total);
    const Real share = share_of(total);
    Real mean = 0;
#pragma unroll 16
    for (int n = 0; n < count; n++)
        mean = fma(parts[n].total * weight_of(parts[n].top - base_for(top)) * share,
                   (Real)parts[n].mean[d], mean);
    return mean;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    lazymat(const __grid_constant__ lmi_attention_launch a)
{
    __shared__ Partial of_groups[GROUPS];
    const int job = blockIdx.x / a.parts, part = blockIdx.x % a.parts;
    const int queries = a.in[LMI_QUERIES].cols, layer = job / queries, j = job % queries;
    const int group = threadIdx.x / LANES, d = threadIdx.x % LANES * 4;
    const Tokens<In1> keys(a.in[LMI_KEYS], layer);
    const Tokens<In2> values(a.in[LMI_VALUES], layer);
    const Scoring scoring(a, layer);
    Real top = MINUS_INFINITY, total = 0, mean[4] = {};

    let_next_start();
    await_inputs();
    const auto query = Tokens<In0>(a.in[LMI_QUERIES], layer).run_at<4>(d, j);
    LMI_ROLLED
    for (int first = part * GROUPS * DEPTH; first < keys.count; first += a.parts * GROUPS * DEPTH) {
        Run<In1, 4> k[DEPTH];
        Run<In2, 4> v[DEPTH];
        Real s[DEPTH], greatest = top;
        EACH (n, DEPTH)
            k[n] = keys.run_at<4>(d, first + group + n * GROUPS);
        EACH (n, DEPTH)
            v[n] = values.run_at<4>(d, first + group + n * GROUPS);
        EACH (n, DEPTH) {
            Real product = 0;
            bool is_cut;
            EACH (e, 4)
                product = fma(widened(query.at[e]), widened(k[n].at[e]), product);
            s[n] = scoring.of(sum_of_lanes<LANES>(product), first + group + n * GROUPS, j, is_cut);
            greatest = fmax(greatest, s[n]);
        }
        const Real kept = total * weight_of(top - base_for(greatest));
        top = greatest;
        total = kept;
        EACH (n, DEPTH)
            total += s[n] = weight_of(s[n] - base_for(top));
        const Real share = share_of(total);
        EACH (e, 4) {
            mean[e] *= kept * share;
            EACH (n, DEPTH)
                mean[e] = fma(s[n] * share, widened(v[n].at[e]), mean[e]);
        }
    }
    EACH (e, 4)
        of_groups[group].mean[d + e] = mean[e];
    if (d == 0) {
        of_groups[group].top = top;
        of_groups[group].total = total;
    }
    __syncthreads();

    const bool has_element = threadIdx.x < SIZE;
    Real result = has_element ? merged(of_groups, GROUPS, threadIdx.x, top, total) : 0;
    if (a.parts > 1) {
        volatile Partial *of_blocks = (Partial *)a.partials + (int64_t)job * a.parts;
        if (has_element)
            of_blocks[part].mean[threadIdx.x] = result;
        if (threadIdx.x == 0) {
            of_blocks[part].top = top;
            of_blocks[part].total = total;
        }
        __threadfence();
        __syncthreads();
        const bool is_last =
            threadIdx.x == 0 && atomicInc(&a.arrivals[job], a.parts - 1) == a.parts - 1;
        if (!__syncthreads_or(is_last))
            return;
        __threadfence();
        result = has_element ? merged(of_blocks, a.parts, threadIdx.x, top, total) : 0;
    }
    if (has_element)
        Tokens<Real>(a.out[0], layer)
            .put<1>(threadIdx.x, j, {{total == 0 ? total / total : result}});
}
