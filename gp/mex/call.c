#include "call.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

const char *const gp_part_names[GP_PARTS] = {"mean", "cov", "lik"};

static int64_t length(const gp_array *a) { return a->rows * a->cols; }

static double element(const gp_array *a, int64_t k)
{
    return a->type == LM_F32 ? (double)((const float *)a->data)[k] : ((const double *)a->data)[k];
}

static void store(void *data, lm_type type, int64_t k, double value)
{
    if (type == LM_F32)
        ((float *)data)[k] = (float)value;
    else
        ((double *)data)[k] = value;
}

lm_type gp_call_type(const gp_call *call)
{
    const bool single =
        call->x.type == LM_F32 && call->y.type == LM_F32 && (!call->xs || call->xs->type == LM_F32);
    return single ? LM_F32 : LM_F64;
}

/* ---- Checks --------------------------------------------------------------------------------- */

static lm_status check_finite(const gp_array *a, const char *prefix, const char *name)
{
    for (int64_t k = 0; k < length(a); k++)
        if (!isfinite(element(a, k)))
            return lm_raise(LM_ERR_ARGUMENT, "%s%s(%" PRId64 ",%" PRId64 ") is %s", prefix, name,
                            k % a->rows + 1, k / a->rows + 1, isnan(element(a, k)) ? "NaN" : "Inf");
    return LM_OK;
}

static lm_status check_vector(const gp_array *a, const char *prefix, const char *name)
{
    if (a->rows > 1 && a->cols > 1)
        return lm_raise(LM_ERR_SHAPE, "%s%s must be a row or a column, not %" PRId64 " x %" PRId64,
                        prefix, name, a->rows, a->cols);
    return check_finite(a, prefix, name);
}

static lm_status check_arrays(const gp_call *call)
{
    const gp_array *x = &call->x, *y = &call->y, *xs = call->xs;
    if (length(x) == 0)
        return lm_raise(LM_ERR_SHAPE, "there is no data: x is %" PRId64 " x %" PRId64, x->rows,
                        x->cols);
    lm_status status = check_vector(y, "", "y");
    if (!status && length(y) != x->rows)
        status = lm_raise(LM_ERR_SHAPE,
                          "y has %" PRId64 " values, but x has %" PRId64 " rows (a point in each)",
                          length(y), x->rows);
    if (!status && xs && xs->cols != x->cols)
        status = lm_raise(LM_ERR_SHAPE, "xs has %" PRId64 " columns, but x has %" PRId64, xs->cols,
                          x->cols);
    if (!status)
        status = check_finite(x, "", "x");
    if (!status && xs)
        status = check_finite(xs, "", "xs");
    for (int part = 0; part < GP_PARTS && !status; part++)
        status = check_vector(&call->hyp[part], "hyp.", gp_part_names[part]);
    return status;
}

static lm_status check_hyp_counts(const gp_call *call, const lm_gp *gp)
{
    const lm_gp_part parts[GP_PARTS] = {LM_GP_MEAN, LM_GP_COV, LM_GP_LIK};
    const char *const owners[GP_PARTS] = {call->mean, call->covariance, call->likelihood};
    for (int part = 0; part < GP_PARTS; part++) {
        const int64_t given = length(&call->hyp[part]), wanted = lm_gp_hyp_count(gp, parts[part]);
        if (given != wanted)
            return lm_raise(LM_ERR_SHAPE,
                            "hyp.%s has %" PRId64 " hyperparameters, but '%s' takes %" PRId64
                            " with D = %" PRId64,
                            gp_part_names[part], given, owners[part], wanted, call->x.cols);
    }
    return LM_OK;
}

static lm_status use_device(const char *option)
{
    if (strcasecmp(option, "cpu") == 0)
        return lm_set_device(LM_CPU);
    if (strcasecmp(option, "gpu") == 0)
        return lm_set_device(LM_GPU);
    return lm_raise(LM_ERR_ARGUMENT, "unknown option '%.40s': it is 'cpu' or 'gpu'", option);
}

/* ---- The work ------------------------------------------------------------------------------- */

/* A new matrix with a column for each of the array's rows. */
static lm_mat transposed_copy(const gp_array *a, lm_type type)
{
    const lm_mat copy = lm_from_row_major(a->type, a->cols, a->rows, a->data);
    if (a->type == type || !lm_valid(copy))
        return copy;
    const lm_mat converted = lm_eval(lm_cast(copy, type));
    lm_free(copy);
    return converted;
}

static lm_gp *make_model(const gp_call *call, const lm_gp_options *options)
{
    const lm_type type = gp_call_type(call);
    const lm_mat x = transposed_copy(&call->x, type), y = transposed_copy(&call->y, type);
    lm_gp *gp = lm_valid(x) && lm_valid(y) ? lm_gp_new(x, y, options) : NULL;
    lm_free(x), lm_free(y);
    return gp;
}

static lm_status predict(const gp_call *call, lm_gp *gp, const gp_results *results)
{
    const lm_mat xs = transposed_copy(call->xs, lm_gp_type(gp));
    lm_mat mean = {0}, variance = {0};
    lm_status status = lm_gp_predict(gp, xs, LM_GP_NOISY, &mean, results->ys2 ? &variance : NULL);
    if (!status && results->ymu)
        status = lm_to_col_major(mean, results->ymu);
    if (!status && results->ys2)
        status = lm_to_col_major(variance, results->ys2);
    lm_free(xs), lm_free(mean), lm_free(variance);
    return status;
}

/* `gradient` is room for `count` numbers. */
static lm_status evaluate(const gp_call *call, lm_gp *gp, const gp_results *results,
                          double *gradient, int64_t count)
{
    const bool derive = results->dnll[GP_PARTS - 1] != NULL;
    double nll;
    const lm_status status = lm_gp_nll(gp, &nll, derive ? gradient : NULL, count);
    if (!status && results->nll)
        store(results->nll, lm_gp_type(gp), 0, nll);
    for (int part = 0; part < GP_PARTS && derive && !status; part++)
        for (int64_t k = 0; k < length(&call->hyp[part]); k++)
            store(results->dnll[part], lm_gp_type(gp), k, *gradient++);
    return status;
}

static lm_status run_model(const gp_call *call, lm_gp *gp, gp_results *results)
{
    lm_status status = check_hyp_counts(call, gp);
    if (status)
        return status;
    const int64_t count = lm_gp_hyp_count(gp, LM_GP_ALL);
    double *list = calloc((size_t)count, sizeof *list), *next = list;
    if (!list)
        return lm_raise(LM_ERR_MEMORY, "out of memory");
    for (int part = 0; part < GP_PARTS; part++)
        for (int64_t k = 0; k < length(&call->hyp[part]); k++)
            *next++ = element(&call->hyp[part], k);

    status = lm_gp_set_hyp(gp, list, count);
    if (!status)
        status = call->xs ? predict(call, gp, results) : evaluate(call, gp, results, list, count);
    results->jitter = lm_gp_jitter(gp);
    free(list);
    return status;
}

lm_status gp_call_run(const gp_call *call, gp_results *results)
{
    lm_gp_options options = lm_gp_defaults();
    options.inference = call->inference;
    options.mean = call->mean;
    options.covariance = call->covariance;
    options.likelihood = call->likelihood;
    options.standardize = false;

    lm_status status = lm_gp_check_options(&options);
    if (!status)
        status = check_arrays(call);
    if (!status)
        status = use_device(call->option);
    if (status)
        return status;
    lm_gp *gp = make_model(call, &options);
    status = gp ? run_model(call, gp, results) : lm_last_status();
    lm_gp_free(gp);
    return status;
}
