/* Matrices as comma-separated text, quoted as in RFC 4180. */
#include <math.h>
#include <string.h>

#include "window.h"

static const lm_csv_options defaults = {.prefix = "x"};

void lm_csv_options_init(lm_csv_options *options, size_t size)
{
    lmio_options_init(options, size, &defaults, sizeof defaults);
}

static bool looks_like_formula(const char *text)
{
    const char first = text[strspn(text, " ")];
    return first && strchr("=+-@\t\r\n", first);
}

/* One field: `text`, then `number` unless it is negative. */
static void write_name(lmio_sink *sink, const char *text, int64_t number)
{
    /* Spreadsheets also split at semicolons and tabs, and readers skip an empty line. */
    const bool quoted = strpbrk(text, "\",; \t\r\n") || (!*text && number < 0);
    lmio_sink_print(sink, "%s%s", quoted ? "\"" : "", looks_like_formula(text) ? "'" : "");
    for (; *text; text++)
        lmio_sink_write(sink, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
    if (number >= 0)
        lmio_sink_print(sink, "%" PRId64, number);
    lmio_sink_print(sink, "%s", quoted ? "\"" : "");
}

static lm_status check_header(const lmio_sink *sink, int64_t cols, const lm_csv_options *options)
{
    if (cols == 0)
        return LMIO_FAIL(LM_ERR_SHAPE, sink->path, "a table needs at least one column");
    if (!options->names && !options->prefix)
        return LMIO_FAIL(LM_ERR_ARGUMENT, sink->path, "the columns need names or a prefix");
    for (int64_t j = 0; options->names && j < cols; j++)
        if (!options->names[j])
            return LMIO_FAIL(LM_ERR_ARGUMENT, sink->path, "column %" PRId64 " has no name", j);
    return LM_OK;
}

static lm_status write_table(lmio_sink *sink, const lmio_window *m, const void *given)
{
    lm_csv_options options = defaults;
    lm_status status = lmio_options_take(&options, sizeof options, given, "lm_csv_defaults");
    if (!status)
        status = check_header(sink, m->cols, &options);
    if (status)
        return status;
    const locale_t previous = lmio_locale_use_c();
    if (!previous)
        return LMIO_NO_MEMORY(sink->path);

    for (int64_t j = 0; j < m->cols && !sink->error; j++) {
        write_name(sink, options.names ? options.names[j] : options.prefix, options.names ? -1 : j);
        lmio_sink_write(sink, j + 1 < m->cols ? "," : "\n", 1);
    }
    const int digits = m->type == LM_F32 ? 9 : 17;
    for (int64_t i = 0; i < m->rows && !sink->error; i++) {
        for (int64_t j = 0; j < m->cols; j++) {
            const double value = lmio_window_at(m, i, j);
            lmio_sink_print(sink, "%.*g%c", digits, isnan(value) ? fabs(value) : value,
                            j + 1 < m->cols ? ',' : '\n');
        }
    }
    lmio_locale_restore(previous);
    return LM_OK;
}

lm_status lm_write_csv(const char *path, lm_mat m, const lm_csv_options *options)
{
    return lmio_write_matrix(path, m, write_table, options);
}

lm_status lm_print_csv(FILE *stream, lm_mat m, const lm_csv_options *options)
{
    if (!stream)
        return LMIO_FAIL(LM_ERR_ARGUMENT, __func__, "the stream is NULL");
    lmio_window window;
    lm_status status = lmio_window_map(&window, m);
    if (status)
        return status;
    lmio_sink sink = {.path = stream == stdout ? "standard output" : __func__, .stream = stream};
    status = write_table(&sink, &window, options);
    lm_unmap(m);
    return status ? status : lmio_sink_flush(&sink);
}
