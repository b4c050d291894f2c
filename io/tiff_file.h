/* A page of a TIFF file as raw samples, a strip or a tile at a time, with any number of bands. */
#ifndef IO_TIFF_FILE_H
#define IO_TIFF_FILE_H

#include <tiffio.h>

#include "sink.h"

enum { LMIO_MAX_TIFF_BLOCK = 1 << 30 }; /* bytes */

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
} lmio_tiff;

/* It must not be moved, and must be closed even if these fail. `page` is the offset of a page's
 * directory, or 0 for the first. A created file needs TIFFFlush, and is closed before its sink. */
lm_status lmio_tiff_open(lmio_tiff *tiff, const char *path, uint64_t page);
lm_status lmio_tiff_create(lmio_tiff *tiff, const lmio_sink *sink, bool big);
void lmio_tiff_close(lmio_tiff *tiff);

/* That the file has each strip or tile, and that each is long enough for its pixels. A `sparse`
 * file may give a block no bytes at all. */
lm_status lmio_tiff_check_blocks(const lmio_tiff *tiff, bool sparse);

/* Puts the block that starts at (y, x) in tiff->block, in the machine's byte order. Its rows are
 * block_width pixels long, even past the image's edge. `band` is 0 unless the file is planar. */
lm_status lmio_tiff_read_block(lmio_tiff *tiff, uint32_t y, uint32_t x, uint16_t band);

/* The values of a tag that is not TIFF's own, or NULL if there is none of that type. */
const void *lmio_tiff_list(const lmio_tiff *tiff, uint32_t tag, TIFFDataType type, uint32_t *count);
bool lmio_tiff_set_list(lmio_tiff *tiff, uint32_t tag, TIFFDataType type, uint32_t count,
                        const void *values);

/* Reports libtiff's complaint. */
lm_status lmio_tiff_fail(const lmio_tiff *tiff);

#endif
