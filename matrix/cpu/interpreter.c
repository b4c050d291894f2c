#include "matrix/cpu/interpreter.h"

static const char *address_of(const lmi_routine *routine, lmi_instruction load, int64_t i,
                              int64_t j)
{
    const lmi_input *input = &routine->formula->inputs[load.a];
    return (const char *)input->data +
           lmi_position(input, i, j) * (int64_t)lmi_type_size(load.type);
}

/* Past the foot of a column usually lies the head of the next. */
static const void *next_tile_of(const lmi_routine *routine, int load, const lmi_tile *tile)
{
    const bool down = routine->walk == LMI_DOWN && routine->tiles_down > 1;
    return address_of(routine, routine->formula->code[load], tile->i + (down ? tile->rows : 0),
                      tile->j + (down ? 0 : tile->cols));
}

const void *lmi_unfetched(const lmi_routine *routine, const lmi_tile *tile, const void *fallback)
{
    return routine->unfetched == LMI_NO_STREAM ? fallback
                                               : next_tile_of(routine, routine->unfetched, tile);
}

void lmi_prefetch_below(const void *data, lm_type type, int64_t di, int64_t dj,
                        const lmi_tile *tile)
{
    if (di != 1 && dj != 1)
        return;
    const int64_t size = (int64_t)lmi_type_size(type);
    const int runs = di == 1 ? tile->cols : tile->rows, length = di == 1 ? tile->rows : tile->cols;
    const char *run = (const char *)data + tile->rows * di * size;
    for (int r = 0; r < runs; r++, run += (di == 1 ? dj : di) * size)
        for (int64_t byte = 0; byte < length * size; byte += LMI_CACHE_LINE)
            __builtin_prefetch(run + byte, 0, 2);
    __asm__ volatile(""); /* or GCC drops calls to a function that only prefetches */
}

static const void *run_source(const lmi_routine *routine, lmi_scratch *scratch, int k,
                              const lmi_tile *tile, void *out)
{
    const lmi_step *step = &routine->steps[k];
    const lmi_instruction instruction = routine->formula->code[k];
    const lmi_typed_kernels *kernels = lmi_typed(routine->kernels, instruction.type);
    const void *values = out;
    if (instruction.op == LMI_OP_NUMBER) {
        values = &routine->formula->numbers[instruction.a];
    } else if (instruction.op == LMI_OP_LOAD) {
        const lmi_input *input = &routine->formula->inputs[instruction.a];
        values = address_of(routine, instruction, tile->i, tile->j);
        if (!step->splat && !lmi_is_tight(tile, input->di, input->dj)) {
            if (routine->scattered)
                lmi_prefetch_below(values, instruction.type, input->di, input->dj, tile);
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

static inline void run_steps(const lmi_routine *routine, lmi_scratch *scratch, lmi_frequency when,
                             const lmi_tile *tile, char *last_out)
{
    lmi_values *values = scratch->values;
    const int last = routine->formula->length - 1, count = tile->rows * tile->cols;
    for (int k = 0; k <= last; k++) {
        const lmi_step *step = &routine->steps[k];
        if (step->when != when)
            continue;
        void *out =
            k == last && last_out && !step->splat ? last_out : scratch->registers + step->offset;
        if (!step->loop) {
            values[k] = (lmi_values){run_source(routine, scratch, k, tile, out), !step->splat};
            continue;
        }
        const void *ahead = out;
        if (step->stream == LMI_OUTPUT_STREAM)
            ahead = last_out + (size_t)count * lmi_type_size(routine->type);
        else if (step->stream != LMI_NO_STREAM)
            ahead = next_tile_of(routine, step->stream, tile);
        step->loop(out, &values[step->operands[0]], &values[step->operands[1]],
                   &values[step->operands[2]], step->splat ? LMI_SPLAT : count, ahead);
        values[k] = (lmi_values){out, !step->splat};
    }
}

void lmi_routine_start(const lmi_routine *routine, lmi_scratch *scratch)
{
    scratch->bad_index = false;
    if (routine->tiles > 1) {
        const lmi_tile largest = lmi_tile_at(routine, 0, 0);
        run_steps(routine, scratch, LMI_ONCE, &largest, NULL);
    }
}

const void *lmi_evaluate(const lmi_routine *routine, lmi_scratch *scratch, const lmi_tile *tile,
                         void *out)
{
    run_steps(routine, scratch, LMI_EACH_TILE, tile, out);
    const lmi_values *result = &scratch->values[routine->formula->length - 1];
    if (result->step)
        return result->data;
    lmi_typed(routine->kernels, routine->type)->fill(out, result->data, tile->rows * tile->cols);
    return out;
}
