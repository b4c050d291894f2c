#include "window.h"

#include <endian.h>

lm_status lmio_window_map(lmio_window *window, lm_mat m, const char *subject)
{
    *window = (lmio_window){.type = lm_type_of(m), .rows = lm_rows(m), .cols = lm_cols(m)};
    if (lm_valid(m))
        LMC_TRY(lmc_check_matrix(subject, "values", m));
    LMC_TRY(lm_map(m, LM_CPU, LM_READ, &window->memory));
    window->m = m;
    return LM_OK;
}

void lmio_window_unmap(const lmio_window *window)
{
    if (lm_valid(window->m))
        lm_unmap(window->m);
}

lm_status lmio_window_new(lmio_window *window, lm_type type, int64_t rows, int64_t cols,
                          const char *subject)
{
    *window = (lmio_window){.type = type, .rows = rows, .cols = cols};
    LMC_TRY(lmio_check_memory((double)rows * (double)cols * (double)lm_type_size(type), subject));
    const lm_mat m = lm_new(type, rows, cols);
    if (lm_valid(m) && lm_map(m, LM_CPU, LM_WRITE, &window->memory) == LM_OK) {
        window->m = m;
        return LM_OK;
    }
    lm_free(m);
    const lm_status cause = lm_last_status();
    return LMIO_FAIL(cause ? cause : LM_ERR_MEMORY, subject, "cannot load: %s", lm_last_error());
}

lm_mat lmio_window_finish(const lmio_window *window, lm_status status)
{
    lmio_window_unmap(window);
    return lmc_result(window->m, status);
}

/* The sizes are spelled out so that each copy is one instruction. */
static void copy_little_endian(unsigned char *to, const unsigned char *from, int64_t size)
{
    if (BYTE_ORDER == BIG_ENDIAN)
        for (int64_t k = 0; k < size; k++)
            to[k] = from[size - 1 - k];
    else if (size == 2)
        memcpy(to, from, 2);
    else if (size == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, 8);
}

static lm_status write_rows(lmio_sink *sink, lm_mat matrix)
{
    LMIO_MAPPED lmio_window m;
    LMC_TRY(lmio_window_map(&m, matrix, sink->path));
    const unsigned char *data = m.memory.data;
    const int64_t size = (int64_t)lm_type_size(m.type);
    const int64_t row_step = m.memory.row_stride * size, col_step = m.memory.col_stride * size;
    unsigned char buffer[1 << 16];
    size_t used = 0;
    for (int64_t i = 0; i < m.rows && m.cols > 0 && !sink->error; i++) {
        for (int64_t j = 0; j < m.cols; j++) {
            copy_little_endian(buffer + used, data + (i * row_step + j * col_step), size);
            used += (size_t)size;
            if (used == sizeof buffer) {
                lmio_sink_write(sink, buffer, used);
                used = 0;
            }
        }
    }
    lmio_sink_write(sink, buffer, used);
    return LM_OK;
}

/* Only one matrix can be mapped, so some layers at a time are copied into one, a row to a column.
 */
lm_status lmio_write_elements(lmio_sink *sink, lm_mat m, lm_type type)
{
    enum { BATCH_ELEMENTS = 1 << 20 };
    const int64_t rows = lm_rows(m), cols = lm_cols(m), count = lm_count(m);
    if (count == 1 && type == lm_type_of(m))
        return write_rows(sink, m);
    LMC_TRY(lmc_check_valid(m));
    if (rows == 0 || cols == 0)
        return LM_OK;
    const int64_t batch = BATCH_ELEMENTS / (rows * cols) + 1;
    for (int64_t k = 0; k < count && !sink->error; k += batch) {
        const int64_t layers = count - k < batch ? count - k : batch;
        LMC_LET(copy, lm_new(type, cols, layers * rows));
        LMC_TRY(lm_assign(lm_tiles(copy, cols, rows), lm_transpose(lm_layers(m, k, layers))));
        LMC_TRY(write_rows(sink, lm_transpose(copy)));
    }
    return LM_OK;
}
