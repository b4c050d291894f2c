/* Squared distances and thin products at sizes that take each of a GPU's ways of sharing them out,
 * and what they may launch and store. */
#include "tests/conformance/support/statement.h"

static node *distances(int64_t depth, int64_t rows, int64_t cols)
{
    return binary(SQDIST, any(depth, rows), any(depth, cols));
}

static node *times(node *a, node *b) { return binary(MATMUL, a, b); }
static node *bell(node *x) { return unary(EXP, binary(MUL, number(-0.01), x)); }

/* How far the statement's temporaries reach, in bytes. */
static int64_t bytes_taken_by(lm_mat target, lm_expr value)
{
    lm_reset_stats();
    const uint64_t before = lm_get_stats().bytes_in_use;
    assert_ok(synced(lm_assign(target, value)));
    return (int64_t)(lm_get_stats().peak_bytes - before);
}

/* It is on the device already, so that moving it counts for nothing. */
static lm_mat noise(lm_type type, int64_t rows, int64_t cols)
{
    return EVAL(lm_cast(lm_uniform(kept_rng(5), rows, cols), type));
}

/* ---- Distances ------------------------------------------------------------------------------ */

/* Coordinates, rows and columns. */
static const int64_t clouds[][3] = {{3, 700, 516},  {7, 5, 30001},  {2, 60002, 9}, {1, 1030, 1025},
                                    {21, 260, 203}, {70, 1500, 10}, {67, 3, 1100}, {130, 70, 68},
                                    {9001, 3, 5},   {2100, 33, 20}, {5000, 1, 3},  {200, 37, 1}};

TEST(distances_of_every_shape)
{
    for (int c = 0; c < COUNT(clouds); c++) {
        if (precision == LM_F64 && !sampled(c, 4))
            continue;
        check(distances(clouds[c][0], clouds[c][1], clouds[c][2]));
        release_kept();
    }
}

TEST(distances_are_reduced_every_way)
{
    const operation ways[] = {COLWISE_ARGMIN,    ROWWISE_SUM, SUM,         ROWWISE_ARGMAX,
                              COLWISE_LOGSUMEXP, MIN,         COLWISE_MEAN};
    for (int c = 0; c < COUNT(clouds); c++) {
        if (!sampled(c, precision == LM_F64 ? 6 : 2))
            continue;
        node *d = bell(distances(clouds[c][0], clouds[c][1], clouds[c][2]));
        check(unary(ways[(c + 3 * (precision == LM_F64)) % COUNT(ways)], d));
        release_kept();
    }
}

TEST(distances_between_views)
{
    for (layout how = BLOCK; how < LAYOUT_COUNT; how++) {
        if (!sampled((int)how, 4))
            continue;
        node *d = binary(SQDIST, any_in(how, 53, 70), any_in(LAYOUT_COUNT - how, 53, 41));
        check_into(how, binary(ADD, d, any_in(LAYOUT_COUNT - how, 70, 41)));
        release_kept();
    }
}

TEST(distances_in_stacks)
{
    node *a = leaf(stack_of(precision, TILES_OF_MATRIX, WHOLE, 50, 37, 6));
    node *b = leaf(stack_of(precision, SOME_LAYERS, TRANSPOSED, 50, 20, 6));
    check(binary(SQDIST, a, b));
    check(unary(COLWISE_MIN, binary(SQDIST, a, any(50, 90))));
    check(unary(SUM, binary(SQDIST, a, a)));
}

/* Whole numbers keep every sum exact, which spares a plain loop for most elements. */
TEST(many_tiles_and_their_mirror_images)
{
    const int64_t n = on_real_gpu() ? 2307 : 400, depth = 83;
    const lm_mat x = EVAL(lm_floor(lm_mul(noise(precision, depth, n), 16)));
    const lm_mat y = EVAL(lm_floor(lm_mul(noise(precision, depth, n + 5), 12)));
    for (int same = 0; same < 2; same++) {
        const lm_mat other = same ? x : y;
        const lm_mat wanted = EVAL(lm_add(
            lm_sub(lm_colwise_sum(lm_square(other)), lm_mul(2, lm_matmul(lm_transpose(x), other))),
            lm_transpose(lm_colwise_sum(lm_square(x)))));
        const lm_expr rows = lm_row_index(n, lm_cols(other));
        assert_same(EVAL(lm_add(lm_sqdist(x, other), rows)),
                    EVAL(lm_add(wanted, lm_row_index(n, lm_cols(other)))));
        assert_same(EVAL(lm_colwise_argmax(lm_sqdist(x, other))), EVAL(lm_colwise_argmax(wanted)));
    }
}

TEST(nan_and_infinity_reach_only_their_own_pairs)
{
    const int64_t depths[] = {3, 70, 3000};
    for (int d = 0; d < COUNT(depths); d++) {
        const int64_t depth = depths[d], n = depth > 3 ? 20 : 600;
        const lm_mat a = filled(depth, n, 1), b = zeros(depth, n + 1);
        assert_ok(lm_set(a, 1, 4, NAN));
        assert_ok(lm_set(b, 0, 7, INFINITY));
        assert_elements(EVAL(lm_sqdist(a, b)), i == 4 ? NAN : j == 7 ? INFINITY : (double)depth);
        assert_filled(EVAL(lm_colwise_argmin(lm_sqdist(a, b))), 4);
    }
}

TEST(long_distances_keep_their_digits)
{
    const int64_t depth = 300000;
    const double gap = rounded(precision, 0.1), wanted = (double)depth * gap * gap;
    const lm_mat all = EVAL(lm_sqdist(filled(depth, 3, gap), zeros(depth, 2)));
    assert_near(lm_value(lm_max(lm_abs(lm_sub(all, wanted)))) / wanted, 0,
                8 * epsilon_of(precision));
}

TEST_IN(LM_F32, what_is_only_reduced_is_never_stored)
{
    const int64_t n = 1200, whole = n * n * 4;
    const lm_mat near = noise(LM_F32, 3, n), far = noise(LM_F32, 40, n), a = noise(LM_F32, n, n);
    const lm_mat w = noise(LM_F32, n, 1), y = noise(LM_F32, n, 1);
    assert_true(bytes_taken_by(y, lm_matmul(lm_exp(lm_neg(lm_sqdist(near, near))), w)) <
                whole / 50);
    assert_int_equal(lm_get_stats().kernels, 1);
    assert_true(bytes_taken_by(y, lm_rowwise_argmin(lm_sqdist(far, far))) < whole / 50);
    assert_int_equal(lm_get_stats().kernels, 1);
    assert_true(bytes_taken_by(y, lm_matmul(lm_transpose(lm_abs(a)), lm_tanh(w))) < whole / 50);
    const lm_mat three = noise(LM_F32, n, 3);
    assert_true(bytes_taken_by(three, lm_matmul(lm_exp(lm_sqdist(near, near)), three)) <
                whole / 50);
    const lm_expr shared = lm_exp(a);
    assert_true(bytes_taken_by(y, lm_matmul(lm_transpose(shared), lm_matmul(shared, w))) <
                whole / 50);
    const lm_mat halves = noise(LM_BF16, n, n);
    assert_true(bytes_taken_by(y, lm_matmul(halves, w)) < whole / 50);
}

TEST(long_distances_are_found_once)
{
    node *d = distances(60, 45, 50), *other = distances(55, 45, 50);
    check(binary(SUB, d, unary(COLWISE_LOGSUMEXP, d)));
    check(binary(MUL, d, other));
    check(binary(ADD, any(45, 70), distances(60, 45, 1)));
    node *square = distances(60, 45, 45);
    check(binary(SUB, square, unary(TRANSPOSE, square)));
}

TEST_IN(LM_F32, products_of_integers)
{
    for (lm_type type = LM_I32; type <= LM_I64; type++) {
        const int64_t shapes[][3] = {{70, 90, 67}, {3, 5000, 2}, {40, 300, 1}, {1, 300, 40}};
        for (int s = 0; s < COUNT(shapes); s++)
            if (sampled(s + (int)type, 2))
                check(times(leaf(sample_of(type, WHOLE, shapes[s][0], shapes[s][1])),
                            leaf(sample_of(type, WHOLE, shapes[s][1], shapes[s][2]))));
    }
}

/* ---- Thin products -------------------------------------------------------------------------- */

static const int64_t matrices[][2] = {{768, 300},  {130, 1100}, {3, 20000}, {20001, 3},
                                      {16, 17000}, {1030, 515}, {1, 70000}, {66, 2}};

TEST(a_matrix_times_a_vector)
{
    for (int s = 0; s < COUNT(matrices); s++) {
        const int64_t m = matrices[s][0], n = matrices[s][1];
        if (precision == LM_F64 && !sampled(s, 4))
            continue;
        node *a = any_in(s % 3 == 2 ? BLOCK : WHOLE, m, n);
        check(times(a, any_in(s % 2 ? WHOLE : STEPPED, n, 1)));
        check_update(sample(1, n), ADD, times(any_in(s % 2 ? WHOLE : TRANSPOSED, 1, m), a));
        release_kept();
    }
}

TEST_IN(LM_F32, a_matrix_of_halves_times_a_vector)
{
    for (int s = 0; s < COUNT(matrices); s++) {
        const int64_t m = matrices[s][0], n = matrices[s][1];
        if (s != 5 && !sampled(s, 3))
            continue;
        const lm_type type = s % 2 ? LM_F16 : LM_BF16, of_vector = s % 3 ? LM_F32 : type;
        node *a = leaf(sample_of(type, s == 5 ? BLOCK : WHOLE, m, n));
        check(times(a, leaf(sample_of(of_vector, WHOLE, n, 1))));
        node *turned = times(unary(TRANSPOSE, a), leaf(sample_of(of_vector, WHOLE, m, 1)));
        check_assign(sample_of(type, WHOLE, n, 1), turned);
        release_kept();
    }
    check(times(any(1, 300), leaf(sample_of(LM_F16, WHOLE, 300, 1))));
    check(times(any(40, 300), leaf(sample_of(LM_BF16, WHOLE, 300, 1))));
    check(times(any(1, 300), leaf(sample_of(LM_BF16, WHOLE, 300, 40))));
}

/* A replay may read a matrix early only if none of its steps writes it. */
TEST_IN(LM_F32, replayed_products_see_the_latest_matrix)
{
    const mirror fixed = sample(900, 700), changing = sample(700, 900);
    const mirror x = sample(700, 1), y = sample(900, 1), z = sample(700, 1);
    const statement steps[] = {{y, ASSIGN, times(leaf(fixed), leaf(x))},
                               {changing, ASSIGN, unary(NEG, leaf(changing))},
                               {z, ASSIGN, times(leaf(changing), leaf(y))}};
    lm_program *program = recorded(steps, COUNT(steps));
    for (int round = 0; round < 3; round++) {
        check_update(fixed, MUL, number(-0.5));
        check_replays(program, 1, steps, COUNT(steps));
    }
}

TEST(stacks_of_matrices_times_vectors)
{
    node *a = leaf(stack_of(precision, OWN_STACK, WHOLE, 70, 33, 5));
    check(times(a, leaf(stack_of(precision, SOME_LAYERS, WHOLE, 33, 1, 5))));
    check(unary(NEG, times(leaf(stack_of(precision, OWN_STACK, WHOLE, 1, 70, 5)), a)));
    check(times(unary(TRANSPOSE, a), any(70, 1)));
    check(times(unary(ABS, a), leaf(stack_of(precision, TILES_OF_MATRIX, WHOLE, 33, 1, 5))));
}

TEST(updates_of_rank_one_take_one_pass)
{
    const mirror a = sample(70, 33), u = sample(70, 2), v = sample(33, 2);
    node *sum = leaf(a);
    for (int k = 0; k < 2; k++)
        sum = binary(ADD, sum,
                     times(leaf(block_of(u, 0, k, 70, 1)),
                           unary(TRANSPOSE, leaf(block_of(v, 0, k, 33, 1)))));
    const statement update = {a, ASSIGN, sum};
    assert_kernels(1, issue(update));
    predict(update);
    assert_mirrored(a);
    check_update(a, SUB, times(leaf(block_of(a, 0, 0, 70, 1)), leaf(block_of(a, 0, 0, 1, 33))));
}

/* Rows, depth, columns and layers. */
TEST(products_with_short_sums_or_few_results)
{
    const int64_t shapes[][4] = {{1028, 2, 1030, 1}, {3, 3, 180001, 1}, {60003, 17, 5, 1},
                                 {17, 19, 7, 2301},  {20, 32, 1, 1600}, {3, 200003, 4, 1},
                                 {5, 2100, 70, 3}};
    for (int s = 0; s < COUNT(shapes); s++) {
        const int64_t m = shapes[s][0], k = shapes[s][1], n = shapes[s][2], layers = shapes[s][3];
        const int turned = s + (precision == LM_F64);
        node *a =
            leaf(stack_of(precision, OWN_STACK, turned & 1 ? TRANSPOSED : WHOLE, m, k, layers));
        node *b =
            leaf(stack_of(precision, OWN_STACK, turned & 2 ? TRANSPOSED : WHOLE, k, n, layers));
        if (layers == 1)
            check_update(sample(m, n), SUB, times(a, b));
        else
            check(n == 7 ? unary(NEG, times(a, b)) : times(a, b));
        release_kept();
    }
}

TEST(a_map_within_a_thin_product)
{
    node *a = any(300, 70), *x = any(70, 1), *y = any(1, 300);
    check(times(unary(TANH, a), x));
    check(times(unary(EXP, y), unary(NEG, unary(TANH, a))));
    check(times(unary(TRANSPOSE, unary(ABS, a)), unary(TRANSPOSE, y)));
    check(times(unary(ABS, a), unary(TRANSPOSE, times(y, a))));
    check(times(y, unary(EXP, any(300, 1))));
    check_update(sample(300, 1), SUB, times(bell(distances(3, 300, 70)), x));
    node *large = unary(ABS, any(1100, 1000));
    check(times(large, any_in(TRANSPOSED, 1000, 3)));
    check(times(unary(TRANSPOSE, unary(EXP, any(1100, 2))), large));
    const mirror own = sample(70, 1);
    check_assign(own, times(unary(SIN, any(70, 70)), leaf(own)));
}

TEST(a_kernel_sum_has_its_gradients)
{
    const int64_t n = 40, depth = 3;
    const lm_mat x = noise(precision, depth, n), w = EVAL(lm_add(noise(precision, n, 1), 1));
    const lm_mat of_x = zeros(depth, n), of_w = zeros(n, 1);
    const lm_expr total = lm_sum(lm_matmul(lm_exp(lm_neg(lm_sqdist(x, x))), w));
    assert_ok(lm_assign_all(2, (lm_mat[]){of_x, of_w},
                            (lm_expr[]){lm_grad(total, x), lm_grad(total, w)}));
    const double *p = values_of(x), *weights = values_of(w);
    for (int64_t i = 0; i < n; i++) {
        double slope = 0, mass = 0;
        for (int64_t j = 0; j < n; j++) {
            double distance = 0;
            for (int64_t k = 0; k < depth; k++)
                distance += pow(p[k + i * depth] - p[k + j * depth], 2);
            mass += exp(-distance);
            slope -= 2 * exp(-distance) * (weights[i] + weights[j]) * (p[i * depth] - p[j * depth]);
        }
        assert_near(lm_get(of_w, i, 0), mass, 200 * epsilon_of(precision));
        assert_near(lm_get(of_x, 0, i), slope, 1000 * epsilon_of(precision));
    }
}

/* Whole numbers keep the sums exact. */
static lm_mat digits(int64_t rows, int64_t cols)
{
    return EVAL(lm_floor(lm_mul(noise(precision, rows, cols), 10)));
}

TEST(a_large_matrix_is_read_once_for_both_its_products)
{
    const int64_t shapes[][2] = {{2600, 2503}, {101, 70001}, {9001, 801}};
    for (int s = 0; s < (on_real_gpu() ? COUNT(shapes) : 1); s++) {
        const int64_t m = shapes[s][0], n = shapes[s][1];
        const lm_mat a = lm_block(digits(m + 1, n), s == 2, 0, m, n);
        const lm_mat x = digits(n, 1), y = lm_row(digits(2, m), 1);
        const lm_mat down = EVAL(lm_rowwise_sum(lm_mul(a, lm_transpose(x))));
        const lm_mat across = EVAL(lm_colwise_sum(lm_mul(a, lm_transpose(y))));
        for (int first = 0; first < 2; first++) {
            const lm_mat targets[] = {filled(m, 1, 3), lm_row(filled(2, n, 3), 1)};
            const lm_expr values[] = {lm_sub(targets[0], lm_mul(2, lm_matmul(a, x))),
                                      lm_neg(lm_matmul(y, a))};
            assert_kernels(tested_device() == LM_GPU ? 1 : 2,
                           lm_assign_all(2, (lm_mat[]){targets[first], targets[!first]},
                                         (lm_expr[]){values[first], values[!first]}));
            assert_same(targets[0], EVAL(lm_sub(3, lm_mul(2, down))));
            assert_same(targets[1], EVAL(lm_neg(across)));
        }
        assert_same(EVAL(lm_matmul(y, a)), across);
        assert_same(EVAL(lm_matmul(a, x)), down);
        release_kept();
    }
}
