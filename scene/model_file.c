/* Scene models in model files. Version 2 holds:
 *
 *   inputs, window, levels        "textures" or "patches", and their sizes
 *   physical                      1 if it takes physical units; version 1 takes stored values
 *   class.K.code, class.K.colour  the code of output K, and its colour as the number 0xRRGGBB
 *   class.names, band.K.name      any names
 *   band.scale, band.range        what each band is first divided by, and its range in training
 *   input.mean, input.scale       the network sees (x - mean) / scale, clipped to 5/3 either way,
 *                                 which is five deviations; of variance and energy, x is the root
 *   cap_per_class, samples        how many pixels training takes
 *   net.*                         the network */
#include <private/kinds.h>

#include "model.h"

/* The network is another library's, so it goes through the public functions. */
static lm_status read_net(lmc_part part, lm_scene *model)
{
    model->net = lm_model_file_net(part.in, LMC_KEY(part, "net."));
    model->type = lm_net_type(model->net);
    model->classes = lm_net_outputs(model->net);
    return model->net ? LM_OK : lm_last_status();
}

static bool text_is(lmc_part part, const char *name, const char *wanted)
{
    return lm_model_file_has_text(part.in, LMC_KEY(part, name)) &&
           strcmp(lm_model_file_text(part.in, LMC_KEY(part, name)), wanted) == 0;
}

/* Maps of textures use the weights of such a network directly. */
static bool is_mlp(lmc_part part, int layers)
{
    return text_is(part, "net.layer.0.kind", "dense") &&
           text_is(part, "net.layer.0.activation", "relu") &&
           (layers == 2 ? text_is(part, "net.layer.1.kind", "dense")
                        : layers == 3 && text_is(part, "net.layer.1.kind", "dropout") &&
                              text_is(part, "net.layer.2.kind", "dense"));
}

static lm_status keep_legend(lmc_part part, lm_scene *model)
{
    LMC_TRY(lmc_demand(part, model->classes <= LM_MAX_LEGEND, "it has too many classes"));
    for (int k = 0; k < model->classes; k++) {
        const lmc_part item = lmc_within(part, "class.%d.", k);
        const int32_t least = k > 0 ? model->legend[k - 1].code + 1 : 0;
        LMC_TRY(LMC_KEEP(item, "code", model->legend[k].code, LMC_FROM(least, UINT16_MAX)));
        LMC_TRY(LMC_KEEP(item, "colour", model->legend[k].color, LMC_FROM(0, 0xFFFFFF)));
    }
    if (!lmc_has(part, "class.names", model->names))
        return LM_OK;
    if (part.out)
        return lm_model_file_add_classes(part.out, LMC_KEY(part, "class.names"), model->names);
    LMC_NEED(model->names = lm_model_file_classes(part.in, LMC_KEY(part, "class.names")));
    return lmc_demand(part, lm_classes_count(model->names) == model->classes,
                      "the list of names does not fit the classes");
}

static lm_status write_bands(lmc_part part, const lm_scene *model)
{
    for (int k = 0; k < model->band_count; k++)
        if (*model->bands[k].name)
            LMC_TRY(lm_model_file_add_text(part.out, lmc_within(part, "band.%d.name", k).prefix,
                                           model->bands[k].name));
    const lm_mat table = model->band_table;
    LMC_TRY(lm_model_file_add_matrix(part.out, LMC_KEY(part, "band.scale"), lm_row(table, 0)));
    return lm_model_file_add_matrix(part.out, LMC_KEY(part, "band.range"),
                                    lm_block(table, 1, 0, 2, lm_cols(table)));
}

static lm_status read_bands(lmc_part part, lm_scene *model)
{
    LM_AUTO lm_mat scale = LM_NONE, range = LM_NONE;
    LMC_TRY(lmc_keep_matrix(part, "band.scale", &scale, LM_F64, 1, 0));
    const int64_t count = lm_cols(scale);
    LMC_TRY(lms_make_bands(model, count));
    if (lmc_has(part, "band.range", true))
        LMC_TRY(lmc_keep_matrix(part, "band.range", &range, LM_F64, 2, count));
    else /* version 1 has no ranges, but a band's scale is its usual size */
        LMC_TRY(lmc_made(range = lm_eval(lm_mul(lm_where(lm_row_index(2, count), 5, -5), scale))));
    LMC_TRY(lm_assign(model->band_table, lm_vcat(scale, range)));
    for (int k = 0; k < count; k++) {
        LMC_TRY(lmc_demand(part, model->bands[k].scale >= 0, "a band's scale is negative"));
        const lmc_part name = lmc_within(part, "band.%d.name", k);
        if (lm_model_file_has_text(part.in, name.prefix))
            snprintf(model->bands[k].name, LMS_NAME_SIZE, "%s",
                     lm_model_file_text(part.in, name.prefix));
    }
    return LM_OK;
}

static lm_status keep(lmc_part part, void *scene)
{
    lm_scene *model = scene;
    bool physical = part.out && !model->stored;
    LMC_TRY(part.out ? lms_check_trained("lm_model_file_add_scene", model) : read_net(part, model));
    LMC_TRY(LMC_KEEP(part, "inputs", model->patches, .choices = "textures|patches"));
    if (lmc_has(part, "physical", true))
        LMC_TRY(LMC_KEEP(part, "physical", physical, LMC_FROM(0, 1)));
    LMC_TRY(LMC_KEEP(part, "window", model->textures.window, LMC_FROM(3, LMS_MAX_WINDOW)));
    LMC_TRY(LMC_KEEP(part, "levels", model->textures.levels, LMC_FROM(0, LMS_MAX_SUBBAND_LEVELS)));
    LMC_TRY(LMC_KEEP(part, "cap_per_class", model->cap_per_label, LMC_AT_LEAST(1)));
    LMC_TRY(LMC_KEEP(part, "samples", model->samples, LMC_AT_LEAST(1)));
    LMC_TRY(keep_legend(part, model));
    LMC_TRY(part.out ? write_bands(part, model) : read_bands(part, model));
    const int64_t inputs = lm_net_inputs(model->net);
    if (part.in) {
        model->stored = !physical;
        model->textures = (lms_texture_kind){model->textures.levels, model->textures.window, true};
        const bool fits = model->textures.window % 2 != 0 && inputs == lms_scene_inputs(model) &&
                          (model->patches || is_mlp(part, lm_net_layers(model->net)));
        LMC_TRY(lmc_demand(part, fits, "damaged: its network does not fit the model"));
    }
    LMC_TRY(lmc_keep_matrix(part, "input.mean", &model->mean, model->type, inputs, 1));
    LMC_TRY(lmc_keep_positive(part, "input.scale", &model->scale, model->type, inputs));
    return part.out ? lm_model_file_add_net(part.out, LMC_KEY(part, "net."), model->net) : LM_OK;
}

LMC_DEFINE_KIND(lms_scene_kind, "scene", 2, lm_scene, keep, lm_scene_free);
LMC_DEFINE_FILES(lms_scene_kind, lm_scene, lm_model_file_add_scene, lm_model_file_scene,
                 lm_scene_save, lm_scene_load);
