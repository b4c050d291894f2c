/* A sum of means, which comes to offset + slopes . (x - origin), in f64 and with points as rows. */
#ifndef LMG_MEAN_H
#define LMG_MEAN_H

#include "kernel.h"

typedef enum { LMG_ZERO, LMG_ONE, LMG_CONST, LMG_LINEAR } lmg_mean_kind;

/* Its hyperparameters come first in the model's. */
typedef struct {
    lmg_formula formula;
    int64_t hyp_at[LMG_MAX_TERMS];
    int64_t inputs, hyp_count;
    double offset;
    lm_mat line; /* 3 x D: origins, scales and slopes; invalid with no linear term */
} lmg_mean;

extern const lmg_language lmg_mean_language;

lm_status lmg_mean_init(const char *caller, lmg_mean *mean, const char *text, int64_t inputs);
lm_status lmg_mean_set(lmg_mean *mean, const double *hyp, const lmg_units *units);

/* m(x) as a column, and its derivatives by the inputs, in the data's units, as one row. */
lm_expr lmg_mean_value(const lmg_mean *mean, lm_mat x);
lm_expr lmg_mean_slopes(const lmg_mean *mean);

/* Subtracts the derivatives of alpha . m(x) from the mean's rows of the column `gradient`. */
lm_status lmg_mean_hyp_gradient(const lmg_mean *mean, lm_mat x, lm_mat alpha, lm_mat gradient);

#endif
