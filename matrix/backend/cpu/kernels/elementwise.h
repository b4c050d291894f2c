/* One loop for each scalar operation, and for each pair of cheap ones. */
#include "matrix/backend/cpu/kernels.h"
#include "matrix/backend/cpu/kernels/angles.h"
#include "matrix/backend/cpu/kernels/chains.h"
#include "matrix/backend/cpu/kernels/power.h"
#include "matrix/backend/cpu/kernels/special.h"
#include "matrix/backend/cpu/kernels/vectors.h"

#define LMI_MATH(name) inline_##name

#define DEFINE_OPERATION(NAME, name, operands, formula) \
    INLINE T name##_of(T a, T b, T c)                   \
    {                                                   \
        (void)b, (void)c;                               \
        return (formula);                               \
    }
LMI_REAL_OPS(DEFINE_OPERATION)

#define LOOP_PARAMETERS                                                            \
    lmi_pass *pass, const lmi_values *a, const lmi_values *b, const lmi_values *c, \
        const lmi_values *d

/* A loop's place in its operands and its result. */
typedef struct {
    const T *a, *b, *c, *d;
    T *out;
} cursor;

/* Stores that miss the cache are slow unless their addresses rise. */
INLINE void store_in_order(T *out, const T *results)
{
    UNROLLED
    for (int k = 0; k < 4 * LANES; k += LANES)
        *(volatile vector *)(out + k) = load(results + k);
}

/* Four vectors at a time share the cost of looping, and hide the latency of a series. */
typedef void of_four_vectors(cursor at);
typedef void of_few_lanes(cursor at, int count);

INLINE cursor writing_to(T *out, cursor at)
{
    at.out = out;
    return at;
}

INLINE void move_on(cursor *at, const ptrdiff_t steps[4], int count)
{
    at->a += count * steps[0];
    at->b += count * steps[1];
    at->c += count * steps[2];
    at->d += count * steps[3];
    at->out += count;
    OPAQUE(at->out);
}

BULKY void walk(of_four_vectors *four, of_few_lanes *few, LOOP_PARAMETERS)
{
    const ptrdiff_t steps[] = {a->step, b->step, c->step, d->step};
    const int streams = pass->stream_count;
    cursor head = {a->data, b->data, c->data, d->data, pass->out};
    for (;;) {
        const T *end = head.out + pass->rows;
        cursor at = head;
        for (; four && end - at.out >= 4 * LANES; move_on(&at, steps, 4 * LANES)) {
            _Alignas(LMI_CACHE_LINE) T results[4 * LANES];
            prefetch_streams(pass, streams, at.out, 4);
            four(writing_to(results, at));
            store_in_order(at.out, results);
        }
        for (; end - at.out >= LANES; move_on(&at, steps, LANES)) {
            prefetch_streams(pass, streams, at.out, 1);
            few(at, LANES);
        }
        if (at.out < end)
            few(at, (int)(end - at.out));
        if (--pass->cols == 0)
            return;
        head = (cursor){head.a + a->dj, head.b + b->dj, head.c + c->dj, head.d + d->dj,
                        head.out + pass->dj};
        for (int s = 0; s < streams; s++)
            pass->streams[s].lead += pass->streams[s].gain;
    }
}

INLINE void put_four(T *out, T first, T second, T third, T fourth)
{
    out[0] = first;
    out[LANES] = second;
    out[2 * LANES] = third;
    out[3 * LANES] = fourth;
}

#define DEFINE_WALK(name, in_fours)                                          \
    static void name##_loop(LOOP_PARAMETERS)                                 \
    {                                                                        \
        walk((in_fours) ? name##_four : NULL, name##_few, pass, a, b, c, d); \
    }

/* value(name, k) is the result for element k. */
#define DEFINE_LANES(name, value)                                                                 \
    BULKY void name##_four(cursor at)                                                             \
    {                                                                                             \
        const T *a = at.a, *b = at.b, *c = at.c, *d = at.d;                                       \
        T *out = at.out;                                                                          \
        SIMD for (int k = 0; k < LANES; k++)                                                      \
            put_four(out + k, value(name, k), value(name, k + LANES), value(name, k + 2 * LANES), \
                     value(name, k + 3 * LANES));                                                 \
        (void)d;                                                                                  \
    }                                                                                             \
    BULKY void name##_few(cursor at, int count)                                                   \
    {                                                                                             \
        const T *a = at.a, *b = at.b, *c = at.c, *d = at.d;                                       \
        T *out = at.out;                                                                          \
        const ptrdiff_t start = 0;                                                                \
        FOR_LANES(k, count, out[k] = value(name, k));                                             \
        (void)d;                                                                                  \
    }

#define OF_THREE(name, k) name##_of(a[k], b[k], c[k])
#define DEFINE_LOOP(name, in_fours) DEFINE_LANES(name, OF_THREE) DEFINE_WALK(name, in_fours)

/* These have work enough in one vector, and four more copies would only take room. */
#define IS_LONG(op) ((op) == LMI_OP_MOD || ((op) >= LMI_OP_SIN && (op) <= LMI_OP_LGAMMA))
#define DEFINE_SINGLE(NAME, name, operands, formula) DEFINE_LOOP(name, !IS_LONG(LMI_OP_##NAME))
LMI_REAL_OPS(DEFINE_SINGLE)

#ifdef __AVX512F__
#include "matrix/backend/cpu/kernels/avx512_maths.h"
#define BEST(name) avx512_##name
#else
#define BEST(name) name
#endif

INLINE T sub_from_of(T a, T b, T c) { return sub_of(b, a, c); }

/* In the order of the table in kernels.h. */
#define FIRSTS(X) X(add) X(sub) X(mul) X(abs)
#define SECONDS(X, first) \
    X(first, add) X(first, sub) X(first, sub_from) X(first, mul) X(first, square) X(first, neg)

#define DEFINE_PAIR(first, second)                     \
    INLINE T first##_##second##_of(T a, T b, T c)      \
    {                                                  \
        return second##_of(first##_of(a, b, b), c, c); \
    }                                                  \
    DEFINE_LOOP(first##_##second, true)
#define DEFINE_PAIRS(first) SECONDS(DEFINE_PAIR, first)
FIRSTS(DEFINE_PAIRS)

#define LIST_PAIR(first, second) first##_##second##_loop,
#define LIST_PAIRS(first) {SECONDS(LIST_PAIR, first)},
#define PAIR_LOOPS FIRSTS(LIST_PAIRS)

#define SUM_OF_PRODUCTS(name, k) (a[k] * b[k] + c[k] * d[k])
#define DIFFERENCE_OF_PRODUCTS(name, k) (a[k] * b[k] - c[k] * d[k])
DEFINE_LANES(sum_of_products, SUM_OF_PRODUCTS)
DEFINE_WALK(sum_of_products, true)
DEFINE_LANES(difference_of_products, DIFFERENCE_OF_PRODUCTS)
DEFINE_WALK(difference_of_products, true)

/* Compilers keep x in registers. */
#define DEFINE_SERIES(name, series, prefix)                      \
    BULKY void name##_four(cursor at)                            \
    {                                                            \
        _Alignas(LMI_CACHE_LINE) T x[4 * LANES];                 \
        prefix##_four(writing_to(x, at));                        \
        JOIN(series, _four)((cursor){x, x, x, x, at.out});       \
    }                                                            \
    BULKY void name##_few(cursor at, int count)                  \
    {                                                            \
        _Alignas(LMI_CACHE_LINE) T x[LANES];                     \
        prefix##_few(writing_to(x, at), count);                  \
        JOIN(series, _few)((cursor){x, x, x, x, at.out}, count); \
    }                                                            \
    DEFINE_WALK(name, true)
#define DEFINE_PREFIXES(name, series)             \
    DEFINE_SERIES(name##_of_sum, series, add)     \
    DEFINE_SERIES(name##_of_product, series, mul) \
    DEFINE_SERIES(name##_of_affine, series, mul_add)
DEFINE_PREFIXES(exp, BEST(exp))
DEFINE_PREFIXES(tanh, BEST(tanh))
DEFINE_PREFIXES(sigmoid, BEST(sigmoid))

#define LIST_PREFIXES(name)                                               \
    {                                                                     \
        name##_of_sum_loop, name##_of_product_loop, name##_of_affine_loop \
    }
#define SERIES_LOOPS LIST_PREFIXES(exp), LIST_PREFIXES(tanh), LIST_PREFIXES(sigmoid)

/* A vectorised loop may leave out some rare operands. Only those go to libm, so that no result
 * depends on its neighbours. */
typedef bool rare_case(T a, T b);
typedef T rare_result(T a, T b);

/* An operand whose step is 0 is the same all the way down. */
INLINE bits rare_in_column(rare_case *is_rare, int rows, const T *x, ptrdiff_t x_step, const T *y,
                           ptrdiff_t y_step)
{
    bits found = 0;
#pragma omp simd reduction(| : found)
    for (int k = 0; k < rows; k++)
        found |= is_rare(x[k * x_step], y[k * y_step]) ? ~(bits)0 : 0;
    return found;
}

INLINE bool has_rare_case(rare_case *is_rare, const lmi_pass *pass, const lmi_values *a,
                          const lmi_values *b)
{
    bits found = 0;
    for (int j = 0; j < pass->cols; j++) {
        const T *x = (const T *)a->data + j * a->dj, *y = (const T *)b->data + j * b->dj;
        found |= a->step && b->step ? rare_in_column(is_rare, pass->rows, x, 1, y, 1)
                 : a->step          ? rare_in_column(is_rare, pass->rows, x, 1, y, 0)
                 : b->step          ? rare_in_column(is_rare, pass->rows, x, 0, y, 1)
                                    : is_rare(*x, *y);
    }
    return found;
}

static void patch_rare_cases(lmi_elementwise *loop, rare_case *is_rare, rare_result *by_libm,
                             const lmi_pass *pass, const lmi_values *a, const lmi_values *b)
{
    enum { PIECE = 256 };
    for (int j = 0; j < pass->cols; j++) {
        for (int i = 0; i < pass->rows; i += PIECE) {
            const int count = (int)lmi_least(pass->rows - i, PIECE);
            T x[PIECE], y[PIECE], *out = (T *)pass->out + j * pass->dj + i;
            for (int k = 0; k < count; k++) { /* the result may overwrite them */
                x[k] = ((const T *)a->data)[(i + k) * a->step + j * a->dj];
                y[k] = ((const T *)b->data)[(i + k) * b->step + j * b->dj];
            }
            lmi_apply(loop, out, x, y, count);
            for (int k = 0; k < count; k++)
                if (is_rare(x[k], y[k]))
                    out[k] = by_libm(x[k], y[k]);
        }
    }
}

/* `rare` and `by_libm` are formulas in a and b. */
#define DEFINE_PATCHED(name, operands, rare, by_libm)                                       \
    INLINE bool name##_is_rare(T a, T b) { return (void)b, (rare); }                        \
    static T name##_by_libm(T a, T b) { return (void)b, (by_libm); }                        \
    static void any_##name##_loop(LOOP_PARAMETERS)                                          \
    {                                                                                       \
        const lmi_values *second = (operands) == 2 ? b : a;                                 \
        if (has_rare_case(name##_is_rare, pass, a, second))                                 \
            patch_rare_cases(name##_loop, name##_is_rare, name##_by_libm, pass, a, second); \
        else                                                                                \
            name##_loop(pass, a, b, c, d);                                                  \
    }

DEFINE_PATCHED(sin, 1, inline_fabs(a) > LARGEST_INLINE_ANGLE, LIBM(sin)(a))
DEFINE_PATCHED(cos, 1, inline_fabs(a) > LARGEST_INLINE_ANGLE, LIBM(cos)(a))
DEFINE_PATCHED(tan, 1, inline_fabs(a) > LARGEST_INLINE_ANGLE, LIBM(tan)(a))

/* Below 0 it has two zeros between each pair of poles, where a reflection would cancel. Plain
 * lgamma would write to the global signgam. */
DEFINE_PATCHED(lgamma, 1, a < 0, (T)lgamma_r(a, &(int){0}))

INLINE T near_mod_of(T a, T b, T c) { return (void)c, inline_mod(a, b); }
DEFINE_LOOP(near_mod, false)
DEFINE_PATCHED(near_mod, 2,
               (inline_fabs(a) >= LARGEST_INLINE_QUOTIENT * inline_fabs(b)) |
                   (inline_fabs(b) == (T)INFINITY),
               mod_of(a, b, b))

/* Of the shortcuts for whole exponents, only the square is as accurate as pow. */
static void any_pow_loop(LOOP_PARAMETERS)
{
    const bool squares = !b->step && !b->dj && *(const T *)b->data == 2;
    (squares ? square_loop : pow_loop)(pass, a, b, c, d);
}

#define LIST_SINGLE(NAME, name, operands, formula)                                          \
    [LMI_OP_##NAME] = LMI_OP_##NAME == LMI_OP_EXP              ? JOIN(BEST(exp), _loop)     \
                      : LMI_OP_##NAME == LMI_OP_SIGMOID        ? JOIN(BEST(sigmoid), _loop) \
                      : LMI_OP_##NAME == LMI_OP_TANH           ? JOIN(BEST(tanh), _loop)    \
                      : LMI_OP_##NAME == LMI_OP_SIN            ? any_sin_loop               \
                      : LMI_OP_##NAME == LMI_OP_COS            ? any_cos_loop               \
                      : LMI_OP_##NAME == LMI_OP_TAN            ? any_tan_loop               \
                      : LMI_OP_##NAME == LMI_OP_POW            ? any_pow_loop               \
                      : LMI_OP_##NAME == LMI_OP_LGAMMA         ? any_lgamma_loop            \
                      : LMI_OP_##NAME == LMI_OP_MOD && HAS_FMA ? any_near_mod_loop          \
                                                               : name##_loop,
#define ELEMENTWISE_LOOPS LMI_REAL_OPS(LIST_SINGLE)
