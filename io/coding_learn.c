/* Learning a coding from a table's rows. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "coding.h"

static const lm_coding_options defaults = {.max_bits = 25, .max_categories = 1000};

void lm_coding_options_init(lm_coding_options *options, size_t size)
{
    lmio_options_init(options, size, &defaults, sizeof defaults);
}

typedef struct {
    const lm_table *table;
    lm_coding_options options;
    double *values; /* room for a column */
    json_t *inputs;
} learner;

/* Takes over `value`. */
static lm_status put(const learner *l, json_t *input, const char *key, json_t *value)
{
    if (json_object_set_new(input, key, value) == 0)
        return LM_OK;
    return LMIO_NO_MEMORY(l->table->cells->path);
}

/* Takes over `value`. The list becomes NULL if memory runs out. */
static void append(json_t **list, json_t *value)
{
    if (json_array_append_new(*list, value) != 0) {
        json_decref(*list);
        *list = NULL;
    }
}

/* ---- Text ----------------------------------------------------------------------------------- */

/* A slip in a column of numbers must be an error, and not turn the numbers into categories. */
static bool holds_text(const learner *l, int64_t column)
{
    for (int64_t k = 0; k < l->options.text_column_count; k++)
        if (l->options.text_columns[k] == column)
            return true;
    int64_t numbers = 0, words = 0;
    for (int64_t i = 0; i < l->table->count && 2 * numbers <= l->table->count; i++) {
        const char *text = lmio_cell(l->table, i, column);
        if (lmio_is_numeral(text) || lmio_has_thousands(text))
            numbers++;
        else
            words += !lmio_is_missing(text);
    }
    return words > numbers || numbers == 0;
}

static int by_bytes(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* NULL if memory ran out. */
static json_t *sorted_keys(json_t *set)
{
    const char **keys = calloc(json_object_size(set), sizeof *keys);
    if (!keys)
        return NULL;
    size_t count = 0;
    for (void *at = json_object_iter(set); at; at = json_object_iter_next(set, at))
        keys[count++] = json_object_iter_key(at);
    qsort(keys, count, sizeof *keys, by_bytes);
    json_t *list = json_array();
    for (size_t k = 0; k < count; k++)
        append(&list, json_string(keys[k]));
    free(keys);
    return list;
}

static lm_status learn_categories(const learner *l, int64_t column, json_t *input)
{
    json_t *seen = json_object();
    lm_status status = LM_OK;
    for (int64_t i = 0; i < l->table->count && !status; i++) {
        const char *text;
        status = lmio_table_word(l->table, i, column, &text);
        if (!status)
            status = put(l, seen, text, json_null());
        if (!status && (int64_t)json_object_size(seen) > l->options.max_categories)
            status = LMIO_FAIL_AT(l->table, i, column, LM_ERR_FORMAT,
                                  "with '%.40s' the column has over %" PRId64
                                  " different texts; leave it out, or make it numbers",
                                  text, l->options.max_categories);
    }
    if (!status)
        status = put(l, input, "categories", sorted_keys(seen));
    json_decref(seen);
    return status;
}

/* ---- Numbers -------------------------------------------------------------------------------- */

static int by_value(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

static int64_t drop_repeats(double *values, int64_t count)
{
    int64_t kept = 1;
    for (int64_t i = 1; i < count; i++)
        if (values[i] != values[kept - 1])
            values[kept++] = values[i];
    return kept;
}

/* They cut the distinct values into runs of about one length, half way between two runs. */
static json_t *thresholds_of(double *values, int64_t count, int64_t max_bits)
{
    count = drop_repeats(values, count); /* which leaves much less of a sparse column to sort */
    qsort(values, (size_t)count, sizeof *values, by_value);
    const int64_t distinct = drop_repeats(values, count);
    const int64_t bits = distinct - 1 < max_bits ? distinct - 1 : max_bits;
    json_t *list = json_array();
    for (int64_t k = 1; k <= bits; k++) {
        const double *above = values + k * distinct / (bits + 1);
        const double middle = above[-1] / 2 + above[0] / 2;
        append(&list, json_real(middle < above[0] ? middle : above[-1]));
    }
    return list;
}

/* Such as "5more", which may be no slip. */
static bool is_word(const char *text)
{
    const char *letter = text;
    while (*letter && !isalpha((unsigned char)*letter))
        letter++;
    return *letter && !lmio_is_numeral(text) && !lmio_is_missing(text);
}

static lm_status learn_numbers(const learner *l, int64_t column, json_t *input)
{
    const int64_t count = l->table->count;
    double *x = l->values;
    bool constant = true;
    for (int64_t i = 0; i < count; i++) {
        const char *text = lmio_cell(l->table, i, column);
        if (is_word(text))
            return LMIO_FAIL_AT(l->table, i, column, LM_ERR_FORMAT,
                                "'%.40s' is not a number; if the column's numbers name categories, "
                                "list it in the text columns option",
                                text);
        const lm_status status = lmio_table_number(l->table, i, column, &x[i]);
        if (status)
            return status;
        constant &= x[i] == x[0];
    }
    if (constant || l->options.numbers == LM_NUMBERS_THERMOMETER)
        return put(l, input, "thresholds", thresholds_of(x, count, l->options.max_bits));

    double mean = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        mean += (x[i] - mean) / (double)(i + 1);
    for (int64_t i = 0; i < count; i++)
        squares += (x[i] - mean) * (x[i] - mean);
    const double deviation = sqrt(squares / (double)count);
    if (!isnormal(deviation))
        return LMIO_FAIL(LM_ERR_TYPE, l->table->cells->path,
                         "column %" PRId64 " is too large or too small to standardise", column + 1);
    const lm_status status = put(l, input, "mean", json_real(mean));
    return status ? status : put(l, input, "deviation", json_real(deviation));
}

/* ---- All the columns ------------------------------------------------------------------------ */

static json_t *place_of(const lm_table *table, int64_t column)
{
    return json_pack("{sIss}", "column", (json_int_t)column, "name",
                     column < 0 ? "" : lm_table_name(table, column));
}

static lm_status learn_column(const learner *l, int64_t column)
{
    json_t *input = place_of(l->table, column);
    if (json_array_append_new(l->inputs, input) != 0)
        return LMIO_NO_MEMORY(l->table->cells->path);
    return (holds_text(l, column) ? learn_categories : learn_numbers)(l, column, input);
}

static lm_status check_columns(const lm_table *table, const int64_t *columns, int64_t count,
                               int64_t label)
{
    if (count < 0 || (count > 0 && !columns))
        return LMIO_FAIL(LM_ERR_ARGUMENT, "coding", "a list of columns does not fit its count");
    for (int64_t k = 0; k < count; k++) {
        const lm_status status = lmio_table_check_column(table, columns[k], "coding");
        if (status)
            return status;
        if (columns[k] == label)
            return LMIO_FAIL(LM_ERR_ARGUMENT, table->cells->path,
                             "column %" PRId64 " cannot be both the label and an input", label + 1);
    }
    return LM_OK;
}

static lm_status check(const lm_table *table, int64_t label, const lm_coding_options *options)
{
    if ((unsigned)options->numbers > LM_NUMBERS_STANDARDIZED || options->max_bits < 1 ||
        options->max_categories < 1)
        return LMIO_FAIL(LM_ERR_ARGUMENT, "coding",
                         "it needs a known coding of numbers, and at least 1 bit and 1 category");
    if (table->count == 0)
        return LMIO_FAIL(LM_ERR_SHAPE, table->cells->path, "there are no rows to learn from");
    lm_status status = label == -1 ? LM_OK : lmio_table_check_column(table, label, "coding");
    if (!status)
        status = check_columns(table, options->columns, options->column_count, label);
    return status ? status
                  : check_columns(table, options->text_columns, options->text_column_count, -1);
}

static lm_status learn_inputs(const learner *l, int64_t label)
{
    const lm_table *table = l->table;
    if (!l->values || !l->inputs)
        return LMIO_NO_MEMORY(table->cells->path);
    lm_status status = LM_OK;
    for (int64_t k = 0; k < l->options.column_count && !status; k++)
        status = learn_column(l, l->options.columns[k]);
    /* pandas and R write the rows' numbers in a first column with no name. */
    const bool numbered = lm_table_has_header(table) && !*lm_table_name(table, 0);
    for (int64_t j = numbered; !l->options.columns && j < lm_table_cols(table) && !status; j++)
        status = j == label ? LM_OK : learn_column(l, j);
    return status;
}

lm_coding *lm_coding_learn(const lm_table *table, int64_t label_column,
                           const lm_coding_options *options)
{
    learner l = {.table = table, .options = defaults};
    if (lmio_table_check(table, __func__) ||
        lmio_options_take(&l.options, sizeof l.options, options, "lm_coding_defaults") ||
        check(table, label_column, &l.options))
        return NULL;
    l.values = calloc((size_t)table->count, sizeof *l.values);
    l.inputs = json_array();
    lm_status status = learn_inputs(&l, label_column);
    lm_coding *coding = NULL;
    if (!status) {
        json_t *saved = json_pack("{sbsIsosO}", "header", lm_table_has_header(table), "columns",
                                  (json_int_t)lm_table_cols(table), "label",
                                  place_of(table, label_column), "inputs", l.inputs);
        coding = lmio_coding_make(saved, &status);
        if (status == LM_ERR_FORMAT)
            lmio_report(status, table->cells->path, "it has no input column that varies");
    }
    json_decref(l.inputs);
    free(l.values);
    return coding;
}
