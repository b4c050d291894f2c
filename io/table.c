/* Reading a table, and finding its columns and cells. */
#include "table.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "formats.h"

static const lm_table_options defaults = {.header = LM_HEADER_AUTO};

void lm_table_options_init(lm_table_options *options, size_t size)
{
    lmio_options_init(options, size, &defaults, sizeof defaults);
}

static lm_status take_options(lm_table_options *options, const lm_table_options *given)
{
    *options = defaults;
    const lm_status status =
        lmio_options_take(options, sizeof *options, given, "lm_table_defaults");
    if (status)
        return status;
    if ((unsigned)options->header > LM_HEADER_NO || !strchr(",;\t| ", options->separator) ||
        !strchr(".,", options->decimal_mark))
        return LMIO_FAIL(LM_ERR_ARGUMENT, "table options",
                         "the header, the separator or the decimal mark is not one of its choices");
    return LM_OK;
}

static lm_status sort_names(lm_table *table);

lm_table *lmio_table_read(lmio_source *source, const lm_table_options *given)
{
    lm_table_options options;
    if (take_options(&options, given))
        return NULL;
    lm_table *table = calloc(1, sizeof *table);
    lmio_cells *cells = table ? table->cells = calloc(1, sizeof *cells) : NULL;
    if (cells) {
        cells->users = 1;
        cells->path = strdup(source->path);
        cells->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    }
    if (!cells || !cells->path || !cells->c_locale)
        (void)LMIO_NO_MEMORY(source->path);
    else if (!lmio_text_read(source, &cells->text) && !lmio_table_split(table, options.separator) &&
             !lmio_table_find_layout(table, &options) && !sort_names(table))
        return table;
    lm_table_free(table);
    return NULL;
}

lm_table *lm_table_read(const char *path, const lm_table_options *options)
{
    lmio_source source;
    lm_table *table = NULL;
    if (lmio_source_open(&source, path) == LM_OK) {
        if (lmio_is_text(&source))
            table = lmio_table_read(&source, options);
        else
            lmio_report_other_format(&source, "a table");
    }
    lmio_source_close(&source);
    return table;
}

void lm_table_free(lm_table *table)
{
    if (!table)
        return;
    lmio_cells *cells = table->cells;
    if (cells && --cells->users == 0) {
        if (cells->c_locale)
            freelocale(cells->c_locale);
        free(cells->by_name);
        free(cells->marks);
        free(cells->starts);
        free(cells->text);
        free(cells->path);
        free(cells);
    }
    free(table->rows);
    free(table);
}

/* ---- Errors --------------------------------------------------------------------------------- */

lm_status lmio_table_check(const lm_table *table, const char *function)
{
    if (table)
        return LM_OK;
    lmio_report(LM_ERR_ARGUMENT, function, "the table is NULL");
    return LM_ERR_ARGUMENT;
}

lm_status lmio_table_check_column(const lm_table *table, int64_t column, const char *function)
{
    const lm_status status = lmio_table_check(table, function);
    return status ? status : lmio_check_index(column, table->cells->cols, "column", function);
}

static lm_status check_row(const lm_table *table, int64_t row, const char *function)
{
    const lm_status status = lmio_table_check(table, function);
    return status ? status : lmio_check_index(row, table->count, "row", function);
}

void lmio_table_report(const lm_table *table, int64_t row, int64_t column, lm_status status,
                       const char *format, ...)
{
    char cause[200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    const char *name = lm_table_name(table, column);
    lmio_report(status, table->cells->path, "line %" PRIu32 ", column %" PRId64 "%s%.40s%s: %s",
                table->rows[row].line, column + 1, *name ? " (" : "", name, *name ? ")" : "",
                cause);
}

/* ---- Cells ---------------------------------------------------------------------------------- */

int64_t lm_table_rows(const lm_table *table)
{
    return lmio_table_check(table, __func__) ? 0 : table->count;
}

int64_t lm_table_cols(const lm_table *table)
{
    return lmio_table_check(table, __func__) ? 0 : table->cells->cols;
}

bool lm_table_has_header(const lm_table *table)
{
    return !lmio_table_check(table, __func__) && table->cells->header.filled > 0;
}

const char *lm_table_name(const lm_table *table, int64_t column)
{
    if (lmio_table_check_column(table, column, __func__))
        return NULL;
    return lmio_field(table->cells, table->cells->header, table->cells->first_col + column);
}

const char *lm_table_text(const lm_table *table, int64_t row, int64_t column)
{
    if (check_row(table, row, __func__) || lmio_table_check_column(table, column, __func__))
        return NULL;
    return lmio_cell(table, row, column);
}

int64_t lm_table_line(const lm_table *table, int64_t row)
{
    return check_row(table, row, __func__) ? 0 : table->rows[row].line;
}

lm_status lmio_table_word(const lm_table *table, int64_t row, int64_t column, const char **word)
{
    *word = lmio_cell(table, row, column);
    return **word ? LM_OK : LMIO_FAIL_AT(table, row, column, LM_ERR_FORMAT, "the value is missing");
}

/* ---- Columns by name ------------------------------------------------------------------------ */

/* A byte of UTF-8 in lower case, for the letters of ASCII and Latin-1, whatever the locale. */
static int lower(const char *text, size_t k)
{
    const unsigned char byte = (unsigned char)text[k];
    const bool accented = k > 0 && text[k - 1] == '\xc3' && byte <= 0x9e && byte != 0x97;
    return accented || (byte >= 'A' && byte <= 'Z') ? byte + ('a' - 'A') : byte;
}

/* Like strcmp, in lower case, with the first `size` bytes of `wanted`. */
static int compare(const char *name, const char *wanted, size_t size)
{
    for (size_t k = 0; k < size; k++) {
        const int difference = name[k] ? lower(name, k) - lower(wanted, k) : -1;
        if (difference)
            return difference;
    }
    return name[size] != '\0';
}

static int by_name(const void *a, const void *b, void *table)
{
    const char *second = lm_table_name(table, *(const uint32_t *)b);
    return compare(lm_table_name(table, *(const uint32_t *)a), second, strlen(second));
}

static lm_status sort_names(lm_table *table)
{
    lmio_cells *cells = table->cells;
    cells->by_name = calloc((size_t)cells->cols, sizeof *cells->by_name);
    if (!cells->by_name)
        return LMIO_NO_MEMORY(cells->path);
    for (uint32_t j = 0; j < cells->cols; j++)
        cells->by_name[j] = j;
    qsort_r(cells->by_name, (size_t)cells->cols, sizeof *cells->by_name, by_name, table);
    return LM_OK;
}

int64_t lmio_table_find(const lm_table *table, const char *name)
{
    name += strspn(name, " \t");
    size_t size = strlen(name);
    while (size > 0 && strchr(" \t", name[size - 1]))
        size--;
    const uint32_t *columns = table->cells->by_name;
    int64_t first = 0;
    for (int64_t end = table->cells->cols; first < end;) {
        const int64_t middle = (first + end) / 2;
        if (compare(lm_table_name(table, columns[middle]), name, size) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    int64_t exact = LMIO_NO_COLUMN, any_case = LMIO_NO_COLUMN;
    for (int64_t k = first; k < table->cells->cols && size > 0; k++) {
        const int64_t j = columns[k];
        if (compare(lm_table_name(table, j), name, size) != 0)
            break;
        any_case = any_case == LMIO_NO_COLUMN ? j : LMIO_MANY_COLUMNS;
        if (strncmp(lm_table_name(table, j), name, size) == 0)
            exact = exact == LMIO_NO_COLUMN ? j : LMIO_MANY_COLUMNS;
    }
    return exact == LMIO_NO_COLUMN ? any_case : exact;
}

/* These bytes begin U+0300 to U+037F, the accents that combine with the letter before them. */
static bool has_loose_accent(const char *text) { return strpbrk(text, "\xcc\xcd"); }

/* Whether `whole` is `loose`, but with one character for each letter and its accents. */
static bool is_composed_of(const char *whole, const char *loose)
{
    while (*whole && *loose) {
        const char *accents = loose + 1;
        while ((*accents & 0xc0) == 0x80)
            accents++;
        const bool accented = *accents == '\xcc' || *accents == '\xcd';
        if (accented ? !(*whole & 0x80) : lower(whole, 0) != lower(loose, 0))
            return false;
        for (loose = accents; *loose == '\xcc' || *loose == '\xcd' || (*loose & 0xc0) == 0x80;)
            loose++;
        for (whole++; (*whole & 0xc0) == 0x80;)
            whole++;
    }
    return !*whole && !*loose;
}

/* The two would look the same in a list of the names. */
static bool report_other_accents(const lm_table *table, const char *name)
{
    const bool loose = has_loose_accent(name);
    for (int64_t j = 0; j < table->cells->cols; j++) {
        const char *other = lm_table_name(table, j);
        if (has_loose_accent(other) == loose ||
            !is_composed_of(loose ? other : name, loose ? name : other))
            continue;
        lmio_report(LM_ERR_ARGUMENT, table->cells->path,
                    "no column is '%.60s': column %" PRId64 " is '%.60s', but its accents are %s; "
                    "write both names in one form",
                    name, j + 1, other,
                    loose ? "part of their letters (Unicode NFC), not separate characters"
                          : "separate characters (Unicode NFD), not part of their letters");
        return true;
    }
    return false;
}

int64_t lmio_table_require(const lm_table *table, const char *name)
{
    const int64_t found = lmio_table_find(table, name), cols = table->cells->cols;
    if (found >= 0)
        return found;
    if (found == LMIO_NO_COLUMN && report_other_accents(table, name))
        return -1;
    char names[160] = "";
    size_t used = 0;
    for (int64_t j = 0; j < cols && used < sizeof names; j++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s%s", j ? ", " : "",
                                 lm_table_name(table, j));
    if (lm_table_has_header(table))
        lmio_report(LM_ERR_ARGUMENT, table->cells->path,
                    "%s column is '%.60s'; the %" PRId64 " columns are %s%s",
                    found == LMIO_NO_COLUMN ? "no" : "more than one", name, cols, names,
                    used < sizeof names ? "" : "...");
    else
        lmio_report(LM_ERR_ARGUMENT, table->cells->path,
                    "no column is '%.60s'; there is no header, so use a number from 1 to %" PRId64,
                    name, cols);
    return -1;
}

int64_t lm_table_column(const lm_table *table, const char *name_or_number)
{
    if (lmio_table_check(table, __func__) || !lmio_is_given(name_or_number, __func__))
        return -1;
    char *end;
    const int64_t number = strtoll(name_or_number, &end, 10);
    if (!end[strspn(end, " \t")] && number >= 1 && number <= table->cells->cols &&
        lmio_table_find(table, name_or_number) == LMIO_NO_COLUMN)
        return number - 1;
    return lmio_table_require(table, name_or_number);
}

bool lm_table_has_column(const lm_table *table, const char *name)
{
    return !lmio_table_check(table, __func__) && lmio_is_given(name, __func__) &&
           lmio_table_find(table, name) != LMIO_NO_COLUMN;
}
