/* Matrix products and squared distances. */
#include "matrix/ops/backward.h"

/* Up to this size, a layer's product is quicker in a formula than in a library. */
enum { SMALL_SIDE = 16 };

/* ---- Sums over k within a formula ----------------------------------------------------------- */

/* Element (i, j) pairs column i of the first operand, or its row i, with column j of the second. */
static uint8_t emit_pairing(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    lmi_plan *plan = planner->plan;
    lmi_operand first = lmi_stored_operand(value, 0);
    if (value->op->opcode == LMI_OP_INNER)
        first = lmi_transposed(first);
    const uint8_t a =
        lmi_add_operand(plan, first, LMI_ROLE_COLUMN, (lmi_frame){LMI_NEITHER, frame.row});
    const uint8_t b =
        lmi_add_stored(plan, value, 1, LMI_ROLE_COLUMN, (lmi_frame){LMI_NEITHER, frame.col});
    return lmi_emit(plan, value->op->opcode, value->type, a, b, 0);
}

static lm_status shape_sqdist(lmi_node *node)
{
    const lmi_node *a = node->operands[0], *b = node->operands[1];
    if (a->rows != b->rows)
        return lmi_misfit(a, b, "points are columns, and need the same number of rows");
    const lm_status status = lmi_set_shape(node, a->cols, b->cols);
    return status || a->rows > 0 ? status : lmi_become_number(node, 0);
}

/* For a column of coordinates and a row of them: the sum over j of g(i, j) (own_i - others_j). */
static lm_expr pull(lm_expr g, lm_expr own, lm_expr others)
{
    return lm_rowwise_sum(lm_mul(g, lm_sub(lm_broadcast(own, lm_rows(g), lm_cols(g)), others)));
}

/* The same for all coordinates of a single matrix, with each of them as a layer. */
static lm_expr pull_all(lm_expr g, lm_expr own, lm_expr others)
{
    const int64_t n = lm_rows(own), d = lm_cols(own);
    return lm_untile(pull(g, lm_tiles(own, n, 1), lm_tiles(others, 1, lm_cols(others))), n, d);
}

static lm_expr layer_of(lm_expr x, int64_t k) { return lm_count(x) > 1 ? lm_expr_layer(x, k) : x; }

/* It comes from differences as the value does, since products would lose the digits of nearby
 * points. A stack is taken a layer or a coordinate at a time, whichever it has fewer of. */
static lm_expr derivative_of_sqdist(const lmi_backward *b, int k)
{
    const lmi_node *node = b->node;
    const lm_expr typed = lmi_meeting("lm_grad", b->gradient, (lm_type)node->type);
    const lm_expr kept =
        lmi_viewed("lm_grad", typed, lmi_whole_part(node->rows, node->cols, node->count));
    const lm_expr g = k ? lm_transpose(kept) : kept;
    const lm_expr own = lm_transpose(lmi_factor(b, k)), others = lmi_factor(b, !k);
    const int64_t n = lm_rows(own), d = lm_cols(own);
    const int64_t count = node->count;
    const bool by_layers = count < d;
    lm_expr all = count == 1 ? pull_all(g, own, others) : (lm_expr){{0}};
    for (int64_t c = 0; count > 1 && c < (by_layers ? count : d); c++) {
        const lmi_part part =
            by_layers ? (lmi_part){0, 0, n, d, 1, 1, c, 1} : (lmi_part){0, c, n, 1, 1, 1, 0, count};
        all = lmi_added_in_window(
            all, lmi_whole_part(n, d, count),
            lmi_window_part(lmi_whole_stack((lm_type)node->type, n, d, count), &part),
            by_layers ? pull_all(layer_of(g, c), layer_of(own, c), layer_of(others, c))
                      : pull(g, lm_expr_col(own, c), lm_expr_row(others, c)));
    }
    return lm_mul(lmi_real(2), lm_transpose(all));
}

static const lmi_op sqdist = {.name = "sqdist",
                              .types = LMI_REALS,
                              .stored_operands = LMI_ALL_OPERANDS,
                              .follows = {{LMI_NEITHER, LMI_I}, {LMI_NEITHER, LMI_J}},
                              .shape = shape_sqdist,
                              .emit = emit_pairing,
                              .opcode = LMI_OP_SQDIST,
                              .derivative = derivative_of_sqdist,
                              .weight = {.code = 1, .inputs = 2}};

lm_expr lm_sqdist(lm_expr a, lm_expr b)
{
    return lmi_build(__func__, &sqdist, 2, (const lm_expr[]){a, b}, NULL);
}

/* ---- Products ------------------------------------------------------------------------------- */

static lm_expr derivative_of_product(const lmi_backward *b, int k)
{
    const lm_expr other = lm_transpose(lmi_factor(b, !k));
    return k ? lm_matmul(other, b->gradient) : lm_matmul(b->gradient, other);
}

/* No library multiplies integers. */
static const lmi_op fused_product = {.name = "fused product",
                                     .traits = LMI_IS_COSTLY | LMI_KEEPS_WHOLE,
                                     .types = LMI_ANY_TYPE,
                                     .stored_operands = LMI_ALL_OPERANDS,
                                     .follows = {{LMI_I, LMI_NEITHER}, {LMI_NEITHER, LMI_J}},
                                     .emit = emit_pairing,
                                     .opcode = LMI_OP_INNER,
                                     .derivative = derivative_of_product,
                                     .weight = {.code = 1, .inputs = 2}};

static const lmi_op real_product = {.name = "product",
                                    .traits = LMI_IS_PRODUCT,
                                    .types = LMI_REALS,
                                    .derivative = derivative_of_product};

static lm_status shape_product(lmi_node *node)
{
    const lmi_node *a = node->operands[0], *b = node->operands[1];
    if (a->cols != b->rows)
        return lmi_misfit(a, b, "the first's columns must equal the second's rows");
    if (a->rows > LMI_LARGEST_BLAS_SIZE || a->cols > LMI_LARGEST_BLAS_SIZE ||
        b->cols > LMI_LARGEST_BLAS_SIZE)
        return lmi_misfit(a, b, "each dimension of a product must be at most 2^31 - 64");
    const bool is_small = a->rows <= SMALL_SIDE && a->cols <= SMALL_SIDE && b->cols <= SMALL_SIDE;
    node->op = lmi_is_integer(node->type) || (node->count > 1 && is_small) ? &fused_product
                                                                           : &real_product;
    const lm_status status = lmi_set_shape(node, a->rows, b->cols);
    return status || a->cols > 0 ? status : lmi_become_number(node, 0);
}

static const lmi_op any_product = {.name = "matmul", .types = LMI_ANY_TYPE, .shape = shape_product};

lm_expr lmi_multiplied(const char *name, lm_expr a, lm_expr b)
{
    return lmi_build(name, &any_product, 2, (const lm_expr[]){a, b}, NULL);
}

lm_expr lm_matmul(lm_expr a, lm_expr b) { return lmi_as_attention(lmi_multiplied(__func__, a, b)); }
