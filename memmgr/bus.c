#include "memmgr/bus.h"

enum { HALF_BYTES = 8 << 20, STAGING_ALIGNMENT = 64 };

/* A rectangle of elements, on both sides. */
typedef struct {
    lmi_grid gpu, host;
    lmi_extent extent;
} patch;

static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static size_t bytes_of(lmi_extent e) { return (size_t)(e.rows * e.cols * e.size); }

static patch from(patch p, int64_t i, int64_t j)
{
    p.gpu.data += (i * p.gpu.di + j * p.gpu.dj) * p.extent.size;
    p.host.data += (i * p.host.di + j * p.host.dj) * p.extent.size;
    return p;
}

static patch transposed(patch p)
{
    return (patch){{p.gpu.data, p.gpu.dj, p.gpu.di},
                   {p.host.data, p.host.dj, p.host.di},
                   {p.extent.cols, p.extent.rows, p.extent.size}};
}

static patch with_rows_ascending(patch p)
{
    if (p.gpu.di < 0) {
        p = from(p, p.extent.rows - 1, 0);
        p.gpu.di = -p.gpu.di;
        p.host.di = -p.host.di;
    }
    return p;
}

static bool has_runs(patch p) { return p.extent.rows == 1 || p.gpu.di == 1; }

/* The same elements, walked forwards on the GPU, and in as few copies as can be. */
static patch in_gpu_order(patch p)
{
    p = with_rows_ascending(p);
    const patch turned = with_rows_ascending(transposed(p));
    p = transposed(turned);
    if (has_runs(p) != has_runs(turned))
        return has_runs(p) ? p : turned;
    return p.extent.rows >= p.extent.cols ? p : turned;
}

static lm_status queue(const lmi_bus *bus, lm_device to, patch p, char *staged)
{
    const size_t size = (size_t)p.extent.size, rows = (size_t)p.extent.rows;
    if (has_runs(p)) {
        const size_t pitch = p.extent.cols > 1 ? (size_t)p.gpu.dj * size : rows * size;
        const lmi_runs columns = {staged, p.gpu.data, rows * size, (size_t)p.extent.cols, pitch};
        return bus->link->queue_copy(columns, to);
    }
    lm_status status = LM_OK;
    for (int64_t j = 0; j < p.extent.cols && !status; j++, staged += rows * size) {
        const lmi_runs elements = {staged, from(p, 0, j).gpu.data, size, rows,
                                   (size_t)p.gpu.di * size};
        status = bus->link->queue_copy(elements, to);
    }
    return status;
}

static char *half_of(const lmi_bus *bus, int half) { return bus->staging + half * HALF_BYTES; }
static lmi_grid tight(char *data, patch p) { return (lmi_grid){data, 1, p.extent.rows}; }

static lm_status upload(lmi_bus *bus, patch piece)
{
    const size_t bytes = bytes_of(piece.extent);
    lm_status status;
    if (bus->used + bytes > HALF_BYTES) {
        if ((status = bus->link->mark(bus->half)) || (status = bus->link->wait(!bus->half)))
            return status;
        bus->half = !bus->half;
        bus->used = 0;
    }
    char *staged = half_of(bus, bus->half) + bus->used;
    bus->used += (bytes + STAGING_ALIGNMENT - 1) / STAGING_ALIGNMENT * STAGING_ALIGNMENT;
    status = bus->copy_on_host(tight(staged, piece), piece.host, piece.extent);
    return status ? status : queue(bus, LM_GPU, piece, staged);
}

/* A download needs no wait before it reuses staging: the queue runs it after earlier uploads. */
static lm_status start_download(const lmi_bus *bus, patch piece, int half)
{
    const lm_status status = queue(bus, LM_CPU, piece, half_of(bus, half));
    return status ? status : bus->link->mark(half);
}

static lm_status finish_download(const lmi_bus *bus, patch piece, int half)
{
    const lm_status status = bus->link->wait(half);
    const lmi_grid staged = tight(half_of(bus, half), piece);
    return status ? status : bus->copy_on_host(piece.host, staged, piece.extent);
}

lm_status lmi_bus_open(lmi_bus *bus)
{
    void *pinned = bus->staging;
    const lm_status status = pinned ? LM_OK : bus->link->pin(2 * HALF_BYTES, &pinned);
    if (!status)
        bus->staging = pinned;
    return status;
}

lm_status lmi_bus_copy(lmi_bus *bus, lm_device to, lmi_grid gpu, lmi_grid host, lmi_extent extent)
{
    lm_status status = lmi_bus_open(bus);
    if (status)
        return status;
    bus->transfers[to]++;
    bus->bytes[to] += bytes_of(extent);

    const patch whole = in_gpu_order((patch){gpu, host, extent});
    const int64_t rows = smaller(whole.extent.rows, HALF_BYTES / extent.size);
    const int64_t cols = HALF_BYTES / extent.size / rows;
    patch arriving = {0}; /* the piece that crosses while the one before it leaves staging */
    int half = 0;
    for (int64_t j = 0; j < whole.extent.cols && !status; j += cols) {
        for (int64_t i = 0; i < whole.extent.rows && !status; i += rows) {
            patch piece = from(whole, i, j);
            piece.extent.rows = smaller(rows, whole.extent.rows - i);
            piece.extent.cols = smaller(cols, whole.extent.cols - j);
            if (to == LM_GPU) {
                status = upload(bus, piece);
                continue;
            }
            status = start_download(bus, piece, !half);
            if (!status && arriving.gpu.data)
                status = finish_download(bus, arriving, half);
            arriving = piece;
            half = !half;
        }
    }
    return status || to == LM_GPU ? status : finish_download(bus, arriving, half);
}

lm_status lmi_bus_drain(const lmi_bus *bus)
{
    const lm_status status = bus->link->mark(bus->half);
    return status ? status : bus->link->wait(bus->half);
}
