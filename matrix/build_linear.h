/* What build_linear.c lends to the statements of factorise.c. */
#ifndef LMI_BUILD_LINEAR_H
#define LMI_BUILD_LINEAR_H

#include "matrix/build.h"

/* The operands of an operation: a matrix, and then a right side, pivots or both. */
typedef struct {
    bool any_shape;
    const lm_expr *a, *b, *pivots;
} lmi_problem;

/* If the operands are bad or do not fit, `bad` carries them and the error. */
bool lmi_refuses(const char *name, lmi_problem p, lm_expr *bad);

/* A call that overwrites a copy of x, and may read another operand. */
lm_expr lmi_call_node(const char *name, lmi_call_options how, const lm_expr *read, lm_expr x);

static inline lm_expr lmi_typed_as(lm_expr x, lm_type type)
{
    return lm_type_of(x) == LM_UNTYPED && type != LM_UNTYPED ? lm_cast(x, type) : x;
}

#endif
