#include "logistic.h"

LMC_DEFINE_INIT(lm_logistic_options_init, lm_logistic_options, lmc_logistic_options);

static lm_status build(lm_logistic *model, lm_mat features, int64_t classes,
                       const lm_logistic_options *given)
{
    const char *caller = "lm_logistic_new";
    lm_logistic_options options;
    LMC_TRY(lmc_read_options(&lmc_logistic_options, caller, &options, given));
    LMC_TRY(lmn_net_for(caller, "features", model->net, features, 0, options.standardize,
                        options.cluster));
    LMC_TRY(lmn_check_classes(caller, classes));
    LMC_TRY(lm_net_add_dense(model->net, classes, LM_SOFTMAX));
    return lm_assign(model->net->layers[0].W, 0); /* the loss is convex: no symmetry to break */
}

lm_logistic *lm_logistic_new(lm_mat features, int64_t classes, const lm_logistic_options *options)
{
    LMC_RETURN_NEW(lmn_logistic_kind, build, features, classes, options);
}

void lm_logistic_free(lm_logistic *model) { lm_net_free((lm_net *)model); }

const lm_net *lm_logistic_net(const lm_logistic *model) { return model ? model->net : NULL; }

/* ---- Training ------------------------------------------------------------------------------- */

lm_status lmn_logistic_train(lmn_run *run, lm_logistic *model, lm_mat features, lm_mat targets)
{
    if (run->options.rate == 0)
        run->options.rate = fmin(0.1, 0.3 / sqrt((double)lm_rows(features)));
    LMC_TRY(lm_assign(features, lmn_scale(&model->net->scaling, lm_operand(features))));
    return lmn_train_chain(run, "logistic", lmn_chain_of(model->net), LM_CROSS_ENTROPY, features,
                           targets);
}

lm_status lm_logistic_train(lm_logistic *model, lm_mat features, lm_mat labels,
                            const lm_train_options *options)
{
    lmn_run run;
    LMC_TRY(lmc_require(model, __func__, "model"));
    LMC_TRY(lmn_check_inputs(__func__, "features", model->net, features));
    LMC_TRY(lmn_run_init(__func__, &run, options));
    LMC_TRY(lmn_check_learnable(__func__, "features", features));
    lm_net *net = model->net;
    LMC_LET(targets,
            lmn_one_hot(__func__, labels, lm_net_outputs(net), net->type, lm_cols(features)));
    LMC_LET(copy, lm_eval(lm_cast(features, net->type)));
    LMC_TRY(lmn_run_begin(&run, &net->checkpoint, features, targets));
    return lmn_logistic_train(&run, model, copy, targets);
}

/* ---- Using ---------------------------------------------------------------------------------- */

lm_expr lmn_scaled_forward(const void *model, lm_expr x)
{
    const lm_net *net = model;
    return lmn_forward(lmn_chain_of(net), lmn_scale(&net->scaling, x));
}

lm_mat lm_logistic_probabilities(const lm_logistic *model, lm_mat features)
{
    if (lmn_check_inputs(__func__, "features", lm_logistic_net(model), features))
        return lm_invalid();
    return lmn_apply(lmn_scaled_forward, model, features, lm_net_outputs(model->net));
}

/* ---- Files ---------------------------------------------------------------------------------- */

static lm_status keep(lmc_part part, void *logistic)
{
    lm_logistic *model = logistic;
    LMC_TRY(lmn_net_kind.keep(part, model->net));
    const lm_net *net = model->net;
    LMC_TRY(lmc_demand(part, net->count == 1 && net->layers[0].activation == LM_SOFTMAX,
                       "a logistic regression is one softmax layer, and this is not"));
    return lmn_keep_scaled(part, model->net, false);
}

LMC_DEFINE_KIND(lmn_logistic_kind, "logistic", 1, lm_logistic, keep, lm_logistic_free);
LMC_DEFINE_FILES(lmn_logistic_kind, lm_logistic, lm_model_file_add_logistic, lm_model_file_logistic,
                 lm_logistic_save, lm_logistic_load);
