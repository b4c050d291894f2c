/* A matrix that is used many times, as in a recurrent network, has a gradient of many small terms.
 * Like terms are computed at once: A1 B1 + A2 B2 + ... is [A1 A2 ...] [B1; B2; ...], and the sums
 * along the rows of G1, G2, ... add up to those of [G1 G2 ...]. */
#include "matrix/ops/backward.h"

/* Fewer terms, or longer ones, gain less than the copying costs. Larger copies take too much room.
 */
enum { FEWEST_TERMS = 8, LONGEST_TERM = 1024, LARGEST_COPY = 1 << 27 };

typedef struct {
    const lmi_node *node;
    bool is_turned;
} bare;

static bare bare_of(const lmi_node *node)
{
    for (bool is_turned = false;;) {
        const bool turns = lmi_node_has(node, LMI_IS_FRAME) && node->with.frame.row == LMI_J;
        if (!turns && (!lmi_only_stands_in(node) || lmi_node_has(node, LMI_MAY_VIEW)))
            return (bare){node, is_turned};
        is_turned ^= turns;
        node = node->operands[!turns];
    }
}

static lm_expr turned_if(bool turns, lm_expr x) { return turns ? lm_transpose(x) : x; }

/* Whether operand k is summed along its rows, and not down its columns. */
static bool lie_beside(const lmi_node *term, int k)
{
    return lmi_node_has(term, LMI_IS_PRODUCT) ? k == 0 : lmi_is_sum_over(term, LMI_OVER_J);
}

static bool may_join(const lmi_node *term, int count)
{
    if (!term->type || term->count != 1 ||
        !(lmi_node_has(term, LMI_IS_PRODUCT) || lmi_is_sum_over(term, LMI_OVER_I) ||
          lmi_is_sum_over(term, LMI_OVER_J)))
        return false;
    for (int k = 0; k < term->arity; k++) {
        const lmi_node *x = term->operands[k];
        if ((lie_beside(term, k) ? x->cols : x->rows) > LONGEST_TERM ||
            x->rows * x->cols > LARGEST_COPY / count || lmi_is_for_storage(x->type))
            return false;
    }
    return true;
}

static bool are_alike(bare a, bare b, int count)
{
    const lmi_node *x = a.node, *y = b.node;
    return x->op == y->op && a.is_turned == b.is_turned && x->type == y->type &&
           may_join(x, count) && x->rows == y->rows && x->cols == y->cols &&
           x->operands[0]->rows == y->operands[0]->rows &&
           x->operands[0]->cols == y->operands[0]->cols;
}

/* ---- Laying operands out -------------------------------------------------------------------- */

typedef struct {
    const lmi_node **terms; /* bare */
    int count;
} like_terms;

static bool is_made_of(const lmi_node *whole, lmi_part all, like_terms like, int k, bool is_turned)
{
    if (!whole || whole->rows != all.rows || whole->cols != all.cols)
        return false;
    for (int n = like.count - 1; n >= 0; n--, whole = whole->operands[whole->arity - 1]) {
        const bare piece = bare_of(like.terms[n]->operands[k]);
        if (whole->arity != 1 + (n > 0) || whole->operands[0] != piece.node ||
            piece.is_turned != is_turned)
            return false;
    }
    return true;
}

/* The pieces are copied before they are transposed, so that several sums can share the copy. */
static lm_expr joined(lmi_joinings *known, like_terms like, int k)
{
    const lmi_node *model = like.terms[like.count / 2];
    const bare one = bare_of(model->operands[k]);
    const bool is_wide = lie_beside(model, k) != one.is_turned;
    const int64_t rows = one.node->rows, cols = one.node->cols;
    const lm_type type = (lm_type)model->type;
    const lmi_part all =
        lmi_whole_part(is_wide ? rows : rows * like.count, is_wide ? cols * like.count : cols, 1);
    for (int n = 0; n < LMI_KEPT_JOININGS; n++)
        if (is_made_of(lmi_good_node(known->wholes[n]), all, like, k, one.is_turned))
            return turned_if(one.is_turned, known->wholes[n]);
    lm_expr whole = {{0}};
    for (int n = 0; n < like.count; n++) {
        const bare piece = bare_of(like.terms[n]->operands[k]);
        const lmi_part place = {
            is_wide ? 0 : n * rows, is_wide ? n * cols : 0, rows, cols, 1, 1, 0, 1};
        const lm_expr x = turned_if(piece.is_turned != one.is_turned, lmi_expr_of(piece.node));
        whole = lmi_put_in_window(
            whole, all, lmi_window_part(lmi_whole_window(type, all.rows, all.cols), &place),
            lmi_meeting("lm_grad", x, type));
    }
    known->wholes[known->count++ % LMI_KEPT_JOININGS] = whole;
    return turned_if(one.is_turned, whole);
}

static lm_expr sum_of_like(lmi_joinings *known, like_terms like)
{
    const lm_expr first = joined(known, like, 0);
    if (lmi_node_has(like.terms[0], LMI_IS_PRODUCT))
        return lmi_multiplied("lm_grad", first, joined(known, like, 1));
    return (lie_beside(like.terms[0], 0) ? lm_rowwise_sum : lm_colwise_sum)(first);
}

/* ---- Sorting the terms ---------------------------------------------------------------------- */

/* The like terms are those like the middle one. `room` has twice as many places as there are terms.
 */
static lm_expr regrouped(lmi_joinings *known, const lmi_node *sum, int count, const lmi_node **room)
{
    const lmi_node **terms = room + count;
    like_terms like = {room, 0};
    for (int n = count - 1; n > 0; n--, sum = sum->operands[0])
        terms[n] = sum->operands[1];
    terms[0] = sum;
    const bare model = bare_of(terms[count / 2]);
    for (int n = 0; n < count; n++) {
        if (!are_alike(bare_of(terms[n]), model, count))
            continue;
        like.terms[like.count++] = bare_of(terms[n]).node;
        terms[n] = NULL;
    }
    if (like.count < FEWEST_TERMS)
        return (lm_expr){{0}};
    lm_expr total = turned_if(model.is_turned, sum_of_like(known, like));
    for (int n = 0; n < count; n++)
        total = terms[n] ? lm_add(total, lmi_expr_of(terms[n])) : total;
    return total;
}

lm_expr lmi_with_terms_joined(lmi_joinings *known, lm_expr sum, int count)
{
    static const lmi_op at_once = {"terms at once", LMI_OWN_RULE, .derivative = lmi_same_gradient};
    const lmi_node *node = count < FEWEST_TERMS ? NULL : lmi_good_node(sum);
    if (!node)
        return sum;
    const lmi_node **room = calloc(2 * (size_t)count, sizeof(const lmi_node *));
    if (!room)
        return lmi_refuse("lm_grad", lmi_out_of_host_memory(), 1, &sum);
    const lm_expr total = regrouped(known, node, count, room);
    free(room);
    return lmi_exists(total)
               ? lmi_build_stand_in("lm_grad", &at_once, 2, (const lm_expr[]){sum, total}, NULL)
               : sum;
}
