/* It computes with the CPU back end, but behaves as a GPU may at its worst: fresh memory is full of
 * NaN, copies wait in a queue until something needs them, every product runs at its padded sizes,
 * and a graph's tasks run in the latest order that its edges allow. */
#include "tests/fake_gpu.h"

#include <stdlib.h>
#include <string.h>

#include "matrix/backend/cascade.h"
#include "matrix/backend/cluster/exchange.h"
#include "matrix/backend/cpu/cpu.h"
#include "matrix/backend/gpu.h"
#include "matrix/base/error.h"

enum { QUEUE_SIZE = 64, ALIGNMENT = 256 };
#define CAPACITY ((size_t)20 << 30)

static struct {
    lmi_runs runs;
    lm_device to;
} queue[QUEUE_SIZE];
static long queued, finished, markers[2];

static struct {
    lm_status status; /* LM_OK while all data was good */
    char message[LMI_MESSAGE_SIZE];
} fault;

static _Thread_local bool is_computing;
static bool (*fault_strikes)(void);
static bool has_failed;

bool fake_gpu_is_computing(void) { return is_computing; }

void fake_gpu_set_fault(bool (*strikes)(void))
{
    fault_strikes = strikes;
    has_failed = false;
}

static lm_status check_health(void)
{
    if (is_computing)
        return LM_OK;
    has_failed = has_failed || (fault_strikes && fault_strikes());
    return has_failed ? lmi_fail(LM_ERR_DEVICE, "the fake GPU has failed") : LM_OK;
}

#define FAIL_IF_BROKEN() \
    if (check_health())  \
    return LM_ERR_DEVICE

static void finish_copies(long until)
{
    for (; finished < until; finished++) {
        const lmi_runs runs = queue[finished % QUEUE_SIZE].runs;
        for (size_t r = 0; r < runs.count; r++) {
            char *staged = runs.staged + r * runs.width, *gpu = runs.gpu + r * runs.pitch;
            const bool uploads = queue[finished % QUEUE_SIZE].to == LM_GPU;
            memcpy(uploads ? gpu : staged, uploads ? staged : gpu, runs.width);
        }
    }
}

static void *take(size_t bytes)
{
    void *data;
    if (check_health() || bytes > CAPACITY || posix_memalign(&data, ALIGNMENT, bytes) != 0)
        return NULL;
    return memset(data, 0xff, bytes);
}

static void give_back(void *data)
{
    finish_copies(queued);
    free(data);
}

static lm_status pin(size_t bytes, void **memory)
{
    FAIL_IF_BROKEN();
    if (posix_memalign(memory, ALIGNMENT, bytes) != 0)
        return lmi_fail(LM_ERR_MEMORY, "cannot pin memory");
    memset(*memory, 0xff, bytes);
    return LM_OK;
}

static lm_status queue_copy(lmi_runs runs, lm_device to)
{
    FAIL_IF_BROKEN();
    if (runs.width == 0 || runs.count == 0 || runs.pitch < runs.width)
        return lmi_fail(LM_ERR_DEVICE, "CUDA would refuse this copy");
    finish_copies(queued - QUEUE_SIZE + 1);
    queue[queued % QUEUE_SIZE].runs = runs;
    queue[queued++ % QUEUE_SIZE].to = to;
    return LM_OK;
}

static lm_status queue_fill(lmi_runs runs, uint8_t byte)
{
    FAIL_IF_BROKEN();
    finish_copies(queued);
    for (size_t r = 0; r < runs.count; r++)
        memset(runs.gpu + r * runs.pitch, byte, runs.width);
    return LM_OK;
}

static lm_status mark(int marker)
{
    FAIL_IF_BROKEN();
    markers[marker] = queued;
    return LM_OK;
}

static lm_status wait_for(int marker)
{
    FAIL_IF_BROKEN();
    finish_copies(markers[marker]);
    return LM_OK;
}

static const lmi_task *prepared;
static int prepared_count;
static bool (*driver_work)(void);

void fake_gpu_set_driver_work(bool (*work)(void)) { driver_work = work; }

static lm_status do_driver_work(void)
{
    FAIL_IF_BROKEN();
    return !driver_work || driver_work() ? LM_OK
                                         : lmi_fail(LM_ERR_MEMORY, "the driver has no room");
}

/* More than the CPU asks for, so that the two devices differ. */
static lm_status workspace_bytes(const lmi_task *call, int64_t *bytes)
{
    *bytes = lmi_cpu_workspace_bytes(call) + 4096;
    return do_driver_work();
}

/* Some products go without, as those of a library do, and so do all reductions but of distances. */
static bool takes_epilogue(const lmi_task *task)
{
    for (int c = 0; task->kind == LMI_REDUCE; c++)
        if (c == task->formula.length || task->formula.code[c].op == LMI_OP_SQDIST)
            return c < task->formula.length;
    return task->kind != LMI_PRODUCT ||
           (task->product.k % 7 != 0 && !task->product.halves && task->count <= 1);
}

static lm_status prepare(const lmi_task *tasks, int count)
{
    prepared = tasks;
    prepared_count = count;
    return do_driver_work();
}

static void pad_product(lmi_task *task)
{
    lmi_product *p = &task->product;
    for (int operand = 0; operand < 2 && p->padded_k > p->k; operand++)
        queue_fill(lmi_product_fringe(task, operand), 0);
    p->m = p->padded_m;
    p->n = p->padded_n;
    p->k = p->padded_k;
}

static lm_status compute(lmi_task task)
{
    if (task.kind == LMI_PRODUCT)
        pad_product(&task);
    const lm_status status = lmi_cpu_run(&task);
    if (!lmi_is_fault(status))
        return status;
    fault.status = lmi_fail_task(&task, status);
    snprintf(fault.message, sizeof fault.message, "%s", lmi_recorded_message());
    return LM_OK;
}

static lm_status compute_map(lmi_formula formula, lmi_array out)
{
    return compute((lmi_task){.kind = LMI_MAP, .out = out, .formula = formula});
}

/* The CPU has no stores, so the code before each is a map of its own. None is written to its place
 * until all are computed, and then in reverse, as no order is promised. */
static lm_status run_stores(lmi_formula f, const lmi_input *targets, lmi_array result)
{
    lmi_instruction code[LMI_MAX_CODE];
    lmi_input inputs[LMI_MAX_INPUTS];
    const lmi_instruction *stores = f.code + f.length;
    const size_t bytes = (size_t)(f.rows * f.cols) * sizeof(double);
    int count = 0;
    for (; stores[-1].op == LMI_OP_STORE; stores--)
        count++;
    char *values = take((size_t)count * bytes);
    lm_status status = values ? LM_OK : lmi_fail(LM_ERR_MEMORY, "no memory for an epilogue");
    f.code = memcpy(code, f.code, (size_t)f.length * sizeof *code);
    f.inputs = memcpy(inputs, f.inputs, (size_t)f.input_count * sizeof *inputs);
    for (int c = 0; c < f.length; c++) {
        if (code[c].op == LMI_OP_RESULT) {
            code[c] = (lmi_instruction){LMI_OP_LOAD, code[c].type, (uint8_t)f.input_count, 0, 0};
            inputs[f.input_count++] =
                (lmi_input){.data = result.data, .di = result.di, .dj = result.dj};
        }
    }
    f.length -= count; /* first all of it, for the sake of its indices */
    if (!status)
        status = compute_map(f, (lmi_array){values, 1, f.rows, code[f.length - 1].type});
    for (int s = 0; s < count && !status; s++) {
        f.length = stores[s].a + 1;
        status = compute_map(f, (lmi_array){values + (size_t)s * bytes, 1, f.rows, stores[s].type});
    }
    for (int s = count - 1; s >= 0 && !status; s--) {
        const lmi_instruction load = {.op = LMI_OP_LOAD, .type = stores[s].type};
        const lmi_input from = {.data = values + (size_t)s * bytes, .di = 1, .dj = f.rows};
        const lmi_input *to = &targets[stores[s].b];
        /* A store that does not move along a line is done once for it. */
        const int64_t rows = to->di ? f.rows : 1, cols = to->dj ? f.cols : 1;
        status = compute_map((lmi_formula){rows, cols, &load, &from, NULL, 1, 1, 0, NULL},
                             (lmi_array){(void *)to->data, to->di, to->dj, load.type});
    }
    free(values);
    return status;
}

/* The same matrix the other way round, giving a row. */
static lm_status compute_twin(const lmi_task *task)
{
    const lmi_product *p = &task->product;
    const lmi_twin_product *twin = &p->twin;
    const bool gives_row = p->n > 1;
    lmi_task other = {.kind = LMI_PRODUCT, .out = {twin->out, 1, twin->out_step, task->out.type}};
    other.product = (lmi_product){.a = twin->vector,
                                  .b = gives_row ? p->b : p->a,
                                  .m = 1,
                                  .n = p->k,
                                  .k = gives_row ? p->n : p->m,
                                  .lda = twin->vector_step,
                                  .ldb = gives_row ? p->ldb : p->lda,
                                  .transpose_b = gives_row ? !p->transpose_b : p->transpose_a,
                                  .alpha = twin->alpha,
                                  .beta = twin->beta};
    return lmi_cpu_run(&other);
}

static lm_status run_with_epilogue(lmi_task task)
{
    const lmi_formula epilogue = task.epilogue;
    const int64_t rows = lmi_padded(epilogue.rows, LM_GPU),
                  cols = lmi_padded(epilogue.cols, LM_GPU);
    lmi_array result = {take((size_t)(rows * cols) * sizeof(double)), 1, rows, task.out.type};
    if (!result.data)
        return lmi_fail(LM_ERR_MEMORY, "no memory for an epilogue");
    task.out = result;
    task.epilogue.length = 0;
    lm_status status = compute(task);
    if (!status)
        status = run_stores(epilogue, epilogue.inputs, result);
    if (!status && task.kind == LMI_PRODUCT && task.product.twin.vector)
        status = compute_twin(&task);
    free(result.data);
    return status;
}

static lm_status run_stores_of_layers(const lmi_task *task)
{
    lmi_input inputs[LMI_MAX_INPUTS];
    lm_status status =
        task->count > 1 ? LM_OK : run_stores(task->formula, task->formula.inputs, task->out);
    for (int64_t l = task->count - 1; task->count > 1 && l >= 0 && !status; l--)
        status = run_stores(lmi_formula_for_layer(task->formula, l, inputs), inputs, task->out);
    return status;
}

/* Makes reduction c a load of `results`. It stores the operand and takes a line at a time, so that
 * the order of a sum follows from the shape alone. */
static lm_status reduce_in_cascade(lmi_over over, lmi_formula *f, int c, char *results)
{
    lmi_instruction *reduce = (lmi_instruction *)&f->code[c];
    const lmi_instruction load = {.op = LMI_OP_LOAD, .type = f->code[reduce->a].type};
    const lmi_lines lines = lmi_lines_of(over, f->rows, f->cols, 1);
    const int64_t bytes = lines.length * (int64_t)lmi_type_size(load.type);
    char *values = take((size_t)(lines.count * bytes));
    if (!values)
        return lmi_fail(LM_ERR_MEMORY, "no memory for a cascade");
    lmi_formula operand = *f;
    operand.length = reduce->a + 1;
    lm_status status =
        compute_map(operand, over == LMI_OVER_J ? (lmi_array){values, f->cols, 1, load.type}
                                                : (lmi_array){values, 1, f->rows, load.type});
    for (int64_t l = 0; l < lines.count && !status; l++) {
        const lmi_input line = {.data = values + l * bytes, .di = 1};
        status = compute((lmi_task){
            .kind = LMI_REDUCE,
            .out = {results + l * (int64_t)lmi_type_size(reduce->type), 0, 0, reduce->type},
            .formula = {lines.length, 1, &load, &line, NULL, 1, 1, 0, NULL},
            .reduction = (lmi_reduction)reduce->b,
            .over = LMI_OVER_I});
    }
    ((lmi_input *)f->inputs)[f->input_count] =
        (lmi_input){.data = results, .di = over == LMI_OVER_J, .dj = over == LMI_OVER_I};
    *reduce = (lmi_instruction){LMI_OP_LOAD, reduce->type, (uint8_t)f->input_count++, 0, 0};
    free(values);
    return status;
}

static bool uses_a_result_along_its_line(const lmi_task *task)
{
    const lmi_formula *f = &task->formula;
    bool is_late[LMI_MAX_CODE] = {0};
    for (int n = 0; n < f->length; n++) {
        const lmi_instruction c = f->code[n];
        const int count = lmi_operand_count(c.op);
        const bool waits = (count > 0 && is_late[c.a]) || (count > 1 && is_late[c.b]) ||
                           (count > 2 && is_late[c.c]);
        if (waits && (c.op == LMI_OP_REDUCE ||
                      (c.op == LMI_OP_STORE && lmi_moves_along(&f->inputs[c.b], task->over))))
            return true;
        is_late[n] = waits || c.op == LMI_OP_REDUCE;
    }
    return false;
}

/* The results take the places of the stores' inputs, which come last. */
static lm_status run_layer_of_cascade(lmi_over over, const lmi_formula *layer, char *results,
                                      size_t bytes_each)
{
    lmi_instruction code[LMI_MAX_CODE];
    lmi_input inputs[LMI_MAX_INPUTS];
    lmi_formula f = *layer;
    lm_status status = LM_OK;
    f.code = memcpy(code, f.code, (size_t)f.length * sizeof *code);
    f.inputs = memcpy(inputs, f.inputs, (size_t)f.input_count * sizeof *inputs);
    for (int c = 0; c < f.length; c++)
        f.input_count -= code[c].op == LMI_OP_STORE;
    for (int c = 0, found = 0; c < f.length && !status; c++)
        if (code[c].op == LMI_OP_REDUCE)
            status = reduce_in_cascade(over, &f, c, results + (size_t)found++ * bytes_each);
    return status ? status : run_stores(f, layer->inputs, (lmi_array){0});
}

static lm_status run_cascade(const lmi_task *task)
{
    lmi_input inputs[LMI_MAX_INPUTS];
    const lmi_formula *f = &task->formula;
    const lmi_lines lines = lmi_lines_of(task->over, f->rows, f->cols, task->count);
    const size_t bytes = (size_t)(lines.count / task->count) * sizeof(double);
    if (!lmi_stays_on_chip(task->over, lines) && uses_a_result_along_its_line(task))
        return lmi_fail(LM_ERR_DEVICE, "a cascade's lines do not stay on the chip");
    char *results = take(bytes * LMI_MOST_REDUCTIONS);
    lm_status status = results ? LM_OK : lmi_fail(LM_ERR_MEMORY, "no memory for a cascade");
    for (int64_t l = task->count - 1; l >= 0 && !status; l--) {
        const lmi_formula layer = f->layers ? lmi_formula_for_layer(*f, l, inputs) : *f;
        status = run_layer_of_cascade(task->over, &layer, results, bytes);
    }
    free(results);
    return status;
}

/* The epilogue of a stack only stores, so this computes straight into where it would. */
static lm_status run_into_epilogue(lmi_task task)
{
    const lmi_input *stored = task.epilogue.inputs;
    if (task.epilogue.length != 2 || !task.epilogue.layers)
        return lmi_fail(LM_ERR_DEVICE, "a stack's epilogue does more than store");
    task.out = (lmi_array){(void *)stored->data, stored->di, stored->dj, task.out.type};
    task.layers[0] = task.epilogue.layers[0];
    task.epilogue.length = 0;
    return compute(task);
}

static void copy_elements(lmi_array to, lmi_rectangle r, const void *from, int64_t di, int64_t dj)
{
    const int64_t size = (int64_t)lmi_type_size(to.type);
    for (int j = 0; j < r.cols; j++)
        for (int i = 0; i < r.rows; i++)
            memcpy((char *)to.data + (r.row + i + (r.col + j) * to.dj) * size,
                   (const char *)from + (i * di + j * dj) * size, (size_t)size);
}

static char *element_of(lmi_array a, int row, int col)
{
    return (char *)a.data + (row + col * a.dj) * (int64_t)lmi_type_size(a.type);
}

/* As the statements that it stands for, one after another. */
static lm_status run_bordered(const lmi_task *task)
{
    const lmi_border *b = task->border;
    const lmi_array out = task->out;
    copy_elements(out, (lmi_rectangle){0, 0, b->rows, b->cols}, b->old, 1, b->old_stride);
    const lm_status status = compute_map(
        task->formula, (lmi_array){element_of(out, b->body.row, b->body.col), 1, out.dj, out.type});
    for (const lmi_edge *e = b->edges; e < b->edges + b->edge_count; e++) {
        if (e->number_place >= 0)
            copy_elements(out, e->to, &e->number, 0, 0);
        else
            copy_elements(out, e->to, element_of(out, e->to.row + e->down, e->to.col + e->right), 1,
                          out.dj);
    }
    return status;
}

/* The core has compared the headers. Padding crosses too, as it does between real GPUs. */
static lm_status run_exchange(const lmi_task *task)
{
    lmi_errand errand = lmi_errand_of(&task->general);
    errand.has_agreed = true;
    return lmi_run_errand(&errand);
}

static bool has_links;

void fake_gpu_set_links(bool are_there) { has_links = are_there; }

static lm_status make_name(char *name) { return snprintf(name, 8, "fake"), LM_OK; }
static lm_status connect_to(const char *name)
{
    return strcmp(name, "fake") ? LM_ERR_CLUSTER : LM_OK;
}
static void disconnect(void) {}

static const lmi_links *links(void)
{
    static const lmi_links fake = {make_name, connect_to, disconnect, disconnect};
    return has_links ? &fake : NULL;
}

static lm_status set_draws(lm_rng_state *state, lmi_draws draws)
{
    *state =
        draws.adds ? (lm_rng_state){state->seed, state->stream + draws.state.stream} : draws.state;
    return LM_OK;
}

static lm_status do_task(const lmi_task *task)
{
    finish_copies(queued);
    if (task->kind == LMI_DRAWS)
        return set_draws(task->out.data, task->draws);
    if (lmi_is_exchange_task(task))
        return run_exchange(task);
    if (task->kind == LMI_BORDERED)
        return run_bordered(task);
    if (task->kind == LMI_CASCADE)
        return run_cascade(task);
    if (task->epilogue.length)
        return task->count > 1 ? run_into_epilogue(*task) : run_with_epilogue(*task);
    if (task->kind == LMI_MAP && task->formula.code[task->formula.length - 1].op == LMI_OP_STORE)
        return run_stores_of_layers(task);
    return compute(*task);
}

static lm_status carry_out(const lmi_task *task)
{
    FAIL_IF_BROKEN();
    is_computing = true;
    const lm_status status = do_task(task);
    is_computing = false;
    return status;
}

static lm_status run(const lmi_task *task)
{
    const bool is_prepared = task >= prepared && task < prepared + prepared_count;
    return is_prepared ? carry_out(task) : lmi_fail(LM_ERR_DEVICE, "a task was not prepared");
}

static lm_status finish(bool always_wait)
{
    const lm_status status = fault.status;
    if (always_wait) {
        FAIL_IF_BROKEN();
        finish_copies(queued);
    }
    fault.status = LM_OK;
    return status ? lmi_fail(status, "%s", fault.message) : LM_OK;
}

typedef struct {
    lmi_instruction code[LMI_MAX_CODE];
    lmi_input inputs[LMI_MAX_INPUTS];
    lmi_layering layers[LMI_MAX_INPUTS];
    lmi_number numbers[LMI_MAX_NUMBERS];
} frozen_formula;

typedef struct {
    lmi_task task;
    frozen_formula formula, epilogue;
    lmi_border border;
    int follows; /* the task before it in its lane, or -1 */
    bool has_run;
} frozen_task;

struct lmi_gpu_graph {
    int count;
    frozen_task tasks[];
};

static void freeze(lmi_formula *f, frozen_formula *frozen)
{
    for (int n = 0; n < f->number_count; n++)
        frozen->numbers[n] = f->numbers[n];
    f->numbers = frozen->numbers;
    if (f->layers)
        f->layers = memcpy(frozen->layers, f->layers, (size_t)f->input_count * sizeof *f->layers);
    f->code = memcpy(frozen->code, f->code, (size_t)f->length * sizeof *f->code);
    f->inputs = memcpy(frozen->inputs, f->inputs, (size_t)f->input_count * sizeof *f->inputs);
}

static void freeze_task(frozen_task *frozen, const lmi_task *task)
{
    frozen->task = *task;
    if (lmi_has_formula(task->kind))
        freeze(&frozen->task.formula, &frozen->formula);
    if (task->kind == LMI_BORDERED)
        frozen->task.border = memcpy(&frozen->border, task->border, sizeof frozen->border);
    if (task->epilogue.length)
        freeze(&frozen->task.epilogue, &frozen->epilogue);
}

static lm_status build_graph(const lmi_task *tasks, int count, lmi_gpu_graph **graph)
{
    int tails[LMI_LANES];
    for (int t = 0; t < count; t++)
        if (tasks[t].kind == LMI_CALL && lmi_factorises(tasks[t].call.how.kind))
            return lmi_fail(LM_ERR_DEVICE, "cuSOLVER may not be captured");
    if (!(*graph = malloc(sizeof **graph + (size_t)count * sizeof(frozen_task))))
        return lmi_fail(LM_ERR_MEMORY, "no memory for a graph");
    memset(tails, -1, sizeof tails);
    (*graph)->count = count;
    for (int t = 0; t < count; t++) {
        frozen_task *frozen = &(*graph)->tasks[t];
        freeze_task(frozen, &tasks[t]);
        frozen->follows = tails[tasks[t].lane];
        tails[tasks[t].lane] = t;
    }
    return LM_OK;
}

/* What has no epilogue and could have one stands for a library's work, as do calls. */
static bool patch_graph(lmi_gpu_graph *graph, int index, lmi_task *task)
{
    frozen_task *frozen = &graph->tasks[index];
    if (task->kind == LMI_CALL || lmi_is_exchange_task(task) ||
        (task->kind == LMI_PRODUCT && !task->epilogue.length))
        return false;
    task->lane = frozen->task.lane;
    memcpy(task->after, frozen->task.after, sizeof task->after);
    freeze_task(frozen, task);
    return true;
}

static bool is_ready(const lmi_gpu_graph *graph, const frozen_task *frozen)
{
    for (int lane = 0; lane < LMI_LANES; lane++) {
        const int first = lane == frozen->task.lane ? frozen->follows : frozen->task.after[lane];
        if (first >= 0 && !graph->tasks[first].has_run)
            return false;
    }
    return !frozen->has_run;
}

static lm_status run_graph(lmi_gpu_graph *graph)
{
    lm_status status = LM_OK;
    for (int t = 0; t < graph->count; t++)
        graph->tasks[t].has_run = false;
    for (int left = graph->count; left > 0 && !status; left--) {
        frozen_task *latest = &graph->tasks[graph->count - 1];
        while (!is_ready(graph, latest))
            latest--;
        latest->has_run = true;
        status = carry_out(&latest->task);
    }
    return status;
}

static void free_graph(lmi_gpu_graph *graph) { free(graph); }

static lm_status check_address(const void *gpu) { return (void)gpu, LM_OK; }
static void *stream(void) { return queue; }
static const char *name(void) { return "a fake GPU"; }

void fake_gpu_install(void)
{
    static const lmi_gpu fake = {.allocator = {take, give_back, CAPACITY, ALIGNMENT},
                                 .link = {pin, queue_copy, queue_fill, mark, wait_for},
                                 .workspace_bytes = workspace_bytes,
                                 .takes_epilogue = takes_epilogue,
                                 .prepare = prepare,
                                 .run = run,
                                 .finish = finish,
                                 .build_graph = build_graph,
                                 .patch_graph = patch_graph,
                                 .run_graph = run_graph,
                                 .free_graph = free_graph,
                                 .check_address = check_address,
                                 .links = links,
                                 .stream = stream,
                                 .name = name};
    lmi_use_gpu(&fake);
}
