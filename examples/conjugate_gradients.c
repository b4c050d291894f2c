/* Solves A x = b by conjugate gradients. The step sizes are 1 x 1 matrices, so on a GPU only the
 * residual's size crosses the bus, to decide when to stop. */
#include <lazymat.h>

int main(void)
{
    /* A(i, j) = 0.9^|i - j| is symmetric and positive definite. */
    const int64_t n = 200;
    lm_expr distance = lm_abs(lm_sub(lm_row_index(n, n), lm_col_index(n, n)));
    LM_AUTO lm_mat A = lm_eval(lm_pow(0.9, distance)), b = lm_eval(lm_ones(n, 1));

    LM_AUTO lm_mat x = lm_new(LM_F64, n, 1), rr = lm_eval(lm_dot(b, b));
    LM_AUTO lm_mat r = lm_eval(b), p = lm_eval(b); /* the residual b - A x, and the direction */
    int steps = 0;
    for (; lm_value(rr) > 1e-20 && steps < n; steps++) {
        LM_AUTO lm_mat Ap = lm_eval(lm_matmul(A, p)), alpha = lm_eval(lm_div(rr, lm_dot(p, Ap)));
        lm_add_assign(x, lm_mul(alpha, p));
        lm_sub_assign(r, lm_mul(alpha, Ap));
        lm_assign(p, lm_add(r, lm_mul(lm_div(lm_dot(r, r), rr), p)));
        lm_assign(rr, lm_dot(r, r));
    }
    printf("steps: %d\n", steps);
    printf("first: %.10f\nmiddle: %.10f\n", lm_get(x, 0, 0), lm_get(x, n / 2, 0));
    return lm_last_status() != LM_OK;
}
