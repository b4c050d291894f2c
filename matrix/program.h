#ifndef LMI_PROGRAM_H
#define LMI_PROGRAM_H

#include <lazymat.h>

/* LM_ERR_RECORDING if this thread is recording. */
lm_status lmi_refuse_while_recording(void);

#endif
