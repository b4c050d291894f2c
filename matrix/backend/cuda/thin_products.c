/* A matrix times a vector: how kernels/thin_product.cu shares it out. */
#include "matrix/backend/cuda/kernels/thin_product.h"
#include "matrix/backend/cuda/launcher.h"
#include "matrix/backend/thin.h"

enum {
    LOADS = 8,    /* that a thread has under way */
    RESIDENT = 3, /* blocks on a multiprocessor */
    LARGEST_CLUSTER = 8,
    LARGEST_LIGHT = 16 << 20 /* bytes */
};

typedef struct {
    lmi_thin_product given;
    lm_type matrix_type, vector_type;
    bool is_along;
    int piece; /* elements that a thread reads at once */
    int64_t bytes;
} problem;

typedef struct {
    int width, lines, steps, cluster;
    int64_t units, blocks, sharers;
} choice;

static int64_t groups(int64_t count, int64_t size) { return (count + size - 1) / size; }
static int64_t within(int64_t n, int64_t most)
{
    return n < 1 || most < 1 ? 1 : n < most ? n : most;
}

/* The power of two that covers `wanted`, up to a block. */
static int threads_for(int64_t wanted)
{
    int threads = 1;
    while (threads < wanted && threads < LMI_BLOCK)
        threads *= 2;
    return threads;
}

static int64_t layer_step(const lmi_task *task, int operand, lm_type type)
{
    return task->count > 1 ? task->layers[operand].across_step / (int64_t)lmi_type_size(type) : 0;
}

static bool is_aligned(const void *data, int64_t steps, lm_type type)
{
    return ((uintptr_t)data | (uintptr_t)steps * lmi_type_size(type)) % 16 == 0;
}

static problem pose(const lmi_task *task)
{
    const lmi_product *p = &task->product;
    const bool gives_row = p->n > 1 || (p->m == 1 && p->wide_factor == LMI_A_IS_WIDE);
    const int results = gives_row ? p->n : p->m;
    problem q = {.matrix_type = lmi_type_of_factor(task, gives_row),
                 .vector_type = lmi_type_of_factor(task, !gives_row),
                 .is_along = gives_row ? !p->transpose_b : p->transpose_a};
    q.given =
        (lmi_thin_product){.matrix = gives_row ? p->b : p->a,
                           .vector = gives_row ? p->a : p->b,
                           .matrix_layer_step = layer_step(task, 1 + gives_row, q.matrix_type),
                           .vector_layer_step = layer_step(task, 2 - gives_row, q.vector_type),
                           .ld = gives_row ? p->ldb : p->lda,
                           .vector_step = lmi_step_of_vector(p, gives_row),
                           .layers = task->count > 1 ? (unsigned)task->count : 1,
                           .gives_row = gives_row,
                           .negates = p->alpha < 0};
    lmi_thin_product *g = &q.given;
    if (results == 1 && g->ld == 1) /* a row that lies as a column would */
        q.is_along = true;
    g->length = q.is_along ? p->k : results;
    g->lines = q.is_along ? results : p->k;
    const int64_t size = (int64_t)lmi_type_size(q.matrix_type);
    const int64_t steps = (g->lines > 1 ? g->ld : 0) | g->matrix_layer_step;
    q.piece = is_aligned(g->matrix, steps, q.matrix_type) ? 16 / (int)size : 1;
    q.bytes = (int64_t)g->length * g->lines * g->layers * size;
    return q;
}

/* Blocks that run at once. Two on a multiprocessor keep the memory busy, and where few blocks have
 * to add up all their partial results, more would only lengthen that. */
static int64_t wave_for(int64_t adding_blocks, const lmi_card *card)
{
    return (adding_blocks < 8 ? 2 : RESIDENT) * (int64_t)card->multiprocessors;
}

/* Each thread takes its share of a line in one round of loads, if a block is wide enough. */
static choice choose_dots(const problem *q, const lmi_card *card)
{
    const lmi_thin_product *g = &q->given;
    const int64_t pieces = groups(g->length, q->piece);
    const bool is_short = pieces <= 16 && (int64_t)g->lines * g->layers > 16384;
    choice c = {.lines = is_short ? LOADS : q->piece == 8 || q->piece == 1 ? 2 : 1};
    c.steps = (q->piece == 1 ? 2 : 1) * LOADS / c.lines;
    c.units = groups(g->lines, c.lines);
    c.width = threads_for(groups(pieces, c.steps));
    while (c.width < threads_for(pieces) &&
           (c.width < 8 || c.units * g->layers * c.width < card->multiprocessors * LMI_BLOCK))
        c.width *= 2;
    c.blocks = groups(c.units * g->layers, LMI_BLOCK / c.width);
    c.sharers = within(LMI_RESIDENT_BLOCKS * card->multiprocessors / c.blocks,
                       pieces / (2 * c.width * c.steps));
    return c;
}

/* A whole warp along a line reads best. A small matrix gains more from narrow blocks, which fill
 * the card with few sharers. */
static choice choose_sums(const problem *q, const lmi_card *card)
{
    const lmi_thin_product *g = &q->given;
    const int64_t wave = LMI_RESIDENT_BLOCKS * (int64_t)card->multiprocessors;
    choice c = {.lines = (q->piece == 1 ? 2 : 1) * LOADS, .steps = 1};
    c.units = groups(g->length, q->piece);
    const int64_t units = c.units * g->layers, rounds = groups(g->lines, c.lines);
    const bool is_small = units * rounds <= 2 * wave * LMI_BLOCK;
    const int narrowest = is_small && q->piece > 1 ? LMI_WARP / 4 : LMI_WARP;
    const int height = threads_for(rounds);
    c.width = (int)within(narrowest, threads_for(c.units));
    c.width = c.width > LMI_BLOCK / height ? c.width : LMI_BLOCK / height;
    c.blocks = groups(units, c.width);
    const int64_t useful = groups(rounds, LMI_BLOCK / c.width);
    c.sharers = within(wave_for(c.blocks, card) / c.blocks, useful);
    if (is_small && card->capability == 90 && c.sharers > 1 && c.sharers <= 4 * LARGEST_CLUSTER &&
        c.width * q->piece <= LMI_BLOCK)
        c.sharers = c.cluster = (int)within(threads_for(c.sharers), LARGEST_CLUSTER);
    return c;
}

/* The last blocks to arrive add up the partial results of both kinds. Wide blocks leave them few of
 * the dots, and many of the sums. */
static choice choose_for_both(const problem *q, const lmi_card *card)
{
    const lmi_thin_product *g = &q->given;
    choice best = {0};
    double least = INFINITY;
    for (int width = LMI_WARP; width <= LMI_BLOCK; width *= 2) {
        choice c = {width, LOADS, 1, .units = groups(g->length, q->piece)};
        const int height = LMI_BLOCK / width, results = width * q->piece;
        c.blocks = groups(c.units, width);
        c.sharers = within(wave_for(c.blocks, card) / c.blocks, groups(g->lines, LOADS * height));
        const double used = (double)c.units / (double)(c.blocks * width);
        const double filled =
            fmin(used * (double)(c.blocks * c.sharers) / (2.5 * card->multiprocessors), 1);
        const double reading =
            (double)q->bytes / 4e6 / filled * (1 + (c.blocks > 1 ? 4.0 / results : 0));
        const double time = reading + (double)c.blocks / 20 + (double)(c.sharers * results) / 5000;
        const bool has_counters =
            c.blocks == 1 || g->lines / LMI_BLOCK + 2 * c.sharers < LMI_ARRIVALS / 2;
        if (has_counters && time < least) {
            least = time;
            best = c;
        }
    }
    return best;
}

/* The product that sums along the lines takes the dots' place, and the other the sums'. */
static void add_dots(const problem *q, const choice *c, lmi_launcher *launcher, lmi_thin_product *g)
{
    const lmi_twin_product *twin = &launcher->task->product.twin;
    g->dot_vector = q->is_along ? q->given.vector : twin->vector;
    g->dot_vector_step = q->is_along ? q->given.vector_step : twin->vector_step;
    g->vector = q->is_along ? twin->vector : q->given.vector;
    g->vector_step = q->is_along ? twin->vector_step : q->given.vector_step;
    g->rounds = (int)groups(g->lines, c->sharers * (LMI_BLOCK / c->width) * LOADS);
    const int64_t lots = groups(g->rounds, c->width / LOADS) * c->sharers;
    const int64_t partials = c->blocks > 1 ? lots * c->blocks * LMI_BLOCK : 0;
    g->dot_partials = lmi_scratch_for(launcher, (size_t)partials * lmi_type_size(q->matrix_type));
    g->dot_arrivals = launcher->arrivals ? launcher->arrivals + LMI_ARRIVALS / 2 : NULL;
    g->twin_out = twin->out;
    g->twin_step = twin->out_step;
    g->alpha = twin->alpha;
    g->beta = twin->beta;
}

bool lmi_thin_products(const lmi_task *task, lmi_launcher *launcher)
{
    const lmi_product *p = &task->product;
    if (task->kind != LMI_PRODUCT || (p->m > 1 && p->n > 1) || p->k == 0 ||
        (p->needs_blas && !p->wide_factor))
        return false;
    const problem q = pose(task);
    lmi_thin_product g = q.given;
    const bool suits_twins = g.layers == 1 && lmi_suits_twins(q.matrix_type, g.length, g.lines);
    const bool goes_along = q.is_along && !suits_twins;
    const bool has_dots = suits_twins && (q.is_along || p->twin.vector);
    const choice c = (suits_twins  ? choose_for_both
                      : goes_along ? choose_dots
                                   : choose_sums)(&q, &launcher->card);
    if (c.units * g.layers > INT32_MAX - LMI_BLOCK)
        return false;
    const int results = goes_along ? LMI_BLOCK / c.width * c.lines : c.width * q.piece;
    const int64_t partials = c.sharers > 1 && !c.cluster ? c.blocks * c.sharers * results : 0;
    g.units = lmi_divisor_of((int)c.units);
    g.partials = lmi_scratch_for(launcher, (size_t)partials *
                                               lmi_type_size(lmi_computed_type(q.matrix_type)));
    g.arrivals = launcher->arrivals;
    g.is_settled = p->is_settled;
    g.is_light = q.bytes <= LARGEST_LIGHT;
    if (has_dots)
        add_dots(&q, &c, launcher, &g);
    const bool aligns_vector = goes_along && g.vector_step == 1 &&
                               is_aligned(g.vector, g.vector_layer_step, q.vector_type);
    /* One wave must spread evenly, or the crowded blocks end last. Unused memory sees to that. */
    const int64_t own_bytes =
        has_dots ? LMI_BLOCK / LMI_WARP * LMI_BLOCK * (int64_t)lmi_type_size(q.matrix_type) : 0;
    const int64_t spacer = launcher->card.shared_bytes / (RESIDENT + 1) + 1024 - own_bytes;
    const bool is_one_wave = !g.is_light &&
                             c.blocks * c.sharers <= RESIDENT * launcher->card.multiprocessors &&
                             !c.cluster;
    const lmi_kernel kernel = {
        .file = "thin_product.cu",
        .constants = {{"ALONG", goes_along},
                      {"HAS_SUMS", !q.is_along || p->twin.vector},
                      {"HAS_DOTS", has_dots},
                      {"DOTS_LEAD", has_dots && q.is_along},
                      {"PIECE", q.piece},
                      {"IS_RAGGED", g.length % q.piece != 0},
                      {"VECTOR_IS_ALIGNED", aligns_vector},
                      {"LINES", c.lines},
                      {"STEPS", c.steps},
                      {"CLUSTER", c.cluster},
                      {"RESIDENT", g.is_light && !goes_along ? LMI_RESIDENT_BLOCKS : RESIDENT}},
        .types = {(uint8_t)q.matrix_type, (uint8_t)q.vector_type},
        .pack = 1,
        .grid = {(unsigned)c.blocks, (unsigned)c.sharers},
        .block = {(unsigned)c.width, (unsigned)(LMI_BLOCK / c.width)},
        .shared_bytes = is_one_wave && spacer > 0 ? (unsigned)spacer : 0};
    lmi_launch_on(launcher, &kernel, &g);
    return true;
}
