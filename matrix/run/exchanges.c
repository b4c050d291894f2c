#include "matrix/run/exchanges.h"

#include "matrix/base/device.h"
#include "matrix/base/runtime.h"
#include "matrix/run/bind.h"

static struct {
    bool were_tried;
    const lmi_links *made;
} links;

/* ---- Linking GPUs --------------------------------------------------------------------------- */

/* Sets *all_can if every member can, and gives each the text of the first. */
static lm_status poll_members(bool can, char *text, bool *all_can)
{
    lmi_errand poll = {.header = {.kind = LMI_TO_LINK, .own = {can}},
                       .all = calloc((size_t)lmi_cluster.size, sizeof(lmi_header))};
    memcpy(poll.header.text, text, sizeof poll.header.text);
    const lm_status status = poll.all ? lmi_run_errand(&poll) : lmi_out_of_host_memory();
    *all_can = !status;
    for (int m = 0; *all_can && m < lmi_cluster.size; m++)
        *all_can = poll.all[m].own[0];
    if (*all_can)
        memcpy(text, poll.all->text, sizeof poll.header.text);
    free(poll.all);
    return status;
}

/* NCCL may be missing, and it refuses two members on one GPU. */
static lm_status link_gpus(void)
{
    char name[sizeof((lmi_header){0}.text)] = "";
    lm_device device;
    bool all_can;
    lm_status status = lmi_current_device(&device);
    const lmi_links *offered = !status && device == LM_GPU ? lmi_runtime.gpu->links() : NULL;
    const bool can = offered && (lmi_cluster.rank > 0 || !offered->make_name(name));
    if (status || (status = poll_members(can, name, &all_can)) || !all_can || !offered)
        return status;
    if ((status = poll_members(!offered->connect(name), name, &all_can)) || !all_can) {
        offered->disconnect();
        return status;
    }
    links.made = offered;
    lmi_on_alarm(offered->cut);
    return LM_OK;
}

lm_status lmi_prepare_exchanges(void)
{
    const lm_status status = lmi_check_cluster();
    if (status || links.were_tried)
        return status;
    links.were_tried = true;
    return link_gpus();
}

void lmi_end_exchanges(bool is_orderly)
{
    lmi_on_alarm(NULL);
    if (links.made)
        (is_orderly ? links.made->disconnect : links.made->cut)();
    links.made = NULL;
    links.were_tried = false;
    lmi_runtime.scratch_moves++; /* graphs may have the links in them */
}

bool lmi_gpus_are_linked(void) { return links.made; }

/* A program may outlast the cluster that it was recorded in. */
static lm_status check_membership(void)
{
    return lmi_cluster.size > 1 ? LM_OK
                                : lmi_fail(LM_ERR_CLUSTER, "the process has left the cluster");
}

/* ---- From a GPU ----------------------------------------------------------------------------- */

static lm_status agree(const lmi_general *exchange)
{
    lmi_errand errand = lmi_errand_of(exchange);
    errand.header.is_direct = true;
    errand.data = NULL;
    return lmi_run_errand(&errand);
}

static lm_status exchange_through_host(const lmi_general *exchange)
{
    const lmi_matrix *m = &exchange->out;
    lmi_errand errand = lmi_errand_of(exchange);
    lmi_buffer staged = {.extent = {m->rows, m->cols, (int64_t)lmi_type_size(m->type)}};
    const bool sends = errand.header.kind == LMI_TO_SUM || errand.header.from == lmi_cluster.rank;
    const bool receives = errand.header.kind == LMI_TO_SUM || !sends;
    lm_status status = lmi_reserve(&staged, LM_CPU);
    const lmi_grid gpu = {m->data, m->di, m->dj}, host = lmi_buffer_grid(&staged, LM_CPU);
    errand.data = host.data;
    errand.count = m->rows * m->cols;
    if (!status && sends)
        status = lmi_bus_copy(&lmi_memory.bus, LM_CPU, gpu, host, staged.extent);
    if (!status && (status = lmi_run_errand(&errand)) && errand.started)
        return status; /* MPI keeps the memory */
    if (!status && receives)
        status = lmi_bus_copy(&lmi_memory.bus, LM_GPU, gpu, host, staged.extent);
    lmi_buffer_release(&staged);
    return status;
}

lm_status lmi_exchange_from_gpu(const lmi_task *task)
{
    const lm_status status = check_membership();
    if (status)
        return status;
    return links.made ? lmi_runtime.gpu->run(task) : exchange_through_host(&task->general);
}

static lmi_general exchange_of(const lmi_plan *plan, const lmi_step *step, lm_device device)
{
    lmi_task task;
    lmi_bind_call(plan, step, &task, device);
    return task.general;
}

lm_status lmi_agree_on_exchanges(const lmi_plan *plan)
{
    lm_status status = LM_OK;
    for (int s = 0; links.made && s < plan->steps.count && !status; s++) {
        if (lmi_is_exchange(&plan->steps.items[s])) {
            const lmi_general exchange = exchange_of(plan, &plan->steps.items[s], LM_GPU);
            status = agree(&exchange);
        }
    }
    return status;
}

/* ---- Overlapping with the CPU's steps ------------------------------------------------------- */

typedef struct {
    int step;
    int ready_at, needed_at; /* the first step that may run beside it, and the first that may not */
    lmi_errand errand;
} overlapped;

struct lmi_overlap {
    int count, posted, awaited;
    overlapped all[];
};

static bool touches(const lmi_plan *plan, int step, const lmi_operand *matrix)
{
    const lmi_operand *operands = lmi_operands_of(plan, &plan->steps.items[step]);
    for (int o = 0; o < plan->steps.items[step].operands.count; o++)
        if (lmi_operands_may_overlap(plan, &operands[o], matrix))
            return true;
    return false;
}

/* A factorisation that fails ends the run, so nothing moves ahead of one. */
static overlapped place_exchange(const lmi_plan *plan, int step)
{
    const lmi_operand *matrix = lmi_operands_of(plan, &plan->steps.items[step]);
    overlapped placed = {.step = step, .ready_at = step, .needed_at = step + 1};
    while (placed.ready_at > 0 && plan->steps.items[placed.ready_at - 1].kind != LMI_CALL &&
           !touches(plan, placed.ready_at - 1, matrix))
        placed.ready_at--;
    while (placed.needed_at < plan->steps.count && !touches(plan, placed.needed_at, matrix))
        placed.needed_at++;
    return placed;
}

lm_status lmi_begin_overlap(lmi_plan *plan)
{
    if (check_membership())
        return LM_ERR_CLUSTER;
    struct lmi_overlap *o = calloc(1, sizeof *o + (size_t)plan->exchange_count * sizeof *o->all);
    if (!(plan->overlap = o))
        return lmi_out_of_host_memory();
    for (int s = 0; s < plan->steps.count; s++)
        if (lmi_is_exchange(&plan->steps.items[s]))
            o->all[o->count++] = place_exchange(plan, s);
    return LM_OK;
}

static lmi_buffer *buffer_of(const lmi_plan *plan, const overlapped *e)
{
    return lmi_buffer_of(plan, lmi_operands_of(plan, &plan->steps.items[e->step]));
}

static lm_status post_next(const lmi_plan *plan)
{
    overlapped *e = &plan->overlap->all[plan->overlap->posted];
    lmi_buffer *buffer = buffer_of(plan, e);
    lm_status status;
    if ((status = lmi_reserve(buffer, LM_CPU)) || (status = lmi_buffer_refresh(buffer, LM_CPU)) ||
        (status = lmi_buffer_wrote(buffer, LM_CPU)))
        return status;
    const lmi_general exchange = exchange_of(plan, &plan->steps.items[e->step], LM_CPU);
    e->errand = lmi_errand_of(&exchange);
    lmi_post(&e->errand);
    plan->overlap->posted++;
    return LM_OK;
}

static lm_status await_next(const lmi_plan *plan)
{
    overlapped *e = &plan->overlap->all[plan->overlap->awaited++];
    lmi_unlock();
    const lm_status status = lmi_await(&e->errand);
    lmi_lock();
    if (status && e->errand.started) /* MPI keeps the memory, so the pool must never have it back */
        buffer_of(plan, e)->copies[LM_CPU].block = NULL;
    return status;
}

lm_status lmi_reach_steps(const lmi_plan *plan, lmi_span steps)
{
    struct lmi_overlap *o = plan->overlap;
    lm_status status = LM_OK;
    for (int e = 0; e < o->count && !status; e++) {
        const bool is_needed = o->all[e].needed_at < steps.first + steps.count;
        while (!status && is_needed && o->awaited <= e && o->awaited < o->posted)
            status = await_next(plan);
        if (!status && e == o->posted && o->all[e].ready_at <= steps.first)
            status = post_next(plan);
    }
    return status;
}

lm_status lmi_end_overlap(lmi_plan *plan, lm_status status)
{
    char cause[LMI_MESSAGE_SIZE];
    if (plan->overlap ? plan->overlap->posted < plan->overlap->count : plan->exchanges_due > 0)
        lmi_abandon_cluster(status);
    snprintf(cause, sizeof cause, "%s", status ? lmi_recorded_message() : "");
    lm_status later = LM_OK;
    while (plan->overlap && plan->overlap->awaited < plan->overlap->posted)
        later = await_next(plan) ? LM_ERR_CLUSTER : later;
    free(plan->overlap);
    plan->overlap = NULL;
    return status ? lmi_fail(status, "%s", cause) : later;
}
