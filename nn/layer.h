/* A layer computes y = activation(z), where its kind says how z follows from the input x and the
 * parameters W and b. Below, dz is the loss's gradient with respect to z. */
#ifndef LMN_LAYER_H
#define LMN_LAYER_H

#include "activation.h"

typedef struct lmn_layer lmn_layer;

typedef struct {
    const char *name; /* in model files */
    lm_expr (*forward)(const lmn_layer *layer, lm_expr x);
    /* The loss's gradients with respect to x, W and b */
    lm_expr (*input_gradient)(const lmn_layer *layer, lm_mat dz);
    lm_expr (*weight_gradient)(const lmn_layer *layer, lm_mat dz, lm_mat x);
    lm_expr (*bias_gradient)(const lmn_layer *layer, lm_mat dz);
} lmn_layer_kind;

struct lmn_layer {
    const lmn_layer_kind *kind;
    lm_activation activation;
    int64_t inputs, outputs; /* the rows of x and of y */
    lm_mat W, b;
};

extern const lmn_layer_kind lmn_dense;

/* The dense layer of W and b, which it does not copy. */
lmn_layer lmn_dense_layer(lm_mat W, lm_mat b, lm_activation activation);

/* Draws a dense layer's first weights. */
lm_status lmn_dense_randomize(const lmn_layer *layer, lm_rng_state random);

/* Layers that feed one another. A chain borrows them, so any part of a network is one too. */
typedef struct {
    const lmn_layer *layers;
    int count;
} lmn_chain;

static inline const lmn_layer *lmn_last_layer(lmn_chain chain)
{
    return &chain.layers[chain.count - 1];
}

static inline lm_type lmn_chain_type(lmn_chain chain) { return lm_type_of(chain.layers[0].W); }

/* The last layer's y. */
static inline lm_expr lmn_forward(lmn_chain chain, lm_expr x)
{
    for (const lmn_layer *layer = chain.layers; layer < chain.layers + chain.count; layer++)
        x = lmn_activate(layer->activation, layer->kind->forward(layer, x));
    return x;
}

/* A chain's parameters are numbered W, b, W, b, ... from the first layer. */
static inline int lmn_parameter_count(lmn_chain chain) { return 2 * chain.count; }

static inline lm_mat lmn_parameter(lmn_chain chain, int p)
{
    return p % 2 == 0 ? chain.layers[p / 2].W : chain.layers[p / 2].b;
}

#endif
