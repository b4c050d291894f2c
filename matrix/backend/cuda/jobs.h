/* Compiling on other threads. They have a lock of their own, and never take the library's. */
#ifndef LMI_JOBS_H
#define LMI_JOBS_H

#include <lazymat.h>

typedef enum { LMI_IDLE, LMI_QUEUED, LMI_COMPILING, LMI_COMPILED, LMI_FAILED } lmi_job_state;

/* It starts as zeros and a source, and its memory must last for as long as the process. */
typedef struct lmi_job {
    char *source, *code;
    size_t size;
    lmi_job_state state;
    bool is_guess;
    struct lmi_job *next;
} lmi_job;

/* Takes the code from the disk cache, or else queues the job. A guess is one that nothing needs
 * yet: it gets only cores that are spare, until it is started again in earnest. */
void lmi_start_job(lmi_job *job, bool is_guess);

/* Whether there are any such cores. */
bool lmi_can_guess(void);

/* Whether a thread has this job to do, or any that is no guess. */
bool lmi_job_is_pending(const lmi_job *job);
bool lmi_is_compiling(void);

/* Whether it compiled an empty source, before the first job was queued. */
bool lmi_compiler_works(void);

/* Returns when no thread will do more for the job. It needs no other lock. */
void lmi_await_job(const lmi_job *job);

/* With the library's lock. After this the job has its code, or the error is this thread's. */
lm_status lmi_finish_job(lmi_job *job);

#endif
