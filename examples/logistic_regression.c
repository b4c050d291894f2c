/* Recovers the weights of a logistic model by gradient descent. The step is recorded once and
 * replayed; on a GPU each replay is one launch, and no data crosses the bus. */
#include <inttypes.h>
#include <lazymat.h>

int main(void)
{
    const int64_t features = 3, n = 20000;
    lm_rng *rng = lm_rng_new(1);

    /* Each label is 1 with probability sigmoid(truth x). */
    lm_mat truth = LM_MATRIX(LM_F32, 1, features, 2, -1, 0.5);
    lm_mat X = lm_eval(lm_cast(lm_normal(rng, features, n), LM_F32));
    lm_mat y = lm_eval(lm_lt(lm_uniform(rng, 1, n), lm_sigmoid(lm_matmul(truth, X))));
    lm_mat w = lm_new(LM_F32, 1, features);

    lm_record_begin();
    lm_expr residual = lm_sub(lm_sigmoid(lm_matmul(w, X)), y);
    lm_sub_assign(w, lm_mul(4.0 / (double)n, lm_matmul(residual, lm_transpose(X))));
    lm_program *step = lm_record_end();

    lm_replay(step);
    lm_reset_stats();
    for (int t = 1; t < 100; t++)
        lm_replay(step);
    const lm_stats warm = lm_get_stats();

    lm_print(stdout, w);
    printf("largest_error: %.3f\n", lm_value(lm_max(lm_abs(lm_sub(w, truth)))));
    printf("transfers: %" PRIu64 "\n", warm.uploads + warm.downloads);

    lm_program_free(step);
    lm_free(w);
    lm_free(y);
    lm_free(X);
    lm_free(truth);
    lm_rng_free(rng);
    return lm_last_status() != LM_OK;
}
