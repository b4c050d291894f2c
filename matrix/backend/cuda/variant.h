/* A variant is all of a formula that decides its source: no size, stride or number is part of it.
 */
#ifndef LMI_VARIANT_H
#define LMI_VARIANT_H

#include "matrix/backend/cuda/kernels/launch.h"
#include "matrix/backend/task.h"

/* What a cascade holds in registers from one stage to the next. */
typedef enum {
    LMI_KEEPS_NOTHING, /* each stage loads and computes all that it needs */
    LMI_KEEPS_VALUES,
    LMI_KEEPS_FROM_START /* and the first stage does all the loading */
} lmi_keeping;

/* It is all bytes, so that two compare with memcmp, up to lmi_variant_size. */
typedef struct {
    uint8_t pack, is_packed, is_stacked, tiles;
    uint8_t is_even; /* the layers of each input lie evenly spaced */
    /* How far back there is an input with the same steps between columns and layers, or 0. */
    uint8_t likes[LMI_MAX_STACKED_INPUTS];
    uint8_t is_planar, square, has_pairs; /* shortcuts for its image operations; see images.cuh */
    uint8_t is_close, stored; /* a pack is of neighbouring rows; the pattern of its stores */
    uint8_t is_cascade, keeping;
    uint8_t
        moves[LMI_MAX_INPUTS / 8]; /* a bit for each input that does so along a cascade's line */
    uint8_t length, input_count, number_count;
    uint8_t patterns[LMI_MAX_INPUTS];
    lmi_instruction code[LMI_MAX_CODE];
} lmi_variant;

static inline size_t lmi_variant_size(const lmi_variant *variant)
{
    return offsetof(lmi_variant, code) + variant->length * sizeof *variant->code;
}

static inline bool lmi_input_moves(const lmi_variant *variant, int input)
{
    return variant->moves[input / 8] >> input % 8 & 1;
}

/* Rows of a tile are 256 bytes long, if the widest type fills a pack. */
static inline int lmi_tile_size(const lmi_variant *variant) { return 16 * variant->pack; }

/* Of a map's or a reduction's formula. */
void lmi_variant_of(const lmi_task *task, lmi_variant *variant);

/* The same, or for a large map one that is closer to its strides. */
void lmi_variant_of_map(const lmi_task *task, lmi_variant *variant);

void lmi_variant_of_cascade(const lmi_task *task, lmi_variant *variant);

void lmi_variant_of_epilogue(const lmi_formula *epilogue, int pack, lmi_variant *variant);

#endif
