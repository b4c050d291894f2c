/* Operands whose elements follow from their places, so that a check need not read them back. */
#ifndef BENCH_SHAPES_KNOWN_H
#define BENCH_SHAPES_KNOWN_H

#include <lazymat.h>

/* One layer of an operand. */
typedef struct {
    int64_t rows, cols, first; /* first: the place of the layer's first element */
    int64_t indices_below;     /* 0 unless it holds indices */
    bool transposed;
} known;

double element_at(const known *m, int64_t i, int64_t j); /* in (0, 1], or an index */

/* The same elements, of that layer and those after it, for lazymat to compute. */
lm_expr known_stack(const known *m, int64_t layers, lm_type type);

typedef struct {
    known a, b;
    int64_t layers;
} operands;

/* The sum, or the greatest, of term(x, i, j, k) for k from 0 to count - 1. */
typedef double term_function(const operands *x, int64_t i, int64_t j, int64_t k);
double sum_of(term_function *term, const operands *x, int64_t i, int64_t j, int64_t count);
double greatest_of(term_function *term, const operands *x, int64_t i, int64_t j, int64_t count);

#endif
