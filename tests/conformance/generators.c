/* Constants, indices and random numbers. */
#include "tests/conformance/support/philox.h"
#include "tests/conformance/support/statement.h"

static lm_mat typed(lm_expr x)
{
    const lm_mat m = zeros(lm_rows(x), lm_cols(x));
    assert_ok(lm_assign(m, x));
    return m;
}

static uint64_t next_stream(const lm_rng *rng)
{
    lm_rng_state state;
    assert_ok(lm_rng_get_state(rng, &state));
    return state.stream;
}

TEST(constants_and_indices)
{
    assert_filled(typed(lm_constant(65, 3, -2.5)), -2.5);
    assert_filled(typed(lm_ones(3, 65)), 1);
    const lm_mat m = filled(2, 2, NAN);
    assert_ok(lm_assign(m, lm_zeros(2, 2)));
    assert_filled(m, 0);
    assert_elements(typed(lm_identity(67)), i == j);
    assert_elements(typed(lm_row_index(67, 5)), i);
    assert_elements(typed(lm_col_index(5, 67)), j);
    assert_shape(EVAL(lm_identity(0)), 0, 0);
    assert_int_equal(lm_type_of(EVAL(lm_ones(1, 1))), LM_F64);
}

TEST(generators_count_from_the_corner_of_a_view)
{
    mirror_rng *rng = mirror_rng_new(3);
    for (layout how = WHOLE; how < LAYOUT_COUNT; how++) {
        if (!sampled((int)how, 2))
            continue;
        node *index = binary(SUB, generated(ROW_INDEX, 35, 35), generated(COL_INDEX, 1, 35));
        check_into(how, binary(ADD, index, generated(IDENTITY, 35, 35)));
        check_into(how, uniform(rng, 67, 35));
    }
}

TEST(generators_take_no_memory)
{
    lm_rng *rng = kept_rng(1);
    lm_reset_stats();
    const uint64_t before = lm_get_stats().bytes_in_use;
    const lm_expr noise = lm_lt(lm_uniform(rng, 1000, 1000), 2);
    assert_exactly(lm_value(lm_sum(lm_cast(lm_add(lm_identity(1000), noise), precision))), 1001000);
    assert_in_range(lm_get_stats().peak_bytes - before, 0, MIB);
}

TEST_IN(LM_F32, an_index_that_f32_cannot_hold_is_an_error)
{
    const int64_t limit = 1 << 24;
    const lm_mat zero = zeros(1, 1);
    lm_rng *rng = kept_rng(1);
    assert_exactly(lm_value(lm_max(lm_add(lm_row_index(limit + 1, 1), zero))), (double)limit);
    assert_bad(lm_max(lm_add(lm_row_index(limit + 2, 1), zero)), LM_ERR_TYPE, "f32");
    assert_bad(lm_max(lm_add(lm_col_index(1, limit + 2), zero)), LM_ERR_TYPE, "f32");
    assert_bad(lm_max(lm_add(lm_permutation(rng, limit + 2), zero)), LM_ERR_TYPE, "f32");
    assert_fails(lm_assign(zero, lm_colwise_argmax(lm_broadcast(zero, limit + 2, 1))), LM_ERR_TYPE,
                 "f32");
    assert_exactly(lm_value(lm_max(lm_row_index(limit + 2, 1))), (double)limit + 1);
}

/* ---- Philox --------------------------------------------------------------------------------- */

/* It is computed in f64, so what reads it from memory as f32 needs a copy. */
TEST_IN(LM_F32, a_generator_may_meet_both_types)
{
    const lm_mat labels = MATRIX(1, 3, 1, 0, 1), narrow = filled(2, 2, 0.5);
    const lm_mat wide = kept(lm_new(LM_F64, 2, 3));
    lm_expr index = lm_col_index(2, 3); /* its sum is 6 */
    const lm_expr grouped = lm_add(lm_sum_cols_by(index, labels, 2), narrow);
    assert_matrix(EVAL(lm_add(lm_cast(grouped, LM_F64), lm_sum(lm_add(index, wide)))), 7.5, 8.5,
                  7.5, 8.5);

    index = lm_col_index(2, 3);
    const lm_expr reshaped = lm_add(lm_reshape(index, 3, 2), filled(3, 2, 0.5));
    assert_matrix(EVAL(lm_add(lm_cast(reshaped, LM_F64), lm_sum(lm_add(index, wide)))), 6.5, 7.5,
                  6.5, 8.5, 7.5, 8.5);
}

TEST_IN(LM_F64, the_reference_gives_the_known_answers_of_random123)
{
    const uint32_t all = 0xFFFFFFFF;
    struct {
        uint32_t counter[4], key[2], answer[4];
    } cases[] = {
        {{0, 0, 0, 0}, {0, 0}, {0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}},
        {{all, all, all, all}, {all, all}, {0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD}},
        {{0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344},
         {0xA4093822, 0x299F31D0},
         {0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}},
    };
    for (int c = 0; c < COUNT(cases); c++) {
        philox(cases[c].counter, cases[c].key);
        assert_memory_equal(cases[c].counter, cases[c].answer, sizeof cases[c].answer);
    }
}

TEST(uniform_numbers_are_philox_by_position)
{
    const int64_t shapes[][2] = {{1, 1},  {3, 5},    {1, 1025}, {64, 4},
                                 {65, 7}, {4097, 1}, {301, 299}};
    mirror_rng *rng = mirror_rng_new(0xFEDCBA9876543210U);
    for (int s = 0; s < COUNT(shapes); s++)
        check(uniform(rng, shapes[s][0], shapes[s][1]));
    assert_int_equal(next_stream(rng->rng), COUNT(shapes));
}

TEST(fusion_does_not_change_the_draws)
{
    mirror_rng *rng = mirror_rng_new(5);
    check(binary(LT, uniform(rng, 67, 9), any(67, 9)));
    check(binary(LT, uniform(rng, 68, 9), any(68, 9)));
    check(binary(ADD, any(68, 8), unary(TRANSPOSE, uniform(rng, 8, 68))));
    check(binary(ADD, any(68, 9), uniform(rng, 1, 9)));
    check(unary(COLWISE_SUM, uniform(rng, 68, 9)));
    check(unary(TRANSPOSE, uniform(rng, 67, 9)));
    check(binary(ADD, any(67, 9), uniform(rng, 1, 9)));
    check(binary(ADD, any(67, 9), uniform(rng, 67, 1)));
    check_assign(sample(67, 9), uniform(rng, 1, 1));
    check(unary(ROWWISE_MAX, uniform(rng, 67, 9)));
    check(unary(TRACE, uniform(rng, 9, 67)));
    check(resized(RESHAPE, uniform(rng, 67, 9), 3, 201));
    check(binary(TAKE_COLS, uniform(rng, 5, 9), leaf(with_integers(sample(20, 1), 0, 8))));
}

TEST(streams_are_taken_depth_first_and_left_to_right)
{
    mirror_rng *a = mirror_rng_new(1), *b = mirror_rng_new(2);
    node *deep = unary(EXP, binary(SUB, uniform(a, 5, 5), uniform(b, 5, 5)));
    check(binary(DIV, deep, uniform(a, 5, 5)));
    check(where(binary(LT, uniform(a, 5, 5), number(0.5)), uniform(a, 5, 5), uniform(a, 5, 5)));
    /* The product runs before the map, yet its operands draw after the map's. */
    check(binary(MUL, uniform(a, 5, 5), binary(MATMUL, uniform(a, 5, 3), uniform(a, 3, 5))));
    check(unary(TRANSPOSE, binary(MATMUL, uniform(a, 5, 3), uniform(a, 3, 4))));
    check(binary(SUB, uniform(a, 5, 5), unary(COLWISE_SUM, uniform(a, 7, 5))));
    assert_int_equal(next_stream(a->rng), a->state.stream);
    assert_int_equal(next_stream(b->rng), 1);
}

TEST(a_shared_random_node_draws_once)
{
    mirror_rng *rng = mirror_rng_new(9);
    node *u = uniform(rng, 6, 6);
    check(binary(SUB, u, unary(TRANSPOSE, u)));
    check(binary(SUB, binary(MATMUL, u, u), binary(DIV, u, unary(SUM, u))));
    assert_int_equal(next_stream(rng->rng), 2);

    const lm_expr both = lm_uniform(rng->rng, 50, 1);
    const lm_expr gap = lm_sub(lm_cast(lm_cast(both, LM_F32), LM_F64), lm_cast(both, LM_F64));
    assert_near(lm_value(lm_max(lm_abs(gap))), 0, 0x1p-24);
    assert_int_equal(next_stream(rng->rng), 3);
}

TEST(a_stream_is_taken_when_the_statement_runs)
{
    lm_rng *rng = kept_rng(4);
    const lm_expr built_first = lm_uniform(rng, 1, 1), built_second = lm_uniform(rng, 1, 1);
    lm_discard(lm_normal(rng, 3, 3));
    assert_fails(lm_assign(zeros(2, 2), lm_uniform(rng, 3, 3)), LM_ERR_SHAPE, "3 x 3");
    assert_int_equal(next_stream(rng), 0);
    assert_filled(typed(built_second), expected_uniform(precision, 4, 0, 0));
    assert_filled(typed(built_first), expected_uniform(precision, 4, 1, 0));
    typed(lm_normal(rng, 2, 2));
    typed(lm_permutation(rng, 3));
    typed(lm_uniform(rng, 0, 3));
    assert_int_equal(next_stream(rng), 5);
}

TEST(the_state_can_be_saved_and_set)
{
    mirror_rng *rng = mirror_rng_new(77);
    lm_rng_state state;
    assert_ok(lm_rng_get_state(rng->rng, &state));
    assert_int_equal(state.seed, 77);
    assert_int_equal(state.stream, 0);
    rng->state = (lm_rng_state){UINT64_MAX - 1, UINT64_C(0x5FFFFFFFF)};
    assert_ok(lm_rng_set_state(rng->rng, rng->state));
    check(binary(SUB, uniform(rng, 9, 2), uniform(rng, 9, 2)));
    assert_int_equal(next_stream(rng->rng), UINT64_C(0x600000001));

    assert_fails(lm_rng_get_state(NULL, &state), LM_ERR_ARGUMENT, "lm_rng_get_state");
    assert_fails(lm_rng_get_state(rng->rng, NULL), LM_ERR_ARGUMENT, "lm_rng_get_state");
    assert_fails(lm_rng_set_state(NULL, state), LM_ERR_ARGUMENT, "lm_rng_set_state");
    assert_bad(lm_uniform(NULL, 1, 1), LM_ERR_ARGUMENT, "lm_uniform");
    assert_bad(lm_permutation(rng->rng, -1), LM_ERR_SHAPE, "lm_permutation");
}

/* ---- Distributions, to five standard errors ------------------------------------------------- */

TEST(normal_numbers_are_normal_and_independent)
{
    enum { N = 200000 };
    lm_rng *rng = kept_rng(11);
    const double *x = values_of(typed(lm_normal(rng, N / 100, 100)));
    const double *y = values_of(typed(lm_normal(rng, N, 1)));
    double sum = 0, squares = 0, fourths = 0, with_neighbour = 0, with_next_stream = 0;
    for (int k = 0; k < N; k++) {
        sum += x[k];
        squares += x[k] * x[k];
        fourths += pow(x[k], 4);
        with_neighbour += x[k] * x[(k + 1) % N];
        with_next_stream += x[k] * y[k];
    }
    const double margin = 5 / sqrt(N);
    assert_near(sum / N, 0, margin);
    assert_near(squares / N, 1, margin * sqrt(2));
    assert_near(fourths / N, 3, margin * sqrt(96));
    assert_near(with_neighbour / N, 0, margin);
    assert_near(with_next_stream / N, 0, margin);
    for (int cut = -3; cut <= 3; cut++) {
        const double p = erfc(-cut / sqrt(2)) / 2;
        int below = 0;
        for (int k = 0; k < N; k++)
            below += x[k] < cut;
        assert_near((double)below / N, p, margin * sqrt(p * (1 - p)));
    }
}

TEST(a_seed_fixes_the_normal_numbers)
{
    const lm_mat normal = sample_in(NESTED, 67, 9).m;
    assert_ok(lm_assign(normal, lm_normal(kept_rng(21), 67, 9)));
    const double *got = values_of(normal);
    for (int k = 0; k < 67 * 9; k++)
        assert_near(got[k], expected_normal(precision, 21, 0, k), 32 * epsilon_of(precision));
}

/* The orders that version 0.1 gave, which seeded programs rely on. */
TEST(a_seed_fixes_the_permutations)
{
    lm_rng *rng = kept_rng(1);
    assert_matrix(typed(lm_permutation(rng, 10)), 4, 2, 6, 9, 1, 0, 7, 8, 3, 5);
    assert_matrix(lm_block(typed(lm_permutation(rng, 60000)), 0, 0, 4, 1), 59188, 18481, 18715,
                  45294);
}

TEST(a_permutation_holds_each_number_once)
{
    const int64_t sizes[] = {0, 1, 2, 3, 64, 255, 256, 257, 1025, 4097, 60000};
    lm_rng *rng = kept_rng(2);
    for (int s = 0; s < COUNT(sizes); s++) {
        const int64_t n = sizes[s];
        const lm_mat order = typed(lm_permutation(rng, n));
        assert_shape(order, n, 1);
        const double *values = values_of(order);
        bool *seen = scratch(n, sizeof *seen);
        int unmoved = 0;
        for (int64_t k = 0; k < n; k++) {
            assert_true(values[k] >= 0 && values[k] < (double)n && values[k] == floor(values[k]));
            assert_false(seen[(int64_t)values[k]]);
            seen[(int64_t)values[k]] = true;
            unmoved += values[k] == (double)k;
        }
        assert_in_range(unmoved, 0, 10);
    }
}

TEST_IN(LM_F64, all_orders_of_four_are_equally_likely)
{
    enum { ORDERS = 24, EACH = 100 };
    lm_rng *rng = kept_rng(6);
    const lm_mat orders = zeros(4, ORDERS * EACH);
    for (int64_t j = 0; j < ORDERS * EACH; j++)
        assert_ok(lm_assign(lm_col(orders, j), lm_permutation(rng, 4)));
    int counts[256] = {0}, seen = 0;
    const double *x = values_of(orders);
    for (int64_t j = 0; j < ORDERS * EACH; j++, x += 4)
        counts[(int)(x[0] + 4 * x[1] + 16 * x[2] + 64 * x[3]) & 255]++;
    for (int code = 0; code < COUNT(counts); code++) {
        if (counts[code] > 0) {
            seen++;
            assert_near(counts[code], EACH, 5 * sqrt(EACH));
        }
    }
    assert_int_equal(seen, ORDERS);
}

/* Or drawing until a matrix is invertible would draw the same one for ever. */
TEST(a_statement_that_fails_on_its_data_takes_its_streams)
{
    lm_rng *rng = kept_rng(1);
    lm_rng_state state;
    const lm_expr zero = lm_floor(lm_uniform(rng, 2, 2));
    assert_fails(lm_assign(zeros(2, 2), lm_inverse(zero)), LM_ERR_SINGULAR, "singular");
    assert_ok(lm_rng_get_state(rng, &state));
    assert_int_equal(state.stream, 1);
}
