/* From a matrix to the stack of its tiles, and back. Both are views of memory that a step writes.
 */
#include "matrix/ops/backward.h"

static lm_status shape_tiles(lmi_node *node)
{
    const lmi_node *x = node->operands[0];
    node->rows = node->with.numbers[0];
    node->cols = node->with.numbers[1];
    lm_status status;
    if ((status = lmi_check_single(x->rows, x->cols, x->count)) ||
        (status = lmi_count_tiles(x->rows, x->cols, node->rows, node->cols, &node->count)))
        return status;
    if (lmi_node_has(x, LMI_IS_MATRIX))
        return lmi_become_matrix(
            node, lmi_window_tiles(x->with.window, node->rows, node->cols, node->count));
    return node->count == 1 ? lmi_become_frame(node, LMI_UPRIGHT) : LM_OK;
}

static lm_status view_as_tiles(lmi_planner *planner, lmi_value *value)
{
    value->place = lmi_operand_in_temporary(planner, value, 0);
    value->place.window =
        lmi_window_tiles(value->place.window, value->rows, value->cols, value->count);
    return LM_OK;
}

static bool join_target(const lmi_value *value, lmi_window *target)
{
    return value->operands[0]->rows == value->rows && lmi_join_layers(target);
}

static lm_expr derivative_of_tiles(const lmi_backward *b, int k)
{
    return lm_untile(b->gradient, b->node->operands[k]->rows, b->node->operands[k]->cols);
}

static const lmi_op tiles = {.name = "tiles",
                             .traits =
                                 LMI_IS_VIEW | LMI_PLACES_ITSELF | LMI_ONLY_MOVES | LMI_KEEPS_WHOLE,
                             .types = LMI_ANY_TYPE,
                             .stored_operands = LMI_FIRST,
                             .shape = shape_tiles,
                             .store = view_as_tiles,
                             .undo_in_target = join_target,
                             .derivative = derivative_of_tiles};

lm_expr lm_tiles(lm_expr x, int64_t rows, int64_t cols)
{
    return lmi_build(__func__, &tiles, 1, &x, &(lmi_parameters){.numbers = {rows, cols}});
}

int64_t lmi_tiles_down(const lmi_node *node)
{
    const lmi_window *w = &node->with.window;
    if (node->op == &tiles)
        return node->operands[0]->rows / node->rows;
    return !lmi_node_has(node, LMI_IS_MATRIX) ? 1 : w->col_jump == 0 ? w->count : w->down;
}

static lm_status shape_untile(lmi_node *node)
{
    const lmi_node *x = node->operands[0];
    int64_t count = 0;
    node->count = 1;
    lm_status status = lmi_set_shape(node, node->with.numbers[0], node->with.numbers[1]);
    if (!status && node->rows * node->cols == 0 && x->rows * x->cols * x->count == 0)
        return lmi_become_number(node, 0);
    if (status || (status = lmi_count_tiles(node->rows, node->cols, x->rows, x->cols, &count)))
        return status;
    if (count != x->count)
        return lmi_fail(LM_ERR_SHAPE,
                        "a " LMI_SHAPE " matrix takes %" PRId64 " layers of " LMI_SHAPE
                        ", not %" PRId64,
                        node->rows, node->cols, count, x->rows, x->cols, x->count);
    if (lmi_node_has(x, LMI_IS_MATRIX) && node->rows == x->rows) {
        lmi_window joined = x->with.window;
        if (lmi_join_layers(&joined))
            return lmi_become_matrix(node, joined);
    }
    return count == 1 ? lmi_become_frame(node, LMI_UPRIGHT) : LM_OK;
}

static bool tile_target(const lmi_value *value, lmi_window *target)
{
    const lmi_value *x = value->operands[0];
    *target = lmi_window_tiles(*target, x->rows, x->cols, x->count);
    return true;
}

static lm_status store_in_tiles(lmi_planner *planner, lmi_value *value)
{
    lmi_operand out = value->place;
    tile_target(value, &out.window);
    lmi_add_map(planner, out, value->operands[0]);
    return LM_OK;
}

static lm_expr derivative_of_untile(const lmi_backward *b, int k)
{
    return lm_tiles(b->gradient, b->node->operands[k]->rows, b->node->operands[k]->cols);
}

static const lmi_op untile = {.name = "untile",
                              .traits = LMI_ONLY_MOVES | LMI_KEEPS_WHOLE,
                              .types = LMI_ANY_TYPE,
                              .shape = shape_untile,
                              .store = store_in_tiles,
                              .undo_in_target = tile_target,
                              .derivative = derivative_of_untile};

/* The matrix of that shape whose tiles x is computed as, or NULL. */
static const lmi_node *whole_of(const lmi_node *x, int64_t rows, int64_t cols)
{
    bool is_turned = false;
    for (;;) {
        const bool turns = lmi_node_has(x, LMI_IS_FRAME) && x->with.frame.row == LMI_J;
        if (!turns && !lmi_node_has(x, LMI_STANDS_IN))
            break;
        is_turned ^= turns;
        x = x->operands[!turns];
    }
    const lmi_node *whole = x->op == &tiles && !is_turned ? x->operands[0] : NULL;
    return whole && whole->type && whole->rows == rows && whole->cols == cols &&
                   lmi_slot_of(whole)->serial
               ? whole
               : NULL;
}

lm_expr lm_untile(lm_expr x, int64_t rows, int64_t cols)
{
    static const lmi_op as_it_was = {.name = "untile in place",
                                     .traits = LMI_STANDS_IN | LMI_ONLY_MOVES,
                                     .constant_operands = LMI_SECOND,
                                     .derivative = derivative_of_untile};
    const lmi_node *node = lmi_good_node(x), *whole = node ? whole_of(node, rows, cols) : NULL;
    if (whole)
        return lmi_build_stand_in(__func__, &as_it_was, 2, (const lm_expr[]){x, lmi_expr_of(whole)},
                                  NULL);
    return lmi_build(__func__, &untile, 1, &x, &(lmi_parameters){.numbers = {rows, cols}});
}
