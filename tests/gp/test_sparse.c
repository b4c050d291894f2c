/* Sparse models: against the bound's n x n definition, the exact model, and differences. */
#include <stdlib.h>
#include <unistd.h>

#include "tests/gp/common.h"

enum { POINTS = 40, TESTS = 7, M = 6 };

static const char *const formulas[] = {"seard", "matern1iso", "matern3ard + lin", "lin",
                                       "periodic[1] * matern5iso[2] + rqiso"};

/* A real GPU compiles each formula's kernels, so it tries only the first and the last. */
static int formula_step(void) { return harness_backend() == BACKEND_GPU ? COUNT(formulas) - 1 : 1; }

/* With uneven known noise, in units far from the standard ones. */
static lm_gp *uneven_model(lm_type type, const char *formula, int64_t inducing, int64_t block)
{
    const data_set data = wavy_data(type, 2, POINTS, 1);
    assert_ok(lm_assign(lm_row(data.x, 1), lm_add(lm_mul(30, lm_row(data.x, 1)), 100)));
    lm_gp_options options = lm_gp_defaults();
    options.mean = "const + linear";
    options.covariance = formula;
    options.inducing = inducing;
    options.block = block;
    options.known_noise =
        kept(lm_eval(lm_cast(lm_mul(0.02, lm_mod(lm_col_index(1, POINTS), 3)), type)));
    lm_gp *gp = model_of(data, options, NULL);
    double hyp[MOST_HYP];
    const int64_t count = lm_gp_hyp_count(gp, LM_GP_ALL);
    for (int h = 0; h < count; h++)
        hyp[h] = h == count - 1 ? -1.5 : 0.3 * sin(2 * h + 1);
    assert_ok(lm_gp_set_hyp(gp, hyp, count));
    return gp;
}

static lm_mat test_points(lm_gp *gp)
{
    return kept(lm_eval(lm_mul(0.97, columns(kept(lm_gp_x(gp)), 3, TESTS))));
}

/* seiso with sf = 1 and ell = 1, element by element. */
static lm_mat plain_k(lm_mat a, lm_mat b)
{
    const lm_mat k = kept(lm_new(LM_F64, lm_cols(a), lm_cols(b)));
    for (int64_t i = 0; i < lm_cols(a); i++)
        for (int64_t j = 0; j < lm_cols(b); j++) {
            const double r =
                hypot(lm_get(a, 0, i) - lm_get(b, 0, j), lm_get(a, 1, i) - lm_get(b, 1, j));
            assert_ok(lm_set(k, i, j, exp(-r * r / 2)));
        }
    return k;
}

/* Equation 9 of Titsias: y is normal with the covariance Q + N, less a trace. */
TEST(the_bound_and_the_predictions_follow_their_definitions)
{
    const data_set data = wavy_data(LM_F64, 2, POINTS, 1);
    const lm_mat z = wavy_data(LM_F64, 2, M, 2).x, xs = wavy_data(LM_F64, 2, TESTS, 3).x;
    lm_gp_options options = plain_options("zero", "seiso", 9);
    options.known_noise = kept(lm_eval(lm_mul(0.01, lm_col_index(1, POINTS))));
    lm_gp *gp = model_of(data, options, (double[]){0, 0, -1});
    const double exact = nll_of(gp, NULL);
    assert_ok(lm_gp_set_inducing_points(gp, z));
    assert_int_equal(lm_gp_inducing(gp), M);

    const lm_mat y = lm_transpose(data.y), Kzx = plain_k(z, data.x);
    const lm_mat noise = kept(lm_eval(lm_add(exp(-2), lm_transpose(options.known_noise))));
    const lm_mat weights = kept(lm_eval(lm_solve(plain_k(z, z), Kzx)));
    const lm_mat Q = kept(lm_eval(lm_matmul(lm_transpose(Kzx), weights)));
    const lm_mat Qs = kept(lm_eval(lm_matmul(plain_k(xs, z), weights)));
    const double trace = lm_value(lm_sum(lm_div(lm_sub(1, lm_diagonal(Q)), noise)));
    assert_ok(lm_add_assign(lm_diagonal(Q), noise));
    const double misfit = lm_value(lm_dot(y, lm_solve(Q, y)));
    assert_near(nll_of(gp, NULL),
                (misfit + lm_value(lm_logdet(Q)) + POINTS * log(2 * M_PI) + trace) / 2, 1e-9);
    assert_true(nll_of(gp, NULL) > exact + 1);

    const prediction got = predicted(gp, xs, LM_GP_LATENT);
    const lm_mat C =
        kept(lm_eval(lm_sub(plain_k(xs, xs), lm_matmul(Qs, lm_solve(Q, lm_transpose(Qs))))));
    assert_all_near(lm_transpose(got.mean), lm_matmul(Qs, lm_solve(Q, y)), 1e-9);
    assert_all_near(lm_transpose(got.variance), lm_diagonal(C), 1e-9);
    assert_all_near(kept(lm_gp_predict_covariance(gp, xs, LM_GP_LATENT)), C, 1e-9);
}

static void check_same_process(lm_gp *got, lm_gp *wanted, double tolerance)
{
    const lm_mat xs = test_points(wanted);
    const prediction a = predicted(got, xs, LM_GP_NOISY), b = predicted(wanted, xs, LM_GP_NOISY);
    assert_all_near(a.mean, b.mean, tolerance);
    assert_all_near(a.variance, b.variance, tolerance);
    lm_mat slopes[2][2], draws[2];
    double gradient[2][MOST_HYP];
    for (int k = 0; k < 2; k++) {
        lm_rng *rng = lm_rng_new(1);
        assert_ok(lm_gp_predict_gradients(k ? wanted : got, xs, &slopes[k][0], &slopes[k][1]));
        kept(slopes[k][0]), kept(slopes[k][1]);
        draws[k] = kept(lm_gp_sample(k ? wanted : got, xs, LM_GP_NOISY, 2, rng));
        lm_rng_free(rng);
    }
    assert_all_near(slopes[0][0], slopes[1][0], tolerance);
    assert_all_near(slopes[0][1], slopes[1][1], tolerance);
    assert_all_near(draws[0], draws[1], tolerance);
    assert_near(nll_of(got, gradient[0]), nll_of(wanted, gradient[1]), tolerance);
    for (int h = 0; h < lm_gp_hyp_count(wanted, LM_GP_ALL); h++)
        assert_near(gradient[0][h], gradient[1][h], tolerance);
}

TEST(with_all_points_it_is_the_exact_model)
{
    for (int f = 0; f < COUNT(formulas); f += formula_step()) {
        lm_gp *sparse = uneven_model(LM_F64, formulas[f], POINTS + f, f % 2 ? 17 : 0);
        assert_int_equal(lm_gp_inducing(sparse), POINTS);
        check_same_process(sparse, uneven_model(LM_F64, formulas[f], 0, 0), 1e-7);
    }
    check_same_process(uneven_model(LM_F32, "seard", POINTS, 0),
                       uneven_model(LM_F32, "seard", 0, 0), 1e-3);
}

/* Nearly all of this kernel matrix's eigenvalues are rounding error, and one point comes twice.
 * Points in order make the worst factor. */
TEST(so_it_is_where_the_kernel_matrix_is_singular)
{
    const data_set data = wavy_data(LM_F64, 1, 300, 1);
    assert_ok(lm_assign(data.x, lm_rowwise_sort(data.x)));
    assert_ok(lm_assign(data.y, lm_add(lm_sin(data.x), lm_mul(0.05, data.y))));
    assert_ok(lm_assign(lm_col(data.x, 7), lm_col(data.x, 8)));
    const double hyp[] = {0.5, 0.5, -3};
    lm_gp_options options = plain_options("zero", "seiso", 0);
    lm_gp *exact = model_of(data, options, hyp);
    options.inducing = 300;
    check_same_process(model_of(data, options, hyp), exact, 1e-6);
}

static double nll_moved(lm_gp *gp, const double *hyp, int h, double step)
{
    double moved[MOST_HYP];
    memcpy(moved, hyp, sizeof moved);
    moved[h] += step;
    assert_ok(lm_gp_set_hyp(gp, moved, lm_gp_hyp_count(gp, LM_GP_ALL)));
    return nll_of(gp, NULL);
}

static double nll_with(lm_gp *gp, lm_expr z)
{
    assert_ok(lm_gp_set_inducing_points(gp, kept(lm_eval(z))));
    return nll_of(gp, NULL);
}

/* The inducing points start on points of the data, where Matern 1 has corners. Central differences
 * take the middle slope there, as the model does. */
TEST(gradients_agree_with_differences)
{
    const double step = 1e-6;
    for (int f = 0; f < COUNT(formulas); f += formula_step()) {
        const int64_t count = strcmp(formulas[f], "lin") ? M : 1;
        lm_gp *gp = uneven_model(LM_F64, formulas[f], count, 17);
        double hyp[MOST_HYP] = {0}, gradient[MOST_HYP];
        const lm_mat z = kept(lm_gp_inducing_points(gp)), by_z = kept(lm_gp_inducing_gradient(gp));
        nll_of(gp, gradient);
        for (int d = 0; d < 2; d++) {
            const lm_mat way = kept(lm_new(LM_F64, 2, count));
            assert_ok(lm_assign(lm_row(way, d),
                                lm_mul(d ? 30 * step : step, lm_cos(lm_col_index(1, count)))));
            const double rise = nll_with(gp, lm_add(z, way)) - nll_with(gp, lm_sub(z, way));
            assert_near(lm_value(lm_dot(by_z, way)) / step, rise / (2 * step), 1e-4);
        }
        nll_with(gp, lm_operand(z));
        assert_ok(lm_gp_get_hyp(gp, hyp, lm_gp_hyp_count(gp, LM_GP_ALL)));
        for (int h = 0; h < lm_gp_hyp_count(gp, LM_GP_ALL); h++)
            assert_near(gradient[h],
                        (nll_moved(gp, hyp, h, step) - nll_moved(gp, hyp, h, -step)) / (2 * step),
                        1e-5);
    }
}

TEST(so_they_do_just_beside_the_corners)
{
    lm_gp *gp = uneven_model(LM_F64, "matern1iso", M, 17);
    double hyp[MOST_HYP] = {0}, gradient[MOST_HYP];
    nll_with(gp, lm_mul(kept(lm_gp_inducing_points(gp)), 1 + 1e-14));
    nll_of(gp, gradient);
    assert_ok(lm_gp_get_hyp(gp, hyp, lm_gp_hyp_count(gp, LM_GP_ALL)));
    for (int h = 0; h < lm_gp_hyp_count(gp, LM_GP_ALL); h++)
        assert_near(gradient[h],
                    (nll_moved(gp, hyp, h, 1e-6) - nll_moved(gp, hyp, h, -1e-6)) / 2e-6, 1e-5);
}

TEST(a_fit_spreads_crowded_points_over_the_data)
{
    const data_set data = wavy_data(LM_F64, 1, 200, 1), test = wavy_data(LM_F64, 1, 100, 2);
    const lm_mat crowded = kept(lm_eval(lm_mul(0.1, lm_col_index(1, 8))));
    lm_gp_fit_options how = lm_gp_fit_defaults();
    how.restarts = 0;
    how.iterations = 60;
    double nll[3], rmse;
    for (int k = 0; k < 3; k++) {
        lm_gp *gp = model_of(data, plain_options("zero", "matern5iso", 0), NULL);
        assert_ok(lm_gp_set_inducing_points(gp, crowded));
        how.fix_inducing = k == 0;
        how.subset = k == 2 ? 100 : 0;
        assert_ok(lm_gp_fit(gp, &how));
        nll[k] = nll_of(gp, NULL);
        assert_ok(lm_gp_score(gp, test.x, test.y, &rmse, NULL));
        if (how.fix_inducing)
            assert_all_near(kept(lm_gp_inducing_points(gp)), crowded, 0);
        else
            assert_true(rmse < 0.125 && nll[k] < nll[0] - 50); /* the noise is 0.1 */
    }
}

static bool note_iteration(const lm_gp_progress *progress, void *last)
{
    assert_int_equal(progress->iteration, ++*(int64_t *)last);
    return true;
}

/* Here the second step tries a period that is far off. */
TEST(a_fit_goes_on_after_a_line_search_that_hits_a_wall)
{
    const lm_mat x = kept(lm_eval(lm_div(lm_col_index(1, 240), 12)));
    const lm_expr seasons = lm_mul(0.2, lm_sin(lm_mul(2 * M_PI, x)));
    const lm_mat y =
        kept(lm_eval(lm_add(x, seasons, lm_mul(0.02, lm_sin(lm_mul(1000, lm_square(x)))))));
    lm_gp_options options = lm_gp_defaults();
    options.covariance = "seiso + periodic * seiso";
    options.inducing = 100;
    int64_t last = 0;
    lm_gp_fit_options how = lm_gp_fit_defaults();
    how.restarts = 0;
    how.iterations = 15;
    how.progress = note_iteration;
    how.context = &last;
    assert_ok(lm_gp_fit(model_of((data_set){x, y}, options, NULL), &how));
    assert_true(last > 5 && last <= how.iterations);
}

TEST(corners_at_the_samples_do_not_end_a_fit)
{
    const int64_t sizes[][2] = {{2, 2}, {30, 30}, {30, 24}}; /* points, and inducing ones */
    lm_gp_options options = plain_options("zero", "matern1iso", 0);
    for (int s = 0; s < COUNT(sizes); s++) {
        int64_t last = 0;
        double gradient[MOST_HYP];
        lm_gp_fit_options how = lm_gp_fit_defaults();
        how.restarts = 0;
        how.progress = note_iteration;
        how.context = &last;
        options.inducing = sizes[s][1];
        lm_gp *gp = model_of(wavy_data(LM_F64, 1, sizes[s][0], 1), options, NULL);
        assert_ok(lm_gp_fit(gp, &how));
        nll_of(gp, gradient);
        for (int h = 0; h < lm_gp_hyp_count(gp, LM_GP_ALL); h++)
            assert_near(gradient[h], 0, 0.05);
    }
}

TEST(the_first_points_are_distinct_points_of_the_data)
{
    const data_set data = {kept(lm_eval(lm_mod(lm_col_index(1, 60), 10))),
                           wavy_data(LM_F64, 1, 60, 1).y};
    lm_gp_options options = lm_gp_defaults();
    options.inducing = 10;
    const lm_mat z = kept(lm_gp_inducing_points(model_of(data, options, NULL)));
    assert_all_near(lm_rowwise_sort(z), lm_col_index(1, 10), 0);
}

TEST(memory_does_not_grow_with_the_points)
{
    uint64_t peak[2];
    double gradient[MOST_HYP];
    lm_gp_options options = plain_options("const", "seard", 100);
    options.inducing = 20;
    for (int k = 0; k < 2; k++) {
        lm_gp *gp = model_of(wavy_data(LM_F64, 2, k ? 6000 : 3000, 1), options, NULL);
        const uint64_t before = lm_get_stats().bytes_in_use;
        lm_reset_stats();
        nll_of(gp, gradient);
        peak[k] = lm_get_stats().peak_bytes - before;
    }
    assert_true(peak[1] < peak[0] + 3000 * sizeof(double));
}

TEST(added_points_count)
{
    const data_set data = wavy_data(LM_F64, 2, POINTS, 1);
    lm_gp *grown = model_of((data_set){columns(data.x, 0, 30), columns(data.y, 0, 30)},
                            plain_options("zero", "seiso", 0), (double[]){0, 0, -1});
    lm_gp *whole = model_of(data, plain_options("zero", "seiso", 0), (double[]){0, 0, -1});
    nll_with(grown, lm_operand(columns(data.x, 0, M)));
    nll_with(whole, lm_operand(columns(data.x, 0, M)));
    assert_ok(lm_gp_add_points(grown, columns(data.x, 30, 10), columns(data.y, 30, 10)));
    check_same_process(grown, whole, 1e-12);
}

TEST(a_model_of_version_3_has_its_inducing_points)
{
    const data_set data = {kept(LM_MATRIX(LM_F64, 1, 10, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9)),
                           kept(LM_MATRIX(LM_F64, 1, 10, 5, 7, 6, 9, 8, 8, 4, 3, 5, 2))};
    lm_gp *gp = model_of(data, lm_gp_defaults(), (double[]){0.25, 0.5, -1});
    assert_ok(lm_gp_set_inducing_points(gp, kept(LM_MATRIX(LM_F64, 1, 3, 0.5, 4, 8.25))));
    char path[] = "sparse-XXXXXX";
    assert_int_equal(close(mkstemp(path)), 0);
    for (int is_used = 0; is_used < 2; is_used++) {
        assert_ok(lm_gp_save(gp, path));
        lm_gp *again = kept_model(lm_gp_load(path));
        assert_int_equal(unlink(path), 0);
        lm_reset_stats();
        assert_ok(lm_gp_predict(again, data.x, LM_GP_NOISY, NULL, NULL));
        assert_true((lm_get_stats().kernels < 5) == is_used);
        check_same_process(again, gp, 0);
    }
    check_same_process(kept_model(lm_gp_load(source_path("models/gp-3.safetensors"))), gp, 1e-13);
}

TEST(mistakes_are_named)
{
    const data_set data = wavy_data(LM_F64, 2, 300, 1);
    lm_gp_options options = lm_gp_defaults();
    lm_gp *gp = model_of(data, options, NULL);
    options.inducing = -1;
    assert_fails(lm_gp_check_options(&options), LM_ERR_ARGUMENT, "inducing must not be negative");
    assert_int_equal(lm_gp_inducing(gp), 0);
    assert_false(lm_valid(lm_gp_inducing_points(gp)) || lm_valid(lm_gp_inducing_gradient(gp)));
    assert_non_null(strstr(lm_last_error(), "the model is exact"));
    assert_fails(lm_gp_set_inducing_points(gp, data.y), LM_ERR_SHAPE, "1 inputs");
    assert_fails(lm_gp_set_inducing_points(gp, columns(data.x, 0, 0)), LM_ERR_SHAPE, "no points");

    double nll;
    assert_ok(lm_gp_set_inducing_points(gp, columns(data.x, 0, 50)));
    assert_ok(lm_gp_set_hyp(gp, (double[]){0, 0, 0, -400}, 4));
    assert_fails(lm_gp_nll(gp, &nll, NULL, 0), LM_ERR_NOT_FINITE, "the likelihood is not finite");

    const lm_mat many = kept(lm_eval(lm_col_index(1, 2000000)));
    options.inducing = 1000000;
    assert_null(lm_gp_new(many, many, &options));
    assert_non_null(strstr(lm_last_error(), "1000000 inducing points needs"));
    assert_fails(lm_gp_check_memory(model_of((data_set){many, many}, lm_gp_defaults(), NULL)),
                 LM_ERR_MEMORY, "--inducing");
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        TIDY_TEST(the_bound_and_the_predictions_follow_their_definitions),
        TIDY_TEST(with_all_points_it_is_the_exact_model),
        TIDY_TEST(so_it_is_where_the_kernel_matrix_is_singular),
        TIDY_TEST(gradients_agree_with_differences),
        TIDY_TEST(so_they_do_just_beside_the_corners),
        TIDY_TEST(a_fit_spreads_crowded_points_over_the_data),
        TIDY_TEST(a_fit_goes_on_after_a_line_search_that_hits_a_wall),
        TIDY_TEST(corners_at_the_samples_do_not_end_a_fit),
        TIDY_TEST(the_first_points_are_distinct_points_of_the_data),
        TIDY_TEST(memory_does_not_grow_with_the_points),
        TIDY_TEST(added_points_count),
        TIDY_TEST(a_model_of_version_3_has_its_inducing_points),
        TIDY_TEST(mistakes_are_named),
    };
    return HARNESS_RUN(argv, tests);
}
