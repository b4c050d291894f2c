#include "matrix/plan/plan.h"

bool lmi_operands_may_overlap(const lmi_plan *plan, const lmi_operand *a, const lmi_operand *b)
{
    return lmi_has_memory(a) && lmi_has_memory(b) &&
           lmi_windows_may_overlap(&a->window, lmi_buffer_of(plan, a), &b->window,
                                   lmi_buffer_of(plan, b));
}

int lmi_plan_generator(lmi_plan *plan, uint64_t handle)
{
    for (int g = 0; g < plan->generators.count; g++)
        if (plan->generators.items[g].handle == handle)
            return g;
    if (!LMI_MAKE_ROOM(plan->generators, 1))
        return -1;
    plan->generators.items[plan->generators.count] = (lmi_generator_use){.handle = handle};
    return plan->generators.count++;
}

lm_status lmi_plan_append(lmi_plan *plan, const lmi_plan *more)
{
    if (!LMI_MAKE_ROOM(plan->steps, more->steps.count) ||
        !LMI_MAKE_ROOM(plan->operands, more->operands.count) ||
        !LMI_MAKE_ROOM(plan->code, more->code.count) ||
        !LMI_MAKE_ROOM(plan->numbers, more->numbers.count) ||
        !LMI_MAKE_ROOM(plan->temporaries, more->temporaries.count) ||
        !LMI_MAKE_ROOM(plan->generators, more->generators.count))
        return lmi_out_of_host_memory();

    for (int s = 0; s < more->steps.count; s++) {
        lmi_step step = more->steps.items[s];
        step.operands.first += plan->operands.count;
        step.code.first += plan->code.count;
        step.numbers.first += plan->numbers.count;
        plan->steps.items[plan->steps.count++] = step;
    }
    for (int o = 0; o < more->operands.count; o++) {
        lmi_operand operand = more->operands.items[o];
        if (operand.role == LMI_ROLE_DRAW) {
            operand.index = lmi_plan_generator(plan, more->generators.items[operand.index].handle);
            operand.stream += plan->generators.items[operand.index].streams_taken;
        } else if (lmi_is_temporary(&operand)) {
            operand.index += plan->temporaries.count;
        }
        plan->operands.items[plan->operands.count++] = operand;
    }
    plan->exchange_count += more->exchange_count;
    for (int c = 0; c < more->code.count; c++)
        plan->code.items[plan->code.count++] = more->code.items[c];
    for (int n = 0; n < more->numbers.count; n++)
        plan->numbers.items[plan->numbers.count++] = more->numbers.items[n];
    for (int t = 0; t < more->temporaries.count; t++)
        plan->temporaries.items[plan->temporaries.count++] =
            (lmi_temporary){.buffer.extent = more->temporaries.items[t].buffer.extent};
    for (int g = 0; g < more->generators.count; g++) {
        const lmi_generator_use *use = &more->generators.items[g];
        const int index = lmi_plan_generator(plan, use->handle);
        plan->generators.items[index].streams_taken += use->streams_taken;
    }
    return LM_OK;
}

#define SHRINK(list) shrink(&(list).items, (list).count, &(list).capacity, sizeof *(list).items)

static void shrink(void *address_of_items, int count, int *capacity, size_t size)
{
    void *items;
    memcpy(&items, address_of_items, sizeof items);
    if (count + 1 >= *capacity || !(items = realloc(items, (size_t)(count + 1) * size)))
        return;
    memcpy(address_of_items, &items, sizeof items);
    *capacity = count + 1;
}

void lmi_plan_shrink(lmi_plan *plan)
{
    SHRINK(plan->steps);
    SHRINK(plan->operands);
    SHRINK(plan->code);
    SHRINK(plan->numbers);
    SHRINK(plan->temporaries);
    SHRINK(plan->number_uses);
}

/* NOLINTBEGIN(misc-no-recursion): a pattern has no pattern of its own */
void lmi_release_shared_plan(lmi_shared_plan *shared)
{
    if (!shared || --shared->owners)
        return;
    lmi_plan_free(&shared->plan);
    free(shared);
}

void lmi_plan_clear(lmi_plan *plan)
{
    plan->steps.count = plan->operands.count = plan->code.count = plan->numbers.count = 0;
    plan->temporaries.count = plan->generators.count = plan->number_uses.count = 0;
    plan->is_bound = plan->has_run_on_gpu = false;
    plan->borders.count = plan->exchange_count = 0;
    lmi_release_shared_plan(plan->pattern);
    plan->pattern = NULL;
}

void lmi_plan_free(lmi_plan *plan)
{
    lmi_release_shared_plan(plan->pattern);
    free(plan->steps.items);
    free(plan->operands.items);
    free(plan->code.items);
    free(plan->numbers.items);
    free(plan->temporaries.items);
    free(plan->generators.items);
    free(plan->borders.items);
    free(plan->tasks.items);
    free(plan->inputs.items);
    free(plan->layerings.items);
    free(plan->number_uses.items);
    free(plan->merged_layerings.items);
    free(plan->groups.items);
    free(plan->merged_code.items);
    free(plan->merged_inputs.items);
    free(plan->merged_numbers.items);
    *plan = (lmi_plan){0};
}
/* NOLINTEND(misc-no-recursion) */
