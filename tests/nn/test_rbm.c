/* An RBM's distribution, against enumeration; and its files. */
#include <math.h>
#include <string.h>

#include "tests/nn/files.h"
#include "tests/nn/tiny_rbm.h"

enum { CHAINS = 20000 };

static void features_and_free_energy_follow_from_the_energy(void **state)
{
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        const lm_type type = variant % 2 ? LM_F32 : LM_F64;
        const double tolerance = variant % 2 ? 1e-5 : 1e-12;
        lm_rbm *rbm = scrambled_rbm(type, variant / 2, 4, 3);
        const tiny_rbm r = tiny_of(rbm);
        const lm_mat data = patterns(type, r.gaussian, 4, 2051, 3, 0.3, NULL);
        const lm_mat H = lm_rbm_hidden(rbm, data), V1 = lm_rbm_reconstruct(rbm, data);
        const lm_mat F = lm_rbm_free_energy(rbm, data), means = lm_rbm_visible(rbm, H);
        assert_near(distance(means, V1), 0, tolerance);
        for (int64_t n = 0; n < lm_cols(data); n += 205) {
            double v[TINY], h[TINY], v1[TINY];
            column_of(data, n, v);
            tiny_up(&r, v, h);
            tiny_down(&r, h, v1);
            assert_near(lm_get(F, 0, n), tiny_free_energy(&r, v), tolerance);
            for (int j = 0; j < r.hidden; j++)
                assert_near(lm_get(H, j, n), h[j], tolerance);
            for (int i = 0; i < r.visible; i++)
                assert_near(lm_get(V1, i, n), v1[i], tolerance);
        }
        lm_free(data), lm_free(H), lm_free(V1), lm_free(F), lm_free(means);
        lm_rbm_free(rbm);
    }
}

/* The probability that, for each unit i, v_i > 0.5 just if bit i of `cell` is set. */
static double cell_probability(const tiny_rbm *r, int cell)
{
    double side[TINY], h[TINY], mean[TINY], sum = 0;
    bits_of(cell, side);
    if (!r->gaussian)
        return exp(-tiny_free_energy(r, side)) / tiny_partition(r);
    for (int state = 0; state < 1 << r->hidden; state++) {
        double weight = tiny_hidden_weight(r, state);
        bits_of(state, h);
        tiny_down(r, h, mean);
        for (int i = 0; i < r->visible; i++)
            weight *= erfc((2 * side[i] - 1) * (0.5 - mean[i]) / (M_SQRT2 * r->s[i])) / 2;
        sum += weight;
    }
    return sum / tiny_partition(r);
}

static void the_sampler_has_the_exact_frequencies(void **state)
{
    (void)state;
    lm_rng *rng = lm_rng_new(1);
    for (int variant = 0; variant < 4; variant++) {
        const lm_type type = variant % 2 ? LM_F32 : LM_F64;
        lm_rbm *rbm = scrambled_rbm(type, variant / 2, 4, 3);
        const tiny_rbm r = tiny_of(rbm);
        const lm_mat chains = lm_new(type, 4, CHAINS);
        assert_ok(lm_rbm_gibbs(rbm, chains, 15, rng));
        const lm_mat cells =
            lm_eval(lm_colwise_sum(lm_where(lm_gt(chains, 0.5), lm_pow(2, lm_row_index(4, 1)), 0)));
        for (int cell = 0; cell < 16; cell++) {
            const double p = cell_probability(&r, cell);
            assert_near(lm_value(lm_mean(lm_lt(lm_abs(lm_sub(cells, cell)), 0.5))), p,
                        4 * sqrt(p * (1 - p) / CHAINS));
        }
        lm_free(cells), lm_free(chains);
        lm_rbm_free(rbm);
    }
    lm_rng_free(rng);
}

static void a_new_rbm_starts_from_its_data(void **state)
{
    (void)state;
    const lm_mat data = LM_MATRIX(LM_F64, 2, 4, 1, 0, 0, 0, 1, 1, 1, 1);
    lm_rbm *rbm = lm_rbm_new(data, 3, NULL);
    assert_near(lm_get(lm_rbm_visible_bias(rbm), 0, 0), -log(3), 1e-12);
    assert_near(lm_get(lm_rbm_visible_bias(rbm), 1, 0), log(999), 1e-9);
    lm_rbm_free(rbm);
    lm_rbm_options options = lm_rbm_defaults();
    options.visible = LM_GAUSSIAN_UNITS;
    for (int given = 0; given < 2; given++) {
        options.deviation = 3 * given;
        rbm = lm_rbm_new(data, 3, &options);
        assert_near(lm_get(lm_rbm_visible_bias(rbm), 0, 0), 0.25, 1e-12);
        assert_near(lm_get(lm_rbm_deviations(rbm), 1, 0), given ? 3 : sqrt(0.1875 / 2), 1e-12);
        lm_rbm_free(rbm);
    }
    lm_free(data);
}

static void bad_arguments_are_named(void **state)
{
    (void)state;
    const uint64_t in_use = lm_get_stats().bytes_in_use;
    const lm_mat data = LM_MATRIX(LM_F32, 2, 2, 0, 255, 1, 0);
    lm_rbm_options options = lm_rbm_defaults();
    assert_refused(!lm_rbm_new(data, 3, NULL), LM_ERR_ARGUMENT, "from 0 to 255");
    assert_refused(!lm_rbm_new(lm_col(data, 0), 0, NULL), LM_ERR_ARGUMENT, "1 hidden unit");
    assert_refused(!lm_rbm_new(lm_block(data, 0, 0, 2, 0), 1, NULL), LM_ERR_SHAPE, "no data");
    options.visible = LM_GAUSSIAN_UNITS;
    options.deviation = 1e-60;
    assert_refused(!lm_rbm_new(data, 3, &options), LM_ERR_ARGUMENT, "too small");
    assert_ok(lm_set(data, 1, 1, NAN));
    assert_refused(!lm_rbm_new(data, 3, &options), LM_ERR_NOT_FINITE, "sample 1 is NaN");

    lm_rbm *rbm = scrambled_rbm(LM_F32, false, 4, 3);
    assert_refused(!lm_valid(lm_rbm_hidden(rbm, data)), LM_ERR_SHAPE, "takes 4 rows");
    assert_refused(!lm_valid(lm_rbm_visible(rbm, data)), LM_ERR_SHAPE, "takes 3 rows");
    assert_refused(!lm_valid(lm_rbm_deviations(rbm)), LM_ERR_ARGUMENT, "no deviations");
    assert_refused(!lm_valid(lm_rbm_free_energy(NULL, data)), LM_ERR_ARGUMENT, "NULL");
    assert_fails(lm_rbm_gibbs(rbm, lm_rbm_visible_bias(rbm), 1, NULL), LM_ERR_ARGUMENT,
                 "generator");
    lm_rbm_free(rbm);
    lm_free(data);
    assert_int_equal(lm_get_stats().bytes_in_use, in_use);
}

static void rbms_share_a_file_under_their_prefixes(void **state)
{
    (void)state;
    lm_rbm *rbms[] = {scrambled_rbm(LM_F32, false, 4, 3), scrambled_rbm(LM_F64, true, 2, 5)};
    const char *const prefixes[] = {"", "second."};
    lm_model_file *file = lm_model_file_new("rbm", 1);
    for (int k = 0; k < 2; k++)
        assert_ok(lm_model_file_add_rbm(file, prefixes[k], rbms[k]));
    char too_long[200] = "";
    memset(too_long, 'x', sizeof too_long - 1);
    assert_fails(lm_model_file_add_rbm(file, too_long, rbms[0]), LM_ERR_ARGUMENT, "at most 100");
    assert_ok(lm_model_file_write(file, scratch));
    lm_model_file_free(file);

    file = lm_model_file_open(scratch, "rbm", 1);
    lm_rbm *loaded[] = {lm_rbm_load(scratch), lm_model_file_rbm(file, prefixes[1])};
    assert_refused(!lm_model_file_rbm(file, "third."), LM_ERR_FORMAT, "third.visible_units");
    lm_model_file_free(file);
    for (int k = 0; k < 2; k++) {
        const tiny_rbm wanted = tiny_of(rbms[k]), got = tiny_of(loaded[k]);
        const double v[TINY] = {1, 0.5, 0.25, 1};
        assert_near(tiny_free_energy(&got, v), tiny_free_energy(&wanted, v), 0);
        lm_rbm_free(loaded[k]);
    }

    assert_ok(lm_set(lm_rbm_deviations(rbms[1]), 0, 0, -1));
    assert_ok(lm_rbm_save(rbms[1], scratch));
    assert_refused(!lm_rbm_load(scratch), LM_ERR_FORMAT, "deviations is not above 0");
    lm_rbm_free(rbms[0]), lm_rbm_free(rbms[1]);
}

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(features_and_free_energy_follow_from_the_energy),
        cmocka_unit_test(the_sampler_has_the_exact_frequencies),
        cmocka_unit_test(a_new_rbm_starts_from_its_data),
        cmocka_unit_test(bad_arguments_are_named),
        WITH_SCRATCH(rbms_share_a_file_under_their_prefixes),
    };
    return HARNESS_RUN(argv, tests);
}
