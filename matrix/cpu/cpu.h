/* The CPU back end. Any thread may call it, with no lock held. */
#ifndef LMI_CPU_H
#define LMI_CPU_H

#include "matrix/task.h"

/* Runs a task to its end, without allocating from the heap once the thread is warm. It records no
 * message, and fails only with LM_ERR_INDEX, for a bad index or label, or LM_ERR_MEMORY. */
lm_status lmi_cpu_run(const lmi_task *task);

/* Makes the thread warm: after a true, its tasks cannot fail for memory. */
bool lmi_cpu_reserve(void);

/* What lmi_cpu_run does with a call, and the workspace that a factorisation wants: -1 if LAPACK
 * cannot count that far. */
lm_status lmi_cpu_call(const lmi_call *call);
int64_t lmi_cpu_workspace_bytes(const lmi_call *call);

/* From now on, this process computes on one thread: for the child of a fork. */
void lmi_cpu_use_one_thread(void);

int lmi_cpu_threads(void);
const char *lmi_cpu_kernels(void); /* "avx512", "avx2" or "portable" */
const char *lmi_blas_build(void);
const char *lmi_blas_core(void);
const char *lmi_blas_threading(void); /* "openmp", "pthreads" or "none" */

#endif
