/* Choosing how a kernel reads each input of a formula. */
#include "matrix/backend/cuda/variant.h"

#include <stdlib.h>
#include <string.h>

#include "matrix/backend/cascade.h"

enum {
    LARGEST_SQUARE = 4,
    MOST_TILES = 2,            /* more would leave room for too few blocks */
    SMALLEST_FITTED = 1 << 15, /* elements of a map that is worth a kernel for its own strides */
    FEWEST_ALIKE = 5,          /* inputs of a stack's map, for one that shares their offsets */
    SMALLEST_TILED = 16        /* thinner matrices fill too little of a tile */
};

/* 16 bytes of the widest type in memory. */
static uint8_t pack_of(const lmi_task *task)
{
    const lmi_formula *f = &task->formula;
    bool is_wide = task->kind == LMI_MAP && lmi_type_size(task->out.type) == 8;
    for (int c = 0; c < f->length; c++)
        is_wide |=
            lmi_opcode_has(f->code[c].op, LMI_USES_MEMORY) && lmi_type_size(f->code[c].type) == 8;
    return is_wide ? 2 : 4;
}

static bool is_aligned(const void *data, int64_t di, int64_t dj, int type, int pack)
{
    const uintptr_t bytes = (uintptr_t)pack * lmi_type_size((lm_type)type);
    return di == 1 && (dj & (pack - 1)) == 0 && ((uintptr_t)data & (bytes - 1)) == 0;
}

/* The steps between layers, in elements and ORed together, which is all that alignment needs. */
static int64_t layer_steps(const lmi_layering *layering, int type)
{
    return (layering->down_step | layering->across_step) / (int64_t)lmi_type_size(type);
}

/* Of input n. With `has_k`, its stride along k must keep the alignment too. */
static uint8_t pattern_of(const lmi_formula *f, int n, bool has_k, int type, int pack)
{
    const lmi_input *input = &f->inputs[n];
    if (input->di == 0)
        return LMI_ONCE;
    if (input->di != 1)
        return LMI_APART;
    const int64_t steps = input->dj | (has_k ? input->inner.dk : 0) |
                          (f->layers ? layer_steps(&f->layers[n], type) : 0);
    return is_aligned(input->data, 1, steps, type, pack) ? LMI_VECTOR : LMI_ADJACENT;
}

static uint8_t pattern_of_draw(const lmi_input *draw, int pack)
{
    return draw->di == 0                            ? LMI_ONCE
           : draw->di != 1                          ? LMI_APART
           : (draw->dj | draw->extent) & (pack - 1) ? LMI_ADJACENT
                                                    : LMI_VECTOR;
}

static void choose_patterns(const lmi_formula *f, bool can_tile, lmi_variant *variant)
{
    const int pack = variant->pack;
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++) {
        if (c->op == LMI_OP_STORE)
            variant->is_packed &= pattern_of(f, c->b, false, c->type, pack) == LMI_VECTOR;
        if (!lmi_opcode_has(c->op, LMI_A_IS_INPUT))
            continue;
        const lmi_input *a = &f->inputs[c->a];
        uint8_t *pattern = &variant->patterns[c->a];
        if (c->op == LMI_OP_LOAD && can_tile && variant->tiles < MOST_TILES && llabs(a->dj) == 1 &&
            llabs(a->di) > 1) {
            *pattern = LMI_TILED;
            variant->tiles++;
        } else if (c->op == LMI_OP_LOAD) {
            *pattern = pattern_of(f, c->a, false, c->type, pack);
            variant->is_packed &= *pattern != LMI_APART;
        } else if (c->op == LMI_OP_UNIFORM) {
            *pattern = pattern_of_draw(a, pack);
        } else if (c->op == LMI_OP_TAKE && f->inputs[c->b].di == 0) {
            *pattern = pattern_of(f, c->a, true, c->type, pack);
            variant->patterns[c->b] = LMI_ONCE;
            variant->is_packed &= *pattern != LMI_APART;
        } else if (lmi_opcode_has(c->op, LMI_SUMS_OVER_K)) {
            *pattern = pattern_of(f, c->a, true, c->type, pack);
            variant->patterns[c->b] = pattern_of(f, c->b, true, c->type, pack);
        }
    }
}

static bool is_square(const lmi_slide_axis *a, int side)
{
    return a->taps == side && a->stride == side && a->dilation == 1 && a->first == 0 &&
           a->positions <= a->pixels / side;
}

/* A shortcut is taken if it serves all of a formula's pooling and values per channel. */
static void choose_shortcuts(const lmi_formula *f, lmi_variant *variant)
{
    int side = 0;
    bool has_values = false, is_planar = true, are_squares = true, has_pairs = !f->layers;
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++) {
        if (!lmi_opcode_has(c->op, LMI_READS_IMAGES) || c->op == LMI_OP_PATCH ||
            c->op == LMI_OP_RESAMPLE)
            continue;
        lmi_slide s;
        memcpy(&s, &f->numbers[c->c], sizeof s);
        const lmi_input *order = &f->inputs[c->b], *images = order - 1;
        has_values |= c->op == LMI_OP_PER_CHANNEL;
        is_planar &= s.is_planar && order->di == 1 && (uint32_t)order->dj == 0;
        for (int n = c->a; n < c->b; n++)
            is_planar &= f->inputs[n].inner.dk == 1;
        if (c->op == LMI_OP_PER_CHANNEL)
            continue;
        side = side ? side : s.x.taps;
        are_squares &= side <= LARGEST_SQUARE && is_square(&s.y, side) && is_square(&s.x, side);
        has_pairs &=
            s.x.pixels % 2 == 0 && (c->op == LMI_OP_MEAN_POOL_GRAD ||
                                    is_aligned(images->data, 1, images->inner.dl, c->type, 2));
    }
    variant->is_planar = has_values && is_planar;
    variant->square = (uint8_t)(is_planar && are_squares ? side : 0);
    variant->has_pairs = variant->square == 2 && has_pairs;
}

static void begin_variant(const lmi_formula *f, int pack, lmi_variant *variant)
{
    memset(variant, 0, offsetof(lmi_variant, code));
    variant->length = (uint8_t)f->length;
    variant->input_count = (uint8_t)f->input_count;
    variant->number_count = (uint8_t)f->number_count;
    memcpy(variant->code, f->code, (size_t)f->length * sizeof *f->code);
    variant->pack = (uint8_t)pack;
    variant->is_even = variant->is_stacked = f->layers != NULL;
    for (int n = 0; f->layers && n < f->input_count; n++)
        variant->is_even &= f->layers[n].down.value <= 1 && !f->layers[n].first;
}

/* `out` is where the value goes, or NULL. Only a map can turn its inputs in tiles. */
static void describe(const lmi_formula *f, int pack, const lmi_array *out, bool is_map,
                     lmi_variant *variant)
{
    begin_variant(f, pack, variant);
    variant->is_packed = (f->rows & (pack - 1)) == 0 &&
                         (!out || is_aligned(out->data, out->di, out->dj, out->type, pack));
    choose_patterns(f, is_map && f->rows >= SMALLEST_TILED && f->cols >= SMALLEST_TILED, variant);
    choose_shortcuts(f, variant);
    /* Unpacked, one kernel serves all strides, and so fewer are compiled. */
    for (int n = 0; !variant->is_packed && n < f->input_count; n++)
        if (variant->patterns[n] != LMI_TILED)
            variant->patterns[n] = LMI_APART;
    variant->is_close = variant->is_packed;
    variant->stored = variant->is_packed ? LMI_VECTOR : LMI_APART;
}

void lmi_variant_of(const lmi_task *task, lmi_variant *variant)
{
    const bool is_map = task->kind == LMI_MAP;
    lmi_array out = task->out;
    if (task->count > 1)
        out.dj |= layer_steps(&task->layers[0], out.type);
    describe(&task->formula, pack_of(task), is_map && out.data ? &out : NULL, is_map, variant);
}

static bool only_streams_halves(const lmi_task *task)
{
    const lmi_formula *f = &task->formula;
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++)
        if (lmi_opcode_has(c->op, LMI_A_IS_INPUT) && c->op != LMI_OP_LOAD)
            return false;
    return lmi_type_size(task->out.type) == 2 && pack_of(task) == 4;
}

/* The least that can be said of all its stores. */
static uint8_t pattern_of_stores(const lmi_task *task, int pack)
{
    const lmi_formula *f = &task->formula;
    const lmi_input out = {.data = task->out.data, .di = task->out.di, .dj = task->out.dj};
    const lmi_formula plain = {.inputs = &out, .layers = f->layers ? task->layers : NULL};
    uint8_t least = out.data ? pattern_of(&plain, 0, false, task->out.type, pack) : LMI_VECTOR;
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++) {
        const uint8_t own =
            c->op == LMI_OP_STORE ? pattern_of(f, c->b, false, c->type, pack) : least;
        least = own < least ? own : least;
    }
    return least;
}

static void fit_patterns(const lmi_task *task, lmi_variant *variant)
{
    const lmi_formula *f = &task->formula;
    const int pack = only_streams_halves(task) ? 8 : variant->pack;
    if ((variant->is_packed && pack == variant->pack) || f->rows < 4 * pack)
        return;
    begin_variant(f, pack, variant);
    variant->stored = pattern_of_stores(task, pack);
    variant->is_packed = variant->stored == LMI_VECTOR;
    choose_patterns(f, false, variant);
    choose_shortcuts(f, variant);
    variant->is_close = variant->is_packed;
    variant->is_packed &= f->rows % pack == 0;
    for (int n = 0; !variant->is_close && n <= f->input_count; n++) {
        uint8_t *pattern = n < f->input_count ? &variant->patterns[n] : &variant->stored;
        *pattern = *pattern == LMI_VECTOR ? LMI_ADJACENT : *pattern;
    }
}

/* A stencil over layers would otherwise spend most of its instructions on addresses. */
static void find_likes(const lmi_formula *f, lmi_variant *variant)
{
    for (int n = 0; n < f->input_count; n++)
        for (int m = 0; m < n && !variant->likes[n]; m++)
            if (f->inputs[m].dj == f->inputs[n].dj &&
                f->layers[m].across_step == f->layers[n].across_step)
                variant->likes[n] = (uint8_t)(n - m);
}

void lmi_variant_of_map(const lmi_task *task, lmi_variant *variant)
{
    const lmi_formula *f = &task->formula;
    lmi_variant_of(task, variant);
    if (variant->tiles || f->rows * f->cols * task->count < SMALLEST_FITTED)
        return;
    fit_patterns(task, variant);
    if (variant->is_even && f->input_count >= FEWEST_ALIKE)
        find_likes(f, variant);
}

/* A pack is always of neighbouring rows, so each input has its own pattern. */
void lmi_variant_of_cascade(const lmi_task *task, lmi_variant *variant)
{
    const lmi_formula *f = &task->formula;
    begin_variant(f, LMI_PACK, variant);
    choose_patterns(f, false, variant);
    choose_shortcuts(f, variant);
    for (const lmi_instruction *c = f->code; c < f->code + f->length; c++)
        if (c->op == LMI_OP_STORE)
            variant->patterns[c->b] = pattern_of(f, c->b, false, c->type, LMI_PACK);
    for (int n = 0; n < f->input_count; n++)
        variant->moves[n / 8] |= (uint8_t)(lmi_moves_along(&f->inputs[n], task->over) << n % 8);
    variant->is_packed = f->rows % LMI_PACK == 0;
    variant->is_close = variant->is_cascade = true;
}

void lmi_variant_of_epilogue(const lmi_formula *epilogue, int pack, lmi_variant *variant)
{
    describe(epilogue, pack, NULL, false, variant);
}
