/* A chart of workloads' times against the first number that differs among their names. */
#ifndef BENCH_CHART_H
#define BENCH_CHART_H

#include "common/common.h"

#include <lazymat.h>

typedef struct {
    lm_device device;
    int64_t numbers[MAX_NAME_NUMBERS];
    double microseconds;
} chart_point;

/* All zero is empty. */
typedef struct {
    const char *pattern;
    chart_point *points;
    int64_t count;
} chart;

/* A time on the present device. These two note a failure unless they give true. */
bool chart_add(chart *c, const char *name, double microseconds);

/* With a line for each device. It also frees the points. */
bool chart_write(chart *c, const char *path);

#endif
