/* Gaussian processes: regression with a Gaussian likelihood, as in Rasmussen and Williams,
 * "Gaussian Processes for Machine Learning" (GPML), and their toolbox. A model is exact, or sparse
 * with the collapsed bound of Titsias (2009) in place of the likelihood.
 *
 * Points are the columns of one matrix, not of a stack. A model has one type, f32 or f64, and takes
 * matrices of that type; halves count as f32. Errors are reported as in lazymat.h; a function that
 * fails returns its status, NULL, NaN or an invalid matrix. NaN or infinity in points or targets
 * gives LM_ERR_NOT_FINITE.
 * An exact f32 model keeps and factors its kernel matrix in f32. All other work is in f64.
 *
 * A model factors its kernel matrix when it first needs to, and keeps the factor until the
 * hyperparameters change. So functions that take a model without const need it to themselves.
 *
 * In a cluster (lazymat/cluster.h), every member makes the same model from all of the data, calls
 * those functions with the same arguments, and gets the results. An exact model's factor is dealt
 * out among them, and a sparse one's passes over the points are split. */
#ifndef LAZYMAT_GP_H
#define LAZYMAT_GP_H

#include <lazymat.h>
#include <lazymat/io.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Means and covariances ------------------------------------------------------------------ */
/* Names may be in any letter case. For D inputs, and with r^2 = sum_i ((x_i - z_i) / ell_i)^2:
 *
 *   mean                    hyperparameters     m(x)
 *   zero, one               none                0, 1
 *   const (or constant)     c                   c
 *   linear                  a_1 .. a_D          a.x
 *
 *   covariance              logs of             k(x, z)
 *   seiso, seard            ell (1 or D), sf    sf^2 exp(-r^2 / 2)
 *   matern1iso, matern1ard  ell (1 or D), sf    sf^2 exp(-t), t = r
 *   matern3iso, matern3ard  ell (1 or D), sf    sf^2 (1 + t) exp(-t), t = sqrt(3) r
 *   matern5iso, matern5ard  ell (1 or D), sf    sf^2 (1 + t + t^2 / 3) exp(-t), t = sqrt(5) r
 *   rqiso                   ell, sf, alpha      sf^2 (1 + r^2 / (2 alpha))^-alpha
 *   periodic (D = 1 only)   ell, p, sf          sf^2 exp(-2 sin^2(pi (x - z) / p) / ell^2)
 *   lin                     none                x.z
 *
 * Up to 32 covariances combine with +, * and brackets, as in "seiso + periodic * (seiso + lin)";
 * their hyperparameters follow each other from left to right. Means combine with +. The likelihood
 * has one hyperparameter, the log of the noise's deviation sn.
 *
 * A covariance sees all inputs, unless it lists its own, as in "periodic[1] * seard[2:4, 7]". D is
 * then their count, and the lengths are in the list's order. Like the names of hyperparameters,
 * such a list counts from 1, and a range includes both ends. */

/* The names above from index 0, in lower case, and NULL after the last. */
LM_API const char *lm_gp_mean_name(int index);
LM_API const char *lm_gp_covariance_name(int index);

/* ---- Models --------------------------------------------------------------------------------- */

typedef struct lm_gp lm_gp;

/* Start from lm_gp_defaults() and change what you need. A NULL pointer means the defaults. */
typedef struct {
    size_t size;            /* set by lm_gp_defaults */
    const char *mean;       /* "zero" */
    const char *covariance; /* "seard" */
    const char *inference;  /* "exact", the only one */
    const char *likelihood; /* "gauss", the only one */

    /* true: the process sees each input and the target less its mean, over its deviation (the
     * root of the mean square; for a constant target 1, and for a constant input its size if that
     * is more). Hyperparameters and the likelihood are those of what it sees; points, targets and
     * predictions are always in the data's own units. */
    bool standardize;

    /* true: when the kernel matrix is not positive definite as rounded, add to its diagonal a
     * jitter that grows tenfold, to at most 1% of the diagonal's mean, until it is. */
    bool jitter;

    /* 0, which picks a width to suit the data and the device. The kernel matrix is kept as lower
     * block columns of this width; a few of them must fit on the device at a time. A sparse model
     * takes this many points at a time. */
    int64_t block;

    /* Where the data came from, so that a program can find the same columns in another table. The
     * model only copies and saves these. Places count from 0. */
    const char *const *input_names; /* NULL, or a name (or NULL) for each input */
    const char *target_name;        /* NULL */
    int64_t table_columns;          /* 0 if unknown; the next two then go unread */
    const int64_t *input_columns;   /* NULL, or a place for each input */
    int64_t target_column;          /* -1 for none */

    /* LM_NONE, or a row or a column with the known variance of each target's error, in the square
     * of the target's unit. The model copies it, and adds it to the noise sn^2 that it learns. */
    lm_mat known_noise;

    /* 0 for an exact model. Else it is sparse, with this many inducing points, or n if that is
     * less. They start at points of the data. M of them cost O(n M^2) time and O(M^2) memory. */
    int64_t inducing;
} lm_gp_options;

LM_API void lm_gp_options_init(lm_gp_options *options, size_t size);

static inline lm_gp_options lm_gp_defaults(void)
{
    lm_gp_options options;
    lm_gp_options_init(&options, sizeof options);
    return options;
}

/* Whether lm_gp_new would understand the names in the options, so that a program can say so
 * before it reads any data. */
LM_API lm_status lm_gp_check_options(const lm_gp_options *options);

/* A model of a copy of the points x (D x n; lm_transpose a table with a point in each row) and
 * their n targets y (a row or a column). Its first hyperparameters are guessed from the data. */
LM_BUILDER lm_gp *lm_gp_new(lm_mat x, lm_mat y, const lm_gp_options *options);
LM_API void lm_gp_free(lm_gp *gp);

/* LM_ERR_MEMORY if the kernel matrix cannot fit, which its first use would also say. */
LM_API lm_status lm_gp_check_memory(const lm_gp *gp);

/* Appends points and their targets, in O(n^2) for each if an exact model is factored, outside a
 * cluster. Hyperparameters and standardisation stay as they are. After an error the model has its
 * old points. */
LM_API lm_status lm_gp_add_points(lm_gp *gp, lm_mat x, lm_mat y);

/* The same with the points' known noise, as in the options. A model that has such noise takes
 * points only in this way. In one that had none, the old points get 0. */
LM_API lm_status lm_gp_add_noisy_points(lm_gp *gp, lm_mat x, lm_mat y, lm_mat known_noise);

/* As it was made, with any points that were added. */
LM_API lm_type lm_gp_type(const lm_gp *gp);
LM_API int64_t lm_gp_inputs(const lm_gp *gp); /* D */
LM_API int64_t lm_gp_points(const lm_gp *gp); /* n */
LM_API bool lm_gp_standardized(const lm_gp *gp);

/* Text lasts until the model is freed. A name that was not given is NULL, which is no error. */
LM_API const char *lm_gp_mean(const lm_gp *gp);
LM_API const char *lm_gp_covariance(const lm_gp *gp);
LM_API const char *lm_gp_input_name(const lm_gp *gp, int64_t input);
LM_API const char *lm_gp_target_name(const lm_gp *gp);

/* As in the options: 0, -1 and -1 if they were not given. */
LM_API int64_t lm_gp_table_columns(const lm_gp *gp);
LM_API int64_t lm_gp_input_column(const lm_gp *gp, int64_t input);
LM_API int64_t lm_gp_target_column(const lm_gp *gp);

/* New matrices that hold the model's points (D x n), its targets (1 x n) and their known noise
 * (1 x n, and 0 if it has none). */
LM_BUILDER lm_mat lm_gp_x(const lm_gp *gp);
LM_BUILDER lm_mat lm_gp_y(const lm_gp *gp);
LM_BUILDER lm_mat lm_gp_known_noise(const lm_gp *gp);

/* One safetensors file of the kind "gp", written atomically: the data, names, standardisation,
 * hyperparameters and inducing points. An exact model's factor is computed again after loading.
 * A sparse one saves its own if it has been used since it last changed, and then predicts at once.
 */
LM_API lm_status lm_gp_save(const lm_gp *gp, const char *path);
LM_BUILDER lm_gp *lm_gp_load(const char *path);

/* The same within a file of your own, under names that start with `prefix`, such as "" or "gp.".
 * A prefix may have up to 90 bytes. Check the status of adding; the model must then stay as it is
 * until the file is written. */
LM_API lm_status lm_model_file_add_gp(lm_model_file *file, const char *prefix, const lm_gp *gp);
LM_BUILDER lm_gp *lm_model_file_gp(const lm_model_file *file, const char *prefix);

/* ---- Hyperparameters ------------------------------------------------------------------------ */
/* One list of doubles: the mean's, then the covariance's, then the likelihood's. */

typedef enum { LM_GP_ALL = 0, LM_GP_MEAN = 1, LM_GP_COV = 2, LM_GP_LIK = 3 } lm_gp_part;

/* The length of the list, or of one part of it. */
LM_API int64_t lm_gp_hyp_count(const lm_gp *gp, lm_gp_part part);

/* Such as "const.c", "seard.log_ell_2" (of input 2), "periodic[1].log_p" and "gauss.log_sn"; NULL
 * after the last. */
LM_API const char *lm_gp_hyp_name(const lm_gp *gp, int64_t index);

/* `count` must be lm_gp_hyp_count(gp, LM_GP_ALL). After an error nothing has changed. */
LM_API lm_status lm_gp_get_hyp(const lm_gp *gp, double *hyp, int64_t count);
LM_API lm_status lm_gp_set_hyp(lm_gp *gp, const double *hyp, int64_t count);

/* ---- Inducing points ------------------------------------------------------------------------ */

/* M, which is 0 for an exact model. */
LM_API int64_t lm_gp_inducing(const lm_gp *gp);

/* New D x M matrices: the points, in the data's units, and lm_gp_nll's derivatives by them. */
LM_BUILDER lm_mat lm_gp_inducing_points(const lm_gp *gp);
LM_BUILDER lm_mat lm_gp_inducing_gradient(lm_gp *gp);

/* Copies any number of points, and so makes an exact model sparse. */
LM_API lm_status lm_gp_set_inducing_points(lm_gp *gp, lm_mat z);

/* ---- Likelihood ----------------------------------------------------------------------------- */

/* The negative log marginal likelihood, and its `count` derivatives by the hyperparameters. The
 * gradient takes three times the arithmetic and spends the factor; NULL skips it, and the count.
 * A sparse model gives an upper bound, which is reached when the inducing points are the data's. */
LM_API lm_status lm_gp_nll(lm_gp *gp, double *nll, double *gradient, int64_t count);

/* What the latest factorisation added to the noise's variance, as the process sees it; mostly 0.
 * A sparse model adds none there, but 1e-12 or more of the mean variance at its inducing points. */
LM_API double lm_gp_jitter(const lm_gp *gp);

/* ---- Fitting -------------------------------------------------------------------------------- */

/* Where a fit stands, after an iteration. Counts start at 1. */
typedef struct {
    int64_t start, starts;         /* starts is restarts + 1 */
    int64_t iteration, iterations; /* within this start, which may converge before its limit */
    int64_t points;                /* that are being fitted: n, or the subset's */
    double nll, gradient_norm;     /* on those points */
    double best_nll;               /* over all starts so far */
} lm_gp_progress;

/* Return true to go on. On false the fit ends with LM_OK and the best hyperparameters so far. The
 * callback must not use the model. In a cluster it stops all members if it stops one. */
typedef bool (*lm_gp_progress_callback)(const lm_gp_progress *progress, void *context);

/* Start from lm_gp_fit_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;        /* set by lm_gp_fit_defaults */
    int64_t iterations; /* 200 at most, for each start; 0 changes nothing */
    int64_t restarts;   /* 2 more starts, from random points around the first */
    uint64_t seed;      /* 0; decides the restarts and the subset */
    int64_t subset;     /* 0 for all points; else fit on at most this many, drawn at random */

    lm_gp_progress_callback progress; /* NULL */
    void *context;                    /* passed to the callback */

    bool fix_inducing; /* false: inducing points move with the hyperparameters */
} lm_gp_fit_options;

LM_API void lm_gp_fit_options_init(lm_gp_fit_options *options, size_t size);

static inline lm_gp_fit_options lm_gp_fit_defaults(void)
{
    lm_gp_fit_options options;
    lm_gp_fit_options_init(&options, sizeof options);
    return options;
}

/* Minimises the negative log marginal likelihood by L-BFGS, first from the present hyperparameters,
 * and keeps the best that any start reached. On one device and thread count, a seed repeats a fit
 * exactly. After an error the hyperparameters are as they were. */
LM_API lm_status lm_gp_fit(lm_gp *gp, const lm_gp_fit_options *options);

/* ---- Prediction ----------------------------------------------------------------------------- */
/* xs is D x m. Results are new matrices; after an error they are invalid. */

typedef enum {
    LM_GP_LATENT = 0, /* of the function: GPML's fs2 */
    LM_GP_NOISY = 1   /* of a new measurement, with the learned noise: GPML's ys2 */
} lm_gp_output;

/* The mean and the variance, which is never negative, at each point: 1 x m. Either pointer may be
 * NULL; the mean alone is much cheaper. It works in batches, so m may be of any size. */
LM_API lm_status lm_gp_predict(lm_gp *gp, lm_mat xs, lm_gp_output output, lm_mat *mean,
                               lm_mat *variance);

/* Their derivatives by each point's inputs: D x m. Either pointer may be NULL. Where a Matern 1
 * covariance has a corner, at a training point, that point adds no slope. */
LM_API lm_status lm_gp_predict_gradients(lm_gp *gp, lm_mat xs, lm_mat *mean_gradient,
                                         lm_mat *variance_gradient);

/* The covariance between all the points: m x m. */
LM_BUILDER lm_mat lm_gp_predict_covariance(lm_gp *gp, lm_mat xs, lm_gp_output output);

/* `count` draws from the posterior at the points, one in each row: count x m. */
LM_BUILDER lm_mat lm_gp_sample(lm_gp *gp, lm_mat xs, lm_gp_output output, int64_t count,
                               lm_rng *rng);

/* How well the model predicts the targets ys (a row or a column) at xs: the root of the mean
 * squared error, and the mean negative log predictive density. Either pointer may be NULL. */
LM_API lm_status lm_gp_score(lm_gp *gp, lm_mat xs, lm_mat ys, double *rmse, double *nlpd);

/* The same for targets with known noise, which is added to the predictive variances. */
LM_API lm_status lm_gp_score_noisy(lm_gp *gp, lm_mat xs, lm_mat ys, lm_mat known_noise,
                                   double *rmse, double *nlpd);

#ifdef __cplusplus
}
#endif

#endif
