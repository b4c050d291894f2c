/* What lazymat-bench and its compiled peers share: failures, workload names and the clock. */
#ifndef BENCH_COMMON_H
#define BENCH_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Notes why the present workload failed, unless it has a reason already. */
void note_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The reason, or NULL. */
const char *failure(void);
void clear_failure(void);

/* Zeroed memory, or NULL and a failure. */
void *allocate(int64_t count, size_t size);

enum { MAX_NAME_NUMBERS = 6 };

/* Reads a number from 1 to 999999999 and moves past it. Gives 0 if there is none. */
int64_t read_number(const char **text);

/* Whether `name` fits `pattern`, in which each capital letter stands for a number.
 * "autoencoder_H_bB" fits "autoencoder_1000_b128", with the numbers {1000, 128, 0, ...}. */
bool match_name(const char *pattern, const char *name, int64_t numbers[MAX_NAME_NUMBERS]);

typedef struct {
    void (*step)(void *context);
    void (*sync)(void); /* waits for the device; NULL if steps do not run ahead */
    void *context;
} timed_work;

/* Two steps, which pay for compiling, allocating and touching memory; one if it takes 4 s. */
void warm_up(const timed_work *work);

/* Seconds per step: the median of five loops of up to 50 ms or 2000 steps, each ending in a sync.
 * A step of over a quarter of a second is timed three times, and one of over 4 s once.
 * LAZYMAT_BENCH_MS replaces the 50, and scales those two times with it. */
double time_step(const timed_work *work);
double time_step_within(const timed_work *work, double longest_loop); /* in seconds */

/* Both of those as a loop, `while (wants_step(&watch)) step();`, after which `seconds` is set. */
typedef struct {
    void (*sync)(void);
    double seconds;

    enum { COLD, WARM, TRYING, SIZING, TIMING } stage;
    int steps, steps_left; /* of the present loop */
    size_t loops_done, loops_wanted;
    double latest; /* seconds per step in the last loop */
    double longest_loop, start, loops[5];
} stopwatch;

bool wants_step(stopwatch *watch);

#endif
