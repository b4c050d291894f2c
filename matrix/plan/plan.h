/* A plan is a list of steps, for one statement or for a whole program. It names windows and not
 * addresses, so it suits either device; binding turns a step into a task for one of them. */
#ifndef LMI_PLAN_H
#define LMI_PLAN_H

#include "matrix/backend/task.h"
#include "matrix/base/error.h"
#include "matrix/base/list.h"
#include "matrix/data/storage.h"

/* How a formula's instruction uses an operand. */
typedef enum {
    LMI_ROLE_ELEMENT,  /* one element */
    LMI_ROLE_COLUMN,   /* k runs down a column */
    LMI_ROLE_ROW,      /* k picks from a row */
    LMI_ROLE_FLAT,     /* any element, by a position that another operand gives */
    LMI_ROLE_POSITION, /* no memory: the window's two steps make a position of (row, column) */
    LMI_ROLE_DRAW      /* a position in a generator's stream */
} lmi_role;

typedef struct {
    lmi_window window;
    lmi_storage *storage; /* NULL for a temporary, and for what has no memory */
    int index;            /* of the temporary, the generator, or the matrix's vertex */
    int argument;         /* in a plan of queued statements: 1 + the place of its start, or 0 */
    lmi_frame frame;      /* from the step's (i, j) to the window's */
    uint8_t role, access;
    bool is_last_use;             /* of a temporary */
    int64_t row_shift, col_shift; /* from where its matrix's window starts, if it is a part */
    uint64_t stream;              /* counted from the generator's next one when the plan starts */
} lmi_operand;

typedef struct {
    int first, count;
} lmi_span;

/* Operand 0 is the output, and has the step's layers unless it reduces them. Then come a formula's
 * inputs, or the matrices that the task is given, and last any scratch. */
typedef struct {
    lmi_task_kind kind;
    lmi_span operands, code, numbers;
    int64_t rows, cols, count; /* of a formula's domain */
    lmi_reduction reduction;
    lmi_over over;
    double alpha, beta;
    bool transposes[2];
    union {
        lmi_call_options call;
        lmi_conv_shape convolution;
        int border; /* in the plan's list; the step's last operand is then the old matrix */
        struct {
            const lmi_own_kernel *kernel;
            int64_t parameters[LMI_MAX_PARAMETERS];
        };
    };
    int root; /* the target that it works towards once targets may change, or else -1 */
    /* How many steps from this one on must all be ready before it runs. That is all the rest of the
     * statement if this step is the first to change a matrix, so that errors leave it unchanged. */
    int batch;
    bool has_new_arguments; /* since a GPU graph last ran it */
    bool hands_over_lu; /* it copies a result of lm_lu, and runs even if the matrix was singular */
} lmi_step;

enum { LMI_MAX_MEMBERS = 32 };

typedef struct {
    int step;
    bool is_turned; /* its (i, j) is the group's (j, i) */
} lmi_member;

/* Steps that run as one task, in their order in the plan; see fuse.c. */
typedef struct {
    lmi_member members[LMI_MAX_MEMBERS];
    int count;
    int head;        /* the member whose epilogue the others are, or -1 */
    bool is_open;    /* others may join */
    bool is_cascade; /* see cascade.c */
    bool is_flat;    /* its columns are taken as one */
    lmi_over over;
    int64_t rows, cols, count_of_layers;
} lmi_group;

/* Where a statement's number goes: a formula's numbers[place], or a step's alpha or beta. */
typedef struct {
    int vertex, place;
    enum { LMI_IN_FORMULA, LMI_AS_ALPHA, LMI_AS_BETA } use;
    uint8_t type;
    double sign;
} lmi_number_use;

typedef struct {
    lmi_buffer buffer; /* it has memory only while it is needed */
    int home;          /* in a graph: 1 + the memory that it shares with others, or 0 */
} lmi_temporary;

typedef struct {
    uint64_t handle, streams_taken;
    int vertex;          /* one that draws from it */
    lm_rng_state start;  /* of the present run */
    lm_rng_state on_gpu; /* where the last run of its graph left it */
} lmi_generator_use;

typedef struct {
    LMI_LIST(lmi_step) steps;
    LMI_LIST(lmi_operand) operands;
    LMI_LIST(lmi_instruction) code;
    LMI_LIST(lmi_number) numbers;
    LMI_LIST(lmi_temporary) temporaries;
    LMI_LIST(lmi_number_use) number_uses;
    LMI_LIST(lmi_generator_use) generators;
    LMI_LIST(lmi_border) borders; /* only once run/versions.c has rewritten it */

    bool has_run_on_gpu;             /* so its kernels are known to compile, and its steps to fit */
    struct lmi_shared_plan *pattern; /* its copy for waiting statements; see run/patterns.h */

    int exchange_count;          /* of its steps, with other members of a cluster */
    struct lmi_overlap *overlap; /* of those, in the present run on the CPU; see run/exchanges.h */
    int exchanges_due;           /* in the present run on a GPU, step by step */

    bool has_had_effect; /* the present run has changed a matrix, or reached an outcome */
    bool has_homes;      /* the present run is a GPU graph; see run/homes.h */
    int judged;          /* the step of its latest outcome */

    /* Binding fills a task for each step and an input for each operand. */
    LMI_LIST(lmi_task) tasks;
    LMI_LIST(lmi_input) inputs;
    LMI_LIST(lmi_layering) layerings;
    bool is_bound;       /* its only step is, on the CPU, and would be bound the same way again */
    uint64_t host_moves; /* as they stood then */

    /* Fusing fills these. */
    LMI_LIST(lmi_group) groups;
    LMI_LIST(lmi_instruction) merged_code;
    LMI_LIST(lmi_input) merged_inputs;
    LMI_LIST(lmi_layering) merged_layerings;
    LMI_LIST(lmi_number) merged_numbers;
} lmi_plan;

/* The start of an allocation, which goes with its last owner. Hold the lock. */
typedef struct lmi_shared_plan {
    lmi_plan plan;
    int owners;
} lmi_shared_plan;

void lmi_release_shared_plan(lmi_shared_plan *shared);

static inline bool lmi_has_memory(const lmi_operand *operand)
{
    return operand->role != LMI_ROLE_POSITION && operand->role != LMI_ROLE_DRAW;
}

static inline lmi_buffer *lmi_buffer_of(const lmi_plan *plan, const lmi_operand *operand)
{
    return operand->storage ? &operand->storage->buffer
                            : &plan->temporaries.items[operand->index].buffer;
}

static inline bool lmi_is_temporary(const lmi_operand *operand)
{
    return !operand->storage && lmi_has_memory(operand);
}

static inline lmi_operand *lmi_operands_of(const lmi_plan *plan, const lmi_step *step)
{
    return &plan->operands.items[step->operands.first];
}

bool lmi_operands_may_overlap(const lmi_plan *plan, const lmi_operand *a, const lmi_operand *b);

/* The generator's index in the plan, which it joins if it is new; -1 if there is no memory. */
int lmi_plan_generator(lmi_plan *plan, uint64_t handle);

lm_status lmi_plan_append(lmi_plan *plan, const lmi_plan *more);

/* Gives back the room that planning has left unused. */
void lmi_plan_shrink(lmi_plan *plan);

/* No temporary may have memory. The first keeps the lists' room. */
void lmi_plan_clear(lmi_plan *plan);
void lmi_plan_free(lmi_plan *plan);

#endif
