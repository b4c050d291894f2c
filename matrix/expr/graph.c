#include "matrix/expr/graph.h"

#include "matrix/base/thread.h"

/* The list of a larger statement is freed with it. */
enum { MOST_KEPT_VERTICES = 1 << 14 };

typedef struct {
    lmi_graph graph;
    lmi_slot *last;
    bool lacks_root, lacks_memory;
    lm_expr missing;
    lmi_cleanup cleanup;
} gathering;

static _Thread_local gathering own_gathering;

static void free_lists(void)
{
    lmi_graph *graph = &own_gathering.graph;
    free(graph->vertices.items);
    free(graph->roots.items);
    *graph = (lmi_graph){0};
}

__attribute__((cold, noinline)) static bool make_room(gathering *g)
{
    lmi_at_thread_end(&g->cleanup, free_lists);
    g->lacks_memory |= !LMI_MAKE_ROOM(g->graph.vertices, 1) || !LMI_MAKE_ROOM(g->graph.roots, 1);
    return !g->lacks_memory;
}

static inline void list_vertex(gathering *g, lmi_slot *slot)
{
    const lmi_node *node = &slot->node;
    lmi_graph *graph = &g->graph;
    const int index = graph->vertices.count, arity = node->arity;
    if (index == graph->vertices.capacity && !make_room(g))
        return;
    lmi_vertex *vertex = &graph->vertices.items[index];
    slot->vertex = graph->vertices.count = index + 1;
    vertex->node = node;
    vertex->has_spent_operand = false;
    if (node->is_bad)
        graph->is_bad = true;
#pragma GCC unroll 3
    for (int k = 0; k < LMI_MAX_OPERANDS; k++) {
        if (k == arity)
            break;
        const lmi_slot *operand = lmi_slot_of(node->operands[k]);
        vertex->operands[k] = operand->vertex - 1;
        if (!operand->serial) {
            vertex->has_spent_operand = slot->serial;
            graph->is_bad = true;
        }
    }
}

/* Puts what `root` reaches in front of the list `last`, which it returns, and in the graph of `g`
 * unless that is NULL. An expression may be any number of levels deep, so this does not recurse:
 * until a slot is listed, it links to the one that it was reached from. */
__attribute__((always_inline)) static inline lmi_slot *walk(lmi_slot *root, lmi_slot *last,
                                                            gathering *g)
{
    if (root->vertex)
        return last;
    root->link = NULL;
    for (lmi_slot *slot = root; slot;) {
        if (slot->next_operand < slot->node.arity) {
            lmi_slot *operand = lmi_slot_of(slot->node.operands[slot->next_operand++]);
            if (!operand->vertex) {
                operand->link = slot;
                slot = operand;
            }
            continue;
        }
        lmi_slot *user = slot->link;
        slot->vertex = 1;
        if (g)
            list_vertex(g, slot);
        slot->link = last;
        last = slot;
        slot = user;
    }
    return last;
}

static inline lm_status status_of(const gathering *g)
{
    if (g->lacks_root)
        return lmi_why_missing(g->missing);
    return g->lacks_memory ? lmi_out_of_host_memory() : LM_OK;
}

__attribute__((always_inline)) static inline gathering *gather(int count, const lm_expr *roots)
{
    const lmi_arena *arena = LMI_OWN(lmi_own_arena);
    gathering *g = LMI_OWN(own_gathering);
    lmi_graph *graph = &g->graph;
    for (const lm_expr *root = roots; root < roots + count; root++) {
        lmi_slot *slot = lmi_slot_in(arena, *root);
        if (!slot) {
            g->missing = g->lacks_root ? g->missing : *root;
            g->lacks_root = true;
            continue;
        }
        g->last = walk(slot, g->last, g);
        if (graph->roots.count < graph->roots.capacity || make_room(g))
            graph->roots.items[graph->roots.count++] = slot->vertex - 1;
    }
    return g;
}

void lmi_gather(lm_expr root) { gather(1, &root); }

lm_status lmi_gathered(const lmi_graph **graph)
{
    *graph = &own_gathering.graph;
    return status_of(&own_gathering);
}

lm_status lmi_gather_last(int count, const lm_expr *roots, const lmi_graph **graph)
{
    const gathering *g = gather(count, roots);
    *graph = &g->graph;
    return status_of(g);
}

/* Spends a list that is linked from users to their operands, and frees what nothing else uses. */
static inline void spend_slots(lmi_arena *arena, lmi_slot *last)
{
    lmi_slot *free_slots = arena->free;
    for (lmi_slot *slot = last, *earlier; slot; slot = earlier) {
        lmi_node *node = &slot->node;
        earlier = slot->link;
        slot->serial = 0;
        slot->vertex = slot->next_operand = 0;
        if (slot->users)
            continue;
        for (int k = 0, arity = node->arity; k < arity; k++)
            lmi_slot_of(node->operands[k])->users--;
        if (node->message) {
            free(node->message);
            node->message = NULL;
        }
        slot->link = free_slots;
        free_slots = slot;
    }
    arena->free = free_slots;
}

static inline void end_gathering(gathering *g)
{
    lmi_graph *graph = &g->graph;
    g->last = NULL;
    g->lacks_root = g->lacks_memory = graph->is_bad = false;
    graph->vertices.count = graph->roots.count = 0;
    if (graph->vertices.capacity > MOST_KEPT_VERTICES)
        free_lists();
}

void lmi_spend(void)
{
    lmi_arena *arena = LMI_OWN(lmi_own_arena);
    gathering *g = LMI_OWN(own_gathering);
    spend_slots(arena, g->last);
    end_gathering(g);
}

void lmi_spend_list(lmi_slot *list) { spend_slots(LMI_OWN(lmi_own_arena), list); }

void lmi_ungather(void)
{
    gathering *g = LMI_OWN(own_gathering);
    for (lmi_slot *slot = g->last; slot; slot = slot->link)
        slot->vertex = slot->next_operand = 0;
    end_gathering(g);
}

void lm_discard(lm_expr x)
{
    lmi_slot *root = lmi_find_slot(x);
    if (root)
        lmi_spend_list(walk(root, NULL, NULL));
}

/* ---- Parts ---------------------------------------------------------------------------------- */

static double area_of(const lmi_node *node)
{
    return (double)(node->rows * node->cols * node->count);
}

bool lmi_choose_views(const lmi_graph *graph)
{
    lmi_vertex *first = graph->vertices.items, *end = first + graph->vertices.count;
    double *wanted = NULL;
    for (int pass = 0; pass < 2; pass++) {
        for (lmi_vertex *v = first; v < end && (pass == 0 || wanted); v++) {
            if (!lmi_node_has(v->node, LMI_MAY_VIEW))
                continue;
            if (!wanted && !(wanted = calloc((size_t)graph->vertices.count, sizeof *wanted)))
                return false;
            const int whole = first[v->operands[0]].operands[0];
            if (pass == 0)
                wanted[whole] += area_of(v->node);
            else
                v->takes_view = wanted[whole] >= 0.75 * area_of(first[whole].node);
        }
    }
    free(wanted);
    return true;
}

/* ---- Keeping a graph ------------------------------------------------------------------------ */

lmi_kept_graph *lmi_keep_graph(const lmi_graph *graph)
{
    const size_t count = (size_t)graph->vertices.count;
    const size_t root_bytes = (size_t)graph->roots.count * sizeof *graph->roots.items;
    lmi_kept_graph *kept =
        malloc(sizeof *kept + count * (sizeof(lmi_node) + sizeof(lmi_vertex)) + root_bytes);
    if (!kept)
        return NULL;
    lmi_node *nodes = (lmi_node *)(kept + 1);
    lmi_vertex *vertices = (lmi_vertex *)(nodes + count);
    for (size_t v = 0; v < count; v++) {
        vertices[v] = graph->vertices.items[v];
        nodes[v] = *vertices[v].node;
        vertices[v].node = &nodes[v];
        for (int k = 0; k < nodes[v].arity; k++)
            nodes[v].operands[k] = &nodes[vertices[v].operands[k]];
    }
    *kept = (lmi_kept_graph){1, *graph};
    kept->graph.vertices.items = vertices;
    kept->graph.roots.items = memcpy(vertices + count, graph->roots.items, root_bytes);
    return kept;
}

void lmi_release_graph(lmi_kept_graph *kept)
{
    if (--kept->owners == 0)
        free(kept);
}
