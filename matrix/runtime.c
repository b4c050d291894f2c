#include "matrix/runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config.h"
#include "matrix/cpu/cpu.h"
#include "matrix/error.h"
#include "matrix/program.h"
#include "memmgr/host.h"

lmi_runtime_state lmi_runtime;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool holds_lock;

static struct {
    bool has_started, has_chosen;
    lm_device device;
    size_t memory_limit;
    char why_no_gpu[LMI_MESSAGE_SIZE]; /* empty until a search for one fails */
} state;

static void start(void)
{
    const char *pool = getenv("LAZYMAT_POOL");
    lmi_memory.pools[LM_CPU].system = lmi_host_allocator();
    for (int device = LM_CPU; device <= LM_GPU; device++)
        lmi_memory.pools[device].unshared = pool && strcasecmp(pool, "off") == 0;
    lmi_memory.bus.copy_on_host = lmi_copy_on_host;
    state.has_started = true;
}

void lmi_lock(void)
{
    pthread_mutex_lock(&lock);
    holds_lock = true;
    if (!state.has_started)
        start();
}

void lmi_unlock(void)
{
    holds_lock = false;
    pthread_mutex_unlock(&lock);
}

lm_status lmi_leave(const char *operation, lm_status status)
{
    lmi_unlock();
    return lmi_report(operation, status);
}

/* ---- Choosing the device -------------------------------------------------------------------- */

#ifndef HAVE_CUDA
const lmi_gpu *lmi_cuda_open(void) { return lmi_record("lazymat was built without CUDA"), NULL; }
const char *lmi_cuda_version(void) { return "none"; }
#endif

void lmi_use_gpu(const lmi_gpu *gpu)
{
    lmi_runtime.gpu = gpu;
    lmi_memory.pools[LM_GPU].system = gpu->allocator;
    lmi_memory.bus.link = &gpu->link;
}

lm_status lmi_need_device(lm_device device)
{
    if (device != LM_CPU && device != LM_GPU)
        return lmi_fail(LM_ERR_ARGUMENT, "%d is neither LM_CPU nor LM_GPU", (int)device);
    if (device == LM_CPU || lmi_runtime.gpu)
        return LM_OK;
    if (!state.why_no_gpu[0]) {
        const lmi_gpu *gpu = lmi_cuda_open();
        if (gpu) {
            lmi_use_gpu(gpu);
            return LM_OK;
        }
        snprintf(state.why_no_gpu, sizeof state.why_no_gpu, "%s", lmi_recorded_message());
    }
    return lmi_fail(LM_ERR_DEVICE, "no GPU: %s", state.why_no_gpu);
}

static void apply_memory_limit(void)
{
    lmi_pool *pool = &lmi_memory.pools[state.device];
    lmi_memory.pools[LM_CPU].limit = lmi_memory.pools[LM_GPU].limit = 0;
    pool->limit = state.memory_limit;
    if (pool->limit && pool->reserved > pool->limit)
        lmi_pool_trim(pool, 0);
}

static lm_status choose(lm_device device)
{
    const lm_status status = lmi_need_device(device);
    if (!status) {
        state.device = device;
        state.has_chosen = true;
        apply_memory_limit();
    }
    return status;
}

static lm_status choose_at_start(void)
{
    const char *wanted = getenv("LAZYMAT_DEVICE");
    if (!wanted || !wanted[0])
        return choose(LM_GPU) ? choose(LM_CPU) : LM_OK;
    if (strcasecmp(wanted, "cpu") == 0)
        return choose(LM_CPU);
    if (strcasecmp(wanted, "gpu") != 0)
        return lmi_fail(LM_ERR_DEVICE, "LAZYMAT_DEVICE is '%s', not cpu or gpu", wanted);
    state.device = LM_GPU;
    if (choose(LM_GPU))
        return lmi_fail(LM_ERR_DEVICE, "LAZYMAT_DEVICE is gpu, but there is no GPU: %s",
                        state.why_no_gpu);
    return LM_OK;
}

lm_status lmi_current_device(lm_device *device)
{
    const lm_status status = state.has_chosen ? LM_OK : choose_at_start();
    *device = state.device;
    return status;
}

lm_status lm_set_device(lm_device device)
{
    lmi_lock();
    const lm_status status = lmi_refuse_while_recording();
    return lmi_leave(__func__, status ? status : choose(device));
}

lm_device lm_get_device(void)
{
    lm_device device;
    lmi_lock();
    lmi_current_device(&device);
    lmi_unlock();
    return device;
}

lm_status lm_set_matmul_mode(lm_matmul_mode mode)
{
    lmi_lock();
    lm_status status = lmi_refuse_while_recording();
    if (!status && (unsigned)mode > LM_MATMUL_SGEMM)
        status = lmi_fail(LM_ERR_ARGUMENT, "%d is not an lm_matmul_mode", (int)mode);
    if (!status)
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

lm_status lmi_finish(bool always_wait)
{
    return lmi_runtime.gpu ? lmi_runtime.gpu->finish(always_wait) : LM_OK;
}

lm_status lm_sync(void)
{
    lmi_lock();
    const lm_status status = lmi_refuse_while_recording();
    return lmi_leave(__func__, status ? status : lmi_finish(true));
}

/* ---- Memory --------------------------------------------------------------------------------- */

lm_status lm_set_memory_limit(size_t bytes)
{
    lm_device device;
    lmi_lock();
    const lm_status status = lmi_current_device(&device);
    if (!status) {
        state.memory_limit = bytes;
        apply_memory_limit();
    }
    return lmi_leave(__func__, status);
}

lm_status lm_release_memory(void)
{
    lmi_lock();
    lmi_pool_trim(&lmi_memory.pools[LM_CPU], 0);
    lmi_pool_trim(&lmi_memory.pools[LM_GPU], 0);
    return lmi_leave(__func__, LM_OK);
}

lm_status lmi_no_room(const lmi_buffer *buffer, lm_device device)
{
    const lmi_pool *pool = &lmi_memory.pools[device];
    char limit[80] = "";
    if (device == LM_GPU && lmi_bus_drain(&lmi_memory.bus)) /* a failed GPU has no memory either */
        return LM_ERR_DEVICE;
    if (pool->limit)
        snprintf(limit, sizeof limit, " under a memory limit of %zu", pool->limit);
    return lmi_fail(LM_ERR_MEMORY,
                    "out of %s memory: a " LMI_SHAPE
                    " matrix needs %zu bytes, with %zu already in use%s",
                    device == LM_GPU ? "GPU" : "host", buffer->extent.rows, buffer->extent.cols,
                    lmi_buffer_bytes(buffer, device), pool->in_use, limit);
}

/* ---- Fork ----------------------------------------------------------------------------------- */
/* A child may not call CUDA at all, not even to free, and OpenMP's threads did not come along. */

static lm_status lost(void)
{
    return lmi_fail(LM_ERR_DEVICE, "the matrix is on the GPU, which a forked child cannot use");
}

static lm_status lost_pin(size_t bytes, void **memory) { return (void)bytes, (void)memory, lost(); }
static void keep_memory(void *data) { (void)data; }

/* The driver itself forks while we hold the lock: cuInit runs nvidia-modprobe if it has to. */
static _Thread_local bool is_inner_fork;

static void before_fork(void)
{
    is_inner_fork = holds_lock;
    if (!is_inner_fork)
        lmi_lock();
}

static void continue_as_parent(void)
{
    if (!is_inner_fork)
        lmi_unlock();
}

static void continue_as_child(void)
{
    static const lmi_link lost_link = {.pin = lost_pin};
    if (is_inner_fork)
        return;
    lmi_runtime.gpu = NULL;
    lmi_memory.pools[LM_GPU].system.give_back = keep_memory;
    lmi_memory.bus.link = &lost_link;
    lmi_memory.bus.staging = NULL; /* so that every transfer stops at lost_pin */
    snprintf(state.why_no_gpu, sizeof state.why_no_gpu, "a forked child computes on the CPU");
    choose(LM_CPU);
    lmi_cpu_use_one_thread();
    lmi_unlock();
}

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(before_fork, continue_as_parent, continue_as_child);
}
