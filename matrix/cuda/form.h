/* A form is all of a formula that decides its source: no size, stride or number is part of it. */
#ifndef LMI_FORM_H
#define LMI_FORM_H

#include "matrix/cuda/kernels/launch.h"
#include "matrix/task.h"

/* It is all bytes, so that two compare with memcmp, up to lmi_form_size. */
typedef struct {
    uint8_t pack, is_packed, tiles;
    uint8_t is_planar, square, has_pairs; /* shortcuts for its image operations; see images.cuh */
    uint8_t length, input_count, number_count;
    uint8_t patterns[LMI_MAX_INPUTS];
    lmi_instruction code[LMI_MAX_CODE];
} lmi_form;

static inline size_t lmi_form_size(const lmi_form *form)
{
    return offsetof(lmi_form, code) + form->length * sizeof *form->code;
}

/* Rows of a tile are 256 bytes long, if the widest type fills a pack. */
static inline int lmi_tile_size(const lmi_form *form) { return 16 * form->pack; }

/* Of a map's or a reduction's formula. */
void lmi_form_of(const lmi_task *task, lmi_form *form);

void lmi_form_of_epilogue(const lmi_formula *epilogue, int pack, lmi_form *form);

#endif
