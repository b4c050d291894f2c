/* Reading a table, and finding its columns and cells. */
#include "table.h"

#include "arrays/array.h"
#include "window.h"

LMC_DEFINE_DEFAULTS(lm_table_options_init, lm_table_options, defaults, .header = LM_HEADER_AUTO);

static const unsigned name_flags[] = {0, LMIO_ANY_CASE | LMIO_UNMARKED};

static lm_status index_names(lm_table *table)
{
    lmio_cells *cells = table->cells;
    for (int k = 0; k < 2 && lm_table_has_header(table); k++) {
        json_t *index = cells->by_name[k] = json_object();
        for (int64_t j = 0; j < cells->cols; j++) {
            lmio_key_room room;
            if (!lmio_note_place(index, lmio_key(lm_table_name(table, j), name_flags[k], &room), j))
                return LMIO_NO_MEMORY(cells->path);
        }
    }
    return LM_OK;
}

/* In a table of several columns, a blank line has no cells, and so is no row. */
static lm_status insert_gaps(lm_table *table, const lm_table *gaps)
{
    lmio_row *rows = calloc((size_t)(table->count + gaps->count), sizeof *rows);
    if (!rows)
        return LMIO_NO_MEMORY(table->cells->path);
    int64_t count = 0;
    for (int64_t i = 0, g = 0; i < table->count; i++) {
        for (; g < gaps->count && gaps->rows[g].line < table->rows[i].line; g++)
            if (i > 0 && (gaps->rows[g].fields > 1 || table->cells->cols == 1))
                rows[count++] = gaps->rows[g];
        rows[count++] = table->rows[i];
    }
    free(table->rows);
    *table = (lm_table){table->cells, rows, count};
    return LM_OK;
}

static lm_status parse(lm_table *table, const lm_table_options *options, lm_table *gaps)
{
    LMC_TRY(lmio_table_split(table, options->separator, options->keep_empty_rows ? gaps : NULL));
    LMC_TRY(lmio_table_find_layout(table, options));
    LMC_TRY(lmio_table_find_marks(table, options->decimal_mark));
    LMC_TRY(index_names(table));
    return gaps->count > 0 ? insert_gaps(table, gaps) : LM_OK;
}

/* Takes over the text. */
static lm_table *table_of(char *text, const char *path, const lm_table_options *options)
{
    lm_table *table = calloc(1, sizeof *table), gaps = {0};
    lmio_cells *cells = table ? table->cells = malloc(sizeof *cells + strlen(path) + 1) : NULL;
    if (cells)
        *cells = (lmio_cells){1, memcpy(cells + 1, path, strlen(path) + 1), .text = text};
    else
        free(text);
    const lm_status status = cells ? parse(table, options, &gaps) : LMIO_NO_MEMORY(path);
    free(gaps.rows);
    return status ? lm_table_free(table), NULL : table;
}

lm_table *lmio_table_read(lmio_source *source, const lm_table_options *given)
{
    lm_table_options options = defaults;
    if (lmc_take_options(&options, given, "lm_table_defaults"))
        return NULL;
    if ((unsigned)options.header > LM_HEADER_NO || !strchr(",;\t| ", options.separator) ||
        !strchr(".,", options.decimal_mark))
        return LMIO_FAIL_NULL(
            LM_ERR_ARGUMENT, "table options",
            "the header, the separator or the decimal mark is not one of its choices");
    char *text;
    if (lmio_text_read(source, &text) == LM_OK)
        return table_of(text, source->path, &options);
    free(text);
    return NULL;
}

lm_table *lmio_table_of_matrix(lm_mat m, const char *path)
{
    enum { LONGEST = 25 };
    const int64_t cols = lm_cols(m), count = lm_rows(m) * cols;
    if (count > LMIO_MAX_TEXT / LONGEST)
        return LMIO_FAIL_NULL(LM_ERR_FORMAT, path, "too large to be taken as a table");
    LMIO_MAPPED lmio_window numbers;
    char *text = lmio_window_map(&numbers, m, path) ? NULL : lmio_allocate(count, LONGEST, path),
         *at = text;
    if (!text)
        return NULL;
    for (int64_t k = 0; k < count; k++)
        at += sprintf(at, "%s%c",
                      lmio_spell(lmio_window_at(&numbers, k / cols, k % cols), false).text,
                      (k + 1) % cols ? '\t' : '\n');
    static const lm_table_options form = {0, LM_HEADER_NO, '\t', .decimal_mark = '.'};
    return table_of(text, path, &form);
}

lm_table *lm_table_read(const char *path, const lm_table_options *options)
{
    LMIO_OPENED lmio_source source;
    if (lmio_source_open(&source, path) ||
        (!lmio_is_text(&source) && lmio_fail_other_format(&source, "a table")))
        return NULL;
    return lmio_table_read(&source, options);
}

void lm_table_free(lm_table *table)
{
    if (!table)
        return;
    lmio_cells *cells = table->cells;
    if (cells && --cells->users == 0) {
        json_decref(cells->by_name[0]);
        json_decref(cells->by_name[1]);
        free(cells->marks);
        free(cells->starts);
        free(cells->text);
        free(cells);
    }
    free(table->rows);
    free(table);
}

/* ---- Errors --------------------------------------------------------------------------------- */

lm_status lmio_table_check(const lm_table *table, const char *function)
{
    return table ? LM_OK : LMIO_FAIL(LM_ERR_ARGUMENT, function, "the table is NULL");
}

lm_status lmio_table_check_column(const lm_table *table, int64_t column, const char *function)
{
    LMC_TRY(lmio_table_check(table, function));
    return lmio_check_index(column, table->cells->cols, "column", function);
}

static lm_status check_row(const lm_table *table, int64_t row, const char *function)
{
    LMC_TRY(lmio_table_check(table, function));
    return lmio_check_index(row, table->count, "row", function);
}

lmio_column_title lmio_title_of(const lm_table *table, int64_t column)
{
    const char *name = lm_table_name(table, column);
    lmio_column_title title;
    snprintf(title.text, sizeof title, *name ? "column %" PRId64 " (%.40s)" : "column %" PRId64,
             column + 1, name);
    return title;
}

/* ---- Cells ---------------------------------------------------------------------------------- */

int64_t lm_table_rows(const lm_table *table) { return LMIO_ASK(table, count); }

int64_t lm_table_cols(const lm_table *table) { return LMIO_ASK(table, cells->cols); }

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
    return **word ? LM_OK : LMIO_BAD_CELL(table, row, column, "the value is missing");
}

/* ---- Columns by name ------------------------------------------------------------------------ */

int64_t lmio_table_find(const lm_table *table, const char *name)
{
    char trimmed[1024];
    name += strspn(name, " \t");
    size_t size = strlen(name);
    while (size > 0 && strchr(" \t", name[size - 1]))
        size--;
    if (name[size] && snprintf(trimmed, sizeof trimmed, "%.*s", (int)size, name) > 0)
        name = trimmed;
    for (int k = 0; k < 2 && size > 0; k++) {
        lmio_key_room room;
        const json_t *found =
            json_object_get(table->cells->by_name[k], lmio_key(name, name_flags[k], &room));
        if (found)
            return json_integer_value(found);
    }
    return LMIO_NO_COLUMN;
}

int64_t lmio_table_require(const lm_table *table, const char *name)
{
    const int64_t found = lmio_table_find(table, name), cols = table->cells->cols;
    if (found >= 0)
        return found;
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

int64_t lmio_table_columns(const lm_table *table, const char *list, bool may_repeat,
                           int64_t *columns)
{
    const char *parting = lmio_table_find(table, list) >= 0 ? "" : ","; /* a name may hold one */
    LMC_AUTO char *copy = lmio_allocate((int64_t)strlen(list), 1, table->cells->path);
    if (!copy)
        return -1;
    int64_t count = 0;
    for (char *rest = memcpy(copy, list, strlen(list) + 1); rest;) {
        const char *name = strsep(&rest, parting);
        const int64_t column = lm_table_column(table, name);
        if (column < 0)
            return -1;
        int64_t place = 0;
        while (place < count && columns[place] != column)
            place++;
        if (place == count)
            columns[count++] = column;
        else if (!may_repeat && LMIO_FAIL(LM_ERR_ARGUMENT, table->cells->path,
                                          "a list of columns has '%.60s' twice", name))
            return -1;
    }
    return count;
}

int64_t lm_table_columns(const lm_table *table, const char *list, int64_t *columns)
{
    if (lmio_table_check(table, __func__) || !lmio_is_given(list, __func__) ||
        !lmio_is_given(columns, __func__))
        return -1;
    return lmio_table_columns(table, list, false, columns);
}

bool lm_table_has_column(const lm_table *table, const char *name)
{
    return !lmio_table_check(table, __func__) && lmio_is_given(name, __func__) &&
           lmio_table_find(table, name) != LMIO_NO_COLUMN;
}
