/* Keeping the program's signals away from the library's writes and threads. */
#ifndef LMI_SIGNALS_H
#define LMI_SIGNALS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* A write that is interrupted loses what stdio had buffered. So this holds back the signals that
 * would do that, and returns the mask for lmi_allow_interruptions. */
static inline sigset_t lmi_hold_interruptions(void)
{
    sigset_t held, before;
    sigemptyset(&held);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
            action.sa_handler != SIG_IGN && !(action.sa_flags & SA_RESTART))
            sigaddset(&held, number);
    }
    pthread_sigmask(SIG_BLOCK, &held, &before);
    return before;
}

static inline void lmi_allow_interruptions(const sigset_t *before)
{
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

/* The program's signals are for its own threads, so ours start with them blocked. */
static inline sigset_t lmi_block_signals(void)
{
    const int of_the_thread[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t s = 0; s < sizeof of_the_thread / sizeof *of_the_thread; s++)
        sigdelset(&blocked, of_the_thread[s]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

static inline bool lmi_start_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
    const sigset_t before = lmi_block_signals();
    const bool has_started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

#endif
