/* Products of stacks, and of halves. A unit of work is a tile of a layer of the result. */
#include "matrix/backend/cpu/cpu.h"
#include "matrix/backend/cpu/tasks.h"
#include "matrix/backend/cpu/team.h"
#include "matrix/backend/thin.h"

enum { TILE = 240, DEPTH = 2 * LMI_PRODUCT_DEPTH, PANEL_BYTES = 256 << 10, LARGE_LAYER = 1 << 24 };

/* Halves are widened a block at a time, so that there is no f32 copy of a whole factor. */
typedef struct {
    char panel[PANEL_BYTES];
    float a[TILE * DEPTH], b[DEPTH * TILE], sums[TILE * TILE];
} widened;

_Static_assert(sizeof(widened) <= LMI_SCRATCH_BYTES, "a tile fits");

typedef struct {
    const lmi_kernels *kernels;
    const lmi_task *task;
    int64_t down, across; /* tiles in a layer */
} tiled_job;

static void multiply_tile(const lmi_typed_kernels *kernels, const lmi_product *p,
                          const lmi_array *out, void *panel)
{
    for (int i = 0; i < p->m; i += kernels->band)
        kernels->multiply_band(p, out, panel, i, 0, p->n);
}

static const void *moved(const void *data, lm_type type, int64_t row, int64_t col, int ld)
{
    return (const char *)data + (row + col * ld) * (int64_t)lmi_type_size(type);
}

/* The block from (i, l) of op(a), and from (l, j) of op(b). */
static lmi_product block_at(lmi_product p, lm_type type, int64_t i, int64_t j, int64_t l)
{
    const lm_type a = p.wide_factor == LMI_A_IS_WIDE ? LM_F32 : type;
    const lm_type b = p.wide_factor == LMI_B_IS_WIDE ? LM_F32 : type;
    p.a = p.transpose_a ? moved(p.a, a, l, i, p.lda) : moved(p.a, a, i, l, p.lda);
    p.b = p.transpose_b ? moved(p.b, b, j, l, p.ldb) : moved(p.b, b, l, j, p.ldb);
    return p;
}

static void widen(const lmi_kernels *kernels, lm_type type, float *to, const void **from, int *ld,
                  int rows, int cols)
{
    for (int j = 0; j < cols; j++)
        lmi_convert(kernels, to + j * rows, LM_F32, moved(*from, type, 0, j, *ld), type, rows);
    *from = to;
    *ld = rows;
}

static void multiply_halves(const lmi_kernels *kernels, const lmi_product *whole,
                            const lmi_array *out, widened *w)
{
    const lmi_typed_kernels *f32 = lmi_typed(kernels, LM_F32);
    const bool rounds = out->type != LM_F32;
    for (int64_t l = 0; l < whole->k; l += DEPTH) {
        lmi_product p = block_at(*whole, whole->halves, 0, 0, l);
        p.k = (int)lmi_least(DEPTH, whole->k - l);
        p.alpha = rounds ? whole->alpha : 1; /* which is then 1 or -1 */
        p.beta = l > 0;
        if (p.wide_factor != LMI_A_IS_WIDE)
            widen(kernels, p.halves, w->a, &p.a, &p.lda, p.transpose_a ? p.k : p.m,
                  p.transpose_a ? p.m : p.k);
        if (p.wide_factor != LMI_B_IS_WIDE)
            widen(kernels, p.halves, w->b, &p.b, &p.ldb, p.transpose_b ? p.n : p.k,
                  p.transpose_b ? p.k : p.n);
        multiply_tile(f32, &p, &(lmi_array){w->sums, 1, p.m, LM_F32}, w->panel);
    }
    if (!rounds)
        f32->finish_product(whole, out, w->sums, whole->m, whole->n);
    for (int j = 0; rounds && j < whole->n; j++)
        lmi_convert(kernels, lmi_element(out, 0, j), out->type, w->sums + j * whole->m, LM_F32,
                    whole->m);
}

static lm_status multiply_units(const void *argument, lmi_scratch *scratch, int64_t first,
                                int64_t end)
{
    const tiled_job *job = argument;
    for (int64_t unit = first; unit < end; unit++) {
        const lmi_task layer = lmi_task_for_layer(job->task, unit / job->down / job->across, NULL);
        const int64_t i = unit % job->down * TILE, j = unit / job->down % job->across * TILE;
        lmi_product p = block_at(layer.product, lmi_factor_type(&layer), i, j, 0);
        const lmi_array out = {lmi_element(&layer.out, i, j), 1, layer.out.dj, layer.out.type};
        p.m = (int)lmi_least(TILE, p.m - i);
        p.n = (int)lmi_least(TILE, p.n - j);
        if (p.halves)
            multiply_halves(job->kernels, &p, &out, (widened *)scratch->product);
        else
            multiply_tile(lmi_typed(job->kernels, out.type), &p, &out, scratch);
    }
    return LM_OK;
}

/* A layer that is large, or long and thin, is work enough for all threads by itself. */
static lm_status multiply_in_turn(const lmi_kernels *kernels, const lmi_task *task)
{
    lm_status status = lmi_cpu_reserve() && lmi_cpu_reserve_blas() ? LM_OK : LM_ERR_MEMORY;
    for (int64_t l = 0; l < task->count && !status; l++) {
        const lmi_task layer = lmi_task_for_layer(task, l, NULL);
        status = lmi_cpu_single_product(kernels, &layer);
    }
    return status;
}

/* A matrix of halves times a vector, widened as it is read. The domain runs as the matrix does. */
static lm_status multiply_as_reduction(const lmi_kernels *kernels, const lmi_task *task)
{
    const lmi_product *p = &task->product;
    const bool gives_row = p->n > 1, is_along = gives_row ? !p->transpose_b : p->transpose_a;
    const int64_t results = gives_row ? p->n : p->m, out_step = gives_row ? task->out.dj : 1;
    const int64_t step = lmi_step_of_vector(p, gives_row);
    const lmi_input inputs[] = {
        {gives_row ? p->b : p->a, .di = 1, .dj = gives_row ? p->ldb : p->lda},
        {gives_row ? p->a : p->b, .di = is_along ? step : 0, .dj = is_along ? 0 : step}};
    const uint8_t vector = p->wide_factor ? 2 : 3;
    lmi_instruction code[5] = {{LMI_OP_LOAD, (uint8_t)p->halves, .a = 0},
                               {LMI_OP_CAST, LM_F32, .a = 0},
                               {LMI_OP_LOAD, (uint8_t)lmi_type_of_factor(task, !gives_row), .a = 1},
                               {LMI_OP_CAST, LM_F32, .a = 2}};
    code[vector + 1] = (lmi_instruction){LMI_OP_MUL, LM_F32, .a = 1, .b = vector};
    const lmi_task sums = {
        .kind = LMI_REDUCE,
        .out = {task->out.data, is_along ? 0 : out_step, is_along ? out_step : 0, LM_F32},
        .formula = {is_along ? p->k : results, is_along ? results : p->k, code, inputs,
                    .length = vector + 2, .input_count = 2},
        .reduction = LMI_SUM,
        .over = is_along ? LMI_OVER_I : LMI_OVER_J};
    return lmi_cpu_reduce(kernels, &sums);
}

lm_status lmi_cpu_product(const lmi_kernels *kernels, const lmi_task *task)
{
    const lmi_product *p = &task->product;
    if (task->count <= 1 && !p->halves)
        return lmi_cpu_single_product(kernels, task);
    if (task->count <= 1 && (p->m == 1) != (p->n == 1) && p->k > 1 && p->alpha == 1 &&
        p->beta == 0 && task->out.type == LM_F32)
        return multiply_as_reduction(kernels, task);
    const double terms = (double)p->m * p->n * p->k;
    if (!p->halves && (terms > LARGE_LAYER || p->k > 32 * DEPTH))
        return multiply_in_turn(kernels, task);
    const tiled_job job = {kernels, task, lmi_pieces(p->m, TILE), lmi_pieces(p->n, TILE)};
    const int64_t units = job.down * job.across * lmi_layers_of(task);
    lmi_team *team = lmi_team_for(lmi_cost_of_layers(task, terms / 2 + (double)p->m * p->k), units);
    return team ? lmi_team_run(team, multiply_units, &job, units) : LM_ERR_MEMORY;
}
