#include "pictures.h"

#include <inttypes.h>

#include "files.h"

enum { MOST_SAMPLES = 16, MOST_FIELDS = 144, TILE_PIXELS = 64 };

static int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

static bool prepare_file(char path[PATH_MAX], const char *folder, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX)
        return lm_check_writable(path) == LM_OK;
    lm_raise(LM_ERR_FILE, "%s: the folder's name is too long", folder);
    return false;
}

bool cli_pictures_prepare(cli_pictures *pictures, const char *folder, const lm_dataset *data,
                          const char *path)
{
    if (!lm_dataset_image_layout(data, &pictures->layout)) {
        lm_raise(LM_ERR_SHAPE,
                 "%s: --pictures needs images, and these samples of %" PRId64
                 " values are not H x W, with 1 or 3 channels, or a flattened square",
                 path, lm_rows(lm_dataset_samples(data)));
        return false;
    }
    return cli_make_folder(folder) &&
           prepare_file(pictures->reconstructions, folder, "reconstructions.png") &&
           prepare_file(pictures->fields, folder, "receptive_fields.png");
}

lm_mat cli_samples_to_draw(lm_mat samples)
{
    return lm_block(samples, 0, 0, lm_rows(samples), least(lm_cols(samples), MOST_SAMPLES));
}

/* Small images are enlarged to about TILE_PIXELS. */
static lm_png_options tile_options(lm_image_layout layout)
{
    const int64_t side = layout.height > layout.width ? layout.height : layout.width;
    lm_png_options options = lm_png_defaults();
    options.zoom = side < TILE_PIXELS ? TILE_PIXELS / side : 1;
    options.gap = 2;
    return options;
}

bool cli_draw_reconstructions(const cli_pictures *pictures, lm_mat originals,
                              lm_mat reconstructions)
{
    const int64_t rows = lm_rows(originals), n = lm_cols(originals);
    lm_png_options options = tile_options(pictures->layout);
    options.tiles_per_row = n;
    options.range = LM_RANGE_WHOLE;

    /* Clipped, so that the originals decide black and white for both rows. */
    const lm_mat tiles = lm_new(lm_type_of(originals), rows, 2 * n);
    const bool ok =
        lm_valid(tiles) && lm_assign(lm_block(tiles, 0, 0, rows, n), originals) == LM_OK &&
        lm_assign(lm_block(tiles, 0, n, rows, n),
                  lm_minimum(lm_maximum(reconstructions, lm_min(originals)), lm_max(originals))) ==
            LM_OK &&
        lm_write_png_tiles(pictures->reconstructions, tiles, pictures->layout, &options) == LM_OK;
    lm_free(tiles);
    return ok;
}

bool cli_draw_fields(const cli_pictures *pictures, lm_mat weights, lm_mat samples)
{
    const lm_mat first =
        lm_block(weights, 0, 0, least(lm_rows(weights), MOST_FIELDS), lm_cols(weights));
    const lm_expr centered = lm_cast(lm_sub(samples, lm_rowwise_mean(samples)), LM_F64);
    const lm_expr deviation = lm_sqrt(lm_rowwise_mean(lm_square(centered)));
    const lm_mat fields = lm_eval(lm_mul(lm_cast(lm_transpose(first), LM_F64), deviation));
    lm_png_options options = tile_options(pictures->layout);
    options.range = LM_RANGE_EACH_CENTERED;
    const bool ok = lm_valid(fields) && lm_write_png_tiles(pictures->fields, fields,
                                                           pictures->layout, &options) == LM_OK;
    lm_free(fields);
    return ok;
}
