/* Builders of triangles, solves and factorisations. Each checks its operands under its own name,
 * and is then made of calls and of the other operations. */
#include "matrix/error.h"
#include "matrix/node.h"
#include "matrix/statement.h"

/* ---- Checks --------------------------------------------------------------------------------- */

/* The operands of an operation: a matrix, and then a right side, pivots or both. */
typedef struct {
    bool any_shape;
    const lm_expr *a, *b, *pivots;
} problem;

static lm_status misfit(const lmi_node *a, const lmi_node *other, const char *why)
{
    return lmi_fail(LM_ERR_SHAPE, "the shapes " LMI_SHAPE " and " LMI_SHAPE " do not fit: %s",
                    a->rows, a->cols, other->rows, other->cols, why);
}

static lm_status check_shapes(const lmi_node *node, problem p)
{
    const lmi_node *a = node->operands[0], *last = node->operands[node->arity - 1];
    if (!p.any_shape && a->rows != a->cols)
        return lmi_fail(LM_ERR_SHAPE, "the " LMI_SHAPE " matrix is not square", a->rows, a->cols);
    if (p.b && node->operands[1]->rows != a->rows)
        return misfit(a, node->operands[1], "they need the same number of rows");
    if (p.pivots && (last->rows != a->rows || last->cols != 1))
        return misfit(a, last, "the pivots must be a column, with one for each row");
    for (int k = 0; k < node->arity; k++)
        if (node->operands[k]->rows > LMI_LARGEST_BLAS_SIZE ||
            node->operands[k]->cols > LMI_LARGEST_BLAS_SIZE)
            return lmi_fail(LM_ERR_SHAPE, LMI_SHAPE " has a dimension above 2^31 - 64",
                            node->operands[k]->rows, node->operands[k]->cols);
    return LM_OK;
}

/* If the operands are bad or do not fit, `bad` carries them and the error. */
static bool refuses(const char *name, problem p, lm_expr *bad)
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
        if (rows == 0 || cols == 0) {
            node->kind = LMI_NODE_NUMBER;
            node->number = 0;
        }
    }
    return lmi_expr_of(node);
}

/* A call that overwrites a copy of x, and may read another operand. */
static lm_expr call(const char *name, lmi_call_options how, const lm_expr *read, lm_expr x)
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

static lm_expr typed_as(lm_expr x, lm_type type)
{
    return lm_type_of(x) == LM_UNTYPED && type != LM_UNTYPED ? lm_cast(x, type) : x;
}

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
    if (refuses(__func__, (problem){.a = &x}, &bad))
        return bad;
    return choose(__func__, LMI_OP_GE, x, lm_transpose(x));
}

static lm_expr solve_triangle(const char *name, lmi_call_options how, lm_expr t, lm_expr b)
{
    lm_expr bad;
    lmi_node *right_side;
    if (refuses(name, (problem){.a = &t, .b = &b}, &bad) || lmi_find_node(b, &right_side))
        return bad;
    how.kind = LMI_SOLVE;
    how.is_of_identity = right_side->kind == LMI_NODE_IDENTITY;
    return call(name, how, &t, b);
}

lm_expr lm_solve_lower(lm_expr l, lm_expr b)
{
    return solve_triangle(__func__, (lmi_call_options){.is_upper = false}, l, b);
}

lm_expr lm_solve_upper(lm_expr u, lm_expr b)
{
    return solve_triangle(__func__, (lmi_call_options){.is_upper = true}, u, b);
}

lm_status lm_rank_update(lm_mat c, double alpha, lm_expr a)
{
    const lmi_call_options how = {.kind = LMI_RANK_UPDATE, .alpha = alpha};
    const lm_expr x = lm_expr_of_mat(c);
    lm_expr update;
    if (!refuses(__func__, (problem){.a = &x, .b = &a}, &update)) {
        if (lm_cols(a) == 0)
            a = lm_rowwise_sum(a); /* a column of zeros */
        update = call(__func__, how, &a, x);
    }
    return lmi_assign_results(__func__, update, (const lm_mat[LMI_MAX_RESULTS]){c});
}

lm_expr lm_gram(lm_expr a)
{
    const lmi_call_options how = {.kind = LMI_RANK_UPDATE, .transposes = true, .alpha = 1};
    lm_expr bad;
    if (refuses(__func__, (problem){.any_shape = true, .a = &a}, &bad))
        return bad;
    if (lm_rows(a) == 0)
        a = lm_colwise_sum(a); /* a row of zeros */
    return lm_symmetric(call(__func__, how, &a, lm_zeros(lm_cols(a), lm_cols(a))));
}

/* ---- Factorisations as statements ----------------------------------------------------------- */

typedef struct {
    const char *name;
    lm_mat matrix;
    int64_t rows, cols;
} target;

static bool is_wanted(lm_mat m)
{
    const lmi_window window = lmi_window_of(m);
    return lmi_is_wanted(&window);
}

static lm_status check_target(const target *t, lm_type type)
{
    if (lm_mat_rows(t->matrix) != t->rows || lm_mat_cols(t->matrix) != t->cols)
        return lmi_fail(LM_ERR_SHAPE, "`%s` must be " LMI_SHAPE ", not " LMI_SHAPE, t->name,
                        t->rows, t->cols, lm_mat_rows(t->matrix), lm_mat_cols(t->matrix));
    if (lm_mat_type_of(t->matrix) != type)
        return lmi_fail(LM_ERR_TYPE, "`%s` is %s, and the matrix to factorise is %s", t->name,
                        lmi_type_name(lm_mat_type_of(t->matrix)), lmi_type_name(type));
    return LM_OK;
}

/* `targets` are in the order of the call's results. The SVD of a' is that of a with u and v
 * swapped, and the call gives its last result transposed. */
static lm_status factorise(const char *name, lmi_call_options how, lm_expr a,
                           const target targets[LMI_MAX_RESULTS])
{
    const bool any_shape = how.kind == LMI_QR || how.kind == LMI_SVD;
    lm_mat matrices[LMI_MAX_RESULTS];
    lm_expr x;
    lmi_node *node;
    if (!refuses(name, (problem){.any_shape = any_shape, .a = &a}, &x)) {
        for (int r = 0; r < LMI_MAX_RESULTS; r++)
            a = typed_as(a, lm_mat_type_of(targets[r].matrix));
        x = call(name, how, NULL, a);
    }
    for (int r = 0; r < LMI_MAX_RESULTS; r++) {
        const lm_mat m = targets[r].matrix;
        const lm_type type = how.kind == LMI_LU ? lm_mat_type_of(m) : lm_type_of(x);
        if (is_wanted(m) && !lmi_find_node(x, &node))
            lmi_node_check(node, check_target(&targets[r], type));
        matrices[r] = r == LMI_MAX_RESULTS - 1 ? lm_mat_transpose(m) : m;
    }
    return lmi_assign_results(name, x, matrices);
}

lm_status lm_cholesky(lm_mat a)
{
    return factorise(__func__, (lmi_call_options){.kind = LMI_CHOLESKY}, lm_expr_of_mat(a),
                     (const target[LMI_MAX_RESULTS]){{"a", a, lm_mat_rows(a), lm_mat_cols(a)}});
}

lm_status lm_lu(lm_mat a, lm_mat pivots)
{
    const int64_t n = lm_mat_rows(a);
    if (!is_wanted(pivots))
        return lmi_report(__func__, lmi_fail(LM_ERR_ARGUMENT, "`pivots` was never made"));
    return factorise(__func__, (lmi_call_options){.kind = LMI_LU, .needs_full_rank = true},
                     lm_expr_of_mat(a),
                     (const target[LMI_MAX_RESULTS]){{"a", a, n, n}, {"pivots", pivots, n, 1}});
}

lm_status lm_qr(lm_expr a, lm_mat q, lm_mat r)
{
    const int64_t m = lm_rows(a), n = lm_cols(a), k = m < n ? m : n;
    return factorise(__func__, (lmi_call_options){.kind = LMI_QR, .wants_vectors = is_wanted(q)}, a,
                     (const target[LMI_MAX_RESULTS]){{"q", q, m, k}, {"r", r, k, n}});
}

lm_status lm_eigh(lm_expr a, lm_mat values, lm_mat vectors)
{
    const int64_t n = lm_rows(a);
    return factorise(
        __func__, (lmi_call_options){.kind = LMI_EIGH, .wants_vectors = is_wanted(vectors)}, a,
        (const target[LMI_MAX_RESULTS]){{"vectors", vectors, n, n}, {"values", values, n, 1}});
}

lm_status lm_svd(lm_expr a, lm_mat u, lm_mat s, lm_mat v)
{
    const int64_t m = lm_rows(a), n = lm_cols(a), k = m < n ? m : n;
    const lmi_call_options how = {.kind = LMI_SVD, .wants_vectors = is_wanted(u) || is_wanted(v)};
    const target left = {"u", u, m, k}, right = {"v", v, n, k};
    return factorise(__func__, how, m < n ? lm_transpose(a) : a,
                     (const target[LMI_MAX_RESULTS]){
                         [1] = {"s", s, k, 1}, m < n ? right : left, m < n ? left : right});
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
    if (refuses(__func__, (problem){.a = &l}, &bad))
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
    if (refuses(name, (problem){.a = &lu, .b = &b, .pivots = &pivots}, &x))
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
    if (refuses(__func__, (problem){.a = &lu, .pivots = &pivots}, &det))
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
    if (refuses(name, (problem){.a = &a, .b = &b}, &bad))
        return bad;
    const lm_expr lu = call(name, (lmi_call_options){.kind = LMI_LU, .needs_full_rank = true}, NULL,
                            typed_as(a, lm_type_of(b)));
    return solve_by_lu(name, lu, second_result(lu, lm_rows(lu), 1), b);
}

lm_expr lm_solve(lm_expr a, lm_expr b) { return solve(__func__, a, b); }
lm_expr lm_inverse(lm_expr a) { return solve(__func__, a, lm_identity(lm_rows(a))); }

lm_expr lm_det(lm_expr a)
{
    lm_expr bad;
    if (refuses(__func__, (problem){.a = &a}, &bad))
        return bad;
    const lm_expr lu = call(__func__, (lmi_call_options){.kind = LMI_LU}, NULL, a);
    return lm_lu_det(lu, second_result(lu, lm_rows(lu), 1));
}

/* With a = Q R, x = R^-1 Q' b. If a is wide, a' = Q R and x = Q R'^-1 b. */
lm_expr lm_least_squares(lm_expr a, lm_expr b)
{
    const lmi_call_options how = {.kind = LMI_QR, .wants_vectors = true, .needs_full_rank = true};
    const bool is_wide = lm_rows(a) < lm_cols(a);
    lm_expr bad;
    if (refuses(__func__, (problem){.any_shape = true, .a = &a, .b = &b}, &bad))
        return bad;
    a = typed_as(a, lm_type_of(b));
    const lm_expr q = call(__func__, how, NULL, is_wide ? lm_transpose(a) : a);
    const lm_expr r = second_result(q, lm_cols(q), lm_cols(q));
    if (!is_wide)
        return lm_solve_upper(r, lm_matmul(lm_transpose(q), b));
    return lm_matmul(
        q,
        solve_triangle(__func__, (lmi_call_options){.is_upper = true, .transposes = true}, r, b));
}
