/* Finding a coding's columns in a table, and making units of them. */

#include "coding.h"
#include "window.h"

/* ---- Finding the columns -------------------------------------------------------------------- */

static bool goes_by_name(const lm_coding *coding, const lm_table *table)
{
    return coding->has_header && lm_table_has_header(table);
}

/* Input k's column among `cols` that go by place, or -1. For k = -1, the label's. */
static int64_t place_among(const lm_coding *coding, int64_t cols, int64_t k)
{
    const int64_t label = coding->label.column,
                  column = k < 0 ? label : coding->inputs[k].place.column;
    if (cols == coding->columns)
        return column;
    if (cols == coding->columns - 1 && label >= 0 && k >= 0)
        return column - (column > label);
    return cols == coding->count ? k : -1;
}

static bool has_name(const lm_table *table, int64_t column, const char *name)
{
    return column >= 0 && column < lm_table_cols(table) &&
           strcmp(lm_table_name(table, column), name) == 0;
}

static bool is_claimed(const lm_coding *coding, const lm_table *table, int64_t column)
{
    for (int64_t k = 0; k < coding->count; k++)
        if (lmio_table_find(table, coding->inputs[k].place.name) == column)
            return true;
    return lmio_table_find(table, coding->label.name) == column;
}

/* The same in a table. Its place settles a name that is empty or comes twice. */
static int64_t find_column(const lm_coding *coding, const lm_table *table, int64_t k)
{
    const lmio_place at = k < 0 ? coding->label : coding->inputs[k].place;
    const int64_t place = place_among(coding, lm_table_cols(table), k);
    if (!goes_by_name(coding, table) || has_name(table, place, at.name))
        return place;
    if (has_name(table, at.column, at.name))
        return at.column;
    if (!*at.name)
        return place >= 0 && !is_claimed(coding, table, place) ? place : -1;
    const int64_t found = lmio_table_find(table, at.name);
    return found >= 0 ? found : -1;
}

static lm_status refuse_width(const lm_coding *coding, int64_t cols, const char *path)
{
    return LMIO_FAIL(LM_ERR_SHAPE, path,
                     "it has %" PRId64 " columns, but the training table had %" PRId64
                     ", of which %" PRId64 " are inputs",
                     cols, (int64_t)coding->columns, coding->count);
}

lm_status lmio_coding_find(const lm_coding *coding, const lm_table *table, int64_t *columns)
{
    for (int64_t k = 0; k < coding->count; k++) {
        const lmio_place at = coding->inputs[k].place;
        if ((columns[k] = find_column(coding, table, k)) >= 0)
            continue;
        if (!goes_by_name(coding, table))
            return refuse_width(coding, lm_table_cols(table), table->cells->path);
        if (!*at.name)
            return LMIO_FAIL(
                LM_ERR_SHAPE, table->cells->path,
                "column %" PRId64
                " of the training table had no name of its own; put the columns in the same order",
                (int64_t)at.column + 1);
        lmio_table_require(table, at.name);
        return LM_ERR_ARGUMENT;
    }
    return LM_OK;
}

int64_t lm_coding_label_column(const lm_coding *coding, const lm_table *table)
{
    if (!lmio_is_given(coding, __func__) || lmio_table_check(table, __func__) ||
        coding->label.column < 0)
        return -1;
    return find_column(coding, table, -1);
}

lm_status lmio_coding_check_header(const lm_coding *coding, const lm_table *table)
{
    const bool headed = lm_table_has_header(table);
    int64_t known = 0;
    if (coding->has_header == headed)
        return LM_OK;
    for (int64_t k = 0; k < coding->count; k++) {
        const lmio_input *in = &coding->inputs[k];
        const int64_t column = place_among(coding, lm_table_cols(table), k);
        if (column >= 0)
            known += headed ? in->names && lmio_index_find(&in->categories,
                                                           lm_table_name(table, column)) >= 0
                            : strcmp(lmio_cell(table, 0, column), in->place.name) == 0;
    }
    if (headed ? 2 * known < coding->count : known < coding->count)
        return LM_OK;
    return LMIO_BAD(
        table->cells->path,
        "line %" PRIu32
        " could be a header or a sample, and holds the training data's %s; set the header option",
        headed ? table->cells->header.line : table->rows[0].line, headed ? "categories" : "names");
}

/* ---- Units ---------------------------------------------------------------------------------- */

typedef struct {
    const lm_table *table;
    lmio_window out;
    lmio_surprises *surprises;
} encoder;

static void note(lmio_cell_count *cells, int64_t row, int64_t column, lmc_range range)
{
    if (cells->count++ == 0)
        *cells = (lmio_cell_count){1, row, column, range};
}

static lm_status encode_text(const encoder *e, const lmio_input *in, int64_t row, int64_t column)
{
    const char *text = lmio_cell(e->table, row, column);
    int64_t hot = lmio_index_find(&in->categories, text);
    /* A spreadsheet saves true as TRUE. */
    if (hot < 0 && (hot = lmio_index_find(&in->any_case, text)) >= 0)
        note(&e->surprises->recased, row, column, in->range);
    for (int64_t k = 0; k < in->units; k++)
        lmio_window_set(&e->out, in->first + k, row, k == hot);
    if (hot < 0)
        note(*text ? &e->surprises->unseen : &e->surprises->filled, row, column, in->range);
    return in->fill ? LM_OK : lmio_table_word(e->table, row, column, &text);
}

static lm_status encode_value(const encoder *e, const lmio_input *in, int64_t row, int64_t column,
                              lmio_format *format)
{
    double x = json_number_value(in->fill);
    if (in->fill && lmio_lacks(e->table, row, column, false))
        note(&e->surprises->filled, row, column, in->range);
    else if (lmio_table_value(e->table, row, column, format, &x))
        return LM_ERR_FORMAT;
    if (lmio_is_far(x, in->range))
        note(&e->surprises->far, row, column, in->range);
    if (in->thresholds) {
        for (int64_t k = 0; k < in->units; k++)
            lmio_window_set(&e->out, in->first + k, row, x > in->thresholds[k]);
        return LM_OK;
    }
    const double gap = x - in->mean;
    const double z =
        isinf(gap) ? x / in->deviation - in->mean / in->deviation : gap / in->deviation;
    lmio_window_set(&e->out, in->first, row, z);
    if (isfinite(z) && lmc_holds(e->out.type, z))
        return LM_OK;
    return LMIO_FAIL_AT(e->table, row, column, LM_ERR_TYPE,
                        "%g is too far from the training data, or too large for the model's type",
                        x);
}

lm_mat lmio_coding_apply(const lm_coding *coding, const lm_table *table, const lm_table *whole,
                         lm_type type, lmio_surprises *surprises)
{
    const char *path = table->cells->path;
    LMC_AUTO int64_t *columns = lmio_allocate(coding->count, sizeof *columns, path);
    LMC_AUTO lmio_format *formats =
        columns ? lmio_allocate(coding->count, sizeof *formats, path) : NULL;
    if (!formats || lmio_coding_find(coding, table, columns))
        return lm_invalid();
    for (int64_t k = 0; k < coding->count; k++)
        formats[k] = lmio_column_format(whole, columns[k], coding->inputs[k].unit);
    encoder e = {.table = table, .surprises = surprises};
    lm_status status = lmio_window_new(&e.out, type == LM_UNTYPED ? LM_F32 : type, coding->units,
                                       table->count, path);
    for (int64_t i = 0; i < table->count && !status; i++) {
        for (int64_t k = 0; k < coding->count && !status; k++) {
            const lmio_input *in = &coding->inputs[k];
            status = in->names ? encode_text(&e, in, i, columns[k])
                               : encode_value(&e, in, i, columns[k], &formats[k]);
        }
    }
    return lmio_window_finish(&e.out, status);
}

lm_mat lm_coding_apply(const lm_coding *coding, const lm_table *table, lm_type type)
{
    if (!lmio_is_given(coding, __func__) || lmio_table_check(table, __func__) ||
        lmio_check_real_type(type, __func__, "a model's inputs"))
        return lm_invalid();
    return lmio_coding_apply(coding, table, table, type, &(lmio_surprises){0});
}

lm_mat lmio_coding_apply_samples(const lm_coding *coding, lm_mat samples, lm_type type,
                                 const char *path)
{
    lmio_window out; /* each input's place, mean and deviation */
    lm_status status = lmio_window_new(&out, LM_F64, coding->count, 3, path);
    for (int64_t k = 0; k < coding->count && !status; k++) {
        const lmio_input *in = &coding->inputs[k];
        const int64_t place = place_among(coding, lm_rows(samples), k);
        if (in->names || in->thresholds)
            status =
                LMIO_FAIL(LM_ERR_SHAPE, path, "the training data was a table, and this is not one");
        else if (place < 0)
            status = refuse_width(coding, lm_rows(samples), path);
        lmio_window_set(&out, k, 0, (double)place);
        lmio_window_set(&out, k, 1, in->mean);
        lmio_window_set(&out, k, 2, in->deviation);
    }
    LM_AUTO const lm_mat how = lmio_window_finish(&out, status);
    if (status)
        return lm_invalid();
    const lm_expr x = lm_take_rows(samples, lm_col(how, 0));
    return lm_eval(
        lm_cast(lm_div(lm_sub(lm_cast(x, LM_F64), lm_col(how, 1)), lm_col(how, 2)), type));
}
