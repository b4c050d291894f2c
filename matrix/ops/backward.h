/* What the rules of derivatives are given, and what they share. A rule builds an expression for the
 * gradient of one operand. gradient.c gives that the operand's type and shape, by summing over
 * what was broadcast or by repeating it. A rule must use every node that it builds. */
#ifndef LMI_BACKWARD_H
#define LMI_BACKWARD_H

#include "matrix/ops/build.h"

/* Why a gradient may have zeros that must stay 0, even if they are multiplied by NaN. */
typedef enum {
    LMI_ALL_USED,
    LMI_SOME_UNSEEN,  /* a selection left elements out; this lasts until elements are mixed */
    LMI_SOME_UNTAKEN, /* lm_where did, by their places */
    LMI_SOME_REFUSED, /* it did so by their values, perhaps for being NaN */
} lmi_usage;

struct lmi_backward {
    const lmi_node *node;
    lm_expr value, gradient; /* of the node, and in its shape */
    lmi_usage usage;
    lm_expr so_far;  /* the operand's gradient, for LMI_ADDS_TO_GRADIENT; it may be none */
    lm_expr *shared; /* between the node's operands; none at first */
    bool is_piece;   /* the operand's users are views that have each of its elements once */
};

static inline bool lmi_exists(lm_expr x) { return x.opaque[0] || x.opaque[1]; }

static inline lm_expr lmi_given(const lmi_backward *b, int k)
{
    return lmi_expr_of(b->node->operands[k]);
}

static inline lm_expr lmi_real(double value) { return lm_expr_of_number(value); }

/* `scaled` is the gradient times a slope. This keeps it 0 where the node's value was not used. */
lm_expr lmi_guarded(const lmi_backward *b, lm_expr scaled);

/* x, or operand k, for a sum of its products with the gradient. */
lm_expr lmi_as_factor(const lmi_backward *b, lm_expr x);

static inline lm_expr lmi_factor(const lmi_backward *b, int k)
{
    return lmi_as_factor(b, lmi_given(b, k));
}

/* What gradient.c does to a rule's result, unless the rule adds it to the operand's gradient. */
lm_expr lmi_fitted(lm_expr x, const lmi_node *to);

/* The gradient of the node's operand k, for a rule that goes through several nodes. `usage` is the
 * node's, and becomes the operand's. */
lm_expr lmi_passed_to(const lmi_node *node, int k, lm_expr gradient, lmi_usage *usage);

/* The copies that a tape's long sums have made of their operands. It starts as all zero. */
enum { LMI_KEPT_JOININGS = 8 };
typedef struct {
    lm_expr wholes[LMI_KEPT_JOININGS];
    unsigned count;
} lmi_joinings;

/* `sum` is ((a + b) + c) + ..., of so many terms. Many like products among them become one. */
lm_expr lmi_with_terms_joined(lmi_joinings *known, lm_expr sum, int count);

/* A value with a rule of its own. The row has LMI_OWN_RULE, and its rule serves the operands 0 and
 * 2, which are a and b. `b` and `with` may be NULL. */
lm_expr lmi_with_rule(const lmi_op *row, lm_expr value, lm_expr a, const lm_expr *b,
                      const lmi_parameters *with);
#define LMI_OWN_RULE .traits = LMI_STANDS_IN, .constant_operands = LMI_SECOND

/* ---- Operations that rules are made of ------------------------------------------------------ */

/* x where a condition of any type holds, and else 0. An untyped x stays so. */
static inline lm_expr lmi_only_where(lm_expr condition, lm_expr x)
{
    const bool would_give_type = lm_type_of(condition) && !lm_type_of(x);
    return lm_where(would_give_type ? lmi_converted("lm_grad", condition, LM_UNTYPED) : condition,
                    x, lmi_real(0));
}

/* x repeated along its dimensions of 1, and over layers. */
lm_expr lmi_spread(lm_expr x, int64_t rows, int64_t cols, int64_t count);

/* A part of x that is stored whole. */
lm_expr lmi_viewed(const char *name, lm_expr x, lmi_part part);
const lmi_part *lmi_part_viewed_by(const lmi_node *node); /* NULL for any other node */

/* `window` is on a new stack of the shape `all`. The first is that stack, which starts as `before`
 * or as zeros, with x added in the window. The second is the window on x. */
lm_expr lmi_added_in_window(lm_expr before, lmi_part all, lmi_window window, lm_expr x);
lm_expr lmi_window_on(lm_expr x, lmi_window window);

/* As lmi_added_in_window, for one of several windows that together have each element once. */
lm_expr lmi_put_in_window(lm_expr before, lmi_part all, lmi_window window, lm_expr x);

/* What lm_add_to_cols would make of `before`. */
lm_expr lmi_added_to_cols(lm_expr before, lm_expr indices, lm_expr x);

/* The gradient of lm_colwise_take from a matrix of so many rows. The indices must be good. */
lm_expr lmi_untaken(lm_expr gradient, lm_expr indices, int64_t rows);

/* The rule of what changes no value, and that of every operation of scalar_ops.h. */
lm_expr lmi_same_gradient(const lmi_backward *b, int k);
lm_expr lmi_derivative_of_arithmetic(const lmi_backward *b, int k);

#endif
