/* Which steps share a task. A group is some maps over one domain and at most one other step, its
 * head, whose output has that domain. One thread does all the group's work for an element (i, j),
 * so wherever one member writes what another uses, both must reach it at the same (i, j).
 *
 * Most reductions have no epilogue, and are members of a cascade instead: see cascade.c. Of stacks,
 * only maps and cascades group.
 */
#include "matrix/run/fuse.h"

#include "matrix/base/runtime.h"
#include "matrix/plan/planner.h"
#include "matrix/run/bind.h"
#include "matrix/run/cascade.h"
#include "matrix/run/merge.h"
#include "matrix/run/relation.h"
#include "matrix/run/thin.h"

/* Steps that are made ready together, unless they may be a cascade; and what those may hold. */
enum { USUAL_BATCH = 8, MOST_LARGE_TEMPORARIES = 2 };

enum {
    LONGEST_UNTILED = 16,     /* of sums over k that are as quick, and the same, without tiles */
    LOOK_BACK = 32,           /* groups that a step may move ahead of */
    LARGEST_CROSSED = 1 << 16 /* elements, if some of a group's matrices run the other way */
};

static bool share_a_home(const lmi_plan *plan, const lmi_operand *a, const lmi_operand *b)
{
    const lmi_temporary *all = plan->temporaries.items;
    return plan->has_homes && lmi_is_temporary(a) && lmi_is_temporary(b) && all[a->index].home &&
           all[a->index].home == all[b->index].home;
}

static bool steps_conflict(const lmi_plan *plan, const lmi_step *a, const lmi_step *b)
{
    const lmi_operand *x = lmi_operands_of(plan, a), *y = lmi_operands_of(plan, b);
    for (int m = 0; m < a->operands.count; m++)
        for (int n = 0; n < b->operands.count; n++)
            if ((x[m].access | y[n].access) & LM_WRITE &&
                (lmi_operands_may_overlap(plan, &x[m], &y[n]) || share_a_home(plan, &x[m], &y[n])))
                return true;
    return false;
}

bool lmi_groups_conflict(const lmi_plan *plan, const lmi_group *a, const lmi_group *b)
{
    const lmi_step *steps = plan->steps.items;
    for (int m = 0; m < a->count; m++)
        for (int n = 0; n < b->count; n++)
            if (steps_conflict(plan, &steps[a->members[m].step], &steps[b->members[n].step]))
                return true;
    return false;
}

/* Whether a kernel can take the whole group, and is no worse for it. */
static bool is_wieldy(const lmi_plan *plan, const lmi_group *group)
{
    bool runs_down = false, runs_across = false;
    int long_sums = 0; /* a kernel finds only one in tiles */
    for (const lmi_member *m = group->members; m < group->members + group->count; m++) {
        const lmi_step *step = &plan->steps.items[m->step];
        const uint64_t bits = lmi_pointwise_operands(plan, step, false);
        for (int o = 0; o < step->operands.count; o++) {
            const lmi_frame frame =
                lmi_seen_by_group(lmi_operands_of(plan, step) + o, m->is_turned).frame;
            runs_down |= bits >> o & 1 && frame.row == LMI_I && frame.col == LMI_J;
            runs_across |= bits >> o & 1 && frame.row == LMI_J && frame.col == LMI_I;
        }
        for (int c = 0; step->kind == LMI_MAP && c < step->code.count; c++) {
            const lmi_instruction sum = plan->code.items[step->code.first + c];
            if (!lmi_opcode_has(sum.op, LMI_SUMS_OVER_K))
                continue;
            long_sums += lmi_operands_of(plan, step)[1 + sum.a].window.rows > LONGEST_UNTILED;
            if (group->head >= 0 || long_sums > 1)
                return false;
        }
    }
    const lmi_formula_size size = lmi_size_of_group(plan, group);
    return size.code <= LMI_MAX_CODE && size.inputs <= LMI_MAX_MERGED_INPUTS &&
           size.numbers <= LMI_MAX_MERGED_NUMBERS &&
           !(runs_down && runs_across && group->rows * group->cols > LARGEST_CROSSED);
}

/* Without the step's task, it hopes for the best. */
static lmi_group group_of(const lmi_plan *plan, int index, const lmi_task *task)
{
    const lmi_step *step = &plan->steps.items[index];
    const lmi_window *out = &lmi_operands_of(plan, step)->window;
    const bool is_map = step->kind == LMI_MAP;
    if (step->kind == LMI_REDUCE && task && !lmi_runtime.gpu->takes_epilogue(task))
        return lmi_cascade_of(plan, index, task);
    return (lmi_group){.members = {{index, false}},
                       .count = 1,
                       .head = is_map ? -1 : 0,
                       .is_open =
                           is_map || (lmi_may_take_epilogue(step->kind) && step->count == 1 &&
                                      (!task || lmi_runtime.gpu->takes_epilogue(task))),
                       .rows = out->rows,
                       .cols = out->cols,
                       .count_of_layers = out->count};
}

static bool join_as(const lmi_plan *plan, lmi_group *group, const lmi_group *lone, bool is_turned)
{
    const lmi_member member = {lone->members[0].step, is_turned};
    const int64_t rows = is_turned ? lone->cols : lone->rows;
    const int64_t cols = is_turned ? lone->rows : lone->cols;
    if (rows != group->rows || cols != group->cols)
        return false;
    lmi_relation closest = LMI_UNRELATED;
    for (int m = 0; m < group->count; m++) {
        const lmi_relation r = lmi_relation_of(plan, group->members[m], member, false);
        closest = r > closest ? r : closest;
    }
    lmi_group joined = *group;
    if (lone->head == 0)
        joined.head = joined.count;
    joined.members[joined.count++] = member;
    if (!(closest == LMI_HANDED_ON || (closest == LMI_READ_TOGETHER && joined.head < 0)) ||
        !is_wieldy(plan, &joined))
        return false;
    *group = joined;
    return true;
}

bool lmi_join(const lmi_plan *plan, lmi_group *group, const lmi_group *lone)
{
    if (!group->is_open || !lone->is_open || group->count == LMI_MAX_MEMBERS ||
        group->count_of_layers != lone->count_of_layers ||
        lmi_overwrites_unread(plan, group, lone->members[0].step) || lmi_has_twin(plan, group))
        return false;
    if (lmi_is_twin(plan, group, lone) && !lmi_groups_conflict(plan, group, lone)) {
        group->members[group->count++] = lone->members[0];
        return true;
    }
    if (group->is_cascade || lone->is_cascade)
        return lmi_join_cascade(plan, group, lone);
    return (group->head < 0 || lone->head < 0) &&
           (join_as(plan, group, lone, false) || join_as(plan, group, lone, true));
}

/* Whether the next step ends a run of formulas that has a reduction. */
static bool may_cascade(const lmi_plan *plan, lmi_span steps)
{
    const lmi_step *first = &plan->steps.items[steps.first], *next = first + steps.count;
    for (const lmi_step *s = next - 1; s >= first && lmi_has_formula(s->kind); s--)
        if (s->kind == LMI_REDUCE || next->kind == LMI_REDUCE)
            return lmi_has_formula(next->kind);
    return false;
}

/* Steps that are ready together have all their temporaries at once. */
static bool would_hold_too_much(const lmi_plan *plan, lmi_span steps)
{
    int large = 0;
    for (int s = steps.first; s <= steps.first + steps.count; s++) {
        const lmi_operand *out = lmi_operands_of(plan, &plan->steps.items[s]);
        const lmi_window *w = &out->window;
        large += lmi_is_temporary(out) && w->rows * w->cols * w->count >= LMI_LARGE_TEMPORARY;
    }
    return large > MOST_LARGE_TEMPORARIES;
}

bool lmi_may_fuse(const lmi_plan *plan, lmi_span steps)
{
    const int step = steps.first + steps.count - 1;
    if (step + 1 == plan->steps.count || steps.count >= LMI_MAX_MEMBERS)
        return false;
    lmi_group group = group_of(plan, step, NULL);
    const lmi_group next = group_of(plan, step + 1, NULL);
    return (steps.count < USUAL_BATCH && lmi_join(plan, &group, &next)) ||
           (!would_hold_too_much(plan, steps) && may_cascade(plan, steps));
}

/* A step may move ahead of all that it has nothing to do with, but for a call, which may fail. */
static bool join_earlier(const lmi_plan *plan, const lmi_group *lone)
{
    const int count = plan->groups.count;
    for (int g = count - 1; lone->is_open && g >= 0 && g >= count - LOOK_BACK; g--) {
        lmi_group *group = &plan->groups.items[g];
        if (lmi_join(plan, group, lone))
            return true;
        if (plan->steps.items[group->members[0].step].kind == LMI_CALL ||
            lmi_groups_conflict(plan, group, lone))
            break;
    }
    return false;
}

static bool make_room(lmi_plan *plan, int steps)
{
    plan->groups.count = 0;
    lmi_forget_merged(plan);
    return LMI_MAKE_ROOM(plan->groups, steps) &&
           LMI_MAKE_ROOM(plan->merged_code, plan->code.count + steps * LMI_MERGE_CODE) &&
           LMI_MAKE_ROOM(plan->merged_inputs, plan->operands.count + steps * LMI_MERGE_INPUTS) &&
           LMI_MAKE_ROOM(plan->merged_layerings, plan->merged_inputs.capacity) &&
           LMI_MAKE_ROOM(plan->merged_numbers, plan->numbers.count + steps * LMI_MERGE_NUMBERS);
}

lm_status lmi_group_steps(lmi_plan *plan, lmi_span steps, const lm_rng_state *draws)
{
    if (!make_room(plan, steps.count))
        return lmi_out_of_host_memory();
    for (int s = steps.first; s < steps.first + steps.count; s++) {
        const lmi_group lone = group_of(plan, s, lmi_bind(plan, s, LM_GPU, draws));
        if (!join_earlier(plan, &lone))
            plan->groups.items[plan->groups.count++] = lone;
    }
    return LM_OK;
}

lmi_task lmi_task_of_group(lmi_plan *plan, const lmi_group *group, const lm_rng_state *draws)
{
    const lmi_step *first = &plan->steps.items[group->members[0].step];
    lmi_task task = plan->tasks.items[group->members[0].step];
    if (group->is_cascade && group->count == 1)
        return lmi_lone_cascade(plan, task);
    if (group->is_open && group->head >= 0 &&
        plan->steps.items[group->members[group->head].step].kind == LMI_PRODUCT)
        return lmi_merge_product(plan, group, draws);
    if (group->is_open && (group->count > 1 || group->head >= 0))
        return lmi_merge(plan, group, draws);
    if (first->count > 1 && lmi_may_take_epilogue(first->kind) &&
        lmi_runtime.gpu->takes_epilogue(&task))
        lmi_add_plain_epilogue(plan, &task, &lmi_operands_of(plan, first)->window);
    return task;
}

/* No step's index is less than its group's, so this overwrites no task that is still wanted. */
void lmi_make_tasks(lmi_plan *plan, const lm_rng_state *draws)
{
    lmi_forget_merged(plan);
    for (int g = 0; g < plan->groups.count; g++)
        plan->tasks.items[g] = lmi_task_of_group(plan, &plan->groups.items[g], draws);
}
