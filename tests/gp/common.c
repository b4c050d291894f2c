#include "tests/gp/common.h"

#include <stdlib.h>

static lm_mat matrices[4096];
static lm_gp *models[256];
static int matrix_count, model_count;

lm_mat kept(lm_mat m)
{
    assert_ok(lm_valid(m) ? LM_OK : lm_last_status());
    assert_true(matrix_count < COUNT(matrices));
    return matrices[matrix_count++] = m;
}

lm_gp *kept_model(lm_gp *gp)
{
    assert_ok(gp ? LM_OK : lm_last_status());
    assert_true(model_count < COUNT(models));
    return models[model_count++] = gp;
}

int tidy_up(void **state)
{
    (void)state;
    while (matrix_count > 0)
        lm_free(matrices[--matrix_count]);
    while (model_count > 0)
        lm_gp_free(models[--model_count]);
    return lm_set_memory_limit(0) != LM_OK || lm_get_stats().bytes_in_use != 0;
}

data_set wavy_data(lm_type type, int64_t inputs, int64_t points, uint64_t seed)
{
    lm_rng *rng = lm_rng_new(seed);
    const lm_mat x = kept(lm_eval(lm_sub(lm_mul(4, lm_uniform(rng, inputs, points)), 2)));
    const lm_expr wave = lm_add(lm_sin(lm_mul(2, lm_row(x, 0))), lm_mul(0.3, lm_colwise_sum(x)));
    const lm_mat y = kept(lm_eval(lm_add(wave, lm_mul(0.1, lm_normal(rng, 1, points)))));
    lm_rng_free(rng);
    return (data_set){kept(lm_eval(lm_cast(x, type))), kept(lm_eval(lm_cast(y, type)))};
}

lm_mat columns(lm_mat m, int64_t first, int64_t count)
{
    return lm_block(m, 0, first, lm_rows(m), count);
}

lm_gp_options plain_options(const char *mean, const char *covariance, int64_t block)
{
    lm_gp_options options = lm_gp_defaults();
    options.mean = mean;
    options.covariance = covariance;
    options.block = block;
    options.standardize = false;
    return options;
}

lm_gp *model_of(data_set data, lm_gp_options options, const double *hyp)
{
    lm_gp *gp = kept_model(lm_gp_new(data.x, data.y, &options));
    if (hyp)
        assert_ok(lm_gp_set_hyp(gp, hyp, lm_gp_hyp_count(gp, LM_GP_ALL)));
    return gp;
}

double nll_of(lm_gp *gp, double *gradient)
{
    double nll;
    assert_ok(lm_gp_nll(gp, &nll, gradient, lm_gp_hyp_count(gp, LM_GP_ALL)));
    return nll;
}

prediction predicted(lm_gp *gp, lm_mat xs, lm_gp_output output)
{
    prediction p;
    assert_ok(lm_gp_predict(gp, xs, output, &p.mean, &p.variance));
    return (prediction){kept(p.mean), kept(p.variance)};
}

void check_near(double got, double wanted, double tolerance, const char *what, const char *file,
                int line)
{
    if (fabs(got - wanted) <= tolerance * fmax(1, fabs(wanted)))
        return;
    print_error("%s is %.17g, not %.17g to within %g\n", what, got, wanted, tolerance);
    _fail(file, line);
}

void check_all_near(lm_expr got, lm_expr wanted, double tolerance, const char *what,
                    const char *file, int line)
{
    const lm_mat a = kept(lm_eval(got)), b = kept(lm_eval(wanted));
    assert_int_equal(lm_rows(a), lm_rows(b));
    assert_int_equal(lm_cols(a), lm_cols(b));
    for (int64_t j = 0; j < lm_cols(a); j++)
        for (int64_t i = 0; i < lm_rows(a); i++)
            check_near(lm_get(a, i, j), lm_get(b, i, j), tolerance, what, file, line);
}

const char *source_path(const char *name)
{
    static char path[4096];
    const char *sources = getenv("srcdir");
    snprintf(path, sizeof path, "%s/tests/gp/%s", sources ? sources : ".", name);
    return path;
}
