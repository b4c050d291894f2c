#include <string.h>

#include "arguments.h"
#include "files.h"

typedef bool (*predictor)(const cli_request *request);

static const struct {
    const char *kind;
    predictor predict;
} kinds[] = {{"autoencoder", cli_predict_autoencoder},
             {"cnn", cli_predict_cnn},
             {"codebook", cli_predict_codebook},
             {"dbn", cli_predict_dbn},
             {"gp", cli_predict_gp},
             {"net", cli_predict_net},
             {"rbm", cli_predict_rbm}};

enum { CODES = 256, ERRORS };

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write there: a NumPy array if the name ends in .npy, else CSV", 0},
    {NULL, 0, NULL, 0, "For a network, in place of the usual columns:", 1},
    {"codes", CODES, NULL, 0,
     "Write the values of the innermost or top layer, or a codebook's fingerprints", 0},
    {"errors", ERRORS, NULL, 0, "Write each sample's mean squared error of reconstruction", 0},
    {0}};

static error_t parse(int key, char *text, struct argp_state *state)
{
    cli_request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->table;
        break;
    case 'o':
        if (cli_named(text, "*.@(npy.gz|npz|png|tif|tiff|xlsx)"))
            argp_error(state, "'%s' names another format: the output is CSV or .npy", text);
        request->output = text;
        break;
    case CODES:
        request->codes = true;
        break;
    case ERRORS:
        request->errors = true;
        break;
    case ARGP_KEY_ARG:
        if (request->data)
            argp_error(state, "'%s' is one file too many: the output goes after -o", text);
        *(request->model ? &request->data : &request->model) = text;
        break;
    case ARGP_KEY_END:
        if (!request->data)
            argp_error(state, request->model ? "DATA is missing" : "MODEL and DATA are missing");
        if (request->codes && request->errors)
            argp_error(state, "choose one of --codes and --errors");
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse,
    .children = cli_table_children,
    .args_doc = "MODEL DATA",
    .doc = "Run a saved model on the samples in DATA, and print CSV with a header and a line for "
           "each sample. A classifier gives the label and each class's probability, an rbm its "
           "hidden features, an autoencoder its reconstructions, a net its outputs, and a gp the "
           "mean and the variance, noise included."
           "\vExample:\n"
           "  lazymat predict digits.safetensors images.npy --codes -o codes.csv",
};

bool cli_write_table(const cli_request *request, lm_mat result, const lm_csv_options *csv)
{
    if (!lm_valid(result))
        return false;
    const char *path = request->output;
    const lm_mat table = lm_transpose(result);
    const lm_status status = !path                      ? lm_print_csv(stdout, table, csv)
                             : cli_named(path, "*.npy") ? lm_write_npy(path, table)
                                                        : lm_write_csv(path, table, csv);
    lm_free(result);
    return status == LM_OK;
}

bool cli_write_prediction(const cli_request *request, lm_mat result, const char *prefix,
                          const char *const *names)
{
    lm_csv_options csv = lm_csv_defaults();
    csv.prefix = prefix ? prefix : csv.prefix;
    csv.names = names;
    return cli_write_table(request, result, &csv);
}

static predictor predictor_for(const char *path)
{
    lm_model_file *file = lm_model_file_open(path, NULL, 0);
    if (!file)
        return NULL;
    const char *kind = lm_model_file_kind(file);
    predictor found = NULL;
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++)
        if (strcmp(kind, kinds[k].kind) == 0)
            found = kinds[k].predict;
    if (!found && *kind)
        lm_raise(LM_ERR_FORMAT, "%s: this release cannot run a model of the kind '%.40s'", path,
                 kind);
    else if (!found)
        lm_raise(LM_ERR_FORMAT, "%s: a safetensors file, but not a lazymat model", path);
    lm_model_file_free(file);
    return found;
}

bool cli_predict(int argc, char **argv)
{
    cli_request request = {0};
    if (!cli_parse(&argp, argc, argv, &request) ||
        !cli_check_output(request.output, request.model, request.data))
        return false;
    const predictor predict = predictor_for(request.model);
    return predict && predict(&request);
}
