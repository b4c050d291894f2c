/* What the reductions share. The generated source also defines OPERATION, and UNROLL: how many
 * packs a thread asks for before it uses the first. */

#define REDUCTION ((lmi_reduction)OPERATION)

#define REDUCTION_KERNEL                                                                          \
    extern "C" __global__ void __launch_bounds__(LMI_BLOCK, UNROLL > 1 ? LMI_RESIDENT_BLOCKS : 1) \
        lazymat(const lmi_launch launch, const Inputs inputs, const Numbers numbers,              \
                const Epilogue epilogue)

LMI_INLINE lmi_accumulator nothing() { return lmi_accumulator_empty(REDUCTION); }

LMI_INLINE lmi_accumulator merge(lmi_accumulator a, lmi_accumulator b)
{
    if (lmi_is_sum(REDUCTION) && sizeof(Value) < sizeof(double)) /* f64 has digits to spare */
        return {a.value + b.value, 0};
    return lmi_accumulator_merge(REDUCTION, a, b);
}

/* Folds the first `count` of a few values in their own type. They have the indices first,
 * first + step, ..., and those past `count` repeat one of the others. */
template <int K>
LMI_INLINE lmi_accumulator fold(const Value (&x)[K], int count, int64_t first, int64_t step)
{
    if (lmi_is_sum(REDUCTION)) {
        Value sums[2] = {x[0], 0};
#pragma unroll
        for (int k = 1; k < K; k++)
            sums[k / 2] += k < count ? x[k] : 0;
        return {sums[0] + sums[1], 0};
    }
    Value best = x[0];
    int at = 0;
#pragma unroll
    for (int k = 1; k < K; k++) {
        const bool loses = lmi_seeks_min(REDUCTION) ? x[k] >= best : x[k] <= best;
        if (!loses && best == best)
            best = x[at = k];
    }
    if (REDUCTION != LMI_LOGSUMEXP)
        return {best, lmi_is_arg(REDUCTION) ? (double)(first + at * step) : 0};
    Value sum = 0;
#pragma unroll
    for (int k = 0; k < K; k++)
        sum += k >= count ? 0 : x[k] == best ? 1 : exp(x[k] - best);
    return {best, sum};
}

LMI_INLINE int thread_in_block() { return threadIdx.y * blockDim.x + threadIdx.x; }

/* Whether this block is the last of `blocks` to have written its partial results. That one merges
 * them all in a fixed order, so the result does not depend on which it is. */
LMI_INLINE bool arrives_last(unsigned *arrivals, unsigned blocks)
{
    __threadfence();
    __syncthreads();
    const bool is_last = thread_in_block() == 0 && atomicInc(arrivals, blocks - 1) == blocks - 1;
    __threadfence();
    return __syncthreads_or(is_last);
}

LMI_INLINE lmi_accumulator read_partial(const lmi_accumulator *partial)
{
    const double2 both = __ldcg((const double2 *)partial);
    return {both.x, both.y};
}
