#include "operation.h"

#include <math.h>

enum { WORTH_THREADS = 100000 };

double sum_of(term_function *term, const operands *x, int64_t i, int64_t j, int64_t count)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) if (count > WORTH_THREADS)
    for (int64_t k = 0; k < count; k++)
        sum += term(x, i, j, k);
    return sum;
}

double greatest_of(term_function *term, const operands *x, int64_t i, int64_t j, int64_t count)
{
    double best = -INFINITY;
#pragma omp parallel for reduction(max : best) if (count > WORTH_THREADS)
    for (int64_t k = 0; k < count; k++) {
        const double value = term(x, i, j, k);
        best = value > best ? value : best;
    }
    return best;
}
