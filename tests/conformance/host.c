/* Host access, lazy transfers, mappings and wrapped buffers. */
#include "tests/conformance/support/statement.h"

static void assert_transfers_at(uint64_t uploads, uint64_t downloads, int line)
{
    const lm_stats stats = lm_get_stats();
    if (tested_device() == LM_CPU)
        uploads = downloads = 0;
    if (stats.uploads != uploads || stats.downloads != downloads)
        fail_at(__FILE__, line, "%d uploads and %d downloads, wanted %d and %d", (int)stats.uploads,
                (int)stats.downloads, (int)uploads, (int)downloads);
    lm_reset_stats();
}

/* Since the last such check. The CPU makes none. */
#define assert_transfers(uploads, downloads) assert_transfers_at(uploads, downloads, __LINE__)

/* Where a matrix's truth lies changes the path that host access takes. */
typedef enum { ON_HOST, ON_DEVICE, ON_BOTH, RESIDENCE_COUNT } residence;

static mirror residing(residence where, mirror x)
{
    if (where != ON_HOST)
        assert_ok(lm_mul_assign(x.storage->whole, 1));
    if (where == ON_BOTH)
        assert_mirrored(x);
    return x;
}

/* A view of each layout, small or large beside its matrix, with the truth in each place. */
enum { WINDOW_COUNT = LAYOUT_COUNT * RESIDENCE_COUNT * 3 };

static mirror window(int variant)
{
    release_kept();
    set_context("window %d", variant);
    const mirror x = residing(variant / 3 % RESIDENCE_COUNT,
                              sample_in(variant / 3 / RESIDENCE_COUNT, 67, variant % 3 ? 35 : 1));
    return variant % 3 == 2 ? block_of(x, 5, 2, 7, 3) : x;
}

/* Both the host and the device see what the mirror holds. */
static void assert_seen_everywhere(mirror x)
{
    const mirror_storage *storage = x.storage;
    const lm_mat copy = EVAL(storage->whole);
    assert_mirrored(x);
    assert_same(copy, storage->whole);
}

TEST(any_window_copies_to_an_array)
{
    for (int variant = 0; variant < 2 * WINDOW_COUNT; variant++) {
        const mirror x = window(variant / 2);
        const bool by_rows = variant % 2;
        void *data = scratch(x.rows * x.cols, (size_t)size_of(precision));
        assert_ok(by_rows ? lm_to_row_major(x.m, data) : lm_to_col_major(x.m, data));
        for (int64_t j = 0; j < x.cols; j++)
            for (int64_t i = 0; i < x.rows; i++)
                assert_exactly(load(precision, data, by_rows ? i * x.cols + j : i + j * x.rows),
                               element_of(x, i, j)->value);
    }
}

TEST(any_window_is_set_from_an_array)
{
    for (int variant = 0; variant < 2 * WINDOW_COUNT; variant++) {
        const mirror x = window(variant / 2), walked = variant % 2 ? transpose_of(x) : x;
        void *data = scratch(x.rows * x.cols, (size_t)size_of(precision));
        for (int64_t k = 0; k < x.rows * x.cols; k++) {
            store(precision, data, k, (double)k);
            element_of(walked, k % walked.rows, k / walked.rows)->value = (double)k;
        }
        assert_ok(variant % 2 ? lm_set_row_major(x.m, data) : lm_set_col_major(x.m, data));
        memset(data, 0xFF, (size_t)(x.rows * x.cols * size_of(precision)));
        assert_seen_everywhere(x);
    }
}

TEST(single_elements_of_any_window)
{
    for (int variant = 0; variant < WINDOW_COUNT; variant++) {
        const mirror x = window(variant);
        assert_exactly(lm_get(x.m, 3, x.cols - 1), element_of(x, 3, x.cols - 1)->value);
        assert_ok(lm_set(x.m, x.rows - 1, 0, 0.1));
        element_of(x, x.rows - 1, 0)->value = rounded(precision, 0.1);
        assert_exactly(lm_get(x.m, x.rows - 1, 0), rounded(precision, 0.1));
        assert_seen_everywhere(x);
    }
}

TEST(bad_host_access_changes_nothing)
{
    const lm_mat a = filled(3, 3, 1), view = lm_block(a, 0, 0, 2, 2);
    assert_no_value(lm_get(view, 2, 0), LM_ERR_INDEX, "2 x 2");
    assert_no_value(lm_get(view, 0, -1), LM_ERR_INDEX, "lm_get");
    assert_fails(lm_set(view, 0, 2, 5), LM_ERR_INDEX, "lm_set");
    assert_fails(lm_set(view, INT64_MIN, 0, 5), LM_ERR_INDEX, "lm_set");
    assert_fails(lm_to_row_major(a, NULL), LM_ERR_ARGUMENT, "lm_to_row_major");
    assert_fails(lm_set_col_major(a, NULL), LM_ERR_ARGUMENT, "lm_set_col_major");
    assert_filled(a, 1);
}

/* ---- Lazy transfers ------------------------------------------------------------------------- */

TEST(host_access_is_in_order_with_statements)
{
    enum { N = 2048 };
    const lm_mat a = filled(N, N, 1), b = zeros(N, N);
    assert_exactly(lm_get(a, 0, 0), 1);
    assert_ok(lm_add_assign(a, 1));
    assert_exactly(lm_get(lm_block(a, N - 2, N - 2, 2, 2), 1, 1), 2);
    assert_ok(lm_assign(b, lm_mul(2, a)));
    assert_ok(lm_set(a, N - 1, N - 1, -1));
    assert_filled(b, 4);
    assert_exactly(lm_value(lm_sum(a)), 8388605);
}

TEST(a_host_write_does_not_change_an_upload_in_flight)
{
    enum { ROWS = 1000, COLS = 300, ROUNDS = 6 };
    const lm_mat a = zeros(ROWS, COLS), sums = zeros(ROUNDS, 1);
    void *data = scratch(ROWS * COLS, sizeof(double));
    for (int round = 0; round < ROUNDS; round++) {
        for (int k = 0; k < ROWS * COLS; k++)
            store(precision, data, k, round);
        assert_ok(lm_set_col_major(a, data));
        assert_ok(lm_assign(lm_row(sums, round), lm_sum(a)));
    }
    assert_elements(sums, i * ROWS * COLS);
}

TEST(data_moves_only_when_the_stale_side_is_used)
{
    lm_reset_stats();
    const lm_mat a = sample(100, 70).m, b = zeros(100, 70);
    values_of(a);
    assert_transfers(0, 0);
    assert_ok(lm_add_assign(b, a));
    assert_transfers(1, 0);
    assert_ok(lm_add_assign(b, lm_mul(a, 2)));
    assert_ok(lm_sync());
    values_of(a);
    assert_transfers(0, 0);
    values_of(b);
    assert_transfers(0, 1);
    values_of(b);
    assert_exactly(lm_get(b, 1, 1), rounded(precision, 3 * lm_get(a, 1, 1)));
    assert_ok(lm_assign(a, b));
    assert_transfers(0, 0);
}

TEST(what_is_overwritten_in_full_is_not_copied_first)
{
    const lm_mat a = sample(100, 70).m;
    lm_reset_stats();
    assert_ok(lm_assign(lm_transpose(a), 1));
    assert_transfers(0, 0);
    assert_ok(lm_set_row_major(a, scratch(100 * 70, sizeof(double))));
    assert_int_equal(lm_get_stats().downloads, 0);
    assert_filled(EVAL(a), 0);
}

TEST(a_small_window_crosses_alone)
{
    skip_without_gpu();
    const lm_mat a = filled(200, 200, 1), quarter = lm_block(a, 3, 5, 100, 100);
    const uint64_t size = (uint64_t)size_of(precision);
    lm_reset_stats();
    assert_exactly(lm_get(a, 7, 9), 1);
    assert_exactly(lm_value(lm_sum(a)), 40000);
    assert_int_equal(lm_get_stats().download_bytes, 2 * size);
    assert_transfers(0, 2);
    assert_filled(quarter, 1);
    assert_filled(lm_diagonal(a), 1);
    assert_int_equal(lm_get_stats().download_bytes, 10200 * size);
    lm_reset_stats();
    assert_ok(lm_set(a, 0, 0, 0));
    assert_ok(lm_set_col_major(quarter, scratch(10000, sizeof(double))));
    assert_ok(lm_add_assign(a, 1));
    assert_int_equal(lm_get_stats().upload_bytes, 10001 * size);
    assert_int_equal(lm_get_stats().downloads, 0);
    assert_exactly(lm_value(lm_sum(a)), 80000 - 10001);
}

TEST(a_large_window_brings_the_whole_matrix)
{
    const lm_mat a = filled(200, 200, 1);
    lm_reset_stats();
    assert_filled(lm_block(a, 0, 0, 101, 100), 1);
    assert_transfers(0, 1);
    assert_exactly(lm_get(a, 199, 199), 1);
    assert_filled(a, 1);
    assert_transfers(0, 0);
}

TEST(setting_an_element_of_a_matrix_on_both_sides_moves_only_that_element)
{
    const lm_mat a = residing(ON_BOTH, sample(200, 200)).m;
    lm_reset_stats();
    assert_ok(lm_set(a, 5, 5, 100));
    assert_exactly(lm_value(lm_max(a)), 100);
    assert_in_range(lm_get_stats().upload_bytes, 0, size_of(precision));
}

TEST(switching_devices_moves_nothing_by_itself)
{
    const lm_mat a = filled(70, 70, 1), b = filled(70, 70, 2);
    lm_reset_stats();
    assert_ok(lm_set_device(LM_CPU));
    assert_transfers(0, 0);
    assert_ok(lm_add_assign(lm_row(a, 0), 1));
    assert_transfers(0, 1);
    assert_ok(lm_set_device(tested_device()));
    assert_transfers(0, 0);
    assert_ok(lm_add_assign(b, a));
    assert_transfers(1, 0);
    assert_elements(b, i == 0 ? 4 : 3);
}

/* ---- Mappings ------------------------------------------------------------------------------- */

TEST(a_mapping_lends_any_window)
{
    for (int variant = 0; variant < 3 * WINDOW_COUNT; variant++) {
        const mirror x = window(variant / 3);
        const lm_access access = (lm_access)(LM_READ + variant % 3);
        lm_mapping lent;
        assert_ok(lm_map(x.m, LM_CPU, access, &lent));
        assert_null(lent.stream);
        for (int64_t k = 0; k < x.rows * x.cols; k++) {
            const int64_t i = k % x.rows, j = k / x.rows;
            const int64_t place = i * lent.row_stride + j * lent.col_stride;
            if (access & LM_READ)
                assert_exactly(load(precision, lent.data, place), element_of(x, i, j)->value);
            if (access & LM_WRITE)
                store(precision, lent.data, place, element_of(x, i, j)->value = (double)k);
        }
        assert_ok(lm_unmap(x.m));
        assert_seen_everywhere(x);
    }
}

TEST(a_write_through_a_mapping_leaves_earlier_results_alone)
{
    const lm_mat a = MATRIX(1, 2, 1, 2), b = EVAL(lm_add(a, 10));
    const lm_expr unassigned = lm_add(a, 10);
    lm_mapping lent;
    assert_ok(lm_map(a, LM_CPU, LM_READ_WRITE, &lent));
    store(precision, lent.data, 0, 100);
    assert_ok(lm_unmap(a));
    assert_matrix(b, 11, 12);
    assert_matrix(EVAL(unassigned), 110, 12);
}

TEST(a_mapping_makes_whatever_conflicts_busy)
{
    const lm_mat a = filled(4, 4, 1), mapped = lm_col(a, 0), elsewhere = lm_col(a, 3);
    const lm_mat copy = zeros(4, 1);
    void *data = scratch(4, sizeof(double));
    for (int variant = 0; variant < 6; variant++) {
        const lm_access access = (lm_access)(LM_READ + variant % 3);
        const lm_device where = variant < 3 ? LM_CPU : tested_device();
        const lm_status of_reading = access == LM_READ ? LM_OK : LM_ERR_BUSY;
        lm_mapping lent;
        assert_ok(lm_map(mapped, where, access, &lent));
        assert_fails(lm_assign(elsewhere, 2), LM_ERR_BUSY, "mapped");
        assert_fails(lm_set(elsewhere, 0, 0, 2), LM_ERR_BUSY, "mapped");
        assert_fails(lm_set_row_major(elsewhere, data), LM_ERR_BUSY, "mapped");
        assert_fails(lm_map(elsewhere, LM_CPU, LM_WRITE, &lent), LM_ERR_BUSY, "mapped");
        assert_fails(lm_free(a), LM_ERR_BUSY, "mapped");
        assert_fails(lm_assign(copy, elsewhere), of_reading, "");
        assert_fails(lm_to_col_major(elsewhere, data), of_reading, "");
        assert_exactly(lm_get(elsewhere, 0, 0), access == LM_READ ? 1 : NAN);
        if (access != LM_READ)
            assert_fails(lm_map(elsewhere, LM_CPU, LM_READ, &lent), LM_ERR_BUSY, "mapped");
        assert_ok(lm_unmap(mapped));
        assert_filled(elsewhere, 1);
    }
    assert_ok(lm_free(a));
}

TEST(each_read_mapping_needs_its_own_unmap)
{
    const lm_mat a = filled(4, 4, 1);
    lm_mapping first, second;
    assert_ok(lm_map(a, LM_CPU, LM_READ, &first));
    assert_ok(lm_map(lm_row(a, 1), tested_device(), LM_READ, &second));
    assert_ok(lm_unmap(lm_row(a, 1)));
    assert_fails(lm_assign(a, 2), LM_ERR_BUSY, "lm_assign");
    assert_exactly(load(precision, first.data, 0), 1);
    assert_ok(lm_unmap(a));
    assert_fails(lm_unmap(a), LM_ERR_ARGUMENT, "lm_unmap");
    assert_fails(lm_map(a, LM_CPU, LM_READ, NULL), LM_ERR_ARGUMENT, "lm_map");
    assert_fails(lm_map(a, LM_CPU, (lm_access)0, &first), LM_ERR_ARGUMENT, "lm_map");
    assert_fails(lm_map(a, (lm_device)5, LM_READ, &first), LM_ERR_ARGUMENT, "lm_map");
    assert_ok(lm_assign(a, 2));
}

/* ---- Wrapped buffers ------------------------------------------------------------------------ */

TEST(a_host_buffer_always_holds_the_truth)
{
    enum { ROWS = 67, COLS = 66, STRIDE = 71, LENGTH = STRIDE * (COLS - 1) + ROWS };
    void *buffer = scratch(LENGTH, (size_t)size_of(precision));
    const lm_mat m = kept(lm_wrap(precision, ROWS, COLS, buffer, STRIDE, LM_CPU));
    for (int round = 1; round <= 2; round++) {
        for (int k = 0; k < LENGTH; k++)
            store(precision, buffer, k, k % STRIDE < ROWS ? round : -1);
        assert_exactly(lm_value(lm_sum(m)), round * ROWS * COLS);
        assert_ok(lm_assign(m, lm_matmul(m, lm_ones(COLS, COLS))));
        assert_ok(lm_add_assign(lm_row(m, 0), 1));
        for (int k = 0; k < LENGTH; k++)
            assert_exactly(load(precision, buffer, k),
                           k % STRIDE < ROWS ? round * COLS + (k % STRIDE == 0) : -1);
    }
    lm_mapping lent;
    assert_ok(lm_map(m, LM_CPU, LM_READ, &lent));
    assert_ptr_equal(lent.data, buffer);
    assert_int_equal(lent.col_stride, STRIDE);
    assert_ok(lm_unmap(m));
    assert_ok(lm_free(m));
    assert_exactly(load(precision, buffer, 1), 2 * COLS);
}

TEST(a_wrapped_buffer_crosses_for_each_statement_and_its_copy_never)
{
    const lm_mat wrapped = sample_in(WRAPPED, 70, 9).m, target = zeros(70, 9);
    lm_reset_stats();
    const lm_mat copy = EVAL(wrapped);
    assert_transfers(1, 0);
    assert_ok(lm_assign(target, lm_mul(wrapped, wrapped)));
    assert_transfers(1, 0);
    assert_ok(lm_add_assign(wrapped, copy));
    assert_transfers(1, 1);
    assert_ok(lm_add_assign(target, copy));
    assert_transfers(0, 0);
}

TEST(a_matrix_that_is_kept_on_the_host_holds_the_truth_there)
{
    for (int variant = 0; variant < WINDOW_COUNT; variant++) {
        const mirror x = window(variant);
        lm_mapping lent;
        assert_ok(lm_keep_on_host(x.m));
        assert_ok(lm_map(x.m, LM_CPU, LM_READ, &lent) | lm_unmap(x.m));
        store(precision, lent.data, 0, element_of(x, 0, 0)->value = 3);
        assert_seen_everywhere(x);
        assert_ok(lm_mul_assign(x.m, 2));
        assert_exactly(load(precision, lent.data, 0), 6);
    }
}

TEST(a_blank_stack_is_kept_on_the_host_until_it_is_freed)
{
    const uint64_t before = lm_get_stats().bytes_in_use;
    const lm_mat stack = lm_new_stack(precision, 70, 2, 3), empty = zeros(0, 3);
    assert_ok(lm_keep_on_host(stack) | lm_keep_on_host(stack) | lm_keep_on_host(empty));
    lm_reset_stats();
    assert_ok(lm_add_assign(stack, 1));
    assert_transfers(1, 1);
    assert_filled(lm_layer(stack, 2), 1);
    assert_ok(lm_free(stack));
    assert_int_equal(lm_get_stats().bytes_in_use, before);
    assert_fails(lm_keep_on_host(stack), LM_ERR_STALE, "lm_keep_on_host");
}

/* A mapping is the one way to device memory that needs no CUDA call. */
TEST(a_device_buffer_can_be_wrapped)
{
    const mirror owner = sample(70, 70);
    mirror x = block_of(owner, 1, 2, 66, 65);
    const lm_mat view = x.m;
    lm_mapping lent;
    assert_ok(lm_map(view, tested_device(), LM_READ_WRITE, &lent));
    assert_int_equal(lent.row_stride, 1);
    if (on_real_gpu())
        assert_non_null(lent.stream);
    x.m = kept(lm_wrap(precision, 66, 65, lent.data, lent.col_stride, tested_device()));
    assert_exactly(lm_get(x.m, 3, 4), element_of(x, 3, 4)->value);
    assert_fails(lm_keep_on_host(view), LM_ERR_BUSY, "mapped");
    assert_fails(lm_keep_on_host(x.m), tested_device() == LM_GPU ? LM_ERR_ARGUMENT : LM_OK, "");

    const statement square = {x, ASSIGN, binary(MATMUL, leaf(x), any(65, 65))};
    const statement shift = {block_of(x, 1, 1, 3, 60), ADD, number(1)};
    assert_ok(issue(square));
    assert_ok(lm_set_device(LM_CPU));
    assert_ok(issue(shift));
    predict(square);
    predict(shift);
    assert_ok(lm_set(x.m, 65, 64, 8));
    *element_of(x, 65, 64) = (estimate){8, 0};
    assert_ok(lm_free(x.m));
    assert_ok(lm_unmap(view));
    assert_mirrored(owner);
}

TEST(bad_buffers_are_refused)
{
    void *buffer = scratch(6, sizeof(double));
    assert_invalid(lm_wrap(precision, 3, 2, NULL, 3, LM_CPU), LM_ERR_ARGUMENT, "lm_wrap");
    assert_invalid(lm_wrap(precision, 3, 2, buffer, 2, LM_CPU), LM_ERR_ARGUMENT, "lm_wrap");
    assert_invalid(lm_wrap(precision, 3, 2, buffer, 3, (lm_device)5), LM_ERR_ARGUMENT, "lm_wrap");
    assert_invalid(lm_wrap(precision, -3, 2, buffer, 3, LM_CPU), LM_ERR_SHAPE, "lm_wrap");
}
