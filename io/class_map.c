/* Class maps, written a row at a time as GeoTIFF or PNG. */
#include <errno.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "geotiff.h"
#include "raster.h"

enum { STRIP_ROWS = 32 };

struct lm_class_map {
    char *path;
    lmio_sink sink;
    lm_status status; /* the first failure */
    int64_t height, width, classes, rows_done;
    lm_legend_entry legend[LM_MAX_LEGEND + 1]; /* no data comes first */

    png_structp png;
    png_infop png_info;
    lmio_tiff tiff;
    bool wide;   /* the codes need 16 bits */
    void *strip; /* of codes */
};

/* With the legend checked, both libraries fail only for the file or for memory. */
static lm_status write_failure(const lm_class_map *map)
{
    return lmio_fail_errno(errno ? errno : EIO, map->path, "cannot write");
}

/* ---- GeoTIFF -------------------------------------------------------------------------------- */

static bool set_palette(lm_class_map *map)
{
    const size_t size = map->wide ? 1 << 16 : 1 << 8;
    uint16_t *palette = calloc(3 * size, sizeof *palette);
    for (int64_t k = 1; palette && k <= map->classes; k++)
        for (size_t c = 0; c < 3; c++)
            palette[c * size + (size_t)map->legend[k].code] =
                (uint16_t)((map->legend[k].color >> (16 - 8 * c) & 255) * 257);
    const bool set = palette && TIFFSetField(map->tiff.file, TIFFTAG_COLORMAP, palette,
                                             palette + size, palette + 2 * size);
    free(palette);
    const uint16_t *red = NULL, *green = NULL, *blue = NULL; /* a failed copy goes untold */
    return set && TIFFGetField(map->tiff.file, TIFFTAG_COLORMAP, &red, &green, &blue) && red &&
           green && blue;
}

static lm_status begin_tiff(lm_class_map *map, const lm_raster *scene)
{
    map->wide = map->legend[map->classes].code > UINT8_MAX;
    const int bytes = map->wide ? 2 : 1;
    const lm_status status =
        lmio_tiff_create(&map->tiff, &map->sink, map->height * map->width * bytes > 4000000000);
    if (status)
        return status;
    TIFF *file = map->tiff.file;
    map->strip = calloc((size_t)(STRIP_ROWS * map->width), (size_t)bytes);
    const bool ready = map->strip && TIFFSetField(file, TIFFTAG_IMAGEWIDTH, (uint32_t)map->width) &&
                       TIFFSetField(file, TIFFTAG_IMAGELENGTH, (uint32_t)map->height) &&
                       TIFFSetField(file, TIFFTAG_BITSPERSAMPLE, 8 * bytes) &&
                       TIFFSetField(file, TIFFTAG_SAMPLESPERPIXEL, 1) &&
                       TIFFSetField(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) &&
                       TIFFSetField(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE) &&
                       TIFFSetField(file, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE) &&
                       TIFFSetField(file, TIFFTAG_ROWSPERSTRIP, STRIP_ROWS) && set_palette(map) &&
                       lmio_tiff_set_list(&map->tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII, 2, "0") &&
                       lmio_geotiff_copy(&map->tiff, &scene->pages[0]->tiff);
    return ready ? LM_OK : write_failure(map);
}

static bool add_tiff_row(lm_class_map *map, const uint8_t *pixels)
{
    const int64_t y = map->rows_done, first = y % STRIP_ROWS * map->width, end = first + map->width;
    for (int64_t k = first; k < end; k++) {
        const int32_t code = map->legend[*pixels++].code;
        if (map->wide)
            ((uint16_t *)map->strip)[k] = (uint16_t)code;
        else
            ((uint8_t *)map->strip)[k] = (uint8_t)code;
    }
    const bool last = y + 1 == map->height;
    if ((y + 1) % STRIP_ROWS && !last)
        return true;
    return TIFFWriteEncodedStrip(map->tiff.file, (uint32_t)(y / STRIP_ROWS), map->strip,
                                 map->wide ? 2 * end : end) > 0 &&
           (!last || TIFFFlush(map->tiff.file)) && !map->tiff.cause[0];
}

/* ---- PNG ------------------------------------------------------------------------------------ */

static void leave_png(png_structp png, png_const_charp message)
{
    (void)message;
    png_longjmp(png, 1);
}

static void ignore_png(png_structp png, png_const_charp message) { (void)png, (void)message; }

static lm_status begin_png(lm_class_map *map)
{
    png_color palette[LM_MAX_LEGEND + 1];
    for (int64_t k = 0; k <= map->classes; k++) {
        const int32_t colour = map->legend[k].color;
        palette[k] =
            (png_color){(png_byte)(colour >> 16), (png_byte)(colour >> 8), (png_byte)colour};
    }
    map->png = png_create_write_struct(PNG_LIBPNG_VER_STRING, NULL, leave_png, ignore_png);
    map->png_info = png_create_info_struct(map->png);
    if (!map->png_info)
        return LMIO_NO_MEMORY(map->path);
    if (setjmp(png_jmpbuf(map->png)))
        return write_failure(map);
    png_init_io(map->png, map->sink.stream);
    png_set_IHDR(map->png, map->png_info, (png_uint_32)map->width, (png_uint_32)map->height, 8,
                 PNG_COLOR_TYPE_PALETTE, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_set_PLTE(map->png, map->png_info, palette, (int)map->classes + 1);
    png_set_tRNS(map->png, map->png_info, (png_byte[]){0}, 1, NULL);
    png_write_info(map->png, map->png_info);
    return LM_OK;
}

static bool add_png_row(lm_class_map *map, const uint8_t *pixels)
{
    if (setjmp(png_jmpbuf(map->png)))
        return false;
    png_write_row(map->png, pixels);
    if (map->rows_done + 1 == map->height)
        png_write_end(map->png, NULL);
    return true;
}

/* ---- Either --------------------------------------------------------------------------------- */

static lm_status take_legend(lm_class_map *map, const lm_legend_entry *legend, int64_t classes)
{
    if (classes < 1 || classes > LM_MAX_LEGEND)
        return LMIO_FAIL(LM_ERR_ARGUMENT, map->path, "a map has 1 to %d classes, not %" PRId64,
                         LM_MAX_LEGEND, classes);
    for (; map->classes < classes; map->classes++) {
        const lm_legend_entry entry = legend[map->classes];
        if (entry.code <= map->legend[map->classes].code || entry.code > UINT16_MAX)
            return LMIO_FAIL(LM_ERR_ARGUMENT, map->path,
                             "the legend's codes must ascend from 1 to 65535, and %d does not",
                             entry.code);
        map->legend[map->classes + 1] = entry;
    }
    return LM_OK;
}

static lm_status end(lm_class_map *map, lm_status status)
{
    png_destroy_write_struct(&map->png, &map->png_info);
    lmio_tiff_close(&map->tiff);
    if (map->sink.stream)
        status = lmio_sink_close(&map->sink, status);
    free(map->strip);
    free(map->path);
    free(map);
    return status;
}

lm_class_map *lm_class_map_new(const char *path, const lm_raster *scene,
                               const lm_legend_entry *legend, int64_t classes)
{
    if (lmio_check_path(path) || !lmio_is_given(scene, __func__) ||
        !lmio_is_given(legend, __func__))
        return NULL;
    lm_class_map *map = calloc(1, sizeof *map);
    if (!map) {
        (void)LMIO_NO_MEMORY(path);
        return NULL;
    }
    map->path = strdup(path);
    map->height = scene->height;
    map->width = scene->width;
    lm_status status = map->path ? take_legend(map, legend, classes) : LMIO_NO_MEMORY(path);
    if (!status)
        status = lmio_sink_open(&map->sink, map->path);
    errno = 0;
    if (!status)
        status = lmio_has_ending(path, ".png") ? begin_png(map) : begin_tiff(map, scene);
    if (!status)
        return map;
    end(map, status);
    return NULL;
}

static lm_status add_row(lm_class_map *map, const uint8_t *pixels)
{
    if (map->rows_done == map->height)
        return LMIO_FAIL(LM_ERR_SHAPE, map->path, "the map has only %" PRId64 " rows", map->height);
    uint8_t greatest = 0;
    for (int64_t x = 0; x < map->width; x++)
        greatest = pixels[x] > greatest ? pixels[x] : greatest;
    if (greatest > map->classes)
        return LMIO_FAIL(LM_ERR_INDEX, map->path, "there is no class %d in a legend of %" PRId64,
                         greatest, map->classes);
    errno = 0;
    if (!(map->png ? add_png_row(map, pixels) : add_tiff_row(map, pixels)))
        return write_failure(map);
    map->rows_done++;
    return LM_OK;
}

lm_status lm_class_map_add_rows(lm_class_map *map, const uint8_t *pixels, int64_t rows)
{
    if (!lmio_is_given(map, __func__) || !lmio_is_given(pixels, __func__))
        return LM_ERR_ARGUMENT;
    for (int64_t y = 0; y < rows && !map->status; y++)
        map->status = add_row(map, pixels + y * map->width);
    return map->status;
}

lm_status lm_class_map_finish(lm_class_map *map)
{
    if (!lmio_is_given(map, __func__))
        return LM_ERR_ARGUMENT;
    if (!map->status && map->rows_done < map->height)
        map->status = LMIO_FAIL(LM_ERR_SHAPE, map->path,
                                "only %" PRId64 " of the map's %" PRId64 " rows were added",
                                map->rows_done, map->height);
    return end(map, map->status);
}

void lm_class_map_cancel(lm_class_map *map)
{
    if (map)
        end(map, LM_ERR_ARGUMENT);
}
