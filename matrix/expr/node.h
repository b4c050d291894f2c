/* The inside of an lm_expr. A node never changes once it is built, and lasts for as long as it is
 * unspent or another node uses it. Nodes belong to a thread, so none of this takes the lock. */
#ifndef LMI_NODE_H
#define LMI_NODE_H

#include "matrix/base/list.h"
#include "matrix/expr/op.h"

/* A C number. It is whole if `whole` is certainly the number that was meant. */
typedef struct {
    double real;
    int64_t whole;
    bool is_whole;
} lmi_literal;

typedef union {
    lmi_window window;
    uint64_t generator;
    lmi_frame frame;
    lmi_part part;
    int64_t numbers[LMI_MAX_PARAMETERS]; /* for operations that need no more */
    lmi_literal number;
    lmi_call_options call;
    lmi_conv_shape convolution;
    lmi_slide slide;
    struct {
        lm_grad_rule function;
        void *context;
        int count;
    } rule;
} lmi_parameters;

struct lmi_node {
    const lmi_op *op;
    const char *name; /* of the function that built it */
    int64_t rows, cols, count;
    uint8_t type, arity;
    bool is_bad;    /* it has an error, or an operand is bad */
    uint8_t status; /* its own error */
    char *message;  /* for that error */
    const lmi_node *operands[LMI_MAX_OPERANDS];
    lmi_parameters with;
};

/* ---- Building ------------------------------------------------------------------------------- */

/* A node with its operands in place, or NULL if there is no memory. The caller gives it the rest.
 */
lmi_node *lmi_begin_node(const char *name, const lmi_op *op, int arity, const lm_expr *operands);

static inline bool lmi_is_good(const lmi_node *node) { return node && !node->is_bad; }

/* ---- Looking -------------------------------------------------------------------------------- */

/* The node of an expression that is unspent and good, or else NULL. */
const lmi_node *lmi_good_node(lm_expr x);

/* The node's own error, recorded. */
lm_status lmi_node_status(const lmi_node *node);

static inline bool lmi_node_has(const lmi_node *node, unsigned traits)
{
    return node->op->traits & traits;
}

/* The memory that all threads' nodes take; and a way to free this thread's, if all are spent. */
uint64_t lmi_arena_bytes(void);
void lmi_trim_arena(void);

/* ---- Slots ---------------------------------------------------------------------------------- */

/* A node's place in its thread's arena. */
typedef struct lmi_slot {
    lmi_node node;
    uint64_t serial; /* unique in the process; 0 once the node is spent */
    uint32_t index;
    int64_t users; /* nodes that have it as an operand */

    /* A walk keeps its stack and its list here, so that it needs no memory and cannot fail. */
    struct lmi_slot *link;
    int vertex; /* 1 + its place in the walk's list, or 0 */
    uint8_t next_operand;
} lmi_slot;

static inline lmi_slot *lmi_slot_of(const lmi_node *node) { return (lmi_slot *)node; }

static inline lm_expr lmi_expr_of(const lmi_node *node)
{
    return (lm_expr){{lmi_slot_of(node)->index, lmi_slot_of(node)->serial}};
}

/* An lm_expr is {index, serial}. This index stands for a node that could not be allocated. */
#define LMI_NO_NODE UINT64_MAX

void lmi_give_error(lmi_node *node, lm_status status);

/* Ends the building of a node, which may be NULL. `status` is an error that was just recorded, or
 * LM_OK. */
static inline lm_expr lmi_end_node(lmi_node *node, lm_status status)
{
    if (!node)
        return (lm_expr){{LMI_NO_NODE, 0}};
    if (status)
        lmi_give_error(node, status);
    return lmi_expr_of(node);
}

/* NULL unless the expression is unspent; and the error for one that is not. */
lmi_slot *lmi_find_slot(lm_expr x);
lm_status lmi_why_missing(lm_expr x);
lm_status lmi_fail_spent(const lmi_node *user);

/* ---- The arena ------------------------------------------------------------------------------ */
/* The commonest builders and the walk of a statement use it directly, to save their calls. */

enum { LMI_CHUNK = 128, LMI_SERIALS_PER_CLAIM = 1 << 20 };

typedef struct {
    LMI_LIST(lmi_slot *) chunks;
    lmi_slot *free;
    uint64_t last_serial;
} lmi_arena;

extern _Thread_local lmi_arena lmi_own_arena __attribute__((visibility("hidden")));

static inline lmi_slot *lmi_slot_in(const lmi_arena *arena, lm_expr x)
{
    if (!x.opaque[1] || x.opaque[0] / LMI_CHUNK >= (uint64_t)arena->chunks.count)
        return NULL;
    lmi_slot *slot = &arena->chunks.items[x.opaque[0] / LMI_CHUNK][x.opaque[0] % LMI_CHUNK];
    return slot->serial == x.opaque[1] ? slot : NULL;
}

/* Whether it has a free node and a serial number for it; and a way to get them. */
static inline bool lmi_has_stock(const lmi_arena *arena)
{
    return arena->free && arena->last_serial % LMI_SERIALS_PER_CLAIM != 0;
}

bool lmi_restock(lmi_arena *arena);

/* Takes those. The node is good, and has no shape, type or operands yet. */
static inline lmi_node *lmi_take_node(lmi_arena *arena, const char *name, const lmi_op *op)
{
    lmi_slot *slot = arena->free;
    lmi_node *node = &slot->node;
    arena->free = slot->link;
    slot->serial = ++arena->last_serial;
    node->op = op;
    node->name = name;
    node->type = LM_UNTYPED;
    node->arity = 0;
    node->is_bad = false;
    node->status = LM_OK;
    return node;
}

/* lmi_begin_node without operands. */
static inline lmi_node *lmi_begin_leaf(const char *name, const lmi_op *op)
{
    lmi_arena *arena = LMI_OWN(lmi_own_arena);
    return lmi_has_stock(arena) || lmi_restock(arena) ? lmi_take_node(arena, name, op) : NULL;
}

#endif
