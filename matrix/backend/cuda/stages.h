/* When a cascade's kernel computes each instruction. In each stage it goes once along a line, for
 * the reductions whose operands are known by then; the last stage also stores the line's elements.
 */
#ifndef LMI_STAGES_H
#define LMI_STAGES_H

#include "matrix/backend/cuda/variant.h"

typedef struct {
    int count;
    bool varies[LMI_MAX_CODE];   /* along the line; the others are computed once */
    uint8_t ready[LMI_MAX_CODE]; /* how many stages must be over before it is known */
    /* A bit for each stage that uses it, and for each that computes it. */
    uint32_t used[LMI_MAX_CODE], computed[LMI_MAX_CODE];
} lmi_stages;

void lmi_stages_of(const lmi_variant *variant, lmi_stages *stages);

#endif
