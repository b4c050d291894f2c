/* Runs a formula's instructions one after another over a tile, so that intermediate values stay in
 * L1 and the cost of dispatch is shared by hundreds of elements. */
#ifndef LMI_CPU_INTERPRETER_H
#define LMI_CPU_INTERPRETER_H

#include "matrix/backend/cpu/team.h"

/* A thread's own routine for one layer of a stack. `is_first` says that it has had none yet. */
const lmi_routine *lmi_routine_in_layer(const lmi_routine *all, lmi_scratch *scratch, int64_t layer,
                                        bool is_first);

void lmi_run_once(const lmi_routine *routine, lmi_scratch *scratch);

/* For each thread, before its first tile of a layer. */
static inline void lmi_routine_start(const lmi_routine *routine, lmi_scratch *scratch)
{
    if (routine->once)
        lmi_run_once(routine, scratch);
}

/* The tile's values: in `out`, whose columns are `dj` apart, or wherever they already lie. Only the
 * last step writes to `out`. Bad data sets scratch->fault. */
lmi_values lmi_evaluate(const lmi_routine *routine, lmi_scratch *scratch, const lmi_tile *tile,
                        void *out, int64_t dj);

/* The same, with no gap between the columns. */
const void *lmi_evaluate_tight(const lmi_routine *routine, lmi_scratch *scratch,
                               const lmi_tile *tile, void *out);

/* Adds column c of the tile to accumulator c, or all of it to the first. For LMI_ADD_DOWN. */
void lmi_add_down(const lmi_routine *routine, lmi_scratch *scratch, const lmi_tile *tile,
                  lmi_accumulators into, bool is_one_sum);

/* Prefetches the tile below the one that begins at `data`. */
void lmi_prefetch_below(const void *data, lm_type type, int64_t di, int64_t dj,
                        const lmi_tile *tile);

#endif
