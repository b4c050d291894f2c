/* What the two files of attention share: attention.c deals out blocks of queries, and
 * attention_block.c computes one. */
#ifndef LMI_CPU_ATTENTION_H
#define LMI_CPU_ATTENTION_H

#include "matrix/backend/cpu/tasks.h"
#include "matrix/backend/cpu/team.h"
#include "matrix/backend/shared/attention.h"

typedef struct {
    const lmi_kernels *kernels;
    const lmi_typed_kernels *loops;
    lmi_attention how;
    lm_type type;
    int64_t size, low, high, layers;
    lmi_matrix in[LMI_MAX_GIVEN];  /* with no halves */
    lmi_matrix factors[LMI_BIAS];  /* Q, K and V as the gradients multiply by them */
    lmi_matrix out[LMI_BIAS];      /* O; or dQ, dK and dV */
    lmi_matrix partial[LMI_BIAS];  /* dK and dV of each layer's later parts */
    int64_t width, height, blocks; /* queries in a block, keys in a chunk, blocks in a layer */
    int64_t parts;                 /* the blocks of a layer are dealt out to so many units */
    bool is_backward;
} lmi_attention_job;

/* Sets the width, the height and the blocks. */
void lmi_cut_attention(lmi_attention_job *job);

/* For the block that starts at query j, takes the keys from `begin` to `end`. False, with nothing
 * written, if they are not all of them and a query's weights are NaN, which the gradients of the
 * other keys must then get too. */
bool lmi_attend(const lmi_attention_job *job, lmi_scratch *scratch, int64_t layer, int64_t j,
                int64_t begin, int64_t end);

/* Where a part of a layer adds up the gradient of key i, or of its value. */
static inline void *lmi_sums_of_part(const lmi_attention_job *job, int which, int64_t layer,
                                     int64_t part, int64_t i)
{
    return part ? lmi_element_in(&job->partial[which], layer * (job->parts - 1) + part - 1, 0, i)
                : lmi_element_in(&job->out[which], layer, 0, i);
}

#endif
