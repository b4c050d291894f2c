/* Stacks: their views, their errors, and what they cost. trees.c tries the operations at random. */
#include "tests/conformance/support/statement.h"

static lm_mat new_stack(int64_t rows, int64_t cols, int64_t count)
{
    return kept(lm_new_stack(precision, rows, cols, count));
}

static node *any_stack(int64_t rows, int64_t cols, int64_t count)
{
    return leaf(stack_of(precision, OWN_STACK, WHOLE, rows, cols, count));
}

TEST(tiles_run_down_and_then_across)
{
    const lm_mat m = MATRIX(4, 4, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16);
    const lm_mat tiles = lm_tiles(m, 2, 2);
    assert_shape(tiles, 2, 2);
    assert_int_equal(lm_count(tiles), 4);
    assert_int_equal(lm_count(m), 1);
    assert_matrix(lm_layer(tiles, 1), 9, 10, 13, 14);
    assert_matrix(lm_layer(lm_layers(lm_transpose(tiles), 1, 3), 1), 3, 7, 4, 8);
    assert_matrix(EVAL(lm_untile(lm_sum(tiles), 2, 2)), 14, 22, 46, 54);
    assert_matrix(EVAL(lm_untile(lm_tiles(lm_neg(m), 2, 4), 2, 8)), -1, -2, -3, -4, -9, -10, -11,
                  -12, -5, -6, -7, -8, -13, -14, -15, -16);
    assert_matrix(EVAL(lm_layerwise_sum(tiles)), 24, 28, 40, 44);
    assert_ok(lm_assign(lm_diagonal(tiles), 0));
    assert_matrix(m, 0, 2, 0, 4, 5, 0, 7, 0, 0, 10, 0, 12, 13, 0, 15, 0);
}

TEST(a_stack_is_printed_layer_by_layer)
{
    char text[64] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_ok(lm_print(stream, lm_tiles(MATRIX(1, 4, 1, 2, 3, 4), 1, 2)));
    fclose(stream);
    assert_non_null(strstr(text, "2\n\n"));
    assert_non_null(strstr(text, "4\n"));
}

TEST(errors_name_their_cause)
{
    const lm_mat three = new_stack(2, 2, 3), four = new_stack(2, 2, 4), m = zeros(4, 6);
    lm_mapping mapping;
    double values[16];
    assert_bad(lm_add(three, four), LM_ERR_SHAPE, "layers");
    assert_bad(lm_matmul(three, four), LM_ERR_SHAPE, "layers");
    assert_fails(lm_assign(three, four), LM_ERR_SHAPE, "layers");
    assert_fails(lm_assign(lm_layer(three, 0), four), LM_ERR_SHAPE, "layers");
    assert_invalid(lm_tiles(m, 3, 2), LM_ERR_SHAPE, "divide");
    assert_bad(lm_tiles(lm_neg(m), 2, 4), LM_ERR_SHAPE, "divide");
    assert_invalid(lm_tiles(m, 0, 2), LM_ERR_SHAPE, "divide");
    assert_invalid(lm_tiles(four, 1, 1), LM_ERR_SHAPE, "lm_layer");
    assert_bad(lm_untile(three, 4, 4), LM_ERR_SHAPE, "takes 4 layers");
    assert_invalid(lm_layer(three, 3), LM_ERR_INDEX, "layer");
    assert_invalid(lm_layers(three, 2, 2), LM_ERR_INDEX, "layer");
    assert_invalid(lm_layers(three, -1, 2), LM_ERR_INDEX, "layer");
    assert_invalid(lm_new_stack(precision, 2, 2, -1), LM_ERR_SHAPE, "lm_new_stack");
    assert_invalid(lm_new_stack(precision, 1, 1, INT64_C(1) << 31), LM_ERR_SHAPE, "layers");
    assert_no_value(lm_get(three, 0, 0), LM_ERR_SHAPE, "lm_layer");
    assert_no_value(lm_value(lm_sum(three)), LM_ERR_SHAPE, "lm_layer");
    assert_fails(lm_set(three, 0, 0, 1), LM_ERR_SHAPE, "lm_layer");
    assert_fails(lm_to_row_major(three, (void *)values), LM_ERR_SHAPE, "lm_layer");
    assert_fails(lm_map(three, LM_CPU, LM_READ, &mapping), LM_ERR_SHAPE, "lm_layer");
    assert_fails(lm_free(lm_layers(three, 0, 3)), LM_ERR_ARGUMENT, "view");
}

TEST(a_stack_may_have_no_layers)
{
    const lm_mat none = new_stack(3, 3, 0), result = EVAL(lm_matmul(lm_exp(none), zeros(3, 2)));
    assert_int_equal(lm_count(result), 0);
    assert_shape(result, 3, 2);
    assert_filled(EVAL(lm_add(lm_layerwise_sum(none), 1)), 1);
    assert_bad(lm_layerwise_max(none), LM_ERR_SHAPE, "empty");
    assert_ok(lm_cholesky(none));
    assert_ok(lm_assign(none, lm_inverse(none)));
}

/* A stencil in three dimensions, and other statements that read the layers that they write. */
TEST(aliasing_across_layers_is_safe)
{
    for (stacking kind = 0; kind < STACKING_COUNT; kind++) {
        const mirror u = stack_of(precision, kind, WHOLE, 20, 20, 6);
        check_update(layers_of(u, 1, 4), ADD,
                     binary(SUB, leaf(layers_of(u, 0, 4)), leaf(layers_of(u, 2, 4))));
        check_update(u, SUB, leaf(layers_of(u, 2, 1)));
        check_update(u, SUB, unary(LAYERWISE_MEAN, leaf(u)));
        check_assign(u, binary(MATMUL, leaf(transpose_of(u)), leaf(layers_of(u, 5, 1))));
    }
    const mirror m = sample(12, 12);
    check_assign(tiles_of(m, 3, 3), leaf(tiles_of(transpose_of(m), 3, 3)));
    check_assign(m, resized(UNTILE, leaf(transpose_of(tiles_of(m, 4, 4))), 12, 12));
}

/* A GPU finds one offset for the inputs that lie alike. */
TEST(a_large_stencil_may_mix_stacks_that_lie_in_different_ways)
{
    enum { ROWS = 70, COLS = 41, LAYERS = 12 };
    const mirror u = stack_of(precision, OWN_STACK, WHOLE, ROWS, COLS, LAYERS + 2);
    for (stacking kind = 0; kind < STACKING_COUNT; kind++) {
        const mirror rates = stack_of(precision, kind, BLOCK, ROWS, COLS, LAYERS);
        node *change = binary(SUB, leaf(layers_of(u, 0, LAYERS)), leaf(layers_of(u, 2, LAYERS)));
        node *source = binary(MUL, leaf(layers_of(u, 3, 1)), any_stack(ROWS, 1, LAYERS));
        check_assign(stack_of(precision, kind, WHOLE, ROWS, COLS, LAYERS),
                     binary(ADD, binary(MUL, leaf(rates), change),
                            binary(SUB, leaf(layers_of(u, 1, LAYERS)), source)));
    }
}

TEST(products_of_every_size_and_stacking)
{
    const int64_t sizes[][4] = {{8, 8, 8, 700},  {3, 3, 1, 130},   {4, 16, 5, 9},
                                {17, 5, 33, 6},  {64, 64, 64, 5},  {1, 200, 70, 4},
                                {70, 130, 1, 3}, {130, 90, 140, 2}};
    for (int s = 0; s < COUNT(sizes); s++) {
        const int64_t m = sizes[s][0], k = sizes[s][1], n = sizes[s][2], count = sizes[s][3];
        for (int variant = 0; variant < 6 && (variant == 0 || sampled(s, 3)); variant++) {
            set_context("size %d, variant %d", s, variant);
            const stacking kind = (stacking)(variant % STACKING_COUNT);
            const layout how = variant / 2 == 1 ? TRANSPOSED : variant == 5 ? BLOCK : WHOLE;
            node *a = leaf(stack_of(precision, kind, how, m, k, variant == 1 ? 1 : count));
            node *b = leaf(stack_of(precision, kind, WHOLE, k, n, variant == 4 ? 1 : count));
            check_assign(stack_of(precision, kind, how, m, n, count), binary(MATMUL, a, b));
            release_kept();
        }
    }
}

TEST(reductions_of_many_small_layers_and_of_a_few_large_ones)
{
    const int64_t sizes[][3] = {{3, 2, 70001}, {8, 8, 1000}, {1, 9, 300}, {2100, 70, 3}};
    const operation ops[] = {SUM, COLWISE_ARGMAX, ROWWISE_SUM, LAYERWISE_MEAN};
    for (int s = 0; s < COUNT(sizes); s++) {
        const int64_t rows = sizes[s][0], cols = sizes[s][1], count = sizes[s][2];
        const mirror x = tiles_of(sample(rows, cols * count), rows, cols);
        for (int k = 0; k < COUNT(ops); k++) {
            node *value = unary(ops[k], leaf(x));
            const mirror out = sample(value->rows, value->cols * value->count);
            set_context("size %d, %s", s, operations[ops[k]].name);
            check_assign(tiles_of(out, value->rows, value->cols), value);
        }
    }
}

/* Each layer of the result is what the operation gives for that layer alone. */
#define assert_layerwise(expression)                                                \
    do {                                                                            \
        lm_mat x = xs, w = ws;                                                      \
        const lm_mat all = EVAL(expression);                                        \
        assert_int_equal(lm_count(all), lm_count(xs));                              \
        for (int64_t l = 0; l < lm_count(all); l++) {                               \
            x = lm_layer(xs, l), w = lm_layer(ws, l);                               \
            const lm_mat own = EVAL(expression);                                    \
            assert_near(lm_value(lm_max(lm_abs(lm_sub(lm_layer(all, l), own)))), 0, \
                        500 * epsilon_of(precision));                               \
        }                                                                           \
        (void)x, (void)w;                                                           \
    } while (0)

TEST_IN(LM_F32, images_and_the_other_operations_work_layer_by_layer)
{
    const lm_image_layout layout = {6, 6, 2, false}, maps = {4, 4, 2, false};
    const lm_sliding_window window = {.height = 3, .width = 3};
    const lm_mat xs = stack_of(precision, TILES_OF_MATRIX, WHOLE, 72, 5, 4).m;
    const lm_mat ws = stack_of(precision, OWN_STACK, WHOLE, 18, 2, 4).m;
    assert_layerwise(lm_conv(x, w, layout, window));
    assert_layerwise(lm_conv(x, lm_layer(ws, 0), layout, window));
    assert_layerwise(lm_conv_grad_images(lm_block(x, 0, 0, 32, 5), w, layout, window));
    assert_layerwise(lm_conv_grad_filters(lm_block(x, 0, 0, 32, 5), x, layout, window));
    assert_layerwise(lm_max_pool_grad(lm_max_pool(x, layout, window), x, layout, window));
    assert_layerwise(lm_mean_pool_grad(lm_mean_pool(x, layout, window), layout, window));
    assert_layerwise(lm_patches(x, layout, window));
    assert_layerwise(lm_channelwise_sum(x, layout));
    assert_layerwise(lm_per_channel(lm_block(w, 0, 0, 2, 2), maps));
    assert_layerwise(lm_resample(x, lm_col(w, 0), lm_col(w, 1), layout, LM_PAD_MIRROR));
    assert_layerwise(lm_add(lm_colwise_softmax(x), lm_rowwise_log_softmax(x)));
    assert_layerwise(lm_add(lm_lower(x), lm_upper(x)));
    assert_layerwise(lm_add(lm_gram(x), lm_symmetric(lm_block(x, 0, 0, 5, 5))));
}

TEST(launches_do_not_grow_with_the_layers)
{
    for (int64_t n = 8; n <= 40; n += 32) {
        const lm_mat a = new_stack(n, n, 600), b = new_stack(n, n, 600), x = new_stack(n, 1, 600);
        assert_kernels(1, lm_assign(a, lm_add(lm_identity(n), 0.01)));
        assert_kernels(1, lm_assign(b, lm_matmul(a, a)));
        assert_kernels(1, lm_assign(x, lm_rowwise_sum(lm_exp(a))));
        lm_reset_stats();
        assert_ok(lm_assign(x, lm_solve(a, x)));
        assert_ok(lm_cholesky(b));
        assert_in_range(lm_get_stats().kernels, 2, 5);
    }
}

TEST(a_stack_crosses_the_bus_only_when_it_must)
{
    skip_without_gpu();
    const lm_mat s = new_stack(64, 64, 50);
    lm_reset_stats();
    assert_ok(lm_assign(s, lm_add(lm_transpose(s), lm_row_index(64, 64))));
    assert_int_equal(lm_get_stats().uploads + lm_get_stats().downloads, 0);
    assert_elements(lm_layer(s, 7), i);
    assert_int_equal(lm_get_stats().download_bytes, 64 * 64 * size_of(precision));
}

TEST(stacks_spill_and_are_replayed)
{
    enum { STACKS = 6 };
    statement statements[STACKS];
    for (int k = 0; k < STACKS; k++)
        statements[k].target = tiles_of(sample(256, 512), 32, 32);
    for (int k = 0; k < STACKS; k++) {
        node *product =
            binary(MATMUL, leaf(statements[(k + 1) % STACKS].target), any_stack(32, 32, 1));
        statements[k] = (statement){statements[k].target, SUB, unary(TANH, product)};
    }
    lm_program *program = recorded(statements, STACKS);
    check_replays(program, 1, statements, STACKS);
    if (tested_device() == LM_GPU)
        assert_ok(lm_set_memory_limit((size_t)(5 * 256 * 512 * size_of(precision))));
    check_replays(program, 1, statements, STACKS);
}
