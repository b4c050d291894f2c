/* Reductions of a tile. Sums are pairwise in T within a tile, and go on in f64 between tiles. */
#include "matrix/backend/cpu/kernels.h"
#include "matrix/backend/cpu/kernels/maths.h"
#include "matrix/backend/cpu/kernels/vectors.h"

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

/* The operands of a run of terms. */
typedef struct {
    int kind;
    const T *a, *b;
    ptrdiff_t ahead;
} term_run;

INLINE line load_terms(term_run x, ptrdiff_t first, int count)
{
    line a = load_line(x.a + first, count);
    const line b = x.kind == LMI_TERM_PLAIN ? a : load_line(x.b + first, count);
    UNROLLED
    for (int p = 0; p < PIECES; p++) {
        const vector difference = a.piece[p] - b.piece[p];
        if (x.kind != LMI_TERM_PLAIN)
            a.piece[p] =
                x.kind == LMI_TERM_PRODUCT ? a.piece[p] * b.piece[p] : difference * difference;
    }
    return a;
}

INLINE line sum_1_line(term_run x, ptrdiff_t first)
{
    IN_THIS_ORDER;
    return load_terms(x, first, WIDTH);
}

BULKY void prefetch_lines(term_run x, ptrdiff_t first, int lines)
{
    UNROLLED
    for (int k = 0; k < lines; k++) {
        __builtin_prefetch((const char *)(x.a + first + k * WIDTH) + x.ahead);
        if (x.kind != LMI_TERM_PLAIN)
            __builtin_prefetch((const char *)(x.b + first + k * WIDTH) + x.ahead);
    }
}

#define DEFINE_DOUBLING(name, half, lines)                               \
    BULKY line name(term_run x, ptrdiff_t first)                         \
    {                                                                    \
        const line earlier = half(x, first);                             \
        return add_lines(earlier, half(x, first + (lines) / 2 * WIDTH)); \
    }
DEFINE_DOUBLING(sum_2_lines, sum_1_line, 2)
DEFINE_DOUBLING(sum_4_lines, sum_2_lines, 4)
DEFINE_DOUBLING(sum_8_lines, sum_4_lines, 8)

enum { RUN = LMI_TILE_BYTES / sizeof(T) };

/* Up to RUN terms, as a vector whose lanes remain to be added. */
INLINE vector sum_run(term_run x, int count)
{
    const ptrdiff_t lines = (unsigned)count / WIDTH;
    line sum = {0};
    for (ptrdiff_t k = (lines & ~15) * WIDTH; x.ahead && k < count; k += WIDTH)
        prefetch_lines(x, k, 1);
    if ((unsigned)count % WIDTH)
        sum = load_terms(x, lines * WIDTH, (unsigned)count % WIDTH);
    if (lines & 1)
        sum = add_lines(sum, sum_1_line(x, (lines & ~1) * WIDTH));
    if (lines & 2)
        sum = add_lines(sum, sum_2_lines(x, (lines & ~3) * WIDTH));
    if (lines & 4)
        sum = add_lines(sum, sum_4_lines(x, (lines & ~7) * WIDTH));
    if (lines & 8)
        sum = add_lines(sum, sum_8_lines(x, (lines & ~15) * WIDTH));
    /* Two sums take turns, which is pairwise for the four terms that a run can have. */
    _Static_assert(LMI_TILE_BYTES <= 4 * 16 * LMI_CACHE_LINE, "a longer run needs a deeper tree");
    line other = {0};
    for (ptrdiff_t first = 0; first < (lines & ~15) * WIDTH; first += 16 * WIDTH) {
        if (x.ahead)
            prefetch_lines(x, first, 8);
        const line half = sum_8_lines(x, first);
        if (x.ahead)
            prefetch_lines(x, first + 8 * WIDTH, 8);
        const line grown = add_lines(other, add_lines(half, sum_8_lines(x, first + 8 * WIDTH)));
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
    return sum.piece[0];
}

/* Adds the lanes of vector k to accumulator k, in the order of fold_lanes but side by side. */
static void add_lanes(lmi_accumulators into, const vector sums[LANES])
{
    vector level[LANES / 2];
    UNROLLED
    for (int round = 1; round <= LOG2_LANES; round++) {
        const vector *from = round == 1 ? sums : level;
        const int half = LANES >> round;
        UNROLLED
        for (int k = 0; k < half; k++)
            level[k] = zip_low(from[k], from[k + half]) + zip_high(from[k], from[k + half]);
    }
    const T *totals = (const T *)level;
    SIMD for (int k = 0; k < LANES; k++) accumulate(&into.value[k], &into.extra[k], totals[k]);
}

BULKY void add_columns(int kind, lmi_accumulators into, int step, const lmi_values *a,
                       const lmi_values *b, int rows, int cols, ptrdiff_t ahead)
{
    const int side_by_side = step && rows <= RUN ? cols / LANES * LANES : 0;
    const ptrdiff_t a_dj = a->dj, b_dj = b->dj;
    term_run column = {kind, a->data, b->data, ahead};
    vector sums[LANES];
    for (int i = 0, j = 0; j < cols;) {
        const int count = rows - i < RUN ? rows - i : RUN;
        const vector sum = sum_run((term_run){kind, column.a + i, column.b + i, ahead}, count);
        const unsigned lane = (unsigned)j % LANES;
        sums[lane] = sum;
        if (j >= side_by_side)
            accumulate(&into.value[j * step], &into.extra[j * step], fold_lanes(sum, plus));
        else if (lane == LANES - 1)
            add_lanes(lmi_accumulators_from(into, j + 1 - LANES), sums);
        if ((i += count) == rows) {
            column.a += a_dj;
            column.b += b_dj;
            i = 0;
            j++;
        }
    }
}

#define DEFINE_COLUMN_SUM(name, kind)                                                           \
    static void name(lmi_accumulators into, int step, const lmi_values *a, const lmi_values *b, \
                     int rows, int cols, ptrdiff_t ahead)                                       \
    {                                                                                           \
        add_columns(kind, into, step, a, b, rows, cols, ahead);                                 \
    }
DEFINE_COLUMN_SUM(add_plain_columns, LMI_TERM_PLAIN)
DEFINE_COLUMN_SUM(add_products, LMI_TERM_PRODUCT)
DEFINE_COLUMN_SUM(add_distances, LMI_TERM_DISTANCE)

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
    _Alignas(LMI_CACHE_LINE) T powers[RUN];
    FOR_EACH(k, count, powers[k] = inline_exp(x[k] - best));
    const lmi_values column = {powers, 1, count};
    double sum = 0, lost = 0;
    add_plain_columns((lmi_accumulators){&sum, &lost}, 0, &column, &column, count, 1, 0);
    return (lmi_accumulator){best, sum};
}

INLINE void merge_at(lmi_reduction op, lmi_accumulators into, int k, lmi_accumulator part)
{
    const lmi_accumulator merged =
        lmi_accumulator_merge(op, (lmi_accumulator){into.value[k], into.extra[k]}, part);
    into.value[k] = merged.value;
    into.extra[k] = merged.extra;
}

static void select_in_columns(lmi_reduction op, lmi_accumulators into, const void *tight, int rows,
                              int cols, int64_t index)
{
    for (int j = 0; j < cols; j++)
        merge_at(op, into, j, select_from_run(op, (const T *)tight + j * rows, rows, index));
}

/* The vector at `at` in each of the summands, added up. */
INLINE vector add_summands(const T *const x[LMI_SUMMANDS], ptrdiff_t at)
{
    return ((load(x[0] + at) + load(x[1] + at)) + (load(x[2] + at) + load(x[3] + at))) +
           ((load(x[4] + at) + load(x[5] + at)) + (load(x[6] + at) + load(x[7] + at)));
}

/* Four rounds of 1 to 4 vectors, pairwise: two sums take turns. */
BULKY void add_block(lmi_accumulators into, const T *const x[LMI_SUMMANDS], ptrdiff_t first,
                     ptrdiff_t stride, int vectors)
{
    vector sums[4] = {0}, others[4] = {0};
    for (int round = 0; round < 4; round++, first += stride) {
        OPAQUE(first);
        UNROLLED
        for (int v = 0; v < vectors; v++) {
            const vector grown = others[v] + add_summands(x, first + v * LANES);
            others[v] = sums[v];
            sums[v] = grown;
        }
    }
    UNROLLED
    for (int v = 0; v < vectors; v++) {
        T totals[LANES];
        const lmi_accumulators own = lmi_accumulators_from(into, v * LANES);
        store(totals, sums[v] + others[v]);
        SIMD for (int k = 0; k < LANES; k++) accumulate(&own.value[k], &own.extra[k], totals[k]);
    }
}

/* Where the summands are in the cache, going on in f64 takes longer than adding them. So four
 * rounds meet in T first. The count is a multiple of WIDTH. */
static void add_four_rounds(lmi_accumulators into, const void *const summands[LMI_SUMMANDS],
                            int count, int64_t first, int64_t stride)
{
    const T *x[LMI_SUMMANDS];
    UNROLLED
    for (int s = 0; s < LMI_SUMMANDS; s++)
        x[s] = summands[s];
    int start = 0;
    for (; start + 4 * LANES <= count; start += 4 * LANES)
        add_block(lmi_accumulators_from(into, start), x, first + start, stride, 4);
    for (; start < count; start += WIDTH)
        add_block(lmi_accumulators_from(into, start), x, first + start, stride, PIECES);
}

static bool finish_sums(void *out, lmi_accumulators sums, int count)
{
    T *results = out;
    bits carries = 0; /* out of an exponent of all ones */
#pragma omp simd reduction(| : carries)
    for (int k = 0; k < count; k++) {
        const lmi_accumulator sum = {sums.value[k], BITS == 32 ? 0 : sums.extra[k]};
        results[k] = (T)(BITS == 32 ? sum.value : lmi_accumulator_finish(LMI_SUM, sum, 0));
        carries |= to_bits(inline_fabs(results[k])) + to_bits(BY_PRECISION(FLT_MIN, DBL_MIN));
    }
    return carries >> (BITS - 1) == 0;
}

static void add_across(lmi_accumulators into, const void *const summands[LMI_SUMMANDS], int count,
                       int64_t rounds, int64_t stride, bool prefetches)
{
    const T *a = summands[0], *b = summands[1], *c = summands[2], *d = summands[3];
    const T *e = summands[4], *f = summands[5], *g = summands[6], *h = summands[7];
#define ADD_EIGHT(k, n)                        \
    accumulate(&into.value[k], &into.extra[k], \
               ((a[n] + b[n]) + (c[n] + d[n])) + ((e[n] + f[n]) + (g[n] + h[n])))
    const int in_fours = prefetches ? 0 : count / WIDTH * WIDTH;
    for (int64_t round = 0, first = 0; round < rounds; round++, first += stride) {
        ptrdiff_t start = round < rounds / 4 * 4 ? in_fours : 0;
        if (start && round % 4 == 0)
            add_four_rounds(into, summands, in_fours, first, stride);
        if (start == count) {
            round += 3;
            first += 3 * stride;
        }
        for (; start + WIDTH <= count; start += WIDTH) {
            UNROLLED
            for (int s = 0; s < LMI_SUMMANDS; s++)
                if (prefetches)
                    __builtin_prefetch((const T *)summands[s] + first + stride + start, 0, 2);
            SIMD for (int k = 0; k < WIDTH; k++) ADD_EIGHT(start + k, first + start + k);
        }
        for (; start < count; start += LANES) {
            const int left = count - (int)start;
            FOR_LANES(k, left, ADD_EIGHT(k, first + k));
        }
    }
}
