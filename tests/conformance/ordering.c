/* Sorting, the greatest elements, searching and scans. The sizes reach each kind of kernel. */
#include "tests/conformance/support/variety.h"

typedef struct {
    double value;
    int64_t row;
} entry;

static int by_value(const entry *a, const entry *b)
{
    if (isnan(a->value) || isnan(b->value))
        return !!isnan(a->value) - !!isnan(b->value);
    return (a->value > b->value) - (a->value < b->value);
}

static int by_row(const entry *a, const entry *b) { return (a->row > b->row) - (a->row < b->row); }
static int ascending(const void *a, const void *b)
{
    return by_value(a, b) ? by_value(a, b) : by_row(a, b);
}
static int descending(const void *a, const void *b)
{
    return by_value(a, b) ? by_value(b, a) : by_row(a, b);
}

/* With k = 0, all in ascending order. */
static void check_order(mirror x, int64_t k, bool by_rows)
{
    const int64_t kept = k ? k : x.rows;
    const lm_type type = x.storage->type, of_indices = is_half(type) ? LM_F32 : type;
    const mirror values = in_any_layout(type, kept, x.cols, x.count);
    const mirror indices = in_any_layout(of_indices, kept, x.cols, x.count);
    entry *entries = scratch(x.rows, sizeof *entries);
    set_context("%s, %" PRId64 " x %" PRId64 " x %" PRId64 ", k = %" PRId64, lm_type_name(type),
                x.rows, x.cols, x.count, k);
    for (int64_t l = 0; l < x.count; l++) {
        for (int64_t j = 0; j < x.cols; j++) {
            for (int64_t i = 0; i < x.rows; i++)
                entries[i] = (entry){value_in(x, l, i, j), i};
            qsort(entries, (size_t)x.rows, sizeof *entries, k ? descending : ascending);
            for (int64_t i = 0; i < kept; i++) {
                expect_exactly(values, l, i, j, entries[i].value);
                expect_exactly(indices, l, i, j, (double)entries[i].row);
            }
        }
    }
    if (by_rows) {
        const lm_mat t = lm_transpose(x.m);
        assert_ok(lm_assign(lm_transpose(values.m), k ? lm_rowwise_top(t, k) : lm_rowwise_sort(t)));
        assert_ok(lm_assign(lm_transpose(indices.m),
                            k ? lm_rowwise_argtop(t, k) : lm_rowwise_argsort(t)));
    } else {
        assert_ok(lm_assign(values.m, k ? lm_colwise_top(x.m, k) : lm_colwise_sort(x.m)));
        assert_ok(lm_assign(indices.m, k ? lm_colwise_argtop(x.m, k) : lm_colwise_argsort(x.m)));
    }
    assert_mirrored(values);
    assert_mirrored(indices);
    release_kept();
}

TEST(sorts_are_stable_at_every_size)
{
    const int64_t sizes[][4] = {
        {1, 5, 1, 0},     {7, 300, 3, 0},     {128, 3, 1, 0},    {129, 3, 2, 0},   {700, 2, 1, 0},
        {4096, 2, 1, 0},  {4097, 3, 2, 0},    {140001, 1, 1, 0}, {9, 40, 1, 4},    {200, 9, 2, 1},
        {5000, 3, 1, 32}, {140001, 1, 1, 31}, {300, 2, 1, 33},   {9000, 2, 1, 100}};
    for (int s = 0; s < COUNT(sizes); s++) {
        for (int turn = 0; turn < 3; turn++) {
            const lm_type type = type_in_turn(turn);
            const mirror x = in_any_layout(type, sizes[s][0], sizes[s][1], sizes[s][2]);
            check_order(is_integer(type) && s % 2 ? with_integers(x, -2000000000, 2000000000) : x,
                        sizes[s][3], (s + turn) % 4 == 0);
        }
    }
}

TEST(special_values_have_their_places)
{
    const double special[] = {NAN, -INFINITY, 0.0, -0.0, INFINITY, -NAN, 1e-40, -1e-40, 1, -1};
    const int64_t sizes[][2] = {{20, 0}, {1000, 0}, {9000, 0}, {20, 7}, {9000, 7}, {9000, 4000}};
    for (int s = 0; s < COUNT(sizes); s++) {
        double *values = scratch(sizes[s][0], sizeof *values);
        for (int64_t i = 0; i < sizes[s][0]; i++)
            values[i] = special[random_below(COUNT(special))];
        check_order(with_values(sample(sizes[s][0], 1), values), sizes[s][1], false);
    }
    assert_matrix(EVAL(lm_recip(lm_rowwise_sort(MATRIX(1, 4, 0.0, -0.0, -1, 0.0)))), -1, INFINITY,
                  -INFINITY, INFINITY);
}

TEST(the_greatest_of_an_ascending_column)
{
    const lm_mat x = EVAL(lm_cast(lm_row_index(70000, 2), precision));
    assert_elements(EVAL(lm_colwise_top(x, 5)), 69999 - i);
    assert_elements(EVAL(lm_colwise_argtop(lm_neg(x), 5)), i);
}

TEST_IN(LM_F64, long_integers_keep_all_their_digits)
{
    const int64_t given[] = {INT64_MAX, INT64_MAX - 1, INT64_MIN, -1, INT64_MIN + 1};
    const lm_mat x = kept(lm_from_col_major(LM_I64, 5, 1, given));
    assert_matrix(EVAL(lm_colwise_argsort(x)), 2, 4, 3, 1, 0);
    assert_true(lm_get_integer(EVAL(lm_colwise_top(x, 2)), 1, 0) == INT64_MAX - 1);
    assert_matrix(EVAL(lm_searchsorted(lm_colwise_sort(x), x)), 4, 3, 0, 2, 1);
    assert_true(lm_get_integer(EVAL(lm_colwise_cumsum(x)), 2, 0) == INT64_MAX - 2);
    assert_true(lm_get_integer(EVAL(lm_colwise_cummax(x)), 4, 0) == INT64_MAX);
}

TEST(searching_counts_what_is_below)
{
    const lm_mat edges = MATRIX(1, 5, -1, 0, 0, 2, NAN);
    assert_matrix(EVAL(lm_searchsorted(edges, MATRIX(2, 3, -5, -0.0, 1, 2, INFINITY, NAN))), 0, 1,
                  3, 3, 4, 4);
    assert_exactly(lm_value(lm_searchsorted(edges, 0.5)), 3);
    assert_matrix(EVAL(lm_searchsorted(zeros(0, 1), MATRIX(1, 2, 1, 2))), 0, 0);
    for (int turn = 0; turn < 6; turn++) {
        const lm_type type = type_in_turn(turn);
        const mirror all = in_any_layout(type, 37, turn < 3 ? 1 : 9, 1 + turn % 2);
        const mirror x = in_any_layout(type, 13, 9, 2), found = in_any_layout(LM_I32, 13, 9, 2);
        assert_ok(lm_assign(found.m, lm_searchsorted(lm_colwise_sort(all.m), x.m)));
        EACH_ELEMENT (x, l, i, j) {
            int below = 0;
            for (int64_t k = 0; k < all.rows; k++)
                below += value_in(all, l, k, j) < value_in(x, l, i, j);
            expect_exactly(found, l, i, j, below);
        }
        assert_mirrored(found);
    }
}

/* ---- Scans ---------------------------------------------------------------------------------- */

typedef lm_expr scan_builder(lm_expr x);
enum { SUM, PRODUCT, GREATEST };

static void check_scan(int kind, mirror x, bool by_rows)
{
    scan_builder *const down[] = {lm_colwise_cumsum, lm_colwise_cumprod, lm_colwise_cummax};
    scan_builder *const across[] = {lm_rowwise_cumsum, lm_rowwise_cumprod, lm_rowwise_cummax};
    const lm_type type = x.storage->type;
    const mirror out = in_any_layout(type, x.rows, x.cols, x.count);
    long double total = 0, size = 0;
    set_context("scan %d of %s, %" PRId64 " x %" PRId64, kind, lm_type_name(type), x.rows, x.cols);
    assert_ok(by_rows ? lm_assign(lm_transpose(out.m), across[kind](lm_operand(lm_transpose(x.m))))
                      : lm_assign(out.m, down[kind](lm_operand(x.m))));
    EACH_ELEMENT (x, l, i, j) {
        const double v = value_in(x, l, i, j);
        total = i == 0            ? v
                : kind == SUM     ? total + v
                : kind == PRODUCT ? total * v
                                  : fmaxl(total, v);
        size = kind == SUM && i > 0 ? size + fabs(v) : fabsl(total);
        expect_rounded(out, l, i, j, (double)total, (double)size * (double)(i + 1) * DBL_EPSILON);
    }
    assert_mirrored(out);
    release_kept();
}

TEST(scans_at_every_size)
{
    const int64_t sizes[][3] = {{1, 3, 1},    {16, 300, 2}, {17, 9, 1},    {2048, 3, 2},
                                {2049, 2, 1}, {8193, 3, 2}, {20, 4100, 1}, {2200000, 1, 1}};
    for (int s = 0; s < COUNT(sizes); s++) {
        for (int kind = SUM; kind <= GREATEST; kind++) {
            const bool is_long = sizes[s][0] > 100000;
            const lm_type type = type_in_turn(is_long ? 0 : s + kind);
            mirror x = in_any_layout(type, sizes[s][0], sizes[s][1], sizes[s][2]);
            if (kind == PRODUCT)
                x = is_integer(type) ? with_integers(x, 1, 1) : with_range(x, 0.99, 1.01);
            check_scan(kind, x, (s + kind) % 2);
        }
    }
}

/* A GPU cuts columns that lie side by side into runs, and turns the matrix that lies the other way.
 */
TEST(scans_go_from_either_way_of_lying_to_either)
{
    const int64_t sizes[][3] = {{40, 70, 1}, {255, 9, 1}, {257, 33, 3}, {70001, 9, 1}};
    for (int s = 0; s < COUNT(sizes); s++) {
        const int64_t rows = sizes[s][0], cols = sizes[s][1], count = sizes[s][2];
        const lm_mat down = kept(lm_new_stack(precision, rows, cols, count));
        const lm_mat across = lm_transpose(kept(lm_new_stack(precision, cols, rows, count)));
        const lm_mat both[] = {down, across};
        for (int way = 0; way < 4; way++) {
            const lm_mat x = both[way / 2], sums = both[way % 2];
            set_context("size %d, way %d", s, way);
            assert_ok(
                lm_assign(x, lm_add(lm_mod(lm_row_index(rows, cols), 2), lm_col_index(1, cols))));
            assert_ok(lm_assign(sums, lm_colwise_cumsum(x)));
            const lm_mat last = EVAL(lm_layer(sums, count - 1));
            assert_elements(last, floor((i + 1.0) / 2) + (i + 1.0) * j);
        }
    }
}

TEST(scans_of_special_values)
{
    assert_matrix(EVAL(lm_rowwise_cummax(MATRIX(1, 4, -INFINITY, 2, NAN, 3))), -INFINITY, 2, NAN,
                  NAN);
    assert_matrix(EVAL(lm_rowwise_cumsum(MATRIX(1, 3, 1, INFINITY, 1))), 1, INFINITY, INFINITY);
    assert_matrix(EVAL(lm_rowwise_cumprod(kept(LM_MATRIX(LM_I32, 1, 4, -3, 65536, 65537, 0)))), -3,
                  -196608, -196608, 0);

    /* Every prefix fits, and a product of the second and third factors alone would not. */
    const double large = precision == LM_F32 ? 0x1p100 : 0x1p1000;
    const lm_mat x = filled(9000, 1, 1);
    for (int at = 15; at < 9000; at += 4080) {
        assert_ok(
            lm_assign(lm_block(x, at, 0, 4, 1), MATRIX(4, 1, 1 / large, large, large, 1 / large)));
    }
    const lm_mat products = EVAL(lm_colwise_cumprod(x));
    assert_exactly(lm_get(products, 4097, 0), large);
    assert_exactly(lm_get(products, 8999, 0), 1);
}

/* ---- In statements -------------------------------------------------------------------------- */

TEST(they_work_in_place_and_are_replayed)
{
    const lm_mat x = EVAL(lm_cast(lm_sub(5000, lm_row_index(5000, 2)), precision));
    const lm_mat sums = zeros(5000, 2);
    assert_ok(lm_record_begin());
    assert_ok(lm_assign(x, lm_colwise_sort(lm_neg(x))));
    assert_ok(
        lm_assign(sums, lm_colwise_cumsum(lm_colwise_take(x, lm_colwise_argsort(lm_abs(x))))));
    lm_program *program = end_recording();
    for (int round = 0; round < 4; round++)
        assert_ok(lm_replay(program));
    assert_elements(x, i + 1);
    assert_elements(sums, (i + 1.0) * (i + 2.0) / 2);
    assert_int_equal(lm_get_stats().graph_builds > 0, tested_device() == LM_GPU);
    assert_ok(lm_assign(x, lm_colwise_cumsum(x)));
    assert_same(x, sums);
}

TEST(a_median_takes_two_steps)
{
    const lm_mat x = MATRIX(5, 2, 9, 1, 3, 2, 5, 8, 1, 7, 7, 4), median = zeros(1, 2);
    assert_kernels(2, lm_assign(median, lm_row(lm_colwise_sort(x), 2)));
    assert_matrix(median, 5, 4);
}

TEST(empty_operands_and_errors)
{
    const lm_mat x = zeros(4, 3);
    assert_shape(EVAL(lm_colwise_top(x, 0)), 0, 3);
    assert_shape(EVAL(lm_rowwise_argsort(zeros(2, 0))), 2, 0);
    assert_shape(EVAL(lm_colwise_cumsum(zeros(0, 2))), 0, 2);
    assert_bad(lm_colwise_top(x, 5), LM_ERR_SHAPE, "lm_colwise_top: k is 5");
    assert_bad(lm_rowwise_argtop(x, 4), LM_ERR_SHAPE, "the length, 3");
    assert_bad(lm_rowwise_top(x, -1), LM_ERR_SHAPE, "k is -1");
    assert_bad(lm_colwise_sort(lm_ones((int64_t)1 << 31, 1)), LM_ERR_SHAPE, "2^31");
    assert_bad(lm_searchsorted(x, zeros(2, 2)), LM_ERR_SHAPE, "lm_searchsorted");
    assert_bad(lm_searchsorted(x, lm_cast(x, LM_I32)), LM_ERR_TYPE, "lm_searchsorted");
    assert_bad(lm_searchsorted(lm_cast(lm_col(x, 0), LM_I32), 0.5), LM_ERR_TYPE, "0.5");
    assert_bad(lm_cast(lm_colwise_argtop(lm_ones(20000000, 1), 1), LM_F32), LM_ERR_TYPE, "exactly");
}
