#include "sidecars.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Whether the first `length` characters of `path`, with the ending, name a file. */
static bool find(char found[static PATH_MAX], const char *path, size_t length, const char *ending)
{
    struct stat facts;
    return snprintf(found, PATH_MAX, "%.*s%s", (int)length, path, ending) < PATH_MAX &&
           stat(found, &facts) == 0 && S_ISREG(facts.st_mode);
}

/* GDAL's .aux.xml mostly holds only statistics, which are no loss. */
static bool auxiliary_has(char found[static PATH_MAX], const char *path, const char *tag)
{
    FILE *file = find(found, path, strlen(path), ".aux.xml") ? fopen(found, "re") : NULL;
    if (!file)
        return false;
    char *line = NULL;
    size_t room = 0;
    bool has = false;
    while (!has && getline(&line, &room, file) > 0)
        has = strstr(line, tag) != NULL;
    free(line);
    fclose(file);
    return has;
}

void cli_warn_of_outer_no_data(const lm_raster *raster)
{
    char found[PATH_MAX];
    if (raster && auxiliary_has(found, lm_raster_path(raster), "<NoDataValue"))
        fprintf(stderr,
                "lazymat: warning: the no-data value in %s is not used; gdal_translate moves it "
                "into the TIFF\n",
                found);
}

void cli_warn_of_outer_georeferencing(const lm_raster *scene)
{
    static const char *const tags[] = {"<SRS", "<GeoTransform", "<GCPList"};
    static const char *const world_files[] = {".tfw", ".TFW", ".tifw", ".wld"};
    const char *path = lm_raster_path(scene), *dot = strrchr(path, '.');
    char found[PATH_MAX];
    double transform[6];
    bool outside = false;
    for (size_t k = 0; k < sizeof tags / sizeof *tags && !outside; k++)
        outside = auxiliary_has(found, path, tags[k]);
    if (dot && !lm_raster_transform(scene, transform))
        for (size_t k = 0; k < sizeof world_files / sizeof *world_files && !outside; k++)
            outside = find(found, path, (size_t)(dot - path), world_files[k]);
    if (outside)
        fprintf(stderr,
                "lazymat: warning: the map will lack the georeferencing of %s; copy that file to "
                "the map's name\n",
                found);
}

void cli_warn_of_old_overviews(const char *map)
{
    char found[PATH_MAX];
    if (find(found, map, strlen(map), ".ovr"))
        fprintf(stderr,
                "lazymat: warning: delete %s, or a GIS will show the earlier map when zoomed out\n",
                found);
}
