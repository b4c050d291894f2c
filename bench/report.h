/* Prints measurements to stdout, as a table or as CSV. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "measure.h"

/* Everything that lm_info knows, as "name: value" lines. */
void report_info(void);

void report_begin(bool csv);
void report_row(bool csv, const char *name, const measurement *result);
void report_end(bool csv);

#endif
