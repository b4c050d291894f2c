/* A workload of lazymat-bench. To add one, write its functions in a file of workloads/ or
 * outside/; a capital letter in its name stands for a number. List a new file's table in catalog.c,
 * and the file in local.mk. To compare it, add the same work in peers/, a race to goals.py, and an
 * empty row to docs/performance.md. Errors of lazymat reach note_failure() by themselves. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "common/reference.h"

#include <lazymat.h>

/* What bounds a workload's speed, and so whether its work is in bytes or in flops. */
typedef enum {
    NO_LIMIT,
    MEMORY_LIMIT,
    F32_LIMIT,
    SGEMM_LIMIT, /* f32 without tensor cores */
    TF32_LIMIT,
    BF16_LIMIT,
    F64_LIMIT,
    LIMIT_COUNT
} limit_kind;

/* One run of a workload. */
typedef struct {
    int64_t numbers[MAX_NAME_NUMBERS]; /* from the name */
    lm_rng *rng;

    /* Set by prepare: */
    lm_mat a, b, c; /* freed after the run */
    void *state;    /* anything else, for release to free */
    double work;    /* bytes or flops in a step */
    double flops;   /* in a step, if they may bound it before its bytes do; and their limit */
    limit_kind flops_limit;
    double value; /* a figure other than a speed, if unit is set; check may set it too */
    const char *unit;
    double microseconds; /* if there is no step, and prepare did its own timing */

    /* Set by wants_repeat: */
    stopwatch watch;
    lm_stats counts; /* of the timed steps */
    int restarts;
} job;

/* `while (wants_repeat(run))` times its body. So a workload whose matrices are best kept in local
 * variables can do all in its `prepare`, and have neither `step` nor `check`. */
bool wants_repeat(job *run);

typedef struct {
    const char *pattern; /* see match_name; NULL ends a table */
    const char *summary;
    limit_kind limit;
    void (*prepare)(job *);
    void (*step)(job *);    /* NULL if there is nothing to time */
    void (*check)(job *);   /* after the timed steps */
    void (*release)(job *); /* optional; also called if prepare failed */
} workload;

extern const workload array_workloads[], product_workloads[], dense_workloads[],
    autoencoder_workloads[], rbm_workloads[], cnn_workloads[], gp_workloads[], pool_workloads[],
    stack_workloads[], ordering_workloads[], indexed_workloads[], temporary_workloads[],
    sequence_workloads[], decoding_workloads[], linear_workloads[], stencil_workloads[],
    loop_workloads[], everyday_workloads[], factor_workloads[];

/* An N x N matrix of normal values, for the first number in the name. */
lm_mat random_square(const job *run, lm_type type);

lm_mat random_f32(const job *run, int64_t rows, int64_t cols); /* of normal values */

/* Of a matrix's elements; 0 for one that was not made. */
double bytes_of(lm_mat m);

/* For the checks of reference.h. The matrix must outlive the result. */
readable readable_of(const lm_mat *m);
outcome outcome_of(const job *run);

#endif
