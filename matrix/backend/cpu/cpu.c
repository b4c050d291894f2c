/* Chooses the instruction set, and hands each task to its kind's function. */
#include "matrix/backend/cpu/cpu.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "config.h"
#include "matrix/backend/cpu/tasks.h"

const lmi_kernels *lmi_usable_kernels(int rank)
{
#ifdef HAVE_X86_KERNELS
    __builtin_cpu_init();
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512vl");
    if (avx512 && rank-- == 0)
        return &lmi_kernels_avx512;
    if (avx2 && rank-- == 0)
        return &lmi_kernels_avx2;
#endif
    return rank == 0 ? &lmi_kernels_portable : NULL;
}

/* Those that LAZYMAT_CPU_KERNELS names, if this machine can run them; else the best that it can. */
static const lmi_kernels *choose_kernels(void)
{
    const char *wanted = getenv("LAZYMAT_CPU_KERNELS");
    for (int rank = 0; wanted && lmi_usable_kernels(rank); rank++)
        if (strcasecmp(lmi_usable_kernels(rank)->name, wanted) == 0)
            return lmi_usable_kernels(rank);
    return lmi_usable_kernels(0);
}

const lmi_kernels *lmi_chosen_kernels(void)
{
    static _Atomic(const lmi_kernels *) chosen;
    if (!chosen)
        chosen = choose_kernels();
    return chosen;
}

const char *lmi_cpu_kernels(void) { return lmi_chosen_kernels()->name; }

static lm_status convolve_each_layer(const lmi_kernels *kernels, const lmi_task *task)
{
    lm_status status = LM_OK;
    for (int64_t l = 0; l < lmi_layers_of(task) && !status; l++) {
        const lmi_task layer = lmi_task_for_layer(task, l, NULL);
        status = lmi_cpu_convolution(kernels, &layer);
    }
    return status;
}

lm_status lmi_cpu_run_with(const lmi_kernels *kernels, const lmi_task *task)
{
    switch (task->kind) {
    case LMI_MAP:
        return lmi_cpu_map(kernels, task);
    case LMI_REDUCE:
        return lmi_cpu_reduce(kernels, task);
    case LMI_PRODUCT:
        return lmi_cpu_product(kernels, task);
    case LMI_CALL:
        return lmi_cpu_calls(kernels, task);
    case LMI_CASCADE:
    case LMI_BORDERED:
    case LMI_DRAWS:
        return LM_ERR_ARGUMENT;
    case LMI_GENERAL:
        return task->kernel->on_cpu(kernels, &task->general);
    case LMI_CONVOLUTION:
        break;
    }
    return convolve_each_layer(kernels, task);
}

lm_status lmi_cpu_run(const lmi_task *task) { return lmi_cpu_run_with(lmi_chosen_kernels(), task); }
