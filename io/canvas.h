/* A new matrix lent to the host, for readers to fill. */
#ifndef IO_CANVAS_H
#define IO_CANVAS_H

#include "common.h"

typedef struct {
    lm_mat m;
    lm_type type;
    lm_mapping memory;
} lmio_canvas;

/* Every element must then be set. A canvas must be finished, even if this failed. */
lm_status lmio_canvas_begin(lmio_canvas *canvas, lm_type type, int64_t rows, int64_t cols,
                            const char *subject);

static inline void lmio_canvas_set(const lmio_canvas *canvas, int64_t i, int64_t j, double value)
{
    const int64_t place = i * canvas->memory.row_stride + j * canvas->memory.col_stride;
    if (canvas->type == LM_F32)
        ((float *)canvas->memory.data)[place] = (float)value;
    else
        ((double *)canvas->memory.data)[place] = value;
}

/* The matrix if `status` is LM_OK; else it is freed, and the result is invalid. */
lm_mat lmio_canvas_finish(lmio_canvas *canvas, lm_status status);

#endif
