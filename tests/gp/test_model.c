/* Names, bad arguments and files. Those in models/ are from earlier releases, and must load. */
#include <lazymat/io.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/gp/common.h"

static lm_status outcome_of_new(lm_mat x, lm_mat y, lm_gp_options options)
{
    lm_gp *gp = lm_gp_new(x, y, &options);
    lm_gp_free(gp);
    return gp ? LM_OK : lm_last_status();
}

TEST(hyperparameters_are_named_in_order)
{
    const char *const names[] = {
        "linear.a_1",      "linear.a_2",      "const.c",         "rqiso.log_ell", "rqiso.log_sf",
        "rqiso.log_alpha", "seard.log_ell_1", "seard.log_ell_2", "seard.log_sf",  "gauss.log_sn"};
    const lm_gp_options options = plain_options("Linear+const", " RQiso*( LIN + seARD )", 0);
    const lm_gp *gp = model_of(wavy_data(LM_F64, 2, 5, 1), options, NULL);
    for (int h = 0; h < COUNT(names); h++)
        assert_string_equal(lm_gp_hyp_name(gp, h), names[h]);
    assert_null(lm_gp_hyp_name(gp, COUNT(names)));
    assert_int_equal(lm_gp_hyp_count(gp, LM_GP_MEAN), 3);
    assert_int_equal(lm_gp_hyp_count(gp, LM_GP_COV), 6);
    assert_int_equal(lm_gp_hyp_count(gp, LM_GP_LIK), 1);
}

TEST(names_show_the_inputs_that_a_term_sees)
{
    const char *const names[] = {"seard[12,2:3].log_ell_12", "seard[12,2:3].log_ell_2",
                                 "seard[12,2:3].log_ell_3", "seard[12,2:3].log_sf",
                                 "matern5iso[1,2,3,4,5,6,7,8,9,10,11,...].log_ell"};
    const char *formula = "seARD [ 12, 2 : 3 ] + matern5iso[1,2,3,4,5,6,7,8,9,10,11,12]";
    const lm_gp *gp =
        model_of(wavy_data(LM_F64, 12, 5, 1), plain_options("zero", formula, 0), NULL);
    for (int h = 0; h < COUNT(names); h++)
        assert_string_equal(lm_gp_hyp_name(gp, h), names[h]);
    assert_int_equal(lm_gp_hyp_count(gp, LM_GP_COV), 6);
}

TEST(bad_names_say_what_is_wrong)
{
    char terms[200] = "lin", brackets[200] = "";
    for (int k = 0; k < 32; k++)
        memcpy(terms + 3 + 4 * k, "+lin", 5);
    memset(brackets, '(', sizeof brackets - 1);
    const char *const texts[][2] = {
        {"rbf", "unknown covariance \"rbf\": choose from seiso, seard,"},
        {"seiso+se", "unknown covariance \"se\""},
        {"", "needs a name at character 1"},
        {"seiso+", "needs a name at character 7"},
        {"(seiso", "needs a closing bracket"},
        {"seiso)", "closes a bracket that is not open"},
        {"seiso lin", "needs + or *"},
        {"seiso[]", "needs the number of an input, from 1, at character 7"},
        {"seiso[1,0]", "needs the number of an input, from 1, at character 9"},
        {"seiso[depth]", "needs the number of an input"},
        {"seiso[3:2]", "needs a rising range"},
        {"seiso[1:", "needs a rising range"},
        {"seiso[1 2]", "needs a comma or ] at character 9"},
        {"seiso[1", "needs a comma or ]"},
        {"(seiso)[1]", "needs + or *"},
        {terms, "more than 32 terms"},
        {brackets, "more than 64 open brackets"},
        {NULL, "the covariance is NULL"},
    };
    for (int k = 0; k < COUNT(texts); k++) {
        const lm_gp_options options = plain_options("zero", texts[k][0], 0);
        assert_fails(lm_gp_check_options(&options), LM_ERR_ARGUMENT, texts[k][1]);
    }
    lm_gp_options options = plain_options("cubic", terms + 4, 0);
    assert_fails(lm_gp_check_options(&options), LM_ERR_ARGUMENT, "unknown mean \"cubic\"");
    options.mean = "one*linear";
    assert_fails(lm_gp_check_options(&options), LM_ERR_ARGUMENT, "not a product");
    options.mean = "linear[1]";
    assert_fails(lm_gp_check_options(&options), LM_ERR_ARGUMENT, "sees all inputs");
    options.mean = "one";
    options.likelihood = "laplace";
    assert_fails(lm_gp_check_options(&options), LM_ERR_ARGUMENT, "unknown likelihood \"laplace\"");
    options.likelihood = "Gauss";
    options.inference = "ep";
    assert_fails(lm_gp_check_options(&options), LM_ERR_ARGUMENT, "unknown inference \"ep\"");
    options.inference = "EXACT";
    assert_true(isfinite(nll_of(model_of(wavy_data(LM_F64, 2, 5, 1), options, NULL), NULL)));
    assert_fails(lm_gp_check_options(&(lm_gp_options){0}), LM_ERR_ARGUMENT, "defaults");
}

TEST(bad_data_is_refused)
{
    const data_set data = wavy_data(LM_F64, 2, 6, 1);
    const lm_mat x = data.x, y = data.y;
    const lm_gp_options options = lm_gp_defaults();
    assert_fails(outcome_of_new(columns(x, 0, 0), columns(y, 0, 0), options), LM_ERR_SHAPE,
                 "no data");
    assert_fails(outcome_of_new(x, columns(y, 0, 5), options), LM_ERR_SHAPE,
                 "each of the 6 points");
    assert_fails(outcome_of_new(x, columns(x, 0, 3), options), LM_ERR_SHAPE, "a row or a column");
    assert_fails(outcome_of_new(x, wavy_data(LM_F32, 2, 6, 1).y, options), LM_ERR_TYPE, "y is f32");
    assert_fails(outcome_of_new(LM_NONE, y, options), LM_ERR_ARGUMENT, "invalid");
    assert_fails(outcome_of_new(x, y, plain_options("zero", "periodic", 0)), LM_ERR_SHAPE,
                 "takes 1 input, not 2");
    assert_fails(outcome_of_new(x, y, plain_options("zero", "lin[2:3]", 0)), LM_ERR_SHAPE,
                 "lin names input 3, but the points have 2");
    assert_fails(outcome_of_new(x, y, plain_options("zero", "lin[99999999999999999999]", 0)),
                 LM_ERR_SHAPE, "but the points have 2");
    assert_fails(outcome_of_new(x, y, plain_options("zero", "seard[2,1:2]", 0)), LM_ERR_ARGUMENT,
                 "seard names input 2 twice");
    assert_fails(outcome_of_new(kept(lm_eval(lm_mul(1e-200, x))), y, options), LM_ERR_ARGUMENT,
                 "x is too small to square");
    assert_fails(outcome_of_new(x, kept(lm_eval(lm_mul(1e200, y))), options), LM_ERR_ARGUMENT,
                 "y is too large to square");
    const data_set narrow = wavy_data(LM_F32, 2, 6, 1);
    assert_fails(outcome_of_new(narrow.x, kept(lm_eval(lm_mul(1e30, narrow.y))), options),
                 LM_ERR_ARGUMENT, "use f64");
    assert_ok(lm_set(y, 0, 4, INFINITY));
    assert_fails(outcome_of_new(x, y, options), LM_ERR_NOT_FINITE, "y holds Inf, at point 5");
    assert_ok(lm_set(x, 1, 2, NAN));
    assert_fails(outcome_of_new(x, y, options), LM_ERR_NOT_FINITE, "x holds NaN, at point 3");
}

TEST(bad_known_noise_is_refused)
{
    const data_set data = wavy_data(LM_F64, 1, 3, 1);
    const struct {
        lm_mat noise;
        lm_status status;
        const char *cause;
    } cases[] = {{kept(LM_MATRIX(LM_F64, 1, 3, 0, -2, 1)), LM_ERR_ARGUMENT, "is -2 at point 2"},
                 {kept(LM_MATRIX(LM_F64, 1, 3, 0, 1, NAN)), LM_ERR_NOT_FINITE, "noise holds NaN"},
                 {kept(lm_new(LM_F64, 1, 2)), LM_ERR_SHAPE, "each of the 3 points"},
                 {kept(lm_new(LM_F32, 1, 3)), LM_ERR_TYPE, "known_noise is f32"},
                 {lm_new(LM_F64, -1, 3), LM_ERR_SHAPE, ""}};
    lm_gp_options options = lm_gp_defaults();
    options.known_noise = kept(lm_new(LM_F64, 3, 1));
    lm_gp *gp = model_of(data, options, NULL);
    for (int k = 0; k < COUNT(cases); k++) {
        const lm_mat bad = options.known_noise = cases[k].noise;
        const lm_status status = cases[k].status;
        assert_fails(outcome_of_new(data.x, data.y, options), status, cases[k].cause);
        assert_fails(lm_gp_add_noisy_points(gp, data.x, data.y, bad), status, cases[k].cause);
        assert_fails(lm_gp_score_noisy(gp, data.x, data.y, bad, NULL, NULL), status,
                     cases[k].cause);
    }
    assert_fails(lm_gp_add_points(gp, data.x, data.y), LM_ERR_ARGUMENT, "lm_gp_add_noisy_points");
    const lm_mat none = columns(data.y, 0, 0);
    assert_ok(lm_gp_add_noisy_points(gp, none, none, none));
    assert_int_equal(lm_gp_points(gp), 3);
    assert_false(lm_valid(lm_gp_known_noise(NULL)));
}

TEST(bad_requests_leave_the_model_as_it_was)
{
    const data_set data = wavy_data(LM_F64, 2, 6, 1);
    lm_gp *gp = model_of(data, lm_gp_defaults(), NULL);
    const double before = nll_of(gp, NULL);
    double hyp[4] = {0, NAN, 0, 0}, value;
    lm_mat mean, variance;
    assert_fails(lm_gp_set_hyp(gp, hyp, 3), LM_ERR_ARGUMENT, "has 4 hyperparameters, not 3");
    assert_fails(lm_gp_set_hyp(gp, hyp, 4), LM_ERR_ARGUMENT, "hyp holds NaN, at seard.log_ell_2");
    assert_fails(lm_gp_nll(gp, &value, hyp, 2), LM_ERR_ARGUMENT, "not 2");
    assert_fails(lm_gp_nll(NULL, &value, NULL, 0), LM_ERR_ARGUMENT, "the model is NULL");
    assert_fails(lm_gp_predict(gp, data.y, LM_GP_NOISY, &mean, &variance), LM_ERR_SHAPE,
                 "have 1 inputs but the model's have 2");
    assert_false(lm_valid(mean) || lm_valid(variance));
    assert_fails(lm_gp_add_points(gp, data.x, data.x), LM_ERR_SHAPE, "a row or a column");
    assert_false(lm_valid(lm_gp_sample(gp, data.x, LM_GP_NOISY, 1, NULL)));
    assert_ok(lm_set(data.x, 0, 0, NAN));
    assert_fails(lm_gp_score(gp, data.x, data.y, &value, NULL), LM_ERR_NOT_FINITE, "xs holds NaN");
    assert_true(lm_gp_points(gp) == 6 && nll_of(gp, NULL) == before);

    for (int h = 1; h < 4; h++) {
        double extreme[4] = {0};
        extreme[h] = h == 1 ? -800 : 800;
        assert_ok(lm_gp_set_hyp(gp, extreme, 4));
        assert_fails(lm_gp_nll(gp, &value, NULL, 0), LM_ERR_NOT_FINITE, "too large or too small");
    }
}

TEST(options_out_of_range_are_refused)
{
    const data_set data = wavy_data(LM_F64, 2, 6, 1);
    lm_gp_options options = plain_options("zero", "seiso", -1);
    assert_fails(outcome_of_new(data.x, data.y, options), LM_ERR_ARGUMENT, "block must not be");
    options = lm_gp_defaults();
    options.table_columns = 3;
    options.input_columns = (const int64_t[]){0, 3};
    assert_fails(outcome_of_new(data.x, data.y, options), LM_ERR_ARGUMENT,
                 "a table of 3 columns has no column 3");

    lm_gp *gp = model_of(data, lm_gp_defaults(), NULL);
    assert_int_equal(lm_gp_hyp_count(gp, (lm_gp_part)9), 0);
    assert_fails(lm_last_status(), LM_ERR_ARGUMENT, "9 is not an lm_gp_part");
    assert_int_equal(lm_gp_hyp_count(NULL, LM_GP_ALL), 0);
    assert_fails(lm_last_status(), LM_ERR_ARGUMENT, "NULL");
    lm_mat mean;
    assert_fails(lm_gp_predict(gp, data.x, (lm_gp_output)2, &mean, NULL), LM_ERR_ARGUMENT,
                 "2 is not an lm_gp_output");
    double rmse;
    assert_fails(lm_gp_score(gp, columns(data.x, 0, 0), columns(data.y, 0, 0), &rmse, NULL),
                 LM_ERR_SHAPE, "xs has no points");
    lm_rng *rng = lm_rng_new(1);
    assert_false(lm_valid(lm_gp_sample(gp, data.x, LM_GP_NOISY, -1, rng)));
    assert_fails(lm_last_status(), LM_ERR_ARGUMENT, "count must not be negative");
    lm_rng_free(rng);
}

/* For one point, nll = y^2 / 2k + log(2 pi k) / 2, and the gradient passes through (y / k)^2. */
TEST(a_gradient_that_overflows_is_an_error_though_the_likelihood_is_not)
{
    const data_set data = {kept(LM_MATRIX(LM_F64, 1, 1, 0)), kept(LM_MATRIX(LM_F64, 1, 1, 3))};
    lm_gp *gp = model_of(data, plain_options("zero", "seiso", 0), (double[]){0, -200, -200});
    double nll, gradient[3];
    assert_fails(lm_gp_nll(gp, &nll, gradient, 3), LM_ERR_NOT_FINITE, "the gradient is not finite");
    assert_true(isnan(nll));
    assert_near(nll_of(gp, NULL), 9 / (4 * exp(-400)), 1e-12);
}

TEST(too_little_memory_is_an_error_that_can_be_recovered_from)
{
    const data_set data = wavy_data(LM_F64, 1, 300, 1);
    lm_gp *gp = model_of(data, plain_options("zero", "seiso", 300), NULL);
    double nll, gradient[3];
    assert_ok(lm_set_memory_limit(200000));
    assert_fails(lm_gp_nll(gp, &nll, gradient, 3), LM_ERR_MEMORY, "memory");
    assert_ok(lm_set_memory_limit(0));
    assert_near(nll_of(gp, gradient),
                nll_of(model_of(data, plain_options("zero", "seiso", 0), NULL), NULL), 1e-11);

    const lm_mat many = kept(lm_eval(lm_col_index(1, 2000000)));
    gp = model_of((data_set){many, many}, lm_gp_defaults(), NULL);
    assert_fails(lm_gp_nll(gp, &nll, NULL, 0), LM_ERR_MEMORY, "2000000 points needs 160");
}

TEST(halves_count_as_f32)
{
    const data_set exact = wavy_data(LM_F32, 2, 20, 1);
    const data_set halves = {kept(lm_eval(lm_cast(exact.x, LM_F16))),
                             kept(lm_eval(lm_cast(exact.y, LM_BF16)))};
    const data_set floats = {kept(lm_eval(lm_cast(halves.x, LM_F32))),
                             kept(lm_eval(lm_cast(halves.y, LM_F32)))};
    assert_true(lm_type_of(halves.x) == LM_F16 && lm_type_of(halves.y) == LM_BF16);
    lm_mat results[2][5];
    double rmse[2];
    for (int k = 0; k < 2; k++) {
        const data_set data = k ? floats : halves;
        lm_gp *gp = model_of(data, plain_options("linear", "seard+lin", 0), NULL);
        assert_int_equal(lm_gp_type(gp), LM_F32);
        assert_ok(lm_gp_add_points(gp, columns(data.x, 0, 2), columns(data.y, 2, 2)));
        assert_ok(lm_gp_predict(gp, data.x, LM_GP_NOISY, &results[k][0], &results[k][1]));
        assert_ok(lm_gp_predict_gradients(gp, data.x, &results[k][2], &results[k][3]));
        results[k][4] = lm_gp_predict_covariance(gp, data.x, LM_GP_LATENT);
        assert_ok(lm_gp_score(gp, data.x, data.y, &rmse[k], NULL));
    }
    assert_near(rmse[0], rmse[1], 1e-6);
    for (int r = 0; r < 5; r++) {
        assert_int_equal(lm_type_of(results[0][r]), LM_F32);
        assert_all_near(kept(results[0][r]), kept(results[1][r]), 1e-5);
    }
}

TEST(integers_and_stacks_are_refused)
{
    const data_set data = wavy_data(LM_F64, 1, 4, 1);
    lm_gp *gp = model_of(data, lm_gp_defaults(), NULL);
    const struct {
        lm_mat m;
        lm_status status;
        const char *cause;
    } cases[] = {{kept(lm_new(LM_I64, 1, 4)), LM_ERR_TYPE, "must be real, not i64"},
                 {kept(lm_new_stack(LM_F64, 1, 4, 2)), LM_ERR_SHAPE, "stack of 2 layers"}};
    for (int k = 0; k < COUNT(cases); k++) {
        const lm_mat bad = cases[k].m;
        const lm_status status = cases[k].status;
        lm_mat mean;
        assert_fails(outcome_of_new(bad, bad, lm_gp_defaults()), status, cases[k].cause);
        assert_fails(lm_gp_add_points(gp, data.x, bad), status, cases[k].cause);
        assert_fails(lm_gp_predict(gp, bad, LM_GP_NOISY, &mean, NULL), status, cases[k].cause);
        assert_fails(lm_gp_score(gp, data.x, bad, &(double){0}, NULL), status, cases[k].cause);
    }
    assert_fails(lm_gp_add_points(gp, kept(lm_new(LM_F16, 1, 4)), data.y), LM_ERR_TYPE,
                 "x is f16 but the model is f64");
}

/* ---- Files ---------------------------------------------------------------------------------- */

static const char *scratch_path(void)
{
    static char path[32];
    snprintf(path, sizeof path, "gp-model-%d", (int)getpid());
    return path;
}

static lm_gp *labelled_model(lm_type type)
{
    const data_set data = {kept(LM_MATRIX(type, 2, 4, 0, 1, 2, 4, 30, 10, 20, 50)),
                           kept(LM_MATRIX(type, 1, 4, 5, 7, 6, 9))};
    lm_gp_options options = lm_gp_defaults();
    options.mean = "const";
    options.covariance = "matern3ard + lin";
    options.input_names = (const char *const[]){"depth", "température"};
    options.target_name = "yield";
    options.table_columns = 5;
    options.input_columns = (const int64_t[]){3, 0};
    options.target_column = 4;
    return model_of(data, options, (double[]){0.25, 0.5, -0.25, 0.125, -1});
}

static void check_same_model(lm_gp *got, lm_gp *wanted, double tolerance)
{
    assert_int_equal(lm_gp_type(got), lm_gp_type(wanted));
    assert_true(lm_gp_standardized(got) && lm_gp_inputs(got) == 2);
    assert_string_equal(lm_gp_mean(got), "const");
    assert_string_equal(lm_gp_covariance(got), "matern3ard + lin");
    assert_string_equal(lm_gp_input_name(got, 1), "température");
    assert_string_equal(lm_gp_target_name(got), "yield");
    assert_true(lm_gp_table_columns(got) == 5 && lm_gp_input_column(got, 0) == 3 &&
                lm_gp_input_column(got, 1) == 0 && lm_gp_target_column(got) == 4);
    const lm_mat xs = kept(LM_MATRIX(lm_gp_type(got), 2, 2, 3, -1, 25, 60));
    const prediction p = predicted(got, xs, LM_GP_NOISY), q = predicted(wanted, xs, LM_GP_NOISY);
    assert_all_near(p.mean, q.mean, tolerance);
    assert_all_near(p.variance, q.variance, tolerance);
}

TEST(a_saved_model_comes_back_with_its_first_standardisation)
{
    for (lm_type type = LM_F32; type <= LM_F64; type++) {
        lm_gp *gp = labelled_model(type);
        assert_ok(lm_gp_add_points(gp, kept(LM_MATRIX(type, 2, 1, 9, 90)),
                                   kept(LM_MATRIX(type, 1, 1, 20))));
        assert_ok(lm_gp_save(gp, scratch_path()));
        check_same_model(kept_model(lm_gp_load(scratch_path())), gp, 0);
    }
    assert_ok(lm_gp_save(model_of(wavy_data(LM_F64, 1, 3, 1), plain_options("one", "lin", 0), NULL),
                         scratch_path()));
    const lm_gp *bare = kept_model(lm_gp_load(scratch_path()));
    assert_false(lm_gp_standardized(bare) || lm_gp_input_name(bare, 0) || lm_gp_target_name(bare));
    assert_true(lm_gp_table_columns(bare) == 0 && lm_gp_target_column(bare) == -1);
    assert_int_equal(unlink(scratch_path()), 0);
}

TEST(a_model_of_version_1_loads)
{
    lm_gp *gp = kept_model(lm_gp_load(source_path("models/gp-1.safetensors")));
    check_same_model(gp, labelled_model(LM_F64), 1e-13);
}

TEST(a_model_of_version_2_has_its_lists_and_its_known_noise)
{
    const data_set data = {kept(LM_MATRIX(LM_F64, 2, 4, 0, 1, 2, 4, 30, 10, 20, 50)),
                           kept(LM_MATRIX(LM_F64, 1, 4, 5, 7, 6, 9))};
    lm_gp_options options = lm_gp_defaults();
    options.covariance = "periodic[2] + lin[1]";
    options.known_noise = kept(LM_MATRIX(LM_F64, 1, 4, 0.5, 0, 2, 0.25));
    lm_gp *gp = model_of(data, options, (double[]){0.25, 0.5, -0.25, -1});
    assert_ok(lm_gp_save(gp, scratch_path()));
    for (int k = 0; k < 2; k++) {
        lm_gp *got =
            kept_model(lm_gp_load(k ? scratch_path() : source_path("models/gp-2.safetensors")));
        assert_string_equal(lm_gp_hyp_name(got, 1), "periodic[2].log_p");
        assert_all_near(kept(lm_gp_known_noise(got)), options.known_noise, 0);
        assert_near(nll_of(got, NULL), nll_of(gp, NULL), 1e-13);
    }
    assert_int_equal(unlink(scratch_path()), 0);
}

TEST(models_share_a_file_under_their_prefixes)
{
    lm_gp *narrow = labelled_model(LM_F32), *wide = labelled_model(LM_F64);
    lm_model_file *file = lm_model_file_new("pair", 1);
    assert_ok(lm_model_file_add_gp(file, "narrow.", narrow));
    assert_ok(lm_model_file_add_gp(file, "wide.", wide));
    assert_ok(lm_model_file_write(file, scratch_path()));
    assert_fails(lm_model_file_add_gp(file, "wide.", wide), LM_ERR_ARGUMENT, "added twice");
    assert_fails(lm_model_file_add_gp(file, NULL, wide), LM_ERR_ARGUMENT, "prefix is NULL");
    lm_model_file_free(file);

    file = lm_model_file_open(scratch_path(), "pair", 1);
    check_same_model(kept_model(lm_model_file_gp(file, "narrow.")), narrow, 0);
    check_same_model(kept_model(lm_model_file_gp(file, "wide.")), wide, 0);
    assert_null(lm_model_file_gp(file, "other."));
    assert_fails(lm_last_status(), LM_ERR_FORMAT, "other.standardize");
    lm_model_file_free(file);
    assert_int_equal(unlink(scratch_path()), 0);
}

/* Writes a model of two points on one input, with one of its matrices replaced. */
static lm_status outcome_of_loading(const char *name, lm_mat replacement)
{
    const char *const names[] = {"data", "centre", "scale", "hyp", "known_noise"};
    const int64_t shapes[][2] = {{2, 2}, {1, 2}, {1, 2}, {1, 3}, {2, 1}};
    lm_model_file *file = lm_model_file_new("gp", 2);
    lm_model_file_add_text(file, "mean", "zero");
    lm_model_file_add_text(file, "covariance", "seiso");
    lm_model_file_add_number(file, "standardize", 1);
    lm_model_file_add_number(file, "jitter", 1);
    lm_model_file_add_number(file, "table_columns", 0);
    for (int k = 0; k < COUNT(names); k++) {
        const lm_mat ones = kept(lm_eval(lm_ones(shapes[k][0], shapes[k][1])));
        lm_model_file_add_matrix(file, names[k], strcmp(name, names[k]) ? ones : replacement);
    }
    assert_ok(lm_model_file_write(file, scratch_path()));
    lm_model_file_free(file);
    lm_gp *gp = lm_gp_load(scratch_path());
    lm_gp_free(gp);
    assert_int_equal(unlink(scratch_path()), 0);
    return gp ? LM_OK : lm_last_status();
}

TEST(a_damaged_model_is_refused)
{
    const lm_mat zeros = kept(lm_new(LM_F64, 1, 2)), nan = kept(LM_MATRIX(LM_F64, 1, 2, 1, NAN));
    assert_ok(outcome_of_loading("centre", zeros));
    assert_fails(outcome_of_loading("scale", zeros), LM_ERR_FORMAT, "scale is not positive");
    assert_fails(outcome_of_loading("hyp", zeros), LM_ERR_FORMAT,
                 "hyp is 1 x 2, which does not fit");
    assert_fails(outcome_of_loading("data", nan), LM_ERR_FORMAT, "data holds NaN");
    assert_fails(outcome_of_loading("data", lm_transpose(zeros)), LM_ERR_FORMAT,
                 "data has no inputs");
    assert_fails(outcome_of_loading("known_noise", zeros), LM_ERR_FORMAT,
                 "noise is 1 x 2, which does not fit");
    assert_fails(outcome_of_loading("known_noise", kept(LM_MATRIX(LM_F64, 2, 1, 1, -1))),
                 LM_ERR_FORMAT, "known_noise is negative");
    assert_null(lm_gp_load(source_path("../nn/models/net-1.safetensors")));
    assert_int_equal(lm_last_status(), LM_ERR_FORMAT);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        TIDY_TEST(hyperparameters_are_named_in_order),
        TIDY_TEST(names_show_the_inputs_that_a_term_sees),
        TIDY_TEST(bad_names_say_what_is_wrong),
        TIDY_TEST(bad_data_is_refused),
        TIDY_TEST(bad_known_noise_is_refused),
        TIDY_TEST(bad_requests_leave_the_model_as_it_was),
        TIDY_TEST(options_out_of_range_are_refused),
        TIDY_TEST(a_gradient_that_overflows_is_an_error_though_the_likelihood_is_not),
        TIDY_TEST(too_little_memory_is_an_error_that_can_be_recovered_from),
        TIDY_TEST(halves_count_as_f32),
        TIDY_TEST(integers_and_stacks_are_refused),
        TIDY_TEST(a_saved_model_comes_back_with_its_first_standardisation),
        TIDY_TEST(a_model_of_version_1_loads),
        TIDY_TEST(a_model_of_version_2_has_its_lists_and_its_known_noise),
        TIDY_TEST(models_share_a_file_under_their_prefixes),
        TIDY_TEST(a_damaged_model_is_refused),
    };
    return HARNESS_RUN(argv, tests);
}
