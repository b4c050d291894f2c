/* Everyday statements in f32, away from the models' workloads. */
#include "kernel.h"

#include <math.h>

static const double TOLERANCE = 1e-4;

static void matvec(job *run)
{
    const int64_t n = run->numbers[0];
    const known a = noise(n, n, 1);
    LM_AUTO lm_mat A = in_f32(a), x = in_f32(noise(n, 1, 2)), y = lm_new(LM_F32, n, 1);
    while (wants_repeat(run))
        lm_assign(y, lm_matmul(A, x));

    PLAIN v = plain_of(x), wanted = known_times(a, v);
    expect_matrix(y, wanted, TOLERANCE);
    set_checksum(run, lm_operand(y));
}

static void matvec_of_map(job *run)
{
    const int64_t n = run->numbers[0];
    const known a = noise(n, n, 1);
    LM_AUTO lm_mat A = in_f32(a), x = in_f32(noise(n, 1, 2)), y = lm_new(LM_F32, n, 1);
    while (wants_repeat(run))
        lm_assign(y, lm_matmul(lm_exp(lm_neg(lm_abs(A))), x));

    PLAIN v = plain_of(x), wanted = plain_zeros(n, 1);
    if (failure())
        return;
#pragma omp parallel for
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++)
            wanted.values[i] += exp(-fabs(element_at(&a, i, j))) * v.values[j];
    expect_matrix(y, wanted, TOLERANCE);
    set_checksum(run, lm_operand(y));
}

static void gram(job *run)
{
    const int64_t d = run->numbers[0];
    const known t = noise(d, run->numbers[1], 1);
    LM_AUTO lm_mat T = in_f32(t), G = lm_new(LM_F32, d, d);
    while (wants_repeat(run))
        lm_assign(G, lm_matmul(T, lm_transpose(T)));

    PLAIN v = plain_known(noise(d, 1, 2)), tv = known_times(known_transpose(t), v);
    PLAIN wanted = known_times(t, tv);
    expect_product(G, v, wanted, TOLERANCE);
    set_checksum(run, lm_operand(G));
}

static void trace_ab(job *run)
{
    const int64_t n = run->numbers[0];
    const known a = noise(n, n, 1), b = noise(n, n, 2);
    LM_AUTO lm_mat A = in_f32(a), B = in_f32(b), s = lm_new(LM_F32, 1, 1);
    while (wants_repeat(run))
        lm_assign(s, lm_trace(lm_matmul(A, B)));

    double trace = 0;
    for (int64_t i = 0; i < n && !failure(); i++)
        for (int64_t j = 0; j < n; j++)
            trace += element_at(&a, i, j) * element_at(&b, j, i);
    const readable got = readable_of(&s);
    expect_element(&got, 0, 0, trace, TOLERANCE * (double)n);
    set_checksum(run, lm_operand(s));
}

static void layernorm(job *run)
{
    const int64_t n = run->numbers[0], samples = run->numbers[1];
    LM_AUTO lm_mat X = in_f32(known_between(-1, 5, n, samples, 1)), Y = lm_new(LM_F32, n, samples);
    while (wants_repeat(run)) {
        lm_expr centred = lm_sub(X, lm_colwise_mean(X));
        lm_assign(Y, lm_div(centred, lm_sqrt(lm_add(lm_colwise_mean(lm_square(centred)), 1e-5))));
    }

    for (int index = 0; index < SAMPLED_LAYERS && !failure(); index++) {
        const int64_t j = sampled_layer(samples, index);
        PLAIN x = plain_of(lm_col(X, j));
        double mean = 0, square = 0;
        for (int64_t i = 0; x.values && i < n; i++) {
            mean += x.values[i] / (double)n;
            square += x.values[i] * x.values[i] / (double)n;
        }
        for (int64_t i = 0; x.values && i < n; i++)
            x.values[i] = (x.values[i] - mean) / sqrt(square - mean * mean + 1e-5);
        expect_matrix(lm_col(Y, j), x, TOLERANCE);
    }
    set_checksum(run, lm_operand(Y));
}

/* ---- Distances ------------------------------------------------------------------------------ */

/* The squared distances from column j of b to each column of a. */
static plain distances_to(known a, known b, int64_t j)
{
    const plain d = plain_zeros(a.cols, 1);
    for (int64_t i = 0; d.values && i < a.cols; i++)
        for (int64_t k = 0; k < a.rows; k++)
            d.values[i] += pow(element_at(&a, k, i) - element_at(&b, k, j), 2);
    return d;
}

static void kmeans_assign(job *run)
{
    enum { DIMENSIONS = 64, CENTRES = 256, SUMMED = 1000 };
    const int64_t n = run->numbers[0];
    const known x = noise(DIMENSIONS, n, 1), c = noise(DIMENSIONS, CENTRES, 2);
    LM_AUTO lm_mat X = in_f32(x), C = in_f32(c), nearest = lm_new(LM_F32, 1, n);
    while (wants_repeat(run))
        lm_assign(nearest, lm_colwise_argmin(lm_sqdist(C, X)));

    for (int index = 0; index < SAMPLED_PLACES && !failure(); index++) {
        const int64_t j = sampled_layer(n, index);
        const double chosen = lm_get(nearest, 0, j);
        PLAIN d = distances_to(c, x, j);
        for (int64_t i = 0; i < CENTRES && !failure(); i++)
            if (!(chosen >= 0 && chosen < CENTRES) ||
                d.values[i] < d.values[(int64_t)chosen] * (1 - 1e-5))
                note_failure("wrong result: centre %g is not the nearest to point %lld", chosen,
                             (long long)j);
    }
    /* Over all points, rounding would decide some near ties. */
    set_checksum(run, lm_operand(lm_block(nearest, 0, 0, 1, n < SUMMED ? n : SUMMED)));
}

static void kernel_matvec(job *run)
{
    const int64_t n = run->numbers[0];
    const known p = noise(3, n, 1), weights = noise(n, 1, 2);
    LM_AUTO lm_mat P = in_f32(p), w = in_f32(weights), z = lm_new(LM_F32, n, 1);
    while (wants_repeat(run))
        lm_assign(z, lm_matmul(lm_exp(lm_neg(lm_sqdist(P, P))), w));

    const readable got = readable_of(&z);
    for (int index = 0; index < SAMPLED_PLACES && !failure(); index++) {
        const int64_t j = sampled_layer(n, index);
        PLAIN d = distances_to(p, p, j);
        double sum = 0, size = 0;
        for (int64_t i = 0; d.values && i < n; i++) {
            sum += exp(-d.values[i]) * element_at(&weights, i, 0);
            size += exp(-d.values[i]);
        }
        expect_element(&got, j, 0, sum, 1e-5 * size);
    }
    set_checksum(run, lm_operand(z));
}

static void sqdist(job *run)
{
    const int64_t n = run->numbers[0];
    const known e = noise(run->numbers[1], n, 1);
    LM_AUTO lm_mat E = in_f32(e), D = lm_new(LM_F32, n, n);
    while (wants_repeat(run))
        lm_assign(D, lm_sqdist(E, E));

    for (int index = 0; index < SAMPLED_LAYERS && !failure(); index++) {
        PLAIN d = distances_to(e, e, sampled_layer(n, index));
        expect_matrix(lm_col(D, sampled_layer(n, index)), d, 1e-5);
    }
    set_checksum(run, lm_operand(D));
}

/* ---- Small statements, written with no thought of recording --------------------------------- */

static double plain_dot(plain a, plain b)
{
    PLAIN product = plain_transpose_times(a, b);
    return product.values ? product.values[0] : NAN;
}

static void expect_conjugate_gradients(lm_mat got, lm_mat A, lm_mat b, int64_t steps)
{
    PLAIN a = plain_of(A), r = plain_of(b), p = plain_of(b), x = plain_zeros(r.rows, 1);
    for (int64_t step = 0; step < steps && !failure(); step++) {
        PLAIN q = plain_times(a, p);
        const double rr = plain_dot(r, r), alpha = rr / plain_dot(p, q);
        combine(alpha, p, 1, x);
        combine(-alpha, q, 1, r);
        combine(1, r, plain_dot(r, r) / rr, p);
    }
    expect_matrix(got, x, TOLERANCE);
}

/* The condition of A is about 10, so a few dozen steps leave a residual that f32 can square. */
static void conjugate_gradients(job *run)
{
    const int64_t n = run->numbers[0], steps = run->numbers[1];
    LM_AUTO lm_mat A = in_f32(noise(n, n, 1)), b = in_f32(noise(n, 1, 2));
    lm_assign(A, lm_add(A, lm_transpose(A), lm_mul(3.5 * sqrt((double)n), lm_identity(n))));
    LM_AUTO lm_mat x = lm_eval(b), r = lm_eval(b), p = lm_eval(b), q = lm_eval(b);
    LM_AUTO lm_mat rr = lm_new(LM_F32, 1, 1), alpha = lm_eval(rr), next = lm_eval(rr);
    while (wants_repeat(run)) {
        lm_assign(x, 0);
        lm_assign(r, b);
        lm_assign(p, b);
        lm_assign(rr, lm_dot(r, r));
        for (int64_t step = 0; step < steps; step++) {
            lm_assign(q, lm_matmul(A, p));
            lm_assign(alpha, lm_div(rr, lm_dot(p, q)));
            lm_add_assign(x, lm_mul(alpha, p));
            lm_sub_assign(r, lm_mul(alpha, q));
            lm_assign(next, lm_dot(r, r));
            lm_assign(p, lm_add(r, lm_mul(lm_div(next, rr), p)));
            lm_assign(rr, next);
        }
    }

    expect_conjugate_gradients(x, A, b, steps);
    set_checksum(run, lm_operand(x));
}

/* An RBM with weights W, their momentum dW and biases a and b, and what a step makes of a batch V.
 */
typedef struct {
    lm_mat W, dW, a, b, V, H, S, V1, H1;
} machine;

static const double CD_RATE = 1e-4, CD_MOMENTUM = 0.9;

static void cd_statements(const machine *m, lm_rng *rng)
{
    lm_assign(m->H, lm_sigmoid(lm_add(lm_matmul(m->W, m->V), m->b)));
    lm_assign(m->S, lm_lt(lm_uniform(rng, lm_rows(m->H), lm_cols(m->H)), m->H));
    lm_assign(m->V1, lm_sigmoid(lm_add(lm_matmul(lm_transpose(m->W), m->S), m->a)));
    lm_assign(m->H1, lm_sigmoid(lm_add(lm_matmul(m->W, m->V1), m->b)));
    lm_expr change =
        lm_sub(lm_matmul(m->H, lm_transpose(m->V)), lm_matmul(m->H1, lm_transpose(m->V1)));
    lm_assign(m->dW, lm_add(lm_mul(CD_MOMENTUM, m->dW), lm_mul(CD_RATE, change)));
    lm_add_assign(m->W, m->dW);
    lm_add_assign(m->a, lm_mul(CD_RATE, lm_rowwise_sum(lm_sub(m->V, m->V1))));
    lm_add_assign(m->b, lm_mul(CD_RATE, lm_rowwise_sum(lm_sub(m->H, m->H1))));
}

static plain activated(plain input, plain bias)
{
    for (int64_t i = 0; input.values && i < input.rows; i++)
        input.values[i] = 1 / (1 + exp(-input.values[i] - bias.values[i]));
    return input;
}

/* Follows one more step from where the timed ones ended, with the states that it drew. */
static void expect_cd_step(const machine *m, lm_rng *rng)
{
    PLAIN w = plain_of(m->W), dw = plain_of(m->dW), a = plain_of(m->a), b = plain_of(m->b);
    PLAIN next_a = plain_of(m->a), next_b = plain_of(m->b);
    cd_statements(m, rng);
    combine(0, w, CD_MOMENTUM, dw);
    for (int64_t sample = 0; sample < lm_cols(m->V) && !failure(); sample++) {
        PLAIN v = plain_of(lm_col(m->V, sample)), s = plain_of(lm_col(m->S, sample));
        PLAIN h = activated(plain_times(w, v), b), v1 = activated(plain_transpose_times(w, s), a);
        PLAIN h1 = activated(plain_times(w, v1), b);
        for (int64_t j = 0; j < w.cols && !failure(); j++)
            for (int64_t i = 0; i < w.rows; i++)
                AT(dw, i, j) += CD_RATE * (h.values[i] * v.values[j] - h1.values[i] * v1.values[j]);
        combine(1, v, -1, v1);
        combine(CD_RATE, v1, 1, next_a);
        combine(1, h, -1, h1);
        combine(CD_RATE, h1, 1, next_b);
    }
    combine(1, dw, 1, w);
    expect_matrix(m->dW, dw, 1e-3);
    expect_matrix(m->W, w, 1e-5);
    expect_matrix(m->a, next_a, 1e-5);
    expect_matrix(m->b, next_b, 1e-5);
}

/* It goes on learning from repeat to repeat, as its steps are bounded. The checksum is of the first
 * step's hidden units, which no draw has touched. */
static void cd_step(job *run)
{
    const int64_t visible = run->numbers[0], hidden = run->numbers[1], batch = run->numbers[2];
    LM_AUTO lm_mat W = in_f32(known_between(-0.1, 0.1, hidden, visible, 1));
    LM_AUTO lm_mat a = in_f32(noise(visible, 1, 2)), b = in_f32(noise(hidden, 1, 3));
    LM_AUTO lm_mat V = in_f32(uniform(visible, batch, 4)), V1 = lm_eval(V);
    LM_AUTO lm_mat H = lm_new(LM_F32, hidden, batch), S = lm_eval(H), H1 = lm_eval(H);
    LM_AUTO lm_mat dW = lm_new(LM_F32, hidden, visible);
    const machine m = {W, dW, a, b, V, H, S, V1, H1};
    cd_statements(&m, run->rng);
    set_checksum(run, lm_operand(H));
    while (wants_repeat(run))
        cd_statements(&m, run->rng);
    expect_cd_step(&m, run->rng);
}

static void read_a_sum(job *run)
{
    const known values = uniform(run->numbers[0], 1, 1);
    LM_AUTO lm_mat x = in_f32(values);
    double got = NAN, wanted = 0;
    while (wants_repeat(run))
        got = lm_value(lm_sum(x));

    for (int64_t i = 0; i < values.rows; i++)
        wanted += element_at(&values, i, 0);
    expect_close((plain){1, 1, &got}, (plain){1, 1, &wanted}, 1e-5);
    set_checksum(run, lm_operand(got));
}

const workload everyday_workloads[] = {
    KERNEL("matvec_N", "A x", matvec),
    KERNEL("matvec_of_map_N", "exp(-|A|) x", matvec_of_map),
    KERNEL("gram_DxN", "T T', for N columns of D values", gram),
    KERNEL("trace_ab_N", "the trace of A B", trace_ab),
    KERNEL("layernorm_RxC", "each column less its mean, over its deviation", layernorm),
    KERNEL("kmeans_assign_N", "the nearest of 256 centres to N points of 64 values", kmeans_assign),
    KERNEL("kernel_matvec_N", "a Gaussian kernel's matrix on N points in space, times a vector",
           kernel_matvec),
    KERNEL("sqdist_N_dD", "all squared distances between N points of D values", sqdist),
    KERNEL("cg_N_tT", "T steps of conjugate gradients", conjugate_gradients),
    KERNEL("cd_step_VxH_bB", "a step of an RBM, as eight plain statements", cd_step),
    KERNEL("read_a_sum_N", "the sum of N values, read by the host", read_a_sum),
    {0},
};
