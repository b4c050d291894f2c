/* The inside of an lm_mat, and the geometry of windows. */
#ifndef LMI_WINDOW_H
#define LMI_WINDOW_H

#include <string.h>

#include "matrix/backend/shared/layering.h"
#include "matrix/base/thread.h"
#include "memmgr/buffer.h"

/* Which of a pair of indices (i, j) something follows; with neither, it stays at 0. */
enum { LMI_NEITHER, LMI_I, LMI_J };

/* Turns (i, j) into a (row, column): {LMI_J, LMI_I} transposes, {LMI_I, LMI_I} walks the diagonal
 * and {LMI_I, LMI_NEITHER} repeats a column. */
typedef struct {
    uint8_t row, col;
} lmi_frame;

#define LMI_UPRIGHT ((lmi_frame){LMI_I, LMI_J})
#define LMI_TURNED ((lmi_frame){LMI_J, LMI_I})

/* `inner`, for indices that are themselves given by `outer`. */
static inline lmi_frame lmi_frame_within(lmi_frame inner, lmi_frame outer)
{
    const uint8_t axes[] = {LMI_NEITHER, outer.row, outer.col};
    return (lmi_frame){axes[inner.row], axes[inner.col]};
}

/* A dimension of 1 follows nothing, which is all that broadcasting takes. */
static inline lmi_frame lmi_frame_for(int64_t rows, int64_t cols, lmi_frame frame)
{
    return (lmi_frame){rows == 1 ? LMI_NEITHER : frame.row, cols == 1 ? LMI_NEITHER : frame.col};
}

/* Element (i, j) of a matrix is the storage's (row + r * row_step, col + c * col_step), where the
 * frame turns (i, j) into (r, c). The frame never follows a dimension of 1.
 *
 * Layer l of a stack is tile first + l of a grid that is `down` tiles high. Likewise `tiling` turns
 * the tile's place in the grid into how many times row_jump and col_jump are added. Layers that lie
 * evenly spaced are always one row of tiles, and a single matrix has no tiling. */
typedef struct {
    uint64_t handle; /* 0 if the matrix is invalid */
    int64_t rows, cols;
    int64_t row, col, row_step, col_step, row_jump, col_jump;
    int32_t count, down, first;
    union {
        struct {
            lmi_frame frame, tiling;
        };
        uint32_t ticket; /* of an invalid matrix's error */
    };
    uint8_t status; /* likewise */
    uint8_t type;
    bool is_owner;
    /* In a plan that is run again with other starts, windows that move together have the same
     * number here. Of two that do not, only their storages say whether they overlap. */
    uint16_t drift;
} lmi_window;

_Static_assert(sizeof(lmi_window) == sizeof(lm_mat), "an lm_mat is a window");

/* 2^48 elements keep every offset in bytes far from overflow, padding included. */
#define LMI_MAX_ELEMENTS ((int64_t)1 << 48)

static inline lmi_window lmi_window_of(lm_mat m)
{
    lmi_window window;
    memcpy(&window, &m, sizeof window);
    return window;
}

static inline lm_mat lmi_mat_of(lmi_window window)
{
    lm_mat m;
    memcpy(&m, &window, sizeof m);
    return m;
}

/* Whether it is anything but LM_NONE. */
static inline bool lmi_is_wanted(const lmi_window *window)
{
    return window->handle || window->status;
}

/* The whole of a buffer that holds the layers side by side. */
static inline void lmi_make_whole(lmi_window *w, lm_type type, int64_t rows, int64_t cols,
                                  int64_t count)
{
    static const lmi_window plain = {.row_step = 1, .col_step = 1, .down = 1};
    *w = *(const lmi_window *)lmi_opaque((void *)&plain); /* quicker than zeroing */
    w->rows = rows;
    w->cols = cols;
    w->count = (int32_t)count;
    w->frame = lmi_frame_for(rows, cols, LMI_UPRIGHT);
    w->type = (uint8_t)type;
    if (count > 1) {
        w->tiling.col = LMI_J;
        w->col_jump = cols;
    }
}

static inline lmi_window lmi_whole_stack(lm_type type, int64_t rows, int64_t cols, int64_t count)
{
    lmi_window w;
    lmi_make_whole(&w, type, rows, cols, count);
    return w;
}

static inline lmi_window lmi_whole_window(lm_type type, int64_t rows, int64_t cols)
{
    return lmi_whole_stack(type, rows, cols, 1);
}

static inline bool lmi_is_empty(const lmi_window *window)
{
    return window->rows == 0 || window->cols == 0 || window->count == 0;
}

static inline lmi_window lmi_window_transposed(lmi_window window)
{
    const int64_t rows = window.rows;
    window.rows = window.cols;
    window.cols = rows;
    window.frame = lmi_frame_within(window.frame, LMI_TURNED);
    window.is_owner = false;
    return window;
}

/* What one step along `axis` adds, if a row adds `per_row` and a column `per_col`. */
static inline int64_t lmi_stride(lmi_frame frame, int axis, int64_t per_row, int64_t per_col)
{
    return (frame.row == axis ? per_row : 0) + (frame.col == axis ? per_col : 0);
}

/* The window's place in the buffer's copy on `device`. */
static inline lmi_grid lmi_window_grid(const lmi_window *w, const lmi_buffer *buffer,
                                       lm_device device)
{
    const lmi_copy *copy = &buffer->copies[device];
    const int64_t per_col = w->col_step * copy->stride;
    return (lmi_grid){copy->data + (w->row + w->col * copy->stride) * buffer->extent.size,
                      lmi_stride(w->frame, LMI_I, w->row_step, per_col),
                      lmi_stride(w->frame, LMI_J, w->row_step, per_col)};
}

/* How the other layers lie from there, with columns `stride` elements of `size` bytes apart. */
lmi_layering lmi_window_layering(const lmi_window *window, int64_t stride, int64_t size);

static inline bool lmi_window_covers(const lmi_window *window, const lmi_buffer *buffer)
{
    return window->rows * window->cols * window->count == buffer->extent.rows * buffer->extent.cols;
}

/* ---- Shapes --------------------------------------------------------------------------------- */

/* LM_ERR_SHAPE unless a matrix or an expression can have this shape. */
lm_status lmi_check_shape(int64_t rows, int64_t cols, int64_t count);

/* LM_ERR_SHAPE for a stack of several layers, or of none. */
lm_status lmi_check_single(int64_t rows, int64_t cols, int64_t count);

/* How many tiles of tile_rows x tile_cols make up rows x cols, or why they cannot. */
lm_status lmi_count_tiles(int64_t rows, int64_t cols, int64_t tile_rows, int64_t tile_cols,
                          int64_t *count);

/* ---- Parts ---------------------------------------------------------------------------------- */

/* Element (i, j) of layer l is (row + i row_step, col + j col_step) of the whole's layer first + l.
 */
typedef struct {
    int64_t row, col, rows, cols, row_step, col_step, first, count;
} lmi_part;

static inline lmi_part lmi_whole_part(int64_t rows, int64_t cols, int64_t count)
{
    return (lmi_part){0, 0, rows, cols, 1, 1, 0, count};
}

/* Fails unless the part lies within that shape. A step that is never taken becomes 1. */
lm_status lmi_check_part(int64_t rows, int64_t cols, int64_t count, lmi_part *part);

lmi_window lmi_window_part(lmi_window whole, const lmi_part *part);

/* ---- Stacks --------------------------------------------------------------------------------- */

/* Of a single matrix that the `count` tiles make up. */
lmi_window lmi_window_tiles(lmi_window matrix, int64_t rows, int64_t cols, int64_t count);

lmi_window lmi_window_layers(lmi_window stack, int64_t first, int64_t count);

/* Makes a stack the one matrix that has its layers side by side, if that is a window. */
bool lmi_join_layers(lmi_window *stack);

/* ---- Overlap -------------------------------------------------------------------------------- */

/* A block of the storage that holds the window, and also `more` unless that is NULL. */
lmi_part lmi_bounds_of(const lmi_window *window, const lmi_part *more);

/* False only if the two share no element. Both buffers may be NULL if they are the same. */
bool lmi_windows_may_overlap(const lmi_window *a, const lmi_buffer *of_a, const lmi_window *b,
                             const lmi_buffer *of_b);

/* The exact answer, for two that may. It visits their elements, and needs memory. */
lm_status lmi_windows_overlap(const lmi_window *a, const lmi_buffer *of_a, const lmi_window *b,
                              const lmi_buffer *of_b, bool *overlap);

/* Whether two windows on one buffer have the same element at each (i, j) of each layer, with `a` in
 * `frame`. */
bool lmi_windows_coincide(const lmi_window *a, lmi_frame frame, const lmi_window *b);

/* Whether BLAS can take each layer as a column-major matrix, on any device. */
bool lmi_window_runs_down(const lmi_window *window, const lmi_buffer *buffer);

#endif
