/* How many blocks a kernel gets, and their shape. Kernels loop over what the grid does not cover.
 */
#include "matrix/cuda/form.h"

enum { MOST_GRID_Y = 65535, PACKS_PER_THREAD = 16 };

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

static lmi_geometry geometry(int64_t grid_x, int64_t grid_y, int64_t block_x, int64_t block_y)
{
    return (lmi_geometry){(unsigned)smaller(grid_x, INT32_MAX),
                          (unsigned)smaller(grid_y, MOST_GRID_Y), (unsigned)block_x,
                          (unsigned)block_y};
}

/* Long work per thread spreads the cost of merging, but the GPU must be filled first. Where blocks
 * share results, they make one wave: a second, part-filled one would leave bandwidth unused. */
static lmi_geometry along(int64_t packs, int64_t cols, const lmi_form *form, int64_t wave)
{
    const int64_t useful = threads_for(packs, LMI_BLOCK);
    int64_t width = threads_for(groups(packs, PACKS_PER_THREAD), LMI_BLOCK);
    while (width < useful && (width < LMI_WARP / 4 || width * cols < wave * LMI_BLOCK))
        width *= 2;
    const int64_t height = LMI_BLOCK / width;
    int64_t blocks = groups(cols, height);
    if (form->kind == LMI_KERNEL_ALL)
        blocks = smaller(blocks, wave);
    const int64_t sharers = smaller(wave / blocks, packs / (2 * width * form->unroll));
    return geometry(blocks, at_least_1(sharers), width, height);
}

static lmi_geometry across(int64_t packs, int64_t cols, const lmi_form *form, int64_t wave)
{
    /* A whole warp along i reads best; a small matrix gains more from having more blocks. */
    const bool is_small = packs * cols < wave * LMI_BLOCK * form->unroll;
    const int64_t narrowest = threads_for(packs, is_small ? LMI_WARP / 4 : LMI_WARP);
    const int64_t height = threads_for(groups(cols, form->unroll), LMI_BLOCK / narrowest);
    const int64_t width = LMI_BLOCK / height, blocks = groups(packs, width);
    const int64_t sharers = smaller(wave / blocks, cols / (4 * height * form->unroll));
    return geometry(blocks, at_least_1(sharers), width, height);
}

lmi_geometry lmi_geometry_of(const lmi_task *task, const lmi_form *form, int multiprocessors)
{
    if (form->kind == LMI_KERNEL_GROUP_SUM) {
        const lmi_group_sum *sum = &task->group_sum;
        return geometry(sum->count, groups(sum->rows, LMI_WARP), LMI_WARP,
                        smaller(groups(sum->cols, LMI_WARP), LMI_GROUP_SUM_WARPS));
    }
    const int64_t rows = task->formula.rows, cols = task->formula.cols;
    const int64_t packs = groups(rows, form->pack), wave = LMI_RESIDENT_BLOCKS * multiprocessors;
    if (form->kind == LMI_KERNEL_TILED_MAP) {
        const int tile = lmi_tile_size(form);
        return geometry(groups(rows, tile) * groups(cols, tile), 1, LMI_BLOCK, 1);
    }
    if (form->kind == LMI_KERNEL_MAP) {
        const int64_t width = threads_for(packs, LMI_BLOCK), height = LMI_BLOCK / width;
        return geometry(groups(packs, width), groups(cols, height), width, height);
    }
    return (form->kind == LMI_KERNEL_ACROSS ? across : along)(packs, cols, form, wave);
}
