#include "matrix/run/host_queue.h"

#include "matrix/run/bind.h"
#include "matrix/run/run.h"

static struct {
    lmi_plan plan;
    int done; /* steps that ran, in a flush that failed */
    LMI_LIST(lmi_storage *) matrices;
} queue;

static void clear(void)
{
    for (int m = 0; m < queue.matrices.count; m++)
        lmi_leave_queue(queue.matrices.items[m]);
    free(queue.matrices.items);
    lmi_plan_free(&queue.plan);
    memset(&queue, 0, sizeof queue);
    lmi_runtime.freed_in_queue = 0;
    lmi_runtime.flush = NULL;
}

/* A task fails only before it starts, for want of scratch. */
static lm_status flush(void)
{
    lmi_plan *plan = &queue.plan;
    while (queue.done < plan->steps.count) {
        const lmi_group group =
            lmi_group_for_bands(plan, (lmi_span){queue.done, plan->steps.count - queue.done});
        const lmi_task *faulty;
        lmi_bands bands;
        const bool is_banded = group.count && lmi_bind_bands(plan, &group, &bands);
        if (is_banded ? lmi_cpu_run_bands(&bands, &faulty)
                      : lmi_cpu_run(lmi_bind(plan, queue.done, LM_CPU, NULL)))
            return lmi_out_of_host_memory();
        queue.done += is_banded ? group.count : 1;
        lmi_runtime.kernels++;
    }
    clear();
    return LM_OK;
}

/* It must need no memory, meet no bad data, and leave its matrices current where they are. */
static bool may_wait(const lmi_plan *plan)
{
    const lmi_step *step = plan->steps.items;
    if (plan->steps.count != 1 || step->kind != LMI_MAP || !lmi_may_start_bands(step) ||
        plan->generators.count || lmi_lock_is_shared() || !lmi_is_settled_on_host(plan))
        return false;
    for (int o = 0; o < plan->operands.count; o++) {
        const lmi_storage *storage = plan->operands.items[o].storage;
        if (storage && (storage->buffer.is_wrapped || storage->was_mapped_on_host))
            return false;
    }
    for (int c = 0; c < step->code.count; c++)
        if (lmi_may_fault(plan->code.items, c) ||
            lmi_opcode_has(plan->code.items[c].op, LMI_GATHERS))
            return false;
    return lmi_cpu_reserve();
}

/* False if it has no room, or would not join those that wait. */
static bool add(const lmi_plan *plan)
{
    lmi_plan *all = &queue.plan;
    const int before = all->steps.count;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    if (!LMI_MAKE_ROOM(queue.matrices, plan->operands.count) || lmi_plan_append(all, plan))
        return false;
    if (!lmi_make_room_to_bind(all) ||
        (before && lmi_group_for_bands(all, (lmi_span){0, before + 1}).count <= before)) {
        all->steps.count = before;
        return false;
    }
    for (int o = 0; o < plan->operands.count; o++) {
        lmi_storage *storage = plan->operands.items[o].storage;
        if (storage && !storage->place_in_queue) {
            queue.matrices.items[queue.matrices.count++] = storage;
            storage->place_in_queue = queue.matrices.count;
        }
    }
    lmi_runtime.flush = flush;
    return true;
}

lm_status lmi_queue_on_host(lmi_plan *plan)
{
    const bool waits = may_wait(plan);
    if (waits && lmi_runtime.flush && add(plan))
        return LM_OK;
    const lm_status status = flush();
    if (status || (waits && add(plan)))
        return status;
    clear();
    return lmi_run_steps(plan, LM_CPU);
}
