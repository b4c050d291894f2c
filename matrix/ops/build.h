/* What the builders of expressions share. */
#ifndef LMI_BUILD_H
#define LMI_BUILD_H

#include "matrix/plan/planner.h"

/* The node of an operation, which errors call `name`. `with` may be NULL. */
lm_expr lmi_build(const char *name, const lmi_op *op, int arity, const lm_expr *operands,
                  const lmi_parameters *with);

/* A bad expression that has the operands, so that they are spent with it. Its error is that of a
 * bad one among them, or else `status`, which was just recorded. */
lm_expr lmi_refuse(const char *name, lm_status status, int arity, const lm_expr *operands);

/* `value`, which has been built from the operands of `replaced` and is computed in its place. */
lm_expr lmi_standing_in(lm_expr replaced, lm_expr value);
bool lmi_only_stands_in(const lmi_node *node);

/* The node of any row that has LMI_STANDS_IN. */
lm_expr lmi_build_stand_in(const char *name, const lmi_op *op, int arity, const lm_expr *operands,
                           const lmi_parameters *with);

lm_status lmi_fail_types(const lmi_node *a, const lmi_node *b);

/* Gives a node the count of layers and the type that its operands share, or says why it cannot. */
lm_status lmi_take_common_count(lmi_node *node);
lm_status lmi_take_common_type(lmi_node *node);

/* ---- For rules of shape --------------------------------------------------------------------- */

static inline lm_status lmi_set_shape(lmi_node *node, int64_t rows, int64_t cols)
{
    node->rows = rows;
    node->cols = cols;
    return lmi_check_shape(rows, cols, node->count);
}

static inline lm_status lmi_misfit(const lmi_node *a, const lmi_node *b, const char *why)
{
    return lmi_fail(LM_ERR_SHAPE, "the shapes %s and %s do not fit: %s", LMI_SHAPE_OF(a),
                    LMI_SHAPE_OF(b), why);
}

static inline bool lmi_is_vector(const lmi_node *node)
{
    return node->rows == 1 || node->cols == 1 || (node->rows == 0 && node->cols == 0);
}

/* An operation with nothing to work on becomes a number, so that no later stage meets an empty
 * operand. */
lm_status lmi_become_number(lmi_node *node, double value);
lm_status lmi_become_matrix(lmi_node *node, lmi_window window);
lm_status lmi_become_frame(lmi_node *node, lmi_frame frame);

/* Takes over the argument of a number or a matrix. */
static inline lm_status lmi_become_like(lmi_node *node, const lmi_node *source)
{
    node->op = source->op;
    node->with = source->with;
    return LM_OK;
}

/* The key of an operation whose parameters are with.numbers, or with.part. */
uint64_t *lmi_key_of_numbers(const lmi_node *node, uint64_t *words);
uint64_t *lmi_key_of_part(const lmi_node *node, uint64_t *words);

/* ---- Operations that others are made of, under the name of their own builder ---------------- */

lm_expr lmi_arithmetic(const char *name, lmi_opcode op, const lm_expr *operands);
lm_expr lmi_multiplied(const char *name, lm_expr a, lm_expr b);
lm_expr lmi_framed(const char *name, lm_expr x, lmi_frame frame);
lm_expr lmi_diagonal_of(const char *name, lm_expr x);

/* 1 where `comparison` holds between i and j. */
lm_expr lmi_mask(const char *name, lmi_opcode comparison, int64_t rows, int64_t cols);
bool lmi_is_identity(lm_expr x);

/* The product, or attention in its place if it ends one. */
lm_expr lmi_as_attention(lm_expr product);

/* For finding patterns. An index counts along LMI_I or LMI_J, and any other node along neither. */
int lmi_axis_of_index(const lmi_node *node);
bool lmi_is_mask(const lmi_node *node, lmi_opcode *comparison);
bool lmi_is_sum_over(const lmi_node *node, lmi_over over);
bool lmi_is_softmax(const lmi_node *node, lmi_over over);

/* How many layers of a stack lie in each column of the matrix whose tiles they are; else 1. */
int64_t lmi_tiles_down(const lmi_node *node);

/* x as a value of a type that may be LM_UNTYPED. */
lm_expr lmi_converted(const char *name, lm_expr x, lm_type type);

/* x in the type of its arithmetic. */
static inline lm_expr lmi_computed(const char *name, lm_expr x)
{
    const lm_type type = lm_type_of(x);
    return lmi_is_for_storage(type) ? lmi_converted(name, x, lmi_computed_type(type)) : x;
}

/* The same, but an untyped x becomes what it would on meeting `type`. */
static inline lm_expr lmi_meeting(const char *name, lm_expr x, lm_type type)
{
    if (lm_type_of(x) || !lmi_is_integer(type))
        return lm_type_of(x) ? lmi_computed(name, x) : lmi_converted(name, x, type);
    const lm_expr with_zero[] = {x, lmi_converted(name, lm_expr_of_integer(0), type)};
    return lmi_arithmetic(name, LMI_OP_ADD, with_zero);
}

#endif
