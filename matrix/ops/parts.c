/* Views of expressions. A part of a result is the same operation on parts of its operands, as far
 * as its row says what follows what. Where that ends, the value is stored, and its memory viewed.
 */
#include "matrix/ops/backward.h"

/* An expression may be of any size, and its nodes shared. */
enum { MOST_NODES = 256, MOST_DEPTH = 64 };

/* ---- Viewing memory ------------------------------------------------------------------------- */

static lm_status shape_view(lmi_node *node)
{
    const lmi_node *x = node->operands[0];
    const lmi_part *part = &node->with.part;
    node->rows = part->rows;
    node->cols = part->cols;
    node->count = part->count;
    if (lmi_node_has(x, LMI_IS_MATRIX))
        return lmi_become_matrix(node, lmi_window_part(x->with.window, part));
    if (part->rows == 0 || part->cols == 0 || part->count == 0)
        return lmi_become_number(node, 0);
    return lmi_node_has(x, LMI_IS_NUMBER) ? lmi_become_like(node, x) : LM_OK;
}

static lm_status store_view(lmi_planner *planner, lmi_value *value)
{
    value->place =
        lmi_part_of_operand(lmi_operand_in_temporary(planner, value, 0), &value->node->with.part);
    return LM_OK;
}

static lm_expr derivative_of_view(const lmi_backward *b, int k)
{
    const lmi_node *x = b->node->operands[k];
    const lm_type type = lmi_computed_type(x->type);
    const lmi_window all = lmi_whole_stack(type, x->rows, x->cols, x->count);
    return (b->is_piece ? lmi_put_in_window : lmi_added_in_window)(
        b->so_far, lmi_whole_part(x->rows, x->cols, x->count),
        lmi_window_part(all, &b->node->with.part), lmi_meeting("lm_grad", b->gradient, type));
}

static const lmi_op view = {.name = "view",
                            .traits = LMI_IS_VIEW | LMI_PLACES_ITSELF | LMI_ONLY_MOVES |
                                      LMI_KEEPS_WHOLE | LMI_SELECTS | LMI_ADDS_TO_GRADIENT,
                            .types = LMI_ANY_TYPE,
                            .stored_operands = LMI_FIRST,
                            .shape = shape_view,
                            .key = lmi_key_of_part,
                            .store = store_view,
                            .derivative = derivative_of_view};

lm_expr lmi_viewed(const char *name, lm_expr x, lmi_part part)
{
    return lmi_build(name, &view, 1, &x, &(lmi_parameters){.part = part});
}

const lmi_part *lmi_part_viewed_by(const lmi_node *node)
{
    return node->op == &view ? &node->with.part : NULL;
}

/* ---- Passing a part down -------------------------------------------------------------------- */

typedef struct {
    const lmi_node *node;
    lmi_part part;
    lm_expr result;
} known_part;

typedef struct {
    const char *name;
    int visits, known_count;
    bool splits_product;
    known_part known[MOST_NODES];
} descent;

static bool is_all_of(const lmi_node *node, const lmi_part *part)
{
    const lmi_part all = lmi_whole_part(node->rows, node->cols, node->count);
    return memcmp(part, &all, sizeof all) == 0;
}

static lmi_frame followed_by(const lmi_node *node, int k)
{
    if (lmi_node_has(node, LMI_IS_FRAME))
        return node->with.frame;
    return lmi_node_has(node, LMI_IS_POINTWISE) ? LMI_UPRIGHT
           : lmi_node_has(node, LMI_IS_PRODUCT)
               ? (k ? (lmi_frame){LMI_NEITHER, LMI_J} : (lmi_frame){LMI_I, LMI_NEITHER})
               : node->op->follows[k];
}

static bool is_followed(const lmi_node *node, int axis)
{
    for (int k = 0; k < node->arity; k++)
        if (followed_by(node, k).row == axis || followed_by(node, k).col == axis)
            return true;
    return false;
}

static lmi_part part_of_operand(const lmi_node *node, int k, const lmi_part *part)
{
    const lmi_node *x = node->operands[k];
    const lmi_frame of_result = lmi_frame_for(node->rows, node->cols, LMI_UPRIGHT);
    const lmi_frame frame =
        lmi_frame_for(x->rows, x->cols, lmi_frame_within(followed_by(node, k), of_result));
    const int64_t starts[] = {0, part->row, part->col},
                  steps[] = {1, part->row_step, part->col_step};
    const int64_t rows[] = {x->rows, part->rows, part->cols};
    const int64_t cols[] = {x->cols, part->rows, part->cols};
    const bool has_layers = x->count > 1 && node->count > 1;
    return (lmi_part){starts[frame.row],
                      starts[frame.col],
                      rows[frame.row],
                      cols[frame.col],
                      steps[frame.row],
                      steps[frame.col],
                      has_layers ? part->first : 0,
                      has_layers ? part->count : x->count};
}

/* Several large parts of one costly value, as in a stencil, would each compute most of it. */
static bool is_worth_splitting(const lmi_node *node, const lmi_part *part)
{
    const bool is_cheap =
        (node->op->emit && !node->op->stored_operands) || lmi_node_has(node, LMI_STANDS_IN);
    return is_cheap ||
           2 * part->rows * part->cols * part->count <= node->rows * node->cols * node->count;
}

static const lmi_node *behind_stand_ins(const lmi_node *node)
{
    while (lmi_only_stands_in(node))
        node = node->operands[1];
    return node;
}

/* Whether it is simple arithmetic on matrices and numbers, with no more nodes than `room`. */
static bool is_brief(const lmi_node *node, int *room)
{
    if (--*room < 0 || !lmi_slot_of(node)->serial)
        return false;
    if (lmi_node_has(node, LMI_IS_MATRIX | LMI_IS_NUMBER))
        return true;
    bool is = lmi_node_has(node, LMI_IS_ARITHMETIC) && lmi_node_has(node, LMI_IS_LIGHT);
    for (int k = 0; is && k < node->arity; k++)
        is = is_brief(node->operands[k], room);
    return is;
}

/* Large parts of parts multiply with each level, as in a stencil of a stencil of a stencil. So a
 * part is stored, unless to compute it again costs less than a pass over memory. */
static bool is_worth_repeating(const lmi_node *value, const lmi_part *part)
{
    enum { MOST_REPEATED = 20 };
    return 2 * part->rows * part->cols <= value->rows * value->cols ||
           is_brief(value, &(int){MOST_REPEATED});
}

static lm_expr part_of(descent *d, const lmi_node *node, lmi_part part, int depth);

/* The same operation on other operands, which give it the shape of the part. */
static lm_expr resized(const lmi_node *node, const lm_expr *operands, const lmi_part *part)
{
    lmi_node *copy = lmi_begin_node(node->name, node->op, node->arity, operands);
    if (copy) {
        copy->rows = part->rows;
        copy->cols = part->cols;
        copy->count = part->count;
        copy->type = node->type;
        copy->with = node->with;
    }
    return lmi_end_node(copy, LM_OK);
}

/* What no operand follows is computed whole, and viewed. */
static lm_expr split(descent *d, const lmi_node *node, lmi_part part, int depth)
{
    lmi_part inner = lmi_whole_part(node->rows, node->cols, node->count);
    lmi_part outer = lmi_whole_part(part.rows, part.cols, part.count);
    lmi_part *of_rows = is_followed(node, LMI_I) ? &inner : &outer;
    lmi_part *of_cols = is_followed(node, LMI_J) ? &inner : &outer;
    lmi_part *of_layers = of_rows == &inner || of_cols == &inner ? &inner : &outer;
    of_rows->row = part.row, of_rows->rows = part.rows, of_rows->row_step = part.row_step;
    of_cols->col = part.col, of_cols->cols = part.cols, of_cols->col_step = part.col_step;
    of_layers->first = part.first, of_layers->count = part.count;
    if (is_all_of(node, &inner) || !is_worth_splitting(node, &inner))
        return lmi_viewed(d->name, lmi_expr_of(node), part);

    d->splits_product |= lmi_node_has(node, LMI_IS_PRODUCT);
    lm_expr operands[LMI_MAX_OPERANDS];
    for (int k = 0; k < node->arity; k++)
        operands[k] = part_of(d, node->operands[k], part_of_operand(node, k, &inner), depth + 1);
    const lm_expr result = resized(node, operands, &inner);
    const lmi_node *copy = lmi_good_node(result);
    return !copy || is_all_of(copy, &outer) ? result : lmi_viewed(d->name, result, outer);
}

static lm_expr part_of(descent *d, const lmi_node *node, lmi_part part, int depth)
{
    if (part.rows * part.cols * part.count == 0)
        return lmi_viewed(d->name, lmi_expr_of(node), part);
    if (is_all_of(node, &part))
        return lmi_expr_of(node);
    for (const known_part *k = d->known; k < d->known + d->known_count; k++)
        if (k->node == node && memcmp(&k->part, &part, sizeof part) == 0)
            return k->result;
    const lmi_node *seen = behind_stand_ins(node);
    const bool is_last = lmi_node_has(seen, LMI_IS_MATRIX | LMI_IS_NUMBER) || depth == MOST_DEPTH ||
                         !lmi_slot_of(seen)->serial;
    if (d->visits == MOST_NODES || is_last ||
        (seen != node && depth > 0 && !is_worth_repeating(seen, &part)))
        return lmi_viewed(d->name, lmi_expr_of(is_last ? seen : node), part);
    d->visits++;
    const lm_expr result =
        seen->op->part ? seen->op->part(seen, &part) : split(d, seen, part, depth);
    d->known[d->known_count++] = (known_part){node, part, result};
    return result;
}

static lm_expr checked_part(const char *name, lm_expr x, lmi_part part)
{
    static const lmi_op either = {
        .name = "part", .traits = LMI_STANDS_IN | LMI_MAY_VIEW, .derivative = lmi_same_gradient};
    const lmi_node *node = lmi_good_node(x);
    const lm_status status =
        node ? lmi_check_part(node->rows, node->cols, node->count, &part) : LM_OK;
    if (!node || status)
        return lmi_refuse(name, status, 1, &x);
    descent d;
    d.name = name;
    d.visits = d.known_count = 0;
    d.splits_product = false;
    const lm_expr result = part_of(&d, node, part, 0);
    const lmi_node *made = lmi_good_node(result);
    const bool has_whole = made == node || (made && made->arity && made->operands[0] == node);
    /* One large product is quicker than several small ones, as for the gates of an LSTM. */
    if (d.splits_product)
        return lmi_build_stand_in(name, &either, 2,
                                  (const lm_expr[]){lmi_viewed(name, x, part), result}, NULL);
    return has_whole ? result : lmi_standing_in(x, result);
}

static lm_expr sliced(const char *name, lm_expr x, int64_t row, int64_t col, int64_t rows,
                      int64_t cols, int64_t row_step, int64_t col_step)
{
    return checked_part(name, x,
                        (lmi_part){row, col, rows, cols, row_step, col_step, 0, lm_count(x)});
}

lm_expr lm_expr_slice(lm_expr x, int64_t row, int64_t col, int64_t rows, int64_t cols,
                      int64_t row_step, int64_t col_step)
{
    return sliced("lm_slice", x, row, col, rows, cols, row_step, col_step);
}

lm_expr lm_expr_block(lm_expr x, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    return sliced("lm_block", x, row, col, rows, cols, 1, 1);
}

lm_expr lm_expr_row(lm_expr x, int64_t i) { return sliced("lm_row", x, i, 0, 1, lm_cols(x), 1, 1); }
lm_expr lm_expr_col(lm_expr x, int64_t j) { return sliced("lm_col", x, 0, j, lm_rows(x), 1, 1, 1); }

lm_expr lm_expr_layer(lm_expr x, int64_t k)
{
    return checked_part("lm_layer", x, (lmi_part){0, 0, lm_rows(x), lm_cols(x), 1, 1, k, 1});
}

lm_expr lm_expr_layers(lm_expr x, int64_t first, int64_t count)
{
    return checked_part("lm_layers", x,
                        (lmi_part){0, 0, lm_rows(x), lm_cols(x), 1, 1, first, count});
}

/* ---- Diagonals ------------------------------------------------------------------------------ */

static bool is_pairing(const lmi_node *node)
{
    return lmi_node_has(node, LMI_IS_PRODUCT) || lmi_opcode_has(node->op->opcode, LMI_SUMS_OVER_K);
}

static bool passes_diagonal_down(const lmi_node *node)
{
    const bool is_other_frame = lmi_node_has(node, LMI_IS_FRAME) && node->with.frame.row != LMI_J;
    return lmi_node_has(node, LMI_IS_POINTWISE) && !is_other_frame;
}

/* Whether the diagonal can be passed down to a product or to distances. */
static bool reaches_pairing(const lmi_node *node, int *visits)
{
    node = behind_stand_ins(node);
    if (node->rows <= 1 || node->cols <= 1 || !lmi_slot_of(node)->serial || ++*visits > MOST_DEPTH)
        return false;
    bool reaches = is_pairing(node);
    for (int k = 0; passes_diagonal_down(node) && k < node->arity && !reaches; k++)
        reaches = reaches_pairing(node->operands[k], visits);
    return reaches;
}

/* Element i of that of a b is the sum over k of a(i, k) b(k, i). */
static lm_expr diagonal_of_pairing(const lmi_node *node, int64_t n)
{
    const int64_t k = node->operands[1]->rows;
    const lm_expr a = lmi_expr_of(node->operands[0]);
    const lm_expr b = lm_expr_block(lmi_expr_of(node->operands[1]), 0, 0, k, n);
    const lm_expr terms = node->op->opcode == LMI_OP_SQDIST
                              ? lm_square(lm_sub(lm_expr_block(a, 0, 0, k, n), b))
                              : lm_mul(lm_transpose(lm_expr_block(a, 0, 0, n, k)), b);
    return lm_transpose(lm_colwise_sum(terms));
}

/* Of a node that has n elements there, or that is broadcast to one which has. */
static lm_expr diagonal_within(descent *d, const lmi_node *node, int64_t n)
{
    const lm_expr x = lmi_expr_of(node);
    int visits = 0;
    if (node->rows == 1 && node->cols == 1)
        return x;
    if (node->rows == 1 || node->cols == 1)
        return lm_expr_block(node->rows == 1 ? lm_transpose(x) : x, 0, 0, n, 1);
    for (const known_part *k = d->known; k < d->known + d->known_count; k++)
        if (k->node == node)
            return k->result;
    if (d->visits == MOST_DEPTH || !reaches_pairing(node, &visits))
        return lmi_framed(d->name, x, (lmi_frame){LMI_I, LMI_I});
    d->visits++;
    const lmi_node *seen = behind_stand_ins(node);
    lm_expr operands[LMI_MAX_OPERANDS] = {{{0}}};
    for (int k = 0; !is_pairing(seen) && k < seen->arity; k++)
        operands[k] = diagonal_within(d, seen->operands[k], n);
    const lmi_part column = lmi_whole_part(n, 1, seen->count);
    const lm_expr result = is_pairing(seen)                   ? diagonal_of_pairing(seen, n)
                           : lmi_node_has(seen, LMI_IS_FRAME) ? operands[0]
                                                              : resized(seen, operands, &column);
    d->known[d->known_count++] = (known_part){node, column, result};
    return result;
}

lm_expr lmi_diagonal_of(const char *name, lm_expr x)
{
    const lmi_node *node = lmi_good_node(x);
    int visits = 0;
    if (node && is_pairing(node) && node->rows * node->cols > 1 &&
        (node->rows == 1 || node->cols == 1))
        return lmi_standing_in(x, diagonal_of_pairing(node, 1));
    if (!node || !reaches_pairing(node, &visits))
        return lmi_framed(name, x, (lmi_frame){LMI_I, LMI_I});
    descent d;
    d.name = name;
    d.visits = d.known_count = 0;
    return lmi_standing_in(
        x, diagonal_within(&d, node, node->rows < node->cols ? node->rows : node->cols));
}

lm_expr lm_expr_diagonal(lm_expr x) { return lmi_diagonal_of("lm_diagonal", x); }
