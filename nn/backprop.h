/* Back-propagation through a chain of layers, for the loss averaged over a batch. */
#ifndef LMN_BACKPROP_H
#define LMN_BACKPROP_H

#include "net.h"

typedef struct {
    lmn_chain chain;
    lm_loss loss;
    /* For each layer, with room for the largest batch: its outputs (for the last layer, its z), and
     * the loss's gradient with respect to its z. */
    lm_mat y[LMN_MAX_LAYERS], dz[LMN_MAX_LAYERS];
    lmn_store store;
} lmn_backprop;

/* Free it also after a failure. */
lm_status lmn_backprop_init(lmn_backprop *pass, lmn_chain chain, lm_loss loss, int64_t batch);
void lmn_backprop_free(lmn_backprop *pass);

/* Runs the batch x forward, and its error against the targets t backward. Unless `loss_sum` is
 * NULL, it adds the samples' losses to that f64 1 x 1. */
lm_status lmn_backpropagate(const lmn_backprop *pass, lm_mat x, lm_mat t, const lm_mat *loss_sum);

/* After that, the gradient of parameter p. It reads no parameter, so they can change in any order.
 */
lm_expr lmn_gradient(const lmn_backprop *pass, lm_mat x, int p);

#endif
