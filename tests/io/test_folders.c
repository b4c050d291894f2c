/* Images and descriptors, in files and in folders. */
#include "tests/io/files.h"

#include <fcntl.h>
#include <jpeglib.h>
#include <lazymat/examples.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <tiffio.h>
#include <unistd.h>
#include <zlib.h>

#define PIXELS(...) ((const uint8_t[]){__VA_ARGS__})

static const char *put_png(const char *path, uint32_t height, uint32_t width, uint32_t format,
                           const void *pixels)
{
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = width,
                       .height = height,
                       .format = format,
                       .colormap_entries = 2};
    assert_true(png_image_write_to_file(&image, path, 0, pixels, 0, PIXELS(255, 0, 0, 0, 51, 0)));
    return path;
}

static const char *put_dot(const char *path, uint8_t grey)
{
    return put_png(path, 1, 1, PNG_FORMAT_GRAY, &grey);
}

/* 16 x 16, of one colour. */
static const char *put_jpeg(const char *path, J_COLOR_SPACE space, int bands, const uint8_t *colour)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    jpeg_create_compress(&jpeg);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_width = jpeg.image_height = 16;
    jpeg.input_components = bands;
    jpeg.in_color_space = space;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, 100, TRUE);
    jpeg_start_compress(&jpeg, TRUE);
    JSAMPLE row[16 * 4];
    for (int k = 0; k < 16 * bands; k++)
        row[k] = colour[k % bands];
    for (int y = 0; y < 16; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){row}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    fclose(file);
    return path;
}

/* Big-endian, and one row high. */
static TIFF *begin_tiff(const char *path, int width, int bands, int bits, int photometric)
{
    TIFF *tiff = TIFFOpen(path, "wb");
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, 1);
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, width);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, bands);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, bits);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, photometric);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    return tiff;
}

static void end_tiff(TIFF *tiff, void *row)
{
    assert_int_equal(TIFFWriteScanline(tiff, row, 0, 0), 1);
    TIFFClose(tiff);
}

/* Every value of every sample in turn. It frees the data. */
static void take_samples(lm_dataset *data, int64_t count, const double *values, double tolerance)
{
    assert_ok(status_of_pointer(data));
    const lm_mat m = lm_dataset_samples(data);
    assert_int_equal(lm_rows(m) * lm_cols(m), count);
    for (int64_t k = 0; k < count; k++)
        assert_float_equal(lm_get(m, k % lm_rows(m), k / lm_rows(m)), values[k], tolerance);
    lm_dataset_free(data);
}

static void assert_image(const char *path, int64_t count, const double *values)
{
    take_samples(lm_dataset_read_images(path, NULL), count, values, 1e-7);
}

static lm_dataset *resized(const char *path, int64_t height, int64_t width, int64_t channels)
{
    lm_image_options options = lm_image_defaults();
    options.height = height;
    options.width = width;
    options.channels = channels;
    return lm_dataset_read_images(path, &options);
}

static void kinds_of_png_and_jpeg(void **state)
{
    (void)state;
    assert_image(put_png("a", 1, 2, PNG_FORMAT_GA, PIXELS(0, 51, 0, 0)), 2, VALUES(0.8, 1));
    assert_image(put_png("a", 1, 1, PNG_FORMAT_LINEAR_Y, &(uint16_t){300}), 1,
                 VALUES(300 / 65535.0));
    assert_image(put_png("a", 1, 1, PNG_FORMAT_RGB, PIXELS(51, 51, 51)), 1, VALUES(0.2));
    assert_image(put_png("a", 1, 2, PNG_FORMAT_RGB_COLORMAP, PIXELS(1, 0)), 6,
                 VALUES(0, 0.2, 0, 1, 0, 0));
    take_samples(resized("a", 0, 0, 1), 2, VALUES(0.2 * 0.587, 0.299), 1e-7);
    lm_image_options options = lm_image_defaults();
    options.planar = true;
    take_samples(lm_dataset_read_images("a", &options), 6, VALUES(0, 1, 0.2, 0, 0, 0), 1e-7);

    take_samples(resized(put_jpeg("a", JCS_GRAYSCALE, 1, PIXELS(51)), 1, 1, 0), 1, VALUES(0.2),
                 0.01);
    take_samples(resized(put_jpeg("a", JCS_RGB, 3, PIXELS(255, 51, 0)), 1, 1, 0), 3,
                 VALUES(1, 0.2, 0), 0.01);
    take_samples(resized(put_jpeg("a", JCS_CMYK, 4, PIXELS(255, 0, 0, 51)), 1, 1, 0), 3,
                 VALUES(0.2, 0, 0), 0.01);
}

static long peak_kilobytes(void)
{
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

/* This file of 0.4 MB holds 400 MB of text. */
static void a_pngs_texts_are_not_unpacked(void **state)
{
    enum { TEXT = 1000000, CHUNKS = 400, AFTER_HEADER = 33, PACKED_AT = 11 };
    Bytef chunk[2000] = "....zTXtk", *text = memset(malloc(TEXT), 'a', TEXT);
    uLongf packed = sizeof chunk - PACKED_AT - 4;
    size_t size;
    (void)state;
    assert_int_equal(compress(chunk + PACKED_AT, &packed, text, TEXT), Z_OK);
    const size_t end = PACKED_AT + packed;
    png_save_uint_32(chunk, (png_uint_32)end - 8);
    png_save_uint_32(chunk + end, (png_uint_32)crc32(0, chunk + 4, (uInt)end - 4));
    char *dot = get_file(put_dot("a", 51), &size);
    FILE *file = fopen("a", "w");
    assert_non_null(file);
    fwrite(dot, 1, AFTER_HEADER, file);
    for (int c = 0; c < CHUNKS; c++)
        fwrite(chunk, 1, end + 4, file);
    fwrite(dot + AFTER_HEADER, 1, size - AFTER_HEADER, file);
    assert_int_equal(fclose(file), 0);
    free(dot), free(text);

    const long before = peak_kilobytes();
    assert_image("a", 1, VALUES(0.2));
    assert_in_range(peak_kilobytes() - before, 0, 100000);
}

static void kinds_of_tiff(void **state)
{
    (void)state;
    end_tiff(begin_tiff("a", 2, 1, 8, PHOTOMETRIC_MINISWHITE), (uint8_t[]){51, 255});
    assert_image("a", 2, VALUES(0.8, 0));
    end_tiff(begin_tiff("a", 3, 1, 1, PHOTOMETRIC_MINISBLACK), (uint8_t[]){0xa0});
    assert_image("a", 3, VALUES(1, 0, 1));

    end_tiff(begin_tiff("a", 1, 3, 8, PHOTOMETRIC_MINISBLACK), (uint8_t[]){51, 255, 0});
    assert_image("a", 3, VALUES(0.2, 1, 0));

    TIFF *tiff = begin_tiff("a", 1, 2, 8, PHOTOMETRIC_MINISBLACK);
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, (uint16_t[]){EXTRASAMPLE_ASSOCALPHA});
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_VOID);
    end_tiff(tiff, (uint8_t[]){51, 102});
    assert_image("a", 1, VALUES(0.8));

    tiff = begin_tiff("a", 17, 3, 16, PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE);
    TIFFSetField(tiff, TIFFTAG_TILELENGTH, 16);
    TIFFSetField(tiff, TIFFTAG_TILEWIDTH, 16);
    for (int k = 0; k < 6; k++) {
        uint16_t tile[256] = {0};
        for (int x = 0; x < 16; x++)
            tile[x] = (uint16_t)(3 * (k % 2 * 16 + x) + k / 2);
        assert_true(TIFFWriteTile(tiff, tile, (uint32_t)(k % 2 * 16), 0, 0, (uint16_t)(k / 2)) > 0);
    }
    TIFFClose(tiff);
    double ramp[51];
    for (int k = 0; k < 51; k++)
        ramp[k] = k / 65535.0;
    assert_image("a", 51, ramp);

    end_tiff(begin_tiff("a", 1, 1, 32, PHOTOMETRIC_MINISBLACK), (uint32_t[]){1});
    assert_fails(status_of_pointer(resized("a", 0, 0, 0)), LM_ERR_FORMAT, "up to 16 bits");
}

static void resizing(void **state)
{
    (void)state;
    take_samples(resized(put_png("a", 1, 2, PNG_FORMAT_GRAY, PIXELS(0, 255)), 1, 4, 1), 4,
                 VALUES(0, 0.25, 0.75, 1), 1e-7);
    /* The weights are 3, 3 and 1 sevenths, from the edge inwards. */
    take_samples(resized(put_png("a", 4, 1, PNG_FORMAT_GRAY, PIXELS(0, 0, 255, 0)), 2, 1, 1), 2,
                 VALUES(1 / 7.0, 3 / 7.0), 1e-7);
    assert_fails(status_of_pointer(resized("a", 2, 0, 1)), LM_ERR_ARGUMENT, "both");
}

static void assert_cuts_are_named(const char *path, size_t spare)
{
    size_t size;
    char *bytes = get_file(path, &size);
    for (size_t kept = 0; kept + spare < size; kept++)
        assert_fails(status_of_pointer(resized(put_file("cut", bytes, kept), 0, 0, 0)),
                     LM_ERR_FORMAT, "cut: ");
    free(bytes);
}

static void damage_is_named_and_nothing_is_printed(void **state)
{
    (void)state;
    const int saved = dup(STDERR_FILENO), log = open("log", O_WRONLY | O_CREAT, 0600);
    assert_true(saved >= 0 && log >= 0 && dup2(log, STDERR_FILENO) >= 0);
    assert_cuts_are_named(put_dot("a", 7), 0);
    assert_cuts_are_named(put_jpeg("a", JCS_RGB, 3, PIXELS(1, 2, 3)), 2);
    end_tiff(begin_tiff("a", 2, 1, 8, PHOTOMETRIC_MINISBLACK), (uint8_t[]){51, 255});
    assert_cuts_are_named("a", 4); /* the link to a next image is not needed */
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(log);
    assert_file_is("log", BYTES(""));
}

/* It frees the bytes. */
static void assert_claim_is_refused(char *bytes, size_t size)
{
    assert_fails(status_of_pointer(resized(put_file("a", bytes, size), 0, 0, 0)), LM_ERR_FORMAT,
                 "bytes cannot hold");
    free(bytes);
}

static void a_header_cannot_claim_more_than_its_file_holds(void **state)
{
    (void)state;
    size_t size;
    char *bytes = get_file(put_dot("a", 7), &size);
    bytes[18] = bytes[22] = 16;
    png_save_uint_32((png_bytep)bytes + 29, (png_uint_32)crc32(0, (Bytef *)bytes + 12, 17));
    assert_claim_is_refused(bytes, size);

    bytes = get_file(put_jpeg("a", JCS_GRAYSCALE, 1, PIXELS(1)), &size);
    char *frame = bytes;
    while (memcmp(frame, "\xff\xc0", 2) != 0)
        frame++;
    frame[5] = frame[7] = 16;
    assert_claim_is_refused(bytes, size);

    TIFF *tiff = begin_tiff("a", 4096, 1, 8, PHOTOMETRIC_MINISBLACK);
    TIFFWriteRawStrip(tiff, 0, (uint8_t[]){0}, 1);
    TIFFClose(tiff);
    bytes = get_file("a", &size);
    assert_claim_is_refused(bytes, size);
}

static void make_folders(const char *const *paths)
{
    for (; *paths; paths++)
        assert_int_equal(mkdir(*paths, 0700), 0);
}

static void a_folder_for_each_class(void **state)
{
    (void)state;
    make_folders((const char *[]){"d", "d/dog", "d/cat", "d/empty", "d/.cache", NULL});
    assert_fails(status_of_pointer(resized("d", 0, 0, 0)), LM_ERR_FORMAT, "no PNG, JPEG or TIFF");
    put_dot("d/cat/10.png", 51);
    put_dot("d/cat/9.PNG", 255);
    put_png("d/dog/really a png.jpeg", 1, 1, PNG_FORMAT_RGB, PIXELS(0, 255, 0));
    put_dot("d/.cache/1.png", 0);
    put_text("d/cat/._9.PNG", "junk");
    put_text("d/dog/Thumbs.db", "junk");
    put_text("d/notes.csv", "junk");

    lm_dataset *data = resized("d/", 0, 0, 0);
    assert_int_equal(lm_dataset_file_count(data), 3);
    assert_string_equal(lm_dataset_file_name(data, 0), "cat/9.PNG");
    assert_int_equal(lm_classes_count(lm_dataset_classes(data)), 2);
    take_matrix(lm_classes_index_files(lm_dataset_classes(data), data, LM_F32), LM_F32, 1, 3,
                VALUES(0, 0, 1));
    lm_classes *trained = lm_classes_new((const char *[]){"ant", "cat"}, 2);
    take_matrix(lm_classes_index_files(trained, data, LM_F32), LM_F32, 1, 3, VALUES(1, 1, -1));
    lm_classes_free(trained);
    lm_image_layout layout;
    assert_true(lm_dataset_image_layout(data, &layout));
    assert_int_equal(layout.channels, 3);
    take_samples(data, 9, VALUES(1, 1, 1, 0.2, 0.2, 0.2, 0, 1, 0), 1e-7);

    data = resized("d/cat", 0, 0, 0);
    assert_null(lm_dataset_classes(data));
    assert_string_equal(lm_dataset_file_name(data, 1), "10.png");
    take_samples(data, 2, VALUES(1, 0.2), 1e-7);

    assert_int_equal(lm_data_kind_of("d"), LM_DATA_IMAGES);
    assert_int_equal(lm_data_kind_of("d/cat/10.png"), LM_DATA_IMAGES);
    assert_int_equal(lm_data_kind_of("d/notes.csv"), LM_DATA_TABLE);
    assert_int_equal(lm_data_kind_of("missing"), LM_DATA_UNKNOWN);

    put_png("d/dog/wide.png", 1, 2, PNG_FORMAT_GRAY, PIXELS(0, 0));
    assert_fails(status_of_pointer(resized("d", 0, 0, 0)), LM_ERR_SHAPE,
                 "d/dog/wide.png: it is 1 high and 2");
    put_dot("d/stray.png", 0);
    assert_fails(status_of_pointer(resized("d", 1, 1, 0)), LM_ERR_FORMAT,
                 "stray.png: it has no class");
}

static void images_on_demand_have_colour_if_any_has(void **state)
{
    (void)state;
    make_folders((const char *[]){"d", NULL});
    put_dot("d/1.png", 255);
    put_dot("d/2.png", 0);
    put_png("d/3.png", 1, 1, PNG_FORMAT_RGB, PIXELS(0, 255, 0));
    lm_examples_options options = lm_examples_defaults();
    options.on_demand = true;
    lm_examples *all = lm_examples_read("d", &options);
    lm_examples *some = lm_examples_select(all, (int64_t[]){2, 0}, 2);
    lm_preprocessing *p = lm_preprocessing_learn(all, NULL);
    take_matrix(lm_preprocessing_apply(p, some), LM_F32, 3, 2, VALUES(0, 1, 1, 1, 0, 1));
    put_png("d/1.png", 1, 2, PNG_FORMAT_GRAY, PIXELS(0, 0));
    assert_fails(status_of_matrix(lm_preprocessing_apply(p, some)), LM_ERR_SHAPE, "d/1.png");
    lm_examples_free(all), lm_examples_free(some), lm_preprocessing_free(p);
}

static void descriptors(void **state)
{
    (void)state;
    make_folders((const char *[]){"d", "d/a", "d/b", NULL});
    put_npy("d/a/1.npy", "|u1", false, "(2, 2)", BYTES("\1\2\3\4"));
    put_npy("d/a/2.npy", "<f4", false, "(0, 2)", BYTES(""));
    put_text("d/b/1.csv", "");
    put_text("d/b/2.CSV", "u,v\n5,6\n");
    assert_int_equal(lm_data_kind_of("d"), LM_DATA_DESCRIPTORS);
    assert_int_equal(lm_data_kind_of("d/a/1.npy"), LM_DATA_ARRAY);
    lm_dataset *data = lm_dataset_read_descriptors("d", LM_UNTYPED);
    for (int k = 0; k <= 4; k++)
        assert_int_equal(lm_dataset_file_start(data, k), ((int[]){0, 2, 2, 2, 3})[k]);
    take_matrix(lm_classes_index_files(lm_dataset_classes(data), data, LM_F64), LM_F64, 1, 4,
                VALUES(0, 0, 1, 1));
    take_samples(data, 6, VALUES(1, 2, 3, 4, 5, 6), 0);

    put_text("d/b/3.csv", "1,2,3\n");
    assert_fails(status_of_pointer(lm_dataset_read_descriptors("d", LM_F32)), LM_ERR_SHAPE,
                 "3.csv: its rows have 3 values");
    put_text("d/b/3.csv", "v,u\n6,5\n");
    assert_fails(status_of_pointer(lm_dataset_read_descriptors("d", LM_F32)), LM_ERR_FORMAT,
                 "3.csv: 'v' is column 1 here, but column 2 in d/b/2.CSV");
    put_text("d/b/3.csv", "1,nan\n");
    assert_fails(status_of_pointer(lm_dataset_read_descriptors("d", LM_F32)), LM_ERR_FORMAT,
                 "3.csv: row 1, column 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(kinds_of_png_and_jpeg),
        FILE_TEST(a_pngs_texts_are_not_unpacked),
        FILE_TEST(kinds_of_tiff),
        FILE_TEST(resizing),
        FILE_TEST(damage_is_named_and_nothing_is_printed),
        FILE_TEST(a_header_cannot_claim_more_than_its_file_holds),
        FILE_TEST(a_folder_for_each_class),
        FILE_TEST(images_on_demand_have_colour_if_any_has),
        FILE_TEST(descriptors),
    };
    return HARNESS_RUN_ONCE(tests);
}
