/* A statement's key holds all that the planner looks at. Its arguments are left out: which matrices
 * and generators are meant, where windows start, and what the numbers are. Of those it has only
 * what they are to each other, so one plan serves a loop over columns, rates or fresh matrices. */
#include "matrix/plan/plan_cache.h"

#include "matrix/base/handle.h"
#include "matrix/base/recording.h"
#include "matrix/base/runtime.h"
#include "matrix/base/thread.h"
#include "matrix/plan/planner.h"

enum { MOST_VERTICES = 1 << 15, MOST_KEPT_STEPS = 64, WORDS_PER_VERTEX = 8 + LMI_MOST_KEY_WORDS };

/* A loop over shrinking views has a plan for each round, and a GPU can queue only what has a kept
 * plan. So the cache grows while short plans that have run there come back in their old order. */
enum { FIRST_SLOTS = 256, MOST_SLOTS = 1 << 14, MOST_STEPS_THAT_GROW = 8, RETURNS_TO_GROW = 16 };
enum { BUCKETS = 4096, GHOST_SETS = 1 << 14, GHOSTS_PER_SET = 4 };

typedef LMI_LIST(uint64_t) word_list;

typedef struct slot {
    word_list key;            /* empty if the slot is */
    struct slot *follower;    /* the one that was used next, as it will be again in a loop */
    struct slot *next;        /* in its bucket */
    uint64_t hash, ghost;     /* of its key; of that and the key that came before it */
    bool was_used;            /* since the hand last passed it */
    uint64_t serial;          /* of its plan, among the thread's */
    const lmi_repeat *repeat; /* whose arguments the plan has, if that is known */
    lmi_plan plan;
} slot;

/* Matrices that may overlap are chained: those on one storage, and all that are wrapped. */
typedef struct {
    lmi_storage *storage;
    const lmi_window *window;
    int earlier; /* the vertex before it in its chain, or -1; random vertices have one too */
} argument;

typedef struct {
    LMI_LIST(slot *) slots;
    slot **buckets, *latest;
    int hand;                           /* the next slot that may be dropped */
    uint32_t (*ghosts)[GHOSTS_PER_SET]; /* of dropped slots */
    int returns;                        /* how many of the latest new slots in a row had one */
    lmi_plan spare;                     /* for a statement that is not kept */
    uint64_t last_serial;
    lmi_repeats repeats;
    word_list key;
    LMI_LIST(argument) arguments;
    lmi_cleanup cleanup;
} plan_cache;

static _Thread_local plan_cache own_cache;

void lmi_forget_plans(void)
{
    plan_cache *cache = &own_cache;
    for (int s = 0; s < cache->slots.count; s++) {
        lmi_plan_free(&cache->slots.items[s]->plan);
        free(cache->slots.items[s]->key.items);
        free(cache->slots.items[s]);
    }
    lmi_plan_free(&cache->spare);
    lmi_free_repeats(&cache->repeats);
    free(cache->slots.items);
    free(cache->buckets);
    free(cache->ghosts);
    free(cache->key.items);
    free(cache->arguments.items);
    memset(cache, 0, offsetof(plan_cache, cleanup));
}

static void free_cache(void)
{
    lmi_lock();
    lmi_forget_plans();
    lmi_unlock();
}

/* ---- The key -------------------------------------------------------------------------------- */

typedef struct {
    const lmi_graph *graph;
    const lmi_vertex *vertices;
    argument *arguments;
    word_list *key;
    uint64_t statement;
    int last_wrapped, last_generator;
} describer;

static const lmi_window *window_at(const describer *d, int vertex)
{
    return d->arguments[vertex].window;
}

static int end_of_chain(const describer *d, const lmi_storage *storage)
{
    return storage->buffer.is_wrapped ? d->last_wrapped : storage->seen_at;
}

/* The latest matrices before this one on the same storage, and with the same start. */
static inline uint64_t relatives_of(const describer *d, const lmi_window *w,
                                    const lmi_storage *storage, int earlier)
{
    uint64_t same_storage = 0;
    for (int e = earlier; e >= 0; e = d->arguments[e].earlier) {
        if (d->arguments[e].storage != storage)
            continue;
        same_storage = same_storage ? same_storage : (uint64_t)(e + 1) << 16;
        if (d->arguments[e].window->row == w->row && d->arguments[e].window->col == w->col)
            return same_storage | (uint64_t)(e + 1);
    }
    return same_storage;
}

/* These return the end of what they wrote. This one gives NULL if the matrix is stale. Its first
 * word is odd, where any other node's is the address of its row. */
static inline uint64_t *describe_matrix(describer *d, int vertex, const lmi_window *w,
                                        uint64_t *restrict words)
{
    lmi_storage *storage = lmi_object(LMI_STORAGE, w->handle);
    if (!storage)
        return NULL;
    const lmi_buffer *buffer = &storage->buffer;
    int earlier = storage->seen_in == d->statement ? storage->seen_at : -1;
    storage->seen_in = d->statement;
    storage->seen_at = vertex;
    words[5] = (uint64_t)buffer->extent.rows;
    if (buffer->is_wrapped) {
        earlier = d->last_wrapped;
        d->last_wrapped = vertex;
        words[5] = (uint64_t)-buffer->copies[buffer->home].stride;
    }
    d->arguments[vertex] = (argument){storage, w, earlier};
    uint16_t frame;
    memcpy(&frame, &w->frame, sizeof frame);
    words[0] = relatives_of(d, w, storage, earlier) << 32 | (uint64_t)frame << 16 |
               (uint64_t)w->type << 8 | 1;
    words[1] = (uint64_t)w->rows;
    words[2] = (uint64_t)w->cols;
    words[3] = (uint64_t)w->row_step;
    words[4] = (uint64_t)w->col_step;
    if (w->count == 1)
        return words + 6;
    words[0] |= 2;
    words[6] = (uint64_t)w->row_jump;
    words[7] = (uint64_t)w->col_jump;
    words[8] = (uint64_t)w->down << 32 | (uint32_t)w->first;
    words[9] = (uint64_t)w->count << 32 | (uint64_t)(w->tiling.row << 8 | w->tiling.col);
    return words + 10;
}

static inline uint64_t *describe_generator(describer *d, int vertex, uint64_t *words)
{
    const lmi_vertex *vertices = d->vertices;
    int same = d->last_generator;
    while (same >= 0 &&
           vertices[same].node->with.generator != vertices[vertex].node->with.generator)
        same = d->arguments[same].earlier;
    if (same < 0) {
        d->arguments[vertex].earlier = d->last_generator;
        d->last_generator = vertex;
    }
    *words++ = (uint64_t)same;
    return lmi_object(LMI_GENERATOR, vertices[vertex].node->with.generator) ? words : NULL;
}

static inline uint64_t *describe_vertex(describer *d, int index, uint64_t *words)
{
    const lmi_vertex *vertex = &d->vertices[index];
    const lmi_node *node = vertex->node;
    if (lmi_node_has(node, LMI_IS_MATRIX))
        return describe_matrix(d, index, &node->with.window, words);
    uint64_t head = (uint64_t)(node->type | node->arity << 4);
#pragma GCC unroll 3
    for (int k = 0; k < node->arity; k++)
        head = head << 16 | (uint16_t)vertex->operands[k];
    *words++ = (uintptr_t)node->op;
    *words++ = head << 2 | node->arity;
    if (lmi_node_has(node, LMI_IS_ARITHMETIC)) /* its shape follows from its operands' */
        return words;
    *words++ = (uint64_t)node->rows;
    *words++ = (uint64_t)node->cols;
    *words++ = (uint64_t)node->count;
    if (lmi_node_has(node, LMI_IS_RANDOM))
        return describe_generator(d, index, words);
    return node->op->key ? node->op->key(node, words) : words;
}

__attribute__((cold, noinline)) static lm_status refuse_overlap(const describer *d, int a, int b)
{
    const int first = lmi_target_vertex(d->graph, 0);
    bool overlap = false;
    const lm_status status =
        lmi_windows_overlap(window_at(d, a), &d->arguments[a].storage->buffer, window_at(d, b),
                            &d->arguments[b].storage->buffer, &overlap);
    if (!overlap)
        return status;
    return lmi_fail(LM_ERR_ARGUMENT, "targets %d and %d overlap: they are %s and %s", a - first,
                    b - first, LMI_SHAPE_OF(window_at(d, a)), LMI_SHAPE_OF(window_at(d, b)));
}

static inline bool may_overlap(const argument *a, const argument *b)
{
    return !lmi_is_empty(a->window) && !lmi_is_empty(b->window) &&
           lmi_windows_may_overlap(a->window, &a->storage->buffer, b->window, &b->storage->buffer);
}

static uint64_t word_of_root(int value, int target)
{
    return ~((uint64_t)value << 32 | (uint64_t)target);
}

/* Lists the other matrices that one of several targets may overlap. */
__attribute__((noinline)) static lm_status describe_target(const describer *d, int root)
{
    const int target = lmi_target_vertex(d->graph, root);
    word_list *key = d->key;
    lm_status status = LM_OK;
    for (int e = d->arguments[target].earlier; e >= 0 && !status; e = d->arguments[e].earlier) {
        if (!may_overlap(&d->arguments[e], &d->arguments[target]))
            continue;
        if (!LMI_MAKE_ROOM(*key, 3))
            return lmi_out_of_host_memory();
        key->items[key->count++] = (uint64_t)e;
        if (root > 0 && e >= lmi_target_vertex(d->graph, 0))
            status = refuse_overlap(d, e, target);
    }
    if (!status && !LMI_MAKE_ROOM(*key, 2))
        return lmi_out_of_host_memory();
    if (!status)
        key->items[key->count++] = word_of_root(d->graph->roots.items[root], target);
    return status;
}

/* The same for a lone target, whose words the key has room for. */
static inline uint64_t *describe_only_target(const describer *d, uint64_t *words)
{
    const int target = d->graph->roots.items[1];
    const argument *own = &d->arguments[target];
    for (int e = end_of_chain(d, own->storage); e >= 0; e = d->arguments[e].earlier)
        if (e != target && may_overlap(&d->arguments[e], own))
            *words++ = (uint64_t)e;
    *words++ = word_of_root(d->graph->roots.items[0], target);
    return words;
}

/* Leaves the key empty if the statement has an error for the planner to report, or is too large. */
__attribute__((always_inline)) static inline lm_status describe(plan_cache *cache,
                                                                const lmi_graph *graph)
{
    static uint64_t statements;
    word_list *key = &cache->key;
    const int count = graph->vertices.count, targets = lmi_target_count(graph);
    const bool is_kept = count <= MOST_VERTICES;
    key->count = 0;
    if (graph->is_bad)
        return LM_OK;
    if (!LMI_MAKE_ROOM(cache->arguments, count) ||
        !LMI_MAKE_ROOM(*key, WORDS_PER_VERTEX * (is_kept ? count : targets)))
        return lmi_out_of_host_memory();
    describer d = {graph, graph->vertices.items, cache->arguments.items, key, ++statements, -1, -1};
    uint64_t *end = key->items;
    if (!is_kept && targets == 1)
        return LM_OK;
    for (int v = is_kept ? 0 : count - targets; v < count && end; v++)
        end = describe_vertex(&d, v, end);
    if (!end)
        return LM_OK;
    if (targets == 1) {
        key->count = (int)(describe_only_target(&d, end) - key->items);
        return LM_OK;
    }
    const describer done = d; /* so that d can stay in registers */
    lm_status status = LM_OK;
    key->count = (int)(end - key->items);
    for (int r = 0; r < targets && !status; r++)
        status = describe_target(&done, r);
    key->count = is_kept ? key->count : 0;
    return status;
}

/* ---- Keeping plans -------------------------------------------------------------------------- */

static uint64_t hash_of(const word_list *key)
{
    uint64_t hash = 0;
    key->items[key->count] = 0; /* words are taken in pairs */
    for (int n = 0; n < key->count; n += 2)
        hash = hash * 33 + key->items[n] + 5 * key->items[n + 1];
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 32;
}

static uint32_t mark_of(uint64_t ghost) { return (uint32_t)(ghost >> 32) | 1; }

static bool was_dropped(const plan_cache *cache, uint64_t ghost)
{
    for (int g = 0; cache->ghosts && g < GHOSTS_PER_SET; g++)
        if (cache->ghosts[ghost % GHOST_SETS][g] == mark_of(ghost))
            return true;
    return false;
}

static void leave_ghost(plan_cache *cache, const slot *dropped)
{
    if (!dropped->plan.has_run_on_gpu || dropped->plan.steps.count > MOST_STEPS_THAT_GROW ||
        (!cache->ghosts && !(cache->ghosts = calloc(GHOST_SETS, sizeof *cache->ghosts))))
        return;
    uint32_t *set = cache->ghosts[dropped->ghost % GHOST_SETS];
    memmove(set + 1, set, (GHOSTS_PER_SET - 1) * sizeof *set);
    set[0] = mark_of(dropped->ghost);
}

/* The hand goes round until it comes to a slot that has not been used since it last passed. */
static slot *drop_slot(plan_cache *cache)
{
    slot *taken;
    for (;; taken->was_used = false) {
        cache->hand = (cache->hand + 1) % cache->slots.count;
        if (!(taken = cache->slots.items[cache->hand])->was_used)
            break;
    }
    slot **link = &cache->buckets[taken->hash % BUCKETS];
    while (*link != taken)
        link = &(*link)->next;
    *link = taken->next;
    leave_ghost(cache, taken);
    return taken;
}

/* NOLINTBEGIN(bugprone-sizeof-expression): the items are pointers */
static slot *add_slot(plan_cache *cache)
{
    if (!cache->buckets && !(cache->buckets = calloc(BUCKETS, sizeof *cache->buckets)))
        return NULL;
    slot *added = LMI_MAKE_ROOM(cache->slots, 1) ? calloc(1, sizeof *added) : NULL;
    return added ? cache->slots.items[cache->slots.count++] = added : NULL;
}
/* NOLINTEND(bugprone-sizeof-expression) */

__attribute__((noinline)) static slot *take_slot(plan_cache *cache, uint64_t hash)
{
    const uint64_t ghost = hash + 3 * (cache->latest ? cache->latest->hash : 0);
    cache->returns =
        was_dropped(cache, ghost) ? cache->returns + (cache->returns < RETURNS_TO_GROW) : 0;
    const int most = cache->returns == RETURNS_TO_GROW ? MOST_SLOTS : FIRST_SLOTS;
    slot *taken = cache->slots.count < most ? add_slot(cache) : drop_slot(cache);
    if (!taken)
        return NULL;
    taken->hash = hash;
    taken->ghost = ghost;
    taken->next = cache->buckets[hash % BUCKETS];
    return cache->buckets[hash % BUCKETS] = taken;
}

static bool holds(const slot *s, const word_list *key)
{
    return s && s->key.count == key->count &&
           memcmp(s->key.items, key->items, (size_t)key->count * sizeof *key->items) == 0;
}

/* The slot that has the key, or else the one to keep it in. NULL if it is not to be kept. */
static slot *find_slot(plan_cache *cache, bool *is_known)
{
    slot *latest = cache->latest, *found = latest ? latest->follower : NULL;
    if (!cache->key.count)
        return NULL;
    if (!(*is_known = holds(found, &cache->key))) {
        const uint64_t hash = hash_of(&cache->key);
        found = cache->buckets ? cache->buckets[hash % BUCKETS] : NULL;
        while (found && !holds(found, &cache->key))
            found = found->next;
        *is_known = found;
        found = found ? found : take_slot(cache, hash);
    }
    if (found)
        found->was_used = true;
    if (latest)
        latest->follower = found;
    return cache->latest = found;
}

static void pass_arguments(lmi_plan *plan, const lmi_graph *graph)
{
    const lmi_vertex *vertices = graph->vertices.items;
    for (int n = 0; n < plan->operands.count; n++) {
        lmi_operand *o = &plan->operands.items[n];
        if (!o->storage)
            continue;
        const lmi_window *given = &vertices[o->index].node->with.window;
        lmi_window *w = &o->window;
        const int64_t row = given->row + o->row_shift, col = given->col + o->col_shift;
        if (w->handle == given->handle && w->row == row && w->col == col)
            continue;
        plan->is_bound = false;
        o->storage = lmi_object(LMI_STORAGE, given->handle);
        w->handle = given->handle;
        w->row = row;
        w->col = col;
    }
    for (int n = 0; n < plan->number_uses.count; n++) {
        const lmi_number_use *use = &plan->number_uses.items[n];
        const lmi_literal *number = &vertices[use->vertex].node->with.number;
        if (use->use == LMI_IN_FORMULA) {
            plan->numbers.items[use->place] = lmi_literal_as(number, use->type);
            continue;
        }
        lmi_step *step = &plan->steps.items[use->place];
        double *coefficient = use->use == LMI_AS_ALPHA ? &step->alpha : &step->beta;
        plan->is_bound &= *coefficient == use->sign * number->real;
        *coefficient = use->sign * number->real;
    }
    for (int g = 0; g < plan->generators.count; g++) {
        lmi_generator_use *use = &plan->generators.items[g];
        use->handle = vertices[use->vertex].node->with.generator;
    }
}

__attribute__((noinline)) static lm_status plan_afresh(plan_cache *cache, slot *kept,
                                                       const lmi_graph *graph, lmi_plan **plan)
{
    const word_list *key = &cache->key;
    *plan = kept ? &kept->plan : &cache->spare;
    if ((*plan)->steps.count > MOST_KEPT_STEPS)
        lmi_plan_free(*plan);
    const lm_status status = lmi_plan_statement(*plan, graph);
    if (kept) {
        kept->key.count = 0;
        kept->serial = ++cache->last_serial;
        kept->repeat = NULL;
    }
    if (kept && !status && LMI_MAKE_ROOM(kept->key, key->count)) {
        memcpy(kept->key.items, key->items, (size_t)key->count * sizeof *key->items);
        kept->key.count = key->count;
    }
    if (kept && !status && cache->returns)
        kept->plan.has_run_on_gpu = true;
    if (cache->returns == RETURNS_TO_GROW)
        lmi_plan_shrink(*plan);
    return status;
}

lm_status lmi_recall_plan(const lmi_graph *graph, lmi_plan **plan)
{
    plan_cache *cache = LMI_OWN(own_cache);
    lmi_at_thread_end(&cache->cleanup, free_cache);
    const lm_status status = describe(cache, graph);
    if (status)
        return status;
    bool is_known = false;
    slot *kept = find_slot(cache, &is_known);
    if (!is_known)
        return plan_afresh(cache, kept, graph, plan);
    *plan = &kept->plan;
    pass_arguments(*plan, graph);
    kept->repeat = NULL;
    lmi_note_statement(&cache->repeats, graph, kept, kept->serial);
    return LM_OK;
}

static bool has_all_matrices(const lmi_repeat *repeat)
{
    for (int h = 0; h < repeat->handle_count; h++)
        if (!lmi_object(LMI_STORAGE, repeat->handles[h]))
            return false;
    return true;
}

lmi_plan *lmi_recall_repeat(const lmi_assignment *assignment, lmi_slot **list)
{
    plan_cache *cache = LMI_OWN(own_cache);
    lmi_repeat *repeat = cache->repeats.latest ? cache->repeats.latest->follower : NULL;
    slot *kept = repeat && repeat->kept ? repeat->slot : NULL;
    if (!kept || kept->serial != repeat->slot_serial || lmi_is_recording ||
        !(*list = lmi_match_repeat(repeat, assignment)))
        return NULL;
    lmi_lock();
    if (!has_all_matrices(repeat)) {
        lmi_unlock();
        lmi_unmatch(*list);
        return NULL;
    }
    if (kept->repeat != repeat)
        pass_arguments(&kept->plan, &repeat->kept->graph);
    kept->repeat = cache->repeats.latest = repeat;
    kept->was_used = true;
    cache->latest = kept;
    return &kept->plan;
}
