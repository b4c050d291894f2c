/* The inside of a network, for the models that are built on one. */
#ifndef LMN_NET_H
#define LMN_NET_H

#include "layer.h"
#include "support.h"
#include "train/run.h"

/* The preprocessing that brings data of any range to a network: (x - mean) / scale. */
/* Two columns, with a row for each feature. */
typedef struct {
    lm_mat mean, scale;
} lmn_scaling;

/* The features' means, and three times the root of their mean variance or, with `each_feature`, of
 * their own. Free both also after these fail. */
lm_status lmn_scaling_fit(lmn_scaling *scaling, lm_mat data, bool each_feature, lm_cluster_use use);
lm_status lmn_scaling_set(lmn_scaling *scaling, lm_type type, lm_mat mean, lm_expr scale);

/* Of each row of deviations, whose squares need not fit their type. */
lm_expr lmn_root_mean_square(lm_mat deviations);

static inline lm_expr lmn_scale(const lmn_scaling *scaling, lm_expr x)
{
    return lm_div(lm_sub(x, scaling->mean), scaling->scale);
}

enum { LMN_MAX_LAYERS = 256 };

/* A model that is one network starts with this struct, and is freed as one. */
struct lm_net {
    lm_type type;
    int64_t inputs;
    lm_image_layout layout; /* of the inputs */
    uint64_t seed;
    int count;
    lmn_layer layers[LMN_MAX_LAYERS];
    lmn_checkpoint checkpoint;
    lmn_scaling scaling; /* such a model's, which the network's own functions do not apply */
};

/* Fills a network of zeros. */
lm_status lmn_net_init(lm_net *net, const char *caller, lm_type type, lm_image_layout input,
                       uint64_t seed);

/* The same for a model of plain features, which takes its type, size and scaling from them. */
lm_status lmn_net_for(const char *caller, const char *name, lm_net *net, lm_mat data, uint64_t seed,
                      bool standardize, lm_cluster_use use);

/* Makes an untrained autoencoder's net compute the principal components of its scaled data, if they
 * leave little of it unexplained. The weights then differ so much in size that only Adam, and only
 * on all layers together, can go on from them. */
lm_status lmn_start_from_components(const lmn_run *run, const lm_net *net, lm_mat data);

/* Keeps a model's scaling of each input or channel, after its network. */
lm_status lmn_keep_scaled(lmc_part part, lm_net *net, bool by_channel);

/* Whether the samples suit a model's network, which is NULL if the model is. */
lm_status lmn_check_inputs(const char *caller, const char *name, const lm_net *net, lm_mat samples);

static inline lmn_chain lmn_chain_of(const lm_net *net)
{
    return (lmn_chain){net->layers, net->count};
}

/* Of the outputs so far. */
static inline lm_image_layout lmn_output_layout(const lm_net *net)
{
    return net->count > 0 ? net->layers[net->count - 1].out : net->layout;
}

/* Whether a column can hold such an image. */
lm_status lmn_check_layout(const char *caller, lm_image_layout layout, lm_status failure);

/* Whether the network exists and has a layer. */
lm_status lmn_check_net(const char *caller, const lm_net *net);

/* Whether the network, the loss and the samples' types and shapes go together. */
lm_status lmn_check_task(const char *caller, const lm_net *net, lm_loss loss, lm_mat inputs,
                         lm_mat targets);

/* How many samples to evaluate at a time: fewer than LMN_CHUNK if a layer is very wide. */
int64_t lmn_chunk_size(const lm_net *net);

/* ---- Adding layers -------------------------------------------------------------------------- */

/* Works out the shapes of a layer of these settings that comes next. */
lm_status lmn_fit_layer(const char *caller, const lm_net *net, lmn_layer *layer);

/* Appends a layer that has its matrices, or frees it if `status` is an error. */
lm_status lmn_end_layer(lm_net *net, const lmn_layer *layer, lm_status status);

/* All of that, from the settings alone. */
lm_status lmn_add_layer(const char *caller, lm_net *net, lmn_layer layer);

/* Frees all layers but the first `count`. */
void lmn_keep_layers(lm_net *net, int count);

/* lm_net_add_filters, with another's name in its messages. */
lm_status lmn_add_filters(const char *caller, lm_net *net, lm_mat filters,
                          lm_sliding_window window);

/* For the kinds that slide a window: sets `out` to its positions, with `channels` at each. */
lm_status lmn_fit_window(const char *caller, lmn_layer *layer, int64_t channels);

#endif
