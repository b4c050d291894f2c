/* A matrix lent to the host, for writers to read. */
#ifndef IO_WINDOW_H
#define IO_WINDOW_H

#include "sink.h"

typedef struct {
    lm_type type;
    int64_t rows, cols;
    lm_mapping memory;
} lmio_window;

/* After success, the caller calls lm_unmap(m). */
lm_status lmio_window_map(lmio_window *window, lm_mat m);

static inline double lmio_window_at(const lmio_window *m, int64_t i, int64_t j)
{
    const int64_t place = i * m->memory.row_stride + j * m->memory.col_stride;
    return m->type == LM_F32 ? (double)((const float *)m->memory.data)[place]
                             : ((const double *)m->memory.data)[place];
}

/* The elements as little-endian binary numbers, row by row. */
void lmio_window_write_rows(const lmio_window *m, lmio_sink *sink);

/* Maps m, opens `path`, and has `encode` write the one to the other. */
typedef lm_status (*lmio_encoder)(lmio_sink *sink, const lmio_window *m, const void *context);
lm_status lmio_write_matrix(const char *path, lm_mat m, lmio_encoder encode, const void *context);

#endif
