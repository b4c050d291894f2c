/* Choosing the kind of kernel for a task, and how it reads each input. */
#include "matrix/cuda/form.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_TILES = 2,      /* more would leave room for too few blocks */
    SMALLEST_TILED = 16, /* thinner matrices fill too little of a tile */
    LONGEST_UNROLLED = 24
};

static bool reads_matrix(lmi_opcode op) { return op == LMI_OP_LOAD || op >= LMI_OP_TAKE; }

/* 16 bytes of the widest type in memory. */
static uint8_t pack_of(const lmi_task *task)
{
    const lmi_formula *f = &task->formula;
    bool is_wide = task->kind == LMI_MAP && task->out.type == LM_F64;
    for (int c = 0; c < f->length; c++)
        is_wide |= reads_matrix(f->code[c].op) && f->code[c].type == LM_F64;
    return is_wide ? 2 : 4;
}

static bool is_cheap(const lmi_formula *f)
{
    for (int c = 0; c < f->length; c++) {
        const lmi_opcode op = f->code[c].op;
        if (op == LMI_OP_POW || op == LMI_OP_SIN || op == LMI_OP_COS || op >= LMI_OP_UNIFORM)
            return false;
    }
    return f->length <= LONGEST_UNROLLED;
}

static bool is_aligned(const void *data, int64_t di, int64_t dj, int type, int pack)
{
    const uintptr_t bytes = (uintptr_t)pack * lmi_type_size((lm_type)type);
    return di == 1 && (dj & (pack - 1)) == 0 && ((uintptr_t)data & (bytes - 1)) == 0;
}

/* `dk` is a further stride that must keep the alignment. */
static uint8_t pattern_of(const lmi_input *input, int64_t dk, int type, int pack)
{
    if (input->di == 0)
        return LMI_ONCE;
    if (input->di != 1)
        return LMI_APART;
    return is_aligned(input->data, 1, input->dj | dk, type, pack) ? LMI_VECTOR : LMI_ADJACENT;
}

static void choose_patterns(const lmi_task *task, lmi_form *form)
{
    const lmi_formula *f = &task->formula;
    const bool can_tile =
        task->kind == LMI_MAP && f->rows >= SMALLEST_TILED && f->cols >= SMALLEST_TILED;
    int tiles = 0;
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++) {
        if (c->op < LMI_OP_LOAD)
            continue;
        const lmi_input *a = &f->inputs[c->a];
        uint8_t *pattern = &form->patterns[c->a];
        if (c->op == LMI_OP_LOAD && can_tile && tiles < MOST_TILES && llabs(a->dj) == 1 &&
            llabs(a->di) > 1) {
            *pattern = LMI_TILED;
            tiles++;
        } else if (c->op == LMI_OP_LOAD) {
            *pattern = pattern_of(a, 0, c->type, form->pack);
            form->is_packed &= *pattern != LMI_APART;
        } else if (c->op == LMI_OP_UNIFORM) {
            *pattern = pattern_of(&(lmi_input){.di = a->di, .dj = a->dj}, 0, c->type, form->pack);
        } else if (c->op == LMI_OP_TAKE && f->inputs[c->b].di == 0) {
            *pattern = pattern_of(a, a->inner.dk, c->type, form->pack);
            form->patterns[c->b] = LMI_ONCE;
            form->is_packed &= *pattern != LMI_APART;
        } else if (c->op == LMI_OP_SQDIST) {
            const lmi_input *b = &f->inputs[c->b];
            *pattern = pattern_of(a, a->inner.dk, c->type, form->pack);
            form->patterns[c->b] = pattern_of(b, b->inner.dk, c->type, form->pack);
        }
    }
    if (tiles)
        form->kind = LMI_KERNEL_TILED_MAP;
}

void lmi_form_of(const lmi_task *task, lmi_form *form)
{
    static const uint8_t reductions[] = {[LMI_OVER_I] = LMI_KERNEL_ALONG,
                                         [LMI_OVER_J] = LMI_KERNEL_ACROSS,
                                         [LMI_OVER_ALL] = LMI_KERNEL_ALL};
    const lmi_formula *f = &task->formula;
    const lmi_array *out = &task->out;
    memset(form, 0, offsetof(lmi_form, code));
    form->out_type = (uint8_t)out->type;
    if (task->kind == LMI_GROUP_SUM) {
        form->kind = LMI_KERNEL_GROUP_SUM;
        form->label_type = (uint8_t)task->group_sum.labels.type;
        return;
    }
    form->length = (uint8_t)f->length;
    form->input_count = (uint8_t)f->input_count;
    form->number_count = (uint8_t)f->number_count;
    memcpy(form->code, f->code, (size_t)f->length * sizeof *f->code);
    form->pack = pack_of(task);
    form->is_packed = (f->rows & (form->pack - 1)) == 0;
    if (task->kind == LMI_MAP) {
        form->is_packed &= is_aligned(out->data, out->di, out->dj, out->type, form->pack);
    } else {
        form->kind = reductions[task->over];
        form->reduction = (uint8_t)task->reduction;
        form->unroll = is_cheap(f) ? 4 : 1;
    }
    choose_patterns(task, form);
    /* Unpacked, one kernel serves all strides, and so fewer are compiled. */
    for (int n = 0; !form->is_packed && n < f->input_count; n++)
        if (form->patterns[n] != LMI_TILED)
            form->patterns[n] = LMI_APART;
}
