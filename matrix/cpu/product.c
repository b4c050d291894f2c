#include <cblas.h>

#include "matrix/cpu/cpu.h"
#include "matrix/cpu/tasks.h"
#include "matrix/cpu/team.h"

enum {
    TINY = 8,
    CACHED_ELEMENTS = 1 << 16,
    FEW_COLS = 32,
    LONGEST_SUM = 8192,
    ALIASING_STRIDE = 256
};

static enum CBLAS_TRANSPOSE flag(bool transposed) { return transposed ? CblasTrans : CblasNoTrans; }

static void gemm(const lmi_product *p, const lmi_array *out)
{
    if (out->type == LM_F32)
        cblas_sgemm(CblasColMajor, flag(p->transpose_a), flag(p->transpose_b), p->m, p->n, p->k,
                    (float)p->alpha, p->a, p->lda, p->b, p->ldb, (float)p->beta, out->data,
                    (int)out->dj);
    else
        cblas_dgemm(CblasColMajor, flag(p->transpose_a), flag(p->transpose_b), p->m, p->n, p->k,
                    p->alpha, p->a, p->lda, p->b, p->ldb, p->beta, out->data, (int)out->dj);
}

/* out = alpha op(a) b + beta out for one column b, with results `step` apart. */
static void gemv(const lmi_product *p, const lmi_array *out, int step)
{
    const int rows = p->transpose_a ? p->k : p->m, cols = p->transpose_a ? p->m : p->k;
    const int b_step = p->transpose_b ? p->ldb : 1;
    if (out->type == LM_F32)
        cblas_sgemv(CblasColMajor, flag(p->transpose_a), rows, cols, (float)p->alpha, p->a, p->lda,
                    p->b, b_step, (float)p->beta, out->data, step);
    else
        cblas_dgemv(CblasColMajor, flag(p->transpose_a), rows, cols, p->alpha, p->a, p->lda, p->b,
                    b_step, p->beta, out->data, step);
}

static lmi_product transposed(const lmi_product *p)
{
    return (lmi_product){.a = p->b,
                         .b = p->a,
                         .m = p->n,
                         .n = p->m,
                         .k = p->k,
                         .lda = p->ldb,
                         .ldb = p->lda,
                         .transpose_a = !p->transpose_b,
                         .transpose_b = !p->transpose_a,
                         .alpha = p->alpha,
                         .beta = p->beta};
}

typedef struct {
    const lmi_typed_kernels *kernels;
    const lmi_task *task;
    int64_t tiles; /* in a band */
} product_job;

/* A unit is a tile of LMI_PRODUCT_COLS columns in a band of rows. */
static bool multiply_tiles(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const product_job *job = argument;
    const lmi_product *p = &job->task->product;
    for (int64_t band = first ? first / job->tiles : 0; band * job->tiles < end; band++) {
        const int64_t before = band * job->tiles;
        job->kernels->multiply_band(p, &job->task->out, scratch, (int)band * job->kernels->band,
                                    (int)lmi_clamp((first - before) * LMI_PRODUCT_COLS, 0, p->n),
                                    (int)lmi_least((end - before) * LMI_PRODUCT_COLS, p->n));
    }
    return true;
}

/* OpenBLAS copies both operands, and uses threads poorly until a product is large. It is better at
 * thin products, and on processors that we have no kernels for. */
static bool suits_own_kernels(const lmi_kernels *kernels, const lmi_product *p)
{
    if (p->k == 0 || (p->m <= TINY && p->n <= TINY && p->k <= TINY))
        return p->k > 0;
    /* A turned b is read a row at a time, and rows this far apart evict each other. */
    if (p->transpose_b && p->ldb % ALIASING_STRIDE == 0 && p->k > LMI_PRODUCT_DEPTH / 2)
        return false;
    const int fewest_cols = (int64_t)p->m * p->k <= CACHED_ELEMENTS ? LMI_PRODUCT_COLS : FEW_COLS;
    return p->m >= TINY && p->n >= fewest_cols && p->k <= LONGEST_SUM &&
           (double)p->m * p->n * p->k < kernels->largest_product;
}

static lm_status multiply(const lmi_typed_kernels *kernels, const lmi_task *task)
{
    const lmi_product *p = &task->product;
    const product_job job = {kernels, task, lmi_pieces(p->n, LMI_PRODUCT_COLS)};
    const int64_t units = job.tiles * lmi_pieces(p->m, kernels->band);
    const double cost = (double)p->m * p->n * p->k * (double)lmi_type_size(task->out.type) / 10;
    lmi_team *team = lmi_team_for(cost, units);
    return team ? lmi_team_run(team, multiply_tiles, &job, units) : LM_ERR_MEMORY;
}

lm_status lmi_cpu_product(const lmi_kernels *kernels, const lmi_task *task)
{
    const lmi_product *p = &task->product;
    if (suits_own_kernels(kernels, p))
        return multiply(lmi_typed(kernels, task->out.type), task);
    lmi_limit_blas_threads();
    if (p->k == 0 || (p->m > 1 && p->n > 1)) { /* with k == 0, gemv would not scale by beta */
        gemm(p, &task->out);
    } else if (p->n == 1) {
        gemv(p, &task->out, 1);
    } else {
        const lmi_product column = transposed(p);
        gemv(&column, &task->out, (int)task->out.dj);
    }
    return LM_OK;
}

const char *lmi_blas_build(void) { return openblas_get_config(); }

const char *lmi_blas_core(void) { return openblas_get_corename(); }

const char *lmi_blas_threading(void)
{
    const int kind = openblas_get_parallel();
    return kind == OPENBLAS_OPENMP ? "openmp" : kind == OPENBLAS_THREAD ? "pthreads" : "none";
}
