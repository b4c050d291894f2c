/* Running a model that a file or a formula has made. */
#ifndef TESTS_FUZZ_NETS_H
#define TESTS_FUZZ_NETS_H

#include <lazymat/cnn.h>
#include <lazymat/gp.h>

#include "tests/fuzz/input.h"

enum { MOST_VALUES = 2048 };

/* Whether there is a network, and it runs in milliseconds. A large one is no fault. */
static inline bool is_small(const lm_net *net)
{
    bool small = net && lm_net_inputs(net) <= MOST_VALUES;
    for (int layer = 0; small && layer < lm_net_layers(net); layer++) {
        lm_image_layout out;
        lm_sliding_window window;
        REQUIRE(!lm_net_layout(net, layer, &out) && !lm_net_window(net, layer, &window));
        small = out.height * out.width * out.channels <= 3 * MOST_VALUES &&
                (double)window.height * (double)window.width <= 100;
    }
    return small;
}

/* From 0 to 1. */
static inline lm_mat samples_for(lm_type type, int64_t inputs, int64_t count)
{
    lm_rng *rng = lm_rng_new(1);
    const lm_mat x = lm_eval(lm_cast(lm_uniform(rng, inputs, count), type));
    lm_rng_free(rng);
    return x;
}

/* A model that was accepted fits together, so only memory can keep it from a result. */
static inline void take_result(lm_mat m)
{
    REQUIRE(lm_valid(m) || errors_of(LM_ERR_MEMORY));
    lm_free(m);
}

static inline void use_process(lm_gp *gp)
{
    const lm_mat x = samples_for(lm_gp_type(gp), lm_gp_inputs(gp), 2);
    lm_mat mean, variance;
    if (lm_gp_predict(gp, x, LM_GP_NOISY, &mean, &variance) == LM_OK) {
        lm_gp_add_points(gp, x, mean);
        double nll, gradient[MOST_VALUES];
        const int64_t count = lm_gp_hyp_count(gp, LM_GP_ALL);
        if (count <= MOST_VALUES)
            lm_gp_nll(gp, &nll, gradient, count);
    }
    lm_free(mean);
    lm_free(variance);
    lm_free(x);
}

#endif
