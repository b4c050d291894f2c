#include "matrix/backend/cuda/stages.h"

static int operand_of(lmi_instruction c, int k) { return k == 0 ? c.a : k == 1 ? c.b : c.c; }

static void look_forwards(const lmi_variant *variant, lmi_stages *s)
{
    s->count = 1;
    for (int n = 0; n < variant->length; n++) {
        const lmi_instruction c = variant->code[n];
        bool varies = (lmi_opcode_has(c.op, LMI_A_IS_INPUT) && lmi_input_moves(variant, c.a)) ||
                      (lmi_opcode_has(c.op, LMI_B_IS_INPUT) && lmi_input_moves(variant, c.b));
        int ready = 0;
        for (int k = 0; k < lmi_operand_count(c.op); k++) {
            varies |= s->varies[operand_of(c, k)];
            ready = s->ready[operand_of(c, k)] > ready ? s->ready[operand_of(c, k)] : ready;
        }
        if ((varies || c.op == LMI_OP_REDUCE) && ready >= s->count)
            s->count = ready + 1;
        s->varies[n] = varies && c.op != LMI_OP_REDUCE;
        s->ready[n] = (uint8_t)(ready + (c.op == LMI_OP_REDUCE));
        s->used[n] = 0;
    }
}

/* Its operand takes fewer registers to keep. */
static bool widens(const lmi_variant *variant, lmi_instruction c)
{
    return c.op == LMI_OP_CAST && lmi_type_size(c.type) > lmi_type_size(variant->code[c.a].type);
}

/* A value that nothing uses is computed all the same, since it may meet bad data. */
void lmi_stages_of(const lmi_variant *variant, lmi_stages *s)
{
    look_forwards(variant, s);
    for (int n = variant->length - 1; n >= 0; n--) {
        const lmi_instruction c = variant->code[n];
        uint32_t stages = s->used[n];
        if (c.op == LMI_OP_REDUCE)
            stages = 1U << (s->ready[n] - 1);
        else if (s->varies[n] && !stages)
            stages = 1U << (s->count - 1);
        else if (s->varies[n] && c.op == LMI_OP_LOAD && variant->keeping == LMI_KEEPS_FROM_START)
            stages = 1;
        else if (variant->keeping != LMI_KEEPS_NOTHING && !widens(variant, c))
            stages &= ~stages + 1; /* the first */
        s->computed[n] = stages;
        for (int k = 0; k < lmi_operand_count(c.op); k++)
            s->used[operand_of(c, k)] |= stages;
    }
}
