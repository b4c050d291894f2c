/* A raster is the pages of its file that hold bands, and a mask. */
#include "raster.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "geotiff.h"

/* ---- Opening -------------------------------------------------------------------------------- */

static lm_status check_is_tiff(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return LMIO_FAIL(LM_ERR_FILE, path, "a raster is one TIFF file, and this is a %s",
                         S_ISDIR(facts.st_mode) ? "folder" : "pipe or a device");
    FILE *file = fopen(path, "rbe");
    if (!file)
        return lmio_fail_errno(errno, path, "cannot open");
    char order[2];
    const bool empty = fread(order, 1, sizeof order, file) < sizeof order;
    fclose(file);
    if (empty)
        return LMIO_FAIL(LM_ERR_FORMAT, path, "the file is empty");
    if (order[0] == order[1] && (order[0] == 'I' || order[0] == 'M'))
        return LM_OK;
    return LMIO_FAIL(
        LM_ERR_FORMAT, path,
        "not a TIFF; gdal_translate converts other rasters, and gdal_rasterize shapes");
}

static lm_status open_page(lmio_page **page, const char *path, uint64_t offset)
{
    *page = calloc(1, sizeof **page);
    return *page ? lmio_page_open(*page, path, offset) : LMIO_NO_MEMORY(path);
}

static lm_status add_band_page(lm_raster *raster, uint64_t offset)
{
    if (raster->page_count == LMIO_MAX_PAGES)
        return LMIO_FAIL(LM_ERR_FORMAT, raster->path, "too large: it has over %d pages",
                         LMIO_MAX_PAGES);
    lmio_page **page = &raster->pages[raster->page_count++];
    const lm_status status = open_page(page, raster->path, offset);
    if (!status && (raster->pages[0]->tiff.bands > 1 || (*page)->tiff.bands > 1))
        return LMIO_FAIL(LM_ERR_FORMAT, raster->path,
                         "it has several pages of several bands; gdal_translate keeps the first");
    raster->bands++;
    return status;
}

/* Pages of other sizes are overviews or thumbnails. */
static lm_status add_later_pages(lm_raster *raster)
{
    lmio_tiff walk;
    lm_status status = lmio_tiff_open(&walk, raster->path, 0);
    while (!status && !TIFFLastDirectory(walk.file)) {
        uint32_t height = 0, width = 0, kind = 0;
        if (!TIFFReadDirectory(walk.file)) {
            status = lmio_tiff_fail(&walk);
            break;
        }
        TIFFGetField(walk.file, TIFFTAG_IMAGELENGTH, &height);
        TIFFGetField(walk.file, TIFFTAG_IMAGEWIDTH, &width);
        TIFFGetField(walk.file, TIFFTAG_SUBFILETYPE, &kind);
        if (height != raster->height || width != raster->width || kind & FILETYPE_REDUCEDIMAGE)
            continue;
        if (!(kind & FILETYPE_MASK))
            status = add_band_page(raster, TIFFCurrentDirOffset(walk.file));
        else if (!raster->mask)
            status = open_page(&raster->mask, raster->path, TIFFCurrentDirOffset(walk.file));
    }
    lmio_tiff_close(&walk);
    return status;
}

/* GDAL may keep the mask in a file beside the raster. */
static lm_status add_mask_file(lm_raster *raster)
{
    if (asprintf(&raster->mask_path, "%s.msk", raster->path) < 0) {
        raster->mask_path = NULL;
        return LMIO_NO_MEMORY(raster->path);
    }
    if (access(raster->mask_path, F_OK) != 0)
        return LM_OK;
    lm_status status = check_is_tiff(raster->mask_path);
    if (!status)
        status = open_page(&raster->mask, raster->mask_path, 0);
    if (!status &&
        (raster->mask->tiff.height != raster->height || raster->mask->tiff.width != raster->width))
        return LMIO_FAIL(LM_ERR_FORMAT, raster->mask_path, "the mask is not of its raster's size");
    return status;
}

static int find_alpha(const lmio_tiff *tiff)
{
    uint16_t extras = 0, *kinds = NULL;
    TIFFGetField(tiff->file, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    for (int k = 0; k < extras && extras < tiff->bands; k++)
        if (kinds[k] == EXTRASAMPLE_ASSOCALPHA || kinds[k] == EXTRASAMPLE_UNASSALPHA)
            return tiff->bands - extras + k;
    return -1;
}

static lm_status open_raster(lm_raster *raster)
{
    lm_status status = check_is_tiff(raster->path);
    if (!status)
        status = open_page(&raster->pages[raster->page_count++], raster->path, 0);
    if (status)
        return status;
    const lmio_tiff *first = &raster->pages[0]->tiff;
    raster->height = first->height;
    raster->width = first->width;
    raster->alpha = find_alpha(first);
    raster->bands = first->bands - (raster->alpha >= 0);
    status = add_later_pages(raster);
    return status || raster->mask ? status : add_mask_file(raster);
}

lm_raster *lm_raster_open(const char *path)
{
    if (lmio_check_path(path))
        return NULL;
    lm_raster *raster = calloc(1, sizeof *raster);
    if (raster)
        raster->path = strdup(path);
    if ((raster && raster->path ? open_raster(raster) : LMIO_NO_MEMORY(path)) == LM_OK)
        return raster;
    lm_raster_free(raster);
    return NULL;
}

static void free_page(lmio_page *page)
{
    if (page)
        lmio_page_close(page);
    free(page);
}

void lm_raster_free(lm_raster *raster)
{
    if (!raster)
        return;
    for (int k = 0; k < raster->page_count; k++)
        free_page(raster->pages[k]);
    free_page(raster->mask);
    free(raster->mask_path);
    free(raster->path);
    free(raster);
}

/* ---- Asking --------------------------------------------------------------------------------- */

const char *lm_raster_path(const lm_raster *raster) { return raster ? raster->path : ""; }
int64_t lm_raster_height(const lm_raster *raster) { return raster ? raster->height : 0; }
int64_t lm_raster_width(const lm_raster *raster) { return raster ? raster->width : 0; }
int64_t lm_raster_bands(const lm_raster *raster) { return raster ? raster->bands : 0; }
bool lm_raster_has_alpha(const lm_raster *raster) { return raster && raster->alpha >= 0; }

int32_t lm_raster_color(const lm_raster *raster, int64_t value)
{
    const lmio_tiff *tiff = raster ? &raster->pages[0]->tiff : NULL;
    const uint16_t *red, *green, *blue;
    if (!tiff || tiff->photometric != PHOTOMETRIC_PALETTE || tiff->bits > 16 || value < 0 ||
        value >> tiff->bits || !TIFFGetField(tiff->file, TIFFTAG_COLORMAP, &red, &green, &blue))
        return -1;
    return red[value] >> 8 << 16 | green[value] >> 8 << 8 | blue[value] >> 8;
}

bool lm_raster_transform(const lm_raster *raster, double t[6])
{
    return raster && t && lmio_geotiff_transform(&raster->pages[0]->tiff, t);
}

lm_status lm_raster_check_aligned(const lm_raster *raster, const lm_raster *other)
{
    if (!lmio_is_given(raster, __func__) || !lmio_is_given(other, __func__))
        return LM_ERR_ARGUMENT;
    if (other->height != raster->height || other->width != raster->width)
        return LMIO_FAIL(LM_ERR_SHAPE, other->path,
                         "it is %" PRId64 " pixels wide and %" PRId64
                         " high, but %.150s is %" PRId64 " wide and %" PRId64 " high",
                         other->width, other->height, raster->path, raster->width, raster->height);
    double a[6], b[6];
    if (!lm_raster_transform(raster, a) || !lm_raster_transform(other, b))
        return LM_OK;
    for (int corner = 0; corner < 4; corner++) {
        const double col = corner % 2 ? (double)raster->width : 0;
        const double row = corner / 2 ? (double)raster->height : 0;
        const double x = a[0] + col * a[1] + row * a[2], y = a[3] + col * a[4] + row * a[5];
        const double u = b[0] + col * b[1] + row * b[2], v = b[3] + col * b[4] + row * b[5];
        if (hypot(u - x, v - y) >= 0.999 * fmax(hypot(a[1], a[4]), hypot(a[2], a[5])))
            return LMIO_FAIL(LM_ERR_SHAPE, other->path,
                             "it lies on another grid than %.120s: a corner is at (%.10g, %.10g), "
                             "not (%.10g, %.10g); gdalwarp can align it",
                             raster->path, u, v, x, y);
    }
    return LM_OK;
}

/* ---- Reading -------------------------------------------------------------------------------- */

static lm_status check_window(const char *caller, const lm_raster *raster, lm_raster_window w)
{
    if (!lmio_is_given(raster, caller))
        return LM_ERR_ARGUMENT;
    const int64_t most = 1 << 22;
    if (w.height >= 0 && w.height <= most && w.width >= 0 && w.width <= most && w.top >= -most &&
        w.top <= most && w.left >= -most && w.left <= most)
        return LM_OK;
    return LMIO_FAIL(LM_ERR_ARGUMENT, caller,
                     "a window of %" PRId64 " x %" PRId64 " at (%" PRId64 ", %" PRId64
                     ") is out of range",
                     w.height, w.width, w.top, w.left);
}

static lm_raster_window part_inside(const lm_raster *raster, lm_raster_window w)
{
    const int64_t top = w.top > 0 ? w.top : 0, left = w.left > 0 ? w.left : 0;
    const int64_t bottom = w.top + w.height < raster->height ? w.top + w.height : raster->height;
    const int64_t right = w.left + w.width < raster->width ? w.left + w.width : raster->width;
    return (lm_raster_window){top, left, bottom - top, right - left};
}

/* `mask` is room for a row. */
static void apply_mask(const lmio_page *page, int64_t band, int64_t y, int64_t x, int64_t count,
                       double *mask, double *values)
{
    lmio_page_get(page, band, y, x, count, mask);
    for (int64_t k = 0; k < count; k++) /* NaN is the no-data value, which 255 is for some */
        if (mask[k] == 0 || (isnan(mask[k]) && page->no_data == 0))
            values[k] = NAN;
}

static lm_status read_band(lm_raster *raster, lm_raster_window w, int64_t band, double *values)
{
    const lm_raster_window in = part_inside(raster, w);
    if (in.height < w.height || in.width < w.width)
        for (int64_t k = 0; k < w.height * w.width; k++)
            values[k] = NAN;
    if (in.height <= 0 || in.width <= 0)
        return LM_OK;

    const bool paged = raster->page_count > 1;
    lmio_page *page = raster->pages[paged ? band : 0];
    const int64_t sample = paged ? 0 : band + (raster->alpha >= 0 && band >= raster->alpha);
    double *mask = calloc((size_t)in.width, sizeof *mask);
    lm_status status = mask ? lmio_page_load(page, in) : LMIO_NO_MEMORY(raster->path);
    if (!status && raster->mask)
        status = lmio_page_load(raster->mask, in);
    for (int64_t y = in.top; y < in.top + in.height && !status; y++) {
        double *row = values + (y - w.top) * w.width + in.left - w.left;
        lmio_page_get(page, sample, y, in.left, in.width, row);
        if (raster->alpha >= 0)
            apply_mask(page, raster->alpha, y, in.left, in.width, mask, row);
        if (raster->mask)
            apply_mask(raster->mask, band < raster->mask->tiff.bands ? band : 0, y, in.left,
                       in.width, mask, row);
    }
    free(mask);
    return status;
}

lm_status lm_raster_read(lm_raster *raster, lm_raster_window window, double *values)
{
    lm_status status =
        lmio_is_given(values, __func__) ? check_window(__func__, raster, window) : LM_ERR_ARGUMENT;
    for (int64_t band = 0; !status && band < raster->bands; band++)
        status = read_band(raster, window, band, values + band * window.height * window.width);
    return status;
}

lm_mat lm_raster_band(lm_raster *raster, lm_raster_window window, int64_t band, lm_type type)
{
    if (check_window(__func__, raster, window) ||
        lmio_check_index(band, raster->bands, "band", __func__) ||
        lmio_check_memory(16 * (double)window.height * (double)window.width, raster->path))
        return lm_invalid();
    double *values = calloc((size_t)(window.height * window.width) + 1, sizeof *values);
    const lm_status status =
        values ? read_band(raster, window, band, values) : LMIO_NO_MEMORY(raster->path);
    const lm_mat m = status ? lm_invalid()
                            : lm_from_values(type, window.height, window.width, values,
                                             (size_t)(window.height * window.width));
    free(values);
    return m;
}
