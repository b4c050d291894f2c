/* One step of SGD on an autoencoder, through lm_trainer_step. The job's matrix a is the batch. */
#include "../workload.h"

#include <lazymat/nn.h>
#include <stdlib.h>

typedef struct {
    autoencoder_shape shape;
    lm_net *net;
    lm_trainer *trainer;
    lm_mat first_weights[MAX_LAYERS];
} training;

static void reset_weights(training *model)
{
    for (int l = 0; l < model->shape.layers; l++) {
        lm_assign(lm_net_weights(model->net, l), model->first_weights[l]);
        lm_assign(lm_net_bias(model->net, l), 0);
    }
}

static void prepare(job *run)
{
    training *model = run->state = allocate(1, sizeof *model);
    if (!model)
        return;
    autoencoder_shape shape = model->shape = autoencoder_shape_of(run->numbers);
    run->a = lm_eval(lm_cast(lm_uniform(run->rng, shape.inputs, shape.batch), LM_F32));
    model->net = lm_net_new(LM_F32, shape.inputs, 0);
    for (int l = 0; l < shape.layers && !failure(); l++) {
        int64_t units = layer_units(shape, l), inputs = layer_inputs(shape, l);
        lm_net_add_dense(model->net, units, l == shape.layers - 1 ? LM_IDENTITY : LM_TANH);
        model->first_weights[l] = lm_eval(
            lm_cast(lm_mul(AUTOENCODER_WEIGHT_SCALE, lm_normal(run->rng, units, inputs)), LM_F32));
        /* Forward, the weights' gradient and, past the first layer, the inputs' gradient. */
        int products = l == 0 ? 2 : 3;
        run->work += products * 2 * (double)units * (double)inputs * (double)shape.batch;
    }
    if (failure())
        return;
    reset_weights(model);

    lm_train_options options = lm_train_defaults();
    options.optimizer = LM_SGD;
    options.rate = AUTOENCODER_RATE;
    options.momentum = 0;
    model->trainer = lm_trainer_new(model->net, LM_SQUARED_ERROR, run->a, run->a, &options);
}

static void step(job *run) { lm_trainer_step(((training *)run->state)->trainer); }

/* The trainer that was timed takes one more step, from the first weights. */
static void verify(job *run)
{
    training *model = run->state;
    for (int64_t j = DISTINCT_SAMPLES; j < model->shape.batch; j++)
        lm_assign(lm_col(run->a, j), lm_col(run->a, j % DISTINCT_SAMPLES));
    reset_weights(model);
    step(run);

    lm_mat weights[MAX_LAYERS], biases[MAX_LAYERS];
    stepped_layer layers[MAX_LAYERS];
    for (int l = 0; l < model->shape.layers; l++) {
        weights[l] = lm_net_weights(model->net, l);
        biases[l] = lm_net_bias(model->net, l);
        layers[l] = (stepped_layer){readable_of(&model->first_weights[l]), readable_of(&weights[l]),
                                    readable_of(&biases[l])};
    }
    readable batch = readable_of(&run->a);
    check_autoencoder_step(layers, model->shape.layers, &batch);
}

static void release(job *run)
{
    training *model = run->state;
    if (!model)
        return;
    lm_trainer_free(model->trainer);
    lm_net_free(model->net);
    for (int l = 0; l < model->shape.layers; l++)
        lm_free(model->first_weights[l]);
    free(model);
}

const workload autoencoder_workloads[] = {
    {AUTOENCODER_NAME, "an SGD step of a 784-H-784 network on B samples", F32_LIMIT, prepare, step,
     verify, release},
    {AUTOENCODER_FULL_NAME, "the same with D hidden layers and I inputs", F32_LIMIT, prepare, step,
     verify, release},
    {0},
};
