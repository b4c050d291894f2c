/* Windows of a raster's bands, in physical units and with their masks. */

#include "library.h"

typedef struct {
    const lm_raster *raster;
    lms_view view;
    lm_raster_window window;
    double *values;
    int64_t row_step, band_step;
} reading;

/* Bands of one data set are read together, since a file may keep them in one stream. */
static bool read_stored(const reading *r)
{
    const lms_file *file = r->raster->file;
    const lm_raster_window w = r->window;
    const int together = file->part_count ? 1 : r->view.count;
    int *numbers = lms_gdal_allocate((size_t)r->view.count, sizeof *numbers);
    for (int k = 0; numbers && k < r->view.count; k++)
        numbers[k] = GDAL(GDALGetBandNumber)(file->bands[r->view.bands[k]]);
    bool ok = numbers;
    for (int k = 0; ok && k < r->view.count; k += together)
        ok = GDAL(GDALDatasetRasterIOEx)(GDAL(GDALGetBandDataset)(file->bands[r->view.bands[k]]),
                                         GF_Read, (int)w.left, (int)w.top, (int)w.width,
                                         (int)w.height, r->values + k * r->band_step, (int)w.width,
                                         (int)w.height, GDT_Float64, together, numbers + k, 8,
                                         8 * r->row_step, 8 * r->band_step, NULL) == CE_None;
    free(numbers);
    return ok;
}

/* Takes the data from `count` bands wherever the mask is 0. */
static bool apply_mask(const reading *r, GDALRasterBandH mask, double *values, int count)
{
    const lm_raster_window w = r->window;
    uint8_t *valid = lms_gdal_allocate((size_t)(w.height * w.width), 1);
    const bool ok = valid && GDAL(GDALRasterIOEx)(mask, GF_Read, (int)w.left, (int)w.top,
                                                  (int)w.width, (int)w.height, valid, (int)w.width,
                                                  (int)w.height, GDT_Byte, 0, 0, NULL) == CE_None;
    for (int64_t y = 0; ok && y < w.height; y++)
        for (int64_t x = 0; x < w.width; x++)
            for (int k = 0; !valid[y * w.width + x] && k < count; k++)
                values[k * r->band_step + y * r->row_step + x] = NAN;
    free(valid);
    return ok;
}

/* Before 3.7, GDAL gives signed bytes as unsigned ones. This is what to subtract from those that
 * are half of it or more; infinity for other bands. */
static double sign_range(GDALRasterBandH band)
{
    const char *kind = GDAL(GDALGetMetadataItem)(band, "PIXELTYPE", "IMAGE_STRUCTURE");
    return kind && strcmp(kind, "SIGNEDBYTE") == 0 ? 256 : (double)INFINITY;
}

static bool convert(const reading *r, GDALRasterBandH band, double *values)
{
    const double scale = r->view.stored ? 1 : GDAL(GDALGetRasterScale)(band, NULL);
    const double offset = r->view.stored ? 0 : GDAL(GDALGetRasterOffset)(band, NULL);
    const double range = sign_range(band);
    /* GDAL has one mask for a band, and beside one of the file's it forgets the no-data value. */
    int declared = 0;
    const double value = GDAL(GDALGetRasterNoDataValue)(band, &declared);
    const double no_data = declared ? value : (double)NAN;
    for (int64_t y = 0; y < r->window.height; y++) {
        double *row = values + y * r->row_step;
        for (int64_t x = 0; x < r->window.width; x++) {
            const double stored = row[x] >= range / 2 ? row[x] - range : row[x];
            row[x] = stored == no_data || isinf(stored) ? (double)NAN : stored * scale + offset;
        }
    }
    return GDAL(GDALGetMaskFlags)(band) & (GMF_ALL_VALID | GMF_ALPHA) ||
           apply_mask(r, GDAL(GDALGetMaskBand)(band), values, 1);
}

static bool read_window(void *context)
{
    const reading *r = context;
    GDALRasterBandH *bands = r->raster->file->bands;
    bool ok = read_stored(r);
    for (int k = 0; ok && k < r->view.count; k++)
        ok = convert(r, bands[r->view.bands[k]], r->values + k * r->band_step);
    if (ok && r->view.alpha_masks)
        ok = apply_mask(r, bands[r->raster->alpha], r->values, r->view.count);
    return ok && !lms_gdal_complaint();
}

lm_status lms_file_read(const lm_raster *raster, lms_view view, lm_raster_window window,
                        double *values, int64_t row_step, int64_t band_step)
{
    reading r = {raster, view, window, values, row_step, band_step};
    return lms_gdal_run(raster->path, LM_ERR_FORMAT, read_window, &r);
}
