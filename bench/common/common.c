#include "common.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static char reason[512];

void note_failure(const char *format, ...)
{
    if (!failure()) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(reason, sizeof reason, format, arguments);
        va_end(arguments);
    }
}

const char *failure(void) { return reason[0] ? reason : NULL; }

void clear_failure(void) { reason[0] = '\0'; }

void *allocate(int64_t count, size_t size)
{
    void *memory = calloc((size_t)count, size);
    if (!memory)
        note_failure("no host memory for %lld values of %zu bytes", (long long)count, size);
    return memory;
}

int64_t read_number(const char **text)
{
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 9 || **text == '0')
        return 0;
    int64_t number = strtoll(*text, NULL, 10);
    *text += digits;
    return number;
}

bool match_name(const char *pattern, const char *name, int64_t numbers[MAX_NAME_NUMBERS])
{
    memset(numbers, 0, MAX_NAME_NUMBERS * sizeof *numbers);
    for (int count = 0; *pattern; pattern++) {
        if (isupper((unsigned char)*pattern)) {
            numbers[count] = read_number(&name);
            if (numbers[count++] == 0)
                return false;
        } else if (*pattern != *name++) {
            return false;
        }
    }
    return *name == '\0';
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double loop_seconds(void)
{
    const char *text = getenv("LAZYMAT_BENCH_MS");
    const double milliseconds = text ? strtod(text, NULL) : 0;
    return milliseconds > 0 ? 1e-3 * milliseconds : 0.05;
}

static bool is_slow(double step_seconds) { return step_seconds > 5 * loop_seconds(); }
static bool is_very_slow(double step_seconds) { return step_seconds > 80 * loop_seconds(); }

static bool finish(stopwatch *watch, size_t loops)
{
    qsort(watch->loops, loops, sizeof *watch->loops, ascending);
    watch->seconds = watch->loops[loops / 2];
    return false;
}

/* Notes the seconds per step of the loop that has ended. Gives whether another is due. */
static bool plan_loop(stopwatch *watch, double seconds)
{
    watch->latest = seconds;
    switch (watch->stage) {
    case COLD:
        watch->stage = is_very_slow(seconds) ? TRYING : WARM;
        return true;
    case WARM:
        watch->stage = TRYING;
        return true;
    case TRYING:
        watch->stage = is_slow(seconds) ? TIMING : SIZING;
        watch->loops_wanted = is_very_slow(seconds) ? 1 : is_slow(seconds) ? 3 : 5;
        if (is_slow(seconds))
            break;
        watch->steps = 2;
        return true;
    case SIZING:
        watch->stage = TIMING;
        watch->steps = (int)fmax(1, fmin(2000, watch->longest_loop / seconds));
        return true;
    case TIMING:
        break;
    }
    watch->loops[watch->loops_done++] = seconds;
    return watch->loops_done < watch->loops_wanted || finish(watch, watch->loops_done);
}

bool wants_step(stopwatch *watch)
{
    if (watch->steps_left-- > 0)
        return true;
    if (watch->sync)
        watch->sync();
    if (watch->steps == 0) {
        watch->steps = 1;
        watch->longest_loop = watch->longest_loop > 0 ? watch->longest_loop : loop_seconds();
    } else if (!plan_loop(watch, (now() - watch->start) / watch->steps)) {
        return false;
    }
    watch->steps_left = watch->steps - 1;
    watch->start = now();
    return true;
}

void warm_up(const timed_work *work)
{
    for (stopwatch watch = {.sync = work->sync}; wants_step(&watch) && watch.stage < TRYING;)
        work->step(work->context);
}

double time_step(const timed_work *work) { return time_step_within(work, loop_seconds()); }

double time_step_within(const timed_work *work, double longest_loop)
{
    stopwatch watch = {.sync = work->sync, .longest_loop = longest_loop, .stage = TRYING};
    while (wants_step(&watch))
        work->step(work->context);
    return watch.seconds;
}
