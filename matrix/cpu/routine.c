#include "matrix/cpu/routine.h"

#include <stdlib.h>

enum { ALONG_I = 1, ALONG_J = 2 };

/* Columns in a tile that reads across memory: enough to use the whole of each cache line. */
enum { BLOCK_COLS = 16 };

/* From this length on, a column is better used where it lies than copied next to others. */
enum { LONG_COLUMN = 128 };

/* From this many tiles on, operands are unlikely to be in L2, and then in any cache. */
enum { STREAMING_TILES = 64, FAR_TILES = 2048 };

/* Roughly, in additions. */
static int cost_of(const lmi_formula *formula, lmi_instruction instruction)
{
    static const uint8_t extra[LMI_OP_SQDIST] = {
        [LMI_OP_DIV] = 3,         [LMI_OP_RECIP] = 3,          [LMI_OP_SQRT] = 4,
        [LMI_OP_EXP] = 6,         [LMI_OP_TANH] = 7,           [LMI_OP_SIGMOID] = 8,
        [LMI_OP_LOG] = 9,         [LMI_OP_LOG1P] = 11,         [LMI_OP_SIN] = 12,
        [LMI_OP_COS] = 12,        [LMI_OP_POW] = 200,          [LMI_OP_SOFTPLUS] = 20,
        [LMI_OP_UNIFORM] = 20,    [LMI_OP_PERMUTE] = 255,      [LMI_OP_TAKE] = 2,
        [LMI_OP_RESHAPE] = 2,     [LMI_OP_PATCH] = 12,         [LMI_OP_MAX_POOL] = 30,
        [LMI_OP_MEAN_POOL] = 20,  [LMI_OP_MAX_POOL_GRAD] = 20, [LMI_OP_MEAN_POOL_GRAD] = 8,
        [LMI_OP_PER_CHANNEL] = 1, [LMI_OP_RESAMPLE] = 200};
    if (instruction.op == LMI_OP_SQDIST)
        return 2 + (int)lmi_least(formula->inputs[instruction.a].extent, 1 << 20);
    return 1 + extra[instruction.op];
}

static void shape_tiles(lmi_routine *routine, int64_t max_cols)
{
    const lmi_formula *formula = routine->formula;
    int capacity = LMI_MAX_TILE;
    bool blocked = false, gapped = false;
    for (int k = 0; k < formula->length; k++) {
        const lmi_instruction instruction = formula->code[k];
        if (instruction.type == LM_F64)
            capacity = LMI_MAX_TILE / 2;
        if (instruction.op == LMI_OP_LOAD) {
            const lmi_input *input = &formula->inputs[instruction.a];
            blocked |= input->dj != 0 && llabs(input->dj) < llabs(input->di);
            gapped |= input->dj != 0 && input->dj != formula->rows;
        }
        if (instruction.op == LMI_OP_SQDIST) { /* the columns share a copy of the rows' points */
            blocked = true;
            max_cols = max_cols < BLOCK_COLS ? BLOCK_COLS : max_cols;
        }
    }
    const bool by_columns = gapped && !blocked && formula->rows >= LONG_COLUMN;
    const int cols = by_columns ? 1 : (int)lmi_least(formula->cols, lmi_least(max_cols, capacity));
    const int most_rows = blocked && cols > 1
                              ? capacity / (int)lmi_least(cols, BLOCK_COLS) / LMI_SPLAT * LMI_SPLAT
                              : capacity;
    const int rows = (int)lmi_least(formula->rows, most_rows);
    routine->tile_rows = rows;
    routine->tile_cols = rows * cols <= capacity ? cols : capacity / rows;
    routine->tiles_down = lmi_pieces(formula->rows, rows);
    routine->tiles = routine->tiles_down * lmi_pieces(formula->cols, routine->tile_cols);
    routine->scattered = blocked && routine->walk == LMI_DOWN && routine->tiles_down > 1 &&
                         routine->tiles >= FAR_TILES;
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

/* Where each value comes from, and how often. */
static void describe_steps(lmi_routine *routine)
{
    const lmi_formula *formula = routine->formula;
    const int within_tile =
        (routine->tile_rows > 1 ? ALONG_I : 0) | (routine->tile_cols > 1 ? ALONG_J : 0);
    const int between_tiles = (routine->tiles_down > 1 ? ALONG_I : 0) | ALONG_J;
    for (int k = 0; k < formula->length; k++) {
        const lmi_instruction instruction = formula->code[k];
        lmi_step *step = &routine->steps[k];
        const int count = lmi_operand_count(instruction.op);
        int directions = count > 0 ? 0 : source_directions(formula, instruction);
        *step = (lmi_step){.operands = {instruction.a, instruction.b, instruction.c},
                           .operand_count = (uint8_t)count,
                           .stream = LMI_NO_STREAM};
        for (int n = 0; n < count; n++) {
            directions |= routine->steps[step->operands[n]].directions;
            routine->steps[step->operands[n]].uses++;
        }
        step->directions = (uint8_t)directions;
        step->splat = !(directions & within_tile);
        step->when = routine->tiles > 1 && !(directions & between_tiles) ? LMI_ONCE : LMI_EACH_TILE;
        if (count > 0)
            step->loop = lmi_typed(routine->kernels, instruction.type)->elementwise[instruction.op];
    }
}

static bool is_bulk(const lmi_step *step) { return step->when == LMI_EACH_TILE && !step->splat; }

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

/* Moves the step that gives one of step k's operands into step k, if both are cheap. */
static bool pair_up(lmi_routine *routine, int k, int side)
{
    const lmi_instruction *code = routine->formula->code;
    lmi_step *step = &routine->steps[k], *giver = &routine->steps[step->operands[side]];
    const int first = as_first(code[step->operands[side]].op), second = as_second(code[k].op, side);
    if (first < 0 || second < 0 || giver->uses > 1 || giver->operand_count == 3 || !is_bulk(giver))
        return false;
    step->operands[2] = step->operand_count == 2 ? step->operands[1 - side] : giver->operands[0];
    step->operands[0] = giver->operands[0];
    step->operands[1] = giver->operands[giver->operand_count - 1];
    step->operand_count = 3;
    step->loop = lmi_typed(routine->kernels, code[k].type)->pairs[first][second];
    giver->when = LMI_NEVER;
    giver->operand_count = 0;
    return true;
}

static void pair_steps(lmi_routine *routine)
{
    for (int k = 0; k < routine->formula->length; k++)
        for (int side = 0; side < routine->steps[k].operand_count; side++)
            if (pair_up(routine, k, side))
                break;
}

/* A value that changes from tile to tile hands its register on after its last use. */
static void assign_registers(lmi_routine *routine)
{
    lmi_step *steps = routine->steps;
    for (int k = 0; k < routine->formula->length; k++)
        for (int n = 0; n < steps[k].operand_count; n++)
            steps[steps[k].operands[n]].last_use = (uint8_t)k;
    int spare[LMI_MAX_CODE], spare_count = 0, end = 0;
    for (int k = 0; k < routine->formula->length; k++) {
        const int already_spare = spare_count;
        for (int n = 0; n < steps[k].operand_count; n++) {
            lmi_step *operand = &steps[steps[k].operands[n]];
            if (operand->last_use == k && is_bulk(operand)) {
                spare[spare_count++] = operand->offset;
                operand->last_use = 0; /* it may be named twice */
            }
        }
        /* A cast changes the elements' size, so it cannot work in place. */
        const int usable =
            routine->formula->code[k].op == LMI_OP_CAST ? already_spare : spare_count;
        if (is_bulk(&steps[k]) && usable > 0) {
            steps[k].offset = spare[usable - 1];
            spare[usable - 1] = spare[--spare_count];
        } else if (steps[k].when != LMI_NEVER) {
            steps[k].offset = end;
            end += steps[k].splat ? LMI_SPLAT * (int)sizeof(double) : LMI_REGISTER_BYTES;
        }
    }
}

/* Has the slowest loop that is still free prefetch a stream. */
static void assign_stream(lmi_routine *routine, int stream)
{
    int best = -1, best_cost = 0;
    for (int k = 0; k < routine->formula->length; k++) {
        const lmi_step *step = &routine->steps[k];
        const int cost = cost_of(routine->formula, routine->formula->code[k]);
        if (step->loop && is_bulk(step) && step->stream == LMI_NO_STREAM && cost > best_cost) {
            best = k;
            best_cost = cost;
        }
    }
    if (best >= 0)
        routine->steps[best].stream = (uint8_t)stream;
    else if (routine->unfetched == LMI_NO_STREAM && stream != LMI_OUTPUT_STREAM)
        routine->unfetched = stream;
}

/* Memory would idle while a tile's later steps run, so these fetch the next tile's operands. */
static void assign_streams(lmi_routine *routine)
{
    const lmi_formula *formula = routine->formula;
    for (int k = 0; k < formula->length; k++)
        if (formula->code[k].op == LMI_OP_LOAD && is_bulk(&routine->steps[k]) &&
            formula->inputs[formula->code[k].a].di == 1)
            assign_stream(routine, k);
    assign_stream(routine, LMI_OUTPUT_STREAM);
}

static double total_cost(const lmi_routine *routine)
{
    const lmi_formula *formula = routine->formula;
    int64_t cost = 1;
    for (int k = 0; k < formula->length; k++)
        if (is_bulk(&routine->steps[k]))
            cost += cost_of(formula, formula->code[k]) * (formula->code[k].type == LM_F64 ? 2 : 1);
    return (double)cost * (double)formula->rows * (double)formula->cols;
}

void lmi_routine_init(lmi_routine *routine, const lmi_kernels *kernels, const lmi_formula *formula,
                      int64_t max_cols, lmi_walk walk)
{
    routine->kernels = kernels;
    routine->formula = formula;
    routine->walk = walk;
    routine->type = formula->code[formula->length - 1].type;
    routine->cost = 0;
    routine->unfetched = LMI_NO_STREAM;
    shape_tiles(routine, max_cols);
    describe_steps(routine);
    if (routine->tiles > 1) {
        pair_steps(routine);
        routine->cost = total_cost(routine);
    }
    if (routine->tiles >= STREAMING_TILES)
        assign_streams(routine);
    assign_registers(routine);
}
