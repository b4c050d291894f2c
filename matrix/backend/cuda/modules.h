/* The kernels that this process has asked for, which it keeps until it ends. */
#ifndef LMI_MODULES_H
#define LMI_MODULES_H

#include "matrix/backend/cuda/driver.h"
#include "matrix/backend/cuda/jobs.h"

typedef struct lmi_module {
    struct lmi_module *next;
    lmi_job job;
    CUmodule loaded;
    CUfunction function;   /* NULL until it is loaded */
    unsigned shared_bytes; /* the most that it may be launched with */
    bool is_counted;
    size_t key_size;
    char key[];
} lmi_module;

/* NULL if it is not loaded. */
lmi_module *lmi_find_module(const lmi_task *task, const lmi_kernel *kernel);

/* Starts on a kernel of the launcher's task, unless it is loaded. If that takes a compile, this
 * invites the launcher's guesses. */
lm_status lmi_order_module(lmi_launcher *launcher, const lmi_kernel *kernel);

/* Whether any that is ordered is not loaded, and whether any is still to be compiled. */
bool lmi_has_orders(void);
bool lmi_orders_are_pending(void);

/* Waits for all that are ordered, and loads them. Meanwhile other threads may have the library's
 * lock, unless the queue is being flushed. */
lm_status lmi_load_modules(void);

/* Their compiles go on, but nothing waits for them. */
void lmi_forget_orders(void);

/* Loads the kernels of a file that needs no constants, unless the last of `functions` is set. It
 * waits in the same way. */
lm_status lmi_load_functions(const char *file, const char *const *names, CUfunction *functions,
                             int count);

#endif
