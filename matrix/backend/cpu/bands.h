/* What map.c and reduce.c do for bands.c. */
#ifndef LMI_CPU_BANDS_H
#define LMI_CPU_BANDS_H

#include "matrix/backend/cpu/team.h"

static inline lmi_purpose lmi_purpose_of_map(const lmi_task *task)
{
    const lmi_formula *f = &task->formula;
    const lmi_array *out = &task->out;
    return out->di == 1 && (f->cols == 1 || out->dj == f->rows || f->rows >= LMI_LOOPED_COLUMN)
               ? LMI_STORE
               : LMI_SCATTER;
}

void lmi_map_tile(const lmi_routine *routine, lmi_scratch *scratch, const lmi_array *out,
                  const lmi_tile *tile);

/* Whether it reduces each column in one piece, so that bands change no result. */
bool lmi_reduces_bands(const lmi_task *task);
lmi_purpose lmi_purpose_of_reduction(const lmi_task *task);

/* Columns first to end - 1. */
void lmi_reduce_band(const lmi_task *task, const lmi_routine *routine, lmi_scratch *scratch,
                     int64_t first, int64_t end);

#endif
