/* A layer computes y = activation(z), where its kind says how z follows from the input x and the
 * parameters W and b. Each of x, y and z has a column for each of n samples. lm_grad does the rest.
 */
#ifndef LMN_LAYER_H
#define LMN_LAYER_H

#include <lazymat/cnn.h>

#include "support.h"

/* Activations y = f(z), and the losses that follow them. Each column is a sample. */
lm_status lmn_check_activation(const char *caller, lm_activation f);

lm_expr lmn_activate(lm_activation f, lm_expr z);

/* Whether the loss can follow the activation f; and whether it is defined for the targets. */
lm_status lmn_check_loss(const char *caller, lm_loss loss, lm_activation f);
lm_status lmn_check_targets(const char *caller, lm_loss loss, lm_activation f, lm_mat t);

/* The loss of f(z) against the targets t, summed over the samples, as an f64 1 x 1. */
lm_expr lmn_loss_sum(lm_loss loss, lm_activation f, lm_expr z, lm_mat t);

typedef struct lmn_layer lmn_layer;

typedef struct {
    const char *name; /* in model files */
    /* Checks the layer's settings against `in`, and completes `out` and the shape of W. */
    lm_status (*fit)(const char *caller, lmn_layer *layer);
    /* NULL, or gives a new layer's W, which is 0, its first values. Draws start from `draws`. */
    lm_status (*start)(const char *caller, lmn_layer *layer, lm_rng_state draws);
    lm_expr (*forward)(const lmn_layer *layer, lm_expr x);
    /* If it is not NULL, training uses this in place of `forward`. */
    lm_expr (*noisy)(const lmn_layer *layer, lm_expr x, lm_rng *rng);
    bool learns;          /* its W and b */
    bool blocks_gradient; /* so no layer before it can learn */
} lmn_layer_kind;

struct lmn_layer {
    /* Settings. Those that the kind does not use are 0. */
    const lmn_layer_kind *kind;
    lm_activation activation;
    int64_t units; /* or maps */
    lm_sliding_window window;
    double probability;
    lm_distortion distortion;
    lm_mat given; /* the caller's table or filters, for `start` to copy */
    bool from_file;

    lm_image_layout in, out;
    int64_t inputs, outputs; /* the rows of x and of y */
    int64_t weight_rows, weight_cols;
    lm_mat W, b;  /* 0 x 0 if there is none; b has a row for each channel of `out` */
    lm_mat table; /* or LM_NONE */
};

extern const lmn_layer_kind lmn_dense, lmn_convolution, lmn_filters, lmn_max_pooling,
    lmn_average_pooling, lmn_subsampling, lmn_dropout, lmn_distortion;

static inline int64_t lmn_size_of(lm_image_layout layout)
{
    return layout.height * layout.width * layout.channels;
}

/* The status for settings that do not fit. In a file, they are damage. */
static inline lm_status lmn_misfit(const lmn_layer *layer, lm_status in_a_call)
{
    return layer->from_file ? LM_ERR_FORMAT : in_a_call;
}

static inline bool lmn_learns(const lmn_layer *layer) { return layer->kind->learns; }

/* How many inputs each unit of a layer that learns has. */
static inline int64_t lmn_fan_in(const lmn_layer *layer)
{
    return layer->weight_rows * layer->weight_cols / layer->out.channels;
}

/* Draws the W of a layer, each of whose inputs reaches `fan_out` units. */
lm_status lmn_randomize(const lmn_layer *layer, int64_t fan_out, lm_rng_state draws);

/* Layers that feed one another. A chain borrows them, so any part of a network is one too. */
typedef struct {
    const lmn_layer *layers;
    int count;
} lmn_chain;

static inline const lmn_layer *lmn_last_layer(lmn_chain chain)
{
    return &chain.layers[chain.count - 1];
}

/* The number of the first layer that learns, or the count if none does. */
static inline int lmn_first_learner(lmn_chain chain)
{
    int l = 0;
    while (l < chain.count && !lmn_learns(&chain.layers[l]))
        l++;
    return l;
}

/* The last layer's z, and its y. With a generator, dropout and distortions do their work. */
lm_expr lmn_last_z(lmn_chain chain, lm_expr x, lm_rng *rng);

static inline lm_expr lmn_forward(lmn_chain chain, lm_expr x)
{
    return lmn_activate(lmn_last_layer(chain)->activation, lmn_last_z(chain, x, NULL));
}

#endif
