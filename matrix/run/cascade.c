/* A cascade's reductions share a domain and its lines. Each of its maps has that domain too, or the
 * shape of their results. The group lies as each reduction would by itself, whatever else joins, so
 * that it adds in the same order. */
#include "matrix/run/cascade.h"

#include "matrix/backend/cascade.h"
#include "matrix/run/bind.h"
#include "matrix/run/relation.h"

/* Reductions that are all under way at once. */
enum { MOST_OFF_CHIP = 4 };

static const lmi_step *step_of(const lmi_plan *plan, lmi_member member)
{
    return &plan->steps.items[member.step];
}

static bool has_shape(const lmi_step *step, bool is_turned, int64_t rows, int64_t cols)
{
    return step->rows == (is_turned ? cols : rows) && step->cols == (is_turned ? rows : cols);
}

bool lmi_is_once_a_line(const lmi_plan *plan, const lmi_group *cascade, lmi_member member)
{
    const lmi_step *step = step_of(plan, member);
    return step->kind == LMI_MAP &&
           has_shape(step, member.is_turned, cascade->over == LMI_OVER_J ? cascade->rows : 1,
                     cascade->over == LMI_OVER_I ? cascade->cols : 1);
}

static bool was_turned(const lmi_plan *plan, const lmi_step *step, const lmi_task *task)
{
    const lmi_formula *f = &task->formula;
    if (step->over != LMI_OVER_ALL)
        return task->over != step->over;
    if (step->rows == 1 || step->cols == 1)
        return step->cols > 1;
    for (int n = 0; n < f->input_count; n++)
        if (f->inputs[n].di !=
            lmi_input_of(plan, lmi_operands_of(plan, step) + 1 + n, LM_GPU, NULL).di)
            return true;
    return f->rows != step->rows && f->rows != step->rows * step->cols;
}

/* Binding may have exchanged layers with columns, and then nothing can join. */
lmi_group lmi_cascade_of(const lmi_plan *plan, int index, const lmi_task *task)
{
    const lmi_step *step = &plan->steps.items[index];
    const bool is_turned = was_turned(plan, step, task);
    const int64_t rows = is_turned ? step->cols : step->rows;
    const int64_t cols = is_turned ? step->rows : step->cols;
    const bool is_whole = step->over == LMI_OVER_ALL && cols > 1;
    return (lmi_group){.members = {{index, is_turned}},
                       .count = 1,
                       .head = -1,
                       .is_open = step->over != LMI_OVER_LAYERS && !lmi_is_crossed(task) &&
                                  (task->over != LMI_OVER_J || task->count == step->count),
                       .is_cascade = true,
                       .is_flat = is_whole && task->formula.rows > rows && rows % LMI_PACK != 0,
                       .over = is_whole                   ? LMI_OVER_ALL
                               : task->over == LMI_OVER_J ? LMI_OVER_J
                                                          : LMI_OVER_I,
                       .rows = rows,
                       .cols = cols,
                       .count_of_layers = step->count};
}

/* ---- Joining -------------------------------------------------------------------------------- */

static bool stays_on_chip(const lmi_group *c)
{
    return lmi_stays_on_chip(c->over, lmi_lines_of(c->over, c->rows, c->cols, c->count_of_layers));
}

static bool runs_flat(const lmi_plan *plan, const lmi_group *cascade, lmi_member member)
{
    const lmi_step *step = step_of(plan, member);
    for (int o = 0; o < step->operands.count; o++) {
        const lmi_input in = lmi_input_of(plan, lmi_operands_of(plan, step) + o, LM_GPU, NULL);
        if (member.is_turned ? in.di != in.dj * cascade->rows : in.dj != in.di * cascade->rows)
            return false;
    }
    return true;
}

static bool is_large(const lmi_group *c)
{
    return c->rows * c->cols * c->count_of_layers > LMI_LARGEST_CROSSED;
}

/* Images and distances have kernels that suit them better, and so has a large transpose. */
static bool suits(const lmi_plan *plan, const lmi_group *cascade, lmi_member member)
{
    const lmi_step *step = step_of(plan, member);
    const bool is_once = lmi_is_once_a_line(plan, cascade, member);
    const uint64_t pointwise = lmi_pointwise_operands(plan, step, true);
    for (int c = 0; c < step->code.count; c++) {
        const int op = plan->code.items[step->code.first + c].op;
        if (step->kind == LMI_MAP && (lmi_opcode_has(op, LMI_SUMS_OVER_K) ||
                                      (lmi_opcode_has(op, LMI_READS_IMAGES) && !is_once)))
            return false;
    }
    if (is_once)
        return true;
    for (int o = 0; step->kind == LMI_MAP && o < step->operands.count; o++) {
        const lmi_window seen =
            lmi_seen_by_group(lmi_operands_of(plan, step) + o, member.is_turned);
        if (pointwise >> o & 1 && seen.frame.row == LMI_J && seen.frame.col == LMI_I &&
            is_large(cascade))
            return false;
    }
    return has_shape(step, member.is_turned, cascade->rows, cascade->cols) &&
           (!cascade->is_flat || runs_flat(plan, cascade, member));
}

static bool fits_a_kernel(const lmi_plan *plan, const lmi_group *cascade)
{
    const lmi_formula_size size = lmi_size_of_group(plan, cascade);
    int reductions = 0;
    for (int m = 0; m < cascade->count; m++)
        reductions += step_of(plan, cascade->members[m])->kind == LMI_REDUCE;
    return size.code <= LMI_MAX_CODE && size.numbers <= LMI_MAX_NUMBERS &&
           size.inputs <=
               (cascade->count_of_layers > 1 ? LMI_MAX_STACKED_INPUTS : LMI_MAX_INPUTS) &&
           reductions <= (stays_on_chip(cascade) ? LMI_MOST_REDUCTIONS : MOST_OFF_CHIP);
}

/* Whether an earlier statement in the group has the same reduction of the same data. The later one
 * is then likely a repeat, and is better off with its own maps. */
static bool repeats_a_reduction(const lmi_plan *plan, const lmi_group *cascade, lmi_member member)
{
    const lmi_step *step = step_of(plan, member);
    const lmi_instruction *code = plan->code.items;
    bool has_ended = false;
    for (int m = cascade->count - 1; step->kind == LMI_REDUCE && m >= 0; m--) {
        const lmi_step *twin = step_of(plan, cascade->members[m]);
        has_ended |= lmi_operands_of(plan, twin)->storage != NULL;
        if (has_ended && twin->kind == LMI_REDUCE && twin->reduction == step->reduction &&
            twin->code.count == step->code.count &&
            !memcmp(&code[twin->code.first], &code[step->code.first],
                    (size_t)step->code.count * sizeof *code) &&
            lmi_relation_of(plan, cascade->members[m], member, true) == LMI_READ_TOGETHER)
            return true;
    }
    return false;
}

/* Such a reduction costs a cascade little, and what needs its result can then join too. */
static bool reads_next_to_nothing(const lmi_plan *plan, lmi_member member)
{
    const lmi_step *step = step_of(plan, member);
    const lmi_operand *operands = lmi_operands_of(plan, step);
    for (const lmi_operand *o = operands + 1; o < operands + step->operands.count; o++)
        if (o->role == LMI_ROLE_DRAW ||
            (lmi_has_memory(o) && o->window.rows * o->window.cols >= step->rows * step->cols))
            return false;
    return step->kind == LMI_REDUCE && !operands->storage;
}

/* Off the chip, nothing along a line can wait for what is done once for it. */
static bool add_member(const lmi_plan *plan, lmi_group *cascade, lmi_member member)
{
    if (!suits(plan, cascade, member))
        return false;
    const bool can_wait = stays_on_chip(cascade) || lmi_is_once_a_line(plan, cascade, member);
    lmi_relation closest = LMI_UNRELATED;
    for (int m = 0; m < cascade->count; m++) {
        const lmi_member other = cascade->members[m];
        const lmi_relation r = lmi_relation_of(plan, other, member, true);
        const lmi_step *step = step_of(plan, other);
        if (r == LMI_IN_THE_WAY ||
            (r == LMI_HANDED_ON && !can_wait &&
             (step->kind == LMI_REDUCE || lmi_is_once_a_line(plan, cascade, other))))
            return false;
        closest = r > closest ? r : closest;
    }
    if (closest == LMI_READ_TOGETHER && repeats_a_reduction(plan, cascade, member))
        return false;
    cascade->members[cascade->count++] = member;
    return (closest != LMI_UNRELATED || reads_next_to_nothing(plan, member)) &&
           fits_a_kernel(plan, cascade);
}

static bool adopt(const lmi_plan *plan, lmi_group *cascade, const lmi_group *maps, bool turns)
{
    cascade->count = maps->count;
    for (int m = 0; m < maps->count; m++) {
        cascade->members[m] = maps->members[m];
        cascade->members[m].is_turned ^= turns;
        if (!suits(plan, cascade, cascade->members[m]))
            return false;
    }
    return true;
}

static bool lie_alike(const lmi_group *a, const lmi_group *b)
{
    return a->rows == b->rows && a->cols == b->cols && a->over == b->over &&
           a->is_flat == b->is_flat;
}

bool lmi_join_cascade(const lmi_plan *plan, lmi_group *group, const lmi_group *lone)
{
    const bool are_both = group->is_cascade && lone->is_cascade;
    if (group->head >= 0 || lone->head >= 0 || (are_both && !lie_alike(group, lone)))
        return false;
    for (int turns = 0; turns < (are_both ? 1 : 2); turns++) {
        lmi_group joined = group->is_cascade ? *group : *lone;
        lmi_member member = lone->members[0];
        member.is_turned ^= turns && !lone->is_cascade;
        if ((group->is_cascade || adopt(plan, &joined, group, turns)) &&
            add_member(plan, &joined, member)) {
            *group = joined;
            return true;
        }
    }
    return false;
}
