#include "train.h"

#include "files.h"
#include "watch.h"

static const cli_command kinds[] = {{"autoencoder", cli_train_autoencoder},
                                    {"cnn", cli_train_cnn},
                                    {"codebook", cli_train_codebook},
                                    {"dbn", cli_train_dbn},
                                    {"gp", cli_train_gp},
                                    {"rbm", cli_train_rbm},
                                    {"scene", cli_train_scene},
                                    {0}};

static const cli_menu menu = {
    .noun = "kind of model",
    .usage = "KIND DATA [OPTION...]",
    .help = "Train a model on DATA, a file with one sample per row.\n\n"
            "Kinds (lazymat train KIND --help lists the options of each):\n"
            "  autoencoder    a network that learns to give back its input\n"
            "  rbm            a restricted Boltzmann machine, which learns features\n"
            "  dbn            a deep belief net: a stack of RBMs with a classifier\n"
            "  codebook       a bag of visual words from an RBM, which classifies images\n"
            "  cnn            a convolutional network, which classifies images\n"
            "  scene          a land-cover classifier, from a GeoTIFF and labelled pixels\n"
            "  gp             regression by an exact Gaussian process"
            "\vExample:\n"
            "  lazymat train autoencoder train.npy --test test.npy --hidden 1000,500 \\\n"
            "      --epochs 3 --seed 1 -o model.safetensors",
    .commands = kinds,
};

bool cli_train(int argc, char **argv) { return cli_dispatch(&menu, argc, argv); }

/* ---- The options of every kind -------------------------------------------------------------- */

enum { LABELS = 256, TEST, TEST_LABELS, EPOCHS, SEED, PRECISION };

static const struct argp_option job_options[] = {
    {"labels", LABELS, "FILE", 0, "The targets of DATA, for kinds that use them", 0},
    {"test", TEST, "DATA", 0, "Samples to score the model on, which it does not learn from", 0},
    {"test-labels", TEST_LABELS, "FILE", 0, "The targets of the test samples", 0},
    {"epochs", EPOCHS, "N", 0,
     "Passes over the data (default: 10, or as many as make 2000 steps on small data)", 0},
    {"seed", SEED, "N", 0, "Decides everything random (default: 0)", 0},
    {"precision", PRECISION, "f32|f64", 0,
     "The model's numbers (default: f32, or f64 if the data's type needs it)", 0},
    {"output", 'o', "MODEL", 0, "Save the model as this safetensors file", 0},
    {"quiet", 'q', NULL, 0, "Show no progress", 0},
    {0}};

static error_t parse_job(int key, char *text, struct argp_state *state)
{
    cli_job *job = state->input;
    switch (key) {
    case LABELS:
        job->labels = cli_input(text);
        break;
    case TEST:
        job->test = cli_input(text);
        break;
    case TEST_LABELS:
        job->test_labels = cli_input(text);
        break;
    case EPOCHS:
        job->epochs = cli_count(state, "--epochs", text);
        break;
    case SEED:
        job->seed = cli_unsigned(state, "--seed", text);
        break;
    case PRECISION:
        job->type = cli_choice(state, "--precision", text, "f32|f64") == 0 ? LM_F32 : LM_F64;
        break;
    case 'o':
        job->output = text;
        break;
    case 'q':
        job->quiet = true;
        break;
    case ARGP_KEY_ARG:
        if (job->data)
            argp_error(state, "'%s' is a second DATA: test data goes after --test", text);
        job->data = cli_input(text);
        break;
    case ARGP_KEY_END:
        if (!job->data)
            argp_error(state, "DATA is missing");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp cli_raster_job_argp = {
    .options = job_options, .parser = parse_job, .args_doc = "DATA"};

/* Samples may be in a table, and test labels belong to other samples. */
static error_t parse_job_on_samples(int key, char *text, struct argp_state *state)
{
    cli_job *job = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &job->table;
    if (key == ARGP_KEY_END && job->data && job->test_labels && !job->test)
        argp_error(state, "--test-labels needs --test");
    return parse_job(key, text, state);
}

const struct argp cli_job_argp = {.options = job_options,
                                  .parser = parse_job_on_samples,
                                  .args_doc = "DATA",
                                  .children = cli_table_children};

/* ---- The options of gradient descent -------------------------------------------------------- */

enum { BATCH = 256, OPTIMIZER, RATE, SCHEDULE, MOMENTUM };

static const struct argp_option descent_options[] = {
    {"optimizer", OPTIMIZER, "sgd|adam", 0, "How weights follow gradients (default: adam)", 0},
    {"batch", BATCH, "N", 0, "Samples in a minibatch (default: 128)", 0},
    {"rate", RATE, "X", 0, "The learning rate (default: one that suits the layers' sizes)", 0},
    {"schedule", SCHEDULE, "constant|cosine", 0,
     "Keep the rate, or lower it to 0 over the run (default: cosine)", 0},
    {"momentum", MOMENTUM, "X", 0, "From 0 to below 1 (default: 0.9)", 0},
    {0}};

static error_t parse_descent(int key, char *text, struct argp_state *state)
{
    lm_train_options *options = state->input;
    switch (key) {
    case BATCH:
        options->batch = cli_count(state, "--batch", text);
        break;
    case OPTIMIZER:
        options->optimizer = (lm_optimizer)cli_choice(state, "--optimizer", text, "sgd|adam");
        break;
    case SCHEDULE:
        options->schedule = (lm_schedule)cli_choice(state, "--schedule", text, "constant|cosine");
        break;
    case RATE:
        options->rate = cli_positive(state, "--rate", text);
        break;
    case MOMENTUM:
        options->momentum = cli_fraction(state, "--momentum", text);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp cli_descent_argp = {.options = descent_options, .parser = parse_descent};
const struct argp cli_steps_argp = {.options = descent_options + 1, .parser = parse_descent};

int64_t cli_enough_epochs(int64_t usual, int64_t batch, int64_t samples)
{
    enum { FEWEST_STEPS = 2000 };
    const int64_t steps_per_epoch = (samples - 1) / batch + 1;
    return usual * steps_per_epoch < FEWEST_STEPS ? (FEWEST_STEPS - 1) / steps_per_epoch + 1
                                                  : usual;
}

lm_train_options cli_train_options(const cli_job *job, lm_train_options descent, int64_t samples)
{
    descent.epochs =
        job->epochs ? job->epochs : cli_enough_epochs(descent.epochs, descent.batch, samples);
    descent.seed = job->seed;
    descent.progress = cli_watch;
    if (lm_get_device() == LM_CPU)
        descent.report_every = 10; /* reports cost nothing there, and Ctrl-C waits for one */
    return descent;
}
