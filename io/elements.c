#include "window.h"

#include <float.h>

static float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A sign, 5 bits of exponent biased by 15, and 10 of fraction. */
float lmio_float_of_f16(uint16_t bits)
{
    const uint32_t exponent = bits >> 10 & 31u, fraction = bits & 1023u;
    const uint32_t wide_exponent = exponent == 31 ? 255 : exponent + (127 - 15);
    const float magnitude = exponent == 0 ? (float)fraction * 0x1p-24f
                                          : float_of_bits(wide_exponent << 23 | fraction << 13);
    return bits >> 15 ? -magnitude : magnitude;
}

float lmio_float_of_bf16(uint16_t bits) { return float_of_bits((uint32_t)bits << 16); }

uint16_t lmio_half_of(double value, lm_type type)
{
    const int fraction_bits = type == LM_F16 ? 10 : 7, bias = type == LM_F16 ? 15 : 127;
    const int sign = signbit(value) ? 1 << 15 : 0, infinity = (2 * bias + 1) << fraction_bits;
    if (isnan(value))
        return (uint16_t)(sign | infinity | 1 << (fraction_bits - 1));
    if (isinf(value) || !lmc_holds(type, value))
        return (uint16_t)(sign | infinity);
    /* An f32 becomes a bf16 by rounding off its lower 16 bits, which is far quicker. */
    const float narrow = (float)value;
    if (type == LM_BF16 && narrow == value) {
        uint32_t bits;
        memcpy(&bits, &narrow, sizeof bits);
        return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
    const double magnitude = fabs(value);
    const int exponent = magnitude < ldexp(1, 1 - bias) ? 1 - bias : ilogb(magnitude);
    /* The leading bit, and any carry from rounding, add to the exponent's field. */
    const int significand = (int)rint(ldexp(magnitude, fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + significand));
}

int lmio_digits(lm_type type)
{
    static const int digits[] = {[LM_F32] = FLT_MANT_DIG, [LM_F64] = DBL_MANT_DIG, [LM_I32] = 31,
                                 [LM_I64] = 63,           [LM_F16] = 11,           [LM_BF16] = 8};
    return (size_t)type < LMIO_COUNT(digits) ? digits[type] : 0;
}

bool lmio_holds_integer(lm_type type, bool negative, uint64_t magnitude)
{
    if (magnitude == 0)
        return true;
    if (lmc_is_integer(type))
        return (magnitude - negative) >> lmio_digits(type) == 0;
    /* The bits from the highest set one to the lowest must fit in the significand. */
    return magnitude >> __builtin_ctzll(magnitude) >> lmio_digits(type) == 0 &&
           lmc_holds(type, (double)magnitude);
}
