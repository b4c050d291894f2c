/* Products and squared distances pair each row of one operand with each column of the other. These
 * rules say when such a pairing is better done as a reduction, and when one that could be part of a
 * formula is stored all the same. */
#include "matrix/plan/planner.h"

enum {
    SHORT_SUM = 8,         /* it costs no more than a few other instructions */
    LONG_SUM = 32,         /* to compute it again costs more than to keep it */
    LONGEST_TILED = 128,   /* of sums with a single point, whose tiles are mostly empty */
    LARGEST_KEPT = 1 << 28 /* elements that are stored only to save time */
};

static bool is_distance(const lmi_value *value) { return value->node->op->opcode == LMI_OP_SQDIST; }

static bool is_in_formula(const lmi_value *value)
{
    return value->op->emit && !lmi_has(value, LMI_IS_ARITHMETIC) &&
           lmi_opcode_has(value->op->opcode, LMI_SUMS_OVER_K);
}

static int64_t depth_of(const lmi_value *pairing) { return pairing->operands[1]->rows; }

/* ---- With a single row or column ------------------------------------------------------------ */

/* A column of results comes from a domain with k across, and a row from one with k down. */
static lm_status store_as_reduction(lmi_planner *planner, lmi_value *value)
{
    lmi_plan *plan = planner->plan;
    const bool gives_row = value->cols > 1;
    const uint8_t k = gives_row ? LMI_I : LMI_J;
    const int type = value->type;
    lmi_step *step = lmi_begin_step(planner, LMI_REDUCE, value->place);
    *(gives_row ? &step->rows : &step->cols) = depth_of(value);
    step->reduction = LMI_SUM;
    step->over = gives_row ? LMI_OVER_I : LMI_OVER_J;
    lmi_begin_formula(planner);
    const lmi_frame first = is_distance(value) ? (lmi_frame){k, LMI_I} : (lmi_frame){LMI_I, k};
    const uint8_t a = lmi_emit_value(planner, value->operands[0], first, type);
    const uint8_t b = lmi_emit_value(planner, value->operands[1], (lmi_frame){k, LMI_J}, type);
    const uint8_t term =
        lmi_emit(plan, is_distance(value) ? LMI_OP_SUB : LMI_OP_MUL, type, a, b, 0);
    if (is_distance(value))
        lmi_emit(plan, LMI_OP_MUL, type, term, term, 0);
    else if (type == LM_I32) /* back ends reduce integers as i64 */
        lmi_emit(plan, LMI_OP_CAST, LM_I64, term, 0, 0);
    lmi_end_step(planner);
    return LM_OK;
}

static const lmi_op thin_pairing = {.name = "thin pairing",
                                    .types = LMI_ANY_TYPE,
                                    .store = store_as_reduction,
                                    .suits_target = lmi_suits_any_target};

static lmi_value *seen_through_transpose(lmi_value *value)
{
    const bool turns = lmi_has(value, LMI_IS_FRAME) && value->node->with.frame.row == LMI_J;
    return turns ? value->operands[0] : value;
}

/* Whether a product would have the operand stored for its sake alone. One that others use too is
 * computed again only if it is large, and cannot ride on the step of a product within it. */
static bool would_be_stored_for(const lmi_value *product, int k)
{
    const lmi_value *x = lmi_factor_of(product, k);
    const bool is_shared = x->uses > 1;
    while (lmi_has(x, LMI_IS_FRAME) && x->node->with.frame.row == LMI_J)
        x = x->operands[0];
    if (!x->op->emit || lmi_is_in_memory(x) || x->is_linear)
        return false;
    return !(is_shared || x->uses > 1) ||
           (!x->has_product && x->rows * x->cols * x->count >= 8 * LMI_LARGE_TEMPORARY);
}

/* The operand that is not the vector stays a formula. */
static void consider_reducing(lmi_value *value)
{
    const bool is_product = lmi_has(value, LMI_IS_PRODUCT);
    if (!(is_product || is_in_formula(value)) || (value->rows > 1 && value->cols > 1) ||
        value->node->type == LM_UNTYPED || depth_of(value) <= (is_product ? 1 : LONGEST_TILED))
        return;
    const int matrix = value->cols > 1 || (value->rows == 1 && !would_be_stored_for(value, 0));
    if (is_product && !would_be_stored_for(value, matrix))
        return;
    value->op = &thin_pairing;
    seen_through_transpose(value->operands[!matrix])->is_stored = true;
}

/* ---- Within formulas ------------------------------------------------------------------------ */

/* A GPU finds one pairing of a formula in tiles, and would find a second one pair by pair. */
void lmi_survey_pairings(lmi_value *value)
{
    consider_reducing(value);
    value->has_product = lmi_has(value, LMI_IS_PRODUCT);
    if (is_in_formula(value) && depth_of(value) > SHORT_SUM &&
        (is_distance(value) || value->count == 1))
        value->pairing = value;
    for (int k = 0; lmi_has(value, LMI_IS_POINTWISE) && k < value->arity; k++) {
        lmi_value *pairing = value->operands[k]->pairing;
        value->has_product |= value->operands[k]->has_product;
        if (!pairing || pairing->is_stored || pairing == value->pairing)
            continue;
        if (value->pairing)
            pairing->is_stored = true;
        else /* seen in another frame, it is another instruction */
            value->pairing = lmi_has(value, LMI_IS_FRAME) ? value : pairing;
    }
}

void lmi_weigh_pairings(lmi_value *value)
{
    if (value->pairing == value && is_in_formula(value))
        value->is_stored |=
            value->is_spread || (value->reader == LMI_SHARED && depth_of(value) > LONG_SUM &&
                                 value->rows * value->cols * value->count <= LARGEST_KEPT);
    for (int k = 0; lmi_has(value, LMI_IS_POINTWISE) && k < value->arity; k++) {
        lmi_value *x = value->operands[k];
        x->is_spread |= (value->is_spread && !value->is_stored) ||
                        value->rows * value->cols * value->count > x->rows * x->cols * x->count;
    }
}
