/* How correlate_tiles.cu cuts up a correlation. Its constants are these fields, in capitals. */
#ifndef LMI_TILING_H
#define LMI_TILING_H

#include "matrix/backend/cuda/kernels/correlation.h"
#include "matrix/backend/cuda/launcher.h"

typedef struct {
    int images, filters, height, width; /* a tile: the outputs of a block */
    int run, bundle;              /* a thread has `run` rows of one column, for `bundle` filters */
    int channels, taps_y, taps_x; /* a chunk: the terms that are staged together */
    int sharers;                  /* threads that share outputs, each with part of a chunk */
    int splits;                   /* blocks that share a tile, each with some of the chunks */

    /* These follow from the above. Pitches count elements of shared memory. */
    int threads, resident; /* in a block, and blocks that must fit on a multiprocessor */
    int span_y, span_x;    /* the pixels that a tile reads in a chunk */
    int image_pitch, column_pitch, share_pitch;
    int shared_bytes;
} lmi_tiling;

static inline int lmi_parts(int count, int size) { return (count - 1) / size + 1; }

/* How far the first tap lies past a whole pixel. */
static inline int lmi_phase(const lmi_slide_axis *axis, lmi_divisor spread)
{
    const int rest = axis->first % (int)spread.value;
    return rest < 0 ? rest + (int)spread.value : rest;
}

/* From one tap across that meets a whole pixel to the next. */
static inline int lmi_tap_step(const lmi_correlation *c)
{
    int step = 1;
    while ((int64_t)step * c->x.dilation % c->spread_x.value)
        step++;
    return step;
}

/* A filter along one axis. No threads share its sums, so a pixel's value does not depend on the
 * size of the image around it. */
static inline bool lmi_is_one_line(const lmi_correlation *c)
{
    return c->channels == 1 && (c->y.taps == 1 || c->x.taps == 1) && c->y.taps * c->x.taps <= 256;
}

/* The tiling that a model of the card expects to be quickest. It has no threads if none fits. */
lmi_tiling lmi_best_tiling(const lmi_correlation *c, int element_bytes, const lmi_card *card);

/* What that model expects of a tiling, which may be the best for other sizes. */
double lmi_tiling_cycles(const lmi_correlation *c, lmi_tiling t, int element_bytes,
                         const lmi_card *card);

#endif
