/* Moving a convolution's blocks between images and packed runs; see cpu/convolution.h. */
#ifndef LMI_CPU_PACKING_H
#define LMI_CPU_PACKING_H

#include <string.h>

#include "matrix/cpu/convolution.h"
#include "matrix/cpu/kernels/moves.h"

typedef enum { PACK, UNPACK, UNPACK_ADDING } direction;

/* The pixels of a batch of images that a block reads. */
typedef struct {
    T *data; /* of its first channel in its first image */
    int64_t per_x, per_y, per_channel, per_image;
    lmi_slide_axis y, x; /* `first` is the block's own */
    bool is_mirrored;
    int channels, images;
    lmi_packing packing;
} region;

/* Lines are often short, and masked stores slow: so the last vector overlaps the one before. */
#define MOVE_IN_VECTORS(lanes)                                                                \
    if ((lanes) <= LANES && count >= (lanes)) {                                               \
        typedef T piece                                                                       \
            __attribute__((vector_size((lanes) * sizeof(T)), aligned(sizeof(T)), may_alias)); \
        const int last = count - (lanes);                                                     \
        piece end = *(const piece *)(from + last);                                            \
        if (adds)                                                                             \
            end += *(piece *)(to + last);                                                     \
        for (int k = 0; k < last; k += (lanes)) {                                             \
            piece values = *(const piece *)(from + k);                                        \
            if (adds)                                                                         \
                values += *(piece *)(to + k);                                                 \
            *(piece *)(to + k) = values;                                                      \
        }                                                                                     \
        *(piece *)(to + last) = end;                                                          \
        return;                                                                               \
    }

INLINE void move_line(T *to, int64_t to_step, const T *from, int64_t step, int count, bool adds)
{
    if (to_step == 1 && step == 1) {
        MOVE_IN_VECTORS(LANES)
        MOVE_IN_VECTORS(LANES > 2 ? LANES / 2 : 2)
        MOVE_IN_VECTORS(LANES > 4 ? LANES / 4 : 2)
    }
    for (int k = 0; k < count; k++)
        to[k * to_step] = adds ? to[k * to_step] + from[k * step] : from[k * step];
}

/* The first of the positions 0 to `length` at which a tap that starts at `start` reaches `pixel`.
 */
INLINE int reaches(int start, int stride, int pixel, int length)
{
    const int64_t gap = (int64_t)pixel - start;
    return gap <= 0 ? 0 : (int)lmi_least(stride == 1 ? gap : lmi_pieces(gap, stride), length);
}

/* Fills places `first` to `end` - 1 of a line, which lie in the padding. */
INLINE void pad_line(const region *r, T *line, const T *pixels, int start, int first, int end)
{
    for (int k = first; k < end; k++)
        line[k] = r->is_mirrored
                      ? pixels[lmi_mirrored(start + k * r->x.stride, r->x.pixels) * r->per_x]
                      : 0;
}

/* One run across and one run down of one channel, which start at pixel (top, left). */
INLINE void move_plane(direction how, const region *r, T *packed, T *channel, int top, int left)
{
    const int length = r->packing.x.length, first = reaches(left, r->x.stride, 0, length);
    const int end = reaches(left, r->x.stride, r->x.pixels, length);
    const int64_t step = r->x.stride * r->per_x;
    const int64_t skipped = first < end ? (left + first * r->x.stride) * r->per_x : 0;
    for (int k = 0; k < r->packing.y.length; k++, packed += r->packing.per_y) {
        int y = top + k * r->y.stride;
        if (!lmi_is_within(y, r->y.pixels) && !r->is_mirrored) {
            if (how == PACK)
                fill_run(packed, 0, (int)r->packing.per_y);
            continue;
        }
        y = r->is_mirrored ? lmi_mirrored(y, r->y.pixels) : y;
        for (int n = 0; n < r->images; n++) {
            T *line = packed + n * length, *pixels = channel + y * r->per_y + n * r->per_image;
            if (how != PACK) {
                move_line(pixels + skipped, step, line + first, 1, end - first,
                          how == UNPACK_ADDING);
                continue;
            }
            pad_line(r, line, pixels, left, 0, first);
            move_line(line + first, 1, pixels + skipped, step, end - first, false);
            pad_line(r, line, pixels, left, end, length);
        }
    }
}

/* Packing also clears the slack after each channel. */
INLINE void move_region(direction how, region r, T *packed)
{
    const lmi_packing *p = &r.packing;
    for (int c = 0; c < r.channels; c++, packed += p->per_channel) {
        for (int x = 0; x < p->x.runs; x++)
            for (int y = 0; y < p->y.runs; y++)
                move_plane(how, &r, packed + x * p->per_x_run + y * p->y.length * p->per_y,
                           r.data + c * r.per_channel, r.y.first + y * r.y.dilation,
                           r.x.first + x * r.x.dilation);
        if (how == PACK)
            memset(packed + p->x.runs * p->per_x_run, 0, LMI_CONV_SLACK * sizeof(T));
    }
}

static void pack(const region *r, T *packed) { move_region(PACK, *r, packed); }
static void unpack(const region *r, T *packed) { move_region(UNPACK, *r, packed); }
static void unpack_adding(const region *r, T *packed) { move_region(UNPACK_ADDING, *r, packed); }

/* Of images that have these pitches and slide, in the matrix `in`. */
static region region_of(const lmi_slide *s, lmi_pitches pitches, const lmi_array *in,
                        const lmi_conv_block *b, int first_channel, int channels)
{
    region r = {.per_x = pitches.x * in->di,
                .per_y = pitches.y * in->di,
                .per_channel = pitches.channel * in->di,
                .per_image = in->dj,
                .y = s->y,
                .x = s->x,
                .is_mirrored = s->is_mirrored,
                .channels = channels,
                .images = b->count[LMI_BY_IMAGE],
                .packing = lmi_packing_of(s, b->count)};
    r.data = (T *)in->data + first_channel * r.per_channel + b->first[LMI_BY_IMAGE] * r.per_image;
    r.y.first += b->first[LMI_BY_Y] * s->y.stride + b->first[LMI_BY_TAP_Y] * s->y.dilation;
    r.x.first += b->first[LMI_BY_X] * s->x.stride + b->first[LMI_BY_TAP_X] * s->x.dilation;
    return r;
}

static lmi_array array_of(const lmi_conv_job *job, lmi_columns given)
{
    return given.data ? (lmi_array){(void *)given.data, 1, given.stride, job->out.type} : job->out;
}

static int first_of(const lmi_conv_job *job, const lmi_conv_block *b, lmi_conv_index index)
{
    return b->first[LMI_BY_GROUP] * job->extent[index] + b->first[index];
}

static region images_of(const lmi_conv_job *job, const lmi_conv_block *b)
{
    const lmi_slide *s = &job->convolution->shape.slide;
    const lmi_array in = array_of(job, job->convolution->images);
    return region_of(s, lmi_image_pitches(s), &in, b, first_of(job, b, LMI_BY_CHANNEL),
                     b->count[LMI_BY_CHANNEL]);
}

/* The maps are images under a window of one pixel. */
static region maps_of(const lmi_conv_job *job, lmi_conv_block b)
{
    const lmi_conv_shape *c = &job->convolution->shape;
    const lmi_slide s = {
        .y = {.pixels = c->slide.y.positions, .taps = 1, .dilation = 1, .stride = 1},
        .x = {.pixels = c->slide.x.positions, .taps = 1, .dilation = 1, .stride = 1}};
    const lmi_array in = array_of(job, job->convolution->maps);
    b.first[LMI_BY_TAP_Y] = b.first[LMI_BY_TAP_X] = 0;
    b.count[LMI_BY_TAP_Y] = b.count[LMI_BY_TAP_X] = 1;
    return region_of(&s, lmi_map_pitches(c), &in, &b, first_of(job, &b, LMI_BY_FILTER),
                     b.count[LMI_BY_FILTER]);
}

#endif
