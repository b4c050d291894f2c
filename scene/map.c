/* Using a scene's model: on the labelled pixels for its scores, and on all for a map. */

#include "tiles.h"

/* x W' + b', for samples that are rows. */
static lm_expr affine(lm_expr x, const lm_net *net, int layer)
{
    return lm_add(lm_matmul(x, lm_transpose(lm_net_weights(net, layer))),
                  lm_transpose(lm_net_bias(net, layer)));
}

/* A row for each pixel, with its class or its probabilities. The small network is transposed too:
 * that is how textures lie, and it shares a few units among many threads. */
static lm_expr outcomes_of(const lm_scene *model, lm_mat x, bool probabilities)
{
    const lm_net *net = model->net;
    if (model->patches) {
        const lm_expr p = lm_net_forward(net, x);
        return lm_transpose(probabilities ? p : lm_colwise_argmax(p));
    }
    const lm_expr hidden = lm_maximum(affine(lm_operand(lm_transpose(x)), net, 0), 0);
    const lm_expr z = affine(hidden, net, lm_net_layers(net) - 1);
    return probabilities ? lm_rowwise_softmax(z) : lm_rowwise_argmax(z);
}

/* Fills the outcomes, and scales the inputs in place. Products round differently at different
 * sizes, so the network always takes tiles->batch pixels at once: a near tie then falls the same
 * way in any tile. */
static lm_status classify(const lms_tiles *tiles, lm_mat inputs, lm_mat outcomes,
                          bool probabilities)
{
    for (int64_t j = 0; j < lm_cols(inputs); j += tiles->batch) {
        const int64_t n = lmc_least(lm_cols(inputs) - j, tiles->batch);
        const lm_mat x = lmc_col_range(inputs, j, n);
        LMC_TRY(lm_assign(x, lms_standardize(tiles->model, x)));
        LMC_TRY(
            lm_assign(lmc_row_range(outcomes, j, n),
                      lm_cast(outcomes_of(tiles->model, x, probabilities), lm_type_of(outcomes))));
    }
    return LM_OK;
}

/* ---- Scores --------------------------------------------------------------------------------- */

static lm_status score_tile(void *context, lms_tiles *tiles, lms_labelled *pixels)
{
    const lm_mat *confusion = context;
    for (int64_t k = 0; k < pixels->count; k++)
        pixels->codes[k] = (double)lms_class_of(tiles->model, pixels->codes[k]);
    LMC_LET(inputs, lms_labelled_inputs(tiles, pixels));
    LMC_LET(both, lm_new(LM_F64, pixels->count, 2));
    const lm_mat truth = lm_col(both, 0), taken = lm_col(both, 1);
    LMC_TRY(lm_set_col_major(truth, pixels->codes));
    LMC_TRY(classify(tiles, inputs, taken, false));
    LMC_LET(counts, lm_confusion(truth, taken, tiles->model->classes));
    return lm_add_assign(*confusion, counts);
}

lm_mat lm_scene_confusion(const lm_scene *model, lm_raster *scene, lm_raster *labels)
{
    if (lms_check_trained(__func__, model))
        return lm_invalid();
    lm_mat confusion = lm_new(LM_F64, model->classes + 1, model->classes);
    if (!lm_valid(confusion))
        return confusion;
    return lmc_result(confusion,
                      lms_visit_labels(__func__, model, scene, labels, score_tile, &confusion));
}

/* ---- Maps ----------------------------------------------------------------------------------- */

LMC_DEFINE_DEFAULTS(lm_scene_map_options_init, lm_scene_map_options, defaults, .tile = 0);

typedef struct {
    lm_scene_map_options options;
    lms_tiles tiles;
    lm_mat outcomes; /* f32, with a row for each column of a tile's inputs */
    uint8_t *rows;   /* of the map, for a row of tiles: at first 1 where there is data */
    bool stopped;

    lm_class_map *map; /* this, or else the other two */
    lms_writer *writer;
    float *probabilities; /* of a tile */
} mapper;

static lm_status classify_tile(mapper *m)
{
    lms_tiles *t = &m->tiles;
    LMC_TRY(lms_tile_describe(t));
    if (!lm_valid(m->outcomes))
        m->outcomes = lm_new(LM_F32, lm_cols(t->inputs), m->writer ? t->model->classes : 1);
    LMC_TRY(lmc_made(m->outcomes));
    return classify(t, t->inputs, m->outcomes, m->writer);
}

/* Each pixel that is marked as having data gets its class's place in the legend. */
static void take_classes(const mapper *m, lm_raster_window w, lm_mapping outcomes)
{
    for (int64_t y = 0; outcomes.data && y < w.height; y++) {
        const float *class = (const float *)outcomes.data + y * m->tiles.stride;
        uint8_t *row = m->rows + y * m->tiles.scene->width + w.left;
        for (int64_t x = 0; x < w.width; x++)
            row[x] *= (uint8_t)(class[x] + 1);
    }
}

static void take_probabilities(const mapper *m, lm_raster_window w, lm_mapping outcomes)
{
    const float *all = outcomes.data;
    float *to = m->probabilities;
    for (int64_t k = 0; k < m->tiles.model->classes; k++)
        for (int64_t y = 0; y < w.height; y++)
            for (int64_t x = 0; x < w.width; x++)
                *to++ = all && m->rows[y * m->tiles.scene->width + w.left + x]
                            ? all[k * outcomes.col_stride + y * m->tiles.stride + x]
                            : NAN;
}

/* The tile has been read. While a GPU works on it, this reads the next. */
static lm_status map_tile(mapper *m, int64_t tile)
{
    lms_tiles *t = &m->tiles;
    const int64_t width = t->scene->width;
    lm_raster_window w = lms_tile_window(t, tile);
    w.height = lmc_least(w.height, t->scene->height - w.top);
    w.width = lmc_least(w.width, width - w.left);
    const bool has_data = t->present_count > 0;
    for (int64_t y = 0; y < w.height; y++)
        memcpy(m->rows + y * width + w.left, t->present + y * t->width, (size_t)w.width);
    if (has_data)
        LMC_TRY(classify_tile(m));
    if (tile + 1 < t->count)
        LMC_TRY(lms_tile_read(t, tile + 1));
    lm_mapping outcomes = {0};
    if (has_data)
        LMC_TRY(lm_map(m->outcomes, LM_CPU, LM_READ, &outcomes));
    (m->writer ? take_probabilities : take_classes)(m, w, outcomes);
    if (has_data)
        LMC_TRY(lm_unmap(m->outcomes));
    if (m->writer)
        return lms_writer_put(m->writer, w, m->probabilities);
    return w.left + w.width < width ? LM_OK : lm_class_map_add_rows(m->map, m->rows, w.height);
}

static lm_status open_output(mapper *m, const char *path)
{
    const lms_tiles *t = &m->tiles;
    const lm_scene *model = t->model;
    if (!m->options.probabilities) {
        m->map = lms_class_map_new(path, t->scene, model->legend, model->classes, model->names);
        return m->map ? LM_OK : lm_last_status();
    }
    if (lms_names_png(path))
        return lm_raise(LM_ERR_ARGUMENT, "%.200s: probabilities need a GeoTIFF", path);
    const lms_layout layout = {model->legend, (int)model->classes, model->names, .reals = true};
    m->probabilities = lmc_allocate(model->classes * t->height * t->width, sizeof(float));
    m->writer = m->probabilities ? lms_writer_new(path, t->scene, layout) : NULL;
    return m->writer ? LM_OK : lm_last_status();
}

/* With few inputs, the memory for a tile is mostly not theirs, so its side needs a limit too. */
static int64_t usual_side(const lm_scene *model, bool probabilities)
{
    const int64_t values = lms_scene_inputs(model) + (probabilities ? 2 * model->classes : 0);
    return values < 128 ? 724 : probabilities ? (int64_t)sqrt(0x1p26 / (double)values) + 1 : 0;
}

static lm_status map_tiles(mapper *m, const lm_scene *model, lm_raster *scene, const char *path)
{
    const lm_scene_map_options *o = &m->options;
    LMC_TRY(lms_tiles_init(&m->tiles, "lm_scene_map", model, scene,
                           o->tile ? o->tile : usual_side(model, o->probabilities)));
    m->rows = lmc_allocate(m->tiles.height, (size_t)scene->width);
    LMC_TRY(m->rows ? open_output(m, path) : LM_ERR_MEMORY);
    LMC_TRY(lms_tile_read(&m->tiles, 0));
    for (int64_t tile = 0; tile < m->tiles.count && !m->stopped; tile++) {
        LMC_TRY(map_tile(m, tile));
        const lm_scene_progress progress = {.tile = tile + 1, .tiles = m->tiles.count};
        m->stopped = o->progress && !o->progress(&progress, o->context);
    }
    lms_tiles_warn(&m->tiles);
    return LM_OK;
}

lm_status lm_scene_map(const lm_scene *model, lm_raster *scene, const char *path,
                       const lm_scene_map_options *options)
{
    mapper m = {.options = defaults};
    LMC_TRY(lms_check_trained(__func__, model));
    LMC_TRY(lmc_require(path, __func__, "path"));
    LMC_TRY(lmc_take_options(&m.options, options, "lm_scene_map_defaults"));
    if (m.options.tile < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the tile must not be negative", __func__);
    lm_status status = map_tiles(&m, model, scene, path);
    if (status || m.stopped) {
        lm_class_map_cancel(m.map);
        if (m.writer)
            lms_writer_close(m.writer, LM_ERR_ARGUMENT);
    } else {
        status = m.writer ? lms_writer_close(m.writer, LM_OK) : lm_class_map_finish(m.map);
    }
    lms_tiles_free(&m.tiles);
    lm_free(m.outcomes);
    free(m.rows);
    free(m.probabilities);
    return status;
}
