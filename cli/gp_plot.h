/* What `lazymat train gp --plot` draws. */
#ifndef CLI_GP_PLOT_H
#define CLI_GP_PLOT_H

#include <lazymat/gp.h>

/* Both are invalid if there is no data. */
typedef struct {
    lm_mat x, y;
} cli_gp_data;

/* For one input: the data, the mean and a 95% band. Else predicted against actual targets, of the
 * test data if there is any. */
bool cli_gp_plot(lm_gp *gp, cli_gp_data test, const char *path);

#endif
