/* One loop for each scalar operation. */
#include "matrix/cpu/kernels.h"
#include "matrix/cpu/kernels/maths.h"

#define LMI_MATH(name) inline_##name

/* Operand x of the element that FOR_EACH is at. */
#define OPERAND(x) x##_data[start * x##_step + lane]

#define DEFINE_LOOP(NAME, name, operands, formula)                                         \
    INLINE T name##_of(T a, T b, T c)                                                      \
    {                                                                                      \
        (void)b, (void)c;                                                                  \
        return (formula);                                                                  \
    }                                                                                      \
    static void name##_loop(void *out, const lmi_values *a, const lmi_values *b,           \
                            const lmi_values *c, int count)                                \
    {                                                                                      \
        b = (operands) > 1 ? b : a;                                                        \
        c = (operands) > 2 ? c : a;                                                        \
        const T *a_data = a->data, *b_data = b->data, *c_data = c->data;                   \
        const ptrdiff_t a_step = a->step, b_step = b->step, c_step = c->step;              \
        FOR_EACH(k, count, ((T *)out)[k] = name##_of(OPERAND(a), OPERAND(b), OPERAND(c))); \
    }
LMI_SCALAR_OPS(DEFINE_LOOP)

/* An operand that is the same all over a tile gives such a result, so a's step does not matter. */
static void cast_loop(void *out, const lmi_values *a, const lmi_values *b, const lmi_values *c,
                      int count)
{
    (void)b, (void)c;
    const other_type *x = a->data;
    SIMD for (int k = 0; k < count; k++)((T *)out)[k] = (T)x[k];
}

/* Only the huge angles themselves go to libm, so that no result depends on its neighbours. */
INLINE void periodic(T *out, const lmi_values *a, int count, lmi_elementwise *loop,
                     T (*of_any_angle)(T))
{
    const T *x = a->data;
    int huge = 0;
#pragma omp simd reduction(| : huge)
    for (int k = 0; k < count; k++)
        huge |= inline_fabs(x[k]) > LARGEST_INLINE_ANGLE;
    if (!huge) {
        loop(out, a, a, a, count);
        return;
    }
    T results[LMI_TILE_BYTES / sizeof(T)];
    loop(results, a, a, a, count);
    for (int k = 0; k < count; k++)
        out[k] = inline_fabs(x[k]) > LARGEST_INLINE_ANGLE ? of_any_angle(x[k]) : results[k];
}

#define DEFINE_CHECKED_LOOP(NAME, name, operands, formula)                          \
    static void name##_checked(void *out, const lmi_values *a, const lmi_values *b, \
                               const lmi_values *c, int count)                      \
    {                                                                               \
        if (LMI_OP_##NAME == LMI_OP_SIN)                                            \
            periodic(out, a, count, name##_loop, LIBM(sin));                        \
        else if (LMI_OP_##NAME == LMI_OP_COS)                                       \
            periodic(out, a, count, name##_loop, LIBM(cos));                        \
        else                                                                        \
            name##_loop(out, a, b, c, count);                                       \
    }
LMI_SCALAR_OPS(DEFINE_CHECKED_LOOP)

#define LIST_LOOP(NAME, name, operands, formula) name##_checked,
#define ELEMENTWISE_LOOPS LMI_SCALAR_OPS(LIST_LOOP) cast_loop
