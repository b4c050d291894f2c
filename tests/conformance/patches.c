/* lm_patches and lm_output_layout, against plain loops. */
#include "tests/conformance/support/images.h"

static double pixel_of(const double *image, lm_image_layout l, lm_padding padding, int64_t channel,
                       int64_t y, int64_t x)
{
    const int64_t place = padded_place(l, padding, channel, y, x);
    return place < 0 ? 0 : image[place];
}

static void cut_patch(double *patch, const double *image, lm_image_layout l, lm_sliding_window w,
                      int64_t top, int64_t left)
{
    const lm_image_layout small = {w.height, w.width, l.channels, l.planar};
    for (int64_t c = 0; c < l.channels; c++)
        for (int64_t y = 0; y < w.height; y++)
            for (int64_t x = 0; x < w.width; x++)
                patch[place_in(small, c, y, x)] = pixel_of(
                    image, l, w.padding, c, top + y * w.dilation_y, left + x * w.dilation_x);
}

/* The window's strides and dilations are given in full. */
static lm_mat plain_patches(lm_mat images, lm_image_layout l, lm_sliding_window w)
{
    const int64_t rows = w.height * w.width * l.channels;
    const int64_t bottom = l.height + w.pad_bottom - (w.height - 1) * w.dilation_y;
    const int64_t right = l.width + w.pad_right - (w.width - 1) * w.dilation_x;
    const double *pixels = values_of(images);
    double *patches = scratch(rows * (bottom + w.pad_top) * (right + w.pad_left) * lm_cols(images),
                              sizeof(double));
    int64_t count = 0;
    for (int64_t n = 0; n < lm_cols(images); n++)
        for (int64_t top = -w.pad_top; top < bottom; top += w.stride_y)
            for (int64_t left = -w.pad_left; left < right; left += w.stride_x)
                cut_patch(patches + rows * count++, pixels + n * values_in(l), l, w, top, left);
    return EVAL(lm_cast(kept(lm_from_col_major(LM_F64, rows, count, patches)), precision));
}

static const lm_image_layout COLOUR = {7, 9, 3, false};
static const lm_sliding_window AWKWARD = {3, 4, 2, 1, 2, 1, 2, 1, 0, 3, LM_PAD_MIRROR, 1};

TEST(patches_worked_by_hand)
{
    const lm_mat image = MATRIX(6, 1, 1, 2, 3, 4, 5, 6);
    const lm_image_layout grey = {2, 3, 1, false};
    assert_matrix(
        EVAL(lm_transpose(lm_patches(image, grey, (lm_sliding_window){.height = 2, .width = 2}))),
        1, 2, 4, 5, 2, 3, 5, 6);
    lm_sliding_window line = {.height = 1, .width = 6, .pad_left = 2, .pad_right = 1};
    assert_matrix(EVAL(lm_transpose(lm_patches(image, grey, line))), 0, 0, 1, 2, 3, 0, 0, 0, 4, 5,
                  6, 0);
    line.padding = LM_PAD_MIRROR;
    assert_matrix(EVAL(lm_transpose(lm_patches(image, grey, line))), 3, 2, 1, 2, 3, 2, 6, 5, 4, 5,
                  6, 5);
    const lm_sliding_window pixel = {.height = 1, .width = 1};
    assert_matrix(EVAL(lm_patches(image, (lm_image_layout){1, 3, 2, true}, pixel)), 1, 2, 3, 4, 5,
                  6);
    assert_matrix(EVAL(lm_patches(image, (lm_image_layout){1, 3, 2, false}, pixel)), 1, 3, 5, 2, 4,
                  6);
}

TEST(random_windows_on_every_view)
{
    for (int trial = 0; trial < 400; trial++) {
        lm_image_layout l = {.planar = trial % 3 == 0}, output;
        l.height = 1 + random_below(12);
        l.width = 1 + random_below(12);
        l.channels = 1 + random_below(3);
        const lm_sliding_window w = random_window();
        const lm_mat images =
            sample_in((layout)(trial % LAYOUT_COUNT), values_in(l), 1 + random_below(3)).m;
        set_context("trial %d", trial);
        if (!window_fits(l, w)) {
            assert_bad(lm_patches(images, l, w), LM_ERR_SHAPE, "the window spans");
            continue;
        }
        const lm_mat wanted = plain_patches(images, l, w);
        const lm_mat target =
            sample_in((layout)random_below(LAYOUT_COUNT), lm_rows(wanted), lm_cols(wanted)).m;
        assert_ok(lm_assign(target, lm_patches(images, l, w)));
        assert_same(target, wanted);
        assert_ok(lm_output_layout(l, w, &output));
        assert_int_equal(output.height * output.width * lm_cols(images), lm_cols(wanted));
        release_kept();
    }
}

TEST(patches_longer_than_a_tile_and_more_than_a_grid)
{
    const lm_image_layout large = {41, 43, 2, true}, small = {28, 28, 1, false};
    const lm_sliding_window wide = {37, 39, 1, 1, 1, 1, 1, 0, 0, 1, LM_PAD_ZERO, 1};
    const lm_sliding_window narrow = {2, 2, 1, 1, 1, 1, 0, 0, 0, 0, LM_PAD_ZERO, 1};
    const lm_mat few = sample(values_in(large), 2).m, many = sample(values_in(small), 101).m;
    assert_same(EVAL(lm_patches(few, large, wide)), plain_patches(few, large, wide));
    assert_same(EVAL(lm_patches(many, small, narrow)), plain_patches(many, small, narrow));
}

TEST(patches_take_and_give_expressions)
{
    const lm_mat x = with_integers(sample(values_in(COLOUR), 4), -9, 9).m;
    const lm_mat p = plain_patches(x, COLOUR, AWKWARD), target = EVAL(p);
    assert_kernels(1, lm_assign(target, lm_add(lm_mul(2, lm_patches(x, COLOUR, AWKWARD)), 3)));
    assert_same(target, EVAL(lm_add(lm_mul(2, p), 3)));
    assert_kernels(1, lm_assign(lm_row(target, 0), lm_colwise_max(lm_patches(x, COLOUR, AWKWARD))));
    assert_same(lm_row(target, 0), EVAL(lm_colwise_max(p)));
    assert_same(EVAL(lm_rowwise_sum(lm_patches(lm_abs(x), COLOUR, AWKWARD))),
                EVAL(lm_rowwise_sum(lm_abs(p))));
    assert_same(EVAL(lm_matmul(lm_transpose(p), lm_patches(x, COLOUR, AWKWARD))),
                EVAL(lm_matmul(lm_transpose(p), p)));
    assert_exactly(lm_value(lm_trace(lm_patches(x, COLOUR, AWKWARD))), lm_value(lm_trace(p)));

    const lm_sliding_window whole = {.height = 7, .width = 9};
    assert_same(EVAL(lm_sub(x, lm_patches(lm_col(x, 1), COLOUR, whole))),
                EVAL(lm_sub(x, lm_col(x, 1))));
    assert_elements(EVAL(lm_add(zeros(189, 2), lm_patches(lm_row_index(189, 2), COLOUR, whole))),
                    i);
    assert_shape(EVAL(lm_patches(zeros(189, 0), COLOUR, AWKWARD)), 36, 0);
}

TEST_IN(LM_F32, more_patches_than_one_formula_holds)
{
    const lm_mat x = with_integers(sample(values_in(COLOUR), 2), -9, 9).m;
    lm_expr sum = lm_patches(x, COLOUR, AWKWARD);
    for (int k = 1; k < 12; k++)
        sum = lm_add(sum, lm_patches(x, COLOUR, AWKWARD));
    assert_same(EVAL(sum), EVAL(lm_mul(12, plain_patches(x, COLOUR, AWKWARD))));
}

TEST(patches_in_place_and_replayed)
{
    const lm_sliding_window shift = {7, 9, 1, 1, 1, 1, 1, -1, -2, 2, LM_PAD_ZERO, 1};
    const lm_mat x = sample(values_in(COLOUR), 5).m;
    assert_ok(lm_record_begin());
    assert_ok(lm_add_assign(x, 1));
    assert_ok(lm_assign(x, lm_patches(x, COLOUR, shift)));
    lm_program *program = end_recording();
    for (int round = 0; round < 3; round++) {
        const lm_mat wanted = plain_patches(EVAL(lm_add(x, 1)), COLOUR, shift);
        assert_ok(lm_replay(program));
        assert_same(x, wanted);
    }
}

TEST_IN(LM_F32, windows_that_make_no_sense)
{
    const lm_mat x = zeros(189, 2);
    const lm_sliding_window w = {.height = 2, .width = 2};
    assert_bad(lm_patches(zeros(188, 2), COLOUR, w), LM_ERR_SHAPE, "not images of 7 x 9 x 3");
    assert_bad(lm_patches(x, COLOUR, (lm_sliding_window){0}), LM_ERR_SHAPE, "the window's 0");
    assert_bad(lm_patches(x, (lm_image_layout){7, 9, 0, false}, w), LM_ERR_SHAPE, "0 channels");
    assert_bad(lm_patches(x, (lm_image_layout){65536, 32768, 1, false}, w), LM_ERR_SHAPE, "2^31");
    assert_bad(lm_patches(lm_zeros(189, 1 << 26), COLOUR, w), LM_ERR_SHAPE, "more than 2^31 - 1");
    assert_bad(lm_patches(x, COLOUR, (lm_sliding_window){2, 2, .stride_x = -1}), LM_ERR_ARGUMENT,
               "stride");
    assert_bad(lm_patches(x, COLOUR, (lm_sliding_window){2, 2, .pad_top = INT64_MAX}),
               LM_ERR_ARGUMENT, "padding");
    assert_bad(lm_patches(x, COLOUR, (lm_sliding_window){2, 2, .padding = (lm_padding)2}),
               LM_ERR_ARGUMENT, "no kind of padding");
    assert_fails(lm_output_layout(COLOUR, w, NULL), LM_ERR_ARGUMENT, "lm_output_layout");
}
