/* Explicit vectors, for the loops that move values between lanes: compilers find no good code for
 * those by themselves. */
#ifndef LMI_CPU_VECTORS_H
#define LMI_CPU_VECTORS_H

#include "matrix/cpu/kernels/precision.h"

#define LOG2_LANES __builtin_ctz(LANES)

typedef T vector __attribute__((vector_size(VECTOR_BITS / 8), aligned(sizeof(T)), may_alias));
typedef bits bit_vector __attribute__((vector_size(VECTOR_BITS / 8)));

#define PAIR(k) (k), (k) + LANES
#if LANES == 2
#define ZIP(k) PAIR(k)
#elif LANES == 4
#define ZIP(k) PAIR(k), PAIR((k) + 1)
#elif LANES == 8
#define ZIP(k) PAIR(k), PAIR((k) + 1), PAIR((k) + 2), PAIR((k) + 3)
#else
#define ZIP(k)                                                                          \
    PAIR(k), PAIR((k) + 1), PAIR((k) + 2), PAIR((k) + 3), PAIR((k) + 4), PAIR((k) + 5), \
        PAIR((k) + 6), PAIR((k) + 7)
#endif

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (bit_vector){__VA_ARGS__})
#endif

/* a[0], b[0], a[1], b[1] and so on, from the first or the second halves. */
INLINE vector zip_low(vector a, vector b) { return SHUFFLE(a, b, ZIP(0)); }
INLINE vector zip_high(vector a, vector b) { return SHUFFLE(a, b, ZIP(LANES / 2)); }

INLINE vector splat(T x) { return x - (vector){0}; }

INLINE vector load(const T *x) { return *(const vector *)x; }

/* Reads only the first `count` elements, if any; the other lanes are `filler`. */
INLINE vector load_first(const T *x, int count, T filler)
{
    T lanes[LANES];
    SIMD for (int k = 0; k < LANES; k++) lanes[k] = k < count ? x[k] : filler;
    return load(lanes);
}

/* `condition` is the result of comparing vectors. */
#define CHOOSE(condition, a, b)                             \
    ((vector)(((bit_vector)(condition) & (bit_vector)(a)) | \
              (~(bit_vector)(condition) & (bit_vector)(b))))

#endif
