/* A classifier of images. */

#include "layers/net.h"
#include "train/learner.h"

struct lm_cnn {
    lm_net net[1];    /* on planar images, whose convolutions are the faster; scaled by channel */
    bool interleaved; /* the caller's are not */
    lm_loss loss;
};

LMC_DEFINE_INIT(lm_cnn_options_init, lm_cnn_options, lmc_cnn_options);

static lm_image_layout layout_of(const lm_cnn *model)
{
    lm_image_layout layout = model->net->layout;
    layout.planar = !model->interleaved;
    return layout;
}

/* Row c * pixels + p of the result is row p * channels + c. */
static lm_expr to_planar(lm_expr images, lm_image_layout layout)
{
    const int64_t pixels = layout.height * layout.width;
    if (layout.planar || pixels == 1 || layout.channels == 1)
        return images;
    const lm_expr row = lm_row_index(lmn_size_of(layout), 1), c = lm_floor(lm_div(row, pixels));
    return lm_take_rows(images, lm_add(lm_mul(lm_mod(row, pixels), layout.channels), c));
}

static lm_expr net_inputs(const void *cnn, lm_expr images)
{
    const lm_cnn *model = cnn;
    const lm_image_layout layout = layout_of(model);
    const lm_expr centered = lm_sub(images, lm_per_channel(model->net->scaling.mean, layout));
    return to_planar(lm_div(centered, lm_per_channel(model->net->scaling.scale, layout)), layout);
}

/* ---- Making --------------------------------------------------------------------------------- */

/* A column with a number for each of an image's values, as channels x pixels. */
static lm_expr by_channel(lm_mat values, lm_image_layout layout)
{
    const int64_t pixels = layout.height * layout.width;
    return layout.planar ? lm_transpose(lm_reshape(values, pixels, layout.channels))
                         : lm_reshape(values, layout.channels, pixels);
}

/* A channel's variance is the mean of its pixels' variances, plus the variance of their means. */
static lm_status fit_scaling(lmn_scaling *scaling, lm_mat images, lm_image_layout layout,
                             lm_cluster_use use)
{
    const lm_type type = lmc_real_type(images);
    LMC_LET(of_pixels, lmn_statistics(images, use));
    LMC_LET(means, lm_eval(lm_cast(by_channel(lm_col(of_pixels, 0), layout), type)));
    LMC_LET(of_means, lm_feature_statistics(means));
    LM_AUTO const lm_mat within = lm_eval(by_channel(lm_col(of_pixels, 1), layout));
    LMC_LET(parts, lm_eval(lm_hcat(lmn_root_mean_square(within), lm_col(of_means, 1))));
    const lm_expr deviation = lm_mul(sqrt(2), lmn_root_mean_square(parts));
    return lmn_scaling_set(scaling, type, lm_col(of_means, 0), lm_where(deviation, deviation, 1));
}

lm_status lm_net_add_output_layer(lm_net *net, int64_t classes)
{
    LMC_TRY(lmn_check_net(__func__, net));
    lmn_layer *last = &net->layers[net->count - 1];
    if (last->activation == LM_SOFTMAX && last->outputs != classes)
        return lm_raise(LM_ERR_SHAPE,
                        "the last layer has %" PRId64 " outputs, but there are %" PRId64 " classes",
                        last->outputs, classes);
    if (last->kind == &lmn_dense && last->units == classes && last->activation == LM_IDENTITY)
        last->activation = LM_SOFTMAX;
    const lmn_layer output = {&lmn_dense, LM_SOFTMAX, .units = classes};
    return last->activation == LM_SOFTMAX ? LM_OK : lmn_add_layer("the output layer", net, output);
}

static lm_status build(lm_cnn *model, lm_mat images, lm_image_layout layout, int64_t classes,
                       const char *description, const lm_cnn_options *options)
{
    const char *caller = "lm_cnn_new";
    lm_cnn_options o;
    LMC_TRY(lmc_read_options(&lmc_cnn_options, caller, &o, options));
    LMC_TRY(lmn_check_layout(caller, layout, LM_ERR_SHAPE));
    LMC_TRY(
        lmn_check_samples(caller, "images", images, lmc_real_type(images), lmn_size_of(layout)));
    LMC_TRY(lmn_check_learnable(caller, "images", images));
    LMC_TRY(lmn_check_classes(caller, classes));

    model->loss = o.loss;
    model->interleaved = !layout.planar;
    layout.planar = true;
    lm_net *net = model->net;
    LMC_TRY(lmn_net_init(net, caller, lmc_real_type(images), layout, o.seed));
    if (o.distortion.shift != 0 || o.distortion.elastic != 0)
        LMC_TRY(lm_net_add_distortion(net, o.distortion));
    if (lmc_given(o.filters))
        LMC_TRY(lmn_add_filters(caller, net, o.filters, o.filter_window));
    LMC_TRY(lm_net_add_layers(net, description));
    LMC_TRY(lm_net_add_output_layer(net, classes));
    return fit_scaling(&model->net->scaling, images, layout_of(model), o.cluster);
}

lm_cnn *lm_cnn_new(lm_mat images, lm_image_layout layout, int64_t classes, const char *description,
                   const lm_cnn_options *options)
{
    LMC_RETURN_NEW(lmn_cnn_kind, build, images, layout, classes, description, options);
}

void lm_cnn_free(lm_cnn *model) { lm_net_free((lm_net *)model); }

const lm_net *lm_cnn_net(const lm_cnn *model) { return model ? model->net : NULL; }

/* ---- Training and using --------------------------------------------------------------------- */

lm_status lm_cnn_train(lm_cnn *model, lm_mat images, lm_mat labels, const lm_train_options *options)
{
    lmn_run run;
    LMC_TRY(lmc_require(model, __func__, "model"));
    LMC_TRY(lmn_check_inputs(__func__, "images", model->net, images));
    LMC_TRY(lmn_run_init(__func__, &run, options));
    LMC_TRY(lm_check_finite(images, "lm_cnn_train: the images"));
    lm_net *net = model->net;
    LMC_LET(targets,
            lmn_one_hot(__func__, labels, lm_net_outputs(net), net->type, lm_cols(images)));
    LMC_TRY(lmn_check_task(__func__, net, model->loss, images, targets));
    LMC_TRY(lmn_run_begin(&run, &net->checkpoint, images, targets));
    LMC_LET(inputs, lmn_apply_by(lmn_chunk_size(net), net_inputs, model, images, net->inputs));
    return lmn_train_chain(&run, "cnn", lmn_chain_of(net), model->loss, inputs, targets);
}

lm_expr(lm_cnn_forward)(const lm_cnn *model, lm_expr images)
{
    /* Scaling would broadcast an image that came as a row. */
    const int64_t rows = lm_rows(images);
    if (!model || rows < 1 || rows == model->net->inputs)
        return lm_net_forward(lm_cnn_net(model), model ? net_inputs(model, images) : images);
    lm_raise(LM_ERR_SHAPE, "%s: an image is a column of %" PRId64 " rows, and these have %" PRId64,
             __func__, model->net->inputs, rows);
    lm_discard(images);
    return lm_operand(lm_invalid());
}

static lm_expr probabilities(const void *model, lm_expr x) { return lm_cnn_forward(model, x); }

lm_mat lm_cnn_probabilities(const lm_cnn *model, lm_mat images)
{
    if (lmn_check_inputs(__func__, "images", lm_cnn_net(model), images))
        return lm_invalid();
    return lmn_apply_by(lmn_chunk_size(model->net), probabilities, model, images,
                        lm_net_outputs(model->net));
}

/* ---- Files ---------------------------------------------------------------------------------- */

static lm_status keep(lmc_part part, void *cnn)
{
    lm_cnn *model = cnn;
    LMC_TRY(lmn_net_kind.keep(part, model->net));
    const lm_net *net = model->net;
    LMC_TRY(lmc_demand(part, net->layers[net->count - 1].activation == LM_SOFTMAX,
                       "a classifier ends in softmax, and this does not"));
    LMC_TRY(LMC_KEEP(part, "loss", model->loss, .choices = "squared_error|cross_entropy"));
    LMC_TRY(LMC_KEEP(part, "input.interleaved", model->interleaved, LMC_FROM(0, 1)));
    return lmn_keep_scaled(part, model->net, true);
}

LMC_DEFINE_KIND(lmn_cnn_kind, "cnn", 1, lm_cnn, keep, lm_cnn_free);
LMC_DEFINE_FILES(lmn_cnn_kind, lm_cnn, lm_model_file_add_cnn, lm_model_file_cnn, lm_cnn_save,
                 lm_cnn_load);
