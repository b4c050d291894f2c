/* A bag of visual words: making, using, saving and training one. */

#include "bags.h"
#include "models/logistic.h"
#include "rbm.h"

struct lm_codebook {
    lmn_cutter cutter;
    lm_rbm *rbm;
    int64_t classes;

    lm_codebook_classifier classifier;
    lm_mat means;          /* for either: f64, words x classes; 0 for a class without images */
    lm_mat sharpness;      /* for LM_CODEBOOK_KL: f64, 1 x 1 */
    lm_logistic *logistic; /* for LM_CODEBOOK_LOGISTIC */
    lmn_checkpoint checkpoint;
};

/* ---- The maths ------------------------------------------------------------------------------ */

/* A new matrix, of bags that have been checked. */
static lm_mat fingerprints(const lm_codebook *codebook, lm_bags data)
{
    const int64_t words = lm_rows(codebook->rbm->W);
    const lm_mat f = lmn_sum_over_bags(lmn_rbm_up, codebook->rbm, &codebook->cutter, data, words);
    if (!lm_valid(f))
        return f;
    const lm_expr total = lm_colwise_sum(f);
    return lmc_result(f, lm_assign(f, lm_where(total, lm_div(f, total), 1 / (double)words)));
}

/* sum f log f - (log m)' f, in f64 since the two nearly cancel. */
static lm_expr divergences_of(lm_mat means, lm_mat fingerprints)
{
    const lm_expr f = lm_cast(fingerprints, LM_F64);
    const lm_expr log_f = lm_log(lm_maximum(f, FLT_MIN));
    const lm_expr log_m = lm_log(lm_maximum(means, FLT_MIN));
    return lm_sub(lm_colwise_sum(lm_mul(f, log_f)), lm_matmul(lm_transpose(log_m), f));
}

/* A new f64 matrix of classes x images. */
static lm_mat all_divergences(const lm_codebook *codebook, lm_mat fingerprints)
{
    const lm_mat d = lm_new(LM_F64, codebook->classes, lm_cols(fingerprints));
    lm_status status = lmc_made(d);
    for (int64_t j = 0; j < lm_cols(d) && status == LM_OK; j += LMN_CHUNK)
        status =
            lm_assign(lmn_chunk(d, j), divergences_of(codebook->means, lmn_chunk(fingerprints, j)));
    return lmc_result(d, status);
}

/* softmax(-sharpness divergences) */
static lm_expr nearness(lm_expr sharpness, lm_mat divergences)
{
    return lm_colwise_softmax(lm_mul(lm_neg(sharpness), divergences));
}

/* ---- Making --------------------------------------------------------------------------------- */

LMC_DEFINE_INIT(lm_codebook_options_init, lm_codebook_options, lmc_codebook_options);

/* Enough descriptors to tell their means and their spread. */
enum { FIRST_LOOK = 1 << 15 };

static lm_status build(lm_codebook *codebook, lm_bags data, int64_t words, int64_t classes,
                       const lm_codebook_options *given)
{
    const char *caller = "lm_codebook_new";
    lm_codebook_options o;
    lmn_cutter *cutter = &codebook->cutter;
    LMC_TRY(lmc_read_options(&lmc_codebook_options, caller, &o, given));
    if (classes < 0 || classes > INT32_MAX)
        return lm_raise(LM_ERR_ARGUMENT, "%s: there cannot be %" PRId64 " classes", caller,
                        classes);
    codebook->classes = classes;
    codebook->classifier = LM_CODEBOOK_NO_CLASSIFIER;
    if (!data.starts) {
        if (o.layout.channels == 0)
            return lm_raise(LM_ERR_ARGUMENT, "%s: images need a layout in the options", caller);
        *cutter = (lmn_cutter){.layout = o.layout, .window = o.window};
        LMC_TRY(lm_output_layout(o.layout, o.window, &cutter->grid));
    }
    LMC_TRY(
        lmn_check_bags(caller, cutter, data, lmc_real_type(data.samples), lm_rows(data.samples)));
    LMC_LET(sample, lmn_sample_bags(caller, cutter, data, FIRST_LOOK, 0));
    LMC_NEED(codebook->rbm = lmn_rbm_new(caller, sample, 0, words, o.rbm));
    return LM_OK;
}

lm_codebook *lm_codebook_new(lm_bags data, int64_t words, int64_t classes,
                             const lm_codebook_options *options)
{
    LMC_RETURN_NEW(lmn_codebook_kind, build, data, words, classes, options);
}

static void drop_classifier(lm_codebook *codebook)
{
    lm_free(codebook->means);
    lm_free(codebook->sharpness);
    lm_logistic_free(codebook->logistic);
    codebook->means = codebook->sharpness = LM_NONE;
    codebook->logistic = NULL;
    codebook->classifier = LM_CODEBOOK_NO_CLASSIFIER;
}

void lm_codebook_free(lm_codebook *codebook)
{
    if (!codebook)
        return;
    drop_classifier(codebook);
    lmn_checkpoint_clear(&codebook->checkpoint);
    lm_rbm_free(codebook->rbm);
    free(codebook);
}

/* ---- Asking --------------------------------------------------------------------------------- */

const char *lm_codebook_classifier_name(lm_codebook_classifier classifier)
{
    static const char *const names[] = {"logistic", "kl", "none"};
    return (unsigned)classifier <= LM_CODEBOOK_NO_CLASSIFIER ? names[classifier] : NULL;
}

const lm_rbm *lm_codebook_rbm(const lm_codebook *codebook)
{
    return codebook ? codebook->rbm : NULL;
}
int64_t lm_codebook_class_count(const lm_codebook *codebook)
{
    return codebook ? codebook->classes : 0;
}

lm_codebook_classifier lm_codebook_classifier_of(const lm_codebook *codebook)
{
    return codebook ? codebook->classifier : LM_CODEBOOK_NO_CLASSIFIER;
}

bool lm_codebook_unfinished(const lm_codebook *codebook)
{
    return codebook && lmn_has_checkpoint(&codebook->checkpoint);
}

bool lm_codebook_patch_layout(const lm_codebook *codebook, lm_image_layout *layout)
{
    if (!codebook || !layout || !lmn_cuts_images(&codebook->cutter))
        return false;
    *layout = codebook->cutter.layout;
    layout->height = codebook->cutter.window.height;
    layout->width = codebook->cutter.window.width;
    return true;
}

/* ---- Using ---------------------------------------------------------------------------------- */

static lm_status check(const char *caller, const lm_codebook *codebook, lm_bags data)
{
    LMC_TRY(lmc_require(codebook, caller, "codebook"));
    const lm_mat W = codebook->rbm->W;
    return lmn_check_bags(caller, &codebook->cutter, data, lm_type_of(W), lm_cols(W));
}

lm_mat lm_codebook_descriptors(const lm_codebook *codebook, lm_bags data, int64_t most,
                               uint64_t seed)
{
    if (check(__func__, codebook, data))
        return lm_invalid();
    return lmn_sample_bags(__func__, &codebook->cutter, data, most, seed);
}

lm_mat lm_codebook_fingerprints(const lm_codebook *codebook, lm_bags data)
{
    return check(__func__, codebook, data) ? lm_invalid() : fingerprints(codebook, data);
}

static lm_mat fingerprints_to_classify(const char *caller, const lm_codebook *codebook,
                                       lm_bags data)
{
    if (check(caller, codebook, data))
        return lm_invalid();
    if (codebook->classifier != LM_CODEBOOK_NO_CLASSIFIER)
        return fingerprints(codebook, data);
    return LMC_FAIL_MATRIX(LM_ERR_ARGUMENT, "%s: the codebook has no classifier: train it with one",
                           caller);
}

lm_mat lm_codebook_divergences(const lm_codebook *codebook, lm_bags data)
{
    LM_AUTO const lm_mat f = fingerprints_to_classify(__func__, codebook, data);
    LM_AUTO const lm_mat d = lm_valid(f) ? all_divergences(codebook, f) : f;
    return lm_valid(d) ? lm_eval(lm_cast(d, lm_type_of(f))) : d;
}

lm_mat lm_codebook_probabilities(const lm_codebook *codebook, lm_bags data)
{
    LM_AUTO const lm_mat f = fingerprints_to_classify(__func__, codebook, data);
    if (lm_valid(f) && codebook->logistic)
        return lm_logistic_probabilities(codebook->logistic, f);
    LM_AUTO const lm_mat d = lm_valid(f) ? all_divergences(codebook, f) : f;
    if (!lm_valid(d))
        return d;
    return lm_eval(lm_cast(nearness(lm_operand(codebook->sharpness), d), lm_type_of(f)));
}

/* ---- Files ---------------------------------------------------------------------------------- */

#define LENGTH(name, member) LMC_NAMED(name, lmn_cutter, member), LMC_FROM(INT32_MIN, INT32_MAX)

static const lmc_field cutter_fields[] = {
    {LENGTH("image.height", layout.height)},
    {LENGTH("image.width", layout.width)},
    {LENGTH("image.channels", layout.channels)},
    LMN_WINDOW_FIELDS(LENGTH),
    {LMC_NAMED("image.planar", lmn_cutter, layout.planar), LMC_FROM(0, 1)},
    {LMC_FIELD(lmn_cutter, window.padding), LMC_FROM(0, LM_PAD_MIRROR)},
    {0}};

static lm_status keep_words(lmc_part part, lm_codebook *codebook)
{
    lmn_cutter *c = &codebook->cutter;
    bool cuts = lmn_cuts_images(c);
    LMC_TRY(LMC_KEEP(part, "cuts_images", cuts, LMC_FROM(0, 1)));
    if (cuts)
        LMC_TRY(lmc_keep_fields(part, cutter_fields, c, false));
    if (cuts && part.in)
        LMC_TRY(lmc_demand(part, lm_output_layout(c->layout, c->window, &c->grid) == LM_OK,
                           "the window does not fit the images"));
    LMC_TRY(lmc_keep_model(lmc_within(part, "rbm."), &lmn_rbm_kind, &codebook->rbm));
    const lm_rbm *rbm = codebook->rbm;
    return lmc_demand(part, !rbm->labels && (!cuts || lm_cols(rbm->W) == lmn_patch_length(c)),
                      "the RBM does not fit the descriptors");
}

static lm_status keep(lmc_part part, void *model)
{
    lm_codebook *c = model;
    LMC_TRY(LMC_KEEP(part, "classifier", c->classifier, .choices = LMC_CODEBOOK_CLASSIFIERS));
    const bool classifies = c->classifier != LM_CODEBOOK_NO_CLASSIFIER;
    LMC_TRY(LMC_KEEP(part, "class_count", c->classes, LMC_FROM(classifies, INT32_MAX)));
    LMC_TRY(keep_words(part, c));
    const lm_mat W = c->rbm->W;
    if (classifies)
        LMC_TRY(lmc_keep_matrix(part, "class_means", &c->means, LM_F64, lm_rows(W), c->classes));
    if (c->classifier == LM_CODEBOOK_KL)
        LMC_TRY(lmc_keep_positive(part, "sharpness", &c->sharpness, LM_F64, 1));
    if (c->classifier == LM_CODEBOOK_LOGISTIC) {
        LMC_TRY(lmc_keep_model(lmc_within(part, "logistic."), &lmn_logistic_kind, &c->logistic));
        LMC_TRY(lmc_demand(part,
                           lmn_net_maps(c->logistic->net, lm_type_of(W), lm_rows(W), c->classes),
                           "the classifier does not fit the words"));
    }
    return lmn_keep_checkpoint(part, &c->checkpoint);
}

LMC_DEFINE_KIND(lmn_codebook_kind, "codebook", 1, lm_codebook, keep, lm_codebook_free);
LMC_DEFINE_FILES(lmn_codebook_kind, lm_codebook, lm_model_file_add_codebook, lm_model_file_codebook,
                 lm_codebook_save, lm_codebook_load);

/* ---- Training: the RBM on a sample of the descriptors, then the classifier ------------------- */

LMC_DEFINE_INIT(lm_codebook_train_options_init, lm_codebook_train_options,
                lmc_codebook_train_options);

typedef struct {
    lm_codebook *codebook;
    lm_bags data;
    lmn_run run;
    lm_codebook_train_options options;
    lm_cd_options cd;
    lm_mat targets; /* one-hot, or LM_NONE */
} job;

static lm_status learn_words(job *j)
{
    const lm_rbm *rbm = j->codebook->rbm;
    LMC_LET(v, lmn_sample_bags(j->run.caller, &j->codebook->cutter, j->data,
                               j->options.max_descriptors, j->run.options.seed));
    LMC_TRY(lmn_rbm_check_data(j->run.caller, "descriptors", rbm, v));
    return lmn_train_rbm(&j->run, rbm, v, &j->cd);
}

/* ---- The classifiers ------------------------------------------------------------------------ */

/* The sums are scaled to 1 in f64, for f32's rounding would act as a bias towards some classes. */
static lm_status find_means(const job *j, lm_mat f)
{
    const lm_expr sums = lm_cast(lm_matmul(f, lm_transpose(j->targets)), LM_F64);
    const lm_expr total = lm_colwise_sum(sums);
    lm_free(j->codebook->means);
    return lmc_made(j->codebook->means = lm_eval(lm_where(total, lm_div(sums, total), 0)));
}

/* The log-likelihood is concave in the sharpness, and rises while the divergence to be expected is
 * above that of the true class. So bisect, between 2^-20 and 2^44. */
static lm_status find_sharpness(lm_mat sharpness, lm_mat divergences, lm_mat targets)
{
    LMC_TRY(lm_assign(sharpness, 0x1p12));
    for (int halving = 4; halving > -16; halving--) {
        const lm_expr p = nearness(lm_operand(sharpness), divergences);
        const lm_expr slope = lm_dot(lm_sub(p, lm_cast(targets, LM_F64)), divergences);
        const double factor = exp2(exp2(halving));
        LMC_TRY(lm_mul_assign(sharpness, lm_where(lm_gt(slope, 0), factor, 1 / factor)));
    }
    return LM_OK;
}

static lm_status fit_kl(const job *j, lm_mat f)
{
    lm_codebook *codebook = j->codebook;
    LMC_TRY(lmc_made(codebook->sharpness = lm_new(LM_F64, 1, 1)));
    LMC_LET(divergences, all_divergences(codebook, f));
    LMC_TRY(find_sharpness(codebook->sharpness, divergences, j->targets));
    codebook->classifier = LM_CODEBOOK_KL;
    return LM_OK;
}

static lm_status regress(job *j, lm_mat f)
{
    enum { USUAL_EPOCHS = 20, FEWEST_STEPS = 2000 };
    lm_codebook *codebook = j->codebook;
    lm_logistic_options by_word = lm_logistic_defaults();
    by_word.standardize = true;
    if (!codebook->logistic)
        LMC_NEED(codebook->logistic = lm_logistic_new(f, codebook->classes, &by_word));
    codebook->classifier = LM_CODEBOOK_LOGISTIC;

    lmn_run *run = &j->run;
    const int64_t enough = FEWEST_STEPS / lmn_steps_per_epoch(run, lm_cols(f));
    run->stage++;
    run->options.rate = j->options.classifier_rate;
    run->options.epochs = j->options.classifier_epochs;
    if (run->options.epochs == 0)
        run->options.epochs = enough > USUAL_EPOCHS ? enough : USUAL_EPOCHS;
    return lmn_logistic_train(run, codebook->logistic, f, j->targets);
}

static lm_status learn_classes(job *j)
{
    LMC_LET(f, fingerprints(j->codebook, j->data));
    LMC_TRY(find_means(j, f));
    return j->options.classifier == LM_CODEBOOK_KL ? fit_kl(j, f) : regress(j, f);
}

/* ---- The run -------------------------------------------------------------------------------- */

/* So that a resumed run notices descriptors that are shared out in another way. */
static double sum_of_starts(lm_bags data)
{
    double sum = 0;
    for (int64_t k = 0; data.starts && k < data.count; k++)
        sum += (double)data.starts[k];
    return sum;
}

static lm_status read_options(job *j, const lm_codebook_train_options *given)
{
    const lm_codebook_train_options *o = &j->options;
    LMC_TRY(lmn_run_add_options(&j->run, &lmc_codebook_train_options, &j->options, given));
    lmn_note(&j->run.identity, "the sum of the bags' starts", sum_of_starts(j->data));
    j->run.stages = o->classifier == LM_CODEBOOK_LOGISTIC ? 2 : 1;
    lm_cd_options sparse = lm_cd_defaults();
    sparse.sparsity = LM_SOFT_SPARSITY;
    return lmn_cd_options_read(&j->run, j->codebook->rbm, &j->cd, o->cd ? o->cd : &sparse);
}

static lm_status read_labels(job *j, lm_mat labels)
{
    const char *caller = j->run.caller;
    if (j->codebook->classes == 0 || !lmc_given(labels))
        return lm_raise(LM_ERR_ARGUMENT,
                        "%s: a classifier needs labels, and a codebook that was made with classes",
                        caller);
    j->targets = lmn_one_hot(caller, labels, j->codebook->classes, lmc_real_type(j->data.samples),
                             j->data.count);
    return lmc_made(j->targets);
}

static lm_status run_stages(job *j)
{
    lmn_run *run = &j->run;
    LMC_TRY(lmn_run_begin(run, &j->codebook->checkpoint, j->data.samples, j->targets));
    if (!lmn_stage_done(run)) {
        drop_classifier(j->codebook);
        LMC_TRY(learn_words(j));
    }
    return run->stopped || !lmc_given(j->targets) ? LM_OK : learn_classes(j);
}

lm_status lm_codebook_train(lm_codebook *codebook, lm_bags data, lm_mat labels,
                            const lm_codebook_train_options *options, const lm_train_options *train)
{
    job j = {.codebook = codebook, .data = data};
    LMC_TRY(check(__func__, codebook, data));
    LMC_TRY(lmn_run_init(__func__, &j.run, train));
    if (j.run.options.cluster == LM_OWN_SAMPLES)
        return lm_raise(LM_ERR_ARGUMENT, "%s: every member needs all of the images", __func__);
    LMC_TRY(read_options(&j, options));
    if (j.options.classifier != LM_CODEBOOK_NO_CLASSIFIER)
        LMC_TRY(read_labels(&j, labels));
    const lm_status status = run_stages(&j);
    lm_free(j.targets);
    return status;
}
