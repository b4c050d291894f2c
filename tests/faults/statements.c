/* The core by itself. A step that fails is tried again, and each of these adds to its target: so
 * the results are right only if a failure left the target, and the generator, as they were. */
#include "tests/faults/scenarios.h"

enum { N = 5, LONG_CHAIN = 150 };

static struct {
    lm_rng *rng;
    lm_program *program;
} own;

static lm_expr ramp(int64_t n)
{
    return lm_sin(lm_add(lm_row_index(n, n), lm_square(lm_col_index(n, n))));
}

/* A product, a map and another product write the target one after another. */
static lm_status add_in_steps(lm_mat target, lm_mat a, lm_mat b)
{
    const lm_expr noise = lm_uniform(own.rng, lm_rows(a), lm_cols(a));
    return lm_add_assign(target, lm_add(lm_add(lm_matmul(a, a), lm_mul(noise, b)),
                                        lm_matmul(lm_transpose(b), lm_tanh(a))));
}

static lm_status add_products(lm_mat target, lm_mat a, lm_mat b)
{
    return lm_add_assign(target, lm_add(lm_matmul(a, a), lm_matmul(lm_transpose(b), b)));
}

static lm_status record(lm_mat target, lm_mat a, lm_mat b)
{
    lm_record_begin();
    add_in_steps(target, a, b);
    return made(own.program = lm_record_end());
}

static lm_status add_long_chain(lm_mat target, lm_mat a)
{
    lm_expr sum = lm_add(a, 1);
    for (int k = 0; k < LONG_CHAIN; k++)
        sum = lm_add(sum, lm_col(a, k % N));
    return lm_add_assign(target, sum);
}

/* Its caller could not tell garbage from the old values. */
static lm_status overwrite(lm_mat target, const double *values, bool *has_failed)
{
    if (*has_failed && lm_get(target, N - 1, N - 1) != 0)
        return LM_ERR_ARGUMENT;
    const lm_status status = lm_set_row_major(target, values);
    *has_failed = status != LM_OK;
    return status;
}

static lm_status scale_through_mapping(lm_mat m)
{
    lm_mapping lent;
    TRY(lm_map(m, LM_CPU, LM_READ_WRITE, &lent));
    *(double *)lent.data *= 2;
    return lm_unmap(m);
}

static lm_status print(lm_mat m)
{
    static char text[1024], buffer[1024];
    FILE *stream = fmemopen(text, sizeof text, "w");
    if (!stream)
        return lm_raise(LM_ERR_MEMORY, "no memory for a stream");
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    const lm_status status = lm_print(stream, m);
    result_bytes(buffer, (size_t)ftell(stream));
    fclose(stream);
    return status;
}

/* A GPU queues these, and from the third round on runs them as a graph with new arguments. */
static lm_status add_in_loop(lm_mat target, lm_mat a, int round, int statement)
{
    const lm_mat inner = lm_block(target, 1, 1, N - 1, N - 1);
    if (statement == 0)
        return lm_add_assign(inner, lm_div(lm_block(target, 0, 0, N - 1, N - 1), 2 + round));
    if (statement == 1)
        return lm_assign(lm_row(target, 0), lm_row(target, 1));
    if (statement == 2)
        return lm_add_assign(lm_col(a, round % N), lm_uniform(own.rng, N, 1));
    return lm_sync();
}

static void run_statements(void)
{
    double values[N * N];
    lm_mat a, b, target, factor, eigenvalues, wrapped;
    for (int k = 0; k < N * N; k++)
        values[k] = k * k % 7 + 1;
    /* None of these needs a kernel or a transfer, so the first of each comes in a second step. */
    STEP(made(own.rng = lm_rng_new(1)));
    STEP(hold(&a, lm_new(LM_F64, N, N)));
    STEP(hold(&b, lm_from_values(LM_F64, N, N, values, N * N)));
    STEP(hold(&target, lm_new(LM_F64, N, N)));
    STEP(lm_add_assign(a, lm_add(lm_matmul(target, target), 1)));
    STEP(add_products(target, a, b));
    STEP(lm_add_assign(a, ramp(N)));
    STEP(add_in_steps(target, a, b));
    STEP(lm_add_assign(target, lm_transpose(target)));
    STEP(add_long_chain(target, a));
    STEP(scale_through_mapping(b));
    STEP(record(target, a, b));
    STEP(lm_replay(own.program));
    STEP(lm_set(a, 1, 1, 3));
    STEP(lm_replay(own.program));
    for (int k = 0; k < 6 * 4; k++)
        STEP(add_in_loop(target, a, k / 4, k % 4));
    STEP(lm_add_assign(target, lm_take_cols(a, lm_permutation(own.rng, N))));
    STEP(lm_add_assign(target, lm_sum_cols_by(lm_sqdist(a, b), lm_colwise_argmax(a), N)));
    STEP(hold(&factor, lm_eval(lm_add(lm_gram(a), lm_identity(N)))));
    STEP(lm_cholesky(factor));
    STEP(lm_assign(target, lm_cholesky_solve(factor, target)));
    STEP(lm_add_assign(target, lm_add(lm_solve(lm_add(a, lm_mul(9, lm_identity(N))), b),
                                      lm_least_squares(factor, b))));
    STEP(hold(&eigenvalues, lm_new(LM_F64, N, 1)));
    STEP(lm_eigh(factor, eigenvalues, factor));
    STEP(lm_svd(a, a, eigenvalues, LM_NONE));
    STEP(hold(&wrapped, lm_wrap(LM_F64, N, N, values, N, LM_CPU)));
    STEP(add_products(wrapped, factor, a));
    STEP(result_number(lm_value(lm_norm(wrapped))));
    STEP(print(eigenvalues));
    STEP(result_in(target));
}

static void release(void)
{
    lm_program_free(own.program);
    lm_rng_free(own.rng);
    own.program = NULL;
    own.rng = NULL;
}

scenario statements(void) { return (scenario){run_statements, release, true, true}; }

/* Room for four matrices of six, so that statements move others to the host and back. */
static void run_spilling(void)
{
    enum { SIDE = 16, MATRICES = 6 };
    static const double values[N * N] = {[N * N - 1] = 1};
    lm_mat m[MATRICES], blank;
    bool has_failed = false;
    STEP(hold(&blank, lm_new(LM_F64, N, N)));
    STEP(overwrite(blank, values, &has_failed));
    STEP(lm_set_memory_limit(lm_get_device() == LM_GPU ? 4 * SIDE * SIDE * sizeof(double) : 0));
    for (int k = 0; k < MATRICES; k++)
        STEP(hold(&m[k], lm_eval(lm_div(ramp(SIDE), k + 1))));
    for (int k = 0; k < MATRICES; k++)
        STEP(add_products(m[k], m[(k + 2) % MATRICES], m[(k + 3) % MATRICES]));
    for (int k = 0; k < MATRICES; k++)
        STEP(result_in(m[k]));
}

scenario spilling(void) { return (scenario){.run = run_spilling}; }
