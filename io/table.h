/* Tables. Reading splits the text into cells (table_split.c), and then finds where the table lies
 * among them (table_layout.c). */
#ifndef IO_TABLE_H
#define IO_TABLE_H

#include <stdatomic.h>

#include "text.h"

enum {
    LMIO_SAMPLE_ROWS = 100, /* how many rows a table's form is told from */
    LMIO_MAX_TITLE_ROWS = 30,
    LMIO_MAX_FIELDS = 1 << 20
};

typedef struct {
    uint32_t first;  /* its first cell's index in `starts` */
    uint32_t filled; /* cells up to the last that is not empty, which alone are kept; never 0 */
    uint32_t fields; /* all that the line had */
    uint32_t line;
} lmio_row;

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
    uint32_t *by_name;       /* the columns, sorted by their names in lower case */
    char *marks;             /* each column's decimal mark, or 0 if it is in doubt */
    locale_t c_locale;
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

/* Splits cells->text in place. A separator of 0 is told from the text. */
lm_status lmio_table_split(lm_table *table, char separator);

/* The count of fields that most of the first rows from `from` have; the greatest, in a tie. */
int64_t lmio_table_usual_fields(const lm_table *table, int64_t from, int64_t *rows_with_it);

/* Whether another row has the same text in field j. */
bool lmio_table_recurs(const lm_table *table, int64_t row, int64_t j);

/* Drops titles, takes the header, checks the rows' lengths, and settles the decimal marks. */
lm_status lmio_table_find_layout(lm_table *table, const lm_table_options *options);

lm_table *lmio_table_read(lmio_source *source, const lm_table_options *options);

lm_status lmio_table_check(const lm_table *table, const char *function);
lm_status lmio_table_check_column(const lm_table *table, int64_t column, const char *function);

/* The column of that name; else one of these, with no error. */
enum { LMIO_NO_COLUMN = -1, LMIO_MANY_COLUMNS = -2 };
int64_t lmio_table_find(const lm_table *table, const char *name);

/* The same, but it gives -1 and an error. */
int64_t lmio_table_require(const lm_table *table, const char *name);

/* Raises "file: line 3, column 2 (name): cause". */
void lmio_table_report(const lm_table *table, int64_t row, int64_t column, lm_status status,
                       const char *format, ...) LM_PRINTF(5, 6);
#define LMIO_FAIL_AT(table, row, column, status, ...) \
    (lmio_table_report(table, row, column, status, __VA_ARGS__), (status))

/* A cell as a finite number, or as text that is not empty. */
lm_status lmio_table_number(const lm_table *table, int64_t row, int64_t column, double *number);
lm_status lmio_table_word(const lm_table *table, int64_t row, int64_t column, const char **word);

/* All of the table as it is in the file, with `nan` and `inf` allowed. */
lm_mat lmio_table_matrix(const lm_table *table, lm_type type);

#endif
