#include "workload.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

static void sync_device(void) { lm_sync(); }

/* A loop's fused kernels are compiled when it has come round again, which may be after the warm-up.
 * A workload that never stops compiling is reported with its count. */
static bool starts_again(job *run)
{
    enum { MOST_RESTARTS = 2 };
    if (run->restarts++ == MOST_RESTARTS)
        return false;
    run->watch = (stopwatch){.sync = sync_device, .stage = WARM};
    return wants_step(&run->watch);
}

bool wants_repeat(job *run)
{
    const bool warming_up = run->watch.stage < TRYING;
    run->watch.sync = sync_device;
    /* Large maps wait for each other on the CPU, and repeats must not share a pass over memory. */
    if (run->watch.latest > 2e-5 && lm_get_device() == LM_CPU)
        lm_sync();
    if (failure() || !wants_step(&run->watch)) {
        run->counts = lm_get_stats();
        return !failure() && run->counts.compiles && starts_again(run);
    }
    if (warming_up && run->watch.stage == TRYING)
        lm_reset_stats();
    return true;
}

lm_mat random_square(const job *run, lm_type type)
{
    return lm_eval(lm_cast(lm_normal(run->rng, run->numbers[0], run->numbers[0]), type));
}

lm_mat random_f32(const job *run, int64_t rows, int64_t cols)
{
    return lm_eval(lm_cast(lm_normal(run->rng, rows, cols), LM_F32));
}

double bytes_of(lm_mat m)
{
    if (!lm_valid(m))
        return 0;
    return (double)(lm_rows(m) * lm_cols(m)) * (double)lm_type_size(lm_type_of(m));
}

/* A bf16 is the upper half of an f32. */
static double value_of_bf16(uint16_t half)
{
    const uint32_t bits = (uint32_t)half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double element_of(const void *data, lm_type type, int64_t k)
{
    switch (type) {
    case LM_BF16:
        return value_of_bf16(((const uint16_t *)data)[k]);
    case LM_I32:
        return ((const int32_t *)data)[k];
    case LM_I64:
        return (double)((const int64_t *)data)[k];
    default:
        return ((const float *)data)[k];
    }
}

/* It widens on the host, so that a check compiles no kernel and trusts none. */
static void read_matrix(const void *matrix, window part, double *values)
{
    lm_mat block = lm_block(*(const lm_mat *)matrix, part.row, part.col, part.rows, part.cols);
    const lm_type type = lm_type_of(block);
    if (type == LM_F64) {
        lm_to_col_major(block, values);
        return;
    }
    void *data = allocate(part.rows * part.cols, lm_type_size(type));
    if (data && lm_to_col_major(block, data) == LM_OK)
        for (int64_t k = 0; k < part.rows * part.cols; k++)
            values[k] = element_of(data, type, k);
    free(data);
}

readable readable_of(const lm_mat *m)
{
    return (readable){m, lm_rows(*m), lm_cols(*m), read_matrix};
}

outcome outcome_of(const job *run)
{
    return (outcome){readable_of(&run->a), readable_of(&run->b), readable_of(&run->c),
                     lm_type_of(run->c) == LM_F64 ? DBL_EPSILON : FLT_EPSILON};
}
