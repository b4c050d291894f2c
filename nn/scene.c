/* Making a scene's model from its labels, and training it. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <lazymat/cnn.h>

#include "net.h"
#include "options.h"
#include "scene_labels.h"
#include "store.h"

enum { SHARED_VALUES = 1 << 27 };

static const lm_scene_options defaults = {.size = sizeof defaults,
                                          .window = 15,
                                          .hidden = 64,
                                          .levels = LM_WAVELET_LEVELS,
                                          .type = LM_F32};

void lm_scene_options_init(lm_scene_options *options, size_t size)
{
    lmn_options_init(options, size, &defaults, sizeof defaults);
}

/* ---- Counting the labels -------------------------------------------------------------------- */

typedef struct {
    int64_t pixels, of_code[UINT16_MAX + 1];
    double squares[]; /* summed, for each band */
} census;

static lm_status count_tile(void *context, lmn_tiles *tiles, lmn_labelled *pixels)
{
    census *c = context;
    c->pixels += pixels->count;
    for (int64_t k = 0; k < pixels->count; k++) {
        const int64_t column = (int64_t)pixels->columns[k];
        const int64_t y = column / tiles->stride, x = column % tiles->stride;
        c->of_code[(int)pixels->codes[k]]++;
        for (int64_t band = 0; band < tiles->model->bands; band++)
            c->squares[band] += pow(lmn_tile_value(tiles, band, y, x), 2);
    }
    return LM_OK;
}

/* The caller frees it. NULL on failure. */
static census *take_census(const char *caller, const lm_scene *model, lm_raster *scene,
                           lm_raster *labels)
{
    if (lmn_require(model, caller, "model"))
        return NULL;
    census *c = lmn_allocate(1, sizeof *c + (size_t)model->bands * sizeof *c->squares);
    if (c && lmn_visit_labels(caller, model, scene, labels, count_tile, c) == LM_OK)
        return c;
    free(c);
    return NULL;
}

static int64_t pixels_of(const lm_scene *model, const census *c, int64_t class)
{
    return c->of_code[model->legend[class].code];
}

/* How many pixels of a class training takes; and of all classes. */
static int64_t quota(const lm_scene *model, const census *c, int64_t class)
{
    const int64_t pixels = pixels_of(model, c, class);
    return pixels < model->cap_per_label ? pixels : model->cap_per_label;
}

static int64_t total_quota(const lm_scene *model, const census *c)
{
    int64_t total = 0;
    for (int64_t class = 0; class < model->classes; class ++)
        total += quota(model, c, class);
    return total;
}

lm_status lm_scene_check(const lm_scene *model, lm_raster *scene, lm_raster *labels)
{
    if (!labels)
        return lmn_check_scene(__func__, model, scene);
    census *c = take_census(__func__, model, scene, labels);
    if (!c)
        return lm_last_status();
    const bool known = total_quota(model, c) > 0;
    free(c);
    return known ? LM_OK
                 : lm_raise(LM_ERR_FORMAT, "%.200s: none of its labels is a class of the model's",
                            lm_raster_path(labels));
}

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

static lm_status learn_legend(lm_scene *model, const census *c, const lm_raster *labels)
{
    int64_t count = 0;
    for (int32_t code = 1; code <= UINT16_MAX; code++) {
        const int32_t own = lm_raster_color(labels, code);
        if (c->of_code[code] > 0 && count < LM_MAX_LEGEND)
            model->legend[count] = (lm_legend_entry){code, own >= 0 ? own : usual_colour(count)};
        count += c->of_code[code] > 0;
    }
    if (count < 2 || count > LM_MAX_LEGEND)
        return lm_raise(LM_ERR_FORMAT,
                        "%.200s: a map needs 2 to %d classes, and these labels have %" PRId64
                        " (0 means no label)",
                        lm_raster_path(labels), LM_MAX_LEGEND, count);
    model->classes = count;
    return LM_OK;
}

static lm_status learn_band_scale(lm_scene *model, census *c)
{
    for (int64_t band = 0; band < model->bands; band++)
        c->squares[band] = c->squares[band] > 0 ? sqrt(c->squares[band] / (double)c->pixels) : 1;
    model->band_scale = lm_from_col_major(LM_F64, 1, model->bands, c->squares);
    return lmn_made(model->band_scale);
}

static lm_status add_layers(lm_scene *model, const lm_scene_options *o)
{
    const lm_image_layout patch = {o->window, o->window, model->bands, true};
    model->net = model->patches ? lm_net_new_for_images(o->type, patch, o->seed)
                                : lm_net_new(o->type, lmn_scene_inputs(model), o->seed);
    if (!model->net)
        return lm_last_status();
    return model->patches ? lm_net_add_layers(model->net, o->net)
                          : lm_net_add_dense(model->net, o->hidden, LM_RELU);
}

static lm_status build(lm_scene *model, lm_raster *scene, lm_raster *labels,
                       const lm_scene_options *given)
{
    const char *caller = "lm_scene_new";
    lm_scene_options o = defaults;
    LMN_TRY(lmn_options_read(caller, &o, sizeof o, given));
    LMN_TRY(lmn_require(scene, caller, "scene"));
    *model = (lm_scene){.type = o.type,
                        .bands = lm_raster_bands(scene),
                        .patches = o.net && strcmp(o.net, "mlp") != 0,
                        .textures = {o.levels, o.window, true},
                        .cap_per_label = o.cap_per_label};
    LMN_TRY(lmn_check_texture_kind(caller, model->textures));
    if (o.cap_per_label < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: cap_per_label must not be negative", caller);
    LMN_TRY(add_layers(model, &o));

    census *c = take_census(caller, model, scene, labels);
    lm_status status = c ? learn_legend(model, c, labels) : lm_last_status();
    if (c && status == LM_OK) {
        if (model->cap_per_label == 0)
            model->cap_per_label = SHARED_VALUES / lmn_scene_inputs(model) / model->classes + 1;
        model->samples = total_quota(model, c);
        status = learn_band_scale(model, c);
    }
    free(c);
    return status == LM_OK ? lmn_add_output_layer(model->net, model->classes) : status;
}

lm_scene *lm_scene_new(lm_raster *scene, lm_raster *labels, const lm_scene_options *options)
{
    lm_scene *model = lmn_allocate(1, sizeof *model);
    if (model && build(model, scene, labels, options) == LM_OK)
        return model;
    lm_scene_free(model);
    return NULL;
}

void lm_scene_free(lm_scene *model)
{
    if (!model)
        return;
    lm_free(model->band_scale);
    lmn_scaling_free(&model->scaling);
    lm_net_free(model->net);
    free(model);
}

int64_t lm_scene_class_count(const lm_scene *model) { return model ? model->classes : 0; }
int64_t lm_scene_sample_count(const lm_scene *model) { return model ? model->samples : 0; }
const lm_net *lm_scene_net(const lm_scene *model) { return model ? model->net : NULL; }

const lm_legend_entry *lm_scene_legend(const lm_scene *model)
{
    return model ? model->legend : NULL;
}

lm_status lmn_check_scene_trained(const char *caller, const lm_scene *model)
{
    LMN_TRY(lmn_require(model, caller, "model"));
    return lm_valid(model->scaling.scale)
               ? LM_OK
               : lm_raise(LM_ERR_ARGUMENT, "%s: the model has not been trained", caller);
}

lm_status lmn_check_scene(const char *caller, const lm_scene *model, const lm_raster *scene)
{
    LMN_TRY(lmn_require(model, caller, "model"));
    LMN_TRY(lmn_require(scene, caller, "scene"));
    const int64_t bands = lm_raster_bands(scene);
    if (lm_raster_color(scene, 0) >= 0)
        return lm_raise(LM_ERR_FORMAT,
                        "%.200s: its values are places in a palette, as in labels; if it is the "
                        "scene, convert it with gdal_translate -expand rgb",
                        lm_raster_path(scene));
    if (bands == model->bands)
        return LM_OK;
    return lm_raise(LM_ERR_SHAPE,
                    "%.200s: it has %" PRId64 " band%s%s, but the model was trained on %" PRId64,
                    lm_raster_path(scene), bands, bands == 1 ? "" : "s",
                    lm_raster_has_alpha(scene) ? " besides its alpha" : "", model->bands);
}

/* ---- Training ------------------------------------------------------------------------------- */

typedef struct {
    const census *census;
    const char *labels_path;
    lm_mat inputs, classes; /* a column for each sample */
    int64_t filled;
    int64_t credit[LM_MAX_LEGEND];
} samples;

/* A class earns its quota with each of its pixels, and pays its count of pixels for a sample. */
static lm_status gather_tile(void *context, lmn_tiles *tiles, lmn_labelled *pixels)
{
    samples *s = context;
    const lm_scene *model = tiles->model;
    int64_t kept = 0;
    for (int64_t k = 0; k < pixels->count; k++) {
        const int64_t class = lmn_class_of(model, pixels->codes[k]);
        if (class < 0)
            return lm_raise(LM_ERR_FORMAT, "%.200s: the label %.0f is not a class of the model's",
                            s->labels_path, pixels->codes[k]);
        s->credit[class] += quota(model, s->census, class);
        if (s->credit[class] < pixels_of(model, s->census, class))
            continue;
        s->credit[class] -= pixels_of(model, s->census, class);
        pixels->codes[kept] = (double)class;
        pixels->columns[kept++] = pixels->columns[k];
    }
    pixels->count = kept;
    if (kept == 0)
        return LM_OK;
    const int64_t first = s->filled;
    s->filled += kept;
    LMN_TRY(lm_set_col_major(lm_block(s->classes, 0, first, 1, kept), pixels->codes));
    const lm_mat inputs = lmn_labelled_inputs(tiles, pixels);
    LMN_TRY(lmn_made(inputs));
    const lm_status status =
        lm_assign(lm_block(s->inputs, 0, first, lm_rows(inputs), kept), inputs);
    lm_free(inputs);
    return status;
}

static lm_status fit(lm_scene *model, const samples *s, const lm_train_options *options)
{
    if (!lm_valid(model->scaling.scale)) {
        lmn_scaling scaling = {0};
        const lm_status status = lmn_scaling_fit(&scaling, s->inputs, true);
        if (status != LM_OK) {
            lmn_scaling_free(&scaling);
            return status;
        }
        model->scaling = scaling;
    }
    model->samples = s->filled;
    LMN_TRY(lm_assign(s->inputs, lmn_scene_standardize(model->scaling, s->inputs)));
    const lm_mat targets = lm_one_hot(s->classes, model->classes, model->type);
    LMN_TRY(lmn_made(targets));
    const lm_status status =
        lm_net_train(model->net, LM_CROSS_ENTROPY, s->inputs, targets, options);
    lm_free(targets);
    return status;
}

lm_status lm_scene_train(lm_scene *model, lm_raster *scene, lm_raster *labels,
                         const lm_train_options *options)
{
    census *c = take_census(__func__, model, scene, labels);
    if (!c)
        return lm_last_status();
    lmn_store store = {0};
    const int64_t count = total_quota(model, c);
    samples s = {.census = c,
                 .labels_path = lm_raster_path(labels),
                 .inputs = lmn_store_new(&store, model->type, lmn_scene_inputs(model), count),
                 .classes = lmn_store_new(&store, LM_F64, 1, count)};
    lm_status status = store.status;
    if (status == LM_OK)
        status = lmn_visit_labels(__func__, model, scene, labels, gather_tile, &s);
    if (status == LM_OK)
        status = fit(model, &s, options);
    lmn_store_free(&store);
    free(c);
    return status;
}
