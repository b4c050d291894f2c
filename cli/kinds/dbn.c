/* lazymat train dbn. */
#include "study/study.h"

typedef struct {
    cli_job job;
    lm_dbn_options model;
    lm_dbn_train_options how;
    cli_sizes hidden;
} settings;

static const lmc_field flags[] = {
    {LMC_FIELD(settings, hidden), .value = "N[,N...]", .parse = cli_as_sizes,
     .help = "The layers' sizes from the bottom (default: 500,500,2000, or less for under 1500 "
             "samples)"},
    {LMC_FIELD(settings, job.descent.optimizer), .choices = "sgd|adam",
     .help = "How the weights of finetune or logistic follow gradients"},
    {0}};

static const char doc[] =
    "Train a deep belief net, a stack of RBMs with a classifier, on DATA: an IDX or .npy "
    "file with --labels, a table whose last column is the label, or a folder of images "
    "for each class. It prints the accuracy and a confusion matrix."
    "\vExample:\n"
    "  lazymat train dbn train-images-idx3-ubyte.gz \\\n"
    "      --labels train-labels-idx1-ubyte.gz --test t10k-images-idx3-ubyte.gz \\\n"
    "      --test-labels t10k-labels-idx1-ubyte.gz -o digits.safetensors";

static void check_stack(const settings *s, bool descends)
{
    const cli_job *job = &s->job;
    const lm_train_options *steps = &job->descent, usual = lm_train_defaults();
    if (cli_given("hidden") || s->model.label_units || cli_given("visible") || job->label_map ||
        job->image_size.height || job->bits || job->columns || job->text_columns || job->ignore ||
        job->type || job->missing == LM_MISSING_MEAN)
        cli_refuse("--stack has its own layers, precision, classes and coding of the data");
    if (cli_given("epochs") || cli_given("rate"))
        cli_refuse("--stack trains no RBM: give --classifier-epochs or --classifier-rate");
    if (cli_any_given(&s->job.units) || cli_any_given(&s->job.cd))
        cli_refuse("--stack trains no RBM, so it takes no option of units, CD or sparsity");
    if (!descends && (steps->batch != usual.batch || steps->schedule != usual.schedule ||
                      steps->momentum != usual.momentum))
        cli_refuse("with --stack, only finetune and logistic take options of minibatches");
    if (job->folds)
        cli_refuse("--folds cannot use --stack, which has already seen every fold");
}

static void settle(settings *s)
{
    const lm_dbn_classifier classifier = s->how.classifier;
    const bool descends = classifier == LM_DBN_FINETUNE || classifier == LM_DBN_LOGISTIC;
    cli_settle_machine(&s->job, &s->hidden);
    cli_need("classifier-epochs|classifier-rate|optimizer", descends,
             "--classifier finetune or logistic");
    cli_need("label-smoothing", classifier == LM_DBN_FINETUNE, "--classifier finetune");
    cli_need("no-labels", classifier == LM_DBN_NO_CLASSIFIER && !s->model.label_units,
             "--classifier none, and no --label-units");
    if (s->hidden.count > 64)
        cli_refuse("--hidden takes up to 64 sizes");
    if (s->job.stack)
        check_stack(s, descends);
    s->model.label_units |= classifier == LM_DBN_REGENERATE;
    s->how.pretrain = !s->job.stack;
    s->job.shape =
        cli_format("%s --classifier %s%s", s->job.shape, lm_dbn_classifier_name(classifier),
                   s->model.label_units ? " --label-units" : "");
}

static void *make(const void *context, const lm_prepared *data)
{
    const settings *s = context;
    lm_rbm_options units = s->job.units;
    lm_dbn_options options = s->model;
    units.cluster = data->cluster;
    options.rbm = &units;
    return lm_dbn_new(data->samples, cli_given("hidden") ? s->hidden.of : NULL, s->hidden.count,
                      data->classes ? lm_classes_count(data->classes) : 0, &options);
}

static lm_status train(const void *context, void *dbn, const lm_prepared *data,
                       const lm_prepared *held_out, lm_train_options steps)
{
    const settings *s = context;
    lm_cd_options cd = s->job.cd;
    lm_dbn_train_options how = s->how;
    how.cd = &cd;
    if (!cli_given("classifier-epochs"))
        how.classifier_epochs = cli_enough_epochs(how.classifier_epochs, steps.batch,
                                                  lm_examples_count(data->examples));
    if (held_out)
        cd.held_out = held_out->samples;
    if (held_out && held_out->classes && cli_count_strangers(held_out) == 0)
        how.held_out_labels = held_out->labels;
    return lm_dbn_train(dbn, data->samples, data->own_labels, &how, &steps);
}

void cli_train_dbn(int argc, char **argv)
{
    /* A checkpoint names the usual sizes by these, whatever the data makes of them. */
    settings s = {cli_job_defaults(), lm_dbn_defaults(), lm_dbn_train_defaults(),
                  .hidden = {{500, 500, 2000}, 3}};
    const cli_group groups[] = {{NULL, flags, &s, NULL},
                                {NULL, lmc_dbn_options.fields, &s.model, NULL},
                                {NULL, lmc_dbn_train_options.fields, &s.how, NULL},
                                CLI_JOB(NULL, &s.job, "stack|sample-steps"),
                                CLI_NETWORK(&s.job),
                                CLI_JOB("Labels:", &s.job, CLI_LABEL_FLAGS "|by-label"),
                                CLI_MACHINE(&s.job),
                                CLI_CODED_TABLES(&s.job),
                                {0}};
    cli_parse_job(argc, argv, doc, groups, &s.job);
    settle(&s);
    const cli_learner learner = {LM_MODEL_DBN,
                                 .classifies = s.how.classifier != LM_DBN_NO_CLASSIFIER,
                                 .make = make, .train = train, .pictures = CLI_MACHINE_PICTURES};
    cli_run_study(&s.job, &learner);
}
