/* Counters, the memory that they count, and facts about the build and the machine. */
#include <string.h>

#include "config.h"
#include "matrix/backend/cluster/errands.h"
#include "matrix/backend/cpu/cpu.h"
#include "matrix/base/device.h"
#include "matrix/base/error.h"
#include "matrix/base/runtime.h"
#include "matrix/base/sync.h"
#include "matrix/expr/node.h"
#include "matrix/plan/plan_cache.h"
#include "matrix/run/queue.h"

/* Without a limit, the members on a machine have equal shares of its memory. */
static size_t bytes_limit(lm_device device)
{
    const lmi_pool *pool = &lmi_memory.pools[device];
    const size_t limit = pool->limit, capacity = pool->system.capacity;
    if (limit)
        return !capacity || limit < capacity ? limit : capacity;
    const bool is_shared = device == LM_CPU && lmi_cluster.size > 1;
    return is_shared ? capacity / (size_t)lmi_cluster.size_on_machine : capacity;
}

void lm_fill_stats(lm_stats *stats, size_t size)
{
    lm_device device;
    if (!stats)
        return;
    lmi_lock();
    lmi_current_device(&device);
    lmi_flush_quietly();
    const lmi_pool *pools = lmi_memory.pools;
    const lm_stats now = {
        .uploads = lmi_memory.bus.transfers[LM_GPU],
        .upload_bytes = lmi_memory.bus.bytes[LM_GPU],
        .downloads = lmi_memory.bus.transfers[LM_CPU],
        .download_bytes = lmi_memory.bus.bytes[LM_CPU],
        .kernels = lmi_runtime.kernels,
        .compiles = lmi_runtime.compiles,
        .system_allocations = pools[LM_CPU].system_allocations + pools[LM_GPU].system_allocations,
        .bytes_in_use = pools[device].in_use,
        .peak_bytes = pools[device].peak,
        .bytes_reserved = pools[device].reserved,
        .plans = lmi_runtime.plans,
        .graph_builds = lmi_runtime.graph_builds,
        .bytes_limit = bytes_limit(device),
        .host_bytes_limit = bytes_limit(LM_CPU),
        .expression_bytes = lmi_arena_bytes(),
    };
    lmi_unlock();
    memset(stats, 0, size);
    memcpy(stats, &now, size < sizeof now ? size : sizeof now);
}

void lm_reset_stats(void)
{
    lmi_lock();
    lmi_flush_quietly();
    lmi_runtime.kernels = lmi_runtime.compiles = lmi_runtime.graph_builds = lmi_runtime.plans = 0;
    for (int device = LM_CPU; device <= LM_GPU; device++) {
        lmi_pool *pool = &lmi_memory.pools[device];
        lmi_memory.bus.transfers[device] = lmi_memory.bus.bytes[device] = 0;
        pool->system_allocations = 0;
        pool->peak = pool->in_use;
    }
    lmi_unlock();
}

lm_status lm_release_memory(void)
{
    lmi_trim_arena();
    lmi_lock();
    const lm_status status = lmi_release_queue();
    lmi_forget_plans();
    lmi_pool_trim(&lmi_memory.pools[LM_CPU], 0);
    lmi_pool_trim(&lmi_memory.pools[LM_GPU], 0);
    return lmi_leave(__func__, status);
}

static _Thread_local char text[LMI_MESSAGE_SIZE];

static const char *version(void) { return PACKAGE_VERSION; }
static const char *device_name(void) { return lm_get_device() == LM_GPU ? "gpu" : "cpu"; }

static const char *gpu_name(void)
{
    lmi_lock();
    const bool missing = lmi_need_device(LM_GPU);
    snprintf(text, sizeof text, "%s", missing ? lmi_recorded_message() : lmi_runtime.gpu->name());
    lmi_unlock();
    return text;
}

static const char *thread_count(void)
{
    snprintf(text, sizeof text, "%d", lmi_cpu_threads());
    return text;
}

static const struct {
    const char *name;
    const char *(*value)(void);
} facts[] = {
    {"version", version},
    {"device", device_name},
    {"gpu", gpu_name},
    {"cuda", lmi_cuda_version},
    {"cpu_kernels", lmi_cpu_kernels},
    {"threads", thread_count},
    {"blas", lmi_blas_build},
    {"blas_core", lmi_blas_core},
    {"blas_threading", lmi_blas_threading},
};

enum { FACT_COUNT = sizeof facts / sizeof *facts };

const char *lm_info(const char *name)
{
    for (int f = 0; name && f < FACT_COUNT; f++)
        if (strcmp(name, facts[f].name) == 0)
            return facts[f].value();
    return NULL;
}

const char *lm_info_name(int index)
{
    return index >= 0 && index < FACT_COUNT ? facts[index].name : NULL;
}
