/* Making a scene's model from its labels, and asking about one. */

#include <lazymat/cnn.h>
#include <private/kinds.h>

#include "train.h"

extern const lmc_kind lms_scene_kind;

enum { SHARED_VALUES = 1 << 27, USUAL_PATCH = 15 };

LMC_DEFINE_INIT(lm_scene_options_init, lm_scene_options, lmc_scene_options);

/* ---- A new model ---------------------------------------------------------------------------- */

/* Hues a golden angle apart, so that classes near in the legend are far apart in colour. */
static int32_t usual_colour(int64_t class)
{
    const double hue = 2.39996 * (double)class, light = 160 - 25 * (double)(class % 3);
    int32_t colour = 0;
    for (int channel = 0; channel < 3; channel++)
        colour = colour << 8 | (int32_t)(light + 90 * cos(hue - 2 * M_PI / 3 * channel));
    return colour;
}

static lm_status learn_legend(lm_scene *model, const lms_census *c, const lm_raster *labels)
{
    const char *names[LM_MAX_LEGEND];
    int64_t count = 0;
    for (int32_t code = 0; code <= UINT16_MAX; code++) {
        const int32_t own = lm_raster_color(labels, code);
        if (c->of_code[code] > 0 && count < LM_MAX_LEGEND) {
            model->legend[count] = (lm_legend_entry){code, own >= 0 ? own : usual_colour(count)};
            names[count] = labels->classes ? lm_classes_name(labels->classes, code - 1) : NULL;
        }
        count += c->of_code[code] > 0;
    }
    if (count < 2 || count > LM_MAX_LEGEND)
        return LMC_FAIL(
            LM_ERR_FORMAT,
            "%.200s: a map needs 2 to %d classes, and these labels have %" PRId64 " on the scene%s",
            labels->path, LM_MAX_LEGEND, count, labels->zero_is_class ? "" : " (0 means no label)");
    model->classes = count;
    if (labels->classes)
        LMC_NEED(model->names = lm_classes_new(names, count));
    for (int32_t k = 0; model->names && k < count; k++)
        model->legend[k].code = k + 1;
    for (int64_t k = 0; model->names && k < lm_classes_count(labels->classes); k++)
        if (c->of_code[k + 1] == 0)
            lm_warn(labels->path, "the class '%.40s' covers no pixel with data, and is left out",
                    lm_classes_name(labels->classes, k));
    return LM_OK;
}

/* The skewness of a band that is constant but for rounding would be noise of full size. */
static lm_status learn_band(lms_band *band, const lms_band_census *c, int64_t pixels)
{
    LMC_LET(values, LM_MATRIX(c->needs_f64 ? LM_F64 : LM_F32, 1, 3, c->low, c->high,
                              isnan(c->between) ? c->low : c->between));
    LMC_LET(statistics, lm_feature_statistics(values));
    double found[2];
    LMC_TRY(lm_to_col_major(statistics, found));
    const double size = c->squares > 0 ? sqrt(c->squares / (double)pixels) : fmax(-c->low, c->high);
    band->scale = found[1] > 0 ? size : 0;
    band->low = c->low;
    band->high = c->high;
    return LM_OK;
}

lm_status lms_make_bands(lm_scene *model, int64_t count)
{
    model->band_count = count;
    if (!(model->bands = lmc_allocate(count, sizeof *model->bands)))
        return LM_ERR_MEMORY;
    model->band_table =
        lm_wrap(LM_F64, 3, count, model->bands, sizeof(lms_band) / sizeof(double), LM_CPU);
    return lmc_made(model->band_table);
}

/* Without dropout, the small network learns a few thousand labels by heart. */
lm_status lms_add_net(lm_scene *model, const lm_scene_options *o)
{
    enum { FEWEST_TO_DROP = 32 };
    const int64_t side = model->textures.window;
    const lm_image_layout patch = {side, side, model->band_count, true};
    LMC_NEED(model->net = model->patches ? lm_net_new_for_images(o->type, patch, o->seed)
                                         : lm_net_new(o->type, lms_scene_inputs(model), o->seed));
    LMC_TRY(model->patches ? lm_net_add_layers(model->net, o->net)
                           : lm_net_add_dense(model->net, o->hidden, LM_RELU));
    if (!model->patches && o->hidden >= FEWEST_TO_DROP)
        LMC_TRY(lm_net_add_dropout(model->net, 0.5));
    return lm_net_add_output_layer(model->net, model->classes);
}

static lm_status learn(lm_scene *model, lm_raster *scene, lm_raster *labels, const lms_census *c,
                       const lm_scene_options *o)
{
    if (!model->patches && (o->window == 0 || o->levels < 0))
        LMC_TRY(lms_choose_textures(model, scene, labels, c, o));
    if (model->cap_per_label == 0)
        model->cap_per_label = SHARED_VALUES / lms_scene_inputs(model) / model->classes + 1;
    model->samples = lms_total_quota(model, c);
    return lms_add_net(model, o);
}

static lm_status build(lm_scene *model, lm_raster *scene, lm_raster *labels,
                       const lm_scene_options *given)
{
    const char *caller = "lm_scene_new";
    lm_scene_options o;
    LMC_TRY(lmc_read_options(&lmc_scene_options, caller, &o, given));
    LMC_TRY(lmc_check_model_type(caller, o.type));
    LMC_TRY(lmc_require(scene, caller, "scene"));
    *model = (lm_scene){
        .type = o.type,
        .patches = o.net && strcmp(o.net, "mlp") != 0,
        .textures = {o.levels == -1 ? 0 : o.levels, o.window ? o.window : USUAL_PATCH, true},
        .cap_per_label = o.cap_per_label};
    LMC_TRY(lms_check_texture_kind(caller, model->textures));
    LMC_TRY(lms_make_bands(model, scene->usual.count));
    for (int k = 0; k < model->band_count; k++)
        memcpy(model->bands[k].name, scene->names[scene->usual.bands[k]], sizeof(lms_band_name));

    LMC_AUTO lms_census *c = lms_take_census(caller, model, scene, labels);
    LMC_NEED(c);
    LMC_TRY(learn_legend(model, c, labels));
    for (int64_t k = 0; k < model->band_count; k++)
        LMC_TRY(learn_band(&model->bands[k], &c->bands[k], c->pixels));
    if (model->names) { /* whose codes close up if a class lies off the scene */
        free(c);
        c = lms_take_census(caller, model, scene, labels);
    }
    return c ? learn(model, scene, labels, c, &o) : lm_last_status();
}

lm_scene *lm_scene_new(lm_raster *scene, lm_raster *labels, const lm_scene_options *options)
{
    LMC_RETURN_NEW(lms_scene_kind, build, scene, labels, options);
}

void lm_scene_free(lm_scene *model)
{
    if (!model)
        return;
    lm_free(model->band_table);
    lm_free(model->mean);
    lm_free(model->scale);
    lm_classes_free(model->names);
    lm_net_free(model->net);
    free(model->bands);
    free(model);
}

/* ---- Asking --------------------------------------------------------------------------------- */

int64_t lm_scene_class_count(const lm_scene *model) { return model ? model->classes : 0; }
int64_t lm_scene_sample_count(const lm_scene *model) { return model ? model->samples : 0; }
int64_t lm_scene_window(const lm_scene *model) { return model ? model->textures.window : 0; }
int lm_scene_levels(const lm_scene *model) { return model ? model->textures.levels : 0; }
const lm_net *lm_scene_net(const lm_scene *model) { return model ? model->net : NULL; }
const lm_classes *lm_scene_class_names(const lm_scene *model)
{
    return model ? model->names : NULL;
}

const lm_legend_entry *lm_scene_legend(const lm_scene *model)
{
    return model ? model->legend : NULL;
}

int64_t lms_class_of(const lm_scene *model, double code)
{
    for (int64_t k = 0; k < model->classes; k++)
        if (model->legend[k].code == code)
            return k;
    return -1;
}

lm_status lms_check_trained(const char *caller, const lm_scene *model)
{
    LMC_TRY(lmc_require(model, caller, "model"));
    return lm_valid(model->scale)
               ? LM_OK
               : lm_raise(LM_ERR_ARGUMENT, "%s: the model has not been trained", caller);
}

lm_status lm_scene_check(const lm_scene *model, lm_raster *scene, lm_raster *labels)
{
    if (!labels) {
        lms_view view;
        const lm_status status = lms_match_bands(__func__, model, scene, &view);
        free(view.bands);
        return status;
    }
    LMC_AUTO lms_census *c = lms_take_census(__func__, model, scene, labels);
    LMC_NEED(c);
    const bool known = lms_total_quota(model, c) > 0;
    if (known && model->names && !labels->classes)
        lm_warn(labels->path,
                "its classes are numbers, but the model's are names; 1 is taken for '%.40s', 2 for "
                "'%.40s', and so on",
                lm_classes_name(model->names, 0), lm_classes_name(model->names, 1));
    return known ? LM_OK
                 : lm_raise(LM_ERR_FORMAT, "%.200s: none of its labels is a class of the model's",
                            labels->path);
}
