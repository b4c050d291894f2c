#ifndef LMI_RNG_H
#define LMI_RNG_H

#include <lazymat.h>

typedef struct {
    lm_rng_state state;
    int64_t first, count, all; /* as lm_rng_set_columns left them */
} lmi_generator;

/* A generator's state, or why it has none. Hold the lock. */
lm_status lmi_find_generator(uint64_t handle, lm_rng_state **state);

#endif
