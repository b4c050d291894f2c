/* The three products of a dense layer, each with the map that follows it. They are timed as they
 * run by default and as BLAS followed by a map, and the value is the second time over the first. */
#include "../workload.h"

#include <math.h>
#include <stdlib.h>

typedef enum { UP, DOWN, UPDATE } pass;

/* c = map(a b, given). The job's a and b are stored as a layer has them, and these are views. */
typedef struct {
    pass kind;
    lm_mat a, b, given;
} layer;

static void issue(const job *run)
{
    const layer *l = run->state;
    const lm_expr product = lm_matmul(l->a, l->b);
    if (l->kind == UP)
        lm_assign(run->c, lm_tanh(lm_add(product, l->given)));
    else if (l->kind == DOWN)
        lm_assign(run->c, lm_mul(product, lm_sub(1, lm_square(l->given))));
    else
        lm_assign(run->c, lm_sub(lm_mul(0.9, run->c), lm_mul(0.5, product)));
}

static double plain_map(pass kind, double product, double given)
{
    if (kind == UP)
        return tanh(product + given);
    return kind == DOWN ? product * (1 - given * given) : 0.9 * given - 0.5 * product;
}

static void replay(void *program) { lm_replay(program); }
static void sync_device(void) { lm_sync(); }

/* A replay holds the statement several times, or its launch would hide what a small one costs. */
static double microseconds_in(lm_matmul_mode mode, const job *run)
{
    const int repeats = (int)fmax(1, fmin(10, 1e10 / run->work));
    lm_set_matmul_mode(mode);
    lm_record_begin();
    for (int r = 0; r < repeats; r++)
        issue(run);
    const timed_work work = {replay, sync_device, lm_record_end()};
    warm_up(&work);
    const double seconds = failure() ? NAN : time_step_within(&work, 0.002);
    lm_program_free(work.context);
    lm_set_matmul_mode(LM_MATMUL_DEFAULT);
    return 1e6 * seconds / repeats;
}

static lm_mat random_matrix(const job *run, lm_type type, int64_t rows, int64_t cols, double width)
{
    return lm_eval(lm_cast(lm_mul(width, lm_sub(lm_uniform(run->rng, rows, cols), 0.5)), type));
}

static void prepare(job *run, pass kind, lm_type type)
{
    const int64_t units = run->numbers[0], inputs = run->numbers[1], batch = run->numbers[2];
    const int64_t m = kind == DOWN ? inputs : units, n = kind == UPDATE ? inputs : batch;
    const int64_t k = kind == UP ? inputs : kind == DOWN ? units : batch;
    layer *l = run->state = allocate(1, sizeof *l);
    if (!l)
        return;
    run->a = random_matrix(run, type, units, kind == UPDATE ? batch : inputs, 4 / sqrt((double)k));
    run->b = random_matrix(run, type, kind == DOWN ? units : inputs, batch, 2);
    run->c = lm_new(type, m, n);
    *l = (layer){kind, kind == DOWN ? lm_transpose(run->a) : run->a,
                 kind == UPDATE ? lm_transpose(run->b) : run->b,
                 random_matrix(run, type, m, kind == DOWN ? n : 1, 1)};
    run->work = 2 * (double)m * (double)n * (double)k;
    run->microseconds = microseconds_in(LM_MATMUL_DEFAULT, run);
    run->value = microseconds_in(LM_MATMUL_SGEMM, run) / run->microseconds;
    run->unit = "times BLAS";
}

static void verify(job *run)
{
    const layer *l = run->state;
    const readable given = readable_of(&l->given);
    outcome x = outcome_of(run);
    x.a = readable_of(&l->a);
    x.b = readable_of(&l->b);
    lm_assign(run->c, l->given);
    issue(run);
    for (int index = 0; index < SAMPLED_PLACES / 4 && !failure(); index++) {
        int64_t i, j;
        sampled_place(&x.c, index, &i, &j);
        const estimate product = gemm_element(&x, i, j);
        const double wanted =
            plain_map(l->kind, product.value, read_element(&given, i, j % given.cols));
        expect_element(&x.c, i, j, wanted, 8 * x.epsilon * (1 + product.scale));
    }
}

static void release(job *run)
{
    layer *l = run->state;
    if (l)
        lm_free(l->given);
    free(l);
}

static void up_f32(job *run) { prepare(run, UP, LM_F32); }
static void up_f64(job *run) { prepare(run, UP, LM_F64); }
static void down_f32(job *run) { prepare(run, DOWN, LM_F32); }
static void down_f64(job *run) { prepare(run, DOWN, LM_F64); }
static void update_f32(job *run) { prepare(run, UPDATE, LM_F32); }
static void update_f64(job *run) { prepare(run, UPDATE, LM_F64); }

const workload dense_workloads[] = {
    {"dense_up_HxI_bB", "tanh(W X + b) for H units, I inputs, B samples; against BLAS and a map",
     NO_LIMIT, up_f32, NULL, verify, release},
    {"dense_down_HxI_bB", "likewise, (W' D) (1 - X^2)", NO_LIMIT, down_f32, NULL, verify, release},
    {"dense_update_HxI_bB", "likewise, W = 0.9 W - 0.5 D X'", NO_LIMIT, update_f32, NULL, verify,
     release},
    {"dense_up_HxI_bB_f64", "the first in f64", NO_LIMIT, up_f64, NULL, verify, release},
    {"dense_down_HxI_bB_f64", "the second in f64", NO_LIMIT, down_f64, NULL, verify, release},
    {"dense_update_HxI_bB_f64", "the third in f64", NO_LIMIT, update_f64, NULL, verify, release},
    {0},
};
