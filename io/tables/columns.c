#include "coding.h"

enum { FEW = 20 }; /* different values: more are not the usual classes or categories */

bool lmio_holds_values(const lm_table *table, int64_t column)
{
    int64_t values = 0, words = 0;
    for (int64_t i = 0; i < table->count && 2 * values <= table->count && 2 * words <= table->count;
         i++) {
        lmio_value value;
        if (lmio_value_scan(lmio_cell(table, i, column), &value))
            values++;
        else
            words += !lmc_is_missing(lmio_cell(table, i, column));
    }
    return values > 0 && values >= words;
}

/* The different texts of a column, but for the missing ones. */
typedef struct {
    int64_t count, cells;
    bool all_values, all_whole; /* the second: bare whole numbers */
    double low, high;           /* of those */
} variety;

static lm_status measure_variety(const lm_table *table, int64_t column, variety *v)
{
    json_auto_t *seen = json_object();
    bool ok = seen;
    *v = (variety){.all_values = true, .all_whole = true, .low = INFINITY, .high = -INFINITY};
    for (int64_t i = 0; ok && i < table->count; i++) {
        const char *text = lmio_cell(table, i, column);
        lmio_value value;
        v->cells += !lmc_is_missing(text);
        if (lmc_is_missing(text) || json_object_get(seen, text))
            continue;
        ok = json_object_set_new(seen, text, json_null()) == 0;
        const bool is_value = lmio_value_scan(text, &value);
        const double number = is_value && !*value.unit
                                  ? lmio_numeral_value(value.digits, &value.numeral)
                                  : (double)NAN;
        v->all_values &= is_value;
        v->all_whole &= number == floor(number);
        v->low = fmin(v->low, number);
        v->high = fmax(v->high, number);
    }
    v->count = (int64_t)json_object_size(seen);
    return ok ? LM_OK : LMIO_NO_MEMORY(table->cells->path);
}

/* ---- Columns that tell rows apart ----------------------------------------------------------- */

/* pandas reads its own nameless index back as "Unnamed: 0", and readr that of R as "...1". */
static bool is_nameless(const lm_table *table, int64_t column)
{
    const char *name = lm_table_name(table, column);
    return lm_table_has_header(table) && (!*name || strcmp(name, "...1") == 0 ||
                                          strncmp(name, "Unnamed: ", strlen("Unnamed: ")) == 0);
}

/* Tables that were joined end to end start their count again. */
static bool mostly_steps_by_one(const lm_table *table, int64_t column)
{
    int64_t steps = 0;
    for (int64_t i = 1; i < table->count; i++)
        steps += strtod(lmio_cell(table, i, column), NULL) ==
                 strtod(lmio_cell(table, i - 1, column), NULL) + 1;
    return 4 * steps >= 3 * table->count;
}

/* Rows may have been shuffled, or some left out. But an index with gaps may be one of prices. */
lm_status lmio_counts_rows(const lm_table *table, int64_t column, bool *counts)
{
    const char *name = lm_table_name(table, column);
    const bool nameless = is_nameless(table, column), is_id = strcasecmp(name, "id") == 0;
    variety v;
    *counts = false;
    if (!nameless && !is_id && strcasecmp(name, "index") != 0)
        return LM_OK;
    LMC_TRY(measure_variety(table, column, &v));
    const bool all_differ = v.count == table->count;
    *counts = v.all_whole && v.low >= 0 && v.cells == table->count &&
              (nameless ? all_differ || mostly_steps_by_one(table, column)
                        : all_differ && (is_id || v.high - v.low < (double)v.count + 1));
    return LM_OK;
}

/* A digit comes first, or after a short word such as USD or Jan. */
static bool looks_like_a_quantity(const char *text)
{
    const size_t lead = strcspn(text, "0123456789");
    return text[lead] &&
           (lead == 0 ||
            (lead <= 5 && (!((text[lead - 1] | ' ') >= 'a' && (text[lead - 1] | ' ') <= 'z'))));
}

static bool holds_quantities(const lm_table *table, int64_t column)
{
    int64_t alike = 0, cells = 0;
    for (int64_t i = 0; i < table->count; i++) {
        alike += looks_like_a_quantity(lmio_cell(table, i, column));
        cells += !lmc_is_missing(lmio_cell(table, i, column));
    }
    return 10 * alike >= 9 * cells;
}

/* The first row with a short date, if the column holds nothing else; or -1. */
static int64_t find_short_dates(const lm_table *table, int64_t column)
{
    int64_t first = -1;
    for (int64_t i = 0; i < table->count; i++) {
        const char *text = lmio_cell(table, i, column);
        if (lmc_is_missing(text))
            continue;
        if (!lmio_is_short_date(text))
            return -1;
        first = first < 0 ? i : first;
    }
    return first;
}

lm_status lmio_check_categories(const lm_table *table, int64_t column, int64_t distinct)
{
    const int64_t dated = find_short_dates(table, column);
    if (dated >= 0)
        return LMIO_BAD_CELL(table, dated, column,
                             "'%.30s' is a date with a year of two digits; write dates as "
                             "2024-12-31, ignore the column, or list it in the text columns option",
                             lmio_cell(table, dated, column));
    const bool many = distinct > FEW ? 10 * distinct > table->count || distinct > 5 * FEW
                                     : distinct > FEW / 4 && 2 * distinct > table->count;
    if (!many || !holds_quantities(table, column))
        return LM_OK;
    return LMIO_BAD_CELL(
        table, 0, column,
        "'%.30s' and %" PRId64 " other texts would each be a category; write them as "
        "numbers or as 2024-12-31, ignore the column, or list it in the text columns option",
        lmio_cell(table, 0, column), distinct - 1);
}

/* A category that one row has can tell a model nothing about another. */
static lm_status names_rows(const lm_table *table, int64_t column, bool *names)
{
    const bool is_key =
        is_nameless(table, column) || strcasecmp(lm_table_name(table, column), "id") == 0;
    variety v;
    *names = false;
    if ((!is_key && table->count <= FEW) || lmio_holds_values(table, column))
        return LM_OK;
    LMC_TRY(measure_variety(table, column, &v));
    *names = 10 * v.count > 9 * table->count && (is_key || !holds_quantities(table, column));
    return LM_OK;
}

lm_status lmio_usual_inputs(const lm_table *table, int64_t label, const uint8_t *roles,
                            int64_t *columns, int64_t *count)
{
    int64_t candidates = 0;
    for (int64_t j = 0; j < table->cells->cols; j++)
        if (j != label && !(roles && roles[j] & LMIO_IGNORED))
            columns[candidates++] = j;
    *count = 0;
    for (int64_t k = 0; k < candidates; k++) {
        const int64_t j = columns[k];
        const bool may_go =
            (*count > 0 || k + 1 < candidates) && !(roles && roles[j]); /* one stays */
        bool counts = false, names = false;
        if (may_go)
            LMC_TRY(lmio_counts_rows(table, j, &counts));
        if (may_go && !counts)
            LMC_TRY(names_rows(table, j, &names));
        if (counts || names)
            lm_warn(table->cells->path, "%s only %s the rows, and is left out",
                    lmio_title_of(table, j).text, counts ? "counts" : "names");
        else
            columns[(*count)++] = j;
    }
    return LM_OK;
}

/* ---- Labels --------------------------------------------------------------------------------- */

lm_status lmio_weigh_measurements(const lm_table *table, int64_t column, lmio_measure *measure)
{
    variety v;
    LMC_TRY(measure_variety(table, column, &v));
    const bool repeats = 2 * v.count <= v.cells;
    const bool numbered = v.low >= 0 && v.low <= 1 && v.high - v.low < 1.1 * (double)v.count;
    if (!v.all_values || v.count == 0)
        *measure = LMIO_CLASSES;
    else if (v.all_whole)
        *measure = (v.count <= FEW / 2 || (repeats && (v.count <= FEW || numbered)))
                       ? LMIO_CLASSES
                       : LMIO_MANY_VALUES;
    else if (v.count <= FEW / 2)
        *measure = repeats || v.count <= 3 ? LMIO_FEW_FRACTIONS : LMIO_MANY_VALUES;
    else
        *measure = repeats ? LMIO_MANY_VALUES : LMIO_CONTINUOUS;
    return LM_OK;
}
