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

static double time_loop(const timed_work *work, int steps)
{
    double start = now();
    for (int i = 0; i < steps; i++)
        work->step(work->context);
    if (work->sync)
        work->sync();
    return (now() - start) / steps;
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

void warm_up(const timed_work *work)
{
    if (!is_very_slow(time_loop(work, 1)))
        time_loop(work, 1);
}

double time_step(const timed_work *work) { return time_step_within(work, loop_seconds()); }

double time_step_within(const timed_work *work, double longest_loop)
{
    double seconds[5] = {time_loop(work, 1)};
    bool slow = is_slow(seconds[0]);
    int steps = slow ? 1 : (int)fmax(1, fmin(2000, longest_loop / time_loop(work, 2)));
    size_t loops = is_very_slow(seconds[0]) ? 1 : slow ? 3 : 5;
    for (size_t i = slow ? 1 : 0; i < loops; i++)
        seconds[i] = time_loop(work, steps);
    qsort(seconds, loops, sizeof *seconds, ascending);
    return seconds[loops / 2];
}
