/* The undecimated wavelet transform, one subband at a time. */
#ifndef LMS_SUBBANDS_H
#define LMS_SUBBANDS_H

#include <lazymat/wavelet.h>

#include "field.h"

/* The CDF 9/7 wavelet as lifting steps (Daubechies and Sweldens, 1998). With s the even samples and
 * d the odd ones, twice over:
 *
 *     d[i] += predict (s[i] + s[i + 1]);    s[i] += update (d[i - 1] + d[i])
 *
 * The smooth values are then gain s, and the details -d / gain. */
static const struct {
    double predict, update;
} lms_lifts[2] = {{-1.586134342059924, -0.052980118572961}, {0.882911075530934, 0.443506852043971}};

static const double lms_lifting_gain = 1.149604398860241;

enum { LMS_MAX_SUBBAND_LEVELS = 6 };

static inline int lms_subband_count(int levels) { return levels > 0 ? 3 * levels + 1 : 0; }

/* How many pixels away the transform looks. */
static inline int64_t lms_subband_reach(int levels) { return 4 * ((INT64_C(1) << levels) - 1); }

/* Room for the transform. What is smooth carries the image's mean, so it stays in f64. */
typedef struct {
    lm_mat smooth, low; /* f64 */
    lm_mat high, detail;
} lms_subband_work;

lms_subband_work lms_subband_work_new(lms_field image, lm_type type, lmc_store *store);

/* Gives `visit` each subband of an f64 field, cropped by the transform's reach, with its place in
 * lm_wavelet_undecimated's order. It only issues statements, and so can be recorded. */
typedef lm_status (*lms_subband_visitor)(const void *context, int index, lms_field subband);
lm_status lms_visit_subbands(lms_field image, int levels, const lms_subband_work *work,
                             lms_subband_visitor visit, const void *context);

#endif
