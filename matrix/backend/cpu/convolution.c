/* Cutting a convolution into blocks that suit the caches, by its shape alone: so the order of each
 * sum does not depend on the number of threads. For the images' gradient, threads share out
 * images and channels, and so gain little on one image with few channels. */
#include "matrix/backend/cpu/convolution.h"

#include "matrix/backend/cpu/tasks.h"
#include "matrix/backend/cpu/team.h"

_Static_assert(sizeof(lmi_scratch) >= 2 * LMI_CONV_PACKED * sizeof(double), "a block must fit");

enum {
    WANTED_UNITS = 32,
    FEWEST_POSITIONS = 64,
    MOST_POSITIONS = 8192,
    LONG_LINE = 256,
    CACHED = 32 * 1024, /* elements that a block should keep in L2 */
    FILTERS_AT_ONCE = 6 /* by the innermost loops */
};

#define BIT(index) (1U << LMI_BY_##index)

typedef struct {
    lmi_conv_job job;
    const lmi_typed_kernels *kernels;
} team_job;

/* The size, up to `most`, that cuts `extent` most evenly. */
static int even_size(int extent, int64_t most)
{
    return (int)lmi_pieces(extent, lmi_pieces(extent, most < 1 ? 1 : most));
}

static int filter_block(int filters, int64_t most)
{
    const int steps = (int)lmi_pieces(filters, FILTERS_AT_ONCE);
    return (int)lmi_least(filters, FILTERS_AT_ONCE * even_size(steps, most / FILTERS_AT_ONCE));
}

/* Of the counts from half of `most` up, the one that leaves the fewest lanes idle. */
static int image_block(int batch, int positions, int most)
{
    int best = 1;
    int64_t least_work = INT64_MAX;
    for (int n = (int)lmi_least(batch, most), low = (n + 1) / 2; n >= low; n--) {
        const int64_t work = batch / n * lmi_pieces((int64_t)n * positions, LMI_CONV_SLACK) +
                             (batch % n * positions + LMI_CONV_SLACK - 1) / LMI_CONV_SLACK;
        if (work < least_work) {
            least_work = work;
            best = n;
        }
    }
    return best;
}

static void size_positions(lmi_conv_job *job)
{
    const int *extent = job->extent;
    int *size = job->size;
    const int64_t plane = (int64_t)extent[LMI_BY_X] * extent[LMI_BY_Y];
    const int64_t each = lmi_least((int64_t)extent[LMI_BY_CHANNEL] * extent[LMI_BY_TAP_X], 96) +
                         lmi_least(extent[LMI_BY_FILTER], 128);
    const int64_t share = plane * extent[LMI_BY_IMAGE] / WANTED_UNITS * extent[LMI_BY_GROUP];
    int64_t most = lmi_clamp(lmi_least(CACHED / each, share), FEWEST_POSITIONS, MOST_POSITIONS);
    if (job->convolution->shape.kind == LMI_CONV_FILTERS) /* each block ends in sums over lanes */
        most = lmi_clamp(most, 512, MOST_POSITIONS);
    const bool by_lines = extent[LMI_BY_TAP_Y] == 1 && extent[LMI_BY_X] >= LONG_LINE;
    size[LMI_BY_X] = even_size(extent[LMI_BY_X], by_lines ? most : lmi_least(most, LONG_LINE));
    size[LMI_BY_Y] = by_lines ? 1 : even_size(extent[LMI_BY_Y], most / size[LMI_BY_X]);
    size[LMI_BY_IMAGE] = plane <= lmi_least(most, LONG_LINE) && !by_lines
                             ? image_block(extent[LMI_BY_IMAGE], (int)plane, (int)(most / plane))
                             : 1;
}

static int64_t channel_room(const lmi_conv_job *job)
{
    return lmi_packing_of(&job->convolution->shape.slide, job->size).per_channel;
}

static void size_blocks(lmi_conv_job *job)
{
    const int *extent = job->extent;
    int *size = job->size;
    size_positions(job);
    size[LMI_BY_TAP_X] = even_size(extent[LMI_BY_TAP_X], LMI_CONV_TERMS);
    size[LMI_BY_TAP_Y] = even_size(extent[LMI_BY_TAP_Y], LMI_CONV_TERMS / size[LMI_BY_TAP_X]);
    while (channel_room(job) > LMI_CONV_PACKED) {
        int *taps = &size[size[LMI_BY_TAP_Y] > 1 ? LMI_BY_TAP_Y : LMI_BY_TAP_X];
        *taps = (*taps + 1) / 2;
    }
    const int taps = size[LMI_BY_TAP_X] * size[LMI_BY_TAP_Y];
    size[LMI_BY_CHANNEL] =
        even_size(extent[LMI_BY_CHANNEL],
                  lmi_least(LMI_CONV_TERMS / taps, LMI_CONV_PACKED / channel_room(job)));
    const int positions = size[LMI_BY_X] * size[LMI_BY_Y] * size[LMI_BY_IMAGE];
    const int64_t map_room = positions + LMI_CONV_SLACK + 2 * LMI_SPLAT;
    size[LMI_BY_FILTER] =
        filter_block(extent[LMI_BY_FILTER], lmi_least(LMI_CONV_TERMS, LMI_CONV_PACKED / map_room));
    size[LMI_BY_GROUP] = 1;
}

static lm_status convolve_units(const void *argument, lmi_scratch *scratch, int64_t first,
                                int64_t end)
{
    const team_job *work = argument;
    for (int64_t unit = first; unit < end; unit++)
        work->kernels->convolve(&work->job, scratch, unit);
    return LM_OK;
}

/* Adds the parts in pairs. */
static void merge_parts(const lmi_typed_kernels *kernels, const lmi_conv_job *job,
                        const lmi_array *out)
{
    const int64_t bytes = job->part_stride * (int64_t)lmi_type_size(out->type);
    char *parts = job->out.data;
    for (int gap = 1; gap < job->parts; gap *= 2)
        for (int k = 0; k + gap < job->parts; k += 2 * gap) {
            char *sum = parts + k * bytes;
            lmi_apply(kernels->elementwise[LMI_OP_ADD], sum, sum, sum + gap * bytes,
                      (int)job->part_stride);
        }
    kernels->scatter(out->data, out->di, out->dj, (lmi_values){parts, 1, job->out.dj},
                     (int)job->out.dj, job->convolution->shape.filter_count);
}

/* Of the matrix that a task of this kind computes. */
static int rows_of(const lmi_conv_shape *c, lmi_conv_kind kind)
{
    const lmi_slide *s = &c->slide;
    if (kind == LMI_CONV_FILTERS)
        return s->x.taps * s->y.taps * (s->channels / c->groups);
    return kind == LMI_CONV_MAPS ? s->x.positions * s->y.positions * c->filter_count
                                 : s->x.pixels * s->y.pixels * s->channels;
}

static double terms_of(const lmi_conv_shape *c)
{
    return (double)rows_of(c, LMI_CONV_FILTERS) * rows_of(c, LMI_CONV_MAPS) * c->batch;
}

static lm_status mend_columns(const void *argument, lmi_scratch *scratch, int64_t first,
                              int64_t end)
{
    const lmi_task *task = argument;
    const bool is_f32 = task->out.type == LM_F32;
    const int rows = rows_of(&task->convolution.shape, task->convolution.shape.kind);
    (void)scratch;
    for (int64_t j = first; j < end; j++)
        for (int i = 0; i < rows; i++) {
            const lmi_dense place = {.data = lmi_element(&task->out, i, j)};
            if (isnan(lmi_dense_get(is_f32, place, 0, 0)))
                lmi_dense_set(is_f32, place, 0, 0,
                              lmi_convolved(&task->convolution, is_f32, i, (int)j));
        }
    return LM_OK;
}

/* Whichever of the filters and their gradient the task has is small, and quick to look through. */
static lm_status mend_gaps(const lmi_kernels *kernels, const lmi_task *task)
{
    const lmi_convolution *c = &task->convolution;
    const bool finds_filters = c->shape.kind == LMI_CONV_FILTERS;
    const lmi_input filters = {.data = finds_filters ? task->out.data : c->filters.data,
                               .di = finds_filters ? task->out.di : 1,
                               .dj = finds_filters ? task->out.dj : c->filters.stride};
    const lmi_instruction load = {.op = LMI_OP_LOAD, .type = (uint8_t)task->out.type};
    double sum = 0;
    const lmi_task look = {.kind = LMI_REDUCE,
                           .out = {&sum, 0, 0, LM_F64},
                           .formula = {rows_of(&c->shape, LMI_CONV_FILTERS), c->shape.filter_count,
                                       &load, &filters, NULL, 1, 1, 0, NULL},
                           .reduction = LMI_MEAN,
                           .over = LMI_OVER_ALL};
    const lm_status status = lmi_cpu_reduce(kernels, &look);
    if (status || isfinite(sum))
        return status;
    const int columns = finds_filters ? c->shape.filter_count : c->shape.batch;
    return lmi_team_run(lmi_team_for(terms_of(&c->shape), columns), mend_columns, task, columns);
}

lm_status lmi_cpu_convolution(const lmi_kernels *kernels, const lmi_task *task)
{
    static const unsigned inner[] = {[LMI_CONV_MAPS] = BIT(TAP_X) | BIT(TAP_Y) | BIT(CHANNEL),
                                     [LMI_CONV_IMAGES] =
                                         BIT(X) | BIT(Y) | BIT(TAP_X) | BIT(TAP_Y) | BIT(FILTER),
                                     [LMI_CONV_FILTERS] = BIT(X) | BIT(Y) | BIT(IMAGE)};
    const lmi_conv_shape *c = &task->convolution.shape;
    const lmi_slide *s = &c->slide;
    team_job work = {{.convolution = &task->convolution,
                      .out = task->out,
                      .extent = {s->x.positions, s->y.positions, c->batch, s->x.taps, s->y.taps,
                                 s->channels / c->groups, c->filter_count / c->groups, c->groups},
                      .inner = inner[c->kind],
                      .parts = 1},
                     lmi_typed(kernels, task->out.type)};
    lmi_conv_job *job = &work.job;
    size_blocks(job);

    lmi_team *team;
    const int64_t rows = rows_of(c, LMI_CONV_FILTERS);
    const int64_t weights = rows * c->filter_count, units = lmi_blocks_along(job, ~job->inner);
    if (c->kind == LMI_CONV_FILTERS) {
        const int64_t room =
            (int64_t)(sizeof team->parts / lmi_type_size(task->out.type)) / weights;
        job->parts = (int)lmi_clamp(lmi_least(room, lmi_blocks_along(job, job->inner)), 1,
                                    lmi_pieces(WANTED_UNITS, units));
    }
    if (!(team = lmi_team_for(terms_of(c) / 2, units * job->parts)))
        return LM_ERR_MEMORY;
    if (job->parts > 1) {
        job->out = (lmi_array){team->parts, 1, rows, task->out.type};
        job->part_stride = weights;
    }
    lmi_team_run(team, convolve_units, &work, units * job->parts);
    if (job->parts > 1)
        merge_parts(work.kernels, job, &task->out);
    return lmi_has_gaps(c) ? mend_gaps(kernels, task) : LM_OK;
}
