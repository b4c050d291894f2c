/* One loop for any run of cheap operations in which each takes the last one's result. That result
 * stays in eight vector registers, which share the cost of choosing the next operation. The vector
 * forms here give the bits of scalar_ops.h. */
#ifndef LMI_CPU_CHAINS_H
#define LMI_CPU_CHAINS_H

#include "matrix/backend/cpu/kernels.h"
#include "matrix/backend/cpu/kernels/vectors.h"

INLINE void prefetch_streams(const lmi_pass *pass, int count, const T *out, int vectors)
{
    UNROLLED
    for (int s = 0; s < LMI_STREAMS; s++) {
        if (s == count)
            return;
        const char *ahead = (const char *)out + pass->streams[s].lead;
        OPAQUE(ahead);
        UNROLLED
        for (size_t byte = 0; byte < (size_t)vectors * sizeof(vector); byte += LMI_CACHE_LINE)
            __builtin_prefetch(ahead + byte);
    }
}

#ifdef WHOLE
#define ARITHMETIC(a, sign, b) ((vector)((bit_vector)(a)sign(bit_vector)(b)))
#define NEGATIVE(a) ARITHMETIC(splat(0), -, a)
#define SIZE_OF(a) CHOOSE((a) < 0, NEGATIVE(a), a)
#define EXTREME(a, sign, b) CHOOSE((a)sign(b), a, b)
#else
#define ARITHMETIC(a, sign, b) ((a)sign(b))
#define NEGATIVE(a) (-(a))
#define SIZE_OF(a) ((vector)((bit_vector)(a) & ~(bits)0 >> 1))
#define EXTREME(a, sign, b) CHOOSE(((a)sign(b)) | ((a) != (a)), a, b)
#endif
#define ONE_IF(condition) ((vector)((bit_vector)(condition) & (bit_vector)splat(1)))

/* Each link, how many operands it takes, and what it makes of the result so far, r. */
#define CHAIN_LINKS(X)                                       \
    X(ADD, 1, ARITHMETIC(r, +, x))                           \
    X(ADD_TWICE, 2, ARITHMETIC(ARITHMETIC(r, +, x), +, y))   \
    X(SUB, 1, ARITHMETIC(r, -, x))                           \
    X(SUB_FROM, 1, ARITHMETIC(x, -, r))                      \
    X(MUL, 1, ARITHMETIC(r, *, x))                           \
    X(MINIMUM, 1, EXTREME(r, <, x))                          \
    X(MINIMUM_AS_SECOND, 1, EXTREME(x, <, r))                \
    X(MAXIMUM, 1, EXTREME(r, >, x))                          \
    X(MAXIMUM_AS_SECOND, 1, EXTREME(x, >, r))                \
    X(LT, 1, ONE_IF(r < x))                                  \
    X(LE, 1, ONE_IF(r <= x))                                 \
    X(GT, 1, ONE_IF(r > x))                                  \
    X(GE, 1, ONE_IF(r >= x))                                 \
    X(SQUARE, 0, ARITHMETIC(r, *, r))                        \
    X(NEG, 0, NEGATIVE(r))                                   \
    X(ABS, 0, SIZE_OF(r))                                    \
    X(ADD_PRODUCT, 2, ARITHMETIC(r, +, ARITHMETIC(x, *, y))) \
    X(SUB_PRODUCT, 2, ARITHMETIC(r, -, ARITHMETIC(x, *, y))) \
    X(WHERE, 2, CHOOSE(r != 0, x, y))

/* An operand's present column. The mask is 0 for one that is the same all the way down. */
typedef struct {
    const T *column;
    ptrdiff_t mask;
} linked;

INLINE const T *linked_at(const linked *operand, ptrdiff_t i)
{
    const T *at = operand->column + (i & operand->mask);
    OPAQUE(at);
    return at;
}

/* Does `vectors` whole vectors from row i on, or with `vectors` == 1 the first `count` lanes. */
INLINE void follow_chain(const uint8_t *links, const linked *operands, T *out, ptrdiff_t i,
                         int vectors, int count)
{
#define VECTOR_OF(at, v) (vectors == 1 ? load_first(at, count, 0) : load((at) + (v)*LANES))
#define FOLLOW_LINK(NAME, taken, value)                                  \
    case LMI_LINK_##NAME: {                                              \
        const T *first = (taken) > 0 ? linked_at(operands++, i) : NULL;  \
        const T *second = (taken) > 1 ? linked_at(operands++, i) : NULL; \
        UNROLLED                                                         \
        for (int v = 0; v < vectors; v++) {                              \
            const vector r = results[v];                                 \
            const vector x = (taken) > 0 ? VECTOR_OF(first, v) : r;      \
            const vector y = (taken) > 1 ? VECTOR_OF(second, v) : x;     \
            (void)y;                                                     \
            results[v] = value;                                          \
            IN_THIS_ORDER;                                               \
        }                                                                \
        break;                                                           \
    }
    vector results[LMI_SPLAT_VECTORS];
    const T *head = linked_at(operands++, i);
    UNROLLED
    for (int v = 0; v < vectors; v++)
        results[v] = VECTOR_OF(head, v);
    do {
        switch (*links) {
            CHAIN_LINKS(FOLLOW_LINK)
        default:
            __builtin_unreachable();
        }
    } while (*++links);
    if (vectors == 1) {
        store_first(out + i, count, results[0]);
        return;
    }
    UNROLLED
    for (int v = 0; v < vectors; v++)
        *(volatile vector *)(out + i + v * LANES) = results[v];
}

static void chain_loop(lmi_pass *pass, const lmi_values *a, const lmi_values *b,
                       const lmi_values *c, const lmi_values *d)
{
    enum { WIDE = LMI_SPLAT_VECTORS * LANES };
    const lmi_chain *chain = pass->chain;
    const int streams = pass->stream_count, rows = pass->rows;
    linked operands[LMI_MOST_LINKED];
    (void)a, (void)b, (void)c, (void)d;
    for (ptrdiff_t j = 0; j < pass->cols; j++) {
        T *out = (T *)pass->out + j * pass->dj;
        for (int n = 0; n < chain->operand_count; n++) {
            const lmi_values *x = &pass->values[chain->operands[n]];
            operands[n] = (linked){(const T *)x->data + j * x->dj, -x->step};
        }
        ptrdiff_t i = 0;
        for (; i + WIDE <= rows; i += WIDE) {
            prefetch_streams(pass, streams, out + i, LMI_SPLAT_VECTORS);
            follow_chain(chain->links, operands, out, i, LMI_SPLAT_VECTORS, LANES);
        }
        for (; i + 2 * LANES <= rows; i += 2 * LANES) {
            prefetch_streams(pass, streams, out + i, 2);
            follow_chain(chain->links, operands, out, i, 2, LANES);
        }
        for (; i < rows; i += LANES)
            follow_chain(chain->links, operands, out, i, 1, (int)(rows - i));
        for (int s = 0; s < streams; s++)
            pass->streams[s].lead += pass->streams[s].gain;
    }
}

#endif
