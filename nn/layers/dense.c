/* The dense layer, in which every unit sees every input. */

#include "net.h"

/* z = W x + b        W: units x inputs    x: inputs x n    b: units x 1
 *
 * Rumelhart, Hinton and Williams, "Learning representations by back-propagating errors", 1986. */
static lm_expr forward(const lmn_layer *layer, lm_expr x)
{
    return lm_add(lm_matmul(layer->W, x), layer->b);
}

static lm_status fit(const char *caller, lmn_layer *layer)
{
    if (layer->units < 1)
        return lm_raise(lmn_misfit(layer, LM_ERR_ARGUMENT),
                        "%s: a layer needs at least 1 unit, not %" PRId64, caller, layer->units);
    layer->out = (lm_image_layout){1, 1, layer->units, layer->in.planar};
    layer->weight_rows = layer->units;
    layer->weight_cols = layer->inputs;
    return LM_OK;
}

static lm_status start(const char *caller, lmn_layer *layer, lm_rng_state draws)
{
    return (void)caller, lmn_randomize(layer, layer->units, draws);
}

const lmn_layer_kind lmn_dense = {"dense", fit, start, forward, .learns = true};

lm_status lm_net_add_dense(lm_net *net, int64_t units, lm_activation activation)
{
    return lmn_add_layer(__func__, net, (lmn_layer){&lmn_dense, activation, .units = units});
}
