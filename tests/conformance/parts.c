/* Views of expressions. trees.c tries them at random. */
#include "tests/conformance/support/statement.h"

TEST(each_view_takes_an_expression)
{
    const lm_mat m = MATRIX(2, 3, 1, 2, 3, 4, 5, 6);
    assert_matrix(EVAL(lm_block(lm_neg(m), 0, 1, 2, 2)), -2, -3, -5, -6);
    assert_matrix(EVAL(lm_row(lm_add(m, lm_col_index(1, 3)), 1)), 4, 6, 8);
    assert_matrix(EVAL(lm_col(lm_transpose(lm_square(m)), 0)), 1, 4, 9);
    assert_matrix(EVAL(lm_diagonal(lm_matmul(m, lm_transpose(m)))), 14, 77);
    assert_matrix(EVAL(lm_slice(lm_colwise_cumsum(m), 1, 2, 2, 2, -1, -2)), 9, 5, 3, 1);
    assert_matrix(EVAL(lm_layer(lm_neg(lm_tiles(m, 2, 1)), 2)), -3, -6);
    assert_matrix(EVAL(lm_layerwise_sum(lm_layers(lm_tiles(lm_neg(m), 1, 1), 1, 2))), -6);
    assert_matrix(EVAL(lm_block(lm_identity(4), 1, 0, 2, 3)), 0, 1, 0, 0, 0, 1);
    assert_shape(EVAL(lm_block(lm_neg(m), 2, 0, 0, 3)), 0, 3);
    assert_bad(lm_row(lm_neg(m), 2), LM_ERR_INDEX, "lm_row");
    assert_bad(lm_layer(lm_neg(m), 1), LM_ERR_INDEX, "lm_layer");
    assert_bad(lm_slice(lm_neg(m), 0, 0, 1, 1, 0, 1), LM_ERR_ARGUMENT, "a step is 0");
    assert_bad(lm_col(lm_matmul(m, m), 0), LM_ERR_SHAPE, "lm_matmul");
}

/* The whole of each would take terabytes. */
TEST(only_what_is_seen_is_computed)
{
    enum { N = 1000000 };
    const lm_mat v = filled(N, 2, 3);
    const lm_mat t = lm_transpose(v);
    assert_ok(lm_set_memory_limit(256 * MIB));
    assert_filled(EVAL(lm_block(lm_add(lm_matmul(v, t), 1), 5, 7, 3, 2)), 19);
    assert_filled(EVAL(lm_diagonal(lm_matmul(v, t))), 18);
    assert_exactly(lm_value(lm_trace(lm_matmul(v, t))), 18.0 * N);
    const lm_expr scaled = lm_transpose(lm_mul(lm_matmul(v, t), lm_row(t, 0)));
    assert_filled(
        EVAL(lm_diagonal(lm_sub(lm_add(scaled, lm_identity(N)), lm_sqdist(t, lm_neg(t))))), -17);
    assert_filled(EVAL(lm_col(lm_colwise_cummax(lm_exp(lm_sqdist(t, t))), 9)), 1);
    assert_filled(EVAL(lm_row(lm_rowwise_max(lm_matmul(v, t)), 9)), 18);
    assert_matrix(EVAL(lm_block(lm_row_index(N, N), N - 2, 5, 2, 1)), N - 2, N - 1);
    assert_shape(EVAL(lm_block(lm_normal(kept_rng(1), N, N), 1, 2, 3, 4)), 3, 4);
}

TEST(a_diagonal_passes_through_maps_to_products)
{
    node *p = binary(MATMUL, any(9, 5), any(5, 7)), *d = binary(SQDIST, any(4, 7), any(4, 9));
    node *sum = binary(ADD, binary(MUL, p, any(1, 7)), unary(TRANSPOSE, unary(EXP, unary(NEG, d))));
    check(unary(TRACE, binary(MUL, binary(SUB, sum, any(9, 1)), p)));
    check(unary(TRACE, binary(ADD, binary(MATMUL, any(6, 3), any(3, 1)), any(6, 6))));
    check(unary(TRACE, binary(MATMUL, any(6, 3), any(3, 1))));
}

static lm_expr neighbours(lm_expr x)
{
    const int64_t m = lm_rows(x) - 2, n = lm_cols(x) - 2;
    return lm_add(lm_block(x, 0, 1, m, n), lm_block(x, 2, 1, m, n), lm_block(x, 1, 0, m, n),
                  lm_block(x, 1, 2, m, n));
}

/* Its 64 loads are of 16 windows. */
TEST(a_stencil_of_a_stencil_is_one_pass)
{
    const lm_mat m = EVAL(lm_cast(lm_square(lm_row_index(12, 11)), precision)), out = zeros(6, 5);
    assert_kernels(1, lm_assign(out, neighbours(neighbours(neighbours(lm_operand(m))))));
    assert_elements(out, 64 * (i + 3) * (i + 3) + 96);
}

TEST(a_loop_over_parts_plans_once)
{
    const lm_mat m = EVAL(lm_cast(lm_col_index(4, 9), precision)), total = zeros(4, 1);
    lm_reset_stats();
    for (int j = 0; j < 9; j++)
        assert_ok(lm_add_assign(total, lm_col(lm_square(m), j)));
    assert_in_range(lm_get_stats().plans, 1, 2); /* the first starts where its matrix does */
    assert_int_equal(lm_get_stats().kernels, 9);
    assert_filled(total, 204);
}

TEST(parts_that_make_up_a_product_share_it_and_its_gradient)
{
    const lm_mat w = EVAL(lm_cast(lm_row_index(40, 20), precision)), x = filled(20, 30, 2);
    const lm_mat y = zeros(10, 30), g = zeros(40, 20);
    for (int64_t parts = 2; parts <= 4; parts += 2) {
        for (int differentiates = 0; differentiates < 2; differentiates++) {
            const lm_expr z = lm_matmul(w, x);
            lm_expr sum = lm_operand(0);
            for (int64_t p = 0; p < parts; p++)
                sum = lm_add(sum, lm_mul(p + 1, lm_abs(lm_block(z, 10 * p, 0, 10, 30))));
            if (differentiates)
                assert_ok(lm_assign(g, lm_grad(lm_sum(sum), w)));
            else /* two products of parts or one of the whole, and a map */
                assert_in_range((lm_reset_stats(), lm_assign(y, sum), lm_get_stats().kernels), 2,
                                parts == 2 ? 3 : 2);
        }
        assert_elements(y, parts == 2 ? 40 * (3 * i + 20) : 40 * (10 * i + 200));
        assert_elements(g, i > 0 && i < 10 * parts ? 60 * (i / 10 + 1) : 0);
    }
}

TEST(a_part_of_a_draw_holds_the_numbers_of_the_whole)
{
    lm_rng *rng = kept_rng(7), *twin = kept_rng(7);
    for (int64_t row = 0; row < 5; row++) {
        const lm_mat all =
            EVAL(lm_cast(lm_add(lm_uniform(rng, 40, 9), lm_normal(rng, 40, 9)), precision));
        const lm_expr again =
            lm_cast(lm_add(lm_uniform(twin, 40, 9), lm_normal(twin, 40, 9)), precision);
        if (row % 2)
            assert_same(EVAL(lm_block(again, row, 1, 32, 2)), lm_block(all, row, 1, 32, 2));
        else
            assert_same(EVAL(lm_slice(lm_block(again, row, 1, 32, 4), 30, 0, 9, 2, -3, 2)),
                        lm_slice(all, row + 30, 1, 9, 2, -3, 2));
    }
}

TEST(deep_and_shared_expressions_leave_no_node_behind)
{
    const lm_mat m = filled(6, 6, 1);
    uint64_t bytes = 0;
    for (int round = 0; round < 4; round++) {
        lm_expr deep = lm_operand(m), shared = deep;
        for (int level = 0; level < 3000; level++)
            deep = lm_add(deep, 1);
        for (int level = 0; level < 100; level++)
            shared = lm_mul(0.5, lm_add(shared, lm_transpose(shared)));
        assert_filled(EVAL(lm_add(lm_row(deep, 2), lm_row(shared, 3))), 3002);
        bytes = round ? bytes : lm_get_stats().expression_bytes;
    }
    assert_int_equal(lm_get_stats().expression_bytes, bytes);

    const lm_expr inner = lm_neg(m), outer = lm_abs(inner);
    lm_discard(inner);
    assert_bad(lm_row(outer, 0), LM_ERR_STALE, "spent");
}
