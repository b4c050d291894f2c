/* Reductions, and what is made of them. Their numbers are these. */
#include "matrix/ops/backward.h"

enum { REDUCTION, OVER, TYPE_OF_NORM };

static lmi_reduction reduction_of(const lmi_node *node)
{
    return (lmi_reduction)node->with.numbers[REDUCTION];
}
static lmi_over over_of(const lmi_node *node) { return (lmi_over)node->with.numbers[OVER]; }

/* How many elements go into each result. */
static int64_t length_of(const lmi_node *node)
{
    const lmi_node *x = node->operands[0];
    const int64_t lengths[] = {[LMI_OVER_I] = x->rows,
                               [LMI_OVER_J] = x->cols,
                               [LMI_OVER_ALL] = x->rows * x->cols,
                               [LMI_OVER_LAYERS] = x->count};
    return lengths[over_of(node)];
}

static lm_status shape(lmi_node *node)
{
    const lmi_node *x = node->operands[0];
    const lmi_reduction reduction = reduction_of(node);
    const lmi_over over = over_of(node);
    node->rows = over == LMI_OVER_J || over == LMI_OVER_LAYERS ? x->rows : 1;
    node->cols = over == LMI_OVER_I || over == LMI_OVER_LAYERS ? x->cols : 1;
    node->count = over == LMI_OVER_LAYERS ? 1 : x->count;
    if (reduction == LMI_NORM)
        node->type = (uint8_t)node->with.numbers[TYPE_OF_NORM];
    if (over == LMI_OVER_LAYERS && x->count == 1)
        return lmi_become_frame(node, LMI_UPRIGHT);
    if (length_of(node) > 0)
        return LM_OK;
    if (!lmi_is_sum(reduction) && reduction != LMI_LOGSUMEXP)
        return lmi_fail(LM_ERR_SHAPE, "the empty %s operand has no least or greatest value",
                        LMI_SHAPE_OF(x));
    return lmi_become_number(node, reduction == LMI_LOGSUMEXP ? -INFINITY
                                   : reduction == LMI_MEAN    ? NAN
                                                              : 0);
}

static int64_t last_index(const lmi_node *node) { return length_of(node) - 1; }

/* Back ends reduce integers as i64, and layers that lie evenly spaced. */
static lm_status store(lmi_planner *planner, lmi_value *value)
{
    lmi_value *x = value->operands[0];
    const bool is_integer = lmi_is_integer(value->type) || lmi_is_integer(x->type);
    if (over_of(value->node) == LMI_OVER_LAYERS && lmi_is_in_memory(x) && x->place.window.down > 1)
        x->place = lmi_copy_to_temporary(planner, x->place, x->type);
    lmi_step *step = lmi_begin_step(planner, LMI_REDUCE, value->place);
    step->rows = x->rows;
    step->cols = x->cols;
    step->count = x->count;
    step->reduction = reduction_of(value->node);
    step->over = over_of(value->node);
    lmi_begin_formula(planner);
    lmi_emit_value(planner, x, LMI_UPRIGHT, lmi_computed_type(is_integer ? LM_I64 : x->type));
    lmi_end_step(planner);
    return LM_OK;
}

static bool suits_target(lmi_planner *planner, lmi_value *value, int root)
{
    (void)value;
    return !lmi_is_for_storage(planner->roots[root].target.window.type);
}

static lm_expr derivative(const lmi_backward *b, int k);

#define REDUCTION_ROW(its_name, ...)                                                         \
    {                                                                                        \
        .name = (its_name), .shape = shape, .key = lmi_key_of_numbers, .store = store,       \
        .follows = {{LMI_I, LMI_J}}, .suits_target = suits_target, .derivative = derivative, \
        __VA_ARGS__                                                                          \
    }

static const lmi_op of_any =
    REDUCTION_ROW("reduction", .traits = LMI_KEEPS_WHOLE, .types = LMI_ANY_TYPE);
static const lmi_op extreme =
    REDUCTION_ROW("extreme", .traits = LMI_KEEPS_WHOLE | LMI_SELECTS, .types = LMI_ANY_TYPE);
static const lmi_op of_reals = REDUCTION_ROW("real reduction", .types = LMI_REALS);
static const lmi_op search = REDUCTION_ROW(
    "search", .types = LMI_REALS, .index_operands = LMI_FIRST, .largest_index = last_index);
static const lmi_op of_any_layers = REDUCTION_ROW(
    "layerwise reduction", .traits = LMI_KEEPS_WHOLE | LMI_NEEDS_POINTWISE, .types = LMI_ANY_TYPE);
static const lmi_op of_real_layers =
    REDUCTION_ROW("layerwise mean", .traits = LMI_NEEDS_POINTWISE, .types = LMI_REALS);

static lm_expr reduce(const char *name, const lmi_op *op, lmi_reduction reduction, lmi_over over,
                      lm_expr x)
{
    return lmi_build(name, op, 1, &x, &(lmi_parameters){.numbers = {reduction, over}});
}

#define BUILDER(name, op, reduction, over) \
    lm_expr lm_##name(lm_expr x) { return reduce(__func__, &(op), reduction, over, x); }
#define PARTWISE(name, op, reduction)                  \
    BUILDER(colwise_##name, op, reduction, LMI_OVER_I) \
    BUILDER(rowwise_##name, op, reduction, LMI_OVER_J)
#define EVERY_WAY(name, op, reduction) \
    PARTWISE(name, op, reduction)      \
    BUILDER(name, op, reduction, LMI_OVER_ALL)

EVERY_WAY(sum, of_any, LMI_SUM)
EVERY_WAY(mean, of_reals, LMI_MEAN)
EVERY_WAY(min, extreme, LMI_MIN)
EVERY_WAY(max, extreme, LMI_MAX)
PARTWISE(argmin, search, LMI_ARGMIN)
PARTWISE(argmax, search, LMI_ARGMAX)
PARTWISE(logsumexp, of_reals, LMI_LOGSUMEXP)
BUILDER(layerwise_sum, of_any_layers, LMI_SUM, LMI_OVER_LAYERS)
BUILDER(layerwise_mean, of_real_layers, LMI_MEAN, LMI_OVER_LAYERS)
BUILDER(layerwise_min, of_any_layers, LMI_MIN, LMI_OVER_LAYERS)
BUILDER(layerwise_max, of_any_layers, LMI_MAX, LMI_OVER_LAYERS)

bool lmi_is_sum_over(const lmi_node *node, lmi_over over)
{
    return node->op == &of_any && reduction_of(node) == LMI_SUM && over_of(node) == over;
}

/* ---- Softmax -------------------------------------------------------------------------------- */

static lm_expr derivative_of_softmax(const lmi_backward *b, int k)
{
    const lm_expr g = b->gradient, y = b->value;
    const bool gives_log = b->node->with.numbers[REDUCTION];
    const lm_expr terms = gives_log ? g : lmi_guarded(b, lm_mul(g, y));
    const lm_expr total = reduce("lm_grad", &of_any, LMI_SUM, over_of(b->node), terms);
    (void)k;
    return lmi_guarded(b, gives_log ? lm_sub(g, lm_mul(lm_exp(y), total))
                                    : lm_mul(y, lm_sub(g, total)));
}

#define NORMALISING_ROWS(its_name, rule)                                         \
    {                                                                            \
        [LMI_OVER_I] = {its_name, LMI_OWN_RULE,                                  \
                        .follows = {{LMI_NEITHER, LMI_J}, {LMI_NEITHER, LMI_J}}, \
                        .derivative = (rule)},                                   \
        [LMI_OVER_J] = {its_name, LMI_OWN_RULE,                                  \
                        .follows = {{LMI_I, LMI_NEITHER}, {LMI_I, LMI_NEITHER}}, \
                        .derivative = (rule)},                                   \
    }

/* Less the largest value, no exponential overflows, and an offset costs no digits. */
static lm_expr softmax(const char *name, lmi_over over, bool gives_log, lm_expr x)
{
    static const lmi_op rows[] = NORMALISING_ROWS("softmax", derivative_of_softmax);
    if (lm_rows(x) == 0 || lm_cols(x) == 0 || lmi_is_integer(lm_type_of(x)))
        return lmi_arithmetic(name, LMI_OP_EXP, &x);
    const lm_expr gaps = lm_sub(x, reduce(name, &extreme, LMI_MAX, over, x)), powers = lm_exp(gaps);
    const lm_expr total = reduce(name, &of_any, LMI_SUM, over, powers);
    return lmi_with_rule(&rows[over],
                         gives_log ? lm_sub(gaps, lm_log(total)) : lm_div(powers, total), x, NULL,
                         &(lmi_parameters){.numbers = {gives_log, over}});
}

bool lmi_is_softmax(const lmi_node *node, lmi_over over)
{
    return node->op->derivative == derivative_of_softmax && !node->with.numbers[REDUCTION] &&
           over_of(node) == over;
}

lm_expr lm_colwise_softmax(lm_expr x) { return softmax(__func__, LMI_OVER_I, false, x); }
lm_expr lm_rowwise_softmax(lm_expr x) { return softmax(__func__, LMI_OVER_J, false, x); }
lm_expr lm_colwise_log_softmax(lm_expr x) { return softmax(__func__, LMI_OVER_I, true, x); }
lm_expr lm_rowwise_log_softmax(lm_expr x) { return softmax(__func__, LMI_OVER_J, true, x); }

/* ---- Variances ------------------------------------------------------------------------------ */

/* f64 has the digits and the range for sums of f32, and those of a constant are exact. */
static lm_expr variance_of_f32(const char *name, lmi_over over, lm_expr x)
{
    const lm_expr wide = lm_cast(x, LM_F64);
    const lm_expr mean = reduce(name, &of_reals, LMI_MEAN, over, wide);
    return reduce(name, &of_reals, LMI_MEAN, over, lm_square(lm_sub(wide, mean)));
}

/* The mean lies `gap` below the largest value, and is kept in two parts. The gap also tells the
 * size of the deviations, whose squares a power of two keeps in range. */
static lm_expr variance_of_f64(const char *name, lmi_over over, lm_expr x)
{
    const lm_expr top = reduce(name, &extreme, LMI_MAX, over, x);
    const lm_expr gaps = lm_add(lm_sub(top, x), lm_sub(x, x)); /* NaN for -infinity too */
    /* Any larger gap makes the variance overflow, and must not make it NaN. */
    const lm_expr gap =
        lm_minimum(reduce(name, &of_reals, LMI_MEAN, over, gaps), lm_expr_of_number(0x1p600));
    const lm_expr mean = lm_sub(top, gap), lost = lm_sub(lm_sub(top, mean), gap);
    const lm_expr scale = lm_where(lm_gt(gap, lm_expr_of_number(1)), lm_expr_of_number(0x1p-200),
                                   lm_expr_of_number(0x1p200));
    const lm_expr deviations = lm_mul(lm_sub(lm_sub(x, mean), lost), scale);
    return lm_div(reduce(name, &of_reals, LMI_MEAN, over, lm_square(deviations)), lm_square(scale));
}

static lm_expr derivative_of_variance(const lmi_backward *b, int k)
{
    const lm_expr x = lm_cast(lmi_given(b, k), LM_F64);
    const lm_expr deviations =
        lm_sub(x, reduce("lm_grad", &of_reals, LMI_MEAN, over_of(b->node), x));
    const lm_expr slopes = lm_mul(deviations, lmi_real(2 / (double)length_of(b->node)));
    return lmi_guarded(b, lm_mul(b->gradient, lm_cast(slopes, (lm_type)b->node->type)));
}

/* The mean has the same answer for what is empty or bad, and the same refusal of integers. */
static lm_expr variance(const char *name, lmi_over over, lm_expr x)
{
    static const lmi_op rows[] = NORMALISING_ROWS("variance", derivative_of_variance);
    const lm_type type = lmi_computed_type(lm_type_of(x));
    if (lm_rows(x) == 0 || lm_cols(x) == 0 || lmi_is_integer(type))
        return reduce(name, &of_reals, LMI_MEAN, over, x);
    const lm_expr wide = type == LM_F32
                             ? variance_of_f32(name, over, x)
                             : variance_of_f64(name, over, type ? x : lm_cast(x, LM_F64));
    return lmi_with_rule(&rows[over], type == LM_F64 ? wide : lmi_converted(name, wide, type), x,
                         NULL, &(lmi_parameters){.numbers = {[OVER] = over}});
}

lm_expr lm_colwise_variance(lm_expr x) { return variance(__func__, LMI_OVER_I, x); }
lm_expr lm_rowwise_variance(lm_expr x) { return variance(__func__, LMI_OVER_J, x); }

/* ---- Norms, traces and dot products --------------------------------------------------------- */

/* Integers are left as they are, to be refused. */
lm_expr lm_norm(lm_expr x)
{
    const lm_type type = lmi_computed_type(lm_type_of(x));
    const lm_expr wide = lmi_is_integer(type) ? x : lm_cast(x, LM_F64);
    return lmi_build(__func__, &of_reals, 1, &wide,
                     &(lmi_parameters){.numbers = {LMI_NORM, LMI_OVER_ALL, type}});
}

lm_expr lm_trace(lm_expr x)
{
    return reduce(__func__, &of_any, LMI_SUM, LMI_OVER_ALL, lmi_diagonal_of(__func__, x));
}

lm_expr lm_dot(lm_expr a, lm_expr b)
{
    const int64_t rows = lm_rows(a), cols = lm_cols(a);
    if (rows != cols && (rows == 1 || cols == 1) && lm_rows(b) == cols && lm_cols(b) == rows)
        b = lm_transpose(b);
    const lm_expr both[] = {a, b};
    const lmi_node *x = lmi_good_node(a), *y = lmi_good_node(b);
    if (x && y && (x->rows != y->rows || x->cols != y->cols))
        return lmi_refuse(
            __func__, lmi_misfit(x, y, "they must be equal, or vectors of one length"), 2, both);
    return reduce(__func__, &of_any, LMI_SUM, LMI_OVER_ALL,
                  lmi_arithmetic(__func__, LMI_OP_MUL, both));
}

/* ---- Derivatives ---------------------------------------------------------------------------- */

/* 1 at the first of x's least or greatest elements, in each column, each row, or all. */
static lm_expr first_extreme(lm_expr x, lmi_reduction extremum, lmi_over over)
{
    if (over == LMI_OVER_ALL) {
        const lm_expr of_columns = reduce("lm_grad", &extreme, extremum, LMI_OVER_I, x);
        return lm_mul(first_extreme(x, extremum, LMI_OVER_I),
                      first_extreme(of_columns, extremum, LMI_OVER_J));
    }
    const lm_expr place =
        reduce("lm_grad", &search, extremum == LMI_MIN ? LMI_ARGMIN : LMI_ARGMAX, over, x);
    return lm_eq((over == LMI_OVER_I ? lm_row_index : lm_col_index)(lm_rows(x), lm_cols(x)), place);
}

static lm_expr first_layer_with(lm_expr x, lm_expr value)
{
    const lm_expr layer = lm_tiles(lm_cast(lm_col_index(1, lm_count(x)), LM_I32), 1, 1);
    const lm_expr none = lm_expr_of_integer(lm_count(x));
    return lm_eq(layer, lm_layerwise_min(lm_where(lm_eq(x, value), layer, none)));
}

static lm_expr derivative(const lmi_backward *b, int k)
{
    const lmi_reduction reduction = reduction_of(b->node);
    const lmi_over over = over_of(b->node);
    const lm_expr g = b->gradient, x = lmi_given(b, k);
    const lmi_node *given = lmi_good_node(g);
    const double length = (double)length_of(b->node);
    switch (reduction) {
    case LMI_SUM:
        return g;
    case LMI_MEAN:
        return lmi_node_has(given, LMI_IS_NUMBER) ? lmi_real(given->with.number.real / length)
                                                  : lm_div(g, lmi_real(length));
    case LMI_NORM: { /* 0 at the origin, as for lm_abs */
        const lm_expr size = lm_cast(b->value, LM_F64);
        const lm_expr direction = lm_div(x, lm_add(size, lm_eq(size, lmi_real(0))));
        return lmi_guarded(b, lm_mul(g, lm_cast(direction, (lm_type)b->node->type)));
    }
    case LMI_LOGSUMEXP:
        return lmi_guarded(b, lm_mul(g, softmax("lm_grad", over, false, x)));
    default:
        return lmi_only_where(over == LMI_OVER_LAYERS ? first_layer_with(x, b->value)
                                                      : first_extreme(x, reduction, over),
                              g);
    }
}
