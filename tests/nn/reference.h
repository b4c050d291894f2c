/* A small network in plain loops, which the library's is checked against. */
#ifndef TESTS_NN_REFERENCE_H
#define TESTS_NN_REFERENCE_H

#include <lazymat/nn.h>

#include "tests/harness.h"

enum { REF_LAYERS = 3, REF_WIDTH = 8, REF_PARAMETERS = REF_LAYERS * REF_WIDTH * (REF_WIDTH + 1) };
enum { REF_SAMPLES = 7 };

typedef struct {
    int layers, sizes[REF_LAYERS + 1];
    lm_activation activations[REF_LAYERS];
    lm_loss loss;
    int count;
    double parameters[REF_PARAMETERS]; /* layer by layer: W row by row, then b */
    double inputs[REF_SAMPLES][REF_WIDTH], targets[REF_SAMPLES][REF_WIDTH];
} reference;

/* A 4-6-5-3 network with arbitrary parameters and data. Each sample's targets sum to 1. */
reference reference_new(lm_activation hidden, lm_activation last, lm_loss loss);
void reference_predict(const reference *r, int sample, double outputs[REF_WIDTH]);
double reference_loss(const reference *r);

/* By central differences. */
void reference_gradient(reference *r, double gradient[REF_PARAMETERS]);

/* The same network and data in the library. */
typedef struct {
    lm_net *net;
    lm_mat inputs, targets;
} twin;

twin twin_new(const reference *r, lm_type type);
void twin_free(twin t);

/* Compares each layer's matrices with values in the order of reference.parameters. */
void assert_layers_near(const lm_mat *weights, const lm_mat *biases, const double *wanted,
                        double tolerance);
void assert_parameters_near(const lm_net *net, const double *wanted, double tolerance);

#define assert_near(got, wanted, tolerance) check_near(got, wanted, tolerance, __FILE__, __LINE__)
void check_near(double got, double wanted, double tolerance, const char *file, int line);

/* The greatest difference between two matrices of one shape, or NaN. */
double distance(lm_mat a, lm_mat b);

/* For calls that give NULL, NaN or an invalid matrix: `failed` says that this one did. */
#define assert_refused(failed, status, text) \
    assert_fails((failed) ? lm_last_status() : LM_OK, status, text)

/* Between the two, nothing was moved, allocated or compiled but the loss of each report. */
void assert_warm(lm_stats before, lm_stats after, uint64_t reports);

/* rows x cols samples that lie in a plane, in about -1..1. */
lm_mat planar_samples(lm_type type, int64_t rows, int64_t cols);

#endif
