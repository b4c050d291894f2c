#include "matrix/cpu/team.h"

#include <cblas.h>
#include <omp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "matrix/cpu/cpu.h"

/* Below this cost, starting and joining the threads takes longer than they save. */
enum { PARALLEL_COST = 250000 };

static atomic_bool one_thread;

/* The caller owns its workers' memory too, so a task either has all that it needs or never starts.
 */
static _Thread_local struct {
    lmi_team *team;
    int capacity;
} own;

static pthread_key_t team_key;
static bool has_team_key;

static void free_team(void *team)
{
    free(team);
    own.team = NULL;
    own.capacity = 0;
}

static void create_team_key(void) { has_team_key = pthread_key_create(&team_key, free_team) == 0; }

static bool grow_team(int size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_team_key);
    lmi_team *team =
        aligned_alloc(LMI_CACHE_LINE, sizeof(lmi_team) + (size_t)size * sizeof(lmi_scratch));
    if (!team || !has_team_key || pthread_setspecific(team_key, team) != 0) {
        free(team);
        return false;
    }
    free(own.team);
    own.team = team;
    own.capacity = size;
    return true;
}

void lmi_cpu_use_one_thread(void)
{
    one_thread = true;
    openblas_set_num_threads(1);
}

/* OpenBLAS's OpenMP build follows a limit that each new thread has afresh. */
void lmi_limit_blas_threads(void)
{
    if (one_thread && omp_get_max_threads() > 1)
        omp_set_num_threads(1);
}

int lmi_cpu_threads(void) { return one_thread || omp_in_parallel() ? 1 : omp_get_max_threads(); }

/* All threads or one: libgomp ends the threads that a smaller team leaves out. */
lmi_team *lmi_team_for(double cost, int64_t units)
{
    const int size = units > 1 && cost >= PARALLEL_COST ? lmi_cpu_threads() : 1;
    if (size > own.capacity && !grow_team(size))
        return NULL;
    own.team->size = size;
    return own.team;
}

lm_status lmi_team_run(lmi_team *team, lmi_worker *worker, const void *job, int64_t units)
{
    if (team->size == 1)
        return worker(job, team->members, 0, units) ? LM_OK : LM_ERR_INDEX;
    atomic_bool valid = true;
#pragma omp parallel num_threads(team->size)
    {
        const int64_t member = omp_get_thread_num(), size = omp_get_num_threads();
        const int64_t first = units * member / size, end = units * (member + 1) / size;
        if (first < end && !worker(job, &team->members[member], first, end))
            valid = false;
    }
    return valid ? LM_OK : LM_ERR_INDEX;
}
