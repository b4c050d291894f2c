/* The convolutional nets of the benchmarks, as plain loops in double. Images are planar. */
#ifndef BENCH_REFERENCE_CNN_H
#define BENCH_REFERENCE_CNN_H

#include "reference.h"

/* Training is SGD with momentum on the softmax cross-entropy, averaged over the batch. Sample j is
 * of class j % DISTINCT_SAMPLES when it is checked. */
#define CNN_RATE 0.01
#define CNN_MOMENTUM 0.9

enum { CNN_CLASSES = 10, CNN_MOST_LAYERS = 7 };

typedef enum { LENET5, WIDE, SIMARD } cnn_kind;

/* For each layer, poolings included: a convolution's weights have a column for each map, and a
 * dense layer's a row for each unit. */
typedef struct {
    readable weights[CNN_MOST_LAYERS], biases[CNN_MOST_LAYERS];
} cnn_parameters;

/* Some of the columns of `outputs`: probabilities, but for SIMARD, which has no softmax. */
void check_cnn_outputs(cnn_kind kind, int64_t side, const cnn_parameters *parameters,
                       const readable *batch, const readable *outputs);

/* The batch repeats its first DISTINCT_SAMPLES columns. */
void check_cnn_gradients(cnn_kind kind, int64_t side, const cnn_parameters *parameters,
                         const readable *batch, const cnn_parameters *gradients);

#endif
