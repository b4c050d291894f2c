/* Finding the kernel for a task, compiling it if it is new, and launching it. */
#include <stdlib.h>
#include <string.h>

#include "matrix/cuda/compiler.h"
#include "matrix/cuda/driver.h"
#include "matrix/cuda/form.h"
#include "matrix/runtime.h"

typedef struct kernel {
    struct kernel *next;
    CUfunction function;
    lmi_form form;
} kernel;

enum { BUCKETS = 4096 };
static kernel *kernels[BUCKETS]; /* kept until the process ends */

/* Reductions in different lanes may run at the same time, so each lane has its own. */
static struct {
    lmi_accumulator *partials;
    unsigned *arrivals;
} scratch[LMI_LANES];

static lm_status load(const lmi_form *form, CUfunction *function)
{
    char *source = lmi_source_of(form), *code = NULL;
    size_t size;
    CUmodule module;
    lm_status status =
        source ? lmi_compile(source, &code, &size) : lmi_fail(LM_ERR_MEMORY, "out of host memory");
    if (!status && !(status = LMI_CUDA(cuModuleLoadData, &module, code)))
        status = LMI_CUDA(cuModuleGetFunction, function, module, "lazymat");
    free(source);
    free(code);
    return status;
}

static lm_status find(const lmi_form *form, kernel **found)
{
    const size_t size = lmi_form_size(form);
    kernel **bucket = &kernels[(lmi_hash(LMI_HASH_START, form, size) >> 32) % BUCKETS];
    for (*found = *bucket; *found; *found = (*found)->next)
        if (memcmp(&(*found)->form, form, size) == 0)
            return LM_OK;
    kernel *made = calloc(1, sizeof *made);
    const lm_status status =
        made ? load(form, &made->function) : lmi_fail(LM_ERR_MEMORY, "out of host memory");
    if (status) {
        free(made);
        return status;
    }
    memcpy(&made->form, form, size);
    made->next = *bucket;
    *found = *bucket = made;
    lmi_runtime.compiles++;
    return LM_OK;
}

static lm_status make_scratch(int lane)
{
    const size_t blocks = LMI_RESIDENT_BLOCKS * (size_t)lmi_cuda.multiprocessors;
    const size_t partials = blocks * LMI_PARTIALS_PER_BLOCK;
    const size_t bytes = partials * sizeof(lmi_accumulator) + blocks * sizeof(unsigned);
    void *gpu;
    lm_status status;
    if ((status = lmi_cuda_allocate(bytes, &gpu)) ||
        (status = lmi_cuda_fill(lmi_one_run(gpu, bytes), 0, lmi_cuda.stream)))
        return status;
    scratch[lane].partials = gpu;
    scratch[lane].arrivals = (unsigned *)(scratch[lane].partials + partials);
    return LM_OK;
}

lm_status lmi_prepare_kernel(lmi_task *task)
{
    lmi_form form;
    kernel *found = NULL;
    lmi_form_of(task, &form);
    lm_status status = find(&form, &found);
    task->kernel = found;
    if (!status && task->kind == LMI_REDUCE && !scratch[task->lane].partials)
        status = make_scratch(task->lane);
    return status;
}

static lm_status start(const kernel *k, lmi_geometry g, CUstream stream, const void **arguments)
{
    return LMI_CUDA(cuLaunchKernel, k->function, g.grid_x, g.grid_y, 1, g.block_x, g.block_y, 1, 0,
                    stream, (void **)arguments, NULL);
}

lm_status lmi_launch_kernel(const lmi_task *task, CUstream stream)
{
    static const lmi_input none;
    const kernel *k = task->kernel;
    const lmi_geometry geometry = lmi_geometry_of(task, &k->form, lmi_cuda.multiprocessors);
    lmi_launch launch = {.out = task->out.data,
                         .di = task->out.di,
                         .dj = task->out.dj,
                         .partials = scratch[task->lane].partials,
                         .arrivals = scratch[task->lane].arrivals,
                         .broken = (lmi_broken_limits *)lmi_cuda.broken};
    if (task->kind == LMI_GROUP_SUM) {
        const lmi_group_sum *sum = &task->group_sum;
        const lmi_input inputs[] = {
            {.data = sum->x.data, .di = sum->x.di, .dj = sum->x.dj},
            {.data = sum->labels.data, .di = sum->labels.di, .extent = sum->count}};
        launch.rows = sum->rows;
        launch.cols = sum->cols;
        return start(k, geometry, stream, (const void *[]){&launch, inputs});
    }
    const lmi_formula *f = &task->formula;
    launch.rows = f->rows;
    launch.cols = f->cols;
    return start(k, geometry, stream,
                 (const void *[]){&launch, f->input_count ? f->inputs : &none,
                                  f->number_count ? (const void *)f->numbers : &none});
}

lm_status lmi_launch_set_draws(void *gpu, lm_rng_state state)
{
    static const lmi_form form = {.kind = LMI_KERNEL_SET_DRAWS};
    kernel *k;
    const lm_status status = find(&form, &k);
    return status ? status
                  : start(k, (lmi_geometry){1, 1, 1, 1}, lmi_cuda.stream,
                          (const void *[]){&gpu, &state.seed, &state.stream});
}
