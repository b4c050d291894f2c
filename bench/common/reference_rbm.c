#include "reference.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* All column-major; v and h have a column for each distinct sample. */
typedef struct {
    int64_t hidden, visible, samples;
    const double *w;
} plain_rbm;

static void saturate(double *z, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        z[k] = z[k] + RBM_CHECK_BIAS > 0;
}

static void go_up(const plain_rbm *rbm, const double *v, double *h)
{
    for (int64_t k = 0; k < rbm->hidden * rbm->samples; k++)
        h[k] = 0;
    for (int64_t k = 0; k < rbm->visible; k++)
        for (int64_t s = 0; s < rbm->samples; s++)
            for (int64_t i = 0; v[k + s * rbm->visible] != 0 && i < rbm->hidden; i++)
                h[i + s * rbm->hidden] += rbm->w[i + k * rbm->hidden];
    saturate(h, rbm->hidden * rbm->samples);
}

static void go_down(const plain_rbm *rbm, const double *h, double *v)
{
    for (int64_t k = 0; k < rbm->visible; k++) {
        for (int64_t s = 0; s < rbm->samples; s++) {
            double z = 0;
            for (int64_t i = 0; i < rbm->hidden; i++)
                z += rbm->w[i + k * rbm->hidden] * h[i + s * rbm->hidden];
            v[k + s * rbm->visible] = z;
        }
    }
    saturate(v, rbm->visible * rbm->samples);
}

void check_rbm_step(const stepped_rbm *stepped, const readable *batch, int64_t chain_steps)
{
    const readable *first = &stepped->first_weights;
    const int64_t hidden = first->rows, visible = first->cols;
    const int64_t samples = batch->cols < DISTINCT_SAMPLES ? batch->cols : DISTINCT_SAMPLES;
    double *w = read_window(first, (window){0, 0, hidden, visible});
    double *v = read_window(batch, (window){0, 0, visible, samples});
    double *v1 = allocate(visible * samples, sizeof(double));
    double *h = allocate(hidden * samples, sizeof(double));
    double *h1 = allocate(hidden * samples, sizeof(double));
    const bool ready = w && v && v1 && h && h1;
    const plain_rbm rbm = {hidden, visible, samples, w};
    if (ready)
        go_up(&rbm, v, h);
    for (int64_t n = 0; ready && n < chain_steps; n++) {
        go_down(&rbm, n == 0 ? h : h1, v1);
        go_up(&rbm, v1, h1);
    }

    const double rate = RBM_RATE / (double)batch->cols;
    const double tolerance = 4 * FLT_EPSILON * RBM_CHECK_WEIGHT;
    for (int index = 0; ready && index < SAMPLED_PLACES && !failure(); index++) {
        int64_t i, k;
        sampled_place(&stepped->weights, index, &i, &k);
        double weight = w[i + k * hidden] * (1 - RBM_RATE * RBM_L2);
        double a = RBM_CHECK_BIAS, b = RBM_CHECK_BIAS;
        for (int64_t j = 0; j < batch->cols; j++) {
            const int64_t at_v = k + j % samples * visible, at_h = i + j % samples * hidden;
            weight += rate * (h[at_h] * v[at_v] - h1[at_h] * v1[at_v]);
            a += rate * (v[at_v] - v1[at_v]);
            b += rate * (h[at_h] - h1[at_h]);
        }
        expect_element(&stepped->weights, i, k, weight, tolerance);
        expect_element(&stepped->visible_bias, k, 0, a, tolerance);
        expect_element(&stepped->hidden_bias, i, 0, b, tolerance);
    }
    free(w);
    free(v);
    free(v1);
    free(h);
    free(h1);
}
