/* PNG files, with the values that they store: no gamma is applied. */
#include <endian.h>
#include <png.h>

#include "image.h"

static void on_error(png_structp png, png_const_charp message)
{
    const lmio_image *image = png_get_error_ptr(png);
    if (errno == ENOMEM)
        (void)LMIO_NO_MEMORY(image->path);
    else
        lmio_report(LM_ERR_FORMAT, image->path, "damaged PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static void read_bytes(png_structp png, png_bytep bytes, size_t size)
{
    if (fread(bytes, 1, size, png_get_io_ptr(png)) != size)
        png_error(png, "the file ends early");
}

static lm_status decode(lmio_image *image, png_structp png, png_infop info)
{
    /* No pixel depends on the optional chunks, tRNS and eXIf aside, and their texts can unpack to
     * gigabytes. */
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    png_read_info(png, info);
    const double stored_bits = png_get_bit_depth(png, info) * png_get_channels(png, info);
    png_set_expand_16(png); /* also palettes, small depths and transparent colours */
    if (BYTE_ORDER == LITTLE_ENDIAN)
        png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    LMC_TRY(lmio_image_allocate(image, png_get_image_height(png, info),
                                png_get_image_width(png, info), png_get_channels(png, info),
                                stored_bits / LMIO_DEFLATE_BEST_RATIO));
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < image->height; y++)
            png_read_row(png, (png_bytep)(image->pixels + y * image->width * image->bands), NULL);
    png_read_end(png, info);
    png_bytep exif;
    png_uint_32 size;
    return png_get_eXIf_1(png, info, &size, &exif) ? lmio_image_take_exif(image, exif, size)
                                                   : LM_OK;
}

static lm_status decode_or_recover(lmio_image *image, png_structp png, png_infop info, FILE *file)
{
    if (setjmp(png_jmpbuf(png)))
        return lm_last_status();
    png_set_read_fn(png, file, read_bytes);
    return decode(image, png, info);
}

lm_status lmio_png_read(lmio_image *image, FILE *file)
{
    errno = 0;
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, image, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    const lm_status status =
        info ? decode_or_recover(image, png, info, file) : LMIO_NO_MEMORY(image->path);
    png_destroy_read_struct(&png, &info, NULL);
    return status;
}
