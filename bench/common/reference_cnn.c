#include "reference_cnn.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum { END, CONV, DENSE, MEAN, MAX } operation;
typedef enum { LINEAR, TANH, RELU, SOFTMAX } activation;

typedef struct {
    operation operation;
    activation activation;
    int64_t maps, taps, stride, pad;
} layer_plan;

static const layer_plan plans[][CNN_MOST_LAYERS + 1] = {
    [LENET5] = {{CONV, TANH, 6, 5, 1, 0},
                {MEAN, LINEAR, 6, 2, 2, 0},
                {CONV, TANH, 16, 5, 1, 0},
                {MEAN, LINEAR, 16, 2, 2, 0},
                {CONV, TANH, 120, 5, 1, 0},
                {DENSE, TANH, 84, 0, 1, 0},
                {DENSE, SOFTMAX, CNN_CLASSES, 0, 1, 0}},
    [WIDE] = {{CONV, RELU, 64, 3, 1, 1},
              {MAX, LINEAR, 64, 2, 2, 0},
              {CONV, RELU, 128, 3, 1, 1},
              {MAX, LINEAR, 128, 2, 2, 0},
              {CONV, RELU, 256, 3, 1, 1},
              {MAX, LINEAR, 256, 2, 2, 0},
              {DENSE, SOFTMAX, CNN_CLASSES, 0, 1, 0}},
    [SIMARD] = {{CONV, TANH, 6, 5, 2, 0},
                {CONV, TANH, 50, 5, 2, 0},
                {DENSE, TANH, 100, 0, 1, 0},
                {DENSE, LINEAR, CNN_CLASSES, 0, 1, 0}},
};

/* A dense layer is a convolution whose window is its whole input. */
typedef struct {
    layer_plan is;
    int64_t channels, side, out_side, patch;
    int64_t map_step, tap_step; /* in w */
    double *w, *b, *dw, *db;    /* NULL for a pooling */
    double *y, *dy;
    int64_t *sources; /* for one position: where each tap lies in the input, or -1 in the padding */
} layer;

typedef struct {
    layer layers[CNN_MOST_LAYERS];
    int count;
    bool whole; /* false after a failure */
} net;

static int64_t positions(const layer *l) { return l->out_side * l->out_side; }
static int64_t outputs_of(const layer *l) { return l->is.maps * positions(l); }
static bool pools(const layer *l) { return l->is.operation == MEAN || l->is.operation == MAX; }

static double *read_all(const readable *m, int64_t count)
{
    if (m->rows * m->cols == count)
        return read_window(m, (window){0, 0, m->rows, m->cols});
    note_failure("wrong result: a layer has %" PRId64 " values, not %" PRId64, m->rows * m->cols,
                 count);
    return NULL;
}

static net new_net(cnn_kind kind, int64_t side, const cnn_parameters *parameters)
{
    net n = {.whole = true};
    int64_t channels = kind == WIDE ? 3 : 1;
    do {
        layer *l = &n.layers[n.count];
        *l = (layer){.is = plans[kind][n.count], .channels = channels, .side = side};
        const bool dense = l->is.operation == DENSE;
        l->is.taps = dense ? side : l->is.taps;
        side = l->out_side = (side + 2 * l->is.pad - l->is.taps) / l->is.stride + 1;
        l->patch = channels * l->is.taps * l->is.taps;
        l->map_step = dense ? 1 : l->patch;
        l->tap_step = dense ? l->is.maps : 1;
        channels = l->is.maps;
        if (!pools(l)) {
            l->w = read_all(&parameters->weights[n.count], l->patch * channels);
            l->b = read_all(&parameters->biases[n.count], channels);
            l->dw = allocate(l->patch * channels, sizeof(double));
            l->db = allocate(channels, sizeof(double));
        }
        l->y = allocate(outputs_of(l), sizeof(double));
        l->dy = allocate(outputs_of(l), sizeof(double));
        l->sources = allocate(l->patch, sizeof(int64_t));
        n.whole &= l->y && l->dy && l->sources && (pools(l) || (l->w && l->b && l->dw && l->db));
    } while (plans[kind][++n.count].operation != END);
    return n;
}

static void free_net(const net *n)
{
    for (const layer *l = n->layers; l < n->layers + n->count; l++) {
        void *const arrays[] = {l->w, l->b, l->dw, l->db, l->y, l->dy, l->sources};
        for (size_t k = 0; k < COUNT_OF(arrays); k++)
            free(arrays[k]);
    }
}

static void find_sources(const layer *l, int64_t position)
{
    const int64_t top = position / l->out_side * l->is.stride - l->is.pad;
    const int64_t left = position % l->out_side * l->is.stride - l->is.pad;
    int64_t *source = l->sources;
    for (int64_t c = 0; c < l->channels; c++)
        for (int64_t y = top; y < top + l->is.taps; y++)
            for (int64_t x = left; x < left + l->is.taps; x++)
                *source++ = y < 0 || x < 0 || y >= l->side || x >= l->side
                                ? -1
                                : (c * l->side + y) * l->side + x;
}

/* The share that a pooling's map takes of its tap k. */
static double pooling_weight(const layer *l, const double *x, int64_t map, int64_t k)
{
    const int64_t taps = l->patch / l->channels, *sources = l->sources + map * taps;
    if (l->is.operation == MEAN)
        return 1 / (double)taps;
    int64_t best = 0;
    for (int64_t other = 1; other < taps; other++)
        best = x[sources[other]] > x[sources[best]] ? other : best;
    return k == best;
}

static double z_of(const layer *l, const double *x, int64_t map)
{
    const int64_t taps = l->patch / l->channels;
    double z = pools(l) ? 0 : l->b[map];
    if (pools(l))
        for (int64_t k = 0; k < taps; k++)
            z += pooling_weight(l, x, map, k) * x[l->sources[map * taps + k]];
    else
        for (int64_t k = 0; k < l->patch; k++)
            if (l->sources[k] >= 0)
                z += l->w[map * l->map_step + k * l->tap_step] * x[l->sources[k]];
    return z;
}

static const double *forward(const net *n, const double *x)
{
    for (const layer *l = n->layers; l < n->layers + n->count; x = l++->y) {
        const activation f = l->is.activation;
        double sum = 0;
        for (int64_t p = 0; p < positions(l); p++) {
            find_sources(l, p);
            for (int64_t map = 0; map < l->is.maps; map++) {
                const double z = z_of(l, x, map);
                sum += l->y[map * positions(l) + p] = f == TANH      ? tanh(z)
                                                      : f == RELU    ? fmax(z, 0)
                                                      : f == SOFTMAX ? exp(z)
                                                                     : z;
            }
        }
        for (int64_t k = 0; f == SOFTMAX && k < outputs_of(l); k++)
            l->y[k] /= sum;
    }
    return x;
}

/* Spreads one output's dz over the parameters' gradients and, unless it is NULL, over dx. */
static void spread(const layer *l, const double *x, double *dx, int64_t map, double dz)
{
    const int64_t taps = l->patch / l->channels;
    if (pools(l)) {
        for (int64_t k = 0; k < taps && dx; k++)
            dx[l->sources[map * taps + k]] += dz * pooling_weight(l, x, map, k);
        return;
    }
    l->db[map] += dz;
    for (int64_t k = 0; k < l->patch; k++) {
        const int64_t source = l->sources[k], weight = map * l->map_step + k * l->tap_step;
        if (source >= 0)
            l->dw[weight] += dz * x[source];
        if (source >= 0 && dx)
            dx[source] += dz * l->w[weight];
    }
}

/* The last layer's dy holds its dz. */
static void backward(const net *n, const double *input)
{
    for (int k = n->count - 1; k >= 0; k--) {
        const layer *l = &n->layers[k];
        double *dx = k > 0 ? l[-1].dy : NULL;
        if (dx)
            memset(dx, 0, (size_t)outputs_of(l - 1) * sizeof *dx);
        for (int64_t p = 0; p < positions(l); p++) {
            find_sources(l, p);
            for (int64_t map = 0; map < l->is.maps; map++) {
                const double y = l->y[map * positions(l) + p];
                const double slope = l->is.activation == TANH   ? 1 - y * y
                                     : l->is.activation == RELU ? y > 0
                                                                : 1;
                const double dz = slope * l->dy[map * positions(l) + p];
                if (dz != 0)
                    spread(l, k > 0 ? l[-1].y : input, dx, map, dz);
            }
        }
    }
}

void check_cnn_outputs(cnn_kind kind, int64_t side, const cnn_parameters *parameters,
                       const readable *batch, const readable *outputs)
{
    const net n = new_net(kind, side, parameters);
    const int64_t count = kind == SIMARD ? SAMPLED_PLACES : 2;
    for (int64_t k = 0; k < count && n.whole; k++) {
        const int64_t j = k * (batch->cols - 1) / (count - 1);
        double *x = read_window(batch, (window){0, j, batch->rows, 1});
        const double *y = x ? forward(&n, x) : NULL;
        for (int64_t i = 0; y && i < CNN_CLASSES; i++)
            expect_element(outputs, i, j, y[i], 1e-6);
        free(x);
    }
    free_net(&n);
}

static void compare(const readable *got, const double *wanted, int64_t count, double tolerance,
                    int layer_number)
{
    double *values = read_all(got, count), error = 0, size = 0;
    for (int64_t k = 0; values && k < count; k++) {
        error += (values[k] - wanted[k]) * (values[k] - wanted[k]);
        size += wanted[k] * wanted[k];
    }
    if (!(sqrt(error) <= tolerance * sqrt(size)))
        note_failure("wrong result: a gradient of layer %d is off by %.2g of its size",
                     layer_number, sqrt(error / size));
    free(values);
}

void check_cnn_gradients(cnn_kind kind, int64_t side, const cnn_parameters *parameters,
                         const readable *batch, const cnn_parameters *gradients)
{
    const net n = new_net(kind, side, parameters);
    for (int64_t j = 0; j < DISTINCT_SAMPLES && j < batch->cols && n.whole; j++) {
        const int64_t copies = (batch->cols - 1 - j) / DISTINCT_SAMPLES + 1;
        double *x = read_window(batch, (window){0, j, batch->rows, 1});
        if (!x)
            break;
        const double *y = forward(&n, x);
        for (int64_t i = 0; i < CNN_CLASSES; i++)
            n.layers[n.count - 1].dy[i] = (y[i] - (i == j)) * (double)copies / (double)batch->cols;
        backward(&n, x);
        free(x);
    }
    /* Gradients are read off f32 weights. In the wide net, rounding also decides a near tie in a
     * maximum or a ReLU now and then, which moves a whole term. */
    const double tolerance = kind == WIDE ? 2e-2 : 3e-3;
    for (int k = 0; k < n.count && n.whole; k++) {
        const layer *l = &n.layers[k];
        if (pools(l))
            continue;
        compare(&gradients->weights[k], l->dw, l->patch * l->is.maps, tolerance, k);
        compare(&gradients->biases[k], l->db, l->is.maps, tolerance, k);
    }
    free_net(&n);
}
