/* Attention, found from its three operations: against plain loops, and against those operations
 * where the data has NaN or infinities. The sizes reach each kind of kernel. */
#include "tests/conformance/support/variety.h"

enum { Q, K, V, BIAS, SLOPES };

typedef enum {
    UNMASKED,
    CAUSAL,
    CAUSAL_HIDING, /* the condition says what is hidden, and the scale comes last */
    CAUSAL_ADDED,  /* -infinity is added, and the scale is on Q */
    CAUSAL_FINITE, /* hidden scores are -2 */
    WINDOW,
    PADDED, /* causal, and a matrix hides some keys from all queries */
    BIASED,
    CAUSAL_BIASED, /* -1e9 is added, and then the bias */
    IN_ROWS,       /* causal, with a token in each row */
    SPELLINGS
} spelling;

typedef struct {
    int64_t key_size, value_size, keys, queries, layers;
} sizes;

typedef struct {
    sizes n;
    spelling how;
    lm_type rounds_to;
    mirror x[SLOPES + 1], padding;
} problem;

static const double SCALE = 0.3, LOW_SCORE = -2;
static const int64_t REACH = 40;

static int64_t offset_of(sizes n) { return n.keys > n.queries ? n.keys - n.queries : 0; }

static bool has_bias(spelling how) { return how == BIASED || how == CAUSAL_BIASED; }

/* ---- Expressions ---------------------------------------------------------------------------- */

static lm_expr masked_scores(const problem *p)
{
    const int64_t T = p->n.keys, n = p->n.queries;
    const lm_mat keys = lm_transpose(p->x[K].m), queries = p->x[Q].m;
    const lm_expr dots =
        p->how == CAUSAL_ADDED ? lm_matmul(keys, lm_mul(queries, SCALE)) : lm_matmul(keys, queries);
    if (p->how == UNMASKED)
        return lm_div(dots, 1 / SCALE);
    if (p->how == BIASED)
        return lm_add(p->x[BIAS].m, lm_mul(SCALE, dots));
    const lm_expr i = lm_row_index(T, n), j = lm_add(lm_col_index(T, n), offset_of(p->n));
    if (p->how == CAUSAL_HIDING)
        return lm_mul(lm_where(lm_lt(j, i), -INFINITY, dots), SCALE);
    if (p->how == CAUSAL_ADDED)
        return lm_add(dots, lm_where(lm_le(i, j), 0, -INFINITY));
    if (p->how == CAUSAL_BIASED)
        return lm_add(lm_mul(SCALE, dots), lm_where(lm_le(i, j), 0, -1e9), p->x[BIAS].m);
    lm_expr seen = lm_ge(j, i);
    if (p->how == WINDOW)
        seen = lm_mul(seen, lm_lt(lm_sub(j, i), REACH));
    if (p->how == PADDED)
        seen = lm_mul(seen, lm_gt(p->padding.m, -1));
    return lm_where(seen, lm_mul(dots, SCALE), p->how == CAUSAL_FINITE ? LOW_SCORE : -INFINITY);
}

static lm_expr attention(const problem *p)
{
    const int64_t T = p->n.keys, n = p->n.queries;
    if (p->how == IN_ROWS) {
        const lm_expr scores = lm_mul(lm_matmul(lm_transpose(p->x[Q].m), p->x[K].m), SCALE);
        const lm_expr later =
            lm_gt(lm_sub(lm_col_index(n, T), offset_of(p->n)), lm_row_index(n, T));
        const lm_expr weights = lm_rowwise_softmax(lm_where(later, -INFINITY, scores));
        return lm_transpose(lm_matmul(weights, lm_transpose(p->x[V].m)));
    }
    const lm_expr weights = lm_colwise_softmax(masked_scores(p));
    return lm_matmul(p->x[V].m, p->rounds_to ? lm_cast(weights, p->rounds_to) : weights);
}

static lm_expr total_of(lm_expr x) { return lm_layerwise_sum(lm_sum(x)); }

static problem problem_of(sizes n, spelling how, lm_type type, bool any_layout)
{
    const int64_t shapes[][2] = {{n.key_size, n.queries},
                                 {n.key_size, n.keys},
                                 {n.value_size, n.keys},
                                 {n.keys, n.queries},
                                 {n.value_size, n.queries}};
    problem p = {n, how, .padding = sample(n.keys, 1)};
    for (int k = Q; k <= SLOPES; k++) {
        const lm_type own = k <= V ? type : lm_type_of(p.padding.m);
        const int64_t rows = k == BIAS && !has_bias(how) ? 1 : shapes[k][0];
        const int64_t layers = k == BIAS ? 1 : n.layers;
        p.x[k] = any_layout ? in_any_layout(own, rows, shapes[k][1], layers)
                            : stack_of(own, TILES_OF_MATRIX, WHOLE, rows, shapes[k][1], layers);
    }
    with_range(block_of(p.padding, 0, 0, 1, 1), 0, 1);
    set_context("%s, spelling %d, heads of %" PRId64 " and %" PRId64 ", %" PRId64 " keys, %" PRId64
                " queries, %" PRId64 " layers",
                lm_type_name(type), how, n.key_size, n.value_size, n.keys, n.queries, n.layers);
    return p;
}

/* The gradients by Q, K, V and any bias, and at SLOPES the result itself. */
typedef struct {
    double *of[SLOPES + 1];
} results;

static int64_t elements_of(mirror x) { return x.rows * x.cols * x.count; }

static results evaluated(const problem *p, bool drops_nan)
{
    lm_mat targets[SLOPES + 1];
    lm_expr values[SLOPES + 1];
    const lm_expr mixed = attention(p), terms = lm_mul(mixed, p->x[SLOPES].m);
    const lm_expr y = total_of(drops_nan ? lm_where(lm_isnan(mixed), 0, terms) : terms);
    for (int k = Q; k <= SLOPES; k++) {
        targets[k] = kept(lm_new_stack(precision, p->x[k].rows, p->x[k].cols, p->x[k].count));
        values[k] = k == SLOPES                      ? mixed
                    : k == BIAS && !has_bias(p->how) ? lm_operand(0)
                                                     : lm_grad(y, p->x[k].m);
    }
    assert_ok(lm_assign_all(SLOPES + 1, targets, values));
    results r;
    for (int k = Q; k <= SLOPES; k++)
        r.of[k] = values_of(targets[k]);
    return r;
}

/* ---- Plain loops ---------------------------------------------------------------------------- */

static bool is_seen(const problem *p, int64_t i, int64_t j)
{
    j += offset_of(p->n);
    return p->how == UNMASKED || p->how == BIASED ||
           (i <= j && (p->how != WINDOW || j - i < REACH) &&
            (p->how != PADDED || value_in(p->padding, 0, i, 0) > -1));
}

static double dot(const double *a, const double *b, int64_t count)
{
    double sum = 0;
    for (int64_t e = 0; e < count; e++)
        sum += a[e] * b[e];
    return sum;
}

static void add_multiple(double *to, double factor, const double *x, int64_t count)
{
    for (int64_t e = 0; e < count; e++)
        to[e] += factor * x[e];
}

static results expected(const problem *p)
{
    const int64_t d = p->n.key_size, e = p->n.value_size, T = p->n.keys, n = p->n.queries;
    double *weights = scratch(T, sizeof(double)), *slopes = scratch(T, sizeof(double));
    results x, r;
    for (int k = Q; k <= SLOPES; k++) {
        x.of[k] = values_of(p->x[k].m);
        r.of[k] = scratch(elements_of(p->x[k]), sizeof(double));
    }
    for (int64_t query = 0; query < n * p->n.layers; query++) {
        const int64_t j = query % n, first = query / n * T;
        const double *q = x.of[Q] + query * d, *g = x.of[SLOPES] + query * e;
        double total = 0, mean = 0;
        for (int64_t i = 0; i < T; i++) {
            const double bias = has_bias(p->how) ? x.of[BIAS][i + j * T] : 0;
            total += weights[i] = is_seen(p, i, j)
                                      ? exp(SCALE * dot(q, x.of[K] + (first + i) * d, d) + bias)
                                  : p->how == CAUSAL_FINITE ? exp(LOW_SCORE)
                                                            : 0;
        }
        for (int64_t i = 0; i < T; i++) {
            weights[i] /= total;
            slopes[i] = dot(g, x.of[V] + (first + i) * e, e);
            mean += weights[i] * slopes[i];
        }
        for (int64_t i = 0, key = first; i < T; i++, key++) {
            const double of_score = is_seen(p, i, j) ? weights[i] * (slopes[i] - mean) : 0;
            add_multiple(r.of[SLOPES] + query * e, weights[i], x.of[V] + key * e, e);
            add_multiple(r.of[V] + key * e, weights[i], g, e);
            add_multiple(r.of[Q] + query * d, SCALE * of_score, x.of[K] + key * d, d);
            add_multiple(r.of[K] + key * d, SCALE * of_score, q, d);
            if (has_bias(p->how))
                r.of[BIAS][i + j * T] += of_score;
        }
    }
    return r;
}

/* Errors are measured against the largest finite element, and NaN must be where it is wanted. */
static void compare(const problem *p, results got, results wanted, double tolerance)
{
    for (int k = Q; k <= SLOPES; k++) {
        double largest = 1;
        for (int64_t e = 0; e < elements_of(p->x[k]); e++)
            largest = isfinite(wanted.of[k][e]) ? fmax(largest, fabs(wanted.of[k][e])) : largest;
        for (int64_t e = 0; e < elements_of(p->x[k]); e++)
            if (!is_near(got.of[k][e], wanted.of[k][e], tolerance * largest))
                FAIL("element %" PRId64 " of result %d is %.17g, not %.17g", e, k, got.of[k][e],
                     wanted.of[k][e]);
    }
    release_kept();
}

static double tolerance_of(const problem *p)
{
    return p->rounds_to ? 4 * epsilon_of(p->rounds_to) : 40 * epsilon_of(precision);
}

static void check(problem p) { compare(&p, evaluated(&p, false), expected(&p), tolerance_of(&p)); }

/* ---- Values and gradients ------------------------------------------------------------------- */

TEST(every_spelling_agrees_with_plain_loops)
{
    const sizes all[] = {{8, 12, 150, 101, 2}, {8, 8, 45, 1, 6}};
    for (int s = 0; s < COUNT(all); s++)
        for (spelling how = 0; how < SPELLINGS; how++)
            check(problem_of(all[s], how, precision, false));
}

TEST(awkward_sizes_and_layouts_agree_with_plain_loops)
{
    const sizes all[] = {{1, 1, 17, 17, 9},     {5, 3, 33, 70, 3},    {64, 64, 130, 130, 1},
                         {128, 128, 65, 65, 2}, {70, 33, 97, 49, 3},  {3, 7, 1, 1, 1},
                         {64, 64, 1100, 1, 2},  {128, 20, 300, 3, 4}, {2, 3, 3000, 90, 1},
                         {4, 4, 600, 600, 1},   {4, 8, 20, 1500, 1},  {4, 4, 900, 130, 1},
                         {129, 4, 20, 20, 1}};
    for (int s = 0; s < COUNT(all); s++) {
        check(problem_of(all[s], s % 3 == 2 ? UNMASKED : CAUSAL, precision, s % 4 != 2));
    }
}

TEST_IN(LM_F32, halves_are_summed_in_f32)
{
    const sizes all[] = {{64, 64, 140, 140, 1}, {20, 40, 70, 67, 2}, {64, 64, 100, 1, 3}};
    for (int s = 0; s < COUNT(all); s++) {
        for (int turn = 0; turn < 3; turn++) {
            if (!sampled(s + turn, 2))
                continue;
            const lm_type type = turn < 2 ? LM_BF16 : LM_F16;
            problem p = problem_of(all[s], CAUSAL, type, s == 1);
            p.rounds_to = turn ? type : LM_UNTYPED;
            check(p);
        }
    }
}

static results by_plain_operations(const problem *p, bool drops_nan)
{
    assert_ok(lm_set_matmul_mode(LM_MATMUL_SGEMM));
    const results r = evaluated(p, drops_nan);
    assert_ok(lm_set_matmul_mode(LM_MATMUL_DEFAULT));
    return r;
}

TEST(nan_and_infinities_go_where_the_plain_operations_take_them)
{
    const spelling spellings[] = {CAUSAL, CAUSAL_ADDED, PADDED};
    const double specials[] = {NAN, INFINITY, -INFINITY};
    for (int turn = 0; turn < 35; turn++) {
        const sizes n = turn < 20   ? (sizes){4, 4, 140, 120, 2}
                        : turn < 30 ? (sizes){4, 4, 40, 2, 2}
                                    : (sizes){4, 4, 520, 70, 2};
        const problem p = problem_of(n, spellings[turn % 3], precision, false);
        const int k = turn % 5;
        const bool drops_nan = turn / 5 % 2;
        if (k == BIAS) /* hides all the keys of the first queries */
            assert_ok(lm_assign(lm_block(p.padding.m, 0, 0, offset_of(n) + 1, 1), -2));
        else
            assert_ok(lm_set(lm_layer(p.x[k].m, 1), 2, p.x[k].cols - 2, specials[turn / 7 % 3]));
        set_context("turn %d", turn);
        compare(&p, evaluated(&p, drops_nan), by_plain_operations(&p, drops_nan), tolerance_of(&p));
    }
}

static lm_expr random_index(int64_t T, int64_t n, bool counts_keys)
{
    const int64_t form = random_below(4), shift = random_below(7) - 3;
    lm_expr x = form == 0 ? lm_transpose(counts_keys ? lm_col_index(n, T) : lm_row_index(n, T))
                          : (counts_keys ? lm_row_index : lm_col_index)(T, n);
    x = form == 1 ? lm_cast(lm_cast(x, LM_I32), precision) : x;
    return form == 2 ? lm_sub(shift, x) : lm_add(x, form == 3 ? (double)shift : (double)shift / 2);
}

/* Of 0 and 1. */
static lm_expr random_mask(int64_t T, int64_t n, int depth)
{
    lm_expr (*const comparisons[])(lm_expr, lm_expr) = {lm_lt, lm_le, lm_gt, lm_ge, lm_ne};
    const int64_t form = random_below(depth < 2 ? 9 : 3), which = random_below(COUNT(comparisons));
    if (form < 2) {
        const lm_expr first = random_index(T, n, form);
        return comparisons[which](first, random_index(T, n, !form));
    }
    if (form == 2)
        return which % 2 ? lm_upper(lm_ones(T, n)) : lm_transpose(lm_upper(lm_ones(n, T)));
    const lm_expr x = random_mask(T, n, depth + 1);
    return form == 3   ? lm_sub(1, x)
           : form == 4 ? lm_eq(x, which % 2)
           : form == 5 ? lm_cast(lm_cast(lm_where(x, 1.5, 0.5), LM_I32), precision)
           : form == 6 ? lm_minimum(x, random_mask(T, n, depth + 1))
                       : lm_mul(x, random_mask(T, n, depth + 1));
}

static lm_expr randomly_masked(lm_expr scores)
{
    const int64_t form = random_below(7);
    const double fill = random_below(2) ? -INFINITY : -3;
    if (form == 0)
        return lm_mul(scores, 0.7);
    const lm_expr mask = random_mask(lm_rows(scores), lm_cols(scores), 0);
    return form == 1   ? lm_where(mask, scores, fill)
           : form == 2 ? lm_where(mask, fill, scores)
           : form == 3 ? lm_add(lm_log(mask), scores)
           : form == 4 ? lm_sub(scores, lm_mul(mask, 3))
           : form == 5 ? lm_add(scores, lm_where(mask, fill, 0))
                       : lm_sub(mask, scores);
}

TEST_IN(LM_F64, random_masks_mean_what_they_say)
{
    const int64_t T = 19;
    const lm_mat k = sample(3, T).m, v = sample(2, T).m, all = sample(3, 8).m;
    for (int turn = 0; turn < (on_real_gpu() ? 8 : 400); turn++) {
        const lm_mat q = turn % 4 ? all : lm_col(all, 0);
        double *found[2];
        set_context("turn %d", turn);
        for (int is_plain = 0; is_plain < 2; is_plain++) {
            seed_test_data((uint64_t)turn);
            assert_ok(lm_set_matmul_mode(is_plain ? LM_MATMUL_SGEMM : LM_MATMUL_DEFAULT));
            lm_expr scores = lm_matmul(lm_transpose(k), q);
            for (int step = 0; step <= turn % 3; step++)
                scores = randomly_masked(scores);
            const lm_expr mixed = lm_matmul(v, lm_colwise_softmax(scores));
            const lm_mat both = lm_eval(lm_vcat(mixed, lm_grad(lm_sum(lm_square(mixed)), q)));
            found[is_plain] = values_of(both);
            lm_free(both);
        }
        assert_ok(lm_set_matmul_mode(LM_MATMUL_DEFAULT));
        for (int64_t e = 0; e < 5 * lm_cols(q); e++)
            assert_near(found[0][e], found[1][e], 1e-12);
    }
}

TEST(a_hidden_key_gets_the_gradient_0_even_if_it_is_nan)
{
    const lm_mat x = with_range(sample(4, 40), 1, 2).m, q = sample(4, 150).m, v = sample(4, 40).m;
    assert_ok(lm_assign(lm_col(x, 7), -1));
    const lm_expr scores = lm_matmul(lm_transpose(lm_sqrt(x)), q);
    const lm_expr seen = lm_transpose(lm_gt(lm_row(x, 0), 0));
    const lm_expr weights = lm_colwise_softmax(lm_where(seen, scores, -INFINITY));
    const lm_mat gradient = EVAL(lm_grad(lm_sum(lm_matmul(v, weights)), x));
    assert_filled(lm_col(gradient, 7), 0);
    assert_true(lm_value(lm_norm(gradient)) > 0);
}

TEST(extreme_magnitudes_neither_overflow_nor_vanish)
{
    const double huge = precision == LM_F32 ? 0x1p125 : 0x1p1021;
    for (int64_t queries = 1; queries < 100; queries += 70) {
        const problem p = problem_of((sizes){4, 4, 90, queries, 2}, CAUSAL, precision, false);
        const lm_mat usual = EVAL(attention(&p));
        assert_ok(lm_assign(p.x[V].m, lm_mul(p.x[V].m, huge)));
        assert_ok(lm_assign(p.x[K].m, lm_mul(p.x[K].m, 0x1p-100)));
        assert_ok(lm_assign(p.x[Q].m, lm_mul(p.x[Q].m, 0x1p100)));
        const lm_expr gaps = lm_abs(lm_sub(lm_div(attention(&p), huge), usual));
        assert_near(lm_value(lm_layerwise_max(lm_max(gaps))), 0, tolerance_of(&p));
    }
}

/* Heads are cut from one matrix, and all of them share their keys. */
static lm_expr loss_of(lm_mat x, lm_mat keys)
{
    const int64_t d = lm_rows(keys), T = lm_cols(keys);
    const lm_expr both = lm_tanh(x);
    const lm_expr q = lm_tiles(lm_block(both, 0, 0, 2 * d, 2 * T), d, T);
    const lm_expr v = lm_tiles(lm_block(both, 2 * d, 0, 2 * d, 2 * T), d, T);
    const lm_expr scores = lm_matmul(lm_transpose(lm_sin(keys)), q);
    const lm_expr weights = lm_colwise_softmax(lm_where(lm_upper(lm_ones(T, T)), scores, -1e9));
    return lm_sum(lm_square(lm_untile(lm_matmul(v, weights), 2 * d, 2 * T)));
}

static lm_expr size_of_gradient(lm_mat x, lm_mat keys)
{
    return lm_sum(lm_square(lm_grad(loss_of(x, keys), x)));
}

TEST_IN(LM_F64, first_and_second_derivatives_agree_with_differences)
{
    lm_expr (*const functions[])(lm_mat, lm_mat) = {loss_of, size_of_gradient};
    const lm_mat given[] = {sample(12, 80).m, sample(3, 40).m};
    const double step = 1e-5;
    for (int turn = 0; turn < 4; turn++) {
        const lm_mat x = given[turn % 2], start = EVAL(x), way = sample(lm_rows(x), lm_cols(x)).m;
        const double slope =
            lm_value(lm_dot(lm_grad(functions[turn / 2](given[0], given[1]), x), way));
        double rise = 0;
        for (int sign = -1; sign <= 1; sign += 2) {
            assert_ok(lm_assign(x, lm_add(start, lm_mul(sign * step, way))));
            rise += sign * lm_value(functions[turn / 2](given[0], given[1]));
        }
        assert_near(slope, rise / (2 * step), 1e-6 * fmax(fabs(slope), 1));
    }
}

TEST(the_target_may_be_an_operand)
{
    const problem p = problem_of((sizes){8, 8, 140, 140, 1}, CAUSAL, precision, false);
    const lm_mat apart = EVAL(attention(&p));
    assert_ok(lm_assign(p.x[V].m, attention(&p)));
    assert_same(p.x[V].m, apart);
}

/* ---- Costs ---------------------------------------------------------------------------------- */

TEST_IN(LM_F32, no_scores_are_stored_in_either_direction)
{
    const sizes n = {4, 4, 1000, 1000, 1};
    for (spelling how = 0; how < SPELLINGS; how++) {
        if (has_bias(how))
            continue;
        const problem p = problem_of(n, how, precision, false);
        const lm_expr y = total_of(lm_square(attention(&p)));
        lm_reset_stats();
        const uint64_t before = lm_get_stats().bytes_in_use;
        assert_ok(lm_assign_all(
            3, (lm_mat[]){p.x[Q].m, p.x[K].m, p.x[V].m},
            (lm_expr[]){lm_grad(y, p.x[Q].m), lm_grad(y, p.x[K].m), lm_grad(y, p.x[V].m)}));
        assert_in_range(lm_get_stats().peak_bytes - before, 1, n.keys * n.queries * 4 - MIB);
        release_kept();
    }
}

TEST(a_step_of_decoding_is_one_kernel_and_one_plan)
{
    const int64_t d = 8, heads = 3, T = 64;
    const lm_mat cache = sample(2 * heads * d, T).m, q = sample(heads * d, 1).m, out = EVAL(q);
    uint64_t plans = 0;
    for (int64_t past = 1; past < T; past += 20) {
        const lm_mat keys = lm_tiles(lm_block(cache, 0, 0, heads * d, T), d, T);
        const lm_mat values = lm_tiles(lm_block(cache, heads * d, 0, heads * d, T), d, T);
        const lm_expr scores = lm_matmul(lm_transpose(keys), lm_tiles(q, d, 1));
        const lm_expr seen = lm_le(lm_row_index(T, 1), past);
        const lm_expr weights = lm_colwise_softmax(lm_where(seen, scores, -INFINITY));
        assert_kernels(1, lm_assign(out, lm_untile(lm_matmul(values, weights), heads * d, 1)));
        plans += lm_get_stats().plans;

        const lm_mat first = lm_block(cache, 0, 0, d, past + 1);
        const lm_expr powers = lm_exp(lm_matmul(lm_transpose(first), lm_block(q, 0, 0, d, 1)));
        const lm_expr sum = lm_dot(powers, lm_block(cache, heads * d, 0, 1, past + 1));
        assert_near(lm_get(out, 0, 0), lm_value(lm_div(sum, lm_sum(powers))),
                    40 * epsilon_of(precision));
    }
    assert_int_equal(plans, 1);
}
