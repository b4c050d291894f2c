/* Building a network and evaluating it. */
#include "net.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

lm_net *lm_net_new(lm_type type, int64_t inputs, uint64_t seed)
{
    if (type != LM_F32 && type != LM_F64) {
        lm_raise(LM_ERR_ARGUMENT, "%s: the type must be LM_F32 or LM_F64", __func__);
        return NULL;
    }
    if (inputs < 1) {
        lm_raise(LM_ERR_ARGUMENT, "%s: a network needs at least 1 input, not %" PRId64, __func__,
                 inputs);
        return NULL;
    }
    lm_net *net = lmn_allocate(1, sizeof *net);
    if (net) {
        net->type = type;
        net->inputs = inputs;
        net->seed = seed;
    }
    return net;
}

static void free_layer(const lmn_layer *layer)
{
    lm_free(layer->W);
    lm_free(layer->b);
}

void lm_net_free(lm_net *net)
{
    if (!net)
        return;
    for (int l = 0; l < net->count; l++)
        free_layer(&net->layers[l]);
    lmn_checkpoint_clear(&net->checkpoint);
    free(net);
}

lm_status lm_net_add_dense(lm_net *net, int64_t units, lm_activation activation)
{
    LMN_TRY(lmn_require(net, __func__, "network"));
    LMN_TRY(lmn_check_activation(__func__, activation));
    if (units < 1)
        return lm_raise(LM_ERR_ARGUMENT, "%s: a layer needs at least 1 unit, not %" PRId64,
                        __func__, units);
    if (net->count == LMN_MAX_LAYERS)
        return lm_raise(LM_ERR_ARGUMENT, "%s: a network has at most %d layers", __func__,
                        LMN_MAX_LAYERS);

    const lm_mat W = lm_new(net->type, units, lm_net_outputs(net));
    LMN_TRY(lmn_made(W));
    const lmn_layer layer = lmn_dense_layer(W, lm_new(net->type, units, 1), activation);
    lm_status status = lmn_made(layer.b);
    if (status == LM_OK)
        status = lmn_dense_randomize(&layer, (lm_rng_state){net->seed, (uint64_t)net->count});
    if (status == LM_OK)
        net->layers[net->count++] = layer;
    else
        free_layer(&layer);
    return status;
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
    LMN_TRY(lmn_require(net, caller, "network"));
    if (layer >= 0 && layer < net->count)
        return LM_OK;
    lm_raise(LM_ERR_INDEX, "%s: there is no layer %d in a network of %d", caller, layer,
             net->count);
    return LM_ERR_INDEX;
}

lm_mat lm_net_weights(const lm_net *net, int layer)
{
    return check_layer(__func__, net, layer) ? lm_invalid() : lmn_view_of(net->layers[layer].W);
}

lm_mat lm_net_bias(const lm_net *net, int layer)
{
    return check_layer(__func__, net, layer) ? lm_invalid() : lmn_view_of(net->layers[layer].b);
}

lm_status lmn_check_net(const char *caller, const lm_net *net)
{
    LMN_TRY(lmn_require(net, caller, "network"));
    if (net->count == 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the network has no layers yet", caller);
    return LM_OK;
}

lm_status lmn_check_task(const char *caller, const lm_net *net, lm_loss loss, lm_mat inputs,
                         lm_mat targets)
{
    LMN_TRY(lmn_check_net(caller, net));
    LMN_TRY(lmn_check_loss(caller, loss, lmn_last_layer(lmn_chain_of(net))->activation));
    LMN_TRY(lmn_check_samples(caller, "inputs", inputs, net->type, net->inputs));
    LMN_TRY(lmn_check_samples(caller, "targets", targets, net->type, lm_net_outputs(net)));
    if (lm_cols(inputs) != lm_cols(targets))
        return lm_raise(LM_ERR_SHAPE, "%s: there are %" PRId64 " inputs but %" PRId64 " targets",
                        caller, lm_cols(inputs), lm_cols(targets));
    return lmn_check_not_empty(caller, inputs);
}

static lm_expr outputs(const void *net, lm_mat x)
{
    return lmn_forward(lmn_chain_of(net), lm_operand(x));
}

lm_mat lm_net_predict(const lm_net *net, lm_mat inputs)
{
    if (lmn_check_net(__func__, net) ||
        lmn_check_samples(__func__, "inputs", inputs, net->type, net->inputs))
        return lm_invalid();
    return lmn_apply(outputs, net, inputs, lm_net_outputs(net));
}

double lm_net_loss(const lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets)
{
    if (lmn_check_task(__func__, net, loss, inputs, targets))
        return NAN;
    const lmn_chain hidden = {net->layers, net->count - 1};
    const lmn_layer *last = lmn_last_layer(lmn_chain_of(net));
    if (lmn_check_targets(__func__, loss, last->activation, targets))
        return NAN;
    double sum = 0;
    for (int64_t j = 0; j < lm_cols(inputs) && !isnan(sum); j += LMN_CHUNK) {
        const lm_expr h = lmn_forward(hidden, lm_operand(lmn_chunk(inputs, j)));
        const lm_expr z = last->kind->forward(last, h);
        sum += lm_value(lmn_loss_sum(loss, last->activation, z, lmn_chunk(targets, j)));
    }
    return sum / (double)lm_cols(inputs);
}
