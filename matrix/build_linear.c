/* Builders of triangles, solves and determinants. Each checks its operands under its own name,
 * and is then made of calls and of the other operations. */
#include "matrix/build_linear.h"

/* ---- Checks --------------------------------------------------------------------------------- */

static lm_status check_shapes(const lmi_node *node, lmi_problem p)
{
    const lmi_node *a = node->operands[0], *last = node->operands[node->arity - 1];
    if (!p.any_shape && a->rows != a->cols)
        return lmi_fail(LM_ERR_SHAPE, "the " LMI_SHAPE " matrix is not square", a->rows, a->cols);
    if (p.b && node->operands[1]->rows != a->rows)
        return lmi_misfit(a, node->operands[1], "they need the same number of rows");
    if (p.pivots && (last->rows != a->rows || last->cols != 1))
        return lmi_misfit(a, last, "the pivots must be a column, with one for each row");
    for (int k = 0; k < node->arity; k++)
        if (node->operands[k]->rows > LMI_LARGEST_BLAS_SIZE ||
            node->operands[k]->cols > LMI_LARGEST_BLAS_SIZE)
            return lmi_fail(LM_ERR_SHAPE, LMI_SHAPE " has a dimension above 2^31 - 64",
                            node->operands[k]->rows, node->operands[k]->cols);
    return LM_OK;
}

bool lmi_refuses(const char *name, lmi_problem p, lm_expr *bad)
{
    lm_expr operands[3] = {*p.a};
    int count = 1;
    if (p.b)
        operands[count++] = *p.b;
    if (p.pivots)
        operands[count++] = *p.pivots;
    lmi_node *node = lmi_node_new(name, LMI_NODE_NUMBER, count, operands);
    *bad = lmi_expr_of(node);
    if (!lmi_is_good(node) || !lmi_node_check(node, check_shapes(node, p)) ||
        !lmi_take_common_type(node, p.b ? 2 : 1))
        return true;
    node->arity = 0;
    lm_discard(*bad);
    return false;
}

/* ---- Nodes ---------------------------------------------------------------------------------- */

/* An empty node becomes a number, so that no later stage meets it. */
static lm_expr shaped(lmi_node *node, int64_t rows, int64_t cols)
{
    if (node && !node->is_bad && lmi_take_common_type(node, node->arity)) {
        node->rows = rows;
        node->cols = cols;
        if (rows == 0 || cols == 0)
            lmi_become_number(node, 0);
    }
    return lmi_expr_of(node);
}

lm_expr lmi_call_node(const char *name, lmi_call_options how, const lm_expr *read, lm_expr x)
{
    const int64_t rows = lm_rows(x), cols = lm_cols(x);
    if (lm_type_of(x) == LM_UNTYPED) /* a node that only the call uses takes the call's type */
        x = lm_broadcast(x, rows, cols);
    lmi_node *node =
        lmi_node_new(name, LMI_NODE_CALL, read ? 2 : 1, (const lm_expr[]){read ? *read : x, x});
    if (node)
        node->call = how;
    return shaped(node, rows, cols);
}

static lm_expr second_result(lm_expr factorisation, int64_t rows, int64_t cols)
{
    return shaped(lmi_node_new("a factor", LMI_NODE_RESULT, 1, &factorisation), rows, cols);
}

static lm_expr diagonal_of(lm_expr square)
{
    lmi_node *node = lmi_node_new("a diagonal", LMI_NODE_FRAME, 1, &square);
    if (node)
        node->frame = (lmi_frame){LMI_I, LMI_I};
    return shaped(node, lm_rows(square), 1);
}

static lm_expr number(double value) { return lm_expr_of_number(value); }

/* ---- Triangles ------------------------------------------------------------------------------ */

/* x where `comparison` holds between i and j. */
static lm_expr choose(const char *name, lmi_opcode comparison, lm_expr x, lm_expr otherwise)
{
    lmi_node *mask = lmi_node_new(name, LMI_NODE_IDENTITY, 0, NULL);
    if (mask)
        mask->op = comparison;
    return lmi_scalar_node(name, LMI_OP_WHERE,
                           (const lm_expr[]){shaped(mask, lm_rows(x), lm_cols(x)), x, otherwise});
}

lm_expr lm_lower(lm_expr x) { return choose(__func__, LMI_OP_GE, x, number(0)); }
lm_expr lm_upper(lm_expr x) { return choose(__func__, LMI_OP_LE, x, number(0)); }

lm_expr lm_symmetric(lm_expr x)
{
    lm_expr bad;
    if (lmi_refuses(__func__, (lmi_problem){.a = &x}, &bad))
        return bad;
    return choose(__func__, LMI_OP_GE, x, lm_transpose(x));
}

static lm_expr solve_triangle(const char *name, lmi_call_options how, lm_expr t, lm_expr b)
{
    lm_expr bad;
    lmi_node *right_side;
    if (lmi_refuses(name, (lmi_problem){.a = &t, .b = &b}, &bad) || lmi_find_node(b, &right_side))
        return bad;
    how.kind = LMI_SOLVE;
    how.is_of_identity = right_side->kind == LMI_NODE_IDENTITY;
    return lmi_call_node(name, how, &t, b);
}

lm_expr lm_solve_lower(lm_expr l, lm_expr b)
{
    return solve_triangle(__func__, (lmi_call_options){.is_upper = false}, l, b);
}

lm_expr lm_solve_upper(lm_expr u, lm_expr b)
{
    return solve_triangle(__func__, (lmi_call_options){.is_upper = true}, u, b);
}

lm_expr lm_gram(lm_expr a)
{
    const lmi_call_options how = {.kind = LMI_RANK_UPDATE, .transposes = true, .alpha = 1};
    lm_expr bad;
    if (lmi_refuses(__func__, (lmi_problem){.any_shape = true, .a = &a}, &bad))
        return bad;
    if (lm_rows(a) == 0)
        a = lm_colwise_sum(a); /* a row of zeros */
    return lm_symmetric(lmi_call_node(__func__, how, &a, lm_zeros(lm_cols(a), lm_cols(a))));
}

/* ---- Using factors -------------------------------------------------------------------------- */

lm_expr lm_cholesky_solve(lm_expr l, lm_expr b)
{
    const lm_expr half = solve_triangle(__func__, (lmi_call_options){.transposes = false}, l, b);
    return solve_triangle(__func__, (lmi_call_options){.transposes = true}, l, half);
}

lm_expr lm_cholesky_logdet(lm_expr l)
{
    lm_expr bad;
    if (lmi_refuses(__func__, (lmi_problem){.a = &l}, &bad))
        return bad;
    return lm_sum(lm_mul(number(2), lm_log(diagonal_of(l))));
}

lm_expr lm_cholesky_inverse(lm_expr l)
{
    return lm_gram(solve_triangle(__func__, (lmi_call_options){.is_upper = false}, l,
                                  lm_identity(lm_rows(l))));
}

static lm_expr solve_by_lu(const char *name, lm_expr lu, lm_expr pivots, lm_expr b)
{
    lm_expr x;
    if (lmi_refuses(name, (lmi_problem){.a = &lu, .b = &b, .pivots = &pivots}, &x))
        return x;
    x = lm_transpose(lm_take_cols(lm_transpose(b), pivots));
    x = solve_triangle(name, (lmi_call_options){.has_unit_diagonal = true}, lu, x);
    return lm_solve_upper(lu, x);
}

lm_expr lm_lu_solve(lm_expr lu, lm_expr pivots, lm_expr b)
{
    return solve_by_lu(__func__, lu, pivots, b);
}

lm_expr lm_lu_inverse(lm_expr lu, lm_expr pivots)
{
    return solve_by_lu(__func__, lu, pivots, lm_identity(lm_rows(lu)));
}

/* Through logarithms in f64, so that no partial product overflows. The sign flips for each negative
 * pivot, and for each pair of rows that is out of order. */
lm_expr lm_lu_det(lm_expr lu, lm_expr pivots)
{
    const int64_t n = lm_rows(lu);
    const lm_type type = lm_type_of(lu);
    lm_expr det;
    lmi_node *node;
    if (lmi_refuses(__func__, (lmi_problem){.a = &lu, .pivots = &pivots}, &det))
        return det;
    const lm_expr d = lm_cast(diagonal_of(lu), LM_F64), p = lm_cast(pivots, LM_F64);
    const lm_expr flips = lm_add(lm_sum(lm_lt(d, number(0))),
                                 lm_sum(lm_lower(lm_lt(lm_broadcast(p, n, n), lm_transpose(p)))));
    const lm_expr half = lm_mul(flips, number(0.5)), size = lm_exp(lm_sum(lm_log(lm_abs(d))));
    det = lm_cast(lm_where(lm_eq(half, lm_floor(half)), size, lm_sub(number(0), size)), LM_F64);
    if (!lmi_find_node(det, &node))
        node->type = (uint8_t)type;
    return det;
}

/* ---- In one call ---------------------------------------------------------------------------- */

static lm_expr solve(const char *name, lm_expr a, lm_expr b)
{
    lm_expr bad;
    if (lmi_refuses(name, (lmi_problem){.a = &a, .b = &b}, &bad))
        return bad;
    const lm_expr lu =
        lmi_call_node(name, (lmi_call_options){.kind = LMI_LU, .needs_full_rank = true}, NULL,
                      lmi_typed_as(a, lm_type_of(b)));
    return solve_by_lu(name, lu, second_result(lu, lm_rows(lu), 1), b);
}

lm_expr lm_solve(lm_expr a, lm_expr b) { return solve(__func__, a, b); }
lm_expr lm_inverse(lm_expr a) { return solve(__func__, a, lm_identity(lm_rows(a))); }

lm_expr lm_det(lm_expr a)
{
    lm_expr bad;
    if (lmi_refuses(__func__, (lmi_problem){.a = &a}, &bad))
        return bad;
    const lm_expr lu = lmi_call_node(__func__, (lmi_call_options){.kind = LMI_LU}, NULL, a);
    return lm_lu_det(lu, second_result(lu, lm_rows(lu), 1));
}

/* With a = Q R, x = R^-1 Q' b. If a is wide, a' = Q R and x = Q R'^-1 b. */
lm_expr lm_least_squares(lm_expr a, lm_expr b)
{
    const lmi_call_options how = {.kind = LMI_QR, .wants_vectors = true, .needs_full_rank = true};
    const bool is_wide = lm_rows(a) < lm_cols(a);
    lm_expr bad;
    if (lmi_refuses(__func__, (lmi_problem){.any_shape = true, .a = &a, .b = &b}, &bad))
        return bad;
    a = lmi_typed_as(a, lm_type_of(b));
    const lm_expr q = lmi_call_node(__func__, how, NULL, is_wide ? lm_transpose(a) : a);
    const lm_expr r = second_result(q, lm_cols(q), lm_cols(q));
    if (!is_wide)
        return lm_solve_upper(r, lm_matmul(lm_transpose(q), b));
    return lm_matmul(
        q,
        solve_triangle(__func__, (lmi_call_options){.is_upper = true, .transposes = true}, r, b));
}
