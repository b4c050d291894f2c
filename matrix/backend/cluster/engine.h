/* MPI, as far as the cluster needs it. It is opened only when a process joins others. One thread at
 * a time may call, and a function that fails has recorded why. */
#ifndef LMI_ENGINE_H
#define LMI_ENGINE_H

#include <lazymat.h>

typedef struct {
    int rank, size;
    int rank_on_machine, size_on_machine;
    int core_sharers; /* members that may run on just the cores that this one may, itself included
                       */
    bool takes_any_thread;
} lmi_membership;

/* Leaves the size 1, with MPI unopened, if no launcher started the process and it has no MPI. */
lm_status lmi_engine_open(lmi_membership *own);
lm_status lmi_engine_close(void);

/* One of these is under way at a time, until lmi_engine_poll says that it is done. */
lm_status lmi_start_gathering(const void *own, void *all, int bytes);
lm_status lmi_start_summing(void *data, int count, lm_type type);
lm_status lmi_start_sharing(void *data, int bytes, int from);
lm_status lmi_engine_poll(bool *is_done);

/* Notes go from one member to another, beside all that, and nobody waits for them. */
typedef struct {
    enum { LMI_PULSE, LMI_LAST_PULSE, LMI_ALARM } kind;
    char text[240];
} lmi_note;

/* The note must last as long as the process. */
lm_status lmi_send_note(const lmi_note *note, int to);
lm_status lmi_receive_note(lmi_note *note, bool *has_come);

#endif
