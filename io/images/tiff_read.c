/* TIFF files as grey or colour images. */
#include <tiffio.h>

#include "image.h"

enum { MAX_BLOCK = 1 << 30 }; /* bytes */

typedef struct {
    const char *path;
    TIFF *file;
    char cause[160]; /* libtiff's first complaint, which it does not print */

    uint32_t height, width;
    uint32_t block_height, block_width; /* of a strip or a tile */
    uint16_t bands, bits, format, photometric;
    bool planar;       /* a block holds one band, and not all */
    bool lacks_places; /* a list of the blocks' places or sizes ends early */
    void *block;
} tiff_file;

/* ---- The file, a strip or a tile at a time --------------------------------------------------- */

static int on_error(TIFF *file, void *context, const char *module, const char *format,
                    va_list arguments)
{
    (void)file;
    (void)module;
    tiff_file *tiff = context;
    if (!tiff->cause[0])
        vsnprintf(tiff->cause, sizeof tiff->cause, format, arguments);
    return 1;
}

/* Most are about unknown tags. But libjpeg's mean that it made up pixels; and libtiff fills up a
 * short list of blocks with zeros. */
static int on_warning(TIFF *file, void *context, const char *module, const char *format,
                      va_list arguments)
{
    if (module && strcmp(module, "JPEGLib") == 0)
        on_error(file, context, module, format, arguments);
    if (module && strcmp(module, "TIFFFetchStripThing") == 0)
        ((tiff_file *)context)->lacks_places = true;
    return 1;
}

/* Reports libtiff's complaint. */
static lm_status tiff_fail(const tiff_file *tiff)
{
    if (errno == ENOMEM)
        return LMIO_NO_MEMORY(tiff->path);
    return LMIO_BAD(tiff->path, "damaged or unsupported TIFF: %s",
                    tiff->cause[0] ? tiff->cause : "its data cannot be read");
}

static void read_tags(tiff_file *tiff)
{
    uint16_t planes = PLANARCONFIG_CONTIG;
    tiff->photometric = PHOTOMETRIC_MINISBLACK;
    TIFFGetField(tiff->file, TIFFTAG_IMAGELENGTH, &tiff->height);
    TIFFGetField(tiff->file, TIFFTAG_IMAGEWIDTH, &tiff->width);
    TIFFGetField(tiff->file, TIFFTAG_PHOTOMETRIC, &tiff->photometric);
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_SAMPLESPERPIXEL, &tiff->bands);
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_BITSPERSAMPLE, &tiff->bits);
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_SAMPLEFORMAT, &tiff->format);
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_PLANARCONFIG, &planes);
    if (tiff->format == SAMPLEFORMAT_VOID) /* TIFF 6.0 has readers take "undefined" so */
        tiff->format = SAMPLEFORMAT_UINT;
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

static void tiff_close(tiff_file *tiff)
{
    if (tiff->file)
        TIFFClose(tiff->file);
    free(tiff->block);
}

/* Short of memory, libtiff goes on without a tag. */
static bool start(tiff_file *tiff, const char *path)
{
    *tiff = (tiff_file){.path = path};
    errno = 0;
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return false;
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, tiff);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, tiff);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options, MAX_BLOCK);
    tiff->file = TIFFOpenExt(path, "rm", options); /* a mapped file that shrinks kills us */
    TIFFOpenOptionsFree(options);
    return tiff->file && errno != ENOMEM;
}

/* It must not be moved, and must be closed even if opening fails. */
static lm_status tiff_open(tiff_file *tiff, const char *path)
{
    bool is_open = start(tiff, path);
    if (!is_open && errno == ENOMEM) { /* which an allocation that succeeds may also leave */
        tiff_close(tiff);
        is_open = start(tiff, path);
    }
    if (!is_open)
        return tiff_fail(tiff);
    tiff->cause[0] = '\0'; /* about a tag that libtiff could do without */
    read_tags(tiff);
    return tiff->block_height && tiff->block_width ? LM_OK : tiff_fail(tiff);
}

/* The most bytes that a stored one can unpack to. Other codecs can store a flat block of any size
 * in a few bytes. */
static double best_ratio(const tiff_file *tiff)
{
    uint16_t compression = COMPRESSION_NONE;
    TIFFGetFieldDefaulted(tiff->file, TIFFTAG_COMPRESSION, &compression);
    switch (compression) {
    case COMPRESSION_NONE:
        return 1;
    case COMPRESSION_PACKBITS:
        return 128.0 / 2;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return LMIO_DEFLATE_BEST_RATIO;
    case COMPRESSION_LZW:
        return 4096 / 1.5; /* the longest string, for a code of 12 bits */
    case COMPRESSION_ZSTD:
        return 131072.0 / 4; /* a block that repeats one byte */
    default:
        return INFINITY;
    }
}

static uint64_t unpacked_size(const tiff_file *tiff, uint32_t block)
{
    if (TIFFIsTiled(tiff->file))
        return TIFFTileSize64(tiff->file);
    const uint32_t down = (tiff->height - 1) / tiff->block_height + 1;
    const uint32_t left = tiff->height - block % down * tiff->block_height;
    return TIFFVStripSize64(tiff->file, left < tiff->block_height ? left : tiff->block_height);
}

/* That the file has each strip or tile, and that each is long enough for its pixels. */
static lm_status tiff_check_blocks(const tiff_file *tiff, uint64_t file_size)
{
    TIFF *file = tiff->file;
    const uint32_t count = TIFFIsTiled(file) ? TIFFNumberOfTiles(file) : TIFFNumberOfStrips(file);
    const char *noun = TIFFIsTiled(file) ? "tile" : "strip";
    if (tiff->lacks_places)
        return LMIO_BAD(tiff->path,
                        "damaged: the header describes %" PRIu32 " %ss, and lists fewer", count,
                        noun);
    const double ratio = best_ratio(tiff);
    for (uint32_t k = 0; k < count; k++) {
        uint64_t stored = TIFFGetStrileByteCount(file, k);
        const uint64_t start = TIFFGetStrileOffset(file, k), unpacked = unpacked_size(tiff, k);
        if (ratio == 1 && stored > unpacked) /* some writers count a short last strip as whole */
            stored = unpacked;
        if (start > file_size || stored > file_size - start ||
            (double)stored * ratio < (double)unpacked)
            return LMIO_BAD(tiff->path,
                            "truncated: the header describes %" PRIu32 " x %" PRIu32
                            " pixels, but the file's bytes cannot hold %s %" PRIu32 " of %" PRIu32,
                            tiff->height, tiff->width, noun, k + 1, count);
    }
    return LM_OK;
}

/* Puts the block that starts at (y, x) in tiff->block, in the machine's byte order. Its rows are
 * block_width pixels long, even past the image's edge. `band` is 0 unless the file is planar. */
static lm_status tiff_read_block(tiff_file *tiff, uint32_t y, uint32_t x, uint16_t band)
{
    TIFF *file = tiff->file;
    const tmsize_t size = TIFFIsTiled(file) ? TIFFTileSize(file) : TIFFStripSize(file);
    if (size <= 0)
        return tiff_fail(tiff);
    if (size > MAX_BLOCK)
        return LMIO_BAD(tiff->path, "too large: a strip or tile is over 1 GiB");
    if (!tiff->block)
        LMC_NEED(tiff->block = lmio_allocate(size, 1, tiff->path));
    errno = 0;
    const tmsize_t got =
        TIFFIsTiled(file)
            ? TIFFReadEncodedTile(file, TIFFComputeTile(file, x, y, 0, band), tiff->block, size)
            : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, y, band), tiff->block, size);
    return got > 0 && !tiff->cause[0] ? LM_OK : tiff_fail(tiff);
}

static lm_status allocate(const tiff_file *tiff, lmio_image *image, int bands)
{
    LMC_TRY(tiff_check_blocks(tiff, (uint64_t)image->file_size));
    return lmio_image_allocate(image, tiff->height, tiff->width, bands, 0);
}

/* ---- Samples of up to 16 bits, which libtiff's own conversion would cut to 8, or refuse -------
 */

/* Those of other sizes than 8 and 16 are packed from each byte's highest bit down. */
static unsigned sample_at(const unsigned char *row, int64_t index, int bits)
{
    if (bits == 16)
        return ((const uint16_t *)(const void *)row)[index];
    const int64_t end = (index + 1) * bits;
    unsigned bytes = 0;
    for (int64_t k = index * bits / 8; 8 * k < end; k++)
        bytes = bytes << 8 | row[k];
    return bytes >> (-end & 7) & ((1U << bits) - 1);
}

/* The block's part of the image, as stored: all of its bands or, in a planar file, one. */
static void copy_block(const tiff_file *tiff, lmio_image *image, int64_t top, int64_t left,
                       int band, int kept)
{
    const int step = tiff->planar ? 1 : tiff->bands, count = tiff->planar ? 1 : kept;
    const int64_t row_bytes = ((int64_t)tiff->block_width * step * tiff->bits + 7) / 8;
    for (int64_t y = 0; y < tiff->block_height && top + y < image->height; y++) {
        const unsigned char *row = (const unsigned char *)tiff->block + y * row_bytes;
        for (int64_t x = 0; x < tiff->block_width && left + x < image->width; x++) {
            uint16_t *pixel = image->pixels + ((top + y) * image->width + left + x) * image->bands;
            for (int k = 0; k < count; k++)
                pixel[band + k] = (uint16_t)sample_at(row, x * step + k, tiff->bits);
        }
    }
}

typedef struct {
    const uint16_t *maps[3];
    int shift; /* to a colour's 8 bits, or -1 to keep all 16 */
} palette;

/* Writers of small palettes fill only the high byte of a colour, or by an old fault the low one. */
static bool read_palette(const tiff_file *tiff, palette *p)
{
    if (!TIFFGetField(tiff->file, TIFFTAG_COLORMAP, &p->maps[0], &p->maps[1], &p->maps[2]))
        return false;
    p->shift = 0;
    for (int k = 0; k < 3 << tiff->bits; k++)
        if (p->maps[k % 3][k / 3] > UINT8_MAX)
            p->shift = tiff->bits > 8 ? -1 : 8;
    return true;
}

/* Turns each pixel's `stored` colour samples, and its alpha, into the image's own. */
static void convert_samples(const tiff_file *tiff, lmio_image *image, int stored, bool has_alpha,
                            const palette *p)
{
    const unsigned most = (1U << tiff->bits) - 1;
    const int colours = stored == 1 && !p->maps[0] ? 1 : 3, room = image->bands;
    image->bands = colours + has_alpha;
    for (int64_t k = 0; k < image->height * image->width; k++) {
        uint16_t from[5] = {0}, *to = image->pixels + k * image->bands;
        memcpy(from, image->pixels + k * room, (size_t)room * sizeof *from);
        for (int c = 0; c < colours; c++) {
            const unsigned level = stored == 4 ? (most - from[c]) * (most - from[3]) / most
                                   : tiff->photometric == PHOTOMETRIC_MINISWHITE ? most - from[c]
                                                                                 : from[c];
            to[c] = (uint16_t)(!p->maps[c]    ? (level * LMIO_WHITE + most / 2) / most
                               : p->shift < 0 ? p->maps[c][from[0]]
                                              : (unsigned)(p->maps[c][from[0]] >> p->shift) *
                                                    LMIO_BYTE_TO_WORD);
        }
        if (has_alpha)
            to[colours] = (uint16_t)(from[stored] * (unsigned)LMIO_WHITE / most);
    }
}

static lm_status read_samples(tiff_file *tiff, lmio_image *image)
{
    palette p = {0};
    if (tiff->photometric == PHOTOMETRIC_PALETTE && !read_palette(tiff, &p))
        return tiff_fail(tiff);
    /* GDAL marks three bands of 16 bits as grey. */
    const bool three_grey = tiff->photometric == PHOTOMETRIC_MINISBLACK && tiff->bands == 3;
    const int stored = tiff->photometric == PHOTOMETRIC_SEPARATED           ? 4
                       : tiff->photometric == PHOTOMETRIC_RGB || three_grey ? 3
                                                                            : 1;
    uint16_t extras = 0, *kinds = NULL;
    TIFFGetField(tiff->file, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    const bool has_alpha = extras == 1 && kinds[0] != EXTRASAMPLE_UNSPECIFIED;
    const int kept = stored + has_alpha, shown = (p.maps[0] ? 3 : stored) + has_alpha;
    if (tiff->bands != kept && ((stored == 1 && !p.maps[0]) || tiff->bands != stored + 1))
        return LMIO_BAD(image->path, "its %d bands are neither grey nor RGB", tiff->bands);
    image->premultiplied =
        has_alpha && kinds[0] == EXTRASAMPLE_ASSOCALPHA && stored < 4 && !p.maps[0];
    LMC_TRY(allocate(tiff, image, shown));
    for (int band = 0; band < (tiff->planar ? kept : 1); band++) {
        for (int64_t y = 0; y < tiff->height; y += tiff->block_height) {
            for (int64_t x = 0; x < tiff->width; x += tiff->block_width) {
                LMC_TRY(tiff_read_block(tiff, (uint32_t)y, (uint32_t)x, (uint16_t)band));
                copy_block(tiff, image, y, x, band, kept);
            }
        }
    }
    convert_samples(tiff, image, stored, has_alpha, &p);
    return LM_OK;
}

/* ---- Any file ------------------------------------------------------------------------------- */

/* YCbCr and Lab. */
static lm_status read_converted(tiff_file *tiff, lmio_image *image)
{
    LMC_TRY(allocate(tiff, image, 3));
    const size_t count = (size_t)tiff->height * tiff->width;
    LMC_AUTO uint32_t *packed = lmio_allocate((int64_t)count, sizeof *packed, image->path);
    LMC_NEED(packed);
    const bool read = TIFFReadRGBAImageOriented(tiff->file, tiff->width, tiff->height, packed,
                                                image->orientation, 1) &&
                      !tiff->cause[0];
    for (size_t k = 0; read && k < 3 * count; k++)
        image->pixels[k] = (uint16_t)((packed[k / 3] >> 8 * (k % 3) & 255) * LMIO_BYTE_TO_WORD);
    return read ? LM_OK : tiff_fail(tiff);
}

static lm_status decode(tiff_file *tiff, lmio_image *image)
{
    LMC_TRY(tiff_open(tiff, image->path));
    if (tiff->format != SAMPLEFORMAT_UINT || tiff->bits < 1 || tiff->bits > 16)
        return LMIO_BAD(image->path,
                        "its samples have no set black and white; save it with unsigned integers "
                        "of up to 16 bits");
    uint16_t orientation = ORIENTATION_TOPLEFT;
    TIFFGetField(tiff->file, TIFFTAG_ORIENTATION, &orientation);
    image->orientation = orientation;
    const bool plain =
        tiff->photometric <= PHOTOMETRIC_PALETTE || tiff->photometric == PHOTOMETRIC_SEPARATED;
    return plain ? read_samples(tiff, image) : read_converted(tiff, image);
}

lm_status lmio_tiff_read(lmio_image *image, FILE *file)
{
    (void)file; /* libtiff opens its own */
    tiff_file tiff;
    const lm_status status = decode(&tiff, image);
    tiff_close(&tiff);
    return status;
}
