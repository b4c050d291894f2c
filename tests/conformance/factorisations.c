/* LU, QR, eigenvalues and singular values, and what is solved with them. */
#include <dlfcn.h>

#include "tests/conformance/support/algebra.h"

/* ---- LU ------------------------------------------------------------------------------------- */

/* A well-conditioned matrix whose rows are shuffled, so that it needs pivoting. */
static plain shuffled(int64_t n)
{
    const plain a = dominant(n);
    for (int64_t i = 1; i < n; i++) {
        const int64_t other = random_below(i + 1);
        for (int64_t j = 0; j < n; j++) {
            const double value = *at(a, i, j);
            *at(a, i, j) = *at(a, other, j);
            *at(a, other, j) = value;
        }
    }
    return a;
}

static void try_lu(layout of_a, layout of_rest, int64_t n)
{
    const plain a = shuffled(n);
    const mirror lu = holding(of_a, a), x = sample_in(of_rest, n, 3);
    const mirror pivots = sample_of(n % 2 ? LM_F32 : LM_F64, of_rest, n, 1);
    const plain b = plain_of(x.m);
    assert_close(plain_product(a, plain_of(EVAL(lm_solve(lu.m, x.m)))), b, n);
    assert_close(plain_product(a, plain_of(EVAL(lm_inverse(lu.m)))), plain_identity(n), n);
    assert_mirrored(lu);

    assert_ok(lm_lu(lu.m, pivots.m));
    const plain both = written(lu), rows = written(pivots);
    const plain l = plain_lower(both), permutation = plain_identity(n);
    for (int64_t i = 0; i < n; i++) {
        *at(l, i, i) = 1;
        *at(permutation, i, i) = 0;
        *at(permutation, i, (int64_t)rows.values[i]) = 1;
    }
    assert_orthonormal(permutation);
    assert_close(plain_product(l, plain_upper(both)), plain_product(permutation, a), n);
    assert_ok(lm_assign(x.m, lm_lu_solve(lu.m, pivots.m, x.m)));
    assert_close(plain_product(a, written(x)), b, n);
    assert_ok(lm_assign(lu.m, lm_lu_inverse(lu.m, pivots.m)));
    assert_close(plain_product(a, written(lu)), plain_identity(n), n);
}

TEST(lu_on_views) { for_layouts_and_sizes(try_lu); }
TEST(lu_of_several_blocks) { try_lu(BLOCK, WHOLE, 200); }

/* By cofactors, over the columns that `used` leaves. */
static double expanded(plain a, int64_t row, unsigned used)
{
    double sum = row == a.rows, sign = 1;
    for (int64_t j = 0; j < a.cols; j++) {
        if (used >> j & 1)
            continue;
        sum += sign * *at(a, row, j) * expanded(a, row + 1, used | 1U << j);
        sign = -sign;
    }
    return sum;
}

TEST(determinants_match_the_cofactor_expansion)
{
    for (int trial = 0; trial < 28; trial++) {
        const int64_t n = trial % 7;
        const plain a = plain_scaled_columns(shuffled(n), plain_of(sample(n, 1).m));
        const lm_mat m = holding(WHOLE, a).m, pivots = zeros(n, 1);
        const double det = expanded(a, 0, 0), tolerance = 64 * epsilon_of(precision) * fabs(det);
        assert_int_equal(lm_type_of(EVAL(lm_det(m))), precision);
        assert_near(lm_value(lm_det(m)), det, tolerance);
        assert_ok(lm_lu(m, pivots));
        assert_near(lm_value(lm_lu_det(m, pivots)), det, tolerance);
    }
}

TEST(a_determinant_survives_partial_products_that_overflow)
{
    const double big = precision == LM_F32 ? 0x1p100 : 0x1p800;
    const lm_mat diagonal = MATRIX(4, 1, big, big, -1 / big, 1 / big);
    assert_near(lm_value(lm_det(lm_mul(diagonal, lm_identity(4)))), -1, 1e-12);
}

TEST(singular_matrices_are_refused_and_have_determinant_zero)
{
    const plain gap = shuffled(100);
    memset(at(gap, 0, 40), 0, 100 * sizeof(double));
    const lm_mat matrices[] = {MATRIX(2, 2, 1, 2, 2, 4), zeros(3, 3), holding(WHOLE, gap).m,
                               MATRIX(3, 3, 1, 2, 3, 4, 5, 6, 7, 8, 9)};
    const char *const pivots[] = {"pivot 2 of 2", "pivot 1 of 3", "pivot 41 of", "is singular"};
    for (int k = 0; k < COUNT(matrices); k++) {
        const lm_mat a = matrices[k], x = filled(lm_rows(a), 1, 7);
        set_context("%s", pivots[k]);
        assert_exactly(lm_value(lm_det(a)), 0);
        assert_reports(lm_assign(x, lm_solve(a, x)), LM_ERR_SINGULAR, pivots[k]);
        assert_bad(lm_inverse(a), LM_ERR_SINGULAR, "is singular");
        assert_bad(lm_least_squares(a, x), LM_ERR_SINGULAR, pivots[k]);
        assert_reports(lm_lu(a, x), LM_ERR_SINGULAR, "lm_lu");
    }
}

TEST(bad_scaling_is_not_singularity)
{
    const double tiny = 0x1p-70;
    assert_matrix(EVAL(lm_solve(MATRIX(2, 2, 1, 1, tiny, 2 * tiny), MATRIX(2, 1, 3, 5 * tiny))), 1,
                  2);
    const lm_mat columns = MATRIX(3, 2, 1, 0x1p-40, 1, 0x1p-39, 1, 0x1p-38);
    const lm_mat x = EVAL(lm_least_squares(columns, MATRIX(3, 1, 2, 3, 5)));
    assert_near(lm_get(x, 1, 0) * 0x1p-40, 1, 1e-5);
}

TEST(pivots_out_of_range_are_an_error)
{
    const lm_mat x = zeros(2, 1), lu = MATRIX(2, 2, 1, 0, 0, 1);
    assert_fails(synced(lm_assign(x, lm_lu_solve(lu, MATRIX(2, 1, 0, 2), lm_ones(2, 1)))),
                 LM_ERR_INDEX, "from 0 to 1");
}

/* ---- QR and singular values ----------------------------------------------------------------- */

static void try_qr(layout of_a, layout of_results, int64_t m, int64_t n)
{
    const int64_t k = m < n ? m : n;
    const mirror a = sample_in(of_a, m, n), q = sample_in(of_results, m, k);
    const mirror r = sample_in(of_results, k, n), alone = sample_in(of_a, k, n);
    assert_ok(lm_qr(a.m, q.m, r.m));
    const plain basis = written(q), triangle = written(r);
    assert_orthonormal(basis);
    assert_elements(r.m, i <= j ? *at(triangle, i, j) : 0);
    assert_close(plain_product(basis, triangle), plain_of(a.m), m);
    assert_ok(lm_qr(a.m, LM_NONE, alone.m));
    assert_close(written(alone), triangle, m);
    assert_mirrored(a);
}

static void try_svd(layout of_a, layout of_results, int64_t m, int64_t n)
{
    const int64_t k = m < n ? m : n;
    const mirror a = sample_in(of_a, m, n), u = sample_in(of_results, m, k);
    const mirror s = sample_in(of_results, k, 1), v = sample_in(of_a, n, k);
    assert_ok(lm_svd(a.m, u.m, s.m, v.m));
    const plain left = written(u), values = written(s), right = written(v);
    assert_orthonormal(left);
    assert_orthonormal(right);
    assert_close(plain_product(plain_scaled_columns(left, values), plain_transpose(right)),
                 plain_of(a.m), m + n);
    for (int64_t i = 0; i < k; i++)
        assert_true(values.values[i] >= (i + 1 < k ? values.values[i + 1] : 0));
    assert_ok(lm_assign(s.m, 0));
    assert_ok(lm_svd(a.m, LM_NONE, s.m, LM_NONE));
    assert_close(written(s), values, m + n);
    assert_ok(lm_assign(v.m, 0));
    assert_ok(lm_svd(a.m, LM_NONE, LM_NONE, v.m));
    assert_close(written(v), right, m + n);
    assert_mirrored(a);
}

static void try_tall_square_and_wide(layout of_a, layout of_results, int64_t n)
{
    for (int shape = 0; shape < 3; shape++) {
        try_qr(of_a, of_results, shape == 0 ? n + 3 : n, shape == 2 ? n + 3 : n);
        try_svd(of_a, of_results, shape == 0 ? n + 3 : n, shape == 2 ? n + 3 : n);
    }
}

TEST(qr_and_svd_on_views) { for_layouts_and_sizes(try_tall_square_and_wide); }

TEST(qr_and_svd_of_long_matrices)
{
    try_qr(WHOLE, WHOLE, 700, 40);
    try_qr(WHOLE, WHOLE, 3, 700);
    try_svd(WHOLE, WHOLE, 700, 40);
    try_svd(WHOLE, WHOLE, 3, 700);
}

TEST(qr_and_svd_take_any_rank)
{
    const lm_mat a = MATRIX(3, 2, 1, 2, 2, 4, 2, 4), s = zeros(2, 1), q = zeros(3, 2);
    assert_ok(lm_svd(a, LM_NONE, s, LM_NONE));
    assert_close(plain_of(s), plain_of(MATRIX(2, 1, sqrt(45), 0)), 3);
    assert_ok(lm_qr(lm_zeros(3, 2), q, LM_NONE));
    assert_orthonormal(plain_of(q));
}

/* A GPU has two ways for matrices of this size, and chooses by their values. */
TEST(large_svds_of_any_rank_and_scale)
{
    enum { M = 170, N = 131 };
    const double large = precision == LM_F32 ? 0x1p100 : 0x1p900;
    const lm_mat full = sample(M, N).m, u = zeros(M, N), s = zeros(N, 1), v = zeros(N, N);
    const lm_mat kinds[] = {full, EVAL(lm_matmul(sample(M, 3).m, sample(3, N).m)),
                            EVAL(lm_mul(full, lm_mod(lm_col_index(1, N), 2))), zeros(M, N)};
    for (int k = 0; k < COUNT(kinds); k++) {
        const double scale = k == 0 ? large : k == 1 ? 1 / large : 1;
        set_context("kind %d", k);
        assert_ok(lm_svd(lm_mul(kinds[k], scale), u, s, v));
        const plain left = plain_of(u), values = plain_of(EVAL(lm_div(s, scale))),
                    right = plain_of(v);
        assert_orthonormal(left);
        assert_orthonormal(right);
        assert_close(plain_product(plain_scaled_columns(left, values), plain_transpose(right)),
                     plain_of(kinds[k]), M + N);
        for (int64_t i = 0; i < N; i++)
            assert_true(values.values[i] >= (i + 1 < N ? values.values[i + 1] : 0));
    }
}

TEST(columns_of_very_different_sizes_keep_their_singular_values)
{
    enum { N = 140 };
    const lm_mat q = zeros(N, N), s = zeros(N, 1);
    assert_ok(lm_qr(sample(N, N).m, q, LM_NONE));
    assert_ok(
        lm_svd(lm_mul(q, lm_pow(2, lm_div(lm_col_index(1, N), -8))), zeros(N, N), s, LM_NONE));
    for (int i = 0; i < N; i++)
        assert_near(lm_get(s, i, 0) / exp2(i / -8.0), 1, 1e-3);
}

/* A residual is orthogonal to the columns; the smallest solution lies in the span of the rows. */
static void try_least_squares(layout of_a, layout of_b, int64_t n)
{
    const mirror tall = sample_in(of_a, 2 * n + 3, n), b = sample_in(of_b, 2 * n + 3, 2);
    const plain a = plain_of(tall.m), turned = plain_transpose(a);
    const plain x = plain_of(EVAL(lm_least_squares(tall.m, b.m)));
    assert_close(plain_product(turned, plain_product(a, x)), plain_product(turned, plain_of(b.m)),
                 a.rows);
    const plain smallest = plain_product(a, plain_of(sample(n, 2).m));
    const mirror c = holding(of_b, plain_product(turned, smallest));
    assert_close(plain_of(EVAL(lm_least_squares(lm_transpose(tall.m), c.m))), smallest, a.rows);
}

TEST(least_squares_on_views) { for_layouts_and_sizes(try_least_squares); }

/* ---- Eigenvalues ---------------------------------------------------------------------------- */

static void try_eigh(layout of_a, layout of_results, int64_t n)
{
    const plain a = definite(n);
    const mirror lower = holding_lower(of_a, a), values = sample_in(of_results, n, 1);
    const mirror alone = sample_in(of_a, n, 1);
    const mirror vectors = of_a == of_results ? lower : sample_in(of_results, n, n);
    assert_ok(lm_eigh(lower.m, alone.m, LM_NONE));
    assert_mirrored(lower);
    assert_ok(lm_eigh(lower.m, values.m, vectors.m));
    const plain w = written(values), v = written(vectors);
    assert_orthonormal(v);
    assert_close(plain_product(a, v), plain_scaled_columns(v, w), n);
    assert_close(written(alone), w, n);
    for (int64_t i = 1; i < n; i++)
        assert_true(w.values[i - 1] <= w.values[i]);
}

TEST(eigh_on_views) { for_layouts_and_sizes(try_eigh); }

TEST(the_second_difference_has_its_known_eigenvalues)
{
    const int64_t n = 150;
    const lm_mat values = zeros(n, 1);
    const lm_expr below = lm_eq(lm_sub(lm_row_index(n, n), lm_col_index(n, n)), 1);
    assert_ok(lm_eigh(lm_sub(lm_mul(2, lm_identity(n)), below), values, LM_NONE));
    for (int64_t k = 0; k < n; k++)
        assert_near(lm_get(values, k, 0), 2 - 2 * cos((double)(k + 1) * acos(-1) / (double)(n + 1)),
                    200 * epsilon_of(precision));
}

/* ---- All of them ---------------------------------------------------------------------------- */

TEST(results_may_overwrite_the_input)
{
    const mirror a = sample(6, 6), b = sample(6, 6), c = holding(WHOLE, shuffled(6));
    const plain first = plain_of(a.m), second = plain_of(b.m), third = plain_of(c.m);
    const lm_mat other = zeros(6, 6), s = zeros(6, 1);
    assert_ok(lm_qr(a.m, other, a.m));
    assert_close(plain_product(plain_of(other), plain_of(a.m)), first, 6);
    assert_ok(lm_svd(b.m, b.m, s, other));
    assert_close(plain_product(second, plain_of(other)),
                 plain_scaled_columns(plain_of(b.m), plain_of(s)), 6);
    assert_ok(lm_assign(c.m, lm_inverse(c.m)));
    assert_close(plain_product(third, plain_of(c.m)), plain_identity(6), 6);
}

/* The squares of such elements overflow or vanish. */
TEST(very_large_and_very_small_matrices_scale_their_results)
{
    for (int variant = 0; variant < 4; variant++) {
        const int64_t n = variant & 1 ? 150 : 6;
        const double scale =
            ldexp(variant & 2 ? 1 : 0.5, (precision == LM_F32 ? 80 : 600) * (variant & 2 ? 1 : -1));
        const lm_mat a = holding(WHOLE, definite(n)).m, b = sample(n, 1).m;
        const lm_mat scaled = EVAL(lm_mul(a, scale)), wanted = zeros(n, 1), got = zeros(n, 1);
        set_context("eigenvalues, size %d, scale %g", (int)n, scale);
        assert_ok(lm_eigh(a, wanted, LM_NONE));
        assert_ok(lm_eigh(scaled, got, zeros(n, n)));
        assert_close(plain_of(EVAL(lm_div(got, scale))), plain_of(wanted), n);
        set_context("singular values, size %d, scale %g", (int)n, scale);
        assert_ok(lm_svd(scaled, zeros(n, n), lm_slice(got, n - 1, 0, n, 1, -1, 1), LM_NONE));
        assert_close(plain_of(EVAL(lm_div(got, scale))), plain_of(wanted), n);
        set_context("solves, size %d, scale %g", (int)n, scale);
        assert_ok(lm_assign(got, lm_mul(lm_least_squares(scaled, b), scale)));
        assert_close(plain_product(plain_of(a), plain_of(got)), plain_of(b), n);
        assert_ok(lm_assign(got, lm_mul(lm_solve(scaled, b), scale)));
        assert_close(plain_product(plain_of(a), plain_of(got)), plain_of(b), n);
    }
}

TEST(generators_take_the_type_that_they_meet)
{
    const lm_mat x = zeros(2, 2);
    assert_ok(lm_assign(x, lm_inverse(lm_upper(lm_constant(2, 2, 2)))));
    assert_matrix(x, 0.5, -0.5, 0, 0.5);
    assert_ok(lm_assign(x, lm_least_squares(lm_identity(2), lm_row_index(2, 2))));
    assert_matrix(x, 0, 0, 1, 1);
    assert_ok(lm_assign(x, lm_det(lm_sub(1, lm_identity(2)))));
    assert_filled(x, -1);
    assert_ok(lm_svd(lm_ones(2, 2), LM_NONE, LM_NONE, LM_NONE));
}

TEST(what_is_not_finite_is_refused)
{
    const double bad[] = {NAN, INFINITY, -INFINITY};
    const lm_mat column = zeros(3, 1), square = zeros(3, 3);
    for (int k = 0; k < COUNT(bad); k++) {
        const lm_mat a = MATRIX(3, 3, 4, 1, 0, 1, 4, 1, bad[k], 1, 4);
        assert_bad(lm_solve(a, column), LM_ERR_NOT_FINITE, "NaN or infinity");
        assert_bad(lm_det(a), LM_ERR_NOT_FINITE, "NaN or infinity");
        assert_bad(lm_least_squares(a, column), LM_ERR_NOT_FINITE, "NaN or infinity");
        assert_reports(lm_qr(a, LM_NONE, square), LM_ERR_NOT_FINITE, "lm_qr");
        assert_reports(lm_eigh(a, column, square), LM_ERR_NOT_FINITE, "lm_eigh");
        assert_reports(lm_svd(a, square, column, LM_NONE), LM_ERR_NOT_FINITE, "lm_svd");
        assert_reports(lm_lu(a, column), LM_ERR_NOT_FINITE, "lm_lu");
    }
    const double most = precision == LM_F32 ? FLT_MAX : DBL_MAX;
    assert_reports(lm_lu(MATRIX(2, 2, 1, most, -1, most), zeros(2, 1)), LM_ERR_NOT_FINITE,
                   "overflow");
}

TEST(misfits_leave_every_target_as_it_was)
{
    const lm_mat tall = filled(3, 2, 7), square = filled(2, 2, 7), column = filled(2, 1, 7);
    const lm_mat other = kept(lm_new(other_type(precision), 2, 1)), freed = zeros(2, 1);
    assert_ok(lm_free(freed));
    assert_fails(lm_lu(tall, column), LM_ERR_SHAPE, "lm_lu: the 3 x 2 matrix is not square");
    assert_fails(lm_lu(square, tall), LM_ERR_SHAPE, "`pivots` must be 2 x 1, not 3 x 2");
    assert_fails(lm_lu(square, LM_NONE), LM_ERR_ARGUMENT, "pivots");
    assert_fails(lm_lu(square, freed), LM_ERR_STALE, "freed");
    assert_fails(lm_qr(tall, square, square), LM_ERR_SHAPE, "lm_qr: `q` must be 3 x 2");
    assert_fails(lm_eigh(tall, column, square), LM_ERR_SHAPE, "not square");
    assert_fails(lm_eigh(square, other, square), LM_ERR_TYPE, "`values`");
    assert_fails(lm_svd(lm_transpose(tall), square, column, square), LM_ERR_SHAPE, "`v` must be 3");
    assert_fails(lm_svd(tall, lm_block(tall, 1, 0, 3, 2), column, square), LM_ERR_INDEX, "outside");
    assert_bad(lm_solve(square, tall), LM_ERR_SHAPE, "lm_solve: the shapes 2 x 2 and 3 x 2");
    assert_bad(lm_solve(square, other), LM_ERR_TYPE, "lm_solve");
    assert_bad(lm_inverse(tall), LM_ERR_SHAPE, "lm_inverse");
    assert_bad(lm_det(tall), LM_ERR_SHAPE, "lm_det");
    assert_bad(lm_lu_det(square, square), LM_ERR_SHAPE, "the pivots must be a column");
    assert_bad(lm_least_squares(tall, column), LM_ERR_SHAPE, "lm_least_squares");
    assert_filled(tall, 7);
    assert_filled(square, 7);
    assert_filled(column, 7);
}

/* No finite matrix is known to defeat LAPACK's iterations, so these stand in front of the real
 * routines, and say that they gave up when told to. */
static bool lapack_gives_up;

int LAPACKE_dsyevd_work(int layout, char job, char triangle, int n, double *a, int lda, double *w,
                        double *work, int length, int *list, int list_length)
{
    __typeof__(&LAPACKE_dsyevd_work) real = dlsym(RTLD_NEXT, __func__);
    const int info = real(layout, job, triangle, n, a, lda, w, work, length, list, list_length);
    return lapack_gives_up && length > 0 ? 1 : info;
}

int LAPACKE_dgesdd_work(int layout, char job, int m, int n, double *a, int lda, double *s,
                        double *u, int ldu, double *vt, int ldvt, double *work, int length,
                        int *list)
{
    __typeof__(&LAPACKE_dgesdd_work) real = dlsym(RTLD_NEXT, __func__);
    const int info = real(layout, job, m, n, a, lda, s, u, ldu, vt, ldvt, work, length, list);
    return lapack_gives_up && length > 0 ? 1 : info;
}

TEST_IN(LM_F64, an_iteration_that_gives_up_is_an_error)
{
    if (on_real_gpu())
        skip();
    const lm_mat a = MATRIX(2, 2, 2, 1, 1, 2), values = zeros(2, 1), vectors = zeros(2, 2);
    const int errors = harness_error_count();
    lapack_gives_up = true;
    const lm_status of_eigh = lm_eigh(a, values, vectors);
    lapack_gives_up = false;
    assert_fails(of_eigh, LM_ERR_NO_CONVERGENCE, "eigenvalues of the matrix did not converge");
    lapack_gives_up = true;
    const lm_status of_svd = lm_svd(a, vectors, values, LM_NONE);
    lapack_gives_up = false;
    assert_fails(of_svd, LM_ERR_NO_CONVERGENCE, "singular values of the matrix did not converge");
    assert_int_equal(harness_error_count(), errors + 2);

    assert_matrix(a, 2, 1, 1, 2);
    assert_ok(lm_eigh(a, values, vectors));
    assert_near(lm_get(values, 0, 0), 1, 1e-14);
    assert_near(lm_get(values, 1, 0), 3, 1e-14);
}

TEST(scratch_counts_against_the_memory_limit)
{
    const lm_mat a = EVAL(holding(WHOLE, definite(256)).m), values = filled(256, 1, 7);
    const plain before = plain_of(a);
    assert_ok(lm_release_memory());
    assert_ok(lm_set_memory_limit((size_t)(size_of(precision) * 256 * 256 * 2)));
    assert_fails(lm_eigh(a, values, a), LM_ERR_MEMORY, "memory");
    assert_ok(lm_set_memory_limit(0));
    assert_elements(a, *at(before, i, j));
    assert_filled(values, 7);
}

TEST(the_steps_of_an_inverse_take_turns_on_a_full_gpu)
{
    skip_without_gpu();
    const lm_mat a = EVAL(holding(WHOLE, shuffled(512)).m), wanted = EVAL(lm_inverse(a));
    lm_reset_stats();
    const uint64_t held = lm_get_stats().bytes_in_use;
    assert_ok(lm_lu(EVAL(a), zeros(512, 1)));
    const uint64_t for_lu = lm_get_stats().peak_bytes - held;
    assert_ok(lm_set_memory_limit((size_t)(for_lu + held * 3 / 4)));
    lm_reset_stats();
    assert_ok(lm_assign(a, lm_inverse(a)));
    assert_true(lm_get_stats().download_bytes >= held / 2);
    assert_ok(lm_set_memory_limit(0));
    assert_same(a, wanted);
}

TEST(factorisations_replay_on_live_data)
{
    const lm_mat a = zeros(5, 5), x = zeros(5, 1), s = zeros(5, 1), b = sample(5, 1).m;
    const lm_mat q = zeros(5, 5), r = zeros(5, 5), w = zeros(5, 1);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(x, lm_solve(a, b)));
    assert_ok(lm_qr(a, q, r));
    assert_ok(lm_svd(r, LM_NONE, s, LM_NONE));
    assert_ok(lm_eigh(a, lm_slice(w, 4, 0, 5, 1, -1, 1), LM_NONE));
    lm_program *program = end_recording();
    for (int run = 0; run < 2; run++) {
        const plain values = definite(5);
        assert_ok(lm_assign(a, holding(WHOLE, values).m));
        assert_ok(lm_replay(program));
        assert_close(plain_product(values, plain_of(x)), plain_of(b), 5);
        assert_close(plain_product(plain_of(q), plain_of(r)), values, 5);
        assert_close(plain_of(s), plain_of(w), 5);
    }
}
