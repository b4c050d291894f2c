/* Rewriting a plan that runs as a whole, so that loops which change a matrix from its own old
 * values take one kernel a round. Only the matrices' last values are the same as before. */
#ifndef LMI_VERSIONS_H
#define LMI_VERSIONS_H

#include "matrix/plan/plan.h"

/* Each map into a block of a matrix, with the copies and numbers that then set its edges, becomes
 * one LMI_BORDERED step into a temporary, and a copy of all of that to the matrix. The plan's
 * numbers keep their places. */
lm_status lmi_join_borders(lmi_plan *plan);

/* Whether the step only copies a temporary, which nothing else will read, to all of a matrix that
 * lies in the same way. */
bool lmi_replaces_matrix(const lmi_plan *plan, const lmi_step *step);

/* Drops each copy of a temporary to a whole matrix that a later step overwrites, and lets the
 * steps between use the temporary. An operand's index must be its matrix's place among so many. */
lm_status lmi_skip_copies(lmi_plan *plan, int matrix_count);

#endif
