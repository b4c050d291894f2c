/* A learner is any model's step on a minibatch, with all that one step leaves for the next. It is
 * run over epochs (epochs.c), or step by step as an lm_trainer (learner.c). */
#ifndef LMN_LEARNER_H
#define LMN_LEARNER_H

#include <lazymat/objective.h>

#include "layers/layer.h"
#include "run.h"

/* Optimisers, as statements that can be recorded: the step count and a rate that changes live on
 * the device, so a replay needs nothing from the host. */
/* A parameter and its state. Only what the optimiser uses exists. */
typedef struct {
    lm_mat w;
    lm_mat g, m, v; /* the gradient and Adam's two moments; v is also SGD's velocity */
} lmn_slot;

typedef struct {
    lm_train_options options; /* with the rate chosen */
    double total_steps;       /* the length of the schedule */
    lm_mat steps_done;        /* f64 1 x 1 */
    lm_mat rate;              /* 1 x 1: this step's, unless it is the same in all */
    lmn_slot *slots;
    lmc_store state, scratch; /* what lasts from one step to the next, and what does not */
    bool is_shared;           /* whether gradients are summed over the members of a cluster */
    lmn_share share;          /* of the minibatch whose step is being recorded */
} lmn_optimizer;

/* Sets up an optimiser of zeros for a stage on so many samples, or with 0 for single steps, which
 * have no schedule. Free it also after a failure. */
lm_status lmn_optimizer_init(lmn_optimizer *optimizer, const lm_mat *parameters, int count,
                             const lmn_run *run, int64_t samples, double usual_rate);
void lmn_optimizer_free(lmn_optimizer *optimizer);

/* A step is one advance, then an update of each parameter p. The gradient is an expression so that
 * a product can go straight into the weights or their velocity. */
lm_status lmn_optimizer_advance(const lmn_optimizer *optimizer);
lm_status lmn_optimizer_update(const lmn_optimizer *optimizer, int p, lm_expr gradient);

/* An update in two halves, for gradients that have to share one statement. The first gives the one
 * assignment that reads the gradient, and the second does what is left. */
lm_expr lmn_optimizer_intake(const lmn_optimizer *optimizer, int p, lm_expr gradient,
                             lm_mat *target);
lm_status lmn_optimizer_finish(const lmn_optimizer *optimizer, int p);

/* Each kind of learner is a struct that starts with this one. */
typedef struct lmn_learner lmn_learner;

struct lmn_learner {
    /* Issues the statements that learn from one minibatch and add its samples' losses to the f64
     * 1 x 1 `loss_sum`, unless that is NULL. They are recorded, once for each size of minibatch. */
    lm_status (*step)(const lmn_learner *self, lm_mat x, lm_mat targets, const lm_mat *loss_sum);
    lm_mat *parameters;
    int parameter_count;
    lmn_optimizer optimizer; /* its stores hold the learner's other matrices too */
    lm_rng *rng;

    /* These two may be NULL. The first prepares an epoch, and says whether the step has changed.
     * The second fills in the figures of an epoch's last report if they are `wanted`, and says
     * whether the parameters, which are finite, have run away. */
    bool (*begin_epoch)(lmn_learner *self, int64_t epoch);
    lm_status (*end_epoch)(const lmn_learner *self, bool wanted, lm_progress *p, bool *diverged);
};

/* `size` bytes of zeros, with the generator of the run's stage. Then the learner if `status` says
 * that filling it went well; else it is freed. Both give NULL after an error. */
void *lmn_learner_new(const lmn_run *run, size_t size);
lmn_learner *lmn_learner_ready(lmn_learner *learner, lm_status status);
void lmn_learner_free(lmn_learner *learner);

/* These two take over a learner, or its error. The first trains the present stage, or what is left
 * of it, under `name`. If `targets` is LM_NONE, the inputs stand for them. */
lm_status lmn_run_epochs(lmn_run *run, const char *name, lmn_learner *learner, lm_mat inputs,
                         lm_mat targets);
lm_trainer *lmn_trainer_new(const lmn_run *run, lmn_learner *learner, lm_mat inputs,
                            lm_mat targets);

/* Gives every member the parameters of member 0. */
lm_status lmn_learner_align(const lmn_learner *learner);

/* Starts to record a step on this share of a minibatch. */
lm_status lmn_begin_recording(lmn_learner *learner, lmn_share share);

/* Ends a recording, which replaces *program if issuing its statements gave LM_OK. */
lm_status lmn_end_recording(lm_program **program, lm_status status);

/* ---- Gradient descent ----------------------------------------------------------------------- */

/* What to minimise. */
typedef struct {
    lm_loss_function loss;
    void *context;
    size_t context_size; /* if it is not 0, a learner keeps a copy of the context */
    lm_mat *parameters;
    int count;
    double usual_rates[LM_ADAM + 1]; /* what a rate of 0 stands for, with each optimiser */
} lmn_goal;

/* A learner for data of so many samples, or with 0 for single steps. */
lmn_learner *lmn_descent(const lmn_run *run, lmn_goal goal, int64_t samples);

/* The usual rate for a chain of layers; and one stage of its training, on data that is checked. */
double lmn_suitable_rate(lmn_chain chain, lm_optimizer optimizer);
lm_status lmn_train_chain(lmn_run *run, const char *name, lmn_chain chain, lm_loss loss,
                          lm_mat inputs, lm_mat targets);

#endif
