/* The sweep of every operation over shapes, types and layouts. A row's name says what it runs:
 * shape_colsum_5x3_f32, or shape_matvec_17x17x1000_f64_strided for a stack. */
#ifndef BENCH_SHAPES_SWEEP_H
#define BENCH_SHAPES_SWEEP_H

#include "../workload.h"

/* NULL if `name` is not such a row. */
const workload *find_shape_workload(const char *name, int64_t numbers[MAX_NAME_NUMBERS]);

/* Visits the rows of shapes_N, or of shapes_N_PART for a family or an operation. Their operands
 * have about N x N elements. False if `request` is no such group. `visit` may be NULL. */
bool for_each_shape(const char *request, void (*visit)(const char *name, void *context),
                    void *context);

void print_shape_operations(FILE *stream);

#endif
