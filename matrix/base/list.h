/* Arrays that grow. All zero is an empty one. */
#ifndef LMI_LIST_H
#define LMI_LIST_H

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define LMI_LIST(type)       \
    struct {                 \
        type *items;         \
        int count, capacity; \
    }

/* Whether `more` items now fit. Pointers into the list do not survive this. */
#define LMI_MAKE_ROOM(list, more)                \
    ((list).capacity - (list).count >= (more) || \
     lmi_grow(&(list).items, &(list).capacity, (long)(list).count + (more), sizeof *(list).items))

static inline bool lmi_grow(void *address_of_items, int *capacity, long needed, size_t size)
{
    void *items;
    if (needed > INT_MAX / 2)
        return false;
    memcpy(&items, address_of_items, sizeof items);
    needed *= *capacity ? 2 : 1; /* many lists are filled only once */
    if (!(items = realloc(items, (size_t)needed * size)))
        return false;
    memcpy(address_of_items, &items, sizeof items);
    *capacity = (int)needed;
    return true;
}

#endif
