/* The options of every kind of network. A checkpoint lists them in the order of these rows. */
#include <lazymat/cnn.h>
#include <lazymat/codebook.h>
#include <private/fields.h>

#define FIELD(member) LMC_FIELD(OPTIONS, member)
#define CLUSTER FIELD(cluster), .choices = "same-samples|own-samples|alone", .incidental = true

/* ---- Gradient descent, and the models that it trains ---------------------------------------- */

#define OPTIONS lm_train_options
static const lmc_field train[] = {
    {FIELD(epochs), LMC_AT_LEAST(1), .usual = 10,
     .help = "Passes over the data (default: 10, or as many as make 2000 steps on small data)"},
    {FIELD(batch), LMC_AT_LEAST(1), .usual = 128, .help = "Samples in a minibatch"},
    {FIELD(optimizer), .choices = "sgd|adam", .usual = LM_ADAM,
     .help = "How weights follow gradients"},
    {FIELD(schedule), .choices = "constant|cosine", .usual = LM_COSINE_RATE,
     .help = "Keep the rate, or lower it to 0 over the run"},
    {FIELD(rate), LMC_POSITIVE,
     .help = "The learning rate (default: one that suits the layers' sizes)"},
    {FIELD(momentum), LMC_FRACTION, .usual = 0.9,
     .help = "SGD's momentum or Adam's beta1, from 0 to below 1"},
    {FIELD(beta2), LMC_FRACTION, .usual = 0.999},
    {FIELD(epsilon), LMC_POSITIVE, .usual = 1e-8},
    {FIELD(report_every), LMC_AT_LEAST(1), .usual = 100, .incidental = true},
    {CLUSTER},
    {0}};
const lmc_options lmc_train_options = {"lm_train_defaults", sizeof(OPTIONS), train};
#undef OPTIONS

#define OPTIONS lm_autoencoder_options
static const lmc_field autoencoder[] = {
    {FIELD(activation), .choices = LMC_ACTIVATIONS, .usual = LM_TANH,
     .value = "identity|sigmoid|tanh|relu", .help = "Of the hidden layers"},
    {FIELD(standardize),
     .help =
         "Scale each feature by its own deviation, for tables whose columns have different units"},
    {CLUSTER},
    {0}};
const lmc_options lmc_autoencoder_options = {"lm_autoencoder_defaults", sizeof(OPTIONS),
                                             autoencoder};
#undef OPTIONS

#define OPTIONS lm_logistic_options
static const lmc_field logistic[] = {{FIELD(standardize)}, {CLUSTER}, {0}};
const lmc_options lmc_logistic_options = {"lm_logistic_defaults", sizeof(OPTIONS), logistic};
#undef OPTIONS

#define OPTIONS lm_cnn_options
static const lmc_field cnn[] = {
    {FIELD(loss), .choices = "squared-error|cross-entropy", .usual = LM_CROSS_ENTROPY,
     .help = "Of the softmax outputs"},
    {FIELD(distortion.shift), LMC_AT_LEAST(0),
     .help = "In training, move each image by up to N pixels at random"},
    {FIELD(distortion.elastic), LMC_AT_LEAST(0),
     .help = "In training, bend each image by about X pixels at random"},
    {FIELD(distortion.smoothness), LMC_POSITIVE,
     .help = "The width of --elastic's bends in pixels (default: 4)"},
    {CLUSTER},
    {0}};
const lmc_options lmc_cnn_options = {"lm_cnn_defaults", sizeof(OPTIONS), cnn};
#undef OPTIONS

/* ---- RBMs, and what is built of them -------------------------------------------------------- */

#define OPTIONS lm_rbm_options
static const lmc_field rbm[] = {
    {FIELD(visible), .choices = LMC_VISIBLE_UNITS,
     .help = "Binary units take values from 0 to 1, and Gaussian ones any (default: binary; for a "
             "codebook, whichever suits the data)"},
    {FIELD(deviation), LMC_POSITIVE, .help = "Of Gaussian units (default: the data's own)"},
    {CLUSTER},
    {0}};
const lmc_options lmc_rbm_options = {"lm_rbm_defaults", sizeof(OPTIONS), rbm};
#undef OPTIONS

#define OPTIONS lm_cd_options
#define UNIT_VALUES .least = LM_PROBABILITIES, .choices = "probabilities|states"
static const lmc_field cd[] = {
    {FIELD(steps), LMC_FROM(1, 1000), .usual = 1, .flag = "cd",
     .help = "Gibbs steps for each minibatch"},
    {FIELD(final_steps), LMC_FROM(1, 1000), .flag = "final-cd",
     .help = "Move from --cd to N steps over the epochs"},
    {FIELD(persistent), .help = "Keep the chains from one minibatch to the next"},
    {.help = "What stands for the units in each phase:"},
    {FIELD(positive_hidden), UNIT_VALUES,
     .help = "In the data's statistics (default: probabilities)"},
    {FIELD(chain_hidden), UNIT_VALUES, .help = "In a Gibbs step (default: states)"},
    {FIELD(chain_visible), UNIT_VALUES,
     .help = "In a Gibbs step (default: states with --persistent or --learn-deviations, else "
             "probabilities)"},
    {FIELD(negative_hidden), UNIT_VALUES,
     .help = "In the model's statistics (default: probabilities)"},
    {.help = "Momentum and decay:"},
    {FIELD(initial_momentum), LMC_FRACTION, .usual = 0.5, .help = "Before --momentum takes over"},
    {FIELD(initial_epochs), LMC_AT_LEAST(0), .usual = 2,
     .help = "The epochs of --initial-momentum"},
    {FIELD(l1), LMC_AT_LEAST(0), .help = "Decay of the weights, by their sign"},
    {FIELD(l2), LMC_AT_LEAST(0), .usual = 0.0002, .help = "Decay of the weights, by their size"},
    {.help = "Sparsity:"},
    {FIELD(sparsity), .choices = "none|soft|strict",
     .help = "The penalty that moves each hidden unit's mean activation to the goal"},
    {FIELD(sparsity_goal), LMC_RANGE(DBL_TRUE_MIN, 1 - DBL_EPSILON / 2, "above 0 and below 1"),
     .usual = 0.1, .help = "The mean activation to aim at, between 0 and 1"},
    {FIELD(sparsity_cost), LMC_POSITIVE,
     .help = "For the weights (default: one that suits the penalty)"},
    {FIELD(sparsity_bias_cost), LMC_AT_LEAST(0), .usual = 0.5,
     .help = "For the biases, as a share of --sparsity-cost"},
    {FIELD(sparsity_decay), LMC_FRACTION, .usual = 0.5,
     .help = "Of the running mean of activation"},
    {.help = "The deviations of Gaussian units:"},
    {FIELD(learn_deviations), .help = "Learn one for each unit"},
    {FIELD(min_deviation), LMC_POSITIVE,
     .help = "The least deviation that is learned (default: a share of the data's own)"},
    {0}};
const lmc_options lmc_cd_options = {"lm_cd_defaults", sizeof(OPTIONS), cd};
#undef OPTIONS

#define OPTIONS lm_dbn_options
static const lmc_field dbn[] = {
    {FIELD(label_units),
     .help = "Train the top RBM with the labels beside its inputs, as regenerate always does"},
    {0}};
const lmc_options lmc_dbn_options = {"lm_dbn_defaults", sizeof(OPTIONS), dbn};
#undef OPTIONS

#define OPTIONS lm_dbn_train_options
static const lmc_field dbn_train[] = {
    {FIELD(pretrain), .usual = true},
    {FIELD(classifier), .choices = LMC_DBN_CLASSIFIERS, .usual = LM_DBN_FINETUNE,
     .help = "finetune (back-propagation through all layers), logistic (on the top features), "
             "regenerate (the top RBM fills in label units) or none"},
    {FIELD(classifier_epochs), LMC_AT_LEAST(1), .usual = 20,
     .help = "--epochs is for each RBM, and this for finetune or logistic (default: 20, or as many "
             "as make 2000 steps)"},
    {FIELD(classifier_rate), LMC_POSITIVE,
     .help = "--rate is for each RBM, and this for finetune or logistic (default: one that suits "
             "the layers' sizes)"},
    {FIELD(label_smoothing), LMC_FRACTION, .usual = 0.05,
     .help = "The share of each target that finetune spreads over all classes"},
    {0}};
const lmc_options lmc_dbn_train_options = {"lm_dbn_train_defaults", sizeof(OPTIONS), dbn_train};
#undef OPTIONS

#define OPTIONS lm_codebook_options
static const lmc_field codebook[] = {{FIELD(window.height), .usual = 12},
                                     {FIELD(window.width), .usual = 12},
                                     {FIELD(window.stride_y), .usual = 4},
                                     {FIELD(window.stride_x), .usual = 4},
                                     {0}};
const lmc_options lmc_codebook_options = {"lm_codebook_defaults", sizeof(OPTIONS), codebook};
#undef OPTIONS

#define OPTIONS lm_codebook_train_options
static const lmc_field codebook_train[] = {
    {FIELD(max_descriptors), LMC_AT_LEAST(1), .usual = 200000,
     .help = "The RBM learns from at most N patches or descriptors, drawn at random"},
    {FIELD(classifier), .choices = LMC_CODEBOOK_CLASSIFIERS, .value = "logistic|kl",
     .help = "Logistic regression on the fingerprints, or the class whose mean fingerprint is "
             "nearest by KL divergence"},
    {FIELD(classifier_epochs), LMC_AT_LEAST(1),
     .help = "--epochs is for the RBM, and this for logistic (default: 20, or as many as make 2000 "
             "steps)"},
    {FIELD(classifier_rate), LMC_POSITIVE,
     .help = "--rate is for the RBM, and this for logistic (default: one that suits its size)"},
    {0}};
const lmc_options lmc_codebook_train_options = {"lm_codebook_train_defaults", sizeof(OPTIONS),
                                                codebook_train};
