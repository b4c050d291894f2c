#include "tests/nn/tiny_rbm.h"

#include <math.h>

tiny_rbm tiny_of(const lm_rbm *rbm)
{
    const lm_mat W = lm_rbm_weights(rbm);
    tiny_rbm r = {.visible = (int)lm_cols(W),
                  .hidden = (int)lm_rows(W),
                  .gaussian = lm_rbm_visible_units(rbm) == LM_GAUSSIAN_UNITS};
    assert_true(r.visible <= TINY && r.hidden <= TINY);
    column_of(lm_rbm_visible_bias(rbm), 0, r.a);
    column_of(lm_rbm_hidden_bias(rbm), 0, r.b);
    for (int i = 0; i < r.visible; i++)
        r.s[i] = r.gaussian ? lm_get(lm_rbm_deviations(rbm), i, 0) : 1;
    for (int j = 0; j < r.hidden; j++)
        column_of(lm_transpose(W), j, r.W[j]);
    return r;
}

void scramble(const lm_rbm *rbm)
{
    lm_rng *rng = lm_rng_new(5);
    const lm_mat parts[] = {lm_rbm_weights(rbm), lm_rbm_visible_bias(rbm), lm_rbm_hidden_bias(rbm)};
    for (int k = 0; k < 3; k++) {
        const lm_expr u = lm_uniform(rng, lm_rows(parts[k]), lm_cols(parts[k]));
        assert_ok(lm_assign(parts[k], lm_mul(2.4, lm_sub(u, 0.5))));
    }
    lm_rng_free(rng);
}

lm_rbm *scrambled_rbm(lm_type type, bool gaussian, int visible, int hidden)
{
    const lm_mat data = lm_new(type, visible, 1);
    lm_rbm_options options = lm_rbm_defaults();
    options.visible = gaussian ? LM_GAUSSIAN_UNITS : LM_BINARY_UNITS;
    lm_rbm *rbm = lm_rbm_new(data, hidden, &options);
    assert_non_null(rbm);
    lm_free(data);
    scramble(rbm);
    for (int i = 0; gaussian && i < visible; i++)
        assert_ok(lm_set(lm_rbm_deviations(rbm), i, 0, 0.5 + 0.3 * i));
    return rbm;
}

void bits_of(int state, double *units)
{
    for (int k = 0; k < TINY; k++)
        units[k] = (state >> k) & 1;
}

void column_of(lm_mat m, int64_t j, double *values)
{
    for (int64_t i = 0; i < lm_rows(m); i++)
        values[i] = lm_get(m, i, j);
}

double tiny_energy(const tiny_rbm *r, const double *v, int h)
{
    double energy = 0;
    for (int i = 0; i < r->visible; i++)
        energy += r->gaussian && i < r->visible - r->labels ? pow((v[i] - r->a[i]) / r->s[i], 2) / 2
                                                            : -r->a[i] * v[i];
    for (int j = 0; j < r->hidden; j++) {
        const int on = (h >> j) & 1;
        energy -= on * r->b[j];
        for (int i = 0; i < r->visible; i++)
            energy -= on * r->W[j][i] * v[i] / r->s[i];
    }
    return energy;
}

double tiny_free_energy(const tiny_rbm *r, const double *v)
{
    double sum = 0;
    for (int h = 0; h < 1 << r->hidden; h++)
        sum += exp(-tiny_energy(r, v, h));
    return -log(sum);
}

void tiny_up(const tiny_rbm *r, const double *v, double *p)
{
    for (int j = 0; j < r->hidden; j++)
        p[j] = 1 / (1 + exp(tiny_energy(r, v, 1 << j) - tiny_energy(r, v, 0)));
}

void tiny_down(const tiny_rbm *r, const double *h, double *mean)
{
    for (int i = 0; i < r->visible; i++) {
        double z = r->a[i];
        for (int j = 0; j < r->hidden; j++)
            z += r->s[i] * r->W[j][i] * h[j];
        mean[i] = r->gaussian ? z : 1 / (1 + exp(-z));
    }
}

double tiny_hidden_weight(const tiny_rbm *r, int h)
{
    double units[TINY], v[TINY], weight = 0;
    if (r->gaussian) { /* the peak of a normal density, times its widths */
        bits_of(h, units);
        tiny_down(r, units, v);
        weight = exp(-tiny_energy(r, v, h));
        for (int i = 0; i < r->visible; i++)
            weight *= sqrt(2 * M_PI) * r->s[i];
    }
    for (int state = 0; !r->gaussian && state < 1 << r->visible; state++) {
        bits_of(state, v);
        weight += exp(-tiny_energy(r, v, h));
    }
    return weight;
}

double tiny_partition(const tiny_rbm *r)
{
    double sum = 0;
    for (int h = 0; h < 1 << r->hidden; h++)
        sum += tiny_hidden_weight(r, h);
    return sum;
}

double log_likelihood(const lm_rbm *rbm, lm_mat data)
{
    const tiny_rbm r = tiny_of(rbm);
    double v[TINY], sum = 0;
    for (int64_t j = 0; j < lm_cols(data); j++) {
        column_of(data, j, v);
        sum -= tiny_free_energy(&r, v);
    }
    return sum / (double)lm_cols(data) - log(tiny_partition(&r));
}

lm_mat patterns(lm_type type, bool gaussian, int64_t rows, int64_t cols, int classes, double noise,
                lm_mat *labels)
{
    const lm_mat data = lm_new(type, rows, cols), turns = lm_new(type, 1, cols);
    for (int64_t j = 0; j < cols; j++) {
        assert_ok(lm_set(turns, 0, j, (double)(j % classes)));
        for (int64_t i = 0; i < rows; i++)
            assert_ok(lm_set(data, i, j, i % classes == j % classes));
    }
    lm_rng *rng = lm_rng_new((uint64_t)cols);
    if (gaussian)
        assert_ok(lm_add_assign(data, lm_mul(noise, lm_normal(rng, rows, cols))));
    else
        assert_ok(lm_assign(data, lm_ne(data, lm_lt(lm_uniform(rng, rows, cols), noise))));
    lm_rng_free(rng);
    if (labels)
        *labels = turns;
    else
        lm_free(turns);
    return data;
}
