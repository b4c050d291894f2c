/* One page of a raster's file, as numbers: it decodes the blocks that a window needs, and keeps
 * them for the windows that follow. */
#ifndef IO_RASTER_PAGE_H
#define IO_RASTER_PAGE_H

#include <lazymat/raster.h>

#include "tiff_file.h"

typedef struct {
    lmio_tiff tiff;
    double no_data; /* NaN if there is none */
    bool has_no_data;

    /* A block is a tile, a strip or, where strips are large, one row. */
    bool by_rows;
    int64_t block_height, down, across, planes;
    size_t row_bytes;
    unsigned char **blocks;  /* [plane][down][across]; NULL until decoded */
    size_t held, limit;      /* bytes in blocks, and at how many the unused ones go */
    int64_t strip, next_row; /* where decoding by rows stands */
} lmio_page;

/* As lmio_tiff_open, on a page that is all zero. */
lm_status lmio_page_open(lmio_page *page, const char *path, uint64_t offset);
void lmio_page_close(lmio_page *page);

/* Decodes what is needed of a window that lies inside the page. */
lm_status lmio_page_load(lmio_page *page, lm_raster_window window);

/* Part of a row of the loaded window, with NaN for no data. */
void lmio_page_get(const lmio_page *page, int64_t band, int64_t y, int64_t x, int64_t count,
                   double *values);

#endif
