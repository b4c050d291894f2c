/* Making and freeing matrices. */
#include "matrix/data/storage.h"

#include "matrix/base/device.h"
#include "matrix/base/error.h"
#include "matrix/base/handle.h"
#include "matrix/base/host_copy.h"
#include "matrix/base/recording.h"
#include "matrix/base/runtime.h"
#include "matrix/base/sync.h"

/* Waiting statements may keep this much of freed matrices alive. */
enum { MOST_FREED_IN_QUEUE = 16 << 20 };

static lm_status fail_invalid(const lmi_window *window)
{
    if (!window->status)
        return lmi_fail(LM_ERR_ARGUMENT, "the matrix is invalid: it was never made");
    lmi_record_ticket((lm_status)window->status, window->ticket);
    return (lm_status)window->status;
}

lm_status lmi_fail_to_find(const lmi_window *window)
{
    if (!window->handle)
        return fail_invalid(window);
    return lmi_fail(LM_ERR_STALE, "the " LMI_SHAPE " %s was freed", window->rows, window->cols,
                    window->is_owner ? "matrix" : "view is of a matrix that");
}

lm_status lmi_fail_as_mapped(const lmi_storage *storage)
{
    return lmi_fail(LM_ERR_BUSY, "the " LMI_SHAPE " matrix is mapped: call lm_unmap first",
                    storage->buffer.extent.rows, storage->buffer.extent.cols);
}

lm_status lmi_check_type(lm_type type)
{
    return lmi_is_type((int)type)
               ? LM_OK
               : lmi_fail(LM_ERR_ARGUMENT, "%d is not the type of a matrix", (int)type);
}

const char *lm_type_name(lm_type type)
{
    return lmi_type_name(lmi_is_type((int)type) ? (int)type : LM_UNTYPED);
}
size_t lm_type_size(lm_type type) { return lmi_is_type((int)type) ? lmi_type_size(type) : 0; }

lm_status lmi_check_value(lm_type type, double value)
{
    if (!lmi_is_integer(type))
        return LM_OK;
    if (value != floor(value))
        return lmi_fail(LM_ERR_TYPE, "%.17g is not a whole number, as %s needs (lm_cast converts)",
                        value, lmi_type_name(type));
    if (type == LM_I64 && value >= 0x1p63 && value <= 0x1p64)
        return lmi_fail(LM_ERR_TYPE, "a number of 2^63 or more does not fit in i64 (for the bits "
                                     "of an unsigned one, cast it to int64_t)");
    if (!lmi_fits_integer(value, lmi_row_of_type(type)->digits))
        return lmi_fail(LM_ERR_TYPE, "%.17g does not fit in %s", value, lmi_type_name(type));
    if (fabs(value) >= 0x1p53)
        return lmi_fail(LM_ERR_TYPE,
                        "%.17g came as a double, and may have been rounded (an operand of the type "
                        "int64_t, and lm_set_integer, are exact)",
                        value);
    return LM_OK;
}

static lm_status new_storage(lm_type type, int64_t rows, int64_t cols, int64_t count,
                             lmi_window *window, lmi_storage **storage)
{
    lm_status status;
    if ((status = lmi_check_type(type)) || (status = lmi_check_shape(rows, cols, count)))
        return status;
    lmi_make_whole(window, type, rows, cols, count);
    window->is_owner = true;
    if (!(*storage = lmi_object_new(LMI_STORAGE, sizeof **storage, &window->handle)))
        return LM_ERR_MEMORY;
    (*storage)->buffer.extent = (lmi_extent){rows, cols * count, (int64_t)lmi_type_size(type)};
    return LM_OK;
}

lm_status lmi_new_matrix(lm_type type, int64_t rows, int64_t cols, int64_t count, lm_device device,
                         lmi_window *window)
{
    lmi_storage *storage;
    lm_status status = new_storage(type, rows, cols, count, window, &storage);
    if (status)
        return status;
    if (lmi_runtime.freed_in_queue &&
        !lmi_has_ample_room(lmi_buffer_bytes(&storage->buffer, LM_GPU)))
        lmi_flush_quietly();
    if ((status = lmi_reserve(&storage->buffer, device)))
        lmi_object_free(window->handle);
    return status;
}

void lmi_free_matrix(const lmi_window *window)
{
    lmi_storage *storage = lmi_object(LMI_STORAGE, window->handle);
    lmi_object_disown(window->handle);
    storage->is_freed = true;
    if (!storage->place_in_queue)
        lmi_leave_queue(storage);
    else if ((lmi_runtime.freed_in_queue += lmi_buffer_bytes(&storage->buffer, LM_GPU)) >
             MOST_FREED_IN_QUEUE)
        lmi_flush_quietly();
}

void lmi_leave_queue(lmi_storage *storage)
{
    storage->place_in_queue = 0;
    if (!storage->is_freed)
        return;
    lmi_buffer_release(&storage->buffer);
    free(storage);
}

static lm_mat leave_with(const char *operation, lm_status status, const lmi_window *window)
{
    return lmi_leave(operation, status) ? lm_invalid() : lmi_mat_of(*window);
}

static lm_mat zeros(const char *operation, lm_type type, int64_t rows, int64_t cols, int64_t count)
{
    lm_device device;
    lmi_window window;
    lmi_lock();
    lm_status status = lmi_current_device(&device);
    if (!status)
        status = lmi_new_matrix(type, rows, cols, count, device, &window);
    return leave_with(operation, status, &window);
}

lm_mat lm_new(lm_type type, int64_t rows, int64_t cols)
{
    return zeros(__func__, type, rows, cols, 1);
}

lm_mat lm_new_stack(lm_type type, int64_t rows, int64_t cols, int64_t count)
{
    return zeros(__func__, type, rows, cols, count);
}

/* A matrix on the host, whose contents the caller goes on to write at `grid`. */
static lm_status new_on_host(lm_type type, int64_t rows, int64_t cols, const void *source,
                             lmi_window *window, lmi_grid *grid)
{
    lm_device device;
    lm_status status = lmi_current_device(&device);
    if (!status && !source && rows > 0 && cols > 0)
        status = lmi_fail(LM_ERR_ARGUMENT, "the data is NULL");
    if (status || (status = lmi_new_matrix(type, rows, cols, 1, LM_CPU, window)))
        return status;
    lmi_storage *storage = lmi_object(LMI_STORAGE, window->handle);
    *grid = lmi_buffer_grid(&storage->buffer, LM_CPU);
    return lmi_buffer_wrote(&storage->buffer, LM_CPU);
}

static lm_mat from_array(const char *operation, lm_type type, int64_t rows, int64_t cols,
                         lmi_grid source)
{
    lmi_window window;
    lmi_grid grid;
    lmi_lock();
    lm_status status = new_on_host(type, rows, cols, source.data, &window, &grid);
    if (!status && grid.data) {
        lmi_unlock(); /* nobody else knows the matrix yet */
        status =
            lmi_copy_on_host(grid, source, (lmi_extent){rows, cols, (int64_t)lmi_type_size(type)});
        lmi_lock();
        if (status)
            lmi_free_matrix(&window);
    }
    return leave_with(operation, status, &window);
}

lm_mat lm_from_row_major(lm_type type, int64_t rows, int64_t cols, const void *data)
{
    return from_array(__func__, type, rows, cols, (lmi_grid){(char *)data, cols, 1});
}

lm_mat lm_from_col_major(lm_type type, int64_t rows, int64_t cols, const void *data)
{
    return from_array(__func__, type, rows, cols, (lmi_grid){(char *)data, 1, rows});
}

lm_mat lm_from_values(lm_type type, int64_t rows, int64_t cols, const double *values, size_t count)
{
    lmi_window window;
    lmi_grid grid;
    lmi_lock();
    lm_status status = lmi_check_shape(rows, cols, 1);
    if (!status && count != (size_t)(rows * cols))
        status = lmi_fail(LM_ERR_SHAPE, "a " LMI_SHAPE " matrix takes %" PRId64 " values, not %zu",
                          rows, cols, rows * cols, count);
    for (size_t v = 0; !status && values && lmi_is_type((int)type) && v < count; v++)
        status = lmi_check_value(type, values[v]);
    if (!status)
        status = new_on_host(type, rows, cols, values, &window, &grid);
    for (int64_t v = 0; !status && values && v < rows * cols; v++) {
        const lmi_number number = lmi_number_of(values[v], type);
        const size_t place = (size_t)(v / cols + v % cols * rows), size = lmi_type_size(type);
        memcpy(grid.data + place * size, &number, size);
    }
    return leave_with(__func__, status, &window);
}

static lm_status check_wrap(const lmi_buffer *buffer, void *data, int64_t stride, lm_device where)
{
    const lmi_extent e = buffer->extent;
    const lm_status status = lmi_need_device(where);
    if (status)
        return status;
    if (stride < e.rows || stride > LMI_MAX_ELEMENTS / (e.cols ? e.cols : 1))
        return lmi_fail(LM_ERR_ARGUMENT, "a " LMI_SHAPE " matrix cannot have the stride %" PRId64,
                        e.rows, e.cols, stride);
    if (e.rows == 0 || e.cols == 0)
        return LM_OK;
    if (!data)
        return lmi_fail(LM_ERR_ARGUMENT, "the data is NULL");
    if ((uintptr_t)data % (uintptr_t)e.size)
        return lmi_fail(LM_ERR_ARGUMENT, "the data is not aligned to %" PRId64 " bytes", e.size);
    return where == LM_GPU ? lmi_runtime.gpu->check_address(data) : LM_OK;
}

lm_mat lm_wrap(lm_type type, int64_t rows, int64_t cols, void *data, int64_t col_stride,
               lm_device where)
{
    lmi_window window;
    lmi_storage *storage;
    lmi_lock();
    lm_status status = new_storage(type, rows, cols, 1, &window, &storage);
    if (!status && (status = check_wrap(&storage->buffer, data, col_stride, where)))
        lmi_object_free(window.handle);
    if (!status && rows > 0 && cols > 0)
        lmi_buffer_wrap(&storage->buffer, data, col_stride, where);
    return leave_with(__func__, status, &window);
}

static lm_status free_matrix(const lmi_window *window)
{
    lmi_storage *storage;
    lm_status status;
    if ((status = lmi_refuse_while_recording()) || (status = lmi_find_storage(window, &storage)))
        return status;
    if (!window->is_owner)
        return lmi_fail(LM_ERR_ARGUMENT, "this " LMI_SHAPE " is a view: free its matrix instead",
                        window->rows, window->cols);
    if ((status = lmi_check_unmapped(storage, LM_WRITE)))
        return status;
    if (storage->readers_and_writers)
        return lmi_fail(LM_ERR_BUSY, "another thread is using the " LMI_SHAPE " matrix",
                        window->rows, window->cols);
    /* Once this returns, the caller may release the memory, so nothing queued may still use it. */
    if (storage->buffer.is_wrapped && storage->buffer.home == LM_GPU && lmi_runtime.gpu)
        status = lmi_bus_drain(&lmi_memory.bus);
    lmi_free_matrix(window);
    return status;
}

lm_status lm_free(lm_mat m)
{
    const lmi_window window = lmi_window_of(m);
    if (!window.handle)
        return LM_OK;
    lmi_lock();
    return lmi_leave(__func__, free_matrix(&window));
}

bool lm_valid(lm_mat m)
{
    lmi_lock();
    const bool valid = lmi_object(LMI_STORAGE, lmi_window_of(m).handle);
    lmi_unlock();
    return valid;
}
