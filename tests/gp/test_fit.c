/* Starting values and fitting. */
#include "tests/gp/common.h"

static double hyp_of(const lm_gp *gp, const char *name)
{
    double hyp[MOST_HYP];
    assert_ok(lm_gp_get_hyp(gp, hyp, lm_gp_hyp_count(gp, LM_GP_ALL)));
    for (int h = 0; lm_gp_hyp_name(gp, h); h++)
        if (strcmp(lm_gp_hyp_name(gp, h), name) == 0)
            return hyp[h];
    fail_msg("no hyperparameter is named %s", name);
    return NAN;
}

TEST(a_fit_finds_the_noise_and_the_input_that_does_not_matter)
{
    for (lm_type type = LM_F32; type <= LM_F64; type++) {
        const data_set data = wavy_data(type, 2, 120, 1);
        assert_ok(lm_sub_assign(data.y, lm_mul(0.3, lm_row(data.x, 1))));
        lm_gp *gp = model_of(data, plain_options("zero", "seard", 0), NULL);
        double gradient[4];
        assert_ok(lm_gp_fit(gp, NULL));
        assert_near(exp(hyp_of(gp, "gauss.log_sn")), 0.1, 0.02);
        assert_true(hyp_of(gp, "seard.log_ell_2") > hyp_of(gp, "seard.log_ell_1") + 2);
        nll_of(gp, gradient);
        for (int h = 0; h < 4; h++)
            assert_near(gradient[h], 0, type == LM_F32 ? 0.5 : 0.01);
    }
}

/* Scaling y by c adds n log c to the best likelihood, and scaling x adds nothing. */
TEST(a_fit_is_as_good_in_any_units)
{
    const data_set data = wavy_data(LM_F64, 1, 50, 1);
    const data_set odd = {kept(lm_eval(lm_mul(1e-5, data.x))), kept(lm_eval(lm_mul(1e6, data.y)))};
    const lm_gp_options options = plain_options("const+linear", "matern5iso", 0);
    lm_gp *gp = model_of(data, options, NULL), *other = model_of(odd, options, NULL);
    assert_ok(lm_gp_fit(gp, NULL));
    assert_ok(lm_gp_fit(other, NULL));
    assert_near(nll_of(other, NULL) - 50 * log(1e6), nll_of(gp, NULL), 1e-5);
}

TEST(restarts_find_detail_that_the_first_start_takes_for_noise)
{
    const data_set data = wavy_data(LM_F64, 1, 120, 1);
    assert_ok(lm_add_assign(data.y, lm_sin(lm_mul(25, data.x))));
    lm_gp *gp = model_of(data, plain_options("zero", "seiso", 0), NULL);
    lm_gp_fit_options options = lm_gp_fit_defaults();
    options.restarts = 0;
    assert_ok(lm_gp_fit(gp, &options));
    assert_true(exp(hyp_of(gp, "gauss.log_sn")) > 0.5);
    assert_ok(lm_gp_fit(gp, NULL));
    assert_true(exp(hyp_of(gp, "gauss.log_sn")) < 0.2);
}

TEST(the_first_period_is_found_under_a_trend)
{
    const data_set data = wavy_data(LM_F64, 1, 300, 1); /* unevenly spaced */
    const lm_expr trend = lm_mul(4, lm_exp(lm_mul(0.7, data.x)));
    assert_ok(lm_add_assign(data.y, lm_add(trend, lm_sin(lm_mul(2 * M_PI / 0.13, data.x)))));
    const lm_gp *gp = model_of(data, plain_options("zero", "seiso+periodic*seiso", 0), NULL);
    assert_near(exp(hyp_of(gp, "periodic.log_p")) / 0.13, 1, 0.01);
}

TEST(data_with_no_noise_or_no_spread_fits_without_an_error)
{
    const int errors = harness_error_count();
    for (lm_type type = LM_F32; type <= LM_F64; type++) {
        const data_set data = wavy_data(type, 2, 30, 1);
        assert_ok(lm_assign(lm_row(data.x, 1), 0.1));
        const lm_mat targets[] = {kept(lm_eval(lm_sin(lm_row(data.x, 0)))), lm_row(data.x, 1)};
        for (int k = 0; k < 3; k++) {
            const int64_t count = k < 2 ? 30 : 1;
            const data_set part = {columns(data.x, 0, count), columns(targets[k % 2], 0, count)};
            lm_gp *gp = model_of(part, lm_gp_defaults(), NULL);
            assert_ok(lm_gp_fit(gp, NULL));
            assert_all_near(predicted(gp, part.x, LM_GP_NOISY).mean, part.y, 0.01);
        }
    }
    assert_int_equal(harness_error_count(), errors);
}

typedef struct {
    lm_gp_progress last;
    int calls, stop_at;
} watcher;

static bool watch(const lm_gp_progress *progress, void *context)
{
    watcher *w = context;
    const bool goes_on = w->calls > 0 && progress->start == w->last.start;
    assert_int_equal(progress->iteration, goes_on ? w->last.iteration + 1 : 1);
    assert_true(!goes_on || progress->nll <= w->last.nll);
    assert_true(progress->best_nll <= progress->nll + 1e-9 && progress->gradient_norm > 0);
    w->last = *progress;
    return ++w->calls != w->stop_at;
}

static lm_gp *watched_fit(data_set data, int64_t subset, uint64_t seed, watcher *w)
{
    lm_gp *gp = model_of(data, lm_gp_defaults(), NULL);
    lm_gp_fit_options options = lm_gp_fit_defaults();
    options.iterations = 4;
    options.subset = subset;
    options.seed = seed;
    options.progress = watch;
    options.context = w;
    assert_ok(lm_gp_fit(gp, &options));
    return gp;
}

TEST(progress_is_reported_and_can_stop_a_fit)
{
    const data_set data = wavy_data(LM_F64, 2, 40, 1);
    watcher all = {0}, early = {.stop_at = 2};
    assert_true(nll_of(watched_fit(data, 0, 0, &all), NULL) == all.last.best_nll);
    assert_int_equal(all.calls, 12);
    assert_true(all.last.start == 3 && all.last.starts == 3 && all.last.points == 40);
    assert_true(nll_of(watched_fit(data, 0, 0, &early), NULL) == early.last.best_nll);
    assert_int_equal(early.calls, 2);
}

TEST(a_seed_repeats_a_fit_on_a_subset_exactly)
{
    const data_set data = wavy_data(LM_F64, 2, 80, 1);
    double nll[3];
    for (int k = 0; k < 3; k++) {
        watcher w = {0};
        lm_gp *gp = watched_fit(data, 30, k < 2 ? 5 : 6, &w);
        assert_true(w.last.points == 30 && lm_gp_points(gp) == 80);
        nll[k] = nll_of(gp, NULL);
    }
    assert_true(nll[0] == nll[1] && nll[0] != nll[2]);
    assert_true(nll[0] < nll_of(model_of(data, lm_gp_defaults(), NULL), NULL));
}

TEST(a_fit_that_cannot_start_changes_nothing)
{
    lm_gp *gp = model_of(wavy_data(LM_F64, 1, 9, 1), lm_gp_defaults(), (double[]){0, 900, 0});
    lm_gp_fit_options options = lm_gp_fit_defaults();
    assert_fails(lm_gp_fit(gp, &options), LM_ERR_DIVERGED, "not finite");
    options.iterations = 0;
    assert_ok(lm_gp_fit(gp, &options));
    assert_true(hyp_of(gp, "seard.log_sf") == 900);
    options.restarts = -1;
    assert_fails(lm_gp_fit(gp, &options), LM_ERR_ARGUMENT, "restarts");
    options.iterations = -1;
    assert_fails(lm_gp_fit(gp, &options), LM_ERR_ARGUMENT, "iterations");
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        TIDY_TEST(a_fit_finds_the_noise_and_the_input_that_does_not_matter),
        TIDY_TEST(a_fit_is_as_good_in_any_units),
        TIDY_TEST(restarts_find_detail_that_the_first_start_takes_for_noise),
        TIDY_TEST(the_first_period_is_found_under_a_trend),
        TIDY_TEST(data_with_no_noise_or_no_spread_fits_without_an_error),
        TIDY_TEST(progress_is_reported_and_can_stop_a_fit),
        TIDY_TEST(a_seed_repeats_a_fit_on_a_subset_exactly),
        TIDY_TEST(a_fit_that_cannot_start_changes_nothing),
    };
    return HARNESS_RUN(argv, tests);
}
