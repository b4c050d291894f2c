/* A study is a whole run of `lazymat train` for a kind of network: reading and checking the data,
 * folds, checkpoints, the log, scores, pictures and the model's file. */
#ifndef CLI_STUDY_H
#define CLI_STUDY_H

#include "job.h"
#include "progress.h"

/* What a kind adds. Its `settings` are a struct that starts with the cli_job. */
typedef struct {
    lm_model_kind kind;
    bool classifies;
    void *(*make)(const void *settings, const lm_prepared *data);
    /* `steps` are for lm_cols(data->samples), and say whether to resume. `held_out` may be NULL.
     * Before a second run on the same model, ask cli_stopped. */
    lm_status (*train)(const void *settings, void *model, const lm_prepared *data,
                       const lm_prepared *held_out, lm_train_options steps);
    /* NULL, or how a kind that needs images finds them in the samples from `path`. */
    bool (*find_layout)(const lm_prepared *data, const char *path, lm_image_layout *layout);
    const char *pictures; /* the files that it draws, as in "filters.png|misread.csv" */
} cli_learner;

bool cli_run_study(cli_job *job, const cli_learner *learner);

/* ---- The data, in data.c -------------------------------------------------------------------- */

/* Finite examples that suit a kind, or NULL. `preprocessing` is NULL if there is none yet. */
lm_examples *cli_read_examples(const char *path, const lm_examples_options *options,
                               lm_model_kind kind, const lm_preprocessing *preprocessing);

/* How a table's columns become inputs. The result is NULL, or `options`. */
const lm_coding_options *cli_coding(const cli_job *job, lm_model_kind kind,
                                    lm_coding_options *options);

/* The samples whose label is of no class that the model has. */
int64_t cli_count_strangers(const lm_prepared *data);

/* The first gives the model its preprocessing and its classes, unless --stack brings them. */
bool cli_read_training(const cli_job *job, const cli_learner *learner, lm_model *model,
                       lm_prepared *data);
bool cli_read_test(const cli_job *job, const cli_learner *learner, const lm_model *model,
                   const lm_prepared *training, lm_prepared *test);

#endif
