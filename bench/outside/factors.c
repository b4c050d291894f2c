/* Everyday factorisations in f32. Each is checked by what its factors do to a random vector. */
#include "kernel.h"

static const double TOLERANCE = 1e-3;

static lm_mat definite(int64_t n)
{
    LM_AUTO lm_mat A = in_f32(noise(n, n, 1));
    return lm_eval(lm_add(lm_gram(A), lm_identity(n)));
}

/* whole = left diag(scales) right', where the scales may be LM_NONE. */
static void expect_factors(lm_mat whole, lm_mat left, lm_mat scales, lm_mat right)
{
    PLAIN a = plain_of(whole), v = plain_known(noise(a.cols, 1, 2)), wanted = plain_times(a, v);
    PLAIN r = plain_of(right), rv = plain_transpose_times(r, v);
    for (int64_t i = 0; lm_valid(scales) && i < rv.rows && !failure(); i++)
        rv.values[i] *= lm_get(scales, i, 0);
    expect_product(left, rv, wanted, TOLERANCE);
}

static void expect_orthogonal(lm_mat Q)
{
    PLAIN q = plain_of(Q), v = plain_known(noise(q.cols, 1, 3)), qv = plain_times(q, v);
    PLAIN back = plain_transpose_times(q, qv);
    expect_close(back, v, TOLERANCE);
}

static void expect_lower(lm_mat L)
{
    PLAIN l = plain_of(L);
    for (int64_t j = 0; j < l.cols && !failure(); j++)
        for (int64_t i = 0; i < j; i++)
            if (AT(l, i, j) != 0)
                note_failure("wrong result: a factor is not triangular");
}

static void cholesky(job *run)
{
    LM_AUTO lm_mat K = definite(run->numbers[0]), L = lm_eval(K);
    while (wants_repeat(run)) {
        lm_assign(L, K);
        lm_cholesky(L);
    }
    expect_factors(K, L, LM_NONE, L);
    expect_lower(L);
    set_checksum(run, lm_operand(L));
}

static void qr(job *run)
{
    const int64_t n = run->numbers[0];
    LM_AUTO lm_mat A = in_f32(noise(n, n, 1)), Q = lm_eval(A), R = lm_eval(A);
    while (wants_repeat(run))
        lm_qr(A, Q, R);
    expect_factors(A, Q, LM_NONE, lm_transpose(R));
    expect_orthogonal(Q);
    expect_lower(lm_transpose(R));
    set_checksum(run, lm_abs(R));
}

static void eigh(job *run)
{
    const int64_t n = run->numbers[0];
    LM_AUTO lm_mat K = definite(n), U = lm_eval(K), s = lm_new(LM_F32, n, 1);
    while (wants_repeat(run))
        lm_eigh(K, s, U);
    expect_factors(K, U, s, U);
    expect_orthogonal(U);
    set_checksum(run, lm_operand(s));
}

static void svd(job *run)
{
    const int64_t n = run->numbers[0];
    LM_AUTO lm_mat A = in_f32(noise(n, n, 1)), U = lm_eval(A), V = lm_eval(A);
    LM_AUTO lm_mat s = lm_new(LM_F32, n, 1);
    while (wants_repeat(run))
        lm_svd(A, U, s, V);
    expect_factors(A, U, s, V);
    expect_orthogonal(U);
    expect_orthogonal(V);
    set_checksum(run, lm_operand(s));
}

static void solve_one(job *run)
{
    const int64_t n = run->numbers[0];
    LM_AUTO lm_mat A = in_f32(noise(n, n, 1)), b = in_f32(noise(n, 1, 2)), x = lm_new(LM_F32, n, 1);
    while (wants_repeat(run))
        lm_assign(x, lm_solve(A, b));
    PLAIN solution = plain_of(x), wanted = plain_of(b);
    expect_product(A, solution, wanted, TOLERANCE);
    set_checksum(run, lm_operand(x));
}

const workload factor_workloads[] = {
    KERNEL("cholesky_N", "a copy of K = A' A + I, and its Cholesky factor", cholesky),
    KERNEL("qr_N", "A = Q R", qr),
    KERNEL("eigh_N", "the eigenvalues and eigenvectors of K", eigh),
    KERNEL("svd_N", "the singular values and vectors of A", svd),
    KERNEL("solve_one_N", "the x of A x = b, for one right side", solve_one),
    {0},
};
