/* Copies between the host and the GPU, through two pinned staging buffers. A copy is in order with
 * the GPU's other work, and when it returns, the host's side is complete and free for other use. */
#ifndef LMI_BUS_H
#define LMI_BUS_H

#include <lazymat.h>

/* Element (i, j) starts at data + (i * di + j * dj) * size. */
typedef struct {
    char *data;
    int64_t di, dj;
} lmi_grid;

typedef struct {
    int64_t rows, cols;
    int64_t size; /* of an element, in bytes */
} lmi_extent;

/* `count` runs of `width` bytes, which lie tight in staging and `pitch` bytes apart on the GPU. */
typedef struct {
    char *staged, *gpu;
    size_t width, count, pitch;
} lmi_runs;

static inline lmi_runs lmi_one_run(void *gpu, size_t bytes)
{
    return (lmi_runs){NULL, gpu, bytes, 1, bytes};
}

/* What a GPU provides. Each function that fails has recorded why. */
typedef struct {
    lm_status (*pin)(size_t bytes, void **memory);
    lm_status (*queue_copy)(lmi_runs runs, lm_device to);
    lm_status (*queue_fill)(lmi_runs runs, uint8_t byte); /* on the GPU alone */
    lm_status (*mark)(int marker);                        /* puts marker 0 or 1 in the queue */
    lm_status (*wait)(int marker); /* until the queue has passed it, if it was ever put */
} lmi_link;

typedef struct {
    const lmi_link *link;
    lm_status (*copy_on_host)(lmi_grid to, lmi_grid from, lmi_extent extent);

    uint64_t transfers[2], bytes[2]; /* by the device that they went to */

    char *staging;
    int half;    /* the half of it that uploads are filling */
    size_t used; /* of that half */
} lmi_bus;

/* Pins the staging buffers, unless that is done; the first copy does it otherwise. */
lm_status lmi_bus_open(lmi_bus *bus);

lm_status lmi_bus_copy(lmi_bus *bus, lm_device to, lmi_grid gpu, lmi_grid host, lmi_extent extent);

/* Waits until the GPU has done all that was queued. */
lm_status lmi_bus_drain(const lmi_bus *bus);

#endif
