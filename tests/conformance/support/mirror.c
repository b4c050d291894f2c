#include "tests/conformance/support/mirror.h"

#include <inttypes.h>

static mirror whole(lm_type type, int64_t rows, int64_t cols, bool wrapped)
{
    static int made;
    mirror_storage *storage = scratch(1, sizeof *storage);
    estimate *elements = scratch(rows * cols, sizeof *elements);
    char *data = (char *)scratch(rows * cols + 1, (size_t)size_of(type)) + size_of(type);
    for (int64_t k = 0; k < rows * cols; k++) {
        elements[k].value = rounded(type, random_between(-2, 2));
        store(type, data, k, elements[k].value);
    }
    const lm_mat m = kept(wrapped ? lm_wrap(type, rows, cols, data, rows, LM_CPU)
                                  : lm_from_col_major(type, rows, cols, data));
    *storage = (mirror_storage){m, type, rows, cols, elements, made++};
    return (mirror){m, storage, rows, cols, 0, 1, rows};
}

static mirror on_a_diagonal(lm_type type, int64_t rows, int64_t cols)
{
    const int64_t length = rows * cols;
    if ((rows != 1 && cols != 1) || length > 300)
        return block_of(whole(type, rows + 8, cols + 2, false), 4, 1, rows, cols);
    const mirror square =
        block_of(whole(type, length + 1, length + 2, false), 1, 2, length, length);
    return cols == 1 ? diagonal_of(square) : transpose_of(diagonal_of(square));
}

mirror sample_of(lm_type type, layout how, int64_t rows, int64_t cols)
{
    switch (how) {
    case BLOCK:
        return block_of(whole(type, rows + 5, cols + 2, false), 3, 1, rows, cols);
    case TRANSPOSED:
        return transpose_of(whole(type, cols, rows, false));
    case STEPPED:
        return slice_of(whole(type, 2 * rows + 2, 3 * cols + 1, false), 1, 0, rows, cols, 2, 3);
    case REVERSED:
        return slice_of(whole(type, rows + 2, cols + 1, false), rows, cols, rows, cols, -1, -1);
    case NESTED: {
        const mirror base = whole(type, cols + 3, 2 * rows + 4, false);
        const mirror outer = slice_of(base, 1, 2 * rows + 3, cols + 2, rows + 2, 1, -2);
        return block_of(transpose_of(outer), 1, 1, rows, cols);
    }
    case DIAGONAL:
        return on_a_diagonal(type, rows, cols);
    default:
        return whole(type, rows, cols, how == WRAPPED);
    }
}

mirror sample_in(layout how, int64_t rows, int64_t cols)
{
    return sample_of(precision, how, rows, cols);
}

mirror sample(int64_t rows, int64_t cols) { return sample_in(WHOLE, rows, cols); }

mirror with_values(mirror x, const double *col_major)
{
    const lm_type type = x.storage->type;
    void *data = scratch(x.rows * x.cols, (size_t)size_of(type));
    for (int64_t k = 0; k < x.rows * x.cols; k++) {
        store(type, data, k, col_major[k]);
        *element_of(x, k % x.rows, k / x.rows) = (estimate){rounded(type, col_major[k]), 0};
    }
    assert_ok(lm_set_col_major(x.m, data));
    return x;
}

mirror with_range(mirror x, double low, double high)
{
    double *values = scratch(x.rows * x.cols, sizeof *values);
    for (int64_t k = 0; k < x.rows * x.cols; k++)
        values[k] = random_between(low, high);
    return with_values(x, values);
}

mirror with_integers(mirror x, int64_t low, int64_t high)
{
    double *values = scratch(x.rows * x.cols, sizeof *values);
    for (int64_t k = 0; k < x.rows * x.cols; k++)
        values[k] = (double)(low + random_below(high - low + 1));
    return with_values(x, values);
}

static mirror window(mirror x, lm_mat m, int64_t origin, int64_t rows, int64_t cols, int64_t di,
                     int64_t dj)
{
    if (!lm_valid(m))
        FAIL("no view was made: %s", lm_last_error());
    assert_shape(m, rows, cols);
    return (mirror){m, x.storage, rows, cols, origin, di, dj};
}

mirror slice_of(mirror x, int64_t row, int64_t col, int64_t rows, int64_t cols, int64_t row_step,
                int64_t col_step)
{
    return window(x, lm_slice(x.m, row, col, rows, cols, row_step, col_step),
                  x.origin + row * x.di + col * x.dj, rows, cols, x.di * row_step, x.dj * col_step);
}

mirror block_of(mirror x, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    return window(x, lm_block(x.m, row, col, rows, cols), x.origin + row * x.di + col * x.dj, rows,
                  cols, x.di, x.dj);
}

mirror transpose_of(mirror x)
{
    return window(x, lm_transpose(x.m), x.origin, x.cols, x.rows, x.dj, x.di);
}

mirror diagonal_of(mirror x)
{
    const int64_t length = x.rows < x.cols ? x.rows : x.cols;
    return window(x, lm_diagonal(x.m), x.origin, length, 1, x.di + x.dj, 0);
}

int64_t compare_storage(mirror x)
{
    const mirror_storage *storage = x.storage;
    const double *got = values_of(storage->whole);
    int64_t unknown = 0;
    for (int64_t k = 0; k < storage->rows * storage->cols; k++) {
        const estimate wanted = storage->elements[k];
        if (isinf(wanted.error)) {
            unknown++;
        } else if (!is_near(got[k], wanted.value, wanted.error)) {
            fprintf(stderr, "M%d(%" PRId64 ", %" PRId64 ") is %.17g, wanted %.17g within %.3g\n",
                    storage->id, k % storage->rows, k / storage->rows, got[k], wanted.value,
                    wanted.error);
            return -1;
        }
        storage->elements[k] = (estimate){got[k], 0};
    }
    return unknown;
}
