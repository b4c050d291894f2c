/* GDAL, loaded on first use, and the thread on which all calls of it run.
 *
 * Linking GDAL would cost every program a hundred libraries at its start. The thread keeps our
 * settings and error handler from a host program that uses GDAL too, and the kernel forbids it to
 * open a socket or start a program, whichever driver a file asks for. */
#ifndef LMS_GDAL_LIBRARY_H
#define LMS_GDAL_LIBRARY_H

#include <cpl_conv.h>
#include <cpl_http.h>
#include <gdal.h>
#include <gdal_alg.h>
#include <gdal_utils.h>
#include <ogr_api.h>
#include <ogr_srs_api.h>

#include "raster.h"

// clang-format off
#define LMS_GDAL_FUNCTIONS(X) \
    X(CPLCalloc) X(CPLGetConfigOption) X(CPLHTTPPushFetchCallback) X(CPLIsUTF8) \
    X(CPLPushErrorHandler) X(CPLSetThreadLocalConfigOption) X(CPLStrdup) X(CPLStrtod) \
    X(CSLDestroy) X(CSLFetchNameValue) X(GDALAllRegister) X(GDALClose) X(GDALCreate) \
    X(GDALCreateColorTable) X(GDALCreateCopy) X(GDALDataTypeIsComplex) X(GDALDatasetGetLayer) \
    X(GDALDatasetGetLayerCount) X(GDALDatasetRasterIOEx) X(GDALDestroyColorTable) \
    X(GDALGetBandDataset) X(GDALGetBandNumber) X(GDALGetColorEntry) X(GDALGetColorEntryCount) \
    X(GDALGetDescription) X(GDALGetDriverByName) X(GDALGetDriverCount) X(GDALGetFileList) \
    X(GDALGetGCPCount) X(GDALGetGCPSpatialRef) X(GDALGetGCPs) X(GDALGetGeoTransform) \
    X(GDALGetMaskBand) X(GDALGetMaskFlags) X(GDALGetMetadata) X(GDALGetMetadataItem) \
    X(GDALGetRasterBand) X(GDALGetRasterColorInterpretation) X(GDALGetRasterColorTable) \
    X(GDALGetRasterCount) X(GDALGetRasterDataType) X(GDALGetRasterNoDataValue) \
    X(GDALGetRasterOffset) X(GDALGetRasterScale) X(GDALGetRasterXSize) X(GDALGetRasterYSize) \
    X(GDALGetSpatialRef) X(GDALOpenEx) X(GDALRasterIOEx) X(GDALRasterizeGeometries) \
    X(GDALSetCacheMax64) X(GDALSetColorEntry) X(GDALSetDescription) X(GDALSetGCPs2) \
    X(GDALSetGeoTransform) X(GDALSetMetadata) X(GDALSetMetadataItem) X(GDALSetRasterColorTable) \
    X(GDALSetRasterNoDataValue) X(GDALSetSpatialRef) X(GDALWarp) X(GDALWarpAppOptionsFree) \
    X(GDALWarpAppOptionsNew) X(OCTDestroyCoordinateTransformation) \
    X(OCTNewCoordinateTransformation) X(OGR_FD_GetFieldCount) X(OGR_FD_GetFieldDefn) \
    X(OGR_FD_GetFieldIndex) X(OGR_F_Destroy) X(OGR_F_GetFieldAsString) X(OGR_F_GetGeometryRef) \
    X(OGR_F_StealGeometry) X(OGR_Fld_GetNameRef) X(OGR_G_DestroyGeometry) X(OGR_G_Transform) \
    X(OGR_L_GetGeomType) X(OGR_L_GetLayerDefn) X(OGR_L_GetName) X(OGR_L_GetNextFeature) \
    X(OGR_L_GetSpatialRef) X(OGR_L_ResetReading) X(OSRIsLocal) X(OSRIsSame) X(VSIGetMemFileBuffer) \
    X(VSIUnlink)
// clang-format on

#define LMS_GDAL_POINTER(name) __typeof__ (&(name))(name);
extern struct lms_gdal {
    LMS_GDAL_FUNCTIONS(LMS_GDAL_POINTER)
} lms_gdal;

#define GDAL(name) (lms_gdal.name)

/* Runs a job on GDAL's thread, one at a time. If it returns false, this reports "subject: cause":
 * what the job gave to lms_gdal_fail, or else GDAL's first complaint, as `status`. A job must not
 * call lazymat, whose errors belong to a thread. */
typedef bool (*lms_gdal_job)(void *context);
lm_status lms_gdal_run(const char *subject, lm_status status, lms_gdal_job job, void *context);

/* Within a job. The first is false; the second is NULL until GDAL reports a failure. */
#define lms_gdal_fail(...) (lms_gdal_explain(__VA_ARGS__), false)
void lms_gdal_explain(lm_status status, const char *format, ...) LM_PRINTF(2, 3);
const char *lms_gdal_complaint(void);
void lms_gdal_forget_complaint(void);

/* Zeroed memory, or NULL with the failure given. */
void *lms_gdal_allocate(size_t count, size_t size);

/* A raster's file, as GDAL has it open. These functions are for jobs on GDAL's thread. */
typedef char lms_memory_name[64];

struct lms_file {
    GDALDatasetH whole;
    GDALDatasetH *parts; /* its pages or variables, if those are the bands */
    int part_count;
    GDALRasterBandH *bands;
    lms_memory_name in_memory; /* the file to delete on closing, or "" */

    /* Of shapes. */
    OGRLayerH layer;
    int field;
    char *class_names[LM_MAX_LEGEND]; /* in order, if the classes are not numbers */
    int class_count;
};

/* The data set that says where the raster lies. */
static inline GDALDatasetH lms_grid_of(const lm_raster *raster)
{
    return raster->file->part_count ? raster->file->parts[0] : raster->file->whole;
}

/* Gives a raster its file, with the data set at its path; `kinds` are GDALOpenEx's. */
bool lms_open_whole(lm_raster *raster, unsigned kinds);

/* Fills the rest of a raster from its data set. */
bool lms_describe(lm_raster *raster);

/* A name in GDAL's memory that is the owner's alone. */
void lms_name_in_memory(lms_memory_name name, const void *owner, const char *ending);

/* A new GeoTIFF that lies where the scene does, or NULL. */
GDALDatasetH lms_create_like(const lm_raster *scene, const char *path, int bands, GDALDataType type,
                             const char *const *options);

#endif
