/* What a generated formula is made of. A thread works on a pack of N elements of one column: next
 * to each other if CLOSE, and otherwise a row of threads apart. If PACKED, they are close and no
 * pack passes the column's end.
 *
 * The generated source defines those, STORED (the pattern of its stores), STACKED, EVEN, TILE,
 * INPUTS, NUMBERS and like(n) (the first input with the steps of input n). It includes this file,
 * and writes the formula: once for the task's own, and once in the namespace `lazy` for an
 * epilogue. */

#define EACH(k) _Pragma("unroll") for (int k = 0; k < N; k++)

struct LayerInputs {
    lmi_input at[INPUTS];
};

template <bool> struct InputsOf : LayerInputs {
};
template <> struct InputsOf<true> : LayerInputs {
    lmi_layering layers[INPUTS];
};
typedef InputsOf<STACKED> Inputs;

template <class All> LMI_INLINE LayerInputs in_layer(const All &all, int64_t layer)
{
    LayerInputs own;
#pragma unroll
    for (int n = 0; n < INPUTS; n++) {
        own.at[n] = all.at[n];
        own.at[n].dj = all.at[like(n)].dj;
        own.at[n].data =
            EVEN ? (const char *)all.at[n].data + (uint32_t)layer * all.layers[like(n)].across_step
                 : lmi_in_layer(all.at[n].data, &all.layers[n], layer);
    }
    return own;
}

struct Numbers {
    lmi_number at[NUMBERS];
};

#define PARAMETERS const lmi_launch &launch, const Inputs &inputs, const Numbers &numbers
#define ARGUMENTS launch, inputs, numbers

template <class T> struct alignas(N * sizeof(T)) Pack {
    T at[N];
};

/* Elements past the first `count` repeat the first, so a formula never has to check bounds. */
struct Site {
    int64_t i[N], j, layer;
    int count;
};

/* Where thread `lane` of `lanes` starts in a run of lanes * N rows, and how far its elements lie
 * apart. */
LMI_INLINE int first_row(int lane) { return CLOSE ? lane * N : lane; }
LMI_INLINE int row_step(int lanes) { return CLOSE ? 1 : lanes; }

LMI_INLINE Site site_at(int64_t i, int64_t column, int step, const lmi_launch &launch)
{
    Site site;
    site.layer = STACKED ? column / launch.layer_cols : 0;
    site.j = column - site.layer * launch.layer_cols;
    site.count = 0;
    EACH (k) {
        const bool inside = PACKED || i + k * step < launch.rows;
        site.i[k] = inside ? i + k * step : i;
        site.count += inside;
    }
    return site;
}

/* ---- Operations ----------------------------------------------------------------------------- */

#define LMI_MATH(f) ::f
#define DEFINE(NAME, name, operands, formula)                                            \
    template <class T>                                                                   \
    LMI_INLINE Pack<T> op_##name(Pack<T> first, Pack<T> second = {}, Pack<T> third = {}) \
    {                                                                                    \
        Pack<T> result;                                                                  \
        EACH (k) {                                                                       \
            const T a = first.at[k], b = second.at[k], c = third.at[k];                  \
            result.at[k] = formula;                                                      \
        }                                                                                \
        return result;                                                                   \
    }
LMI_REAL_OPS(DEFINE)

/* The usual exponents need no logarithm, and keep within the error of CUDA's pow. */
template <class T> LMI_INLINE Pack<T> power(Pack<T> x, T p)
{
    Pack<T> y;
    if (p == 1 || p == 2 || p == 3 || p == 4) {
        y = op_square(x);
        return p == 1 ? x : p == 2 ? y : op_mul(y, p == 3 ? x : y);
    }
    if (p == -1 || p == -2) {
        y = op_recip(x);
        return p == -1 ? y : op_square(y);
    }
    const bool is_root = fabs(p) == (T)0.5;
    if (!is_root && fabs(p) != (T)1.5) {
        EACH (k)
            y.at[k] = ::pow(x.at[k], p);
        return y;
    }
    EACH (k) /* as in C, -0 and -infinity lose their signs */
        x.at[k] = x.at[k] == 0 || x.at[k] == -(T)LMI_INFINITY ? fabs(x.at[k]) : x.at[k];
    if (p > 0) {
        y = op_sqrt(x);
        return is_root ? y : op_mul(y, x);
    }
    EACH (k)
        y.at[k] = ::rsqrt(x.at[k]);
    return is_root ? y : op_div(y, x);
}

#define LMI_DIVISOR(x) ((x) == 0 ? (launch.faults->limits[LMI_ZERO_DIVISOR] = 1) : (x))
#define DEFINE_WHOLE(NAME, name, operands, formula)                                               \
    template <class T>                                                                            \
    LMI_INLINE Pack<T> whole_##name(const lmi_launch &launch, Pack<T> first, Pack<T> second = {}, \
                                    Pack<T> third = {})                                           \
    {                                                                                             \
        typedef typename Unsigned<T>::type U;                                                     \
        Pack<T> result;                                                                           \
        EACH (k) {                                                                                \
            const T a = first.at[k], b = second.at[k], c = third.at[k];                           \
            result.at[k] = formula;                                                               \
        }                                                                                         \
        return result;                                                                            \
    }
LMI_INTEGER_OPS(DEFINE_WHOLE)

template <class T, class From> LMI_INLINE Pack<T> cast(const lmi_launch &launch, Pack<From> x)
{
    Pack<T> result;
    EACH (k) {
        if constexpr (Type<From>::IS_INTEGER) {
            result.at[k] = Type<T>::of_whole(x.at[k]);
        } else {
            convert(x.at[k], result.at[k]);
            if (Type<T>::IS_INTEGER && !lmi_fits_integer(to_real(x.at[k]), Type<T>::DIGITS))
                launch.faults->limits[LMI_BAD_CAST] = 1;
        }
    }
    return result;
}

template <class T> LMI_INLINE Pack<T> repeat(T value)
{
    Pack<T> result;
    EACH (k)
        result.at[k] = value;
    return result;
}

/* ---- Reading and writing -------------------------------------------------------------------- */

template <class T, int pattern>
LMI_INLINE Pack<T> load(const lmi_input &input, const Site &site, int64_t offset = 0)
{
    const T *data = (const T *)input.data;
    const int64_t column = site.j * input.dj + offset;
    if (pattern == LMI_ONCE)
        return (repeat<T>)(data[column]); /* this namespace's, whatever T's is */
    if (pattern == LMI_VECTOR && (PACKED || site.count == N))
        return *(const Pack<T> *)(data + (column + site.i[0]));
    Pack<T> result;
    EACH (k)
        result.at[k] = data[column + (pattern == LMI_APART ? site.i[k] * input.di : site.i[k])];
    return result;
}

/* The compiler may split the assignment of a struct into one store for each element. */
template <class T> LMI_INLINE void store_whole(Pack<T> *to, Pack<T> values)
{
#ifdef __CUDA_ARCH__
    if constexpr (sizeof values >= 8) {
        const int WORDS = sizeof values / 4;
        int w[WORDS];
        memcpy(w, &values, sizeof values);
        if constexpr (WORDS == 2)
            asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(w[0]), "r"(w[1])
                         : "memory");
#pragma unroll
        for (int k = 0; k + 3 < WORDS; k += 4)
            asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"((int *)to + k), "r"(w[k]),
                         "r"(w[k + 1]), "r"(w[k + 2]), "r"(w[k + 3])
                         : "memory");
        return;
    }
#endif
    *to = values;
}

template <class T, int pattern>
LMI_INLINE void store_as(const lmi_input &to, const Site &site, Pack<T> values)
{
    T *column = (T *)to.data + site.j * to.dj;
    if (pattern == LMI_VECTOR && (PACKED || site.count == N)) {
        store_whole((Pack<T> *)(column + site.i[0]), values);
    } else {
        EACH (k)
            if (k < site.count)
                column[pattern == LMI_APART ? site.i[k] * to.di : site.i[k]] = values.at[k];
    }
}

template <class T> LMI_INLINE void store(const lmi_input &to, const Site &site, Pack<T> values)
{
    store_as<T, STORED>(to, site, values);
}

/* The extra column keeps a warp's accesses in different banks, either way round. */
template <class T> using Tile = T[TILE][TILE + 1];

template <class T>
LMI_INLINE void stage(Tile<T> &tile, const lmi_input &input, const lmi_launch &launch, int64_t i0,
                      int64_t j0)
{
    const int ROWS_AT_ONCE = LMI_BLOCK / TILE, ROUNDS = TILE / ROWS_AT_ONCE;
    const int j = threadIdx.x % TILE, i = threadIdx.x / TILE;
    const int rows = j0 + j < launch.layer_cols ? min(launch.rows - i0, (int64_t)TILE) - i : 0;
    const T *from = (const T *)input.data + lmi_position(&input, i0 + i, j0 + j);
    T values[ROUNDS];
#pragma unroll
    for (int r = 0; r < ROUNDS; r++, from += ROWS_AT_ONCE * input.di)
        values[r] = r * ROWS_AT_ONCE < rows ? *from : T{};
#pragma unroll
    for (int r = 0; r < ROUNDS; r++)
        tile[j][i + r * ROWS_AT_ONCE] = values[r];
}

template <class T> LMI_INLINE Pack<T> load_tile(const Tile<T> &tile, const Site &site)
{
    Pack<T> result;
    EACH (k)
        result.at[k] = tile[site.j & (TILE - 1)][site.i[k] & (TILE - 1)];
    return result;
}

template <class T> LMI_INLINE Pack<T> position(const lmi_input &input, const Site &site)
{
    Pack<T> result;
    EACH (k)
        result.at[k] = (T)lmi_position(&input, site.i[k], site.j);
    return result;
}

template <class T, int pattern, class Index>
LMI_INLINE Pack<T> take(const lmi_launch &launch, const lmi_input &from, Pack<Index> indices,
                        const Site &site)
{
    Pack<T> result;
    EACH (k) {
        int64_t column = lmi_checked_index(to_real(indices.at[k]), from.extent);
        if (column < 0) {
            launch.faults->limits[LMI_BAD_INDEX] = from.extent;
            column = 0;
        }
        if (pattern != LMI_APART) /* the whole pack has the same index */
            return load<T, pattern>(from, site, column * from.inner.dk);
        result.at[k] =
            ((const T *)from.data)[lmi_position(&from, site.i[k], site.j) + column * from.inner.dk];
    }
    return result;
}

template <class T>
LMI_INLINE Pack<T> roll(const lmi_input &from, const lmi_input &order, const Site &site)
{
    Pack<T> result;
    EACH (k) {
        int64_t index = lmi_position(&order, site.i[k], site.j) + order.extent;
        index -= index < from.extent ? 0 : from.extent;
        result.at[k] =
            ((const T *)from.data)[lmi_position(&from, site.i[k], site.j) + index * from.inner.dk];
    }
    return result;
}

template <class T>
LMI_INLINE Pack<T> reshape(const lmi_input &from, const lmi_input &order, const Site &site)
{
    Pack<T> result;
    EACH (k) {
        const int64_t place = lmi_position(&order, site.i[k], site.j), col = place / from.extent;
        result.at[k] =
            ((const T *)
                 from.data)[(place - col * from.extent) * from.inner.dk + col * from.inner.dl];
    }
    return result;
}

template <class T>
LMI_INLINE Pack<T> patch(const lmi_input &images, const lmi_input &order,
                         const lmi_number &first_number, const Site &site)
{
    const lmi_patching &patching = reinterpret_cast<const lmi_patching &>(first_number);
    Pack<T> result;
    lmi_corner corner;
    EACH (k) {
        const int64_t place = lmi_position(&order, site.i[k], site.j);
        if (k == 0 || order.di != 1) /* else the whole pack is of one patch */
            corner = lmi_corner_at(&patching, place);
        const int row = lmi_tapped_row(&patching.slide, corner, lmi_tap_at(&patching, place));
        const T *image = (const T *)images.data + corner.image * images.inner.dl;
        result.at[k] = row < 0 ? 0 : image[row * images.inner.dk];
    }
    return result;
}

#include "matrix/backend/cuda/kernels/images.cuh"

template <class T, int pattern_a, int pattern_b>
LMI_INLINE Pack<T> sqdist(const lmi_input &a, const lmi_input &b, const Site &site)
{
    const int RUN = 32; /* terms that are added in T before they join the total */
    Pack<double> total = repeat(0.0), lost = total;
    for (int64_t start = 0; start < a.extent; start += RUN) {
        const int count = min(a.extent - start, (int64_t)RUN);
        Pack<T> sum = repeat((T)0);
#pragma unroll 4
        for (int d = 0; d < count; d++) {
            const Pack<T> gap = op_sub(load<T, pattern_a>(a, site, (start + d) * a.inner.dk),
                                       load<T, pattern_b>(b, site, (start + d) * b.inner.dk));
            EACH (k)
                sum.at[k] = fma(gap.at[k], gap.at[k], sum.at[k]);
        }
        if (a.extent <= RUN)
            return sum;
        EACH (k) { /* Kahan's method, which f32 does not need */
            const double term = sum.at[k] + lost.at[k], grown = total.at[k] + term;
            if (sizeof(T) == sizeof(double))
                lost.at[k] = grown < LMI_INFINITY ? term - (grown - total.at[k]) : 0;
            total.at[k] = grown;
        }
    }
    Pack<T> result;
    EACH (k)
        result.at[k] = total.at[k];
    return result;
}

template <class T, int pattern_a, int pattern_b>
LMI_INLINE Pack<T> inner(const lmi_input &a, const lmi_input &b, const Site &site)
{
    Pack<T> sum = repeat((T)0);
#pragma unroll 4
    for (int d = 0; d < (int)a.extent; d++) {
        const Pack<T> x = load<T, pattern_a>(a, site, d * a.inner.dk);
        const Pack<T> y = load<T, pattern_b>(b, site, d * b.inner.dk);
        EACH (k) {
            typedef typename Unsigned<T>::type U;
            if constexpr (Type<T>::IS_INTEGER)
                sum.at[k] = (U)x.at[k] * (U)y.at[k] + (U)sum.at[k];
            else
                sum.at[k] = fma(x.at[k], y.at[k], sum.at[k]);
        }
    }
    return sum;
}

/* ---- Random numbers ------------------------------------------------------------------------- */

template <int pattern>
LMI_INLINE Pack<uint32_t> random_words(const lmi_input &draw, uint32_t plane, const Site &site)
{
    const uint64_t seed = lmi_draw_seed(&draw), stream = lmi_draw_stream(&draw);
    Pack<uint32_t> result;
    lmi_words words;
    EACH (k) {
        const uint64_t place = lmi_position(&draw, site.i[k], site.j) + draw.extent;
        if (k == 0 || pattern == LMI_APART || pattern == LMI_ADJACENT)
            words = lmi_random_group(seed, stream, plane, place / 4);
        result.at[k] = lmi_word_at(words, pattern == LMI_VECTOR && N == 4 ? k : place);
    }
    return result;
}

template <class T, int pattern>
LMI_INLINE Pack<T> uniform(const lmi_input &draw, uint32_t which, const Site &site)
{
    const Pack<uint32_t> high = random_words<pattern>(draw, 2 * which, site);
    Pack<T> result;
    if constexpr (sizeof(T) == sizeof(float)) {
        EACH (k)
            result.at[k] = lmi_unit_f32(high.at[k]);
    } else {
        const Pack<uint32_t> low = random_words<pattern>(draw, 2 * which + 1, site);
        EACH (k)
            result.at[k] = lmi_unit_f64(high.at[k], low.at[k]);
    }
    return result;
}

template <class T> LMI_INLINE Pack<T> permute(const lmi_input &draw, const Site &site)
{
    const lmi_words key = lmi_random_group(lmi_draw_seed(&draw), lmi_draw_stream(&draw), 0, 0);
    Pack<T> result;
    EACH (k)
        result.at[k] = (T)lmi_permuted(key, lmi_position(&draw, site.i[k], site.j), draw.extent);
    return result;
}
