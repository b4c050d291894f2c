#include "known.h"

/* An element is a hash of its place, in 23 bits so that f32 holds it exactly. An index stays near
 * its own place, so that a gather need not read more bytes than it writes. */
static const int64_t MULTIPLIER = 0x2545f4914f6cdd1d, LEVELS = 1 << 23, NEARBY = 256;

known known_between(double low, double high, int64_t rows, int64_t cols, int seed)
{
    return (known){rows, cols, (int64_t)seed << 40, low, high, 0, false};
}

known known_transpose(known m)
{
    return (known){m.cols, m.rows, m.first, m.low, m.high, m.indices_below, !m.transposed};
}

static int64_t scramble(int64_t x) { return (int64_t)((uint64_t)x * (uint64_t)MULTIPLIER); }

double element_at(const known *m, int64_t i, int64_t j)
{
    const int64_t place = m->first + (m->transposed ? j + i * m->cols : i + j * m->rows);
    const int64_t mixed = scramble(place),
                  level = scramble(mixed ^ mixed >> 32) >> 40 & (LEVELS - 1);
    if (m->indices_below)
        return (double)((place + level % NEARBY) % m->indices_below);
    return m->low + (m->high - m->low) / (double)LEVELS * (double)(level + 1);
}

lm_expr known_stack(const known *m, int64_t layers, lm_type type)
{
    const int64_t cols = m->cols * layers;
    const lm_expr i = lm_cast(lm_row_index(m->rows, cols), LM_I64);
    const lm_expr j = lm_cast(lm_col_index(m->rows, cols), LM_I64);
    const lm_expr place = lm_add(m->first, i, lm_mul(j, m->rows));
    const lm_expr mixed = lm_mul(place, MULTIPLIER);
    const lm_expr hash = lm_mul(lm_bit_xor(mixed, lm_shift_right(mixed, 32)), MULTIPLIER);
    const lm_expr level = lm_bit_and(lm_shift_right(hash, 40), LEVELS - 1);
    const double gap = (m->high - m->low) / (double)LEVELS;
    const lm_expr all = m->indices_below
                            ? lm_mod(lm_add(place, lm_mod(level, NEARBY)), m->indices_below)
                            : lm_add(m->low, lm_mul(gap, lm_cast(lm_add(level, 1), LM_F64)));
    return lm_tiles(lm_cast(all, type), m->rows, m->cols);
}
