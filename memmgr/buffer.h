/* Storage with a copy on the host and one on the GPU, which knows where the truth is. */
#ifndef LMI_BUFFER_H
#define LMI_BUFFER_H

#include "memmgr/bus.h"
#include "memmgr/pool.h"

/* The process's memory. Arrays of two are indexed by lm_device. */
typedef struct {
    lmi_pool pools[2];
    lmi_bus bus;
    struct lmi_buffer *oldest, *newest; /* of those with a block on the GPU, by their last use */
} lmi_memory_state;

extern lmi_memory_state lmi_memory;

typedef struct {
    char *data;       /* column-major; NULL until it is needed */
    int64_t stride;   /* between columns, in elements */
    lmi_block *block; /* NULL if the memory is the caller's */
    bool is_current;
} lmi_copy;

/* While neither copy is current, the buffer is blank: all zeros, which nobody has had to write.
 * A wrapped buffer's truth is always the caller's memory, at `home`. */
typedef struct lmi_buffer {
    lmi_extent extent;
    lmi_copy copies[2];
    int holds; /* while above 0, its memory stays where it is */
    bool is_wrapped;
    lm_device home;
    struct lmi_buffer *older, *newer;
} lmi_buffer;

/* Rows or columns as a device stores them. The contents of the padding are undefined. */
static inline int64_t lmi_padded(int64_t n, lm_device device)
{
    return device == LM_GPU && n > 64 ? (n + 63) / 64 * 64 : n;
}

static inline bool lmi_buffer_is_blank(const lmi_buffer *buffer)
{
    return !buffer->copies[LM_CPU].is_current && !buffer->copies[LM_GPU].is_current;
}

static inline lmi_grid lmi_buffer_grid(const lmi_buffer *buffer, lm_device device)
{
    return (lmi_grid){buffer->copies[device].data, 1, buffer->copies[device].stride};
}

size_t lmi_buffer_bytes(const lmi_buffer *buffer, lm_device device);

void lmi_buffer_wrap(lmi_buffer *buffer, void *data, int64_t stride, lm_device home);

/* Makes it a wrapped buffer on its host's copy, which is current, and which it goes on owning. */
void lmi_buffer_keep_on_host(lmi_buffer *buffer);

/* Gives the buffer memory on `device` if it has none. When the GPU is full, the buffers that are
 * not held and have gone unused for longest move to the host. False if there is no room even so. */
bool lmi_buffer_reserve(lmi_buffer *buffer, lm_device device);

/* Moves every buffer that is not held to the host. */
void lmi_spill_all(void);

/* Kernels, graphs and libraries take GPU memory outside the pool, which may have taken it all. This
 * gives some back, and spills if it must. False if there was none to give. */
bool lmi_make_way_for_driver(void);

/* Brings the copy on `device`, which has memory, up to date. */
lm_status lmi_buffer_refresh(lmi_buffer *buffer, lm_device device);

/* Says that the copy on `device` was written. */
lm_status lmi_buffer_wrote(lmi_buffer *buffer, lm_device device);

/* Makes it blank; or that, and gives its memory back as well. */
void lmi_buffer_forget(lmi_buffer *buffer);
void lmi_buffer_release(lmi_buffer *buffer);

#endif
