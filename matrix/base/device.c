#include "matrix/base/device.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#include "config.h"
#include "matrix/backend/cpu/cpu.h"
#include "matrix/base/error.h"
#include "matrix/base/recording.h"
#include "matrix/base/runtime.h"
#include "matrix/base/sync.h"

static struct {
    bool has_chosen;
    lm_device device;
    size_t memory_limit;
    char why_no_gpu[LMI_MESSAGE_SIZE]; /* empty until a search for one fails */
} state;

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
    lm_status status = lmi_need_device(device);
    if (!status && !(status = lmi_flush())) {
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

lm_status lm_set_memory_limit(size_t bytes)
{
    lm_device device;
    lmi_lock();
    lm_status status = lmi_current_device(&device);
    if (!status && !(status = lmi_flush())) {
        state.memory_limit = bytes;
        apply_memory_limit();
    }
    return lmi_leave(__func__, status);
}

/* ---- Fork ----------------------------------------------------------------------------------- */
/* Once its parent has started CUDA, a child may not call it at all, not even to free. */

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
    is_inner_fork = lmi_holds_lock();
    if (is_inner_fork)
        return;
    lmi_lock();
    lmi_flush_quietly();
    lmi_cpu_before_fork();
}

static void continue_as_parent(void)
{
    if (is_inner_fork)
        return;
    lmi_cpu_after_fork(false);
    lmi_unlock();
}

/* The child then chooses its device as on a machine with no GPU. */
static void lose_gpu(void)
{
    static const lmi_link lost_link = {.pin = lost_pin};
    lmi_runtime.gpu = NULL;
    lmi_flush(); /* what still waits is lost with the GPU */
    lmi_memory.pools[LM_GPU].system.give_back = keep_memory;
    lmi_memory.bus.link = &lost_link;
    lmi_memory.bus.staging = NULL; /* so that every transfer stops at lost_pin */
    snprintf(state.why_no_gpu, sizeof state.why_no_gpu,
             "the process was forked after its parent had begun to use the GPU");
    state.has_chosen &= state.device == LM_CPU;
}

static void continue_as_child(void)
{
    if (is_inner_fork)
        return;
    if (lmi_runtime.gpu)
        lose_gpu();
    lmi_cpu_after_fork(true);
    lmi_unlock();
}

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(before_fork, continue_as_parent, continue_as_child);
}
