/* Attention a tile at a time, after Dao, "FlashAttention-2" (2023). A block owns some queries, or
 * for dK and dV some keys, and goes through the other tokens STEP at a time. So every sum has one
 * owner and one order. Queries keep their greatest score so far, and rescale their sums when it
 * rises. The pass for dQ does so too, and leaves the summaries that the pass for dK needs.
 *
 * Tiles outside the band are skipped. That, and the split products, are right only for finite
 * numbers, so a block that meets any other raises its alarm for attention_plain.cu. KEY_SIZE and
 * VALUE_SIZE are the sizes of a head, rounded up to multiples of 32. */
#include "matrix/backend/cuda/kernels/warp_products.cuh"

const int THREADS = WARPS * LMI_WARP, OWN = WARPS * LMI_WARP_TOKENS, BLOCKS = STEP / 8;
const int STAGES = HAS_TENSOR_CORES ? 2 : 1; /* older cards cannot copy while they compute */
const bool OWNS_KEYS = PASS == LMI_FOR_KEYS, IS_FORWARD = PASS == LMI_FOR_MIXED;

template <bool FIRST, class A, class B> struct Either {
    typedef A type;
};
template <class A, class B> struct Either<false, A, B> {
    typedef B type;
};

/* Queries and keys pair to give S, and slopes and values to give dP. */
typedef Either<OWNS_KEYS, In1, In0>::type OwnFirst;
typedef Either<OWNS_KEYS, In0, In1>::type OtherFirst;
typedef Either<OWNS_KEYS, In2, Real>::type OwnSecond;
typedef Either<OWNS_KEYS, Real, In2>::type OtherSecond;
typedef Either<ROUNDS == 1, lmi_f16, Either<ROUNDS == 2, lmi_bf16, Real>::type>::type Weight;

/* cuda/attention.c knows the size of this. The forward pass has no room for the last member. */
struct Shared {
    struct {
        Tile<OtherFirst, KEY_SIZE, STEP> first;
        Tile<OtherSecond, VALUE_SIZE, STEP> second;
        Tile<Real, LMI_SUMMARY, STEP> summaries;
    } others[STAGES];
    Tile<OwnFirst, KEY_SIZE, OWN> own_first;
    Tile<OwnSecond, VALUE_SIZE, OWN> own_second;
};

extern __shared__ __align__(16) Shared room[];
#define shared room[0]

/* ---- The band ------------------------------------------------------------------------------- */

struct Span {
    int begin, end;

    /* It starts at a multiple of STEP. */
    LMI_INLINE Span part(int part, int parts) const
    {
        const int first = begin / STEP * STEP,
                  length = (max(end - first - 1, 0) / STEP / parts + 1) * STEP;
        return {first + part * length, min(first + (part + 1) * length, end)};
    }
};

struct Band {
    int low, high; /* of other - own */
    int own_count, other_count;
    bool skips;

    LMI_INLINE Band(const lmi_attention_launch &a)
        : low(OWNS_KEYS ? -a.high : a.low), high(OWNS_KEYS ? -a.low : a.high),
          own_count(a.in[OWNS_KEYS ? LMI_KEYS : LMI_QUERIES].cols),
          other_count(a.in[OWNS_KEYS ? LMI_QUERIES : LMI_KEYS].cols),
          skips((Real)a.how.fill == MINUS_INFINITY)
    {
    }

    /* The others that `count` tokens meet. The first and the last token also meet those that none
     * sees, since NaN there would spread. */
    LMI_INLINE Span met_by(int first, int count) const
    {
        if (first >= own_count)
            return {0, 0};
        return {skips && first > 0 ? max(first + low, 0) : 0,
                skips && first + count < own_count ? min(first + count + high, other_count)
                                                   : other_count};
    }

    LMI_INLINE bool holds_tile(int first, int other) const
    {
        return other - (first + LMI_WARP_TOKENS - 1) >= low && other + STEP - 1 - first <= high &&
               other + STEP <= other_count;
    }
};

/* Turns products into scores. Bit e of the result says that score e has no gradient. */
LMI_INLINE unsigned find_scores(Block (&s)[BLOCKS], const Scoring &scoring, const Band &band,
                                int first, int other)
{
    static_assert(4 * BLOCKS <= 32);
    unsigned cut = 0;
    if (!HAS_MASKS && band.holds_tile(first, other)) {
        EACH (e, 4 * BLOCKS)
            s[e / 4][e % 4] *= scoring.scale;
        return cut;
    }
    EACH (e, 4 * BLOCKS) {
        const int own = first + group() + e % 4 / 2 * 8;
        const int theirs = other + e / 4 * 8 + 2 * member() + e % 2;
        bool is_cut;
        s[e / 4][e % 4] =
            scoring.of(s[e / 4][e % 4], OWNS_KEYS ? own : theirs, OWNS_KEYS ? theirs : own, is_cut);
        cut |= (unsigned)is_cut << e;
    }
    return cut;
}

/* ---- The softmax so far --------------------------------------------------------------------- */

/* Of a thread's two queries. The four threads that share them each have a part of the total. */
struct Softmax {
    Real top[2], total[2] = {}, kept[2];

    LMI_INLINE Softmax() { top[0] = top[1] = MINUS_INFINITY; }

    /* Turns scores into weights. Earlier weights are worth `kept` times what they were. */
    LMI_INLINE void weigh(Block (&s)[BLOCKS])
    {
        EACH (row, 2) {
            Real greatest = top[row], sum = 0;
            EACH (e, 2 * BLOCKS)
                greatest = fmax(greatest, s[e / 2][2 * row + e % 2]);
            greatest = max_of_lanes<4>(greatest);
            const Real base = base_for(greatest);
            EACH (e, 2 * BLOCKS) {
                Real &x = s[e / 2][2 * row + e % 2];
                sum += x = weight_of(x - base);
            }
            kept[row] = weight_of(top[row] - base);
            total[row] = fma(total[row], kept[row], sum);
            top[row] = greatest;
        }
    }

    LMI_INLINE Real share(int row) const { return 1 / sum_of_lanes<4>(total[row]); }
};

/* The sum of P dP is the inner product of a query's slopes with its result. */
LMI_INLINE Real mean_slope_of(const Tokens<Real> &slopes, const Tokens<Real> &mixed, int query)
{
    Real sum = 0;
    EACH (h, VALUE_SIZE / 16) {
        const auto g = slopes.run_at<4>(16 * h + 4 * member(), query);
        const auto o = mixed.run_at<4>(16 * h + 4 * member(), query);
        EACH (e, 4)
            sum = fma(g.at[e], o.at[e], sum);
    }
    return sum_of_lanes<4>(sum);
}

/* ---- A block -------------------------------------------------------------------------------- */

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    lazymat(const __grid_constant__ lmi_attention_launch a)
{
    /* Under a causal mask, the blocks with the most work come first. */
    const int layer = blockIdx.x / a.blocks, turn = blockIdx.x % a.blocks, part = turn % a.parts;
    const int start = (OWNS_KEYS ? turn : a.blocks - 1 - turn) / a.parts * OWN;
    const int first = start + warp() * LMI_WARP_TOKENS;
    const Band band(a);
    const Scoring scoring(a, layer);
    const Span of_block = band.met_by(start, OWN).part(part, a.parts);
    const Span of_warp = band.met_by(first, LMI_WARP_TOKENS);
    const Tokens<OtherFirst> firsts(a.in[OWNS_KEYS ? LMI_QUERIES : LMI_KEYS], layer);
    const Tokens<OtherSecond> seconds(a.in[OWNS_KEYS ? LMI_SLOPES : LMI_VALUES], layer);
    const auto fetch = [&](int stage, int other) {
        shared.others[stage].first.fetch<THREADS>(firsts, other);
        shared.others[stage].second.fetch<THREADS>(seconds, other);
        if (OWNS_KEYS)
            shared.others[stage].summaries.fetch<THREADS>(summaries_of(a, layer), other);
    };

    await_inputs();
    shared.own_first.fetch<THREADS>({a.in[OWNS_KEYS ? LMI_KEYS : LMI_QUERIES], layer}, start);
    if (!IS_FORWARD)
        shared.own_second.fetch<THREADS>({a.in[OWNS_KEYS ? LMI_VALUES : LMI_SLOPES], layer}, start);
    int other = of_block.begin;
    if (STAGES > 1)
        fetch(0, other);

    Softmax softmax;
    Mixture<Real, OtherFirst, KEY_SIZE> by_slopes;       /* dQ or dK */
    Mixture<Weight, OtherSecond, VALUE_SIZE> by_weights; /* O or dV */
    Real mean_slopes[2] = {};
    if (PASS == LMI_FOR_QUERIES)
        EACH (row, 2)
            mean_slopes[row] = mean_slope_of({a.in[LMI_SLOPES], layer}, {a.in[LMI_MIXED], layer},
                                             first + group() + 8 * row);

#pragma unroll 1
    for (int stage = 0; other < of_block.end; other += STEP, stage = (stage + 1) % STAGES) {
        const auto &tiles = shared.others[stage];
        if (STAGES == 1) {
            __syncthreads();
            fetch(0, other);
        }
        await_tiles();
        if (STAGES > 1 && other + STEP < of_block.end)
            fetch(stage ^ 1, other + STEP);
        if (other >= of_warp.end || other + STEP <= of_warp.begin)
            continue;

        Block p[BLOCKS], slopes[BLOCKS];
        pair<OWNS_KEYS>(p, shared.own_first, tiles.first);
        const unsigned cut = find_scores(p, scoring, band, first, other);
        if (OWNS_KEYS) {
            EACH (e, 4 * BLOCKS) {
                const Real *summary = tiles.summaries.at[e / 4 * 8 + 2 * member() + e % 2];
                p[e / 4][e % 4] =
                    weight_of(p[e / 4][e % 4] - summary[LMI_TOP]) * summary[LMI_SHARE];
            }
            softmax.kept[0] = softmax.kept[1] = 1;
        } else {
            softmax.weigh(p);
        }
        if (PASS != LMI_FOR_QUERIES)
            by_weights.add(softmax.kept, p, tiles.second);
        if (IS_FORWARD)
            continue;

        pair<OWNS_KEYS>(slopes, shared.own_second, tiles.second);
        EACH (e, 4 * BLOCKS) {
            const Real *summary = tiles.summaries.at[e / 4 * 8 + 2 * member() + e % 2];
            const Real mean = OWNS_KEYS ? summary[LMI_MEAN_SLOPE] : mean_slopes[e % 4 / 2];
            Real &slope = slopes[e / 4][e % 4];
            slope = cut >> e & 1 ? 0 : p[e / 4][e % 4] * (slope - mean);
        }
        by_slopes.add(softmax.kept, slopes, tiles.first);
    }
    await_tiles();

    const int size = a.out[0].rows;
    const bool is_whole = a.parts == 1;
    const auto summaries =
        is_whole ? summaries_of(a, layer) : partial_of(a, layer, part, 0, LMI_SUMMARY);
    const auto out = is_whole ? Tokens<Real>(a.out[0], layer)
                              : partial_of(a, layer, part, OWNS_KEYS ? 0 : LMI_SUMMARY, size);
    bool is_finite = true;
    Real factors[] = {1, 1};
    EACH (row, OWNS_KEYS ? 0 : 2) {
        const int query = first + group() + 8 * row;
        factors[row] = softmax.share(row);
        /* A query that sees nothing gets NaN, which only its gradients take any further. */
        is_finite &= query >= band.own_count ||
                     (IS_FORWARD || !is_whole ? !isnan(factors[row]) : isfinite(factors[row]));
        if (member() == 0 && !(IS_FORWARD && is_whole))
            summaries.put<LMI_SUMMARY>(0, query,
                                       {{softmax.top[row], factors[row], mean_slopes[row]}});
    }
    if (IS_FORWARD)
        is_finite &= by_weights.store(out, first, factors);
    else
        is_finite &=
            by_slopes.store(out, first, {factors[0] * scoring.scale, factors[1] * scoring.scale});
    if (OWNS_KEYS)
        is_finite &= by_weights.store(is_whole ? Tokens<Real>(a.out[1], layer)
                                               : partial_of(a, layer, part, size, a.out[1].rows),
                                      first, factors);
    const int alarm = __syncthreads_or(!is_finite);
    if (threadIdx.x == 0)
        a.alarms[(int64_t)layer * a.alarms_per_layer + a.first_alarm + turn] = alarm;
}
