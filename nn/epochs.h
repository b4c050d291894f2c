/* The training loop, for any model that learns from minibatches: it shuffles, replays the model's
 * step, reports progress, and goes back to the epoch's checkpoint if training diverges. */
#ifndef LMN_EPOCHS_H
#define LMN_EPOCHS_H

#include "support.h"

/* One call of a public training function, which may train in several stages. */
typedef struct {
    lm_train_options options;
    int64_t stage, stages;
    bool stopped; /* by the callback */
} lmn_run;

/* Checks the caller's options, which may be NULL, and starts at stage 1 of 1. */
lm_status lmn_run_init(const char *caller, lmn_run *run, const lm_train_options *options);

/* The largest minibatch, and the minibatches in an epoch. */
int64_t lmn_batch_size(const lmn_run *run, int64_t samples);
int64_t lmn_steps_per_epoch(const lmn_run *run, int64_t samples);

typedef struct {
    /* Issues the statements that learn from one minibatch and add its samples' losses to the f64
     * 1 x 1 `loss_sum`. They are recorded, once for each size of minibatch. */
    lm_status (*step)(const void *model, lm_mat inputs, lm_mat targets, const lm_mat *loss_sum);
    const void *model;
    const lm_mat *parameters;
    int parameter_count;
} lmn_learner;

/* Trains one stage. If `targets` is NULL, the inputs stand for them. */
lm_status lmn_run_epochs(lmn_run *run, const lmn_learner *learner, lm_mat inputs,
                         const lm_mat *targets);

#endif
