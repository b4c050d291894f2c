/* A task is one kernel's worth of work, with real addresses and strides: all that a back end sees
 * of a statement. No task is empty, and its output overlaps an input only in a map, and then at the
 * same (i, j). */
#ifndef LMI_TASK_H
#define LMI_TASK_H

#include "matrix/backend/formula.h"
#include "matrix/backend/shared/accumulator.h"
#include "matrix/backend/shared/border.h"
#include "matrix/backend/shared/call.h"
#include "matrix/backend/shared/convolution.h"
#include "matrix/backend/shared/general.h"
#include "matrix/backend/shared/ordering.h"
#include "matrix/base/error.h"

/* Element (i, j) is data[i * di + j * dj]. */
typedef struct {
    void *data;
    int64_t di, dj;
    lm_type type;
} lmi_array;

typedef enum {
    LMI_OVER_I,     /* one result per j, at out(0, j) */
    LMI_OVER_J,     /* one result per i, at out(i, 0) */
    LMI_OVER_ALL,   /* one result; never an arg-reduction or logsumexp */
    LMI_OVER_LAYERS /* only in a plan: binding exchanges the layers with the columns */
} lmi_over;

/* BLAS counts in int, and a product may run at its padded sizes. */
enum { LMI_LARGEST_BLAS_SIZE = INT32_MAX - 63 };

/* Where a matrix of halves meets a vector of f32, which factor that is. */
typedef enum { LMI_NONE_IS_WIDE, LMI_A_IS_WIDE, LMI_B_IS_WIDE } lmi_wide_factor;

/* A second product of a product's matrix, taken the other way round, with a vector of its own. A
 * GPU finds both in one pass. The elements of the vector, and of the results, lie evenly spaced. */
typedef struct {
    const void *vector; /* NULL if there is no such product */
    void *out;
    int vector_step, out_step;
    double alpha, beta;
} lmi_twin_product;

/* out = alpha op(a) op(b) + beta out, as BLAS takes it: out.di is 1 and out.dj is ldc. With
 * beta == 0, out may hold NaN. Each element's terms are summed in full before alpha and beta
 * apply, which BLAS does not promise. */
typedef struct {
    const void *a, *b;
    lm_type halves; /* the type of the factors, if it is for storage; `out` has that or f32 */
    lmi_wide_factor wide_factor;
    int m, n, k, lda, ldb;
    bool transpose_a, transpose_b, tf32;
    bool may_split; /* f32 operands, into parts that tensor cores multiply with f32 accuracy */
    bool needs_blas;
    bool is_settled; /* it is in a graph, where no task writes its matrix; see run/thin.h */
    double alpha, beta;
    int padded_m, padded_n, padded_k; /* at least m, n and k; see lmi_product_fringe */
    lmi_twin_product twin;
} lmi_product;

struct lmi_kernels;
struct lmi_launcher;

/* A workspace is sized from the matrices' shapes and types, before they have addresses or strides.
 */
typedef lm_status lmi_cpu_kernel(const struct lmi_kernels *kernels, const lmi_general *all);
typedef int64_t lmi_cpu_workspace(const lmi_general *shapes);
typedef void lmi_gpu_passes(struct lmi_launcher *launcher, const lmi_general *all);

/* How an operation with a kernel of its own runs on each device. It takes no epilogue. */
typedef struct {
    lmi_cpu_kernel *on_cpu;
    lmi_cpu_workspace *cpu_workspace; /* in bytes; NULL if it needs none */
    lmi_gpu_passes *on_gpu;           /* launches kernels, and claims their workspace */
    const char *gpu_file; /* or else this file of cuda/kernels/ computes each element by itself */
    bool checks_labels;   /* against the columns of `out`, which it changes as lmi_scatter says */
} lmi_own_kernel;

static inline bool lmi_has_workspace(const lmi_own_kernel *kernel)
{
    return kernel->cpu_workspace || kernel->on_gpu;
}

/* Sets the lm_rng_state at out.data, which a graph reads, or only adds to its stream. */
typedef struct {
    lm_rng_state state;
    bool adds;
} lmi_draws;

enum { LMI_LANES = 16 };

typedef enum {
    LMI_MAP,
    LMI_REDUCE,
    LMI_PRODUCT,
    LMI_GENERAL,
    LMI_CALL,
    LMI_CONVOLUTION,
    LMI_CASCADE,  /* only for a GPU: reductions and maps in one formula; see cascade.h */
    LMI_BORDERED, /* only for a GPU: a map with its edges; see shared/border.h */
    LMI_DRAWS     /* only for a GPU, and of no step */
} lmi_task_kind;

typedef struct {
    lmi_task_kind kind;
    lmi_array out; /* of the formula's type in a map; of any computed type in a reduction */
    /* It is done for each layer. The layerings are those of `out` and then of the other matrices,
     * in the order in which the task lists them; a formula has its own. */
    int64_t count;
    lmi_layering layers[1 + LMI_MAX_OPERANDS];
    union {
        struct {
            lmi_formula formula;
            lmi_reduction reduction;
            lmi_over over;
            const lmi_border *border;
        };
        lmi_product product;
        struct {
            lmi_general general;
            const lmi_own_kernel *kernel;
        };
        lmi_call call;
        lmi_draws draws;
        lmi_convolution convolution;
    };
    /* If the back end takes one (see lmi_gpu), this does all the writing in place of `out`, over
     * the shape of out; after LMI_OVER_I it may span the whole domain, with a column's result at
     * each of its elements. It includes a product's alpha and beta. */
    lmi_formula epilogue;
    /* In a graph, a task follows those of its lane and task after[l] of each other lane l, if that
     * is not -1. Outside one, the lane is 0. */
    int lane, after[LMI_LANES];
} lmi_task;

static inline bool lmi_has_formula(lmi_task_kind kind)
{
    return kind == LMI_MAP || kind == LMI_REDUCE || kind == LMI_CASCADE || kind == LMI_BORDERED;
}

static inline bool lmi_may_take_epilogue(lmi_task_kind kind)
{
    return kind == LMI_REDUCE || kind == LMI_PRODUCT || kind == LMI_CONVOLUTION;
}

/* Whether the order in which BLAS applies alpha and beta cannot matter. */
static inline bool lmi_is_plain(const lmi_product *p)
{
    return p->beta == 0 && fabs(p->alpha) == 1;
}

static inline lm_type lmi_factor_type(const lmi_task *product)
{
    return product->product.halves ? product->product.halves : product->out.type;
}

/* Of factor 0 (a) or 1 (b). */
static inline lm_type lmi_type_of_factor(const lmi_task *product, int k)
{
    const bool is_wide = product->product.wide_factor == (k ? LMI_B_IS_WIDE : LMI_A_IS_WIDE);
    return is_wide ? LM_F32 : lmi_factor_type(product);
}

/* ---- Layers --------------------------------------------------------------------------------- */

static inline lmi_stacked_call lmi_stacked_call_of(const lmi_task *task)
{
    lmi_stacked_call all = {task->call, task->count > 1 ? task->count : 1, {{0}}};
    if (task->count > 1)
        memcpy(all.layers, task->layers, sizeof all.layers);
    return all;
}

/* One layer of a task that has no formula. `stored` is room for the input of any epilogue. */
static inline lmi_task lmi_task_for_layer(const lmi_task *all, int64_t layer, lmi_input *stored)
{
    lmi_task task = *all;
    const lmi_layering *of = all->layers;
    if (all->count <= 1)
        return task;
    task.count = 1;
    task.out.data = lmi_in_layer(task.out.data, &of[0], layer);
    if (stored && task.epilogue.length)
        task.epilogue = lmi_formula_for_layer(task.epilogue, layer, stored);
    if (task.kind == LMI_PRODUCT) {
        task.product.a = lmi_in_layer(task.product.a, &of[1], layer);
        task.product.b = lmi_in_layer(task.product.b, &of[2], layer);
    } else if (task.kind == LMI_CONVOLUTION) {
        lmi_columns *given[] = {&task.convolution.images, &task.convolution.filters,
                                &task.convolution.maps};
        for (int k = 0; k < 3; k++)
            given[k]->data =
                given[k]->data ? lmi_in_layer(given[k]->data, &of[1 + k], layer) : NULL;
    } else if (task.kind == LMI_CALL) {
        const lmi_stacked_call calls = lmi_stacked_call_of(all);
        task.call = lmi_call_for_layer(&calls, layer);
    } else {
        task.general = lmi_general_for_layer(task.general, layer);
    }
    return task;
}

/* ---- Errors of the data --------------------------------------------------------------------- */

static inline bool lmi_formula_may_fault(const lmi_formula *formula)
{
    for (int c = 0; c < formula->length; c++)
        if (lmi_may_fault(formula->code, c))
            return true;
    return false;
}

static inline bool lmi_checks_data(const lmi_task *task)
{
    return (task->kind == LMI_GENERAL && task->kernel->checks_labels) ||
           (lmi_has_formula(task->kind) && lmi_formula_may_fault(&task->formula)) ||
           lmi_formula_may_fault(&task->epilogue);
}

static inline bool lmi_is_fault(lm_status status)
{
    return status == LM_ERR_INDEX || status == LM_ERR_ZERO_DIVISOR || status == LM_ERR_RANGE;
}

/* `limit` is what an index or a label had to be below. */
static inline lm_status lmi_fail_data(lmi_fault fault, int64_t limit)
{
    if (fault == LMI_ZERO_DIVISOR)
        return lmi_fail(LM_ERR_ZERO_DIVISOR, "an integer was divided by 0");
    if (fault == LMI_BAD_CAST)
        return lmi_fail(LM_ERR_RANGE,
                        "lm_cast met NaN, or a number too large for its integer type");
    static const char *const what[] = {
        [LMI_BAD_INDEX] = "an index of lm_take_cols, or of another take,",
        [LMI_BAD_LABEL] = "a label of lm_sum_cols_by or lm_sum_rows_by",
        [LMI_BAD_PLACE] = "an index of lm_put_cols, lm_add_to_cols or their twins for rows"};
    return lmi_fail(LM_ERR_INDEX, "%s is not a whole number from 0 to %" PRId64, what[fault],
                    limit - 1);
}

static inline lmi_fault lmi_fault_of_scatter(const lmi_general *scatter)
{
    return scatter->parameters[0] == LMI_SCATTER_SUM ? LMI_BAD_LABEL : LMI_BAD_PLACE;
}

/* Records the error for which lmi_cpu_run gave that status. */
static inline lm_status lmi_fail_task(const lmi_task *task, lm_status status)
{
    if (status != LM_ERR_INDEX)
        return lmi_fail_data(status == LM_ERR_RANGE ? LMI_BAD_CAST : LMI_ZERO_DIVISOR, 0);
    if (task->kind == LMI_GENERAL)
        return lmi_fail_data(lmi_fault_of_scatter(&task->general), task->general.out.cols);
    const lmi_instruction *c = task->formula.code;
    while (c->op != LMI_OP_TAKE)
        c++;
    return lmi_fail_data(LMI_BAD_INDEX, task->formula.inputs[c->a].extent);
}

#endif
