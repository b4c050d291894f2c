/* A map or a reduction whose formula has a sum over k for each pair of a row's point and a
 * column's: a squared distance or, if IS_PRODUCT, an inner product of integers. A block finds those
 * sums for a tile, and hands them to the formula as its `result`, so they are never stored.
 *
 * Reductions run along j. If IS_TURNED, the task's ran along i, and the formula has been turned. */
#include "matrix/backend/cuda/kernels/pairs.h"

#include "matrix/backend/cuda/kernels/totals.cuh"

#define EACH_OF(k, count) _Pragma("unroll") for (int k = 0; k < count; k++)

#if IS_PRODUCT
typedef Unsigned<In0>::type Term;

LMI_INLINE Term with_term(Term sum, Term a, Term b) { return sum + a * b; }

struct Total {
    Term sum = 0;
    LMI_INLINE void add(Term x) { sum += x; }
    LMI_INLINE Term value() const { return sum; }
};
#else
typedef In0 Term;

LMI_INLINE Term with_term(Term sum, Term a, Term b) { return fma(a - b, a - b, sum); }

struct Total {
    lmi_accumulator sum = {};
    LMI_INLINE void add(Term x)
    {
        if (sizeof(Term) == sizeof(double))
            sum = lmi_accumulator_merge(LMI_SUM, sum, {x, 0});
        else
            sum.value += x;
    }
    LMI_INLINE Term value() const { return lmi_accumulator_finish(LMI_SUM, sum, 1); }
};
#endif

/* Those of one side of a tile. */
struct Points {
    const Term *data;
    int64_t step, dk, extent;
    int count;
};

template <class All>
LMI_INLINE Points points_of(const All &all, int n, int64_t layer, int64_t first, int count)
{
    const lmi_input &input = all.at[n];
    const void *data = input.data;
    if constexpr (STACKED)
        data = lmi_in_layer(data, &all.layers[n], layer);
    const int64_t step = input.di + input.dj; /* one of them is 0 */
    return {(const Term *)data + first * step, step, input.inner.dk, input.extent, count};
}

#if COORDINATES
#include "matrix/backend/cuda/kernels/pair_points.cuh"
#else
#include "matrix/backend/cuda/kernels/pair_tiles.cuh"
#endif

extern __shared__ __align__(16) char memory[];

/* A thread's part of a tile: a pack of its rows, and a run of its columns. */
struct Share {
    Site site;
    int rows[N], first, end;
    int64_t i0, j0;
    int tile_rows, tile_cols; /* that lie inside the domain */

    LMI_INLINE Share(const lmi_pairs &p, int64_t layer, int down, int across)
    {
        const int lanes = Pairs::lanes(), groups = LMI_BLOCK / lanes;
        i0 = (int64_t)down * (lanes * N);
        j0 = (int64_t)across * Pairs::tile_cols(p);
        tile_rows = min(p.launch.rows - i0, (int64_t)lanes * N);
        tile_cols = min(p.launch.layer_cols - j0, (int64_t)Pairs::tile_cols(p));
        const int row = first_row(threadIdx.x % lanes), each = (tile_cols + groups - 1) / groups;
        site = site_at(i0 + row, 0, row_step(lanes), p.launch);
        site.layer = layer;
        EACH (k)
            rows[k] = site.i[k] - i0;
        first = threadIdx.x / lanes * each;
        end = row < tile_rows ? min(first + each, tile_cols) : 0;
    }

    LMI_INLINE Site site_in(int column) const
    {
        Site there = site;
        there.j = j0 + column;
        return there;
    }
};

LMI_INLINE bool find_tile(const lmi_pairs &p, const Inputs &inputs, Pairs &pairs, const Share &s,
                          int64_t tile)
{
    return pairs.find(p, points_of(inputs, DOWN, s.site.layer, s.i0, s.tile_rows),
                      points_of(inputs, ACROSS, s.site.layer, s.j0, s.tile_cols), tile);
}

LMI_INLINE void begin_rows(const Inputs &inputs, Pairs &pairs, const Share &s)
{
    pairs.begin(points_of(inputs, DOWN, s.site.layer, s.i0, s.tile_rows), s.rows);
}

#if !REDUCES
extern "C" __global__ void __launch_bounds__(LMI_BLOCK, RESIDENT)
    lazymat(const lmi_pairs p, const Inputs inputs, const Numbers numbers)
{
    const lmi_launch &launch = p.launch;
    const unsigned down = blockIdx.x % p.tiles_down, rest = blockIdx.x / p.tiles_down;
    const unsigned layer = STACKED ? rest / p.tiles_across : 0;
    const unsigned across = rest - layer * p.tiles_across;
    const bool is_symmetric = !COORDINATES && THREADS_I == THREADS_J && p.is_symmetric;
    Pairs pairs = {*(Shared *)memory};
    await_inputs();
    begin_rows(inputs, pairs, Share(p, layer, down, across));
    if ((is_symmetric && across > down) ||
        !find_tile(p, inputs, pairs, Share(p, layer, down, across), blockIdx.x))
        return;
#pragma unroll 1
    for (int mirrors = 0; mirrors <= (is_symmetric && across < down); mirrors++) {
        const Share share(p, layer, mirrors ? across : down, mirrors ? down : across);
#pragma unroll UNROLL
        for (int j = share.first; j < share.end; j++) {
            const Site site = share.site_in(j);
#if STORES
            formula(ARGUMENTS, site, pairs.at(share.rows, j, mirrors));
#else
            void *out = STACKED ? lmi_in_layer(launch.out, &launch.out_layers, layer) : launch.out;
            store({out, launch.di, launch.dj}, site,
                  formula(ARGUMENTS, site, pairs.at(share.rows, j, mirrors)));
#endif
        }
    }
}
#else
typedef Fold<OPERATION, Value, true> F;
typedef F::State State;

/* False if an f32 sum of the columns is not finite, and they have to be taken one by one. */
template <int COLS, class State>
LMI_INLINE bool fold_columns(PARAMETERS, const Pairs &pairs, const Share &share, int j,
                             State (&totals)[N])
{
    Value values[N][COLS];
    EACH_OF (c, COLS) {
        const Pack<Value> pack =
            formula(ARGUMENTS, share.site_in(j + c), pairs.at(share.rows, j + c, false));
        EACH (k)
            values[k][c] = pack.at[k];
    }
    if constexpr (COLS > 1 && (OPERATION == LMI_SUM || OPERATION == LMI_MEAN) &&
                  sizeof(Value) == sizeof(float)) {
        Value sums[N], all;
        EACH (k) {
            sums[k] = add_up<COLS>([&](int c) { return values[k][c]; });
            all = k ? all + sums[k] : sums[k];
        }
        if (!isfinite(all))
            return false;
        EACH (k)
            totals[k] += sums[k];
        return true;
    }
    EACH (k)
        totals[k] = F::merge(totals[k], F::of(values[k], [&](int c) { return share.j0 + j + c; }));
    return true;
}

/* Merges each thread's result into that of the first `kept` threads. */
LMI_INLINE State merge_threads(State total, int kept)
{
    State *handed = (State *)memory;
    __syncthreads();
#pragma unroll 1
    for (int gap = LMI_BLOCK / 2; gap >= kept; gap /= 2) {
        if (threadIdx.x >= gap && threadIdx.x < 2 * gap)
            handed[threadIdx.x] = total;
        __syncthreads();
        if (threadIdx.x < gap)
            total = F::merge(total, handed[threadIdx.x + gap]);
    }
    return total;
}

/* The results of the `sharers` blocks that have one each for `kept` threads. False unless this
 * block is the one to have them. */
template <int COUNT>
LMI_INLINE bool merge_blocks(const lmi_launch &launch, State (&totals)[COUNT], int kept,
                             unsigned result, unsigned sharer, unsigned sharers)
{
    State *partials =
        (State *)launch.partials + ((int64_t)result * sharers * kept + threadIdx.x % kept) * COUNT;
    EACH_OF (k, COUNT)
        totals[k] = merge_threads(totals[k], kept);
    if (sharers == 1)
        return true;
    EACH_OF (k, COUNT)
        if (threadIdx.x < kept)
            partials[sharer * kept * COUNT + k] = totals[k];
    if (!arrives_last(launch.arrivals + result, sharers))
        return false;
    EACH_OF (k, COUNT)
        totals[k] = F::nothing();
#pragma unroll 1
    for (unsigned s = threadIdx.x / kept; s < sharers; s += LMI_BLOCK / kept)
        EACH_OF (k, COUNT)
            totals[k] = F::merge(totals[k], read_partial(partials + s * kept * COUNT + k));
    EACH_OF (k, COUNT)
        totals[k] = merge_threads(totals[k], kept);
    return true;
}

extern "C" __global__ void __launch_bounds__(LMI_BLOCK, RESIDENT)
    lazymat(const lmi_pairs p, const Inputs inputs, const Numbers numbers, const Epilogue epilogue)
{
    const lmi_launch &launch = p.launch;
    const unsigned layer = STACKED ? blockIdx.x / p.tiles_down : 0;
    const unsigned down = blockIdx.x - layer * p.tiles_down;
    Pairs pairs = {*(Shared *)memory};
    State totals[N];
    EACH (k)
        totals[k] = F::nothing();
    await_inputs();
    begin_rows(inputs, pairs, Share(p, layer, down, 0));
#pragma unroll 1
    for (int across = blockIdx.y; across < p.tiles_across; across += gridDim.y) {
        if (!find_tile(p, inputs, pairs, Share(p, layer, down, across),
                       blockIdx.x * gridDim.y + blockIdx.y))
            return;
        const Share share(p, layer, down, across);
        int j = share.first;
#pragma unroll 1
        while (UNROLL > 1 && j + UNROLL <= share.end &&
               fold_columns<UNROLL>(ARGUMENTS, pairs, share, j, totals))
            j += UNROLL;
#pragma unroll 1
        for (; j < share.end; j++)
            fold_columns<1>(ARGUMENTS, pairs, share, j, totals);
    }

    const Site site = Share(p, layer, down, 0).site;
#if OVER_ALL
    State total[] = {totals[0]};
    EACH (k)
        if (k > 0 && k < site.count)
            total[0] = F::merge(total[0], totals[k]);
    if (merge_blocks(launch, total, 1, layer, down * gridDim.y + blockIdx.y,
                     p.tiles_down * gridDim.y) &&
        threadIdx.x == 0)
        epilogue.finish(0, layer, F::result<Out>(total[0], launch.rows * launch.layer_cols));
#else
    if (!merge_blocks(launch, totals, Pairs::lanes(), blockIdx.x, blockIdx.y, gridDim.y) ||
        threadIdx.x >= Pairs::lanes() || site.i[0] >= launch.rows)
        return;
    EACH (k)
        if (k < site.count)
            epilogue.finish(IS_TURNED ? 0 : site.i[k],
                            IS_TURNED ? layer * launch.rows + site.i[k] : layer,
                            F::result<Out>(totals[k], launch.layer_cols));
#endif
}
#endif
