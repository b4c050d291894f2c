/* Models of any kind, their scores, and cross-validation. */
#include <math.h>

#include <lazymat/model.h>

#include "tests/nn/files.h"
#include "tests/nn/reference.h"

enum { ROWS = 23, FOLDS = 4 };

static double size_at(int64_t row) { return (double)(row * 7 % ROWS); }
static int class_at(int64_t row) { return row % 3 == 0; }

/* A table of a number and a label, with plain numbers as the model's inputs. */
static void prepare_table(lm_model *model, lm_prepared *data)
{
    FILE *file = fopen(scratch, "w");
    fputs("size,kind\n", file);
    for (int row = 0; row < ROWS; row++)
        fprintf(file, "%g,%s\n", size_at(row), class_at(row) ? "b" : "a");
    fclose(file);
    lm_examples *examples = lm_examples_read(scratch, NULL);
    *model = (lm_model){.preprocessing = lm_preprocessing_learn(examples, NULL),
                        .classes = lm_examples_classes(examples, NULL)};
    assert_ok(lm_prepare(data, model, examples));
}

/* A classifier that says "b" above a threshold. */
static void set_threshold(lm_model *model, lm_mat samples, double threshold)
{
    model->kind = LM_MODEL_LOGISTIC;
    model->logistic = lm_logistic_new(samples, 2, NULL);
    const lm_net *net = lm_logistic_net(model->logistic);
    LM_AUTO const lm_mat statistics = lm_feature_statistics(samples);
    const double mean = lm_get(statistics, 0, 0), scale = 3 * lm_get(statistics, 0, 1);
    assert_ok(lm_set(lm_net_weights(net, 0), 1, 0, scale));
    assert_ok(lm_set(lm_net_bias(net, 0), 1, 0, mean - threshold));
}

typedef struct {
    int64_t calls, fails_at;
    int64_t fold_of[ROWS], times_held_out[ROWS];
} record;

static double threshold_of(int64_t fold) { return 4.5 + 5 * (double)fold; }

static lm_status learn(lm_model *model, const lm_prepared *training, const lm_prepared *held_out,
                       void *context)
{
    record *r = context;
    set_threshold(model, training->samples, threshold_of(r->calls));
    if (r->calls == r->fails_at)
        return lm_raise(LM_ERR_DIVERGED, "on purpose");
    assert_int_equal(lm_cols(training->samples) + lm_cols(held_out->samples), ROWS);
    for (int64_t k = 0; k < lm_cols(training->samples); k++)
        assert_int_not_equal(r->fold_of[lm_examples_origin(training->examples, k)], r->calls);
    for (int64_t k = 0; k < lm_cols(held_out->samples); k++)
        r->times_held_out[lm_examples_origin(held_out->examples, k)]++;
    r->calls++;
    return LM_OK;
}

static void each_example_is_scored_by_the_model_that_lacked_it(void **state)
{
    (void)state;
    lm_model model;
    lm_prepared data;
    prepare_table(&model, &data);
    record r = {.fails_at = 2};
    assert_ok(lm_stratified_folds(data.labels, FOLDS, 9, r.fold_of));
    lm_validation v = {0};
    assert_fails(lm_cross_validate(&v, &data, FOLDS, 9, NULL, learn, &r), LM_ERR_DIVERGED,
                 "purpose");
    assert_int_equal(v.done, 2);
    r.fails_at = -1;
    assert_fails(lm_cross_validate(&v, &data, FOLDS, 8, NULL, learn, &r), LM_ERR_ARGUMENT,
                 "other folds");
    assert_ok(lm_cross_validate(&v, &data, FOLDS, 9, NULL, learn, &r));
    assert_fails(lm_cross_validate(&v, &data, FOLDS, 9, NULL, learn, &r), LM_ERR_ARGUMENT,
                 "is finished");

    double right[FOLDS] = {0}, count[FOLDS] = {0}, all = 0;
    for (int row = 0; row < ROWS; row++) {
        const int taken = size_at(row) > threshold_of(r.fold_of[row]);
        assert_int_equal(r.times_held_out[row], 1);
        assert_near(lm_get(v.all.outcomes, 0, row), taken, 0);
        count[r.fold_of[row]]++;
        right[r.fold_of[row]] += taken == class_at(row);
        all += taken == class_at(row);
    }
    for (int fold = 0; fold < FOLDS; fold++)
        assert_near(lm_get(v.each, 0, fold), right[fold] / count[fold], 1e-15);
    assert_true(v.all.classified);
    assert_near(v.all.score, all / ROWS, 1e-15);

    lm_validation other = {.done = 1, .all.outcomes = lm_col(v.all.outcomes, 0)};
    assert_fails(lm_cross_validate(&other, &data, FOLDS, 9, NULL, learn, &r), LM_ERR_ARGUMENT,
                 "other data");
    assert_fails(lm_cross_validate(&v, &data, 24, 9, NULL, learn, &r), LM_ERR_ARGUMENT,
                 "cannot make 24");
    assert_fails(lm_cross_validate(&v, &data, 2, 9, NULL, NULL, &r), LM_ERR_ARGUMENT, "is NULL");
    lm_free(v.all.outcomes), lm_free(v.each);
    lm_prepared_clear(&data);
    lm_model_clear(&model);
}

static void a_saved_model_keeps_its_preprocessing_and_classes(void **state)
{
    (void)state;
    lm_model model, loaded;
    lm_prepared data, again;
    prepare_table(&model, &data);
    assert_fails(lm_model_save(&model, scratch), LM_ERR_ARGUMENT, "needs a kind and a network");
    set_threshold(&model, data.samples, 10.5);
    assert_ok(lm_model_save(&model, scratch));
    assert_fails(lm_model_load(&loaded, scratch, LM_MODEL_RBM), LM_ERR_FORMAT, "logistic");
    assert_ok(lm_model_load(&loaded, scratch, LM_MODEL_ANY));
    assert_false(loaded.bare);
    assert_string_equal(lm_classes_name(loaded.classes, 1), "b");

    const int64_t chosen[] = {0, 1, 2, 3,
                              4}; /* sizes 0, 7, 14, 21, 5 of the classes b, a, a, b, a */
    lm_scores scores;
    assert_ok(lm_prepare(&again, &loaded, lm_examples_select(data.examples, chosen, 5)));
    assert_ok(lm_model_score(&loaded, &again, &scores));
    assert_near(scores.score, 3.0 / 5, 1e-15);
    lm_free(scores.outcomes);
    assert_refused(!lm_valid(lm_model_apply(&loaded, LM_RESULT_CODES, &again)), LM_ERR_ARGUMENT,
                   "this logistic has no codes");
    again.classes = NULL;
    assert_fails(lm_model_score(&loaded, &again, &scores), LM_ERR_ARGUMENT, "with labels");
    lm_prepared_clear(&again);
    assert_fails(lm_prepare(&again, &loaded, lm_examples_read("no-such-file", NULL)), LM_ERR_FILE,
                 "no-such-file");
    lm_prepared_clear(&data);
    lm_model_clear(&model), lm_model_clear(&loaded);
}

static void files_of_each_kind_load_as_models(void **state)
{
    (void)state;
    for (lm_model_kind kind = LM_MODEL_NET; lm_model_kind_name(kind); kind++) {
        char name[32];
        snprintf(name, sizeof name, "%s-1",
                 kind == LM_MODEL_CODEBOOK ? "codebook-kl" : lm_model_kind_name(kind));
        lm_model model;
        assert_ok(lm_model_load(&model, kept_model(name), LM_MODEL_ANY));
        assert_int_equal(model.kind, kind);
        assert_true(model.bare && model.preprocessing && !model.classes);
        lm_model_clear(&model);
    }
}

/* Without weights or biases, every unit is reconstructed as 1 / 2. */
static void other_models_are_scored_by_their_reconstructions(void **state)
{
    (void)state;
    const lm_prepared data = {.samples = LM_MATRIX(LM_F32, 2, 2, 0, 0.5, 1, 0.75)};
    lm_model model = {LM_MODEL_RBM, .rbm = lm_rbm_new(data.samples, 3, NULL)};
    assert_ok(lm_assign(lm_rbm_weights(model.rbm), 0));
    assert_ok(lm_assign(lm_rbm_visible_bias(model.rbm), 0));
    lm_scores scores;
    assert_ok(lm_model_score(&model, &data, &scores));
    assert_false(scores.classified);
    assert_near(lm_get(scores.outcomes, 0, 0), 0.25, 1e-7);
    assert_near(scores.score, (0.25 + 0.03125) / 2, 1e-7);
    lm_free(scores.outcomes), lm_free(data.samples);
    lm_model_clear(&model);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        WITH_SCRATCH(each_example_is_scored_by_the_model_that_lacked_it),
        WITH_SCRATCH(a_saved_model_keeps_its_preprocessing_and_classes),
        cmocka_unit_test(files_of_each_kind_load_as_models),
        cmocka_unit_test(other_models_are_scored_by_their_reconstructions),
    };
    return HARNESS_RUN(argv, tests);
}
