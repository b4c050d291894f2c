/* Threads and their scratch memory. */
#ifndef LMI_CPU_TEAM_H
#define LMI_CPU_TEAM_H

#include <stdatomic.h>

#include "matrix/backend/cpu/cpu.h"
#include "matrix/backend/cpu/routine.h"

enum { LMI_MAX_PARTS = 64, LMI_WATCHED_MEMBERS = 256 };
enum { LMI_SCRATCH_BYTES = 2 << 20 };

/* What it costs to start and join the threads, and each of them besides. */
enum { LMI_TEAM_COST = 70000, LMI_MEMBER_COST = 7000 };

typedef struct {
    _Alignas(LMI_CACHE_LINE) double value[LMI_MAX_TILE];
    double extra[LMI_MAX_TILE];
} lmi_accumulator_tile;

/* A thread's own copy, whose inputs it may move. */
typedef struct {
    lmi_routine routine;
    lmi_formula formula;
    lmi_input inputs[LMI_MAX_INPUTS];
} lmi_own_routine;

/* One thread's. Only the pages that tasks touch take up memory. */
typedef union {
    struct {
        lmi_values values[LMI_MAX_CODE];
        lm_status fault; /* of the data */
        lmi_accumulator_tile accumulators;
        double converted[LMI_MAX_TILE];
        char results[LMI_SUMMANDS][LMI_REGISTER_BYTES];
        char registers[LMI_MAX_CODE * LMI_REGISTER_BYTES];
        lmi_own_routine layer; /* see lmi_routine_in_layer */
        lmi_own_routine banded[LMI_MOST_BANDED];
    };
    double sums[LMI_SCRATCH_BYTES / sizeof(double)];
    int64_t keys[LMI_SCRATCH_BYTES / sizeof(int64_t)];
    char product[LMI_SCRATCH_BYTES];
} lmi_scratch;

typedef struct {
    int size, capacity;
    unsigned sweeps;
    bool goes_back;
    atomic_int cpus[LMI_WATCHED_MEMBERS]; /* where each last ran */
    lmi_scratch *members;
    lmi_routines routines;
    lmi_accumulator_tile parts[LMI_MAX_PARTS]; /* partial results, on their way to be merged */
} lmi_team;

/* Does units first to end - 1 of a job, and returns any error of the data. */
typedef lm_status lmi_worker(const void *job, lmi_scratch *scratch, int64_t first, int64_t end);

/* The calling thread's team, or NULL if memory ran out. */
lmi_team *lmi_own_team(void);

/* The same, sized for a job that costs as much as `cost` f32 additions in L1. */
lmi_team *lmi_team_for(double cost, int64_t units);

/* The same, for a job that goes once through memory, and whose worker starts cheaply. */
lmi_team *lmi_team_to_sweep(double cost, int64_t units, bool outgrows_cache);

/* The caller's scratch, if a job is so small that it may simply be done there; else NULL. */
static inline lmi_scratch *lmi_scratch_if_small(const lmi_team *team, double cost)
{
    return cost < LMI_TEAM_COST ? team->members : NULL;
}

/* Units may be done in any order. */
lm_status lmi_team_run(lmi_team *team, lmi_worker *worker, const void *job, int64_t units);

/* Runs a job on the team that its cost calls for. */
static inline lm_status lmi_share(double cost, lmi_worker *worker, const void *job, int64_t units)
{
    lmi_team *team = lmi_team_for(cost, units);
    return team ? lmi_team_run(team, worker, job, units) : LM_ERR_MEMORY;
}

#endif
