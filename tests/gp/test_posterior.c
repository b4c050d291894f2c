/* What a model does once it has hyperparameters: joint predictions, draws, scores, more points. */
#include "tests/gp/common.h"

static const double HYP[] = {0.2, -0.1, 0.3, 0.1, -1.5}; /* const, seard on 2 inputs, noise */

static lm_gp *small_model(data_set data, int64_t count, int64_t block)
{
    const data_set first = {columns(data.x, 0, count), columns(data.y, 0, count)};
    return model_of(first, plain_options("const", "seard", block), HYP);
}

static lm_expr se(lm_mat a, lm_mat b)
{
    const lm_mat ell = kept(LM_MATRIX(LM_F64, 2, 1, exp(HYP[1]), exp(HYP[2])));
    return lm_exp(lm_sub(2 * HYP[3], lm_mul(0.5, lm_sqdist(lm_div(a, ell), lm_div(b, ell)))));
}

TEST(the_covariance_follows_the_textbook)
{
    const data_set data = wavy_data(LM_F64, 2, 25, 1);
    const lm_mat xs = wavy_data(LM_F64, 2, 9, 2).x;
    const double noise = exp(2 * HYP[4]);
    const lm_expr K = lm_add(se(data.x, data.x), lm_mul(noise, lm_identity(25)));
    const lm_expr update = lm_matmul(se(xs, data.x), lm_solve(K, se(data.x, xs)));
    const lm_mat wanted = kept(lm_eval(lm_sub(se(xs, xs), update)));
    lm_gp *gp = small_model(data, 25, 4);
    const lm_mat C = kept(lm_gp_predict_covariance(gp, xs, LM_GP_LATENT));
    assert_all_near(C, wanted, 1e-12);
    assert_all_near(C, lm_transpose(C), 0);
    assert_all_near(kept(lm_gp_predict_covariance(gp, xs, LM_GP_NOISY)),
                    lm_add(wanted, lm_mul(noise, lm_identity(9))), 1e-12);
}

static void check_moments(lm_gp *gp, lm_mat xs, lm_gp_output output)
{
    const int64_t count = 20000;
    lm_rng *rng = lm_rng_new(1);
    const lm_mat draws = kept(lm_gp_sample(gp, xs, output, count, rng));
    lm_rng_free(rng);
    const lm_mat C = kept(lm_gp_predict_covariance(gp, xs, output));
    const lm_mat gaps = kept(lm_eval(lm_sub(draws, predicted(gp, xs, output).mean)));
    const double most = lm_value(lm_max(C)), error = 5 / sqrt((double)count);
    assert_true(lm_value(lm_max(lm_abs(lm_colwise_mean(gaps)))) < error * sqrt(most));
    const lm_expr moments = lm_div(lm_matmul(lm_transpose(gaps), gaps), count);
    assert_true(lm_value(lm_max(lm_abs(lm_sub(moments, C)))) < error * sqrt(2) * most);
}

TEST(draws_have_the_posteriors_moments)
{
    for (lm_type type = LM_F32; type <= LM_F64; type++) {
        const data_set data = wavy_data(type, 2, 12, 1);
        assert_ok(lm_assign(data.y, lm_add(50, lm_mul(10, data.y))));
        lm_gp *gp = model_of(data, lm_gp_defaults(), NULL);
        const lm_mat xs = wavy_data(type, 2, 16, 2).x;
        check_moments(gp, xs, LM_GP_LATENT);
        check_moments(gp, xs, LM_GP_NOISY);
        assert_ok(lm_assign(columns(xs, 8, 8), columns(xs, 0, 8))); /* singular */
        check_moments(gp, xs, LM_GP_LATENT);
    }
}

/* By the chain rule, a point adds its negative log predictive density to the likelihood. */
TEST(scores_follow_their_definitions)
{
    const data_set data = wavy_data(LM_F64, 2, 21, 1);
    const lm_mat xs = columns(data.x, 20, 1), ys = columns(data.y, 20, 1);
    lm_gp *gp = small_model(data, 20, 0);
    double rmse, nlpd;
    assert_ok(lm_gp_score(gp, xs, ys, NULL, &nlpd));
    assert_near(nlpd, nll_of(small_model(data, 21, 0), NULL) - nll_of(gp, NULL), 1e-11);
    assert_ok(lm_gp_score(gp, data.x, lm_transpose(data.y), &rmse, NULL));
    const lm_expr errors = lm_sub(predicted(gp, data.x, LM_GP_NOISY).mean, data.y);
    assert_near(rmse, lm_value(lm_norm(errors)) / sqrt(21), 1e-13);
}

TEST(adding_points_equals_starting_again)
{
    const int64_t counts[] = {3, 4, 8, 9, 30, 32, 40}; /* within, up to and across blocks of 8 */
    for (int k = 0; k < 4; k++) {
        const lm_type type = k % 2 ? LM_F32 : LM_F64;
        const double tolerance = type == LM_F32 ? 1e-3 : 1e-11;
        const data_set data = wavy_data(type, 2, 40, 1);
        const lm_mat xs = wavy_data(type, 2, 5, 2).x;
        lm_gp *gp = small_model(data, 1, k < 2 ? 8 : 0), *fresh = NULL;
        predicted(gp, xs, LM_GP_NOISY);
        for (int step = 0; step < COUNT(counts); step++) {
            const int64_t known = lm_gp_points(gp), more = counts[step] - known;
            assert_ok(
                lm_gp_add_points(gp, columns(data.x, known, more), columns(data.y, known, more)));
            fresh = small_model(data, counts[step], 0);
            assert_near(nll_of(gp, NULL), nll_of(fresh, NULL), tolerance);
            const prediction p = predicted(gp, xs, LM_GP_NOISY);
            const prediction q = predicted(fresh, xs, LM_GP_NOISY);
            assert_all_near(p.mean, q.mean, tolerance);
            assert_all_near(p.variance, q.variance, tolerance);
        }
        double gradient[5], wanted[5];
        assert_near(nll_of(gp, gradient), nll_of(fresh, wanted), tolerance);
        for (int h = 0; h < 5; h++)
            assert_near(gradient[h], wanted[h], tolerance);
        assert_all_near(kept(lm_gp_x(gp)), data.x, 0);
        assert_all_near(kept(lm_gp_y(gp)), data.y, 0);
    }
}

TEST(an_added_point_leaves_the_old_factor_alone)
{
    const data_set data = wavy_data(LM_F64, 2, 21, 1);
    lm_gp *gp = model_of((data_set){columns(data.x, 0, 20), columns(data.y, 0, 20)},
                         plain_options("zero", "seiso", 0), (double[]){-2, 0, -400});
    const double before = nll_of(gp, NULL);
    assert_ok(lm_gp_add_points(gp, columns(data.x, 20, 1), columns(data.y, 20, 1)));
    lm_reset_stats();
    assert_true(nll_of(gp, NULL) != before && lm_gp_jitter(gp) == 0);
    assert_int_equal(lm_get_stats().kernels, 0);

    /* Unless it makes the matrix singular. */
    assert_ok(lm_gp_add_points(gp, columns(data.x, 3, 1), columns(data.y, 3, 1)));
    assert_all_near(predicted(gp, data.x, LM_GP_LATENT).mean, data.y, 1e-6);
    assert_true(lm_gp_jitter(gp) > 0);
}

TEST(results_can_be_left_out_and_points_can_be_none)
{
    const data_set data = wavy_data(LM_F64, 2, 10, 1);
    const prediction both = predicted(small_model(data, 10, 0), data.x, LM_GP_NOISY);
    lm_mat m;
    assert_ok(lm_gp_predict(small_model(data, 10, 0), data.x, LM_GP_NOISY, &m, NULL));
    assert_all_near(kept(m), both.mean, 0);
    lm_gp *gp = small_model(data, 10, 0);
    assert_ok(lm_gp_predict(gp, data.x, LM_GP_NOISY, NULL, &m));
    assert_all_near(kept(m), both.variance, 0);

    const lm_mat none = columns(data.x, 0, 0);
    lm_rng *rng = lm_rng_new(1);
    assert_int_equal(lm_cols(predicted(gp, none, LM_GP_NOISY).variance), 0);
    assert_int_equal(lm_rows(kept(lm_gp_predict_covariance(gp, none, LM_GP_NOISY))), 0);
    assert_int_equal(lm_rows(kept(lm_gp_sample(gp, none, LM_GP_NOISY, 3, rng))), 3);
    assert_ok(lm_gp_add_points(gp, none, columns(data.y, 0, 0)));
    lm_rng_free(rng);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        TIDY_TEST(the_covariance_follows_the_textbook),
        TIDY_TEST(draws_have_the_posteriors_moments),
        TIDY_TEST(scores_follow_their_definitions),
        TIDY_TEST(adding_points_equals_starting_again),
        TIDY_TEST(an_added_point_leaves_the_old_factor_alone),
        TIDY_TEST(results_can_be_left_out_and_points_can_be_none),
    };
    return HARNESS_RUN(argv, tests);
}
