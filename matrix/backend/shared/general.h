/* What the kernel of an operation's own is given, on either device. */
#ifndef LMI_GENERAL_H
#define LMI_GENERAL_H

#include "matrix/backend/shared/input.h"

/* A node has few operands, but a kernel may also be given those of a bundle among them. */
enum { LMI_MAX_OPERANDS = 3, LMI_MAX_GIVEN = 7, LMI_MAX_PARAMETERS = 4 };

/* Element (i, j) of the first layer is data[i * di + j * dj]. A dimension of 1 has the stride 0,
 * and a single matrix serves for every layer, so both broadcast by themselves. */
typedef struct {
    void *data;
    int64_t di, dj, rows, cols, count;
    lmi_layering layers;
    int type; /* an lm_type */
} lmi_matrix;

typedef struct {
    lmi_matrix out, in[LMI_MAX_GIVEN];
    int64_t parameters[LMI_MAX_PARAMETERS];
    double alpha, beta; /* unlike parameters, these may differ between the runs of one plan */
    void *workspace;    /* of the size that the kernel asked for; it holds anything */
} lmi_general;

LMI_INLINE lmi_matrix lmi_layer_of(lmi_matrix m, int64_t layer)
{
    const lmi_layering none = {0, 0, {0, 0, 0}, 0};
    m.data = m.data ? lmi_in_layer(m.data, &m.layers, layer) : m.data;
    m.count = 1;
    m.layers = none;
    return m;
}

LMI_INLINE lmi_general lmi_general_for_layer(lmi_general all, int64_t layer)
{
    all.out = lmi_layer_of(all.out, layer);
    for (int k = 0; k < LMI_MAX_GIVEN; k++)
        all.in[k] = lmi_layer_of(all.in[k], layer);
    return all;
}

/* Where a column starts, if columns are counted on from layer to layer and have `size` bytes in
 * each element. */
LMI_INLINE void *lmi_column_of(const lmi_matrix *m, int64_t column, int64_t size)
{
    const int64_t layer = m->count > 1 ? column / m->cols : 0;
    return (char *)lmi_in_layer(m->data, &m->layers, layer) +
           (column - layer * m->cols) * m->dj * size;
}

#endif
