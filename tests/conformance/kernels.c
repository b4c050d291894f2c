/* A short tour of every kind of kernel at awkward sizes, made to run under a memory checker:
 *
 *   LAZYMAT_POOL=off LAZYMAT_TEST_BACKEND=gpu compute-sanitizer tests/conformance/kernels
 *
 * Each form costs a compile, so most run in one type only. */
#include "tests/conformance/support/statement.h"

static node *difference(layout how, int64_t rows, int64_t cols)
{
    return binary(SUB, any(rows, cols), any_in(how, rows, cols));
}

TEST(contiguous_maps)
{
    const int64_t shapes[][2] = {{1, 1}, {3, 1}, {1027, 1}, {63, 3}, {65, 67}, {128, 3}};
    for (int s = 0; s < COUNT(shapes); s++)
        check(difference(WHOLE, shapes[s][0], shapes[s][1]));
    check_update(sample(67, 3), ADD, leaf(sample(67, 3)));
    assert_filled(EVAL(zeros(67, 66)), 0);
}

/* The views end where their allocations do, so that an overrun is caught. */
TEST(misaligned_maps)
{
    for (int64_t offset = 1; offset < 4; offset++) {
        const mirror a = block_of(sample(64, 3), offset, 0, 64 - offset, 3);
        check_assign(a, difference(WHOLE, 64 - offset, 3));
        check(binary(SUB, any(64 - offset, 3), leaf(a)));
    }
}

TEST_IN(LM_F32, strided_and_broadcast_maps)
{
    check_into(STEPPED, difference(REVERSED, 67, 5));
    check_into(DIAGONAL, difference(DIAGONAL, 67, 1));
    check(binary(SUB, binary(MUL, any(67, 5), any(67, 1)), binary(MUL, any(1, 5), any(1, 1))));
    check(binary(SUB, any(2, 70001), any(1, 70001)));
    check(binary(SUB, cast(any(67, 5), LM_F64), generated(COL_INDEX, 67, 5)));
}

/* Heights that are multiples of 4 take the paths that move 16 bytes at a time. */
TEST(whole_vectors)
{
    node *x = any(60, 35), *chosen = leaf(with_integers(sample(9, 1), 0, 34));
    check(binary(SUB, binary(MUL, x, any(60, 1)), any(1, 35)));
    check(binary(LT, uniform(mirror_rng_new(1), 60, 35), x));
    check(binary(TAKE_COLS, x, chosen));
    check(binary(SQDIST, any_in(TRANSPOSED, 5, 60), any(5, 35)));
    check(cast(x, other_type(precision)));
    check(difference(TRANSPOSED, 60, 132));
}

TEST(transposed_maps)
{
    check(difference(TRANSPOSED, 33, 31));
    check(difference(TRANSPOSED, 129, 67));
    check(difference(TRANSPOSED, 3, 257));
}

TEST_IN(LM_F32, gathers_and_distances)
{
    node *chosen = leaf(with_integers(sample_of(LM_F64, WHOLE, 35, 1), 0, 8));
    check(binary(TAKE_COLS, any(67, 9), chosen));
    check(resized(RESHAPE, any_in(BLOCK, 66, 5), 10, 33));
    check(binary(SQDIST, any(5, 67), any(5, 35)));
    check(unary(COLWISE_MIN, binary(SQDIST, any(131, 9), any(131, 35))));
    assert_ok(lm_set(chosen->matrix.m, 34, 0, 9));
    assert_fails(synced(lm_assign(zeros(67, 35), lm_take_cols(zeros(67, 9), chosen->matrix.m))),
                 LM_ERR_INDEX, "lm_take_cols");
}

/* The images fill their allocation, and the padding lies outside it. */
TEST_IN(LM_F32, patches)
{
    const lm_image_layout layout = {8, 8, 1, false};
    const mirror images = sample(64, 3);
    lm_sliding_window window = {3, 3, .pad_top = 1, .pad_bottom = 1, .pad_left = 1, .pad_right = 1};
    assert_elements(lm_row(EVAL(lm_patches(images.m, layout, window)), 0),
                    j % 8 && j % 64 > 8 ? element_of(images, j % 64 - 9, j / 64)->value : 0);
    window.padding = LM_PAD_MIRROR;
    window.height = window.width = 2;
    assert_filled(EVAL(lm_patches(filled(64, 3, 7), layout, window)), 7);
}

/* Under padding, each of 64 pixels lies in 4, 6 or 9 windows: in 484 of their taps in all. */
TEST_IN(LM_F32, convolution_and_pooling)
{
    const lm_image_layout in = {8, 8, 2, true}, out = {8, 8, 3, true};
    const lm_sliding_window w = {
        3, 3, .pad_top = 1, .pad_bottom = 1, .pad_left = 1, .pad_right = 1};
    const lm_mat x = filled(128, 3, 1), f = filled(18, 3, 1), d = filled(192, 3, 1);
    const lm_expr maps = lm_add(lm_conv(x, f, in, w), lm_per_channel(filled(3, 1, 1), out));
    assert_exactly(lm_value(lm_sum(EVAL(maps))), 484 * 18 + 192 * 3);
    assert_exactly(lm_value(lm_sum(lm_conv_grad_images(d, f, in, w))), 484 * 18);
    assert_exactly(lm_value(lm_sum(lm_conv_grad_filters(d, x, in, w))), 484 * 18);
    assert_exactly(lm_value(lm_sum(lm_max_pool_grad(lm_max_pool(x, in, w), x, in, w))), 128 * 3);
    const lm_mat batch = filled(128, 900, 1), deltas = filled(192, 900, 1); /* blocks share sums */
    assert_exactly(lm_value(lm_sum(lm_conv(batch, f, in, w))), 484 * 6 * 900);
    assert_exactly(lm_value(lm_sum(lm_conv_grad_filters(deltas, batch, in, w))), 484 * 6 * 900);
    const lm_mat y = MATRIX(2, 1, -0.5, 7.5);
    assert_filled(EVAL(lm_resample(x, y, y, in, LM_PAD_ZERO)), 0.25);
}

TEST(random_numbers)
{
    mirror_rng *rng = mirror_rng_new(1);
    check(uniform(rng, 67, 5));
    const lm_mat column = zeros(1001, 1);
    assert_ok(lm_assign(column, lm_normal(rng->rng, 1001, 1)));
    double squares = 0, sum = 0;
    const double *normal = values_of(column);
    assert_ok(lm_assign(column, lm_permutation(rng->rng, 1001)));
    const double *order = values_of(column);
    for (int k = 0; k < 1001; k++) {
        squares += normal[k] * normal[k];
        sum += order[k] * order[k];
    }
    assert_near(squares / 1001, 1, 5 * sqrt(2.0 / 1001));
    assert_exactly(sum, 1000.0 * 1001 * 2001 / 6);
}

/* Few and many outputs, of short and long runs. */
static void check_reduction(operation op)
{
    const int64_t shapes[][2] = {{3, 5},      {67, 259},  {3, 20011}, {20011, 3},
                                 {1025, 131}, {4, 20011}, {20012, 3}, {60, 259}};
    for (int s = 0; s < COUNT(shapes); s++)
        check(unary(op, any(shapes[s][0], shapes[s][1])));
}

TEST_IN(LM_F32, sums)
{
    check_reduction(SUM);
    check_reduction(COLWISE_SUM);
    check_reduction(ROWWISE_SUM);
}

TEST_IN(LM_F64, searches)
{
    check_reduction(COLWISE_ARGMAX);
    check_reduction(ROWWISE_LOGSUMEXP);
    check(unary(ROWWISE_ARGMIN, any(3, 20011)));
    check(unary(COLWISE_LOGSUMEXP, any(10, 259)));
    check(unary(MAX, difference(TRANSPOSED, 67, 35)));
    check(unary(NORM, any_in(NESTED, 67, 35)));
}

TEST(grouped_sums)
{
    const int64_t sizes[][3] = {{67, 35, 9}, {1, 4099, 3}, {3, 259, 1025}};
    for (int s = 0; s < COUNT(sizes); s++) {
        node *labels = leaf(with_integers(sample(sizes[s][1], 1), 0, sizes[s][2] - 1));
        check(sum_cols_by(any(sizes[s][0], sizes[s][1]), labels, sizes[s][2]));
    }
}

/* Reversed indices, which each kind of kernel must put in order. */
TEST_IN(LM_F32, sorts_and_scans)
{
    const int64_t lengths[] = {67, 259, 4099, 135171};
    for (int s = 0; s < COUNT(lengths); s++) {
        const int64_t n = lengths[s];
        const lm_mat x = EVAL(lm_cast(lm_sub(n - 1, lm_row_index(n, 1 + (n < 5000))), precision));
        const lm_mat order = EVAL(lm_cast(lm_colwise_argsort(x), precision));
        assert_same(order, x);
        assert_elements(EVAL(lm_colwise_top(x, 5)), n - 1 - i);
        assert_elements(EVAL(lm_colwise_cummax(lm_neg(x))), i + 1 - n);
    }
    assert_matrix(EVAL(lm_searchsorted(lm_colwise_cumsum(filled(3, 1, 2)),
                                       lm_roll(MATRIX(1, 2, 5, 1), 0, 1))),
                  0, 2);
}

TEST_IN(LM_F32, writes_by_index_and_sparse_products)
{
    const int64_t lengths[] = {35, 8211};
    for (int s = 0; s < COUNT(lengths); s++) {
        const int64_t n = lengths[s];
        const lm_mat m = zeros(5, 2000),
                     indices = EVAL(lm_cast(lm_mod(lm_row_index(n, 1), 7), LM_I32));
        assert_ok(lm_put_cols(m, indices, 1));
        assert_ok(lm_add_to_cols(m, indices, 2));
        assert_elements(m, j < 7 ? 1 + 2 * n / 7 : 0);
    }
    const lm_expr entry = lm_row_index(777, 1);
    lm_sparse *s = lm_sparse_new(7, 777, lm_mod(entry, 7), entry, lm_cast(1, precision));
    assert_filled(EVAL(lm_sparse_matmul(s, filled(777, 1, 2))), 222);
    assert_filled(EVAL(lm_sparse_matmul(s, filled(777, 35, 2))), 222);
    lm_sparse_free(s);
}

TEST(products)
{
    check(binary(MATMUL, any(65, 67), any(67, 66)));
    check(binary(MATMUL, any_in(TRANSPOSED, 3, 259), any(259, 1)));
    check_update(sample_in(BLOCK, 33, 5), ADD, binary(MATMUL, any_in(BLOCK, 33, 7), any(7, 5)));
    /* Two terms, shared among blocks, from aligned factors that end with their allocations. */
    check(binary(SUB, binary(MATMUL, any(60, 1100), any_in(TRANSPOSED, 1100, 36)),
                 binary(MATMUL, any(60, 9), any_in(TRANSPOSED, 9, 36))));
    check(binary(MATMUL, any_in(TRANSPOSED, 259, 60), any(60, 261)));
}

/* On tensor cores: whole tiles and shared ones, factors that are mapped and gathered, and an
 * infinity, whose tiles are computed again. */
TEST_IN(LM_F32, a_large_product_and_convolution)
{
    if (!on_real_gpu())
        skip();
    enum { M = 1411, N = 1403, K = 133 };
    const lm_mat a = filled(M, K, 2), b = lm_block(filled(K + 1, N, 3), 1, 0, K, N);
    assert_ok(lm_set(a, M - 1, K - 1, INFINITY));
    assert_elements(EVAL(lm_matmul(a, b)), i == M - 1 ? INFINITY : 6 * K);

    const lm_image_layout layout = {3, 3, 127, true};
    const lm_sliding_window window = {.height = 3, .width = 3, .pad_left = 1, .pad_right = 1};
    assert_elements(EVAL(lm_conv(filled(9 * 127, 999, 2), filled(9 * 127, 125, 3), layout, window)),
                    6 * 127 * (i % 3 == 1 ? 9 : 6));
}

TEST_IN(LM_F32, a_padded_product)
{
    enum { N = 1001 };
    assert_ok(lm_set_matmul_mode(LM_MATMUL_TF32));
    const lm_mat a = filled(N, N, 2);
    assert_filled(EVAL(lm_matmul(a, lm_transpose(a))), 4 * N);
}

TEST_IN(LM_F32, systems)
{
    const lm_mat a = EVAL(lm_add(lm_identity(67), filled(67, 67, 1)));
    assert_near(lm_value(lm_trace(lm_solve(a, lm_block(a, 0, 0, 67, 35)))), 35, 1e-3);
    assert_near(lm_value(lm_det(a)), 68, 1e-2);
    const lm_mat tall = lm_block(a, 0, 0, 67, 35);
    assert_near(lm_value(lm_trace(lm_least_squares(tall, tall))), 35, 1e-3);
    assert_bad(lm_inverse(filled(67, 67, 1)), LM_ERR_SINGULAR, "singular");
}

TEST_IN(LM_F32, windows_that_cross_the_bus)
{
    const mirror a = sample(67, 35);
    assert_ok(lm_mul_assign(a.m, 1));
    const mirror window = with_range(slice_of(a, 66, 34, 5, 3, -2, -3), 5, 6);
    assert_elements(window.m, element_of(window, i, j)->value);
    assert_mirrored(a);
}

/* Two maps with an output each, and a reduction whose threads go over their columns again. */
TEST_IN(LM_F32, fused_statements)
{
    const lm_mat x = filled(67, 35, 1), y = zeros(67, 35), z = zeros(67, 35);
    assert_ok(lm_record_begin());
    assert_ok(lm_add_assign(x, 1));
    assert_ok(lm_assign(y, lm_square(x)));
    assert_ok(lm_assign(z, lm_sub(lm_colwise_sum(y), x)));
    assert_ok(lm_replay(end_recording()));
    assert_filled(z, 4 * 67 - 2);
}

TEST_IN(LM_F32, a_replay)
{
    const mirror x = sample(67, 35), w = sample(9, 67);
    const statement statements[] = {
        {x, ASSIGN, uniform(mirror_rng_new(2), 67, 35)},
        {sample(9, 1), ASSIGN, unary(ROWWISE_SUM, binary(MATMUL, leaf(w), leaf(x)))},
        {sample(1, 1), ASSIGN, unary(SUM, any(20011, 3))},
    };
    check_replays(recorded(statements, COUNT(statements)), 2, statements, COUNT(statements));
}

TEST_IN(LM_F32, integers_and_halves)
{
    for (lm_type type = LM_I32; type <= LM_BF16; type++) {
        node *x = leaf(sample_of(type, WHOLE, 67, 35)),
             *y = leaf(sample_of(type, TRANSPOSED, 67, 35));
        check_assign(sample_of(type, WHOLE, 67, 35), binary(SUB, x, y));
        check(unary(type % 2 ? COLWISE_MAX : ROWWISE_SUM, x));
        check(binary(MATMUL, x, unary(TRANSPOSE, y)));
    }
}

TEST_IN(LM_F32, stacks)
{
    const int64_t sizes[][2] = {{3, 515}, {8, 513}, {35, 6}};
    for (int s = 0; s < COUNT(sizes); s++) {
        const int64_t n = sizes[s][0], count = sizes[s][1];
        node *x = leaf(tiles_of(sample(n, n * count), n, n));
        node *y = leaf(stack_of(precision, TILES_OF_MATRIX, TRANSPOSED, n, n, count));
        check(binary(MATMUL, x, binary(SUB, x, y)));
        check(binary(SUB, binary(SUB, y, unary(LAYERWISE_MAX, x)), unary(ROWWISE_SUM, y)));

        const lm_mat a = EVAL(lm_add(lm_gram(x->matrix.m), lm_identity(n))), b = EVAL(a);
        const lm_mat values = EVAL(lm_solve(a, lm_col(a, 0)));
        assert_ok(lm_qr(a, b, LM_NONE));
        assert_ok(lm_eigh(a, values, b));
        assert_ok(lm_svd(a, b, values, LM_NONE));
        assert_ok(lm_cholesky(a));
        assert_ok(lm_assign(values, lm_solve_lower(a, lm_col(a, 0))));
        assert_near(lm_value(lm_layerwise_mean(lm_sum(values))), 1, 1e-5);
    }
}

/* From some size on, a map's kernel is fitted to the strides of its matrices. */
TEST(large_maps_of_odd_shapes_in_any_layout)
{
    enum { ROWS = 203, COLS = 170 };
    static const layout layouts[][2] = {
        {WHOLE, WHOLE}, {WHOLE, BLOCK}, {BLOCK, WHOLE}, {STEPPED, WHOLE}};
    for (int v = 0; v < 2 * COUNT(layouts); v++) {
        const bool draws = v % 2;
        const lm_type type = draws || precision == LM_F64 ? precision : LM_BF16;
        const mirror y = sample_of(type, layouts[v / 2][0], ROWS, COLS);
        const mirror x = with_integers(sample_of(type, layouts[v / 2][1], ROWS, COLS), -9, 9);
        const mirror row = with_integers(sample(1, COLS), -9, 9);
        const mirror column = with_integers(sample(ROWS, 1), -9, 9);
        const lm_expr sum = lm_add(lm_mul(x.m, row.m), column.m);
        assert_ok(lm_assign(
            y.m, draws ? lm_where(lm_lt(lm_uniform(kept_rng(1), ROWS, COLS), 0.5), sum, 0) : sum));
        const double *drawn =
            values_of(EVAL(lm_cast(lm_uniform(kept_rng(1), ROWS * COLS, 1), precision)));
        for (int64_t j = 0; j < COLS; j++)
            for (int64_t i = 0; i < ROWS; i++) {
                const double value = element_of(x, i, j)->value * element_of(row, 0, j)->value +
                                     element_of(column, i, 0)->value;
                *element_of(y, i, j) =
                    (estimate){!draws || drawn[i + j * ROWS] < 0.5 ? value : 0, 0};
            }
        assert_mirrored(y);
    }
}
