#include "coding.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "canvas.h"

/* A column of the training table. */
typedef struct {
    json_int_t column;
    const char *name;
} place;

typedef struct {
    place place;
    int64_t units;
    json_t *categories; /* their units, by text; NULL for numbers */
    double *thresholds; /* NULL for text, and for a standardised number */
    double mean, deviation;
} input;

struct lm_coding {
    json_t *saved; /* which holds the names */
    int has_header;
    json_int_t columns;
    place label;
    int64_t count, units;
    input inputs[];
};

void lm_coding_free(lm_coding *coding)
{
    for (int64_t k = 0; coding && k < coding->count; k++) {
        json_decref(coding->inputs[k].categories);
        free(coding->inputs[k].thresholds);
    }
    if (coding)
        json_decref(coding->saved);
    free(coding);
}

int64_t lm_coding_units(const lm_coding *coding)
{
    return lmio_is_given(coding, __func__) ? coding->units : 0;
}

/* ---- From JSON ------------------------------------------------------------------------------ */

static lm_status take_categories(input *in, const json_t *list)
{
    in->units = (int64_t)json_array_size(list);
    in->categories = json_object();
    for (int64_t k = 0; k < in->units; k++) {
        const char *text = json_string_value(json_array_get(list, (size_t)k));
        if (!text)
            return LM_ERR_FORMAT;
        if (json_object_set_new(in->categories, text, json_integer(k)) != 0)
            return LMIO_NO_MEMORY("coding");
    }
    return in->units > 0 ? LM_OK : LM_ERR_FORMAT;
}

static lm_status take_thresholds(input *in, const json_t *list)
{
    in->units = (int64_t)json_array_size(list);
    in->thresholds = calloc((size_t)in->units + 1, sizeof *in->thresholds);
    if (!in->thresholds)
        return LMIO_NO_MEMORY("coding");
    for (size_t k = 0; k < (size_t)in->units; k++) {
        if (!json_is_number(json_array_get(list, k)))
            return LM_ERR_FORMAT;
        in->thresholds[k] = json_number_value(json_array_get(list, k));
    }
    return json_is_array(list) ? LM_OK : LM_ERR_FORMAT;
}

static bool take_place(json_t *saved, place *to, int64_t least, int64_t columns)
{
    return json_unpack(saved, "{sIss}", "column", &to->column, "name", &to->name) == 0 &&
           to->column >= least && to->column < columns;
}

static lm_status take_input(const lm_coding *coding, json_t *saved, input *in)
{
    if (!take_place(saved, &in->place, 0, coding->columns) ||
        in->place.column == coding->label.column)
        return LM_ERR_FORMAT;
    if (json_object_get(saved, "categories"))
        return take_categories(in, json_object_get(saved, "categories"));
    if (json_object_get(saved, "thresholds"))
        return take_thresholds(in, json_object_get(saved, "thresholds"));
    in->units = 1;
    const bool whole =
        !json_unpack(saved, "{sFsF}", "mean", &in->mean, "deviation", &in->deviation);
    return whole && in->deviation > 0 ? LM_OK : LM_ERR_FORMAT;
}

static lm_status take_all(lm_coding *coding, const json_t *inputs)
{
    if (json_unpack(coding->saved, "{sbsI}", "header", &coding->has_header, "columns",
                    &coding->columns) != 0 ||
        coding->columns < 1 ||
        !take_place(json_object_get(coding->saved, "label"), &coding->label, -1, coding->columns))
        return LM_ERR_FORMAT;
    for (int64_t k = 0; k < coding->count; k++) {
        const lm_status status =
            take_input(coding, json_array_get(inputs, (size_t)k), &coding->inputs[k]);
        if (status)
            return status;
        coding->units += coding->inputs[k].units;
    }
    return coding->units > 0 ? LM_OK : LM_ERR_FORMAT;
}

lm_coding *lmio_coding_make(json_t *saved, lm_status *status)
{
    const json_t *inputs = json_object_get(saved, "inputs");
    const size_t count = json_array_size(inputs);
    lm_coding *coding = saved ? calloc(1, sizeof *coding + count * sizeof(input)) : NULL;
    if (!coding) {
        json_decref(saved);
        *status = LMIO_NO_MEMORY("coding");
        return NULL;
    }
    coding->saved = saved;
    coding->count = (int64_t)count;
    errno = 0;
    *status = take_all(coding, inputs);
    if (*status == LM_ERR_FORMAT && errno == ENOMEM) /* in json_unpack */
        *status = LMIO_NO_MEMORY("coding");
    if (!*status)
        return coding;
    lm_coding_free(coding);
    return NULL;
}

lm_status lm_model_file_add_coding(lm_model_file *file, const char *key, const lm_coding *coding)
{
    return lmio_model_file_add_json(file, key, coding ? coding->saved : NULL);
}

lm_coding *lm_model_file_coding(const lm_model_file *file, const char *key)
{
    json_t *saved = lmio_model_file_json(file, key);
    lm_status status = LM_OK;
    lm_coding *coding = saved ? lmio_coding_make(saved, &status) : NULL;
    if (status == LM_ERR_FORMAT)
        lmio_model_file_report_damage(file, key, "a coding of columns");
    return coding;
}

/* ---- Finding the columns in another table --------------------------------------------------- */

static bool goes_by_name(const lm_coding *coding, const lm_table *table)
{
    return coding->has_header && lm_table_has_header(table);
}

/* This also settles names that are empty or come twice. */
static bool is_where_it_was(place at, const lm_table *table)
{
    return at.column < lm_table_cols(table) &&
           strcmp(lm_table_name(table, at.column), at.name) == 0;
}

/* Input k's column among `cols` that go by place, or -1. */
static int64_t place_among(const lm_coding *coding, int64_t cols, int64_t k)
{
    const int64_t column = coding->inputs[k].place.column, label = coding->label.column;
    if (cols == coding->columns)
        return column;
    if (cols == coding->columns - 1 && label >= 0)
        return column - (column > label);
    return cols == coding->count ? k : -1;
}

/* Input k's column, or -1 after an error. */
static int64_t find_input(const lm_coding *coding, const lm_table *table, int64_t k)
{
    const place at = coding->inputs[k].place;
    if (goes_by_name(coding, table))
        return is_where_it_was(at, table) ? at.column : lmio_table_require(table, at.name);
    const int64_t cols = lm_table_cols(table), column = place_among(coding, cols, k);
    if (column >= 0)
        return column;
    lmio_report(LM_ERR_SHAPE, table->cells->path,
                "it has %" PRId64 " columns, but the training table had %" PRId64
                ", of which %" PRId64 " are inputs",
                cols, (int64_t)coding->columns, coding->count);
    return -1;
}

int64_t lm_coding_label_column(const lm_coding *coding, const lm_table *table)
{
    if (!lmio_is_given(coding, __func__) || lmio_table_check(table, __func__) ||
        coding->label.column < 0)
        return -1;
    if (!goes_by_name(coding, table))
        return lm_table_cols(table) == coding->columns ? coding->label.column : -1;
    if (is_where_it_was(coding->label, table))
        return coding->label.column;
    const int64_t found = lmio_table_find(table, coding->label.name);
    return found >= 0 ? found : -1;
}

lm_status lmio_coding_check_header(const lm_coding *coding, const lm_table *table)
{
    if (coding->has_header || !lm_table_has_header(table))
        return LM_OK;
    int64_t known = 0;
    for (int64_t k = 0; k < coding->count; k++) {
        const int64_t column = place_among(coding, lm_table_cols(table), k);
        known += column >= 0 &&
                 json_object_get(coding->inputs[k].categories, lm_table_name(table, column));
    }
    if (2 * known < coding->count)
        return LM_OK;
    return LMIO_FAIL(LM_ERR_FORMAT, table->cells->path,
                     "line %" PRIu32 " could be a header, but holds the training data's "
                     "categories; set the header option",
                     table->cells->header.line);
}

/* ---- Applying ------------------------------------------------------------------------------- */

/* Sets the input's units, from `first`, for one row. */
static lm_status encode(const input *in, const lm_table *table, int64_t row, int64_t column,
                        const lmio_canvas *to, int64_t first)
{
    if (in->categories) {
        const char *text;
        const lm_status status = lmio_table_word(table, row, column, &text);
        const json_t *found = json_object_get(in->categories, text);
        const int64_t hot = found ? json_integer_value(found) : -1;
        for (int64_t k = 0; k < in->units; k++)
            lmio_canvas_set(to, first + k, row, k == hot);
        return status;
    }
    double x;
    const lm_status status = lmio_table_number(table, row, column, &x);
    if (status || in->thresholds) {
        for (int64_t k = 0; k < in->units && !status; k++)
            lmio_canvas_set(to, first + k, row, x > in->thresholds[k]);
        return status;
    }
    const double z = (x - in->mean) / in->deviation;
    lmio_canvas_set(to, first, row, z);
    if (isfinite(to->type == LM_F32 ? (double)(float)z : z))
        return LM_OK;
    return LMIO_FAIL_AT(table, row, column, LM_ERR_TYPE, "%g is too far from the training data", x);
}

lm_mat lm_coding_apply(const lm_coding *coding, const lm_table *table, lm_type type)
{
    if (!lmio_is_given(coding, __func__) || lmio_table_check(table, __func__))
        return lm_invalid();
    int64_t *columns = calloc((size_t)coding->count, sizeof *columns);
    bool found = columns;
    if (!columns)
        (void)LMIO_NO_MEMORY(table->cells->path);
    for (int64_t k = 0; k < coding->count && found; k++) {
        columns[k] = find_input(coding, table, k);
        found = columns[k] >= 0;
    }
    if (!found) {
        free(columns);
        return lm_invalid();
    }
    lmio_canvas canvas;
    lm_status status = lmio_canvas_begin(&canvas, type == LM_UNTYPED ? LM_F32 : type, coding->units,
                                         table->count, table->cells->path);
    for (int64_t i = 0; i < table->count && !status; i++)
        for (int64_t k = 0, unit = 0; k < coding->count && !status;
             unit += coding->inputs[k++].units)
            status = encode(&coding->inputs[k], table, i, columns[k], &canvas, unit);
    free(columns);
    return lmio_canvas_finish(&canvas, status);
}

lm_status lmio_coding_unseen(const lm_coding *coding, const lm_table *table, int64_t *count,
                             int64_t *row, int64_t *column)
{
    for (int64_t k = 0; k < coding->count; k++) {
        const json_t *categories = coding->inputs[k].categories;
        const int64_t j = find_input(coding, table, k);
        if (j < 0)
            return lm_last_status();
        for (int64_t i = 0; categories && i < table->count; i++) {
            if (!json_object_get(categories, lmio_cell(table, i, j)) &&
                (++*count == 1 || i < *row)) {
                *row = i;
                *column = j;
            }
        }
    }
    return LM_OK;
}
