/* The loops of the CPU back end. kernels/ is compiled once for each instruction set. No loop reads
 * or writes past the count that it is given, and none needs aligned memory. */
#ifndef LMI_CPU_KERNELS_H
#define LMI_CPU_KERNELS_H

#include "matrix/backend/shared/cholesky.h"
#include "matrix/backend/shared/layer_sizes.h"
#include "matrix/backend/task.h"

enum {
    LMI_CACHE_LINE = 64,
    LMI_TILE_BYTES = 4096, /* a formula's live values and its operands should fit in L1 */
    LMI_MAX_TILE = LMI_TILE_BYTES / sizeof(float),
    LMI_SPLAT = 16, /* elements in the widest vector */
    LMI_SPLAT_VECTORS = 8,
    LMI_SPLAT_BYTES = LMI_SPLAT_VECTORS * LMI_SPLAT * sizeof(float),
    LMI_MOST_LINKS = 14,
    LMI_MOST_LINKED = 16,
    LMI_STREAMS = 3,
    LMI_SUMMANDS = 8,
    LMI_TALL = 8, /* from this many rows on, listed columns are added as vectors */
    LMI_PRODUCT_COLS = 6,
    LMI_PRODUCT_DEPTH = 256,
    LMI_PRODUCT_WIDTH = 510, /* columns whose partial sums a band keeps */
    LMI_SYSTEM_ROWS = 512
};

/* Rows i to i + rows - 1 of columns j to j + cols - 1. Its values are kept tight, by columns. */
typedef struct {
    int64_t i, j;
    int rows, cols;
} lmi_tile;

/* Element (i, j) of a tile is data[i + j * dj]. With a step of 0, dj is 0 too, and `data` holds
 * LMI_SPLAT_VECTORS vectors of copies of one value for all. */
typedef struct {
    const void *data;
    ptrdiff_t step, dj;
} lmi_values;

/* Many lmi_accumulator side by side. For integers, each value holds the bits of an int64_t. */
typedef struct {
    double *value, *extra;
} lmi_accumulators;

/* What a chain can do to its result so far; see kernels/chains.h. */
enum {
    LMI_LINK_ADD = 1,
    LMI_LINK_ADD_TWICE,
    LMI_LINK_SUB,
    LMI_LINK_SUB_FROM,
    LMI_LINK_MUL,
    LMI_LINK_MINIMUM,
    LMI_LINK_MINIMUM_AS_SECOND,
    LMI_LINK_MAXIMUM,
    LMI_LINK_MAXIMUM_AS_SECOND,
    LMI_LINK_LT,
    LMI_LINK_LE,
    LMI_LINK_GT,
    LMI_LINK_GE,
    LMI_LINK_SQUARE,
    LMI_LINK_NEG,
    LMI_LINK_ABS,
    LMI_LINK_ADD_PRODUCT,
    LMI_LINK_SUB_PRODUCT,
    LMI_LINK_WHERE
};

/* It starts from its first operand, and each link takes the next ones that it needs. */
typedef struct {
    uint8_t operands[LMI_MOST_LINKED], operand_count;
    uint8_t links[LMI_MOST_LINKS + 1]; /* a 0 ends them */
} lmi_chain;

/* One loop's way over a tile, which the loop uses up. As it goes it prefetches each stream, whose
 * memory need not exist. */
typedef struct {
    void *out; /* may be an operand of the same type */
    ptrdiff_t dj;
    int rows, cols, stream_count;
    uint8_t from;           /* the operand's type, for a cast */
    lm_status fault;        /* which a loop sets if it meets bad data */
    const lmi_chain *chain; /* for the loop of chains, with the values that its operands name */
    const lmi_values *values;
    struct {
        ptrdiff_t lead, gain; /* in bytes: over `out`, and how that grows with each column */
    } streams[LMI_STREAMS];
} lmi_pass;

typedef void lmi_elementwise(lmi_pass *pass, const lmi_values *a, const lmi_values *b,
                             const lmi_values *c, const lmi_values *d);

/* out[k] = loop(a[k], b[k]) */
static inline void lmi_apply(lmi_elementwise *loop, void *out, const void *a, const void *b,
                             int count)
{
    const lmi_values x = {a, 1, 0}, y = {b, 1, 0};
    lmi_pass pass;
    pass.out = out;
    pass.dj = pass.rows = count;
    pass.cols = 1;
    pass.stream_count = 0;
    loop(&pass, &x, &y, &y, &y);
}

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

/* So do a b + c d and a b - c d; and the commonest series hide the wait for their operands by
 * starting with a + b, a b or a b + c. */
enum { LMI_OF_SUM, LMI_OF_PRODUCT, LMI_OF_AFFINE, LMI_PREFIXES };
enum { LMI_THEN_EXP, LMI_THEN_TANH, LMI_THEN_SIGMOID, LMI_SERIES };

/* Likewise, a sum finds the commonest terms by itself: a, a b or (a - b)^2. */
enum { LMI_TERM_PLAIN, LMI_TERM_PRODUCT, LMI_TERM_DISTANCE, LMI_TERMS };

/* Adds column c of the terms to accumulator c * step. It prefetches `ahead` bytes past a and b,
 * unless that is 0. */
typedef void lmi_column_sum(lmi_accumulators into, int step, const lmi_values *a,
                            const lmi_values *b, int rows, int cols, ptrdiff_t ahead);

/* Computes an instruction that has no operands. False after a bad index. */
typedef bool lmi_source(void *out, const lmi_formula *formula, lmi_instruction instruction,
                        const lmi_tile *tile);

/* out[k] is data[k * step] as an index below `limit`, or -1 if it is none; then it returns false.
 */
typedef bool lmi_index_reader(int32_t *out, const void *data, lm_type type, int64_t step, int count,
                              int32_t limit);

/* Element (i, k) is data[i * di + list[k] * dj]. With no list, the columns are all in turn. */
typedef struct {
    void *data;
    int64_t di, dj;
    const int32_t *list;
} lmi_listed;

typedef struct {
    int64_t low, high;
} lmi_key_range;

/* An entry is an i64 that holds a key, less `low` and without its last `shift` bits, above an
 * index. So entries all differ, and any sort of them is stable. */
typedef struct {
    int64_t low;
    int shift, index_bits;
} lmi_entry_format;

static inline int64_t lmi_entry(lmi_entry_format how, int64_t key, int64_t index)
{
    return (int64_t)(((uint64_t)key - (uint64_t)how.low) >> how.shift << how.index_bits) | index;
}

/* Loops over keys: signed integers of the elements' size, which ascend in the order wanted. */
typedef struct {
    /* May work in place. True if it met -0 or NaN, whose bits from_keys does not bring back. */
    bool (*to_keys)(void *keys, const void *x, int count, bool is_real, bool descends);
    void (*from_keys)(void *keys, int count, bool is_real, bool descends);
    lmi_key_range (*range)(const void *keys, int count);
    /* The indices of each tight column count from `first`. */
    void (*pack)(int64_t *entries, const void *keys, int rows, int cols, int64_t first,
                 lmi_entry_format how);
    /* Copies the keys up to the pivot, and then the rest. Returns how many the former are. */
    int (*partition)(void *to, const void *keys, int count, int64_t pivot);
    /* Finds the first `wanted` of each tight column, and spoils the rest. `spare` has room for one
     * column. */
    void (*sort)(void *keys, void *spare, int rows, int cols, int wanted);
} lmi_key_kernels;

struct lmi_conv_job;

/* Integers have no joined loops but chains, and no linear algebra. A type for storage can only be
 * moved. */
typedef struct {
    lmi_elementwise *elementwise[LMI_OPCODES];
    lmi_elementwise *chain;
    lmi_elementwise *pairs[LMI_FIRSTS][LMI_SECONDS];
    lmi_elementwise *sum_of_products, *difference_of_products;
    lmi_elementwise *series[LMI_SERIES][LMI_PREFIXES];
    lmi_source *source;
    void (*fill)(void *out, const void *value, int count);
    void (*spread)(void *out, const void *value); /* for lmi_values with a step of 0 */
    void (*gather)(void *out, const void *from, int64_t di, int64_t dj, int rows, int cols);
    void (*scatter)(void *to, int64_t di, int64_t dj, lmi_values x, int rows, int cols);
    lmi_column_sum *add_columns[LMI_TERMS];
    /* Merges column c of x, whose first element has the given index, into accumulator c. Not for
     * sums. */
    void (*select_in_columns)(lmi_reduction op, lmi_accumulators into, const void *x, int rows,
                              int cols, int64_t index);
    /* Adds element k of every summand to accumulator k. Each round lies `stride` past the last,
     * and may prefetch the next. */
    void (*add_across)(lmi_accumulators into, const void *const summands[LMI_SUMMANDS], int count,
                       int64_t rounds, int64_t stride, bool prefetches);
    /* What `finish` of lmi_folds does for sums, and into tight results of this type. */
    bool (*finish_sums)(void *out, lmi_accumulators sums, int count);
    /* Of two columns that go to one place, the later stays. */
    void (*copy_listed)(const lmi_listed *to, const lmi_listed *from, int rows, int count);
    /* Adds column k of x to tight column slots[k] of the accumulators. Only f64 uses `extra`. */
    void (*add_listed)(lmi_accumulators into, const int32_t *slots, const lmi_listed *x, int rows,
                       int count);
    /* The same for weights[k] times column k, and column slots[k] - first_slot of sums that start
     * at 0. The slots ascend, and x has a list. */
    void (*add_weighted)(double *sums, const int32_t *slots, int32_t first_slot,
                         const lmi_listed *x, const void *weights, int rows, int count);
    const lmi_key_kernels *keys; /* only integers have these, for all types of their size */
    /* Does one unit of a job; see convolution.h. */
    void (*convolve)(const struct lmi_conv_job *job, void *workspace, int64_t unit);
    /* Finds columns `first` to `end` - 1 of the band of rows that starts at i. k is at least 1, and
     * the panel has room for LMI_PRODUCT_DEPTH + LMI_PRODUCT_WIDTH columns of a band. */
    void (*multiply_band)(const lmi_product *product, const lmi_array *out, void *panel, int i,
                          int first, int end);
    /* out = alpha sums + beta out, for rows x cols sums that lie tight. */
    void (*finish_product)(const lmi_product *product, const lmi_array *out, const void *sums,
                           int rows, int cols);
    int band;
    /* Does rows or columns `first` to `end` - 1 of a pass that takes O(n^2). */
    void (*sweep_system)(lmi_system_pass pass, const lmi_system *system, int first, int end);
    /* Does one layer of a call, with lmi_layer_bytes of memory. */
    lmi_failure (*layer_call)(const lmi_call *call, void *memory);
    /* Does a Cholesky factorisation, a system or a solve from the left for `lanes` layers, with
     * 2 n + 4 vectors of memory for each of n columns. Returns a bit for each that it left. */
    uint32_t (*pack_call)(const lmi_stacked_call *all, int64_t first, void *memory);
    int lanes;
    /* For a map whose whole formula is a product: layers `first` to `end` - 1. `down` is the input
     * that follows i. */
    void (*multiply_layers)(const lmi_task *task, int down, int64_t first, int64_t end);
} lmi_typed_kernels;

/* Loops over rows of accumulators, for reals or for integers. */
typedef struct {
    void (*clear)(lmi_reduction op, lmi_accumulators all, int count);
    /* Merges x[k], an f64 or an i64 with the given index, into accumulator k. Not for real sums. */
    void (*absorb)(lmi_reduction op, lmi_accumulators into, const void *x, int64_t index,
                   int count);
    void (*merge)(lmi_reduction op, lmi_accumulators into, lmi_accumulators from, int count);
    /* Leaves the results, each of `length` elements, in all.value. False if one is not finite. */
    bool (*finish)(lmi_reduction op, lmi_accumulators all, int64_t length, int count);
} lmi_folds;

typedef struct lmi_kernels {
    const char *name;
    const lmi_typed_kernels *of_type[LMI_TYPE_COUNT];
    lmi_elementwise *const *casts; /* by the type of the result */
    lmi_index_reader *read_indices;
    const lmi_folds *of_reals, *of_integers;
    double largest_product; /* in multiplications; from there on, OpenBLAS is as fast */
} lmi_kernels;

extern const lmi_kernels lmi_kernels_portable, lmi_kernels_avx2, lmi_kernels_avx512;

/* Those that this build has and this machine can run, best first, and then NULL. */
const lmi_kernels *lmi_usable_kernels(int rank);

/* lmi_cpu_run with a choice of kernels. */
lm_status lmi_cpu_run_with(const lmi_kernels *kernels, const lmi_task *task);

static inline const lmi_typed_kernels *lmi_typed(const lmi_kernels *kernels, lm_type type)
{
    return kernels->of_type[type];
}

static inline const lmi_folds *lmi_folds_for(const lmi_kernels *kernels, lm_type type)
{
    return lmi_is_integer(type) ? kernels->of_integers : kernels->of_reals;
}

/* out[k] = x[k], in another type. */
static inline void lmi_convert(const lmi_kernels *kernels, void *out, lm_type to, const void *x,
                               lm_type from, int count)
{
    const lmi_values values = {x, 1, 0};
    lmi_pass pass;
    pass.out = out;
    pass.dj = pass.rows = count;
    pass.cols = 1;
    pass.from = (uint8_t)from;
    kernels->casts[to](&pass, &values, &values, &values, &values);
}

static inline lmi_accumulators lmi_accumulators_from(lmi_accumulators all, int64_t first)
{
    return (lmi_accumulators){all.value + first, all.extra + first};
}

static inline bool lmi_has_two_inputs(lmi_opcode op) { return lmi_opcode_has(op, LMI_GATHERS); }

/* data[at] as an index below `count`, or -1. */
static inline int64_t lmi_read_index(const void *data, lm_type type, int64_t at, int64_t count)
{
    return lmi_checked_index(lmi_real_at(data, type, at), count);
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
