/* Estimates pi from random points in the unit square. Drawing, testing and counting are one kernel,
 * so the points are never stored. */
#include <lazymat.h>

int main(void)
{
    const int64_t points = 1000000;
    lm_rng *rng = lm_rng_new(1);

    lm_expr x = lm_uniform(rng, points, 1);
    lm_expr y = lm_uniform(rng, points, 1);
    lm_expr inside = lm_lt(lm_add(lm_square(x), lm_square(y)), 1);
    printf("pi: %.4f\n", 4 * lm_value(lm_mean(inside)));

    lm_rng_free(rng);
    return lm_last_status() != LM_OK;
}
