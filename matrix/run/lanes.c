#include "matrix/run/lanes.h"

#include "matrix/run/exchanges.h"
#include "matrix/run/fuse.h"

/* A step waits for all that is further back than this, which keeps scheduling linear in time. */
enum { LOOK_BACK = 64 };

/* A library wants a large workspace in each lane that it uses, so it keeps to the first few. */
enum { LIBRARY_LANES = 4 };

enum { LOOK_AHEAD = 4, LEAST_FOLLOWED = 4 << 20 }; /* tasks; bytes */

enum { CHAIN_PER_STRAY = 12, LARGEST_SLIGHT = 1 << 16 }; /* tasks; elements */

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

/* The size of the largest matrix that the first steps of two groups both use. */
static int64_t shared_bytes(const lmi_plan *plan, const lmi_group *a, const lmi_group *b)
{
    const lmi_step *first = &plan->steps.items[a->members[0].step];
    const lmi_step *second = &plan->steps.items[b->members[0].step];
    const lmi_operand *x = lmi_operands_of(plan, first), *y = lmi_operands_of(plan, second);
    int64_t most = 0;
    for (int m = 0; m < first->operands.count; m++) {
        const lmi_window *w = &x[m].window;
        const int64_t bytes = w->rows * w->cols * w->count * (int64_t)lmi_type_size(w->type);
        for (int n = 0; bytes > most && n < second->operands.count; n++)
            most = lmi_operands_may_overlap(plan, &x[m], &y[n]) ? bytes : most;
    }
    return most;
}

static bool may_come_next(const lmi_plan *plan, int latest, int candidate)
{
    for (int g = latest + 1; g < candidate; g++)
        if (must_follow(plan, g, candidate))
            return false;
    return true;
}

/* Of the next few tasks, the one that shares most with the latest goes first, while that is still
 * in the cache. It then keeps the lane, and so starts early. */
static void follow_data(const lmi_plan *plan, int latest)
{
    lmi_group *groups = plan->groups.items;
    lmi_task *tasks = plan->tasks.items;
    int best = latest + 1;
    int64_t most = LEAST_FOLLOWED;
    for (int g = latest + 1; g < plan->groups.count && g <= latest + LOOK_AHEAD; g++) {
        const int64_t bytes = shared_bytes(plan, &groups[latest], &groups[g]);
        if (bytes > most && may_come_next(plan, latest, g))
            most = bytes, best = g;
    }
    for (; best > latest + 1; best--) {
        const lmi_task task = tasks[best];
        const lmi_group group = groups[best];
        tasks[best] = tasks[best - 1], groups[best] = groups[best - 1];
        tasks[best - 1] = task, groups[best - 1] = group;
    }
}

static bool is_slight(const lmi_plan *plan, int task)
{
    if (task >= plan->groups.count)
        return true;
    const lmi_group *group = &plan->groups.items[task];
    return group->is_open && group->head < 0 &&
           group->rows * group->cols * group->count_of_layers <= LARGEST_SLIGHT;
}

/* A graph that is one chain costs least to launch, so a few slight tasks are not worth a fork. */
static void straighten(const lmi_plan *plan, int count)
{
    lmi_task *tasks = plan->tasks.items;
    int loads[LMI_LANES] = {0}, busiest = 0;
    for (int t = 0; t < count; t++)
        if (++loads[tasks[t].lane] > loads[busiest])
            busiest = tasks[t].lane;
    for (int t = 0; t < count; t++)
        if (tasks[t].lane != busiest &&
            (!is_slight(plan, t) || loads[busiest] < CHAIN_PER_STRAY * (count - loads[busiest])))
            return;
    for (int t = 0; t < count; t++) {
        tasks[t].lane = 0;
        memset(tasks[t].after, -1, sizeof tasks[t].after);
    }
}

void lmi_schedule(const lmi_plan *plan, int count)
{
    lmi_task *tasks = plan->tasks.items;
    for (int g = 0; g < plan->groups.count; g++)
        follow_data(plan, g);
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
    straighten(plan, count);
}
