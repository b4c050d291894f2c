/* Attention and its gradients, for a block of queries at a time, whose scores stay in a thread's
 * scratch. If the keys are too many for that, they come in chunks. The weights of a chunk are then
 * those of the softmax so far, and earlier sums shrink to match. The gradients need the final
 * weights, and compute the scores a second time. */
#include "matrix/backend/cpu/attention.h"

enum {
    MOST_QUERIES = 16 * LMI_PRODUCT_COLS,
    FEWEST_QUERIES = 8 * LMI_PRODUCT_COLS,
    PANEL_BYTES = 256 << 10,
    SCORE_BYTES = 512 << 10,
    PIECE = 256
};

typedef struct {
    char panel[PANEL_BYTES], weights[SCORE_BYTES], slopes[SCORE_BYTES];
    double mask[PIECE], splats[1 + MOST_QUERIES][LMI_SPLAT_BYTES / sizeof(double)];
    lmi_bf16 halves[PIECE];
} room;

_Static_assert(sizeof(room) <= LMI_SCRATCH_BYTES, "a block fits");

/* Of each query: its greatest score, the sum of its powers, the sum of P dP, and the share of the
 * weight that the earlier chunks keep. */
typedef struct {
    double top[MOST_QUERIES], total[MOST_QUERIES], mean[MOST_QUERIES], kept[MOST_QUERIES];
} summaries;

/* Queries j to j + cols - 1, and keys i to i + rows - 1. */
typedef struct {
    const lmi_attention_job *job;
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

static lmi_values splat(const block *b, double x)
{
    const lmi_number number = lmi_number_of(x, b->job->type);
    b->job->loops->fill(b->room->splats[0], &number, (int)(LMI_SPLAT_BYTES / b->job->size));
    return (lmi_values){b->room->splats[0], 0, 0};
}

/* x[c] all down column c, for columns of so many rows. */
static lmi_values each_splat(const block *b, const double *x, int64_t rows)
{
    enum { RUN = 8 };
    const int64_t width = LMI_SPLAT_BYTES / b->job->size, count = lmi_least(rows, width);
    for (int c = 0; c < b->cols; c++) {
        double *wide = b->room->splats[1 + c];
        const float narrow = (float)x[c],
                    run[RUN] = {narrow, narrow, narrow, narrow, narrow, narrow, narrow, narrow};
        for (int64_t e = 0; b->job->type == LM_F32 && e < count; e += RUN)
            memcpy((float *)wide + e, run, sizeof run);
        for (int64_t e = 0; b->job->type == LM_F64 && e < count; e++)
            wide[e] = x[c];
    }
    return (lmi_values){b->room->splats[1], 0, width};
}

static lmi_values all_of(const block *b, const char *scores)
{
    return (lmi_values){scores, 1, b->stride};
}

/* x = loop(x, y, z) in every column. */
static void apply_to_all(const block *b, lmi_elementwise *loop, char *scores, lmi_values y,
                         lmi_values z)
{
    const lmi_values x = all_of(b, scores);
    loop(&(lmi_pass){.out = scores, .dj = b->stride, .rows = b->rows, .cols = b->cols}, &x, &y, &z,
         &z);
}

static void add_down(const block *b, int term, double *sums, const char *x, const char *y)
{
    double lost[MOST_QUERIES] = {0};
    const lmi_values first = all_of(b, x), second = all_of(b, y);
    memset(sums, 0, (size_t)b->cols * sizeof *sums);
    b->job->loops->add_columns[term]((lmi_accumulators){sums, lost}, 1, &first, &second, b->rows,
                                     b->cols, 0);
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

static void set(const lmi_attention_job *job, void *x, int64_t at, double value)
{
    const lmi_number number = lmi_number_of(value, job->type);
    memcpy((char *)x + at * job->size, &number, (size_t)job->size);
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

static bool may_hide(const block *b)
{
    return b->job->how.has_choice || b->i - (b->j + b->cols - 1) < b->job->low ||
           b->i + b->rows - 1 - b->j > b->job->high;
}

/* Puts `fill` at the hidden keys of a column, or adds it there. */
static void hide(const block *b, char *scores, int c, lmi_values fill)
{
    const lmi_attention_job *job = b->job;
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
    const lmi_attention_job *job = b->job;
    const lmi_matrix *queries = &job->in[LMI_QUERIES];
    const lmi_values fill = splat(b, job->how.fill);
    multiply(b, scores_in(b, b->room->weights, false),
             tokens_of(&job->in[LMI_KEYS], b->layer, b->i, true),
             tokens_of(queries, b->layer, b->j, false), b->rows, b->cols, queries->rows,
             job->how.scale, false);
    for (int c = 0; (job->how.has_bias || may_hide(b)) && c < b->cols; c++) {
        for (int row = 0; job->how.has_bias && row < b->rows; row += PIECE) {
            const int count = (int)lmi_least(PIECE, b->rows - row);
            combine(b, LMI_OP_ADD, column_of(b, b->room->weights, c, row), count,
                    mask_at(b, LMI_BIAS, c, row, count));
        }
        hide(b, b->room->weights, c, fill);
    }
}

/* ---- The softmax ---------------------------------------------------------------------------- */

/* While all scores so far are hidden, their powers must be 0 and not NaN. */
static double base_for(double top) { return top == -LMI_INFINITY ? 0 : top; }

static void find_powers(const block *b, const summaries *s)
{
    double less[MOST_QUERIES];
    for (int c = 0; c < b->cols; c++)
        less[c] = -base_for(s->top[c]);
    const lmi_values y = each_splat(b, less, b->rows);
    apply_to_all(b, b->job->loops->series[LMI_THEN_EXP][LMI_OF_SUM], b->room->weights, y, y);
}

/* Turns the scores into powers, and takes them into the summaries. */
static void take_in_scores(const block *b, summaries *s, bool is_first)
{
    double earlier[MOST_QUERIES], unused[MOST_QUERIES] = {0}, sums[MOST_QUERIES];
    const int together = b->stride == b->rows ? b->cols : 1;
    for (int c = 0; c < b->cols; c++)
        earlier[c] = s->top[c] = is_first ? -LMI_INFINITY : s->top[c];
    for (int c = 0; c < b->cols; c += together)
        b->job->loops->select_in_columns(LMI_MAX, (lmi_accumulators){&s->top[c], unused},
                                         column_of(b, b->room->weights, c, 0), b->rows, together,
                                         0);
    find_powers(b, s);
    add_down(b, LMI_TERM_PLAIN, sums, b->room->weights, b->room->weights);
    for (int c = 0; c < b->cols; c++) {
        const double kept = is_first ? 0 : s->total[c] * exp(earlier[c] - base_for(s->top[c]));
        s->total[c] = kept + sums[c];
        s->kept[c] = kept == 0 ? 0 : kept / s->total[c];
    }
}

/* A query that has seen no key by the end gets NaN. */
static void find_weights(const block *b, const summaries *s, bool is_final)
{
    double shares[MOST_QUERIES];
    for (int c = 0; c < b->cols; c++)
        shares[c] = s->total[c] == 0 && !is_final ? 0 : 1 / s->total[c];
    const lmi_values y = each_splat(b, shares, b->rows);
    apply_to_all(b, b->job->loops->elementwise[LMI_OP_MUL], b->room->weights, y, y);
}

static void find_slopes(const block *b)
{
    const lmi_matrix *slopes = &b->job->in[LMI_SLOPES];
    multiply(b, scores_in(b, b->room->slopes, false),
             tokens_of(&b->job->factors[LMI_VALUES], b->layer, b->i, true),
             tokens_of(slopes, b->layer, b->j, false), b->rows, b->cols, slopes->rows, 1, false);
}

/* Where the weights are NaN, the guard leaves 0 if every slope is 0. */
static void take_in_slopes(const block *b, summaries *s, bool is_first)
{
    const lmi_attention_job *job = b->job;
    double sums[MOST_QUERIES];
    add_down(b, LMI_TERM_PRODUCT, sums, b->room->weights, b->room->slopes);
    for (int c = 0; c < b->cols; c++) {
        const void *slopes = column_of(b, b->room->slopes, c, 0);
        bool is_guarded = job->how.guards && isnan(sums[c]);
        for (int row = 0; is_guarded && row < b->rows; row++)
            is_guarded = lmi_real_at(slopes, job->type, row) == 0;
        s->mean[c] = (is_first || s->mean[c] == 0 ? 0 : s->mean[c] * s->kept[c]) +
                     (is_guarded ? 0 : sums[c]);
    }
}

/* ---- Using the weights ---------------------------------------------------------------------- */

static void round_weights(const block *b)
{
    const lmi_attention_job *job = b->job;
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
    const lmi_attention_job *job = b->job;
    const lmi_values zero = splat(b, 0);
    bool guards = false;
    for (int c = 0; job->how.guards && c < b->cols; c++)
        guards |= !isfinite(s->mean[c]) || !(s->total[c] > 0);
    if (!guards)
        apply_to_all(b, job->loops->pairs[LMI_FIRST_SUB][LMI_THEN_MUL], b->room->slopes,
                     each_splat(b, s->mean, b->rows), all_of(b, b->room->weights));
    for (int c = 0; (guards || may_hide(b)) && c < b->cols; c++) {
        void *g = column_of(b, b->room->slopes, c, 0), *p = column_of(b, b->room->weights, c, 0);
        for (int row = 0; guards && row < b->rows; row++) {
            const double slope = lmi_real_at(g, job->type, row);
            const double x = lmi_real_at(p, job->type, row) * (slope - s->mean[c]);
            set(job, g, row, slope == 0 && isnan(x) ? 0 : x);
        }
        if (!job->how.adds_fill)
            hide(b, b->room->slopes, c, zero);
        if (job->how.cleans_mixing && !(s->total[c] > 0))
            job->loops->fill(p, zero.data, b->rows);
    }
}

static factor sums_of(const block *b, int which, int64_t part)
{
    const lmi_attention_job *job = b->job;
    return (factor){lmi_sums_of_part(job, which, b->layer, part, b->i),
                    (part ? job->partial : job->out)[which].dj, false};
}

static void mix_values(const block *b, const summaries *s, bool adds)
{
    const lmi_attention_job *job = b->job;
    const lmi_matrix *values = &job->in[LMI_VALUES];
    const factor out = tokens_of(&job->out[0], b->layer, b->j, false);
    for (int c = 0; adds && c < b->cols; c++)
        combine(b, LMI_OP_MUL, lmi_element_in(&job->out[0], b->layer, 0, b->j + c),
                (int)values->rows, splat(b, s->kept[c]));
    round_weights(b);
    multiply(b, out, tokens_of(values, b->layer, b->i, false),
             scores_in(b, b->room->weights, false), values->rows, b->cols, b->rows, 1, adds);
}

static void add_to_gradients(const block *b, const summaries *s, int64_t part, bool adds)
{
    const lmi_attention_job *job = b->job;
    const lmi_matrix *values = &job->in[LMI_VALUES], *keys = &job->factors[LMI_KEYS];
    const factor out = tokens_of(&job->out[0], b->layer, b->j, false);
    find_slopes_of_scores(b, s);
    round_weights(b);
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

/* Long columns lie apart by an odd number of vectors, so that they do not evict each other. */
static bool take_chunk(block *b, int64_t first, int64_t end)
{
    b->i = first;
    b->rows = (int)lmi_least(b->job->height, end - first);
    b->stride =
        b->rows < 128 ? b->rows : (b->rows + LMI_SPLAT - 1) / LMI_SPLAT * LMI_SPLAT | LMI_SPLAT;
    return first < end;
}

bool lmi_attend(const lmi_attention_job *job, lmi_scratch *scratch, int64_t layer, int64_t j,
                int64_t begin, int64_t end)
{
    const int64_t part = j / job->width % job->parts;
    block b = {job, (room *)scratch->product, layer, .j = j,
               .cols = (int)lmi_least(job->width, job->in[LMI_QUERIES].cols - j)};
    summaries s;
    memset(s.total, 0, sizeof s.total);
    for (int64_t i = begin; take_chunk(&b, i, end); i += job->height) {
        find_scores(&b);
        take_in_scores(&b, &s, i == begin);
        find_weights(&b, &s, i + b.rows == end);
        if (job->is_backward) {
            find_slopes(&b);
            take_in_slopes(&b, &s, i == begin);
        } else {
            mix_values(&b, &s, i > begin);
        }
    }
    for (int c = 0; job->is_backward && end - begin < job->in[LMI_KEYS].cols && c < b.cols; c++)
        if (!(s.total[c] > 0))
            return false;
    for (int64_t i = begin; job->is_backward && take_chunk(&b, i, end); i += job->height) {
        if (end - begin > job->height) {
            find_scores(&b);
            find_powers(&b, &s);
            find_weights(&b, &s, true);
            find_slopes(&b);
        }
        add_to_gradients(&b, &s, part, i > begin);
    }
    return true;
}

void lmi_cut_attention(lmi_attention_job *job)
{
    const int64_t queries = job->in[LMI_QUERIES].cols, slack = 2 * (int64_t)LMI_SPLAT;
    const int64_t scores = SCORE_BYTES / job->size;
    const int64_t fitting = scores / (job->in[LMI_KEYS].cols + slack);
    const int64_t widest =
        fitting < FEWEST_QUERIES
            ? MOST_QUERIES
            : lmi_clamp(fitting - fitting % LMI_PRODUCT_COLS, FEWEST_QUERIES, MOST_QUERIES);
    job->blocks = lmi_pieces(queries, widest);
    job->width = lmi_least(
        lmi_pieces(lmi_pieces(queries, job->blocks), LMI_PRODUCT_COLS) * LMI_PRODUCT_COLS, queries);
    job->height = scores / job->width - slack;
}
