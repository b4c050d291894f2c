#include "reference.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

autoencoder_shape autoencoder_shape_of(const int64_t *numbers)
{
    int64_t depth = numbers[2] ? numbers[2] : 1;
    if (depth >= MAX_LAYERS) {
        note_failure("at most %d hidden layers", MAX_LAYERS - 1);
        depth = 1;
    }
    return (autoencoder_shape){.hidden = numbers[0],
                               .batch = numbers[1],
                               .inputs = numbers[3] ? numbers[3] : 784,
                               .layers = (int)depth + 1};
}

int64_t layer_inputs(autoencoder_shape shape, int layer)
{
    return layer == 0 ? shape.inputs : shape.hidden;
}

int64_t layer_units(autoencoder_shape shape, int layer)
{
    return layer == shape.layers - 1 ? shape.inputs : shape.hidden;
}

/* All column-major. The output and its delta have a column for each distinct sample. */
typedef struct {
    int64_t units, inputs;
    const double *input;
    double *weights, *output, *delta;
} plain_layer;

static void forward(plain_layer *layer, int64_t samples, bool linear)
{
    for (int64_t s = 0; s < samples; s++) {
        double *y = layer->output + s * layer->units;
        for (int64_t k = 0; k < layer->inputs; k++)
            for (int64_t i = 0; i < layer->units; i++)
                y[i] += layer->weights[i + k * layer->units] * layer->input[k + s * layer->inputs];
        for (int64_t i = 0; !linear && i < layer->units; i++)
            y[i] = tanh(y[i]);
    }
}

static void backward(const plain_layer *layer, int64_t samples, double *input_delta)
{
    for (int64_t s = 0; s < samples; s++) {
        for (int64_t k = 0; k < layer->inputs; k++) {
            double sum = 0, h = layer->input[k + s * layer->inputs];
            for (int64_t i = 0; i < layer->units; i++)
                sum += layer->weights[i + k * layer->units] * layer->delta[i + s * layer->units];
            input_delta[k + s * layer->inputs] = sum * (1 - h * h);
        }
    }
}

static double root_mean_square(const double *values, int64_t count)
{
    double squares = 0;
    for (int64_t k = 0; k < count; k++)
        squares += values[k] * values[k];
    return sqrt(squares / (double)count);
}

/* Each change must be right to a thousandth of a typical one, beyond the weight's own rounding. */
static void check_layer(const stepped_layer *stepped, const plain_layer *layer, int64_t samples,
                        int64_t batch)
{
    double bias_tolerance =
        1e-3 * AUTOENCODER_RATE * root_mean_square(layer->delta, layer->units * samples);
    double weight_tolerance =
        bias_tolerance * root_mean_square(layer->input, layer->inputs * samples);
    for (int index = 0; index < SAMPLED_PLACES && !failure(); index++) {
        int64_t i, k;
        sampled_place(&stepped->weights, index, &i, &k);
        double weight = layer->weights[i + k * layer->units], bias = 0;
        for (int64_t j = 0; j < batch; j++) {
            int64_t s = j % samples;
            double change = AUTOENCODER_RATE * layer->delta[i + s * layer->units] / (double)batch;
            weight -= change * layer->input[k + s * layer->inputs];
            bias -= change;
        }
        expect_element(&stepped->weights, i, k, weight,
                       weight_tolerance + 4 * FLT_EPSILON * fabs(weight));
        expect_element(&stepped->bias, i, 0, bias, bias_tolerance + FLT_MIN);
    }
}

void check_autoencoder_step(const stepped_layer *layers, int count, const readable *batch)
{
    int64_t samples = batch->cols < DISTINCT_SAMPLES ? batch->cols : DISTINCT_SAMPLES;
    double *x = read_window(batch, (window){0, 0, batch->rows, samples});
    plain_layer plain[MAX_LAYERS] = {{0}};
    bool ready = x != NULL && count > 0;
    for (int l = 0; l < count && ready; l++) {
        const readable *w = &layers[l].first_weights;
        plain[l] = (plain_layer){.units = w->rows,
                                 .inputs = w->cols,
                                 .input = l == 0 ? x : plain[l - 1].output,
                                 .weights = read_window(w, (window){0, 0, w->rows, w->cols}),
                                 .output = allocate(w->rows * samples, sizeof(double)),
                                 .delta = allocate(w->rows * samples, sizeof(double))};
        ready = plain[l].weights && plain[l].output && plain[l].delta;
        if (ready)
            forward(&plain[l], samples, l == count - 1);
    }
    for (int64_t k = 0; ready && k < batch->rows * samples; k++)
        plain[count - 1].delta[k] = plain[count - 1].output[k] - x[k];
    for (int l = count - 1; l >= 0; l--) {
        if (ready && l > 0)
            backward(&plain[l], samples, plain[l - 1].delta);
        if (ready)
            check_layer(&layers[l], &plain[l], samples, batch->cols);
        free(plain[l].weights);
        free(plain[l].output);
        free(plain[l].delta);
    }
    free(x);
}
