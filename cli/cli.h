/* The subcommands, and what all of their files share. A failure ends the program where it happens,
 * with status 1, or 2 for bad usage. What the command makes lasts until then, and is not freed. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <lazymat/model.h>
#include <private/checks.h>

/* argv[0] is the command so far, such as "lazymat train cnn". Each has a line in main.c. */
void cli_predict(int argc, char **argv);
void cli_train_autoencoder(int argc, char **argv);
void cli_train_cnn(int argc, char **argv);
void cli_train_codebook(int argc, char **argv);
void cli_train_dbn(int argc, char **argv);
void cli_train_gp(int argc, char **argv);
void cli_train_rbm(int argc, char **argv);
void cli_train_scene(int argc, char **argv);

/* What `lazymat predict` was asked for. */
typedef struct {
    const char *model, *data, *output, *keep;
    lm_table_options table;
    bool codes, errors, probabilities, latent, quiet;
    int64_t tile, draws;
    uint64_t seed;
} cli_request;

void cli_predict_network(const cli_request *request);
void cli_predict_gp(const cli_request *request);
void cli_predict_scene(const cli_request *request);

/* Reports an error and ends the program; and the same for bad usage that only the data shows. */
#define CLI_FAIL(...) (lm_raise(__VA_ARGS__), exit(EXIT_FAILURE))
#define CLI_MISUSED(...) (lm_raise(LM_ERR_ARGUMENT, __VA_ARGS__), exit(2))

/* These take what a call of the library returns, and end the program if the call failed. */
void cli_do(lm_status status);
lm_mat cli_mat(lm_mat m);
int64_t cli_number(int64_t n);
void *cli_got(void *object) __attribute__((returns_nonnull));

/* Whether an error was reported and passed over. The exit status is then 1. */
extern bool cli_failed;

/* Zeroed memory, and text. */
void *cli_allocate(int64_t count, size_t size) __attribute__((returns_nonnull));
char *cli_format(const char *format, ...) LM_PRINTF(1, 2) __attribute__((returns_nonnull));

/* A matrix's values in such memory, column by column. */
double *cli_values(lm_expr x);

/* ---- Inputs and outputs, checked before any long work starts: files.c ------------------------ */

/* The path to open for an argument, which may be "-". */
const char *cli_input(const char *path);

/* That `path`, unless it is NULL, can be written and is none of the inputs, which may be NULL. */
void cli_check_output(const char *path, const char *input, const char *other_input);

/* Whether two paths name one file, which need not exist yet. */
bool cli_same_place(const char *a, const char *b);

/* Makes the folder and those above it, where they are missing. */
void cli_make_folder(const char *path);

/* Whether a file's name fits a pattern such as "*.@(png|jpg)", in any letter case. */
bool cli_named(const char *path, const char *pattern);

/* Refuses an output, unless it is NULL, that ends as files of a well-known format do, if `endings`
 * such as "csv|txt" do not include that. `truth` says what is written. */
void cli_check_name(const char *path, const char *endings, const char *truth);

/* Without reading it, which would empty a pipe. False for NULL. */
bool cli_may_be_table(const char *path);

/* That those flags were not given, or may apply to one of two files. `other` may be NULL. */
void cli_check_table_flags(const lm_table_options *table, const char *path, const char *other);

#endif
