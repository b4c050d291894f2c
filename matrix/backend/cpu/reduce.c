/* The results are cut into bands, and the elements behind a band into parts; one part of one band
 * is a unit of work. The cuts depend on the task alone, so any number of threads gives the same
 * bits.
 *
 * A sum that overflows on the way, or a norm whose squares underflow, is found again from values
 * that are scaled by a power of 2. Integers go the way of searches, whatever is done with them. */
#include <string.h>

#include "matrix/backend/cpu/bands.h"
#include "matrix/backend/cpu/interpreter.h"
#include "matrix/backend/cpu/tasks.h"

enum {
    PART_ELEMENTS = 1 << 15,           /* enough to hide the cost of merging */
    SMALL_SUM = 2 * PART_ELEMENTS - 1, /* elements, which make one part */
    ACROSS_FACTOR = 4,                 /* parts across the columns have a whole band to merge */
    PARALLEL_MERGE = 4096,             /* partial results, which lie in the caches of other cores */
    SLICE = 64,                        /* results that are merged together */
    MANY_LAYERS = 16,                  /* from here on, layers are work enough for all threads */
    SHORT_COLUMN = 16 /* up to this length, vectors run across the columns instead */
};

/* Squares below the square of this have begun to underflow. */
#define SMALLEST_NORM 0x1p-450

typedef struct {
    double scale; /* of the values: 1, unless this is a further try */
    atomic_bool overflows, underflows;
} attempt;

typedef struct {
    attempt *attempt;
    lmi_reduction op;
    lmi_over over;
    lmi_array out; /* result r is its element (r, 0) */
    const lmi_task *task;
    const lmi_folds *folds;
    bool adds;               /* reals, with the loops that are made for that */
    int64_t first_layer;     /* of those that are run together */
    int64_t results, length; /* `length` elements go into each result */
    int band;                /* results in a band */
    int64_t bands, parts;
    int64_t tiles; /* that the parts of a band share out */
    lmi_accumulator_tile *partial;
    const lmi_routine *routine;
    lmi_scratch *scratch; /* of the one thread that does a band of bands.c, or else NULL */
    int64_t first, end;   /* that band's results */
} reduce_job;

typedef struct {
    int64_t first_result, first_tile, end_tile;
    int results;
} unit;

static lmi_accumulators accumulators_in(lmi_accumulator_tile *tile)
{
    return (lmi_accumulators){tile->value, tile->extra};
}

/* One accumulator for each of the tile's columns, or one for all of it. */
static void fold_tile(const reduce_job *job, lmi_scratch *scratch, const lmi_tile *tile,
                      lmi_accumulators into)
{
    const lmi_routine *routine = job->routine;
    const bool whole = job->over == LMI_OVER_ALL;
    if (job->adds) {
        lmi_add_down(routine, scratch, tile, into, whole);
        return;
    }
    const void *x = lmi_evaluate_tight(routine, scratch, tile, scratch->results[0]);
    lmi_typed(routine->kernels, routine->type)
        ->select_in_columns(job->op, into, x, whole ? tile->rows * tile->cols : tile->rows,
                            whole ? 1 : tile->cols, tile->i);
}

static void fold_all(const reduce_job *job, lmi_scratch *scratch, unit work, lmi_accumulators into)
{
    lmi_tile tile = lmi_tile_number(job->routine, work.first_tile);
    for (int64_t t = work.first_tile; t < work.end_tile; t++) {
        fold_tile(job, scratch, &tile, into);
        tile = lmi_tile_after(job->routine, tile);
    }
}

static void fold_down(const reduce_job *job, lmi_scratch *scratch, unit work, lmi_accumulators into)
{
    const lmi_routine *routine = job->routine;
    for (int r = 0; r < work.results; r += routine->tile_cols)
        for (int64_t t = work.first_tile; t < work.end_tile; t++) {
            lmi_tile tile = lmi_tile_at(routine, t * routine->tile_rows, work.first_result + r);
            tile.cols = (int)lmi_least(tile.cols, work.results - r);
            fold_tile(job, scratch, &tile, lmi_accumulators_from(into, r));
        }
}

/* In the next two, each place in a tile has an accumulator of its own. */
static inline void add_tiles(const lmi_routine *routine, lmi_scratch *scratch, unit work,
                             lmi_accumulators into)
{
    static _Alignas(LMI_CACHE_LINE) char zeros[LMI_TILE_BYTES];
    const lmi_typed_kernels *kernels = lmi_typed(routine->kernels, routine->type);
    const void *summands[LMI_SUMMANDS];
    int64_t t = work.first_tile;
    if (routine->formula->length == 1 && routine->steps[0].in_place && routine->tile_cols == 1) {
        const lmi_input *input = &routine->formula->inputs[routine->formula->code[0].a];
        const lmi_array x = {(void *)input->data, input->di, input->dj, routine->type};
        const int64_t rounds = (work.end_tile - t) / LMI_SUMMANDS;
        const char *first = lmi_element(&x, work.first_result, t);
        const int64_t apart = rounds ? x.dj * (int64_t)lmi_type_size(x.type) : 0;
#pragma GCC unroll 8
        for (int s = 0; s < LMI_SUMMANDS; s++)
            summands[s] = first + s * apart;
        kernels->add_across(into, summands, work.results, rounds, LMI_SUMMANDS * x.dj,
                            routine->is_far);
        t += rounds * LMI_SUMMANDS;
    }
    while (t < work.end_tile) {
        lmi_tile tile = lmi_tile_at(routine, work.first_result, t * routine->tile_cols);
        const int cols = tile.cols; /* a narrower last tile waits for the next round */
        for (int s = 0; s < LMI_SUMMANDS; s++) {
            const bool fits = t < work.end_tile && tile.j + cols <= routine->formula->cols;
            summands[s] =
                fits ? lmi_evaluate_tight(routine, scratch, &tile, scratch->results[s]) : zeros;
            t += fits;
            tile.j += cols;
        }
        kernels->add_across(into, summands, tile.rows * cols, 1, 0, false);
    }
}

static void select_from_tiles(const reduce_job *job, lmi_scratch *scratch, unit work,
                              lmi_accumulators into)
{
    const lmi_routine *routine = job->routine;
    for (int64_t t = work.first_tile; t < work.end_tile; t++) {
        const lmi_tile tile = lmi_tile_at(routine, work.first_result, t * routine->tile_cols);
        const int count = tile.rows * tile.cols;
        const void *x = lmi_evaluate_tight(routine, scratch, &tile, scratch->results[0]);
        if (routine->type == LM_F32) {
            lmi_convert(routine->kernels, scratch->converted, LM_F64, x, LM_F32, count);
            x = scratch->converted;
        }
        job->folds->absorb(job->op, into, x, tile.j, count);
    }
    if (lmi_is_arg(job->op)) /* so far, an index is that of its tile's first column */
        for (int j = 1; j < routine->tile_cols; j++)
            for (int i = 0; i < work.results; i++)
                into.extra[i + j * work.results] += j;
}

static void fold_across(const reduce_job *job, lmi_scratch *scratch, unit work,
                        lmi_accumulators into)
{
    if (job->adds)
        add_tiles(job->routine, scratch, work, into);
    else
        select_from_tiles(job, scratch, work, into);
    for (int cols = job->routine->tile_cols; cols > 1; cols -= cols / 2)
        job->folds->merge(job->op, into,
                          lmi_accumulators_from(into, (cols - cols / 2) * work.results),
                          cols / 2 * work.results);
}

static int results_from(const reduce_job *job, int64_t first)
{
    return (int)lmi_least(job->band, job->results - first);
}

/* Results that came out the first time stay as they are. */
static void mend_results(const reduce_job *job, int64_t first, const double *results, int count)
{
    const bool is_f32 = job->out.type == LM_F32;
    for (int k = 0; k < count; k++) {
        const lmi_dense place = {.data = lmi_element(&job->out, first + k, 0)};
        const double old = lmi_dense_get(is_f32, place, 0, 0);
        if (job->attempt->scale > 1 ? old < SMALLEST_NORM : !isfinite(old))
            lmi_dense_set(is_f32, place, 0, 0, results[k] / job->attempt->scale);
    }
}

static void store_results(const reduce_job *job, int64_t first, lmi_accumulators all, int count)
{
    const bool are_finite = job->folds->finish(job->op, all, job->length, count);
    const bool are_whole = lmi_is_integer(job->routine->type) && !lmi_is_arg(job->op);
    if (job->attempt->scale != 1) {
        mend_results(job, first, all.value, count);
        return;
    }
    if (job->adds && !are_finite)
        job->attempt->overflows = true;
    for (int k = 0; job->op == LMI_NORM && k < count; k++)
        if (all.value[k] < SMALLEST_NORM)
            job->attempt->underflows = true;
    lmi_store_results(job->routine->kernels, lmi_element(&job->out, first, 0), job->out.type,
                      job->out.di, all.value, are_whole ? LM_I64 : LM_F64, count);
}

/* Neighbouring units are the same part of neighbouring bands. */
static unit unit_number(const reduce_job *job, int64_t number)
{
    if (job->parts == 1)
        return (unit){number * job->band, 0, job->tiles, results_from(job, number * job->band)};
    const int64_t first = number % job->bands * job->band, part = number / job->bands;
    return (unit){first, job->tiles * part / job->parts, job->tiles * (part + 1) / job->parts,
                  results_from(job, first)};
}

static void reduce_in_layer(const reduce_job *job, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const lmi_routine *routine = job->routine;
    lmi_routine_start(routine, scratch);
    for (int64_t number = first; number < end; number++) {
        const unit work = unit_number(job, number);
        const lmi_accumulators into =
            accumulators_in(job->parts == 1 ? &scratch->accumulators : &job->partial[number]);
        const int copies = job->over == LMI_OVER_J ? routine->tile_cols : 1;
        job->folds->clear(job->op, into, work.results * copies);
        if (job->over == LMI_OVER_ALL)
            fold_all(job, scratch, work, into);
        else if (job->over == LMI_OVER_I)
            fold_down(job, scratch, work, into);
        else
            fold_across(job, scratch, work, into);
        if (job->parts == 1)
            store_results(job, work.first_result, into, work.results);
    }
}

static void aim_at_layer(reduce_job *job, int64_t layer)
{
    if (job->task->count > 1)
        job->out.data = lmi_in_layer(job->task->out.data, &job->task->layers[0], layer);
}

/* Units are numbered layer after layer. */
static lm_status reduce_units(const void *argument, lmi_scratch *scratch, int64_t first,
                              int64_t end)
{
    const reduce_job *all = argument;
    const int64_t units = all->bands * all->parts, start = all->task->count > 1 ? first / units : 0;
    reduce_job job = *all;
    scratch->fault = LM_OK;
    for (int64_t l = start; l * units < end; l++) {
        aim_at_layer(&job, all->first_layer + l);
        job.routine = lmi_routine_in_layer(all->routine, scratch, all->first_layer + l, l == start);
        reduce_in_layer(&job, scratch, lmi_clamp(first - l * units, 0, units),
                        lmi_least(end - l * units, units));
    }
    return scratch->fault;
}

/* Here a unit is a slice of a band. */
static lm_status merge_parts(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const reduce_job *job = argument;
    const lmi_accumulators into = accumulators_in(&scratch->accumulators);
    const int64_t slices = lmi_pieces(job->band, SLICE);
    for (int64_t number = first; number < end; number++) {
        const int64_t band = number / slices, skipped = number % slices * SLICE;
        const int count = (int)lmi_clamp(results_from(job, band * job->band) - skipped, 0, SLICE);
        job->folds->clear(job->op, into, count);
        for (int64_t part = band; part < job->parts * job->bands; part += job->bands)
            job->folds->merge(job->op, into,
                              lmi_accumulators_from(accumulators_in(&job->partial[part]), skipped),
                              count);
        if (count > 0)
            store_results(job, band * job->band + skipped, into, count);
    }
    return LM_OK;
}

static void cut_into_units(reduce_job *job)
{
    const lmi_routine *routine = job->routine;
    const int64_t rows = routine->formula->rows, cols = routine->formula->cols;
    if (job->over == LMI_OVER_ALL) {
        job->results = job->band = 1;
        job->length = rows * cols;
        job->tiles = routine->tiles;
    } else if (job->over == LMI_OVER_I) {
        const int64_t tiles_across = lmi_clamp(PART_ELEMENTS / (rows * routine->tile_cols), 1,
                                               LMI_MAX_TILE / routine->tile_cols);
        job->results = cols;
        job->band = (int)tiles_across * routine->tile_cols;
        job->length = rows;
        job->tiles = routine->tiles_down;
    } else {
        job->results = rows;
        job->band = routine->tile_rows;
        job->length = cols;
        job->tiles = lmi_pieces(cols, routine->tile_cols);
    }
    job->bands = lmi_pieces(job->results, job->band);
    const int64_t wanted = results_from(job, 0) * job->length / PART_ELEMENTS /
                           (job->over == LMI_OVER_J ? ACROSS_FACTOR : 1);
    job->parts = wanted < 2 || job->bands > LMI_MAX_PARTS || job->task->count >= MANY_LAYERS
                     ? 1
                     : lmi_least(lmi_least(wanted, job->tiles), LMI_MAX_PARTS / job->bands);
}

/* Layers that are cut into parts take turns, and others run together. */
static lm_status run_layers(lmi_team *team, reduce_job *job)
{
    const int64_t layers = lmi_layers_of(job->task), together = job->parts == 1 ? layers : 1;
    const int64_t units = job->bands * job->parts * together;
    const double elements = (double)job->results * (double)job->length;
    const double cost = job->routine->cost + (job->op == LMI_LOGSUMEXP ? 10 * elements : 0);
    lm_status fault = LM_OK;
    for (job->first_layer = 0; job->first_layer < layers; job->first_layer += together) {
        if (!lmi_team_to_sweep(together > 1 ? lmi_cost_of_layers(job->task, cost) : cost, units,
                               job->routine->is_far))
            return LM_ERR_MEMORY;
        const lm_status own = lmi_team_run(team, reduce_units, job, units);
        fault = own ? own : fault;
        if (job->parts == 1)
            break;
        if (job->results * job->parts < PARALLEL_MERGE)
            team->size = 1;
        aim_at_layer(job, job->first_layer);
        lmi_team_run(team, merge_parts, job, job->bands * lmi_pieces(job->band, SLICE));
    }
    return fault;
}

static bool adds_reals(lmi_reduction op, const lmi_formula *formula)
{
    return lmi_is_sum(op) && !lmi_is_integer(formula->code[formula->length - 1].type);
}

/* The job comes with a routine, unless this is a further try. */
static lm_status run_band(const lmi_kernels *kernels, const lmi_formula *formula, reduce_job job)
{
    lmi_routine *further = &job.scratch->layer.routine;
    const lmi_accumulators into = accumulators_in(&job.scratch->accumulators);
    if (job.attempt->scale != 1) {
        lmi_make_routine(further, kernels, formula, LMI_ADD_DOWN);
        job.routine = further;
    }
    job.length = formula->rows;
    lmi_routine_start(job.routine, job.scratch);
    for (int64_t first = job.first; first < job.end; first += LMI_MAX_TILE) {
        const unit work = {first, 0, job.routine->tiles_down,
                           (int)lmi_least(job.end - first, LMI_MAX_TILE)};
        job.folds->clear(job.op, into, work.results);
        fold_down(&job, job.scratch, work, into);
        store_results(&job, first, into, work.results);
    }
    return job.scratch->fault;
}

static lm_status run_job(const lmi_kernels *kernels, const lmi_formula *formula, reduce_job job)
{
    static const lmi_purpose purposes[2][2] = {{LMI_SELECT_DOWN, LMI_ADD_DOWN},
                                               {LMI_SELECT_ACROSS, LMI_ADD_ACROSS}};
    job.folds = lmi_folds_for(kernels, (lm_type)formula->code[formula->length - 1].type);
    job.adds = adds_reals(job.op, formula);
    if (job.scratch)
        return run_band(kernels, formula, job);
    lmi_team *team = lmi_own_team();
    if (!team)
        return LM_ERR_MEMORY;
    job.partial = team->parts;
    job.routine = lmi_routine_for(&team->routines, kernels, formula,
                                  purposes[job.over == LMI_OVER_J][job.adds]);
    cut_into_units(&job);
    return run_layers(team, &job);
}

/* With the values scaled, and for a norm squared. */
static lm_status run_extended(const lmi_kernels *kernels, lmi_formula f, const reduce_job *job)
{
    lmi_instruction code[LMI_MAX_CODE];
    lmi_number numbers[LMI_MAX_NUMBERS];
    const uint8_t type = f.code[f.length - 1].type, value = (uint8_t)(f.length - 1);
    f.code = memcpy(code, f.code, (size_t)f.length * sizeof *code);
    if (job->attempt->scale != 1) {
        for (int n = 0; n < f.number_count; n++)
            numbers[n] = f.numbers[n];
        numbers[f.number_count] = lmi_number_of(job->attempt->scale, (lm_type)type);
        f.numbers = numbers;
        code[f.length++] = (lmi_instruction){LMI_OP_NUMBER, type, (uint8_t)f.number_count++, 0, 0};
        code[f.length++] = (lmi_instruction){LMI_OP_MUL, type, value, (uint8_t)(value + 1), 0};
    }
    if (job->op == LMI_NORM) {
        code[f.length] = (lmi_instruction){LMI_OP_SQUARE, type, (uint8_t)(f.length - 1), 0, 0};
        f.length++;
    }
    return run_job(kernels, &f, *job);
}

__attribute__((noinline)) static lm_status reduce(const lmi_kernels *kernels,
                                                  const lmi_formula *formula, reduce_job job)
{
    const bool is_norm = job.task->reduction == LMI_NORM,
               is_f32 = formula->code[formula->length - 1].type == LM_F32;
    attempt now = {.scale = 1};
    job.attempt = &now;
    job.op = job.task->reduction;
    lm_status status =
        is_norm ? run_extended(kernels, *formula, &job) : run_job(kernels, formula, job);
    now.scale = is_norm ? 0x1p-600 : is_f32 ? 0x1p-16 : 0x1p-64;
    if (!status && now.overflows)
        status = run_extended(kernels, *formula, &job);
    now.scale = 0x1p600;
    return status || !now.underflows ? status : run_extended(kernels, *formula, &job);
}

__attribute__((noinline)) static lm_status reduce_turned(const lmi_kernels *kernels,
                                                         const lmi_task *task, lmi_array out)
{
    lmi_input inputs[LMI_MAX_INPUTS];
    lmi_formula turned = task->formula;
    turned.rows = task->formula.cols;
    turned.cols = task->formula.rows;
    turned.inputs = inputs;
    for (int k = 0; k < turned.input_count; k++) {
        inputs[k] = task->formula.inputs[k];
        inputs[k].di = task->formula.inputs[k].dj;
        inputs[k].dj = task->formula.inputs[k].di;
    }
    return reduce(kernels, &turned, (reduce_job){.task = task, .over = LMI_OVER_J, .out = out});
}

/* A small sum would spend as long on being cut into units as on its terms. This gives false if it
 * is no such sum, or if the long way must find its results again, or an error. */
static bool add_at_once(const lmi_kernels *kernels, const lmi_task *task, lmi_array out)
{
    const lmi_formula *formula = &task->formula;
    const lmi_over over = task->over;
    const int64_t results = over == LMI_OVER_I   ? formula->cols
                            : over == LMI_OVER_J ? formula->rows
                                                 : 1;
    const lmi_typed_kernels *loops = lmi_typed(kernels, out.type);
    if (task->reduction != LMI_SUM || formula->layers ||
        formula->rows * formula->cols > SMALL_SUM || results > LMI_MAX_TILE / 2 ||
        (results > 1 && out.di != 1) || !loops->finish_sums ||
        formula->code[formula->length - 1].type != out.type)
        return false;
    lmi_team *team = lmi_own_team();
    if (!team)
        return false;
    const lmi_routine *routine = lmi_routine_for(
        &team->routines, kernels, formula, over == LMI_OVER_J ? LMI_ADD_ACROSS : LMI_ADD_DOWN);
    lmi_scratch *scratch = lmi_scratch_if_small(team, routine->cost);
    if (!scratch || (over == LMI_OVER_J && (routine->tile_cols > 1 || routine->tiles_down > 1)))
        return false;
    const lmi_accumulators into = accumulators_in(&scratch->accumulators);
    *into.value = *into.extra = 0;
    if (results > 1)
        kernels->of_reals->clear(LMI_SUM, into, (int)results);
    scratch->fault = LM_OK;
    lmi_routine_start(routine, scratch);
    if (over == LMI_OVER_J) {
        add_tiles(routine, scratch, (unit){0, 0, formula->cols, (int)results}, into);
    } else {
        for (lmi_tile tile = lmi_tile_at(routine, 0, 0); tile.cols > 0;
             tile = lmi_tile_after(routine, tile))
            lmi_add_down(routine, scratch, &tile,
                         lmi_accumulators_from(into, over == LMI_OVER_I ? tile.j : 0),
                         over == LMI_OVER_ALL);
    }
    return loops->finish_sums(out.data, into, (int)results) && !scratch->fault;
}

lm_status lmi_cpu_reduce(const lmi_kernels *kernels, const lmi_task *task)
{
    const lmi_formula *formula = &task->formula;
    lmi_array out = task->out;
    if (task->over == LMI_OVER_I) {
        out.di = out.dj;
        if (formula->rows <= SHORT_COLUMN && formula->cols > formula->rows)
            return reduce_turned(kernels, task, out);
    }
    if (add_at_once(kernels, task, out))
        return LM_OK;
    return reduce(kernels, formula, (reduce_job){.task = task, .over = task->over, .out = out});
}

_Static_assert(LMI_LONGEST_BANDED < 2 * PART_ELEMENTS, "such a column is in one part");

bool lmi_reduces_bands(const lmi_task *task)
{
    return task->over == LMI_OVER_I && task->formula.rows > SHORT_COLUMN;
}

lmi_purpose lmi_purpose_of_reduction(const lmi_task *task)
{
    return adds_reals(task->reduction, &task->formula) ? LMI_ADD_DOWN : LMI_SELECT_DOWN;
}

void lmi_reduce_band(const lmi_task *task, const lmi_routine *routine, lmi_scratch *scratch,
                     int64_t first, int64_t end)
{
    const lmi_array out = {task->out.data, task->out.dj, 0, task->out.type};
    reduce(routine->kernels, routine->formula,
           (reduce_job){.task = task,
                        .over = LMI_OVER_I,
                        .out = out,
                        .routine = routine,
                        .scratch = scratch,
                        .first = first,
                        .end = end});
}
