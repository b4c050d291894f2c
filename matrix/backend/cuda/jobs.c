/* A thread lives only while there are jobs for it, so a run that finds all its kernels on the disk
 * starts none. */
#include "matrix/backend/cuda/jobs.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>

#include "matrix/backend/cpu/container.h"
#include "matrix/backend/cuda/compiler.h"
#include "matrix/base/lock.h"
#include "matrix/base/signals.h"

enum { MOST_WORKERS = 16 };

typedef struct {
    pthread_t thread;
    enum { ABSENT, WORKING, ENDED } state;
} worker;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    lmi_job *queue;
    worker workers[MOST_WORKERS];
    int working, compiling, guessing;
    atomic_int needed; /* jobs that are queued or compiling, and are no guesses */
    bool is_paused, is_closed;
    atomic_bool has_started_compiler;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static _Thread_local sigset_t own_signals;
static _Thread_local bool is_compiling;

/* A signal's handler may call exit(), which needs this lock too. */
static void enter(void)
{
    own_signals = lmi_block_signals();
    pthread_mutex_lock(&pool.lock);
}

static void leave(void)
{
    pthread_mutex_unlock(&pool.lock);
    lmi_allow_interruptions(&own_signals);
}

static void await_change(void) { pthread_cond_wait(&pool.changed, &pool.lock); }

static int cores;

static void count_cores(void)
{
    cpu_set_t allowed;
    const int count = sched_getaffinity(0, sizeof allowed, &allowed) ? 1 : CPU_COUNT(&allowed);
    cores = (int)fmax(1, fmin(fmin(count, MOST_WORKERS), lmi_container_limits("").processors));
}

static int most_workers(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, count_cores);
    return cores;
}

/* The rest are for the program, and for the next kernels that it will need. */
static int most_guessing(void) { return most_workers() < 4 ? 0 : most_workers() / 2; }

bool lmi_can_guess(void) { return most_guessing() > 0; }

/* ---- The queue ------------------------------------------------------------------------------ */

static lmi_job **place_of(const lmi_job *job)
{
    lmi_job **place = &pool.queue;
    while (*place != job)
        place = &(*place)->next;
    return place;
}

static bool is_needed(const lmi_job *job)
{
    return !job->is_guess && (job->state == LMI_QUEUED || job->state == LMI_COMPILING);
}

/* The oldest that is needed, or else the oldest guess. */
static lmi_job *next_job(void)
{
    lmi_job *job = pool.queue;
    while (job && job->is_guess)
        job = job->next;
    return job || pool.guessing >= most_guessing() ? job : pool.queue;
}

/* Has the pool's lock before and after. */
static lm_status compile(lmi_job *job)
{
    const bool is_guess = job->is_guess;
    if (job->state == LMI_QUEUED)
        *place_of(job) = job->next;
    pool.needed -= is_needed(job);
    job->state = LMI_COMPILING;
    pool.needed += is_needed(job);
    pool.compiling++, pool.guessing += is_guess;
    pthread_mutex_unlock(&pool.lock);
    is_compiling = true;
    const lm_status status = lmi_compile(job->source, &job->code, &job->size);
    is_compiling = false;
    lmi_go_first_at_exit();
    pthread_mutex_lock(&pool.lock);
    pool.compiling--, pool.guessing -= is_guess;
    pool.needed -= is_needed(job);
    job->state = status ? LMI_FAILED : LMI_COMPILED;
    pthread_cond_broadcast(&pool.changed);
    return status;
}

/* ---- The threads ---------------------------------------------------------------------------- */

static void *work(void *self)
{
    pthread_mutex_lock(&pool.lock);
    for (lmi_job *job; !pool.is_closed && (job = next_job());) {
        if (pool.is_paused)
            await_change();
        else
            compile(job);
    }
    ((worker *)self)->state = ENDED;
    pool.working--;
    pthread_cond_broadcast(&pool.changed);
    pthread_mutex_unlock(&pool.lock);
    return NULL;
}

static void join_ended(void)
{
    for (worker *w = pool.workers; w < pool.workers + MOST_WORKERS; w++) {
        if (w->state == ENDED) {
            pthread_join(w->thread, NULL);
            w->state = ABSENT;
        }
    }
}

/* If none can start, the job is left to the thread that finishes it. */
static void add_worker(void)
{
    worker *w = pool.workers;
    if (pool.is_closed || pool.working >= most_workers() || !next_job())
        return;
    join_ended();
    while (w->state != ABSENT)
        w++;
    if (lmi_start_thread(&w->thread, work, w)) {
        w->state = WORKING;
        pool.working++;
    }
}

/* NVRTC must be at rest when exit() takes it apart. */
static void close_pool(void)
{
    enter();
    pool.is_closed = true;
    lmi_cancel_compiles(true);
    while (pool.working)
        await_change();
    lmi_cancel_compiles(false);
    join_ended();
    leave();
}

/* ---- Fork ----------------------------------------------------------------------------------- */
/* A child has no GPU, but its exit() takes its copy of NVRTC apart too. */

static void before_fork(void)
{
    if (is_compiling) /* NVRTC itself forks */
        return;
    enter();
    pool.is_paused = true;
    while (pool.compiling)
        await_change();
    join_ended(); /* a thread takes one of NVRTC's locks as it ends */
}

static void continue_as_parent(void)
{
    if (is_compiling)
        return;
    pool.is_paused = false;
    pthread_cond_broadcast(&pool.changed);
    leave();
}

static void continue_as_child(void)
{
    if (is_compiling)
        return;
    for (worker *w = pool.workers; w < pool.workers + MOST_WORKERS; w++)
        w->state = ABSENT;
    pool.working = 0;
    pool.changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER; /* its waiters are the parent's */
    continue_as_parent();
}

/* The priority puts this first, and so before_fork runs after the library's lock is taken. */
__attribute__((constructor(101))) static void guard_forks(void)
{
    pthread_atfork(before_fork, continue_as_parent, continue_as_child);
}

/* ---- Jobs ----------------------------------------------------------------------------------- */

static bool is_pending(const lmi_job *job)
{
    return job->state == LMI_COMPILING || (job->state == LMI_QUEUED && pool.working);
}

/* Has the pool's lock, and so takes no signal. */
static void start_compiler(void)
{
    if (pool.has_started_compiler)
        return;
    is_compiling = true;
    pool.has_started_compiler = lmi_start_compiler();
    is_compiling = false;
    lmi_go_first_at_exit();
}

void lmi_start_job(lmi_job *job, bool is_guess)
{
    lmi_set_last_work(close_pool);
    enter();
    pool.needed -= is_needed(job);
    job->is_guess = is_guess && (job->is_guess || job->state == LMI_IDLE);
    if (job->state == LMI_IDLE && (job->code = lmi_recall_code(job->source, &job->size))) {
        job->state = LMI_COMPILED;
    } else if (job->state == LMI_IDLE) {
        start_compiler();
        job->state = LMI_QUEUED;
        job->next = NULL;
        *place_of(NULL) = job;
    }
    pool.needed += is_needed(job);
    if (job->state == LMI_QUEUED)
        add_worker();
    leave();
}

bool lmi_job_is_pending(const lmi_job *job)
{
    enter();
    const bool answer = is_pending(job);
    leave();
    return answer;
}

bool lmi_is_compiling(void) { return pool.needed > 0; }

void lmi_await_job(const lmi_job *job)
{
    enter();
    while (is_pending(job))
        await_change();
    leave();
}

/* An error stays with the thread that met it, so what failed is compiled again here. */
lm_status lmi_finish_job(lmi_job *job)
{
    enter();
    while (is_pending(job))
        await_change();
    const lm_status status = job->state == LMI_COMPILED ? LM_OK : compile(job);
    leave();
    return status;
}

bool lmi_compiler_works(void) { return pool.has_started_compiler; }
