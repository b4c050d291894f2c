/* What each thread keeps for itself, until it ends. */
#ifndef LMI_THREAD_H
#define LMI_THREAD_H

#include "matrix/memo.h"

typedef struct {
    lmi_arena arena;
    lmi_memo *memo;
    lmi_plan statement; /* of one that the memo does not keep; its lists are reused */

    bool is_recording;
    uint64_t reports_at_begin;
    lmi_plan recorded;

    bool has_cleanup;
} lmi_thread;

lmi_thread *lmi_this_thread(void);

#endif
