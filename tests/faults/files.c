/* Readers, writers, and the parts of a model's file that describe its data. */
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include <jpeglib.h>

#include <lazymat/examples.h>
#include <lazymat/plot.h>

#include "tests/faults/scenarios.h"
#include "tests/io/rasters.h"

static struct {
    lm_examples *read, *unique, *capped, *fold;
    lm_classes *classes;
    lm_preprocessing *preprocessing;
    lm_model_file *file;
} own;

static void forget_description(void)
{
    lm_classes_free(own.classes);
    lm_preprocessing_free(own.preprocessing);
    own.classes = NULL;
    own.preprocessing = NULL;
}

static void release(void)
{
    forget_description();
    lm_examples_free(own.read);
    lm_examples_free(own.unique);
    lm_examples_free(own.capped);
    lm_examples_free(own.fold);
    lm_model_file_free(own.file);
    memset(&own, 0, sizeof own);
}

/* ---- Examples, from their file through a model's and back ------------------------------------ */

typedef struct {
    const char *path, *labels, *map;
    bool is_coded;
    const char *ignore;
    lm_missing missing;
} data_source;

static data_source source;

/* As the header allows, it checks nothing but the writing. */
static lm_status save_description(const char *path)
{
    lm_model_file *file = lm_model_file_new("test", 1);
    lm_model_file_add_preprocessing(file, "preprocessing", own.preprocessing);
    lm_model_file_add_classes(file, "classes", own.classes);
    const lm_status status = lm_model_file_write(file, old_file(path));
    lm_model_file_free(file);
    return written(path, status);
}

static void run_examples(void)
{
    lm_examples_options options = lm_examples_defaults();
    const lm_coding_options coding = lm_coding_defaults();
    int64_t fold_of[8];
    lm_mat labels;
    options.labeled = true;
    options.labels_path = source.labels;
    options.ignore = source.ignore;
    options.missing = source.missing;
    STEP(made(own.read = lm_examples_read(source.path, &options)));
    if (source.is_coded)
        STEP(made(own.unique = lm_examples_drop_duplicates(own.read)));
    STEP(made(own.capped = lm_examples_cap_per_label(own.unique ? own.unique : own.read, 2, 1)));
    STEP(made(own.classes = lm_examples_classes(own.capped, source.map)));
    STEP(made(own.preprocessing =
                  lm_preprocessing_learn(own.capped, source.is_coded ? &coding : NULL)));
    STEP(save_description("model"));
    forget_description();

    STEP(made(own.file = lm_model_file_open("model", "test", 1)));
    STEP(made(own.classes = lm_model_file_classes(own.file, "classes")));
    STEP(made(own.preprocessing = lm_model_file_preprocessing(own.file, "preprocessing")));
    lm_examples_free(own.read);
    options.on_demand = true;
    STEP(made(own.read = lm_preprocessing_read(own.preprocessing, source.path, &options)));
    STEP(hold(&labels, lm_examples_labels(own.read, own.classes)));
    STEP(result_in(labels));
    STEP(lm_stratified_folds(labels, 2, 1, fold_of));
    STEP(made(own.fold = lm_examples_fold(own.read, fold_of, 0, true)));
    STEP(result(lm_preprocessing_apply(own.preprocessing, own.fold)));
    STEP(save_description("model"));
}

static scenario examples_from(data_source chosen)
{
    source = chosen;
    return (scenario){.run = run_examples, .release = release};
}

/* Jansson's buffers grow at 16, 32 and 64 bytes, and the names here end on either side of that. */
scenario mixed_table(void)
{
    put_text("mixed.csv", "protocol;size;\"a name of fifteen\";fourteen bytes\r\n"
                          "tcp;1,5;thirteen byte;normal\r\nudp;20;fourteen bytes;flood.\r\n"
                          "tcp;1,5;thirteen byte;normal\r\ncaf\xe9;7,25;fourteen bytes;scan\r\n");
    put_text("map.csv", "label,class\nnormal,good\n*,a class whose name has 30 bytes\n");
    return examples_from((data_source){.path = "mixed.csv", .map = "map.csv", .is_coded = true});
}

scenario table_of_numbers(void)
{
    gzip_in_place(put_text("numbers.csv.gz", "id,a,b,note,label\n1,$1,2024-01-02,x,0\n"
                                             "2,$3,,y,1\n3,$5,2024-01-09,z,1\n"));
    return examples_from(
        (data_source){.path = "numbers.csv.gz", .ignore = "note", .missing = LM_MISSING_MEAN});
}

scenario array(void)
{
    gzip_in_place(put_npy("x.npy", "|u1", false, "(3, 2, 2)", BYTES("abcdefghijkl")));
    put_text("labels.csv", "1\n2\n1\n");
    return examples_from((data_source){.path = "x.npy", .labels = "labels.csv"});
}

static double shade(int band, int y, int x) { return 40 * band + 9 * y + 3 * x; }

static void put_jpeg(const char *path)
{
    struct jpeg_error_mgr errors;
    struct jpeg_compress_struct jpeg = {.err = jpeg_std_error(&errors)};
    JSAMPLE row[] = {10, 200};
    FILE *file = fopen(path, "w");
    jpeg_create_compress(&jpeg);
    jpeg_stdio_dest(&jpeg, file);
    jpeg.image_width = jpeg.image_height = 2;
    jpeg.input_components = 1;
    jpeg.in_color_space = JCS_GRAYSCALE;
    jpeg_set_defaults(&jpeg);
    jpeg_start_compress(&jpeg, TRUE);
    static const JOCTET turned[32] = "Exif\0\0MM\0*\0\0\0\10\0\1\1\22\0\3\0\0\0\1\0\6";
    jpeg_write_marker(&jpeg, JPEG_APP0 + 1, turned, sizeof turned);
    for (int y = 0; y < 2; y++)
        jpeg_write_scanlines(&jpeg, &(JSAMPROW){row}, 1);
    jpeg_finish_compress(&jpeg);
    jpeg_destroy_compress(&jpeg);
    assert_int_equal(fclose(file), 0);
}

scenario image_folders(void)
{
    const lm_mat m = LM_MATRIX(LM_F32, 2, 2, 0, 0.25, 0.5, 1);
    assert_false(mkdir("images", 0700) || mkdir("images/a", 0700) || mkdir("images/b", 0700));
    assert_ok(lm_write_png("images/a/1.png", m, NULL));
    assert_ok(lm_free(m));
    put_jpeg("images/a/2.jpg");
    put_raster("images/b/1.tif", (raster_file){.height = 2, .width = 2, .value = shade});
    put_text("files.csv", "file,label\n1.png,x\n2.jpg,y\nb/1.tif,y\n");
    return examples_from((data_source){.path = "images", .labels = "files.csv"});
}

scenario descriptor_folders(void)
{
    assert_false(mkdir("bags", 0700) || mkdir("bags/a", 0700) || mkdir("bags/b", 0700));
    put_text("bags/a/1.csv", "1,2\n3,4\n");
    put_npy("bags/b/1.npy", "|u1", false, "(1, 2)", BYTES("ab"));
    return examples_from((data_source){.path = "bags"});
}

/* ---- Writers -------------------------------------------------------------------------------- */

static lm_status plot(lm_mat x, lm_mat y, const char *path)
{
    lm_plot_options options = lm_plot_defaults();
    options.title = "title";
    lm_plot *chart = lm_plot_new(&options);
    lm_plot_line(chart, x, y, "line", NULL);
    lm_plot_band(chart, x, x, y, "band", NULL);
    const lm_status status = lm_plot_write(chart, path);
    lm_plot_free(chart);
    return status;
}

static void run_writers(void)
{
    lm_mat m, stack;
    STEP(hold(&m, LM_MATRIX(LM_F32, 2, 2, 0, 0.25, 0.5, 1)));
    STEP(lm_check_writable("m.npy"));
    STEP(written("m.npy", lm_write_npy(old_file("m.npy"), m)));
    STEP(written("m.csv.gz", lm_write_csv(old_file("m.csv.gz"), m, NULL)));
    STEP(written("m.png", lm_write_png(old_file("m.png"), m, NULL)));
    STEP(written("m.svg", plot(lm_row(m, 0), lm_row(m, 1), old_file("m.svg"))));
    STEP(result(lm_read_matrix("m.npy", LM_F64)));
    STEP(result(lm_read_matrix("m.csv.gz", LM_F64)));
    STEP(written("m.npy", lm_write_npy_stack(old_file("m.npy"), lm_tiles(m, 2, 1))));
    STEP(hold(&stack, lm_read_stack("m.npy", LM_BF16)));
    STEP(result(lm_eval(lm_untile(stack, 2, 2))));
}

scenario writers(void) { return (scenario){.run = run_writers, .release = release}; }
