/* Labels, scores, principal components and logistic regression. */
#include <math.h>

#include "tests/nn/files.h"
#include "tests/nn/reference.h"

static void a_confusion_matrix_counts_pairs(void **state)
{
    (void)state;
    const lm_mat labels = LM_MATRIX(LM_F32, 7, 1, 0, 0, 0, 1, 1, -1, 2);
    const lm_mat predicted = LM_MATRIX(LM_F64, 1, 7, 0, 0, 1, 1, 0, 0, 1);
    const lm_mat wanted = LM_MATRIX(LM_F64, 4, 3, 2, 1, 0, 1, 1, 0, 0, 1, 0, 1, 0, 0);
    const lm_mat confusion = lm_confusion(labels, predicted, 3);
    assert_near(distance(confusion, wanted), 0, 0);
    assert_near(lm_accuracy(confusion), 3.0 / 7, 0);
    assert_near(lm_kappa(confusion), (7.0 * 3 - (3 * 4 + 2 * 3)) / (7 * 7 - (3 * 4 + 2 * 3)),
                1e-15);
    assert_near(lm_recall(confusion, 0), 2.0 / 3, 0);
    assert_near(lm_precision(confusion, 0), 2.0 / 4, 0);
    assert_near(lm_recall(confusion, 2), 0, 0);
    const int errors = harness_error_count();
    assert_true(isnan(lm_precision(confusion, 2)));
    assert_int_equal(harness_error_count(), errors);

    assert_refused(isnan(lm_recall(confusion, 3)), LM_ERR_INDEX, "no class 3");
    assert_refused(isnan(lm_accuracy(labels)), LM_ERR_SHAPE, "7 x 1");
    assert_refused(!lm_valid(lm_confusion(labels, predicted, 2)), LM_ERR_INDEX, "sample 6 is 2");
    assert_refused(!lm_valid(lm_confusion(labels, labels, 3)), LM_ERR_INDEX, "prediction of");
    assert_refused(!lm_valid(lm_confusion(labels, lm_col(predicted, 0), 3)), LM_ERR_SHAPE,
                   "7 labels but 1");
    assert_refused(!lm_valid(lm_confusion(wanted, predicted, 3)), LM_ERR_SHAPE, "row or a column");
    lm_free(labels), lm_free(predicted), lm_free(wanted), lm_free(confusion);
}

static void labels_become_one_hot(void **state)
{
    (void)state;
    const lm_mat labels = LM_MATRIX(LM_F64, 1, 2, 2, 0);
    const lm_mat wanted = LM_MATRIX(LM_F32, 3, 2, 0, 1, 0, 0, 1, 0);
    const lm_mat targets = lm_one_hot(labels, 3, LM_F32);
    assert_near(distance(targets, wanted), 0, 0);
    const double bad[] = {0.5, -1, NAN};
    for (int k = 0; k < 3; k++) {
        assert_ok(lm_set(labels, 0, 1, bad[k]));
        assert_refused(!lm_valid(lm_one_hot(labels, 3, LM_F32)), LM_ERR_INDEX, "sample 1");
    }
    lm_free(labels), lm_free(wanted), lm_free(targets);
}

/* Known scores along two orthonormal directions, in fewer dimensions than samples and in more. */
static void principal_components_find_the_plane(void **state)
{
    (void)state;
    const lm_mat scores = LM_MATRIX(LM_F32, 2, 4, 5, 5, -5, -5, 1, -1, 2, -2);
    const lm_mat directions = LM_MATRIX(LM_F32, 3, 2, 0.6, 0, 0, 1, 0.8, 0);
    for (int64_t rows = 3; rows <= 9; rows += 6) {
        const lm_mat samples = lm_new(LM_F32, rows, 4);
        assert_ok(lm_assign(lm_block(samples, 0, 0, 3, 4), lm_matmul(directions, scores)));
        assert_ok(lm_add_assign(samples, 7));
        const lm_mat found = lm_principal_components(samples, 2);
        assert_near(distance(found, scores), 0, 1e-5);
        assert_ok(lm_assign(samples, 7));
        const lm_mat flat = lm_principal_components(samples, 2);
        assert_near(lm_value(lm_norm(flat)), 0, 0);
        assert_refused(!lm_valid(lm_principal_components(samples, 5)), LM_ERR_SHAPE,
                       "5 components");
        lm_free(samples), lm_free(found), lm_free(flat);
    }
    lm_free(scores), lm_free(directions);
}

/* With two values of one feature, the best probabilities are the classes' shares at each. */
static void logistic_regression_finds_the_maximum_likelihood(void **state)
{
    (void)state;
    const lm_mat labels = LM_MATRIX(LM_F32, 1, 8, 0, 0, 1, 2, 0, 1, 2, 2);
    for (lm_type type = LM_F32; type <= LM_F64; type++) {
        const lm_mat x = LM_MATRIX(type, 1, 8, 1, 1, 1, 1, 2, 2, 2, 2);
        const lm_mat shares = LM_MATRIX(type, 3, 2, 0.5, 0.25, 0.25, 0.25, 0.25, 0.5);
        assert_ok(lm_mul_assign(x, type == LM_F32 ? 1e-6 : 1e6));
        lm_logistic *model = lm_logistic_new(x, 3, NULL);
        lm_train_options options = lm_train_defaults();
        options.epochs = 300;
        assert_ok(lm_logistic_train(model, x, labels, &options));
        assert_ok(lm_logistic_save(model, scratch));
        lm_logistic *loaded = lm_logistic_load(scratch);
        const lm_mat p = lm_logistic_probabilities(loaded, lm_block(x, 0, 3, 1, 2));
        assert_near(distance(p, shares), 0, 1e-3);
        assert_fails(lm_logistic_train(model, x, lm_col(labels, 0), NULL), LM_ERR_SHAPE,
                     "1 labels");
        assert_refused(!lm_logistic_new(x, 0, NULL), LM_ERR_ARGUMENT, "1 class");
        lm_logistic_free(model), lm_logistic_free(loaded);
        lm_free(x), lm_free(shares), lm_free(p);
    }
    lm_free(labels);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_confusion_matrix_counts_pairs),
        cmocka_unit_test(labels_become_one_hot),
        cmocka_unit_test(principal_components_find_the_plane),
        WITH_SCRATCH(logistic_regression_finds_the_maximum_likelihood),
    };
    return HARNESS_RUN(argv, tests);
}
