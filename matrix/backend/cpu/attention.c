/* Attention and its gradients, for a block of queries at a time, whose scores stay in a thread's
 * scratch. If the keys are too many for that, they come in chunks, and each sweep of the softmax
 * computes the scores again. The arithmetic is in the order of the plain operations. */
#include "matrix/backend/shared/attention.h"
#include "matrix/backend/cpu/tasks.h"
#include "matrix/backend/cpu/team.h"
#include "matrix/backend/own_kernels.h"

enum {
    MOST_QUERIES = 16 * LMI_PRODUCT_COLS,
    FEWEST_QUERIES = 2 * LMI_PRODUCT_COLS,
    PANEL_BYTES = 256 << 10,
    SCORE_BYTES = 512 << 10,
    PIECE = 256,
    LEAST_UNITS = 16 /* of the gradients */
};

typedef struct {
    char panel[PANEL_BYTES], weights[SCORE_BYTES], slopes[SCORE_BYTES];
    double mask[PIECE], splats[2][LMI_SPLAT_BYTES / sizeof(double)];
    lmi_bf16 halves[PIECE];
} room;

_Static_assert(sizeof(room) <= LMI_SCRATCH_BYTES, "a block fits");

typedef struct {
    const lmi_kernels *kernels;
    const lmi_typed_kernels *loops;
    lmi_attention how;
    lm_type type;
    int64_t size, low, high, layers;
    lmi_matrix in[LMI_MAX_GIVEN];  /* with no halves */
    lmi_matrix factors[LMI_BIAS];  /* Q, K and V as the gradients multiply by them */
    lmi_matrix out[LMI_BIAS];      /* O; or dQ, dK and dV */
    lmi_matrix partial[LMI_BIAS];  /* dK and dV of each layer's later parts */
    int64_t width, height, blocks; /* queries in a block, keys in a chunk, blocks in a layer */
    int64_t parts;                 /* the blocks of a layer are dealt out to so many units */
    bool is_backward;
} job;

typedef struct {
    double top[MOST_QUERIES], total[MOST_QUERIES], mean[MOST_QUERIES];
    double lost[3][MOST_QUERIES];
} summaries;

/* Queries j to j + cols - 1, and keys i to i + rows - 1. */
typedef struct {
    const job *job;
    room *room;
    int64_t layer, i, j;
    int rows, cols, stride;
} block;

/* ---- Loops ---------------------------------------------------------------------------------- */

static void *column_of(const block *b, char *scores, int c, int64_t row)
{
    return scores + ((int64_t)c * b->stride + row) * b->job->size;
}

static lmi_values run_at(const void *data) { return (lmi_values){data, 1, 0}; }

static lmi_values splat(const block *b, int which, double x)
{
    const lmi_number number = lmi_number_of(x, b->job->type);
    b->job->loops->fill(b->room->splats[which], &number, (int)(LMI_SPLAT_BYTES / b->job->size));
    return (lmi_values){b->room->splats[which], 0, 0};
}

static void apply(lmi_elementwise *loop, void *out, int count, lmi_values a, lmi_values b,
                  lmi_values c)
{
    lmi_pass pass = {.out = out, .dj = count, .rows = count, .cols = 1};
    if (count > 0)
        loop(&pass, &a, &b, &c, &c);
}

static void combine(const block *b, lmi_opcode op, void *x, int count, lmi_values y)
{
    apply(b->job->loops->elementwise[op], x, count, run_at(x), y, y);
}

static void set(const job *job, void *x, int64_t at, double value)
{
    const lmi_number number = lmi_number_of(value, job->type);
    memcpy((char *)x + at * job->size, &number, (size_t)job->size);
}

static bool is_finite_run(const job *job, const void *x, int64_t count)
{
    double sum = 0, lost = 0;
    const lmi_values run = run_at(x);
    job->loops->add_columns[LMI_TERM_PLAIN]((lmi_accumulators){&sum, &lost}, 0, &run, &run,
                                            (int)count, 1, 0);
    return isfinite(sum);
}

static void clean(const job *job, void *x, int64_t count)
{
    for (int64_t e = is_finite_run(job, x, count) ? count : 0; e < count; e++)
        if (!isfinite(lmi_real_at(x, job->type, e)))
            set(job, x, e, 0);
}

/* A factor of a product, from some column on. */
typedef struct {
    void *data;
    int64_t stride;
    bool is_turned;
} factor;

static factor tokens_of(const lmi_matrix *m, int64_t layer, int64_t first, bool is_turned)
{
    return (factor){lmi_element_in(m, layer, 0, first), m->dj, is_turned};
}

static void multiply(const block *b, factor out, factor x, factor y, int64_t m, int n, int64_t k,
                     double alpha, bool adds)
{
    const lmi_product p = {x.data,
                           y.data,
                           .m = (int)m,
                           .n = n,
                           .k = (int)k,
                           .lda = (int)x.stride,
                           .ldb = (int)y.stride,
                           .transpose_a = x.is_turned,
                           .transpose_b = y.is_turned,
                           .alpha = alpha,
                           .beta = adds};
    const lmi_array array = {out.data, 1, out.stride, b->job->type};
    for (int i = 0; i < m; i += b->job->loops->band)
        b->job->loops->multiply_band(&p, &array, b->room->panel, i, 0, n);
}

static factor scores_in(const block *b, char *scores, bool is_turned)
{
    return (factor){scores, b->stride, is_turned};
}

/* ---- Scores --------------------------------------------------------------------------------- */

static lmi_values mask_at(const block *b, int which, int c, int row, int count)
{
    const lmi_matrix *m = &b->job->in[which];
    const void *first = lmi_element_in(m, b->layer, b->i + row, b->j + c);
    if (m->di == 1)
        return run_at(first);
    b->job->loops->gather(b->room->mask, first, m->di, 0, count, 1);
    return run_at(b->room->mask);
}

/* Puts `fill` at the hidden keys of a column, or adds it there. */
static void hide(const block *b, char *scores, int c, lmi_values fill)
{
    const job *job = b->job;
    lmi_elementwise *where = job->loops->elementwise[LMI_OP_WHERE];
    const int64_t gap = b->j + c - b->i;
    const int64_t begin = lmi_clamp(gap + job->low, 0, b->rows);
    const int64_t end = lmi_clamp(gap + job->high + 1, begin, b->rows);
    const int64_t spans[2][2] = {{0, begin}, {end, b->rows - end}};
    for (int s = 0; s < 2; s++) {
        void *x = column_of(b, scores, c, spans[s][0]);
        if (job->how.adds_fill)
            combine(b, LMI_OP_ADD, x, (int)spans[s][1], fill);
        else if (spans[s][1])
            job->loops->fill(x, fill.data, (int)spans[s][1]);
    }
    for (int row = 0; job->how.has_choice && row < b->rows; row += PIECE) {
        const int count = (int)lmi_least(PIECE, b->rows - row);
        void *x = column_of(b, scores, c, row);
        apply(where, x, count, mask_at(b, LMI_CHOICE, c, row, count),
              job->how.hides_chosen ? fill : run_at(x), job->how.hides_chosen ? run_at(x) : fill);
    }
}

static void find_scores(const block *b)
{
    const job *job = b->job;
    const lmi_matrix *queries = &job->in[LMI_QUERIES];
    const lmi_values fill = splat(b, 1, job->how.fill);
    multiply(b, scores_in(b, b->room->weights, false),
             tokens_of(&job->in[LMI_KEYS], b->layer, b->i, true),
             tokens_of(queries, b->layer, b->j, false), b->rows, b->cols, queries->rows,
             job->how.scale, false);
    for (int c = 0; c < b->cols; c++) {
        for (int row = 0; job->how.has_bias && row < b->rows; row += PIECE) {
            const int count = (int)lmi_least(PIECE, b->rows - row);
            combine(b, LMI_OP_ADD, column_of(b, b->room->weights, c, row), count,
                    mask_at(b, LMI_BIAS, c, row, count));
        }
        hide(b, b->room->weights, c, fill);
    }
}

/* ---- The sweeps of the softmax -------------------------------------------------------------- */

/* Each takes the scores one stage on, and if `notes`, sums what the next stage needs. */
typedef void stage(const block *b, summaries *s, bool notes);

static void find_tops(const block *b, summaries *s, bool notes)
{
    find_scores(b);
    for (int c = 0; notes && c < b->cols; c++)
        b->job->loops->select_in_columns(LMI_MAX, (lmi_accumulators){&s->top[c], &s->lost[0][c]},
                                         column_of(b, b->room->weights, c, 0), b->rows, 1, 0);
}

static void find_powers(const block *b, summaries *s, bool notes)
{
    const lmi_typed_kernels *loops = b->job->loops;
    for (int c = 0; c < b->cols; c++) {
        void *x = column_of(b, b->room->weights, c, 0);
        const lmi_values run = run_at(x), less = splat(b, 0, -s->top[c]);
        apply(loops->series[LMI_THEN_EXP][LMI_OF_SUM], x, b->rows, run, less, less);
        if (notes)
            loops->add_columns[LMI_TERM_PLAIN]((lmi_accumulators){&s->total[c], &s->lost[1][c]}, 0,
                                               &run, &run, b->rows, 1, 0);
    }
}

static void find_weights(const block *b, summaries *s, bool notes)
{
    const job *job = b->job;
    const lmi_matrix *slopes = &job->in[LMI_SLOPES];
    for (int c = 0; c < b->cols; c++)
        combine(b, LMI_OP_MUL, column_of(b, b->room->weights, c, 0), b->rows,
                splat(b, 0, 1 / s->total[c]));
    if (!job->is_backward)
        return;
    multiply(b, scores_in(b, b->room->slopes, false),
             tokens_of(&job->factors[LMI_VALUES], b->layer, b->i, true),
             tokens_of(slopes, b->layer, b->j, false), b->rows, b->cols, slopes->rows, 1, false);
    for (int c = 0; notes && c < b->cols; c++) {
        const lmi_values p = run_at(column_of(b, b->room->weights, c, 0));
        const lmi_values g = run_at(column_of(b, b->room->slopes, c, 0));
        if (job->how.guards && isnan(s->total[c])) { /* then every weight is NaN */
            for (int row = 0; row < b->rows; row++)
                s->mean[c] = lmi_real_at(g.data, job->type, row) == 0 ? s->mean[c] : NAN;
            continue;
        }
        job->loops->add_columns[LMI_TERM_PRODUCT]((lmi_accumulators){&s->mean[c], &s->lost[2][c]},
                                                  0, &p, &g, b->rows, 1, 0);
    }
}

/* ---- Using the weights ---------------------------------------------------------------------- */

static void round_weights(const block *b)
{
    const job *job = b->job;
    const lm_type half = (lm_type)job->how.rounds_to;
    for (int c = 0; half && c < b->cols; c++) {
        for (int row = 0; row < b->rows; row += PIECE) {
            const int count = (int)lmi_least(PIECE, b->rows - row);
            void *x = column_of(b, b->room->weights, c, row);
            lmi_convert(job->kernels, b->room->halves, half, x, job->type, count);
            lmi_convert(job->kernels, x, job->type, b->room->halves, half, count);
        }
    }
}

static void find_slopes_of_scores(const block *b, const summaries *s)
{
    const job *job = b->job;
    const lmi_values zero = splat(b, 1, 0);
    for (int c = 0; c < b->cols; c++) {
        void *g = column_of(b, b->room->slopes, c, 0), *p = column_of(b, b->room->weights, c, 0);
        if (job->how.guards && !isfinite(s->mean[c] + s->total[c])) {
            for (int row = 0; row < b->rows; row++) {
                const double slope = lmi_real_at(g, job->type, row);
                const double x = lmi_real_at(p, job->type, row) * (slope - s->mean[c]);
                set(job, g, row, slope == 0 && isnan(x) ? 0 : x);
            }
        } else {
            apply(job->loops->pairs[LMI_FIRST_SUB][LMI_THEN_MUL], g, b->rows, run_at(g),
                  splat(b, 0, s->mean[c]), run_at(p));
        }
        if (!job->how.adds_fill)
            hide(b, b->room->slopes, c, zero);
        if (job->how.cleans_mixing && isnan(s->total[c]))
            job->loops->fill(p, zero.data, b->rows);
    }
}

static factor sums_of(const block *b, int which, int64_t part)
{
    const job *job = b->job;
    return part == 0 ? tokens_of(&job->out[which], b->layer, b->i, false)
                     : tokens_of(&job->partial[which], b->layer * (job->parts - 1) + part - 1, b->i,
                                 false);
}

static void use_weights(const block *b, const summaries *s, int64_t part, bool adds)
{
    const job *job = b->job;
    const lmi_matrix *values = &job->in[LMI_VALUES], *keys = &job->factors[LMI_KEYS];
    const factor out = tokens_of(&job->out[0], b->layer, b->j, false);
    if (job->is_backward)
        find_slopes_of_scores(b, s);
    round_weights(b);
    if (!job->is_backward) {
        multiply(b, out, tokens_of(values, b->layer, b->i, false),
                 scores_in(b, b->room->weights, false), values->rows, b->cols, b->rows, 1, adds);
        return;
    }
    multiply(b, out, tokens_of(keys, b->layer, b->i, false), scores_in(b, b->room->slopes, false),
             keys->rows, b->cols, b->rows, job->how.scale, adds);
    multiply(
        b, sums_of(b, LMI_KEYS, part), tokens_of(&job->factors[LMI_QUERIES], b->layer, b->j, false),
        scores_in(b, b->room->slopes, true), keys->rows, b->rows, b->cols, job->how.scale, true);
    multiply(b, sums_of(b, LMI_VALUES, part),
             tokens_of(&job->in[LMI_SLOPES], b->layer, b->j, false),
             scores_in(b, b->room->weights, true), values->rows, b->rows, b->cols, 1, true);
}

/* ---- Blocks --------------------------------------------------------------------------------- */

/* Takes the keys from `begin` to `end`. False, with nothing written, if they are not all of them
 * and a column is NaN, since the others then matter too. */
static bool do_block(block b, int64_t begin, int64_t end, int64_t part)
{
    static stage *const stages[] = {find_tops, find_powers, find_weights};
    const job *job = b.job;
    const bool is_whole = end - begin <= job->height, skips = end - begin < job->in[LMI_KEYS].cols;
    const int last = job->is_backward ? 3 : 2;
    summaries s;
    for (int c = 0; c < b.cols; c++) {
        s.top[c] = -LMI_INFINITY;
        s.total[c] = s.mean[c] = s.lost[0][c] = s.lost[1][c] = s.lost[2][c] = 0;
    }
    for (int sweep = 0; sweep <= last; sweep++) {
        for (int c = 0; sweep == 1 && skips && c < b.cols; c++)
            if (!isfinite(s.top[c]))
                return false;
        for (b.i = begin; b.i < end; b.i += job->height) {
            b.rows = (int)lmi_least(job->height, end - b.i);
            b.stride = (b.rows + LMI_SPLAT - 1) / LMI_SPLAT * LMI_SPLAT | LMI_SPLAT;
            for (int n = is_whole ? sweep : 0; n <= sweep && n < 3; n++)
                stages[n](&b, &s, n == sweep);
            if (sweep == last)
                use_weights(&b, &s, part, b.i > begin);
        }
    }
    return true;
}

/* Hidden keys count for nothing, unless 0 times something is NaN. */
static bool may_skip(const job *job, int64_t layer)
{
    const bool has_band =
        job->low > 1 - job->in[LMI_QUERIES].cols || job->high < job->in[LMI_KEYS].cols - 1;
    if (!has_band || job->how.fill != -LMI_INFINITY || job->blocks == 1 ||
        (job->how.adds_fill && job->how.has_bias))
        return false;
    double sum = 0, lost = 0;
    for (int k = 0; k <= LMI_SLOPES; k++) {
        const lmi_matrix *m = &job->in[k];
        if (k > LMI_VALUES && !(k == LMI_SLOPES && job->is_backward))
            continue;
        const lmi_values all = {lmi_element_in(m, layer, 0, 0), 1, m->dj};
        job->loops->add_columns[LMI_TERM_PLAIN]((lmi_accumulators){&sum, &lost}, 0, &all, &all,
                                                (int)m->rows, (int)m->cols, 0);
    }
    return isfinite(sum);
}

static void clear_sums(const block *b, int64_t part)
{
    for (int k = LMI_KEYS; k <= LMI_VALUES; k++) {
        const lmi_matrix *m = &b->job->out[k];
        const factor sums = sums_of(b, k, part);
        for (int64_t i = 0; i < m->cols; i++)
            memset((char *)sums.data + i * sums.stride * b->job->size, 0,
                   (size_t)(m->rows * b->job->size));
    }
}

static lm_status do_units(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const job *job = argument;
    const int64_t queries = job->in[LMI_QUERIES].cols, keys = job->in[LMI_KEYS].cols;
    bool skips = false;
    for (int64_t unit = first; unit < end; unit++) {
        const int64_t part = unit % job->parts;
        block b = {job, (room *)scratch->product, .layer = unit / job->parts};
        skips = unit == first || part == 0 ? may_skip(job, b.layer) : skips;
        if (job->is_backward)
            clear_sums(&b, part);
        for (b.j = part * job->width; b.j < queries; b.j += job->parts * job->width) {
            b.cols = (int)lmi_least(job->width, queries - b.j);
            const int64_t begin = lmi_clamp(b.j + job->low, 0, keys);
            const int64_t past = lmi_clamp(b.j + b.cols + job->high, 0, keys);
            if (!skips || begin >= past || !do_block(b, begin, past, part))
                do_block(b, 0, keys, part);
        }
    }
    return LM_OK;
}

/* A unit is a key of a layer. */
static lm_status add_parts(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const job *job = argument;
    const int64_t keys = job->in[LMI_KEYS].cols;
    (void)scratch;
    for (int64_t unit = first; unit < end; unit++) {
        const block b = {job, .layer = unit / keys, .i = unit % keys};
        for (int k = LMI_KEYS; k <= LMI_VALUES; k++)
            for (int64_t part = 1; part < job->parts; part++)
                combine(&b, LMI_OP_ADD, sums_of(&b, k, 0).data, (int)job->out[k].rows,
                        run_at(sums_of(&b, k, part).data));
    }
    return LM_OK;
}

/* ---- Jobs ----------------------------------------------------------------------------------- */

typedef struct {
    const job *job;
    lmi_matrix to, from;
    bool cleans;
} copying;

static lm_status copy_tokens(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const copying *c = argument;
    const int rows = (int)c->to.rows;
    (void)scratch;
    for (int64_t unit = first; unit < end; unit++) {
        const int64_t layer = unit / c->to.cols, j = unit % c->to.cols;
        const void *from = lmi_element_in(&c->from, layer, 0, j);
        void *to = lmi_element_in(&c->to, layer, 0, j);
        if (c->from.type == c->to.type)
            memcpy(to, from, (size_t)(rows * c->job->size));
        else
            lmi_convert(c->job->kernels, to, c->job->type, from, (lm_type)c->from.type, rows);
        if (c->cleans)
            clean(c->job, to, rows);
    }
    return LM_OK;
}

static lmi_matrix claim_like(const job *job, const lmi_matrix *m, int64_t count, void *workspace,
                             int64_t *used)
{
    return lmi_tight_stack(lmi_claim(workspace, used, m->rows * m->cols * count * job->size),
                           job->type, m->rows, m->cols, count);
}

/* Without kernels, it only claims the copy's room. */
static lm_status copy(const job *job, lmi_matrix *m, bool cleans, void *workspace, int64_t *used)
{
    const copying c = {job, claim_like(job, m, m->count, workspace, used), *m, cleans};
    *m = c.to;
    return job->kernels ? lmi_share(4 * (double)(m->rows * m->cols * m->count), copy_tokens, &c,
                                    m->cols * m->count)
                        : LM_OK;
}

static void cut_into_blocks(job *job)
{
    const int64_t queries = job->in[LMI_QUERIES].cols, slack = 2 * (int64_t)LMI_SPLAT;
    const int64_t scores = SCORE_BYTES / job->size;
    const int64_t fitting = scores / (job->in[LMI_KEYS].cols + slack);
    const int64_t widest =
        lmi_clamp(fitting - fitting % LMI_PRODUCT_COLS, FEWEST_QUERIES, MOST_QUERIES);
    job->blocks = lmi_pieces(queries, widest);
    job->width = lmi_least(
        lmi_pieces(lmi_pieces(queries, job->blocks), LMI_PRODUCT_COLS) * LMI_PRODUCT_COLS, queries);
    job->height = scores / job->width - slack;
    job->parts =
        lmi_least(lmi_pieces(job->is_backward ? LEAST_UNITS : 256, job->layers), job->blocks);
}

static lm_status prepare(job *job, const lmi_kernels *kernels, const lmi_general *all,
                         int64_t *used)
{
    const lm_type type = (lm_type)all->out.type;
    const lmi_matrix *q = &all->in[LMI_QUERIES], *v = &all->in[LMI_VALUES];
    lm_status status = LM_OK;
    job->kernels = kernels;
    job->loops = kernels ? lmi_typed(kernels, type) : NULL;
    job->type = type;
    job->size = (int64_t)lmi_type_size(type);
    job->low = (int64_t)all->alpha;
    job->high = (int64_t)all->beta;
    job->layers = lmi_attention_layers(all->in);
    job->is_backward = all->in[LMI_SLOPES].rows > 0;
    memcpy(&job->how, all->parameters, sizeof job->how);
    memcpy(job->in, all->in, sizeof job->in);
    cut_into_blocks(job);
    for (int k = LMI_QUERIES; k <= LMI_VALUES && !status; k++) {
        if (job->in[k].type != (int)type)
            status = copy(job, &job->in[k], false, all->workspace, used);
        job->factors[k] = job->in[k];
        if (!status && (k == LMI_VALUES ? job->how.cleans_mixing : job->how.cleans_pairing))
            status = copy(job, &job->factors[k], true, all->workspace, used);
        if (job->is_backward)
            job->out[k] = lmi_attention_result(all, job->how.down, job->size, k * q->rows,
                                               all->in[k].rows, all->in[k].cols);
        if (job->is_backward && k > LMI_QUERIES)
            job->partial[k] =
                claim_like(job, &all->in[k], job->layers * (job->parts - 1), all->workspace, used);
    }
    if (!job->is_backward)
        job->out[0] = lmi_attention_result(all, job->how.down, job->size, 0, v->rows, q->cols);
    return status;
}

int64_t lmi_cpu_attention_workspace(const lmi_general *shapes)
{
    job sized;
    int64_t used = 0;
    prepare(&sized, NULL, shapes, &used);
    return used;
}

lm_status lmi_cpu_attention(const lmi_kernels *kernels, const lmi_general *all)
{
    const lmi_matrix *q = &all->in[LMI_QUERIES], *v = &all->in[LMI_VALUES];
    job whole;
    int64_t used = 0;
    lm_status status = prepare(&whole, kernels, all, &used);
    const int64_t keys = whole.layers * v->cols, heads = q->rows + v->rows;
    if (!status)
        status = lmi_share((double)keys * (double)(q->cols + 4) * (double)(heads + 40) / 2,
                           do_units, &whole, whole.layers * whole.parts);
    if (!status && whole.is_backward && whole.parts > 1)
        status = lmi_share(2 * (double)(keys * heads * whole.parts), add_parts, &whole, keys);
    return status;
}
