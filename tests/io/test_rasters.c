/* Reading rasters by windows, and writing class maps. */
#include <float.h>
#include <math.h>
#include <png.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/io/files.h"
#include "tests/io/rasters.h"

enum { HEIGHT = 37, WIDTH = 45 };

static double least, range; /* of `pattern` */

static double pattern(int band, int y, int x)
{
    const double shares[] = {0, 1, 0.5, 0.25, 0.9, 0.33, 0.7};
    return least + floor(range * shares[(band + 2 * y + 3 * x + x * y / 7) % 7]);
}

/* NaN where the value is `missing`, in the mask, and outside. */
static void assert_window(lm_raster *raster, const raster_file *f, lm_raster_window w,
                          double missing)
{
    const int bands = f->bands - f->alpha;
    assert_int_equal(lm_raster_bands(raster), bands);
    double *values = calloc((size_t)(bands * w.height * w.width), sizeof *values), *got = values;
    assert_ok(lm_raster_read(raster, w, values));
    for (int band = 0; band < bands; band++) {
        for (int y = (int)w.top; y < w.top + w.height; y++) {
            for (int x = (int)w.left; x < w.left + w.width; x++, got++) {
                const bool absent = y < 0 || x < 0 || y >= (int)f->height || x >= (int)f->width ||
                                    f->value(band, y, x) == missing ||
                                    (f->masked && f->masked(y, x)) ||
                                    (f->alpha && f->value(bands, y, x) == 0);
                assert_true(absent ? isnan(*got) : *got == f->value(band, y, x));
            }
        }
    }
    free(values);
}

static void assert_reads(raster_file f, double missing)
{
    f.height = HEIGHT;
    f.width = WIDTH;
    f.value = pattern;
    lm_raster *raster = raster_of("a.tif", f);
    const lm_raster_window windows[] = {{20, 13, 15, 21}, {-3, -2, 50, 50}, {40, 0, 2, 2}};
    for (size_t k = 0; k < COUNT(windows); k++)
        assert_window(raster, &f, windows[k], missing);
    lm_raster_free(raster);
}

static void every_layout_and_number_type_is_read(void **state)
{
    (void)state;
    const raster_file layouts[] = {
        {.bands = 1},
        {.bands = 5, .strip_rows = 8, .compression = COMPRESSION_LZW, .mode = "wb"},
        {.bands = 3, .strip_rows = 8, .planar = true},
        {.bands = 2, .tile = 16, .compression = COMPRESSION_ADOBE_DEFLATE, .mode = "w8"},
        {.bands = 3, .tile = 64, .planar = true},
        {.bands = 3, .paged = true}};
    const uint16_t sizes[] = {1, 4, 8, 12, 16, 32, 64};
    for (size_t k = 0; k < COUNT(layouts) * COUNT(sizes); k++) {
        raster_file f = layouts[k / COUNT(sizes)];
        f.bits = sizes[k % COUNT(sizes)];
        for (f.format = SAMPLEFORMAT_UINT; f.format <= SAMPLEFORMAT_IEEEFP; f.format++) {
            const bool real = f.format == SAMPLEFORMAT_IEEEFP;
            range = real ? 1000 : ldexp(1, f.bits) - 1;
            least = real ? -0.25 : f.format == SAMPLEFORMAT_INT ? -(range + 1) / 2 : 0;
            if (real ? f.bits >= 32 : f.bits <= 32)
                assert_reads(f, NAN);
        }
    }
}

static bool in_corner(int y, int x) { return y + x > 50; }

static void no_data_masks_and_alpha_give_nan(void **state)
{
    (void)state;
    least = 0, range = 255;
    assert_reads((raster_file){.bands = 2, .no_data = "255"}, 255);
    assert_reads((raster_file){.bands = 2, .masked = in_corner}, NAN);
    assert_reads((raster_file){.bands = 4, .alpha = true}, NAN);
    least = -FLT_MAX, range = FLT_MAX;
    lm_raster *raster = raster_of("a.tif", (raster_file){1, 1, 1, 32, SAMPLEFORMAT_IEEEFP, pattern,
                                                         .no_data = "-3.40282e+38"});
    take_matrix(lm_raster_band(raster, (lm_raster_window){0, 0, 1, 1}, 0, LM_F32), LM_F32, 1, 1,
                VALUES(NAN));
    lm_raster_free(raster);
}

static double corner_mask(int band, int y, int x) { return band + 255 * !in_corner(y, x); }

static void a_mask_may_be_a_file_of_its_own(void **state)
{
    (void)state;
    least = 0, range = 255;
    raster_file f = {HEIGHT, WIDTH, 2, .value = pattern};
    put_raster("a.tif.msk", (raster_file){HEIGHT, WIDTH, .value = corner_mask});
    lm_raster *raster = raster_of("a.tif", f);
    f.masked = in_corner;
    assert_window(raster, &f, (lm_raster_window){0, 0, HEIGHT, WIDTH}, NAN);
    lm_raster_free(raster);

    put_raster("a.tif.msk", (raster_file){HEIGHT - 1, WIDTH, .value = corner_mask});
    assert_fails(status_of_pointer(lm_raster_open("a.tif")), LM_ERR_FORMAT, "raster's size");
    put_text("a.tif.msk", "no mask");
    assert_fails(status_of_pointer(lm_raster_open("a.tif")), LM_ERR_FORMAT, "a.tif.msk");
}

/* IEEE 754's binary16: 1, -2, a third, the greatest, the least normal, the least, Inf and NaN. */
static double half_bits(int band, int y, int x)
{
    return (double[]){0x3C00, 0xC000, 0x3555, 0x7BFF, 0x0400, 0x0001, 0x7C00, 0xFE00}[band + y + x];
}

static void as_floats(TIFF *tiff) { TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP); }

static void half_floats_are_read(void **state)
{
    (void)state;
    put_raster("a.tif", (raster_file){1, 8, 1, 16, .value = half_bits, .retag = as_floats});
    take_matrix(first_band("a.tif"), LM_F64, 1, 8,
                VALUES(1, -2, 1365.0 / 4096, 65504, 0x1p-14, 0x1p-24, NAN, NAN));
}

static double orange(int band, int y, int x) { return 200 - 70 * band + (y + x) / 8.0; }

static void as_ycbcr(TIFF *tiff)
{
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_YCBCR);
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
}

static void a_jpegs_ycbcr_comes_back_as_rgb(void **state)
{
    (void)state;
    if (!TIFFIsCODECConfigured(COMPRESSION_JPEG))
        skip();
    lm_raster *raster =
        raster_of("a.tif", (raster_file){32, 32, 3, .value = orange, .tile = 16,
                                         .compression = COMPRESSION_JPEG, .retag = as_ycbcr});
    double rgb[3];
    assert_ok(lm_raster_read(raster, (lm_raster_window){20, 25, 1, 1}, rgb));
    for (int band = 0; band < 3; band++)
        assert_true(fabs(rgb[band] - orange(band, 20, 25)) <= 4);
    lm_raster_free(raster);
}

static double position(int band, int y, int x) { return 1e6 * band + 2000 * y + (x >> 2 == 375); }

/* Such a strip is decoded a row at a time, so going back up means starting again. */
static void a_large_compressed_strip_is_read_in_any_order(void **state)
{
    (void)state;
    const raster_file f = {
        1100, 2000, 1, 64, SAMPLEFORMAT_IEEEFP, position, .compression = COMPRESSION_ADOBE_DEFLATE};
    lm_raster *raster = raster_of("a.tif", f);
    const int64_t tops[] = {500, 20, 1097, 498};
    for (size_t k = 0; k < COUNT(tops); k++)
        assert_window(raster, &f, (lm_raster_window){tops[k], 1490, 5, 20}, NAN);
    lm_raster_free(raster);
}

static void bad_files_are_named(void **state)
{
    (void)state;
    least = 0, range = 9;
    assert_fails(status_of_pointer(lm_raster_open("none.tif")), LM_ERR_FILE, "none.tif");
    assert_fails(status_of_pointer(lm_raster_open(".")), LM_ERR_FILE, "folder");
    assert_fails(status_of_pointer(lm_raster_open(put_text("a", ""))), LM_ERR_FORMAT, "empty");
    assert_fails(status_of_pointer(lm_raster_open(put_text("a", "x,y\n"))), LM_ERR_FORMAT,
                 "not a TIFF");
    put_raster("a", (raster_file){2, 2, 1, 32, SAMPLEFORMAT_COMPLEXINT, .value = pattern});
    assert_fails(status_of_pointer(lm_raster_open("a")), LM_ERR_FORMAT, "complex");
    put_raster("a", (raster_file){2, 2, 1, 64, .value = pattern});
    assert_fails(status_of_pointer(lm_raster_open("a")), LM_ERR_FORMAT, "64-bit integers");
    put_raster("a", (raster_file){1, 1000001, .value = pattern, .bits = 1});
    assert_fails(status_of_pointer(lm_raster_open("a")), LM_ERR_FORMAT, "1000000 a side");

    lm_raster *raster = raster_of("a", (raster_file){HEIGHT, WIDTH, .value = pattern});
    double value;
    assert_fails(lm_raster_read(raster, (lm_raster_window){0, 0, -1, 1}, &value), LM_ERR_ARGUMENT,
                 "-1 x 1");
    assert_fails(status_of_matrix(lm_raster_band(raster, (lm_raster_window){0}, 1, LM_F32)),
                 LM_ERR_INDEX, "no band 1");
    assert_int_equal(truncate("a", 100), 0);
    assert_fails(lm_raster_read(raster, (lm_raster_window){0, 0, 1, 1}, &value), LM_ERR_FORMAT,
                 "a: damaged");
    lm_raster_free(raster);
}

/* Gives a tag of the first directory, which holds one SHORT, another value. */
static const char *restate(const char *path, uint16_t tag, uint16_t value)
{
    size_t size;
    char *bytes = get_file(path, &size);
    const uint16_t start[] = {tag, TIFF_SHORT, 1, 0};
    char *entry = memmem(bytes, size, start, sizeof start);
    assert_non_null(entry);
    memcpy(entry + sizeof start, &value, sizeof value);
    put_file(path, bytes, size);
    free(bytes);
    return path;
}

static void assert_refused_at_once(const char *path, const char *cause)
{
    assert_fails(status_of_pointer(lm_raster_open(path)), LM_ERR_FORMAT, cause);
    assert_fails(status_of_pointer(lm_dataset_read_images(path, NULL)), LM_ERR_FORMAT, cause);
}

static void a_header_that_claims_too_much_is_refused(void **state)
{
    (void)state;
    least = 0, range = 0; /* which is the most that each codec can pack */
    const uint16_t codecs[] = {COMPRESSION_NONE, COMPRESSION_PACKBITS, COMPRESSION_LZW,
                               COMPRESSION_ADOBE_DEFLATE};
    for (size_t k = 0; k < COUNT(codecs); k++) {
        raster_file f = {1000, 1024, .value = pattern, .compression = codecs[k]};
        lm_raster_free(raster_of("a", f));
        f.height = f.width = 32;
        f.strip_rows = 16;
        assert_refused_at_once(restate(put_raster("a", f), TIFFTAG_IMAGEWIDTH, 60000), "strip 1");
        assert_refused_at_once(restate(put_raster("a", f), TIFFTAG_IMAGELENGTH, 48), "lists fewer");
        f.tile = 32;
        restate(put_raster("a", f), TIFFTAG_TILEWIDTH, 16000);
        assert_refused_at_once(restate("a", TIFFTAG_TILELENGTH, 16000), "tile 1");
    }
}

/* As GDAL's SPARSE_OK writes it. */
static void a_sparse_file_is_not_truncated(void **state)
{
    (void)state;
    TIFF *tiff = TIFFOpen("a", "w");
    const uint32_t tags[][2] = {{TIFFTAG_IMAGELENGTH, 3},
                                {TIFFTAG_IMAGEWIDTH, 1},
                                {TIFFTAG_ROWSPERSTRIP, 1},
                                {TIFFTAG_BITSPERSAMPLE, 8}};
    for (size_t k = 0; k < COUNT(tags); k++)
        TIFFSetField(tiff, tags[k][0], tags[k][1]);
    assert_int_equal(TIFFWriteRawStrip(tiff, 1, (uint8_t[]){7}, 1), 1);
    TIFFClose(tiff);
    take_matrix(first_band("a"), LM_F64, 3, 1, VALUES(0, 7, 0));
}

static void grids_are_compared(void **state)
{
    (void)state;
    const struct {
        uint32_t width;
        double east;
        const char *fault;
    } others[] = {{3, 700, ""},
                  {3, 0, ""},
                  {3, 715, ""},
                  {3, 730, "(730, 5000), not (700, 5000)"},
                  {4, 700, "4 pixels wide"}};
    lm_raster *scene = raster_of("a.tif", (raster_file){2, 3, .value = pattern, .east = 700});
    for (size_t k = 0; k < COUNT(others); k++) {
        lm_raster *other = raster_of(
            "b.tif", (raster_file){2, others[k].width, .value = pattern, .east = others[k].east});
        assert_fails(lm_raster_check_aligned(scene, other), *others[k].fault ? LM_ERR_SHAPE : LM_OK,
                     others[k].fault);
        lm_raster_free(other);
    }
    lm_raster_free(scene);

    scene =
        raster_of("a.tif", (raster_file){2, 3, .value = pattern, .east = 700, .unscaled = true});
    assert_false(lm_raster_transform(scene, (double[6]){0}));
    assert_ok(lm_raster_check_aligned(scene, scene));
    lm_raster_free(scene);
}

/* ---- Class maps ----------------------------------------------------------------------------- */

static lm_status write_map(const char *path, const lm_legend_entry legend[2], int64_t rows)
{
    uint8_t pixels[HEIGHT * WIDTH];
    for (int k = 0; k < HEIGHT * WIDTH; k++)
        pixels[k] = (uint8_t)(k % 7 % 3);
    lm_raster *scene = lm_raster_open("scene.tif");
    lm_class_map *map = lm_class_map_new(path, scene, legend, 2);
    lm_raster_free(scene);
    if (!map)
        return lm_last_status();
    lm_class_map_add_rows(map, pixels, 5);
    lm_class_map_add_rows(map, pixels + (size_t)5 * WIDTH, rows - 5);
    return lm_class_map_finish(map);
}

static void a_map_has_codes_colours_and_the_scenes_place(void **state)
{
    (void)state;
    put_raster("scene.tif", (raster_file){HEIGHT, WIDTH, .value = pattern, .east = 700});
    for (int32_t high = 255; high < 1000; high += 500) {
        const lm_legend_entry legend[] = {{11, 0x102030}, {high, 0xFF8000}};
        assert_ok(write_map("map.tif", legend, HEIGHT));
        double codes[HEIGHT * WIDTH], t[6];
        for (int k = 0; k < HEIGHT * WIDTH; k++)
            codes[k] = k % 7 % 3 ? (double)legend[k % 7 % 3 - 1].code : NAN;
        take_matrix(first_band("map.tif"), LM_F64, HEIGHT, WIDTH, codes);
        lm_raster *map = lm_raster_open("map.tif");
        assert_int_equal(lm_raster_color(map, 11), 0x102030);
        assert_int_equal(lm_raster_color(map, high), 0xFF8000);
        assert_true(lm_raster_transform(map, t));
        assert_memory_equal(t, VALUES(700, 30, 0, 5000, 0, -30), sizeof t);
        lm_raster_free(map);

        assert_ok(write_map("map.PNG", legend, HEIGHT));
        png_image image = {.version = PNG_IMAGE_VERSION};
        uint8_t rgba[HEIGHT * WIDTH * 4];
        assert_true(png_image_begin_read_from_file(&image, "map.PNG"));
        assert_int_equal(image.width, WIDTH);
        image.format = PNG_FORMAT_RGBA;
        assert_true(png_image_finish_read(&image, NULL, rgba, 0, NULL));
        assert_memory_equal(rgba + 3, "\0\x10\x20\x30\xff\xff\x80\0\xff", 9);
    }
}

/* GeoTIFF's ModelTransformationTag, and a raster type of PixelIsPoint. */
static void turn_about_centres(TIFF *tiff)
{
    put_list(tiff, 34264, TIFF_DOUBLE, 16,
             (double[]){8, 6, 0, 700, 2, -4, 0, 5000, 0, 0, 0, 0, 0, 0, 0, 1});
    put_list(tiff, 34735, TIFF_SHORT, 8, (uint16_t[]){1, 1, 0, 1, 1025, 0, 1, 2});
}

static void a_turned_scene_and_its_map_lie_by_their_corners(void **state)
{
    (void)state;
    put_raster("scene.tif",
               (raster_file){HEIGHT, WIDTH, .value = pattern, .retag = turn_about_centres});
    assert_ok(write_map("map.tif", (lm_legend_entry[]){{1, 0}, {2, 0}}, HEIGHT));
    for (int is_map = 0; is_map < 2; is_map++) {
        lm_raster *raster = lm_raster_open(is_map ? "map.tif" : "scene.tif");
        double t[6];
        assert_true(lm_raster_transform(raster, t));
        /* So the first pixel's centre, at row and column 1/2, is (700, 5000). */
        assert_memory_equal(t, VALUES(693, 8, 6, 5001, 2, -4), sizeof t);
        lm_raster_free(raster);
    }
}

static void a_map_takes_only_its_own_rows_and_classes(void **state)
{
    (void)state;
    const lm_legend_entry legend[] = {{1, 0}, {2, 0}};
    lm_raster *scene = raster_of("scene.tif", (raster_file){1, 2, .value = pattern});
    assert_fails(status_of_pointer(lm_class_map_new("map.tif", scene, legend, 0)), LM_ERR_ARGUMENT,
                 "1 to 255 classes");
    lm_class_map *map = lm_class_map_new("map.tif", scene, legend, 2);
    assert_fails(lm_class_map_add_rows(map, (uint8_t[]){1, 3}, 1), LM_ERR_INDEX, "no class 3");
    lm_class_map_cancel(map);
    map = lm_class_map_new("map.tif", scene, legend, 2);
    assert_fails(lm_class_map_add_rows(map, (uint8_t[]){1, 2, 1, 2}, 2), LM_ERR_SHAPE,
                 "only 1 rows");
    lm_class_map_cancel(map);
    assert_int_equal(count_files("."), 1);
    lm_raster_free(scene);
}

static void a_failed_map_leaves_the_old_one(void **state)
{
    (void)state;
    const lm_legend_entry legend[] = {{1, 0}, {2, 0}}, unordered[] = {{2, 0}, {1, 0}};
    put_raster("scene.tif", (raster_file){HEIGHT, WIDTH, .value = pattern});
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (int png = 0; png < 2; png++) {
        const char *path = put_text(png ? "map.png" : "map.tif", "old");
        assert_fails(write_map(path, unordered, HEIGHT), LM_ERR_ARGUMENT, "ascend");
        assert_fails(write_map(path, legend, HEIGHT - 1), LM_ERR_SHAPE, "only 36 of");
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){60, usual.rlim_max});
        const lm_status full = write_map(path, legend, HEIGHT);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_fails(full, LM_ERR_FILE, "too large");
        assert_file_is(path, BYTES("old"));
    }
    assert_int_equal(count_files("."), 3);
    assert_fails(write_map("/dev/null", legend, HEIGHT), LM_ERR_FILE, "pipe or a device");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(every_layout_and_number_type_is_read),
        FILE_TEST(no_data_masks_and_alpha_give_nan),
        FILE_TEST(a_mask_may_be_a_file_of_its_own),
        FILE_TEST(half_floats_are_read),
        FILE_TEST(a_jpegs_ycbcr_comes_back_as_rgb),
        FILE_TEST(a_large_compressed_strip_is_read_in_any_order),
        FILE_TEST(bad_files_are_named),
        FILE_TEST(a_header_that_claims_too_much_is_refused),
        FILE_TEST(a_sparse_file_is_not_truncated),
        FILE_TEST(grids_are_compared),
        FILE_TEST(a_map_has_codes_colours_and_the_scenes_place),
        FILE_TEST(a_turned_scene_and_its_map_lie_by_their_corners),
        FILE_TEST(a_map_takes_only_its_own_rows_and_classes),
        FILE_TEST(a_failed_map_leaves_the_old_one),
    };
    return HARNESS_RUN_ONCE(tests);
}
