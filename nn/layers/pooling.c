/* Layers that sum up the window at each place, map by map. */
#include "net.h"

/* z(map, place) = the greatest of x(map, the window at that place) */
static lm_expr greatest(const lmn_layer *layer, lm_expr x)
{
    return lm_max_pool(x, layer->in, layer->window);
}

/* z(map, place) = the mean of x(map, the window at that place) */
static lm_expr mean(const lmn_layer *layer, lm_expr x)
{
    return lm_mean_pool(x, layer->in, layer->window);
}

/* z(map, place) = W(map) mean(map, place) + b(map)        W, b: maps x 1
 *
 * LeNet's subsampling: LeCun, Bottou, Bengio and Haffner, "Gradient-based learning applied to
 * document recognition", 1998. */
static lm_expr subsample(const lmn_layer *layer, lm_expr x)
{
    return lm_add(lm_mul(mean(layer, x), lm_per_channel(layer->W, layer->out)),
                  lm_per_channel(layer->b, layer->out));
}

static lm_status fit(const char *caller, lmn_layer *layer)
{
    if (lmn_learns(layer)) {
        layer->weight_rows = layer->in.channels;
        layer->weight_cols = 1;
    }
    return lmn_fit_window(caller, layer, layer->in.channels);
}

static lm_status start(const char *caller, lmn_layer *layer, lm_rng_state draws)
{
    return (void)caller, (void)draws, lm_assign(layer->W, 1);
}

const lmn_layer_kind lmn_max_pooling = {.name = "max_pooling", .fit = fit, .forward = greatest};
const lmn_layer_kind lmn_average_pooling = {.name = "average_pooling", .fit = fit, .forward = mean};
const lmn_layer_kind lmn_subsampling = {"subsampling", fit, start, subsample, .learns = true};

lm_status lm_net_add_max_pool(lm_net *net, lm_sliding_window window)
{
    return lmn_add_layer(__func__, net, (lmn_layer){.kind = &lmn_max_pooling, .window = window});
}

lm_status lm_net_add_mean_pool(lm_net *net, lm_sliding_window window)
{
    return lmn_add_layer(__func__, net, (lmn_layer){&lmn_average_pooling, .window = window});
}

lm_status lm_net_add_subsampling(lm_net *net, lm_sliding_window window, lm_activation activation)
{
    return lmn_add_layer(__func__, net,
                         (lmn_layer){&lmn_subsampling, activation, .window = window});
}
