/* A census of the labelled pixels, samples of them, and what is learned from those. */
#ifndef LMS_TRAIN_H
#define LMS_TRAIN_H

#include "tiles.h"

typedef struct {
    double squares;            /* summed over the labelled pixels */
    double low, high, between; /* over their tiles; the last is a third value, if there is one */
    bool needs_f64;            /* for some value */
} lms_band_census;

typedef struct {
    int64_t pixels, of_code[UINT16_MAX + 1];
    int64_t top, left, bottom, right; /* the first and last rows and columns with a label */
    lms_band_census bands[];
} lms_census;

/* The caller frees it. NULL on failure. */
lms_census *lms_take_census(const char *caller, const lm_scene *model, lm_raster *scene,
                            lm_raster *labels);

/* How many pixels of a class training takes; and of all classes. */
int64_t lms_quota(const lm_scene *model, const lms_census *census, int64_t class);
int64_t lms_total_quota(const lm_scene *model, const lms_census *census);

/* Evenly spaced pixels of each class, with a column for each. */
typedef struct {
    lm_mat inputs, classes;
    int64_t *places; /* row * the scene's width + column */
} lms_samples;

/* Takes quotas[k] pixels of class k. Free the samples also after a failure. */
lm_status lms_gather(lms_samples *samples, const lm_scene *model, lm_raster *scene,
                     lm_raster *labels, const lms_census *census, const int64_t *quotas);
void lms_samples_free(lms_samples *samples);
#define LMS_AUTO_SAMPLES __attribute__((cleanup(lms_samples_free)))

/* Standardises the inputs in place, after measuring them if the model has no scaling yet. */
lm_status lms_scale_inputs(lm_scene *model, lm_mat inputs);

lm_status lms_fit(lm_scene *model, lm_mat inputs, lm_mat classes, const lm_train_options *options);

/* Sets the window and the levels that the options leave open, for a model that has its bands and
 * classes. */
lm_status lms_choose_textures(lm_scene *model, lm_raster *scene, lm_raster *labels,
                              const lms_census *census, const lm_scene_options *options);

#endif
