/* The planner turns a statement's graph into steps. It knows operations only by their rows, and
 * keeps its notes on each node in a value of its own. It makes a few passes over those, none of
 * which recurses further than one formula reaches. Hold the lock. */
#ifndef LMI_PLANNER_H
#define LMI_PLANNER_H

#include "matrix/expr/graph.h"
#include "matrix/plan/plan.h"

/* Plans into an empty plan. The plan may depend only on what plan_cache.c puts in its key. */
lm_status lmi_plan_statement(lmi_plan *plan, const lmi_graph *graph);

/* The first error that the nodes carry, or that their matrices and generators have. */
lm_status lmi_first_error(const lmi_graph *graph);

/* ---- For the planner's files, and the rows of operations ------------------------------------ */

/* A sign, times a number if there is one. */
typedef struct {
    double sign;
    const lmi_value *number;
} lmi_coefficient;

/* It starts as all zero, but for the first few fields. */
struct lmi_value {
    const lmi_node *node;
    const lmi_op *op;
    int64_t rows, cols, count;
    int arity; /* of the operands that are evaluated */
    lmi_value *operands[LMI_MAX_OPERANDS];

    bool is_needed;
    int uses;
    int owner;  /* the right side that it is computed for; see planner.c */
    int reader; /* likewise, the step that computes it */

    /* Types; see typing.c. */
    bool has_index, has_draw, is_wide, is_whole, makes_whole;
    lmi_type_set met;
    uint8_t type;

    bool is_stored;               /* it is put in memory, and what uses it loads it */
    bool is_pointwise;            /* so is all of its formula, on evenly spaced layers */
    int light_sources;            /* 1 + the large values that a cheap formula of it reads, or 0 */
    bool is_late;                 /* it is in a target, or has to wait for what is */
    int root;                     /* if it is late, whose target that is */
    lmi_operand place;            /* of a matrix, and of what is stored */
    int copies[LMI_MAX_OPERANDS]; /* 1 + the temporary that has operand k in another type, or 0 */
    int results;                  /* of a call: where its further results are among the operands */
    int generator;
    uint64_t stream;

    /* The order of steps; see order.c. */
    int need;
    bool is_ordered;
    lmi_value *link;

    /* Formulas; see formula.c. */
    lmi_weight weight;
    int repeats; /* how many values in a row, up to this one, several steps compute */
    int stamp;   /* the formula to which `instructions` belongs */
    uint8_t instructions[3][3]; /* for each frame, 1 + the instruction that gives it */

    /* Products and distances in formulas; see pairings.c. */
    lmi_value *pairing; /* the long one in its formula */
    bool has_product;   /* its formula reads one */
    bool is_spread;     /* a formula over a larger domain computes it */

    /* Sums of products; see sums.c. */
    bool is_linear; /* a term or a chain */
    bool is_pure;   /* it has no rest other than products */
    bool is_scaled, is_turned, folds_rest;
    int awaited; /* large temporaries among its factors */
    lmi_coefficient alpha, beta;
    lmi_value *sum, *products, *next_product, *rest;
};

typedef struct {
    lmi_value *value;
    lmi_operand target;
    bool is_straight; /* the value's own steps write the target */
    bool is_delayed;  /* the target is written last, since another right side reads it */
} lmi_root;

struct lmi_planner {
    lmi_plan *plan;
    lmi_value *values; /* one for each vertex */
    lmi_root *roots;
    int value_count, root_count;
    int root;  /* that the steps now added work towards, or -1 */
    int stamp; /* counts the formulas, and the trials of them */
    bool has_stacks, hands_over_lu;
};

/* In place of an owner or a reader. */
enum { LMI_SHARED = -1 };

/* No step waits for more large temporaries than this. */
enum { LMI_MOST_AWAITED = 4, LMI_LARGE_TEMPORARY = 1 << 17 /* elements */ };

static inline bool lmi_has(const lmi_value *value, unsigned traits)
{
    return value->op->traits & traits;
}

static inline bool lmi_is_in_memory(const lmi_value *value)
{
    return lmi_has(value, LMI_IS_MATRIX) || value->is_stored;
}

static inline bool lmi_has_own_temporary(const lmi_value *x)
{
    return x->is_stored && !x->place.storage && !lmi_has(x, LMI_IS_VIEW);
}

/* Whether a value may change its operand's memory into its own. */
static inline bool lmi_may_take_over(const lmi_value *value, const lmi_value *x)
{
    return lmi_has_own_temporary(x) && x->uses == 1 && x->type == value->type;
}

static inline bool lmi_would_be_large(const lmi_value *value)
{
    return !lmi_has(value, LMI_IS_MATRIX) &&
           value->rows * value->cols * value->count >= LMI_LARGE_TEMPORARY;
}

static inline bool lmi_same_shape(const lmi_value *a, const lmi_value *b)
{
    return a->rows == b->rows && a->cols == b->cols && a->count == b->count;
}

/* typing.c: the first goes up from operands, and the second down from users. */
void lmi_trace_untyped(lmi_value *value);
lm_status lmi_settle_type(lmi_value *value);
void lmi_pass_type_down(const lmi_value *value, int k);

/* order.c: links the needed values through `link`, in the order in which their steps are added. */
lmi_value *lmi_order_values(const lmi_planner *planner);

/* steps.c. An operand here is a window in memory, upright and not yet part of a step. */
bool lmi_make_room_for_steps(lmi_plan *plan); /* for one of any size, and a few small ones */
lmi_operand lmi_new_temporary(lmi_plan *plan, int type, int64_t rows, int64_t cols, int64_t count);
lmi_operand lmi_transposed(lmi_operand operand);
lmi_operand lmi_part_of_operand(lmi_operand operand, const lmi_part *part);
bool lmi_runs_down(const lmi_plan *plan, const lmi_operand *operand);
bool lmi_suits_blas(const lmi_plan *plan, const lmi_operand *operand);
bool lmi_may_share_elements(const lmi_planner *planner, const lmi_operand *a, const lmi_operand *b);
bool lmi_is_same_place(const lmi_operand *a, lmi_frame frame, const lmi_operand *b);
void lmi_place_in_target(const lmi_planner *planner, lmi_value *value, int root);

lmi_step *lmi_begin_step(const lmi_planner *planner, lmi_task_kind kind, lmi_operand out);
uint8_t lmi_add_operand(lmi_plan *plan, lmi_operand operand, lmi_role role, lmi_frame frame);
uint8_t lmi_emit(lmi_plan *plan, lmi_opcode op, int type, int a, int b, int c);
/* The same, but gives an earlier instruction of the step if that is just like it. */
uint8_t lmi_emit_once(lmi_plan *plan, lmi_opcode op, int type, int a, int b, int c);
void lmi_set_coefficient(const lmi_planner *planner, int use, lmi_coefficient coefficient);
void lmi_end_step(const lmi_planner *planner);

void lmi_add_copy(const lmi_planner *planner, lmi_operand to, lmi_operand from);
lmi_operand lmi_copy_to_temporary(const lmi_planner *planner, lmi_operand from, int type);

/* A stored operand in the value's type; and the same in a temporary, or running down, which may add
 * a copy. */
lmi_operand lmi_stored_operand(const lmi_value *value, int k);
lmi_operand lmi_operand_in_temporary(const lmi_planner *planner, const lmi_value *value, int k);
lmi_operand lmi_dense_operand(const lmi_planner *planner, const lmi_value *value, int k);

/* The `store` and `suits_target` of an operation with a kernel of its own. */
lm_status lmi_store_by_own_kernel(lmi_planner *planner, lmi_value *value);
bool lmi_suits_any_target(lmi_planner *planner, lmi_value *value, int root);

/* The step of that kernel, for a `store` that chooses its matrices. Returns the step's output. */
lmi_operand *lmi_add_own_kernel(lmi_planner *planner, const lmi_value *value, lmi_operand out,
                                int count, const lmi_operand *given);

/* formula.c */
void lmi_cut_to_fit(lmi_planner *planner);
void lmi_begin_formula(lmi_planner *planner);
uint8_t lmi_emit_value(lmi_planner *planner, lmi_value *value, lmi_frame frame, int type);
uint8_t lmi_emit_number(lmi_plan *plan, int type, double number);
uint8_t lmi_add_position(lmi_plan *plan, lmi_frame frame, int64_t per_row, int64_t per_col);
uint8_t lmi_add_stored(lmi_plan *plan, const lmi_value *value, int k, lmi_role role,
                       lmi_frame frame);
void lmi_add_map(lmi_planner *planner, lmi_operand out, lmi_value *value);
void lmi_store_formula(lmi_planner *planner, lmi_value *value);

/* pairings.c: the first goes up from operands, and may change a value's row. The second goes down.
 */
void lmi_survey_pairings(lmi_value *value);
void lmi_weigh_pairings(lmi_value *value);

/* What a pairing that is done as a reduction adds to the formula of its matrix. */
enum { LMI_PAIRING_CODE = 5 };

/* sums.c */
lmi_value *lmi_factor_of(const lmi_value *product, int k); /* within transposes and negations */
bool lmi_can_fold_number(const lmi_literal *number);
void lmi_find_linear(lmi_value *value);
bool lmi_sum_suits_target(const lmi_planner *planner, lmi_value *sum, int root);
void lmi_share_out_sum(lmi_value *sum);
lm_status lmi_store_sum(lmi_planner *planner, lmi_value *sum);

static inline lmi_number lmi_literal_as(const lmi_literal *literal, int type)
{
    const bool is_long = literal->is_whole && fabs(literal->real) >= 0x1p53;
    return lmi_is_integer(type) || is_long ? lmi_number_of_whole(literal->whole, type)
                                           : lmi_number_of(literal->real, type);
}

#endif
