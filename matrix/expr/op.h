/* The table of operations. A row says all that the core knows about one operation. The rows are in
 * ops/, each beside the functions that it names, and a node points to its row. */
#ifndef LMI_OP_H
#define LMI_OP_H

#include "matrix/backend/task.h"
#include "matrix/data/window.h"

typedef struct lmi_node lmi_node;
typedef struct lmi_value lmi_value;       /* the planner's notes on a node */
typedef struct lmi_planner lmi_planner;   /* see plan/planner.h */
typedef struct lmi_backward lmi_backward; /* see ops/backward.h */

enum {
    /* These three have an argument, which is no part of a plan. Their operands are not evaluated.
     */
    LMI_IS_MATRIX = 1 << 0,
    LMI_IS_NUMBER = 1 << 1,
    LMI_IS_RANDOM = 1 << 2,

    /* The first operand of these is not evaluated. It is spent with them, and takes its streams. */
    LMI_STANDS_IN = 1 << 17, /* its value is that of the second operand */
    LMI_IS_PART_OF_DRAW = 1 << 18,
    LMI_MAY_VIEW = 1 << 24, /* a stand-in whose first operand, a view, may be taken instead */

    LMI_IS_POINTWISE = 1 << 3, /* it fuses with its operands, and reads nothing by position */
    LMI_IS_FRAME = 1 << 4,     /* its value is its operand's, seen in its frame */
    LMI_IS_PRODUCT = 1 << 5,   /* see plan/sums.c */
    LMI_IS_VIEW = 1 << 6,      /* it finds its value in the memory of its operand's step */
    LMI_IS_LIGHT = 1 << 21,    /* it is pointwise, and takes about one instruction */
    LMI_IS_COSTLY = 1 << 7,    /* it fuses, but is stored if it is used more than once */

    LMI_ONLY_MOVES = 1 << 8,   /* it does no arithmetic, so its type may be one for storage */
    LMI_CONVERTS = 1 << 9,     /* its type does not follow from its operand's */
    LMI_KEEPS_WHOLE = 1 << 10, /* of whole numbers, it gives what integer arithmetic would */
    LMI_IS_DRAWN_REAL = 1 << 11,
    LMI_GIVES_WHOLE = 1 << 16, /* of any numbers */

    LMI_SELECTS = 1 << 19,          /* it leaves some elements of its operand unused */
    LMI_ADDS_TO_GRADIENT = 1 << 20, /* its derivative includes what the operand has so far */

    LMI_PLACES_ITSELF = 1 << 12,   /* `store` finds the value's memory */
    LMI_MAY_BORROW = 1 << 13,      /* it may wait in the target for a map that follows */
    LMI_NEEDS_POINTWISE = 1 << 14, /* it fuses with an operand only if all of that is pointwise */
    LMI_IS_ARITHMETIC = 1 << 15    /* it is the operation of scalar_ops.h that `opcode` names */
};

/* For the sets of operands in a row. */
enum { LMI_FIRST = 1, LMI_SECOND = 2, LMI_ALL_OPERANDS = (1 << LMI_MAX_OPERANDS) - 1 };

enum { LMI_MOST_KEY_WORDS = 16, LMI_MOST_SOURCES = 8 };

/* What a formula takes of the limits in formula.h, and how many large temporaries it reads. */
typedef struct {
    int code, inputs, numbers, temporaries;
} lmi_weight;

typedef struct {
    const char *name;
    unsigned traits;
    lmi_type_set types;        /* that it can compute in */
    uint8_t index_operands;    /* these have types of their own */
    uint8_t constant_operands; /* these get no gradient, and nor do those */
    uint8_t stored_operands;   /* it reads these from memory, in its own type */

    /* For a part of the result: which of its axes the rows and the columns of each operand follow,
     * layer by layer. Neither means that all are needed. Pointwise operations and products need not
     * say. One without operands makes its part itself, or is stored. */
    lmi_frame follows[LMI_MAX_OPERANDS];
    lm_expr (*part)(const lmi_node *node, const lmi_part *part);

    /* Sets the node's rows and columns from its operands and parameters, or fails. The node has its
     * operands' common type and count of layers, which the rule may change. */
    lm_status (*shape)(lmi_node *node);

    /* Writes the parameters that a plan depends on, and returns their end. */
    uint64_t *(*key)(const lmi_node *node, uint64_t *words);

    /* If its values are indices. */
    int64_t (*largest_index)(const lmi_node *node);

    /* An operation that fuses adds its instructions to a formula, and returns the last. */
    uint8_t (*emit)(lmi_planner *planner, lmi_value *value, lmi_frame frame);
    lmi_opcode opcode;
    lmi_weight weight;

    /* Any other adds the steps that put its value in value->place. */
    lm_status (*store)(lmi_planner *planner, lmi_value *value);
    lmi_own_kernel kernel;

    /* Whether those steps can write straight to a statement's target, which has the value's shape.
     */
    bool (*suits_target)(lmi_planner *planner, lmi_value *value, int root);
    /* NULL, or whether targets that share the value had better each compute it than keep it. */
    bool (*is_cheap)(const lmi_node *node);

    /* Turns the target of `target = this` into that of `target = operand`, if there is one. */
    bool (*undo_in_target)(const lmi_value *value, lmi_window *target);

    /* The gradient of operand k, from that of the node. If gradients skip the operands, `sources`
     * lists and counts the nodes further down that they go to, and k is among those. */
    lm_expr (*derivative)(const lmi_backward *backward, int k);
    int (*sources)(const lmi_node *node, const lmi_node **sources);
    int (*usage)(const lmi_node *node, int k); /* the lmi_usage that skipped nodes would add */
} lmi_op;

#endif
