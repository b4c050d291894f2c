/* Codebooks, against plain loops. */
#include <lazymat/codebook.h>

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/nn/reference.h"

enum { SIDE = 8, PIXELS = SIDE * SIDE, IMAGES = 60, CLASSES = 3, WORDS = 12, PATCH = 4 };

/* Noisy stripes: across, down, and slanting. The label is the column's number modulo 3. */
static lm_mat striped(lm_type type, uint64_t seed)
{
    static double values[PIXELS][IMAGES];
    for (int p = 0; p < PIXELS; p++)
        for (int n = 0; n < IMAGES; n++) {
            const int y = p / SIDE + n / 3 * 2, x = p % SIDE + n / 6;
            values[p][n] = 0.6 * ((n % 3 == 0 ? y : n % 3 == 1 ? x : x + y) % 4 == 0);
        }
    lm_rng *rng = lm_rng_new(seed);
    const lm_mat images = lm_from_values(type, PIXELS, IMAGES, values[0], (size_t)PIXELS * IMAGES);
    assert_ok(lm_add_assign(images, lm_mul(0.4, lm_uniform(rng, PIXELS, IMAGES))));
    lm_rng_free(rng);
    return images;
}

static lm_mat labels_of_stripes(void)
{
    const lm_expr n = lm_col_index(1, IMAGES);
    return lm_eval(lm_sub(n, lm_mul(3, lm_floor(lm_div(n, 3)))));
}

static lm_codebook_options small_patches(int64_t height, int64_t width)
{
    lm_codebook_options options = lm_codebook_defaults();
    options.layout = (lm_image_layout){height, width, 1, false};
    options.window = (lm_sliding_window){PATCH, PATCH, .stride_y = 2, .stride_x = 1};
    return options;
}

/* Counts the reports down, and stops the run at 0. */
static bool count_down(const lm_progress *progress, void *left)
{
    (void)progress;
    return --*(int *)left != 0;
}

static lm_status train(lm_codebook *codebook, lm_bags data, lm_codebook_classifier classifier,
                       int reports, bool resume)
{
    const lm_mat labels = labels_of_stripes();
    lm_codebook_train_options how = lm_codebook_train_defaults();
    how.max_descriptors = 640;
    how.classifier = classifier;
    how.classifier_epochs = 10;
    lm_train_options steps = lm_train_defaults();
    steps.epochs = 40;
    steps.rate = 0.3;
    steps.batch = 32;
    steps.report_every = 15;
    steps.progress = count_down;
    steps.context = &reports;
    steps.resume = resume;
    const lm_status status = lm_codebook_train(codebook, data, labels, &how, &steps);
    lm_free(labels);
    return status;
}

static lm_codebook *trained(lm_bags data, lm_codebook_classifier classifier, int reports)
{
    const lm_codebook_options options = small_patches(SIDE, SIDE);
    lm_codebook *codebook = lm_codebook_new(data, WORDS, CLASSES, &options);
    assert_ok(train(codebook, data, classifier, reports, false));
    return codebook;
}

/* The distance between two new matrices, which it frees. */
static double gap(lm_mat a, lm_mat b)
{
    const double d = distance(a, b);
    lm_free(a), lm_free(b);
    return d;
}

static lm_codebook *saved_and_loaded(lm_codebook *codebook)
{
    char path[] = "codebook-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    assert_ok(lm_codebook_save(codebook, path));
    lm_codebook_free(codebook);
    codebook = lm_codebook_load(path);
    assert_int_equal(unlink(path), 0);
    assert_non_null(codebook);
    return codebook;
}

/* ---- Fingerprints --------------------------------------------------------------------------- */

static double *on_host(lm_mat m)
{
    double *values = calloc((size_t)(lm_rows(m) * lm_cols(m)) + 1, sizeof *values);
    assert_ok(lm_to_col_major(m, values));
    return values;
}

static void assert_fingerprints(const lm_codebook *codebook, lm_bags given, lm_mat descriptors,
                                const int64_t *starts)
{
    const lm_mat f = lm_codebook_fingerprints(codebook, given);
    const int64_t length = lm_rows(descriptors);
    double *v = on_host(descriptors), *W = on_host(lm_rbm_weights(lm_codebook_rbm(codebook)));
    double *b = on_host(lm_rbm_hidden_bias(lm_codebook_rbm(codebook)));
    assert_int_equal(lm_cols(f), given.count);
    for (int64_t n = 0; n < given.count; n++) {
        double sums[WORDS] = {0}, total = 0;
        for (int64_t k = starts[n] * WORDS; k < starts[n + 1] * WORDS; k++) {
            double z = b[k % WORDS];
            for (int64_t i = 0; i < length; i++)
                z += W[k % WORDS + i * WORDS] * v[i + k / WORDS * length];
            sums[k % WORDS] += 1 / (1 + exp(-z));
            total += 1 / (1 + exp(-z));
        }
        for (int w = 0; w < WORDS; w++)
            assert_near(lm_get(f, w, n), total > 0 ? sums[w] / total : 1.0 / WORDS, 1e-12);
    }
    free(v), free(W), free(b), lm_free(f);
}

static lm_codebook *with_random_words(lm_bags data, const lm_codebook_options *options, lm_rng *rng)
{
    lm_codebook *codebook = lm_codebook_new(data, WORDS, 0, options);
    const lm_mat W = lm_rbm_weights(lm_codebook_rbm(codebook));
    assert_ok(lm_assign(W, lm_normal(rng, WORDS, lm_cols(W))));
    assert_ok(lm_assign(lm_rbm_hidden_bias(lm_codebook_rbm(codebook)), lm_normal(rng, WORDS, 1)));
    return codebook;
}

static void bags_may_be_empty_or_larger_than_a_piece(void **state)
{
    (void)state;
    const int64_t starts[] = {0, 0, 1, 6, 6, 5000, 9000, 26000, 26003, 26003};
    lm_rng *rng = lm_rng_new(1);
    const lm_mat descriptors = lm_eval(lm_uniform(rng, 3, 26003));
    const lm_bags bags = lm_bags_of_descriptors(descriptors, starts, 9);
    lm_codebook *codebook = with_random_words(bags, NULL, rng);
    assert_fingerprints(codebook, bags, descriptors, starts);

    /* A sample has no descriptor twice, and takes evenly from all. */
    assert_ok(lm_assign(lm_row(descriptors, 0), lm_col_index(1, 26003)));
    const lm_mat sample = lm_codebook_descriptors(codebook, bags, 2600, 7),
                 taken = lm_row(sample, 0);
    assert_int_equal(lm_cols(sample), 2600);
    assert_near(gap(lm_eval(sample), lm_eval(lm_take_cols(descriptors, taken))), 0, 0);
    assert_near(lm_value(lm_max(lm_sum_cols_by(lm_ones(1, 2600), taken, 26003))), 1, 0);
    assert_near(lm_value(lm_mean(taken)) / 13001, 1, 0.02);
    lm_free(sample), lm_free(descriptors), lm_codebook_free(codebook), lm_rng_free(rng);
}

/* Many small images share a piece, and a large one takes several. */
static void an_image_is_the_bag_of_its_patches(void **state)
{
    (void)state;
    const int64_t cases[][3] = {{SIDE, SIDE, 600}, {301, 120, 2}};
    lm_rng *rng = lm_rng_new(2);
    for (int c = 0; c < 2; c++) {
        const int64_t count = cases[c][2];
        lm_codebook_options o = small_patches(cases[c][0], cases[c][1]);
        o.layout = (lm_image_layout){o.layout.height, o.layout.width, 2, true};
        o.window.pad_top = o.window.pad_bottom = o.window.pad_left = 1;
        o.window.padding = LM_PAD_MIRROR;
        const lm_mat images = lm_eval(lm_uniform(rng, cases[c][0] * cases[c][1] * 2, count));
        const lm_mat patches = lm_eval(lm_patches(images, o.layout, o.window));
        const lm_bags bags = lm_bags_of_images(images);
        int64_t starts[601];
        for (int64_t n = 0; n <= count; n++)
            starts[n] = n * lm_cols(patches) / count;
        lm_codebook *codebook = saved_and_loaded(with_random_words(bags, &o, rng));
        assert_fingerprints(codebook, bags, patches, starts);
        assert_fingerprints(codebook, lm_bags_of_descriptors(patches, starts, count), patches,
                            starts);
        assert_near(gap(lm_codebook_descriptors(codebook, bags, INT64_MAX, 0), patches), 0, 0);
        lm_free(images), lm_codebook_free(codebook);
    }
    lm_rng_free(rng);
}

static void memory_does_not_grow_with_the_patches(void **state)
{
    (void)state;
    const lm_codebook_options options = small_patches(1000, 600);
    const lm_mat image = lm_eval(lm_cast(lm_constant(600000, 1, 0.5), LM_F32));
    lm_codebook *codebook = lm_codebook_new(lm_bags_of_images(image), WORDS, 0, &options);
    lm_reset_stats();
    const uint64_t before = lm_get_stats().bytes_in_use;
    const lm_mat f = lm_codebook_fingerprints(codebook, lm_bags_of_images(image));
    assert_near(lm_value(lm_sum(f)), 1, 1e-6);
    assert_in_range(lm_get_stats().peak_bytes - before, 0, 8 << 20); /* the patches are 19 MB */
    lm_free(f), lm_free(image), lm_codebook_free(codebook);
}

/* ---- Classifiers ---------------------------------------------------------------------------- */

static void both_classifiers_tell_stripes_apart(void **state)
{
    (void)state;
    const lm_mat labels = labels_of_stripes();
    for (int c = 0; c < 4; c++) {
        const lm_mat images = striped(c < 2 ? LM_F32 : LM_F64, 1),
                     fresh = striped(lm_type_of(images), 2);
        lm_codebook *codebook =
            trained(lm_bags_of_images(images), (lm_codebook_classifier)(c % 2), -1);
        const lm_mat p = lm_codebook_probabilities(codebook, lm_bags_of_images(fresh));
        assert_int_equal(lm_codebook_classifier_of(codebook), c % 2);
        assert_int_equal(lm_type_of(p), lm_type_of(images));
        assert_near(lm_value(lm_max(lm_abs(lm_sub(lm_colwise_sum(p), 1)))), 0, 1e-6);
        assert_true(lm_value(lm_mean(lm_eq(lm_colwise_argmax(p), labels))) > 0.95);
        codebook = saved_and_loaded(codebook);
        assert_near(gap(lm_codebook_probabilities(codebook, lm_bags_of_images(fresh)), p), 0, 0);
        lm_free(images), lm_free(fresh), lm_codebook_free(codebook);
    }
    lm_free(labels);
}

static double log_likelihood(const double *divergences, double sharpness)
{
    double sum = 0;
    for (int n = 0; n < IMAGES; n++, divergences += CLASSES) {
        double total = 0;
        for (int c = 0; c < CLASSES; c++)
            total += exp(sharpness * (divergences[n % 3] - divergences[c]));
        sum -= log(total);
    }
    return sum;
}

static void kl_measures_from_the_class_means_and_fits_its_sharpness(void **state)
{
    (void)state;
    const lm_mat images = striped(LM_F64, 1);
    assert_ok(lm_assign(lm_block(images, 0, 0, PIXELS, 6),
                        lm_block(images, 0, 7, PIXELS, 6))); /* mislabelled */
    const lm_bags bags = lm_bags_of_images(images);
    lm_codebook *codebook = trained(bags, LM_CODEBOOK_KL, -1);
    const lm_mat results[] = {lm_codebook_fingerprints(codebook, bags),
                              lm_codebook_divergences(codebook, bags),
                              lm_codebook_probabilities(codebook, bags)};
    double *f = on_host(results[0]), *d = on_host(results[1]), *p = on_host(results[2]);
    double means[CLASSES][WORDS] = {{0}};
    for (int k = 0; k < IMAGES * WORDS; k++)
        means[k / WORDS % 3][k % WORDS] += f[k] * CLASSES / IMAGES;
    for (int k = 0; k < IMAGES * CLASSES; k++) {
        double wanted = 0;
        for (int w = 0, at = k / CLASSES * WORDS; w < WORDS; w++, at++)
            wanted += f[at] * log(f[at] / means[k % CLASSES][w]);
        assert_near(d[k], wanted, 1e-12);
    }
    const double sharpness = log(p[0] / p[1]) / (d[1] - d[0]);
    assert_true(log_likelihood(d, sharpness) > log_likelihood(d, sharpness * 1.01));
    assert_true(log_likelihood(d, sharpness) > log_likelihood(d, sharpness / 1.01));
    free(f), free(d), free(p);
    lm_free(results[0]), lm_free(results[1]), lm_free(results[2]);
    lm_free(images), lm_codebook_free(codebook);
}

/* The RBM makes 80 reports, and then the logistic regression 10. */
static void a_resumed_run_ends_as_an_unbroken_one(void **state)
{
    (void)state;
    const lm_mat images = striped(LM_F32, 1);
    const lm_bags bags = lm_bags_of_images(images);
    const int stops[] = {3, 80, 80, 3, 84, 90};
    for (int k = 0; k < 6; k++) {
        const lm_codebook_classifier classifier = k < 2 ? LM_CODEBOOK_KL : LM_CODEBOOK_LOGISTIC;
        lm_codebook *unbroken = trained(bags, classifier, -1);
        lm_codebook *broken = saved_and_loaded(trained(bags, classifier, stops[k]));
        assert_true(lm_codebook_unfinished(broken));
        assert_fails(train(broken, bags, LM_CODEBOOK_NO_CLASSIFIER, -1, true), LM_ERR_ARGUMENT,
                     "classifier");
        assert_ok(train(broken, bags, classifier, -1, true));
        assert_false(lm_codebook_unfinished(broken));
        assert_near(
            gap(lm_codebook_probabilities(broken, bags), lm_codebook_probabilities(unbroken, bags)),
            0, 0);
        lm_codebook_free(unbroken), lm_codebook_free(broken);
    }
    lm_free(images);
}

/* ---- Files and errors ----------------------------------------------------------------------- */

/* The files were written by an earlier release, and must always load. */
static void version_1_files_still_load(void **state)
{
    (void)state;
    const lm_mat images = striped(LM_F32, 2), labels = labels_of_stripes();
    for (lm_codebook_classifier c = LM_CODEBOOK_LOGISTIC; c <= LM_CODEBOOK_KL; c++) {
        const char *source = getenv("srcdir");
        char path[4096];
        snprintf(path, sizeof path, "%s/tests/nn/models/codebook-%s-1.safetensors",
                 source ? source : ".", lm_codebook_classifier_name(c));
        lm_codebook *codebook = lm_codebook_load(path);
        const lm_mat p = lm_codebook_probabilities(codebook, lm_bags_of_images(images));
        assert_int_equal(lm_codebook_classifier_of(codebook), c);
        assert_near(lm_value(lm_mean(lm_eq(lm_colwise_argmax(p), labels))), 1, 0);
        const lm_mat d = lm_codebook_divergences(codebook, lm_bags_of_images(images));
        assert_near(lm_get(d, 1, 0), 0.333869, 1e-4);
        lm_free(d), lm_free(p), lm_codebook_free(codebook);
    }
    lm_free(images), lm_free(labels);
}

static void bad_bags_are_refused(void **state)
{
    (void)state;
    const uint64_t in_use = lm_get_stats().bytes_in_use;
    const lm_mat images = striped(LM_F32, 1);
    const lm_bags bags = lm_bags_of_images(images);
    lm_codebook_options options = small_patches(2, 32);
    assert_refused(!lm_codebook_new(bags, WORDS, 0, NULL), LM_ERR_ARGUMENT, "need a layout");
    assert_refused(!lm_codebook_new(bags, WORDS, 0, &options), LM_ERR_SHAPE, "the window spans 4");
    options = small_patches(SIDE, SIDE + 1);
    assert_refused(!lm_codebook_new(bags, WORDS, 0, &options), LM_ERR_SHAPE, "72");

    const int64_t falling[] = {0, 61, 60}, whole[] = {0, 60};
    assert_refused(!lm_codebook_new(lm_bags_of_descriptors(images, falling, 2), WORDS, 0, NULL),
                   LM_ERR_ARGUMENT, "must rise from 0 to the 60");
    const lm_bags one = lm_bags_of_descriptors(images, whole, 1);
    lm_codebook *codebook = lm_codebook_new(one, WORDS, CLASSES, NULL);
    assert_refused(!lm_valid(lm_codebook_fingerprints(codebook, bags)), LM_ERR_ARGUMENT,
                   "takes descriptors");
    assert_refused(!lm_valid(lm_codebook_probabilities(codebook, one)), LM_ERR_ARGUMENT,
                   "no classifier");
    assert_fails(train(codebook, one, LM_CODEBOOK_KL, -1, false), LM_ERR_SHAPE, "60 labels");
    assert_fails(lm_codebook_train(codebook, one, LM_NONE, NULL, NULL), LM_ERR_ARGUMENT,
                 "needs labels");
    assert_ok(lm_set(images, 5, 9, 2));
    assert_fails(train(codebook, one, LM_CODEBOOK_NO_CLASSIFIER, -1, false), LM_ERR_ARGUMENT,
                 "Gaussian");
    assert_ok(lm_set(images, 5, 9, NAN));
    assert_refused(!lm_valid(lm_codebook_fingerprints(codebook, one)), LM_ERR_NOT_FINITE,
                   "value 5 of sample 9 is NaN");
    lm_free(images), lm_codebook_free(codebook);
    assert_int_equal(lm_get_stats().bytes_in_use, in_use);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bags_may_be_empty_or_larger_than_a_piece),
        cmocka_unit_test(an_image_is_the_bag_of_its_patches),
        cmocka_unit_test(memory_does_not_grow_with_the_patches),
        cmocka_unit_test(both_classifiers_tell_stripes_apart),
        cmocka_unit_test(kl_measures_from_the_class_means_and_fits_its_sharpness),
        cmocka_unit_test(a_resumed_run_ends_as_an_unbroken_one),
        cmocka_unit_test(version_1_files_still_load),
        cmocka_unit_test(bad_bags_are_refused),
    };
    return HARNESS_RUN(argv, tests);
}
