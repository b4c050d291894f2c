/* Any window on a stored value, and adding to one. Each is the other's gradient. Their window is on
 * a temporary that has the layers side by side. */
#include "matrix/ops/backward.h"

static uint64_t *key(const lmi_node *node, uint64_t *words)
{
    const lmi_window *w = &node->with.window;
    const int64_t all[] = {w->row,       w->col,       w->row_step,   w->col_step,
                           w->row_jump,  w->col_jump,  w->down,       w->first,
                           w->frame.row, w->frame.col, w->tiling.row, w->tiling.col};
    memcpy(words, all, sizeof all);
    return words + sizeof all / sizeof *all;
}

static lmi_operand in_window(const lmi_value *value, lmi_operand temporary)
{
    temporary.window = value->node->with.window;
    temporary.window.type = value->type;
    return temporary;
}

static lm_expr built(const lmi_op *op, int arity, const lm_expr *operands, lmi_part shape,
                     lmi_window window)
{
    lmi_node *node = lmi_begin_node("lm_grad", op, arity, operands);
    if (lmi_is_good(node)) {
        node->rows = shape.rows;
        node->cols = shape.cols;
        node->count = shape.count;
        node->type = (uint8_t)lmi_computed_type(node->operands[0]->type);
        node->with.window = window;
    }
    return lmi_end_node(node, LM_OK);
}

/* ---- Viewing -------------------------------------------------------------------------------- */

static lm_status store_window(lmi_planner *planner, lmi_value *value)
{
    const lmi_operand x = lmi_stored_operand(value, 0);
    const bool is_whole = value->copies[0] || lmi_has_own_temporary(value->operands[0]);
    value->place = in_window(value, is_whole ? x : lmi_copy_to_temporary(planner, x, value->type));
    return LM_OK;
}

static lm_expr derivative_of_window(const lmi_backward *b, int k)
{
    const lmi_node *x = b->node->operands[k];
    return lmi_added_in_window(b->so_far, lmi_whole_part(x->rows, x->cols, x->count),
                               b->node->with.window,
                               lmi_meeting("lm_grad", b->gradient, (lm_type)b->node->type));
}

static const lmi_op window_on = {.name = "window",
                                 .traits = LMI_IS_VIEW | LMI_PLACES_ITSELF | LMI_ONLY_MOVES |
                                           LMI_SELECTS | LMI_ADDS_TO_GRADIENT,
                                 .types = LMI_REALS,
                                 .stored_operands = LMI_FIRST,
                                 .key = key,
                                 .store = store_window,
                                 .derivative = derivative_of_window};

lm_expr lmi_window_on(lm_expr x, lmi_window window)
{
    return built(&window_on, 1, &x, lmi_whole_part(window.rows, window.cols, window.count), window);
}

/* ---- Adding --------------------------------------------------------------------------------- */

/* The operands are what is added and, unless it is all zeros, what was there before. The value
 * takes over that one's memory if it can, so that a chain of these touches each window once. */
static lm_status store_in_window(lmi_planner *planner, lmi_value *value, bool adds)
{
    lmi_plan *plan = planner->plan;
    lmi_value *x = value->operands[0], *before = value->operands[1];
    const bool takes_over = before && lmi_may_take_over(value, before);
    value->place =
        takes_over ? before->place
                   : lmi_new_temporary(plan, value->type, value->rows, value->cols, value->count);
    if (before && !takes_over) {
        lmi_add_map(planner, value->place, before);
    } else if (adds && !before &&
               x->rows * x->cols * x->count < value->rows * value->cols * value->count) {
        lmi_begin_step(planner, LMI_MAP, value->place);
        lmi_emit_number(plan, value->type, 0);
    }
    if (!lmi_make_room_for_steps(plan))
        return lmi_out_of_host_memory();
    const lmi_operand out = in_window(value, value->place);
    lmi_begin_formula(planner);
    lmi_begin_step(planner, LMI_MAP, out);
    const uint8_t added = lmi_emit_value(planner, x, LMI_UPRIGHT, value->type);
    if (adds && before) {
        const uint8_t input = lmi_add_operand(plan, out, LMI_ROLE_ELEMENT, LMI_UPRIGHT);
        lmi_emit(plan, LMI_OP_ADD, value->type,
                 lmi_emit(plan, LMI_OP_LOAD, value->type, input, 0, 0), added, 0);
    }
    return LM_OK;
}

static lm_status store_sum(lmi_planner *planner, lmi_value *value)
{
    return store_in_window(planner, value, true);
}

static lm_status store_piece(lmi_planner *planner, lmi_value *value)
{
    return store_in_window(planner, value, false);
}

static lm_expr derivative_of_sum(const lmi_backward *b, int k)
{
    if (k == 1)
        return b->gradient;
    return lmi_window_on(lmi_meeting("lm_grad", b->gradient, (lm_type)b->node->type),
                         b->node->with.window);
}

#define WRITING_ROW(its_name, its_store)                                                      \
    {                                                                                         \
        .name = (its_name), .traits = LMI_PLACES_ITSELF | LMI_ONLY_MOVES, .types = LMI_REALS, \
        .key = key, .store = (its_store), .derivative = derivative_of_sum                     \
    }

static const lmi_op added_in_window = WRITING_ROW("add in window", store_sum);
static const lmi_op put_in_window = WRITING_ROW("put in window", store_piece);

lm_expr lmi_added_in_window(lm_expr before, lmi_part all, lmi_window window, lm_expr x)
{
    return built(&added_in_window, 1 + lmi_exists(before), (const lm_expr[]){x, before}, all,
                 window);
}

lm_expr lmi_put_in_window(lm_expr before, lmi_part all, lmi_window window, lm_expr x)
{
    return built(&put_in_window, 1 + lmi_exists(before), (const lm_expr[]){x, before}, all, window);
}
