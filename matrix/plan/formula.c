/* Fusing values into formulas, and cutting those that would pass the limits of formula.h, or keep
 * too many temporaries waiting. Transposes and broadcasts leave no instruction: they only change
 * the frame in which inputs are read. */
#include "matrix/plan/planner.h"

static lmi_frame own_frame(const lmi_value *value, lmi_frame frame)
{
    return lmi_frame_for(value->rows, value->cols, frame);
}

static int fused_operands(const lmi_value *value)
{
    return lmi_has(value, LMI_IS_POINTWISE) ? value->arity : 0;
}

static uint8_t *instruction_in(lmi_value *value, lmi_frame frame, int stamp)
{
    if (value->stamp != stamp) {
        value->stamp = stamp;
        memset(value->instructions, 0, sizeof value->instructions);
    }
    return &value->instructions[frame.row][frame.col];
}

/* ---- Weighing ------------------------------------------------------------------------------- */

static lmi_weight plus(lmi_weight a, lmi_weight b)
{
    return (lmi_weight){a.code + b.code, a.inputs + b.inputs, a.numbers + b.numbers,
                        a.temporaries + b.temporaries};
}

/* Every value counts as at least one instruction, which also bounds the depth of recursion. */
static lmi_weight own_weight(const lmi_value *value)
{
    lmi_weight weight = value->op->weight;
    weight.code += weight.code == 0;
    for (int k = 0; k < fused_operands(value); k++)
        weight.code += value->operands[k]->type != value->type;
    return weight;
}

/* There is room left for a last cast, and for what a pairing, a reduction or a sum in place adds.
 */
static bool fits(const lmi_planner *planner, lmi_weight w)
{
    w = plus(w,
             (lmi_weight){1 + LMI_PAIRING_CODE + LMI_REDUCTION_CODE, 1, LMI_REDUCTION_NUMBERS, 0});
    return w.code <= LMI_MAX_CODE && w.numbers <= LMI_MAX_NUMBERS &&
           w.temporaries <= LMI_MOST_AWAITED &&
           w.inputs <= (planner->has_stacks ? LMI_MAX_STACKED_INPUTS : LMI_MAX_INPUTS);
}

static lmi_weight weight_as_operand(const lmi_value *value)
{
    return lmi_is_in_memory(value) ? (lmi_weight){1, 1, 0, lmi_would_be_large(value)}
                                   : value->weight;
}

/* A formula that is being weighed, and the matrices that it loads so far. */
typedef struct {
    int stamp, count;
    struct {
        const lmi_operand *place;
        lmi_frame frame;
    } loads[LMI_MAX_INPUTS];
} trial;

static lmi_operand seen_in(lmi_operand place, lmi_frame frame)
{
    place.window.frame = lmi_frame_within(place.window.frame, frame);
    return place;
}

/* The same matrix often appears as separate nodes, as in the overlapping parts of a stencil. */
static bool is_loaded_already(trial *t, const lmi_value *matrix, lmi_frame frame)
{
    const lmi_operand seen = seen_in(matrix->place, frame);
    for (int n = 0; n < t->count; n++)
        if (lmi_is_same_place(t->loads[n].place, t->loads[n].frame, &seen))
            return true;
    if (t->count < LMI_MAX_INPUTS) {
        t->loads[t->count].place = &matrix->place;
        t->loads[t->count++].frame = frame;
    }
    return false;
}

static lmi_weight weight_in(trial *t, lmi_value *value, lmi_frame frame)
{
    lmi_weight weight = own_weight(value);
    if (lmi_has(value, LMI_IS_FRAME))
        frame = lmi_frame_within(value->node->with.frame, frame);
    for (int k = 0; k < fused_operands(value); k++) {
        lmi_value *operand = value->operands[k];
        const lmi_frame inner = own_frame(operand, frame);
        uint8_t *counted = instruction_in(operand, inner, t->stamp);
        if (*counted || (lmi_has(operand, LMI_IS_MATRIX) && is_loaded_already(t, operand, inner)))
            continue;
        *counted = 1;
        weight = plus(weight, lmi_is_in_memory(operand) ? weight_as_operand(operand)
                                                        : weight_in(t, operand, inner));
    }
    return weight;
}

/* Counts a shared value once in each frame, as the formula will have it. */
static lmi_weight exact_weight(lmi_planner *planner, lmi_value *value)
{
    return weight_in(&(trial){.stamp = ++planner->stamp}, value, LMI_UPRIGHT);
}

static lmi_value *heaviest_operand(const lmi_value *value, bool by_temporaries)
{
    lmi_value *heaviest = value->operands[0];
    int most = 0;
    for (int k = 0; k < value->arity; k++) {
        const lmi_weight w = weight_as_operand(value->operands[k]);
        const int load = by_temporaries ? 1 + w.temporaries : w.code + 4 * w.inputs + 2 * w.numbers;
        if (load > most && !lmi_is_in_memory(value->operands[k])) {
            heaviest = value->operands[k];
            most = load;
        }
    }
    return heaviest;
}

/* A few steps may compute a value again, as the two of a softmax do. In a long chain of them the
 * work would grow with the square of its length. */
static bool is_repeated_too_often(lmi_value *value)
{
    enum { MOST_REPEATS = 2 };
    value->repeats = 0;
    for (int k = 0; k < fused_operands(value); k++)
        if (!lmi_is_in_memory(value->operands[k]) && value->operands[k]->repeats > value->repeats)
            value->repeats = value->operands[k]->repeats;
    value->repeats += value->uses > 1 && value->reader == LMI_SHARED && fused_operands(value) > 0;
    return value->repeats > MOST_REPEATS && !value->is_stored;
}

/* True if it had to store a value. */
static bool weigh(lmi_planner *planner, lmi_value *value)
{
    lmi_weight weight = own_weight(value);
    for (int k = 0; k < fused_operands(value); k++)
        weight = plus(weight, weight_as_operand(value->operands[k]));
    bool has_cut = is_repeated_too_often(value);
    value->is_stored |= has_cut;
    while (!fits(planner, weight) && !fits(planner, weight = exact_weight(planner, value))) {
        heaviest_operand(value, weight.temporaries > LMI_MOST_AWAITED)->is_stored = true;
        has_cut = true;
    }
    value->weight = weight;
    return has_cut;
}

/* Storing a shared value can add an input to a formula that was already weighed: hence the loop. */
void lmi_cut_to_fit(lmi_planner *planner)
{
    for (bool has_cut = true; has_cut;) {
        has_cut = false;
        for (lmi_value *v = planner->values; v < planner->values + planner->value_count; v++)
            if (v->is_needed && v->op->emit && !v->sum)
                has_cut |= weigh(planner, v);
    }
}

/* ---- Writing -------------------------------------------------------------------------------- */

void lmi_begin_formula(lmi_planner *planner) { planner->stamp++; }

uint8_t lmi_emit_number(lmi_plan *plan, int type, double number)
{
    lmi_step *step = &plan->steps.items[plan->steps.count - 1];
    plan->numbers.items[plan->numbers.count++] = lmi_number_of(number, type);
    return lmi_emit(plan, LMI_OP_NUMBER, type, step->numbers.count++, 0, 0);
}

uint8_t lmi_add_position(lmi_plan *plan, lmi_frame frame, int64_t per_row, int64_t per_col)
{
    const lmi_operand position = {.window = {.row_step = per_row, .col_step = per_col}};
    return lmi_add_operand(plan, position, LMI_ROLE_POSITION, frame);
}

uint8_t lmi_add_stored(lmi_plan *plan, const lmi_value *value, int k, lmi_role role,
                       lmi_frame frame)
{
    return lmi_add_operand(plan, lmi_stored_operand(value, k), role,
                           own_frame(value->operands[k], frame));
}

static uint8_t emit_load(lmi_plan *plan, lmi_operand place, lmi_frame frame)
{
    const lmi_step *step = &plan->steps.items[plan->steps.count - 1];
    const lmi_operand seen = seen_in(place, frame);
    for (int c = 0; place.storage && c < step->code.count; c++) {
        const lmi_instruction earlier = plan->code.items[step->code.first + c];
        if (earlier.op != LMI_OP_LOAD)
            continue;
        const lmi_operand *in = lmi_operands_of(plan, step) + 1 + earlier.a;
        if (lmi_is_same_place(in, in->frame, &seen))
            return (uint8_t)c;
    }
    const uint8_t input = lmi_add_operand(plan, place, LMI_ROLE_ELEMENT, frame);
    return lmi_emit(plan, LMI_OP_LOAD, place.window.type, input, 0, 0);
}

uint8_t lmi_emit_value(lmi_planner *planner, lmi_value *value, lmi_frame frame, int type)
{
    frame = own_frame(value, frame);
    uint8_t *known = instruction_in(value, frame, planner->stamp);
    if (!*known)
        *known =
            (uint8_t)(1 + (lmi_is_in_memory(value) ? emit_load(planner->plan, value->place, frame)
                                                   : value->op->emit(planner, value, frame)));
    const uint8_t last = (uint8_t)(*known - 1);
    return value->type == type ? last : lmi_emit(planner->plan, LMI_OP_CAST, type, last, 0, 0);
}

void lmi_add_map(lmi_planner *planner, lmi_operand out, lmi_value *value)
{
    lmi_begin_formula(planner);
    lmi_begin_step(planner, LMI_MAP, out);
    lmi_emit_value(planner, value, LMI_UPRIGHT, out.window.type);
    lmi_end_step(planner);
}

void lmi_store_formula(lmi_planner *planner, lmi_value *value)
{
    lmi_begin_formula(planner);
    lmi_begin_step(planner, LMI_MAP, value->place);
    value->op->emit(planner, value, own_frame(value, LMI_UPRIGHT));
    lmi_end_step(planner);
}
