#include "matrix/run/gpu_graph.h"

#include "matrix/base/runtime.h"
#include "matrix/base/sync.h"
#include "matrix/run/bind.h"
#include "matrix/run/exchanges.h"
#include "matrix/run/fuse.h"
#include "matrix/run/lanes.h"
#include "matrix/run/outcome.h"
#include "matrix/run/run.h"
#include "matrix/run/versions.h"

/* A graph costs about as much to build as this many runs save. After a few that did not last so
 * long, the next must wait, and twice as long each time. */
enum { RUNS_THAT_PAY = 16, SHORT_LIVES_ALLOWED = 3, MOST_SHORT_LIVES = 12 };

static char *address_of(const lmi_buffer *buffer) { return buffer->copies[LM_GPU].data; }

static lm_rng_state *draws_of(const lmi_graph_runner *runner)
{
    return (lm_rng_state *)address_of(&runner->draws);
}

static void drop_graph(lmi_graph_runner *runner)
{
    if (!runner->graph)
        return;
    if (lmi_runtime.gpu)
        lmi_runtime.gpu->free_graph(runner->graph);
    runner->graph = NULL;
    runner->short_lives = runner->runs >= RUNS_THAT_PAY
                              ? 0
                              : runner->short_lives + (runner->short_lives < MOST_SHORT_LIVES);
    runner->runs = 0;
}

/* ---- The plan's matrices -------------------------------------------------------------------- */

static lmi_graph_matrix *list_matrix(lmi_graph_runner *runner, lmi_storage *storage)
{
    const int at = storage->listed_at;
    if (at < runner->matrices.count && runner->matrices.items[at].storage == storage)
        return &runner->matrices.items[at];
    storage->listed_at = runner->matrices.count++;
    runner->matrices.items[storage->listed_at] = (lmi_graph_matrix){.storage = storage};
    runner->is_possible &= !storage->buffer.is_wrapped || storage->buffer.home == LM_GPU;
    return &runner->matrices.items[storage->listed_at];
}

static void list_matrices_of(lmi_graph_runner *runner, const lmi_step *step)
{
    lmi_operand *operands = lmi_operands_of(&runner->plan, step);
    for (lmi_operand *o = operands; o < operands + step->operands.count; o++) {
        if (!o->storage)
            continue;
        lmi_graph_matrix *matrix = list_matrix(runner, o->storage);
        o->index = o->storage->listed_at;
        matrix->keeps_values |=
            !matrix->is_written &&
            (o->access != LM_WRITE || !lmi_window_covers(&o->window, &o->storage->buffer));
    }
    for (const lmi_operand *o = operands; o < operands + step->operands.count; o++)
        if (o->storage && o->access & LM_WRITE)
            runner->matrices.items[o->index].is_written = true;
}

lm_status lmi_adopt_plan(lmi_graph_runner *runner)
{
    lmi_plan *plan = &runner->plan;
    drop_graph(runner);
    runner->matrices.count = 0;
    runner->is_possible = plan->steps.count > 0;
    for (int s = 0; s < plan->steps.count; s++) {
        const lmi_step *step = &plan->steps.items[s];
        if (!LMI_MAKE_ROOM(runner->matrices, step->operands.count))
            return lmi_out_of_host_memory();
        list_matrices_of(runner, step);
        runner->is_possible &= !lmi_is_factorisation(step);
    }
    lm_status status;
    if ((status = lmi_join_borders(plan)) ||
        (status = lmi_skip_copies(plan, runner->matrices.count)))
        return status;
    plan->has_homes = true;
    runner->draws.extent =
        (lmi_extent){1, runner->keeps_no_memory ? 0 : plan->generators.count, sizeof(lm_rng_state)};
    return lmi_make_room_to_bind(plan) ? LM_OK : lmi_out_of_host_memory();
}

static void count_holds(lmi_graph_runner *runner, int change)
{
    for (int m = 0; m < runner->matrices.count; m++)
        runner->matrices.items[m].storage->buffer.holds += change;
    runner->homes.memory.holds += change;
    runner->draws.holds += change;
}

/* This fails before anything is moved to the host in vain. */
static bool reserve_matrices(lmi_graph_runner *runner)
{
    const lmi_graph_matrix *all = runner->matrices.items, *end = all + runner->matrices.count;
    const lmi_pool *pool = &lmi_memory.pools[LM_GPU];
    size_t bytes = 0;
    for (const lmi_graph_matrix *m = all; m < end; m++)
        if (!m->storage->buffer.is_wrapped)
            bytes += lmi_pool_rounded(pool, lmi_buffer_bytes(&m->storage->buffer, LM_GPU));
    bool fits = lmi_pool_could_hold(pool, bytes);
    for (const lmi_graph_matrix *m = all; m < end && fits; m++)
        fits = lmi_buffer_reserve(&m->storage->buffer, LM_GPU);
    runner->has_draws &= draws_of(runner) != NULL; /* it may have had to make way */
    return fits && lmi_buffer_reserve(&runner->draws, LM_GPU);
}

/* Points operands at their matrices, and marks the steps whose addresses have changed. */
static void follow_moves(lmi_graph_runner *runner)
{
    lmi_plan *plan = &runner->plan;
    const bool homes_moved = runner->homes_address != address_of(&runner->homes.memory);
    for (lmi_step *step = plan->steps.items; step < plan->steps.items + plan->steps.count; step++) {
        lmi_operand *operands = lmi_operands_of(plan, step);
        for (lmi_operand *o = operands; o < operands + step->operands.count; o++) {
            if (o->storage) {
                const lmi_graph_matrix *matrix = &runner->matrices.items[o->index];
                o->storage = matrix->storage;
                step->has_new_arguments |= matrix->address != address_of(&o->storage->buffer);
            } else {
                step->has_new_arguments |= o->role == LMI_ROLE_DRAW
                                               ? runner->keeps_no_memory
                                               : homes_moved && lmi_has_memory(o);
            }
        }
    }
}

static bool is_up_to_date(const lmi_graph_runner *runner)
{
    for (int m = 0; m < runner->matrices.count; m++)
        if (runner->matrices.items[m].address !=
            address_of(&runner->matrices.items[m].storage->buffer))
            return false;
    return !runner->has_new_arguments &&
           runner->homes_address == address_of(&runner->homes.memory) &&
           !(runner->keeps_no_memory && runner->plan.generators.count);
}

static void note_addresses(lmi_graph_runner *runner)
{
    for (int m = 0; m < runner->matrices.count; m++)
        runner->matrices.items[m].address = address_of(&runner->matrices.items[m].storage->buffer);
    for (int s = 0; s < runner->plan.steps.count; s++)
        runner->plan.steps.items[s].has_new_arguments = false;
    runner->homes_address = address_of(&runner->homes.memory);
    runner->draws_address = address_of(&runner->draws);
    runner->has_new_arguments = false;
}

/* ---- Building and patching ------------------------------------------------------------------ */

static lmi_task draws_task(const lmi_graph_runner *runner, int generator, lmi_draws draws)
{
    return (lmi_task){.kind = LMI_DRAWS, .out.data = &draws_of(runner)[generator], .draws = draws};
}

/* Groups decide the temporaries' lifetimes, so the steps are bound once to be grouped, and again
 * when there are homes. */
static lm_status make_tasks(lmi_graph_runner *runner)
{
    lmi_plan *plan = &runner->plan;
    const lm_rng_state *draws = draws_of(runner);
    lm_status status = lmi_size_scratch(plan, LM_GPU);
    for (int t = 0; t < plan->temporaries.count; t++)
        plan->temporaries.items[t].home = 0;
    lmi_move_in(plan, &runner->homes);
    if (status || (status = lmi_group_steps(plan, (lmi_span){0, plan->steps.count}, draws)) ||
        (status = lmi_assign_homes(plan, &runner->homes)) ||
        (status = lmi_reserve(&runner->homes.memory, LM_GPU)))
        return status;
    lmi_move_in(plan, &runner->homes);
    for (int s = 0; s < plan->steps.count; s++)
        lmi_bind(plan, s, LM_GPU, draws);
    lmi_make_tasks(plan, draws);
    return LM_OK;
}

static lm_status hand_over(lmi_graph_runner *runner, int count)
{
    const lmi_task *tasks = runner->plan.tasks.items;
    const lm_status status = lmi_runtime.gpu->prepare(tasks, count);
    return status ? status : lmi_runtime.gpu->build_graph(tasks, count, &runner->graph);
}

static lm_status build(lmi_graph_runner *runner)
{
    lmi_plan *plan = &runner->plan;
    lm_status status = make_tasks(runner);
    if (status)
        return status;
    int count = plan->groups.count;
    runner->checks_data = false;
    for (int t = 0; t < count; t++)
        runner->checks_data |= lmi_checks_data(&plan->tasks.items[t]);
    for (int g = 0; g < runner->draws.extent.cols; g++)
        plan->tasks.items[count++] = draws_task(
            runner, g,
            (lmi_draws){.state.stream = plan->generators.items[g].streams_taken, .adds = true});
    lmi_schedule(plan, count);
    if (lmi_runtime.is_flushing && lmi_runtime.gpu->would_stall &&
        lmi_runtime.gpu->would_stall(plan->tasks.items, count))
        return LM_OK;
    while (lmi_may_retry(status = hand_over(runner, count)))
        continue;
    runner->mode = lmi_runtime.matmul_mode;
    runner->scratch_moves = lmi_runtime.scratch_moves;
    runner->runs = 0;
    lmi_runtime.graph_builds += !status;
    return status;
}

static bool patch_group(lmi_graph_runner *runner, int index)
{
    lmi_plan *plan = &runner->plan;
    const lmi_group *group = &plan->groups.items[index];
    bool has_changed = false;
    for (int m = 0; m < group->count; m++)
        has_changed |= plan->steps.items[group->members[m].step].has_new_arguments;
    if (!has_changed)
        return true;
    for (int m = 0; m < group->count; m++)
        lmi_bind(plan, group->members[m].step, LM_GPU, draws_of(runner));
    lmi_forget_merged(plan);
    lmi_task task = lmi_task_of_group(plan, group, draws_of(runner));
    return lmi_runtime.gpu->patch_graph(runner->graph, index, &task);
}

static bool patch(lmi_graph_runner *runner)
{
    lmi_move_in(&runner->plan, &runner->homes);
    for (int g = 0; g < runner->plan.groups.count; g++)
        if (!patch_group(runner, g))
            return false;
    return true;
}

static bool may_build(lmi_graph_runner *runner)
{
    return runner->short_lives < SHORT_LIVES_ALLOWED || ++runner->runs > 1 << runner->short_lives;
}

/* Leaves no graph if there is to be none for this run. */
static lm_status make_ready(lmi_graph_runner *runner)
{
    if (runner->mode != lmi_runtime.matmul_mode ||
        runner->scratch_moves != lmi_runtime.scratch_moves ||
        runner->draws_address != address_of(&runner->draws))
        drop_graph(runner);
    lm_status status = runner->graph ? lmi_reserve(&runner->homes.memory, LM_GPU) : LM_OK;
    if (status || (runner->graph && is_up_to_date(runner)))
        return status;
    follow_moves(runner);
    if (runner->graph && !patch(runner))
        drop_graph(runner);
    lmi_release_temporaries(&runner->plan);
    if (!runner->graph && may_build(runner))
        status = build(runner);
    lmi_release_temporaries(&runner->plan);
    note_addresses(runner);
    return status;
}

/* ---- Running -------------------------------------------------------------------------------- */

/* The graph moves its generators on by itself, so this is only for those that others have used. */
static lm_status set_draws(const lmi_graph_runner *runner)
{
    lm_status status = LM_OK;
    for (int g = 0; g < runner->draws.extent.cols && !status; g++) {
        const lmi_generator_use *use = &runner->plan.generators.items[g];
        if (runner->has_draws && use->on_gpu.seed == use->start.seed &&
            use->on_gpu.stream == use->start.stream)
            continue;
        const lmi_task task = draws_task(runner, g, (lmi_draws){.state = use->start});
        if (!(status = lmi_runtime.gpu->prepare(&task, 1)))
            status = lmi_runtime.gpu->run(&task);
    }
    return status;
}

static lm_status launch(lmi_graph_runner *runner)
{
    const lmi_plan *plan = &runner->plan;
    const lmi_graph_matrix *all = runner->matrices.items, *end = all + runner->matrices.count;
    lm_status status = runner->checks_data ? lmi_claim_faults() : LM_OK;
    if (!status)
        status = set_draws(runner);
    runner->has_draws = false;
    for (const lmi_graph_matrix *m = all; m < end && !status; m++)
        status = m->keeps_values ? lmi_buffer_refresh(&m->storage->buffer, LM_GPU) : LM_OK;
    if (!status && plan->exchange_count)
        status = lmi_agree_on_exchanges(plan);
    if (status || (status = lmi_runtime.gpu->run_graph(runner->graph)))
        return status;
    for (const lmi_graph_matrix *m = all; m < end && !status; m++)
        status = m->is_written ? lmi_buffer_wrote(&m->storage->buffer, LM_GPU) : LM_OK;
    for (int g = 0; g < plan->generators.count; g++) {
        lmi_generator_use *use = &plan->generators.items[g];
        use->on_gpu = (lm_rng_state){use->start.seed, use->start.stream + use->streams_taken};
    }
    runner->has_draws = true;
    runner->runs += runner->runs < RUNS_THAT_PAY;
    lmi_runtime.kernels += (uint64_t)plan->groups.count;
    return status;
}

bool lmi_run_as_graph(lmi_graph_runner *runner, lm_status *status)
{
    if (!runner->is_possible || (runner->plan.exchange_count && !lmi_gpus_are_linked()))
        return false;
    count_holds(runner, 1);
    const bool fits = reserve_matrices(runner) && (*status = make_ready(runner)) != LM_ERR_MEMORY;
    const bool has_run = fits && (*status || runner->graph);
    if (has_run && !*status)
        *status = launch(runner);
    count_holds(runner, -1);
    if (!fits)
        drop_graph(runner);
    if (!runner->graph || runner->keeps_no_memory)
        lmi_buffer_release(&runner->homes.memory);
    return has_run;
}

void lmi_graph_runner_free(lmi_graph_runner *runner)
{
    drop_graph(runner);
    lmi_buffer_release(&runner->draws);
    lmi_buffer_release(&runner->homes.memory);
    lmi_plan_free(&runner->plan);
    free(runner->homes.starts.items);
    free(runner->matrices.items);
    *runner = (lmi_graph_runner){0};
}
