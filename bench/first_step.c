/* What first_run.py times: a program that makes an RBM and takes one step of CD-1 on the GPU. */
#include <lazymat/rbm.h>
#include <stdlib.h>

enum { VISIBLE = 784, HIDDEN = 500, BATCH = 128 };

int main(void)
{
    if (lm_set_device(LM_GPU))
        return EXIT_FAILURE;
    lm_rng *rng = lm_rng_new(1);
    const lm_mat batch = lm_eval(lm_cast(lm_lt(lm_uniform(rng, VISIBLE, BATCH), 0.2), LM_F32));
    lm_rbm *rbm = lm_rbm_new(batch, HIDDEN, NULL);
    lm_trainer *trainer = rbm ? lm_rbm_trainer_new(rbm, batch, NULL, NULL) : NULL;
    const bool has_stepped = trainer && !lm_trainer_step(trainer) && !lm_sync() &&
                             lm_get(lm_rbm_hidden_bias(rbm), 0, 0) != 0;
    if (has_stepped)
        printf("done, with %llu kernels\n", (unsigned long long)lm_get_stats().compiles);
    fflush(stdout);
    lm_trainer_free(trainer);
    lm_rbm_free(rbm);
    lm_free(batch);
    lm_rng_free(rng);
    return has_stepped ? EXIT_SUCCESS : EXIT_FAILURE;
}
