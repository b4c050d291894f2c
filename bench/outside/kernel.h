/* What the workloads from outside the project share. Each is one function, which makes its inputs,
 * times plain statements, and checks what the last repeat left against plain loops in double. A
 * repeat starts from the inputs, so that all do the same work on the same finite numbers. */
#ifndef BENCH_OUTSIDE_KERNEL_H
#define BENCH_OUTSIDE_KERNEL_H

#include "../known.h"
#include "../workload.h"

#define KERNEL(pattern, summary, function)                     \
    {                                                          \
        pattern, summary, NO_LIMIT, function, NULL, NULL, NULL \
    }

/* As wants_repeat, but each repeat ends in a sync, as NPBench has it. */
bool wants_call(job *run);

known uniform(int64_t rows, int64_t cols, int seed); /* in (0, 1] */
known noise(int64_t rows, int64_t cols, int seed);   /* of mean 0 and variance 1 */
lm_mat in_f32(known values);
lm_mat in_f64(known values);

/* Makes the job's value a sum of x under random weights, which a peer's result must match. */
void set_checksum(job *run, lm_expr x);

/* A matrix of the checks. A stack has its layers side by side. */
typedef struct {
    int64_t rows, cols;
    double *values; /* NULL after a failure */
} plain;

#define AT(m, i, j) ((m).values[(i) + (j) * (m).rows])
#define PLAIN __attribute__((cleanup(plain_free))) plain

plain plain_zeros(int64_t rows, int64_t cols);
plain plain_of(lm_mat m);
plain plain_known(known m);
void plain_free(const plain *m);

/* a x or a' x, for a vector x. */
plain known_times(known a, plain x);
plain plain_times(plain a, plain x);
plain plain_transpose_times(plain a, plain x);

/* y = a x + b y, element by element. */
void combine(double a, plain x, double b, plain y);

/* No element may be further from its wanted value than `tolerance` times the largest of those. */
void expect_close(plain got, plain wanted, double tolerance);
void expect_matrix(lm_mat got, plain wanted, double tolerance);

/* The same for got x, which tries every element of a large result for the cost of reading it. */
void expect_product(lm_mat got, plain x, plain wanted, double tolerance);

#endif
