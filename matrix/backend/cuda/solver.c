/* Factorisations, through cuSOLVER. They run on the one queue, and never in a graph. */
#include <cusolverDn.h>
#include <float.h>
#include <stdlib.h>

#include "matrix/backend/cuda/kernels/polar.h"
#include "matrix/backend/cuda/modules.h"
#include "matrix/backend/shared/cholesky.h"

#define WITH_QUERY(X, name) X(name) X(name##_bufferSize)
#define FUNCTIONS(X)                \
    X(cusolverDnCreate)             \
    X(cusolverDnCreateParams)       \
    X(cusolverDnSetStream)          \
    WITH_QUERY(X, cusolverDnXpotrf) \
    WITH_QUERY(X, cusolverDnXgetrf) \
    WITH_QUERY(X, cusolverDnXgeqrf) \
    WITH_QUERY(X, cusolverDnSorgqr) \
    WITH_QUERY(X, cusolverDnDorgqr) \
    WITH_QUERY(X, cusolverDnXsyevd) \
    WITH_QUERY(X, cusolverDnXgesvd) \
    WITH_QUERY(X, cusolverDnXgesvdp)

static struct {
    FUNCTIONS(LMI_FUNCTION_POINTER)
} cusolver;

enum { SCREENING_ROWS_OF_BLOCKS = 512 };

static cusolverDnHandle_t handle;
static cusolverDnParams_t params;

enum {
    SCREEN,
    FINISH,
    CLOSE_CHOLESKY,
    MARK_SUSPECT,
    FIND_TERMS,
    JUDGE_SUSPECT,
    MEASURE_LINES,
    CONVERT,
    CHECKS
};
static CUfunction checks[CHECKS];

/* Each factorisation is waited for, so they can all share this. */
static void *host_workspace;
static size_t host_bytes;

/* Even the 64-bit functions count some things in int, and refuse what does not fit. */
static lm_status fail_size(const char *function)
{
    return lmi_fail(LM_ERR_SHAPE,
                    "%s refused its arguments: the matrix may be too large for cuSOLVER", function);
}

static lm_status check(cusolverStatus_t result, const char *function)
{
    if (result == CUSOLVER_STATUS_SUCCESS)
        return LM_OK;
    if (result == CUSOLVER_STATUS_INVALID_VALUE)
        return fail_size(function);
    return lmi_fail(result == CUSOLVER_STATUS_ALLOC_FAILED ? LM_ERR_MEMORY : LM_ERR_DEVICE,
                    "%s failed with cuSOLVER's status %d", function, (int)result);
}

#define CUSOLVER(function, ...) check(cusolver.function(__VA_ARGS__), #function)

static lm_status open_cusolver(void)
{
    static const char *const names[] = {FUNCTIONS(LMI_FUNCTION_NAME)};
    cusolverDnHandle_t made = NULL;
    lm_status status =
        lmi_open_library("cusolver", CUSOLVER_VER_MAJOR, names, &cusolver, sizeof cusolver);
    if (!status && !(status = CUSOLVER(cusolverDnCreate, &made)) &&
        !(status = CUSOLVER(cusolverDnSetStream, made, lmi_cuda.stream)) &&
        !(status = CUSOLVER(cusolverDnCreateParams, &params)))
        handle = made;
    return status;
}

typedef struct {
    size_t gpu, host;
} workspace_sizes;

/* A query takes its function's arguments, and then the sizes in place of the workspaces. */
#define QUERY_OR_RUN(function, ...)                                                             \
    (sizes ? CUSOLVER(function##_bufferSize, handle, params, __VA_ARGS__, type, &sizes->gpu,    \
                      &sizes->host)                                                             \
           : CUSOLVER(function, handle, params, __VA_ARGS__, type, work, bytes, host_workspace, \
                      host_bytes, info))

/* Given `sizes`, it only asks for them. */
static lm_status factorise(const lmi_call *call, lmi_solver_work with, workspace_sizes *sizes)
{
    const lmi_dense x = call->x, *out = call->others;
    const cudaDataType type = call->is_f32 ? CUDA_R_32F : CUDA_R_64F;
    const cublasFillMode_t uplo =
        call->how.is_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    const bool vectors = call->how.wants_vectors;
    const signed char job = vectors ? 'S' : 'N';
    const size_t bytes = (size_t)with.bytes;
    void *list = with.list, *work = with.memory;
    int *info = with.info;
    switch (call->how.kind) {
    case LMI_CHOLESKY:
        return QUERY_OR_RUN(cusolverDnXpotrf, uplo, x.rows, type, x.data, x.ld);
    case LMI_RANK_CHECK:
        return LM_OK;
    case LMI_LU:
        return sizes ? CUSOLVER(cusolverDnXgetrf_bufferSize, handle, params, x.rows, x.cols, type,
                                x.data, x.ld, type, &sizes->gpu, &sizes->host)
                     : CUSOLVER(cusolverDnXgetrf, handle, params, x.rows, x.cols, type, x.data,
                                x.ld, list, type, work, bytes, host_workspace, host_bytes, info);
    case LMI_QR:
        return QUERY_OR_RUN(cusolverDnXgeqrf, x.rows, x.cols, type, x.data, x.ld, type, list);
    case LMI_EIGH:
        return QUERY_OR_RUN(cusolverDnXsyevd,
                            vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR, uplo,
                            x.rows, type, x.data, x.ld, type, out[0].data);
    default:
        return QUERY_OR_RUN(cusolverDnXgesvd, job, job, x.rows, x.cols, type, x.data, x.ld, type,
                            out[0].data, type, out[1].data, vectors ? out[1].ld : x.rows, type,
                            out[2].data, vectors ? out[2].ld : x.cols);
    }
}

static bool forms_q(const lmi_call *call)
{
    return call->how.kind == LMI_QR && call->how.wants_vectors;
}

static lm_status length_to_form_q(const lmi_call *call, int *length)
{
    const lmi_dense x = call->x;
    const int k = lmi_shorter_side(call);
    return call->is_f32 ? CUSOLVER(cusolverDnSorgqr_bufferSize, handle, x.rows, k, k, x.data, x.ld,
                                   NULL, length)
                        : CUSOLVER(cusolverDnDorgqr_bufferSize, handle, x.rows, k, k, x.data, x.ld,
                                   NULL, length);
}

static lm_status form_q(const lmi_call *call)
{
    const lmi_dense x = call->x;
    void *tau = lmi_list_of(call), *work = call->scratch + lmi_workspace_offset(call);
    int k = lmi_shorter_side(call), length = 0, *info = &lmi_outcome_of(call)->info;
    const lm_status status = length_to_form_q(call, &length);
    if (status)
        return status;
    return call->is_f32 ? CUSOLVER(cusolverDnSorgqr, handle, x.rows, k, k, x.data, x.ld, tau, work,
                                   length, info)
                        : CUSOLVER(cusolverDnDorgqr, handle, x.rows, k, k, x.data, x.ld, tau, work,
                                   length, info);
}

static lm_status reserve_on_host(size_t bytes)
{
    void *larger = bytes > host_bytes ? realloc(host_workspace, bytes) : host_workspace;
    if (bytes > host_bytes && !larger)
        return lmi_out_of_host_memory();
    host_workspace = larger;
    host_bytes = bytes > host_bytes ? bytes : host_bytes;
    return LM_OK;
}

lm_status lmi_solver_workspace_bytes(const lmi_call *call, int64_t *bytes)
{
    workspace_sizes sizes = {0};
    int length = 0;
    lm_status status;
    if ((!handle && (status = open_cusolver())) ||
        (status = factorise(call, (lmi_solver_work){0}, &sizes)) ||
        (forms_q(call) && (status = length_to_form_q(call, &length))))
        return status;
    if (length < 0)
        return fail_size("orgqr");
    const int64_t for_q = (int64_t)length * (call->is_f32 ? 4 : 8);
    *bytes = for_q > (int64_t)sizes.gpu ? for_q : (int64_t)sizes.gpu;
    return reserve_on_host(sizes.host);
}

lm_status lmi_run_solver(const lmi_call *call, const lmi_solver_work *work)
{
    return factorise(call, *work, NULL);
}

/* A thread for each row, and rows of blocks that share out the columns. */
static lm_status launch_check(int check, int rows, int cols, const void *argument)
{
    return LMI_CUDA(cuLaunchKernel, checks[check], ((unsigned)rows + LMI_BLOCK - 1) / LMI_BLOCK,
                    (unsigned)(cols < SCREENING_ROWS_OF_BLOCKS ? cols : SCREENING_ROWS_OF_BLOCKS),
                    1, LMI_BLOCK, 1, 1, 0, lmi_cuda.stream, (void *[]){(void *)argument}, NULL);
}

/* FINISH has a thread for each column, and most others one for each row. */
static lm_status run_check(int check, const lmi_call *call)
{
    const int threads = check == JUDGE_SUSPECT ? 1 : check == FINISH ? call->x.cols : call->x.rows;
    const bool has_columns = check == SCREEN || check == CLOSE_CHOLESKY || check == MEASURE_LINES;
    return launch_check(check, threads, has_columns ? call->x.cols : 1, call);
}

lm_status lmi_read_outcome(const lmi_outcome *on_gpu, lmi_outcome *outcome)
{
    const lm_status status =
        LMI_CUDA(cuMemcpyDtoHAsync, outcome, lmi_address(on_gpu), sizeof *outcome, lmi_cuda.stream);
    return status ? status : LMI_CUDA(cuStreamSynchronize, lmi_cuda.stream);
}

/* Closing does nothing while a pivot is in doubt. */
static lm_status close_cholesky(const lmi_call *call)
{
    const lmi_call solve = lmi_solve_for_suspect(call);
    lmi_outcome outcome;
    lm_status status;
    if ((status = run_check(CLOSE_CHOLESKY, call)) ||
        (status = lmi_read_outcome(lmi_outcome_of(call), &outcome)) || !outcome.doubt ||
        lmi_has_failed(&outcome) || (status = run_check(MARK_SUSPECT, call)) ||
        (status = lmi_launch_blas_call(&solve, lmi_cuda.stream, 0)) ||
        (status = run_check(FIND_TERMS, call)) || (status = run_check(JUDGE_SUSPECT, call)))
        return status;
    return run_check(CLOSE_CHOLESKY, call);
}

/* ---- The polar SVD -------------------------------------------------------------------------- */
/* It is made of products, and several times as fast as the usual one. But it disturbs a matrix that
 * is near to singular, and in f32 nearly all large ones are, so it always works on a copy in f64.
 * The usual one stays for when the disturbance would show, and for lines of such different sizes
 * that the small singular values would be blurred. */

/* What lies in its workspace, which is NULL while it is only being sized. */
typedef struct {
    lmi_dense a, s, u, v;
    int64_t bytes; /* of those; the library's follow */
} polar_copies;

static lmi_dense claim(char *memory, int64_t *used, int rows, int cols)
{
    const lmi_dense claimed = {memory ? memory + *used : NULL, rows, cols, rows};
    *used += ((int64_t)rows * cols * 8 / LMI_SCRATCH_ALIGNMENT + 1) * LMI_SCRATCH_ALIGNMENT;
    return claimed;
}

static polar_copies copies_in(char *memory, const lmi_call *call)
{
    const int m = call->x.rows, n = call->x.cols;
    polar_copies all = {.bytes = 0};
    all.a = claim(memory, &all.bytes, m, n);
    all.s = claim(memory, &all.bytes, n, 1);
    all.u = claim(memory, &all.bytes, m, n);
    all.v = claim(memory, &all.bytes, n, n);
    return all;
}

static bool may_be_polar(const lmi_call *call)
{
    enum { FEWEST_COLS = 64, MOST_ELEMENTS = 1 << 28 };
    const int64_t elements = (int64_t)call->x.rows * call->x.cols;
    return call->how.kind == LMI_SVD && call->x.cols >= FEWEST_COLS && elements <= MOST_ELEMENTS &&
           lmi_cuda.card.f64_slowdown <= 4;
}

static size_t bytes_of_exponents(const lmi_call *call)
{
    return (size_t)(call->x.cols + lmi_measured_rows(call)) * sizeof(int);
}

/* Given `sizes`, it only asks for them. */
static lm_status decompose(const lmi_call *call, lmi_solver_work with, workspace_sizes *sizes,
                           double *disturbance)
{
    const polar_copies c = copies_in(with.memory, call);
    const cudaDataType type = CUDA_R_64F;
    const cusolverEigMode_t job = CUSOLVER_EIG_MODE_VECTOR; /* it fails without room for them */
#define MATRICES                                                                              \
    handle, params, job, 1, c.a.rows, c.a.cols, type, c.a.data, c.a.ld, type, c.s.data, type, \
        c.u.data, c.u.ld, type, c.v.data, c.v.ld, type
    return sizes ? CUSOLVER(cusolverDnXgesvdp_bufferSize, MATRICES, &sizes->gpu, &sizes->host)
                 : CUSOLVER(cusolverDnXgesvdp, MATRICES, (char *)with.memory + c.bytes,
                            (size_t)(with.bytes - c.bytes), host_workspace, host_bytes, with.info,
                            disturbance);
#undef MATRICES
}

static lm_status polar_workspace_bytes(const lmi_call *call, int64_t *bytes)
{
    workspace_sizes sizes = {0};
    const lm_status status = decompose(call, (lmi_solver_work){0}, &sizes, NULL);
    *bytes = copies_in(NULL, call).bytes + (int64_t)sizes.gpu;
    return status ? status : reserve_on_host(sizes.host + bytes_of_exponents(call));
}

/* The exponent of the largest element, and by how much less that of a line's may be. Lines of zeros
 * do not count, and the spread is negative if there are no others. */
static lm_status measure_lines(const lmi_call *call, int *exponent, int *spread)
{
    const size_t bytes = bytes_of_exponents(call);
    const int *exponents = host_workspace;
    int highest = 0, lowest = 2 * LMI_EXPONENT_RAISE;
    lm_status status;
    if ((status = lmi_cuda_fill(lmi_one_run(lmi_list_of(call), bytes), 0, lmi_cuda.stream)) ||
        (status = run_check(MEASURE_LINES, call)) ||
        (status = LMI_CUDA(cuMemcpyDtoHAsync, host_workspace, lmi_address(lmi_list_of(call)), bytes,
                           lmi_cuda.stream)) ||
        (status = LMI_CUDA(cuStreamSynchronize, lmi_cuda.stream)))
        return status;
    for (size_t line = 0; line < bytes / sizeof(int); line++) {
        highest = exponents[line] > highest ? exponents[line] : highest;
        lowest = exponents[line] && exponents[line] < lowest ? exponents[line] : lowest;
    }
    *exponent = highest - LMI_EXPONENT_RAISE;
    *spread = highest - lowest;
    return LM_OK;
}

static lm_status convert(lmi_conversion c)
{
    return launch_check(CONVERT, c.to.rows, c.to.cols, &c);
}

static lm_status try_polar(const lmi_call *call, lmi_solver_work work, bool *is_done)
{
    const polar_copies c = copies_in(work.memory, call);
    const bool is_f32 = call->is_f32;
    const lmi_dense *out = call->others;
    double disturbance = 0;
    int exponent = 0, spread = 0;
    int64_t wanted = 0;
    lmi_outcome outcome;
    lm_status status;
    if ((status = polar_workspace_bytes(call, &wanted)) || wanted > work.bytes ||
        (status = measure_lines(call, &exponent, &spread)) || spread < 0 ||
        spread > (is_f32 ? 26 : 10) ||
        (status = convert((lmi_conversion){call->x, c.a, is_f32, false, false, -exponent})) ||
        (status = decompose(call, work, NULL, &disturbance)) ||
        (status = lmi_read_outcome(lmi_outcome_of(call), &outcome)))
        return status;
    *is_done = !outcome.info && ldexp(disturbance, spread) <= (is_f32 ? FLT_EPSILON : DBL_EPSILON);
    if (!*is_done ||
        (status = convert((lmi_conversion){c.s, out[0], false, is_f32, false, exponent})) ||
        !call->how.wants_vectors ||
        (status = convert((lmi_conversion){c.u, out[1], false, is_f32, false, 0})))
        return status;
    return convert((lmi_conversion){c.v, out[2], false, is_f32, true, 0});
}

/* ---- A whole factorisation ------------------------------------------------------------------ */

lm_status lmi_factorisation_workspace_bytes(const lmi_call *call, int64_t *bytes)
{
    static const char *const names[CHECKS] = {"screen",        "finish",     "close_cholesky",
                                              "mark_suspect",  "find_terms", "judge_suspect",
                                              "measure_lines", "convert"};
    int64_t of_polar = 0;
    lm_status status;
    if ((status = lmi_load_functions("factor_checks.cu", names, checks, CHECKS)) ||
        (status = lmi_solver_workspace_bytes(call, bytes)) ||
        (may_be_polar(call) && (status = polar_workspace_bytes(call, &of_polar))))
        return status;
    *bytes = of_polar > *bytes && of_polar <= call->workspace_bytes ? of_polar : *bytes;
    return LM_OK;
}

/* Asking for the workspace opened the library. */
lm_status lmi_launch_factorisation(const lmi_call *call)
{
    const lmi_solver_work work = {lmi_list_of(call), call->scratch + lmi_workspace_offset(call),
                                  call->workspace_bytes, &lmi_outcome_of(call)->info};
    bool is_done = false;
    lm_status status;
    if ((status = run_check(SCREEN, call)) ||
        (may_be_polar(call) && (status = try_polar(call, work, &is_done))) ||
        (!is_done && (status = lmi_run_solver(call, &work))) || (status = run_check(FINISH, call)))
        return status;
    if (call->how.kind == LMI_CHOLESKY)
        return close_cholesky(call);
    return forms_q(call) ? form_q(call) : LM_OK;
}
