#include "matrix/plan/repeats.h"

enum { REPEATS = 512, MOST_VERTICES = 96, WINDOW_WORDS = sizeof(lmi_window) / sizeof(uint64_t) };

/* ---- Remembering ---------------------------------------------------------------------------- */

static void forget(lmi_repeat *repeat)
{
    if (repeat->kept)
        lmi_release_graph(repeat->kept);
    free(repeat->words);
    *repeat = (lmi_repeat){0};
}

void lmi_free_repeats(lmi_repeats *repeats)
{
    for (int r = 0; repeats->table && r < REPEATS; r++)
        forget(&repeats->table[r]);
    free(repeats->table);
    *repeats = (lmi_repeats){0};
}

static uint64_t bits_of(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* Of what the plan leaves open. 0 for a statement that draws, which is not remembered. */
static uint64_t hash_of(const lmi_graph *graph, uint64_t hash)
{
    const lmi_vertex *v = graph->vertices.items, *end = v + graph->vertices.count;
    for (; v < end; v++) {
        const lmi_parameters *with = &v->node->with;
        if (lmi_node_has(v->node, LMI_IS_MATRIX))
            hash = hash * 1000003 + with->window.handle +
                   (uint64_t)(with->window.row * 65599 + with->window.col * 4194301);
        else if (lmi_node_has(v->node, LMI_IS_NUMBER))
            hash = hash * 1000003 + bits_of(with->number.real);
        else if (lmi_node_has(v->node, LMI_IS_RANDOM))
            return 0;
    }
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 32;
}

static bool has_own_key(const lmi_node *node)
{
    return node->op->key && !lmi_node_has(node, LMI_IS_MATRIX | LMI_IS_NUMBER | LMI_IS_ARITHMETIC);
}

/* For each vertex from the last on: a bit for each operand that no later vertex has, and above
 * those the length of its operation's key; and then that key. The handles come last. */
static bool list_words(lmi_repeat *repeat, const lmi_graph *graph)
{
    uint64_t words[MOST_VERTICES * (2 + LMI_MOST_KEY_WORDS)], *end = words;
    bool is_reached[MOST_VERTICES] = {false};
    for (int v = graph->vertices.count - 1; v >= 0; v--) {
        const lmi_vertex *vertex = &graph->vertices.items[v];
        uint64_t *head = end++;
        end = has_own_key(vertex->node) ? vertex->node->op->key(vertex->node, end) : end;
        *head = (uint64_t)(end - head - 1) << LMI_MAX_OPERANDS;
        for (int k = 0; k < vertex->node->arity; k++) {
            *head |= (uint64_t)!is_reached[vertex->operands[k]] << k;
            is_reached[vertex->operands[k]] = true;
        }
    }
    const ptrdiff_t first_handle = end - words;
    for (int v = 0; v < graph->vertices.count; v++) {
        const lmi_node *node = graph->vertices.items[v].node;
        if (lmi_node_has(node, LMI_IS_MATRIX) &&
            (end == words + first_handle || end[-1] != node->with.window.handle))
            *end++ = node->with.window.handle;
    }
    const size_t bytes = (size_t)(end - words) * sizeof *words;
    if (!bytes || !(repeat->words = malloc(bytes)))
        return false;
    memcpy(repeat->words, words, bytes);
    repeat->handles = repeat->words + first_handle;
    repeat->handle_count = (int)(end - words - first_handle);
    return true;
}

/* A statement has two places to choose from, and prefers one with nothing kept in it. */
static lmi_repeat *place_for(lmi_repeat *table, uint64_t hash)
{
    lmi_repeat *first = &table[hash % REPEATS], *second = &table[(hash >> 16) % REPEATS];
    if (first->hash == hash || second->hash == hash)
        return first->hash == hash ? first : second;
    return !first->hash || (second->hash && second->kept) ? first : second;
}

void lmi_note_statement(lmi_repeats *repeats, const lmi_graph *graph, void *slot,
                        uint64_t slot_serial)
{
    lmi_repeat *before = repeats->latest;
    const bool may_keep = graph->roots.count == 2 && graph->vertices.count <= MOST_VERTICES &&
                          graph->vertices.items[graph->roots.items[1]].node->arity == 0;
    const uint64_t hash = may_keep ? hash_of(graph, slot_serial) : 0;
    if (!hash || (!repeats->table && !(repeats->table = calloc(REPEATS, sizeof(lmi_repeat)))))
        return; /* `latest` stays, so that its follower is the next that can be remembered */
    lmi_repeat *repeat = place_for(repeats->table, hash);
    if (repeat->hash != hash) {
        if (repeat->words)
            forget(repeat);
        repeat->hash = hash;
        return;
    }
    if (!repeat->words && list_words(repeat, graph)) {
        repeat->kept = lmi_keep_graph(graph);
        repeat->slot = slot;
        repeat->slot_serial = slot_serial;
    }
    if (before)
        before->follower = repeat;
    repeats->latest = repeat;
}

/* ---- Matching ------------------------------------------------------------------------------- */

static inline bool are_same_window(const void *a, const void *b)
{
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    const pair *x = a, *y = b;
    pair differences = x[0] ^ y[0];
#pragma GCC unroll 8
    for (int k = 1; k < WINDOW_WORDS / 2; k++)
        differences |= x[k] ^ y[k];
    return !(differences[0] | differences[1]);
}

static inline bool has_key(const lmi_node *node, const uint64_t *words, uint64_t count)
{
    uint64_t key[LMI_MOST_KEY_WORDS];
    if (node->op->key(node, key) != key + count)
        return false;
    for (uint64_t k = 0; k < count; k++)
        if (key[k] != words[k])
            return false;
    return true;
}

/* Operands aside. */
static inline bool is_like(const lmi_node *node, const lmi_node *old, const uint64_t *head)
{
    if (node->op != old->op || node->type != old->type || node->arity != old->arity)
        return false;
    if (lmi_node_has(old, LMI_IS_ARITHMETIC))
        return true;
    if (lmi_node_has(old, LMI_IS_MATRIX))
        return are_same_window(&node->with.window, &old->with.window);
    if (node->rows != old->rows || node->cols != old->cols || node->count != old->count)
        return false;
    if (!lmi_node_has(old, LMI_IS_NUMBER))
        return !old->op->key || has_key(node, head + 1, *head >> LMI_MAX_OPERANDS);
    const lmi_literal *a = &node->with.number, *b = &old->with.number;
    return bits_of(a->real) == bits_of(b->real) && a->whole == b->whole &&
           a->is_whole == b->is_whole;
}

void lmi_unmatch(lmi_slot *list)
{
    for (; list; list = list->link)
        list->vertex = 0;
}

/* Users come before their operands, so each vertex's node is known by the time that it is met. */
static inline bool match_vertices(const lmi_vertex *first, const lmi_vertex *root,
                                  const uint64_t *head, lmi_slot **slots, lmi_slot **link)
{
    lmi_slot **place = slots + (root - first);
    for (const lmi_vertex *v = root;; v--, place--, head += 1 + (*head >> LMI_MAX_OPERANDS)) {
        lmi_slot *slot = *place;
        const lmi_node *node = &slot->node;
        if (!slot->serial || slot->vertex || !is_like(node, v->node, head))
            return false;
        slot->vertex = 1;
        slot->link = NULL;
        *link = slot;
        link = &slot->link;
        for (int k = 0, arity = node->arity; k < arity; k++) {
            if (*head >> k & 1)
                slots[v->operands[k]] = lmi_slot_of(node->operands[k]);
            else if (slots[v->operands[k]] != lmi_slot_of(node->operands[k]))
                return false;
        }
        if (v == first)
            return true;
    }
}

lmi_slot *lmi_match_repeat(const lmi_repeat *repeat, const lmi_assignment *assignment)
{
    const lmi_graph *graph = &repeat->kept->graph;
    const lmi_vertex *vertices = graph->vertices.items;
    const int root = graph->roots.items[0], target = graph->roots.items[1];
    const lm_mat *matrix = assignment->matrix;
    if (matrix ? target != root + 1 || !are_same_window(matrix, &vertices[target].node->with.window)
               : target > root)
        return NULL;
    const lmi_arena *arena = LMI_OWN(lmi_own_arena);
    lmi_slot *slots[MOST_VERTICES], *list = NULL;
    if (!(slots[root] = lmi_slot_in(arena, assignment->value)) || slots[root]->node.is_bad)
        return NULL;
    if (match_vertices(vertices, vertices + root, repeat->words + (matrix != NULL), slots, &list) &&
        (matrix || slots[target] == lmi_slot_in(arena, assignment->target)))
        return list;
    lmi_unmatch(list);
    return NULL;
}
