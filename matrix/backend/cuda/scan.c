/* The passes of a scan. */
#include <stdlib.h>

#include "matrix/backend/cuda/own_kernels.h"

enum {
    LONGEST_FOR_THREAD = 48,
    LONGEST_FOR_WARP = 2048,
    FEWEST_SIDE_BY_SIDE = 8, /* columns; fewer lose little by being read at a stride */
    BATCH = 16,
    SHORT_BATCH = 4, /* a column of one or two of these is not turned */
    SHORTEST_RUN = 64,
    FEWEST_RUNS = 4, /* of a column, if they are to pay for reading it twice */
    MOST_RUNS = 4096,
    THREADS_ENOUGH = 1024 /* for a multiprocessor */
};

static bool runs_across(const lmi_matrix *m) { return m->dj && llabs(m->dj) < llabs(m->di); }

static lmi_scan_runs cut_into_runs(lmi_launcher *launcher, const lmi_general *all)
{
    const int64_t rows = all->in[0].rows, columns = all->in[0].cols * all->in[0].count;
    const int64_t wanted =
        THREADS_ENOUGH * (int64_t)launcher->card.multiprocessors / (columns ? columns : 1);
    const int64_t runs = lmi_between(rows / SHORTEST_RUN, 1, lmi_between(wanted, 1, MOST_RUNS));
    lmi_scan_runs scan = {all->in[0], all->out, columns, 1, rows, NULL};
    if (runs < FEWEST_RUNS || columns < FEWEST_SIDE_BY_SIDE)
        return scan;
    scan.length = lmi_groups(rows, runs * BATCH) * BATCH;
    scan.runs = lmi_groups(rows, scan.length);
    scan.totals =
        lmi_claim(launcher, columns * scan.runs * LMI_SCAN_WORDS * (int64_t)sizeof(unsigned));
    return scan;
}

static void scan_by_runs(lmi_launcher *launcher, const lmi_scan_runs *scan, int64_t kind)
{
    const bool may_turn = scan->length > 2 * SHORT_BATCH;
    for (int pass = scan->runs > 1 ? LMI_TOTALS_OF_RUNS : LMI_SCAN_RUNS; pass <= LMI_SCAN_RUNS;
         pass++) {
        const bool reads = pass != LMI_STARTS_OF_RUNS, writes = pass == LMI_SCAN_RUNS;
        const lmi_kernel kernel = {
            .file = "scan_runs.cu",
            .constants = {{"PASS", pass},
                          {"KIND", kind},
                          {"BATCH", may_turn ? BATCH : SHORT_BATCH},
                          {"IN_TURNS", reads && may_turn && !runs_across(&scan->in)},
                          {"OUT_TURNS", writes && may_turn && !runs_across(&scan->out)}}};
        lmi_launch_blocks(launcher, kernel,
                          reads ? lmi_groups(scan->columns * scan->runs, LMI_BLOCK) : scan->columns,
                          scan);
    }
}

void lmi_gpu_scan(lmi_launcher *launcher, const lmi_general *all)
{
    const lmi_matrix *in = &all->in[0];
    lmi_scan_launch scan = {
        *in, all->out, .columns = in->cols * in->count,
        .tiles = lmi_groups(in->rows, LMI_SCAN_TILE_BYTES / (int64_t)lmi_type_size(in->type))};
    scan.groups = scan.tiles / LMI_BLOCK;
    const int64_t notices = scan.tiles > 1 ? scan.columns * (scan.tiles + scan.groups) : 0;
    const lmi_matrix board = lmi_claim_matrix(launcher, LM_I64, notices * LMI_SCAN_WORDS, 1);
    const lmi_scan_runs runs = cut_into_runs(launcher, all);
    if (in->rows <= LONGEST_FOR_THREAD ||
        (scan.columns >= FEWEST_SIDE_BY_SIDE && (runs_across(in) || runs_across(&all->out)))) {
        scan_by_runs(launcher, &runs, all->parameters[0]);
        return;
    }
    const int pass = in->rows <= LONGEST_FOR_WARP ? LMI_SCAN_BY_WARPS : LMI_SCAN_BY_TILES;
    const int64_t threads = pass == LMI_SCAN_BY_WARPS ? LMI_WARP : scan.tiles * LMI_BLOCK;
    scan.board = board.data;
    if (notices)
        lmi_launch_clearing(launcher, &board);
    lmi_launch_blocks(
        launcher,
        (lmi_kernel){.file = "scan.cu",
                     .constants = {{"PASS", pass},
                                   {"KIND", all->parameters[0]},
                                   {"IS_DENSE", lmi_is_dense(in) && lmi_is_dense(&all->out)}}},
        lmi_groups(scan.columns * threads, LMI_BLOCK), &scan);
}
