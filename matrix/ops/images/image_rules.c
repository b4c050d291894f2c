/* The derivatives of the operations of images.c. Those that have no kernel for it look at the
 * patches of an image whose pixels are their own numbers, from 1 on, so that padding is 0. */
#include "matrix/ops/images/sliding.h"

static lm_expr numbered_image(const lmi_slide *s)
{
    return lm_cast(lm_add(lm_row_index(lmi_pixels_of(s) * s->channels, 1), lmi_real(1)), LM_F64);
}

static lm_expr as_column(lm_expr x) { return lm_reshape(x, lm_rows(x) * lm_cols(x), 1); }

static lm_expr through_patches(const lmi_slide *s, lm_expr g, const lmi_node *images)
{
    const lm_expr numbers =
        as_column(lm_patches(numbered_image(s), lmi_layout_of(s), lmi_sliding_window_of(s)));
    const lm_expr sums =
        lm_sum_rows_by(lm_reshape(g, lm_rows(numbers), images->cols), numbers, images->rows + 1);
    return lmi_viewed("lm_grad", sums,
                      (lmi_part){1, 0, images->rows, images->cols, 1, 1, 0, lm_count(g)});
}

/* The numbers of the pixels in each window of each channel, window by window as they are pooled. */
static lm_expr pooled_pixels(const lmi_slide *s)
{
    const int64_t pixels = lmi_pixels_of(s), channels = s->channels,
                  positions = lmi_positions_of(s);
    const lm_expr planes = s->is_planar
                               ? lm_reshape(numbered_image(s), pixels, channels)
                               : lm_transpose(lm_reshape(numbered_image(s), channels, pixels));
    const lm_image_layout plane = {s->y.pixels, s->x.pixels, 1, true};
    const lm_expr windows = lm_patches(planes, plane, lmi_sliding_window_of(s));
    if (s->is_planar)
        return as_column(windows);
    const lm_expr order =
        lm_transpose(lm_reshape(lm_row_index(positions * channels, 1), positions, channels));
    return as_column(lm_take_cols(windows, as_column(order)));
}

/* x at the pixels that win the pooling of `images`. */
static lm_expr at_winners(const lmi_slide *s, lm_expr x, lm_expr images)
{
    const int64_t batch = lm_cols(images), pooled = lmi_positions_of(s) * s->channels;
    const lm_expr pixels = pooled_pixels(s);
    lm_expr both[] = {lm_vcat(lm_constant(1, batch, -INFINITY), images),
                      lm_vcat(lm_zeros(1, batch), x)};
    for (int k = 0; k < 2; k++)
        both[k] = lm_reshape(lm_take_rows(both[k], pixels), lmi_taps_of(s), pooled * batch);
    return lm_reshape(lm_colwise_take(both[1], lm_colwise_argmax(both[0])), pooled, batch);
}

static lm_expr sums_of_channels(const lmi_slide *s, lm_expr g)
{
    const int64_t pixels = lmi_pixels_of(s), channels = s->channels, cols = lm_cols(g);
    if (s->is_planar)
        return lm_reshape(lm_colwise_sum(lm_reshape(g, pixels, channels * cols)), channels, cols);
    if (cols == 1)
        return lm_rowwise_sum(lm_reshape(g, channels, pixels));
    return lm_sum_rows_by(g, lm_mod(lm_row_index(lm_rows(g), 1), lm_expr_of_integer(channels)),
                          channels);
}

/* ---- Resampling ----------------------------------------------------------------------------- */

static lm_expr resampled(const lmi_slide *s, lm_expr images, lm_expr y, lm_expr x)
{
    return lm_resample(images, y, x, lmi_layout_of(s), lmi_sliding_window_of(s).padding);
}

/* For each row of the result, the row of y and x that it comes from. */
static lm_expr places_of_rows(const lmi_slide *s)
{
    const lm_expr row = lm_cast(lm_row_index(s->x.positions * s->channels, 1), LM_I64);
    return s->is_planar ? lm_mod(row, lm_expr_of_integer(s->x.positions))
                        : lm_div(row, lm_expr_of_integer(s->channels));
}

/* Each of the four pixels around a place gets its weight's share of the gradient there. */
static lm_expr to_corners(const lmi_backward *b, const lmi_slide *s)
{
    const lmi_node *images = b->node->operands[0];
    const int64_t rows = b->node->rows, cols = b->node->cols, height = images->rows + 1;
    const lm_expr y = lmi_given(b, 1), x = lmi_given(b, 2);
    const lm_expr starts = lm_mul(lm_col_index(1, images->cols), lmi_real((double)height));
    lm_expr sums = {{0}};
    for (int corner = 0; corner < 4; corner++) {
        lm_expr whole[2], weights[2];
        for (int axis = 0; axis < 2; axis++) {
            const bool is_after = corner >> axis & 1;
            const lm_expr place = axis ? x : y, part = lm_sub(place, lm_floor(place));
            whole[axis] = lm_add(lm_cast(lm_floor(place), LM_F64), lmi_real(is_after));
            weights[axis] = is_after ? part : lm_sub(lmi_real(1), part);
        }
        const lm_expr found = resampled(s, numbered_image(s), whole[0], whole[1]);
        const lm_expr numbers = lm_stop_grad(lm_where(lm_isnan(found), lmi_real(0), found));
        const lm_expr shares =
            lm_mul(b->gradient, lm_take_rows(lm_mul(weights[0], weights[1]), places_of_rows(s)));
        const lm_expr labels = lm_add(lm_broadcast(numbers, rows, cols), starts);
        const lm_expr sum =
            lm_sum_rows_by(as_column(shares), as_column(labels), height * images->cols);
        sums = corner ? lm_add(sums, sum) : sum;
    }
    return lmi_viewed("lm_grad", lm_reshape(sums, height, images->cols),
                      (lmi_part){1, 0, images->rows, images->cols, 1, 1, 0, lm_count(sums)});
}

/* Between two whole coordinates the value is a straight line. At one, the slope is that after it.
 */
static lm_expr along_axis(const lmi_backward *b, const lmi_slide *s, int k)
{
    const lm_expr before = lm_floor(lmi_given(b, k)), other = lmi_given(b, 3 - k);
    lm_expr ends[] = {before, lm_add(before, lmi_real(1))};
    for (int e = 0; e < 2; e++)
        ends[e] = resampled(s, lmi_given(b, 0), k == 1 ? ends[e] : other, k == 1 ? other : ends[e]);
    const lm_expr slopes = lmi_guarded(b, lm_mul(b->gradient, lm_sub(ends[1], ends[0])));
    return s->channels == 1 ? slopes : lm_sum_rows_by(slopes, places_of_rows(s), s->x.positions);
}

lm_expr lmi_derivative_of_images(const lmi_backward *b, int k)
{
    const lmi_slide *s = &b->node->with.slide;
    const lm_expr g = b->gradient;
    switch (b->node->op->opcode) {
    case LMI_OP_PATCH:
        return through_patches(s, g, b->node->operands[0]);
    case LMI_OP_MAX_POOL:
        return lm_max_pool_grad(g, lmi_given(b, 0), lmi_layout_of(s), lmi_sliding_window_of(s));
    case LMI_OP_MEAN_POOL:
        return lm_mean_pool_grad(g, lmi_layout_of(s), lmi_sliding_window_of(s));
    case LMI_OP_MAX_POOL_GRAD:
        return k == 0 ? at_winners(s, g, lmi_given(b, 1)) : lmi_real(0);
    case LMI_OP_MEAN_POOL_GRAD:
        return lm_mean_pool(g, lmi_layout_of(s), lmi_sliding_window_of(s));
    case LMI_OP_PER_CHANNEL:
        return sums_of_channels(s, g);
    default:
        return k == 0 ? to_corners(b, s) : along_axis(b, s, k);
    }
}
