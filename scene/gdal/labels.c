/* Labels as shapes, and any labels on a scene's grid. */

#include "library.h"

/* ---- Shapes --------------------------------------------------------------------------------- */

static bool find_layer(lms_file *file)
{
    for (int k = 0; k < GDAL(GDALDatasetGetLayerCount)(file->whole); k++) {
        OGRLayerH layer = GDAL(GDALDatasetGetLayer)(file->whole, k);
        if (GDAL(OGR_L_GetGeomType)(layer) == wkbNone)
            continue;
        if (file->layer)
            return lms_gdal_fail(LM_ERR_FORMAT,
                                 "it has several layers, such as '%.60s' and '%.60s'; ogr2ogr "
                                 "saves one by itself",
                                 GDAL(OGR_L_GetName)(file->layer), GDAL(OGR_L_GetName)(layer));
        file->layer = layer;
    }
    return true;
}

static bool find_field(lms_file *file, const char *wanted)
{
    OGRFeatureDefnH fields = GDAL(OGR_L_GetLayerDefn)(file->layer);
    const int count = GDAL(OGR_FD_GetFieldCount)(fields);
    const int class = GDAL(OGR_FD_GetFieldIndex)(fields, "class");
    const int label = GDAL(OGR_FD_GetFieldIndex)(fields, "label");
    file->field = wanted       ? GDAL(OGR_FD_GetFieldIndex)(fields, wanted)
                  : count == 1 ? 0
                  : class < 0  ? label
                  : label < 0  ? class
                               : -1;
    if (file->field >= 0)
        return true;
    char names[200] = " none";
    size_t used = 0;
    for (int k = 0; k < count && used < sizeof names; k++)
        used += (size_t)snprintf(names + used, sizeof names - used, "%s %s", k ? "," : "",
                                 GDAL(OGR_Fld_GetNameRef)(GDAL(OGR_FD_GetFieldDefn)(fields, k)));
    if (wanted)
        return lms_gdal_fail(LM_ERR_ARGUMENT, "it has no field '%.60s'; its fields are%s", wanted,
                             names);
    return lms_gdal_fail(LM_ERR_ARGUMENT, "its fields are%s; name the field of the classes", names);
}

/* The next feature that has both a shape and a class, or NULL. The class lasts as long as it. */
static OGRFeatureH next_labelled(const lms_file *file, const char **class)
{
    for (OGRFeatureH feature; (feature = GDAL(OGR_L_GetNextFeature)(file->layer));) {
        *class = GDAL(OGR_F_GetFieldAsString)(feature, file->field);
        if (**class && GDAL(OGR_F_GetGeometryRef)(feature))
            return feature;
        GDAL(OGR_F_Destroy)(feature);
    }
    return NULL;
}

/* NaN if the class is a name. */
static double number_in(const char *class)
{
    char *end;
    const double number = GDAL(CPLStrtod)(class, &end);
    return *end ? (double)NAN : number;
}

/* Its place among the file's names, or where it would go. */
static int place_of(const lms_file *file, const char *name)
{
    int place = 0;
    while (place < file->class_count && strcmp(file->class_names[place], name) < 0)
        place++;
    return place;
}

static bool note_name(lms_file *file, const char *name)
{
    const int place = place_of(file, name), after = file->class_count - place;
    if (after > 0 && strcmp(file->class_names[place], name) == 0)
        return true;
    if (file->class_count == LM_MAX_LEGEND)
        return lms_gdal_fail(LM_ERR_FORMAT, "its field holds over %d different classes",
                             LM_MAX_LEGEND);
    char *copy = lms_gdal_allocate(strlen(name), 1);
    if (!copy)
        return false;
    memmove(file->class_names + place + 1, file->class_names + place, (size_t)after * sizeof copy);
    file->class_names[place] = memcpy(copy, name, strlen(name) + 1);
    file->class_count++;
    return true;
}

static bool find_classes(lms_file *file)
{
    bool ok = true, are_codes = true;
    const char *class;
    lms_gdal_forget_complaint();
    for (OGRFeatureH feature; ok && (feature = next_labelled(file, &class));) {
        const double code = number_in(class);
        are_codes &= !isnan(code);
        if (code < 0 || code > UINT16_MAX || code > floor(code))
            ok = lms_gdal_fail(
                LM_ERR_FORMAT,
                "the class %.40s is neither a name nor a whole number from 0 to 65535", class);
        ok = ok && note_name(file, class);
        GDAL(OGR_F_Destroy)(feature);
    }
    if (ok && file->class_count == 0 && !lms_gdal_complaint())
        return lms_gdal_fail(LM_ERR_FORMAT, "it has no shape with a class");
    while (are_codes && file->class_count > 0)
        free(file->class_names[--file->class_count]);
    return ok && !lms_gdal_complaint();
}

typedef struct {
    lm_raster *labels;
    const char *field;
} opening;

static bool open_labels(void *context)
{
    const opening *o = context;
    lm_raster *labels = o->labels;
    if (!lms_open_whole(labels, GDAL_OF_RASTER | GDAL_OF_VECTOR) || !find_layer(labels->file))
        return false;
    if (!labels->file->layer && GDAL(GDALGetRasterCount)(labels->file->whole) == 0 &&
        GDAL(GDALDatasetGetLayerCount)(labels->file->whole) > 0)
        return lms_gdal_fail(LM_ERR_FORMAT,
                             "it is a table with no shapes; ogr2ogr makes points of coordinates");
    if (!labels->file->layer)
        return lms_describe(labels);
    labels->names = lms_gdal_allocate(1, sizeof *labels->names);
    labels->count = 1;
    labels->zero_is_class = true;
    return labels->names && find_field(labels->file, o->field) && find_classes(labels->file);
}

lm_status lms_file_open_labels(lm_raster *labels, const char *field)
{
    LMC_TRY(lms_gdal_run(labels->path, LM_ERR_FORMAT, open_labels, &(opening){labels, field}));
    const lms_file *file = labels->file;
    if (file->class_count == 0)
        return LM_OK;
    labels->classes = lm_classes_new((const char *const *)file->class_names, file->class_count);
    return labels->classes ? LM_OK : lm_last_status();
}

/* ---- Projections ---------------------------------------------------------------------------- */

/* NULL unless the raster has one that others can be converted to. */
static OGRSpatialReferenceH projection_of(const lm_raster *raster)
{
    OGRSpatialReferenceH found =
        raster->file->layer     ? GDAL(OGR_L_GetSpatialRef)(raster->file->layer)
        : raster->has_transform ? GDAL(GDALGetSpatialRef)(lms_grid_of(raster))
                                : GDAL(GDALGetGCPSpatialRef)(lms_grid_of(raster));
    return found && !GDAL(OSRIsLocal)(found) ? found : NULL;
}

typedef struct {
    const lm_raster *labels, *scene;
    lm_raster *placed;
    bool differ;
} pair;

static bool compare(void *context)
{
    pair *p = context;
    OGRSpatialReferenceH a = projection_of(p->labels), b = projection_of(p->scene);
    p->differ = a && b && !GDAL(OSRIsSame)(a, b);
    return true;
}

lm_status lms_file_compare_projections(const lm_raster *a, const lm_raster *b, bool *differ)
{
    pair p = {.labels = b, .scene = a};
    LMC_TRY(lms_gdal_run(b->path, LM_ERR_FORMAT, compare, &p));
    *differ = p.differ;
    return LM_OK;
}

/* ---- Placing -------------------------------------------------------------------------------- */

enum { SHAPES_AT_ONCE = 4096 };

/* A shape that the scene's projection cannot hold lies far from the scene. */
static bool burn_all(const lms_file *shapes, OGRCoordinateTransformationH conversion,
                     GDALDatasetH to)
{
    OGRGeometryH batch[SHAPES_AT_ONCE];
    double codes[SHAPES_AT_ONCE];
    const char *class;
    bool ok = true;
    GDAL(OGR_L_ResetReading)(shapes->layer);
    for (int count = SHAPES_AT_ONCE; ok && count == SHAPES_AT_ONCE;) {
        OGRFeatureH feature;
        for (count = 0; count < SHAPES_AT_ONCE && (feature = next_labelled(shapes, &class));) {
            codes[count] = shapes->class_count ? place_of(shapes, class) + 1 : number_in(class);
            if (!conversion || GDAL(OGR_G_Transform)(GDAL(OGR_F_GetGeometryRef)(feature),
                                                     conversion) == OGRERR_NONE)
                batch[count++] = GDAL(OGR_F_StealGeometry)(feature);
            GDAL(OGR_F_Destroy)(feature);
        }
        lms_gdal_forget_complaint();
        ok = GDAL(GDALRasterizeGeometries)(to, 1, &(int){1}, count, batch, NULL, NULL, codes, NULL,
                                           NULL, NULL) == CE_None;
        for (int k = 0; k < count; k++)
            GDAL(OGR_G_DestroyGeometry)(batch[k]);
    }
    return ok;
}

static bool burn(const pair *p, GDALDatasetH to)
{
    OGRCoordinateTransformationH conversion = NULL;
    if (p->differ && !(conversion = GDAL(OCTNewCoordinateTransformation)(projection_of(p->labels),
                                                                         projection_of(p->scene))))
        return false;
    const bool ok = burn_all(p->labels->file, conversion, to);
    if (conversion)
        GDAL(OCTDestroyCoordinateTransformation)(conversion);
    return ok;
}

static bool is_georeferenced(const lm_raster *raster)
{
    return raster->has_transform || GDAL(GDALGetGCPCount)(lms_grid_of(raster)) > 0 ||
           GDAL(GDALGetMetadata)(lms_grid_of(raster), "RPC");
}

/* Each pixel takes the label at its centre. */
static bool warp(const pair *p, GDALDatasetH to)
{
    const lm_raster *labels = p->labels, *scene = p->scene;
    if (!is_georeferenced(labels) || !is_georeferenced(scene))
        return lms_gdal_fail(LM_ERR_SHAPE,
                             "it is %" PRId64 " pixels wide and %" PRId64
                             " high, but %.150s is %" PRId64 " wide and %" PRId64
                             " high, and %s does not say where it lies",
                             labels->width, labels->height, scene->path, scene->width,
                             scene->height, is_georeferenced(scene) ? "this file" : "that");
    char *words[] = {"-r", "near", "-ovr", "NONE", "-novshift", NULL};
    GDALWarpAppOptions *options = GDAL(GDALWarpAppOptionsNew)(words, NULL);
    GDALDatasetH from = lms_grid_of(labels);
    const bool ok = options && GDAL(GDALWarp)(NULL, to, 1, &from, options, NULL);
    GDAL(GDALWarpAppOptionsFree)(options);
    return ok;
}

/* Labels pack so well that those of any scene fit in memory. Reals show up a label that is none. */
static bool place(void *context)
{
    static const char *const options[] = {"COMPRESS=DEFLATE", "ZLEVEL=1",         "TILED=YES",
                                          "SPARSE_OK=YES",    "BIGTIFF=IF_SAFER", NULL};
    pair *p = context;
    lms_file *file = p->placed->file = lms_gdal_allocate(0, sizeof *file);
    if (!file || !compare(p))
        return false;
    lms_name_in_memory(file->in_memory, file, ".tif");
    file->whole = lms_create_like(p->scene, file->in_memory, 1, GDT_Float32, options);
    return file->whole &&
           GDAL(GDALSetRasterNoDataValue)(GDAL(GDALGetRasterBand)(file->whole, 1), NAN) ==
               CE_None &&
           (p->labels->file->layer ? burn : warp)(p, file->whole) && lms_describe(p->placed);
}

lm_status lms_file_place(lm_raster *placed, const lm_raster *labels, const lm_raster *scene)
{
    return lms_gdal_run(labels->path, LM_ERR_FORMAT, place, &(pair){labels, scene, placed, false});
}
