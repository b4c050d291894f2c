/* Products with two small dimensions, or with very short sums. A tile of the usual kind would be
 * mostly empty, and they should take no longer than reading and writing them does. */
#include "matrix/backend/cuda/kernels/narrow_product.h"
#include "matrix/backend/cuda/launcher.h"

enum {
    FEWEST_ELEMENTS = 1 << 20, /* in all; below that, the time is mostly that of launching */
    SHORT_SUM = 4,
    SMALL_SIDE = 32,
    TILE_RESULTS = 4096,
    TILE_BYTES = 32 << 10
};

static int groups(int64_t count, int64_t size) { return (int)((count + size - 1) / size); }
static int smaller(int a, int b) { return a < b ? a : b; }

static lmi_narrow_factor factor_of(const lmi_task *task, int k)
{
    const lmi_product *p = &task->product;
    const bool is_along = k ? !p->transpose_b : p->transpose_a;
    const int ld = k ? p->ldb : p->lda;
    const int64_t layer_bytes = task->count > 1 ? task->layers[1 + k].across_step : 0;
    return (lmi_narrow_factor){.data = k ? p->b : p->a,
                               .layer_step = layer_bytes / (int64_t)lmi_type_size(task->out.type),
                               .step = is_along ? ld : 1,
                               .k_step = is_along ? 1 : ld,
                               .count = k ? p->n : p->m};
}

static void set_tile(lmi_narrow_factor *f, int lines, int multiple, int k)
{
    f->in_tile = smaller(lines, f->count);
    f->pitch = groups(f->in_tile, multiple) * multiple;
    f->run = lmi_divisor_of(f->k_step == 1 ? k : f->in_tile);
    f->elements = lmi_divisor_of(k * f->in_tile);
}

static bool launch_short(lmi_narrow_product g, lmi_launcher *launcher)
{
    const int size = (int)lmi_type_size(launcher->task->out.type), m = g.a.count, n = g.b.count;
    const int pack = m % (16 / size) ? 1 : 16 / size, cols = pack > 1 ? 1 : LMI_SHORT_SHARE;
    const int room = TILE_BYTES / size / g.k; /* lines of both factors */
    const int longest = (room - 2 * SMALL_SIDE) / LMI_WARP * LMI_WARP;
    const int height = groups(TILE_RESULTS / smaller(n, SMALL_SIDE), LMI_WARP) * LMI_WARP;
    set_tile(&g.a, smaller(height, longest), pack, g.k);
    set_tile(&g.b,
             smaller(groups(TILE_RESULTS, g.a.in_tile) + SMALL_SIDE / 2, room - g.a.pitch - cols),
             cols, g.k);
    const int down = groups(m, g.a.in_tile), across = groups(n, g.b.in_tile);
    const int together =
        smaller(room / (g.a.pitch + g.b.pitch), groups(TILE_RESULTS, (int64_t)m * n));
    g.layers_in_tile = smaller(together, g.layers);
    const int64_t blocks = (int64_t)down * across * groups(g.layers, g.layers_in_tile);
    if (blocks > INT32_MAX)
        return false;
    g.tiles_down = lmi_divisor_of(down);
    g.tiles_across = lmi_divisor_of(across);
    g.shares_down = lmi_divisor_of(g.a.pitch / pack);
    g.shares = lmi_divisor_of(g.a.pitch / pack * (g.b.pitch / cols));
    const int bytes = g.layers_in_tile * g.k * (g.a.pitch + g.b.pitch) * size;
    lmi_launch_on(launcher,
                  &(lmi_kernel){.file = "short_product.cu",
                                .pack = pack,
                                .grid = {(unsigned)blocks},
                                .block = {LMI_BLOCK},
                                .shared_bytes = (unsigned)bytes},
                  &g);
    return true;
}

static bool launch_deep(lmi_narrow_product g, lmi_launcher *launcher)
{
    const lm_type type = launcher->task->out.type;
    const unsigned blocks = 2 * (unsigned)launcher->card.multiprocessors;
    g.partials =
        lmi_scratch_for(launcher, lmi_type_size(type) * blocks * LMI_DEEP_SIDE * LMI_DEEP_SIDE);
    g.arrivals = launcher->arrivals;
    lmi_launch_on(launcher,
                  &(lmi_kernel){.file = "deep_product.cu",
                                .types = {(uint8_t)type},
                                .pack = 1,
                                .grid = {blocks},
                                .block = {LMI_BLOCK}},
                  &g);
    return true;
}

bool lmi_narrow_products(const lmi_task *task, lmi_launcher *launcher)
{
    const lmi_product *p = &task->product;
    if (task->kind != LMI_PRODUCT || p->halves || p->needs_blas || p->k == 0)
        return false;
    const int layers = task->count > 1 ? (int)task->count : 1;
    const int width = smaller(p->m, p->n), length = p->m > p->n ? p->m : p->n;
    if (((double)p->m * p->n + ((double)p->m + p->n) * p->k) * layers < FEWEST_ELEMENTS)
        return false;
    const lmi_narrow_product given = {factor_of(task, 0), factor_of(task, 1), p->k, layers,
                                      .negates = p->alpha < 0};
    if (length > 1 && length <= LMI_DEEP_SIDE && layers == 1)
        return launch_deep(given, launcher);
    /* A single thin product has a better kernel. */
    const bool is_narrow =
        width <= SMALL_SIDE / 4 && (width > 1 || (layers > 1 && length <= SMALL_SIDE));
    return (p->k <= SHORT_SUM || (p->k <= SMALL_SIDE && is_narrow)) &&
           launch_short(given, launcher);
}
