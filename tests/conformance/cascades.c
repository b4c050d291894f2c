/* Reductions that share a pass with maps, and with each other. The shapes reach each way in which a
 * GPU lays its threads over the lines, and each device gives what the steps would one by one. */
#include "tests/conformance/support/mirror.h"

typedef struct {
    int64_t length, lines;
    bool are_rows;
} shape;

/* These take one kernel for any number of reductions. */
static const shape on_chip[] = {
    {1, 5, false},    {3, 700, false},    {10, 128, false}, {33, 1, false},      {130, 67, false},
    {1024, 2, false}, {1500, 600, false}, {4099, 3, false}, {12000, 140, false}, {17001, 64, false},
    {2, 9, true},     {7, 1030, true},    {64, 68, true},   {301, 1, true},      {301, 21, true},
    {1000, 6, true},  {1000, 999, true}};
static const shape off_chip[] = {
    {70001, 1, false}, {20000, 3, false}, {5003, 5, true}, {2100, 132, true}};

/* Column l of this is line l. */
static lm_mat lines_of(shape s, lm_mat x) { return s.are_rows ? lm_transpose(x) : x; }

static mirror sample_for(shape s, layout how)
{
    set_context("%d %s of %d, in layout %d", (int)s.lines, s.are_rows ? "rows" : "columns",
                (int)s.length, how);
    return s.are_rows ? sample_in(how, s.lines, s.length) : sample_in(how, s.length, s.lines);
}

static lm_mat lines_for(shape s, layout how) { return lines_of(s, sample_for(s, how).m); }

/* The sync keeps a step from sharing a kernel with the next. */
static lm_mat alone(lm_expr x)
{
    const lm_mat m = EVAL(x);
    assert_ok(lm_sync());
    return m;
}

static double tolerance(void) { return 64 * (precision == LM_F32 ? FLT_EPSILON : DBL_EPSILON); }

#define assert_on_gpu(count, statement)                      \
    do {                                                     \
        assert_ok(lm_sync());                                \
        lm_reset_stats();                                    \
        assert_ok(statement);                                \
        assert_ok(lm_sync());                                \
        if (tested_device() == LM_GPU)                       \
            assert_int_equal(lm_get_stats().kernels, count); \
    } while (0)

/* ---- Plain loops over one line -------------------------------------------------------------- */

typedef void reference(const double *x, int64_t n, double *y);

static long double mean_of(const double *x, int64_t n, long double centre, int power)
{
    long double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += power == 1 ? x[i] - centre : (x[i] - centre) * (x[i] - centre);
    return sum / n;
}

static void plain_softmax(const double *x, int64_t n, double *y)
{
    long double total = 0;
    for (int64_t i = 0; i < n; i++)
        total += y[i] = exp(x[i]);
    for (int64_t i = 0; i < n; i++)
        y[i] = (double)(y[i] / total);
}

static void plain_standardised(const double *x, int64_t n, double *y)
{
    const long double mean = mean_of(x, n, 0, 1), deviation = sqrtl(mean_of(x, n, mean, 2) + 1);
    for (int64_t i = 0; i < n; i++)
        y[i] = (double)((x[i] - mean) / deviation);
}

/* Of the sum of y^3 / 3, where y is x standardised. */
static void plain_gradient(const double *x, int64_t n, double *slopes)
{
    const long double deviation = sqrtl(mean_of(x, n, mean_of(x, n, 0, 1), 2) + 1);
    long double squares = 0, cubes = 0;
    plain_standardised(x, n, slopes);
    for (const double *y = slopes; y < slopes + n; y++)
        squares += *y * *y, cubes += *y * *y * *y;
    for (double *y = slopes; y < slopes + n; y++)
        *y = (double)((*y * *y - squares / n - *y * cubes / n) / deviation);
}

static void assert_lines(lm_mat got, const double *x, reference *plain, double error)
{
    const int64_t n = lm_rows(got);
    const double *values = values_of(got);
    double *wanted = scratch(n, sizeof *wanted);
    for (int64_t l = 0; l < lm_cols(got) * lm_count(got); l++) {
        plain(x + l * n, n, wanted);
        for (int64_t i = 0; i < n; i++)
            assert_near(values[l * n + i], wanted[i],
                        error * (plain == plain_softmax ? wanted[i] : 1));
    }
}

static lm_expr standardised_by(lm_expr (*mean)(lm_expr), lm_mat x)
{
    const lm_expr centred = lm_sub(x, mean(lm_operand(x)));
    return lm_div(centred, lm_sqrt(lm_add(mean(lm_square(centred)), 1)));
}

static lm_expr standardised(lm_mat x) { return standardised_by(lm_colwise_mean, x); }

/* ---- Results that are used along their lines ------------------------------------------------ */

static void check_softmax(shape s, int kernels)
{
    const lm_mat x = lines_for(s, WHOLE), y = lines_for(s, WHOLE), z = lines_for(s, WHOLE);
    assert_on_gpu(kernels, lm_assign(y, lm_colwise_softmax(x)));
    assert_lines(y, values_of(x), plain_softmax, tolerance());
    const lm_mat top = alone(lm_colwise_max(x));
    const lm_mat total = alone(lm_colwise_sum(lm_exp(lm_sub(x, top))));
    assert_ok(lm_assign(z, lm_div(lm_exp(lm_sub(x, top)), total)));
    assert_same(y, z);
    release_kept();
}

TEST(a_softmax_is_one_kernel_with_the_bits_of_three)
{
    for (int s = 0; s < COUNT(on_chip); s++)
        if (sampled(s, 4))
            check_softmax(on_chip[s], 1);
    for (int s = 0; s < COUNT(off_chip); s++)
        if (sampled(s, 4))
            check_softmax(off_chip[s], 3);
}

TEST(a_line_may_be_normalised_in_place_in_any_layout)
{
    for (int s = 0; s < COUNT(on_chip); s++) {
        if (!sampled(s + s / 2, 2))
            continue;
        const layout how = on_chip[s].length > 1024 ? BLOCK : (layout)(s % (LAYOUT_COUNT - 1) + 1);
        const lm_mat x = lines_for(on_chip[s], how);
        const double *old = values_of(x);
        assert_on_gpu(
            1, lm_assign(x, s % 2 ? standardised(x) : lm_exp(lm_sub(x, lm_colwise_logsumexp(x)))));
        assert_lines(x, old, s % 2 ? plain_standardised : plain_softmax, tolerance());
        release_kept();
    }
}

TEST(a_target_may_lie_across_other_lines_of_its_input)
{
    const lm_mat m = sample(41, 41).m, x = lm_block(m, 0, 0, 40, 40);
    const lm_mat targets[] = {lm_block(m, 1, 0, 40, 40), lm_block(m, 0, 1, 40, 40),
                              lm_transpose(x)};
    for (int t = 0; t < COUNT(targets); t++) {
        const double *old = values_of(x);
        assert_ok(lm_assign(targets[t], standardised(x)));
        assert_lines(targets[t], old, plain_standardised, tolerance());
    }
}

TEST(the_gradient_of_a_normalisation_is_one_kernel)
{
    for (int s = 1; s < COUNT(on_chip); s += 3) {
        if (!sampled(s, 2))
            continue;
        const shape own = on_chip[s];
        const lm_mat x = sample_for(own, WHOLE).m, slopes = sample_for(own, WHOLE).m;
        const lm_expr y = standardised_by(own.are_rows ? lm_rowwise_mean : lm_colwise_mean, x);
        assert_on_gpu(1, lm_assign(slopes, lm_grad(lm_div(lm_dot(lm_square(y), y), 3), x)));
        assert_lines(lines_of(own, slopes), values_of(lines_of(own, x)), plain_gradient,
                     tolerance());
        release_kept();
    }
}

TEST(a_cross_entropy_and_its_gradient_store_no_logarithms)
{
    enum { CLASSES = 301, SAMPLES = 90 };
    const lm_mat x = sample(CLASSES, SAMPLES).m, slopes = zeros(CLASSES, SAMPLES),
                 loss = zeros(1, 1);
    const lm_mat labels = with_integers(sample(1, SAMPLES), 0, CLASSES - 1).m;
    const lm_expr y = lm_neg(lm_sum(lm_colwise_take(lm_colwise_log_softmax(x), labels)));
    assert_on_gpu(3, lm_assign_all(2, (lm_mat[]){slopes, loss}, (lm_expr[]){lm_grad(y, x), y}));
    const double *given = values_of(x), *got = values_of(slopes), *wanted = values_of(labels);
    double shares[CLASSES], total = 0;
    for (int j = 0; j < SAMPLES; j++) {
        plain_softmax(given + j * CLASSES, CLASSES, shares);
        total -= log(shares[(int)wanted[j]]);
        for (int i = 0; i < CLASSES; i++)
            assert_near(got[i + j * CLASSES], shares[i] - (i == wanted[j]), tolerance());
    }
    assert_near(lm_value(loss), total, total * tolerance());
}

TEST(each_layer_of_a_stack_has_its_own_lines)
{
    for (int kind = 0; kind < 2 * STACKING_COUNT; kind++) {
        if (!sampled(kind, 3))
            continue;
        const layout how = kind % 2 ? TRANSPOSED : WHOLE;
        const lm_mat x = stack_of(precision, (stacking)(kind / 2), how, 37, 34, 6).m;
        const lm_mat y = stack_of(precision, OWN_STACK, how, 37, 34, 6).m;
        assert_on_gpu(1, lm_assign(y, standardised(x)));
        assert_lines(y, values_of(x), plain_standardised, tolerance());
        const lm_mat norms = alone(lm_norm(x));
        assert_on_gpu(1, lm_assign(y, lm_div(x, lm_norm(x))));
        assert_same(y, alone(lm_div(x, norms)));
    }
}

TEST(a_small_matrix_is_one_line)
{
    static const int64_t shapes[][2] = {{3, 50}, {8, 9}, {70, 70}, {1, 99}};
    for (int s = 0; s < 2 * COUNT(shapes); s++) {
        const int64_t rows = shapes[s / 2][0], cols = shapes[s / 2][1];
        const lm_mat x = sample(rows, cols).m, y = sample_in(s % 2 ? BLOCK : WHOLE, rows, cols).m;
        const lm_mat mean = alone(lm_mean(x));
        assert_near(lm_value(mean), (double)mean_of(values_of(x), rows * cols, 0, 1), tolerance());
        assert_on_gpu(s == 1 ? 2 : 1, lm_assign(y, lm_sub(x, lm_mean(x))));
        assert_same(y, alone(lm_sub(x, mean)));
    }
}

TEST_IN(LM_F32, halves_are_rounded_once)
{
    for (lm_type type = LM_F16; type <= LM_BF16; type++) {
        const lm_mat x = sample_of(type, WHOLE, 203, 9).m, y = sample_of(type, WHOLE, 203, 9).m;
        assert_on_gpu(1, lm_assign(y, standardised(x)));
        const lm_mat wide = alone(standardised(alone(lm_cast(x, LM_F32))));
        assert_lines(wide, values_of(x), plain_standardised, tolerance());
        assert_same(y, alone(lm_cast(wide, type)));
    }
}

TEST(infinities_and_nan_stay_in_their_lines)
{
    const double inf = INFINITY;
    const lm_mat x = MATRIX(5, 5, -inf, -inf, 1, 0, NAN, -inf, 0, inf, 0, -inf, -inf, -inf, 2, NAN,
                            -inf, -inf, 0, inf, inf, -inf, -inf, -inf, -inf, 0, -inf);
    const lm_mat copies[] = {x, lm_transpose(EVAL(lm_transpose(x)))};
    for (int c = 0; c < COUNT(copies); c++) {
        const lm_mat lse = alone(lm_colwise_logsumexp(copies[c]));
        const lm_mat p = alone(lm_colwise_softmax(copies[c]));
        assert_near(lm_get(lse, 0, 1), log(2), tolerance());
        assert_ok(lm_set(lse, 0, 1, 0));
        assert_matrix(lse, -inf, 0, inf, NAN, NAN);
        assert_elements(p, j != 1 ? NAN : i % 2 ? 0.5 : 0);
    }
}

TEST(a_quotient_by_a_result_is_rounded_once)
{
    enum { LENGTH = 64, LINES = 4000 };
    const int range = precision == LM_F32 ? 125 : 1020;
    double *values = scratch(LENGTH * LINES, sizeof *values);
    for (int e = 0; e < LENGTH * LINES; e++) {
        const int power =
            e / LENGTH % (2 * range) - range - (int)random_below(e / LENGTH % 3 * range + 1);
        values[e] = rounded(precision, ldexp(random_between(-2, 2) * (e % 7 != 0), power));
    }
    const lm_mat x = with_values(sample(LENGTH, LINES), values).m;
    const double *tops = values_of(alone(lm_colwise_max(x)));
    const double *got = values_of(alone(lm_div(x, lm_colwise_max(x))));
    for (int e = 0; e < LENGTH * LINES; e++) {
        const double wanted = rounded(precision, values[e] / tops[e / LENGTH]);
        assert_exactly(got[e], wanted);
        assert_true(isnan(wanted) || !signbit(got[e]) == !signbit(wanted));
    }
}

TEST_IN(LM_F32, only_real_elements_can_divide_by_zero)
{
    for (int s = 1; s < COUNT(on_chip); s += 3) {
        const shape own = on_chip[s];
        const lm_mat reals = with_integers(sample_for(own, WHOLE), 1, 9).m;
        const lm_mat x = alone(lm_cast(reals, LM_I32)), y = alone(lm_operand(x));
        const lm_mat lines = lines_of(own, x);
        const lm_expr shares = lm_div(lm_mul(lines, 1 << 20), lm_colwise_sum(lines));
        assert_on_gpu(1, lm_assign(lines_of(own, y), shares));
        const double *old = values_of(lines_of(own, reals));
        double *sums = scratch(own.lines, sizeof *sums);
        for (int64_t e = 0; e < own.lines * own.length; e++)
            sums[e / own.length] += old[e];
        assert_elements(lines_of(own, y), floor(old[i + j * own.length] * (1 << 20) / sums[j]));
        release_kept();
    }
    const lm_mat x = alone(lm_cast(MATRIX(2, 2, 1, 1, 1, -1), LM_I32));
    assert_fails(synced(lm_assign(x, lm_div(x, lm_colwise_sum(x)))), LM_ERR_ZERO_DIVISOR, "by 0");
}

/* ---- Large domains, which the CPU takes band by band ---------------------------------------- */

TEST(a_large_domain_is_one_pass_on_any_device)
{
    static const shape shapes[] = {{17, 31001, false}, {1500, 351, false}, {8200, 65, false}};
    for (int s = 0; s < COUNT(shapes); s++) {
        if (!sampled(s, 3))
            continue;
        const lm_mat x = lines_for(shapes[s], WHOLE), y = lines_for(shapes[s], s ? BLOCK : WHOLE);
        const lm_expr z = standardised(x);
        assert_kernels(1, lm_assign(y, lm_grad(lm_div(lm_dot(lm_square(z), z), 3), x)));
        assert_lines(y, values_of(x), plain_gradient, tolerance());
        const lm_mat mean = alone(lm_colwise_mean(x)), top = alone(lm_colwise_max(x));
        const lm_expr ramp = lm_col_index(1, shapes[s].lines);
        const lm_mat wanted = alone(lm_add(lm_mul(x, mean), top, ramp));
        assert_kernels(1, lm_assign(x, lm_add(lm_mul(x, lm_colwise_mean(x)), lm_colwise_max(x),
                                              lm_col_index(1, shapes[s].lines))));
        assert_same(x, wanted);
        release_kept();
    }
}

TEST(a_large_stack_is_too_and_its_means_do_not_overflow)
{
    const double large = precision == LM_F32 ? 0x1p127 : 0x1p1023;
    const lm_mat x = filled(64, 8192, 3), layers = lm_tiles(x, 64, 32);
    assert_ok(lm_assign(lm_col(x, 5000), large));
    assert_ok(lm_set(x, 1, 7000, 67));
    assert_ok(lm_sync());
    assert_kernels(1, lm_assign(layers, lm_div(layers, lm_colwise_mean(layers))));
    assert_elements(x, j != 7000 ? 1 : i == 1 ? 16.75 : 0.75);
}

TEST(large_maps_that_share_data_are_one_pass)
{
    static const int64_t shapes[][2] = {{600001, 1}, {1, 600001}, {733, 733}};
    for (int s = 0; s < 2 * COUNT(shapes); s++) {
        const int64_t rows = shapes[s / 2][0], cols = shapes[s / 2][1];
        const lm_mat x = s % 2 ? lm_transpose(filled(cols, rows, 2)) : filled(rows, cols, 2);
        const lm_mat y = s % 2 ? lm_transpose(zeros(cols, rows)) : zeros(rows, cols);
        assert_ok(lm_record_begin());
        for (int step = 0; step < 6; step++) {
            assert_ok(lm_add_assign(y, lm_add(x, lm_row_index(rows, cols))));
            assert_ok(lm_add_assign(x, step));
        }
        lm_program *program = end_recording();
        assert_kernels(1, lm_replay(program));
        assert_filled(x, 17);
        assert_elements(y, 32 + 6 * i);
        release_kept();
    }
}

TEST(a_repeated_statement_is_carried_out_each_time)
{
    const lm_mat x = sample(50, 9).m, y = zeros(50, 9), norms = zeros(1, 9);
    for (int kind = 0; kind < 3; kind++) {
        assert_ok(lm_record_begin());
        for (int repeat = 0; repeat < 5; repeat++)
            assert_ok(kind == 0   ? lm_assign(y, lm_colwise_softmax(x))
                      : kind == 1 ? lm_assign(y, lm_exp(x))
                                  : lm_assign(norms, lm_sqrt(lm_colwise_sum(lm_square(x)))));
        lm_program *program = end_recording();
        assert_on_gpu(5, lm_replay(program));
    }
}

TEST_IN(LM_F32, a_large_domain_reports_bad_data)
{
    const lm_mat x = alone(lm_cast(lm_ne(lm_col_index(64, 8192), 5000), LM_I32));
    assert_fails(synced(lm_assign(x, lm_div(x, lm_colwise_max(x)))), LM_ERR_ZERO_DIVISOR, "by 0");
}

/* ---- Several reductions --------------------------------------------------------------------- */

static void check_statistics(shape s)
{
    const lm_mat x = lines_for(s, WHOLE);
    const lm_mat found[] = {zeros(1, s.lines), zeros(1, s.lines), zeros(1, s.lines),
                            zeros(1, s.lines)};
    const lm_expr wanted[] = {lm_colwise_mean(x), lm_colwise_mean(lm_square(x)), lm_colwise_min(x),
                              lm_colwise_argmax(x)};
    assert_on_gpu(1, lm_assign_all(COUNT(found), found, wanted));
    const double *line = values_of(x);
    for (int64_t l = 0; l < s.lines; l++, line += s.length) {
        int64_t least = 0, greatest = 0;
        for (int64_t i = 0; i < s.length; i++) {
            least = line[i] < line[least] ? i : least;
            greatest = line[i] > line[greatest] ? i : greatest;
        }
        assert_near(lm_get(found[0], 0, l), (double)mean_of(line, s.length, 0, 1), tolerance());
        assert_near(lm_get(found[1], 0, l), (double)mean_of(line, s.length, 0, 2), tolerance());
        assert_exactly(lm_get(found[2], 0, l), line[least]);
        assert_exactly(lm_get(found[3], 0, l), (double)greatest);
    }
    assert_same(found[1], alone(lm_colwise_mean(lm_square(x))));
    release_kept();
}

TEST(reductions_of_the_same_data_are_one_kernel)
{
    for (int s = 0; s < COUNT(on_chip); s += 3)
        if (sampled(s, 2))
            check_statistics(on_chip[s]);
    for (int s = 0; s < COUNT(off_chip); s++)
        if (sampled(s, 2))
            check_statistics(off_chip[s]);
}

TEST(so_are_those_of_a_whole_matrix)
{
    const lm_mat x = with_integers(sample(301, 203), -9, 9).m, spread = zeros(1, 1);
    const double *values = values_of(x);
    double sum = 0;
    for (int e = 0; e < 301 * 203; e++)
        sum += values[e];
    assert_on_gpu(1, lm_assign(spread, lm_add(lm_sub(lm_max(x), lm_min(x)), lm_sum(x))));
    assert_filled(spread, 18 + sum);
}

TEST(operands_may_run_both_ways)
{
    enum { ROWS = 333, COLS = 1101 };
    const mirror a = with_integers(sample(ROWS, COLS), -3, 3);
    const mirror b = with_integers(sample_in(TRANSPOSED, ROWS, COLS), -3, 3);
    double down[COLS] = {0}, across[ROWS] = {0}, all = 0;
    for (int e = 0; e < ROWS * COLS; e++) {
        const double term =
            element_of(a, e % ROWS, e / ROWS)->value * element_of(b, e % ROWS, e / ROWS)->value;
        down[e / ROWS] += term, across[e % ROWS] += term, all += term;
    }
    assert_exactly(lm_value(lm_dot(a.m, b.m)), all);
    assert_elements(EVAL(lm_add(lm_colwise_sum(lm_mul(a.m, b.m)), 1)), down[j] + 1);
    assert_elements(EVAL(lm_rowwise_sum(lm_mul(a.m, b.m))), across[i]);
    const lm_mat x = sample(ROWS, COLS).m, sums = alone(lm_colwise_sum(lm_mul(x, b.m)));
    assert_same(alone(lm_sub(x, lm_colwise_sum(lm_mul(x, b.m)))), alone(lm_sub(x, sums)));
}

/* ---- Vectors -------------------------------------------------------------------------------- */

enum { X, R, P, Q, RR, ALPHA, NEXT, STATE };

/* A step of conjugate gradients, after its product. `between` comes between the statements. */
static void descend(const lm_mat *m, lm_status (*between)(void))
{
    assert_ok(lm_assign(m[ALPHA], lm_div(m[RR], lm_dot(m[P], m[Q]))) || between());
    assert_ok(lm_add_assign(m[X], lm_mul(m[ALPHA], m[P])) || between());
    assert_ok(lm_sub_assign(m[R], lm_mul(m[ALPHA], m[Q])) || between());
    assert_ok(lm_assign(m[NEXT], lm_dot(m[R], m[R])) || between());
    assert_ok(lm_assign(m[P], lm_add(m[R], lm_mul(lm_div(m[NEXT], m[RR]), m[P]))) || between());
    assert_ok(lm_assign(m[RR], m[NEXT]));
}

static lm_status go_on(void) { return LM_OK; }

TEST(small_vector_work_is_one_kernel)
{
    static const int64_t lengths[] = {1, 7, 1024, 8001, 50000};
    for (int s = 0; s < COUNT(lengths); s++) {
        if (!sampled(s, 2))
            continue;
        lm_mat fused[STATE], apart[STATE];
        set_context("length %d", (int)lengths[s]);
        for (int k = 0; k < STATE; k++) {
            fused[k] = with_range(sample(k < RR ? lengths[s] : 1, 1), 1, 2).m;
            apart[k] = alone(lm_operand(fused[k]));
        }
        descend(apart, lm_sync);
        assert_ok(lm_record_begin());
        descend(fused, go_on);
        lm_program *program = end_recording();
        assert_on_gpu(lengths[s] < 50000 ? 1 : 5, lm_replay(program));
        for (int k = 0; k < STATE; k++)
            assert_same(fused[k], apart[k]);
    }
}
