/* The "algorithme a trous": each level filters the last one's smooth image, with the taps twice as
 * far apart. */
#include "subbands.h"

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
        lift(high, low, lms_lifts[k].predict);
        lift(low, high, lms_lifts[k].update);
    }
    for (int k = 0; k <= REACH; k++) {
        low->taps[k] *= lms_lifting_gain;
        high->taps[k] /= -lms_lifting_gain;
    }
}

static lm_status apply(const filter *h, lms_field x, int64_t step, lms_field y)
{
    lm_expr sum = lm_mul(h->taps[0], lms_shifted(x, y, 0));
    for (int k = 1; k <= h->reach; k++) {
        const lm_expr pair = lm_add(lms_shifted(x, y, -k * step), lms_shifted(x, y, k * step));
        sum = lm_add(sum, lm_mul(h->taps[k], pair));
    }
    return lm_assign(lms_inside(y), lm_cast(sum, lm_type_of(y.values)));
}

lms_subband_work lms_subband_work_new(lms_field image, lm_type type, lmc_store *store)
{
    const int64_t rows = lm_rows(image.values), cols = lm_cols(image.values);
    return (lms_subband_work){.smooth = lmc_store_like(store, image.values),
                              .low = lmc_store_like(store, image.values),
                              .high = lmc_store_new(store, type, rows, cols),
                              .detail = lmc_store_new(store, type, rows, cols)};
}

lm_status lms_visit_subbands(lms_field image, int levels, const lms_subband_work *work,
                             lms_subband_visitor visit, const void *context)
{
    filter lowpass, highpass;
    make_filters(&lowpass, &highpass);
    const lms_field cropped = lms_cropped(image, lms_subband_reach(levels));
    const lms_field detail = lms_filtered(cropped, 0, work->detail);
    lms_field smooth = image;
    for (int level = 0; level < levels; level++) {
        const int64_t down = image.down << level, across = image.across << level;
        const lms_field low = lms_filtered(smooth, REACH * down, work->low);
        const lms_field high = lms_filtered(smooth, REACH * down, work->high);
        LMC_TRY(apply(&lowpass, smooth, down, low));
        LMC_TRY(apply(&highpass, smooth, down, high));
        for (int k = 0; k < 3; k++) {
            LMC_TRY(apply(k == 0 ? &lowpass : &highpass, k == 1 ? low : high, across, detail));
            LMC_TRY(visit(context, 3 * level + k, detail));
        }
        smooth = lms_filtered(low, REACH * across, work->smooth);
        LMC_TRY(apply(&lowpass, low, across, smooth));
    }
    return levels > 0 ? visit(context, 3 * levels, smooth) : LM_OK;
}
