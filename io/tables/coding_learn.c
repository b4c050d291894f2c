/* Learning a coding from a table's rows. */
#include <float.h>

#include "coding.h"

LMC_DEFINE_DEFAULTS(lm_coding_options_init, lm_coding_options, defaults, .max_bits = 25,
                    .max_categories = 1000);

typedef struct {
    const lm_table *table;
    lm_coding_options options;
    const uint8_t *roles;
    bool pixels;
    double *values; /* room for a column */
    lmc_range range;
    json_t *inputs;
} learner;

/* Takes over `value`. */
static lm_status put(const learner *l, json_t *input, const char *key, json_t *value)
{
    if (json_object_set_new(input, key, value) == 0)
        return LM_OK;
    return LMIO_NO_MEMORY(l->table->cells->path);
}

static lm_status refuse_empty(const lm_table *table, int64_t column)
{
    return LMIO_BAD_CELL(table, 0, column, "the column has no value at all; ignore it");
}

/* ---- Text ----------------------------------------------------------------------------------- */

static bool is_listed_as_text(const learner *l, int64_t column)
{
    for (int64_t k = 0; k < l->options.text_column_count; k++)
        if (l->options.text_columns[k] == column)
            return true;
    return l->roles && l->roles[column] & LMIO_TEXT;
}

static lm_status learn_categories(const learner *l, int64_t column, json_t *input)
{
    const lm_table *table = l->table;
    json_auto_t *seen = json_object();
    int64_t row = 0;
    for (; row < table->count && (int64_t)json_object_size(seen) <= l->options.max_categories;
         row++) {
        const char *text = lmio_cell(table, row, column);
        if (*text)
            LMC_TRY(put(l, seen, text, json_null()));
        else if (!l->options.fill_missing)
            return lmio_table_word(table, row, column, &text);
    }
    const int64_t distinct = (int64_t)json_object_size(seen);
    if (distinct == 0)
        return refuse_empty(table, column);
    if (!is_listed_as_text(l, column))
        LMC_TRY(lmio_check_categories(table, column, distinct));
    if (distinct > l->options.max_categories)
        return LMIO_BAD_CELL(table, row - 1, column,
                             "with '%.40s' the column has over %" PRId64
                             " different texts; ignore it, or make it numbers",
                             lmio_cell(table, row - 1, column), l->options.max_categories);
    LMC_TRY(put(l, input, "categories", lmio_distinct_words(seen, false)));
    return l->options.fill_missing ? put(l, input, "fill", json_true()) : LM_OK;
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
        lmio_json_append(&list, json_real(middle < above[0] ? middle : above[-1]));
    }
    return list;
}

/* Whether `narrow` is what `wide` becomes in f32: exactly, or printed with up to 9 digits. */
static bool is_f32_spelling(double narrow, double wide)
{
    const float rounded = (float)wide;
    bool found = (double)rounded == narrow;
    for (int digits = 7; digits <= 9 && !found && (float)narrow == rounded; digits++) {
        char text[32];
        snprintf(text, sizeof text, "%.*g", digits, (double)rounded);
        found = strtod(text, NULL) == narrow;
    }
    return found;
}

/* As in lm_feature_statistics. Whole numbers that the type holds exactly were not rounded. */
static bool differ_by_rounding(const double *x, int64_t count, lmc_range r, const char *unit)
{
    const double size = fmax(-r.low, r.high), width = r.high - r.low,
                 noise = 16 * DBL_EPSILON * size;
    if (width <= noise && (width < 1 || size > 2 / DBL_EPSILON))
        return true;
    if (lmio_is_moment(unit) || size >= 2 / (double)FLT_EPSILON || width > FLT_EPSILON * size)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (fmin(x[i] - r.low, r.high - x[i]) > noise && !is_f32_spelling(x[i], r.low))
            return false;
    return is_f32_spelling(r.low, r.high) || is_f32_spelling(r.high, r.low);
}

/* In units of half the range, so that nothing overflows or vanishes. */
static void measure(const double *x, int64_t count, lmc_range r, double *mean, double *deviation)
{
    const double unit = r.high / 2 - r.low / 2, centre = r.low + unit;
    double shift = 0, squares = 0;
    for (int64_t i = 0; unit > 0 && i < count; i++)
        shift += (x[i] - centre) / unit / (double)count;
    for (int64_t i = 0; unit > 0 && i < count; i++)
        squares += pow((x[i] - centre) / unit - shift, 2);
    *mean = centre + unit * shift;
    *deviation = unit * sqrt(squares / (double)count);
}

/* Such as "5more" or "1-5", which may be no slip. */
static bool is_word(const char *text)
{
    lmio_value value;
    return !lmio_value_scan(text, &value) && !lmc_is_missing(text);
}

/* Fills l->values with those that are not missing. */
static lm_status read_values(const learner *l, int64_t column, lmio_format *format, int64_t *count,
                             lmc_range *range)
{
    const lm_table *table = l->table;
    *range = (lmc_range){INFINITY, -INFINITY};
    *count = 0;
    for (int64_t i = 0; i < table->count; i++) {
        const char *text = lmio_cell(table, i, column);
        if (l->options.fill_missing && lmc_is_missing(text))
            continue;
        if (!l->pixels && is_word(text))
            return LMIO_BAD_CELL(table, i, column,
                                 "'%.40s' is not a %s; if the column holds categories, list it in "
                                 "the text columns option",
                                 text, lmio_is_moment(format->unit) ? format->unit : "number");
        double *x = &l->values[(*count)++];
        LMC_TRY(lmio_table_value(table, i, column, format, x));
        *range = (lmc_range){fmin(range->low, *x), fmax(range->high, *x)};
    }
    return *count > 0 ? LM_OK : refuse_empty(table, column);
}

static lm_status put_scaling(const learner *l, json_t *input, double mean, double deviation)
{
    LMC_TRY(put(l, input, "mean", json_real(mean)));
    return put(l, input, "deviation", json_real(deviation));
}

static lm_status learn_numbers(learner *l, int64_t column, json_t *input)
{
    const lm_number_coding how = l->options.numbers;
    lmio_format format = lmio_column_format(l->table, column, NULL);
    int64_t count;
    lmc_range r;
    LMC_TRY(read_values(l, column, &format, &count, &r));
    l->range = (lmc_range){fmin(l->range.low, r.low), fmax(l->range.high, r.high)};
    const bool constant = differ_by_rounding(l->values, count, r, format.unit);
    r.high = constant ? r.low : r.high;
    double mean, deviation;
    measure(l->values, count, r, &mean, &deviation);

    if (how == LM_NUMBERS_THERMOMETER || (how == LM_NUMBERS_STANDARDIZED && !(deviation > 0)))
        LMC_TRY(
            put(l, input, "thresholds",
                constant ? json_array() : thresholds_of(l->values, count, l->options.max_bits)));
    else if (how == LM_NUMBERS_STANDARDIZED)
        LMC_TRY(put_scaling(l, input, mean, deviation));
    else if (how == LM_NUMBERS_CENTERED && !constant && r.high - r.low < fabs(mean) / 256)
        LMC_TRY(put_scaling(l, input, mean, 1));
    if (*format.unit)
        LMC_TRY(put(l, input, "unit", json_string(format.unit)));
    if (l->options.fill_missing)
        LMC_TRY(put(l, input, "fill", json_real(mean)));
    return l->pixels ? LM_OK : put(l, input, "range", json_pack("[ff]", r.low, r.high));
}

/* ---- All the columns ------------------------------------------------------------------------ */

static json_t *place_of(const lm_table *table, int64_t column)
{
    return json_pack("{sIss}", "column", (json_int_t)column, "name",
                     column < 0 ? "" : lm_table_name(table, column));
}

static lm_status learn_column(learner *l, int64_t column)
{
    json_t *input = place_of(l->table, column);
    if (json_array_append_new(l->inputs, input) != 0)
        return LMIO_NO_MEMORY(l->table->cells->path);
    const bool is_text =
        !l->pixels && (is_listed_as_text(l, column) || !lmio_holds_values(l->table, column));
    return is_text ? learn_categories(l, column, input) : learn_numbers(l, column, input);
}

static lm_status check_columns(const lm_table *table, const int64_t *columns, int64_t count,
                               int64_t label)
{
    if (count < 0 || (count > 0 && !columns))
        return LMIO_FAIL(LM_ERR_ARGUMENT, "coding", "a list of columns does not fit its count");
    for (int64_t k = 0; k < count; k++) {
        LMC_TRY(lmio_table_check_column(table, columns[k], "coding"));
        if (columns[k] == label)
            return LMIO_FAIL(LM_ERR_ARGUMENT, table->cells->path,
                             "column %" PRId64 " cannot be both the label and an input", label + 1);
    }
    return LM_OK;
}

static lm_status check(const lm_table *table, int64_t label, const lm_coding_options *options)
{
    if ((unsigned)options->numbers > LM_NUMBERS_CENTERED || options->max_bits < 1 ||
        options->max_categories < 1)
        return LMIO_FAIL(LM_ERR_ARGUMENT, "coding",
                         "it needs a known coding of numbers, and at least 1 bit and 1 category");
    if (table->count == 0)
        return LMIO_FAIL(LM_ERR_SHAPE, table->cells->path, "there are no rows to learn from");
    if (label != -1)
        LMC_TRY(lmio_table_check_column(table, label, "coding"));
    LMC_TRY(check_columns(table, options->columns, options->column_count, label));
    return check_columns(table, options->text_columns, options->text_column_count, -1);
}

static lm_status learn_inputs(learner *l, int64_t label)
{
    const lm_table *table = l->table;
    const char *path = table->cells->path;
    LMC_AUTO int64_t *usual = lmio_allocate(lm_table_cols(table), sizeof *usual, path);
    LMC_AUTO double *values = usual ? lmio_allocate(table->count, sizeof *values, path) : NULL;
    LMC_NEED(l->values = values);
    int64_t count = l->options.column_count;
    if (!l->options.columns)
        LMC_TRY(lmio_usual_inputs(table, label, NULL, usual, &count));
    for (int64_t k = 0; k < count; k++)
        LMC_TRY(learn_column(l, l->options.columns ? l->options.columns[k] : usual[k]));
    return count > 0 ? LM_OK : LMIO_FAIL(LM_ERR_SHAPE, path, "no column is left to be an input");
}

/* They may be a slip in typing, or mW and MW. */
static void point_out_letter_case(const lm_table *table, const lmio_input *in)
{
    for (size_t k = 0; k < json_array_size(in->names); k++) {
        const char *name = json_string_value(json_array_get(in->names, k));
        if (lmio_index_find(&in->any_case, name) >= 0)
            continue;
        lm_warn(table->cells->path,
                "column %" PRId64 " also has '%.40s' in another letter case, as another category",
                (int64_t)in->place.column + 1, name);
        return;
    }
}

lm_coding *lmio_coding_learn(const lm_table *table, int64_t label, const lm_coding_options *options,
                             const uint8_t *roles, bool pixels)
{
    json_auto_t *inputs = json_array();
    learner l = {table, *options, roles, pixels, .inputs = inputs};
    if (check(table, label, options) || learn_inputs(&l, label))
        return NULL;
    json_t *saved = json_pack("{sbsIsosOs[ff]}", "header", lm_table_has_header(table), "columns",
                              (json_int_t)lm_table_cols(table), "label", place_of(table, label),
                              "inputs", inputs, "range", l.range.low, l.range.high);
    lm_status status;
    lm_coding *coding = lmio_coding_make(saved, &status);
    if (status == LM_ERR_FORMAT)
        lmio_report(status, table->cells->path, "it has no input column that varies");
    for (int64_t k = 0; coding && k < coding->count; k++)
        point_out_letter_case(table, &coding->inputs[k]);
    return coding;
}

lm_coding *lm_coding_learn(const lm_table *table, int64_t label_column,
                           const lm_coding_options *given)
{
    lm_coding_options options = defaults;
    if (lmio_table_check(table, __func__) ||
        lmc_take_options(&options, given, "lm_coding_defaults"))
        return NULL;
    return lmio_coding_learn(table, label_column, &options, NULL, false);
}
