/* The kernel of a map: how many blocks it gets, and of what shape. It loops over what the grid does
 * not cover. */
#include "matrix/backend/cuda/launcher.h"

enum { MOST_GRID_Y = 65535 };

static int64_t groups(int64_t count, int64_t size) { return (count + size - 1) / size; }
static int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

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
        /* Several columns in a block waste fewer threads, and share a stencil's reads in L1. */
        const int64_t widest = launch.cols < LMI_BLOCK / LMI_WARP ? LMI_BLOCK
                               : variant->is_close                ? 2 * LMI_WARP
                                                                  : LMI_WARP;
        const int64_t width = threads_for(packs, widest), height = LMI_BLOCK / width;
        shape(&kernel, groups(packs, width), groups(launch.cols, height), width, height);
    }
    lmi_launch_on(launcher, &kernel, &launch);
}

bool lmi_map_kernel(const lmi_task *task, lmi_launcher *launcher)
{
    lmi_variant variant;
    if (task->kind != LMI_MAP)
        return false;
    lmi_variant_of_map(task, &variant);
    launch_map(task, &variant, launcher);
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
