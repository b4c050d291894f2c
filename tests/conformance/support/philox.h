/* The random numbers that lazymat promises, written apart from the library's own. */
#ifndef CONFORMANCE_PHILOX_H
#define CONFORMANCE_PHILOX_H

#include <lazymat.h>

/* Philox4x32-10: replaces the counter with its four random words. */
void philox(uint32_t counter[4], const uint32_t key[2]);

/* What lm_uniform gives at position i + j * rows. */
double expected_uniform(lm_type type, uint64_t seed, uint64_t stream, int64_t position);

/* What lm_normal gives there, before its own rounding: Box and Muller's sqrt(-2 log u) cos(2 pi v).
 */
double expected_normal(lm_type type, uint64_t seed, uint64_t stream, int64_t position);

#endif
