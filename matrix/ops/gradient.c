/* Reverse mode, as a rewrite of the graph. A tape lists the nodes of y, each with those that use
 * it. A node's gradient is the sum of what its users' rules give. It is built when a matrix's
 * gradient first needs it, and kept for the others, so all of them together take time in proportion
 * to y. */
#include "matrix/base/thread.h"
#include "matrix/ops/backward.h"

/* A tape lasts until its y is spent, or until so many later ones are in use. */
enum { KEPT_TAPES = 8 };

enum { MOST_PIECES = 16 };

typedef struct {
    int user, operand, next;
} use;

typedef struct {
    const lmi_node *node;
    int first_use;       /* or -1; the list has the latest user first */
    int awaited, caller; /* in a search: the use to look at next, and where to go back to */
    lm_expr gradient, shared;
    lmi_usage usage;
} entry;

typedef struct {
    uint64_t handle;
    int entry;
    lmi_part bounds;
} leaf;

typedef struct tape {
    lm_expr y;
    LMI_LIST(entry) entries;
    LMI_LIST(use) uses;
    LMI_LIST(leaf) leaves;  /* by their handles, and then from the latest back */
    const lmi_node *ruling; /* the node whose rule is running, since a caller's may call lm_grad */
    lmi_joinings joinings;
    struct tape *older;
} tape;

static _Thread_local struct {
    tape *latest;
    lmi_cleanup cleanup;
} tapes;

/* ---- Tapes ---------------------------------------------------------------------------------- */

static void free_tape(tape *t)
{
    free(t->entries.items);
    free(t->uses.items);
    free(t->leaves.items);
    free(t);
}

static void free_tapes(void)
{
    for (tape *older; tapes.latest; tapes.latest = older) {
        older = tapes.latest->older;
        free_tape(tapes.latest);
    }
}

static bool is_real(const lmi_node *node) { return node->type && !lmi_is_integer(node->type); }

/* The nodes that a gradient passes on to, with NULL for any that is constant. */
static int sources_of(const lmi_node *node, const lmi_node *sources[LMI_MOST_SOURCES])
{
    if (lmi_node_has(node, LMI_IS_MATRIX | LMI_IS_NUMBER))
        return 0;
    if (node->op->sources)
        return node->op->sources(node, sources);
    const int constant = node->op->index_operands | node->op->constant_operands;
    for (int k = 0; k < node->arity; k++)
        sources[k] = constant >> k & 1 ? NULL : node->operands[k];
    return node->arity;
}

static int by_handle(const void *first, const void *second)
{
    const leaf *a = first, *b = second;
    return a->handle != b->handle ? (a->handle > b->handle ? 1 : -1) : b->entry - a->entry;
}

static bool note_uses(tape *t, const lmi_vertex *vertex, int user)
{
    const lmi_node *sources[LMI_MOST_SOURCES];
    const int count = sources_of(vertex->node, sources);
    if (lmi_node_has(vertex->node, LMI_MAY_VIEW))
        sources[vertex->takes_view] = NULL;
    if (!LMI_MAKE_ROOM(t->uses, count))
        return false;
    for (int k = 0; k < count; k++) {
        if (!sources[k] || !is_real(sources[k]))
            continue;
        entry *used = &t->entries.items[lmi_slot_of(sources[k])->vertex - 1];
        const int added = t->uses.count++;
        t->uses.items[added] = (use){user, k, -1};
        *(used->first_use < 0 ? &used->first_use : &t->uses.items[used->awaited].next) = added;
        used->awaited = added;
    }
    return true;
}

static bool fill_tape(tape *t, const lmi_graph *graph)
{
    const int count = graph->vertices.count;
    if (count < 1 || !LMI_MAKE_ROOM(t->entries, count) || !LMI_MAKE_ROOM(t->leaves, count) ||
        !lmi_choose_views(graph))
        return false;
    for (t->entries.count = 0; t->entries.count < count; t->entries.count++)
        t->entries.items[t->entries.count] =
            (entry){graph->vertices.items[t->entries.count].node, .first_use = -1};
    for (int e = count - 1; e >= 0; e--) {
        const lmi_node *node = t->entries.items[e].node;
        if (lmi_node_has(node, LMI_IS_MATRIX))
            t->leaves.items[t->leaves.count++] =
                (leaf){node->with.window.handle, e, lmi_bounds_of(&node->with.window, NULL)};
        if ((e == count - 1 || t->entries.items[e].first_use >= 0) && is_real(node) &&
            !note_uses(t, &graph->vertices.items[e], e))
            return false;
    }
    qsort(t->leaves.items, (size_t)t->leaves.count, sizeof(leaf), by_handle);
    return true;
}

/* NULL if y has a spent operand, which its statement will report, or if there is no memory. */
static tape *new_tape(lm_expr y, lm_status *status)
{
    const lmi_graph *graph;
    tape *t = calloc(1, sizeof *t);
    lmi_gather(y);
    *status = lmi_gathered(&graph);
    const bool is_sound = !*status && !graph->is_bad;
    const bool is_made = is_sound && t && fill_tape(t, graph);
    lmi_ungather();
    if (is_made) {
        t->y = y;
        return t;
    }
    if (t)
        free_tape(t);
    *status = is_sound  ? lmi_out_of_host_memory()
              : *status ? *status
                        : lmi_fail(LM_ERR_STALE, "y is spent");
    return NULL;
}

static lm_status fail_endless(void)
{
    return lmi_fail(LM_ERR_ARGUMENT, "a rule of lm_with_grad asked for a gradient through its own "
                                     "value, which would call that rule again");
}

static tape *tape_of(lm_expr y, lm_status *status)
{
    tape *found = NULL;
    int kept = 0;
    lmi_at_thread_end(&tapes.cleanup, free_tapes);
    for (tape **link = &tapes.latest, *t; (t = *link);) {
        if (memcmp(&t->y, &y, sizeof y) == 0) {
            found = t;
            *link = t->older;
        } else if (t->ruling || (lmi_find_slot(t->y) && ++kept < KEPT_TAPES)) {
            link = &t->older;
        } else {
            *link = t->older;
            free_tape(t);
        }
    }
    if (!found && !(found = new_tape(y, status)))
        return NULL;
    found->older = tapes.latest;
    tapes.latest = found;
    *status = found->ruling ? fail_endless() : LM_OK;
    return *status ? NULL : found;
}

/* ---- What rules share ----------------------------------------------------------------------- */

lm_expr lmi_guarded(const lmi_backward *b, lm_expr scaled)
{
    if (b->usage == LMI_ALL_USED)
        return scaled;
    return lm_where(lm_mul(lm_eq(b->gradient, lmi_real(0)), lm_isnan(scaled)), lmi_real(0), scaled);
}

lm_expr lmi_as_factor(const lmi_backward *b, lm_expr x)
{
    if (b->usage != LMI_SOME_REFUSED)
        return x;
    return lm_where(lm_lt(lm_abs(x), lmi_real(INFINITY)), x, lmi_real(0));
}

/* ---- Passing gradients on ------------------------------------------------------------------- */

static lmi_usage usage_of_operand(const lmi_node *node, int k, lmi_usage own)
{
    lmi_usage added = lmi_node_has(node, LMI_SELECTS) ? LMI_SOME_UNSEEN : LMI_ALL_USED;
    if (lmi_node_has(node, LMI_IS_ARITHMETIC) && node->op->opcode == LMI_OP_WHERE)
        added = node->operands[0]->type ? LMI_SOME_REFUSED : LMI_SOME_UNTAKEN;
    if (node->op->usage)
        added = (lmi_usage)node->op->usage(node, k);
    const bool keeps_apart =
        lmi_node_has(node, LMI_IS_POINTWISE | LMI_ONLY_MOVES) || lmi_only_stands_in(node);
    return own > added && (own > LMI_SOME_UNSEEN || keeps_apart) ? own : added;
}

lm_expr lmi_fitted(lm_expr x, const lmi_node *to)
{
    const lmi_node *node = lmi_good_node(x);
    const lm_type type = lmi_computed_type(to->type);
    if (!node)
        return x;
    const bool sums_rows = to->rows == 1 && node->rows != 1,
               sums_cols = to->cols == 1 && node->cols != 1;
    if (node->type && lmi_computed_type(node->type) != type)
        x = lm_cast(x, type);
    if (sums_rows || sums_cols)
        x = (sums_rows && sums_cols ? lm_sum : sums_rows ? lm_colwise_sum : lm_rowwise_sum)(x);
    if (to->count == 1 && node->count != 1)
        x = lm_layerwise_sum(x);
    return lmi_spread(x, to->rows, to->cols, to->count);
}

static bool is_ruling(const lmi_node *node)
{
    const tape *t = tapes.latest;
    while (t && t->ruling != node)
        t = t->older;
    return t != NULL;
}

/* Another statement may have taken a part of y since its tape was made. */
static lm_status check_unspent(const lmi_node *node)
{
    bool is_whole = lmi_slot_of(node)->serial;
    for (int k = 0; k < node->arity; k++)
        is_whole = is_whole && lmi_slot_of(node->operands[k])->serial;
    return is_whole ? LM_OK : lmi_fail(LM_ERR_STALE, "a part of y was already spent");
}

static lm_expr passed_on(tape *t, entry *user, int k, lm_expr so_far, bool is_piece)
{
    const lmi_node *node = user->node;
    const lmi_backward b = {node,   lmi_expr_of(node), user->gradient, user->usage,
                            so_far, &user->shared,     is_piece};
    const lmi_slot *gradient = lmi_find_slot(b.gradient);
    const lm_expr both[] = {b.gradient, so_far};
    if (!gradient || gradient->node.is_bad)
        return lmi_refuse("lm_grad", LM_OK, 1 + lmi_exists(so_far), both);
    if (!node->op->derivative)
        return lmi_refuse("lm_grad", lmi_fail(LM_ERR_ARGUMENT, "%s has no gradient", node->name),
                          1 + lmi_exists(so_far), both);
    const lm_status status = is_ruling(node) ? fail_endless() : check_unspent(node);
    if (status)
        return lmi_refuse("lm_grad", status, 1 + lmi_exists(so_far), both);
    t->ruling = node;
    const lm_expr result = node->op->derivative(&b, k);
    t->ruling = NULL;
    return gradient->users || lmi_find_slot(result) == gradient
               ? result
               : lmi_standing_in(b.gradient, result);
}

lm_expr lmi_passed_to(const lmi_node *node, int k, lm_expr gradient, lmi_usage *usage)
{
    entry user = {node, .gradient = gradient, .usage = *usage};
    *usage = usage_of_operand(node, k, *usage);
    return lmi_fitted(passed_on(&(tape){0}, &user, k, (lm_expr){{0}}, false), node->operands[k]);
}

static lm_expr plus(lm_expr sum, lm_expr term)
{
    return lmi_exists(sum) ? lm_add(sum, term) : term;
}

static bool are_apart(const lmi_part *a, const lmi_part *b)
{
    return a->col + a->cols <= b->col || b->col + b->cols <= a->col || a->row + a->rows <= b->row ||
           b->row + b->rows <= a->row;
}

static const entry *user_of(const tape *t, int u)
{
    return &t->entries.items[t->uses.items[u].user];
}

/* Whether all its users are a few blocks, which have each of its elements once. */
static bool is_cut_into_pieces(const tape *t, const entry *own)
{
    const lmi_part *pieces[MOST_PIECES];
    int64_t left = own->node->rows * own->node->cols;
    int count = 0;
    for (int u = own->first_use; u >= 0; u = t->uses.items[u].next) {
        const lmi_part *part = lmi_part_viewed_by(user_of(t, u)->node);
        if (!part || count == MOST_PIECES || part->row_step != 1 || part->col_step != 1 ||
            part->count != own->node->count)
            return false;
        for (int n = 0; n < count; n++)
            if (!are_apart(part, pieces[n]))
                return false;
        pieces[count++] = part;
        left -= part->rows * part->cols;
    }
    return left == 0;
}

/* The value of which the pieces' gradients are the same pieces, if there is one. */
static const lmi_node *whole_of_pieces(const tape *t, const entry *own)
{
    const lmi_node *whole = NULL;
    for (int u = own->first_use; u >= 0; u = t->uses.items[u].next) {
        const lmi_node *g = lmi_good_node(user_of(t, u)->gradient);
        while (g && lmi_node_has(g, LMI_STANDS_IN))
            g = g->operands[1];
        const lmi_part *part = g ? lmi_part_viewed_by(g) : NULL;
        if (!part || memcmp(part, lmi_part_viewed_by(user_of(t, u)->node), sizeof *part) != 0 ||
            (whole && whole != g->operands[0]))
            return NULL;
        whole = g->operands[0];
    }
    return whole && whole->rows == own->node->rows && whole->cols == own->node->cols &&
                   whole->count == own->node->count && whole->type == own->node->type
               ? whole
               : NULL;
}

/* Those that add in place come last, so that each finds the sum in memory. */
static void add_up(tape *t, entry *own)
{
    static const lmi_op in_place_already = {"pieces in place", LMI_OWN_RULE,
                                            .derivative = lmi_same_gradient};
    lm_expr sum = {{0}};
    const bool is_cut = is_cut_into_pieces(t, own);
    own->usage = LMI_SOME_REFUSED;
    for (int in_place = 0, terms = 0; in_place < 2; in_place++) {
        sum = lmi_with_terms_joined(&t->joinings, sum, terms);
        for (int u = own->first_use; u >= 0; u = t->uses.items[u].next) {
            entry *user = &t->entries.items[t->uses.items[u].user];
            if (lmi_node_has(user->node, LMI_ADDS_TO_GRADIENT) != in_place)
                continue;
            const lm_expr term = passed_on(t, user, t->uses.items[u].operand,
                                           in_place ? sum : (lm_expr){{0}}, is_cut);
            const lmi_usage usage =
                is_cut ? user->usage
                       : usage_of_operand(user->node, t->uses.items[u].operand, user->usage);
            sum = in_place ? term : plus(sum, lmi_fitted(term, own->node));
            terms++;
            own->usage = usage < own->usage ? usage : own->usage;
        }
    }
    const lmi_node *whole = is_cut ? whole_of_pieces(t, own) : NULL;
    own->gradient =
        whole ? lmi_with_rule(&in_place_already, lmi_expr_of(whole), sum, NULL, NULL) : sum;
}

/* A graph may be of any depth, so this does not recurse. */
static lm_expr gradient_at(tape *t, int wanted)
{
    entry *entries = t->entries.items, *root = &entries[t->entries.count - 1];
    if (!lmi_exists(root->gradient))
        root->gradient = lmi_real(1);
    entries[wanted].caller = -1;
    entries[wanted].awaited = entries[wanted].first_use;
    for (int e = wanted; !lmi_exists(entries[wanted].gradient);) {
        entry *own = &entries[e];
        if (own->awaited < 0) {
            add_up(t, own);
            e = own->caller;
            continue;
        }
        const use *next = &t->uses.items[own->awaited];
        own->awaited = next->next;
        if (!lmi_exists(entries[next->user].gradient)) {
            entries[next->user].caller = e;
            entries[e = next->user].awaited = entries[next->user].first_use;
        }
    }
    return entries[wanted].gradient;
}

/* ---- From the matrices that y reads to x ---------------------------------------------------- */

static const leaf *first_leaf(const tape *t, uint64_t handle)
{
    int low = 0;
    for (int high = t->leaves.count; low < high;) {
        const int middle = (low + high) / 2;
        if (t->leaves.items[middle].handle < handle)
            low = middle + 1;
        else
            high = middle;
    }
    return t->leaves.items + low;
}

static bool is_same_window(const lmi_window *a, const lmi_window *b)
{
    return a->rows == b->rows && a->cols == b->cols && a->count == b->count &&
           lmi_windows_coincide(a, LMI_UPRIGHT, b);
}

static lmi_window within(lmi_window w, const lmi_part *box)
{
    w.row -= box->row;
    w.col -= box->col;
    return w;
}

/* Gradients of views other than x and its transpose are added up in a matrix that has the place of
 * all their storage. None if y does not read x. */
static lm_expr gradient_of(tape *t, const lmi_window *x)
{
    const lmi_window turned = lmi_window_transposed(*x);
    const leaf *first = first_leaf(t, x->handle), *end = first_leaf(t, x->handle + 1);
    const lmi_part bounds = lmi_bounds_of(x, NULL);
    lmi_part box = bounds;
    lm_expr sum = {{0}}, of_others = {{0}};
    bool is_read = false;
    for (int pass = 0, terms = 0; pass < 2; pass++) {
        sum = lmi_with_terms_joined(&t->joinings, sum, terms);
        for (const leaf *l = first; l < end; l++) {
            if (are_apart(&l->bounds, &bounds))
                continue;
            const entry *e = &t->entries.items[l->entry];
            const lmi_window *w = &e->node->with.window;
            if (lmi_is_empty(w) || !lmi_windows_may_overlap(w, NULL, x, NULL))
                continue;
            is_read = true;
            if (e->first_use < 0 && l->entry != t->entries.count - 1)
                continue;
            const bool is_x = is_same_window(w, x), is_other = !is_x && !is_same_window(w, &turned);
            terms += !is_other;
            if (pass == 0 && is_other)
                box = lmi_bounds_of(w, &box);
            else if (pass == 0)
                sum = plus(sum, is_x ? gradient_at(t, l->entry)
                                     : lm_transpose(gradient_at(t, l->entry)));
            else if (is_other)
                of_others = lmi_added_in_window(
                    of_others, box, within(*w, &box),
                    lmi_meeting("lm_grad", gradient_at(t, l->entry), lmi_computed_type(x->type)));
        }
    }
    if (lmi_exists(of_others))
        sum = plus(sum, lmi_window_on(of_others, within(*x, &box)));
    if (!lmi_exists(sum) && (is_read || lmi_is_empty(x)))
        sum = lmi_spread(lmi_real(0), x->rows, x->cols, x->count);
    return sum;
}

static lm_status check(const lmi_node *y, const lmi_node *x)
{
    if (y->rows != 1 || y->cols != 1 || y->count != 1)
        return lmi_fail(LM_ERR_SHAPE, "y is %s, not 1 x 1 (lm_sum%s adds it up)", LMI_SHAPE_OF(y),
                        y->count != 1 ? " with lm_layerwise_sum" : "");
    if (lmi_is_integer(x->type) || lmi_is_integer(y->type))
        return lmi_fail(LM_ERR_TYPE, "%s is of integers, which have no gradients",
                        lmi_is_integer(x->type) ? "x" : "y");
    return LM_OK;
}

/* This node keeps those of y in place, even if a caller's rule spends them. A statement meets it
 * before the gradient, so its name heads the error if y was spent in between. */
static lm_expr holding(const lm_expr y_and_x[2])
{
    static const lmi_op hold = {
        .name = "hold", .traits = LMI_STANDS_IN, .constant_operands = LMI_ALL_OPERANDS};
    return lmi_build_stand_in("lm_grad, whose y and all its gradients belong in one lm_assign_all",
                              &hold, 2, y_and_x, NULL);
}

lm_expr lm_grad(lm_expr y, lm_mat x)
{
    const lm_expr given[] = {y, lm_expr_of_mat(x)};
    const lmi_node *root = lmi_good_node(y), *matrix = lmi_good_node(given[1]);
    lm_status status = root && matrix ? check(root, matrix) : LM_OK;
    tape *t = root && matrix && !status ? tape_of(y, &status) : NULL;
    if (!t)
        return lmi_refuse(__func__, status, 2, given);
    const lm_expr held = holding(given);
    if (!lmi_good_node(held))
        return lmi_refuse(__func__, lmi_why_missing(held), 2, given);
    const lm_expr gradient = gradient_of(t, &matrix->with.window);
    if (!lmi_exists(gradient))
        return lmi_refuse(__func__,
                          lmi_fail(LM_ERR_ARGUMENT,
                                   "y does not read the %s matrix x, and gradients do not pass "
                                   "through assignments or lm_eval",
                                   LMI_SHAPE_OF(matrix)),
                          1, &held);
    if (!lmi_good_node(gradient))
        return lmi_refuse(__func__, LM_OK, 2, (const lm_expr[]){gradient, held});
    const lm_expr typed = lmi_meeting(__func__, gradient, lmi_computed_type(matrix->type));
    return lmi_standing_in(held, typed);
}
