/* Convolutional nets: a step of lm_trainer_step, or a replay of lm_net_forward. The job's matrix a
 * is the batch, b its targets and c its outputs. */
#include "../common/reference_cnn.h"
#include "../workload.h"

#include <lazymat/cnn.h>
#include <math.h>
#include <stdlib.h>

enum { PARAMETERS = 2 * CNN_MOST_LAYERS };

static const char *const descriptions[] = {
    [LENET5] = "conv 6 5 tanh, avgpool 2, conv 16 5 tanh, avgpool 2, conv 120 5 tanh, "
               "dense 84 tanh, dense 10 softmax",
    [WIDE] = "conv 64 3 same relu, maxpool 2, conv 128 3 same relu, maxpool 2, "
             "conv 256 3 same relu, maxpool 2, dense 10 softmax",
    [SIMARD] = "simard tanh, dense 10",
};

typedef struct {
    cnn_kind kind;
    int64_t side;
    lm_net *net;
    lm_trainer *trainer;
    lm_program *inference;
    int count;
    lm_mat live[PARAMETERS], first[PARAMETERS], gradients[PARAMETERS]; /* W, b, W, b, ... */
} model;

static void reset_weights(const model *m)
{
    for (int p = 0; p < m->count; p++)
        lm_assign(m->live[p], m->first[p]);
}

/* Weights and biases are uniform within 1 / sqrt(a unit's inputs), as in PyTorch. */
static void prepare_layer(job *run, model *m, int layer)
{
    const lm_mat W = lm_net_weights(m->net, layer), b = lm_net_bias(m->net, layer);
    const double weights = (double)(lm_rows(W) * lm_cols(W));
    const double bound = weights > 0 ? sqrt((double)lm_rows(b) / weights) : 0;
    for (int k = 0; k < 2; k++, m->count++) {
        const lm_mat live = m->live[m->count] = k == 0 ? W : b;
        const lm_expr u = lm_uniform(run->rng, lm_rows(live), lm_cols(live));
        m->first[m->count] = lm_eval(lm_cast(lm_mul(2 * bound, lm_sub(u, 0.5)), LM_F32));
    }
    /* Forward, the weights' gradient and, past the first layer, the inputs' gradient. */
    const int passes = m->kind == SIMARD ? 1 : layer == 0 ? 2 : 3;
    lm_image_layout out;
    if (lm_net_layout(m->net, layer, &out) == LM_OK)
        run->work += passes * 2 * weights * (double)(out.height * out.width * run->numbers[0]);
}

static model *prepare(job *run, cnn_kind kind, int64_t side)
{
    model *m = run->state = allocate(1, sizeof *m);
    if (!m)
        return NULL;
    const lm_image_layout input = {side, side, kind == WIDE ? 3 : 1, true};
    *m = (model){.kind = kind, .side = side, .net = lm_net_new_for_images(LM_F32, input, 0)};
    if (lm_net_add_layers(m->net, descriptions[kind]) != LM_OK)
        return NULL;
    for (int l = 0; l < lm_net_layers(m->net); l++)
        prepare_layer(run, m, l);
    reset_weights(m);
    run->a = lm_eval(lm_cast(lm_uniform(run->rng, lm_net_inputs(m->net), run->numbers[0]), LM_F32));
    run->c = lm_new(LM_F32, CNN_CLASSES, run->numbers[0]);
    return failure() ? NULL : m;
}

static cnn_parameters readable_parameters(const model *m, const lm_mat *matrices)
{
    cnn_parameters parameters = {0};
    for (int p = 0; p < m->count; p++)
        (p % 2 == 0 ? parameters.weights : parameters.biases)[p / 2] = readable_of(&matrices[p]);
    return parameters;
}

static void check_outputs(job *run)
{
    const model *m = run->state;
    const cnn_parameters first = readable_parameters(m, m->first);
    const readable batch = readable_of(&run->a), outputs = readable_of(&run->c);
    check_cnn_outputs(m->kind, m->side, &first, &batch, &outputs);
}

static void release(job *run)
{
    model *m = run->state;
    if (!m)
        return;
    lm_trainer_free(m->trainer);
    lm_program_free(m->inference);
    lm_net_free(m->net);
    for (int p = 0; p < m->count; p++) {
        lm_free(m->first[p]);
        lm_free(m->gradients[p]);
    }
    free(m);
}

/* ---- Training ------------------------------------------------------------------------------- */

static lm_expr one_hot(lm_expr labels)
{
    return lm_cast(lm_eq(lm_row_index(CNN_CLASSES, lm_cols(labels)), labels), LM_F32);
}

static void prepare_training(job *run, cnn_kind kind)
{
    model *m = prepare(run, kind, run->numbers[1] ? run->numbers[1] : 32);
    if (!m)
        return;
    run->b =
        lm_eval(one_hot(lm_floor(lm_mul(CNN_CLASSES, lm_uniform(run->rng, 1, lm_cols(run->a))))));
    lm_train_options options = lm_train_defaults();
    options.optimizer = LM_SGD;
    options.rate = CNN_RATE;
    options.momentum = CNN_MOMENTUM;
    m->trainer = lm_trainer_new(m->net, LM_CROSS_ENTROPY, run->a, run->b, &options);
}

static void prepare_lenet5(job *run) { prepare_training(run, LENET5); }
static void prepare_wide(job *run) { prepare_training(run, WIDE); }
static void train(job *run) { lm_trainer_step(((model *)run->state)->trainer); }

static lm_expr velocity(const model *m, int p)
{
    return lm_div(lm_sub(m->first[p], m->live[p]), CNN_RATE);
}

/* The trainer that was timed takes two more steps, each from the first weights. Whatever velocity
 * it has, the second's is the momentum times the first's, plus the gradient. */
static void check_training(job *run)
{
    model *m = run->state;
    const lm_expr j = lm_col_index(1, lm_cols(run->a));
    const lm_mat originals =
        lm_eval(lm_sub(j, lm_mul(DISTINCT_SAMPLES, lm_floor(lm_div(j, DISTINCT_SAMPLES)))));
    lm_assign(run->a, lm_take_cols(run->a, originals));
    lm_assign(run->b, one_hot(lm_operand(originals)));
    lm_free(originals);

    reset_weights(m);
    lm_assign(run->c, lm_net_forward(m->net, run->a));
    train(run);
    for (int p = 0; p < m->count; p++)
        m->gradients[p] = lm_eval(velocity(m, p));
    reset_weights(m);
    train(run);
    for (int p = 0; p < m->count; p++)
        lm_assign(m->gradients[p], lm_sub(velocity(m, p), lm_mul(CNN_MOMENTUM, m->gradients[p])));

    const cnn_parameters first = readable_parameters(m, m->first);
    const cnn_parameters gradients = readable_parameters(m, m->gradients);
    const readable batch = readable_of(&run->a);
    check_outputs(run);
    check_cnn_gradients(m->kind, m->side, &first, &batch, &gradients);
}

/* ---- Inference ------------------------------------------------------------------------------ */

static void prepare_simard(job *run)
{
    model *m = prepare(run, SIMARD, 29);
    if (!m)
        return;
    lm_record_begin();
    lm_assign(run->c, lm_net_forward(m->net, run->a));
    m->inference = lm_record_end();
}

static void infer(job *run) { lm_replay(((model *)run->state)->inference); }

const workload cnn_workloads[] = {
    {"lenet5_train_bB", "a step of SGD with momentum for LeNet-5 on B images", F32_LIMIT,
     prepare_lenet5, train, check_training, release},
    {"lenet5_train_bB_sS", "the same on images of S x S, not 32 x 32", F32_LIMIT, prepare_lenet5,
     train, check_training, release},
    {"wide_train_bB", "the same for 64, 128 and 256 maps with max pooling", F32_LIMIT, prepare_wide,
     train, check_training, release},
    {"simard_infer_bB", "the outputs of Simard's net for B images", F32_LIMIT, prepare_simard,
     infer, check_outputs, release},
    {0},
};
