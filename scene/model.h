/* The inside of a scene's model. A pixel's way: its bands over their scale, then its textures or
 * its patch, then those standardised and clipped, then the network. */
#ifndef LMS_MODEL_H
#define LMS_MODEL_H

#include <lazymat/scene.h>

#include "raster.h"
#include "wavelet/textures.h"

typedef struct {
    double scale;     /* which keeps fourth powers within f32's range; 0 for a constant band */
    double low, high; /* around the training labels */
    lms_band_name name;
} lms_band;

struct lm_scene {
    lm_type type;
    int64_t band_count;
    lms_band *bands;
    bool stored;  /* it sees values without their scale and offset, as version 1 does */
    bool patches; /* as inputs, and not textures */
    lms_texture_kind textures; /* its window is also the patch */
    int64_t cap_per_label, samples, classes;
    lm_legend_entry legend[LM_MAX_LEGEND];
    lm_classes *names;  /* or NULL */
    lm_mat band_table;  /* on `bands`: a column for each, with its scale, low and high */
    lm_mat mean, scale; /* of the inputs; invalid until the first training */
    lm_net *net;
};

/* Textures are followed by the pixel's own values. */
static inline int64_t lms_scene_inputs(const lm_scene *model)
{
    const int64_t side = model->textures.window;
    return model->band_count *
           (model->patches ? side * side : lms_texture_count(model->textures) + 1);
}

/* A unit of the scale is three deviations. Beyond five, a few bright pixels would drown the rest.
 */
static inline lm_expr lms_standardize(const lm_scene *model, lm_mat inputs)
{
    const lm_expr scaled = lm_div(lm_sub(inputs, model->mean), model->scale);
    return lm_minimum(lm_maximum(scaled, -5.0 / 3), 5.0 / 3);
}

/* Gives a model so many bands, of zeros. */
lm_status lms_make_bands(lm_scene *model, int64_t count);

lm_status lms_check_trained(const char *caller, const lm_scene *model);

/* A code's place in the model's legend, or -1. */
int64_t lms_class_of(const lm_scene *model, double code);

/* Gives a model that has its textures and classes the untrained network that the options describe.
 */
lm_status lms_add_net(lm_scene *model, const lm_scene_options *options);

/* Finds the model's bands in a scene. The caller frees view->bands in any case. */
lm_status lms_match_bands(const char *caller, const lm_scene *model, const lm_raster *scene,
                          lms_view *view);

#endif
