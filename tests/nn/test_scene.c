/* Models of scenes: learning, scoring and mapping in tiles. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include <lazymat/scene.h>

#include "tests/io/files.h"
#include "tests/io/rasters.h"
#include "tests/nn/files.h"
#include "tests/nn/reference.h"

/* Three upright fields: calm, rough about the same large mean, and calm but brighter in band 1. */
enum { HEIGHT = 40, FIELD = 20, WIDTH = 3 * FIELD };
static const int codes[] = {7, 42, 300};

static bool lacks_data(int y, int x) { return x + 2 * y < 16 || (y == 30 && x % 9 == 0); }

static double scene_value(int band, int y, int x)
{
    uint32_t hash = (uint32_t)((band * HEIGHT + y) * WIDTH + x) * 2654435761U;
    hash = (hash ^ hash >> 15) * 2246822519U;
    const double noise = ((int)(hash >> 29) - 3.5) * (x / FIELD == 1 ? 10 : 2);
    return band == 1 && lacks_data(y, x) ? 0 : 50000 + noise + (band == 1 && x / FIELD == 2) * 30;
}

static bool is_inner(int x) { return abs(x % FIELD - FIELD / 2) < 6 || x < 5 || x > WIDTH - 5; }

static double label_if(bool labelled, int x)
{
    return labelled && x < WIDTH && is_inner(x) ? codes[x / FIELD] : 0; /* tiles overhang */
}
static double train_label(int band, int y, int x) { return label_if(band + y > 9 && y % 2, x); }
static double test_label(int band, int y, int x) { return label_if(band + y % 2 == 0, x); }

static raster_file file_of(double (*value)(int, int, int), uint16_t bands)
{
    return (raster_file){HEIGHT, WIDTH, bands, 16, .value = value, .tile = 16, .no_data = "0"};
}

static const char patch_net[] = "conv 4 3 relu, avgpool 3";

static lm_scene *trained(lm_raster *scene, const char *net, int64_t cap)
{
    lm_raster *labels = raster_of("train.tif", file_of(train_label, 1));
    lm_scene_options options = lm_scene_defaults();
    options.net = net, options.window = 5, options.levels = 1, options.hidden = 6;
    options.cap_per_label = cap;
    lm_train_options training = lm_train_defaults();
    training.epochs = 25, training.batch = 50, training.rate = 0.03;
    lm_scene *model = lm_scene_new(scene, labels, &options);
    assert_ok(status_of_pointer(model));
    assert_fails(lm_scene_map(model, scene, "map.tif", NULL), LM_ERR_ARGUMENT, "not been trained");
    assert_ok(lm_scene_train(model, scene, labels, &training));
    lm_raster_free(labels);
    return model;
}

static lm_mat map_of(const lm_scene *model, lm_raster *scene, int64_t tile)
{
    lm_scene_map_options options = lm_scene_map_defaults();
    options.tile = tile;
    assert_ok(lm_scene_map(model, scene, "map.tif", &options));
    const lm_mat map = first_band("map.tif");
    assert_ok(lm_assign(map, lm_where(lm_eq(map, map), map, 0)));
    return map;
}

/* Training had no pixels in the top rows, beside the corner without data, which must not show. */
static void assert_maps_well(const lm_scene *model, lm_raster *scene)
{
    lm_raster *labels = raster_of("test.tif", file_of(test_label, 1));
    const lm_mat map = map_of(model, scene, 0),
                 confusion = lm_scene_confusion(model, scene, labels);
    double tested = 0, right = 0, wrong_in_corner = 0;
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            const double mapped = lm_get(map, y, x),
                         label = lacks_data(y, x) ? 0 : test_label(0, y, x);
            assert_int_equal(mapped == 0, lacks_data(y, x));
            tested += label > 0;
            right += label > 0 && mapped == label;
            wrong_in_corner += label > 0 && mapped != label && x + 2 * y < 24;
        }
    }
    assert_true(right / tested > 0.95 && wrong_in_corner <= 2);
    assert_near(lm_value(lm_sum(confusion)), tested, 0);
    assert_near(lm_accuracy(confusion), right / tested, 0);
    lm_free(map), lm_free(confusion), lm_raster_free(labels);
}

static void a_model_learns_and_maps_alike_in_any_tiles(void **state)
{
    (void)state;
    lm_raster *scene = raster_of("scene.tif", file_of(scene_value, 2));
    for (int patches = 0; patches < 2; patches++) {
        lm_scene *model = trained(scene, patches ? patch_net : NULL, 200);
        assert_int_equal(lm_scene_sample_count(model), 200 + 165 + 200);
        assert_int_equal(lm_scene_legend(model)[2].code, 300);
        assert_maps_well(model, scene);
        assert_ok(lm_scene_save(model, "model"));
        lm_scene *loaded = lm_scene_load("model");
        const lm_mat whole = map_of(model, scene, 0), tiled = map_of(loaded, scene, 16);
        assert_near(distance(whole, tiled), 0, 0);
        const lm_mat small = map_of(loaded, scene, 7); /* some lie far from edges and holes */
        assert_near(distance(whole, small), 0, 0);
        lm_free(whole), lm_free(tiled), lm_free(small);
        lm_scene_free(model), lm_scene_free(loaded);
    }
    lm_raster_free(scene);
}

static char kept[2][PATH_MAX];

static void models_of_version_1_still_map(void **state)
{
    (void)state;
    lm_raster *scene = raster_of("scene.tif", file_of(scene_value, 2));
    for (int k = 0; k < 2; k++) {
        lm_scene *model = lm_scene_load(kept[k]);
        assert_ok(status_of_pointer(model));
        assert_maps_well(model, scene);
        lm_scene_free(model);
    }
    lm_raster_free(scene);
}

static bool stop_at_second(const lm_scene_progress *progress, void *context)
{
    *(int64_t *)context = progress->tiles - progress->tile;
    return progress->tile < 2;
}

static void a_stopped_or_refused_map_writes_nothing(void **state)
{
    (void)state;
    lm_raster *scene = raster_of("scene.tif", file_of(scene_value, 2));
    lm_raster *other = raster_of("other.tif", file_of(scene_value, 3));
    lm_scene *model = lm_scene_load(kept[0]);
    int64_t left = 0;
    lm_scene_map_options options = lm_scene_map_defaults();
    options.tile = 21, options.progress = stop_at_second, options.context = &left;
    assert_ok(lm_scene_map(model, scene, "map.tif", &options));
    assert_int_equal(left, 4);
    assert_fails(lm_scene_map(model, other, "map.tif", NULL), LM_ERR_SHAPE,
                 "other.tif: it has 3 bands, but the model was trained on 2");
    assert_int_equal(count_files("."), 2);
    lm_scene_free(model), lm_raster_free(scene), lm_raster_free(other);
}

static double odd_label;
static double two_labels(int band, int y, int x)
{
    return y == 20 + band && x == 3 ? odd_label : y == 9 && x == 9;
}
static double many_labels(int band, int y, int x) { return band + y * WIDTH + x; }
static double hidden_labels(int band, int y, int x) { return band + lacks_data(y, x); }

static void assert_labels_refused(lm_raster *scene, raster_file file, lm_status status,
                                  const char *text)
{
    lm_raster *labels = raster_of("labels.tif", file);
    assert_fails(status_of_pointer(lm_scene_new(scene, labels, NULL)), status, text);
    lm_raster_free(labels);
}

static void unsound_labels_are_explained(void **state)
{
    (void)state;
    lm_raster *scene = raster_of("scene.tif", file_of(scene_value, 2));
    raster_file file = {HEIGHT, WIDTH, 1, 32, SAMPLEFORMAT_IEEEFP, .value = two_labels};
    const struct {
        double label;
        const char *text;
    } cases[] = {
        {2.5, "row 20, column 3 is 2.5"}, {-9999, "a_nodata"}, {65536, "65535"}, {NAN, "have 1 "}};
    for (size_t k = 0; k < COUNT(cases); k++) {
        odd_label = cases[k].label;
        assert_labels_refused(scene, file, LM_ERR_FORMAT, cases[k].text);
    }
    file.no_data = "1";
    assert_labels_refused(scene, file, LM_ERR_FORMAT, "no pixel is labelled");
    file.width++;
    assert_labels_refused(scene, file, LM_ERR_SHAPE, "61 pixels wide");
    assert_labels_refused(scene, file_of(train_label, 3), LM_ERR_FORMAT, "has 3 bands");
    assert_labels_refused(scene, file_of(many_labels, 1), LM_ERR_FORMAT, "2 to 255 classes");
    assert_labels_refused(scene, file_of(hidden_labels, 1), LM_ERR_FORMAT, "no data at any");
    lm_raster_free(scene);
}

int main(int argc, char **argv)
{
    (void)argc;
    if (!realpath(kept_model("scene-textures-1"), kept[0]) ||
        !realpath(kept_model("scene-patches-1"), kept[1]))
        perror("a kept model");
    const struct CMUnitTest tests[] = {
        FILE_TEST(a_model_learns_and_maps_alike_in_any_tiles),
        FILE_TEST(models_of_version_1_still_map),
        FILE_TEST(a_stopped_or_refused_map_writes_nothing),
        FILE_TEST(unsound_labels_are_explained),
    };
    return HARNESS_RUN(argv, tests);
}
