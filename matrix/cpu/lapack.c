/* Calls, through CBLAS and LAPACKE. */
#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <limits.h>

#include "matrix/cpu/cpu.h"
#include "matrix/cpu/team.h"
#include "matrix/triangles.h"

_Static_assert(sizeof(blasint) == sizeof(int) && sizeof(lapack_int) == sizeof(lmi_swap),
               "lazymat needs OpenBLAS and LAPACKE with 32-bit integers, not their ILP64 builds");

/* These name the function for the type of `call`. */
#define BLAS(name, ...)                                       \
    (call->is_f32 ? cblas_s##name(CblasColMajor, __VA_ARGS__) \
                  : cblas_d##name(CblasColMajor, __VA_ARGS__))
#define LAPACK(name, ...)                                                 \
    (call->is_f32 ? LAPACKE_s##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__) \
                  : LAPACKE_d##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__))

enum { INVERSE_PANEL = 192, QR_PANEL = 32, PARALLEL_SCREEN = 1 << 16, QUERY = -1 };

static enum CBLAS_UPLO triangle(const lmi_call *call)
{
    return call->how.is_upper ? CblasUpper : CblasLower;
}

static enum CBLAS_TRANSPOSE op(bool transposes) { return transposes ? CblasTrans : CblasNoTrans; }

static void solve(const lmi_call *call)
{
    const lmi_dense x = call->x, t = call->others[0];
    const lmi_vector_solve vector = lmi_as_vector_solve(call);
    const enum CBLAS_DIAG diagonal = call->how.has_unit_diagonal ? CblasUnit : CblasNonUnit;
    if (vector.step)
        BLAS(trsv, triangle(call), op(vector.transposes), diagonal, t.rows, t.data, t.ld, x.data,
             vector.step);
    else
        BLAS(trsm, call->how.is_on_right ? CblasRight : CblasLeft, triangle(call),
             op(call->how.transposes), diagonal, x.rows, x.cols, 1, t.data, t.ld, x.data, x.ld);
}

static void invert(const lmi_call *call)
{
    for (int64_t first = 0; first < call->x.rows; first += INVERSE_PANEL) {
        const lmi_call panel = lmi_panel_of_inverse(call, (int)first, INVERSE_PANEL);
        solve(&panel);
    }
}

static void rank_update(const lmi_call *call)
{
    const lmi_dense x = call->x, a = call->others[0];
    const int k = call->how.transposes ? a.rows : a.cols;
    if (call->is_f32)
        cblas_ssyrk(CblasColMajor, triangle(call), op(call->how.transposes), x.rows, k,
                    (float)call->how.alpha, a.data, a.ld, 1, x.data, x.ld);
    else
        cblas_dsyrk(CblasColMajor, triangle(call), op(call->how.transposes), x.rows, k,
                    call->how.alpha, a.data, a.ld, 1, x.data, x.ld);
}

/* Returns LAPACK's info. If `length` is QUERY, it only puts the length that it wants in work[0]. */
static int factorise(const lmi_call *call, void *list, void *work, int length)
{
    const lmi_dense x = call->x, *out = call->others;
    const char uplo = call->how.is_upper ? 'U' : 'L';
    const bool vectors = call->how.wants_vectors;
    switch (call->how.kind) {
    case LMI_CHOLESKY:
        return length == QUERY ? 0 : LAPACK(potrf, uplo, x.rows, x.data, x.ld);
    case LMI_LU:
        return length == QUERY ? 0 : LAPACK(getrf, x.rows, x.cols, x.data, x.ld, list);
    case LMI_QR:
        return LAPACK(geqrf, x.rows, x.cols, x.data, x.ld, list, work, length);
    case LMI_EIGH:
        return LAPACK(syevd, vectors ? 'V' : 'N', uplo, x.rows, x.data, x.ld, out[0].data, work,
                      length, list, 3 + 5 * x.rows);
    default:
        return LAPACK(gesdd, vectors ? 'S' : 'N', x.rows, x.cols, x.data, x.ld, out[0].data,
                      out[1].data, vectors ? out[1].ld : 1, out[2].data, vectors ? out[2].ld : 1,
                      work, length, list);
    }
}

/* LAPACK counts its workspace in int, and lets that wrap around. QR wants a panel's worth for each
 * column, and vectors want up to 2 n^2 or 4 n^2 elements. */
static bool is_too_large(const lmi_call *call)
{
    const double n = lmi_shorter_side(call), squares = call->how.kind == LMI_SVD ? 4 : 2;
    if (call->how.kind == LMI_QR)
        return call->x.cols > INT_MAX / QR_PANEL;
    return call->how.kind >= LMI_EIGH && call->how.wants_vectors &&
           squares * n * (n + 64) > INT_MAX;
}

/* What geqrf wants is enough for orgqr. */
int64_t lmi_cpu_workspace_bytes(const lmi_call *call)
{
    lmi_number wanted = {.f64 = 0};
    int list_length;
    if (is_too_large(call) || factorise(call, &list_length, &wanted, QUERY))
        return -1;
    const double length = call->is_f32 ? wanted.f32 * (1 + 2.0 * FLT_EPSILON) : wanted.f64;
    return length < 0 || length > INT_MAX ? -1 : (int64_t)length * (call->is_f32 ? 4 : 8);
}

/* Where OpenBLAS has threads of its own, ours would fight them for the cores. */
static int screening_threads(lmi_dense x)
{
    const bool is_small = (int64_t)x.rows * x.cols < PARALLEL_SCREEN;
    return is_small || openblas_get_parallel() == OPENBLAS_THREAD ? 1 : lmi_cpu_threads();
}

static bool screen(const lmi_call call)
{
    bool is_finite = true;
#pragma omp parallel for num_threads(screening_threads(call.x)) firstprivate(call) reduction(& : is_finite)
    for (int j = 0; j < call.x.cols; j++)
        for (int i = 0; i < call.x.rows; i++)
            is_finite &= lmi_screen(&call, i, j);
    return is_finite;
}

static void factorise_and_judge(const lmi_call *call)
{
    lmi_verdict *verdict = lmi_verdict_of(call);
    void *list = lmi_list_of(call), *work = call->scratch + lmi_workspace_offset(call);
    const int length = (int)(call->workspace_bytes / (call->is_f32 ? 4 : 8));
    const int k = lmi_shorter_side(call);
    *verdict = (lmi_verdict){.is_not_finite = !screen(*call)};
    if (verdict->is_not_finite)
        return;
    verdict->info = factorise(call, list, work, length);
    for (int j = call->x.cols - 1; j >= 0; j--)
        if (!lmi_finish_column(call, j))
            verdict->first_bad_pivot = call->x.cols - j;
    if (call->how.kind == LMI_QR && call->how.wants_vectors && !verdict->info)
        verdict->info =
            LAPACK(orgqr, call->x.rows, k, k, call->x.data, call->x.ld, list, work, length);
}

lm_status lmi_cpu_call(const lmi_call *call)
{
    lmi_limit_blas_threads();
    if (lmi_factorises(call->how.kind))
        factorise_and_judge(call);
    else if (call->how.kind == LMI_RANK_UPDATE)
        rank_update(call);
    else
        (call->how.is_of_identity ? invert : solve)(call);
    return LM_OK;
}
