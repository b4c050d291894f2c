/* The GPU tells of bad data, but not whose it was. So its queue holds the checks of one thread
 * at a time, and whoever finds the error there keeps it for that thread. */
#include "matrix/base/sync.h"

#include "matrix/base/error.h"
#include "matrix/base/recording.h"
#include "matrix/base/runtime.h"
#include "matrix/base/thread.h"

typedef struct {
    lm_status status;
    char message[128];
} mailbox;

static _Thread_local mailbox own;
static _Thread_local lmi_cleanup cleanup;

/* A thread that has ended leaves its error to the next that asks. */
static mailbox unclaimed;
static mailbox *checker = &unclaimed;

static void keep(mailbox *box, lm_status status, const char *message)
{
    if (box->status)
        return;
    box->status = status;
    snprintf(box->message, sizeof box->message, "%.127s", message);
}

static void leave_errors(void)
{
    lmi_lock();
    keep(&unclaimed, own.status, own.message);
    own.status = LM_OK;
    if (checker == &own)
        checker = &unclaimed;
    lmi_unlock();
}

static lm_status collect(bool always_wait)
{
    lm_status status = always_wait || lmi_runtime.queue_checks_data ? lmi_flush() : LM_OK;
    if (!status)
        status = lmi_runtime.gpu->finish(always_wait);
    if (!lmi_is_fault(status))
        return status;
    keep(checker, status, lmi_recorded_message());
    return LM_OK;
}

lm_status lmi_claim_faults(void)
{
    if (lmi_runtime.is_flushing) /* they were claimed when their statements were issued */
        return LM_OK;
    const lm_status status = checker == &own ? LM_OK : collect(false);
    if (!status) {
        lmi_at_thread_end(&cleanup, leave_errors);
        checker = cleanup.run ? &own : &unclaimed;
    }
    return status;
}

void lmi_flush_quietly(void)
{
    if (lmi_flush() == LM_ERR_DEVICE)
        keep(&unclaimed, LM_ERR_DEVICE, lmi_recorded_message());
}

lm_status lmi_finish(bool always_wait)
{
    if (!lmi_runtime.gpu)
        return always_wait ? lmi_flush() : LM_OK;
    lm_status status = collect(always_wait);
    mailbox *box = own.status ? &own : &unclaimed;
    if (!status && box->status) {
        status = lmi_fail(box->status, "%s", box->message);
        box->status = LM_OK;
    }
    return status;
}

lm_status lm_sync(void)
{
    lmi_lock();
    const lm_status status = lmi_refuse_while_recording();
    return lmi_leave(__func__, status ? status : lmi_finish(true));
}
