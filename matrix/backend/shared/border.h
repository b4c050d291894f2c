/* A map that fills a block of a matrix, together with the statements that then set its edges.
 * Kernels receive these structs as they are. */
#ifndef LMI_BORDER_H
#define LMI_BORDER_H

#include "matrix/backend/shared/types.h"

enum { LMI_MOST_EDGES = 8 };

typedef struct {
    int row, col, rows, cols;
} lmi_rectangle;

/* Its elements become a number, or copies of those that lie so far down and to the right. */
typedef struct {
    lmi_rectangle to;
    int down, right;
    int number_place; /* in its plan's numbers, or -1 for a copy */
    lmi_number number;
} lmi_edge;

/* The output is the old matrix, with the formula's values in `body`, and then each edge in turn. */
typedef struct {
    const void *old;
    int64_t old_stride;
    int rows, cols;
    lmi_rectangle body;
    int edge_count;
    lmi_edge edges[LMI_MOST_EDGES];
} lmi_border;

#endif
