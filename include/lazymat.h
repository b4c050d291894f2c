/* lazymat: matrix maths in C11, on the CPU or the GPU.
 *
 * An lm_mat is a window on storage; an lm_expr is a recipe that a statement evaluates. Wherever a
 * function below takes an lm_expr, a macro of the same name also takes an lm_mat or a C number.
 *
 * 1. Ownership. Free what lm_new, lm_from_*, LM_MATRIX, lm_wrap, lm_eval and the loaders return,
 *    and never a view. A statement spends every expression node that it reaches, also when it
 *    fails. Spent expressions and freed matrices give LM_ERR_STALE.
 * 2. Aliasing is safe. A statement acts as if its right side were computed in full first.
 * 3. Errors travel. A bad operation gives a bad expression, and the statement returns the first
 *    error. Errors of arguments, shapes and memory leave the target unchanged. Errors of the data
 *    (a bad index, divisor or cast), of the GPU and of its compiler leave it unspecified, and
 *    surface by the thread's next host read or lm_sync.
 * 4. Brackets mean what they say. Fusing may change the last bits of a sum or product, and no more.
 * 5. A stack is a matrix or an expression with several layers of one shape. All operations work on
 *    it layer by layer, and a single matrix broadcasts over it. What moves elements to or from C
 *    takes one matrix.
 *
 * Any thread may call, and storage that nobody is writing can be shared. Expressions, recording and
 * the last error belong to a thread. Indices start at 0. */
#ifndef LAZYMAT_H
#define LAZYMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Of these headers, as 10000 major + 100 minor + patch. lm_info("version") gives the library's. */
#define LM_VERSION 200

#if defined(__GNUC__)
#define LM_API __attribute__((visibility("default")))
#define LM_MUST_USE __attribute__((warn_unused_result))
#define LM_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define LM_API
#define LM_MUST_USE
#define LM_PRINTF(format_at, first_at)
#endif
#define LM_BUILDER LM_API LM_MUST_USE

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Types ---------------------------------------------------------------------------------- */

typedef enum {
    /* Of numbers, generators and arg-reductions, which take the type of what they meet (else f64).
     * No matrix has it. */
    LM_UNTYPED = 0,
    LM_F32 = 1,
    LM_F64 = 2,
    /* Integers are exact, and wrap around on overflow. They serve as indices, and meet reals and
     * each other only through lm_cast. A C number that meets them must be whole, and must fit. */
    LM_I32 = 3,
    LM_I64 = 4,
    /* Halves are for storage. Reading one gives f32, and writing one rounds once, to nearest. */
    LM_F16 = 5,
    LM_BF16 = 6
} lm_type;

typedef enum { LM_CPU = 0, LM_GPU = 1 } lm_device;

typedef enum {
    LM_OK = 0,
    LM_ERR_ARGUMENT = 1,   /* a null pointer, an invalid matrix, a value that makes no sense */
    LM_ERR_SHAPE = 2,      /* shapes that do not fit, or a size past the limits */
    LM_ERR_TYPE = 3,       /* types that differ, or a number or index that its type cannot hold */
    LM_ERR_INDEX = 4,      /* an index or a window outside its matrix */
    LM_ERR_STALE = 5,      /* a spent expression, or a freed matrix or generator */
    LM_ERR_BUSY = 6,       /* the matrix is mapped */
    LM_ERR_MEMORY = 7,     /* out of memory, or past lm_set_memory_limit */
    LM_ERR_DEVICE = 8,     /* no GPU, or the GPU failed */
    LM_ERR_COMPILE = 9,    /* a generated kernel did not compile */
    LM_ERR_RECORDING = 10, /* not allowed while recording, or only while recording */
    LM_ERR_FILE = 11,      /* a file could not be opened, read or written */
    LM_ERR_FORMAT = 12,    /* a file's contents are damaged or of another kind */
    LM_ERR_DIVERGED = 13,  /* training reached NaN or infinity */

    LM_ERR_INDEFINITE = 14,     /* lm_cholesky met a matrix that is not positive definite */
    LM_ERR_SINGULAR = 15,       /* a matrix is singular, or its rank is not full */
    LM_ERR_NOT_FINITE = 16,     /* NaN or infinity where finite numbers are needed */
    LM_ERR_NO_CONVERGENCE = 17, /* an iteration for eigenvalues or singular values gave up */
    LM_ERR_ZERO_DIVISOR = 18,   /* an integer was divided by 0 */
    LM_ERR_RANGE = 19,          /* lm_cast to an integer met NaN, or a number that is too large */
    LM_ERR_CLUSTER = 20         /* another process has failed or disagrees; see cluster.h */
} lm_status;

/* A matrix, a stack, or a view of one. Copy it freely: copies name the same storage. All zero is
 * invalid. */
typedef struct {
    uint64_t opaque[12];
} lm_mat;

/* A recipe. It reads its operands when it is evaluated, not when it is built. */
typedef struct {
    uint64_t opaque[2];
} lm_expr;

typedef struct lm_rng lm_rng;
typedef struct lm_program lm_program;
typedef struct lm_sparse lm_sparse;

/* ---- Make ----------------------------------------------------------------------------------- */
/* On failure these report the error and return an invalid matrix, which passes it on when used.
 * A matrix holds at most 2^48 elements; a dimension may be 0. A stack has fewer than 2^31 layers.
 */

/* A matrix of zeros, and a stack of `count` such. */
LM_BUILDER lm_mat lm_new(lm_type type, int64_t rows, int64_t cols);
LM_BUILDER lm_mat lm_new_stack(lm_type type, int64_t rows, int64_t cols, int64_t count);

/* A copy of `data`, which points to float, double, int32_t, int64_t or, for halves, uint16_t. Here
 * and below, an array of the wrong type gives LM_ERR_TYPE, unless it is passed as void, as bytes or
 * as structs. */
LM_BUILDER lm_mat lm_from_row_major(lm_type type, int64_t rows, int64_t cols, const void *data);
LM_BUILDER lm_mat lm_from_col_major(lm_type type, int64_t rows, int64_t cols, const void *data);

/* A matrix of any type from `count` doubles, row by row; count must be rows * cols.
 * LM_MATRIX(type, rows, cols, 1, 2, ...) does the counting. */
LM_BUILDER lm_mat lm_from_values(lm_type type, int64_t rows, int64_t cols, const double *values,
                                 size_t count);

/* A matrix on the caller's column-major buffer, which lies in the memory of `where` and has its
 * columns `col_stride` >= rows elements apart. The buffer is never padded, moved or released, and
 * always holds the truth: a statement that runs on the other device copies it over and, if it
 * writes, back. To keep the data on the other device, copy it once with lm_eval. */
LM_BUILDER lm_mat lm_wrap(lm_type type, int64_t rows, int64_t cols, void *data, int64_t col_stride,
                          lm_device where);

/* A new matrix, or stack, that holds the value of x. */
LM_BUILDER lm_mat lm_eval(lm_expr x);

/* Frees a matrix and makes its views stale. Like free(NULL), it ignores an invalid matrix. */
LM_API lm_status lm_free(lm_mat m);

#if defined(__GNUC__)
/* `LM_AUTO lm_mat x = lm_new(...);` frees x when it goes out of scope, under gcc and clang. Give it
 * a value at once, never a view, and do not return it or end its scope while recording. */
#define LM_AUTO __attribute__((cleanup(lm_free_at_), unused))
static inline void lm_free_at_(const lm_mat *m) { lm_free(*m); }
#endif

/* Whether m was made without error and is not yet freed. */
LM_API bool lm_valid(lm_mat m);

/* ---- Ask ------------------------------------------------------------------------------------ */
/* These spend nothing. lm_rows and lm_cols give the shape of a layer, and lm_count how many there
 * are. A bad or spent expression, and a matrix that could not be made, are 0 x 0 and LM_UNTYPED. A
 * freed matrix keeps its shape: ask lm_valid. */

LM_API int64_t lm_rows(lm_expr x);
LM_API int64_t lm_cols(lm_expr x);
LM_API int64_t lm_count(lm_expr x);
LM_API lm_type lm_type_of(lm_expr x);
/* What the macros of those four call for a matrix. */
LM_API int64_t lm_mat_rows(lm_mat m);
LM_API int64_t lm_mat_cols(lm_mat m);
LM_API int64_t lm_mat_count(lm_mat m);
LM_API lm_type lm_mat_type_of(lm_mat m);

/* A type's name, such as "bf16", and the bytes of one element. */
LM_API const char *lm_type_name(lm_type type);
LM_API size_t lm_type_size(lm_type type);

/* Prints m row by row in aligned columns, with reals to six significant digits. An empty line parts
 * the layers of a stack. */
LM_API lm_status lm_print(FILE *stream, lm_mat m);

/* ---- View ----------------------------------------------------------------------------------- */
/* Views cost nothing, can be written to, and are never freed. */

/* The rows x cols elements from (row, col) on; one row; and one column. */
LM_BUILDER lm_mat lm_block(lm_mat m, int64_t row, int64_t col, int64_t rows, int64_t cols);
LM_BUILDER lm_mat lm_row(lm_mat m, int64_t i);
LM_BUILDER lm_mat lm_col(lm_mat m, int64_t j);

/* The main diagonal, as a column. */
LM_BUILDER lm_mat lm_diagonal(lm_mat m);

/* The rows x cols view whose element (i, j) is m(row + i * row_step, col + j * col_step).
 * A step may be negative, but not 0. */
LM_BUILDER lm_mat lm_slice(lm_mat m, int64_t row, int64_t col, int64_t rows, int64_t cols,
                           int64_t row_step, int64_t col_step);

/* lm_transpose gives a view of a matrix, and an expression of an expression. */
LM_BUILDER lm_expr lm_transpose(lm_expr x);
LM_BUILDER lm_mat lm_mat_transpose(lm_mat m);

/* Layer k of a stack, and `count` layers from `first` on. */
LM_BUILDER lm_mat lm_layer(lm_mat m, int64_t k);
LM_BUILDER lm_mat lm_layers(lm_mat m, int64_t first, int64_t count);

/* One matrix as the stack of its rows x cols tiles, down and then across. The tiles must divide it.
 * Like lm_transpose, lm_tiles gives a view of a matrix, and an expression of an expression. */
LM_BUILDER lm_expr lm_tiles(lm_expr x, int64_t rows, int64_t cols);
LM_BUILDER lm_mat lm_mat_tiles(lm_mat m, int64_t rows, int64_t cols);

/* The macros of lm_block to lm_layers call these for an expression. Only what is seen is computed,
 * as far as the operations allow, and a part of a random draw holds the whole one's numbers. */
LM_BUILDER lm_expr lm_expr_block(lm_expr x, int64_t row, int64_t col, int64_t rows, int64_t cols);
LM_BUILDER lm_expr lm_expr_row(lm_expr x, int64_t i);
LM_BUILDER lm_expr lm_expr_col(lm_expr x, int64_t j);
LM_BUILDER lm_expr lm_expr_diagonal(lm_expr x);
LM_BUILDER lm_expr lm_expr_slice(lm_expr x, int64_t row, int64_t col, int64_t rows, int64_t cols,
                                 int64_t row_step, int64_t col_step);
LM_BUILDER lm_expr lm_expr_layer(lm_expr x, int64_t k);
LM_BUILDER lm_expr lm_expr_layers(lm_expr x, int64_t first, int64_t count);

/* ---- Host ----------------------------------------------------------------------------------- */
/* These act in order with the statements around them. When the GPU holds the truth, a window of up
 * to a quarter of the matrix crosses the bus alone; reading a larger one brings the whole matrix
 * to the host, where later reads find it. */

/* Element (i, j), or NaN on error. */
LM_API double lm_get(lm_mat m, int64_t i, int64_t j);
LM_API lm_status lm_set(lm_mat m, int64_t i, int64_t j, double value);

/* The same for a matrix of integers, with no double on the way. An error gives INT64_MIN. */
LM_API int64_t lm_get_integer(lm_mat m, int64_t i, int64_t j);
LM_API lm_status lm_set_integer(lm_mat m, int64_t i, int64_t j, int64_t value);

/* Copy m to or from a tight array of m's own type. */
LM_API lm_status lm_to_row_major(lm_mat m, void *data);
LM_API lm_status lm_to_col_major(lm_mat m, void *data);
LM_API lm_status lm_set_row_major(lm_mat m, const void *data);
LM_API lm_status lm_set_col_major(lm_mat m, const void *data);

typedef enum { LM_READ = 1, LM_WRITE = 2, LM_READ_WRITE = 3 } lm_access;

/* Element (i, j) is at data[i * row_stride + j * col_stride], counted in elements. */
typedef struct {
    void *data;
    int64_t row_stride, col_stride;
    void *stream; /* the cudaStream_t that lazymat works on; NULL for LM_CPU */
} lm_mapping;

/* Waits for pending work and lends m's memory on `where`. With LM_WRITE alone, the window's
 * contents are unspecified until the caller writes them. Until lm_unmap, whatever conflicts gives
 * LM_ERR_BUSY: writing or freeing any part of the storage and, if the mapping writes, reading it.
 * Read mappings may overlap in time; each needs its own lm_unmap. */
LM_API lm_status lm_map(lm_mat m, lm_device where, lm_access access, lm_mapping *mapping);
LM_API lm_status lm_unmap(lm_mat m);

/* From now on, all of m's storage acts as if lm_wrap had made it of the host's copy, which is thus
 * always the truth. So an address from lm_map on LM_CPU can be read and written after lm_unmap,
 * until the matrix is freed. It is an error if m wraps memory of the GPU. */
LM_API lm_status lm_keep_on_host(lm_mat m);

/* ---- Evaluate ------------------------------------------------------------------------------- */

/* m = x, m += x and so on, element by element. x broadcasts to m; m is never resized. */
LM_API lm_status lm_assign(lm_mat m, lm_expr x);
LM_API lm_status lm_add_assign(lm_mat m, lm_expr x);
LM_API lm_status lm_sub_assign(lm_mat m, lm_expr x);
LM_API lm_status lm_mul_assign(lm_mat m, lm_expr x);
LM_API lm_status lm_div_assign(lm_mat m, lm_expr x);

/* One statement with several targets, which must not overlap: targets[t] = values[t]. All right
 * sides see the old values, and what they share is computed once. lm_operand makes a value of a
 * matrix. */
LM_API lm_status lm_assign_all(int count, const lm_mat *targets, const lm_expr *values);

/* The value of a 1 x 1 operand, or NaN on error. */
LM_API double lm_value(lm_expr x);

/* Spends an expression without evaluating it, and drops any error that it carries. */
LM_API void lm_discard(lm_expr x);

/* Waits for all pending work, and returns any error that it met. */
LM_API lm_status lm_sync(void);

/* The operands that the macros make of a matrix and of a number. */
LM_BUILDER lm_expr lm_expr_of_mat(lm_mat m);
LM_BUILDER lm_expr lm_expr_of_number(double value);
LM_BUILDER lm_expr lm_expr_of_integer(int64_t value);

/* ---- Generate ------------------------------------------------------------------------------- */
/* Generators take no memory, and have the type of what they meet or of an lm_cast, else f64.
 * Arithmetic on indices and numbers alone is done in f64, and rounded where it meets an f32 matrix
 * or a cast. An index above 2^24 that meets f32 directly is an error.
 *
 * Such arithmetic that meets integers directly is done in their type, so lm_div rounds down; but
 * what is compared or floored may still be real. Under lm_cast to integers it is done in i64 if it
 * has only whole numbers, and neither divides nor takes powers, and its result must fit. */

LM_BUILDER lm_expr lm_constant(int64_t rows, int64_t cols, double value);
LM_BUILDER lm_expr lm_zeros(int64_t rows, int64_t cols);
LM_BUILDER lm_expr lm_ones(int64_t rows, int64_t cols);
LM_BUILDER lm_expr lm_identity(int64_t n);
LM_BUILDER lm_expr lm_row_index(int64_t rows, int64_t cols); /* element (i, j) is i */
LM_BUILDER lm_expr lm_col_index(int64_t rows, int64_t cols); /* element (i, j) is j */

/* Each random node takes its generator's next Philox stream when its statement runs, depth first
 * and left to right, so a seed gives the same uniform bits on every device and thread count. */
LM_BUILDER lm_expr lm_uniform(lm_rng *rng, int64_t rows, int64_t cols); /* in (0, 1) */
LM_BUILDER lm_expr lm_normal(lm_rng *rng, int64_t rows, int64_t cols);  /* mean 0, variance 1 */
LM_BUILDER lm_expr lm_permutation(lm_rng *rng, int64_t n); /* 0 .. n - 1 shuffled, as a column */

typedef struct {
    uint64_t seed;
    uint64_t stream; /* the next one to be taken; a new generator starts at 0 */
} lm_rng_state;

/* NULL on error. */
LM_BUILDER lm_rng *lm_rng_new(uint64_t seed);
LM_API void lm_rng_free(lm_rng *rng);
LM_API lm_status lm_rng_get_state(const lm_rng *rng, lm_rng_state *state);
LM_API lm_status lm_rng_set_state(lm_rng *rng, lm_rng_state state);

/* For work on a share of a batch: from now on, an lm_uniform or lm_normal that is built with
 * exactly `count` columns holds those from `first` on of a draw with `all`. count == all ends that.
 */
LM_API lm_status lm_rng_set_columns(lm_rng *rng, int64_t first, int64_t count, int64_t all);

/* ---- Elementwise ---------------------------------------------------------------------------- */
/* A dimension of 1 broadcasts, but one operand must have the result's shape. Mixing types is an
 * error, but halves count as f32. Comparisons give 0 or 1. NaN propagates through lm_minimum and
 * lm_maximum. Integers divide and take negative powers by rounding down. */

LM_BUILDER lm_expr lm_add(lm_expr a, lm_expr b); /* the macro adds 2 to 8 terms, left to right */
LM_BUILDER lm_expr lm_sub(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_mul(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_div(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_mod(lm_expr a, lm_expr b); /* the remainder, with the sign of b */
LM_BUILDER lm_expr lm_pow(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_atan2(lm_expr y, lm_expr x);
LM_BUILDER lm_expr lm_hypot(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_minimum(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_maximum(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_lt(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_le(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_gt(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_ge(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_eq(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_ne(lm_expr a, lm_expr b);

/* a where the condition, which may have any type, is not 0, else b. A NaN in the branch not taken
 * does no harm. */
LM_BUILDER lm_expr lm_where(lm_expr condition, lm_expr a, lm_expr b);

/* Those that share a name with a function of <math.h> mean the same. Integers have only the first
 * four and the last four. */
LM_BUILDER lm_expr lm_neg(lm_expr x);
LM_BUILDER lm_expr lm_abs(lm_expr x);
LM_BUILDER lm_expr lm_sign(lm_expr x); /* -1, 0, 1 or NaN */
LM_BUILDER lm_expr lm_square(lm_expr x);
LM_BUILDER lm_expr lm_sqrt(lm_expr x);
LM_BUILDER lm_expr lm_recip(lm_expr x);
LM_BUILDER lm_expr lm_exp(lm_expr x);
LM_BUILDER lm_expr lm_log(lm_expr x);
LM_BUILDER lm_expr lm_log1p(lm_expr x);
LM_BUILDER lm_expr lm_sin(lm_expr x);
LM_BUILDER lm_expr lm_cos(lm_expr x);
LM_BUILDER lm_expr lm_tanh(lm_expr x);
LM_BUILDER lm_expr lm_expm1(lm_expr x);
LM_BUILDER lm_expr lm_log2(lm_expr x);
LM_BUILDER lm_expr lm_tan(lm_expr x);
LM_BUILDER lm_expr lm_asin(lm_expr x);
LM_BUILDER lm_expr lm_acos(lm_expr x);
LM_BUILDER lm_expr lm_atan(lm_expr x);
LM_BUILDER lm_expr lm_sinh(lm_expr x);
LM_BUILDER lm_expr lm_cosh(lm_expr x);
LM_BUILDER lm_expr lm_erf(lm_expr x);
LM_BUILDER lm_expr lm_erfc(lm_expr x);
LM_BUILDER lm_expr lm_lgamma(lm_expr x);
LM_BUILDER lm_expr lm_sigmoid(lm_expr x);  /* 1 / (1 + exp(-x)) */
LM_BUILDER lm_expr lm_softplus(lm_expr x); /* log(1 + exp(x)), without overflow */
LM_BUILDER lm_expr lm_floor(lm_expr x);
LM_BUILDER lm_expr lm_ceil(lm_expr x);
LM_BUILDER lm_expr lm_round(lm_expr x); /* as in C, halves go away from 0 */
LM_BUILDER lm_expr lm_isnan(lm_expr x); /* 0 or 1 */

/* Reals become integers by cutting off the fraction, and i64 becomes i32 by wrapping around. */
LM_BUILDER lm_expr lm_cast(lm_expr x, lm_type type);

/* For integers; untyped operands become i64. A shift to the right keeps the sign. A count below 0,
 * or of the type's width or more, shifts all bits out. */
LM_BUILDER lm_expr lm_bit_and(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_bit_or(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_bit_xor(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_bit_not(lm_expr x);
LM_BUILDER lm_expr lm_shift_left(lm_expr x, lm_expr count);
LM_BUILDER lm_expr lm_shift_right(lm_expr x, lm_expr count);

/* ---- Reduce --------------------------------------------------------------------------------- */
/* Sums are at least as accurate as pairwise ones, and run in a fixed order. NaN propagates through
 * min and max; in an arg-reduction the first NaN, else the first of equals, wins. Of no elements,
 * the sum is 0, the mean NaN and logsumexp -infinity; min, max and their args are errors.
 * Integers have sums, least and greatest values, and their args. A norm or a variance takes an
 * untyped operand in f64. */

/* 1 x 1, for each layer */
LM_BUILDER lm_expr lm_sum(lm_expr x);
LM_BUILDER lm_expr lm_mean(lm_expr x);
LM_BUILDER lm_expr lm_min(lm_expr x);
LM_BUILDER lm_expr lm_max(lm_expr x);
LM_BUILDER lm_expr lm_norm(lm_expr x);  /* Frobenius; no square overflows or vanishes */
LM_BUILDER lm_expr lm_trace(lm_expr x); /* the sum of the main diagonal */

/* The sum of a * b, for equal shapes or for two vectors of equal length. */
LM_BUILDER lm_expr lm_dot(lm_expr a, lm_expr b);

/* One value per column: 1 x cols */
LM_BUILDER lm_expr lm_colwise_sum(lm_expr x);
LM_BUILDER lm_expr lm_colwise_mean(lm_expr x);
LM_BUILDER lm_expr lm_colwise_variance(lm_expr x); /* it divides by n, not n - 1 */
LM_BUILDER lm_expr lm_colwise_min(lm_expr x);
LM_BUILDER lm_expr lm_colwise_max(lm_expr x);
LM_BUILDER lm_expr lm_colwise_argmin(lm_expr x);
LM_BUILDER lm_expr lm_colwise_argmax(lm_expr x);
LM_BUILDER lm_expr lm_colwise_logsumexp(lm_expr x);

/* One value per row: rows x 1 */
LM_BUILDER lm_expr lm_rowwise_sum(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_mean(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_variance(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_min(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_max(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_argmin(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_argmax(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_logsumexp(lm_expr x);

/* Across the layers of a stack: one matrix of rows x cols */
LM_BUILDER lm_expr lm_layerwise_sum(lm_expr x);
LM_BUILDER lm_expr lm_layerwise_mean(lm_expr x);
LM_BUILDER lm_expr lm_layerwise_min(lm_expr x);
LM_BUILDER lm_expr lm_layerwise_max(lm_expr x);

/* exp(x) over its sum in each column or row, and the logarithm of that: the shape of x. Both keep
 * their digits whatever number is added to all of x. */
LM_BUILDER lm_expr lm_colwise_softmax(lm_expr x);
LM_BUILDER lm_expr lm_colwise_log_softmax(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_softmax(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_log_softmax(lm_expr x);

/* ---- Order and scan ------------------------------------------------------------------------- */
/* NaN counts as greater than every number, and equal elements keep their order. What is sorted has
 * fewer than 2^31 elements. Indices take the type of what they meet, as lm_colwise_argmax's do. */

/* Each column or row in ascending order, and the indices from which its elements then come. */
LM_BUILDER lm_expr lm_colwise_sort(lm_expr x);
LM_BUILDER lm_expr lm_colwise_argsort(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_sort(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_argsort(lm_expr x);

/* The k greatest of each column or row in descending order, and their indices. */
LM_BUILDER lm_expr lm_colwise_top(lm_expr x, int64_t k);
LM_BUILDER lm_expr lm_colwise_argtop(lm_expr x, int64_t k);
LM_BUILDER lm_expr lm_rowwise_top(lm_expr x, int64_t k);
LM_BUILDER lm_expr lm_rowwise_argtop(lm_expr x, int64_t k);

/* For each element of x, how many of the ascending vector `sorted` are below it. `sorted` may also
 * be a matrix with an ascending column for each of x's. Its order is not checked. */
LM_BUILDER lm_expr lm_searchsorted(lm_expr sorted, lm_expr x);

/* The sum, product or greatest of each element and all before it in its column or row. Reals are
 * added and multiplied in f64, and NaN propagates. */
LM_BUILDER lm_expr lm_colwise_cumsum(lm_expr x);
LM_BUILDER lm_expr lm_colwise_cumprod(lm_expr x);
LM_BUILDER lm_expr lm_colwise_cummax(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_cumsum(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_cumprod(lm_expr x);
LM_BUILDER lm_expr lm_rowwise_cummax(lm_expr x);

/* ---- Arrange -------------------------------------------------------------------------------- */
/* Indices and labels are whole numbers of any type, in a row or a column unless it says otherwise.
 * One that is out of range, fractional or NaN gives LM_ERR_INDEX, as an error of the data. */

/* x with each dimension of 1 repeated, up to rows x cols. */
LM_BUILDER lm_expr lm_broadcast(lm_expr x, int64_t rows, int64_t cols);

/* The elements of x in column-major order, as rows x cols. */
LM_BUILDER lm_expr lm_reshape(lm_expr x, int64_t rows, int64_t cols);

/* The layers of x as the tiles of one rows x cols matrix, down and then across. */
LM_BUILDER lm_expr lm_untile(lm_expr x, int64_t rows, int64_t cols);

/* b to the right of a, and b below a. */
LM_BUILDER lm_expr lm_hcat(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_vcat(lm_expr a, lm_expr b);

/* x moved down and to the right, with what leaves at one edge coming in at the other. */
LM_BUILDER lm_expr lm_roll(lm_expr x, int64_t down, int64_t right);

/* Column j is column indices[j] of x; and likewise for rows. */
LM_BUILDER lm_expr lm_take_cols(lm_expr x, lm_expr indices);
LM_BUILDER lm_expr lm_take_rows(lm_expr x, lm_expr indices);

/* Element (i, j) is x(indices(i, j), j), or x(i, indices(i, j)) for rows. If either operand has
 * only one column, or row, it serves for all. */
LM_BUILDER lm_expr lm_colwise_take(lm_expr x, lm_expr indices);
LM_BUILDER lm_expr lm_rowwise_take(lm_expr x, lm_expr indices);

/* rows x count: column c is the sum of the columns j of x that have labels[j] == c; and likewise
 * for rows. With the number 1 for x, it counts the labels. Here and below, sums run in a fixed
 * order, and there are fewer than 2^31 labels and classes. */
LM_BUILDER lm_expr lm_sum_cols_by(lm_expr x, lm_expr labels, int64_t count);
LM_BUILDER lm_expr lm_sum_rows_by(lm_expr x, lm_expr labels, int64_t count);

/* Statements that write column j of x to column indices[j] of m, or add it there; and likewise for
 * rows. x broadcasts. Of equal indices, the last is put and all are added. They touch no other
 * column, and skip a bad index. */
LM_API lm_status lm_put_cols(lm_mat m, lm_expr indices, lm_expr x);
LM_API lm_status lm_put_rows(lm_mat m, lm_expr indices, lm_expr x);
LM_API lm_status lm_add_to_cols(lm_mat m, lm_expr indices, lm_expr x);
LM_API lm_status lm_add_to_rows(lm_mat m, lm_expr indices, lm_expr x);

/* ---- Sparse matrices ------------------------------------------------------------------------ */
/* A sparse matrix never changes, and has fewer than 2^31 rows, columns and entries. It keeps each
 * entry twice, with two i32 indices, so that its transpose multiplies as quickly. */

/* Entry e adds values[e] at (row_indices[e], col_indices[e]). The three are vectors, but one value
 * may serve for all. It has their type; halves give f32. NULL on error. */
LM_BUILDER lm_sparse *lm_sparse_new(int64_t rows, int64_t cols, lm_expr row_indices,
                                    lm_expr col_indices, lm_expr values);
LM_API void lm_sparse_free(lm_sparse *s);

/* lm_sparse_nonzeros counts the distinct places that were given. A matrix that is NULL or freed
 * gives 0 and LM_UNTYPED. */
LM_API int64_t lm_sparse_rows(const lm_sparse *s);
LM_API int64_t lm_sparse_cols(const lm_sparse *s);
LM_API int64_t lm_sparse_nonzeros(const lm_sparse *s);
LM_API lm_type lm_sparse_type(const lm_sparse *s);

/* s x and s' x, for a dense x. */
LM_BUILDER lm_expr lm_sparse_matmul(const lm_sparse *s, lm_expr x);
LM_BUILDER lm_expr lm_sparse_transpose_matmul(const lm_sparse *s, lm_expr x);

/* ---- Images --------------------------------------------------------------------------------- */
/* An image is one column of fewer than 2^31 values, and a batch of images is a matrix. */

/* How an image lies in a column: row by row from the top left. */
typedef struct {
    int64_t height, width, channels;
    bool planar; /* true: one whole channel after another; false: a pixel's channels together */
} lm_image_layout;

typedef enum {
    LM_PAD_ZERO = 0,
    LM_PAD_MIRROR = 1 /* c b | a b c d | c b: the edge is not repeated; it may mirror many times */
} lm_padding;

/* A window that starts at the top left of the padded image, and moves across and down for as long
 * as it fits. Only its size is needed: (lm_sliding_window){.height = 5, .width = 5}. */
typedef struct {
    int64_t height, width;          /* in pixels; it takes all channels */
    int64_t stride_y, stride_x;     /* from one position to the next; 0 means 1 */
    int64_t dilation_y, dilation_x; /* from one of its pixels to the next; 0 means 1 */
    int64_t pad_top, pad_bottom, pad_left, pad_right; /* negative padding crops */
    lm_padding padding;
    int64_t groups; /* for convolutions alone; 0 means 1 */
} lm_sliding_window;

/* `layout`, with the window's positions down and across as its height and width. */
LM_API lm_status lm_output_layout(lm_image_layout layout, lm_sliding_window window,
                                  lm_image_layout *output);

/* A column for each position of the window, row by row, and image after image: fewer than 2^31 in
 * all. Each is an image of the window's size, with the layout's channels in the layout's order. */
LM_BUILDER lm_expr lm_patches(lm_expr images, lm_image_layout layout, lm_sliding_window window);

/* Convolution as networks use it, without flipping: the dot product of each patch with each column
 * of `filters`. The results are images of lm_output_layout, but with a channel for each filter.
 *
 * With g groups, the channels and the filters are each cut into g runs, and a filter sees only its
 * own run of channels: it has height * width * channels / g rows. With as many groups as channels,
 * each channel is filtered by itself. */
LM_BUILDER lm_expr lm_conv(lm_expr images, lm_expr filters, lm_image_layout layout,
                           lm_sliding_window window);

/* The largest value, and the mean, of each channel of each patch: images of lm_output_layout. Zero
 * padding counts in a mean, but never wins a maximum. NaN does, and else the first of equals. */
LM_BUILDER lm_expr lm_max_pool(lm_expr images, lm_image_layout layout, lm_sliding_window window);
LM_BUILDER lm_expr lm_mean_pool(lm_expr images, lm_image_layout layout, lm_sliding_window window);

/* Gradients, from the gradient `delta` of the result, and the layout and window that gave the
 * result. That of the filters is summed over the batch. */
LM_BUILDER lm_expr lm_conv_grad_images(lm_expr delta, lm_expr filters, lm_image_layout layout,
                                       lm_sliding_window window);
LM_BUILDER lm_expr lm_conv_grad_filters(lm_expr delta, lm_expr images, lm_image_layout layout,
                                        lm_sliding_window window);
LM_BUILDER lm_expr lm_max_pool_grad(lm_expr delta, lm_expr images, lm_image_layout layout,
                                    lm_sliding_window window);
LM_BUILDER lm_expr lm_mean_pool_grad(lm_expr delta, lm_image_layout layout,
                                     lm_sliding_window window);

/* For each column of `values`, the image that has values[c] all over channel c: a bias or a gain.
 * lm_channelwise_sum is its gradient: one sum per channel, over all pixels and images. */
LM_BUILDER lm_expr lm_per_channel(lm_expr values, lm_image_layout layout);
LM_BUILDER lm_expr lm_channelwise_sum(lm_expr images, lm_image_layout layout);

/* Images with a pixel for each row of y and x, which say where in the old image it lies: (0, 0) is
 * the top left pixel, and values in between are bilinear. Images, y and x have equally many
 * columns, or one that serves for all. A place that is NaN, or beyond 2^30, gives NaN. */
LM_BUILDER lm_expr lm_resample(lm_expr images, lm_expr y, lm_expr x, lm_image_layout layout,
                               lm_padding padding);

/* ---- Products ------------------------------------------------------------------------------- */

/* The matrix product. Each dimension, and each operand's stride, must be below 2^31. Two factors of
 * one type of halves are added up in f32, on tensor cores where there are some. */
LM_BUILDER lm_expr lm_matmul(lm_expr a, lm_expr b);

/* The product of 1 to 64 factors, grouped in the way that takes the fewest multiplications. The
 * macro lm_matmul(a, b, c, ...) calls this for three to eight. */
LM_BUILDER lm_expr lm_matmul_chain(int count, const lm_expr *factors);

/* Element (i, j) is the squared distance between column i of a and column j of b, from their
 * differences, so that nearby points far from the origin keep their digits. */
LM_BUILDER lm_expr lm_sqdist(lm_expr a, lm_expr b);

typedef enum {
    LM_MATMUL_DEFAULT = 0, /* f32 accuracy, by the fastest way: at most 4 times SGEMM's error */
    LM_MATMUL_TF32 = 1,    /* a GPU may round f32 operands to 11 bits: relative errors near 3e-4 */
    LM_MATMUL_SGEMM = 2    /* plain f32 multiplications and additions, and never tensor cores */
} lm_matmul_mode;

/* Process-wide, for products and convolutions on a GPU. No mode costs f64 any accuracy, but the
 * last leaves products of that type to cuBLAS too. */
LM_API lm_status lm_set_matmul_mode(lm_matmul_mode mode);
LM_API lm_matmul_mode lm_get_matmul_mode(void);

/* ---- Triangles ------------------------------------------------------------------------------ */
/* Whatever reads one triangle, with its diagonal, ignores the other, even if that holds NaN. */

/* One triangle of x, which may have any shape, and zeros elsewhere. These three fuse. */
LM_BUILDER lm_expr lm_lower(lm_expr x);
LM_BUILDER lm_expr lm_upper(lm_expr x);
LM_BUILDER lm_expr lm_symmetric(lm_expr x); /* the lower triangle of a square x, mirrored */

/* The x of l x = b or u x = b, from one triangle. Assigned to b itself, they work in place. They
 * check nothing and never wait: as in a division, a 0 on the diagonal gives infinity or NaN. */
LM_BUILDER lm_expr lm_solve_lower(lm_expr l, lm_expr b);
LM_BUILDER lm_expr lm_solve_upper(lm_expr u, lm_expr b);

/* c += alpha a a' in the lower triangle of c, at half a product's cost. The rest of c stays. */
LM_API lm_status lm_rank_update(lm_mat c, double alpha, lm_expr a);

/* a' a, exactly symmetric. */
LM_BUILDER lm_expr lm_gram(lm_expr a);

/* ---- Factorise and solve -------------------------------------------------------------------- */
/* A statement that factorises waits for the outcome, and returns it: LM_ERR_NOT_FINITE if the
 * matrix holds NaN or infinity, or a status named below. For a stack, the message names the first
 * layer that failed, and only lm_lu has then changed a target. */

/* Replaces a = L L', of which it reads the lower triangle, by L with zeros above. So that a caller
 * can try again, a failure leaves that triangle as it was, and
 * LM_ERR_INDEFINITE sets lm_last_error but is not printed or sent to the handler. */
LM_API lm_status lm_cholesky(lm_mat a);

/* The x of a x = b, log det a, and the inverse of a, from the lower triangle of its factor l. */
LM_BUILDER lm_expr lm_cholesky_solve(lm_expr l, lm_expr b);
LM_BUILDER lm_expr lm_cholesky_logdet(lm_expr l);
LM_BUILDER lm_expr lm_cholesky_inverse(lm_expr l);

/* Replaces the n x n a by U and, below the diagonal, by L, whose own diagonal is all ones. Row i of
 * L U is row pivots[i] of a; `pivots` is n x 1, of any type. If solutions would have no correct
 * digit it gives LM_ERR_SINGULAR, and the factors all the same. */
LM_API lm_status lm_lu(lm_mat a, lm_mat pivots);

/* The x of a x = b, the inverse of a, and its determinant, from what lm_lu left. */
LM_BUILDER lm_expr lm_lu_solve(lm_expr lu, lm_expr pivots, lm_expr b);
LM_BUILDER lm_expr lm_lu_inverse(lm_expr lu, lm_expr pivots);
LM_BUILDER lm_expr lm_lu_det(lm_expr lu, lm_expr pivots);

/* The same in one call, through the LU of a scaled copy. LM_ERR_SINGULAR leaves the target
 * unchanged. For lm_det, a singular matrix just gives 0. */
LM_BUILDER lm_expr lm_solve(lm_expr a, lm_expr b);
LM_BUILDER lm_expr lm_inverse(lm_expr a);
LM_BUILDER lm_expr lm_det(lm_expr a);

/* log |det a|, also where the determinant would overflow; -infinity if a is singular. */
LM_BUILDER lm_expr lm_logdet(lm_expr a);

/* What lm_cholesky, lm_eigh and lm_svd give, as expressions that can be differentiated. */
LM_BUILDER lm_expr lm_cholesky_of(lm_expr a);
LM_BUILDER lm_expr lm_eigenvalues(lm_expr a);
LM_BUILDER lm_expr lm_singular_values(lm_expr a);

/* The x that minimises |a x - b| or, if a is wide, the smallest x that solves a x = b. If the
 * rank of a is not full, to within rounding, LM_ERR_SINGULAR. */
LM_BUILDER lm_expr lm_least_squares(lm_expr a, lm_expr b);

/* The pseudo-inverse of an m x n matrix. Singular values up to max(m, n) times the type's epsilon
 * times the largest count as 0. */
LM_BUILDER lm_expr lm_pinv(lm_expr a);

/* The largest singular value over the smallest: 1 x 1, and infinity if the smallest is 0. */
LM_BUILDER lm_expr lm_cond(lm_expr a);

/* The matrix exponential of a square matrix, for the cost of 38 products in f32 and 62 in f64. It
 * never waits. A layer that holds NaN or infinity gives NaN, and so does one whose powers grow
 * faster than those of 3e9 in f32, or 5e16 in f64. */
LM_BUILDER lm_expr lm_expm(lm_expr a);

/* Below, a is m x n and k = min(m, n). The results have a's type, and may overwrite a. Pass LM_NONE
 * for one that is not wanted. lm_eigh and lm_svd may give LM_ERR_NO_CONVERGENCE. */
#ifdef __cplusplus
#define LM_NONE (lm_mat())
#else
#define LM_NONE ((lm_mat){{0}})
#endif

/* a = q r: q is m x k with orthonormal columns, and r is k x n and upper triangular. */
LM_API lm_status lm_qr(lm_expr a, lm_mat q, lm_mat r);

/* Of a symmetric a, from its lower triangle: the n x 1 eigenvalues, ascending, and their unit
 * eigenvectors as the columns of an n x n matrix. */
LM_API lm_status lm_eigh(lm_expr a, lm_mat values, lm_mat vectors);

/* a = u diag(s) v': u is m x k, v is n x k, and the k x 1 singular values descend. */
LM_API lm_status lm_svd(lm_expr a, lm_mat u, lm_mat s, lm_mat v);

/* ---- Gradients ------------------------------------------------------------------------------ */

/* The derivative of the 1 x 1 y by each element of x, which may be a view or a stack of reals. It
 * is an ordinary expression, in f32 if x is of halves. It spends y with itself, so put all
 * gradients of one y in one lm_assign_all, where they share their work.
 *
 * What y reads of x through any view counts. It is an error if y does not read x. Comparisons,
 * indices and random draws are constants. A branch that lm_where does not take gives 0, the first
 * of equal extremes gets all, and lm_abs has the slope 0 at 0. */
LM_BUILDER lm_expr lm_grad(lm_expr y, lm_mat x);

/* x as a constant. */
LM_BUILDER lm_expr lm_stop_grad(lm_expr x);

/* Builds the gradient of each input from that of the value. One that it leaves alone is 0. One that
 * is smaller than its input broadcasts, and one of an input that was broadcast is summed. */
typedef void (*lm_grad_rule)(const lm_expr *inputs, lm_expr value, lm_expr gradient,
                             lm_expr *input_gradients, void *context);

/* `value`, with a gradient that goes by the rule to these 0 to 8 inputs and nowhere else. The rule
 * is called within lm_grad, so `context` must last until then. */
LM_BUILDER lm_expr lm_with_grad(lm_expr value, int count, const lm_expr *inputs, lm_grad_rule rule,
                                void *context);

/* ---- Replay --------------------------------------------------------------------------------- */
/* Statements between begin and end are recorded, not run. A replay acts as if they were issued
 * again, on the current device: handles, C numbers and view offsets are fixed, matrix contents are
 * live, and random draws move on. On a GPU it is one graph launch.
 *
 * While recording, lm_eval, lm_value, lm_free, host access, generator states, lm_sync and changing
 * the device or the matmul mode are errors, and lm_replay adds its program's statements. */

/* Starts recording this thread's statements. */
LM_API lm_status lm_record_begin(void);
LM_API bool lm_is_recording(void);

/* NULL if any error was reported on this thread since lm_record_begin. */
LM_BUILDER lm_program *lm_record_end(void);

/* LM_ERR_STALE, with nothing run, if one of the program's matrices or generators was freed. */
LM_API lm_status lm_replay(lm_program *program);
LM_API void lm_program_free(lm_program *program);

/* ---- Run time ------------------------------------------------------------------------------- */

/* The device that statements run on: process-wide, and it moves nothing by itself. At the start it
 * is LAZYMAT_DEVICE (cpu or gpu), else the GPU if the build and the machine have one. If the
 * variable asks for a GPU that is missing, all work fails with the reason until this is called. */
LM_API lm_status lm_set_device(lm_device device);
LM_API lm_device lm_get_device(void);

/* Caps the memory that the pool takes for matrices and temporaries on the device that statements
 * run on. 0 lifts the cap. When the GPU or its cap is full, the matrices unused for longest move to
 * the host and come back on demand, so only the operands of one step have to fit. */
LM_API lm_status lm_set_memory_limit(size_t bytes);

/* Gives the pool's unused memory back to the system. */
LM_API lm_status lm_release_memory(void);

typedef struct {
    uint64_t uploads, upload_bytes;     /* host to GPU */
    uint64_t downloads, download_bytes; /* GPU to host */
    uint64_t kernels;  /* maps, reductions and products that statements and replays have run */
    uint64_t compiles; /* kernels compiled, or loaded from the disk cache */
    uint64_t system_allocations; /* times that a pool, host or GPU, asked for memory */
    /* On the device that statements run on: */
    uint64_t bytes_in_use;   /* by matrices and temporaries, with their padding */
    uint64_t peak_bytes;     /* the most in use, since the start or lm_reset_stats */
    uint64_t bytes_reserved; /* in use, or kept by the pool for reuse */
    uint64_t graph_builds;   /* times that a program was turned into a GPU graph */
    uint64_t bytes_limit;    /* the least of the memory limit and what the process may have */
    /* Host memory for expressions. It keeps growing if they reach no statement or lm_discard. */
    uint64_t expression_bytes;
    uint64_t plans; /* statements that were planned afresh, having no kept plan to reuse */
    uint64_t host_bytes_limit; /* as bytes_limit, but on the host whichever device is in use */
} lm_stats;

/* Fills the first `size` bytes of *stats, so that the struct can grow. */
LM_API void lm_fill_stats(lm_stats *stats, size_t size);

static inline lm_stats lm_get_stats(void)
{
    lm_stats stats;
    lm_fill_stats(&stats, sizeof stats);
    return stats;
}

/* Sets the counts to 0, and the peak to what is in use now. */
LM_API void lm_reset_stats(void);

/* Facts about the build and the machine, as text: "version", "device", "gpu" (its name, or why
 * there is none), "cuda", "cpu_kernels", "threads", "blas", "blas_core" and "blas_threading".
 * The text lasts until this thread's next call; an unknown name gives NULL.
 * lm_info_name lists the names from index 0, and gives NULL after the last. */
LM_API const char *lm_info(const char *name);
LM_API const char *lm_info_name(int index);

/* ---- Errors --------------------------------------------------------------------------------- */

/* This thread's latest error: "" and LM_OK if there was none. Success does not clear it. */
LM_API const char *lm_last_error(void);
LM_API lm_status lm_last_status(void);

/* The enumerator's name, such as "LM_ERR_SHAPE". */
LM_API const char *lm_status_name(lm_status status);

/* Replaces the handler that prints each error to stderr as one line; NULL brings that one back.
 * It is process-wide, runs on the thread that met the error, and may call lazymat. */
typedef void (*lm_error_handler)(lm_status status, const char *message, void *context);
LM_API void lm_on_error(lm_error_handler handler, void *context);

/* While a thread is quiet, its errors are not printed. A handler still gets them. This returns the
 * thread's former setting, so that code which reports errors in its own way can put that back. */
LM_API bool lm_set_quiet(bool quiet);

/* For code built on lazymat: reports an error as the library's own are reported, and returns
 * `status`. lm_invalid gives the invalid matrix that carries this thread's latest error. */
LM_API lm_status lm_raise(lm_status status, const char *format, ...) LM_PRINTF(2, 3);
LM_BUILDER lm_mat lm_invalid(void);

#ifdef __cplusplus
}
#endif

#ifndef LM_NO_OPERAND_MACROS
#include <lazymat/arrays.h>
#include <lazymat/operands.h>
#endif

#endif
