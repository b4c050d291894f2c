/* Choosing a tiling. Timing the candidates would keep a seeded run from repeating, so a model of
 * their cost decides. */
#include "matrix/backend/cuda/tiling.h"

#include "matrix/backend/cuda/kernels/launch.h"

enum {
    MOST_THREADS = 512,
    MOST_SUM_BYTES = 320, /* in a thread's registers */
    MOST_UNROLLED = 640,  /* multiplications; more would be slow to compile */
    MOST_SPREAD = 8,      /* a run is a multiple of it */
    REGISTERS = 65536,    /* of a multiprocessor */
    SPARE_REGISTERS = 30, /* that a thread needs beside its sums */
    MOST_SHARED_BYTES = 100 << 10
};

typedef struct {
    const lmi_correlation *c;
    const lmi_card *card;
    int element_bytes;
    lmi_tiling best;
    double best_cycles;
} search;

static int smaller(int a, int b) { return a < b ? a : b; }
static int rounded_up(int n, int unit) { return lmi_parts(n, unit) * unit; }

/* The size of the fewest equal parts that are no larger than `most`. */
static int even_cut(int count, int most) { return lmi_parts(count, lmi_parts(count, most)); }

/* The next even cut, about twice as large; 0 after the whole. */
static int next_cut(int count, int size)
{
    return size >= count ? 0 : lmi_parts(count, lmi_parts(lmi_parts(count, size), 2));
}

static double span_of(const lmi_slide_axis *axis, lmi_divisor spread, int outputs, int taps)
{
    const int64_t last =
        (int64_t)(outputs - 1) * axis->stride + (int64_t)(taps - 1) * axis->dilation;
    const int64_t span = (lmi_phase(axis, spread) + last) / spread.value + 1;
    return (double)span;
}

static int workers_of(const lmi_tiling *t)
{
    return t->width * t->images * lmi_parts(t->height, t->run) * (t->filters / t->bundle);
}

/* The columns of taps that a chunk has for each output. */
static int columns_of(const lmi_correlation *c, const lmi_tiling *t)
{
    return t->channels * lmi_parts(t->taps_x, (int)c->spread_x.value);
}

/* Fills in what follows from the sizes. False if shared memory is too small. */
static bool lay_out(const search *s, lmi_tiling *t)
{
    const lmi_correlation *c = s->c;
    const int vector = 16 / s->element_bytes, banks = 128 / s->element_bytes;
    const int room = smaller(s->card->shared_bytes, MOST_SHARED_BYTES) / s->element_bytes;
    const double span_y = span_of(&c->y, c->spread_y, t->height, t->taps_y);
    const double span_x = span_of(&c->x, c->spread_x, t->width, t->taps_x);
    if (span_y * (span_x + c->x.stride) * t->channels > room)
        return false;
    t->span_y = (int)span_y, t->span_x = (int)span_x;
    /* Each image's threads go on from the bank where the last one's stopped, and columns of
     * weights lie an odd number of vectors apart. */
    const int image = t->channels * t->span_y * rounded_up(t->span_x, c->x.stride);
    t->image_pitch = image + ((lmi_parts(t->width, (int)c->spread_x.value) - image) & (banks - 1));
    t->column_pitch = (lmi_parts(t->taps_y * t->bundle, vector) | 1) * vector;
    t->share_pitch = rounded_up(t->images * t->filters * t->height * t->width, vector);
    t->threads = rounded_up(workers_of(t) * t->sharers, LMI_WARP);
    const double columns = (double)t->filters / t->bundle * t->channels * t->taps_x;
    /* A last run that passes the tile's edge reads on below the last plane. */
    const double overrun = (double)(rounded_up(t->height, t->run) - t->height) * c->y.stride *
                           (t->span_x + c->x.stride);
    const double elements = fmax(t->images * t->image_pitch + overrun + columns * t->column_pitch,
                                 t->sharers * t->share_pitch);
    t->shared_bytes = (int)fmin(elements, room) * s->element_bytes;
    const int registers = SPARE_REGISTERS + s->element_bytes / 4 * t->run * t->bundle;
    t->resident = smaller(s->card->shared_bytes / (t->shared_bytes + 1024),
                          REGISTERS / rounded_up(registers < 64 ? 64 : registers, 8) /
                              rounded_up(t->threads, 128));
    t->resident = t->resident < 1 ? 1 : t->resident;
    return elements <= room;
}

static double tiles_of(const lmi_correlation *c, const lmi_tiling *t)
{
    return (double)c->groups * lmi_parts(c->images, t->images) * lmi_parts(c->filters, t->filters) *
           lmi_parts(c->y.positions, t->height) * lmi_parts(c->x.positions, t->width);
}

static double chunks_of(const lmi_correlation *c, const lmi_tiling *t)
{
    return (double)lmi_parts(c->channels, t->channels) * lmi_parts(c->y.taps, t->taps_y) *
           lmi_parts(c->x.taps, t->taps_x);
}

/* ---- The model ------------------------------------------------------------------------------ */

/* The instructions of one thread. The numbers here and below are fitted to timings of an H200. */
static double work_of(const search *s, const lmi_tiling *t, double chunks)
{
    const lmi_correlation *c = s->c;
    const double words = s->element_bytes / 4.0, weights = t->taps_y * t->bundle;
    const double rows = fmin(t->run * t->taps_y, span_of(&c->y, c->spread_y, t->run, t->taps_y));
    const double column =
        words * (t->run * weights / c->spread_y.value + 1.3 * rows + 0.6 * weights) + 7;
    const double adding = column * lmi_parts(columns_of(c, t), t->sharers);

    const double pixels = t->images * t->span_y * t->span_x;
    const double taps = t->filters * t->taps_y * t->taps_x;
    const double staging = words * t->channels * (6.5 * pixels + 13 * taps) / t->threads + 150;

    const double outputs = lmi_parts(t->share_pitch, t->threads);
    const double sharing = 3 * (t->run * t->bundle + outputs * t->sharers);
    return chunks * (staging + adding) + sharing + (t->splits > 1 ? 0 : 37 * outputs) + 40;
}

/* Few blocks wait for memory and for their own results; many keep the four schedulers busy. */
static double cycles_of(const search *s, const lmi_tiling *t)
{
    const double chunks = ceil(chunks_of(s->c, t) / t->splits), work = work_of(s, t, chunks);
    const double blocks = ceil(tiles_of(s->c, t) * t->splits / s->card->multiprocessors);
    const double turns = t->threads / (4.0 * LMI_WARP);
    const double alone = work * fmax(2.2, ceil(turns)) + 350 * chunks + 1000;
    const double waiting = alone * ceil(blocks / t->resident), busy = 1.2 * work * turns * blocks;
    const double merging = 2900 + 240 * lmi_parts(t->share_pitch, t->threads) +
                           t->splits * (0.023 * s->element_bytes * t->share_pitch + 3);
    return sqrt(waiting * waiting + busy * busy) + (t->splits > 1 ? merging : 0);
}

/* ---- The search ----------------------------------------------------------------------------- */

static void consider(search *s, const lmi_tiling *t)
{
    const double cycles = cycles_of(s, t);
    if (!s->best.threads || cycles < s->best_cycles)
        s->best = *t, s->best_cycles = cycles;
}

/* Tries blocks of a few sizes, and a few blocks for each multiprocessor. */
static void try_sharing(search *s, lmi_tiling t)
{
    const lmi_correlation *c = s->c;
    const bool may_share = !lmi_is_one_line(c);
    const int columns = columns_of(c, &t), workers = workers_of(&t);
    const double tiles = tiles_of(c, &t), chunks = fmin(chunks_of(c, &t), INT32_MAX);
    for (int threads = 128, last = 0; threads <= MOST_THREADS && tiles <= INT32_MAX; threads *= 2) {
        t.sharers = may_share && threads > workers ? even_cut(columns, threads / workers) : 1;
        if (t.sharers == last || !lay_out(s, &t))
            continue;
        last = t.sharers;
        t.splits = 1;
        consider(s, &t);
        for (int per_processor = 1; may_share && per_processor <= 4; per_processor *= 2) {
            const double most = floor(per_processor * s->card->multiprocessors / tiles);
            const int used =
                most < 2 ? 1 : lmi_parts((int)chunks, lmi_parts((int)chunks, (int)most));
            if (used > t.splits)
                t.splits = used, consider(s, &t);
        }
    }
}

/* Halves the chunk, first its channels and then its taps, until small ones can gain no more. */
static void try_chunks(search *s, lmi_tiling t)
{
    const lmi_correlation *c = s->c;
    const bool is_spread = c->spread_y.value > 1 || c->spread_x.value > 1;
    const int most_taps = MOST_UNROLLED * (int)c->spread_y.value / (t.run * t.bundle);
    t.channels = even_cut(c->channels, 256);
    t.taps_y = even_cut(c->y.taps, smaller(most_taps, 32));
    t.taps_x = even_cut(c->x.taps, 128);
    t.sharers = 1;
    if (is_spread && t.taps_y * t.taps_x != c->y.taps * c->x.taps)
        return;
    for (int tried = 0; tried < 4;) {
        if (lay_out(s, &t))
            try_sharing(s, t), tried++;
        if (t.channels > 1)
            t.channels = even_cut(c->channels, lmi_parts(t.channels, 2));
        else if (is_spread || t.taps_y * t.taps_x == 1 || (tried && t.taps_y * t.taps_x < 100))
            return;
        else if (2 * t.taps_y >= t.taps_x && t.taps_y > 1)
            t.taps_y = even_cut(c->y.taps, lmi_parts(t.taps_y, 2));
        else
            t.taps_x = even_cut(c->x.taps, lmi_parts(t.taps_x, 2));
    }
}

static void try_tiles(search *s, lmi_tiling t)
{
    const lmi_correlation *c = s->c;
    const int all_runs = lmi_parts(c->y.positions, t.run);
    const int all_bundles = lmi_parts(c->filters, t.bundle);
    for (int runs = 1; runs && t.width * runs <= MOST_THREADS; runs = next_cut(all_runs, runs)) {
        for (int bundles = 1; bundles && t.width * runs * bundles <= MOST_THREADS;
             bundles = next_cut(all_bundles, bundles)) {
            const int workers = t.width * runs * bundles;
            t.height = smaller(runs * t.run, c->y.positions), t.filters = bundles * t.bundle;
            /* Images fill a power of two of threads, if there are enough. */
            t.images = 0;
            for (int threads = 1; threads <= MOST_THREADS; threads *= 2) {
                const int images = threads < workers ? 0 : even_cut(c->images, threads / workers);
                if (images > t.images)
                    t.images = images, try_chunks(s, t);
            }
        }
    }
}

/* The least even cut above `size` that a limit gives, as a multiple of `unit`; else 0. */
static int next_size(int size, int count, const int *limits, lmi_divisor unit)
{
    for (; *limits; limits++) {
        const int cut = rounded_up(even_cut(count, *limits), (int)unit.value);
        if (cut > size)
            return cut;
    }
    return 0;
}

lmi_tiling lmi_best_tiling(const lmi_correlation *c, int element_bytes, const lmi_card *card)
{
    static const int widths[] = {32, 64, 0}, runs[] = {1, 2, 4, 8, 16, 0};
    static const int bundles[] = {1, 2, 4, 6, 8, 10, 16, 0};
    search s = {.c = c, .card = card, .element_bytes = element_bytes};
    lmi_tiling t = {0};
    if (c->spread_y.value > MOST_SPREAD || c->spread_x.value > MOST_SPREAD)
        return t;
    while ((t.width = next_size(t.width, c->x.positions, widths, c->spread_x)))
        while ((t.run = next_size(t.run, c->y.positions, runs, c->spread_y)))
            while ((t.bundle = next_size(t.bundle, c->filters, bundles, lmi_divisor_of(1))))
                if (t.run * t.bundle * element_bytes <= MOST_SUM_BYTES)
                    try_tiles(&s, t);
    return s.best;
}

double lmi_tiling_cycles(const lmi_correlation *c, lmi_tiling t, int element_bytes,
                         const lmi_card *card)
{
    t.splits = (int)fmin(t.splits, chunks_of(c, &t));
    return cycles_of(&(search){.c = c, .card = card, .element_bytes = element_bytes}, &t);
}
