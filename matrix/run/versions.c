#include "matrix/run/versions.h"

#include "matrix/run/relation.h"

enum {
    LOOK_AHEAD = 16,           /* steps that an edge may move ahead of */
    LARGEST_RECOPIED = 1 << 18 /* elements that a launch takes as long as a copy of */
};

static bool is_only(const lmi_plan *plan, const lmi_step *step, lmi_opcode op)
{
    return step->kind == LMI_MAP && step->code.count == 1 &&
           plan->code.items[step->code.first].op == op;
}

/* Whether the step copies a temporary that nothing else will read, element for element. */
static bool hands_over(const lmi_plan *plan, const lmi_step *step)
{
    const lmi_operand *to = lmi_operands_of(plan, step), *from = to + 1;
    if (!is_only(plan, step, LMI_OP_LOAD) || !to->storage || to->storage->buffer.is_wrapped ||
        !lmi_is_temporary(from) || !from->is_last_use)
        return false;
    const lmi_window seen = lmi_seen_by_group(from, false);
    const lmi_window whole = lmi_whole_stack((lm_type)to->window.type, to->window.rows,
                                             to->window.cols, to->window.count);
    return lmi_window_covers(&whole, lmi_buffer_of(plan, from)) &&
           lmi_buffer_of(plan, from)->extent.rows == whole.rows &&
           lmi_windows_coincide(&seen, LMI_UPRIGHT, &whole);
}

/* A step with no operands has been dropped. */
static void close_gaps(lmi_plan *plan)
{
    int kept = 0;
    for (int s = 0; s < plan->steps.count; s++)
        if (plan->steps.items[s].operands.count)
            plan->steps.items[kept++] = plan->steps.items[s];
    plan->steps.count = kept;
}

/* ---- Borders -------------------------------------------------------------------------------- */

/* Whether the operand is a block of a matrix that lies as its storage does, and never moves. */
static bool find_rectangle(const lmi_operand *operand, lmi_rectangle *found)
{
    const lmi_window w = lmi_seen_by_group(operand, false);
    lmi_window plain = lmi_whole_window((lm_type)w.type, w.rows, w.cols);
    plain.row = w.row;
    plain.col = w.col;
    *found = (lmi_rectangle){(int)w.row, (int)w.col, (int)w.rows, (int)w.cols};
    return w.count == 1 && lmi_windows_coincide(&w, LMI_UPRIGHT, &plain);
}

static bool find_edge(const lmi_plan *plan, const lmi_step *step, const lmi_storage *storage,
                      lmi_edge *edge)
{
    const lmi_operand *to = lmi_operands_of(plan, step), *from = to + 1;
    lmi_rectangle source;
    *edge = (lmi_edge){.number_place = -1};
    if (to->storage != storage || !find_rectangle(to, &edge->to))
        return false;
    if (is_only(plan, step, LMI_OP_NUMBER)) {
        edge->number_place = step->numbers.first + plan->code.items[step->code.first].a;
        return true;
    }
    if (!is_only(plan, step, LMI_OP_LOAD) || from->storage != storage ||
        !find_rectangle(from, &source))
        return false;
    edge->down = source.row - edge->to.row;
    edge->right = source.col - edge->to.col;
    return source.rows == edge->to.rows && source.cols == edge->to.cols;
}

static bool uses(const lmi_plan *plan, const lmi_step *step, const lmi_storage *storage)
{
    for (int o = 0; o < step->operands.count; o++)
        if (lmi_operands_of(plan, step)[o].storage == storage)
            return true;
    return false;
}

/* An edge touches one matrix alone, so it can move ahead of all steps that leave that alone. */
static void find_edges(const lmi_plan *plan, int after, const lmi_storage *storage,
                       lmi_border *border, int *steps)
{
    for (int s = after + 1; s < plan->steps.count && s <= after + LOOK_AHEAD; s++) {
        const lmi_step *step = &plan->steps.items[s];
        if (!uses(plan, step, storage))
            continue;
        if (border->edge_count == LMI_MOST_EDGES ||
            !find_edge(plan, step, storage, &border->edges[border->edge_count]))
            break;
        steps[border->edge_count++] = s;
    }
}

/* An edge computes the body's elements again, so those must be cheap and always good. */
static bool may_be_body(const lmi_plan *plan, const lmi_step *step)
{
    if (step->kind != LMI_MAP)
        return false;
    const lmi_instruction *code = &plan->code.items[step->code.first];
    for (int c = 0; c < step->code.count; c++)
        if (lmi_opcode_has(code[c].op, LMI_GATHERS) || lmi_may_fault(code, c))
            return false;
    return step->count == 1 && step->operands.count &&
           step->operands.count <= LMI_MAX_MERGED_INPUTS &&
           step->numbers.count <= LMI_MAX_MERGED_NUMBERS;
}

/* Whether step s fills a temporary only for the next to copy it. */
static bool goes_through_temporary(const lmi_plan *plan, int s)
{
    const lmi_step *step = &plan->steps.items[s];
    const lmi_operand *out = lmi_operands_of(plan, step);
    if (s + 1 == plan->steps.count || !lmi_is_temporary(out) || !hands_over(plan, step + 1))
        return false;
    const lmi_operand *copied = lmi_operands_of(plan, step + 1) + 1;
    const lmi_window seen = lmi_seen_by_group(copied, false);
    return copied->index == out->index &&
           lmi_window_covers(&out->window, lmi_buffer_of(plan, out)) &&
           lmi_windows_coincide(&out->window, LMI_UPRIGHT, &seen);
}

static lmi_operand whole_of(lmi_operand matrix, lm_access access)
{
    const lmi_extent e = matrix.storage->buffer.extent;
    return (lmi_operand){.window = lmi_whole_window((lm_type)matrix.window.type, e.rows, e.cols),
                         .storage = matrix.storage,
                         .index = matrix.index,
                         .frame = LMI_UPRIGHT,
                         .access = (uint8_t)access};
}

/* The new operands go at the end of the plan's. */
static bool add_bordered(lmi_plan *plan, int body, int copy, lmi_operand matrix,
                         const lmi_border *border)
{
    lmi_step *step = &plan->steps.items[body];
    const int count = step->operands.count;
    if (!LMI_MAKE_ROOM(plan->operands, count + 3) || !LMI_MAKE_ROOM(plan->temporaries, 1) ||
        !LMI_MAKE_ROOM(plan->borders, 1) || !LMI_MAKE_ROOM(plan->code, 1))
        return false;
    lmi_operand *added = plan->operands.items + plan->operands.count;
    memcpy(added, lmi_operands_of(plan, step), (size_t)count * sizeof *added);
    added[0] = added[count + 1] = whole_of(matrix, LM_WRITE);
    added[count] = added[count + 2] = whole_of(matrix, LM_READ);
    added[0].storage = added[count + 2].storage = NULL;
    added[0].index = added[count + 2].index = plan->temporaries.count;
    added[count + 2].is_last_use = true;
    plan->temporaries.items[plan->temporaries.count++] =
        (lmi_temporary){.buffer.extent = matrix.storage->buffer.extent};

    step->kind = LMI_BORDERED;
    step->operands = (lmi_span){plan->operands.count, count + 1};
    step->border = plan->borders.count;
    plan->borders.items[plan->borders.count++] = *border;
    plan->steps.items[copy] = (lmi_step){.kind = LMI_MAP,
                                         .operands = {plan->operands.count + count + 1, 2},
                                         .code = {plan->code.count, 1},
                                         .rows = border->rows,
                                         .cols = border->cols,
                                         .count = 1};
    plan->code.items[plan->code.count++] =
        (lmi_instruction){.op = LMI_OP_LOAD, .type = matrix.window.type};
    plan->operands.count += count + 3;
    return true;
}

/* A map that wrote in place gains a copy, which its edges' launches must pay for. */
static bool is_worth_joining(const lmi_border *b, bool had_copy)
{
    const int64_t all = (int64_t)b->rows * b->cols, body = (int64_t)b->body.rows * b->body.cols;
    if (!had_copy)
        return b->edge_count >= 2 && all <= LARGEST_RECOPIED;
    return (b->edge_count || body < all) && (4 * body >= 3 * all || all <= LARGEST_RECOPIED);
}

static bool join_border(lmi_plan *plan, int s)
{
    if (!may_be_body(plan, &plan->steps.items[s]))
        return true;
    const int last = s + goes_through_temporary(plan, s);
    const lmi_operand matrix = *lmi_operands_of(plan, &plan->steps.items[last]);
    const lmi_buffer *buffer = lmi_buffer_of(plan, &matrix);
    lmi_border border = {.rows = (int)buffer->extent.rows, .cols = (int)buffer->extent.cols};
    int edges[LMI_MOST_EDGES] = {0};
    if (!matrix.storage || buffer->is_wrapped ||
        buffer->extent.rows * buffer->extent.cols > INT32_MAX ||
        !find_rectangle(&matrix, &border.body))
        return true;
    find_edges(plan, last, matrix.storage, &border, edges);
    if (!is_worth_joining(&border, last > s))
        return true;
    for (int e = 0; e < border.edge_count; e++)
        plan->steps.items[edges[e]].operands.count = 0;
    return add_bordered(plan, s, last > s ? last : edges[0], matrix, &border);
}

lm_status lmi_join_borders(lmi_plan *plan)
{
    for (int s = 0; s < plan->steps.count; s++)
        if (!join_border(plan, s))
            return lmi_out_of_host_memory();
    close_gaps(plan);
    return LM_OK;
}

/* ---- Copies --------------------------------------------------------------------------------- */

typedef struct {
    bool is_overwritten, is_read; /* by a later step; before that, or by it */
    int temporary;                /* 1 + the one that stands in for it now, or 0 */
} version;

static bool overwrites(const lmi_operand *out)
{
    return out->storage && out->access == LM_WRITE &&
           lmi_window_covers(&out->window, &out->storage->buffer);
}

bool lmi_replaces_matrix(const lmi_plan *plan, const lmi_step *step)
{
    const lmi_operand *to = lmi_operands_of(plan, step);
    const lmi_window whole = lmi_whole_stack((lm_type)to->window.type, to->window.rows,
                                             to->window.cols, to->window.count);
    return hands_over(plan, step) && overwrites(to) &&
           to->storage->buffer.extent.rows == whole.rows &&
           lmi_windows_coincide(&to->window, LMI_UPRIGHT, &whole);
}

/* Steps come here from the last to the first. A value that nothing reads is still copied, as a
 * statement that is timed over and over must do all its work. */
static bool is_needless_copy(const lmi_plan *plan, const lmi_step *step, version *versions)
{
    const lmi_operand *operands = lmi_operands_of(plan, step);
    version *renewed = overwrites(operands) ? &versions[operands->index] : NULL;
    const bool is_needless =
        renewed && renewed->is_overwritten && renewed->is_read && lmi_replaces_matrix(plan, step);
    if (renewed)
        *renewed = (version){.is_overwritten = true};
    for (const lmi_operand *o = operands; o < operands + step->operands.count; o++)
        if (o->storage && o->access & LM_READ)
            versions[o->index].is_read = true;
    return is_needless;
}

static void use_versions(const lmi_plan *plan, lmi_step *step, bool is_skipped, version *versions)
{
    lmi_operand *operands = lmi_operands_of(plan, step);
    version *renewed = overwrites(operands) ? &versions[operands->index] : NULL;
    if (renewed && is_skipped) {
        renewed->temporary = 1 + operands[1].index;
        step->operands.count = 0;
        return;
    }
    for (lmi_operand *o = operands + (renewed != NULL); o < operands + step->operands.count; o++) {
        if (o->storage && versions[o->index].temporary) {
            o->storage = NULL;
            o->index = versions[o->index].temporary - 1;
        }
    }
    if (renewed)
        renewed->temporary = 0;
}

lm_status lmi_skip_copies(lmi_plan *plan, int matrix_count)
{
    version *versions = calloc((size_t)matrix_count + 1, sizeof *versions);
    bool *skips = calloc((size_t)plan->steps.count + 1, sizeof *skips);
    const bool has_room = versions && skips;
    for (int s = plan->steps.count - 1; has_room && s >= 0; s--)
        skips[s] = is_needless_copy(plan, &plan->steps.items[s], versions);
    for (int s = 0; has_room && s < plan->steps.count; s++)
        use_versions(plan, &plan->steps.items[s], skips[s], versions);
    free(versions);
    free(skips);
    close_gaps(plan);
    return has_room ? LM_OK : lmi_out_of_host_memory();
}
