/* Builders of operations that slide a window over images. */
#include "matrix/error.h"
#include "matrix/node.h"

/* So that no sum of an axis's lengths overflows an int. */
enum { LONGEST_SIDE = 1 << 29 };

/* One axis of a layout and a window. */
typedef struct {
    const char *name;
    int64_t pixels, taps, stride, dilation, before, after;
} axis;

static bool is_between(int64_t value, int64_t least)
{
    return value >= least && value <= LONGEST_SIDE;
}

static lm_status slide_along(axis a, lmi_slide_axis *slide)
{
    if (!is_between(a.pixels, 1) || !is_between(a.taps, 1))
        return lmi_fail(LM_ERR_SHAPE,
                        "the images' %s is %" PRId64 " and the window's %" PRId64
                        ", but both must be from 1 to 2^29",
                        a.name, a.pixels, a.taps);
    if (!is_between(a.stride, 0) || !is_between(a.dilation, 0) ||
        !is_between(a.before, -LONGEST_SIDE) || !is_between(a.after, -LONGEST_SIDE))
        return lmi_fail(LM_ERR_ARGUMENT, "a stride or a dilation must be from 0 to 2^29, and "
                                         "padding from -2^29 to 2^29");
    const int64_t stride = a.stride ? a.stride : 1, dilation = a.dilation ? a.dilation : 1;
    const int64_t span = (a.taps - 1) * dilation + 1, room = a.before + a.pixels + a.after;
    if (span > room)
        return lmi_fail(LM_ERR_SHAPE,
                        "the window spans %" PRId64 " pixels, but the images' %s is %" PRId64 "%s",
                        span, a.name, room, room == a.pixels ? "" : " with the padding");
    *slide = (lmi_slide_axis){.pixels = (int)a.pixels,
                              .taps = (int)a.taps,
                              .dilation = (int)dilation,
                              .first = (int)-a.before,
                              .stride = (int)stride,
                              .positions = (int)((room - span) / stride + 1)};
    return LM_OK;
}

static bool fits_an_int(int64_t height, int64_t width, int64_t count)
{
    return count <= INT_MAX / (height * width);
}

static lm_status slide_of(lm_image_layout layout, lm_sliding_window w, lmi_slide *slide)
{
    const axis y = {"height",     layout.height, w.height,    w.stride_y,
                    w.dilation_y, w.pad_top,     w.pad_bottom};
    const axis x = {"width",      layout.width, w.width,    w.stride_x,
                    w.dilation_x, w.pad_left,   w.pad_right};
    lm_status status;
    if ((status = slide_along(y, &slide->y)) || (status = slide_along(x, &slide->x)))
        return status;
    if (w.padding != LM_PAD_ZERO && w.padding != LM_PAD_MIRROR)
        return lmi_fail(LM_ERR_ARGUMENT, "%d is no kind of padding", (int)w.padding);
    if (layout.channels < 1 || !fits_an_int(layout.height, layout.width, layout.channels) ||
        !fits_an_int(w.height, w.width, layout.channels))
        return lmi_fail(
            LM_ERR_SHAPE,
            "with %" PRId64
            " channels, an image and a patch do not both have from 1 to 2^31 - 1 values",
            layout.channels);
    slide->channels = (int)layout.channels;
    slide->is_planar = layout.planar || layout.channels == 1;
    slide->is_mirrored = w.padding == LM_PAD_MIRROR;
    return LM_OK;
}

lm_status lm_output_layout(lm_image_layout layout, lm_sliding_window window,
                           lm_image_layout *output)
{
    lmi_slide slide = {0};
    const lm_status status =
        output ? slide_of(layout, window, &slide) : lmi_fail(LM_ERR_ARGUMENT, "the output is NULL");
    if (output && !status)
        *output =
            (lm_image_layout){slide.y.positions, slide.x.positions, layout.channels, layout.planar};
    return lmi_report(__func__, status);
}

static lm_status check_images(const lmi_node *images, const lmi_slide *s)
{
    if (images->rows != (int64_t)s->y.pixels * s->x.pixels * s->channels)
        return lmi_fail(LM_ERR_SHAPE,
                        "the columns of the " LMI_SHAPE " operand are not images of %d x %d x %d",
                        images->rows, images->cols, s->y.pixels, s->x.pixels, s->channels);
    if (!fits_an_int(s->y.positions, s->x.positions, images->cols))
        return lmi_fail(LM_ERR_SHAPE,
                        "%" PRId64 " images of %d x %d patches make more than 2^31 - 1",
                        images->cols, s->y.positions, s->x.positions);
    return LM_OK;
}

lm_expr lm_patches(lm_expr images, lm_image_layout layout, lm_sliding_window window)
{
    lmi_node *node = lmi_node_new(__func__, LMI_NODE_PATCHES, 1, &images);
    if (!lmi_is_good(node) || !lmi_node_check(node, slide_of(layout, window, &node->slide)) ||
        !lmi_node_check(node, check_images(node->operands[0], &node->slide)))
        return lmi_expr_of(node);
    const int64_t rows = window.height * window.width * layout.channels;
    const int64_t cols =
        node->operands[0]->cols * node->slide.y.positions * node->slide.x.positions;
    if (lmi_node_check(node, lmi_check_shape(rows, cols)) && lmi_take_common_type(node, 1)) {
        node->rows = rows;
        node->cols = cols;
    }
    return lmi_expr_of(node);
}
