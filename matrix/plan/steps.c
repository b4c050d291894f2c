/* Adding steps to a plan. Room is made beforehand, so none of this can fail. */
#include "matrix/plan/planner.h"

enum { SMALL_STEPS = 5, SMALL_STEP_SIZE = 3 };

bool lmi_make_room_for_steps(lmi_plan *plan)
{
    const int small = SMALL_STEPS * SMALL_STEP_SIZE;
    return LMI_MAKE_ROOM(plan->steps, 1 + SMALL_STEPS) &&
           LMI_MAKE_ROOM(plan->temporaries, 1 + SMALL_STEPS + LMI_MAX_RESULTS) &&
           LMI_MAKE_ROOM(plan->operands, 1 + LMI_MAX_INPUTS + small) &&
           LMI_MAKE_ROOM(plan->code, LMI_MAX_CODE + small) &&
           LMI_MAKE_ROOM(plan->numbers, LMI_MAX_NUMBERS) &&
           LMI_MAKE_ROOM(plan->number_uses, LMI_MAX_NUMBERS + 2);
}

/* ---- Places --------------------------------------------------------------------------------- */

lmi_operand lmi_new_temporary(lmi_plan *plan, int type, int64_t rows, int64_t cols, int64_t count)
{
    plan->temporaries.items[plan->temporaries.count] =
        (lmi_temporary){.buffer.extent = {rows, cols * count, (int64_t)lmi_type_size(type)}};
    return (lmi_operand){.window = lmi_whole_stack((lm_type)type, rows, cols, count),
                         .index = plan->temporaries.count++};
}

bool lmi_runs_down(const lmi_plan *plan, const lmi_operand *operand)
{
    return lmi_window_runs_down(&operand->window, lmi_buffer_of(plan, operand));
}

lmi_operand lmi_transposed(lmi_operand operand)
{
    operand.window = lmi_window_transposed(operand.window);
    return operand;
}

lmi_operand lmi_part_of_operand(lmi_operand operand, const lmi_part *part)
{
    const lmi_window whole = operand.window;
    operand.window = lmi_window_part(whole, part);
    operand.row_shift += operand.window.row - whole.row;
    operand.col_shift += operand.window.col - whole.col;
    return operand;
}

bool lmi_suits_blas(const lmi_plan *plan, const lmi_operand *operand)
{
    if (lmi_runs_down(plan, operand))
        return true;
    const lmi_operand turned = lmi_transposed(*operand);
    return lmi_runs_down(plan, &turned);
}

/* It asks about the caller's own windows, as the plan cache's key does. */
bool lmi_may_share_elements(const lmi_planner *planner, const lmi_operand *a, const lmi_operand *b)
{
    return a->storage && b->storage &&
           lmi_windows_may_overlap(
               &planner->values[a->index].node->with.window, &a->storage->buffer,
               &planner->values[b->index].node->with.window, &b->storage->buffer);
}

bool lmi_is_same_place(const lmi_operand *a, lmi_frame frame, const lmi_operand *b)
{
    return a->storage && a->storage == b->storage &&
           lmi_windows_coincide(&a->window, frame, &b->window);
}

void lmi_place_in_target(const lmi_planner *planner, lmi_value *value, int root)
{
    value->place = planner->roots[root].target;
    value->root = root;
    value->is_stored = value->is_late = true;
}

lmi_operand lmi_stored_operand(const lmi_value *value, int k)
{
    const lmi_value *operand = value->operands[k];
    if (!value->copies[k])
        return operand->place;
    return (lmi_operand){.window = lmi_whole_stack((lm_type)value->type, operand->rows,
                                                   operand->cols, operand->count),
                         .index = value->copies[k] - 1};
}

lmi_operand lmi_operand_in_temporary(const lmi_planner *planner, const lmi_value *value, int k)
{
    const lmi_operand place = lmi_stored_operand(value, k);
    return place.storage ? lmi_copy_to_temporary(planner, place, value->type) : place;
}

lmi_operand lmi_dense_operand(const lmi_planner *planner, const lmi_value *value, int k)
{
    const lmi_operand place = lmi_stored_operand(value, k);
    return lmi_runs_down(planner->plan, &place)
               ? place
               : lmi_copy_to_temporary(planner, place, value->type);
}

/* ---- Steps ---------------------------------------------------------------------------------- */

static lmi_step *last_step(const lmi_plan *plan)
{
    return &plan->steps.items[plan->steps.count - 1];
}

static lmi_operand as_output(lmi_operand out)
{
    out.role = LMI_ROLE_ELEMENT;
    out.frame = LMI_UPRIGHT;
    out.access = LM_WRITE;
    return out;
}

lmi_step *lmi_begin_step(const lmi_planner *planner, lmi_task_kind kind, lmi_operand out)
{
    lmi_plan *plan = planner->plan;
    lmi_step *step = &plan->steps.items[plan->steps.count++];
    *step = (lmi_step){.kind = kind,
                       .operands = {plan->operands.count, 1},
                       .code = {plan->code.count, 0},
                       .numbers = {plan->numbers.count, 0},
                       .rows = out.window.rows,
                       .cols = out.window.cols,
                       .count = out.window.count,
                       .root = planner->root,
                       .batch = 1};
    plan->operands.items[plan->operands.count++] = as_output(out);
    return step;
}

uint8_t lmi_add_operand(lmi_plan *plan, lmi_operand operand, lmi_role role, lmi_frame frame)
{
    operand.role = (uint8_t)role;
    operand.frame = frame;
    operand.access = LM_READ;
    plan->operands.items[plan->operands.count++] = operand;
    return (uint8_t)(last_step(plan)->operands.count++ - 1);
}

uint8_t lmi_emit(lmi_plan *plan, lmi_opcode op, int type, int a, int b, int c)
{
    plan->code.items[plan->code.count++] =
        (lmi_instruction){(uint8_t)op, (uint8_t)type, (uint8_t)a, (uint8_t)b, (uint8_t)c};
    return (uint8_t)last_step(plan)->code.count++;
}

uint8_t lmi_emit_once(lmi_plan *plan, lmi_opcode op, int type, int a, int b, int c)
{
    const lmi_span code = last_step(plan)->code;
    for (int n = 0; n < code.count; n++) {
        const lmi_instruction *old = &plan->code.items[code.first + n];
        if (old->op == op && old->type == type && old->a == a && old->b == b && old->c == c)
            return (uint8_t)n;
    }
    return lmi_emit(plan, op, type, a, b, c);
}

void lmi_set_coefficient(const lmi_planner *planner, int use, lmi_coefficient c)
{
    lmi_plan *plan = planner->plan;
    *(use == LMI_AS_ALPHA ? &last_step(plan)->alpha : &last_step(plan)->beta) =
        c.number ? c.sign * c.number->node->with.number.real : c.sign;
    if (c.number)
        plan->number_uses.items[plan->number_uses.count++] = (lmi_number_use){
            (int)(c.number - planner->values), plan->steps.count - 1, use, LM_F64, c.sign};
}

void lmi_add_copy(const lmi_planner *planner, lmi_operand to, lmi_operand from)
{
    lmi_begin_step(planner, LMI_MAP, to);
    lmi_add_operand(planner->plan, from, LMI_ROLE_ELEMENT, LMI_UPRIGHT);
    lmi_emit(planner->plan, LMI_OP_LOAD, from.window.type, 0, 0, 0);
    if (to.window.type != from.window.type)
        lmi_emit(planner->plan, LMI_OP_CAST, to.window.type, 0, 0, 0);
}

lmi_operand lmi_copy_to_temporary(const lmi_planner *planner, lmi_operand from, int type)
{
    const lmi_window *w = &from.window;
    const lmi_operand copy = lmi_new_temporary(planner->plan, type, w->rows, w->cols, w->count);
    lmi_add_copy(planner, copy, from);
    return copy;
}

/* A step may write over what it reads only if it is a map, and each element over itself. */
static bool would_spoil_its_input(const lmi_planner *planner, const lmi_step *step)
{
    const lmi_operand *out = lmi_operands_of(planner->plan, step);
    for (const lmi_operand *in = out + 1; in < out + step->operands.count; in++)
        if (lmi_may_share_elements(planner, in, out) &&
            (step->kind != LMI_MAP || in->role != LMI_ROLE_ELEMENT ||
             !lmi_is_same_place(in, in->frame, out)))
            return true;
    return false;
}

void lmi_end_step(const lmi_planner *planner)
{
    lmi_plan *plan = planner->plan;
    lmi_operand *out = lmi_operands_of(plan, last_step(plan));
    if (!out->storage || !would_spoil_its_input(planner, last_step(plan)))
        return;
    const lmi_operand target = *out;
    const lmi_window *w = &target.window;
    *out = as_output(lmi_new_temporary(plan, w->type, w->rows, w->cols, w->count));
    lmi_add_copy(planner, target, *out);
}

/* ---- Operations with a kernel of their own -------------------------------------------------- */

lmi_operand *lmi_add_own_kernel(lmi_planner *planner, const lmi_value *value, lmi_operand out,
                                int count, const lmi_operand *given)
{
    lmi_plan *plan = planner->plan;
    lmi_step *step = lmi_begin_step(planner, LMI_GENERAL, out);
    step->kernel = &value->op->kernel;
    memcpy(step->parameters, value->node->with.numbers, sizeof step->parameters);
    for (int k = 0; k < count; k++)
        lmi_add_operand(plan, given[k], LMI_ROLE_ELEMENT, LMI_UPRIGHT);
    if (lmi_has_workspace(step->kernel)) { /* the device will say how large it must be */
        lmi_add_operand(plan, lmi_new_temporary(plan, LM_F64, 1, 1, 1), LMI_ROLE_ELEMENT,
                        LMI_UPRIGHT);
        plan->operands.items[plan->operands.count - 1].access = LM_WRITE;
    }
    lmi_end_step(planner);
    return lmi_operands_of(plan, step);
}

lm_status lmi_store_by_own_kernel(lmi_planner *planner, lmi_value *value)
{
    lmi_operand given[LMI_MAX_OPERANDS];
    for (int k = 0; k < value->arity; k++)
        given[k] = lmi_stored_operand(value, k);
    lmi_add_own_kernel(planner, value, value->place, value->arity, given);
    return LM_OK;
}

bool lmi_suits_any_target(lmi_planner *planner, lmi_value *value, int root)
{
    return value->type == planner->roots[root].target.window.type;
}
