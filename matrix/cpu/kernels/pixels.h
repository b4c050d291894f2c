/* Runs of the pixels of shared/pixels.h. The commonest go a vector at a time. */
#include <string.h>

#include "matrix/cpu/kernels/moves.h"
#include "matrix/shared/pixels.h"

static T any_pixel(lmi_opcode op, const lmi_patching *p, const lmi_input *operands,
                   int64_t position)
{
    if (op == LMI_OP_MAX_POOL || op == LMI_OP_MEAN_POOL)
        return lmi_pooled(p, op == LMI_OP_MAX_POOL, operands, position);
    if (op == LMI_OP_MAX_POOL_GRAD || op == LMI_OP_MEAN_POOL_GRAD)
        return lmi_unpooled(p, op == LMI_OP_MAX_POOL_GRAD, operands, operands + 1, position);
    return op == LMI_OP_PER_CHANNEL ? lmi_channel_value(p, operands, position)
                                    : lmi_resampled(p, operands, position);
}

static void channel_run(T *out, const lmi_patching *p, const lmi_input *values, int64_t first,
                        int count)
{
    const int pixels = p->slide.y.pixels * p->slide.x.pixels;
    for (int k = 0, length; k < count; k += length) {
        const lmi_tap at = lmi_tap_at(p, first + k);
        const T *value = &LMI_READ(values, at.channel, lmi_column_at(first));
        const int left = p->slide.is_planar ? pixels - at.y * p->slide.x.pixels - at.x
                                            : p->slide.channels - at.channel;
        length = (int)lmi_least(count - k, left);
        copy_run(out + k, 1, value, p->slide.is_planar ? 0 : values->inner.dk, length);
    }
}

/* ---- Pooling squares of 2 x 2, side by side ------------------------------------------------- */

INLINE bool takes_pairs(const lmi_slide_axis *a)
{
    return a->taps == 2 && a->stride == 2 && a->dilation == 1 && a->first == 0 &&
           2 * a->positions <= a->pixels;
}

#define EVERY_SECOND(lane, first) (2 * (lane) + (first))
#define OF_ITS_PAIR(lane, first) ((lane) / 2 * 2 + (first))

/* The largest of a square's four corners, as lmi_beats has it, and in *winner its number. */
INLINE vector largest_corner(const vector corners[4], vector *winner)
{
    vector largest = corners[0];
    *winner = splat(0);
    UNROLLED
    for (int k = 1; k < 4; k++) {
        const bit_vector beats = (bit_vector)(~(corners[k] <= largest) & (largest == largest));
        largest = CHOOSE(beats, corners[k], largest);
        *winner = CHOOSE(beats, splat((T)k), *winner);
    }
    return largest;
}

/* From this row on, or as much as the column still has. */
INLINE vector load_rows_from(const lmi_input *input, int row, int column)
{
    const T *first = &LMI_READ(input, 0, column) + row;
    return row + LANES <= input->extent ? load(first)
                                        : load_first(first, (int)input->extent - row, 0);
}

INLINE vector pool_squares(bool is_max, const lmi_slide *s, const lmi_input *images, int image,
                           lmi_tap at)
{
    vector corners[4], winner;
    UNROLLED
    for (int y = 0; y < 2; y++) {
        const int row = (at.channel * s->y.pixels + 2 * at.y + y) * s->x.pixels + 2 * at.x;
        const vector low = load_rows_from(images, row, image);
        const vector high = load_rows_from(images, row + LANES, image);
        corners[2 * y] = SHUFFLE(low, high, ALL_LANES(EVERY_SECOND, 0));
        corners[2 * y + 1] = SHUFFLE(low, high, ALL_LANES(EVERY_SECOND, 1));
    }
    if (is_max)
        return largest_corner(corners, &winner);
    return (corners[0] + corners[1] + (corners[2] + corners[3])) / 4;
}

/* at.x is even. */
INLINE vector unpool_squares(bool is_max, const lmi_slide *s, const lmi_input *operands, int image,
                             lmi_tap at)
{
    const vector delta =
        load_rows_from(operands, lmi_pooled_row(s, at.channel, at.y / 2, at.x / 2), image);
    if (!is_max)
        return zip_low(delta, delta) / 4;
    vector corners[4], winner;
    UNROLLED
    for (int y = 0; y < 2; y++) {
        const int row = (at.channel * s->y.pixels + at.y / 2 * 2 + y) * s->x.pixels + at.x;
        const vector line = load_rows_from(operands + 1, row, image);
        corners[2 * y] = SHUFFLE(line, line, ALL_LANES(OF_ITS_PAIR, 0));
        corners[2 * y + 1] = SHUFFLE(line, line, ALL_LANES(OF_ITS_PAIR, 1));
    }
    largest_corner(corners, &winner);
    const vector own = zip_low(splat(0), splat(1)) + (T)(at.y % 2 * 2);
    return CHOOSE(winner == own, zip_low(delta, delta), splat(0));
}

/* What a vector writes past the end of a line, the next line overwrites. */
INLINE void squares_run(T *out, bool is_gradient, lmi_opcode op, const lmi_patching *p,
                        const lmi_input *operands, int64_t first, int count)
{
    const lmi_slide s = p->slide;
    const int width = (int)p->in_patch[0].value, height = (int)p->in_patch[1].value;
    const int across = s.x.positions << is_gradient, down = s.y.positions << is_gradient;
    const int image = lmi_column_at(first);
    lmi_tap at = lmi_tap_at(p, first);
    for (int k = 0, length; k < count; k += length) {
        if (is_gradient && (at.x % 2 || at.x >= across || at.y >= down)) {
            out[k] = any_pixel(op, p, operands, first + k);
            length = 1;
        } else {
            const vector values =
                is_gradient ? unpool_squares(op == LMI_OP_MAX_POOL_GRAD, &s, operands, image, at)
                            : pool_squares(op == LMI_OP_MAX_POOL, &s, operands, image, at);
            if (k + LANES <= count)
                *(vector *)(out + k) = values;
            else
                for (int lane = 0; k + lane < count; lane++)
                    out[k + lane] = values[lane];
            length = (int)lmi_least(LANES, across - at.x);
        }
        if ((at.x += length) == width)
            at = at.y + 1 < height ? (lmi_tap){at.channel, at.y + 1, 0}
                                   : (lmi_tap){at.channel + 1, 0, 0};
    }
}

static void pixel_run(T *out, lmi_opcode op, const lmi_input *operands, const lmi_number *numbers,
                      int64_t first, int64_t step, int count)
{
    lmi_patching p;
    memcpy(&p, numbers, sizeof p);
    const bool by_squares = step == 1 && p.slide.is_planar && takes_pairs(&p.slide.y) &&
                            takes_pairs(&p.slide.x) && operands[0].inner.dk == 1 &&
                            operands[op == LMI_OP_MAX_POOL_GRAD].inner.dk == 1;
    if (step == 1 && op == LMI_OP_PER_CHANNEL)
        channel_run(out, &p, operands, first, count);
    else if (by_squares && op >= LMI_OP_MAX_POOL_GRAD)
        squares_run(out, true, op, &p, operands, first, count);
    else if (by_squares)
        squares_run(out, false, op, &p, operands, first, count);
    else
        for (int k = 0; k < count; k++)
            out[k] = any_pixel(op, &p, operands, first + k * step);
}
