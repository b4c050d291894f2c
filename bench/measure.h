/* Runs one workload: prepares, times and checks it. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "workload.h"

/* NaN stands for a figure that the workload does not have. */
typedef struct {
    double microseconds;
    double value; /* a speed, or the workload's own figure */
    const char *unit;
    double percent_of_limit;
    double transfers, allocations, compiles; /* in all the timed steps together */
} measurement;

/* False, with the reason in failure(), if the workload could not run or its result is wrong. */
bool measure(const char *name, bool with_limit, measurement *result);

/* Whether it took over 50 us, and over 5 times as long as its limit allows. */
bool is_cliff(const measurement *result);

/* The workload whose speed is taken as the present device's limit, and that speed: 0 until a
 * measurement has needed it. */
const char *limit_workload(limit_kind limit);
measurement known_limit(limit_kind limit);

#endif
