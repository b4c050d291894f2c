/* Files that GIS programs keep beside a TIFF. They are not read, so warnings say what is missed. */
#ifndef CLI_SIDECARS_H
#define CLI_SIDECARS_H

#include <lazymat/raster.h>

/* The raster may be NULL. */
void cli_warn_of_outer_no_data(const lm_raster *raster);
void cli_warn_of_outer_georeferencing(const lm_raster *scene);

/* For a map that has replaced another. */
void cli_warn_of_old_overviews(const char *map);

#endif
