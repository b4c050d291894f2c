/* A form is all that decides a kernel's source: no size, stride or number is part of it. */
#ifndef LMI_FORM_H
#define LMI_FORM_H

#include "matrix/cuda/kernels/launch.h"
#include "matrix/task.h"

typedef enum {
    LMI_KERNEL_MAP,
    LMI_KERNEL_TILED_MAP,
    LMI_KERNEL_ALONG,
    LMI_KERNEL_ALL,
    LMI_KERNEL_ACROSS,
    LMI_KERNEL_GROUP_SUM,
    LMI_KERNEL_SET_DRAWS
} lmi_kernel_kind;

/* It is all bytes, so that two compare with memcmp, up to lmi_form_size. */
typedef struct {
    uint8_t kind, out_type, label_type, reduction;
    uint8_t pack, unroll, is_packed;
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

/* For any task but a product. */
void lmi_form_of(const lmi_task *task, lmi_form *form);

/* The kernel's source, to be freed; NULL if there is no memory. */
char *lmi_source_of(const lmi_form *form);

typedef struct {
    unsigned grid_x, grid_y, block_x, block_y;
} lmi_geometry;

/* Blocks that share results are at most LMI_RESIDENT_BLOCKS * multiprocessors, and each has at
 * most this many partial ones. */
enum { LMI_PARTIALS_PER_BLOCK = 4 * LMI_WARP };

lmi_geometry lmi_geometry_of(const lmi_task *task, const lmi_form *form, int multiprocessors);

#endif
