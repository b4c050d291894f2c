/* The work of attention, and of its gradients. A layer's blocks of queries are dealt out to parts
 * by its shape alone. Each part sums dK and dV by itself, and those sums are then added in order.
 */
#include "matrix/backend/cpu/attention.h"

#include "matrix/backend/own_kernels.h"

/* Layers are cut until there are so many units in all. Backward, each part takes memory. */
enum { FORWARD_UNITS = 256, BACKWARD_UNITS = 16 };

/* Hidden keys count for nothing, unless 0 times something is NaN. */
static bool may_skip(const lmi_attention_job *job, int64_t layer)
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

static void clear_sums(const lmi_attention_job *job, int64_t layer, int64_t part)
{
    for (int k = LMI_KEYS; k <= LMI_VALUES; k++)
        for (int64_t i = 0; i < job->out[k].cols; i++)
            memset(lmi_sums_of_part(job, k, layer, part, i), 0,
                   (size_t)(job->out[k].rows * job->size));
}

static lm_status do_units(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const lmi_attention_job *job = argument;
    const int64_t queries = job->in[LMI_QUERIES].cols, keys = job->in[LMI_KEYS].cols;
    bool skips = false;
    for (int64_t unit = first; unit < end; unit++) {
        const int64_t layer = unit / job->parts, part = unit % job->parts;
        skips = unit == first || part == 0 ? may_skip(job, layer) : skips;
        if (job->is_backward)
            clear_sums(job, layer, part);
        for (int64_t j = part * job->width; j < queries; j += job->parts * job->width) {
            const int64_t begin = lmi_clamp(j + job->low, 0, keys);
            const int64_t past = lmi_clamp(lmi_least(j + job->width, queries) + job->high, 0, keys);
            if (!skips || begin >= past || !lmi_attend(job, scratch, layer, j, begin, past))
                lmi_attend(job, scratch, layer, j, 0, keys);
        }
    }
    return LM_OK;
}

/* A unit is a key of a layer. */
static lm_status add_parts(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const lmi_attention_job *job = argument;
    const int64_t keys = job->in[LMI_KEYS].cols;
    (void)scratch;
    for (int64_t unit = first; unit < end; unit++) {
        for (int k = LMI_KEYS; k <= LMI_VALUES; k++) {
            void *sum = lmi_sums_of_part(job, k, unit / keys, 0, unit % keys);
            for (int64_t part = 1; part < job->parts; part++)
                lmi_apply(job->loops->elementwise[LMI_OP_ADD], sum, sum,
                          lmi_sums_of_part(job, k, unit / keys, part, unit % keys),
                          (int)job->out[k].rows);
        }
    }
    return LM_OK;
}

/* ---- Jobs ----------------------------------------------------------------------------------- */

typedef struct {
    const lmi_attention_job *job;
    lmi_matrix to, from;
    bool cleans;
} copying;

static void clean(const lmi_attention_job *job, void *token, int rows)
{
    for (int e = 0; e < rows; e++)
        if (!isfinite(lmi_real_at(token, job->type, e)))
            memset((char *)token + e * job->size, 0, (size_t)job->size);
}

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

static lmi_matrix claim_like(const lmi_attention_job *job, const lmi_matrix *m, int64_t count,
                             void *workspace, int64_t *used)
{
    return lmi_tight_stack(lmi_claim(workspace, used, m->rows * m->cols * count * job->size),
                           job->type, m->rows, m->cols, count);
}

/* Without kernels, it only claims the copy's room. */
static lm_status copy(const lmi_attention_job *job, lmi_matrix *m, bool cleans, void *workspace,
                      int64_t *used)
{
    const copying c = {job, claim_like(job, m, m->count, workspace, used), *m, cleans};
    *m = c.to;
    return job->kernels ? lmi_share(4 * (double)(m->rows * m->cols * m->count), copy_tokens, &c,
                                    m->cols * m->count)
                        : LM_OK;
}

static lm_status prepare(lmi_attention_job *job, const lmi_kernels *kernels, const lmi_general *all,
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
    lmi_cut_attention(job);
    job->parts = lmi_least(
        lmi_pieces(job->is_backward ? BACKWARD_UNITS : FORWARD_UNITS, job->layers), job->blocks);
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
    lmi_attention_job sized;
    int64_t used = 0;
    prepare(&sized, NULL, shapes, &used);
    return used;
}

lm_status lmi_cpu_attention(const lmi_kernels *kernels, const lmi_general *all)
{
    const lmi_matrix *q = &all->in[LMI_QUERIES], *v = &all->in[LMI_VALUES];
    lmi_attention_job whole;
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
