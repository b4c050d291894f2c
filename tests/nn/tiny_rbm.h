/* An RBM small enough to enumerate, in plain loops that start from its energy. */
#ifndef TESTS_NN_TINY_RBM_H
#define TESTS_NN_TINY_RBM_H

#include <lazymat/rbm.h>

#include "tests/nn/reference.h"

enum { TINY = 8 };

typedef struct {
    int visible, hidden;
    int labels; /* the last visible units, which have the energy of binary ones */
    bool gaussian;
    double W[TINY][TINY], a[TINY], b[TINY], s[TINY];
} tiny_rbm;

tiny_rbm tiny_of(const lm_rbm *rbm);

/* Gives an RBM arbitrary parameters of about the size 1. */
void scramble(const lm_rbm *rbm);

/* An RBM of such parameters. */
lm_rbm *scrambled_rbm(lm_type type, bool gaussian, int visible, int hidden);

/* States are numbers, whose bit k is unit k. */
void bits_of(int state, double *units);
void column_of(lm_mat m, int64_t j, double *values);

double tiny_energy(const tiny_rbm *r, const double *v, int h);
double tiny_free_energy(const tiny_rbm *r, const double *v);
void tiny_up(const tiny_rbm *r, const double *v, double *p);
void tiny_down(const tiny_rbm *r, const double *h, double *mean);

/* exp(-E), summed or integrated over v; and that summed over h. */
double tiny_hidden_weight(const tiny_rbm *r, int h);
double tiny_partition(const tiny_rbm *r);

/* The exact mean log-likelihood of the columns of `data`. */
double log_likelihood(const lm_rbm *rbm, lm_mat data);

/* Noisy copies of `classes` patterns of bits, in turn: flipped with the probability `noise` or, for
 * Gaussian units, with noise of that deviation. `labels` may be NULL. */
lm_mat patterns(lm_type type, bool gaussian, int64_t rows, int64_t cols, int classes, double noise,
                lm_mat *labels);

#endif
