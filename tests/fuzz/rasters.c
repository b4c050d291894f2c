/* TIFF and GeoTIFF files as scenes, and the maps that copy their georeferencing. */
#include <limits.h>

#include <lazymat/raster.h>

#include "tests/fuzz/input.h"

enum { SIDE = 20, LONGEST_MAPPED = 64 };

static void write_map(const lm_raster *scene)
{
    static const uint8_t pixels[LONGEST_MAPPED * LONGEST_MAPPED];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/map.tif", spare_folder());
    lm_class_map *map = lm_class_map_new(path, scene, &(lm_legend_entry){1, 0}, 1);
    REQUIRE(map && lm_class_map_add_rows(map, pixels, lm_raster_height(scene)) == LM_OK);
    lm_class_map_cancel(map); /* finishing would wait for the disk */
}

void fuzz(const char *path, const uint8_t *bytes, size_t size)
{
    (void)bytes;
    lm_raster *raster = lm_raster_open(path);
    if (!raster)
        return;
    const int64_t height = lm_raster_height(raster), width = lm_raster_width(raster);
    const lm_raster_window first = {-1, -1, SIDE, SIDE};
    const lm_raster_window last = {height - SIDE + 1, width - SIDE + 1, SIDE, SIDE};
    lm_free(lm_raster_band(raster, last, lm_raster_bands(raster) - 1, LM_F64));
    lm_free(lm_raster_band(raster, first, 0, LM_F32));
    lm_raster_check_aligned(raster, raster);
    lm_raster_color(raster, 1);
    lm_raster_color(raster, 255);
    if (size % 4 == 0 && height <= LONGEST_MAPPED && width <= LONGEST_MAPPED)
        write_map(raster);
    lm_raster_free(raster);
}
