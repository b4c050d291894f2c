#include "train.h"

#include "files.h"
#include "progress.h"

static const cli_command kinds[] = {
    {"autoencoder", cli_train_autoencoder}, {"gp", cli_train_gp}, {0}};

static const cli_menu menu = {
    .noun = "kind of model",
    .usage = "KIND DATA [OPTION...]",
    .help = "Train a model on DATA, a file with one sample per row.\n\n"
            "Kinds (lazymat train KIND --help lists the options of each):\n"
            "  autoencoder    a network that learns to give back its input\n"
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
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &job->table;
        break;
    case LABELS:
        job->labels = text;
        break;
    case TEST:
        job->test = text;
        break;
    case TEST_LABELS:
        job->test_labels = text;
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
        job->data = text;
        break;
    case ARGP_KEY_END:
        if (!job->data)
            argp_error(state, "DATA is missing");
        if (job->test_labels && !job->test)
            argp_error(state, "--test-labels needs --test");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp cli_job_argp = {.options = job_options,
                                  .parser = parse_job,
                                  .args_doc = "DATA",
                                  .children = cli_table_children};

bool cli_read_job(const cli_job *job, lm_dataset **data, lm_dataset **test)
{
    *test = NULL;
    *data = cli_read_samples(job->data, &job->table, job->type, 0, NULL);
    if (!*data || !job->test)
        return *data != NULL;
    const lm_mat samples = lm_dataset_samples(*data);
    *test =
        cli_read_samples(job->test, &job->table, lm_type_of(samples), lm_rows(samples), job->data);
    if (*test && lm_dataset_divisor(*test) != lm_dataset_divisor(*data))
        fprintf(stderr,
                "lazymat: warning: %s holds bytes, which are divided by 255, but %s does not\n",
                lm_dataset_divisor(*data) > 1 ? job->data : job->test,
                lm_dataset_divisor(*data) > 1 ? job->test : job->data);
    return *test != NULL;
}

/* ---- The options of gradient descent -------------------------------------------------------- */

enum { BATCH = 256, OPTIMIZER, RATE, SCHEDULE, MOMENTUM };

static const struct argp_option descent_options[] = {
    {"batch", BATCH, "N", 0, "Samples in a minibatch (default: 128)", 0},
    {"optimizer", OPTIMIZER, "sgd|adam", 0, "How weights follow gradients (default: adam)", 0},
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
        options->rate = cli_number(state, "--rate", text);
        if (options->rate <= 0)
            argp_error(state, "--rate must be above 0, not %s", text);
        break;
    case MOMENTUM:
        options->momentum = cli_number(state, "--momentum", text);
        if (options->momentum < 0 || options->momentum >= 1)
            argp_error(state, "--momentum must be from 0 to below 1, not %s", text);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp cli_descent_argp = {.options = descent_options, .parser = parse_descent};

lm_train_options cli_train_options(const cli_job *job, lm_train_options descent, int64_t samples)
{
    enum { FEWEST_STEPS = 2000 };
    const int64_t steps_per_epoch = (samples - 1) / descent.batch + 1;
    if (job->epochs)
        descent.epochs = job->epochs;
    else if (descent.epochs * steps_per_epoch < FEWEST_STEPS)
        descent.epochs = (FEWEST_STEPS - 1) / steps_per_epoch + 1;
    descent.seed = job->seed;
    descent.progress = job->quiet ? NULL : cli_show_progress;
    return descent;
}
