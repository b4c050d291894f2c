/* The arguments that the kinds of `lazymat train` share. Each kind takes those that suit it. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include "flags.h"

/* Most members are named after their flags, which job.c describes. */
typedef struct {
    const char *data, *labels, *test, *test_labels, *output;
    uint64_t seed;
    lm_type type;
    bool quiet;

    const char *target, *columns, *ignore, *text_columns;
    lm_missing missing;
    lm_table_options table;
    int64_t bits;
    bool no_labels, drop_duplicates;

    const char *label_map;
    int64_t cap_per_label;
    bool by_label;

    lm_train_options descent;
    lm_rbm_options units;
    lm_cd_options cd;
    const char *checkpoint, *log, *pictures;
    bool resume, all_samples;
    int64_t folds, sample_steps;
    cli_size image_size;
    const char *stack; /* a saved model to train further, with its preprocessing and classes */

    /* From the kind. */
    const char *shape; /* the flags that shape the model, as text: a resumed run has the same */
} cli_job;

cli_job cli_job_defaults(void);

/* Groups for cli_parse: any of a job's flags, and the usual sets of them. */
extern const lmc_field cli_job_flags[];
#define CLI_JOB(heading, job, only)       \
    {                                     \
        heading, cli_job_flags, job, only \
    }
#define CLI_DESCENT(heading, job, only)                          \
    {                                                            \
        heading, lmc_train_options.fields, &(job)->descent, only \
    }
#define CLI_NETWORK(job)                                                                        \
    CLI_JOB("For every network:", job,                                                          \
            "test|precision|folds|pictures|image-size|seed|output|quiet|checkpoint|resume|log|" \
            "all-samples")
#define CLI_MACHINE(job)                                                     \
    CLI_DESCENT("Minibatches:", job, "epochs|batch|rate|schedule|momentum"), \
        {"Visible units:", lmc_rbm_options.fields, &(job)->units, NULL},     \
    {                                                                        \
        "Contrastive divergence:", lmc_cd_options.fields, &(job)->cd, NULL   \
    }
#define CLI_TABLES(job, more) \
    CLI_JOB("Tables:", job, "columns|ignore|missing|" more), CLI_TABLE_GROUP(&(job)->table)
#define CLI_CODED_TABLES(job) CLI_TABLES(job, "text-columns|target|no-labels|bits|drop-duplicates")
#define CLI_MACHINE_PICTURES "reconstructions.png|receptive_fields.png|samples.png|components.svg"
#define CLI_LABEL_FLAGS "labels|test-labels|label-map|cap-per-label"

/* cli_parse for a job, whose DATA it finds and whose flags it checks against each other. */
void cli_parse_job(int argc, char **argv, const char *doc, const cli_group *groups, cli_job *job);

/* After that, for the kinds that train RBMs: checks their flags, and gives the job its shape. */
void cli_settle_machine(cli_job *job, const cli_sizes *hidden);

/* How to read the job's data, or its test data. */
lm_examples_options cli_reading_options(const cli_job *job, bool test);

/* That a path, which may be NULL, can be written and is none of the job's inputs. */
void cli_check_job_output(const cli_job *job, const char *path);

/* The job's options of descent, with its seed, cli_watch, and the epochs for so many samples. */
lm_train_options cli_train_options(const cli_job *job, int64_t samples);

/* The usual number of epochs, or more if the data is so small that they make few steps. */
int64_t cli_enough_epochs(int64_t usual, int64_t batch, int64_t samples);

/* "--hidden 500,500", which starts most shapes. */
const char *cli_shape_of_layers(const cli_sizes *hidden);

/* Where a run stands; all zero is its start. Its checkpoint is the file of its unfinished model,
 * with the log and the folds so far. */
typedef struct {
    lm_model_file *file; /* of the checkpoint that it resumes */
    const char *log;     /* from that */
    lm_validation folds;
} cli_place;

/* Checks the job's outputs, names its checkpoint and, with --resume, opens that. */
cli_place cli_place_open(cli_job *job, const char *kind, int newest_version);

/* Removes the checkpoint of a resumed run that has gone well. */
void cli_place_close(const cli_job *job);

/* Ends the program after a run that failed or was stopped. It saves the model's file, which may be
 * NULL: as the checkpoint, or as the last good model of a run that diverged. */
_Noreturn void cli_give_up(const cli_job *job, const cli_place *place, lm_model_file *file);

#endif
