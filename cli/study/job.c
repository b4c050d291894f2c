#include "job.h"

#include "progress.h"

#define FIELD(member) LMC_FIELD(cli_job, member)

const lmc_field cli_job_flags[] = {
    {FIELD(test), .value = "DATA", .parse = cli_as_input,
     .help = "Samples to score the model on, which it does not learn from"},
    {FIELD(output), .flag = "output,o", .value = "MODEL",
     .help = "Save the model as this safetensors file"},
    {FIELD(seed), .help = "Decides everything random"},
    {FIELD(quiet), .flag = "quiet,q", .help = "Show no progress"},
    {FIELD(type), .flag = "precision", .least = LM_F32, .choices = "f32|f64",
     .help =
         "The model's numbers (default: f32; f64 for arrays of f64 or of integers wider than 16 "
         "bits, and for the tables of an autoencoder or a cnn)"},

    {FIELD(target), .value = "COL",
     .help = "The column of labels, by name or by number from 1 (default: the last)"},
    {FIELD(columns), .value = "A,B",
     .help = "The columns of inputs, by name or by number from 1 (default: all the others)"},
    {FIELD(ignore), .value = "A,B", .help = "Columns to leave out"},
    {FIELD(text_columns), .value = "A,B", .help = "Columns of numbers that name categories"},
    {FIELD(missing), .choices = "error|drop|mean",
     .help =
         "What a missing value does: stop the run, drop its row, or count as its column's mean"},
    {FIELD(bits), LMC_AT_LEAST(1),
     .help = "The most bits in a number's thermometer code (default: 25)"},
    {FIELD(no_labels), .help = "The data has none: the last column is an input too"},
    {FIELD(drop_duplicates), .help = "Train on only the first of equal rows"},

    {FIELD(labels), .value = "FILE", .parse = cli_as_input,
     .help = "The labels of DATA: an array, or a text file with one on each line"},
    {FIELD(test_labels), .value = "FILE", .parse = cli_as_input,
     .help = "The labels of the test samples"},
    {FIELD(label_map), .value = "FILE",
     .help =
         "A table of labels and the classes that they become; the label * stands for all others"},
    {FIELD(cap_per_label), LMC_AT_LEAST(1),
     .help = "Train on at most N samples of each label, drawn at random before any mapping"},
    {FIELD(by_label),
     .help = "Also score each label before its mapping, and those seen and unseen in training"},

    {FIELD(checkpoint), .value = "FILE",
     .help = "Where Ctrl-C saves the run (default: MODEL.checkpoint, or lazymat.checkpoint)"},
    {FIELD(resume), .help = "Go on from the checkpoint; give the other arguments again"},
    {FIELD(log), .value = "FILE.csv", .help = "Write a line of figures after each epoch"},
    {FIELD(folds), LMC_AT_LEAST(2),
     .help = "Cross-validate on N folds, which share out each class evenly"},
    {FIELD(pictures), .value = "DIR", .help = "Draw what the model has learned into this folder"},
    {FIELD(sample_steps), LMC_AT_LEAST(1), .help = "With --pictures, Gibbs steps for samples.png"},
    {FIELD(image_size), .value = "N|HxW", .parse = cli_as_size,
     .help = "Resize the images of a folder"},
    {FIELD(all_samples),
     .help = "Under mpirun, keep all samples in each process, which then need not send any"},
    {FIELD(stack), .value = "MODEL",
     .help = "Take the RBMs of a saved net, and train only a classifier"},
    {0}};

cli_job cli_job_defaults(void)
{
    return (cli_job){.table = lm_table_defaults(),
                     .descent = lm_train_defaults(),
                     .units = lm_rbm_defaults(),
                     .cd = lm_cd_defaults(),
                     .sample_steps = 1000};
}

void cli_parse_job(int argc, char **argv, const char *doc, const cli_group *groups, cli_job *job)
{
    const char *const *operands = cli_parse(argc, argv, "DATA", doc, groups);
    if (!operands[0])
        cli_refuse("DATA is missing");
    if (operands[1])
        cli_refuse("'%s' is a second DATA: test data goes after --test", operands[1]);
    job->data = cli_input(operands[0]);
    cli_check_name(job->output, "safetensors", "a model is a .safetensors file");
    cli_check_name(job->checkpoint, "safetensors", "a checkpoint is a model's file");
    cli_check_name(job->log, "csv|txt", "--log writes CSV");
    if (job->target && job->labels && lm_data_kind_of(job->data) != LM_DATA_IMAGES)
        cli_refuse("choose one of --target and --labels");
    if (job->columns && job->ignore)
        cli_refuse("choose one of --columns and --ignore");
    if (job->no_labels && (job->labels || job->test_labels || job->target || job->label_map ||
                           job->cap_per_label || job->by_label))
        cli_refuse("--no-labels goes with no other option about labels");
    cli_need("by-label", job->test || job->folds, "--test or --folds");
    cli_need("sample-steps", job->pictures, "--pictures");
}

void cli_settle_machine(cli_job *job, const cli_sizes *hidden)
{
    const lm_cd_options *cd = &job->cd, usual = lm_cd_defaults();
    const bool gaussian = job->units.visible == LM_GAUSSIAN_UNITS;
    cli_need("deviation|learn-deviations", gaussian, "--visible gaussian");
    cli_need("min-deviation", cd->learn_deviations, "--learn-deviations");
    cli_need("bits", !gaussian, "binary units: Gaussian ones take standardised numbers");
    if (cd->sparsity_goal != usual.sparsity_goal || cd->sparsity_cost != usual.sparsity_cost ||
        cd->sparsity_bias_cost != usual.sparsity_bias_cost ||
        cd->sparsity_decay != usual.sparsity_decay)
        cli_need("sparsity-goal|sparsity-cost|sparsity-bias-cost|sparsity-decay",
                 cd->sparsity != LM_NO_SPARSITY, "--sparsity soft or strict");
    job->units.seed = job->seed;
    job->shape = cli_format("%s --visible %s", cli_shape_of_layers(hidden),
                            gaussian ? "gaussian" : "binary");
    if (job->units.deviation > 0)
        job->shape = cli_format("%s --deviation %g", job->shape, job->units.deviation);
}

lm_examples_options cli_reading_options(const cli_job *job, bool test)
{
    lm_examples_options options = lm_examples_defaults();
    options.type = job->type;
    options.table = &job->table;
    options.missing = job->missing;
    options.labels_path = test ? job->test_labels : job->labels;
    if (!test) {
        options.label_column = job->target;
        options.columns = job->columns;
        options.ignore = job->ignore;
        options.text_columns = job->text_columns;
    }
    return options;
}

void cli_check_job_output(const cli_job *job, const char *path)
{
    cli_check_output(path, job->data, job->test);
    cli_check_output(path, job->labels, job->test_labels);
    cli_check_output(path, job->label_map, path == job->output ? NULL : job->stack);
}

int64_t cli_enough_epochs(int64_t usual, int64_t batch, int64_t samples)
{
    enum { FEWEST_STEPS = 2000 };
    const int64_t steps_per_epoch = (samples - 1) / batch + 1;
    return usual * steps_per_epoch < FEWEST_STEPS ? (FEWEST_STEPS - 1) / steps_per_epoch + 1
                                                  : usual;
}

lm_train_options cli_train_options(const cli_job *job, int64_t samples)
{
    lm_train_options descent = job->descent;
    if (!cli_given("epochs"))
        descent.epochs = cli_enough_epochs(descent.epochs, descent.batch, samples);
    descent.seed = job->seed;
    descent.progress = cli_watch;
    if (lm_get_device() == LM_CPU)
        descent.report_every = 10; /* reports cost nothing there, and Ctrl-C waits for one */
    return descent;
}

const char *cli_shape_of_layers(const cli_sizes *hidden)
{
    const char *text = "--hidden ";
    for (int k = 0; k < hidden->count; k++)
        text = cli_format("%s%s%" PRId64, text, k > 0 ? "," : "", hidden->of[k]);
    return text;
}
