/* Sums of the values' own powers would cancel: 60000^4 has more digits than even f64. So moments
 * are taken about the value at the window's centre, and only differences of values are raised to
 * powers. A window grows by joining smaller ones, a prime factor of its side at a time: 15 x 15
 * takes 5 + 3 + 5 + 3 terms, and not 225. Every pixel's terms come in the same order, so its
 * textures do not depend on where the image was cut. */
#include "textures.h"

#include <inttypes.h>

/* With c the value at a window's centre, of[p - 1] is the mean of (x - c)^p over the window. */
typedef struct {
    lmn_field of[LMN_POWERS];
    bool of_one_pixel; /* then they are 0, and are not stored */
} moments;

/* The p-th moment of the window `offset` rows away, about this one's centre: by the binomial
 * theorem in Horner's form, with delta the difference of the two centres. */
static lm_expr moved(const moments *m, lmn_field x, lmn_field at, int64_t offset, int p)
{
    const lm_expr delta =
        lm_cast(lm_sub(lmn_shifted(x, at, offset), lmn_shifted(x, at, 0)), lm_type_of(at.values));
    lm_expr sum = delta;
    for (int q = 1, binomial = p; q <= p; binomial = binomial * (p - q) / (q + 1), q++) {
        if (!m->of_one_pixel) {
            const lm_mat moment = lmn_shifted(m->of[q - 1], at, offset);
            sum = q < p ? lm_add(sum, lm_mul(binomial, moment)) : lm_add(sum, moment);
        }
        if (q < p)
            sum = lm_mul(sum, delta);
    }
    return sum;
}

/* Joins `count` windows that are `step` rows apart into one, whose moments go to `room`. */
static lm_status join(moments *m, lmn_field x, int64_t count, int64_t step, const lm_mat *room)
{
    moments joined = {0};
    for (int p = 1; p <= LMN_POWERS; p++) {
        const lmn_field at = lmn_filtered(m->of[0], count / 2 * step, room[p - 1]);
        lm_expr sum = lm_add(moved(m, x, at, -step, p), moved(m, x, at, step, p));
        for (int64_t k = 2; k <= count / 2; k++)
            sum = lm_add(lm_add(sum, moved(m, x, at, -k * step, p)), moved(m, x, at, k * step, p));
        if (!m->of_one_pixel)
            sum = lm_add(sum, lmn_shifted(m->of[p - 1], at, 0));
        LMN_TRY(lm_assign(lmn_inside(at), lm_mul(sum, 1 / (double)count)));
        joined.of[p - 1] = at;
    }
    *m = joined;
    return LM_OK;
}

static int64_t greatest_prime_factor(int64_t n)
{
    for (int64_t factor = 2; factor < n; factor++)
        while (factor < n && n % factor == 0)
            n /= factor;
    return n;
}

static lm_status window_moments(moments *m, lmn_field x, int64_t window,
                                const lmn_texture_work *work)
{
    *m = (moments){.of = {x}, .of_one_pixel = true};
    int turn = 0;
    for (int axis = 0; axis < 2; axis++) {
        for (int64_t side = 1, count; side < window; side *= count, turn = !turn) {
            count = greatest_prime_factor(window / side);
            LMN_TRY(join(m, x, count, side * (axis ? x.across : x.down), work->moments[turn]));
        }
    }
    return LM_OK;
}

/* One texture, from the value c at the centre and the moments about it. */
static lm_expr texture(lm_texture which, bool root, lm_mat c, const moments *m)
{
    const lm_mat a1 = lmn_inside(m->of[0]), a2 = lmn_inside(m->of[1]);
    const lm_mat a3 = lmn_inside(m->of[2]), a4 = lmn_inside(m->of[3]);
    const double flat = 1e-18; /* below this, the square of the variance underflows in f32 */
    if (which == LM_TEXTURE_MEAN)
        return lm_add(lm_cast(c, lm_type_of(a1)), a1);

    const lm_expr square = lm_square(a1), m2 = lm_maximum(lm_sub(a2, square), 0);
    if (which == LM_TEXTURE_SKEWNESS) {
        const lm_expr m3 = lm_sub(a3, lm_mul(a1, lm_sub(lm_mul(3, a2), lm_mul(2, square))));
        return lm_where(lm_lt(m2, flat), 0, lm_div(m3, lm_mul(m2, lm_sqrt(m2))));
    }
    if (which == LM_TEXTURE_KURTOSIS) {
        const lm_expr inner = lm_mul(a1, lm_sub(lm_mul(6, a2), lm_mul(3, square)));
        const lm_expr m4 = lm_sub(a4, lm_mul(a1, lm_sub(lm_mul(4, a3), inner)));
        return lm_where(lm_lt(m2, flat), 0, lm_sub(lm_div(m4, lm_square(m2)), 3));
    }
    const lm_expr power = which == LM_TEXTURE_VARIANCE
                              ? m2
                              : lm_add(m2, lm_square(lm_add(lm_cast(c, lm_type_of(a1)), a1)));
    return root ? lm_sqrt(power) : power;
}

typedef struct {
    lm_mat textures;
    lmn_texture_kind kind;
    const lmn_texture_work *work;
} job;

/* The image itself comes as subband -1. */
static lm_status describe(const void *context, int subband, lmn_field x)
{
    const job *j = context;
    const int64_t images = lm_cols(x.values);
    moments m;
    LMN_TRY(window_moments(&m, x, j->kind.window, j->work));
    for (int t = 0; t < LM_TEXTURES; t++) {
        const int64_t first = (LM_TEXTURES * (subband + 1) + t) * images;
        LMN_TRY(lm_assign(lm_block(j->textures, 0, first, lm_rows(j->textures), images),
                          texture((lm_texture)t, j->kind.roots, lmn_shifted(x, m.of[0], 0), &m)));
    }
    return LM_OK;
}

lm_status lmn_textures(lm_mat textures, lmn_field images, lmn_texture_kind kind,
                       const lmn_texture_work *work)
{
    const job j = {textures, kind, work};
    LMN_TRY(describe(&j, -1, lmn_cropped(images, lmn_subband_reach(kind.levels))));
    return lmn_visit_subbands(images, kind.levels, &work->subbands, describe, &j);
}

lmn_texture_work lmn_texture_work_new(lmn_field images, lm_type type, lmn_store *store)
{
    lmn_texture_work work = {.subbands = lmn_subband_work_new(images, type, store)};
    for (int k = 0; k < 2 * LMN_POWERS; k++)
        work.moments[k % 2][k / 2] = lmn_store_like(store, work.subbands.detail);
    return work;
}

lm_status lmn_check_texture_kind(const char *caller, lmn_texture_kind kind)
{
    if (kind.levels < 0 || kind.levels > LMN_MAX_SUBBAND_LEVELS)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the levels must be from 0 to %d, not %d", caller,
                        LMN_MAX_SUBBAND_LEVELS, kind.levels);
    if (kind.window < 3 || kind.window > LMN_MAX_WINDOW || kind.window % 2 == 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the window must be odd, from 3 to %d, not %" PRId64,
                        caller, LMN_MAX_WINDOW, kind.window);
    return LM_OK;
}

lm_mat lm_textures(lm_mat image, int levels, int64_t window)
{
    const lmn_texture_kind kind = {.levels = levels, .window = window};
    if (lmn_check_image(__func__, image) || lmn_check_texture_kind(__func__, kind))
        return lm_invalid();
    lmn_store store = {0};
    const lm_type type = lm_type_of(image);
    const int64_t reach = lmn_texture_reach(kind);
    const lmn_field field = lmn_field_of(image, reach, &store);
    const lmn_texture_work work = lmn_texture_work_new(field, type, &store);
    const lm_mat all =
        lmn_store_new(&store, type, lmn_length(lmn_cropped(field, reach)), lmn_texture_count(kind));
    const bool failed = store.status || lmn_textures(all, field, kind, &work);
    const lm_mat result = failed ? lm_invalid() : lmn_field_pixels(all, field, image);
    lmn_store_free(&store);
    return result;
}
