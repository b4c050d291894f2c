/* lazymat predict: its arguments, and which code runs the model. */
#include <sys/stat.h>

#include "flags.h"

#define FIELD(member) LMC_FIELD(cli_request, member)

static const lmc_field flags[] = {
    {FIELD(output), .flag = "output,o", .value = "FILE",
     .help =
         "Write there: a NumPy array if the name ends in .npy, else CSV; a map as .tif or .png"},
    {FIELD(keep), .value = "A,B",
     .help = "Copy these columns of a table, by name or by number from 1"},
    {FIELD(quiet), .flag = "quiet,q", .help = "Show no progress"},
    {.help = "For a network, in place of the usual columns:"},
    {FIELD(codes),
     .help = "Write the values of the innermost or top layer, or a codebook's fingerprints"},
    {FIELD(errors), .help = "Write each sample's mean squared error of reconstruction"},
    {.help = "For a Gaussian process:"},
    {FIELD(latent), .help = "Leave the noise out of the variance and the draws"},
    {FIELD(draws), LMC_AT_LEAST(1),
     .help = "Add N draws from the posterior, each over all the samples at once"},
    {FIELD(seed), .help = "Decides the draws"},
    {.help = "For a scene:"},
    {FIELD(probabilities),
     .help = "Write a GeoTIFF with a band for each class, in place of the map"},
    {FIELD(tile), LMC_AT_LEAST(1),
     .help = "The most pixels on a tile's side; it does not change the map"},
    {0}};

static const char doc[] =
    "Run a saved model on the samples in DATA, and print CSV with a header and a line for "
    "each sample. A classifier gives the label and each class's probability, an rbm its "
    "hidden features, an autoencoder its reconstructions, a net its outputs, and a gp the "
    "mean and the variance, noise included. The model of a scene maps the raster in DATA."
    "\vExample:\n"
    "  lazymat predict digits.safetensors images.npy --codes -o codes.csv";

static void check_for_table(const cli_request *request)
{
    cli_check_name(request->output, "npy|@(csv|tsv|txt)?(.gz)", "the output is CSV or .npy");
    if (request->tile || request->probabilities)
        cli_refuse("%s is for the model of a scene", request->tile ? "--tile" : "--probabilities");
    cli_need("keep", !request->output || !cli_named(request->output, "*.npy"),
             "CSV as the output, since .npy holds only numbers");
}

static void check_for_map(const cli_request *request)
{
    if (!request->output || !cli_named(request->output, "*.@(png|tif|tiff)") || request->codes ||
        request->errors || request->keep)
        cli_refuse("the model of a scene writes only maps: give -o MAP.tif or -o MAP.png");
    if (request->probabilities && cli_named(request->output, "*.png"))
        cli_refuse("--probabilities writes a GeoTIFF: give -o FILE.tif");
    if (cli_has_table_flags(&request->table))
        cli_refuse("--header, --separator and --decimal-mark are for tables, not scenes");
}

void cli_predict(int argc, char **argv)
{
    cli_request r = {.table = lm_table_defaults()};
    r.table.keep_empty_rows = true; /* so that each row gets its own result, or an error */
    const cli_group groups[] = {{NULL, flags, &r, NULL}, CLI_TABLE_GROUP(&r.table), {0}};
    const char *const *operands = cli_parse(argc, argv, "MODEL DATA", doc, groups);
    if (!operands[0] || !operands[1])
        cli_refuse(operands[0] ? "DATA is missing" : "MODEL and DATA are missing");
    if (operands[2])
        cli_refuse("'%s' is one file too many: the output goes after -o", operands[2]);
    if (r.codes && r.errors)
        cli_refuse("choose one of --codes and --errors");
    cli_need("seed", r.draws, "--draws");
    r.model = cli_input(operands[0]);
    r.data = cli_input(operands[1]);
    r.output = r.output && strcmp(r.output, "-") == 0 ? NULL : r.output;

    struct stat facts; /* the model is opened again, and a pipe would then be empty */
    if (stat(r.model, &facts) == 0 && S_ISFIFO(facts.st_mode))
        CLI_FAIL(LM_ERR_FILE, "%s: the model must be a file, and not a pipe", r.model);
    const char *kind = lm_model_file_kind(cli_got(lm_model_file_open(r.model, NULL, 0)));
    const bool maps = strcmp(kind, "scene") == 0, is_gp = strcmp(kind, "gp") == 0;
    if (!is_gp && (r.latent || r.draws))
        cli_refuse("%s is for a Gaussian process", r.latent ? "--latent" : "--draws");
    (maps ? check_for_map : check_for_table)(&r);
    cli_check_table_flags(&r.table, r.data, NULL);
    cli_check_output(r.output, r.model, r.data);
    (maps ? cli_predict_scene : is_gp ? cli_predict_gp : cli_predict_network)(&r);
}
