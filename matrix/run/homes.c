#include "matrix/run/homes.h"

#include "matrix/base/runtime.h"
#include "matrix/run/merge.h"

/* A task that reuses a home must wait for those that had it. So some homes stay idle for a while,
 * and independent tasks can still run side by side: a few, or more if they are small. */
enum { IDLE_HOMES = 2, IDLE_BYTES = 1 << 20 };

enum { ALIGNMENT = 256 };

typedef struct {
    int last_group;    /* that uses the temporary; groups count from 1 here */
    bool needs_memory; /* it is not only handed on within a kernel */
} lifetime;

typedef struct {
    lmi_plan *plan;
    lifetime *lifetimes;
    int *busy_until; /* for each home, the last group that uses it so far */
    int64_t *sizes;
    int count;
} housing;

static int64_t bytes_of(const lmi_buffer *buffer)
{
    return (int64_t)lmi_buffer_bytes(buffer, LM_GPU);
}

/* Of the idle homes that are of about that size, the one that has been idle longest. */
static int find_home(const housing *h, int64_t bytes, int group)
{
    int best = -1, idle = 0;
    for (int k = 0; k < h->count; k++) {
        const int64_t room = h->sizes[k];
        if (h->busy_until[k] >= group || room > 2 * bytes || 2 * room < bytes)
            continue;
        idle++;
        best = best < 0 || h->busy_until[k] < h->busy_until[best] ? k : best;
    }
    return idle >= IDLE_HOMES && idle * bytes >= IDLE_BYTES ? best : -1;
}

static void house(housing *h, int temporary, int group)
{
    lmi_temporary *t = &h->plan->temporaries.items[temporary];
    const int64_t bytes = bytes_of(&t->buffer);
    int home = find_home(h, bytes, group);
    if (home < 0)
        h->sizes[home = h->count++] = 0;
    h->sizes[home] = bytes > h->sizes[home] ? bytes : h->sizes[home];
    h->busy_until[home] = h->lifetimes[temporary].last_group;
    t->home = 1 + home;
}

static void visit(housing *h, int g, bool assigns)
{
    const lmi_plan *plan = h->plan;
    const lmi_group *group = &plan->groups.items[g];
    for (int m = 0; m < group->count; m++) {
        const lmi_step *step = &plan->steps.items[group->members[m].step];
        const lmi_operand *operands = lmi_operands_of(plan, step);
        for (const lmi_operand *o = operands; o < operands + step->operands.count; o++) {
            if (!lmi_is_temporary(o))
                continue;
            lifetime *life = &h->lifetimes[o->index];
            if (assigns && life->needs_memory && !plan->temporaries.items[o->index].home)
                house(h, o->index, 1 + g);
            if (assigns)
                continue;
            life->needs_memory |= group->count == 1 ||
                                  (life->last_group && life->last_group != 1 + g) ||
                                  (o->access & LM_WRITE && !lmi_stays_inside(plan, group, o));
            life->last_group = 1 + g;
        }
    }
}

/* Turns the homes' sizes into their starts. Their memory is one element, of any size. */
static void lay_out(lmi_homes *homes)
{
    int64_t end = 0;
    for (int k = 0; k < homes->starts.count; k++) {
        const int64_t size = homes->starts.items[k];
        homes->starts.items[k] = end;
        end += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    lmi_buffer_release(&homes->memory);
    homes->memory.extent = (lmi_extent){1, 1, end};
}

lm_status lmi_assign_homes(lmi_plan *plan, lmi_homes *homes)
{
    const size_t count = (size_t)plan->temporaries.count + 1;
    housing h = {.plan = plan,
                 .lifetimes = calloc(count, sizeof *h.lifetimes),
                 .busy_until = calloc(count, sizeof *h.busy_until)};
    homes->starts.count = 0;
    const bool has_room = h.lifetimes && h.busy_until && LMI_MAKE_ROOM(homes->starts, (int)count);
    h.sizes = homes->starts.items;
    for (int g = 0; has_room && g < plan->groups.count; g++)
        visit(&h, g, false);
    for (int g = 0; has_room && g < plan->groups.count; g++)
        visit(&h, g, true);
    homes->starts.count = h.count;
    lay_out(homes);
    free(h.lifetimes);
    free(h.busy_until);
    return has_room ? LM_OK : lmi_out_of_host_memory();
}

void lmi_move_in(const lmi_plan *plan, const lmi_homes *homes)
{
    static _Alignas(1024) char nowhere[1];
    char *memory = homes->memory.copies[LM_GPU].data;
    for (int n = 0; n < plan->temporaries.count; n++) {
        lmi_temporary *t = &plan->temporaries.items[n];
        t->buffer.copies[LM_GPU] = (lmi_copy){
            .data = t->home && memory ? memory + homes->starts.items[t->home - 1] : nowhere,
            .stride = lmi_padded(t->buffer.extent.rows, LM_GPU)};
    }
}
