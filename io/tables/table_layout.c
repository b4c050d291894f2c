/* Where the table lies among a file's rows. */

#include "table.h"

static const char *field(const lm_table *table, int64_t row, int64_t j)
{
    return lmio_field(table->cells, table->rows[row], j);
}

static int64_t first_filled(const lm_table *table, int64_t row)
{
    int64_t j = 0;
    while (!*field(table, row, j))
        j++;
    return j;
}

static int64_t count_filled(const lm_table *table, int64_t row)
{
    int64_t count = 0;
    for (int64_t j = 0; j < table->rows[row].filled; j++)
        count += *field(table, row, j) != '\0';
    return count;
}

typedef enum { TEXT, NUMBER, PERCENTAGE, MOMENT } cell_kind;

static cell_kind kind_of(const lm_table *table, int64_t row, int64_t j)
{
    lmio_value value;
    if (!lmio_value_scan(field(table, row, j), &value))
        return TEXT;
    return lmio_is_moment(value.unit) ? MOMENT : *value.unit == '%' ? PERCENTAGE : NUMBER;
}

/* That of the first value below, unless most cells there are text. */
static cell_kind kind_below(const lm_table *table, int64_t row, int64_t j)
{
    int64_t lead = 0;
    cell_kind first = TEXT;
    for (int64_t i = row + 1; i < table->count && i <= row + LMIO_SAMPLE_ROWS; i++) {
        const cell_kind kind = kind_of(table, i, j);
        first = first == TEXT ? kind : first;
        lead += kind != TEXT ? 1 : -!lmc_is_missing(field(table, i, j));
    }
    return lead >= 0 ? first : TEXT;
}

bool lmio_table_recurs(const lm_table *table, int64_t row, int64_t j)
{
    for (int64_t i = 0; i < table->count; i++)
        if (i != row && j < table->rows[i].filled &&
            strcmp(field(table, i, j), field(table, row, j)) == 0)
            return true;
    return false;
}

/* ---- The header ----------------------------------------------------------------------------- */

/* What a row holds. Dates and times count as numbers here, but may also be the names of numbers. */
typedef struct {
    int64_t name;   /* a field with a name above numbers, or -1 */
    int64_t number; /* a field with a number above numbers, or -1 */
    bool any_number, any_numbers_follow;
} evidence;

/* Not `2x` or `1.2.3`, which are more likely slips, nor `-inf`. */
static bool is_name(const char *text)
{
    lmio_value value;
    return !lmio_number_scan(text, &value) && !strchr("0123456789+-.,", *text) &&
           !lmc_is_missing(text) && strcasecmp(text, "inf") != 0;
}

static evidence weigh(const lm_table *table, int64_t row)
{
    evidence e = {.name = -1, .number = -1};
    for (int64_t j = (int64_t)table->rows[row].filled - 1; j >= 0; j--) {
        const cell_kind own = kind_of(table, row, j), below = kind_below(table, row, j);
        e.any_number |= own != TEXT;
        if (below == TEXT)
            continue;
        e.any_numbers_follow = true;
        if (own == below)
            e.number = j;
        else if (own == TEXT ? is_name(field(table, row, j)) : own != NUMBER)
            e.name = j;
    }
    return e;
}

static bool is_header(const lm_table *table, int64_t row)
{
    const evidence e = weigh(table, row);
    if (e.any_numbers_follow || e.any_number)
        return e.name >= 0 && e.number < 0;
    /* In a table of text alone, values come again and names do not. */
    for (int64_t j = 0; j < table->rows[row].filled && j < LMIO_SAMPLE_ROWS; j++)
        if (*field(table, row, j) && lmio_table_recurs(table, row, j))
            return false;
    return true;
}

static double value_at(const lm_table *table, int64_t row, int64_t j)
{
    lmio_numeral numeral;
    return lmio_numeral_scan(field(table, row, j), &numeral) ? numeral.value : (double)NAN;
}

/* The count of a row's numbers, if they rise or fall all the way; else 0. */
static int64_t count_ordered(const lm_table *table, int64_t row, bool *evenly)
{
    int64_t count = 0;
    double last = 0, step = 0;
    *evenly = true;
    for (int64_t j = 0; j < table->rows[row].filled; j++) {
        const double value = value_at(table, row, j);
        if (isnan(value))
            continue;
        if (++count == 2)
            step = value - last;
        if (count >= 2 && (value - last) * step <= 0)
            return 0;
        *evenly &= count < 2 || value - last == step;
        last = value;
    }
    return count;
}

enum { FEWEST_ROWS = 10 }; /* that show what a column is like */

/* Whether the first row's number is further from those below it than they are from each other. */
static bool stands_apart(const lm_table *table, int64_t j, int64_t end)
{
    double low = NAN, high = NAN;
    for (int64_t i = 1; i < end; i++) {
        low = fmin(low, value_at(table, i, j));
        high = fmax(high, value_at(table, i, j));
    }
    return fabs(value_at(table, 0, j) - (low + high) / 2) > 1.5 * (high - low);
}

/* Whether the row is 0, 1, 2, ... from field `first` on: the names that pandas gives to columns. */
static bool numbers_fields(const lm_table *table, int64_t first)
{
    for (int64_t j = first; j < table->rows[0].filled; j++)
        if (value_at(table, 0, j) != (double)(j - first) || strpbrk(field(table, 0, j), ".,"))
            return false;
    return table->count > 1 && table->rows[0].filled > first;
}

/* Such names are unlike the rows below. A pair of them may also be where even steps start. */
static bool counts_columns(const lm_table *table)
{
    const int64_t first = first_filled(table, 0), count = table->rows[0].filled - first;
    const int64_t end = lmio_sample_end(table);
    if (count < 2 || !numbers_fields(table, first) ||
        (count == 2 && end > 2 &&
         fabs(value_at(table, 2, first) / value_at(table, 1, first) - 2) < 1e-3))
        return false;
    bool fractions = true, apart = false;
    for (int64_t j = first; j < first + count; j++) {
        fractions &= strpbrk(field(table, 1, j), ".,") != NULL;
        apart |= end >= FEWEST_ROWS && stands_apart(table, j, end);
    }
    return fractions || apart;
}

/* Years, wavelengths or the columns' numbers: in order, and unlike the rows below. */
static bool is_scale(const lm_table *table)
{
    enum { FEWEST_NUMBERS = 3, TOO_MANY_FOR_CHANCE = 8 };
    const int64_t end = lmio_sample_end(table);
    bool evenly;
    const int64_t count = count_ordered(table, 0, &evenly);
    if (end < FEWEST_ROWS || count < FEWEST_NUMBERS)
        return false;
    int64_t apart = 0;
    for (int64_t j = 0; j < table->rows[0].filled; j++)
        apart += stands_apart(table, j, end);
    bool alone = evenly && count >= TOO_MANY_FOR_CHANCE;
    for (int64_t i = 1; i < end && alone; i++)
        alone = count_ordered(table, i, &evenly) < count;
    return alone || 2 * apart > count;
}

/* pandas leaves the name of its index empty, and that counts from 0 too. */
static bool heads_an_index(const lm_table *table)
{
    return first_filled(table, 0) == 1 && numbers_fields(table, 1) && value_at(table, 1, 0) == 0;
}

static lm_status check_is_data(const lm_table *table)
{
    const evidence e = weigh(table, 0);
    if (e.name >= 0)
        return LMIO_BAD(table->cells->path,
                        "line %" PRIu32 ", column %" PRId64 ": '%.40s' is not a number, but column "
                        "%" PRId64 " has one; if the line is a header, use names that are not "
                        "numbers, or set the header option",
                        table->rows[0].line, e.name + 1, field(table, 0, e.name), e.number + 1);
    if (counts_columns(table) || is_scale(table))
        return LMIO_BAD(table->cells->path,
                        "line %" PRIu32
                        " has numbers in order, and could be a header or a sample; give "
                        "the columns names, or set the header option",
                        table->rows[0].line);
    return LM_OK;
}

/* ---- Titles --------------------------------------------------------------------------------- */

/* A row of one text that cannot be a sample which lacks its other values. */
static bool is_plain_title(const lm_table *table, int64_t row)
{
    const int64_t j = first_filled(table, row);
    return count_filled(table, row) == 1 && is_name(field(table, row, j)) &&
           kind_of(table, row, j) == TEXT && j <= first_filled(table, row + 1) &&
           (table->rows[row].fields == 1 || kind_below(table, row, j) != TEXT);
}

/* Above one column of numbers, the last line of words is the header. */
static int64_t count_titles_of_list(const lm_table *table)
{
    int64_t words = 0;
    while (words <= LMIO_MAX_TITLE_ROWS && words < table->count &&
           is_name(field(table, words, 0)) && kind_of(table, words, 0) == TEXT &&
           !lmio_table_recurs(table, words, 0))
        words++;
    const bool numbers_next = words < table->count && kind_of(table, words, 0) != TEXT;
    return words > 1 && numbers_next && kind_below(table, words - 1, 0) != TEXT ? words - 1 : 0;
}

/* Above a header, any short rows are titles. Above samples, dropping one takes more proof. */
static int64_t count_titles(const lm_table *table, int64_t fields, lm_table_header header)
{
    const int64_t above_list =
        fields == 1 && header != LM_HEADER_NO ? count_titles_of_list(table) : 0;
    if (above_list > 0)
        return above_list;
    int64_t width = 0, sparse = 0, plain = 0;
    for (int64_t i = 0; i < table->count && i < LMIO_SAMPLE_ROWS; i++)
        if (table->rows[i].fields == fields && count_filled(table, i) > width)
            width = count_filled(table, i);
    for (; sparse < LMIO_MAX_TITLE_ROWS && sparse + 1 < table->count; sparse++) {
        const lmio_row row = table->rows[sparse];
        const bool comment = *field(table, sparse, 0) == '#' && row.fields != fields;
        if (!comment && row.fields >= width && 2 * count_filled(table, sparse) > width)
            break;
        plain += plain == sparse && (comment || is_plain_title(table, sparse));
    }
    return sparse > 0 && header != LM_HEADER_NO && is_header(table, sparse) ? sparse : plain;
}

/* Whether a field could be a part of a number that was split at its comma or its blanks. */
static bool is_piece(const char *text, int64_t j, char separator)
{
    if (separator == ',')
        return j < 2 && !text[strspn(text, "0123456789+-eE")];
    return j == 0 ? strlen(text + (*text == '-')) <= 3 && !strpbrk(text, ".,")
                  : strspn(text, "0123456789") == 3;
}

/* "y" above "1,5" or "1 500" is the header of one column, or a title above two. */
static lm_status check_not_one_column(const lm_table *table, lmio_row title)
{
    const char separator = table->cells->separator;
    if (!strchr(", ", separator) || title.fields != 1 || title.line + 1 != table->rows[0].line)
        return LM_OK;
    for (int64_t i = 0; i < table->count; i++)
        for (int64_t j = 0; j < table->rows[i].filled; j++)
            if (!is_piece(field(table, i, j), j, separator))
                return LM_OK;
    return LMIO_BAD(table->cells->path,
                    "line %" PRIu32 " could head one column with %s, or be a title "
                    "above several; for one column, start the file with the line sep=;",
                    title.line, separator == ',' ? "decimal commas" : "blanks between thousands");
}

static void drop_rows(lm_table *table, int64_t count)
{
    table->count -= count;
    memmove(table->rows, table->rows + count, (size_t)table->count * sizeof *table->rows);
}

/* ---- Columns -------------------------------------------------------------------------------- */

static lm_status find_columns(lm_table *table, int64_t fields)
{
    lmio_cells *cells = table->cells;
    int64_t first = fields, end = 0;
    for (int64_t i = 0; i < table->count; i++) {
        if (first_filled(table, i) < first)
            first = first_filled(table, i);
        if (table->rows[i].filled > end && table->rows[i].filled <= fields)
            end = table->rows[i].filled;
    }
    for (int64_t i = 0; i < table->count; i++) {
        const lmio_row row = table->rows[i];
        if (row.filled > fields || row.fields < end)
            return LMIO_BAD(cells->path,
                            "line %" PRIu32 " has %" PRIu32 " field%s, but other lines have "
                            "%" PRId64 "; it starts with '%.40s'%s",
                            row.line, row.fields, row.fields == 1 ? "" : "s", fields,
                            field(table, i, 0),
                            i == 0 && row.fields + 1 == fields && is_name(field(table, 0, 0))
                                ? "; if R's write.table saved it, give that row.names = FALSE"
                                : "");
    }
    cells->first_col = first;
    cells->cols = end - first;
    return LM_OK;
}

/* Nothing else would notice such a row when its word is in a column that is not used. */
static lm_status check_no_totals(const lm_table *table)
{
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum"};
    const int64_t last = table->count - 1, j = first_filled(table, last);
    for (size_t k = 0; k < LMIO_COUNT(words) && table->cells->cols > 1; k++)
        if (strcasecmp(field(table, last, j), words[k]) == 0 && !lmio_table_recurs(table, last, j))
            return LMIO_BAD(table->cells->path,
                            "line %" PRIu32 " starts with '%s', so it is not a sample; remove it",
                            table->rows[last].line, field(table, last, j));
    return LM_OK;
}

lm_status lmio_table_find_layout(lm_table *table, const lm_table_options *options)
{
    if (table->count == 0)
        return LMIO_BAD(table->cells->path, "the table is empty");
    int64_t alike;
    const int64_t fields = lmio_table_usual_fields(table, 0, &alike);
    const int64_t titles = count_titles(table, fields, options->header);
    const lmio_row last_title = titles ? table->rows[titles - 1] : (lmio_row){0};
    drop_rows(table, titles);

    const bool told = options->header != LM_HEADER_AUTO;
    const bool has_header =
        told ? options->header == LM_HEADER_YES : is_header(table, 0) || heads_an_index(table);
    if (!options->separator)
        LMC_TRY(check_not_one_column(table, last_title));
    LMC_TRY(find_columns(table, fields));
    if (!told && !has_header)
        LMC_TRY(check_is_data(table));
    if (has_header) {
        table->cells->header = table->rows[0];
        drop_rows(table, 1);
    }
    if (table->count == 0)
        return LMIO_BAD(table->cells->path,
                        "it has one line of text, which would be a header, and no rows");
    return check_no_totals(table);
}
