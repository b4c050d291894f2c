/* Builders of triangles, solves and determinants. Each checks its operands under its own name,
 * and is then made of calls and of the other operations. */
#include "matrix/ops/algebra/calls.h"
#include "matrix/run/statement.h"

static lm_expr number(double value) { return lm_expr_of_number(value); }

/* ---- Triangles ------------------------------------------------------------------------------ */

/* x where `comparison` holds between i and j. */
static lm_expr choose(const char *name, lmi_opcode comparison, lm_expr x, lm_expr otherwise)
{
    const lm_expr mask = lmi_mask(name, comparison, lm_rows(x), lm_cols(x));
    return lmi_arithmetic(name, LMI_OP_WHERE, (const lm_expr[]){mask, x, otherwise});
}

lm_expr lm_lower(lm_expr x) { return choose(__func__, LMI_OP_GE, x, number(0)); }
lm_expr lm_upper(lm_expr x) { return choose(__func__, LMI_OP_LE, x, number(0)); }

lm_expr lm_symmetric(lm_expr x)
{
    lm_expr bad;
    if (lmi_refuses(__func__, (lmi_problem){.any_type = true, .a = &x}, &bad))
        return bad;
    return choose(__func__, LMI_OP_GE, x, lm_transpose(x));
}

static lm_expr solve_triangle(const char *name, lmi_call_options how, lm_expr t, lm_expr b)
{
    lm_expr bad;
    return lmi_refuses(name, (lmi_problem){.a = &t, .b = &b}, &bad) ? bad
                                                                    : lmi_solved(name, how, t, b);
}

lm_expr lm_solve_lower(lm_expr l, lm_expr b)
{
    return solve_triangle(__func__, (lmi_call_options){.is_upper = false}, l, b);
}

lm_expr lm_solve_upper(lm_expr u, lm_expr b)
{
    return solve_triangle(__func__, (lmi_call_options){.is_upper = true}, u, b);
}

/* Only BLAS can leave out half of the product, and it takes one matrix of f32 or f64. */
static bool suits_rank_update(lm_expr a)
{
    const lm_type type = lm_type_of(a);
    return lm_count(a) == 1 && lm_rows(a) > 0 && lm_cols(a) > 0 && !lmi_is_integer(type) &&
           !lmi_is_for_storage(type);
}

/* A product shares a long sum out in parts, which is quicker and keeps more digits. */
static bool has_long_sums(int64_t side, int64_t length)
{
    return length > 8192 && length > 64 * side;
}

lm_expr lm_gram(lm_expr a)
{
    lm_expr bad;
    if (lmi_refuses(__func__, (lmi_problem){.any_shape = true, .any_type = true, .a = &a}, &bad))
        return bad;
    const int64_t n = lm_cols(a);
    if (suits_rank_update(a) && !has_long_sums(n, lm_rows(a)))
        return lm_symmetric(lmi_rank_updated(__func__, true, 1, a, lm_zeros(n, n)));
    const lm_expr product = lmi_multiplied(__func__, lm_transpose(a), a);
    const lmi_node *node = lmi_good_node(product); /* in a formula, both triangles add alike */
    return node && node->op->opcode == LMI_OP_INNER ? product : lm_symmetric(product);
}

lm_status lm_rank_update(lm_mat c, double alpha, lm_expr a)
{
    const lm_expr x = lm_expr_of_mat(c);
    lm_expr updated;
    if (lmi_refuses(__func__, (lmi_problem){.any_type = true, .a = &x, .b = &a}, &updated))
        return lmi_issue(__func__, 1, &c, &updated);
    if (suits_rank_update(x) && suits_rank_update(a) && !has_long_sums(lm_rows(a), lm_cols(a))) {
        updated = lmi_rank_updated(__func__, false, alpha, a, x);
    } else {
        const lm_expr square = lmi_multiplied(__func__, a, lm_transpose(a));
        updated = choose(__func__, LMI_OP_GE, lm_add(x, lm_mul(number(alpha), square)), x);
    }
    return lmi_issue(__func__, 1, &c, &updated);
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
    return lm_sum(lm_mul(number(2), lm_log(lmi_diagonal_of(__func__, l))));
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

/* The sign flips for each pair of rows that is out of order. */
lm_expr lm_lu_det(lm_expr lu, lm_expr pivots)
{
    const int64_t n = lm_rows(lu);
    lm_expr bad;
    if (lmi_refuses(__func__, (lmi_problem){.a = &lu, .pivots = &pivots}, &bad))
        return bad;
    const lm_expr p = lm_cast(pivots, LM_F64),
                  product =
                      lmi_system_node(__func__, (lmi_call_options){.kind = LMI_LU_DET}, lu, NULL);
    const lm_expr flips = lm_sum(lm_lower(lm_lt(lm_broadcast(p, n, n), lm_transpose(p))));
    const lm_expr half = lm_mul(flips, number(0.5));
    return lm_where(lmi_converted(__func__, lm_eq(half, lm_floor(half)), LM_UNTYPED), product,
                    lm_sub(number(0), product));
}

/* ---- In one call ---------------------------------------------------------------------------- */

static lm_expr solve(const char *name, lm_expr a, lm_expr b)
{
    lm_expr bad;
    if (lmi_refuses(name, (lmi_problem){.a = &a, .b = &b}, &bad))
        return bad;
    return lmi_system_node(name, (lmi_call_options){.kind = LMI_SYSTEM}, a, &b);
}

lm_expr lm_solve(lm_expr a, lm_expr b) { return solve(__func__, a, b); }
lm_expr lm_inverse(lm_expr a) { return solve(__func__, a, lm_identity(lm_rows(a))); }

static lm_expr determinant(const char *name, bool gives_log, lm_expr a)
{
    lm_expr bad;
    if (lmi_refuses(name, (lmi_problem){.a = &a}, &bad))
        return bad;
    return lmi_system_node(name, (lmi_call_options){LMI_DET, .gives_log = gives_log}, a, NULL);
}

lm_expr lm_det(lm_expr a) { return determinant(__func__, false, a); }
lm_expr lm_logdet(lm_expr a) { return determinant(__func__, true, a); }

lm_expr lm_cholesky_of(lm_expr a)
{
    lm_expr bad;
    if (lmi_refuses(__func__, (lmi_problem){.a = &a}, &bad))
        return bad;
    return lmi_factorised(__func__, (lmi_call_options){.kind = LMI_CHOLESKY}, a);
}
