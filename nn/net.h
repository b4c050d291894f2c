/* The inside of a network, for the models that are built on one. */
#ifndef LMN_NET_H
#define LMN_NET_H

#include <lazymat/io.h>

#include "layer.h"

enum { LMN_MAX_LAYERS = 256 };

struct lm_net {
    lm_type type;
    int64_t inputs;
    uint64_t seed;
    int count;
    lmn_layer layers[LMN_MAX_LAYERS];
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

/* The network's part of a model file. `path` is for messages. */
lm_status lmn_net_store(const lm_net *net, lm_model_file *file, const char *path);
lm_net *lmn_net_restore(const lm_model_file *file, const char *path);

/* Reads a finite matrix of the given type and shape, where LM_UNTYPED and 0 accept any. */
lm_mat lmn_restore_matrix(const lm_model_file *file, const char *path, const char *name,
                          lm_type type, int64_t rows, int64_t cols);

#endif
