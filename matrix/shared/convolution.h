/* A convolution, or one of its two gradients, as back ends see it. With c counting the channels of
 * filter m's group, and t the taps of the window,
 *
 *     maps(m, position; n) = the sum over c and t of filters(c, t; m) images(c, position + t; n).
 *
 * A task computes one of these three matrices from the other two. */
#ifndef LMI_CONVOLUTION_H
#define LMI_CONVOLUTION_H

#include "matrix/shared/patches.h"

/* What is computed. The gradient of the images never has mirrored padding. */
typedef enum { LMI_CONV_MAPS, LMI_CONV_IMAGES, LMI_CONV_FILTERS } lmi_conv_kind;

typedef struct {
    lmi_conv_kind kind;
    lmi_slide slide;          /* its `is_planar` holds for images, filters and maps alike */
    int filter_count, groups; /* groups divides filter_count and slide.channels */
    int batch; /* batch times the positions is below 2^31, as is any column's length */
} lmi_conv_shape;

/* Row i of column j is data[i + j * stride]. The stride may be anything, 0 and negative included.
 */
typedef struct {
    const void *data;
    int64_t stride;
} lmi_columns;

/* The one that is computed has no data. */
typedef struct {
    lmi_conv_shape shape;
    lmi_columns images, filters, maps;
    bool may_split; /* as in lmi_product */
} lmi_convolution;

/* How many rows apart the channels, rows and columns of an image lie. */
typedef struct {
    int channel, y, x;
} lmi_pitches;

LMI_INLINE lmi_pitches lmi_pitches_of(bool is_planar, int channels, int height, int width)
{
    const lmi_pitches planar = {height * width, width, 1};
    const lmi_pitches interleaved = {1, width * channels, channels};
    return is_planar ? planar : interleaved;
}

LMI_INLINE lmi_pitches lmi_image_pitches(const lmi_slide *s)
{
    return lmi_pitches_of(s->is_planar, s->channels, s->y.pixels, s->x.pixels);
}

LMI_INLINE lmi_pitches lmi_filter_pitches(const lmi_conv_shape *c)
{
    const lmi_slide *s = &c->slide;
    return lmi_pitches_of(s->is_planar, s->channels / c->groups, s->y.taps, s->x.taps);
}

LMI_INLINE lmi_pitches lmi_map_pitches(const lmi_conv_shape *c)
{
    const lmi_slide *s = &c->slide;
    return lmi_pitches_of(s->is_planar, c->filter_count, s->y.positions, s->x.positions);
}

#endif
