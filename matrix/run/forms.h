/* Sequences of statements that have come before. The second time that a form comes, it is fused
 * into a GPU graph, and from then on the graph is only given its new arguments. Hold the lock. */
#ifndef LMI_FORMS_H
#define LMI_FORMS_H

#include "matrix/run/patterns.h"

/* Runs the sequence and sets *status. False, with nothing run, if its form has no graph. */
bool lmi_run_by_form(const lmi_sequence *sequence, lm_status *status);

void lmi_free_forms(void);

#endif
