/* Tables. Reading splits the text into cells (table_split.c), and then finds where the table lies
 * among them (table_layout.c). */
#ifndef IO_TABLE_H
#define IO_TABLE_H

#include <stdatomic.h>

#include "source.h"
#include "values.h"
#include "words.h"

#define LMIO_MAX_TEXT (INT64_C(1) << 31)

enum {
    LMIO_SAMPLE_ROWS = 100, /* how many rows a table's form is told from */
    LMIO_MAX_TITLE_ROWS = 30,
    LMIO_MAX_FIELDS = 1 << 20
};

typedef struct {
    uint32_t first;  /* its first cell's index in `starts` */
    uint32_t filled; /* cells up to the last that is not empty, which alone are kept */
    uint32_t fields; /* all that the line had */
    uint32_t line;
} lmio_row;

typedef struct {
    char decimal;       /* or 0 if it is in doubt */
    bool has_thousands; /* the other mark is known to stand between them */
} lmio_marks;

/* What the tables made from one file share. */
typedef struct {
    atomic_int users;
    char *path;
    char *text;       /* the cells in order, each with a NUL after it */
    uint32_t *starts; /* where each is in `text` */
    char separator;
    bool has_commas; /* in any cell */

    int64_t first_col, cols; /* empty columns on either side are left out */
    lmio_row header;         /* all 0 if there is none */
    json_t *by_name[2];      /* the columns by their names' keys, and by those in any case */
    lmio_marks *marks;       /* for each column */
} lmio_cells;

struct lm_table {
    lmio_cells *cells;
    lmio_row *rows;
    int64_t count;
};

/* By the file's own count of fields. */
static inline const char *lmio_field(const lmio_cells *cells, lmio_row row, int64_t field)
{
    return field < row.filled ? cells->text + cells->starts[row.first + field] : "";
}

static inline const char *lmio_cell(const lm_table *table, int64_t row, int64_t column)
{
    return lmio_field(table->cells, table->rows[row], table->cells->first_col + column);
}

static inline int64_t lmio_sample_end(const lm_table *table)
{
    return table->count < LMIO_SAMPLE_ROWS ? table->count : LMIO_SAMPLE_ROWS;
}

/* As LM_AUTO, for a pointer to a table. */
#define LMIO_AUTO_TABLE __attribute__((cleanup(lmio_table_free_at)))
static inline void lmio_table_free_at(lm_table **table) { lm_table_free(*table); }

/* All of a source as UTF-8, with no byte-order mark and a NUL at its end alone. The caller frees
 * *text in any case. */
lm_status lmio_text_read(lmio_source *source, char **text);

/* Splits cells->text in place. A separator of 0 is told from the text. The empty rows go to `gaps`,
 * unless that is NULL. */
lm_status lmio_table_split(lm_table *table, char separator, lm_table *gaps);

/* The count of fields that most of the first rows from `from` have; the greatest, in a tie. */
int64_t lmio_table_usual_fields(const lm_table *table, int64_t from, int64_t *rows_with_it);

/* Whether another row has the same text in field j. */
bool lmio_table_recurs(const lm_table *table, int64_t row, int64_t j);

/* Drops titles, takes the header, and checks the rows' lengths. */
lm_status lmio_table_find_layout(lm_table *table, const lm_table_options *options);

/* Settles each column's marks. `given` is the decimal one, or 0. */
lm_status lmio_table_find_marks(lm_table *table, char given);

lm_table *lmio_table_read(lmio_source *source, const lm_table_options *options);

/* A table with no header, and a row for each of m's. */
lm_table *lmio_table_of_matrix(lm_mat m, const char *path);

/* That `count` indices each name one of `all` things of the kind `what`. */
lm_status lmio_check_choice(const int64_t *chosen, int64_t count, int64_t all, const char *what,
                            const char *function);

/* These give a new list of the rows to keep, or NULL after an error. They keep the first of each
 * set that has the same text in these columns, or in all for NULL; and at most `most` for each
 * label. */
bool *lmio_keep_distinct(const lm_table *table, const int64_t *columns, int64_t count);
bool *lmio_keep_capped(lm_mat labels, int64_t most, uint64_t seed, const char *function);

lm_status lmio_table_check(const lm_table *table, const char *function);
lm_status lmio_table_check_column(const lm_table *table, int64_t column, const char *function);

/* The column of that name; else this or LMIO_SEVERAL, with no error. */
enum { LMIO_NO_COLUMN = -1 };
int64_t lmio_table_find(const lm_table *table, const char *name);

/* The same, but it gives -1 and an error. */
int64_t lmio_table_require(const lm_table *table, const char *name);

/* lm_table_columns. If the list may repeat a column, that counts once. */
int64_t lmio_table_columns(const lm_table *table, const char *list, bool may_repeat,
                           int64_t *columns);

/* "column 2 (name)", for messages. */
typedef struct {
    char text[80];
} lmio_column_title;
lmio_column_title lmio_title_of(const lm_table *table, int64_t column);

/* As LMIO_FAIL, with "file: line 3, column 2 (name): " before the cause. */
#define LMIO_FAIL_AT(table, row, column, status, format, ...)                \
    LMIO_FAIL(status, (table)->cells->path, "line %" PRIu32 ", %s: " format, \
              (table)->rows[row].line, lmio_title_of(table, column).text, ##__VA_ARGS__)
#define LMIO_BAD_CELL(table, row, column, ...) \
    LMIO_FAIL_AT(table, row, column, LM_ERR_FORMAT, __VA_ARGS__)

/* A cell as text that is not empty. */
lm_status lmio_table_word(const lm_table *table, int64_t row, int64_t column, const char **word);

/* What the values of a column have in common. */
typedef struct {
    lmio_unit unit;
    enum { LMIO_EITHER_ORDER, LMIO_DAY_FIRST, LMIO_MONTH_FIRST } order;
} lmio_format;

/* With NULL, the unit is that of the column's first values. */
lmio_format lmio_column_format(const lm_table *table, int64_t column, const char *unit);

/* A cell as a finite number. A format of bare numbers takes on the first currency that it meets. */
lm_status lmio_table_value(const lm_table *table, int64_t row, int64_t column, lmio_format *format,
                           double *number);

/* All of the table as it is in the file, with `nan` and `inf` allowed. */
lm_mat lmio_table_matrix(const lm_table *table, lm_type type);

#endif
