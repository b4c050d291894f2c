#include "gp_data.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { NO_COLUMN = -1 };

/* ---- A file with a sample in each row ------------------------------------------------------- */

typedef struct {
    const char *path;
    const lm_table_options *how;
    lm_type type;
    lm_table *table; /* NULL for an array */
    lm_mat array;
    int64_t cols;
} sheet;

static bool open_sheet(sheet *s, const char *path, const lm_table_options *how, lm_type type)
{
    *s = (sheet){.path = path, .how = how, .type = type};
    if (lm_data_kind_of(path) != LM_DATA_ARRAY) {
        s->table = lm_table_read(path, how);
        s->cols = s->table ? lm_table_cols(s->table) : 0;
        return s->table != NULL;
    }
    s->array = lm_read_matrix(path, type);
    s->cols = lm_cols(s->array);
    const bool empty = s->cols == 0 || lm_rows(s->array) == 0;
    if (lm_valid(s->array) && empty)
        lm_raise(LM_ERR_FORMAT, "%s: the array has no data", path);
    return !empty;
}

static void close_sheet(sheet *s)
{
    lm_table_free(s->table);
    lm_free(s->array);
}

static bool has_header(const sheet *s) { return s->table && lm_table_has_header(s->table); }

static int64_t column_called(const sheet *s, const char *text)
{
    if (s->table)
        return lm_table_column(s->table, text);
    char *end;
    const int64_t number = strtoll(text, &end, 10);
    if (!*end && number >= 1 && number <= s->cols)
        return number - 1;
    lm_raise(LM_ERR_ARGUMENT, "%s: there is no column '%s': an array's go from 1 to %" PRId64,
             s->path, text, s->cols);
    return NO_COLUMN;
}

/* A new matrix with a row for each of the columns. */
static lm_mat take_columns(const sheet *s, const int64_t *columns, int64_t count)
{
    if (s->table)
        return lm_table_samples(s->table, columns, count, s->type);
    const lm_mat samples = lm_new(s->type, count, lm_rows(s->array));
    for (int64_t k = 0; k < count && lm_valid(samples); k++) {
        char place[256];
        snprintf(place, sizeof place, "%.200s, column %" PRId64, s->path, columns[k] + 1);
        const lm_mat values = lm_transpose(lm_col(s->array, columns[k]));
        if (lm_check_finite(values, place) || lm_assign(lm_row(samples, k), values)) {
            lm_free(samples);
            return lm_invalid();
        }
    }
    return samples;
}

/* In a file of one column, a missing value is a blank line. */
static void point_out_gap(const lm_table *table, char *remark, size_t size)
{
    for (int64_t i = 1; table && i < lm_table_rows(table) && !*remark; i++)
        if (lm_table_line(table, i) > lm_table_line(table, i - 1) + 1)
            snprintf(remark, size, "; line %" PRId64 " is blank", lm_table_line(table, i - 1) + 1);
}

/* The targets for x, from a file of one column. */
static lm_mat read_labels(const char *path, lm_mat x, const sheet *data)
{
    char gap[48] = "";
    sheet s;
    lm_mat y = {0};
    if (open_sheet(&s, path, data->how, data->type) && s.cols == 1)
        y = take_columns(&s, (int64_t[]){0}, 1);
    else if (s.cols > 1)
        lm_raise(LM_ERR_SHAPE, "%s: targets must be one column, not %" PRId64 "%s", path, s.cols,
                 s.table && s.cols == 2
                     ? "; if they have decimal commas, start the file with the line sep=;"
                     : "");
    point_out_gap(s.table, gap, sizeof gap);
    close_sheet(&s);
    if (!lm_valid(y) || lm_cols(y) == lm_cols(x))
        return y;
    lm_raise(LM_ERR_SHAPE, "%s has %" PRId64 " targets, but %s has %" PRId64 " samples%s", path,
             lm_cols(y), data->path, lm_cols(x), lm_cols(y) < lm_cols(x) ? gap : "");
    lm_free(y);
    return lm_invalid();
}

/* ---- The columns in use --------------------------------------------------------------------- */

typedef struct {
    int64_t *inputs, count, target;
} choice;

static bool take_choice(const sheet *s, const choice *c, const char *labels, lm_mat *x, lm_mat *y)
{
    *x = take_columns(s, c->inputs, c->count);
    if (!y || !lm_valid(*x))
        return lm_valid(*x);
    *y = labels ? read_labels(labels, *x, s) : take_columns(s, &c->target, 1);
    return lm_valid(*y);
}

/* ---- Choosing them for training ------------------------------------------------------------- */

static bool add_input(const sheet *s, choice *c, const char *text)
{
    const int64_t column = column_called(s, text);
    if (column == NO_COLUMN)
        return false;
    bool repeated = false;
    for (int64_t k = 0; k < c->count; k++)
        repeated |= c->inputs[k] == column;
    if (repeated || column == c->target) {
        lm_raise(LM_ERR_ARGUMENT, "%s: --columns lists '%s'%s", s->path, text,
                 repeated ? " twice" : ", which is the target (choose another with --target)");
        return false;
    }
    c->inputs[c->count++] = column;
    return true;
}

static bool choose_listed(const sheet *s, choice *c, const char *list)
{
    const size_t size = strlen(list) + 1;
    char *copy = cli_allocate(1, size), *rest = copy ? memcpy(copy, list, size) : NULL;
    bool ok = copy != NULL;
    while (ok && rest)
        ok = add_input(s, c, strsep(&rest, ","));
    free(copy);
    return ok;
}

static bool choose_the_rest(const sheet *s, choice *c)
{
    for (int64_t column = 0; column < s->cols; column++) {
        if (column == c->target)
            continue;
        /* pandas and R save their row numbers like this. */
        if (has_header(s) && !*lm_table_name(s->table, column))
            fprintf(stderr,
                    "lazymat: warning: %s: column %" PRId64 " has no name; if it only numbers the "
                    "rows, leave it out with --columns\n",
                    s->path, column + 1);
        c->inputs[c->count++] = column;
    }
    if (c->count == 0)
        lm_raise(LM_ERR_SHAPE, "%s: its only column is the target, which leaves no input", s->path);
    return c->count > 0;
}

static bool choose(const sheet *s, choice *c, const cli_job *job)
{
    c->target = job->labels ? NO_COLUMN : job->target ? column_called(s, job->target) : s->cols - 1;
    if (!job->labels && c->target == NO_COLUMN)
        return false;
    c->inputs = cli_allocate(s->cols, sizeof *c->inputs);
    return c->inputs && (job->columns ? choose_listed(s, c, job->columns) : choose_the_rest(s, c));
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* A column's name, or NULL unless that would find it again. `sorted` has all the names. */
static const char *own_name(const sheet *s, const char **sorted, int64_t column)
{
    if (!has_header(s) || column == NO_COLUMN)
        return NULL;
    const char *name = lm_table_name(s->table, column);
    const char **at = bsearch(&name, sorted, (size_t)s->cols, sizeof *sorted, by_text);
    const bool repeated = (at > sorted && by_text(at - 1, at) == 0) ||
                          (at + 1 < sorted + s->cols && by_text(at + 1, at) == 0);
    return *name && !repeated ? name : NULL;
}

static lm_gp *make_model(const sheet *s, const choice *c, lm_mat x, lm_mat y, lm_gp_options options)
{
    const char **names = cli_allocate(c->count + s->cols, sizeof *names);
    if (!names)
        return NULL;
    const char **sorted = names + c->count;
    for (int64_t column = 0; column < s->cols; column++)
        sorted[column] = has_header(s) ? lm_table_name(s->table, column) : "";
    qsort(sorted, (size_t)s->cols, sizeof *sorted, by_text);
    for (int64_t k = 0; k < c->count; k++)
        names[k] = own_name(s, sorted, c->inputs[k]);
    options.input_names = names;
    options.target_name = own_name(s, sorted, c->target);
    options.table_columns = s->cols;
    options.input_columns = c->inputs;
    options.target_column = c->target;
    lm_gp *gp = lm_gp_new(x, y, &options);
    free(names);
    return gp;
}

/* As with timestamps, whose last digits are all that differs. */
static void warn_of_rounding(const sheet *s, lm_mat values, const int64_t *columns)
{
    for (int64_t k = 0; s->type == LM_F32 && k < lm_rows(values); k++) {
        const lm_mat row = lm_row(values, k);
        const double high = lm_value(lm_max(row)), range = high - lm_value(lm_min(row));
        if (range > 0 && range < 1000 * (double)FLT_EPSILON * fabs(high))
            fprintf(stderr,
                    "lazymat: warning: %s: column %" PRId64 " varies by only %g around %g, so f32 "
                    "rounds much of that away; use f64\n",
                    s->path, columns[k] + 1, range, high);
    }
}

lm_gp *cli_gp_from_file(const cli_job *job, lm_gp_options options)
{
    sheet s;
    choice c = {0};
    lm_mat x = {0}, y = {0};
    const bool ok = open_sheet(&s, job->data, &job->table, job->type) && choose(&s, &c, job) &&
                    take_choice(&s, &c, job->labels, &x, &y);
    if (ok)
        warn_of_rounding(&s, x, c.inputs);
    if (ok && !job->labels)
        warn_of_rounding(&s, y, &c.target);
    lm_gp *gp = ok ? make_model(&s, &c, x, y, options) : NULL;
    lm_free(x), lm_free(y);
    free(c.inputs);
    close_sheet(&s);
    return gp;
}

/* ---- Finding them in another file ----------------------------------------------------------- */

static int64_t column_named(const sheet *s, const char *name, const char *role)
{
    if (lm_table_has_column(s->table, name))
        return lm_table_column(s->table, name);
    lm_raise(LM_ERR_SHAPE, "%s: there is no column '%s', which is %s of the model", s->path, name,
             role);
    return NO_COLUMN;
}

/* Columns that the model has no name for stay as they are in `c`. */
static bool find_by_name(const sheet *s, choice *c, const lm_gp *gp, bool need_target)
{
    for (int64_t k = 0; k < c->count; k++) {
        if (lm_gp_input_name(gp, k))
            c->inputs[k] = column_named(s, lm_gp_input_name(gp, k), "an input");
        if (c->inputs[k] == NO_COLUMN)
            return false;
    }
    if (need_target && lm_gp_target_name(gp))
        c->target = column_named(s, lm_gp_target_name(gp), "the target");
    return !need_target || c->target != NO_COLUMN;
}

/* The file has the training file's columns, or those without the target, or the inputs alone. A
 * model that did not come from a file is taken to have had its inputs and then its target. */
static bool find_by_place(const sheet *s, choice *c, const lm_gp *gp, bool need_target)
{
    const bool from_file = lm_gp_input_column(gp, 0) != NO_COLUMN;
    const int64_t all = from_file ? lm_gp_table_columns(gp) : c->count + 1;
    c->target = from_file ? lm_gp_target_column(gp) : c->count;
    const bool whole = s->cols == all, less_target = c->target != NO_COLUMN && s->cols == all - 1;
    if (need_target && !(whole && c->target != NO_COLUMN)) {
        lm_raise(LM_ERR_SHAPE,
                 "%s has %" PRId64 " columns, but the training data has %" PRId64
                 ", with the target",
                 s->path, s->cols, all);
        return false;
    }
    if (!whole && !less_target && s->cols != c->count) {
        lm_raise(LM_ERR_SHAPE,
                 "%s has %" PRId64 " columns, but the model's inputs are %" PRId64
                 " of the training data's %" PRId64,
                 s->path, s->cols, c->count, all);
        return false;
    }
    for (int64_t k = 0; k < c->count; k++) {
        const int64_t place = from_file && (whole || less_target) ? lm_gp_input_column(gp, k) : k;
        c->inputs[k] = place - (less_target && place > c->target);
    }
    return true;
}

/* A column that went by place must not be one that another found by its name. */
static bool are_distinct(const sheet *s, const choice *c, bool need_target)
{
    for (int64_t k = 0; k < c->count; k++) {
        bool repeated = need_target && c->inputs[k] == c->target;
        for (int64_t other = 0; other < k; other++)
            repeated |= c->inputs[other] == c->inputs[k];
        if (repeated) {
            lm_raise(LM_ERR_SHAPE,
                     "%s: '%s' is where the training data had a column with no name of its own; "
                     "put the columns in the same order",
                     s->path, lm_table_name(s->table, c->inputs[k]));
            return false;
        }
    }
    return true;
}

static bool find(const sheet *s, choice *c, const lm_gp *gp, bool need_target)
{
    c->count = lm_gp_inputs(gp);
    c->inputs = cli_allocate(c->count, sizeof *c->inputs);
    bool all_named = has_header(s) && (!need_target || lm_gp_target_name(gp));
    for (int64_t k = 0; k < c->count; k++)
        all_named &= lm_gp_input_name(gp, k) != NULL;
    if (!c->inputs || (!all_named && !find_by_place(s, c, gp, need_target)))
        return false;
    return !has_header(s) ||
           (find_by_name(s, c, gp, need_target) && (all_named || are_distinct(s, c, need_target)));
}

bool cli_gp_read(const lm_gp *gp, const char *path, const char *labels, const lm_table_options *how,
                 lm_mat *x, lm_mat *y)
{
    sheet s;
    choice c = {0};
    const bool ok = open_sheet(&s, path, how, lm_gp_type(gp)) && find(&s, &c, gp, y && !labels) &&
                    take_choice(&s, &c, labels, x, y);
    free(c.inputs);
    close_sheet(&s);
    return ok;
}
