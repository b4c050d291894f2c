#include "matrix/cpu/interpreter.h"

#include <stdlib.h>

enum { ALONG_I = 1, ALONG_J = 2 };

/* Columns in a tile that reads across memory: enough to use the whole of each cache line. */
enum { BLOCK_COLS = 16 };

/* Roughly, in additions. */
static int cost_of(const lmi_formula *formula, lmi_instruction instruction)
{
    static const uint8_t extra[LMI_OP_SQDIST] = {
        [LMI_OP_DIV] = 3,      [LMI_OP_RECIP] = 3,     [LMI_OP_SQRT] = 4,  [LMI_OP_EXP] = 6,
        [LMI_OP_TANH] = 7,     [LMI_OP_SIGMOID] = 8,   [LMI_OP_LOG] = 9,   [LMI_OP_LOG1P] = 11,
        [LMI_OP_SIN] = 12,     [LMI_OP_COS] = 12,      [LMI_OP_POW] = 200, [LMI_OP_SOFTPLUS] = 20,
        [LMI_OP_UNIFORM] = 20, [LMI_OP_PERMUTE] = 255, [LMI_OP_TAKE] = 2,  [LMI_OP_RESHAPE] = 2};
    if (instruction.op == LMI_OP_SQDIST)
        return 2 + (int)lmi_least(formula->inputs[instruction.a].extent, 1 << 20);
    return 1 + extra[instruction.op];
}

static bool reads_across(const lmi_formula *formula, lmi_instruction instruction)
{
    if (instruction.op != LMI_OP_LOAD)
        return instruction.op == LMI_OP_SQDIST;
    const lmi_input *input = &formula->inputs[instruction.a];
    return input->dj != 0 && llabs(input->dj) < llabs(input->di);
}

static void shape_tiles(lmi_routine *routine, int64_t max_cols)
{
    const lmi_formula *formula = routine->formula;
    int capacity = LMI_MAX_TILE;
    bool blocked = false;
    for (int k = 0; k < formula->length; k++) {
        if (formula->code[k].type == LM_F64)
            capacity = LMI_MAX_TILE / 2;
        blocked |= reads_across(formula, formula->code[k]);
    }
    const int cols = (int)lmi_least(formula->cols, lmi_least(max_cols, capacity));
    const int most_rows = blocked && cols > 1
                              ? capacity / (int)lmi_least(cols, BLOCK_COLS) / LMI_SPLAT * LMI_SPLAT
                              : capacity;
    const int rows = (int)lmi_least(formula->rows, most_rows);
    routine->tile_rows = rows;
    routine->tile_cols = rows * cols <= capacity ? cols : capacity / rows;
    routine->tiles_down = lmi_pieces(formula->rows, rows);
    routine->tiles = routine->tiles_down * lmi_pieces(formula->cols, routine->tile_cols);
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

static int operand_of(lmi_instruction instruction, int which)
{
    return which == 0 ? instruction.a : which == 1 ? instruction.b : instruction.c;
}

/* Gives each step its place. A value that changes from tile to tile hands its register on after
 * its last use. */
static void assign_registers(lmi_routine *routine, const uint8_t *last_use)
{
    int spare[LMI_MAX_CODE], held[LMI_MAX_CODE], spare_count = 0, end = 0;
    for (int s = 0; s < routine->formula->length; s++) {
        lmi_step *step = &routine->steps[s];
        const bool recycled = s >= routine->setup_count && !step->splat;
        /* A cast changes the elements' size, so it cannot work in place. */
        const int usable_by_cast = spare_count;
        for (int n = 0; n < lmi_operand_count(step->instruction.op); n++) {
            const int operand = operand_of(step->instruction, n);
            if (last_use[operand] == step->index && held[operand] >= 0) {
                spare[spare_count++] = held[operand];
                held[operand] = -1;
            }
        }
        const int usable = step->instruction.op == LMI_OP_CAST ? usable_by_cast : spare_count;
        if (recycled && usable > 0) {
            step->offset = spare[usable - 1];
            spare[usable - 1] = spare[--spare_count];
        } else {
            step->offset = end;
            end += step->splat ? LMI_SPLAT * (int)sizeof(double) : LMI_REGISTER_BYTES;
        }
        held[step->index] = recycled ? step->offset : -1;
    }
}

void lmi_routine_init(lmi_routine *routine, const lmi_kernels *kernels, const lmi_formula *formula,
                      int64_t max_cols)
{
    routine->kernels = kernels;
    routine->formula = formula;
    routine->type = formula->code[formula->length - 1].type;
    shape_tiles(routine, max_cols);
    const int within_tile =
        (routine->tile_rows > 1 ? ALONG_I : 0) | (routine->tile_cols > 1 ? ALONG_J : 0);
    const int between_tiles = (routine->tiles_down > 1 ? ALONG_I : 0) | ALONG_J;

    uint8_t directions[LMI_MAX_CODE], last_use[LMI_MAX_CODE];
    bool once[LMI_MAX_CODE];
    routine->setup_count = 0;
    for (int k = 0; k < formula->length; k++) {
        const lmi_instruction instruction = formula->code[k];
        const int operands = lmi_operand_count(instruction.op);
        directions[k] = operands > 0 ? 0 : (uint8_t)source_directions(formula, instruction);
        last_use[k] = 0;
        for (int n = 0; n < operands; n++) {
            directions[k] |= directions[operand_of(instruction, n)];
            last_use[operand_of(instruction, n)] = (uint8_t)k;
        }
        once[k] = routine->tiles > 1 && !(directions[k] & between_tiles);
        routine->setup_count += once[k];
    }

    int next_setup = 0, next_other = routine->setup_count;
    int64_t cost = 1;
    for (int k = 0; k < formula->length; k++) {
        const lmi_instruction instruction = formula->code[k];
        lmi_step *step = &routine->steps[once[k] ? next_setup++ : next_other++];
        step->instruction = instruction;
        step->index = (uint8_t)k;
        step->splat = !(directions[k] & within_tile);
        step->elementwise = instruction.op <= LMI_OP_CAST
                                ? lmi_typed(kernels, instruction.type)->elementwise[instruction.op]
                                : NULL;
        if (!once[k] && !step->splat)
            cost += cost_of(formula, instruction) * (instruction.type == LM_F64 ? 2 : 1);
    }
    routine->cost = (double)cost * (double)formula->rows * (double)formula->cols;
    assign_registers(routine, last_use);
}

static const void *run_source(const lmi_routine *routine, lmi_scratch *scratch,
                              const lmi_step *step, const lmi_tile *tile, void *out)
{
    const lmi_instruction instruction = step->instruction;
    const lmi_typed_kernels *kernels = lmi_typed(routine->kernels, instruction.type);
    const void *values = out;
    if (instruction.op == LMI_OP_NUMBER) {
        values = &routine->formula->numbers[instruction.a];
    } else if (instruction.op == LMI_OP_LOAD) {
        const lmi_input *input = &routine->formula->inputs[instruction.a];
        values = (const char *)input->data +
                 lmi_position(input, tile->i, tile->j) * (int64_t)lmi_type_size(instruction.type);
        if (!step->splat && !lmi_is_tight(tile, input->di, input->dj)) {
            kernels->gather(out, values, input->di, input->dj, tile->rows, tile->cols);
            return out;
        }
    } else {
        const lmi_tile corner = {tile->i, tile->j, 1, 1};
        if (!kernels->source(out, routine->formula, instruction, step->splat ? &corner : tile))
            scratch->bad_index = true;
    }
    if (!step->splat)
        return values;
    kernels->fill(out, values, LMI_SPLAT);
    return out;
}

static inline void run_step(const lmi_routine *routine, lmi_scratch *scratch, const lmi_step *step,
                            const lmi_tile *tile, void *out)
{
    lmi_values *values = scratch->values;
    const void *result = out;
    if (step->elementwise)
        step->elementwise(out, &values[step->instruction.a], &values[step->instruction.b],
                          &values[step->instruction.c],
                          step->splat ? LMI_SPLAT : tile->rows * tile->cols);
    else
        result = run_source(routine, scratch, step, tile, out);
    values[step->index] = (lmi_values){result, !step->splat};
}

void lmi_routine_start(const lmi_routine *routine, lmi_scratch *scratch)
{
    const lmi_tile largest = lmi_tile_at(routine, 0, 0);
    scratch->bad_index = false;
    for (const lmi_step *step = routine->steps; step < routine->steps + routine->setup_count;
         step++)
        run_step(routine, scratch, step, &largest, scratch->registers + step->offset);
}

const void *lmi_evaluate(const lmi_routine *routine, lmi_scratch *scratch, const lmi_tile *tile,
                         void *out)
{
    const int last = routine->formula->length - 1;
    for (const lmi_step *step = routine->steps + routine->setup_count;
         step <= routine->steps + last; step++)
        run_step(routine, scratch, step, tile,
                 step->index == last && !step->splat ? out : scratch->registers + step->offset);
    const lmi_values *result = &scratch->values[last];
    if (result->step)
        return result->data;
    lmi_typed(routine->kernels, routine->type)->fill(out, result->data, tile->rows * tile->cols);
    return out;
}
