/* What the kernels of a matrix times a vector share. They read PIECE elements at a time, and if
 * IS_RAGGED a line may end within a piece. */

#define EACH_OF(k, count) _Pragma("unroll") for (int k = 0; k < count; k++)

LMI_INLINE float widened(float x) { return x; }
LMI_INLINE double widened(double x) { return x; }
LMI_INLINE float widened(lmi_bf16 x) { return __uint_as_float((unsigned)x.bits << 16); }

LMI_INLINE float widened(lmi_f16 x)
{
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

typedef decltype(widened(In0{})) Sum;

template <class T = Out> LMI_INLINE T narrowed(Sum x)
{
    if constexpr (sizeof(T) == sizeof(Sum))
        return x;
    else
        return Type<T>::of_real(x);
}

/* Halves stay in pairs until they are used, since to part them would be to wait for them. */
template <class T> struct Piece {
    static const int WORDS = (PIECE * sizeof(T) + 3) / 4;
    unsigned words[WORDS];

    /* The first `count` elements, and zeros for the rest. What IS_STREAMED is read only once. */
    template <bool IS_STREAMED, bool IS_ALIGNED = true>
    LMI_INLINE void load(const T *from, int step, int count)
    {
        EACH_OF (w, WORDS)
            words[w] = 0;
        if constexpr (IS_ALIGNED && PIECE > 1) {
            if (count >= (IS_RAGGED ? PIECE : 1)) {
                EACH_OF (q, WORDS / 4) {
                    const uint4 *quad = (const uint4 *)from + q;
                    const uint4 four = IS_STREAMED ? __ldcg(quad) : *quad;
                    words[4 * q] = four.x, words[4 * q + 1] = four.y;
                    words[4 * q + 2] = four.z, words[4 * q + 3] = four.w;
                }
                return;
            }
            if (!IS_RAGGED)
                return;
            if constexpr (sizeof(T) == 2) {
                EACH_OF (w, WORDS) {
                    if (2 * w + 1 < count)
                        words[w] = ((const unsigned *)from)[w];
                    if (2 * w + 1 == count)
                        words[w] = from[2 * w].bits;
                }
                return;
            }
        }
        EACH_OF (e, PIECE)
            if (e < count)
                set(e, from[(int64_t)e * step]);
    }

    LMI_INLINE void set(int e, T x)
    {
        if constexpr (sizeof(T) == 2)
            words[e / 2] |= (unsigned)x.bits << e % 2 * 16;
        else if constexpr (sizeof(T) == 4)
            words[e] = __float_as_uint(x);
        else
            words[2 * e] = __double2loint(x), words[2 * e + 1] = __double2hiint(x);
    }

    LMI_INLINE Sum at(int e) const
    {
        if constexpr (sizeof(T) == 2)
            return widened(T{(unsigned short)(words[e / 2] >> e % 2 * 16)});
        else if constexpr (sizeof(T) == 4)
            return __uint_as_float(words[e]);
        else
            return __hiloint2double(words[2 * e + 1], words[2 * e]);
    }
};

/* Publishes what the block wrote. The last to arrive sees it all, and leaves the count at 0. */
LMI_INLINE bool arrives_last(unsigned *arrivals, unsigned blocks, bool is_first_thread)
{
    unsigned before = blocks;
    __syncthreads();
    if (is_first_thread)
        asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                     : "=r"(before)
                     : "l"(arrivals), "r"(blocks - 1)
                     : "memory");
    return __syncthreads_or(before == blocks - 1);
}

LMI_INLINE Sum sum_of_partials(const Sum *first, int64_t step, int count)
{
    const int AT_ONCE = 64 / sizeof(Sum);
    Sum total = 0;
#pragma unroll 1
    for (int done = 0; done < count; done += AT_ONCE) {
        Sum some[AT_ONCE];
        EACH_OF (n, AT_ONCE)
            some[n] = done + n < count ? __ldcg(first + (done + n) * step) : 0;
        EACH_OF (n, AT_ONCE)
            total += some[n];
    }
    return total;
}
