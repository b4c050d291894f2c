/* Operations along whole columns, rows or stacks: reductions, what is made of them, and scans. */
#include "operation.h"

#include <math.h>

#define DOWN(fold, term) fold(term, x, i, j, x->a.rows)
#define OVER_ALL(fold, term) fold(term, x, i, j, x->a.rows * x->a.cols)

TERM(in_column, A(k, j))
TERM(square_in_column, pow(A(k, j), 2))
TERM(exp_in_column, exp(A(k, j)))
TERM(anywhere, A(k, 0)) /* an element depends only on its place, so a layer is one long column */
TERM(square_anywhere, pow(A(k, 0), 2))
TERM(product_anywhere, A(k, 0) * B(k, 0))
TERM(in_layer, A(i, j + k * x->a.cols))

BUILDER(sum, lm_sum(a))
ELEMENT(sum_at, OVER_ALL(sum_of, anywhere))

BUILDER(norm, lm_norm(a))
ELEMENT(norm_at, sqrt(OVER_ALL(sum_of, square_anywhere)))

BUILDER(dot, lm_dot(a, b))
ELEMENT(dot_at, OVER_ALL(sum_of, product_anywhere))

BUILDER(layer_sum, lm_layerwise_sum(a))
ELEMENT(layer_sum_at, sum_of(in_layer, x, i, j, x->layers))

BUILDER(col_sum, lm_colwise_sum(a))
BUILDER(row_sum, lm_rowwise_sum(a))
ELEMENT(col_sum_at, DOWN (sum_of, in_column))

BUILDER(col_argmax, lm_colwise_argmax(a))
BUILDER(row_argmax, lm_rowwise_argmax(a))
static double col_argmax_at(const operands *x, int64_t i, int64_t j)
{
    const double greatest = DOWN (greatest_of, in_column);
    int64_t first = 0;
    while (A(first, j) != greatest)
        first++;
    return (double)first;
}

BUILDER(col_variance, lm_colwise_variance(a))
BUILDER(row_variance, lm_rowwise_variance(a))
static double variance_about(double mean, const operands *x, int64_t i, int64_t j)
{
    return fmax(0, DOWN (sum_of, square_in_column) / (double)x->a.rows - mean * mean);
}
ELEMENT(col_mean_at, col_sum_at(x, i, j) / (double)x->a.rows)
ELEMENT(col_variance_at, variance_about(col_mean_at(x, i, j), x, i, j))

BUILDER(col_logsumexp, lm_add(lm_colwise_logsumexp(a), 1))
BUILDER(row_logsumexp, lm_add(lm_rowwise_logsumexp(a), 1))
ELEMENT(col_logsumexp_at, log(DOWN (sum_of, exp_in_column)) + 1)

BUILDER(col_softmax, lm_colwise_softmax(a))
BUILDER(row_softmax, lm_rowwise_softmax(a))
ELEMENT(col_softmax_at, exp(A(i, j)) / DOWN (sum_of, exp_in_column))

/* The 4 keeps results away from 0, where a relative error would mean nothing. */
static lm_expr scaled(lm_expr a, lm_expr mean, lm_expr variance)
{
    return lm_add(lm_div(lm_sub(a, mean), lm_sqrt(lm_add(variance, 1e-3))), 4);
}
BUILDER(col_standardize, scaled(a, lm_colwise_mean(a), lm_colwise_variance(a)))
BUILDER(row_standardize, scaled(a, lm_rowwise_mean(a), lm_rowwise_variance(a)))
static double col_standardize_at(const operands *x, int64_t i, int64_t j)
{
    const double mean = col_mean_at(x, i, j);
    return (A(i, j) - mean) / sqrt(variance_about(mean, x, i, j) + 1e-3) + 4;
}

const operation reduction_operations[] = {
    {"sum", sum, sum_at, .b_rows = 0},
    {"norm", norm, norm_at, .b_rows = 0},
    {"dot", dot, dot_at, .b_rows = ROWS_OF_A, .b_cols = COLS_OF_A},
    {"layersum", layer_sum, layer_sum_at, .b_rows = 0},
    {"colsum", col_sum, col_sum_at, .by_rows = false},
    {"rowsum", row_sum, col_sum_at, .by_rows = true},
    {"colargmax", col_argmax, col_argmax_at, .by_rows = false},
    {"rowargmax", row_argmax, col_argmax_at, .by_rows = true},
    {"colvariance", col_variance, col_variance_at, .by_rows = false},
    {"rowvariance", row_variance, col_variance_at, .by_rows = true},
    {"collogsumexp", col_logsumexp, col_logsumexp_at, .by_rows = false},
    {"rowlogsumexp", row_logsumexp, col_logsumexp_at, .by_rows = true},
    {"colsoftmax", col_softmax, col_softmax_at, .by_rows = false},
    {"rowsoftmax", row_softmax, col_softmax_at, .by_rows = true},
    {"colstandardize", col_standardize, col_standardize_at, .by_rows = false},
    {"rowstandardize", row_standardize, col_standardize_at, .by_rows = true},
    {0},
};

BUILDER(col_cumsum, lm_colwise_cumsum(a))
BUILDER(row_cumsum, lm_rowwise_cumsum(a))
ELEMENT(col_cumsum_at, sum_of(in_column, x, i, j, i + 1))

const operation scan_operations[] = {
    {"colcumsum", col_cumsum, col_cumsum_at, .by_rows = false},
    {"rowcumsum", row_cumsum, col_cumsum_at, .by_rows = true},
    {0},
};
