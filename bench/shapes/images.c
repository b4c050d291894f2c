/* Operations on images. Each column of a holds the largest square image that fits. */
#include "operation.h"

#include <math.h>

enum { TAPS = 9, FEW = 3, MANY = 16 };

static lm_image_layout layout_in(int64_t rows, int64_t channels, bool planar)
{
    const int64_t side = (int64_t)sqrt((double)rows / (double)channels);
    return (lm_image_layout){side, side, channels, planar};
}

static lm_expr images_in(lm_expr a, lm_image_layout layout)
{
    return lm_block(a, 0, 0, layout.height * layout.width * layout.channels, lm_cols(a));
}

typedef struct {
    int64_t y, x, channel;
} pixel;

static pixel pixel_of(int64_t i, lm_image_layout layout)
{
    const int64_t area = layout.height * layout.width;
    const int64_t place = layout.planar ? i % area : i / layout.channels;
    return (pixel){place / layout.width, place % layout.width,
                   layout.planar ? i / area : i % layout.channels};
}

static int64_t row_of(pixel p, lm_image_layout layout)
{
    const int64_t place = p.y * layout.width + p.x;
    return layout.planar ? p.channel * layout.height * layout.width + place
                         : place * layout.channels + p.channel;
}

/* 3 x 3 filters that keep the image's size and its number of channels. */
static lm_expr convolve(lm_expr a, lm_expr b, int64_t channels, bool planar, int64_t groups)
{
    const lm_image_layout layout = layout_in(lm_rows(a), channels, planar);
    const lm_sliding_window window = {
        3, 3, .pad_top = 1, .pad_bottom = 1, .pad_left = 1, .pad_right = 1, .groups = groups};
    return lm_conv(images_in(a, layout), b, layout, window);
}

static double convolved_at(const operands *x, int64_t i, int64_t j, bool planar)
{
    const lm_image_layout layout = layout_in(x->a.rows, x->b.cols, planar);
    const lm_image_layout filter = {3, 3, x->b.rows / TAPS, planar};
    const pixel centre = pixel_of(i, layout);
    const int64_t first_channel = centre.channel / filter.channels * filter.channels;
    double sum = 0;
    for (int64_t k = 0; k < x->b.rows; k++) {
        const pixel tap = pixel_of(k, filter);
        const pixel p = {centre.y + tap.y - 1, centre.x + tap.x - 1, first_channel + tap.channel};
        if (p.y >= 0 && p.y < layout.height && p.x >= 0 && p.x < layout.width)
            sum += A(row_of(p, layout), j) * B(k, centre.channel);
    }
    return sum;
}

BUILDER(conv_grey, convolve(a, b, 1, true, 1))
BUILDER(conv_colour, convolve(a, b, FEW, false, 1))
BUILDER(conv_many, convolve(a, b, MANY, true, 1))
BUILDER(depthwise, convolve(a, b, MANY, false, MANY))
ELEMENT(conv_planar_at, convolved_at(x, i, j, true))
ELEMENT(conv_interleaved_at, convolved_at(x, i, j, false))

static lm_expr max_pool(lm_expr a, lm_expr b)
{
    (void)b;
    const lm_image_layout layout = layout_in(lm_rows(a), FEW, true);
    const lm_sliding_window window = {2, 2, .stride_y = 2, .stride_x = 2};
    return lm_max_pool(images_in(a, layout), layout, window);
}

static double pooled(const operands *x, int64_t i, int64_t j, int64_t k)
{
    const lm_image_layout layout = layout_in(x->a.rows, FEW, true);
    const pixel p = pixel_of(i, (lm_image_layout){layout.height / 2, layout.width / 2, FEW, true});
    return A(row_of((pixel){2 * p.y + k / 2, 2 * p.x + k % 2, p.channel}, layout), j);
}
ELEMENT(max_pool_at, greatest_of(pooled, x, i, j, 4))

static lm_expr patches(lm_expr a, lm_expr b)
{
    (void)b;
    const lm_image_layout layout = layout_in(lm_rows(a), 1, true);
    const lm_sliding_window window = {2, 2, .stride_y = 2, .stride_x = 2};
    return lm_patches(images_in(a, layout), layout, window);
}

static double patches_at(const operands *x, int64_t i, int64_t j)
{
    const lm_image_layout layout = layout_in(x->a.rows, 1, true);
    const int64_t across = layout.width / 2, place = j % (across * across);
    const pixel p = {place / across * 2 + i / 2, place % across * 2 + i % 2, 0};
    return A(row_of(p, layout), j / (across * across));
}

static lm_expr add_bias(lm_expr a, lm_expr b)
{
    const lm_image_layout layout = layout_in(lm_rows(a), FEW, true);
    return lm_add(images_in(a, layout), lm_per_channel(b, layout));
}
ELEMENT(add_bias_at, A(i, j) + B(pixel_of(i, layout_in(x->a.rows, FEW, true)).channel, 0))

static lm_expr channel_sum(lm_expr a, lm_expr b)
{
    (void)b;
    const lm_image_layout layout = layout_in(lm_rows(a), FEW, false);
    return lm_channelwise_sum(images_in(a, layout), layout);
}

static double channel_sum_at(const operands *x, int64_t i, int64_t j)
{
    const lm_image_layout layout = layout_in(x->a.rows, FEW, false);
    double sum = 0;
    for (j = 0; j < x->a.cols; j++)
        for (int64_t place = 0; place < layout.height * layout.width; place++)
            sum += A(place * FEW + i, j);
    return sum;
}

#define FILTERS(seen, count)                                                         \
    .b_rows = (int64_t)TAPS * (seen), .b_cols = (count), .flops = 2 * TAPS * (seen), \
    .no_tensor_cores = true

const operation image_operations[] = {
    {"conv1", conv_grey, conv_planar_at, FILTERS(1, 1)},
    {"conv3", conv_colour, conv_interleaved_at, FILTERS(FEW, FEW)},
    {"conv16", conv_many, conv_planar_at, FILTERS(MANY, MANY)},
    {"depthwise", depthwise, conv_interleaved_at, FILTERS(1, MANY)},
    {"maxpool", max_pool, max_pool_at, .b_rows = 0},
    {"patches", patches, patches_at, .b_rows = 0},
    {"addbias", add_bias, add_bias_at, .b_rows = FEW, .b_cols = 1},
    {"channelsum", channel_sum, channel_sum_at, .b_rows = 0},
    {0},
};
