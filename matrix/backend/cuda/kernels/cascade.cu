/* Reductions, and the maps around them: see backend/cascade.h. A team of threads takes a line, or
 * the N lines of a pack if they run ACROSS the columns. Its lanes take the line's packs in turn,
 * and each folds PACKS of them in a round. The generated function `cascade`, which follows this
 * file, goes through the line once for each stage of reductions. The source also defines:
 *
 *   WRAPS      a line is all the columns of a layer;
 *   CROSSED    it then goes through tiles, since some input runs along j;
 *   WARPS      1 if a team that runs down a column is a warp, 0 if it is less and 2 if it is more;
 *   IS_LONG    it may take several rounds; if not, its values can stay in registers;
 *   SHARES     blocks that differ in y share it;
 *   AT_ONCE    how many packs a thread asks for before it uses the first;
 *   UNROLLED   0 if the code is too long to be written out for each pack. */
#include "matrix/backend/cuda/kernels/totals.cuh"

#define EACH_LINE(l) _Pragma("unroll") for (int l = 0; l < LINES; l++)

/* Where a thread is in its line. */
#if ACROSS || SHARES
typedef int64_t Row;
#else
typedef int Row;
#endif
struct Cursor {
    Row i;
    int64_t j;
};

/* A line that wraps is dealt out in tiles. Each is one pack, or one for each thread of a block. */
const int TILE_PACKS = CROSSED ? LMI_WARP / N : 1, TILE_COLS = CROSSED ? LMI_BLOCK / TILE_PACKS : 1;

LMI_INLINE Row tiles_down(const lmi_launch &launch)
{
    return ((Row)launch.rows + TILE_PACKS * N - 1) / (TILE_PACKS * N);
}

/* For the compiler, which cannot tell this from the count. */
LMI_INLINE Site as_whole(Site site)
{
    EACH (k)
        site.i[k] = site.i[0] + k;
    site.count = N;
    return site;
}

struct Team {
    Site site; /* where the line starts */
    Cursor first, step;
    unsigned lane, width,
        place;           /* within the block: the thread, how many the team has, and the team */
    bool is_live, leads; /* threads past the last line take part in barriers alone */

    LMI_INLINE Team(const lmi_launch &launch)
    {
        lane = ACROSS ? threadIdx.y : threadIdx.x;
        width = ACROSS ? blockDim.y : WARPS == 1 ? LMI_WARP : blockDim.x;
        place = ACROSS ? threadIdx.x : threadIdx.y;
        const int64_t block = (int64_t)blockIdx.z * gridDim.x + blockIdx.x;
        const int64_t own = block * (ACROSS ? blockDim.x : blockDim.y) + place;
        const int64_t team = min(own, launch.cols - 1);
        const Row packs = ((Row)launch.rows + N - 1) / N;
        const int64_t per_layer = ACROSS ? packs : WRAPS ? 1 : launch.layer_cols;
        const int64_t layer = STACKED ? team / per_layer : 0, within = team - layer * per_layer;
        const Row start = CROSSED ? blockIdx.y : SHARES ? blockIdx.y * width + lane : lane;
        const Row lanes = CROSSED ? gridDim.y : SHARES ? gridDim.y * width : width;
        const Row down = tiles_down(launch);
        const unsigned in_tile = CROSSED ? lane : 0;
        is_live = own == team;
        leads = is_live && lane == 0;
        site = site_at(ACROSS ? within * N : 0, 0, 1, launch);
        site.j = ACROSS ? 0 : within;
        site.layer = layer;
        first = ACROSS  ? Cursor{(Row)within * N, start}
                : WRAPS ? Cursor{(start % down * TILE_PACKS + in_tile % TILE_PACKS) * N,
                                 start / down * TILE_COLS + in_tile / TILE_PACKS}
                        : Cursor{start * N, within};
        step = ACROSS  ? Cursor{0, lanes}
               : WRAPS ? Cursor{lanes % down * TILE_PACKS * N, lanes / down * TILE_COLS}
                       : Cursor{lanes * N, 0};
    }

    LMI_INLINE bool covers(Cursor at, const lmi_launch &launch) const
    {
        return is_live & (ACROSS || WRAPS ? at.j < launch.layer_cols : at.i < (Row)launch.rows);
    }

    LMI_INLINE Cursor after(Cursor at, const lmi_launch &launch) const
    {
        at = {at.i + step.i, at.j + step.j};
        const Row bottom = tiles_down(launch) * TILE_PACKS * N;
        if (WRAPS && at.i >= bottom)
            at = {at.i - bottom, at.j + TILE_COLS};
        return at;
    }

    /* Calls work(k, site) for packs k0 to k0 + AT_ONCE - 1 of a round, and gives the next place. */
    template <class Work>
    LMI_INLINE Cursor visit(int k0, Cursor at, const lmi_launch &launch, Work work) const
    {
#pragma unroll
        for (int k = 0; k < AT_ONCE; k++, at = after(at, launch)) {
            Site own = site;
            if (!ACROSS) {
                own.count = PACKED ? N : min((Row)launch.rows - at.i, (Row)N);
                EACH (e)
                    own.i[e] = (int64_t)at.i + (e < own.count ? e : 0);
            }
            own.j = at.j;
            if (covers(at, launch) && (!CROSSED || at.i < launch.rows))
                work(k0 + k, own);
        }
        return at;
    }

    /* One stage: `fetch` and `compute` see each pack, and the latter gives the totals its terms. */
    template <class Fetch, class Compute, class... Totals>
    LMI_INLINE void sweep(const lmi_launch &launch, Fetch fetch, Compute compute,
                          Totals &...totals) const
    {
        const int UNROLL = UNROLLED ? PACKS / AT_ONCE : 1;
        Cursor at = first;
#pragma unroll 1
        do {
            const Cursor start = at;
            (totals.begin_round(), ...);
#pragma unroll UNROLL
            for (int k = 0; k < PACKS; k += AT_ONCE) {
                /* A pack that passes the end waits, so that no branch comes between the loads. */
                visit(k, at, launch, [&](int k, const Site &site) {
                    if (AT_ONCE > 1 && site.count == N)
                        fetch(k, as_whole(site));
                });
                at = visit(k, at, launch, [&](int k, const Site &site) {
                    if (AT_ONCE == 1 || site.count < N)
                        fetch(k, site);
                    compute(k, site);
                });
            }
            (totals.end_round(start, step), ...);
        } while (IS_LONG && covers(at, launch));
    }

    /* Leaves the whole of each total with the thread that leads. False if another block will. */
    template <class... Totals>
    LMI_INLINE bool gather(const lmi_launch &launch, Totals &...totals) const
    {
#pragma unroll 1
        for (bool is_whole = !SHARES || gridDim.y == 1;; is_whole = true) {
            (totals.merge_lanes(*this), ...);
            if (is_whole)
                return true;
            int posted = 0, collected = 0;
            (totals.post(launch, *this, posted++), ...);
            if (!arrives_last(launch.arrivals + blockIdx.x, gridDim.y))
                return false;
            (totals.collect(launch, *this, collected++), ...);
        }
    }
};

/* Through which a block's threads hand over states and results. */
__shared__ lmi_partial handed[ACROSS ? N * LMI_BLOCK : LMI_WARP];

template <int OP, class T> struct Total {
    typedef Fold<OP, T, IS_LONG> F;
    typedef typename F::State State;
    /* A pack is folded by itself, unless it has one term for each line or merging is dear. */
    static const bool BY_ROUNDS = ACROSS || OP == LMI_LOGSUMEXP;
    static const int LINES = ACROSS ? N : 1, TERMS = ACROSS ? PACKS : BY_ROUNDS ? PACKS * N : N;
    State states[LINES];
    T terms[LINES][TERMS];

    LMI_INLINE Total()
    {
        EACH_LINE (l)
            states[l] = F::nothing();
    }

    LMI_INLINE void begin_round()
    {
#pragma unroll
        for (int t = 0; BY_ROUNDS && t < TERMS; t++)
            EACH_LINE (l)
                terms[l][t] = F::neutral();
    }

    template <class Index> LMI_INLINE void fold(bool is_first, Index index_of)
    {
        EACH_LINE (l) {
            const State part = F::of(terms[l], index_of);
            states[l] = is_first && !IS_LONG ? part : F::merge(states[l], part);
        }
    }

    LMI_INLINE void take(int k, const Site &site, Pack<T> x)
    {
        EACH (e) {
            if (ACROSS)
                terms[e % LINES][k] = x.at[e];
            else
                terms[0][(k * N + e) % TERMS] = e < site.count ? x.at[e] : F::neutral();
        }
        if (!BY_ROUNDS)
            fold(k == 0, [&](int t) { return site.i[0] + t; });
    }

    LMI_INLINE void end_round(Cursor start, Cursor step)
    {
        if (BY_ROUNDS)
            fold(true, [&](int t) { return start.j + t * step.j; });
    }

#if ACROSS
    LMI_INLINE void merge_lanes(const Team &team)
    {
        State *own = (State *)handed + thread_in_block();
#pragma unroll 1
        for (int gap = team.width / 2; gap > 0; gap /= 2) {
            if (team.lane >= gap && team.lane < 2 * gap)
                EACH_LINE (l)
                    own[l * LMI_BLOCK] = states[l];
            __syncthreads();
            if (team.lane < gap)
                EACH_LINE (l)
                    states[l] = F::merge(states[l], own[l * LMI_BLOCK + gap * blockDim.x]);
        }
        __syncthreads();
    }

    template <class Out> LMI_INLINE Pack<Out> result_for_all(const Team &team, int64_t length) const
    {
        Out *own = (Out *)handed + team.place * N;
        Pack<Out> result;
        if (team.lane == 0)
            EACH_LINE (l)
                own[l] = F::template result<Out>(states[l], length);
        __syncthreads();
        EACH_LINE (l)
            result.at[l] = own[l];
        __syncthreads();
        return result;
    }
#else
    /* A team is a power of two within a warp, or several warps. Each of those gets the whole. */
    LMI_INLINE void merge_lanes(const Team &team)
    {
        const int warps = team.width / LMI_WARP, lane = team.lane % LMI_WARP;
        State &a = states[0], *of_warps = (State *)handed + team.place * warps;
#pragma unroll
        for (int gap = LMI_WARP / 2; gap > 0; gap /= 2)
            if (WARPS || gap < team.width)
                a = F::merge(a, from_lane_above(a, gap));
        if (WARPS < 2)
            return;
        if (lane == 0)
            of_warps[team.lane / LMI_WARP] = a;
        __syncthreads();
        a = lane < warps ? of_warps[lane] : F::nothing();
        __syncthreads();
#pragma unroll 1
        for (int gap = 1; gap < warps; gap *= 2)
            a = F::merge(a, from_lane_above(a, gap));
    }

    template <class Out> LMI_INLINE Pack<Out> result_for_all(const Team &team, int64_t length) const
    {
        return repeat(from_first_lane(result<Out>(length).at[0], WARPS ? LMI_WARP : team.width));
    }
#endif

    template <class Out> LMI_INLINE Pack<Out> result(int64_t length) const
    {
        Pack<Out> result;
        EACH (e)
            result.at[e] =
                e < LINES ? F::template result<Out>(states[e % LINES], length) : result.at[0];
        return result;
    }

    /* Neighbouring threads have neighbouring partial results. */
    static LMI_INLINE State *partial_of(const lmi_launch &launch, const Team &team, int total,
                                        unsigned sharer, int line)
    {
        const unsigned teams = ACROSS ? blockDim.x : blockDim.y;
        const unsigned first = (total * gridDim.x + blockIdx.x) * gridDim.y * LINES * teams;
        return (State *)(launch.partials + first) + (sharer * LINES + line) * teams + team.place;
    }

    LMI_INLINE void post(const lmi_launch &launch, const Team &team, int total) const
    {
        EACH_LINE (l)
            if (team.lane == 0)
                *partial_of(launch, team, total, blockIdx.y, l) = states[l];
    }

    LMI_INLINE void collect(const lmi_launch &launch, const Team &team, int total)
    {
        EACH_LINE (l)
            states[l] = F::nothing();
#pragma unroll 1
        for (unsigned s = team.lane; s < gridDim.y; s += team.width) {
            State parts[LINES];
            EACH_LINE (l)
                parts[l] = read_partial(partial_of(launch, team, total, s, l));
            EACH_LINE (l)
                states[l] = F::merge(states[l], parts[l]);
        }
    }
};

template <class T> __device__ __noinline__ Pack<T> divide_each(Pack<T> a, Pack<T> b)
{
    return op_div(a, b);
}

/* Divides by what is the same all along a line. With the rounded reciprocal, one correction gives
 * the rounded quotient (Brisebarre, Muller and Raina, 2004), unless a part leaves the range. */
template <class T> struct Divisor {
    static constexpr T SMALLEST = sizeof(T) == sizeof(float) ? 0x1p-100 : 0x1p-900;
    Pack<T> value, inverse, least_quotient;
    bool is_in_range = true;

    LMI_INLINE Divisor(Pack<T> d) : value(d), inverse(op_recip(d))
    {
        EACH (k) {
            least_quotient.at[k] = SMALLEST * fmax(inverse.at[k], (T)0x1p-24);
            is_in_range &= d.at[k] >= SMALLEST & d.at[k] <= 1 / SMALLEST;
        }
    }

    LMI_INLINE Pack<T> into(Pack<T> x) const
    {
        Pack<T> quotients;
        bool is_exact = is_in_range;
        EACH (k) {
            const T near = x.at[k] * inverse.at[k], excess = fma(value.at[k], near, -x.at[k]);
            quotients.at[k] = fma(-excess, inverse.at[k], near); /* NaN after an overflow */
            is_exact &= fabs(quotients.at[k]) >= least_quotient.at[k] | x.at[k] == 0;
        }
        return is_exact ? quotients : divide_each(x, value);
    }
};

/* For the thread that leads. */
template <class T, int pattern>
LMI_INLINE void store_for_line(const lmi_input &to, const Site &site, Pack<T> values)
{
    if (ACROSS)
        store_as<T, pattern>(to, site, values);
    else
        ((T *)to.data)[site.j * to.dj] = values.at[0];
}

/* A value that no later stage uses has room only for the packs that are under way. */
#define PACK_OF(packs) packs[(unsigned)k % (sizeof packs / sizeof *packs)]

LMI_INLINE void cascade(PARAMETERS, const Team &team, const Site &site, int64_t length);

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    lazymat(const lmi_launch launch, const Inputs inputs, const Numbers numbers)
{
    const Team team(launch);
    await_inputs();
    if (THREADS <= LMI_BLOCK)
        let_next_start();
    cascade(ARGUMENTS, team, team.site,
            (ACROSS ? 1 : launch.rows) * (ACROSS || WRAPS ? launch.layer_cols : 1));
}
