#include "matrix/run/run.h"

#include "matrix/backend/cpu/cpu.h"
#include "matrix/base/error.h"
#include "matrix/base/handle.h"
#include "matrix/base/runtime.h"
#include "matrix/base/sync.h"
#include "matrix/data/rng.h"
#include "matrix/run/bands.h"
#include "matrix/run/bind.h"
#include "matrix/run/exchanges.h"
#include "matrix/run/fuse.h"
#include "matrix/run/outcome.h"
#include "matrix/run/undo.h"
#include "matrix/run/versions.h"

enum { SMALLEST_TRADED = 1 << 14 }; /* elements */

/* ---- Opening and closing -------------------------------------------------------------------- */

static void count_as_using(const lmi_plan *plan, int change)
{
    for (int o = 0; o < plan->operands.count; o++)
        if (plan->operands.items[o].storage)
            plan->operands.items[o].storage->readers_and_writers += change;
}

lm_status lmi_open_plan(lmi_plan *plan)
{
    lm_status status = LM_OK;
    lmi_storage *storage;
    lm_rng_state *state;
    for (int o = 0; o < plan->operands.count && !status; o++) {
        const lmi_operand *operand = &plan->operands.items[o];
        if (operand->storage && !(status = lmi_find_storage(&operand->window, &storage)))
            status = lmi_check_unmapped(storage, (lm_access)operand->access);
    }
    for (int g = 0; g < plan->generators.count && !status; g++)
        status = lmi_find_generator(plan->generators.items[g].handle, &state);
    if (status || (plan->steps.count > 1 && (status = lmi_reserve_working_memory())))
        return status;
    if (!lmi_make_room_to_bind(plan))
        return lmi_out_of_host_memory();

    count_as_using(plan, 1);
    plan->has_had_effect = false;
    for (int g = 0; g < plan->generators.count; g++) {
        lmi_generator_use *use = &plan->generators.items[g];
        lmi_find_generator(use->handle, &state);
        use->start = *state;
        state->stream += use->streams_taken;
    }
    return LM_OK;
}

lm_status lmi_close_plan(lmi_plan *plan, lm_status status)
{
    count_as_using(plan, -1);
    /* What did not run takes no streams, unless another thread has drawn meanwhile. */
    for (int g = 0; status && !plan->has_had_effect && g < plan->generators.count; g++) {
        const lmi_generator_use *use = &plan->generators.items[g];
        lm_rng_state *state = lmi_object(LMI_GENERATOR, use->handle);
        if (state && state->stream == use->start.stream + use->streams_taken)
            state->stream = use->start.stream;
    }
    return status;
}

/* ---- Memory --------------------------------------------------------------------------------- */

static lmi_span operands_of(const lmi_plan *plan, lmi_span steps)
{
    const lmi_span first = plan->steps.items[steps.first].operands;
    const lmi_span last = plan->steps.items[steps.first + steps.count - 1].operands;
    return (lmi_span){first.first, last.first + last.count - first.first};
}

static void let_go(const lmi_plan *plan, lmi_span steps)
{
    const lmi_span span = operands_of(plan, steps);
    for (int o = span.first; o < span.first + span.count; o++)
        if (lmi_has_memory(&plan->operands.items[o]))
            lmi_buffer_of(plan, &plan->operands.items[o])->holds--;
}

/* Returns how many bytes of the GPU that takes. */
static size_t take_hold(const lmi_plan *plan, lmi_span steps, lm_device device)
{
    const lmi_span span = operands_of(plan, steps);
    size_t bytes = 0;
    for (int o = span.first; o < span.first + span.count; o++) {
        if (!lmi_has_memory(&plan->operands.items[o]))
            continue;
        lmi_buffer *buffer = lmi_buffer_of(plan, &plan->operands.items[o]);
        if (!buffer->holds++ && device == LM_GPU && !(buffer->is_wrapped && buffer->home == LM_GPU))
            bytes += lmi_pool_rounded(&lmi_memory.pools[LM_GPU], lmi_buffer_bytes(buffer, LM_GPU));
    }
    return bytes;
}

/* This comes before anything is moved to the host in vain. */
static lm_status check_fit(size_t bytes)
{
    const lmi_pool *pool = &lmi_memory.pools[LM_GPU];
    if (lmi_pool_could_hold(pool, bytes))
        return LM_OK;
    const bool is_limit = pool->limit && bytes > pool->limit;
    return lmi_fail(LM_ERR_MEMORY,
                    "out of GPU memory: the matrices of one step need %zu bytes, and %s %zu", bytes,
                    is_limit ? "the memory limit is" : "the GPU has",
                    is_limit ? pool->limit : pool->system.capacity);
}

/* Gives the operands of some steps memory on `device` and keeps it there, or holds nothing. */
static lm_status hold(const lmi_plan *plan, lmi_span steps, lm_device device)
{
    const lmi_span span = operands_of(plan, steps);
    lm_status status = check_fit(take_hold(plan, steps, device));
    for (int o = span.first; o < span.first + span.count && !status; o++)
        if (lmi_has_memory(&plan->operands.items[o]))
            status = lmi_reserve(lmi_buffer_of(plan, &plan->operands.items[o]), device);
    if (status)
        let_go(plan, steps);
    return status;
}

static lm_status fetch(const lmi_plan *plan, const lmi_operand *operand, lm_device device)
{
    lmi_buffer *buffer = lmi_buffer_of(plan, operand);
    if (buffer->copies[device].is_current ||
        (operand->access == LM_WRITE && lmi_window_covers(&operand->window, buffer)))
        return LM_OK;
    return lmi_buffer_refresh(buffer, device);
}

static bool is_written_by(const lmi_plan *plan, const lmi_operand *operand,
                          const lmi_member *members, int count)
{
    for (int m = 0; m < count; m++)
        if (lmi_buffer_of(plan, lmi_operands_of(plan, &plan->steps.items[members[m].step])) ==
            lmi_buffer_of(plan, operand))
            return true;
    return false;
}

static lm_status fetch_operands(const lmi_plan *plan, const lmi_member *members, int count,
                                lm_device device)
{
    lm_status status =
        plan->overlap ? lmi_reach_steps(plan, (lmi_span){members->step, count}) : LM_OK;
    for (int m = 0; m < count; m++) {
        const lmi_step *step = &plan->steps.items[members[m].step];
        const lmi_operand *operands = lmi_operands_of(plan, step);
        for (const lmi_operand *o = operands; o < operands + step->operands.count && !status; o++)
            if (lmi_has_memory(o) && !is_written_by(plan, o, members, m))
                status = fetch(plan, o, device);
    }
    return status;
}

static lm_status mark_written(lmi_plan *plan, const lmi_step *step, lm_device device)
{
    const lmi_operand *out = lmi_operands_of(plan, step), *end = out + step->operands.count;
    lm_status status = LM_OK;
    plan->has_had_effect |= out->storage != NULL;
    for (; out < end && out->access & LM_WRITE && !status; out++)
        if (lmi_has_memory(out))
            status = lmi_buffer_wrote(lmi_buffer_of(plan, out), device);
    return status;
}

static void release_finished(const lmi_plan *plan, lmi_span steps)
{
    const lmi_span span = operands_of(plan, steps);
    for (int o = span.first; o < span.first + span.count; o++)
        if (plan->operands.items[o].is_last_use)
            lmi_buffer_release(lmi_buffer_of(plan, &plan->operands.items[o]));
}

void lmi_release_temporaries(const lmi_plan *plan)
{
    for (int t = 0; t < plan->temporaries.count; t++)
        lmi_buffer_release(&plan->temporaries.items[t].buffer);
}

/* ---- Tasks ---------------------------------------------------------------------------------- */

static lm_status run_on_cpu(const lmi_task *task)
{
    lmi_unlock();
    const lm_status status = lmi_cpu_run(task);
    lmi_lock();
    return status && !lmi_is_fault(status) ? lmi_out_of_host_memory() : status;
}

static lm_status reserve_blas(const lmi_plan *plan)
{
    const lmi_step *steps = plan->steps.items;
    for (int s = 0; s < plan->steps.count; s++)
        if ((steps[s].kind == LMI_PRODUCT || steps[s].kind == LMI_CALL) && !lmi_cpu_reserve_blas())
            return lmi_fail(LM_ERR_MEMORY, "out of host memory: OpenBLAS needs 128 MiB, which the "
                                           "limit on address space (ulimit -v) does not leave");
    return LM_OK;
}

/* Bad data stops nothing on a GPU, so on the CPU its task is noted and the steps go on. */
typedef struct {
    const lmi_task *task;
    lm_status status;
} fault;

static lm_status run_task(lmi_plan *plan, const lmi_task *task, const lmi_member *members,
                          int count, lm_device device, fault *noted)
{
    lm_status status = fetch_operands(plan, members, count, device);
    if (!status && device == LM_GPU && lmi_checks_data(task))
        status = lmi_claim_faults();
    if (status)
        return status;
    if (lmi_is_exchange_task(task)) /* on the CPU, it has been posted */
        status = device == LM_GPU ? lmi_exchange_from_gpu(task) : LM_OK;
    else
        status = device == LM_GPU ? lmi_runtime.gpu->run(task) : run_on_cpu(task);
    plan->exchanges_due -= device == LM_GPU && lmi_is_exchange_task(task);
    lmi_runtime.kernels++;
    if (lmi_is_fault(status)) {
        *noted = noted->task ? *noted : (fault){task, status};
        status = LM_OK;
    }
    /* A system that fails has written nothing, and any other factorisation may have. */
    const lmi_step *first = &plan->steps.items[members[0].step];
    const bool has_outcome = !status && lmi_is_factorisation(first);
    const lm_status outcome = has_outcome ? lmi_await_outcome(task, device) : LM_OK;
    plan->has_had_effect |= has_outcome;
    plan->judged = has_outcome ? members[0].step : plan->judged;
    if (outcome && lmi_operands_of(plan, first)->access == LM_WRITE)
        return outcome;
    for (int m = 0; m < count && !status; m++)
        status = mark_written(plan, &plan->steps.items[members[m].step], device);
    return status ? status : outcome;
}

static lm_status run_fused(lmi_plan *plan, lmi_span batch, fault *noted)
{
    lm_status status = lmi_group_steps(plan, batch, NULL);
    const lmi_task *tasks = plan->tasks.items;
    if (status)
        return status;
    lmi_make_tasks(plan, NULL);
    while (lmi_may_retry(status = lmi_runtime.gpu->prepare(tasks, plan->groups.count)))
        continue;
    for (int g = 0; g < plan->groups.count && !status; g++) {
        const lmi_group *group = &plan->groups.items[g];
        status = run_task(plan, &tasks[g], group->members, group->count, LM_GPU, noted);
    }
    return status;
}

static lm_status run_bands(lmi_plan *plan, const lmi_group *group, const lmi_bands *bands,
                           fault *noted)
{
    fault own = {0};
    lm_status status = fetch_operands(plan, group->members, group->count, LM_CPU);
    if (status)
        return status;
    lmi_unlock();
    own.status = lmi_cpu_run_bands(bands, &own.task);
    lmi_lock();
    lmi_runtime.kernels++;
    if (own.status && !lmi_is_fault(own.status))
        return lmi_out_of_host_memory();
    *noted = noted->task || !own.status ? *noted : own;
    for (int m = 0; m < group->count && !status; m++)
        status = mark_written(plan, &plan->steps.items[group->members[m].step], LM_CPU);
    return status;
}

/* A large result that went through a temporary is not copied back: the two exchange their memory.
 */
static lm_status trade_memory(lmi_plan *plan, int index)
{
    const lmi_step *step = &plan->steps.items[index];
    const lmi_operand *operands = lmi_operands_of(plan, step);
    lmi_copy *to = &lmi_buffer_of(plan, &operands[0])->copies[LM_CPU];
    lmi_copy *from = &lmi_buffer_of(plan, &operands[1])->copies[LM_CPU];
    const lm_status status = fetch_operands(plan, &(lmi_member){.step = index}, 1, LM_CPU);
    if (status)
        return status;
    const lmi_copy old = *to;
    *to = *from;
    *from = old;
    lmi_runtime.host_moves++;
    return mark_written(plan, step, LM_CPU);
}

static lm_status run_on_host(lmi_plan *plan, lmi_span batch, fault *noted)
{
    lm_status status = LM_OK;
    for (int s = batch.first, end = s + batch.count; s < end && !status; s++) {
        const lmi_step *step = &plan->steps.items[s];
        if (step->rows * step->cols * step->count >= SMALLEST_TRADED &&
            lmi_replaces_matrix(plan, step) &&
            !lmi_operands_of(plan, step)->storage->was_mapped_on_host) {
            status = trade_memory(plan, s);
            continue;
        }
        if (lmi_may_start_bands(step)) {
            const lmi_group group = lmi_group_for_bands(plan, (lmi_span){s, end - s});
            lmi_bands bands;
            if (group.count && lmi_bind_bands(plan, &group, &bands)) {
                status = run_bands(plan, &group, &bands, noted);
                s += group.count - 1;
                continue;
            }
        }
        status = run_task(plan, lmi_bind(plan, s, LM_CPU, NULL), &(lmi_member){.step = s}, 1,
                          LM_CPU, noted);
    }
    return status;
}

static lm_status run_held(lmi_plan *plan, lmi_span batch, lm_device device, fault *noted)
{
    const lm_status status = (device == LM_GPU ? run_fused : run_on_host)(plan, batch, noted);
    let_go(plan, batch);
    if (plan->temporaries.count && !status)
        release_finished(plan, batch);
    return status;
}

static size_t gpu_bytes_of(const lmi_plan *plan, lmi_span steps)
{
    const size_t bytes = take_hold(plan, steps, LM_GPU);
    let_go(plan, steps);
    return bytes;
}

/* If a step can fit on the GPU at all, this finds it room: what stands in the way may be just the
 * pages that its own small operands lie in. */
static lm_status hold_alone(const lmi_plan *plan, lmi_span step)
{
    lmi_pool *pool = &lmi_memory.pools[LM_GPU];
    lm_status status = hold(plan, step, LM_GPU);
    if (status != LM_ERR_MEMORY || !lmi_pool_could_hold(pool, gpu_bytes_of(plan, step)))
        return status;
    lmi_spill_all();
    pool->is_tight = true;
    status = hold(plan, step, LM_GPU);
    pool->is_tight = false;
    return status;
}

/* Steps that do not fit together take turns. The largest tries its room before the first runs, but
 * a later one may still lack its kernel, or host memory for what it displaces. */
static lm_status run_in_turns(lmi_plan *plan, lmi_span batch, fault *noted)
{
    const int end = batch.first + batch.count;
    const bool had_effect = plan->has_had_effect;
    lmi_span largest = {batch.first, 1};
    lmi_undo undo = {0};
    for (lmi_span step = largest; step.first < end; step.first++)
        if (gpu_bytes_of(plan, step) > gpu_bytes_of(plan, largest))
            largest = step;
    lm_status status = hold_alone(plan, largest);
    if (!status)
        let_go(plan, largest);
    if (!status && !(status = lmi_save_targets(&undo, plan, batch))) {
        for (lmi_span step = {batch.first, 1}; step.first < end && !status; step.first++)
            if (!(status = hold_alone(plan, step)))
                status = run_held(plan, step, LM_GPU, noted);
        if (status == LM_ERR_MEMORY || status == LM_ERR_COMPILE) {
            plan->has_had_effect = had_effect;
            status = lmi_restore_targets(&undo) ? LM_ERR_DEVICE : status;
        }
    }
    lmi_undo_free(&undo);
    return status;
}

static lm_status run_batch(lmi_plan *plan, lmi_span batch, lm_device device, fault *noted)
{
    const lm_status status = hold(plan, batch, device);
    if (status == LM_ERR_MEMORY && device == LM_GPU)
        return run_in_turns(plan, batch, noted);
    return status ? status : run_held(plan, batch, device, noted);
}

/* Steps that run in bands hold all their temporaries at once, which memory may not allow. */
static int count_for_bands(const lmi_plan *plan, int first)
{
    const int wanted =
        lmi_group_for_bands(plan, (lmi_span){first, plan->steps.count - first}).count;
    int count = plan->steps.items[first].batch;
    while (count < wanted)
        count += plan->steps.items[first + count].batch;
    if (count == plan->steps.items[first].batch || hold(plan, (lmi_span){first, count}, LM_CPU))
        return plan->steps.items[first].batch;
    let_go(plan, (lmi_span){first, count});
    return count;
}

/* The steps that must be ready together, and those that may share a task with them. */
static lmi_span batch_from(const lmi_plan *plan, int first, lm_device device)
{
    int count = plan->steps.items[first].batch;
    if (device == LM_CPU && lmi_may_start_bands(&plan->steps.items[first]))
        count = count_for_bands(plan, first);
    while (device == LM_GPU && lmi_may_fuse(plan, (lmi_span){first, count}))
        count += plan->steps.items[first + count].batch;
    return (lmi_span){first, count};
}

bool lmi_is_settled_on_host(const lmi_plan *plan)
{
    if (plan->steps.count != 1 || plan->temporaries.count || plan->steps.items->kind == LMI_CALL ||
        plan->exchange_count)
        return false;
    for (int o = 0; o < plan->operands.count; o++) {
        const lmi_storage *storage = plan->operands.items[o].storage;
        if (storage && (!storage->buffer.copies[LM_CPU].is_current ||
                        storage->buffer.copies[LM_GPU].is_current))
            return false;
    }
    return true;
}

static lm_status run_settled(lmi_plan *plan)
{
    const bool is_bound = plan->is_bound && plan->host_moves == lmi_runtime.host_moves;
    const lmi_task *task = is_bound ? plan->tasks.items : lmi_bind(plan, 0, LM_CPU, NULL);
    plan->host_moves = lmi_runtime.host_moves;
    plan->is_bound = !plan->generators.count;
    const lm_status status = run_on_cpu(task);
    lmi_runtime.kernels++;
    plan->has_had_effect = status != LM_ERR_MEMORY;
    return lmi_is_fault(status) ? lmi_fail_task(task, status) : status;
}

/* Letting go of the lock would serve nobody while no other thread uses the library. */
bool lmi_run_if_brief(lmi_plan *plan, lm_status *status)
{
    enum { MOST_ELEMENTS = 1 << 16 };
    const lmi_step *step = plan->steps.items;
    if (!plan->is_bound || plan->host_moves != lmi_runtime.host_moves || lmi_runtime.flush ||
        !lmi_has_formula(step->kind) || step->rows * step->cols * step->count > MOST_ELEMENTS ||
        lmi_lock_is_shared())
        return false;
    for (const lmi_operand *o = plan->operands.items, *end = o + plan->operands.count; o < end;
         o++) {
        const lmi_storage *storage = o->storage;
        if (o->role != LMI_ROLE_ELEMENT || !storage->buffer.copies[LM_CPU].is_current ||
            storage->buffer.copies[LM_GPU].is_current || storage->is_mapped_to_write ||
            storage->read_mappings)
            return false;
    }
    *status = lmi_cpu_run(plan->tasks.items);
    lmi_runtime.kernels++;
    if (*status)
        *status = lmi_is_fault(*status) ? lmi_fail_task(plan->tasks.items, *status)
                                        : lmi_out_of_host_memory();
    return true;
}

lm_status lmi_run_steps(lmi_plan *plan, lm_device device)
{
    if (device == LM_CPU && lmi_is_settled_on_host(plan))
        return run_settled(plan);
    lm_status status = device == LM_CPU ? reserve_blas(plan) : LM_OK;
    fault noted = {0};
    if (!status && plan->temporaries.count)
        status = lmi_size_scratch(plan, device);
    plan->exchanges_due = device == LM_GPU ? plan->exchange_count : 0;
    if (!status && plan->exchange_count)
        status = device == LM_CPU ? lmi_begin_overlap(plan) : lmi_agree_on_exchanges(plan);
    for (int s = 0; s < plan->steps.count && !status;) {
        const lmi_span batch = batch_from(plan, s, device);
        status = run_batch(plan, batch, device, &noted);
        s += batch.count;
    }
    for (int s = plan->judged + 1;
         status == LM_ERR_SINGULAR && s < plan->steps.count && plan->steps.items[s].hands_over_lu;
         s++) {
        const lm_status of_copy = run_batch(plan, (lmi_span){s, 1}, device, &noted);
        status = of_copy ? of_copy : status;
    }
    if (plan->exchange_count)
        status = lmi_end_overlap(plan, status);
    if (status)
        lmi_release_temporaries(plan);
    return noted.task ? lmi_fail_task(noted.task, noted.status) : status;
}
