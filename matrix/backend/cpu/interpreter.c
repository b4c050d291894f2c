#include "matrix/backend/cpu/interpreter.h"

static inline lmi_values input_at(const lmi_routine *routine, int load, int64_t i, int64_t j)
{
    const lmi_instruction instruction = routine->formula->code[load];
    const lmi_input *input = &routine->formula->inputs[instruction.a];
    const int64_t size = (int64_t)lmi_type_size(instruction.type);
    return (lmi_values){(const char *)input->data + lmi_position(input, i, j) * size, 1, input->dj};
}

/* Past the foot of a column usually lies the head of the next. */
static ptrdiff_t lead_in_bytes(const lmi_routine *routine, ptrdiff_t dj)
{
    return (routine->ahead_rows + routine->ahead_cols * dj) *
           (ptrdiff_t)lmi_type_size(routine->type);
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

static inline lmi_values spread(const lmi_routine *routine, int k, void *out, const void *value)
{
    lmi_typed(routine->kernels, routine->formula->code[k].type)->spread(out, value);
    return (lmi_values){out, 0, 0};
}

static lmi_values run_source(const lmi_routine *routine, lmi_scratch *scratch, int k,
                             const lmi_tile *tile, void *out)
{
    const lmi_routine_step *step = &routine->steps[k];
    const lmi_instruction instruction = routine->formula->code[k];
    const lmi_typed_kernels *kernels = lmi_typed(routine->kernels, instruction.type);
    if (instruction.op == LMI_OP_LOAD) {
        const lmi_input *input = &routine->formula->inputs[instruction.a];
        const lmi_values in_memory = input_at(routine, k, tile->i, tile->j);
        if (step->splat)
            return spread(routine, k, out, in_memory.data);
        if (routine->scattered)
            lmi_prefetch_below(in_memory.data, instruction.type, input->di, input->dj, tile);
        kernels->gather(out, in_memory.data, input->di, input->dj, tile->rows, tile->cols);
    } else {
        const lmi_tile corner = {tile->i, tile->j, 1, 1};
        if (!kernels->source(out, routine->formula, instruction, step->splat ? &corner : tile))
            scratch->fault = LM_ERR_INDEX;
    }
    return step->splat ? spread(routine, k, out, out) : (lmi_values){out, 1, tile->rows};
}

/* A step that is no plain loop. A source that comes last may write straight to `result`. */
__attribute__((noinline)) static void run_other(const lmi_routine *routine, lmi_scratch *scratch,
                                                int k, const lmi_tile *tile,
                                                const lmi_values *result)
{
    const lmi_routine_step *step = &routine->steps[k];
    lmi_values *values = scratch->values;
    void *out = scratch->registers + step->offset;
    if (step->loop) {
        lmi_pass pass = {.out = out, .rows = 1, .cols = 1, .from = step->operand_type};
        step->loop(&pass, &values[step->operands[0]], &values[step->operands[1]],
                   &values[step->operands[2]], &values[step->operands[3]]);
        scratch->fault = pass.fault ? pass.fault : scratch->fault;
        values[k] = spread(routine, k, out, out);
        return;
    }
    if (k == routine->formula->length - 1 && result && result->dj == tile->rows && !step->splat)
        out = (void *)result->data;
    values[k] = run_source(routine, scratch, k, tile, out);
}

static void aim_streams(const lmi_routine *routine, const lmi_routine_step *step,
                        const lmi_tile *tile, const lmi_values *result, lmi_pass *pass)
{
    const ptrdiff_t size = (ptrdiff_t)lmi_type_size(routine->type);
    for (int s = 0; s < step->stream_count; s++) {
        const lmi_values now = step->streams[s] == LMI_OUTPUT_STREAM
                                   ? *result
                                   : input_at(routine, step->streams[s], tile->i, tile->j);
        pass->streams[s].lead =
            (intptr_t)now.data - (intptr_t)pass->out + lead_in_bytes(routine, now.dj);
        pass->streams[s].gain = (now.dj - pass->dj) * size;
    }
}

/* Runs steps order[first] to order[end - 1]. */
static inline __attribute__((always_inline)) void run_steps(const lmi_routine *routine,
                                                            lmi_scratch *scratch, int first,
                                                            int end, const lmi_tile *tile,
                                                            const lmi_values *result)
{
    lmi_values *values = scratch->values;
    for (int n = first; n < end; n++) {
        const int k = routine->order[n];
        const lmi_routine_step *step = &routine->steps[k];
        if (step->way == LMI_POINT_AT_INPUT) {
            values[k] = input_at(routine, k, tile->i, tile->j);
        } else if (step->way == LMI_SPREAD_NUMBER) {
            values[k] = spread(routine, k, scratch->registers + step->offset,
                               &routine->formula->numbers[routine->formula->code[k].a]);
        } else if (step->way == LMI_OTHER_WAY) {
            run_other(routine, scratch, k, tile, result);
        } else {
            lmi_pass pass;
            const bool is_result = result && step->way == LMI_LOOP_TO_RESULT;
            pass.out = is_result ? (void *)result->data : scratch->registers + step->offset;
            pass.dj = is_result ? result->dj : tile->rows;
            const bool by_columns = step->gapped || pass.dj != tile->rows;
            pass.rows = by_columns ? tile->rows : tile->rows * tile->cols;
            pass.cols = by_columns ? tile->cols : 1;
            pass.stream_count = result ? step->stream_count : 0;
            if (pass.stream_count)
                aim_streams(routine, step, tile, result, &pass);
            pass.from = step->operand_type;
            pass.fault = LM_OK;
            pass.chain = &step->chain;
            pass.values = values;
            values[k] = (lmi_values){pass.out, 1, pass.dj};
            step->loop(&pass, &values[step->operands[0]], &values[step->operands[1]],
                       &values[step->operands[2]], &values[step->operands[3]]);
            if (pass.fault)
                scratch->fault = pass.fault;
        }
    }
}

const lmi_routine *lmi_routine_in_layer(const lmi_routine *all, lmi_scratch *scratch, int64_t layer,
                                        bool is_first)
{
    const lmi_formula *f = all->formula;
    if (!f->layers)
        return all;
    if (is_first) {
        memcpy(&scratch->layer.routine, all,
               offsetof(lmi_routine, steps) + (size_t)f->length * sizeof *all->steps);
        scratch->layer.formula = lmi_formula_for_layer(*f, layer, scratch->layer.inputs);
        scratch->layer.routine.formula = &scratch->layer.formula;
    }
    for (int n = 0; n < f->input_count; n++)
        if (f->inputs[n].data)
            scratch->layer.inputs[n].data = lmi_in_layer(f->inputs[n].data, &f->layers[n], layer);
    return &scratch->layer.routine;
}

void lmi_run_once(const lmi_routine *routine, lmi_scratch *scratch)
{
    const lmi_tile largest = lmi_tile_at(routine, 0, 0);
    run_steps(routine, scratch, 0, routine->once, &largest, NULL);
}

lmi_values lmi_evaluate(const lmi_routine *routine, lmi_scratch *scratch, const lmi_tile *tile,
                        void *out, int64_t dj)
{
    const lmi_values result = {out, 1, dj};
    run_steps(routine, scratch, routine->once, routine->length, tile, &result);
    const lmi_values *last = &scratch->values[routine->formula->length - 1];
    if (last->step)
        return *last;
    const lmi_typed_kernels *kernels = lmi_typed(routine->kernels, routine->type);
    void *tight = result.dj == tile->rows ? out : scratch->results[0];
    kernels->fill(tight, last->data, tile->rows * tile->cols);
    return (lmi_values){tight, 1, tile->rows};
}

const void *lmi_evaluate_tight(const lmi_routine *routine, lmi_scratch *scratch,
                               const lmi_tile *tile, void *out)
{
    const lmi_values x = lmi_evaluate(routine, scratch, tile, out, tile->rows);
    if (x.dj == tile->rows || tile->cols == 1)
        return x.data;
    lmi_typed(routine->kernels, routine->type)
        ->gather(out, x.data, 1, x.dj, tile->rows, tile->cols);
    return out;
}

void lmi_add_down(const lmi_routine *routine, lmi_scratch *scratch, const lmi_tile *tile,
                  lmi_accumulators into, bool is_one_sum)
{
    const lmi_values result = {scratch->results[0], 1, tile->rows};
    lmi_values plain;
    const lmi_values *a = &plain, *b = &plain;
    /* Going through the interpreter would hold up the loads of a plain matrix. */
    if (routine->formula->length == 1 && routine->steps->way == LMI_POINT_AT_INPUT) {
        plain = input_at(routine, 0, tile->i, tile->j);
    } else if (routine->term == LMI_TERM_PLAIN) {
        plain = lmi_evaluate(routine, scratch, tile, scratch->results[0], tile->rows);
    } else {
        run_steps(routine, scratch, routine->once, routine->length, tile, &result);
        a = &scratch->values[routine->term_operands[0]];
        b = &scratch->values[routine->term_operands[1]];
    }
    const int first = routine->term ? routine->term_operands[0] : routine->formula->length - 1;
    const bool leads = routine->is_far && routine->steps[first].in_place;
    const bool is_one_run = is_one_sum && a->dj == tile->rows && b->dj == tile->rows;
    lmi_typed(routine->kernels, routine->type)
        ->add_columns[routine->term](
            into, !is_one_sum, a, b, is_one_run ? tile->rows * tile->cols : tile->rows,
            is_one_run ? 1 : tile->cols, leads ? lead_in_bytes(routine, a->dj) : 0);
}
