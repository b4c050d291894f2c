/* From text to rows of cells, by libcsv. */
#include <csv.h>

#include "table.h"

enum { SAMPLE_BYTES = 1 << 24, FIELD_BUFFER_STEP = 1 << 20 };

/* ---- Splitting ------------------------------------------------------------------------------ */

/* A cell never takes more bytes than its field and separator did, so cells are written over the
 * text that libcsv has already read. */
typedef struct {
    lm_table *table, *gaps;
    size_t bytes, cells; /* kept so far */
    lmio_row row;        /* the one being read; its line is 0 until it has begun */
    lm_status status;
} splitter;

/* The bytes of a blank at `at`, which may be a no-break space; 0 if there is none. */
static size_t blank_size(const char *at, size_t left)
{
    if (left >= 1 && (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n'))
        return 1;
    return left >= 2 && at[0] == '\xc2' && at[1] == '\xa0' ? 2 : 0;
}

static const char *trim(const char *text, size_t *size)
{
    for (size_t blank; (blank = blank_size(text, *size)); *size -= blank)
        text += blank;
    while (*size >= 1) {
        const size_t last = *size >= 2 && text[*size - 1] == '\xa0' ? 2 : 1;
        if (blank_size(text + *size - last, last) != last)
            break;
        *size -= last;
    }
    return text;
}

static void end_field(void *field, size_t size, void *context)
{
    splitter *s = context;
    lmio_cells *cells = s->table->cells;
    const char *text = trim(field, &size);
    if (s->status || (size == 0 && cells->separator == ' '))
        return;
    if (++s->row.fields > LMIO_MAX_FIELDS)
        s->status = LMIO_BAD(cells->path, "line %" PRIu32 " has over %d fields", s->row.line,
                             LMIO_MAX_FIELDS);
    else
        s->status = lmio_grow(&cells->starts, (int64_t)s->cells, sizeof(uint32_t), cells->path);
    if (s->status)
        return;
    cells->starts[s->cells++] = (uint32_t)s->bytes;
    if (size > 0) {
        memcpy(cells->text + s->bytes, text, size);
        s->row.filled = s->row.fields;
    }
    char *cell = cells->text + s->bytes;
    cell[size] = '\0';
    if (*cell == '\'' && !blank_size(cell + 1, 1) && lm_csv_is_formula(cell + strspn(cell, "'")))
        memmove(cell, cell + 1, size--); /* the writer's guard */
    s->bytes += size + 1;
}

static void end_row(int terminator, void *context)
{
    (void)terminator;
    splitter *s = context;
    /* The end of a line may come as two, of which the second has no line. */
    lm_table *to = s->row.filled > 0 ? s->table : s->row.line ? s->gaps : NULL;
    if (to && !s->status)
        s->status = lmio_grow(&to->rows, to->count, sizeof(lmio_row), s->table->cells->path);
    if (s->status)
        return;
    if (to)
        to->rows[to->count++] = s->row;
    s->cells = s->row.first + s->row.filled;
    s->bytes -= s->row.fields - s->row.filled;
    s->row = (lmio_row){.first = (uint32_t)s->cells};
}

static size_t line_size(const char *line)
{
    const char *end = line + strcspn(line, "\r\n");
    /* Python's csv module ends lines with two CRs and an LF, unless it is told not to. */
    const size_t ending = strncmp(end, "\r\r\n", 3) == 0 ? 3
                          : strncmp(end, "\r\n", 2) == 0 ? 2
                                                         : *end != '\0';
    return (size_t)(end - line) + ending;
}

/* A trial puts up with wrong quotes, which is what a wrong separator makes of right ones. */
static lm_status split(lm_table *table, lm_table *gaps, const char *from, uint32_t line, bool trial)
{
    lmio_cells *cells = table->cells;
    struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL | (trial ? 0 : CSV_STRICT | CSV_STRICT_FINI));
    csv_set_delim(&parser, (unsigned char)cells->separator);
    csv_set_blk_size(&parser, strnlen(from, FIELD_BUFFER_STEP) + 1);

    splitter s = {.table = table, .gaps = gaps};
    uint32_t began = line;
    for (; *from && !s.status && !csv_error(&parser); line++) {
        if (!s.row.line)
            s.row.line = began = line;
        const size_t size = line_size(from);
        csv_parse(&parser, from, size, end_field, end_row, &s);
        from += size;
    }
    if (!s.status && !csv_error(&parser))
        csv_fini(&parser, end_field, end_row, &s);
    const int error = csv_error(&parser);
    csv_free(&parser);

    cells->has_commas = memchr(cells->text, ',', s.bytes);
    if (s.status || !error)
        return s.status;
    if (error != CSV_EPARSE)
        return LMIO_NO_MEMORY(cells->path);
    return LMIO_BAD(cells->path,
                    "line %" PRIu32 ", column %" PRIu32 ": a quotation mark is not closed or is "
                    "out of place; a field that holds one must be quoted, with the mark doubled",
                    began, s.row.fields + 1);
}

/* ---- Telling the separator ------------------------------------------------------------------ */

int64_t lmio_table_usual_fields(const lm_table *table, int64_t from, int64_t *rows_with_it)
{
    int64_t usual = 0;
    *rows_with_it = 0;
    for (int64_t i = from; i < lmio_sample_end(table); i++) {
        const int64_t fields = table->rows[i].fields;
        int64_t alike = 0;
        for (int64_t k = from; k < lmio_sample_end(table); k++)
            alike += table->rows[k].fields == fields;
        if (alike > *rows_with_it || (alike == *rows_with_it && fields > usual)) {
            usual = fields;
            *rows_with_it = alike;
        }
    }
    return usual;
}

static int64_t bytes_not_in_numbers(const lm_table *table, int64_t row)
{
    int64_t bytes = 0;
    for (int64_t j = 0; j < table->rows[row].filled; j++) {
        const char *cell = lmio_cell(table, row, j);
        lmio_value value;
        bytes += lmio_number_scan(cell, &value) ? 0 : (int64_t)strlen(cell);
    }
    return bytes;
}

/* How well a separator split a sample: first by how many rows it gave one length, and then by how
 * little it left that is not numbers. 0 means that it does not fit. */
static int64_t score(const lm_table *sample)
{
    const int64_t end = lmio_sample_end(sample);
    int64_t from = 0, alike, text = 0;
    if (end == 0)
        return 1; /* there is nothing but separators */
    while (from < end && sample->rows[from].fields == 1)
        from++;
    if (lmio_table_usual_fields(sample, from, &alike) < 2)
        return 0;
    /* Blanks are common in text, so they separate only numbers. */
    if (sample->cells->separator == ' ')
        return bytes_not_in_numbers(sample, end - 1) == 0 && sample->rows[end - 1].fields > 1;
    for (int64_t i = 0; i < end; i++)
        text += bytes_not_in_numbers(sample, i);
    const bool regular = 5 * alike >= 4 * (end - from) && 2 * alike >= end;
    return (regular ? 4 : 2) * (int64_t)SAMPLE_BYTES - text;
}

/* R's write.table starts with "x" "y", which is a stray quotation mark with any other separator. */
static bool starts_with_quoted_words(const char *text)
{
    return *text == '"' && strncmp(text + 1 + strcspn(text + 1, "\"\r\n"), "\" \"", 3) == 0;
}

static lm_status tell_separator(lmio_cells *cells)
{
    if (starts_with_quoted_words(cells->text)) {
        cells->separator = ' ';
        return LM_OK;
    }
    size_t size = 0;
    for (int lines = 0; lines < LMIO_SAMPLE_ROWS && cells->text[size];) {
        lines += !strchr("\r\n", cells->text[size + strspn(cells->text + size, " \t,;")]);
        size += line_size(cells->text + size);
    }
    int64_t best = 0;
    cells->separator = '\t'; /* for a single column */
    for (const char *candidate = "\t;|, "; *candidate; candidate++) {
        if (!memchr(cells->text, *candidate, size) || (*candidate == ' ' && best))
            continue;
        char *copy = strndup(cells->text, size < SAMPLE_BYTES ? size : SAMPLE_BYTES);
        lmio_cells trial = {.path = cells->path, .text = copy, .separator = *candidate};
        lm_table sample = {.cells = &trial};
        const lm_status status =
            copy ? split(&sample, NULL, copy, 1, true) : LMIO_NO_MEMORY(cells->path);
        const int64_t points = status ? 0 : score(&sample);
        free(trial.starts);
        free(sample.rows);
        free(copy);
        LMC_TRY(status);
        if (points > best) {
            best = points;
            cells->separator = *candidate;
        }
    }
    return LM_OK;
}

/* What a first line of `sep=;`, as Excel reads it, names; else 0. */
static char stated_separator(const char *text)
{
    text += *text == '"';
    if (strncasecmp(text, "sep=", 4) != 0 || !text[4] || !strchr(",;\t| ", text[4]))
        return '\0';
    return text[4];
}

lm_status lmio_table_split(lm_table *table, char separator, lm_table *gaps)
{
    lmio_cells *cells = table->cells;
    const char stated = stated_separator(cells->text);
    cells->separator = (char)(separator ? separator : stated);
    if (!cells->separator)
        LMC_TRY(tell_separator(cells));
    return split(table, gaps, cells->text + (stated ? line_size(cells->text) : 0), stated ? 2 : 1,
                 false);
}
