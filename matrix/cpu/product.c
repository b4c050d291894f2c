#include <cblas.h>

#include "matrix/cpu/cpu.h"
#include "matrix/cpu/tasks.h"
#include "matrix/cpu/team.h"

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

lm_status lmi_cpu_product(const lmi_kernels *kernels, const lmi_task *task)
{
    const lmi_product *p = &task->product;
    if (p->m <= LMI_TINY && p->n <= LMI_TINY && p->k <= LMI_TINY) {
        lmi_typed(kernels, task->out.type)->tiny_product(p, task->out.data, task->out.dj);
        return LM_OK;
    }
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
