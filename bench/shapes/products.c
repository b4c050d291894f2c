/* Products and squared distances, and what is reduced from them. */
#include "operation.h"

#include <math.h>

BUILDER(times, lm_matmul(a, b))
BUILDER(times_on_left, lm_matmul(b, a))
TERM(times_term, A(i, k) * B(k, j))
ELEMENT(times_at, sum_of(times_term, x, i, j, x->a.cols))

BUILDER(map_times, lm_matmul(lm_exp(lm_neg(a)), b))
TERM(map_times_term, exp(-A(i, k)) * B(k, j))
ELEMENT(map_times_at, sum_of(map_times_term, x, i, j, x->a.cols))

BUILDER(inner, lm_matmul(lm_transpose(a), b))
BUILDER(outer, lm_matmul(a, lm_transpose(b)))
TERM(inner_term, A(k, i) * B(k, j))
TERM(outer_term, A(i, k) * B(j, k))
ELEMENT(inner_at, sum_of(inner_term, x, i, j, x->a.rows))
ELEMENT(outer_at, sum_of(outer_term, x, i, j, x->a.cols))

BUILDER(gram, lm_gram(a))
TERM(gram_term, A(k, i) * A(k, j))
ELEMENT(gram_at, sum_of(gram_term, x, i, j, x->a.rows))

BUILDER(rank_one, lm_add(a, lm_matmul(lm_col(a, 0), b)))
ELEMENT(rank_one_at, A(i, j) + A(i, 0) * B(0, j))

BUILDER(inner_diagonal, lm_diagonal(inner(a, b)))
ELEMENT(inner_diagonal_at, inner_at(x, i, i))

BUILDER(trace, lm_trace(inner(a, b)))
TERM(trace_term, A(k, 0) * B(k, 0)) /* a layer is also one long column */
ELEMENT(trace_at, sum_of(trace_term, x, i, j, x->a.rows * x->a.cols))

#define ON_RIGHT(cols) .b_rows = COLS_OF_A, .b_cols = (cols), .flops = 2, .flops_along = COLS_OF_A
#define ON_LEFT(rows) \
    .b_rows = (rows), .b_cols = ROWS_OF_A, .by_rows = true, .flops = 2, .flops_along = ROWS_OF_A
#define LIKE_A .b_rows = ROWS_OF_A, .b_cols = COLS_OF_A

const operation product_operations[] = {
    {"matvec", times, times_at, ON_RIGHT(1)},
    {"vecmat", times_on_left, times_at, ON_LEFT(1)},
    {"right3", times, times_at, ON_RIGHT(3)},
    {"left3", times_on_left, times_at, ON_LEFT(3)},
    {"right40", times, times_at, ON_RIGHT(40)},
    {"left40", times_on_left, times_at, ON_LEFT(40)},
    {"mapvec", map_times, map_times_at, ON_RIGHT(1)},
    {"inner", inner, inner_at, LIKE_A, .flops = 2, .flops_along = ROWS_OF_A},
    {"outer", outer, outer_at, LIKE_A, .flops = 2, .flops_along = COLS_OF_A},
    {"gram", gram, gram_at, .flops = 1, .flops_along = ROWS_OF_A},
    {"rank1", rank_one, rank_one_at, .b_rows = 1, .b_cols = COLS_OF_A},
    {"innerdiagonal", inner_diagonal, inner_diagonal_at, LIKE_A},
    {"trace", trace, trace_at, LIKE_A},
    {0},
};

BUILDER(distances, lm_sqdist(b, a))
TERM(difference, pow(B(k, i) - A(k, j), 2))
ELEMENT(distance_at, sum_of(difference, x, i, j, x->a.rows))

enum { CENTRES = 16 };

BUILDER(nearest, lm_colwise_min(distances(a, b)))
TERM(nearness, -distance_at(x, k, j))
ELEMENT(nearest_at, -greatest_of(nearness, x, i, j, CENTRES))

BUILDER(kernel_sum, lm_colwise_sum(lm_exp(lm_div(distances(a, b), -lm_rows(a)))))
TERM(kernel, exp(-distance_at(x, k, j) / (double)x->a.rows))
ELEMENT(kernel_sum_at, sum_of(kernel, x, i, j, CENTRES))

/* A subtraction takes as long as a multiplication with an addition, so a pair counts 4 flops. */
#define POINTS(count, per_result)                                                                \
    .b_rows = ROWS_OF_A, .b_cols = (count), .flops = 4 * (per_result), .flops_along = ROWS_OF_A, \
    .no_tensor_cores = true

const operation distance_operations[] = {
    {"sqdist", distances, distance_at, POINTS(COLS_OF_A, 1)},
    {"sqdist1", distances, distance_at, POINTS(1, 1)},
    {"sqdist10", distances, distance_at, POINTS(10, 1)},
    {"nearest", nearest, nearest_at, POINTS(CENTRES, CENTRES)},
    {"kernelsum", kernel_sum, kernel_sum_at, POINTS(CENTRES, CENTRES)},
    {0},
};
