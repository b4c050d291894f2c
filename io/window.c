#include "window.h"

#include <endian.h>
#include <string.h>

lm_status lmio_window_map(lmio_window *window, lm_mat m)
{
    *window = (lmio_window){.type = lm_type_of(m), .rows = lm_rows(m), .cols = lm_cols(m)};
    return lm_map(m, LM_CPU, LM_READ, &window->memory);
}

static void copy_little_endian(unsigned char *to, const unsigned char *from, int64_t size)
{
    if (size == 4) {
        uint32_t bits;
        memcpy(&bits, from, sizeof bits);
        memcpy(to, &(uint32_t){htole32(bits)}, sizeof bits);
    } else {
        uint64_t bits;
        memcpy(&bits, from, sizeof bits);
        memcpy(to, &(uint64_t){htole64(bits)}, sizeof bits);
    }
}

void lmio_window_write_rows(const lmio_window *m, lmio_sink *sink)
{
    const unsigned char *data = m->memory.data;
    const int64_t size = m->type == LM_F32 ? 4 : 8;
    const int64_t row_step = m->memory.row_stride * size, col_step = m->memory.col_stride * size;
    unsigned char buffer[1 << 16];
    size_t used = 0;
    for (int64_t i = 0; i < m->rows && m->cols > 0 && !sink->error; i++) {
        for (int64_t j = 0; j < m->cols; j++) {
            copy_little_endian(buffer + used, data + (i * row_step + j * col_step), size);
            used += (size_t)size;
            if (used == sizeof buffer) {
                lmio_sink_write(sink, buffer, used);
                used = 0;
            }
        }
    }
    if (used)
        lmio_sink_write(sink, buffer, used);
}

lm_status lmio_write_matrix(const char *path, lm_mat m, lmio_encoder encode, const void *context)
{
    lmio_window window;
    lm_status status = lmio_window_map(&window, m);
    if (status)
        return status;
    lmio_sink sink;
    status = lmio_sink_open(&sink, path);
    if (!status)
        status = lmio_sink_close(&sink, encode(&sink, &window, context));
    lm_unmap(m);
    return status;
}
