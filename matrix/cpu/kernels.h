/* The loops of the CPU back end. kernels/ is compiled once for each instruction set. No loop reads
 * or writes past the count that it is given, and none needs aligned memory. */
#ifndef LMI_CPU_KERNELS_H
#define LMI_CPU_KERNELS_H

#include "matrix/task.h"

enum {
    LMI_CACHE_LINE = 64,
    LMI_TILE_BYTES = 4096, /* a formula's live values and its operands should fit in L1 */
    LMI_MAX_TILE = LMI_TILE_BYTES / sizeof(float),
    LMI_SPLAT = 16, /* elements in the widest vector */
    LMI_SUMMANDS = 8,
    LMI_TINY = 8
};

/* Rows i to i + rows - 1 of columns j to j + cols - 1. Its values are kept tight, by columns. */
typedef struct {
    int64_t i, j;
    int rows, cols;
} lmi_tile;

/* A value for each element of a tile (step 1), or LMI_SPLAT copies of one for all (step 0). */
typedef struct {
    const void *data;
    ptrdiff_t step;
} lmi_values;

/* Many lmi_accumulator side by side. */
typedef struct {
    double *value, *extra;
} lmi_accumulators;

/* `out` may be an operand of the same type. On its way the loop prefetches `count` elements at
 * `ahead`, which need not exist. */
typedef void lmi_elementwise(void *out, const lmi_values *a, const lmi_values *b,
                             const lmi_values *c, int count, const void *ahead);

/* Cheap operations spend their time on loads and stores, so two in a row share one loop: it finds
 * x = first(a, b), and then second(x, c). */
enum { LMI_FIRST_ADD, LMI_FIRST_SUB, LMI_FIRST_MUL, LMI_FIRST_ABS, LMI_FIRSTS };
enum {
    LMI_THEN_ADD,
    LMI_THEN_SUB,
    LMI_THEN_SUB_FROM,
    LMI_THEN_MUL,
    LMI_THEN_SQUARE,
    LMI_THEN_NEG,
    LMI_SECONDS
};

/* Computes an instruction that has no operands. False after a bad index. */
typedef bool lmi_source(void *out, const lmi_formula *formula, lmi_instruction instruction,
                        const lmi_tile *tile);

struct lmi_conv_job;

typedef struct {
    lmi_elementwise *elementwise[LMI_OP_CAST + 1];
    lmi_elementwise *pairs[LMI_FIRSTS][LMI_SECONDS];
    lmi_source *source;
    void (*fill)(void *out, const void *value, int count);
    void (*gather)(void *out, const void *from, int64_t di, int64_t dj, int rows, int cols);
    void (*scatter)(void *to, int64_t di, int64_t dj, const void *x, int rows, int cols);
    /* Merges column c of x, whose first element has the given index, into accumulator c. A sum
     * prefetches as much as it reads, at `ahead`. */
    void (*fold_columns)(lmi_reduction op, lmi_accumulators into, const void *x, int rows, int cols,
                         int64_t index, const void *ahead);
    /* Adds element k of every summand to accumulator k. */
    void (*add_across)(lmi_accumulators into, const void *const summands[LMI_SUMMANDS], int count);
    void (*add_one)(lmi_accumulators into, const void *summand, int count);
    /* Does one unit of a job; see convolution.h. */
    void (*convolve)(const struct lmi_conv_job *job, void *workspace, int64_t unit);
    /* No dimension is above LMI_TINY. */
    void (*tiny_product)(const lmi_product *product, void *out, int64_t out_dj);
} lmi_typed_kernels;

typedef struct {
    const char *name;
    const lmi_typed_kernels *f32, *f64;
    void (*clear)(lmi_reduction op, lmi_accumulators all, int count);
    /* Merges x[k], which has the given index, into accumulator k. Not for sums. */
    void (*absorb)(lmi_reduction op, lmi_accumulators into, const double *x, int64_t index,
                   int count);
    void (*merge)(lmi_reduction op, lmi_accumulators into, lmi_accumulators from, int count);
    /* Leaves the results, each of `length` elements, in all.value. */
    void (*finish)(lmi_reduction op, lmi_accumulators all, int64_t length, int count);
} lmi_kernels;

extern const lmi_kernels lmi_kernels_portable, lmi_kernels_avx2, lmi_kernels_avx512;

/* Those that this build has and this machine can run, best first, and then NULL. */
const lmi_kernels *lmi_usable_kernels(int rank);

/* lmi_cpu_run with a choice of kernels. */
lm_status lmi_cpu_run_with(const lmi_kernels *kernels, const lmi_task *task);

static inline const lmi_typed_kernels *lmi_typed(const lmi_kernels *kernels, lm_type type)
{
    return type == LM_F32 ? kernels->f32 : kernels->f64;
}

static inline lmi_accumulators lmi_accumulators_from(lmi_accumulators all, int64_t first)
{
    return (lmi_accumulators){all.value + first, all.extra + first};
}

static inline bool lmi_has_two_inputs(lmi_opcode op) { return op >= LMI_OP_TAKE; }

/* data[at] as an index below `count`, or -1. */
static inline int64_t lmi_read_index(const void *data, lm_type type, int64_t at, int64_t count)
{
    return lmi_checked_index(
        type == LM_F32 ? ((const float *)data)[at] : ((const double *)data)[at], count);
}

static inline int64_t lmi_least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t lmi_clamp(int64_t x, int64_t low, int64_t high)
{
    return x < low ? low : lmi_least(x, high);
}

/* How many pieces of `size` cover `total`. Small tasks skip the division. */
static inline int64_t lmi_pieces(int64_t total, int64_t size)
{
    return total <= size ? 1 : (total + size - 1) / size;
}

#endif
