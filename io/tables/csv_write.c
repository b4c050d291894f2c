/* Matrices as CSV or TSV, quoted as in RFC 4180. */

#include "values.h"
#include "window.h"

LMC_DEFINE_DEFAULTS(lm_csv_options_init, lm_csv_options, defaults, .prefix = "x");

bool lm_csv_is_formula(const char *text)
{
    lmio_value value;
    text = text ? text + strspn(text, " \t\r\n") : "";
    /* Signs alone, such as ++ or +/-, have nothing to compute, and -1 is a number. */
    return *text && strchr("=+-@", *text) && text[strspn(text, "=+-@/ ")] &&
           !lmio_number_scan(text, &value);
}

/* One field: `text`, then `number` unless it is negative. Readers take one apostrophe off a
 * formula, so a formula that already has some gets one more. */
static void write_text(lmio_sink *sink, const char *text, int64_t number)
{
    /* Spreadsheets also split at semicolons and tabs, and readers skip an empty line. */
    const bool quoted = strpbrk(text, "\",;| \t\r\n") || (!*text && number < 0);
    const bool is_sign = number >= 0 && *text && strchr("=+-@", *text); /* before the number */
    lmio_sink_print(sink, "%s%s", quoted ? "\"" : "",
                    is_sign || lm_csv_is_formula(text + strspn(text, "'")) ? "'" : "");
    for (; *text; text++)
        lmio_sink_write(sink, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    if (number >= 0)
        lmio_sink_print(sink, "%" PRId64, number);
    lmio_sink_print(sink, "%s", quoted ? "\"" : "");
}

static bool are_given(const char *const *texts, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        if (!texts || !texts[k])
            return false;
    return true;
}

static lm_status check_options(const lmio_sink *sink, const lmio_window *m,
                               const lm_csv_options *options)
{
    if (options->text_cols < 0 || !are_given(options->text_names, options->text_cols) ||
        !are_given(options->texts, options->text_cols * m->rows))
        return LMIO_FAIL(LM_ERR_ARGUMENT, sink->path, "a text column lacks its name or a cell");
    if (m->cols + options->text_cols == 0)
        return LMIO_FAIL(LM_ERR_SHAPE, sink->path, "a table needs at least one column");
    if (!strchr(",;\t|", options->separator))
        return LMIO_FAIL(LM_ERR_ARGUMENT, sink->path, "the separator must be , ; | or a tab");
    if (!options->names && !options->prefix)
        return LMIO_FAIL(LM_ERR_ARGUMENT, sink->path, "the columns need names or a prefix");
    for (int64_t j = 0; options->names && j < m->cols; j++)
        if (!options->names[j])
            return LMIO_FAIL(LM_ERR_ARGUMENT, sink->path, "column %" PRId64 " has no name", j);
    return LM_OK;
}

/* The line of row i, or the header for -1. */
static void write_line(lmio_sink *sink, const lmio_window *m, int64_t i,
                       const lm_csv_options *options)
{
    const int64_t texts = options->text_cols;
    for (int64_t k = 0; k < texts + m->cols; k++) {
        const int64_t j = k - texts;
        if (j < 0) {
            write_text(sink, i < 0 ? options->text_names[k] : options->texts[i * texts + k], -1);
        } else if (i < 0) {
            write_text(sink, options->names ? options->names[j] : options->prefix,
                       options->names ? -1 : j);
        } else if (lmc_is_integer(m->type)) {
            lmio_sink_print(sink, "%" PRId64, lmio_window_integer(m, i, j));
        } else {
            const double value = lmio_window_at(m, i, j);
            lmio_sink_print(sink, "%.*g", m->type == LM_F64 ? 17 : 9,
                            isnan(value) ? fabs(value) : value);
        }
        lmio_sink_write(sink, j + 1 < m->cols ? &options->separator : "\n", 1);
    }
}

static lm_status write_table(lmio_sink *sink, lm_mat matrix, const lm_csv_options *given)
{
    lm_csv_options options = defaults;
    LMIO_MAPPED lmio_window m;
    LMC_TRY(lmio_window_map(&m, matrix, sink->path));
    LMC_TRY(lmc_take_options(&options, given, "lm_csv_defaults"));
    LMC_TRY(check_options(sink, &m, &options));
    if (lmio_has_ending(sink->path, ".gz"))
        LMC_TRY(lmio_sink_compress(sink));
    if (!options.separator)
        options.separator =
            lmio_has_ending(sink->path, ".tsv") || lmio_has_ending(sink->path, ".tsv.gz") ? '\t'
                                                                                          : ',';
    LMIO_USE_C_LOCALE;
    for (int64_t i = -1; i < m.rows && !sink->error; i++)
        write_line(sink, &m, i, &options);
    return LM_OK;
}

lm_status lm_write_csv(const char *path, lm_mat m, const lm_csv_options *options)
{
    lmio_sink sink;
    LMC_TRY(lmio_sink_open(&sink, path));
    return lmio_sink_close(&sink, write_table(&sink, m, options));
}

lm_status lm_print_csv(FILE *stream, lm_mat m, const lm_csv_options *options)
{
    if (!stream)
        return LMIO_FAIL(LM_ERR_ARGUMENT, __func__, "the stream is NULL");
    lmio_sink sink;
    LMC_TRY(lmio_sink_borrow(&sink, stream, stream == stdout ? "standard output" : __func__));
    return lmio_sink_close(&sink, write_table(&sink, m, options));
}
