/* A formula is straight-line code for one element, which the CPU interprets and a GPU compiles. */
#ifndef LMI_FORMULA_H
#define LMI_FORMULA_H

#include "matrix/backend/shared/patches.h"
#include "matrix/backend/shared/scalar_ops.h"
#include "matrix/base/types.h"

/* Together these keep a kernel's arguments under CUDA's 4096 bytes. */
enum {
    LMI_MAX_CODE = 250,
    LMI_MAX_INPUTS = 56,
    LMI_MAX_STACKED_INPUTS = 32,
    LMI_MAX_NUMBERS = 120
};

/* A reduction's formula leaves this much, for a back end to scale and square its values. */
enum { LMI_REDUCTION_CODE = 3, LMI_REDUCTION_NUMBERS = 1 };

/* Steps that are merged take less, which leaves half to the kernel that carries them. */
enum { LMI_MAX_MERGED_INPUTS = 30, LMI_MAX_MERGED_NUMBERS = 64 };

/* What the fields a, b and c of an instruction name, where they name no earlier instruction. */
enum {
    LMI_A_IS_NUMBER = 1,
    LMI_A_IS_INPUT = 2,
    LMI_B_IS_INPUT = 4,
    LMI_C_IS_PATCHING = 8, /* the lmi_patching that starts at numbers[c] */
    LMI_USES_MEMORY = 16,  /* with elements of the instruction's type */
    LMI_GATHERS = LMI_A_IS_INPUT | LMI_B_IS_INPUT | LMI_USES_MEMORY,
    LMI_READS_IMAGES = LMI_GATHERS | LMI_C_IS_PATCHING,
    LMI_SUMS_OVER_K = 32
};

/* The instructions besides those of scalar_ops.h: X(NAME, name, operands, traits). The first
 * `operands` of a, b and c name earlier instructions. A is inputs[a] and B is inputs[b], each at
 * its position for (i, j). */
/* clang-format off */
#define LMI_OTHER_OPS(X)                                                                           \
    X(CAST,     cast,     1, 0)                                /* of a, which has another type */  \
    X(STORE,    store,    1, LMI_B_IS_INPUT | LMI_USES_MEMORY) /* B[0] = a; only on GPUs */        \
    X(RESULT,   result,   0, 0)        /* in an epilogue, what the task computed for (i, j) */     \
    X(REDUCE,   reduce,   1, 0)        /* in a cascade, the lmi_reduction b of a's values */       \
    X(NUMBER,   number,   0, LMI_A_IS_NUMBER)                                                      \
    X(LOAD,     load,     0, LMI_A_IS_INPUT | LMI_USES_MEMORY) /* A[0] */                          \
    X(POSITION, position, 0, LMI_A_IS_INPUT)  /* A's position */                                   \
    X(UNIFORM,  uniform,  0, LMI_A_IS_INPUT)  /* number b (0 or 1) of that position + A.extent */  \
    X(PERMUTE,  permute,  0, LMI_A_IS_INPUT)  /* lmi_permuted of that position and A.extent */     \
    X(TAKE,     take,     0, LMI_GATHERS)     /* A[k dk] for k = B[0], of type c; k < A.extent */  \
    X(ROLL,     roll,     0, LMI_GATHERS)     /* the same, k = (B's + B.extent) % A.extent */      \
    X(RESHAPE,  reshape,  0, LMI_GATHERS)     /* A[p % extent dk + p / extent dl], p as B's */     \
    /* The sums over k < A.extent of (A[k dk] - B[k dk])^2, and of A[k dk] B[k dk]. */             \
    X(SQDIST,   sqdist,   0, LMI_GATHERS | LMI_SUMS_OVER_K)                                        \
    X(INNER,    inner,    0, LMI_GATHERS | LMI_SUMS_OVER_K)                                        \
    /* At B's position, from the inputs a to b - 1, which are their builder's operands. */         \
    X(PATCH,          patch,          0, LMI_READS_IMAGES)                                         \
    X(MAX_POOL,       max_pool,       0, LMI_READS_IMAGES)                                         \
    X(MEAN_POOL,      mean_pool,      0, LMI_READS_IMAGES)                                         \
    X(MAX_POOL_GRAD,  max_pool_grad,  0, LMI_READS_IMAGES)                                         \
    X(MEAN_POOL_GRAD, mean_pool_grad, 0, LMI_READS_IMAGES)                                         \
    X(PER_CHANNEL,    per_channel,    0, LMI_READS_IMAGES)                                         \
    X(RESAMPLE,       resample,       0, LMI_READS_IMAGES)
/* clang-format on */

typedef enum {
#define LMI_OPCODE(NAME, ...) LMI_OP_##NAME,
    LMI_SCALAR_OPS(LMI_OPCODE) LMI_OTHER_OPS(LMI_OPCODE) LMI_OPCODES
#undef LMI_OPCODE
} lmi_opcode;

typedef struct {
    const char *name;
    uint8_t operands, traits;
} lmi_opcode_row;

static inline const lmi_opcode_row *lmi_row_of_opcode(int op)
{
#define LMI_SCALAR(NAME, name, operands, formula) [LMI_OP_##NAME] = {#name, operands, 0},
#define LMI_OTHER(NAME, name, operands, traits) [LMI_OP_##NAME] = {#name, operands, traits},
    static const lmi_opcode_row rows[LMI_OPCODES] = {LMI_SCALAR_OPS(LMI_SCALAR)
                                                         LMI_OTHER_OPS(LMI_OTHER)};
#undef LMI_SCALAR
#undef LMI_OTHER
    return &rows[op];
}

static inline int lmi_operand_count(int op) { return lmi_row_of_opcode(op)->operands; }

static inline bool lmi_opcode_has(int op, int traits)
{
    return (lmi_row_of_opcode(op)->traits & traits) == traits;
}

/* Fields that an opcode does not use are 0. A type that is only for storage can be loaded, moved,
 * cast and stored, and no more. */
typedef struct {
    uint8_t op, type, a, b, c;
} lmi_instruction;

/* The code is for element (i, j) of a rows x cols domain. Its last instruction gives the value,
 * unless it ends in stores, which are then its only outputs. The domain is turned so that i is the
 * direction in which memory runs (the output's in a map, most inputs' in a reduction), and
 * flattened as far as all strides allow. */
typedef struct {
    int64_t rows, cols;
    const lmi_instruction *code;
    const lmi_input *inputs;
    const lmi_number *numbers;
    int length, input_count, number_count;
    const lmi_layering *layers; /* of each input; NULL unless the task has several layers */
} lmi_formula;

/* Whether instruction c can meet bad data: an index, a divisor, or a real that no integer holds. */
static inline bool lmi_may_fault(const lmi_instruction *code, int c)
{
    const int op = code[c].op;
    if (op == LMI_OP_TAKE || !lmi_is_integer(code[c].type))
        return op == LMI_OP_TAKE;
    return op == LMI_OP_DIV || op == LMI_OP_MOD || op == LMI_OP_POW ||
           (op == LMI_OP_CAST && !lmi_is_integer(code[code[c].a].type));
}

/* The formula of one layer, whose inputs go in `inputs`. */
static inline lmi_formula lmi_formula_for_layer(lmi_formula f, int64_t layer, lmi_input *inputs)
{
    for (int n = 0; n < f.input_count; n++) {
        inputs[n] = f.inputs[n];
        if (inputs[n].data)
            inputs[n].data = lmi_in_layer(inputs[n].data, &f.layers[n], layer);
    }
    f.inputs = inputs;
    f.layers = NULL;
    return f;
}

#endif
