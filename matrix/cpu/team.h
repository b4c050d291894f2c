/* Threads and their scratch memory. */
#ifndef LMI_CPU_TEAM_H
#define LMI_CPU_TEAM_H

#include "matrix/cpu/kernels.h"

enum {
    LMI_REGISTER_BYTES = LMI_TILE_BYTES + LMI_CACHE_LINE, /* staggered over the cache's sets */
    LMI_GROUP_ACCUMULATORS = 1 << 16,
    LMI_MAX_PARTS = 64
};

typedef struct {
    _Alignas(LMI_CACHE_LINE) double value[LMI_MAX_TILE];
    double extra[LMI_MAX_TILE];
} lmi_accumulator_tile;

/* One thread's. Only the pages that tasks touch take up memory. */
typedef union {
    struct {
        lmi_values values[LMI_MAX_CODE];
        bool bad_index;
        lmi_accumulator_tile accumulators;
        double converted[LMI_MAX_TILE];
        char results[LMI_SUMMANDS][LMI_REGISTER_BYTES];
        char registers[LMI_MAX_CODE * LMI_REGISTER_BYTES];
    };
    struct {
        double value[LMI_GROUP_ACCUMULATORS], extra[LMI_GROUP_ACCUMULATORS];
    } groups;
} lmi_scratch;

typedef struct {
    int size;
    lmi_accumulator_tile parts[LMI_MAX_PARTS]; /* partial results, on their way to be merged */
    lmi_scratch members[];
} lmi_team;

/* Does units first to end - 1 of a job. False after a bad index. */
typedef bool lmi_worker(const void *job, lmi_scratch *scratch, int64_t first, int64_t end);

/* The calling thread's team, sized for a job that costs as much as `cost` f32 additions in L1, and
 * valid until its next call. NULL if memory ran out. */
lmi_team *lmi_team_for(double cost, int64_t units);

lm_status lmi_team_run(lmi_team *team, lmi_worker *worker, const void *job, int64_t units);

/* Call before OpenBLAS, which must not start threads in the child of a fork. */
void lmi_limit_blas_threads(void);

#endif
