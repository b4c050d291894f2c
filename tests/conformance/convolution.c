/* lm_conv and its two gradients, against plain loops. Small whole numbers make every sum exact. */
#include "tests/conformance/support/images.h"

typedef struct {
    lm_image_layout in;
    lm_sliding_window w;
    int64_t filters, batch;
} problem;

/* Images x, filters f and deltas d, and what the three operations should make of them. */
typedef struct {
    lm_mat x, f, d;
    lm_mat maps, grad_images, grad_filters;
} solved;

static lm_image_layout maps_of(problem p) { return results_of(p.in, p.w, p.filters); }

static lm_image_layout filter_of(problem p)
{
    return (lm_image_layout){p.w.height, p.w.width, p.in.channels / p.w.groups, p.in.planar};
}

static solved solve(problem p, lm_mat images, lm_mat filters, lm_mat deltas)
{
    const lm_image_layout out = maps_of(p), filter = filter_of(p);
    const int64_t in_rows = values_in(p.in), out_rows = values_in(out), rows = values_in(filter);
    const int64_t per_group = p.filters / p.w.groups, taps = p.w.height * p.w.width;
    const double *x = values_of(images), *f = values_of(filters), *d = values_of(deltas);
    double *y = scratch(out_rows * p.batch, sizeof *y),
           *dx = scratch(in_rows * p.batch, sizeof *dx);
    double *df = scratch(rows * p.filters, sizeof *df);
    for (int64_t at = 0; at < out.height * out.width; at++) {
        const int64_t first_map = place_in(out, 0, 0, at), per_map = place_in(out, 1, 0, 0);
        for (int64_t term = 0; term < p.in.channels * taps; term++) {
            const int64_t channel = term / taps, group = channel / filter.channels;
            const int64_t pixel = tapped_place(p.in, p.w, channel, at, term % taps);
            const int64_t row = place_in(filter, channel % filter.channels, 0, term % taps);
            for (int64_t n = 0; n < p.batch && pixel >= 0; n++)
                for (int64_t m = group * per_group; m < (group + 1) * per_group; m++) {
                    const int64_t i = pixel + n * in_rows, k = row + m * rows;
                    const int64_t o = first_map + m * per_map + n * out_rows;
                    y[o] += f[k] * x[i];
                    dx[i] += f[k] * d[o];
                    df[k] += x[i] * d[o];
                }
        }
    }
    return (solved){images,
                    filters,
                    deltas,
                    matrix_of(out_rows, p.batch, y),
                    matrix_of(in_rows, p.batch, dx),
                    matrix_of(rows, p.filters, df)};
}

static lm_mat integers(layout how, int64_t rows, int64_t cols)
{
    return with_integers(sample_in(how, rows, cols), -3, 3).m;
}

static solved with_data(problem p, layout how)
{
    const lm_mat x = integers(how, values_in(p.in), p.batch);
    const lm_mat f = integers(how, values_in(filter_of(p)), p.filters);
    return solve(p, x, f, integers(how, values_in(maps_of(p)), p.batch));
}

/* What lies around the target must stay. */
static void check_result(layout how, lm_expr result, lm_mat wanted)
{
    const mirror target = sample_in(how, lm_rows(wanted), lm_cols(wanted));
    const double *values = values_of(wanted);
    assert_ok(lm_assign(target.m, result));
    for (int64_t j = 0; j < target.cols; j++)
        for (int64_t i = 0; i < target.rows; i++)
            *element_of(target, i, j) = (estimate){values[i + j * target.rows], 0};
    assert_mirrored(target);
}

static void check_problem(problem p, layout given, layout target)
{
    const solved s = with_data(p, given);
    check_result(target, lm_conv(s.x, s.f, p.in, p.w), s.maps);
    check_result(target, lm_conv_grad_images(s.d, s.f, p.in, p.w), s.grad_images);
    check_result(target, lm_conv_grad_filters(s.d, s.x, p.in, p.w), s.grad_filters);
    release_kept();
}

/* A real GPU may compile kernels for each shape, so in f64 it takes only a few. */
static void check_problems(const problem *problems, int count)
{
    for (int k = 0; k < count; k++) {
        set_context("problem %d", k);
        if (precision == LM_F32 || !on_real_gpu() || k == 3)
            check_problem(problems[k], WHOLE, WHOLE);
    }
}

TEST_IN(LM_F32, convolution_worked_by_hand)
{
    const lm_image_layout grey = {2, 3, 1, true};
    const lm_sliding_window w = {.height = 2, .width = 2};
    const lm_mat x = MATRIX(6, 1, 1, 2, 3, 4, 5, 6), f = MATRIX(4, 1, 1, 10, 100, 1000);
    const lm_mat d = MATRIX(2, 1, 1, 2);
    assert_matrix(EVAL(lm_conv(x, f, grey, w)), 5421, 6532);
    assert_matrix(EVAL(lm_conv_grad_images(d, f, grey, w)), 1, 12, 20, 100, 1200, 2000);
    assert_matrix(EVAL(lm_conv_grad_filters(d, x, grey, w)), 5, 8, 14, 17);
}

TEST(random_windows_on_every_view)
{
    for (int trial = 0; trial < 200; trial++) {
        problem p = {.batch = 1 + random_below(5)};
        p.w = random_geometry(&p.in);
        p.w.groups = trial % 3 ? 1 : 1 + random_below(3);
        p.in.channels *= p.w.groups;
        p.filters = (1 + random_below(8)) * p.w.groups;
        const layout target = (layout)random_below(LAYOUT_COUNT);
        set_context("trial %d", trial);
        if (is_tried(trial, 41))
            check_problem(p, (layout)(trial % LAYOUT_COUNT), target);
    }
}

TEST(layers_of_small_nets)
{
    const problem layers[] = {{{32, 32, 1, true}, square_window(5, 1, 0), 6, 9},
                              {{14, 14, 6, true}, square_window(5, 1, 0), 16, 21},
                              {{5, 5, 16, true}, square_window(5, 1, 0), 120, 70},
                              {{13, 13, 6, true}, square_window(5, 2, 0), 50, 7},
                              {{29, 29, 1, true}, square_window(5, 2, 0), 6, 1},
                              {{5, 6, 3, true}, square_window(5, 1, 0), 7, 70}};
    check_problems(layers, COUNT(layers));
}

TEST(many_channels_and_filters)
{
    const problem layers[] = {{{8, 8, 64, true}, square_window(3, 1, 1), 64, 3},
                              {{5, 7, 37, true}, square_window(3, 1, 1), 67, 5},
                              {{3, 2, 270, false}, square_window(1, 1, 0), 263, 4},
                              {{6, 5, 66, true}, square_window(3, 2, 1), 35, 3}};
    check_problems(layers, COUNT(layers));
}

TEST(each_channel_of_a_large_image_by_itself)
{
    const problem filters[] = {
        {{9, 531, 2, true}, {1, 9, 1, 1, 1, 4, 0, 0, 16, 16, LM_PAD_MIRROR, 2}, 4, 1},
        {{41, 277, 2, true}, {7, 1, 1, 1, 2, 1, 6, 6, 0, 0, LM_PAD_MIRROR, 2}, 2, 1},
        {{3, 601, 3, false}, {1, 9, 1, 2, 1, 1, 0, 0, 4, 4, LM_PAD_ZERO, 3}, 3, 2},
        {{67, 71, 2, true}, {3, 3, 1, 1, 1, 1, 1, 1, 1, 1, LM_PAD_ZERO, 2}, 2, 2}};
    check_problems(filters, COUNT(filters));
}

TEST(huge_windows_and_padding)
{
    const int64_t far = 1 << 27;
    const problem extremes[] = {
        {{24, 25, 2, true}, {21, 19, 1, 1, 1, 1, 1, 1, 1, 1, LM_PAD_ZERO, 1}, 2, 2},
        {{2, 700, 1, true}, {2, 300, 1, 3, 1, 1, 0, 0, 0, 0, LM_PAD_ZERO, 1}, 1, 2},
        {{3, 3, 1, true},
         {3, 2, far, far, far, 1, 2 * far, 2 * far, far, far, LM_PAD_ZERO, 1},
         2,
         2},
        {{1, 2, 2, true}, {3, 3, 1, 1, 1, 1, 9, 8, 11, 7, LM_PAD_MIRROR, 1}, 3, 2}};
    check_problems(extremes, COUNT(extremes));
}

static const problem SMALL = {
    {9, 7, 3, true}, {3, 3, 1, 1, 1, 1, 1, 1, 1, 1, LM_PAD_ZERO, 1}, 3, 5};

static void assert_close(lm_expr got, lm_mat wanted, double epsilons)
{
    const double error = lm_value(lm_norm(lm_sub(got, wanted))) / lm_value(lm_norm(wanted));
    assert_near(error, 0, epsilons * epsilon_of(precision));
}

TEST(fractions_keep_their_digits)
{
    const problem p = {{8, 8, 64, true}, square_window(3, 1, 1), 64, 3};
    const lm_mat x = with_range(sample(4096, 3), 0, 1).m, f = sample(576, 64).m;
    const solved s = solve(p, x, f, sample(4096, 3).m);
    assert_close(lm_conv(s.x, s.f, p.in, p.w), s.maps, 16);
    assert_close(lm_conv_grad_images(s.d, s.f, p.in, p.w), s.grad_images, 16);
    assert_close(lm_conv_grad_filters(s.d, s.x, p.in, p.w), s.grad_filters, 16);
}

TEST_IN(LM_F32, gradients_are_adjoints)
{
    problem p = SMALL;
    p.w.padding = LM_PAD_MIRROR;
    const solved s = with_data(p, WHOLE);
    const double wanted = lm_value(lm_dot(lm_conv(s.x, s.f, p.in, p.w), s.d));
    assert_exactly(lm_value(lm_dot(lm_conv_grad_images(s.d, s.f, p.in, p.w), s.x)), wanted);
    assert_exactly(lm_value(lm_dot(lm_conv_grad_filters(s.d, s.x, p.in, p.w), s.f)), wanted);
}

TEST_IN(LM_F32, a_nan_reaches_only_the_sums_that_read_it)
{
    const problem p = {{9, 7, 3, true}, square_window(3, 1, 0), 3, 5};
    const solved clean = with_data(p, WHOLE);
    assert_ok(lm_set(clean.x, 62, 4, NAN));
    assert_ok(lm_set(clean.d, 35, 1, NAN));
    const solved s = solve(p, clean.x, clean.f, clean.d);
    assert_same(EVAL(lm_conv(s.x, s.f, p.in, p.w)), s.maps);
    assert_same(EVAL(lm_conv_grad_images(s.d, s.f, p.in, p.w)), s.grad_images);
    assert_same(EVAL(lm_conv_grad_filters(s.d, s.x, p.in, p.w)), s.grad_filters);
}

/* Tiles of a large image rely on this. */
TEST_IN(LM_F32, a_filter_along_one_axis_rounds_alike_in_any_image)
{
    const lm_sliding_window down = {.height = 9, .width = 1, .dilation_y = 2};
    const lm_image_layout tall = {300, 41, 1, true}, top = {20, 41, 1, true};
    const lm_mat x = sample(300 * 41, 1).m, f = sample(9, 1).m;
    const lm_mat whole = EVAL(lm_conv(x, f, tall, down));
    assert_same(EVAL(lm_conv(lm_block(x, 0, 0, 20 * 41, 1), f, top, down)),
                lm_block(whole, 0, 0, 4 * 41, 1));
}

TEST_IN(LM_F32, convolutions_take_and_give_expressions)
{
    const problem p = SMALL;
    const solved s = with_data(p, WHOLE);
    const lm_mat bias = MATRIX(3, 1, 5, -7, 9), y = EVAL(s.maps), f = EVAL(s.f);
    assert_kernels(1, lm_assign(y, lm_conv(s.x, s.f, p.in, p.w)));
    lm_reset_stats();
    assert_ok(lm_assign(
        y, lm_maximum(lm_add(lm_conv(s.x, s.f, p.in, p.w), lm_per_channel(bias, p.in)), 0)));
    assert_in_range(lm_get_stats().kernels, 1, 2);
    assert_same(y, EVAL(lm_maximum(lm_add(s.maps, lm_per_channel(bias, p.in)), 0)));
    assert_ok(lm_sub_assign(f, lm_mul(2, lm_conv_grad_filters(s.d, s.x, p.in, p.w))));
    assert_same(f, EVAL(lm_sub(s.f, lm_mul(2, s.grad_filters))));
    assert_same(EVAL(lm_conv(lm_neg(s.x), lm_neg(s.f), p.in, p.w)), s.maps);
    assert_same(EVAL(lm_conv(s.x, lm_ones(27, 3), p.in, p.w)),
                solve(p, s.x, filled(27, 3, 1), s.d).maps);
}

TEST_IN(LM_F32, in_place_and_replayed)
{
    const problem p = SMALL;
    const solved start = with_data(p, WHOLE);
    const lm_mat x = start.x, f = start.f, d = start.d;
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(x, lm_sign(lm_conv(x, f, p.in, p.w))));
    assert_ok(lm_assign(d, lm_conv_grad_images(d, f, p.in, p.w)));
    assert_ok(lm_assign(f, lm_sign(lm_conv_grad_filters(x, x, p.in, p.w))));
    lm_program *program = end_recording();
    for (int round = 0; round < 2; round++) {
        const solved s = solve(p, x, f, d);
        const lm_mat new_x = EVAL(lm_sign(s.maps));
        assert_ok(lm_replay(program));
        assert_same(x, new_x);
        assert_same(d, s.grad_images);
        assert_same(f, EVAL(lm_sign(solve(p, x, f, x).grad_filters)));
    }
}

TEST_IN(LM_F32, empty_batches)
{
    const lm_mat none = zeros(189, 0), f = filled(27, 3, 1);
    assert_shape(EVAL(lm_conv(none, f, SMALL.in, SMALL.w)), 189, 0);
    assert_shape(EVAL(lm_conv_grad_images(none, f, SMALL.in, SMALL.w)), 189, 0);
    assert_ok(lm_assign(f, lm_conv_grad_filters(none, none, SMALL.in, SMALL.w)));
    assert_filled(f, 0);
}

/* The patches would take 25 times the images' memory. */
TEST_IN(LM_F32, patches_are_never_stored)
{
    const lm_image_layout in = {64, 64, 2, true};
    const lm_sliding_window w = square_window(5, 1, 2);
    const lm_mat x = filled(8192, 64, 1), y = filled(8192, 64, 0), f = filled(50, 2, 1);
    lm_reset_stats();
    const uint64_t before = lm_get_stats().bytes_in_use;
    assert_ok(lm_assign(y, lm_conv(x, f, in, w)));
    assert_ok(lm_assign(f, lm_conv_grad_filters(x, x, in, w)));
    assert_in_range(lm_get_stats().peak_bytes - before, 0, 2 * MIB);
    assert_exactly(lm_value(lm_max(y)), 50);
    assert_exactly(lm_get(f, 12, 1), 64 * 64 * 64);
}

TEST_IN(LM_F32, operands_that_do_not_fit)
{
    const lm_image_layout in = SMALL.in;
    lm_sliding_window w = SMALL.w;
    const lm_mat x = zeros(189, 2), f = zeros(27, 4), d = zeros(252, 2);
    assert_bad(lm_conv(d, f, in, w), LM_ERR_SHAPE, "252 x 2 operand are not images of 9 x 7 x 3");
    assert_bad(lm_conv(x, lm_transpose(f), in, w), LM_ERR_SHAPE,
               "4 x 27 filters are not images of 3 x 3 x 3");
    assert_bad(lm_conv(x, zeros(27, 0), in, w), LM_ERR_SHAPE, "0 filters");
    assert_bad(lm_conv(x, lm_zeros(27, 1 << 26), in, w), LM_ERR_SHAPE, "2^31");
    assert_bad(lm_conv(x, lm_cast(f, LM_F64), in, w), LM_ERR_TYPE, "lm_conv");
    assert_bad(lm_conv_grad_images(x, f, in, w), LM_ERR_SHAPE, "delta are not images of 9 x 7 x 4");
    assert_bad(lm_conv_grad_filters(zeros(250, 2), x, in, w), LM_ERR_SHAPE, "250 x 2 delta");
    assert_bad(lm_conv_grad_filters(zeros(252, 3), x, in, w), LM_ERR_SHAPE,
               "189 x 2 images differ");
    w.groups = 3;
    assert_bad(lm_conv(x, f, in, w), LM_ERR_SHAPE, "4 filters cannot be shared among 3 groups");
    w.groups = -1;
    assert_bad(lm_conv(x, f, in, w), LM_ERR_SHAPE, "-1 groups");
    w = (lm_sliding_window){.height = 10, .width = 1, .padding = LM_PAD_MIRROR};
    assert_bad(lm_conv_grad_images(d, f, in, w), LM_ERR_SHAPE, "lm_conv_grad_images: the window");
}
