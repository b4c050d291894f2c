/* The dense layer: z = W x + b. */
#include "layer.h"

#include <math.h>

static lm_expr forward(const lmn_layer *layer, lm_expr x)
{
    return lm_add(lm_matmul(layer->W, x), layer->b);
}

static lm_expr input_gradient(const lmn_layer *layer, lm_mat dz)
{
    return lm_matmul(lm_transpose(layer->W), dz);
}

static lm_expr weight_gradient(const lmn_layer *layer, lm_mat dz, lm_mat x)
{
    (void)layer;
    return lm_matmul(dz, lm_transpose(x));
}

static lm_expr bias_gradient(const lmn_layer *layer, lm_mat dz)
{
    (void)layer;
    return lm_rowwise_sum(dz);
}

const lmn_layer_kind lmn_dense = {"dense", forward, input_gradient, weight_gradient, bias_gradient};

lmn_layer lmn_dense_layer(lm_mat W, lm_mat b, lm_activation activation)
{
    return (lmn_layer){.kind = &lmn_dense,
                       .activation = activation,
                       .inputs = lm_cols(W),
                       .outputs = lm_rows(W),
                       .W = W,
                       .b = b};
}

lm_status lmn_dense_randomize(const lmn_layer *layer, lm_rng_state random)
{
    const int64_t fan = layer->inputs + (layer->activation == LM_RELU ? 0 : layer->outputs);
    const double bound = sqrt(6 / (double)fan); /* uniform in +-bound has variance 2 / fan */
    lm_rng *rng = lmn_rng_at(random);
    if (!rng)
        return lm_last_status();
    const lm_expr u = lm_uniform(rng, layer->outputs, layer->inputs);
    const lm_status status = lm_assign(layer->W, lm_mul(2 * bound, lm_sub(u, 0.5)));
    lm_rng_free(rng);
    return status;
}
