/* gpml_cases.json holds 16 problems on synthetic inputs, with the results of the GPML toolbox 4.2,
 * by Carl Edward Rasmussen and Hannes Nickisch. */
#include <jansson.h>

#include "tests/gp/common.h"

static const json_t *field(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    assert_non_null(value);
    return value;
}

/* Appends all the numbers in a list, or in a list of lists. */
static int flatten(const json_t *list, double *values, int count)
{
    if (json_is_number(list))
        values[count++] = json_number_value(list);
    for (size_t k = 0; k < json_array_size(list); k++)
        count = flatten(json_array_get(list, k), values, count);
    return count;
}

static int hyp_list(const json_t *parts, double *values)
{
    const int means = flatten(field(parts, "mean"), values, 0);
    return flatten(field(parts, "lik"), values, flatten(field(parts, "cov"), values, means));
}

/* A column for each item of the list. */
static lm_mat matrix_of(const json_t *problem, const char *name, lm_type type)
{
    double values[256];
    const json_t *list = field(problem, name);
    const int64_t count = flatten(list, values, 0), cols = (int64_t)json_array_size(list);
    const lm_mat rows = kept(lm_from_values(type, cols, count / cols, values, (size_t)count));
    return lm_transpose(rows);
}

/* GPML's names less their "cov", in its letter case. */
static void write_covariance(FILE *text, const json_t *tree)
{
    const char *name = json_string_value(field(tree, "name")) + strlen("cov");
    const json_t *parts = json_object_get(tree, "parts"), *d = json_object_get(tree, "d");
    if (d)
        fprintf(text, "Matern%d%s", (int)json_number_value(d), name + strlen("Matern"));
    else if (!parts)
        fputs(name, text);
    for (size_t k = 0; k < json_array_size(parts); k++) {
        fputs(k == 0 ? "(" : strcmp(name, "Sum") == 0 ? " + " : "*", text);
        write_covariance(text, json_array_get(parts, k));
        fputs(k + 1 == json_array_size(parts) ? ")" : "", text);
    }
}

static void check_case(const json_t *problem, lm_type type, int64_t block)
{
    char covariance[100];
    FILE *text = fmemopen(covariance, sizeof covariance, "w");
    write_covariance(text, field(problem, "cov"));
    fclose(text);
    const char *mean = json_string_value(field(problem, "mean")) + strlen("mean");
    const double tolerance = type == LM_F32 ? 1e-3 : strstr(covariance, "Matern1") ? 1e-7 : 1e-9;

    double hyp[MOST_HYP], wanted[MOST_HYP], gradient[MOST_HYP];
    const int count = hyp_list(field(problem, "hyp"), hyp);
    const data_set data = {matrix_of(problem, "x", type), matrix_of(problem, "y", type)};
    lm_gp *gp = model_of(data, plain_options(mean, covariance, block), hyp);
    assert_int_equal(lm_gp_hyp_count(gp, LM_GP_ALL), count);
    assert_int_equal(hyp_list(field(problem, "dnlZ"), wanted), count);
    assert_near(nll_of(gp, gradient), json_number_value(field(problem, "nlZ")), tolerance);
    for (int h = 0; h < count; h++)
        assert_near(gradient[h], wanted[h], tolerance);

    const lm_mat xs = matrix_of(problem, "xs", type);
    const prediction f = predicted(gp, xs, LM_GP_LATENT), y = predicted(gp, xs, LM_GP_NOISY);
    assert_all_near(f.mean, matrix_of(problem, "fmu", LM_F64), tolerance);
    assert_all_near(f.variance, matrix_of(problem, "fs2", LM_F64), tolerance);
    assert_all_near(y.mean, matrix_of(problem, "ymu", LM_F64), tolerance);
    assert_all_near(y.variance, matrix_of(problem, "ys2", LM_F64), tolerance);
    assert_true(lm_gp_jitter(gp) == 0);
}

static void check_cases(lm_type type, int64_t block)
{
    json_t *file = json_load_file(source_path("gpml_cases.json"), 0, NULL);
    assert_int_equal(json_array_size(field(file, "cases")), 16);
    for (size_t k = 0; k < 16; k++)
        check_case(json_array_get(field(file, "cases"), k), type, block);
    json_decref(file);
}

TEST(f64_agrees_with_gpml) { check_cases(LM_F64, 0); }
TEST(f32_agrees_with_gpml) { check_cases(LM_F32, 0); }
TEST(f64_agrees_in_narrow_blocks) { check_cases(LM_F64, 4); }
TEST(f32_agrees_in_narrow_blocks) { check_cases(LM_F32, 7); }

int main(int argc, char **argv)
{
    (void)argc;
    const struct CMUnitTest tests[] = {
        TIDY_TEST(f64_agrees_with_gpml),
        TIDY_TEST(f32_agrees_with_gpml),
        TIDY_TEST(f64_agrees_in_narrow_blocks),
        TIDY_TEST(f32_agrees_in_narrow_blocks),
    };
    return HARNESS_RUN(argv, tests);
}
