/* Reading examples: the data, by whichever reader suits it, and what each of a table's columns is
 * for. */

#include "examples.h"

LMC_DEFINE_DEFAULTS(lm_examples_options_init, lm_examples_options, defaults, .type = LM_UNTYPED,
                    .labeled = true);

lm_status lmio_examples_options(lm_examples_options *options, const lm_examples_options *given)
{
    *options = defaults;
    LMC_TRY(lmc_take_options(options, given, "lm_examples_defaults"));
    if ((unsigned)options->missing > LM_MISSING_MEAN || (options->columns && options->ignore))
        return LMIO_FAIL(LM_ERR_ARGUMENT, "examples",
                         "the options need a known way with missing values, and not both columns "
                         "to take and to ignore");
    return options->type ? lmc_check_model_type("examples", options->type) : LM_OK;
}

/* ---- Data ----------------------------------------------------------------------------------- */

static lm_status read_folder(lmio_corpus *c, const lm_examples_options *o)
{
    lm_image_options images = lm_image_defaults();
    LMC_TRY(lmc_take_options(&images, o->images, "lm_image_defaults"));
    images.type = c->type;
    c->resized = c->kind == LM_DATA_IMAGES && images.height > 0;
    LMC_NEED(c->dataset = c->kind == LM_DATA_IMAGES
                              ? lmio_dataset_of_images(c->path, &images, o->on_demand)
                              : lm_dataset_read_descriptors(c->path, c->type));
    c->count = lm_dataset_file_count(c->dataset);
    return LM_OK;
}

static lm_status read_data(lmio_corpus *c, const lm_examples_options *o, const lmio_known *known)
{
    errno = 0;
    c->kind = o->targets ? LM_DATA_TABLE : lm_data_kind_of(c->path);
    if (c->kind == LM_DATA_UNKNOWN && errno == ENOMEM)
        return LMIO_NO_MEMORY(c->path);
    if (c->kind == LM_DATA_IMAGES || c->kind == LM_DATA_DESCRIPTORS)
        return read_folder(c, o);
    /* A coding may take a large offset away, so it gets numbers before they are rounded. */
    const lm_type type = o->targets || (known && known->coding) ? LM_UNTYPED : c->type;
    const lmio_conversion how = {type, .transposed = true, .scaled = !o->targets,
                                 .on_demand = o->on_demand && !o->targets, .table = o->table};
    lm_dataset array = {0};
    LMC_TRY(lmio_read_either(c->path, how, &c->table, &array));
    if (!c->table && o->targets && o->labeled) {
        LM_AUTO const lm_mat samples = array.samples;
        LMC_NEED(c->table = lmio_table_of_matrix(lm_transpose(samples), c->path));
    } else if (!c->table) {
        LMC_NEED(c->dataset = lmio_dataset_keep(array, c->path));
    }
    c->kind = c->table ? LM_DATA_TABLE : LM_DATA_ARRAY;
    c->count = c->table ? lm_table_rows(c->table) : c->dataset->array.shape[0];
    return LM_OK;
}

/* ---- The columns of a table ----------------------------------------------------------------- */

static lm_status mark(lmio_corpus *c, const char *list, uint8_t role)
{
    const int64_t count = list ? lmio_table_columns(c->table, list, true, c->inputs) : 0;
    for (int64_t k = 0; k < count; k++)
        c->roles[c->inputs[k]] |= role;
    return count < 0 ? lm_last_status() : LM_OK;
}

static lm_status find_last_column(lmio_corpus *c)
{
    for (c->label_column = lm_table_cols(c->table) - 1; c->label_column >= 0; c->label_column--) {
        bool passed = c->roles[c->label_column] & LMIO_IGNORED;
        if (!passed)
            LMC_TRY(lmio_counts_rows(c->table, c->label_column, &passed));
        if (!passed)
            break;
    }
    return LM_OK;
}

static lm_status choose_label(lmio_corpus *c, const lm_examples_options *o, const lmio_known *known)
{
    const bool wanted = o->labeled && !o->labels_path;
    if (wanted && o->label_column &&
        (c->label_column = lm_table_column(c->table, o->label_column)) < 0)
        return lm_last_status();
    if (known && known->coding) {
        c->label_column = wanted && o->label_column
                              ? c->label_column
                              : lm_coding_label_column(known->coding, c->table);
        return LM_OK;
    }
    if (wanted && !o->label_column && !(known && known->inputs == lm_table_cols(c->table)))
        LMC_TRY(find_last_column(c));
    const int64_t j = c->label_column;
    if (j >= 0 && c->roles[j] & LMIO_IGNORED)
        return LMIO_FAIL(LM_ERR_ARGUMENT, c->path,
                         "column %" PRId64 " cannot be both the label and ignored", j + 1);
    lmio_measure measure = LMIO_CLASSES;
    if (j >= 0 && !known && !o->targets && !c->roles[j])
        LMC_TRY(lmio_weigh_measurements(c->table, j, &measure));
    c->label_is_measured = measure >= (o->label_column ? LMIO_CONTINUOUS : LMIO_MANY_VALUES);
    if (o->labels_optional && !o->label_column && measure != LMIO_CLASSES)
        c->label_column = -1;
    return LM_OK;
}

static lm_status choose_inputs(lmio_corpus *c, const lm_examples_options *o,
                               const lmio_known *known)
{
    const int64_t cols = lm_table_cols(c->table), label = c->label_column;
    if (known && known->coding) {
        c->input_count = known->coding->count;
        return lmio_coding_find(known->coding, c->table, c->inputs);
    }
    if (known && known->inputs == cols - (label >= 0)) {
        for (; c->input_count < known->inputs; c->input_count++)
            c->inputs[c->input_count] = c->input_count + (label >= 0 && c->input_count >= label);
        return LM_OK;
    }
    if (!o->columns)
        return lmio_usual_inputs(c->table, label, c->roles, c->inputs, &c->input_count);
    c->input_count = lm_table_columns(c->table, o->columns, c->inputs);
    for (int64_t k = 0; k < c->input_count; k++) {
        if (c->inputs[k] == label && o->labels_optional && !o->label_column)
            c->label_column = -1;
        else if (c->inputs[k] == label)
            return LMIO_FAIL(LM_ERR_ARGUMENT, c->path,
                             "column %" PRId64 " cannot be both the %s and an input", label + 1,
                             o->targets ? "target" : "label");
    }
    return c->input_count < 0 ? lm_last_status() : LM_OK;
}

static lm_status choose_columns(lmio_corpus *c, const lm_examples_options *o,
                                const lmio_known *known)
{
    const lm_coding *coding = known ? known->coding : NULL;
    const int64_t cols = lm_table_cols(c->table);
    c->roles = calloc((size_t)cols, sizeof *c->roles);
    c->inputs = calloc((size_t)(cols + (coding ? coding->count : 0)) + 1, sizeof *c->inputs);
    if (!c->roles || !c->inputs)
        return LMIO_NO_MEMORY(c->path);
    if (!coding) {
        LMC_TRY(mark(c, o->ignore, LMIO_IGNORED));
        LMC_TRY(mark(c, o->text_columns, LMIO_TEXT));
    } else if (!o->table || o->table->header == LM_HEADER_AUTO) {
        LMC_TRY(lmio_coding_check_header(coding, c->table));
    }
    LMC_TRY(choose_label(c, o, known));
    return choose_inputs(c, o, known);
}

/* ---- Missing values ------------------------------------------------------------------------- */

/* Keeps the examples that have all of the input, or with `k` = -1 their label. */
static void keep_those_with(lm_examples *examples, int64_t k, bool is_text)
{
    const lmio_corpus *c = examples->corpus;
    int64_t kept = 0;
    for (int64_t i = 0; i < examples->count; i++) {
        const int64_t origin = examples->origins[i];
        if (k < 0 ? !isnan(c->labels[origin])
                  : !lmio_lacks(c->table, origin, c->inputs[k], is_text))
            examples->origins[kept++] = origin;
    }
    examples->count = kept;
}

static lm_status drop_incomplete(lm_examples *examples, const lmio_known *known)
{
    const lmio_corpus *c = examples->corpus;
    if (c->labels)
        keep_those_with(examples, -1, false);
    for (int64_t k = 0; c->missing == LM_MISSING_DROP && k < c->input_count && examples->count > 0;
         k++) {
        const int64_t j = c->inputs[k];
        keep_those_with(examples, k,
                        known && known->coding
                            ? known->coding->inputs[k].names != NULL
                            : c->roles[j] & LMIO_TEXT || !lmio_holds_values(c->table, j));
        if (examples->count == 0)
            return LMIO_BAD_CELL(c->table, 0, j,
                                 "no row is left once those that lack this column are dropped too");
    }
    if (examples->count < c->count)
        lm_warn(c->path, "%" PRId64 " of its %" PRId64 " samples lack %s, and are left out",
                c->count - examples->count, c->count,
                c->missing == LM_MISSING_DROP ? "a value"
                : c->names                    ? "their label"
                                              : "their target");
    return LM_OK;
}

/* ---- Together ------------------------------------------------------------------------------- */

static void free_corpus(lmio_corpus *c)
{
    free(c->path);
    lm_table_free(c->table);
    lm_dataset_free(c->dataset);
    lm_classes_free(c->names);
    free(c->labels);
    free(c->roles);
    free(c->inputs);
    free(c);
}

void lm_examples_free(lm_examples *examples)
{
    if (examples && --examples->corpus->users == 0)
        free_corpus(examples->corpus);
    free(examples);
}

lm_examples *lmio_examples_read(const char *path, const lm_examples_options *o,
                                const lmio_known *known)
{
    lmio_corpus *c = lmio_check_path(path) ? NULL : lmio_allocate(0, sizeof *c, path);
    if (!c)
        return NULL;
    *c = (lmio_corpus){.path = strdup(path),
                       .type = o->type,
                       .missing = o->missing,
                       .is_later = known,
                       .label_column = -1};
    const bool ok = (c->path || !LMIO_NO_MEMORY(path)) && !read_data(c, o, known) &&
                    !(c->table && choose_columns(c, o, known)) &&
                    !(o->labeled && lmio_read_labels(c, o));
    lm_examples *examples = ok ? lmio_examples_new(c, c->count) : NULL;
    if (!examples) {
        free_corpus(c);
        return NULL;
    }
    for (; examples->count < c->count; examples->count++)
        examples->origins[examples->count] = examples->count;
    if (c->missing == LM_MISSING_ERROR || drop_incomplete(examples, known) == LM_OK)
        return examples;
    lm_examples_free(examples);
    return NULL;
}

lm_examples *lm_examples_read(const char *path, const lm_examples_options *given)
{
    lm_examples_options options;
    return lmio_examples_options(&options, given) ? NULL : lmio_examples_read(path, &options, NULL);
}
