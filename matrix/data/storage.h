/* What a matrix's handle names. Hold the lock. */
#ifndef LMI_STORAGE_H
#define LMI_STORAGE_H

#include "matrix/base/handle.h"
#include "matrix/base/types.h"
#include "matrix/data/window.h"

typedef struct {
    lmi_buffer buffer;
    int readers_and_writers; /* running statements, which may have let go of the lock */
    int read_mappings;
    bool is_mapped_to_write;
    bool is_held_for_mapping; /* from the first mapping on the GPU until the last of any ends */
    /* lazymat.hpp goes on using the address of a mapping on the host. So that copy then stays where
     * it is, and no statement that would read or write it waits. */
    bool was_mapped_on_host;
    lm_device mapped_on; /* by the mapping that writes */

    int place_in_queue; /* 1 + its place among the matrices of waiting statements, or 0 */
    bool is_freed;      /* it has no handle, and lasts until those have run */
    int listed_at;      /* for a list of a plan's matrices, while that is made */

    /* For the plan cache: the statement that last named it, and the last vertex there that did. */
    uint64_t seen_in;
    int seen_at;
} lmi_storage;

lm_status lmi_fail_to_find(const lmi_window *window);
lm_status lmi_fail_as_mapped(const lmi_storage *storage);

/* The window's storage, or why it has none: it is invalid or stale. */
static inline lm_status lmi_find_storage(const lmi_window *window, lmi_storage **storage)
{
    if ((*storage = lmi_object(LMI_STORAGE, window->handle)))
        return LM_OK;
    const lm_status status = lmi_fail_to_find(window);
    if (!status)
        __builtin_unreachable();
    return status;
}

/* LM_ERR_BUSY if a mapping conflicts with this access. */
static inline lm_status lmi_check_unmapped(const lmi_storage *storage, lm_access access)
{
    const bool is_busy =
        storage->is_mapped_to_write || (storage->read_mappings && access & LM_WRITE);
    return is_busy ? lmi_fail_as_mapped(storage) : LM_OK;
}

lm_status lmi_check_type(lm_type type);

/* LM_ERR_TYPE unless a matrix of the type can take the value: reals round, and integers do not. */
lm_status lmi_check_value(lm_type type, double value);

/* A blank matrix, with memory on `device`. */
lm_status lmi_new_matrix(lm_type type, int64_t rows, int64_t cols, int64_t count, lm_device device,
                         lmi_window *window);
void lmi_free_matrix(const lmi_window *window);

/* Once no waiting statement uses it. This may end it. */
void lmi_leave_queue(lmi_storage *storage);

#endif
