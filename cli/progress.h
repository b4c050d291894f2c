/* Training progress on stderr: a bar on a terminal, else a line for each of at most 20 epochs. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include "cli.h"

/* An lm_progress_callback. It needs no context. */
bool cli_show_progress(const lm_progress *progress, void *context);

/* Shows that `share` of the work is done: as the bar on a terminal, else as a line if `milestone`.
 */
void cli_show_share(double share, const char *text, bool milestone);

/* Ends the line of an unfinished bar, so that a message can follow. */
void cli_progress_break(void);

/* Seconds on a steady clock. */
double cli_now(void);

#endif
