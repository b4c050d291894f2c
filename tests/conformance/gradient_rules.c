/* Each rule, and the rules that it is made of, against central differences in f64. */
#include "tests/conformance/support/statement.h"

typedef lm_expr formula(lm_mat A, lm_mat B);

typedef struct {
    const char *name;
    formula *value;
    int64_t a[3], b[3]; /* rows, columns and layers */
} example;

static lm_sparse *links;

static lm_expr positive(lm_mat x) { return lm_add(lm_square(x), 0.5); }
static lm_expr small(lm_mat x) { return lm_mul(0.4, x); }
static lm_expr definite(lm_mat x) { return lm_add(x, lm_mul(9, lm_identity(lm_rows(x)))); }
static lm_expr picks(int64_t rows, int64_t cols, int64_t limit)
{
    return lm_mod(lm_add(lm_square(lm_row_index(rows, cols)), lm_mul(2, lm_col_index(rows, cols))),
                  limit);
}

/* Places in and around an image of 4 x 5, none of which is whole. */
static lm_expr places(lm_mat x, int axis)
{
    return lm_add(lm_mul(0.3, lm_sin(lm_mul(axis + 1, x))),
                  lm_mul(axis + 1, picks(lm_rows(x), lm_cols(x), 7)), -1.5);
}

static const lm_image_layout PLANES = {4, 5, 2, true}, PIXELS = {4, 5, 2, false},
                             GREY = {4, 5, 1, true};
static const lm_sliding_window PADDED = {3, 2, 2, 1, .pad_top = 1, .pad_bottom = 2, .pad_right = 1};
static const lm_sliding_window MIRRORED = {
    2, 3, .dilation_y = 2, .pad_top = 2, .pad_left = 1, .padding = LM_PAD_MIRROR};
static const lm_sliding_window GROUPED = {2, 2, 2, 2, .groups = 2},
                               WHOLE_IMAGE = {.height = 4, .width = 5};

/* clang-format off */
#define SAME {3, 4, 1}, {3, 4, 1}
#define STACKS {3, 4, 2}, {3, 1, 1}
#define SYSTEM {4, 4, 1}, {4, 2, 1}
#define SYSTEMS {3, 3, 2}, {3, 2, 1}
#define IMAGES {40, 2, 1}, {12, 3, 1}
#define EXAMPLES(X)                                                                                \
    X(sums, lm_sub(lm_add(A, B), lm_neg(lm_mul(A, B))), STACKS)                                    \
    X(quotients, lm_div(lm_div(A, 3), lm_recip(positive(B))), {3, 4, 1}, {1, 4, 2})                \
    X(remainders, lm_mod(lm_mul(7, A), positive(B)), SAME)                                         \
    X(powers, lm_add(lm_pow(positive(A), B), lm_pow(A, 3), lm_pow(2, B), lm_pow(B, 2), lm_pow(A, 0)), SAME) \
    X(angles, lm_mul(lm_atan2(A, B), lm_hypot(A, B)), STACKS)                                      \
    X(choices, lm_mul(lm_minimum(A, B), lm_where(lm_gt(A, 0), lm_maximum(0, B), lm_abs(A))), SAME) \
    X(steps, lm_mul(A, lm_add(lm_floor(A), lm_ceil(B), lm_round(A), lm_sign(B), lm_isnan(A))), SAME) \
    X(exponentials, lm_add(lm_exp(A), lm_expm1(B), lm_sqrt(positive(A)), lm_softplus(B)), SAME)    \
    X(logarithms, lm_add(lm_log(positive(A)), lm_log2(positive(B)), lm_log1p(positive(B))), SAME)  \
    X(circular, lm_add(lm_sin(A), lm_cos(B), lm_tan(small(A)), lm_atan(B)), SAME)                  \
    X(arcs, lm_mul(lm_asin(small(A)), lm_acos(small(B))), SAME)                                    \
    X(hyperbolic, lm_add(lm_sinh(A), lm_cosh(B), lm_tanh(A), lm_sigmoid(B)), SAME)                 \
    X(special, lm_add(lm_erf(A), lm_erfc(B), lm_lgamma(positive(A)), lm_lgamma(lm_sub(lm_mul(0.2, B), 2.5))), SAME) \
    X(totals, lm_mul(lm_add(lm_sum(A), lm_mean(B), lm_norm(A), lm_trace(A)), lm_dot(B, B)), STACKS) \
    X(extremes, lm_mul(lm_max(A), lm_add(lm_min(B), lm_colwise_min(A), lm_colwise_max(A))), STACKS) \
    X(of_rows, lm_mul(lm_add(lm_rowwise_sum(A), lm_rowwise_mean(A), lm_rowwise_max(A)), B), STACKS) \
    X(of_layers, lm_mul(lm_add(lm_layerwise_sum(A), lm_layerwise_max(A)), lm_add(lm_layerwise_mean(B), lm_layerwise_min(B))), {3, 4, 3}, {3, 4, 2}) \
    X(logsumexp, lm_add(lm_broadcast(lm_colwise_logsumexp(A), 3, 4), lm_rowwise_logsumexp(B)), SAME) \
    X(softmax, lm_add(lm_colwise_softmax(A), lm_rowwise_softmax(lm_mul(A, B))), STACKS)            \
    X(log_softmax, lm_mul(lm_colwise_log_softmax(A), lm_rowwise_log_softmax(B)), SAME)             \
    X(variances, lm_matmul(lm_rowwise_variance(A), lm_colwise_variance(B)), {3, 4, 2}, {5, 2, 1})  \
    X(products, lm_matmul(A, B, lm_transpose(B), lm_transpose(A)), {3, 4, 1}, {4, 2, 1})           \
    X(small_layers, lm_matmul(A, B), {3, 4, 2}, {4, 2, 1})                                         \
    X(large_layers, lm_matmul(A, B), {2, 17, 1}, {17, 2, 2})                                       \
    X(distances, lm_exp(lm_neg(lm_sqdist(small(A), small(B)))), {3, 4, 2}, {3, 5, 1})              \
    X(flat_distances, lm_exp(lm_neg(lm_sqdist(small(A), small(B)))), {2, 4, 1}, {2, 5, 3}) \
    X(own_distances, lm_mul(lm_sqdist(A, A), B), {3, 4, 1}, {4, 4, 1})                             \
    X(gram, lm_mul(lm_gram(A), lm_symmetric(lm_add(lm_lower(B), lm_upper(B)))), {3, 4, 1}, {4, 4, 1}) \
    X(diagonals, lm_mul(lm_diagonal(lm_matmul(A, B)), lm_add(lm_diagonal(lm_exp(A)), lm_diagonal(lm_exp(B)))), {3, 4, 1}, {4, 3, 1}) \
    X(views, lm_mul(lm_mul(lm_block(A, 1, 1, 2, 2), lm_slice(A, 2, 0, 2, 2, -2, 3)), lm_block(lm_diagonal(B), 1, 0, 2, 1)), SAME) \
    X(views_of_stacks, lm_mul(lm_mul(lm_layer(A, 1), lm_row(lm_layers(A, 0, 2), 2)), lm_transpose(lm_layer(lm_tiles(B, 2, 3), 1))), {3, 2, 3}, {4, 6, 1}) \
    X(parts, lm_mul(lm_col(lm_matmul(lm_tanh(A), B), 1), lm_slice(lm_colwise_cumsum(A), 2, 3, 3, 2, -1, -2)), {3, 4, 2}, {4, 5, 1}) \
    X(tiles, lm_untile(lm_mul(lm_tiles(lm_sin(A), 2, 3), lm_tiles(B, 2, 1)), 2, 12), {4, 6, 1}, {8, 1, 1}) \
    X(reshapes, lm_mul(lm_reshape(A, 6, 2), lm_reshape(lm_broadcast(B, 3, 2), 6, 1)), STACKS)      \
    X(joins, lm_square(lm_vcat(lm_hcat(A, B), lm_hcat(lm_sin(B), lm_roll(A, 1, -2)))), STACKS)     \
    X(takes, lm_matmul(lm_take_cols(A, picks(5, 1, 4)), lm_take_rows(B, picks(1, 5, 3))), SAME)    \
    X(many_takes, lm_mul(lm_mul(lm_take_cols(A, picks(5, 1, 4)), lm_take_cols(A, picks(1, 5, 3))), lm_add(lm_take_cols(A, 3), B)), STACKS) \
    X(takes_within, lm_mul(lm_colwise_take(A, picks(5, 4, 3)), lm_colwise_take(B, picks(1, 4, 3))), STACKS) \
    X(takes_across, lm_mul(lm_rowwise_take(A, picks(3, 2, 4)), lm_rowwise_take(B, picks(1, 2, 4))), SAME) \
    X(sums_by, lm_matmul(lm_sum_cols_by(A, picks(4, 1, 3), 5), lm_sum_rows_by(B, picks(3, 1, 2), 5)), SAME) \
    X(sorts, lm_mul(lm_colwise_sort(A), lm_rowwise_sort(lm_mul(A, B))), STACKS)                    \
    X(tops, lm_mul(lm_colwise_top(A, 2), lm_colwise_top(B, 1)), SAME)                              \
    X(scans, lm_add(lm_rowwise_cumsum(lm_mul(A, B)), lm_colwise_cumprod(A), lm_rowwise_cummax(A)), STACKS) \
    X(sparse, lm_mul(lm_sparse_matmul(links, A), lm_sum(lm_sin(lm_sparse_transpose_matmul(links, B)))), {3, 5, 2}, {4, 2, 1}) \
    X(triangles, lm_mul(lm_solve_lower(definite(A), B), lm_solve_upper(definite(A), B)), SYSTEM)   \
    X(solves, lm_matmul(lm_inverse(definite(A)), lm_solve(definite(A), B)), SYSTEMS)               \
    X(determinants, lm_mul(lm_det(A), lm_logdet(lm_sub(lm_matmul(B, lm_transpose(B)), definite(A)))), SYSTEMS) \
    X(cholesky, lm_cholesky_solve(lm_cholesky_of(definite(A)), B), SYSTEM)                         \
    X(choleskies, lm_mul(lm_matmul(lm_cholesky_of(definite(A)), B), lm_cholesky_logdet(definite(A))), SYSTEMS) \
    X(from_cholesky, lm_matmul(lm_cholesky_inverse(definite(A)), B), SYSTEM)                       \
    X(from_lu, lm_mul(lm_lu_solve(definite(A), lm_sub(3, lm_row_index(4, 1)), B), lm_lu_det(small(A), lm_row_index(4, 1))), SYSTEM) \
    X(tall_fit, lm_least_squares(A, B), {6, 3, 1}, {6, 2, 1})                                      \
    X(wide_fit, lm_least_squares(A, B), {2, 5, 2}, {2, 2, 1})                                      \
    X(eigenvalues, lm_mul(lm_eigenvalues(A), B), SYSTEMS)                                          \
    X(singular_values, lm_mul(lm_singular_values(A), lm_singular_values(B)), {5, 3, 2}, {3, 4, 1}) \
    X(pseudo_inverses, lm_mul(lm_matmul(lm_pinv(A), lm_pinv(B)), lm_cond(A)), {5, 3, 1}, {2, 5, 1}) \
    X(exponential, lm_matmul(lm_expm(small(A)), B), {2, 2, 1}, {2, 1, 1})                          \
    X(convolution, lm_tanh(lm_conv(small(A), B, PLANES, PADDED)), IMAGES)                          \
    X(mirrored_convolution, lm_square(lm_conv(A, B, PIXELS, MIRRORED)), IMAGES)                    \
    X(grouped_convolution, lm_square(lm_conv(A, B, PIXELS, GROUPED)), {40, 2, 2}, {4, 4, 1})       \
    X(whole_convolution, lm_square(lm_conv(A, B, PIXELS, WHOLE_IMAGE)), {40, 2, 1}, {40, 3, 1})    \
    X(max_pooling, lm_mul(lm_max_pool(A, PLANES, PADDED), lm_max_pool(lm_mul(A, B), PIXELS, PADDED)), {40, 2, 1}, {40, 1, 1}) \
    X(mean_pooling, lm_square(lm_mean_pool(lm_mul(A, B), PIXELS, MIRRORED)), {40, 2, 1}, {1, 2, 1}) \
    X(patches, lm_matmul(lm_transpose(B), lm_add(lm_patches(A, PLANES, PADDED), lm_patches(A, PIXELS, PADDED))), IMAGES) \
    X(channels, lm_mul(lm_per_channel(A, PIXELS), lm_add(lm_per_channel(A, PLANES), lm_per_channel(B, PIXELS))), {2, 3, 1}, {2, 1, 1}) \
    X(resampling, lm_square(lm_resample(A, places(B, 0), places(B, 1), PLANES, LM_PAD_ZERO)), {40, 2, 1}, {6, 2, 1}) \
    X(resampling_alike, lm_square(lm_resample(A, places(lm_col(B, 0), 0), places(B, 1), PIXELS, LM_PAD_MIRROR)), {40, 3, 2}, {5, 3, 1}) \
    X(resampling_one, lm_square(lm_resample(A, places(B, 1), places(lm_col(B, 1), 0), GREY, LM_PAD_MIRROR)), {20, 1, 1}, {5, 2, 2}) \
    X(channel_sums, lm_mul(lm_channelwise_sum(A, PLANES), lm_channelwise_sum(lm_mul(A, B), PIXELS)), {40, 2, 1}, {40, 1, 1})
/* clang-format on */

#define DEFINE(name, value, ...) \
    static lm_expr of_##name(lm_mat A, lm_mat B) { return value; }
EXAMPLES(DEFINE)

#define LIST(name, value, ...) {#name, of_##name, __VA_ARGS__},
static const example examples[] = {EXAMPLES(LIST)};

/* A sum with a different weight for each element. */
static lm_expr weighted(lm_expr x)
{
    const lm_expr places = lm_row_index(lm_rows(x) * lm_cols(x) * lm_count(x), 1);
    const lm_expr weights =
        lm_reshape(lm_cos(lm_square(places)), lm_rows(x), lm_cols(x) * lm_count(x));
    return lm_layerwise_sum(lm_sum(lm_mul(x, lm_tiles(weights, lm_rows(x), lm_cols(x)))));
}

static lm_expr objective(const example *e, int order, lm_mat a, lm_mat b)
{
    const lm_expr y = weighted(e->value(a, b));
    return order == 1 ? y : lm_add(weighted(lm_grad(y, a)), weighted(lm_grad(y, b)));
}

static double difference(const example *e, int order, const mirror *x, lm_mat layer, int64_t i,
                         int64_t j)
{
    const double step = 1e-6, middle = lm_get(layer, i, j);
    double ends[2];
    for (int side = 0; side < 2; side++) {
        assert_ok(lm_set(layer, i, j, side ? middle + step : middle - step));
        ends[side] = lm_value(objective(e, order, x[0].m, x[1].m));
    }
    assert_ok(lm_set(layer, i, j, middle));
    return (ends[1] - ends[0]) / (2 * step);
}

static void check_example(const example *e, int order)
{
    mirror x[2];
    lm_mat gradients[2];
    for (int k = 0; k < 2; k++) {
        const int64_t *n = k ? e->b : e->a;
        const layout how = (layout)random_below(DIAGONAL);
        x[k] = n[2] > 1
                   ? stack_of(LM_F64, (stacking)random_below(STACKING_COUNT), how, n[0], n[1], n[2])
                   : sample_in(how, n[0], n[1]);
        gradients[k] = kept(lm_new_stack(LM_F64, n[0], n[1], n[2]));
    }
    set_context("%s, derivative %d", e->name, order);
    const lm_expr y = objective(e, order, x[0].m, x[1].m);
    const double size = 1 + fabs(lm_value(objective(e, order, x[0].m, x[1].m)));
    assert_ok(
        lm_assign_all(2, gradients, (const lm_expr[]){lm_grad(y, x[0].m), lm_grad(y, x[1].m)}));
    assert_ok(lm_set_device(LM_CPU));
    for (int k = 0; k < 2; k++) {
        const int64_t count = x[k].rows * x[k].cols * x[k].count;
        const double *got = values_of(gradients[k]);
        for (int64_t p = 0; p<count; p += count> 30 ? 1 + random_below(5) : 1) {
            const lm_mat layer = lm_layer(x[k].m, p / (x[k].rows * x[k].cols));
            const double wanted =
                difference(e, order, x, layer, p % x[k].rows, p / x[k].rows % x[k].cols);
            set_context("%s, derivative %d, by element %d of %c", e->name, order, (int)p, "AB"[k]);
            assert_near(got[p], wanted, 2e-7 * (size + fabs(wanted)));
        }
    }
    assert_ok(lm_set_device(tested_device()));
}

static void check_examples(int order)
{
    links = lm_sparse_new(4, 3, picks(7, 1, 4), lm_mod(lm_row_index(7, 1), 3),
                          lm_cos(lm_row_index(7, 1)));
    for (int e = 0; e < COUNT(examples); e++)
        if (sampled(e, order == 1 ? 2 : 9))
            check_example(&examples[e], order);
    lm_sparse_free(links);
}

TEST_IN(LM_F64, first_derivatives) { check_examples(1); }
TEST_IN(LM_F64, second_derivatives) { check_examples(2); }
