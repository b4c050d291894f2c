/* A table's cells as numbers. */
#include <math.h>
#include <string.h>
#include <strings.h>

#include "canvas.h"
#include "table.h"

static lm_status explain(const lm_table *table, int64_t row, int64_t column)
{
    const char *text;
    lmio_numeral numeral;
    const lm_status status = lmio_table_word(table, row, column, &text);
    if (status)
        return status;
    const char mark = table->cells->marks[column], *cause = "is not a number";
    if (lmio_is_missing(text))
        cause = "is not a number: the value is missing";
    else if (!lmio_numeral_scan(text, &numeral))
        cause = lmio_has_thousands(text) ? "is not a number; save it without thousands separators"
                                         : cause;
    else if (!numeral.mark || numeral.mark == mark)
        cause = "is too large for f64";
    else if (numeral.grouped)
        cause = "could have a decimal mark or a thousands separator; save the file without "
                "thousands separators, or set the decimal mark option";
    else
        cause = mark == '.' ? "has a decimal comma, where a point is expected"
                            : "has a decimal point, where a comma is expected";
    return LMIO_FAIL_AT(table, row, column, LM_ERR_FORMAT, "'%.40s' %s", text, cause);
}

lm_status lmio_table_number(const lm_table *table, int64_t row, int64_t column, double *number)
{
    const char *text = lmio_cell(table, row, column);
    lmio_numeral numeral;
    *number = NAN;
    if (lmio_numeral_scan(text, &numeral) &&
        (!numeral.mark || numeral.mark == table->cells->marks[column]))
        *number = lmio_numeral_value(text, &numeral, table->cells->c_locale);
    return isfinite(*number) ? LM_OK : explain(table, row, column);
}

static bool is_special(const char *text, double *value)
{
    const char *word = text + (*text == '-' || *text == '+');
    *value = strcasecmp(word, "nan") == 0 ? NAN : *text == '-' ? -INFINITY : INFINITY;
    return isnan(*value) || strcasecmp(word, "inf") == 0;
}

static lm_status convert(const lm_table *table, int64_t row, int64_t column, lm_type type,
                         double *value)
{
    const lm_status status = lmio_table_number(table, row, column, value);
    if (status || type != LM_F32 || !isinf((float)*value))
        return status;
    return LMIO_FAIL_AT(table, row, column, LM_ERR_TYPE, "f32 cannot hold %g; read the file as f64",
                        *value);
}

static lm_mat to_matrix(const lm_table *table, const int64_t *columns, int64_t count, lm_type type,
                        bool samples)
{
    lmio_canvas canvas;
    lm_status status = lmio_canvas_begin(&canvas, type == LM_UNTYPED ? LM_F64 : type,
                                         samples ? count : table->count,
                                         samples ? table->count : count, table->cells->path);
    for (int64_t i = 0; i < table->count && !status; i++) {
        for (int64_t k = 0; k < count && !status; k++) {
            const int64_t j = columns ? columns[k] : k;
            double value;
            if (samples || !is_special(lmio_cell(table, i, j), &value))
                status = convert(table, i, j, type, &value);
            lmio_canvas_set(&canvas, samples ? k : i, samples ? i : k, value);
        }
    }
    return lmio_canvas_finish(&canvas, status);
}

lm_mat lmio_table_matrix(const lm_table *table, lm_type type)
{
    return to_matrix(table, NULL, table->cells->cols, type, false);
}

lm_mat lm_table_samples(const lm_table *table, const int64_t *columns, int64_t count, lm_type type)
{
    lm_status status = lmio_table_check(table, __func__);
    for (int64_t k = 0; columns && k < count && !status; k++)
        status = lmio_table_check_column(table, columns[k], __func__);
    if (status)
        return lm_invalid();
    return to_matrix(table, columns, columns ? count : table->cells->cols, type, true);
}
