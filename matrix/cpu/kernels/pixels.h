/* Runs of the pixels of shared/pixels.h. The common windows go a line of the image at a time. */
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

static void pixel_run(T *out, lmi_opcode op, const lmi_input *operands, const lmi_number *numbers,
                      int64_t first, int64_t step, int count)
{
    lmi_patching p;
    memcpy(&p, numbers, sizeof p);
    if (step == 1 && op == LMI_OP_PER_CHANNEL)
        channel_run(out, &p, operands, first, count);
    else
        for (int k = 0; k < count; k++)
            out[k] = any_pixel(op, &p, operands, first + k * step);
}
