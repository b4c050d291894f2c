/* Lloyd's k-means on three clouds of points in the plane. Points and centres are columns. */
#include <lazymat.h>

int main(void)
{
    const int64_t n = 3000, k = 3;
    lm_rng *rng = lm_rng_new(1);

    /* Clouds of unit variance around (0, 0), (8, 0) and (4, 6). */
    LM_AUTO lm_mat truth = LM_MATRIX(LM_F32, 2, k, 0, 8, 4, 0, 0, 6);
    lm_expr cloud = lm_floor(lm_mul(k, lm_uniform(rng, 1, n)));
    LM_AUTO lm_mat X = lm_eval(lm_add(lm_take_cols(truth, cloud), lm_normal(rng, 2, n)));

    LM_AUTO lm_mat centres = LM_MATRIX(LM_F32, 2, k, 3, 5, 4, 2, 2, 3);
    LM_AUTO lm_mat nearest = lm_new(LM_F32, 1, n);
    for (int round = 0; round < 10; round++) {
        lm_assign(nearest, lm_colwise_argmin(lm_sqdist(centres, X)));
        lm_expr sums = lm_sum_cols_by(X, nearest, k);               /* 2 x k */
        lm_expr counts = lm_sum_cols_by(lm_ones(1, n), nearest, k); /* 1 x k */
        lm_assign(centres, lm_where(counts, lm_div(sums, counts), centres));
    }

    lm_print(stdout, centres);
    printf("largest_error: %.3f\n", lm_value(lm_max(lm_abs(lm_sub(centres, truth)))));
    printf("mean_squared_distance: %.3f\n",
           lm_value(lm_mean(lm_colwise_min(lm_sqdist(centres, X)))));

    lm_rng_free(rng);
    return lm_last_status() != LM_OK;
}
