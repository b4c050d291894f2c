/* The functions of <math.h> over their whole range, against libm in long double. */
#include "tests/conformance/support/statement.h"

enum { SAMPLES = 20000 };

typedef struct {
    operation op;
    long double (*unary)(long double);
    long double (*binary)(long double, long double);
    double cpu_ulps, gpu_ulps; /* the second is the larger of CUDA's bounds for f32 and f64 */
    double low, high;          /* where it changes most */
} function;

static long double log_gamma(long double x) { return lgammal_r(x, &(int){0}); }

static long double floored_remainder(long double a, long double b)
{
    const long double rest = fmodl(a, b);
    if (rest == 0)
        return copysignl(0, b);
    return signbit(rest) == signbit(b) ? rest : rest + b;
}

static const function functions[] = {
    {EXPM1, expm1l, NULL, 3, 1, -3, 3},
    {EXPM1, expm1l, NULL, 3, 1, -45, 92},
    {EXPM1, expm1l, NULL, 3, 1, 705, 712},
    {LOG2, log2l, NULL, 2.5, 1, 0, 3},
    {TAN, tanl, NULL, 4, 4, -7, 7},
    {TAN, tanl, NULL, 4, 4, -2e6, 2e6},
    {ASIN, asinl, NULL, 3, 4, -1, 1},
    {ACOS, acosl, NULL, 2, 3, -1, 1},
    {ATAN, atanl, NULL, 2.5, 2, -4, 4},
    {ATAN2, NULL, atan2l, 2.5, 3, -4, 4},
    {SINH, sinhl, NULL, 3, 3, -3, 3},
    {SINH, sinhl, NULL, 3, 3, 86, 91},
    {SINH, sinhl, NULL, 3, 3, -712, -707},
    {COSH, coshl, NULL, 2, 2, -3, 3},
    {COSH, coshl, NULL, 2, 2, -91, -86},
    {COSH, coshl, NULL, 2, 2, 707, 712},
    {ERF, erfl, NULL, 2, 2, -6.5, 6.5},
    {ERFC, erfcl, NULL, 4, 5, -2, 11},
    {ERFC, erfcl, NULL, 4, 5, -7, 28},
    {HYPOT, NULL, hypotl, 2, 3, -4, 4},
    {LGAMMA, log_gamma, NULL, 4, 6, 0, 9},
    {LGAMMA, log_gamma, NULL, 4, 6, -30, 30},
    {ROUND, roundl, NULL, 0, 0, -9, 9},
    {CEIL, ceill, NULL, 0, 0, -9, 9},
    {MOD, NULL, floored_remainder, 0.5, 0.5, -9, 9},
};

static double ulp_of(double x)
{
    return ldexp(epsilon_of(precision), ilogb(fmax(fabs(x), least_normal(precision))));
}

/* CUDA counts from the rounded result. Below 0, lgamma is libm's on the CPU, and CUDA bounds only
 * its absolute error between the zeros. */
static long double allowed_error(const function *f, double x, double wanted)
{
    const long double ulp = ulp_of(wanted);
    if (f->op == LGAMMA && x < 0)
        return 8 * (on_real_gpu() && x > -24 ? ulp_of(fabs(wanted) + 64) : ulp);
    return (on_real_gpu() && f->gpu_ulps >= 1 ? f->gpu_ulps + 0.5 : f->cpu_ulps) * ulp;
}

static void check_results(const function *f, lm_mat a, lm_mat b, lm_mat results)
{
    const operation_entry *entry = &operations[f->op];
    const double *x = values_of(a), *y = values_of(b), *got = values_of(results);
    const int64_t count = lm_rows(a);
    for (int64_t k = 0; k < count; k++) {
        const long double exact = f->unary ? f->unary(x[k]) : f->binary(x[k], y[k]);
        const double wanted = rounded(precision, (double)exact);
        const bool is_right = isnan(wanted) ? isnan(got[k])
                              : isinf(wanted) || exact == 0
                                  ? got[k] == wanted && !signbit(got[k]) == !signbit(wanted)
                                  : fabsl(got[k] - exact) <= allowed_error(f, x[k], wanted);
        if (!is_right)
            FAIL("lm_%s(%a, %a) is %a, wanted %a", entry->name, x[k], y[k], got[k], wanted);
    }
}

static void check_function(const function *f, int64_t count, const double *first,
                           const double *second)
{
    const lm_mat a = with_values(sample(count, 1), first).m;
    const lm_mat b = with_values(sample(count, 1), second).m;
    const operation_entry *entry = &operations[f->op];
    check_results(
        f, a, b,
        EVAL(f->unary ? entry->unary(lm_operand(a)) : entry->binary(lm_operand(a), lm_operand(b))));
    release_kept();
}

static double of_any_size(void)
{
    const int reach = precision == LM_F32 ? 150 : 1075;
    const int exponent =
        random_below(2) ? (int)random_below(2 * reach) - reach : (int)random_below(90) - 60;
    return ldexp(random_between(-1, 1), exponent);
}

TEST(functions_are_within_a_few_ulp_everywhere)
{
    for (const function *f = functions; f < functions + COUNT(functions); f++) {
        double *x = scratch(SAMPLES, sizeof *x), *y = scratch(SAMPLES, sizeof *y);
        for (int k = 0; k < SAMPLES; k++) {
            x[k] = k % 2 ? random_between(f->low, f->high) : of_any_size();
            y[k] = k % 3 ? x[k] * random_between(-3, 3) : of_any_size();
        }
        check_function(f, SAMPLES, x, y);
    }
}

/* The error of a logarithm is multiplied by the exponent, so the results span the whole range. */
TEST(powers_are_within_an_ulp_and_whole_ones_are_exact)
{
    const function power = {POW, NULL, powl, 0.8, 4, 0, 0},
                   whole_power = {POW, NULL, powl, 0, 4, 0, 0};
    const double reach = precision == LM_F32 ? 105 : 750;
    double *x = scratch(SAMPLES, sizeof *x), *y = scratch(SAMPLES, sizeof *y);
    for (int k = 0; k < SAMPLES; k++) {
        x[k] = rounded(precision, k % 3 == 0   ? fabs(of_any_size())
                                  : k % 3 == 1 ? random_between(0.7, 1.42)
                                               : 1 + ldexp(random_between(-1, 1), -(k % 24)));
        y[k] = random_between(-reach, reach) / log(x[k]);
    }
    check_function(&power, SAMPLES, x, y);
    x = scratch(SAMPLES, sizeof *x), y = scratch(SAMPLES, sizeof *y);
    for (int k = 0; k < SAMPLES; k++) {
        const double root = (double)random_below(precision == LM_F32 ? 60 : 9000);
        x[k] = k % 2 ? root * root : -root;
        y[k] = k % 2 ? (double)random_below(5) / 2 : (double)random_below(5);
    }
    check_function(&whole_power, SAMPLES, x, y);
}

/* Those that are common have shortcuts. */
TEST(so_are_powers_with_one_exponent_for_all)
{
    const function power = {POW, NULL, powl, 0.8, 4, 0, 0};
    const double special[] = {0, -0.0, 1, -1, 4, -4, INFINITY, -INFINITY, NAN};
    double *x = scratch(SAMPLES, sizeof *x);
    for (int k = 0; k < SAMPLES; k++)
        x[k] = k < COUNT(special) ? special[k] : k % 2 ? random_between(-1, 9) : of_any_size();
    const lm_mat a = with_values(sample(SAMPLES, 1), x).m, b = zeros(SAMPLES, 1);
    for (int halves = -6; halves <= 10; halves++) {
        assert_ok(lm_assign(b, halves / 2.0));
        check_results(&power, a, b, EVAL(lm_pow(a, halves / 2.0)));
    }
}

TEST(special_values_and_their_neighbours_are_as_in_c)
{
    const bool is_f32 = precision == LM_F32;
    const double epsilon = epsilon_of(precision), tiny = least_normal(precision);
    const double sizes[] = {0,
                            0.5,
                            1,
                            1.5,
                            2,
                            2.5,
                            3,
                            4,
                            M_PI_2,
                            M_PI,
                            1 / epsilon,
                            0.5 / epsilon,
                            tiny,
                            tiny * epsilon,
                            is_f32 ? FLT_MAX : DBL_MAX,
                            INFINITY,
                            NAN};
    enum { N = 6 * COUNT(sizes) };
    double values[N];
    for (int k = 0; k < N; k++) {
        const double size = sizes[k / 6], way = k % 3 == 0 ? size : k % 3 == 1 ? 0 : INFINITY;
        values[k] = (k % 2 ? -1 : 1) *
                    (is_f32 ? nextafterf((float)size, (float)way) : nextafter(size, way));
    }
    for (const function *f = functions; f < functions + COUNT(functions); f++) {
        double *x = scratch(N * N, sizeof *x), *y = scratch(N * N, sizeof *y);
        for (int k = 0; k < N * N; k++) {
            x[k] = values[k % N];
            y[k] = values[k / N];
        }
        check_function(f, f->unary ? N : N * N, x, y);
    }
}

TEST(results_that_people_rely_on_are_exact)
{
    assert_matrix(EVAL(lm_lgamma(MATRIX(1, 2, 1, 2))), 0, 0);
    assert_matrix(EVAL(lm_isnan(MATRIX(1, 4, NAN, INFINITY, 0, -NAN))), 1, 0, 0, 1);
    if (on_real_gpu())
        return;
    assert_matrix(EVAL(lm_log2(MATRIX(1, 4, 1, 8, 0x1p-140, 0x1p100))), 0, 3, -140, 100);
    assert_matrix(EVAL(lm_atan(MATRIX(1, 1, 1))), rounded(precision, M_PI_4));
    assert_matrix(EVAL(lm_acos(MATRIX(1, 2, -1, 1))), rounded(precision, M_PI), 0);
    assert_matrix(EVAL(lm_hypot(MATRIX(1, 2, 3, 5), MATRIX(1, 2, 4, 12))), 5, 13);
}

/* On the CPU these leave the vectorised loop. */
TEST(rare_operands_work_in_place_in_long_columns_and_beside_numbers)
{
    for (int cols = 1; cols <= 3; cols += 2) {
        const mirror x = sample_in(cols == 1 ? WHOLE : BLOCK, 20001, cols);
        check_assign(with_range(x, -2e6, 2e6), unary(SIN, leaf(x)));
        check_assign(with_range(x, -2e6, 2e6), unary(TAN, leaf(x)));
        check_assign(with_range(x, -4e15, 4e15), binary(MOD, leaf(x), number(0.75)));
        check_assign(with_range(x, -1, 1), binary(MOD, number(0x1p50), leaf(x)));
    }
}

TEST(lgamma_leaves_signgam_alone)
{
    signgam = 7;
    const double *got = values_of(EVAL(lm_lgamma(MATRIX(1, 2, -0.5, 0.5))));
    assert_int_equal(signgam, 7);
    assert_near(got[0], log(2 * sqrt(M_PI)), 16 * epsilon_of(precision));
}

TEST_IN(LM_F64, integers_are_already_round)
{
    const int64_t large = ((int64_t)1 << 62) + 1;
    const lm_mat n = kept(lm_new(LM_I64, 1, 1));
    assert_ok(lm_assign(n, large));
    assert_ok(lm_assign(n, lm_add(lm_round(lm_ceil(n)), lm_isnan(n))));
    assert_true(lm_get_integer(n, 0, 0) == large);
    assert_bad(lm_erf(n), LM_ERR_TYPE, "lm_erf");
    assert_bad(lm_hypot(n, n), LM_ERR_TYPE, "reals");

    const lm_mat whole = kept(lm_new(LM_I32, 1, 4));
    assert_ok(lm_assign(whole, lm_round(lm_mul(lm_col_index(1, 4), 0.5))));
    assert_matrix(whole, 0, 1, 1, 2);
    assert_ok(lm_assign(whole, lm_ceil(lm_mul(lm_col_index(1, 4), 0.4))));
    assert_matrix(whole, 0, 1, 1, 2);
}
