/* A recorded program gives exactly what its statements give one by one, in fewer kernels. */
#include "tests/conformance/support/mirror.h"

/* ---- Random programs ------------------------------------------------------------------------ */

enum { MATRICES = 6, STATEMENTS = 12, REPLAYS = 2 };

/* Statements take views of a few square matrices, in a few shapes, so that they often meet. */
typedef struct {
    lm_mat matrices[MATRICES], indices, latest;
    int64_t sizes[2];
    lm_rng *rng;
} world;

static bool one_in(int64_t n) { return random_below(n) == 0; }

static lm_mat any_view(const world *w, int64_t rows, int64_t cols)
{
    if (lm_rows(w->latest) == rows && lm_cols(w->latest) == cols && one_in(3))
        return w->latest;
    const lm_mat m = w->matrices[random_below(MATRICES)];
    switch (random_below(16)) {
    case 0:
        return lm_block(m, 1, 0, rows, cols);
    case 1:
        return lm_slice(m, rows - 1, 0, rows, cols, -1, 1);
    case 2:
    case 3:
        return lm_block(lm_transpose(m), 0, 0, rows, cols);
    case 4:
        return lm_block(cols == 1 ? lm_diagonal(m) : m, 0, 0, rows, cols);
    default:
        return lm_block(m, 0, 0, rows, cols);
    }
}

/* Its entries stay between -2 and 2, if those of the matrices do. */
static lm_expr any_value(const world *w, int64_t rows, int64_t cols, int depth)
{
    const int64_t k = w->sizes[random_below(2)], kind = depth ? random_below(18) : 0;
    if (kind < 3)
        return lm_operand(any_view(w, rows, cols));
    if (kind == 3)
        return lm_cast(lm_uniform(w->rng, rows, cols), precision);
    if (kind == 4)
        return lm_take_cols(any_view(w, rows, 2), lm_block(w->indices, 0, 0, cols, 1));
    if (kind == 5)
        return lm_transpose(any_value(w, cols, rows, depth - 1));
    if (kind == 6)
        return lm_reshape(any_view(w, cols, rows), rows, cols);
    if (kind > 15) {
        const lm_image_layout line = {rows, 1, 1, false};
        const lm_sliding_window three = {.height = 3, .width = 1, .pad_top = 1, .pad_bottom = 1};
        const lm_mat x = any_view(w, rows, cols);
        return kind == 16 ? lm_max_pool(x, line, three)
                          : lm_div(lm_conv(x, any_view(w, 3, 1), line, three), 6);
    }
    if (kind < 9 && cols == 1)
        return lm_rowwise_mean(any_value(w, rows, k, depth - 1));
    if (kind < 9 && rows == 1)
        return lm_colwise_max(any_value(w, k, cols, depth - 1));
    if (kind < 10) {
        const lm_mat a = any_view(w, rows, k), b = any_view(w, k, cols);
        return lm_mul(0.5 / (double)k, lm_matmul(a, b));
    }
    const lm_expr x = any_value(w, rows, cols, depth - 1);
    if (kind == 10)
        return lm_cast(lm_tanh(lm_cast(x, other_type(precision))), precision);
    const int64_t other_rows = kind == 11 ? 1 : rows, other_cols = kind == 12 ? 1 : cols;
    const lm_expr y = any_value(w, other_rows, other_cols, depth - 1);
    return kind == 13 ? lm_maximum(x, y) : lm_sub(lm_mul(0.25, x), lm_mul(0.75, y));
}

static void any_statement(world *w)
{
    const int64_t rows = one_in(10) ? 1 : w->sizes[one_in(6)];
    const int64_t cols = one_in(6) ? 1 : w->sizes[!one_in(6)];
    const lm_mat target = any_view(w, rows, cols);
    const lm_expr value = any_value(w, rows, cols, 2);
    const int64_t kind = random_below(8);
    if (kind == 0 && cols > 1) {
        const lm_expr sums = lm_sum_cols_by(value, lm_block(w->indices, 0, 0, cols, 1), cols);
        assert_ok(lm_assign(target, lm_tanh(sums)));
    } else if (kind == 1) {
        const lm_mat z = lm_block(w->matrices[0], 0, 0, rows, cols);
        assert_ok(lm_assign(z, value));
        assert_ok(lm_assign(target, lm_exp(lm_sub(z, lm_colwise_logsumexp(z)))));
    } else {
        assert_ok(
            lm_assign(target, kind < 4 ? lm_add(lm_mul(0.5, target), lm_mul(0.5, value)) : value));
    }
    w->latest = target;
}

static void issue_program(world *w, int seed)
{
    seed_test_data((uint64_t)seed);
    w->latest = w->indices;
    for (int s = 0; s < STATEMENTS; s++)
        any_statement(w);
}

/* Returns how many kernels fusing across statements saved. */
static int64_t check_program(int seed, int64_t side, layout last_layout, size_t memory_limit)
{
    static const int64_t sizes[][2] = {{8, 8}, {12, 4}, {7, 9}, {68, 16}};
    lm_mat starts[MATRICES], wanted[MATRICES];
    set_context("program %d", seed);
    seed_test_data((uint64_t)seed);
    const int64_t *size = sizes[random_below(side > 68 ? 4 : 3)];
    world w = {.sizes = {size[0], size[1]}, .rng = kept_rng(1)};
    w.indices = with_integers(sample(side, 2), 0, 1).m;
    for (int m = 0; m < MATRICES; m++) {
        w.matrices[m] = sample_in(m == MATRICES - 1 ? last_layout : WHOLE, side, side).m;
        starts[m] = EVAL(w.matrices[m]);
    }

    lm_reset_stats();
    for (int r = 0; r < REPLAYS; r++)
        issue_program(&w, seed);
    const int64_t one_by_one = (int64_t)lm_get_stats().kernels;
    for (int m = 0; m < MATRICES; m++) {
        wanted[m] = EVAL(w.matrices[m]);
        assert_true(lm_value(lm_max(lm_abs(wanted[m]))) < 2.01);
        assert_ok(lm_assign(w.matrices[m], starts[m]));
    }

    w.rng = kept_rng(1);
    assert_ok(lm_record_begin());
    issue_program(&w, seed);
    lm_program *program = end_recording();
    assert_ok(lm_set_memory_limit(memory_limit));
    lm_reset_stats();
    for (int r = 0; r < REPLAYS; r++)
        assert_ok(lm_replay(program));
    const lm_stats stats = lm_get_stats();
    if (memory_limit)
        assert_true(stats.downloads > 0);
    assert_ok(lm_set_memory_limit(0));
    for (int m = 0; m < MATRICES; m++)
        assert_same(w.matrices[m], wanted[m]);
    release_kept();
    return one_by_one - (int64_t)stats.kernels;
}

/* LAZYMAT_TEST_PROGRAMS=N tries more, or fewer. A real GPU compiles some 30 kernels for each. */
static int program_count(int usual)
{
    const char *asked = getenv("LAZYMAT_TEST_PROGRAMS");
    return asked ? (int)strtol(asked, NULL, 10) : on_real_gpu() ? 1 : usual;
}

/* A real GPU runs only the first program, so that is one in which much fuses. */
static int first_seed(void) { return precision == LM_F32 ? 1000015 : 2000014; }

TEST(random_programs_match_their_statements)
{
    int64_t saved = 0;
    for (int p = 0; p < program_count(tested_device() == LM_GPU ? 400 : 20); p++)
        saved += check_program(first_seed() + p, p % 8 ? 13 : 70, WHOLE, 0);
    assert_true(tested_device() == LM_CPU || saved > 0);
}

TEST(random_programs_on_wrapped_memory_match_too)
{
    for (int p = 0; p < program_count(50); p++)
        check_program(first_seed() - 1 - p, 13, WRAPPED, 0);
}

TEST_IN(LM_F64, random_programs_that_spill_match_too)
{
    skip_without_gpu();
    skip_without_pool();
    for (int p = 0; p < program_count(2); p++)
        check_program(p, 384, WHOLE, 7 * MIB + MIB / 2);
}

/* ---- What fuses ----------------------------------------------------------------------------- */

/* The recording takes `on_gpu` kernels there, and one for each of its `steps` on the CPU. */
static void assert_fused(int steps, int on_gpu)
{
    lm_program *program = end_recording();
    assert_kernels(tested_device() == LM_GPU ? on_gpu : steps, lm_replay(program));
}

TEST(maps_that_share_data_are_one_kernel)
{
    const lm_mat g = filled(300, 300, 2), m = filled(300, 300, 4), v = zeros(300, 300);
    const lm_mat w = zeros(300, 300), other = zeros(5, 1);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(m, lm_add(lm_mul(0.5, m), g)));
    assert_ok(lm_assign(other, 1));
    assert_ok(lm_assign(v, lm_square(g)));
    assert_ok(lm_sub_assign(lm_transpose(w), lm_transpose(lm_div(m, lm_sqrt(v)))));
    assert_fused(4, 2);
    assert_filled(m, 4);
    assert_filled(v, 4);
    assert_filled(w, -2);
}

TEST(a_map_joins_the_reduction_before_it)
{
    const lm_mat x = MATRIX(2, 3, 1, 2, 3, 4, 5, 6), v = filled(2, 1, 2), b = zeros(2, 1);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(v, lm_add(lm_mul(0.5, v), lm_rowwise_sum(x))));
    assert_ok(lm_sub_assign(b, v));
    assert_fused(3, 1);
    assert_matrix(v, 7, 16);
    assert_matrix(b, -7, -16);
}

TEST(a_softmax_is_one_kernel)
{
    static const int64_t shapes[][2] = {{10, 128}, {1, 5}, {33, 1}, {2047, 3}, {500, 301}};
    for (int s = 0; s < COUNT(shapes); s++) {
        const int64_t n = shapes[s][0], samples = shapes[s][1];
        const lm_mat z = sample(n, samples).m, p = zeros(n, samples), kept_lse = zeros(1, samples);
        const lm_mat lse = EVAL(lm_colwise_logsumexp(z)), wanted = EVAL(lm_exp(lm_sub(z, lse)));
        assert_ok(lm_record_begin());
        assert_ok(lm_assign(kept_lse, lm_colwise_logsumexp(z)));
        assert_ok(lm_assign(p, lm_exp(lm_sub(z, kept_lse))));
        assert_fused(2, 1);
        assert_same(p, wanted);
        assert_same(kept_lse, lse);
    }
}

TEST(a_graph_follows_its_generator_wherever_that_goes)
{
    const lm_mat drawn = zeros(3, 2);
    lm_rng *rng = kept_rng(1), *twin = kept_rng(1);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(drawn, lm_uniform(rng, 3, 2)));
    lm_program *program = end_recording();
    for (uint64_t round = 0; round < 12; round++) {
        lm_rng_state state;
        assert_ok(lm_rng_get_state(rng, &state));
        state.seed += round == 3;
        state.stream += round == 6;
        assert_ok(lm_rng_set_state(rng, state));
        assert_ok(lm_rng_set_state(twin, state));
        if (round == 9 && tested_device() == LM_GPU) { /* which takes the graph's own memory too */
            assert_ok(lm_set_memory_limit(8 * MIB));
            assert_ok(lm_free(filled(1024, 8192 / size_of(precision), 1)));
            assert_ok(lm_set_memory_limit(0));
        }
        assert_ok(lm_replay(program));
        assert_same(drawn, EVAL(lm_cast(lm_uniform(twin, 3, 2), precision)));
    }
}

/* Most cards leave f64 products to cuBLAS, which takes no maps. */
TEST_IN(LM_F32, a_product_takes_the_maps_on_both_sides)
{
    const lm_mat h = filled(96, 32, 1), x = filled(80, 32, 2), w = filled(96, 80, 4);
    const lm_mat v = filled(96, 80, 8);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(v, lm_add(lm_add(lm_mul(0.5, v), w), lm_matmul(h, lm_transpose(x)))));
    assert_ok(lm_sub_assign(w, v));
    assert_fused(3, 1);
    assert_filled(v, 72);
    assert_filled(w, -68);
}

TEST(a_temporary_is_written_if_a_step_outside_reads_it)
{
    const lm_mat a = filled(3, 3, 1), out = zeros(3, 3);
    assert_ok(lm_record_begin());
    const lm_expr p = lm_matmul(a, a);
    assert_ok(lm_assign(out, lm_add(lm_sum(p), lm_matmul(lm_square(p), a))));
    assert_ok(lm_replay(end_recording()));
    assert_filled(out, 54);
}

TEST(what_a_kernel_overwrites_is_not_uploaded_for_it)
{
    const lm_mat a = filled(2, 2, 3), target = MATRIX(2, 2, 1, 2, 3, 4);
    lm_reset_stats();
    assert_ok(lm_assign(target, lm_square(lm_matmul(a, a))));
    assert_int_equal(lm_get_stats().uploads, 0);
    assert_filled(target, 324);
}

TEST(a_bad_index_in_an_epilogue_is_reported)
{
    const lm_mat x = filled(4, 3, 1), y = zeros(4, 1), index = filled(1, 1, 3);
    assert_fails(synced(lm_assign(y, lm_add(lm_rowwise_sum(x), lm_take_cols(x, index)))),
                 LM_ERR_INDEX, "lm_take_cols");
}
