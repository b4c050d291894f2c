/* Views and questions about them. None of this looks at storage, so none of it takes the lock: a
 * view of a freed matrix is found stale when it is used. */
#include "matrix/base/error.h"
#include "matrix/data/window.h"

int64_t lm_mat_rows(lm_mat m) { return lmi_window_of(m).rows; }
int64_t lm_mat_cols(lm_mat m) { return lmi_window_of(m).cols; }

int64_t lm_mat_count(lm_mat m) { return lmi_window_of(m).count; }

lm_type lm_mat_type_of(lm_mat m)
{
    const lmi_window window = lmi_window_of(m);
    return window.handle ? (lm_type)window.type : LM_UNTYPED;
}

/* Whether `count` indices from `start` on, `step` apart, all lie in [0, size). */
static bool fits(int64_t start, int64_t count, int64_t step, int64_t size)
{
    if (count == 0)
        return start >= 0 && start <= size;
    int64_t reach;
    return start >= 0 && start < size && !__builtin_mul_overflow(count - 1, step, &reach) &&
           reach >= -start && reach < size - start;
}

lm_status lmi_check_part(int64_t rows, int64_t cols, int64_t count, lmi_part *p)
{
    if (p->rows < 0 || p->cols < 0 || p->count < 0)
        return lmi_check_shape(p->rows, p->cols, p->count);
    if (p->row_step == 0 || p->col_step == 0)
        return lmi_fail(LM_ERR_ARGUMENT, "a step is 0");
    if (!fits(p->row, p->rows, p->row_step, rows) || !fits(p->col, p->cols, p->col_step, cols))
        return lmi_fail(LM_ERR_INDEX,
                        "a " LMI_SHAPE " window at (%" PRId64 ", %" PRId64
                        ") reaches outside the " LMI_SHAPE " matrix",
                        p->rows, p->cols, p->row, p->col, rows, cols);
    if (!fits(p->first, p->count, 1, count))
        return lmi_fail(LM_ERR_INDEX,
                        "%" PRId64 " layer%s from layer %" PRId64
                        " on would reach outside the %" PRId64 " that there are",
                        p->count, p->count == 1 ? "" : "s", p->first, count);
    p->row_step = p->rows > 1 ? p->row_step : 1;
    p->col_step = p->cols > 1 ? p->col_step : 1;
    return LM_OK;
}

static lmi_window reshaped(lmi_window window, int64_t rows, int64_t cols)
{
    window.rows = rows;
    window.cols = cols;
    window.frame = lmi_frame_within(window.frame, lmi_frame_for(rows, cols, LMI_UPRIGHT));
    window.is_owner = false;
    return window;
}

lmi_window lmi_window_part(lmi_window w, const lmi_part *part)
{
    const int64_t starts[] = {0, part->row, part->col};
    const int64_t steps[] = {1, part->row_step, part->col_step};
    w.row += starts[w.frame.row] * w.row_step;
    w.col += starts[w.frame.col] * w.col_step;
    w.row_step *= steps[w.frame.row];
    w.col_step *= steps[w.frame.col];
    w = reshaped(w, part->rows, part->cols);
    return part->count == w.count ? w : lmi_window_layers(w, part->first, part->count);
}

static lm_mat part_of(const char *operation, lm_mat m, lmi_part part)
{
    const lmi_window w = lmi_window_of(m);
    if (!w.handle)
        return m;
    return lmi_report(operation, lmi_check_part(w.rows, w.cols, w.count, &part))
               ? lm_invalid()
               : lmi_mat_of(lmi_window_part(w, &part));
}

__attribute__((noinline)) static lm_mat slice(const char *operation, lm_mat m, int64_t row,
                                              int64_t col, int64_t rows, int64_t cols,
                                              int64_t row_step, int64_t col_step)
{
    return part_of(operation, m,
                   (lmi_part){row, col, rows, cols, row_step, col_step, 0, lm_mat_count(m)});
}

lm_mat lm_slice(lm_mat m, int64_t row, int64_t col, int64_t rows, int64_t cols, int64_t row_step,
                int64_t col_step)
{
    return slice(__func__, m, row, col, rows, cols, row_step, col_step);
}

/* Loops make blocks by the million, and nearly all are of an upright window and not empty. */
__attribute__((always_inline)) static inline lm_mat
block(const char *operation, const lm_mat *m, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    lmi_window w = lmi_window_of(*m);
    if (!w.handle || w.frame.row == LMI_J || w.frame.col == LMI_I || row < 0 || col < 0 ||
        rows < 1 || cols < 1 || rows > w.rows - row || cols > w.cols - col)
        return slice(operation, *m, row, col, rows, cols, 1, 1);
    w.row += row * w.row_step;
    w.col += col * w.col_step;
    w.rows = rows;
    w.cols = cols;
    w.frame = lmi_frame_for(rows, cols, w.frame);
    w.is_owner = false;
    return lmi_mat_of(w);
}

lm_mat lm_block(lm_mat m, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    return block(__func__, &m, row, col, rows, cols);
}

lm_mat lm_row(lm_mat m, int64_t i) { return block(__func__, &m, i, 0, 1, lmi_window_of(m).cols); }
lm_mat lm_col(lm_mat m, int64_t j) { return block(__func__, &m, 0, j, lmi_window_of(m).rows, 1); }

lm_mat lm_diagonal(lm_mat m)
{
    const lmi_window w = lmi_window_of(m);
    const int64_t length = w.rows < w.cols ? w.rows : w.cols;
    const uint8_t axis = length == 1 ? LMI_NEITHER : LMI_I;
    if (!w.handle)
        return m;
    lmi_window diagonal = w;
    diagonal.frame = lmi_frame_within(w.frame, (lmi_frame){axis, axis});
    return lmi_mat_of(reshaped(diagonal, length, 1));
}

lm_mat lm_mat_transpose(lm_mat m)
{
    const lmi_window window = lmi_window_of(m);
    return window.handle ? lmi_mat_of(lmi_window_transposed(window)) : m;
}

lm_mat lm_mat_tiles(lm_mat m, int64_t rows, int64_t cols)
{
    const lmi_window w = lmi_window_of(m);
    int64_t count = 0;
    if (!w.handle)
        return m;
    lm_status status = lmi_check_single(w.rows, w.cols, w.count);
    if (!status)
        status = lmi_count_tiles(w.rows, w.cols, rows, cols, &count);
    return lmi_report("lm_tiles", status) ? lm_invalid()
                                          : lmi_mat_of(lmi_window_tiles(w, rows, cols, count));
}

static lm_mat layers(const char *operation, lm_mat m, int64_t first, int64_t count)
{
    return part_of(operation, m,
                   (lmi_part){0, 0, lm_mat_rows(m), lm_mat_cols(m), 1, 1, first, count});
}

lm_mat lm_layer(lm_mat m, int64_t k) { return layers(__func__, m, k, 1); }
lm_mat lm_layers(lm_mat m, int64_t first, int64_t count)
{
    return layers(__func__, m, first, count);
}
