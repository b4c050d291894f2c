/* What a model holds. K is the kernel matrix with the noise on its diagonal, L L' = K, and r is the
 * targets, as the process sees them, less the mean. A sparse model has inducing points, and
 * sparse.c says what its features, L, v and alpha are. */
#ifndef LMG_MODEL_H
#define LMG_MODEL_H

#include "mean.h"
#include "panels.h"

typedef struct {
    char name[80];
    lmg_role role;
    const lmg_term *length_of; /* at a term's first length, or its period; else NULL */
} lmg_hyp_label;

typedef struct {
    char *name;     /* or NULL */
    int64_t column; /* or -1 */
} lmg_source;

struct lm_gp {
    lm_type type;
    int64_t inputs;
    lm_mat data;        /* n x (D + 1): the points, then the targets, as they were given */
    lm_mat known_noise; /* n x 1: variances, as they were given; or invalid */
    lmg_units units;
    char *mean_text, *covariance_text;
    lmg_source *sources; /* of the inputs, then the target */
    int64_t table_columns;
    bool may_jitter;
    int64_t block;

    lmg_mean mean;
    lmg_kernel kernel;
    int64_t hyp_count, inducing;
    double *hyp; /* and then the inducing points, in the data's units */
    lmg_hyp_label *labels;
    lm_mat parameters; /* 1 x hyp_count, in f64: what formulas read; see lmg_role */

    /* What follows from all of that, when it is asked for: */
    bool has_factor, has_alpha; /* a sparse model's L and C come with its alpha */
    lm_mat features;            /* of the points; good with either */
    lmg_panels L;
    lm_mat v;             /* L^-1 r */
    lm_mat alpha;         /* K^-1 r, in f64 */
    lm_mat S, C, inverse; /* of a sparse model; the last is L^-1 */
    double nll, jitter;
    double jitter_share; /* what a sparse model has in place of `jitter` */
    char trouble[320];   /* why the last factorisation failed */
};

static inline int64_t lmg_count(const lm_gp *gp) { return lm_rows(gp->data); }
static inline lm_mat lmg_x(const lm_gp *gp) { return lmc_col_range(gp->data, 0, gp->inputs); }
static inline lm_mat lmg_y(const lm_gp *gp) { return lm_col(gp->data, gp->inputs); }
static inline double lmg_noise(const lm_gp *gp) { return exp(2 * gp->hyp[gp->hyp_count - 1]); }

/* The length of `hyp`. */
static inline int64_t lmg_learned_count(const lm_gp *gp)
{
    return gp->hyp_count + gp->inducing * gp->inputs;
}

#define LMG_IS_MISSING(gp) (lmc_require(gp, __func__, "model") != LM_OK)

/* ---- model.c -------------------------------------------------------------------------------- */

/* Completes a model that has only its data, with hyperparameters of 0. The units are copied, or
 * measured from the data if NULL, or left to the caller if all zero. */
lm_status lmg_fill_model(const char *caller, lm_gp *gp, const lm_gp_options *options,
                         const lmg_units *units);

/* A new such model, which takes over `data`, also if it fails. */
lm_gp *lmg_assemble(const char *caller, lm_mat data, const lm_gp_options *options,
                    const lmg_units *units);

/* The options that would make a model like this one. */
lm_gp_options lmg_options_of(const lm_gp *gp);

/* Of each input and then the target, in the caller's units. A constant has a deviation of 0. */
lm_status lmg_measure(const lm_gp *gp, double *mean, double *deviation);

/* ---- hyp.c ---------------------------------------------------------------------------------- */

void lmg_label_hyp(lm_gp *gp);

/* Takes the first `count` of `hyp`, and forgets all that followed from the old ones. */
void lmg_set_hyp(lm_gp *gp, const double *hyp, int64_t count);

/* Brings the parameters, the mean and the kernel up to date with the hyperparameters. */
lm_status lmg_apply_hyp(lm_gp *gp);

/* Turns derivatives by the parameters into those by the hyperparameters. */
void lmg_chain_to_hyp(const lm_gp *gp, double *gradient);

lm_status lmg_check_hyp_list(const char *caller, const lm_gp *gp, const double *list,
                             int64_t count);

/* ---- likelihood.c --------------------------------------------------------------------------- */

/* Columns in f64: r, and the variances of the noise, at `count` points. */
lm_expr lmg_residuals_at(const lm_gp *gp, int64_t first, int64_t count);
lm_expr lmg_noise_at(const lm_gp *gp, int64_t first, int64_t count);

static inline lm_expr lmg_residuals(const lm_gp *gp)
{
    return lmg_residuals_at(gp, 0, lmg_count(gp));
}

/* The lmg_fill of a model. */
lm_status lmg_fill_with_K(const void *model, lm_mat block, int64_t row, int64_t col);

/* From L and its diagonal: sets v, and writes r' K^-1 r and the likelihood to 1 x 1 views. */
lm_status lmg_likelihood(lm_gp *gp, lm_mat pivots, lm_mat misfit, lm_mat nll);

/* From L^-1 and alpha: the likelihood's derivatives by the parameters. */
lm_status lmg_likelihood_gradient(const lm_gp *gp, double *gradient);

/* ---- factor.c ------------------------------------------------------------------------------- */
/* Where the hyperparameters are to blame, these return LM_ERR_INDEFINITE or LM_ERR_NOT_FINITE with
 * the reason in `trouble`, and report nothing: a search expects that. lmg_report does. */

lm_status lmg_need_factor(lm_gp *gp); /* and v and nll */
lm_status lmg_need_alpha(lm_gp *gp);
lm_status lmg_gradient(lm_gp *gp, double *gradient); /* by all of `hyp` */

/* Computes the features of x, and the mean of the kernel matrix's diagonal there. */
lm_status lmg_prepare_points(lm_gp *gp, lm_mat x, double *diagonal);

/* These give their reasons to `trouble`. */
lm_status lmg_overflowed(lm_gp *gp, const char *what);
lm_status lmg_indefinite(lm_gp *gp, const char *detail);

/* Brings the factor of the first `known` points up to date with the rest. */
lm_status lmg_extend_factor(lm_gp *gp, int64_t known);

static inline bool lmg_blames_hyp(lm_status status)
{
    return status == LM_ERR_INDEFINITE || status == LM_ERR_NOT_FINITE;
}

lm_status lmg_report(const char *caller, const lm_gp *gp, lm_status status);

/* ---- sparse.c ------------------------------------------------------------------------------- */

/* How many points to take at a time. */
int64_t lmg_sparse_batch(const lm_gp *gp);

lm_status lmg_sparse_factor(lm_gp *gp);

/* By the parameters, and then by the inducing points. */
lm_status lmg_sparse_gradient(lm_gp *gp, double *gradient);

/* ---- inducing.c ----------------------------------------------------------------------------- */

/* A new M x D matrix in f64, and the other way. */
lm_mat lmg_inducing_points(const lm_gp *gp);
lm_status lmg_set_inducing_points(lm_gp *gp, lm_expr Z);

/* Takes at most `count` of the model's own points. */
lm_status lmg_choose_inducing_points(lm_gp *gp, int64_t count);

/* ---- guess.c -------------------------------------------------------------------------------- */

/* Sets starting values, taken from the data. */
lm_status lmg_guess(lm_gp *gp);

/* For all of `hyp`, a change that matters about as much as 1 does to a log. */
lm_status lmg_natural_steps(const lm_gp *gp, double *steps);

#endif
