#include "matrix/cpu/interpreter.h"
#include "matrix/cpu/tasks.h"

typedef struct {
    lmi_array out;
    lmi_routine routine;
} map_job;

static bool map_tiles(const void *argument, lmi_scratch *scratch, int64_t first, int64_t end)
{
    const map_job *job = argument;
    const lmi_routine *routine = &job->routine;
    const lmi_array *out = &job->out;
    lmi_routine_start(routine, scratch);
    lmi_tile tile = lmi_tile_number(routine, first);
    for (int64_t number = first; number < end; number++, tile = lmi_tile_after(routine, tile)) {
        void *target = lmi_element(out, tile.i, tile.j);
        if (routine->scattered)
            lmi_prefetch_below(target, out->type, out->di, out->dj, &tile);
        const bool direct = lmi_is_tight(&tile, out->di, out->dj);
        const void *values =
            lmi_evaluate(routine, scratch, &tile, direct ? target : scratch->results[0]);
        if (values != target)
            lmi_typed(routine->kernels, out->type)
                ->scatter(target, out->di, out->dj, values, tile.rows, tile.cols);
    }
    return !scratch->bad_index;
}

lm_status lmi_cpu_map(const lmi_kernels *kernels, const lmi_task *task)
{
    map_job job;
    job.out = task->out;
    lmi_routine_init(&job.routine, kernels, &task->formula, task->formula.cols, LMI_DOWN);
    lmi_team *team = lmi_team_for(job.routine.cost, job.routine.tiles);
    return team ? lmi_team_run(team, map_tiles, &job, job.routine.tiles) : LM_ERR_MEMORY;
}
