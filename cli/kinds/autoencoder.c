/* lazymat train autoencoder. */
#include "study/study.h"

typedef struct {
    cli_job job;
    lm_autoencoder_options model;
    cli_sizes hidden;
    bool layerwise;
    int64_t finetune_epochs;
} settings;

static const lmc_field flags[] = {
    {LMC_FIELD(settings, hidden), .value = "N[,N...]", .parse = cli_as_sizes,
     .help =
         "The layers' sizes from the input to the code; the decoder mirrors them (default: 1000)"},
    {LMC_FIELD(settings, layerwise), .help = "Train one layer after another, each for --epochs"},
    {LMC_FIELD(settings, finetune_epochs), LMC_AT_LEAST(1),
     .help = "After --layerwise, train all layers together for N epochs"},
    {LMC_FIELD(settings, job.labels), .help = ""},
    {LMC_FIELD(settings, job.test_labels), .help = ""},
    {0}};

static const char doc[] =
    "Train a network to give back the samples in DATA, an IDX, .npy or CSV file (gzipped "
    "or not) with one sample per row. Bytes are pixels, and are scaled to 0..1. It prints "
    "the mean squared error per value."
    "\vExample:\n"
    "  lazymat train autoencoder train-images-idx3-ubyte.gz \\\n"
    "      --test t10k-images-idx3-ubyte.gz --hidden 1000 --epochs 3 \\\n"
    "      --pictures pictures -o digits.safetensors";

static void *make(const void *context, const lm_prepared *data)
{
    const settings *s = context;
    lm_autoencoder_options options = s->model;
    options.cluster = data->cluster;
    return lm_autoencoder_new(data->samples, s->hidden.of, s->hidden.count, &options);
}

static lm_status train(const void *context, void *model, const lm_prepared *data,
                       const lm_prepared *held_out, lm_train_options steps)
{
    (void)held_out;
    const settings *s = context;
    if (s->layerwise && (!steps.resume || lm_autoencoder_layers_unfinished(model))) {
        const lm_status status = lm_autoencoder_train_layers(model, data->samples, &steps);
        if (status || cli_stopped() || !s->finetune_epochs)
            return status;
        steps.resume = false;
    }
    if (s->finetune_epochs)
        steps.epochs = s->finetune_epochs;
    return lm_autoencoder_train(model, data->samples, &steps);
}

void cli_train_autoencoder(int argc, char **argv)
{
    settings s = {cli_job_defaults(), lm_autoencoder_defaults(), .hidden = {{1000}, 1}};
    const cli_group groups[] = {{NULL, flags, &s, NULL},
                                {NULL, lmc_autoencoder_options.fields, &s.model, NULL},
                                CLI_NETWORK(&s.job),
                                CLI_DESCENT("Gradient descent:", &s.job, NULL),
                                CLI_TABLES(&s.job, "text-columns"),
                                {0}};
    cli_parse_job(argc, argv, doc, groups, &s.job);
    if (s.job.labels || s.job.test_labels)
        cli_refuse("an autoencoder uses no labels");
    cli_need("finetune-epochs", s.layerwise, "--layerwise");
    s.model.seed = s.job.seed;
    s.job.shape =
        cli_format("%s --activation %s%s%s", cli_shape_of_layers(&s.hidden),
                   lm_activation_name(s.model.activation),
                   s.model.standardize ? " --standardize" : "", s.layerwise ? " --layerwise" : "");
    const cli_learner learner = {LM_MODEL_AUTOENCODER, .make = make, .train = train,
                                 .pictures = "reconstructions.png|receptive_fields.png"};
    cli_run_study(&s.job, &learner);
}
