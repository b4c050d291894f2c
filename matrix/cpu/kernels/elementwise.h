/* One loop for each scalar operation, and for each pair of cheap ones. */
#include "matrix/cpu/kernels.h"
#include "matrix/cpu/kernels/maths.h"

#define LMI_MATH(name) inline_##name

#define DEFINE_OPERATION(NAME, name, operands, formula) \
    INLINE T name##_of(T a, T b, T c)                   \
    {                                                   \
        (void)b, (void)c;                               \
        return (formula);                               \
    }
LMI_SCALAR_OPS(DEFINE_OPERATION)

#define LOOP_PARAMETERS                                                                  \
    void *out, const lmi_values *a, const lmi_values *b, const lmi_values *c, int count, \
        const void *ahead

/* Operand x in the current lane of the vector that begins at element `at`. */
#define OPERAND(x, at) x##_data[(at)*x##_step + lane]
#define APPLY(f, at) f(OPERAND(a, at), OPERAND(b, at), OPERAND(c, at))

/* The long chains of dependent steps in a series need several vectors in flight. */
#define DEFINE_LOOP(name, f, operands, in_flight)                                           \
    static void name(LOOP_PARAMETERS)                                                       \
    {                                                                                       \
        b = (operands) > 1 ? b : a;                                                         \
        c = (operands) > 2 ? c : a;                                                         \
        const T *a_data = a->data, *b_data = b->data, *c_data = c->data;                    \
        const ptrdiff_t a_step = a->step, b_step = b->step, c_step = c->step;               \
        ptrdiff_t start = 0;                                                                \
        for (; (in_flight) && start + 4 * LANES <= count; start += 4 * LANES) {             \
            UNROLLED                                                                        \
            for (size_t k = 0; k < 4 * LANES; k += LMI_CACHE_LINE / sizeof(T))              \
                __builtin_prefetch((const T *)ahead + start + k);                           \
            SIMD for (int lane = 0; lane < LANES; lane++)                                   \
                put_four((T *)out + start + lane, APPLY(f, start), APPLY(f, start + LANES), \
                         APPLY(f, start + 2 * LANES), APPLY(f, start + 3 * LANES));         \
        }                                                                                   \
        for (; start + LANES <= count; start += LANES) {                                    \
            __builtin_prefetch((const T *)ahead + start);                                   \
            FOR_LANES(k, LANES, ((T *)out)[k] = APPLY(f, start));                           \
        }                                                                                   \
        const int left = count - (int)start;                                                \
        if (left > 0)                                                                       \
            FOR_LANES(k, left, ((T *)out)[k] = APPLY(f, start));                            \
    }

INLINE void put_four(T *out, T first, T second, T third, T fourth)
{
    out[0] = first;
    out[LANES] = second;
    out[2 * LANES] = third;
    out[3 * LANES] = fourth;
}

#define IS_SERIES(op) \
    ((op) >= LMI_OP_EXP && (op) <= LMI_OP_SOFTPLUS && (op) != LMI_OP_SIN && (op) != LMI_OP_COS)
#define DEFINE_SINGLE(NAME, name, operands, formula) \
    DEFINE_LOOP(name##_loop, name##_of, operands, IS_SERIES(LMI_OP_##NAME))
LMI_SCALAR_OPS(DEFINE_SINGLE)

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
    DEFINE_LOOP(first##_##second##_loop, first##_##second##_of, 3, false)
#define DEFINE_PAIRS(first) SECONDS(DEFINE_PAIR, first)
FIRSTS(DEFINE_PAIRS)

#define LIST_PAIR(first, second) first##_##second##_loop,
#define LIST_PAIRS(first) {SECONDS(LIST_PAIR, first)},
#define PAIR_LOOPS FIRSTS(LIST_PAIRS)

/* An operand that is the same all over a tile gives such a result, so a's step does not matter. */
static void cast_loop(LOOP_PARAMETERS)
{
    (void)b, (void)c, (void)ahead;
    const other_type *x = a->data;
    SIMD for (int k = 0; k < count; k++)((T *)out)[k] = (T)x[k];
}

/* Only the huge angles themselves go to libm, so that no result depends on its neighbours. */
INLINE void periodic(lmi_elementwise *loop, T (*of_any_angle)(T), LOOP_PARAMETERS)
{
    const T *x = a->data;
    int huge = 0;
#pragma omp simd reduction(| : huge)
    for (int k = 0; k < count; k++)
        huge |= inline_fabs(x[k]) > LARGEST_INLINE_ANGLE;
    T results[LMI_TILE_BYTES / sizeof(T)];
    loop(huge ? results : out, a, b, c, count, ahead);
    for (int k = 0; huge && k < count; k++)
        ((T *)out)[k] = inline_fabs(x[k]) > LARGEST_INLINE_ANGLE ? of_any_angle(x[k]) : results[k];
}

static void any_sin_loop(LOOP_PARAMETERS)
{
    periodic(sin_loop, LIBM(sin), out, a, b, c, count, ahead);
}
static void any_cos_loop(LOOP_PARAMETERS)
{
    periodic(cos_loop, LIBM(cos), out, a, b, c, count, ahead);
}

#define LIST_SINGLE(NAME, name, operands, formula) \
    LMI_OP_##NAME == LMI_OP_SIN   ? any_sin_loop   \
    : LMI_OP_##NAME == LMI_OP_COS ? any_cos_loop   \
                                  : name##_loop,
#define ELEMENTWISE_LOOPS LMI_SCALAR_OPS(LIST_SINGLE) cast_loop
