/* Restricted Boltzmann machines and deep belief nets.
 *
 * Samples, types, errors, labels, callbacks and checkpoints are as in nn.h. */
#ifndef LAZYMAT_RBM_H
#define LAZYMAT_RBM_H

#include <lazymat/nn.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Restricted Boltzmann machines ---------------------------------------------------------- */

/* Visible units v and binary hidden units h, with p(v, h) proportional to exp(-E). */
typedef struct lm_rbm lm_rbm;

typedef enum {
    LM_BINARY_UNITS = 0,  /* E = -a.v - b.h - h.W v, for data in 0..1 */
    LM_GAUSSIAN_UNITS = 1 /* E = sum (v - a)^2 / 2s^2 - b.h - h.W (v / s) */
} lm_visible_units;

/* Start from lm_rbm_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;              /* set by lm_rbm_defaults */
    uint64_t seed;            /* 0; decides the first weights */
    lm_visible_units visible; /* LM_BINARY_UNITS */
    double deviation; /* each Gaussian unit's first s; 0: the root of the data's mean variance */
    lm_cluster_use cluster; /* LM_SAME_SAMPLES */
} lm_rbm_options;

LM_API void lm_rbm_options_init(lm_rbm_options *options, size_t size);

static inline lm_rbm_options lm_rbm_defaults(void)
{
    lm_rbm_options options;
    lm_rbm_options_init(&options, sizeof options);
    return options;
}

/* An untrained RBM with small random weights. It takes its type and its number of visible units
 * from `data`, and starts a so that each visible unit has its mean. */
LM_BUILDER lm_rbm *lm_rbm_new(lm_mat data, int64_t hidden, const lm_rbm_options *options);
LM_API void lm_rbm_free(lm_rbm *rbm);

/* As it was made. */
LM_API lm_visible_units lm_rbm_visible_units(const lm_rbm *rbm);

/* Views: read them, write to them, and do not free them. W is hidden x visible, so its rows are
 * receptive fields; the others are columns. Only Gaussian units have deviations. */
LM_BUILDER lm_mat lm_rbm_weights(const lm_rbm *rbm);
LM_BUILDER lm_mat lm_rbm_visible_bias(const lm_rbm *rbm);
LM_BUILDER lm_mat lm_rbm_hidden_bias(const lm_rbm *rbm);
LM_BUILDER lm_mat lm_rbm_deviations(const lm_rbm *rbm);

/* New matrices, with a column for each column given: the features p(h = 1 | v); the mean of v given
 * h; one after the other; and the row of F(v) = -log sum_h exp(-E). */
LM_BUILDER lm_mat lm_rbm_hidden(const lm_rbm *rbm, lm_mat visible);
LM_BUILDER lm_mat lm_rbm_visible(const lm_rbm *rbm, lm_mat hidden);
LM_BUILDER lm_mat lm_rbm_reconstruct(const lm_rbm *rbm, lm_mat visible);
LM_BUILDER lm_mat lm_rbm_free_energy(const lm_rbm *rbm, lm_mat visible);

/* Gibbs sampling. Each column of `chains` is a visible state, which moves on in place: `steps`
 * times, h is drawn given v and then v given h. For pictures, lm_rbm_reconstruct smooths them.
 * The chains cannot be halves. */
LM_API lm_status lm_rbm_gibbs(const lm_rbm *rbm, lm_mat chains, int64_t steps, lm_rng *rng);

/* ---- Contrastive divergence ----------------------------------------------------------------- */

/* What stands for a layer's units in one phase. */
typedef enum {
    LM_USUAL_VALUES = 0,
    LM_PROBABILITIES = 1, /* for Gaussian units, their means */
    LM_SAMPLED_STATES = 2
} lm_unit_values;

/* A penalty for each hidden unit, from the running mean q of its activation p. It is subtracted
 * from the gradient of each of the unit's weights, times that weight's input, and of its bias. */
typedef enum {
    LM_NO_SPARSITY = 0,
    LM_SOFT_SPARSITY = 1, /* cost (q - goal) p (1 - p) */
    /* cost sgn(d) log|d|, with d = goal - q. The logarithm is bounded: within 0.01 of the goal, the
     * penalty falls to 0 in a straight line. */
    LM_STRICT_SPARSITY = 2
} lm_sparsity;

/* Start from lm_cd_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size; /* set by lm_cd_defaults */

    int64_t steps;       /* 1; the n of CD-n, up to 1000 */
    int64_t final_steps; /* 0; or the last epoch's n, towards which n moves evenly */
    bool persistent;     /* false; true: a batch of chains goes on from one step to the next */

    lm_unit_values positive_hidden; /* in the data's statistics; usually probabilities */
    lm_unit_values chain_hidden;    /* that drive the visible units; usually states */
    /* Usually probabilities, but states if the chains persist or deviations are learned. */
    lm_unit_values chain_visible;
    lm_unit_values negative_hidden; /* in the model's statistics; usually probabilities */

    double initial_momentum; /* 0.5, or the training options' momentum if that is lower */
    int64_t initial_epochs;  /* 2; after these, the training options' momentum holds */
    double l1, l2;           /* 0 and 0.0002; l1 sgn(W) + l2 W is subtracted from W's gradient */

    lm_sparsity sparsity;      /* LM_NO_SPARSITY */
    double sparsity_goal;      /* 0.1 */
    double sparsity_cost;      /* 0, which picks one to suit the penalty */
    double sparsity_bias_cost; /* 0.5; the biases' cost, as a share of the weights' */
    double sparsity_decay;     /* 0.5: q = decay q + (1 - decay) (the minibatch's mean of p) */

    bool learn_deviations; /* false; for Gaussian units */
    double min_deviation;  /* 0, which picks a share of the root of the data's mean variance */

    lm_mat held_out; /* LM_NONE; or samples for the held-out figures of lm_progress */
} lm_cd_options;

LM_API void lm_cd_options_init(lm_cd_options *options, size_t size);

static inline lm_cd_options lm_cd_defaults(void)
{
    lm_cd_options options;
    lm_cd_options_init(&options, sizeof options);
    return options;
}

/* Trains on shuffled minibatches with momentum, so the options' optimizer, beta2 and epsilon are
 * not used. Their seed also decides the sampled states. A report's loss is the mean squared
 * difference between the data and the chain's first reconstruction of it, for each visible unit;
 * beside persistent chains, the reconstruction is that of lm_rbm_reconstruct. LM_ERR_DIVERGED puts
 * back the weights with which that epoch began. */
LM_API lm_status lm_rbm_train(lm_rbm *rbm, lm_mat data, const lm_cd_options *cd,
                              const lm_train_options *options);
LM_API bool lm_rbm_unfinished(const lm_rbm *rbm);

/* As lm_trainer_new: each lm_trainer_step is one step of CD on what `batch` holds. Of the training
 * options it uses the seed, rate and momentum; final_steps and initial_momentum are not used. */
LM_BUILDER lm_trainer *lm_rbm_trainer_new(lm_rbm *rbm, lm_mat batch, const lm_cd_options *cd,
                                          const lm_train_options *options);

/* Files of the kind "rbm", version 1, which hold the model under the prefix "". */
LM_API lm_status lm_rbm_save(const lm_rbm *rbm, const char *path);
LM_BUILDER lm_rbm *lm_rbm_load(const char *path);
LM_API lm_status lm_model_file_add_rbm(lm_model_file *file, const char *prefix, const lm_rbm *rbm);
LM_BUILDER lm_rbm *lm_model_file_rbm(const lm_model_file *file, const char *prefix);

/* ---- Deep belief nets ----------------------------------------------------------------------- */

/* A stack of RBMs, each trained on the features of the one below, and a classifier. */
typedef struct lm_dbn lm_dbn;

typedef enum {
    LM_DBN_FINETUNE = 0,   /* back-propagation through a copy of the stack and a softmax layer */
    LM_DBN_LOGISTIC = 1,   /* logistic regression on the top features */
    LM_DBN_REGENERATE = 2, /* the top RBM fills in its label units, by their exact distribution */
    LM_DBN_NO_CLASSIFIER = 3
} lm_dbn_classifier;

/* "finetune", "logistic", "regenerate" or "none"; NULL after the last. */
LM_API const char *lm_dbn_classifier_name(lm_dbn_classifier classifier);

/* Start from lm_dbn_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;               /* set by lm_dbn_defaults */
    const lm_rbm_options *rbm; /* NULL; for the first RBM: those above have binary units */
    /* false; true: a unit for each class, of which exactly one is on, follows the top RBM's other
     * visible units. LM_DBN_REGENERATE needs them; all classifiers can use them. */
    bool label_units;
} lm_dbn_options;

LM_API void lm_dbn_options_init(lm_dbn_options *options, size_t size);

static inline lm_dbn_options lm_dbn_defaults(void)
{
    lm_dbn_options options;
    lm_dbn_options_init(&options, sizeof options);
    return options;
}

/* An untrained net. `hidden` lists `depth` sizes from the bottom, at most 64; NULL means 500, 500,
 * 2000, or for under 1500 samples n, n, 4 n, where n is a third of their count and at least 32.
 * `classes` may be 0 if there will be no classifier. */
LM_BUILDER lm_dbn *lm_dbn_new(lm_mat data, const int64_t *hidden, int depth, int64_t classes,
                              const lm_dbn_options *options);
LM_API void lm_dbn_free(lm_dbn *dbn);

/* Start from lm_dbn_train_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;   /* set by lm_dbn_train_defaults */
    bool pretrain; /* true; false keeps the stack as it is, to give it another classifier */
    const lm_cd_options *cd; /* NULL; for every RBM, with held_out as the bottom one sees it */
    /* LM_NONE; without them, an RBM with label units has no held-out data */
    lm_mat held_out_labels;

    lm_dbn_classifier classifier; /* LM_DBN_FINETUNE */
    int64_t classifier_epochs;    /* 20 */
    double classifier_rate;       /* 0, which picks one */
    /* 0.05: fine-tuning spreads this share of each target over all classes. That makes fewer
     * errors, but keeps probabilities that far from certainty. */
    double label_smoothing;
} lm_dbn_train_options;

LM_API void lm_dbn_train_options_init(lm_dbn_train_options *options, size_t size);

static inline lm_dbn_train_options lm_dbn_train_defaults(void)
{
    lm_dbn_train_options options;
    lm_dbn_train_options_init(&options, sizeof options);
    return options;
}

/* One run, with a stage for each RBM and then one for a classifier that needs training. The epochs
 * and the rate in `train` are each RBM's, its optimizer is the classifier's, and the rest is for
 * both. `labels` may be LM_NONE if neither the classifier nor label units need them. */
LM_API lm_status lm_dbn_train(lm_dbn *dbn, lm_mat data, lm_mat labels,
                              const lm_dbn_train_options *options, const lm_train_options *train);
LM_API bool lm_dbn_unfinished(const lm_dbn *dbn);

/* Its number of RBMs, the values in a sample, and its classes as it was made. */
LM_API int lm_dbn_depth(const lm_dbn *dbn);
LM_API int64_t lm_dbn_inputs(const lm_dbn *dbn);
LM_API int64_t lm_dbn_class_count(const lm_dbn *dbn);
LM_API bool lm_dbn_has_label_units(const lm_dbn *dbn);

/* LM_DBN_NO_CLASSIFIER until a run has reached its classifier. */
LM_API lm_dbn_classifier lm_dbn_classifier_of(const lm_dbn *dbn);

/* The RBMs from 0 at the bottom, which the net owns. Fine-tuning leaves them as they are. */
LM_API const lm_rbm *lm_dbn_layer(const lm_dbn *dbn, int layer);

/* New matrices, with a column for each sample: the top RBM's hidden probabilities, with each label
 * unit at 1 / classes; those passed down again; and the classifier's probability of each class. */
LM_BUILDER lm_mat lm_dbn_features(const lm_dbn *dbn, lm_mat data);
LM_BUILDER lm_mat lm_dbn_reconstruct(const lm_dbn *dbn, lm_mat data);
LM_BUILDER lm_mat lm_dbn_probabilities(const lm_dbn *dbn, lm_mat data);

/* New samples: each column of `start` goes up to the top RBM, takes `steps` of Gibbs sampling
 * there, and comes down as means. */
LM_BUILDER lm_mat lm_dbn_sample(const lm_dbn *dbn, lm_mat start, int64_t steps, lm_rng *rng);

/* Files of the kind "dbn", version 1, which hold the model under the prefix "". */
LM_API lm_status lm_dbn_save(const lm_dbn *dbn, const char *path);
LM_BUILDER lm_dbn *lm_dbn_load(const char *path);
LM_API lm_status lm_model_file_add_dbn(lm_model_file *file, const char *prefix, const lm_dbn *dbn);
LM_BUILDER lm_dbn *lm_model_file_dbn(const lm_model_file *file, const char *prefix);

#ifdef __cplusplus
}
#endif

#endif
