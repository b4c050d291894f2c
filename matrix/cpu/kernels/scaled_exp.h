/* AVX-512 multiplies by any power of 2 in one instruction, which no compiler finds by itself. That
 * takes a third off inline_exp, and gives the same bits. This is part of elementwise.h. */
#include "matrix/cpu/kernels/maths.h"
#include "matrix/cpu/kernels/vectors.h"

#if BITS == 32
#define AVX512(name) _mm512_##name##_ps
#define COMPARE _mm512_cmp_ps_mask
typedef __mmask16 lane_mask;
#else
#define AVX512(name) _mm512_##name##_pd
#define COMPARE _mm512_cmp_pd_mask
typedef __mmask8 lane_mask;
#endif

INLINE vector exp_of_vector(vector x)
{
    const lane_mask lives = COMPARE(x, splat(EXP_VANISHES), _CMP_NLT_UQ);
    x = AVX512(maskz_min)(lives, splat(EXP_OVERFLOWS), x);
    const vector n = AVX512(fmadd)(x, splat((T)M_LOG2E), splat(ROUNDER)) - ROUNDER;
    const vector r = AVX512(fmadd)(n, splat(-LN2_LOW), AVX512(fmadd)(n, splat(-LN2_HIGH), x));
    vector sum = splat(exp_coefficients[EXP_TERMS - 1]);
    UNROLLED
    for (int k = EXP_TERMS - 2; k >= 0; k--)
        sum = AVX512(fmadd)(sum, r, splat(exp_coefficients[k]));
    return AVX512(maskz_scalef)(lives, 1 + AVX512(fmadd)(r * r, sum, r), n);
}

INLINE vector sigmoid_of_vector(vector x) { return 1 / (1 + exp_of_vector(-x)); }

#define DEFINE_SCALED(name)                                                                 \
    INLINE void scaled_##name##_four(cursor at)                                             \
    {                                                                                       \
        UNROLLED                                                                            \
        for (int k = 0; k < 4 * LANES; k += LANES)                                          \
            *(vector *)(at.out + k) = name##_of_vector(load(at.a + k));                     \
    }                                                                                       \
    INLINE void scaled_##name##_few(cursor at, int count)                                   \
    {                                                                                       \
        const lane_mask few = (lane_mask)((1U << count) - 1);                               \
        AVX512(mask_storeu)(at.out, few, name##_of_vector(AVX512(maskz_loadu)(few, at.a))); \
    }                                                                                       \
    DEFINE_WALK(scaled_##name, true)
DEFINE_SCALED(exp)
DEFINE_SCALED(sigmoid)
