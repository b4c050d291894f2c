/* Products and squared distances pair each row of one operand with each column of the other. These
 * rules say when such a pairing is better done as a reduction, and when one that could be part of a
 * formula is stored all the same. */
#include "matrix/plan/planner.h"

enum {
    SHORT_SUM = 8,       /* it costs no more than a few other instructions */
    LONG_SUM = 32,       /* to compute it again costs more than to keep it */
    LONGEST_TILED = 128, /* of sums with a single point, whose tiles are mostly empty */
    MOST_VECTORS = 4,    /* of a product that is a reduction for each */
    SMALLEST_REPEATED = 1 << 20,
    LARGEST_KEPT = 1 << 28 /* elements that are stored only to save time */
};

static bool is_distance(const lmi_value *value) { return value->node->op->opcode == LMI_OP_SQDIST; }

static bool is_in_formula(const lmi_value *value)
{
    return value->op->emit && !lmi_has(value, LMI_IS_ARITHMETIC) &&
           lmi_opcode_has(value->op->opcode, LMI_SUMS_OVER_K);
}

static int64_t depth_of(const lmi_value *pairing) { return pairing->operands[1]->rows; }

static int64_t size_of(const lmi_value *value) { return value->rows * value->cols * value->count; }

/* ---- With few rows or columns --------------------------------------------------------------- */

/* One of a product is left to the product's step. */
static bool is_transpose(const lmi_value *value)
{
    return lmi_has(value, LMI_IS_FRAME) && value->node->with.frame.row == LMI_J &&
           !value->is_linear;
}

static lmi_value *within_transpose(lmi_value *value)
{
    return is_transpose(value) ? value->operands[0] : value;
}

/* Vector n of a stored operand, which has them as its columns or else as its rows. */
static uint8_t emit_vector(lmi_plan *plan, lmi_value *operand, bool has_columns, int64_t n,
                           uint8_t k, int type)
{
    lmi_operand all = within_transpose(operand)->place;
    all = is_transpose(operand) == has_columns ? lmi_transposed(all) : all;
    const lmi_part column = {0, n, all.window.rows, 1, 1, 1, 0, all.window.count};
    const uint8_t input = lmi_add_operand(plan, lmi_part_of_operand(all, &column), LMI_ROLE_ELEMENT,
                                          (lmi_frame){k, LMI_NEITHER});
    const uint8_t load = lmi_emit(plan, LMI_OP_LOAD, all.window.type, input, 0, 0);
    return all.window.type == type ? load : lmi_emit(plan, LMI_OP_CAST, type, load, 0, 0);
}

/* Operand `matrix` stays a formula. If it is the first, each column of results comes from a domain
 * with k across; and otherwise each row from one with k down. */
static void add_reduction(lmi_planner *planner, lmi_value *value, int matrix, int64_t n)
{
    lmi_plan *plan = planner->plan;
    const int type = value->type;
    const lmi_part row = {n, 0, 1, value->cols, 1, 1, 0, value->count};
    const lmi_part column = {0, n, value->rows, 1, 1, 1, 0, value->count};
    lmi_step *step = lmi_begin_step(planner, LMI_REDUCE,
                                    lmi_part_of_operand(value->place, matrix ? &row : &column));
    *(matrix ? &step->rows : &step->cols) = depth_of(value);
    step->reduction = LMI_SUM;
    step->over = matrix ? LMI_OVER_I : LMI_OVER_J;
    lmi_begin_formula(planner);
    const bool turns = is_distance(value) && !matrix;
    const uint8_t a =
        lmi_emit_value(planner, value->operands[matrix], turns ? LMI_TURNED : LMI_UPRIGHT, type);
    const uint8_t b = emit_vector(plan, value->operands[!matrix], is_distance(value) || !matrix, n,
                                  matrix ? LMI_I : LMI_J, type);
    const uint8_t term =
        lmi_emit(plan, is_distance(value) ? LMI_OP_SUB : LMI_OP_MUL, type, a, b, 0);
    if (is_distance(value))
        lmi_emit(plan, LMI_OP_MUL, type, term, term, 0);
    else if (type == LM_I32) /* back ends reduce integers as i64 */
        lmi_emit(plan, LMI_OP_CAST, LM_I64, term, 0, 0);
    lmi_end_step(planner);
}

static int64_t vector_count(const lmi_value *value, int matrix)
{
    return matrix ? value->rows : value->cols;
}

static const lmi_op reductions_of[2];

static lm_status store_as_reductions(lmi_planner *planner, lmi_value *value)
{
    const int matrix = value->op == &reductions_of[1];
    for (int64_t n = 0; n < vector_count(value, matrix); n++) {
        if (!lmi_make_room_for_steps(planner->plan))
            return lmi_out_of_host_memory();
        add_reduction(planner, value, matrix, n);
    }
    return LM_OK;
}

/* Of several steps, the first could change what the others read. */
static bool suits_target(lmi_planner *planner, lmi_value *value, int root)
{
    return vector_count(value, value->op == &reductions_of[1]) == 1 &&
           lmi_suits_any_target(planner, value, root);
}

static const lmi_op reductions_of[2] = {
    {"thin pairing", .types = LMI_ANY_TYPE, .store = store_as_reductions,
     .suits_target = suits_target},
    {"thin pairing", .types = LMI_ANY_TYPE, .store = store_as_reductions,
     .suits_target = suits_target}};

/* Whether a product's operand is a formula that is better not stored. To compute it more than once
 * pays only if it is large and cheap, and cannot ride on the step of a product within it. */
static bool is_better_fused(const lmi_value *product, int k)
{
    const lmi_value *x = lmi_factor_of(product, k);
    bool is_repeated = x->uses > 1 || vector_count(product, k) > 1;
    for (; is_transpose(x); x = x->operands[0])
        is_repeated |= x->operands[0]->uses > 1;
    if (!x->op->emit || lmi_is_in_memory(x) || x->is_linear ||
        vector_count(product, k) > MOST_VECTORS)
        return false;
    return !is_repeated ||
           (!x->has_product && size_of(x) >= (x->pairing ? LARGEST_KEPT : SMALLEST_REPEATED));
}

static bool is_better_reduced(const lmi_value *value, int matrix)
{
    if (lmi_has(value, LMI_IS_PRODUCT)) /* a vector would be computed again for each result */
        return depth_of(value) > 1 && vector_count(value, matrix) <= vector_count(value, !matrix) &&
               is_better_fused(value, matrix);
    return is_in_formula(value) && depth_of(value) > LONGEST_TILED &&
           vector_count(value, matrix) == 1;
}

static void consider_reducing(lmi_value *value)
{
    for (int matrix = 0; matrix < 2 && value->node->type != LM_UNTYPED; matrix++) {
        if (is_better_reduced(value, matrix)) {
            value->op = &reductions_of[matrix];
            within_transpose(value->operands[!matrix])->is_stored = true;
            return;
        }
    }
}

/* ---- With nothing to add up ----------------------------------------------------------------- */

static uint8_t emit_outer_product(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    lmi_plan *plan = planner->plan;
    const uint8_t a = emit_vector(plan, value->operands[0], true, 0, frame.row, value->type);
    const uint8_t b = emit_vector(plan, value->operands[1], false, 0, frame.col, value->type);
    return lmi_emit(plan, LMI_OP_MUL, value->type, a, b, 0);
}

/* A column times a row is a map, so any number of them join one formula. */
static void consider_mapping(lmi_value *value)
{
    static const lmi_op outer_product = {"outer product", .types = LMI_REALS,
                                         .emit = emit_outer_product,
                                         .weight = {.code = 5, .inputs = 2}};
    if (!lmi_has(value, LMI_IS_PRODUCT) || depth_of(value) > 1 || value->node->type == LM_UNTYPED)
        return;
    value->op = &outer_product;
    for (int k = 0; k < 2; k++)
        within_transpose(value->operands[k])->is_stored = true;
}

/* ---- Within formulas ------------------------------------------------------------------------ */

/* A GPU finds one pairing of a formula in tiles, and would find a second one pair by pair. */
void lmi_survey_pairings(lmi_value *value)
{
    consider_reducing(value);
    consider_mapping(value);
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
                                 size_of(value) <= LARGEST_KEPT);
    for (int k = 0; lmi_has(value, LMI_IS_POINTWISE) && k < value->arity; k++) {
        lmi_value *x = value->operands[k];
        x->is_spread |= (value->is_spread && !value->is_stored) || size_of(value) > size_of(x);
    }
}
