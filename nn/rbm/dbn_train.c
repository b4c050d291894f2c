/* Training a deep belief net: a stage for each RBM, and one for the classifier. A resumed run works
 * out again the features of the stages that it has behind it. */
#include "dbn.h"

LMC_DEFINE_INIT(lm_dbn_train_options_init, lm_dbn_train_options, lmc_dbn_train_options);

/* Samples on their way up the stack. All of it may be LM_NONE. */
typedef struct {
    lm_mat x;       /* as the present RBM sees them */
    lm_mat owned;   /* x, once that is no longer the caller's */
    lm_mat targets; /* one-hot; owned */
} samples;

static lm_status replace(samples *s, lm_mat x)
{
    lm_free(s->owned);
    s->x = s->owned = x;
    return lmc_made(x);
}

static lm_status pass_up(samples *s, const lm_rbm *rbm)
{
    return lmc_given(s->x) ? replace(s, lmn_apply(lmn_rbm_up, rbm, s->x, lm_rows(rbm->W))) : LM_OK;
}

/* Samples without labels cannot be shown to label units, and are dropped. */
static lm_status append_labels(samples *s)
{
    if (!lmc_given(s->targets)) {
        s->x = LM_NONE;
        return LM_OK;
    }
    return replace(s, lm_eval(lm_vcat(lm_cast(s->x, lmc_real_type(s->x)), s->targets)));
}

typedef struct {
    lm_dbn *dbn;
    lmn_run run;
    lm_dbn_train_options options;
    lm_cd_options cd;
    samples training, held_out;
} job;

/* ---- The stack ------------------------------------------------------------------------------ */

static lm_status train_layer(job *j, int l)
{
    const lm_rbm *rbm = j->dbn->layers[l];
    if (l > 0) {
        LMC_TRY(pass_up(&j->training, j->dbn->layers[l - 1]));
        LMC_TRY(pass_up(&j->held_out, j->dbn->layers[l - 1]));
    }
    if (lmn_stage_done(&j->run))
        return LM_OK;
    if (l >= j->dbn->matched) {
        LMC_TRY(lmn_rbm_match_means(rbm, j->training.x, j->run.options.cluster));
        j->dbn->matched = l + 1;
    }
    if (rbm->labels) {
        LMC_TRY(append_labels(&j->training));
        LMC_TRY(append_labels(&j->held_out));
    }
    j->cd.held_out = j->held_out.x;
    return lmn_train_rbm(&j->run, rbm, j->training.x, &j->cd);
}

/* ---- The classifiers ------------------------------------------------------------------------ */

static lm_status unroll(lm_net *net, const lm_dbn *dbn)
{
    for (int l = 0; l < dbn->depth; l++) {
        const lm_rbm *rbm = dbn->layers[l];
        LMC_TRY(lm_net_add_dense(net, lm_rows(rbm->W), LM_SIGMOID));
        LMC_TRY(lm_assign(net->layers[l].W, lmn_first_cols(rbm->W, lmn_rbm_inputs(rbm))));
        LMC_TRY(lm_assign(net->layers[l].b, lmn_rbm_bias(rbm, lmn_rbm_inputs(rbm))));
    }
    LMC_TRY(lm_net_add_dense(net, dbn->classes, LM_SOFTMAX));
    return lm_assign(net->layers[dbn->depth].W, 0); /* random ones would jolt the stack */
}

static lm_status finetune(job *j, lm_mat data)
{
    lm_dbn *dbn = j->dbn;
    if (!dbn->net) {
        lm_net *net = lm_net_new(lmn_dbn_type(dbn), lm_dbn_inputs(dbn), 0);
        if (!net || unroll(net, dbn)) {
            lm_net_free(net);
            return lm_last_status();
        }
        dbn->net = net;
        dbn->classifier = LM_DBN_FINETUNE;
    }
    if (lmn_is_gaussian(dbn->layers[0])) {
        LMC_TRY(replace(&j->training, lm_eval(lmn_rbm_scaled(dbn->layers[0], lm_operand(data)))));
        data = j->training.x;
    }
    const lmn_chain chain = lmn_chain_of(dbn->net);
    if (j->run.options.rate == 0) /* sigmoids pass on less of a step than other units do */
        j->run.options.rate = 2 * lmn_suitable_rate(chain, j->run.options.optimizer);
    const double spread = j->options.label_smoothing;
    LMC_LET(targets, lm_eval(lm_add(lm_mul(1 - spread, j->training.targets),
                                    spread / (double)dbn->classes)));
    return lmn_train_chain(&j->run, "finetune", chain, LM_CROSS_ENTROPY, data, targets);
}

static lm_status regress(job *j, lm_mat data)
{
    lm_dbn *dbn = j->dbn;
    LMC_TRY(replace(&j->training, lm_dbn_features(dbn, data)));
    lm_logistic_options options = lm_logistic_defaults();
    options.cluster = j->run.options.cluster;
    if (!dbn->logistic)
        LMC_NEED(dbn->logistic = lm_logistic_new(j->training.x, dbn->classes, &options));
    dbn->classifier = LM_DBN_LOGISTIC;
    return lmn_logistic_train(&j->run, dbn->logistic, j->training.x, j->training.targets);
}

static bool needs_training(lm_dbn_classifier classifier)
{
    return classifier == LM_DBN_FINETUNE || classifier == LM_DBN_LOGISTIC;
}

/* ---- The run -------------------------------------------------------------------------------- */

static lm_status read_options(job *j, const lm_dbn_train_options *given)
{
    const lm_dbn_train_options *o = &j->options;
    const char *caller = j->run.caller;
    LMC_TRY(lmn_run_add_options(&j->run, &lmc_dbn_train_options, &j->options, given));
    if (o->classifier == LM_DBN_REGENERATE && !lm_dbn_has_label_units(j->dbn))
        return lm_raise(LM_ERR_ARGUMENT,
                        "%s: regenerate needs a net that was made with label units", caller);
    if (o->classifier != LM_DBN_NO_CLASSIFIER && j->dbn->classes == 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: a classifier needs a net that was made with classes",
                        caller);
    j->run.stages = (o->pretrain ? j->dbn->depth : 0) + needs_training(o->classifier);
    return lmn_cd_options_read(&j->run, j->dbn->layers[0], &j->cd, o->cd);
}

static lm_status read_labels(const job *j, samples *s, lm_mat labels)
{
    const char *caller = j->run.caller;
    if (!lmc_given(labels))
        return lm_raise(LM_ERR_ARGUMENT, "%s: a classifier and label units need labels", caller);
    s->targets = lmn_one_hot(caller, labels, j->dbn->classes, lmc_real_type(s->x), lm_cols(s->x));
    return lmc_made(s->targets);
}

static lm_status read_samples(job *j, lm_mat data, lm_mat labels)
{
    const bool trains_label_units = j->options.pretrain && lm_dbn_has_label_units(j->dbn);
    LMC_TRY(lmn_rbm_check_data(j->run.caller, "data", j->dbn->layers[0], data));
    j->training.x = data;
    j->held_out.x = j->cd.held_out;
    if (trains_label_units || needs_training(j->options.classifier))
        LMC_TRY(read_labels(j, &j->training, labels));
    if (trains_label_units && lmc_given(j->held_out.x) && lmc_given(j->options.held_out_labels))
        LMC_TRY(read_labels(j, &j->held_out, j->options.held_out_labels));
    return LM_OK;
}

static lm_status run_stages(job *j, lm_mat data)
{
    lmn_run *run = &j->run;
    const lm_dbn_train_options *o = &j->options;
    LMC_TRY(lmn_run_begin(run, &j->dbn->checkpoint, data, j->training.targets));
    if (!run->options.resume || j->dbn->classifier != o->classifier)
        lmn_dbn_drop_classifier(j->dbn);
    for (int l = 0; o->pretrain && l < j->dbn->depth; l++, run->stage++) {
        LMC_TRY(train_layer(j, l));
        if (run->stopped)
            return LM_OK;
    }
    if (!needs_training(o->classifier)) {
        j->dbn->classifier = o->classifier;
        return LM_OK;
    }
    run->options.epochs = o->classifier_epochs;
    run->options.rate = o->classifier_rate;
    return o->classifier == LM_DBN_FINETUNE ? finetune(j, data) : regress(j, data);
}

lm_status lm_dbn_train(lm_dbn *dbn, lm_mat data, lm_mat labels, const lm_dbn_train_options *options,
                       const lm_train_options *train)
{
    job j = {.dbn = dbn};
    LMC_TRY(lmc_require(dbn, __func__, "net"));
    LMC_TRY(lmn_run_init(__func__, &j.run, train));
    LMC_TRY(read_options(&j, options));
    lm_status status = read_samples(&j, data, labels);
    if (status == LM_OK)
        status = run_stages(&j, data);
    lm_free(j.training.owned), lm_free(j.training.targets);
    lm_free(j.held_out.owned), lm_free(j.held_out.targets);
    return status;
}
