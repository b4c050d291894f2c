/* What the host and the kernels of attention agree on. */
#ifndef LMI_KERNELS_ATTENTION_H
#define LMI_KERNELS_ATTENTION_H

#include "matrix/backend/shared/attention.h"

/* What a pass finds: O, dQ, or dK with dV. */
enum { LMI_FOR_MIXED, LMI_FOR_QUERIES, LMI_FOR_KEYS };

/* A query's summary has its greatest score, 1 / the sum of its weights, and the sum of P dP. */
enum { LMI_TOP, LMI_SHARE, LMI_MEAN_SLOPE, LMI_SUMMARY = 4 };

/* A warp of attention_tiles.cu has so many tokens of its own. A thread of attention_few.cu has so
 * many keys in flight. */
enum { LMI_WARP_TOKENS = 16, LMI_KEYS_IN_FLIGHT = 8 };

typedef struct {
    lmi_matrix in[LMI_MAX_GIVEN], out[2];
    lmi_attention how;
    int pass;
    int low, high; /* of the band */
    int blocks;    /* for each layer */
    int parts;     /* so many blocks have the same tokens of their own, and share out the others */

    /* Each block of attention_tiles.cu says whether it met a number that is not finite. */
    int *alarms, alarms_per_layer, first_alarm;
    void *summaries;
    void *partials; /* the results of each part */
    unsigned *arrivals;
} lmi_attention_launch;

/* Among the partial results of attention_tiles.cu, a token has its summary or its dK first, and
 * then the rest. */
LMI_INLINE int64_t lmi_partial_size(int pass, const lmi_matrix out[2])
{
    return pass == LMI_FOR_KEYS ? out[0].rows + out[1].rows : LMI_SUMMARY + out[0].rows;
}

#endif
