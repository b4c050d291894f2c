/* The kernels of maps and reductions: how many blocks they get, and of what shape. They loop over
 * what the grid does not cover. */
#include <string.h>

#include "matrix/backend/cuda/launcher.h"

enum { MOST_GRID_Y = 65535, PACKS_PER_THREAD = 16, LONGEST_UNROLLED = 24 };

/* A block that shares results with others has at most this many partial ones. */
enum { PARTIALS_PER_BLOCK = 4 * LMI_WARP };

static int64_t groups(int64_t count, int64_t size) { return (count + size - 1) / size; }
static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static int64_t at_least_1(int64_t n) { return n < 1 ? 1 : n; }

/* The power of two that covers `wanted`, up to `most`. */
static int64_t threads_for(int64_t wanted, int64_t most)
{
    int64_t threads = 1;
    while (threads < wanted && threads < most)
        threads *= 2;
    return threads;
}

static void shape(lmi_kernel *kernel, int64_t grid_x, int64_t grid_y, int64_t block_x,
                  int64_t block_y)
{
    kernel->grid[0] = (unsigned)smaller(grid_x, INT32_MAX);
    kernel->grid[1] = (unsigned)smaller(grid_y, MOST_GRID_Y);
    kernel->block[0] = (unsigned)block_x;
    kernel->block[1] = (unsigned)block_y;
}

static int64_t layers_of(const lmi_task *task) { return task->count > 1 ? task->count : 1; }

static lmi_launch launch_over(int64_t cols, const lmi_launcher *launcher)
{
    const lmi_task *task = launcher->task;
    return (lmi_launch){.out = task->out.data,
                        .di = task->out.di,
                        .dj = task->out.dj,
                        .rows = task->formula.rows,
                        .cols = cols,
                        .layer_cols = task->formula.cols,
                        .out_layers = task->count > 1 ? task->layers[0] : (lmi_layering){0},
                        .arrivals = launcher->arrivals,
                        .faults = launcher->faults};
}

static void launch_map(const lmi_task *task, const lmi_variant *variant, lmi_launcher *launcher)
{
    const lmi_formula *f = &task->formula;
    const lmi_launch launch = launch_over(f->cols * layers_of(task), launcher);
    lmi_kernel kernel = {
        .file = "map.cu", .constants = {{"TILED", variant->tiles > 0}}, .variant = variant};
    if (variant->tiles) {
        const int tile = lmi_tile_size(variant);
        shape(&kernel, groups(f->rows, tile) * groups(f->cols, tile) * layers_of(task), 1,
              LMI_BLOCK, 1);
    } else {
        const int64_t packs = groups(f->rows, variant->pack);
        const int64_t width = threads_for(packs, LMI_BLOCK), height = LMI_BLOCK / width;
        shape(&kernel, groups(packs, width), groups(launch.cols, height), width, height);
    }
    lmi_launch_on(launcher, &kernel, &launch);
}

static bool is_cheap(const lmi_formula *f)
{
    static const bool is_long[LMI_OPCODES] = {
        [LMI_OP_POW] = true,    [LMI_OP_MOD] = true,    [LMI_OP_SIN] = true,
        [LMI_OP_COS] = true,    [LMI_OP_TAN] = true,    [LMI_OP_ATAN2] = true,
        [LMI_OP_ERFC] = true,   [LMI_OP_LGAMMA] = true, [LMI_OP_UNIFORM] = true,
        [LMI_OP_PERMUTE] = true};
    for (int c = 0; c < f->length; c++) {
        if (is_long[f->code[c].op] || lmi_opcode_has(f->code[c].op, LMI_GATHERS))
            return false;
    }
    return f->length <= LONGEST_UNROLLED;
}

/* Long work per thread spreads the cost of merging, but the GPU must be filled first. Where blocks
 * share results, they make one wave: a second, part-filled one would leave bandwidth unused. */
static void along(lmi_kernel *kernel, int64_t packs, int64_t cols, bool over_all, int unroll,
                  int64_t wave)
{
    const int64_t useful = threads_for(packs, LMI_BLOCK);
    int64_t width = threads_for(groups(packs, PACKS_PER_THREAD), LMI_BLOCK);
    while (width < useful && (width < LMI_WARP / 4 || width * cols < wave * LMI_BLOCK))
        width *= 2;
    const int64_t height = LMI_BLOCK / width;
    int64_t blocks = groups(cols, height);
    if (over_all)
        blocks = smaller(blocks, wave);
    const int64_t sharers = smaller(wave / blocks, packs / (2 * width * unroll));
    shape(kernel, blocks, at_least_1(sharers), width, height);
}

static void across(lmi_kernel *kernel, int64_t packs, int64_t cols, int64_t layers, int unroll,
                   int64_t wave)
{
    /* A whole warp along i reads best; a small matrix gains more from having more blocks. */
    const bool is_small = packs * cols * layers < wave * LMI_BLOCK * unroll;
    const int64_t narrowest = threads_for(packs, is_small ? LMI_WARP / 4 : LMI_WARP);
    const int64_t height = threads_for(groups(cols, unroll), LMI_BLOCK / narrowest);
    const int64_t width = LMI_BLOCK / height, blocks = groups(packs, width) * layers;
    const int64_t sharers = smaller(wave / blocks, cols / (4 * height * unroll));
    shape(kernel, blocks, at_least_1(sharers), width, height);
}

static void launch_reduction(const lmi_task *task, const lmi_variant *variant,
                             lmi_launcher *launcher)
{
    const lmi_formula *f = &task->formula;
    const int64_t packs = groups(f->rows, variant->pack);
    const int64_t wave = LMI_RESIDENT_BLOCKS * (int64_t)launcher->card.multiprocessors;
    int unroll = is_cheap(f) ? 4 : 1;
    const int64_t layers = layers_of(task);
    const bool over_all = task->over == LMI_OVER_ALL && layers == 1;
    const bool by_layer = task->over == LMI_OVER_ALL && layers > 1;
    lmi_launch launch = launch_over(by_layer                   ? layers
                                    : task->over == LMI_OVER_J ? f->cols
                                                               : f->cols * layers,
                                    launcher);
    lmi_kernel kernel = {.file = "reduce_across.cu", .pack = 1, .variant = variant};
    if (task->over == LMI_OVER_J) {
        across(&kernel, packs, f->cols, layers, unroll, wave);
    } else {
        kernel.file = "reduce_along.cu";
        along(&kernel, packs, launch.cols, over_all, unroll, wave);
        if (packs <= kernel.block[0])
            unroll = 1; /* there is nothing to unroll, and it compiles sooner */
    }
    if (by_layer)
        kernel.grid[2] =
            (unsigned)at_least_1(smaller(wave / kernel.grid[0] / kernel.grid[1], f->cols / 4));
    const lmi_constant constants[] = {
        {"OPERATION", task->reduction},
        {"OVER_ALL", over_all},
        {"BY_LAYER", by_layer},
        {"IS_WHOLE", lmi_is_integer(f->code[f->length - 1].type)},
        {"UNROLL", unroll},
        {"REVISITS", task->over == LMI_OVER_I && task->epilogue.rows > 1}};
    memcpy(kernel.constants, constants, sizeof constants);
    launch.partials =
        lmi_scratch_for(launcher, (size_t)wave * (by_layer ? LMI_BLOCK : PARTIALS_PER_BLOCK) *
                                      sizeof *launch.partials);
    lmi_launch_on(launcher, &kernel, &launch);
}

bool lmi_formula_kernels(const lmi_task *task, lmi_launcher *launcher)
{
    lmi_variant variant;
    if (task->kind != LMI_MAP && task->kind != LMI_REDUCE)
        return false;
    lmi_variant_of(task, &variant);
    if (task->kind == LMI_MAP)
        launch_map(task, &variant, launcher);
    else
        launch_reduction(task, &variant, launcher);
    return true;
}

bool lmi_draws_kernel(const lmi_task *task, lmi_launcher *launcher)
{
    const lmi_draws *draws = &task->draws;
    if (task->kind != LMI_DRAWS)
        return false;
    const uint64_t arguments[] = {(uintptr_t)task->out.data, draws->state.seed, draws->state.stream,
                                  draws->adds};
    lmi_launch_on(launcher, &(lmi_kernel){.file = "set_draws.cu"}, arguments);
    return true;
}
