#include "tiles.h"

enum {
    USUAL_TILE = 1 << 26, /* input values */
    BATCH = 1 << 22,      /* input values */
    MAX_TILE_BYTES = 1 << 30,
    MAX_WIDE_VALUES = 1 << 29
};

static int64_t pieces(int64_t length, int64_t piece) { return (length - 1) / piece + 1; }

static lm_raster_window widened(lm_raster_window w, int64_t by)
{
    return (lm_raster_window){w.top - by, w.left - by, w.height + 2 * by, w.width + 2 * by};
}

static int64_t area(lm_raster_window w) { return w.height * w.width; }

/* ---- Cutting -------------------------------------------------------------------------------- */

/* The side of a tile that has about so many input values. Textures are made for its sides' borders
 * too. */
static int64_t side_for(const lms_tiles *t, double values)
{
    const double pixels = values / (double)lms_scene_inputs(t->model);
    const double border = t->model->patches ? 0 : (double)t->border;
    return (int64_t)fmax(1, fmin(sqrt(pixels + border * border) - border, 2048));
}

/* Cuts a length evenly into pieces of at most `most`, which are odd as fields want. */
static int64_t odd_piece(int64_t length, int64_t most)
{
    return pieces(length, pieces(length, (most - 1) | 1)) | 1;
}

lm_status lms_tiles_init(lms_tiles *t, const char *caller, const lm_scene *model, lm_raster *scene,
                         int64_t side)
{
    *t = (lms_tiles){.model = model, .scene = scene, .batch = 1};
    LMC_TRY(lms_match_bands(caller, model, scene, &t->view));
    t->border = model->patches ? model->textures.window / 2 : lms_texture_reach(model->textures);
    const int64_t most = side_for(t, MAX_TILE_BYTES / (double)lm_type_size(model->type));
    side = side == 0 ? side_for(t, USUAL_TILE) : side < most ? side : most;

    const int64_t height = lm_raster_height(scene), width = lm_raster_width(scene);
    t->height = odd_piece(height, side);
    t->width = odd_piece(width, side);
    t->across = pieces(width, t->width);
    t->count = pieces(height, t->height) * t->across;
    t->stride = model->patches ? t->width : t->width + 2 * t->border;
    while (t->batch < 1 << 14 && 2 * t->batch * lms_scene_inputs(model) <= BATCH)
        t->batch *= 2;

    const lm_raster_window tile = lms_tile_window(t, 0);
    const int64_t narrow = area(widened(tile, t->border));
    const int64_t wide = area(widened(tile, 3 * t->border)), bands = model->band_count;
    if (wide * bands > MAX_WIDE_VALUES)
        return lm_raise(LM_ERR_MEMORY,
                        "%.200s: too large: a tile of its %" PRId64
                        " bands would take over 4 GiB with its "
                        "border; use fewer levels or a smaller window",
                        lm_raster_path(scene), bands);
    LMC_NEED(t->values = lmc_allocate((narrow + wide) * bands, sizeof *t->values));
    LMC_NEED(t->sources = lmc_allocate(2 * wide, sizeof *t->sources));
    LMC_NEED(t->present = lmc_allocate(area(tile), sizeof *t->present));
    t->wide_values = t->values + narrow * bands;
    return LM_OK;
}

void lms_tiles_free(lms_tiles *t)
{
    free(t->view.bands);
    free(t->values);
    free(t->sources);
    free(t->present);
    lm_program_free(t->describe);
    lmc_store_free(&t->store);
}

lm_raster_window lms_tile_window(const lms_tiles *t, int64_t tile)
{
    return (lm_raster_window){tile / t->across * t->height, tile % t->across * t->width, t->height,
                              t->width};
}

/* ---- Reading -------------------------------------------------------------------------------- */

/* The ends of f32's range mean no data in many files that do not say so. */
static bool is_missing(double value) { return !(fabs(value) < 3.4e38); }

/* A source is the place of the pixel whose values are to be used, or -1. Along a line of `count`
 * pixels, `step` apart, this gives each pixel that has none, and is within `reach` of one that has,
 * the source of its mirror image in that one. */
static void mirror_line(const int32_t *from, int32_t *to, int64_t count, int64_t step,
                        int64_t reach)
{
    for (int64_t k = 0, before = -count, after = -1; k < count; k++) {
        to[k * step] = from[k * step];
        if (from[k * step] >= 0) {
            before = k;
            continue;
        }
        while (after <= k || (after < count && from[after * step] < 0))
            after = after <= k ? k + 1 : after + 1;
        const int64_t edge = after < count && after - k < k - before ? after : before;
        const int64_t image = 2 * edge - k;
        if (llabs(edge - k) <= reach && image >= 0 && image < count)
            to[k * step] = from[(from[image * step] >= 0 ? image : edge) * step];
    }
}

/* A constant in place of missing pixels would draw an edge, and change the textures around it. So
 * the data is mirrored into them, along rows and then along columns. That looks up to twice the
 * border beyond the border, and no further, whichever tile the pixel is in. */
static lm_status read_and_fill(lms_tiles *t, lm_raster_window tile)
{
    const int64_t b = t->border, bands = t->model->band_count;
    const lm_raster_window wide = widened(tile, 3 * b);
    int32_t *source = t->sources, *along_rows = source + area(wide);
    LMC_TRY(lms_raster_read(t->scene, t->view, wide, t->wide_values));
    for (int64_t band = 0; band < bands; band++)
        for (int32_t k = 0; k < area(wide); k++)
            source[k] = is_missing(t->wide_values[band * area(wide) + k]) ? -1
                        : band == 0                                       ? k
                                                                          : source[k];
    t->present_count = 0;
    for (int64_t y = 0; y < tile.height; y++)
        for (int64_t x = 0; x < tile.width; x++)
            t->present_count += t->present[y * tile.width + x] =
                source[(y + 3 * b) * wide.width + x + 3 * b] >= 0;
    if (t->present_count == 0)
        return LM_OK;

    for (int64_t k = 0; k < area(wide); k += wide.width)
        mirror_line(source + k, along_rows + k, wide.width, 1, b);
    for (int64_t x = 2 * b; x < wide.width - 2 * b; x++)
        mirror_line(along_rows + x, source + x, wide.height, wide.width, b);
    double *value = t->values;
    for (int64_t band = 0; band < bands; band++) {
        for (int64_t y = 2 * b; y < wide.height - 2 * b; y++) {
            for (int64_t x = 2 * b; x < wide.width - 2 * b; x++) {
                const int32_t k = source[y * wide.width + x];
                *value++ = k >= 0 ? t->wide_values[band * area(wide) + k] : 0;
            }
        }
    }
    return LM_OK;
}

static lm_status read_tile(lms_tiles *t, int64_t tile)
{
    const lm_raster_window window = lms_tile_window(t, tile), w = widened(window, t->border);
    if (w.top < 0 || w.left < 0 || w.top + w.height > lm_raster_height(t->scene) ||
        w.left + w.width > lm_raster_width(t->scene))
        return read_and_fill(t, window);
    LMC_TRY(lms_raster_read(t->scene, t->view, w, t->values));
    for (int64_t k = 0; k < area(w) * t->model->band_count; k++)
        if (is_missing(t->values[k]))
            return read_and_fill(t, window);
    t->present_count = area(window);
    memset(t->present, 1, (size_t)t->present_count);
    return LM_OK;
}

/* A sample of the pixels is enough to tell other units from those of training. */
static void compare_with_training(lms_tiles *t)
{
    enum { STEP = 61 };
    for (int64_t k = 0; t->present_count > 0 && k < t->height * t->width; k += STEP) {
        bool far = false, small = true;
        for (int64_t band = 0; t->present[k] && band < t->model->band_count; band++) {
            const lms_band *b = &t->model->bands[band];
            const double value = lms_tile_value(t, band, k / t->width, k % t->width);
            small &= b->scale == 0 || fabs(value) < b->scale / 20;
            if (b->scale == 0 || fabs(value - (b->low + b->high) / 2) <= 1.5 * (b->high - b->low))
                continue;
            far = true;
            t->far_band = band;
            t->far_value = value;
        }
        t->compared += t->present[k];
        t->far += far;
        t->small += t->present[k] && small;
    }
}

lm_status lms_tile_read(lms_tiles *t, int64_t tile)
{
    LMC_TRY(read_tile(t, tile));
    if (lm_valid(t->model->scale))
        compare_with_training(t);
    return LM_OK;
}

void lms_tiles_warn(const lms_tiles *t)
{
    const lms_band *b = &t->model->bands[t->far_band];
    if (20 * t->far > t->compared)
        lm_warn(t->scene->path,
                "about %.0f%% of its pixels lie far outside the range seen in training: band "
                "%" PRId64 " has %g, against %g to %g; are its units the same?",
                100 * (double)t->far / (double)t->compared, t->far_band + 1, t->far_value, b->low,
                b->high);
    else if (t->compared > 0 && t->small == t->compared)
        lm_warn(
            t->scene->path,
            "its values lie far below the usual range seen in training; are its units the same?");
}

/* ---- Describing ----------------------------------------------------------------------------- */

static lm_status issue_inputs(const lms_tiles *t, lms_field field, lm_mat scale,
                              const lms_texture_work *work)
{
    const lm_scene *model = t->model;
    const int64_t bands = model->band_count, count = (t->height - 1) * t->stride + t->width;
    const lm_mat inputs = lmc_col_range(t->inputs, 0, count);
    const lm_expr scaled = lm_where(scale, lm_div(t->pixels, scale), 0);
    LMC_TRY(lm_assign(t->pixels, lm_minimum(lm_maximum(scaled, -1e6), 1e6)));
    if (model->patches) {
        const lm_image_layout layout = {t->height + 2 * t->border, field.down, bands, true};
        const int64_t side = model->textures.window, length = lm_rows(t->pixels) * bands;
        const lm_expr image = lm_reshape(lm_cast(t->pixels, model->type), length, 1);
        return lm_assign(inputs, lm_patches(image, layout,
                                            ((lm_sliding_window){.height = side, .width = side})));
    }
    const int64_t textures = lm_rows(inputs) - bands;
    LMC_TRY(lms_textures(lm_transpose(lmc_row_range(inputs, 0, textures)), field, model->textures,
                         work));
    return lm_assign(lm_transpose(lmc_row_range(inputs, textures, bands)),
                     lm_cast(lms_inside(lms_cropped(field, t->border)), model->type));
}

static lm_status record_inputs(lms_tiles *t)
{
    const lm_scene *model = t->model;
    const lm_raster_window w = widened(lms_tile_window(t, 0), t->border);
    const int64_t rows = lms_scene_inputs(model);
    const int64_t cols = pieces(t->height * t->stride, t->batch) * t->batch;
    t->pixels = lmc_store_new(&t->store, LM_F64, area(w), model->band_count);
    const lms_field field = {.values = t->pixels, .down = w.width, .across = 1};
    lms_texture_work work = {0};
    if (model->patches) {
        t->inputs = lmc_store_new(&t->store, model->type, rows, cols);
    } else { /* a texture of all pixels is made at once, and so lies together */
        work = lms_texture_work_new(field, model->type, &t->store);
        /* With a power of two between them, textures would all want the same places in a cache. */
        const lm_mat textures = lmc_store_new(&t->store, model->type, cols + 64, rows);
        t->inputs = lm_transpose(lmc_row_range(textures, 0, cols));
    }
    const lm_mat scale = lmc_store_adopt(&t->store, lm_eval(lm_row(model->band_table, 0)));
    LMC_TRY(t->store.status);
    LMC_TRY(lm_record_begin());
    const lm_status status = issue_inputs(t, field, scale, &work);
    t->describe = lm_record_end();
    return status != LM_OK || t->describe ? status : lm_last_status();
}

lm_status lms_tile_describe(lms_tiles *t)
{
    if (!t->describe)
        LMC_TRY(record_inputs(t));
    LMC_TRY(lm_set_col_major(t->pixels, t->values));
    return lm_replay(t->describe);
}
