/* Finding the chains of a formula; see kernels/chains.h. */
#include <string.h>

#include "matrix/backend/cpu/routine.h"

/* The link that does an operation when the result so far is its first operand, and its second. */
static const uint8_t links_for[LMI_OPCODES][2] = {
    [LMI_OP_ADD] = {LMI_LINK_ADD, LMI_LINK_ADD},
    [LMI_OP_SUB] = {LMI_LINK_SUB, LMI_LINK_SUB_FROM},
    [LMI_OP_MUL] = {LMI_LINK_MUL, LMI_LINK_MUL},
    [LMI_OP_MINIMUM] = {LMI_LINK_MINIMUM, LMI_LINK_MINIMUM_AS_SECOND},
    [LMI_OP_MAXIMUM] = {LMI_LINK_MAXIMUM, LMI_LINK_MAXIMUM_AS_SECOND},
    [LMI_OP_LT] = {LMI_LINK_LT, LMI_LINK_GT},
    [LMI_OP_LE] = {LMI_LINK_LE, LMI_LINK_GE},
    [LMI_OP_GT] = {LMI_LINK_GT, LMI_LINK_LT},
    [LMI_OP_GE] = {LMI_LINK_GE, LMI_LINK_LE},
    [LMI_OP_SQUARE] = {LMI_LINK_SQUARE},
    [LMI_OP_NEG] = {LMI_LINK_NEG},
    [LMI_OP_ABS] = {LMI_LINK_ABS},
    [LMI_OP_WHERE] = {LMI_LINK_WHERE},
};

/* What one step would add to a chain. */
typedef struct {
    uint8_t kind, operands[2], operand_count;
    uint8_t earlier; /* the step that gives the result so far */
    uint8_t product; /* the step that it does besides, or itself */
    int length;      /* of the longest chain that ends with it; 0 if none can */
} link;

static int length_through(const lmi_routine *routine, const link *links, int k)
{
    return routine->steps[k].uses == 1 ? links[k].length : 0;
}

static link link_from_side(const lmi_routine *routine, const link *links, int k, int side)
{
    const uint8_t *operands = routine->steps[k].operands, other = operands[!side];
    const lmi_instruction *code = routine->formula->code;
    link made = {links_for[code[k].op][side],
                 {other, operands[2]},
                 (uint8_t)(routine->steps[k].operand_count - 1),
                 operands[side],
                 (uint8_t)k,
                 1 + length_through(routine, links, operands[side])};
    const bool meets_product = (code[other].op == LMI_OP_MUL || code[other].op == LMI_OP_SQUARE) &&
                               length_through(routine, links, other);
    if (meets_product && made.length > 1 &&
        (made.kind == LMI_LINK_ADD || made.kind == LMI_LINK_SUB)) {
        made.kind = made.kind == LMI_LINK_ADD ? LMI_LINK_ADD_PRODUCT : LMI_LINK_SUB_PRODUCT;
        made.operands[0] = routine->steps[other].operands[0];
        made.operands[1] = routine->steps[other].operands[1];
        made.operand_count = 2;
        made.product = other;
    }
    return made.kind ? made : (link){0};
}

/* Two steps of arithmetic have loops of their own, which are quicker. */
static bool is_worth_a_chain(const lmi_routine *routine, const link *links, int k)
{
    const lmi_opcode last = routine->formula->code[k].op;
    if (links[k].length != 2)
        return links[k].length > 2;
    const lmi_opcode first = routine->formula->code[links[k].earlier].op;
    return lmi_is_integer(routine->formula->code[k].type) || !lmi_have_joint_loop(first, last);
}

static void make_chain(lmi_routine *routine, const link *links, int k)
{
    uint8_t members[LMI_MOST_LINKS];
    int count = 0, operands = 1;
    for (int at = k; count < LMI_MOST_LINKS && operands + 2 <= LMI_MOST_LINKED;) {
        members[count++] = (uint8_t)at;
        operands += links[at].operand_count;
        if (links[at].length == 1)
            break;
        at = links[at].earlier;
    }
    lmi_chain chain = {.operands = {links[members[count - 1]].earlier}, .operand_count = 1};
    for (int n = 0, length = 0; n < count; n++) {
        const uint8_t member = members[count - 1 - n];
        const link *next = &links[member];
        if (next->kind == LMI_LINK_ADD && length > 0 && chain.links[length - 1] == LMI_LINK_ADD)
            chain.links[length - 1] = LMI_LINK_ADD_TWICE;
        else
            chain.links[length++] = next->kind;
        for (int o = 0; o < next->operand_count; o++)
            chain.operands[chain.operand_count++] = next->operands[o];
        lmi_leave_to_later_step(&routine->steps[member]);
        lmi_leave_to_later_step(&routine->steps[next->product]);
    }
    lmi_routine_step *step = &routine->steps[k];
    step->chain = chain;
    step->loop = lmi_typed(routine->kernels, routine->formula->code[k].type)->chain;
    step->when = LMI_EACH_TILE;
    step->is_joined = true;
}

void lmi_chain_steps(lmi_routine *routine)
{
    const lmi_formula *formula = routine->formula;
    const int length = formula->length;
    link links[LMI_MAX_CODE];
    memset(links, 0, (size_t)length * sizeof *links);
    for (int k = 0; k < length; k++) {
        const size_t column = (size_t)routine->tile_rows * lmi_type_size(formula->code[k].type);
        if (!links_for[formula->code[k].op][0] || !lmi_is_bulk(&routine->steps[k]) ||
            column < LMI_SPLAT_BYTES)
            continue;
        const link first = link_from_side(routine, links, k, 0);
        const link second = link_from_side(routine, links, k, 1);
        links[k] = second.length > first.length ? second : first;
    }
    for (int k = length - 1; k >= 0; k--)
        if (routine->steps[k].when != LMI_NEVER && is_worth_a_chain(routine, links, k))
            make_chain(routine, links, k);
}
