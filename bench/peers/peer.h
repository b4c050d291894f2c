/* What the compiled peers share. A peer takes workloads' names, and prints the CSV that compare.py
 * reads: "# name: value" lines, then workload,peer,microseconds. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#include "../common/reference.h"

typedef struct {
    const char *pattern;
    double (*run)(const int64_t *numbers); /* prepares, times and checks: seconds per step */
} peer_workload;

/* The whole of main(), after the "#" lines. A failure is a row that gives its reason. */
int run_peer(const char *peer, const peer_workload *workloads, size_t count, char **argv);

/* Random values; each call continues one stream. */
double next_uniform(void);
double next_normal(void);

#endif
