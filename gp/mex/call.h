/* What the MEX function computes, in plain C, so that it can be tested without Octave or MATLAB.
 * Errors are reported as in lazymat.h, in the caller's terms: points are rows, and count from 1. */
#ifndef GP_MEX_CALL_H
#define GP_MEX_CALL_H

#include <lazymat/gp.h>

/* Column-major numbers, which are only read. */
typedef struct {
    const void *data;
    lm_type type;
    int64_t rows, cols;
} gp_array;

enum { GP_PARTS = 3 };
extern const char *const gp_part_names[GP_PARTS]; /* mean, cov and lik */

typedef struct {
    gp_array hyp[GP_PARTS]; /* each a row, a column or empty */
    const char *inference, *mean, *covariance, *likelihood, *option;
    gp_array x, y;
    const gp_array *xs; /* NULL asks for the likelihood */
} gp_call;

/* The caller's arrays, of gp_call_type. Those that are NULL are not computed. After an error their
 * contents are unspecified. */
typedef struct {
    void *nll, *dnll[GP_PARTS]; /* 1, and the sizes of hyp; dnll[2] stands for all three */
    void *ymu, *ys2;            /* a value for each row of xs */
    double jitter;
} gp_results;

/* LM_F32 if x, y and xs all are, else LM_F64. */
lm_type gp_call_type(const gp_call *call);

/* Moves to the device that the option names, and stays there. It frees all that it makes. */
lm_status gp_call_run(const gp_call *call, gp_results *results);

#endif
