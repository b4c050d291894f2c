/* Attention as one operation, which stands in for the product that ends it. The plain operations
 * stay in the graph unevaluated. They serve for a bias's gradient, and for second derivatives. */
#include "matrix/backend/own_kernels.h"
#include "matrix/ops/attention/pattern.h"

typedef lmi_attention_pattern pattern;

static const char *const NAME = "lm_matmul";

/* ---- The kernels' nodes --------------------------------------------------------------------- */

static lm_expr node_of(const lmi_op *op, int arity, const lm_expr *operands, lm_type type,
                       int64_t rows, int64_t cols, const lmi_attention *how)
{
    _Static_assert(sizeof *how == LMI_MAX_PARAMETERS * sizeof(int64_t), "it fills the parameters");
    lmi_node *node = lmi_begin_node(NAME, op, arity, operands);
    if (!lmi_is_good(node))
        return lmi_end_node(node, LM_OK);
    node->type = (uint8_t)type;
    if (how)
        memcpy(node->with.numbers, how, sizeof *how);
    return lmi_end_node(node, lmi_set_shape(node, rows, cols));
}

static lm_status store_nothing(lmi_planner *planner, lmi_value *value)
{
    (void)planner, (void)value;
    return LM_OK;
}

#define BUNDLE_ROW(stored)                                                                      \
    {                                                                                           \
        .name = "bundle", .traits = LMI_PLACES_ITSELF, .types = LMI_REALS,                      \
        .index_operands = LMI_ALL_OPERANDS, .stored_operands = (stored), .store = store_nothing \
    }

/* A bundle has no value, and lets its user reach more operands than a node has. */
static const lmi_op of_matrices = BUNDLE_ROW(LMI_ALL_OPERANDS), of_others = BUNDLE_ROW(0);

static lm_expr bundled(const lmi_op *op, int count, const lm_expr *items)
{
    return node_of(op, count, items, LM_F32, 1, 1, NULL);
}

static const lmi_value *given_to(lmi_value *const *bundles, int k)
{
    return k < LMI_BIAS ? bundles[0]->operands[k] : bundles[1]->operands[k - LMI_BIAS];
}

static lmi_operand running_down(const lmi_planner *planner, const lmi_value *x)
{
    return lmi_runs_down(planner->plan, &x->place)
               ? x->place
               : lmi_copy_to_temporary(planner, x->place, x->type);
}

/* Forward, the operands are the bundles of the tokens, the masks and the band's bounds. Backward,
 * they are a bundle of those three, O and its slopes. */
static lm_status store(lmi_planner *planner, lmi_value *value)
{
    const bool is_forward = value->operands[1]->op == &of_matrices;
    lmi_value *const *bundles = is_forward ? value->operands : value->operands[0]->operands;
    lmi_operand given[LMI_MAX_GIVEN];
    for (int k = LMI_QUERIES; k <= LMI_CHOICE; k++)
        given[k] = k < LMI_BIAS ? running_down(planner, given_to(bundles, k))
                                : given_to(bundles, k)->place;
    for (int k = LMI_MIXED; k <= LMI_SLOPES && !is_forward; k++)
        given[k] = running_down(planner, value->operands[1 + k - LMI_MIXED]);
    lmi_add_own_kernel(planner, value, value->place, is_forward ? LMI_MIXED : LMI_MAX_GIVEN, given);
    lmi_set_coefficient(planner, LMI_AS_ALPHA, (lmi_coefficient){1, bundles[2]->operands[0]});
    lmi_set_coefficient(planner, LMI_AS_BETA, (lmi_coefficient){1, bundles[2]->operands[1]});
    return LM_OK;
}

static bool suits_target(lmi_planner *planner, lmi_value *value, int root)
{
    const lmi_operand *target = &planner->roots[root].target;
    for (int k = LMI_QUERIES; k <= LMI_CHOICE; k++)
        if (lmi_may_share_elements(planner, &given_to(value->operands, k)->place, target))
            return false;
    return lmi_suits_any_target(planner, value, root) && lmi_runs_down(planner->plan, target);
}

static const lmi_op forward = {.name = "attention",
                               .types = LMI_REALS,
                               .index_operands = LMI_ALL_OPERANDS,
                               .key = lmi_key_of_numbers,
                               .store = store,
                               .kernel = {lmi_cpu_attention, lmi_cpu_attention_workspace,
                                          .on_gpu = LMI_IF_CUDA(lmi_gpu_attention)},
                               .suits_target = suits_target};

static const lmi_op backward = {.name = "attention's gradients",
                                .types = LMI_REALS,
                                .index_operands = LMI_FIRST,
                                .stored_operands = LMI_ALL_OPERANDS,
                                .key = lmi_key_of_numbers,
                                .store = store,
                                .kernel = {lmi_cpu_attention, lmi_cpu_attention_workspace,
                                           .on_gpu = LMI_IF_CUDA(lmi_gpu_attention_gradients)}};

/* ---- Sizes ---------------------------------------------------------------------------------- */

typedef struct {
    int64_t key_size, value_size, keys, queries, layers;
} sizes;

static sizes sizes_of(const pattern *p)
{
    const lmi_node *product = p->path[0].node;
    return (sizes){p->pairing->operands[0]->cols, p->has_rows ? product->cols : product->rows,
                   product->operands[0]->cols, p->has_rows ? product->rows : product->cols,
                   product->count};
}

/* Many layers of a few keys would leave most of every tile empty. */
static bool is_worth_fusing(sizes s)
{
    return s.key_size <= LMI_LARGEST_HEAD && s.value_size <= LMI_LARGEST_HEAD &&
           s.keys < LMI_MOST_TOKENS && s.queries < LMI_MOST_TOKENS &&
           s.value_size * s.queries * s.layers > 0 && (s.keys > 16 || s.queries * s.layers <= 128);
}

/* How many tiles lie in a column of the matrix that the heads were cut from. Results that lie
 * likewise need no copy when they are put together again. */
static int tiles_down(const pattern *p, int64_t layers)
{
    for (int k = LMI_VALUES; k >= LMI_QUERIES; k--) {
        const int64_t down = p->has_rows ? 1 : lmi_tiles_down(p->given[k]);
        if (down > 1 && layers % down == 0)
            return (int)down;
    }
    return 1;
}

static lm_expr turned_if(bool turns, lm_expr x) { return turns ? lm_transpose(x) : x; }

static lm_expr as_tiles(lm_expr x, int64_t rows, int64_t cols, int64_t layers)
{
    return layers > 1 ? lm_tiles(x, rows, cols) : x;
}

/* ---- Gradients ------------------------------------------------------------------------------ */

static int sources(const lmi_node *node, const lmi_node **found)
{
    pattern p;
    if (!lmi_find_attention(node->operands[0], &p))
        return 0;
    for (int k = LMI_QUERIES; k <= LMI_BIAS; k++)
        found[k] = p.given[k];
    return LMI_BIAS + 1;
}

static int usage_of_source(const lmi_node *node, int k)
{
    return k == LMI_VALUES ? LMI_ALL_USED : (int)node->with.numbers[0];
}

static lmi_usage usage_of_scores(const pattern *p)
{
    return p->chooses_by_value                ? LMI_SOME_REFUSED
           : p->has_fill && !p->how.adds_fill ? LMI_SOME_UNTAKEN
                                              : LMI_ALL_USED;
}

static lm_expr all_gradients(const lmi_backward *b, const pattern *p)
{
    const sizes s = sizes_of(p);
    const lm_type type = (lm_type)b->node->type;
    const lmi_node *mixed = b->node->operands[1];
    while (mixed->op != &forward)
        mixed = mixed->operands[0];
    lmi_attention how;
    memcpy(&how, mixed->with.numbers, sizeof how);
    how.guards = b->usage >= LMI_SOME_UNTAKEN;
    how.cleans_mixing = b->usage == LMI_SOME_REFUSED;
    how.cleans_pairing = how.cleans_mixing || p->chooses_by_value;
    const lm_expr bundles[] = {lmi_expr_of(mixed->operands[0]), lmi_expr_of(mixed->operands[1]),
                               lmi_expr_of(mixed->operands[2])};
    const lmi_node *value = b->node->operands[1];
    const lm_expr operands[] = {bundled(&of_others, 3, bundles),
                                lmi_expr_of(p->has_rows ? value->operands[0] : value),
                                turned_if(p->has_rows, lmi_meeting("lm_grad", b->gradient, type))};
    return node_of(&backward, 3, operands, type, how.down * (2 * s.key_size + s.value_size),
                   s.layers / how.down * (s.keys > s.queries ? s.keys : s.queries), &how);
}

static lm_expr gradient_among(lm_expr all, const pattern *p, int k)
{
    const sizes s = sizes_of(p);
    const int64_t down = tiles_down(p, s.layers);
    const int64_t rows = k == LMI_VALUES ? s.value_size : s.key_size;
    const int64_t cols = k == LMI_QUERIES ? s.queries : s.keys;
    const lmi_part part = {
        k * down * s.key_size, 0, down * rows, s.layers / down * cols, 1, 1, 0, 1};
    const lm_expr layers = as_tiles(lmi_viewed("lm_grad", all, part), rows, cols, s.layers);
    return lmi_fitted(turned_if(p->is_turned[k], layers), p->given[k]);
}

/* What the plain operations pass down to the node at that place in the path. */
static lm_expr plain_gradient_at(const lmi_backward *b, const pattern *p, int place,
                                 lmi_usage *usage)
{
    lm_expr g = b->gradient;
    *usage = b->usage;
    for (int n = 0; n < place; n++)
        g = lmi_passed_to(p->path[n].node, p->path[n].next, g, usage);
    return g;
}

static lm_expr plain_gradient(const lmi_backward *b, const pattern *p, int k, lm_expr of_scores)
{
    const bool is_paired = k <= LMI_KEYS;
    const int place = is_paired ? p->length : k == LMI_BIAS ? p->bias_at : 0;
    const lmi_node *user = is_paired ? p->pairing : p->path[place].node;
    const int operand = is_paired ? (k == LMI_KEYS) == p->has_rows : !p->path[place].next;
    lmi_usage usage = b->usage;
    lm_expr g = of_scores;
    if (!is_paired)
        g = plain_gradient_at(b, p, place, &usage);
    else if (p->chooses_by_value)
        usage = LMI_SOME_REFUSED;
    g = lmi_passed_to(user, operand, g, &usage);
    return turned_if(lmi_past_stand_ins(user->operands[operand]) != p->given[k], g);
}

/* The operands share the plain gradient of the scores, and the kernels' result. */
static lm_expr derivative(const lmi_backward *b, int k)
{
    static const lmi_op computed_at_once = {"gradient of attention", LMI_OWN_RULE,
                                            .derivative = lmi_same_gradient};
    pattern p;
    lmi_usage usage;
    if (!lmi_find_attention(b->node->operands[0], &p))
        return b->gradient;
    if (!lmi_exists(*b->shared))
        *b->shared = bundled(
            &of_others, 2,
            (const lm_expr[]){plain_gradient_at(b, &p, p.length, &usage), all_gradients(b, &p)});
    const lmi_node *shared = lmi_good_node(*b->shared);
    if (!shared)
        return *b->shared;
    lm_expr g = plain_gradient(b, &p, k, lmi_expr_of(shared->operands[0]));
    if (k != LMI_BIAS)
        g = lmi_build_stand_in(
            "lm_grad", &computed_at_once, 2,
            (const lm_expr[]){g, gradient_among(lmi_expr_of(shared->operands[1]), &p, k)}, NULL);
    return lmi_standing_in(*b->shared, g);
}

/* ---- Building ------------------------------------------------------------------------------- */

static bool can_give(const pattern *p)
{
    for (int k = LMI_QUERIES; k <= LMI_CHOICE; k++)
        if (p->given[k] && (!lmi_slot_of(p->given[k])->serial ||
                            (k <= LMI_VALUES && p->given[k]->type == LM_UNTYPED)))
            return false;
    return true;
}

static lm_expr given_as(const pattern *p, int k, lm_type type)
{
    lm_expr x = turned_if(p->is_turned[k], lmi_expr_of(p->given[k]));
    if (k >= LMI_BIAS && p->given[k]->type != type)
        x = lmi_converted(NAME, x, type);
    return k == LMI_BIAS && p->bias_factor != 1 ? lm_mul(x, lmi_real(p->bias_factor)) : x;
}

lm_expr lmi_as_attention(lm_expr product)
{
    static const lmi_op whole = {.name = "attention for a product",
                                 .traits = LMI_STANDS_IN,
                                 .sources = sources,
                                 .usage = usage_of_source,
                                 .derivative = derivative};
    const lmi_node *node = lmi_good_node(product);
    pattern p;
    if (!node || !lmi_node_has(node, LMI_IS_PRODUCT) || !lmi_find_attention(node, &p))
        return product;
    const sizes s = sizes_of(&p);
    if (!can_give(&p) || !is_worth_fusing(s) || lm_get_matmul_mode() == LM_MATMUL_SGEMM)
        return product;
    const lm_type type = (lm_type)node->type;
    lm_expr given[LMI_CHOICE + 1];
    for (int k = LMI_QUERIES; k <= LMI_CHOICE; k++)
        given[k] = p.given[k] ? given_as(&p, k, type) : given[LMI_QUERIES];
    const lm_expr bounds[] = {lm_expr_of_integer(p.band.low), lm_expr_of_integer(p.band.high)};
    const lm_expr bundles[] = {bundled(&of_matrices, 3, given),
                               bundled(&of_matrices, 2, given + LMI_BIAS),
                               bundled(&of_others, 2, bounds)};
    p.how.down = tiles_down(&p, s.layers);
    const lm_expr all = node_of(&forward, 3, bundles, type, p.how.down * s.value_size,
                                s.layers / p.how.down * s.queries, &p.how);
    const lm_expr mixed = turned_if(p.has_rows, as_tiles(all, s.value_size, s.queries, s.layers));
    return lmi_build_stand_in(NAME, &whole, 2, (const lm_expr[]){product, mixed},
                              &(lmi_parameters){.numbers = {usage_of_scores(&p)}});
}
