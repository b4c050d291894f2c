/* Whoever waits for an errand moves it along, and between waits a thread of ours does: the watch.
 * The watch also sends a pulse to the next member, and raises the alarm if those of the member
 * before it stop. So a member that is only slow is never taken for dead. */
#include "matrix/backend/cluster/errands.h"

#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "matrix/base/error.h"
#include "matrix/base/signals.h"
#include "matrix/base/types.h"

/* Each piece of the data is a collective of its own, and stays in the cache while it is summed. */
enum { PIECE_BYTES = 1 << 20 };

enum { PULSES_PER_SECOND = 4, USUAL_PATIENCE = 30 };
enum { NANOSECONDS = 1000000000, POLLING_NAP = 100000, SPINS_BEFORE_NAPS = 20000 };

lmi_membership lmi_cluster = {.size = 1, .core_sharers = 1};

static struct {
    pthread_mutex_t lock; /* of all this, and of MPI */
    pthread_cond_t has_work;
    lmi_errand *first, *last;
    bool is_under_way;
    int waiters;
    lmi_header sent, *headers;

    pthread_t watch;
    bool has_watch, ends_watch, has_last_pulse;
    long patience, silence; /* in pulses of our own, so that a job may be suspended */

    bool is_broken;
    lmi_note alarm;
    void (*cut_links)(void);
} desk = {.lock = PTHREAD_MUTEX_INITIALIZER};

static int neighbour(int by)
{
    return (lmi_cluster.rank + lmi_cluster.size + by) % lmi_cluster.size;
}

/* ---- Failing -------------------------------------------------------------------------------- */

static LM_PRINTF(2, 3) void break_up(bool tells_others, const char *format, ...)
{
    if (desk.is_broken)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(desk.alarm.text, sizeof desk.alarm.text, format, arguments);
    va_end(arguments);
    desk.alarm.kind = LMI_ALARM;
    desk.is_broken = true;
    desk.first = desk.last = NULL;
    for (int by = 1; tells_others && by < lmi_cluster.size; by++)
        lmi_send_note(&desk.alarm, neighbour(by));
    if (desk.cut_links)
        desk.cut_links();
}

static bool has_failed(lm_status status)
{
    if (status)
        break_up(true, "member %d failed: %s", lmi_cluster.rank, lmi_recorded_message());
    return status;
}

static lm_status outcome(void)
{
    return desk.is_broken ? lmi_fail(LM_ERR_CLUSTER, "%s", desk.alarm.text) : LM_OK;
}

lm_status lmi_abandon_cluster(lm_status status)
{
    char own[LMI_MESSAGE_SIZE];
    if (!status || lmi_cluster.size == 1)
        return status;
    snprintf(own, sizeof own, "%s", lmi_recorded_message());
    pthread_mutex_lock(&desk.lock);
    has_failed(status);
    pthread_mutex_unlock(&desk.lock);
    return lmi_fail(status, "%s", own);
}

lm_status lmi_check_cluster(void)
{
    pthread_mutex_lock(&desk.lock);
    const lm_status status = outcome();
    pthread_mutex_unlock(&desk.lock);
    return status;
}

void lmi_on_alarm(void (*cut_links)(void))
{
    pthread_mutex_lock(&desk.lock);
    desk.cut_links = cut_links;
    pthread_mutex_unlock(&desk.lock);
}

/* ---- Headers -------------------------------------------------------------------------------- */

typedef struct {
    char text[112];
} description;

static description describe(const lmi_header *h)
{
    static const char *const verbs[] = {"sums", "shares", "gathers into", "takes columns from"};
    description d = {"starts on its first statement"};
    char sender[32] = "";
    if (h->kind == LMI_TO_SHARE)
        snprintf(sender, sizeof sender, " from member %d", h->from);
    if (h->kind <= LMI_TO_TAKE)
        snprintf(d.text, sizeof d.text, "%s a " LMI_SHAPE " %s matrix%s%s", verbs[h->kind], h->rows,
                 h->cols, lmi_type_name(h->type), sender, h->is_direct ? " on its GPU" : "");
    return d;
}

/* Every member sees all the headers, so none needs to be told. */
static void compare_headers(void)
{
    const lmi_header *all = desk.headers;
    int odd = 1;
    while (odd < lmi_cluster.size && memcmp(&all[odd], all, offsetof(lmi_header, own)) == 0)
        odd++;
    if (odd == lmi_cluster.size)
        return;
    const int leaver = all[0].kind == LMI_TO_LEAVE ? 0 : all[odd].kind == LMI_TO_LEAVE ? odd : -1;
    if (leaver >= 0)
        break_up(false, "member %d has left the cluster%s%s", leaver,
                 all[leaver].text[0] ? " after an error: " : "", all[leaver].text);
    else
        break_up(false, "member %d %s, but member 0 %s", odd, describe(&all[odd]).text,
                 describe(all).text);
}

/* ---- Moving errands along ------------------------------------------------------------------- */

static lm_status start_piece(lmi_errand *e)
{
    const lmi_header *h = &e->header;
    const int64_t size = (int64_t)lmi_type_size(h->type), left = e->count - e->started;
    const int count = (int)(left < PIECE_BYTES / size ? left : PIECE_BYTES / size);
    char *piece = (char *)e->data + e->started * size;
    e->started += count;
    return h->kind == LMI_TO_SUM ? lmi_start_summing(piece, count, (lm_type)h->type)
                                 : lmi_start_sharing(piece, count * (int)size, h->from);
}

static void start_next(lmi_errand *e)
{
    desk.is_under_way = !e->has_agreed || (e->data && e->started < e->count);
    if (!e->has_agreed) {
        desk.sent = e->header;
        has_failed(lmi_start_gathering(&desk.sent, desk.headers, sizeof desk.sent));
    } else if (desk.is_under_way) {
        has_failed(start_piece(e));
    } else {
        desk.first = e->next;
        e->is_done = true;
    }
}

/* False if there is nothing to do but wait. */
static bool advance(void)
{
    lmi_errand *e = desk.first;
    bool is_done = !desk.is_under_way;
    if (!e || (!is_done && has_failed(lmi_engine_poll(&is_done))) || !is_done)
        return false;
    if (desk.is_under_way && !e->has_agreed) {
        compare_headers();
        e->has_agreed = true;
        if (e->all)
            memcpy(e->all, desk.headers, (size_t)lmi_cluster.size * sizeof *e->all);
    }
    if (!desk.is_broken)
        start_next(e);
    return true;
}

static void read_notes(void)
{
    lmi_note note;
    for (bool has_come;
         !desk.is_broken && !has_failed(lmi_receive_note(&note, &has_come)) && has_come;) {
        if (note.kind == LMI_ALARM)
            break_up(false, "%s", note.text);
        desk.has_last_pulse |= note.kind == LMI_LAST_PULSE;
        desk.silence = 0;
    }
}

static void post(lmi_errand *errand, bool wakes_watch)
{
    pthread_mutex_lock(&desk.lock);
    if (!desk.is_broken) {
        *(desk.first ? &desk.last->next : &desk.first) = errand;
        desk.last = errand;
        advance();
    }
    if (desk.has_watch && wakes_watch)
        pthread_cond_signal(&desk.has_work);
    pthread_mutex_unlock(&desk.lock);
}

void lmi_post(lmi_errand *errand) { post(errand, true); }

static void nap(long nanoseconds) { nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL); }

/* Data is moved by polling, so only the wait for the others to arrive may sleep. */
static void pause_after(long spins, bool has_company)
{
    pthread_mutex_unlock(&desk.lock);
    if (spins > SPINS_BEFORE_NAPS && !has_company)
        nap(POLLING_NAP);
    else if (spins > SPINS_BEFORE_NAPS / 100)
        sched_yield();
    pthread_mutex_lock(&desk.lock);
}

lm_status lmi_await(lmi_errand *errand)
{
    pthread_mutex_lock(&desk.lock);
    desk.waiters++;
    for (long spins = 0; !errand->is_done && !desk.is_broken;) {
        if (advance()) {
            spins = 0;
            continue;
        }
        if (++spins % 64 == 0)
            read_notes();
        pause_after(spins, desk.first && desk.first->has_agreed);
    }
    if (!--desk.waiters && desk.first && desk.has_watch)
        pthread_cond_signal(&desk.has_work);
    const lm_status status = errand->is_done ? LM_OK : outcome();
    pthread_mutex_unlock(&desk.lock);
    return status;
}

lm_status lmi_run_errand(lmi_errand *errand)
{
    post(errand, false);
    return lmi_await(errand);
}

/* ---- The watch ------------------------------------------------------------------------------ */

static int64_t now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (int64_t)t.tv_sec * NANOSECONDS + t.tv_nsec;
}

static void beat(void)
{
    static const lmi_note pulse = {.kind = LMI_PULSE};
    read_notes();
    if (desk.is_broken || has_failed(lmi_send_note(&pulse, neighbour(1))))
        return;
    if (desk.patience && ++desk.silence > desk.patience && !desk.has_last_pulse)
        break_up(true, "member %d has given no sign of life for %ld s", neighbour(-1),
                 desk.patience / PULSES_PER_SECOND);
}

static void *keep_watch(void *nothing)
{
    pthread_mutex_lock(&desk.lock);
    for (int64_t next_beat = now(); !desk.ends_watch && !desk.is_broken;) {
        if (now() >= next_beat) {
            beat();
            next_beat = now() + NANOSECONDS / PULSES_PER_SECOND;
        }
        while (!desk.waiters && advance())
            continue;
        const int64_t until = desk.first && !desk.waiters ? now() + POLLING_NAP : next_beat;
        pthread_cond_timedwait(&desk.has_work, &desk.lock,
                               &(struct timespec){until / NANOSECONDS, until % NANOSECONDS});
    }
    pthread_mutex_unlock(&desk.lock);
    return nothing;
}

static lm_status start_watch(bool all_keep_one)
{
    const char *wanted = getenv("LAZYMAT_CLUSTER_PATIENCE");
    const long seconds = wanted && wanted[0] ? strtol(wanted, NULL, 10) : USUAL_PATIENCE;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&desk.has_work, &monotonic);
    pthread_condattr_destroy(&monotonic);
    desk.patience = seconds > 0 && seconds < INT32_MAX ? seconds * PULSES_PER_SECOND : 0;
    desk.silence = 0;
    desk.ends_watch = desk.has_last_pulse = false;
    if (!all_keep_one || (desk.has_watch = lmi_start_thread(&desk.watch, keep_watch, NULL)))
        return LM_OK;
    return lmi_fail(LM_ERR_MEMORY, "no thread could be started to watch the other members");
}

static void end_watch(void)
{
    pthread_mutex_lock(&desk.lock);
    const bool had_watch = desk.has_watch;
    desk.ends_watch = true;
    desk.has_watch = false;
    pthread_cond_signal(&desk.has_work);
    pthread_mutex_unlock(&desk.lock);
    if (had_watch)
        pthread_join(desk.watch, NULL);
}

/* ---- Joining and leaving -------------------------------------------------------------------- */

lm_status lmi_open_cluster(void)
{
    lmi_membership own;
    lm_status status = lmi_check_cluster();
    if (status || (status = lmi_engine_open(&own)) || own.size == 1)
        return status;
    if (!(desk.headers = calloc((size_t)own.size, sizeof *desk.headers)))
        return lmi_out_of_host_memory();
    lmi_cluster = own;
    if ((status = lmi_run_errand(
             &(lmi_errand){.header = {.kind = LMI_TO_LINK, .own = {own.takes_any_thread}}})))
        return status;
    bool all_keep_watch = true;
    for (int m = 0; m < own.size; m++)
        all_keep_watch &= desk.headers[m].own[0] != 0;
    return lmi_abandon_cluster(start_watch(all_keep_watch));
}

/* MPI may not end with notes on their way. */
static lm_status take_last_pulse(void)
{
    static const lmi_note last = {.kind = LMI_LAST_PULSE};
    pthread_mutex_lock(&desk.lock);
    has_failed(lmi_send_note(&last, neighbour(1)));
    for (const int64_t end = now() + (int64_t)USUAL_PATIENCE * NANOSECONDS;
         !desk.has_last_pulse && !desk.is_broken; nap(POLLING_NAP)) {
        read_notes();
        if (now() > end)
            break_up(true, "member %d stopped while it was leaving", neighbour(-1));
    }
    const lm_status status = outcome();
    pthread_mutex_unlock(&desk.lock);
    return status;
}

/* A broken cluster leaves MPI as it is, since ending that would wait for all members. */
lm_status lmi_close_cluster(const char *why)
{
    lmi_errand leaving = {.header.kind = LMI_TO_LEAVE};
    if (lmi_cluster.size == 1)
        return LM_OK;
    snprintf(leaving.header.text, sizeof leaving.header.text, "%s", why);
    lm_status status = lmi_run_errand(&leaving);
    end_watch();
    if (status || (status = take_last_pulse()))
        return status;
    free(desk.headers);
    lmi_cluster = (lmi_membership){.size = 1, .core_sharers = 1};
    return lmi_engine_close();
}
