/* A table's cells as numbers. */

#include "table.h"
#include "window.h"

/* ---- Decimal marks -------------------------------------------------------------------------- */

/* Marks that were seen; the first two in numbers where they cannot be grouping thousands. */
enum { POINT = 1, COMMA = 2, GROUPED_POINT = 4 };

static int marks_in(const lmio_value *v)
{
    if (v->thousands)
        return v->thousands == ',' ? POINT : COMMA;
    if (v->numeral.mark == '.')
        return v->numeral.grouped ? GROUPED_POINT : POINT;
    return v->numeral.mark && !v->numeral.grouped ? COMMA : 0;
}

static char choose_mark(int in_column, int in_table, char separator)
{
    const int sure = in_column & (POINT | COMMA) ? in_column : in_table;
    if (sure & POINT)
        return '.';
    if (sure & COMMA)
        return ',';
    if (separator != ';')
        return '.';
    return in_table & GROUPED_POINT ? '\0' : ',';
}

lm_status lmio_table_find_marks(lm_table *table, char given)
{
    lmio_cells *cells = table->cells;
    lmio_marks *marks = cells->marks = calloc((size_t)cells->cols, sizeof *marks);
    if (!marks)
        return LMIO_NO_MEMORY(cells->path);
    int in_table = 0;
    for (int64_t i = 0;
         !given && (cells->has_commas || cells->separator == ';') && i < table->count; i++) {
        for (int64_t j = 0; j < cells->cols; j++) {
            lmio_value v;
            if (!lmio_number_scan(lmio_cell(table, i, j), &v))
                continue;
            marks[j].decimal = (char)(marks[j].decimal | marks_in(&v));
            marks[j].has_thousands |= v.thousands != '\0';
            /* An address such as 10.100.200.100 says nothing about other columns. */
            in_table |= v.numeral.mark ? marks_in(&v) : 0;
        }
    }
    for (int64_t j = 0; j < cells->cols; j++) {
        marks[j].decimal =
            (char)(given ? given : choose_mark(marks[j].decimal, in_table, cells->separator));
        marks[j].has_thousands |= given != '\0';
    }
    return LM_OK;
}

/* ---- Cells ---------------------------------------------------------------------------------- */

lmio_format lmio_column_format(const lm_table *table, int64_t column, const char *unit)
{
    lmio_format format = {0};
    lmio_value v;
    int64_t lead = 0; /* of the values with a unit over those without */
    for (int64_t i = 0, seen = 0; !unit && i < table->count && seen < LMIO_SAMPLE_ROWS; i++) {
        if (!lmio_value_scan(lmio_cell(table, i, column), &v))
            continue;
        seen++;
        lead += *v.unit ? 1 : -(v.numeral.value != 0);
        if (!*format.unit)
            memcpy(format.unit, v.unit, sizeof v.unit);
    }
    if (unit || lead < 0)
        snprintf(format.unit, sizeof format.unit, "%s", unit ? unit : "");
    for (int64_t i = 0; *format.unit == 'd' && !format.order && i < table->count; i++)
        if (lmio_value_scan(lmio_cell(table, i, column), &v) && *v.unit == 'd')
            format.order = isnan(v.month_first) ? LMIO_DAY_FIRST
                           : isnan(v.day_first) ? LMIO_MONTH_FIRST
                                                : LMIO_EITHER_ORDER;
    return format;
}

static bool is_currency(const char *unit) { return *unit && *unit != '%' && !lmio_is_moment(unit); }

static bool has_other_mark(const lmio_value *v, lmio_marks marks)
{
    return v->numeral.mark && v->numeral.mark != marks.decimal;
}

/* These two give NULL, or what is wrong with the value. */

static const char *take_moment(const lmio_value *v, const lmio_format *format, double *number)
{
    *number = format->order == LMIO_MONTH_FIRST ? v->month_first : v->day_first;
    return isnan(*number) || (!format->order && v->day_first != v->month_first)
               ? "could start with the day or the month; write dates as 2024-12-31"
               : NULL;
}

static const char *take_number(const lmio_value *v, lmio_marks marks, double *number)
{
    const bool other_mark = has_other_mark(v, marks);
    if (other_mark && v->numeral.grouped && !marks.has_thousands)
        return "could have a decimal mark or a thousands separator; set the decimal mark option";
    if ((other_mark && !v->numeral.grouped) || (v->thousands && v->thousands == marks.decimal))
        return marks.decimal == '.' ? "has a decimal comma, where a point is expected"
                                    : "has a decimal point, where a comma is expected";
    *number = lmio_numeral_value(v->digits, &v->numeral);
    *number = other_mark ? round(1000 * *number) : *number;
    *number /= *v->unit == '%' ? 100 : 1;
    return isfinite(*number) ? NULL : "is too large for f64";
}

static const char *describe(const char *unit)
{
    return !*unit         ? "plain numbers"
           : *unit == '%' ? "percentages"
           : *unit == 'd' ? "dates"
           : *unit == 't' ? "times of day"
                          : unit;
}

/* As lmio_table_value, and *v gets the cell as it was scanned. */
static lm_status read_cell(const lm_table *table, int64_t row, int64_t column, lmio_format *format,
                           lmio_value *v, double *number)
{
    const char *text, *cause;
    *number = NAN;
    LMC_TRY(lmio_table_word(table, row, column, &text));
    if (!lmio_value_scan(text, v))
        return LMIO_BAD_CELL(table, row, column, "'%.40s' is not a %s%s", text,
                             lmio_is_moment(format->unit) ? format->unit : "number",
                             lmc_is_missing(text) ? ": the value is missing" : "");
    if (!*format->unit && is_currency(v->unit))
        memcpy(format->unit, v->unit, sizeof v->unit);
    /* An amount may lack its sign, but 12 among percentages could be 12% or 1200%. */
    const bool may_be_bare =
        !*v->unit && (is_currency(format->unit) || (*format->unit == '%' && v->numeral.value == 0));
    if ((*v->unit || *format->unit) && !may_be_bare && strcmp(v->unit, format->unit) != 0)
        return LMIO_BAD_CELL(table, row, column, "'%.40s' does not fit a column of %s", text,
                             describe(format->unit));
    cause = lmio_is_moment(v->unit) ? take_moment(v, format, number)
                                    : take_number(v, table->cells->marks[column], number);
    return cause ? LMIO_BAD_CELL(table, row, column, "'%.40s' %s", text, cause) : LM_OK;
}

lm_status lmio_table_value(const lm_table *table, int64_t row, int64_t column, lmio_format *format,
                           double *number)
{
    lmio_value v;
    return read_cell(table, row, column, format, &v, number);
}

/* ---- Matrices ------------------------------------------------------------------------------- */

static bool is_special(const char *text, double *value)
{
    const char *word = text + (*text == '-' || *text == '+');
    *value = strcasecmp(word, "nan") == 0 ? NAN : *text == '-' ? -INFINITY : INFINITY;
    return isnan(*value) || strcasecmp(word, "inf") == 0;
}

/* A number's integer comes from its digits, since its double may have rounded. */
static bool find_integer(const lmio_value *v, lmio_marks marks, double value, int64_t *integer)
{
    if (lmio_is_moment(v->unit)) {
        *integer = (int64_t)value;
        return value == floor(value);
    }
    const int shift = (has_other_mark(v, marks) ? 3 : 0) - (*v->unit == '%' ? 2 : 0);
    return lmio_numeral_integer(v->digits, shift, integer);
}

/* Sets a cell's element, which for `samples` is in the transposed place. */
static lm_status convert(const lm_table *table, int64_t row, int64_t column, lmio_format *format,
                         const lmio_window *out, int64_t k, bool samples)
{
    const char *text = lmio_cell(table, row, column);
    const int64_t i = samples ? k : row, j = samples ? row : k;
    double value;
    lmio_value v;
    const bool special = !samples && is_special(text, &value);
    if (!special)
        LMC_TRY(read_cell(table, row, column, format, &v, &value));
    if (!lmc_is_integer(out->type)) {
        if (!lmc_holds(out->type, value))
            return LMIO_FAIL_AT(table, row, column, LM_ERR_TYPE,
                                "%s cannot hold %g; read the file as f64", lm_type_name(out->type),
                                value);
        lmio_window_set(out, i, j, value);
        return LM_OK;
    }
    int64_t integer;
    if (special || !find_integer(&v, table->cells->marks[column], value, &integer) ||
        (out->type == LM_I32 && (integer < INT32_MIN || integer > INT32_MAX)))
        return LMIO_FAIL_AT(table, row, column, LM_ERR_TYPE,
                            "'%.40s' is not a whole number that %s can hold", text,
                            lm_type_name(out->type));
    lmio_window_set_integer(out, i, j, integer);
    return LM_OK;
}

static lm_mat to_matrix(const lm_table *table, const int64_t *columns, int64_t count, lm_type type,
                        bool samples)
{
    const char *path = table->cells->path;
    LMC_AUTO lmio_format *formats = lmio_allocate(count, sizeof *formats, path);
    if (!formats)
        return lm_invalid();
    for (int64_t k = 0; k < count; k++)
        formats[k] = lmio_column_format(table, columns ? columns[k] : k, NULL);
    lmio_window out;
    lm_status status =
        lmio_window_new(&out, type == LM_UNTYPED ? LM_F64 : type, samples ? count : table->count,
                        samples ? table->count : count, path);
    for (int64_t i = 0; i < table->count && !status; i++)
        for (int64_t k = 0; k < count && !status; k++)
            status = convert(table, i, columns ? columns[k] : k, &formats[k], &out, k, samples);
    return lmio_window_finish(&out, status);
}

lm_mat lmio_table_matrix(const lm_table *table, lm_type type)
{
    return to_matrix(table, NULL, table->cells->cols, type, false);
}

lm_mat lm_table_samples(const lm_table *table, const int64_t *columns, int64_t count, lm_type type)
{
    if (lmio_table_check(table, __func__) ||
        (columns && lmio_check_choice(columns, count, table->cells->cols, "column", __func__)))
        return lm_invalid();
    return to_matrix(table, columns, columns ? count : table->cells->cols, type, true);
}
