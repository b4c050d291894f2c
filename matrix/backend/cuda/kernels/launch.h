/* What the host and the kernels agree on. */
#ifndef LMI_LAUNCH_H
#define LMI_LAUNCH_H

#include "matrix/backend/shared/accumulator.h"
#include "matrix/backend/shared/general.h"

enum { LMI_BLOCK = 256, LMI_WARP = 32 };

/* The blocks of layer_call.cu: threads with a layer each, or at most so many warps for one. */
enum { LMI_LAYER_THREADS = 64, LMI_MOST_GROUPS = 16 };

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

/* Where kernels note bad data: the limit that an index broke, or else 1. It is 0 while all is well.
 */
typedef struct {
    int64_t limits[LMI_FAULTS];
} lmi_faults;

/* Room for any reduction's running state; see totals.cuh. */
typedef struct {
    double words[3];
} lmi_partial;

/* What a formula runs over. Its inputs and its numbers follow, as arrays. In a stack, columns are
 * counted on from layer to layer. */
typedef struct {
    void *out;
    int64_t di, dj;
    int64_t rows, cols, layer_cols;
    lmi_layering out_layers;
    lmi_partial *partials; /* of the blocks that share a result */
    unsigned *arrivals;    /* how many of them are done; 0 between kernels */
    lmi_faults *faults;
} lmi_launch;

#ifdef __CUDACC_RTC__
/* A kernel may start before the one ahead of it has ended, so each thread calls this before it
 * touches global memory. */
LMI_INLINE void await_inputs()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* The next kernel may take its places now, and not only when this one's blocks have left. That is
 * for light kernels: beside large blocks, the next one's crowd onto a few multiprocessors. */
LMI_INLINE void let_next_start()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
#endif

#endif
