/* Attention for a few queries, as in decoding, where the time goes on waiting for memory. A block
 * has one query. A group of LANES threads takes a key and its value, four elements each, and has
 * several such loads in flight. If a query IS_SHARED by several blocks, the last to finish
 * merges their results in a fixed order. Hidden keys are read too, so NaN spreads as it would. */
#include "matrix/backend/cuda/kernels/attention.cuh"

const int WARPS = THREADS / LMI_WARP, GROUPS = THREADS / LANES;
const int SIZE = 4 * LANES, DEPTH = LMI_KEYS_IN_FLIGHT;

/* Of some keys: the greatest score, the sum of weights, and the weighted mean of the values. A mean
 * cannot overflow where the whole result does not. */
struct alignas(16) Partial {
    Real mean[SIZE], top, total, unused[2];
};

LMI_INLINE Real share_of(Real total) { return total == 0 ? 0 : 1 / total; }

/* Each lane brings its part of DEPTH sums, and leaves with sum number lane % DEPTH of its group. So
 * the arithmetic on a score is not repeated by all the lanes that share its key. */
LMI_INLINE Real one_of_sums(Real (&parts)[DEPTH])
{
#pragma unroll
    for (int half = DEPTH / 2; half > 0; half /= 2) {
        const bool is_upper = lane() & half;
        EACH (n, half)
            parts[n] = (is_upper ? parts[n + half] : parts[n]) +
                       __shfl_xor_sync(~0U, is_upper ? parts[n] : parts[n + half], half);
    }
#pragma unroll
    for (int gap = DEPTH; gap < LANES; gap *= 2)
        parts[0] += __shfl_xor_sync(~0U, parts[0], gap);
    return parts[0];
}

LMI_INLINE Real sum_of_groups(Real x)
{
#pragma unroll
    for (int gap = LANES; gap < LMI_WARP; gap *= 2)
        x += __shfl_xor_sync(~0U, x, gap);
    return x;
}

/* Element d of the mean of up to a warp's worth of them. Whole warps call it. */
template <int MOST, class Source>
LMI_INLINE Real merged(Source *parts, int count, int d, Real &top, Real &total)
{
    const int own = lane() % MOST;
    const Real own_top = own < count ? parts[own].top : MINUS_INFINITY;
    Real means[MOST], mean = 0, weight = own < count ? parts[own].total : 0;
    EACH (n, MOST)
        means[n] = n < count ? parts[n].mean[d] : 0;
    top = max_of_lanes<MOST>(own_top);
    weight *= weight_of(own_top - base_for(top));
    total = sum_of_lanes<MOST>(weight);
    weight *= share_of(total);
    EACH (n, MOST)
        mean = fma(__shfl_sync(~0U, weight, n), means[n], mean);
    return mean;
}

/* The cache is coherent, so this may start while the kernel before still writes. */
template <class T> LMI_INLINE void prefetch(const Tokens<T> &tokens, int first)
{
    const int LINE = 128 / sizeof(T), LINES = (SIZE + LINE - 1) / LINE;
    for (int n = threadIdx.x; n < GROUPS * DEPTH * LINES; n += THREADS)
        if (tokens.has(n % LINES * LINE, first + n / LINES))
            asm volatile("prefetch.global.L2 [%0];" ::"l"(
                tokens.address(n % LINES * LINE, first + n / LINES)));
}

extern "C" __global__ void __launch_bounds__(THREADS, (THREADS * sizeof(Real) > 512 ? 1 : 4))
    lazymat(const __grid_constant__ lmi_attention_launch a)
{
    __shared__ Partial of_warps[WARPS];
    const int part = IS_SHARED ? blockIdx.y : 0, job = blockIdx.x, queries = a.in[LMI_QUERIES].cols;
    const int layer = job / queries, j = job % queries;
    const int group = threadIdx.x / LANES, d = threadIdx.x % LANES * 4;
    const Tokens<In0> query_tokens(a.in[LMI_QUERIES], layer);
    const Tokens<In1> keys(a.in[LMI_KEYS], layer);
    const Tokens<In2> values(a.in[LMI_VALUES], layer);
    const Scoring scoring(a, layer);
    Real top = MINUS_INFINITY, total = 0, mean[4] = {};

    prefetch(keys, part * GROUPS * DEPTH);
    prefetch(values, part * GROUPS * DEPTH);
    await_inputs();
    let_next_start();
    const auto query = query_tokens.run_at<4>(d, j);
    Run<In1, 4> k[DEPTH];
    Run<In2, 4> v[DEPTH];
    /* Within the loop, the compiler would load the values only once it has their weights. */
    const auto fetch = [&](int first) {
        keys.runs_at(k, d, first + group, GROUPS);
        values.runs_at(v, d, first + group, GROUPS);
    };
    fetch(part * GROUPS * DEPTH);
    LMI_ROLLED
    for (int first = part * GROUPS * DEPTH;; fetch(first)) {
        Real products[DEPTH] = {};
        bool is_cut;
        EACH (e, 4 * DEPTH)
            products[e / 4] =
                fma(widened(query.at[e % 4]), widened(k[e / 4].at[e % 4]), products[e / 4]);
        const Real score =
            scoring.of(one_of_sums(products), first + group + lane() % DEPTH * GROUPS, j, is_cut);
        const Real greatest = fmax(top, max_of_lanes<LMI_WARP>(score));
        const Real kept = total * weight_of(top - base_for(greatest));
        const Real weight = weight_of(score - base_for(greatest));
        top = greatest;
        total = kept + sum_of_groups(sum_of_lanes<DEPTH>(weight));
        const Real share = share_of(total);
        EACH (e, 4)
            mean[e] *= kept * share;
        EACH (n, DEPTH) {
            const Real p = __shfl_sync(~0U, weight * share, lane() / DEPTH * DEPTH + n);
            EACH (e, 4)
                mean[e] = fma(p, widened(v[n].at[e]), mean[e]);
        }
        if ((first += a.parts * GROUPS * DEPTH) >= keys.count)
            break;
    }
    Partial &own = of_warps[threadIdx.x / LMI_WARP];
    EACH (e, 4)
        mean[e] = sum_of_groups(mean[e]);
    if (lane() < LANES)
        EACH (e, 4)
            own.mean[d + e] = mean[e];
    if (lane() == 0) {
        own.top = top;
        own.total = total;
    }
    __syncthreads();

    const bool has_element = threadIdx.x < SIZE;
    Real result = has_element ? merged<WARPS>(of_warps, WARPS, threadIdx.x, top, total) : 0;
    if (IS_SHARED) {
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
        result = has_element ? merged<LMI_WARP>(of_blocks, a.parts, threadIdx.x, top, total) : 0;
    }
    if (has_element)
        Tokens<Real>(a.out[0], layer)
            .put<1>(threadIdx.x, j, {{total == 0 ? total / total : result}});
}
