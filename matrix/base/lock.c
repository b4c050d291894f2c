#include "matrix/base/lock.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "matrix/base/error.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pthread_t holder; /* 0 while it is free; quicker to reach than a thread's variable */

bool lmi_holds_lock(void) { return pthread_equal(holder, pthread_self()); }

/* ---- The end of the process ----------------------------------------------------------------- */
/* CUDA's libraries take themselves apart in handlers that exit() runs, even under a call from
 * another thread. So one of ours runs first: it lets that call finish, and holds back the next. */

/* Long enough for a process to end. After it a thread goes on, in case exit() is waiting for it. */
enum { SECONDS_HELD = 5 };

static atomic_bool is_exiting, has_cuda;
static _Thread_local bool is_the_exiting_thread, was_held;
static bool is_overtaken;
static void (*_Atomic last_work)(void);

void lmi_set_last_work(void (*work)(void)) { last_work = work; }

static void stop_other_threads(void)
{
    is_the_exiting_thread = true;
    if (atomic_exchange(&is_exiting, true) || !has_cuda)
        return;
    const bool holds_lock = lmi_holds_lock();
    if (!holds_lock)
        pthread_mutex_lock(&lock);
    if (last_work)
        last_work();
    if (!holds_lock)
        pthread_mutex_unlock(&lock);
}

/* Has the lock before and after. */
static void wait_if_exiting(void)
{
    if (!is_exiting || !has_cuda || is_the_exiting_thread || was_held)
        return;
    was_held = true;
    pthread_mutex_unlock(&lock);
    for (unsigned left = SECONDS_HELD; left;)
        left = sleep(left);
    pthread_mutex_lock(&lock);
}

lm_status lmi_refuse_gpu_at_exit(void)
{
    return was_held ? lmi_fail(LM_ERR_DEVICE, "another thread has called exit()") : LM_OK;
}

lm_status lmi_expect_exit_handlers(void)
{
    is_overtaken = true;
    if (!atomic_exchange(&has_cuda, true))
        wait_if_exiting();
    return lmi_refuse_gpu_at_exit();
}

/* Handlers run from the newest to the oldest. */
void lmi_go_first_at_exit(void) { atexit(stop_other_threads); }

static void go_first(void *nothing)
{
    (void)nothing;
    lmi_go_first_at_exit();
}

/* The main thread's own destructors run before any handler, so that even the handlers of a library
 * that is still starting come second. */
// NOLINTBEGIN(bugprone-reserved-identifier): the C++ ABI has these names
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *library);
extern void *__dso_handle;
// NOLINTEND(bugprone-reserved-identifier)

__attribute__((constructor)) static void watch_main_thread(void)
{
    __cxa_thread_atexit_impl(go_first, NULL, (void *)&__dso_handle);
}

/* ---- Taking and giving back ----------------------------------------------------------------- */

static _Atomic pthread_t first_taker;
static atomic_bool is_shared;

bool lmi_lock_is_shared(void) { return is_shared; }

static void note_taker(pthread_t taker)
{
    pthread_t nobody = 0;
    if (!is_shared && !atomic_compare_exchange_strong(&first_taker, &nobody, taker))
        is_shared = true;
}

void lmi_take_lock(void)
{
    const pthread_t self = pthread_self();
    if (!pthread_equal(first_taker, self))
        note_taker(self);
    pthread_mutex_lock(&lock);
    wait_if_exiting();
    atomic_store_explicit(&holder, self, memory_order_relaxed);
}

void lmi_unlock(void)
{
    if (is_overtaken)
        lmi_go_first_at_exit();
    is_overtaken = false;
    atomic_store_explicit(&holder, 0, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
}
