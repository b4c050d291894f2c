/* The hyperparameters: their names, the parameters that formulas read, and the caller's list. */
#include "model.h"

enum { TERM_NAME = 40 };

/* ---- Names and roles ------------------------------------------------------------------------ */

/* A term's name with its list of inputs, less any blanks. A long list is cut short. */
static void name_term(const lmg_kernel *kernel, int t, char name[TERM_NAME])
{
    int length = snprintf(name, TERM_NAME, "%s", kernel->terms[t].kind->name);
    for (const char *at = kernel->formula.list_of[t]; at && name[length - 1] != ']'; at++) {
        if (length == TERM_NAME - (int)sizeof "...]" && *at != ']')
            at = "...]";
        if (*at > ' ')
            name[length++] = *at;
    }
    name[length] = 0;
}

/* `input` counts from 1, and is 0 for a hyperparameter that belongs to no single input. */
static void label(lmg_hyp_label *label, lmg_role role, const char *owner, const char *name,
                  int64_t input)
{
    label->role = role;
    snprintf(label->name, sizeof label->name, "%s.%s%s%s%.0" PRId64, owner,
             role == LMG_PLAIN ? "" : "log_", name, input ? "_" : "", input);
}

void lmg_label_hyp(lm_gp *gp)
{
    lmg_hyp_label *next = gp->labels;
    for (int t = 0; t < gp->mean.formula.term_count; t++) {
        const int kind = gp->mean.formula.kind_of[t];
        if (kind == LMG_CONST)
            label(next++, LMG_PLAIN, "const", "c", 0);
        for (int64_t d = 1; kind == LMG_LINEAR && d <= gp->inputs; d++)
            label(next++, LMG_PLAIN, "linear", "a", d);
    }
    for (int t = 0; t < gp->kernel.formula.term_count; t++) {
        const lmg_term *term = &gp->kernel.terms[t];
        char owner[TERM_NAME];
        name_term(&gp->kernel, t, owner);
        for (int h = 0; term->kind->hyp[h].name; h++) {
            const char *name = term->kind->hyp[h].name;
            const lmg_role role = term->kind->hyp[h].role;
            if (role != LMG_LENGTHS)
                label(next++, role, owner, name, 0);
            for (int64_t k = 0; role == LMG_LENGTHS && k < term->count; k++)
                label(next++, role, owner, name, gp->kernel.input_of[term->first + k] + 1);
        }
        if (term->length_at >= 0)
            gp->labels[term->length_at].length_of = term;
    }
    label(next, LMG_SIGNAL, "gauss", "sn", 0);
}

/* ---- Parameters ----------------------------------------------------------------------------- */
/* They are made here, once, so that no formula takes a hyperparameter's exp for every element. */

typedef struct {
    double value, slope;
} parameter;

static parameter parameter_at(const lm_gp *gp, int64_t h)
{
    const double hyp = gp->hyp[h];
    switch (gp->labels[h].role) {
    case LMG_PLAIN:
        return (parameter){hyp, 1};
    case LMG_SIGNAL:
        return (parameter){exp(2 * hyp), 2 * exp(2 * hyp)};
    case LMG_SHAPE:
        return (parameter){exp(hyp), exp(hyp)};
    default: /* (the features' length / ell)^2 */
        return (parameter){1, -2};
    }
}

lm_status lmg_apply_hyp(lm_gp *gp)
{
    LMC_TRY(lmg_mean_set(&gp->mean, &gp->units));
    LMC_TRY(lmg_kernel_set(&gp->kernel, gp->hyp, &gp->units));
    double *values = lmc_allocate(gp->hyp_count, sizeof *values);
    for (int64_t h = 0; values && h < gp->hyp_count; h++)
        values[h] = parameter_at(gp, h).value;
    const lm_status status = values ? lm_set_col_major(gp->parameters, values) : LM_ERR_MEMORY;
    free(values);
    return status;
}

void lmg_chain_to_hyp(const lm_gp *gp, double *gradient)
{
    for (int64_t h = 0; h < gp->hyp_count; h++)
        gradient[h] *= parameter_at(gp, h).slope;
}

/* ---- The list ------------------------------------------------------------------------------- */

int64_t lm_gp_hyp_count(const lm_gp *gp, lm_gp_part part)
{
    if (LMG_IS_MISSING(gp))
        return 0;
    const int64_t counts[] = {[LM_GP_ALL] = gp->hyp_count,
                              [LM_GP_MEAN] = gp->mean.hyp_count,
                              [LM_GP_COV] = gp->kernel.hyp_count,
                              [LM_GP_LIK] = 1};
    if ((unsigned)part <= LM_GP_LIK)
        return counts[part];
    lm_raise(LM_ERR_ARGUMENT, "%s: %d is not an lm_gp_part", __func__, (int)part);
    return 0;
}

const char *lm_gp_hyp_name(const lm_gp *gp, int64_t index)
{
    return LMG_IS_MISSING(gp) || index < 0 || index >= gp->hyp_count ? NULL
                                                                     : gp->labels[index].name;
}

lm_status lmg_check_hyp_list(const char *caller, const lm_gp *gp, const double *list, int64_t count)
{
    LMC_TRY(lmc_require(gp, caller, "model"));
    if (count != gp->hyp_count)
        return LMC_FAIL(LM_ERR_ARGUMENT,
                        "%s: the model has %" PRId64 " hyperparameters, not %" PRId64 ": %" PRId64
                        " for the mean %.60s, %" PRId64
                        " for the covariance %.100s and 1 for the likelihood",
                        caller, gp->hyp_count, count, gp->mean.hyp_count, gp->mean_text,
                        gp->kernel.hyp_count, gp->covariance_text);
    return lmc_require(list, caller, "list");
}

void lmg_set_hyp(lm_gp *gp, const double *hyp, int64_t count)
{
    gp->has_factor = gp->has_alpha = false;
    memmove(gp->hyp, hyp, (size_t)count * sizeof *hyp);
}

lm_status lm_gp_get_hyp(const lm_gp *gp, double *hyp, int64_t count)
{
    LMC_TRY(lmg_check_hyp_list(__func__, gp, hyp, count));
    memcpy(hyp, gp->hyp, (size_t)count * sizeof *hyp);
    return LM_OK;
}

lm_status lm_gp_set_hyp(lm_gp *gp, const double *hyp, int64_t count)
{
    LMC_TRY(lmg_check_hyp_list(__func__, gp, hyp, count));
    for (int64_t h = 0; h < count; h++)
        if (!isfinite(hyp[h]))
            return lm_raise(LM_ERR_ARGUMENT, "%s: hyp holds %s, at %s", __func__,
                            isnan(hyp[h]) ? "NaN" : "Inf", gp->labels[h].name);
    lmg_set_hyp(gp, hyp, count);
    return LM_OK;
}
