/* Pooling and its gradients, values per channel, and resampling, against plain loops. */
#include "tests/conformance/support/images.h"

typedef struct {
    lm_mat max, max_grad, sum, sum_grad;
} pooled;

static pooled plain_pooling(lm_mat images, lm_mat deltas, lm_image_layout l, lm_sliding_window w)
{
    const lm_image_layout out = results_of(l, w, l.channels);
    const int64_t batch = lm_cols(images), rows = values_in(l), results = values_in(out);
    const int64_t positions = out.height * out.width;
    const double *x = values_of(images), *d = values_of(deltas);
    double *max = scratch(results * batch, sizeof *max),
           *sum = scratch(results * batch, sizeof *sum);
    double *max_grad = scratch(rows * batch, sizeof *max),
           *sum_grad = scratch(rows * batch, sizeof *sum);
    for (int64_t k = 0; k < results * batch; k++) {
        const int64_t n = k / results, channel = k % results / positions, at = k % positions;
        const int64_t o = n * results + place_in(out, channel, 0, at);
        int64_t winner = -1;
        for (int64_t tap = 0; tap < w.height * w.width; tap++) {
            const int64_t place = tapped_place(l, w, channel, at, tap), i = n * rows + place;
            if (place < 0)
                continue;
            sum[o] += x[i];
            sum_grad[i] += d[o];
            if (winner < 0 || x[i] > x[winner] || (isnan(x[i]) && !isnan(x[winner])))
                winner = i;
        }
        max[o] = winner < 0 ? -INFINITY : x[winner];
        if (winner >= 0)
            max_grad[winner] += d[o];
    }
    return (pooled){matrix_of(results, batch, max), matrix_of(rows, batch, max_grad),
                    matrix_of(results, batch, sum), matrix_of(rows, batch, sum_grad)};
}

static void check_assigned(layout how, lm_expr result, lm_mat wanted)
{
    const lm_mat target = sample_in(how, lm_rows(wanted), lm_cols(wanted)).m;
    assert_ok(lm_assign(target, result));
    assert_same(target, wanted);
}

/* Few different values make many ties. Sums of whole numbers are exact, and means round once. */
static void check_pooling(lm_image_layout l, lm_sliding_window w, int64_t batch, layout given,
                          layout target)
{
    const int64_t results = values_in(results_of(l, w, l.channels)), taps = w.height * w.width;
    const lm_mat x = with_integers(sample_in(given, values_in(l), batch), -4, 1).m;
    const lm_mat d = with_integers(sample_in(given, results, batch), -9, 9).m;
    for (int k = 0; k < values_in(l) / 16; k++)
        assert_ok(lm_set(x, random_below(values_in(l)), 0, k % 3 ? NAN : -INFINITY));
    const pooled wanted = plain_pooling(x, d, l, w);
    check_assigned(target, lm_max_pool(x, l, w), wanted.max);
    check_assigned(target, lm_max_pool_grad(d, x, l, w), wanted.max_grad);
    check_assigned(target, lm_mean_pool(x, l, w), EVAL(lm_div(wanted.sum, taps)));
    check_assigned(target, lm_mean_pool_grad(d, l, w), EVAL(lm_div(wanted.sum_grad, taps)));
    release_kept();
}

TEST_IN(LM_F32, pooling_worked_by_hand)
{
    const lm_image_layout grey = {2, 4, 1, true};
    const lm_sliding_window w = square_window(2, 2, 0);
    const lm_mat x = MATRIX(8, 1, 1, 5, -2, -2, 5, 3, -3, -5), d = MATRIX(2, 1, 4, 8);
    assert_matrix(EVAL(lm_max_pool(x, grey, w)), 5, -2);
    assert_matrix(EVAL(lm_mean_pool(x, grey, w)), 3.5, -3);
    assert_matrix(EVAL(lm_max_pool_grad(d, x, grey, w)), 0, 4, 8, 0, 0, 0, 0, 0);
    assert_matrix(EVAL(lm_mean_pool_grad(d, grey, w)), 1, 1, 2, 2, 1, 1, 2, 2);
}

TEST(random_windows_on_every_view)
{
    for (int trial = 0; trial < 160; trial++) {
        lm_image_layout l;
        const lm_sliding_window w = random_geometry(&l);
        const layout target = (layout)random_below(LAYOUT_COUNT);
        set_context("trial %d", trial);
        if (is_tried(trial, 40))
            check_pooling(l, w, 1 + trial % 3, (layout)(trial % LAYOUT_COUNT), target);
    }
}

TEST(windows_side_by_side)
{
    static const lm_image_layout layouts[] = {{28, 28, 6, true}, {10, 10, 16, true},
                                              {7, 75, 3, true},  {8, 8, 17, true},
                                              {5, 4, 3, false},  {3, 2051, 1, true}};
    for (int k = 0; k < 2 * COUNT(layouts); k++) {
        const int side = 2 + k / COUNT(layouts);
        set_context("case %d", k);
        if (is_tried(k, 3))
            check_pooling(layouts[k % COUNT(layouts)], square_window(side, side, 0), 3, WHOLE,
                          WHOLE);
    }
}

static const lm_image_layout SMALL = {6, 10, 3, true};

TEST_IN(LM_F32, pooling_fuses_and_works_in_place)
{
    const lm_sliding_window w = square_window(2, 2, 0), same = square_window(3, 1, 1);
    const lm_mat x = with_integers(sample(180, 5), -9, 9).m, y = EVAL(x);
    const lm_mat d = with_integers(sample(45, 5), -9, 9).m, gain = MATRIX(3, 1, 4, 8, 12);
    const pooled wanted = plain_pooling(x, d, SMALL, w);
    assert_kernels(1, lm_assign(y, lm_mul(lm_mul(lm_mean_pool_grad(d, SMALL, w), y),
                                          lm_per_channel(gain, SMALL))));
    const double *xs = values_of(x), *spread = values_of(wanted.sum_grad);
    assert_elements(y, spread[i + 180 * j] * xs[i + 180 * j] * floor(1 + (double)i / 60));
    assert_kernels(1, lm_assign(lm_row(y, 0), lm_colwise_sum(lm_max_pool(x, SMALL, w))));
    assert_same(lm_row(y, 0), EVAL(lm_colwise_sum(wanted.max)));

    assert_ok(lm_record_begin());
    assert_ok(lm_assign(x, lm_max_pool(x, SMALL, same)));
    lm_program *program = end_recording();
    for (int round = 0; round < 2; round++) {
        const lm_mat grown = plain_pooling(x, x, SMALL, same).max;
        assert_ok(lm_replay(program));
        assert_same(x, grown);
    }
}

TEST(values_per_channel_and_their_sums)
{
    static const lm_image_layout layouts[] = {
        {37, 31, 3, true}, {5, 7, 3, false}, {1, 1, 5, true}, {3, 4, 1, false}, {2, 2, 300, true}};
    for (int k = 0; k < COUNT(layouts); k++) {
        const lm_image_layout l = layouts[k];
        const int64_t pixels = l.height * l.width, batch = 1 + k % 3;
        const mirror v = with_integers(sample_in((layout)k, l.channels, batch), -9, 9);
        const mirror x = with_integers(sample_in((layout)k, values_in(l), batch), -9, 9);
        set_context("layout %d", k);
        if (!is_tried(k + 1, 2) && k > 0)
            continue;
        assert_elements(EVAL(lm_per_channel(v.m, l)),
                        element_of(v, l.planar ? i / pixels : i % l.channels, j)->value);
        assert_elements(EVAL(lm_add(x.m, lm_per_channel(lm_col(v.m, 0), l))),
                        element_of(x, i, j)->value +
                            element_of(v, l.planar ? i / pixels : i % l.channels, 0)->value);
        double *squares = scratch(l.channels, sizeof *squares);
        for (int64_t n = 0; n < batch; n++)
            for (int64_t i = 0; i < values_in(l); i++)
                squares[l.planar ? i / pixels : i % l.channels] +=
                    pow(element_of(x, i, n)->value, 2);
        const lm_mat sums = zeros(l.channels, 1);
        lm_reset_stats();
        assert_ok(lm_assign(sums, lm_channelwise_sum(lm_square(x.m), l)));
        assert_in_range(lm_get_stats().kernels, 1, 2);
        assert_elements(sums, squares[i]);
    }
}

TEST(a_factor_for_each_channel_is_not_stored_for_two_targets)
{
    const lm_image_layout l = {6, 6, 3, true};
    const lm_mat v = sample(3, 1).m, x = sample(values_in(l), 4).m;
    const lm_mat targets[] = {zeros(values_in(l), 4), zeros(values_in(l), 4)};
    const lm_expr factor = lm_per_channel(v, l);
    lm_reset_stats();
    assert_ok(lm_assign_all(2, targets, (lm_expr[]){lm_mul(x, factor), lm_add(x, factor)}));
    assert_in_range(lm_get_stats().kernels, 1, 2);
}

static double bilinear(mirror images, int64_t n, lm_image_layout l, lm_padding padding,
                       int64_t channel, double y, double x)
{
    double sum = 0;
    for (int64_t row = (int64_t)floor(y); (double)row < y + 1; row++)
        for (int64_t col = (int64_t)floor(x); (double)col < x + 1; col++) {
            const int64_t place = padded_place(l, padding, channel, row, col);
            if (place >= 0)
                sum += (1 - fabs(y - (double)row)) * (1 - fabs(x - (double)col)) *
                       element_of(images, place, n)->value;
        }
    return sum;
}

/* Places are whole quarters, so that the results are exact. */
TEST(resampling_anywhere)
{
    for (int trial = 0; trial < 16; trial++) {
        const lm_image_layout l = {1 + trial % 5, 7, 2, trial & 1};
        const lm_padding padding = trial & 2 ? LM_PAD_MIRROR : LM_PAD_ZERO;
        const int64_t count = 150, batch = trial & 4 ? 1 : 3, columns = trial & 8 ? 1 : 3;
        const mirror images =
            with_integers(sample_in((layout)(trial % LAYOUT_COUNT), values_in(l), batch), -9, 9);
        const mirror y = with_integers(sample(count, columns), -12, 30);
        const mirror x = with_integers(sample(count, 3), -70, 70);
        set_context("trial %d", trial);
        assert_elements(
            EVAL(lm_resample(images.m, lm_div(y.m, 4), lm_div(x.m, 4), l, padding)),
            bilinear(images, j % batch, l, padding, l.planar ? i / count : i % 2,
                     element_of(y, l.planar ? i % count : i / 2, j % columns)->value / 4,
                     element_of(x, l.planar ? i % count : i / 2, j)->value / 4));
    }
}

TEST(resampling_at_odd_places)
{
    const lm_image_layout line = {1, 2, 1, true};
    const lm_mat image = MATRIX(2, 1, 3, INFINITY), x = MATRIX(5, 1, 0, -0.5, NAN, -INFINITY, 1e9);
    assert_matrix(EVAL(lm_resample(image, lm_zeros(5, 1), x, line, LM_PAD_ZERO)), 3, 1.5, NAN, NAN,
                  0);
}

TEST_IN(LM_F32, empty_batches)
{
    const lm_sliding_window w = square_window(2, 2, 0);
    const lm_mat none = zeros(180, 0), nowhere = zeros(0, 2);
    assert_shape(EVAL(lm_max_pool(none, SMALL, w)), 45, 0);
    assert_shape(EVAL(lm_max_pool_grad(zeros(45, 0), none, SMALL, w)), 180, 0);
    assert_matrix(EVAL(lm_channelwise_sum(none, SMALL)), 0, 0, 0);
    assert_shape(EVAL(lm_resample(zeros(180, 2), nowhere, nowhere, SMALL, LM_PAD_ZERO)), 0, 2);
}

TEST_IN(LM_F32, operands_that_do_not_fit)
{
    const lm_sliding_window w = square_window(2, 2, 0);
    const lm_mat x = zeros(180, 2), d = zeros(45, 3);
    assert_bad(lm_mean_pool(d, SMALL, w), LM_ERR_SHAPE,
               "45 x 3 operand are not images of 6 x 10 x 3");
    assert_bad(lm_mean_pool_grad(x, SMALL, w), LM_ERR_SHAPE, "delta are not images of 3 x 5 x 3");
    assert_bad(lm_max_pool_grad(d, x, SMALL, w), LM_ERR_SHAPE, "180 x 2 images differ");
    assert_bad(lm_per_channel(zeros(1, 3), SMALL), LM_ERR_SHAPE,
               "1 x 3 values need a row for each of 3");
    assert_bad(lm_channelwise_sum(d, SMALL), LM_ERR_SHAPE, "lm_channelwise_sum: the columns");
    assert_bad(lm_resample(x, d, d, SMALL, LM_PAD_ZERO), LM_ERR_SHAPE, "45 x 3 y");
    assert_bad(lm_resample(x, x, lm_col(d, 0), SMALL, LM_PAD_ZERO), LM_ERR_SHAPE, "45 x 1 x");
    assert_bad(lm_resample(x, x, x, SMALL, (lm_padding)7), LM_ERR_ARGUMENT, "no kind of padding");
}
