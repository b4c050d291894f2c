/* Writing rasters on a scene's grid. */
#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "library.h"

struct lms_writer {
    lm_file_writer *file;
    const char *path, *written; /* the caller's name, and that of the GeoTIFF being written */
    GDALDatasetH data;
    lms_layout layout; /* its legend and names last only while the file is created */
    const lm_raster *scene;
    const char *names[LM_MAX_LEGEND];

    /* GDAL writes a PNG only as a copy, so both files are made in memory. */
    lms_memory_name draft, picture;
    void *bytes;
    vsi_l_offset size;

    lm_raster_window window;
    const void *values;
};

void lms_name_in_memory(lms_memory_name name, const void *owner, const char *ending)
{
    snprintf(name, sizeof(lms_memory_name), "/vsimem/lazymat-%p%s", owner, ending);
}

GDALDatasetH lms_create_like(const lm_raster *scene, const char *path, int bands, GDALDataType type,
                             const char *const *options)
{
    GDALDatasetH from = lms_grid_of(scene);
    GDALDatasetH to = GDAL(GDALCreate)(GDAL(GDALGetDriverByName)("GTiff"), path, (int)scene->width,
                                       (int)scene->height, bands, type, (char **)options);
    if (!to)
        return NULL;
    if (scene->has_transform)
        GDAL(GDALSetGeoTransform)(to, (double *)scene->transform);
    if (!scene->has_transform && GDAL(GDALGetGCPCount)(from) > 0)
        GDAL(GDALSetGCPs2)
    (to, GDAL(GDALGetGCPCount)(from), GDAL(GDALGetGCPs)(from), GDAL(GDALGetGCPSpatialRef)(from));
    else if (GDAL(GDALGetSpatialRef)(from))
        GDAL(GDALSetSpatialRef)(to, GDAL(GDALGetSpatialRef)(from));
    if (GDAL(GDALGetMetadata)(from, "RPC"))
        GDAL(GDALSetMetadata)(to, GDAL(GDALGetMetadata)(from, "RPC"), "RPC");
    lms_gdal_forget_complaint(); /* a projection that GDAL half understands stops no map */
    return to;
}

/* ---- Creating ------------------------------------------------------------------------------- */

static bool create_codes(lms_writer *w)
{
    static const char *const options[] = {"COMPRESS=DEFLATE", "BLOCKYSIZE=32", "BIGTIFF=IF_SAFER",
                                          NULL};
    static const char *const quick[] = {"COMPRESS=PACKBITS", "BIGTIFF=IF_SAFER", NULL};
    const lms_layout *l = &w->layout;
    const bool wide = l->legend[l->classes - 1].code > UINT8_MAX;
    w->data = lms_create_like(w->scene, w->written, 1, wide ? GDT_UInt16 : GDT_Byte,
                              l->png ? quick : options);
    if (!w->data)
        return false;
    GDALRasterBandH band = GDAL(GDALGetRasterBand)(w->data, 1);
    GDALColorTableH palette = GDAL(GDALCreateColorTable)(GPI_RGB);
    for (int k = 0; k < l->classes; k++) {
        const int32_t code = l->legend[k].code, c = l->legend[k].color;
        const GDALColorEntry colour = {(short)(c >> 16 & 255), (short)(c >> 8 & 255),
                                       (short)(c & 255), 255};
        char key[32];
        snprintf(key, sizeof key, "CLASS_%d", code);
        GDAL(GDALSetColorEntry)(palette, code, &colour);
        if (w->names[k] && !l->png)
            GDAL(GDALSetMetadataItem)(band, key, w->names[k], NULL);
    }
    GDAL(GDALSetRasterNoDataValue)(band, l->no_data);
    GDAL(GDALSetRasterColorTable)(band, palette);
    GDAL(GDALDestroyColorTable)(palette);
    return !lms_gdal_complaint();
}

static bool create_reals(lms_writer *w)
{
    static const char *const options[] = {"COMPRESS=DEFLATE", "ZLEVEL=1",         "TILED=YES",
                                          "INTERLEAVE=BAND",  "BIGTIFF=IF_SAFER", NULL};
    w->data = lms_create_like(w->scene, w->written, w->layout.classes, GDT_Float32, options);
    for (int k = 0; w->data && k < w->layout.classes; k++) {
        GDALRasterBandH band = GDAL(GDALGetRasterBand)(w->data, k + 1);
        char code[16];
        snprintf(code, sizeof code, "%d", w->layout.legend[k].code);
        GDAL(GDALSetDescription)(band, w->names[k] ? w->names[k] : code);
        GDAL(GDALSetRasterNoDataValue)(band, NAN);
    }
    return w->data && !lms_gdal_complaint();
}

/* Whether `data` is read from that file. A VRT lists its sources, but not theirs. */
static bool draws_on(GDALDatasetH data, const struct stat *file, int depth)
{
    static const char *const vrt[] = {"VRT", NULL};
    char **names = GDAL(GDALGetFileList)(data);
    bool found = false;
    for (int k = 0; names && names[k] && !found; k++) {
        struct stat own;
        if (stat(names[k], &own) != 0)
            continue;
        found = own.st_dev == file->st_dev && own.st_ino == file->st_ino;
        GDALDatasetH inner = k > 0 && depth > 0 && !found
                                 ? GDAL(GDALOpenEx)(names[k], GDAL_OF_RASTER, vrt, NULL, NULL)
                                 : NULL;
        if (inner) {
            found = draws_on(inner, file, depth - 1);
            GDAL(GDALClose)(inner);
        }
    }
    GDAL(CSLDestroy)(names);
    return found;
}

static bool create(void *context)
{
    enum { NESTED_VRTS = 4 };
    lms_writer *w = context;
    struct stat old;
    if (stat(w->path, &old) == 0 && draws_on(w->scene->file->whole, &old, NESTED_VRTS))
        return lms_gdal_fail(LM_ERR_FILE, "the map would replace a file that %.200s is read from",
                             w->scene->path);
    return w->layout.reals ? create_reals(w) : create_codes(w);
}

lms_writer *lms_writer_new(const char *path, const lm_raster *scene, lms_layout layout)
{
    lms_writer *w = lmc_allocate(0, sizeof *w);
    if (!w)
        return NULL;
    *w = (lms_writer){
        .file = lm_file_writer_open(path), .path = path, .layout = layout, .scene = scene};
    for (int k = 0; layout.names && k < layout.classes; k++)
        w->names[k] = lm_classes_name(layout.names, k);
    lms_name_in_memory(w->draft, w, ".tif");
    lms_name_in_memory(w->picture, w, ".png");
    w->written = !w->file ? NULL : layout.png ? w->draft : lm_file_writer_temporary(w->file);
    if (w->written && lms_gdal_run(path, LM_ERR_FILE, create, w) == LM_OK)
        return w;
    lms_writer_close(w, lm_last_status());
    return NULL;
}

/* ---- Writing -------------------------------------------------------------------------------- */

static bool put(void *context)
{
    const lms_writer *w = context;
    const int height = (int)w->window.height, width = (int)w->window.width;
    return GDAL(GDALDatasetRasterIOEx)(
               w->data, GF_Write, (int)w->window.left, (int)w->window.top, width, height,
               (void *)w->values, width, height, w->layout.reals ? GDT_Float32 : GDT_UInt16,
               GDAL(GDALGetRasterCount)(w->data), NULL, 0, 0, 0, NULL) == CE_None &&
           !lms_gdal_complaint();
}

lm_status lms_writer_put(lms_writer *writer, lm_raster_window window, const void *values)
{
    writer->window = window;
    writer->values = values;
    return lms_gdal_run(writer->path, LM_ERR_FILE, put, writer);
}

/* ---- Closing -------------------------------------------------------------------------------- */

static const char *beside(char name[static PATH_MAX], const char *path, const char *ending)
{
    return snprintf(name, PATH_MAX, "%s%s", path, ending) < PATH_MAX ? name : "";
}

static bool copy_to_picture(lms_writer *w)
{
    GDALDatasetH copy = GDAL(GDALCreateCopy)(GDAL(GDALGetDriverByName)("PNG"), w->picture, w->data,
                                             TRUE, NULL, NULL, NULL);
    if (copy)
        GDAL(GDALClose)(copy);
    w->bytes = GDAL(VSIGetMemFileBuffer)(w->picture, &w->size, FALSE);
    return copy && w->bytes && !lms_gdal_complaint();
}

static bool complete(void *context)
{
    lms_writer *w = context;
    const bool ok = !w->layout.png || copy_to_picture(w);
    GDAL(GDALClose)(w->data);
    w->data = NULL;
    return ok && !lms_gdal_complaint();
}

static bool clear_up(void *context)
{
    const lms_writer *w = context;
    char name[PATH_MAX];
    if (w->data)
        GDAL(GDALClose)(w->data);
    for (int k = 0; k < 4; k++)
        GDAL(VSIUnlink)(beside(name, k / 2 ? w->draft : w->picture, k % 2 ? ".aux.xml" : ""));
    return true;
}

/* The earlier map's side files would be taken for the new one's. GDAL puts a projection that a
 * GeoTIFF cannot hold into `notes`, which must follow the map. */
static lm_status replace_side_files(const char *path, const char *notes)
{
    static const char *const endings[] = {".ovr", ".msk", ".aux.xml"};
    char name[PATH_MAX];
    for (size_t k = 0; k < sizeof endings / sizeof *endings; k++)
        unlink(beside(name, path, endings[k]));
    if (rename(notes, name) == 0 || errno == ENOENT)
        return LM_OK;
    return lm_raise(LM_ERR_FILE, "%.200s: cannot write: %s", name, strerror(errno));
}

lm_status lms_writer_close(lms_writer *w, lm_status status)
{
    char buffer[PATH_MAX];
    const char *notes = w->written ? beside(buffer, w->written, ".aux.xml") : "";
    if (!status)
        status = lms_gdal_run(w->path, LM_ERR_FILE, complete, w);
    if (!status)
        lm_file_writer_add(w->file, w->bytes, w->size);
    if (w->written)
        lms_gdal_run(w->path, LM_ERR_FILE, clear_up, w);
    status = lm_file_writer_close(w->file, status);
    if (!status)
        status = replace_side_files(w->path, notes);
    unlink(notes);
    free(w);
    return status;
}
