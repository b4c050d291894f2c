/* Models in a cluster, which members.sh starts. Each member computes every case with the others,
 * and at the end leaves and computes it again alone. */
#include <lazymat/cluster.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/fake_gpu.h"
#include "tests/gp/common.h"

enum { POINTS = 75, ADDED = 4, TESTS = 5, MOST_RESULTS = 128 };

static const struct {
    lm_type type;
    const char *covariance;
    int64_t block, inducing;
    double tolerance;
} cases[] = {
    {LM_F64, "seard + lin", 8, 0, 1e-9}, /* the last panel is narrower */
    {LM_F64, "matern3iso", 0, 0, 1e-9},  /* only member 0 has a panel */
    {LM_F32, "seiso", 25, 0, 2e-3},
    {LM_F64, "seard + lin", 16, 9, 1e-9},
};

static lm_gp *model_for(int c)
{
    const data_set data = wavy_data(cases[c].type, 2, POINTS, 1);
    lm_gp_options options = lm_gp_defaults();
    options.mean = "const";
    options.covariance = cases[c].covariance;
    options.block = cases[c].block;
    options.inducing = cases[c].inducing;
    options.known_noise = kept(lm_eval(lm_mul(0.01, lm_square(data.y))));
    return model_of(data, options, NULL);
}

static double *append(double *results, lm_mat m)
{
    assert_ok(lm_to_col_major(kept(lm_eval(lm_cast(m, LM_F64))), results));
    return results + lm_rows(m) * lm_cols(m);
}

static void compute(int c, double *results)
{
    lm_gp *gp = model_for(c);
    const data_set more = wavy_data(cases[c].type, 2, TESTS, 2);
    results[0] = nll_of(gp, results + 1);
    results += 1 + lm_gp_hyp_count(gp, LM_GP_ALL);
    const prediction p = predicted(gp, more.x, LM_GP_NOISY);
    lm_mat by_mean, by_variance;
    assert_ok(lm_gp_predict_gradients(gp, more.x, &by_mean, &by_variance));
    results = append(append(results, p.mean), p.variance);
    results = append(append(results, kept(by_mean)), kept(by_variance));
    if (cases[c].inducing)
        results = append(results, kept(lm_gp_inducing_gradient(gp)));

    const lm_mat noise = kept(lm_new(cases[c].type, 1, ADDED));
    assert_ok(
        lm_gp_add_noisy_points(gp, columns(more.x, 0, ADDED), columns(more.y, 0, ADDED), noise));
    *results++ = nll_of(gp, NULL);
    lm_gp_fit_options how = lm_gp_fit_defaults();
    how.iterations = 2;
    how.restarts = 0;
    assert_ok(lm_gp_fit(gp, &how));
    *results = nll_of(gp, NULL);
}

TEST(each_member_holds_its_share_of_the_factor)
{
    enum { N = 1024, WIDTH = 64 };
    lm_gp *gp = model_of(wavy_data(LM_F64, 1, N, 1), plain_options("zero", "seiso", WIDTH), NULL);
    nll_of(gp, NULL);
    const double whole = sizeof(double) * N * (N + WIDTH) / 2.0;
    assert_true((double)lm_get_stats().bytes_in_use < 1.25 * whole / lm_cluster_size());
}

/* The first panel that is singular belongs to member 1. */
TEST(all_members_learn_of_a_failed_pivot)
{
    const lm_mat x = kept(lm_eval(lm_mod(lm_col_index(1, 20), 6)));
    lm_gp_options options = plain_options("zero", "seiso", 4);
    const double hyp[] = {-3, 0, -40};
    lm_gp *gp = model_of((data_set){x, x}, options, hyp);
    double nll = nll_of(gp, NULL);
    assert_near(1e10 * lm_gp_jitter(gp), 1, 1e-9);
    options.jitter = false;
    assert_fails(lm_gp_nll(model_of((data_set){x, x}, options, hyp), &nll, NULL, 0),
                 LM_ERR_INDEFINITE, "in the block from point 5,");
}

TEST(members_with_different_data_are_told)
{
    double nll;
    lm_gp *gp = model_of(wavy_data(LM_F64, 1, 9, lm_cluster_rank() == 1), lm_gp_defaults(), NULL);
    assert_fails(lm_gp_nll(gp, &nll, NULL, 0), LM_ERR_ARGUMENT, "the same data");
}

TEST(members_with_different_test_points_are_told)
{
    const bool is_odd = lm_cluster_rank() == 1;
    lm_rng *rng = lm_rng_new(0);
    for (int c = 0; c < COUNT(cases); c++) {
        lm_gp *gp = model_for(c);
        const data_set test = wavy_data(cases[c].type, 2, TESTS, 2);
        const lm_mat xs = kept(lm_eval(lm_mul(is_odd ? -1 : 1, test.x)));
        lm_mat m;
        double nlpd;
        /* Each member computes means, and all of a sparse model's predictions, by itself. */
        assert_ok(lm_gp_predict(gp, xs, LM_GP_NOISY, &m, NULL));
        kept(m);
        if (cases[c].inducing) {
            predicted(gp, xs, LM_GP_NOISY);
            continue;
        }
        assert_fails(lm_gp_predict(gp, xs, LM_GP_NOISY, NULL, &m), LM_ERR_ARGUMENT, "same points");
        assert_fails(lm_gp_predict_gradients(gp, xs, NULL, &m), LM_ERR_ARGUMENT, "same points");
        assert_fails(lm_gp_score(gp, xs, test.y, NULL, &nlpd), LM_ERR_ARGUMENT, "same points");
        assert_fails(
            lm_gp_predict(gp, columns(test.x, 0, is_odd ? 0 : TESTS), LM_GP_NOISY, NULL, &m),
            LM_ERR_ARGUMENT, "same points");
        assert_fails(lm_valid(lm_gp_predict_covariance(gp, xs, LM_GP_NOISY)) ? LM_OK
                                                                             : lm_last_status(),
                     LM_ERR_ARGUMENT, "same points");
        assert_fails(lm_valid(lm_gp_sample(gp, xs, LM_GP_NOISY, 1, rng)) ? LM_OK : lm_last_status(),
                     LM_ERR_ARGUMENT, "same points");
    }
    lm_rng_free(rng);
}

TEST(members_share_the_memory_of_their_machine)
{
    const uint64_t share = lm_get_stats().host_bytes_limit;
    const double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    assert_in_range(share, 1, machine / lm_cluster_size());
    if (lm_get_device() != LM_CPU)
        return;
    assert_ok(lm_set_memory_limit(SIZE_MAX));
    const uint64_t whole = lm_get_stats().bytes_limit;
    assert_int_equal(share, whole / (uint64_t)lm_cluster_size());

    /* The factor takes one and a half times the machine's memory. */
    const lm_mat x =
        kept(lm_eval(lm_col_index(1, (int64_t)sqrt(3 * (double)whole / sizeof(double)))));
    const lm_gp *gp = model_of((data_set){x, x}, lm_gp_defaults(), NULL);
    assert_ok(lm_gp_check_memory(gp));
    assert_ok(lm_set_memory_limit(0));
    assert_fails(lm_gp_check_memory(gp), LM_ERR_MEMORY, "in each member");
}

static bool stop_at_once(const lm_gp_progress *progress, void *calls)
{
    (void)progress;
    ++*(int *)calls;
    return lm_cluster_rank() > 0;
}

TEST(one_member_stops_the_fit_of_all)
{
    int calls = 0;
    lm_gp_fit_options options = lm_gp_fit_defaults();
    options.progress = stop_at_once, options.context = &calls;
    assert_ok(lm_gp_fit(model_for(0), &options));
    assert_int_equal(calls, 1);
}

TEST(results_are_those_of_one_process)
{
    double together[COUNT(cases)][MOST_RESULTS] = {{0}};
    for (int c = 0; c < COUNT(cases); c++)
        compute(c, together[c]);
    lm_gp *factored = model_for(0);
    nll_of(factored, NULL);
    assert_true(lm_cluster_size() > 1);
    assert_ok(lm_cluster_leave());

    for (int c = 0; c < COUNT(cases); c++) {
        double alone[MOST_RESULTS] = {0};
        compute(c, alone);
        for (int k = 0; k < MOST_RESULTS; k++)
            assert_near(together[c][k], alone[k], cases[c].tolerance);
    }
    const lm_mat xs = wavy_data(LM_F64, 2, TESTS, 2).x;
    assert_all_near(predicted(factored, xs, LM_GP_NOISY).variance,
                    predicted(model_for(0), xs, LM_GP_NOISY).variance, 1e-12);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        TIDY_TEST(each_member_holds_its_share_of_the_factor),
        TIDY_TEST(all_members_learn_of_a_failed_pivot),
        TIDY_TEST(members_with_different_data_are_told),
        TIDY_TEST(members_with_different_test_points_are_told),
        TIDY_TEST(members_share_the_memory_of_their_machine),
        TIDY_TEST(one_member_stops_the_fit_of_all),
        TIDY_TEST(results_are_those_of_one_process),
    };
    fake_gpu_set_links(getenv("LAZYMAT_TEST_LINKS") != NULL);
    return lm_cluster_join() ? 1 : HARNESS_RUN(argv, tests);
}
