/* What solver.c and factor_checks.cu agree on for the polar SVD. */
#ifndef LMI_POLAR_H
#define LMI_POLAR_H

#include "matrix/backend/shared/call.h"

/* It makes every exponent positive, which leaves 0 for a line of zeros. */
enum { LMI_EXPONENT_RAISE = 2048 };

/* In a tall matrix, small rows do not make for small singular values. */
LMI_INLINE int lmi_measured_rows(const lmi_call *call)
{
    return call->x.rows / 2 < call->x.cols ? call->x.rows : 0;
}

/* to = 2^exponent from */
typedef struct {
    lmi_dense from, to;
    bool is_from_f32, is_to_f32, transposes;
    int exponent;
} lmi_conversion;

#endif
