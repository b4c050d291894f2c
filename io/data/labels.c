/* The labels or targets of examples: from a column, an array, a list, a table of files, or folders.
 */

#include "examples.h"

static lm_status check_count(const lmio_corpus *c, int64_t count, bool targets, const char *path)
{
    if (count == c->count)
        return LM_OK;
    return LMIO_FAIL(LM_ERR_SHAPE, path, "%" PRId64 " %s, but %s has %" PRId64 " samples", count,
                     targets ? "targets" : "labels", c->path, c->count);
}

/* Keeps a new vector of indices into c->names, or of targets, and frees it. */
static lm_status keep_vector(lmio_corpus *c, lm_mat made, const char *path)
{
    LMC_LET(vector, made);
    LMC_TRY(check_count(c, lm_rows(vector) * lm_cols(vector), !c->names, path));
    LMC_TRY(lm_to_col_major(vector, c->labels));
    for (int64_t k = 0; k < c->count; k++)
        if (isinf(c->labels[k]) || (isnan(c->labels[k]) && c->missing == LM_MISSING_ERROR))
            return LMIO_FAIL(LM_ERR_NOT_FINITE, path, "target %" PRId64 " is %g", k + 1,
                             fabs(c->labels[k]));
    return LM_OK;
}

/* ---- A column ------------------------------------------------------------------------------- */

/* Among words, NA or - may be a class. Among numbers it is not. */
static bool has_words(const lm_table *table, int64_t column)
{
    bool any_number = false;
    for (int64_t i = 0; i < table->count; i++) {
        const char *label = lmio_cell(table, i, column);
        const bool is_number = lmio_is_numeral(label);
        if (!is_number && !lmc_is_missing(label))
            return true;
        any_number |= is_number;
    }
    return !any_number;
}

static lm_status label_by_column(lmio_corpus *c, const lm_table *table, int64_t column,
                                 bool targets)
{
    LMC_TRY(check_count(c, table->count, targets, table->cells->path));
    LMC_AUTO int64_t *rows = lmio_allocate(c->count, sizeof *rows, c->path); /* with a label */
    LMC_NEED(rows);
    const bool is_text = !targets && has_words(table, column);
    lmio_format format = lmio_column_format(table, column, targets ? NULL : "");
    int64_t count = 0;
    for (int64_t i = 0; i < table->count; i++) {
        const bool lacks = lmio_lacks(table, i, column, is_text);
        c->labels[i] = NAN;
        if (lacks && c->missing != LM_MISSING_ERROR)
            continue;
        if ((lacks || targets) && lmio_table_value(table, i, column, &format, &c->labels[i]))
            return LM_ERR_FORMAT;
        rows[count++] = i;
    }
    if (count == 0)
        return LMIO_BAD_CELL(table, 0, column, "the column has no value at all");
    LMIO_AUTO_TABLE lm_table *labelled = targets ? NULL : lm_table_select(table, rows, count);
    c->names = labelled ? lm_classes_of_column(labelled, column, NULL) : NULL;
    for (int64_t k = 0; c->names && k < count; k++)
        c->labels[rows[k]] = (double)lm_classes_find(c->names, lmio_cell(table, rows[k], column));

    return targets || c->names ? LM_OK : lm_last_status();
}

/* ---- A file of their own -------------------------------------------------------------------- */

static lm_status label_by_array(lmio_corpus *c, lm_mat numbers, bool targets, const char *path)
{
    if (lm_rows(numbers) > 1 && lm_cols(numbers) > 1)
        return LMIO_FAIL(LM_ERR_SHAPE, path, "it has %" PRId64 " values for each sample, not one",
                         lm_rows(numbers));
    if (targets)
        return keep_vector(c, lm_eval(lm_cast(numbers, LM_F64)), path);
    LMC_NEED(c->names = lm_classes_of_numbers(numbers, NULL));
    return keep_vector(c, lm_classes_index_numbers(c->names, numbers, LM_F64), path);
}

static bool is_unique(const lm_table *list, int64_t row)
{
    return !lmio_table_recurs(list, row, list->cells->first_col);
}

/* A list of words looks the same with a header as without, so the count of samples tells how many
 * lines are titles and a header. */
static lm_table body_of(const lm_table *list, int64_t samples)
{
    const int64_t extra = list->count - samples;
    int64_t above = 0;
    while (above < extra && above <= LMIO_MAX_TITLE_ROWS &&
           (!list->rows[above].filled || is_unique(list, above)))
        above++;
    return above == extra ? (lm_table){list->cells, list->rows + above, samples} : *list;
}

/* Where data and labels each have an empty row, but not the same one, their counts still agree. */
static lm_status check_in_step(const lmio_corpus *c, const lm_table *list)
{
    const lmio_row *a = c->table ? c->table->rows : NULL, *b = list->rows;
    const int64_t last = c->count - 1;
    if (!a || list->count != c->count || a[last].line - a[0].line != b[last].line - b[0].line)
        return LM_OK;
    for (int64_t k = 0; k < c->count; k++)
        if (a[k].line - a[0].line != b[k].line - b[0].line)
            return LMIO_BAD(list->cells->path,
                            "before line %" PRIu32 ", its empty rows are not those of %s",
                            b[k].line, c->path);
    return LM_OK;
}

/* Blank lines are missing labels if those would be too few without them. A header would make up
 * for one, and move all those before it. */
static lm_status label_by_list(lmio_corpus *c, const lm_table *list, bool targets)
{
    LMC_AUTO lmio_row *rows = lmio_allocate(list->count, sizeof *rows, c->path);
    LMC_NEED(rows);
    lm_table solid = {list->cells, rows, 0};
    uint32_t gap = 0;
    for (int64_t i = list->count - 1; i >= 0; i--)
        gap = list->rows[i].filled ? gap : list->rows[i].line;
    for (int64_t i = 0; i < list->count; i++)
        if (list->rows[i].filled)
            solid.rows[solid.count++] = list->rows[i];
    const bool headed =
        !targets && solid.count > 1 && is_unique(&solid, 0) && !is_unique(&solid, 1);
    const bool has_gaps = gap && solid.count - headed < c->count;
    const lm_table *chosen = has_gaps ? list : &solid;
    const lm_table body = targets ? *chosen : body_of(chosen, c->count);
    if (has_gaps && (c->missing == LM_MISSING_ERROR || body.count != c->count))
        return LMIO_BAD(list->cells->path,
                        "line %" PRIu32 " is blank, and there are %" PRId64
                        " values%s for the %" PRId64 " samples of %s",
                        gap, solid.count - headed, headed ? " below the first line" : "", c->count,
                        c->path);
    LMC_TRY(check_in_step(c, &body));
    return label_by_column(c, &body, 0, targets);
}

static lm_status label_by_names(lmio_corpus *c, const lm_table *list, const char *label_column)
{
    LMC_AUTO int64_t *row_of = lmio_allocate(c->count, sizeof *row_of, c->path);
    LMC_AUTO lmio_row *rows = row_of ? lmio_allocate(c->count, sizeof *rows, c->path) : NULL;
    int64_t column;
    LMC_TRY(rows ? lmio_match_files(c, list, label_column, row_of, &column) : LM_ERR_MEMORY);
    for (int64_t k = 0; k < c->count; k++) {
        if (row_of[k] >= 0)
            rows[k] = list->rows[row_of[k]];
        else if (c->missing == LM_MISSING_ERROR)
            return LMIO_BAD(list->cells->path, "it has no row for %.200s",
                            c->dataset->listing.files[k].path);
    }
    return label_by_column(c, &(lm_table){list->cells, rows, c->count}, column, false);
}

/* Whether a bare list can label a folder; `list` is NULL for an array. Other programs put 10.png
 * before 9.png, and nothing tells which order a list is in. */
static lm_status check_fits_folder(const lmio_listing *listing, const lm_table *list,
                                   const char *path)
{
    for (int64_t k = 0; list && k < listing->count; k++)
        if (strcmp(lmio_cell(list, list->count - 1, 0), listing->files[k].name) == 0)
            return LMIO_BAD(path, "it names files, such as '%.60s', but has no column of labels",
                            listing->files[k].name);
    for (int64_t k = 1; k < listing->count; k++)
        if (strcmp(listing->files[k - 1].name, listing->files[k].name) > 0)
            return LMIO_BAD(path,
                            "it could have '%.60s' before or after '%.60s'; give a table with the "
                            "columns file and label",
                            listing->files[k - 1].name, listing->files[k].name);
    return LM_OK;
}

static lm_status label_by_file(lmio_corpus *c, const lm_examples_options *o)
{
    const char *path = o->labels_path;
    const bool of_files = c->dataset && c->dataset->listing.count > 0;
    lm_table_options how = lm_table_defaults();
    LMC_TRY(lmc_take_options(&how, o->targets ? o->table : NULL, "lm_table_defaults"));
    how.header = o->targets ? how.header : LM_HEADER_NO;
    how.keep_empty_rows = true;
    c->labels_apart = true;
    LMIO_AUTO_TABLE lm_table *list = NULL;
    lm_dataset array = {0};
    LMC_TRY(lmio_read_either(path, (lmio_conversion){.transposed = true, .table = &how}, &list,
                             &array));
    LM_AUTO const lm_mat numbers = array.samples;
    const int64_t cols = list ? lm_table_cols(list) : 1;
    if (cols > 1 && of_files)
        return label_by_names(c, list, o->label_column);
    if (cols > 1)
        return LMIO_FAIL(LM_ERR_SHAPE, path, "it must be one column, not %" PRId64 "%s", cols,
                         o->targets && cols == 2
                             ? "; if it has decimal commas, start it with the line sep=;"
                             : "");
    if (o->label_column)
        return LMIO_FAIL(LM_ERR_ARGUMENT, path, "it has one column, so none can be chosen");
    if (of_files)
        LMC_TRY(check_fits_folder(&c->dataset->listing, list, path));
    return list ? label_by_list(c, list, o->targets) : label_by_array(c, numbers, o->targets, path);
}

/* ---- Any of them ---------------------------------------------------------------------------- */

lm_status lmio_read_labels(lmio_corpus *c, const lm_examples_options *o)
{
    if (o->label_column && !c->table && !o->labels_path)
        return LMIO_FAIL(LM_ERR_ARGUMENT, c->path, "a label column needs a table");
    if (!o->labels_path && (c->table ? c->label_column < 0 : !c->dataset->classes))
        return LM_OK;
    LMC_NEED(c->labels = lmio_allocate(c->count, sizeof *c->labels, c->path));
    if (o->labels_path)
        return label_by_file(c, o);
    if (c->table)
        return label_by_column(c, c->table, c->label_column, o->targets);
    const lmio_listing *listing = &c->dataset->listing;
    LMC_NEED(c->names =
                 lm_classes_new((const char *const *)listing->folders, listing->folder_count));
    return keep_vector(c, lm_classes_index_files(c->names, c->dataset, LM_F64), c->path);
}
