/* f32 products and convolutions that are large enough for a GPU's tensor cores, against f64 and
 * against LM_MATMUL_SGEMM. The other back ends have no such path, and take small sizes. */
#include "tests/conformance/support/images.h"

/* On 132 multiprocessors, some tiles of this are whole and some are shared out along k. */
static int64_t m(void) { return on_real_gpu() ? 2043 : 35; }
static int64_t n(void) { return on_real_gpu() ? 1403 : 29; }
static int64_t k(void) { return on_real_gpu() ? 1029 : 41; }

static lm_mat uniform(int64_t rows, int64_t cols, double low, double high)
{
    lm_rng *rng = kept_rng((uint64_t)random_below(1 << 30));
    return EVAL(lm_cast(lm_add(low, lm_mul(high - low, lm_uniform(rng, rows, cols))), LM_F32));
}

static lm_mat integers(int64_t rows, int64_t cols, double largest)
{
    return EVAL(lm_floor(uniform(rows, cols, -largest, largest)));
}

static lm_expr f64(lm_mat x) { return lm_cast(x, LM_F64); }

static lm_mat product_in(lm_matmul_mode mode, lm_mat a, lm_mat b)
{
    assert_ok(lm_set_matmul_mode(mode));
    const lm_mat c = EVAL(lm_matmul(a, b));
    assert_ok(lm_set_matmul_mode(LM_MATMUL_DEFAULT));
    return c;
}

static double distance(lm_mat x, lm_mat exact) { return lm_value(lm_norm(lm_sub(f64(x), exact))); }

TEST_IN(LM_F32, the_error_is_within_four_times_that_of_sgemm)
{
    const bool splits = on_real_gpu() && !strstr(lm_info("gpu"), "with the kernels for") &&
                        (strstr(lm_info("gpu"), "H200") || strstr(lm_info("gpu"), "H100"));
    const int64_t depths[] = {k() / 4, k(), 8 * k()};
    for (int trial = 0; trial < 2 * COUNT(depths); trial++) {
        const int64_t depth = depths[trial / 2];
        const double low = -(trial % 2);
        set_context("k = %d, from %g to 1", (int)depth, low);
        const lm_mat a = uniform(m(), depth, low, 1), b = uniform(depth, n(), low, 1);
        const lm_mat exact = EVAL(lm_matmul(f64(a), f64(b)));
        const double plain = distance(product_in(LM_MATMUL_SGEMM, a, b), exact);
        const double error = distance(product_in(LM_MATMUL_DEFAULT, a, b), exact);
        assert_near(error, 0, 4 * plain);
        assert_true(error != plain || !splits);
        release_kept();
    }
}

/* ---- Special values ------------------------------------------------------------------------- */

/* Where SGEMM overflows or gives NaN, so does this. Each other element is as near as rounding
 * allows, relative to the sizes of its own terms. */
static void check_like_sgemm(lm_mat a, lm_mat b)
{
    const double *got = values_of(product_in(LM_MATMUL_DEFAULT, a, b));
    const double *plain = values_of(product_in(LM_MATMUL_SGEMM, a, b));
    const double *exact = values_of(EVAL(lm_matmul(f64(a), f64(b))));
    const double *sizes = values_of(EVAL(lm_matmul(lm_abs(f64(a)), lm_abs(f64(b)))));
    const double rounding = 2 * sqrt((double)k()) * FLT_EPSILON;
    const double underflow = (double)k() * FLT_TRUE_MIN / 2;
    for (int64_t e = 0; e < m() * n(); e++) {
        const double tolerance = rounding * sizes[e] + underflow;
        if (!(isfinite(plain[e]) ? is_near(got[e], exact[e], tolerance)
                                 : is_near(got[e], plain[e], 0)))
            FAIL("element %d is %.9g, in SGEMM %.9g and in f64 %.9g", (int)e, got[e], plain[e],
                 exact[e]);
    }
    release_kept();
}

TEST_IN(LM_F32, one_special_value_acts_as_in_sgemm)
{
    const double values[] = {INFINITY, -INFINITY, NAN, FLT_MAX, -FLT_MAX * (1 - 0x1p-13)};
    for (int v = 0; v < COUNT(values); v++) {
        set_context("%g", values[v]);
        const lm_mat a = uniform(m(), k(), -1, 1), b = uniform(k(), n(), -1, 1);
        assert_ok(lm_set(a, 3, k() - 1, values[v]));
        assert_ok(lm_set(b, k() - 1, 2, 0));
        assert_ok(lm_set(b, k() - 1, 3, 2));
        assert_ok(lm_set(b, 5, n() - 1, values[v]));
        check_like_sgemm(a, b);
    }
}

/* Were overflow to stop at the largest float, as truncation suggests, these would cancel. */
TEST_IN(LM_F32, two_huge_terms_of_opposite_signs_add_up)
{
    const lm_mat a = uniform(m(), k(), -1, 1), b = uniform(k(), n(), -1, 1);
    for (int term = 0; term < 2; term++) {
        assert_ok(lm_set(a, 0, 40 * term, 1e15));
        assert_ok(lm_set(b, 40 * term, 0, term ? -1e15 : 3e15));
    }
    check_like_sgemm(a, b);
}

TEST_IN(LM_F32, scales_at_the_ends_of_the_range_act_as_in_sgemm)
{
    const double scales[][2] = {{1e-39, 1e30},  {1e25, 1e-44},  {1e-36, 1},   {1e-20, 1e-21},
                                {1e-22, 1e-22}, {1e-15, 1e-15}, {1e19, 1e19}, {1e38, 1e-9}};
    for (int s = 0; s < COUNT(scales); s++) {
        set_context("%g by %g", scales[s][0], scales[s][1]);
        check_like_sgemm(uniform(m(), k(), 0, scales[s][0]), uniform(k(), n(), 0, scales[s][1]));
    }
}

TEST_IN(LM_F32, each_row_and_column_keeps_its_own_scale)
{
    const double exponents[][4] = {{-60, 60, -40, 40}, {-140, 30, 0, 40}, {0, 40, -140, 30}};
    for (int s = 0; s < COUNT(exponents); s++) {
        const double *e = exponents[s];
        set_context("rows from 2^%g, columns from 2^%g", e[0], e[2]);
        const lm_mat rows = uniform(m(), 1, e[0], e[1]), cols = uniform(1, n(), e[2], e[3]);
        check_like_sgemm(EVAL(lm_mul(uniform(m(), k(), -1, 1), EVAL(lm_pow(2, rows)))),
                         EVAL(lm_mul(uniform(k(), n(), -1, 1), EVAL(lm_pow(2, cols)))));
    }
}

/* ---- Whole numbers, which make every sum exact ---------------------------------------------- */

static lm_mat exact_product(lm_mat a, lm_mat b)
{
    return EVAL(lm_cast(lm_matmul(f64(a), f64(b)), LM_F32));
}

TEST_IN(LM_F32, whole_numbers_are_exact)
{
    const double largest[][2] = {{100, 100}, {16000, 1}, {1, 16000}};
    for (int s = 0; s < COUNT(largest); s++) {
        const lm_mat a = integers(m(), k(), largest[s][0]), b = integers(k(), n(), largest[s][1]);
        assert_same(EVAL(lm_matmul(a, b)), exact_product(a, b));
    }
}

/* Every term is one whole number times another, and each sum has one term. */
TEST_IN(LM_F32, whole_numbers_are_exact_up_to_two_to_the_24)
{
    for (int bits = 0; bits <= 24; bits += 4) {
        const lm_mat a = integers(m(), k(), ldexp(1, 24 - bits)),
                     rows = uniform(1, n(), 0, (double)k());
        const lm_mat b = EVAL(lm_mul(integers(k(), n(), ldexp(1, bits)),
                                     lm_eq(lm_row_index(k(), n()), lm_floor(rows))));
        assert_same(EVAL(lm_matmul(a, b)), exact_product(a, b));
        assert_same(EVAL(lm_matmul(EVAL(lm_transpose(b)), lm_transpose(a))),
                    lm_transpose(exact_product(a, b)));
        release_kept();
    }
}

/* The values have every exponent, subnormal ones too. */
TEST_IN(LM_F32, a_permutation_changes_no_bit)
{
    const double exponents[][2] = {{0, 1}, {-149, -100}, {-100, 60}, {60, 127}};
    const lm_mat order = EVAL(lm_cast(lm_permutation(kept_rng(1), k()), LM_F32));
    const lm_mat p = EVAL(lm_eq(lm_row_index(k(), k()), lm_transpose(order)));
    for (int e = 0; e < COUNT(exponents); e++) {
        set_context("from 2^%g", exponents[e][0]);
        const lm_mat a =
            EVAL(lm_mul(uniform(m(), k(), -1, 1),
                        lm_pow(2, uniform(m(), k(), exponents[e][0], exponents[e][1]))));
        const lm_mat wanted = EVAL(lm_take_cols(a, order));
        assert_same(EVAL(lm_matmul(a, p)), wanted);
        assert_same(EVAL(lm_matmul(lm_transpose(p), lm_transpose(a))), lm_transpose(wanted));
    }
}

/* NaN lies all around it. */
static lm_mat view_of_integers(int64_t rows, int64_t cols, int64_t offset, bool is_turned)
{
    if (is_turned)
        return lm_transpose(view_of_integers(cols, rows, offset, false));
    const lm_mat view = lm_block(filled(rows + 9, cols + 2, NAN), offset, 1, rows, cols);
    assert_ok(lm_assign(view, integers(rows, cols, 50)));
    return view;
}

/* Each factor is met both ways round, at an aligned address and not. */
TEST_IN(LM_F32, views_and_transposes_with_alpha_and_beta)
{
    for (int variant = 0; variant < 4; variant++) {
        set_context("variant %d", variant);
        const lm_mat a = view_of_integers(m(), k(), variant & 2 ? 1 : 4, variant & 1);
        const lm_mat b = view_of_integers(k(), n(), variant & 1 ? 3 : 4, variant & 2);
        const lm_mat around = filled(m() + 2, n() + 2, 7), wanted = EVAL(around);
        const lm_mat c = lm_block(around, 1, 1, m(), n());
        assert_ok(lm_assign(c, lm_sub(lm_mul(3, c), lm_mul(0.5, lm_matmul(a, b)))));
        assert_ok(lm_assign(lm_block(wanted, 1, 1, m(), n()),
                            lm_sub(21, lm_mul(0.5, exact_product(a, b)))));
        assert_same(around, wanted);
        release_kept();
    }
}

/* ---- Programs and memory -------------------------------------------------------------------- */

TEST_IN(LM_F32, a_replay_gives_the_same_bits_and_follows_the_mode)
{
    const lm_mat a = uniform(m(), k(), -1, 1), c = zeros(m(), n()), d = zeros(m(), n());
    const lm_mat b = uniform(k(), n(), -1, 1), other = uniform(k(), n(), -1, 1);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(c, lm_matmul(a, b)));
    assert_ok(lm_assign(d, lm_maximum(lm_matmul(a, other), 0)));
    lm_program *program = end_recording();
    for (int round = 0; round < 3; round++) {
        const lm_matmul_mode mode = round == 1 ? LM_MATMUL_SGEMM : LM_MATMUL_DEFAULT;
        assert_ok(lm_add_assign(a, 0.25));
        assert_ok(lm_set_matmul_mode(mode));
        assert_ok(lm_replay(program));
        assert_same(c, product_in(mode, a, b));
        assert_same(d, EVAL(lm_maximum(product_in(mode, a, other), 0)));
    }
}

TEST_IN(LM_F32, a_product_needs_room_for_its_three_matrices_alone)
{
    skip_without_gpu();
    skip_without_pool();
    const uint64_t limit = (uint64_t)(4 * (m() * k() + k() * n() + m() * n()) + 7 * MIB);
    assert_ok(lm_set_memory_limit(limit));
    const lm_mat a = uniform(m(), k(), -1, 1), b = uniform(k(), n(), -1, 1);
    lm_reset_stats();
    const lm_mat c = EVAL(lm_matmul(a, b));
    assert_true(lm_get_stats().peak_bytes <= limit);
    assert_ok(lm_set_memory_limit(0));
    assert_same(c, EVAL(lm_matmul(a, b)));
}

/* ---- Convolutions --------------------------------------------------------------------------- */

typedef struct {
    lm_image_layout in;
    lm_sliding_window w;
    int64_t filters, batch;
} layer;

enum { MAPS, IMAGES, FILTERS, KINDS };

static lm_expr convolved(int kind, layer l, lm_expr x, lm_expr f, lm_expr d)
{
    lm_discard(kind == MAPS ? d : kind == IMAGES ? x : f);
    return kind == MAPS     ? lm_conv(x, f, l.in, l.w)
           : kind == IMAGES ? lm_conv_grad_images(d, f, l.in, l.w)
                            : lm_conv_grad_filters(d, x, l.in, l.w);
}

/* The CPU's f64 results are the reference: tests/conformance/convolution holds them to loops. */
static void check_layer(layer l, double corner)
{
    if (!on_real_gpu())
        l.batch = 1, l.filters /= 16, l.in.channels /= 16;
    const lm_mat x = view_of_integers(values_in(l.in), l.batch, 1, false);
    const lm_mat f = view_of_integers(l.w.height * l.w.width * l.in.channels, l.filters, 4, false);
    const lm_mat d = integers(values_in(results_of(l.in, l.w, l.filters)), l.batch, 9);
    assert_ok(lm_set(x, 0, 0, corner));
    assert_ok(lm_set(f, 0, 1, corner));
    assert_ok(lm_set(d, 0, l.batch - 1, corner));
    for (int kind = 0; kind < KINDS; kind++) {
        set_context("kind %d", kind);
        const lm_mat got =
            EVAL(lm_add(convolved(kind, l, lm_operand(x), lm_operand(f), lm_operand(d)), 1));
        assert_ok(lm_set_device(LM_CPU));
        assert_same(got,
                    EVAL(lm_cast(lm_add(convolved(kind, l, f64(x), f64(f), f64(d)), 1), LM_F32)));
        assert_ok(lm_set_device(tested_device()));
    }
}

TEST_IN(LM_F32, wide_convolutions_of_planar_images)
{
    const lm_sliding_window odd = {2, 3, 1, 1, 2, 3, 3, 1, -1, 4, LM_PAD_ZERO, 1};
    check_layer((layer){{8, 8, 128, true}, square_window(3, 1, 1), 250, 32}, INFINITY);
    check_layer((layer){{13, 9, 111, true}, odd, 123, 140}, 1);
    check_layer((layer){{15, 15, 48, true}, square_window(5, 2, 2), 120, 70}, 1);
}

TEST_IN(LM_F32, wide_convolutions_of_interleaved_images)
{
    check_layer((layer){{11, 12, 120, false}, square_window(3, 1, 0), 125, 41}, NAN);
}
