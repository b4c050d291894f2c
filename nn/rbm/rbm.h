/* The inside of an RBM, and its two conditional distributions. */
#ifndef LMN_RBM_H
#define LMN_RBM_H

#include <lazymat/rbm.h>

#include "train/learner.h"

struct lm_rbm {
    lm_visible_units units;
    int64_t labels; /* the last visible units are a group of so many, of which exactly one is on */
    lm_mat W, a, b;
    lm_mat s; /* only for Gaussian units; 1 for label units */
    lmn_checkpoint checkpoint;
};

static inline bool lmn_is_gaussian(const lm_rbm *rbm) { return rbm->units == LM_GAUSSIAN_UNITS; }

/* The visible units that are not labels; and of a matrix with a row for each visible unit, their
 * rows and the labels'. */
static inline int64_t lmn_rbm_inputs(const lm_rbm *rbm) { return lm_cols(rbm->W) - rbm->labels; }

static inline lm_mat lmn_input_rows(const lm_rbm *rbm, lm_mat v)
{
    return lmc_row_range(v, 0, lmn_rbm_inputs(rbm));
}

static inline lm_mat lmn_label_rows(const lm_rbm *rbm, lm_mat v)
{
    return lmc_row_range(v, lmn_rbm_inputs(rbm), rbm->labels);
}

/* Binary units, weights from the stream `draws`, and biases of 0. */
lm_rbm *lmn_rbm_blank(const char *caller, lm_type type, int64_t inputs, int64_t labels,
                      int64_t hidden, lm_rng_state draws);

/* lm_rbm_new with label units. */
lm_rbm *lmn_rbm_new(const char *caller, lm_mat data, int64_t labels, int64_t hidden,
                    const lm_rbm_options *options);

/* Sets a so that, without weights, each input unit has its mean in `data`. */
lm_status lmn_rbm_match_means(const lm_rbm *rbm, lm_mat data, lm_cluster_use use);

/* Whether the input units can learn `data`: it is not empty, finite and, for binary units, in 0..1.
 */
lm_status lmn_rbm_check_data(const char *caller, const char *name, const lm_rbm *rbm, lm_mat data);

/* The root of the mean variance of the rows of `data`, or 1 if they are all constant. */
lm_status lmn_spread(lm_mat data, lm_cluster_use use, double *spread);

/* What W multiplies: v, or v / s. Here and below, v may lack the label units. */
static inline lm_expr lmn_rbm_scaled(const lm_rbm *rbm, lm_expr v)
{
    return lmn_is_gaussian(rbm) ? lm_div(v, lmc_row_range(rbm->s, 0, lm_rows(v))) : v;
}

/* W v, and the hidden bias beside it, in which each label unit that v lacks is 1 / classes. */
lm_expr lmn_rbm_drive(const lm_rbm *rbm, lm_expr v);
lm_expr lmn_rbm_bias(const lm_rbm *rbm, int64_t rows_of_v);

/* p(h = 1 | v) of an lm_rbm. */
lm_expr lmn_rbm_up(const void *rbm, lm_expr v);

/* The mean of v given h or, with a generator, a sample. */
lm_expr lmn_rbm_down(const lm_rbm *rbm, lm_expr h, lm_rng *rng);

/* F(v) of an lm_rbm, as a row. */
lm_expr lmn_rbm_free_energy(const void *rbm, lm_expr v);

/* States that are 1 with the probabilities p. */
static inline lm_expr lmn_bernoulli(lm_rng *rng, lm_expr p)
{
    return lm_lt(lm_uniform(rng, lm_rows(p), lm_cols(p)), p);
}

/* ---- Training ------------------------------------------------------------------------------- */

/* Checks the caller's options, which may be NULL, for the RBM that sees the data, and adds them to
 * the run's. */
lm_status lmn_cd_options_read(lmn_run *run, const lm_rbm *rbm, lm_cd_options *options,
                              const lm_cd_options *given);

/* Trains one stage on data that has been checked. */
lm_status lmn_train_rbm(lmn_run *run, const lm_rbm *rbm, lm_mat data, const lm_cd_options *options);

typedef struct {
    lmn_learner learner;
    lm_mat parameters[4];
    const lm_rbm *rbm;
    lm_cd_options options; /* with nothing left to pick; `steps` is the present n */

    /* With a column for each sample of the largest batch: the data's hidden probabilities and
     * states, the chain's visible values, hidden probabilities and states, and the sparsity
     * penalty. Persistent chains live on in H1. */
    lm_mat H, S, V1, H1, S1, penalty;
    lm_mat q;      /* each hidden unit's running mean activation */
    lm_mat growth; /* of the logarithms of the deviations, in this step */
} lmn_cd;

/* Completes a new learner that has its RBM and options, for batches of up to `batch_size`. The
 * rest is as for lmn_optimizer_init. */
lm_status lmn_cd_init(lmn_cd *cd, int64_t batch_size, lmn_run run, int64_t samples,
                      double usual_rate);

#endif
