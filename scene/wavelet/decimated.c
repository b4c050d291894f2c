/* The decimated wavelet transform. */

#include "subbands.h"

enum { MAX_LEVELS = 32 };

/* to[i] += weight (from[i + shift] + from[i + shift + 1]), on whole rows. In the halves of a
 * mirrored signal, the row past an edge is the edge's own. */
static lm_status lift(lm_mat to, lm_mat from, int shift, double weight, lm_wavelet_edges edges)
{
    const int64_t first = -shift, inner = lm_rows(from) - 1;
    LMC_TRY(lm_add_assign(
        lmc_row_range(to, first, inner),
        lm_mul(weight, lm_add(lmc_row_range(from, 0, inner), lmc_row_range(from, 1, inner)))));
    const lm_mat top = lm_row(from, 0), bottom = lm_row(from, inner);
    const bool wrap = edges == LM_EDGES_PERIODIC;
    if (first > 0)
        LMC_TRY(lm_add_assign(lm_row(to, 0), lm_mul(weight, lm_add(wrap ? bottom : top, top))));
    if (first + inner < lm_rows(to))
        LMC_TRY(lm_add_assign(lm_row(to, first + inner),
                              lm_mul(weight, lm_add(bottom, wrap ? top : bottom))));
    return LM_OK;
}

static lm_mat every_second_row(lm_mat x, int64_t first)
{
    return lm_slice(x, first, 0, (lm_rows(x) - first + 1) / 2, lm_cols(x), 2, 1);
}

static lm_mat smooth_half(lm_mat x) { return lmc_row_range(x, 0, (lm_rows(x) + 1) / 2); }
static lm_mat detail_half(lm_mat x)
{
    return lmc_row_range(x, (lm_rows(x) + 1) / 2, lm_rows(x) / 2);
}

/* One level, down the columns of x. `work` has x's shape. */
static lm_status analyse(lm_mat x, lm_mat work, lm_wavelet_edges edges)
{
    if (lm_rows(x) < 2)
        return LM_OK;
    const lm_mat s = smooth_half(work), d = detail_half(work);
    LMC_TRY(lm_assign(s, every_second_row(x, 0)));
    LMC_TRY(lm_assign(d, every_second_row(x, 1)));
    for (int k = 0; k < 2; k++) {
        LMC_TRY(lift(d, s, 0, lms_lifts[k].predict, edges));
        LMC_TRY(lift(s, d, -1, lms_lifts[k].update, edges));
    }
    LMC_TRY(lm_assign(smooth_half(x), lm_mul(s, lms_lifting_gain)));
    return lm_assign(detail_half(x), lm_div(d, -lms_lifting_gain));
}

static lm_status synthesise(lm_mat x, lm_mat work, lm_wavelet_edges edges)
{
    if (lm_rows(x) < 2)
        return LM_OK;
    const lm_mat s = smooth_half(work), d = detail_half(work);
    LMC_TRY(lm_assign(s, lm_div(smooth_half(x), lms_lifting_gain)));
    LMC_TRY(lm_assign(d, lm_mul(detail_half(x), -lms_lifting_gain)));
    for (int k = 1; k >= 0; k--) {
        LMC_TRY(lift(s, d, -1, -lms_lifts[k].update, edges));
        LMC_TRY(lift(d, s, 0, -lms_lifts[k].predict, edges));
    }
    LMC_TRY(lm_assign(every_second_row(x, 0), s));
    return lm_assign(every_second_row(x, 1), d);
}

/* What is still smooth after so many levels. */
static lm_mat corner(lm_mat m, int levels)
{
    return lm_block(m, 0, 0, ((lm_rows(m) - 1) >> levels) + 1, ((lm_cols(m) - 1) >> levels) + 1);
}

static lm_status transform(const char *caller, lm_mat m, int levels, lm_wavelet_edges edges,
                           bool inverse)
{
    LMC_TRY(lmc_check_workspace(caller, inverse ? "coefficients" : "image", m));
    if (levels < 0 || levels > MAX_LEVELS)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the levels must be from 0 to %d, not %d", caller,
                        MAX_LEVELS, levels);
    if (edges != LM_EDGES_MIRROR && edges != LM_EDGES_PERIODIC)
        return lm_raise(LM_ERR_ARGUMENT, "%s: unknown edges %d", caller, (int)edges);
    if (lm_rows(m) == 0 || lm_cols(m) == 0)
        return LM_OK;
    lm_status (*const step)(lm_mat, lm_mat, lm_wavelet_edges) = inverse ? synthesise : analyse;
    LMC_LET(work, lm_new(lm_type_of(m), lm_rows(m), lm_cols(m)));
    for (int k = 0; k < levels; k++) {
        const int level = inverse ? levels - 1 - k : k;
        const lm_mat x = corner(m, level), w = corner(work, level);
        LMC_TRY(step(x, w, edges));
        LMC_TRY(step(lm_transpose(x), lm_transpose(w), edges));
    }
    return LM_OK;
}

lm_status lm_wavelet_forward(lm_mat image, int levels, lm_wavelet_edges edges)
{
    return transform(__func__, image, levels, edges, false);
}

lm_status lm_wavelet_inverse(lm_mat coefficients, int levels, lm_wavelet_edges edges)
{
    return transform(__func__, coefficients, levels, edges, true);
}
