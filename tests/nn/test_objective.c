/* Training a loss of one's own: a table of values, which i32 tokens look up. */
#include <lazymat/objective.h>
#include <math.h>

#include "tests/nn/files.h"
#include "tests/nn/reference.h"

enum { WORDS = 3, SAMPLES = 7 };
static const int32_t tokens[SAMPLES] = {2, 0, 1, 2, 2, 0, 1};
static const double values[SAMPLES] = {3, -1, 0.5, 2, 4, -2, 1};

/* y = table(token) + bias. Both are views of w, whose last value is no parameter. */
typedef struct {
    lm_mat w, table, bias, x, t;
    double noise;
    lm_objective *objective;
} lookup;

static lm_expr squared_error(lm_mat x, lm_mat t, lm_rng *rng, void *context)
{
    const lookup *m = context;
    assert_int_equal(lm_type_of(x), LM_I32);
    lm_expr y = lm_add(lm_take_cols(m->table, x), m->bias);
    if (rng && m->noise > 0)
        y = lm_mul(y, lm_gt(lm_uniform(rng, 1, lm_cols(x)), m->noise));
    return lm_mean(lm_square(lm_sub(y, lm_cast(t, LM_F64))));
}

static void make(lookup *m, double noise)
{
    *m = (lookup){.w = LM_MATRIX(LM_F64, 1, WORDS + 2, 0.1, 0.2, 0.3, 0.4, 9), .noise = noise};
    m->table = lm_block(m->w, 0, 0, 1, WORDS);
    m->bias = lm_col(m->w, WORDS);
    m->x = lm_from_col_major(LM_I32, 1, SAMPLES, tokens);
    m->t = lm_from_col_major(LM_F64, 1, SAMPLES, values);
    m->objective = lm_objective_new(squared_error, m, 2, (lm_mat[]){m->table, m->bias});
    assert_non_null(m->objective);
}

static void unmake(const lookup *m)
{
    lm_objective_free(m->objective);
    lm_free(m->w), lm_free(m->x), lm_free(m->t);
}

static double plain_loss(const double *w, double *g)
{
    double loss = 0;
    for (int j = 0; j < SAMPLES; j++) {
        const double error = w[tokens[j]] + w[WORDS] - values[j];
        loss += error * error / SAMPLES;
        g[tokens[j]] += 2 * error / SAMPLES;
        g[WORDS] += 2 * error / SAMPLES;
    }
    return loss;
}

/* Returns the loss before the step, which counts from 1. */
static double plain_step(const lm_train_options *o, int step, double *w, double *m, double *v)
{
    double g[WORDS + 1] = {0};
    const double loss = plain_loss(w, g);
    for (int p = 0; p <= WORDS; p++) {
        m[p] = o->momentum * m[p] + g[p];
        v[p] = o->beta2 * v[p] + (1 - o->beta2) * g[p] * g[p];
        const double adam = 0.001 * sqrt(1 - pow(o->beta2, step)) / (1 - pow(o->momentum, step)) *
                            (1 - o->momentum);
        w[p] -= m[p] * (o->optimizer == LM_SGD ? 0.01 : adam / (sqrt(v[p]) + o->epsilon));
    }
    return loss;
}

static bool note_loss(const lm_progress *progress, void *loss)
{
    assert_string_equal(progress->stage_name, "objective");
    *(double *)loss = progress->loss;
    return true;
}

static void runs_and_steps_match_plain_loops(void **state)
{
    (void)state;
    for (int k = 0; k < 6; k++) {
        double w[] = {0.1, 0.2, 0.3, 0.4, 9}, m[WORDS + 1] = {0}, v[WORDS + 1] = {0};
        double reported = NAN, loss = NAN;
        lm_train_options o = lm_train_defaults();
        o.optimizer = k % 3 == 2 ? LM_ADAM : LM_SGD;
        o.momentum = k % 3 ? 0.8 : 0;
        o.schedule = LM_CONSTANT_RATE;
        o.progress = note_loss;
        o.context = &reported;
        lookup model;
        make(&model, 0);
        lm_trainer *trainer =
            k < 3 ? lm_objective_trainer_new(model.objective, model.x, model.t, &o) : NULL;
        for (int step = 1; step <= o.epochs; step++) {
            loss = plain_step(&o, step, w, m, v);
            if (k < 3)
                assert_ok(lm_trainer_step(trainer));
        }
        if (k >= 3) {
            assert_ok(lm_objective_train(model.objective, model.x, model.t, &o));
            assert_near(reported, loss, 1e-12);
        }
        for (int p = 0; p < WORDS + 2; p++)
            assert_near(lm_get(model.w, 0, p), w[p], 1e-12);
        model.noise = 0.5; /* which measuring must leave out */
        assert_near(lm_objective_loss(model.objective, model.x, model.t, 3), plain_loss(w, m),
                    1e-12);
        lm_trainer_free(trainer);
        unmake(&model);
    }
}

static void the_inputs_stand_in_for_missing_targets(void **state)
{
    (void)state;
    lookup m;
    make(&m, 0);
    lm_train_options o = lm_train_defaults();
    o.optimizer = LM_SGD, o.rate = 0.1, o.epochs = 100, o.batch = 4;
    assert_ok(lm_objective_train(m.objective, m.x, LM_NONE, &o));
    for (int word = 0; word < WORDS; word++)
        assert_near(lm_get(m.w, 0, word) + lm_get(m.w, 0, WORDS), word, 1e-3);
    assert_near(lm_objective_loss(m.objective, m.x, LM_NONE, 100), 0, 1e-6);
    unmake(&m);
}

static bool stop_midway(const lm_progress *p, void *objective)
{
    assert_fails(lm_objective_restore(objective, scratch), LM_ERR_BUSY, "being trained");
    return p->epoch < 2 || p->step < 2;
}

static lm_train_options noisy_run(void)
{
    lm_train_options o = lm_train_defaults();
    o.epochs = 3, o.batch = 3, o.rate = 0.1, o.seed = 5, o.report_every = 1;
    return o;
}

static void a_saved_run_resumes(void **state)
{
    (void)state;
    lookup whole, quiet, stopped;
    make(&whole, 0.3), make(&quiet, 0), make(&stopped, 0.3);
    lm_train_options o = noisy_run();
    assert_ok(lm_objective_train(whole.objective, whole.x, whole.t, &o));
    assert_ok(lm_objective_train(quiet.objective, quiet.x, quiet.t, &o));
    assert_true(distance(whole.w, quiet.w) > 0.01);

    o.progress = stop_midway, o.context = stopped.objective;
    assert_ok(lm_objective_train(stopped.objective, stopped.x, stopped.t, &o));
    assert_ok(lm_objective_save(stopped.objective, scratch));
    o.progress = NULL, o.resume = true;
    for (int is_kept = 0; is_kept < 2; is_kept++) {
        lookup m;
        make(&m, 0.3);
        assert_ok(lm_objective_restore(m.objective, is_kept ? kept_model("objective-1") : scratch));
        assert_true(lm_objective_unfinished(m.objective));
        assert_fails(lm_objective_train(m.objective, m.x, LM_NONE, &o), LM_ERR_ARGUMENT, "targets");
        assert_ok(lm_objective_train(m.objective, m.x, m.t, &o));
        assert_false(lm_objective_unfinished(m.objective));
        assert_near(distance(m.w, whole.w), 0, is_kept ? 1e-12 : 0);
        unmake(&m);
    }
    unmake(&whole), unmake(&quiet), unmake(&stopped);
}

static lm_expr centred(lm_mat x, lm_mat t, lm_rng *rng, void *context)
{
    const lm_mat *w = context, *mean = w + 1;
    if (rng)
        lm_assign(*mean, lm_add(lm_mul(0.9, *mean), lm_mul(0.1, lm_mean(x))));
    return lm_mean(lm_square(lm_sub(lm_mul(*w, lm_sub(x, *mean)), t)));
}

static void states_are_saved_and_resumed(void **state)
{
    (void)state;
    LM_AUTO lm_mat x = LM_MATRIX(LM_F64, 1, 7, 3, 1, 4, 1, 5, 9, 2), all = lm_new(LM_F64, 2, 3);
    lm_mat m[3][2]; /* of a whole run, a stopped one and a resumed one */
    lm_objective *runs[3];
    for (int k = 0; k < 3; k++) {
        m[k][0] = lm_block(all, 0, k, 1, 1), m[k][1] = lm_block(all, 1, k, 1, 1);
        runs[k] = lm_objective_new(centred, m[k], 1, m[k]);
    }
    lm_train_options o = noisy_run();
    assert_ok(lm_objective_add_state(runs[0], m[0][1]));
    assert_ok(lm_objective_train(runs[0], x, LM_NONE, &o));
    o.progress = stop_midway, o.context = runs[1];
    assert_ok(lm_objective_add_state(runs[1], m[1][1]));
    assert_ok(lm_objective_train(runs[1], x, LM_NONE, &o));
    assert_ok(lm_objective_save(runs[1], scratch));

    assert_fails(lm_objective_restore(runs[2], scratch), LM_ERR_FORMAT, "states");
    assert_ok(lm_objective_add_state(runs[2], m[2][1]));
    assert_ok(lm_objective_restore(runs[2], scratch));
    o.progress = NULL, o.resume = true;
    assert_ok(lm_objective_train(runs[2], x, LM_NONE, &o));
    assert_true(lm_value(m[2][1]) > 1);
    assert_near(distance(lm_col(all, 2), lm_col(all, 0)), 0, 0);
    for (int k = 0; k < 3; k++)
        lm_objective_free(runs[k]);
}

static lm_expr not_a_scalar(lm_mat x, lm_mat t, lm_rng *rng, void *context)
{
    (void)t, (void)rng;
    return lm_take_cols(((lookup *)context)->table, x);
}

static void bad_parameters_are_refused(void **state)
{
    (void)state;
    lookup m;
    make(&m, 0);
    LM_AUTO lm_mat single = lm_new(LM_F32, 1, 1), half = lm_new(LM_BF16, 1, 1);
    const struct {
        lm_mat second;
        lm_status status;
        const char *text;
    } cases[] = {{m.x, LM_ERR_TYPE, "parameters[1]"},
                 {single, LM_ERR_TYPE, "another type"},
                 {half, LM_ERR_TYPE, "bf16"},
                 {lm_tiles(m.t, 1, 1), LM_ERR_SHAPE, "stack"},
                 {lm_block(m.t, 0, 0, 1, 0), LM_ERR_SHAPE, "empty"},
                 {m.w, LM_ERR_ARGUMENT, "overlap"}};
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        assert_refused(
            !lm_objective_new(squared_error, &m, 2, (lm_mat[]){m.table, cases[k].second}),
            cases[k].status, cases[k].text);
    assert_refused(!lm_objective_new(NULL, &m, 1, &m.w), LM_ERR_ARGUMENT, "loss");
    assert_refused(!lm_objective_new(squared_error, &m, 0, &m.w), LM_ERR_ARGUMENT, "at least 1");
    assert_refused(!lm_objective_new(squared_error, &m, 1, NULL), LM_ERR_ARGUMENT, "NULL");
    unmake(&m);
}

static void failures_leave_the_parameters_alone(void **state)
{
    (void)state;
    lookup m;
    make(&m, 0);
    LM_AUTO lm_mat first = lm_eval(m.w), unused = lm_new(LM_F64, 2, 2);
    lm_objective *wide = lm_objective_new(not_a_scalar, &m, 1, &m.table);
    lm_objective *idle = lm_objective_new(squared_error, &m, 2, (lm_mat[]){m.table, unused});
    assert_fails(lm_objective_train(wide, m.x, m.t, NULL), LM_ERR_SHAPE, "1 x 1");
    assert_fails(lm_objective_train(idle, m.x, m.t, NULL), LM_ERR_ARGUMENT,
                 "does not read parameter 1");
    assert_refused(!lm_objective_trainer_new(idle, m.x, m.t, NULL), LM_ERR_ARGUMENT, "not read");
    assert_fails(lm_objective_restore(wide, kept_model("objective-1")), LM_ERR_FORMAT, "number of");
    assert_fails(lm_objective_restore(idle, kept_model("objective-1")), LM_ERR_FORMAT, "not fit");
    assert_fails(lm_objective_restore(idle, kept_model("net-1")), LM_ERR_FORMAT, "net");
    assert_false(lm_objective_unfinished(idle));

    assert_fails(lm_objective_train(NULL, m.x, m.t, NULL), LM_ERR_ARGUMENT, "objective");
    assert_fails(lm_objective_train(m.objective, m.x, m.w, NULL), LM_ERR_SHAPE, "5 targets");
    assert_refused(isnan(lm_objective_loss(m.objective, m.x, m.t, 0)), LM_ERR_ARGUMENT, "batch");
    lm_train_options o = lm_train_defaults();
    o.optimizer = LM_SGD, o.rate = 1e200, o.batch = 1;
    assert_fails(lm_objective_train(m.objective, m.x, m.t, &o), LM_ERR_DIVERGED, "epoch 1");
    assert_ok(lm_set(m.t, 0, 4, NAN));
    assert_fails(lm_objective_train(m.objective, m.x, m.t, NULL), LM_ERR_NOT_FINITE, "sample 4");
    assert_near(distance(m.w, first), 0, 0);
    lm_objective_free(wide), lm_objective_free(idle);
    unmake(&m);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_and_steps_match_plain_loops),
        cmocka_unit_test(the_inputs_stand_in_for_missing_targets),
        WITH_SCRATCH(a_saved_run_resumes),
        WITH_SCRATCH(states_are_saved_and_resumed),
        cmocka_unit_test(bad_parameters_are_refused),
        cmocka_unit_test(failures_leave_the_parameters_alone),
    };
    return HARNESS_RUN(argv, tests);
}
