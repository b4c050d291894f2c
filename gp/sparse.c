/* The sparse process of Titsias, "Variational Learning of Inducing Variables in Sparse Gaussian
 * Processes" (2009): his collapsed bound on the likelihood, and its gradient. Z holds the M
 * inducing points, and N is the diagonal matrix of the noise.
 *
 *   L L' = k(Z, Z)       M x M        V = L^-1 k(Z, X)                       M x n
 *   S = V N^-1 V'        M x M        C C' = B = I + S                       M x M
 *   c = C^-1 V N^-1 r    M x 1        v = C'^-1 c,  alpha = L'^-1 v          M x 1
 *
 *   nll = (r' N^-1 r - c'c + log det B + log det 2 pi N + trace(N^-1 k(X, X)) - trace S) / 2
 *
 * V exists only for one batch of points at a time. Forming k(Z, X) k(X, Z) first would halve the
 * work, but square the condition number. All of this is in f64, which k(Z, Z) mostly needs. */
#include "model.h"

#include <float.h>

/* Shares of the mean of k(Z, Z)'s diagonal. The least is always added, so that the bound is smooth
 * where that matrix is singular as rounded. */
#define LEAST_JITTER 1e-12
#define MOST_JITTER 1e-2

/* ---- Batches -------------------------------------------------------------------------------- */

typedef struct {
    int64_t first, count;
    lm_mat features; /* count x features */
    lm_mat noise, r; /* count x 1 */
    lm_mat K, V;     /* M x count, to work in */
} batch;

/* Large enough for products to run at full speed, and for a GPU to hide the cost of launches. */
int64_t lmg_sparse_batch(const lm_gp *gp)
{
    enum { FEWEST = 256, BLOCKS_AT_ONCE = 8 };
    const double each = fmax((double)gp->inducing, (double)gp->kernel.features);
    const double terms = gp->kernel.formula.term_count;
    const double bytes = (double)lm_get_stats().bytes_limit;
    const double suitable = fmax(FEWEST, (lm_get_device() == LM_GPU ? 0x1p26 : 0x1p19) / each);
    const double room = bytes ? bytes / sizeof(double) / (BLOCKS_AT_ONCE + 4 * terms) : INFINITY;
    const double size = fmin(suitable, room / each);
    return gp->block ? gp->block : (int64_t)exp2(floor(log2(fmax(1, size))));
}

/* Each member of a cluster takes one run of the points. */
static lm_status in_batches(const lm_gp *gp, lm_status (*take)(const lm_gp *, batch, const void *),
                            const void *sums)
{
    const int64_t size = lmg_sparse_batch(gp), n = lmg_count(gp);
    const int64_t end = n * (lm_cluster_rank() + 1) / lm_cluster_size();
    LMC_LET(K, lm_new(LM_F64, gp->inducing, lmc_least(size, n)));
    LMC_LET(V, lm_new(LM_F64, gp->inducing, lm_cols(K)));
    for (int64_t first = n * lm_cluster_rank() / lm_cluster_size(); first < end; first += size) {
        const int64_t count = lmc_least(size, end - first);
        LMC_LET(features,
                lm_eval(lmg_features(&gp->kernel, lmc_row_range(lmg_x(gp), first, count))));
        LMC_LET(noise, lm_eval(lmg_noise_at(gp, first, count)));
        LMC_LET(r, lm_eval(lmg_residuals_at(gp, first, count)));
        const batch b = {first,
                         count,
                         features,
                         noise,
                         r,
                         lmc_col_range(K, 0, count),
                         lmc_col_range(V, 0, count)};
        LMC_TRY(take(gp, b, sums));
    }
    return LM_OK;
}

static lm_expr cross_covariance(const lm_gp *gp, batch b)
{
    return lmg_kernel_value(&gp->kernel, lmg_between(gp->features, b.features));
}

static lm_expr prior_variances(const lm_gp *gp, lm_mat features)
{
    return lmg_kernel_value(&gp->kernel, lmg_diagonal(features));
}

/* Triangles are taken in strips of this many rows or columns. For a triangle that is small beside
 * the batch, a GPU's plain products are up to five times as fast as its solves and rank updates. */
static int64_t strip_width(void) { return lm_get_device() == LM_GPU ? 256 : 128; }

/* The X of X L = I. Since K is L V, that residual is all the error in X K. The X of L X = I would
 * multiply it by L's condition number. */
static lm_mat left_inverse(lm_mat L)
{
    return lm_eval(lm_transpose(lm_solve_upper(lm_transpose(L), lm_identity(lm_rows(L)))));
}

/* V = L^-1 K. */
static lm_status whiten(const lm_gp *gp, lm_mat K, lm_mat V)
{
    for (int64_t first = 0; first < gp->inducing; first += strip_width()) {
        const int64_t count = lmc_least(strip_width(), gp->inducing - first), end = first + count;
        LMC_TRY(lm_assign(
            lmc_row_range(V, first, count),
            lm_matmul(lm_block(gp->inverse, first, 0, count, end), lmc_row_range(K, 0, end))));
    }
    return LM_OK;
}

/* S += A A', in the lower triangle at least. */
static lm_status add_to_S(const lm_gp *gp, lm_mat A)
{
    for (int64_t first = 0; first < gp->inducing; first += strip_width()) {
        const int64_t rows = gp->inducing - first, count = lmc_least(strip_width(), rows);
        LMC_TRY(lm_add_assign(
            lm_block(gp->S, first, first, rows, count),
            lm_matmul(lmg_rows_from(A, first), lm_transpose(lmc_row_range(A, first, count)))));
    }
    return LM_OK;
}

/* ---- The bound ------------------------------------------------------------------------------ */

static lm_expr jitter_of(const lm_gp *gp)
{
    return lm_mul(gp->jitter_share, lm_mean(prior_variances(gp, gp->features)));
}

static lm_status fill_with_Kzz(const void *model, lm_mat block, int64_t row, int64_t col)
{
    const lm_gp *gp = model;
    (void)row, (void)col; /* it is one panel */
    LMC_TRY(
        lm_assign(block, lmg_kernel_value(&gp->kernel, lmg_between(gp->features, gp->features))));
    return lm_add_assign(lm_diagonal(block), lm_add(jitter_of(gp), DBL_MIN));
}

static lm_status try_to_factor(lm_gp *gp)
{
    return lmg_agree_on_factor(gp->L.square, lmg_panels_factor(&gp->L, 0, fill_with_Kzz, gp));
}

static lm_status factor_Kzz(lm_gp *gp)
{
    double diagonal;
    LMC_LET(Z, lmg_inducing_points(gp));
    LMC_TRY(lmg_prepare_points(gp, Z, &diagonal));
    LMC_TRY(lmg_panels_resize(&gp->L, lmg_one_panel(gp->inducing), gp->inducing));
    gp->jitter_share = LEAST_JITTER;
    lm_status status = try_to_factor(gp);
    while (status == LM_ERR_INDEFINITE && gp->may_jitter && gp->jitter_share < MOST_JITTER / 2) {
        gp->jitter_share *= 10;
        status = try_to_factor(gp);
    }
    return status == LM_ERR_INDEFINITE ? lmg_indefinite(gp, "at the inducing points") : status;
}

/* Sums over the points, in a column after the M of V N^-1 r. */
enum { MISFIT, LOG_DET, TRACE, SUMS };

static lm_status add_to_bound(const lm_gp *gp, batch b, const void *column)
{
    const lm_mat sums = *(const lm_mat *)column;
    const int64_t M = gp->inducing;
    LMC_LET(weights, lm_eval(lm_recip(lm_sqrt(b.noise))));
    const lm_mat A = b.V;
    LMC_TRY(lm_assign(b.K, lm_mul(cross_covariance(gp, b), lm_transpose(weights))));
    LMC_TRY(whiten(gp, b.K, A));
    LMC_TRY(add_to_S(gp, A));
    LMC_TRY(lm_add_assign(lmc_row_range(sums, 0, M), lm_matmul(A, lm_mul(b.r, weights))));
    LMC_TRY(lm_add_assign(lm_row(sums, M + MISFIT), lm_sum(lm_div(lm_square(b.r), b.noise))));
    LMC_TRY(lm_add_assign(lm_row(sums, M + LOG_DET), lm_sum(lm_log(lm_mul(2 * M_PI, b.noise)))));
    return lm_add_assign(lm_row(sums, M + TRACE),
                         lm_sum(lm_div(prior_variances(gp, b.features), b.noise)));
}

/* Only rounding can make the misfit or the trace negative, and a search must not gain by that. */
static lm_expr bound(const lm_gp *gp, lm_mat sums, lm_mat c)
{
    const lm_expr misfit = lm_sub(lm_row(sums, MISFIT), lm_sum(lm_square(c)));
    const lm_expr trace = lm_sub(lm_row(sums, TRACE), lm_trace(gp->S));
    const lm_expr log_det = lm_add(lm_cholesky_logdet(gp->C), lm_row(sums, LOG_DET));
    return lm_div(lm_add(lm_abs(misfit), log_det, lm_abs(trace)), 2);
}

lm_status lmg_sparse_factor(lm_gp *gp)
{
    const int64_t M = gp->inducing;
    double total;
    LMC_TRY(factor_Kzz(gp));
    LMC_TRY(lmg_replace(&gp->inverse, left_inverse(gp->L.square)));
    LMC_TRY(lmg_replace(&gp->S, lm_new(LM_F64, M, M)));
    LMC_LET(sums, lm_new(LM_F64, M + SUMS, 1));
    LMC_TRY(in_batches(gp, add_to_bound, &sums));
    LMC_TRY(lm_cluster_sum(gp->S));
    LMC_TRY(lm_cluster_sum(sums));
    LMC_TRY(lmg_read_agreed(lm_add(lm_sum(sums), lm_trace(gp->S)), &total));
    if (!isfinite(total))
        return lmg_overflowed(gp, "the likelihood");

    LMC_TRY(lmg_replace(&gp->C, lm_eval(lm_add(gp->S, lm_identity(M)))));
    const lm_status status = lmg_agree_on_factor(gp->C, lm_cholesky(gp->C));
    if (status)
        return status == LM_ERR_INDEFINITE ? lmg_indefinite(gp, "the noise is lost in rounding")
                                           : status;
    LMC_LET(c, lm_eval(lm_solve_lower(gp->C, lmc_row_range(sums, 0, M))));
    LMC_TRY(lmg_replace(&gp->v, lm_eval(lm_solve_upper(lm_transpose(gp->C), c))));
    LMC_TRY(lmg_replace(&gp->alpha, lm_eval(lm_solve_upper(lm_transpose(gp->L.square), gp->v))));
    LMC_TRY(lmg_read_agreed(bound(gp, lmg_rows_from(sums, M), c), &gp->nll));
    gp->has_factor = gp->has_alpha = true;
    return LM_OK;
}

/* ---- The gradient --------------------------------------------------------------------------- */
/* With P = -L'^-1 B^-1 S and the weighted errors e = N^-1 (r - V'v), the bound's derivatives are
 *
 *   by k(Z, X)    P V N^-1 - alpha e'
 *   by k(Z, Z)    (alpha alpha' - P S L^-1) / 2
 *   by r          e
 *   by k(x, x)    1 / (2 N)
 *   by N          (1 / N - e^2 - (k(x, x) + k(Z, x) . P V) / N^2) / 2
 *
 * Holding those still, lm_grad takes them on to the parameters and to the features of Z. */

typedef struct {
    lm_mat P, PV; /* the second is for a batch to work in */
    lm_mat by_parameters, by_features;
} gradients;

static lm_status add_gradients_of(const lm_gp *gp, lm_expr sum, const gradients *g)
{
    /* A covariance may have no parameters, and lm_grad refuses what is not read. */
    sum = lm_add(sum, lm_mul(0, lm_sum(gp->parameters)));
    return lm_assign_all(2, (lm_mat[]){g->by_parameters, g->by_features},
                         (lm_expr[]){lm_add(g->by_parameters, lm_grad(sum, gp->parameters)),
                                     lm_add(g->by_features, lm_grad(sum, gp->features))});
}

/* Writes P V, e and the derivatives by the noise. */
static lm_status weigh(const lm_gp *gp, batch b, lm_mat P, lm_mat PV, lm_mat e, lm_mat by_noise)
{
    LMC_TRY(lm_assign(b.K, cross_covariance(gp, b)));
    LMC_TRY(whiten(gp, b.K, b.V));
    LMC_TRY(lm_assign(PV, lm_matmul(P, b.V)));
    LMC_TRY(lm_assign(e, lm_div(lm_sub(b.r, lm_matmul(lm_transpose(b.V), gp->v)), b.noise)));
    const lm_expr variance =
        lm_add(prior_variances(gp, b.features), lm_transpose(lm_colwise_sum(lm_mul(b.K, PV))));
    const lm_expr unexplained = lm_div(lm_sub(1, lm_div(variance, b.noise)), b.noise);
    return lm_assign(by_noise, lm_div(lm_sub(unexplained, lm_square(e)), 2));
}

static lm_status add_to_gradients(const lm_gp *gp, batch b, const void *sums)
{
    const gradients *g = sums;
    const lm_mat PV = lmc_col_range(g->PV, 0, b.count);
    LMC_LET(e, lm_new(LM_F64, b.count, 1));
    LMC_LET(by_noise, lm_new(LM_F64, b.count, 1));
    LMC_TRY(weigh(gp, b, g->P, PV, e, by_noise));
    LMC_LET(precision, lm_eval(lm_recip(b.noise)));

    const lm_expr outer = lm_mul(lm_broadcast(gp->alpha, gp->inducing, b.count), lm_transpose(e));
    const lm_expr by_K = lm_sub(lm_mul(PV, lm_transpose(precision)), outer);
    const lmg_pairs pairs = {gp->features, b.features, .varies_all = true, .by_products = true};
    const lm_expr sum = lm_add(lm_dot(by_K, lmg_kernel_value(&gp->kernel, pairs)),
                               lm_dot(e, lmg_residuals_at(gp, b.first, b.count)),
                               lm_dot(lm_div(precision, 2), prior_variances(gp, b.features)),
                               lm_dot(by_noise, lmg_noise_at(gp, b.first, b.count)));
    return add_gradients_of(gp, sum, g);
}

static lm_status add_gradients_of_Kzz(const lm_gp *gp, const gradients *g)
{
    const lm_expr SP = lm_matmul(lm_symmetric(gp->S), lm_transpose(g->P));
    const lm_expr outer = lm_matmul(gp->alpha, lm_transpose(gp->alpha));
    LMC_LET(by_K,
            lm_eval(lm_div(lm_sub(outer, lm_solve_upper(lm_transpose(gp->L.square), SP)), 2)));
    const lmg_pairs pairs = {gp->features, gp->features, .varies_all = true};
    const lm_expr sum = lm_add(lm_dot(by_K, lmg_kernel_value(&gp->kernel, pairs)),
                               lm_mul(lm_trace(by_K), jitter_of(gp)));
    return add_gradients_of(gp, sum, g);
}

lm_status lmg_sparse_gradient(lm_gp *gp, double *gradient)
{
    const lm_expr explained = lm_cholesky_solve(gp->C, lm_symmetric(gp->S));
    LMC_LET(P, lm_eval(lm_neg(lm_solve_upper(lm_transpose(gp->L.square), explained))));
    LMC_LET(by_parameters, lm_new(LM_F64, 1, gp->hyp_count));
    LMC_LET(by_features, lm_new(LM_F64, gp->inducing, gp->kernel.features));
    LMC_LET(PV, lm_new(LM_F64, gp->inducing, lmc_least(lmg_sparse_batch(gp), lmg_count(gp))));
    const gradients g = {P, PV, by_parameters, by_features};
    LMC_TRY(in_batches(gp, add_to_gradients, &g));
    if (lm_cluster_rank() == 0)
        LMC_TRY(add_gradients_of_Kzz(gp, &g));
    LMC_TRY(lm_cluster_sum(by_parameters));
    LMC_TRY(lm_cluster_sum(by_features));

    LMC_LET(Z, lmg_inducing_points(gp));
    LMC_TRY(lm_to_col_major(by_parameters, gradient));
    return lmg_read(lm_grad(lm_dot(by_features, lmg_features(&gp->kernel, Z)), Z),
                    gradient + gp->hyp_count);
}
