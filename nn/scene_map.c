/* Using a scene's model: on the labelled pixels for its scores, and on all for a map. */
#include <stdlib.h>

#include "net.h"
#include "scene_labels.h"

/* Fills a row with each input's class, and scales the inputs in place. Products round differently
 * at different sizes, so the network always takes tiles->batch pixels at once: a near tie then
 * falls the same way in any tile. */
static lm_status classify(const lmn_tiles *tiles, lm_mat inputs, lm_mat classes)
{
    const lm_scene_model *model = tiles->model;
    const int64_t rows = lm_rows(inputs), count = lm_cols(inputs);
    for (int64_t j = 0; j < count; j += tiles->batch) {
        const int64_t n = count - j < tiles->batch ? count - j : tiles->batch;
        const lm_mat x = lm_block(inputs, 0, j, rows, n);
        LMN_TRY(lm_assign(x, lmn_scene_standardize(model->scaling, x)));
        const lm_expr probabilities = lmn_forward(lmn_chain_of(model->net), lm_operand(x));
        LMN_TRY(lm_assign(lm_block(classes, 0, j, 1, n), lm_colwise_argmax(probabilities)));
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

lm_mat lm_scene_confusion(const lm_scene_model *model, lm_raster *scene, lm_raster *labels)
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
        m->classes = lm_new(LM_F32, 1, lm_cols(t->inputs));
    LMN_TRY(lmn_made(m->classes));
    return classify(t, t->inputs, m->classes);
}

static lm_status map_tile(mapper *m, int64_t tile)
{
    lmn_tiles *t = &m->tiles;
    const lm_raster_window w = lmn_tile_window(t, tile);
    const int64_t width = lm_raster_width(t->scene), left_over = lm_raster_height(t->scene) - w.top;
    lm_mapping classes = {0};
    LMN_TRY(lmn_tile_read(t, tile));
    if (t->present_count > 0) {
        LMN_TRY(classify_tile(m));
        LMN_TRY(lm_map(m->classes, LM_CPU, LM_READ, &classes));
    }
    const float *class = classes.data;
    for (int64_t y = 0; y < w.height; y++)
        for (int64_t x = 0; x < w.width && w.left + x < width; x++)
            m->rows[y * width + w.left + x] =
                class && t->present[y * w.width + x]
                    ? (uint8_t)(class[(y * t->stride + x) * classes.col_stride] + 1)
                    : 0;
    if (class)
        LMN_TRY(lm_unmap(m->classes));
    if (w.left + w.width < width)
        return LM_OK;
    return lm_class_map_add_rows(m->file, m->rows, left_over < w.height ? left_over : w.height);
}

static lm_status map_tiles(mapper *m, const lm_scene_model *model, lm_raster *scene,
                           const char *path)
{
    const lm_scene_map_options *o = &m->options;
    LMN_TRY(lmn_tiles_init(&m->tiles, model, scene, o->tile));
    m->rows = lmn_allocate((size_t)m->tiles.height, (size_t)lm_raster_width(scene));
    m->file = m->rows ? lm_class_map_new(path, scene, model->legend, model->classes) : NULL;
    if (!m->file)
        return lm_last_status();
    for (int64_t tile = 0; tile < m->tiles.count && !m->stopped; tile++) {
        LMN_TRY(map_tile(m, tile));
        m->stopped = o->progress && !o->progress(tile + 1, m->tiles.count, o->context);
    }
    return LM_OK;
}

lm_status lm_scene_map(const lm_scene_model *model, lm_raster *scene, const char *path,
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
