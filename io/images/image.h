/* Image files as pixels, and pixels as a sample. */
#ifndef IO_IMAGE_H
#define IO_IMAGE_H

#include "window.h"

enum { LMIO_WHITE = 65535, LMIO_BYTE_TO_WORD = 257 };

typedef struct {
    const char *path;
    int64_t file_size, height, width;
    int bands;          /* grey, grey and alpha, RGB, or RGB and alpha */
    bool premultiplied; /* the colours are already multiplied by alpha */
    int orientation;    /* as stored, from 1 to 8 as in Exif; any other is upright */
    uint16_t
        *pixels; /* as stored: row by row, with a pixel's bands together; the caller frees them */
    int64_t corner, down, across; /* the upright image's first pixel among those, and its steps */
} lmio_image;

/* Fills an image that has only its path. It tells the format from the contents, and gives the
 * upright size. */
lm_status lmio_image_read(lmio_image *image);
bool lmio_is_image(const unsigned char *magic);

/* For the readers of each format: checks the size, and makes room for the pixels. The file cannot
 * spend less than `least_bits` on a pixel, which is 0 if its compression has no known bound. */
lm_status lmio_image_allocate(lmio_image *image, int64_t height, int64_t width, int bands,
                              double least_bits);
/* Takes the orientation from a block of Exif data, with or without its "Exif" in front. */
lm_status lmio_image_take_exif(lmio_image *image, const unsigned char *block, size_t size);
lm_status lmio_png_read(lmio_image *image, FILE *file);
lm_status lmio_jpeg_read(lmio_image *image, FILE *file);
lm_status lmio_tiff_read(lmio_image *image, FILE *file);

bool lmio_image_has_colour(const lmio_image *image);

/* Lays the image on white, resizes it to the layout, and makes it a column of `out`. */
lm_status lmio_image_draw(const lmio_image *image, lm_image_layout layout, const lmio_window *out,
                          int64_t column);

#endif
