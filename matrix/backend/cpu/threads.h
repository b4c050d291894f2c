/* Using OpenMP's threads in a program, and on a machine, that are not ours alone. */
#ifndef LMI_CPU_THREADS_H
#define LMI_CPU_THREADS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef void lmi_work(void *argument);

/* Runs work that may open parallel regions, on a thread that is able to. */
void lmi_with_threads(lmi_work *work, void *argument);

/* For the child of a fork. */
void lmi_forget_threads(void);

enum { LMI_SHORTEST_STALL = 1000000 };

int64_t lmi_nanoseconds(void);

/* Says that a region of `threads` took `lost` nanoseconds longer than its busiest member. */
void lmi_note_stall(int threads, int64_t lost);

/* Whether threads sleep between regions at present, since other programs want the processors. */
bool lmi_threads_are_polite(void);

/* Looks out for stalls in a library's regions, for as long as `calls` is above 0. */
void lmi_watch_library(int threads, atomic_int *calls);

#endif
