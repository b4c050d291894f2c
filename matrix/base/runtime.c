#include "matrix/base/runtime.h"

#include <stdlib.h>
#include <strings.h>

#include "matrix/backend/cpu/container.h"
#include "matrix/backend/cpu/cpu.h"
#include "matrix/base/error.h"
#include "matrix/base/host_copy.h"
#include "matrix/base/recording.h"
#include "memmgr/host.h"

lmi_runtime_state lmi_runtime;

static bool has_started;

__attribute__((cold, noinline)) static void start(void)
{
    const char *pool = getenv("LAZYMAT_POOL");
    lmi_memory.pools[LM_CPU].system = lmi_host_allocator(lmi_container_limits("").bytes);
    for (int device = LM_CPU; device <= LM_GPU; device++)
        lmi_memory.pools[device].unshared = pool && strcasecmp(pool, "off") == 0;
    lmi_memory.bus.copy_on_host = lmi_copy_on_host;
    has_started = true;
}

void lmi_lock(void)
{
    lmi_take_lock();
    if (!has_started)
        start();
}

lm_status lmi_leave(const char *operation, lm_status status)
{
    lmi_unlock();
    return lmi_report(operation, status);
}

lm_status lm_set_matmul_mode(lm_matmul_mode mode)
{
    lmi_lock();
    lm_status status = lmi_refuse_while_recording();
    if (!status && (unsigned)mode > LM_MATMUL_SGEMM)
        status = lmi_fail(LM_ERR_ARGUMENT, "%d is not an lm_matmul_mode", (int)mode);
    if (!status && !(status = lmi_flush()))
        lmi_runtime.matmul_mode = mode;
    return lmi_leave(__func__, status);
}

lm_matmul_mode lm_get_matmul_mode(void)
{
    lmi_lock();
    const lm_matmul_mode mode = lmi_runtime.matmul_mode;
    lmi_unlock();
    return mode;
}

/* ---- Memory --------------------------------------------------------------------------------- */

lm_status lmi_reserve_working_memory(void)
{
    if (!lmi_cpu_reserve())
        return lmi_out_of_host_memory();
    return lmi_runtime.gpu ? lmi_bus_open(&lmi_memory.bus) : LM_OK;
}

lm_status lmi_no_room(const lmi_buffer *buffer, lm_device device)
{
    const lmi_pool *pool = &lmi_memory.pools[device];
    char limit[80] = "";
    if (device == LM_GPU && lmi_bus_drain(&lmi_memory.bus)) /* a failed GPU has no memory either */
        return LM_ERR_DEVICE;
    if (pool->limit)
        snprintf(limit, sizeof limit, " under a memory limit of %zu", pool->limit);
    else if (device == LM_CPU)
        snprintf(limit, sizeof limit, ", and this process may have at most %zu",
                 pool->system.capacity);
    return lmi_fail(LM_ERR_MEMORY,
                    "out of %s memory: a " LMI_SHAPE
                    " matrix needs %zu bytes, with %zu already in use%s",
                    device == LM_GPU ? "GPU" : "host", buffer->extent.rows, buffer->extent.cols,
                    lmi_buffer_bytes(buffer, device), pool->in_use, limit);
}
