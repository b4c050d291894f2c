/* Choosing the textures' window and levels by cross-validation. Neighbouring pixels share most of
 * their window, and would favour the widest, so the folds are whole blocks of the image. */

#include "train.h"

enum { MOST_SAMPLES = 12000, STEPS = 1000, FOLDS = 3, BLOCKS_A_SIDE = 8, BLOCKS = 64 };

/* The cheapest come first, and win a tie. */
static const lms_texture_kind candidates[] = {
    {0, 3, true}, {0, 7, true}, {0, 15, true}, {0, 25, true}, {LM_WAVELET_LEVELS, 15, true}};
enum { CANDIDATES = sizeof candidates / sizeof *candidates };

/* A square grid lies over the labels, and the blocks that hold any take turns. */
static void deal_folds(const lms_samples *s, const lms_census *c, int64_t width, int64_t *fold_of)
{
    const int64_t side = -lmc_least(c->top - c->bottom, c->left - c->right) / BLOCKS_A_SIDE + 1;
    int64_t turn_of[BLOCKS] = {0}, turn = 0;
    for (int64_t k = 0; k < lm_cols(s->classes); k++) {
        fold_of[k] = (s->places[k] / width - c->top) / side * BLOCKS_A_SIDE +
                     (s->places[k] % width - c->left) / side;
        turn_of[fold_of[k]] = 1;
    }
    for (int block = 0; block < BLOCKS; block++)
        turn_of[block] = turn_of[block] ? turn++ : 0;
    for (int64_t k = 0; k < lm_cols(s->classes); k++)
        fold_of[k] = turn_of[fold_of[k]] % FOLDS;
}

/* Trains a new network on the samples at `rest`, and adds how it takes those at `held_out`. */
static lm_status try_fold(lm_scene *trial, const lms_samples *s, lm_mat rest, lm_mat held_out,
                          const lm_scene_options *options, lm_mat confusion)
{
    lm_train_options training = lm_train_defaults();
    training.seed = options->seed;
    training.cluster = LM_ALONE;
    training.epochs = STEPS / ((lm_cols(rest) - 1) / training.batch + 1);
    lm_net_free(trial->net);
    LMC_TRY(lms_add_net(trial, options));
    LM_AUTO const lm_mat inputs = lm_eval(lm_take_cols(s->inputs, rest));
    LM_AUTO const lm_mat classes = lm_eval(lm_take_cols(s->classes, rest));
    LMC_TRY(lms_fit(trial, inputs, classes, &training));
    const lm_expr outputs = lm_net_forward(trial->net, lm_take_cols(s->inputs, held_out));
    LM_AUTO const lm_mat taken = lm_eval(lm_colwise_argmax(outputs));
    LM_AUTO const lm_mat truth = lm_eval(lm_take_cols(s->classes, held_out));
    LM_AUTO const lm_mat counts = lm_confusion(truth, taken, trial->classes);
    return lm_add_assign(confusion, counts);
}

static lm_status cross_validate(lm_scene *trial, lm_raster *scene, lm_raster *labels,
                                const lms_census *census, const int64_t *quotas,
                                const lm_scene_options *options, double *kappa)
{
    LMS_AUTO_SAMPLES lms_samples s;
    LMC_TRY(lms_gather(&s, trial, scene, labels, census, quotas));
    LMC_TRY(lms_scale_inputs(trial, s.inputs));
    const int64_t count = lm_cols(s.classes);
    LMC_LET(confusion, lm_new(LM_F64, trial->classes + 1, trial->classes));
    LMC_AUTO int64_t *fold_of = lmc_allocate(count, sizeof *fold_of);
    LMC_AUTO double *order = fold_of ? lmc_allocate(count, sizeof *order) : NULL;
    LMC_NEED(order);
    deal_folds(&s, census, scene->width, fold_of);
    for (int64_t fold = 0; fold < FOLDS; fold++) {
        int64_t inside = 0;
        for (int64_t k = 0, last = count - 1; k < count; k++)
            order[fold_of[k] == fold ? inside++ : last--] = (double)k;
        if (inside == 0 || inside == count)
            continue;
        LMC_LET(indices, lm_from_col_major(LM_F64, 1, count, order));
        LMC_TRY(try_fold(trial, &s, lmc_col_range(indices, inside, count - inside),
                         lmc_col_range(indices, 0, inside), options, confusion));
    }
    *kappa = lm_kappa(confusion);
    return LM_OK;
}

/* The samples keep the shares that the classes will have in training. */
static lm_status score(lm_scene trial, lm_raster *scene, lm_raster *labels,
                       const lms_census *census, const lm_scene_options *options, double *kappa)
{
    trial.cap_per_label = options->cap_per_label ? options->cap_per_label : INT64_MAX;
    const double share = fmin(1, MOST_SAMPLES / (double)lms_total_quota(&trial, census));
    int64_t quotas[LM_MAX_LEGEND];
    for (int64_t k = 0; k < trial.classes; k++)
        quotas[k] = (int64_t)ceil(share * (double)lms_quota(&trial, census, k));
    const lm_status status = cross_validate(&trial, scene, labels, census, quotas, options, kappa);
    lm_free(trial.mean);
    lm_free(trial.scale);
    lm_net_free(trial.net);
    return status;
}

/* The members of a cluster take the candidates in turn, since these networks are too small to
 * share.
 */
lm_status lms_choose_textures(lm_scene *model, lm_raster *scene, lm_raster *labels,
                              const lms_census *census, const lm_scene_options *options)
{
    enum { MOST_WAVELET_BANDS = 32 }; /* more would have thousands of inputs */
    lms_texture_kind tried[CANDIDATES];
    double kappas[CANDIDATES], best = -INFINITY;
    for (int k = 0, turn = 0; k < CANDIDATES; k++) {
        lm_scene trial = *model;
        tried[k] = trial.textures =
            (lms_texture_kind){options->levels >= 0                     ? options->levels
                               : model->band_count > MOST_WAVELET_BANDS ? 0
                                                                        : candidates[k].levels,
                               options->window > 0 ? options->window : candidates[k].window, true};
        bool is_new = true;
        for (int earlier = 0; earlier < k; earlier++)
            is_new &= tried[earlier].levels != tried[k].levels ||
                      tried[earlier].window != tried[k].window;
        kappas[k] = is_new ? 0 : NAN;
        if (is_new && turn++ % lm_cluster_size() == lm_cluster_rank())
            LMC_TRY(score(trial, scene, labels, census, options, &kappas[k]));
    }
    LMC_TRY(lmc_add_up(kappas, CANDIDATES));
    for (int k = 0; k < CANDIDATES; k++) {
        if (k == 0 || kappas[k] > best)
            model->textures = tried[k];
        best = fmax(best, kappas[k]);
    }
    return LM_OK;
}
