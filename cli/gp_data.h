/* A Gaussian process's points and targets, from the columns of a table or of an array file. */
#ifndef CLI_GP_DATA_H
#define CLI_GP_DATA_H

#include <lazymat/gp.h>

#include "job.h"

/* A model of the job's data, or NULL. It remembers which columns it took. */
lm_gp *cli_gp_from_file(const cli_job *job, lm_gp_options options);

/* Finds the model's inputs in another file: by name if both have headers, else by place. Unless y
 * is NULL it reads the targets too, from the file `labels` if that is not NULL. Free both matrices,
 * also after a failure. */
bool cli_gp_read(const lm_gp *gp, const char *path, const char *labels, const lm_table_options *how,
                 lm_mat *x, lm_mat *y);

#endif
