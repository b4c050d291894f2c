/* Loops over rows of accumulators, and the table of one instruction set. */
#define BITS 64
#include "matrix/cpu/kernels/maths.h"

/* With these, the shared accumulator's own functions vectorise. */
#define exp inline_exp
#define log inline_log
#include "matrix/cpu/kernels.h"

/* Calls loop(op, ...) with `op` as a constant, which leaves no branch inside. */
#define SPECIALISE(loop, op, ...)             \
    do {                                      \
        if (lmi_is_sum(op))                   \
            loop(LMI_SUM, __VA_ARGS__);       \
        else if ((op) == LMI_MIN)             \
            loop(LMI_MIN, __VA_ARGS__);       \
        else if ((op) == LMI_MAX)             \
            loop(LMI_MAX, __VA_ARGS__);       \
        else if ((op) == LMI_ARGMIN)          \
            loop(LMI_ARGMIN, __VA_ARGS__);    \
        else if ((op) == LMI_ARGMAX)          \
            loop(LMI_ARGMAX, __VA_ARGS__);    \
        else                                  \
            loop(LMI_LOGSUMEXP, __VA_ARGS__); \
    } while (0)

INLINE lmi_accumulator pair(double value, double extra) { return (lmi_accumulator){value, extra}; }

INLINE void merge_at(lmi_reduction op, lmi_accumulators into, ptrdiff_t k, double value,
                     double extra)
{
    const lmi_accumulator merged =
        lmi_accumulator_merge(op, pair(into.value[k], into.extra[k]), pair(value, extra));
    into.value[k] = merged.value;
    into.extra[k] = merged.extra;
}

INLINE double result_at(lmi_reduction op, lmi_accumulators all, ptrdiff_t k, int64_t length)
{
    return lmi_accumulator_finish(op, pair(all.value[k], all.extra[k]), length);
}

static void clear(lmi_reduction op, lmi_accumulators all, int count)
{
    const lmi_accumulator empty = lmi_accumulator_empty(op);
    SIMD for (int k = 0; k < count; k++)
    {
        all.value[k] = empty.value;
        all.extra[k] = empty.extra;
    }
}

INLINE void absorb_loop(lmi_reduction op, lmi_accumulators into, const double *x, double extra,
                        int count)
{
    SIMD for (int k = 0; k < count; k++) merge_at(op, into, k, x[k], extra);
}

__attribute__((flatten)) static void absorb(lmi_reduction op, lmi_accumulators into,
                                            const double *x, int64_t index, int count)
{
    SPECIALISE(absorb_loop, op, into, x, lmi_is_arg(op) ? (double)index : op == LMI_LOGSUMEXP,
               count);
}

INLINE void merge_loop(lmi_reduction op, lmi_accumulators into, lmi_accumulators from, int count)
{
    SIMD for (int k = 0; k < count; k++) merge_at(op, into, k, from.value[k], from.extra[k]);
}

__attribute__((flatten)) static void merge(lmi_reduction op, lmi_accumulators into,
                                           lmi_accumulators from, int count)
{
    SPECIALISE(merge_loop, op, into, from, count);
}

INLINE void finish_loop(lmi_reduction op, lmi_accumulators all, int64_t length, int count)
{
    SIMD for (int k = 0; k < count; k++) all.value[k] = result_at(op, all, k, length);
}

__attribute__((flatten)) static void finish(lmi_reduction op, lmi_accumulators all, int64_t length,
                                            int count)
{
    if (op == LMI_MEAN)
        finish_loop(LMI_MEAN, all, length, count);
    else if (op == LMI_ROOT_SUM)
        finish_loop(LMI_ROOT_SUM, all, length, count);
    else
        SPECIALISE(finish_loop, op, all, length, count);
}

#define QUOTE(name) #name
#define TEXT(name) QUOTE(name)

extern const lmi_typed_kernels EXPORTED(lmi_f32_), EXPORTED(lmi_f64_);

const lmi_kernels EXPORTED(lmi_kernels_) = {
    .name = TEXT(LMI_INSTRUCTION_SET),
    .f32 = &EXPORTED(lmi_f32_),
    .f64 = &EXPORTED(lmi_f64_),
    .clear = clear,
    .absorb = absorb,
    .merge = merge,
    .finish = finish,
};
