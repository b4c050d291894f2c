/* Building a network and evaluating it. */
#include "net.h"

lm_status lmn_net_init(lm_net *net, const char *caller, lm_type type, lm_image_layout input,
                       uint64_t seed)
{
    net->type = type;
    net->layout = input;
    net->inputs = lmn_size_of(input);
    net->seed = seed;
    return lmc_check_model_type(caller, type);
}

lm_status lmn_net_for(const char *caller, const char *name, lm_net *net, lm_mat data, uint64_t seed,
                      bool standardize, lm_cluster_use use)
{
    LMC_TRY(lmn_check_learnable(caller, name, data));
    LMC_TRY(lmn_scaling_fit(&net->scaling, data, standardize, use));
    const lm_image_layout input = {1, 1, lm_rows(data), true};
    return lmn_net_init(net, caller, lmc_real_type(data), input, seed);
}

static lm_net *new_net(const char *caller, lm_type type, lm_image_layout input, uint64_t seed)
{
    LMC_RETURN_NEW(lmn_net_kind, lmn_net_init, caller, type, input, seed);
}

lm_net *lm_net_new(lm_type type, int64_t inputs, uint64_t seed)
{
    if (inputs >= 1)
        return new_net(__func__, type, (lm_image_layout){1, 1, inputs, true}, seed);
    return LMC_FAIL_NULL(LM_ERR_ARGUMENT, "%s: a network needs at least 1 input, not %" PRId64,
                         __func__, inputs);
}

lm_net *lm_net_new_for_images(lm_type type, lm_image_layout input, uint64_t seed)
{
    if (lmn_check_layout(__func__, input, LM_ERR_SHAPE))
        return NULL;
    return new_net(__func__, type, input, seed);
}

void lm_net_free(lm_net *net)
{
    if (!net)
        return;
    lmn_keep_layers(net, 0);
    lmn_checkpoint_clear(&net->checkpoint);
    lm_free(net->scaling.mean);
    lm_free(net->scaling.scale);
    free(net);
}

lm_type lm_net_type(const lm_net *net) { return net ? net->type : LM_UNTYPED; }
int64_t lm_net_inputs(const lm_net *net) { return net ? net->inputs : 0; }
int lm_net_layers(const lm_net *net) { return net ? net->count : 0; }
bool lm_net_unfinished(const lm_net *net) { return net && lmn_has_checkpoint(&net->checkpoint); }

int64_t lm_net_outputs(const lm_net *net)
{
    return lm_net_layers(net) > 0 ? net->layers[net->count - 1].outputs : lm_net_inputs(net);
}

static lm_status check_layer(const char *caller, const lm_net *net, int layer)
{
    LMC_TRY(lmc_require(net, caller, "network"));
    if (layer >= 0 && layer < net->count)
        return LM_OK;
    return LMC_FAIL(LM_ERR_INDEX, "%s: there is no layer %d in a network of %d", caller, layer,
                    net->count);
}

lm_mat lm_net_weights(const lm_net *net, int layer)
{
    return check_layer(__func__, net, layer) ? lm_invalid() : lmn_view_of(net->layers[layer].W);
}

lm_mat lm_net_bias(const lm_net *net, int layer)
{
    return check_layer(__func__, net, layer) ? lm_invalid() : lmn_view_of(net->layers[layer].b);
}

lm_status lm_net_layout(const lm_net *net, int layer, lm_image_layout *layout)
{
    LMC_TRY(lmc_require(layout, __func__, "layout"));
    LMC_TRY(layer == -1 ? lmc_require(net, __func__, "network")
                        : check_layer(__func__, net, layer));
    *layout = layer == -1 ? net->layout : net->layers[layer].out;
    return LM_OK;
}

lm_status lm_net_window(const lm_net *net, int layer, lm_sliding_window *window)
{
    LMC_TRY(lmc_require(window, __func__, "window"));
    LMC_TRY(check_layer(__func__, net, layer));
    *window = net->layers[layer].window;
    return LM_OK;
}

lm_status lmn_check_net(const char *caller, const lm_net *net)
{
    LMC_TRY(lmc_require(net, caller, "network"));
    if (net->count == 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the network has no layers yet", caller);
    return LM_OK;
}

lm_status lmn_check_inputs(const char *caller, const char *name, const lm_net *net, lm_mat samples)
{
    LMC_TRY(lmc_require(net, caller, "model"));
    return lmn_check_samples(caller, name, samples, net->type, net->inputs);
}

lm_status lmn_check_task(const char *caller, const lm_net *net, lm_loss loss, lm_mat inputs,
                         lm_mat targets)
{
    LMC_TRY(lmn_check_net(caller, net));
    const lmn_layer *last = lmn_last_layer(lmn_chain_of(net));
    if (lmn_first_learner(lmn_chain_of(net)) == net->count)
        return lm_raise(LM_ERR_ARGUMENT, "%s: no layer of the network learns", caller);
    if (last->kind->noisy)
        return lm_raise(LM_ERR_ARGUMENT, "%s: a network cannot end in %s", caller,
                        last->kind->name);
    LMC_TRY(lmn_check_loss(caller, loss, last->activation));
    LMC_TRY(lmn_check_samples(caller, "inputs", inputs, net->type, net->inputs));
    LMC_TRY(lmn_check_samples(caller, "targets", targets, net->type, lm_net_outputs(net)));
    LMC_TRY(lmn_check_paired(caller, inputs, targets));
    return lmn_check_not_empty(caller, inputs);
}

int64_t lmn_chunk_size(const lm_net *net)
{
    enum { MOST_VALUES = 1 << 25 };
    int64_t size = LMN_CHUNK;
    for (int l = 0; l < net->count; l++)
        while (size > 1 && net->layers[l].outputs > MOST_VALUES / size)
            size /= 2;
    return size;
}

lm_expr lmn_last_z(lmn_chain chain, lm_expr x, lm_rng *rng)
{
    for (const lmn_layer *layer = chain.layers;; layer++) {
        const lmn_layer_kind *kind = layer->kind;
        const lm_expr z = rng && kind->noisy ? kind->noisy(layer, x, rng) : kind->forward(layer, x);
        if (layer == lmn_last_layer(chain))
            return z;
        x = lmn_activate(layer->activation, z);
    }
}

lm_expr(lm_net_forward)(const lm_net *net, lm_expr inputs)
{
    if (lmn_check_net(__func__, net) == LM_OK)
        return lmn_forward(lmn_chain_of(net), inputs);
    lm_discard(inputs);
    return lm_operand(lm_invalid());
}

static lm_expr outputs(const void *net, lm_expr x) { return lmn_forward(lmn_chain_of(net), x); }

lm_mat lm_net_predict(const lm_net *net, lm_mat inputs)
{
    if (lmn_check_net(__func__, net) || lmn_check_inputs(__func__, "inputs", net, inputs))
        return lm_invalid();
    return lmn_apply_by(lmn_chunk_size(net), outputs, net, inputs, lm_net_outputs(net));
}

double lm_net_loss(const lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets)
{
    if (lmn_check_task(__func__, net, loss, inputs, targets))
        return NAN;
    const lmn_layer *last = lmn_last_layer(lmn_chain_of(net));
    if (lmn_check_targets(__func__, loss, last->activation, targets))
        return NAN;
    double sum = 0;
    const int64_t size = lmn_chunk_size(net);
    for (int64_t j = 0; j < lm_cols(inputs) && !isnan(sum); j += size) {
        const lm_mat x = lmn_cols_from(inputs, j, size);
        const lm_expr z = lmn_last_z(lmn_chain_of(net), lm_operand(x), NULL);
        sum += lm_value(lmn_loss_sum(loss, last->activation, z, lmn_cols_from(targets, j, size)));
    }
    return sum / (double)lm_cols(inputs);
}
