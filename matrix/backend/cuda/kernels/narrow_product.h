/* What narrow_products.c tells short_product.cu and deep_product.cu. */
#ifndef LMI_NARROW_PRODUCT_H
#define LMI_NARROW_PRODUCT_H

#include "matrix/backend/shared/layering.h"

/* The rows of a, or the columns of b. */
typedef struct {
    const void *data;
    int64_t layer_step;
    int step, k_step, count;
    int in_tile, pitch;        /* of a tile in shared memory */
    lmi_divisor run, elements; /* of a tile's memory, and of its layer */
} lmi_narrow_factor;

typedef struct {
    lmi_narrow_factor a, b;
    int k, layers, layers_in_tile;
    bool negates;
    lmi_divisor tiles_down, tiles_across, shares_down,
        shares; /* the last two within a tile's layer */
    void *partials;
    unsigned *arrivals;
} lmi_narrow_product;

enum { LMI_SHORT_SHARE = 4 /* results of a thread */, LMI_DEEP_SIDE = 4 };

#endif
