#include "matrix/run/relation.h"

uint64_t lmi_pointwise_operands(const lmi_plan *plan, const lmi_step *step, bool in_cascade)
{
    uint64_t bits = 1;
    for (int c = 0; (in_cascade || step->kind == LMI_MAP) && c < step->code.count; c++) {
        const lmi_instruction instruction = plan->code.items[step->code.first + c];
        if (instruction.op == LMI_OP_LOAD)
            bits |= (uint64_t)2 << instruction.a;
    }
    return bits;
}

/* As the gates of an LSTM are of one product. Their maps become ready together, and those
 * that write such parts are wanted together. */
static bool are_parts_of_one_result(const lmi_operand *a, const lmi_operand *b)
{
    return lmi_is_temporary(a) && lmi_is_temporary(b) && a->index == b->index &&
           a->access == b->access;
}

lmi_relation lmi_relation_of(const lmi_plan *plan, lmi_member a, lmi_member b, bool in_cascade)
{
    const lmi_step *first = &plan->steps.items[a.step], *second = &plan->steps.items[b.step];
    const lmi_operand *x = lmi_operands_of(plan, first), *y = lmi_operands_of(plan, second);
    const uint64_t x_bits = lmi_pointwise_operands(plan, first, in_cascade);
    const uint64_t y_bits = lmi_pointwise_operands(plan, second, in_cascade);
    lmi_relation closest = LMI_UNRELATED;
    for (int m = 0; m < first->operands.count; m++) {
        for (int n = 0; n < second->operands.count; n++) {
            if (!lmi_operands_may_overlap(plan, &x[m], &y[n])) {
                if (!in_cascade && !closest && are_parts_of_one_result(&x[m], &y[n]))
                    closest = LMI_READ_TOGETHER;
                continue;
            }
            const lmi_window p = lmi_seen_by_group(&x[m], a.is_turned);
            const lmi_window q = lmi_seen_by_group(&y[n], b.is_turned);
            const bool coincide = x_bits >> m & y_bits >> n & 1 &&
                                  lmi_buffer_of(plan, &x[m]) == lmi_buffer_of(plan, &y[n]) &&
                                  lmi_windows_coincide(&p, LMI_UPRIGHT, &q);
            const int64_t domain =
                in_cascade ? first->rows * first->cols : x->window.rows * x->window.cols;
            if ((x[m].access | y[n].access) & LM_WRITE) {
                if (!coincide)
                    return LMI_IN_THE_WAY;
                closest = LMI_HANDED_ON;
            } else if (coincide && !closest && p.rows * p.cols == domain) {
                closest = LMI_READ_TOGETHER;
            }
        }
    }
    return closest;
}

static bool reads(const lmi_plan *plan, const lmi_step *step, const lmi_operand *place)
{
    const lmi_operand *operands = lmi_operands_of(plan, step);
    for (int o = step->beta == 0; o < step->operands.count; o++)
        if (lmi_operands_may_overlap(plan, &operands[o], place))
            return true;
    return false;
}

bool lmi_overwrites_unread(const lmi_plan *plan, const lmi_group *group, int index)
{
    const lmi_step *step = &plan->steps.items[index];
    const lmi_operand *out = lmi_operands_of(plan, step);
    for (int m = group->count - 1; out->storage && m >= 0 && !reads(plan, step, out); m--) {
        step = &plan->steps.items[group->members[m].step];
        if (lmi_operands_may_overlap(plan, lmi_operands_of(plan, step), out))
            return true;
    }
    return false;
}

typedef struct {
    const lmi_buffer *buffer;
    lmi_window seen;
    bool is_stored;
} place;

/* A place is loaded at most once, before it is written, and stored at most once. */
lmi_formula_size lmi_size_of_group(const lmi_plan *plan, const lmi_group *group)
{
    place places[2 * LMI_MAX_INPUTS + 1];
    lmi_formula_size size = {0};
    int count = 0;
    for (int m = 0; m < group->count && size.inputs <= LMI_MAX_INPUTS; m++) {
        const lmi_step *step = &plan->steps.items[group->members[m].step];
        const uint64_t pointwise = lmi_pointwise_operands(plan, step, true);
        if (m == group->head) {
            size = (lmi_formula_size){size.code + LMI_MERGE_CODE, size.inputs + 2,
                                      size.numbers + LMI_MERGE_NUMBERS};
            continue;
        }
        size.code += step->code.count + (step->kind == LMI_REDUCE) + 1;
        size.numbers += step->numbers.count;
        size.inputs += step->operands.count;
        for (int o = step->operands.count - 1; o >= 0; o--) {
            if (!(pointwise >> o & 1))
                continue;
            const lmi_operand *operand = lmi_operands_of(plan, step) + o;
            places[count] = (place){lmi_buffer_of(plan, operand),
                                    lmi_seen_by_group(operand, group->members[m].is_turned), false};
            place *p = places;
            while (p->buffer != places[count].buffer ||
                   !lmi_windows_coincide(&p->seen, LMI_UPRIGHT, &places[count].seen))
                p++;
            const bool is_known = o == 0 ? p->is_stored : p < places + count;
            size.code -= is_known;
            size.inputs -= is_known;
            p->is_stored |= o == 0;
            count += p == places + count;
        }
    }
    return size;
}
