/* Whether two windows share elements. */
#include <stdlib.h>

#include "matrix/base/error.h"
#include "matrix/data/window.h"

/* The rows, or the columns, of storage that a window touches are among first, first + step, ...,
 * last. */
typedef struct {
    int64_t first, last, step;
} progression;

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static progression spread(progression p, int64_t count, int64_t step)
{
    if (count <= 1)
        return p;
    *(step > 0 ? &p.last : &p.first) += (count - 1) * step;
    p.step = common_divisor(llabs(step), p.step);
    return p;
}

static progression touched(const lmi_window *w, bool in_rows)
{
    const int64_t start = in_rows ? w->row : w->col,
                  sides[] = {[LMI_I] = w->rows, [LMI_J] = w->cols};
    const progression layer =
        spread((progression){start, start, 0}, sides[in_rows ? w->frame.row : w->frame.col],
               in_rows ? w->row_step : w->col_step);
    if (w->count <= 1)
        return layer;
    const int64_t tiles[] = {[LMI_I] = w->down, [LMI_J] = (w->first + w->count - 1) / w->down + 1};
    return spread(layer, tiles[in_rows ? w->tiling.row : w->tiling.col],
                  in_rows ? w->row_jump : w->col_jump);
}

static progression widened(progression p, int64_t first, int64_t count)
{
    p.first = first < p.first ? first : p.first;
    p.last = first + count - 1 > p.last ? first + count - 1 : p.last;
    return p;
}

lmi_part lmi_bounds_of(const lmi_window *window, const lmi_part *more)
{
    progression rows = touched(window, true), cols = touched(window, false);
    rows = more ? widened(rows, more->row, more->rows) : rows;
    cols = more ? widened(cols, more->col, more->cols) : cols;
    return (lmi_part){
        rows.first, cols.first, rows.last - rows.first + 1, cols.last - cols.first + 1, 1, 1, 0, 1};
}

static bool may_meet(progression a, progression b)
{
    if (a.last < b.first || b.last < a.first)
        return false;
    const int64_t divisor = a.step == 1 ? 1 : common_divisor(a.step, b.step);
    return divisor <= 1 || (a.first - b.first) % divisor == 0;
}

/* A buffer in the caller's memory is where it is, and any other is as if tight and at 0. */
static int64_t start_of(const lmi_buffer *buffer)
{
    return buffer->is_wrapped ? (intptr_t)buffer->copies[buffer->home].data : 0;
}

static int64_t stride_of(const lmi_buffer *buffer)
{
    return buffer->is_wrapped ? buffer->copies[buffer->home].stride : buffer->extent.rows;
}

static int64_t end_of(const lmi_buffer *buffer)
{
    const lmi_extent e = buffer->extent;
    return start_of(buffer) + ((e.cols - 1) * stride_of(buffer) + e.rows) * e.size;
}

/* One layer that runs down and across its storage with no gaps, as most views do. */
static bool is_block(const lmi_window *w)
{
    return w->count == 1 && w->row_step == 1 && w->col_step == 1 && w->frame.row != LMI_J &&
           w->frame.col != LMI_I && w->rows && w->cols;
}

__attribute__((noinline)) static bool may_meet_both_ways(const lmi_window *a, const lmi_window *b)
{
    return may_meet(touched(a, true), touched(b, true)) &&
           may_meet(touched(a, false), touched(b, false));
}

bool lmi_windows_may_overlap(const lmi_window *a, const lmi_buffer *of_a, const lmi_window *b,
                             const lmi_buffer *of_b)
{
    if (of_a != of_b) /* the caller may have wrapped the same memory twice */
        return of_a->is_wrapped && of_b->is_wrapped && start_of(of_a) < end_of(of_b) &&
               start_of(of_b) < end_of(of_a);
    if (a->drift != b->drift || (a->row == b->row && a->col == b->col && !a->first && !b->first))
        return true;
    if (!is_block(a) || !is_block(b))
        return may_meet_both_ways(a, b);
    return a->row < b->row + b->rows && b->row < a->row + a->rows && a->col < b->col + b->cols &&
           b->col < a->col + a->cols;
}

/* A bit for each `unit` bytes from `start` to `end`. */
typedef struct {
    uint8_t *bits;
    int64_t start, end, unit;
} bitmap;

/* Sets the bits of the window's elements, and stops with true at one that was set before. */
static bool meets_marks(bitmap marks, const lmi_window *w, const lmi_buffer *buffer)
{
    const int64_t size = buffer->extent.size, stride = stride_of(buffer);
    const int64_t di = lmi_stride(w->frame, LMI_I, w->row_step, w->col_step * stride);
    const int64_t dj = lmi_stride(w->frame, LMI_J, w->row_step, w->col_step * stride);
    for (int64_t column = 0; column < w->cols * w->count; column++) {
        const lmi_window layer = lmi_window_layers(*w, column / w->cols, 1);
        const int64_t head = layer.row + layer.col * stride + column % w->cols * dj;
        for (int64_t byte = 0; byte < w->rows * size; byte += marks.unit) {
            const int64_t at = start_of(buffer) + (head + byte / size * di) * size + byte % size;
            const int64_t bit = (at - marks.start) / marks.unit;
            if (at < marks.start || at >= marks.end)
                continue;
            if (marks.bits[bit / 8] >> bit % 8 & 1)
                return true;
            marks.bits[bit / 8] |= (uint8_t)(1 << bit % 8);
        }
    }
    return false;
}

lm_status lmi_windows_overlap(const lmi_window *a, const lmi_buffer *of_a, const lmi_window *b,
                              const lmi_buffer *of_b, bool *overlap)
{
    bitmap marks = {NULL, start_of(of_a) > start_of(of_b) ? start_of(of_a) : start_of(of_b),
                    end_of(of_a) < end_of(of_b) ? end_of(of_a) : end_of(of_b),
                    common_divisor(of_a->extent.size, of_b->extent.size)};
    if (!(marks.bits = calloc((size_t)((marks.end - marks.start) / marks.unit / 8 + 1), 1)))
        return lmi_out_of_host_memory();
    *overlap = meets_marks(marks, a, of_a) || meets_marks(marks, b, of_b);
    free(marks.bits);
    return LM_OK;
}

static bool are_same(lmi_frame a, lmi_frame b) { return a.row == b.row && a.col == b.col; }

bool lmi_windows_coincide(const lmi_window *a, lmi_frame frame, const lmi_window *b)
{
    frame = lmi_frame_within(a->frame, frame);
    return a->row == b->row && a->col == b->col && a->drift == b->drift &&
           are_same(frame, b->frame) && (frame.row == LMI_NEITHER || a->row_step == b->row_step) &&
           (frame.col == LMI_NEITHER || a->col_step == b->col_step) &&
           are_same(a->tiling, b->tiling) && a->row_jump == b->row_jump &&
           a->col_jump == b->col_jump && a->down == b->down && a->first == b->first;
}
