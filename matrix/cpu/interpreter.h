/* Runs a formula's instructions one after another over a tile, so that intermediate values stay in
 * L1 and the cost of dispatch is shared by hundreds of elements. */
#ifndef LMI_CPU_INTERPRETER_H
#define LMI_CPU_INTERPRETER_H

#include "matrix/cpu/routine.h"

/* Once for each thread, before its first tile. */
void lmi_routine_start(const lmi_routine *routine, lmi_scratch *scratch);

/* The tile's values: in `out`, or wherever they already lie. Only the last step writes to `out`. A
 * bad index sets scratch->bad_index. */
const void *lmi_evaluate(const lmi_routine *routine, lmi_scratch *scratch, const lmi_tile *tile,
                         void *out);

/* Where the tile after this one probably begins in the first input that no step prefetches, or
 * else `fallback`. */
const void *lmi_unfetched(const lmi_routine *routine, const lmi_tile *tile, const void *fallback);

/* Prefetches the tile below the one that begins at `data`. */
void lmi_prefetch_below(const void *data, lm_type type, int64_t di, int64_t dj,
                        const lmi_tile *tile);

#endif
