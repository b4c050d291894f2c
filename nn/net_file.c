/* Networks in model files. Version 1 has the number "layers" and, for each layer L from 0, the
 * texts "layer.L.kind" and "layer.L.activation" and the matrices "layer.L.weights" and
 * "layer.L.bias"; then the checkpoint, if there is one. */
#include "net.h"
#include "part.h"

enum { VERSION = 1 };

lm_status lm_model_file_add_net(lm_model_file *file, const char *prefix, const lm_net *net)
{
    LMN_TRY(lmn_check_part(__func__, file, prefix));
    LMN_TRY(lmn_check_net(__func__, net));
    LMN_TRY(lmn_put_integer(file, prefix, "layers", net->count));
    for (int l = 0; l < net->count; l++) {
        const lmn_layer *layer = &net->layers[l];
        const lmn_key part = lmn_join_item(prefix, "layer", l);
        LMN_TRY(lmn_put_text(file, part.text, "kind", layer->kind->name));
        LMN_TRY(lmn_put_text(file, part.text, "activation", lm_activation_name(layer->activation)));
        LMN_TRY(lmn_put_matrix(file, part.text, "weights", layer->W));
        LMN_TRY(lmn_put_matrix(file, part.text, "bias", layer->b));
    }
    return lmn_checkpoint_put(file, prefix, &net->checkpoint);
}

static const char *kind_name(int k) { return k == 0 ? lmn_dense.name : NULL; }
static const char *activation_name(int k) { return lm_activation_name((lm_activation)k); }

/* The first layer decides the network's type and inputs. */
static lm_status get_layer(const lm_model_file *file, const char *prefix, lm_net *net)
{
    int kind, activation;
    LMN_TRY(lmn_get_choice(file, prefix, "kind", kind_name, &kind));
    LMN_TRY(lmn_get_choice(file, prefix, "activation", activation_name, &activation));
    const lm_mat W = lmn_get_matrix(file, prefix, "weights", net->type, 0, lm_net_outputs(net));
    LMN_TRY(lmn_made(W));
    const lm_mat b = lmn_get_matrix(file, prefix, "bias", lm_type_of(W), lm_rows(W), 1);
    net->layers[net->count++] = lmn_dense_layer(W, b, (lm_activation)activation);
    net->type = lm_type_of(W);
    net->inputs = net->layers[0].inputs;
    return lmn_made(b);
}

static lm_status get_net(const lm_model_file *file, const char *prefix, lm_net *net)
{
    int64_t count;
    LMN_TRY(lmn_get_integer(file, prefix, "layers", 1, LMN_MAX_LAYERS, &count));
    while (net->count < count)
        LMN_TRY(get_layer(file, lmn_join_item(prefix, "layer", net->count).text, net));
    return lmn_checkpoint_get(file, prefix, &net->checkpoint);
}

lm_net *lm_model_file_net(const lm_model_file *file, const char *prefix)
{
    lm_net *net = lmn_check_part(__func__, file, prefix) ? NULL : lmn_allocate(1, sizeof *net);
    if (net && get_net(file, prefix, net) == LM_OK)
        return net;
    lm_net_free(net);
    return NULL;
}

lm_status lm_net_save(const lm_net *net, const char *path)
{
    LMN_TRY(lmn_check_net(__func__, net));
    lm_model_file *file = lm_model_file_new("net", VERSION);
    return lmn_write_and_free(__func__, file, lm_model_file_add_net(file, "", net), path);
}

lm_net *lm_net_load(const char *path)
{
    lm_model_file *file = lm_model_file_open(path, "net", VERSION);
    lm_net *net = lm_model_file_net(file, "");
    lm_model_file_free(file);
    return net;
}
