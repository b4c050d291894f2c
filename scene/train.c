#include "train.h"

typedef struct {
    lms_samples *samples;
    const lms_census *census;
    const int64_t *quotas;
    const char *labels_path;
    int64_t filled, credit[LM_MAX_LEGEND];
} gathering;

/* A class earns its quota with each of its pixels, and pays its count of pixels for a sample. */
static lm_status gather_tile(void *context, lms_tiles *tiles, lms_labelled *pixels)
{
    gathering *g = context;
    const lm_scene *model = tiles->model;
    const int64_t first = g->filled;
    int64_t kept = 0;
    for (int64_t k = 0; k < pixels->count; k++) {
        const int64_t class = lms_class_of(model, pixels->codes[k]);
        if (class < 0)
            return lm_raise(LM_ERR_FORMAT, "%.200s: the label %.0f is not a class of the model's",
                            g->labels_path, pixels->codes[k]);
        const int64_t price = g->census->of_code[model->legend[class].code];
        g->credit[class] += g->quotas[class];
        if (g->credit[class] < price)
            continue;
        g->credit[class] -= price;
        if (g->filled == lm_cols(g->samples->classes))
            return lm_raise(LM_ERR_FILE, "%.200s: it changed while it was read", g->labels_path);
        const int64_t column = (int64_t)pixels->columns[k];
        g->samples->places[g->filled++] =
            (pixels->window.top + column / tiles->stride) * tiles->scene->width +
            pixels->window.left + column % tiles->stride;
        pixels->codes[kept] = (double)class;
        pixels->columns[kept++] = pixels->columns[k];
    }
    pixels->count = kept;
    if (kept == 0)
        return LM_OK;
    LMC_TRY(lm_set_col_major(lmc_col_range(g->samples->classes, first, kept), pixels->codes));
    LMC_LET(inputs, lms_labelled_inputs(tiles, pixels));
    return lm_assign(lmc_col_range(g->samples->inputs, first, kept), inputs);
}

lm_status lms_gather(lms_samples *samples, const lm_scene *model, lm_raster *scene,
                     lm_raster *labels, const lms_census *census, const int64_t *quotas)
{
    int64_t count = 0;
    for (int64_t k = 0; k < model->classes; k++)
        count += quotas[k];
    samples->inputs = samples->classes = LM_NONE;
    LMC_NEED(samples->places = lmc_allocate(count, sizeof *samples->places));
    LMC_TRY(lmc_made(samples->inputs = lm_new(model->type, lms_scene_inputs(model), count)));
    LMC_TRY(lmc_made(samples->classes = lm_new(LM_F64, 1, count)));
    gathering g = {
        .samples = samples, .census = census, .quotas = quotas, .labels_path = labels->path};
    return lms_visit_labels("lm_scene_train", model, scene, labels, gather_tile, &g);
}

void lms_samples_free(lms_samples *samples)
{
    lm_free(samples->inputs);
    lm_free(samples->classes);
    free(samples->places);
}

lm_status lms_scale_inputs(lm_scene *model, lm_mat inputs)
{
    if (!lm_valid(model->scale)) {
        LMC_LET(statistics, lm_feature_statistics(inputs));
        const lm_mat deviation = lm_col(statistics, 1);
        lm_free(model->mean);
        LMC_TRY(lmc_made(model->mean = lm_eval(lm_cast(lm_col(statistics, 0), model->type))));
        const lm_expr scale = lm_cast(lm_mul(3, deviation), model->type);
        LMC_TRY(lmc_made(model->scale = lm_eval(lm_where(scale, scale, 3))));
    }
    return lm_assign(inputs, lms_standardize(model, inputs));
}

lm_status lms_fit(lm_scene *model, lm_mat inputs, lm_mat classes, const lm_train_options *options)
{
    LMC_LET(targets, lm_one_hot(classes, model->classes, model->type));
    return lm_net_train(model->net, LM_CROSS_ENTROPY, inputs, targets, options);
}

lm_status lm_scene_train(lm_scene *model, lm_raster *scene, lm_raster *labels,
                         const lm_train_options *options)
{
    LMC_AUTO lms_census *census = lms_take_census(__func__, model, scene, labels);
    LMC_NEED(census);
    int64_t quotas[LM_MAX_LEGEND];
    for (int64_t k = 0; k < model->classes; k++)
        quotas[k] = lms_quota(model, census, k);
    LMS_AUTO_SAMPLES lms_samples samples;
    LMC_TRY(lms_gather(&samples, model, scene, labels, census, quotas));
    LMC_TRY(lms_scale_inputs(model, samples.inputs));
    model->samples = lm_cols(samples.inputs);
    return lms_fit(model, samples.inputs, samples.classes, options);
}
