/* Calls, through CBLAS and LAPACKE. */
#include "matrix/backend/cpu/lapack.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <limits.h>

#include "matrix/backend/cpu/blas.h"
#include "matrix/backend/cpu/team.h"
#include "matrix/backend/systems.h"
#include "matrix/backend/triangles.h"

_Static_assert(sizeof(blasint) == sizeof(int) && sizeof(lapack_int) == sizeof(lmi_swap),
               "lazymat needs OpenBLAS and LAPACKE with 32-bit integers, not their ILP64 builds");

/* These name the function for the type of `call`. */
#define BLAS(name, ...)                                       \
    (call->is_f32 ? cblas_s##name(CblasColMajor, __VA_ARGS__) \
                  : cblas_d##name(CblasColMajor, __VA_ARGS__))
#define LAPACK(name, ...)                                                 \
    (call->is_f32 ? LAPACKE_s##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__) \
                  : LAPACKE_d##name##_work(LAPACK_COL_MAJOR, __VA_ARGS__))

enum { INVERSE_PANEL = 192, QR_PANEL = 32, STRIP = 32, QUERY = -1 };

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

/* Returns LAPACK's info. If `length` is QUERY, it only puts the length that it wants in work[0]. */
static int factorise(const lmi_call *call, void *list, void *work, int length)
{
    const lmi_dense x = call->x, *out = call->others;
    const char uplo = call->how.is_upper ? 'U' : 'L';
    const bool vectors = call->how.wants_vectors;
    switch (call->how.kind) {
    case LMI_CHOLESKY:
        return length == QUERY ? 0 : LAPACK(potrf, uplo, x.rows, x.data, x.ld);
    case LMI_RANK_CHECK:
        return 0;
    case LMI_LU:
        return LAPACK(getrf, x.rows, x.cols, x.data, x.ld, list);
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
    return lmi_iterates(call->how.kind) && call->how.wants_vectors &&
           squares * n * (n + 64) > INT_MAX;
}

/* What geqrf wants is enough for orgqr. */
int64_t lmi_lapack_workspace_bytes(const lmi_call *call)
{
    lmi_number wanted = {.f64 = 0};
    int list_length;
    int64_t bytes;
    if (lmi_is_system(call->how.kind))
        return lmi_system_of(call, &bytes), bytes;
    if (is_too_large(call) || factorise(call, &list_length, &wanted, QUERY))
        return -1;
    const double length = call->is_f32 ? wanted.f32 * (1 + 2.0 * FLT_EPSILON) : wanted.f64;
    return length < 0 || length > INT_MAX ? -1 : (int64_t)length * (call->is_f32 ? 4 : 8);
}

typedef struct {
    const lmi_call *call;
    void *list, *work;
    int length, info;
} lapack_job;

static void run_factorisation(void *argument)
{
    lapack_job *job = argument;
    job->info = factorise(job->call, job->list, job->work, job->length);
}

static void form_q(void *argument)
{
    lapack_job *job = argument;
    const lmi_call *call = job->call;
    const int k = lmi_shorter_side(call);
    job->info = LAPACK(orgqr, call->x.rows, k, k, call->x.data, call->x.ld, job->list, job->work,
                       job->length);
}

static lm_status run_lapack(lmi_work *work, lapack_job *job)
{
    const lmi_dense x = job->call->x;
    const bool is_alone =
        (int64_t)x.rows * x.cols <= LMI_LARGEST_UNSHARED && lmi_rotates(job->call->how.kind);
    return lmi_use_blas(is_alone ? 0 : (double)x.rows * x.cols * lmi_shorter_side(job->call), work,
                        job);
}

lm_status lmi_cpu_factorise_lu(const lmi_system *s)
{
    const lmi_call call = {.how.kind = LMI_LU, .is_f32 = s->is_f32, .x = s->lu};
    return run_lapack(run_factorisation, &(lapack_job){.call = &call, .list = s->swaps});
}

/* ---- Around a factorisation ----------------------------------------------------------------- */

typedef enum { SCREEN, CLOSE, RESTORE } sweep_kind;

/* With these as constants, the loops have few branches. */
static inline __attribute__((always_inline)) bool sweep_strip(lmi_call call, bool is_f32,
                                                              sweep_kind kind, int first)
{
    const int end = (int)lmi_least(call.x.cols, (int64_t)first + STRIP);
    bool is_finite = true;
    call.is_f32 = is_f32;
    for (int64_t top = 0; top < call.x.rows; top += STRIP)
        for (int j = first; j < end; j++)
            for (int64_t i = top; i < lmi_least(call.x.rows, top + STRIP); i++)
                if (kind == SCREEN)
                    is_finite &= lmi_screen(&call, i, j);
                else
                    lmi_close_cholesky(&call, kind == RESTORE, i, j);
    return is_finite;
}

/* The same for the usual sweeps of a lower factor, which small matrices would spend a tenth of
 * their time on. Each triangle has its own loop, in which no element is asked where it lies. */
static inline __attribute__((always_inline)) bool sweep_triangles(lmi_call call, bool is_f32,
                                                                  sweep_kind kind, int first)
{
    const int end = (int)lmi_least(call.x.cols, (int64_t)first + STRIP);
    bool is_finite = true;
    call.is_f32 = is_f32;
    call.how.kind = LMI_CHOLESKY;
    for (int64_t top = 0; top < end; top += STRIP)
        for (int64_t j = first; j < end; j++)
            for (int64_t i = top; i < lmi_least(j, top + STRIP); i++)
                lmi_dense_set(is_f32, call.x, i, j,
                              kind == CLOSE ? 0 : lmi_dense_get(is_f32, call.x, j, i));
    for (int64_t j = first; kind == SCREEN && j < end; j++) {
        is_finite &= lmi_screen(&call, j, j);
        for (int64_t i = j + 1; i < call.x.rows; i++)
            is_finite &= lmi_is_finite(lmi_dense_get(is_f32, call.x, i, j));
    }
    return is_finite;
}

typedef struct {
    const lmi_call *call;
    sweep_kind kind;
} sweep_job;

/* Strips go in squares, since an element may be copied from across the diagonal. */
static lm_status sweep_strips(const void *argument, lmi_scratch *scratch, int64_t first,
                              int64_t end)
{
    const sweep_job *job = argument;
    const lmi_call *call = job->call;
    bool is_finite = true;
    (void)scratch;
    for (int64_t j = first * STRIP; j < end * STRIP; j += STRIP)
        if (call->how.kind == LMI_CHOLESKY && !call->how.is_upper && job->kind != RESTORE)
            is_finite &= call->is_f32 ? sweep_triangles(*call, true, job->kind, (int)j)
                                      : sweep_triangles(*call, false, job->kind, (int)j);
        else
            is_finite &= call->is_f32 ? sweep_strip(*call, true, job->kind, (int)j)
                                      : sweep_strip(*call, false, job->kind, (int)j);
    return is_finite ? LM_OK : LM_ERR_NOT_FINITE;
}

/* False if the matrix is not finite. The thread has a team. */
static bool sweep(const lmi_call *call, sweep_kind kind)
{
    const int64_t strips = lmi_pieces(call->x.cols, STRIP);
    if ((int64_t)call->x.rows * call->x.cols <= LMI_LARGEST_UNSHARED)
        return sweep_strips(&(sweep_job){call, kind}, NULL, 0, strips) == LM_OK;
    lmi_team *team = lmi_team_for(16 * (double)call->x.rows * call->x.cols, strips);
    return lmi_team_run(team, sweep_strips, &(sweep_job){call, kind}, strips) == LM_OK;
}

static void run_solve(void *argument)
{
    const lmi_call *call = argument;
    (call->how.is_of_identity ? invert : solve)(call);
}

static void try_suspect_pivot(const lmi_call *call)
{
    lmi_outcome *outcome = lmi_outcome_of(call);
    lmi_call solve = lmi_solve_for_suspect(call);
    for (int j = 0; j < call->x.cols; j++) {
        const uint64_t doubt = lmi_doubt_in_column(call, j);
        outcome->doubt = doubt > outcome->doubt ? doubt : outcome->doubt;
    }
    if (!outcome->doubt)
        return;
    for (int i = 0; i < call->x.rows; i++)
        lmi_mark_suspect(call, i);
    lmi_use_blas(0, run_solve, &solve);
    for (int i = 0; i < call->x.rows; i++)
        lmi_find_term(call, i);
    lmi_judge_suspect(call);
}

static void factorise_and_judge(const lmi_call *call)
{
    lmi_outcome *outcome = lmi_outcome_of(call);
    lapack_job job = {call, lmi_list_of(call), call->scratch + lmi_workspace_offset(call),
                      (int)(call->workspace_bytes / (call->is_f32 ? 4 : 8)), 0};
    *outcome = (lmi_outcome){.is_not_finite = !sweep(call, SCREEN)};
    if (!outcome->is_not_finite)
        run_lapack(run_factorisation, &job);
    outcome->info = job.info;
    for (int j = call->x.cols - 1; j >= 0; j--)
        if (!lmi_finish_column(call, j))
            outcome->first_bad_pivot = call->x.cols - j;
    if (call->how.kind == LMI_CHOLESKY && !lmi_has_failed(outcome))
        try_suspect_pivot(call);
    if (call->how.kind == LMI_CHOLESKY)
        sweep(call, lmi_has_failed(outcome) ? RESTORE : CLOSE);
    if (call->how.kind == LMI_QR && call->how.wants_vectors && !lmi_has_failed(outcome)) {
        run_lapack(form_q, &job);
        outcome->info = job.info;
    }
}

lm_status lmi_cpu_library_call(const lmi_call *call)
{
    const lmi_dense x = call->x, a = call->others[0];
    if (call->how.kind == LMI_SOLVE) /* one vector's solve is sequential */
        return lmi_use_blas((double)x.rows * x.cols * a.rows * !lmi_as_vector_solve(call).step,
                            run_solve, (void *)call);
    factorise_and_judge(call);
    return LM_OK;
}
