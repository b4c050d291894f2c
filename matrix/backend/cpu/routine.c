#include "matrix/backend/cpu/routine.h"

#include <stdlib.h>
#include <string.h>

enum { ALONG_I = 1, ALONG_J = 2 };

/* Columns in a tile that reads across memory: enough to use the whole of each cache line. */
enum { BLOCK_COLS = 16 };

/* From this length on, a column is worth a tile of its own to save a copy. */
enum { LONG_COLUMN = 128 };

/* Tiles that need no register are this many times as large. */
enum { STRETCH = 8, STRETCH_OF_SUMS = 32 };

/* Operands of this many floats in all are unlikely to be in L2. */
enum { FAR = 1 << 19 };

/* Roughly, in additions. */
static int cost_of(const lmi_formula *formula, lmi_instruction instruction)
{
    static const uint8_t extra[LMI_OPCODES] = {
        [LMI_OP_MOD] = 60,           [LMI_OP_DIV] = 3,         [LMI_OP_RECIP] = 3,
        [LMI_OP_SQRT] = 4,           [LMI_OP_EXP] = 6,         [LMI_OP_TANH] = 7,
        [LMI_OP_SIGMOID] = 8,        [LMI_OP_LOG] = 9,         [LMI_OP_LOG1P] = 11,
        [LMI_OP_SIN] = 12,           [LMI_OP_COS] = 12,        [LMI_OP_POW] = 40,
        [LMI_OP_SOFTPLUS] = 20,      [LMI_OP_UNIFORM] = 20,    [LMI_OP_PERMUTE] = 255,
        [LMI_OP_TAKE] = 6,           [LMI_OP_RESHAPE] = 2,     [LMI_OP_PATCH] = 12,
        [LMI_OP_MAX_POOL] = 30,      [LMI_OP_MEAN_POOL] = 20,  [LMI_OP_MAX_POOL_GRAD] = 20,
        [LMI_OP_MEAN_POOL_GRAD] = 8, [LMI_OP_PER_CHANNEL] = 1, [LMI_OP_RESAMPLE] = 200};
    if (lmi_opcode_has(instruction.op, LMI_SUMS_OVER_K))
        return 2 + (int)lmi_least(formula->inputs[instruction.a].extent, 1 << 20);
    return 1 + extra[instruction.op];
}

static void count_tiles(lmi_routine *routine)
{
    routine->tiles_down = lmi_pieces(routine->formula->rows, routine->tile_rows);
    routine->tiles = routine->tiles_down * lmi_pieces(routine->formula->cols, routine->tile_cols);
}

static bool is_map(const lmi_routine *routine)
{
    return routine->purpose == LMI_STORE || routine->purpose == LMI_SCATTER;
}

static bool wants_own_tiles(const lmi_routine *routine, const lmi_input *input)
{
    const lmi_formula *formula = routine->formula;
    if (formula->length == 1 && routine->purpose == LMI_ADD_ACROSS && input->di == 1)
        return formula->rows >= LMI_LOOPED_COLUMN;
    const bool needs_tight =
        formula->length == 1 && !is_map(routine) && routine->purpose != LMI_ADD_DOWN;
    return (input->di == 0 || needs_tight) && input->dj != 0 && input->dj != formula->rows &&
           formula->rows >= LONG_COLUMN;
}

/* Whether a row of the result lies closer together in the source than a column does. */
static bool gathers_across(const lmi_formula *formula, lmi_instruction instruction)
{
    const lmi_input *x = &formula->inputs[instruction.a], *index = &formula->inputs[instruction.b];
    const bool rolls_across = instruction.op == LMI_OP_ROLL && index->dj;
    const int64_t di = index->di ? x->inner.dk : x->di, dj = rolls_across ? x->inner.dk : x->dj;
    return dj != 0 && (rolls_across || !index->dj) && llabs(dj) < llabs(di);
}

static void shape_tiles(lmi_routine *routine)
{
    const lmi_formula *formula = routine->formula;
    const bool is_across =
        routine->purpose == LMI_ADD_ACROSS || routine->purpose == LMI_SELECT_ACROSS;
    /* Across the columns, a wide tile has many accumulators to merge: it must be used often. */
    int64_t max_cols = is_across ? lmi_pieces(formula->cols, 2 * LMI_SUMMANDS) : formula->cols;
    int capacity = LMI_MAX_TILE, matrices = is_map(routine);
    bool blocked = false, by_columns = false;
    for (int k = 0; k < formula->length; k++) {
        const lmi_instruction instruction = formula->code[k];
        if (lmi_type_size(instruction.type) == sizeof(double))
            capacity = LMI_MAX_TILE / 2;
        if (instruction.op == LMI_OP_LOAD) {
            const lmi_input *input = &formula->inputs[instruction.a];
            blocked |= input->dj != 0 && llabs(input->dj) < llabs(input->di);
            matrices += input->di != 0 && (input->dj != 0 || formula->cols == 1);
            by_columns |= wants_own_tiles(routine, input);
        }
        if (instruction.op == LMI_OP_TAKE || instruction.op == LMI_OP_ROLL)
            blocked |= gathers_across(formula, instruction);
        if (lmi_opcode_has(instruction.op,
                           LMI_SUMS_OVER_K)) { /* the columns share a copy of the rows' points */
            blocked = true;
            max_cols = max_cols < BLOCK_COLS ? BLOCK_COLS : max_cols;
        }
    }
    const int cols =
        by_columns && !blocked ? 1 : (int)lmi_least(formula->cols, lmi_least(max_cols, capacity));
    const int most_rows = blocked && cols > 1
                              ? capacity / (int)lmi_least(cols, BLOCK_COLS) / LMI_SPLAT * LMI_SPLAT
                              : capacity;
    const int rows = (int)lmi_least(formula->rows, most_rows);
    routine->tile_rows = rows;
    routine->tile_cols = rows * cols <= capacity ? cols : capacity / rows;
    count_tiles(routine);
    const bool goes_down = !is_across && routine->tiles_down > 1;
    routine->ahead_rows = goes_down ? rows : 0;
    routine->ahead_cols = goes_down ? 0 : routine->tile_cols;
    const int64_t floats = formula->rows * formula->cols * (LMI_MAX_TILE / capacity);
    routine->is_far = floats * matrices >= FAR;
    routine->scattered = blocked && goes_down && floats >= 2 * FAR;
}

static int input_directions(const lmi_input *input)
{
    return (input->di != 0 ? ALONG_I : 0) | (input->dj != 0 ? ALONG_J : 0);
}

/* The directions in which a source's value may change. */
static int source_directions(const lmi_formula *formula, lmi_instruction instruction)
{
    if (instruction.op == LMI_OP_NUMBER)
        return 0;
    const int of_a = input_directions(&formula->inputs[instruction.a]);
    return lmi_has_two_inputs(instruction.op)
               ? of_a | input_directions(&formula->inputs[instruction.b])
               : of_a;
}

static void place_load(const lmi_routine *routine, lmi_routine_step *step, const lmi_input *input)
{
    const bool joins_up =
        routine->tile_cols == 1 || (routine->tiles_down == 1 && input->dj == routine->tile_rows);
    /* Pieces of columns far apart miss the cache one by one if stores come between their loads. */
    const bool may_loop = routine->tile_rows >= LMI_LOOPED_COLUMN && step->when == LMI_EACH_TILE &&
                          !routine->scattered;
    step->in_place = (input->di == 1 || routine->tile_rows == 1) && (joins_up || may_loop);
    step->gapped = step->in_place && !joins_up;
}

/* Where each value comes from, and how often. */
static void describe_steps(lmi_routine *routine)
{
    const lmi_formula *formula = routine->formula;
    const int within_tile =
        (routine->tile_rows > 1 ? ALONG_I : 0) | (routine->tile_cols > 1 ? ALONG_J : 0);
    const int between_tiles = (routine->tiles_down > 1 ? ALONG_I : 0) | ALONG_J;
    for (int k = 0; k < formula->length; k++) {
        const lmi_instruction instruction = formula->code[k];
        lmi_routine_step *step = &routine->steps[k];
        const int count = lmi_operand_count(instruction.op);
        int directions = count > 0 ? 0 : source_directions(formula, instruction);
        *step = (lmi_routine_step){
            .operands = {instruction.a, count > 1 ? instruction.b : instruction.a,
                         count > 2 ? instruction.c : instruction.a, instruction.a},
            .operand_count = (uint8_t)count};
        for (int n = 0; n < count; n++) {
            directions |= routine->steps[step->operands[n]].directions;
            routine->steps[step->operands[n]].uses++;
        }
        step->directions = (uint8_t)directions;
        step->splat = !(directions & within_tile);
        step->when = routine->tiles > 1 && !(directions & between_tiles) ? LMI_ONCE : LMI_EACH_TILE;
        step->operand_type = count > 0 ? formula->code[instruction.a].type : 0;
        if (instruction.op == LMI_OP_CAST)
            step->loop = routine->kernels->casts[instruction.type];
        else if (count > 0)
            step->loop = lmi_typed(routine->kernels, instruction.type)->elementwise[instruction.op];
        else if (instruction.op == LMI_OP_LOAD && !step->splat)
            place_load(routine, step, &formula->inputs[instruction.a]);
    }
}

static lmi_way way_of(const lmi_routine *routine, int k)
{
    const lmi_routine_step *step = &routine->steps[k];
    if (step->in_place)
        return LMI_POINT_AT_INPUT;
    if (routine->formula->code[k].op == LMI_OP_NUMBER)
        return LMI_SPREAD_NUMBER;
    if (!step->loop || step->splat)
        return LMI_OTHER_WAY;
    const bool is_last = k == routine->formula->length - 1;
    return is_last && step->when == LMI_EACH_TILE ? LMI_LOOP_TO_RESULT : LMI_LOOP_TO_REGISTER;
}

static void order_steps(lmi_routine *routine)
{
    routine->length = 0;
    for (int k = 0; k < routine->formula->length; k++)
        if (routine->steps[k].when == LMI_ONCE)
            routine->order[routine->length++] = (uint8_t)k;
    routine->once = routine->length;
    for (int k = 0; k < routine->formula->length; k++) {
        lmi_routine_step *step = &routine->steps[k];
        step->way = (uint8_t)way_of(routine, k);
        if (step->when == LMI_EACH_TILE)
            routine->order[routine->length++] = (uint8_t)k;
        for (int n = 0; n < step->operand_count; n++)
            step->gapped |= routine->steps[step->operands[n]].in_place &&
                            routine->steps[step->operands[n]].gapped;
    }
}

static bool needs_no_register(const lmi_routine *routine)
{
    const int last = routine->formula->length - 1;
    if (routine->purpose != LMI_STORE && routine->purpose != LMI_ADD_DOWN)
        return false;
    for (int k = 0; k <= last; k++) {
        const lmi_routine_step *step = &routine->steps[k];
        const lmi_instruction instruction = routine->formula->code[k];
        const bool stores = k == last && routine->purpose == LMI_STORE && step->loop &&
                            lmi_is_bulk(step) && cost_of(routine->formula, instruction) == 1;
        const bool is_constant = !step->directions && k < last;
        if (!stores && !is_constant && step->when != LMI_NEVER &&
            !(step->in_place && lmi_is_bulk(step)))
            return false;
    }
    return true;
}

/* With one pass over memory and nothing to keep in L1, a tile is only a unit of dispatch. */
static void stretch_tiles(lmi_routine *routine)
{
    const int64_t stretch =
        routine->purpose == LMI_ADD_DOWN && !routine->is_far ? STRETCH_OF_SUMS : STRETCH;
    const int64_t cols = lmi_least(stretch * routine->tile_cols, LMI_MAX_TILE);
    if (routine->tiles_down > 1)
        routine->tile_rows = (int)lmi_least(routine->formula->rows, stretch * routine->tile_rows);
    else if (routine->tile_cols > 1 && routine->tile_cols <= LMI_MAX_TILE / STRETCH)
        routine->tile_cols = (int)lmi_least(routine->formula->cols, cols);
    count_tiles(routine);
}

/* A value that changes from tile to tile hands its register on after its last use. */
static void assign_registers(lmi_routine *routine)
{
    lmi_routine_step *steps = routine->steps;
    for (int k = 0; k < routine->formula->length; k++)
        for (int n = 0; n < steps[k].operand_count; n++)
            steps[steps[k].operands[n]].last_use = (uint8_t)k;
    int spare[LMI_MAX_CODE], spare_count = 0, end = 0;
    for (int k = 0; k < routine->formula->length; k++) {
        const int already_spare = spare_count;
        for (int n = 0; n < steps[k].operand_count; n++) {
            lmi_routine_step *operand = &steps[steps[k].operands[n]];
            if (operand->last_use == k && lmi_is_bulk(operand) && !operand->in_place) {
                spare[spare_count++] = operand->offset;
                operand->last_use = 0; /* it may be named twice */
            }
        }
        /* A cast changes the elements' size, so it cannot work in place. */
        const int usable =
            routine->formula->code[k].op == LMI_OP_CAST ? already_spare : spare_count;
        if (steps[k].in_place)
            continue;
        if (lmi_is_bulk(&steps[k]) && usable > 0) {
            steps[k].offset = spare[usable - 1];
            spare[usable - 1] = spare[--spare_count];
        } else if (steps[k].when != LMI_NEVER) {
            steps[k].offset = end;
            end += steps[k].splat ? LMI_SPLAT_BYTES : LMI_REGISTER_BYTES;
        }
    }
}

/* Has a stream prefetched by the loop that has the most time for it. */
static void assign_stream(lmi_routine *routine, int stream)
{
    lmi_routine_step *best = NULL;
    int most_time = 0;
    for (int k = 0; k < routine->formula->length; k++) {
        lmi_routine_step *step = &routine->steps[k];
        const int time =
            6 * cost_of(routine->formula, routine->formula->code[k]) / (step->stream_count + 1);
        if (step->loop && lmi_is_bulk(step) && step->stream_count < LMI_STREAMS &&
            time > most_time) {
            best = step;
            most_time = time;
        }
    }
    if (best)
        best->streams[best->stream_count++] = (uint8_t)stream;
}

/* Memory would idle while a tile's later steps run, so these fetch the next tile's operands. */
static void assign_streams(lmi_routine *routine)
{
    const lmi_formula *formula = routine->formula;
    for (int k = 0; k < formula->length; k++)
        if (formula->code[k].op == LMI_OP_LOAD && lmi_is_bulk(&routine->steps[k]) &&
            formula->inputs[formula->code[k].a].di == 1)
            assign_stream(routine, k);
    if (routine->purpose == LMI_STORE)
        assign_stream(routine, LMI_OUTPUT_STREAM);
}

static double total_cost(const lmi_routine *routine)
{
    const lmi_formula *formula = routine->formula;
    int64_t cost = routine->purpose == LMI_ADD_DOWN || routine->purpose == LMI_ADD_ACROSS ? 0 : 2;
    for (int k = 0; k < formula->length; k++)
        if (lmi_is_bulk(&routine->steps[k]))
            cost +=
                (cost_of(formula, formula->code[k]) + (routine->steps[k].operand_count - 1) / 3) *
                (lmi_type_size(formula->code[k].type) == sizeof(double) ? 2 : 1);
    return (double)cost * (double)formula->rows * (double)formula->cols;
}

void lmi_make_routine(lmi_routine *routine, const lmi_kernels *kernels, const lmi_formula *formula,
                      lmi_purpose purpose)
{
    routine->kernels = kernels;
    routine->formula = formula;
    routine->purpose = purpose;
    routine->type = formula->code[formula->length - 1].type;
    shape_tiles(routine);
    describe_steps(routine);
    lmi_chain_steps(routine);
    lmi_join_steps(routine);
    routine->cost = total_cost(routine);
    order_steps(routine);
    if (needs_no_register(routine))
        stretch_tiles(routine);
    if (routine->is_far)
        assign_streams(routine);
    assign_registers(routine);
}

/* ---- Keeping routines ----------------------------------------------------------------------- */

typedef struct lmi_kept_routine kept_routine;

static uint64_t hash_of(const lmi_formula *formula, lmi_purpose purpose)
{
    uint64_t hash = ((uint64_t)formula->rows * 1021 + (uint64_t)formula->cols) * 8 + purpose;
    for (int k = 0; k < formula->length; k++)
        hash = hash * 33 + formula->code[k].op;
    for (int n = 0; n < formula->input_count; n++)
        hash = hash * 33 + (uint64_t)formula->inputs[n].dj;
    return hash * 0x9E3779B97F4A7C15 >> 32;
}

static inline bool is_made_from(const kept_routine *slot, const lmi_kernels *kernels,
                                const lmi_formula *formula, lmi_purpose purpose)
{
    if (slot->rows != formula->rows || slot->cols != formula->cols ||
        slot->length != formula->length || slot->routine.purpose != purpose ||
        slot->routine.kernels != kernels)
        return false;
    for (int k = 0; k < formula->length; k++)
        if (memcmp(&slot->code[k], &formula->code[k], sizeof *slot->code) != 0)
            return false;
    for (int n = 0; n < formula->input_count; n++) {
        const lmi_input *input = &formula->inputs[n];
        const int64_t *kept = slot->inputs[n];
        if (kept[0] != input->di || kept[1] != input->dj || kept[2] != input->extent)
            return false;
    }
    return true;
}

__attribute__((noinline)) static kept_routine *find_or_make(lmi_routines *kept,
                                                            const lmi_kernels *kernels,
                                                            const lmi_formula *formula,
                                                            lmi_purpose purpose)
{
    const uint64_t number = hash_of(formula, purpose) % 64;
    kept_routine *slot = &kept->slots[number];
    if (!(kept->used >> number & 1) || !is_made_from(slot, kernels, formula, purpose)) {
        kept->used |= (uint64_t)1 << number;
        slot->follower = slot;
        slot->rows = formula->rows;
        slot->cols = formula->cols;
        slot->length = formula->length;
        memcpy(slot->code, formula->code, (size_t)formula->length * sizeof *formula->code);
        for (int n = 0; n < formula->input_count; n++) {
            slot->inputs[n][0] = formula->inputs[n].di;
            slot->inputs[n][1] = formula->inputs[n].dj;
            slot->inputs[n][2] = formula->inputs[n].extent;
        }
        lmi_make_routine(&slot->routine, kernels, formula, purpose);
    }
    if (kept->latest)
        kept->latest->follower = slot;
    return slot;
}

const lmi_routine *lmi_routine_for(lmi_routines *kept, const lmi_kernels *kernels,
                                   const lmi_formula *formula, lmi_purpose purpose)
{
    kept_routine *slot = kept->latest ? kept->latest->follower : NULL;
    if (!slot || !is_made_from(slot, kernels, formula, purpose))
        slot = find_or_make(kept, kernels, formula, purpose);
    kept->latest = slot;
    slot->routine.formula = formula;
    return &slot->routine;
}
