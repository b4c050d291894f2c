/* The k greatest of a column lie in the k blocks that have the greatest maxima, or after the last
 * whole block. So one pass over the column leaves only two small sorts. */
#include "matrix/backend/cpu/sort.h"
#include "matrix/backend/cpu/tasks.h"
#include "matrix/backend/cpu/team.h"

enum { LEAST_BLOCK = 16, MOST_BLOCK = 1024, MOST_MAXIMA = 512, GATHERED = 1 << 15 };

typedef struct {
    const lmi_kernels *kernels;
    lmi_matrix x, out;
    int block, tile_blocks, tile_cols;
    int64_t blocks, tiles_down, tiles;
    lmi_general best_blocks, blocks_in_order, best_candidates; /* the sorts */
} top_job;

static bool keeps_few(const lmi_general *all)
{
    return all->parameters[LMI_SORT_DESCENDS] &&
           all->in[0].rows >= 8 * LEAST_BLOCK * (all->out.rows + 1);
}

static lmi_matrix claim_like(const lmi_general *all, int64_t *used, lm_type type, int64_t rows)
{
    const int64_t cols = all->out.cols, count = all->out.count;
    void *data =
        lmi_claim(all->workspace, used, rows * cols * count * (int64_t)lmi_type_size(type));
    return lmi_tight_stack(data, type, rows, cols, count);
}

/* Returns the size of the workspace. */
static int64_t lay_out(top_job *job, const lmi_general *all)
{
    const int64_t rows = all->in[0].rows, k = all->out.rows;
    const lm_type type = (lm_type)all->in[0].type;
    const bool gives_indices = all->parameters[LMI_SORT_GIVES_INDICES];
    int block = LEAST_BLOCK;
    while (block < MOST_BLOCK && k * block * block < rows)
        block *= 2;
    *job = (top_job){.x = all->in[0], .out = all->out, .block = block, .blocks = rows / block};
    job->tile_cols = job->x.di == 1 ? 1 : (int)lmi_least(job->out.cols, 2 * LMI_SPLAT);
    job->tile_blocks = (int)lmi_least(MOST_MAXIMA, GATHERED / block) / job->tile_cols;
    job->tiles_down = lmi_pieces(job->blocks, job->tile_blocks);
    job->tiles = job->tiles_down * lmi_pieces(job->out.cols, job->tile_cols);

    int64_t used = 0, most = 0;
    const lmi_matrix maxima = claim_like(all, &used, type, job->blocks);
    const lmi_matrix best = claim_like(all, &used, LM_I32, k);
    const lmi_matrix chosen = claim_like(all, &used, LM_I32, k);
    const lmi_matrix candidates = claim_like(all, &used, type, k * block + rows % block);
    void *rest = lmi_claim(all->workspace, &used, 0);
    job->best_blocks = (lmi_general){best, {maxima}, {true, true}, .workspace = rest};
    job->blocks_in_order = (lmi_general){chosen, {best}, {false, false}, .workspace = rest};
    job->best_candidates = (lmi_general){
        gives_indices ? best : all->out, {candidates}, {gives_indices, true}, .workspace = rest};
    const lmi_general *sorts[] = {&job->best_blocks, &job->blocks_in_order, &job->best_candidates};
    for (int s = 0; s < 3; s++)
        most = lmi_clamp(lmi_sort_columns_workspace(sorts[s]), most, INT64_MAX);
    return used + most;
}

/* A unit is a tile of blocks. */
static lm_status find_maxima(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const top_job *job = argument;
    const lmi_matrix *x = &job->x, *maxima = &job->best_blocks.in[0];
    const lm_type type = (lm_type)x->type;
    const lmi_typed_kernels *typed = lmi_typed(job->kernels, type);
    double value[MOST_MAXIMA], extra[MOST_MAXIMA];
    const lmi_accumulators best = {value, extra};
    for (int64_t unit = first; unit < end; unit++) {
        const int64_t layer = unit / job->tiles, tile = unit % job->tiles;
        const int64_t b = tile % job->tiles_down * job->tile_blocks;
        const int64_t j = tile / job->tiles_down * job->tile_cols;
        const int blocks = (int)lmi_least(job->tile_blocks, job->blocks - b);
        const int cols = (int)lmi_least(job->tile_cols, maxima->cols - j);
        const void *from = lmi_element_in(x, layer, b * job->block, j);
        if (x->di != 1) {
            typed->gather(scratch->keys, from, x->di, x->dj, blocks * job->block, cols);
            from = scratch->keys;
        }
        lmi_folds_for(job->kernels, type)->clear(LMI_MAX, best, blocks * cols);
        typed->select_in_columns(LMI_MAX, best, from, job->block, blocks * cols, 0);
        lmi_convert(job->kernels, extra, type, value, lmi_is_integer(type) ? LM_I64 : LM_F64,
                    blocks * cols);
        typed->scatter(lmi_element_in(maxima, layer, b, j), 1, maxima->dj,
                       (lmi_values){extra, 1, blocks}, blocks, cols);
    }
    return LM_OK;
}

/* The row of x from which a column's candidate came. */
static int64_t row_of(const top_job *job, int64_t column, int64_t candidate)
{
    const int32_t *chosen = job->blocks_in_order.out.data;
    const int64_t k = job->out.rows, b = candidate / job->block;
    return (b < k ? chosen[column * k + b] : job->blocks) * job->block + candidate % job->block;
}

/* Here and below, a unit is a column, and they are numbered layer after layer. */
static lm_status collect_candidates(const void *argument, lmi_scratch *scratch, int64_t first,
                                    int64_t end)
{
    const top_job *job = argument;
    const lmi_matrix *x = &job->x, *candidates = &job->best_candidates.in[0];
    (void)scratch;
    for (int64_t c = first; c < end; c++) {
        const int64_t layer = c / candidates->cols, j = c % candidates->cols;
        for (int64_t i = 0; i < candidates->rows; i += job->block)
            lmi_typed(job->kernels, (lm_type)x->type)
                ->gather(lmi_element_of(candidates, i, c),
                         lmi_element_in(x, layer, row_of(job, c, i), j), x->di, 0,
                         (int)lmi_least(job->block, candidates->rows - i), 1);
    }
    return LM_OK;
}

static lm_status store_indices(const void *argument, lmi_scratch *scratch, int64_t first,
                               int64_t end)
{
    const top_job *job = argument;
    const lmi_matrix *out = &job->out;
    for (int64_t c = first; c < end; c++)
        for (int64_t i = 0; i < out->rows; i += LMI_MAX_TILE) {
            const int32_t *best = lmi_element_of(&job->best_candidates.out, i, c);
            const int count = (int)lmi_least(LMI_MAX_TILE, out->rows - i);
            for (int e = 0; e < count; e++)
                scratch->keys[e] = row_of(job, c, best[e]);
            lmi_store_results(job->kernels, lmi_element_in(out, c / out->cols, i, c % out->cols),
                              (lm_type)out->type, out->di, scratch->keys, LM_I64, count);
        }
    return LM_OK;
}

int64_t lmi_cpu_sort_workspace(const lmi_general *shapes)
{
    top_job job;
    return keeps_few(shapes) ? lay_out(&job, shapes) : lmi_sort_columns_workspace(shapes);
}

lm_status lmi_cpu_sort(const lmi_kernels *kernels, const lmi_general *all)
{
    if (!keeps_few(all))
        return lmi_sort_columns(kernels, all);
    top_job job;
    lay_out(&job, all);
    job.kernels = kernels;
    const int64_t columns = all->out.cols * all->out.count;
    const double many = (double)columns, candidates = (double)job.best_candidates.in[0].rows;
    lm_status status;
    if ((status = lmi_share(4 * many * (double)job.x.rows, find_maxima, &job,
                            job.tiles * job.out.count)) ||
        (status = lmi_sort_columns(kernels, &job.best_blocks)) ||
        (status = lmi_sort_columns(kernels, &job.blocks_in_order)) ||
        (status = lmi_share(10 * many * candidates, collect_candidates, &job, columns)) ||
        (status = lmi_sort_columns(kernels, &job.best_candidates)) ||
        !all->parameters[LMI_SORT_GIVES_INDICES])
        return status;
    return lmi_share(200 * many * (double)job.out.rows, store_indices, &job, columns);
}
