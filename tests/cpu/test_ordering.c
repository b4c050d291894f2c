/* Sorts, searches, scans, scatters and sparse products against plain loops, at shapes that take
 * each of their ways, with every instruction set and several numbers of threads. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "matrix/backend/own_kernels.h"
#include "tests/cpu/formulas.h"

#define FOR_EACH_ARITHMETIC(type) for (lm_type type = LM_F32; (type) <= LM_I64; (type)++)

/* Loops over columns are numbered layer after layer. */
#define FOR_EACH_COLUMN(c, m) for (int64_t c = 0; (c) < (m).cols * (m).count; (c)++)

static lmi_matrix new_stack(lm_type type, int64_t rows, int64_t cols, int64_t count, int how)
{
    const int64_t size = (int64_t)lmi_type_size(type);
    const lmi_array all = new_array(size == 8 ? LM_F64 : LM_F32, rows, cols * count, (layout)how);
    const lmi_layering layers = {0, count > 1 ? cols * all.dj * size : 0, lmi_divisor_of(1), 0};
    return (lmi_matrix){
        all.data, rows > 1 ? all.di : 0, cols > 1 ? all.dj : 0, rows, cols, count, layers,
        (int)type};
}

static lmi_matrix any_stack(lm_type type, int64_t rows, int64_t cols, int64_t count)
{
    return new_stack(type, rows, cols, count, random_below(WRITABLE_LAYOUTS));
}

static void *at(const lmi_matrix *m, int64_t i, int64_t column)
{
    const int64_t size = (int64_t)lmi_type_size(m->type);
    return (char *)lmi_column_of(m, column, size) + i * m->di * size;
}

static long double value_at(const lmi_matrix *m, int64_t i, int64_t column)
{
    const void *x = at(m, i, column);
    return m->type == LM_I64 ? (long double)lmi_whole_at(x, m->type, 0)
                             : lmi_real_at(x, m->type, 0);
}

static void set(const lmi_matrix *m, int64_t i, int64_t column, double value)
{
    const lmi_number number = lmi_number_of(value, m->type);
    memcpy(at(m, i, column), &number, lmi_type_size(m->type));
}

static lmi_matrix filled(lmi_matrix m, double low, double high)
{
    FOR_EACH_COLUMN(c, m)
    for (int64_t i = 0; i < m.rows; i++)
        set(&m, i, c, random_between(low, high));
    return m;
}

static lmi_matrix copy_into(lmi_matrix to, const lmi_matrix *from)
{
    FOR_EACH_COLUMN(c, to)
    for (int64_t i = 0; i < to.rows; i++)
        memcpy(at(&to, i, c), at(from, i, c), lmi_type_size(to.type));
    return to;
}

static lmi_matrix copy_of(const lmi_matrix *m)
{
    return copy_into(new_stack((lm_type)m->type, m->rows, m->cols, m->count, TIGHT), m);
}

static bool same_bits(const lmi_matrix *a, const lmi_matrix *b)
{
    bool same = true;
    FOR_EACH_COLUMN(c, *a)
    for (int64_t i = 0; i < a->rows; i++)
        same &= memcmp(at(a, i, c), at(b, i, c), lmi_type_size(a->type)) == 0;
    return same;
}

/* Each run has other kernels and threads, and must give the same bits. */
static void run(lmi_cpu_kernel *kernel, lmi_cpu_workspace *workspace, lmi_general all,
                lm_status wanted)
{
    static const int threads[] = {1, 7, 2};
    const int usual = omp_get_max_threads();
    const lmi_matrix before = copy_of(&all.out);
    lmi_matrix first;
    lmi_general shapes = all;
    shapes.out.di = shapes.out.dj = shapes.in[0].di = shapes.in[0].dj = 0;
    all.workspace = new_array(LM_F64, workspace ? workspace(&shapes) / 8 + 1 : 1, 1, TIGHT).data;
    for (int r = 0; r < COUNT(threads); r++) {
        omp_set_num_threads(threads[r]);
        copy_into(all.out, &before);
        assert_int_equal(kernel(lmi_usable_kernels(lmi_usable_kernels(r) ? r : 0), &all), wanted);
        if (r == 0)
            first = copy_of(&all.out);
        assert_true(same_bits(&all.out, &first));
    }
    omp_set_num_threads(usual);
}

/* ---- Order ---------------------------------------------------------------------------------- */

typedef enum { ANY_BITS, SPREAD, FEW, RISING, FALLING, MOSTLY_ONE, CLOSE, PATTERNS } pattern;

static lmi_matrix patterned(lmi_matrix m, pattern how)
{
    static const double few[] = {-0.0, 0.0, NAN, -NAN, -INFINITY, INFINITY, -3, 2};
    FOR_EACH_COLUMN(c, m)
    for (int64_t i = 0; i < m.rows; i++) {
        /* Beside a far value, close ones of 64 bits differ only in what packing leaves out. */
        const uint64_t bits =
            how == CLOSE && i != 1 ? (3ULL << 61) + random_bits() % 5000 : random_bits();
        set(&m, i, c,
            how == FEW                               ? few[random_below(COUNT(few))]
            : how == RISING                          ? (double)i / 3
            : how == FALLING                         ? (double)-i / 3
            : how == SPREAD || random_below(20) == 0 ? random_between(-1e6, 1e6)
                                                     : 1);
        if (how == ANY_BITS || how == CLOSE)
            memcpy(at(&m, i, c), &bits, lmi_type_size(m.type));
    }
    return m;
}

static bool is_less(long double a, long double b) { return a < b || (isnan(b) && !isnan(a)); }

/* Only one list of rows has each after the last in the stable order, and no other row before its
 * end. */
static bool is_in_order(const lmi_matrix *x, const lmi_matrix *order, int64_t c, bool descends)
{
    const int64_t last = (int64_t)value_at(order, order->rows - 1, c);
    int64_t before_last = 0;
    for (int64_t n = 1 - order->rows; n < x->rows; n++) {
        const int64_t a = n < 0 ? (int64_t)value_at(order, -n - 1, c) : n;
        const int64_t b = n < 0 ? (int64_t)value_at(order, -n, c) : last;
        assert_true(a >= 0 && a < x->rows && b >= 0 && b < x->rows);
        const long double low = value_at(x, descends ? b : a, c);
        const long double high = value_at(x, descends ? a : b, c);
        const bool precedes = is_less(low, high) || (!is_less(high, low) && a < b);
        if (n < 0 && !precedes)
            return false;
        before_last += n >= 0 && precedes;
    }
    return before_last == order->rows - 1;
}

static void check_sort(lm_type type, pattern how, const int shape[3], int64_t kept, bool descends)
{
    const lmi_matrix x = patterned(any_stack(type, shape[0], shape[1], shape[2]), how);
    const lmi_matrix order = any_stack(LM_F32 + random_below(4), kept, x.cols, x.count);
    const lmi_matrix sorted = any_stack(type, kept, x.cols, x.count), wanted = copy_of(&sorted);
    run(lmi_cpu_sort, lmi_cpu_sort_workspace,
        (lmi_general){order, {x}, {1, descends}, .workspace = NULL}, LM_OK);
    run(lmi_cpu_sort, lmi_cpu_sort_workspace,
        (lmi_general){sorted, {x}, {0, descends}, .workspace = NULL}, LM_OK);
    FOR_EACH_COLUMN(c, x)
    {
        assert_true(is_in_order(&x, &order, c, descends));
        for (int64_t i = 0; i < kept; i++)
            memcpy(at(&wanted, i, c), at(&x, (int64_t)value_at(&order, i, c), c),
                   lmi_type_size(type));
    }
    assert_true(same_bits(&sorted, &wanted));
    free_arrays();
}

static void short_columns_sort_at_every_length(void **state)
{
    (void)state;
    for (int rows = 1; rows < 5000; rows += 1 + rows / 16)
        FOR_EACH_ARITHMETIC(type)
        {
            const int shape[] = {rows, 1 + random_below(rows < 70 ? 40 : 3), 1 + random_below(2)};
            check_sort(type, (pattern)random_below(PATTERNS), shape,
                       random_below(3) ? rows : 1 + random_below(rows), random_below(2));
        }
}

static void long_columns_sort_whatever_they_hold(void **state)
{
    (void)state;
    for (pattern how = 0; how < PATTERNS; how++)
        check_sort(LM_F32 + how % 4, how, (const int[]){66001, 1, 1}, 66001, how % 3 == 0);
    check_sort(LM_I32, SPREAD, (const int[]){65536, 1, 1}, 65536, false);
    check_sort(LM_F32, ANY_BITS, (const int[]){65537, 2, 1}, 9000, true);
    /* These fill one bucket beyond the scratch. */
    check_sort(LM_F64, CLOSE, (const int[]){140001, 1, 1}, 140001, false);
    check_sort(LM_I64, MOSTLY_ONE, (const int[]){150001, 1, 1}, 150001, true);
}

static void the_greatest_few_are_found_by_blocks(void **state)
{
    (void)state;
    static const int shapes[][4] = {{256, 37, 1, 1}, {1501, 3, 2, 10}, {20011, 1, 1, 7}};
    for (pattern how = 0; how < PATTERNS; how++)
        for (int s = 0; s < COUNT(shapes); s++)
            check_sort(LM_F32 + (how + (unsigned)s) % 4, how, shapes[s], shapes[s][3], true);
    check_sort(LM_F32, SPREAD, (const int[]){300007, 1, 1}, 2100, true);
}

static void searches_count_what_is_below(void **state)
{
    (void)state;
    static const int shapes[][3] = {{1, 5, 1}, {2, 1, 300}, {64, 700, 3}, {101, 9, 40}};
    FOR_EACH_ARITHMETIC(type)
    for (int s = 0; s < 2 * COUNT(shapes); s++) {
        const int *shape = shapes[s / 2], cols = s % 2 ? shape[2] : 1;
        const pattern how = s % 3 ? FEW : ANY_BITS;
        const lmi_matrix sorted = any_stack(type, shape[0], cols, 2);
        const lmi_matrix x = patterned(any_stack(type, shape[1], shape[2], 2), how);
        const lmi_matrix out = any_stack(LM_F32 + random_below(4), x.rows, x.cols, 2);
        run(lmi_cpu_sort, NULL, (lmi_general){sorted, .in = {patterned(copy_of(&sorted), how)}},
            LM_OK);
        run(lmi_cpu_searchsorted, NULL, (lmi_general){out, .in = {sorted, x}}, LM_OK);
        FOR_EACH_COLUMN(c, x)
        for (int64_t i = 0; i < x.rows; i++) {
            int below = 0;
            for (int k = 0; k < sorted.rows; k++)
                below += is_less(value_at(&sorted, k, s % 2 ? c : c / x.cols), value_at(&x, i, c));
            assert_true(value_at(&out, i, c) == below);
        }
        free_arrays();
    }
}

/* ---- Sums ----------------------------------------------------------------------------------- */

/* Within the one rounding to its type, and `slack`. */
static void check_near(const lmi_matrix *m, int64_t i, int64_t c, long double wanted, double slack)
{
    const long double error = fabsl(value_at(m, i, c) - wanted);
    const long double unit = ldexpl(fabsl(wanted), -lmi_row_of_type(m->type)->digits);
    assert_true(lmi_is_integer(m->type) ? error == 0 : error <= unit + slack);
}

static void check_scan(lm_type type, lmi_scan kind, const int shape[4])
{
    const lmi_matrix x = filled(new_stack(type, shape[0], shape[1], shape[2], shape[3]), -90, 99);
    const lmi_matrix out = any_stack(type, x.rows, x.cols, x.count);
    FOR_EACH_COLUMN(c, x)
    for (int64_t i = 0; kind == LMI_CUMPROD && i < x.rows; i++)
        set(&x, i, c,
            (random_below(2) ? 1 : -1) *
                (lmi_is_integer(type) ? 1 : exp(random_between(-0.01, 0.01))));
    run(lmi_cpu_scan, NULL, (lmi_general){out, {x}, {kind}, .workspace = NULL}, LM_OK);
    FOR_EACH_COLUMN(c, x)
    {
        long double total = value_at(&x, 0, c);
        for (int64_t i = 0; i < x.rows; i++) {
            const long double next = value_at(&x, i, c);
            if (i > 0)
                total = kind == LMI_CUMSUM    ? total + next
                        : kind == LMI_CUMPROD ? total * next
                                              : fmaxl(total, next);
            check_near(&out, i, c, total, 1e-7);
        }
    }
    free_arrays();
}

static void scans_go_down_across_and_in_parts(void **state)
{
    (void)state;
    static const int shapes[][4] = {
        {1, 9, 1, TIGHT}, {3, 5, 400, PADDED}, {5, 1100, 2, TRANSPOSED}, {50001, 1, 1, REVERSED}};
    FOR_EACH_ARITHMETIC(type)
    for (lmi_scan kind = LMI_CUMSUM; kind <= LMI_CUMMAX; kind++)
        for (int s = 0; s < COUNT(shapes); s++)
            check_scan(type, kind, shapes[s]);
}

/* The shape is rows, labels, classes, layers and the layout of x. */
static void check_scatter(lm_type type, lmi_scatter kind, const int shape[5], bool has_bad_label)
{
    const int rows = shape[0], n = shape[1], classes = shape[2], count = shape[3];
    const lmi_matrix x =
        filled(new_stack(lmi_computed_type(type), rows, n, count, shape[4]), -9, 9);
    const lmi_matrix labels =
        any_stack(LM_F32 + random_below(4), n, 1, random_below(2) ? count : 1);
    const lmi_matrix out = filled(any_stack(type, rows, classes, count), -9, 9);
    const bool ascends = random_below(4) == 0;
    FOR_EACH_COLUMN(c, labels)
    for (int j = 0; j < n; j++)
        set(&labels, j, c, floor(classes * pow(ascends ? (double)j / n : random_between(0, 1), 4)));
    if (has_bad_label)
        set(&labels, random_below(n), 0, random_below(2) ? -1 : classes);
    if (shape[4] == ONE_ELEMENT)
        set(&x, 0, 0, 1);
    long double *wanted = calloc((size_t)rows * (size_t)(classes * count), sizeof *wanted);
    assert_non_null(wanted);
    FOR_EACH_COLUMN(c, out)
    for (int i = 0; kind != LMI_SCATTER_SUM && i < rows; i++)
        wanted[c * rows + i] = value_at(&out, i, c);
    FOR_EACH_COLUMN(c, x)
    {
        const int label = (int)value_at(&labels, c % n, c / n % labels.count);
        for (int i = 0; label >= 0 && label < classes && i < rows; i++) {
            long double *to = &wanted[(c / n * classes + label) * rows + i];
            *to = (kind == LMI_SCATTER_PUT ? 0 : *to) + value_at(&x, i, c);
        }
    }
    run(lmi_cpu_scatter, lmi_cpu_scatter_workspace,
        (lmi_general){out, {x, labels}, {kind}, .workspace = NULL},
        has_bad_label ? LM_ERR_INDEX : LM_OK);
    FOR_EACH_COLUMN(c, out)
    for (int i = 0; i < rows; i++)
        check_near(&out, i, c, wanted[c * rows + i], type == LM_F16 ? 0x1p-25 : 1e-14);
    free(wanted);
    free_arrays();
}

static void scatters_match_plain_loops(void **state)
{
    (void)state;
    static const int shapes[][5] = {{1, 1, 1, 1, TIGHT},
                                    {3, 5, 4, 300, PADDED},
                                    {1, 70001, 2, 1, ONE_ELEMENT},
                                    {9, 8001, 7, 2, TIGHT},
                                    {11, 9001, 5, 1, TRANSPOSED},
                                    {1, 40001, 33001, 1, STEPPED},
                                    {2, 3001, 13001, 2, REVERSED},
                                    {1030, 20, 30, 1, PADDED},
                                    {70, 300, 290, 1, ONE_ROW},
                                    {9, 40, 700, 3, TRANSPOSED},
                                    {20, 1500, 1600, 1, ONE_COLUMN}};
    for (int s = 0; s < COUNT(shapes); s++)
        for (lmi_scatter kind = LMI_SCATTER_SUM; kind <= LMI_SCATTER_PUT; kind++)
            for (lm_type type = LM_F32; type <= (kind == LMI_SCATTER_SUM ? LM_I64 : LM_F16); type++)
                check_scatter(type, kind, shapes[s], random_below(4) == 0);
    check_scatter(LM_F64, LMI_SCATTER_ADD, (const int[]){2, 40001, 140001, 1, TIGHT}, false);
}

static void adding_keeps_the_bits_of_other_columns(void **state)
{
    (void)state;
    for (int classes = 9; classes < 1000; classes *= 10) {
        const lmi_matrix out = patterned(any_stack(LM_F32, 3, classes, 1), FEW);
        const lmi_matrix wanted = copy_of(&out), twos = filled(any_stack(LM_F32, 3, 1, 1), 2, 2);
        for (int i = 0; i < 3; i++) {
            set(&out, i, 5, 1);
            set(&wanted, i, 5, 3);
        }
        const lmi_matrix label = filled(any_stack(LM_I32, 1, 1, 1), 5, 5);
        run(lmi_cpu_scatter, lmi_cpu_scatter_workspace,
            (lmi_general){out, {twos, label}, {LMI_SCATTER_ADD}, .workspace = NULL}, LM_OK);
        assert_true(same_bits(&out, &wanted));
    }
    free_arrays();
}

/* The shape is rows, entries, columns of the result, and layers. */
static void check_sparse(lm_type type, const int shape[4])
{
    const int rows = shape[0], entries = shape[1], cols = shape[2];
    const lmi_matrix x = filled(any_stack(type, rows, 50, shape[3]), -9, 9);
    const lmi_matrix places = filled(new_stack(LM_I32, entries, 2, 1, PADDED), 0, 50);
    const lmi_matrix values = filled(new_stack(type, entries, 1, 1, TIGHT), -9, 9);
    const lmi_matrix out = any_stack(type, rows, cols, shape[3]);
    for (int e = 0; e < entries; e++)
        set(&places, e, 0, cols * (0.1 + 0.8 * pow((double)e / entries, 4)));
    run(lmi_cpu_sparse_product, NULL, (lmi_general){out, .in = {x, places, values}}, LM_OK);
    for (int64_t line = 0; line < rows * out.count; line++)
        for (int64_t c = 0, e = 0, i = line % rows, layer = line / rows; c < cols; c++) {
            long double sum = 0;
            for (; e < entries && value_at(&places, e, 0) == c; e++)
                sum += value_at(&values, e, 0) *
                       value_at(&x, i, layer * x.cols + (int64_t)value_at(&places, e, 1));
            check_near(&out, i, layer * cols + c, sum, 1e-10);
        }
    free_arrays();
}

static void sparse_products_match_plain_loops(void **state)
{
    (void)state;
    static const int shapes[][4] = {
        {1, 1, 1, 1}, {1, 20000, 9000, 1}, {3, 7, 5, 200}, {13, 3000, 700, 2}, {530, 90, 20, 1}};
    FOR_EACH_ARITHMETIC(type)
    for (int s = 0; s < COUNT(shapes); s++)
        check_sparse(type, shapes[s]);
}

/* ---- Indices -------------------------------------------------------------------------------- */

static void indices_of_every_type_are_checked(void **state)
{
    (void)state;
    static const double values[] = {0,          -0.0,     1,          199,     200,    -1,
                                    0.5,        -0.5,     1e-30,      7.25,    0x1p24, 0x1p31 - 2,
                                    0x1p31 - 1, 0x1p31,   0x1p32 + 3, -0x1p32, 0x1p52, -0x1p52,
                                    1e300,      INFINITY, -INFINITY,  NAN};
    enum { LENGTH = 37 };
    FOR_EACH_KERNELS(kernels)
        for (int type = LM_F32; type < LMI_TYPE_COUNT; type++)
            for (int v = 0; v < 2 * COUNT(values); v++) {
                const lmi_matrix x =
                    filled(new_stack((lm_type)type, LENGTH, 1, 1, v % 3 ? TIGHT : STEPPED), 3, 3);
                const int32_t limit = v % 2 ? 200 : INT32_MAX, place = random_below(LENGTH);
                int32_t read[LENGTH];
                set(&x, place, 0, values[v / 2]);
                const long double stored = value_at(&x, place, 0);
                const bool is_good = stored >= 0 && stored < limit && stored == floorl(stored);
                assert_true(kernels->read_indices(read, x.data, (lm_type)type, x.di, LENGTH,
                                                  limit) == is_good);
                for (int k = 0; k < LENGTH; k++)
                    assert_true(read[k] == (k != place ? 3 : is_good ? stored : -1));
                free_arrays();
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_columns_sort_at_every_length),
        cmocka_unit_test(long_columns_sort_whatever_they_hold),
        cmocka_unit_test(the_greatest_few_are_found_by_blocks),
        cmocka_unit_test(searches_count_what_is_below),
        cmocka_unit_test(scans_go_down_across_and_in_parts),
        cmocka_unit_test(scatters_match_plain_loops),
        cmocka_unit_test(adding_keeps_the_bits_of_other_columns),
        cmocka_unit_test(sparse_products_match_plain_loops),
        cmocka_unit_test(indices_of_every_type_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
