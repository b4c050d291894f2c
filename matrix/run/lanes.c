#include "matrix/run/lanes.h"

#include "matrix/run/exchanges.h"
#include "matrix/run/fuse.h"

/* A step waits for all that is further back than this, which keeps scheduling linear in time. */
enum { LOOK_BACK = 64 };

/* A library wants a large workspace in each lane that it uses, so it keeps to the first few. */
enum { LIBRARY_LANES = 4 };

static bool draws_from(const lmi_plan *plan, const lmi_group *group, int generator)
{
    for (int m = 0; m < group->count; m++) {
        const lmi_step *step = &plan->steps.items[group->members[m].step];
        const lmi_operand *operands = lmi_operands_of(plan, step);
        for (int o = 0; o < step->operands.count; o++)
            if (operands[o].role == LMI_ROLE_DRAW && operands[o].index == generator)
                return true;
    }
    return false;
}

static bool exchanges(const lmi_plan *plan, const lmi_group *group)
{
    return lmi_is_exchange(&plan->steps.items[group->members[0].step]);
}

/* Exchanges keep their order, which is the same in all members. After the groups' tasks comes one
 * for each generator, which moves it on for the next run. */
static bool must_follow(const lmi_plan *plan, int earlier, int later)
{
    const lmi_group *groups = plan->groups.items;
    const int count = plan->groups.count;
    if (later < count)
        return (exchanges(plan, &groups[later]) && exchanges(plan, &groups[earlier])) ||
               lmi_groups_conflict(plan, &groups[earlier], &groups[later]);
    return earlier < count && draws_from(plan, &groups[earlier], later - count);
}

/* For each lane, the last of its steps that is known to come first, or -1. */
typedef struct {
    int last[LMI_LANES];
} horizon;

static void widen(horizon *known, const horizon *by)
{
    for (int lane = 0; lane < LMI_LANES; lane++)
        if (known->last[lane] < by->last[lane])
            known->last[lane] = by->last[lane];
}

/* The busiest lane whose work all comes first anyway, else the one that has been idle longest. */
static int choose_lane(const horizon *known, const horizon *tails, int lanes)
{
    int best = -1, oldest = 0;
    for (int lane = 0; lane < lanes; lane++) {
        const int tail = tails->last[lane];
        if (tail <= known->last[lane] && (best < 0 || tail > tails->last[best]))
            best = lane;
        if (tail < tails->last[oldest])
            oldest = lane;
    }
    return best >= 0 ? best : oldest;
}

void lmi_schedule(const lmi_plan *plan, int count)
{
    lmi_task *tasks = plan->tasks.items;
    horizon none, recent[LOOK_BACK]; /* as it stands after each of the last steps */
    memset(&none, -1, sizeof none);
    horizon tails = none, distant = none;
    for (int s = 0; s < count; s++) {
        lmi_task *task = &tasks[s];
        if (s >= LOOK_BACK)
            distant.last[tasks[s - LOOK_BACK].lane] = s - LOOK_BACK;
        horizon known = none;
        memset(task->after, -1, sizeof task->after);
        for (int e = s - 1; e >= 0 && e > s - LOOK_BACK; e--) {
            if (e > known.last[tasks[e].lane] && must_follow(plan, e, s)) {
                task->after[tasks[e].lane] = e;
                widen(&known, &recent[e % LOOK_BACK]);
            }
        }
        for (int lane = 0; lane < LMI_LANES; lane++)
            if (known.last[lane] < distant.last[lane])
                task->after[lane] = known.last[lane] = distant.last[lane];

        const bool is_for_library = s < plan->groups.count && !plan->groups.items[s].is_open;
        task->lane = choose_lane(&known, &tails, is_for_library ? LIBRARY_LANES : LMI_LANES);
        task->after[task->lane] = -1;
        const int tail = tails.last[task->lane];
        if (tail >= 0 && tail > s - LOOK_BACK)
            widen(&known, &recent[tail % LOOK_BACK]);
        known.last[task->lane] = tails.last[task->lane] = s;
        recent[s % LOOK_BACK] = known;
    }
}
