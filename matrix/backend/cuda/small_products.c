/* Which products kernels/small_product.cu takes, and in what tiles. */
#include "matrix/backend/cuda/kernels/small_product.h"
#include "matrix/backend/cuda/launcher.h"

typedef struct {
    int m, n, k; /* k is halved in f64 */
    int warps_m, warps_n, warps_k;
    int stages, resident; /* slabs in shared memory, and blocks on a multiprocessor */
} tiling;

static const tiling tilings[] = {
    {16, 16, 128, 1, 1, 8, 4, 2}, {16, 8, 256, 1, 1, 8, 3, 2}, {32, 16, 128, 1, 1, 8, 3, 2},
    {32, 32, 128, 1, 1, 8, 3, 2}, {32, 32, 32, 2, 2, 1, 3, 6}, {64, 32, 64, 2, 1, 4, 3, 2},
};

enum { TINY = 300000 /* multiplications */, BRIEF = 4000 /* nanoseconds */ };

typedef struct {
    tiling tile;
    int down, across, sharers; /* the grid */
    int shared_bytes;
    double time;
} choice;

static int groups(int count, int size) { return (int)(((int64_t)count + size - 1) / size); }

static double terms_of(const lmi_product *p) { return (double)p->m * p->n * p->k; }

static int slabs_of(const lmi_product *p, const tiling *t) { return groups(p->k, t->k); }

static int slab_bytes(int rows, int k, bool along_k, int size)
{
    return size *
           (along_k ? rows * LMI_TILE_PITCH(k, true, size) : k * LMI_TILE_PITCH(rows, false, size));
}

static int threads_of(const tiling *t) { return LMI_WARP * t->warps_m * t->warps_n * t->warps_k; }

/* Nanoseconds after the launch, fitted to an H200. */
static double time_of(const choice *c, const lmi_product *p, int size, const lmi_card *card)
{
    const tiling *t = &c->tile;
    const int blocks = c->down * c->across * c->sharers, area = t->m * t->n;
    const int turns = groups(blocks, card->multiprocessors), rounds = groups(turns, t->resident);
    const int slabs = groups(slabs_of(p, t), c->sharers);
    const double depth = fmin((double)slabs * t->k, p->k);
    const int pieces = groups(area * size / 16, threads_of(t)); /* of the epilogue, for a thread */
    const double bytes = depth * (fmin(t->m, p->m) + fmin(t->n, p->n)) * size;
    const double work = (0.0047 * depth + 0.0225 * t->warps_k * size) * area + 0.0172 * bytes;
    const double waiting = 378 + 52.0 * slabs + 374.0 * pieces;
    const double sharing = c->sharers > 1 ? 1150 + 46.0 * c->sharers * pieces : 0;
    return turns * work + rounds * waiting + sharing;
}

/* Its time is infinite if the tiling does not fit. */
static choice best_in(const tiling *t, const lmi_product *p, int size, const lmi_card *card)
{
    choice c = {*t, groups(p->m, t->m), groups(p->n, t->n), 0, 0, INFINITY}, best = c;
    c.tile.k = t->k * 4 / size;
    const int slabs = slabs_of(p, &c.tile);
    const int stage = slab_bytes(t->m, c.tile.k, p->transpose_a, size) +
                      slab_bytes(t->n, c.tile.k, !p->transpose_b, size);
    const int parts = t->warps_k * t->n * (t->m * size + 16);
    if (t->stages * stage > card->shared_bytes)
        c.tile.stages = 2;
    c.shared_bytes = c.tile.stages * stage > parts ? c.tile.stages * stage : parts;
    if (c.shared_bytes > card->shared_bytes || c.across > 65535)
        return best;
    for (int waves = 0; waves <= t->resident && c.sharers < slabs; waves++) {
        const int room = waves * card->multiprocessors / (c.down * c.across);
        c.sharers = room < 1 ? 1 : room < slabs ? room : slabs;
        if ((c.time = time_of(&c, p, size, card)) < best.time)
            best = c;
    }
    return best;
}

/* The quickest of the tilings that take longer than `least`. */
static choice choose(const lmi_product *p, int size, const lmi_card *card, double least)
{
    choice best = {.time = INFINITY};
    for (const tiling *t = tilings; t < tilings + sizeof tilings / sizeof *tilings; t++) {
        const choice c = best_in(t, p, size, card);
        if (c.time > least && c.time < best.time)
            best = c;
    }
    /* Blocks are placed while the kernel before still runs, and would pair up in its gaps. */
    if (best.time > BRIEF && best.down * best.across * best.sharers <= card->multiprocessors)
        best.shared_bytes = (int)fmax(best.shared_bytes, card->shared_bytes / 2.0 + 1024);
    return best;
}

/* The H800 and the H20 have the instructions too, at a small fraction of the speed. */
static bool has_f64_cores(const lmi_card *card)
{
    return card->capability == 90 && card->f64_slowdown <= 4;
}

/* The bounds come from `lazymat-bench sweep_dense` on an H200. On other cards they keep to products
 * whose time is mostly that of launching. */
static bool beats_blas(const lmi_product *p, lm_type type, const lmi_card *card)
{
    const double terms = terms_of(p), width = fmin(p->m, p->n), length = fmax(p->m, p->n);
    if ((width == 1 && terms > 2e6) || (width < 32 && length > 16384)) /* many half-empty tiles */
        return false;
    if (p->k < 8 && width * length > 1e7) /* little but writing */
        return false;
    if (!has_f64_cores(card))
        return type == LM_F32 && terms < 4e5 * card->multiprocessors;
    if (type == LM_F64)
        return terms < 6e7 && (double)p->m * p->n < 7e4;
    return terms < (p->tf32 ? 1.2e8 : 1.7e9);
}

static bool is_aligned(const void *data, int ld, int size)
{
    return ((uintptr_t)data | (uintptr_t)ld * (unsigned)size) % 16 == 0;
}

static lmi_kernel kernel_of(const choice *c, const lmi_product *p, int size, const lmi_card *card)
{
    const tiling *t = &c->tile;
    /* A tiny product gains less from copying 16 bytes at a time than from sharing a kernel. */
    const bool may_align = terms_of(p) > TINY;
    const bool aligns_a = may_align && is_aligned(p->a, p->lda, size);
    const bool aligns_b = may_align && is_aligned(p->b, p->ldb, size);
    return (lmi_kernel){.file = "small_product.cu",
                        .constants = {{"TILE_M", t->m},
                                      {"TILE_N", t->n},
                                      {"TILE_K", t->k},
                                      {"WARPS_M", t->warps_m},
                                      {"WARPS_N", t->warps_n},
                                      {"WARPS_K", t->warps_k},
                                      {"STAGES", t->stages},
                                      {"RESIDENT", t->resident},
                                      {"A_ALONG_K", p->transpose_a},
                                      {"B_ALONG_K", !p->transpose_b},
                                      {"A_IS_ALIGNED", aligns_a},
                                      {"B_IS_ALIGNED", aligns_b},
                                      {"ASYNC_COPIES", card->capability >= 80},
                                      {"F64_CORES", has_f64_cores(card)}},
                        .pack = 16 / size,
                        .grid = {(unsigned)c->down, (unsigned)c->across, (unsigned)c->sharers},
                        .block = {(unsigned)threads_of(t)},
                        .shared_bytes = (unsigned)c->shared_bytes};
}

bool lmi_small_products(const lmi_task *task, lmi_launcher *launcher)
{
    const lmi_product *p = &task->product;
    if (task->kind != LMI_PRODUCT || task->count > 1 || p->halves || p->needs_blas ||
        terms_of(p) == 0 || !beats_blas(p, task->out.type, &launcher->card))
        return false;
    const int size = (int)lmi_type_size(task->out.type);
    choice c = choose(p, size, &launcher->card, 0);
    const tiling *t = &c.tile;
    if (c.time == INFINITY)
        return false;

    const int partials = c.sharers > 1 ? c.down * c.across * c.sharers * t->m * t->n : 0;
    const lmi_small_product arguments = {
        .a = {p->a, p->lda},
        .b = {p->b, p->ldb},
        .m = p->m,
        .n = p->n,
        .k = p->k,
        .partials = lmi_scratch_for(launcher, (size_t)partials * (size_t)size),
        .arrivals = launcher->arrivals};
    lmi_kernel kernel = kernel_of(&c, p, size, &launcher->card);
    lmi_launch_on(launcher, &kernel, &arguments);
    /* The other tilings win at other sizes, as in the next layer of a net. */
    while (launcher->guess && (c = choose(p, size, &launcher->card, c.time)).time < INFINITY) {
        kernel = kernel_of(&c, p, size, &launcher->card);
        launcher->guess(launcher, &kernel);
    }
    return true;
}
