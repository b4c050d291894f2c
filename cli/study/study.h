/* A study is a whole run of `lazymat train` for a kind of network: reading and checking the data,
 * folds, checkpoints, the log, scores, pictures and the model's file. */
#ifndef CLI_STUDY_H
#define CLI_STUDY_H

#include <lazymat/plot.h>

#include "job.h"
#include "progress.h"

/* What a kind adds. Its `settings` are a struct that starts with the cli_job. */
typedef struct {
    lm_model_kind kind;
    bool classifies;
    void *(*make)(const void *settings, const lm_prepared *data);
    /* `steps` are for the data, and say whether to resume. `held_out` may be NULL.
     * Before a second run on the same model, ask cli_stopped. */
    lm_status (*train)(const void *settings, void *model, const lm_prepared *data,
                       const lm_prepared *held_out, lm_train_options steps);
    /* NULL, or how a kind that needs images finds them in the samples from `path`. */
    lm_image_layout (*find_layout)(const lm_prepared *data, const char *path);
    const char *pictures; /* the files that it draws, as in "filters.png|misread.csv" */
} cli_learner;

void cli_run_study(cli_job *job, const cli_learner *learner);

/* ---- The data, in data.c -------------------------------------------------------------------- */

/* Finite examples that suit a model, which may have no preprocessing yet. */
lm_examples *cli_read_examples(const char *path, const lm_examples_options *options,
                               const lm_model *model);

/* How a table's columns become inputs, or NULL for pixels. */
const lm_coding_options *cli_coding(const cli_job *job, lm_model_kind kind);

/* The samples whose label is of no class that the model has. */
int64_t cli_count_strangers(const lm_prepared *data);

/* The first gives the model its preprocessing and its classes, unless --stack brings them. */
void cli_read_training(const cli_job *job, const cli_learner *learner, lm_model *model,
                       lm_prepared *data);
void cli_read_test(const cli_job *job, const cli_learner *learner, const lm_model *model,
                   const lm_prepared *training, lm_prepared *test);

/* ---- What --pictures asks for, in pictures.c ------------------------------------------------ */

/* A new chart, with the labels of its axes. */
lm_plot *cli_plot(const char *title, const char *x, const char *y, int64_t width, int64_t height);

/* Draws the learner's pictures of a model. With none, it only checks that the data allows some of
 * them, and that those can be written. `training` gives the form of the images, and
 * `outcomes` are those of `data`. */
void cli_draw(const cli_job *job, const cli_learner *learner, const lm_prepared *training,
              const lm_model *model, const lm_prepared *data, lm_mat outcomes);

/* ---- How well a model did, in scores.c. A `name` is "train", "test" or "cv" ----------------- */

/* The results that every kind starts with: the device, and the size of the training data. */
void cli_print_device(void);
void cli_print_sizes(int64_t samples, int64_t inputs);

/* A class's name, or "(other)" if there is no such class. */
const char *cli_class_name(const lm_classes *classes, int64_t index);

/* NAME_accuracy or NAME_mse. False, with an error, if it is not finite. */
bool cli_print_score(const char *name, const lm_scores *scores);

/* The same for each fold, their standard deviation, and the score of all. */
bool cli_print_fold_scores(const lm_validation *folds);

/* The confusion matrix, with each class's recall and precision. */
void cli_print_confusion(const char *name, const lm_prepared *data, lm_mat outcomes);

/* The same in a map maker's terms, from lm_confusion's matrix. */
void cli_print_map_accuracy(const char *name, const lm_classes *classes, lm_mat confusion);

/* The recall of each label as the data has it, and of those that `training` has and lacks. */
void cli_print_by_label(const char *name, const lm_prepared *data, lm_mat outcomes,
                        const lm_examples *training);

/* ---- Predicting a row for each sample, in prediction.c -------------------------------------- */

/* That a model has what --codes or --errors asks for. `network` is NULL if it is none. */
void cli_check_result(const cli_request *request, const char *kind, const lm_model *network);

/* How to read the request's data. */
lm_examples_options cli_request_options(const cli_request *request);

/* Writes a result with a column for each example. Its rows have `names`, or else numbers after
 * `prefix`. In CSV, the columns to keep or a folder's file names come first, and then `labels`
 * unless that is NULL. */
void cli_write_prediction(const cli_request *request, const lm_examples *examples, lm_mat result,
                          const char *const *names, const char *prefix, const char *const *labels);

/* The names of a model's inputs, such as age and site=north; "" where the column has none. */
const char **cli_input_names(const lm_preprocessing *preprocessing, int64_t inputs);

#endif
