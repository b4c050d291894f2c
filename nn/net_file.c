/* Networks in model files. Version 1 has the number "layers" and, for each layer L from 0, the
 * texts "layer.L.kind" and "layer.L.activation" and the matrices "layer.L.weights" and
 * "layer.L.bias". */
#include "net.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { VERSION = 1 };

typedef struct {
    char kind[32], activation[32], weights[32], bias[32];
} layer_keys;

static layer_keys keys_of(int l)
{
    layer_keys keys;
    snprintf(keys.kind, sizeof keys.kind, "layer.%d.kind", l);
    snprintf(keys.activation, sizeof keys.activation, "layer.%d.activation", l);
    snprintf(keys.weights, sizeof keys.weights, "layer.%d.weights", l);
    snprintf(keys.bias, sizeof keys.bias, "layer.%d.bias", l);
    return keys;
}

static lm_status check_finite(lm_mat m, const char *path, const char *name, lm_status failure)
{
    double probe;
    LMN_TRY(lmn_value(lmn_nan_unless_finite(m), &probe));
    return isnan(probe) ? lm_raise(failure, "%s: %s holds NaN or infinity", path, name) : LM_OK;
}

/* Refuses what could not be loaded again, so that it never replaces a good model. */
static lm_status store_matrix(lm_model_file *file, const char *path, const char *name, lm_mat m)
{
    LMN_TRY(check_finite(m, path, name, LM_ERR_DIVERGED));
    return lm_model_file_add_matrix(file, name, m);
}

lm_status lmn_net_store(const lm_net *net, lm_model_file *file, const char *path)
{
    if (!file)
        return lm_last_status();
    LMN_TRY(lm_model_file_add_number(file, "layers", net->count));
    for (int l = 0; l < net->count; l++) {
        const lmn_layer *layer = &net->layers[l];
        const layer_keys keys = keys_of(l);
        const char *activation = lm_activation_name(layer->activation);
        LMN_TRY(lm_model_file_add_text(file, keys.kind, layer->kind->name));
        LMN_TRY(lm_model_file_add_text(file, keys.activation, activation));
        LMN_TRY(store_matrix(file, path, keys.weights, layer->W));
        LMN_TRY(store_matrix(file, path, keys.bias, layer->b));
    }
    return LM_OK;
}

static lm_status check_restored(lm_mat m, const char *path, const char *name, lm_type type,
                                int64_t rows, int64_t cols)
{
    LMN_TRY(lmn_made(m));
    if (type != LM_UNTYPED && lm_type_of(m) != type)
        return lm_raise(LM_ERR_FORMAT, "%s: %s has another type than the layers before it", path,
                        name);
    if (lm_rows(m) == 0 || lm_cols(m) == 0 || (rows && lm_rows(m) != rows) ||
        (cols && lm_cols(m) != cols))
        return lm_raise(LM_ERR_FORMAT,
                        "%s: %s is %" PRId64 " x %" PRId64 ", which does not fit the model", path,
                        name, lm_rows(m), lm_cols(m));
    return check_finite(m, path, name, LM_ERR_FORMAT);
}

lm_mat lmn_restore_matrix(const lm_model_file *file, const char *path, const char *name,
                          lm_type type, int64_t rows, int64_t cols)
{
    const lm_mat m = lm_model_file_matrix(file, name, LM_UNTYPED);
    return lmn_result(m, check_restored(m, path, name, type, rows, cols));
}

static lm_status unknown(const char *path, const char *key, const char *text)
{
    return lm_raise(LM_ERR_FORMAT, "%s: %s is '%.40s', which this release does not know", path, key,
                    text);
}

static lm_status restore_activation(const lm_model_file *file, const char *path, const char *key,
                                    lm_activation *activation)
{
    const char *name = lm_model_file_text(file, key);
    if (!name)
        return lm_last_status();
    for (*activation = LM_IDENTITY; lm_activation_name(*activation); ++*activation)
        if (strcmp(name, lm_activation_name(*activation)) == 0)
            return LM_OK;
    return unknown(path, key, name);
}

/* The first layer decides the network's type and inputs. */
static lm_status restore_layer(lm_net *net, const lm_model_file *file, const char *path)
{
    const layer_keys keys = keys_of(net->count);
    const char *kind = lm_model_file_text(file, keys.kind);
    if (!kind)
        return lm_last_status();
    if (strcmp(kind, lmn_dense.name) != 0)
        return unknown(path, keys.kind, kind);
    lm_activation activation = LM_IDENTITY;
    LMN_TRY(restore_activation(file, path, keys.activation, &activation));

    const lm_mat W =
        lmn_restore_matrix(file, path, keys.weights, net->type, 0, lm_net_outputs(net));
    LMN_TRY(lmn_made(W));
    const lm_mat b = lmn_restore_matrix(file, path, keys.bias, lm_type_of(W), lm_rows(W), 1);
    net->layers[net->count++] = lmn_dense_layer(W, b, activation);
    net->type = lm_type_of(W);
    net->inputs = net->layers[0].inputs;
    return lmn_made(b);
}

lm_net *lmn_net_restore(const lm_model_file *file, const char *path)
{
    int64_t count;
    if (!file || lm_model_file_integer(file, "layers", 1, LMN_MAX_LAYERS, &count))
        return NULL;
    lm_net *net = lmn_allocate(1, sizeof *net);
    while (net && net->count < count) {
        if (restore_layer(net, file, path)) {
            lm_net_free(net);
            return NULL;
        }
    }
    return net;
}

lm_status lm_net_save(const lm_net *net, const char *path)
{
    LMN_TRY(lmn_check_net(__func__, net));
    LMN_TRY(lmn_require(path, __func__, "path"));
    lm_model_file *file = lm_model_file_new("net", VERSION);
    lm_status status = lmn_net_store(net, file, path);
    if (status == LM_OK)
        status = lm_model_file_write(file, path);
    lm_model_file_free(file);
    return status;
}

lm_net *lm_net_load(const char *path)
{
    lm_model_file *file = lm_model_file_open(path, "net", VERSION);
    lm_net *net = lmn_net_restore(file, path);
    lm_model_file_free(file);
    return net;
}
