/* A libFuzzer target for every reader. Configure with CC=clang and
 * CFLAGS='-g -O1 -fsanitize=fuzzer-no-link,address,undefined', then `make tests/io/fuzz_readers`.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <lazymat/io.h>
#include <lazymat/raster.h>

static char path[32];

static void expect_the_file_to_be_named(lm_status status, const char *message, void *context)
{
    (void)context;
    if (status == LM_ERR_FORMAT && strncmp(message, path, strlen(path)) != 0)
        abort();
}

static void use_table(const lm_table *table, lm_type type)
{
    const int64_t last = lm_table_cols(table) - 1;
    lm_table_column(table, lm_table_text(table, 0, 0));
    lm_table_free(lm_table_drop_duplicates(table));
    lm_table_free(lm_table_cap_per_label(table, last, 2, 1));
    lm_classes *classes = lm_classes_of_column(table, 0, path);
    lm_free(lm_classes_index_column(classes, table, last, type));
    lm_classes_free(classes);
    lm_coding_options options = lm_coding_defaults();
    options.numbers = type == LM_F32 ? LM_NUMBERS_STANDARDIZED : LM_NUMBERS_THERMOMETER;
    lm_coding *coding = lm_coding_learn(table, last, &options);
    lm_free(lm_coding_apply(coding, table, type));
    lm_coding_free(coding);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const int descriptor = memfd_create("input", 0);
    if (descriptor < 0 || write(descriptor, bytes, size) != (ssize_t)size)
        abort();
    snprintf(path, sizeof path, "/dev/fd/%d", descriptor);
    lm_set_device(LM_CPU);
    lm_on_error(expect_the_file_to_be_named, NULL);

    const lm_type type = (lm_type)(size % 3);
    lm_free(lm_read_matrix(path, type));
    lm_dataset *data = lm_dataset_read(path, NULL);
    if (data)
        lm_dataset_image_layout(data, &(lm_image_layout){0});
    lm_dataset_free(data);

    lm_table *table = lm_table_read(path, NULL);
    if (table)
        use_table(table, type);
    lm_table_free(table);

    lm_image_options small = lm_image_defaults();
    small.height = small.width = 5;
    lm_dataset_free(lm_dataset_read_images(path, &small));

    lm_raster *raster = lm_raster_open(path);
    lm_free(lm_raster_band(raster, (lm_raster_window){-1, -1, 40, 40}, lm_raster_bands(raster) - 1,
                           LM_F64));
    lm_raster_transform(raster, (double[6]){0});
    lm_raster_color(raster, 1);
    lm_raster_free(raster);

    lm_model_file *file = lm_model_file_open(path, NULL, 0);
    for (int64_t k = 0; lm_model_file_matrix_name(file, k); k++)
        lm_free(lm_model_file_matrix(file, lm_model_file_matrix_name(file, k), type));
    lm_classes_free(lm_model_file_classes(file, "classes"));
    lm_coding_free(lm_model_file_coding(file, "coding"));
    lm_model_file_free(file);
    close(descriptor);
    return 0;
}
