/* Each reduction OP of values of the type T, as a Fold:
 *
 *   State, nothing()       a partial result, and that of no values;
 *   neutral()              a value that changes no result, if it comes after the others;
 *   of(x, index_of)        the state of a few values, found in their own type;
 *   merge(a, b)
 *   result<Out>(a, count)
 *
 * ARE_MANY says that a great many states may be merged one after another. */

template <int FIRST, int COUNT, class Term, class Join> LMI_INLINE auto tree(Term term, Join join)
{
    if constexpr (COUNT == 1)
        return term(FIRST);
    else
        return join(tree<FIRST, COUNT / 2>(term, join),
                    tree<FIRST + COUNT / 2, COUNT - COUNT / 2>(term, join));
}

template <int COUNT, class Term> LMI_INLINE auto add_up(Term term)
{
    typedef decltype(term(0)) T;
    return tree<0, COUNT>(term, [](T a, T b) { return a + b; });
}

template <class T, bool SEEKS_MIN> LMI_INLINE T worst_of()
{
    if constexpr (Type<T>::IS_INTEGER)
        return lmi_whole_empty(SEEKS_MIN ? LMI_MIN : LMI_MAX).value;
    else
        return SEEKS_MIN ? LMI_INFINITY : -LMI_INFINITY;
}

/* f64 has digits and range to spare for f32, and integers wrap around. */
template <lmi_reduction OP, class T, class Wide> struct PlainSum {
    typedef Wide State;
    static LMI_INLINE State nothing() { return 0; }
    static LMI_INLINE T neutral() { return 0; }
    static LMI_INLINE State merge(State a, State b) { return a + b; }

    template <int K, class Index> static LMI_INLINE State of(const T (&x)[K], Index)
    {
        if constexpr (!Type<T>::IS_INTEGER) {
            const T sum = add_up<K>([&](int k) { return x[k]; });
            if (isfinite(sum))
                return sum;
        }
        return add_up<K>([&](int k) { return (State)x[k]; });
    }

    template <class Out> static LMI_INLINE Out result(State a, int64_t count)
    {
        return OP == LMI_MEAN ? (Out)(a * (1.0 / count)) : (Out)a;
    }
};

/* What rounding has taken from a sum. A few terms and a tree lose too little to keep it. */
template <bool IS_KEPT> struct Lost {
    double lost;
};
template <> struct Lost<false> {
    static constexpr double lost = 0;
};

/* An f64 sum keeps apart, and scaled, the values that could make it overflow. A norm does the same
 * with squares, and keeps those that would underflow as a negative sum, until a large one comes. */
template <lmi_reduction OP, bool ARE_MANY> struct CarefulSum {
    struct State : Lost<ARE_MANY> {
        double sum, outliers;
    };
    static constexpr double SHRINK = OP == LMI_NORM ? 0x1p-600 : 0x1p-64;
    static LMI_INLINE State nothing() { return {}; }
    static LMI_INLINE double neutral() { return 0; }

    static LMI_INLINE State merge(State a, State b)
    {
        const double x = a.outliers, y = b.outliers;
        const bool differ = OP == LMI_NORM && ((x < 0 && y > 0) || (x > 0 && y < 0));
        const lmi_accumulator both = lmi_accumulator_merge(OP, {a.sum, a.lost}, {b.sum, b.lost});
        if constexpr (ARE_MANY)
            a.lost = both.extra;
        a.sum = both.value;
        a.outliers = differ ? fmax(x, y) : x + y;
        return a;
    }

    template <int K, class Index> static LMI_INLINE State of(const double (&x)[K], Index)
    {
        const auto scaled = [&](double scale) {
            return add_up<K>([&](int k) {
                const double value = scale * x[k];
                return OP == LMI_NORM ? value * value : value;
            });
        };
        const double sum = scaled(1);
        const bool is_tiny = OP == LMI_NORM && sum < 0x1p-900;
        if (!is_tiny && fabs(sum) < 0x1p900)
            return {{}, sum, 0};
        const double outliers = scaled(is_tiny ? 1 / SHRINK : SHRINK);
        return {{}, 0, is_tiny ? -outliers : outliers};
    }

    template <class Out> static LMI_INLINE Out result(State a, int64_t count)
    {
        const double most = a.sum + a.lost;
        if (OP != LMI_NORM) {
            const double sum = a.outliers == 0 ? most : a.outliers + most * SHRINK;
            return (OP == LMI_MEAN ? sum / count : sum) * (a.outliers == 0 ? 1 : 1 / SHRINK);
        }
        if (a.outliers > 0 || a.outliers != a.outliers)
            return sqrt(a.outliers + most * SHRINK * SHRINK) / SHRINK;
        return most > 0 ? sqrt(most - a.outliers * SHRINK * SHRINK)
                        : sqrt(fabs(a.outliers)) * SHRINK;
    }
};

template <lmi_reduction OP, class T> struct Extreme {
    typedef T State;
    static LMI_INLINE State nothing() { return worst_of<T, OP == LMI_MIN>(); }
    static LMI_INLINE T neutral() { return nothing(); }

    static LMI_INLINE State merge(State a, State b)
    {
#if __CUDA_ARCH__ >= 800
        if constexpr (sizeof(T) == sizeof(float)) {
            if (OP == LMI_MIN)
                asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
            else
                asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
            return a;
        }
#endif
        return (OP == LMI_MIN ? a < b : a > b) || a != a ? a : b;
    }

    template <int K, class Index> static LMI_INLINE State of(const T (&x)[K], Index)
    {
        return tree<0, K>([&](int k) { return x[k]; }, [](T a, T b) { return merge(a, b); });
    }

    template <class Out> static LMI_INLINE Out result(State a, int64_t) { return (Out)a; }
};

/* The first NaN wins, or else the first of the best. */
template <lmi_reduction OP, class T> struct Search {
    struct State {
        T best;
        int64_t index;
    };
    static LMI_INLINE State nothing() { return {neutral(), 0x7fffffffffffffff}; }
    static LMI_INLINE T neutral() { return worst_of<T, OP == LMI_ARGMIN>(); }
    static LMI_INLINE bool beats(T a, T b)
    {
        return !(OP == LMI_ARGMIN ? a >= b : a <= b) & b == b;
    }

    static LMI_INLINE State merge(State a, State b)
    {
        return (a.index < b.index ? !beats(b.best, a.best) : beats(a.best, b.best)) ? a : b;
    }

    template <int K, class Index> static LMI_INLINE State of(const T (&x)[K], Index index_of)
    {
        T best = x[0];
        int at = 0;
#pragma unroll
        for (int k = 1; k < K; k++)
            if (beats(x[k], best))
                best = x[k], at = k;
        return {best, index_of(at)};
    }

    template <class Out> static LMI_INLINE Out result(State a, int64_t) { return (Out)a.index; }
};

__device__ __noinline__ double rescaled(double sum, double exponent) { return sum * exp(exponent); }

/* The shift is the largest value, or the nearest finite number. So infinities and NaN need no
 * cases: they are in the sum of exp(x - shift). */
template <class T, class Kept> struct LogSumExp {
    struct State {
        T shift;
        Kept sum;
    };
    static constexpr T LARGEST = sizeof(T) == 4 ? 0x1.fffffep127 : 0x1.fffffffffffffp1023;
    static LMI_INLINE State nothing() { return {-LARGEST, 0}; }
    static LMI_INLINE T neutral() { return -LMI_INFINITY; }

    static LMI_INLINE State merge(State a, State b)
    {
        /* The error of a factor for all the earlier terms would build up. */
        if (sizeof(Kept) > sizeof(T) && a.shift < b.shift)
            return {b.shift, b.sum + rescaled(a.sum, (Kept)a.shift - b.shift)};
        const State high = a.shift < b.shift ? b : a, low = a.shift < b.shift ? a : b;
        return {high.shift, high.sum + low.sum * exp(low.shift - high.shift)};
    }

    template <int K, class Index> static LMI_INLINE State of(const T (&x)[K], Index)
    {
        const T top = tree<0, K>([&](int k) { return x[k]; }, [](T a, T b) { return fmax(a, b); });
        const T shift = fmin(fmax(top, -LARGEST), LARGEST);
        return {shift, add_up<K>([&](int k) { return exp(x[k] - shift); })};
    }

    template <class Out> static LMI_INLINE Out result(State a, int64_t)
    {
        return a.shift + log(a.sum);
    }
};

template <lmi_reduction OP, class T, bool ARE_MANY> LMI_INLINE auto choose_fold()
{
    if constexpr (OP == LMI_MIN || OP == LMI_MAX)
        return Extreme<OP, T>();
    else if constexpr (OP == LMI_ARGMIN || OP == LMI_ARGMAX)
        return Search<OP, T>();
    else if constexpr (OP == LMI_LOGSUMEXP && ARE_MANY)
        return LogSumExp<T, double>();
    else if constexpr (OP == LMI_LOGSUMEXP)
        return LogSumExp<T, T>();
    else if constexpr (Type<T>::IS_INTEGER)
        return PlainSum<OP, T, uint64_t>();
    else if constexpr (sizeof(T) == sizeof(float))
        return PlainSum<OP, T, double>();
    else
        return CarefulSum<OP, ARE_MANY>();
}

template <int OP, class T, bool ARE_MANY>
using Fold = decltype(choose_fold<(lmi_reduction)OP, T, ARE_MANY>());

/* ---- Moving states between threads ---------------------------------------------------------- */

/* Applies `move` to each word of a value, with the word's index. */
template <class T, class Move> LMI_INLINE T word_by_word(T value, Move move)
{
    int words[sizeof(T) / 4];
    memcpy(words, &value, sizeof(T));
#pragma unroll
    for (int w = 0; w < sizeof(T) / 4; w++)
        words[w] = move(words[w], w);
    memcpy(&value, words, sizeof(T));
    return value;
}

template <class T> LMI_INLINE T from_lane_above(T a, int gap)
{
    return word_by_word(a, [&](int word, int) { return __shfl_down_sync(~0U, word, gap); });
}

/* Of each group of `width` lanes. */
template <class T> LMI_INLINE T from_first_lane(T a, int width)
{
    return word_by_word(a, [&](int word, int) { return __shfl_sync(~0U, word, 0, width); });
}

/* What another block has written. */
template <class T> LMI_INLINE T read_partial(const T *partial)
{
    return word_by_word(T(), [&](int, int w) { return __ldcg((const int *)partial + w); });
}

LMI_INLINE int thread_in_block() { return threadIdx.y * blockDim.x + threadIdx.x; }

/* Whether this block is the last of `blocks` to have written its partial results. That one merges
 * them all in a fixed order, so the result does not depend on which it is. */
LMI_INLINE bool arrives_last(unsigned *arrivals, unsigned blocks)
{
    __threadfence();
    __syncthreads();
    const bool is_last = thread_in_block() == 0 && atomicInc(arrivals, blocks - 1) == blocks - 1;
    __threadfence();
    return __syncthreads_or(is_last);
}
