/* Operations without operands: matrices, numbers, indices and random draws. */
#include "matrix/base/handle.h"
#include "matrix/base/runtime.h"
#include "matrix/base/thread.h"
#include "matrix/data/rng.h"
#include "matrix/ops/build.h"

static lm_expr source(const char *name, const lmi_op *op, int64_t rows, int64_t cols,
                      lmi_parameters with)
{
    lmi_node *node = lmi_begin_node(name, op, 0, NULL);
    if (node)
        node->with = with;
    return lmi_end_node(node, node ? lmi_set_shape(node, rows, cols) : LM_OK);
}

/* ---- Matrices ------------------------------------------------------------------------------- */

static const lmi_op matrix = {.name = "matrix", .traits = LMI_IS_MATRIX, .types = LMI_ANY_TYPE};

static void describe_matrix(lmi_node *node)
{
    const lmi_window *window = &node->with.window;
    node->rows = window->rows;
    window = lmi_opaque((void *)window); /* one load of both would straddle two recent stores */
    node->cols = window->cols;
    node->count = window->count;
    node->type = window->type;
    node->is_bad = !window->handle; /* the statement will ask the window why */
}

lm_status lmi_become_matrix(lmi_node *node, lmi_window window)
{
    node->op = &matrix;
    node->with.window = window;
    describe_matrix(node);
    return LM_OK;
}

lm_expr lm_expr_of_mat(lm_mat m)
{
    lmi_node *node = lmi_begin_leaf("a matrix", &matrix);
    if (node) {
        memcpy(&node->with.window, &m, sizeof m);
        describe_matrix(node);
    }
    return lmi_end_node(node, LM_OK);
}

/* ---- Numbers -------------------------------------------------------------------------------- */

/* The number itself is an argument of the plan, which depends only on what kind of number it is. */
static uint64_t *kind_of_number(const lmi_node *node, uint64_t *words)
{
    const lmi_literal *number = &node->with.number;
    const int64_t size = number->whole < 0 ? ~number->whole : number->whole;
    *words++ = (uint64_t)(lmi_can_fold_number(number) | number->is_whole << 1 |
                          (size > INT32_MAX) << 2 | (size >= (int64_t)1 << 53) << 3);
    return words;
}

static uint8_t emit_number(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    lmi_plan *plan = planner->plan;
    const uint8_t instruction = lmi_emit_number(plan, value->type, 0);
    const int place = plan->numbers.count - 1;
    (void)frame;
    plan->numbers.items[place] = lmi_literal_as(&value->node->with.number, value->type);
    plan->number_uses.items[plan->number_uses.count++] =
        (lmi_number_use){(int)(value - planner->values), place, LMI_IN_FORMULA, value->type, 1};
    return instruction;
}

static const lmi_op number = {.name = "number",
                              .traits = LMI_IS_NUMBER | LMI_IS_POINTWISE,
                              .types = LMI_ANY_TYPE,
                              .key = kind_of_number,
                              .emit = emit_number,
                              .weight = {.code = 1, .numbers = 1}};

static lmi_literal literal_of(double value)
{
    const bool is_whole = fabs(value) < 0x1p53 && (double)(int64_t)value == value;
    return (lmi_literal){value, is_whole ? (int64_t)value : 0, is_whole};
}

lm_status lmi_become_number(lmi_node *node, double value)
{
    node->op = &number;
    node->with.number = literal_of(value);
    return LM_OK;
}

static inline lm_expr single_number(lmi_literal literal)
{
    lmi_node *node = lmi_begin_leaf("a number", &number);
    if (node) {
        node->with.number = literal;
        node->rows = node->cols = node->count = 1;
    }
    return lmi_end_node(node, LM_OK);
}

lm_expr lm_expr_of_number(double value) { return single_number(literal_of(value)); }
lm_expr lm_expr_of_integer(int64_t value)
{
    return single_number((lmi_literal){(double)value, value, true});
}

static lm_expr constant(const char *name, int64_t rows, int64_t cols, double value)
{
    return source(name, &number, rows, cols, (lmi_parameters){.number = literal_of(value)});
}

lm_expr lm_zeros(int64_t rows, int64_t cols) { return constant(__func__, rows, cols, 0); }
lm_expr lm_ones(int64_t rows, int64_t cols) { return constant(__func__, rows, cols, 1); }
lm_expr lm_constant(int64_t rows, int64_t cols, double value)
{
    return constant(__func__, rows, cols, value);
}

/* ---- Indices -------------------------------------------------------------------------------- */

static bool counts_rows(const lmi_node *node) { return node->with.numbers[0] == LMI_I; }
static int64_t last_index(const lmi_node *node)
{
    return (counts_rows(node) ? node->rows : node->cols) - 1;
}

static uint8_t emit_index(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    const bool is_i = counts_rows(value->node);
    const uint8_t position = lmi_add_position(planner->plan, frame, is_i, !is_i);
    return lmi_emit(planner->plan, LMI_OP_POSITION, value->type, position, 0, 0);
}

/* The whole's row index, or its column index, at each element of a part. */
static lm_expr index_in_whole(const lmi_part *part, bool is_i)
{
    const int64_t start = is_i ? part->row : part->col;
    const int64_t step = is_i ? part->row_step : part->col_step;
    lm_expr index = (is_i ? lm_row_index : lm_col_index)(part->rows, part->cols);
    index = step == 1 ? index : lm_mul(index, lm_expr_of_integer(step));
    return start == 0 ? index : lm_add(index, lm_expr_of_integer(start));
}

static lm_expr part_of_index(const lmi_node *node, const lmi_part *part)
{
    return index_in_whole(part, counts_rows(node));
}

static const lmi_op index_along = {.name = "index",
                                   .types = LMI_REALS,
                                   .key = lmi_key_of_numbers,
                                   .part = part_of_index,
                                   .largest_index = last_index,
                                   .emit = emit_index,
                                   .weight = {.code = 1, .inputs = 1}};

int lmi_axis_of_index(const lmi_node *node)
{
    return node->op == &index_along ? (int)node->with.numbers[0] : LMI_NEITHER;
}

lm_expr lm_row_index(int64_t rows, int64_t cols)
{
    return source(__func__, &index_along, rows, cols, (lmi_parameters){.numbers = {LMI_I}});
}

lm_expr lm_col_index(int64_t rows, int64_t cols)
{
    return source(__func__, &index_along, rows, cols, (lmi_parameters){.numbers = {LMI_J}});
}

static uint8_t emit_mask(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    lmi_plan *plan = planner->plan;
    const uint8_t gap =
        lmi_emit(plan, LMI_OP_POSITION, value->type, lmi_add_position(plan, frame, 1, -1), 0, 0);
    return lmi_emit(plan, (lmi_opcode)value->node->with.numbers[0], value->type, gap,
                    lmi_emit_number(plan, value->type, 0), 0);
}

static lm_expr part_of_mask(const lmi_node *node, const lmi_part *part)
{
    const lm_expr indices[] = {index_in_whole(part, true), index_in_whole(part, false)};
    return lmi_arithmetic(node->name, (lmi_opcode)node->with.numbers[0], indices);
}

static const lmi_op mask = {.name = "mask",
                            .part = part_of_mask,
                            .traits = LMI_KEEPS_WHOLE,
                            .types = LMI_REALS,
                            .key = lmi_key_of_numbers,
                            .emit = emit_mask,
                            .weight = {.code = 3, .inputs = 1, .numbers = 1}};

lm_expr lmi_mask(const char *name, lmi_opcode comparison, int64_t rows, int64_t cols)
{
    return source(name, &mask, rows, cols, (lmi_parameters){.numbers = {comparison}});
}

bool lmi_is_mask(const lmi_node *node, lmi_opcode *comparison)
{
    if (node->op == &mask)
        *comparison = (lmi_opcode)node->with.numbers[0];
    return node->op == &mask;
}

lm_expr lm_identity(int64_t n) { return lmi_mask(__func__, LMI_OP_EQ, n, n); }

bool lmi_is_identity(lm_expr x)
{
    const lmi_node *node = lmi_good_node(x);
    return node && node->op == &mask && node->with.numbers[0] == LMI_OP_EQ;
}

/* ---- Random draws --------------------------------------------------------------------------- */

/* The window's rows become the input's extent: a permutation's length, or else where a part starts.
 */
static uint8_t add_draw(lmi_plan *plan, const lmi_value *value, lmi_frame frame)
{
    const lmi_node *node = value->node;
    lmi_operand draw = {.window = {.rows = value->op->opcode == LMI_OP_PERMUTE ? node->rows : 0,
                                   .row_step = 1,
                                   .col_step = node->rows},
                        .index = value->generator,
                        .stream = value->stream};
    if (lmi_has(value, LMI_IS_PART_OF_DRAW)) {
        const lmi_part *part = &node->with.part;
        const int64_t height = node->operands[0]->rows;
        draw.window = (lmi_window){.rows = part->row + part->col * height,
                                   .row_step = part->row_step,
                                   .col_step = part->col_step * height};
    }
    return lmi_add_operand(plan, draw, LMI_ROLE_DRAW, frame);
}

static uint8_t emit_draw(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    return lmi_emit(planner->plan, value->op->opcode, value->type,
                    add_draw(planner->plan, value, frame), 0, 0);
}

/* Box and Muller: sqrt(-2 log u) cos(2 pi v) */
static uint8_t emit_normal(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    lmi_plan *plan = planner->plan;
    const int type = value->type, draw = add_draw(plan, value, frame);
    uint8_t radius = lmi_emit(plan, LMI_OP_UNIFORM, type, draw, 0, 0);
    radius = lmi_emit(plan, LMI_OP_LOG, type, radius, 0, 0);
    radius = lmi_emit(plan, LMI_OP_MUL, type, radius, lmi_emit_number(plan, type, -2), 0);
    radius = lmi_emit(plan, LMI_OP_SQRT, type, radius, 0, 0);
    uint8_t angle = lmi_emit(plan, LMI_OP_UNIFORM, type, draw, 1, 0);
    angle = lmi_emit(plan, LMI_OP_MUL, type, angle, lmi_emit_number(plan, type, 2 * M_PI), 0);
    return lmi_emit(plan, LMI_OP_MUL, type, radius, lmi_emit(plan, LMI_OP_COS, type, angle, 0, 0),
                    0);
}

static int64_t last_row(const lmi_node *node) { return node->rows - 1; }

static lm_expr part_of_draw(const lmi_node *node, const lmi_part *part);

#define UNIFORM .emit = emit_draw, .opcode = LMI_OP_UNIFORM, .weight = {.code = 1, .inputs = 1}
#define NORMAL .emit = emit_normal, .weight = {.code = 10, .inputs = 1, .numbers = 2}
#define DRAW_ROW(its_name, trait, ...)                                                 \
    {                                                                                  \
        .name = (its_name), .traits = (trait) | LMI_IS_DRAWN_REAL, .types = LMI_REALS, \
        .part = part_of_draw, __VA_ARGS__                                              \
    }

static const lmi_op uniform = DRAW_ROW("uniform", LMI_IS_RANDOM, UNIFORM);
static const lmi_op normal = DRAW_ROW("normal", LMI_IS_RANDOM, NORMAL);
static const lmi_op uniform_part =
    DRAW_ROW("part of uniform", LMI_IS_PART_OF_DRAW, .key = lmi_key_of_part, UNIFORM);
static const lmi_op normal_part =
    DRAW_ROW("part of normal", LMI_IS_PART_OF_DRAW, .key = lmi_key_of_part, NORMAL);

static lm_expr part_of_draw(const lmi_node *node, const lmi_part *part)
{
    const bool is_part = lmi_node_has(node, LMI_IS_PART_OF_DRAW);
    const lmi_part of = is_part ? node->with.part : lmi_whole_part(node->rows, node->cols, 1);
    const lm_expr whole = lmi_expr_of(is_part ? node->operands[0] : node);
    lmi_node *made = lmi_begin_node(
        node->name, node->op->emit == emit_draw ? &uniform_part : &normal_part, 1, &whole);
    if (made) {
        made->rows = part->rows;
        made->cols = part->cols;
        made->with.part = (lmi_part){of.row + part->row * of.row_step,
                                     of.col + part->col * of.col_step,
                                     part->rows,
                                     part->cols,
                                     of.row_step * part->row_step,
                                     of.col_step * part->col_step,
                                     0,
                                     1};
    }
    return lmi_end_node(made, LM_OK);
}

static const lmi_op permutation = {.name = "permutation",
                                   .traits = LMI_IS_RANDOM,
                                   .types = LMI_REALS,
                                   .largest_index = last_row,
                                   .emit = emit_draw,
                                   .opcode = LMI_OP_PERMUTE,
                                   .weight = {.code = 1, .inputs = 1}};

static lm_expr draw(const char *name, const lmi_op *op, lm_rng *rng, int64_t rows, int64_t cols)
{
    if (!rng)
        return lmi_refuse(name, lmi_fail(LM_ERR_ARGUMENT, "the generator is NULL"), 0, NULL);
    lmi_lock();
    const lmi_generator *kept = lmi_object(LMI_GENERATOR, (uintptr_t)rng);
    const lmi_generator g = kept ? *kept : (lmi_generator){0};
    lmi_unlock();
    const bool is_share = cols == g.count && cols < g.all && op != &permutation;
    const lm_expr whole = source(name, op, rows, is_share ? g.all : cols,
                                 (lmi_parameters){.generator = (uintptr_t)rng});
    return is_share ? lm_expr_block(whole, 0, g.first, rows, cols) : whole;
}

lm_expr lm_uniform(lm_rng *rng, int64_t rows, int64_t cols)
{
    return draw(__func__, &uniform, rng, rows, cols);
}
lm_expr lm_normal(lm_rng *rng, int64_t rows, int64_t cols)
{
    return draw(__func__, &normal, rng, rows, cols);
}
lm_expr lm_permutation(lm_rng *rng, int64_t n) { return draw(__func__, &permutation, rng, n, 1); }
