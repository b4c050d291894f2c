/* Descriptions of networks, and the classifier of images. */
#include <lazymat/cnn.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/nn/files.h"
#include "tests/nn/reference.h"

/* ---- Descriptions --------------------------------------------------------------------------- */

static void check_shapes(lm_image_layout input, const char *description, const char *wanted)
{
    lm_net *net = lm_net_new_for_images(LM_F32, input, 0);
    assert_ok(lm_net_add_layers(net, description));
    char shapes[200] = "";
    for (int l = 0; l < lm_net_layers(net); l++) {
        lm_image_layout out;
        assert_ok(lm_net_layout(net, l, &out));
        snprintf(shapes + strlen(shapes), 30, "%s%d@%dx%d", l ? " " : "", (int)out.channels,
                 (int)out.height, (int)out.width);
    }
    assert_string_equal(shapes, wanted);
    lm_net_free(net);
}

static void descriptions_give_the_published_shapes(void **state)
{
    (void)state;
    const char *lenet5 = "6@28x28 6@14x14 16@10x10 16@5x5 120@1x1 84@1x1";
    check_shapes((lm_image_layout){32, 32, 1, true}, "lenet5", lenet5);
    check_shapes((lm_image_layout){28, 5, 4, false}, " lenet5 table relu ", lenet5);
    check_shapes((lm_image_layout){40, 28, 3, true}, "lenet5",
                 "6@36x28 6@18x14 16@14x10 16@7x5 120@3x1 84@1x1");
    check_shapes((lm_image_layout){28, 29, 1, true}, "simard,dense 10",
                 "6@13x13 50@5x5 100@1x1 10@1x1");
    check_shapes((lm_image_layout){9, 12, 3, true},
                 "sobel, conv 4 2x4 same dilation 3,\n\tconv 5 3 pad 0x2 stride 1x2, maxpool 3",
                 "6@9x12 4@9x12 5@7x7 5@2x2");
}

static void a_bad_description_names_its_layer_and_changes_nothing(void **state)
{
    (void)state;
    const struct {
        const char *description, *message;
        lm_status status;
    } cases[] = {
        {"conv 4 5, maxpool 2, conv 8 3 relu",
         "layer 3, \"conv 8 3 relu\": a window of 3 x 3 does not fit maps of 2 x 2", LM_ERR_SHAPE},
        {"dense 4, maxpool 2", "layer 2, \"maxpool 2\": a window", LM_ERR_SHAPE},
        {"conv 1 3 dilation 5 pad 1", "11 x 11 does not fit maps of 10 x 10, padded", LM_ERR_SHAPE},
        {"conv 1000000 1 pad 1000", "layer 1", LM_ERR_SHAPE},
        {"conv 100 1, dense 1000000", "layer 2, \"dense 1000000\": 1000000 x 6400", LM_ERR_SHAPE},
        {"conv 16 3 table", "from 6 maps to 16, but the layer from 1 to 16", LM_ERR_SHAPE},
        {"", "layer 1, \"\": it is empty", LM_ERR_ARGUMENT},
        {"sobel,,dense 3", "layer 2", LM_ERR_ARGUMENT},
        {"lenet", "'lenet' is not one of: conv", LM_ERR_ARGUMENT},
        {"conv 4", "lacks a size", LM_ERR_ARGUMENT},
        {"conv 4 3x", "'3x' is not a size", LM_ERR_ARGUMENT},
        {"conv 4 3 stride 0", "'0' is not a size", LM_ERR_ARGUMENT},
        {"conv 4 3 pad 1 same", "choose one", LM_ERR_ARGUMENT},
        {"conv 4 3 mirror", "mirror needs pad or same", LM_ERR_ARGUMENT},
        {"conv 4 3 relu tanh", "choose one activation", LM_ERR_ARGUMENT},
        {"conv 1 1 pad 2000, lenet5", "layer 2, \"lenet5\": 84 x", LM_ERR_SHAPE},
        {"conv 4 3 relu maxpool 2", "'maxpool' is not one of: stride", LM_ERR_ARGUMENT},
        {"maxpool 2 relu", "'relu' is not one of: stride, a comma", LM_ERR_ARGUMENT},
        {"dense 99999999999999999999", "is not a count", LM_ERR_ARGUMENT},
        {"dense -3", "'-3' is not a count", LM_ERR_ARGUMENT},
        {"dropout 50", "'50' is not a probability", LM_ERR_ARGUMENT},
        {"dropout 1.0", "'1.0' is not a probability", LM_ERR_ARGUMENT},
        {"dropout 0,5", "layer 2, \"5\"", LM_ERR_ARGUMENT},
        {"simard table", "'table' is not one of", LM_ERR_ARGUMENT}};
    const uint64_t in_use = lm_get_stats().bytes_in_use;
    lm_net *net = lm_net_new_for_images(LM_F32, (lm_image_layout){8, 8, 1, true}, 0);
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        const int errors = harness_error_count();
        assert_fails(lm_net_add_layers(net, cases[k].description), cases[k].status,
                     cases[k].message);
        assert_int_equal(harness_error_count(), errors + 1);
        assert_int_equal(lm_net_layers(net), 0);
    }
    char endless[1000] = "";
    memset(endless, 'a', sizeof endless - 1);
    assert_fails(lm_net_add_layers(net, endless), LM_ERR_ARGUMENT, "over 160 characters");
    assert_int_equal(lm_get_stats().bytes_in_use, in_use);
    lm_net_free(net);
}

static void layers_that_make_no_sense_are_refused(void **state)
{
    (void)state;
    const lm_sliding_window two = {.height = 2, .width = 2};
    const lm_mat x = lm_new(LM_F32, 16, 1), y = lm_new(LM_F32, 9, 1);
    const lm_mat half = LM_MATRIX(LM_F32, 1, 1, 0.5);
    assert_refused(!lm_net_new_for_images(LM_F32, (lm_image_layout){4, 0, 1, true}, 0),
                   LM_ERR_SHAPE, "4 x 0");
    lm_net *net = lm_net_new_for_images(LM_F32, (lm_image_layout){4, 4, 1, true}, 0);
    assert_fails(lm_net_add_conv(net, 0, two, LM_NONE, LM_TANH), LM_ERR_SHAPE, "0 maps");
    assert_fails(lm_net_add_conv(net, 1, two, half, LM_TANH), LM_ERR_ARGUMENT, "0 and 1");
    assert_fails(lm_net_add_max_pool(net, (lm_sliding_window){0}), LM_ERR_SHAPE,
                 "lm_net_add_max_pool: a window of 0 x 0");
    assert_fails(lm_net_add_filters(net, half, two), LM_ERR_SHAPE, "filter of 2 x 2");
    assert_fails(lm_net_add_dropout(net, NAN), LM_ERR_ARGUMENT, "probability");
    assert_fails(lm_net_add_distortion(net, (lm_distortion){.reserved[4] = 1}), LM_ERR_ARGUMENT,
                 "reserved");
    assert_fails(lm_net_add_distortion(net, (lm_distortion){.elastic = -1}), LM_ERR_ARGUMENT,
                 "elastic");
    assert_ok(lm_net_add_mean_pool(net, two));
    assert_fails(lm_net_train(net, LM_SQUARED_ERROR, x, y, NULL), LM_ERR_ARGUMENT, "learns");
    assert_ok(lm_net_add_layers(net, "dense 9, dropout 0.1"));
    assert_fails(lm_net_train(net, LM_SQUARED_ERROR, x, y, NULL), LM_ERR_ARGUMENT,
                 "end in dropout");
    assert_fails(lm_net_add_distortion(net, (lm_distortion){.shift = 1}), LM_ERR_ARGUMENT,
                 "before");
    lm_net_free(net);
    lm_free(x), lm_free(y), lm_free(half);
}

/* ---- The classifier ------------------------------------------------------------------------- */

enum { SIDE = 6, PIXELS = SIDE * SIDE, CHANNELS = 3, COUNT = 2 * SIDE };

/* Channel 0 is constant. Channel 1 is large, with a bar across or down, and channel 2 is tiny. */
static lm_mat bars(lm_type type, bool planar, lm_mat *labels)
{
    double images[COUNT][PIXELS * CHANNELS];
    for (int j = 0; j < COUNT; j++) {
        for (int p = 0; p < PIXELS; p++) {
            const bool lit = (j % 2 ? p / SIDE : p % SIDE) == j / 2;
            const double values[] = {0.1, 5000 + 300 * lit, 1e-3 * sin(p * p + 7 * j)};
            for (int c = 0; c < CHANNELS; c++)
                images[j][planar ? c * PIXELS + p : p * CHANNELS + c] = values[c];
        }
    }
    const lm_expr j = lm_col_index(1, COUNT);
    *labels = lm_eval(lm_sub(j, lm_mul(2, lm_floor(lm_div(j, 2)))));
    const lm_mat wide = lm_from_col_major(LM_F64, PIXELS * CHANNELS, COUNT, images);
    const lm_mat result = lm_eval(lm_cast(wide, type));
    lm_free(wide);
    return result;
}

static lm_cnn *with_every_kind(lm_mat images, bool planar)
{
    lm_cnn_options o = lm_cnn_defaults();
    o.distortion = (lm_distortion){.shift = 1, .elastic = 0.2, .smoothness = 1};
    lm_cnn *model = lm_cnn_new(images, (lm_image_layout){SIDE, SIDE, CHANNELS, planar}, 2,
                               "sobel, conv 16 2 stride 1 pad 0x1 table scaled_tanh, subsample 2 "
                               "stride 1, maxpool 2x3, avgpool 2, dropout 0.125",
                               &o);
    assert_non_null(model);
    return model;
}

static void it_learns_alike_from_either_layout_and_comes_back_from_a_file(void **state)
{
    (void)state;
    lm_mat p[2];
    lm_train_options o = lm_train_defaults();
    o.epochs = 60;
    o.rate = 0.05;
    for (int planar = 0; planar < 2; planar++) {
        lm_mat labels;
        const lm_mat images = bars(LM_F64, planar, &labels);
        lm_cnn *model = with_every_kind(images, planar);
        assert_ok(lm_cnn_save(model, scratch));
        lm_cnn *loaded = lm_cnn_load(scratch);
        assert_ok(lm_cnn_train(model, images, labels, &o));
        assert_ok(lm_cnn_train(loaded, images, labels, &o));
        p[planar] = lm_cnn_probabilities(model, images);
        assert_near(distance(lm_row(p[planar], 1), labels), 0, 0.3);
        assert_near(lm_value(lm_norm(lm_sub(lm_cnn_forward(loaded, images), p[planar]))), 0, 1e-14);
        lm_cnn_free(model), lm_cnn_free(loaded);
        lm_free(images), lm_free(labels);
    }
    assert_near(distance(p[0], p[1]), 0, 1e-8);
    lm_free(p[0]), lm_free(p[1]);
}

/* The file is with_every_kind, untrained. */
static void a_version_1_file_still_loads(void **state)
{
    (void)state;
    lm_mat labels;
    const lm_mat images = bars(LM_F32, false, &labels);
    lm_cnn *model = lm_cnn_load(kept_model("cnn-1"));
    const lm_mat p = lm_cnn_probabilities(model, images);
    assert_near(lm_get(p, 0, 0), 0.640541, 1e-5);
    assert_near(lm_get(p, 1, 7), 0.253790, 1e-5);
    lm_cnn_free(model);
    lm_free(images), lm_free(labels), lm_free(p);
}

/* Loads a copy of that file in which the first `from` has become `to`, of the same length. */
static lm_status load_edited(const char *from, const char *to)
{
    static char bytes[1 << 14];
    FILE *file = fopen(kept_model("cnn-1"), "rb");
    assert_non_null(file);
    const size_t size = fread(bytes, 1, sizeof bytes - 1, file);
    fclose(file);
    char *place = strstr(bytes + sizeof(uint64_t), from);
    assert_non_null(place);
    memcpy(place, to, strlen(from));
    file = fopen(scratch, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    fclose(file);
    lm_cnn *model = lm_cnn_load(scratch);
    const lm_status status = model ? LM_OK : lm_last_status();
    lm_cnn_free(model);
    return status;
}

static void an_impossible_layer_in_a_file_is_damage(void **state)
{
    (void)state;
    const uint64_t in_use = lm_get_stats().bytes_in_use;
    const char *const edits[][3] = {
        {"2.window.height\":\"2", "2.window.height\":\"9", "layer 2: a window of 9 x 2 does not"},
        {"2.window.height\":\"2", "2.window.height\":\"0", "layer 2: a window of 0 x 2 is empty"},
        {"2.window.stride_y\":\"1", "2.window.groups\":  \"4", "do not make 4 groups"},
        {"\"0.125", "\"1.125", "layer 6: the probability"},
        {"elastic\":\"0", "elastic\":\"-", "layer 0: shift and elastic"},
        {"2.units\":\"16", "2.units\":\"-1", "layer 2: -1 maps"},
        {"layer.2.table", "layer.1.table", "without groups has a table"}};
    for (size_t k = 0; k < sizeof edits / sizeof *edits; k++)
        assert_fails(load_edited(edits[k][0], edits[k][1]), LM_ERR_FORMAT, edits[k][2]);
    assert_int_equal(lm_get_stats().bytes_in_use, in_use);
}

static void the_output_layer_is_added_once(void **state)
{
    (void)state;
    lm_mat labels;
    const lm_mat images = bars(LM_F32, true, &labels);
    const lm_image_layout layout = {SIDE, SIDE, CHANNELS, true};
    const char *const descriptions[] = {"dense 2", "dense 2 softmax", "dense 2 relu", "dense 3"};
    for (int k = 0; k < 4; k++) {
        lm_cnn *model = lm_cnn_new(images, layout, 2, descriptions[k], NULL);
        assert_int_equal(lm_net_layers(lm_cnn_net(model)), 1 + k / 2);
        assert_near(lm_value(lm_sum(lm_cnn_forward(model, images))), COUNT, 1e-5);
        assert_refused(!lm_valid(lm_cnn_probabilities(model, lm_block(images, 0, 0, 5, 1))),
                       LM_ERR_SHAPE, "108 rows");
        assert_refused(!lm_valid(lm_eval(lm_cnn_forward(model, lm_transpose(lm_col(images, 0))))),
                       LM_ERR_SHAPE, "108 rows, and these have 1");
        assert_fails(lm_cnn_train(model, images, lm_col(labels, 0), NULL), LM_ERR_SHAPE,
                     "1 labels");
        lm_cnn_free(model);
    }
    assert_refused(!lm_cnn_new(images, layout, 2, "dense 3 softmax", NULL), LM_ERR_SHAPE,
                   "3 outputs, but there are 2 classes");
    assert_refused(!lm_cnn_new(images, (lm_image_layout){SIDE, SIDE, 1, true}, 2, "sobel", NULL),
                   LM_ERR_SHAPE, "36 rows");
    lm_free(images), lm_free(labels);
}

static bool note_stats(const lm_progress *progress, void *stats)
{
    ((lm_stats *)stats)[progress->epoch - 1] = lm_get_stats();
    return true;
}

static void a_warm_epoch_fetches_only_its_loss(void **state)
{
    (void)state;
    const uint64_t in_use = lm_get_stats().bytes_in_use;
    lm_mat labels;
    const lm_mat images = bars(LM_F32, true, &labels);
    lm_cnn *model = with_every_kind(images, true);
    lm_stats stats[5];
    lm_train_options o = lm_train_defaults();
    o.epochs = 5;
    o.batch = 5;
    o.progress = note_stats;
    o.context = stats;
    assert_ok(lm_cnn_train(model, images, labels, &o));
    assert_warm(stats[2], stats[4], 2); /* what is between epochs becomes a graph as it repeats */
    lm_cnn_free(model);
    lm_free(images), lm_free(labels);
    assert_int_equal(lm_get_stats().bytes_in_use, in_use);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptions_give_the_published_shapes),
        cmocka_unit_test(a_bad_description_names_its_layer_and_changes_nothing),
        cmocka_unit_test(layers_that_make_no_sense_are_refused),
        WITH_SCRATCH(it_learns_alike_from_either_layout_and_comes_back_from_a_file),
        cmocka_unit_test(a_version_1_file_still_loads),
        WITH_SCRATCH(an_impossible_layer_in_a_file_is_damage),
        cmocka_unit_test(the_output_layer_is_added_once),
        cmocka_unit_test(a_warm_epoch_fetches_only_its_loss),
    };
    return HARNESS_RUN(argv, tests);
}
