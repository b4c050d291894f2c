/* An autoencoder is a scaling and a network, whose first half encodes and second half decodes. */

#include "layers/net.h"
#include "train/learner.h"

struct lm_autoencoder {
    lm_net net[1];
};

static int depth_of(const lm_autoencoder *model) { return model->net->count / 2; }

static lmn_chain encoder(const lm_autoencoder *model)
{
    return (lmn_chain){model->net->layers, depth_of(model)};
}

static lmn_chain decoder(const lm_autoencoder *model)
{
    return (lmn_chain){model->net->layers + depth_of(model), depth_of(model)};
}

static int64_t code_size(const lm_autoencoder *model)
{
    return lmn_last_layer(encoder(model))->outputs;
}

/* ---- Making --------------------------------------------------------------------------------- */

LMC_DEFINE_INIT(lm_autoencoder_options_init, lm_autoencoder_options, lmc_autoencoder_options);

static lm_status build(lm_autoencoder *model, lm_mat data, const int64_t *hidden, int depth,
                       const lm_autoencoder_options *given)
{
    const char *caller = "lm_autoencoder_new";
    lm_autoencoder_options options;
    LMC_TRY(lmc_read_options(&lmc_autoencoder_options, caller, &options, given));
    LMC_TRY(lmc_require(hidden, caller, "list of hidden sizes"));
    if (depth < 1 || depth > LMN_MAX_LAYERS / 2)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the depth must be from 1 to %d, not %d", caller,
                        LMN_MAX_LAYERS / 2, depth);
    LMC_TRY(lmn_net_for(caller, "data", model->net, data, options.seed, options.standardize,
                        options.cluster));
    for (int l = 0; l < depth; l++)
        LMC_TRY(lm_net_add_dense(model->net, hidden[l], options.activation));
    for (int l = depth - 2; l >= 0; l--)
        LMC_TRY(lm_net_add_dense(model->net, hidden[l], options.activation));
    LMC_TRY(lm_net_add_dense(model->net, lm_rows(data), LM_IDENTITY));

    /* With no weights, a constant feature comes out exact, and so has no gradient to disturb it. */
    LMC_LET(statistics, lmn_statistics(data, options.cluster));
    return lm_mul_assign(lmn_last_layer(decoder(model))->W,
                         lm_cast(lm_gt(lm_col(statistics, 1), 0), model->net->type));
}

lm_autoencoder *lm_autoencoder_new(lm_mat data, const int64_t *hidden, int depth,
                                   const lm_autoencoder_options *options)
{
    LMC_RETURN_NEW(lmn_autoencoder_kind, build, data, hidden, depth, options);
}

void lm_autoencoder_free(lm_autoencoder *model) { lm_net_free((lm_net *)model); }

const lm_net *lm_autoencoder_net(const lm_autoencoder *model) { return model ? model->net : NULL; }

static lm_status check_data(const char *caller, const lm_autoencoder *model, lm_mat data)
{
    return lmn_check_inputs(caller, "data", lm_autoencoder_net(model), data);
}

/* ---- Training ------------------------------------------------------------------------------- */

/* Checks the arguments, and makes the scaled copy x of the data. */
static lm_status begin_training(const char *caller, lm_autoencoder *model, lm_mat data,
                                bool by_layer, const lm_train_options *options, lmn_run *run,
                                lm_mat *x)
{
    LMC_TRY(check_data(caller, model, data));
    LMC_TRY(lmn_check_not_empty(caller, data));
    LMC_TRY(lmn_run_init(caller, run, options));
    LMC_TRY(lm_check_finite(data, caller));
    run->stages = by_layer ? depth_of(model) : 1;
    LMC_TRY(lmn_run_begin(run, &model->net->checkpoint, data, LM_NONE));
    *x = lm_eval(lmn_scale(&model->net->scaling, lm_operand(data)));
    return lmc_made(*x);
}

lm_status lm_autoencoder_train(lm_autoencoder *model, lm_mat data, const lm_train_options *options)
{
    lmn_run run;
    LM_AUTO lm_mat x = LM_NONE;
    LMC_TRY(begin_training(__func__, model, data, false, options, &run, &x));
    if (run.options.optimizer == LM_ADAM && !run.options.resume)
        LMC_TRY(lmn_start_from_components(&run, model->net, x));
    return lmn_train_chain(&run, "autoencoder", lmn_chain_of(model->net), LM_SQUARED_ERROR, x,
                           LM_NONE);
}

static lm_expr layer_outputs(const void *layer, lm_expr x)
{
    return lmn_forward((lmn_chain){layer, 1}, x);
}

lm_status lm_autoencoder_train_layers(lm_autoencoder *model, lm_mat data,
                                      const lm_train_options *options)
{
    lmn_run run;
    LM_AUTO lm_mat x = LM_NONE;
    LMC_TRY(begin_training(__func__, model, data, true, options, &run, &x));
    const lm_net *net = model->net;
    for (;; run.stage++) {
        const lmn_layer pair[] = {net->layers[run.stage - 1], net->layers[net->count - run.stage]};
        if (!lmn_stage_done(&run))
            LMC_TRY(lmn_train_chain(&run, "autoencoder", (lmn_chain){pair, 2}, LM_SQUARED_ERROR, x,
                                    LM_NONE));
        if (run.stopped || run.stage == run.stages)
            return LM_OK;
        LM_AUTO const lm_mat below = x;
        LMC_TRY(lmc_made(x = lmn_apply(layer_outputs, &pair[0], below, pair[0].outputs)));
    }
}

bool lm_autoencoder_unfinished(const lm_autoencoder *model)
{
    return model && lm_net_unfinished(model->net);
}

bool lm_autoencoder_layers_unfinished(const lm_autoencoder *model)
{
    return model && lmn_checkpoint_is_of(&model->net->checkpoint, "lm_autoencoder_train_layers");
}

/* ---- Using ---------------------------------------------------------------------------------- */

static lm_expr encoded(const void *autoencoder, lm_expr x)
{
    const lm_autoencoder *model = autoencoder;
    return lmn_forward(encoder(model), lmn_scale(&model->net->scaling, x));
}

static lm_expr decoded(const void *autoencoder, lm_expr codes)
{
    const lm_autoencoder *model = autoencoder;
    const lmn_scaling *s = &model->net->scaling;
    return lm_add(lm_mul(lmn_forward(decoder(model), codes), s->scale), s->mean);
}

static lm_expr reconstructed(const void *model, lm_expr x)
{
    return decoded(model, encoded(model, x));
}

/* In f64, so that the squares of f32 data neither overflow nor vanish. */
static lm_expr squared_errors(const void *model, lm_expr x)
{
    return lm_square(lm_cast(lm_sub(reconstructed(model, x), x), LM_F64));
}

static lm_expr sample_errors(const void *model, lm_expr x)
{
    return lm_cast(lm_colwise_mean(squared_errors(model, x)), lm_net_type(model));
}

lm_mat lm_autoencoder_encode(const lm_autoencoder *model, lm_mat data)
{
    if (check_data(__func__, model, data))
        return lm_invalid();
    return lmn_apply(encoded, model, data, code_size(model));
}

lm_mat lm_autoencoder_decode(const lm_autoencoder *model, lm_mat codes)
{
    if (lmc_require(model, __func__, "model") ||
        lmn_check_samples(__func__, "codes", codes, model->net->type, code_size(model)))
        return lm_invalid();
    return lmn_apply(decoded, model, codes, model->net->inputs);
}

lm_mat lm_autoencoder_reconstruct(const lm_autoencoder *model, lm_mat data)
{
    if (check_data(__func__, model, data))
        return lm_invalid();
    return lmn_apply(reconstructed, model, data, model->net->inputs);
}

lm_mat lm_autoencoder_errors(const lm_autoencoder *model, lm_mat data)
{
    if (check_data(__func__, model, data))
        return lm_invalid();
    return lmn_apply(sample_errors, model, data, 1);
}

double lm_autoencoder_mse(const lm_autoencoder *model, lm_mat data)
{
    if (check_data(__func__, model, data) || lmn_check_not_empty(__func__, data))
        return NAN;
    double sum = 0;
    for (int64_t j = 0; j < lm_cols(data) && !isnan(sum); j += LMN_CHUNK)
        sum += lm_value(lm_sum(squared_errors(model, lm_operand(lmn_chunk(data, j)))));
    return sum / (double)(lm_rows(data) * lm_cols(data));
}

/* ---- Files ---------------------------------------------------------------------------------- */

static lm_status keep(lmc_part part, void *autoencoder)
{
    lm_autoencoder *model = autoencoder;
    LMC_TRY(lmn_net_kind.keep(part, model->net));
    const lm_net *net = model->net;
    bool mirrors = net->count % 2 == 0;
    for (int l = 0; l < net->count; l++)
        mirrors &= net->layers[l].inputs == net->layers[net->count - 1 - l].outputs;
    LMC_TRY(lmc_demand(part, mirrors, "the decoder does not mirror the encoder"));
    return lmn_keep_scaled(part, model->net, false);
}

LMC_DEFINE_KIND(lmn_autoencoder_kind, "autoencoder", 1, lm_autoencoder, keep, lm_autoencoder_free);
LMC_DEFINE_FILES(lmn_autoencoder_kind, lm_autoencoder, lm_model_file_add_autoencoder,
                 lm_model_file_autoencoder, lm_autoencoder_save, lm_autoencoder_load);
