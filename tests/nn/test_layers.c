/* Layers on images: their values against plain loops, their gradients against finite differences,
 * one device against the other, and the noise that training adds. */
#include <lazymat/cnn.h>

#include <math.h>

#include "tests/nn/reference.h"

enum { BATCH = 3, MOST_LAYERS = 8 };

static lm_mat noise(lm_type type, int64_t rows, int64_t cols, uint64_t seed)
{
    lm_rng *rng = lm_rng_new(seed);
    const lm_mat m = lm_eval(lm_cast(lm_sub(lm_uniform(rng, rows, cols), 0.5), type));
    lm_rng_free(rng);
    return m;
}

static lm_mat parameter(const lm_net *net, int p)
{
    return p % 2 == 0 ? lm_net_weights(net, p / 2) : lm_net_bias(net, p / 2);
}

/* With biases and gains that are not all alike. */
static lm_net *net_of(lm_type type, lm_image_layout layout, const char *description)
{
    lm_net *net = lm_net_new_for_images(type, layout, 1);
    assert_ok(lm_net_add_layers(net, description));
    for (int p = 0; p < 2 * lm_net_layers(net); p++) {
        const lm_mat m = parameter(net, p), change = noise(type, lm_rows(m), lm_cols(m), 9);
        if (lm_cols(m) == 1)
            assert_ok(lm_add_assign(m, change));
        lm_free(change);
    }
    return net;
}

static lm_mat targets_for(const lm_net *net, int64_t n)
{
    const lm_expr class = lm_row_index(lm_net_outputs(net), n);
    return lm_eval(lm_cast(lm_eq(class, lm_gt(lm_col_index(1, n), 0)), lm_net_type(net)));
}

static double slope_of_loss(const lm_net *net, lm_loss loss, lm_mat x, lm_mat t, lm_mat m,
                            int64_t k)
{
    const int64_t i = k % lm_rows(m), j = k / lm_rows(m);
    const double value = lm_get(m, i, j), h = 1e-6;
    assert_ok(lm_set(m, i, j, value + h));
    const double above = lm_net_loss(net, loss, x, t);
    assert_ok(lm_set(m, i, j, value - h));
    const double below = lm_net_loss(net, loss, x, t);
    assert_ok(lm_set(m, i, j, value));
    return (above - below) / (2 * h);
}

static void check_gradients(lm_net *net, lm_loss loss)
{
    const lm_mat x = noise(LM_F64, lm_net_inputs(net), BATCH, 2), t = targets_for(net, BATCH);
    lm_mat gradients[2][MOST_LAYERS];
    const int count = 2 * lm_net_layers(net);
    for (int p = 0; p < count; p++)
        gradients[p % 2][p / 2] = lm_eval(lm_mul(0, parameter(net, p)));
    assert_ok(lm_net_gradients(net, loss, x, t, gradients[0], gradients[1]));
    for (int p = 0; p < count; p++) {
        const lm_mat g = gradients[p % 2][p / 2];
        const int64_t size = lm_rows(parameter(net, p | 1)) > 0 ? lm_rows(g) * lm_cols(g) : 0;
        for (int64_t k = 0; k < size; k += 1 + size / 24)
            assert_near(lm_get(g, k % lm_rows(g), k / lm_rows(g)),
                        slope_of_loss(net, loss, x, t, parameter(net, p), k), 2e-8);
        if (size > 0)
            assert_true(lm_value(lm_norm(g)) > 1e-4);
        lm_free(g);
    }
    lm_free(x), lm_free(t);
    lm_net_free(net);
}

/* Each kind follows a layer that learns, which shows the gradient that it passes down. */
static const char *const every_kind[] = {
    ("conv 2 3x2 stride 2x1 pad 1 sigmoid, conv 3 2 dilation 2 same mirror scaled_tanh, "
     "maxpool 3 stride 2, dense 3 softmax"),
    "conv 2 2 relu, sobel, avgpool 2 stride 1, subsample 2 tanh, dropout 0.5, dense 3 softmax",
    "sobel, conv 6 3 tanh, conv 16 3 table tanh, maxpool 2, conv 3 1x2 softmax"};

static void every_kind_matches_finite_differences(void **state)
{
    (void)state;
    for (int k = 0; k < 4; k++)
        check_gradients(
            net_of(LM_F64, (lm_image_layout){7, 8, 2, k < 3}, every_kind[k < 3 ? k : 2]),
            k % 2 ? LM_SQUARED_ERROR : LM_CROSS_ENTROPY);

    lm_net *net = net_of(LM_F64, (lm_image_layout){5, 4, 1, true}, "conv 4 2 tanh");
    const lm_sliding_window window = {.height = 2, .width = 2, .groups = 2};
    assert_ok(lm_net_add_conv(net, 2, window, LM_NONE, LM_TANH));
    assert_ok(lm_net_add_max_pool(net, window));
    check_gradients(net, LM_SQUARED_ERROR);
}

static void the_devices_agree(void **state)
{
    (void)state;
    if (harness_backend() == BACKEND_CPU)
        skip();
    for (int k = 0; k < 5; k++) { /* f64 has the kernels of the test above */
        const lm_type type = k < 3 ? LM_F64 : LM_F32;
        const char *description = k < 3    ? every_kind[k]
                                  : k == 3 ? "lenet5 table, dense 10"
                                           : "sobel, maxpool 2, simard relu";
        const lm_image_layout small = {7, 8, 2, true}, digit = {28, 28, 1, true};
        lm_net *net = net_of(type, k < 3 ? small : digit, description);
        const lm_mat x = noise(type, lm_net_inputs(net), BATCH, 2), on_gpu = lm_net_predict(net, x);
        assert_ok(lm_set_device(LM_CPU));
        const lm_mat on_cpu = lm_net_predict(net, x);
        assert_ok(lm_set_device(LM_GPU));
        assert_near(distance(on_gpu, on_cpu), 0, type == LM_F32 ? 1e-5 : 1e-7);
        lm_free(x), lm_free(on_gpu), lm_free(on_cpu);
        lm_net_free(net);
    }
}

/* ---- Values --------------------------------------------------------------------------------- */

/* Two planar maps of 4 x 4: 3 x + 5 y, and 7 - x. */
static lm_mat ramps(void)
{
    double pixels[2][4][4];
    for (int y = 0; y < 4; y++) {
        for (int x = 0; x < 4; x++) {
            pixels[0][y][x] = 3 * x + 5 * y;
            pixels[1][y][x] = 7 - x;
        }
    }
    return lm_from_col_major(LM_F64, 32, 1, pixels);
}

static void check_outputs(lm_net *net, lm_mat wanted)
{
    const lm_mat x = ramps(), y = lm_net_predict(net, x);
    assert_near(distance(y, wanted), 0, 1e-13);
    lm_free(x), lm_free(y), lm_free(wanted);
    lm_net_free(net);
}

static void layers_give_what_can_be_worked_out_by_hand(void **state)
{
    (void)state;
    const lm_image_layout in = {4, 4, 2, true};
    check_outputs(net_of(LM_F64, in, "maxpool 2"),
                  LM_MATRIX(LM_F64, 8, 1, 8, 14, 18, 24, 7, 5, 7, 5));
    check_outputs(net_of(LM_F64, in, "dropout .5, avgpool 4x2"),
                  LM_MATRIX(LM_F64, 4, 1, 9, 15, 6.5, 4.5));
    /* Twice the slope inside, and none across the mirrored border */
    check_outputs(net_of(LM_F64, in, "sobel, avgpool 4"), LM_MATRIX(LM_F64, 4, 1, 3, 5, -1, 0));

    lm_net *net = net_of(LM_F64, in, "subsample 4 scaled_tanh");
    assert_ok(lm_set_col_major(lm_net_weights(net, 0), (const double[]){0.25, -2}));
    assert_ok(lm_set_col_major(lm_net_bias(net, 0), (const double[]){0, 12}));
    check_outputs(net, LM_MATRIX(LM_F64, 2, 1, 1.7159 * tanh(2), 1.7159 * tanh(2.0 / 3)));

    net = lm_net_new_for_images(LM_F64, in, 0);
    const lm_sliding_window corner = {.height = 1, .width = 2, .stride_y = 4, .stride_x = 4};
    const lm_mat table = LM_MATRIX(LM_F32, 3, 2, 1, 0, 0, 1, 1, 1);
    assert_ok(lm_net_add_conv(net, 3, corner, table, LM_IDENTITY));
    assert_ok(lm_assign(lm_net_weights(net, 0), 1));
    assert_ok(lm_assign(lm_net_bias(net, 0), 100));
    check_outputs(net, LM_MATRIX(LM_F64, 3, 1, 103, 113, 116));

    net = lm_net_new_for_images(LM_F64, in, 0);
    assert_ok(lm_net_add_filters(net, table, corner));
    check_outputs(net, LM_MATRIX(LM_F64, 6, 1, 0, 3, 3, 7, 6, 13));
    lm_free(table);
}

static void training_leaves_filters_and_missing_connections_alone(void **state)
{
    (void)state;
    /* Table I of LeCun et al. (1998) */
    static const char *const connections[] = {"X...XXX..XXXX.XX", "XX...XXX..XXXX.X",
                                              "XXX...XXX..X.XXX", ".XXX..XXXX..X.XX",
                                              "..XXX..XXXX.XX.X", "...XXX..XXXX.XXX"};
    lm_net *net = net_of(LM_F32, (lm_image_layout){3, 3, 3, true},
                         "sobel, conv 16 1 table tanh, dense 2 softmax");
    const lm_mat x = noise(LM_F32, 27, BATCH, 2), t = targets_for(net, BATCH);
    const lm_mat filters = lm_eval(lm_net_weights(net, 0)), W = lm_eval(lm_net_weights(net, 1));
    assert_ok(lm_net_train(net, LM_CROSS_ENTROPY, x, t, NULL));
    assert_near(distance(filters, lm_net_weights(net, 0)), 0, 0);
    for (int k = 0; k < 6 * 16; k++) {
        const double now = lm_get(lm_net_weights(net, 1), k / 16, k % 16);
        assert_true(connections[k / 16][k % 16] == 'X' ? now != lm_get(W, k / 16, k % 16)
                                                       : now == 0);
    }
    lm_free(x), lm_free(t), lm_free(filters), lm_free(W);
    lm_net_free(net);
}

/* ---- Noise ---------------------------------------------------------------------------------- */

/* A step on one sample shows its mask: the weights from dropped units stay. It is then a step down
 * the loss of a net that has the mask in those weights. */
static void dropout_follows_the_gradient_of_its_mask(void **state)
{
    (void)state;
    enum { UNITS = 400 };
    const lm_image_layout in = {1, 1, 2, true};
    const char *description = "dense 400 tanh, dropout 0.25, dense 2";
    lm_net *net = net_of(LM_F64, in, description), *old = net_of(LM_F64, in, description);
    const lm_mat x = noise(LM_F64, 2, 1, 2), t = targets_for(net, 1);
    lm_train_options o = lm_train_defaults();
    o.optimizer = LM_SGD;
    o.rate = 1;
    o.momentum = 0;
    lm_trainer *trainer = lm_trainer_new(net, LM_SQUARED_ERROR, x, t, &o);
    assert_ok(lm_trainer_step(trainer));
    const lm_mat W = lm_net_weights(old, 2);
    const lm_mat kept = lm_eval(lm_ne(lm_row(W, 0), lm_row(lm_net_weights(net, 2), 0)));
    assert_near(lm_value(lm_mean(kept)), 0.75, 0.09);
    assert_ok(lm_mul_assign(W, lm_div(kept, 0.75)));
    for (int64_t k = 0; k < UNITS; k += 16)
        assert_near(lm_get(lm_net_bias(old, 0), k, 0) - lm_get(lm_net_bias(net, 0), k, 0),
                    slope_of_loss(old, LM_SQUARED_ERROR, x, t, lm_net_bias(old, 0), k), 1e-8);

    assert_ok(lm_assign(W, lm_net_weights(net, 2)));
    assert_ok(lm_trainer_step(trainer));
    const lm_expr kept_next = lm_ne(lm_row(W, 0), lm_row(lm_net_weights(net, 2), 0));
    assert_near(lm_value(lm_mean(lm_ne(kept, kept_next))), 2 * 0.75 * 0.25, 0.1);
    lm_trainer_free(trainer);
    lm_free(x), lm_free(t), lm_free(kept);
    lm_net_free(net), lm_net_free(old);
}

enum { SIDE = 16, PIXELS = SIDE * SIDE, IMAGES = 300, MIDDLE = SIDE * SIDE / 2 + SIDE / 2 };

/* In images whose two channels hold each pixel's y and x, a distortion shows how far it went. */
static lm_mat moves_of(lm_distortion distortion)
{
    const lm_expr p = lm_row_index(2 * PIXELS, IMAGES), row = lm_floor(lm_div(p, SIDE));
    const lm_mat places =
        lm_eval(lm_cast(lm_where(lm_lt(p, PIXELS), row, lm_sub(p, lm_mul(SIDE, row))), LM_F32));
    lm_rng *rng = lm_rng_new(3);
    const lm_image_layout layout = {SIDE, SIDE, 2, true};
    assert_ok(lm_assign(places, lm_sub(lm_distort(places, layout, distortion, rng), places)));
    lm_rng_free(rng);
    return places;
}

static double covariance(lm_mat moves, int64_t a, int64_t b)
{
    return lm_value(lm_mean(lm_mul(lm_row(moves, a), lm_row(moves, b))));
}

static void distortions_have_the_stated_sizes(void **state)
{
    (void)state;
    const lm_mat none = moves_of((lm_distortion){0});
    assert_near(lm_value(lm_norm(none)), 0, 0);

    const lm_mat shifts = moves_of((lm_distortion){.shift = 2});
    for (int by = -2; by <= 2; by++)
        assert_near(lm_value(lm_mean(lm_eq(lm_row(shifts, PIXELS + MIDDLE), by))), 0.2, 0.09);
    assert_near(distance(lm_row(shifts, MIDDLE), lm_row(shifts, MIDDLE + 3 * SIDE - 4)), 0, 0);
    assert_near(covariance(shifts, MIDDLE, PIXELS + MIDDLE), 0, 0.45);
    assert_near(lm_value(lm_min(lm_row(shifts, 0))), 0, 0); /* the edge is repeated */

    /* Noise under a Gaussian of deviation s has the correlation exp(-d^2 / 4 s^2) at distance d. */
    const lm_mat bends = moves_of((lm_distortion){.elastic = 1.5, .smoothness = 2});
    assert_near(covariance(bends, MIDDLE, MIDDLE), 2.25, 0.6);
    assert_near(covariance(bends, MIDDLE, MIDDLE + 4), 2.25 * exp(-1), 0.5);
    assert_near(covariance(bends, PIXELS + MIDDLE, PIXELS + MIDDLE - 4 * SIDE), 2.25 * exp(-1),
                0.5);
    assert_near(covariance(bends, MIDDLE, PIXELS + MIDDLE), 0, 0.5);
    lm_free(none), lm_free(shifts), lm_free(bends);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_matches_finite_differences),
        cmocka_unit_test(the_devices_agree),
        cmocka_unit_test(layers_give_what_can_be_worked_out_by_hand),
        cmocka_unit_test(training_leaves_filters_and_missing_connections_alone),
        cmocka_unit_test(dropout_follows_the_gradient_of_its_mask),
        cmocka_unit_test(distortions_have_the_stated_sizes),
    };
    return HARNESS_RUN(argv, tests);
}
