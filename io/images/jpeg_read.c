/* JPEG files. By default libjpeg prints and exits, so both of its handlers are replaced. */
#include "image.h"

#include <jpeglib.h>
#include <setjmp.h>

/* It needs the version that jpeglib.h defines. */
#include <jerror.h>

enum { MAX_SCANS = 500 }; /* each takes a pass over the image, and a few bytes of the file */

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf recovery;
    lmio_image *image;
    lm_status status;
} decoder;

static void on_error(j_common_ptr jpeg)
{
    decoder *d = jpeg->client_data;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
        d->status = LMIO_NO_MEMORY(d->image->path);
    else
        d->status = LMIO_BAD(d->image->path, "damaged JPEG: %s", message);
    longjmp(d->recovery, 1);
}

/* After most warnings, libjpeg would make up the pixels that it lacks. */
static void on_message(j_common_ptr jpeg, int level)
{
    const int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg)
{
    decoder *d = jpeg->client_data;
    if (d->jpeg.input_scan_number <= MAX_SCANS)
        return;
    d->status = LMIO_BAD(d->image->path, "it has over %d scans", MAX_SCANS);
    longjmp(d->recovery, 1);
}

/* Inks are stored inverted, so a colour is its ink times the black. */
static void widen_row(const JSAMPLE *from, int components, const lmio_image *image, uint16_t *to)
{
    for (int64_t x = 0; x < image->width; x++, from += components)
        for (int band = 0; band < image->bands; band++)
            *to++ = (uint16_t)(from[band] * LMIO_BYTE_TO_WORD * (components == 4 ? from[3] : 255) /
                               255);
}

static lm_status decode(decoder *d, FILE *file)
{
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    lmio_image *image = d->image;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &d->progress;
    jpeg_stdio_src(jpeg, file);
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    jpeg_saved_marker_ptr marker = jpeg->marker_list;
    while (marker && (marker->data_length < 6 || memcmp(marker->data, "Exif", 5) != 0))
        marker = marker->next;
    if (marker && lmio_image_take_exif(image, marker->data, marker->data_length))
        return LM_ERR_MEMORY;
    const int components = jpeg->num_components;
    if (components == 2 || components > 4)
        return LMIO_BAD(image->path, "it is not grey, RGB or CMYK");
    /* A Huffman code has a bit or more for each block, and a block covers at most 32 x 32. */
    const double least_bits = jpeg->arith_code ? 0 : 1.0 / (32 * 32);
    LMC_TRY(lmio_image_allocate(image, jpeg->image_height, jpeg->image_width,
                                components == 1 ? 1 : 3, least_bits));
    jpeg_start_decompress(jpeg);
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE,
                                             jpeg->image_width * (JDIMENSION)components, 1);
    for (int64_t y = 0; y < image->height; y++) {
        jpeg_read_scanlines(jpeg, row, 1);
        widen_row(*row, components, image, image->pixels + y * image->width * image->bands);
    }
    return LM_OK;
}

static lm_status decode_or_recover(decoder *d, FILE *file)
{
    if (setjmp(d->recovery))
        return d->status;
    return decode(d, file);
}

lm_status lmio_jpeg_read(lmio_image *image, FILE *file)
{
    decoder d = {.image = image, .progress.progress_monitor = on_progress};
    d.jpeg.err = jpeg_std_error(&d.errors);
    d.jpeg.client_data = &d;
    d.errors.error_exit = on_error;
    d.errors.emit_message = on_message;
    const lm_status status = decode_or_recover(&d, file);
    jpeg_destroy_decompress(&d.jpeg);
    return status;
}
