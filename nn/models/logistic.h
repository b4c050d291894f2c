/* Logistic regression is a scaling and a network of one softmax layer. */
#ifndef LMN_LOGISTIC_H
#define LMN_LOGISTIC_H

#include "layers/net.h"
#include "train/learner.h"

struct lm_logistic {
    lm_net net[1];
};

/* Trains one stage on one-hot targets and a copy of the features, which it scales in place. */
lm_status lmn_logistic_train(lmn_run *run, lm_logistic *model, lm_mat features, lm_mat targets);

/* The outputs of a model that is one network, after its scaling. */
lm_expr lmn_scaled_forward(const void *model, lm_expr x);

/* Whether a classifier that was read from a file has this type and these sizes. */
static inline bool lmn_net_maps(const lm_net *net, lm_type type, int64_t inputs, int64_t classes)
{
    return net->type == type && net->inputs == inputs && lm_net_outputs(net) == classes;
}

#endif
