/* The "algorithme a trous": each level filters the last one's smooth image, with the taps twice as
 * far apart. */
#include "subbands.h"

#include <stdlib.h>

#include "lifting.h"

enum { REACH = 4 };

/* A symmetric filter: taps[k] weighs the two values that are k steps away. */
typedef struct {
    int reach;
    double taps[REACH + 2];
} filter;

static void lift(filter *to, const filter *from, double weight)
{
    for (int k = 0; k <= REACH; k++)
        to->taps[k] += weight * (from->taps[abs(k - 1)] + from->taps[k + 1]);
    to->reach = from->reach + 1;
}

/* The 9 and the 7 taps that the lifting steps amount to. */
static void make_filters(filter *low, filter *high)
{
    *low = *high = (filter){.taps = {1}};
    for (int k = 0; k < 2; k++) {
        lift(high, low, lmn_lifts[k].predict);
        lift(low, high, lmn_lifts[k].update);
    }
    for (int k = 0; k <= REACH; k++) {
        low->taps[k] *= lmn_lifting_gain;
        high->taps[k] /= -lmn_lifting_gain;
    }
}

static lm_status apply(const filter *h, lmn_field x, int64_t step, lmn_field y)
{
    lm_expr sum = lm_mul(h->taps[0], lmn_shifted(x, y, 0));
    for (int k = 1; k <= h->reach; k++) {
        const lm_expr pair = lm_add(lmn_shifted(x, y, -k * step), lmn_shifted(x, y, k * step));
        sum = lm_add(sum, lm_mul(h->taps[k], pair));
    }
    return lm_assign(lmn_inside(y), lm_cast(sum, lm_type_of(y.values)));
}

lmn_subband_work lmn_subband_work_new(lmn_field image, lm_type type, lmn_store *store)
{
    const int64_t rows = lm_rows(image.values), cols = lm_cols(image.values);
    return (lmn_subband_work){.smooth = lmn_store_like(store, image.values),
                              .low = lmn_store_like(store, image.values),
                              .high = lmn_store_new(store, type, rows, cols),
                              .detail = lmn_store_new(store, type, rows, cols)};
}

lm_status lmn_visit_subbands(lmn_field image, int levels, const lmn_subband_work *work,
                             lmn_subband_visitor visit, const void *context)
{
    filter lowpass, highpass;
    make_filters(&lowpass, &highpass);
    const lmn_field cropped = lmn_cropped(image, lmn_subband_reach(levels));
    const lmn_field detail = lmn_filtered(cropped, 0, work->detail);
    lmn_field smooth = image;
    for (int level = 0; level < levels; level++) {
        const int64_t down = image.down << level, across = image.across << level;
        const lmn_field low = lmn_filtered(smooth, REACH * down, work->low);
        const lmn_field high = lmn_filtered(smooth, REACH * down, work->high);
        LMN_TRY(apply(&lowpass, smooth, down, low));
        LMN_TRY(apply(&highpass, smooth, down, high));
        for (int k = 0; k < 3; k++) {
            LMN_TRY(apply(k == 0 ? &lowpass : &highpass, k == 1 ? low : high, across, detail));
            LMN_TRY(visit(context, 3 * level + k, detail));
        }
        smooth = lmn_filtered(low, REACH * across, work->smooth);
        LMN_TRY(apply(&lowpass, low, across, smooth));
    }
    return levels > 0 ? visit(context, 3 * levels, smooth) : LM_OK;
}

static lm_status keep_subband(const void *context, int index, lmn_field subband)
{
    const lm_mat *all = context;
    return lm_assign(lm_col(*all, index), lm_cast(lmn_inside(subband), lm_type_of(*all)));
}

lm_mat lm_wavelet_undecimated(lm_mat image, int levels)
{
    if (lmn_check_image(__func__, image))
        return lm_invalid();
    if (levels < 1 || levels > LMN_MAX_SUBBAND_LEVELS) {
        lm_raise(LM_ERR_ARGUMENT, "%s: the levels must be from 1 to %d, not %d", __func__,
                 LMN_MAX_SUBBAND_LEVELS, levels);
        return lm_invalid();
    }
    lmn_store store = {0};
    const lm_type type = lm_type_of(image);
    const int64_t reach = lmn_subband_reach(levels);
    const lmn_field field = lmn_field_of(image, reach, &store);
    const lmn_subband_work work = lmn_subband_work_new(field, type, &store);
    const lm_mat all = lmn_store_new(&store, type, lmn_length(lmn_cropped(field, reach)),
                                     lmn_subband_count(levels));
    const bool failed =
        store.status || lmn_visit_subbands(field, levels, &work, keep_subband, &all);
    const lm_mat result = failed ? lm_invalid() : lmn_field_pixels(all, field, image);
    lmn_store_free(&store);
    return result;
}
