/* pow, worked out with more digits than its type has, so that a power which the type can hold comes
 * out exactly. Without AVX2 this would not vectorise, and libm serves. */
#include "matrix/backend/cpu/kernels/maths.h"

#if defined(__AVX2__) && HAS_FMA
#if BITS == 32

typedef union {
    double number;
    uint64_t word;
} wide;

INLINE uint64_t word_of(double x) { return (wide){.number = x}.word; }
INLINE double number_of(uint64_t word) { return (wide){.word = word}.number; }

/* For x >= 0. With x = 2^n m and s = (m - 1) / (m + 1), log(m) = 2 (s + s^3 / 3 + ...). */
INLINE double wide_log2(double x)
{
    const uint64_t lowest = word_of(M_SQRT1_2), moved = word_of(x) + (word_of(1) - lowest);
    const double n = number_of(word_of(0x1p52) | moved >> 52) - (0x1p52 + 1023);
    const double m = number_of((moved & (((uint64_t)1 << 52) - 1)) + lowest);
    const double s = (m - 1) / (m + 1);
    double series = 2 * M_LOG2E / 13;
    UNROLLED
    for (int k = 11; k > 0; k -= 2)
        series = fma(series, s * s, 2 * M_LOG2E / k);
    const double if_positive = x < INFINITY ? fma(s, series, n) : x;
    return x == 0 ? -INFINITY : if_positive;
}

/* As far as floats reach. */
INLINE double wide_exp2(double x)
{
    const double capped = x > 200 ? 200 : x, t = x < -200 ? -200 : capped;
    const double rounded = t + (0x1.8p52 + 1023), r = (t - (rounded - (0x1.8p52 + 1023))) * M_LN2;
    double series = inverse_factorials[8];
    UNROLLED
    for (int k = 7; k >= 0; k--)
        series = fma(series, r, inverse_factorials[k]);
    return series * number_of(word_of(rounded) << 52);
}

INLINE double size_of_power(double x, double y)
{
    const double logarithm = wide_log2(x);
    return wide_exp2(logarithm == 0 ? 0 : y * logarithm);
}

#else

/* The number high + low, where low holds what high has lost to rounding. */
typedef struct {
    double high, low;
} wide;

/* For |a| >= |b|, or a = 0. */
INLINE wide wide_sum(double a, double b) { return (wide){a + b, b - ((a + b) - a)}; }

INLINE wide wide_add(wide a, wide b)
{
    const wide sum = wide_sum(a.high, b.high);
    return (wide){sum.high, sum.low + (a.low + b.low)};
}

INLINE wide wide_multiply(wide a, wide b)
{
    const double high = a.high * b.high;
    return (wide){high, fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -high)))};
}

/* To 2^-63, for a finite x > 0. With s = f / (2 + f), log(1 + f) = 2 s + s^3 (2 / 3 + ...). */
INLINE wide wide_log(double x)
{
    const logarithm parts = split_log(x);
    const wide divisor = wide_sum(2, parts.f);
    const double rest = fma(-parts.s, divisor.low, fma(-parts.s, divisor.high, parts.f));
    const wide s = {parts.s, rest * (1 - parts.s) / 2}, z = wide_multiply(s, s);
    static const double later[] = {2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13, 2.0 / 15,
                                   2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25};
    const wide two_thirds = {0x1.5555555555555p-1, 0x1.5555555555555p-55};
    const wide factor =
        wide_add(two_thirds, wide_multiply(z, (wide){POLYNOMIAL(later, z.high), 0}));
    const wide fraction =
        wide_add((wide){2 * s.high, 2 * s.low}, wide_multiply(wide_multiply(s, z), factor));
    const wide sum = wide_add((wide){parts.n * LN2_HIGH, parts.n * LN2_LOW}, fraction);
    return wide_sum(sum.high, sum.low);
}

/* Between EXP_VANISHES and EXP_OVERFLOWS. It is 2^n (1 + r + r^2 / 2 + r^3 (1 / 6 + ...)). */
INLINE double wide_exp(wide x)
{
    const double rounder = ROUNDER + 2 * EXPONENT_BIAS, rounded = fma(x.high, M_LOG2E, rounder);
    const double n = rounded - rounder;
    const wide r = wide_sum(fma(n, -LN2_HIGH, x.high), fma(n, -LN2_LOW, x.low));
    const wide square = wide_multiply(r, r);
    const double rest = square.high * r.high * polynomial(inverse_factorials + 3, 12, r.high);
    const wide sum =
        wide_add(wide_add((wide){1, rest}, r), (wide){square.high / 2, square.low / 2});
    const factors power = power_of_two(to_bits(rounded));
    return (sum.high + sum.low) * power.first * power.second;
}

INLINE double size_of_power(double x, double y)
{
    const wide logarithm = wide_log(x), product = wide_multiply(logarithm, (wide){y, 0});
    const double rough = y * log_or_special(x, logarithm.high);
    const bool is_ordinary = (rough >= EXP_VANISHES) & (rough <= EXP_OVERFLOWS);
    const double power =
        wide_exp((wide){is_ordinary ? product.high : 0, is_ordinary ? product.low : 0});
    const double otherwise = rough < 0 ? 0 : rough * INFINITY,
                 size = is_ordinary ? power : otherwise;
    return x == 1 ? 1 : size;
}

#endif

INLINE T inline_pow(T base, T exponent)
{
    const double x = base, y = exponent, size = size_of_power(fabs(x), y);
    const double signed_size = floor(y / 2) == y / 2 ? size : copysign(size, x);
    const double root = x < 0 ? NAN : size, unless_whole = x == -INFINITY ? size : root;
    const double power = floor(y) == y ? signed_size : unless_whole;
    return (T)(y == 0 ? 1 : power);
}

#else
#define inline_pow LIBM(pow)
#endif
