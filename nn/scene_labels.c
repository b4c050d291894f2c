#include "scene_labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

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

/* Lists the labelled pixels of a tile, with their places in it, row by row, as their columns. */
static lm_status read_labels(lm_raster *labels, lm_raster_window w, lmn_labelled *pixels)
{
    LMN_TRY(lm_raster_read(labels, w, pixels->codes));
    pixels->count = 0;
    for (int64_t k = 0; k < w.height * w.width; k++) {
        const double code = pixels->codes[k];
        if (code == 0 || isnan(code))
            continue;
        if (code < 1 || code > UINT16_MAX || code != floor(code))
            return refuse_code(labels, code, w.top + k / w.width, w.left + k % w.width);
        pixels->codes[pixels->count] = code;
        pixels->columns[pixels->count++] = (double)k;
    }
    return LM_OK;
}

static void keep_those_with_data(const lmn_tiles *tiles, lmn_labelled *pixels)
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

static lm_status walk(lmn_tiles *tiles, lm_raster *labels, lmn_labelled *pixels,
                      lmn_label_visitor visit, void *context)
{
    bool any_label = false, any_visit = false;
    for (int64_t tile = 0; tile < tiles->count; tile++) {
        LMN_TRY(read_labels(labels, lmn_tile_window(tiles, tile), pixels));
        if (pixels->count == 0)
            continue;
        any_label = true;
        LMN_TRY(lmn_tile_read(tiles, tile));
        keep_those_with_data(tiles, pixels);
        any_visit |= pixels->count > 0;
        if (pixels->count > 0)
            LMN_TRY(visit(context, tiles, pixels));
    }
    if (any_visit)
        return LM_OK;
    return lm_raise(LM_ERR_FORMAT, "%.200s: %s", lm_raster_path(labels),
                    any_label ? "the scene has no data at any labelled pixel"
                              : "no pixel is labelled: all are 0 or no data");
}

lm_status lmn_visit_labels(const char *caller, const lm_scene *model, lm_raster *scene,
                           lm_raster *labels, lmn_label_visitor visit, void *context)
{
    LMN_TRY(lmn_check_scene(caller, model, scene));
    LMN_TRY(lmn_require(labels, caller, "raster of labels"));
    if (lm_raster_bands(labels) != 1)
        return lm_raise(LM_ERR_FORMAT,
                        "%.200s: labels are one band of class codes, and this has %" PRId64
                        " bands",
                        lm_raster_path(labels), lm_raster_bands(labels));
    LMN_TRY(lm_raster_check_aligned(scene, labels));

    lmn_tiles tiles;
    lm_status status = lmn_tiles_init(&tiles, model, scene, 0);
    const size_t most = (size_t)(tiles.height * tiles.width);
    double *lists = status == LM_OK ? lmn_allocate(2 * most, sizeof *lists) : NULL;
    status = lists ? walk(&tiles, labels, &(lmn_labelled){0, lists, lists + most}, visit, context)
                   : LM_ERR_MEMORY;
    free(lists);
    lmn_tiles_free(&tiles);
    return status;
}

lm_mat lmn_labelled_inputs(lmn_tiles *tiles, const lmn_labelled *pixels)
{
    if (lmn_tile_describe(tiles))
        return lm_invalid();
    const lm_mat columns = lm_from_col_major(LM_F64, 1, pixels->count, pixels->columns);
    const lm_mat inputs =
        lm_valid(columns) ? lm_eval(lm_take_cols(tiles->inputs, columns)) : columns;
    lm_free(columns);
    return inputs;
}

int64_t lmn_class_of(const lm_scene *model, double code)
{
    for (int64_t k = 0; k < model->classes; k++)
        if (model->legend[k].code == code)
            return k;
    return -1;
}
