/* Making an RBM, and using one. */
#include "rbm.h"

#include <private/range.h>

#include "layers/net.h"

/* ---- The distribution ----------------------------------------------------------------------- */

lm_expr lmn_rbm_drive(const lm_rbm *rbm, lm_expr v)
{
    return lm_matmul(lmn_first_cols(rbm->W, lm_rows(v)), lmn_rbm_scaled(rbm, v));
}

lm_expr lmn_rbm_bias(const lm_rbm *rbm, int64_t rows_of_v)
{
    if (rows_of_v == lm_cols(rbm->W))
        return lm_operand(rbm->b);
    return lm_add(rbm->b, lm_rowwise_mean(lmc_col_range(rbm->W, lmn_rbm_inputs(rbm), rbm->labels)));
}

lm_expr lmn_rbm_up(const void *rbm, lm_expr v)
{
    return lm_sigmoid(lm_add(lmn_rbm_drive(rbm, v), lmn_rbm_bias(rbm, lm_rows(v))));
}

static lm_expr input_values(const lm_rbm *rbm, lm_expr z, lm_rng *rng)
{
    if (!lmn_is_gaussian(rbm))
        return rng ? lmn_bernoulli(rng, lm_sigmoid(z)) : lm_sigmoid(z);
    if (!rng)
        return z;
    return lm_add(z, lm_mul(lmn_input_rows(rbm, rbm->s), lm_normal(rng, lm_rows(z), lm_cols(z))));
}

/* The greatest of z plus Gumbel noise is a draw from softmax(z). */
static lm_expr label_values(lm_expr z, lm_rng *rng)
{
    if (!rng)
        return lm_colwise_softmax(z);
    const int64_t rows = lm_rows(z), cols = lm_cols(z);
    const lm_expr noisy = lm_sub(z, lm_log(lm_neg(lm_log(lm_uniform(rng, rows, cols)))));
    return lm_eq(lm_row_index(rows, cols), lm_colwise_argmax(noisy));
}

lm_expr lmn_rbm_down(const lm_rbm *rbm, lm_expr h, lm_rng *rng)
{
    const lm_expr drive = lm_matmul(lm_transpose(rbm->W), h);
    const lm_expr z = lm_add(lmn_is_gaussian(rbm) ? lm_mul(rbm->s, drive) : drive, rbm->a);
    if (rbm->labels == 0)
        return input_values(rbm, z, rng);
    const int64_t inputs = lmn_rbm_inputs(rbm), n = lm_cols(z);
    return lm_vcat(input_values(rbm, lm_block(z, 0, 0, inputs, n), rng),
                   label_values(lm_block(z, inputs, 0, rbm->labels, n), rng));
}

/* The terms of the energy that hold no hidden unit. */
static lm_expr visible_energy(const lm_rbm *rbm, lm_expr v)
{
    const lm_expr linear = lm_neg(lm_mul(rbm->a, v));
    if (!lmn_is_gaussian(rbm))
        return lm_colwise_sum(linear);
    const lm_expr quadratic = lm_mul(0.5, lm_square(lm_div(lm_sub(v, rbm->a), rbm->s)));
    const lm_expr is_input = lm_lt(lm_row_index(lm_rows(v), 1), lmn_rbm_inputs(rbm));
    return lm_colwise_sum(lm_where(is_input, quadratic, linear));
}

lm_expr lmn_rbm_free_energy(const void *rbm, lm_expr v)
{
    const lm_expr z = lm_add(lmn_rbm_drive(rbm, v), lmn_rbm_bias(rbm, lm_rows(v)));
    return lm_sub(visible_energy(rbm, v), lm_colwise_sum(lm_softplus(z)));
}

/* ---- Making --------------------------------------------------------------------------------- */

LMC_DEFINE_INIT(lm_rbm_options_init, lm_rbm_options, lmc_rbm_options);

static lm_status fill(lm_rbm *rbm, const char *caller, lm_type type, int64_t inputs, int64_t labels,
                      int64_t hidden, lm_rng_state draws)
{
    if (hidden < 1)
        return LMC_FAIL(LM_ERR_ARGUMENT, "%s: an RBM needs at least 1 hidden unit, not %" PRId64,
                        caller, hidden);
    rbm->labels = labels;
    LMC_TRY(lmc_made(rbm->W = lm_new(type, hidden, inputs + labels)));
    LMC_TRY(lmc_made(rbm->a = lm_new(type, inputs + labels, 1)));
    LMC_TRY(lmc_made(rbm->b = lm_new(type, hidden, 1)));
    LMC_AUTO_RNG lm_rng *rng = lmn_rng_at(draws);
    LMC_NEED(rng);
    return lm_assign(rbm->W, lm_mul(0.01, lm_normal(rng, hidden, inputs + labels)));
}

lm_rbm *lmn_rbm_blank(const char *caller, lm_type type, int64_t inputs, int64_t labels,
                      int64_t hidden, lm_rng_state draws)
{
    LMC_RETURN_NEW(lmn_rbm_kind, fill, caller, type, inputs, labels, hidden, draws);
}

lm_status lmn_spread(lm_mat data, lm_cluster_use use, double *spread)
{
    LMC_LET(statistics, lmn_statistics(data, use));
    LMC_TRY(lmn_value(lmn_root_mean_square(lm_transpose(lm_col(statistics, 1))), spread));
    *spread = *spread == 0 ? 1 : *spread;
    return LM_OK;
}

lm_status lmn_rbm_match_means(const lm_rbm *rbm, lm_mat data, lm_cluster_use use)
{
    const lm_mat a = lmn_input_rows(rbm, rbm->a);
    LM_AUTO lm_mat pooled = LM_NONE;
    if (lmn_is_part(use))
        LMC_TRY(lmc_made(pooled = lmn_statistics(data, use)));
    const lm_expr mean =
        lmn_is_part(use) ? lm_cast(lm_col(pooled, 0), lm_type_of(a)) : lm_rowwise_mean(data);
    if (lmn_is_gaussian(rbm))
        return lm_assign(a, mean);
    const lm_expr p = lm_minimum(lm_maximum(mean, 0.001), 0.999);
    return lm_assign(a, lm_log(lm_div(p, lm_sub(1, p))));
}

lm_status lmn_rbm_check_data(const char *caller, const char *name, const lm_rbm *rbm, lm_mat data)
{
    LMC_TRY(lmn_check_samples(caller, name, data, lm_type_of(rbm->W), lmn_rbm_inputs(rbm)));
    LMC_TRY(lmn_check_learnable(caller, name, data));
    lmc_range range = {0, 1};
    if (!lmn_is_gaussian(rbm))
        LMC_TRY(lmc_range_of(data, &range));
    const double slack = 1e-5; /* for the rounding of a resized image */
    if (range.low < -slack || range.high > 1 + slack)
        return lm_raise(
            LM_ERR_ARGUMENT,
            "%s: the %s run from %g to %g, but binary units need 0..1: scale them, or use "
            "Gaussian units",
            caller, name, range.low, range.high);
    return LM_OK;
}

static lm_status build(lm_rbm *rbm, const char *caller, lm_mat data, int64_t labels, int64_t hidden,
                       const lm_rbm_options *given)
{
    lm_rbm_options options;
    LMC_TRY(lmc_read_options(&lmc_rbm_options, caller, &options, given));
    LMC_TRY(lmc_check_reals(caller, "data", data));
    LMC_TRY(lmn_check_not_empty(caller, data));
    const lm_rng_state draws = {options.seed, 0};
    LMC_TRY(fill(rbm, caller, lmc_real_type(data), lm_rows(data), labels, hidden, draws));
    rbm->units = options.visible;
    LMC_TRY(lmn_rbm_match_means(rbm, data, options.cluster));
    LMC_TRY(lmn_rbm_check_data(caller, "data", rbm, data));
    if (!lmn_is_gaussian(rbm))
        return LM_OK;
    if (options.deviation == 0)
        LMC_TRY(lmn_spread(data, options.cluster, &options.deviation));
    LMC_TRY(lmc_made(rbm->s = lm_new(lmc_real_type(data), lm_rows(rbm->a), 1)));
    LMC_TRY(lm_assign(rbm->s, 1));
    LMC_TRY(lm_assign(lmn_input_rows(rbm, rbm->s), options.deviation));
    double stored;
    LMC_TRY(lmn_value(lm_operand(lm_row(rbm->s, 0)), &stored));
    if (!isfinite(stored) || stored <= 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: a deviation of %g is too large or too small", caller,
                        options.deviation);
    return LM_OK;
}

lm_rbm *lmn_rbm_new(const char *caller, lm_mat data, int64_t labels, int64_t hidden,
                    const lm_rbm_options *options)
{
    LMC_RETURN_NEW(lmn_rbm_kind, build, caller, data, labels, hidden, options);
}

lm_rbm *lm_rbm_new(lm_mat data, int64_t hidden, const lm_rbm_options *options)
{
    return lmn_rbm_new(__func__, data, 0, hidden, options);
}

void lm_rbm_free(lm_rbm *rbm)
{
    if (!rbm)
        return;
    lm_free(rbm->W);
    lm_free(rbm->a);
    lm_free(rbm->b);
    lm_free(rbm->s);
    lmn_checkpoint_clear(&rbm->checkpoint);
    free(rbm);
}

/* ---- Asking --------------------------------------------------------------------------------- */

lm_visible_units lm_rbm_visible_units(const lm_rbm *rbm)
{
    return rbm ? rbm->units : LM_BINARY_UNITS;
}

bool lm_rbm_unfinished(const lm_rbm *rbm) { return rbm && lmn_has_checkpoint(&rbm->checkpoint); }

lm_mat lm_rbm_weights(const lm_rbm *rbm)
{
    return lmc_require(rbm, __func__, "RBM") ? lm_invalid() : lmn_view_of(rbm->W);
}

lm_mat lm_rbm_visible_bias(const lm_rbm *rbm)
{
    return lmc_require(rbm, __func__, "RBM") ? lm_invalid() : lmn_view_of(rbm->a);
}

lm_mat lm_rbm_hidden_bias(const lm_rbm *rbm)
{
    return lmc_require(rbm, __func__, "RBM") ? lm_invalid() : lmn_view_of(rbm->b);
}

lm_mat lm_rbm_deviations(const lm_rbm *rbm)
{
    if (lmc_require(rbm, __func__, "RBM"))
        return lm_invalid();
    if (lmn_is_gaussian(rbm))
        return lmn_view_of(rbm->s);
    return LMC_FAIL_MATRIX(LM_ERR_ARGUMENT, "%s: binary units have no deviations", __func__);
}

/* ---- Using ---------------------------------------------------------------------------------- */

static lm_status check_visible(const char *caller, const lm_rbm *rbm, lm_mat v)
{
    LMC_TRY(lmc_require(rbm, caller, "RBM"));
    return lmn_check_samples(caller, "visible values", v, lm_type_of(rbm->W), lm_cols(rbm->W));
}

static lm_expr down(const void *rbm, lm_expr h) { return lmn_rbm_down(rbm, h, NULL); }
static lm_expr up_and_down(const void *rbm, lm_expr v) { return down(rbm, lmn_rbm_up(rbm, v)); }

lm_mat lm_rbm_hidden(const lm_rbm *rbm, lm_mat visible)
{
    if (check_visible(__func__, rbm, visible))
        return lm_invalid();
    return lmn_apply(lmn_rbm_up, rbm, visible, lm_rows(rbm->W));
}

lm_mat lm_rbm_visible(const lm_rbm *rbm, lm_mat hidden)
{
    if (lmc_require(rbm, __func__, "RBM") ||
        lmn_check_samples(__func__, "hidden values", hidden, lm_type_of(rbm->W), lm_rows(rbm->W)))
        return lm_invalid();
    return lmn_apply(down, rbm, hidden, lm_cols(rbm->W));
}

lm_mat lm_rbm_reconstruct(const lm_rbm *rbm, lm_mat visible)
{
    if (check_visible(__func__, rbm, visible))
        return lm_invalid();
    return lmn_apply(up_and_down, rbm, visible, lm_rows(visible));
}

lm_mat lm_rbm_free_energy(const lm_rbm *rbm, lm_mat visible)
{
    if (check_visible(__func__, rbm, visible))
        return lm_invalid();
    return lmn_apply(lmn_rbm_free_energy, rbm, visible, 1);
}

lm_status lm_rbm_gibbs(const lm_rbm *rbm, lm_mat chains, int64_t steps, lm_rng *rng)
{
    LMC_TRY(check_visible(__func__, rbm, chains));
    LMC_TRY(lmc_check_workspace(__func__, "chains", chains));
    LMC_TRY(lmc_require(rng, __func__, "generator"));
    if (steps < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: cannot take %" PRId64 " steps", __func__, steps);
    for (int64_t j = 0; j < lm_cols(chains); j += LMN_CHUNK) {
        const lm_mat v = lmn_chunk(chains, j);
        for (int64_t step = 0; step < steps; step++)
            LMC_TRY(lm_assign(
                v, lmn_rbm_down(rbm, lmn_bernoulli(rng, lmn_rbm_up(rbm, lm_operand(v))), rng)));
    }
    return LM_OK;
}

/* ---- Files ---------------------------------------------------------------------------------- */

/* Version 1 of the file. "label_units" counts the last visible units that are labels. */
static lm_status keep(lmc_part part, void *model)
{
    lm_rbm *rbm = model;
    LMC_TRY(LMC_KEEP(part, "visible_units", rbm->units, .choices = LMC_VISIBLE_UNITS));
    LMC_TRY(lmc_keep_matrix(part, "weights", &rbm->W, LM_UNTYPED, 0, 0));
    const lm_type type = lm_type_of(rbm->W);
    const int64_t hidden = lm_rows(rbm->W), visible = lm_cols(rbm->W);
    LMC_TRY(LMC_KEEP(part, "label_units", rbm->labels, LMC_FROM(0, visible - 1)));
    LMC_TRY(lmc_keep_matrix(part, "visible_bias", &rbm->a, type, visible, 1));
    LMC_TRY(lmc_keep_matrix(part, "hidden_bias", &rbm->b, type, hidden, 1));
    if (lmn_is_gaussian(rbm))
        LMC_TRY(lmc_keep_positive(part, "deviations", &rbm->s, type, visible));
    return lmn_keep_checkpoint(part, &rbm->checkpoint);
}

LMC_DEFINE_KIND(lmn_rbm_kind, "rbm", 1, lm_rbm, keep, lm_rbm_free);
LMC_DEFINE_FILES(lmn_rbm_kind, lm_rbm, lm_model_file_add_rbm, lm_model_file_rbm, lm_rbm_save,
                 lm_rbm_load);
