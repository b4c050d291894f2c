#include "geotiff.h"

#include <string.h>

enum {
    PIXEL_SCALE = 33550,
    TIE_POINTS = 33922,
    TRANSFORM = 34264,
    KEYS = 34735,
    KEY_NUMBERS = 34736,
    KEY_TEXTS = 34737,
    SENSOR_MODEL = 50844 /* rational polynomial coefficients */
};

/* Whether the coordinates are those of pixels' centres. */
static bool pixel_is_point(const lmio_tiff *tiff)
{
    enum { RASTER_TYPE = 1025, POINT = 2 };
    uint32_t count;
    const uint16_t *keys = lmio_tiff_list(tiff, KEYS, TIFF_SHORT, &count);
    for (uint32_t k = 4; keys && k + 3 < count; k += 4)
        if (keys[k] == RASTER_TYPE)
            return keys[k + 3] == POINT;
    return false;
}

bool lmio_geotiff_transform(const lmio_tiff *tiff, double t[6])
{
    uint32_t scales, ties, elements;
    const double *scale = lmio_tiff_list(tiff, PIXEL_SCALE, TIFF_DOUBLE, &scales);
    const double *tie = lmio_tiff_list(tiff, TIE_POINTS, TIFF_DOUBLE, &ties);
    const double *m = lmio_tiff_list(tiff, TRANSFORM, TIFF_DOUBLE, &elements);
    /* Some writers give a scale of 0 beside control points or a matrix. */
    if (scale && tie && scales >= 2 && ties >= 6 && scale[0] != 0 && scale[1] != 0) {
        const double x = tie[3] - tie[0] * scale[0], y = tie[4] + tie[1] * scale[1];
        memcpy(t, (double[]){x, scale[0], 0, y, 0, -scale[1]}, 6 * sizeof *t);
    } else if (m && elements == 16) {
        memcpy(t, (double[]){m[3], m[0], m[1], m[7], m[4], m[5]}, 6 * sizeof *t);
    } else {
        return false;
    }
    if (pixel_is_point(tiff)) {
        t[0] -= (t[1] + t[2]) / 2;
        t[3] -= (t[4] + t[5]) / 2;
    }
    return true;
}

bool lmio_geotiff_copy(lmio_tiff *to, const lmio_tiff *from)
{
    static const struct {
        uint32_t tag;
        TIFFDataType type;
    } tags[] = {{PIXEL_SCALE, TIFF_DOUBLE}, {TIE_POINTS, TIFF_DOUBLE},  {TRANSFORM, TIFF_DOUBLE},
                {KEYS, TIFF_SHORT},         {KEY_NUMBERS, TIFF_DOUBLE}, {KEY_TEXTS, TIFF_ASCII},
                {SENSOR_MODEL, TIFF_DOUBLE}};
    for (size_t k = 0; k < LMIO_COUNT(tags); k++) {
        uint32_t count;
        const void *values = lmio_tiff_list(from, tags[k].tag, tags[k].type, &count);
        if (values && !lmio_tiff_set_list(to, tags[k].tag, tags[k].type, count, values))
            return false;
    }
    return true;
}
