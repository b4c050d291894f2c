/* What goes on beside long work: the display of progress, the log, and stopping on a signal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "cli.h"

/* On stderr: a bar on a terminal, else a line for each of at most 20 epochs. */
void cli_show_progress(const lm_progress *progress);

/* Shows that `share` of the work is done: as the bar on a terminal, else as a line if `milestone`.
 */
void cli_show_share(double share, const char *text, bool milestone);

/* Ends the line of an unfinished bar, so that a message can follow. */
void cli_progress_break(void);

/* Seconds on a steady clock. */
double cli_now(void);

/* ---- Watching a run, in watch.c ------------------------------------------------------------- */

/* From here until cli_watch_end, SIGINT and SIGTERM stop training at its next report. `log_path`
 * may be NULL. `earlier_log` is NULL, or the cli_watch_log of the run that this one resumes. */
void cli_watch_begin(const char *log_path, const char *earlier_log, bool quiet);

/* If a signal has stopped the work, this ends the program by it, so that a shell's loop ends too.
 */
void cli_watch_end(void);

/* The fold in training, from 1, or 0 for all of the data. */
void cli_watch_fold(int64_t fold, int64_t folds);

/* An lm_progress_callback. It needs no context. */
bool cli_watch(const lm_progress *progress, void *context);

/* Whether a signal has stopped a run, which is then unfinished. */
bool cli_stopped(void);

/* For work without epochs: whether a signal has come to any member, which then stops it. */
bool cli_stop_if_signalled(void);

/* The log so far, whether or not a file was asked for. */
const char *cli_watch_log(void);

/* Under mpirun all members work, and only member 0 prints and writes. The others end here. */
void cli_leave_cluster(void);

#endif
