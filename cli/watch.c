/* Watching a run: its log, and the signals that stop it. */
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>

#include "progress.h"

static struct {
    bool quiet, stopped;
    int64_t fold;
    const char *path;
    FILE *file, *memory;
    char *text; /* what `memory` holds */
    size_t size, written;
    int error; /* of the first write that failed */
} watch;

/* ---- Signals -------------------------------------------------------------------------------- */

static atomic_int caught;
static atomic_llong caught_at;

/* A second signal ends the program at once, unless it is an echo: timeout(1) sends two. */
static void note_signal(int number)
{
    const long long milliseconds = (long long)(1000 * cli_now());
    if (!caught) {
        caught_at = milliseconds;
        caught = number;
    } else if (milliseconds - caught_at > 1000) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void handle_signals(void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static bool caught_by_any(void)
{
    double count = caught != 0;
    if (lmc_add_up(&count, 1) != LM_OK || count == 0)
        return false;
    if (!caught)
        caught = SIGTERM;
    return true;
}

bool cli_stopped(void) { return watch.stopped; }

bool cli_stop_if_signalled(void) { return watch.stopped = caught_by_any(); }

/* ---- The log -------------------------------------------------------------------------------- */

static const char header[] = "fold,stage,layer,epoch,loss,reconstruction_error,"
                             "held_out_reconstruction_error,free_energy,held_out_free_energy,"
                             "mean_activation\n";

const char *cli_watch_log(void) { return watch.text; }

/* After each epoch, so that the file can be watched. */
static void flush_log(void)
{
    fflush(watch.memory);
    if (watch.file && !watch.error &&
        (fputs(watch.text + watch.written, watch.file) < 0 || fflush(watch.file) != 0))
        watch.error = errno;
    watch.written = watch.size;
}

static void log_epoch(const lm_progress *p)
{
    const double figures[] = {
        p->loss,        p->reconstruction_error, p->held_out_reconstruction_error,
        p->free_energy, p->held_out_free_energy, p->mean_activation};
    fprintf(watch.memory, "%" PRId64 ",%s,%" PRId64 ",%" PRId64, watch.fold, p->stage_name,
            p->stage, p->epoch);
    for (size_t k = 0; k < sizeof figures / sizeof *figures; k++) {
        fputc(',', watch.memory);
        if (!isnan(figures[k]))
            fprintf(watch.memory, "%.7g", figures[k]);
    }
    fputc('\n', watch.memory);
    flush_log();
}

/* ---- Together ------------------------------------------------------------------------------- */

void cli_watch_begin(const char *log_path, const char *earlier_log, bool quiet)
{
    watch.quiet = quiet;
    watch.path = log_path ? log_path : "the log";
    if (!(watch.memory = open_memstream(&watch.text, &watch.size)) ||
        (log_path && lm_cluster_rank() == 0 && !(watch.file = fopen(log_path, "we"))))
        CLI_FAIL(LM_ERR_FILE, "%s: cannot write: %s", watch.path, strerror(errno));
    fputs(earlier_log ? earlier_log : header, watch.memory);
    handle_signals(note_signal); /* before the log shows that the run has begun */
    flush_log();
    if (watch.error)
        CLI_FAIL(LM_ERR_FILE, "%s: cannot write: %s", watch.path, strerror(watch.error));
}

void cli_watch_end(void)
{
    handle_signals(SIG_DFL);
    if (watch.file && fclose(watch.file) != 0 && !watch.error)
        watch.error = errno;
    if (watch.error)
        lm_raise(LM_ERR_FILE, "%s: cannot write: %s", watch.path, strerror(watch.error));
    if (!watch.stopped)
        return;
    cli_leave_cluster();
    raise(caught);
    exit(EXIT_FAILURE);
}

void cli_watch_fold(int64_t fold, int64_t folds)
{
    watch.fold = fold;
    if (!watch.quiet && fold > 0)
        fprintf(stderr, "fold %" PRId64 "/%" PRId64 "\n", fold, folds);
    else if (!watch.quiet && folds > 0)
        fputs("all folds together\n", stderr);
}

bool cli_watch(const lm_progress *p, void *context)
{
    (void)context;
    if (!watch.quiet)
        cli_show_progress(p);
    if (p->step == p->steps)
        log_epoch(p);
    /* At a run's last report there is nothing left to resume. */
    const bool last = p->step == p->steps && p->epoch == p->epochs && p->stage == p->stages;
    watch.stopped = caught_by_any() && !last;
    return !watch.stopped;
}
