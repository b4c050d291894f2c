/* The operations of scalar_ops.h, and casts. */
#include "matrix/data/storage.h"
#include "matrix/ops/backward.h"

static bool broadcasts_to(const lmi_node *small, const lmi_node *large)
{
    return (small->rows == large->rows || small->rows == 1) &&
           (small->cols == large->cols || small->cols == 1);
}

static lm_status take_common_shape(lmi_node *node)
{
    const lmi_node *widest = node->operands[0];
    for (int k = 1; k < node->arity; k++)
        if (broadcasts_to(widest, node->operands[k]))
            widest = node->operands[k];
    for (int k = 0; k < node->arity; k++) {
        const lmi_node *other = node->operands[k];
        if (broadcasts_to(other, widest))
            continue;
        const bool is_outer =
            (widest->rows == 1 && other->cols == 1) || (widest->cols == 1 && other->rows == 1);
        return lmi_fail(LM_ERR_SHAPE, "the shapes %s and %s do not fit%s", LMI_SHAPE_OF(widest),
                        LMI_SHAPE_OF(other),
                        is_outer ? " (lm_broadcast spreads a row over a column)" : "");
    }
    node->rows = widest->rows;
    node->cols = widest->cols;
    return node->count == widest->count ? LM_OK
                                        : lmi_check_shape(node->rows, node->cols, node->count);
}

static uint8_t emit_arithmetic(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    uint8_t of[LMI_MAX_OPERANDS] = {0};
    for (int k = 0; k < value->arity; k++)
        of[k] = lmi_emit_value(planner, value->operands[k], frame, value->type);
    return lmi_emit_once(planner->plan, value->op->opcode, value->type, of[0], of[1], of[2]);
}

#define ROW(NAME, lower_name, its_types, more_traits, constants)                       \
    [LMI_OP_##NAME] = {.name = #lower_name,                                            \
                       .traits = LMI_IS_ARITHMETIC | LMI_IS_POINTWISE | (more_traits), \
                       .types = (its_types),                                           \
                       .shape = take_common_shape,                                     \
                       .emit = emit_arithmetic,                                        \
                       .opcode = LMI_OP_##NAME,                                        \
                       .constant_operands = (constants),                               \
                       .derivative = lmi_derivative_of_arithmetic},
#define BIT(NAME, ...) | 1ULL << LMI_OP_##NAME
#define HAS_INTEGERS(NAME) (int)((0 LMI_INTEGER_ARITHMETIC(BIT)) >> LMI_OP_##NAME & 1)
#define IS(NAME, OTHER) (LMI_OP_##NAME == LMI_OP_##OTHER)
#define KEEPS_WHOLE(NAME) (HAS_INTEGERS(NAME) && !IS(NAME, DIV) && !IS(NAME, POW))
#define GIVES_WHOLE(NAME)                                                                      \
    (IS(NAME, LT) || IS(NAME, LE) || IS(NAME, GT) || IS(NAME, GE) || IS(NAME, EQ) ||           \
     IS(NAME, NE) || IS(NAME, SIGN) || IS(NAME, FLOOR) || IS(NAME, CEIL) || IS(NAME, ROUND) || \
     IS(NAME, ISNAN))
#define CHOOSES(NAME) (IS(NAME, MINIMUM) || IS(NAME, MAXIMUM))
#define IS_LIGHT(NAME) (KEEPS_WHOLE(NAME) && !IS(NAME, MOD))
#define REAL_ROW(NAME, name, ...)                                                   \
    ROW(NAME, name, LMI_REALS | HAS_INTEGERS(NAME) * LMI_INTEGERS,                  \
        KEEPS_WHOLE(NAME) * LMI_KEEPS_WHOLE | GIVES_WHOLE(NAME) * LMI_GIVES_WHOLE | \
            CHOOSES(NAME) * LMI_SELECTS | IS_LIGHT(NAME) * LMI_IS_LIGHT,            \
        GIVES_WHOLE(NAME) * LMI_ALL_OPERANDS | IS(NAME, WHERE) * LMI_FIRST)
#define BIT_ROW(NAME, name, ...) ROW(NAME, name, LMI_INTEGERS, 0, LMI_ALL_OPERANDS)

static const lmi_op arithmetic[] = {LMI_REAL_OPS(REAL_ROW) LMI_BIT_OPS(BIT_ROW)};

/* Whether `other` leaves the result with the shape and the type of `model`. */
static inline bool goes_with(const lmi_node *model, const lmi_node *other)
{
    if (other->type != model->type && other->type != LM_UNTYPED)
        return false;
    return (other->rows == model->rows || other->rows == 1) &&
           (other->cols == model->cols || other->cols == 1) &&
           (other->count == model->count || other->count == 1);
}

/* Most nodes of all are arithmetic on reals, and are like one of their operands. For an operation
 * of one operand, b is a. */
static inline lmi_node *build_plainly(const char *name, const lmi_op *op, int arity, lm_expr a,
                                      lm_expr b)
{
    lmi_arena *arena = LMI_OWN(lmi_own_arena);
    lmi_slot *x = lmi_slot_in(arena, a), *y = arity == 1 ? x : lmi_slot_in(arena, b);
    if (!x || !y || x->node.is_bad || y->node.is_bad || !lmi_has_stock(arena))
        return NULL;
    const lmi_node *model = arity == 1 || goes_with(&x->node, &y->node) ? &x->node
                            : goes_with(&y->node, &x->node)             ? &y->node
                                                                        : NULL;
    if (!model || (model->type != LM_F32 && model->type != LM_F64) || !(op->types & LMI_REALS))
        return NULL;
    lmi_node *node = lmi_take_node(arena, name, op);
    node->rows = model->rows;
    node->cols = model->cols;
    node->count = model->count;
    node->type = model->type;
    node->arity = (uint8_t)arity;
    node->operands[0] = &x->node;
    node->operands[1] = &y->node;
    x->users++;
    y->users += arity - 1;
    return node;
}

static lm_expr build_unary(lm_expr a, const char *name, const lmi_op *op)
{
    const lmi_node *node = build_plainly(name, op, 1, a, a);
    return node ? lmi_expr_of(node) : lmi_build(name, op, 1, (const lm_expr[]){a}, NULL);
}

static lm_expr build_binary(lm_expr a, lm_expr b, const char *name, const lmi_op *op)
{
    const lmi_node *node = build_plainly(name, op, 2, a, b);
    return node ? lmi_expr_of(node) : lmi_build(name, op, 2, (const lm_expr[]){a, b}, NULL);
}

lm_expr lmi_arithmetic(const char *name, lmi_opcode op, const lm_expr *operands)
{
    const int arity = lmi_operand_count(op);
    return arity == 2 ? build_binary(operands[0], operands[1], name, &arithmetic[op])
                      : lmi_build(name, &arithmetic[op], arity, operands, NULL);
}

/* A condition may have another type than the branches. */
static lm_expr condition_for(const lm_expr *given)
{
    const lm_type own = lmi_computed_type(lm_type_of(given[0]));
    const lm_type theirs = lmi_computed_type(lm_type_of(given[lm_type_of(given[1]) ? 1 : 2]));
    if (!own || !theirs || own == theirs)
        return given[0];
    const lm_expr with_zero[] = {given[0], lm_expr_of_integer(0)};
    return lmi_converted("lm_where", lmi_arithmetic("lm_where", LMI_OP_NE, with_zero), theirs);
}

static lm_expr build_choice(lm_expr condition, lm_expr a, lm_expr b, const char *name,
                            const lmi_op *op)
{
    lm_expr given[] = {condition, a, b};
    given[0] = condition_for(given);
    return lmi_build(name, op, 3, given, NULL);
}

#define PARAMETERS_1 lm_expr a
#define PARAMETERS_2 lm_expr a, lm_expr b
#define PARAMETERS_3 lm_expr a, lm_expr b, lm_expr c
#define BUILD_1(...) build_unary(a, __VA_ARGS__)
#define BUILD_2(...) build_binary(a, b, __VA_ARGS__)
#define BUILD_3(...) build_choice(a, b, c, __VA_ARGS__)
#define BUILDER(NAME, name, operands, formula)                         \
    lm_expr lm_##name(PARAMETERS_##operands)                           \
    {                                                                  \
        return BUILD_##operands(__func__, &arithmetic[LMI_OP_##NAME]); \
    }
LMI_SCALAR_OPS(BUILDER)

/* ---- Casts ---------------------------------------------------------------------------------- */

static lm_status take_given_type(lmi_node *node)
{
    node->type = (uint8_t)node->with.numbers[0];
    return take_common_shape(node);
}

static uint8_t emit_cast(lmi_planner *planner, lmi_value *value, lmi_frame frame)
{
    lmi_value *x = value->operands[0];
    if (x->node->type != LM_UNTYPED || x->type != LM_I64 || value->type != LM_I32)
        return lmi_emit_value(planner, x, frame, value->type);
    const uint8_t real = lmi_emit_value(planner, x, frame, LM_F64); /* which must fit */
    return lmi_emit(planner->plan, LMI_OP_CAST, LM_I32, real, 0, 0);
}

static const lmi_op cast = {.name = "cast",
                            .traits = LMI_IS_POINTWISE | LMI_CONVERTS,
                            .types = LMI_ANY_TYPE,
                            .shape = take_given_type,
                            .emit = emit_cast,
                            .weight = {.code = 1},
                            .derivative = lmi_same_gradient};

lm_expr lmi_converted(const char *name, lm_expr x, lm_type type)
{
    return lmi_build(name, &cast, 1, &x, &(lmi_parameters){.numbers = {type}});
}

lm_expr lm_cast(lm_expr x, lm_type type)
{
    const lm_status status = lmi_check_type(type);
    return status ? lmi_refuse(__func__, status, 1, &x) : lmi_converted(__func__, x, type);
}
