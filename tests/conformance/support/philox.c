#include "tests/conformance/support/philox.h"

#include <math.h>
#include <string.h>

void philox(uint32_t counter[4], const uint32_t key[2])
{
    for (uint32_t round = 0; round < 10; round++) {
        const uint64_t first = UINT64_C(0xD2511F53) * counter[0];
        const uint64_t second = UINT64_C(0xCD9E8D57) * counter[2];
        const uint32_t next[4] = {
            (uint32_t)(second >> 32) ^ counter[1] ^ (key[0] + round * 0x9E3779B9U),
            (uint32_t)second,
            (uint32_t)(first >> 32) ^ counter[3] ^ (key[1] + round * 0xBB67AE85U),
            (uint32_t)first,
        };
        memcpy(counter, next, sizeof next);
    }
}

/* The key is the seed; the counter is (position / 4, with the plane in its top 2 bits; stream). */
static uint32_t word(uint64_t seed, uint64_t stream, uint64_t plane, int64_t position)
{
    const uint64_t block = (uint64_t)position / 4 + (plane << 62);
    const uint32_t key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    uint32_t counter[4] = {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)stream,
                           (uint32_t)(stream >> 32)};
    philox(counter, key);
    return counter[position % 4];
}

static double unit(lm_type type, uint64_t seed, uint64_t stream, uint64_t plane, int64_t position)
{
    const int bits = type == LM_F32 ? 23 : 52;
    const uint64_t both = (uint64_t)word(seed, stream, plane, position) << 32 |
                          word(seed, stream, plane + 1, position);
    return ldexp((double)(both >> (64 - bits)) + 0.5, -bits);
}

double expected_uniform(lm_type type, uint64_t seed, uint64_t stream, int64_t position)
{
    return unit(type, seed, stream, 0, position);
}

double expected_normal(lm_type type, uint64_t seed, uint64_t stream, int64_t position)
{
    const double u = unit(type, seed, stream, 0, position),
                 v = unit(type, seed, stream, 2, position);
    return sqrt(-2 * log(u)) * cos(2 * M_PI * v);
}
