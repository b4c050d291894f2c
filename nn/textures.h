/* The moments of images and of their subbands in a sliding window. */
#ifndef LMN_TEXTURES_H
#define LMN_TEXTURES_H

#include "store.h"
#include "subbands.h"

enum { LMN_MAX_WINDOW = 63, LMN_POWERS = 4 };

typedef struct {
    int levels;
    int64_t window;
    bool roots; /* the square roots of the variance and the energy, in their place */
} lmn_texture_kind;

lm_status lmn_check_texture_kind(const char *caller, lmn_texture_kind kind);

/* How many textures an image has, and how many pixels away they look. */
static inline int64_t lmn_texture_count(lmn_texture_kind kind)
{
    return (int64_t)LM_TEXTURES * (1 + lmn_subband_count(kind.levels));
}

static inline int64_t lmn_texture_reach(lmn_texture_kind kind)
{
    return lmn_subband_reach(kind.levels) + kind.window / 2;
}

typedef struct {
    lmn_subband_work subbands;
    lm_mat moments[2][LMN_POWERS];
} lmn_texture_work;

lmn_texture_work lmn_texture_work_new(lmn_field images, lm_type type, lmn_store *store);

/* Issues the statements that fill `textures` from an f64 field. It has a row for each row of the
 * field, cropped by the reach, and for each texture a column for each image. */
lm_status lmn_textures(lm_mat textures, lmn_field images, lmn_texture_kind kind,
                       const lmn_texture_work *work);

#endif
