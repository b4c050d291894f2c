/* Convolutions and their gradients by plain loops. */
#ifndef CONFORMANCE_CONVOLUTIONS_H
#define CONFORMANCE_CONVOLUTIONS_H

#include "tests/conformance/support/images.h"

typedef struct {
    lm_image_layout in;
    lm_sliding_window w;
    int64_t filters, batch;
} problem;

/* Images x, filters f and deltas d, and what the three operations should make of them. */
typedef struct {
    lm_mat x, f, d;
    lm_mat maps, grad_images, grad_filters;
} solved;

solved solve(problem p, lm_mat images, lm_mat filters, lm_mat deltas);

/* With small whole numbers, which make every sum exact. */
solved with_data(problem p, layout how);

/* That all three operations give those sums. */
void check_problem(problem p, layout given, layout target);
void check_problems(const problem *problems, int count);

#endif
