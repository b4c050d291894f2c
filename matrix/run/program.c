/* Recording and replaying. A program is the graphs of its statements. Its plan is made from
 * those, and its GPU graph from the plan. */
#include "matrix/run/program.h"

#include "matrix/base/device.h"
#include "matrix/base/error.h"
#include "matrix/base/handle.h"
#include "matrix/base/recording.h"
#include "matrix/base/runtime.h"
#include "matrix/base/thread.h"
#include "matrix/plan/plan_cache.h"
#include "matrix/run/gpu_graph.h"
#include "matrix/run/run.h"

typedef LMI_LIST(lmi_kept_graph *) statement_list;

typedef struct {
    statement_list statements;
    lmi_plan plan;
    lmi_graph_runner runner; /* its plan is empty until a GPU replays the program */
    bool is_running;
} program;

static _Thread_local struct {
    statement_list statements;
    uint64_t reports_at_begin;
    lmi_cleanup cleanup;
} recorded;

static void release_statements(statement_list *list)
{
    for (int s = 0; s < list->count; s++)
        lmi_release_graph(list->items[s]);
    free(list->items);
    *list = (statement_list){0};
}

static void free_recorded(void)
{
    lmi_lock();
    release_statements(&recorded.statements);
    lmi_unlock();
    lmi_is_recording = false;
}

static bool make_room_to_record(int count)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    return LMI_MAKE_ROOM(recorded.statements, count);
}

lm_status lmi_record_statement(const lmi_graph *graph)
{
    lmi_kept_graph *kept = make_room_to_record(1) ? lmi_keep_graph(graph) : NULL;
    if (!kept)
        return lmi_out_of_host_memory();
    recorded.statements.items[recorded.statements.count++] = kept;
    return LM_OK;
}

static lm_status record_again(const statement_list *statements)
{
    if (!make_room_to_record(statements->count))
        return lmi_out_of_host_memory();
    for (int s = 0; s < statements->count; s++) {
        statements->items[s]->owners++;
        recorded.statements.items[recorded.statements.count++] = statements->items[s];
    }
    return LM_OK;
}

lm_status lm_record_begin(void)
{
    if (lmi_report(__func__, lmi_refuse_while_recording()))
        return LM_ERR_RECORDING;
    lmi_at_thread_end(&recorded.cleanup, free_recorded);
    lmi_is_recording = true;
    recorded.reports_at_begin = lmi_report_count();
    return LM_OK;
}

bool lm_is_recording(void) { return lmi_is_recording; }

static lm_status make_program(uint64_t *handle)
{
    lmi_plan all = {0}, *one;
    lm_status status = LM_OK;
    for (int s = 0; s < recorded.statements.count && !status; s++)
        if (!(status = lmi_recall_plan(&recorded.statements.items[s]->graph, &one)))
            status = lmi_plan_append(&all, one);
    program *made = status ? NULL : lmi_object_new(LMI_PROGRAM, sizeof *made, handle);
    if (!made) {
        lmi_plan_free(&all);
        return status ? status : LM_ERR_MEMORY;
    }
    made->plan = all;
    made->statements = recorded.statements;
    recorded.statements = (statement_list){0};
    return LM_OK;
}

lm_program *lm_record_end(void)
{
    uint64_t handle = 0;
    if (!lmi_is_recording) {
        lmi_report(__func__, lmi_fail(LM_ERR_RECORDING, "this thread is not recording"));
        return NULL;
    }
    lmi_is_recording = false;
    lmi_lock();
    const lm_status status =
        recorded.reports_at_begin == lmi_report_count() ? make_program(&handle) : LM_OK;
    release_statements(&recorded.statements);
    lmi_leave(__func__, status);
    return lmi_pointer_of(handle);
}

static lm_status find_program(const lm_program *pointer, program **found)
{
    if (!(*found = lmi_object(LMI_PROGRAM, (uintptr_t)pointer)))
        return pointer ? lmi_fail(LM_ERR_STALE, "the program was freed")
                       : lmi_fail(LM_ERR_ARGUMENT, "the program is NULL");
    return (*found)->is_running ? lmi_fail(LM_ERR_BUSY, "another thread is replaying the program")
                                : LM_OK;
}

/* False, with nothing run, if the steps must go one at a time. */
static bool replay_as_graph(program *p, lm_status *status)
{
    lmi_plan *own = &p->runner.plan;
    if (!own->steps.count && (lmi_plan_append(own, &p->plan) || lmi_adopt_plan(&p->runner))) {
        lmi_plan_clear(own);
        return false;
    }
    for (int g = 0; g < own->generators.count; g++)
        own->generators.items[g].start =
            p->plan.generators.items[lmi_plan_generator(&p->plan, own->generators.items[g].handle)]
                .start;
    return lmi_run_as_graph(&p->runner, status);
}

static lm_status replay(program *p)
{
    lm_device device;
    lm_status status;
    if ((status = lmi_current_device(&device)))
        return status;
    if (lmi_is_recording)
        return record_again(&p->statements);
    if ((status = lmi_flush()) || (status = lmi_open_plan(&p->plan)))
        return status;
    p->is_running = true;
    if (device != LM_GPU || !replay_as_graph(p, &status))
        status = lmi_run_steps(&p->plan, device);
    p->is_running = false;
    return lmi_close_plan(&p->plan, status);
}

lm_status lm_replay(lm_program *pointer)
{
    program *p;
    lmi_lock();
    const lm_status status = find_program(pointer, &p);
    return lmi_leave(__func__, status ? status : replay(p));
}

void lm_program_free(lm_program *pointer)
{
    program *p;
    if (!pointer)
        return;
    lmi_lock();
    const lm_status status = find_program(pointer, &p);
    if (!status) {
        lmi_graph_runner_free(&p->runner);
        lmi_release_temporaries(&p->plan);
        lmi_plan_free(&p->plan);
        release_statements(&p->statements);
        lmi_object_free((uintptr_t)pointer);
    }
    lmi_leave(__func__, status);
}
