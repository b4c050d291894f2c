/* What thin_products.c tells thin_product.cu. */
#ifndef LMI_THIN_PRODUCT_H
#define LMI_THIN_PRODUCT_H

#include "matrix/backend/shared/layering.h"

/* The matrix is `lines` runs of memory, each `length` long and `ld` from the last. A unit is the
 * results that one thread works on. */
typedef struct {
    const void *matrix, *vector;
    int64_t matrix_layer_step, vector_layer_step;
    int length, lines, ld, vector_step;
    unsigned layers;
    lmi_divisor units; /* of a layer */
    bool gives_row, negates;
    bool is_settled;    /* the matrix may be read before the kernel ahead has ended */
    bool is_light;      /* the next kernel may take its places beside this one */
    void *partials;     /* of the blocks that share results */
    unsigned *arrivals; /* how many of them are done */

    /* For the dot products of the lines, where they are found in passing. */
    const void *dot_vector;
    int dot_vector_step, rounds;
    void *dot_partials;
    unsigned *dot_arrivals;

    /* Of the product that has no epilogue, if there are two. */
    void *twin_out;
    int twin_step;
    double alpha, beta;
} lmi_thin_product;

#endif
