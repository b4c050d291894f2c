
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "flags.h"

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

const char *cli_input(const char *path) { return strcmp(path, "-") == 0 ? "/dev/stdin" : path; }

static void check_named(const char *path)
{
    if (strcmp(path, "-") == 0)
        CLI_FAIL(LM_ERR_ARGUMENT,
                 "'-' would be standard output, where the results go: give a name");
}

void cli_check_output(const char *path, const char *input, const char *other_input)
{
    if (!path || lm_cluster_rank() > 0)
        return;
    check_named(path);
    if (same_file(path, input) || same_file(path, other_input))
        CLI_FAIL(LM_ERR_FILE, "%s: the output would replace an input", path);
    cli_do(lm_check_writable(path));
}

/* The file's own name; *folder is filled for the folder that it lies in. */
static const char *locate(const char *path, struct stat *folder)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return stat(cli_format("%.*s.", (int)(name - path), path), folder) == 0 ? name : NULL;
}

bool cli_same_place(const char *a, const char *b)
{
    struct stat first, second;
    if (stat(a, &first) == 0)
        return same_file(a, b);
    const char *name = locate(a, &first), *other_name = locate(b, &second);
    return name && other_name && strcmp(name, other_name) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

void cli_make_folder(const char *path)
{
    check_named(path);
    const char *end = path;
    do {
        end = strchrnul(end + (*end != '\0'), '/');
        const char *folder = cli_format("%.*s", (int)(end - path), path);
        if (mkdir(folder, 0777) != 0 && errno != EEXIST)
            CLI_FAIL(LM_ERR_FILE, "%s: cannot make the folder: %s", folder, strerror(errno));
    } while (*end);
}

bool cli_named(const char *path, const char *pattern)
{
    return fnmatch(pattern, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

void cli_check_name(const char *path, const char *endings, const char *truth)
{
    static const char formats[] =
        "*.@(csv|tsv|txt|npy|npz|safetensors|svg|svgz|png|tif|tiff|jpg|jpeg|gif|bmp|webp|pdf|eps|"
        "ps|htm|html|md|doc|docx|xls|xlsx|xlsm|ods|json|jsonl|ndjson|xml|yaml|yml|parquet|feather|"
        "arrow|orc|avro|sql|sqlite|db|dta|sav|arff|mat|rds|rdata|rda|onnx|pt|pth|h5|hdf5|keras|pb|"
        "tflite|gguf|mlmodel|pmml|pkl|pickle|joblib|nc|zarr|gpkg|shp|geojson|zip|tar|tgz|bz2|xz|"
        "zst|7z)?(.gz)";
    if (path && ((cli_named(path, formats) && !cli_named(path, cli_format("*.@(%s)", endings))) ||
                 (cli_named(path, "*.gz") && !strstr(endings, "gz"))))
        cli_refuse("'%s' names another format: %s", path, truth);
}

bool cli_may_be_table(const char *path)
{
    const lm_data_kind kind = path ? lm_data_kind_of(path) : LM_DATA_ARRAY;
    return kind == LM_DATA_TABLE || kind == LM_DATA_UNKNOWN;
}

void cli_check_table_flags(const lm_table_options *table, const char *path, const char *other)
{
    if (cli_has_table_flags(table) && !cli_may_be_table(path) && !cli_may_be_table(other))
        CLI_MISUSED("--header, --separator and --decimal-mark need a CSV or TSV file");
}
