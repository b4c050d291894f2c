/* The workloads by name, and the groups and ranges that stand for several of them. */
#ifndef BENCH_CATALOG_H
#define BENCH_CATALOG_H

#include "workload.h"

/* NULL if there is none of that name. */
const workload *find_workload(const char *name, int64_t numbers[MAX_NAME_NUMBERS]);

/* Visits each workload that `request` stands for: a name, a group, or a name with ranges such as
 * chain_4..64, which double. Stops with false at one that does not exist. `visit` may be NULL. */
bool for_each_workload(const char *request, void (*visit)(const char *name, void *context),
                       void *context);

void print_catalog(FILE *stream);

#endif
