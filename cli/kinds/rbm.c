/* lazymat train rbm. */
#include "study/study.h"

typedef struct {
    cli_job job;
    int64_t hidden;
} settings;

static const lmc_field flags[] = {
    {LMC_FIELD(settings, hidden), LMC_AT_LEAST(1), .help = "Hidden units"}, {0}};

static const char doc[] =
    "Train a restricted Boltzmann machine on DATA: an IDX or .npy file, a table whose last "
    "column is a label, or a folder of images. Labels only colour a picture and balance "
    "the folds. It prints the mean squared error of reconstruction."
    "\vExample:\n"
    "  lazymat train rbm train-images-idx3-ubyte.gz \\\n"
    "      --test t10k-images-idx3-ubyte.gz --hidden 500 --persistent \\\n"
    "      --log log.csv --pictures pictures -o rbm.safetensors";

static void *make(const void *context, const lm_prepared *data)
{
    const settings *s = context;
    lm_rbm_options units = s->job.units;
    units.cluster = data->cluster;
    return lm_rbm_new(data->samples, s->hidden, &units);
}

static lm_status train(const void *context, void *rbm, const lm_prepared *data,
                       const lm_prepared *held_out, lm_train_options steps)
{
    const settings *s = context;
    lm_cd_options cd = s->job.cd;
    cd.held_out = held_out ? held_out->samples : LM_NONE;
    return lm_rbm_train(rbm, data->samples, &cd, &steps);
}

void cli_train_rbm(int argc, char **argv)
{
    settings s = {cli_job_defaults(), .hidden = 500};
    const cli_group groups[] = {{NULL, flags, &s, NULL},
                                CLI_JOB(NULL, &s.job, "sample-steps"),
                                CLI_NETWORK(&s.job),
                                CLI_JOB("Labels:", &s.job, CLI_LABEL_FLAGS),
                                CLI_MACHINE(&s.job),
                                CLI_CODED_TABLES(&s.job),
                                {0}};
    cli_parse_job(argc, argv, doc, groups, &s.job);
    cli_settle_machine(&s.job, &(cli_sizes){{s.hidden}, 1});
    const cli_learner learner = {LM_MODEL_RBM, .make = make, .train = train,
                                 .pictures = CLI_MACHINE_PICTURES};
    cli_run_study(&s.job, &learner);
}
