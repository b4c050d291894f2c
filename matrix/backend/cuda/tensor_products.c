/* Large f32 products, and convolutions with many channels, on the tensor cores of compute
 * capability 9.0. To kernels/tensor_product.cu both are products of two sets of lines. */
#include <stdlib.h>
#include <string.h>

#include "matrix/backend/cuda/driver.h"
#include "matrix/backend/cuda/kernels/tensor_product.h"
#include "matrix/backend/cuda/launcher.h"

enum { TILE = LMI_TENSOR_TILE, SLAB = LMI_TENSOR_SLAB };

/* Smaller tasks gain nothing. */
enum { FEWEST_TERMS = 1 << 25, SHORTEST_K = 2 * SLAB };

typedef struct {
    lmi_factor factor;
    bool is_along; /* memory runs along k, and not across the lines */
    int64_t ld;    /* if the copy engine can read it as a matrix; else 0 */
} source;

static int64_t count_of(int64_t length, int64_t piece) { return (length + piece - 1) / piece; }

/* ---- Choosing and launching ----------------------------------------------------------------- */

/* Times are in microseconds, and rates in terms a microsecond on each multiprocessor. All were
 * measured on an H200. */
static const double SLAB_TIME = 1.13, GATHER_TIME = 0.45, TILE_TIME = 4.2, PARTS_TIME = 4.5;
static const double RIVAL_START = 5, SGEMM_RATE = 190e3, DIRECT_RATE = 150e3, WRITE_RATE = 7e3;

typedef struct {
    int64_t whole_tiles, shared_tiles, parts;
    double time;
} schedule;

/* Tiles that would leave most of the card idle in the last round are shared out along k. So the
 * scratch is at most a tile for each multiprocessor. */
static schedule schedule_of(const source *a, const source *b, int k, const lmi_card *card)
{
    const double slab_time = SLAB_TIME + GATHER_TIME * (!a->ld + !b->ld);
    const int64_t tiles = count_of(a->factor.lines, TILE) * count_of(b->factor.lines, TILE);
    const int64_t rounds = tiles / card->multiprocessors, rest = tiles % card->multiprocessors;
    const int64_t slabs = count_of(k, SLAB);
    const double round_time = TILE_TIME + slab_time * (double)slabs;
    const schedule whole = {tiles, 0, 1, round_time * (double)(rounds + (rest > 0))};
    if (!rest)
        return whole;
    const int64_t longest = count_of(slabs, card->multiprocessors / rest);
    const double last_time = TILE_TIME + slab_time * (double)longest + PARTS_TIME;
    const schedule shared = {tiles - rest, rest, count_of(slabs, longest),
                             round_time * (double)rounds + last_time};
    return shared.time < whole.time ? shared : whole;
}

/* Of cuBLAS, or of the direct convolutions. */
static double rival_time(double outputs, int k, const lmi_launcher *launcher)
{
    const double rate = launcher->task->kind == LMI_PRODUCT ? SGEMM_RATE : DIRECT_RATE;
    return RIVAL_START + outputs * (k / rate + 1 / WRITE_RATE) / launcher->card.multiprocessors;
}

static lm_status map_matrix(lmi_factor *factor, const source *from, int k)
{
    const cuuint64_t lines = (cuuint64_t)factor->lines, depth = (cuuint64_t)k;
    const cuuint64_t sizes[] = {from->is_along ? depth : lines, from->is_along ? lines : depth};
    const cuuint64_t pitch = (cuuint64_t)from->ld * sizeof(float);
    const cuuint32_t box[] = {SLAB, from->is_along ? TILE : SLAB}, steps[] = {1, 1};
    CUtensorMap map;
    const lm_status status = LMI_CUDA(
        cuTensorMapEncodeTiled, &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, (void *)factor->data,
        sizes, &pitch, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
        CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    memcpy(factor->map, &map, sizeof factor->map);
    return status;
}

/* A column of the output holds `rows` x `columns` of the product. */
static bool launch_if_faster(lmi_launcher *launcher, const source *a, const source *b, int k,
                             int rows, int columns)
{
    const schedule plan = schedule_of(a, b, k, &launcher->card);
    const double outputs = (double)a->factor.lines * b->factor.lines;
    if (k < SHORTEST_K || plan.time > 0.9 * rival_time(outputs, k, launcher))
        return false;
    const int64_t parts = plan.shared_tiles * plan.parts;
    const int pack = rows % 4 == 0 || (columns == 1 && rows == a->factor.lines) ? 4 : 1;
    lmi_tensor_product product = {
        .a = a->factor,
        .b = b->factor,
        .k = k,
        .rows_together = lmi_divisor_of(rows),
        .columns_together = lmi_divisor_of(columns),
        .whole_tiles = (int)plan.whole_tiles,
        .parts = (int)plan.parts,
        .partial_tiles = lmi_scratch_for(launcher, (size_t)parts * TILE * TILE * sizeof(float))};
    if (launcher->stream && a->ld)
        launcher->status = map_matrix(&product.a, a, k);
    if (launcher->stream && b->ld && !launcher->status)
        launcher->status = map_matrix(&product.b, b, k);
    lmi_launch_on(launcher,
                  &(lmi_kernel){.file = "tensor_product.cu",
                                .constants = {{"A_ALONG", a->is_along},
                                              {"B_ALONG", b->is_along},
                                              {"A_GATHERED", !a->ld},
                                              {"B_GATHERED", !b->ld}},
                                .pack = pack,
                                .grid = {(unsigned)(plan.whole_tiles + parts)},
                                .block = {LMI_TENSOR_THREADS},
                                .shared_bytes = LMI_TENSOR_SHARED_BYTES},
                  &product);
    if (parts)
        lmi_launch_on(launcher,
                      &(lmi_kernel){.file = "tensor_parts.cu",
                                    .pack = pack,
                                    .grid = {(unsigned)(TILE * TILE / LMI_TENSOR_FINISHERS / pack),
                                             (unsigned)plan.shared_tiles},
                                    .block = {LMI_TENSOR_FINISHERS}},
                      &product);
    return true;
}

/* ---- Numberings ----------------------------------------------------------------------------- */

typedef struct {
    int count;
    int64_t step;
    int y, x; /* how far it moves the pixel */
} digit;

static int pixel_at(int y, int x) { return y * (1 << 16) + x; }

static lmi_numbering numbering_of(digit low, digit middle, digit high)
{
    return (lmi_numbering){
        {lmi_divisor_of(low.count), lmi_divisor_of(middle.count)},
        {low.step, middle.step, high.step},
        {pixel_at(low.y, low.x), pixel_at(middle.y, middle.x), pixel_at(high.y, high.x)}};
}

static lmi_numbering in_steps_of(int64_t step)
{
    return numbering_of((digit){.count = 1}, (digit){.count = 1}, (digit){.step = step});
}

/* ---- Products ------------------------------------------------------------------------------- */

static source matrix_source(const void *data, int lines, int k, int64_t ld, bool is_along)
{
    const bool can_map = (uintptr_t)data % 16 == 0 && ld % 4 == 0 && ld >= (is_along ? k : lines);
    return (source){{.data = data,
                     .line = in_steps_of(is_along ? ld : 1),
                     .k = in_steps_of(is_along ? 1 : ld),
                     .lines = lines},
                    is_along,
                    can_map ? ld : 0};
}

static bool take_product(const lmi_product *p, lmi_launcher *launcher)
{
    enum { SMALL = 200000000 }; /* with fewer terms, small_products.c is faster */
    if (!p->may_split || (double)p->m * p->n * p->k < SMALL)
        return false;
    const source a = matrix_source(p->a, p->m, p->k, p->lda, p->transpose_a);
    const source b = matrix_source(p->b, p->n, p->k, p->ldb, !p->transpose_b);
    return launch_if_faster(launcher, &a, &b, p->k, p->m, 1);
}

/* ---- Convolutions --------------------------------------------------------------------------- */

/* `count` places along the y or x axis of an image, `apart` pixels from each other. */
static digit down(int count, int apart, lmi_pitches pitches)
{
    return (digit){count, (int64_t)apart * pitches.y, apart, 0};
}

static digit across(int count, int apart, lmi_pitches pitches)
{
    return (digit){count, (int64_t)apart * pitches.x, 0, apart};
}

static digit plain(int count, int64_t step) { return (digit){count, step, 0, 0}; }

/* The order in which a filter lies. */
static lmi_numbering taps_of(bool is_planar, digit channel, digit y, digit x)
{
    return is_planar ? numbering_of(x, y, channel) : numbering_of(channel, x, y);
}

/* Line l is the patch at place l of `slide` in a batch of images. The transposed convolution's
 * slide has a negative dilation. */
static source patch_source(lmi_columns images, const lmi_slide *s, int batch)
{
    const lmi_pitches pitches = lmi_image_pitches(s);
    const lmi_factor factor = {
        .data = images.data,
        .line = numbering_of(across(s->x.positions, s->x.stride, pitches),
                             down(s->y.positions, s->y.stride, pitches), plain(0, images.stride)),
        .k = taps_of(s->is_planar, plain(s->channels, pitches.channel),
                     down(s->y.taps, s->y.dilation, pitches),
                     across(s->x.taps, s->x.dilation, pitches)),
        .lines = batch * s->y.positions * s->x.positions,
        .first_pixel = pixel_at(s->y.first, s->x.first),
        .last_pixel = pixel_at(s->y.pixels - 1, s->x.pixels - 1),
        .first = (int64_t)s->y.first * pitches.y + (int64_t)s->x.first * pitches.x};
    return (source){factor, !s->is_planar, 0};
}

static bool slide_filters(lmi_launcher *launcher, lmi_columns images, const lmi_slide *s,
                          const source *filters)
{
    const source patches = patch_source(images, s, launcher->task->convolution.shape.batch);
    const int k = s->channels * s->y.taps * s->x.taps, count = filters->factor.lines;
    const int positions = s->y.positions * s->x.positions;
    return s->is_planar ? launch_if_faster(launcher, &patches, filters, k, positions, count)
                        : launch_if_faster(launcher, filters, &patches, k, count, positions);
}

/* With a stride of 1, pixel p is read from position p - first - tap dilation. */
static lmi_slide_axis backwards(lmi_slide_axis a)
{
    return (lmi_slide_axis){a.positions, a.taps, -a.dilation, -a.first, 1, a.pixels};
}

static bool find_images(lmi_launcher *launcher, const lmi_convolution *c)
{
    const lmi_slide *s = &c->shape.slide;
    const lmi_pitches pitches = lmi_filter_pitches(&c->shape);
    if (s->y.stride > 1 || s->x.stride > 1 ||
        (int64_t)c->shape.batch * s->y.pixels * s->x.pixels > INT32_MAX ||
        (int64_t)c->shape.filter_count * s->y.taps * s->x.taps > INT32_MAX)
        return false;
    const lmi_slide back = {backwards(s->y), backwards(s->x), c->shape.filter_count, s->is_planar,
                            false};
    const lmi_factor filters = {.data = c->filters.data,
                                .line = in_steps_of(pitches.channel),
                                .k = taps_of(s->is_planar, plain(back.channels, c->filters.stride),
                                             plain(s->y.taps, pitches.y),
                                             plain(s->x.taps, pitches.x)),
                                .lines = s->channels};
    return slide_filters(launcher, c->maps, &back, &(source){filters, s->is_planar, 0});
}

static bool find_filters(lmi_launcher *launcher, const lmi_convolution *c, int taps)
{
    const lmi_slide *s = &c->shape.slide;
    const lmi_pitches pitches = lmi_map_pitches(&c->shape);
    const lmi_factor patches = patch_source(c->images, s, c->shape.batch).factor;
    source turned = {patches, s->is_planar, 0};
    turned.factor.line = patches.k;
    turned.factor.k = patches.line;
    turned.factor.lines = taps;
    const lmi_factor maps = {.data = c->maps.data,
                             .line = in_steps_of(pitches.channel),
                             .k = numbering_of(plain(s->x.positions, pitches.x),
                                               plain(s->y.positions, pitches.y),
                                               plain(0, c->maps.stride)),
                             .lines = c->shape.filter_count};
    return launch_if_faster(launcher, &turned, &(source){maps, s->is_planar, 0}, patches.lines,
                            taps, 1);
}

static bool fits_pixels(lmi_slide_axis a)
{
    return llabs(a.first) + a.pixels + (int64_t)a.positions * a.stride +
               (int64_t)a.taps * a.dilation <
           LMI_TENSOR_PIXEL_LIMIT;
}

static bool take_convolution(const lmi_convolution *c, lmi_launcher *launcher)
{
    const lmi_slide *s = &c->shape.slide;
    const int taps = s->channels * s->y.taps * s->x.taps;
    const double positions = (double)c->shape.batch * s->y.positions * s->x.positions;
    if (!c->may_split || positions * taps * c->shape.filter_count < FEWEST_TERMS ||
        c->shape.groups > 1 || s->is_mirrored || !fits_pixels(s->y) || !fits_pixels(s->x))
        return false;
    if (c->shape.kind == LMI_CONV_IMAGES)
        return find_images(launcher, c);
    if (c->shape.kind == LMI_CONV_FILTERS)
        return find_filters(launcher, c, taps);
    const source filters =
        matrix_source(c->filters.data, c->shape.filter_count, taps, c->filters.stride, true);
    return slide_filters(launcher, c->images, s, &filters);
}

bool lmi_tensor_products(const lmi_task *task, lmi_launcher *launcher)
{
    /* That leaves out the H20, whose tensor cores are less than twice as fast as its f32 units. */
    if (launcher->card.capability != 90 || launcher->card.multiprocessors < 100)
        return false;
    if (task->kind == LMI_CONVOLUTION)
        return take_convolution(&task->convolution, launcher);
    return task->kind == LMI_PRODUCT && task->count <= 1 && !task->product.halves &&
           take_product(&task->product, launcher);
}
