/* Where a TIFF lies on the Earth. Its tags are copied whole, and only the grid is understood. */
#ifndef IO_GEOTIFF_H
#define IO_GEOTIFF_H

#include "tiff_file.h"

/* As lm_raster_transform. */
bool lmio_geotiff_transform(const lmio_tiff *tiff, double t[6]);

bool lmio_geotiff_copy(lmio_tiff *to, const lmio_tiff *from);

#endif
