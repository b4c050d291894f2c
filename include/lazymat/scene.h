/* Land-cover maps: a classifier of a scene's pixels, learned from labels.
 *
 * Labels are shapes, or one band of whole numbers up to 65535, in any projection and at any
 * resolution. In a band, no data means no label, and so does 0 unless the file declares another
 * no-data value. A pixel that lacks data in one of the scene's bands is neither learned from,
 * scored nor mapped. Rasters are worked through in tiles, so they may be larger than memory.
 * Errors, training and checkpoints are as in nn.h, and warnings as in io.h. */
#ifndef LAZYMAT_SCENE_H
#define LAZYMAT_SCENE_H

#include <lazymat/nn.h>
#include <lazymat/raster.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The model. It is made from one scene, and maps any that has the same bands: by their names
 * if both have some, and else in the same order. */
typedef struct lm_scene lm_scene;

/* Start from lm_scene_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;   /* set by lm_scene_defaults */
    uint64_t seed; /* 0; decides the first weights */
    /* NULL or "mlp": a small network on the pixel's values and each band's lm_textures. Else a
     * description, as in cnn.h, of a network on the patch around the pixel; its softmax is added.
     */
    const char *net;
    /* The side of the textures' window or of the patch: odd, from 3 to 63. The default, 0, is 15
     * for a patch, and for textures what does best on blocks of the labels that are held out. */
    int64_t window;
    int64_t hidden; /* 64; the small network's ReLU units */
    /* The most pixels of a class to learn from, which are evenly spaced among its pixels. With 0,
     * the default, the classes share 2^27 input values. */
    int64_t cap_per_label;
    int levels;   /* of the textures' wavelet, from 0 to 6; the default, -1, is chosen likewise */
    lm_type type; /* LM_F32; or LM_F64 */
} lm_scene_options;

LM_API void lm_scene_options_init(lm_scene_options *options, size_t size);

static inline lm_scene_options lm_scene_defaults(void)
{
    lm_scene_options options;
    lm_scene_options_init(&options, sizeof options);
    return options;
}

/* An untrained model for this scene's bands and these labels' 2 to LM_MAX_LEGEND classes. Their
 * colours are those of the labels' palette, if they have one. In a cluster, all members choose
 * together a window or levels that the options leave open. */
LM_BUILDER lm_scene *lm_scene_new(lm_raster *scene, lm_raster *labels,
                                  const lm_scene_options *options);
LM_API void lm_scene_free(lm_scene *model);

/* Minimises the cross-entropy, as lm_net_train does. The first training also fits the scaling of
 * the inputs, without which the model cannot be used or saved. */
LM_API lm_status lm_scene_train(lm_scene *model, lm_raster *scene, lm_raster *labels,
                                const lm_train_options *options);

/* The classes, in ascending order of code. Both pointers belong to the model. */
LM_API int64_t lm_scene_class_count(const lm_scene *model);
LM_API const lm_legend_entry *lm_scene_legend(const lm_scene *model);
LM_API const lm_net *lm_scene_net(const lm_scene *model);

/* NULL, with no error, unless the labels were shapes whose classes have names. Those classes have
 * the codes 1, 2, ... in the order of their names. */
LM_API const lm_classes *lm_scene_class_names(const lm_scene *model);

/* As they were given or chosen. */
LM_API int64_t lm_scene_window(const lm_scene *model);
LM_API int lm_scene_levels(const lm_scene *model);

/* How many pixels training takes from the labels that the model was made or last trained with. */
LM_API int64_t lm_scene_sample_count(const lm_scene *model);

/* Whether the scene has the model's bands and, unless `labels` is NULL, whether those are sound
 * labels that lie on it, with a class of the model's. The functions here check that themselves;
 * this lets a long job fail before its work. */
LM_API lm_status lm_scene_check(const lm_scene *model, lm_raster *scene, lm_raster *labels);

/* A new confusion matrix of all labelled pixels, as lm_confusion gives it. */
LM_BUILDER lm_mat lm_scene_confusion(const lm_scene *model, lm_raster *scene, lm_raster *labels);

/* Where a map stands, after a tile. Counts start at 1. */
typedef struct {
    int64_t tile, tiles;
} lm_scene_progress;

/* Return true to go on. On false, mapping ends with LM_OK and writes nothing. */
typedef bool (*lm_scene_progress_callback)(const lm_scene_progress *progress, void *context);

/* Start from lm_scene_map_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size; /* set by lm_scene_map_defaults */
    /* The most pixels on a tile's side, or 0 to choose. It is lowered if a tile's inputs would take
     * over 1 GiB. It changes the speed and the memory needed, and never the map. */
    int64_t tile;
    lm_scene_progress_callback progress; /* NULL */
    void *context;                       /* passed to the callback */
    /* false; true writes a GeoTIFF with an f32 band of probabilities for each class, in the order
     * of the legend, and NaN for no data. */
    bool probabilities;
} lm_scene_map_options;

LM_API void lm_scene_map_options_init(lm_scene_map_options *options, size_t size);

static inline lm_scene_map_options lm_scene_map_defaults(void)
{
    lm_scene_map_options options;
    lm_scene_map_options_init(&options, sizeof options);
    return options;
}

/* Classifies every pixel, and writes the map as lm_class_map_new describes. */
LM_API lm_status lm_scene_map(const lm_scene *model, lm_raster *scene, const char *path,
                              const lm_scene_map_options *options);

/* Files of the kind "scene". */
LM_API lm_status lm_scene_save(const lm_scene *model, const char *path);
LM_BUILDER lm_scene *lm_scene_load(const char *path);
LM_API lm_status lm_model_file_add_scene(lm_model_file *file, const char *prefix,
                                         const lm_scene *model);
LM_BUILDER lm_scene *lm_model_file_scene(const lm_model_file *file, const char *prefix);

#ifdef __cplusplus
}
#endif

#endif
