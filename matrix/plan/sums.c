/* Folding products into the steps out = alpha op(a) op(b) + beta out. A back end sums a product in
 * full before it applies alpha and beta, so a fold is taken only where that is what was written.
 *
 * A term is a product inside any transposes and negations, and at most one multiplication by a
 * number. A chain is a term added to, or subtracted from, something else: its rest. A stored chain
 * puts its rest in place and then adds the term. A rest may be a chain in turn, and costs no step
 * if it is a multiple of the target. A product of stacks is a term only by itself. */
#include "matrix/plan/planner.h"

/* A folded number must be normal in f32 too: BLAS would not look at what it multiplies by 0. */
bool lmi_can_fold_number(const lmi_literal *number)
{
    return fabs(number->real) >= 0x1p-120 && fabs(number->real) <= 0x1p120;
}

/* value = scale * inner, or its transpose. */
typedef struct {
    lmi_value *inner;
    lmi_coefficient scale;
    bool is_turned;
} multiple;

static const lmi_coefficient ONE = {1, NULL};

/* At most one of them has a number. */
static lmi_coefficient times(lmi_coefficient a, lmi_coefficient b)
{
    return (lmi_coefficient){a.sign * b.sign, a.number ? a.number : b.number};
}

static bool applies(const lmi_value *value, lmi_opcode opcode)
{
    return lmi_has(value, LMI_IS_ARITHMETIC) && value->op->opcode == opcode;
}

static bool is_factor(const lmi_value *value)
{
    return lmi_has(value, LMI_IS_NUMBER) && lmi_can_fold_number(&value->node->with.number);
}

/* `inner` is NULL if the value is no such thing. */
static multiple as_multiple(const lmi_value *value)
{
    lmi_value *a = value->operands[0], *b = value->operands[1];
    if (lmi_has(value, LMI_IS_FRAME) && value->node->with.frame.row == LMI_J)
        return (multiple){a, ONE, true};
    if (applies(value, LMI_OP_NEG))
        return (multiple){a, {-1, NULL}, false};
    if (!applies(value, LMI_OP_MUL) || !(is_factor(a) || is_factor(b)))
        return (multiple){0};
    lmi_value *inner = is_factor(a) ? b : a;
    return (multiple){lmi_same_shape(value, inner) ? inner : NULL, {1, inner == a ? b : a}, false};
}

/* Looks through the transposes and negations around a value and, if `may_round`, one number. */
static multiple stripped(lmi_value *value, bool may_round)
{
    multiple all = {value, ONE, false};
    while (all.inner->uses == 1 && !all.inner->is_linear) {
        const multiple next = as_multiple(all.inner);
        if (!next.inner || (next.scale.number && (all.scale.number || !may_round)))
            break;
        all = (multiple){next.inner, times(all.scale, next.scale), all.is_turned != next.is_turned};
    }
    return all;
}

static bool is_sum(const lmi_value *value)
{
    return applies(value, LMI_OP_ADD) || applies(value, LMI_OP_SUB);
}
static bool is_term(const lmi_value *value) { return value->is_linear && !is_sum(value); }

static bool can_fold(const lmi_value *user, const lmi_value *value)
{
    return value->is_linear && value->uses == 1 && value->is_wide == user->is_wide;
}

static bool can_add(const lmi_value *sum, int k)
{
    return can_fold(sum, sum->operands[k]) && lmi_same_shape(sum, sum->operands[k]);
}

/* The operand of a sum that it adds last, or -1 if neither is a term. */
static int added_term(const lmi_value *sum)
{
    int k = 1;
    while (k >= 0 && !(can_add(sum, k) && is_term(sum->operands[k])))
        k--;
    return k;
}

lmi_value *lmi_factor_of(const lmi_value *product, int k)
{
    return stripped(product->operands[k], false).inner;
}

void lmi_find_linear(lmi_value *value)
{
    if (lmi_has(value, LMI_IS_PRODUCT)) {
        value->is_linear = value->is_pure = true;
        value->awaited = lmi_would_be_large(lmi_factor_of(value, 0)) +
                         lmi_would_be_large(lmi_factor_of(value, 1));
    } else if (is_sum(value)) {
        const int k = value->count == 1 ? added_term(value) : -1;
        if (k < 0)
            return;
        const lmi_value *term = value->operands[k], *rest = value->operands[!k];
        value->is_linear = true;
        value->folds_rest = can_add(value, !k) && rest->awaited + term->awaited <= LMI_MOST_AWAITED;
        value->is_pure = value->folds_rest && rest->is_pure;
        value->awaited = term->awaited + (value->folds_rest ? rest->awaited : 0);
    } else {
        const multiple m = as_multiple(value);
        if (!m.inner || !can_fold(value, m.inner) || !is_term(m.inner) ||
            (m.scale.number && (m.inner->is_scaled || value->count > 1)))
            return;
        value->is_linear = value->is_pure = true;
        value->is_scaled = m.scale.number || m.inner->is_scaled;
        value->awaited = m.inner->awaited;
    }
}

static const lmi_value *product_in(const lmi_value *term)
{
    while (!lmi_has(term, LMI_IS_PRODUCT))
        term = as_multiple(term).inner;
    return term;
}

static bool reads(const lmi_planner *planner, const lmi_value *term, const lmi_operand *target)
{
    const lmi_value *product = product_in(term);
    return lmi_may_share_elements(planner, &lmi_factor_of(product, 0)->place, target) ||
           lmi_may_share_elements(planner, &lmi_factor_of(product, 1)->place, target);
}

/* The type of both factors, if it is one for storage. */
static int halves_of(const lmi_value *product)
{
    const int type = lmi_factor_of(product, 0)->node->type;
    return lmi_is_for_storage(type) && lmi_factor_of(product, 1)->node->type == type ? type
                                                                                     : LM_UNTYPED;
}

/* A matrix of halves is read as it is, if the other factor is a vector for each of its layers. */
static int type_to_read(const lmi_value *product, int k, int otherwise)
{
    const lmi_value *own = lmi_factor_of(product, k);
    const bool is_matrix = (k ? product->rows : product->cols) == 1 &&
                           own->count == product->count &&
                           product->rows * product->cols * product->count < INT32_MAX / 2;
    const bool is_second_of_two = k && product->cols == 1 && type_to_read(product, 0, 0);
    if (halves_of(product))
        return halves_of(product);
    return is_matrix && !is_second_of_two && lmi_is_for_storage(own->node->type) ? own->node->type
                                                                                 : otherwise;
}

/* Libraries take layers that lie evenly spaced, and in order. */
static bool suits_product(const lmi_plan *plan, const lmi_operand *operand)
{
    const lmi_window *w = &operand->window;
    return w->down == 1 && w->row_jump >= 0 && w->col_jump >= 0 && lmi_suits_blas(plan, operand);
}

bool lmi_sum_suits_target(const lmi_planner *planner, lmi_value *sum, int root)
{
    const lmi_operand *target = &planner->roots[root].target;
    const bool rounds_once = is_term(sum) && !sum->is_scaled && sum->node->type == LM_F32 &&
                             halves_of(product_in(sum)) == target->window.type;
    if ((sum->type != target->window.type && !rounds_once) || !suits_product(planner->plan, target))
        return false;
    for (; is_sum(sum); sum = sum->operands[!added_term(sum)]) {
        if (reads(planner, sum->operands[added_term(sum)], target))
            return false;
        if (!sum->folds_rest)
            return true;
    }
    return !reads(planner, sum, target);
}

/* Makes a term the first of those that `sum` adds, with out = sign term + kept out. */
static void list_term(lmi_value *sum, lmi_value *term, double sign, double kept)
{
    lmi_coefficient alpha = {sign, NULL};
    bool is_turned = false;
    while (!lmi_has(term, LMI_IS_PRODUCT)) {
        const multiple m = as_multiple(term);
        term->sum = sum;
        alpha = times(alpha, m.scale);
        is_turned ^= m.is_turned;
        term = m.inner;
    }
    term->sum = sum;
    term->alpha = alpha;
    term->beta = (lmi_coefficient){kept, NULL};
    term->is_turned = is_turned;
    term->next_product = sum->products;
    sum->products = term;
    for (int k = 0; k < 2; k++)
        lmi_factor_of(term, k)->is_stored = true;
}

/* Called on each linear value, users first. One that is neither stored nor made of products alone,
 * like W X + b inside tanh, stays part of a formula: adding b there is free. */
void lmi_share_out_sum(lmi_value *sum)
{
    if (sum->sum || !(sum->is_pure || sum->is_stored))
        return;
    sum->is_stored = true;
    lmi_value *value = sum;
    while (is_sum(value)) {
        const int k = added_term(value);
        const double sign = applies(value, LMI_OP_SUB) ? -1 : 1;
        value->sum = sum;
        list_term(sum, value->operands[k], k ? sign : 1, k ? 1 : sign);
        if (!value->folds_rest) {
            sum->rest = value->operands[!k];
            return;
        }
        value = value->operands[!k];
    }
    list_term(sum, value, 1, 0);
}

/* W [X1 X2 ...] is one product, where the layers lie so. */
static void join_layers(const lmi_plan *plan, lmi_operand *out, lmi_operand factors[2])
{
    lmi_operand joined[] = {*out, factors[1]};
    if (out->window.count == 1 || factors[0].window.count > 1)
        return;
    for (int k = 0; k < 2; k++)
        if (!lmi_join_layers(&joined[k].window) || joined[k].window.cols > LMI_LARGEST_BLAS_SIZE ||
            !lmi_runs_down(plan, &joined[k]))
            return;
    *out = joined[0];
    factors[1] = joined[1];
}

static void add_product(const lmi_planner *planner, const lmi_value *product, lmi_operand out,
                        lmi_coefficient beta)
{
    lmi_plan *plan = planner->plan;
    const bool out_turns = !lmi_runs_down(plan, &out);
    const bool swaps = product->is_turned != out_turns; /* (A B)' = B' A' */
    lmi_coefficient alpha = product->alpha;
    lmi_operand factors[2];
    for (int k = 0; k < 2; k++) {
        const multiple m = stripped(product->operands[k], false);
        const int type = type_to_read(product, k, out.window.type);
        lmi_operand factor = m.inner->place;
        if (factor.window.type != type || !suits_product(plan, &factor))
            factor = lmi_copy_to_temporary(planner, factor, type);
        factors[k != swaps] = m.is_turned != swaps ? lmi_transposed(factor) : factor;
        alpha = times(alpha, m.scale);
    }
    out = out_turns ? lmi_transposed(out) : out;
    join_layers(plan, &out, factors);
    lmi_step *step = lmi_begin_step(planner, LMI_PRODUCT, out);
    lmi_set_coefficient(planner, LMI_AS_ALPHA, alpha);
    lmi_set_coefficient(planner, LMI_AS_BETA, beta);
    if (beta.sign != 0)
        lmi_operands_of(plan, step)->access = LM_READ_WRITE;
    for (int k = 0; k < 2; k++) {
        step->transposes[k] = !lmi_runs_down(plan, &factors[k]);
        lmi_add_operand(plan, factors[k], LMI_ROLE_ELEMENT, LMI_UPRIGHT);
    }
}

lm_status lmi_store_sum(lmi_planner *planner, lmi_value *sum)
{
    lmi_coefficient kept = ONE;
    if (sum->rest) {
        const multiple m = stripped(sum->rest, true);
        if (lmi_has(m.inner, LMI_IS_MATRIX) &&
            lmi_is_same_place(&m.inner->place, m.is_turned ? LMI_TURNED : LMI_UPRIGHT, &sum->place))
            kept = m.scale;
        else
            lmi_add_map(planner, sum->place, sum->rest);
    }
    for (const lmi_value *product = sum->products; product; product = product->next_product) {
        if (!lmi_make_room_for_steps(planner->plan))
            return lmi_out_of_host_memory();
        add_product(planner, product, sum->place, times(kept, product->beta));
        kept = ONE;
    }
    return LM_OK;
}
