/* Any kind of network together with the preprocessing and the classes of its data, as the command
 * saves it; its scores; and cross-validation. Errors are reported as in nn.h. */
#ifndef LAZYMAT_MODEL_H
#define LAZYMAT_MODEL_H

#include <lazymat/cnn.h>
#include <lazymat/codebook.h>
#include <lazymat/examples.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Models --------------------------------------------------------------------------------- */

typedef enum {
    LM_MODEL_ANY = 0,
    LM_MODEL_NET = 1,
    LM_MODEL_AUTOENCODER = 2,
    LM_MODEL_LOGISTIC = 3,
    LM_MODEL_CNN = 4,
    LM_MODEL_RBM = 5,
    LM_MODEL_DBN = 6,
    LM_MODEL_CODEBOOK = 7
} lm_model_kind;

/* As lm_model_file_kind gives it, such as "dbn". NULL for LM_MODEL_ANY, and after the last. */
LM_API const char *lm_model_kind_name(lm_model_kind kind);

/* Load one, or start from zeros and fill it in. It owns what it points to. */
typedef struct {
    lm_model_kind kind;
    union { /* the one that `kind` names */
        void *any;
        lm_net *net;
        lm_autoencoder *autoencoder;
        lm_logistic *logistic;
        lm_cnn *cnn;
        lm_rbm *rbm;
        lm_dbn *dbn;
        lm_codebook *codebook;
    };
    lm_preprocessing *preprocessing;
    lm_classes *classes; /* or NULL */
    bool bare; /* its file had no preprocessing, so it got one that takes samples as they are */
    /* LM_OWN_SAMPLES makes lm_prepare keep only this member's part. It is not saved. */
    lm_cluster_use cluster;
} lm_model;

/* Frees what it holds, and leaves zeros. */
LM_API void lm_model_clear(lm_model *model);

/* The files are those of lm_dbn_save and its kin, with two more texts. Loading refuses another kind
 * than `kind`, unless that is LM_MODEL_ANY, and leaves zeros after a failure. */
LM_API lm_status lm_model_save(const lm_model *model, const char *path);
LM_API lm_status lm_model_load(lm_model *model, const char *path, lm_model_kind kind);

/* The same for a file that holds more: a new one to add to and write, and one that is open. */
LM_BUILDER lm_model_file *lm_model_to_file(const lm_model *model);
LM_API lm_status lm_model_from_file(lm_model *model, const lm_model_file *file);

/* ---- Running and scoring -------------------------------------------------------------------- */

/* Examples as a model takes them. */
typedef struct {
    lm_examples *examples;
    lm_mat samples;
    lm_bags bags;              /* the same, as a codebook takes them */
    const lm_classes *classes; /* the model's; NULL if it has none or the examples have no labels */
    lm_mat labels;             /* with classes: 1 x examples, f64, and -1 for an unknown class */

    /* For the options of making and training a model. With LM_OWN_SAMPLES, `samples` and `bags` are
     * only this member's part of the examples. `own_labels` is a view of the labels of `samples`.
     */
    lm_cluster_use cluster;
    lm_mat own_labels;
} lm_prepared;

/* Applies a model's preprocessing and classes, which is all that it needs to have yet. `data` takes
 * over the examples: clear it also after a failure. NULL examples pass on their error.
 *
 * For parts, all members of a cluster pass the same examples, which are best read `on_demand`. They
 * then also score and cross-validate together, and each gets the outcomes of all. Descriptors, and
 * fewer examples than members, are kept whole. */
LM_API lm_status lm_prepare(lm_prepared *data, const lm_model *model, lm_examples *examples);
LM_API void lm_prepared_clear(lm_prepared *data);

typedef enum {
    LM_RESULT_OUTPUTS = 0,         /* of an lm_net */
    LM_RESULT_PROBABILITIES = 1,   /* of each class */
    LM_RESULT_CODES = 2,           /* of the innermost or top layer, or a codebook's fingerprints */
    LM_RESULT_RECONSTRUCTIONS = 3, /* of the samples */
    LM_RESULT_ERRORS = 4           /* an f64 row of the reconstructions' mean squared errors */
} lm_result;

/* Whether it has that result, which is never an error; and a new matrix of it, with a column for
 * each example that `data` has the samples of. */
LM_API bool lm_model_gives(const lm_model *model, lm_result result);
LM_BUILDER lm_mat lm_model_apply(const lm_model *model, lm_result result, const lm_prepared *data);

/* A model that gives probabilities is scored by its accuracy, and needs labels. Any other is scored
 * by its errors of reconstruction. */
typedef struct {
    bool classified;
    lm_mat outcomes; /* a new f64 row: the class that each example was taken for, or its error */
    double score;    /* the share of right classes, or the mean error */
} lm_scores;

LM_API lm_status lm_model_score(const lm_model *model, const lm_prepared *data, lm_scores *scores);

/* ---- Cross-validation ----------------------------------------------------------------------- */

/* Start from zeros, and free the two matrices at the end, also after a failure. */
typedef struct {
    int64_t done;  /* folds */
    lm_scores all; /* each example's outcome comes from the model that did not learn from it */
    lm_mat each;   /* once all are done, an f64 row with the score of each fold */
    int64_t folds; /* these two are noted, so that a later call cannot mix two deals */
    uint64_t seed;
} lm_validation;

/* Sets the kind and the network of `model`, and trains that. `held_out` is only for watching,
 * and is whole in every member. */
typedef lm_status (*lm_fold_learner)(lm_model *model, const lm_prepared *training,
                                     const lm_prepared *held_out, void *context);

/* Deals the examples as lm_stratified_folds does. Each fold is scored by a model, and a
 * preprocessing with the options `coding`, that are learned from the other folds. If `learn` gives
 * another status than LM_OK, that is returned; a later call goes on with the same fold. */
LM_API lm_status lm_cross_validate(lm_validation *validation, const lm_prepared *data,
                                   int64_t folds, uint64_t seed, const lm_coding_options *coding,
                                   lm_fold_learner learn, void *context);

#ifdef __cplusplus
}
#endif

#endif
