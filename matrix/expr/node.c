#include "matrix/expr/node.h"

#include <stdatomic.h>

#include "matrix/base/error.h"
#include "matrix/base/thread.h"

static const char *const SPENT = "an expression was already spent, or belongs to another thread";

static atomic_uint_fast64_t chunks_of_all_threads;

_Thread_local lmi_arena lmi_own_arena;
static _Thread_local lmi_cleanup cleanup;

static void free_arena(void)
{
    lmi_arena *arena = &lmi_own_arena;
    for (int c = 0; c < arena->chunks.count; c++) {
        for (int n = 0; n < LMI_CHUNK; n++)
            free(arena->chunks.items[c][n].node.message);
        free(arena->chunks.items[c]);
    }
    chunks_of_all_threads -= (uint64_t)arena->chunks.count;
    free(arena->chunks.items);
    *arena = (lmi_arena){0};
}

static bool add_chunk(lmi_arena *arena)
{
    lmi_at_thread_end(&cleanup, free_arena);
    const bool can_index = arena->chunks.count < INT_MAX / LMI_CHUNK;
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    const bool has_room = can_index && LMI_MAKE_ROOM(arena->chunks, 1);
    lmi_slot *chunk = has_room ? calloc(LMI_CHUNK, sizeof *chunk) : NULL;
    if (!chunk)
        return false;
    for (int n = LMI_CHUNK - 1; n >= 0; n--) {
        chunk[n].index = (uint32_t)(arena->chunks.count * LMI_CHUNK + n);
        chunk[n].link = arena->free;
        arena->free = &chunk[n];
    }
    arena->chunks.items[arena->chunks.count++] = chunk;
    chunks_of_all_threads++;
    return true;
}

uint64_t lmi_arena_bytes(void) { return chunks_of_all_threads * LMI_CHUNK * sizeof(lmi_slot); }

void lmi_trim_arena(void)
{
    const lmi_arena *arena = &lmi_own_arena;
    for (int c = 0; c < arena->chunks.count; c++)
        for (int n = 0; n < LMI_CHUNK; n++)
            if (arena->chunks.items[c][n].serial)
                return;
    free_arena();
}

bool lmi_restock(lmi_arena *arena)
{
    static atomic_uint_fast64_t claimed;
    if (!arena->free && !add_chunk(arena))
        return false;
    if (arena->last_serial % LMI_SERIALS_PER_CLAIM == 0)
        arena->last_serial = atomic_fetch_add(&claimed, LMI_SERIALS_PER_CLAIM);
    return true;
}

lmi_slot *lmi_find_slot(lm_expr x) { return lmi_slot_in(LMI_OWN(lmi_own_arena), x); }

lm_status lmi_why_missing(lm_expr x)
{
    if (x.opaque[0] == LMI_NO_NODE)
        return lmi_fail(LM_ERR_MEMORY, "out of host memory while building an expression");
    if (!x.opaque[1])
        return lmi_fail(LM_ERR_ARGUMENT, "an expression is invalid: it was never built");
    return lmi_fail(LM_ERR_STALE, "%s", SPENT);
}

lm_status lmi_fail_spent(const lmi_node *user)
{
    char message[LMI_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s: %s", user->name, SPENT);
    return lmi_fail_named(LM_ERR_STALE, message);
}

/* ---- Building ------------------------------------------------------------------------------- */

__attribute__((cold, noinline)) void lmi_give_error(lmi_node *node, lm_status status)
{
    if (node->is_bad)
        return;
    node->is_bad = true;
    node->status = (uint8_t)status;
    if (asprintf(&node->message, "%s: %s", node->name, lmi_recorded_message()) < 0)
        node->message = NULL;
}

lmi_node *lmi_begin_node(const char *name, const lmi_op *op, int arity, const lm_expr *operands)
{
    lmi_arena *arena = LMI_OWN(lmi_own_arena);
    if (!lmi_has_stock(arena) && !lmi_restock(arena))
        return NULL;
    lmi_node *node = lmi_take_node(arena, name, op);
    node->rows = node->cols = 0;
    node->count = 1;
    for (int k = 0; k < arity; k++) {
        lmi_slot *operand = lmi_slot_in(arena, operands[k]);
        if (!operand) {
            lmi_give_error(node, lmi_why_missing(operands[k]));
            continue;
        }
        operand->users++;
        node->operands[node->arity++] = &operand->node;
        node->is_bad |= operand->node.is_bad;
    }
    return node;
}

/* ---- Looking -------------------------------------------------------------------------------- */

const lmi_node *lmi_good_node(lm_expr x)
{
    const lmi_slot *slot = lmi_find_slot(x);
    return slot && !slot->node.is_bad ? &slot->node : NULL;
}

lm_status lmi_node_status(const lmi_node *node)
{
    if (!node->status)
        return LM_OK;
    return lmi_fail_named((lm_status)node->status, node->message ? node->message : node->name);
}

static const lmi_node *good_or_empty(lm_expr x)
{
    static const lmi_node empty;
    const lmi_node *node = lmi_good_node(x);
    return node ? node : &empty;
}

int64_t lm_rows(lm_expr x) { return good_or_empty(x)->rows; }
int64_t lm_cols(lm_expr x) { return good_or_empty(x)->cols; }
int64_t lm_count(lm_expr x) { return good_or_empty(x)->count; }
lm_type lm_type_of(lm_expr x) { return (lm_type)good_or_empty(x)->type; }
