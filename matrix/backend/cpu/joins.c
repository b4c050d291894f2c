/* Giving neighbouring steps one loop, which saves a pass over the tile and changes no result. */
#include <string.h>

#include "matrix/backend/cpu/routine.h"

static int as_first(lmi_opcode op)
{
    switch (op) {
    case LMI_OP_ADD:
        return LMI_FIRST_ADD;
    case LMI_OP_SUB:
        return LMI_FIRST_SUB;
    case LMI_OP_MUL:
    case LMI_OP_SQUARE:
        return LMI_FIRST_MUL;
    case LMI_OP_ABS:
        return LMI_FIRST_ABS;
    default:
        return -1;
    }
}

/* `side` is the operand that the first operation gives. */
static int as_second(lmi_opcode op, int side)
{
    switch (op) {
    case LMI_OP_ADD:
        return LMI_THEN_ADD;
    case LMI_OP_SUB:
        return side == 0 ? LMI_THEN_SUB : LMI_THEN_SUB_FROM;
    case LMI_OP_MUL:
        return LMI_THEN_MUL;
    case LMI_OP_SQUARE:
        return LMI_THEN_SQUARE;
    case LMI_OP_NEG:
        return LMI_THEN_NEG;
    default:
        return -1;
    }
}

bool lmi_have_joint_loop(lmi_opcode first, lmi_opcode second)
{
    return as_first(first) >= 0 && as_second(second, 0) >= 0;
}

static int as_series(lmi_opcode op)
{
    return op == LMI_OP_EXP       ? LMI_THEN_EXP
           : op == LMI_OP_TANH    ? LMI_THEN_TANH
           : op == LMI_OP_SIGMOID ? LMI_THEN_SIGMOID
                                  : -1;
}

/* The step that gives one of a step's operands, if nothing else needs its result. */
static lmi_routine_step *sole_giver(lmi_routine *routine, const lmi_routine_step *step, int side)
{
    lmi_routine_step *giver = &routine->steps[step->operands[side]];
    return giver->loop && giver->uses == 1 && lmi_is_bulk(giver) ? giver : NULL;
}

static bool multiplies(const lmi_typed_kernels *kernels, const lmi_routine_step *step)
{
    return step && (step->loop == kernels->elementwise[LMI_OP_MUL] ||
                    step->loop == kernels->elementwise[LMI_OP_SQUARE]);
}

/* Puts `count` of the giver's operands at `place` among the step's, whose loop does both now. */
static void take_over(lmi_routine_step *step, lmi_elementwise *loop, int place,
                      lmi_routine_step *giver, int count)
{
    memcpy(step->operands + place, giver->operands, (size_t)count);
    step->operand_count = (uint8_t)(place + count);
    step->loop = loop;
    step->is_joined = true;
    lmi_leave_to_later_step(giver);
}

static bool join_products(lmi_routine *routine, const lmi_typed_kernels *kernels, int k)
{
    const lmi_opcode op = routine->formula->code[k].op;
    lmi_routine_step *step = &routine->steps[k];
    lmi_routine_step *left = sole_giver(routine, step, 0), *right = sole_giver(routine, step, 1);
    if ((op != LMI_OP_ADD && op != LMI_OP_SUB) || !multiplies(kernels, left) ||
        !multiplies(kernels, right))
        return false;
    lmi_elementwise *loop =
        op == LMI_OP_ADD ? kernels->sum_of_products : kernels->difference_of_products;
    take_over(step, loop, 0, left, 2);
    take_over(step, loop, 2, right, 2);
    return true;
}

static bool join_series(lmi_routine *routine, const lmi_typed_kernels *kernels, int k)
{
    const int series = as_series(routine->formula->code[k].op);
    lmi_routine_step *step = &routine->steps[k], *giver = sole_giver(routine, step, 0);
    if (series < 0 || !giver)
        return false;
    lmi_elementwise *const *loops = kernels->series[series];
    if (giver->loop == kernels->pairs[LMI_FIRST_MUL][LMI_THEN_ADD])
        take_over(step, loops[LMI_OF_AFFINE], 0, giver, 3);
    else if (multiplies(kernels, giver))
        take_over(step, loops[LMI_OF_PRODUCT], 0, giver, 2);
    else if (giver->loop == kernels->elementwise[LMI_OP_ADD])
        take_over(step, loops[LMI_OF_SUM], 0, giver, 2);
    return step->is_joined;
}

static bool join_pair(lmi_routine *routine, const lmi_typed_kernels *kernels, int k, int side)
{
    const lmi_instruction *code = routine->formula->code;
    lmi_routine_step *step = &routine->steps[k], *giver = sole_giver(routine, step, side);
    const int first = as_first(code[step->operands[side]].op), second = as_second(code[k].op, side);
    if (first < 0 || second < 0 || !giver || giver->is_joined)
        return false;
    step->operands[2] = step->operand_count == 2 ? step->operands[1 - side] : giver->operands[0];
    take_over(step, kernels->pairs[first][second], 0, giver, 2);
    step->operand_count = 3;
    return true;
}

static void join_loops(lmi_routine *routine)
{
    for (int k = 0; k < routine->formula->length; k++) {
        const lmi_typed_kernels *kernels =
            lmi_typed(routine->kernels, routine->formula->code[k].type);
        if (routine->steps[k].loop && kernels->sum_of_products && !routine->steps[k].is_joined &&
            routine->steps[k].when != LMI_NEVER && !join_products(routine, kernels, k) &&
            !join_series(routine, kernels, k) && !join_pair(routine, kernels, k, 0))
            join_pair(routine, kernels, k, 1);
        lmi_routine_step *step = &routine->steps[k];
        for (int n = step->operand_count; step->is_joined && n < 4; n++)
            step->operands[n] = step->operands[0]; /* loops look at all four */
    }
}

/* Leaves the last step to the sum, if that can do it. */
static void choose_term(lmi_routine *routine)
{
    const int last = routine->formula->length - 1;
    lmi_routine_step *step = &routine->steps[last];
    const lmi_typed_kernels *kernels = lmi_typed(routine->kernels, routine->type);
    routine->term = LMI_TERM_PLAIN;
    if (routine->purpose != LMI_ADD_DOWN || !step->loop || !lmi_is_bulk(step) ||
        routine->steps[step->operands[0]].splat || routine->steps[step->operands[1]].splat)
        return;
    if (multiplies(kernels, step))
        routine->term = LMI_TERM_PRODUCT;
    else if (step->loop == kernels->pairs[LMI_FIRST_SUB][LMI_THEN_SQUARE])
        routine->term = LMI_TERM_DISTANCE;
    else
        return;
    memcpy(routine->term_operands, step->operands, sizeof routine->term_operands);
    step->when = LMI_NEVER;
}

void lmi_join_steps(lmi_routine *routine)
{
    join_loops(routine);
    choose_term(routine);
}
