#include "matrix/run/bands.h"

#include "matrix/run/bind.h"
#include "matrix/run/fuse.h"
#include "matrix/run/merge.h"

/* A reduction lies so that its lines are columns. Layers must lie side by side, so that binding
 * keeps the order of their columns. */
static lmi_group alone(const lmi_plan *plan, int index)
{
    const lmi_step *step = &plan->steps.items[index];
    const bool reduces = step->kind == LMI_REDUCE, turns = reduces && step->over == LMI_OVER_J;
    const bool is_in_order =
        step->count == 1 || lmi_operands_of(plan, step)->window.tiling.row == LMI_NEITHER;
    return (lmi_group){.members = {{index, turns}},
                       .count = 1,
                       .head = -1,
                       .is_open = is_in_order && (step->kind == LMI_MAP || turns ||
                                                  (reduces && step->over == LMI_OVER_I)),
                       .is_cascade = reduces,
                       .over = LMI_OVER_I,
                       .rows = turns ? step->cols : step->rows,
                       .cols = turns ? step->rows : step->cols,
                       .count_of_layers = step->count};
}

lmi_group lmi_group_for_bands(const lmi_plan *plan, lmi_span steps)
{
    lmi_group group = alone(plan, steps.first);
    while (group.is_open && group.count < steps.count && group.count < LMI_MOST_BANDED) {
        const lmi_group next = alone(plan, steps.first + group.count);
        if (!lmi_join(plan, &group, &next))
            break;
    }
    group.count = group.count > 1 ? group.count : 0;
    return group;
}

/* Whether the first member to use a temporary writes it. */
static bool is_born_in(const lmi_plan *plan, const lmi_group *group, const lmi_operand *temporary)
{
    for (const lmi_member *m = group->members;; m++) {
        const lmi_step *step = &plan->steps.items[m->step];
        const lmi_operand *operands = lmi_operands_of(plan, step);
        for (int o = step->operands.count - 1; o >= 0; o--)
            if (lmi_operands_may_overlap(plan, &operands[o], temporary))
                return o == 0;
    }
}

bool lmi_bind_bands(lmi_plan *plan, const lmi_group *group, lmi_bands *bands)
{
    *bands = (lmi_bands){&plan->tasks.items[group->members[0].step], group->count, 0, group->rows,
                         group->cols * group->count_of_layers,       {{0}}};
    bool are_flat = !group->is_cascade; /* then a band may be cut anywhere */
    for (const lmi_member *m = group->members; m < group->members + group->count; m++) {
        const lmi_step *step = &plan->steps.items[m->step];
        const lmi_operand *out = lmi_operands_of(plan, step);
        const lmi_buffer *buffer = lmi_buffer_of(plan, out);
        const lmi_task *task = lmi_bind(plan, m->step, LM_CPU, NULL);
        are_flat &= task->formula.cols == 1;
        if (step->kind == LMI_MAP && buffer->extent.rows == bands->rows &&
            buffer->extent.cols == bands->cols && lmi_window_covers(&out->window, buffer) &&
            is_born_in(plan, group, out) && lmi_stays_inside(plan, group, out))
            bands->passing[bands->passing_count++] =
                (lmi_passing){task->out.data, buffer->copies[LM_CPU].stride * buffer->extent.size};
    }
    if (are_flat && (!bands->passing_count || bands->rows > LMI_LONGEST_BANDED))
        *bands =
            (lmi_bands){bands->tasks, bands->count, .rows = 1, .cols = bands->rows * bands->cols};
    return lmi_cpu_takes_bands(bands);
}
