/* A walk over the labelled pixels of a scene, tile by tile. */
#ifndef LMN_SCENE_LABELS_H
#define LMN_SCENE_LABELS_H

#include "scene_tiles.h"

/* The pixels of one tile that have both a label and data. */
typedef struct {
    int64_t count;
    double *codes;
    double *columns; /* in the tile's inputs */
} lmn_labelled;

/* The tile has been read, and has such a pixel. The visitor may change the lists. */
typedef lm_status (*lmn_label_visitor)(void *context, lmn_tiles *tiles, lmn_labelled *pixels);

/* Checks the labels on its way. Finding no such pixel is an error. */
lm_status lmn_visit_labels(const char *caller, const lm_scene *model, lm_raster *scene,
                           lm_raster *labels, lmn_label_visitor visit, void *context);

/* A new matrix of the inputs of these pixels, before their scaling. */
lm_mat lmn_labelled_inputs(lmn_tiles *tiles, const lmn_labelled *pixels);

/* A code's place in the model's legend, or -1. */
int64_t lmn_class_of(const lm_scene *model, double code);

#endif
