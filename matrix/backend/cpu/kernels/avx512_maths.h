/* The commonest functions of maths.h, by the same steps but with instructions that compilers do not
 * find: a third fewer for exp. This is part of elementwise.h. */
#include "matrix/backend/cpu/kernels/maths.h"
#include "matrix/backend/cpu/kernels/vectors.h"

#if BITS == 32
#define AVX512(name) _mm512_##name##_ps
#define COMPARE _mm512_cmp_ps_mask
#else
#define AVX512(name) _mm512_##name##_pd
#define COMPARE _mm512_cmp_pd_mask
#endif

/* (exp(scale r) - 1) / scale, for a scale of 1 or 2. */
INLINE vector rest_of_exp(vector r, int scale)
{
    vector sum = splat(0);
    UNROLLED
    for (int k = EXP_TERMS - 1; k >= 0; k--) {
        const vector term = splat(exp_coefficients[k] * (T)(scale == 1 ? 1 : 2 << k));
        sum = k == EXP_TERMS - 1 ? term : add_product(term, sum, r);
    }
    return add_product(r, r * r, sum);
}

INLINE vector exp_of_vector(vector x)
{
    const lane_mask lives = COMPARE(x, splat(EXP_VANISHES), _CMP_NLT_UQ);
    x = AVX512(maskz_min)(lives, splat(EXP_OVERFLOWS), x);
    const vector n = add_product(splat(ROUNDER), x, splat((T)M_LOG2E)) - ROUNDER;
    const vector r = add_product(add_product(x, n, splat(-LN2_HIGH)), n, splat(-LN2_LOW));
    return AVX512(maskz_scalef)(lives, 1 + rest_of_exp(r, 1), n);
}

/* Everything is half of what it is in inline_tanh, which saves doubling x. */
INLINE vector tanh_of_vector(vector x)
{
    const vector size = AVX512(min)(splat(TANH_SATURATES / 2), AVX512(abs)(x));
    const T rounder = ROUNDER + EXPONENT_BIAS;
    const vector rounded = add_product(splat(rounder), size, splat(2 * (T)M_LOG2E));
    const vector r = add_product(size, rounded - rounder, splat((T)-M_LN2 / 2));
    const vector power = (vector)((bit_vector)rounded << (int)FRACTION_BITS);
    const vector numerator =
        add_product(add_product(splat((T)-0.5), power, splat((T)0.5)), power, rest_of_exp(r, 2));
    return CHOOSE(splat((T)-0.0), x, numerator / (numerator + 1));
}

INLINE vector sigmoid_of_vector(vector x) { return 1 / (1 + exp_of_vector(-x)); }

#define DEFINE_AVX512(name)                                                       \
    BULKY void avx512_##name##_four(cursor at)                                    \
    {                                                                             \
        UNROLLED                                                                  \
        for (int k = 0; k < 4 * LANES; k += LANES)                                \
            *(vector *)(at.out + k) = name##_of_vector(load(at.a + k));           \
    }                                                                             \
    BULKY void avx512_##name##_few(cursor at, int count)                          \
    {                                                                             \
        store_first(at.out, count, name##_of_vector(load_first(at.a, count, 0))); \
    }                                                                             \
    DEFINE_WALK(avx512_##name, true)
DEFINE_AVX512(exp)
DEFINE_AVX512(tanh)
DEFINE_AVX512(sigmoid)
