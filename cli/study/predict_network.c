/* lazymat predict on any kind of network. */
#include "study.h"

/* The columns are the label and p_CLASS. A model that was saved without classes has their numbers.
 */
static void write_classes(const cli_request *request, const lm_examples *examples,
                          lm_mat probabilities, const lm_classes *classes)
{
    const int64_t n = lm_rows(probabilities), count = lm_cols(probabilities);
    if (classes && lm_classes_count(classes) != n)
        CLI_FAIL(LM_ERR_FORMAT, "the model is damaged: its classes do not fit its outputs");
    const char **names = cli_allocate(n, sizeof *names);
    const char **labels = cli_allocate(count, sizeof *labels);
    for (int64_t k = 0; k < n; k++)
        names[k] =
            classes ? cli_format("p_%s", lm_classes_name(classes, k)) : cli_format("p_%" PRId64, k);
    const double *best = cli_values(lm_colwise_argmax(probabilities));
    for (int64_t k = 0; k < count; k++)
        labels[k] = names[(int64_t)best[k]] + strlen("p_");
    cli_write_prediction(request, examples, probabilities, names, "", labels);
}

/* In the table's own units. Numbers alone would not tell which column is which category. */
static void write_reconstructions(const cli_request *request, const lm_examples *examples,
                                  lm_mat result, const lm_preprocessing *preprocessing)
{
    const int64_t inputs = lm_rows(result);
    double *origins = cli_allocate(inputs, sizeof *origins);
    bool centred = false, named = false;
    for (int64_t k = 0; k < inputs; k++) {
        const lm_input_source source = lm_preprocessing_source(preprocessing, k);
        origins[k] = source.origin;
        centred |= source.origin != 0;
        named |= source.category && *source.name;
    }
    LM_AUTO const lm_mat column = cli_mat(lm_from_col_major(LM_F64, inputs, 1, origins));
    cli_write_prediction(request, examples,
                         centred ? lm_eval(lm_add(lm_cast(result, LM_F64), column)) : result,
                         named ? cli_input_names(preprocessing, inputs) : NULL, "x", NULL);
}

void cli_predict_network(const cli_request *request)
{
    cli_leave_cluster();
    static const char *const mse[] = {"mse"};
    const lm_examples_options options = cli_request_options(request);
    lm_model *model = cli_allocate(1, sizeof *model);
    lm_prepared *data = cli_allocate(1, sizeof *data);
    cli_do(lm_model_load(model, request->model, LM_MODEL_ANY));
    cli_check_result(request, lm_model_kind_name(model->kind), model);
    cli_do(lm_prepare(data, model, cli_read_examples(request->data, &options, model)));
    const lm_result wanted = request->errors  ? LM_RESULT_ERRORS
                             : request->codes ? LM_RESULT_CODES
                             : lm_model_gives(model, LM_RESULT_PROBABILITIES)
                                 ? LM_RESULT_PROBABILITIES
                             : model->kind == LM_MODEL_AUTOENCODER ? LM_RESULT_RECONSTRUCTIONS
                             : model->kind == LM_MODEL_NET         ? LM_RESULT_OUTPUTS
                                                                   : LM_RESULT_CODES;
    if (model->kind == LM_MODEL_CODEBOOK && !data->bags.starts &&
        !lm_codebook_patch_layout(model->codebook, &(lm_image_layout){0}))
        CLI_FAIL(LM_ERR_ARGUMENT,
                 "this codebook takes a folder with a file of descriptors for each image");
    LM_AUTO const lm_mat result = cli_mat(lm_model_apply(model, wanted, data));
    if (wanted == LM_RESULT_PROBABILITIES)
        write_classes(request, data->examples, result, model->classes);
    else if (wanted == LM_RESULT_RECONSTRUCTIONS)
        write_reconstructions(request, data->examples, result, model->preprocessing);
    else
        cli_write_prediction(request, data->examples, result, request->errors ? mse : NULL,
                             wanted == LM_RESULT_OUTPUTS ? "y" : "code", NULL);
}
