#include "matrix/backend/cpu/bands.h"
#include "matrix/backend/cpu/interpreter.h"
#include "matrix/backend/cpu/tasks.h"

typedef struct {
    const lmi_task *task;
    const lmi_routine *routine;
} map_job;

__attribute__((always_inline)) static inline void map_tile(const lmi_routine *routine,
                                                           lmi_scratch *scratch,
                                                           const lmi_array *out,
                                                           const lmi_tile *tile)
{
    const bool is_direct = routine->purpose == LMI_STORE;
    void *target = lmi_element(out, tile->i, tile->j);
    if (routine->scattered)
        lmi_prefetch_below(target, out->type, out->di, out->dj, tile);
    const lmi_values values =
        lmi_evaluate(routine, scratch, tile, is_direct ? target : scratch->results[0],
                     is_direct && routine->tile_cols > 1 ? out->dj : tile->rows);
    if (values.data != target)
        lmi_typed(routine->kernels, out->type)
            ->scatter(target, out->di, out->dj, values, tile->rows, tile->cols);
}

void lmi_map_tile(const lmi_routine *routine, lmi_scratch *scratch, const lmi_array *out,
                  const lmi_tile *tile)
{
    map_tile(routine, scratch, out, tile);
}

__attribute__((always_inline)) static inline void map_tiles(const lmi_routine *routine,
                                                            lmi_scratch *scratch,
                                                            const lmi_array *out, int64_t first,
                                                            int64_t end)
{
    lmi_routine_start(routine, scratch);
    lmi_tile tile = lmi_tile_number(routine, first);
    for (int64_t number = first; number < end; number++, tile = lmi_tile_after(routine, tile))
        map_tile(routine, scratch, out, &tile);
}

/* A unit is a tile, and they are numbered layer after layer. */
static lm_status map_units(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const map_job *job = argument;
    const lmi_task *task = job->task;
    const int64_t tiles = job->routine->tiles, start = task->formula.layers ? first / tiles : 0;
    lmi_array out = task->out;
    scratch->fault = LM_OK;
    for (int64_t layer = start; layer * tiles < end; layer++) {
        if (task->formula.layers)
            out.data = lmi_in_layer(task->out.data, &task->layers[0], layer);
        map_tiles(lmi_routine_in_layer(job->routine, scratch, layer, layer == start), scratch, &out,
                  lmi_clamp(first - layer * tiles, 0, tiles),
                  lmi_least(end - layer * tiles, tiles));
    }
    return scratch->fault;
}

static bool leads_down(const lmi_formula *f, int n)
{
    return !f->inputs[n].dj && !f->inputs[!n].di;
}

/* Interpreting a small layer would take longer than multiplying it. */
static bool is_product_of_layers(const lmi_task *task)
{
    const lmi_formula *f = &task->formula;
    return f->layers && f->length == 1 && f->code->op == LMI_OP_INNER && task->out.di == 1 &&
           f->rows * f->cols <= LMI_MAX_TILE && (leads_down(f, 0) || leads_down(f, 1));
}

static lm_status multiply_units(const void *argument, lmi_scratch *scratch, int64_t first,
                                int64_t end)
{
    const map_job *job = argument;
    (void)scratch;
    lmi_typed(job->routine->kernels, job->task->out.type)
        ->multiply_layers(job->task, !leads_down(&job->task->formula, 0), first, end);
    return LM_OK;
}

__attribute__((noinline)) static lm_status share_map(lmi_team *team, const lmi_task *task,
                                                     const lmi_routine *routine)
{
    const map_job job = {task, routine};
    const bool multiplies = is_product_of_layers(task);
    const int64_t units = lmi_layers_of(task) * (multiplies ? 1 : routine->tiles);
    if (!lmi_team_to_sweep(lmi_cost_of_layers(task, routine->cost), units, routine->is_far))
        return LM_ERR_MEMORY;
    return lmi_team_run(team, multiplies ? multiply_units : map_units, &job, units);
}

/* A formula that only loads, and too little for threads or tiles to gain anything. */
static bool is_small_copy(const lmi_task *task)
{
    const lmi_formula *f = &task->formula;
    return f->length == 1 && f->code->op == LMI_OP_LOAD && f->cols == 1 && !f->layers &&
           f->input_count == 1 && f->inputs->di == 1 &&
           f->rows * (int64_t)lmi_type_size(task->out.type) <= LMI_TEAM_COST;
}

lm_status lmi_cpu_map(const lmi_kernels *kernels, const lmi_task *task)
{
    const lmi_formula *formula = &task->formula;
    const lmi_array *out = &task->out;
    if (is_small_copy(task) && formula->inputs->data != out->data) {
        lmi_typed(kernels, out->type)
            ->scatter(out->data, out->di, 0, (lmi_values){formula->inputs->data, 1, 0},
                      (int)formula->rows, 1);
        return LM_OK;
    }
    lmi_team *team = lmi_own_team();
    if (!team)
        return LM_ERR_MEMORY;
    const lmi_routine *routine =
        lmi_routine_for(&team->routines, kernels, formula, lmi_purpose_of_map(task));
    lmi_scratch *scratch = formula->layers ? NULL : lmi_scratch_if_small(team, routine->cost);
    if (!scratch)
        return share_map(team, task, routine);
    scratch->fault = LM_OK;
    map_tiles(routine, scratch, out, 0, routine->tiles);
    return scratch->fault;
}
