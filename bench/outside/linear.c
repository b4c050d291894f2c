/* Kernels of NPBench that are a few large statements, written from their maths. */
#include "kernel.h"

#include <math.h>

static const double ALPHA = 1.5, BETA = 1.2, TOLERANCE = 1e-10;

static void atax(job *run)
{
    const int64_t m = run->numbers[0], n = run->numbers[1];
    const known a = uniform(m, n, 1);
    LM_AUTO lm_mat A = in_f64(a), x = in_f64(uniform(n, 1, 2)), y = lm_new(LM_F64, n, 1);
    while (wants_call(run))
        lm_assign(y, lm_matmul(lm_transpose(A), lm_matmul(A, x)));

    PLAIN v = plain_of(x), av = known_times(a, v), wanted = known_times(known_transpose(a), av);
    expect_matrix(y, wanted, TOLERANCE);
    set_checksum(run, lm_operand(y));
}

static void bicg(job *run)
{
    const int64_t m = run->numbers[0], n = run->numbers[1];
    const known a = uniform(m, n, 1);
    LM_AUTO lm_mat A = in_f64(a), p = in_f64(uniform(n, 1, 2)), r = in_f64(uniform(m, 1, 3));
    LM_AUTO lm_mat s = lm_new(LM_F64, n, 1), q = lm_new(LM_F64, m, 1);
    while (wants_call(run)) {
        lm_assign(s, lm_matmul(lm_transpose(A), r));
        lm_assign(q, lm_matmul(A, p));
    }

    PLAIN u = plain_of(r), wanted_s = known_times(known_transpose(a), u);
    PLAIN v = plain_of(p), wanted_q = known_times(a, v);
    expect_matrix(s, wanted_s, TOLERANCE);
    expect_matrix(q, wanted_q, TOLERANCE);
    set_checksum(run, lm_vcat(s, q));
}

static void gesummv(job *run)
{
    const int64_t n = run->numbers[0];
    const known a = uniform(n, n, 1), b = uniform(n, n, 2);
    LM_AUTO lm_mat A = in_f64(a), B = in_f64(b), x = in_f64(uniform(n, 1, 3));
    LM_AUTO lm_mat y = lm_new(LM_F64, n, 1);
    while (wants_call(run))
        lm_assign(y, lm_add(lm_mul(ALPHA, lm_matmul(A, x)), lm_mul(BETA, lm_matmul(B, x))));

    PLAIN v = plain_of(x), av = known_times(a, v), wanted = known_times(b, v);
    combine(ALPHA, av, BETA, wanted);
    expect_matrix(y, wanted, TOLERANCE);
    set_checksum(run, lm_operand(y));
}

static void gemver(job *run)
{
    const int64_t n = run->numbers[0];
    const known a = uniform(n, n, 1);
    LM_AUTO lm_mat A = in_f64(a), B = lm_new(LM_F64, n, n);
    LM_AUTO lm_mat U = in_f64(uniform(n, 2, 2)), V = in_f64(uniform(2, n, 3));
    LM_AUTO lm_mat y = in_f64(uniform(n, 1, 4)), z = in_f64(uniform(n, 1, 5));
    LM_AUTO lm_mat x = lm_new(LM_F64, n, 1), w = lm_new(LM_F64, n, 1);
    while (wants_call(run)) {
        lm_assign(B, lm_add(A, lm_matmul(lm_col(U, 0), lm_row(V, 0)),
                            lm_matmul(lm_col(U, 1), lm_row(V, 1))));
        lm_assign(x, lm_add(lm_mul(BETA, lm_matmul(lm_transpose(B), y)), z));
        lm_assign(w, lm_mul(ALPHA, lm_matmul(B, x)));
    }

    PLAIN u = plain_of(U), v = plain_of(V), first = plain_of(y), second = plain_of(z);
    PLAIN uy = plain_transpose_times(u, first), vuy = plain_transpose_times(v, uy);
    PLAIN ay = known_times(known_transpose(a), first);
    combine(1, vuy, 1, ay);
    combine(BETA, ay, 1, second);
    PLAIN vx = plain_times(v, second), uvx = plain_times(u, vx), wanted = known_times(a, second);
    combine(ALPHA, uvx, ALPHA, wanted);
    expect_matrix(w, wanted, TOLERANCE);
    set_checksum(run, lm_operand(w));
}

static void k2mm(job *run)
{
    const int64_t m = run->numbers[0], k = m * 11 / 8, l = m * 9 / 8, n = m * 3 / 2;
    const known a = uniform(m, k, 1), b = uniform(k, l, 2), c = uniform(l, n, 3);
    const known d = uniform(m, n, 4);
    LM_AUTO lm_mat A = in_f64(a), B = in_f64(b), C = in_f64(c), D = in_f64(d);
    LM_AUTO lm_mat E = lm_new(LM_F64, m, n);
    while (wants_call(run))
        lm_assign(E, lm_add(lm_mul(ALPHA, lm_matmul(lm_matmul(A, B), C)), lm_mul(BETA, D)));

    PLAIN v = plain_known(noise(n, 1, 5)), cv = known_times(c, v), bcv = known_times(b, cv);
    PLAIN abcv = known_times(a, bcv), wanted = known_times(d, v);
    combine(ALPHA, abcv, BETA, wanted);
    expect_product(E, v, wanted, TOLERANCE);
    set_checksum(run, lm_operand(E));
}

static void syr2k(job *run)
{
    const int64_t n = run->numbers[0], m = run->numbers[1];
    const known c = uniform(n, n, 3);
    LM_AUTO lm_mat A = in_f64(uniform(n, m, 1)), B = in_f64(uniform(n, m, 2)), C = in_f64(c);
    LM_AUTO lm_mat D = lm_new(LM_F64, n, n);
    while (wants_call(run)) {
        lm_expr both = lm_add(lm_matmul(A, lm_transpose(B)), lm_matmul(B, lm_transpose(A)));
        lm_assign(D, lm_lower(lm_add(lm_mul(ALPHA, both), lm_mul(BETA, C))));
    }

    PLAIN a = plain_of(A), b = plain_of(B), wanted = plain_zeros(n, n);
    if (failure())
        return;
#pragma omp parallel for schedule(dynamic)
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = j; i < n; i++)
            AT(wanted, i, j) = BETA * element_at(&c, i, j);
        for (int64_t k = 0; k < m; k++)
            for (int64_t i = j; i < n; i++)
                AT(wanted, i, j) += ALPHA * (AT(a, i, k) * AT(b, j, k) + AT(b, i, k) * AT(a, j, k));
    }
    expect_matrix(D, wanted, TOLERANCE);
    set_checksum(run, lm_operand(D));
}

static void covariance(job *run)
{
    const int64_t samples = run->numbers[0], n = run->numbers[1];
    LM_AUTO lm_mat X = in_f64(uniform(samples, n, 1)), C = lm_new(LM_F64, n, n);
    while (wants_call(run))
        lm_assign(C, lm_div(lm_gram(lm_sub(X, lm_colwise_mean(X))), samples - 1));

    PLAIN x = plain_of(X), v = plain_known(noise(n, 1, 2));
    for (int64_t j = 0; j < n && !failure(); j++) {
        double sum = 0;
        for (int64_t i = 0; i < samples; i++)
            sum += AT(x, i, j);
        for (int64_t i = 0; i < samples; i++)
            AT(x, i, j) = (AT(x, i, j) - sum / (double)samples) / sqrt((double)samples - 1);
    }
    PLAIN xv = plain_times(x, v), wanted = plain_transpose_times(x, xv);
    expect_product(C, v, wanted, TOLERANCE);
    set_checksum(run, lm_operand(C));
}

static void go_fast(job *run)
{
    const int64_t n = run->numbers[0];
    const known a = uniform(n, n, 1);
    LM_AUTO lm_mat A = in_f64(a), B = lm_new(LM_F64, n, n);
    while (wants_call(run))
        lm_assign(B, lm_add(A, lm_sum(lm_tanh(lm_diagonal(A)))));

    double trace = 0;
    for (int64_t i = 0; i < n && !failure(); i++)
        trace += tanh(element_at(&a, i, i));
    const readable got = readable_of(&B);
    for (int index = 0; index < SAMPLED_PLACES && !failure(); index++) {
        int64_t i, j;
        sampled_place(&got, index, &i, &j);
        expect_element(&got, i, j, element_at(&a, i, j) + trace, TOLERANCE * trace);
    }
    set_checksum(run, lm_operand(B));
}

/* ---- Networks, in f32 with a sample in each column ------------------------------------------ */

static lm_expr softmax_of(lm_expr x) { return lm_exp(lm_sub(x, lm_colwise_logsumexp(x))); }

static void expect_softmax(lm_mat got, plain x, double tolerance)
{
    if (failure())
        return;
    double sum = 0;
    for (int64_t i = 0; i < x.rows; i++)
        sum += exp(x.values[i]);
    for (int64_t i = 0; i < x.rows; i++)
        x.values[i] = exp(x.values[i]) / sum;
    expect_matrix(got, x, tolerance);
}

static void softmax(job *run)
{
    const int64_t n = run->numbers[0], samples = run->numbers[1];
    LM_AUTO lm_mat X = in_f32(noise(n, samples, 1)), Y = lm_new(LM_F32, n, samples);
    while (wants_repeat(run))
        lm_assign(Y, softmax_of(lm_operand(X)));

    for (int index = 0; index < SAMPLED_LAYERS && !failure(); index++) {
        const int64_t j = sampled_layer(samples, index);
        PLAIN x = plain_of(lm_col(X, j));
        expect_softmax(lm_col(Y, j), x, 1e-5);
    }
    set_checksum(run, lm_operand(Y));
}

static known weights(int64_t units, int64_t inputs, int seed)
{
    const double bound = sqrt(3 / (double)inputs);
    return known_between(-bound, bound, units, inputs, seed);
}

static plain plain_layer(known w, lm_mat bias, plain x, double least)
{
    PLAIN b = plain_of(bias);
    const plain y = known_times(w, x);
    for (int64_t i = 0; i < y.rows && !failure(); i++)
        y.values[i] = fmax(least, y.values[i] + b.values[i]);
    return y;
}

static void mlp(job *run)
{
    enum { INPUTS = 3, BATCH = 8 };
    const int64_t *units = run->numbers;
    const known w1 = weights(units[0], INPUTS, 1), w2 = weights(units[1], units[0], 2);
    const known w3 = weights(units[2], units[1], 3);
    LM_AUTO lm_mat W1 = in_f32(w1), b1 = in_f32(noise(units[0], 1, 4));
    LM_AUTO lm_mat W2 = in_f32(w2), b2 = in_f32(noise(units[1], 1, 5));
    LM_AUTO lm_mat W3 = in_f32(w3), b3 = in_f32(noise(units[2], 1, 6));
    LM_AUTO lm_mat X = in_f32(noise(INPUTS, BATCH, 7)), Y = lm_new(LM_F32, units[2], BATCH);
    while (wants_call(run)) {
        lm_expr first = lm_maximum(lm_add(lm_matmul(W1, X), b1), 0);
        lm_expr second = lm_maximum(lm_add(lm_matmul(W2, first), b2), 0);
        lm_assign(Y, softmax_of(lm_add(lm_matmul(W3, second), b3)));
    }

    PLAIN x = plain_of(lm_col(X, BATCH - 1)), first = plain_layer(w1, b1, x, 0);
    PLAIN second = plain_layer(w2, b2, first, 0), third = plain_layer(w3, b3, second, -INFINITY);
    expect_softmax(lm_col(Y, BATCH - 1), third, 1e-4);
    set_checksum(run, lm_operand(Y));
}

const workload linear_workloads[] = {
    KERNEL("atax_MxN", "A' (A x), in f64 like the others of NPBench", atax),
    KERNEL("bicg_MxN", "A' r and A p", bicg),
    KERNEL("gesummv_N", "alpha A x + beta B x", gesummv),
    KERNEL("gemver_N", "two updates of rank one, then a product with the transpose and one without",
           gemver),
    KERNEL("k2mm_M", "alpha A B C + beta D, of sides from M to 1.5 M", k2mm),
    KERNEL("syr2k_NxM", "the lower triangle of alpha (A B' + B A') + beta C", syr2k),
    KERNEL("covariance_SxN", "the covariances of S samples of N values", covariance),
    KERNEL("go_fast_N", "A plus the sum of tanh along its diagonal", go_fast),
    KERNEL("softmax_RxC", "the softmax of each column, in f32", softmax),
    KERNEL("mlp_AxBxC", "three dense layers on 8 samples, in f32", mlp),
    {0},
};
