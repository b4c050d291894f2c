/* The table of one type of integers and one instruction set. */
#include "matrix/backend/cpu/kernels/chains.h"
#include "matrix/backend/cpu/kernels/gathers.h"
#include "matrix/backend/cpu/kernels/inner.h"
#include "matrix/backend/cpu/kernels/keys.h"
#include "matrix/backend/cpu/kernels/listed_sums.h"

typedef bits U;
typedef int64_t whole_sum __attribute__((may_alias));

#define LMI_DIVISOR(x) (*has_zero |= (x) == 0, (x) == 0 ? 1 : (x))

#if BITS == 32
/* Vectors can divide only reals. In f64, no quotient of two i32 rounds across a whole number. */
INLINE T floor_quotient(T a, T b)
{
    const T divisor = b == -1 ? 1 : b; /* the one case that can overflow */
    const T toward_zero = (T)((double)a / divisor), rest = a - toward_zero * divisor;
    return b == -1 ? (T)(0 - (U)a) : toward_zero - ((rest != 0) & ((rest ^ b) < 0));
}
#define lmi_floor_quotient floor_quotient
#endif

/* An operand that is the same all over a tile is only LMI_SPLAT elements long, hence the runs. */
#define DEFINE_LOOP(NAME, name, operands, formula)                                        \
    INLINE T name##_of(T a, T b, T c, int *has_zero)                                      \
    {                                                                                     \
        (void)b, (void)c, (void)has_zero;                                                 \
        return (T)(formula);                                                              \
    }                                                                                     \
    static void name##_loop(lmi_pass *pass, const lmi_values *a, const lmi_values *b,     \
                            const lmi_values *c, const lmi_values *d)                     \
    {                                                                                     \
        int has_zero = 0;                                                                 \
        (void)d;                                                                          \
        for (ptrdiff_t j = 0, rows = pass->rows; j < pass->cols; j++) {                   \
            for (ptrdiff_t i = 0; i < rows; i += LMI_SPLAT) {                             \
                const T *x = run_of(a, i, j), *y = run_of(b, i, j), *z = run_of(c, i, j); \
                T *out = (T *)pass->out + i + j * pass->dj;                               \
                if (i + LMI_SPLAT <= rows)                                                \
                    INDEPENDENT for (int k = 0; k < LMI_SPLAT; k++) out[k] =              \
                        name##_of(x[k], y[k], z[k], &has_zero);                           \
                for (int k = 0; i + LMI_SPLAT > rows && i + k < rows; k++)                \
                    out[k] = name##_of(x[k], y[k], z[k], &has_zero);                      \
            }                                                                             \
        }                                                                                 \
        if (has_zero)                                                                     \
            pass->fault = LM_ERR_ZERO_DIVISOR;                                            \
    }

/* Unlike SIMD, these allow a loop that cannot be vectorised, as a division cannot. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

INLINE const T *run_of(const lmi_values *x, ptrdiff_t i, ptrdiff_t j)
{
    return (const T *)x->data + i * x->step + j * x->dj;
}

LMI_INTEGER_OPS(DEFINE_LOOP)

static bool source(void *tight, const lmi_formula *formula, lmi_instruction instruction,
                   const lmi_tile *tile)
{
    if (instruction.op != LMI_OP_INNER)
        return gather_by_index(tight, formula, instruction, tile);
    inner_products(tight, &formula->inputs[instruction.a], &formula->inputs[instruction.b], tile);
    return true;
}

static lmi_whole_accumulator fold_run(lmi_reduction op, const T *x, int count, int64_t index)
{
    uint64_t sum = 0;
    T best = x[0];
    int at = 0;
    if (op == LMI_SUM) {
#pragma omp simd reduction(+ : sum)
        for (int k = 0; k < count; k++)
            sum += (uint64_t)x[k];
        return (lmi_whole_accumulator){(int64_t)sum, 0};
    }
    const T flip = lmi_seeks_min(op) ? -1 : 0; /* ~x orders the other way round */
    best ^= flip;
#pragma omp simd reduction(max : best)
    for (int k = 0; k < count; k++)
        best = (x[k] ^ flip) > best ? x[k] ^ flip : best;
    while (lmi_is_arg(op) && x[at] != (best ^ flip))
        at++;
    return (lmi_whole_accumulator){best ^ flip, (double)(index + at)};
}

static void select_in_columns(lmi_reduction op, lmi_accumulators into, const void *tight, int rows,
                              int cols, int64_t index)
{
    whole_sum *values = (whole_sum *)into.value;
    for (int j = 0; j < cols; j++) {
        const lmi_whole_accumulator both =
            lmi_whole_merge(op, (lmi_whole_accumulator){values[j], into.extra[j]},
                            fold_run(op, (const T *)tight + j * rows, rows, index));
        values[j] = both.value;
        into.extra[j] = both.index;
    }
}

#define LIST_LOOP(NAME, name, operands, formula) [LMI_OP_##NAME] = name##_loop,

const lmi_typed_kernels EXPORTED(JOIN(JOIN(lmi_i, BITS), _)) = {
    .elementwise = {LMI_INTEGER_OPS(LIST_LOOP)},
    .chain = chain_loop,
    .source = source,
    .multiply_layers = multiply_layers,
    .fill = fill,
    .spread = spread,
    .gather = gather,
    .scatter = scatter,
    .select_in_columns = select_in_columns,
    .copy_listed = copy_listed,
    .add_listed = add_listed,
    .add_weighted = add_weighted,
    .keys = &key_kernels,
};
