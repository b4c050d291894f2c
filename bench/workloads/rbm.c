/* One step of contrastive divergence, through lm_trainer_step. The job's matrix a is the batch. */
#include "../workload.h"

#include <lazymat/rbm.h>
#include <stdlib.h>

typedef struct {
    lm_rbm *rbm;
    lm_trainer *trainer;
    int64_t chain_steps;
    double first_error;
} training;

static void start_trainer(job *run)
{
    training *model = run->state;
    lm_cd_options cd = lm_cd_defaults();
    cd.steps = model->chain_steps;
    cd.l2 = RBM_L2;
    lm_train_options options = lm_train_defaults();
    options.rate = RBM_RATE;
    options.momentum = RBM_MOMENTUM;
    lm_trainer_free(model->trainer);
    model->trainer = lm_rbm_trainer_new(model->rbm, run->a, &cd, &options);
}

static double reconstruction_error(const job *run)
{
    const lm_mat v1 = lm_rbm_reconstruct(((const training *)run->state)->rbm, run->a);
    const double error = lm_value(lm_mean(lm_square(lm_sub(v1, run->a))));
    lm_free(v1);
    return error;
}

static void prepare(job *run, lm_type type)
{
    training *model = run->state = allocate(1, sizeof *model);
    if (!model)
        return;
    const int64_t visible = run->numbers[0], hidden = run->numbers[1], batch = run->numbers[2];
    model->chain_steps = run->numbers[3] ? run->numbers[3] : 1;
    /* Up, then down and up for each step of the chain, then the two statistics. */
    run->work =
        (double)(3 + 2 * model->chain_steps) * 2 * (double)visible * (double)hidden * (double)batch;
    run->a = lm_eval(lm_cast(lm_lt(lm_uniform(run->rng, visible, batch), RBM_DENSITY), type));
    model->rbm = lm_rbm_new(run->a, hidden, NULL);
    if (failure())
        return;
    lm_assign(lm_rbm_visible_bias(model->rbm), 0);
    model->first_error = reconstruction_error(run);
    start_trainer(run);
}

static void prepare_f32(job *run) { prepare(run, LM_F32); }
static void prepare_f64(job *run) { prepare(run, LM_F64); }

static void prepare_tf32(job *run)
{
    lm_set_matmul_mode(LM_MATMUL_TF32);
    prepare(run, LM_F32);
}

static void step(job *run) { lm_trainer_step(((training *)run->state)->trainer); }

/* The timed steps must have learned; and a trainer without their momentum must step exactly. */
static void verify(job *run)
{
    training *model = run->state;
    const double error = reconstruction_error(run);
    if (!(error < model->first_error))
        note_failure("the reconstruction error went from %g to %g", model->first_error, error);

    const lm_mat W = lm_rbm_weights(model->rbm);
    const lm_mat a = lm_rbm_visible_bias(model->rbm), b = lm_rbm_hidden_bias(model->rbm);
    for (int64_t j = DISTINCT_SAMPLES; j < lm_cols(run->a); j++)
        lm_assign(lm_col(run->a, j), lm_col(run->a, j % DISTINCT_SAMPLES));
    lm_assign(W, lm_where(lm_lt(lm_uniform(run->rng, lm_rows(W), lm_cols(W)), 0.5),
                          -RBM_CHECK_WEIGHT, RBM_CHECK_WEIGHT));
    lm_assign(a, RBM_CHECK_BIAS);
    lm_assign(b, RBM_CHECK_BIAS);
    run->b = lm_eval(W);
    start_trainer(run);
    step(run);
    const stepped_rbm stepped = {readable_of(&run->b), readable_of(&W), readable_of(&a),
                                 readable_of(&b)};
    const readable batch = readable_of(&run->a);
    check_rbm_step(&stepped, &batch, model->chain_steps);
}

static void release(job *run)
{
    lm_set_matmul_mode(LM_MATMUL_DEFAULT);
    training *model = run->state;
    if (!model)
        return;
    lm_trainer_free(model->trainer);
    lm_rbm_free(model->rbm);
    free(model);
}

const workload rbm_workloads[] = {
    {RBM_NAME, "a CD-1 step of V visible and H hidden units on B samples", F32_LIMIT, prepare_f32,
     step, verify, release},
    {RBM_NAME "_cdN", "the same with CD-N", F32_LIMIT, prepare_f32, step, verify, release},
    {RBM_NAME "_tf32", "the same with TF32 products", TF32_LIMIT, prepare_tf32, step, verify,
     release},
    {RBM_NAME "_f64", "the same in f64", F64_LIMIT, prepare_f64, step, verify, release},
    {0},
};
