#include "matrix/base/handle.h"

#include <stdlib.h>

#include "matrix/base/error.h"

lmi_handle_table lmi_handles;
static int first_free = -1;

void *lmi_object_new(lmi_object_kind kind, size_t size, uint64_t *handle)
{
    void *object = first_free >= 0 || LMI_MAKE_ROOM(lmi_handles, 1) ? calloc(1, size) : NULL;
    if (!object) {
        lmi_out_of_host_memory();
        return NULL;
    }
    int index = first_free;
    if (index >= 0)
        first_free = lmi_handles.items[index].kind_or_next;
    else
        lmi_handles.items[index = lmi_handles.count++].generation = 1;
    lmi_handle_slot *taken = &lmi_handles.items[index];
    taken->object = object;
    taken->kind_or_next = (int)kind;
    *handle = (uint64_t)index << 32 | taken->generation;
    return object;
}

void lmi_object_free(uint64_t handle)
{
    free(lmi_handles.items[handle >> 32].object);
    lmi_object_disown(handle);
}

void lmi_object_disown(uint64_t handle)
{
    lmi_handle_slot *freed = &lmi_handles.items[handle >> 32];
    freed->object = NULL;
    if (++freed->generation == 0) /* it has run out of names, and retires */
        return;
    freed->kind_or_next = first_free;
    first_free = (int)(handle >> 32);
}
