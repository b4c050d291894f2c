/* What the host and the kernels of sorts, scans and scatters agree on. Columns are counted on from
 * layer to layer. */
#ifndef LMI_PASSES_H
#define LMI_PASSES_H

#include "matrix/backend/cuda/kernels/launch.h"

/* ---- Sorts ---------------------------------------------------------------------------------- */

enum { LMI_DIGIT_BITS = 8, LMI_DIGITS = 1 << LMI_DIGIT_BITS, LMI_FEW_TILES = 32 };

/* The blocks of LMI_SORT_STARTS take so many digits, and cut the tiles into so many runs. */
enum { LMI_DIGITS_AT_ONCE = 8, LMI_RUNS_OF_TILES = 128 };

enum { LMI_SORT_IN_BLOCK, LMI_SORT_COUNT, LMI_SORT_STARTS, LMI_SORT_MOVE };

/* Without `indices`, each element starts with the number of its row. Either output may be absent.
 */
typedef struct {
    lmi_matrix values, indices, out_values, out_indices;
    int64_t rows, columns, kept, tiles;
    int shift, bits; /* of the keys: where this pass's digit is, and how many count in all */
    bool descends;
    uint32_t *counts; /* [column][tile][digit] */
    uint32_t *starts; /* the sums of those over earlier tiles, with one more tile for the totals */
} lmi_sort_launch;

/* ---- Scans ---------------------------------------------------------------------------------- */

enum { LMI_SCAN_TILE_BYTES = 32768, LMI_SCAN_WORDS = 4 };

enum { LMI_SCAN_BY_WARPS, LMI_SCAN_BY_TILES };

typedef struct {
    lmi_matrix in, out;
    int64_t columns, tiles, groups;
    uint64_t *board; /* [column][tile, and then group][word], all 0 at the start */
} lmi_scan_launch;

enum { LMI_TOTALS_OF_RUNS, LMI_STARTS_OF_RUNS, LMI_SCAN_RUNS };

/* If a column has several runs, their length is a whole number of batches. */
typedef struct {
    lmi_matrix in, out;
    int64_t columns, runs, length;
    void *totals; /* [column][run] */
} lmi_scan_runs;

/* ---- Scatters ------------------------------------------------------------------------------- */

enum { LMI_FEW_LABELS = 8192, LMI_ENTRIES_PER_LANE = 8, LMI_ROWS_PER_LANE = 8 };

enum { LMI_SCATTER_FEW, LMI_SCATTER_BINS, LMI_SCATTER_MERGE_BINS, LMI_SCATTER_KEYS };

typedef struct {
    lmi_matrix out, x, labels, keys;
    int64_t blocks; /* that share each row of each layer, with bins; or share a few labels' rows */
    void *bins;     /* [layer][row][block][label] */
    int64_t *fault;
} lmi_scatter_launch;

enum { LMI_SEGMENTS_NARROW, LMI_SEGMENTS_WIDE, LMI_SEGMENTS_PUT };

/* Each layer has room for so many keys, and for a sum for each of those and each row. */
typedef struct {
    void *sums;
    int *keys;
    int64_t entries, per_entry, per_row;
} lmi_leftovers;

/* Entry e sends weights[e] times column sources[e] of x, or else a leftover of the last pass, to
 * column keys[e] of `out`. Keys ascend. Each layer's lists are `per_layer` further on. */
typedef struct {
    lmi_matrix out, x;
    const int *keys, *sources;
    const void *weights;
    int64_t entries, per_layer, pieces, piece;
    lmi_leftovers given, left;
} lmi_segments_launch;

#endif
