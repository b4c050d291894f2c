/* Which products kernels/small_product.cu takes, and in what tiles. */
#include "matrix/cuda/kernels/small_product.h"
#include "matrix/cuda/launcher.h"

typedef struct {
    int m, n, k; /* k is halved in f64 */
    int warps_m, warps_n, warps_k;
    int stages, resident;
} tiling;

static const tiling tilings[] = {
    {64, 32, 32, 2, 1, 2, 4, 4},  {64, 32, 64, 2, 1, 4, 4, 2},  {32, 32, 128, 1, 1, 8, 3, 2},
    {32, 16, 128, 1, 1, 8, 4, 2}, {16, 16, 128, 1, 1, 8, 4, 2}, {16, 8, 256, 1, 1, 8, 4, 2},
};

typedef struct {
    tiling tile;
    int down, across, sharers; /* the grid */
    int shared_bytes;
    double cycles;
} choice;

static int groups(int count, int size) { return count ? (count - 1) / size + 1 : 0; }

static int slab_bytes(int rows, int k, bool along_k, int size)
{
    return size * (along_k ? rows * LMI_TILE_PITCH(k, true, size)
                           : k * LMI_TILE_PITCH(rows, false, size));
}

/* Fitted to an H200. */
static double cycles_of(const choice *c, int slabs, int size, const lmi_card *card)
{
    const tiling *t = &c->tile;
    const int blocks = c->down * c->across * c->sharers;
    const double turns = groups(blocks, card->multiprocessors);
    const double depth = groups(slabs, c->sharers) * t->k;
    const double arithmetic = turns * depth * t->m * t->n / 128;
    const double loading = turns * depth * (t->m + t->n) * size / 40;
    const double adding = turns * t->m * t->n * t->warps_k / 10;
    return arithmetic + 0.7 * loading + adding + (c->sharers > 1 ? 2200 + 40 * c->sharers : 0) +
           (turns * t->warps_m * t->warps_n * t->warps_k < 8 ? 0.4 * arithmetic : 0);
}

static choice choose(const lmi_product *p, int size, const lmi_card *card)
{
    choice best = {.cycles = INFINITY};
    for (const tiling *t = tilings; t < tilings + sizeof tilings / sizeof *tilings; t++) {
        choice c = {*t, groups(p->m, t->m), groups(p->n, t->n), 1, 0, 0};
        c.tile.k = t->k * 4 / size;
        const int slabs = groups(p->k, c.tile.k) + groups(p->second.k, c.tile.k);
        const int stage = slab_bytes(t->m, c.tile.k, p->transpose_a, size) +
                          slab_bytes(t->n, c.tile.k, !p->transpose_b, size);
        const int parts = t->warps_k * t->n * (t->m * size + 16);
        if (t->stages * stage > card->shared_bytes)
            c.tile.stages = 2;
        c.shared_bytes = c.tile.stages * stage > parts ? c.tile.stages * stage : parts;
        if (c.shared_bytes > card->shared_bytes || c.across > 65535)
            continue;
        for (int waves = 0; waves <= t->resident; waves++) {
            const int room = waves * card->multiprocessors / (c.down * c.across);
            c.sharers = room < 1 ? 1 : room < slabs ? room : slabs;
            if ((c.cycles = cycles_of(&c, slabs, size, card)) < best.cycles)
                best = c;
        }
    }
    return best;
}

static bool has_f64_cores(const lmi_card *card) { return card->capability == 90; }

static bool beats_blas(const lmi_product *p, lm_type type, const lmi_card *card)
{
    const double volume = (double)p->m * p->n * ((double)p->k + p->second.k);
    if (!has_f64_cores(card))
        return type == LM_F32 && volume < 4e5 * card->multiprocessors;
    return volume < (type == LM_F64 || p->tf32 ? 1.2e8 : 1.7e9);
}

static lmi_small_factor factor(const void *data, int ld, int size)
{
    return (lmi_small_factor){data, ld, ((uintptr_t)data | (uintptr_t)ld * (unsigned)size) % 16 == 0};
}

bool lmi_small_products(const lmi_task *task, lmi_launcher *launcher)
{
    const lmi_product *p = &task->product;
    if (task->kind != LMI_PRODUCT || p->needs_blas || p->k == 0 ||
        !beats_blas(p, task->out.type, &launcher->card))
        return false;
    const int size = (int)lmi_type_size(task->out.type);
    const choice c = choose(p, size, &launcher->card);
    const tiling *t = &c.tile;
    if (c.cycles == INFINITY)
        return false;

    const int partials = c.sharers > 1 ? c.down * c.across * c.sharers * t->m * t->n : 0;
    const lmi_small_product arguments = {
        .first = {factor(p->a, p->lda, size), factor(p->b, p->ldb, size), p->k},
        .second = {factor(p->second.a, p->second.lda, size),
                   factor(p->second.b, p->second.ldb, size), p->second.k},
        .m = p->m,
        .n = p->n,
        .subtracts = p->second.is_subtracted,
        .alpha = p->alpha,
        .partials = lmi_scratch_for(launcher, (size_t)partials * (size_t)size),
        .arrivals = launcher->arrivals};
    const lmi_kernel kernel = {.file = "small_product.cu",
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
                                             {"F64_CORES", has_f64_cores(&launcher->card)}},
                               .pack = 16 / size,
                               .grid = {(unsigned)c.down, (unsigned)c.across, (unsigned)c.sharers},
                               .block = {(unsigned)(32 * t->warps_m * t->warps_n * t->warps_k)},
                               .shared_bytes = (unsigned)c.shared_bytes};
    lmi_launch_on(launcher, &kernel, &arguments);
    return true;
}
