/* What pairs.c tells pairs.cu. */
#ifndef LMI_PAIRS_H
#define LMI_PAIRS_H

#include "matrix/backend/cuda/kernels/launch.h"

/* Tiles are numbered down, across and through the layers in a map. In a reduction, the grid's x
 * counts down and through the layers, and its y shares out the tiles across. */
typedef struct {
    lmi_launch launch;
    int tiles_down, tiles_across;
    int tile_cols;     /* if the points are in registers */
    bool is_symmetric; /* in a map: only the lower tiles are computed, and each serves twice */
    void *parts;       /* of the tiles whose coordinates the grid's z shares out */
    unsigned *part_arrivals;
} lmi_pairs;

/* A slab has this many bytes of each point, for each thread along k, and then a gap. */
enum { LMI_SLAB_BYTES = 64, LMI_SLAB_GAP = 16, LMI_SLABS = 2 };

/* Where row or column x of a tile lies in shared memory. With these gaps, a warp that reads every
 * fourth meets no bank twice, either way round. */
#define LMI_SPREAD(x) ((x) + (x) / 32)
#define LMI_PAIRS_PITCH(rows) (LMI_SPREAD(rows) | 1)

#endif
