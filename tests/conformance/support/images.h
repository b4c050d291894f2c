/* The geometry of images, in plain arithmetic. Windows here give their strides, dilations and
 * groups in full. */
#ifndef CONFORMANCE_IMAGES_H
#define CONFORMANCE_IMAGES_H

#include "tests/conformance/support/mirror.h"

int64_t values_in(lm_image_layout l);
int64_t place_in(lm_image_layout l, int64_t channel, int64_t y, int64_t x);

/* Of any (y, x); -1 for a zero of the padding. */
int64_t padded_place(lm_image_layout l, lm_padding padding, int64_t channel, int64_t y, int64_t x);

/* What tap number `tap` reads at position number `position`. */
int64_t tapped_place(lm_image_layout l, lm_sliding_window w, int64_t channel, int64_t position,
                     int64_t tap);

bool window_fits(lm_image_layout l, lm_sliding_window w);
lm_image_layout results_of(lm_image_layout l, lm_sliding_window w, int64_t channels);

lm_sliding_window square_window(int64_t side, int64_t stride, int64_t pad);
lm_sliding_window random_window(void);

/* A window that fits, with the images that it fits. */
lm_sliding_window random_geometry(lm_image_layout *l);

/* Each case costs a real GPU several compiles, so it takes one in `one_in`, and in f64 the first.
 */
bool is_tried(int number, int one_in);

/* A matrix of the type `precision`. */
lm_mat matrix_of(int64_t rows, int64_t cols, const double *col_major);

#endif
