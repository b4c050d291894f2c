#include "matrix/backend/cuda/driver.h"

#include <stdlib.h>
#include <string.h>

#include "matrix/backend/cuda/compiler.h"
#include "matrix/base/runtime.h"

lmi_cuda_state lmi_cuda;

lm_status lmi_cuda_fail(CUresult result, const char *function)
{
    const char *reason = NULL;
    if (lmi_cuda.call.cuGetErrorString)
        lmi_cuda.call.cuGetErrorString(result, &reason);
    return lmi_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? LM_ERR_MEMORY : LM_ERR_DEVICE,
                    "CUDA error %d in %s: %s", (int)result, function, reason ? reason : "unknown");
}

lm_status lmi_cuda_enter(void)
{
    CUcontext current = NULL;
    if (lmi_refuse_gpu_at_exit())
        return LM_ERR_DEVICE;
    lmi_cuda.call.cuCtxGetCurrent(&current);
    return current == lmi_cuda.context ? LM_OK : LMI_CUDA(cuCtxSetCurrent, lmi_cuda.context);
}

lm_status lmi_cuda_allocate(size_t bytes, void **gpu)
{
    CUdeviceptr address = 0;
    const lm_status status = LMI_CUDA(cuMemAlloc, &address, bytes);
    memcpy(gpu, &address, sizeof *gpu);
    return status;
}

static lm_status check_version(void)
{
    int version = 0;
    const lm_status status = LMI_CUDA(cuDriverGetVersion, &version);
    lmi_cuda.starts_early = version >= 12030; /* older drivers cannot put that in a graph */
    if (status || version / 1000 >= CUDA_VERSION / 1000)
        return status;
    return lmi_fail(
        LM_ERR_DEVICE,
        "the NVIDIA driver is too old: it runs CUDA %d.%d, and lazymat was built for CUDA %d",
        version / 1000, version % 1000 / 10, CUDA_VERSION / 1000);
}

/* An old driver lacks some of the functions, and its version says more than their names. */
static lm_status fail_to_open(void)
{
    static const char *const name = "cuDriverGetVersion";
    char reason[LMI_MESSAGE_SIZE];
    snprintf(reason, sizeof reason, "%s", lmi_recorded_message());
    if (lmi_open_library("cuda", 1, &name, &lmi_cuda.call.cuDriverGetVersion, sizeof(void *)))
        return lmi_fail(LM_ERR_DEVICE, "the NVIDIA driver is missing (%s)", reason);
    return check_version() ? LM_ERR_DEVICE : lmi_fail(LM_ERR_DEVICE, "%s", reason);
}

/* LAZYMAT_GPU_KERNELS makes the card pass for an older one, so that the paths for those can be
 * tested and timed. Returns whether it has. */
static bool pass_for_older(lmi_card *card)
{
    static const struct {
        const char *name;
        int capability, shared_kib, f64_slowdown;
    } older[] = {{"7.0", 70, 96, 2},
                 {"7.5", 75, 64, 32},
                 {"8.0", 80, 163, 2},
                 {"8.6", 86, 99, 64},
                 {"8.9", 89, 99, 64}};
    const char *wanted = getenv("LAZYMAT_GPU_KERNELS");
    for (size_t o = 0; wanted && o < sizeof older / sizeof *older; o++) {
        if (strcmp(wanted, older[o].name) != 0 || older[o].capability >= card->capability)
            continue;
        card->capability = older[o].capability;
        if (card->shared_bytes > older[o].shared_kib << 10)
            card->shared_bytes = older[o].shared_kib << 10;
        if (card->f64_slowdown < older[o].f64_slowdown)
            card->f64_slowdown = older[o].f64_slowdown;
        return true;
    }
    return false;
}

static lm_status open_compiler(void)
{
    lmi_card *card = &lmi_cuda.card;
    const bool is_disguised = pass_for_older(card);
    lmi_cuda.starts_early &= card->capability >= 90;
    if (!is_disguised)
        return lmi_compiler_open(card->capability);
    const size_t length = strlen(lmi_cuda.name);
    snprintf(lmi_cuda.name + length, sizeof lmi_cuda.name - length, " with the kernels for %d.%d",
             card->capability / 10, card->capability % 10);
    return lmi_compiler_open_for_ptx(card->capability);
}

static lm_status describe(CUdevice device)
{
    char model[256] = "";
    int major = 0, minor = 0;
    lm_status status;
    if ((status = LMI_CUDA(cuDeviceGetName, model, sizeof model - 1, device)) ||
        (status = LMI_CUDA(cuDeviceTotalMem, &lmi_cuda.memory, device)) ||
        (status = LMI_CUDA(cuDeviceGetAttribute, &major,
                           CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device)) ||
        (status = LMI_CUDA(cuDeviceGetAttribute, &minor,
                           CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device)))
        return status;
    lmi_cuda.card.capability = 10 * major + minor;
    snprintf(lmi_cuda.name, sizeof lmi_cuda.name, "%s (%zu GiB, compute capability %d.%d)", model,
             lmi_cuda.memory >> 30, major, minor);
    if ((status = LMI_CUDA(cuDeviceGetAttribute, &lmi_cuda.card.shared_bytes,
                           CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device)) ||
        (status = LMI_CUDA(cuDeviceGetAttribute, &lmi_cuda.card.f64_slowdown,
                           CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, device)))
        return status;
    return LMI_CUDA(cuDeviceGetAttribute, &lmi_cuda.card.multiprocessors,
                    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
}

static bool is_switched_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && value[0] && strcmp(value, "0") != 0;
}

static lm_status choose_device(CUdevice *device)
{
    const lm_status status = LMI_CUDA(cuDeviceGetCount, &lmi_runtime.gpu_count);
    const int count = lmi_runtime.gpu_count > 1 ? lmi_runtime.gpu_count : 1;
    return status ? status : LMI_CUDA(cuDeviceGet, device, lmi_runtime.gpu_turn % count);
}

lm_status lmi_driver_open(void)
{
    static const char *const names[] = {LMI_DRIVER_FUNCTIONS(LMI_FUNCTION_NAME)};
    CUdevice device = 0;
    void *pinned = NULL;
    lm_status status;
    if (lmi_open_library("cuda", 1, names, &lmi_cuda.call, sizeof lmi_cuda.call))
        return fail_to_open();
    if ((status = LMI_CUDA(cuInit, 0)) || (status = check_version()) ||
        (status = choose_device(&device)) || (status = describe(device)) ||
        (status = open_compiler()) ||
        (status = LMI_CUDA(cuDevicePrimaryCtxRetain, &lmi_cuda.context, device)) ||
        (status = lmi_cuda_enter()) ||
        (status = LMI_CUDA(cuStreamCreate, &lmi_cuda.stream, CU_STREAM_DEFAULT)) ||
        (status =
             LMI_CUDA(cuMemHostAlloc, &pinned, sizeof *lmi_cuda.faults, CU_MEMHOSTALLOC_DEVICEMAP)))
        return status;
    lmi_cuda.is_lowered[false] = is_switched_on("CUBLAS_EMULATE_DOUBLE_PRECISION");
    lmi_cuda.is_lowered[true] =
        is_switched_on("NVIDIA_TF32_OVERRIDE") || is_switched_on("CUBLAS_EMULATE_SINGLE_PRECISION");
    lmi_cuda.faults = memset(pinned, 0, sizeof *lmi_cuda.faults);
    return LM_OK;
}
