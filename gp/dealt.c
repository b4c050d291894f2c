/* Panels that are dealt out in turn to the members of a cluster.
 *
 * Factoring, inverting and multiplying out are each one sweep. Panel after panel is lent to all,
 * and each member applies it to its own, while the next is on its way. So a member holds its share
 * and two more, and receives n^2 / 2 numbers in a sweep. One process alone gathers into a panel
 * instead, since that writes each only once, which counts when they wait on the host. */
#include "dealt.h"

/* The rows of an earlier panel j that lie beside panel k, and those beside its top. */
static lm_mat beside(const lmg_panels *p, lm_mat panel_j, int64_t j, int64_t k)
{
    return lmg_rows_from(panel_j, (k - j) * p->layout.width);
}

static lm_mat crossing(const lmg_panels *p, int64_t j, int64_t k)
{
    return lmc_row_range(p->panel[j], (k - j) * p->layout.width, lmg_panel_cols(p, k));
}

static int owner_of(const lmg_panels *p, int64_t j) { return (int)(j % p->layout.members); }

/* ---- Sweeps --------------------------------------------------------------------------------- */

/* Panel k, and what each member does with it. That must leave panel k + 1 alone. */
typedef struct {
    int64_t k;
    lm_mat panel;
} loan;

typedef lm_status (*use)(const lmg_panels *p, loan lent);

/* Uses the loan, and moves it on to the next panel. `copy` holds one that is borrowed. A replay is
 * what lets the exchange overlap with the arithmetic. */
static lm_status advance(const lmg_panels *p, use apply, loan *lent, lm_mat *copy)
{
    const int64_t next = lent->k + 1;
    if (next == p->count)
        return apply(p, *lent);
    const bool is_own = lmg_owns(p, next);
    LM_AUTO const lm_mat old = *copy;
    *copy = is_own ? LM_NONE
                   : lm_new(p->layout.type, p->n - next * p->layout.width, lmg_panel_cols(p, next));
    const lm_mat coming = is_own ? p->panel[next] : *copy;
    LMC_TRY(lmc_made(coming));
    LMC_TRY(lm_record_begin());
    if (!lm_cluster_share(coming, owner_of(p, next)) && next > 0)
        apply(p, *lent); /* after an error there is no program */
    lm_program *step = lm_record_end();
    const lm_status status = step ? lm_replay(step) : lm_last_status();
    lm_program_free(step);
    *lent = (loan){next, coming};
    return status;
}

static lm_status sweep(const lmg_panels *p, use apply)
{
    LM_AUTO lm_mat copy = LM_NONE;
    loan lent = {.k = -1};
    for (int64_t k = -1; k < p->count; k++)
        LMC_TRY(advance(p, apply, &lent, &copy));
    return LM_OK;
}

/* ---- Factoring ------------------------------------------------------------------------------ */

static lm_status subtract_from(const lmg_panels *p, int64_t j, loan lent)
{
    const lm_mat L = beside(p, lent.panel, lent.k, j), panel = p->panel[j];
    const lm_mat L1 = lmc_row_range(L, 0, lm_cols(panel)), L2 = lmg_rows_from(L, lm_cols(panel));
    LMC_TRY(lm_rank_update(lmg_top(panel), -1, L1));
    return lm_sub_assign(lmg_below(panel), lm_matmul(L2, lm_transpose(L1)));
}

static lm_status subtract_from_later(const lmg_panels *p, loan lent)
{
    for (int64_t j = lent.k + 2; j < p->count; j++)
        if (lmg_owns(p, j))
            LMC_TRY(subtract_from(p, j, lent));
    return LM_OK;
}

/* The panel after the loan comes before all others, so that nobody waits for it. If it is not
 * positive definite, a first pivot of 0 tells all members. */
static lm_status factor_next(const lmg_panels *p, loan lent)
{
    const lm_mat panel = p->panel[lent.k + 1], rest = lm_transpose(lmg_below(panel));
    if (lent.k >= 0)
        LMC_TRY(subtract_from(p, lent.k + 1, lent));
    const lm_status status = lm_cholesky(lmg_top(panel));
    if (status == LM_ERR_INDEFINITE || status == LM_ERR_NOT_FINITE)
        return lm_set(panel, 0, 0, 0);
    return status ? status : lm_assign(rest, lm_solve_lower(lmg_top(panel), rest));
}

lm_status lmg_dealt_factor(lmg_panels *p, lmg_fill fill, const void *context)
{
    for (int64_t j = 0; j < p->count; j++)
        if (lmg_owns(p, j))
            LMC_TRY(fill(context, p->panel[j], j * p->layout.width, j * p->layout.width));
    LM_AUTO lm_mat copy = LM_NONE;
    loan lent = {.k = -1};
    for (int64_t k = 0; k < p->count; k++) {
        if (lmg_owns(p, k))
            LMC_TRY(factor_next(p, lent));
        LMC_TRY(advance(p, subtract_from_later, &lent, &copy));
        const double pivot = lm_get(lent.panel, 0, 0);
        p->failed_at = k * p->layout.width;
        if (!(pivot > 0))
            return pivot == 0 ? LM_ERR_INDEFINITE : lm_last_status();
    }
    return LM_OK;
}

/* ---- Solving -------------------------------------------------------------------------------- */
/* Every member has all of B, before and after. */

lm_status lmg_dealt_solve_lower(const lmg_panels *p, lm_mat B)
{
    for (int64_t k = 0; k < p->count; k++) {
        LMC_LET(part, lmg_owns(p, k) ? lm_eval(lmg_rows_of_panel(p, k, B))
                                     : lm_new(lm_type_of(B), lmg_panel_cols(p, k), lm_cols(B)));
        for (int64_t j = 0; j < k; j++)
            if (lmg_owns(p, j))
                LMC_TRY(
                    lm_sub_assign(part, lm_matmul(crossing(p, j, k), lmg_rows_of_panel(p, j, B))));
        LMC_TRY(lm_cluster_sum(part));
        LMC_TRY(
            lm_assign(lmg_rows_of_panel(p, k, B),
                      lmg_owns(p, k) ? lm_solve_lower(lmg_top(p->panel[k]), part) : lm_operand(0)));
    }
    return lm_cluster_sum(B);
}

lm_status lmg_dealt_solve_upper(const lmg_panels *p, lm_mat B)
{
    for (int64_t k = p->count - 1; k >= 0; k--) {
        const lm_mat part = lmg_rows_of_panel(p, k, B);
        if (lmg_owns(p, k))
            LMC_TRY(lm_assign(part, lm_solve_upper(lm_transpose(lmg_top(p->panel[k])), part)));
        LMC_TRY(lm_cluster_share(part, owner_of(p, k)));
        for (int64_t j = 0; j < k; j++)
            if (lmg_owns(p, j))
                LMC_TRY(lm_sub_assign(lmg_rows_of_panel(p, j, B),
                                      lm_matmul(lm_transpose(crossing(p, j, k)), part)));
    }
    return LM_OK;
}

/* ---- Inverting ------------------------------------------------------------------------------ */
/* A member's own panel k is the loan itself, so it changes last. */

/* One step of forward substitution in L X = I, for the columns that have begun. */
static lm_status substitute(const lmg_panels *p, loan lent)
{
    const lm_mat L11 = lmg_top(lent.panel), L21 = lmg_below(lent.panel);
    for (int64_t j = 0; j < lent.k; j++) {
        if (!lmg_owns(p, j))
            continue;
        const lm_mat X1 = crossing(p, j, lent.k);
        LMC_TRY(lm_assign(X1, lm_solve_lower(L11, X1)));
        LMC_TRY(lm_sub_assign(lmg_rows_from(beside(p, p->panel[j], j, lent.k), lm_rows(X1)),
                              lm_matmul(L21, X1)));
    }
    if (!lmg_owns(p, lent.k))
        return LM_OK;
    LMC_TRY(lm_assign(L11, lm_solve_lower(L11, lm_identity(lm_cols(L11)))));
    return lm_assign(L21, lm_neg(lm_matmul(L21, L11)));
}

/* Block row k of X' X needs no rows of X above its own. */
static lm_status multiply_out(const lmg_panels *p, loan lent)
{
    for (int64_t j = 0; j <= lent.k; j++)
        if (lmg_owns(p, j))
            LMC_TRY(
                lm_assign(crossing(p, j, lent.k),
                          lm_matmul(lm_transpose(lent.panel), beside(p, p->panel[j], j, lent.k))));
    return LM_OK;
}

lm_status lmg_dealt_invert(const lmg_panels *p) { return sweep(p, substitute); }
lm_status lmg_dealt_gram(const lmg_panels *p) { return sweep(p, multiply_out); }
