/* Optimisers against plain loops, and the training loop. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/nn/reference.h"

enum { STEPS = 5 };

typedef struct {
    double m[REF_PARAMETERS], v[REF_PARAMETERS];
    int t;
} moments;

static void reference_step(reference *r, moments *s, const lm_train_options *o, double rate)
{
    double g[REF_PARAMETERS];
    reference_gradient(r, g);
    s->t++;
    for (int p = 0; p < r->count; p++) {
        if (o->optimizer == LM_SGD) {
            s->v[p] = o->momentum * s->v[p] + g[p];
            r->parameters[p] -= rate * s->v[p];
            continue;
        }
        s->m[p] = o->momentum * s->m[p] + (1 - o->momentum) * g[p];
        s->v[p] = o->beta2 * s->v[p] + (1 - o->beta2) * g[p] * g[p];
        r->parameters[p] -= rate * sqrt(1 - pow(o->beta2, s->t)) / (1 - pow(o->momentum, s->t)) *
                            s->m[p] / (sqrt(s->v[p]) + o->epsilon);
    }
}

/* Plain SGD, SGD with momentum, and Adam without and with momentum, for k from 0 to 3. */
static lm_train_options variant(int k)
{
    lm_train_options o = lm_train_defaults();
    o.optimizer = k < 2 ? LM_SGD : LM_ADAM;
    o.momentum = k % 2 ? 0.8 : 0;
    o.rate = 0.05;
    o.beta2 = 0.95;
    o.epsilon = 1e-3;
    o.epochs = STEPS;
    return o;
}

static void single_steps_match_plain_loops(void **state)
{
    (void)state;
    for (int k = 0; k < 8; k++) {
        const lm_train_options o = variant(k % 4);
        reference r = reference_new(LM_TANH, LM_IDENTITY, LM_SQUARED_ERROR);
        const twin t = twin_new(&r, k < 4 ? LM_F64 : LM_F32);
        lm_trainer *trainer = lm_trainer_new(t.net, r.loss, t.inputs, t.targets, &o);
        moments s = {0};
        for (int step = 0; step < STEPS; step++) {
            if (step == 2)
                assert_ok(lm_trainer_set_rate(trainer, 0.02));
            r.inputs[0][0] = step; /* the batch is live */
            assert_ok(lm_set(t.inputs, 0, 0, step));
            assert_ok(lm_trainer_step(trainer));
            reference_step(&r, &s, &o, step < 2 ? o.rate : 0.02);
        }
        assert_parameters_near(t.net, r.parameters, k < 4 ? 1e-8 : 2e-5);
        assert_fails(lm_trainer_set_rate(trainer, NAN), LM_ERR_ARGUMENT, "rate");
        twin_free(t);
        assert_fails(lm_trainer_step(trainer), LM_ERR_STALE, "");
        lm_trainer_free(trainer);
    }
}

/* A progress callback that keeps what it sees. */
typedef struct {
    int count, stop_at;
    lm_progress reports[16];
    lm_stats stats[16];
} diary;

static bool note(const lm_progress *progress, void *context)
{
    diary *d = context;
    assert_in_range(d->count, 0, 15);
    d->reports[d->count] = *progress;
    d->stats[d->count] = lm_get_stats();
    return ++d->count != d->stop_at;
}

static lm_train_options noting(lm_train_options o, diary *d)
{
    o.progress = note;
    o.context = d;
    return o;
}

static void whole_runs_and_their_losses_match_plain_loops(void **state)
{
    (void)state;
    for (int k = 0; k < 8; k++) {
        diary d = {0};
        lm_train_options o = noting(variant(k % 4), &d); /* one batch holds all the samples */
        o.schedule = k < 4 ? LM_COSINE_RATE : LM_CONSTANT_RATE;
        reference r = reference_new(LM_SIGMOID, LM_SOFTMAX, LM_CROSS_ENTROPY);
        const twin t = twin_new(&r, LM_F64);
        assert_ok(lm_net_train(t.net, r.loss, t.inputs, t.targets, &o));
        assert_int_equal(d.count, STEPS);
        moments s = {0};
        for (int step = 0; step < STEPS; step++) {
            assert_near(d.reports[step].loss, reference_loss(&r), 1e-8);
            reference_step(&r, &s, &o, o.rate * (k < 4 ? (1 + cos(M_PI * step / STEPS)) / 2 : 1));
        }
        assert_parameters_near(t.net, r.parameters, 1e-8);
        twin_free(t);
    }
}

/* Sample j is the j-th unit vector with target j + 1, so it alone moves weight j. At a tiny rate
 * that weight gains rate (j + 1) / n from each batch of n that it is in. */
enum { TRACED = 10 };
typedef struct {
    lm_net *net;
    double seen[TRACED];
    int batch_of[2][TRACED];
} trace;

static bool trace_batch(const lm_progress *p, void *context)
{
    trace *t = context;
    const int size = p->step == 3 ? 2 : 4;
    int members = 0;
    for (int j = 0; j < TRACED; j++) {
        const double w = lm_get(lm_net_weights(t->net, 0), 0, j) * 1e9;
        if (w != t->seen[j]) {
            assert_near(w - t->seen[j], (j + 1.0) / size, 1e-5);
            assert_int_equal(t->batch_of[p->epoch - 1][j], 0);
            t->batch_of[p->epoch - 1][j] = (int)p->step;
            members++;
        }
        t->seen[j] = w;
    }
    assert_int_equal(members, size);
    if (p->step == p->steps)
        assert_near(p->loss, 385.0 / 2 / TRACED, 1e-5);
    return true;
}

static trace traced_run(uint64_t seed)
{
    trace t = {.net = lm_net_new(LM_F64, TRACED, 0)};
    assert_ok(lm_net_add_dense(t.net, 1, LM_IDENTITY));
    assert_ok(lm_assign(lm_net_weights(t.net, 0), 0));
    const lm_mat x = lm_eval(lm_identity(TRACED)), y = lm_eval(lm_add(lm_col_index(1, TRACED), 1));
    lm_train_options o = variant(0);
    o.schedule = LM_CONSTANT_RATE;
    o.rate = 1e-9;
    o.epochs = 2;
    o.batch = 4;
    o.seed = seed;
    o.report_every = 1;
    o.progress = trace_batch;
    o.context = &t;
    assert_ok(lm_net_train(t.net, LM_SQUARED_ERROR, x, y, &o));
    for (int j = 0; j < TRACED; j++)
        assert_true(t.batch_of[0][j] && t.batch_of[1][j]);
    lm_net_free(t.net);
    lm_free(x);
    lm_free(y);
    return t;
}

static void each_epoch_takes_each_sample_once_in_a_new_order(void **state)
{
    (void)state;
    const trace first = traced_run(1), again = traced_run(1), other = traced_run(2);
    assert_memory_not_equal(first.batch_of[0], first.batch_of[1], sizeof first.batch_of[0]);
    assert_memory_equal(first.batch_of, again.batch_of, sizeof first.batch_of);
    assert_memory_not_equal(first.batch_of, other.batch_of, sizeof first.batch_of);
}

static void reports_come_as_asked_and_can_stop_the_run(void **state)
{
    (void)state;
    const reference r = reference_new(LM_TANH, LM_IDENTITY, LM_SQUARED_ERROR);
    const twin t = twin_new(&r, LM_F32);
    diary d = {.stop_at = 4};
    lm_train_options o = noting(lm_train_defaults(), &d);
    o.batch = 1;
    o.report_every = 3;
    assert_ok(lm_net_train(t.net, r.loss, t.inputs, t.targets, &o));
    const int wanted[4][2] = {{1, 3}, {1, 6}, {1, 7}, {2, 3}};
    assert_int_equal(d.count, 4);
    for (int k = 0; k < 4; k++) {
        const lm_progress p = d.reports[k];
        assert_true(p.epoch == wanted[k][0] && p.step == wanted[k][1]);
        assert_true(p.stage == 1 && p.stages == 1 && p.epochs == 10 && p.steps == REF_SAMPLES);
    }
    assert_true(lm_net_loss(t.net, r.loss, t.inputs, t.targets) < 0.9 * reference_loss(&r));
    twin_free(t);
}

static void divergence_puts_back_the_weights_of_the_last_good_epoch(void **state)
{
    (void)state;
    const reference r = reference_new(LM_TANH, LM_IDENTITY, LM_SQUARED_ERROR);
    const twin diverged = twin_new(&r, LM_F32), stopped = twin_new(&r, LM_F32);
    diary d = {0};
    lm_train_options o = noting(variant(0), &d);
    o.rate = 1e4;
    o.epochs = 16;
    assert_fails(lm_net_train(diverged.net, r.loss, diverged.inputs, diverged.targets, &o),
                 LM_ERR_DIVERGED, "lower rate");
    assert_in_range(d.count, 1, 15);
    d = (diary){.stop_at = d.count};
    assert_ok(lm_net_train(stopped.net, r.loss, stopped.inputs, stopped.targets, &o));
    for (int l = 0; l < REF_LAYERS; l++) {
        assert_near(distance(lm_net_weights(diverged.net, l), lm_net_weights(stopped.net, l)), 0,
                    0);
        assert_near(distance(lm_net_bias(diverged.net, l), lm_net_bias(stopped.net, l)), 0, 0);
    }
    twin_free(diverged);
    twin_free(stopped);
}

/* The loss is taken before the step, so it cannot show this. */
static void a_last_step_that_overflows_is_divergence_too(void **state)
{
    (void)state;
    const reference r = reference_new(LM_TANH, LM_IDENTITY, LM_SQUARED_ERROR);
    const twin t = twin_new(&r, LM_F32);
    assert_ok(lm_mul_assign(t.targets, 1e10));
    lm_train_options o = variant(0);
    o.rate = 1e35;
    o.epochs = 1;
    assert_fails(lm_net_train(t.net, r.loss, t.inputs, t.targets, &o), LM_ERR_DIVERGED, "epoch 1");
    assert_parameters_near(t.net, r.parameters, 1e-7);
    twin_free(t);
}

static twin padded_autoencoder(int64_t samples)
{
    const twin t = {.net = lm_net_new(LM_F32, 70, 0),
                    .inputs = planar_samples(LM_F32, 70, samples)};
    assert_ok(lm_net_add_dense(t.net, 90, LM_TANH));
    assert_ok(lm_net_add_dense(t.net, 70, LM_IDENTITY));
    return t;
}

static void a_warm_step_moves_allocates_and_compiles_nothing(void **state)
{
    (void)state;
    for (int k = 0; k < 4; k++) {
        const lm_train_options o = variant(k);
        const twin t = padded_autoencoder(66);
        lm_trainer *trainer = lm_trainer_new(t.net, LM_SQUARED_ERROR, t.inputs, t.inputs, &o);
        assert_ok(lm_trainer_step(trainer));
        const lm_stats before = lm_get_stats();
        for (int step = 0; step < STEPS; step++)
            assert_ok(lm_trainer_step(trainer));
        const lm_stats after = lm_get_stats();
        assert_warm(before, after, 0);
        if (k == 0) /* five products, three maps, and a sum and a map for each bias */
            assert_in_range(after.kernels - before.kernels, 5 * STEPS, 12 * STEPS);
        lm_trainer_free(trainer);
        twin_free(t);
    }
}

static void a_warm_epoch_fetches_only_its_loss(void **state)
{
    (void)state;
    const uint64_t in_use = lm_get_stats().bytes_in_use;
    const twin t = padded_autoencoder(150);
    diary d = {0};
    lm_train_options o = noting(lm_train_defaults(), &d);
    o.batch = 66;
    o.epochs = 5;
    assert_ok(lm_net_train(t.net, LM_SQUARED_ERROR, t.inputs, t.inputs, &o));
    assert_warm(d.stats[2], d.stats[4],
                2); /* what is between epochs becomes a graph as it repeats */
    twin_free(t);
    assert_int_equal(lm_get_stats().bytes_in_use, in_use);
}

static void the_default_rates_learn_exclusive_or(void **state)
{
    (void)state;
    const lm_mat x = LM_MATRIX(LM_F32, 2, 4, -1, -1, 1, 1, -1, 1, -1, 1);
    const lm_mat y = LM_MATRIX(LM_F32, 2, 4, 1, 0, 0, 1, 0, 1, 1, 0);
    for (lm_optimizer optimizer = LM_SGD; optimizer <= LM_ADAM; optimizer++) {
        lm_net *net = lm_net_new(LM_F32, 2, 0);
        assert_ok(lm_net_add_dense(net, 16, LM_RELU));
        assert_ok(lm_net_add_dense(net, 2, LM_SOFTMAX));
        lm_train_options o = lm_train_defaults();
        o.optimizer = optimizer;
        o.epochs = 200;
        assert_ok(lm_net_train(net, LM_CROSS_ENTROPY, x, y, &o));
        const lm_mat p = lm_net_predict(net, x);
        assert_near(distance(p, y), 0, 0.1);
        lm_free(p);
        lm_net_free(net);
    }
    lm_free(x);
    lm_free(y);
}

static void options_are_checked(void **state)
{
    (void)state;
    const reference r = reference_new(LM_TANH, LM_IDENTITY, LM_SQUARED_ERROR);
    const twin t = twin_new(&r, LM_F64);
    lm_train_options o;
#define REFUSES(field, value)                   \
    o = lm_train_defaults(), o.field = (value), \
    assert_fails(lm_net_train(t.net, r.loss, t.inputs, t.targets, &o), LM_ERR_ARGUMENT, #field)
    REFUSES(epochs, 0);
    REFUSES(batch, -1);
    REFUSES(optimizer, (lm_optimizer)2);
    REFUSES(schedule, (lm_schedule)2);
    REFUSES(rate, -1);
    REFUSES(rate, INFINITY);
    REFUSES(momentum, 1);
    REFUSES(beta2, NAN);
    REFUSES(epsilon, 0);
    REFUSES(report_every, 0);
    assert_fails(lm_net_train(t.net, r.loss, t.inputs, t.targets, &(lm_train_options){.epochs = 3}),
                 LM_ERR_ARGUMENT, "lm_train_defaults()");
    assert_parameters_near(t.net, r.parameters, 0);
    twin_free(t);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_steps_match_plain_loops),
        cmocka_unit_test(whole_runs_and_their_losses_match_plain_loops),
        cmocka_unit_test(each_epoch_takes_each_sample_once_in_a_new_order),
        cmocka_unit_test(reports_come_as_asked_and_can_stop_the_run),
        cmocka_unit_test(divergence_puts_back_the_weights_of_the_last_good_epoch),
        cmocka_unit_test(a_last_step_that_overflows_is_divergence_too),
        cmocka_unit_test(a_warm_step_moves_allocates_and_compiles_nothing),
        cmocka_unit_test(a_warm_epoch_fetches_only_its_loss),
        cmocka_unit_test(the_default_rates_learn_exclusive_or),
        cmocka_unit_test(options_are_checked),
    };
    return HARNESS_RUN(argv, tests);
}
