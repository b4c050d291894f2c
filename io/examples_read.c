/* Reading examples: the data, by whichever reader suits it, and then its labels. */
#include <stdlib.h>
#include <string.h>

#include "coding.h"
#include "dataset.h"
#include "examples.h"
#include "formats.h"
#include "window.h"

static const lm_examples_options defaults = {.type = LM_UNTYPED, .labeled = true};

void lm_examples_options_init(lm_examples_options *options, size_t size)
{
    lmio_options_init(options, size, &defaults, sizeof defaults);
}

lm_status lmio_examples_options(lm_examples_options *options, const lm_examples_options *given)
{
    *options = defaults;
    return lmio_options_take(options, sizeof *options, given, "lm_examples_defaults");
}

/* ---- Data ----------------------------------------------------------------------------------- */

/* Opens the file only once, since it may be a pipe. */
static lm_status read_file(const char *path, lm_type type, const lm_table_options *how,
                           lm_table **table, lm_dataset **dataset)
{
    lmio_source source;
    if (lmio_source_open(&source, path) == LM_OK) {
        if (lmio_is_text(&source))
            *table = lmio_table_read(&source, how);
        else
            *dataset = lmio_dataset_read_array(&source, type);
    }
    lmio_source_close(&source);
    return *table || *dataset ? LM_OK : lm_last_status();
}

static bool read_folder(lmio_corpus *c, const lm_image_options *given)
{
    lm_image_options images = lm_image_defaults();
    if (lmio_options_take(&images, sizeof images, given, "lm_image_defaults"))
        return false;
    images.type = c->type;
    c->resized = c->kind == LM_DATA_IMAGES && images.height > 0;
    c->dataset = c->kind == LM_DATA_IMAGES ? lm_dataset_read_images(c->path, &images)
                                           : lm_dataset_read_descriptors(c->path, c->type);
    c->count = c->dataset ? lm_dataset_file_count(c->dataset) : 0;
    return c->dataset;
}

static bool read_data(lmio_corpus *c, const lm_examples_options *options)
{
    errno = 0;
    c->kind = lm_data_kind_of(c->path);
    if (c->kind == LM_DATA_UNKNOWN && errno == ENOMEM)
        return !LMIO_NO_MEMORY(c->path);
    if (c->kind == LM_DATA_IMAGES || c->kind == LM_DATA_DESCRIPTORS)
        return read_folder(c, options->images);
    read_file(c->path, c->type, options->table, &c->table, &c->dataset);
    if (!c->table && !c->dataset)
        return false;
    c->kind = c->table ? LM_DATA_TABLE : LM_DATA_ARRAY;
    c->count = c->table ? lm_table_rows(c->table) : lm_cols(c->dataset->samples);
    return true;
}

/* ---- Labels --------------------------------------------------------------------------------- */

/* Keeps a row of indices into c->names, and frees it. */
static lm_status keep_labels(lmio_corpus *c, lm_mat indices, const char *path)
{
    lmio_window row;
    if (!lm_valid(indices) || lmio_window_map(&row, indices)) {
        lm_free(indices);
        return lm_last_status();
    }
    lm_status status = LM_OK;
    c->labels = calloc((size_t)c->count, sizeof *c->labels);
    if (row.cols != c->count)
        status = LMIO_FAIL(LM_ERR_SHAPE, path, "%" PRId64 " labels, but %s has %" PRId64 " samples",
                           row.cols, c->path, c->count);
    else if (!c->labels)
        status = LMIO_NO_MEMORY(path);
    for (int64_t k = 0; k < c->count && !status; k++)
        c->labels[k] = (int64_t)lmio_window_at(&row, 0, k);
    lm_unmap(indices);
    lm_free(indices);
    return status;
}

/* Among words, NA or - may be a class. Among numbers it is not. */
static lm_status check_none_missing(const lm_table *table, int64_t column)
{
    int64_t missing = -1, numbers = 0;
    for (int64_t i = 0; i < table->count; i++) {
        const char *label = lmio_cell(table, i, column);
        if (lmio_is_numeral(label))
            numbers++;
        else if (!lmio_is_missing(label))
            return LM_OK;
        else if (missing < 0)
            missing = i;
    }
    double number;
    return missing >= 0 && numbers > 0 ? lmio_table_number(table, missing, column, &number) : LM_OK;
}

static lm_status label_by_column(lmio_corpus *c, const lm_table *table, int64_t column)
{
    c->names = column < 0 || check_none_missing(table, column)
                   ? NULL
                   : lm_classes_of_column(table, column, NULL);
    if (!c->names)
        return lm_last_status();
    return keep_labels(c, lm_classes_index_column(c->names, table, column, LM_F64),
                       table->cells->path);
}

static lm_status label_by_array(lmio_corpus *c, lm_mat numbers, const char *path)
{
    if (lm_rows(numbers) > 1 && lm_cols(numbers) > 1)
        return LMIO_FAIL(LM_ERR_SHAPE, path,
                         "it has %" PRId64 " values for each sample, not a label",
                         lm_rows(numbers));
    c->names = lm_classes_of_numbers(numbers, NULL);
    if (!c->names)
        return lm_last_status();
    return keep_labels(c, lm_classes_index_numbers(c->names, numbers, LM_F64), path);
}

static bool is_unique(const lm_table *list, int64_t row)
{
    return !lmio_table_recurs(list, row, list->cells->first_col);
}

/* The first blank line between two labels, or 0. */
static uint32_t first_gap(const lm_table *list)
{
    for (int64_t i = 1; i < list->count; i++)
        if (list->rows[i].line > list->rows[i - 1].line + 1)
            return list->rows[i - 1].line + 1;
    return 0;
}

/* A list of words looks the same with a header as without, so the count of samples decides. */
static lm_status label_by_list(lmio_corpus *c, const lm_table *list, const char *path)
{
    if (lm_table_cols(list) > 1)
        return LMIO_FAIL(LM_ERR_SHAPE, path, "labels must be one column, not %" PRId64,
                         lm_table_cols(list));
    const int64_t extra = list->count - c->count;
    int64_t above = 0; /* titles and a header */
    while (above < extra && above <= LMIO_MAX_TITLE_ROWS && is_unique(list, above))
        above++;
    above = above == extra ? above : 0;

    /* A header would make up for the missing label, and move all those before it. */
    const bool headed = list->count > 1 && is_unique(list, 0) && !is_unique(list, 1);
    if ((extra < 0 || (extra == 0 && headed)) && first_gap(list))
        return LMIO_FAIL(LM_ERR_FORMAT, path,
                         "line %" PRIu32 " is blank, and there are %" PRId64
                         " labels%s for the %" PRId64 " samples of %s",
                         first_gap(list), list->count - headed,
                         headed ? " below the first line" : "", c->count, c->path);
    const lm_table body = {list->cells, list->rows + above, list->count - above};
    return label_by_column(c, &body, 0);
}

static lm_status label_by_file(lmio_corpus *c, const char *path)
{
    lm_table_options how = lm_table_defaults();
    how.header = LM_HEADER_NO;
    lm_table *list = NULL;
    lm_dataset *array = NULL;
    lm_status status = read_file(path, LM_UNTYPED, &how, &list, &array);
    if (list)
        status = label_by_list(c, list, path);
    else if (array)
        status = label_by_array(c, array->samples, path);
    c->labels_apart = true;
    lm_table_free(list);
    lm_dataset_free(array);
    return status;
}

static lm_status label_by_folders(lmio_corpus *c)
{
    const lmio_listing *listing = &c->dataset->listing;
    c->names = lm_classes_new((const char *const *)listing->folders, listing->folder_count);
    if (!c->names)
        return lm_last_status();
    return keep_labels(c, lm_classes_index_files(c->names, c->dataset, LM_F64), c->path);
}

/* -1 if the table lacks it. */
static int64_t find_label(const lm_table *table, const lmio_known_label *known)
{
    if (known->coding)
        return lm_coding_label_column(known->coding, table);
    if (!known->name || !lm_table_has_header(table))
        return lm_table_cols(table) - 1 == known->inputs ? known->column : -1;
    if (known->column < lm_table_cols(table) &&
        strcmp(lm_table_name(table, known->column), known->name) == 0)
        return known->column;
    const int64_t found = lmio_table_find(table, known->name);
    return found >= 0 ? found : -1;
}

static lm_status read_labels(lmio_corpus *c, const lm_examples_options *o,
                             const lmio_known_label *known)
{
    const bool is_known = c->table && known && (known->coding || known->column >= 0);
    if (is_known) /* even if it is not read, so that it is not taken for an input */
        c->label_column = find_label(c->table, known);
    if (!o->labeled)
        return LM_OK;
    if (o->label_column && (!c->table || o->labels_path))
        return LMIO_FAIL(LM_ERR_ARGUMENT, c->path,
                         "a label column needs a table, and no separate file of labels");
    if (o->labels_path)
        return label_by_file(c, o->labels_path);
    if (!c->table)
        return c->dataset->classes ? label_by_folders(c) : LM_OK;
    if (o->label_column)
        c->label_column = lm_table_column(c->table, o->label_column);
    else if (!is_known)
        c->label_column = lm_table_cols(c->table) - 1;
    const bool has_none = c->label_column < 0 && !o->label_column;
    return has_none ? LM_OK : label_by_column(c, c->table, c->label_column);
}

/* ---- Together ------------------------------------------------------------------------------- */

static void free_corpus(lmio_corpus *c)
{
    free(c->path);
    lm_table_free(c->table);
    lm_dataset_free(c->dataset);
    lm_classes_free(c->names);
    free(c->labels);
    free(c);
}

void lm_examples_free(lm_examples *examples)
{
    if (examples && --examples->corpus->users == 0)
        free_corpus(examples->corpus);
    free(examples);
}

lm_examples *lmio_examples_read(const char *path, const lm_examples_options *options,
                                const lmio_known_label *known)
{
    if (lmio_check_path(path))
        return NULL;
    lmio_corpus *c = malloc(sizeof *c);
    if (!c) {
        (void)LMIO_NO_MEMORY(path);
        return NULL;
    }
    *c = (lmio_corpus){.path = strdup(path), .type = options->type, .label_column = -1};
    if (!c->path)
        (void)LMIO_NO_MEMORY(path);
    const lm_coding *coding = known ? known->coding : NULL;
    const bool guesses = !options->table || options->table->header == LM_HEADER_AUTO;
    const bool ok =
        c->path && read_data(c, options) &&
        !(coding && c->table && guesses && lmio_coding_check_header(coding, c->table)) &&
        read_labels(c, options, known) == LM_OK;
    lm_examples *examples = ok ? lmio_examples_new(c, c->count) : NULL;
    for (; examples && examples->count < c->count; examples->count++)
        examples->origins[examples->count] = examples->count;
    if (!examples)
        free_corpus(c);
    return examples;
}

lm_examples *lm_examples_read(const char *path, const lm_examples_options *given)
{
    lm_examples_options options;
    return lmio_examples_options(&options, given) ? NULL : lmio_examples_read(path, &options, NULL);
}
