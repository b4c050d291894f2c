#include "matrix/plan/planner.h"

#include "matrix/base/runtime.h"
#include "matrix/base/thread.h"
#include "matrix/data/rng.h"

/* The notes of a larger statement are freed with it. */
enum { MOST_KEPT_VALUES = 1 << 10 };

/* A step's use of a matrix. */
typedef struct {
    uintptr_t memory;
    const lmi_operand *operand; /* these lie in the order of their steps */
    int root;
    bool writes;
} visit;

static _Thread_local struct {
    LMI_LIST(lmi_value) values;
    LMI_LIST(lmi_root) roots;
    LMI_LIST(visit) visits;
    lmi_cleanup cleanup;
} notes;

static void free_notes(void)
{
    free(notes.values.items);
    free(notes.roots.items);
    free(notes.visits.items);
    notes.visits.items = NULL;
    notes.values.items = NULL;
    notes.roots.items = NULL;
    notes.values.capacity = notes.roots.capacity = notes.visits.capacity = notes.visits.count = 0;
}

/* ---- Errors --------------------------------------------------------------------------------- */

static lm_status error_at(const lmi_vertex *vertex)
{
    const lmi_node *node = vertex->node;
    lmi_storage *storage;
    lm_rng_state *state;
    if (node->status)
        return lmi_node_status(node);
    if (vertex->has_spent_operand)
        return lmi_fail_spent(node);
    if (lmi_node_has(node, LMI_IS_MATRIX))
        return lmi_find_storage(&node->with.window, &storage);
    return lmi_node_has(node, LMI_IS_RANDOM) ? lmi_find_generator(node->with.generator, &state)
                                             : LM_OK;
}

/* What lies under a spent node was the business of the statement that spent it. */
lm_status lmi_first_error(const lmi_graph *graph)
{
    const lmi_vertex *vertices = graph->vertices.items;
    lm_status status = LM_OK;
    for (int v = 0; v < graph->vertices.count && !status; v++)
        if (!graph->is_bad || lmi_slot_of(vertices[v].node)->serial)
            status = error_at(&vertices[v]);
    return status;
}

static lm_status check_target(const lmi_node *target, const lmi_node *root)
{
    if ((root->rows != target->rows && root->rows != 1) ||
        (root->cols != target->cols && root->cols != 1) ||
        (root->count != target->count && root->count != 1))
        return lmi_fail(LM_ERR_SHAPE, "a %s value does not fit the %s target%s", LMI_SHAPE_OF(root),
                        LMI_SHAPE_OF(target),
                        root->count != target->count && root->count != 1
                            ? ": their counts of layers differ"
                            : "");
    if (root->type != LM_UNTYPED &&
        lmi_computed_type(root->type) != lmi_computed_type(target->type))
        return lmi_fail(LM_ERR_TYPE, "the value is %s and the %s target is %s (lm_cast converts)",
                        lmi_type_name(root->type), LMI_SHAPE_OF(target),
                        lmi_type_name(target->type));
    return LM_OK;
}

static lm_status check_statement(const lmi_graph *graph)
{
    const lmi_vertex *vertices = graph->vertices.items;
    lm_status status = LM_OK;
    for (int r = 0; r < lmi_target_count(graph) && !status; r++)
        status = error_at(&vertices[lmi_target_vertex(graph, r)]);
    if (!status)
        status = lmi_first_error(graph);
    for (int r = 0; r < lmi_target_count(graph) && !status; r++)
        status = check_target(vertices[lmi_target_vertex(graph, r)].node,
                              vertices[graph->roots.items[r]].node);
    return status;
}

/* ---- What is needed ------------------------------------------------------------------------- */

static lmi_value *value_at(const lmi_planner *planner, int vertex)
{
    lmi_value *value = &planner->values[vertex];
    return lmi_has(value, LMI_STANDS_IN) ? value->operands[1] : value;
}

/* Random nodes take their streams in the order of the graph, whether or not they are needed. */
static lm_status start_value(lmi_planner *planner, const lmi_vertex *vertex, int index)
{
    const lmi_node *node = vertex->node;
    lmi_value *value = &planner->values[index];
    *value = (lmi_value){node, node->op, node->rows, node->cols, node->count, .arity = node->arity};
    if (lmi_has(value, LMI_IS_MATRIX | LMI_IS_NUMBER))
        value->arity = 0;
    for (int k = 0; k < value->arity; k++)
        value->operands[k] = value_at(planner, vertex->operands[k]);
    if (lmi_has(value, LMI_MAY_VIEW) && vertex->takes_view)
        value->operands[1] = value->operands[0];
    if (lmi_has(value, LMI_IS_PART_OF_DRAW)) {
        value->arity = 0;
        value->generator = value->operands[0]->generator;
        value->stream = value->operands[0]->stream;
    }
    planner->has_stacks |= node->count > 1;
    if (lmi_has(value, LMI_IS_MATRIX)) {
        value->place = (lmi_operand){.window = node->with.window, .index = index};
        return lmi_find_storage(&node->with.window, &value->place.storage);
    }
    if (lmi_has(value, LMI_IS_RANDOM)) {
        if ((value->generator = lmi_plan_generator(planner->plan, node->with.generator)) < 0)
            return lmi_out_of_host_memory();
        lmi_generator_use *use = &planner->plan->generators.items[value->generator];
        use->vertex = index;
        value->stream = use->streams_taken++;
    }
    return LM_OK;
}

/* A value's owner is the one right side that needs it. One that several need is stored unless it is
 * cheap to compute again, and then owns its own operands. */
static void claim(int *holder, int own) { *holder = *holder && *holder != own ? LMI_SHARED : own; }

/* X = Y' is X' = Y, and likewise for other ways of arranging. */
static void start_root(lmi_planner *planner, const lmi_graph *graph, int index)
{
    lmi_root *root = &planner->roots[index];
    lmi_value *value = value_at(planner, graph->roots.items[index]);
    const lmi_value *target = &planner->values[lmi_target_vertex(graph, index)];
    *root = (lmi_root){.target = target->place, .is_delayed = root->is_delayed};
    if (lmi_is_empty(&target->place.window))
        return;
    if (lmi_same_shape(value, target))
        while (value->op->undo_in_target && value->op->undo_in_target(value, &root->target.window))
            value = value->operands[0];
    root->value = value;
    value->is_needed = true;
    value->uses++;
    value->met |= LMI_ONLY(target->node->type);
    claim(&value->owner, 1 + index);
    claim(&value->reader, 1 + index);
}

/* A further result of a call is no use of the call's own value. */
static void count_uses(const lmi_planner *planner)
{
    for (const lmi_value *v = planner->values + planner->value_count; v-- > planner->values;) {
        for (int k = 0; v->is_needed && k < v->arity; k++) {
            v->operands[k]->is_needed = true;
            v->operands[k]->uses += !lmi_has(v, LMI_IS_VIEW) || v->op->stored_operands;
        }
    }
}

/* ---- Upwards: indices, and what is linear in products --------------------------------------- */

/* Computing a value again is cheaper than keeping it if that reads no more, and has only simple
 * arithmetic. Operands that are not so count as kept. */
static void weigh_recomputing(lmi_value *value)
{
    int sources = 0;
    if (!lmi_has(value, LMI_IS_LIGHT) || value->is_linear)
        return;
    for (int k = 0; k < value->arity; k++) {
        const lmi_value *operand = value->operands[k];
        if (lmi_same_shape(operand, value) && !lmi_has(operand, LMI_IS_NUMBER))
            sources += operand->light_sources ? operand->light_sources - 1 : 1;
    }
    value->light_sources = sources <= 1 ? 1 + sources : 0;
}

static void survey(lmi_value *value)
{
    if (value->node->type == LM_UNTYPED)
        lmi_trace_untyped(value);
    lmi_survey_pairings(value);
    lmi_find_linear(value);
    weigh_recomputing(value);
    value->is_pointwise = lmi_has(value, LMI_IS_MATRIX) ? value->place.window.down == 1
                          : value->op->emit             ? lmi_has(value, LMI_IS_POINTWISE)
                                                        : !lmi_has(value, LMI_IS_VIEW);
    for (int k = 0; lmi_has(value, LMI_IS_POINTWISE) && k < value->arity; k++)
        value->is_pointwise &= value->operands[k]->is_pointwise;
}

/* ---- Downwards: types, and what must be in memory ------------------------------------------- */

static bool fills(const lmi_value *value, const lmi_window *target)
{
    return value->rows == target->rows && value->cols == target->cols &&
           value->count == target->count;
}

static lm_status place_root(lmi_planner *planner, int index)
{
    lmi_root *root = &planner->roots[index];
    lmi_value *value = root->value;
    if (!value)
        return LM_OK;
    value->is_stored |= root->is_delayed;
    if (root->is_delayed || value->uses > 1 || !fills(value, &root->target.window))
        return LM_OK;
    const lm_status status = lmi_settle_type(value);
    root->is_straight =
        !status && (value->is_linear ? lmi_sum_suits_target(planner, value, index)
                                     : value->op->suits_target &&
                                           value->op->suits_target(planner, value, index));
    if (root->is_straight)
        lmi_place_in_target(planner, value, index);
    return status;
}

static bool is_free(const lmi_value *value)
{
    return lmi_has(value, LMI_IS_MATRIX | LMI_IS_NUMBER | LMI_IS_FRAME) || value->light_sources ||
           (value->op->is_cheap && value->op->is_cheap(value->node));
}

/* A formula on one matrix would be worked out again for each layer of a stack that it meets. */
static bool repeats_for_layers(const lmi_value *value, const lmi_value *operand)
{
    enum { FEWEST_LAYERS = 3 };
    return value->count >= FEWEST_LAYERS && operand->count == 1 && !is_free(operand) &&
           lmi_has(value, LMI_IS_POINTWISE) && lmi_has(operand, LMI_IS_POINTWISE) &&
           operand->arity > 0 && operand->node->type != LM_UNTYPED && operand->rows > 1 &&
           operand->cols > 1;
}

static lm_status decide(const lmi_planner *planner, lmi_value *value)
{
    const lm_status status = lmi_settle_type(value);
    value->is_stored |= value->op->store || (value->owner == LMI_SHARED && !is_free(value)) ||
                        (value->uses > 1 && lmi_has(value, LMI_IS_COSTLY));
    lmi_weigh_pairings(value);
    if (value->is_linear)
        lmi_share_out_sum(value);
    const int itself = 1 + planner->root_count + (int)(value - planner->values);
    if (value->owner == LMI_SHARED && value->is_stored)
        value->owner = itself;
    for (int k = 0; k < value->arity; k++) {
        lmi_value *operand = value->operands[k];
        lmi_pass_type_down(value, k);
        claim(&operand->owner, value->owner);
        claim(&operand->reader, value->is_stored ? itself : value->reader);
        operand->is_stored |= value->op->stored_operands >> k & 1 ||
                              repeats_for_layers(value, operand) ||
                              (lmi_has(value, LMI_NEEDS_POINTWISE) && !operand->is_pointwise);
    }
    return status;
}

/* In H = f(W X + b), the product can wait in H, as long as nothing needs what H holds now. Only the
 * last stored value may, since the steps after it must all be ready at once. */
static void lend_target(const lmi_planner *planner, lmi_value *first)
{
    const lmi_root *root = planner->roots;
    lmi_value *last = NULL;
    if (planner->root_count > 1 || root->is_straight)
        return;
    for (lmi_value *value = first; value; value = value->link) {
        if (!lmi_has(value, LMI_IS_MATRIX))
            last = value->is_stored ? value : last;
        else if (lmi_may_share_elements(planner, &value->place, &root->target))
            return;
    }
    if (!last || last == root->value || !(last->sum == last || lmi_has(last, LMI_MAY_BORROW)) ||
        !fills(last, &root->target.window) || last->count > 1 ||
        last->type != root->target.window.type || !lmi_suits_blas(planner->plan, &root->target))
        return;
    lmi_place_in_target(planner, last, 0);
}

/* ---- Upwards again: the steps --------------------------------------------------------------- */

static void match_operand_types(const lmi_planner *planner, lmi_value *value)
{
    const int matched = value->op->stored_operands & ~value->op->index_operands;
    for (int k = 0; k < value->arity; k++)
        if (matched >> k & 1 && value->operands[k]->type != value->type)
            value->copies[k] =
                1 + lmi_copy_to_temporary(planner, value->operands[k]->place, value->type).index;
}

static lm_status add_steps_of(lmi_planner *planner, lmi_value *value)
{
    const bool is_stored = value->is_stored && !lmi_has(value, LMI_IS_MATRIX);
    if (!is_stored && !value->op->stored_operands)
        return LM_OK;
    if (!lmi_make_room_for_steps(planner->plan))
        return lmi_out_of_host_memory();
    match_operand_types(planner, value);
    if (!is_stored)
        return LM_OK;
    if (!value->place.storage && !lmi_has(value, LMI_PLACES_ITSELF))
        value->place =
            lmi_new_temporary(planner->plan, value->type, value->rows, value->cols, value->count);
    if (value->sum == value)
        return lmi_store_sum(planner, value);
    if (value->op->store)
        return value->op->store(planner, value);
    lmi_store_formula(planner, value);
    return LM_OK;
}

/* A matrix that is assigned last of all has to be copied before it can change. */
static lm_status copy_delayed_matrices(const lmi_planner *planner)
{
    for (const lmi_root *root = planner->roots; root < planner->roots + planner->root_count;
         root++) {
        if (!root->is_delayed || !root->value->place.storage)
            continue;
        if (!lmi_make_room_for_steps(planner->plan))
            return lmi_out_of_host_memory();
        root->value->place = lmi_copy_to_temporary(planner, root->value->place, root->value->type);
    }
    return LM_OK;
}

static lm_status assign_roots(lmi_planner *planner, bool delayed)
{
    lmi_plan *plan = planner->plan;
    for (int r = 0; r < planner->root_count; r++) {
        const lmi_root *root = &planner->roots[r];
        if (!root->value || root->is_straight || root->is_delayed != delayed)
            continue;
        if (!lmi_make_room_for_steps(plan))
            return lmi_out_of_host_memory();
        planner->root = r;
        lmi_add_map(planner, root->target, root->value);
        plan->steps.items[plan->steps.count - 1].hands_over_lu = planner->hands_over_lu;
    }
    return LM_OK;
}

/* All that changes no target comes first. */
static lm_status add_steps(lmi_planner *planner, lmi_value *first)
{
    lm_status status = LM_OK;
    planner->root = -1;
    for (lmi_value *value = first; value && !status; value = value->link) {
        if (lmi_has(value, LMI_IS_VIEW))
            value->is_late = value->operands[0]->is_late;
        status = value->is_late ? LM_OK : add_steps_of(planner, value);
    }
    if (!status)
        status = copy_delayed_matrices(planner);
    for (lmi_value *value = first; value && !status; value = value->link) {
        planner->root = value->root;
        status = value->is_late ? add_steps_of(planner, value) : LM_OK;
    }
    if (status || (status = assign_roots(planner, false)))
        return status;
    return assign_roots(planner, true);
}

static lm_status plan_once(lmi_planner *planner, const lmi_graph *graph)
{
    lmi_value *values = planner->values, *end = values + planner->value_count;
    lm_status status = LM_OK;
    for (int v = 0; v < planner->value_count && !status; v++)
        status = start_value(planner, &graph->vertices.items[v], v);
    if (status)
        return status;
    for (int r = 0; r < planner->root_count; r++)
        start_root(planner, graph, r);
    count_uses(planner);
    for (lmi_value *value = values; value < end; value++)
        if (value->is_needed)
            survey(value);
    for (int r = 0; r < planner->root_count && !status; r++)
        status = place_root(planner, r);
    for (lmi_value *value = end; value-- > values && !status;)
        status = value->is_needed ? decide(planner, value) : LM_OK;
    if (status)
        return status;
    lmi_cut_to_fit(planner);
    lmi_value *first = lmi_order_values(planner);
    lend_target(planner, first);
    return add_steps(planner, first);
}

/* ---- The finished steps --------------------------------------------------------------------- */

static int by_memory_and_step(const void *first, const void *second)
{
    const visit *a = first, *b = second;
    if (a->memory != b->memory)
        return a->memory > b->memory ? 1 : -1;
    return (a->operand > b->operand) - (a->operand < b->operand);
}

/* Lists the matrices of the steps from the first that changes one. Those in the caller's memory
 * count as one, since it may have been wrapped twice. */
static bool list_visits(const lmi_plan *plan)
{
    notes.visits.count = 0;
    for (int s = 0; s < plan->steps.count; s++) {
        const lmi_step *step = &plan->steps.items[s];
        const lmi_operand *operands = lmi_operands_of(plan, step);
        if (!notes.visits.count && !operands->storage)
            continue;
        if (!LMI_MAKE_ROOM(notes.visits, step->operands.count))
            return false;
        for (const lmi_operand *o = operands; o < operands + step->operands.count; o++)
            if (o->storage)
                notes.visits.items[notes.visits.count++] =
                    (visit){o->storage->buffer.is_wrapped ? 0 : (uintptr_t)o->storage, o,
                            step->root, o == operands};
    }
    if (notes.visits.count)
        qsort(notes.visits.items, (size_t)notes.visits.count, sizeof(visit), by_memory_and_step);
    return true;
}

static bool is_read_later(const lmi_planner *planner, const visit *out)
{
    const visit *end = notes.visits.items + notes.visits.count;
    for (const visit *later = out + 1; later < end && later->memory == out->memory; later++)
        if (!later->writes && later->root != out->root &&
            lmi_may_share_elements(planner, later->operand, out->operand))
            return true;
    return false;
}

/* Every right side must see the old values. True if some target has to be delayed for that. */
static bool delay_targets(const lmi_planner *planner, lm_status *status)
{
    bool has_delayed = false;
    *status = list_visits(planner->plan) ? LM_OK : lmi_out_of_host_memory();
    for (int v = 0; v < notes.visits.count && !*status; v++) {
        const visit *out = &notes.visits.items[v];
        if (out->writes && is_read_later(planner, out))
            planner->roots[out->root].is_delayed = has_delayed = true;
    }
    return has_delayed;
}

/* Marks where a target first changes, and where each temporary is last used. */
static void mark_lifetimes(lmi_plan *plan)
{
    for (int s = 0; s < plan->steps.count; s++) {
        lmi_step *step = &plan->steps.items[s];
        if (lmi_operands_of(plan, step)->storage) {
            step->batch = plan->steps.count - s;
            break;
        }
    }
    for (int o = plan->operands.count - 1; o >= 0 && plan->temporaries.count; o--) {
        lmi_operand *operand = &plan->operands.items[o];
        if (lmi_is_temporary(operand)) /* `holds` is free to count with */
            operand->is_last_use = lmi_buffer_of(plan, operand)->holds++ == 0;
    }
    for (int t = 0; t < plan->temporaries.count; t++)
        plan->temporaries.items[t].buffer.holds = 0;
}

lm_status lmi_plan_statement(lmi_plan *plan, const lmi_graph *graph)
{
    const int roots = lmi_target_count(graph);
    lm_status status = check_statement(graph);
    if (status)
        return status;
    lmi_at_thread_end(&notes.cleanup, free_notes);
    if (!LMI_MAKE_ROOM(notes.values, graph->vertices.count) || !LMI_MAKE_ROOM(notes.roots, roots) ||
        !lmi_choose_views(graph))
        return lmi_out_of_host_memory();
    lmi_planner planner = {plan, notes.values.items, notes.roots.items, graph->vertices.count,
                           .root_count = roots};
    for (int r = 0; r < roots; r++)
        planner.roots[r].is_delayed = false;
    do
        lmi_plan_clear(plan);
    while (!(status = plan_once(&planner, graph)) && roots > 1 && plan->steps.count &&
           delay_targets(&planner, &status));
    if (!status)
        mark_lifetimes(plan);
    if (planner.value_count > MOST_KEPT_VALUES)
        free_notes();
    lmi_runtime.plans++;
    return status;
}
