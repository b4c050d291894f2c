/* Scene models in model files. docs/formats.md lists the names of version 1. */
#include "net.h"
#include "part.h"
#include "scene.h"

enum { VERSION = 1 };

static const char *inputs_name(int patches)
{
    return patches == 0 ? "textures" : patches == 1 ? "patches" : NULL;
}

lm_status lm_model_file_add_scene(lm_model_file *file, const char *prefix, const lm_scene *model)
{
    LMN_TRY(lmn_check_part(__func__, file, prefix));
    LMN_TRY(lmn_check_scene_trained(__func__, model));
    LMN_TRY(lmn_put_text(file, prefix, "inputs", inputs_name(model->patches)));
    LMN_TRY(lmn_put_integer(file, prefix, "window", model->textures.window));
    LMN_TRY(lmn_put_integer(file, prefix, "levels", model->textures.levels));
    LMN_TRY(lmn_put_integer(file, prefix, "cap_per_class", model->cap_per_label));
    LMN_TRY(lmn_put_integer(file, prefix, "samples", model->samples));
    for (int k = 0; k < model->classes; k++) {
        const lmn_key class = lmn_join_item(prefix, "class", k);
        LMN_TRY(lmn_put_integer(file, class.text, "code", model->legend[k].code));
        LMN_TRY(lmn_put_integer(file, class.text, "colour", model->legend[k].color));
    }
    LMN_TRY(lmn_put_matrix(file, prefix, "band.scale", model->band_scale));
    LMN_TRY(lmn_scaling_put(file, prefix, &model->scaling));
    return lm_model_file_add_net(file, lmn_join(prefix, "net.").text, model->net);
}

static lm_status get_legend(const lm_model_file *file, const char *prefix, lm_scene *model)
{
    model->classes = lm_net_outputs(model->net);
    if (model->classes > LM_MAX_LEGEND)
        return lmn_damaged(file, "its network has more outputs than a map has classes");
    int64_t code = 0, colour;
    for (int k = 0; k < model->classes; k++) {
        const lmn_key class = lmn_join_item(prefix, "class", k);
        LMN_TRY(lmn_get_integer(file, class.text, "code", code + 1, UINT16_MAX, &code));
        LMN_TRY(lmn_get_integer(file, class.text, "colour", 0, 0xFFFFFF, &colour));
        model->legend[k] = (lm_legend_entry){(int32_t)code, (int32_t)colour};
    }
    return LM_OK;
}

static bool is_mlp(const lm_net *net)
{
    return net->count == 2 && net->layers[0].kind == &lmn_dense &&
           net->layers[0].activation == LM_RELU && net->layers[1].kind == &lmn_dense;
}

static lm_status get_model(const lm_model_file *file, const char *prefix, lm_scene *model)
{
    const int64_t most = INT64_C(1) << 53;
    int patches;
    int64_t window, levels;
    LMN_TRY(lmn_get_choice(file, prefix, "inputs", inputs_name, &patches));
    LMN_TRY(lmn_get_integer(file, prefix, "window", 3, LMN_MAX_WINDOW, &window));
    LMN_TRY(lmn_get_integer(file, prefix, "levels", 0, LMN_MAX_SUBBAND_LEVELS, &levels));
    LMN_TRY(lmn_get_integer(file, prefix, "cap_per_class", 1, most, &model->cap_per_label));
    LMN_TRY(lmn_get_integer(file, prefix, "samples", 1, most, &model->samples));
    model->band_scale = lmn_get_matrix(file, prefix, "band.scale", LM_F64, 1, 0);
    LMN_TRY(lmn_made(model->band_scale));
    model->net = lm_model_file_net(file, lmn_join(prefix, "net.").text);
    if (!model->net)
        return lm_last_status();
    model->type = lm_net_type(model->net);
    model->bands = lm_cols(model->band_scale);
    model->patches = patches;
    model->textures = (lmn_texture_kind){(int)levels, window, true};
    double least_scale;
    LMN_TRY(lmn_value(lm_min(model->band_scale), &least_scale));
    if (window % 2 == 0 || lm_net_inputs(model->net) != lmn_scene_inputs(model) ||
        !(patches || is_mlp(model->net)) || !(least_scale > 0))
        return lmn_damaged(file, "its window, bands and network do not go together");
    LMN_TRY(get_legend(file, prefix, model));
    return lmn_scaling_get(file, prefix, &model->scaling, model->type, lmn_scene_inputs(model));
}

lm_scene *lm_model_file_scene(const lm_model_file *file, const char *prefix)
{
    lm_scene *model =
        lmn_check_part(__func__, file, prefix) ? NULL : lmn_allocate(1, sizeof *model);
    if (model && get_model(file, prefix, model) == LM_OK)
        return model;
    lm_scene_free(model);
    return NULL;
}

lm_status lm_scene_save(const lm_scene *model, const char *path)
{
    lm_model_file *file = lm_model_file_new("scene", VERSION);
    return lmn_write_and_free(__func__, file, lm_model_file_add_scene(file, "", model), path);
}

lm_scene *lm_scene_load(const char *path)
{
    lm_model_file *file = lm_model_file_open(path, "scene", VERSION);
    lm_scene *model = lm_model_file_scene(file, "");
    lm_model_file_free(file);
    return model;
}
