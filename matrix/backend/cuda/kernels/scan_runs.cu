/* Running totals of columns that are short, or lie side by side in memory. Each thread has a run of
 * one column, and its neighbours have the next columns. If a column is cut into several runs, two
 * earlier passes find their totals, and then what comes before each.
 *
 * A thread takes BATCH elements at a time. With IN_TURNS or OUT_TURNS, that matrix runs down its
 * columns, and a warp turns each batch on the way. */
#include "matrix/backend/cuda/kernels/running_totals.cuh"

const int RUNS_AT_ONCE = LMI_WARP / BATCH;
static_assert(sizeof(Total) <= LMI_SCAN_WORDS * sizeof(unsigned), "the board has room");

struct alignas(16) Run {
    Out *data;
    int64_t size;
};

__shared__ Out patches[WARPS][LMI_WARP][BATCH + 1];

template <bool TURNS> struct Side {
    Run own, *of_warp;
    int64_t step;

    LMI_INLINE Side(const lmi_matrix &m, int64_t column, int64_t first, int64_t size, Run *room)
        : own{&Column<Out>(m, column)[first], size}, of_warp(room), step(m.di)
    {
        if (TURNS) {
            of_warp[lane()] = own;
            __syncwarp();
        }
    }

    /* If it turns, access b of a batch is to element row() of it, in the run of lane owner(b). */
    static LMI_INLINE int owner(int b) { return b * RUNS_AT_ONCE + lane() / BATCH; }
    static LMI_INLINE int row() { return lane() % BATCH; }

    /* Calls work(b, element) for each access of a batch that lies within its run. */
    template <class Work> LMI_INLINE void visit(int64_t first, Work work) const
    {
        const int64_t i = first + (TURNS ? row() : 0), offset = i * step;
        const int left = max(min(own.size - first, (int64_t)BATCH), (int64_t)0);
        Out *next = own.data + offset;
        UNROLLED
        for (int b = 0; b < BATCH; b++, next += step) {
            const Run run = TURNS ? of_warp[owner(b)] : own;
            if (TURNS ? i < run.size : b < left)
                work(b, TURNS ? run.data[offset] : *next);
        }
    }

    static LMI_INLINE void turn(Out (&batch)[BATCH], bool is_loaded)
    {
        auto &patch = patches[warp()];
        __syncwarp();
        UNROLLED
        for (int b = 0; b < BATCH; b++)
            (is_loaded ? patch[owner(b)][row()] : patch[lane()][b]) = batch[b];
        __syncwarp();
        UNROLLED
        for (int b = 0; b < BATCH; b++)
            batch[b] = is_loaded ? patch[lane()][b] : patch[owner(b)][row()];
    }

    LMI_INLINE void load(int64_t first, Out (&batch)[BATCH]) const
    {
        visit(first, [&](int b, const Out &element) { batch[b] = element; });
        if (TURNS)
            turn(batch, true);
    }

    LMI_INLINE void store(int64_t first, Out (&batch)[BATCH]) const
    {
        if (TURNS)
            turn(batch, false);
        visit(first, [&](int b, Out &element) { element = batch[b]; });
    }
};

/* Only a column's last run can end within a batch, and its total is not wanted. */
LMI_INLINE void go_through_run(const lmi_scan_runs &scan)
{
    __shared__ Run runs[2][WARPS][LMI_WARP];
    const bool is_live = thread_index() < scan.columns * scan.runs;
    const int64_t index = is_live ? thread_index() : 0;
    const int64_t run = index < scan.columns ? 0 : index / scan.columns;
    const int64_t column = index - run * scan.columns, start = run * scan.length;
    const int64_t size = is_live ? min(scan.in.rows - start, scan.length) : 0;
    const Side<IN_TURNS> in(scan.in, column, start, size, runs[0][warp()]);
    const Side<OUT_TURNS> out(scan.out, column, start, size, runs[1][warp()]);
    Total *totals = (Total *)scan.totals;
    Total total =
        PASS == LMI_SCAN_RUNS && run ? totals[column * scan.runs + run] : Total::nothing();
#pragma unroll 1
    for (int64_t first = 0; first < scan.length; first += BATCH) {
        Out batch[BATCH] = {};
        in.load(first, batch);
        UNROLLED
        for (int b = 0; b < BATCH; b++)
            batch[b] = (total = total + Total::of(batch[b])).result();
        if (PASS == LMI_SCAN_RUNS)
            out.store(first, batch);
    }
    if (PASS == LMI_TOTALS_OF_RUNS && is_live)
        totals[column * scan.runs + run] = total;
}

/* A block takes a column. */
LMI_INLINE void find_starts(const lmi_scan_runs &scan)
{
    Total *totals = (Total *)scan.totals + blockIdx.x * scan.runs;
    const int each = (scan.runs + LMI_BLOCK - 1) / LMI_BLOCK;
    const int first = threadIdx.x * each, end = min(first + each, (int)scan.runs);
    Total total = Total::nothing(), all;
    for (int r = first; r < end; r++)
        total = total + totals[r];
    total = sum_before(total, Total::nothing(), all);
    for (int r = first; r < end; r++) {
        const Total own = totals[r];
        totals[r] = total;
        total = total + own;
    }
}

extern "C" __global__ void __launch_bounds__(LMI_BLOCK) lazymat(const lmi_scan_runs scan)
{
    await_inputs();
    if constexpr (PASS == LMI_STARTS_OF_RUNS)
        find_starts(scan);
    else
        go_through_run(scan);
}
