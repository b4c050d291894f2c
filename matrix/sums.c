/* Folding transposes, numbers and sums into BLAS calls.
 *
 * A node is linear if it is a product, or a sum, multiple or transpose with a linear operand that
 * nothing else uses; it is pure if all its terms are products. Stored, it becomes one call for each
 * product, each adding to the last; two small ones that are alike, as in A B' - C D', share a step.
 * Its other terms, the rest, go first: as one map, or as beta if they are just a multiple of the
 * target. */
#include "matrix/planner.h"

/* Folded factors multiply up. These bounds on their binary exponents keep alpha normal in f32. */
enum { OUTER_EXPONENT = 60, OPERAND_EXPONENT = 30 };

/* Multiplications. Beyond this, one more launch and one more pass over the sum cost little. */
enum { LARGEST_JOINED = 400000000 };

/* node = scale * inner, or its transpose. */
typedef struct {
    lmi_node *inner;
    double scale;
    int exponent;
    bool is_turned;
} multiple;

static bool is_factor(const lmi_node *node)
{
    return node->kind == LMI_NODE_NUMBER && isnormal(node->number);
}

static multiple scaled(const lmi_node *node, lmi_node *inner, double scale)
{
    return (multiple){lmi_same_shape(node, inner) ? inner : NULL, scale, abs(ilogb(scale)) + 1,
                      false};
}

/* `inner` is NULL if the node is no such thing. */
static multiple as_multiple(const lmi_node *node)
{
    lmi_node *a = node->operands[0], *b = node->operands[1];
    if (node->kind == LMI_NODE_FRAME && node->frame.row == LMI_J)
        return (multiple){a, 1, 0, true};
    if (node->kind != LMI_NODE_SCALAR)
        return (multiple){0};
    if (node->op == LMI_OP_NEG)
        return (multiple){a, -1, 0, false};
    if (node->op == LMI_OP_MUL && is_factor(a))
        return scaled(node, b, a->number);
    if ((node->op == LMI_OP_MUL || node->op == LMI_OP_DIV) && is_factor(b))
        return scaled(node, a, node->op == LMI_OP_MUL ? b->number : 1 / b->number);
    return (multiple){0};
}

/* Looks through all the multiples around a node that are not themselves sums of products. */
static multiple stripped(lmi_node *node)
{
    multiple all = {node, 1, 0, false};
    while (all.inner->notes.uses == 1 && !all.inner->notes.is_linear) {
        const multiple next = as_multiple(all.inner);
        if (!next.inner || all.exponent + next.exponent > OPERAND_EXPONENT)
            break;
        all = (multiple){next.inner, all.scale * next.scale, all.exponent + next.exponent,
                         all.is_turned != next.is_turned};
    }
    return all;
}

static bool is_sum(const lmi_node *node)
{
    return node->kind == LMI_NODE_SCALAR && (node->op == LMI_OP_ADD || node->op == LMI_OP_SUB);
}

static bool can_fold(const lmi_node *node)
{
    return node->notes.is_linear && node->notes.uses == 1;
}

static bool is_linear_term(const lmi_node *sum, int k)
{
    return can_fold(sum->operands[k]) && lmi_same_shape(sum, sum->operands[k]);
}

static void inherit(lmi_notes *notes, const lmi_notes *term, int exponent)
{
    notes->is_linear = true;
    notes->reads_target |= term->reads_target;
    if (notes->exponent < term->exponent + exponent)
        notes->exponent = term->exponent + exponent;
}

void lmi_find_linear(const lmi_planner *planner, lmi_node *node)
{
    lmi_notes *notes = &node->notes;
    if (node->kind == LMI_NODE_PRODUCT) {
        notes->is_linear = notes->is_pure = true;
        for (int k = 0; k < 2; k++) {
            const lmi_node *factor = stripped(node->operands[k]).inner;
            if (factor->kind != LMI_NODE_MATRIX)
                continue;
            const lmi_operand read = lmi_place_of(planner, factor);
            notes->reads_target |= lmi_operands_may_overlap(planner->plan, &read, &planner->target);
        }
    } else if (is_sum(node)) {
        int pure_terms = 0;
        for (int k = 0; k < 2; k++) {
            if (is_linear_term(node, k)) {
                inherit(notes, &node->operands[k]->notes, 0);
                pure_terms += node->operands[k]->notes.is_pure;
            }
        }
        notes->is_pure = pure_terms == 2;
    } else {
        const multiple m = as_multiple(node);
        if (m.inner && can_fold(m.inner) &&
            m.inner->notes.exponent + m.exponent <= OUTER_EXPONENT) {
            inherit(notes, &m.inner->notes, m.exponent);
            notes->is_pure = m.inner->notes.is_pure;
        }
    }
}

static void pass_down(const lmi_node *node, lmi_node *term, double scale, bool turns)
{
    term->notes.sum = node->notes.sum;
    term->notes.scale = node->notes.scale * scale;
    term->notes.is_turned = node->notes.is_turned != turns;
}

/* Called on each linear node, users first. One that is neither stored nor pure, like W X + b inside
 * tanh, stays part of a formula: adding b there is free. */
void lmi_share_out_sum(lmi_node *node)
{
    lmi_notes *notes = &node->notes;
    if (!notes->sum && (notes->is_pure || notes->is_stored)) {
        notes->is_stored = true;
        notes->sum = node;
        notes->scale = 1;
    }
    if (!notes->sum)
        return;
    lmi_notes *whole = &notes->sum->notes;
    if (node->kind == LMI_NODE_PRODUCT) {
        notes->next_product = whole->products;
        whole->products = node;
        for (int k = 0; k < 2; k++)
            stripped(node->operands[k]).inner->notes.is_stored = true;
    } else if (is_sum(node)) {
        for (int k = 0; k < 2; k++) {
            if (is_linear_term(node, k)) {
                pass_down(node, node->operands[k], k && node->op == LMI_OP_SUB ? -1 : 1, false);
            } else {
                whole->rest = node;
                whole->rest_count++;
            }
        }
    } else {
        const multiple m = as_multiple(node);
        pass_down(node, m.inner, m.scale, m.is_turned);
    }
}

/* b if the rest is b times the target, else 0. */
static double rest_as_beta(const lmi_planner *planner, const lmi_node *sum)
{
    const lmi_node *holder = sum->notes.rest;
    if (sum->notes.place != LMI_IN_TARGET || sum->notes.rest_count != 1)
        return 0;
    const int k = is_linear_term(holder, 0);
    const multiple m = stripped(holder->operands[k]);
    const lmi_frame frame = m.is_turned != holder->notes.is_turned ? LMI_TURNED : LMI_UPRIGHT;
    if (m.inner->kind != LMI_NODE_MATRIX || m.inner->notes.storage != planner->target.storage ||
        !lmi_windows_coincide(&m.inner->window, frame, &planner->target.window))
        return 0;
    return holder->notes.scale * m.scale * (k && holder->op == LMI_OP_SUB ? -1 : 1);
}

/* Whether a product can be the second term of the last step, which belongs to the same sum. */
static bool can_join_last_step(const lmi_plan *plan, const lmi_operand factors[2], double alpha)
{
    const lmi_step *last = &plan->steps.items[plan->steps.count - 1];
    if (last->kind != LMI_PRODUCT || last->operands.count > 3 || fabs(last->alpha) != fabs(alpha))
        return false;
    const int64_t k[] = {lmi_operands_of(plan, last)[1].window.cols, factors[0].window.cols};
    const double volume = (double)last->rows * (double)last->cols * (double)(k[0] + k[1]);
    return k[0] && k[1] && volume <= LARGEST_JOINED &&
           last->transposes[0] != lmi_runs_down(plan, &factors[0]) &&
           last->transposes[1] != lmi_runs_down(plan, &factors[1]);
}

static void add_product(const lmi_planner *planner, const lmi_node *product, lmi_operand out,
                        double beta, bool is_first)
{
    lmi_plan *plan = planner->plan;
    const lm_type type = (lm_type)out.window.type;
    const bool out_turns = !lmi_runs_down(plan, &out);
    const bool swaps = product->notes.is_turned != out_turns; /* (A B)' = B' A' */
    double alpha = product->notes.scale;
    lmi_operand factors[2];
    for (int k = 0; k < 2; k++) {
        const multiple m = stripped(product->operands[k]);
        lmi_operand factor = lmi_place_of(planner, m.inner);
        if (factor.window.type != type || !lmi_suits_blas(plan, &factor))
            factor = lmi_temporary_operand(plan, lmi_copy_to_temporary(plan, factor, type));
        factors[k != swaps] = m.is_turned != swaps ? lmi_transposed(factor) : factor;
        alpha *= m.scale;
    }
    lmi_step *step;
    if (!is_first && can_join_last_step(plan, factors, alpha)) {
        step = &plan->steps.items[plan->steps.count - 1];
        step->subtracts = alpha != step->alpha;
    } else {
        step = lmi_begin_step(plan, LMI_PRODUCT, out_turns ? lmi_transposed(out) : out);
        step->alpha = alpha;
        step->beta = beta;
        if (beta != 0)
            lmi_operands_of(plan, step)->access = LM_READ_WRITE;
    }
    for (int k = 0; k < 2; k++) {
        step->transposes[k] = !lmi_runs_down(plan, &factors[k]);
        lmi_add_operand(plan, factors[k], LMI_ROLE_ELEMENT, LMI_UPRIGHT);
    }
}

lm_status lmi_store_sum(lmi_planner *planner, lmi_node *sum)
{
    const lmi_operand out = lmi_place_of(planner, sum);
    double beta = rest_as_beta(planner, sum);
    if (sum->notes.rest_count && beta == 0) {
        lmi_begin_step(planner->plan, LMI_MAP, out);
        lmi_add_formula(planner, sum, true);
        lmi_end_step(planner->plan);
        beta = 1;
    }
    for (const lmi_node *product = sum->notes.products; product;
         product = product->notes.next_product) {
        if (!lmi_make_room_for_steps(planner->plan))
            return lmi_out_of_host_memory();
        add_product(planner, product, out, beta, product == sum->notes.products);
        beta = 1;
    }
    return LM_OK;
}
