/* Adding a layer of any kind to a network. */

#include "net.h"

/* As in lazymat.h's operations, whose own errors could not name the layer. */
enum { LONGEST_SIDE = 1 << 29 };

static bool is_between(int64_t value, int64_t least)
{
    return value >= least && value <= LONGEST_SIDE;
}

lm_status lmn_check_layout(const char *caller, lm_image_layout layout, lm_status failure)
{
    if (is_between(layout.height, 1) && is_between(layout.width, 1) && layout.channels >= 1 &&
        layout.channels <= INT32_MAX / layout.height / layout.width)
        return LM_OK;
    return lm_raise(failure,
                    "%s: %" PRId64 " maps of %" PRId64 " x %" PRId64
                    " are not from 1 to 2^31 - 1 values, with sides up to 2^29",
                    caller, layout.channels, layout.height, layout.width);
}

static bool is_in_range(lm_sliding_window w)
{
    const int64_t steps[] = {w.stride_y, w.stride_x, w.dilation_y, w.dilation_x};
    const int64_t pads[] = {w.pad_top, w.pad_bottom, w.pad_left, w.pad_right};
    for (int k = 0; k < 4; k++)
        if (!is_between(steps[k], 0) || !is_between(pads[k], -LONGEST_SIDE))
            return false;
    return true;
}

static int64_t span(int64_t taps, int64_t dilation)
{
    return (taps - 1) * (dilation ? dilation : 1) + 1;
}

lm_status lmn_fit_window(const char *caller, lmn_layer *layer, int64_t channels)
{
    const lm_sliding_window w = layer->window;
    const lm_image_layout in = layer->in;
    const lm_status misfit = lmn_misfit(layer, LM_ERR_SHAPE);
    if (!is_between(w.height, 1) || !is_between(w.width, 1) ||
        in.channels > INT32_MAX / w.height / w.width)
        return lm_raise(misfit, "%s: a window of %" PRId64 " x %" PRId64 " is empty or too large",
                        caller, w.height, w.width);
    if (!is_in_range(w))
        return lm_raise(lmn_misfit(layer, LM_ERR_ARGUMENT),
                        "%s: a stride or a dilation is negative, or one of them or the padding is "
                        "beyond 2^29",
                        caller);
    const int64_t down = span(w.height, w.dilation_y), across = span(w.width, w.dilation_x);
    const int64_t height = in.height + w.pad_top + w.pad_bottom;
    const int64_t width = in.width + w.pad_left + w.pad_right;
    if (down > height || across > width)
        return lm_raise(misfit,
                        "%s: a window of %" PRId64 " x %" PRId64 " does not fit maps of %" PRId64
                        " x %" PRId64 "%s",
                        caller, down, across, height, width,
                        w.pad_top || w.pad_bottom || w.pad_left || w.pad_right ? ", padded" : "");
    LMC_TRY(lm_output_layout(in, w, &layer->out));
    layer->out.channels = channels;
    return lmn_check_layout(caller, layer->out, misfit);
}

lm_status lmn_fit_layer(const char *caller, const lm_net *net, lmn_layer *layer)
{
    LMC_TRY(lmc_require(net, caller, "network"));
    LMC_TRY(lmn_check_activation(caller, layer->activation));
    if (net->count == LMN_MAX_LAYERS)
        return lm_raise(LM_ERR_ARGUMENT, "%s: a network has at most %d layers", caller,
                        LMN_MAX_LAYERS);
    if (layer->kind->blocks_gradient && lmn_first_learner(lmn_chain_of(net)) < net->count)
        return lm_raise(lmn_misfit(layer, LM_ERR_ARGUMENT),
                        "%s: a %s must come before every layer that learns", caller,
                        layer->kind->name);
    layer->in = layer->out = lmn_output_layout(net);
    layer->inputs = lmn_size_of(layer->in);
    LMC_TRY(layer->kind->fit(caller, layer));
    layer->outputs = lmn_size_of(layer->out);
    if ((double)layer->weight_rows * (double)layer->weight_cols > 0x1p32)
        return lm_raise(lmn_misfit(layer, LM_ERR_SHAPE),
                        "%s: %" PRId64 " x %" PRId64 " weights are more than 2^32", caller,
                        layer->weight_rows, layer->weight_cols);
    return LM_OK;
}

static void free_layer(const lmn_layer *layer)
{
    lm_free(layer->W);
    lm_free(layer->b);
    lm_free(layer->table);
}

static lm_status fill(const char *caller, const lm_net *net, lmn_layer *layer)
{
    const bool biased = lmn_learns(layer);
    LMC_TRY(lmc_made(layer->W = lm_new(net->type, layer->weight_rows, layer->weight_cols)));
    LMC_TRY(lmc_made(layer->b = lm_new(net->type, biased ? layer->out.channels : 0, biased)));
    const lm_rng_state draws = {net->seed, (uint64_t)net->count};
    return layer->kind->start ? layer->kind->start(caller, layer, draws) : LM_OK;
}

lm_status lmn_end_layer(lm_net *net, const lmn_layer *layer, lm_status status)
{
    if (status == LM_OK)
        net->layers[net->count++] = *layer;
    else
        free_layer(layer);
    return status;
}

lm_status lmn_add_layer(const char *caller, lm_net *net, lmn_layer layer)
{
    LMC_TRY(lmn_fit_layer(caller, net, &layer));
    return lmn_end_layer(net, &layer, fill(caller, net, &layer));
}

void lmn_keep_layers(lm_net *net, int count)
{
    while (net->count > count)
        free_layer(&net->layers[--net->count]);
}

lm_status lmn_randomize(const lmn_layer *layer, int64_t fan_out, lm_rng_state draws)
{
    const int64_t fan = lmn_fan_in(layer) + (layer->activation == LM_RELU ? 0 : fan_out);
    const double bound = sqrt(6 / (double)fan); /* uniform in +-bound has variance 2 / fan */
    LMC_AUTO_RNG lm_rng *rng = lmn_rng_at(draws);
    LMC_NEED(rng);
    const lm_expr u = lm_uniform(rng, layer->weight_rows, layer->weight_cols);
    return lm_assign(layer->W, lm_mul(2 * bound, lm_sub(u, 0.5)));
}
