/* A GPU graph has all its addresses at once, so its temporaries share one block of memory by
 * lifetime: each gets a home there that no other is using then. Hold the lock. */
#ifndef LMI_HOMES_H
#define LMI_HOMES_H

#include "matrix/plan/plan.h"

/* Their contents do not last from one run to the next, so they leave the GPU at no cost. */
typedef struct {
    LMI_LIST(int64_t) starts; /* in bytes */
    lmi_buffer memory;
} lmi_homes;

/* Gives the temporaries of the plan's groups homes, in place of any old ones. They have no memory.
 */
lm_status lmi_assign_homes(lmi_plan *plan, lmi_homes *homes);

/* For binding: points each temporary at its home, or if it has none at an address that is aligned
 * as one. lmi_release_temporaries ends that. */
void lmi_move_in(const lmi_plan *plan, const lmi_homes *homes);

#endif
