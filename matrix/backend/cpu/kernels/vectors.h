/* Explicit vectors, for the loops that move values between lanes: compilers find no good code for
 * those by themselves. */
#ifndef LMI_CPU_VECTORS_H
#define LMI_CPU_VECTORS_H

#include "matrix/backend/cpu/kernels/precision.h"

#ifdef __AVX2__
#include <immintrin.h>
#define X86(name) JOIN(JOIN(_mm, VECTOR_BITS), name)
#elif defined(__SSE2__)
#include <emmintrin.h>
#define X86(name) _mm##name
#endif

#define LOG2_LANES __builtin_ctz(LANES)

typedef T vector __attribute__((vector_size(VECTOR_BITS / 8), aligned(sizeof(T)), may_alias));
typedef bits bit_vector __attribute__((vector_size(VECTOR_BITS / 8)));

#define TWO_LANES(f, first, x) f(first, x), f((first) + 1, x)
#define FOUR_LANES(f, first, x) TWO_LANES(f, first, x), TWO_LANES(f, (first) + 2, x)
#define EIGHT_LANES(f, first, x) FOUR_LANES(f, first, x), FOUR_LANES(f, (first) + 4, x)

/* f(0, x), f(1, x) and so on. */
#if LANES == 2
#define ALL_LANES(f, x) TWO_LANES(f, 0, x)
#elif LANES == 4
#define ALL_LANES(f, x) FOUR_LANES(f, 0, x)
#elif LANES == 8
#define ALL_LANES(f, x) EIGHT_LANES(f, 0, x)
#elif LANES == 16
#define ALL_LANES(f, x) EIGHT_LANES(f, 0, x), EIGHT_LANES(f, 8, x)
#else
#define ALL_LANES(f, x) \
    EIGHT_LANES(f, 0, x), EIGHT_LANES(f, 8, x), EIGHT_LANES(f, 16, x), EIGHT_LANES(f, 24, x)
#endif

#define ZIPPED(lane, first) ((first) + (lane) / 2 + (lane) % 2 * LANES)
#define PARTNER(lane, distance) (((lane) ^ (distance)) % LANES)

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (bit_vector){__VA_ARGS__})
#endif

/* a[0], b[0], a[1], b[1] and so on, from the first or the second halves. */
INLINE vector zip_low(vector a, vector b) { return SHUFFLE(a, b, ALL_LANES(ZIPPED, 0)); }
INLINE vector zip_high(vector a, vector b) { return SHUFFLE(a, b, ALL_LANES(ZIPPED, LANES / 2)); }

/* Joins the halves of x, then the halves of the result, down to one element. */
INLINE T fold_lanes(vector x, vector (*join)(vector, vector))
{
    if (LANES > 8)
        x = join(x, SHUFFLE(x, x, ALL_LANES(PARTNER, 8)));
    if (LANES > 4)
        x = join(x, SHUFFLE(x, x, ALL_LANES(PARTNER, 4)));
    if (LANES > 2)
        x = join(x, SHUFFLE(x, x, ALL_LANES(PARTNER, 2)));
    return join(x, SHUFFLE(x, x, ALL_LANES(PARTNER, 1)))[0];
}

INLINE vector plus(vector a, vector b) { return a + b; }

INLINE vector add_product(vector sum, vector a, vector b)
{
#if defined(WHOLE)
    return (vector)((bit_vector)sum + (bit_vector)a * (bit_vector)b);
#elif defined(__FMA__) && defined(__AVX2__)
    return BY_PRECISION(X86(_fmadd_ps), X86(_fmadd_pd))(a, b, sum);
#else
    return sum + a * b;
#endif
}

/* Or GCC would load everything first, in any order, and spill sums to make room. */
#define IN_THIS_ORDER __asm__ volatile("")

/* Hides a value from the compiler, which would prepare at length for a long loop. */
#define OPAQUE(x) __asm__("" : "+r"(x))

INLINE vector splat(T x) { return x - (vector){0}; }

INLINE vector load(const T *x) { return *(const vector *)x; }
INLINE void store(T *to, vector x) { *(vector *)to = x; }

/* `condition` is the result of comparing vectors. */
#define CHOOSE(condition, a, b)                             \
    ((vector)(((bit_vector)(condition) & (bit_vector)(a)) | \
              (~(bit_vector)(condition) & (bit_vector)(b))))

/* The first of these reads only the first `count` elements, if any, and the other lanes are
 * `filler`. GCC would make them of two halves, which meet slowly on the stack. */
#define LANE_NUMBER(lane, first) ((first) + (lane))
#if VECTOR_BITS == 512 && BITS >= 32
#define MASKED(name) JOIN(_mm512_mask_##name##_epi, BITS)
#if BITS == 32
typedef __mmask16 lane_mask;
#else
typedef __mmask8 lane_mask;
#endif

INLINE lane_mask first_lanes(int count)
{
    typedef int numbers __attribute__((vector_size(64)));
    const numbers lanes = {EIGHT_LANES(LANE_NUMBER, 0, 0), EIGHT_LANES(LANE_NUMBER, 8, 0)};
    return (lane_mask)_mm512_cmplt_epi32_mask((__m512i)lanes, _mm512_set1_epi32(count));
}

INLINE vector load_first(const T *x, int count, T filler)
{
    return (vector)MASKED(loadu)((__m512i)splat(filler), first_lanes(count), x);
}

INLINE void store_first(T *to, int count, vector x)
{
    MASKED(storeu)(to, first_lanes(count), (__m512i)x);
}
#elif VECTOR_BITS == 256 && BITS >= 32
#define MASKED(name) JOIN(_mm256_##name##_epi, BITS)
#if BITS == 32
typedef int masked_element;
#else
typedef long long masked_element;
#endif

INLINE __m256i first_lanes(int count)
{
    typedef masked_element numbers __attribute__((vector_size(32)));
    return (__m256i)((numbers){ALL_LANES(LANE_NUMBER, 0)} < count);
}

INLINE vector load_first(const T *x, int count, T filler)
{
    const __m256i mask = first_lanes(count);
    const bit_vector rest = (bit_vector)~mask & (bit_vector)splat(filler);
    return (vector)((bit_vector)MASKED(maskload)((const masked_element *)x, mask) | rest);
}

INLINE void store_first(T *to, int count, vector x)
{
    MASKED(maskstore)((masked_element *)to, first_lanes(count), (__m256i)x);
}
#else
INLINE vector load_first(const T *x, int count, T filler)
{
    T lanes[LANES];
    SIMD for (int k = 0; k < LANES; k++) lanes[k] = k < count ? x[k] : filler;
    return load(lanes);
}

INLINE void store_first(T *to, int count, vector x)
{
    const ptrdiff_t start = 0;
    T lanes[LANES];
    store(lanes, x);
    FOR_LANES(k, count, to[k] = lanes[k]);
}
#endif

/* b if either is NaN. */
INLINE vector larger(vector a, vector b)
{
#if defined(WHOLE)
    return CHOOSE(a > b, a, b);
#elif defined(X86) && BITS == 32
    return X86(_max_ps)(a, b);
#elif defined(X86)
    return X86(_max_pd)(a, b);
#else
    return CHOOSE(a > b, a, b);
#endif
}

#ifndef WHOLE
INLINE vector square_root(vector x)
{
#if defined(X86) && BITS == 32
    return X86(_sqrt_ps)(x);
#elif defined(X86) && BITS == 64
    return X86(_sqrt_pd)(x);
#else
    for (int l = 0; l < LANES; l++)
        x[l] = LIBM(sqrt)(x[l]);
    return x;
#endif
}
#endif

typedef uint64_t wide_vector __attribute__((vector_size(VECTOR_BITS / 8)));

/* The full products of the lanes' low halves with `factor`. */
INLINE wide_vector multiply_low(wide_vector a, uint32_t factor)
{
#ifdef X86
    typedef long long x86_vector __attribute__((vector_size(VECTOR_BITS / 8)));
    return (wide_vector)X86(_mul_epu32)((x86_vector)a, (x86_vector){0} + factor);
#else
    return (a & UINT32_MAX) * factor;
#endif
}

#endif
