/* A network of any kind, with the preprocessing and the classes of its data. */
#include <lazymat/model.h>

#include "support.h"

static const lmc_kind *const kinds[] = {
    [LM_MODEL_NET] = &lmn_net_kind,           [LM_MODEL_AUTOENCODER] = &lmn_autoencoder_kind,
    [LM_MODEL_LOGISTIC] = &lmn_logistic_kind, [LM_MODEL_CNN] = &lmn_cnn_kind,
    [LM_MODEL_RBM] = &lmn_rbm_kind,           [LM_MODEL_DBN] = &lmn_dbn_kind,
    [LM_MODEL_CODEBOOK] = &lmn_codebook_kind};

const char *lm_model_kind_name(lm_model_kind kind)
{
    return kind >= LM_MODEL_NET && kind <= LM_MODEL_CODEBOOK ? kinds[kind]->name : NULL;
}

static bool has_network(const lm_model *model)
{
    return model && model->any && lm_model_kind_name(model->kind);
}

static lm_status check_model(const char *caller, const lm_model *model)
{
    return has_network(model)
               ? LM_OK
               : LMC_FAIL(LM_ERR_ARGUMENT, "%s: the model needs a kind and a network", caller);
}

void lm_model_clear(lm_model *model)
{
    if (!model)
        return;
    if (has_network(model))
        kinds[model->kind]->free(model->any);
    lm_preprocessing_free(model->preprocessing);
    lm_classes_free(model->classes);
    *model = (lm_model){0};
}

/* ---- Files ---------------------------------------------------------------------------------- */

static const char preprocessing_key[] = "data.preprocessing", classes_key[] = "data.classes";

lm_model_file *lm_model_to_file(const lm_model *model)
{
    if (check_model(__func__, model))
        return NULL;
    const lmc_kind *kind = kinds[model->kind];
    lm_model_file *file = lm_model_file_new(kind->name, kind->version);
    if (!lmc_add(kind, file, "", model->any) &&
        (!model->preprocessing || model->bare ||
         !lm_model_file_add_preprocessing(file, preprocessing_key, model->preprocessing)) &&
        (!model->classes || !lm_model_file_add_classes(file, classes_key, model->classes)))
        return file;
    lm_model_file_free(file);
    return NULL;
}

lm_status lm_model_save(const lm_model *model, const char *path)
{
    lm_model_file *file = lm_model_to_file(model);
    const lm_status status = file ? lm_model_file_write(file, path) : lm_last_status();
    lm_model_file_free(file);
    return status;
}

/* All that a network knows of its data is the type and the size. A codebook takes several sizes. */
static lm_preprocessing *plain_preprocessing(const lm_model *m)
{
    if (m->kind == LM_MODEL_CODEBOOK)
        return lm_preprocessing_of_size(0,
                                        lm_type_of(lm_rbm_weights(lm_codebook_rbm(m->codebook))));
    if (m->kind == LM_MODEL_RBM || m->kind == LM_MODEL_DBN) {
        const bool alone = m->kind == LM_MODEL_RBM;
        const lm_mat W = lm_rbm_weights(alone ? m->rbm : lm_dbn_layer(m->dbn, 0));
        return lm_preprocessing_of_size(alone ? lm_cols(W) : lm_dbn_inputs(m->dbn), lm_type_of(W));
    }
    const lm_net *net = m->any; /* which the other kinds start with */
    return lm_preprocessing_of_size(lm_net_inputs(net), lm_net_type(net));
}

static lm_status read_model(lm_model *model, const lm_model_file *file)
{
    const char *path = lm_model_file_name(file), *name = lm_model_file_kind(file);
    for (lm_model_kind k = LM_MODEL_NET; lm_model_kind_name(k); k++)
        model->kind = strcmp(name, kinds[k]->name) == 0 ? k : model->kind;
    if (!*name)
        return lm_raise(LM_ERR_FORMAT, "%s: a safetensors file, but not a lazymat model", path);
    if (!model->kind)
        return lm_raise(LM_ERR_FORMAT, "%s: cannot run a model of the kind '%.40s' as a network",
                        path, name);
    if (lm_model_file_version(file) > kinds[model->kind]->version)
        return lm_raise(LM_ERR_FORMAT,
                        "%s: it needs a newer lazymat: its '%s' format has version %d", path, name,
                        lm_model_file_version(file));
    LMC_NEED(model->any = lmc_take(kinds[model->kind], file, ""));
    if (lm_model_file_has_text(file, classes_key))
        LMC_NEED(model->classes = lm_model_file_classes(file, classes_key));
    model->bare = !lm_model_file_has_text(file, preprocessing_key);
    model->preprocessing = model->bare ? plain_preprocessing(model)
                                       : lm_model_file_preprocessing(file, preprocessing_key);
    return model->preprocessing ? LM_OK : lm_last_status();
}

lm_status lm_model_from_file(lm_model *model, const lm_model_file *file)
{
    LMC_TRY(lmc_require(model, __func__, "model"));
    *model = (lm_model){0};
    LMC_TRY(lmc_check_part(__func__, file, ""));
    const lm_status status = read_model(model, file);
    if (status != LM_OK)
        lm_model_clear(model);
    return status;
}

lm_status lm_model_load(lm_model *model, const char *path, lm_model_kind kind)
{
    lm_model_file *file = lm_model_file_open(path, lm_model_kind_name(kind), INT32_MAX);
    const lm_status status = lm_model_from_file(model, file);
    lm_model_file_free(file);
    return status;
}

/* ---- Running -------------------------------------------------------------------------------- */

/* X(kind, result, the function that gives it, its member of lm_model, and of lm_prepared) */
#define RESULTS(X)                                                                    \
    X(NET, OUTPUTS, lm_net_predict, net, samples)                                     \
    X(AUTOENCODER, CODES, lm_autoencoder_encode, autoencoder, samples)                \
    X(AUTOENCODER, RECONSTRUCTIONS, lm_autoencoder_reconstruct, autoencoder, samples) \
    X(LOGISTIC, PROBABILITIES, lm_logistic_probabilities, logistic, samples)          \
    X(CNN, PROBABILITIES, lm_cnn_probabilities, cnn, samples)                         \
    X(RBM, CODES, lm_rbm_hidden, rbm, samples)                                        \
    X(RBM, RECONSTRUCTIONS, lm_rbm_reconstruct, rbm, samples)                         \
    X(DBN, PROBABILITIES, lm_dbn_probabilities, dbn, samples)                         \
    X(DBN, CODES, lm_dbn_features, dbn, samples)                                      \
    X(DBN, RECONSTRUCTIONS, lm_dbn_reconstruct, dbn, samples)                         \
    X(CODEBOOK, PROBABILITIES, lm_codebook_probabilities, codebook, bags)             \
    X(CODEBOOK, CODES, lm_codebook_fingerprints, codebook, bags)
#define IS(of_kind, wanted) (m->kind == LM_MODEL_##of_kind && result == LM_RESULT_##wanted)
#define GIVES(kind, wanted, ...) IS(kind, wanted) ||
#define CALL(kind, wanted, function, member, x) IS(kind, wanted) ? function(m->member, data->x):

bool lm_model_gives(const lm_model *model, lm_result result)
{
    const lm_model *m = model;
    result = result == LM_RESULT_ERRORS ? LM_RESULT_RECONSTRUCTIONS : result;
    if (!has_network(m))
        return false;
    if (IS(DBN, PROBABILITIES))
        return lm_dbn_classifier_of(m->dbn) != LM_DBN_NO_CLASSIFIER;
    if (IS(CODEBOOK, PROBABILITIES))
        return lm_codebook_classifier_of(m->codebook) != LM_CODEBOOK_NO_CLASSIFIER;
    return RESULTS(GIVES) false;
}

static lm_mat apply(const lm_model *m, lm_result result, const lm_prepared *data)
{
    return RESULTS(CALL) lm_invalid();
}

lm_mat lm_model_apply(const lm_model *model, lm_result result, const lm_prepared *data)
{
    static const char names[] =
        "outputs|probabilities|codes|reconstructions|errors of reconstruction";
    if (check_model(__func__, model) || lmc_require(data, __func__, "data"))
        return lm_invalid();
    if (!lm_model_gives(model, result))
        return LMC_FAIL_MATRIX(
            LM_ERR_ARGUMENT, "%s: this %s has no %s", __func__, kinds[model->kind]->name,
            (unsigned)result > LM_RESULT_ERRORS ? "such result"
                                                : lmc_choice_at(names, (int)result).text);
    if (result != LM_RESULT_ERRORS)
        return apply(model, result, data);
    LM_AUTO const lm_mat y = apply(model, LM_RESULT_RECONSTRUCTIONS, data);
    if (!lm_valid(y))
        return lm_invalid();
    const lm_expr difference = lm_sub(lm_cast(y, LM_F64), lm_cast(data->samples, LM_F64));
    return lm_eval(lm_colwise_mean(lm_square(difference)));
}
