/* Finding a model's bands in a scene. */
#include <strings.h>

#include "model.h"

static int find_named(const lm_raster *scene, const char *name)
{
    for (int k = 0; *name && k < scene->count; k++)
        if (strcasecmp(scene->names[k], name) == 0)
            return k;
    return -1;
}

/* The model's bands that no name has found must be all of the scene's that have none, in order. */
static lm_status fill_in_unnamed(const lm_scene *model, const lm_raster *scene, lms_view *view)
{
    int lacking = 0, unnamed = 0, first = -1;
    for (int k = view->count - 1; k >= 0; k--) {
        lacking += view->bands[k] < 0;
        first = view->bands[k] < 0 ? k : first;
    }
    for (int k = 0, next = 0; k < scene->usual.count; k++) {
        if (*scene->names[scene->usual.bands[k]])
            continue;
        unnamed++;
        while (next < view->count && view->bands[next] >= 0)
            next++;
        if (next < view->count)
            view->bands[next] = scene->usual.bands[k];
    }
    if (lacking == 0 || lacking == unnamed)
        return LM_OK;
    return lm_raise(LM_ERR_SHAPE, "%.200s: it lacks the model's band %d%s%s%s", scene->path,
                    first + 1, *model->bands[first].name ? ", which is called '" : "",
                    model->bands[first].name, *model->bands[first].name ? "'" : "");
}

/* An alpha band with soft edges looks like data, but is a mask if the model has no place for it. */
static lm_status take_in_order(const lm_scene *model, const lm_raster *scene, lms_view *view)
{
    view->alpha_masks |= scene->alpha >= 0 && scene->count == view->count + 1;
    const int bands = scene->count - view->alpha_masks;
    if (bands != view->count)
        return lm_raise(LM_ERR_SHAPE, "%.200s: it has %d band%s%s, but the model was trained on %d",
                        scene->path, bands, bands == 1 ? "" : "s",
                        view->alpha_masks ? " besides its alpha" : "", view->count);
    for (int k = 0; k < bands; k++)
        view->bands[k] = k + (view->alpha_masks && k >= scene->alpha);
    if (*model->bands[0].name && *scene->names[0])
        lm_warn(scene->path,
                "no band has a name that the model knows, so they go in order: '%s' for '%s'",
                scene->names[0], model->bands[0].name);
    return LM_OK;
}

lm_status lms_match_bands(const char *caller, const lm_scene *model, const lm_raster *scene,
                          lms_view *view)
{
    *view = (lms_view){0};
    LMC_TRY(lmc_require(model, caller, "model"));
    LMC_TRY(lmc_require(scene, caller, "scene"));
    if (scene->height == 0)
        return LMC_FAIL(LM_ERR_FORMAT, "%.200s: shapes can be labels, but no scene", scene->path);
    if (scene->colors > 0 && scene->count == 1)
        return LMC_FAIL(LM_ERR_FORMAT,
                        "%.200s: its values are places in a palette, as in labels; if it is the "
                        "scene, convert it with gdal_translate -expand rgb",
                        scene->path);
    *view = (lms_view){lmc_allocate(model->band_count, sizeof *view->bands), (int)model->band_count,
                       scene->usual.alpha_masks, model->stored};
    LMC_NEED(view->bands);
    bool any_found = false;
    for (int k = 0; k < view->count; k++) {
        view->bands[k] = find_named(scene, model->bands[k].name);
        any_found |= view->bands[k] >= 0;
        view->alpha_masks &= view->bands[k] != scene->alpha;
    }
    return any_found ? fill_in_unnamed(model, scene, view) : take_in_order(model, scene, view);
}
