#include "matrix/base/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>

#include "matrix/base/signals.h"

enum { KEPT_REPORTS = 4 };

typedef struct {
    uint32_t ticket;
    lm_status status;
    bool passed_on; /* a statement has met the invalid matrix that this error made */
    char message[LMI_MESSAGE_SIZE];
} report;

static _Thread_local struct {
    char message[LMI_MESSAGE_SIZE];
    bool is_named, is_quiet;
    report *repeats; /* the report that the recorded error came from, if any */
    report reports[KEPT_REPORTS];
    unsigned latest, oldest;
    uint64_t count;
} errors;

static atomic_uint last_ticket;

typedef struct {
    lm_error_handler function;
    void *context;
} handler;

static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static handler installed;

static void lock_handler(void) { pthread_mutex_lock(&handler_lock); }
static void unlock_handler(void) { pthread_mutex_unlock(&handler_lock); }

__attribute__((constructor)) static void guard_forks(void)
{
    pthread_atfork(lock_handler, unlock_handler, unlock_handler);
}

void lm_on_error(lm_error_handler function, void *context)
{
    lock_handler();
    installed = (handler){function, context};
    unlock_handler();
}

bool lm_set_quiet(bool quiet)
{
    const bool was_quiet = errors.is_quiet;
    errors.is_quiet = quiet;
    return was_quiet;
}

static void record(const char *format, va_list arguments)
{
    char message[LMI_MESSAGE_SIZE]; /* an argument may be the message that this replaces */
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(errors.message, message, sizeof message);
    errors.is_named = false;
    errors.repeats = NULL;
}

void lmi_record(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(format, arguments);
    va_end(arguments);
}

lm_status lmi_fail_named(lm_status status, const char *message)
{
    lmi_record("%s", message);
    errors.is_named = true;
    return status;
}

void lmi_record_ticket(lm_status status, uint32_t ticket)
{
    for (unsigned r = 0; r < KEPT_REPORTS; r++) {
        report *kept = &errors.reports[r];
        if (ticket && kept->ticket == ticket) {
            lmi_fail_named(status, kept->message);
            errors.repeats = kept;
            return;
        }
    }
    lmi_record("the matrix is invalid, since making it gave %s", lm_status_name(status));
}

const char *lmi_recorded_message(void) { return errors.message; }

static report *keep_report(const char *operation, lm_status status)
{
    report made = {.ticket = ++last_ticket, .status = status};
    if (errors.is_named)
        memcpy(made.message, errors.message, sizeof made.message);
    else
        snprintf(made.message, sizeof made.message, "%.60s: %.960s", operation, errors.message);
    for (char *c = made.message; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';
    report *kept = &errors.reports[errors.oldest++ % KEPT_REPORTS];
    *kept = made;
    return kept;
}

void lmi_announce(const char *operation, lm_status status)
{
    report *kept = errors.repeats ? errors.repeats : keep_report(operation, status);
    /* lm_assign(a, lm_block(b, ...)) with a bad block is one error, not two. */
    const bool is_echo = errors.repeats == &errors.reports[errors.latest] && !kept->passed_on;
    kept->passed_on = errors.repeats;
    errors.latest = (unsigned)(kept - errors.reports);
    errors.count++;
    /* A caller may well try again after this; if it gives up, it can raise the error itself. */
    if (is_echo || (status == LM_ERR_INDEFINITE && !errors.is_named))
        return;

    const report made = *kept; /* the handler may cause errors of its own */
    lock_handler();
    const handler current = installed;
    unlock_handler();
    if (current.function) {
        current.function(status, made.message, current.context);
        return;
    }
    if (errors.is_quiet)
        return;
    const sigset_t mask = lmi_hold_interruptions();
    fprintf(stderr, "lazymat: %s\n", made.message);
    lmi_allow_interruptions(&mask);
}

uint64_t lmi_report_count(void) { return errors.count; }
uint32_t lmi_last_ticket(void) { return errors.reports[errors.latest].ticket; }
const char *lm_last_error(void) { return errors.reports[errors.latest].message; }
lm_status lm_last_status(void) { return errors.reports[errors.latest].status; }

lm_status lm_raise(lm_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(format ? format : "no reason was given", arguments);
    va_end(arguments);
    errors.is_named = true;
    return lmi_report("", status);
}

const char *lm_status_name(lm_status status)
{
#define NAMED(enumerator) [enumerator] = #enumerator
    static const char *const names[] = {NAMED(LM_OK),
                                        NAMED(LM_ERR_ARGUMENT),
                                        NAMED(LM_ERR_SHAPE),
                                        NAMED(LM_ERR_TYPE),
                                        NAMED(LM_ERR_INDEX),
                                        NAMED(LM_ERR_STALE),
                                        NAMED(LM_ERR_BUSY),
                                        NAMED(LM_ERR_MEMORY),
                                        NAMED(LM_ERR_DEVICE),
                                        NAMED(LM_ERR_COMPILE),
                                        NAMED(LM_ERR_RECORDING),
                                        NAMED(LM_ERR_FILE),
                                        NAMED(LM_ERR_FORMAT),
                                        NAMED(LM_ERR_DIVERGED),
                                        NAMED(LM_ERR_INDEFINITE),
                                        NAMED(LM_ERR_SINGULAR),
                                        NAMED(LM_ERR_NOT_FINITE),
                                        NAMED(LM_ERR_NO_CONVERGENCE),
                                        NAMED(LM_ERR_ZERO_DIVISOR),
                                        NAMED(LM_ERR_RANGE),
                                        NAMED(LM_ERR_CLUSTER)};
#undef NAMED
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "an unknown status";
}

lmi_shape_text lmi_text_of_shape(int64_t rows, int64_t cols, int64_t count)
{
    lmi_shape_text shape;
    if (count == 1)
        snprintf(shape.text, sizeof shape.text, LMI_SHAPE, rows, cols);
    else
        snprintf(shape.text, sizeof shape.text, "%" PRId64 "-layer " LMI_SHAPE, count, rows, cols);
    return shape;
}
