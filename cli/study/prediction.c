#include "study.h"

void cli_check_result(const cli_request *request, const char *kind, const lm_model *network)
{
    if ((request->codes || request->errors) &&
        !lm_model_gives(network, request->codes ? LM_RESULT_CODES : LM_RESULT_ERRORS))
        CLI_MISUSED("%s: a model of the kind '%s' has no %s", request->model, kind,
                    request->errors ? "--errors" : "--codes");
}

lm_examples_options cli_request_options(const cli_request *request)
{
    lm_examples_options options = lm_examples_defaults();
    options.labeled = false;
    options.table = &request->table;
    options.ignore = request->keep; /* unless the model needs them */
    return options;
}

/* ---- Columns of text ------------------------------------------------------------------------ */

/* No two columns get one name, as the true label and the predicted one would. */
static const char *name_kept(const lm_table *table, int64_t column, const lm_csv_options *csv,
                             int64_t results, bool labelled)
{
    const char *own = lm_table_name(table, column);
    bool taken = (labelled && strcmp(own, "label") == 0) ||
                 (!csv->names && cli_named(own, cli_format("%s+([0-9])", csv->prefix)));
    for (int64_t k = 0; csv->names && k < results; k++)
        taken |= strcmp(own, csv->names[k]) == 0;
    return !*own   ? cli_format("column_%" PRId64, column + 1)
           : taken ? cli_format("input_%s", own)
                   : own;
}

static void add_texts(lm_csv_options *csv, const cli_request *request, const lm_examples *examples,
                      int64_t results, const char *const *labels)
{
    const lm_table *table = lm_examples_table(examples);
    const lm_dataset *set = lm_examples_dataset(examples);
    if (request->keep && !table)
        CLI_MISUSED("%s: --keep needs a table", request->data);
    int64_t *kept = cli_allocate(table ? lm_table_cols(table) : 0, sizeof *kept);
    const int64_t count =
        request->keep ? cli_number(lm_table_columns(table, request->keep, kept)) : 0;
    const bool files = set && lm_dataset_file_count(set) > 0;
    const int64_t rows = lm_examples_count(examples), cols = count + files + (labels != NULL);
    const char **name = cli_allocate(cols, sizeof *name);
    const char **text = cli_allocate(rows * cols, sizeof *text);
    csv->text_cols = cols;
    csv->text_names = name;
    csv->texts = text;
    for (int64_t k = 0; k < cols; k++)
        name[k] = k < count         ? name_kept(table, kept[k], csv, results, labels)
                  : files && k == 0 ? "file"
                                    : "label";
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t k = 0; k < count; k++)
            *text++ = lm_table_text(table, i, kept[k]);
        if (files)
            *text++ = lm_dataset_file_name(set, i);
        if (labels)
            *text++ = labels[i];
    }
}

static const char *first_formula(const char *const *texts, int64_t count)
{
    for (int64_t k = 0; texts && k < count; k++)
        if (lm_csv_is_formula(texts[k]))
            return texts[k];
    return NULL;
}

static void point_out_formulas(const lm_csv_options *csv, lm_mat table)
{
    const char *found = first_formula(csv->texts, csv->text_cols * lm_rows(table));
    found = found ? found : first_formula(csv->text_names, csv->text_cols);
    found = found ? found : first_formula(csv->names, lm_cols(table));
    if (found)
        lm_warn(NULL,
                "a spreadsheet would run text such as %.40s as a formula, so it is written with an "
                "apostrophe in front",
                found);
}

/* ---- Writing -------------------------------------------------------------------------------- */

void cli_write_prediction(const cli_request *request, const lm_examples *examples, lm_mat result,
                          const char *const *names, const char *prefix, const char *const *labels)
{
    cli_leave_cluster();
    lm_csv_options csv = lm_csv_defaults();
    csv.names = names;
    csv.prefix = prefix;
    add_texts(&csv, request, examples, lm_rows(cli_mat(result)), labels);
    const char *path = request->output;
    const lm_mat table = lm_transpose(result);
    if (path && cli_named(path, "*.npy")) {
        cli_do(lm_write_npy(path, table));
    } else {
        point_out_formulas(&csv, table);
        cli_do(path ? lm_write_csv(path, table, &csv) : lm_print_csv(stdout, table, &csv));
    }
}

const char **cli_input_names(const lm_preprocessing *preprocessing, int64_t inputs)
{
    const char **names = cli_allocate(inputs, sizeof *names);
    for (int64_t k = 0; k < inputs; k++) {
        const lm_input_source s = lm_preprocessing_source(preprocessing, k);
        names[k] =
            s.category ? cli_format("%s%s%s", s.name, *s.name ? "=" : "", s.category) : s.name;
    }
    return names;
}
