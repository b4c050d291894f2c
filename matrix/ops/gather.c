/* Fetching elements from where an index says. The first number is the axis that it runs along. */
#include "matrix/ops/backward.h"

enum { AXIS, SHIFT };

static bool picks_rows(const lmi_node *node) { return node->with.numbers[AXIS] == LMI_I; }

static lm_status check_not_empty(const lmi_node *node)
{
    const lmi_node *x = node->operands[0], *indices = node->operands[1];
    if ((picks_rows(node) ? x->rows : x->cols) > 0 || indices->rows * indices->cols == 0)
        return LM_OK;
    return lmi_fail(LM_ERR_INDEX, "the %s matrix has no %s to take", LMI_SHAPE_OF(x),
                    picks_rows(node) ? "row" : "column");
}

/* The line of x that (i, j) picks from. */
static uint8_t add_line(lmi_plan *plan, const lmi_value *value, lmi_frame frame)
{
    return picks_rows(value->node)
               ? lmi_add_stored(plan, value, 0, LMI_ROLE_COLUMN,
                                (lmi_frame){LMI_NEITHER, frame.col})
               : lmi_add_stored(plan, value, 0, LMI_ROLE_ROW, (lmi_frame){frame.row, LMI_NEITHER});
}

static uint8_t emit_take(lmi_plan *plan, lmi_value *value, lmi_frame frame, lmi_frame of_indices)
{
    const uint8_t from = add_line(plan, value, frame);
    const uint8_t indices = lmi_add_stored(plan, value, 1, LMI_ROLE_ELEMENT, of_indices);
    return lmi_emit(plan, LMI_OP_TAKE, value->type, from, indices, value->operands[1]->type);
}

#define TAKE_ROW(its_name, kind, more_traits, ...)                                                \
    {                                                                                             \
        .name = (its_name),                                                                       \
        .traits = LMI_ONLY_MOVES | LMI_KEEPS_WHOLE | LMI_SELECTS | (more_traits),                 \
        .types = LMI_ANY_TYPE, .index_operands = LMI_SECOND, .stored_operands = LMI_ALL_OPERANDS, \
        .follows = {__VA_ARGS__}, .shape = shape_##kind, .emit = emit_##kind,                     \
        .derivative = derivative_of_##kind, .weight = {.code = 1, .inputs = 2},                   \
    }

static lm_expr taken(const char *name, const lmi_op *op, int axis, lm_expr x, lm_expr indices)
{
    return lmi_build(name, op, 2, (const lm_expr[]){x, indices},
                     &(lmi_parameters){.numbers = {axis}});
}

/* ---- Whole columns and rows ----------------------------------------------------------------- */

static lm_status shape_lines(lmi_node *node)
{
    const lmi_node *x = node->operands[0], *list = node->operands[1];
    const int64_t length = list->rows * list->cols;
    if (!lmi_is_vector(list))
        return lmi_misfit(x, list, "the indices must be a row or a column");
    const lm_status status = check_not_empty(node);
    return status ? status
                  : lmi_set_shape(node, picks_rows(node) ? length : x->rows,
                                  picks_rows(node) ? x->cols : length);
}

static uint8_t emit_lines(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    const uint8_t along = picks_rows(value->node) ? frame.row : frame.col;
    return emit_take(planner->plan, value, frame, (lmi_frame){along, along});
}

/* Many takes from one table, as in a loop over time, then cost only the columns that they take. */
static lm_expr derivative_of_lines(const lmi_backward *b, int k)
{
    const lmi_node *x = b->node->operands[k];
    const lm_type type = lmi_computed_type(x->type);
    const lm_expr g = lmi_meeting("lm_grad", b->gradient, type), indices = lmi_given(b, 1);
    if (lmi_exists(b->so_far) && !picks_rows(b->node) && x->count == b->node->count)
        return lmi_added_to_cols(lmi_meeting("lm_grad", b->so_far, type), indices, g);
    const lm_expr sums = lmi_fitted(picks_rows(b->node) ? lm_sum_rows_by(g, indices, x->rows)
                                                        : lm_sum_cols_by(g, indices, x->cols),
                                    x);
    return lmi_exists(b->so_far) ? lm_add(b->so_far, sums) : sums;
}

static const lmi_op take_cols =
    TAKE_ROW("take_cols", lines, LMI_ADDS_TO_GRADIENT, {LMI_I, LMI_NEITHER}, {LMI_J, LMI_J});
static const lmi_op take_rows =
    TAKE_ROW("take_rows", lines, LMI_ADDS_TO_GRADIENT, {LMI_NEITHER, LMI_J}, {LMI_I, LMI_I});

lm_expr lm_take_cols(lm_expr x, lm_expr indices)
{
    return taken(__func__, &take_cols, LMI_J, x, indices);
}

lm_expr lm_take_rows(lm_expr x, lm_expr indices)
{
    return taken(__func__, &take_rows, LMI_I, x, indices);
}

/* ---- Within each column or row -------------------------------------------------------------- */

static lm_status shape_within(lmi_node *node)
{
    const lmi_node *x = node->operands[0], *indices = node->operands[1];
    const int64_t own = picks_rows(node) ? x->cols : x->rows;
    const int64_t theirs = picks_rows(node) ? indices->cols : indices->rows;
    if (own != theirs && own != 1 && theirs != 1)
        return lmi_misfit(x, indices,
                          picks_rows(node) ? "their columns differ" : "their rows differ");
    const int64_t lines = own == 1 ? theirs : own;
    const lm_status status = check_not_empty(node);
    return status ? status
                  : lmi_set_shape(node, picks_rows(node) ? indices->rows : lines,
                                  picks_rows(node) ? lines : indices->cols);
}

static uint8_t emit_within(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    return emit_take(planner->plan, value, frame, frame);
}

/* One index for each column, as in a cross-entropy, takes only a map. */
lm_expr lmi_untaken(lm_expr gradient, lm_expr indices, int64_t rows)
{
    const int64_t taken = lm_rows(gradient), cols = lm_cols(gradient);
    indices = lm_cast(indices, LM_I64);
    if (taken == 1)
        return lmi_only_where(lm_eq(lm_row_index(rows, cols), indices), gradient);
    const lm_expr starts = lm_mul(lm_col_index(taken, cols), lm_expr_of_integer(rows));
    const lm_expr places = lm_reshape(lm_add(starts, indices), 1, taken * cols);
    return lm_reshape(lm_sum_cols_by(lm_reshape(gradient, 1, taken * cols), places, rows * cols),
                      rows, cols);
}

/* The value may never be computed, so the indices are checked here too. */
static lm_expr derivative_of_within(const lmi_backward *b, int k)
{
    const bool is_i = picks_rows(b->node);
    const int64_t length = is_i ? b->node->operands[k]->rows : b->node->operands[k]->cols;
    const lm_expr checked = lm_colwise_take(lm_cast(lm_row_index(length, 1), LM_I64),
                                            is_i ? lmi_given(b, 1) : lm_transpose(lmi_given(b, 1)));
    return is_i ? lmi_untaken(b->gradient, checked, length)
                : lm_transpose(lmi_untaken(lm_transpose(b->gradient), checked, length));
}

static const lmi_op colwise_take =
    TAKE_ROW("colwise_take", within, 0, {LMI_NEITHER, LMI_J}, {LMI_I, LMI_J});
static const lmi_op rowwise_take =
    TAKE_ROW("rowwise_take", within, 0, {LMI_I, LMI_NEITHER}, {LMI_I, LMI_J});

/* If the node is x - y, where y is the same all along the axis, as in a log-softmax: that node. */
static const lmi_node *as_shifted(const lmi_node *node, int axis)
{
    while (node && lmi_node_has(node, LMI_STANDS_IN) && lmi_slot_of(node)->serial)
        node = node->operands[1];
    if (!node || !lmi_node_has(node, LMI_IS_ARITHMETIC) || node->op->opcode != LMI_OP_SUB)
        return NULL;
    const lmi_node *x = node->operands[0], *y = node->operands[1];
    const bool are_live =
        lmi_slot_of(node)->serial && lmi_slot_of(x)->serial && lmi_slot_of(y)->serial;
    return are_live && x->type && y->type && x->rows == node->rows && x->cols == node->cols &&
                   (axis == LMI_I ? y->rows : y->cols) == 1
               ? node
               : NULL;
}

/* Taking before subtracting spares a cross-entropy the store of all its logarithms. */
static lm_expr taken_within(const char *name, int axis, lm_expr x, lm_expr indices, int shifts)
{
    static const lmi_op early = {"early take", LMI_OWN_RULE,
                                 .follows = {{LMI_I, LMI_J}, {LMI_I, LMI_J}},
                                 .derivative = lmi_same_gradient};
    const lm_expr plain =
        taken(name, axis == LMI_I ? &colwise_take : &rowwise_take, axis, x, indices);
    const lmi_node *shifted =
        shifts && lmi_good_node(plain) ? as_shifted(lmi_good_node(x), axis) : NULL;
    if (!shifted)
        return plain;
    const lm_expr both[] = {
        taken_within(name, axis, lmi_expr_of(shifted->operands[0]), indices, shifts - 1),
        lmi_expr_of(shifted->operands[1])};
    return lmi_with_rule(&early, lmi_arithmetic(name, LMI_OP_SUB, both), plain, NULL, NULL);
}

enum { SHIFTS_OF_LOG_SOFTMAX = 2 };

lm_expr lm_colwise_take(lm_expr x, lm_expr indices)
{
    return taken_within(__func__, LMI_I, x, indices, SHIFTS_OF_LOG_SOFTMAX);
}

lm_expr lm_rowwise_take(lm_expr x, lm_expr indices)
{
    return taken_within(__func__, LMI_J, x, indices, SHIFTS_OF_LOG_SOFTMAX);
}

/* ---- Rolling -------------------------------------------------------------------------------- */

static lm_status shape_roll(lmi_node *node)
{
    const lmi_node *x = node->operands[0];
    const int64_t length = picks_rows(node) ? x->rows : x->cols;
    int64_t *shift = &node->with.numbers[SHIFT];
    lmi_set_shape(node, x->rows, x->cols);
    *shift = length ? (length - *shift % length) % length : 0; /* from a place to its source */
    return *shift ? LM_OK : lmi_become_frame(node, LMI_UPRIGHT);
}

static uint8_t emit_roll(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    lmi_plan *plan = planner->plan;
    const bool is_i = picks_rows(value->node);
    const lmi_operand place = {
        .window = {.rows = value->node->with.numbers[SHIFT], .row_step = is_i, .col_step = !is_i}};
    const uint8_t from = add_line(plan, value, frame);
    return lmi_emit(plan, LMI_OP_ROLL, value->type, from,
                    lmi_add_operand(plan, place, LMI_ROLE_POSITION, frame), 0);
}

static lm_expr derivative_of_roll(const lmi_backward *b, int k)
{
    const int64_t back = b->node->with.numbers[SHIFT];
    (void)k;
    return picks_rows(b->node) ? lm_roll(b->gradient, back, 0) : lm_roll(b->gradient, 0, back);
}

static const lmi_op roll = {.name = "roll",
                            .traits = LMI_ONLY_MOVES | LMI_KEEPS_WHOLE,
                            .types = LMI_ANY_TYPE,
                            .stored_operands = LMI_FIRST,
                            .shape = shape_roll,
                            .key = lmi_key_of_numbers,
                            .emit = emit_roll,
                            .weight = {.code = 1, .inputs = 2},
                            .derivative = derivative_of_roll};

lm_expr lm_roll(lm_expr x, int64_t down, int64_t right)
{
    if (down)
        x = lmi_build(__func__, &roll, 1, &x, &(lmi_parameters){.numbers = {LMI_I, down}});
    if (right || !down)
        x = lmi_build(__func__, &roll, 1, &x, &(lmi_parameters){.numbers = {LMI_J, right}});
    return x;
}
