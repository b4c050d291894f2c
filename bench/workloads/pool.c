/* The memory pool: what small matrices take, and how fast one is made and freed. */
#include "../workload.h"

#include <stdlib.h>

enum { SIDE = 32 }; /* 4 KB of f32 */

/* Each matrix is written, so that it has its memory on the device. */
static void fill_pool(job *run)
{
    int64_t count = run->numbers[0];
    lm_mat *matrices = run->state = allocate(count, sizeof *matrices);
    for (int64_t k = 0; k < count && matrices && !failure(); k++) {
        matrices[k] = lm_new(LM_F32, SIDE, SIDE);
        lm_assign(matrices[k], k);
    }
    lm_sync();
    run->value =
        (double)lm_get_stats().bytes_reserved / ((double)count * SIDE * SIDE * sizeof(float));
    run->unit = "bytes/byte";
}

/* Matrices that shared memory would have overwritten each other. */
static void verify_pool(job *run)
{
    const lm_mat *matrices = run->state;
    for (int64_t k = 0; k < run->numbers[0] && !failure(); k += 1 + run->numbers[0] / 500) {
        readable m = readable_of(&matrices[k]);
        expect_element(&m, 0, 0, (float)k, 0);
        expect_element(&m, SIDE - 1, SIDE - 1, (float)k, 0);
    }
    if (run->value < 1)
        note_failure("the pool reports less memory than its matrices hold");
}

static void release_pool(job *run)
{
    lm_mat *matrices = run->state;
    for (int64_t k = 0; matrices && k < run->numbers[0]; k++)
        lm_free(matrices[k]);
    free(matrices);
}

static lm_mat new_column(const job *run) { return lm_new(LM_F32, (run->numbers[0] + 3) / 4, 1); }

static void new_and_free(job *run) { lm_free(new_column(run)); }

/* The time means something only if lm_new takes its memory from the pool at once. */
static void verify_alloc(job *run)
{
    uint64_t before = lm_get_stats().bytes_in_use;
    lm_mat m = new_column(run);
    uint64_t taken = lm_get_stats().bytes_in_use - before;
    readable column = readable_of(&m);
    expect_element(&column, column.rows - 1, 0, 0, 0);
    lm_free(m);
    if (taken < (uint64_t)run->numbers[0])
        note_failure("lm_new took only %llu bytes from the pool", (unsigned long long)taken);
    if (lm_get_stats().bytes_in_use != before)
        note_failure("lm_free did not give the memory back to the pool");
}

const workload pool_workloads[] = {
    {"pool_N", "memory reserved for N matrices of 4 KB, over their bytes", NO_LIMIT, fill_pool,
     NULL, verify_pool, release_pool},
    {"alloc_N", "lm_new and lm_free of N bytes", NO_LIMIT, new_and_free, new_and_free, verify_alloc,
     NULL},
    {0},
};
