/* What the host and the kernels agree on. */
#ifndef LMI_LAUNCH_H
#define LMI_LAUNCH_H

#include "matrix/shared/accumulator.h"
#include "matrix/shared/input.h"

enum { LMI_BLOCK = 256, LMI_WARP = 32, LMI_GROUP_SUM_WARPS = 16 };

/* A short reduction keeps this many blocks on each multiprocessor. */
enum { LMI_RESIDENT_BLOCKS = 4 };

/* How a thread reads an input at the elements of its pack. */
typedef enum {
    LMI_APART,    /* one at a time, at any stride */
    LMI_ONCE,     /* it does not change along i */
    LMI_ADJACENT, /* one at a time, from consecutive addresses */
    LMI_VECTOR,   /* in one aligned access, or from one round of Philox */
    LMI_TILED     /* it runs along j, and turns in shared memory */
} lmi_access_pattern;

/* Where kernels note the limit that an index or a label broke. It is 0 while none has. */
typedef struct {
    int64_t index, label;
} lmi_broken_limits;

/* Every kernel's first argument. Its inputs and its numbers follow, as arrays. */
typedef struct {
    void *out;
    int64_t di, dj;
    int64_t rows, cols;
    lmi_accumulator *partials; /* of the blocks that share a result */
    unsigned *arrivals;        /* how many of them are done; 0 between kernels */
    lmi_broken_limits *broken;
} lmi_launch;

#endif
