/* Operands whose elements follow from their places, so that a check need not read them back, and a
 * peer can make the same ones. peers/arrays.py has the same rule. */
#ifndef BENCH_KNOWN_H
#define BENCH_KNOWN_H

#include <lazymat.h>

/* A matrix, or one layer of a stack. */
typedef struct {
    int64_t rows, cols, first; /* first: the place of its first element */
    double low, high;          /* its elements are uniform above low and up to high */
    int64_t indices_below;     /* 0, unless it holds indices instead */
    bool transposed;
} known;

known known_between(double low, double high, int64_t rows, int64_t cols, int seed);
known known_transpose(known m);
double element_at(const known *m, int64_t i, int64_t j);

/* The same elements, of that layer and those after it, for lazymat to compute. */
lm_expr known_stack(const known *m, int64_t layers, lm_type type);

#endif
