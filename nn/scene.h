/* The inside of a scene's model. A pixel's way: its bands over their scale, then its textures or
 * its patch, then those standardised and clipped, then the network. */
#ifndef LMN_SCENE_H
#define LMN_SCENE_H

#include <lazymat/scene.h>

#include "scaling.h"
#include "textures.h"

struct lm_scene {
    lm_type type;
    int64_t bands;
    bool patches;              /* as inputs, and not textures */
    lmn_texture_kind textures; /* its window is also the patch */
    int64_t cap_per_label, samples, classes;
    lm_legend_entry legend[LM_MAX_LEGEND];
    lm_mat band_scale;   /* f64, 1 x bands: it keeps fourth powers within f32's range */
    lmn_scaling scaling; /* invalid until the first training */
    lm_net *net;
};

/* Textures are followed by the pixel's own values. */
static inline int64_t lmn_scene_inputs(const lm_scene *model)
{
    const int64_t side = model->textures.window;
    return model->bands * (model->patches ? side * side : lmn_texture_count(model->textures) + 1);
}

/* A scaling's unit is three deviations. Beyond five, a few bright pixels would drown the rest. */
static inline lm_expr lmn_scene_standardize(lmn_scaling scaling, lm_mat inputs)
{
    return lm_minimum(lm_maximum(lmn_scale(&scaling, lm_operand(inputs)), -5.0 / 3), 5.0 / 3);
}

lm_status lmn_check_scene_trained(const char *caller, const lm_scene *model);

/* That the scene has the model's bands. */
lm_status lmn_check_scene(const char *caller, const lm_scene *model, const lm_raster *scene);

#endif
