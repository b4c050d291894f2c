/* A scene cut into tiles of one size, each with the border that its pixels' inputs look into. */
#ifndef LMS_TILES_H
#define LMS_TILES_H

#include "model.h"

typedef struct {
    const lm_scene *model;
    lm_raster *scene;
    lms_view view;                        /* of the model's bands */
    int64_t height, width, across, count; /* a tile's size; the tiles in a row, and in all */
    int64_t border;

    /* After lms_tile_read. Missing values are filled in; those beyond the scene are missing. */
    double *values;   /* band by band, row by row, with the border */
    uint8_t *present; /* row by row, without it: 1 if the pixel has data, else 0 */
    int64_t present_count;

    /* After lms_tile_describe. Pixel (y, x) has column y * stride + x. The columns are a multiple
     * of `batch`, and those of no pixel hold finite numbers. */
    lm_mat inputs;
    int64_t stride, batch;

    /* Pixels that were compared with the training data, and those far outside or below its range.
     */
    int64_t compared, far, small, far_band;
    double far_value;

    double *wide_values; /* with three times the border, to fill from */
    int32_t *sources;
    lm_mat pixels;
    lm_program *describe;
    lmc_store store;
} lms_tiles;

/* `side` is as lm_scene_map_options.tile. Free the tiles also after a failure. */
lm_status lms_tiles_init(lms_tiles *tiles, const char *caller, const lm_scene *model,
                         lm_raster *scene, int64_t side);
void lms_tiles_free(lms_tiles *tiles);

/* Tiles are numbered row by row. The last of a row or a column may reach past the scene. */
lm_raster_window lms_tile_window(const lms_tiles *tiles, int64_t tile);

lm_status lms_tile_read(lms_tiles *tiles, int64_t tile);
lm_status lms_tile_describe(lms_tiles *tiles);

/* Warns if the tiles that were read are unlike the training data. */
void lms_tiles_warn(const lms_tiles *tiles);

/* A band's value at a pixel of the tile that was read. */
static inline double lms_tile_value(const lms_tiles *t, int64_t band, int64_t y, int64_t x)
{
    const int64_t height = t->height + 2 * t->border, width = t->width + 2 * t->border;
    return t->values[(band * height + t->border + y) * width + t->border + x];
}

/* ---- A walk over the labelled pixels, tile by tile: labels.c --------------------------------- */

/* The pixels of one tile that have both a label and data. */
typedef struct {
    lm_raster_window window; /* the tile */
    int64_t count;
    double *codes;
    double *columns; /* in the tile's inputs */
} lms_labelled;

/* The tile has been read, and has such a pixel. The visitor may change the lists. */
typedef lm_status (*lms_label_visitor)(void *context, lms_tiles *tiles, lms_labelled *pixels);

/* Checks the labels on its way, and gives those with names the model's codes. Finding no such pixel
 * is an error. */
lm_status lms_visit_labels(const char *caller, const lm_scene *model, lm_raster *scene,
                           lm_raster *labels, lms_label_visitor visit, void *context);

/* A new matrix of the inputs of these pixels, before their scaling. */
lm_mat lms_labelled_inputs(lms_tiles *tiles, const lms_labelled *pixels);

#endif
