/* Models in files. Version 1 has the matrices "data" (n x (D + 1), the targets last), "centre" and
 * "scale" (1 x (D + 1), f64) and "hyp" (one row, f64); the texts "mean" and "covariance"; the
 * numbers "standardize", "jitter" (0 or 1) and "table_columns"; and for each column C of the data,
 * from 0, the text "name.C" and the number "column.C" where those are known. All these
 * names follow the prefix.
 *
 * Version 2 may also have the matrix "known_noise" (n x 1), and lists of inputs in "covariance".
 * Version 3 may also have the matrix "inducing" (M x D, f64), which makes the process sparse, and
 * then "L", "C" (M x M) and "alpha" (M x 1), from which it predicts with no pass over the data. */
#include <private/kinds.h>

#include "model.h"

static lm_status keep_text(lmc_part part, const char *name, const char **text)
{
    if (part.out)
        return lm_model_file_add_text(part.out, LMC_KEY(part, name), *text);
    LMC_NEED(*text = lm_model_file_text(part.in, LMC_KEY(part, name)));
    return LM_OK;
}

static lm_status keep_row(lmc_part part, const char *name, double *values, int64_t count)
{
    LM_AUTO lm_mat row = part.out ? lm_from_col_major(LM_F64, 1, count, values) : LM_NONE;
    if (part.out)
        return lm_model_file_add_copy(part.out, LMC_KEY(part, name), row);
    LMC_TRY(lmc_keep_matrix(part, name, &row, LM_F64, 1, count));
    return lm_to_col_major(row, values);
}

/* In reading, this makes the model, with its units and hyperparameters still to come. */
static lm_status keep_form(lmc_part part, lm_gp *gp)
{
    lm_gp_options o = lmg_options_of(gp);
    o.table_columns = gp->table_columns;
    LMC_TRY(LMC_KEEP(part, "standardize", o.standardize, LMC_FROM(0, 1)));
    LMC_TRY(LMC_KEEP(part, "jitter", o.jitter, LMC_FROM(0, 1)));
    LMC_TRY(LMC_KEEP(part, "table_columns", o.table_columns, LMC_FROM(0, INT32_MAX)));
    LMC_TRY(keep_text(part, "mean", &o.mean));
    LMC_TRY(keep_text(part, "covariance", &o.covariance));
    LMC_TRY(lmc_keep_matrix(part, "data", &gp->data, LM_UNTYPED, 0, 0));
    LMC_TRY(lmc_demand(part, lm_cols(gp->data) > 1, "the data has no inputs"));
    return part.out ? LM_OK : lmg_fill_model(lm_model_file_name(part.in), gp, &o, &(lmg_units){0});
}

static lm_status keep_source(lmc_part part, lm_gp *gp, int64_t d)
{
    lmg_source *source = &gp->sources[d];
    const lmc_part column = lmc_within(part, "column.%" PRId64, d);
    const lmc_part name = lmc_within(part, "name.%" PRId64, d);
    const char *text = source->name;
    if (lmc_has(name, "", text))
        LMC_TRY(keep_text(name, "", &text));
    if (part.in && text)
        LMC_NEED(source->name = lmg_copy_text(text));
    if (!lmc_has(column, "", source->column >= 0))
        return LM_OK;
    return LMC_KEEP(column, "", source->column, LMC_FROM(0, gp->table_columns - 1));
}

static lm_status keep_inducing_points(lmc_part part, lm_gp *gp)
{
    LM_AUTO lm_mat Z = part.out ? lmg_inducing_points(gp) : LM_NONE;
    if (part.out)
        return lm_model_file_add_copy(part.out, LMC_KEY(part, "inducing"), Z);
    LMC_TRY(lmc_keep_matrix(part, "inducing", &Z, LM_F64, 0, gp->inputs));
    return lmg_set_inducing_points(gp, lm_operand(Z));
}

static lm_status keep_posterior(lmc_part part, lm_gp *gp)
{
    const int64_t M = gp->inducing;
    LM_AUTO lm_mat L = LM_NONE;
    LMC_TRY(lmc_keep_matrix(part, "L", part.out ? &gp->L.square : &L, LM_F64, M, M));
    LMC_TRY(lmc_keep_matrix(part, "C", &gp->C, LM_F64, M, M));
    LMC_TRY(lmc_keep_matrix(part, "alpha", &gp->alpha, LM_F64, M, 1));
    if (part.out)
        return LM_OK;
    double least;
    LMC_TRY(lmg_read(lm_min(lm_minimum(lm_diagonal(L), lm_diagonal(gp->C))), &least));
    LMC_TRY(lmc_demand(part, least > 0, "a factor's diagonal is not positive"));
    LMC_TRY(lmg_apply_hyp(gp));
    LMC_LET(Z, lmg_inducing_points(gp));
    LMC_TRY(lmc_made(gp->features = lm_eval(lmg_features(&gp->kernel, Z))));
    LMC_TRY(lmg_panels_resize(&gp->L, lmg_one_panel(M), M));
    gp->has_alpha = true;
    return lm_assign(gp->L.square, L);
}

static lm_status keep(lmc_part part, void *model)
{
    lm_gp *gp = model;
    double least = 0;
    LMC_TRY(keep_form(part, gp));
    if (lmc_has(part, "known_noise", lm_valid(gp->known_noise))) {
        LMC_TRY(lmc_keep_matrix(part, "known_noise", &gp->known_noise, gp->type, lmg_count(gp), 1));
        LMC_TRY(lmg_read(lm_min(gp->known_noise), &least));
    }
    LMC_TRY(lmc_demand(part, least >= 0, "known_noise is negative"));
    LMC_TRY(keep_row(part, "centre", gp->units.centre, gp->inputs + 1));
    LMC_TRY(keep_row(part, "scale", gp->units.scale, gp->inputs + 1));
    for (int64_t d = 0; d <= gp->inputs; d++) {
        LMC_TRY(lmc_demand(part, gp->units.scale[d] > 0, "scale is not positive"));
        LMC_TRY(keep_source(part, gp, d));
    }
    if (lmc_has(part, "inducing", gp->inducing > 0))
        LMC_TRY(keep_inducing_points(part, gp));
    LMC_TRY(keep_row(part, "hyp", gp->hyp, gp->hyp_count));
    return gp->inducing && lmc_has(part, "alpha", gp->has_alpha) ? keep_posterior(part, gp) : LM_OK;
}

LMC_DEFINE_KIND(lmg_kind, "gp", 3, lm_gp, keep, lm_gp_free);
LMC_DEFINE_FILES(lmg_kind, lm_gp, lm_model_file_add_gp, lm_model_file_gp, lm_gp_save, lm_gp_load);
