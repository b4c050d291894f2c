/* Training an expression of your own, with the optimisers, schedules, minibatches, reports and
 * checkpoints of nn.h. You write the loss, and lm_grad finds its gradients. */
#ifndef LAZYMAT_OBJECTIVE_H
#define LAZYMAT_OBJECTIVE_H

#include <lazymat/nn.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the mean loss of a minibatch, as a 1 x 1 expression that reads every parameter. Samples are
 * columns, and keep the data's type, except that halves may have become f32. `rng` is for dropout
 * and other noise, and is NULL when the loss is only being measured.
 *
 * Training calls it once for each size of minibatch, while recording, and then replays the step. So
 * it cannot read from the host, and what changes from step to step must be in a matrix. */
typedef lm_expr (*lm_loss_function)(lm_mat inputs, lm_mat targets, lm_rng *rng, void *context);

/* A loss, the parameters that it depends on, and the checkpoint of any unfinished run. */
typedef struct lm_objective lm_objective;

/* The parameters are matrices or views, all f32 or all f64, that do not overlap. They stay yours,
 * and like the context they must outlive the objective. The array need not. */
LM_BUILDER lm_objective *lm_objective_new(lm_loss_function loss, void *context, int count,
                                          const lm_mat *parameters);
LM_API void lm_objective_free(lm_objective *objective);

/* Names a matrix that the loss itself updates, such as a running mean, so that it is saved and
 * restored with the parameters. It stays yours, and must outlive the objective. */
LM_API lm_status lm_objective_add_state(lm_objective *objective, lm_mat state);

/* Trains as lm_net_train does. The data may have any type. If `targets` is LM_NONE, the loss gets
 * the inputs in their place. A rate of 0 means 0.001 for Adam, and 0.01 for SGD. */
LM_API lm_status lm_objective_train(lm_objective *objective, lm_mat inputs, lm_mat targets,
                                    const lm_train_options *options);

/* The mean loss of all samples, taken `batch` at a time; NaN on error. */
LM_API double lm_objective_loss(const lm_objective *objective, lm_mat inputs, lm_mat targets,
                                int64_t batch);

/* Single steps, as from lm_trainer_new. The objective must outlive the trainer. */
LM_BUILDER lm_trainer *lm_objective_trainer_new(lm_objective *objective, lm_mat inputs,
                                                lm_mat targets, const lm_train_options *options);

/* The parameters, states and any checkpoint, as a safetensors file of the kind "objective". A file
 * cannot hold the loss, so restoring fills an objective that you have made, with parameters of the
 * same type and shapes. A file that does not fit gives LM_ERR_FORMAT, and changes nothing. */
LM_API lm_status lm_objective_save(const lm_objective *objective, const char *path);
LM_API lm_status lm_objective_restore(lm_objective *objective, const char *path);

/* Whether it holds a checkpoint: see lm_progress_callback. */
LM_API bool lm_objective_unfinished(const lm_objective *objective);

#ifdef __cplusplus
}
#endif

#endif
