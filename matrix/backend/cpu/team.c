#include "matrix/backend/cpu/team.h"

#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "matrix/backend/cpu/cpu.h"
#include "matrix/backend/cpu/threads.h"
#include "matrix/base/thread.h"

enum { BACKWARD_PIECES = 16 };

/* Threads that sleep take this many times as long to start as those that spin. */
enum { WAKING_FACTOR = 20 };

/* The caller owns its workers' memory too, so a task either has all that it needs or never starts.
 */
static _Thread_local lmi_team *own_team;
static _Thread_local lmi_cleanup cleanup;

static void free_team(void)
{
    free(own_team->members);
    free(own_team);
    own_team = NULL;
}

lmi_team *lmi_own_team(void)
{
    if (own_team)
        return own_team;
    lmi_team *team = aligned_alloc(LMI_CACHE_LINE, sizeof *team);
    if (!team)
        return NULL;
    lmi_at_thread_end(&cleanup, free_team);
    memset(team, 0, offsetof(lmi_team, routines.slots));
    memset(team->cpus, -1, sizeof team->cpus);
    return own_team = team;
}

static bool grow_team(lmi_team *team, int size)
{
    lmi_scratch *members = aligned_alloc(LMI_CACHE_LINE, (size_t)size * sizeof *members);
    if (!members)
        return false;
    free(team->members);
    team->members = members;
    team->capacity = size;
    return true;
}

/* All threads or one: libgomp ends the threads that a smaller team leaves out. */
lmi_team *lmi_team_for(double cost, int64_t units)
{
    lmi_team *team = lmi_own_team();
    const int threads = units > 1 && cost >= LMI_TEAM_COST ? lmi_cpu_threads() : 1;
    const double saved = threads > 1 ? cost - cost / (double)lmi_least(units, threads) : 0;
    const int size = saved >= (double)(LMI_TEAM_COST + LMI_MEMBER_COST * threads) ? threads : 1;
    if (!team)
        return NULL;
    /* Short of memory for the others, one thread gives the same results. */
    team->size = size <= team->capacity || grow_team(team, size) ? size : 1;
    team->goes_back = false;
    return team->capacity ? team : NULL;
}

bool lmi_cpu_reserve(void) { return (own_team && own_team->capacity) || lmi_team_for(0, 1); }

/* Every other sweep starts from the end, where the last one's matrices are still in the caches.
 * Only a sweep's team may depend on how busy the machine is, since its results cannot. */
lmi_team *lmi_team_to_sweep(double cost, int64_t units, bool outgrows_cache)
{
    lmi_team *team = lmi_team_for(lmi_threads_are_polite() ? cost / WAKING_FACTOR : cost, units);
    if (team && outgrows_cache)
        team->goes_back = team->sweeps++ % 2;
    return team;
}

static lm_status do_share(const lmi_team *team, int64_t member, lmi_worker *worker, const void *job,
                          int64_t first, int64_t end)
{
    const int64_t piece = team->goes_back ? lmi_pieces(end - first, BACKWARD_PIECES) : end - first;
    lm_status fault = LM_OK;
    for (; end > first; end -= piece) {
        const lm_status own =
            worker(job, &team->members[member], end - piece < first ? first : end - piece, end);
        fault = own ? own : fault;
    }
    return fault;
}

static bool is_taken(lmi_team *team, int member, int cpu)
{
    for (int other = 0; other < team->size; other++)
        if (other != member && team->cpus[other] == cpu)
            return true;
    return false;
}

/* Linux, above all in a virtual machine, may start or wake two members on one processor while
 * others idle. Each then spins through the other's turn, for milliseconds at every barrier. So one
 * steps over to a free processor, and is not bound to it. */
static void keep_apart(lmi_team *team, int member)
{
    const int cpu = sched_getcpu();
    if (team->size > LMI_WATCHED_MEMBERS ||
        (cpu == team->cpus[member] && (member == 0 || cpu != team->cpus[0])))
        return;
    cpu_set_t allowed, chosen;
    team->cpus[member] = cpu;
    if (member == 0 || cpu < 0 || !is_taken(team, member, cpu) ||
        sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < team->size)
        return;
    for (int tried = 0; tried < CPU_SETSIZE; tried++) {
        const int next = (cpu + member + tried) % CPU_SETSIZE;
        if (!CPU_ISSET((size_t)next, &allowed) || is_taken(team, member, next))
            continue;
        team->cpus[member] = next;
        CPU_ZERO(&chosen);
        CPU_SET((size_t)next, &chosen);
        sched_setaffinity(0, sizeof chosen, &chosen);
        sched_setaffinity(0, sizeof allowed, &allowed);
        return;
    }
}

typedef struct {
    lmi_team *team;
    lmi_worker *worker;
    const void *job;
    int64_t units;
    _Atomic lm_status fault;
    _Atomic int64_t busiest; /* the longest that a member took over its share */
} region;

static void do_own_share(region *r)
{
    const int64_t member = omp_get_thread_num(), size = omp_get_num_threads();
    if (member > 0)
        keep_apart(r->team, (int)member);
    const int64_t start = lmi_nanoseconds();
    const lm_status fault = do_share(r->team, member, r->worker, r->job, r->units * member / size,
                                     r->units * (member + 1) / size);
    if (fault)
        r->fault = fault;
    const int64_t took = lmi_nanoseconds() - start;
    if (took > LMI_SHORTEST_STALL / 2 && took > r->busiest) /* short jobs leave the line shared */
        r->busiest = took;
}

static void run_region(void *argument)
{
    region *r = argument;
    const int64_t start = lmi_nanoseconds();
    keep_apart(r->team, 0);
#pragma omp parallel num_threads(r->team->size)
    do_own_share(r);
    lmi_note_stall(r->team->size, lmi_nanoseconds() - start - r->busiest);
}

lm_status lmi_team_run(lmi_team *team, lmi_worker *worker, const void *job, int64_t units)
{
    if (team->size == 1)
        return do_share(team, 0, worker, job, 0, units);
    region r = {team, worker, job, units, LM_OK, 0};
    lmi_with_threads(run_region, &r);
    return r.fault;
}
