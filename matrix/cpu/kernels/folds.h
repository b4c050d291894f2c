/* Reductions of a tile. Sums are pairwise in T within a tile, and go on in f64 between tiles. */
#include "matrix/cpu/kernels.h"
#include "matrix/cpu/kernels/maths.h"
#include "matrix/cpu/kernels/vectors.h"

/* Partial sums side by side: as many for every instruction set, so that their sums agree. */
enum { WIDTH = LMI_CACHE_LINE / sizeof(T), PIECES = WIDTH / LANES };
typedef struct {
    vector piece[PIECES];
} line;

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

INLINE line add_lines(line a, line b)
{
    UNROLLED
    for (int p = 0; p < PIECES; p++)
        a.piece[p] += b.piece[p];
    return a;
}

INLINE line load_line(const T *x, int count)
{
    line result;
    UNROLLED
    for (int p = 0; p < PIECES; p++)
        result.piece[p] =
            count == WIDTH ? load(x + p * LANES) : load_first(x + p * LANES, count - p * LANES, 0);
    return result;
}

INLINE line sum_1_line(const T *x, ptrdiff_t ahead)
{
    __builtin_prefetch((const char *)x + ahead);
    return load_line(x, WIDTH);
}

#define DEFINE_DOUBLING(name, half, lines)                             \
    INLINE line name(const T *x, ptrdiff_t ahead)                      \
    {                                                                  \
        const line first = half(x, ahead);                             \
        return add_lines(first, half(x + (lines) / 2 * WIDTH, ahead)); \
    }
DEFINE_DOUBLING(sum_2_lines, sum_1_line, 2)
DEFINE_DOUBLING(sum_4_lines, sum_2_lines, 4)
DEFINE_DOUBLING(sum_8_lines, sum_4_lines, 8)
DEFINE_DOUBLING(sum_16_lines, sum_8_lines, 16)

INLINE T sum_run(const T *x, int count, ptrdiff_t ahead)
{
    const int lines = (int)((unsigned)count / WIDTH);
    line sum = {0};
    if (count > lines * WIDTH)
        sum = load_line(x + lines * WIDTH, count - lines * WIDTH);
    if (lines & 1)
        sum = add_lines(sum, sum_1_line(x + (lines & ~1) * WIDTH, ahead));
    if (lines & 2)
        sum = add_lines(sum, sum_2_lines(x + (lines & ~3) * WIDTH, ahead));
    if (lines & 4)
        sum = add_lines(sum, sum_4_lines(x + (lines & ~7) * WIDTH, ahead));
    if (lines & 8)
        sum = add_lines(sum, sum_8_lines(x + (lines & ~15) * WIDTH, ahead));
    /* Two sums take turns, which is pairwise for the four terms that a tile can have. */
    _Static_assert(LMI_TILE_BYTES <= 4 * 16 * LMI_CACHE_LINE, "a longer tile needs a deeper tree");
    line other = {0};
    for (int block = 0; block < lines / 16; block++) {
        const line grown = add_lines(other, sum_16_lines(x + block * 16 * WIDTH, ahead));
        other = sum;
        sum = grown;
    }
    sum = add_lines(sum, other);
    UNROLLED
    for (int half = PIECES / 2; half > 0; half /= 2) {
        UNROLLED
        for (int p = 0; p < half; p++)
            sum.piece[p] += sum.piece[p + half];
    }
    return fold_lanes(sum.piece[0], plus);
}

INLINE vector is_nan(vector x) { return (vector) ~(x <= (T)INFINITY); }

INLINE vector either(vector a, vector b) { return (vector)((bit_vector)a | (bit_vector)b); }

/* The maximum for a sign of 1, the minimum for -1; NaN if there is one. */
INLINE T extreme_of_run(const T *x, int count, T sign)
{
    vector best = sign * splat(x[0]), nan = {0};
    for (int k = 0; k < count; k += 2 * LANES) {
        const bool whole = k + 2 * LANES <= count;
        const vector a = whole ? load(x + k) : load_first(x + k, count - k, x[0]);
        const vector b =
            whole ? load(x + k + LANES) : load_first(x + k + LANES, count - k - LANES, x[0]);
        best = larger(best, larger(sign * a, sign * b));
        nan = either(nan, either(is_nan(a), is_nan(b)));
    }
    return to_bits(fold_lanes(nan, either)) ? (T)NAN : sign * fold_lanes(best, larger);
}

/* Where `value` first is. If the run holds a NaN, so does `value`. */
INLINE int find_first(const T *x, int count, T value)
{
    static const T lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    enum { STEP = LANES };
    int k = count / STEP * STEP;
    vector found = splat((T)-count), minus_index = (T)-k - load(lanes);
    for (vector next = load_first(x + k, count - k, value);; next = load(x + k)) {
        found = CHOOSE(either((vector)(next == value), is_nan(next)), minus_index, found);
        minus_index += (T)STEP;
        k -= STEP;
        if (k < 0)
            return (int)-fold_lanes(found, larger);
    }
}

static lmi_accumulator select_from_run(lmi_reduction op, const T *x, int count, int64_t index)
{
    const T best = extreme_of_run(x, count, lmi_seeks_min(op) ? -1 : 1);
    if (lmi_is_arg(op))
        return (lmi_accumulator){best, (double)(index + find_first(x, count, best))};
    if (op != LMI_LOGSUMEXP || !isfinite(best))
        return (lmi_accumulator){best, 1};
    _Alignas(LMI_CACHE_LINE) T terms[LMI_TILE_BYTES / sizeof(T)];
    FOR_EACH(k, count, terms[k] = inline_exp(x[k] - best));
    return (lmi_accumulator){best, sum_run(terms, count, 0)};
}

INLINE void merge_at(lmi_reduction op, lmi_accumulators into, int k, lmi_accumulator part)
{
    const lmi_accumulator merged =
        lmi_accumulator_merge(op, (lmi_accumulator){into.value[k], into.extra[k]}, part);
    into.value[k] = merged.value;
    into.extra[k] = merged.extra;
}

static void fold_columns(lmi_reduction op, lmi_accumulators into, const void *tight, int rows,
                         int cols, int64_t index, const void *next)
{
    const T *x = tight;
    const ptrdiff_t ahead = (intptr_t)next - (intptr_t)tight;
    if (lmi_is_sum(op))
        for (int j = 0; j < cols; j++)
            accumulate(&into.value[j], &into.extra[j], sum_run(x + j * rows, rows, ahead));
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
                   ((a[k] + b[k]) + (c[k] + d[k])) + ((e[k] + f[k]) + (g[k] + h[k])));
}

static void add_one(lmi_accumulators into, const void *summand, int count)
{
    SIMD for (int k = 0; k < count; k++)
        accumulate(&into.value[k], &into.extra[k], ((const T *)summand)[k]);
}
