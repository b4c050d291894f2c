/* A coding is learned as JSON (coding_learn.c) and used from it (coding.c, coding_apply.c), so that
 * one from a model file is the same as one just learned:
 *
 *   {"header": true, "columns": 42, "label": {"column": 41, "name": "label"}, "inputs": [
 *     {"column": 1, "name": "protocol", "categories": ["icmp", "tcp"]},
 *     {"column": 4, "name": "bytes", "thresholds": [0.5, 17], "range": [0, 90]},
 *     {"column": 5, "name": "rate", "unit": "%", "mean": 0.25, "deviation": 2, "fill": 0.25},
 *     {"column": 6, "name": "day", "unit": "date"}], "range": [0, 19723]}
 *
 * With no label, its column is -1. Numbers with neither thresholds nor a mean stay as they are, and
 * an empty list of thresholds gives no units. "fill" stands in for a missing value; for categories
 * it is true, and sets no unit. Release 0.1 saved no units, fills or ranges. */
#ifndef IO_CODING_H
#define IO_CODING_H

#include <lazymat/examples.h>

#include <private/range.h>

#include "json.h"
#include "table.h"

/* What a table's column holds, and so whether it is an input, a label or neither. */
/* Whether at least half of what it holds are numbers, dates or times. A slip in such a column must
 * be an error, and not turn it into categories. */
bool lmio_holds_values(const lm_table *table, int64_t column);

/* Among words, NA or - may be meant. Among values it is not. */
static inline bool lmio_lacks(const lm_table *table, int64_t row, int64_t column, bool is_text)
{
    const char *text = lmio_cell(table, row, column);
    return is_text ? !*text : lmc_is_missing(text);
}

/* Whether it only counts the rows, and is called id or index, or has no name in a header. */
lm_status lmio_counts_rows(const lm_table *table, int64_t column, bool *counts);

/* Refuses text that is a quantity in a form that is not read, such as 1/2/24, or such as 12 kg if
 * that would make about a category for each row. */
lm_status lmio_check_categories(const lm_table *table, int64_t column, int64_t distinct);

/* How sure it is that a column holds measurements, and not classes. */
typedef enum {
    LMIO_CLASSES,
    LMIO_FEW_FRACTIONS, /* such as 1.1, 1.2 and 2.1, each many times */
    LMIO_MANY_VALUES,   /* more than classes usually are */
    LMIO_CONTINUOUS     /* fractions, of which most rows have their own */
} lmio_measure;

lm_status lmio_weigh_measurements(const lm_table *table, int64_t column, lmio_measure *measure);

enum { LMIO_IGNORED = 1, LMIO_TEXT = 2 }; /* what a user has said of a column */

/* Lists the inputs of a table whose user has named none: all but the label, the ignored ones, and,
 * with a warning, those that only count or name the rows. `roles` may be NULL. */
lm_status lmio_usual_inputs(const lm_table *table, int64_t label, const uint8_t *roles,
                            int64_t *columns, int64_t *count);

/* A column of the training table. */
typedef struct {
    json_int_t column;
    const char *name;
} lmio_place;

typedef struct {
    lmio_place place;
    int64_t first, units;
    const json_t *names; /* of the categories; NULL for numbers */
    lmio_index categories, any_case;
    double *thresholds; /* NULL unless it is a thermometer */
    double mean, deviation;
    const char *unit;
    const json_t *fill; /* or NULL */
    lmc_range range;    /* of the training data's values; NaN if it is not known */
} lmio_input;

struct lm_coding {
    json_t *saved; /* which holds the texts */
    int has_header;
    json_int_t columns;
    lmio_place label;
    lmc_range range; /* of all numbers together, and 0 */
    int64_t count, units;
    lmio_input inputs[];
};

/* Takes over `saved`. LM_ERR_FORMAT, if that is not as above, is not reported. */
lm_coding *lmio_coding_make(json_t *saved, lm_status *status);

/* NaN unless `saved` is a list of two numbers. */
lmc_range lmio_range_of(const json_t *saved);

/* Whether a value lies further outside a range than that is wide. */
static inline bool lmio_is_far(double x, lmc_range r)
{
    return r.low < r.high && (x < r.low - (r.high - r.low) || x > r.high + (r.high - r.low));
}

/* As lm_coding_learn, with what the user has said of each column, or NULL. `pixels` takes all
 * inputs as plain numbers, with one range. */
lm_coding *lmio_coding_learn(const lm_table *table, int64_t label, const lm_coding_options *options,
                             const uint8_t *roles, bool pixels);

/* Plain numbers in these columns. LM_ERR_FORMAT, if they do not fit the table, is not reported. */
lm_coding *lmio_coding_of_columns(const lm_input_source *inputs, int64_t count,
                                  lm_input_source label, int64_t table_columns, lm_status *status);

/* Refuses a first row that was only guessed to be a header or a sample, and looks like the other to
 * one who knows the training table. */
lm_status lmio_coding_check_header(const lm_coding *coding, const lm_table *table);

/* Fills in each input's column. */
lm_status lmio_coding_find(const lm_coding *coding, const lm_table *table, int64_t *columns);

/* Some cells of a table, and the place of the first. */
typedef struct {
    int64_t count, row, column;
    lmc_range range;
} lmio_cell_count;

/* What training did not prepare a coding for. All zero is nothing. */
typedef struct {
    lmio_cell_count unseen, recased, far, filled;
} lmio_surprises;

/* As lm_coding_apply, for some rows of `whole`, whose others may show how to read their dates. */
lm_mat lmio_coding_apply(const lm_coding *coding, const lm_table *table, const lm_table *whole,
                         lm_type type, lmio_surprises *surprises);

/* The same for the samples of an array, whose values go by place. */
lm_mat lmio_coding_apply_samples(const lm_coding *coding, lm_mat samples, lm_type type,
                                 const char *path);

#endif
