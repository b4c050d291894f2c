#include "tests/conformance/support/images.h"

int64_t values_in(lm_image_layout l) { return l.height * l.width * l.channels; }

int64_t place_in(lm_image_layout l, int64_t channel, int64_t y, int64_t x)
{
    return l.planar ? (channel * l.height + y) * l.width + x
                    : (y * l.width + x) * l.channels + channel;
}

static int64_t bounced(int64_t at, int64_t pixels)
{
    while (pixels > 1 && (at < 0 || at >= pixels))
        at = at < 0 ? -at : 2 * (pixels - 1) - at;
    return pixels > 1 ? at : 0;
}

int64_t padded_place(lm_image_layout l, lm_padding padding, int64_t channel, int64_t y, int64_t x)
{
    if (padding == LM_PAD_ZERO && (y < 0 || y >= l.height || x < 0 || x >= l.width))
        return -1;
    return place_in(l, channel, bounced(y, l.height), bounced(x, l.width));
}

/* How far the window can move: negative if it does not fit. */
static int64_t play_down(lm_image_layout l, lm_sliding_window w)
{
    return w.pad_top + l.height + w.pad_bottom - 1 - (w.height - 1) * w.dilation_y;
}

static int64_t play_across(lm_image_layout l, lm_sliding_window w)
{
    return w.pad_left + l.width + w.pad_right - 1 - (w.width - 1) * w.dilation_x;
}

bool window_fits(lm_image_layout l, lm_sliding_window w)
{
    return play_down(l, w) >= 0 && play_across(l, w) >= 0;
}

lm_image_layout results_of(lm_image_layout l, lm_sliding_window w, int64_t channels)
{
    return (lm_image_layout){play_down(l, w) / w.stride_y + 1, play_across(l, w) / w.stride_x + 1,
                             channels, l.planar};
}

int64_t tapped_place(lm_image_layout l, lm_sliding_window w, int64_t channel, int64_t position,
                     int64_t tap)
{
    const int64_t across = results_of(l, w, 1).width;
    return padded_place(l, w.padding, channel,
                        position / across * w.stride_y + tap / w.width * w.dilation_y - w.pad_top,
                        position % across * w.stride_x + tap % w.width * w.dilation_x - w.pad_left);
}

lm_sliding_window square_window(int64_t side, int64_t stride, int64_t pad)
{
    return (lm_sliding_window){side, side, stride, stride, 1,           1,
                               pad,  pad,  pad,    pad,    LM_PAD_ZERO, 1};
}

lm_sliding_window random_window(void)
{
    int64_t n[10];
    for (int k = 0; k < COUNT(n); k++)
        n[k] = k < 2 ? 1 + random_below(6) : k < 6 ? 1 + random_below(3) : random_below(12) - 3;
    return (lm_sliding_window){
        n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], (lm_padding)random_below(2), 1};
}

lm_sliding_window random_geometry(lm_image_layout *l)
{
    for (;;) {
        l->height = 1 + random_below(12);
        l->width = 1 + random_below(24);
        l->channels = 1 + random_below(3);
        l->planar = random_below(3);
        const lm_sliding_window w = random_window();
        if (window_fits(*l, w))
            return w;
    }
}

bool is_tried(int number, int one_in)
{
    return !on_real_gpu() || (precision == LM_F32 ? number % one_in : number) == 0;
}

lm_mat matrix_of(int64_t rows, int64_t cols, const double *col_major)
{
    void *data = scratch(rows * cols, sizeof(double));
    for (int64_t k = 0; k < rows * cols; k++)
        store(precision, data, k, col_major[k]);
    return kept(lm_from_col_major(precision, rows, cols, data));
}
