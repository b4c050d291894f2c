#include "tiles.h"

static lm_status refuse_code(const lm_raster *labels, double code, int64_t row, int64_t col)
{
    const bool whole = code == floor(code);
    return lm_raise(LM_ERR_FORMAT,
                    "%.200s: the label at row %" PRId64 ", column %" PRId64
                    " is %.9g, and not a whole number from 0 to 65535; %s",
                    lm_raster_path(labels), row, col, code,
                    whole ? "if it means none, declare it with gdal_translate -a_nodata"
                          : "resample labels by the nearest neighbour");
}

typedef struct {
    const lm_raster *labels;
    lm_raster *placed;                 /* on the scene's grid */
    double code_of[LM_MAX_LEGEND + 1]; /* for the labels' own codes, if they have names */
} source;

/* Names that the model lacks get a code that none of its classes has. */
static lm_status match_names(source *s, const lm_scene *model)
{
    const lm_classes *names = s->labels->classes;
    if (names && model->classes > 0 && !model->names)
        return lm_raise(
            LM_ERR_FORMAT,
            "%.200s: its classes are names, such as '%.40s', but the model's are numbers",
            s->labels->path, lm_classes_name(names, 0));
    for (int64_t k = 0; names && k < lm_classes_count(names); k++) {
        const int64_t class =
            model->names ? lm_classes_find(model->names, lm_classes_name(names, k)) : k;
        s->code_of[k + 1] = (double)class + 1;
    }
    return LM_OK;
}

/* Lists the labelled pixels of a tile, with their places in it, row by row, as their columns. */
static lm_status read_labels(const source *s, lm_raster_window w, lms_labelled *pixels)
{
    lms_view view = s->placed->usual;
    view.stored = true;
    LMC_TRY(lms_raster_read(s->placed, view, w, pixels->codes));
    pixels->window = w;
    pixels->count = 0;
    for (int64_t k = 0; k < w.height * w.width; k++) {
        const double code = pixels->codes[k];
        if (isnan(code) || (code == 0 && !s->labels->zero_is_class))
            continue;
        if (code < 0 || code > UINT16_MAX || code != floor(code))
            return refuse_code(s->labels, code, w.top + k / w.width, w.left + k % w.width);
        pixels->codes[pixels->count] = s->labels->classes ? s->code_of[(int)code] : code;
        pixels->columns[pixels->count++] = (double)k;
    }
    return LM_OK;
}

static void keep_those_with_data(const lms_tiles *tiles, lms_labelled *pixels)
{
    int64_t kept = 0;
    for (int64_t k = 0; k < pixels->count; k++) {
        const int64_t place = (int64_t)pixels->columns[k];
        const int64_t y = place / tiles->width, x = place % tiles->width;
        pixels->codes[kept] = pixels->codes[k];
        pixels->columns[kept] = (double)(y * tiles->stride + x);
        kept += tiles->present[place];
    }
    pixels->count = kept;
}

static lm_status walk(lms_tiles *tiles, const source *s, lms_labelled *pixels,
                      lms_label_visitor visit, void *context)
{
    bool any_label = false, any_visit = false;
    for (int64_t tile = 0; tile < tiles->count; tile++) {
        LMC_TRY(read_labels(s, lms_tile_window(tiles, tile), pixels));
        if (pixels->count == 0)
            continue;
        any_label = true;
        LMC_TRY(lms_tile_read(tiles, tile));
        keep_those_with_data(tiles, pixels);
        any_visit |= pixels->count > 0;
        if (pixels->count > 0)
            LMC_TRY(visit(context, tiles, pixels));
    }
    if (any_visit)
        return LM_OK;
    if (!any_label && s->placed != s->labels)
        return lm_raise(LM_ERR_SHAPE,
                        "%.200s: none of its labels lies on %.200s; do both declare the projection "
                        "that they are in?",
                        s->labels->path, tiles->scene->path);
    return lm_raise(LM_ERR_FORMAT, "%.200s: %s", s->labels->path,
                    any_label ? "the scene has no data at any labelled pixel"
                              : "no pixel is labelled: all are 0 or no data");
}

static lm_status open_source(source *s, const char *caller, const lms_tiles *tiles,
                             lm_raster *labels)
{
    LMC_TRY(lmc_require(labels, caller, "raster of labels"));
    if (lm_raster_bands(labels) != 1)
        return LMC_FAIL(LM_ERR_FORMAT,
                        "%.200s: labels are one band of class codes, and this has %" PRId64
                        " bands",
                        labels->path, lm_raster_bands(labels));
    *s = (source){.labels = labels, .placed = lms_labels_on(labels, tiles->scene)};
    return s->placed ? match_names(s, tiles->model) : lm_last_status();
}

lm_status lms_visit_labels(const char *caller, const lm_scene *model, lm_raster *scene,
                           lm_raster *labels, lms_label_visitor visit, void *context)
{
    __attribute__((cleanup(lms_tiles_free))) lms_tiles tiles;
    source s = {0};
    LMC_TRY(lms_tiles_init(&tiles, caller, model, scene, 0));
    LMC_TRY(open_source(&s, caller, &tiles, labels));
    const int64_t most = tiles.height * tiles.width;
    LMC_AUTO double *lists = lmc_allocate(2 * most, sizeof *lists);
    LMC_NEED(lists);
    lms_labelled pixels = {.codes = lists, .columns = lists + most};
    LMC_TRY(walk(&tiles, &s, &pixels, visit, context));
    lms_tiles_warn(&tiles);
    return LM_OK;
}

lm_mat lms_labelled_inputs(lms_tiles *tiles, const lms_labelled *pixels)
{
    if (lms_tile_describe(tiles))
        return lm_invalid();
    LM_AUTO const lm_mat columns = lm_from_col_major(LM_F64, 1, pixels->count, pixels->columns);
    return lm_valid(columns) ? lm_eval(lm_take_cols(tiles->inputs, columns)) : lm_invalid();
}
