/* From the outside in, attention is a product, perhaps a cast to halves, a softmax, some masks, and
 * another product. One multiplication by a number may stand anywhere among the masks. */
#include "matrix/ops/attention/pattern.h"

typedef lmi_attention_pattern pattern;

static const lmi_node *operand_of(const lmi_node *node, int k)
{
    return lmi_past_stand_ins(node->operands[k]);
}

static bool is_number(const lmi_node *node) { return lmi_node_has(node, LMI_IS_NUMBER); }

static const lmi_node *follow(pattern *p, const lmi_node *node, int k)
{
    p->path[p->length].node = node;
    p->path[p->length++].next = k;
    return operand_of(node, k);
}

/* Kernels take their matrices in any orientation, and broadcast them. */
static void give(pattern *p, int which, const lmi_node *node, bool is_turned)
{
    node = lmi_past_stand_ins(node);
    const bool is_frame = lmi_node_has(node, LMI_IS_FRAME);
    const bool turns = is_frame && node->with.frame.row == LMI_J && which < LMI_BIAS;
    const bool spreads = is_frame && node->with.frame.col == LMI_J && which == LMI_CHOICE;
    p->given[which] = turns || spreads ? operand_of(node, 0) : node;
    p->is_turned[which] = is_turned != turns;
}

/* ---- Masks ---------------------------------------------------------------------------------- */

static bool is_band(const pattern *p, const lmi_node *node, lmi_band *band)
{
    const lmi_node *product = p->path[0].node;
    return lmi_find_band(node, p->has_rows, (p->has_rows ? product->rows : product->cols) == 1,
                         band);
}

/* Takes a band that shows the keys at which the condition is true, or those at which it is not. */
static bool take_band(pattern *p, const lmi_node *condition, bool shows)
{
    lmi_band band;
    if (!is_band(p, condition, &band) || band.inside + band.outside != 1 ||
        band.inside * band.outside != 0 || ((band.inside != 0) != shows && !lmi_invert_band(&band)))
        return false;
    lmi_meet_bands(&p->band, &band);
    return true;
}

static bool take_choice(pattern *p, const lmi_node *condition, bool shows)
{
    p->chooses_by_value |= condition->type != LM_UNTYPED;
    if (take_band(p, condition, shows))
        return true;
    /* Of a product with a band, the other factor must be 0 or 1, since 0 times NaN is true. */
    for (int k = 0; k < 2 && shows && lmi_applies(condition, LMI_OP_MUL); k++) {
        const lmi_node *rest = operand_of(condition, !k);
        if (lmi_node_has(rest, LMI_IS_ARITHMETIC) && rest->op->opcode >= LMI_OP_LT &&
            rest->op->opcode <= LMI_OP_NE && take_band(p, operand_of(condition, k), true)) {
            condition = rest;
            break;
        }
    }
    if (p->how.has_choice)
        return false;
    give(p, LMI_CHOICE, condition, p->has_rows);
    p->how.has_choice = true;
    p->how.hides_chosen = !shows;
    return true;
}

static bool take_fill(pattern *p, double fill)
{
    fill *= p->how.scale;
    if (isnan(fill) || (p->has_fill && fill != p->how.fill))
        return false;
    p->how.fill = fill;
    return p->has_fill = true;
}

static bool take_term(pattern *p, const lmi_node *term, double sign)
{
    lmi_band band;
    if (!p->has_fill && is_band(p, term, &band) && (band.inside == 0 || lmi_invert_band(&band)) &&
        band.inside == 0 && take_fill(p, sign * band.outside)) {
        p->band = band;
        return p->how.adds_fill = true;
    }
    if (p->how.has_bias)
        return false;
    give(p, LMI_BIAS, term, p->has_rows);
    p->bias_factor = sign * p->how.scale;
    p->bias_at = p->length;
    return p->how.has_bias = true;
}

/* ---- Scores --------------------------------------------------------------------------------- */

/* Whether the node can be taken into the pattern, with the scores as its operand k. */
static bool take_step(pattern *p, const lmi_node *node, int k)
{
    if (lmi_applies(node, LMI_OP_WHERE)) {
        const lmi_node *fill = operand_of(node, k == 1 ? 2 : 1);
        return k > 0 && !p->how.has_bias && !p->how.adds_fill && is_number(fill) &&
               take_fill(p, fill->with.number.real) && take_choice(p, operand_of(node, 0), k == 1);
    }
    if (!lmi_node_has(node, LMI_IS_ARITHMETIC) || node->arity != 2)
        return false;
    const lmi_node *other = operand_of(node, !k);
    const lmi_opcode op = node->op->opcode;
    if (op == LMI_OP_ADD || (op == LMI_OP_SUB && k == 0))
        return take_term(p, other, op == LMI_OP_ADD ? 1 : -1);
    if (!(op == LMI_OP_MUL || (op == LMI_OP_DIV && k == 0)) || p->how.scale != 1 ||
        !is_number(other) || !lmi_can_fold_number(&other->with.number))
        return false;
    p->how.scale = op == LMI_OP_MUL ? other->with.number.real : 1 / other->with.number.real;
    return true;
}

static bool find_scores(pattern *p, const lmi_node *node)
{
    if (lmi_node_has(node, LMI_IS_PRODUCT)) {
        p->pairing = node;
        return true;
    }
    for (int k = 0; k < node->arity && p->length < LMI_LONGEST_PATH; k++) {
        const lmi_node *scores = node->operands[k];
        if (scores->rows != node->rows || scores->cols != node->cols || scores->type != node->type)
            continue;
        pattern tried = *p;
        if (take_step(&tried, node, k) && find_scores(&tried, follow(&tried, node, k))) {
            *p = tried;
            return true;
        }
    }
    return false;
}

static bool is_cast_for_storage(const lmi_node *node)
{
    return lmi_node_has(node, LMI_CONVERTS) &&
           node->operands[0]->type == lmi_computed_type(node->type);
}

bool lmi_find_attention(const lmi_node *product, pattern *p)
{
    for (int k = 1; k >= 0; k--) {
        const lmi_node *weights = operand_of(product, k);
        const lmi_node *softmax = is_cast_for_storage(weights) ? operand_of(weights, 0) : weights;
        if (!lmi_is_softmax(softmax, k ? LMI_OVER_I : LMI_OVER_J) || softmax->type != product->type)
            continue;
        *p = (pattern){
            .has_rows = !k, .band = {-LMI_UNBOUNDED, LMI_UNBOUNDED, 1, 0}, .how.scale = 1};
        follow(p, product, k);
        if (softmax != weights) {
            p->how.rounds_to = lmi_is_for_storage(weights->type) ? weights->type : LM_UNTYPED;
            follow(p, weights, 0);
        }
        if (!find_scores(p, follow(p, softmax, 0)) || p->pairing->type != product->type)
            continue;
        give(p, LMI_QUERIES, p->pairing->operands[k], !k);
        give(p, LMI_KEYS, p->pairing->operands[!k], k);
        give(p, LMI_VALUES, product->operands[!k], !k);
        return true;
    }
    return false;
}
