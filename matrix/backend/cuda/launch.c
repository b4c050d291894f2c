/* Making a task's kernels and their scratch ready, and launching them. */
#include <string.h>

#include "matrix/backend/cuda/modules.h"
#include "matrix/backend/cuda/source.h"
#include "matrix/base/runtime.h"

enum { SMALLEST_SCRATCH = 2 << 20 };

/* Tasks in different lanes may run at the same time, so each lane has its own. */
static struct {
    char *scratch;
    size_t bytes;
    unsigned *arrivals;
} lanes[LMI_LANES];

typedef lm_status visitor(lmi_launcher *launcher, const lmi_kernel *kernel, const void *arguments);

static lmi_launcher launcher_for(const lmi_task *task, CUstream stream, visitor *visit)
{
    return (lmi_launcher){.task = task,
                          .card = lmi_cuda.card,
                          .stream = stream,
                          .arrivals = lanes[task->lane].arrivals,
                          .faults = (lmi_faults *)lmi_cuda.faults,
                          .scratch = stream ? lanes[task->lane].scratch : NULL,
                          .visit = visit};
}

/* ---- Tasks that no family takes ------------------------------------------------------------- */

static lm_status prepare_library(const lmi_task *task)
{
    if (lmi_is_exchange_task(task))
        return LM_OK;
    if (task->kind != LMI_CALL && task->kind != LMI_PRODUCT)
        return lmi_fail(LM_ERR_DEVICE, "this GPU has no kernel for the step");
    const lmi_call_kind kind = task->call.how.kind;
    const bool needs_blas = task->kind == LMI_PRODUCT || (kind != LMI_QR && !lmi_iterates(kind));
    return needs_blas ? lmi_prepare_blas(task->lane) : LM_OK;
}

static lm_status launch_call(const lmi_call *call, CUstream stream, int lane)
{
    if (!lmi_factorises(call->how.kind))
        return lmi_launch_blas_call(call, stream, lane);
    return lmi_is_system(call->how.kind) ? lmi_launch_system(call) : lmi_launch_factorisation(call);
}

static lm_status launch_calls(const lmi_task *task, CUstream stream)
{
    const lmi_stacked_call all = lmi_stacked_call_of(task);
    const bool is_judged = all.count > 1 && lmi_factorises(all.call.how.kind);
    uint64_t first_failure = 0;
    lm_status status = LM_OK;
    for (int64_t l = 0; l < all.count && !status; l++) {
        const lmi_call call = lmi_call_for_layer(&all, l);
        lmi_outcome outcome;
        if (!(status = launch_call(&call, stream, task->lane)) && is_judged && !first_failure &&
            !(status = lmi_read_outcome(lmi_outcome_of(&call), &outcome)))
            first_failure = lmi_ranked_failure(l, lmi_failure_of(&call, &outcome));
        if (!status && is_judged)
            status = lmi_cuda_fill(lmi_one_run(call.scratch, sizeof outcome), 0, stream);
    }
    if (status || !first_failure)
        return status;
    return LMI_CUDA(cuMemcpyHtoDAsync, lmi_address(lmi_first_failure_of(&all.call)), &first_failure,
                    sizeof first_failure, stream);
}

static lm_status launch_library(const lmi_task *task, CUstream stream)
{
    if (lmi_is_exchange_task(task))
        return lmi_launch_exchange(task, stream);
    return task->kind == LMI_PRODUCT ? lmi_launch_product(task, stream, lanes[task->lane].scratch)
                                     : launch_calls(task, stream);
}

/* ---- Preparing ------------------------------------------------------------------------------ */

static lm_status order_if_new(lmi_launcher *launcher, const lmi_kernel *kernel,
                              const void *arguments)
{
    (void)arguments;
    if (kernel->pack && !launcher->task->epilogue.length)
        return lmi_fail(LM_ERR_DEVICE, "%s was chosen for a task with no epilogue", kernel->file);
    return lmi_order_module(launcher, kernel);
}

static lm_status make_arrivals(int lane)
{
    const size_t bytes = LMI_ARRIVALS * sizeof(unsigned);
    void *gpu;
    lm_status status;
    if ((status = lmi_cuda_allocate(bytes, &gpu)) ||
        (status = lmi_cuda_fill(lmi_one_run(gpu, bytes), 0, lmi_cuda.stream)))
        return status;
    lanes[lane].arrivals = gpu;
    return LM_OK;
}

static lm_status grow_scratch(int lane, size_t wanted)
{
    const size_t bytes = wanted < SMALLEST_SCRATCH ? SMALLEST_SCRATCH : wanted + wanted / 8;
    void *gpu;
    lm_status status;
    if (lanes[lane].scratch) {
        if ((status = LMI_CUDA(cuStreamSynchronize, lmi_cuda.stream)) ||
            (status = LMI_CUDA(cuMemFree, lmi_address(lanes[lane].scratch))))
            return status;
        lanes[lane].scratch = NULL;
        lanes[lane].bytes = 0;
        lmi_runtime.scratch_moves++;
    }
    if ((status = lmi_cuda_allocate(bytes, &gpu)))
        return status;
    lanes[lane].scratch = gpu;
    lanes[lane].bytes = bytes;
    return LM_OK;
}

static lm_status prepare(const lmi_task *task)
{
    lmi_launcher launcher = launcher_for(task, NULL, order_if_new);
    lm_status status;
    if (!lmi_offer(&launcher)) {
        launcher.status = prepare_library(task);
        launcher.scratch_bytes = task->kind == LMI_PRODUCT ? lmi_product_scratch_bytes(task) : 0;
    }
    if ((status = launcher.status) || (!launcher.arrivals && (status = make_arrivals(task->lane))))
        return status;
    const size_t bytes = launcher.scratch_bytes;
    return bytes > lanes[task->lane].bytes ? grow_scratch(task->lane, bytes) : LM_OK;
}

static lm_status prepare_all(const lmi_task *tasks, int count)
{
    lm_status status = lmi_cuda_enter();
    for (int t = 0; t < count && !status; t++)
        status = prepare(&tasks[t]);
    return status;
}

/* While kernels compile, another thread may take the scratch away, so this looks again. */
lm_status lmi_cuda_prepare(const lmi_task *tasks, int count)
{
    lm_status status;
    while (!(status = prepare_all(tasks, count)) && lmi_has_orders() &&
           !(status = lmi_load_modules()))
        continue;
    lmi_forget_orders();
    return status;
}

/* If NVRTC is broken altogether, the statement itself says so. */
lm_status lmi_cuda_begin(const lmi_task *tasks, int count, bool *is_pending)
{
    const lm_status status = prepare_all(tasks, count);
    const bool is_ready = !lmi_has_orders();
    *is_pending = !status && !is_ready && lmi_orders_are_pending() && lmi_compiler_works();
    lmi_forget_orders();
    return status || is_ready || *is_pending ? status : lmi_cuda_prepare(tasks, count);
}

/* ---- Launching ------------------------------------------------------------------------------ */

static const lmi_input nothing; /* in place of an empty array */

/* As the Inputs of kernels/formula.cuh. Returns how many bytes they take. */
static size_t pack_inputs(const lmi_formula *f, char *packed)
{
    const size_t count = (size_t)f->input_count, bytes = count * sizeof *f->inputs;
    memcpy(packed, f->inputs, bytes);
    if (f->layers)
        memcpy(packed + bytes, f->layers, count * sizeof *f->layers);
    return bytes + (f->layers ? count * sizeof *f->layers : 0);
}

static const void *numbers_of(const lmi_formula *f)
{
    return f->number_count ? (const void *)f->numbers : &nothing;
}

/* Room for the Epilogue of kernels/epilogue.cuh, whose arrays are only as long as they need be. */
typedef struct {
    lmi_convolution convolution; /* the argument starts after this, unless it is mended */
    lmi_launch launch;
    char arrays[LMI_MAX_MERGED_INPUTS * sizeof(lmi_input) +
                LMI_MAX_MERGED_NUMBERS * sizeof(lmi_number)];
} epilogue_argument;

/* Before CUDA 12.1, a kernel's parameters may take 4096 bytes. A formula that is too large to be
 * merged has an epilogue of one store. */
enum { PARAMETER_BYTES = 4096, FIRST_PARAMETER_BYTES = 1024 };
_Static_assert(FIRST_PARAMETER_BYTES + sizeof(epilogue_argument) <= PARAMETER_BYTES,
               "an epilogue fits");
_Static_assert(2 * sizeof(lmi_launch) + (LMI_MAX_INPUTS + 1) * sizeof(lmi_input) +
                       (LMI_MAX_NUMBERS + 1) * sizeof(lmi_number) <=
                   PARAMETER_BYTES,
               "a formula fits");
enum { STACKED_INPUT_BYTES = sizeof(lmi_input) + sizeof(lmi_layering) };
_Static_assert(LMI_MAX_STACKED_INPUTS *STACKED_INPUT_BYTES <= LMI_MAX_INPUTS * sizeof(lmi_input),
               "so does one of a stack");

static void pack_epilogue(const lmi_launcher *launcher, epilogue_argument *packed)
{
    const lmi_formula *f = &launcher->task->epilogue;
    const size_t input_bytes = pack_inputs(f, packed->arrays);
    packed->launch = (lmi_launch){.rows = f->rows,
                                  .cols = f->layers ? f->cols * launcher->task->count : f->cols,
                                  .layer_cols = f->cols,
                                  .faults = launcher->faults};
    if (f->number_count)
        memcpy(packed->arrays + input_bytes, f->numbers,
               (size_t)f->number_count * sizeof *f->numbers);
}

static unsigned at_least_1(unsigned n) { return n ? n : 1; }

typedef struct {
    lmi_launcher launcher;
    lmi_outlet *outlet;
    void *context;
    bool has_used_epilogue;
} starter;

static lm_status start(lmi_launcher *launcher, const lmi_kernel *k, const void *arguments)
{
    const lmi_task *task = launcher->task;
    lmi_module *module = k->pack && !task->epilogue.length ? NULL : lmi_find_module(task, k);
    starter *own = (starter *)launcher;
    own->has_used_epilogue |= k->pack > 0;
    if (!module || launcher->scratch_bytes > lanes[task->lane].bytes)
        return lmi_fail(LM_ERR_DEVICE, "%s was not prepared", k->file);
    if (k->shared_bytes > module->shared_bytes) {
        const lm_status status =
            LMI_CUDA(cuFuncSetAttribute, module->function,
                     CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)k->shared_bytes);
        if (status)
            return status;
        module->shared_bytes = k->shared_bytes;
    }

    epilogue_argument epilogue;
    char inputs[LMI_MAX_INPUTS * sizeof(lmi_input)];
    const void *parameters[4] = {arguments}, **next = parameters + 1;
    if (k->variant) {
        pack_inputs(&task->formula, inputs);
        *next++ = inputs;
        *next++ = numbers_of(&task->formula);
    }
    if (k->pack) {
        pack_epilogue(launcher, &epilogue);
        if (lmi_is_mended(task))
            epilogue.convolution = task->convolution;
        *next = lmi_is_mended(task) ? (void *)&epilogue : &epilogue.launch;
    }

    CUlaunchAttribute attributes[1];
    CUlaunchConfig config = {at_least_1(k->grid[0]),
                             at_least_1(k->grid[1]),
                             at_least_1(k->grid[2]),
                             at_least_1(k->block[0]),
                             at_least_1(k->block[1]),
                             at_least_1(k->block[2]),
                             k->shared_bytes,
                             launcher->stream,
                             attributes,
                             0};
    if (lmi_cuda.starts_early)
        attributes[config.numAttrs++] =
            (CUlaunchAttribute){.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                .value.programmaticStreamSerializationAllowed = 1};
    return own->outlet(own->context, &config, module->function, (void **)parameters);
}

bool lmi_launch_through(lmi_outlet *outlet, void *context, const lmi_task *task, CUstream stream,
                        lm_status *status)
{
    starter own = {launcher_for(task, stream, start), outlet, context, false};
    if (!lmi_offer(&own.launcher))
        return false;
    *status = own.launcher.status;
    if (!*status && task->epilogue.length && !own.has_used_epilogue)
        *status = lmi_fail(LM_ERR_DEVICE, "no kernel took the task's epilogue");
    return true;
}

static lm_status launch_kernel(void *context, const CUlaunchConfig *config, CUfunction function,
                               void **parameters)
{
    (void)context;
    return LMI_CUDA(cuLaunchKernelEx, config, function, parameters, NULL);
}

lm_status lmi_launch_task(const lmi_task *task, CUstream stream)
{
    lm_status status = LM_OK;
    if (task->kind == LMI_CALL && lmi_factorises(task->call.how.kind))
        status =
            lmi_cuda_fill(lmi_one_run(task->call.scratch, sizeof(lmi_report_of_call)), 0, stream);
    if (status || lmi_launch_through(launch_kernel, NULL, task, stream, &status))
        return status;
    return launch_library(task, stream);
}
