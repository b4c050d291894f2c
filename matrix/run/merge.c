/* Writing one formula for a group. What a member stores, later ones take from the instruction that
 * made it; so all loads see memory as it was before the task, and all stores can come last. */
#include "matrix/run/merge.h"

#include "matrix/backend/cascade.h"
#include "matrix/run/bind.h"
#include "matrix/run/cascade.h"
#include "matrix/run/orient.h"
#include "matrix/run/relation.h"

/* A window that the formula has loaded or will store, and the instruction that gives it now. */
typedef struct {
    const lmi_operand *operand;
    lmi_window seen;
    bool is_turned, is_stored;
    uint8_t value;
} place;

typedef struct {
    const lmi_plan *plan;
    const lm_rng_state *draws;
    lmi_instruction *code;
    lmi_input *inputs;
    lmi_layering *layers; /* NULL unless the group has several */
    lmi_number *numbers;
    int length, input_count, number_count, place_count;
    place places[LMI_MAX_INPUTS];
} merger;

static uint8_t emit(merger *m, lmi_opcode op, int type, int a, int b)
{
    m->code[m->length] = (lmi_instruction){(uint8_t)op, (uint8_t)type, (uint8_t)a, (uint8_t)b, 0};
    return (uint8_t)m->length++;
}

static uint8_t add_input(merger *m, const lmi_operand *operand, bool is_turned)
{
    lmi_operand framed = *operand;
    if (is_turned)
        framed.frame = lmi_frame_within(operand->frame, LMI_TURNED);
    m->inputs[m->input_count] = lmi_input_of(m->plan, &framed, LM_GPU, m->draws);
    if (m->layers)
        m->layers[m->input_count] = lmi_layering_of(m->plan, operand, LM_GPU);
    return (uint8_t)m->input_count++;
}

static place *place_of(merger *m, const lmi_operand *operand, bool is_turned)
{
    const lmi_window seen = lmi_seen_by_group(operand, is_turned);
    place *p = m->places;
    for (; p < m->places + m->place_count; p++)
        if (lmi_buffer_of(m->plan, p->operand) == lmi_buffer_of(m->plan, operand) &&
            lmi_windows_coincide(&p->seen, LMI_UPRIGHT, &seen))
            return p;
    m->place_count++;
    *p = (place){operand, seen, is_turned, false, 0};
    return p;
}

static uint8_t load(merger *m, const lmi_operand *operand, bool is_turned)
{
    const int known = m->place_count;
    place *p = place_of(m, operand, is_turned);
    if (m->place_count > known)
        p->value = emit(m, LMI_OP_LOAD, operand->window.type, add_input(m, operand, is_turned), 0);
    return p->value;
}

static uint8_t times(merger *m, uint8_t value, double factor, int type)
{
    m->numbers[m->number_count] = lmi_number_of(factor, (lm_type)type);
    return emit(m, LMI_OP_MUL, type, emit(m, LMI_OP_NUMBER, type, m->number_count++, 0), value);
}

static uint8_t add_head(merger *m, const lmi_step *step, bool is_turned)
{
    const lmi_operand *out = lmi_operands_of(m->plan, step);
    const int type = out->window.type;
    uint8_t result = emit(m, LMI_OP_RESULT, type, 0, 0);
    if (step->kind == LMI_PRODUCT && (step->alpha != 1 || step->beta != 0))
        result = times(m, result, step->alpha, type);
    if (step->beta == 0)
        return result;
    return emit(m, LMI_OP_ADD, type, result, times(m, load(m, out, is_turned), step->beta, type));
}

/* Steps often compute the same thing again, as the three of a softmax do. */
static uint8_t emit_unless_known(merger *m, lmi_instruction c)
{
    for (int n = 0; lmi_operand_count(c.op) && n < m->length; n++)
        if (memcmp(&m->code[n], &c, sizeof c) == 0)
            return (uint8_t)n;
    m->code[m->length] = c;
    return (uint8_t)m->length++;
}

static uint8_t add_formula(merger *m, const lmi_step *step, bool is_turned)
{
    const lmi_operand *operands = lmi_operands_of(m->plan, step) + 1;
    const lmi_instruction *code = &m->plan->code.items[step->code.first];
    const uint8_t first_number = (uint8_t)m->number_count;
    uint8_t values[LMI_MAX_CODE] = {0}, inputs[LMI_MAX_INPUTS] = {0};
    const uint64_t pointwise = lmi_pointwise_operands(m->plan, step, true);
    for (int n = 0; n < step->operands.count - 1; n++)
        if (!(pointwise >> (n + 1) & 1))
            inputs[n] = add_input(m, &operands[n], is_turned);
    for (int n = 0; n < step->numbers.count; n++)
        m->numbers[m->number_count++] = m->plan->numbers.items[step->numbers.first + n];

    for (int c = 0; c < step->code.count; c++) {
        lmi_instruction copy = code[c];
        if (copy.op == LMI_OP_LOAD) {
            values[c] = load(m, &operands[copy.a], is_turned);
            continue;
        }
        const int count = lmi_operand_count(copy.op);
        copy.a = count > 0 ? values[copy.a] : copy.a;
        copy.b = count > 1 ? values[copy.b] : copy.b;
        copy.c = count > 2 ? values[copy.c] : copy.c;
        if (lmi_opcode_has(copy.op, LMI_A_IS_NUMBER))
            copy.a += first_number;
        if (lmi_opcode_has(copy.op, LMI_A_IS_INPUT))
            copy.a = inputs[copy.a];
        if (lmi_opcode_has(copy.op, LMI_B_IS_INPUT))
            copy.b = inputs[copy.b];
        if (lmi_opcode_has(copy.op, LMI_C_IS_PATCHING))
            copy.c += first_number;
        values[c] = emit_unless_known(m, copy);
    }
    return values[step->code.count - 1];
}

static void hold_still(lmi_input *input, lmi_over over)
{
    input->di = over == LMI_OVER_J ? input->di : 0;
    input->dj = over == LMI_OVER_I ? input->dj : 0;
}

static uint8_t add_to_cascade(merger *m, const lmi_group *group, lmi_member member)
{
    const lmi_step *step = &m->plan->steps.items[member.step];
    const int first_input = m->input_count;
    const uint8_t value = add_formula(m, step, member.is_turned);
    for (int n = first_input; lmi_is_once_a_line(m->plan, group, member) && n < m->input_count; n++)
        hold_still(&m->inputs[n], group->over);
    const uint8_t type = lmi_operands_of(m->plan, step)->window.type;
    const lmi_instruction reduce = {LMI_OP_REDUCE, type, value, (uint8_t)step->reduction, 0};
    return step->kind == LMI_MAP ? value : emit_unless_known(m, reduce);
}

/* Whatever else may be flattened, a cascade must add as each of its reductions would alone. */
static void orient_cascade(lmi_task *task, const lmi_group *group, lmi_input *inputs)
{
    task->kind = LMI_CASCADE;
    task->over = group->over;
    task->count = group->count_of_layers;
    if (group->is_flat || group->rows % LMI_PACK == 0)
        lmi_flatten(task, inputs);
}

bool lmi_stays_inside(const lmi_plan *plan, const lmi_group *group, const lmi_operand *stored)
{
    const lmi_member *member = group->members, *end = member + group->count;
    for (int s = member->step; !stored->storage && member < end; s++) {
        const lmi_step *step = &plan->steps.items[s];
        const lmi_operand *operands = lmi_operands_of(plan, step);
        const bool is_member = s == member->step;
        member += is_member;
        for (const lmi_operand *o = operands; o < operands + step->operands.count; o++)
            if (lmi_is_temporary(o) && o->index == stored->index && (!is_member || o->is_last_use))
                return is_member;
    }
    return false;
}

lmi_task lmi_merge(lmi_plan *plan, const lmi_group *group, const lm_rng_state *draws)
{
    const lmi_member head = group->members[group->head < 0 ? group->count - 1 : group->head];
    lmi_task task = plan->tasks.items[head.step];
    const bool binding_turned =
        task.kind == LMI_REDUCE && task.over != plan->steps.items[head.step].over;
    /* From the group's frame to the task's. */
    const bool turns = !group->is_cascade && head.is_turned != binding_turned;
    merger m;
    m.plan = plan;
    m.draws = draws;
    m.code = plan->merged_code.items + plan->merged_code.count;
    m.inputs = plan->merged_inputs.items + plan->merged_inputs.count;
    m.layers = group->count_of_layers > 1 ? plan->merged_layerings.items + plan->merged_inputs.count
                                          : NULL;
    m.numbers = plan->merged_numbers.items + plan->merged_numbers.count;
    m.length = m.input_count = m.number_count = m.place_count = 0;

    for (const lmi_member *each = group->members; each < group->members + group->count; each++) {
        const lmi_step *step = &plan->steps.items[each->step];
        const bool is_turned = each->is_turned != turns;
        const uint8_t value = group->is_cascade       ? add_to_cascade(&m, group, *each)
                              : step->kind == LMI_MAP ? add_formula(&m, step, is_turned)
                                                      : add_head(&m, step, is_turned);
        place *p = place_of(&m, lmi_operands_of(plan, step), is_turned);
        *p = (place){lmi_operands_of(plan, step), p->seen, is_turned, true, value};
    }
    for (const place *p = m.places; p < m.places + m.place_count; p++)
        if (p->is_stored && !lmi_stays_inside(plan, group, p->operand))
            emit(&m, LMI_OP_STORE, p->seen.type, p->value, add_input(&m, p->operand, p->is_turned));
    plan->merged_code.count += m.length;
    plan->merged_inputs.count += m.input_count;
    plan->merged_numbers.count += m.number_count;

    const lmi_formula merged = {.rows = turns ? group->cols : group->rows,
                                .cols = turns ? group->rows : group->cols,
                                .code = m.code,
                                .inputs = m.inputs,
                                .numbers = m.numbers,
                                .length = m.length,
                                .input_count = m.input_count,
                                .number_count = m.number_count,
                                .layers = m.layers};
    if (group->is_cascade) {
        task.formula = merged;
        orient_cascade(&task, group, m.inputs);
    } else if (task.kind == LMI_MAP) {
        const lmi_input last = m.inputs[m.input_count - 1];
        task.formula = merged;
        task.out = (lmi_array){NULL, last.di, last.dj, (lm_type)m.code[m.length - 1].type};
        task.count = group->count_of_layers;
        if (m.layers)
            task.layers[0] = m.layers[m.input_count - 1];
        lmi_orient(&task, m.inputs, m.layers);
    } else {
        task.epilogue = merged;
    }
    if (task.kind == LMI_PRODUCT) {
        task.product.alpha = 1;
        task.product.beta = 0;
    }
    return task;
}

lmi_task lmi_lone_cascade(lmi_plan *plan, lmi_task task)
{
    lmi_formula *f = &task.formula;
    const uint8_t type = (uint8_t)task.out.type, last = (uint8_t)(f->length - 1);
    const size_t count = (size_t)f->input_count;
    lmi_instruction *code = plan->merged_code.items + plan->merged_code.count;
    lmi_input *inputs = plan->merged_inputs.items + plan->merged_inputs.count;
    lmi_layering *layers = plan->merged_layerings.items + plan->merged_inputs.count;
    f->code = memcpy(code, f->code, (size_t)f->length * sizeof *code);
    code[f->length++] = (lmi_instruction){LMI_OP_REDUCE, type, last, (uint8_t)task.reduction, 0};
    code[f->length++] =
        (lmi_instruction){LMI_OP_STORE, type, (uint8_t)(last + 1), (uint8_t)count, 0};
    f->inputs = memcpy(inputs, f->inputs, count * sizeof *inputs);
    inputs[count] = (lmi_input){.data = task.out.data, .di = task.out.di, .dj = task.out.dj};
    hold_still(&inputs[count], task.over);
    if (f->layers) {
        f->layers = memcpy(layers, f->layers, count * sizeof *layers);
        layers[count] = task.layers[0];
    }
    plan->merged_code.count += f->length;
    plan->merged_inputs.count += ++f->input_count;
    task.kind = LMI_CASCADE;
    return task;
}

void lmi_add_plain_epilogue(lmi_plan *plan, lmi_task *task, const lmi_window *out)
{
    const uint8_t type = (uint8_t)task->out.type;
    const bool reduces = task->kind == LMI_REDUCE;
    lmi_instruction *code = plan->merged_code.items + plan->merged_code.count;
    lmi_input *input = plan->merged_inputs.items + plan->merged_inputs.count;
    lmi_layering *layers = plan->merged_layerings.items + plan->merged_inputs.count++;
    plan->merged_code.count += 2;
    code[0] = (lmi_instruction){.op = LMI_OP_RESULT, .type = type};
    code[1] = (lmi_instruction){.op = LMI_OP_STORE, .type = type};
    *input = (lmi_input){.data = task->out.data, .di = task->out.di, .dj = task->out.dj};
    *layers = task->layers[0];
    task->epilogue = (lmi_formula){.rows = !reduces                   ? out->rows
                                           : task->over == LMI_OVER_J ? task->formula.rows
                                                                      : 1,
                                   .cols = !reduces                   ? out->cols
                                           : task->over == LMI_OVER_I ? task->formula.cols
                                                                      : 1,
                                   .code = code,
                                   .inputs = input,
                                   .length = 2,
                                   .input_count = 1,
                                   .layers = task->count > 1 ? layers : NULL};
}
