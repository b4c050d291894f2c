/* The inside of a network, for the models that are built on one. */
#ifndef LMN_NET_H
#define LMN_NET_H

#include "checkpoint.h"
#include "layer.h"

enum { LMN_MAX_LAYERS = 256 };

struct lm_net {
    lm_type type;
    int64_t inputs;
    uint64_t seed;
    int count;
    lmn_layer layers[LMN_MAX_LAYERS];
    lmn_checkpoint checkpoint;
};

static inline lmn_chain lmn_chain_of(const lm_net *net)
{
    return (lmn_chain){net->layers, net->count};
}

/* Whether the network exists and has a layer. */
lm_status lmn_check_net(const char *caller, const lm_net *net);

/* Whether the network, the loss and the samples' types and shapes go together. */
lm_status lmn_check_task(const char *caller, const lm_net *net, lm_loss loss, lm_mat inputs,
                         lm_mat targets);

#endif
