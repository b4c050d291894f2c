/* What lm_grad promises besides its rules: conventions, sharing, memory, errors and callers' rules.
 */
#include "tests/conformance/support/statement.h"

#define GRAD(y, x) EVAL(lm_grad(y, x))

TEST(what_is_read_through_any_view_counts)
{
    const lm_mat m = MATRIX(2, 3, 1, 2, 3, 4, 5, 6);
    assert_matrix(GRAD(lm_sum(lm_square(lm_row(m, 1))), m), 0, 0, 0, 8, 10, 12);
    assert_matrix(GRAD(lm_sum(lm_square(m)), lm_transpose(lm_col(m, 2))), 6, 12);
    assert_matrix(GRAD(lm_mul(lm_trace(m), lm_sum(lm_row(m, 0))), lm_block(m, 0, 0, 2, 2)), 12, 6,
                  0, 6);
    assert_matrix(GRAD(lm_block(m, 1, 1, 1, 1), m), 0, 0, 0, 0, 1, 0);
    const lm_mat a = MATRIX(2, 2, 4, NAN, 0, 1);
    assert_matrix(GRAD(lm_sum(lm_cholesky_of(a)), a), 0.25, 0, 0.5, 0.5);
    assert_shape(GRAD(lm_sum(m), lm_block(m, 0, 0, 0, 2)), 0, 2);
}

TEST(conventions_at_kinks)
{
    const lm_mat x = MATRIX(2, 3, 0, 3, 3, -1, 3, 0);
    assert_matrix(GRAD(lm_sum(lm_abs(x)), x), 0, 1, 1, -1, 1, 0);
    assert_matrix(GRAD(lm_max(x), x), 0, 1, 0, 0, 0, 0);
    assert_matrix(GRAD(lm_sum(lm_rowwise_max(x)), x), 0, 1, 0, 0, 1, 0);
    assert_matrix(GRAD(lm_sum(lm_maximum(x, 0)), x), 1, 1, 1, 0, 1, 1);
    assert_matrix(GRAD(lm_sum(lm_maximum(0, x)), x), 0, 1, 1, 0, 1, 0);
    assert_matrix(GRAD(lm_sum(lm_layerwise_max(lm_tiles(x, 2, 1))), x), 0, 1, 0, 0, 1, 0);
    assert_matrix(GRAD(lm_sum(lm_rowwise_cummax(x)), x), 1, 2, 0, 1, 2, 0);
    assert_matrix(GRAD(lm_sum(lm_rowwise_cumprod(x)), x), 13, 0, 0, 4, -1, -3);
    assert_filled(GRAD(lm_norm(lm_sub(x, x)), x), 0);
    assert_filled(GRAD(lm_sum(lm_gt(x, 0)), x), 0);
    assert_matrix(GRAD(lm_dot(x, lm_stop_grad(x)), x), 0, 3, 3, -1, 3, 0);
    assert_filled(GRAD(lm_sum(lm_row(lm_stop_grad(lm_exp(x)), 1)), x), 0);
}

TEST(a_branch_that_is_not_taken_gives_zero)
{
    const lm_mat x = MATRIX(1, 3, -1, 0, 4), w = MATRIX(1, 2, 1, 1),
                 data = MATRIX(2, 2, 1, NAN, 2, 3);
    assert_matrix(GRAD(lm_sum(lm_where(lm_gt(x, 0), lm_sqrt(x), 0)), x), 0, 0, 0.25);
    assert_matrix(GRAD(lm_sum(lm_where(lm_le(x, 0), x, lm_mul(x, lm_recip(lm_sqrt(x))))), x), 1, 1,
                  0.25);
    assert_matrix(GRAD(lm_rowwise_take(lm_log(x), 2), x), 0, 0, 0.25);
    const lm_expr is_missing = lm_isnan(lm_colwise_sum(data));
    assert_matrix(GRAD(lm_sum(lm_where(is_missing, 0, lm_square(lm_matmul(w, data)))), w), 6, 12);

    /* The guard must not hide the curvature where the first gradient happens to be 0. */
    const lm_expr y = lm_sum(lm_where(lm_lt(x, 9), lm_square(lm_sin(x)), 0));
    assert_exactly(lm_get(GRAD(lm_sum(lm_grad(y, x)), x), 0, 1), 2);
}

TEST(solves_and_scans_skip_what_is_missing)
{
    const lm_mat series = MATRIX(1, 4, 2, 3, NAN, 5);
    const lm_expr products = lm_rowwise_cumprod(series);
    assert_matrix(GRAD(lm_sum(lm_where(lm_isnan(products), 0, products)), series), 4, 2, 0, 0);

    const lm_mat a = MATRIX(2, 2, 2, 0, 0, 4), b = MATRIX(2, 2, 2, NAN, 8, 1);
    const lm_expr x = lm_solve(a, b), by_lower = lm_solve_lower(a, b);
    assert_matrix(GRAD(lm_sum(lm_where(lm_isnan(lm_row(b, 0)), 0, x)), a), -0.5, -1, -0.25, -0.5);
    assert_matrix(GRAD(lm_sum(lm_where(lm_isnan(lm_row(b, 0)), 0, by_lower)), a), -0.5, 0, -0.25,
                  -0.5);
}

TEST(a_softmax_is_right_at_any_offset_and_under_a_mask)
{
    const lm_mat z = MATRIX(3, 1, 1e6, 1e6, -INFINITY);
    assert_matrix(GRAD(lm_colwise_take(lm_colwise_log_softmax(z), 0), z), 0.5, -0.5, 0);
    assert_matrix(GRAD(lm_row(lm_colwise_softmax(z), 0), z), 0.25, -0.25, 0);
    assert_matrix(GRAD(lm_colwise_logsumexp(z), z), 0.5, 0.5, 0);
    assert_fails(synced(lm_assign(z, lm_grad(lm_colwise_take(z, 3), z))), LM_ERR_INDEX, "0 to 2");
}

TEST(distances_keep_their_digits_in_clusters_far_apart)
{
    const double far = precision == LM_F32 ? 0x1p20 : 0x1p49;
    const lm_mat x = MATRIX(1, 4, far, far + 0.5, -far, -far - 0.5);
    const lm_mat gradient = GRAD(lm_sum(lm_exp(lm_neg(lm_sqdist(x, x)))), x);
    for (int j = 0; j < 4; j++)
        assert_near(lm_get(gradient, 0, j), (j % 3 ? -2 : 2) * exp(-0.25), 1e-6);
}

TEST(distances_in_a_few_layers_take_no_kernel_for_each_coordinate)
{
    const lm_mat x = lm_tiles(filled(300, 8, 3), 300, 4), y = filled(300, 5, 1);
    lm_reset_stats();
    const lm_mat gradient = GRAD(lm_layerwise_sum(lm_sum(lm_sqdist(x, y))), x);
    assert_in_range(lm_get_stats().kernels, 1, 20);
    assert_filled(lm_layer(gradient, 1), 20);
}

TEST(types_follow_x)
{
    const lm_mat h = kept(LM_MATRIX(LM_BF16, 1, 2, 3, 5)), x = MATRIX(1, 2, 1, 2);
    assert_int_equal(lm_type_of(GRAD(lm_sum(h), h)), LM_F32);
    assert_matrix(GRAD(lm_matmul(h, lm_transpose(h)), lm_col(h, 1)), 10);
    const lm_mat gradient =
        GRAD(lm_norm(lm_cast(lm_mul(x, lm_identity(1)), other_type(precision))), x);
    assert_int_equal(lm_type_of(gradient), precision);
    assert_near(lm_get(gradient, 0, 1), 2 / sqrt(5), 1e-6);
    assert_filled(GRAD(lm_sum(lm_cast(lm_cast(x, LM_I32), precision)), x), 0);
}

TEST(a_draw_is_the_same_in_both_passes)
{
    const lm_mat x = filled(30, 20, 1), gradient = zeros(30, 20), value = zeros(1, 1);
    const lm_expr y = lm_sum(lm_mul(x, lm_lt(lm_uniform(kept_rng(3), 30, 20), 0.5)));
    assert_ok(
        lm_assign_all(2, (const lm_mat[]){value, gradient}, (const lm_expr[]){y, lm_grad(y, x)}));
    assert_same(
        gradient,
        EVAL(lm_cast(lm_lt(lm_cast(lm_uniform(kept_rng(3), 30, 20), precision), 0.5), precision)));
    assert_same(value, EVAL(lm_sum(gradient)));
}

/* Two products forward and three back, with a map after three of them. */
TEST(gradients_of_one_statement_share_their_work_and_replay)
{
    const lm_mat x = sample(20, 50).m, t = sample(10, 50).m,
                 w[] = {EVAL(lm_mul(0.1, sample(30, 20).m)), zeros(10, 30)};
    assert_ok(lm_record_begin());
    const lm_expr loss =
        lm_mean(lm_square(lm_sub(lm_matmul(w[1], lm_tanh(lm_matmul(w[0], x))), t)));
    assert_ok(lm_assign_all(2, w,
                            (const lm_expr[]){lm_sub(w[0], lm_mul(0.5, lm_grad(loss, w[0]))),
                                              lm_sub(w[1], lm_mul(0.5, lm_grad(loss, w[1])))}));
    lm_program *step = end_recording();
    lm_reset_stats();
    assert_ok(lm_replay(step));
    assert_in_range(lm_get_stats().kernels, 5, 8);
    for (int s = 0; s < 200; s++)
        assert_ok(lm_replay(step));
    const lm_expr left = lm_sub(lm_matmul(w[1], lm_tanh(lm_matmul(w[0], x))), t);
    assert_true(lm_value(lm_div(lm_norm(left), lm_norm(t))) < 0.5);
}

TEST_IN(LM_F64, a_deep_graph_leaves_nothing_behind)
{
    const int depth = tested_device() == LM_CPU ? 100000 : on_real_gpu() ? 30 : 3000;
    const lm_mat x = filled(2, 1, 0.5), rate = filled(1, 1, 1e-5);
    uint64_t bytes = 0;
    for (int round = 0; round < 2; round++) {
        lm_expr y = lm_operand(x);
        double value = 0.5, slope = 1;
        for (int level = 0; level < depth; level += 3) {
            y = lm_add(y, lm_mul(rate, lm_sin(y)));
            slope *= 1 + 1e-5 * cos(value);
            value += 1e-5 * sin(value);
        }
        assert_near(lm_get(GRAD(lm_sum(y), x), 1, 0), slope, 1e-10);
        bytes = round ? bytes : lm_get_stats().expression_bytes;
    }
    assert_int_equal(lm_get_stats().expression_bytes, bytes);
}

TEST(many_parts_of_one_matrix_need_one_temporary_of_its_size)
{
    enum { ROWS = 4096, PARTS = 64 };
    const lm_mat x = filled(ROWS, PARTS, 1), gradient = zeros(ROWS, PARTS);
    lm_expr y = lm_operand(0);
    for (int j = 0; j < PARTS; j++)
        y = lm_add(y, lm_mul(j + 2, lm_sum(lm_square(lm_col(x, j)))));
    assert_ok(lm_assign(gradient, x));
    lm_reset_stats();
    assert_ok(lm_assign(gradient, lm_grad(y, x)));
    assert_in_range(lm_get_stats().peak_bytes - lm_get_stats().bytes_in_use, 0,
                    3 * size_of(precision) * ROWS * PARTS / 2);
    assert_elements(gradient, 2 * (j + 2));
}

/* ---- Callers' rules ------------------------------------------------------------------------- */

static void clipped_product(const lm_expr *inputs, lm_expr value, lm_expr gradient,
                            lm_expr *results, void *calls)
{
    (void)value;
    ++*(int *)calls;
    results[0] = lm_minimum(lm_mul(gradient, inputs[1]), 5);
    results[1] = lm_mul(gradient, inputs[0]);
}

static void misshapen(const lm_expr *inputs, lm_expr value, lm_expr gradient, lm_expr *results,
                      void *context)
{
    (void)inputs, (void)value, (void)context;
    results[0] = lm_transpose(gradient);
}

TEST(a_callers_rule_takes_the_place_of_ours)
{
    const lm_mat a = MATRIX(2, 2, 1, 2, 3, 4), b = MATRIX(2, 1, 2, 9), c = filled(1, 1, 1);
    const lm_mat gradients[] = {zeros(2, 2), zeros(2, 1), filled(1, 1, 7)};
    const lm_expr inputs[] = {lm_operand(a), lm_operand(b), lm_operand(c)};
    int calls = 0;
    const lm_expr y =
        lm_sum(lm_with_grad(lm_round(lm_mul(a, b)), 3, inputs, clipped_product, &calls));
    assert_ok(lm_assign_all(3, gradients,
                            (const lm_expr[]){lm_grad(y, a), lm_grad(y, b), lm_grad(y, c)}));
    assert_int_equal(calls, 1);
    assert_matrix(gradients[0], 2, 2, 5, 5);
    assert_matrix(gradients[1], 3, 7);
    assert_matrix(gradients[2], 0);

    const lm_expr column = lm_operand(b);
    assert_bad(lm_grad(lm_sum(lm_with_grad(column, 1, &column, misshapen, NULL)), b), LM_ERR_SHAPE,
               "1 x 2 gradient for input 0");
    assert_bad(lm_with_grad(a, 0, NULL, NULL, NULL), LM_ERR_ARGUMENT, "rule is NULL");
    assert_bad(lm_with_grad(a, -1, NULL, misshapen, NULL), LM_ERR_ARGUMENT, "from 0 to 8");
}

static void unchanged(const lm_expr *inputs, lm_expr value, lm_expr gradient, lm_expr *results,
                      void *context)
{
    (void)inputs, (void)value, (void)context;
    results[0] = gradient;
}

TEST(a_value_without_a_type_has_its_rule_too)
{
    const lm_mat scores = MATRIX(3, 1, 1, 5, 2), prizes = MATRIX(3, 1, 7, 8, 9);
    const lm_expr input = lm_operand(scores);
    const lm_expr one_hot = lm_eq(lm_row_index(3, 1), lm_colwise_argmax(input));
    const lm_expr chosen = lm_with_grad(one_hot, 1, &input, unchanged, NULL);
    assert_matrix(GRAD(lm_square(lm_dot(chosen, prizes)), scores), 112, 128, 144);
}

static void circular(const lm_expr *inputs, lm_expr value, lm_expr gradient, lm_expr *results,
                     void *x)
{
    (void)inputs;
    results[0] = lm_grad(lm_dot(value, lm_stop_grad(gradient)), *(const lm_mat *)x);
}

static void spending(const lm_expr *inputs, lm_expr value, lm_expr gradient, lm_expr *results,
                     void *context)
{
    (void)inputs, (void)value, (void)context;
    results[0] = lm_operand(lm_value(lm_sum(gradient)));
}

TEST(rules_that_do_more_than_build_are_refused)
{
    lm_mat x = filled(2, 1, 1);
    lm_expr input = lm_operand(x);
    assert_bad(lm_grad(lm_sum(lm_with_grad(input, 1, &input, circular, &x)), x), LM_ERR_ARGUMENT,
               "through its own value");
    input = lm_operand(x);
    const lm_expr y = lm_exp(lm_sum(lm_with_grad(input, 1, &input, spending, NULL)));
    assert_bad(lm_grad(y, x), LM_ERR_STALE, "its rule spent");
}

TEST(errors_name_their_cause)
{
    const lm_mat x = filled(4, 1, 1), other = zeros(4, 1), whole = kept(lm_new(LM_I32, 1, 1));
    const lm_image_layout layout = {2, 2, 1, true};
    assert_bad(lm_grad(lm_exp(x), x), LM_ERR_SHAPE, "lm_grad: y is 4 x 1");
    assert_bad(lm_grad(lm_sum(lm_tiles(x, 2, 1)), x), LM_ERR_SHAPE, "lm_layerwise_sum");
    assert_bad(lm_grad(lm_sum(x), other), LM_ERR_ARGUMENT, "y does not read");
    assert_bad(lm_grad(lm_row(x, 0), lm_row(x, 1)), LM_ERR_ARGUMENT, "y does not read");
    assert_bad(lm_grad(lm_cast(whole, LM_F32), whole), LM_ERR_TYPE, "integers");
    assert_bad(lm_grad(lm_sum(lm_matmul(x, x)), x), LM_ERR_SHAPE, "lm_matmul");
    assert_filled(GRAD(lm_dot(x, lm_resample(other, other, other, layout, LM_PAD_ZERO)), x), 0);
    assert_bad(lm_grad(lm_sum(x), LM_NONE), LM_ERR_ARGUMENT, "invalid");
    const lm_expr y = lm_sum(lm_exp(x));
    const lm_expr too_late = lm_grad(y, x);
    assert_true(lm_valid(GRAD(y, x)));
    assert_bad(too_late, LM_ERR_STALE, "in one lm_assign_all");
    assert_bad(lm_grad(y, x), LM_ERR_STALE, "spent");
    const lm_expr part = lm_exp(x), whole_y = lm_dot(part, other), first = lm_grad(whole_y, x);
    lm_discard(part);
    assert_bad(lm_grad(whole_y, other), LM_ERR_STALE, "spent");
    lm_discard(first);
}

TEST(factorisations_as_expressions)
{
    const lm_mat a = MATRIX(2, 2, 4, NAN, 2, 10),
                 big = EVAL(lm_cast(lm_mul(-1e30, lm_identity(99)), precision));
    assert_matrix(EVAL(lm_cholesky_of(a)), 2, 0, 1, 3);
    assert_near(lm_get(EVAL(lm_eigenvalues(a)), 0, 0), 7 - sqrt(13), 1e-5);
    assert_near(lm_get(EVAL(lm_singular_values(MATRIX(1, 2, 3, 4))), 0, 0), 5, 1e-5);
    assert_near(lm_value(lm_logdet(big)), 99 * log(1e30), 1e-3);
    assert_matrix(
        EVAL(lm_untile(lm_logdet(lm_tiles(MATRIX(2, 4, 0, 1, 1, 2, 1, 0, 2, 4), 2, 2)), 1, 2)), 0,
        -INFINITY);
    assert_exactly(lm_value(lm_logdet(zeros(0, 0))), 0);
    assert_shape(EVAL(lm_eigenvalues(zeros(0, 0))), 0, 1);
    assert_shape(EVAL(lm_singular_values(zeros(0, 3))), 0, 1);
    assert_bad(lm_logdet(zeros(2, 3)), LM_ERR_SHAPE, "lm_logdet");
    assert_fails(lm_assign(a, lm_cholesky_of(lm_neg(a))), LM_ERR_INDEFINITE, "positive definite");
}

/* h = tanh(W h + b) for so many steps, with samples in columns or in rows. Each step has its own
 * weights, which may be one matrix or a copy each. */
static lm_expr recurrence(const lm_mat *weights, const lm_mat *biases, lm_mat start, int steps,
                          int form)
{
    lm_expr h = form == 1 ? lm_operand(lm_transpose(start)) : lm_operand(start);
    for (int t = 0; t < steps; t++) {
        const lm_expr w = form == 2 ? lm_transpose(lm_neg(weights[t])) : lm_operand(weights[t]);
        h = lm_tanh(form == 1 ? lm_add(lm_matmul(h, lm_transpose(w)), lm_transpose(biases[t]))
                              : lm_add(lm_matmul(w, h), biases[t]));
    }
    return lm_add(lm_sum(lm_square(h)), lm_sum(lm_square(weights[0])));
}

TEST(a_matrix_that_is_used_often_gets_the_sum_of_its_terms)
{
    enum { STEPS = 20 };
    const lm_mat start = sample(5, 3).m, w = with_range(sample(5, 5), -0.7, 0.7).m,
                 b = with_range(sample(5, 1), -0.1, 0.1).m;
    const lm_mat found[] = {zeros(5, 5), zeros(5, 1)}, wanted[] = {zeros(5, 5), zeros(5, 1)};
    lm_mat same[2][STEPS], copies[2][STEPS];
    for (int t = 0; t < STEPS; t++) {
        copies[0][t] = EVAL(same[0][t] = w);
        copies[1][t] = EVAL(same[1][t] = b);
    }
    for (int form = 0; form < 3; form++) {
        const lm_expr apart = recurrence(copies[0], copies[1], start, STEPS, form);
        lm_expr sums[] = {lm_operand(0), lm_operand(0)};
        for (int n = 0; n < 2 * STEPS; n++)
            sums[n % 2] = lm_add(sums[n % 2], lm_grad(apart, copies[n % 2][n / 2]));
        assert_ok(lm_assign_all(2, wanted, sums));
        const lm_expr y = recurrence(same[0], same[1], start, STEPS, form);
        assert_ok(lm_assign_all(2, found, (lm_expr[]){lm_grad(y, w), lm_grad(y, b)}));
        for (int k = 0; k < 2; k++)
            assert_near(lm_value(lm_div(lm_norm(lm_sub(found[k], wanted[k])), lm_norm(wanted[k]))),
                        0, 100 * epsilon_of(precision));
    }
}
