#ifndef LMI_BIND_H
#define LMI_BIND_H

#include "matrix/plan.h"

/* Fills in the task of one step, whose operands have memory on `device`. With `draws`, the GPU
 * address of an lm_rng_state for each generator, random numbers start from what they find there. */
lmi_task *lmi_bind(lmi_plan *plan, int step, lm_device device, const lm_rng_state *draws);

/* A call's task. An operand that has no memory yet has no address, but the stride that it will get.
 */
lmi_call lmi_call_of(const lmi_plan *plan, const lmi_step *step, lm_device device);

#endif
