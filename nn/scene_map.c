/* Using a scene's model: on the labelled pixels for its scores, and on all for a map. */
#include <stdlib.h>
#include <string.h>

#include "net.h"
#include "options.h"
#include "scene_labels.h"
#include "store.h"

/* Softmax keeps the order of its inputs, so the greatest of those names the class. */
static lm_expr classes_of_patches(const lm_net *net, lm_mat x)
{
    const lmn_layer *last = lmn_last_layer(lmn_chain_of(net));
    const lm_expr hidden = lmn_forward((lmn_chain){net->layers, net->count - 1}, lm_operand(x));
    return lm_colwise_argmax(last->kind->forward(last, hidden));
}

/* x W' + b', for samples that are rows. */
static lm_expr affine(lm_expr x, const lmn_layer *layer)
{
    return lm_add(lm_matmul(x, lm_transpose(layer->W)), lm_transpose(layer->b));
}

/* The same, transposed: that is how textures lie, and it shares a few units among many threads. */
static lm_expr classes_of_textures(const lm_net *net, lm_mat x)
{
    const lm_expr hidden = lm_maximum(affine(lm_operand(lm_transpose(x)), &net->layers[0]), 0);
    return lm_transpose(lm_rowwise_argmax(affine(hidden, &net->layers[1])));
}

/* Fills a row with each input's class, and scales the inputs in place. Products round differently
 * at different sizes, so the network always takes tiles->batch pixels at once: a near tie then
 * falls the same way in any tile. */
static lm_status classify(const lmn_tiles *tiles, lm_mat inputs, lm_mat classes)
{
    const lm_scene *model = tiles->model;
    const int64_t rows = lm_rows(inputs), count = lm_cols(inputs);
    for (int64_t j = 0; j < count; j += tiles->batch) {
        const int64_t n = count - j < tiles->batch ? count - j : tiles->batch;
        const lm_mat x = lm_block(inputs, 0, j, rows, n);
        LMN_TRY(lm_assign(x, lmn_scene_standardize(model->scaling, x)));
        LMN_TRY(lm_assign(lm_block(classes, 0, j, 1, n), model->patches
                                                             ? classes_of_patches(model->net, x)
                                                             : classes_of_textures(model->net, x)));
    }
    return LM_OK;
}

/* ---- Scores --------------------------------------------------------------------------------- */

static lm_status score_tile(void *context, lmn_tiles *tiles, lmn_labelled *pixels)
{
    const lm_mat *confusion = context;
    for (int64_t k = 0; k < pixels->count; k++)
        pixels->codes[k] = (double)lmn_class_of(tiles->model, pixels->codes[k]);
    lmn_store store = {0};
    const lm_mat inputs = lmn_store_adopt(&store, lmn_labelled_inputs(tiles, pixels));
    const lm_mat truth = lmn_store_new(&store, LM_F64, 1, pixels->count);
    const lm_mat taken = lmn_store_like(&store, truth);
    const bool done =
        !store.status && !lm_set_col_major(truth, pixels->codes) && !classify(tiles, inputs, taken);
    const lm_mat counts = lmn_store_adopt(
        &store, done ? lm_confusion(truth, taken, tiles->model->classes) : lm_invalid());
    const lm_status status = store.status ? store.status : lm_add_assign(*confusion, counts);
    lmn_store_free(&store);
    return status;
}

lm_mat lm_scene_confusion(const lm_scene *model, lm_raster *scene, lm_raster *labels)
{
    if (lmn_check_scene_trained(__func__, model))
        return lm_invalid();
    lm_mat confusion = lm_new(LM_F64, model->classes + 1, model->classes);
    if (!lm_valid(confusion))
        return confusion;
    return lmn_result(confusion,
                      lmn_visit_labels(__func__, model, scene, labels, score_tile, &confusion));
}

/* ---- Maps ----------------------------------------------------------------------------------- */

static const lm_scene_map_options defaults = {.size = sizeof defaults};

void lm_scene_map_options_init(lm_scene_map_options *options, size_t size)
{
    lmn_options_init(options, size, &defaults, sizeof defaults);
}

typedef struct {
    lm_scene_map_options options;
    lmn_tiles tiles;
    lm_class_map *file;
    lm_mat classes; /* f32, for each column of a tile's inputs */
    uint8_t *rows;  /* of the map, for a row of tiles */
    bool stopped;
} mapper;

static lm_status classify_tile(mapper *m)
{
    lmn_tiles *t = &m->tiles;
    LMN_TRY(lmn_tile_describe(t));
    if (!lm_valid(m->classes))
        m->classes = lm_new(LM_F32, lm_cols(t->inputs), 1);
    LMN_TRY(lmn_made(m->classes));
    return classify(t, t->inputs, lm_transpose(m->classes));
}

/* Each pixel that is marked as having data gets its class's place in the legend. */
static lm_status fetch_classes(const mapper *m, uint8_t *corner, int64_t cols)
{
    const int64_t width = lm_raster_width(m->tiles.scene);
    lm_mapping classes;
    LMN_TRY(lm_map(m->classes, LM_CPU, LM_READ, &classes));
    for (int64_t y = 0; y < m->tiles.height; y++) {
        const float *class = (const float *)classes.data + y * m->tiles.stride;
        for (int64_t x = 0; x < cols; x++)
            corner[y * width + x] *= (uint8_t)(class[x] + 1);
    }
    return lm_unmap(m->classes);
}

/* The tile has been read. While a GPU works on it, this reads the next. */
static lm_status map_tile(mapper *m, int64_t tile)
{
    lmn_tiles *t = &m->tiles;
    const lm_raster_window w = lmn_tile_window(t, tile);
    const int64_t width = lm_raster_width(t->scene), below = lm_raster_height(t->scene) - w.top;
    const int64_t cols = width - w.left < w.width ? width - w.left : w.width;
    const bool has_data = t->present_count > 0;
    for (int64_t y = 0; y < w.height; y++)
        memcpy(m->rows + y * width + w.left, t->present + y * w.width, (size_t)cols);
    if (has_data)
        LMN_TRY(classify_tile(m));
    if (tile + 1 < t->count)
        LMN_TRY(lmn_tile_read(t, tile + 1));
    if (has_data)
        LMN_TRY(fetch_classes(m, m->rows + w.left, cols));
    if (w.left + cols < width)
        return LM_OK;
    return lm_class_map_add_rows(m->file, m->rows, below < w.height ? below : w.height);
}

static lm_status map_tiles(mapper *m, const lm_scene *model, lm_raster *scene, const char *path)
{
    const lm_scene_map_options *o = &m->options;
    LMN_TRY(lmn_tiles_init(&m->tiles, model, scene, o->tile));
    m->rows = lmn_allocate((size_t)m->tiles.height, (size_t)lm_raster_width(scene));
    m->file = m->rows ? lm_class_map_new(path, scene, model->legend, model->classes) : NULL;
    if (!m->file)
        return lm_last_status();
    LMN_TRY(lmn_tile_read(&m->tiles, 0));
    for (int64_t tile = 0; tile < m->tiles.count && !m->stopped; tile++) {
        LMN_TRY(map_tile(m, tile));
        const lm_scene_progress progress = {.tile = tile + 1, .tiles = m->tiles.count};
        m->stopped = o->progress && !o->progress(&progress, o->context);
    }
    return LM_OK;
}

lm_status lm_scene_map(const lm_scene *model, lm_raster *scene, const char *path,
                       const lm_scene_map_options *options)
{
    mapper m = {.options = defaults};
    LMN_TRY(lmn_check_scene_trained(__func__, model));
    LMN_TRY(lmn_check_scene(__func__, model, scene));
    LMN_TRY(lmn_options_read(__func__, &m.options, sizeof m.options, options));
    if (m.options.tile < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the tile must not be negative", __func__);
    lm_status status = map_tiles(&m, model, scene, path);
    if (status == LM_OK && !m.stopped)
        status = lm_class_map_finish(m.file);
    else
        lm_class_map_cancel(m.file);
    lmn_tiles_free(&m.tiles);
    lm_free(m.classes);
    free(m.rows);
    return status;
}
