#include "tests/nn/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double arbitrary(int k) { return sin(1.0 + 12.9898 * k * k); }

reference reference_new(lm_activation hidden, lm_activation last, lm_loss loss)
{
    reference r = {
        .layers = 3, .sizes = {4, 6, 5, 3}, .activations = {hidden, hidden, last}, .loss = loss};
    for (int l = 0; l < r.layers; l++)
        r.count += r.sizes[l + 1] * (r.sizes[l] + 1);
    int k = 0;
    for (int p = 0; p < r.count; p++)
        r.parameters[p] = 0.7 * arbitrary(k++);
    for (int s = 0; s < REF_SAMPLES; s++) {
        for (int i = 0; i < r.sizes[0]; i++)
            r.inputs[s][i] = arbitrary(k++);
        r.targets[s][s % 3] = fabs(arbitrary(k++));
        r.targets[s][(s + 1) % 3] = 1 - r.targets[s][s % 3];
    }
    return r;
}

static void activate(lm_activation f, double *z, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += exp(z[i]);
    for (int i = 0; i < n; i++)
        z[i] = f == LM_SIGMOID       ? 1 / (1 + exp(-z[i]))
               : f == LM_TANH        ? tanh(z[i])
               : f == LM_SCALED_TANH ? 1.7159 * tanh(2 * z[i] / 3)
               : f == LM_RELU        ? fmax(z[i], 0)
               : f == LM_SOFTMAX     ? exp(z[i]) / sum
                                     : z[i];
}

void reference_predict(const reference *r, int sample, double outputs[REF_WIDTH])
{
    const double *p = r->parameters;
    memcpy(outputs, r->inputs[sample], sizeof r->inputs[sample]);
    for (int l = 0; l < r->layers; l++) {
        double z[REF_WIDTH] = {0};
        for (int i = 0; i < r->sizes[l + 1]; i++)
            for (int j = 0; j < r->sizes[l]; j++)
                z[i] += *p++ * outputs[j];
        for (int i = 0; i < r->sizes[l + 1]; i++)
            z[i] += *p++;
        activate(r->activations[l], z, r->sizes[l + 1]);
        memcpy(outputs, z, sizeof z);
    }
}

double reference_loss(const reference *r)
{
    double sum = 0, y[REF_WIDTH];
    for (int s = 0; s < REF_SAMPLES; s++) {
        reference_predict(r, s, y);
        for (int i = 0; i < r->sizes[r->layers]; i++) {
            const double t = r->targets[s][i];
            if (r->loss == LM_SQUARED_ERROR)
                sum += (y[i] - t) * (y[i] - t) / 2;
            else if (r->activations[r->layers - 1] == LM_SOFTMAX)
                sum -= t * log(y[i]);
            else
                sum -= t * log(y[i]) + (1 - t) * log(1 - y[i]);
        }
    }
    return sum / REF_SAMPLES;
}

void reference_gradient(reference *r, double gradient[REF_PARAMETERS])
{
    const double h = 1e-5;
    for (int p = 0; p < r->count; p++) {
        const double kept = r->parameters[p];
        r->parameters[p] = kept + h;
        const double above = reference_loss(r);
        r->parameters[p] = kept - h;
        gradient[p] = (above - reference_loss(r)) / (2 * h);
        r->parameters[p] = kept;
    }
}

/* Fills m row by row, and returns what follows its values. */
static const double *fill(lm_mat m, const double *values)
{
    const int64_t count = lm_rows(m) * lm_cols(m);
    const lm_mat source = lm_from_values(lm_type_of(m), lm_rows(m), lm_cols(m), values, count);
    assert_ok(lm_assign(m, source));
    lm_free(source);
    return values + count;
}

twin twin_new(const reference *r, lm_type type)
{
    const twin t = {lm_net_new(type, r->sizes[0], 0), lm_new(type, r->sizes[0], REF_SAMPLES),
                    lm_new(type, r->sizes[r->layers], REF_SAMPLES)};
    const double *p = r->parameters;
    for (int l = 0; l < r->layers; l++) {
        assert_ok(lm_net_add_dense(t.net, r->sizes[l + 1], r->activations[l]));
        p = fill(lm_net_weights(t.net, l), p);
        p = fill(lm_net_bias(t.net, l), p);
    }
    for (int s = 0; s < REF_SAMPLES; s++) {
        fill(lm_col(t.inputs, s), r->inputs[s]);
        fill(lm_col(t.targets, s), r->targets[s]);
    }
    return t;
}

void twin_free(twin t)
{
    lm_net_free(t.net);
    lm_free(t.inputs);
    lm_free(t.targets);
}

void check_near(double got, double wanted, double tolerance, const char *file, int line)
{
    if (fabs(got - wanted) <= tolerance)
        return;
    print_error("%.17g is not within %g of %.17g\n", got, tolerance, wanted);
    _fail(file, line);
}

static const double *assert_matrix_near(lm_mat m, const double *wanted, double tolerance)
{
    assert_true(lm_valid(m));
    for (int64_t i = 0; i < lm_rows(m); i++)
        for (int64_t j = 0; j < lm_cols(m); j++)
            assert_near(lm_get(m, i, j), *wanted++, tolerance);
    return wanted;
}

void assert_layers_near(const lm_mat *weights, const lm_mat *biases, const double *wanted,
                        double tolerance)
{
    for (int l = 0; l < REF_LAYERS; l++) {
        wanted = assert_matrix_near(weights[l], wanted, tolerance);
        wanted = assert_matrix_near(biases[l], wanted, tolerance);
    }
}

void assert_parameters_near(const lm_net *net, const double *wanted, double tolerance)
{
    lm_mat weights[REF_LAYERS], biases[REF_LAYERS];
    for (int l = 0; l < REF_LAYERS; l++) {
        weights[l] = lm_net_weights(net, l);
        biases[l] = lm_net_bias(net, l);
    }
    assert_layers_near(weights, biases, wanted, tolerance);
}

double distance(lm_mat a, lm_mat b)
{
    assert_int_equal(lm_rows(a), lm_rows(b));
    assert_int_equal(lm_cols(a), lm_cols(b));
    return lm_value(lm_max(lm_abs(lm_sub(a, b))));
}

lm_mat planar_samples(lm_type type, int64_t rows, int64_t cols)
{
    const lm_mat samples = lm_new(type, rows, cols);
    for (int j = 0; j < cols; j++)
        for (int i = 0; i < rows; i++)
            assert_ok(lm_set(samples, i, j,
                             0.5 * (cos(i) * arbitrary(2 * j) + sin(i) * arbitrary(2 * j + 1))));
    return samples;
}

void assert_warm(lm_stats before, lm_stats after, uint64_t reports)
{
    assert_int_equal(after.uploads, before.uploads);
    assert_int_equal(after.downloads - before.downloads, lm_get_device() == LM_GPU ? reports : 0);
    assert_in_range(after.download_bytes - before.download_bytes, 0, 8 * reports);
    const char *pool = getenv("LAZYMAT_POOL");
    if (!pool || strcmp(pool, "off") != 0) /* without the pool, temporaries come from the system */
        assert_int_equal(after.system_allocations, before.system_allocations);
    assert_int_equal(after.compiles, before.compiles);
    assert_int_equal(after.graph_builds, before.graph_builds);
    assert_int_equal(after.bytes_in_use, before.bytes_in_use);
}
