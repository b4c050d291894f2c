/* Gradient descent on a chain of layers. */
#ifndef LMN_TRAIN_H
#define LMN_TRAIN_H

#include "epochs.h"
#include "layer.h"

/* Trains one stage on data that has been checked. If `targets` is NULL, they are the inputs. */
lm_status lmn_train_chain(lmn_run *run, const char *name, lmn_chain chain, lm_loss loss,
                          lm_mat inputs, const lm_mat *targets);

#endif
