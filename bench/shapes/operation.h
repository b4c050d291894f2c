/* An operation of the sweep over shapes: its expression, and the same as plain loops in double. */
#ifndef BENCH_SHAPES_OPERATION_H
#define BENCH_SHAPES_OPERATION_H

#include "../known.h"

/* One layer of each operand. */
typedef struct {
    known a, b;
    int64_t layers;
} operands;

/* The sum, or the greatest, of term(x, i, j, k) for k from 0 to count - 1. */
typedef double term_function(const operands *x, int64_t i, int64_t j, int64_t k);
double sum_of(term_function *term, const operands *x, int64_t i, int64_t j, int64_t count);
double greatest_of(term_function *term, const operands *x, int64_t i, int64_t j, int64_t count);

/* A side of the second operand, b, is a number or one of these. */
enum { ROWS_OF_A = -1, COLS_OF_A = -2 };

typedef struct {
    const char *name;                       /* NULL ends a table */
    lm_expr (*build)(lm_expr a, lm_expr b); /* it may give a bad expression, for a shape to skip */
    double (*element)(const operands *x, int64_t i, int64_t j);
    int64_t b_rows, b_cols; /* 0 if there is no b */
    int64_t b_indexes;      /* the side of a into which b holds indices, if it does */
    bool by_rows;           /* `element` is written for columns, so it is given transposes */
    bool reads_a_part;      /* only as much of a as the result has */
    /* For each element of the result: flops, times the side of a that `flops_along` names. */
    double flops;
    int64_t flops_along;
    bool no_tensor_cores;
} operation;

/* Defines the builder of an expression in a and, perhaps, b. */
#define BUILDER(name, expression)             \
    static lm_expr name(lm_expr a, lm_expr b) \
    {                                         \
        (void)b;                              \
        return expression;                    \
    }

/* Defines an element of the result, or a term of one. In these, A(i, j) and B(i, j) are elements of
 * the operands. */
#define ELEMENT(name, value)                                    \
    static double name(const operands *x, int64_t i, int64_t j) \
    {                                                           \
        (void)i, (void)j;                                       \
        return value;                                           \
    }
#define TERM(name, value)                                                  \
    static double name(const operands *x, int64_t i, int64_t j, int64_t k) \
    {                                                                      \
        (void)i, (void)j;                                                  \
        return value;                                                      \
    }
#define A(i, j) element_at(&x->a, i, j)
#define B(i, j) element_at(&x->b, i, j)

extern const operation map_operations[], reduction_operations[], scan_operations[],
    product_operations[], distance_operations[], arranging_operations[], image_operations[];

#endif
