#ifndef LMI_ORIENT_H
#define LMI_ORIENT_H

#include "matrix/backend/task.h"

/* Turns and flattens the domain of a map or a reduction, as formula.h says. `inputs` and `layers`
 * are the formula's own. */
void lmi_orient(lmi_task *task, lmi_input *inputs, lmi_layering *layers);

/* Makes the domain one column, if that changes no element's place and no line. */
void lmi_flatten(lmi_task *task, lmi_input *inputs);

#endif
