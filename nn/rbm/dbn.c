/* Making a deep belief net, and using one. */
#include "dbn.h"

/* ---- Making --------------------------------------------------------------------------------- */

LMC_DEFINE_INIT(lm_dbn_options_init, lm_dbn_options, lmc_dbn_options);

static lm_status build(lm_dbn *dbn, lm_mat data, const int64_t *hidden, int depth, int64_t classes,
                       const lm_dbn_options *given)
{
    *dbn = (lm_dbn){.matched = 1, .classes = classes, .classifier = LM_DBN_NO_CLASSIFIER};
    const char *caller = "lm_dbn_new";
    lm_dbn_options options;
    LMC_TRY(lmc_read_options(&lmc_dbn_options, caller, &options, given));
    lm_rbm_options units;
    LMC_TRY(lmc_read_options(&lmc_rbm_options, caller, &units, options.rbm));
    double samples = (double)lm_cols(data);
    if (!hidden && lmn_is_part(units.cluster))
        LMC_TRY(lmc_add_up(&samples, 1));
    /* Full layers would take a minute to learn a small table, and learn it no better. */
    const int64_t width = (int64_t)fmin(fmax(samples / 3, 32), 500);
    const int64_t usual[] = {width, width, 4 * width};
    hidden = hidden ? hidden : usual;
    const bool label_units = options.label_units;
    if (depth < 1 || depth > LMN_MAX_DEPTH)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the depth must be from 1 to %d, not %d", caller,
                        LMN_MAX_DEPTH, depth);
    if (dbn->classes < label_units || dbn->classes > INT32_MAX)
        return lm_raise(LM_ERR_ARGUMENT, "%s: there cannot be %" PRId64 " classes%s", caller,
                        dbn->classes, label_units ? " with label units" : "");
    for (int l = 0; l < depth; l++, dbn->depth++) {
        const int64_t labels = label_units && l == depth - 1 ? classes : 0;
        const lm_rng_state draws = {units.seed, (uint64_t)l};
        LMC_NEED(dbn->layers[l] = l == 0 ? lmn_rbm_new(caller, data, labels, hidden[0], options.rbm)
                                         : lmn_rbm_blank(caller, lmc_real_type(data), hidden[l - 1],
                                                         labels, hidden[l], draws));
    }
    return LM_OK;
}

lm_dbn *lm_dbn_new(lm_mat data, const int64_t *hidden, int depth, int64_t classes,
                   const lm_dbn_options *options)
{
    LMC_RETURN_NEW(lmn_dbn_kind, build, data, hidden, hidden ? depth : 3, classes, options);
}

void lmn_dbn_drop_classifier(lm_dbn *dbn)
{
    lm_net_free(dbn->net);
    lm_logistic_free(dbn->logistic);
    dbn->net = NULL;
    dbn->logistic = NULL;
    dbn->classifier = LM_DBN_NO_CLASSIFIER;
}

void lm_dbn_free(lm_dbn *dbn)
{
    if (!dbn)
        return;
    for (int l = 0; l < dbn->depth; l++)
        lm_rbm_free(dbn->layers[l]);
    lmn_dbn_drop_classifier(dbn);
    lmn_checkpoint_clear(&dbn->checkpoint);
    free(dbn);
}

/* ---- Asking --------------------------------------------------------------------------------- */

const char *lm_dbn_classifier_name(lm_dbn_classifier classifier)
{
    static const char *const names[] = {"finetune", "logistic", "regenerate", "none"};
    return (size_t)classifier < sizeof names / sizeof *names ? names[classifier] : NULL;
}

int lm_dbn_depth(const lm_dbn *dbn) { return dbn ? dbn->depth : 0; }
int64_t lm_dbn_inputs(const lm_dbn *dbn) { return dbn ? lmn_rbm_inputs(dbn->layers[0]) : 0; }
int64_t lm_dbn_class_count(const lm_dbn *dbn) { return dbn ? dbn->classes : 0; }
bool lm_dbn_has_label_units(const lm_dbn *dbn) { return dbn && lmn_top(dbn)->labels > 0; }
bool lm_dbn_unfinished(const lm_dbn *dbn) { return dbn && lmn_has_checkpoint(&dbn->checkpoint); }

lm_dbn_classifier lm_dbn_classifier_of(const lm_dbn *dbn)
{
    return dbn ? dbn->classifier : LM_DBN_NO_CLASSIFIER;
}

const lm_rbm *lm_dbn_layer(const lm_dbn *dbn, int layer)
{
    if (lmc_require(dbn, __func__, "net"))
        return NULL;
    if (layer >= 0 && layer < dbn->depth)
        return dbn->layers[layer];
    return LMC_FAIL_NULL(LM_ERR_INDEX, "%s: there is no layer %d in a net of %d", __func__, layer,
                         dbn->depth);
}

/* ---- Going up ------------------------------------------------------------------------------- */

/* The features that x has after `count` RBMs. */
static lm_expr features_at(const lm_dbn *dbn, int count, lm_expr x)
{
    for (int l = 0; l < count; l++)
        x = lmn_rbm_up(dbn->layers[l], x);
    return x;
}

static lm_status check_data(const char *caller, const lm_dbn *dbn, lm_mat data)
{
    LMC_TRY(lmc_require(dbn, caller, "net"));
    return lmn_check_samples(caller, "data", data, lmn_dbn_type(dbn), lm_dbn_inputs(dbn));
}

static lm_expr top_features(const void *dbn, lm_expr x)
{
    return features_at(dbn, lm_dbn_depth(dbn), x);
}

lm_mat lm_dbn_features(const lm_dbn *dbn, lm_mat data)
{
    if (check_data(__func__, dbn, data))
        return lm_invalid();
    return lmn_apply(top_features, dbn, data, lm_rows(lmn_top(dbn)->W));
}

/* ---- Classifying ---------------------------------------------------------------------------- */

static lm_expr by_descent(const void *model, lm_expr x)
{
    const lm_dbn *dbn = model;
    return dbn->net ? lmn_forward(lmn_chain_of(dbn->net), lmn_rbm_scaled(dbn->layers[0], x))
                    : lmn_scaled_forward(dbn->logistic, top_features(dbn, x));
}

/* With the hidden units summed out, p(k | v) is the softmax over the label units k of
 * a_k + sum_j softplus(b_j + (W v)_j + W_jk). */
static lm_status regenerate(const lm_dbn *dbn, lm_mat x, lm_mat p)
{
    const lm_rbm *top = lmn_top(dbn);
    LMC_LET(z, lm_eval(lm_add(lmn_rbm_drive(top, features_at(dbn, dbn->depth - 1, lm_operand(x))),
                              top->b)));
    for (int64_t k = 0; k < top->labels; k++)
        LMC_TRY(lm_assign(lm_row(p, k), lm_colwise_sum(lm_softplus(
                                            lm_add(z, lm_col(top->W, lmn_rbm_inputs(top) + k))))));
    return lm_assign(p, lm_colwise_softmax(lm_add(p, lmn_label_rows(top, top->a))));
}

lm_mat lm_dbn_probabilities(const lm_dbn *dbn, lm_mat data)
{
    if (check_data(__func__, dbn, data))
        return lm_invalid();
    if (dbn->classifier == LM_DBN_NO_CLASSIFIER)
        return LMC_FAIL_MATRIX(LM_ERR_ARGUMENT, "%s: the net has no classifier%s", __func__,
                               lm_dbn_unfinished(dbn) ? " yet: resume its training" : "");
    if (dbn->classifier != LM_DBN_REGENERATE)
        return lmn_apply(by_descent, dbn, data, dbn->classes);

    const lm_mat p = lm_new(lmc_real_type(data), dbn->classes, lm_cols(data));
    lm_status status = lmc_made(p);
    for (int64_t j = 0; j < lm_cols(data) && status == LM_OK; j += LMN_CHUNK)
        status = regenerate(dbn, lmn_chunk(data, j), lmn_chunk(p, j));
    return lmc_result(p, status);
}

/* ---- Going down ----------------------------------------------------------------------------- */

/* The data's means for the top RBM's hidden values. */
static lm_expr descend(const void *model, lm_expr h)
{
    const lm_dbn *dbn = model;
    for (int l = dbn->depth - 1; l >= 0; l--)
        h = lm_block(lmn_rbm_down(dbn->layers[l], h, NULL), 0, 0, lmn_rbm_inputs(dbn->layers[l]),
                     lm_cols(h));
    return h;
}

static lm_expr up_and_down(const void *dbn, lm_expr x)
{
    return descend(dbn, top_features(dbn, x));
}

lm_mat lm_dbn_reconstruct(const lm_dbn *dbn, lm_mat data)
{
    if (check_data(__func__, dbn, data))
        return lm_invalid();
    return lmn_apply(up_and_down, dbn, data, lm_rows(data));
}

lm_mat lm_dbn_sample(const lm_dbn *dbn, lm_mat start, int64_t steps, lm_rng *rng)
{
    if (check_data(__func__, dbn, start))
        return lm_invalid();
    const lm_rbm *top = lmn_top(dbn);
    LM_AUTO const lm_mat v = lm_new(lmc_real_type(start), lm_cols(top->W), lm_cols(start));
    const bool failed =
        lmc_made(v) ||
        lm_assign(lmn_input_rows(top, v), features_at(dbn, dbn->depth - 1, lm_operand(start))) ||
        (top->labels && lm_assign(lmn_label_rows(top, v), 1 / (double)top->labels)) ||
        lm_rbm_gibbs(top, v, steps, rng);
    return failed ? lm_invalid() : lm_eval(descend(dbn, lmn_rbm_up(top, lm_operand(v))));
}

/* ---- Files ---------------------------------------------------------------------------------- */

static lm_status keep_layer(lmc_part part, lm_dbn *dbn, int l)
{
    LMC_TRY(lmc_keep_model(lmc_within(part, "rbm.%d.", l), &lmn_rbm_kind, &dbn->layers[l]));
    const lm_rbm *rbm = dbn->layers[l];
    const bool fits = l == 0 || (lmn_rbm_inputs(rbm) == lm_rows(dbn->layers[l - 1]->W) &&
                                 !lmn_is_gaussian(rbm) && lm_type_of(rbm->W) == lmn_dbn_type(dbn));
    LMC_TRY(lmc_demand(part, fits, "an RBM does not fit the one below it"));
    return lmc_demand(part, !rbm->labels || (l == dbn->depth - 1 && rbm->labels == dbn->classes),
                      "an RBM's label units do not fit the net");
}

/* Version 1 of the file. "matched_layers" counts the RBMs whose visible biases have been set from
 * their data. Those follow as "rbm.L.*", from 0 at the bottom, and then "classifier" with its
 * "finetune.*" or "logistic.*". */
static lm_status keep(lmc_part part, void *model)
{
    lm_dbn *dbn = model;
    LMC_TRY(LMC_KEEP(part, "depth", dbn->depth, LMC_FROM(1, LMN_MAX_DEPTH)));
    LMC_TRY(LMC_KEEP(part, "matched_layers", dbn->matched, LMC_FROM(1, dbn->depth)));
    LMC_TRY(LMC_KEEP(part, "class_count", dbn->classes, LMC_FROM(0, INT32_MAX)));
    for (int l = 0; l < dbn->depth; l++)
        LMC_TRY(keep_layer(part, dbn, l));

    LMC_TRY(LMC_KEEP(part, "classifier", dbn->classifier, .choices = LMC_DBN_CLASSIFIERS));
    if (dbn->classifier == LM_DBN_FINETUNE)
        LMC_TRY(lmc_keep_model(lmc_within(part, "finetune."), &lmn_net_kind, &dbn->net));
    if (dbn->classifier == LM_DBN_LOGISTIC)
        LMC_TRY(lmc_keep_model(lmc_within(part, "logistic."), &lmn_logistic_kind, &dbn->logistic));
    const lm_net *net = dbn->logistic ? dbn->logistic->net : dbn->net;
    const int64_t inputs = dbn->logistic ? lm_rows(lmn_top(dbn)->W) : lm_dbn_inputs(dbn);
    LMC_TRY(lmc_demand(part, !net || lmn_net_maps(net, lmn_dbn_type(dbn), inputs, dbn->classes),
                       "the classifier does not fit the stack"));
    LMC_TRY(lmc_demand(part, dbn->classifier != LM_DBN_REGENERATE || lm_dbn_has_label_units(dbn),
                       "the classifier is regenerate, but there are no label units"));
    return lmn_keep_checkpoint(part, &dbn->checkpoint);
}

LMC_DEFINE_KIND(lmn_dbn_kind, "dbn", 1, lm_dbn, keep, lm_dbn_free);
LMC_DEFINE_FILES(lmn_dbn_kind, lm_dbn, lm_model_file_add_dbn, lm_model_file_dbn, lm_dbn_save,
                 lm_dbn_load);
