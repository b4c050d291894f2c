#include "matrix/ops/backward.h"

lm_status lmi_take_common_count(lmi_node *node)
{
    const lmi_node *stack = NULL;
    for (int k = 0; k < node->arity; k++) {
        const lmi_node *operand = node->operands[k];
        if (operand->count == 1)
            continue;
        if (stack && stack->count != operand->count)
            return lmi_misfit(stack, operand, "stacks need the same count of layers");
        stack = operand;
        node->count = operand->count;
    }
    return LM_OK;
}

__attribute__((cold, noinline)) lm_status lmi_fail_types(const lmi_node *a, const lmi_node *b)
{
    const bool are_alike = lmi_is_integer(a->type) == lmi_is_integer(b->type);
    return lmi_fail(LM_ERR_TYPE, "the types differ: %s %s and %s %s (%s)", LMI_SHAPE_OF(a),
                    lmi_type_name(a->type), LMI_SHAPE_OF(b), lmi_type_name(b->type),
                    are_alike ? "lm_cast converts"
                              : "an integer meets a real only through lm_cast");
}

lm_status lmi_take_common_type(lmi_node *node)
{
    const lmi_op *op = node->op;
    const lmi_node *typed = NULL;
    for (int k = 0; k < node->arity; k++) {
        const lmi_node *operand = node->operands[k];
        if (operand->type == LM_UNTYPED || op->index_operands >> k & 1)
            continue;
        if (typed && lmi_computed_type(typed->type) != lmi_computed_type(operand->type))
            return lmi_fail_types(typed, operand);
        typed = operand;
    }
    if (!typed) {
        node->type = op->types & LMI_REALS ? LM_UNTYPED : LM_I64;
        return LM_OK;
    }
    node->type =
        op->traits & LMI_ONLY_MOVES ? typed->type : (uint8_t)lmi_computed_type(typed->type);
    if (op->types & LMI_ONLY(node->type))
        return LM_OK;
    return lmi_fail(LM_ERR_TYPE, "this needs %s, and the %s operand is %s (lm_cast converts)",
                    op->types & LMI_REALS ? "reals" : "integers", LMI_SHAPE_OF(typed),
                    lmi_type_name(typed->type));
}

/* An error of shape comes before one of type. */
static lm_status settle_mixed(lmi_node *node)
{
    lm_status status = lmi_take_common_count(node);
    if (status)
        return status;
    const lm_status of_type = lmi_take_common_type(node);
    status = node->op->shape(node);
    return status ? status : of_type;
}

static inline lm_status settle(lmi_node *node)
{
    const lmi_op *op = node->op;
    const lmi_type_set usual = op->types & (LMI_ONLY(LM_F32) | LMI_ONLY(LM_F64));
    if (node->arity == 0 || node->arity > 2 || op->index_operands)
        return settle_mixed(node);
    const lmi_node *a = node->operands[0], *b = node->operands[node->arity - 1];
    if (a->type != b->type || a->count != b->count || !(usual & LMI_ONLY(a->type)))
        return settle_mixed(node);
    node->type = a->type;
    node->count = a->count;
    return op->shape(node);
}

lm_expr lmi_build(const char *name, const lmi_op *op, int arity, const lm_expr *operands,
                  const lmi_parameters *with)
{
    lmi_node *node = lmi_begin_node(name, op, arity, operands);
    if (!lmi_is_good(node))
        return lmi_end_node(node, LM_OK);
    if (with)
        node->with = *with;
    return lmi_end_node(node, settle(node));
}

lm_expr lmi_refuse(const char *name, lm_status status, int arity, const lm_expr *operands)
{
    static const lmi_op refusal = {.name = "refusal"};
    return lmi_end_node(lmi_begin_node(name, &refusal, arity, operands), status);
}

lm_expr lmi_same_gradient(const lmi_backward *b, int k)
{
    (void)k;
    return b->gradient;
}

static const lmi_op stand_in = {.name = "stand-in",
                                .traits = LMI_STANDS_IN,
                                .constant_operands = LMI_FIRST,
                                .derivative = lmi_same_gradient};

bool lmi_only_stands_in(const lmi_node *node)
{
    return node->op == &stand_in || lmi_node_has(node, LMI_MAY_VIEW);
}

lm_expr lmi_build_stand_in(const char *name, const lmi_op *op, int arity, const lm_expr *operands,
                           const lmi_parameters *with)
{
    lmi_node *node = lmi_begin_node(name, op, arity, operands);
    if (!lmi_is_good(node))
        return lmi_end_node(node, LM_OK);
    const lmi_node *made = node->operands[1];
    node->rows = made->rows;
    node->cols = made->cols;
    node->count = made->count;
    node->type = made->type;
    if (with)
        node->with = *with;
    if (op == &stand_in && lmi_node_has(made, LMI_IS_MATRIX | LMI_IS_NUMBER))
        lmi_become_like(node, made);
    return lmi_end_node(node, LM_OK);
}

lm_expr lmi_standing_in(lm_expr replaced, lm_expr value)
{
    return lmi_build_stand_in("an expression", &stand_in, 2, (const lm_expr[]){replaced, value},
                              NULL);
}

uint64_t *lmi_key_of_part(const lmi_node *node, uint64_t *words)
{
    memcpy(words, &node->with.part, sizeof node->with.part);
    return words + sizeof node->with.part / sizeof *words;
}

uint64_t *lmi_key_of_numbers(const lmi_node *node, uint64_t *words)
{
    for (int p = 0; p < LMI_MAX_PARAMETERS; p++)
        *words++ = (uint64_t)node->with.numbers[p];
    return words;
}
