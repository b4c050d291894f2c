/* Networks in model files. Version 1 has the number "layers" and, for each layer L from 0, the
 * texts "layer.L.kind" and "layer.L.activation", those of the settings below that are not 0, and
 * those of the matrices "layer.L.weights", "layer.L.bias" and "layer.L.table" that the layer has;
 * then the checkpoint, if there is one. "input.*" gives the type and the layout. A file without
 * them, or without a layer's units, leaves those to the weights of its dense layers.
 *
 * Weights are units x inputs, or a column for each map of a convolution. The kinds "autoencoder",
 * "logistic" and "cnn" add "input.mean" and "input.scale", with a row for each input or channel.
 * A cnn also has "loss", and "input.interleaved", which is 1 if its images are not planar. */
#include "net.h"

static const lmn_layer_kind *const kinds[] = {
    &lmn_dense,           &lmn_convolution, &lmn_filters, &lmn_max_pooling,
    &lmn_average_pooling, &lmn_subsampling, &lmn_dropout, &lmn_distortion};

#define KIND_NAMES \
    "dense|convolution|filters|max_pooling|average_pooling|subsampling|dropout|distortion"

#define SETTING(name, member) LMC_NAMED(name, lmn_layer, member), LMC_FROM(-INT32_MAX, INT32_MAX)

static const lmc_field settings[] = {
    {SETTING("units", units)},
    LMN_WINDOW_FIELDS(SETTING),
    {LMC_NAMED("window.mirrored", lmn_layer, window.padding), LMC_FROM(0, LM_PAD_MIRROR)},
    {SETTING("window.groups", window.groups)},
    {SETTING("probability", probability)},
    {SETTING("shift", distortion.shift)},
    {SETTING("elastic", distortion.elastic)},
    {SETTING("smoothness", distortion.smoothness)},
    {0}};

static const lmc_field input[] = {
    {LMC_FIELD(lm_net, type), .least = LM_F32, .choices = "f32|f64"},
    {LMC_NAMED("height", lm_net, layout.height), LMC_FROM(1, INT32_MAX)},
    {LMC_NAMED("width", lm_net, layout.width), LMC_FROM(1, INT32_MAX)},
    {LMC_NAMED("channels", lm_net, layout.channels), LMC_FROM(1, INT32_MAX)},
    {LMC_NAMED("planar", lm_net, layout.planar), LMC_FROM(0, 1)},
    {0}};

static lm_status keep_settings(lmc_part part, lmn_layer *layer)
{
    int kind = part.out ? lmc_place_of(KIND_NAMES, layer->kind->name) : 0;
    LMC_TRY(LMC_KEEP(part, "kind", kind, .choices = KIND_NAMES));
    LMC_TRY(LMC_KEEP(part, "activation", layer->activation, .choices = LMC_ACTIVATIONS));
    layer->kind = kinds[kind];
    return lmc_keep_fields(part, settings, layer, true);
}

static lm_status keep_matrices(lmc_part part, lm_type type, lmn_layer *layer)
{
    const int64_t maps = layer->out.channels;
    if (layer->weight_rows > 0)
        LMC_TRY(lmc_keep_matrix(part, "weights", &layer->W, type, layer->weight_rows,
                                layer->weight_cols));
    else if (part.in)
        LMC_TRY(lmc_made(layer->W = lm_new(type, 0, 0)));
    if (lmn_learns(layer))
        LMC_TRY(lmc_keep_matrix(part, "bias", &layer->b, type, maps, 1));
    else if (part.in)
        LMC_TRY(lmc_made(layer->b = lm_new(type, 0, 0)));
    if (!lmc_has(part, "table", lmc_given(layer->table)))
        return LM_OK;
    LMC_TRY(lmc_demand(part, layer->kind == &lmn_convolution && layer->window.groups <= 1,
                       "only a convolution without groups has a table"));
    return lmc_keep_matrix(part, "table", &layer->table, type, maps, layer->in.channels);
}

/* From a dense layer's weights: its units and, if it is the first, the type and the inputs. */
static lm_status infer_shape(lmc_part part, lm_net *net, lmn_layer *layer)
{
    LM_AUTO lm_mat W = LM_NONE;
    LMC_TRY(lmc_keep_matrix(part, "weights", &W, net->type, 0, 0));
    layer->units = lm_rows(W);
    if (net->type == LM_UNTYPED) {
        net->type = lm_type_of(W);
        net->inputs = lm_cols(W);
        net->layout = (lm_image_layout){1, 1, net->inputs, true};
    }
    return LM_OK;
}

static lm_status keep_layer(lmc_part part, lm_net *net, int l)
{
    lmn_layer layer = part.out ? net->layers[l] : (lmn_layer){.from_file = true};
    LMC_TRY(keep_settings(part, &layer));
    if (part.out)
        return keep_matrices(part, net->type, &layer);
    char name[400];
    snprintf(name, sizeof name, "%.360s: layer %d", lm_model_file_name(part.in), l);
    if (net->type == LM_UNTYPED || (layer.kind == &lmn_dense && layer.units == 0))
        LMC_TRY(infer_shape(part, net, &layer));
    LMC_TRY(lmn_fit_layer(name, net, &layer));
    return lmn_end_layer(net, &layer, keep_matrices(part, net->type, &layer));
}

static lm_status keep(lmc_part part, void *model)
{
    lm_net *net = model;
    int count = net->count;
    if (part.out)
        LMC_TRY(lmn_check_net("lm_model_file_add_net", net));
    if (lmc_has(part, "input.type", true))
        LMC_TRY(lmc_keep_fields(lmc_within(part, "input."), input, net, false));
    if (part.in && net->type != LM_UNTYPED) {
        LMC_TRY(lmn_check_layout(lm_model_file_name(part.in), net->layout, LM_ERR_FORMAT));
        net->inputs = lmn_size_of(net->layout);
    }
    LMC_TRY(LMC_KEEP(part, "layers", count, LMC_FROM(1, LMN_MAX_LAYERS)));
    for (int l = 0; l < count; l++)
        LMC_TRY(keep_layer(lmc_within(part, "layer.%d.", l), net, l));
    return lmn_keep_checkpoint(part, &net->checkpoint);
}

lm_status lmn_keep_scaled(lmc_part part, lm_net *net, bool by_channel)
{
    const int64_t rows = by_channel ? net->layout.channels : net->inputs;
    LMC_TRY(lmc_keep_matrix(part, "input.mean", &net->scaling.mean, net->type, rows, 1));
    return lmc_keep_positive(part, "input.scale", &net->scaling.scale, net->type, rows);
}

LMC_DEFINE_KIND(lmn_net_kind, "net", 1, lm_net, keep, lm_net_free);
LMC_DEFINE_FILES(lmn_net_kind, lm_net, lm_model_file_add_net, lm_model_file_net, lm_net_save,
                 lm_net_load);
