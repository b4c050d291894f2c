/* Members that train together reach the weights of one that trains alone. training.sh starts this
 * under mpirun. */
#include <lazymat/cluster.h>
#include <lazymat/cnn.h>
#include <lazymat/model.h>
#include <lazymat/objective.h>
#include <lazymat/rbm.h>
#include <unistd.h>

#include "tests/conformance/support/suite.h"
#include "tests/fake_gpu.h"

enum { SIDE = 6, PIXELS = SIDE * SIDE, SAMPLES = 22, BATCH = 7 }; /* the last batch has 1 sample */

__attribute__((constructor)) static void join(void)
{
    fake_gpu_set_links(getenv("LAZYMAT_TEST_LINKS") != NULL);
    if (getenv("LAZYMAT_TEST_BACKEND") && lm_cluster_join() != LM_OK)
        exit(1);
}

/* All of the samples, or this member's, of which later ranks have more. */
static lm_mat part_of(lm_mat data, const lm_train_options *o)
{
    const int64_t r = lm_cluster_rank(), n = lm_cluster_size();
    const int64_t first = lm_cols(data) * r * r / (n * n);
    const int64_t end = lm_cols(data) * (r + 1) * (r + 1) / (n * n);
    return o->cluster == LM_OWN_SAMPLES ? lm_block(data, 0, first, lm_rows(data), end - first)
                                        : data;
}

static lm_mat pixels(void)
{
    const lm_expr k =
        lm_add(lm_row_index(PIXELS, SAMPLES), lm_mul(7, lm_col_index(PIXELS, SAMPLES)));
    return EVAL(lm_cast(lm_square(lm_sin(lm_square(lm_cast(k, LM_F64)))), LM_F64));
}

static bool note_loss(const lm_progress *p, void *loss)
{
    *(double *)loss = p->loss;
    return true;
}

/* `train` gives the weights that it has learned. */
static void assert_as_alone(lm_mat (*train)(lm_train_options o), lm_train_options o)
{
    double loss = 0;
    o.epochs = 3, o.batch = BATCH, o.seed = 4, o.report_every = 2;
    o.progress = note_loss, o.context = &loss, o.cluster = LM_ALONE;
    const lm_mat alone = train(o);
    const double loss_alone = loss;
    for (o.cluster = LM_SAME_SAMPLES; o.cluster <= LM_OWN_SAMPLES; o.cluster++) {
        set_context("way %d", o.cluster);
        const lm_mat shared = train(o), first = EVAL(lm_operand(shared));
        assert_true(lm_value(lm_max(lm_abs(lm_sub(shared, alone)))) < 1e-10);
        assert_true(fabs(loss - loss_alone) < 1e-10);
        assert_ok(lm_cluster_share(first, 0));
        assert_true(lm_value(lm_max(lm_ne(shared, first))) == 0);
    }
}

static lm_train_options sgd(double momentum)
{
    lm_train_options o = lm_train_defaults();
    o.optimizer = LM_SGD, o.momentum = momentum;
    return o;
}

/* ---- Networks ------------------------------------------------------------------------------- */

static lm_net *noisy_net(uint64_t seed)
{
    lm_net *net = lm_net_new_for_images(LM_F64, (lm_image_layout){SIDE, SIDE, 1, true}, seed);
    assert_ok(
        lm_net_add_distortion(net, (lm_distortion){.shift = 1, .elastic = 1, .smoothness = 1}));
    assert_ok(lm_net_add_layers(net, "conv 2 3, dropout 0.2"));
    assert_ok(lm_net_add_dense(net, 2, LM_SIGMOID));
    return net;
}

static lm_mat ended(lm_net *net)
{
    const lm_mat weights = EVAL(lm_operand(lm_net_weights(net, 1)));
    lm_net_free(net);
    return weights;
}

static lm_status run(lm_net *net, const lm_train_options *o)
{
    const lm_mat x = part_of(pixels(), o);
    return lm_net_train(net, LM_SQUARED_ERROR, x, lm_block(x, 3, 0, 2, lm_cols(x)), o);
}

static lm_mat train_net(lm_train_options o)
{
    lm_net *net = noisy_net(o.cluster == LM_ALONE ? 0 : (uint64_t)lm_cluster_rank());
    assert_ok(run(net, &o));
    return ended(net);
}

TEST_IN(LM_F64, a_network_with_noise)
{
    assert_as_alone(train_net, lm_train_defaults());
    assert_as_alone(train_net, sgd(0.9));
    assert_as_alone(train_net, sgd(0));
}

/* Two directions hold nearly all of the variance, so it starts from principal components. The first
 * feature is constant, and the second only within member 0's part. */
static lm_mat train_autoencoder(lm_train_options o)
{
    const lm_mat p = pixels();
    const lm_mat all = EVAL(lm_matmul(lm_block(p, 0, 0, PIXELS, 2), lm_block(p, 0, 0, 2, SAMPLES)));
    assert_ok(lm_assign(lm_row(all, 0), 0.1));
    assert_ok(lm_assign(lm_row(all, 1), lm_mul(0.01, lm_ge(lm_col_index(1, SAMPLES), 9))));
    lm_autoencoder_options options = lm_autoencoder_defaults();
    options.cluster = o.cluster;
    lm_autoencoder *model = lm_autoencoder_new(part_of(all, &o), &(int64_t){2}, 1, &options);
    assert_ok(lm_autoencoder_train(model, part_of(all, &o), &o));
    const lm_mat y = kept(lm_autoencoder_reconstruct(model, all));
    lm_autoencoder_free(model);
    return y;
}

TEST_IN(LM_F64, a_model_takes_its_scale_and_start_from_all_parts)
{
    lm_train_options o = lm_train_defaults();
    o.epsilon = 1; /* so that Adam does not magnify rounding */
    assert_as_alone(train_autoencoder, o);
}

/* ---- RBMs ----------------------------------------------------------------------------------- */

static lm_cd_options cd;

static lm_mat rbm_after(lm_train_options o, int single_steps)
{
    lm_rbm_options units = lm_rbm_defaults();
    units.visible = cd.learn_deviations ? LM_GAUSSIAN_UNITS : LM_BINARY_UNITS;
    units.cluster = o.cluster;
    const lm_mat x = part_of(pixels(), &o);
    lm_rbm *rbm = lm_rbm_new(x, 5, &units);
    lm_trainer *trainer = single_steps ? lm_rbm_trainer_new(rbm, x, &cd, &o) : NULL;
    for (int k = 0; k < single_steps; k++)
        assert_ok(lm_trainer_step(trainer));
    if (!single_steps)
        assert_ok(lm_rbm_train(rbm, x, &cd, &o));
    const lm_mat weights = EVAL(lm_operand(lm_rbm_weights(rbm)));
    lm_trainer_free(trainer);
    lm_rbm_free(rbm);
    return weights;
}

static lm_mat train_rbm(lm_train_options o) { return rbm_after(o, 0); }
static lm_mat step_rbm(lm_train_options o) { return rbm_after(o, 3); }

TEST_IN(LM_F64, machines_with_chains_sparsity_and_deviations)
{
    cd = lm_cd_defaults();
    assert_as_alone(train_rbm, sgd(0.9));
    cd.persistent = true, cd.steps = 2, cd.sparsity = LM_SOFT_SPARSITY;
    assert_as_alone(train_rbm, sgd(0.9));
    assert_as_alone(step_rbm, sgd(0.9));
    cd = lm_cd_defaults();
    cd.learn_deviations = true;
    assert_as_alone(train_rbm, sgd(0.9));
}

/* ---- A loss of one's own -------------------------------------------------------------------- */

/* The noise on the samples is each member's share, and that on the weights is the same for all. */
static lm_expr noisy_loss(lm_mat x, lm_mat t, lm_rng *rng, void *w)
{
    (void)t;
    const lm_expr seen = lm_add(lm_cast(x, LM_F64), lm_normal(rng, PIXELS, lm_cols(x)));
    const lm_expr weights = lm_add(*(lm_mat *)w, lm_mul(0.1, lm_uniform(rng, 1, PIXELS)));
    return lm_mean(lm_square(lm_sub(lm_matmul(weights, seen), 1)));
}

static lm_mat train_objective(lm_train_options o)
{
    lm_mat w = zeros(1, PIXELS);
    lm_objective *objective = lm_objective_new(noisy_loss, &w, 1, &w);
    const lm_mat halves = EVAL(lm_cast(pixels(), LM_BF16));
    assert_ok(lm_objective_train(objective, part_of(halves, &o), LM_NONE, &o));
    lm_objective_free(objective);
    return w;
}

TEST_IN(LM_F64, a_loss_that_draws) { assert_as_alone(train_objective, lm_train_defaults()); }

TEST_IN(LM_F64, a_generator_draws_columns_of_a_wider_draw)
{
    lm_rng *whole = lm_rng_new(3), *share = lm_rng_new(3);
    assert_fails(lm_rng_set_columns(share, 4, 3, 6), LM_ERR_INDEX, "within");
    assert_ok(lm_rng_set_columns(share, 2, 3, 6));
    const lm_mat all = EVAL(lm_normal(whole, 5, 6)), part = EVAL(lm_normal(share, 5, 3));
    assert_true(lm_value(lm_max(lm_ne(part, lm_block(all, 0, 2, 5, 3)))) == 0);
    lm_rng_free(whole), lm_rng_free(share);
}

/* ---- Parts of a file ------------------------------------------------------------------------ */

/* Each value is the number of its sample. */
static lm_examples *numbered_examples(int64_t rows, int64_t count, double added)
{
    char path[] = "/tmp/lazymat-XXXXXX";
    close(mkstemp(path));
    const lm_mat table = lm_eval(lm_cast(lm_add(lm_row_index(count, rows), added), LM_F32));
    assert_ok(lm_write_npy(path, table));
    lm_free(table);
    lm_reset_stats();
    lm_examples_options options = lm_examples_defaults();
    options.on_demand = true;
    lm_examples *examples = lm_examples_read(path, &options);
    unlink(path);
    return examples;
}

TEST_IN(LM_F32, a_member_holds_only_its_part_of_a_file)
{
    enum { ROWS = 512, SAMPLES_IN_FILE = 12000, BLOCK = 5 << 20 };
    const uint64_t before = lm_get_stats().bytes_in_use;
    lm_examples *examples = numbered_examples(ROWS, SAMPLES_IN_FILE, 0);
    lm_model model = {.preprocessing = lm_preprocessing_learn(examples, NULL),
                      .cluster = LM_OWN_SAMPLES};
    lm_prepared data;
    assert_ok(lm_prepare(&data, &model, examples));
    const int64_t share = SAMPLES_IN_FILE / lm_cluster_size();
    assert_true(lm_get_stats().peak_bytes - before < 1.3 * 4 * ROWS * (double)share + BLOCK);
    const lm_expr numbers = lm_add(lm_col_index(ROWS, share), lm_cluster_rank() * share);
    assert_true(lm_value(lm_max(lm_ne(data.samples, numbers))) == 0);
    lm_prepared_clear(&data);

    if (lm_cluster_size() > 1)
        assert_fails(lm_prepare(&data, &model, numbered_examples(ROWS, 9, lm_cluster_rank())),
                     LM_ERR_ARGUMENT, "member 1 has other samples");
    lm_prepared_clear(&data), lm_model_clear(&model);
}

/* ---- Stopping, and members that disagree ---------------------------------------------------- */

static bool last_member_stops(const lm_progress *p, void *context)
{
    (void)context;
    return p->epoch < 2 || lm_cluster_rank() < lm_cluster_size() - 1;
}

/* It is stopped among members that have their own samples, and resumed in the way of `o`. */
static lm_mat stop_and_resume(lm_train_options o)
{
    lm_net *net = noisy_net(0);
    lm_train_options first = o;
    first.cluster = LM_OWN_SAMPLES, first.progress = last_member_stops;
    assert_ok(run(net, &first));
    assert_true(lm_net_unfinished(net));
    o.resume = true;
    assert_ok(run(net, &o));
    return ended(net);
}

static lm_mat resumed_unless_alone(lm_train_options o)
{
    return o.cluster == LM_ALONE ? train_net(o) : stop_and_resume(o);
}

TEST_IN(LM_F64, a_checkpoint_suits_any_members)
{
    assert_as_alone(resumed_unless_alone, lm_train_defaults());
    assert_as_alone(stop_and_resume, lm_train_defaults());
}

TEST_IN(LM_F64, members_that_disagree_are_told)
{
    if (lm_cluster_size() == 1)
        return;
    lm_net *net = noisy_net(0);
    lm_train_options o = lm_train_defaults();
    const lm_mat x = lm_block(pixels(), 0, 0, PIXELS, 5 + lm_cluster_rank());
    assert_fails(lm_net_train(net, LM_SQUARED_ERROR, x, lm_block(x, 0, 0, 2, lm_cols(x)), &o),
                 LM_ERR_ARGUMENT, "member 1 has another number of samples");
    o.seed = (uint64_t)lm_cluster_rank();
    assert_fails(run(net, &o), LM_ERR_ARGUMENT, "member 1 has other options");
    o.seed = 0, o.optimizer = LM_SGD, o.rate = 1e308;
    assert_ok(lm_net_add_dense(net, 2, LM_IDENTITY));
    assert_fails(run(net, &o), LM_ERR_DIVERGED, "diverged");
    lm_net_free(net);
}

TEST_IN(LM_F64, members_with_other_samples_are_told)
{
    if (lm_cluster_size() == 1)
        return;
    lm_net *net = noisy_net(0);
    lm_train_options o = lm_train_defaults();
    o.epochs = 1;
    const int is_odd = lm_cluster_rank() == 1;
    const lm_mat x = pixels(), t = lm_block(x, 0, 0, 2, SAMPLES);
    const lm_mat reversed = lm_slice(x, 0, SAMPLES - 1, PIXELS, SAMPLES, 1, -1);
    assert_fails(lm_net_train(net, LM_SQUARED_ERROR, is_odd ? reversed : x, t, &o), LM_ERR_ARGUMENT,
                 "member 1 has other samples");
    const lm_mat other = EVAL(lm_operand(t));
    assert_ok(lm_assign(lm_block(other, 1, 5, 1, 1), is_odd));
    assert_fails(lm_net_train(net, LM_SQUARED_ERROR, x, other, &o), LM_ERR_ARGUMENT,
                 "LM_OWN_SAMPLES");
    const lm_mat rounded = EVAL(lm_cast(lm_cast(x, is_odd ? LM_F32 : LM_F64), LM_F64));
    assert_ok(lm_net_train(net, LM_SQUARED_ERROR, rounded, t, &o));
    lm_net_free(net);
}

TEST_IN(LM_F64, the_members_leave) { assert_ok(lm_cluster_leave()); }
