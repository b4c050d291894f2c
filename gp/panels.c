#include "dealt.h"

enum {
    LARGEST_SQUARE = 10000,
    NARROWEST = 8,
    PANELS_AT_ONCE = 6,
    PANELS_EACH = 8,
    NARROWEST_DEALT = 128
};

/* Products waste about 2 width / n of their work on the triangles at the panels' tops, but narrow
 * panels make many small steps. Members are evenly loaded only if each has several. */
lmg_layout lmg_suitable_layout(lm_type type, int64_t n)
{
    const uint64_t bytes = lm_get_stats().bytes_limit;
    const double columns =
        bytes ? (double)bytes / (double)lm_type_size(type) / (double)n : INFINITY;
    int64_t width = n < 3000 || lm_get_device() == LM_CPU ? 512 : n < 30000 ? 1024 : 2048;
    while (width > NARROWEST && (double)(PANELS_AT_ONCE * lmc_least(width, n)) > columns)
        width /= 2;
    const int members = lm_cluster_size();
    while (members > 1 && width > NARROWEST_DEALT && PANELS_EACH * width * members > n)
        width /= 2;
    const bool is_small = n <= LARGEST_SQUARE && PANELS_AT_ONCE * (double)n <= columns;
    return (lmg_layout){type, width, is_small && members == 1, members};
}

void lmg_panels_free(lmg_panels *p)
{
    for (int64_t j = 0; j < p->count && !p->layout.is_square; j++)
        lm_free(p->panel[j]);
    free(p->panel);
    lm_program_free(p->inversion);
    lm_free(p->square);
    lm_free(p->work);
    *p = (lmg_panels){0};
}

/* Makes the panels of p, and moves the old ones into them one at a time. */
static lm_status make_panels(lmg_panels *p, lmg_panels *old)
{
    const lmg_layout layout = p->layout;
    const int64_t count = (p->n - 1) / layout.width + 1;
    if (!(p->panel = lmc_allocate(count, sizeof *p->panel)))
        return LM_ERR_MEMORY;
    p->count = count;
    if (layout.is_square)
        LMC_TRY(lmc_made(p->square = lm_new(layout.type, p->n, p->n)));
    for (int64_t j = 0; j < count; j++) {
        const int64_t start = j * layout.width, rows = p->n - start;
        const int64_t cols = lmc_least(layout.width, rows);
        if (!lmg_owns(p, j))
            continue;
        LMC_TRY(lmc_made(p->panel[j] = layout.is_square
                                           ? lm_block(p->square, start, start, rows, cols)
                                           : lm_new(layout.type, rows, cols)));
        if (j >= old->count)
            continue;
        const lm_mat known = old->panel[j];
        LMC_TRY(lm_assign(lm_block(p->panel[j], 0, 0, lm_rows(known), lm_cols(known)), known));
        if (!layout.is_square)
            lm_free(known);
        old->panel[j] = LM_NONE;
    }
    return LM_OK;
}

lm_status lmg_panels_resize(lmg_panels *p, lmg_layout layout, int64_t n)
{
    if (layout.width != p->layout.width || layout.is_square != p->layout.is_square ||
        layout.type != p->layout.type || layout.members != p->layout.members || n < p->n)
        lmg_panels_free(p);
    if (n == p->n)
        return LM_OK;
    lmg_panels old = *p;
    *p = (lmg_panels){.layout = layout, .n = n};
    const lm_status status = make_panels(p, &old);
    lmg_panels_free(&old);
    if (status)
        lmg_panels_free(p);
    return status;
}

/* A block of one panel, by its place in the whole matrix. */
static lm_mat block_at(const lmg_panels *p, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    const int64_t j = col / p->layout.width, start = j * p->layout.width;
    return lm_block(p->panel[j], row - start, col - start, rows, cols);
}

/* The rows of an n-row matrix that go with the rest of panel j. */
static lm_mat rows_below_panel(const lmg_panels *p, int64_t j, lm_mat B)
{
    return lmg_rows_from(B, j * p->layout.width + lm_cols(p->panel[j]));
}

/* The step-th of the panels first .. last, in sweep j. Sweeps alternate in direction, so that each
 * starts with the panels that are still on the device. */
static int64_t in_sweep(int64_t j, int64_t first, int64_t last, int64_t step)
{
    return j % 2 ? last - step : first + step;
}

/* ---- Factoring ------------------------------------------------------------------------------ */

/* L's columns from `col` to `end`, within one panel, from `row` down. Each block is written once,
 * from the finished columns on its left, so a panel that waits on the host is only ever read. */
static lm_status factor_block(lmg_panels *p, int64_t row, int64_t col, int64_t end, lmg_fill fill,
                              const void *context)
{
    const int64_t rows = p->n - row, cols = end - col,
                  earlier = (col + p->layout.width - 1) / p->layout.width;
    const lm_mat block = block_at(p, row, col, rows, cols), L = block_at(p, col, col, cols, cols);
    LMC_TRY(fill(context, block, row, col));
    for (int64_t step = 0; step < earlier; step++) {
        const int64_t from = in_sweep(earlier, 0, earlier - 1, step) * p->layout.width;
        const int64_t depth = lmc_least(p->layout.width, col - from);
        LMC_TRY(lm_sub_assign(block, lm_matmul(block_at(p, row, from, rows, depth),
                                               lm_transpose(block_at(p, col, from, cols, depth)))));
    }
    if (row == col) {
        p->failed_at = col;
        LMC_TRY(lm_cholesky(L));
    }
    const lm_mat rest = lm_transpose(row == col ? lmg_below(block) : block);
    return lm_assign(rest, lm_solve_lower(L, rest));
}

static lm_status factor_square(lmg_panels *p, lmg_fill fill, const void *context)
{
    for (int64_t j = 0; j < p->count; j++)
        LMC_TRY(fill(context, p->panel[j], j * p->layout.width, j * p->layout.width));
    p->failed_at = 0;
    return lm_cholesky(p->square);
}

lm_status lmg_panels_factor(lmg_panels *p, int64_t first, lmg_fill fill, const void *context)
{
    if (lmg_is_dealt(p))
        return lmg_dealt_factor(p, fill, context);
    if (p->layout.is_square && first == 0)
        return factor_square(p, fill, context);
    for (int64_t j = 0; j < p->count; j++) {
        const int64_t start = j * p->layout.width, end = start + lm_cols(p->panel[j]);
        const int64_t first_new = first > start ? first : start;
        if (start < first)
            LMC_TRY(factor_block(p, first, start, lmc_least(first, end), fill, context));
        if (first_new < end)
            LMC_TRY(factor_block(p, first_new, first_new, end, fill, context));
    }
    return LM_OK;
}

lm_status lmg_panels_diagonal(const lmg_panels *p, lm_mat diagonal)
{
    for (int64_t j = p->count - 1; j >= 0; j--)
        if (lmg_owns(p, j))
            LMC_TRY(
                lmg_store(lmg_rows_of_panel(p, j, diagonal), lm_operand(lm_diagonal(p->panel[j]))));
    return lmg_is_dealt(p) ? lm_cluster_sum(diagonal) : LM_OK;
}

/* ---- Solving -------------------------------------------------------------------------------- */

lm_status lmg_panels_solve_lower(const lmg_panels *p, lm_mat B)
{
    if (lmg_is_dealt(p))
        return lmg_dealt_solve_lower(p, B);
    if (p->layout.is_square)
        return lm_assign(B, lm_solve_lower(p->square, B));
    for (int64_t j = 0; j < p->count; j++) {
        const lm_mat L = p->panel[j], B1 = lmg_rows_of_panel(p, j, B);
        LMC_TRY(lm_assign(B1, lm_solve_lower(lmg_top(L), B1)));
        LMC_TRY(lm_sub_assign(rows_below_panel(p, j, B), lm_matmul(lmg_below(L), B1)));
    }
    return LM_OK;
}

lm_status lmg_panels_solve_upper(const lmg_panels *p, lm_mat B)
{
    if (lmg_is_dealt(p))
        return lmg_dealt_solve_upper(p, B);
    if (p->layout.is_square)
        return lm_assign(B, lm_solve_upper(lm_transpose(p->square), B));
    for (int64_t j = p->count - 1; j >= 0; j--) {
        const lm_mat L = p->panel[j], B1 = lmg_rows_of_panel(p, j, B);
        if (j < p->count - 1)
            LMC_TRY(lm_sub_assign(
                B1, lm_matmul(lm_transpose(lmg_below(L)), rows_below_panel(p, j, B))));
        LMC_TRY(lm_assign(B1, lm_solve_upper(lm_transpose(lmg_top(L)), B1)));
    }
    return LM_OK;
}

/* ---- Inverting ------------------------------------------------------------------------------ */

/* The inverse of [L11 0; L21 L22] is [X11 0; -X22 L21 X11, X22]. Each X11 is a long chain of small
 * steps, so they all come first, where a replay can run them side by side. */
static lm_status invert(const lmg_panels *p)
{
    for (int64_t j = p->count - 1; j >= 0; j--) {
        const lm_mat L11 = lmg_top(p->panel[j]), T = lmc_col_range(p->work, 0, lm_cols(L11));
        LMC_TRY(
            lm_assign(lmg_rows_of_panel(p, j, T), lm_solve_lower(L11, lm_identity(lm_cols(L11)))));
    }
    for (int64_t j = p->count - 1; j >= 0; j--) {
        const lm_mat panel = p->panel[j], T = lmc_col_range(p->work, 0, lm_cols(panel));
        const lm_mat X11 = lmg_rows_of_panel(p, j, T);
        LMC_TRY(lm_assign(rows_below_panel(p, j, T), lm_matmul(lmg_below(panel), X11)));
        LMC_TRY(lm_assign(lmg_top(panel), X11));
        LMC_TRY(lm_assign(lmg_below(panel), 0));
        for (int64_t step = 0; step < p->count - 1 - j; step++) {
            const int64_t k = in_sweep(j, j + 1, p->count - 1, step);
            LMC_TRY(lm_sub_assign(lmg_rows_from(panel, (k - j) * p->layout.width),
                                  lm_matmul(p->panel[k], lmg_rows_of_panel(p, k, T))));
        }
    }
    return LM_OK;
}

lm_status lmg_panels_invert(lmg_panels *p)
{
    if (lmg_is_dealt(p))
        return lmg_dealt_invert(p);
    if (!p->inversion) {
        LMC_TRY(lmg_replace(&p->work, lm_new(p->layout.type, p->n, lm_cols(p->panel[0]))));
        LMC_TRY(lm_record_begin());
        invert(p); /* after an error there is no program */
        if (!(p->inversion = lm_record_end()))
            return lm_last_status();
    }
    return lm_replay(p->inversion);
}

lm_status lmg_panels_apply_transposed(const lmg_panels *p, lm_mat B, lm_mat out)
{
    for (int64_t j = 0; j < p->count; j++)
        if (lmg_owns(p, j))
            LMC_TRY(lm_assign(
                lmg_rows_of_panel(p, j, out),
                lm_matmul(lm_transpose(p->panel[j]), lmg_rows_from(B, j * p->layout.width))));
    return lmg_is_dealt(p) ? lm_cluster_sum(out) : LM_OK;
}

static lm_status gram_panel(const lmg_panels *p, int64_t j, lm_mat out)
{
    for (int64_t step = 0; step < p->count - j; step++) {
        const int64_t k = in_sweep(j, j, p->count - 1, step), row = (k - j) * p->layout.width;
        LMC_TRY(lm_assign(lmc_row_range(out, row, lm_cols(p->panel[k])),
                          lm_matmul(lm_transpose(p->panel[k]), lmg_rows_from(p->panel[j], row))));
    }
    return LM_OK;
}

lm_status lmg_panels_gram(const lmg_panels *p, lmg_take take, const void *context)
{
    if (lmg_is_dealt(p))
        LMC_TRY(lmg_dealt_gram(p));
    for (int64_t j = 0; j < p->count; j++) {
        lm_mat panel = p->panel[j];
        if (!lmg_is_dealt(p)) {
            panel = lm_block(p->work, 0, 0, lm_rows(panel), lm_cols(panel));
            LMC_TRY(gram_panel(p, j, panel));
        }
        if (lmg_owns(p, j))
            LMC_TRY(take(context, panel, j));
    }
    return LM_OK;
}
