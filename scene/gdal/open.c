/* Opening a raster's file, and finding its bands. */
#include <errno.h>
#include <sys/stat.h>

#include "library.h"

enum { MAX_PARTS = 512 }; /* each takes a file descriptor */

bool lms_open_whole(lm_raster *raster, unsigned kinds)
{
    const char *path = raster->path;
    struct stat facts;
    const int error = stat(path, &facts) == 0 ? 0 : errno; /* GDAL has names of its own too */
    if (!error && !S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode))
        return lms_gdal_fail(LM_ERR_FILE, "a raster must be a file, and not a pipe or a device");
    raster->file = lms_gdal_allocate(0, sizeof *raster->file);
    if (!raster->file)
        return false;
    raster->file->whole = GDAL(GDALOpenEx)(path, kinds | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
    if (raster->file->whole)
        return true;
    if (error)
        return lms_gdal_fail(LM_ERR_FILE, "cannot open: %s%s", strerror(error),
                             strstr(path, "://") || strstr(path, "/vsi") == path
                                 ? "; only local files are read"
                                 : "");
    if (S_ISREG(facts.st_mode) && facts.st_size == 0)
        return lms_gdal_fail(LM_ERR_FORMAT, "the file is empty");
    return lms_gdal_fail(LM_ERR_FORMAT, "not a raster%s that GDAL can read: %s",
                         kinds & GDAL_OF_VECTOR ? " or a file of shapes" : "",
                         lms_gdal_complaint() ? lms_gdal_complaint() : "no driver knows it");
}

/* ---- Bands ---------------------------------------------------------------------------------- */

/* The netCDF driver gives its parts only as a whole list. */
static const char *part_name(GDALDatasetH whole, int index)
{
    char key[40];
    snprintf(key, sizeof key, "SUBDATASET_%d_NAME", index + 1);
    return GDAL(CSLFetchNameValue)(GDAL(GDALGetMetadata)(whole, "SUBDATASETS"), key);
}

static bool have_one_size(GDALDatasetH a, GDALDatasetH b)
{
    return GDAL(GDALGetRasterXSize)(a) == GDAL(GDALGetRasterXSize)(b) &&
           GDAL(GDALGetRasterYSize)(a) == GDAL(GDALGetRasterYSize)(b);
}

/* A TIFF may have a page for each band, and a netCDF file a variable. Beside a first page, those of
 * other sizes are thumbnails. */
static bool open_parts(lms_file *file)
{
    if (part_name(file->whole, MAX_PARTS))
        return lms_gdal_fail(LM_ERR_FORMAT, "too large: it has over %d parts", MAX_PARTS);
    file->parts = lms_gdal_allocate(MAX_PARTS, sizeof *file->parts);
    if (!file->parts)
        return false;
    for (int k = 0; part_name(file->whole, k); k++) {
        const char *name = part_name(file->whole, k);
        GDALDatasetH part =
            GDAL(GDALOpenEx)(name, GDAL_OF_RASTER | GDAL_OF_VERBOSE_ERROR, NULL, NULL, NULL);
        if (!part)
            return false;
        file->parts[file->part_count++] = part;
        const bool fits = have_one_size(part, file->parts[0]);
        if (!fits && GDAL(GDALGetRasterCount)(file->whole) > 0)
            GDAL(GDALClose)(file->parts[--file->part_count]);
        else if (!fits || GDAL(GDALGetRasterCount)(part) != 1)
            return lms_gdal_fail(LM_ERR_FORMAT,
                                 "it holds several rasters; give one that gdalinfo lists, such as "
                                 "%.200s",
                                 part_name(file->whole, 0));
    }
    return true;
}

static void take_name(lms_band_name name, GDALRasterBandH band)
{
    const char *text = GDAL(GDALGetDescription)(band);
    if (!*text)
        text = GDAL(GDALGetMetadataItem)(band, "NETCDF_VARNAME", NULL);
    if (text && strlen(text) < LMS_NAME_SIZE && GDAL(CPLIsUTF8)(text, -1))
        memcpy(name, text, strlen(text) + 1);
}

static bool fits_f32(GDALRasterBandH band)
{
    const GDALDataType type = GDAL(GDALGetRasterDataType)(band);
    return (type == GDT_Byte || type == GDT_Int16 || type == GDT_UInt16 || type == GDT_Float32) &&
           GDAL(GDALGetRasterScale)(band, NULL) == 1 && GDAL(GDALGetRasterOffset)(band, NULL) == 0;
}

static bool find_bands(lm_raster *raster)
{
    lms_file *file = raster->file;
    const int own = GDAL(GDALGetRasterCount)(file->whole);
    if (own <= 1 && part_name(file->whole, 0) && !open_parts(file))
        return false;
    const int count = file->part_count ? file->part_count : own;
    if (count == 0)
        return lms_gdal_fail(LM_ERR_FORMAT, "it has no bands");
    file->bands = lms_gdal_allocate((size_t)count, sizeof *file->bands);
    raster->names = lms_gdal_allocate((size_t)count, sizeof *raster->names);
    if (!file->bands || !raster->names)
        return false;
    raster->count = count;
    for (int k = 0; k < count; k++) {
        GDALRasterBandH band = file->bands[k] = file->part_count
                                                    ? GDAL(GDALGetRasterBand)(file->parts[k], 1)
                                                    : GDAL(GDALGetRasterBand)(file->whole, k + 1);
        if (GDAL(GDALDataTypeIsComplex)(GDAL(GDALGetRasterDataType)(band)))
            return lms_gdal_fail(LM_ERR_FORMAT,
                                 "its samples are complex; save their amplitudes instead");
        take_name(raster->names[k], band);
        raster->needs_f64 |= !fits_f32(band);
        /* Its search for a mask would later make GDAL lose its place in a compressed strip. */
        GDAL(GDALGetMaskFlags)(band);
        if (k > 0 && raster->alpha < 0 &&
            GDAL(GDALGetRasterColorInterpretation)(band) == GCI_AlphaBand)
            raster->alpha = k;
    }
    return true;
}

/* GDAL itself marks the fourth of four bands of bytes as alpha, even if it is near infrared. */
static bool examine_alpha(lm_raster *raster)
{
    const int width = (int)raster->width;
    float *row = lms_gdal_allocate((size_t)width, sizeof *row), opaque = 0;
    bool ok = row;
    for (int y = 0; ok && y < raster->height && !raster->alpha_is_data; y++) {
        ok = GDAL(GDALRasterIOEx)(raster->file->bands[raster->alpha], GF_Read, 0, y, width, 1, row,
                                  width, 1, GDT_Float32, 0, 0, NULL) == CE_None;
        for (int x = 0; x < width; x++) {
            opaque = opaque == 0 ? row[x] : opaque;
            raster->alpha_is_data |= row[x] != 0 && row[x] != opaque;
        }
    }
    free(row);
    return ok;
}

/* GDAL makes up a palette of greys for a band of one bit, or one in which 0 is white. */
static bool take_palette(lm_raster *raster)
{
    GDALColorTableH table = GDAL(GDALGetRasterColorTable)(raster->file->bands[0]);
    const int count = table ? GDAL(GDALGetColorEntryCount)(table) : 0;
    raster->palette = lms_gdal_allocate((size_t)count, sizeof *raster->palette);
    for (int k = 0; raster->palette && k < count; k++) {
        const GDALColorEntry *e = GDAL(GDALGetColorEntry)(table, k);
        raster->palette[k] = (e->c1 & 255) << 16 | (e->c2 & 255) << 8 | (e->c3 & 255);
        if (e->c1 != e->c2 || e->c1 != e->c3)
            raster->colors = count;
    }
    return raster->palette;
}

bool lms_describe(lm_raster *raster)
{
    if (!find_bands(raster))
        return false;
    GDALDatasetH grid = lms_grid_of(raster);
    raster->height = GDAL(GDALGetRasterYSize)(grid);
    raster->width = GDAL(GDALGetRasterXSize)(grid);
    raster->has_transform = GDAL(GDALGetGeoTransform)(grid, raster->transform) == CE_None;
    int declared = 0;
    raster->zero_is_class =
        GDAL(GDALGetRasterNoDataValue)(raster->file->bands[0], &declared) != 0 && declared;
    const bool too_large = raster->height > LMS_MAX_SIDE || raster->width > LMS_MAX_SIDE;
    return take_palette(raster) && (raster->alpha < 0 || too_large || examine_alpha(raster));
}

static bool open_raster(void *raster)
{
    return lms_open_whole(raster, GDAL_OF_RASTER) && lms_describe(raster);
}

lm_status lms_file_open(lm_raster *raster)
{
    return lms_gdal_run(raster->path, LM_ERR_FORMAT, open_raster, raster);
}

/* ---- Closing -------------------------------------------------------------------------------- */

static bool close_file(void *context)
{
    lms_file *file = context;
    for (int k = 0; k < file->part_count; k++)
        GDAL(GDALClose)(file->parts[k]);
    if (file->whole)
        GDAL(GDALClose)(file->whole);
    if (*file->in_memory)
        GDAL(VSIUnlink)(file->in_memory);
    return true;
}

void lms_file_close(lm_raster *raster)
{
    lms_file *file = raster->file;
    if (!file)
        return;
    lms_gdal_run(raster->path, LM_ERR_FILE, close_file, file);
    for (int k = 0; k < file->class_count; k++)
        free(file->class_names[k]);
    free(file->parts);
    free(file->bands);
    free(file);
}
