/* The one lock, and what becomes of it if exit() is called while other threads use the GPU. */
#ifndef LMI_LOCK_H
#define LMI_LOCK_H

#include <lazymat.h>

/* Only for lmi_lock, which also starts the library. */
void lmi_take_lock(void);

void lmi_unlock(void);
bool lmi_holds_lock(void);

/* Whether a second thread has ever asked for it. */
bool lmi_lock_is_shared(void);

/* With the lock held, before one of CUDA's libraries starts, or compiles. */
lm_status lmi_expect_exit_handlers(void);

/* On any thread, after one of those libraries may have added handlers. */
void lmi_go_first_at_exit(void);

/* What exit() must do before those handlers, once no other thread is in a call. */
void lmi_set_last_work(void (*work)(void));

/* An error in a thread that exit() has held back, since CUDA may be gone. */
lm_status lmi_refuse_gpu_at_exit(void);

#endif
