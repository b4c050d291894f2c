/* lazymat train autoencoder, and lazymat predict on what it saves. */
#include <math.h>

#include "files.h"
#include "pictures.h"
#include "progress.h"
#include "train.h"

enum { MOST_HIDDEN = 128 };

typedef struct {
    cli_job job;
    lm_train_options descent;
    lm_autoencoder_options model;
    int64_t hidden[MOST_HIDDEN];
    int depth;
    bool layerwise;
    int64_t finetune_epochs;
    const char *pictures;
} settings;

enum { HIDDEN = 256, ACTIVATION, STANDARDIZE, LAYERWISE, FINETUNE_EPOCHS, PICTURES };

static const char activations[] = "identity|sigmoid|tanh|relu"; /* in lm_activation's order */

static const struct argp_option options[] = {
    {"hidden", HIDDEN, "N[,N...]", 0,
     "The layers' sizes from the input to the code; the decoder mirrors them (default: 1000)", 0},
    {"activation", ACTIVATION, "NAME", 0,
     "Of the hidden layers: identity, sigmoid, tanh or relu (default: tanh)", 0},
    {"standardize", STANDARDIZE, NULL, 0,
     "Scale each feature by its own deviation, for tables whose columns have different units", 0},
    {"layerwise", LAYERWISE, NULL, 0, "Train one layer after another, each for --epochs", 0},
    {"finetune-epochs", FINETUNE_EPOCHS, "N", 0,
     "After --layerwise, train all layers together for N epochs", 0},
    {"pictures", PICTURES, "DIR", 0, "Write reconstructions.png and receptive_fields.png there", 0},
    {0}};

static error_t parse(int key, char *text, struct argp_state *state)
{
    settings *s = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &s->job;
        state->child_inputs[1] = &s->descent;
        break;
    case HIDDEN:
        s->depth = cli_counts(state, "--hidden", text, s->hidden, MOST_HIDDEN);
        break;
    case ACTIVATION:
        s->model.activation = (lm_activation)cli_choice(state, "--activation", text, activations);
        break;
    case STANDARDIZE:
        s->model.standardize = true;
        break;
    case LAYERWISE:
        s->layerwise = true;
        break;
    case FINETUNE_EPOCHS:
        s->finetune_epochs = cli_count(state, "--finetune-epochs", text);
        break;
    case PICTURES:
        s->pictures = text;
        break;
    case ARGP_KEY_END:
        if (s->finetune_epochs && !s->layerwise)
            argp_error(state, "--finetune-epochs needs --layerwise");
        s->model.seed = s->job.seed;
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp_child children[] = {{&cli_job_argp, 0, "For every kind of model:", 1},
                                             {&cli_descent_argp, 0, "Gradient descent:", 2},
                                             {0}};

static const struct argp argp = {
    .options = options,
    .parser = parse,
    .children = children,
    .doc = "Train a network to give back the samples in DATA, an IDX or .npy file (gzipped or not) "
           "with one sample per row. Bytes are pixels, and are scaled to 0..1. It prints the "
           "device, the mean squared error per value, and the seconds that training took."
           "\vExample:\n"
           "  lazymat train autoencoder train-images-idx3-ubyte.gz \\\n"
           "      --test t10k-images-idx3-ubyte.gz --hidden 1000 --epochs 3 \\\n"
           "      --pictures pictures -o digits.safetensors",
};

static bool fit(const settings *s, lm_autoencoder *model, lm_mat samples)
{
    lm_train_options training = cli_train_options(&s->job, s->descent, lm_cols(samples));
    if (!s->layerwise)
        return lm_autoencoder_train(model, samples, &training) == LM_OK;
    if (lm_autoencoder_train_layers(model, samples, &training) != LM_OK)
        return false;
    training.epochs = s->finetune_epochs;
    return training.epochs == 0 || lm_autoencoder_train(model, samples, &training) == LM_OK;
}

static bool print_mse(const char *name, const lm_autoencoder *model, const lm_dataset *data)
{
    const double mse = lm_autoencoder_mse(model, lm_dataset_samples(data));
    if (isfinite(mse))
        printf("%s: %.6g\n", name, mse);
    else
        lm_raise(LM_ERR_DIVERGED, "%s could not be computed as a finite number", name);
    return isfinite(mse);
}

static bool draw(const cli_pictures *pictures, const lm_autoencoder *model, const lm_dataset *data)
{
    const lm_mat samples = lm_dataset_samples(data), originals = cli_samples_to_draw(samples);
    const lm_mat reconstructions = lm_autoencoder_reconstruct(model, originals);
    const bool ok =
        lm_valid(reconstructions) &&
        cli_draw_reconstructions(pictures, originals, reconstructions) &&
        cli_draw_fields(pictures, lm_net_weights(lm_autoencoder_net(model), 0), samples);
    lm_free(reconstructions);
    return ok;
}

static bool print_results(const lm_autoencoder *model, const lm_dataset *data,
                          const lm_dataset *test, double seconds)
{
    printf("device: %s\n", lm_get_device() == LM_GPU ? "gpu" : "cpu");
    return print_mse("train_mse", model, data) && (!test || print_mse("test_mse", model, test)) &&
           printf("seconds: %.3f\n", seconds) > 0;
}

static bool train(const settings *s, const lm_dataset *data, const lm_dataset *test)
{
    const cli_job *job = &s->job;
    cli_pictures pictures;
    if ((s->pictures && !cli_pictures_prepare(&pictures, s->pictures, data, job->data)) ||
        !cli_check_output(job->output, job->data, job->test))
        return false;

    const lm_mat samples = lm_dataset_samples(data);
    const double start = cli_now();
    lm_autoencoder *model = lm_autoencoder_new(samples, s->hidden, s->depth, &s->model);
    bool ok = model && fit(s, model, samples);
    const double seconds = cli_now() - start;
    if (ok) { /* one output's failure does not cost the others */
        ok &= !job->output || lm_autoencoder_save(model, job->output) == LM_OK;
        ok &= print_results(model, data, test, seconds);
        ok &= !s->pictures || draw(&pictures, model, test ? test : data);
    }
    lm_autoencoder_free(model);
    return ok;
}

bool cli_train_autoencoder(int argc, char **argv)
{
    settings s = {.descent = lm_train_defaults(),
                  .model = lm_autoencoder_defaults(),
                  .hidden = {1000},
                  .depth = 1};
    if (!cli_parse(&argp, argc, argv, &s))
        return false;
    if (s.job.labels || s.job.test_labels)
        fputs("lazymat: warning: an autoencoder does not use labels\n", stderr);
    lm_dataset *data, *test;
    const bool ok = cli_read_job(&s.job, &data, &test) && train(&s, data, test);
    lm_dataset_free(data);
    lm_dataset_free(test);
    return ok;
}

static bool predict(const cli_request *request, const lm_autoencoder *model, lm_mat samples)
{
    static const char *const mse[] = {"mse"};
    if (request->errors)
        return cli_write_prediction(request, lm_autoencoder_errors(model, samples), NULL, mse);
    if (request->codes)
        return cli_write_prediction(request, lm_autoencoder_encode(model, samples), "code", NULL);
    return cli_write_prediction(request, lm_autoencoder_reconstruct(model, samples), "x", NULL);
}

bool cli_predict_autoencoder(const cli_request *request)
{
    lm_autoencoder *model = lm_autoencoder_load(request->model);
    if (!model)
        return false;
    const lm_net *net = lm_autoencoder_net(model);
    lm_dataset *data = cli_read_samples(request->data, &request->table, lm_net_type(net),
                                        lm_net_inputs(net), request->model);
    const bool ok = data && predict(request, model, lm_dataset_samples(data));
    lm_dataset_free(data);
    lm_autoencoder_free(model);
    return ok;
}
