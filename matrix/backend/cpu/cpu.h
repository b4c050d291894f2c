/* The CPU back end. Any thread may call it, with no lock held. */
#ifndef LMI_CPU_H
#define LMI_CPU_H

#include "matrix/backend/task.h"

/* Runs a task to its end, without allocating from the heap once the thread is warm. It records no
 * message, and fails only with LM_ERR_MEMORY or an error of the data, for lmi_fail_task. */
lm_status lmi_cpu_run(const lmi_task *task);

/* A whole temporary that nothing uses afterwards, so that its columns need not all exist at once.
 */
typedef struct {
    const void *data;
    int64_t column_bytes;
} lmi_passing;

enum { LMI_MOST_BANDED = 32, LMI_LONGEST_BANDED = 1 << 15 };

/* Maps and reductions in which each column of a rows x cols domain depends on no other. */
typedef struct {
    const lmi_task *tasks;
    int count, passing_count;
    int64_t rows, cols;
    lmi_passing passing[LMI_MOST_BANDED];
} lmi_bands;

bool lmi_cpu_takes_bands(const lmi_bands *all);

/* As lmi_cpu_run for each task, and with the same results. It says which first met bad data. */
lm_status lmi_cpu_run_bands(const lmi_bands *all, const lmi_task **faulty);

/* Makes the thread warm: after a true, its tasks cannot fail for memory. */
bool lmi_cpu_reserve(void);

/* The same for OpenBLAS's memory, which products and calls may need. */
bool lmi_cpu_reserve_blas(void);

/* The workspace that a factorisation wants: -1 if LAPACK cannot count that far. */
int64_t lmi_cpu_workspace_bytes(const lmi_task *call);

void lmi_cpu_before_fork(void);
void lmi_cpu_after_fork(bool is_child);

int lmi_cpu_threads(void);

/* Says that so many processes, this one among them, are to share the cores that it may use. */
void lmi_cpu_share_cores(int processes);
const char *lmi_cpu_kernels(void); /* "avx512", "avx2" or "portable" */
const char *lmi_blas_build(void);
const char *lmi_blas_core(void);
const char *lmi_blas_threading(void); /* "openmp", "pthreads" or "none" */

#endif
