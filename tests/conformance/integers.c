/* Integers at the ends of their range, and their errors. trees.c tries the operations at random. */
#include "tests/conformance/support/suite.h"

static lm_mat longs(int count, const int64_t *values)
{
    return kept(lm_from_col_major(LM_I64, count, 1, values));
}

static void check_longs(lm_expr x, int count, const int64_t *wanted)
{
    const lm_mat m = EVAL(x);
    assert_int_equal(lm_rows(m) * lm_cols(m), count);
    for (int i = 0; i < count; i++)
        assert_int_equal(lm_get_integer(m, i, 0), wanted[i]);
}

#define LIST(...) \
    COUNT(((const int64_t[]){__VA_ARGS__})), (const int64_t[]) { __VA_ARGS__ }
#define I64(...) longs(LIST(__VA_ARGS__))
#define I32(...) EVAL(lm_cast(I64(__VA_ARGS__), LM_I32))
#define assert_integers(x, ...) check_longs(x, LIST(__VA_ARGS__))

static const int64_t odd = (INT64_C(1) << 60) + 1;

TEST_IN(LM_F64, no_double_lies_on_the_way)
{
    const lm_mat x = I64(odd, -odd, odd + 2);
    assert_integers(lm_add(x, odd), 2 * odd, 0, 2 * odd + 2);
    assert_integers(lm_eq(x, odd), 1, 0, 0);
    assert_integers(lm_sum(x), odd + 2);
    assert_integers(lm_max(x), odd + 2);
    assert_integers(lm_rowwise_min(lm_transpose(x)), -odd);
    assert_exactly(lm_value(lm_colwise_argmax(x)), 2);
    assert_integers(lm_matmul(lm_transpose(x), I64(3, 1, 0)), 2 * odd);
    assert_integers(lm_transpose(lm_sum_cols_by(lm_transpose(x), I32(1, 0, 1), 2)), -odd,
                    2 * odd + 2);
    assert_integers(lm_div(x, 2), odd / 2, -odd / 2 - 1, odd / 2 + 1);
    assert_ok(lm_set_integer(x, 1, 0, INT64_MAX));
    assert_ok(lm_assign(lm_row(x, 2), INT64_MIN));
    assert_integers(lm_operand(x), odd, INT64_MAX, INT64_MIN);
}

TEST_IN(LM_F64, overflow_wraps_around)
{
    const lm_mat ends = I32(INT32_MAX, INT32_MIN), wide = I64(INT64_MAX, INT64_MIN);
    assert_integers(lm_add(ends, 1), INT32_MIN, INT32_MIN + 1);
    assert_integers(lm_abs(ends), INT32_MAX, INT32_MIN);
    assert_integers(lm_div(ends, -1), -INT32_MAX, INT32_MIN);
    assert_integers(lm_sum(lm_abs(I32(INT32_MAX, 2))), INT32_MIN + 1);
    assert_integers(lm_div(wide, -1), -INT64_MAX, INT64_MIN);
    assert_integers(lm_mod(wide, -1), 0, 0);
    assert_integers(lm_mul(wide, 2), -2, 0);
    assert_integers(lm_cast(wide, LM_I32), -1, 0);
}

TEST_IN(LM_F64, division_rounds_down)
{
    const lm_mat a = I32(7, -7, 7, -7, 6), b = I32(2, 2, -2, -2, -3);
    assert_integers(lm_div(a, b), 3, -4, -4, 3, -2);
    assert_integers(lm_mod(a, b), 1, 1, -1, -1, 0);
    assert_integers(lm_pow(I32(3, -1, 2, -2, 0), I32(4, -3, -1, -1, 0)), 81, -1, 0, -1, 1);
}

TEST_IN(LM_F64, division_is_exact_at_the_ends_of_i32)
{
    const lm_mat x = I32(INT32_MIN, INT32_MIN + 1, -46341, -3, -2, -1, 1, 2, 3, 46341, 1 << 30,
                         INT32_MAX - 1, INT32_MAX);
    const int64_t n = lm_rows(x);
    const lm_mat a = EVAL(lm_broadcast(x, n, n)), b = EVAL(lm_broadcast(lm_transpose(x), n, n));
    const lm_mat quotients = EVAL(lm_div(a, b)), rests = EVAL(lm_mod(a, b));
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = 0; i < n; i++) {
            const int64_t p = (int64_t)lm_get(x, i, 0), q = (int64_t)lm_get(x, j, 0);
            const int64_t rest = (p % q + q) % q, quotient = (p - rest) / q;
            assert_exactly(lm_get(rests, i, j), (double)rest);
            assert_exactly(lm_get(quotients, i, j),
                           quotient > INT32_MAX ? INT32_MIN : (double)quotient);
        }
    }
}

/* SplitMix64's first outputs from the seed 0, as its authors publish them. */
TEST_IN(LM_F64, bit_operations_make_a_hash)
{
    const int64_t gamma = (int64_t)0x9E3779B97F4A7C15U;
    const int64_t factors[] = {(int64_t)0xBF58476D1CE4E5B9U, (int64_t)0x94D049BB133111EBU, 1};
    const int shifts[] = {30, 27, 31};
    lm_expr z = lm_mul(lm_cast(lm_add(lm_row_index(2, 1), 1), LM_I64), gamma);
    for (int k = 0; k < 3; k++) {
        const lm_expr high = lm_bit_and(lm_shift_right(z, shifts[k]), INT64_MAX >> (shifts[k] - 1));
        z = lm_mul(lm_bit_xor(z, high), factors[k]);
    }
    assert_integers(z, (int64_t)0xE220A8397B1DCDAFU, 0x6E789E6AA1B965F4);
    assert_integers(lm_bit_not(I32(0, -6)), -1, 5);
    assert_integers(lm_shift_left(1, I32(0, 31, 32, -1)), 1, INT32_MIN, 0, 0);
    assert_integers(lm_shift_right(-9, I32(1, 31, 32, -1)), -5, -1, -1, -1);
    assert_integers(lm_bit_or(lm_row_index(3, 1), 4), 4, 5, 6);
}

TEST(casts_cut_off_fractions_and_round_once)
{
    assert_integers(lm_cast(MATRIX(4, 1, 2.9, -2.9, -0.5, -0x1p31), LM_I32), 2, -2, 0, INT32_MIN);
    const lm_mat just_past_a_tie = I64(odd + (INT64_C(1) << 36));
    assert_exactly(lm_value(lm_cast(just_past_a_tie, LM_F32)), 0x1p60 + 0x1p37);
    const double bad[] = {NAN, INFINITY, 0x1p31, -0x1p32};
    for (int k = 0; k < COUNT(bad); k++)
        assert_fails(synced(lm_assign(I32(0, 0), lm_cast(MATRIX(2, 1, 1, bad[k]), LM_I32))),
                     LM_ERR_RANGE, "lm_cast");
}

TEST(integers_serve_as_indices)
{
    const lm_mat x = MATRIX(1, 3, 10, 30, 20), best = I32(0), order = I64(0, 0, 0, 0, 0);
    assert_matrix(EVAL(lm_take_cols(x, I32(2, 0))), 20, 10);
    assert_ok(lm_assign(best, lm_rowwise_argmax(x)));
    assert_integers(lm_operand(best), 1);
    assert_ok(lm_assign(order, lm_permutation(kept_rng(1), 5)));
    assert_integers(lm_sum(lm_shift_left(1, order)), 31);
    assert_fails(synced(lm_assign(x, lm_take_cols(x, I64(0, odd, 1)))), LM_ERR_INDEX, "index");
}

TEST(errors_name_their_cause)
{
    const lm_mat n = I32(4, 0), x = zeros(2, 1);
    assert_bad(lm_add(n, x), LM_ERR_TYPE, "lm_cast");
    assert_bad(lm_add(n, I64(1, 2)), LM_ERR_TYPE, "lm_cast");
    assert_fails(lm_assign(x, n), LM_ERR_TYPE, "lm_cast");
    assert_fails(lm_assign(n, x), LM_ERR_TYPE, "lm_cast");
    assert_bad(lm_mul(n, 0.5), LM_ERR_TYPE, "0.5");
    assert_bad(lm_add(n, odd), LM_ERR_TYPE, "i32");
    assert_bad(lm_add(I64(1), 0x1p60), LM_ERR_TYPE, "rounded");
    assert_bad(lm_add(I64(1), UINT64_MAX), LM_ERR_TYPE, "cast it to int64_t");
    assert_bad(lm_exp(n), LM_ERR_TYPE, "lm_cast");
    assert_bad(lm_mean(n), LM_ERR_TYPE, "lm_cast");
    assert_bad(lm_norm(n), LM_ERR_TYPE, "lm_cast");
    assert_bad(lm_inverse(lm_row(n, 0)), LM_ERR_TYPE, "lm_cast");
    assert_fails(lm_cholesky(lm_row(n, 0)), LM_ERR_TYPE, "i32");
    assert_bad(lm_bit_and(x, 1), LM_ERR_TYPE, "integers");
    assert_fails(lm_assign(n, lm_uniform(kept_rng(1), 2, 1)), LM_ERR_TYPE, "lm_cast");
    assert_fails(lm_set(n, 0, 0, 1.5), LM_ERR_TYPE, "1.5");
    assert_fails(lm_set_integer(n, 0, 0, odd), LM_ERR_TYPE, "i32");
    assert_invalid(LM_MATRIX(LM_I32, 1, 2, 1, 1e10), LM_ERR_TYPE, "i32");
    assert_reports(lm_get_integer(x, 0, 0) == INT64_MIN, LM_ERR_TYPE, "lm_get");
    assert_integers(lm_operand(n), 4, 0);
    assert_fails(synced(lm_assign(I32(0, 0), lm_div(8, n))), LM_ERR_ZERO_DIVISOR, "divided by 0");
    assert_fails(synced(lm_assign(I32(0), lm_sum(lm_mod(8, n)))), LM_ERR_ZERO_DIVISOR,
                 "divided by 0");
    assert_integers(lm_div(8, lm_where(n, n, 1)), 2, 8);
}

TEST_IN(LM_F64, integers_are_printed_in_full)
{
    char text[64] = "";
    FILE *stream = fmemopen(text, sizeof text, "w");
    assert_ok(lm_print(stream, I64(odd)));
    fclose(stream);
    assert_non_null(strstr(text, "1152921504606846977"));
}

TEST_IN(LM_F64, arithmetic_on_indices_is_exact_under_a_cast)
{
#define J lm_row_index(4, 1)
    assert_integers(lm_cast(lm_mod(lm_mul(J, 1000000000), 7), LM_I32), 0, 6, 5, 4);
    assert_integers(lm_cast(lm_mod(lm_mul(J, odd), 1000), LM_I32), 0, 977, 954, 931);
    assert_integers(lm_cast(lm_mul(lm_div(J, 2), 2), LM_I32), 0, 1, 2, 3);
    const lm_mat n = I32(0, 0, 0, 0);
    assert_fails(synced(lm_assign(n, lm_cast(lm_mul(J, 1e9), LM_I32))), LM_ERR_RANGE, "lm_cast");
    assert_ok(lm_assign(n, lm_add(lm_div(J, 2), lm_mul(10, lm_lt(lm_div(J, 4.0), 0.5)))));
    assert_integers(lm_operand(n), 10, 10, 1, 1);
    assert_ok(lm_assign(n, lm_floor(lm_mul(J, 1.5))));
    assert_integers(lm_operand(n), 0, 1, 3, 4);
    assert_exactly(lm_value(lm_cast(odd + (INT64_C(1) << 36), LM_F32)), 0x1p60 + 0x1p37);
}

TEST(a_condition_may_have_any_type)
{
    const lm_mat x = MATRIX(3, 1, 0.25, 0, -1), n = I64(0, INT64_C(1) << 32, 7);
    assert_integers(lm_where(x, n, -1), 0, -1, 7);
    assert_integers(lm_where(n, -1, I32(1, 2, 3)), 1, -1, -1);
    assert_matrix(EVAL(lm_where(n, x, 5)), 5, 0, -1);
}

/* Long enough for the CPU to keep the whole formula in vector registers. */
TEST_IN(LM_F64, long_formulas_wrap_around_too)
{
    enum { N = 203 };
    int64_t a[N], b[N], wanted[N];
    for (int bits = 32; bits <= 64; bits += 32) {
#define WRAPPED(x) ((int64_t)((uint64_t)(x) << (64 - bits)) >> (64 - bits))
        for (int i = 0; i < N; i++) {
            const uint64_t x = (uint64_t)i * 0x9E3779B97F4A7C15, y = x * x + 7;
            a[i] = WRAPPED(x);
            b[i] = WRAPPED(y);
            const int64_t sum = WRAPPED(y - (x + y + 5) * (x + y + 5) + x * y);
            const int64_t least = WRAPPED(-(uint64_t)(sum < b[i] ? sum : b[i]));
            const int64_t size = least < 0 ? WRAPPED(-(uint64_t)least) : least;
            wanted[i] = WRAPPED((uint64_t)(size > a[i] ? size : a[i]) * 3);
        }
        const lm_type type = bits == 32 ? LM_I32 : LM_I64;
        const lm_mat A = EVAL(lm_cast(longs(N, a), type)), B = EVAL(lm_cast(longs(N, b), type));
        const lm_expr sum = lm_add(lm_sub(B, lm_square(lm_add(A, B, 5))), lm_mul(A, B));
        check_longs(lm_mul(lm_maximum(A, lm_abs(lm_neg(lm_minimum(sum, B)))), 3), N, wanted);
        for (int i = 0; i < N; i++)
            wanted[i] = WRAPPED((uint64_t)a[i] + 1) <= b[i] ? a[i] : b[i];
        check_longs(lm_where(lm_le(lm_add(A, 1), B), A, B), N, wanted);
    }
}
