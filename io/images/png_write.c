/* Matrices as pictures. A single picture is a grid of one tile. */
#include <png.h>

#include "window.h"

enum {
    MAX_SIDE = 1000000, /* what libpng reads and writes by default */
    MAX_PIXELS = 1 << 28,
    GAP_GREY = 128
};

LMC_DEFINE_DEFAULTS(lm_png_options_init, lm_png_options, defaults, .white = 1, .zoom = 1, .gap = 1);

typedef struct {
    const lmio_window *m;
    bool tiled; /* each column is a tile; otherwise the matrix is the only one */
    lm_image_layout tile;
    lm_png_options options;
    int64_t tiles, across; /* in all, and in a row of the grid */
    int64_t height, width; /* of the picture, in pixels */
} grid;

static double value_at(const grid *g, int64_t tile, int64_t y, int64_t x, int64_t channel)
{
    if (!g->tiled)
        return lmio_window_at(g->m, y, x);
    const int64_t pixel = y * g->tile.width + x;
    return lmio_window_at(g->m,
                          g->tile.planar ? channel * g->tile.height * g->tile.width + pixel
                                         : pixel * g->tile.channels + channel,
                          tile);
}

/* ---- Shades --------------------------------------------------------------------------------- */

typedef struct {
    double black, white;
} range;

/* Over `count` columns from `first`. */
static range measure(const grid *g, int64_t first, int64_t count)
{
    double least = INFINITY, most = -INFINITY;
    for (int64_t j = first; j < first + count; j++) {
        for (int64_t i = 0; i < g->m->rows; i++) {
            const double value = lmio_window_at(g->m, i, j);
            if (isfinite(value)) {
                least = fmin(least, value);
                most = fmax(most, value);
            }
        }
    }
    if (least > most)
        return (range){0, 0};
    const double reach = fmax(-least, most);
    return g->options.range == LM_RANGE_EACH_CENTERED ? (range){-reach, reach}
                                                      : (range){least, most};
}

static unsigned char shade(double value, range r)
{
    /* Halves, so that no difference overflows. The one value of an empty range is grey. */
    const double share = value == r.black && value == r.white
                             ? 0.5
                             : (value / 2 - r.black / 2) / (r.white / 2 - r.black / 2);
    return share >= 1 ? 255 : share > 0 ? (unsigned char)lround(share * 255) : 0;
}

static void draw_tile(const grid *g, int64_t tile, range r, unsigned char *pixels)
{
    const int64_t zoom = g->options.zoom, channels = g->tile.channels;
    const int64_t height = g->tile.height * zoom, width = g->tile.width * zoom;
    const int64_t top = tile / g->across * (height + g->options.gap);
    const int64_t left = tile % g->across * (width + g->options.gap);
    for (int64_t y = 0; y < height; y++) {
        unsigned char *line = pixels + ((top + y) * g->width + left) * channels;
        for (int64_t x = 0; x < width; x++)
            for (int64_t c = 0; c < channels; c++)
                line[x * channels + c] = shade(value_at(g, tile, y / zoom, x / zoom, c), r);
    }
}

static void draw(const grid *g, unsigned char *pixels)
{
    const bool fixed = g->options.range == LM_RANGE_FIXED;
    const bool each = g->tiled && !fixed && g->options.range != LM_RANGE_WHOLE;
    const range shared =
        fixed || each ? (range){g->options.black, g->options.white} : measure(g, 0, g->m->cols);
    for (int64_t tile = 0; tile < g->tiles; tile++)
        draw_tile(g, tile, each ? measure(g, tile, 1) : shared, pixels);
}

/* ---- The grid ------------------------------------------------------------------------------- */

static lm_status check_options(const lm_png_options *o, const char *path)
{
    if ((unsigned)o->range > LM_RANGE_EACH_CENTERED)
        return LMIO_FAIL(LM_ERR_ARGUMENT, path, "unknown range %d", (int)o->range);
    if (o->range == LM_RANGE_FIXED &&
        (!isfinite(o->black) || !isfinite(o->white) || o->black == o->white))
        return LMIO_FAIL(LM_ERR_ARGUMENT, path,
                         "black (%g) and white (%g) must be finite, and differ", o->black,
                         o->white);
    if (o->zoom < 1 || o->gap < 0 || o->gap > MAX_SIDE || o->tiles_per_row < 0)
        return LMIO_FAIL(LM_ERR_ARGUMENT, path,
                         "zoom (%" PRId64 ") must be at least 1, gap (%" PRId64
                         ") from 0 to %d, and tiles_per_row (%" PRId64 ") at least 0",
                         o->zoom, o->gap, MAX_SIDE, o->tiles_per_row);
    return LM_OK;
}

/* Sizes are worked out in doubles, which cannot overflow and are exact within the limits. */
static lm_status lay_out(grid *g, const char *path)
{
    const lm_image_layout t = g->tile;
    if (g->m->rows == 0 || g->m->cols == 0)
        return LMIO_FAIL(LM_ERR_SHAPE, path, "an empty matrix makes no picture");
    if (t.channels != 1 && t.channels != 3)
        return LMIO_FAIL(LM_ERR_ARGUMENT, path, "pictures have 1 or 3 channels, not %" PRId64,
                         t.channels);
    if (g->tiled && (t.height < 1 ||
                     (double)t.height * (double)t.width * (double)t.channels != (double)g->m->rows))
        return LMIO_FAIL(LM_ERR_SHAPE, path,
                         "columns of %" PRId64 " values are not images of %" PRId64 " x %" PRId64
                         " x %" PRId64,
                         g->m->rows, t.height, t.width, t.channels);

    const double tiles = (double)g->tiles, wanted = (double)g->options.tiles_per_row;
    const double zoom = (double)g->options.zoom, gap = (double)g->options.gap;
    const double square = ceil(sqrt(tiles * (double)t.height / (double)t.width));
    const double across = fmin(wanted > 0 ? wanted : square, tiles);
    const double width = across * ((double)t.width * zoom + gap) - gap;
    const double height = ceil(tiles / across) * ((double)t.height * zoom + gap) - gap;
    if (width > MAX_SIDE || height > MAX_SIDE || width * height > MAX_PIXELS)
        return LMIO_FAIL(LM_ERR_SHAPE, path,
                         "a picture %.0f wide and %.0f high is past the limits of %d a side and "
                         "2^28 pixels",
                         width, height, MAX_SIDE);
    g->across = (int64_t)across;
    g->width = (int64_t)width;
    g->height = (int64_t)height;
    return LM_OK;
}

/* `layout` is NULL for a single picture. */
static lm_status write_picture(const char *path, lm_mat matrix, const lm_image_layout *layout,
                               const lm_png_options *options)
{
    LMC_TRY(lmio_check_path(path));
    LMIO_MAPPED lmio_window m;
    LMC_TRY(lmio_window_map(&m, matrix, path));
    grid g = {.m = &m, .tiled = layout, .options = defaults, .tiles = layout ? m.cols : 1};
    g.tile = layout ? *layout : (lm_image_layout){m.rows, m.cols, 1, false};
    LMC_TRY(lmc_take_options(&g.options, options, "lm_png_defaults"));
    LMC_TRY(check_options(&g.options, path));
    LMC_TRY(lay_out(&g, path));

    const int64_t size = g.height * g.width * g.tile.channels;
    LMC_AUTO unsigned char *pixels = lmio_allocate(size, 1, path);
    LMC_NEED(pixels);
    memset(pixels, GAP_GREY, (size_t)size);
    draw(&g, pixels);

    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)g.width,
                       .height = (png_uint_32)g.height,
                       .format = g.tile.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY};
    lmio_sink sink;
    LMC_TRY(lmio_sink_open(&sink, path));
    /* Within the limits, libpng fails only for memory, or for the stream, which closing reports. */
    if (png_image_write_to_stdio(&image, sink.stream, 0, pixels, 0, NULL) || sink.error)
        return lmio_sink_close(&sink, LM_OK);
    return lmio_sink_close(&sink, LMIO_FAIL(LM_ERR_MEMORY, path, "libpng: %s", image.message));
}

lm_status lm_write_png(const char *path, lm_mat m, const lm_png_options *options)
{
    return write_picture(path, m, NULL, options);
}

lm_status lm_write_png_tiles(const char *path, lm_mat images, lm_image_layout layout,
                             const lm_png_options *options)
{
    return write_picture(path, images, &layout, options);
}
