/* Preparing examples for a model, scoring it on them, and cross-validation. */
#include <lazymat/model.h>

#include "train/run.h"

/* Each example is a file of descriptors. */
static lm_status find_bags(lm_prepared *data)
{
    const lm_dataset *files = lm_examples_dataset(data->examples);
    const int64_t count = lm_examples_count(data->examples);
    int64_t *starts = lmc_allocate(count, sizeof *starts);
    for (int64_t k = 0; starts && k < count; k++) {
        const int64_t file = lm_examples_origin(data->examples, k);
        starts[k + 1] =
            starts[k] + lm_dataset_file_start(files, file + 1) - lm_dataset_file_start(files, file);
    }
    data->bags = lm_bags_of_descriptors(data->samples, starts, count);
    return starts ? LM_OK : LM_ERR_MEMORY;
}

static lm_mat apply_to_some(const lm_model *model, const lm_examples *examples, int64_t first,
                            int64_t count, int64_t step)
{
    LMC_AUTO int64_t *chosen = lmc_allocate(count, sizeof *chosen);
    for (int64_t k = 0; chosen && k < count; k++)
        chosen[k] = first + k * step;
    lm_examples *some = chosen ? lm_examples_select(examples, chosen, count) : NULL;
    const lm_mat x = some ? lm_preprocessing_apply(model->preprocessing, some) : lm_invalid();
    lm_examples_free(some);
    return x;
}

/* Members that had read different files would train on a mixture of them. So they compare their
 * labels, and samples from all over the data. */
static lm_status take_part(lm_prepared *data, const lm_model *model)
{
    enum { COMPARED = 64 };
    const int64_t count = lm_examples_count(data->examples), step = (count - 1) / COMPARED + 1;
    lmn_run run = {"lm_prepare", .rank = lm_cluster_rank(), .members = lm_cluster_size()};
    LMC_TRY(lmn_meet(&run, count));
    LMC_LET(some, apply_to_some(model, data->examples, 0, (count - 1) / step + 1, step));
    LMC_TRY(lmn_check_same_samples(&run, some, data->labels));
    if (count < run.members || lm_examples_kind(data->examples) == LM_DATA_DESCRIPTORS)
        return LM_OK;
    const lmn_share share = lmn_share_of(&run, count);
    data->cluster = LM_OWN_SAMPLES;
    if (data->classes)
        data->own_labels = lmc_col_range(data->labels, share.first, share.count);
    return lmc_made(data->samples =
                        apply_to_some(model, data->examples, share.first, share.count, 1));
}

lm_status lm_prepare(lm_prepared *data, const lm_model *model, lm_examples *examples)
{
    LMC_TRY(lmc_require(data, __func__, "data"));
    *data = (lm_prepared){.examples = examples};
    LMC_TRY(lmc_require(model, __func__, "model"));
    if (!examples || !model->preprocessing)
        return lm_last_status()
                   ? lm_last_status()
                   : lmc_require(NULL, __func__, examples ? "preprocessing" : "set of examples");
    if (model->classes && lm_examples_has_labels(examples)) {
        data->classes = model->classes;
        LMC_TRY(lmc_made(data->labels = lm_examples_labels(examples, model->classes)));
        data->own_labels = lmn_view_of(data->labels);
    }
    data->cluster = model->cluster == LM_ALONE ? LM_ALONE : LM_SAME_SAMPLES;
    if (lmn_is_part(model->cluster))
        LMC_TRY(take_part(data, model));
    if (data->cluster != LM_OWN_SAMPLES)
        LMC_TRY(lmc_made(data->samples = lm_preprocessing_apply(model->preprocessing, examples)));
    data->bags = lm_bags_of_images(data->samples);
    return lm_examples_kind(examples) == LM_DATA_DESCRIPTORS ? find_bags(data) : LM_OK;
}

void lm_prepared_clear(lm_prepared *data)
{
    if (!data)
        return;
    lm_examples_free(data->examples);
    lm_free(data->samples);
    lm_free(data->labels);
    free((void *)data->bags.starts);
    *data = (lm_prepared){0};
}

/* ---- Scores --------------------------------------------------------------------------------- */

/* A row whose mean is the score. */
static lm_expr marks(const lm_scores *scores, const lm_prepared *data)
{
    return scores->classified ? lm_eq(scores->outcomes, data->labels)
                              : lm_operand(scores->outcomes);
}

lm_status lm_model_score(const lm_model *model, const lm_prepared *data, lm_scores *scores)
{
    LMC_TRY(lmc_require(scores, __func__, "place for the scores"));
    const bool classified = lm_model_gives(model, LM_RESULT_PROBABILITIES);
    *scores = (lm_scores){classified, LM_NONE, NAN};
    if (classified && data && !data->classes)
        return lm_raise(LM_ERR_ARGUMENT, "%s: a classifier needs classes, and examples with labels",
                        __func__);
    LMC_LET(y,
            lm_model_apply(model, classified ? LM_RESULT_PROBABILITIES : LM_RESULT_ERRORS, data));
    LMC_TRY(lmc_made(scores->outcomes = lm_eval(classified ? lm_cast(lm_colwise_argmax(y), LM_F64)
                                                           : lm_operand(y))));
    if (data->cluster == LM_OWN_SAMPLES) {
        LM_AUTO const lm_mat mine = scores->outcomes;
        scores->outcomes = lm_new(LM_F64, 1, lm_examples_count(data->examples));
        LMC_TRY(lm_cluster_gather_cols(scores->outcomes, mine));
    }
    return lmn_value(lm_mean(marks(scores, data)), &scores->score);
}

/* ---- Cross-validation ----------------------------------------------------------------------- */

typedef struct {
    const lm_prepared *data;
    int64_t *fold_of; /* each example */
    const lm_coding_options *coding;
    lm_fold_learner learn;
    void *context;
} plan;

/* The fold is kept from the preprocessing as well as from the network. */
static lm_status score_fold(const plan *p, int64_t fold, lm_scores *scores)
{
    const lm_examples *all = p->data->examples;
    lm_examples *rest = lm_examples_fold(all, p->fold_of, fold, false);
    lm_model model = {.preprocessing = rest ? lm_preprocessing_learn(rest, p->coding) : NULL,
                      .classes = (lm_classes *)p->data->classes,
                      .cluster = p->data->cluster};
    lm_prepared training, held_out = {0};
    lm_status status = lm_prepare(&training, &model, rest);
    model.cluster = LM_ALONE;
    if (status == LM_OK)
        status = lm_prepare(&held_out, &model, lm_examples_fold(all, p->fold_of, fold, true));
    if (status == LM_OK)
        status = p->learn(&model, &training, &held_out, p->context);
    if (status == LM_OK)
        status = lm_model_score(&model, &held_out, scores);
    lm_prepared_clear(&training);
    lm_prepared_clear(&held_out);
    model.classes = NULL; /* they were borrowed */
    lm_model_clear(&model);
    return status;
}

static lm_status validate(lm_validation *v, const plan *p, int64_t folds)
{
    const int64_t count = lm_cols(v->all.outcomes);
    LM_AUTO const lm_mat whole = lm_from_col_major(LM_I64, 1, count, p->fold_of);
    LMC_LET(fold_of, lm_eval(lm_cast(whole, LM_F64)));
    for (; v->done < folds; v->done++) {
        lm_scores scores = {0};
        const lm_status status = score_fold(p, v->done, &scores);
        LM_AUTO const lm_mat outcomes = scores.outcomes;
        LMC_TRY(status);
        /* The sort is stable, so the fold's examples come first, in their order. */
        const lm_expr order = lm_rowwise_argsort(lm_ne(fold_of, v->done));
        LMC_TRY(
            lm_put_cols(v->all.outcomes, lm_block(order, 0, 0, 1, lm_cols(outcomes)), outcomes));
        v->all.classified = scores.classified;
    }
    const lm_expr sizes = lm_sum_cols_by(lm_ones(1, count), fold_of, folds);
    LMC_TRY(lmc_made(
        v->each = lm_eval(lm_div(lm_sum_cols_by(marks(&v->all, p->data), fold_of, folds), sizes))));
    return lmn_value(lm_mean(marks(&v->all, p->data)), &v->all.score);
}

lm_status lm_cross_validate(lm_validation *validation, const lm_prepared *data, int64_t folds,
                            uint64_t seed, const lm_coding_options *coding, lm_fold_learner learn,
                            void *context)
{
    if (!validation || !data || !data->examples || !learn)
        return lm_raise(LM_ERR_ARGUMENT, "%s: the validation, the data or the learner is NULL",
                        __func__);
    const int64_t count = lm_examples_count(data->examples);
    lm_mat *outcomes = &validation->all.outcomes;
    if (!lm_valid(*outcomes) && validation->done == 0)
        LMC_TRY(lmc_made(*outcomes = lm_new(LM_F64, 1, count)));
    if (lm_rows(*outcomes) != 1 || lm_cols(*outcomes) != count || validation->done < 0)
        return lm_raise(LM_ERR_ARGUMENT, "%s: cannot resume: the unfinished run had other data",
                        __func__);
    LMC_LET(strata, lm_eval(data->classes ? lm_operand(data->labels) : lm_zeros(1, count)));
    LMC_AUTO int64_t *fold_of = lmc_allocate(count, sizeof *fold_of);
    LMC_TRY(fold_of ? lm_stratified_folds(strata, folds, seed, fold_of) : LM_ERR_MEMORY);
    if (lm_valid(validation->each) ||
        (validation->folds && (validation->folds != folds || validation->seed != seed)))
        return lm_raise(LM_ERR_ARGUMENT,
                        "%s: the validation is finished, or had other folds: start from zeros",
                        __func__);
    validation->folds = folds;
    validation->seed = seed;
    return validate(validation, &(plan){data, fold_of, coding, learn, context}, folds);
}
