/* The caller's ways in and out of a matrix: elements, arrays and mappings. */
#include "matrix/data/access.h"

#include <math.h>

#include "matrix/backend/cpu/cpu.h"
#include "matrix/base/device.h"
#include "matrix/base/error.h"
#include "matrix/base/host_copy.h"
#include "matrix/base/recording.h"
#include "matrix/base/runtime.h"
#include "matrix/base/sync.h"
#include "matrix/data/storage.h"

/* A blank matrix up to this size is filled on the host, and later crosses the bus in one piece. */
enum { FILLED_ON_HOST_BYTES = 1 << 20 };

static lm_status open_storage(const lmi_window *window, lm_access access, lmi_storage **storage)
{
    lm_status status;
    if ((status = lmi_refuse_while_recording()) || (status = lmi_find_storage(window, storage)) ||
        (status = lmi_check_unmapped(*storage, access)))
        return status;
    return (*storage)->place_in_queue ? lmi_flush() : LM_OK;
}

static lm_status open_window(const lmi_window *window, lm_access access, lmi_storage **storage)
{
    const lm_status status = open_storage(window, access, storage);
    return status ? status : lmi_check_single(window->rows, window->cols, window->count);
}

static lmi_extent extent_of(const lmi_window *window)
{
    return (lmi_extent){window->rows, window->cols, (int64_t)lmi_type_size(window->type)};
}

static lm_status bring(lmi_buffer *buffer, lm_device device)
{
    const lm_status status = lmi_reserve(buffer, device);
    return status ? status : lmi_buffer_refresh(buffer, device);
}

static lm_status cross(const lmi_window *window, const lmi_buffer *buffer, lm_device to,
                       lmi_grid host)
{
    return lmi_bus_copy(&lmi_memory.bus, to, lmi_window_grid(window, buffer, LM_GPU), host,
                        extent_of(window));
}

lm_status lmi_read_window(const lmi_window *window, lmi_grid to)
{
    static lmi_number zero;
    lmi_storage *storage;
    lm_status status = open_window(window, LM_READ, &storage);
    if (status || (status = lmi_finish(false)) || lmi_is_empty(window))
        return status;
    if (!to.data)
        return lmi_fail(LM_ERR_ARGUMENT, "the data is NULL");
    lmi_buffer *buffer = &storage->buffer;
    if (lmi_buffer_is_blank(buffer))
        return lmi_copy_on_host(to, (lmi_grid){(char *)&zero, 0, 0}, extent_of(window));
    if (!buffer->copies[LM_CPU].is_current) {
        const int64_t all = buffer->extent.rows * buffer->extent.cols;
        if (buffer->is_wrapped || 4 * window->rows * window->cols <= all ||
            !lmi_buffer_reserve(buffer, LM_CPU))
            return cross(window, buffer, LM_CPU, to);
        if ((status = lmi_buffer_refresh(buffer, LM_CPU)))
            return status;
    }
    return lmi_copy_on_host(to, lmi_window_grid(window, buffer, LM_CPU), extent_of(window));
}

static lm_status write_window(const lmi_window *window, lmi_grid from)
{
    lmi_storage *storage;
    lm_status status = open_window(window, LM_WRITE, &storage);
    if (status || lmi_is_empty(window))
        return status;
    if (!from.data)
        return lmi_fail(LM_ERR_ARGUMENT, "the data is NULL");
    if (!lmi_cpu_reserve()) /* the copy below must not fail once the old values are given up */
        return lmi_out_of_host_memory();
    lmi_buffer *buffer = &storage->buffer;
    if (lmi_window_covers(window, buffer) && !buffer->is_wrapped) {
        if (!(status = lmi_reserve(buffer, LM_CPU)))
            status = lmi_buffer_wrote(buffer, LM_CPU);
    } else if (lmi_buffer_is_blank(buffer)) {
        const bool on_gpu = lmi_runtime.gpu && buffer->copies[LM_GPU].data &&
                            lmi_buffer_bytes(buffer, LM_CPU) > FILLED_ON_HOST_BYTES;
        status = bring(buffer, on_gpu ? LM_GPU : LM_CPU);
    } else if (!lmi_runtime.gpu && buffer->copies[LM_CPU].is_current) { /* as in a forked child */
        status = lmi_buffer_wrote(buffer, LM_CPU);
    }
    if (!status && buffer->copies[LM_GPU].is_current)
        status = cross(window, buffer, LM_GPU, from);
    if (!status && buffer->copies[LM_CPU].is_current)
        status = lmi_copy_on_host(lmi_window_grid(window, buffer, LM_CPU), from, extent_of(window));
    return status;
}

static lm_status copy_array(const char *operation, lm_mat m, lm_access access, lmi_grid array)
{
    const lmi_window window = lmi_window_of(m);
    lmi_lock();
    return lmi_leave(operation, access == LM_READ ? lmi_read_window(&window, array)
                                                  : write_window(&window, array));
}

lm_status lm_to_row_major(lm_mat m, void *data)
{
    return copy_array(__func__, m, LM_READ, (lmi_grid){data, lm_mat_cols(m), 1});
}

lm_status lm_to_col_major(lm_mat m, void *data)
{
    return copy_array(__func__, m, LM_READ, (lmi_grid){data, 1, lm_mat_rows(m)});
}

lm_status lm_set_row_major(lm_mat m, const void *data)
{
    return copy_array(__func__, m, LM_WRITE, (lmi_grid){(char *)data, lm_mat_cols(m), 1});
}

lm_status lm_set_col_major(lm_mat m, const void *data)
{
    return copy_array(__func__, m, LM_WRITE, (lmi_grid){(char *)data, 1, lm_mat_rows(m)});
}

static lm_status copy_element(const char *operation, lm_mat m, int64_t i, int64_t j,
                              lm_access access, lmi_number *number)
{
    const lmi_window w = lmi_window_of(m);
    if (w.handle && (i < 0 || i >= w.rows || j < 0 || j >= w.cols))
        return lmi_report(operation,
                          lmi_fail(LM_ERR_INDEX,
                                   "(%" PRId64 ", %" PRId64 ") is outside the " LMI_SHAPE " matrix",
                                   i, j, w.rows, w.cols));
    return copy_array(operation, lm_block(m, i, j, 1, 1), access, (lmi_grid){(char *)number, 1, 1});
}

double lm_get(lm_mat m, int64_t i, int64_t j)
{
    lmi_number number = {0};
    if (copy_element(__func__, m, i, j, LM_READ, &number))
        return NAN;
    return lmi_real_at(&number, lm_mat_type_of(m), 0);
}

lm_status lm_set(lm_mat m, int64_t i, int64_t j, double value)
{
    lmi_number number = lmi_number_of(value, lm_mat_type_of(m));
    const lm_status status = lmi_report(__func__, lmi_check_value(lm_mat_type_of(m), value));
    return status ? status : copy_element(__func__, m, i, j, LM_WRITE, &number);
}

static lm_status check_integers(lm_type type, int64_t value)
{
    if (type == LM_UNTYPED) /* the matrix is invalid, and has a better error of its own */
        return LM_OK;
    if (!lmi_is_integer(type))
        return lmi_fail(LM_ERR_TYPE, "the matrix is %s, and holds no integers",
                        lmi_type_name(type));
    if (value > lmi_largest_whole(type) || value < -lmi_largest_whole(type) - 1)
        return lmi_fail(LM_ERR_TYPE, "%" PRId64 " does not fit in %s", value, lmi_type_name(type));
    return LM_OK;
}

int64_t lm_get_integer(lm_mat m, int64_t i, int64_t j)
{
    lmi_number number = {0};
    if (lmi_report(__func__, check_integers(lm_mat_type_of(m), 0)) ||
        copy_element(__func__, m, i, j, LM_READ, &number))
        return INT64_MIN;
    return lmi_whole_at(&number, lm_mat_type_of(m), 0);
}

lm_status lm_set_integer(lm_mat m, int64_t i, int64_t j, int64_t value)
{
    lmi_number number = lmi_number_of_whole(value, lm_mat_type_of(m));
    const lm_status status = lmi_report(__func__, check_integers(lm_mat_type_of(m), value));
    return status ? status : copy_element(__func__, m, i, j, LM_WRITE, &number);
}

/* ---- Mappings ------------------------------------------------------------------------------- */

static lm_status map(const lmi_window *window, lm_device where, lm_access access,
                     lm_mapping *mapping)
{
    lmi_storage *storage;
    lm_status status;
    if (!mapping)
        return lmi_fail(LM_ERR_ARGUMENT, "the mapping is NULL");
    *mapping = (lm_mapping){0};
    if (access != LM_READ && access != LM_WRITE && access != LM_READ_WRITE)
        return lmi_fail(LM_ERR_ARGUMENT, "%d is not an lm_access", (int)access);
    if ((status = open_window(window, access, &storage)) || (status = lmi_need_device(where)))
        return status;
    lmi_buffer *buffer = &storage->buffer;
    const bool overwrites = access == LM_WRITE && lmi_window_covers(window, buffer);
    status = overwrites ? lmi_reserve(buffer, where) : bring(buffer, where);
    if (status || (status = lmi_finish(true)))
        return status;

    if (!lmi_is_empty(window)) {
        const lmi_grid grid = lmi_window_grid(window, buffer, where);
        /* The stride of a dimension of 1 is never used, so give one that BLAS accepts. */
        const int64_t stride = buffer->copies[where].stride;
        *mapping = (lm_mapping){grid.data, grid.di ? grid.di : 1, grid.dj ? grid.dj : stride, NULL};
    }
    storage->was_mapped_on_host |= where == LM_CPU;
    if (where == LM_GPU)
        mapping->stream = lmi_runtime.gpu->stream();
    if (where == LM_GPU && !storage->is_held_for_mapping) {
        storage->is_held_for_mapping = true;
        buffer->holds++;
    }
    if (access == LM_READ) {
        storage->read_mappings++;
        return LM_OK;
    }
    storage->is_mapped_to_write = true;
    storage->mapped_on = where;
    /* From now, so that no spill copies the GPU's old contents over what the caller writes. */
    return buffer->is_wrapped ? LM_OK : lmi_buffer_wrote(buffer, where);
}

static lm_status unmap(const lmi_window *window)
{
    lmi_storage *storage;
    const lm_status status = lmi_find_storage(window, &storage);
    if (status)
        return status;
    if (!storage->is_mapped_to_write && !storage->read_mappings)
        return lmi_fail(LM_ERR_ARGUMENT, "the " LMI_SHAPE " matrix is not mapped", window->rows,
                        window->cols);
    if (storage->read_mappings && --storage->read_mappings)
        return LM_OK;
    storage->buffer.holds -= storage->is_held_for_mapping;
    storage->is_held_for_mapping = false;
    if (!storage->is_mapped_to_write)
        return LM_OK;
    storage->is_mapped_to_write = false;
    return lmi_buffer_wrote(&storage->buffer, storage->mapped_on);
}

lm_status lm_map(lm_mat m, lm_device where, lm_access access, lm_mapping *mapping)
{
    const lmi_window window = lmi_window_of(m);
    lmi_lock();
    return lmi_leave(__func__, map(&window, where, access, mapping));
}

lm_status lm_unmap(lm_mat m)
{
    const lmi_window window = lmi_window_of(m);
    lmi_lock();
    return lmi_leave(__func__, unmap(&window));
}

/* Plans that were made before stay good, since no other matrix can have lain on this memory. */
static lm_status keep_on_host(const lmi_window *window)
{
    lmi_storage *storage;
    lm_status status = open_storage(window, LM_READ, &storage);
    if (status)
        return status;
    lmi_buffer *buffer = &storage->buffer;
    if (buffer->is_wrapped && buffer->home == LM_GPU)
        return lmi_fail(LM_ERR_ARGUMENT,
                        "the " LMI_SHAPE " matrix wraps memory of the GPU, and cannot leave it",
                        buffer->extent.rows, buffer->extent.cols);
    if (buffer->is_wrapped || !lmi_buffer_bytes(buffer, LM_CPU))
        return LM_OK;
    if ((status = bring(buffer, LM_CPU)) || (status = lmi_finish(true)))
        return status;
    lmi_buffer_keep_on_host(buffer);
    storage->was_mapped_on_host = true; /* so that no older plan's statement waits */
    return LM_OK;
}

lm_status lm_keep_on_host(lm_mat m)
{
    const lmi_window window = lmi_window_of(m);
    lmi_lock();
    return lmi_leave(__func__, keep_on_host(&window));
}
