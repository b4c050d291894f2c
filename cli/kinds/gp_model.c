#include "gp_model.h"

#include "study/study.h"

static const char preprocessing_key[] = "data.preprocessing", origin_key[] = "data.target_origin";

/* ---- Data ----------------------------------------------------------------------------------- */

lm_mat cli_gp_points(const cli_gp *model, const lm_examples *examples, const char *path)
{
    const lm_mat x = cli_mat(lm_preprocessing_apply(model->preprocessing, examples));
    cli_do(lm_check_finite(x, path));
    return x;
}

static lm_mat less_origin(const cli_gp *model, lm_mat targets, lm_type type)
{
    return cli_mat(lm_eval(lm_cast(lm_sub(targets, model->origin), type)));
}

/* The examples that have a variance in the column, in place of all. */
static lm_examples *with_variances(lm_examples *examples, int64_t column, const char *path,
                                   lm_missing missing)
{
    const lm_table *table = lm_examples_table(examples);
    const int64_t all = lm_examples_count(examples);
    int64_t *kept = cli_allocate(all, sizeof *kept), count = 0, lacking = -1;
    for (int64_t k = 0; k < all; k++) {
        const int64_t row = lm_examples_origin(examples, k);
        if (!lmc_is_missing(lm_table_text(table, row, column)))
            kept[count++] = k;
        else if (lacking < 0)
            lacking = row;
    }
    if (count < all && (missing != LM_MISSING_DROP || count == 0))
        CLI_FAIL(LM_ERR_FORMAT,
                 "%s: line %" PRId64 ", column %" PRId64 ": every row needs a variance%s", path,
                 lm_table_line(table, lacking), column + 1,
                 count > 0 ? "; --missing drop leaves out those without" : ", and none has one");
    if (count < all)
        lm_warn(path, "%" PRId64 " of %" PRId64 " samples lack their variance, and are left out",
                all - count, all);
    lm_examples *left = cli_got(lm_examples_select(examples, kept, count));
    lm_examples_free(examples);
    return left;
}

/* A new row of the examples' variances, from a column of their table. */
static lm_mat read_noise(const lm_examples *examples, int64_t column, const char *path,
                         lm_type type)
{
    const int64_t count = lm_examples_count(examples);
    int64_t *rows = cli_allocate(count, sizeof *rows);
    for (int64_t k = 0; k < count; k++)
        rows[k] = lm_examples_origin(examples, k);
    lm_table *table = cli_got(lm_table_select(lm_examples_table(examples), rows, count));
    const lm_mat noise = cli_mat(lm_table_samples(table, &column, 1, type));
    if (lm_value(lm_min(noise)) < 0)
        CLI_FAIL(LM_ERR_FORMAT,
                 "%s: line %" PRId64 ", column %" PRId64 ": a variance cannot be negative", path,
                 lm_table_line(table, (int64_t)*cli_values(lm_rowwise_argmin(noise))), column + 1);
    lm_table_free(table);
    return noise;
}

/* By its name if both tables have names, and else by its place in one of the same width; or -1. */
static int64_t find_test_noise(const cli_gp *model, const lm_table *table, const char *path)
{
    const bool by_name = *model->noise_name && lm_table_has_header(table);
    if (by_name ? lm_table_has_column(table, model->noise_name)
                : lm_table_cols(table) == lm_gp_table_columns(model->gp))
        return by_name ? cli_number(lm_table_column(table, model->noise_name))
                       : model->noise_column;
    lm_warn(path, "it lacks the column of --noise, so test_nlpd counts the learned noise alone");
    return -1;
}

cli_gp_data cli_gp_read_test(const cli_gp *model, const cli_job *job)
{
    lm_examples_options options = cli_reading_options(job, true);
    options.targets = true;
    lm_examples *examples =
        cli_got(lm_preprocessing_read(model->preprocessing, job->test, &options));
    const char *name = lm_preprocessing_source(model->preprocessing, -1).name;
    if (!lm_examples_has_labels(examples))
        CLI_FAIL(LM_ERR_SHAPE, "%s: it needs the training data's columns, with the target%s%s",
                 job->test, *name ? ", " : "", name);
    const int64_t column =
        model->noise_name ? find_test_noise(model, lm_examples_table(examples), job->test) : -1;
    if (column >= 0)
        examples = with_variances(examples, column, job->test, job->missing);
    cli_gp_data test = {.noise = column < 0 ? LM_NONE
                                            : read_noise(examples, column, job->test, job->type)};
    test.x = cli_gp_points(model, examples, job->test);
    test.y = less_origin(model, cli_mat(lm_examples_targets(examples)), job->type);
    return test;
}

/* ---- A new model ---------------------------------------------------------------------------- */

/* f32 would round away all that differs between timestamps. Moving them to 0 changes nothing if
 * the process standardises them anyway, or uses only their differences. */
static bool may_centre_inputs(const lm_gp_options *options)
{
    /* Without its lists, since a column may be called "line". */
    const char *bare = cli_gp_formula(options->covariance, NULL, NULL, 0);
    const bool is_linear = strcasestr(bare, "lin") || strcasestr(options->mean, "lin");
    return options->standardize || !is_linear;
}

/* As LM_NUMBERS_CENTERED does for inputs. */
static double origin_of(lm_mat targets)
{
    const double low = lm_value(lm_min(targets)), high = lm_value(lm_max(targets));
    return high - low < fabs(low) / 256 ? low / 2 + high / 2 : 0;
}

/* The process keeps its columns' names and places too, for programs that load it. */
static lm_gp *new_process(const cli_gp *model, const lm_examples *examples, cli_gp_data data,
                          lm_gp_options options)
{
    const int64_t inputs = lm_rows(data.x);
    const char **names = cli_input_names(model->preprocessing, inputs);
    int64_t *columns = cli_allocate(inputs, sizeof *columns);
    for (int64_t k = 0; k < inputs; k++) {
        columns[k] = lm_preprocessing_source(model->preprocessing, k).column;
        names[k] = *names[k] ? names[k] : NULL;
    }
    const lm_input_source target = lm_preprocessing_source(model->preprocessing, -1);
    options.input_names = names;
    options.input_columns = columns;
    options.target_name = *target.name ? target.name : NULL;
    options.target_column = target.column;
    options.table_columns = lm_table_cols(lm_examples_table(examples));
    options.known_noise = data.noise;
    options.covariance = cli_gp_formula(options.covariance, lm_examples_table(examples),
                                        model->preprocessing, inputs);
    return cli_got(lm_gp_new(data.x, data.y, &options));
}

/* The column of known noise is no input, unless --columns says so. */
static lm_examples *read_training(cli_gp *model, const cli_job *job, const char *noise)
{
    lm_examples_options reading = cli_reading_options(job, false);
    reading.targets = true;
    if (noise && job->target && strcmp(noise, job->target) == 0)
        CLI_FAIL(LM_ERR_ARGUMENT, "column %s cannot be both the noise and the target", noise);
    if (noise && !job->columns)
        reading.ignore = job->ignore ? cli_format("%s,%s", job->ignore, noise) : noise;
    lm_examples *examples = cli_got(lm_examples_read(job->data, &reading));
    if (!noise)
        return examples;
    const lm_table *table = lm_examples_table(examples);
    model->noise_column = cli_number(lm_table_column(table, noise));
    model->noise_name = cli_format("%s", lm_table_name(table, model->noise_column));
    return with_variances(examples, model->noise_column, job->data, job->missing);
}

cli_gp cli_gp_make(const cli_job *job, const char *noise, lm_gp_options options)
{
    const bool narrow = job->type == LM_F32;
    lm_coding_options coding = lm_coding_defaults();
    coding.numbers = narrow && may_centre_inputs(&options) ? LM_NUMBERS_CENTERED : LM_NUMBERS_PLAIN;
    cli_gp model = {0};
    lm_examples *examples = read_training(&model, job, noise);
    model.preprocessing = cli_got(lm_preprocessing_learn(examples, &coding));
    LM_AUTO const lm_mat x = cli_gp_points(&model, examples, job->data);
    LM_AUTO const lm_mat targets = cli_mat(lm_examples_targets(examples));
    model.origin = narrow && options.standardize ? origin_of(targets) : 0;
    LM_AUTO const lm_mat y = less_origin(&model, targets, job->type);
    for (int64_t k = -1; noise && k < lm_rows(x); k++)
        if (lm_preprocessing_source(model.preprocessing, k).column == model.noise_column)
            CLI_FAIL(LM_ERR_ARGUMENT, "column %" PRId64 " cannot be both the noise and %s",
                     model.noise_column + 1,
                     k < 0 ? "the target, which --target chooses" : "an input");
    LM_AUTO const lm_mat variances =
        noise ? read_noise(examples, model.noise_column, job->data, job->type) : LM_NONE;
    model.gp = new_process(&model, examples, (cli_gp_data){x, y, variances}, options);
    lm_examples_free(examples); /* whose text takes several times the memory of the points */
    return model;
}

/* ---- Files ---------------------------------------------------------------------------------- */

lm_model_file *cli_gp_to_file(const cli_gp *model)
{
    lm_model_file *file = cli_got(lm_model_file_new("gp", CLI_GP_VERSION));
    cli_do(lm_model_file_add_gp(file, "", model->gp));
    lm_model_file_add_preprocessing(file, preprocessing_key, model->preprocessing);
    lm_model_file_add_number(file, origin_key, model->origin);
    return file;
}

/* For a process that was saved by itself. If it did not come from a file, its table is taken to
 * have the inputs and then the target. */
static lm_preprocessing *coding_of_process(const lm_gp *gp)
{
    const int64_t count = lm_gp_inputs(gp);
    const bool from_file = lm_gp_input_column(gp, 0) >= 0;
    lm_input_source *inputs = cli_allocate(count, sizeof *inputs);
    for (int64_t k = 0; k < count; k++)
        inputs[k] = (lm_input_source){.column = from_file ? lm_gp_input_column(gp, k) : k,
                                      .name = lm_gp_input_name(gp, k)};
    const lm_input_source target = {.column = from_file ? lm_gp_target_column(gp) : count,
                                    .name = lm_gp_target_name(gp)};
    return lm_preprocessing_of_columns(
        inputs, count, target, from_file ? lm_gp_table_columns(gp) : count + 1, lm_gp_type(gp));
}

cli_gp cli_gp_load(const char *path)
{
    const lm_model_file *file = cli_got(lm_model_file_open(path, "gp", CLI_GP_VERSION));
    cli_gp model = {.gp = cli_got(lm_model_file_gp(file, ""))};
    const bool coded = lm_model_file_has_text(file, preprocessing_key);
    if (coded)
        cli_do(lm_model_file_number(file, origin_key, &model.origin));
    model.preprocessing = cli_got(coded ? lm_model_file_preprocessing(file, preprocessing_key)
                                        : coding_of_process(model.gp));
    return model;
}
