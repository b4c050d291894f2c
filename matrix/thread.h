/* What each thread keeps for itself, until it ends. */
#ifndef LMI_THREAD_H
#define LMI_THREAD_H

#include "matrix/node.h"
#include "matrix/plan.h"

typedef struct {
    lmi_arena arena;
    lmi_plan statement; /* the one being evaluated; its lists are reused */

    bool is_recording;
    uint64_t reports_at_begin;
    lmi_plan recorded;

    bool has_cleanup;
} lmi_thread;

lmi_thread *lmi_this_thread(void);

#endif
