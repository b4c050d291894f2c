/* Convolutional networks: layers on images for an lm_net, one-line descriptions, and a classifier.
 *
 * An image is a column, as in lazymat.h. Errors, training and checkpoints are as in nn.h. */
#ifndef LAZYMAT_CNN_H
#define LAZYMAT_CNN_H

#include <lazymat/nn.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Distortions ---------------------------------------------------------------------------- */

/* Random changes that leave an image's class alone. All are in pixels, and all zero is none. */
typedef struct {
    int64_t shift;      /* the image moves by up to this many whole pixels, down and across */
    double elastic;     /* the deviation of each pixel's own move along each axis */
    double smoothness;  /* the deviation of the Gaussian that smooths those moves; 0 means 4 */
    double reserved[5]; /* must be 0: room for more kinds */
} lm_distortion;

/* Each image distorted afresh, by bilinear interpolation. Past the border, the edge is repeated. */
LM_BUILDER lm_expr lm_distort(lm_mat images, lm_image_layout layout, lm_distortion distortion,
                              lm_rng *rng);

/* ---- Layers --------------------------------------------------------------------------------- */
/* Each takes the maps, or channels, of the layer before. A dense layer takes them as one column,
 * and gives maps of 1 x 1. Where a layer has no W or b, lm_net_weights and lm_net_bias give a 0 x 0
 * matrix, and lm_net_gradients ignores the entry. */

/* lm_net_new for inputs that are images. */
LM_BUILDER lm_net *lm_net_new_for_images(lm_type type, lm_image_layout input, uint64_t seed);

/* How a layer's outputs lie in their column; layer -1 gives the network's inputs. */
LM_API lm_status lm_net_layout(const lm_net *net, int layer, lm_image_layout *layout);

/* A layer's window, which is all zero if it has none. */
LM_API lm_status lm_net_window(const lm_net *net, int layer, lm_sliding_window *window);

/* W has a column for each new map, as lm_conv takes it, and b a value for each.
 * `table` is LM_NONE, or a maps x input maps matrix of 0 and 1 that says which feed which. */
LM_API lm_status lm_net_add_conv(lm_net *net, int64_t maps, lm_sliding_window window, lm_mat table,
                                 lm_activation activation);

/* The greatest or the mean value in the window, map by map. Set the window's strides. */
LM_API lm_status lm_net_add_max_pool(lm_net *net, lm_sliding_window window);
LM_API lm_status lm_net_add_mean_pool(lm_net *net, lm_sliding_window window);

/* LeNet's y = activation(W mean + b), with a gain in W, from 1, and a bias in b for each map. */
LM_API lm_status lm_net_add_subsampling(lm_net *net, lm_sliding_window window,
                                        lm_activation activation);

/* Filters that training leaves alone. Each row of `filters` is one, of the window's size, row by
 * row, and is copied. Filter f on channel c gives map c * rows + f. */
LM_API lm_status lm_net_add_filters(lm_net *net, lm_mat filters, lm_sliding_window window);

/* These two act only in lm_net_train and lm_trainer_step, which draw from the options' seed.
 * Dropout zeroes each value with a probability from 0 to below 1, and scales the others up to keep
 * their mean. A distortion must come before every layer that learns. */
LM_API lm_status lm_net_add_dropout(lm_net *net, double probability);
LM_API lm_status lm_net_add_distortion(lm_net *net, lm_distortion distortion);

/* Appends the layers of a description, such as "conv 32 3x3 same relu, maxpool 2, dense 10".
 *
 *   conv MAPS SIZE [stride SIZE] [dilation SIZE] [pad SIZE | same] [mirror] [table] [ACTIVATION]
 *   maxpool SIZE [stride SIZE]         avgpool SIZE [stride SIZE]
 *   subsample SIZE [stride SIZE] [ACTIVATION]
 *   dense UNITS [ACTIVATION]           dropout PROBABILITY           sobel
 *   lenet5 [table] [ACTIVATION]        simard [ACTIVATION]
 *
 * A SIZE is N or HxW, and an ACTIVATION one of lm_activation_name's. Pooling strides by its size.
 * `table` is LeCun's, from 6 maps to 16. The last two stand for all layers of those nets but the
 * output layer, by default with tanh, and pad an input smaller than their 32 x 32 and 29 x 29.
 *
 * An error names the layer, and leaves the network as it was. */
LM_API lm_status lm_net_add_layers(lm_net *net, const char *description);

/* Makes a network end in a softmax over the classes. A last dense layer of that size with no
 * activation becomes one; after any other, a dense layer is added. */
LM_API lm_status lm_net_add_output_layer(lm_net *net, int64_t classes);

/* ---- Classifiers of images ------------------------------------------------------------------ */

/* A network that ends in softmax, and sees each channel less its mean, over its deviation. Samples
 * that are not images have the layout {1, 1, features}. Labels are as in nn.h. */
typedef struct lm_cnn lm_cnn;

/* Start from lm_cnn_defaults(). A NULL pointer means the defaults. */
typedef struct {
    size_t size;              /* set by lm_cnn_defaults */
    uint64_t seed;            /* 0; decides the first weights */
    lm_loss loss;             /* LM_CROSS_ENTROPY */
    lm_distortion distortion; /* none */
    lm_mat filters;           /* LM_NONE; or a first layer, as lm_net_add_filters takes it */
    lm_sliding_window filter_window;
    lm_cluster_use cluster; /* LM_SAME_SAMPLES */
} lm_cnn_options;

LM_API void lm_cnn_options_init(lm_cnn_options *options, size_t size);

static inline lm_cnn_options lm_cnn_defaults(void)
{
    lm_cnn_options options;
    lm_cnn_options_init(&options, sizeof options);
    return options;
}

/* An untrained model that takes its type, means and deviations from `images`. After the layers of
 * the description comes "dense CLASSES softmax", unless it ends in that or in "dense CLASSES". */
LM_BUILDER lm_cnn *lm_cnn_new(lm_mat images, lm_image_layout layout, int64_t classes,
                              const char *description, const lm_cnn_options *options);
LM_API void lm_cnn_free(lm_cnn *model);

/* As lm_net_train, on a scaled copy of the images. */
LM_API lm_status lm_cnn_train(lm_cnn *model, lm_mat images, lm_mat labels,
                              const lm_train_options *options);

/* A new classes x images matrix; and the same as an expression, for one batch. */
LM_BUILDER lm_mat lm_cnn_probabilities(const lm_cnn *model, lm_mat images);
LM_BUILDER lm_expr lm_cnn_forward(const lm_cnn *model, lm_expr images);

/* The network inside, which the model owns and feeds planar images. Ask lm_net_unfinished of it. */
LM_API const lm_net *lm_cnn_net(const lm_cnn *model);

/* Files of the kind "cnn". */
LM_API lm_status lm_cnn_save(const lm_cnn *model, const char *path);
LM_BUILDER lm_cnn *lm_cnn_load(const char *path);
LM_API lm_status lm_model_file_add_cnn(lm_model_file *file, const char *prefix,
                                       const lm_cnn *model);
LM_BUILDER lm_cnn *lm_model_file_cnn(const lm_model_file *file, const char *prefix);

#ifdef __cplusplus
}
#endif

#ifndef LM_NO_OPERAND_MACROS
#define lm_cnn_forward(model, images) lm_cnn_forward(model, lm_operand(images))
#endif

#endif
