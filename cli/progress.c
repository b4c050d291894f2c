#include "progress.h"

#include <inttypes.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, MOST_LINES = 20 };
static const double redraw_seconds = 0.1;

static bool bar_is_open;
static double drawn_at;

double cli_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void cli_progress_break(void)
{
    if (bar_is_open)
        fputc('\n', stderr);
    bar_is_open = false;
}

static void describe(const lm_progress *p, char *text, size_t size)
{
    char stage[64] = "";
    if (p->stages > 1)
        snprintf(stage, sizeof stage, "layer %" PRId64 "/%" PRId64 "  ", p->stage, p->stages);
    snprintf(text, size, "%sepoch %" PRId64 "/%" PRId64 "  loss %.5g", stage, p->epoch, p->epochs,
             p->loss);
}

/* One less than the terminal's width, since a line that wraps cannot be drawn over. */
static int line_width(void)
{
    struct winsize window;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col - 1 : 79;
}

static void draw_bar(const lm_progress *p, const char *text)
{
    const bool finished = p->epoch == p->epochs && p->step == p->steps;
    if (bar_is_open && !finished && cli_now() - drawn_at < redraw_seconds)
        return;
    const double share =
        ((double)(p->epoch - 1) + (double)p->step / (double)p->steps) / (double)p->epochs;
    char bar[BAR_WIDTH + 1] = "", line[256];
    memset(bar, '#', (size_t)(share * BAR_WIDTH));
    snprintf(line, sizeof line, "[%-*s] %3d%%  %s", BAR_WIDTH, bar, (int)(100 * share), text);
    fprintf(stderr, "\r%-*.*s", line_width(), line_width(), line);
    bar_is_open = true;
    drawn_at = cli_now();
    if (finished)
        cli_progress_break();
}

bool cli_show_progress(const lm_progress *progress, void *context)
{
    (void)context;
    char text[160];
    describe(progress, text, sizeof text);
    const int64_t epochs_per_line = (progress->epochs - 1) / MOST_LINES + 1;
    if (isatty(STDERR_FILENO))
        draw_bar(progress, text);
    else if (progress->step == progress->steps &&
             (progress->epoch % epochs_per_line == 0 || progress->epoch == progress->epochs))
        fprintf(stderr, "%s\n", text);
    return true;
}
