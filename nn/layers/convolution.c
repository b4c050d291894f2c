/* The convolutional layer, and fixed filters. */

#include "net.h"

/* W, with zeros where the table connects nothing. */
static lm_expr connected(const lmn_layer *layer)
{
    if (!lmc_given(layer->table))
        return lm_operand(layer->W);
    const lm_image_layout patch = {layer->window.height, layer->window.width, layer->in.channels,
                                   layer->in.planar};
    return lm_mul(layer->W, lm_per_channel(lm_transpose(layer->table), patch));
}

static lm_expr filter(const lmn_layer *layer, lm_expr x)
{
    return lm_conv(x, connected(layer), layer->in, layer->window);
}

/* z(map, place) = W(:, map) . patch(x, place) + b(map)        W: a patch's values x maps
 *                                                             b: maps x 1
 *
 * LeCun, Bottou, Bengio and Haffner, "Gradient-based learning applied to document recognition",
 * 1998. */
static lm_expr forward(const lmn_layer *layer, lm_expr x)
{
    return lm_add(filter(layer, x), lm_per_channel(layer->b, layer->out));
}

static lm_status fit(const char *caller, lmn_layer *layer)
{
    const int64_t groups = layer->window.groups ? layer->window.groups : 1;
    LMC_TRY(lmn_fit_window(caller, layer, layer->units));
    if (groups < 1 || layer->in.channels % groups != 0 || layer->units % groups != 0)
        return lm_raise(lmn_misfit(layer, LM_ERR_SHAPE),
                        "%s: %" PRId64 " input maps and %" PRId64 " new ones do not make %" PRId64
                        " groups",
                        caller, layer->in.channels, layer->units, groups);
    layer->weight_rows = layer->window.height * layer->window.width * (layer->in.channels / groups);
    layer->weight_cols = layer->units;
    return LM_OK;
}

/* ---- Adding them ---------------------------------------------------------------------------- */

static lm_status start(const char *caller, lmn_layer *layer, lm_rng_state draws)
{
    const double reach =
        (double)layer->outputs / (double)layer->inputs * (double)layer->weight_rows;
    LMC_TRY(lmn_randomize(layer, (int64_t)reach, draws));
    const lm_mat table = layer->given;
    if (!lmc_given(table))
        return LM_OK;
    LMC_TRY(lmc_check_matrix(caller, "table", table));
    if (layer->window.groups > 1)
        return lm_raise(LM_ERR_ARGUMENT, "%s: choose one of groups and a table", caller);
    if (lm_rows(table) != layer->units || lm_cols(table) != layer->in.channels)
        return lm_raise(LM_ERR_SHAPE,
                        "%s: the table leads from %" PRId64 " maps to %" PRId64
                        ", but the layer from %" PRId64 " to %" PRId64,
                        caller, lm_cols(table), lm_rows(table), layer->in.channels, layer->units);
    double others;
    LMC_TRY(lmn_value(lm_sum(lm_mul(lm_ne(table, 0), lm_ne(table, 1))), &others));
    if (others > 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: a table holds only 0 and 1", caller);
    LMC_TRY(lmc_made(layer->table = lm_eval(lm_cast(table, lm_type_of(layer->W)))));
    return lm_assign(layer->W, connected(layer));
}

/* Each channel gets all of the filters. */
static lm_status copy_filters(const char *caller, lmn_layer *layer, lm_rng_state draws)
{
    (void)caller, (void)draws;
    const int64_t taps = lm_cols(layer->given), size = taps * lm_rows(layer->given);
    const lm_expr set =
        lm_reshape(lm_cast(lm_transpose(layer->given), lm_type_of(layer->W)), size, 1);
    return lm_assign(layer->W,
                     lm_reshape(lm_broadcast(set, size, layer->in.channels), taps, layer->units));
}

const lmn_layer_kind lmn_convolution = {"convolution", fit, start, forward, .learns = true};
const lmn_layer_kind lmn_filters = {"filters", fit, copy_filters, .forward = filter};

lm_status lm_net_add_conv(lm_net *net, int64_t maps, lm_sliding_window window, lm_mat table,
                          lm_activation activation)
{
    return lmn_add_layer(__func__, net,
                         (lmn_layer){&lmn_convolution, activation, maps, window, .given = table});
}

lm_status lmn_add_filters(const char *caller, lm_net *net, lm_mat filters, lm_sliding_window window)
{
    LMC_TRY(lmc_require(net, caller, "network"));
    LMC_TRY(lmc_check_matrix(caller, "filters", filters));
    LMC_TRY(lmn_check_not_empty(caller, filters));
    LMC_TRY(lm_check_finite(lm_transpose(filters), "the fixed filters"));
    const int64_t taps = lm_cols(filters), count = lm_rows(filters);
    if ((double)taps != (double)window.height * (double)window.width)
        return lm_raise(LM_ERR_SHAPE,
                        "%s: each row of %" PRId64 " values should be a filter of %" PRId64
                        " x %" PRId64,
                        caller, taps, window.height, window.width);
    window.groups = lmn_output_layout(net).channels;
    const lmn_layer layer = {&lmn_filters, LM_IDENTITY, count * window.groups, window,
                             .given = filters};
    return lmn_add_layer(caller, net, layer);
}

lm_status lm_net_add_filters(lm_net *net, lm_mat filters, lm_sliding_window window)
{
    return lmn_add_filters(__func__, net, filters, window);
}
