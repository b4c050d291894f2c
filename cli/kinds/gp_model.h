/* A Gaussian process with the coding that makes its points from a table or an array. */
#ifndef CLI_GP_MODEL_H
#define CLI_GP_MODEL_H

#include <lazymat/gp.h>

#include "study/job.h"

typedef struct {
    lm_gp *gp;
    lm_preprocessing *preprocessing;
    double origin; /* what the process's targets lack of the data's */

    /* Where the training table had its known noise, to find it in test data. It is not saved. */
    int64_t noise_column;   /* or -1 */
    const char *noise_name; /* or NULL */
} cli_gp;

/* All are invalid if there is no data. The known noise may be missing by itself. */
typedef struct {
    lm_mat x, y, noise;
} cli_gp_data;

/* A model of the job's data, and that job's test data, as the process takes it. `noise` names
 * the column of known noise, or is NULL. */
cli_gp cli_gp_make(const cli_job *job, const char *noise, lm_gp_options options);
cli_gp_data cli_gp_read_test(const cli_gp *model, const cli_job *job);

/* A new matrix of the points, which are finite. */
lm_mat cli_gp_points(const cli_gp *model, const lm_examples *examples, const char *path);

/* A file that is ready to write, and a model that is read from one. */
enum { CLI_GP_VERSION = 3 };
lm_model_file *cli_gp_to_file(const cli_gp *model);
cli_gp cli_gp_load(const char *path);

/* For --plot. With one input: the data, the mean and a 95% band. Else predicted against actual
 * targets, of the test data if there is any. */
void cli_gp_plot(const cli_gp *model, cli_gp_data test, const char *path);

/* In the command, a covariance lists a table's columns, as in "periodic[month] * seard[site, 4]".
 * This gives the library's form, which lists the `inputs` that the coding makes of those columns.
 * With no table it leaves the lists out, so that the rest can be checked. */
const char *cli_gp_formula(const char *formula, const lm_table *table,
                           const lm_preprocessing *coding, int64_t inputs);

#endif
