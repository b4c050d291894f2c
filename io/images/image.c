#include "image.h"

#include <libexif/exif-data.h>
#include <unistd.h>

enum { MAX_SIDE = 1000000, MAX_PIXELS = 1 << 28 };

/* ---- Reading -------------------------------------------------------------------------------- */

typedef lm_status (*reader)(lmio_image *image, FILE *file);

static reader reader_for(const unsigned char *magic)
{
    static const struct {
        char start[4];
        size_t size;
        reader read;
    } formats[] = {
        {"\x89PNG", 4, lmio_png_read}, {"\xff\xd8\xff", 3, lmio_jpeg_read},
        {"II*\0", 4, lmio_tiff_read},  {"MM\0*", 4, lmio_tiff_read},
        {"II+\0", 4, lmio_tiff_read},  {"MM\0+", 4, lmio_tiff_read},
    };
    for (size_t k = 0; k < LMIO_COUNT(formats); k++)
        if (memcmp(magic, formats[k].start, formats[k].size) == 0)
            return formats[k].read;
    return NULL;
}

bool lmio_is_image(const unsigned char *magic) { return reader_for(magic); }

lm_status lmio_image_take_exif(lmio_image *image, const unsigned char *block, size_t size)
{
    static const char start[6] = "Exif";
    const size_t added =
        size >= sizeof start && memcmp(block, start, sizeof start) == 0 ? 0 : sizeof start;
    unsigned char *whole = malloc(added + size);
    errno = 0;
    ExifData *exif = whole ? exif_data_new() : NULL;
    if (exif) {
        memcpy(whole, start, added);
        memcpy(whole + added, block, size);
        exif_data_unset_option(exif, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
        exif_data_load_data(exif, whole, (unsigned)(added + size));
        const ExifEntry *entry =
            exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
        if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2)
            image->orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif));
        else if (entry && entry->format == EXIF_FORMAT_LONG && entry->size >= 4)
            image->orientation =
                (int)(exif_get_long(entry->data, exif_data_get_byte_order(exif)) & 0xffff);
        exif_data_unref(exif);
    }
    free(whole);
    /* Short of memory, libexif goes on without a tag. */
    return exif && (image->orientation || errno != ENOMEM) ? LM_OK : LMIO_NO_MEMORY(image->path);
}

/* From 5 on, the stored rows are columns. Each number mirrors the stored axes in its own way. */
static void turn_upright(lmio_image *image)
{
    const int o = image->orientation;
    const bool swapped = o >= 5 && o <= 8, from_right = o == 2 || o == 3 || o == 7 || o == 8,
               from_bottom = o == 3 || o == 4 || o == 6 || o == 7;
    const int64_t height = image->height, width = image->width;
    const int64_t down = from_bottom ? -width : width, across = from_right ? -1 : 1;
    image->corner = from_bottom * (height - 1) * width + from_right * (width - 1);
    image->height = swapped ? width : height;
    image->width = swapped ? height : width;
    image->down = swapped ? across : down;
    image->across = swapped ? down : across;
}

lm_status lmio_image_read(lmio_image *image)
{
    FILE *file;
    (void)TEMP_FAILURE_RETRY((file = fopen(image->path, "rbe")) ? 0 : -1);
    if (!file)
        return lmio_fail_errno(errno, image->path, "cannot open");
    unsigned char magic[4] = {0};
    const ssize_t got = pread(fileno(file), magic, sizeof magic, 0); /* which refuses a pipe */
    const reader read = reader_for(magic);
    lm_status status;
    image->file_size = got >= 0 && fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
    if (image->file_size < 0 || fseek(file, 0, SEEK_SET) != 0)
        status = lmio_fail_errno(errno, image->path, "cannot read");
    else if (!read)
        status = LMIO_BAD(image->path, "%s",
                          got ? "not a PNG, JPEG or TIFF image" : "the file is empty");
    else
        status = read(image, file);
    fclose(file);
    turn_upright(image);
    return status;
}

lm_status lmio_image_allocate(lmio_image *image, int64_t height, int64_t width, int bands,
                              double least_bits)
{
    if (height < 1 || width < 1 || height > MAX_SIDE || width > MAX_SIDE ||
        height * width > MAX_PIXELS)
        return LMIO_BAD(image->path,
                        "it is %" PRId64 " high and %" PRId64
                        " wide; the limits are %d pixels a side, and 2^28 in all",
                        height, width, MAX_SIDE);
    if ((double)(height * width) * least_bits / 8 > (double)image->file_size)
        return LMIO_BAD(image->path,
                        "truncated: the header describes %" PRId64 " x %" PRId64
                        " pixels, which %" PRId64 " bytes cannot hold",
                        height, width, image->file_size);
    image->height = height;
    image->width = width;
    image->bands = bands;
    image->pixels = lmio_allocate(height * width * bands, sizeof *image->pixels, image->path);
    return image->pixels ? LM_OK : LM_ERR_MEMORY;
}

/* ---- Colours -------------------------------------------------------------------------------- */

bool lmio_image_has_colour(const lmio_image *image)
{
    for (int64_t k = 0; image->bands >= 3 && k < image->height * image->width; k++) {
        const uint16_t *pixel = image->pixels + k * image->bands;
        if (pixel[0] != pixel[1] || pixel[0] != pixel[2])
            return true;
    }
    return false;
}

/* A channel of a pixel, from 0 to LMIO_WHITE. Grey is the luma of Rec. 601. */
static double level(const lmio_image *image, const uint16_t *pixel, int64_t channel,
                    int64_t channels)
{
    const double own = image->bands < 3 ? pixel[0]
                       : channels == 3  ? pixel[channel]
                                        : (299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2]) / 1e3;
    if (image->bands % 2)
        return own;
    const double alpha = pixel[image->bands - 1];
    return (image->premultiplied ? own : own * alpha / LMIO_WHITE) + (LMIO_WHITE - alpha);
}

/* ---- Resizing ------------------------------------------------------------------------------- */

/* The old pixels that make one new one, along an axis: a triangle, which is linear interpolation
 * when enlarging, and widens when shrinking so that no pixel is left out. */
typedef struct {
    int64_t first, end;
    double centre, radius, total;
} footprint;

static double weight(const footprint *f, int64_t k)
{
    return (1 - fabs((double)k - f->centre) / f->radius) / f->total;
}

static footprint footprint_of(int64_t index, int64_t new_size, int64_t old_size)
{
    const double scale = (double)old_size / (double)new_size;
    footprint f = {
        .centre = ((double)index + 0.5) * scale - 0.5, .radius = fmax(scale, 1), .total = 1};
    f.first = (int64_t)fmax(floor(f.centre - f.radius) + 1, 0);
    f.end = (int64_t)fmin(ceil(f.centre + f.radius), (double)old_size);
    double total = 0;
    for (int64_t k = f.first; k < f.end; k++)
        total += weight(&f, k);
    f.total = total;
    return f;
}

/* One channel of new row i, at the old width. */
static void blend_rows(const lmio_image *image, lm_image_layout to, int64_t i, int64_t channel,
                       double *row)
{
    const footprint down = footprint_of(i, to.height, image->height);
    const int64_t step = image->across * image->bands;
    memset(row, 0, (size_t)image->width * sizeof *row);
    for (int64_t y = down.first; y < down.end; y++) {
        const uint16_t *pixels = image->pixels + (image->corner + y * image->down) * image->bands;
        const double share = weight(&down, y);
        for (int64_t x = 0; x < image->width; x++)
            row[x] += share * level(image, pixels + x * step, channel, to.channels);
    }
}

lm_status lmio_image_draw(const lmio_image *image, lm_image_layout to, const lmio_window *out,
                          int64_t column)
{
    LMC_AUTO double *row = lmio_allocate(image->width, sizeof *row, image->path);
    LMC_AUTO footprint *across = row ? lmio_allocate(to.width, sizeof *across, image->path) : NULL;
    LMC_NEED(across);
    for (int64_t j = 0; j < to.width; j++)
        across[j] = footprint_of(j, to.width, image->width);
    for (int64_t k = 0; k < to.height * to.channels; k++) {
        const int64_t i = k / to.channels, c = k % to.channels;
        blend_rows(image, to, i, c, row);
        for (int64_t j = 0; j < to.width; j++) {
            double sum = 0;
            for (int64_t x = across[j].first; x < across[j].end; x++)
                sum += weight(&across[j], x) * row[x];
            const int64_t pixel = i * to.width + j;
            lmio_window_set(out,
                            to.planar ? c * to.height * to.width + pixel : pixel * to.channels + c,
                            column, sum < LMIO_WHITE ? sum / LMIO_WHITE : 1);
        }
    }
    return LM_OK;
}
