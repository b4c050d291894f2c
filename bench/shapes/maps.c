/* Operations that compute each element from a few others: maps, views, joins and gathers. */
#include "operation.h"

#include <math.h>

BUILDER(copy, a)
ELEMENT(copy_at, A(i, j))

BUILDER(chain, lm_add(lm_mul(lm_tanh(a), lm_exp(lm_neg(b))), lm_square(b)))
ELEMENT(chain_at, tanh(A(i, j)) * exp(-B(i, j)) + pow(B(i, j), 2))

BUILDER(add, lm_add(a, b))
ELEMENT(add_col_at, A(i, j) + B(i, 0))
ELEMENT(add_row_at, A(i, j) + B(0, j))

BUILDER(add_transpose, lm_add(a, lm_transpose(b)))
ELEMENT(add_transpose_at, A(i, j) + B(j, i))

BUILDER(lower, lm_lower(a))
ELEMENT(lower_at, i >= j ? A(i, j) : 0)

const operation map_operations[] = {
    {"copy", copy, copy_at, .b_rows = 0},
    {"chain", chain, chain_at, .b_rows = ROWS_OF_A, .b_cols = COLS_OF_A},
    {"addcol", add, add_col_at, .b_rows = ROWS_OF_A, .b_cols = 1},
    {"addrow", add, add_row_at, .b_rows = 1, .b_cols = COLS_OF_A},
    {"addt", add_transpose, add_transpose_at, .b_rows = COLS_OF_A, .b_cols = ROWS_OF_A},
    {"lower", lower, lower_at, .b_rows = 0},
    {0},
};

BUILDER(part, lm_block(lm_exp(a), 0, lm_cols(a) / 2, lm_rows(a), (lm_cols(a) + 1) / 2))
ELEMENT(part_at, exp(A(i, j + x->a.cols / 2)))

BUILDER(diagonal, lm_diagonal(lm_exp(a)))
ELEMENT(diagonal_at, exp(A(i, i)))

BUILDER(reshape, lm_reshape(a, lm_cols(a), lm_rows(a)))
ELEMENT(reshape_at, A((i + j * x->a.cols) % x->a.rows, (i + j * x->a.cols) / x->a.rows))

BUILDER(roll, lm_roll(a, 1, -1))
ELEMENT(roll_at, A((i + x->a.rows - 1) % x->a.rows, (j + 1) % x->a.cols))

BUILDER(vcat, lm_vcat(a, b))
BUILDER(hcat, lm_hcat(a, b))
ELEMENT(vcat_at, i < x->a.rows ? A(i, j) : B(i - x->a.rows, j))

BUILDER(take_cols, lm_take_cols(a, b))
BUILDER(take_rows, lm_take_rows(a, b))
ELEMENT(take_cols_at, A(i, (int64_t)B(0, j)))

BUILDER(colwise_take, lm_colwise_take(a, b))
BUILDER(rowwise_take, lm_rowwise_take(a, b))
ELEMENT(colwise_take_at, A((int64_t)B(i, j), j))

const operation arranging_operations[] = {
    {"part", part, part_at, .reads_a_part = true},
    {"diagonal", diagonal, diagonal_at, .reads_a_part = true},
    {"reshape", reshape, reshape_at, .b_rows = 0},
    {"roll", roll, roll_at, .b_rows = 0},
    {"vcat", vcat, vcat_at, .b_rows = ROWS_OF_A, .b_cols = COLS_OF_A},
    {"hcat", hcat, vcat_at, .b_rows = ROWS_OF_A, .b_cols = COLS_OF_A, .by_rows = true},
    {"takecols", take_cols, take_cols_at, .b_rows = 1, .b_cols = COLS_OF_A, .b_indexes = COLS_OF_A},
    {"takerows", take_rows, take_cols_at, .b_rows = ROWS_OF_A, .b_cols = 1, .b_indexes = ROWS_OF_A,
     .by_rows = true},
    {"coltake", colwise_take, colwise_take_at, .b_rows = ROWS_OF_A, .b_cols = COLS_OF_A,
     .b_indexes = ROWS_OF_A},
    {"rowtake", rowwise_take, colwise_take_at, .b_rows = ROWS_OF_A, .b_cols = COLS_OF_A,
     .b_indexes = COLS_OF_A, .by_rows = true},
    {0},
};
