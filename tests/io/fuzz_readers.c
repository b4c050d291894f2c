/* A libFuzzer target for every reader. Configure with CC=clang and
 * CFLAGS='-g -O1 -fsanitize=fuzzer-no-link,address,undefined', then `make tests/io/fuzz_readers`.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <lazymat/io.h>

static char path[32];

static void expect_the_file_to_be_named(lm_status status, const char *message, void *context)
{
    (void)context;
    if (status == LM_ERR_FORMAT && strncmp(message, path, strlen(path)) != 0)
        abort();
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

    lm_model_file *file = lm_model_file_open(path, NULL, 0);
    for (int64_t k = 0; lm_model_file_matrix_name(file, k); k++)
        lm_free(lm_model_file_matrix(file, lm_model_file_matrix_name(file, k), type));
    lm_model_file_free(file);
    close(descriptor);
    return 0;
}
