/* The inside of a raster. */
#ifndef IO_RASTER_H
#define IO_RASTER_H

#include "raster_page.h"

enum { LMIO_MAX_PAGES = 512 }; /* each takes a file descriptor */

struct lm_raster {
    char *path, *mask_path;
    int64_t height, width, bands;
    int alpha; /* its place among the first page's bands, or -1 */
    int page_count;
    lmio_page *pages[LMIO_MAX_PAGES]; /* one with all bands, or one for each */
    lmio_page *mask;                  /* or NULL; 0 means no data */
};

#endif
