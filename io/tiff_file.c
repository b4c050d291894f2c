#include "tiff_file.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BLOCK_BYTES = 1 << 30 };

static int on_error(TIFF *file, void *context, const char *module, const char *format,
                    va_list arguments)
{
    (void)file;
    (void)module;
    lmio_tiff *tiff = context;
    if (!tiff->cause[0])
        vsnprintf(tiff->cause, sizeof tiff->cause, format, arguments);
    return 1;
}

/* Most are about unknown tags; but libjpeg's mean that it made up pixels. */
static int on_warning(TIFF *file, void *context, const char *module, const char *format,
                      va_list arguments)
{
    if (module && strcmp(module, "JPEGLib") == 0)
        on_error(file, context, module, format, arguments);
    return 1;
}

lm_status lmio_tiff_fail(const lmio_tiff *tiff)
{
    return LMIO_FAIL(LM_ERR_FORMAT, tiff->path, "damaged or unsupported TIFF: %s",
                     tiff->cause[0] ? tiff->cause : "its data cannot be read");
}

static void read_tags(lmio_tiff *tiff)
{
    uint16_t planes = PLANARCONFIG_CONTIG;
    TIFFGetField(tiff->file, TIFFTAG_IMAGELENGTH, &tiff->height);
    TIFFGetField(tiff->file, TIFFTAG_IMAGEWIDTH, &tiff->width);
    TIFFGetField(tiff->file, TIFFTAG_PHOTOMETRIC, &tiff->photometric);
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_SAMPLESPERPIXEL, &tiff->bands);
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_BITSPERSAMPLE, &tiff->bits);
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_SAMPLEFORMAT, &tiff->format);
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_PLANARCONFIG, &planes);
    tiff->planar = planes == PLANARCONFIG_SEPARATE;
    if (TIFFIsTiled(tiff->file)) {
        TIFFGetField(tiff->file, TIFFTAG_TILELENGTH, &tiff->block_height);
        TIFFGetField(tiff->file, TIFFTAG_TILEWIDTH, &tiff->block_width);
    } else {
        TIFFGetFieldDefaulted(tiff->file, TIFFTAG_ROWSPERSTRIP, &tiff->block_height);
        if (tiff->block_height > tiff->height)
            tiff->block_height = tiff->height;
        tiff->block_width = tiff->width;
    }
}

lm_status lmio_tiff_open(lmio_tiff *tiff, const char *path)
{
    *tiff = (lmio_tiff){.path = path, .photometric = PHOTOMETRIC_MINISBLACK};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return LMIO_NO_MEMORY(path);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, tiff);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, tiff);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, MAX_BLOCK_BYTES);
    tiff->file = TIFFOpenExt(path, "rm", options); /* a mapped file that shrinks would kill us */
    TIFFOpenOptionsFree(options);
    if (!tiff->file)
        return lmio_tiff_fail(tiff);
    tiff->cause[0] = '\0'; /* about a tag that libtiff could do without */
    read_tags(tiff);
    return tiff->block_height && tiff->block_width ? LM_OK : lmio_tiff_fail(tiff);
}

void lmio_tiff_close(lmio_tiff *tiff)
{
    if (tiff->file)
        TIFFClose(tiff->file);
    free(tiff->block);
}

lm_status lmio_tiff_read_block(lmio_tiff *tiff, uint32_t y, uint32_t x, uint16_t band)
{
    TIFF *file = tiff->file;
    const tmsize_t size = TIFFIsTiled(file) ? TIFFTileSize(file) : TIFFStripSize(file);
    if (size <= 0)
        return lmio_tiff_fail(tiff);
    if (size > MAX_BLOCK_BYTES)
        return LMIO_FAIL(LM_ERR_FORMAT, tiff->path, "too large: a strip or tile is over 1 GiB");
    if (!tiff->block)
        tiff->block = calloc((size_t)size, 1);
    if (!tiff->block)
        return LMIO_NO_MEMORY(tiff->path);
    const tmsize_t got =
        TIFFIsTiled(file)
            ? TIFFReadEncodedTile(file, TIFFComputeTile(file, x, y, 0, band), tiff->block, size)
            : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, y, band), tiff->block, size);
    return got > 0 && !tiff->cause[0] ? LM_OK : lmio_tiff_fail(tiff);
}
