/* A statement waits only if its plan has run before and the GPU has room to spare. So it can be
 * expected to run, and the errors of memory and of the compiler still come from its own call. */
#include "matrix/run/queue.h"

#include "matrix/base/runtime.h"
#include "matrix/base/sync.h"
#include "matrix/run/forms.h"
#include "matrix/run/run.h"

/* The queue is ripe at so many steps. That starts low whenever the host has had to catch up with
 * the GPU, which is idle until the next flush. If no good place to cut comes, it is cut anyway. */
enum { FIRST_RIPE_STEPS = 16, LAST_RIPE_STEPS = 128, OVERRIPE = 4 };

/* Fewer steps than this are launched sooner one by one than as a graph. */
enum { FEWEST_IN_GRAPH = 2, FEWEST_IN_GRAPH_ALONE = 4 };

/* About a millisecond of a large card's memory, and a tenth of that of its arithmetic. */
static const double RIPE_BYTES = 4e9, PROMPT_FLOPS = 4e9;

static struct {
    lmi_sequence waiting;
    int done; /* statements that ran, in a flush that failed */
    bool is_stuck;
    int steps, ripe_steps;
    double bytes;
    uint64_t issues, highest_rank;
    const void *thread;
} queue = {.ripe_steps = FIRST_RIPE_STEPS};

/* ---- Flushing ------------------------------------------------------------------------------- */

static void clear(void)
{
    lmi_clear_sequence(&queue.waiting);
    queue.done = queue.steps = 0;
    queue.bytes = 0;
    queue.highest_rank = 0;
    queue.is_stuck = lmi_runtime.queue_checks_data = false;
    lmi_runtime.freed_in_queue = 0;
    lmi_runtime.flush = NULL;
}

static lm_status run_one_by_one(void)
{
    lm_status status = LM_OK;
    for (lmi_cursor at = {0}; at.statement < queue.waiting.statements.count && !status;) {
        lmi_plan *plan = lmi_next_statement(&queue.waiting, &at);
        if (at.statement > queue.done && !(status = lmi_run_steps(plan, LM_GPU)))
            queue.done++;
    }
    return status;
}

/* In a forked child, the targets are as far out of reach as if the statements had run. */
static void abandon(void)
{
    for (lmi_cursor at = {0}; at.statement < queue.waiting.statements.count;) {
        const lmi_plan *plan = lmi_next_statement(&queue.waiting, &at);
        for (int o = 0; o < plan->operands.count; o++)
            if (plan->operands.items[o].storage && plan->operands.items[o].access & LM_WRITE)
                lmi_buffer_wrote(&plan->operands.items[o].storage->buffer, LM_GPU);
    }
}

static lm_status flush(void)
{
    const int count = queue.waiting.statements.count;
    const bool suits_graph = queue.steps >= (count > 1 ? FEWEST_IN_GRAPH : FEWEST_IN_GRAPH_ALONE);
    lm_status status = LM_OK;
    if (!count)
        return LM_OK;
    lmi_runtime.flush = NULL;
    lmi_runtime.is_flushing = true;
    if (!lmi_runtime.gpu)
        abandon();
    else if (queue.is_stuck || !suits_graph || !lmi_run_by_form(&queue.waiting, &status))
        status = run_one_by_one();
    lmi_runtime.is_flushing = false;
    queue.is_stuck = status == LM_ERR_MEMORY || status == LM_ERR_COMPILE;
    if (queue.is_stuck)
        lmi_runtime.flush = flush;
    else
        clear();
    return status;
}

static lm_status flush_for_host(void)
{
    queue.ripe_steps = FIRST_RIPE_STEPS;
    return flush();
}

lm_status lmi_release_queue(void)
{
    const lm_status status = lmi_flush();
    lmi_free_forms();
    if (!status)
        lmi_free_sequence(&queue.waiting);
    return status;
}

/* ---- Where to cut --------------------------------------------------------------------------- */

/* A loop must be cut at the same place each time round, or its pieces would never repeat. That
 * place is the statement of the highest rank: the one whose pattern comes most seldom. */
static uint64_t rank_of(lmi_pattern *pattern)
{
    const uint64_t distance = ++queue.issues - pattern->last_issue;
    pattern->last_issue = queue.issues;
    return distance << 16 | (uint16_t)~pattern->serial;
}

static bool is_ripe(int times)
{
    return queue.steps >= times * queue.ripe_steps ||
           (queue.bytes >= times * RIPE_BYTES && queue.waiting.statements.count > 1);
}

static lm_status cut_before(uint64_t rank)
{
    static _Thread_local char thread;
    const bool is_foreign = queue.thread != &thread;
    queue.thread = &thread;
    if (is_foreign || queue.is_stuck)
        return flush();
    if (!is_ripe(rank >= queue.highest_rank ? 1 : OVERRIPE))
        return LM_OK;
    queue.ripe_steps *= queue.ripe_steps < LAST_RIPE_STEPS ? 2 : 1;
    return flush();
}

/* ---- Issuing -------------------------------------------------------------------------------- */

static bool is_ready_to_wait(const lmi_plan *plan, const lmi_pattern *pattern)
{
    const lmi_pool *pool = &lmi_memory.pools[LM_GPU];
    const lmi_operand *end = plan->operands.items + plan->operands.count;
    for (const lmi_operand *o = plan->operands.items; o < end; o++) {
        lmi_buffer *buffer = o->storage ? &o->storage->buffer : NULL;
        if (buffer && o->storage->was_mapped_on_host && !buffer->copies[LM_GPU].is_current)
            return false;
        if (!buffer || buffer->copies[LM_GPU].data)
            continue;
        const size_t bytes = lmi_buffer_bytes(buffer, LM_GPU), before = pool->in_use;
        if (!lmi_has_ample_room(bytes) || !lmi_buffer_reserve(buffer, LM_GPU) ||
            pool->in_use < before + bytes) /* another has had to make way */
            return false;
    }
    return lmi_has_ample_room(pattern->temporary_bytes) &&
           (lmi_memory.bus.staging || !lmi_reserve_working_memory());
}

static bool add(lmi_pattern *pattern, const lmi_plan *plan, uint64_t rank)
{
    if (!is_ready_to_wait(plan, pattern) || !lmi_add_to_sequence(&queue.waiting, pattern, plan))
        return false;
    queue.steps += plan->steps.count;
    queue.bytes += pattern->bytes;
    queue.highest_rank = rank > queue.highest_rank ? rank : queue.highest_rank;
    lmi_runtime.queue_checks_data |= pattern->checks_data;
    lmi_runtime.flush = flush_for_host;
    return true;
}

static lm_status run_now(lmi_plan *plan)
{
    lm_status status = flush();
    if (!status)
        status = lmi_run_steps(plan, LM_GPU);
    plan->has_run_on_gpu |= !status;
    return status;
}

/* A large statement starts at once, so that the host can do other work meanwhile. */
static lm_status run_promptly(lmi_plan *plan, lmi_pattern *pattern)
{
    lm_status status = flush();
    if (status || (pattern->checks_data && (status = lmi_claim_faults())))
        return status;
    if (plan->steps.count < FEWEST_IN_GRAPH_ALONE || !add(pattern, plan, 0))
        return run_now(plan);
    status = flush();
    clear();
    return status;
}

lm_status lmi_queue(lmi_plan *plan)
{
    lmi_pattern *pattern = lmi_pattern_of(plan);
    lm_status status;
    if (!pattern && plan->has_run_on_gpu && (pattern = lmi_make_pattern(plan)))
        pattern->last_issue = queue.issues;
    if (!pattern || !pattern->may_wait)
        return run_now(plan);
    if (pattern->flops >= PROMPT_FLOPS || plan->steps.count >= LAST_RIPE_STEPS)
        return run_promptly(plan, pattern);
    const uint64_t rank = rank_of(pattern);
    if ((status = cut_before(rank)) || (pattern->checks_data && (status = lmi_claim_faults())))
        return status;
    return add(pattern, plan, rank) ? LM_OK : run_now(plan);
}
