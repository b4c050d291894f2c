#include "matrix/backend/cpu/threads.h"

#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#include "matrix/backend/cpu/container.h"
#include "matrix/backend/cpu/cpu.h"
#include "matrix/base/signals.h"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#define HAD_OTHER_THREADS (!__libc_single_threaded)
#else
#define HAD_OTHER_THREADS true
#endif

enum { MOST_THREADS = 1024, MILLISECOND = 1000000 };

static int least(int a, int b) { return a < b ? a : b; }

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

/* ---- How many ------------------------------------------------------------------------------- */

static int container_threads = MOST_THREADS;

static void read_container(void)
{
    const double processors = lmi_container_limits("").processors;
    if (!getenv("OMP_NUM_THREADS") && processors < MOST_THREADS)
        container_threads = (int)processors;
}

static atomic_int core_sharers = 1;

void lmi_cpu_share_cores(int processes)
{
    core_sharers = getenv("OMP_NUM_THREADS") ? 1 : processes;
}

static void *stand_by(void *may_end)
{
    await(may_end);
    return NULL;
}

/* OpenMP ends the process if it cannot start a thread, as under a limit on processes or on address
 * space. So they are tried first, and if some fail, room is left for the rest of the program. */
static int startable(int wanted)
{
    pthread_t threads[MOST_THREADS];
    sem_t may_end;
    int started = 0;
    sem_init(&may_end, 0, 0);
    while (started < wanted - 1 && lmi_start_thread(&threads[started], stand_by, &may_end))
        started++;
    for (int t = 0; t < started; t++)
        sem_post(&may_end);
    for (int t = 0; t < started; t++)
        pthread_join(threads[t], NULL);
    sem_destroy(&may_end);
    return started == wanted - 1 ? wanted : 1 + started / 4;
}

static bool can_lead_threads(void);

int lmi_cpu_threads(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Thread_local int tried, possible;
    if (omp_in_parallel() || omp_get_max_active_levels() == 0)
        return 1;
    pthread_once(&once, read_container);
    const int all = least(least(omp_get_max_threads(), omp_get_thread_limit()), container_threads);
    const int wanted = core_sharers == 1 ? all : all > core_sharers ? all / core_sharers : 1;
    if (wanted > tried)
        possible = startable(tried = wanted);
    return can_lead_threads() ? least(wanted, possible) : 1;
}

/* ---- After a fork --------------------------------------------------------------------------- */
/* If the thread that forked had ever led OpenMP's threads, its next region in the child would wait
 * for them for ever. So it hands such work to a new thread. */

static _Thread_local bool needs_stand_in;

static struct {
    bool has_started;
    sem_t asked, done;
    lmi_work *work;
    void *argument;
} stand_in;

static void *stand_in_for_ever(void *nothing)
{
    for (;;) {
        await(&stand_in.asked);
        stand_in.work(stand_in.argument);
        sem_post(&stand_in.done);
    }
    return nothing;
}

static bool can_lead_threads(void)
{
    pthread_t thread;
    if (needs_stand_in && !stand_in.has_started) {
        sem_init(&stand_in.asked, 0, 0);
        sem_init(&stand_in.done, 0, 0);
        stand_in.has_started =
            lmi_start_thread(&thread, stand_in_for_ever, NULL) && pthread_detach(thread) == 0;
    }
    return !needs_stand_in || stand_in.has_started;
}

static void start_pool(void)
{
    static _Thread_local bool has_started;
    if (has_started)
        return;
    has_started = true;
    const sigset_t before = lmi_block_signals();
#pragma omp parallel num_threads(lmi_cpu_threads())
    sched_yield();
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void lmi_with_threads(lmi_work *work, void *argument)
{
    if (!needs_stand_in) {
        start_pool();
        work(argument);
        return;
    }
    stand_in.work = work;
    stand_in.argument = argument;
    sem_post(&stand_in.asked);
    await(&stand_in.done);
}

/* ---- Sharing the processors ----------------------------------------------------------------- */
/* OpenMP's threads spin while they wait, which is ruinous if the one that they wait for has lost
 * its processor to another program. No call turns that off, but a runtime stops spinning while it
 * has more threads than processors. So when regions stall, some idle ones are kept for a while. */

enum { WATCH = 100 * MILLISECOND, POLITE_SECONDS = 2 };

static atomic_int idlers;

bool lmi_threads_are_polite(void) { return idlers; }

static void *keep_idlers(void *nothing)
{
    omp_set_dynamic(false);
#pragma omp parallel num_threads(atomic_load(&idlers))
    nanosleep(&(struct timespec){.tv_sec = POLITE_SECONDS}, NULL);
    idlers = 0;
    return nothing;
}

static int64_t time_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 * MILLISECOND + now.tv_nsec;
}

int64_t lmi_nanoseconds(void) { return time_on(CLOCK_MONOTONIC); }

static void stop_spinning(int threads)
{
    const int count = omp_get_num_procs() - threads + 2;
    pthread_t thread;
    if (count < 2 || startable(count + 1) <= count ||
        !atomic_compare_exchange_strong(&idlers, &(int){0}, count))
        return;
    if (lmi_start_thread(&thread, keep_idlers, NULL))
        pthread_detach(thread);
    else
        idlers = 0;
}

void lmi_note_stall(int threads, int64_t lost)
{
    static _Thread_local int64_t since, stalls, stalled;
    if (lost < LMI_SHORTEST_STALL || idlers)
        return;
    if (lmi_nanoseconds() - since > WATCH)
        since = lmi_nanoseconds(), stalls = stalled = 0;
    if (++stalls >= 3 && (stalled += lost) >= WATCH / 20)
        stop_spinning(threads);
}

/* We cannot time a library's own regions, so a thread counts how often ours lose a processor. The
 * system's own brief tasks cause that too, so they must also have gone short of time. */
static atomic_int watched_threads;

typedef struct {
    long preemptions;
    int64_t elapsed, worked; /* in nanoseconds */
} usage;

static usage usage_so_far(void)
{
    struct rusage all = {0};
    getrusage(RUSAGE_SELF, &all);
    return (usage){all.ru_nivcsw, lmi_nanoseconds(), time_on(CLOCK_PROCESS_CPUTIME_ID)};
}

static void *watch(void *calls)
{
    for (bool is_called = true; is_called;) {
        const usage before = usage_so_far();
        nanosleep(&(struct timespec){.tv_nsec = WATCH / 2}, NULL);
        const usage after = usage_so_far();
        const int64_t lost =
            watched_threads * (after.elapsed - before.elapsed) - (after.worked - before.worked);
        is_called = *(atomic_int *)calls;
        if (is_called && after.preemptions - before.preemptions > 4 + watched_threads / 2 &&
            lost > WATCH / 8 && !idlers)
            stop_spinning(watched_threads);
    }
    watched_threads = 0;
    return NULL;
}

void lmi_watch_library(int threads, atomic_int *calls)
{
    pthread_t thread;
    if (!atomic_compare_exchange_strong(&watched_threads, &(int){0}, threads))
        return;
    if (lmi_start_thread(&thread, watch, calls))
        pthread_detach(thread);
    else
        watched_threads = 0;
}

void lmi_forget_threads(void)
{
    needs_stand_in = HAD_OTHER_THREADS;
    stand_in.has_started = false;
    idlers = watched_threads = 0;
}
