/* The family of kernels that takes any convolution, or either gradient, as a correlation. */
#include <stdlib.h>
#include <string.h>

#include "matrix/backend/cuda/kernels/launch.h"
#include "matrix/backend/cuda/tiling.h"

/* Below this many multiplications, a kernel for the one geometry is not worth its compile. */
enum { FEWEST_TILED = 1 << 14 };

/* Fewer images than this are no net's batch, and the next ones may well have another size. */
enum { FEWEST_IN_BATCH = 16 };

/* ---- Casting the roles ---------------------------------------------------------------------- */

/* A matrix as a stack with an item in each column. `planes` are those of one group, if groups lie
 * down a column, and `columns` those of one group, if they lie side by side. */
static lmi_stack stack_of(lmi_pitches p, int planes, int columns, int64_t row_step,
                          int64_t col_step)
{
    return (lmi_stack){.group = row_step * planes * p.channel + col_step * columns,
                       .item = col_step,
                       .plane = row_step * p.channel,
                       .y = (int)row_step * p.y,
                       .x = (int)row_step * p.x};
}

static lmi_stack exchanged(lmi_stack s) { return (lmi_stack){s.group, s.plane, s.item, s.y, s.x}; }

/* Each pixel gathers from the positions whose windows cover it, with the taps in reverse. */
static lmi_slide_axis axis_for_images(lmi_slide_axis a)
{
    return (lmi_slide_axis){.pixels = a.positions,
                            .taps = a.taps,
                            .dilation = a.dilation,
                            .first = -a.first - (a.taps - 1) * a.dilation,
                            .stride = 1,
                            .positions = a.pixels};
}

/* The maps are a window that slides over the images, and stops once for each tap. */
static lmi_slide_axis axis_for_filters(lmi_slide_axis a)
{
    return (lmi_slide_axis){.pixels = a.pixels,
                            .taps = a.positions,
                            .dilation = a.stride,
                            .first = a.first,
                            .stride = a.dilation,
                            .positions = a.taps};
}

static lmi_correlation correlation_of(const lmi_convolution *v, int element_bytes)
{
    const lmi_conv_shape *shape = &v->shape;
    const lmi_slide *slide = &shape->slide;
    const int channels = slide->channels / shape->groups;
    const int filters = shape->filter_count / shape->groups;
    const lmi_pitches in_image = lmi_image_pitches(slide), in_map = lmi_map_pitches(shape);
    const lmi_pitches in_filter = lmi_filter_pitches(shape);
    lmi_correlation c = {.source = v->images.data,
                         .weights = v->filters.data,
                         .in_source = stack_of(in_image, channels, 0, 1, v->images.stride),
                         .in_weights = stack_of(in_filter, 0, filters, 1, v->filters.stride),
                         .row = stack_of(in_map, filters, 0, 1, 0),
                         .col = {.item = 1},
                         .y = slide->y,
                         .x = slide->x,
                         .spread_y = lmi_divisor_of(1),
                         .spread_x = lmi_divisor_of(1),
                         .groups = shape->groups,
                         .images = shape->batch,
                         .filters = filters,
                         .channels = channels,
                         .is_mirrored = slide->is_mirrored};
    const lmi_stack in_maps = stack_of(in_map, filters, 0, 1, v->maps.stride);
    if (shape->kind == LMI_CONV_IMAGES) {
        const int last_tap = (slide->y.taps - 1) * in_filter.y + (slide->x.taps - 1) * in_filter.x;
        c.source = v->maps.data, c.in_source = in_maps;
        c.weights = c.weights ? (const char *)c.weights + (int64_t)last_tap * element_bytes : NULL;
        c.in_weights = exchanged(c.in_weights);
        c.in_weights.y = -in_filter.y, c.in_weights.x = -in_filter.x;
        c.row = stack_of(in_image, channels, 0, 1, 0);
        c.y = axis_for_images(slide->y), c.spread_y = lmi_divisor_of(slide->y.stride);
        c.x = axis_for_images(slide->x), c.spread_x = lmi_divisor_of(slide->x.stride);
        c.filters = channels, c.channels = filters;
    } else if (shape->kind == LMI_CONV_FILTERS) {
        c.in_source = exchanged(c.in_source);
        c.weights = v->maps.data, c.in_weights = exchanged(in_maps);
        c.row = exchanged(stack_of(in_filter, 0, 0, 1, 0));
        c.col = (lmi_stack){.group = filters, .plane = 1};
        c.y = axis_for_filters(slide->y), c.x = axis_for_filters(slide->x);
        c.images = channels, c.channels = shape->batch;
    }
    return c;
}

/* ---- Launching ------------------------------------------------------------------------------ */

static int64_t outputs_of(const lmi_correlation *c)
{
    return (int64_t)c->groups * c->images * c->filters * c->y.positions * c->x.positions;
}

static int terms_of(const lmi_correlation *c) { return c->channels * c->y.taps * c->x.taps; }

static void launch_few(const lmi_correlation *c, lmi_launcher *launcher)
{
    enum { TERMS_PER_LANE = 5 };
    const int64_t busy = (int64_t)launcher->card.multiprocessors * 2 * LMI_BLOCK;
    lmi_few_correlation a = {.sum = *c,
                             .taps = {lmi_divisor_of(c->y.taps), lmi_divisor_of(c->x.taps)},
                             .outputs = outputs_of(c)};
    while (!lmi_is_one_line(c) && TERMS_PER_LANE << a.lane_bits < terms_of(c) &&
           1 << a.lane_bits < LMI_BLOCK && a.outputs << a.lane_bits < busy)
        a.lane_bits++;
    const lmi_kernel kernel = {
        .file = "correlate_few.cu",
        .constants = {{"MIRRORED", c->is_mirrored},
                      {"SPREAD", c->spread_y.value > 1 || c->spread_x.value > 1}},
        .pack = 1,
        .grid = {(unsigned)(((a.outputs << a.lane_bits) - 1) / LMI_BLOCK + 1)},
        .block = {LMI_BLOCK}};
    lmi_launch_on(launcher, &kernel, &a);
}

static bool reaches_far(const lmi_stack *s, int items, int planes, int height, int width)
{
    return (double)llabs(s->item) * items + (double)llabs(s->plane) * planes +
               (double)abs(s->y) * height + (double)abs(s->x) * width >
           INT32_MAX;
}

/* Whether a tile is one run of rows in each of its columns of the result. */
static bool is_flat(const lmi_correlation *c, const lmi_tiling *t)
{
    return c->col.item == 1 && c->row.x == 1 && t->width == c->x.positions &&
           t->height == c->y.positions && c->row.plane == t->height * t->width;
}

/* The longest packs that a tile's runs of rows are made of. A few small images gain less from
 * packs than from sharing a kernel with images of other widths. */
static int pack_of(const lmi_correlation *c, const lmi_tiling *t, int element_bytes)
{
    enum { FEWEST_PACKED = 1 << 20 };
    if (c->col.item != 1 || c->row.x != 1 ||
        (c->images < FEWEST_IN_BATCH && outputs_of(c) < FEWEST_PACKED))
        return 1;
    const int lengths = is_flat(c, t)
                            ? t->filters * (int)c->row.plane | c->filters * (int)c->row.plane
                            : t->width | c->x.positions;
    return lengths % 2 ? 1 : lengths % 4 || element_bytes > 4 ? 2 : 4;
}

static void launch_tiles(const lmi_correlation *c, const lmi_tiling *t, int element_bytes,
                         lmi_launcher *launcher)
{
    const int counts[] = {lmi_parts(c->x.positions, t->width), lmi_parts(c->y.positions, t->height),
                          lmi_parts(c->filters, t->filters), lmi_parts(c->images, t->images)};
    const int across = lmi_parts(c->x.taps, t->taps_x), down = lmi_parts(c->y.taps, t->taps_y);
    lmi_tiled_correlation a = {.sum = *c,
                               .chunks = {lmi_divisor_of(across), lmi_divisor_of(down)},
                               .chunk_count = across * down * lmi_parts(c->channels, t->channels),
                               .arrivals = launcher->arrivals};
    int tiles = c->groups;
    for (int n = 0; n < 4; n++)
        a.tiles[n] = lmi_divisor_of(counts[n]), tiles *= counts[n];
    const int splits = t->splits < a.chunk_count ? t->splits : a.chunk_count;
    if (splits > 1)
        a.partials = lmi_scratch_for(launcher, (size_t)(tiles * splits * t->share_pitch) *
                                                   (size_t)element_bytes);

    const bool is_far =
        reaches_far(&c->in_source, t->images, t->channels, c->y.pixels, c->x.pixels) ||
        reaches_far(&c->in_weights, t->filters, t->channels, t->taps_y, t->taps_x);
    const lmi_kernel kernel = {
        .file = "correlate_tiles.cu",
        .constants = {{"STRIDE_Y", c->y.stride},
                      {"STRIDE_X", c->x.stride},
                      {"DILATION_Y", c->y.dilation},
                      {"DILATION_X", c->x.dilation},
                      {"SPREAD_Y", c->spread_y.value},
                      {"SPREAD_X", c->spread_x.value},
                      {"PHASE_Y", lmi_phase(&c->y, c->spread_y)},
                      {"PHASE_X", lmi_phase(&c->x, c->spread_x)},
                      {"TAP_STEP", lmi_tap_step(c)},
                      {"MIRRORED", c->is_mirrored},
                      {"IMAGES", t->images},
                      {"FILTERS", t->filters},
                      {"HEIGHT", t->height},
                      {"WIDTH", t->width},
                      {"RUN", t->run},
                      {"BUNDLE", t->bundle},
                      {"CHANNELS", t->channels},
                      {"TAPS_Y", t->taps_y},
                      {"TAPS_X", t->taps_x},
                      {"SHARERS", t->sharers},
                      {"THREADS", t->threads},
                      {"RESIDENT", t->resident},
                      {"SPAN_Y", t->span_y},
                      {"SPAN_X", t->span_x},
                      {"IMAGE_PITCH", t->image_pitch},
                      {"COLUMN_PITCH", t->column_pitch},
                      {"SHARE_PITCH", t->share_pitch},
                      {"SPLIT", splits > 1},
                      {"ONE_CHUNK", a.chunk_count == 1 && t->channels == c->channels},
                      {"RAGGED", c->y.taps % t->taps_y || c->x.taps % t->taps_x},
                      {"FLAT", is_flat(c, t)},
                      {"FAR", is_far}},
        .pack = pack_of(c, t, element_bytes),
        .grid = {(unsigned)tiles, (unsigned)splits},
        .block = {(unsigned)t->threads},
        .shared_bytes = (unsigned)t->shared_bytes};
    lmi_launch_on(launcher, &kernel, &a);
}

/* ---- Choosing ------------------------------------------------------------------------------- */

/* Rounds up to a few binary digits. Sizes that come in many values then share kernels. */
static int coarse(int size, int digits)
{
    int unit = 1;
    while (size / unit >= 1 << digits)
        unit *= 2;
    return size > INT32_MAX - unit ? size : lmi_parts(size, unit) * unit;
}

/* Sizes that were within the limits may be past them once they are rounded up. */
static bool counts_fit(const lmi_conv_shape *shape)
{
    const lmi_slide *s = &shape->slide;
    const double positions = (double)s->y.positions * s->x.positions;
    return (double)s->y.pixels * s->x.pixels * s->channels <= INT32_MAX &&
           positions * shape->filter_count <= INT32_MAX && positions * shape->batch <= INT32_MAX;
}

enum { LONGEST_EXACT = 128, ALL_DIGITS = 30 };

static void coarsen(lmi_slide_axis *axis, int digits)
{
    digits = axis->positions > LONGEST_EXACT ? 1 : digits;
    axis->pixels = coarse(axis->pixels, digits), axis->positions = coarse(axis->positions, digits);
}

/* A search takes milliseconds, so the latest are remembered, under the library's lock. */
static lmi_tiling best_for(const lmi_conv_shape *shape, int element_bytes, const lmi_card *card)
{
    enum { REMEMBERED = 128 };
    typedef struct {
        lmi_slide_axis y, x;
        int kind, channels, filters, groups, batch, element_bytes;
        lmi_card card;
    } question;
    static struct {
        question asked;
        lmi_tiling answer;
    } known[REMEMBERED];
    static int oldest;

    const lmi_slide *slide = &shape->slide;
    const question asked = {slide->y,
                            slide->x,
                            (int)shape->kind,
                            slide->channels,
                            shape->filter_count,
                            shape->groups,
                            shape->batch,
                            element_bytes,
                            *card};
    for (int n = 0; n < REMEMBERED; n++)
        if (memcmp(&known[n].asked, &asked, sizeof asked) == 0)
            return known[n].answer;
    const lmi_correlation c = correlation_of(&(lmi_convolution){.shape = *shape}, element_bytes);
    oldest = (oldest + 1) % REMEMBERED;
    known[oldest].asked = asked;
    return known[oldest].answer = lmi_best_tiling(&c, element_bytes, card);
}

/* The best for the sizes that these are rounded up to. */
static lmi_tiling best_for_class(const lmi_conv_shape *shape, int digits, int element_bytes,
                                 const lmi_card *card)
{
    lmi_conv_shape like = *shape;
    like.batch = coarse(shape->batch, 1);
    coarsen(&like.slide.y, digits), coarsen(&like.slide.x, digits);
    return best_for(counts_fit(&like) ? &like : shape, element_bytes, card);
}

/* A tiling is compiled in, so the widest class of sizes is taken whose tiling costs little more
 * than the image's own. Batches of small images are those of a net, whose sizes never change. */
static lmi_tiling tiling_for(const lmi_conv_shape *shape, int element_bytes, const lmi_card *card)
{
    enum { SMALL_SIDE = 32, UNNOTICED_CYCLES = 2000 };
    const lmi_tiling own = best_for_class(shape, ALL_DIGITS, element_bytes, card);
    const int height = shape->slide.y.positions, width = shape->slide.x.positions;
    if (!own.threads || (height > LONGEST_EXACT && width > LONGEST_EXACT) ||
        (height <= SMALL_SIDE && width <= SMALL_SIDE && shape->batch >= FEWEST_IN_BATCH))
        return own;
    const lmi_correlation c = correlation_of(&(lmi_convolution){.shape = *shape}, element_bytes);
    const double limit = 1.1 * lmi_tiling_cycles(&c, own, element_bytes, card) + UNNOTICED_CYCLES;
    for (int digits = 1; digits <= 3; digits++) {
        const lmi_tiling t = best_for_class(shape, digits, element_bytes, card);
        if (t.threads && lmi_tiling_cycles(&c, t, element_bytes, card) <= limit)
            return t;
    }
    return own;
}

bool lmi_direct_convolutions(const lmi_task *task, lmi_launcher *launcher)
{
    if (task->kind != LMI_CONVOLUTION)
        return false;
    const int element_bytes = (int)lmi_type_size(task->out.type);
    const lmi_correlation c = correlation_of(&task->convolution, element_bytes);
    lmi_tiling tiling = {0};
    if ((double)outputs_of(&c) * terms_of(&c) >= FEWEST_TILED)
        tiling = tiling_for(&task->convolution.shape, element_bytes, &launcher->card);
    if (tiling.threads)
        launch_tiles(&c, &tiling, element_bytes, launcher);
    else
        launch_few(&c, launcher);
    return true;
}
