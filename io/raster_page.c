#include "raster_page.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SIDE = 1000000,
    MAX_BLOCKS = 1 << 26,
    LARGE_STRIP = 1 << 24, /* bytes */
    SPARE_BYTES = 1 << 26  /* of blocks that the present window does not need */
};

/* Stands for a block that a sparse file leaves out. */
static unsigned char absent;

/* ---- Opening -------------------------------------------------------------------------------- */

static lm_status check_samples(const lmio_tiff *tiff)
{
    const bool whole = tiff->format == SAMPLEFORMAT_UINT || tiff->format == SAMPLEFORMAT_INT;
    const bool real = tiff->format == SAMPLEFORMAT_IEEEFP;
    if (tiff->format == SAMPLEFORMAT_COMPLEXINT || tiff->format == SAMPLEFORMAT_COMPLEXIEEEFP)
        return LMIO_FAIL(LM_ERR_FORMAT, tiff->path,
                         "its samples are complex; save their amplitudes instead");
    if ((whole && tiff->bits >= 1 && tiff->bits <= 32) ||
        (real && (tiff->bits == 16 || tiff->bits == 32 || tiff->bits == 64)))
        return LM_OK;
    return LMIO_FAIL(LM_ERR_FORMAT, tiff->path,
                     "its %d-bit %s cannot be read; convert them with gdal_translate -ot Float32",
                     tiff->bits, whole ? "integers" : "samples");
}

/* JPEG's YCbCr comes back as RGB. */
static lm_status check_codec(const lmio_tiff *tiff)
{
    uint16_t compression = COMPRESSION_NONE;
    TIFFGetField(tiff->file, TIFFTAG_COMPRESSION, &compression);
    const bool known = TIFFIsCODECConfigured(compression);
    if (known && (tiff->photometric != PHOTOMETRIC_YCBCR ||
                  (compression == COMPRESSION_JPEG && !tiff->planar &&
                   TIFFSetField(tiff->file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))))
        return LM_OK;
    return LMIO_FAIL(LM_ERR_FORMAT, tiff->path,
                     "%s compression %d cannot be read; save it again with gdal_translate -co "
                     "COMPRESS=DEFLATE",
                     known ? "YCbCr with" : "its", compression);
}

static lm_status read_no_data(lmio_page *page)
{
    const lmio_tiff *tiff = &page->tiff;
    uint32_t length;
    const char *tag = lmio_tiff_list(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII, &length);
    char text[400], *end; /* room for DBL_MAX written out */
    snprintf(text, sizeof text, "%.*s", (int)(length % sizeof text), tag ? tag : "");
    const locale_t previous = lmio_locale_use_c();
    if (!previous)
        return LMIO_NO_MEMORY(tiff->path);
    double value = strtod(text, &end);
    lmio_locale_restore(previous);
    page->has_no_data = end != text;
    if (tiff->format == SAMPLEFORMAT_IEEEFP && tiff->bits == 32) {
        /* The greatest float is often written with too few digits. */
        const bool greatest = fabs(fabs(value) / FLT_MAX - 1) < 1e-5;
        value = greatest ? copysign(FLT_MAX, value) : (double)(float)value;
    }
    page->no_data = page->has_no_data ? value : (double)NAN;
    return LM_OK;
}

static lm_status lay_out(lmio_page *page)
{
    const lmio_tiff *tiff = &page->tiff;
    if (tiff->height > MAX_SIDE || tiff->width > MAX_SIDE || !tiff->height || !tiff->width)
        return LMIO_FAIL(LM_ERR_FORMAT, tiff->path,
                         "it is %u pixels wide and %u high; the limit is %d a side", tiff->width,
                         tiff->height, MAX_SIDE);
    page->planes = tiff->planar ? tiff->bands : 1;
    page->row_bytes =
        ((size_t)tiff->block_width * (tiff->planar ? 1 : tiff->bands) * tiff->bits + 7) / 8;
    const double bytes = (double)page->row_bytes * tiff->block_height;
    page->by_rows = !TIFFIsTiled(tiff->file) && bytes > LARGE_STRIP;
    page->block_height = page->by_rows ? 1 : tiff->block_height;
    page->down = (tiff->height - 1) / page->block_height + 1;
    page->across = (tiff->width - 1) / tiff->block_width + 1;
    page->strip = -1;
    const int64_t count = page->planes * page->down * page->across;
    if ((page->by_rows ? (double)page->row_bytes : bytes) > LMIO_MAX_TIFF_BLOCK ||
        count > MAX_BLOCKS)
        return LMIO_FAIL(LM_ERR_FORMAT, tiff->path,
                         "too large: it has a row or a tile of over 1 GiB, or over 2^26 of them");
    const lm_status status = lmio_tiff_check_blocks(tiff, true);
    if (status)
        return status;
    page->blocks = calloc((size_t)count, sizeof *page->blocks);
    return page->blocks ? LM_OK : LMIO_NO_MEMORY(tiff->path);
}

lm_status lmio_page_open(lmio_page *page, const char *path, uint64_t offset)
{
    lm_status status = lmio_tiff_open(&page->tiff, path, offset);
    if (!status)
        status = check_samples(&page->tiff);
    if (!status)
        status = check_codec(&page->tiff);
    if (!status)
        status = read_no_data(page);
    return status ? status : lay_out(page);
}

/* ---- Blocks --------------------------------------------------------------------------------- */

/* The blocks from (top, left) to (bottom, right), both included. */
typedef struct {
    int64_t top, left, bottom, right;
} block_range;

static size_t block_bytes(const lmio_page *page)
{
    return page->row_bytes * (size_t)page->block_height;
}

static void drop_all_but(lmio_page *page, block_range kept)
{
    for (int64_t k = 0; page->held > 0 && k < page->planes * page->down * page->across; k++) {
        const int64_t i = k / page->across % page->down, j = k % page->across;
        if (!page->blocks[k] || page->blocks[k] == &absent ||
            (i >= kept.top && i <= kept.bottom && j >= kept.left && j <= kept.right))
            continue;
        free(page->blocks[k]);
        page->blocks[k] = NULL;
        page->held -= block_bytes(page);
    }
    page->limit = page->held + SPARE_BYTES;
}

void lmio_page_close(lmio_page *page)
{
    drop_all_but(page, (block_range){.bottom = -1});
    free((void *)page->blocks);
    lmio_tiff_close(&page->tiff);
}

/* A compressed strip can only be decoded in order, from its start. */
static bool decode_row(lmio_page *page, uint32_t strip, int64_t y, uint16_t plane, void *row)
{
    if (strip != page->strip || y < page->next_row)
        page->next_row = y - y % page->tiff.block_height;
    page->strip = strip;
    while (page->next_row <= y)
        if (TIFFReadScanline(page->tiff.file, row, (uint32_t)page->next_row++, plane) < 0)
            return false;
    return true;
}

static lm_status decode(lmio_page *page, uint16_t plane, int64_t i, int64_t j, unsigned char **out)
{
    const lmio_tiff *tiff = &page->tiff;
    const bool tiled = TIFFIsTiled(tiff->file);
    const uint32_t y = (uint32_t)(i * page->block_height), x = (uint32_t)j * tiff->block_width;
    const uint32_t piece = tiled ? TIFFComputeTile(tiff->file, x, y, 0, plane)
                                 : TIFFComputeStrip(tiff->file, y, plane);
    int missing = 0;
    const uint64_t stored = TIFFGetStrileByteCountWithErr(tiff->file, piece, &missing);
    if (stored > LMIO_MAX_TIFF_BLOCK)
        return LMIO_FAIL(LM_ERR_FORMAT, tiff->path,
                         "too large: a strip or tile is over 1 GiB; save it again with "
                         "gdal_translate -co TILED=YES");
    if (stored == 0 && !missing) {
        *out = &absent;
        return LM_OK;
    }
    const tmsize_t size = (tmsize_t)block_bytes(page);
    unsigned char *block = calloc((size_t)size, 1);
    if (!block)
        return LMIO_NO_MEMORY(tiff->path);
    errno = 0;
    const bool decoded = page->by_rows ? decode_row(page, piece, y, plane, block)
                         : tiled       ? TIFFReadEncodedTile(tiff->file, piece, block, size) > 0
                                       : TIFFReadEncodedStrip(tiff->file, piece, block, size) > 0;
    if (!decoded || tiff->cause[0]) {
        const lm_status status = lmio_tiff_fail(tiff);
        free(block);
        if (status == LM_ERR_MEMORY) { /* no damage was found, so a later read starts afresh */
            page->tiff.cause[0] = '\0';
            page->next_row = INT64_MAX;
        }
        return status;
    }
    *out = block;
    page->held += (size_t)size;
    return LM_OK;
}

lm_status lmio_page_load(lmio_page *page, lm_raster_window w)
{
    const int64_t height = page->block_height, width = page->tiff.block_width;
    const block_range needed = {w.top / height, w.left / width, (w.top + w.height - 1) / height,
                                (w.left + w.width - 1) / width};
    lm_status status = LM_OK;
    for (int64_t plane = 0; plane < page->planes; plane++) {
        for (int64_t i = needed.top; i <= needed.bottom; i++) {
            unsigned char **row = page->blocks + (plane * page->down + i) * page->across;
            for (int64_t j = needed.left; j <= needed.right && !status; j++)
                if (!row[j])
                    status = decode(page, (uint16_t)plane, i, j, &row[j]);
        }
    }
    if (page->held > page->limit)
        drop_all_but(page, needed);
    return status;
}

/* ---- Samples -------------------------------------------------------------------------------- */

static double half_float(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const double size = exponent == 31  ? (double)NAN
                        : exponent == 0 ? ldexp(fraction, -24)
                                        : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -size : size;
}

/* Samples of other sizes than C's are packed from each byte's highest bit down. */
static double packed(const lmio_tiff *tiff, const unsigned char *row, int64_t index)
{
    const int64_t end = (index + 1) * tiff->bits, range = INT64_C(1) << tiff->bits;
    int64_t bytes = 0;
    for (int64_t k = index * tiff->bits / 8; 8 * k < end; k++)
        bytes = bytes << 8 | row[k];
    const int64_t value = bytes >> (-end & 7) & (range - 1);
    return (double)(tiff->format == SAMPLEFORMAT_INT && value >= range / 2 ? value - range : value);
}

/* Samples first, first + step, ... of a block's row. */
static void convert(const lmio_tiff *tiff, const void *row, int64_t first, int64_t step,
                    int64_t count, double *values)
{
#define CONVERT(type, function)         \
    for (int64_t k = 0; k < count; k++) \
    values[k] = function(((const type *)row)[first + k * step])
#define KIND(format, bits) ((format) << 8 | (bits))
    switch (KIND(tiff->format, tiff->bits)) {
        // clang-format off
    case KIND(SAMPLEFORMAT_UINT, 8):    CONVERT(uint8_t, (double));    break;
    case KIND(SAMPLEFORMAT_UINT, 16):   CONVERT(uint16_t, (double));   break;
    case KIND(SAMPLEFORMAT_UINT, 32):   CONVERT(uint32_t, (double));   break;
    case KIND(SAMPLEFORMAT_INT, 8):     CONVERT(int8_t, (double));     break;
    case KIND(SAMPLEFORMAT_INT, 16):    CONVERT(int16_t, (double));    break;
    case KIND(SAMPLEFORMAT_INT, 32):    CONVERT(int32_t, (double));    break;
    case KIND(SAMPLEFORMAT_IEEEFP, 16): CONVERT(uint16_t, half_float); break;
    case KIND(SAMPLEFORMAT_IEEEFP, 32): CONVERT(float, (double));      break;
    case KIND(SAMPLEFORMAT_IEEEFP, 64): CONVERT(double, (double));     break;
        // clang-format on
    default:
        for (int64_t k = 0; k < count; k++)
            values[k] = packed(tiff, row, first + k * step);
    }
}

void lmio_page_get(const lmio_page *page, int64_t band, int64_t y, int64_t x, int64_t count,
                   double *values)
{
    const lmio_tiff *tiff = &page->tiff;
    const int64_t plane = tiff->planar ? band : 0, step = tiff->planar ? 1 : tiff->bands;
    unsigned char *const *blocks =
        page->blocks + (plane * page->down + y / page->block_height) * page->across;
    for (int64_t done = 0, run; done < count; done += run) {
        const unsigned char *block = blocks[(x + done) / tiff->block_width];
        const int64_t first = (x + done) % tiff->block_width;
        run = count - done < tiff->block_width - first ? count - done : tiff->block_width - first;
        if (block != &absent)
            convert(tiff, block + (size_t)(y % page->block_height) * page->row_bytes,
                    first * step + band - plane, step, run, values + done);
        for (int64_t k = 0; block == &absent && k < run; k++)
            values[done + k] = page->has_no_data ? (double)NAN : 0;
    }
    if (page->has_no_data || tiff->format == SAMPLEFORMAT_IEEEFP)
        for (int64_t k = 0; k < count; k++)
            values[k] = values[k] == page->no_data || isinf(values[k]) ? (double)NAN : values[k];
}
