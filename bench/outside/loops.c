/* The other kernels of NPBench that are loops of small statements, written from their maths. */
#include "kernel.h"

#include <math.h>

static const double TOLERANCE = 1e-9;

static lm_expr bounded(lm_mat X, lm_mat Y) { return lm_lt(lm_add(lm_square(X), lm_square(Y)), 4); }

/* The last step at which z = z^2 + c is within the circle of radius 2, or 0 if it never leaves. */
static double escape_step(double cx, double cy, int64_t steps)
{
    double x = 0, y = 0;
    for (int64_t step = 0; step < steps - 1; step++) {
        const double real = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = real;
        if (x * x + y * y >= 4)
            return (double)step;
    }
    return 0;
}

static void mandelbrot(job *run)
{
    const int64_t n = run->numbers[0], steps = run->numbers[1];
    LM_AUTO lm_mat cx = lm_eval(lm_sub(lm_mul(3 / (double)(n - 1), lm_col_index(1, n)), 2.25));
    LM_AUTO lm_mat cy = lm_eval(lm_sub(lm_mul(2.5 / (double)(n - 1), lm_row_index(n, 1)), 1.25));
    LM_AUTO lm_mat X = lm_new(LM_F64, n, n), Y = lm_new(LM_F64, n, n);
    LM_AUTO lm_mat next = lm_new(LM_F64, n, n), count = lm_new(LM_F64, n, n);
    while (wants_call(run)) {
        lm_assign(X, 0);
        lm_assign(Y, 0);
        lm_assign(count, 0);
        for (int64_t step = 0; step < steps; step++) {
            lm_assign(count, lm_where(bounded(X, Y), step, count));
            lm_expr real = lm_add(lm_sub(lm_square(X), lm_square(Y)), cx);
            lm_assign(next, lm_where(bounded(X, Y), real, X));
            lm_assign(Y, lm_where(bounded(X, Y), lm_add(lm_mul(2, lm_mul(X, Y)), cy), Y));
            const lm_mat old = X;
            X = next;
            next = old;
        }
        lm_assign(count, lm_where(lm_eq(count, steps - 1), 0, count));
    }

    PLAIN x = plain_of(cx), y = plain_of(cy), got = plain_of(count);
    int64_t wrong = 0;
    for (int64_t j = 0; j < n && !failure(); j++)
        for (int64_t i = 0; i < n; i++)
            wrong += AT(got, i, j) != escape_step(x.values[j], y.values[i], steps);
    if (wrong > n * n / 10000) /* rounding decides a few points at the very edge */
        note_failure("wrong result: %lld counts differ from plain loops'", (long long)wrong);
    set_checksum(run, lm_operand(count));
}

static void floyd_warshall(job *run)
{
    const int64_t n = run->numbers[0];
    const known lengths = known_between(1, 1000, n, n, 1);
    LM_AUTO lm_mat edges = lm_eval(lm_cast(known_stack(&lengths, 1, LM_F64), LM_I32));
    LM_AUTO lm_mat D = lm_eval(edges);
    while (wants_call(run)) {
        lm_assign(D, edges);
        for (int64_t k = 0; k < n; k++)
            lm_assign(D, lm_minimum(D, lm_add(lm_broadcast(lm_col(D, k), n, n), lm_row(D, k))));
    }

    PLAIN d = plain_of(edges);
    for (int64_t k = 0; k < n && !failure(); k++)
        for (int64_t j = 0; j < n; j++)
            for (int64_t i = 0; i < n; i++)
                if (AT(d, i, k) + AT(d, k, j) < AT(d, i, j))
                    AT(d, i, j) = AT(d, i, k) + AT(d, k, j);
    expect_matrix(D, d, 0);
    set_checksum(run, lm_operand(D));
}

/* Its diagonal outweighs the rest, so that it needs no pivots. */
static lm_mat dominant(int64_t n)
{
    const known values = uniform(n, n, 1);
    return lm_eval(lm_add(known_stack(&values, 1, LM_F64), lm_mul(n, lm_identity(n))));
}

static void lu(job *run)
{
    const int64_t n = run->numbers[0];
    LM_AUTO lm_mat start = dominant(n), A = lm_eval(start);
    while (wants_call(run)) {
        lm_assign(A, start);
        for (int64_t k = 0, rest = n - 1; rest > 0; k++, rest--) {
            const lm_mat below = lm_block(A, k + 1, k, rest, 1);
            lm_div_assign(below, lm_block(A, k, k, 1, 1));
            lm_sub_assign(lm_block(A, k + 1, k + 1, rest, rest),
                          lm_matmul(below, lm_block(A, k, k + 1, 1, rest)));
        }
    }

    PLAIN a = plain_of(start), v = plain_known(noise(n, 1, 2)), wanted = plain_times(a, v);
    PLAIN factors = plain_of(A), got = plain_zeros(n, 1);
    if (failure())
        return;
    for (int64_t j = 0; j < n; j++) /* U v, and then L times that */
        for (int64_t i = 0; i <= j; i++)
            got.values[i] += AT(factors, i, j) * v.values[j];
    for (int64_t j = n - 1; j >= 0; j--)
        for (int64_t i = j + 1; i < n; i++)
            got.values[i] += AT(factors, i, j) * got.values[j];
    expect_close(got, wanted, TOLERANCE);
    set_checksum(run, lm_operand(A));
}

static void trisolv(job *run)
{
    const int64_t n = run->numbers[0];
    LM_AUTO lm_mat L = dominant(n), b = in_f64(uniform(n, 1, 2)), x = lm_new(LM_F64, n, 1);
    lm_assign(L, lm_lower(L));
    while (wants_call(run)) {
        lm_assign(x, 0);
        for (int64_t i = 0; i < n; i++) {
            lm_expr so_far = lm_dot(lm_block(L, i, 0, 1, i), lm_block(x, 0, 0, i, 1));
            lm_assign(lm_row(x, i), lm_div(lm_sub(lm_row(b, i), so_far), lm_block(L, i, i, 1, 1)));
        }
    }

    PLAIN solution = plain_of(x), wanted = plain_of(b);
    expect_product(L, solution, wanted, TOLERANCE);
    set_checksum(run, lm_operand(x));
}

/* ---- Bodies under gravity, by leapfrog ------------------------------------------------------ */

static const double SOFTENING = 0.1, INTERVAL = 0.001;

/* X has a row for each body. Element (i, j) of a difference leads from body i to body j. */
static void set_acceleration(lm_mat A, lm_mat X, lm_mat masses)
{
    const int64_t n = lm_rows(X);
    lm_expr d[3], pulls[3];
    for (int c = 0; c < 3; c++)
        d[c] = lm_sub(lm_broadcast(lm_transpose(lm_col(X, c)), n, n), lm_col(X, c));
    lm_expr squares =
        lm_add(lm_square(d[0]), lm_square(d[1]), lm_square(d[2]), SOFTENING * SOFTENING);
    lm_expr weights = lm_pow(squares, -1.5);
    for (int c = 0; c < 3; c++)
        pulls[c] = lm_matmul(lm_mul(d[c], weights), masses);
    lm_assign_all(3, (lm_mat[]){lm_col(A, 0), lm_col(A, 1), lm_col(A, 2)}, pulls);
}

static void set_plain_acceleration(plain a, plain x, plain masses)
{
#pragma omp parallel for if (x.rows > 100)
    for (int64_t i = 0; i < x.rows; i++) {
        double pull[3] = {0};
        for (int64_t j = 0; j < x.rows; j++) {
            double squares = SOFTENING * SOFTENING;
            for (int c = 0; c < 3; c++)
                squares += pow(AT(x, j, c) - AT(x, i, c), 2);
            for (int c = 0; c < 3; c++)
                pull[c] +=
                    masses.values[j] * (AT(x, j, c) - AT(x, i, c)) / (squares * sqrt(squares));
        }
        for (int c = 0; c < 3; c++)
            AT(a, i, c) = pull[c];
    }
}

static void nbody(job *run)
{
    const int64_t n = run->numbers[0], steps = run->numbers[1];
    LM_AUTO lm_mat places = in_f64(noise(n, 3, 1)), speeds = in_f64(noise(n, 3, 2));
    LM_AUTO lm_mat masses = in_f64(known_between(0, 40 / (double)n, n, 1, 3));
    LM_AUTO lm_mat X = lm_eval(places), V = lm_eval(speeds), A = lm_new(LM_F64, n, 3);
    while (wants_call(run)) {
        lm_assign(X, places);
        lm_assign(V, speeds);
        set_acceleration(A, X, masses);
        for (int64_t step = 0; step < steps; step++) {
            lm_add_assign(V, lm_mul(INTERVAL / 2, A));
            lm_add_assign(X, lm_mul(INTERVAL, V));
            set_acceleration(A, X, masses);
            lm_add_assign(V, lm_mul(INTERVAL / 2, A));
        }
    }

    PLAIN x = plain_of(places), v = plain_of(speeds), m = plain_of(masses), a = plain_zeros(n, 3);
    for (int64_t step = 0; step <= steps && !failure(); step++) {
        set_plain_acceleration(a, x, m);
        combine(step == 0 || step == steps ? INTERVAL / 2 : INTERVAL, a, 1, v);
        combine(step == steps ? 0 : INTERVAL, v, 1, x);
    }
    expect_matrix(X, x, 1e-6); /* close passes magnify rounding */
    expect_matrix(V, v, 1e-6);
    set_checksum(run, lm_operand(V));
}

const workload loop_workloads[] = {
    KERNEL("mandelbrot_N_tT", "T steps of z = z^2 + c, and when each point escapes", mandelbrot),
    KERNEL("floyd_warshall_N", "all shortest paths between N places, in i32", floyd_warshall),
    KERNEL("lu_N", "an LU factorisation written by hand, a column at a time", lu),
    KERNEL("trisolv_N", "forward substitution written by hand, an element at a time", trisolv),
    KERNEL("nbody_N_tT", "T leapfrog steps of N bodies under gravity", nbody),
    {0},
};
