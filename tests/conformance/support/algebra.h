/* Linear algebra in plain loops, to judge factorisations and solves by their residuals. */
#ifndef CONFORMANCE_ALGEBRA_H
#define CONFORMANCE_ALGEBRA_H

#include "tests/conformance/support/mirror.h"

typedef struct {
    int64_t rows, cols;
    double *values; /* column-major; they last until the test ends */
} plain;

static inline double *at(plain a, int64_t i, int64_t j) { return &a.values[i + j * a.rows]; }

plain plain_of(lm_mat m);
plain plain_identity(int64_t n);
plain plain_transpose(plain a);
plain plain_product(plain a, plain b);
plain plain_lower(plain a);
plain plain_upper(plain a);
plain plain_scaled_columns(plain a, plain factors);

/* Well conditioned, as are their triangles. */
plain dominant(int64_t n);
plain definite(int64_t n);

/* A view that holds a, or only its lower triangle and NaN above. */
mirror holding(layout how, plain a);
mirror holding_lower(layout how, plain a);

/* x's values, once it is sure that nothing around the view has changed. */
plain written(mirror x);

/* Equal to within rounding in `precision`, for sums of `terms` terms. */
#define assert_close(got, wanted, terms) check_close(got, wanted, terms, __FILE__, __LINE__)
#define assert_orthonormal(q) \
    assert_close(plain_product(plain_transpose(q), q), plain_identity((q).cols), (q).rows)

void check_close(plain got, plain wanted, int64_t terms, const char *file, int line);

/* Runs `trial` for each pair of layouts and a few sizes, with the context set. */
void for_layouts_and_sizes(void (*trial)(layout first, layout second, int64_t n));

#endif
