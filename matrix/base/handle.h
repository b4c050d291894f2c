/* Handles name the objects that callers own. One that was freed never names anything again, so
 * using it is an error and not a crash. Hold the lock. */
#ifndef LMI_HANDLE_H
#define LMI_HANDLE_H

#include <stddef.h>
#include <stdint.h>

#include "matrix/base/list.h"

typedef enum { LMI_STORAGE = 1, LMI_GENERATOR, LMI_PROGRAM, LMI_SPARSE } lmi_object_kind;

/* A handle is a slot's index in its high half, and in its low half the slot's generation, which
 * starts at 1 and moves on with each free. */
typedef struct {
    void *object;
    uint32_t generation;
    int kind_or_next; /* the object's kind; in a free slot, the next free one or -1 */
} lmi_handle_slot;

typedef LMI_LIST(lmi_handle_slot) lmi_handle_table;
extern lmi_handle_table lmi_handles __attribute__((visibility("hidden")));

/* A zeroed object of `size` bytes and its handle, or NULL with the error recorded. */
void *lmi_object_new(lmi_object_kind kind, size_t size, uint64_t *handle);

/* NULL unless the handle names a live object of that kind. */
static inline void *lmi_object(lmi_object_kind kind, uint64_t handle)
{
    if (handle >> 32 >= (uint64_t)lmi_handles.count)
        return NULL;
    const lmi_handle_slot *named = &lmi_handles.items[handle >> 32];
    const bool matches = named->generation == (uint32_t)handle && named->kind_or_next == (int)kind;
    return matches ? named->object : NULL;
}

void lmi_object_free(uint64_t handle);

/* Ends the handle alone, and leaves the object to be passed to free(). */
void lmi_object_disown(uint64_t handle);

/* The public lm_rng *, lm_program * and lm_sparse * are handles in disguise. */
static inline void *lmi_pointer_of(uint64_t handle)
{
    return (void *)(uintptr_t)handle; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
