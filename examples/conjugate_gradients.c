/* Solves A x = b by conjugate gradients. The step sizes are 1 x 1 matrices, so on a GPU only the
 * residual's size crosses the bus, to decide when to stop. */
#include <lazymat.h>

int main(void)
{
    /* A(i, j) = 0.9^|i - j| is symmetric and positive definite. */
    const int64_t n = 200;
    lm_mat A = lm_eval(lm_pow(0.9, lm_abs(lm_sub(lm_row_index(n, n), lm_col_index(n, n)))));
    lm_mat b = lm_eval(lm_ones(n, 1));

    lm_mat x = lm_new(LM_F64, n, 1), Ap = lm_new(LM_F64, n, 1);
    lm_mat r = lm_eval(b), p = lm_eval(b); /* the residual b - A x, and the direction */
    lm_mat rr = lm_eval(lm_dot(r, r)), alpha = lm_new(LM_F64, 1, 1);
    int steps = 0;
    for (; lm_value(rr) > 1e-20 && steps < n; steps++) {
        lm_assign(Ap, lm_matmul(A, p));
        lm_assign(alpha, lm_div(rr, lm_dot(p, Ap)));
        lm_add_assign(x, lm_mul(alpha, p));
        lm_sub_assign(r, lm_mul(alpha, Ap));
        lm_assign(p, lm_add(r, lm_mul(lm_div(lm_dot(r, r), rr), p)));
        lm_assign(rr, lm_dot(r, r));
    }
    printf("steps: %d\n", steps);
    printf("first: %.10f\nmiddle: %.10f\n", lm_get(x, 0, 0), lm_get(x, n / 2, 0));

    lm_free(A), lm_free(b), lm_free(x), lm_free(Ap);
    lm_free(r), lm_free(p), lm_free(rr), lm_free(alpha);
    return lm_last_status() != LM_OK;
}
