/* A tiny run of each kind of model: read, make, train to a checkpoint, save,
 * load, train on, predict, save and free. */
#include <string.h>

#include <lazymat/cnn.h>
#include <lazymat/codebook.h>
#include <lazymat/gp.h>
#include <lazymat/scene.h>

#include "tests/faults/scenarios.h"
#include "tests/scene/memory.h"

enum { SAMPLES = 6, SIDE = 4, PIXELS = SIDE * SIDE, CLASSES = 2 };

static const lm_image_layout layout = {SIDE, SIDE, 1, false};
static const int64_t hidden[] = {3, 2};

typedef struct {
    void *(*make)(void);
    lm_status (*train)(void *model, const lm_train_options *options);
    lm_status (*use)(void *model);
    lm_status (*save)(const void *model, const char *path);
    void *(*load)(const char *path);
    void (*free)(void *model);
} model_kind;

#define KIND(name, prefix)                                                     \
    static lm_status save_##name(const void *m, const char *path)              \
    {                                                                          \
        return prefix##_save(m, path);                                         \
    }                                                                          \
    static void *load_##name(const char *path) { return prefix##_load(path); } \
    static void free_##name(void *m) { prefix##_free(m); }                     \
    static const model_kind name = {make_##name, train_##name, use_##name,     \
                                    save_##name, load_##name,  free_##name}

static const model_kind *kind;

static struct {
    lm_dataset *data;
    lm_mat x, labels, targets;
    lm_raster *scene, *truth;
    lm_rng *rng;
    void *model;
} own;

/* ---- The kinds ------------------------------------------------------------------------------ */

static void *make_autoencoder(void) { return lm_autoencoder_new(own.x, hidden, 2, NULL); }

static lm_status train_autoencoder(void *model, const lm_train_options *options)
{
    TRY(lm_autoencoder_train_layers(model, own.x, options));
    lm_train_options whole = *options;
    whole.resume = false;
    return options->resume ? lm_autoencoder_train(model, own.x, &whole) : LM_OK;
}

static lm_status use_autoencoder(void *model)
{
    TRY(result(lm_autoencoder_reconstruct(model, own.x)));
    TRY(result(lm_autoencoder_errors(model, own.x)));
    return result_number(lm_autoencoder_mse(model, own.x));
}

KIND(autoencoder, lm_autoencoder);

static void *make_net(void)
{
    lm_net *made_net = lm_net_new(LM_F32, PIXELS, 1);
    if (made_net && !lm_net_add_dense(made_net, 3, LM_RELU) &&
        !lm_net_add_dense(made_net, CLASSES, LM_SOFTMAX))
        return made_net;
    lm_net_free(made_net);
    return NULL;
}

static lm_status train_net(void *model, const lm_train_options *options)
{
    TRY(lm_net_train(model, LM_CROSS_ENTROPY, own.x, own.targets, options));
    if (!options->resume)
        return LM_OK;
    lm_trainer *trainer = lm_trainer_new(model, LM_CROSS_ENTROPY, own.x, own.targets, NULL);
    lm_status status = made(trainer);
    if (!status && !(status = lm_trainer_set_rate(trainer, 0.01)))
        status = lm_trainer_step(trainer);
    lm_trainer_free(trainer);
    return status;
}

static lm_status use_net(void *model)
{
    TRY(result(lm_net_predict(model, own.x)));
    return result_number(lm_net_loss(model, LM_CROSS_ENTROPY, own.x, own.targets));
}

KIND(net, lm_net);

static void *make_logistic(void) { return lm_logistic_new(own.x, CLASSES, NULL); }

static lm_status train_logistic(void *model, const lm_train_options *options)
{
    return lm_logistic_train(model, own.x, own.labels, options);
}

static lm_status use_logistic(void *model)
{
    TRY(result(lm_logistic_probabilities(model, own.x)));
    TRY(result(lm_principal_components(own.x, 2)));
    return result(lm_confusion(own.labels, own.labels, CLASSES));
}

KIND(logistic, lm_logistic);

static void *make_rbm(void)
{
    lm_rbm_options options = lm_rbm_defaults();
    options.visible = LM_GAUSSIAN_UNITS;
    return lm_rbm_new(own.x, 3, &options);
}

static lm_status train_rbm(void *model, const lm_train_options *options)
{
    lm_cd_options cd = lm_cd_defaults();
    cd.persistent = cd.learn_deviations = true;
    cd.sparsity = LM_SOFT_SPARSITY;
    cd.held_out = own.x;
    return lm_rbm_train(model, own.x, &cd, options);
}

static lm_status use_rbm(void *model)
{
    TRY(result(lm_rbm_reconstruct(model, own.x)));
    return result(lm_rbm_free_energy(model, own.x));
}

KIND(rbm, lm_rbm);

static void *make_dbn(void)
{
    lm_dbn_options options = lm_dbn_defaults();
    options.label_units = true;
    return lm_dbn_new(own.x, hidden, 2, CLASSES, &options);
}

static lm_status train_dbn(void *model, const lm_train_options *options)
{
    lm_dbn_train_options stages = lm_dbn_train_defaults();
    stages.classifier_epochs = 1;
    return lm_dbn_train(model, own.x, own.labels, &stages, options);
}

static lm_status use_dbn(void *model)
{
    TRY(result(lm_dbn_reconstruct(model, own.x)));
    TRY(lm_rng_set_state(own.rng, (lm_rng_state){0}));
    TRY(result(lm_dbn_sample(model, own.x, 1, own.rng)));
    return result(lm_dbn_probabilities(model, own.x));
}

KIND(dbn, lm_dbn);

static void *make_codebook(void)
{
    lm_codebook_options options = lm_codebook_defaults();
    options.layout = layout;
    options.window = (lm_sliding_window){.height = 3, .width = 3};
    return lm_codebook_new(lm_bags_of_images(own.x), 3, CLASSES, &options);
}

static lm_status train_codebook(void *model, const lm_train_options *options)
{
    lm_codebook_train_options stages = lm_codebook_train_defaults();
    stages.max_descriptors = SAMPLES;
    stages.classifier_epochs = 1;
    return lm_codebook_train(model, lm_bags_of_images(own.x), own.labels, &stages, options);
}

static lm_status use_codebook(void *model)
{
    TRY(result(lm_codebook_divergences(model, lm_bags_of_images(own.x))));
    return result(lm_codebook_probabilities(model, lm_bags_of_images(own.x)));
}

KIND(codebook, lm_codebook);

static void *make_cnn(void)
{
    lm_cnn_options options = lm_cnn_defaults();
    options.distortion = (lm_distortion){.shift = 1, .elastic = 0.5, .smoothness = 1};
    return lm_cnn_new(own.x, layout, CLASSES, "sobel, conv 2 3 same relu, maxpool 2, dropout 0.1",
                      &options);
}

static lm_status train_cnn(void *model, const lm_train_options *options)
{
    return lm_cnn_train(model, own.x, own.labels, options);
}

static lm_status use_cnn(void *model) { return result(lm_cnn_probabilities(model, own.x)); }

KIND(cnn, lm_cnn);

static void *make_scene(void)
{
    lm_scene_options options = lm_scene_defaults();
    options.window = options.hidden = 3;
    options.levels = 1;
    options.cap_per_label = SAMPLES / CLASSES;
    return lm_scene_new(own.scene, own.truth, &options);
}

static lm_status train_scene(void *model, const lm_train_options *options)
{
    return lm_scene_train(model, own.scene, own.truth, options);
}

static lm_status use_scene(void *model)
{
    TRY(result(lm_scene_confusion(model, own.scene, own.truth)));
    return written("map.tif", lm_scene_map(model, own.scene, old_file("map.tif"), NULL));
}

KIND(scene, lm_scene);

static lm_gp *new_gp(int64_t inducing)
{
    lm_gp_options options = lm_gp_defaults();
    options.mean = "const";
    options.covariance = "seard + lin * rqiso";
    options.standardize = true;
    options.block = 3;
    options.inducing = inducing;
    options.input_names = (const char *[]){"a", "b"};
    options.target_name = "y";
    return lm_gp_new(lm_block(own.x, 0, 0, 2, SAMPLES - 2), lm_block(own.x, 2, 0, 1, SAMPLES - 2),
                     &options);
}

static void *make_gp(void) { return new_gp(0); }
static void *make_sparse_gp(void) { return new_gp(2); }

static lm_status train_gp(void *model, const lm_train_options *options)
{
    lm_gp_fit_options fit = lm_gp_fit_defaults();
    fit.iterations = fit.restarts = 1;
    fit.subset = 3;
    if (!options->resume)
        return lm_gp_fit(model, &fit);
    double nll;
    TRY(lm_gp_nll(model, &nll, NULL, 0));
    return lm_gp_add_points(model, lm_block(own.x, 0, SAMPLES - 2, 2, 2),
                            lm_block(own.x, 2, SAMPLES - 2, 1, 2));
}

static lm_status both_results(lm_mat first, lm_mat second)
{
    lm_status status = result_in(first);
    if (!status)
        status = result_in(second);
    lm_free(first);
    lm_free(second);
    return status;
}

static lm_status use_gp(void *model)
{
    const lm_mat points = lm_block(own.x, 3, 0, 2, 3);
    lm_mat mean, variance;
    double rmse, nlpd;
    TRY(lm_gp_predict(model, points, LM_GP_NOISY, &mean, &variance));
    TRY(both_results(mean, variance));
    TRY(lm_gp_predict_gradients(model, points, &mean, &variance));
    TRY(both_results(mean, variance));
    TRY(lm_rng_set_state(own.rng, (lm_rng_state){0}));
    TRY(result(lm_gp_sample(model, points, LM_GP_NOISY, 2, own.rng)));
    TRY(lm_gp_score(model, points, lm_row(points, 0), &rmse, &nlpd));
    return result_number(rmse + nlpd);
}

KIND(gp, lm_gp);
static const model_kind sparse_gp = {make_sparse_gp, train_gp, use_gp, save_gp, load_gp, free_gp};

/* ---- The run -------------------------------------------------------------------------------- */

static bool stop(const lm_progress *progress, void *context)
{
    return (void)progress, (void)context, false;
}

static bool go_on(const lm_progress *progress, void *context)
{
    return (void)progress, (void)context, true;
}

/* A failed run has moved the weights, so another try starts over. The model that it left must
 * still be safe to use, if only to say that it is not trained. */
static lm_status train(bool resume)
{
    lm_train_options options = lm_train_defaults();
    options.epochs = 1;
    options.batch = 4;
    options.report_every = 1;
    options.progress = resume ? go_on : stop;
    options.resume = resume;
    if (own.model) {
        kind->use(own.model);
        restart_step();
        kind->free(own.model);
    }
    TRY(made(own.model = resume ? kind->load("checkpoint") : kind->make()));
    return kind->train(own.model, &options);
}

static double brightness(int band, int y, int x) { return (band + y * 7 + x * x * 3) % 11; }
static double land_cover(int band, int y, int x)
{
    return (void)band, (void)y, 1 + (x >= SIDE / 2);
}

static void run(void)
{
    if (kind == &scene) {
        STEP(made(own.scene = open_in_memory("scene",
                                             (memory_raster){SIDE, SIDE, 1, .value = brightness})));
        STEP(made(own.truth = open_in_memory("truth",
                                             (memory_raster){SIDE, SIDE, 1, .value = land_cover})));
    } else {
        STEP(made(own.data = lm_dataset_read("x.npy", NULL)));
        own.x = lm_dataset_samples(own.data);
        STEP(hold(&own.labels, lm_read_labels("labels.csv", LM_F32)));
        STEP(hold(&own.targets, lm_one_hot(own.labels, CLASSES, LM_F32)));
        STEP(made(own.rng = lm_rng_new(0)));
    }
    STEP(train(false));
    STEP(written("checkpoint", kind->save(own.model, old_file("checkpoint"))));
    kind->free(own.model);
    own.model = NULL;
    STEP(train(true));
    STEP(kind->use(own.model));
    STEP(written("model", kind->save(own.model, old_file("model"))));
}

static void release(void)
{
    kind->free(own.model);
    lm_rng_free(own.rng);
    lm_raster_free(own.scene);
    lm_raster_free(own.truth);
    lm_dataset_free(own.data);
    memset(&own, 0, sizeof own);
}

static scenario scenario_of(const model_kind *chosen)
{
    float pixels[SAMPLES * PIXELS];
    for (int k = 0; k < SAMPLES * PIXELS; k++)
        pixels[k] = (float)(k * k % 13) / 13;
    put_npy("x.npy", "<f4", false, "(6, 16)", pixels, sizeof pixels);
    put_text("labels.csv", "label\n0\n1\n1\n0\n1\n0\n");
    kind = chosen;
    return (scenario){.run = run, .release = release};
}

scenario autoencoder_run(void) { return scenario_of(&autoencoder); }
scenario net_run(void) { return scenario_of(&net); }
scenario logistic_run(void) { return scenario_of(&logistic); }
scenario rbm_run(void) { return scenario_of(&rbm); }
scenario dbn_run(void) { return scenario_of(&dbn); }
scenario codebook_run(void) { return scenario_of(&codebook); }
scenario cnn_run(void) { return scenario_of(&cnn); }
scenario scene_run(void) { return scenario_of(&scene); }
scenario gp_run(void) { return scenario_of(&gp); }
scenario sparse_gp_run(void) { return scenario_of(&sparse_gp); }
