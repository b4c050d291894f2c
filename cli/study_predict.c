/* lazymat predict on what a study saves. */
#include <inttypes.h>
#include <stdlib.h>

#include "bundle.h"
#include "scores.h"
#include "study_data.h"

/* Writes and frees a result, after the files' names if the data is a folder, and after each
 * example's label if `labels` is not NULL. */
static bool write_rows(const cli_request *request, const cli_part *data, lm_mat result,
                       lm_csv_options csv, const char *const *labels)
{
    static const char *const names[] = {"file", "label"};
    const lm_dataset *dataset = lm_examples_dataset(data->examples);
    const bool files = dataset && lm_dataset_file_count(dataset) > 0;
    const int64_t count = lm_examples_count(data->examples);
    const char **texts = calloc(2 * (size_t)count, sizeof *texts);
    if (!texts) {
        lm_free(result);
        return CLI_NO_MEMORY();
    }
    for (int64_t k = 0, next = 0; k < count; k++) {
        if (files)
            texts[next++] = lm_dataset_file_name(dataset, k);
        if (labels)
            texts[next++] = labels[k];
    }
    csv.text_cols = files + (labels != NULL);
    csv.text_names = names + !files;
    csv.texts = texts;
    const bool ok = cli_write_table(request, result, &csv);
    free(texts);
    return ok;
}

/* The columns' names, p_CLASS. A model that was saved without classes has their numbers. */
static bool name_columns(char **names, int64_t count, const lm_classes *classes)
{
    if (classes && lm_classes_count(classes) != count)
        return CLI_FAIL(LM_ERR_FORMAT, "the model is damaged: its classes do not fit its outputs");
    for (int64_t k = 0; k < count; k++) {
        if ((classes ? asprintf(&names[k], "p_%s", lm_classes_name(classes, k))
                     : asprintf(&names[k], "p_%" PRId64, k)) < 0) {
            names[k] = NULL;
            return CLI_NO_MEMORY();
        }
    }
    return true;
}

static bool write_classes(const cli_request *request, const cli_part *data, lm_mat probabilities,
                          const lm_classes *classes)
{
    if (!lm_valid(probabilities))
        return false;
    const int64_t n = lm_rows(probabilities), count = lm_cols(probabilities);
    char **names = calloc((size_t)n, sizeof *names);
    const char **labels = calloc((size_t)count, sizeof *labels);
    const lm_mat best = lm_eval(lm_cast(lm_colwise_argmax(probabilities), LM_F64));
    lm_mapping host;
    bool ok = ((names && labels) || CLI_NO_MEMORY()) && name_columns(names, n, classes) &&
              lm_valid(best) && !lm_map(best, LM_CPU, LM_READ, &host);
    if (ok) {
        for (int64_t k = 0; k < count; k++)
            labels[k] = names[(int64_t)((const double *)host.data)[k * host.col_stride]] + 2;
        lm_unmap(best);
        lm_csv_options csv = lm_csv_defaults();
        csv.names = (const char *const *)names;
        ok = write_rows(request, data, probabilities, csv, labels);
    } else {
        lm_free(probabilities);
    }
    for (int64_t k = 0; names && k < n; k++)
        free(names[k]);
    free(names);
    free(labels);
    lm_free(best);
    return ok;
}

static bool predict(const cli_request *request, cli_learner learner, const cli_bundle *bundle,
                    const cli_part *data)
{
    static const char *const mse[] = {"mse"};
    lm_csv_options csv = lm_csv_defaults();
    if (request->errors) {
        learner.probabilities = NULL;
        csv.names = mse;
        return write_rows(request, data, cli_outcomes(&learner, bundle->model, data), csv, NULL);
    }
    if (!request->codes && learner.probabilities &&
        (!learner.classifies || learner.classifies(bundle->model)))
        return write_classes(request, data, learner.probabilities(bundle->model, data),
                             bundle->classes);
    if (!request->codes && learner.plain)
        return write_rows(request, data, learner.reconstruct(bundle->model, data), csv, NULL);
    csv.prefix = "code";
    return write_rows(request, data, learner.features(bundle->model, data), csv, NULL);
}

bool cli_predict_study(const cli_request *request, const cli_learner *learner)
{
    if (!cli_has_output(request, learner->kind, learner->features, learner->reconstruct))
        return false;
    cli_bundle bundle;
    cli_part data = {0};
    bool ok = cli_bundle_load(learner, &bundle, request->model);
    if (ok) {
        lm_examples_options options = lm_examples_defaults();
        options.type = learner->type ? learner->type(bundle.model) : LM_UNTYPED;
        options.labeled = false;
        options.table = &request->table;
        lm_examples *examples =
            cli_read_examples(request->data, &options, learner, bundle.preprocessing);
        if (examples && !bundle.preprocessing)
            bundle.preprocessing = lm_preprocessing_learn(examples, NULL);
        ok = cli_part_make(&data, examples, bundle.preprocessing, NULL) &&
             predict(request, *learner, &bundle, &data);
    }
    cli_part_free(&data);
    cli_bundle_free(learner, &bundle);
    return ok;
}
