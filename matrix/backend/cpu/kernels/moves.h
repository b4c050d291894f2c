/* Copies between strided memory and tight tiles. */
#ifndef LMI_CPU_MOVES_H
#define LMI_CPU_MOVES_H

#include <string.h>

#include "matrix/backend/cpu/kernels.h"
#include "matrix/backend/cpu/kernels/vectors.h"

/* Shorter columns than this are walked across instead. */
enum { FEW_ROWS = 4 };

/* From this length on, memcpy gains from not reading what it overwrites. */
enum { LONG_RUN = 4096 / sizeof(T) };

/* log2(LANES) perfect shuffles transpose a square of vectors. */
INLINE void transpose_lines(vector lines[LANES])
{
    vector zipped[LANES];
    UNROLLED
    for (int round = 0; round < LOG2_LANES; round++) {
        UNROLLED
        for (int k = 0; k < LANES / 2; k++) {
            zipped[2 * k] = zip_low(lines[k], lines[k + LANES / 2]);
            zipped[2 * k + 1] = zip_high(lines[k], lines[k + LANES / 2]);
        }
        UNROLLED
        for (int k = 0; k < LANES; k++)
            lines[k] = zipped[k];
    }
}

INLINE void transpose_square(T *out, int64_t out_stride, const T *from, int64_t from_stride)
{
    vector lines[LANES];
    UNROLLED
    for (int k = 0; k < LANES; k++)
        lines[k] = load(from + k * from_stride);
    transpose_lines(lines);
    UNROLLED
    for (int k = 0; k < LANES; k++)
        *(vector *)(out + k * out_stride) = lines[k];
}

/* At least LANES each way. The last squares overlap their neighbours. */
static void transpose(T *out, int64_t out_dj, const T *from, int64_t di, int rows, int cols)
{
    for (int next_i = 0; next_i < rows; next_i += LANES)
        for (int next_j = 0; next_j < cols; next_j += LANES) {
            const int64_t i = lmi_least(next_i, rows - LANES), j = lmi_least(next_j, cols - LANES);
            transpose_square(out + i + j * out_dj, out_dj, from + i * di + j, di);
        }
}

INLINE void fill_run(T *out, T value, int count) { FOR_EACH(k, count, out[k] = value); }

/* For a small step that is known when this is compiled. */
INLINE void shuffle_run(T *out, const T *from, ptrdiff_t step, int count)
{
    SIMD for (ptrdiff_t k = 0; k < count; k++) out[k] = from[k * step];
}

INLINE void copy_run(T *out, int64_t out_step, const T *from, int64_t step, int count)
{
    if (out_step == 1 && step == 1)
        FOR_EACH(k, count, out[k] = from[k]);
    else if (out_step == 1 && step == 0)
        fill_run(out, *from, count);
    else if (out_step == 1 && step == 2)
        shuffle_run(out, from, 2, count);
    else if (out_step == 1 && step == -1)
        shuffle_run(out, from, -1, count);
    else
#pragma GCC unroll 4
        for (int k = 0; k < count; k++)
            out[k * out_step] = from[k * step];
}

static void copy_block(T *out, int64_t out_di, int64_t out_dj, const T *from, int64_t di,
                       int64_t dj, int rows, int cols)
{
    if (out_di == 1 && dj == 1 && di != 0 && di != 1 && rows >= LANES && cols >= LANES)
        transpose(out, out_dj, from, di, rows, cols);
    else if (rows < FEW_ROWS && rows < cols)
        for (int i = 0; i < rows; i++)
            copy_run(out + i * out_di, out_dj, from + i * di, dj, cols);
    else
        for (int j = 0; j < cols; j++)
            copy_run(out + j * out_dj, out_di, from + j * dj, di, rows);
}

/* Whether, all over the tile, one input changes only with i and the other only with j. */
INLINE bool is_grid(const lmi_input *down, const lmi_input *across, const lmi_tile *tile)
{
    return tile->rows > 1 && across->di == 0 && (down->dj == 0 || tile->cols == 1);
}

static void fill(void *out, const void *value, int count)
{
    fill_run(out, *(const T *)value, count);
}

static void spread(void *out, const void *value)
{
    const ptrdiff_t start = 0;
    T lanes[LANES];
    FOR_LANES(k, LANES, lanes[k] = *(const T *)value);
    const vector copies = load(lanes);
    UNROLLED
    for (int v = 0; v < LMI_SPLAT_VECTORS; v++)
        store((T *)out + v * LANES, copies);
}

static void gather(void *out, const void *from, int64_t di, int64_t dj, int rows, int cols)
{
    copy_block(out, 1, rows, from, di, dj, rows, cols);
}

static void scatter(void *to, int64_t di, int64_t dj, lmi_values x, int rows, int cols)
{
    if (di != 1 || (cols > 1 && (dj != rows || x.dj != rows)))
        copy_block(to, di, dj, x.data, 1, x.dj, rows, cols);
    else if (rows * cols < LONG_RUN)
        copy_run(to, 1, x.data, 1, rows * cols);
    else
        memcpy(to, x.data, (size_t)(rows * cols) * sizeof(T));
}

#endif
