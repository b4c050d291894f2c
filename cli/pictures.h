/* The pictures that --pictures DIR asks for. */
#ifndef CLI_PICTURES_H
#define CLI_PICTURES_H

#include <limits.h>

#include "cli.h"

typedef struct {
    lm_image_layout layout;
    char reconstructions[PATH_MAX], fields[PATH_MAX];
} cli_pictures;

/* Makes the folder, and checks that the samples (read from `path`) can be drawn into it. */
bool cli_pictures_prepare(cli_pictures *pictures, const char *folder, const lm_dataset *data,
                          const char *path);

/* The first few samples: as many as a picture of reconstructions shows. */
lm_mat cli_samples_to_draw(lm_mat samples);

bool cli_draw_reconstructions(const cli_pictures *pictures, lm_mat originals,
                              lm_mat reconstructions);

/* The first rows of a layer's weights, each as an image. A weight is multiplied by its pixel's
 * deviation in the samples, since those of pixels that are seldom lit can be large to no effect. */
bool cli_draw_fields(const cli_pictures *pictures, lm_mat weights, lm_mat samples);

#endif
