/* The undecimated wavelet transform, one subband at a time. */
#ifndef LMN_SUBBANDS_H
#define LMN_SUBBANDS_H

#include <lazymat/wavelet.h>

#include "field.h"
#include "store.h"

enum { LMN_MAX_SUBBAND_LEVELS = 6 };

static inline int lmn_subband_count(int levels) { return levels > 0 ? 3 * levels + 1 : 0; }

/* How many pixels away the transform looks. */
static inline int64_t lmn_subband_reach(int levels) { return 4 * ((INT64_C(1) << levels) - 1); }

/* Room for the transform. What is smooth carries the image's mean, so it stays in f64. */
typedef struct {
    lm_mat smooth, low; /* f64 */
    lm_mat high, detail;
} lmn_subband_work;

lmn_subband_work lmn_subband_work_new(lmn_field image, lm_type type, lmn_store *store);

/* Gives `visit` each subband of an f64 field, cropped by the transform's reach, with its place in
 * lm_wavelet_undecimated's order. It only issues statements, and so can be recorded. */
typedef lm_status (*lmn_subband_visitor)(const void *context, int index, lmn_field subband);
lm_status lmn_visit_subbands(lmn_field image, int levels, const lmn_subband_work *work,
                             lmn_subband_visitor visit, const void *context);

#endif
