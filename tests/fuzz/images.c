/* PNG, JPEG and TIFF files as samples. */
#include "tests/fuzz/input.h"

void fuzz(const char *path, const uint8_t *bytes, size_t size)
{
    (void)bytes;
    lm_image_options options = lm_image_defaults();
    options.height = options.width = size % 4 ? 5 : 0;
    options.channels = (const int64_t[]){0, 1, 3}[size % 3];
    options.planar = size % 5 == 0;
    lm_dataset *data = lm_dataset_read_images(path, &options);
    if (data && lm_rows(lm_dataset_samples(data)) < 1000) {
        const lm_mat pixels = lm_dataset_samples(data);
        REQUIRE(lm_value(lm_min(pixels)) >= 0 && lm_value(lm_max(pixels)) <= 1);
    }
    lm_dataset_free(data);
}
