/* Neural networks: layers, losses, optimisers, minibatch training, autoencoders and classifiers.
 *
 * Samples are the columns of one matrix, not of a stack. A model has one type, f32 or f64, and
 * takes samples of that type; halves count as f32. Errors are reported as in lazymat.h; a function
 * that fails returns its status, NULL, NaN or an invalid matrix. Threads may share a model that
 * nobody is training. */
#ifndef LAZYMAT_NN_H
#define LAZYMAT_NN_H

#include <lazymat.h>
#include <lazymat/io.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Choices -------------------------------------------------------------------------------- */

typedef enum {
    LM_IDENTITY = 0,
    LM_SIGMOID = 1,
    LM_TANH = 2,
    LM_RELU = 3,
    LM_SOFTMAX = 4,    /* over the units of each sample */
    LM_SCALED_TANH = 5 /* LeCun's 1.7159 tanh(2 z / 3), which is 1 at 1 */
} lm_activation;

/* "identity", "sigmoid", "tanh", "relu", "softmax" or "scaled_tanh"; NULL after the last. */
LM_API const char *lm_activation_name(lm_activation activation);

/* A loss is summed over a sample's outputs y and targets t, and averaged over the samples. */
typedef enum {
    LM_SQUARED_ERROR = 0, /* (y - t)^2 / 2 */
    /* After LM_SIGMOID, -t log y - (1 - t) log(1 - y), for targets in 0..1. After LM_SOFTMAX,
     * -t log y, for targets in 0..1 that sum to 1. Both are computed from the last layer's values
     * before its activation, so they stay finite when y rounds to 0 or 1. */
    LM_CROSS_ENTROPY = 1
} lm_loss;

/* How a weight w follows its gradient g. */
typedef enum {
    LM_SGD = 0, /* v = momentum v + g; w -= rate v */
    /* At step t: m = momentum m + (1 - momentum) g; v = beta2 v + (1 - beta2) g^2;
     * w -= rate sqrt(1 - beta2^t) / (1 - momentum^t) m / (sqrt(v) + epsilon) */
    LM_ADAM = 1
} lm_optimizer;

typedef enum {
    LM_CONSTANT_RATE = 0,
    LM_COSINE_RATE = 1 /* step t = 0, 1, ... of T takes rate (1 + cos(pi t / T)) / 2 */
} lm_schedule;

/* ---- Training options ----------------------------------------------------------------------- */

/* Where a run stands. Counts start at 1; an epoch has ended when step == steps. */
typedef struct {
    int64_t stage, stages; /* the layer being trained, when layers take turns; else 1 of 1 */
    int64_t epoch, epochs; /* within the stage */
    int64_t step, steps;   /* minibatches, within the epoch */
    double loss;           /* the mean over this epoch's samples so far, each before its step */
    /* "net", "autoencoder", "logistic", "cnn", "rbm", "finetune" or "objective" */
    const char *stage_name;

    /* At the end of an RBM's epoch (see rbm.h), else NaN. They are means over up to 2048 evenly
     * spaced samples; the held-out ones need held-out data. */
    double reconstruction_error, held_out_reconstruction_error; /* squared, for each visible unit */
    double free_energy, held_out_free_energy; /* a growing gap means overfitting */
    double mean_activation;                   /* of the hidden units */
} lm_progress;

/* Return true to go on. On false the run ends with LM_OK, and the model keeps what it has learned.
 * The callback may evaluate and save the model.
 *
 * Checkpoints. A model whose run was stopped is "unfinished": it keeps the run's place, optimiser,
 * chains and generator, and so does a file that it is saved to, then or from the callback. Training
 * it again with `resume` goes on to the very bits of an unbroken run on the same device and thread
 * count. Other data or options give LM_ERR_ARGUMENT, which names the difference; the callback and
 * report_every may change. Training without `resume` drops the checkpoint and starts a new run. */
typedef bool (*lm_progress_callback)(const lm_progress *progress, void *context);

/* How the members of a cluster (see cluster.h) train. In the first two ways all make the same call,
 * with the same options, and start from member 0's weights. Each works on a part of every
 * minibatch, and all end with the model that one process would reach, up to the order of sums. The
 * callback runs on each, and stops all if it stops one. A checkpoint suits any number of members.
 *
 * A model that takes a scale or biases from its data has this option too. With LM_OWN_SAMPLES the
 * members make it together, and each gets the model of all the data. */
typedef enum {
    LM_SAME_SAMPLES, /* each passes all of the data */
    LM_OWN_SAMPLES,  /* each passes a part, of at least 1 sample; the data is these side by side */
    LM_ALONE         /* the others take no part */
} lm_cluster_use;

/* Start from lm_train_defaults() and change what you need. A NULL pointer means the defaults. */
typedef struct {
    size_t size; /* set by lm_train_defaults */

    int64_t epochs; /* 10 */
    int64_t batch;  /* 128; an epoch's last minibatch takes the samples that are left */
    uint64_t seed;  /* 0; decides the order of the samples, which is new in each epoch */

    lm_optimizer optimizer; /* LM_ADAM */
    lm_schedule schedule;   /* LM_COSINE_RATE */
    double rate;            /* 0, which picks one to suit the optimiser and the model */
    double momentum;        /* 0.9; from 0 to below 1 */
    double beta2, epsilon;  /* Adam's: 0.999 and 1e-8 */

    lm_progress_callback progress; /* NULL */
    void *context;                 /* passed to the callback */
    int64_t report_every; /* 100 steps, and each epoch's end. Only a report waits for the device. */

    bool resume; /* false; true goes on with the model's unfinished run, and needs one */

    lm_cluster_use cluster; /* LM_SAME_SAMPLES */
} lm_train_options;

LM_API void lm_train_options_init(lm_train_options *options, size_t size);

static inline lm_train_options lm_train_defaults(void)
{
    lm_train_options options;
    lm_train_options_init(&options, sizeof options);
    return options;
}

/* LM_ERR_NOT_FINITE if a value is NaN or infinite, with `name` and its place in the message.
 * Training checks its data in this way. */
LM_API lm_status lm_check_finite(lm_mat samples, const char *name);

/* ---- Networks ------------------------------------------------------------------------------- */

/* A chain of layers, numbered from 0. cnn.h has more kinds of them. */
typedef struct lm_net lm_net;

/* A network with no layers yet. The seed decides the first weights of those that are added. */
LM_BUILDER lm_net *lm_net_new(lm_type type, int64_t inputs, uint64_t seed);
LM_API void lm_net_free(lm_net *net);

/* Appends the layer y = activation(W x + b), where W is units x the outputs so far. b starts at 0,
 * and W uniform with variance 2 / (inputs + units), or 2 / inputs for LM_RELU. A network has at
 * most 256 layers, and a layer 2^32 weights. */
LM_API lm_status lm_net_add_dense(lm_net *net, int64_t units, lm_activation activation);

/* Its type, the values in a sample, those that its last layer gives, and its number of layers. */
LM_API lm_type lm_net_type(const lm_net *net);
LM_API int64_t lm_net_inputs(const lm_net *net);
LM_API int64_t lm_net_outputs(const lm_net *net);
LM_API int lm_net_layers(const lm_net *net);

/* Views of a layer's W and b: read them, write to them, and do not free them. */
LM_BUILDER lm_mat lm_net_weights(const lm_net *net, int layer);
LM_BUILDER lm_mat lm_net_bias(const lm_net *net, int layer);

/* A new matrix of outputs, one column for each column of `inputs`. */
LM_BUILDER lm_mat lm_net_predict(const lm_net *net, lm_mat inputs);

/* The same as an expression, for one batch: assign it where you like, and record it to replay.
 * A stack of batches goes through layer by layer. */
LM_BUILDER lm_expr lm_net_forward(const lm_net *net, lm_expr inputs);

/* The mean loss of the samples, without training; NaN on error. */
LM_API double lm_net_loss(const lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets);

/* Writes the gradients of lm_net_loss to the caller's matrices. Each array has an entry for every
 * layer, of the shape of that layer's W or b. */
LM_API lm_status lm_net_gradients(const lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets,
                                  const lm_mat *weight_gradients, const lm_mat *bias_gradients);

/* Trains on shuffled minibatches, from the present weights and with a fresh optimiser. If the loss
 * or a weight stops being finite, it gives LM_ERR_DIVERGED and puts back the weights with which
 * that epoch began, or was resumed. */
LM_API lm_status lm_net_train(lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets,
                              const lm_train_options *options);

/* One safetensors file of the kind "net", written atomically. */
LM_API lm_status lm_net_save(const lm_net *net, const char *path);
LM_BUILDER lm_net *lm_net_load(const char *path);

/* The same within a file of your own, under names that start with `prefix`, such as "" or "net.".
 * A prefix may have up to 90 bytes. Check the status of adding; the model must then stay as it is
 * until the file is written. */
LM_API lm_status lm_model_file_add_net(lm_model_file *file, const char *prefix, const lm_net *net);
LM_BUILDER lm_net *lm_model_file_net(const lm_model_file *file, const char *prefix);

/* Whether it holds a checkpoint: see lm_progress_callback. */
LM_API bool lm_net_unfinished(const lm_net *net);

/* ---- Single steps --------------------------------------------------------------------------- */

/* A recorded training step and its optimiser's state, for a loop of your own. */
typedef struct lm_trainer lm_trainer;

/* Each step trains on what `inputs` and `targets` hold at that time, as one batch; they may be the
 * same matrix. They and the network must outlive the trainer. Of the options it uses the optimiser,
 * seed, rate, momentum, beta2 and epsilon. */
LM_BUILDER lm_trainer *lm_trainer_new(lm_net *net, lm_loss loss, lm_mat inputs, lm_mat targets,
                                      const lm_train_options *options);
LM_API void lm_trainer_free(lm_trainer *trainer);

/* One replay: it does not wait for the device, and so does not look for NaN. */
LM_API lm_status lm_trainer_step(lm_trainer *trainer);

/* Records the step again with another rate (here 0 is 0), and keeps the optimiser's state. */
LM_API lm_status lm_trainer_set_rate(lm_trainer *trainer, double rate);

/* ---- Autoencoders --------------------------------------------------------------------------- */

/* A network that learns to give back its input through hidden layers: 784 inputs with the hidden
 * sizes {1000, 500} make 784-1000-500-1000-784, whose code has 500 values. The output layer is
 * linear and the loss LM_SQUARED_ERROR. The network sees (x - mean) / scale, so data may have any
 * range; the functions below take and give data in its own units. */
typedef struct lm_autoencoder lm_autoencoder;

/* Start from lm_autoencoder_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;              /* set by lm_autoencoder_defaults */
    uint64_t seed;            /* 0; decides the first weights */
    lm_activation activation; /* LM_TANH; of the hidden layers */
    /* false: one scale for all features, which suits pixels and keeps their weight in the error.
     * true: each feature by its own deviation, which suits features in different units. */
    bool standardize;
    lm_cluster_use cluster; /* LM_SAME_SAMPLES */
} lm_autoencoder_options;

LM_API void lm_autoencoder_options_init(lm_autoencoder_options *options, size_t size);

static inline lm_autoencoder_options lm_autoencoder_defaults(void)
{
    lm_autoencoder_options options;
    lm_autoencoder_options_init(&options, sizeof options);
    return options;
}

/* An untrained autoencoder that takes its type, input size, mean and scale from `data`. `hidden`
 * lists `depth` sizes, from the input to the code. */
LM_BUILDER lm_autoencoder *lm_autoencoder_new(lm_mat data, const int64_t *hidden, int depth,
                                              const lm_autoencoder_options *options);
LM_API void lm_autoencoder_free(lm_autoencoder *model);

/* Trains all layers together, as lm_net_train does, on a scaled copy of the data. With Adam, an
 * untrained model whose code has at most 16 values starts from the data's principal components, if
 * that many of them hold 97% of its variance. */
LM_API lm_status lm_autoencoder_train(lm_autoencoder *model, lm_mat data,
                                      const lm_train_options *options);

/* Trains from the outside in: each encoding layer and its mirror learn, for options->epochs, to
 * give back the codes of the layer before. lm_autoencoder_train can then tune the whole. */
LM_API lm_status lm_autoencoder_train_layers(lm_autoencoder *model, lm_mat data,
                                             const lm_train_options *options);

/* New matrices, with a column for each column given. Reconstructing is encoding, then decoding. */
LM_BUILDER lm_mat lm_autoencoder_encode(const lm_autoencoder *model, lm_mat data);
LM_BUILDER lm_mat lm_autoencoder_decode(const lm_autoencoder *model, lm_mat codes);
LM_BUILDER lm_mat lm_autoencoder_reconstruct(const lm_autoencoder *model, lm_mat data);

/* A new row with each sample's mean squared error of reconstruction; outliers have large ones. */
LM_BUILDER lm_mat lm_autoencoder_errors(const lm_autoencoder *model, lm_mat data);

/* The mean, over all elements, of the squared difference between data and its reconstruction. */
LM_API double lm_autoencoder_mse(const lm_autoencoder *model, lm_mat data);

/* The network inside, which the model owns. Rows of its first weights are receptive fields. */
LM_API const lm_net *lm_autoencoder_net(const lm_autoencoder *model);

/* One safetensors file of the kind "autoencoder", with the mean and scale, written atomically. */
LM_API lm_status lm_autoencoder_save(const lm_autoencoder *model, const char *path);
LM_BUILDER lm_autoencoder *lm_autoencoder_load(const char *path);
LM_API lm_status lm_model_file_add_autoencoder(lm_model_file *file, const char *prefix,
                                               const lm_autoencoder *model);
LM_BUILDER lm_autoencoder *lm_model_file_autoencoder(const lm_model_file *file, const char *prefix);

/* Whether it holds a checkpoint; and whether that is one of lm_autoencoder_train_layers. */
LM_API bool lm_autoencoder_unfinished(const lm_autoencoder *model);
LM_API bool lm_autoencoder_layers_unfinished(const lm_autoencoder *model);

/* ---- Classes -------------------------------------------------------------------------------- */
/* Labels are a row or a column, of any type, with each sample's class from 0. Probabilities have
 * a row for each class and a column for each sample; lm_colwise_argmax turns them into labels. */

/* A new classes x samples matrix of 0 and 1: targets for a network that ends in LM_SOFTMAX. */
LM_BUILDER lm_mat lm_one_hot(lm_mat labels, int64_t classes, lm_type type);

/* A new f64 matrix whose element (i, j) counts the samples of class i that were taken for class j.
 * It is (classes + 1) x classes: the last row has the samples labelled -1, of no known class. */
LM_BUILDER lm_mat lm_confusion(lm_mat labels, lm_mat predicted, int64_t classes);

/* Shares from 0 to 1: of all samples, of those of a class, and of those taken for a class, the ones
 * that were taken rightly. A share of no samples is NaN, which is not an error. */
LM_API double lm_accuracy(lm_mat confusion);
LM_API double lm_recall(lm_mat confusion, int64_t class_index);
LM_API double lm_precision(lm_mat confusion, int64_t class_index);

/* Cohen's (accuracy - chance) / (1 - chance), where chance is the accuracy of taking samples at
 * random for each class as often as was done. */
LM_API double lm_kappa(lm_mat confusion);

/* A new count x samples matrix: the centred samples along their `count` directions of greatest
 * variance, the greatest first. Each direction's largest element is positive. Halves give f32,
 * and integers f64. */
LM_BUILDER lm_mat lm_principal_components(lm_mat samples, int64_t count);

/* ---- Logistic regression -------------------------------------------------------------------- */

/* p(class | x) = softmax(W (x - mean) / scale + b), so features may have any range. */
typedef struct lm_logistic lm_logistic;

/* Start from lm_logistic_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;            /* set by lm_logistic_defaults */
    bool standardize;       /* false; as in lm_autoencoder_options */
    lm_cluster_use cluster; /* LM_SAME_SAMPLES */
} lm_logistic_options;

LM_API void lm_logistic_options_init(lm_logistic_options *options, size_t size);

static inline lm_logistic_options lm_logistic_defaults(void)
{
    lm_logistic_options options;
    lm_logistic_options_init(&options, sizeof options);
    return options;
}

/* An untrained model that takes its type, input size, mean and scale from `features`. */
LM_BUILDER lm_logistic *lm_logistic_new(lm_mat features, int64_t classes,
                                        const lm_logistic_options *options);
LM_API void lm_logistic_free(lm_logistic *model);

/* Minimises the cross-entropy, as lm_net_train does. A rate of 0 also suits small data sets, but
 * they need more epochs than the default: aim at a few thousand steps. */
LM_API lm_status lm_logistic_train(lm_logistic *model, lm_mat features, lm_mat labels,
                                   const lm_train_options *options);
LM_BUILDER lm_mat lm_logistic_probabilities(const lm_logistic *model, lm_mat features);

/* The one layer inside, which the model owns. Ask lm_net_unfinished of it. */
LM_API const lm_net *lm_logistic_net(const lm_logistic *model);

/* Files of the kind "logistic". */
LM_API lm_status lm_logistic_save(const lm_logistic *model, const char *path);
LM_BUILDER lm_logistic *lm_logistic_load(const char *path);
LM_API lm_status lm_model_file_add_logistic(lm_model_file *file, const char *prefix,
                                            const lm_logistic *model);
LM_BUILDER lm_logistic *lm_model_file_logistic(const lm_model_file *file, const char *prefix);

#ifdef __cplusplus
}
#endif

#ifndef LM_NO_OPERAND_MACROS
#define lm_net_forward(net, inputs) lm_net_forward(net, lm_operand(inputs))
#endif

#endif
