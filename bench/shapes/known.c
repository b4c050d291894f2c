#include "known.h"

#include <math.h>

/* An element is a hash of its place, in 23 bits so that f32 holds it exactly. An index stays near
 * its own place, so that a gather need not read more bytes than it writes. */
static const int64_t MULTIPLIER = 0x2545f4914f6cdd1d, LEVELS = 1 << 23, NEARBY = 256;

double element_at(const known *m, int64_t i, int64_t j)
{
    const int64_t place = m->first + (m->transposed ? j + i * m->cols : i + j * m->rows);
    const uint64_t mixed = (uint64_t)place * (uint64_t)MULTIPLIER;
    const int64_t level = (int64_t)(mixed * mixed >> 32) & (LEVELS - 1);
    if (m->indices_below)
        return (double)((place + level % NEARBY) % m->indices_below);
    return (double)(level + 1) / (double)LEVELS;
}

lm_expr known_stack(const known *m, int64_t layers, lm_type type)
{
    const int64_t cols = m->cols * layers;
    const lm_expr i = lm_cast(lm_row_index(m->rows, cols), LM_I64);
    const lm_expr j = lm_cast(lm_col_index(m->rows, cols), LM_I64);
    const lm_expr place = lm_add(m->first, i, lm_mul(j, m->rows));
    const lm_expr level =
        lm_bit_and(lm_shift_right(lm_square(lm_mul(place, MULTIPLIER)), 32), LEVELS - 1);
    const lm_expr all = m->indices_below
                            ? lm_mod(lm_add(place, lm_mod(level, NEARBY)), m->indices_below)
                            : lm_div(lm_cast(lm_add(level, 1), type), LEVELS);
    return lm_tiles(lm_cast(all, type), m->rows, m->cols);
}

enum { WORTH_THREADS = 100000 };

double sum_of(term_function *term, const operands *x, int64_t i, int64_t j, int64_t count)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) if (count > WORTH_THREADS)
    for (int64_t k = 0; k < count; k++)
        sum += term(x, i, j, k);
    return sum;
}

double greatest_of(term_function *term, const operands *x, int64_t i, int64_t j, int64_t count)
{
    double best = -INFINITY;
#pragma omp parallel for reduction(max : best) if (count > WORTH_THREADS)
    for (int64_t k = 0; k < count; k++) {
        const double value = term(x, i, j, k);
        best = value > best ? value : best;
    }
    return best;
}
