/* Reductions of a tile. Up to 8 elements are added pairwise in T, and all else in f64. */
#include "matrix/cpu/kernels.h"
#include "matrix/cpu/kernels/maths.h"

/* Partial sums side by side: as many for every instruction set, so that their sums agree. */
enum { WIDTH = 64 / sizeof(T) };

/* For f32, plain f64 addition is exact enough. */
INLINE void accumulate(double *value, double *extra, T x)
{
    if (BITS == 32) {
        *value += x;
        return;
    }
    const double sum = *value + x, from_x = sum - *value;
    *extra += (*value - (sum - from_x)) + (x - from_x);
    *value = sum;
}

INLINE T sum_of_eight(T a, T b, T c, T d, T e, T f, T g, T h)
{
    return ((a + b) + (c + d)) + ((e + f) + (g + h));
}

INLINE double sum_of_lanes(double *lanes)
{
    if (WIDTH == 16) {
        SIMD for (int k = 0; k < 8; k++) lanes[k] += lanes[k + WIDTH / 2];
    }
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
           ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
}

INLINE lmi_accumulator sum_run(const T *x, int count)
{
    double value[WIDTH] = {0}, extra[WIDTH] = {0};
    for (; count >= 8 * WIDTH; count -= 8 * WIDTH, x += 8 * WIDTH) {
        SIMD for (int k = 0; k < WIDTH; k++) accumulate(
            &value[k], &extra[k],
            sum_of_eight(x[k], x[k + WIDTH], x[k + 2 * WIDTH], x[k + 3 * WIDTH], x[k + 4 * WIDTH],
                         x[k + 5 * WIDTH], x[k + 6 * WIDTH], x[k + 7 * WIDTH]));
    }
    for (; count > 0; count -= WIDTH, x += WIDTH) {
        SIMD for (int k = 0; k < WIDTH; k++) accumulate(&value[k], &extra[k], k < count ? x[k] : 0);
    }
    return (lmi_accumulator){sum_of_lanes(value), BITS == 32 ? 0 : sum_of_lanes(extra)};
}

/* A key that orders numbers as integers, whose maximum vectorises; NaN comes above them all. */
typedef JOIN(JOIN(int, BITS), _t) rank;
#define TOP_RANK ((rank)(~(bits)0 >> 1))

INLINE rank flip_negatives(rank x) { return x < 0 ? x ^ TOP_RANK : x; }

INLINE T extreme_of_run(const T *x, int count, T sign)
{
    rank best = -TOP_RANK;
#pragma omp simd reduction(max : best)
    for (int k = 0; k < count; k++) {
        const rank own = x[k] != x[k] ? TOP_RANK : flip_negatives((rank)to_bits(sign * x[k]));
        best = own > best ? own : best;
    }
    return sign * from_bits((bits)flip_negatives(best));
}

/* Where `value` first is. If the run holds a NaN, so does `value`. */
INLINE int find_first(const T *x, int count, T value)
{
    int first = count;
#pragma omp simd reduction(min : first)
    for (int k = 0; k < count; k++) {
        const int own = (x[k] == value) | (x[k] != x[k]) ? k : count;
        first = own < first ? own : first;
    }
    return first;
}

static lmi_accumulator select_from_run(lmi_reduction op, const T *x, int count, int64_t index)
{
    const T best = extreme_of_run(x, count, lmi_seeks_min(op) ? -1 : 1);
    if (lmi_is_arg(op))
        return (lmi_accumulator){best, (double)(index + find_first(x, count, best))};
    if (op != LMI_LOGSUMEXP || !isfinite(best))
        return (lmi_accumulator){best, 1};
    T terms[LMI_TILE_BYTES / sizeof(T)];
    FOR_EACH(k, count, terms[k] = inline_exp(x[k] - best));
    const lmi_accumulator sum = sum_run(terms, count);
    return (lmi_accumulator){best, sum.value + sum.extra};
}

INLINE void merge_at(lmi_reduction op, lmi_accumulators into, int k, lmi_accumulator part)
{
    const lmi_accumulator merged =
        lmi_accumulator_merge(op, (lmi_accumulator){into.value[k], into.extra[k]}, part);
    into.value[k] = merged.value;
    into.extra[k] = merged.extra;
}

static void fold_columns(lmi_reduction op, lmi_accumulators into, const void *tight, int rows,
                         int cols, int64_t index)
{
    const T *x = tight;
    if (lmi_is_sum(op))
        for (int j = 0; j < cols; j++)
            merge_at(LMI_SUM, into, j, sum_run(x + j * rows, rows));
    else
        for (int j = 0; j < cols; j++)
            merge_at(op, into, j, select_from_run(op, x + j * rows, rows, index));
}

static void add_across(lmi_accumulators into, const void *const summands[LMI_SUMMANDS], int count)
{
    const T *a = summands[0], *b = summands[1], *c = summands[2], *d = summands[3];
    const T *e = summands[4], *f = summands[5], *g = summands[6], *h = summands[7];
    SIMD for (int k = 0; k < count; k++)
        accumulate(&into.value[k], &into.extra[k],
                   sum_of_eight(a[k], b[k], c[k], d[k], e[k], f[k], g[k], h[k]));
}

static void add_one(lmi_accumulators into, const void *summand, int count)
{
    SIMD for (int k = 0; k < count; k++)
        accumulate(&into.value[k], &into.extra[k], ((const T *)summand)[k]);
}
