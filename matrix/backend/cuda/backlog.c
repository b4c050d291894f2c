/* Work is put off only where nobody can tell: while one thread uses the library, nobody else has
 * a hold on the GPU's memory or stream, and there is ample room to load kernels. If memory then
 * runs out, the next call tries again. After any other failure the GPU is lost, as after a fault.
 */
#include "matrix/backend/cuda/backlog.h"

#include "matrix/base/error.h"
#include "matrix/base/list.h"
#include "matrix/base/runtime.h"

enum { MOST_ENTRIES = 8192, AMPLE_BYTES = 512 << 20 };

/* Tasks, followed by all that they point to on the host. */
typedef struct {
    int count;
    lmi_task at[];
} task_copies;

typedef struct {
    lmi_gpu_graph *built; /* NULL while that is in the backlog */
    bool checks_data;
} graph;

typedef struct {
    enum { RUN, BUILD_GRAPH, RUN_GRAPH, FREE_GRAPH, UPLOAD, FILL, GIVE_BACK } kind;
    task_copies *tasks;
    graph *graph;
    lmi_runs runs;
    uint8_t byte;
} entry;

static const lmi_gpu *inner;
static lmi_backlog_needs needs;

static struct {
    LMI_LIST(entry) entries;
    int done;
    bool is_unready; /* the tasks that were prepared last have only been begun */
    bool checks_data, is_lent;
    bool has_failed;
    char message[LMI_MESSAGE_SIZE];
} backlog;

/* ---- Copying tasks -------------------------------------------------------------------------- */

/* Puts a copy at `room` + *used, unless there is no room yet and this only measures. */
static const void *put(char *room, size_t *used, const void *items, int count, size_t size)
{
    const size_t start = *used, bytes = items ? (size_t)count * size : 0;
    *used += (bytes + sizeof(int64_t) - 1) / sizeof(int64_t) * sizeof(int64_t);
    return room && items ? memcpy(room + start, items, bytes) : items;
}

static void put_formula(char *room, size_t *used, lmi_formula *f)
{
    f->code = put(room, used, f->code, f->length, sizeof *f->code);
    f->inputs = put(room, used, f->inputs, f->input_count, sizeof *f->inputs);
    f->numbers = put(room, used, f->numbers, f->number_count, sizeof *f->numbers);
    f->layers = put(room, used, f->layers, f->input_count, sizeof *f->layers);
}

static lmi_task put_task(char *room, size_t *used, lmi_task task)
{
    if (lmi_has_formula(task.kind))
        put_formula(room, used, &task.formula);
    if (task.kind == LMI_BORDERED)
        task.border = put(room, used, task.border, 1, sizeof *task.border);
    if (task.epilogue.length)
        put_formula(room, used, &task.epilogue);
    return task;
}

/* NULL if there is no memory. */
static task_copies *copy_tasks(const lmi_task *tasks, int count)
{
    size_t used = sizeof(task_copies) + (size_t)count * sizeof *tasks, all = used;
    for (int t = 0; t < count; t++)
        put_task(NULL, &all, tasks[t]);
    task_copies *made = malloc(all);
    if (!made)
        return NULL;
    made->count = count;
    for (int t = 0; t < count; t++)
        made->at[t] = put_task((char *)made, &used, tasks[t]);
    return made;
}

/* ---- Catching up ---------------------------------------------------------------------------- */

/* This part may be tried again. */
static lm_status make_ready(const entry *e)
{
    if (e->kind != RUN && e->kind != BUILD_GRAPH)
        return LM_OK;
    const lm_status status = inner->prepare(e->tasks->at, e->tasks->count);
    if (status || e->kind != BUILD_GRAPH)
        return status;
    return inner->build_graph(e->tasks->at, e->tasks->count, &e->graph->built);
}

static void free_now(graph *g)
{
    if (g->built)
        inner->free_graph(g->built);
    free(g);
}

static lm_status carry_out(const entry *e)
{
    switch (e->kind) {
    case RUN:
        return inner->run(e->tasks->at);
    case RUN_GRAPH:
        return inner->run_graph(e->graph->built);
    case UPLOAD:
        return inner->link.queue_copy(e->runs, LM_GPU);
    case FILL:
        return inner->link.queue_fill(e->runs, e->byte);
    default:
        return LM_OK;
    }
}

static void retire(const entry *e)
{
    if (e->kind == FREE_GRAPH)
        free_now(e->graph);
    if (e->kind == GIVE_BACK)
        inner->allocator.give_back(e->runs.gpu);
    free(e->tasks);
}

/* Returns an error if it has stopped for want of memory, with the rest left for another try. */
static lm_status work_off(void)
{
    for (; backlog.done < backlog.entries.count; backlog.done++) {
        const entry *e = &backlog.entries.items[backlog.done];
        const lm_status status = backlog.has_failed ? LM_OK : make_ready(e);
        if (status == LM_ERR_MEMORY)
            return status;
        if (!backlog.has_failed && (status || carry_out(e))) {
            backlog.has_failed = true;
            snprintf(backlog.message, sizeof backlog.message, "%s", lmi_recorded_message());
        }
        retire(e);
    }
    free(backlog.entries.items);
    memset(&backlog.entries, 0, sizeof backlog.entries);
    backlog.done = 0;
    backlog.checks_data = false;
    return LM_OK;
}

/* Its caller may be in the middle of anything, so as in a flush the lock is kept. */
static lm_status catch_up(void)
{
    lm_status status = LM_OK;
    if (backlog.entries.count) {
        const bool was_flushing = lmi_runtime.is_flushing;
        lmi_runtime.is_flushing = true;
        status = work_off();
        lmi_runtime.is_flushing = was_flushing;
    }
    if (backlog.has_failed)
        return lmi_fail(LM_ERR_DEVICE, "an earlier statement did not run: %s", backlog.message);
    return status;
}

/* False if there is no room for the entry. It takes over the entry's tasks in either case. */
static bool put_off(entry e)
{
    const bool is_whole = e.tasks || (e.kind != RUN && e.kind != BUILD_GRAPH);
    const bool is_full =
        backlog.entries.count >= MOST_ENTRIES && e.kind != FREE_GRAPH && e.kind != GIVE_BACK;
    if (!is_whole || is_full || backlog.has_failed || !LMI_MAKE_ROOM(backlog.entries, 1)) {
        free(e.tasks);
        return false;
    }
    backlog.entries.items[backlog.entries.count++] = e;
    return true;
}

/* ---- Tasks ---------------------------------------------------------------------------------- */

static bool is_behind(void) { return backlog.entries.count > 0; }
static bool has_room_for(size_t bytes) { return needs.free_bytes() >= bytes + AMPLE_BYTES; }

/* A call into cuSOLVER may refuse its sizes, which its own statement must tell. */
static bool may_wait(const lmi_task *tasks, int count)
{
    for (int t = 0; t < count; t++)
        if (tasks[t].kind == LMI_CALL)
            return false;
    return !backlog.is_lent && !backlog.has_failed && !lmi_lock_is_shared();
}

static lm_status prepare_now(const lmi_task *tasks, int count)
{
    const lm_status status = catch_up();
    return status ? status : inner->prepare(tasks, count);
}

static lm_status prepare(const lmi_task *tasks, int count)
{
    bool is_pending = false;
    lm_status status = is_behind() && !needs.is_compiling() ? catch_up() : LM_OK;
    backlog.is_unready = false;
    if (status || !may_wait(tasks, count))
        return status ? status : prepare_now(tasks, count);
    if ((status = needs.begin(tasks, count, &is_pending)))
        return status;
    if (is_pending && !is_behind() && !has_room_for(0))
        return prepare_now(tasks, count);
    backlog.is_unready = is_pending || is_behind();
    return LM_OK;
}

static lm_status run(const lmi_task *task)
{
    if (!backlog.is_unready)
        return inner->run(task);
    if (put_off((entry){RUN, .tasks = copy_tasks(task, 1)})) {
        backlog.checks_data |= lmi_checks_data(task);
        return LM_OK;
    }
    const lm_status status = prepare_now(task, 1);
    return status ? status : inner->run(task);
}

static bool would_stall(const lmi_task *tasks, int count)
{
    bool is_pending = false;
    return lmi_lock_is_shared() && !needs.begin(tasks, count, &is_pending) && is_pending;
}

static lm_status finish(bool always_wait)
{
    const lm_status status = always_wait || backlog.checks_data ? catch_up() : LM_OK;
    return status ? status : inner->finish(always_wait);
}

/* ---- Graphs --------------------------------------------------------------------------------- */

static lm_status build_graph(const lmi_task *tasks, int count, lmi_gpu_graph **handle)
{
    graph *made = calloc(1, sizeof *made);
    lm_status status = made ? LM_OK : lmi_out_of_host_memory();
    for (int t = 0; made && t < count; t++)
        made->checks_data |= lmi_checks_data(&tasks[t]);
    if (!status && !(backlog.is_unready &&
                     put_off((entry){BUILD_GRAPH, copy_tasks(tasks, count), .graph = made}))) {
        status = backlog.is_unready ? prepare_now(tasks, count) : LM_OK;
        status = status ? status : inner->build_graph(tasks, count, &made->built);
    }
    if (status)
        free(made);
    *handle = status ? NULL : (lmi_gpu_graph *)made;
    return status;
}

static bool patch_graph(lmi_gpu_graph *handle, int index, lmi_task *task)
{
    const graph *g = (graph *)handle;
    return !catch_up() && inner->patch_graph(g->built, index, task);
}

/* One that is built has the addresses of the back end's scratch, which later tasks may move. */
static lm_status run_graph(lmi_gpu_graph *handle)
{
    graph *g = (graph *)handle;
    if (!g->built && put_off((entry){RUN_GRAPH, .graph = g})) {
        backlog.checks_data |= g->checks_data;
        return LM_OK;
    }
    const lm_status status = catch_up();
    return status ? status : inner->run_graph(g->built);
}

static void free_graph(lmi_gpu_graph *handle)
{
    graph *g = (graph *)handle;
    if (!is_behind() || (!put_off((entry){FREE_GRAPH, .graph = g}) && !catch_up()))
        free_now(g);
}

/* ---- Memory --------------------------------------------------------------------------------- */

static void *take(size_t bytes)
{
    if (is_behind() && !has_room_for(bytes))
        catch_up();
    return inner->allocator.take(bytes);
}

static void give_back(void *data)
{
    catch_up();
    if (is_behind())
        put_off((entry){GIVE_BACK, .runs.gpu = data});
    else
        inner->allocator.give_back(data);
}

/* What is staged stays so until a marker has passed. */
static lm_status queue_copy(lmi_runs runs, lm_device to)
{
    if (to == LM_GPU && is_behind() && put_off((entry){UPLOAD, .runs = runs}))
        return LM_OK;
    const lm_status status = catch_up();
    return status ? status : inner->link.queue_copy(runs, to);
}

static lm_status queue_fill(lmi_runs runs, uint8_t byte)
{
    if (is_behind() && put_off((entry){FILL, .runs = runs, .byte = byte}))
        return LM_OK;
    const lm_status status = catch_up();
    return status ? status : inner->link.queue_fill(runs, byte);
}

static lm_status mark(int marker)
{
    const lm_status status = catch_up();
    return status ? status : inner->link.mark(marker);
}

static lm_status check_address(const void *gpu)
{
    backlog.is_lent = true;
    const lm_status status = catch_up();
    return status ? status : inner->check_address(gpu);
}

static void *stream(void)
{
    backlog.is_lent = true;
    catch_up();
    return inner->stream();
}

/* Other processes will wait for this one's exchanges. */
static const lmi_links *links(void)
{
    backlog.is_lent = true;
    return inner->links();
}

const lmi_gpu *lmi_with_backlog(const lmi_gpu *gpu, lmi_backlog_needs needed)
{
    static lmi_gpu outer;
    outer = *(inner = gpu);
    needs = needed;
    backlog.is_lent = backlog.has_failed = false;
    outer.allocator.take = take;
    outer.allocator.give_back = give_back;
    outer.link.queue_copy = queue_copy;
    outer.link.queue_fill = queue_fill;
    outer.link.mark = mark;
    outer.prepare = prepare;
    outer.run = run;
    outer.would_stall = would_stall;
    outer.finish = finish;
    outer.build_graph = build_graph;
    outer.patch_graph = patch_graph;
    outer.run_graph = run_graph;
    outer.free_graph = free_graph;
    outer.check_address = check_address;
    outer.stream = stream;
    outer.links = links;
    return &outer;
}
